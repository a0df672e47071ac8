#include "fusion/language/lexer.h"

#include "core/memory.h"
#include "fusion/language/hot.h"

enum { SHOWN_AROUND = 70 };

static const char curly_quote[] =
    "this is a curly quote, as word processors write; use a straight one (\")";

/* Characters that look right on screen. */
static const struct {
    const char *bytes;
    const char *problem;
} lookalikes[] = {
    {"\u201C", curly_quote},
    {"\u201D", curly_quote},
    {"\u201E", curly_quote},
    {"\u2018", curly_quote},
    {"\u2019", curly_quote},
    {"\u2013", "this is a dash, as word processors write; use a minus sign (-)"},
    {"\u2212", "this is a typographic minus; use a plain one (-)"},
    {"\u2264", "write <= for this sign"},
    {"\u2265", "write >= for this sign"},
    {"\u2260", "write != for this sign"},
    {"\u2026", "this is one character; write three full stops (...)"},
};

static inline const char *lookalike_at(struct ebb_text text)
{
    for (size_t i = 0; EBB_SELDOM(text.bytes[0] == '\xE2') && i < EBB_COUNT(lookalikes); i++) {
        if (ebb_text_starts_with(text, lookalikes[i].bytes))
            return lookalikes[i].problem;
    }
    return NULL;
}

/* Also a no-break space, a zero-width space and a byte order mark, which copying brings in. */
EBB_INLINE size_t space_length(struct ebb_text text)
{
    char c = text.bytes[0];
    if ((unsigned char)c < 0x80)
        return c == ' ' || c == '\n' || c == '\t' || c == '\r' ? 1 : 0;
    if (ebb_text_starts_with(text, "\u00A0"))
        return 2;
    return ebb_text_starts_with(text, "\uFEFF") || ebb_text_starts_with(text, "\u200B") ? 3 : 0;
}

static bool ends_line(char c)
{
    return c == '\n' || c == '\r';
}

static size_t skip_blank(struct ebb_text text, size_t at)
{
    for (size_t skipped = 1; skipped > 0; at += skipped) {
        while (at < text.length && text.bytes[at] == ' ')
            at++;
        if (at < text.length && text.bytes[at] == '#') {
            while (at < text.length && !ends_line(text.bytes[at]))
                at++;
        }
        skipped = at < text.length ? space_length(ebb_text_after(text, at)) : 0;
    }
    return at;
}

/* Letters, digits, underscores and `also`, from the offset `at`. */
EBB_INLINE size_t word_end(struct ebb_text text, size_t at, char also)
{
    for (; at < text.length; at++) {
        char c = text.bytes[at];
        if ((unsigned char)c >= 0x80) {
            struct ebb_text rest = ebb_text_after(text, at);
            if (space_length(rest) > 0 || lookalike_at(rest) != NULL)
                break;
        } else if (!((c | 0x20) >= 'a' && (c | 0x20) <= 'z') && !ebb_is_digit(c) && c != '_' &&
                   c != also) {
            break;
        }
    }
    return at;
}

size_t ebb_statement_name_length(struct ebb_text text)
{
    return word_end(text, 0, '-');
}

static void scan_number(struct ebb_token *token, struct ebb_text rest)
{
    size_t length = word_end(rest, 0, '.');
    if ((rest.bytes[length - 1] | 0x20) == 'e' && length + 1 < rest.length &&
        (rest.bytes[length] == '-' || rest.bytes[length] == '+'))
        length = word_end(rest, length + 1, '_');
    token->text.length = length;
    token->kind = ebb_is_digit(rest.bytes[length - 1]) ? EBB_TOKEN_NUMBER : EBB_TOKEN_DURATION;
}

static void scan_quoted(struct ebb_token *token, struct ebb_text rest)
{
    char quote = rest.bytes[0];
    token->problem = quote == '"' ? "this text has no closing quote on its line"
                                  : "this name has no closing backtick on its line";
    for (size_t at = 1; at < rest.length && !ends_line(rest.bytes[at]); at++) {
        if (rest.bytes[at] == quote) {
            token->kind = quote == '"' ? EBB_TOKEN_STRING : EBB_TOKEN_QUOTED;
            token->text.length = at + 1;
            return;
        }
        if (lookalike_at(ebb_text_after(rest, at)) == curly_quote)
            token->problem = "this text ends with a curly quote; use a straight one (\")";
        if (quote == '"' && rest.bytes[at] == '\\')
            at++;
    }
}

static void scan_symbol(struct ebb_token *token, struct ebb_text rest)
{
    char c = rest.bytes[0], next = (char)(rest.length > 1 ? rest.bytes[1] : ' ');
    if (c == '.' && ebb_text_starts_with(rest, "..."))
        token->text.length = 3;
    else if (next == '=' && strchr("=!<>", c) != NULL)
        token->text.length = 2;
    else if (c == '<' && next == '>')
        token->problem = "write != for \"not equal\"";
    else if (c == '/' && (next == '/' || next == '*'))
        token->problem = "a comment starts with #";
    else if (c == '&' || c == '|' || c == '!')
        token->problem = "write the words and, or and not";
    else if (c == '\'')
        token->problem = "text goes in double quotes (\")";
    else if (strchr("()[],:.=<>+-*/%", c) == NULL)
        token->problem = "unexpected character; an odd name goes in backticks, such as `CO(GT)`";
    if (token->problem == NULL)
        token->kind = EBB_TOKEN_SYMBOL;
}

struct ebb_token ebb_token_at(struct ebb_text text, size_t from)
{
    size_t at = skip_blank(text, from);
    if (at >= text.length)
        return (struct ebb_token){EBB_TOKEN_END, from, EBB_TEXT("")};
    struct ebb_text rest = ebb_text_after(text, at);
    struct ebb_token token = {EBB_TOKEN_BAD, at, {rest.bytes, 1}, lookalike_at(rest)};
    size_t word = word_end(rest, 0, '_');
    if (ebb_is_digit(rest.bytes[0]))
        scan_number(&token, rest);
    else if (word > 0)
        token = (struct ebb_token){EBB_TOKEN_WORD, at, {rest.bytes, word}};
    else if (rest.bytes[0] == '"' || rest.bytes[0] == '`')
        scan_quoted(&token, rest);
    else if (token.problem == NULL)
        scan_symbol(&token, rest);
    return token;
}

bool ebb_same_tokens(struct ebb_text a, struct ebb_text b)
{
    struct ebb_token x = {0}, y = {0};
    do {
        x = ebb_token_at(a, x.at + x.text.length);
        y = ebb_token_at(b, y.at + y.text.length);
    } while (x.kind != EBB_TOKEN_END && ebb_text_equal(x.text, y.text));
    return x.kind == EBB_TOKEN_END && y.kind == EBB_TOKEN_END;
}

void ebb_add_on_one_line(struct ebb_buffer *out, struct ebb_text text)
{
    size_t from = 0;
    for (struct ebb_token token; (token = ebb_token_at(text, from)).kind != EBB_TOKEN_END;) {
        if (token.at > from && from > 0)
            ebb_buffer_add_char(out, ' ');
        ebb_buffer_add_text(out, token.text);
        from = token.at + token.text.length;
    }
}

static bool looks_like_utf16(struct ebb_text text)
{
    return ebb_text_starts_with(text, "\xFF\xFE") || ebb_text_starts_with(text, "\xFE\xFF") ||
           (text.length >= 4 && ((text.bytes[0] == '\0' && text.bytes[2] == '\0') ||
                                 (text.bytes[1] == '\0' && text.bytes[3] == '\0')));
}

enum ebb_status ebb_source_check(const struct ebb_rule_source *source, struct ebb_error *error)
{
    struct ebb_text text = source->text;
    if (text.length > EBB_MAX_RULE_FILE_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "%s: the rule file is past the size limit of 16 MiB; split it",
                        source->name);
    if (looks_like_utf16(text))
        return ebb_fail(error, EBB_INVALID, "%s:1:1: the file is UTF-16; save it as UTF-8",
                        source->name);
    size_t clean = ebb_text_clean_length(text);
    if (clean == text.length)
        return EBB_OK;
    unsigned byte = (unsigned char)text.bytes[clean];
    ebb_error_set(error, EBB_INVALID, "%s (0x%02X); save the file as plain UTF-8 text",
                  byte < ' ' ? "a control character" : "invalid UTF-8", byte);
    return ebb_source_locate(source, clean, error);
}

static bool continues_character(char c)
{
    return ((unsigned char)c & 0xC0) == 0x80;
}

static void add_excerpt(struct ebb_buffer *out, struct ebb_text text, size_t line_start, size_t at)
{
    size_t from = at - line_start > SHOWN_AROUND ? at - SHOWN_AROUND : line_start, to = at;
    while (from < at && continues_character(text.bytes[from]))
        from++;
    while (to < text.length && !ends_line(text.bytes[to]) &&
           (to - at < SHOWN_AROUND || continues_character(text.bytes[to])))
        to++;
    ebb_buffer_add_string(out, from > line_start ? "\n ..." : "\n    ");
    for (size_t i = from; i < to; i++)
        ebb_buffer_add_char(out, (char)((unsigned char)text.bytes[i] < ' ' ? ' ' : text.bytes[i]));
    ebb_buffer_add_string(out, "\n    ");
    for (size_t i = from; i < at; i++) {
        if (!continues_character(text.bytes[i]))
            ebb_buffer_add_char(out, ' ');
    }
    ebb_buffer_add_char(out, '^');
}

enum ebb_status ebb_source_locate(const struct ebb_rule_source *source, size_t at,
                                  struct ebb_error *error)
{
    struct ebb_text text = source->text;
    size_t line = 1, column = 1, line_start = text.length - ebb_text_without_bom(text).length;
    at = at < line_start ? line_start : at;
    for (size_t i = line_start; i < at; i++) {
        bool before_feed = text.bytes[i] == '\r' && i + 1 < at && text.bytes[i + 1] == '\n';
        column += continues_character(text.bytes[i]) ? 0 : 1;
        if (ends_line(text.bytes[i]) && !before_feed) {
            line++;
            column = 1;
            line_start = i + 1;
        }
    }
    struct ebb_buffer message = {0};
    ebb_buffer_printf(&message, "%s:%zu:%zu: %s", source->name, line, column, error->message);
    add_excerpt(&message, text, line_start, at);
    ebb_error_set(error, error->status, "%s", message.bytes);
    ebb_buffer_free(&message);
    return error->status;
}
