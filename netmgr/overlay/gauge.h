/* Cuts the connections of a listening socket that keep sending without ever ending a message.
 * ZeroMQ limits the size of a part but not their number, and holds them all unseen until the last.
 * So this compares what it has read from each connection with what it has handed over. */
#ifndef EBB_NETMGR_OVERLAY_GAUGE_H
#define EBB_NETMGR_OVERLAY_GAUGE_H

#include <stddef.h>
#include <stdint.h>

/* Connections go by their descriptors, which stay ZeroMQ's. A zeroed gauge is ready. */
struct ebb_gauge {
    struct ebb_gauged *connections;
    size_t count, capacity;
};

void ebb_gauge_open(struct ebb_gauge *gauge, int descriptor);
void ebb_gauge_close(struct ebb_gauge *gauge, int descriptor);
void ebb_gauge_note_message(struct ebb_gauge *gauge, int descriptor);

/* Call it several times a second. `port` is the listener's. Returns how many it cut. */
int64_t ebb_gauge_check(struct ebb_gauge *gauge, int port);

void ebb_gauge_free(struct ebb_gauge *gauge);

#endif
