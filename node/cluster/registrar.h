/* The centre's side of errand.h: it keeps the book, and stores the workers' results. */
#ifndef EBB_NODE_CLUSTER_REGISTRAR_H
#define EBB_NODE_CLUSTER_REGISTRAR_H

#include "node/cluster/shift.h"
#include "node/cluster/tables.h"

/* The result is not started yet. Free it with free() once it is joined. */
struct ebb_shift *ebb_registrar_new(const struct ebb_shift_setup *setup,
                                    const struct ebb_enrolment *self);

#endif
