/* Cuts rule text into tokens, and points at a place in it when something is wrong. */
#ifndef EBB_FUSION_LANGUAGE_LEXER_H
#define EBB_FUSION_LANGUAGE_LEXER_H

#include "fusion/engine.h"

enum ebb_token_kind {
    EBB_TOKEN_END,
    EBB_TOKEN_WORD,   /* A name or a keyword: the grammar decides. */
    EBB_TOKEN_QUOTED, /* A name in backticks. */
    EBB_TOKEN_STRING,
    EBB_TOKEN_NUMBER,
    EBB_TOKEN_DURATION, /* Digits and then letters. */
    EBB_TOKEN_SYMBOL,
    EBB_TOKEN_BAD,
};

struct ebb_token {
    enum ebb_token_kind kind;
    size_t at;
    struct ebb_text text; /* As written, with any quotes. */
    const char *problem;  /* Of a bad token. */
};

/* The first token of `text` at or after the offset `from`. */
struct ebb_token ebb_token_at(struct ebb_text text, size_t from);

/* The length of the name at the start of `text`, which may hold hyphens. */
size_t ebb_statement_name_length(struct ebb_text text);

/* Whether two texts differ only in spacing and comments. */
bool ebb_same_tokens(struct ebb_text a, struct ebb_text b);

/* Without its comments, and with one space wherever it has any spacing. */
void ebb_add_on_one_line(struct ebb_buffer *out, struct ebb_text text);

/* Refuses text that is too large or is not clean UTF-8. */
enum ebb_status ebb_source_check(const struct ebb_rule_source *source, struct ebb_error *error);

/* Adds to the recorded message the file, line and column of the offset `at`, and that line with a
 * caret under it. Returns the recorded status. */
enum ebb_status ebb_source_locate(const struct ebb_rule_source *source, size_t at,
                                  struct ebb_error *error);

#endif
