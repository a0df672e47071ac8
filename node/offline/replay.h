/* Runs rules over events on the events' own time: the clock is the latest end read so far. */
#ifndef EBB_NODE_OFFLINE_REPLAY_H
#define EBB_NODE_OFFLINE_REPLAY_H

#include "core/event_decode.h"
#include "fusion/engine.h"

struct ebb_replay;

/* Takes a derived event, valid during the call. Reports under $rule/ are not passed on. */
typedef void ebb_derived_fn(void *context, const struct ebb_event *event, bool from_track);

struct ebb_replay_options {
    struct ebb_engine_settings settings;
    bool stored;          /* The events have already been through the ingress rules. */
    bool with_intents;    /* What the rules would call and run is passed on too. */
    ebb_derived_fn *take; /* May be NULL. */
    void *context;
};

enum ebb_status ebb_replay_new(const struct ebb_rule_source *sources, size_t source_count,
                               const struct ebb_replay_options *options, struct ebb_replay **replay,
                               struct ebb_error *error);
void ebb_replay_free(struct ebb_replay **replay);

/* An ebb_event_fn, whose context is the replay. It refuses an event without a time, and gives one
 * without an id its number in the input. The last few may wait for a catch-up or a finish. */
enum ebb_status ebb_replay_feed(void *replay, struct ebb_event *event, struct ebb_error *error);
void ebb_replay_catch_up(struct ebb_replay *replay);

/* Ends the input. Deadlines fire up to the last end, or `until` if that is not EBB_NO_TIME. */
void ebb_replay_finish(struct ebb_replay *replay, int64_t until);

/* As ebb_engine_explain, with a survey of the parts of the events since the first such call. */
enum ebb_status ebb_replay_explain(struct ebb_replay *replay, struct ebb_text rule,
                                   struct ebb_buffer *out, struct ebb_error *error);

/* Appends a line for each thing that people should know of: late events, text that was no number,
 * refused actions, stopped rules. Returns false if a rule stopped. */
bool ebb_replay_warnings(const struct ebb_replay *replay, struct ebb_buffer *out);

const struct ebb_engine *ebb_replay_engine(const struct ebb_replay *replay); /* To look at. */

#endif
