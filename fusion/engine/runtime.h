/* The inside of an engine.
 *
 * Time works like this. Each statement's horizon is the clock less its lag, and its lag is at
 * least that of whatever feeds it. A cell that waits for time t is due when the clock passes
 * t + lag. An advance fires the due cells in order, with `now` at each one's due time, so a derived
 * event always finds the horizons downstream still behind it. */
#ifndef EBB_FUSION_ENGINE_RUNTIME_H
#define EBB_FUSION_ENGINE_RUNTIME_H

#include "core/map.h"
#include "fusion/engine/capture.h"
#include "fusion/engine/emit.h"
#include "fusion/engine/graph.h"
#include "fusion/engine/router.h"
#include "fusion/engine/shelf.h"

/* The routers that an event goes through, in order. */
enum ebb_gate { EBB_GATE_INGRESS, EBB_GATE_DEDUPE, EBB_GATE_RULES, EBB_GATES };

/* All that a load replaces. */
struct ebb_rule_set {
    struct ebb_engine_settings settings;
    struct ebb_statement **statements; /* In the order of their files. */
    size_t count, capacity;
    struct ebb_map names; /* To an index. */
    struct ebb_ontology *ontology;
    struct ebb_graph *graph;
    struct ebb_negotiation negotiation;
    struct ebb_flows flows;
    struct ebb_rule_source *sources;
    size_t source_count;
    struct ebb_arena arena;
    bool keeps_state;
};

struct ebb_derived {
    struct ebb_event event;
    struct ebb_statement *origin; /* NULL for a report, which may reach any statement. */
    struct ebb_derived *next;
};

/* While history builds the state of fresh statements. */
struct ebb_warm_up {
    struct ebb_router *routers[EBB_GATES];
    struct ebb_table *repeats; /* By rank: an old dedupe must not use its own. */
    uint64_t events;
    int64_t latest, settled;
};

struct ebb_engine {
    int64_t clock;
    int64_t now;
    int64_t grace_until; /* EBB_FOREVER outside a grace. */
    struct ebb_agenda agenda, chores;
    struct ebb_router *routers[EBB_GATES];
    struct ebb_derived *first_derived, *last_derived; /* Emitted, and not yet fed. */
    struct ebb_warm_up *warm_up;
    bool has_fresh;
    struct ebb_enricher *enricher; /* NULL while the ontology is only the core. */
    ebb_emit_fn *emit;
    void *context;
    struct ebb_scope scope;
    struct ebb_pool pool;

    struct ebb_agenda parked; /* Cells that came due while their statement had to wait. */
    int64_t unheard_from, unheard_to;
    int64_t resumed_from; /* During a resume, the clock before it; else EBB_NEVER. */
    struct ebb_rule_set rules;
    struct ebb_shelf shelf;
    struct ebb_children children;
    uint64_t partitions_wanted; /* By the event in hand. */
    int64_t warm_limit;

    struct ebb_arena derived; /* The rest is room to work in. */
    size_t derived_bytes;
    struct ebb_buffer key, topic;
    struct ebb_value *values;
    size_t value_capacity;
    struct ebb_event draft; /* The last that was emitted. */
    struct ebb_part *parts;
    size_t part_capacity;
};

/* Every event that ends before it has arrived. */
static inline int64_t ebb_horizon(const struct ebb_statement *statement)
{
    int64_t own = ebb_min(statement->engine->now - statement->lag, statement->ceiling);
    return statement->held ? statement->floor : ebb_max(statement->floor, own);
}

/* Gives the engine's scope to `statement`, with no rows. */
static inline struct ebb_scope *ebb_scope_for(struct ebb_statement *statement)
{
    struct ebb_scope *scope = &statement->engine->scope;
    ebb_scope_forget(scope);
    scope->not_numeric = &statement->counts[EBB_COUNT_NOT_NUMERIC];
    memset(scope->rows, 0, EBB_MAX_PATTERNS / 2 * sizeof(void *)); /* In halves, to be inlined. */
    memset(scope->rows + EBB_MAX_PATTERNS / 2, 0, (EBB_MAX_PATTERNS / 2 + 1) * sizeof(void *));
    return scope;
}

/* For a statement with one pattern. */
static inline struct ebb_scope *ebb_bind_only(struct ebb_statement *statement, struct ebb_row *row)
{
    struct ebb_scope *scope = &statement->engine->scope;
    scope->rows[0] = scope->rows[EBB_FIRST_SLOT] = row;
    return scope;
}

/* load.c */
struct ebb_statement *ebb_find_statement(const struct ebb_rule_set *rules, struct ebb_text name);

/* link.c. Works out each statement's lag, rank and what else follows from the whole set. */
void ebb_link(struct ebb_rule_set *rules);

/* Routes events to the statements that are not paused, or only those that warm up. */
void ebb_build_routers(struct ebb_engine *engine, struct ebb_router **routers, bool warming);
void ebb_free_routers(struct ebb_engine *engine); /* The statements keep what they counted. */

/* spread.c. Before a link: marks the statements that are spread, and those that run elsewhere. */
void ebb_share_out(struct ebb_rule_set *rules);

/* For a spread statement: whether these keys are this engine's. */
bool ebb_takes_keys(struct ebb_statement *statement, const struct ebb_value *keys);

/* children.c. Whether any of the list `filters` can pick an event that `syntax` listens to. */
bool ebb_listens_under(const struct ebb_syntax *syntax, struct ebb_text filters);

/* explain.c. How many of its cells wait for a time. */
size_t ebb_count_waiting(const struct ebb_statement *statement);

/* deliver.c: an event, and then all that follows from it. */
void ebb_deliver(struct ebb_engine *engine, const struct ebb_event *event);
void ebb_deliver_derived(struct ebb_engine *engine);

/* Keeps a copy of an emitted event for the statements that it feeds. */
void ebb_feed_onward(struct ebb_statement *origin, const struct ebb_event *event);

/* Passes `event` to the host, and onward if it `feeds` other statements. */
EBB_INLINE void ebb_publish(struct ebb_statement *origin, struct ebb_event *event, bool feeds)
{
    struct ebb_engine *engine = origin->engine;
    if (!EBB_SELDOM(engine->warm_up != NULL))
        engine->emit(engine->context, event);
    if (feeds)
        ebb_feed_onward(origin, event);
}

/* clock.c */
void ebb_fire_due(struct ebb_engine *engine, int64_t clock);
void ebb_park_all(struct ebb_engine *engine); /* Before lags or ranks change. */
void ebb_unpark(struct ebb_engine *engine);

/* EBB_INCOMPLETE if `deadline` fell in time that the node or a child could not hear, else 0. */
unsigned ebb_unheard(const struct ebb_statement *statement, int64_t deadline);

/* report.c */
extern const struct ebb_cell_type ebb_report_type;
void ebb_note_late(struct ebb_statement *statement, struct ebb_row *row);
void ebb_note_refusal(struct ebb_statement *statement, const char *what, const char *why);
void ebb_note_problem(struct ebb_statement *statement, struct ebb_text problem);

/* Marks the statement, which ebb_check_limits then stops once it is safe to. */
void ebb_give_up(struct ebb_statement *statement, const char *why);
void ebb_stop(struct ebb_statement *statement);

static inline bool ebb_is_past_limits(const struct ebb_statement *statement)
{
    return statement->stopped ||
           statement->account.bytes > (uint64_t)statement->engine->rules.settings.max_state_bytes;
}

EBB_INLINE void ebb_check_limits(struct ebb_statement *statement)
{
    if (EBB_SELDOM(ebb_is_past_limits(statement)))
        ebb_stop(statement);
}

/* spacing.c. Whether `row`'s keys have no kept time less than `distance` from `end`. If so, and
 * with `keep`, `end` is kept. */
bool ebb_is_spaced(struct ebb_table *kept, const struct ebb_row *row, int64_t end, int64_t distance,
                   bool keep);
extern const struct ebb_cell_type ebb_kept_type;

/* ingress.c: the emits of an ingress rule, for the scope's event as it was stored. */
void ebb_ingress_emit(struct ebb_statement *statement);

#endif
