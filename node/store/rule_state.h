/* Makes the engine's state as durable as the log, without writing it at each commit.
 *
 *   (1) The state is the last checkpoint, plus the published events and the journal after it.
 *   (2) Every move of a stateful engine's clock is journalled in the transaction that holds what
 *       it emitted, and so is each child's report. A change of rules or a pause is followed by a
 *       checkpoint instead.
 *   (3) Each start writes a checkpoint, so the node's own events after one have its origin.
 *
 * The caller owns the transaction. */
#ifndef EBB_NODE_STORE_RULE_STATE_H
#define EBB_NODE_STORE_RULE_STATE_H

#include "core/db.h"
#include "fusion/engine.h"

extern const struct ebb_schema ebb_rules_schema;

/* These values are stored. */
enum ebb_clock_move { EBB_MOVE_ADVANCE, EBB_MOVE_RESUME, EBB_MOVE_HEAR /* From a child. */ };

struct ebb_checkpoint {
    int64_t position; /* The last event that it covers. */
    int64_t bytes;
};

void ebb_move_clock(struct ebb_engine *engine, enum ebb_clock_move move, int64_t clock);

/* Records a move made when the log ended at `position`. */
enum ebb_status ebb_rule_state_journal(struct ebb_db *db, int64_t position,
                                       enum ebb_clock_move move, int64_t clock,
                                       struct ebb_error *error);

enum ebb_status ebb_rule_state_journal_report(struct ebb_db *db, int64_t position,
                                              const struct ebb_child_report *report,
                                              struct ebb_error *error);

enum ebb_status ebb_rule_state_save(struct ebb_db *db, const struct ebb_engine *engine,
                                    const char *origin, int64_t position,
                                    struct ebb_checkpoint *checkpoint, struct ebb_error *error);

/* While the state is rebuilt, what the engine emits is in the log already. Its emit callback must
 * pass each such event to ebb_recovery_name, and store nothing. A zeroed one is ready. */
struct ebb_recovery {
    struct ebb_buffer origin;
    struct ebb_buffer id;
    int64_t position;
};

void ebb_recovery_name(struct ebb_recovery *recovery, struct ebb_event *event);
void ebb_recovery_free(struct ebb_recovery *recovery);

/* Brings a new engine to the state of the last commit. EBB_INVALID: the checkpoint is damaged. */
enum ebb_status ebb_rule_state_recover(struct ebb_db *db, struct ebb_engine *engine,
                                       struct ebb_recovery *recovery,
                                       struct ebb_checkpoint *checkpoint, struct ebb_error *error);

/* After a load: makes the table of subclasses that of the engine's ontology. */
enum ebb_status ebb_rule_state_store_classes(struct ebb_db *db, const struct ebb_engine *engine,
                                             struct ebb_error *error);

/* Gives the statements that the last load added as much history as they need. */
enum ebb_status ebb_rule_state_warm(struct ebb_db *db, struct ebb_engine *engine,
                                    struct ebb_error *error);

#endif
