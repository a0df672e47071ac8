#include "core/event_line.h"

#include "core/json.h"
#include "core/json_word.h"

/* Such a line is within every limit of size. */
enum { LONGEST_LINE = 4096, MOST_MEMBERS = 256, WORD = 8 };

static char *skip_spaces(char *at)
{
    while (*at == ' ' || *at == '\r')
        at++;
    return at;
}

/* The first quote, backslash, control character or byte beyond ASCII. */
static char *find_special(char *at)
{
    for (;; at += WORD) {
        uint64_t word;
        memcpy(&word, at, WORD);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
        word = __builtin_bswap64(word);
#endif
        uint64_t found = ebb_json_specials(word) | (word & EBB_EACH_BYTE(0x80));
        if (found != 0)
            return at + __builtin_ctzll(found) / 8;
    }
}

/* Each returns what follows the value, or NULL. */
static char *take_string(char *at, struct ebb_text *text)
{
    if (*at != '"')
        return NULL;
    char *end = find_special(++at);
    if (*end != '"')
        return NULL;
    *text = (struct ebb_text){at, (size_t)(end - at)};
    *end = '\0';
    return end + 1;
}

static char *take_value(char *at, struct ebb_part *member)
{
    member->kind = EBB_STRING;
    if (*at == '"')
        return take_string(at, &member->value);
    char *end = at;
    while (*end > ' ' && *end != ',' && *end != '}')
        end++;
    struct ebb_text text = member->value = (struct ebb_text){at, (size_t)(end - at)};
    member->kind = ebb_json_is_number(text) ? EBB_NUMBER : EBB_JSON;
    bool known = member->kind == EBB_NUMBER || ebb_text_is(text, "true") ||
                 ebb_text_is(text, "false") || ebb_text_is(text, "null");
    return known ? end : NULL;
}

bool ebb_fields_read_line(struct ebb_fields *fields, struct ebb_text line)
{
    if (line.length > LONGEST_LINE || line.bytes[0] != '{')
        return false;
    ebb_fields_begin(fields);
    /* A copy, to end each text with a NUL, and with room to read a whole word at its end. */
    char *at = memcpy(ebb_arena_alloc(&fields->arena, line.length + WORD), line.bytes, line.length);
    for (char separator = ','; separator != '}';) {
        struct ebb_part member;
        if (separator != ',' || fields->count == MOST_MEMBERS ||
            (at = take_string(skip_spaces(at + 1), &member.key)) == NULL ||
            *(at = skip_spaces(at)) != ':')
            return false;
        char *end = take_value(skip_spaces(at + 1), &member);
        if (end == NULL)
            return false;
        separator = *(at = skip_spaces(end));
        *end = '\0';
        ebb_fields_adopt(fields, &member, true);
    }
    return *skip_spaces(at + 1) == '\n';
}
