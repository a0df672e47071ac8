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

void ebb_problem_write(struct ebb_buffer *out, int code, const char *detail)
{
    ebb_json_open(out, NULL, '{');
    ebb_json_string(out, "type", "about:blank");
    ebb_json_string(out, "title", ebb_http_reason(code));
    ebb_json_integer(out, "status", code);
    ebb_json_string(out, "detail", detail);
    ebb_buffer_add_string(out, "}\n");
}
