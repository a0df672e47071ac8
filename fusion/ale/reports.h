/* Writes the ECReports of a cycle. */
#ifndef EBB_FUSION_ALE_REPORTS_H
#define EBB_FUSION_ALE_REPORTS_H

#include "fusion/ale/cycles.h"

/* An ECReports without its element, whose name depends on how it travels. A NUL follows each text.
 * The attributes declare every prefix that is used but `ale`, for EBB_ALE_NAMESPACE. */
struct ebb_ale_document {
    struct ebb_text attributes; /* Each after a space. */
    struct ebb_text content;
    size_t reports;
    bool is_continued;  /* Another piece of the same cycle follows. */
    bool is_incomplete; /* The cycle was interrupted, or a limit has cut it. */
};

struct ebb_ale_writing {
    const struct ebb_ale_spec *spec;
    struct ebb_text spec_name;
    struct ebb_text ale_id;

    /* A document is ended once its reports have `piece_bytes`, and what is left goes into another,
     * each with counts of its own members. Past `most_bytes` in all, the rest is left out. Each may
     * be overshot by one member and the names around it. */
    size_t piece_bytes;
    size_t most_bytes;

    /* Called at least once. The document is valid during the call. */
    void (*take)(void *context, const struct ebb_ale_document *document);
    void *context;
};

/* Returns how many members were left out. */
int64_t ebb_ale_reports_write(const struct ebb_ale_writing *writing,
                              const struct ebb_ale_cycle *cycle);

/* Appends it as an XML document of its own, as subscribers get it. */
void ebb_ale_document_write(struct ebb_buffer *out, const struct ebb_ale_document *document);

#endif
