/* The schema "ebbtide" in PostgreSQL, which any number of nodes share. docs/postgresql.md describes
 * it. As in SQLite, a released step is never edited. */
#ifndef EBB_NODE_SINKS_POSTGRES_SCHEMA_H
#define EBB_NODE_SINKS_POSTGRES_SCHEMA_H

#include "node/sinks/postgres/connection.h"

/* A row of the table `blocks` gives the times of an origin's events whose positions have the same
 * quotient by this. It is stored. */
enum { EBB_PG_BLOCK_ROWS = 16384 };

/* Unless `pg` is open: connects, and brings the schema up to date. Refuses a newer one. */
enum ebb_status ebb_pg_prepare(struct ebb_pg *pg, int64_t timeout, struct ebb_error *error);

#endif
