/* A worker's hold on one partition: it claims it, reads its parcels, reports to the centre, and
 * saves checkpoints. A checkpoint is written only after the centre has synced its milestone. */
#ifndef EBB_NODE_CLUSTER_TENURE_H
#define EBB_NODE_CLUSTER_TENURE_H

#include "fusion/cluster/partition.h"
#include "node/cluster/shift.h"

struct ebb_tenure;

/* `shift` is borrowed, and has a bus during each call. */
enum ebb_status ebb_tenure_claim(struct ebb_shift *shift, unsigned partition,
                                 struct ebb_tenure **tenure, struct ebb_error *error);
void ebb_tenure_free(struct ebb_tenure **tenure);

/* Does a bounded amount of work. With `is_rung`, parcels may be waiting. After EBB_CONFLICT the
 * tenure is over; after any other failure it can go on. */
enum ebb_status ebb_tenure_turn(struct ebb_tenure *tenure, bool is_rung, bool *has_more,
                                struct ebb_error *error);

/* The last sequence number of the feed that it has passed. */
uint64_t ebb_tenure_read(const struct ebb_tenure *tenure);

/* The feed has lost messages, and its sequence numbers may be used again. */
void ebb_tenure_reread(struct ebb_tenure *tenure);

/* Whether it lacks something that it has not lately asked for. Speaking then asks. */
bool ebb_tenure_would_ask(const struct ebb_tenure *tenure);
void ebb_tenure_speak(struct ebb_tenure *tenure, struct ebb_buffer *word);

#endif
