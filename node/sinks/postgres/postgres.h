/* History in PostgreSQL: a subscription to the whole log that copies it there, and threads that
 * read it back. It belongs to the event loop's thread, which never waits for the database.
 *
 *   (1) The subscription's position holds retention back, and moves only to where PostgreSQL's own
 *       cursor has been.
 *   (2) If that cursor is found further back, as after a restore, the position returns to it. An
 *       idle node looks every few seconds. */
#ifndef EBB_NODE_SINKS_POSTGRES_POSTGRES_H
#define EBB_NODE_SINKS_POSTGRES_POSTGRES_H

#include "eventmgr/delivery.h"
#include "node/sinks/postgres/readers.h"
#include "node/store/writer.h"

struct ebb_postgres;

struct ebb_postgres_setup {
    struct event_base *base;
    const struct ebb_settings *settings;
    const char *database; /* The path of the log's. */
    struct ebb_queue *finished;
    struct ebb_writer *const *writer; /* These two are set before the loop runs. */
    struct ebb_delivery *const *delivery;
};

struct ebb_postgres_status {
    const char *problem; /* NULL while it is connected. Valid until the loop next runs. */
    int64_t position;
    int64_t copied_events; /* Since the start. */
    int64_t missing_events;
};

/* Gives NULL if the settings name no database. It writes the subscription to `db`, so call it
 * before the writer starts. Free `*postgres` whatever the result. */
enum ebb_status ebb_postgres_start(const struct ebb_postgres_setup *setup, struct ebb_db *db,
                                   struct ebb_postgres **postgres, struct ebb_error *error);

/* Ends the threads, whose jobs all go to `finished`. Free it after those, and after delivery. */
void ebb_postgres_stop(struct ebb_postgres *postgres);
void ebb_postgres_free(struct ebb_postgres **postgres);

/* For the subscription of the kind EBB_TO_POSTGRES. With NULL, every attempt fails and says why. */
struct ebb_transport *ebb_postgres_transport(struct ebb_postgres *postgres);

int64_t ebb_postgres_subscription(const struct ebb_postgres *postgres); /* On any thread. */
struct ebb_postgres_status ebb_postgres_status(const struct ebb_postgres *postgres);

struct ebb_pg_readers *
ebb_postgres_readers(const struct ebb_postgres *postgres); /* Until the stop. */

#endif
