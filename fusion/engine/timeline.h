/* Items in order of time, in a ring: cheap at both ends, and searched by halving.
 * A zeroed timeline is empty and ready. */
#ifndef EBB_FUSION_ENGINE_TIMELINE_H
#define EBB_FUSION_ENGINE_TIMELINE_H

#include "fusion/engine/row.h"

struct ebb_moment {
    int64_t at;
    void *item;
};

struct ebb_timeline {
    struct ebb_moment *ring;
    uint32_t head, count, capacity;
};

static inline struct ebb_moment *ebb_timeline_at(const struct ebb_timeline *line, size_t index)
{
    return &line->ring[(line->head + index) & (line->capacity - 1)];
}

static inline struct ebb_moment *ebb_timeline_last(const struct ebb_timeline *line)
{
    return ebb_timeline_at(line, line->count - 1);
}

/* The index of the first item at or after `time`, or the count. */
size_t ebb_timeline_find(const struct ebb_timeline *line, int64_t time);

/* The ring has room, and no item is later. */
static inline void ebb_timeline_append(struct ebb_timeline *line, struct ebb_account *account,
                                       struct ebb_moment moment)
{
    *ebb_timeline_at(line, line->count++) = moment;
    account->bytes += sizeof moment;
}

void ebb_timeline_insert(struct ebb_timeline *line, struct ebb_account *account, size_t index,
                         struct ebb_moment moment);
void *ebb_timeline_remove(struct ebb_timeline *line, struct ebb_account *account, size_t index);
void ebb_timeline_free(struct ebb_timeline *line, struct ebb_account *account); /* Not its items. */

/* A timeline of rows holds them, in the order of events. */
void ebb_rows_add(struct ebb_timeline *rows, struct ebb_account *account, struct ebb_row *row);
size_t ebb_rows_find(const struct ebb_timeline *rows, const struct ebb_row *row);
void ebb_rows_drop(struct ebb_timeline *rows, struct ebb_account *account, size_t index);
void ebb_rows_drop_first(struct ebb_timeline *rows, struct ebb_account *account, size_t count);
void ebb_rows_free(struct ebb_timeline *rows, struct ebb_account *account);
void ebb_rows_save(struct ebb_buffer *out, const struct ebb_timeline *rows);
void ebb_rows_restore(struct ebb_reader *in, struct ebb_timeline *rows, struct ebb_account *account,
                      size_t columns);

static inline struct ebb_row *ebb_rows_at(const struct ebb_timeline *rows, size_t index)
{
    return ebb_timeline_at(rows, index)->item;
}

#endif
