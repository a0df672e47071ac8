/* Serves the console's files, which are compiled in. */
#include "core/memory.h"
#include "node/http/routes.h"

/* Each file's name and then its text, each with a NUL. An empty name ends it. */
extern const char ebb_console_files[];

/* Only the node's own files run or load, and no string can become markup or script. */
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'; trusted-types 'none'"

static const char *type_of(const char *name)
{
    static const struct {
        const char *suffix, *type;
    } types[] = {
        {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    for (size_t i = 0; i < EBB_COUNT(types); i++) {
        if (strcmp(strrchr(name, '.'), types[i].suffix) == 0)
            return types[i].type;
    }
    return "text/html; charset=utf-8";
}

static enum ebb_status serve(struct ebb_exchange *exchange, struct ebb_text wanted,
                             struct ebb_error *error)
{
    for (const char *name = ebb_console_files, *text; *name != '\0';
         name = text + strlen(text) + 1) {
        text = name + strlen(name) + 1;
        if (!ebb_text_is(wanted, name))
            continue;
        exchange->content_type = type_of(name);
        ebb_exchange_add_header(exchange, "Content-Security-Policy", POLICY);
        ebb_exchange_add_header(exchange, "Cache-Control", "no-cache");
        ebb_buffer_add_string(&exchange->reply, text);
        return EBB_OK;
    }
    return ebb_fail(error, EBB_NOT_FOUND, "the console has no such file; it starts at /");
}

enum ebb_status ebb_route_index(struct ebb_exchange *exchange, struct ebb_db *db,
                                struct ebb_error *error)
{
    (void)db;
    return serve(exchange, EBB_TEXT("index.html"), error);
}

enum ebb_status ebb_route_console_file(struct ebb_exchange *exchange, struct ebb_db *db,
                                       struct ebb_error *error)
{
    (void)db;
    return serve(exchange, exchange->operand, error);
}
