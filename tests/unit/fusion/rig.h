/* An engine with a host that numbers events and writes down what is emitted. */
#ifndef EBB_TESTS_UNIT_FUSION_RIG_H
#define EBB_TESTS_UNIT_FUSION_RIG_H

#include "core/event_decode.h"
#include "fusion/engine.h"
#include "tests/unit/unit.h"

struct rig {
    struct ebb_engine *engine;
    struct ebb_engine_settings settings;
    struct ebb_decoder *decoder;
    struct ebb_buffer json;  /* Everything emitted, whole. */
    struct ebb_buffer brief; /* "topic time..end key=value [incomplete]; " for each. */
    struct ebb_buffer id, derived_id, scratch;
    int64_t ids;
    unsigned flags; /* For the next events. */
    bool warms;     /* The next events are history. */
};

struct rig *rig_new(const char *rules); /* With no lateness. */
void rig_free(struct rig *rig);
void rig_load(struct rig *rig, const char *rules);

/* Feeds an event with the JSON members in `parts`. Send also moves the clock to its time. */
void rig_feed(struct rig *rig, const char *topic, int64_t time, const char *parts);
void rig_send(struct rig *rig, const char *topic, int64_t time, const char *parts);

void rig_restart(struct rig *rig);                   /* Saves, and restores into a new engine. */
void rig_expect(struct rig *rig, const char *brief); /* What was emitted since the last call. */
const char *rig_explain(struct rig *rig, const char *name);

#endif
