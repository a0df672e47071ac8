/* A checkpoint is, in the encoding of core/wire.h:
 *
 *   "EBBC", the version, from version 3 the share, the settings, the rule files, the clock and the
 * grace, for each statement: its name, standing, counters, the names of its columns and its cells,
 *   from version 2 the children and how they restrain each statement,
 *   and the hash of all that, in eight bytes, lowest first.
 *
 * It holds events, keys, times and totals. Plans, indexes and the agenda are made again.
 *
 * A plan is the version, the settings, the rule files and which statements are paused. */
#include "fusion/engine/runtime.h"

#include <stdlib.h>

#include "fusion/engine/join.h"
#include "fusion/spread.h"

enum { FORMAT = 3, MAGIC_BYTES = 4, HASH_BYTES = 8 };

static void save_rules(struct ebb_buffer *out, const struct ebb_rule_set *rules)
{
    const struct ebb_engine_settings *settings = &rules->settings;
    ebb_put_time(out, settings->lateness);
    ebb_put_time(out, settings->grace);
    ebb_put_time(out, settings->track_memory);
    ebb_put_time(out, settings->max_state_bytes);
    ebb_put_count(out, settings->all_collections);
    ebb_put_count(out, settings->topic_lateness_count);
    for (size_t i = 0; i < settings->topic_lateness_count; i++) {
        ebb_put_text(out, settings->topic_lateness[i].filter);
        ebb_put_time(out, settings->topic_lateness[i].lateness);
    }
    ebb_put_count(out, rules->source_count);
    for (size_t i = 0; i < rules->source_count; i++) {
        ebb_put_text(out, ebb_text_of(rules->sources[i].name));
        ebb_put_text(out, rules->sources[i].text);
    }
}

static enum ebb_status restore_rules(struct ebb_reader *in, struct ebb_engine *engine,
                                     struct ebb_share share, struct ebb_error *error)
{
    struct ebb_arena arena = {0};
    struct ebb_engine_settings settings = {.share = share};
    settings.lateness = ebb_get_time(in);
    settings.grace = ebb_get_time(in);
    settings.track_memory = ebb_get_time(in);
    settings.max_state_bytes = ebb_get_time(in);
    settings.all_collections = ebb_get_flag(in);
    size_t count = settings.topic_lateness_count = ebb_get_length(in);
    struct ebb_topic_lateness *topics = ebb_arena_alloc(&arena, count * sizeof *topics);
    for (size_t i = 0; i < count; i++) {
        topics[i].filter = ebb_get_text(in);
        topics[i].lateness = ebb_get_time(in);
    }
    settings.topic_lateness = topics;
    count = ebb_get_length(in);
    struct ebb_rule_source *sources = ebb_arena_alloc(&arena, count * sizeof *sources);
    for (size_t i = 0; i < count; i++) {
        sources[i].name = ebb_arena_text(&arena, ebb_get_bytes(in)).bytes;
        sources[i].text = ebb_get_text(in);
    }
    enum ebb_status status =
        in->failed ? EBB_OK : ebb_engine_load(engine, sources, count, &settings, error);
    ebb_arena_free(&arena);
    return status;
}

void ebb_engine_save_plan(const struct ebb_engine *engine, struct ebb_buffer *plan)
{
    ebb_put_count(plan, FORMAT);
    save_rules(plan, &engine->rules);
    for (size_t i = 0; i < engine->rules.count; i++)
        ebb_put_count(plan, engine->rules.statements[i]->paused);
}

enum ebb_status ebb_engine_load_plan(struct ebb_engine *engine, struct ebb_text plan,
                                     struct ebb_share share, struct ebb_error *error)
{
    struct ebb_reader in = {plan};
    if (ebb_get_count(&in, UINT32_MAX) > FORMAT)
        return ebb_fail(error, EBB_INVALID, "they are from a later release; upgrade this node");
    EBB_TRY(restore_rules(&in, engine, share, error));
    for (size_t i = 0; i < engine->rules.count && !in.failed; i++) {
        const struct ebb_statement *statement = engine->rules.statements[i];
        bool paused = ebb_get_flag(&in);
        if (paused != statement->paused && !in.failed)
            EBB_TRY(ebb_engine_pause(engine, statement->syntax.channel, paused, error));
    }
    return in.failed ? ebb_fail(error, EBB_INVALID, "they are damaged") : EBB_OK;
}

static void save_share(struct ebb_buffer *out, const struct ebb_share *share)
{
    ebb_put_count(out, share->kind);
    ebb_put_count(out, share->count);
    ebb_put_count(out, share->partition);
}

static struct ebb_share restore_share(struct ebb_reader *in)
{
    struct ebb_share share = {(enum ebb_share_kind)ebb_get_count(in, EBB_SHARE_PARTITION)};
    share.count = (unsigned)ebb_get_count(in, EBB_MAX_PARTITIONS);
    share.partition = (unsigned)ebb_get_count(in, EBB_MAX_PARTITIONS);
    ebb_require(in, share.kind == EBB_SHARE_ALL || share.partition < share.count);
    return share;
}

static bool is_saved(const struct ebb_table *table)
{
    return table->type != NULL && table->type->save != NULL;
}

static void save_table(struct ebb_buffer *out, const struct ebb_table *table)
{
    ebb_put_count(out, table->count);
    for (const struct ebb_cell *cell = table->oldest; cell != NULL; cell = cell->newer) {
        ebb_put_text(out, ebb_cell_key(cell));
        ebb_put_count(out, cell->agenda != NULL);
        ebb_put_count(out, cell->phase);
        ebb_put_time(out, cell->at);
        ebb_put_count(out, cell->serial);
        table->type->save(out, cell);
    }
}

static void restore_table(struct ebb_reader *in, struct ebb_table *table, bool holds_arrivals)
{
    for (size_t left = ebb_get_length(in); left > 0; left--) {
        struct ebb_text key = ebb_get_bytes(in);
        bool waits = ebb_get_flag(in);
        if (!ebb_require(in, !table->oldest || (key.length > 0) == (table->oldest->key_length > 0)))
            return;
        struct ebb_cell *cell = ebb_table_add(table, key);
        cell->phase = (enum ebb_phase)ebb_get_count(in, EBB_PHASE_CHORE);
        cell->at = ebb_get_time(in);
        cell->serial = ebb_get_count(in, UINT64_MAX);
        table->type->restore(in, cell);
        if (ebb_require(in, !waits || (cell->phase == EBB_PHASE_ARRIVAL) == holds_arrivals) &&
            waits)
            ebb_rearm(cell);
    }
}

static void save_statement(struct ebb_buffer *out, const struct ebb_statement *statement)
{
    ebb_put_text(out, statement->syntax.name);
    ebb_put_count(out, statement->paused);
    ebb_put_count(out, statement->stopped);
    ebb_put_count(out, statement->held);
    ebb_put_count(out, statement->fresh);
    ebb_put_time(out, statement->floor);
    ebb_put_time(out, statement->deaf_until);
    ebb_put_time(out, statement->fired_at);
    ebb_put_count(out, statement->serial);
    ebb_put_text(out, ebb_text_of(statement->problem));
    uint64_t *totals = ebb_statement_totals(statement);
    ebb_put_count(out, EBB_COUNTERS);
    for (size_t i = 0; i < ebb_counter_count(statement); i++)
        ebb_put_count(out, totals[i]);
    free(totals);
    for (size_t i = 0; i < statement->syntax.column_count; i++)
        ebb_put_text(out, statement->syntax.columns[i].field.key);
    for (size_t i = 0; i < EBB_TABLES; i++) {
        if (is_saved(&statement->tables[i]))
            save_table(out, &statement->tables[i]);
    }
    ebb_join_save(out, statement);
}

static void restore_statement(struct ebb_reader *in, struct ebb_statement *statement)
{
    ebb_require(in, ebb_text_equal(ebb_get_text(in), statement->syntax.name));
    statement->paused = ebb_get_flag(in);
    statement->stopped = ebb_get_flag(in);
    statement->held = ebb_get_flag(in);
    statement->fresh = ebb_get_flag(in);
    statement->floor = ebb_get_time(in);
    statement->deaf_until = ebb_get_time(in);
    statement->fired_at = ebb_get_time(in);
    statement->serial = ebb_get_count(in, INT64_MAX);
    struct ebb_text problem = ebb_get_text(in);
    if (problem.length > 0)
        ebb_note_problem(statement, problem);
    size_t known = ebb_get_count(in, EBB_COUNTERS); /* An earlier release may have had fewer. */
    for (size_t i = 0; i < ebb_counter_count(statement); i++)
        statement->counts[i] = i < known || i >= EBB_COUNTERS ? ebb_get_count(in, INT64_MAX) : 0;
    for (size_t i = 0; i < statement->syntax.column_count; i++)
        ebb_require(in, ebb_text_equal(ebb_get_text(in), statement->syntax.columns[i].field.key));
    for (size_t i = 0; i < EBB_TABLES; i++) {
        if (is_saved(&statement->tables[i]))
            restore_table(in, &statement->tables[i], i == EBB_TABLE_ARRIVALS);
    }
    ebb_join_restore(in, statement);
}

static void write_hash(struct ebb_text text, unsigned char bytes[HASH_BYTES])
{
    uint64_t hash = ebb_text_hash(text);
    for (size_t i = 0; i < HASH_BYTES; i++, hash >>= 8)
        bytes[i] = (unsigned char)hash;
}

void ebb_engine_save(const struct ebb_engine *engine, struct ebb_buffer *checkpoint)
{
    size_t start = checkpoint->length;
    bool in_grace = engine->grace_until != EBB_FOREVER;
    ebb_buffer_add_string(checkpoint, "EBBC");
    ebb_put_count(checkpoint, FORMAT);
    save_share(checkpoint, &engine->rules.settings.share);
    save_rules(checkpoint, &engine->rules);
    ebb_put_time(checkpoint, engine->clock);
    ebb_put_time(checkpoint, engine->unheard_from);
    ebb_put_time(checkpoint, engine->unheard_to);
    ebb_put_count(checkpoint, in_grace);
    if (in_grace)
        ebb_put_time(checkpoint, engine->grace_until);
    for (size_t i = 0; i < engine->rules.count; i++)
        save_statement(checkpoint, engine->rules.statements[i]);
    ebb_children_save(checkpoint, engine);
    unsigned char hash[HASH_BYTES];
    write_hash(ebb_text_after(ebb_buffer_text(checkpoint), start), hash);
    ebb_buffer_add(checkpoint, hash, sizeof hash);
}

enum ebb_status ebb_engine_restore(struct ebb_engine *engine, struct ebb_text checkpoint,
                                   struct ebb_error *error)
{
    unsigned char hash[HASH_BYTES];
    if (checkpoint.length < MAGIC_BYTES + HASH_BYTES || !ebb_text_starts_with(checkpoint, "EBBC"))
        return ebb_fail(error, EBB_INVALID, "the checkpoint is damaged: its start is wrong");
    checkpoint.length -= HASH_BYTES;
    write_hash(checkpoint, hash);
    if (memcmp(hash, checkpoint.bytes + checkpoint.length, sizeof hash) != 0)
        return ebb_fail(error, EBB_INVALID, "the checkpoint is damaged: its hash is wrong");
    struct ebb_reader in = {ebb_text_after(checkpoint, MAGIC_BYTES)};
    unsigned version = (unsigned)ebb_get_count(&in, UINT32_MAX);
    if (version < 1 || version > FORMAT)
        return ebb_fail(error, EBB_INVALID,
                        "the checkpoint has version %u, and this release reads up to %d", version,
                        FORMAT);
    struct ebb_share share = version >= 3 ? restore_share(&in) : (struct ebb_share){0};
    if (restore_rules(&in, engine, share, error) != EBB_OK)
        return ebb_wrap(error, "the checkpoint's rules");
    engine->clock = engine->now = ebb_get_time(&in);
    engine->unheard_from = ebb_get_time(&in);
    engine->unheard_to = ebb_get_time(&in);
    engine->grace_until = ebb_get_flag(&in) ? ebb_get_time(&in) : EBB_FOREVER;
    ebb_free_routers(engine);
    for (size_t i = 0; i < engine->rules.count && !in.failed; i++)
        restore_statement(&in, engine->rules.statements[i]);
    if (version >= 2)
        ebb_children_restore(&in, engine);
    ebb_build_routers(engine, engine->routers, false);
    if (!ebb_require(&in, in.rest.length == 0))
        return ebb_fail(error, EBB_INVALID, "the checkpoint is damaged: it does not fit its rules");
    return EBB_OK;
}
