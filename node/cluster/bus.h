/* One connection to NATS, for one thread. Calls block, each for a few seconds at most.
 *
 * It never reconnects: after EBB_IO, close it and open another. Subjects are given without the
 * cluster's prefix, and messages may be of any length. */
#ifndef EBB_NODE_CLUSTER_BUS_H
#define EBB_NODE_CLUSTER_BUS_H

#include "node/cluster/pieces.h"
#include "node/cluster/settings.h"

struct ebb_bus;

enum ebb_stream {
    EBB_STREAM_FEED,   /* Parcels, under their partition. When it is full, the oldest go. */
    EBB_STREAM_STATE,  /* Plans and checkpoints. */
    EBB_STREAM_ROSTER, /* It keeps one message, which must fit in one piece. */
};

/* Once for the process. */
enum ebb_status ebb_bus_prepare(struct ebb_error *error);

/* Tries the one server whose turn it is at `attempt`: given a list, libnats can yield a connection
 * that gets no answers, once it has passed over a server that hangs. Makes the streams that are
 * missing. Close the bus whatever the result. */
enum ebb_status ebb_bus_open(const struct ebb_cluster_settings *settings, size_t attempt,
                             struct ebb_bus **bus, struct ebb_error *error);
void ebb_bus_close(struct ebb_bus **bus);

/* How many pieces it has been unable to read or to join, since it was last asked. */
int64_t ebb_bus_take_dropped(struct ebb_bus *bus);

/* With `last`, it fails with EBB_CONFLICT unless that is the sequence number of the subject's last
 * message, or 0 for none. `*last` then becomes that of the first piece. */
enum ebb_status ebb_bus_append(struct ebb_bus *bus, enum ebb_stream stream, const char *subject,
                               struct ebb_text message, uint64_t *last, struct ebb_error *error);

/* The number of the subject's last piece, or 0. `message` may be NULL; it gets that piece's message
 * if it is a whole one. */
enum ebb_status ebb_bus_last(struct ebb_bus *bus, enum ebb_stream stream, const char *subject,
                             uint64_t *last, struct ebb_buffer *message, struct ebb_error *error);

/* A zeroed one is at the start of the stream. Free its joiner. */
struct ebb_stream_reader {
    uint64_t read; /* The last sequence number that it has passed. */
    struct ebb_joiner joiner;
    struct ebb_text message; /* Valid until the next ebb_bus_next on the bus. */
    uint64_t sequence;       /* Of the message's first piece. */
};

/* EBB_NOT_FOUND at the end. */
enum ebb_status ebb_bus_next(struct ebb_bus *bus, enum ebb_stream stream, const char *subject,
                             struct ebb_stream_reader *reader, struct ebb_error *error);

/* Removes the subject's messages below `sequence`, or all of them for 0. */
enum ebb_status ebb_bus_trim(struct ebb_bus *bus, enum ebb_stream stream, const char *subject,
                             uint64_t sequence, struct ebb_error *error);

struct ebb_stream_extent {
    int64_t created;
    uint64_t last;
};

enum ebb_status ebb_bus_extent(struct ebb_bus *bus, enum ebb_stream stream,
                               struct ebb_stream_extent *extent, struct ebb_error *error);

/* The rest is stored nowhere, and reaches only those who listen at the time. */
enum ebb_status ebb_bus_tell(struct ebb_bus *bus, const char *subject, struct ebb_text message,
                             struct ebb_error *error);

/* EBB_NOT_FOUND if nobody listens, and EBB_BUSY if nobody answers in time. The answer is valid
 * until the next call on the bus. */
enum ebb_status ebb_bus_ask(struct ebb_bus *bus, const char *subject, struct ebb_text question,
                            struct ebb_text *answer, struct ebb_error *error);

/* From now on, messages under `subject` wait to be heard. A second call does nothing. */
enum ebb_status ebb_bus_listen(struct ebb_bus *bus, const char *subject, struct ebb_error *error);

/* Waits up to `wait` milliseconds, and then gives EBB_NOT_FOUND. The results are valid until the
 * next hear. `*subject` is the last token alone. */
enum ebb_status ebb_bus_hear(struct ebb_bus *bus, int64_t wait, const char **subject,
                             struct ebb_text *message, struct ebb_error *error);

/* To what was last heard. An answer is not cut into pieces. */
enum ebb_status ebb_bus_answer(struct ebb_bus *bus, struct ebb_text answer,
                               struct ebb_error *error);

#endif
