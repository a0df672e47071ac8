/* The way from an event forward to the actions that followed from it. An event names its causes;
 * this is the reverse, kept only for the events of actions and for what led to them. A link goes
 * when retention removes its cause. The caller owns the transaction. */
#ifndef EBB_EVENTMGR_EFFECTS_H
#define EBB_EVENTMGR_EFFECTS_H

#include "eventmgr/history.h"

extern const struct ebb_schema ebb_effects_schema;

/* Links the event at `position` to its causes, and those to theirs. */
enum ebb_status ebb_effects_record(struct ebb_db *db, int64_t position, struct ebb_error *error);
enum ebb_status ebb_effects_forget(struct ebb_db *db, struct ebb_span causes,
                                   struct ebb_error *error);

/* Moves `*effect` to the next effect of `cause` that is still in the log, or to 0. Start at 0. */
enum ebb_status ebb_effects_next(struct ebb_db *db, int64_t cause, int64_t *effect,
                                 struct ebb_error *error);

/* The neighbours of the event at `position` that the same match made, with itself. */
enum ebb_status ebb_effects_match_of(struct ebb_db *db, int64_t position, struct ebb_span *match,
                                     struct ebb_error *error);

#endif
