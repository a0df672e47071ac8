/* What passes between two nodes. docs/protocol.md describes each frame. */
#ifndef EBB_NETMGR_OVERLAY_FRAMES_H
#define EBB_NETMGR_OVERLAY_FRAMES_H

#include "core/horizon.h"
#include "netmgr/overlay/keys.h"

enum {
    EBB_PROTOCOL_VERSION = 1,
    EBB_MAX_FRAME_BYTES = 20 * 1024 * 1024,
    EBB_PIECE_BYTES = 16 * 1024, /* A longer frame goes in pieces. */
    EBB_MAX_MESSAGE_BYTES = EBB_PIECE_BYTES + 32,
    EBB_MAX_FORWARD_BYTES = 8 * 1024,
    EBB_MAX_HOPS = 32,
};

/* These values are sent. */
enum ebb_frame_type {
    EBB_FRAME_PING = 1,
    EBB_FRAME_PONG,
    EBB_FRAME_PIECE,
    EBB_FRAME_JOIN,
    EBB_FRAME_VERDICT,
    EBB_FRAME_DIGEST,
    EBB_FRAME_PAGES,
    EBB_FRAME_ROUTED,
    EBB_FRAME_BATCH,
    EBB_FRAME_RECEIPT,
    EBB_FRAME_SURVEY,
};

void ebb_frame_start(struct ebb_buffer *out, enum ebb_frame_type type); /* Empties `out` first. */

/* Gives the type, or 0 for a frame of another version, which is then in `*version`. */
unsigned ebb_frame_open(struct ebb_reader *in, unsigned *version);

struct ebb_join_request {
    struct ebb_key key;
    char name[EBB_NODE_NAME_SIZE];
    bool as_fallback;
    struct ebb_text forward;
};

/* The signature proves that the sender holds the key, and ties it to the invitation. */
void ebb_put_join(struct ebb_buffer *out, const struct ebb_join_request *request,
                  const struct ebb_key *guest_key, const struct ebb_key_pair *keys);
bool ebb_get_join(struct ebb_reader *in, const struct ebb_key *guest_key,
                  struct ebb_join_request *request);

/* These values are sent. */
enum ebb_admission { EBB_ADMITTED, EBB_ASK_AGAIN, EBB_REFUSED };

struct ebb_verdict {
    enum ebb_admission admission;
    char parent[EBB_NODE_NAME_SIZE];
    struct ebb_text reason;
};

void ebb_put_verdict(struct ebb_buffer *out, const struct ebb_verdict *verdict);
bool ebb_get_verdict(struct ebb_reader *in, struct ebb_verdict *verdict);

/* These values are sent. */
enum ebb_batch_flag {
    EBB_BATCH_FIRST = 1, /* Of its stream. */
    EBB_BATCH_SKIPS = 2, /* The root has all that comes before it, whether or not the parent has. */
    EBB_BATCH_RELEASE = 4, /* The parent is not to wait for the sender any more. */
};

/* The events follow it, to the end of the frame. */
struct ebb_batch_head {
    int64_t stream;
    int64_t number;
    unsigned flags;
    int64_t after, through; /* Positions in the sender's log. */
    struct ebb_text forward;
    struct ebb_horizons horizons; /* They hold once the events are stored. There may be none. */
};

void ebb_put_batch_head(struct ebb_buffer *out, const struct ebb_batch_head *head);
bool ebb_get_batch_head(struct ebb_reader *in, struct ebb_batch_head *head);

/* These values are sent. */
enum ebb_batch_fate {
    EBB_BATCH_STORED,
    EBB_BATCH_OUT_OF_TURN, /* An earlier one is missing. */
    EBB_BATCH_DECLINED,    /* For now. */
};

struct ebb_batch_receipt {
    int64_t stream;
    int64_t number;
    enum ebb_batch_fate fate;
    int64_t position;  /* The parent has stored the sender's log up to here, */
    int64_t confirmed; /* and the root up to here. */
    size_t credit;     /* How many bytes may be on their way. */
    struct ebb_text reason;
};

void ebb_put_batch_receipt(struct ebb_buffer *out, const struct ebb_batch_receipt *receipt);
bool ebb_get_batch_receipt(struct ebb_reader *in, struct ebb_batch_receipt *receipt);

/* A position, a version or another number that is never negative. */
static inline int64_t ebb_get_number(struct ebb_reader *in)
{
    return (int64_t)ebb_get_count(in, INT64_MAX / 2);
}

struct ebb_text ebb_get_forward(struct ebb_reader *in); /* A node's list of filters. */

#endif
