/* What the words in a header or a cell suggest. Letter case is ignored, in ASCII. */
#ifndef EBB_FUSION_INPUT_WORDS_H
#define EBB_FUSION_INPUT_WORDS_H

#include "core/text.h"

static inline bool ebb_is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* Moves the next run of letters to `*word`, if any. "readTime" is two words. */
bool ebb_words_take(struct ebb_text *rest, struct ebb_text *word);

/* Whether `word` is in `list`, in which each word is followed by a space. */
bool ebb_word_is_among(struct ebb_text word, const char *list);
bool ebb_words_include(struct ebb_text text, const char *list);

bool ebb_words_name_a_time(struct ebb_text name);
bool ebb_words_name_a_unit(struct ebb_text text); /* Such as hPa, °C or [m]. */

/* The length of the # or // that starts a comment line, or 0. */
size_t ebb_comment_mark(struct ebb_text cell);

#endif
