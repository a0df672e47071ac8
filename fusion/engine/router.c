#include "fusion/engine/router.h"

#include <stdlib.h>

#include "core/map.h"
#include "core/memory.h"
#include "core/topic.h"

enum { FEW_HITS = 16 };

/* From a text to a node, which its label follows in memory to save a cache miss. */
struct edges {
    struct node **slots;
    uint32_t mask, count;
};

struct node {
    uint64_t visits;
    struct test *tests;
    struct ebb_route *routes;
    union {
        const struct test *parent; /* Below the root of a tree of tests. */
        struct level *level;       /* In the tree of topic levels. */
    };
    uint32_t hash, length;
    char label[];
};

struct test {
    struct ebb_field field;
    struct edges children;
    bool numeric; /* The labels are doubles. */
    struct test *next;
    const struct node *parent;
    uint64_t not_numeric;
};

struct range {
    const struct ebb_field *field;
    double least, most;
    uint64_t turned_away, not_numeric;
};

struct ebb_route {
    struct ebb_route *next;
    struct ebb_statement *statement;
    const struct node *leaf;
    uint32_t order, range_count;
    struct range ranges[];
};

/* The filters with wildcards that have matched a topic so far. Its children are named by their
 * level, + and # included; the node of a filter's last level is the root of its tests. */
struct level {
    struct edges children;
    struct node *any, *rest;
};

struct ebb_router {
    struct edges topics;
    struct level *wildcards;
    struct ebb_hit *hits;
    size_t hit_count, hit_capacity;
    struct ebb_map fields; /* Shared between rules, so that they stay in the cache. */
    struct ebb_arena nodes, shared;
};

static inline struct ebb_text label_of(const struct node *node)
{
    return (struct ebb_text){node->label, node->length};
}

static inline struct node **slot_of(const struct edges *edges, struct ebb_text label, uint32_t hash)
{
    for (uint32_t at = hash;; at++) {
        struct node **slot = &edges->slots[at & edges->mask], *node = *slot;
        if (node == NULL || (node->hash == hash && ebb_name_equal(label_of(node), label)))
            return slot;
    }
}

static inline struct node *follow(const struct edges *edges, struct ebb_text label)
{
    if (edges->count > 1)
        return *slot_of(edges, label, ebb_name_hash(label));
    struct node *only = edges->count == 1 ? edges->slots[0] : NULL;
    return only != NULL && ebb_name_equal(label_of(only), label) ? only : NULL;
}

static void add_slots(struct ebb_router *router, struct edges *edges)
{
    uint32_t count = edges->count == 1 ? 16 : (edges->mask + 1) * 2;
    struct edges old = *edges;
    edges->slots = ebb_arena_alloc(&router->shared, count * sizeof(void *));
    edges->mask = count - 1;
    for (uint32_t i = 0; i <= old.mask; i++) {
        struct node *node = old.slots[i];
        if (node != NULL)
            *slot_of(edges, label_of(node), node->hash) = node;
    }
}

static struct node *follow_or_add(struct ebb_router *router, struct edges *edges,
                                  struct ebb_text label)
{
    struct node *node = follow(edges, label), **slot;
    if (node != NULL)
        return node;
    if (edges->count == 0) {
        slot = edges->slots = ebb_arena_alloc(&router->nodes, sizeof(void *));
    } else {
        if (edges->count * 4 > edges->mask) /* Sparse, as each collision reads another node. */
            add_slots(router, edges);
        slot = slot_of(edges, label, ebb_name_hash(label));
    }
    *slot = node = ebb_arena_alloc(&router->nodes, sizeof *node + label.length);
    node->hash = ebb_name_hash(label);
    node->length = (uint32_t)label.length;
    if (label.length > 0)
        memcpy(node->label, label.bytes, label.length);
    edges->count++;
    return node;
}

static struct node *root_for(struct ebb_router *router, struct ebb_text filter)
{
    if (!ebb_filter_has_wildcard(filter))
        return follow_or_add(router, &router->topics, filter);
    struct level **level = &router->wildcards;
    struct node *node = NULL;
    for (bool more = true; more; level = &node->level) {
        struct ebb_text name;
        more = ebb_topic_take_level(&filter, &name);
        if (*level == NULL)
            *level = ebb_arena_alloc(&router->nodes, sizeof **level);
        node = follow_or_add(router, &(*level)->children, name);
        if (ebb_filter_has_wildcard(name))
            *(ebb_text_is(name, "+") ? &(*level)->any : &(*level)->rest) = node;
    }
    return node;
}

static const struct ebb_field *shared_field(struct ebb_router *router,
                                            const struct ebb_field *field)
{
    if (field->kind != EBB_FIELD_PART)
        return field;
    struct ebb_map_entry *entry = ebb_map_put(&router->fields, field->key);
    struct ebb_field shared = {field->kind, entry->key};
    if (entry->pointer == NULL)
        entry->pointer = ebb_arena_copy(&router->shared, &shared, sizeof shared);
    return entry->pointer;
}

static struct ebb_text number_label(double *number)
{
    *number += 0.0; /* -0 becomes 0. */
    return (struct ebb_text){(const char *)number, sizeof *number};
}

static struct node *add_test(struct ebb_router *router, struct node *node,
                             const struct ebb_field *field, const struct ebb_expr *literal)
{
    bool numeric = ebb_expr_is_number(literal);
    double number = literal->literal.number;
    struct test *test = node->tests;
    while (test != NULL && (test->numeric != numeric || test->field.kind != field->kind ||
                            !ebb_text_equal(test->field.key, field->key)))
        test = test->next;
    if (test == NULL) {
        test = ebb_arena_alloc(&router->nodes, sizeof *test);
        *test = (struct test){*shared_field(router, field), {0}, numeric, node->tests, node};
        node->tests = test;
    }
    node = follow_or_add(router, &test->children,
                         numeric ? number_label(&number) : literal->literal.value.text);
    node->parent = test;
    return node;
}

const struct ebb_route *ebb_router_add(struct ebb_router **router,
                                       const struct ebb_pattern *pattern, bool indexed,
                                       struct ebb_hit hit)
{
    if (*router == NULL)
        *router = ebb_alloc(sizeof **router);
    struct node *node = root_for(*router, pattern->filter);
    struct range ranges[EBB_MAX_INDEXED];
    uint32_t count = 0;
    for (const struct ebb_clause *clause = pattern->clauses; clause && indexed;
         clause = clause->next) {
        const struct ebb_field *field;
        const struct ebb_expr *literal;
        double least, most;
        if (clause->stage == EBB_CLAUSE_EQUALITY &&
            ebb_expr_as_equality(clause->expr, &field, &literal))
            node = add_test(*router, node, field, literal);
        else if (clause->stage == EBB_CLAUSE_RANGE &&
                 ebb_expr_as_range(clause->expr, &field, &least, &most))
            ranges[count++] = (struct range){shared_field(*router, field), least, most};
    }
    struct ebb_route *route =
        ebb_arena_alloc(&(*router)->nodes, sizeof *route + count * sizeof *ranges);
    *route = (struct ebb_route){node->routes, hit.statement, node, hit.order, count};
    memcpy(route->ranges, ranges, count * sizeof *ranges);
    return node->routes = route;
}

void ebb_router_free(struct ebb_router **router)
{
    if (*router == NULL)
        return;
    ebb_map_free(&(*router)->fields);
    ebb_arena_free(&(*router)->nodes);
    ebb_arena_free(&(*router)->shared);
    free((*router)->hits);
    free(*router);
    *router = NULL;
}

static inline bool read_number(struct ebb_value value, double *number, uint64_t *not_numeric)
{
    if (!ebb_value_has_text(value))
        return false;
    if (ebb_number_read(value.text, number))
        return true;
    ++*not_numeric;
    return false;
}

static inline bool is_in_ranges(struct ebb_route *route, const struct ebb_event *event)
{
    for (struct range *range = route->ranges; range < route->ranges + route->range_count; range++) {
        double number;
        if (!read_number(ebb_field_read(range->field, event), &number, &range->not_numeric) ||
            !(number >= range->least && number <= range->most)) {
            range->turned_away++;
            return false;
        }
    }
    return true;
}

static inline struct node *pass(struct test *test, const struct ebb_event *event)
{
    struct ebb_value value = ebb_field_read(&test->field, event);
    double number;
    if (test->numeric) {
        if (!read_number(value, &number, &test->not_numeric))
            return NULL;
        value.text = number_label(&number);
    }
    return ebb_value_has_text(value) ? follow(&test->children, value.text) : NULL;
}

static void visit(struct ebb_router *router, struct node *node, const struct ebb_event *event)
{
    while (node != NULL) {
        node->visits++;
        for (struct ebb_route *route = node->routes; route != NULL; route = route->next) {
            if (!is_in_ranges(route, event))
                continue;
            if (router->hit_count == router->hit_capacity)
                router->hits = ebb_grow(router->hits, &router->hit_capacity, router->hit_count + 1,
                                        sizeof *router->hits);
            router->hits[router->hit_count++] = (struct ebb_hit){route->statement, route->order};
        }
        struct test *test = node->tests;
        for (node = NULL; test != NULL; test = test->next) {
            if (node != NULL)
                visit(router, node, event);
            node = pass(test, event);
        }
    }
}

static void match_levels(struct ebb_router *router, const struct level *level, struct ebb_text rest,
                         const struct ebb_event *event)
{
    struct ebb_text name;
    bool wild = level != router->wildcards || !ebb_topic_is_reserved(rest);
    bool more = ebb_topic_take_level(&rest, &name);
    struct node *named = follow(&level->children, name);
    struct node *next[] = {named != level->any && named != level->rest ? named : NULL,
                           wild ? level->any : NULL};
    visit(router, wild ? level->rest : NULL, event);
    for (size_t i = 0; i < 2; i++) {
        if (next[i] == NULL)
            continue;
        if (!more)
            visit(router, next[i], event);
        if (next[i]->level != NULL && more)
            match_levels(router, next[i]->level, rest, event);
        else if (next[i]->level != NULL)
            visit(router, next[i]->level->rest, event); /* "a/#" matches "a". */
    }
}

static int compare_hits(const void *a, const void *b)
{
    const struct ebb_hit *first = a, *second = b;
    return (first->order > second->order) - (first->order < second->order);
}

/* Routes are visited newest first, so the hits are usually in the reverse order. qsort is the
 * last resort, as it may allocate. */
static void sort_hits(struct ebb_hit *hits, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct ebb_hit swapped = hits[i];
        hits[i] = hits[count - 1 - i];
        hits[count - 1 - i] = swapped;
    }
    size_t moves_left = count * FEW_HITS;
    for (size_t i = 1; i < count && moves_left > 0; i++) {
        struct ebb_hit hit = hits[i];
        size_t at = i;
        for (; at > 0 && hits[at - 1].order > hit.order && moves_left > 0; at--, moves_left--)
            hits[at] = hits[at - 1];
        hits[at] = hit;
    }
    if (moves_left == 0)
        qsort(hits, count, sizeof *hits, compare_hits);
}

size_t ebb_router_find(struct ebb_router *router, const struct ebb_event *event,
                       const struct ebb_hit **hits)
{
    router->hit_count = 0;
    visit(router, follow(&router->topics, event->topic), event);
    if (router->wildcards != NULL)
        match_levels(router, router->wildcards, event->topic, event);
    if (router->hit_count > 1)
        sort_hits(router->hits, router->hit_count);
    *hits = router->hits;
    return router->hit_count;
}

uint64_t ebb_route_tally(const struct ebb_route *route, const struct ebb_pattern *pattern,
                         uint64_t *turned_away, uint64_t *not_numeric)
{
    size_t equalities[EBB_MAX_INDEXED], depth = 0, ranges = 0;
    for (const struct ebb_clause *clause = pattern->clauses; clause && turned_away;
         clause = clause->next) {
        if (clause->stage == EBB_CLAUSE_EQUALITY) {
            equalities[depth++] = clause->number;
        } else if (clause->stage == EBB_CLAUSE_RANGE) {
            turned_away[clause->number] += route->ranges[ranges].turned_away;
            *not_numeric += route->ranges[ranges++].not_numeric;
        }
    }
    const struct node *node = route->leaf;
    for (; depth > 0; node = node->parent->parent) {
        turned_away[equalities[--depth]] += node->parent->parent->visits - node->visits;
        *not_numeric += node->parent->not_numeric;
    }
    return node->visits;
}
