/* Keeps a run for each spec in the tables, which alone say what is defined and subscribed, and for
 * each Immediate. It gives them the time and the log, and belongs to the event loop's thread.
 *
 *   (1) A read reaches the cycles after its commit and before its publisher's answer. */
#ifndef EBB_NODE_ALE_SERVICE_H
#define EBB_NODE_ALE_SERVICE_H

#include "eventmgr/notice.h"
#include "node/ale/run.h"

enum { EBB_ALE_MAX_WAITING_CALLS = 256, EBB_ALE_MAX_NODE_TAGS = 500000 };

struct ebb_ale;

/* All of it is borrowed. */
struct ebb_ale_setup {
    struct event_base *base;
    struct ebb_db *db; /* Only read. */
    struct ebb_writer *writer;
    struct ebb_timekeeper *timekeeper;
    const struct ebb_settings *settings;
    const atomic_bool *stopping;
    int64_t head; /* All that the log gains after it will be announced. */
    struct ebb_ale_feeders feeders;
};

/* Goes on with the specs that have subscribers. Whatever the result, free `*ale` after the writer's
 * last job has come back, and before the HTTP server. */
enum ebb_status ebb_ale_start(const struct ebb_ale_setup *setup, struct ebb_ale **ale,
                              struct ebb_error *error);
void ebb_ale_free(struct ebb_ale **ale);

/* Ends all cycles, with no reports since readers are no longer heard, and releases the waiters. */
void ebb_ale_stop(struct ebb_ale *ale);

void ebb_ale_announce(struct ebb_ale *ale, const struct ebb_notice *notice);

/* Reads the tables again. Call it after a commit that changed them. */
void ebb_ale_sync(struct ebb_ale *ale);

/* Reads a spec as ebb_ale_spec_read does, and checks its readers. */
enum ebb_status ebb_ale_accept_spec(const struct ebb_ale *ale, const struct ebb_xml *element,
                                    struct ebb_ale_spec **spec, struct ebb_error *error);

/* The spec is valid until the loop next runs. */
enum ebb_status ebb_ale_find_spec(const struct ebb_ale *ale, struct ebb_text name,
                                  const struct ebb_ale_spec **spec, struct ebb_error *error);

/* On success the waiter is called later, never from within. The spec passes on success. */
enum ebb_status ebb_ale_poll(struct ebb_ale *ale, struct ebb_text name,
                             struct ebb_ale_waiter *waiter, struct ebb_error *error);
enum ebb_status ebb_ale_immediate(struct ebb_ale *ale, struct ebb_ale_spec **spec,
                                  struct ebb_ale_waiter *waiter, struct ebb_error *error);
void ebb_ale_withdraw(struct ebb_ale *ale, struct ebb_ale_waiter *waiter);

struct ebb_ale_totals ebb_ale_totals(const struct ebb_ale *ale);

#endif
