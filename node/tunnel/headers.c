#include "node/tunnel/headers.h"

#include <strings.h>

#include "eventmgr/outbound.h"

const char *const ebb_headers_passed_back[] = {
    "Content-Type",
    "Content-Encoding",
    "Content-Language",
    "Content-Range",
    "ETag",
    "Last-Modified",
    "Location",
    "Allow",
    "Retry-After",
    NULL,
};

void ebb_headers_add(struct ebb_buffer *headers, struct ebb_text name, struct ebb_text value)
{
    ebb_buffer_add_text(headers, name);
    ebb_buffer_add_char(headers, '\0');
    ebb_buffer_add_text(headers, value);
    ebb_buffer_add_char(headers, '\0');
}

static const char *take_string(struct ebb_text *rest)
{
    const char *start = rest->bytes;
    const char *end = rest->length > 0 ? memchr(start, '\0', rest->length) : NULL;
    if (end == NULL)
        return NULL;
    *rest = ebb_text_after(*rest, (size_t)(end - start) + 1);
    return start;
}

bool ebb_headers_next(struct ebb_text *rest, struct ebb_header *header)
{
    struct ebb_text after = *rest;
    header->name = take_string(&after);
    header->value = take_string(&after);
    if (header->name == NULL || header->value == NULL)
        return false;
    *rest = after;
    return true;
}

const char *ebb_headers_find(struct ebb_text headers, const char *name)
{
    for (struct ebb_header header; ebb_headers_next(&headers, &header);) {
        if (strcasecmp(header.name, name) == 0)
            return header.value;
    }
    return NULL;
}

bool ebb_header_name_is_valid(struct ebb_text name)
{
    for (size_t i = 0; i < name.length; i++) {
        unsigned char c = (unsigned char)name.bytes[i];
        if (c <= ' ' || c >= 0x7F || strchr("\"(),/:;<=>?@[\\]{}", c) != NULL)
            return false;
    }
    return name.length > 0;
}

static bool is_valid_value(const char *value)
{
    for (const unsigned char *c = (const unsigned char *)value; *c != '\0'; c++) {
        if ((*c < ' ' && *c != '\t') || *c == 0x7F)
            return false;
    }
    return true;
}

enum ebb_status ebb_headers_check(struct ebb_text headers, struct ebb_error *error)
{
    if (headers.length > EBB_MAX_HEADER_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the headers have %zu bytes; the limit is %d",
                        headers.length, EBB_MAX_HEADER_BYTES);
    for (struct ebb_header header; ebb_headers_next(&headers, &header);) {
        if (!ebb_header_name_is_valid(ebb_text_of(header.name)))
            return ebb_fail(error, EBB_INVALID, "\"%.80s\" is not a header's name", header.name);
        if (!is_valid_value(header.value))
            return ebb_fail(error, EBB_INVALID,
                            "the header %.80s holds a line break or a control character",
                            header.name);
    }
    return headers.length == 0 ? EBB_OK : ebb_fail(error, EBB_INVALID, "the headers are cut off");
}

static bool is_among(struct ebb_text name, const char *const *names)
{
    for (; *names != NULL; names++) {
        if (ebb_text_equal_any_case(name, ebb_text_of(*names)))
            return true;
    }
    return false;
}

bool ebb_header_is_passed_on(struct ebb_text name)
{
    static const char *const kept_back[] = {
        "Host",
        "Connection",
        "Proxy-Connection",
        "Keep-Alive",
        "Content-Length",
        "Transfer-Encoding",
        "TE",
        "Trailer",
        "Upgrade",
        "Expect",
        "Authorization",
        "Proxy-Authorization",
        "Cookie",
        "Origin",
        "Referer",
        "Sec-Fetch-Site",
        EBB_PASS_HEADER,
        EBB_SENDER_HEADER,
        NULL,
    };
    return !is_among(name, kept_back);
}

bool ebb_header_is_passed_back(struct ebb_text name)
{
    return is_among(name, ebb_headers_passed_back);
}
