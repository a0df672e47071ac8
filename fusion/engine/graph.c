/* Edges go from a statement to the shapes of what it emits, from those to the filters that they
 * overlap, and from those to their statements. So n rules on one topic that feed n others make
 * 2n edges and not n squared. A class stands where a filter does: it is reached from the statements
 * that emit it or a class below it, and from the shapes the ontology could give such a class. */
#include "fusion/engine/graph.h"

#include <stdlib.h>

#include "core/map.h"
#include "core/memory.h"
#include "core/topic.h"
#include "fusion/engine/topic_shape.h"
#include "fusion/flow/intent.h"
#include "ontology/ontology.h"

enum { NONE = INT32_MAX };

struct vertex {
    uint32_t first_edge;
    uint32_t waiting; /* Its edges from vertices that are not in the order. */
    bool open_ended;  /* A statement whose topics have placeholders. */
};

struct edge {
    uint32_t to, next;
};

struct ebb_graph {
    size_t statement_count;
    struct vertex *vertices;
    size_t vertex_count, vertex_capacity;
    struct edge *edges;
    size_t edge_count, edge_capacity;
    struct ebb_map emitted, filters;     /* From a shape to its vertex. */
    struct ebb_map emitted_as;           /* The same for emits that state their class. */
    struct ebb_map classes;              /* From an IRI. */
    const struct ebb_ontology *ontology; /* While the graph is made. */
    uint32_t *order;                     /* Feeders first. It lacks what a cycle feeds. */
    size_t ordered;
};

static uint32_t add_vertex(struct ebb_graph *graph)
{
    graph->vertices = ebb_grow(graph->vertices, &graph->vertex_capacity, graph->vertex_count + 1,
                               sizeof *graph->vertices);
    graph->vertices[graph->vertex_count] = (struct vertex){NONE};
    return (uint32_t)graph->vertex_count++;
}

static void add_edge(struct ebb_graph *graph, uint32_t from, uint32_t to)
{
    graph->edges =
        ebb_grow(graph->edges, &graph->edge_capacity, graph->edge_count + 1, sizeof *graph->edges);
    graph->edges[graph->edge_count] = (struct edge){to, graph->vertices[from].first_edge};
    graph->vertices[from].first_edge = (uint32_t)graph->edge_count++;
    graph->vertices[to].waiting++;
}

/* Empties `shape`. No shape has vertex 0, which is a statement's. */
static uint32_t vertex_for(struct ebb_graph *graph, struct ebb_map *map, struct ebb_buffer *shape)
{
    struct ebb_map_entry *entry = ebb_map_put(map, ebb_buffer_text(shape));
    if (entry->number == 0)
        entry->number = add_vertex(graph);
    ebb_buffer_truncate(shape, 0);
    return (uint32_t)entry->number;
}

static uint32_t class_vertex(struct ebb_graph *graph, struct ebb_text iri, struct ebb_buffer *room)
{
    ebb_buffer_add_text(room, iri);
    return vertex_for(graph, &graph->classes, room);
}

static void add_emit(struct ebb_graph *graph, uint32_t index, const struct ebb_syntax *syntax,
                     const struct ebb_action *action, struct ebb_buffer *shape)
{
    ebb_shape_of_topic(shape, syntax, action->topic);
    graph->vertices[index].open_ended |= !ebb_shape_is_literal(ebb_buffer_text(shape));
    const struct ebb_class *stated = ebb_ontology_class(graph->ontology, action->class_name);
    add_edge(graph, index, vertex_for(graph, stated ? &graph->emitted_as : &graph->emitted, shape));
    for (size_t i = 0; stated != NULL && i < stated->ancestors.count; i++)
        add_edge(graph, index, class_vertex(graph, stated->ancestors.all[i]->iri, shape));
    for (int stage = EBB_STAGE_WITHHELD; action->intent != NULL && stage < EBB_STAGES; stage++) {
        ebb_intent_topic(shape, action->intent, (enum ebb_stage)stage);
        add_edge(graph, index, vertex_for(graph, &graph->emitted, shape));
    }
}

static void add_steps(struct ebb_graph *graph, uint32_t index, const struct ebb_syntax *flow,
                      struct ebb_buffer *shape)
{
    for (size_t i = 0; i < flow->recipe->step_count; i++) {
        const struct ebb_flow_step *step = &flow->recipe->steps[i];
        add_emit(graph, index, flow, step->action, shape);
        if (step->undo != NULL)
            add_emit(graph, index, flow, step->undo, shape);
    }
}

static void add_statement(struct ebb_graph *graph, uint32_t index,
                          const struct ebb_statement *statement, const struct ebb_flows *flows,
                          struct ebb_buffer *shape)
{
    const struct ebb_syntax *syntax = &statement->syntax;
    for (size_t i = 0; i < syntax->pattern_count && syntax->kind >= EBB_STATEMENT_RULE; i++) {
        if (syntax->patterns[i].class_name.length > 0) {
            add_edge(graph, class_vertex(graph, syntax->patterns[i].class_name, shape), index);
            continue;
        }
        ebb_shape_of_filter(shape, syntax->patterns[i].filter);
        add_edge(graph, vertex_for(graph, &graph->filters, shape), index);
    }
    for (const struct ebb_action *action = syntax->actions; action; action = action->next) {
        if (action->kind == EBB_ACTION_EMIT)
            add_emit(graph, index, syntax, action, shape);
        if (action->intent != NULL && ebb_intent_is_run(action->intent))
            add_steps(graph, index, ebb_flows_find(flows, action->intent->name), shape);
    }
    for (size_t i = 0; i < EBB_TRACK_TOPICS && syntax->kind == EBB_STATEMENT_TRACK; i++) {
        ebb_buffer_add_text(shape, statement->track_topics[i]);
        add_edge(graph, index, vertex_for(graph, &graph->emitted, shape));
    }
}

static void connect_shapes(struct ebb_graph *graph, const struct ebb_map *emitted)
{
    /* Those with wildcards come first, as a literal topic needs to try only them. */
    size_t count = graph->filters.count, wild = 0, plain = count;
    struct ebb_map_entry *filters = ebb_resize(NULL, count, sizeof *filters);
    for (size_t i = 0; i < count; i++) {
        struct ebb_map_entry filter = graph->filters.entries[i];
        filters[ebb_shape_is_literal(filter.key) ? --plain : wild++] = filter;
    }
    for (size_t i = 0; i < emitted->count; i++) {
        const struct ebb_map_entry *topic = &emitted->entries[i];
        bool literal = ebb_shape_is_literal(topic->key);
        const struct ebb_map_entry *same = ebb_map_find(&graph->filters, topic->key);
        if (literal && same != NULL)
            add_edge(graph, (uint32_t)topic->number, (uint32_t)same->number);
        for (size_t j = 0; j < (literal ? wild : count); j++) {
            if (ebb_topic_is_reserved(filters[j].key) == ebb_topic_is_reserved(topic->key) &&
                ebb_shapes_overlap(topic->key, filters[j].key))
                add_edge(graph, (uint32_t)topic->number, (uint32_t)filters[j].number);
        }
    }
    free(filters);
}

static bool could_be_given(const struct ebb_class *wanted, struct ebb_text shape,
                           struct ebb_buffer *room)
{
    for (size_t i = 0; i < wanted->members.count; i++) {
        for (struct ebb_text rest = wanted->members.all[i]->topics, filter;
             ebb_filters_take(&rest, &filter);) {
            ebb_buffer_truncate(room, 0);
            ebb_shape_of_filter(room, filter);
            if (ebb_shapes_overlap(shape, ebb_buffer_text(room)))
                return true;
        }
    }
    return false;
}

static void connect_to_classes(struct ebb_graph *graph, const struct ebb_map_entry *topic,
                               struct ebb_buffer *room)
{
    bool literal = ebb_shape_is_literal(topic->key);
    const struct ebb_class *given =
        literal ? ebb_ontology_classify(graph->ontology, topic->key) : NULL;
    for (size_t i = 0; i < graph->classes.count && (given != NULL || !literal); i++) {
        const struct ebb_map_entry *entry = &graph->classes.entries[i];
        const struct ebb_class *wanted = ebb_ontology_class(graph->ontology, entry->key);
        if (graph->vertices[entry->number].first_edge != NONE &&
            (literal ? ebb_class_is(given, wanted) : could_be_given(wanted, topic->key, room)))
            add_edge(graph, (uint32_t)topic->number, (uint32_t)entry->number);
    }
}

static void put_in_order(struct ebb_graph *graph)
{
    graph->order = ebb_resize(NULL, graph->vertex_count, sizeof *graph->order);
    for (uint32_t i = 0; i < graph->vertex_count; i++) {
        if (graph->vertices[i].waiting == 0)
            graph->order[graph->ordered++] = i;
    }
    for (size_t done = 0; done < graph->ordered; done++) {
        uint32_t edge = graph->vertices[graph->order[done]].first_edge;
        for (; edge != NONE; edge = graph->edges[edge].next) {
            if (--graph->vertices[graph->edges[edge].to].waiting == 0)
                graph->order[graph->ordered++] = graph->edges[edge].to;
        }
    }
}

struct ebb_graph *ebb_graph_new(struct ebb_statement *const *statements, size_t count,
                                const struct ebb_flows *flows, const struct ebb_ontology *ontology)
{
    struct ebb_graph *graph = ebb_alloc(sizeof *graph);
    struct ebb_buffer shape = {0};
    graph->statement_count = count;
    graph->ontology = ontology;
    for (size_t i = 0; i < count; i++)
        add_vertex(graph);
    for (uint32_t i = 0; i < count; i++)
        add_statement(graph, i, statements[i], flows, &shape);
    connect_shapes(graph, &graph->emitted);
    connect_shapes(graph, &graph->emitted_as);
    for (size_t i = 0; i < graph->emitted.count; i++)
        connect_to_classes(graph, &graph->emitted.entries[i], &shape);
    ebb_buffer_free(&shape);
    put_in_order(graph);
    return graph;
}

void ebb_graph_free(struct ebb_graph **graph)
{
    if (*graph == NULL)
        return;
    free((*graph)->vertices);
    free((*graph)->edges);
    free((*graph)->order);
    ebb_map_free(&(*graph)->emitted);
    ebb_map_free(&(*graph)->emitted_as);
    ebb_map_free(&(*graph)->classes);
    ebb_map_free(&(*graph)->filters);
    free(*graph);
    *graph = NULL;
}

/* Each vertex that is left waiting has a feeder that is too, so going back must go round. */
size_t ebb_graph_cycle(const struct ebb_graph *graph, size_t *cycle)
{
    if (graph->ordered == graph->vertex_count)
        return 0;
    uint32_t *feeders = ebb_alloc(graph->vertex_count * sizeof *feeders), start = 0;
    for (uint32_t i = 0; i < graph->vertex_count; i++) {
        if (graph->vertices[i].waiting == 0)
            continue;
        start = i;
        for (uint32_t e = graph->vertices[i].first_edge; e != NONE; e = graph->edges[e].next)
            feeders[graph->edges[e].to] = i;
    }
    for (size_t i = 0; i < graph->vertex_count; i++)
        start = feeders[start];
    size_t count = 0, room = graph->statement_count;
    uint32_t at = start;
    do {
        if (at < room)
            cycle[room - ++count] = at;
        at = feeders[at];
    } while (at != start);
    memmove(cycle, cycle + room - count, count * sizeof *cycle);
    free(feeders);
    return count;
}

void ebb_graph_spread(const struct ebb_graph *graph, int64_t *values, const int64_t *steps)
{
    if (graph == NULL)
        return;
    int64_t *reaching = ebb_alloc(graph->vertex_count * sizeof *reaching);
    for (size_t i = 0; i < graph->ordered; i++) {
        uint32_t at = graph->order[i];
        int64_t passed = reaching[at];
        if (at < graph->statement_count) {
            values[at] = ebb_max(values[at], passed);
            passed = ebb_min(values[at] + (steps != NULL ? steps[at] : 0), EBB_UNBOUNDED);
        }
        for (uint32_t e = graph->vertices[at].first_edge; e != NONE; e = graph->edges[e].next)
            reaching[graph->edges[e].to] = ebb_max(reaching[graph->edges[e].to], passed);
    }
    free(reaching);
}

bool ebb_graph_uses(const struct ebb_graph *graph, struct ebb_text topic)
{
    const struct ebb_map_entry *entry = ebb_map_find(&graph->emitted, topic);
    return entry != NULL && graph->vertices[entry->number].first_edge != NONE;
}

bool ebb_graph_feeds(const struct ebb_graph *graph, size_t index)
{
    for (uint32_t e = graph->vertices[index].first_edge; e != NONE; e = graph->edges[e].next) {
        if (graph->vertices[graph->edges[e].to].first_edge != NONE)
            return true;
    }
    return graph->vertices[index].open_ended;
}
