/* Logical readers, as topic filters.
 *
 * Once any reader is configured, those are all that there are. Until then every name is a reader,
 * of the topics that have it as their first or second level. */
#ifndef EBB_NODE_ALE_READERS_H
#define EBB_NODE_ALE_READERS_H

#include "core/buffer.h"
#include "node/settings.h"

/* Appends the filters of the reader `name`, each as a line. Fails if there is no such reader. */
enum ebb_status ebb_ale_reader_filters(const struct ebb_settings *settings, struct ebb_text name,
                                       struct ebb_buffer *filters, struct ebb_error *error);

#endif
