/* Lays out the steps of a sieve, and reads their counts back for each route. */
#include "fusion/engine/sieve_step.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

enum { WIDE_LABELS = 256, LONGEST_SPAN = 8 * EBB_CACHE_LINE };

/* A collision is a branch that the processor cannot foresee, but a large table costs misses. */
enum { SLOTS_FOR_A_LABEL = 8, WIDE_SLOTS_FOR_A_LABEL = 4 };

struct condition {
    uint32_t field;
    bool numeric;
    struct ebb_text label; /* Of an equality. */
    double least, most;    /* If it is numeric. */
    size_t clause;
    uint32_t passed_at, not_numeric_at; /* The offsets of the counters that answer for it. */
};

struct ebb_route {
    struct ebb_route *next; /* Of the same inlet. */
    const struct ebb_sieve *sieve;
    const struct ebb_inlet *inlet;
    struct ebb_hit hit;
    size_t equality_count, count;
    struct condition conditions[]; /* Equalities, then ranges. */
};

/* Routes in sorted order whose first `depth` equalities are the same. */
struct group {
    struct ebb_route **routes;
    size_t count, depth;
};

/* Valid until more room is made. */
static void *step_at(const struct ebb_sieve *sieve, size_t offset)
{
    return sieve->steps.bytes + offset;
}

static uint32_t make_room(struct ebb_sieve *sieve, size_t size)
{
    static const struct ebb_sieve_text end = {.ends = {1, 1}}; /* An empty label's are 0. */
    if (sieve->steps.length == EBB_SIEVE_END)
        ebb_buffer_add(&sieve->steps, (const char *)&end, sizeof end);
    size_t at = sieve->steps.length;
    if (at + size > UINT32_MAX)
        ebb_must(NULL); /* Rules that large have used up the memory many times over. */
    memset(ebb_buffer_extend(&sieve->steps, size), 0, size);
    return (uint32_t)at;
}

static uint32_t shared_field(struct ebb_sieve *sieve, const struct ebb_field *field)
{
    char kind = (char)field->kind; /* A control character, which no key is. */
    struct ebb_map_entry *entry = ebb_map_put(
        &sieve->fields, field->kind == EBB_FIELD_PART ? field->key : (struct ebb_text){&kind, 1});
    if (entry->number == 0) {
        bool plain = field->kind == EBB_FIELD_PART && field->ontology == NULL &&
                     ebb_middle_size(field->key.length) == 0;
        uint64_t mark = plain ? ebb_key_mark(field->key) : EBB_SIEVE_EVERY_MARK;
        entry->number = make_room(sieve, sizeof(struct ebb_sieve_field));
        *(struct ebb_sieve_field *)step_at(sieve, (size_t)entry->number) = (struct ebb_sieve_field){
            ebb_ends_of(entry->key), {field->kind, entry->key, field->ontology}, mark};
    }
    return (uint32_t)entry->number;
}

static void add_condition(struct ebb_sieve *sieve, struct ebb_route *route,
                          const struct ebb_clause *clause)
{
    struct condition *condition = &route->conditions[route->count++];
    const struct ebb_field *field;
    const struct ebb_expr *literal;
    if (ebb_expr_as_equality(clause->expr, &field, &literal)) {
        route->equality_count++;
        condition->numeric = ebb_expr_is_number(literal);
        condition->least = condition->most = literal->literal.number;
        condition->label =
            condition->numeric ? ebb_number_label(&condition->least) : literal->literal.value.text;
    } else {
        condition->numeric = true;
        ebb_expr_as_range(clause->expr, &field, &condition->least, &condition->most);
    }
    condition->field = shared_field(sieve, field);
    condition->clause = clause->number;
}

const struct ebb_route *ebb_sieve_add(struct ebb_sieve *sieve, struct ebb_inlet *inlet,
                                      struct ebb_text topic, const struct ebb_clause *clauses,
                                      struct ebb_hit hit)
{
    inlet->by_topic = topic.length > 0;
    size_t count = inlet->by_topic ? 1 : 0;
    for (const struct ebb_clause *clause = clauses; clause != NULL; clause = clause->next)
        count += clause->stage <= EBB_CLAUSE_RANGE ? 1 : 0;
    struct ebb_route *route =
        ebb_arena_alloc(&sieve->arena, sizeof *route + count * sizeof route->conditions[0]);
    *route = (struct ebb_route){inlet->routes, sieve, inlet, hit};
    if (inlet->by_topic) {
        route->conditions[0].label = topic;
        route->count = route->equality_count = 1;
    }
    for (enum ebb_clause_stage stage = EBB_CLAUSE_EQUALITY; stage <= EBB_CLAUSE_RANGE; stage++) {
        for (const struct ebb_clause *clause = clauses; clause != NULL; clause = clause->next) {
            if (clause->stage == stage)
                add_condition(sieve, route, clause);
        }
    }
    if (inlet->routes == NULL) {
        sieve->inlets =
            ebb_grow(sieve->inlets, &sieve->inlet_capacity, sieve->inlet_count + 1, sizeof(void *));
        sieve->inlets[sieve->inlet_count++] = inlet;
    }
    sieve->route_count++;
    return inlet->routes = route;
}

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int compare_questions(const struct condition *a, const struct condition *b)
{
    return a->field != b->field ? compare_sizes(a->field, b->field) : a->numeric - b->numeric;
}

static int compare_equalities(const struct condition *a, const struct condition *b)
{
    int order = compare_questions(a, b);
    order = order != 0 ? order : compare_sizes(a->label.length, b->label.length);
    return order != 0 || a->label.length == 0
               ? order
               : memcmp(a->label.bytes, b->label.bytes, a->label.length);
}

static int compare_routes(const void *first, const void *second)
{
    const struct ebb_route *a = *(struct ebb_route *const *)first;
    const struct ebb_route *b = *(struct ebb_route *const *)second;
    int order = 0;
    for (size_t i = 0; order == 0 && i < a->equality_count && i < b->equality_count; i++)
        order = compare_equalities(&a->conditions[i], &b->conditions[i]);
    order = order != 0 ? order : compare_sizes(a->equality_count, b->equality_count);
    return order != 0 ? order : compare_sizes(a->hit.order, b->hit.order);
}

static struct condition *next_of(struct group group, size_t route)
{
    return &group.routes[route]->conditions[group.depth];
}

/* Splits off the last route, and those before it whose next equality compares equal to its. */
static struct group take_last(struct group *group,
                              int (*compare)(const struct condition *, const struct condition *))
{
    size_t end = group->count--;
    while (group->count > 0 && group->routes[group->count - 1]->equality_count > group->depth &&
           compare(next_of(*group, group->count - 1), next_of(*group, end - 1)) == 0)
        group->count--;
    return (struct group){group->routes + group->count, end - group->count, group->depth};
}

static uint32_t add_text(struct ebb_sieve *sieve, const struct condition *condition, uint32_t no)
{
    struct ebb_text label = condition->label;
    size_t middle = ebb_middle_size(label.length);
    uint32_t at = make_room(sieve, sizeof(struct ebb_sieve_text) + middle);
    struct ebb_sieve_text *text = step_at(sieve, at);
    text->step = (struct ebb_sieve_step){EBB_SIEVE_TEXT, label.length & 0xFFFFFF, condition->field,
                                         .no = no};
    text->ends = ebb_ends_of(label);
    if (middle > 0)
        memcpy(text->middle, label.bytes + 8, middle);
    return at;
}

static uint32_t add_range(struct ebb_sieve *sieve, const struct condition *condition, uint32_t no)
{
    ebb_short_number least = ebb_short_number_from(condition->least);
    ebb_short_number past = ebb_short_number_from(nextafter(condition->most, INFINITY));
    uint32_t at = make_room(sieve, sizeof(struct ebb_sieve_range));
    *(struct ebb_sieve_range *)step_at(sieve, at) =
        (struct ebb_sieve_range){{EBB_SIEVE_RANGE, .field = condition->field, .no = no},
                                 least,
                                 past > least ? past - least : 0,
                                 condition->least,
                                 condition->most};
    return at;
}

/* Each of these returns the first of the steps that it adds, all of which lead on to `after`. */
static uint32_t compile_group(struct ebb_sieve *sieve, struct group group, uint32_t after);

/* Makes the step `at` answer the group's next condition, and adds what follows a yes. */
static void continue_from(struct ebb_sieve *sieve, uint32_t at, size_t not_numeric_at,
                          struct group group, uint32_t after)
{
    for (size_t i = 0; i < group.count; i++) {
        next_of(group, i)->passed_at = at + (uint32_t)offsetof(struct ebb_sieve_step, passed);
        next_of(group, i)->not_numeric_at = (uint32_t)not_numeric_at;
    }
    group.depth++;
    uint32_t yes = compile_group(sieve, group, after);
    ((struct ebb_sieve_step *)step_at(sieve, at))->yes = yes;
}

static uint32_t compile_condition(struct ebb_sieve *sieve, struct group group, uint32_t after)
{
    const struct condition *condition = next_of(group, 0);
    uint32_t at = (condition->numeric ? add_range : add_text)(sieve, condition, after);
    continue_from(sieve, at, at + offsetof(struct ebb_sieve_range, not_numeric), group, after);
    return at;
}

static void put_in_slot(struct ebb_sieve_choice *choice, struct ebb_sieve_slot slot)
{
    uint32_t at = slot.hash & choice->mask;
    while (choice->slots[at].text != EBB_SIEVE_END && choice->slots[at].hash != slot.hash)
        at = (at + 1) & choice->mask;
    choice->slots[at] = slot;
}

static uint32_t compile_choice(struct ebb_sieve *sieve, struct group group, uint32_t after)
{
    size_t labels = 0, slots = 16;
    for (struct group rest = group; rest.count > 0; labels++)
        take_last(&rest, compare_equalities);
    if (labels == 1 && (group.depth > 0 || !group.routes[0]->inlet->by_topic))
        return compile_condition(sieve, group, after);
    while (slots < labels * (labels < WIDE_LABELS ? SLOTS_FOR_A_LABEL : WIDE_SLOTS_FOR_A_LABEL))
        slots *= 2;
    const struct condition *question = next_of(group, 0);
    uint32_t at =
        make_room(sieve, sizeof(struct ebb_sieve_choice) + slots * sizeof(struct ebb_sieve_slot));
    size_t first = sieve->steps.length;
    struct ebb_sieve_choice *choice = step_at(sieve, at);
    choice->step =
        (struct ebb_sieve_step){question->numeric ? EBB_SIEVE_NUMBER_CHOICE : EBB_SIEVE_TEXT_CHOICE,
                                .field = question->field, .no = after};
    choice->mask = (uint32_t)slots - 1;
    while (group.count > 0) {
        struct group same = take_last(&group, compare_equalities);
        uint32_t hash = ebb_name_hash(next_of(same, 0)->label);
        uint32_t text =
            add_text(sieve, next_of(same, 0), ebb_choice_guess(step_at(sieve, at), hash));
        put_in_slot(step_at(sieve, at), (struct ebb_sieve_slot){hash, text});
        continue_from(sieve, text, at + offsetof(struct ebb_sieve_choice, not_numeric), same,
                      after);
    }
    if (labels >= WIDE_LABELS) {
        size_t mean = (sieve->steps.length - first) / labels;
        choice = step_at(sieve, at);
        choice->span = (uint32_t)(mean < LONGEST_SPAN ? mean : LONGEST_SPAN);
        sieve->has_wide_choice = true;
    }
    return at;
}

static uint32_t compile_hit(struct ebb_sieve *sieve, struct ebb_hit hit, uint32_t after)
{
    uint32_t at = make_room(sieve, sizeof(struct ebb_sieve_hit));
    *(struct ebb_sieve_hit *)step_at(sieve, at) = (struct ebb_sieve_hit){EBB_SIEVE_HIT, after, hit};
    return at;
}

/* From the last route to the first, so that each step knows the one after it. */
static uint32_t compile_group(struct ebb_sieve *sieve, struct group group, uint32_t after)
{
    while (group.count > 0) {
        struct ebb_route **last = &group.routes[group.count - 1];
        if (group.depth < (*last)->equality_count) {
            after = compile_choice(sieve, take_last(&group, compare_questions), after);
            continue;
        }
        group.count--;
        after = group.depth < (*last)->count
                    ? compile_condition(sieve, (struct group){last, 1, group.depth}, after)
                    : compile_hit(sieve, (*last)->hit, after);
    }
    return after;
}

void ebb_sieve_compile(struct ebb_sieve *sieve)
{
    struct ebb_route **routes = ebb_resize(NULL, sieve->route_count, sizeof(void *));
    for (size_t i = 0; i < sieve->inlet_count; i++) {
        struct group group = {routes};
        for (struct ebb_route *route = sieve->inlets[i]->routes; route != NULL; route = route->next)
            routes[group.count++] = route;
        qsort(routes, group.count, sizeof(void *), compare_routes);
        sieve->inlets[i]->first_step = compile_group(sieve, group, EBB_SIEVE_END);
    }
    free(routes);
}

void ebb_sieve_free(struct ebb_sieve *sieve)
{
    ebb_buffer_free(&sieve->steps);
    ebb_map_free(&sieve->fields);
    free(sieve->inlets);
    ebb_arena_free(&sieve->arena);
    *sieve = (struct ebb_sieve){0};
}

static uint64_t counter_at(const struct ebb_route *route, uint32_t offset)
{
    return *(const uint64_t *)step_at(route->sieve, offset);
}

uint64_t ebb_route_tally(const struct ebb_route *route, uint64_t *turned_away,
                         uint64_t *not_numeric)
{
    uint64_t events = route->inlet->by_topic ? counter_at(route, route->conditions[0].passed_at)
                                             : route->inlet->events;
    uint64_t reached = events;
    for (size_t i = route->inlet->by_topic ? 1 : 0; i < route->count; i++) {
        const struct condition *condition = &route->conditions[i];
        uint64_t passed = counter_at(route, condition->passed_at);
        turned_away[condition->clause] += reached - passed;
        *not_numeric += condition->numeric ? counter_at(route, condition->not_numeric_at) : 0;
        reached = passed;
    }
    return events;
}
