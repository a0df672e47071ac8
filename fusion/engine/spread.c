/* Which statements are spread, which of their keys an engine takes, and their summed counts. */
#include "fusion/spread.h"

#include <stdlib.h>

#include "core/memory.h"
#include "fusion/engine/runtime.h"

static bool asks_to_be_spread(const struct ebb_syntax *syntax)
{
    return syntax->kind == EBB_STATEMENT_RULE && syntax->key_count > 0 &&
           !ebb_text_is(syntax->channel, "default");
}

/* What a dedupe hides is stored all the same, and a report has no key to be sent by. */
static bool can_be_fed_from_a_log(const struct ebb_rule_set *rules, const struct ebb_syntax *syntax,
                                  const size_t *dedupes, size_t dedupe_count)
{
    for (size_t i = 0; i < dedupe_count; i++) {
        if (ebb_listens_under(syntax, rules->statements[dedupes[i]]->syntax.patterns[0].filter))
            return false;
    }
    return !ebb_listens_under(syntax, EBB_TEXT("$rule/#"));
}

/* Leaves 1 in `depths` for each spread statement, and more for those that one feeds. */
static void find_depths(const struct ebb_rule_set *rules, int64_t *depths)
{
    size_t *dedupes = ebb_resize(NULL, rules->count, sizeof *dedupes), dedupe_count = 0;
    int64_t *able = ebb_alloc(rules->count * sizeof *able);
    for (size_t i = 0; i < rules->count; i++) {
        if (rules->statements[i]->syntax.kind == EBB_STATEMENT_DEDUPE)
            dedupes[dedupe_count++] = i;
    }
    for (size_t i = 0; i < rules->count; i++) {
        const struct ebb_syntax *syntax = &rules->statements[i]->syntax;
        able[i] = asks_to_be_spread(syntax) &&
                  can_be_fed_from_a_log(rules, syntax, dedupes, dedupe_count);
    }
    ebb_graph_spread(rules->graph, depths, able);
    for (size_t i = 0; i < rules->count; i++)
        depths[i] = depths[i] > 0 ? 2 : able[i];
    free(able);
    free(dedupes);
}

void ebb_share_out(struct ebb_rule_set *rules)
{
    enum ebb_share_kind kind = rules->settings.share.kind;
    int64_t *depths = ebb_alloc((rules->count + 1) * sizeof *depths);
    if (kind != EBB_SHARE_ALL && rules->count > 0)
        find_depths(rules, depths);
    for (size_t i = 0; i < rules->count; i++) {
        struct ebb_statement *statement = rules->statements[i];
        bool was_elsewhere = statement->elsewhere;
        statement->spread = depths[i] == 1;
        statement->follows_spread = depths[i] > 1;
        statement->elsewhere =
            kind == EBB_SHARE_SORTER || statement->spread != (kind == EBB_SHARE_PARTITION);
        if (statement->elsewhere == was_elsewhere)
            continue;
        ebb_statement_clear(statement);
        statement->fresh = true;
        statement->floor = statement->fired_at = EBB_NEVER;
    }
    free(depths);
}

bool ebb_takes_keys(struct ebb_statement *statement, const struct ebb_value *keys)
{
    struct ebb_engine *engine = statement->engine;
    const struct ebb_share *share = &engine->rules.settings.share;
    if (share->kind == EBB_SHARE_CENTRE)
        return false;
    engine->key.length = 0;
    for (size_t i = 0; i < statement->syntax.key_count; i++)
        ebb_key_add(&engine->key, keys[i]);
    uint64_t hash = ebb_text_hash((struct ebb_text){engine->key.bytes, engine->key.length});
    uint64_t partition = ((hash ^ hash >> 32) * UINT64_C(0x9E3779B97F4A7C15) >> 32) % share->count;
    engine->partitions_wanted |= UINT64_C(1) << partition;
    return share->kind == EBB_SHARE_PARTITION && partition == share->partition;
}

uint64_t ebb_engine_partitions_of(struct ebb_engine *engine, const struct ebb_event *event)
{
    engine->partitions_wanted = 0;
    ebb_deliver(engine, event);
    return engine->partitions_wanted;
}

bool ebb_engine_spreads(const struct ebb_engine *engine)
{
    for (size_t i = 0; i < engine->rules.count; i++) {
        if (engine->rules.statements[i]->spread)
            return true;
    }
    return false;
}

int64_t ebb_engine_spread_horizon(const struct ebb_engine *engine)
{
    int64_t horizon = engine->clock - engine->rules.settings.lateness;
    for (size_t i = 0; i < engine->rules.count; i++) {
        const struct ebb_statement *statement = engine->rules.statements[i];
        if (statement->spread)
            horizon = ebb_min(horizon, ebb_horizon(statement) + engine->children.offsets[i]);
    }
    return ebb_max(horizon, EBB_MIN_TIME);
}

static void mark_joint(const struct ebb_statement *statement, const struct ebb_clause *clause,
                       bool *marks)
{
    for (; clause != NULL; clause = clause->next)
        marks[ebb_turned_away_at(statement, clause->number)] = clause->stage == EBB_CLAUSE_JOINT;
}

/* The centre tries the conditions on single events itself, and counts for those. The caller frees
 * the result, which says for each counter whether it is the partitions'. */
static bool *counters_of_partitions(const struct ebb_statement *statement)
{
    bool *marks = ebb_alloc(ebb_counter_count(statement) * sizeof *marks);
    for (size_t i = 0; i < EBB_COUNTERS; i++)
        marks[i] = i != EBB_COUNT_KEYLESS && i != EBB_COUNT_NOT_NUMERIC && i != EBB_COUNT_FUTURE;
    for (size_t i = 0; i < statement->syntax.pattern_count; i++)
        mark_joint(statement, statement->syntax.patterns[i].clauses, marks);
    mark_joint(statement, statement->syntax.having, marks);
    return marks;
}

void ebb_engine_save_tally(const struct ebb_engine *engine, struct ebb_buffer *tally)
{
    for (size_t i = 0; i < engine->rules.count; i++) {
        const struct ebb_statement *statement = engine->rules.statements[i];
        if (!statement->spread)
            continue;
        ebb_put_text(tally, statement->syntax.name);
        ebb_put_text(tally, ebb_text_of(statement->problem));
        ebb_put_count(tally, statement->stopped);
        ebb_put_count(tally, statement->account.bytes);
        ebb_put_count(tally, ebb_count_waiting(statement));
        ebb_put_count(tally, ebb_counter_count(statement));
        for (size_t j = 0; j < ebb_counter_count(statement); j++)
            ebb_put_count(tally, statement->counts[j]);
    }
}

static void add_tally(struct ebb_engine *engine, struct ebb_reader *in)
{
    struct ebb_statement *statement = ebb_find_statement(&engine->rules, ebb_get_text(in));
    struct ebb_text problem = ebb_get_text(in);
    bool stopped = ebb_get_flag(in);
    uint64_t bytes = ebb_get_count(in, UINT64_C(1) << 48);
    uint64_t waiting = ebb_get_count(in, UINT64_C(1) << 48);
    size_t count = ebb_get_length(in);
    bool fits = statement != NULL && statement->spread && count == ebb_counter_count(statement);
    bool *summed = fits ? counters_of_partitions(statement) : NULL;
    for (size_t i = 0; i < count; i++) {
        uint64_t counted = ebb_get_count(in, UINT64_C(1) << 56);
        if (fits && summed[i])
            statement->counts[i] += counted;
    }
    free(summed);
    if (!fits)
        return;
    statement->remote.bytes += bytes;
    statement->remote.waiting += waiting;
    statement->remote.stopped |= stopped;
    if (problem.length > 0)
        ebb_note_problem(statement, problem);
}

void ebb_engine_show_tallies(struct ebb_engine *engine, const struct ebb_buffer *tallies,
                             size_t count)
{
    for (size_t i = 0; i < engine->rules.count; i++) {
        struct ebb_statement *statement = engine->rules.statements[i];
        statement->remote = (struct ebb_remote_state){0};
        bool *summed = statement->spread ? counters_of_partitions(statement) : NULL;
        for (size_t j = 0; summed != NULL && j < ebb_counter_count(statement); j++)
            statement->counts[j] = summed[j] ? 0 : statement->counts[j];
        free(summed);
    }
    for (size_t i = 0; i < count; i++) {
        for (struct ebb_reader in = {ebb_buffer_text(&tallies[i])};
             in.rest.length > 0 && !in.failed;)
            add_tally(engine, &in);
    }
}
