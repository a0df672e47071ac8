/* URLs as text. */
#ifndef EBB_CORE_URL_H
#define EBB_CORE_URL_H

#include "core/buffer.h"

/* Appends `url` with *** for its password, or for a user's name that stands alone and so is likely
 * a key. Text that is no URL is appended as it is. */
void ebb_url_redact(struct ebb_buffer *out, struct ebb_text url);

/* Appends `url` with `path`, which is empty or starts with a slash, at the end of its own. */
void ebb_url_extend(struct ebb_buffer *out, const char *url, struct ebb_text path);

#endif
