#include "fusion/epc/member_line.h"

enum { DEEPEST = 8 };

#define UNWANTED ((struct ebb_text){NULL, 0})

struct search {
    const char *end; /* Of the line: its line feed, which stops every loop. */
    struct ebb_text value;
    size_t found;
};

/* Each skip and take returns what follows, or NULL. */

static const char *skip_blanks(const char *at)
{
    while (*at == ' ' || *at == '\r' || *at == '\t')
        at++;
    return at;
}

static const char *skip_word(const char *at)
{
    const char *start = at;
    while (ebb_is_digit(*at) || *at == '.' || *at == '-' || *at == '+' ||
           ((*at | ' ') >= 'a' && (*at | ' ') <= 'z'))
        at++;
    return at > start ? at : NULL;
}

static inline const char *take_string(const struct search *search, const char *at,
                                      struct ebb_text *text)
{
    const char *close = *at == '"' ? memchr(at + 1, '"', (size_t)(search->end - at)) : NULL;
    if (close == NULL)
        return NULL;
    *text = (struct ebb_text){at + 1, (size_t)(close - at) - 1};
    return close + 1;
}

/* What is left of the `wanted` name inside the member `key`: nothing, if that is the one. */
static struct ebb_text wanted_within(struct ebb_text wanted, struct ebb_text key)
{
    if (wanted.length == 0 || key.length > wanted.length ||
        (key.length < wanted.length && wanted.bytes[key.length] != '.') ||
        memcmp(wanted.bytes, key.bytes, key.length) != 0)
        return UNWANTED;
    size_t used = key.length < wanted.length ? key.length + 1 : key.length;
    return (struct ebb_text){wanted.bytes + used, wanted.length - used};
}

/* `at` is at the bracket that opens an object or an array. */
static const char *skip_nest(struct search *search, const char *at, struct ebb_text wanted,
                             unsigned depth)
{
    char close = *at == '{' ? '}' : ']';
    if (*skip_blanks(at + 1) == close)
        return skip_blanks(at + 1) + 1;
    do {
        struct ebb_text key = {0}, text = {0}, inner = wanted;
        at = skip_blanks(at + 1);
        if (close == '}') {
            if ((at = take_string(search, at, &key)) == NULL || *(at = skip_blanks(at)) != ':')
                return NULL;
            at = skip_blanks(at + 1);
            inner = wanted_within(wanted, key);
        }
        if (*at == '{' || *at == '[') {
            inner = depth == 0 && ebb_text_equal(key, EBB_TEXT("parts")) ? wanted : inner;
            at = depth < DEEPEST ? skip_nest(search, at, inner, depth + 1) : NULL;
        } else if (inner.bytes != NULL && inner.length == 0) {
            at = take_string(search, at, &search->value);
            search->found++;
        } else {
            at = *at == '"' ? take_string(search, at, &text) : skip_word(at);
        }
        if (at == NULL)
            return NULL;
    } while (*(at = skip_blanks(at)) == ',');
    return *at == close ? at + 1 : NULL;
}

bool ebb_epc_member_find(struct ebb_text line, struct ebb_text name, struct ebb_text *value)
{
    if (line.length == 0 || line.bytes[0] != '{' || line.bytes[line.length - 1] != '\n' ||
        memchr(line.bytes, '\\', line.length) != NULL)
        return false;
    struct search search = {line.bytes + line.length - 1};
    const char *after = skip_nest(&search, line.bytes, name, 0);
    *value = search.value;
    return after != NULL && skip_blanks(after) == search.end && search.found == 1;
}
