/* Which rows in PostgreSQL are this node's, and how far its log has been copied.
 *
 * Each start of a node is an origin, with a name that never comes again and a stretch of the log
 * (see eventmgr/log.h). PostgreSQL has a cursor for each origin, and keys events by origin and
 * position. So nodes share nothing, even if they have one name or came from one backup, and a node
 * that was restored neither reads nor overwrites what it had once put at the same positions.
 *
 *   (1) Origins are copied in order: one has a cursor only if all before it are complete. */
#ifndef EBB_NODE_SINKS_POSTGRES_ORIGINS_H
#define EBB_NODE_SINKS_POSTGRES_ORIGINS_H

#include "eventmgr/history.h"
#include "node/sinks/postgres/connection.h"

struct ebb_pg_origin {
    struct ebb_text name;
    struct ebb_span span; /* Never empty. The running one's has no end. */
    int64_t number;       /* In PostgreSQL, or 0 if it is not there. */
};

/* A zeroed one is empty and ready. */
struct ebb_pg_origins {
    struct ebb_pg_origin *all; /* Oldest first. */
    size_t count;
    int64_t copied;  /* The position up to which PostgreSQL has the log. */
    int64_t missing; /* Events up to there that were removed before they could be copied. */

    /* Private. */
    size_t capacity;
    struct ebb_buffer names;
    struct ebb_arena arena;
};

/* Asks PostgreSQL afresh. The log's origins, which do not change while it runs, are read once. */
enum ebb_status ebb_pg_origins_read(struct ebb_pg_origins *origins, struct ebb_db *db,
                                    struct ebb_pg *pg, struct ebb_error *error);

/* The one that wrote `position`, or will. There is one for every position above 0. */
struct ebb_pg_origin *ebb_pg_origin_at(const struct ebb_pg_origins *origins, int64_t position);

void ebb_pg_origins_free(struct ebb_pg_origins *origins);

#endif
