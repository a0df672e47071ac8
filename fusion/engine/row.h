/* Rows: what a statement keeps of an event. One row is shared by all the places that hold it. */
#ifndef EBB_FUSION_ENGINE_ROW_H
#define EBB_FUSION_ENGINE_ROW_H

#include "core/wire.h"
#include "fusion/engine/pool.h"
#include "fusion/language/field.h"

/* Copies `values`, each of which has text or is missing. The caller holds the row. */
struct ebb_row *ebb_row_new(struct ebb_account *account, const struct ebb_row *head,
                            const struct ebb_value *values, size_t count);

static inline struct ebb_row *ebb_row_hold(struct ebb_account *account, struct ebb_row *row)
{
    row->references++;
    account->bytes += row->size;
    return row;
}

static inline void ebb_row_release(struct ebb_account *account, struct ebb_row *row)
{
    if (row == NULL)
        return;
    account->bytes -= row->size;
    if (--row->references == 0)
        ebb_pool_give(account->pool, row, row->size);
}

/* Makes `*place` hold `row`, which may be NULL, instead of what it held. */
void ebb_row_replace(struct ebb_account *account, struct ebb_row **place, struct ebb_row *row);

/* Empty if it is missing. */
static inline struct ebb_text ebb_row_text(const struct ebb_row *row, size_t column)
{
    return ebb_row_value(row, column).text;
}

/* The order of events: by end, then by identity. */
int ebb_row_compare(const struct ebb_row *a, const struct ebb_row *b);

/* NULL is saved and restored too. A restored row has at least `columns`; the caller holds it. */
void ebb_row_save(struct ebb_buffer *out, const struct ebb_row *row);
struct ebb_row *ebb_row_restore(struct ebb_reader *in, struct ebb_account *account, size_t columns);

#endif
