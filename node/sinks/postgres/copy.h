/* Copies the log into PostgreSQL, exactly once: it starts where PostgreSQL's own cursor stands, and
 * moves that cursor in the transaction of the events. */
#ifndef EBB_NODE_SINKS_POSTGRES_COPY_H
#define EBB_NODE_SINKS_POSTGRES_COPY_H

#include "node/sinks/postgres/origins.h"

/* One transaction of bounded size, which goes no further than `through`; none if the cursor is
 * there already. `origins` then says how far it is. `*events` is how many were written. */
enum ebb_status ebb_pg_copy_log(struct ebb_pg *pg, struct ebb_db *db, int64_t through,
                                struct ebb_pg_origins *origins, int64_t *events,
                                struct ebb_error *error);

#endif
