/* What a node tells its parent about time: how far it has forwarded everything. */
#ifndef EBB_CORE_HORIZON_H
#define EBB_CORE_HORIZON_H

#include "core/limits.h"
#include "core/wire.h"

enum { EBB_MAX_PROMISES = 8 };

/* Every event that passes `node` and ends before `horizon` has been sent. */
struct ebb_promise {
    char node[EBB_NODE_NAME_SIZE];
    int64_t horizon;
    int64_t cut_at;             /* When the node was last heard if it is cut off, else 0. */
    int64_t deaf_from, deaf_to; /* The last time in which it could not hear, or 0. */
};

/* The first promise is the sender's own. The others are for nodes below it that are cut off or were
 * lately deaf, so that each rule above can choose how long to wait for them. */
struct ebb_horizons {
    size_t count;
    struct ebb_promise promises[EBB_MAX_PROMISES];
};

/* Makes `promise` stand for `other` as well. */
void ebb_promise_weaken(struct ebb_promise *promise, const struct ebb_promise *other);

/* With no room left, the last promise is weakened to stand for `promise` as well. */
void ebb_horizons_add(struct ebb_horizons *horizons, const struct ebb_promise *promise);

/* The least of the horizons, or EBB_NO_TIME if there are none. */
int64_t ebb_horizons_least(const struct ebb_horizons *horizons);

/* Whether `later` tells of every deaf time that `earlier` does, and so can stand for it. */
bool ebb_horizons_supersede(const struct ebb_horizons *later, const struct ebb_horizons *earlier);

void ebb_put_horizons(struct ebb_buffer *out, const struct ebb_horizons *horizons);
void ebb_get_horizons(struct ebb_reader *in, struct ebb_horizons *horizons);

/* Reads a node's name, which is letters, digits, '-', '_' and '.'. */
void ebb_get_node_name(struct ebb_reader *in, char name[EBB_NODE_NAME_SIZE]);
bool ebb_is_node_name(struct ebb_text name);

#endif
