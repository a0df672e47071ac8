/* One set of rules, run by several engines.
 *
 * A rule is spread if it names a channel and has `per` keys, unless a spread rule or a dedupe can
 * affect what it sees. Its keys fall into partitions, and an engine for each partition runs it for
 * those keys alone. The centre's engine runs the rest, and takes the spread rules' results as it
 * would a child's events. Every engine loads all the rules, with its `share` in the settings. */
#ifndef EBB_FUSION_SPREAD_H
#define EBB_FUSION_SPREAD_H

#include "fusion/engine.h"

enum { EBB_MAX_PARTITIONS = 64 };

/* As a child's `forward`, it stands for what comes through the cluster: to a partition its events,
 * and to the centre the results. */
#define EBB_CLUSTER_TOPICS "$cluster"

/* Appends what another engine needs to run the same rules: their text, settings and pauses. */
void ebb_engine_save_plan(const struct ebb_engine *engine, struct ebb_buffer *plan);

/* INPUT. As ebb_engine_load, and then pauses or resumes channels as the plan says. */
enum ebb_status ebb_engine_load_plan(struct ebb_engine *engine, struct ebb_text plan,
                                     struct ebb_share share, struct ebb_error *error);

bool ebb_engine_spreads(const struct ebb_engine *engine); /* Any rule. */

/* For an engine whose share is EBB_SHARE_SORTER: a bit for each partition that needs `event`. */
uint64_t ebb_engine_partitions_of(struct ebb_engine *engine, const struct ebb_event *event);

/* The spread rules have settled all that the events before this time lead to, late ones aside. */
int64_t ebb_engine_spread_horizon(const struct ebb_engine *engine);

/* INPUT. For a warm-up from several logs at once: nothing from `time` on is settled yet. */
void ebb_engine_warm_limit(struct ebb_engine *engine, int64_t time);

/* Appends what a partition's engine has counted and the centre's cannot. */
void ebb_engine_save_tally(const struct ebb_engine *engine, struct ebb_buffer *tally);

/* Makes the centre's engine show the sums of these. One that is empty or damaged is left out. */
void ebb_engine_show_tallies(struct ebb_engine *engine, const struct ebb_buffer *tallies,
                             size_t count);

#endif
