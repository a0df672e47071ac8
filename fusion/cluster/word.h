/* What a worker tells all feeders twice a second: where each of its partitions stands, and
 * what it lacks. Any word may be lost, since the next says the same. */
#ifndef EBB_FUSION_CLUSTER_WORD_H
#define EBB_FUSION_CLUSTER_WORD_H

#include "fusion/cluster/parcel.h"

/* These values are sent. */
enum ebb_partition_phase {
    EBB_PARTITION_LOADING,   /* It needs a plan. */
    EBB_PARTITION_WARMING,   /* History builds the state of its new rules. */
    EBB_PARTITION_REPLAYING, /* Silently, from its checkpoint to the results that are stored. */
    EBB_PARTITION_RUNNING,
};

enum ebb_want { EBB_WANT_NOTHING, EBB_WANT_REFILL, EBB_WANT_HISTORY };

/* One partition and one feeder. */
struct ebb_word_line {
    unsigned partition;
    enum ebb_partition_phase phase;
    int64_t plan;
    int64_t horizon;

    char feeder[EBB_NODE_NAME_SIZE];
    int64_t position, clock; /* Taken in so far. A refill goes on from here. */
    int64_t kept;            /* The position of the last checkpoint. */
    enum ebb_want want;
    int64_t since, warmed; /* History is what ends from `since` on, and lies above `warmed`. */
};

struct ebb_word_head {
    uint64_t worker; /* Its number in the roster. */
    char name[EBB_NODE_NAME_SIZE];
    bool is_leaving;
};

/* A word is a head, and then lines. */
void ebb_put_word_head(struct ebb_buffer *out, const struct ebb_word_head *head);
bool ebb_get_word_head(struct ebb_reader *in, struct ebb_word_head *head);
void ebb_put_word_line(struct ebb_buffer *out, const struct ebb_word_line *line);
bool ebb_get_word_line(struct ebb_reader *in, struct ebb_word_line *line);

#endif
