/* Keeps a join's rows. Which rows are held follows from their ends and the horizon alone, so a
 * checkpoint needs only the rows, and a later release may index them differently. */
#include "fusion/engine/join.h"

#include "fusion/engine/runtime.h"

/* Waits until the oldest row can go, if it ever can. */
static void schedule(struct ebb_bucket *bucket, const struct ebb_store *store)
{
    size_t decisive = store->keeps_newest ? 1 : 0;
    if (decisive >= bucket->rows.count || store->retention == EBB_UNBOUNDED)
        return;
    int64_t at =
        (ebb_timeline_at(&bucket->rows, decisive)->at + store->retention) | store->rounding;
    if (bucket->cell.agenda == NULL || bucket->cell.at != at)
        ebb_arm(&bucket->cell, at, EBB_PHASE_CHORE);
}

static void forget(struct ebb_cell *cell)
{
    struct ebb_bucket *bucket = (struct ebb_bucket *)cell;
    const struct ebb_store *store = ((const struct ebb_index *)cell->table)->store;
    size_t decisive = store->keeps_newest ? 1 : 0;
    while (bucket->rows.count > decisive &&
           ebb_timeline_at(&bucket->rows, decisive)->at + store->retention <= cell->at)
        ebb_rows_drop(&bucket->rows, cell->table->account, 0);
    if (bucket->rows.count == 0)
        ebb_cell_remove(cell);
    else
        schedule(bucket, store);
}

const struct ebb_cell_type ebb_join_bucket_type = {sizeof(struct ebb_bucket), forget,
                                                   ebb_bucket_empty};

void ebb_join_store(struct ebb_statement *statement, size_t pattern, struct ebb_row *row)
{
    struct ebb_engine *engine = statement->engine;
    const struct ebb_store *store = &statement->join->stores[pattern];
    engine->scope.rows[store->slot] = row;
    for (struct ebb_index *index = store->indexes; index != NULL; index = index->next) {
        ebb_keys_of(statement, row, 0, statement->syntax.key_count);
        for (size_t i = 0; i < index->key_count; i++)
            ebb_key_add(&engine->key, ebb_evaluate(index->keys[i], &engine->scope));
        struct ebb_bucket *bucket = ebb_table_find_or_add(
            &index->table, (struct ebb_text){engine->key.bytes, engine->key.length});
        bool in_order = bucket->rows.count > 1 && ebb_timeline_last(&bucket->rows)->at <= row->end;
        ebb_rows_add(&bucket->rows, &statement->account, row);
        if (!in_order)
            schedule(bucket, store);
    }
    engine->scope.rows[store->slot] = NULL;
}

void ebb_join_clear(struct ebb_statement *statement)
{
    for (size_t i = 0; statement->join != NULL && i < statement->syntax.pattern_count; i++) {
        for (struct ebb_index *next = statement->join->stores[i].indexes; next; next = next->next)
            ebb_table_clear(&next->table);
    }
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
            ebb_put_count(out, index->table.count);
            for (const struct ebb_cell *cell = index->table.oldest; cell; cell = cell->newer)
                ebb_bucket_save(out, cell);
        }
    }
}

static void restore_rows(struct ebb_reader *in, struct ebb_statement *statement, size_t pattern)
{
    for (size_t buckets = ebb_get_length(in); buckets > 0; buckets--) {
        struct ebb_timeline rows = {0};
        ebb_rows_restore(in, &rows, &statement->account, statement->syntax.column_count);
        for (size_t i = 0; i < rows.count; i++) {
            ebb_scope_for(statement);
            ebb_join_store(statement, pattern, ebb_rows_at(&rows, i));
        }
        ebb_rows_free(&rows, &statement->account);
    }
}

void ebb_join_restore(struct ebb_reader *in, struct ebb_statement *statement)
{
    for (size_t i = 0; statement->join != NULL && i < statement->syntax.pattern_count; i++) {
        struct ebb_store *store = &statement->join->stores[i];
        struct ebb_index *all = store->indexes;
        size_t count = ebb_get_length(in);
        if (!ebb_require(in, count == indexes_to_save(store)))
            return;
        if (count == 1)
            restore_rows(in, statement, i);
        for (struct ebb_index *index = all; count > 1 && index != NULL; index = index->next) {
            struct ebb_index *next = index->next;
            store->indexes = index;
            index->next = NULL;
            restore_rows(in, statement, i);
            index->next = next;
        }
        store->indexes = all;
    }
}
