/* All of a statement's state is cells in tables. A cell may have a key, by which it is found, and
 * a time, at which it fires. Each form of rule extends the cell with its own fields. */
#ifndef EBB_FUSION_ENGINE_TABLE_H
#define EBB_FUSION_ENGINE_TABLE_H

#include "fusion/engine/timeline.h"

/* Why a cell waits. At one instant they fire in this order. Checkpoints store these values. */
enum ebb_phase {
    EBB_PHASE_ARRIVAL, /* An event, for its turn. */
    EBB_PHASE_WINDOW,
    EBB_PHASE_CONTEXT, /* A match, for the events among which `latest` chooses. */
    EBB_PHASE_SILENCE, /* A conclusion from what did not happen. */
    EBB_PHASE_SUMMARY,
    EBB_PHASE_CHORE, /* Forgetting, which touches no other cell, emits nothing and may be late. */
};

struct ebb_cell {
    struct ebb_table *table;
    struct ebb_cell *chain, *older, *newer;
    struct ebb_agenda *agenda; /* NULL unless it waits. */
    int64_t at;                /* It fires when its statement's horizon has passed this. */
    uint64_t serial;           /* Orders the cells of one statement and instant. */
    uint32_t position;         /* In the agenda. */
    uint32_t hash, key_length;
    enum ebb_phase phase;
};

struct ebb_cell_type {
    size_t size;
    void (*fire)(struct ebb_cell *cell);
    void (*empty)(struct ebb_cell *cell); /* Releases what it holds. May be NULL. */

    /* NULL for cells that follow from others. Restore must leave the cell fit to be emptied. */
    void (*save)(struct ebb_buffer *out, const struct ebb_cell *cell);
    void (*restore)(struct ebb_reader *in, struct ebb_cell *cell);

    /* The rows whose first ones it drops as a chore, so that they can be fetched. May be NULL. */
    struct ebb_timeline *(*rows)(struct ebb_cell *cell);
};

/* Either every cell of a table has a key or none has. */
struct ebb_table {
    struct ebb_cell *oldest, *newest;
    struct ebb_cell **buckets;
    uint32_t bucket_count, count;
    struct ebb_statement *owner;
    struct ebb_account *account;
    const struct ebb_cell_type *type;
    size_t cell_size;
};

static inline struct ebb_text ebb_cell_key(const struct ebb_cell *cell)
{
    return (struct ebb_text){(const char *)cell + cell->table->cell_size, cell->key_length};
}

/* The empty key finds the oldest cell. */
void *ebb_table_find(const struct ebb_table *table, struct ebb_text key);

/* The fields that its type adds are zero. */
void *ebb_table_add(struct ebb_table *table, struct ebb_text key) __attribute__((returns_nonnull));
void *ebb_table_find_or_add(struct ebb_table *table, struct ebb_text key);

void ebb_cell_remove(struct ebb_cell *cell);
void ebb_table_clear(struct ebb_table *table);

#endif
