#include "node/tunnel/data.h"

/* XML turns CR LF into LF unless the client escapes it, so either ends a line. */
static bool take_line(struct ebb_text *rest, struct ebb_text *line)
{
    bool ended = ebb_text_take_until(rest, '\n', line);
    if (line->length > 0 && line->bytes[line->length - 1] == '\r')
        line->length--;
    return ended;
}

static bool take_request_line(struct ebb_text *data, struct ebb_text *method, struct ebb_text *path)
{
    struct ebb_text rest = *data, line;
    take_line(&rest, &line);
    if (!ebb_text_take_until(&line, ' ', method) || !ebb_header_name_is_valid(*method) ||
        !ebb_text_take_until(&line, ' ', path) || !ebb_text_starts_with(line, "HTTP/"))
        return false;
    *data = rest;
    return true;
}

/* The reply has to go back as text, so the endpoint must not compress it. */
static bool is_wanted(struct ebb_text name)
{
    return ebb_header_is_passed_on(name) &&
           !ebb_text_equal_any_case(name, EBB_TEXT("Accept-Encoding"));
}

/* Takes headers and the blank line after them, for which the end of the data does if `may_end`.
 * Takes nothing if they are not all there. */
static bool take_headers(struct ebb_text *data, bool may_end, struct ebb_buffer *headers)
{
    struct ebb_text rest = *data, line, name;
    size_t start = headers->length;
    for (;;) {
        bool ended = take_line(&rest, &line);
        if (line.length == 0 && (ended || may_end)) {
            *data = rest;
            return true;
        }
        if (!ebb_text_take_until(&line, ':', &name) || !ebb_header_name_is_valid(name)) {
            ebb_buffer_truncate(headers, start);
            return false;
        }
        if (is_wanted(name))
            ebb_headers_add(headers, name, ebb_text_trim(line));
    }
}

static void add_unless_given(struct ebb_buffer *headers, const char *name, const char *value)
{
    if (ebb_headers_find(ebb_buffer_text(headers), name) == NULL)
        ebb_headers_add(headers, ebb_text_of(name), ebb_text_of(value));
}

enum ebb_status ebb_data_read(struct ebb_text data, struct ebb_buffer *headers,
                              struct ebb_hid_request *request, struct ebb_error *error)
{
    struct ebb_text method, path;
    bool has_line = take_request_line(&data, &method, &path);
    bool get = has_line && ebb_text_is(method, "GET");
    if (has_line && !get && !ebb_text_is(method, "POST"))
        return ebb_fail(error, EBB_INVALID, "the data may be a POST or a GET, not %.*s",
                        EBB_QUOTE(method));
    if (!take_headers(&data, has_line, headers) && has_line)
        return ebb_fail(
            error, EBB_INVALID,
            "after its request line, the data needs headers, a blank line and the body");
    if (!get) { /* A SOAP server refuses a call without these. */
        add_unless_given(headers, "Content-Type", "text/xml; charset=utf-8");
        add_unless_given(headers, "SOAPAction", "\"\"");
    }
    request->method = get ? EBB_HID_GET : EBB_HID_POST;
    request->path = get ? path : EBB_TEXT("");
    request->headers = ebb_buffer_text(headers);
    request->body = get ? EBB_TEXT("") : data;
    return EBB_OK;
}
