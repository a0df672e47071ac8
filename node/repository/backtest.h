/* Runs rules on trial over stored events, with no effects. The events are first sorted by their end
 * in a temporary file, so late ones take part. */
#ifndef EBB_NODE_REPOSITORY_BACKTEST_H
#define EBB_NODE_REPOSITORY_BACKTEST_H

#include "node/offline/replay.h"

struct ebb_backtest;

/* Borrows the replay. Free the backtest whatever the result. */
enum ebb_status ebb_backtest_new(struct ebb_replay *replay, struct ebb_backtest **backtest,
                                 struct ebb_error *error);
void ebb_backtest_free(struct ebb_backtest **backtest);

/* Takes a stored event and its JSON. Those with one end are played in rising `order`. One that a
 * rule of the same name as one on trial derived is left out, since the trial derives its own. */
enum ebb_status ebb_backtest_add(struct ebb_backtest *backtest, const struct ebb_event *event,
                                 struct ebb_text json, int64_t order, struct ebb_error *error);

/* How many it has taken. */
int64_t ebb_backtest_count(const struct ebb_backtest *backtest);

/* Is asked before each event. A failure ends the backtest. */
typedef enum ebb_status ebb_patience_fn(void *context, struct ebb_error *error);

/* Plays the events, and then lets deadlines fire up to `until`. `may_go_on` may be NULL. */
enum ebb_status ebb_backtest_play(struct ebb_backtest *backtest, int64_t until,
                                  ebb_patience_fn *may_go_on, void *context,
                                  struct ebb_error *error);

#endif
