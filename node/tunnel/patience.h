/* News of a HID takes a moment to reach other nodes, and the HID itself may get there first: a
 * device registers, and at once asks a service to call it back. So a request that has found no HID
 * may look again for a short while. */
#ifndef EBB_NODE_TUNNEL_PATIENCE_H
#define EBB_NODE_TUNNEL_PATIENCE_H

#include "node/http/exchange.h"

enum { EBB_HID_PATIENCE_MS = 1000 };

/* Zeroed at first, and kept in the exchange's state. */
struct ebb_patience {
    struct ebb_exchange *exchange;
    ebb_step_fn *step;
    int64_t since;
};

/* For a step on the loop, which then returns EBB_OK. Holds the exchange, empties its reply and runs
 * `step` soon. Returns false instead if the node is alone, busy or stopping, or once `most`
 * milliseconds (EBB_HID_PATIENCE_MS at most) have passed since the first call. */
bool ebb_look_again(struct ebb_exchange *exchange, struct ebb_patience *patience, int64_t most,
                    ebb_step_fn *step);

#endif
