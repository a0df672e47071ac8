#include "core/url.h"

static size_t span_without(struct ebb_text text, const char *stops)
{
    size_t length = 0;
    while (length < text.length && strchr(stops, text.bytes[length]) == NULL)
        length++;
    return length;
}

static bool is_host_and_port(struct ebb_text authority)
{
    int64_t port;
    size_t colon = span_without(authority, ":");
    return colon == authority.length || authority.bytes[0] == '[' ||
           ebb_text_to_integer(ebb_text_after(authority, colon + 1), &port);
}

/* The '@' that ends the credentials, or NULL. A password that was typed with a bare '/', '?' or '#'
 * runs on past the authority. */
static const char *end_of_credentials(struct ebb_text rest)
{
    struct ebb_text authority = {rest.bytes, span_without(rest, "/?#")};
    const char *at = memrchr(authority.bytes, '@', authority.length);
    return at != NULL || is_host_and_port(authority) ? at : memrchr(rest.bytes, '@', rest.length);
}

void ebb_url_redact(struct ebb_buffer *out, struct ebb_text url)
{
    const char *mark = url.length > 0 ? memmem(url.bytes, url.length, "://", 3) : NULL;
    struct ebb_text rest = ebb_text_after(url, mark != NULL ? (size_t)(mark + 3 - url.bytes) : 0);
    const char *at = mark != NULL ? end_of_credentials(rest) : NULL;
    if (at != NULL) {
        const char *colon = memchr(rest.bytes, ':', (size_t)(at - rest.bytes));
        ebb_buffer_add(out, url.bytes,
                       (size_t)((colon != NULL ? colon + 1 : rest.bytes) - url.bytes));
        ebb_buffer_add_string(out, "***");
        url = ebb_text_after(url, (size_t)(at - url.bytes));
    }
    ebb_buffer_add_text(out, url);
}

void ebb_url_extend(struct ebb_buffer *out, const char *url, struct ebb_text path)
{
    size_t end = strcspn(url, "?#");
    ebb_buffer_add(out, url, path.length > 0 && end > 0 && url[end - 1] == '/' ? end - 1 : end);
    ebb_buffer_add_text(out, path);
    ebb_buffer_add_string(out, url + end);
}
