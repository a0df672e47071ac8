#include "fusion/engine/timeline.h"

enum { FIRST_CAPACITY = 2, SMALL_CAPACITY = 64 };

size_t ebb_timeline_find(const struct ebb_timeline *line, int64_t time)
{
    size_t low = 0, count = line->count;
    if (count == 0 || ebb_timeline_last(line)->at < time) /* The usual case: events in order. */
        return count;
    /* No branch depends on an item, since a processor could not foresee it. */
    for (size_t half; (half = count / 2) > 0; count -= half)
        low += ebb_timeline_at(line, low + half - 1)->at < time ? half : 0;
    return low;
}

static void resize(struct ebb_timeline *line, struct ebb_pool *pool, uint32_t capacity)
{
    struct ebb_moment *ring = ebb_pool_take(pool, capacity * sizeof *ring);
    for (size_t i = 0; i < line->count; i++)
        ring[i] = *ebb_timeline_at(line, i);
    if (line->capacity > 0)
        ebb_pool_give(pool, line->ring, line->capacity * sizeof *ring);
    *line = (struct ebb_timeline){ring, 0, line->count, capacity};
}

static inline void shrink(struct ebb_timeline *line, struct ebb_pool *pool)
{
    while (line->capacity > SMALL_CAPACITY && line->count < line->capacity / 8)
        resize(line, pool, line->capacity / 2);
}

void ebb_timeline_insert(struct ebb_timeline *line, struct ebb_account *account, size_t index,
                         struct ebb_moment moment)
{
    if (line->count == line->capacity)
        resize(line, account->pool, line->count > 0 ? line->count * 2 : FIRST_CAPACITY);
    if (index < line->count / 2) {
        line->head--;
        for (size_t i = 0; i < index; i++)
            *ebb_timeline_at(line, i) = *ebb_timeline_at(line, i + 1);
    } else {
        for (size_t i = line->count; i > index; i--)
            *ebb_timeline_at(line, i) = *ebb_timeline_at(line, i - 1);
    }
    *ebb_timeline_at(line, index) = moment;
    line->count++;
    account->bytes += sizeof moment;
}

void *ebb_timeline_remove(struct ebb_timeline *line, struct ebb_account *account, size_t index)
{
    void *item = ebb_timeline_at(line, index)->item;
    if (index < line->count / 2) {
        for (size_t i = index; i > 0; i--)
            *ebb_timeline_at(line, i) = *ebb_timeline_at(line, i - 1);
        line->head++;
    } else {
        for (size_t i = index; i + 1 < line->count; i++)
            *ebb_timeline_at(line, i) = *ebb_timeline_at(line, i + 1);
    }
    line->count--;
    account->bytes -= sizeof(struct ebb_moment);
    shrink(line, account->pool);
    return item;
}

void ebb_timeline_free(struct ebb_timeline *line, struct ebb_account *account)
{
    account->bytes -= line->count * sizeof *line->ring;
    if (line->capacity > 0)
        ebb_pool_give(account->pool, line->ring, line->capacity * sizeof *line->ring);
    *line = (struct ebb_timeline){0};
}

/* The index of `row`, or where it belongs. */
size_t ebb_rows_find(const struct ebb_timeline *rows, const struct ebb_row *row)
{
    size_t low = ebb_timeline_find(rows, row->end), high = rows->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct ebb_moment *moment = ebb_timeline_at(rows, middle);
        if (moment->at == row->end && ebb_row_compare(moment->item, row) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void ebb_rows_add(struct ebb_timeline *rows, struct ebb_account *account, struct ebb_row *row)
{
    ebb_timeline_insert(rows, account, ebb_rows_find(rows, row),
                        (struct ebb_moment){row->end, ebb_row_hold(account, row)});
}

void ebb_rows_drop(struct ebb_timeline *rows, struct ebb_account *account, size_t index)
{
    ebb_row_release(account, ebb_timeline_remove(rows, account, index));
}

void ebb_rows_drop_first(struct ebb_timeline *rows, struct ebb_account *account, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ebb_row_release(account, ebb_rows_at(rows, i));
    rows->head += (uint32_t)count;
    rows->count -= (uint32_t)count;
    account->bytes -= count * sizeof *rows->ring;
    shrink(rows, account->pool);
}

void ebb_rows_free(struct ebb_timeline *rows, struct ebb_account *account)
{
    for (size_t i = 0; i < rows->count; i++)
        ebb_row_release(account, ebb_rows_at(rows, i));
    ebb_timeline_free(rows, account);
}

void ebb_rows_save(struct ebb_buffer *out, const struct ebb_timeline *rows)
{
    ebb_put_count(out, rows->count);
    for (size_t i = 0; i < rows->count; i++)
        ebb_row_save(out, ebb_rows_at(rows, i));
}

void ebb_rows_restore(struct ebb_reader *in, struct ebb_timeline *rows, struct ebb_account *account,
                      size_t columns)
{
    for (size_t left = ebb_get_length(in); left > 0 && !in->failed; left--) {
        struct ebb_row *row = ebb_row_restore(in, account, columns);
        if (ebb_require(in, row != NULL))
            ebb_rows_add(rows, account, row);
        ebb_row_release(account, row);
    }
}
