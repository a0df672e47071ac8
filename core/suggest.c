#include "core/suggest.h"

#include <ctype.h>
#include <stdio.h>

enum { LONGEST_NAME = 64 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static unsigned smaller(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

/* Insertions, removals, changes and swaps of neighbours; letter case is free. */
static size_t edit_distance(struct ebb_text a, struct ebb_text b)
{
    unsigned cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (unsigned i = 0; i <= a.length; i++) {
        for (unsigned j = 0; j <= b.length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            unsigned change = same_letter(a.bytes[i - 1], b.bytes[j - 1]) ? 0 : 1;
            cost[i][j] =
                smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + change);
            if (i > 1 && j > 1 && same_letter(a.bytes[i - 1], b.bytes[j - 2]) &&
                same_letter(a.bytes[i - 2], b.bytes[j - 1]))
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.length][b.length];
}

void ebb_suggestion_offer(struct ebb_suggestion *suggestion, struct ebb_text known)
{
    if (suggestion->typed.length > LONGEST_NAME || known.length > LONGEST_NAME)
        return;
    size_t distance = edit_distance(suggestion->typed, known);
    bool close = distance <= (suggestion->typed.length + 1) / 3;
    if (close && (suggestion->best.length == 0 || distance < suggestion->distance)) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}

const char *ebb_suggestion_phrase(struct ebb_suggestion *suggestion)
{
    if (suggestion->best.length == 0)
        return "";
    snprintf(suggestion->phrase, sizeof suggestion->phrase, " (did you mean \"%.*s\"?)",
             (int)suggestion->best.length, suggestion->best.bytes);
    return suggestion->phrase;
}
