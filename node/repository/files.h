/* How the files of --rules and --ontology come into the repository, at a start and at a reload.
 *
 *   (1) A file that is wrong stops a start, and is mended by whoever can start the node.
 *   (2) A stored document never does, since only a running node can change it. It is set aside. */
#ifndef EBB_NODE_REPOSITORY_FILES_H
#define EBB_NODE_REPOSITORY_FILES_H

#include "node/repository/change.h"

/* Opens the pipeline with the files and the stored documents, inside the caller's transaction. Free
 * the pipeline whatever the result. */
enum ebb_status ebb_repository_open(const struct ebb_pipeline_setup *setup,
                                    const struct ebb_rule_files *files,
                                    struct ebb_pipeline **pipeline, struct ebb_error *error);

/* For an EBB_WRITE_RULES job. */
enum ebb_status ebb_repository_reload(struct ebb_writer *writer, const struct ebb_rule_files *files,
                                      struct ebb_error *error);

#endif
