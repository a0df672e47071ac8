/* URLs as text. */
#ifndef EBB_CORE_URL_H
#define EBB_CORE_URL_H

#include "core/buffer.h"

/* Appends `url` with *** for its password, or for a user's name that stands alone and so is likely
 * a key. Text that is no URL is appended as it is. */
void ebb_url_redact(struct ebb_buffer *out, struct ebb_text url);

/* The same, as a member of a JSON object. */
void ebb_json_url(struct ebb_buffer *out, const char *key, struct ebb_text url);

/* The same, without its query or, for a site, its path either. Keys are often passed in those. */
void ebb_url_redact_query(struct ebb_buffer *out, struct ebb_text url);
void ebb_url_redact_to_site(struct ebb_buffer *out, struct ebb_text url);

/* Of HOST or HOST:PORT, gives the host, with any brackets. `*port` may be left empty. */
struct ebb_text ebb_split_port(struct ebb_text authority, struct ebb_text *port);

/* Whether it has only the characters of a host's name, or of an address in a URL. */
bool ebb_is_host(struct ebb_text text);

/* Appends `url` with `path`, which is empty or starts with a slash, at the end of its own. */
void ebb_url_extend(struct ebb_buffer *out, const char *url, struct ebb_text path);

#endif
