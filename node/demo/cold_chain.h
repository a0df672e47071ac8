/* The demo's cast: a store's fridges and gateway, a depot's fusion node behind a cable, and an
 * office's central node with a pager. */
#ifndef EBB_NODE_DEMO_COLD_CHAIN_H
#define EBB_NODE_DEMO_COLD_CHAIN_H

#include "node/demo/cable.h"
#include "node/demo/pager.h"
#include "node/demo/port.h"
#include "node/demo/site.h"

enum { EBB_FRIDGES = 200 };

struct ebb_cold_chain {
    struct ebb_stage *stage;
    struct ebb_site *store, *depot, *office;
    struct ebb_cable *cable; /* From the store to the depot. */
    struct ebb_port office_overlay;
    struct ebb_pager *pager;
    int rounds;                 /* Of readings so far, one from each fridge. */
    struct ebb_buffer readings; /* The last round's. */
};

/* Starts all of it in a zeroed `chain`, and introduces each part on stdout. `store_port` is taken
 * if it is free. Close the chain whatever the result. */
enum ebb_status ebb_cold_chain_open(struct ebb_cold_chain *chain, uint16_t store_port,
                                    ebb_page_fn *on_page, void *context, struct ebb_error *error);
void ebb_cold_chain_close(struct ebb_cold_chain *chain);

/* Each fridge sends the store a reading. They are all cold, but for fridge 2 if `one_is_warm`. */
enum ebb_status ebb_cold_chain_report(struct ebb_cold_chain *chain, bool one_is_warm,
                                      struct ebb_error *error);

/* `state` is "open" or "closed". */
enum ebb_status ebb_cold_chain_move_door(struct ebb_cold_chain *chain, int fridge,
                                         const char *state, struct ebb_error *error);

#endif
