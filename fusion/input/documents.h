/* Reads events from a file of JSON Lines, JSON or SenML as it streams in, under the user's options.
 * Without options, plain events go straight through core's decoder. */
#ifndef EBB_FUSION_INPUT_DOCUMENTS_H
#define EBB_FUSION_INPUT_DOCUMENTS_H

#include "fusion/input/import.h"

enum ebb_file_format {
    EBB_FORMAT_UNKNOWN,
    EBB_FORMAT_JSON,
    EBB_FORMAT_SENML,
    EBB_FORMAT_DELIMITED
};

/* By the content. It is unknown while `start` is too short to say and `more` may follow. */
enum ebb_file_format ebb_file_format_of(struct ebb_text start, bool more);

struct ebb_documents;

/* `import` is borrowed. SenML's relative times count from `now`. */
struct ebb_documents *ebb_documents_new(const struct ebb_import *import,
                                        enum ebb_file_format format, int64_t now);
void ebb_documents_free(struct ebb_documents **documents);

/* As ebb_decoder_feed and ebb_decoder_finish. */
enum ebb_status ebb_documents_feed(struct ebb_documents *documents, struct ebb_text piece,
                                   struct ebb_error *error);
enum ebb_status ebb_documents_finish(struct ebb_documents *documents, struct ebb_error *error);

#endif
