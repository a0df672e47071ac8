/* What starts or stops an event cycle from outside: the clock, or an event. */
#ifndef EBB_FUSION_ALE_TRIGGER_H
#define EBB_FUSION_ALE_TRIGGER_H

#include "core/text.h"

/* It borrows its URI. */
struct ebb_ale_trigger {
    struct ebb_text uri;
    struct ebb_text filter; /* Empty for a clock trigger, which has the rest, in milliseconds. */
    int64_t period;
    int64_t offset;
    int64_t zone; /* East of UTC. */
};

enum ebb_status ebb_ale_trigger_parse(struct ebb_text uri, struct ebb_ale_trigger *trigger,
                                      struct ebb_error *error);

/* The first time, at `from` or later, when the clock fires it; EBB_FOREVER if it never does. */
int64_t ebb_ale_trigger_next(const struct ebb_ale_trigger *trigger, int64_t from);

bool ebb_ale_trigger_hears(const struct ebb_ale_trigger *trigger, struct ebb_text topic);

#endif
