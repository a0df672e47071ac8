#include "tests/fuzz/notation.h"

#include <sodium.h>

#include "tests/fuzz/checks.h"

enum { MOST_DEPTH = 8 };

static void put_quoted(struct ebb_text *text, char quote, struct ebb_buffer *out)
{
    const char *end = memchr(text->bytes, quote, text->length);
    struct ebb_text inner = take_bytes(text, end != NULL ? (size_t)(end - text->bytes) : SIZE_MAX);
    take_letter(text);
    if (quote == '\'')
        ebb_put_count(out, inner.length);
    for (size_t i = 0; i < inner.length; i++)
        ebb_buffer_add(out, inner.bytes[i] == '^' ? "" : &inner.bytes[i], 1);
}

static void put_box(const struct notation *notation, struct ebb_text plain, struct ebb_buffer *out)
{
    size_t length = crypto_box_NONCEBYTES + crypto_box_MACBYTES + plain.length;
    unsigned char *nonce = memset(ebb_buffer_extend(out, length), 0, length);
    REQUIRE(crypto_box_easy(nonce + crypto_box_NONCEBYTES, (const unsigned char *)plain.bytes,
                            plain.length, nonce, notation->parties[0].link_key.bytes,
                            notation->parties[notation->sender].link_secret.bytes) == 0);
}

static void write_group(const struct notation *notation, struct ebb_text *text, int depth,
                        struct ebb_buffer *out);

static const struct ebb_key_pair *take_party(const struct notation *notation, struct ebb_text *text)
{
    return &notation->parties[take_number(text) % notation->party_count];
}

static void put_group(const struct notation *notation, struct ebb_text *text, char bracket,
                      int depth, struct ebb_buffer *out)
{
    struct ebb_buffer inner = {0};
    const struct ebb_key_pair *signer = bracket == '[' ? take_party(notation, text) : NULL;
    write_group(notation, text, depth + 1, &inner);
    if (bracket == '(') {
        ebb_put_text(out, ebb_buffer_text(&inner));
    } else if (bracket == '<') {
        put_box(notation, ebb_buffer_text(&inner), out);
    } else if (inner.length > 0) {
        size_t start = out->length;
        ebb_buffer_add_text(out, ebb_buffer_text(&inner));
        ebb_sign(out, start, signer);
    }
    ebb_buffer_free(&inner);
}

static void write_group(const struct notation *notation, struct ebb_text *text, int depth,
                        struct ebb_buffer *out)
{
    bool has_parties = notation->party_count > 0;
    while (text->length > 0) {
        if (ebb_is_digit(text->bytes[0])) {
            ebb_put_count(out, take_number(text));
            continue;
        }
        char c = take_letter(text);
        if (c == ')' || c == ']' || c == '>')
            return;
        if (c == '+' || c == '-')
            ebb_put_count(out, 2 * take_number(text) - (c == '-'));
        else if (c == '%')
            ebb_buffer_add_char(out, (char)take_number(text));
        else if (c == '$')
            ebb_put_count(out, notation->values[take_number(text) % NOTATION_VALUES]);
        else if (c == '\'' || c == '"')
            put_quoted(text, c, out);
        else if (c == 'K' && has_parties)
            ebb_put_key(out, &take_party(notation, text)->key);
        else if (c == 'L' && has_parties)
            ebb_put_key(out, &take_party(notation, text)->link_key);
        else if (depth < MOST_DEPTH && (c == '(' || (has_parties && (c == '[' || c == '<'))))
            put_group(notation, text, c, depth, out);
    }
}

void notation_write(const struct notation *notation, struct ebb_text text, struct ebb_buffer *out)
{
    write_group(notation, &text, 0, out);
}
