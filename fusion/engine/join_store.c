/* Keeps a join's rows. Which rows are held follows from their ends and the horizon alone, so a
 * checkpoint needs only the rows, and a later release may index them differently. */
#include "fusion/engine/join.h"

#include "fusion/engine/runtime.h"

static struct ebb_timeline *rows_of(struct ebb_cell *bucket)
{
    const struct ebb_join_table *table = (const struct ebb_join_table *)bucket->table;
    return table->is_lane ? &table->table.owner->lanes[table->pattern].rows
                          : &((struct ebb_bucket *)bucket)->rows;
}

/* Waits until the oldest row can go, if it ever can. */
static void schedule(struct ebb_cell *bucket, const struct ebb_timeline *rows,
                     const struct ebb_store *store)
{
    size_t decisive = store->keeps_newest ? 1 : 0;
    if (decisive >= rows->count || store->retention == EBB_UNBOUNDED)
        return;
    int64_t at = (ebb_timeline_at(rows, decisive)->at + store->retention) | store->rounding;
    if (bucket->agenda == NULL || bucket->at != at)
        ebb_arm(bucket, at, EBB_PHASE_CHORE);
}

static void forget(struct ebb_cell *bucket)
{
    const struct ebb_join_table *table = (const struct ebb_join_table *)bucket->table;
    const struct ebb_store *store = &table->table.owner->join->stores[table->pattern];
    struct ebb_timeline *rows = rows_of(bucket);
    size_t decisive = store->keeps_newest ? 1 : 0, count = 0;
    int64_t last_end = bucket->at - store->retention;
    while (count + decisive < rows->count &&
           ebb_timeline_at(rows, count + decisive)->at <= last_end)
        count++;
    ebb_rows_drop_first(rows, table->table.account, count);
    if (rows->count == 0)
        ebb_cell_remove(bucket);
    else
        schedule(bucket, rows, store);
}

static void empty(struct ebb_cell *bucket)
{
    ebb_rows_free(rows_of(bucket), bucket->table->account);
}

static const struct ebb_cell_type bucket_type = {sizeof(struct ebb_bucket), forget, empty,
                                                 .rows = rows_of};

static void start_gate(struct ebb_statement *statement, size_t pattern)
{
    const struct ebb_store *store = &statement->join->stores[pattern];
    struct ebb_lane *lane = &statement->lanes[pattern];
    lane->gate = store->gate->index->pattern;
    lane->gate_offset = store->gate->lows.items[0].offset;
    lane->columns = (uint32_t)statement->syntax.column_count;
    if (store->indexes != NULL && store->indexes->is_lane && store->indexes->next == NULL &&
        ebb_is_bare(statement, 1U << pattern) && (statement->checked >> pattern & 1) == 0)
        statement->gated |= (uint16_t)(1U << pattern);
}

void ebb_join_start_tables(struct ebb_statement *statement)
{
    const struct ebb_join *join = statement->join;
    statement->join_table_count = join->index_count;
    statement->join_tables = ebb_shelf_take(&statement->engine->shelf,
                                            join->index_count * sizeof *statement->join_tables);
    for (size_t i = 0; i < statement->syntax.pattern_count; i++) {
        for (const struct ebb_index *index = join->stores[i].indexes; index; index = index->next) {
            struct ebb_join_table *table = &statement->join_tables[index->number];
            ebb_table_start(&table->table, statement, &bucket_type);
            table->pattern = index->pattern;
            table->is_lane = index->is_lane;
        }
        if (join->stores[i].gate != NULL)
            start_gate(statement, i);
    }
}

EBB_APART void add_to_index(struct ebb_statement *statement, const struct ebb_index *index,
                            struct ebb_row *row)
{
    struct ebb_engine *engine = statement->engine;
    engine->scope.rows[index->store->slot] = row;
    ebb_keys_of(statement, row, 0, statement->model->key_count);
    for (size_t i = 0; i < index->key_count; i++)
        ebb_key_add(&engine->key, ebb_evaluate(index->keys[i], &engine->scope));
    engine->scope.rows[index->store->slot] = NULL;
    struct ebb_cell *bucket =
        ebb_table_find_or_add(&statement->join_tables[index->number].table,
                              (struct ebb_text){engine->key.bytes, engine->key.length});
    struct ebb_timeline *rows = rows_of(bucket);
    bool in_order = rows->count > 1 && ebb_timeline_last(rows)->at <= row->end;
    ebb_rows_add(rows, &statement->account, row);
    if (index->is_lane)
        statement->lanes[index->pattern].last_end = ebb_timeline_last(rows)->at;
    if (!in_order)
        schedule(bucket, rows, index->store);
}

void ebb_join_store(struct ebb_statement *statement, const struct ebb_store *store,
                    struct ebb_row *row)
{
    for (const struct ebb_index *index = store->indexes; index != NULL; index = index->next) {
        struct ebb_lane *lane = &statement->lanes[index->pattern];
        if (index->is_lane && ebb_lane_has_place(lane, row->end))
            ebb_lane_append(lane, &statement->account, ebb_row_hold(&statement->account, row));
        else
            add_to_index(statement, index, row);
    }
}

/* Its model may be gone already. */
void ebb_join_clear(struct ebb_statement *statement)
{
    for (size_t i = 0; i < statement->join_table_count; i++)
        ebb_table_clear(&statement->join_tables[i].table);
}

/* A pattern's rows are the same in each of its indexes, unless each keeps its own newest. */
static size_t indexes_to_save(const struct ebb_store *store)
{
    size_t count = 0;
    for (const struct ebb_index *index = store->indexes; index != NULL; index = index->next)
        count++;
    return store->keeps_newest || count == 0 ? count : 1;
}

void ebb_join_save(struct ebb_buffer *out, const struct ebb_statement *statement)
{
    for (size_t i = 0; statement->join != NULL && i < statement->syntax.pattern_count; i++) {
        const struct ebb_index *index = statement->join->stores[i].indexes;
        size_t count = indexes_to_save(&statement->join->stores[i]);
        ebb_put_count(out, count);
        for (; count > 0 && index != NULL; count--, index = index->next) {
            const struct ebb_table *table = &statement->join_tables[index->number].table;
            ebb_put_count(out, table->count);
            for (struct ebb_cell *bucket = table->oldest; bucket != NULL; bucket = bucket->newer)
                ebb_rows_save(out, rows_of(bucket));
        }
    }
}

/* Into the indexes from `first` up to `end`. */
static void restore_rows(struct ebb_reader *in, struct ebb_statement *statement,
                         const struct ebb_index *first, const struct ebb_index *end)
{
    for (size_t buckets = ebb_get_length(in); buckets > 0; buckets--) {
        struct ebb_timeline rows = {0};
        ebb_rows_restore(in, &rows, &statement->account, statement->syntax.column_count);
        for (size_t i = 0; i < rows.count; i++) {
            ebb_scope_for(statement);
            for (const struct ebb_index *index = first; index != end; index = index->next)
                add_to_index(statement, index, ebb_rows_at(&rows, i));
        }
        ebb_rows_free(&rows, &statement->account);
    }
}

void ebb_join_restore(struct ebb_reader *in, struct ebb_statement *statement)
{
    for (size_t i = 0; statement->join != NULL && i < statement->syntax.pattern_count; i++) {
        const struct ebb_store *store = &statement->join->stores[i];
        size_t count = ebb_get_length(in);
        if (!ebb_require(in, count == indexes_to_save(store)))
            return;
        if (count == 1)
            restore_rows(in, statement, store->indexes, NULL);
        for (const struct ebb_index *index = store->indexes; count > 1 && index;
             index = index->next)
            restore_rows(in, statement, index, index->next);
    }
}
