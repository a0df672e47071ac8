/* The subjects that feeders and workers share. The centre's is in errand.h. */
#ifndef EBB_NODE_CLUSTER_SUBJECTS_H
#define EBB_NODE_CLUSTER_SUBJECTS_H

#include <inttypes.h>
#include <stdio.h>

#define EBB_FEEDERS_SUBJECTS "feeders.*"
#define EBB_WORD_SUBJECT "feeders.word"
#define EBB_PLAN_WANTED_SUBJECT "feeders.plan" /* With a version that the stream lacks. */
#define EBB_BELL_SUBJECT "workers.bell"        /* With a bit for each partition that has parcels. */

struct ebb_subject {
    char text[48];
};

/* `kind` is "partition" in the feed, and "checkpoint" or "plan" in the state. */
static inline struct ebb_subject ebb_subject_of(const char *kind, int64_t number)
{
    struct ebb_subject subject;
    snprintf(subject.text, sizeof subject.text, "%s.%" PRId64, kind, number);
    return subject;
}

#endif
