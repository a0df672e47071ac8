/* Rows: what a statement keeps of an event. One row is shared by all the places that hold it. */
#ifndef EBB_FUSION_ENGINE_ROW_H
#define EBB_FUSION_ENGINE_ROW_H

#include "core/wire.h"
#include "fusion/engine/pool.h"
#include "fusion/language/field.h"

static inline size_t ebb_row_head_size(size_t count)
{
    return sizeof(struct ebb_row) + count * sizeof(struct ebb_row_value);
}

/* A row with room for `count` values and `bytes` of their text. The caller holds it, and sets the
 * rest: each value in turn, with an offset that starts at the size of the head. */
EBB_INLINE struct ebb_row *ebb_row_take(struct ebb_account *account, size_t count, size_t bytes)
{
    size_t size = ebb_row_head_size(count) + bytes;
    struct ebb_row *row = ebb_pool_take(account->pool, size);
    account->bytes += size;
    row->references = 1;
    row->size = (uint32_t)size;
    row->count = (uint32_t)count;
    return row;
}

/* Copies `value`, which has text or is missing. */
EBB_INLINE void ebb_row_put(struct ebb_row *row, size_t column, size_t *offset,
                            struct ebb_value value)
{
    size_t length = ebb_value_length(value);
    row->values[column] =
        (struct ebb_row_value){(uint32_t)*offset, length & 0x3FFFFFFF, value.type & 3U};
    ebb_text_copy((char *)row + *offset, (struct ebb_text){value.text.bytes, length});
    *offset += length;
}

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
