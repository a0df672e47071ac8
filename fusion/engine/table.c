#include "fusion/engine/table.h"

#include "fusion/engine/agenda.h"

enum { FIRST_BUCKETS = 4 };

static struct ebb_cell **bucket_of(const struct ebb_table *table, uint32_t hash)
{
    return &table->buckets[hash & (table->bucket_count - 1)];
}

static void chain(struct ebb_cell *cell)
{
    struct ebb_cell **bucket = bucket_of(cell->table, cell->hash);
    cell->chain = *bucket;
    *bucket = cell;
}

static void free_buckets(struct ebb_table *table)
{
    if (table->buckets != NULL)
        ebb_pool_give(table->account->pool, table->buckets, table->bucket_count * sizeof(void *));
    table->buckets = NULL;
    table->bucket_count = 0;
}

static void double_buckets(struct ebb_table *table)
{
    uint32_t count = table->bucket_count > 0 ? table->bucket_count * 2 : FIRST_BUCKETS;
    size_t size = count * sizeof(void *);
    free_buckets(table);
    table->buckets = memset(ebb_pool_take(table->account->pool, size), 0, size);
    table->bucket_count = count;
    for (struct ebb_cell *cell = table->oldest; cell != NULL; cell = cell->newer)
        chain(cell);
}

void *ebb_table_find(const struct ebb_table *table, struct ebb_text key)
{
    if (key.length == 0 || table->buckets == NULL)
        return table->oldest;
    uint32_t hash = ebb_name_hash(key);
    struct ebb_cell *cell = *bucket_of(table, hash);
    while (cell != NULL && (cell->hash != hash || !ebb_name_equal(ebb_cell_key(cell), key)))
        cell = cell->chain;
    return cell;
}

void *ebb_table_add(struct ebb_table *table, struct ebb_text key)
{
    struct ebb_cell *cell = ebb_account_take(table->account, table->cell_size + key.length);
    cell->table = table;
    if (key.length > 0) {
        if (table->count >= table->bucket_count)
            double_buckets(table);
        memcpy((char *)cell + table->cell_size, key.bytes, key.length);
        cell->key_length = (uint32_t)key.length;
        cell->hash = ebb_name_hash(key);
        chain(cell);
    }
    cell->older = table->newest;
    *(table->newest != NULL ? &table->newest->newer : &table->oldest) = cell;
    table->newest = cell;
    table->count++;
    return cell;
}

void *ebb_table_find_or_add(struct ebb_table *table, struct ebb_text key)
{
    void *cell = ebb_table_find(table, key);
    return cell != NULL ? cell : ebb_table_add(table, key);
}

void ebb_cell_remove(struct ebb_cell *cell)
{
    struct ebb_table *table = cell->table;
    ebb_agenda_cancel(cell);
    if (table->type->empty != NULL)
        table->type->empty(cell);
    if (cell->key_length > 0) {
        struct ebb_cell **link = bucket_of(table, cell->hash);
        while (*link != cell)
            link = &(*link)->chain;
        *link = cell->chain;
    }
    *(cell->older != NULL ? &cell->older->newer : &table->oldest) = cell->newer;
    *(cell->newer != NULL ? &cell->newer->older : &table->newest) = cell->older;
    table->count--;
    ebb_account_give(table->account, cell, table->cell_size + cell->key_length);
}

void ebb_table_clear(struct ebb_table *table)
{
    for (struct ebb_cell *cell = table->oldest, *next; cell != NULL; cell = next) {
        next = cell->newer;
        ebb_cell_remove(cell);
    }
    free_buckets(table);
}
