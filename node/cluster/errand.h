/* What a worker asks of the centre about one partition, and the answer.
 *
 *   (1) A claim starts a new tenure, and the centre takes nothing under an earlier one. So a worker
 *       that wakes after it has lost a partition does no harm.
 *   (2) Results are numbered, and stored in one commit with the number of the last. So an
 *       errand can be repeated, and so can the results by the partition's next holder. */
#ifndef EBB_NODE_CLUSTER_ERRAND_H
#define EBB_NODE_CLUSTER_ERRAND_H

#include "node/cluster/bus.h"
#include "node/cluster/tables.h"

#define EBB_CENTRE_SUBJECT "centre"

/* These values are sent. */
enum ebb_errand_kind { EBB_ERRAND_GREET, EBB_ERRAND_CLAIM, EBB_ERRAND_REPORT };

struct ebb_errand {
    enum ebb_errand_kind kind;
    unsigned partition;

    /* Of a report. */
    int64_t tenure, step;
    bool must_sync;            /* It is synced anyway if it has results. */
    struct ebb_text milestone; /* Empty for results that are sent ahead of theirs. */
    struct ebb_text tally;     /* May be empty. */
    struct ebb_text results;   /* Each as ebb_put_carried_event writes it. */
};

bool ebb_get_errand(struct ebb_text bytes, struct ebb_errand *errand); /* It borrows the texts. */

struct ebb_errand_answer {
    char centre[EBB_NODE_NAME_SIZE];
    unsigned partitions;
    struct ebb_book_page page; /* For a claim. Free its milestone. */
};

/* `failure` is NULL unless the errand has failed. */
void ebb_put_errand_answer(struct ebb_buffer *out, const struct ebb_error *failure,
                           const struct ebb_errand_answer *answer);

/* EBB_CONFLICT: the tenure is over. EBB_NOT_FOUND: there is no centre. EBB_IO: the bus has failed.
 * After anything else, try again. `answer` may be NULL. */
enum ebb_status ebb_errand_run(struct ebb_bus *bus, const struct ebb_errand *errand,
                               struct ebb_errand_answer *answer, struct ebb_error *error);

#endif
