#include "netmgr/query.h"

#include "core/limits.h"
#include "netmgr/attributes.h"

enum form { ANY_OF, ALL_OF, MATCHES, DIFFERS };

struct ebb_attribute_query {
    enum form form;
    struct ebb_text key;
    struct ebb_text value;
    struct ebb_attribute_query *operands;
    struct ebb_attribute_query *next;
};

struct reader {
    struct ebb_text rest;
    size_t depth;
    struct ebb_arena *arena;
    struct ebb_error *error;
};

bool ebb_wildcard_matches(struct ebb_text pattern, struct ebb_text text)
{
    if (pattern.length == 0 || memchr(pattern.bytes, '*', pattern.length) == NULL)
        return ebb_text_equal(pattern, text);
    for (struct ebb_text piece; pattern.length > 0;) {
        ebb_text_take_until(&pattern, '*', &piece);
        if (piece.length > text.length ||
            (piece.length > 0 &&
             memmem(text.bytes, text.length, piece.bytes, piece.length) == NULL))
            return false;
    }
    return true;
}

static bool sees(const struct reader *reader, const char *token)
{
    return ebb_text_starts_with(ebb_text_trim(reader->rest), token);
}

static bool take(struct reader *reader, const char *token)
{
    if (!sees(reader, token))
        return false;
    reader->rest = ebb_text_after(ebb_text_trim(reader->rest), strlen(token));
    return true;
}

static enum ebb_status expected(const struct reader *reader, const char *what)
{
    if (reader->rest.length == 0)
        return ebb_fail(reader->error, EBB_INVALID, "expected %s at the end", what);
    return ebb_fail(reader->error, EBB_INVALID, "expected %s at \"%.*s\"", what,
                    EBB_QUOTE(reader->rest));
}

/* A term runs to its closing parenthesis. Balanced ones inside it are text: (Des==Lamp (hall)). */
static struct ebb_text term_at(struct ebb_text rest)
{
    size_t length = 0;
    for (size_t open = 0; length < rest.length; length++) {
        if (rest.bytes[length] == ')' && open-- == 0)
            break;
        open += rest.bytes[length] == '(';
    }
    return (struct ebb_text){rest.bytes, length};
}

static enum ebb_status read_term(struct reader *reader, struct ebb_attribute_query **made)
{
    struct ebb_text term = term_at(reader->rest);
    for (size_t at = 1; at < term.length; at++) {
        struct ebb_text tail = ebb_text_after(term, at);
        if (!ebb_text_starts_with(tail, "==") && !ebb_text_starts_with(tail, "!="))
            continue;
        struct ebb_attribute_query query = {.form = tail.bytes[0] == '=' ? MATCHES : DIFFERS,
                                            .key = {term.bytes, at},
                                            .value = ebb_text_after(tail, 2)};
        *made = ebb_arena_copy(reader->arena, &query, sizeof query);
        reader->rest = ebb_text_after(reader->rest, term.length);
        return EBB_OK;
    }
    return expected(reader, "KEY==VALUE or KEY!=VALUE");
}

static enum ebb_status read_list(struct reader *reader, enum form form,
                                 struct ebb_attribute_query **made);

static enum ebb_status read_group(struct reader *reader, struct ebb_attribute_query **made)
{
    if (!take(reader, "("))
        return expected(reader, "(");
    if (++reader->depth > EBB_MAX_NESTING)
        return ebb_fail(reader->error, EBB_TOO_LARGE, "it is past the nesting limit of %d",
                        EBB_MAX_NESTING);
    EBB_TRY(sees(reader, "(") ? read_list(reader, ANY_OF, made) : read_term(reader, made));
    reader->depth--;
    return take(reader, ")") ? EBB_OK : expected(reader, ")");
}

static enum ebb_status read_list(struct reader *reader, enum form form,
                                 struct ebb_attribute_query **made)
{
    *made = ebb_arena_alloc(reader->arena, sizeof **made);
    (*made)->form = form;
    struct ebb_attribute_query **last = &(*made)->operands;
    do {
        EBB_TRY(form == ANY_OF ? read_list(reader, ALL_OF, last) : read_group(reader, last));
        last = &(*last)->next;
    } while (take(reader, form == ANY_OF ? "||" : "&&"));
    return EBB_OK;
}

enum ebb_status ebb_attribute_query_parse(struct ebb_text text, struct ebb_arena *arena,
                                          const struct ebb_attribute_query **query,
                                          struct ebb_error *error)
{
    struct reader reader = {.rest = ebb_text_trim(text), .arena = arena, .error = error};
    struct ebb_attribute_query *made;
    enum ebb_status status = read_list(&reader, ANY_OF, &made);
    if (status == EBB_OK && reader.rest.length > 0)
        status = expected(&reader, "&& or ||");
    if (status != EBB_OK)
        ebb_wrap(error, "the attribute query");
    *query = made;
    return status;
}

bool ebb_attribute_query_matches(const struct ebb_attribute_query *query,
                                 const struct ebb_part *attributes, size_t count)
{
    if (query->form == MATCHES || query->form == DIFFERS) {
        struct ebb_text value = ebb_attribute_value(attributes, count, query->key);
        if (value.bytes == NULL)
            return false;
        return query->form == MATCHES ? ebb_wildcard_matches(query->value, value)
                                      : !ebb_text_equal(query->value, value);
    }
    bool decisive = query->form == ANY_OF;
    for (query = query->operands; query != NULL; query = query->next) {
        if (ebb_attribute_query_matches(query, attributes, count) == decisive)
            return decisive;
    }
    return !decisive;
}
