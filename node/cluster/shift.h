/* A thread that works for the cluster through a bus of its own. Whatever fails, it rests a moment
 * and goes on, over a new connection if need be: an outage is never more than a delay. */
#ifndef EBB_NODE_CLUSTER_SHIFT_H
#define EBB_NODE_CLUSTER_SHIFT_H

#include "node/cluster/bus.h"
#include "node/cluster/view.h"
#include "node/store/writer.h"
#include "node/thread.h"

/* All of it is borrowed until the shift is joined. */
struct ebb_shift_setup {
    const struct ebb_settings *settings;
    const char *database;
    struct ebb_writer *writer; /* Only until the stop. */
    struct ebb_cluster_view *view;
};

/* Embedded as the first member of what the work needs. */
struct ebb_shift {
    struct ebb_thread thread;
    struct ebb_shift_setup setup;
    enum ebb_cluster_duty duty;

    /* `begin` runs on each new connection, until it succeeds. EBB_IO from it or from a turn ends
     * the connection. `end` runs at the stop, with or without one. All three are on the thread. */
    enum ebb_status (*begin)(struct ebb_shift *shift, struct ebb_error *error);
    enum ebb_status (*turn)(struct ebb_shift *shift, struct ebb_error *error);
    void (*end)(struct ebb_shift *shift);

    struct ebb_bus *bus;
    size_t attempts; /* To connect. */
};

enum ebb_status ebb_shift_start(struct ebb_shift *shift, struct ebb_error *error);
bool ebb_shift_is_stopping(struct ebb_shift *shift);

/* Has the writer run the shift's job with `run`, and waits for the commit. It never gives EBB_IO,
 * as the bus is not to blame. */
enum ebb_status ebb_shift_write(struct ebb_shift *shift,
                                enum ebb_status (*run)(struct ebb_job *job, struct ebb_db *db,
                                                       struct ebb_error *error),
                                enum ebb_write kind, struct ebb_error *error);

#endif
