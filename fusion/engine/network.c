#include "fusion/engine/network.h"

unsigned ebb_slots_of(const struct ebb_syntax *syntax, unsigned patterns)
{
    unsigned slots = 0;
    for (; patterns != 0; patterns &= patterns - 1)
        slots |= 1U << syntax->patterns[__builtin_ctz(patterns)].slot;
    return slots;
}

unsigned ebb_patterns_in_role(const struct ebb_syntax *syntax, unsigned patterns,
                              enum ebb_role role)
{
    for (size_t i = 0; i < syntax->pattern_count; i++)
        patterns &= syntax->patterns[i].role == role ? ~0U : ~(1U << i);
    return patterns;
}

const struct ebb_expr *ebb_clause_gaps(const struct ebb_clause *clause)
{
    const struct ebb_expr *first = clause->expr->operands;
    return clause->expr->kind == EBB_EXPR_RELATION && first->kind == EBB_EXPR_GAP ? first : NULL;
}

bool ebb_looks_back(const struct ebb_pattern *pattern)
{
    const struct ebb_clause *clause = pattern->clauses;
    while (clause != NULL && ebb_clause_gaps(clause) == NULL)
        clause = clause->next;
    return pattern->role == EBB_ROLE_LATEST && clause == NULL;
}

static void limit(struct ebb_network *network, struct ebb_instant a, struct ebb_instant b,
                  int64_t most)
{
    int64_t *known = &network->most[2 * a.slot + a.is_end][2 * b.slot + b.is_end];
    *known = ebb_min(*known, most);
}

static void add_pattern(struct ebb_network *network, const struct ebb_pattern *pattern,
                        unsigned slots, int64_t within)
{
    for (uint8_t other = 0; slots >> other != 0; other++) {
        if ((slots >> other & 1) != 0)
            limit(network, (struct ebb_instant){pattern->slot, true}, (struct ebb_instant){other},
                  within);
    }
    for (const struct ebb_clause *clause = pattern->clauses; clause; clause = clause->next) {
        for (const struct ebb_expr *expr = ebb_clause_gaps(clause); expr; expr = expr->next) {
            if (expr->kind != EBB_EXPR_GAP || (expr->slots & ~slots) != 0)
                continue;
            limit(network, expr->gap.own, expr->gap.other, expr->gap.most);
            limit(network, expr->gap.other, expr->gap.own, -expr->gap.least);
        }
    }
}

static bool close_paths(struct ebb_network *network, size_t size)
{
    for (size_t via = 0; via < size; via++) {
        for (size_t a = 0; a < size; a++) {
            int64_t *row = network->most[a], first = row[via];
            for (size_t b = 0; b < size && first < EBB_UNBOUNDED; b++) {
                if (network->most[via][b] < EBB_UNBOUNDED)
                    row[b] = ebb_min(row[b], first + network->most[via][b]);
            }
            if (row[a] < 0)
                return false;
        }
    }
    return true;
}

bool ebb_network_build(struct ebb_network *network, const struct ebb_syntax *syntax,
                       unsigned patterns, bool points)
{
    size_t size = 2 * syntax->pattern_count;
    for (size_t a = 0; a < size; a++) {
        for (size_t b = 0; b < size; b++)
            network->most[a][b] = a == b ? 0 : EBB_UNBOUNDED;
    }
    unsigned plain = ebb_patterns_in_role(syntax, patterns, EBB_ROLE_EVERY);
    struct ebb_instant first = {syntax->patterns[__builtin_ctz(plain)].slot};
    for (unsigned rest = patterns; rest != 0; rest &= rest - 1) {
        const struct ebb_pattern *pattern = &syntax->patterns[__builtin_ctz(rest)];
        struct ebb_instant start = {pattern->slot}, end = {pattern->slot, true};
        limit(network, start, end, 0);
        if (points)
            limit(network, end, start, 0);
        if (ebb_looks_back(pattern))
            limit(network, end, first, 0);
        add_pattern(network, pattern, ebb_slots_of(syntax, patterns), syntax->within);
    }
    return close_paths(network, size);
}
