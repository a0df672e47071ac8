/* Reads a node's log and packs it into parcels. It has a lane for each partition, and one more
 * while that asks for history. Lanes that stand at the same place share one reading. A message
 * is a bundle of parcels, each as a text.
 *
 * It stores no position: a lane goes wherever its partition's worker says that it stands. */
#ifndef EBB_NODE_CLUSTER_PACKER_H
#define EBB_NODE_CLUSTER_PACKER_H

#include "fusion/cluster/word.h"
#include "node/cluster/tables.h"
#include "node/store/writer.h"

struct ebb_packer;

struct ebb_packer_setup {
    struct ebb_db *db; /* Borrowed; only read. */
    struct ebb_enrolment self;
    unsigned partitions;
    struct ebb_text forward; /* Borrowed. The filters of what goes to the parent. */

    /* After a failure of either, the same is tried again in a later turn. */
    enum ebb_status (*read_plan)(void *context, int64_t version, struct ebb_buffer *plan,
                                 struct ebb_error *error);
    enum ebb_status (*send)(void *context, unsigned partition, struct ebb_text bundle,
                            int64_t events, struct ebb_error *error);
    void *context;
};

struct ebb_packer *ebb_packer_new(const struct ebb_packer_setup *setup);
void ebb_packer_free(struct ebb_packer **packer);

/* For each line about this feeder. */
void ebb_packer_hear(struct ebb_packer *packer, const struct ebb_word_line *line);

void ebb_packer_feed_after(struct ebb_packer *packer, int64_t position); /* See the enrolment. */

/* Moves every lane a bounded way towards `outlook`. `now` is by a monotonic clock, and so is
 * `*next`, when there is more to do without news. */
enum ebb_status ebb_packer_turn(struct ebb_packer *packer, const struct ebb_outlook *outlook,
                                int64_t now, int64_t *next, struct ebb_error *error);

#endif
