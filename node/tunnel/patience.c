#include "node/tunnel/patience.h"

#include "core/clock.h"

enum { PAUSE_MS = 50, MOST_OPEN_REQUESTS = 256 };

static void go_on(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    const struct ebb_patience *patience = context;
    patience->exchange->node->open_requests--;
    ebb_exchange_hand_to(patience->exchange, EBB_ON_LOOP, patience->step, NULL);
    ebb_exchange_proceed(patience->exchange, EBB_OK);
}

bool ebb_look_again(struct ebb_exchange *exchange, struct ebb_patience *patience, int64_t most,
                    ebb_step_fn *step)
{
    struct ebb_node *node = exchange->node;
    int64_t now = ebb_monotonic_time();
    struct timeval pause = ebb_timeval(PAUSE_MS);
    *patience =
        (struct ebb_patience){exchange, step, patience->step != NULL ? patience->since : now};
    int64_t waited = now - patience->since;
    if (node->overlay == NULL || waited + PAUSE_MS > most || waited >= EBB_HID_PATIENCE_MS ||
        node->open_requests >= MOST_OPEN_REQUESTS || atomic_load(&node->stopping) ||
        event_base_once(node->base, -1, EV_TIMEOUT, go_on, patience, &pause) != 0)
        return false;
    node->open_requests++; /* A stop waits for it. */
    ebb_buffer_truncate(&exchange->reply, 0);
    ebb_exchange_hold(exchange);
    return true;
}
