#include "fusion/engine/router.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/topic.h"
#include "ontology/ontology.h"

enum { FEW_HITS = 16 };

/* From a text to a node, which its label follows in memory to save a cache miss. */
struct edges {
    struct node **slots;
    uint32_t mask, count;
};

struct node {
    struct ebb_inlet inlet;
    struct ebb_level *level; /* In the tree of topic levels. */
    struct ebb_ends ends;
    size_t length;
    char label[];
};

/* The filters with wildcards that have matched a topic so far. Its children are named by their
 * level, + and # included; the node of a filter's last level has its inlet. */
struct ebb_level {
    struct edges children;
    struct node *any, *rest;
};

struct inlets {
    struct ebb_inlet *inlet;
    const struct inlets *next;
};

static inline struct ebb_text label_of(const struct node *node)
{
    return (struct ebb_text){node->label, node->length};
}

EBB_INLINE struct node **slot_of(const struct edges *edges, struct ebb_text label)
{
    struct ebb_ends ends = ebb_ends_of(label);
    for (uint32_t at = ebb_hash_with_ends(label, ends);; at++) {
        struct node **slot = &edges->slots[at & edges->mask], *node = *slot;
        if (node == NULL || (node->length == label.length && ebb_ends_equal(node->ends, ends) &&
                             (label.length <= 16 || ebb_middle_is(label, node->label + 8))))
            return slot;
    }
}

EBB_INLINE struct node *follow(const struct edges *edges, struct ebb_text label)
{
    return edges->count > 0 ? *slot_of(edges, label) : NULL;
}

static void add_slots(struct ebb_router *router, struct edges *edges)
{
    uint32_t count = edges->count == 0 ? 4 : (edges->mask + 1) * 2;
    struct edges old = *edges;
    edges->slots = ebb_arena_alloc(&router->nodes, count * sizeof(void *));
    edges->mask = count - 1;
    for (uint32_t i = 0; old.count > 0 && i <= old.mask; i++) {
        struct node *node = old.slots[i];
        if (node != NULL)
            *slot_of(edges, label_of(node)) = node;
    }
}

static struct node *follow_or_add(struct ebb_router *router, struct edges *edges,
                                  struct ebb_text label)
{
    struct node *node = follow(edges, label);
    if (node != NULL)
        return node;
    if (edges->count * 4 >= edges->mask) /* Sparse, as each collision reads another node. */
        add_slots(router, edges);
    node = *slot_of(edges, label) = ebb_arena_alloc(&router->nodes, sizeof *node + label.length);
    node->ends = ebb_ends_of(label);
    node->length = label.length;
    if (label.length > 0)
        memcpy(node->label, label.bytes, label.length);
    edges->count++;
    return node;
}

static struct node *node_for(struct ebb_router *router, struct ebb_text filter)
{
    struct ebb_level **level = &router->wildcards;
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

static struct ebb_inlet *inlet_for(struct ebb_router *router, const struct ebb_pattern *pattern)
{
    if (pattern->class_name.length == 0)
        return &node_for(router, pattern->filter)->inlet;
    struct ebb_map_entry *entry = ebb_map_put(&router->classes, pattern->class_name);
    if (entry->pointer == NULL)
        entry->pointer = ebb_arena_alloc(&router->nodes, sizeof(struct ebb_inlet));
    return entry->pointer;
}

const struct ebb_route *ebb_router_add(struct ebb_router **router,
                                       const struct ebb_pattern *pattern, bool indexed,
                                       struct ebb_hit hit)
{
    if (*router == NULL)
        *router = ebb_alloc(sizeof **router);
    struct ebb_router *self = *router;
    const struct ebb_clause *clauses = indexed ? pattern->clauses : NULL;
    if (!ebb_filter_has_wildcard(pattern->filter))
        return ebb_sieve_add(&self->sieve, &self->topics, pattern->filter, clauses, hit);
    self->has_inlets = true;
    return ebb_sieve_add(&self->sieve, inlet_for(self, pattern), EBB_TEXT(""), clauses, hit);
}

static void add_members(struct ebb_router *router, struct ebb_inlet *inlet,
                        struct ebb_classes members)
{
    for (size_t i = 0; i < members.count; i++) {
        struct ebb_map_entry *entry = ebb_map_put(&router->members, members.all[i]->iri);
        entry->pointer = ebb_arena_copy(&router->nodes, &(struct inlets){inlet, entry->pointer},
                                        sizeof(struct inlets));
    }
}

void ebb_router_compile(struct ebb_router *router, const struct ebb_ontology *ontology)
{
    for (size_t i = 0; i < router->classes.count; i++) {
        const struct ebb_map_entry *entry = &router->classes.entries[i];
        add_members(router, entry->pointer, ebb_ontology_class(ontology, entry->key)->members);
    }
    ebb_sieve_compile(&router->sieve);
    router->hits = ebb_resize(NULL, router->sieve.route_count, sizeof *router->hits);
}

void ebb_router_free(struct ebb_router **router)
{
    if (*router == NULL)
        return;
    ebb_sieve_free(&(*router)->sieve);
    ebb_map_free(&(*router)->classes);
    ebb_map_free(&(*router)->members);
    ebb_arena_free(&(*router)->nodes);
    free((*router)->hits);
    free(*router);
    *router = NULL;
}

/* This and the next write hits from `hits` on, and return the end of them. */
static inline struct ebb_hit *visit(struct ebb_router *router, struct node *node,
                                    const struct ebb_event *event, struct ebb_hit *hits)
{
    return node != NULL ? ebb_sieve_run(&router->sieve, &node->inlet, event, hits) : hits;
}

static struct ebb_hit *match_levels(struct ebb_router *router, const struct ebb_level *level,
                                    struct ebb_text rest, const struct ebb_event *event,
                                    struct ebb_hit *hits)
{
    struct ebb_text name;
    bool wild = level != router->wildcards || !ebb_topic_is_reserved(rest);
    bool more = ebb_topic_take_level(&rest, &name);
    struct node *named = follow(&level->children, name);
    struct node *next[] = {named != level->any && named != level->rest ? named : NULL,
                           wild ? level->any : NULL};
    hits = visit(router, wild ? level->rest : NULL, event, hits);
    for (size_t i = 0; i < 2; i++) {
        if (next[i] == NULL)
            continue;
        if (!more)
            hits = visit(router, next[i], event, hits);
        if (next[i]->level != NULL && more)
            hits = match_levels(router, next[i]->level, rest, event, hits);
        else if (next[i]->level != NULL)
            hits = visit(router, next[i]->level->rest, event, hits); /* "a/#" matches "a". */
    }
    return hits;
}

EBB_APART struct ebb_hit *match_class(struct ebb_router *router, const struct ebb_event *event,
                                      struct ebb_hit *hits)
{
    const struct ebb_map_entry *entry = ebb_map_find(&router->members, event->class_name);
    for (const struct inlets *next = entry ? entry->pointer : NULL; next; next = next->next)
        hits = ebb_sieve_run(&router->sieve, next->inlet, event, hits);
    return hits;
}

static int compare_hits(const void *a, const void *b)
{
    const struct ebb_hit *first = a, *second = b;
    return (first->order > second->order) - (first->order < second->order);
}

/* They are usually in order already. qsort is the last resort, as it may allocate. */
static void sort_hits(struct ebb_hit *hits, size_t count)
{
    size_t moves_left = count * FEW_HITS;
    for (size_t i = 1; i < count && moves_left > 0; i++) {
        struct ebb_hit hit = hits[i];
        size_t at = i;
        for (; at > 0 && hits[at - 1].order > hit.order && moves_left > 0; at--, moves_left--)
            hits[at] = hits[at - 1];
        hits[at] = hit;
    }
    if (moves_left == 0 && count > 0)
        qsort(hits, count, sizeof *hits, compare_hits);
}

size_t ebb_router_add_and_sort(struct ebb_router *router, const struct ebb_event *event,
                               struct ebb_hit *end)
{
    if (router->wildcards != NULL)
        end = match_levels(router, router->wildcards, event->topic, event, end);
    if (event->class_name.length > 0)
        end = match_class(router, event, end);
    size_t count = (size_t)(end - router->hits);
    sort_hits(router->hits, count);
    return count;
}
