/* An engine that is led through a story. Each line of that is an event in JSON, which happens now
 * unless it has a time, or one of these steps. N is in milliseconds.
 *
 *   +N  time passes            !N  time passes unheard       l  the rules are loaded again
 *   <N  the next event is late ~N  the next event lasts      s  a restart, if `restarts`
 *   hN  a child is N behind    H   the child leaves          pC, uC  channel C pauses, resumes */
#ifndef EBB_TESTS_FUZZ_STORY_H
#define EBB_TESTS_FUZZ_STORY_H

#include "fusion/engine.h"

/* Start with the sources and `restarts`. */
struct story {
    struct ebb_rule_source sources[2];
    size_t source_count;
    bool restarts;
    bool is_forged; /* Its state is not one that it could have reached. */

    struct ebb_engine *engine;
    const struct ebb_flows *flows;
    struct ebb_buffer told; /* Each derived event. */
    struct ebb_buffer id, derived_id;
    int64_t ids, clock, delay, duration;
};

/* Each returns whether its input was accepted. End the story in any case. */
bool story_begin(struct story *story);
bool story_tell(struct story *story, struct ebb_text lines);
bool story_restore(struct story *story, struct ebb_text checkpoint);

/* Adds what the engine says of itself to `told`, and then all that it was still waiting for. */
void story_finish(struct story *story);
void story_end(struct story *story);

#endif
