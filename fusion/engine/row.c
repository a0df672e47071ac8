#include "fusion/engine/row.h"

#include <stdlib.h>

#include "core/json.h"
#include "core/memory.h"

void ebb_row_replace(struct ebb_account *account, struct ebb_row **place, struct ebb_row *row)
{
    struct ebb_row *old = *place;
    *place = row != NULL ? ebb_row_hold(account, row) : NULL;
    ebb_row_release(account, old);
}

int ebb_row_compare(const struct ebb_row *a, const struct ebb_row *b)
{
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    int order = ebb_id_compare(ebb_row_text(a, EBB_COLUMN_ID), ebb_row_text(b, EBB_COLUMN_ID));
    return order != 0 ? order : (a->serial > b->serial) - (a->serial < b->serial);
}

void ebb_row_save(struct ebb_buffer *out, const struct ebb_row *row)
{
    ebb_put_count(out, row != NULL ? row->count : 0);
    if (row == NULL)
        return;
    ebb_put_time(out, row->time);
    ebb_put_time(out, row->end - row->time);
    ebb_put_count(out, row->serial);
    ebb_put_count(out, row->fits);
    ebb_put_count(out, row->flags);
    for (size_t i = 0; i < row->count; i++) {
        ebb_put_count(out, row->values[i].type);
        ebb_put_text(out, ebb_row_text(row, i));
    }
}

static struct ebb_row *new_row(struct ebb_account *account, const struct ebb_row *head,
                               const struct ebb_value *values, size_t count)
{
    size_t bytes = 0, offset = ebb_row_head_size(count);
    for (size_t i = 0; i < count; i++)
        bytes += ebb_value_length(values[i]);
    struct ebb_row *row = ebb_row_take(account, count, bytes);
    *row = (struct ebb_row){head->time, head->end,  head->serial, row->references,
                            row->size,  head->fits, head->flags,  row->count};
    for (size_t i = 0; i < count; i++)
        ebb_row_put(row, i, &offset, values[i]);
    return row;
}

struct ebb_row *ebb_row_restore(struct ebb_reader *in, struct ebb_account *account, size_t columns)
{
    size_t count = ebb_get_length(in);
    if (count == 0 || !ebb_require(in, count >= columns && (count - columns) % 2 == 0))
        return NULL;
    struct ebb_row head = {.time = ebb_get_time(in)};
    head.end = head.time + ebb_get_time(in);
    head.serial = ebb_get_count(in, UINT64_MAX);
    head.fits = (uint16_t)ebb_get_count(in, UINT16_MAX);
    head.flags = (uint16_t)ebb_get_count(in, UINT16_MAX);
    struct ebb_value *values = ebb_resize(NULL, count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i].type = (enum ebb_value_type)ebb_get_count(in, EBB_VALUE_MISSING);
        values[i].text = ebb_get_text(in);
        if (values[i].type == EBB_VALUE_DIGITS || values[i].type == EBB_VALUE_JSON)
            ebb_require(in, ebb_json_is_value(values[i].text));
    }
    struct ebb_row *row =
        ebb_require(in, head.time <= head.end) ? new_row(account, &head, values, count) : NULL;
    free(values);
    return row;
}
