/* Runs one spec on a virtual clock, and writes down each cycle that ends. */
#ifndef EBB_TESTS_UNIT_ALE_RIG_H
#define EBB_TESTS_UNIT_ALE_RIG_H

#include "fusion/ale/cycles.h"
#include "tests/unit/unit.h"

#define MS(name, value) "<" name " unit='MS'>" #value "</" name ">"
#define RTC "urn:epcglobal:ale:trigger:rtc:"
#define ON_TOPIC "urn:ebbtide:trigger:topic:"
#define START(uri) "<startTrigger>" uri "</startTrigger>"
#define STOP(uri) "<stopTrigger>" uri "</stopTrigger>"
#define ON_DATA "<extension><whenDataAvailable>true</whenDataAvailable></extension>"
#define SGTIN "urn:epc:pat:sgtin-96:3.0614141.812345."
#define EPC_OUT "<output includeEPC='true'/>"
#define INCLUDE(pattern)                                                                           \
    "<filterSpec><includePatterns><includePattern>" pattern                                        \
    "</includePattern></includePatterns></filterSpec>"
#define REPORT(set, attributes, content)                                                           \
    "<reportSpec reportName='" set "' " attributes "><reportSet set='" set "'/>" content           \
    "</reportSpec>"
#define SPEC(boundary, reports)                                                                    \
    "<ECSpec><logicalReaders><logicalReader>dock</logicalReader></logicalReaders>"                 \
    "<boundarySpec>" boundary "</boundarySpec><reportSpecs>" reports "</reportSpecs></ECSpec>"
#define CURRENT REPORT("CURRENT", "", EPC_OUT)
#define ALL_SETS CURRENT REPORT("ADDITIONS", "", EPC_OUT) REPORT("DELETIONS", "", EPC_OUT)

#define MIDNIGHT INT64_C(1772323200000) /* 2026-03-01, at which the elapsed clock reads 0. */

struct rig {
    struct ebb_ale_spec *spec;
    struct ebb_ale_cycles *cycles;
    size_t room;
    struct ebb_ale_time now;
    struct ebb_text way;        /* Of the reads from now on. */
    struct ebb_promise promise; /* Of every way. */

    /* For each cycle: "REQUESTED 0-100 DURATION", then " C=1,2" for each report by its initial,
     * " !" if it was interrupted, and ";". */
    struct ebb_buffer story;
};

/* Requests the spec at `elapsed`, and does not advance yet. */
void rig_open(struct rig *rig, const char *spec, int64_t elapsed);
void rig_close(struct rig *rig);

/* The first wakes at each time that is due on the way, and the second sleeps through them. */
void rig_run_to(struct rig *rig, int64_t elapsed);
void rig_jump_to(struct rig *rig, int64_t elapsed);

/* Each runs to `elapsed` first. */
void rig_read(struct rig *rig, int64_t elapsed, uint64_t serial);
void rig_signal(struct rig *rig, int64_t elapsed, const char *topic);

void rig_tell(struct rig *rig, const struct ebb_ale_cycle *cycle);
struct ebb_epc rig_tag(uint64_t serial); /* One that SGTIN "*" matches. */

/* Checks the story since the last check. */
#define assert_story(rig, expected)                                                                \
    do {                                                                                           \
        assert_text(ebb_buffer_text(&(rig)->story), (expected));                                   \
        ebb_buffer_truncate(&(rig)->story, 0);                                                     \
    } while (0)

#endif
