#include "fusion/engine/topic_shape.h"

#include "core/limits.h"

/* LEVELS is nothing, or a slash and then anything. */
enum { IN_LEVEL = 1, ANYTHING = 2, LEVELS = 3 };

void ebb_shape_of_filter(struct ebb_buffer *shape, struct ebb_text filter)
{
    for (size_t i = 0; i < filter.length; i++) {
        char c = filter.bytes[i];
        if (c == '/' && i + 1 < filter.length && filter.bytes[i + 1] == '#') {
            ebb_buffer_add_char(shape, LEVELS);
            return;
        }
        ebb_buffer_add_char(shape, (char)(c == '+' ? IN_LEVEL : c == '#' ? ANYTHING : c));
    }
}

static void add_topic_of(struct ebb_buffer *shape, const struct ebb_syntax *syntax, uint32_t slot)
{
    struct ebb_text filter = EBB_TEXT("#");
    size_t namesakes = 0;
    for (size_t i = 0; i < syntax->pattern_count; i++) {
        if (syntax->patterns[i].slot == slot || slot == EBB_FIRST_SLOT)
            filter = namesakes++ == 0 ? syntax->patterns[i].filter : EBB_TEXT("#");
    }
    ebb_shape_of_filter(shape, filter);
}

void ebb_shape_of_topic(struct ebb_buffer *shape, const struct ebb_syntax *syntax,
                        const struct ebb_expr *pieces)
{
    for (const struct ebb_expr *piece = pieces; piece != NULL; piece = piece->next) {
        const struct ebb_expr *read = piece;
        if (piece->kind == EBB_EXPR_COLUMN && piece->name.slot == EBB_FIRST_SLOT)
            read = syntax->columns[piece->name.column].key;
        if (read->kind == EBB_EXPR_LITERAL)
            ebb_buffer_add_text(shape, read->literal.value.text);
        else if ((read->kind == EBB_EXPR_COLUMN || read->kind == EBB_EXPR_FIELD) &&
                 read->name.field.kind == EBB_FIELD_TOPIC)
            add_topic_of(shape, syntax, piece->name.slot);
        else
            ebb_buffer_add_char(shape, IN_LEVEL);
    }
}

static bool is_wild(char c)
{
    return c >= IN_LEVEL && c <= LEVELS;
}

bool ebb_shape_is_literal(struct ebb_text shape)
{
    for (size_t i = 0; i < shape.length; i++) {
        if (is_wild(shape.bytes[i]))
            return false;
    }
    return true;
}

/* The states of a shape as an automaton. LEVELS takes two: a slash that may be passed over
 * together with the ANYTHING that follows it. */
struct automaton {
    char states[2 * EBB_MAX_TOPIC_BYTES];
    size_t count;
};

static void expand(struct automaton *automaton, struct ebb_text shape)
{
    automaton->count = 0;
    for (size_t i = 0; i < shape.length; i++) {
        bool full = automaton->count + 3 >= sizeof automaton->states;
        automaton->states[automaton->count++] = (char)(full ? ANYTHING : shape.bytes[i]);
        if (full)
            break;
        if (shape.bytes[i] == LEVELS)
            automaton->states[automaton->count++] = ANYTHING;
    }
    automaton->states[automaton->count] = '\0';
}

static bool repeats(char state)
{
    return state == IN_LEVEL || state == ANYTHING;
}

/* Whether both states can take one and the same character. */
static bool agree(char a, char b)
{
    a = (char)(a == LEVELS ? '/' : a);
    b = (char)(b == LEVELS ? '/' : b);
    if (a == '\0' || b == '\0' || (a == IN_LEVEL && b == '/') || (b == IN_LEVEL && a == '/'))
        return false;
    return a == b || repeats(a) || repeats(b);
}

/* Runs both automata side by side. No move goes backwards, so three rows of pairs are enough. */
static bool run_together(const struct automaton *a, const struct automaton *b)
{
    bool reached[3][sizeof b->states + 2];
    for (size_t row = 0; row < 3; row++)
        memset(reached[row], 0, b->count + 3);
    reached[0][0] = true;
    for (size_t i = 0;; i++) {
        bool *here = reached[i % 3], *next = reached[(i + 1) % 3], *after = reached[(i + 2) % 3];
        for (size_t j = 0; j <= b->count; j++) {
            char x = a->states[i], y = b->states[j];
            if (!here[j])
                continue;
            next[j] |= repeats(x);
            after[j] |= x == LEVELS;
            here[j + 1] |= repeats(y);
            here[j + 2] |= y == LEVELS;
            if (agree(x, y))
                (repeats(x) ? here : next)[repeats(y) ? j : j + 1] = true;
        }
        if (i == a->count)
            return here[b->count];
        memset(here, 0, b->count + 3);
    }
}

/* Most pairs differ in the plain text at one of their ends. */
static bool ends_differ(struct ebb_text a, struct ebb_text b, bool backwards)
{
    for (size_t i = 0; i < a.length && i < b.length; i++) {
        char x = a.bytes[backwards ? a.length - 1 - i : i];
        char y = b.bytes[backwards ? b.length - 1 - i : i];
        if (is_wild(x) || is_wild(y))
            return false;
        if (x != y)
            return true;
    }
    return false;
}

bool ebb_shapes_overlap(struct ebb_text a, struct ebb_text b)
{
    struct automaton first, second;
    if (ends_differ(a, b, false) || ends_differ(a, b, true))
        return false;
    expand(&first, a);
    expand(&second, b);
    return run_together(&first, &second);
}
