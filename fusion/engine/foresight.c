#include "fusion/engine/foresight.h"

#include "fusion/engine/join.h"
#include "fusion/engine/runtime.h"
#include "fusion/engine/sieve_step.h"
#include "fusion/enrich/enrich.h"

/* How many events ahead each thing is fetched. */
enum {
    EVENT_AT = EBB_FORESIGHT_EVENTS - 1,
    PARTS_AT = 16,
    SLOT_AT = 12,
    STEPS_AT = 10,
    STATEMENT_AT = 7,
    LANES_AT = 4,
    SOURCE_AT = 2,
};

_Static_assert(SLOT_AT < (int)EBB_SCOUTS, "each event on its way has its own scout");

/* Events that keep to a few rules find those in the cache, and scouts would only cost time. */
enum { SAMPLE_TURNS = 256, MANY_SIGHTED = 110, IDLE_TURNS = 8192 };

/* Fetching more would push out of the cache what is needed. */
enum {
    PARTS_BYTES = 5 * EBB_CACHE_LINE, /* With their texts, which follow them in a batch. */
    MOST_BUSY_BYTES = 16 * EBB_CACHE_LINE,
    MOST_RING_BYTES = 16 * EBB_CACHE_LINE,
    DROPPED_ROWS = 8,
};

uint32_t ebb_busy_bytes(const struct ebb_statement *statement, size_t pattern)
{
    if (statement->engine->rules.count < EBB_MANY_STATEMENTS)
        return 0;
    if ((statement->gated >> pattern & 1) != 0)
        return EBB_ONLY_THE_GATE;
    return (uint32_t)ebb_min((int64_t)(statement->size - offsetof(struct ebb_statement, form)),
                             MOST_BUSY_BYTES);
}

/* Goes as far as the first wide choice. */
EBB_INLINE void set_out(struct ebb_scout *scout, const struct ebb_router *router,
                        const struct ebb_event *event)
{
    const char *steps = router->sieve.steps.bytes;
    const struct ebb_sieve_step *step = (const void *)(steps + router->topics.first_step);
    struct ebb_text label = event->topic;
    for (;;) {
        const struct ebb_sieve_choice *choice = (const void *)step;
        uint32_t hash = ebb_name_hash(label);
        if (ebb_choice_is_wide(choice)) {
            *scout = (struct ebb_scout){choice, hash};
            __builtin_prefetch(&choice->slots[hash & choice->mask]);
            return;
        }
        uint32_t at = ebb_choice_guess(choice, hash);
        while (at != EBB_SIEVE_END && (step = (const void *)(steps + at))->kind == EBB_SIEVE_TEXT)
            at = step->yes;
        if (at == EBB_SIEVE_END || step->kind != EBB_SIEVE_TEXT_CHOICE)
            return;
        const struct ebb_sieve_field *wanted = (const void *)(steps + step->field);
        const struct ebb_part *part = event->parts;
        size_t left = event->part_count;
        for (; left > 0 && !ebb_has_key(part, wanted); left--)
            part++;
        label = left > 0 ? part->value : event->source;
    }
}

EBB_INLINE void fetch_steps(struct ebb_scout *scout, const char *steps)
{
    scout->step = ebb_choice_guess(scout->choice, scout->hash);
    ebb_fetch(steps + scout->step, scout->choice->span);
}

/* It gives up at a step that most events have failed. */
EBB_INLINE void fetch_statement(struct ebb_scout *scout, const char *steps)
{
    uint64_t enough = 0;
    for (uint32_t at = scout->step; at != EBB_SIEVE_END;) {
        const struct ebb_sieve_step *step = (const void *)(steps + at);
        if (step->kind == EBB_SIEVE_HIT) {
            scout->hit = &((const struct ebb_sieve_hit *)step)->hit;
            ebb_fetch_statement(scout->hit);
            return;
        }
        if (step->passed < enough)
            return;
        enough = step->passed / 2;
        at = step->yes;
    }
}

/* What a search starts from. */
EBB_APART void fetch_indexes(const struct ebb_statement *statement)
{
    if (statement->join == NULL || statement->join->index_count == 0)
        return;
    ebb_fetch(statement->join_tables,
              statement->join->index_count * sizeof *statement->join_tables);
    for (unsigned rest = statement->gated; rest != 0; rest &= rest - 1) {
        const struct ebb_timeline *rows = &statement->lanes[__builtin_ctz(rest)].rows;
        size_t size = rows->capacity * sizeof *rows->ring;
        if (size > 0 && size <= MOST_RING_BYTES)
            ebb_fetch(rows->ring, size);
    }
}

EBB_INLINE void fetch_lanes(const struct ebb_hit *hit)
{
    const struct ebb_statement *statement = hit->statement;
    if (hit->busy_bytes != EBB_ONLY_THE_GATE) {
        fetch_indexes(statement);
        return;
    }
    const struct ebb_lane *lane = &statement->lanes[hit->order % EBB_MAX_PATTERNS];
    __builtin_prefetch(&statement->lanes[lane->gate]);
    if (lane->rows.capacity > 0)
        __builtin_prefetch(ebb_timeline_at(&lane->rows, lane->rows.count), 1);
}

/* That of the event so far ahead. */
EBB_INLINE struct ebb_scout *scout_at(struct ebb_router *router, size_t ahead)
{
    return &router->scouts[(router->turn + ahead) % EBB_SCOUTS];
}

EBB_APART void judge_sample(struct ebb_router *router)
{
    int sighted = 0;
    for (size_t i = 0; i < EBB_COUNT(router->sighted); i++)
        sighted += __builtin_popcountll(router->sighted[i]);
    memset(router->sighted, 0, sizeof router->sighted);
    router->idle_turns = sighted < MANY_SIGHTED ? IDLE_TURNS : 0;
}

EBB_APART void move_scouts(struct ebb_router *router, const struct ebb_event *events, size_t count)
{
    const char *steps = router->sieve.steps.bytes;
    if (++router->turn % SAMPLE_TURNS == 0)
        judge_sample(router);
    *scout_at(router, SLOT_AT) = (struct ebb_scout){0};
    if (count > SLOT_AT)
        set_out(scout_at(router, SLOT_AT), router, &events[SLOT_AT]);
    uint32_t hash = scout_at(router, SLOT_AT)->hash;
    router->sighted[hash / 64 % EBB_COUNT(router->sighted)] |= UINT64_C(1) << hash % 64;
    if (scout_at(router, STEPS_AT)->choice != NULL)
        fetch_steps(scout_at(router, STEPS_AT), steps);
    fetch_statement(scout_at(router, STATEMENT_AT), steps);
    if (scout_at(router, LANES_AT)->hit != NULL)
        fetch_lanes(scout_at(router, LANES_AT)->hit);
}

static bool has_scouts(const struct ebb_router *router)
{
    return router != NULL && router->sieve.has_wide_choice && router->topics.by_topic;
}

bool ebb_engine_gains_by_foresight(const struct ebb_engine *engine)
{
    const struct ebb_router *router = engine->routers[EBB_GATE_RULES];
    return has_scouts(router) && router->idle_turns == 0;
}

EBB_APART void foresee_state(struct ebb_engine *engine, const struct ebb_event *events,
                             size_t count)
{
    struct ebb_router *router = engine->routers[EBB_GATE_RULES];
    if (engine->enricher != NULL && count > SOURCE_AT)
        ebb_enricher_prefetch(engine->enricher, &events[SOURCE_AT]);
    if (!has_scouts(router))
        return;
    if (router->idle_turns > 0)
        router->idle_turns--;
    else
        move_scouts(router, events, count);
}

void ebb_engine_foresee(struct ebb_engine *engine, const struct ebb_event *events, size_t count)
{
    const struct ebb_router *router = engine->routers[EBB_GATE_RULES];
    if (count > EVENT_AT) {
        ebb_fetch_run(&events[EVENT_AT], sizeof *events);
        if (events[PARTS_AT].parts != NULL)
            ebb_fetch_run(events[PARTS_AT].parts, PARTS_BYTES);
    }
    if (engine->enricher != NULL || (router != NULL && router->sieve.has_wide_choice))
        foresee_state(engine, events, count);
}

static const struct ebb_timeline *rows_to_drop(struct ebb_cell *cell)
{
    const struct ebb_cell_type *type = cell->table->type;
    const struct ebb_timeline *rows = type->rows != NULL ? type->rows(cell) : NULL;
    return rows != NULL && rows->count > 0 ? rows : NULL;
}

/* Each loop follows one more link for all of them. */
void ebb_foresee_chores(const struct ebb_engine *engine, struct ebb_cell *const *cells,
                        size_t count)
{
    if (engine->rules.count < EBB_MANY_STATEMENTS)
        return;
    for (size_t i = 0; i < count; i++)
        ebb_fetch(cells[i], sizeof(struct ebb_bucket));
    for (size_t i = 0; i < count; i++)
        ebb_fetch(cells[i]->table, sizeof(struct ebb_join_table));
    for (size_t i = 0; i < count; i++) {
        const struct ebb_statement *statement = cells[i]->table->owner;
        __builtin_prefetch(&statement->form);
        __builtin_prefetch(&statement->engine);
        if (cells[i]->table->type->rows != NULL)
            __builtin_prefetch(cells[i]->table->type->rows(cells[i]));
    }
    for (size_t i = 0; i < count; i++) {
        const struct ebb_timeline *rows = rows_to_drop(cells[i]);
        for (size_t row = 0; rows != NULL && row <= DROPPED_ROWS;
             row += EBB_CACHE_LINE / sizeof *rows->ring)
            __builtin_prefetch(ebb_timeline_at(rows, row));
    }
    for (size_t i = 0; i < count; i++) {
        const struct ebb_timeline *rows = rows_to_drop(cells[i]);
        for (size_t row = 0; rows != NULL && row < DROPPED_ROWS && row < rows->count; row++)
            __builtin_prefetch(&ebb_rows_at(rows, row)->references);
    }
}
