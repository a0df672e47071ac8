/* What a seed decides before anything runs: the tree, what its devices publish, and the faults.
 * Times are milliseconds since the start of the run, which has these phases:
 *
 *     0           work_from              healed         calm           work_until
 *     | joining   | devices, and faults  | recovering   | still devices | settling
 */
#ifndef EBB_TESTS_SIM_PLAN_H
#define EBB_TESTS_SIM_PLAN_H

#include <stddef.h>

#include "tests/sim/chance.h"

#define EPOCH INT64_C(1800000000000) /* The true time at the start. */
#define DAY INT64_C(86400000)

enum { MOST_NODES = 256, ROOT = 0, NOBODY = -1 };

/* Those of the rules. */
enum {
    TRIP_MS = 4000,
    ANSWER_MS = 2000,
    SILENCE_MS = 3000,
    WINDOW_MS = 5000,
    SHORT_WAIT_MS = 3000
};

enum tier { CENTRAL, FUSION, GATEWAY };

struct site {
    char name[16];
    enum tier tier;
    int parents[2]; /* By rank. Each comes before its children. */
    bool listens;
    const char *forward;
    bool stamps;     /* Its devices have no clocks. */
    int64_t latency; /* Of its connection, one way, in microseconds. */
    int64_t drift;   /* Of its oscillator, in parts per million. */
    int64_t skew;    /* Of its system clock, at the start. */
};

/* What a rule's result is about: a sensor, or a box that leaves one site for another. */
struct subject {
    int site, destination;
};

struct reading {
    int64_t time;
    int site;
    const char *topic;
    int subject;
    size_t padding;
};

enum fault_kind {
    SEVER,   /* Connections break, and none can be made. */
    SWALLOW, /* What is sent vanishes, and nobody is told. */
    SWALLOW_ONE_WAY,
    STALL, /* What is sent arrives when the fault is over. */
    SLOW,
    LOSSY, /* Now and then a message is delayed, vanishes, or breaks its connection. */

    CRASH,
    STEP_CLOCK,       /* The system clock, until the fault is over. */
    BOOT_IN_1970,     /* A crash, after which the system clock stays there. */
    BOOT_WRONG_CLOCK, /* A crash, after which it is off by `amount`. */
    WIPE,
    FAULT_KINDS
};

struct fault {
    enum fault_kind kind;
    int64_t from, until;
    int site;
    int64_t amount;
    uint8_t sides[MOST_NODES]; /* A fault of the wires lies between the sites of sides 1 and 2. */
};

struct plan {
    int64_t seed, duration;
    int64_t work_from, healed, calm, work_until;
    int64_t link_timeout, failover, grace;

    struct site sites[MOST_NODES];
    int site_count;
    struct subject *subjects;
    size_t subject_count, subject_capacity;
    struct reading *readings; /* In order of time. */
    size_t reading_count, reading_capacity;
    struct fault *faults;
    size_t fault_count, fault_capacity;
};

/* `duration` is that of the faults. */
struct plan *plan_new(int64_t seed, int site_count, int64_t duration);
void plan_free(struct plan **plan);

/* Whether events climb from `below` to `above`, which may be the same site. */
bool plan_climbs(const struct plan *plan, int below, int above, bool with_fallbacks);

/* For plan.c. */
void plan_readings(struct plan *plan, struct chance *chance);
void plan_faults(struct plan *plan, struct chance *chance, bool while_joining);

#endif
