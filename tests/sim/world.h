/* One run of a plan: real nodes, on simulated hosts and wires, in one thread and on one virtual
 * clock. Times are microseconds since the start of the run, unless they are the plan's. */
#ifndef EBB_TESTS_SIM_WORLD_H
#define EBB_TESTS_SIM_WORLD_H

#include "core/map.h"
#include "core/memory.h"
#include "node/network/identity.h"
#include "node/network/network.h"
#include "tests/sim/plan.h"

#define MS(count) ((int64_t)(count)*1000)

enum { RULES = 10 };

struct host { // NOLINT(clang-analyzer-optin.performance.Padding): grouped by who uses them.
    struct world *world;
    const struct site *site;
    int index;
    char address[32];

    /* What outlives a crash. A wipe starts a new life. */
    struct ebb_db *db;
    struct ebb_key key_seed;
    struct ebb_invitation invitations[EBB_PARENT_RANKS];
    int life;
    int64_t system_offset, system_step;

    /* The process. */
    bool is_up;
    int starts;
    int64_t monotonic_offset;
    struct ebb_settings settings;
    struct ebb_identity identity;
    struct ebb_timekeeper *timekeeper;
    struct ebb_queue *finished;
    struct ebb_writer *writer;
    struct ebb_network *network;
    bool has_turn;

    /* faults.c */
    int outages;
    bool is_doomed; /* It crashes between its next commit and the answers. */
    bool is_dark;   /* Nobody answers for it, not even with a reset. */

    /* devices.c */
    size_t next_reading;
    bool is_publishing;

    /* ledger.c */
    int64_t read_up_to;
    struct ebb_map last_numbers; /* By origin. */

    /* pushes.c */
    int64_t revision;

    /* clocks.c */
    bool clock_was_set;
    int64_t last_time, started_ahead;

    /* What has happened to it that may excuse a difference. These times are the plan's. */
    bool was_deaf, was_cut, failed_over;
    int64_t rebuilt_at;            /* Its rules, when its clock was set by a step. */
    int64_t lost_from, lost_until; /* To a wipe. */
    uint64_t late[RULES], late_as_read[RULES];
};

struct world {
    const struct plan *plan;
    bool has_faults, is_verbose, has_pushes;
    struct chance chance;
    int64_t now;
    struct host *hosts;
    const struct host *running; /* Whose code has been called. */

    struct step *steps;
    size_t step_count, step_capacity;
    uint64_t steps_added;

    struct wires *wires;
    struct ledger *ledger;
    struct results *results, *expected;
    struct hids *hids;
    struct calls *calls;
    int64_t last_revision;
};

static inline int64_t world_ms(const struct world *world)
{
    return world->now / 1000;
}

static inline size_t world_fault_count(const struct world *world)
{
    return world->has_faults ? world->plan->fault_count : 0;
}

/* world.c. A run that returns has passed, and has said so. */
void world_run(struct world *world);

/* schedule.c */
typedef void step_fn(struct host *host, void *argument);

/* With `for_process`, the step is dropped if the host's present process ends first. */
void schedule(struct host *host, int64_t at, bool for_process, step_fn *run, void *argument);
void schedule_run_until(struct world *world, int64_t until);

/* trace.c, which also takes the place of the nodes' ebb_report. */
void trace_follow(const struct world *world);
void trace(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void must(enum ebb_status status, const struct ebb_error *error);

/* host.c */
void host_install(struct host *host); /* With an empty disk and a new key. */
void host_boot(struct host *host, void *unused);
void host_crash(struct host *host);
void host_uninstall(struct host *host);
void host_wake_writer(struct host *host);
struct ebb_directory host_directory(void *context, struct ebb_db *db);

struct host_job {
    struct ebb_job job;
    struct host *host;
};

/* `job` starts with a host_job. */
void host_submit(void *job, enum ebb_write kind);

/* inviting.c. False until the host has its invitations; it is booted then. */
bool inviting_is_done(struct host *host);

/* wires.c */
void wires_start(struct world *world);
struct ebb_wires wires_of(struct host *host);
void wires_unplug(struct host *host);
void wires_free(struct world *world);

/* faults.c */
struct passage {
    enum { PASSES, VANISHES, BREAKS } fate;
    int64_t arrival;
};

void faults_start(struct world *world);
struct passage faults_on_the_way(const struct host *from, const struct host *to);
void faults_note_commit(struct host *host);

/* devices.c */
void devices_start(struct world *world);
void devices_publish(struct host *host, void *unused);

/* rules.c */
#define FEEDING_TOPIC "found/gateway/overdue"

enum rule_form { ABSENCE, SILENCE, WINDOW, JOIN, CASCADE, PULSE };

struct rule {
    const char *name;
    enum rule_form form;
    bool waits_long;
};

extern const struct rule rules[RULES];

void rules_write(struct ebb_buffer *out, enum tier tier);
int rules_find(struct ebb_text name); /* NOBODY if there is none. */

/* The checks. Each `_settled` says what is still amiss; the rest fail at once. */

/* ledger.c */
struct row {
    struct ebb_text id, topic, rule;
    int64_t time, end; /* The plan's. */
    unsigned flags;
    int subject;
    int64_t number; /* Of a reading, or a window's count. */
};

void ledger_start(struct world *world);
bool ledger_read_commit(struct host *host); /* Whether it stored any event. */
void ledger_check_log(struct host *host);
bool ledger_has_reading(const struct world *world, size_t reading);
void ledger_note_wipe(struct host *host);
enum ebb_status ledger_settled(struct world *world, struct ebb_error *error);
size_t ledger_count(const struct world *world);
void ledger_free(struct world *world);

/* results.c */
struct result {
    int site, rule, subject;
    int64_t time, end, count;
    bool is_flagged;
    bool is_premature; /* Its node's clock was ahead, and not yet set. */
};

struct results *results_new(const struct plan *plan);
void results_add(struct results *results, const struct result *result);
void results_take(struct host *host, const struct row *row);
void results_count_late(struct host *host);
enum ebb_status results_settled(struct world *world, struct ebb_error *error);
void results_summarise(const struct world *world, struct ebb_buffer *out);
void results_free(struct results **results);

/* oracle.c */
struct results *oracle_foretell(const struct plan *plan);

/* excuses.c: the differences that the design allows. */
void excuses_observe(struct host *host);
bool may_be_flagged(const struct world *world, const struct result *result);
bool may_be_lost(const struct world *world, const struct result *result);
bool may_count_late(const struct world *world, int site, int rule);
bool is_about_a_guest(const struct world *world, const struct result *result);
bool is_about_a_distant_guest(const struct world *world, const struct result *result);
bool was_wiped_out(const struct world *world, const struct result *result);
bool lost_its_answer(const struct world *world, const struct result *result);
bool was_rebuilt(const struct world *world, const struct result *result);

/* hids.c */
void hids_start(struct world *world);
void hids_check(void *context); /* A host. */
void hids_note_wipe(struct host *host);
enum ebb_status hids_settled(struct world *world, struct ebb_error *error);
void hids_free(struct world *world);

/* pushes.c */
void pushes_start(struct world *world);
void pushes_check(struct host *host);
enum ebb_status pushes_settled(struct world *world, struct ebb_error *error);

/* calls.c */
void calls_start(struct world *world);
void calls_serve(void *context, const struct ebb_overlay_caller *caller, struct ebb_text request);
enum ebb_status calls_settled(struct world *world, struct ebb_error *error);
void calls_free(struct world *world);

/* clocks.c */
struct ebb_host_clocks clocks_of(struct host *host);
void clocks_check(struct host *host);
bool clocks_is_ahead(const struct host *host); /* Not set yet, and too far on to be slewed. */

/* curve_cache.c */
void curve_cache_clear(void);

#endif
