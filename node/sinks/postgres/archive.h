/* Reads this node's events back from PostgreSQL, for one thread at a time. */
#ifndef EBB_NODE_SINKS_POSTGRES_ARCHIVE_H
#define EBB_NODE_SINKS_POSTGRES_ARCHIVE_H

#include "eventmgr/recall.h"
#include "node/sinks/postgres/origins.h"

struct ebb_pg_archive {
    struct ebb_archive archive;
    struct ebb_pg *pg;
    int64_t timeout;
    struct ebb_pg_origins origins;
    struct ebb_error refusal; /* Its owner may set one, which it then gives without trying. */
};

/* It connects when it is first used. */
void ebb_pg_archive_open(struct ebb_pg_archive *archive, const struct ebb_pg_setup *setup);
void ebb_pg_archive_close(struct ebb_pg_archive *archive);

#endif
