/* Taking tokens, and refusing them. */
#include "fusion/language/grammar.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/limits.h"
#include "core/suggest.h"

enum ebb_status ebb_parser_start(struct ebb_parser *parser, const struct ebb_rule_source *source,
                                 struct ebb_error *error)
{
    *parser = (struct ebb_parser){.source = source, .text = source->text, .error = error};
    EBB_TRY(ebb_source_check(source, error));
    ebb_parser_seek(parser, 0);
    return EBB_OK;
}

void ebb_parser_seek(struct ebb_parser *parser, size_t at)
{
    if (parser->failed)
        return;
    parser->ahead = ebb_token_at(parser->text, at);
    ebb_parser_next(parser);
    parser->stop = at;
}

void ebb_parser_next(struct ebb_parser *parser)
{
    if (parser->failed)
        return;
    parser->stop = parser->token.at + parser->token.text.length;
    parser->token = parser->ahead;
    parser->ahead = ebb_token_at(parser->text, parser->token.at + parser->token.text.length);
}

/* Moves the first of `*spellings` to `*word`. */
static bool take_spelling(const char **spellings, struct ebb_text *word)
{
    *word = (struct ebb_text){*spellings, strcspn(*spellings, " ")};
    *spellings += word->length + ((*spellings)[word->length] == ' ' ? 1 : 0);
    return word->length > 0;
}

bool ebb_token_among(const struct ebb_token *token, const char *spellings)
{
    if (strchr(spellings, token->text.bytes[0]) == NULL) /* The usual answer, found quickly. */
        return false;
    for (struct ebb_text word; take_spelling(&spellings, &word);) {
        if (ebb_text_equal(token->text, word))
            return true;
    }
    return false;
}

void ebb_expect(struct ebb_parser *parser, const char *spelling)
{
    char quoted[32];
    if (ebb_accept(parser, spelling))
        return;
    snprintf(quoted, sizeof quoted, "\"%s\"", spelling);
    ebb_refuse_token(parser, quoted, spelling);
}

void ebb_refuse_recorded(struct ebb_parser *parser, size_t at)
{
    ebb_source_locate(parser->source, at, parser->error);
    parser->failed = true;
    parser->token = parser->ahead = (struct ebb_token){EBB_TOKEN_END, at, EBB_TEXT("")};
}

void ebb_refuse(struct ebb_parser *parser, size_t at, const char *format, ...)
{
    if (parser->failed)
        return;
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    ebb_error_set(parser->error, EBB_INVALID, "%s", message);
    ebb_refuse_recorded(parser, at);
}

void ebb_refuse_token(struct ebb_parser *parser, const char *what, const char *spellings)
{
    struct ebb_token token = parser->token;
    struct ebb_suggestion suggestion = {.typed = token.text};
    for (struct ebb_text word; token.kind == EBB_TOKEN_WORD && take_spelling(&spellings, &word);) {
        if (!ebb_text_equal(word, token.text))
            ebb_suggestion_offer(&suggestion, word);
    }
    const char *quote = token.kind == EBB_TOKEN_STRING ? "" : "\"";
    if (token.kind == EBB_TOKEN_BAD)
        ebb_refuse(parser, token.at, "%s", token.problem);
    else if (token.kind == EBB_TOKEN_END)
        ebb_refuse(parser, token.at, "expected %s, but the text ends here", what);
    else
        ebb_refuse(parser, token.at, "expected %s, found %s%.*s%s%s", what, quote,
                   EBB_QUOTE(token.text), quote, ebb_suggestion_phrase(&suggestion));
}

bool ebb_enter(struct ebb_parser *parser)
{
    if (parser->depth == EBB_MAX_NESTING) {
        ebb_refuse(parser, parser->token.at, "nesting is past the limit of %d; use fewer brackets",
                   EBB_MAX_NESTING);
        return false;
    }
    parser->depth++;
    return true;
}

void ebb_leave(struct ebb_parser *parser)
{
    parser->depth--;
}

void *ebb_parser_alloc(struct ebb_parser *parser, size_t size)
{
    return ebb_arena_alloc(&parser->syntax->arena, size);
}

void *ebb_parser_grow(struct ebb_parser *parser, void *items, size_t count, size_t *room,
                      size_t size)
{
    if (count < *room)
        return items;
    *room = count > 0 ? count * 2 : 2;
    void *larger = ebb_parser_alloc(parser, *room * size);
    return count > 0 ? memcpy(larger, items, count * size) : larger;
}

struct ebb_text ebb_parser_excerpt(struct ebb_parser *parser, size_t from, size_t to)
{
    if (parser->failed || to <= from)
        return EBB_TEXT("");
    struct ebb_buffer line = {0};
    ebb_add_on_one_line(&line, (struct ebb_text){parser->text.bytes + from, to - from});
    return ebb_arena_take(&parser->syntax->arena, &line);
}

/* Other escapes stay as they are, so that a regular expression can say \d. */
struct ebb_text ebb_parser_unescape(struct ebb_parser *parser, struct ebb_text written)
{
    char *bytes = ebb_parser_alloc(parser, written.length + 1);
    size_t length = 0;
    for (size_t i = 0; i < written.length; i++) {
        char c = written.bytes[i];
        if (c == '\\' && i + 1 < written.length && strchr("\"\\nt", written.bytes[i + 1]) != NULL) {
            c = written.bytes[++i];
            c = (char)(c == 'n' ? '\n' : c == 't' ? '\t' : c);
        }
        bytes[length++] = c;
    }
    return (struct ebb_text){bytes, length};
}

static struct ebb_text inside_quotes(struct ebb_text text)
{
    return (struct ebb_text){text.bytes + 1, text.length - 2};
}

struct ebb_text ebb_take_name(struct ebb_parser *parser, const char *what)
{
    struct ebb_token token = parser->token;
    if (!ebb_token_is_name(&token)) {
        ebb_refuse_token(parser, what, "");
        return EBB_TEXT("");
    }
    ebb_parser_next(parser);
    return ebb_arena_text(&parser->syntax->arena,
                          token.kind == EBB_TOKEN_QUOTED ? inside_quotes(token.text) : token.text);
}

struct ebb_text ebb_take_string(struct ebb_parser *parser, const char *what)
{
    struct ebb_token token = parser->token;
    if (token.kind != EBB_TOKEN_STRING) {
        ebb_refuse_token(parser, what, "");
        return EBB_TEXT("");
    }
    ebb_parser_next(parser);
    return ebb_parser_unescape(parser, inside_quotes(token.text));
}

int64_t ebb_take_duration(struct ebb_parser *parser)
{
    struct ebb_token token = parser->token;
    int64_t duration = 1;
    if (token.kind != EBB_TOKEN_DURATION && token.kind != EBB_TOKEN_NUMBER &&
        !ebb_token_is(&token, "forever"))
        ebb_refuse_token(parser, "a duration such as 30s", "forever");
    else if (ebb_duration_parse(token.text, &duration, parser->error) != EBB_OK)
        ebb_refuse_recorded(parser, token.at);
    ebb_parser_next(parser);
    return duration < EBB_UNBOUNDED ? duration : EBB_UNBOUNDED;
}

int64_t ebb_take_period(struct ebb_parser *parser)
{
    size_t at = parser->token.at;
    int64_t period = ebb_take_duration(parser);
    if (period > 0 && period < EBB_UNBOUNDED)
        return period;
    ebb_refuse(parser, at, "this duration can be neither zero nor forever; write one such as 30s");
    return 1;
}

int64_t ebb_take_count(struct ebb_parser *parser)
{
    int64_t count = 1;
    if (parser->token.kind != EBB_TOKEN_NUMBER || !ebb_text_to_integer(parser->token.text, &count))
        ebb_refuse_token(parser, "a whole number", "");
    ebb_parser_next(parser);
    return count;
}
