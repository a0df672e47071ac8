/* NATS limits a message, by default to 1 MiB, so whatever is longer travels in pieces. Each starts
 * with the version of the cluster's formats, the number of its message, its place and the count. */
#ifndef EBB_NODE_CLUSTER_PIECES_H
#define EBB_NODE_CLUSTER_PIECES_H

#include "core/buffer.h"

struct ebb_cutter {
    struct ebb_text rest;
    size_t piece_bytes;
    uint64_t message, next, count;
};

/* `message` must differ from that of any other that is under way. */
struct ebb_cutter ebb_cutter_start(struct ebb_text whole, size_t most_bytes, uint64_t message);

/* Replaces `piece` with the next. False after the last. */
bool ebb_cutter_next(struct ebb_cutter *cutter, struct ebb_buffer *piece);

/* Puts together the messages of several senders at once. A zeroed one is empty and ready. */
struct ebb_joiner {
    struct ebb_partial_message {
        uint64_t message, next;
        uint64_t first_tag;
        struct ebb_buffer bytes;
    } unfinished[16];
    size_t oldest;
    struct ebb_buffer whole;
    uint64_t dropped; /* Pieces that were damaged, of a later format, or without those before. */
};

/* True if `piece` completes a message. `*whole` is then valid while the piece is and until the next
 * call, and `*tag` becomes that which came with its first piece. */
bool ebb_joiner_add(struct ebb_joiner *joiner, struct ebb_text piece, uint64_t *tag,
                    struct ebb_text *whole);
void ebb_joiner_free(struct ebb_joiner *joiner); /* Leaves it empty and ready. */

#endif
