/* Finds what would stop a node from starting, as far as that shows without its data folder and its
 * ports. Nothing here writes a file, binds or connects. */
#ifndef EBB_NODE_CHECK_H
#define EBB_NODE_CHECK_H

#include "node/settings.h"

/* The address to listen on, and the certificates. */
enum ebb_status ebb_check_settings(const struct ebb_settings *settings, struct ebb_error *error);

/* Loads the rule files and ontologies into an engine of its own, and counts the statements. */
enum ebb_status ebb_check_rules(const struct ebb_settings *settings, size_t *count,
                                struct ebb_error *error);

#endif
