/* Threads that may wait for PostgreSQL, each with a connection, so that no other request does. */
#ifndef EBB_NODE_SINKS_POSTGRES_READERS_H
#define EBB_NODE_SINKS_POSTGRES_READERS_H

#include "eventmgr/recall.h"
#include "node/sinks/postgres/connection.h"
#include "node/store/job.h"

struct ebb_pg_readers;

/* As ebb_readers_start, but stop `*readers` whatever the result. They connect on first use. */
enum ebb_status ebb_pg_readers_start(const struct ebb_pg_setup *setup, const char *database,
                                     struct ebb_queue *finished, struct ebb_pg_readers **readers,
                                     struct ebb_error *error);
void ebb_pg_readers_stop(struct ebb_pg_readers **readers);

/* As ebb_readers_submit. While the job runs it may borrow an archive, which it must give back. */
void ebb_pg_readers_submit(struct ebb_pg_readers *readers, struct ebb_job *job);
struct ebb_archive *ebb_pg_readers_borrow(struct ebb_pg_readers *readers,
                                          const struct ebb_job *job);
void ebb_pg_readers_give_back(struct ebb_pg_readers *readers, struct ebb_archive *borrowed);

#endif
