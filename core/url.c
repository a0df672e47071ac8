#include "core/url.h"

#include <ctype.h>

#include "core/json.h"

enum { LONGEST_HOST = 253 };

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

static void redact_up_to(struct ebb_buffer *out, struct ebb_text url, const char *stops)
{
    size_t start = out->length;
    ebb_url_redact(out, url);
    const char *shown = ebb_buffer_text(out).bytes + start, *mark = strstr(shown, "://");
    size_t scheme = mark != NULL ? (size_t)(mark - shown) + strlen("://") : 0;
    ebb_buffer_truncate(out, start + scheme + strcspn(shown + scheme, stops));
}

void ebb_url_redact_query(struct ebb_buffer *out, struct ebb_text url)
{
    redact_up_to(out, url, "?");
}

void ebb_url_redact_to_site(struct ebb_buffer *out, struct ebb_text url)
{
    redact_up_to(out, url, "/?#");
}

void ebb_url_extend(struct ebb_buffer *out, const char *url, struct ebb_text path)
{
    size_t end = strcspn(url, "?#");
    ebb_buffer_add(out, url, path.length > 0 && end > 0 && url[end - 1] == '/' ? end - 1 : end);
    ebb_buffer_add_text(out, path);
    ebb_buffer_add_string(out, url + end);
}

void ebb_json_url(struct ebb_buffer *out, const char *key, struct ebb_text url)
{
    struct ebb_buffer shown = {0};
    ebb_url_redact(&shown, url);
    ebb_json_text(out, key, ebb_buffer_text(&shown));
    ebb_buffer_free(&shown);
}

struct ebb_text ebb_split_port(struct ebb_text authority, struct ebb_text *port)
{
    size_t length = ebb_text_starts_with(authority, "[") ? span_without(authority, "]") : 0;
    length += span_without(ebb_text_after(authority, length), ":");
    *port = ebb_text_after(authority, length + (length < authority.length));
    return (struct ebb_text){authority.bytes, length};
}

bool ebb_is_host(struct ebb_text text)
{
    bool bracketed = ebb_text_starts_with(text, "[") && text.bytes[text.length - 1] == ']';
    for (size_t i = bracketed; i < text.length - bracketed; i++) {
        unsigned char c = (unsigned char)text.bytes[i];
        if (!isalnum(c) && c != '.' && (bracketed ? c != ':' : c != '-' && c != '_'))
            return false;
    }
    return text.length > 0 && text.length <= LONGEST_HOST;
}
