#include "node/http/problem.h"

#include "core/json.h"
#include "core/memory.h"

int ebb_http_status(enum ebb_status status)
{
    static const int codes[] = {
        [EBB_OK] = 200,        [EBB_INVALID] = 400,  [EBB_TOO_LARGE] = 413,
        [EBB_NOT_FOUND] = 404, [EBB_CONFLICT] = 409, [EBB_BUSY] = 503,
        [EBB_FULL] = 507,      [EBB_IO] = 503,       [EBB_DENIED] = 403,
    };
    return codes[status];
}

const char *ebb_http_reason(int code)
{
    static const struct {
        int code;
        const char *reason;
    } reasons[] = {
        {200, "OK"},
        {201, "Created"},
        {204, "No Content"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {409, "Conflict"},
        {413, "Content Too Large"},
        {415, "Unsupported Media Type"},
        {500, "Internal Server Error"},
        {503, "Service Unavailable"},
        {507, "Insufficient Storage"},
    };
    for (size_t i = 0; i < EBB_COUNT(reasons); i++) {
        if (reasons[i].code == code)
            return reasons[i].reason;
    }
    return "Error";
}

/* Reads ":NUMBER", and leaves `*at` after it. Gives 0 for anything else. */
static int64_t read_number(const char **at)
{
    int64_t number = 0;
    struct ebb_text digits = {*at + 1, **at == ':' ? strspn(*at + 1, "0123456789") : 0};
    if (digits.length > 0 && ebb_text_to_integer(digits, &number))
        *at = digits.bytes + digits.length;
    return number;
}

/* A message about a text starts "FILE:LINE:COLUMN: ", and an editor wants those apart. */
static void add_place(struct ebb_buffer *out, const char *detail)
{
    const char *end = strstr(detail, ": ");
    for (const char *colon = detail; end != NULL && (colon = strchr(colon, ':')) < end; colon++) {
        const char *at = colon;
        int64_t line = read_number(&at), column = read_number(&at);
        if (line == 0 || column == 0 || at != end)
            continue;
        ebb_json_text(out, "file", (struct ebb_text){detail, (size_t)(colon - detail)});
        ebb_json_integer(out, "line", line);
        ebb_json_integer(out, "column", column);
        ebb_json_text(out, "message", (struct ebb_text){end + 2, strcspn(end + 2, "\n")});
        return;
    }
}

void ebb_problem_write(struct ebb_buffer *out, int code, const char *detail)
{
    ebb_json_open(out, NULL, '{');
    ebb_json_string(out, "type", "about:blank");
    ebb_json_string(out, "title", ebb_http_reason(code));
    ebb_json_integer(out, "status", code);
    ebb_json_string(out, "detail", detail);
    if (code == 400)
        add_place(out, detail);
    ebb_buffer_add_string(out, "}\n");
}
