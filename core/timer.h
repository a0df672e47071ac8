/* Timers on the event loop. */
#ifndef EBB_CORE_TIMER_H
#define EBB_CORE_TIMER_H

#include <event2/event.h>

#include "core/clock.h"
#include "core/memory.h"

/* Even with no delay, the loop polls its sockets before the timer fires. */
static inline void ebb_timer_start(struct event *timer, int64_t delay)
{
    struct timeval timeout = ebb_timeval(delay > 0 ? delay : 0);
    ebb_must(evtimer_add(timer, &timeout) == 0 ? timer : NULL); /* Only memory can fail it. */
}

#endif
