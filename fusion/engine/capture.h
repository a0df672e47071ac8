/* Makes the row in which a statement keeps what it reads of an event. */
#ifndef EBB_FUSION_ENGINE_CAPTURE_H
#define EBB_FUSION_ENGINE_CAPTURE_H

#include "fusion/engine/statement.h"

uint16_t ebb_patterns_with_values(const struct ebb_syntax *syntax); /* For `with_values`. */

/* The row for the scope's event, which the caller holds. NULL if the event lacks a key. */
struct ebb_row *ebb_statement_capture(struct ebb_statement *statement, unsigned fits);

/* Whether the statement reads nothing of an event that fits these patterns. */
static inline bool ebb_is_bare(const struct ebb_statement *statement, unsigned fits)
{
    return (fits & statement->with_values) == 0 && statement->model->key_count == 0;
}

/* Its columns from the keys on are still to be put, from `*offset`. */
EBB_INLINE struct ebb_row *ebb_capture_head(struct ebb_statement *statement,
                                            const struct ebb_event *event, unsigned fits,
                                            size_t count, size_t more_bytes, size_t *offset)
{
    struct ebb_text id = event->id, source = event->source;
    struct ebb_row *row =
        ebb_row_take(&statement->account, count, id.length + source.length + more_bytes);
    row->time = event->time;
    row->end = event->end;
    row->serial = ++statement->serial;
    row->fits = (uint16_t)fits;
    row->flags = event->flags & (EBB_FUTURE | EBB_INCOMPLETE);
    *offset = ebb_row_head_size(count);
    ebb_row_put(row, EBB_COLUMN_ID, offset, ebb_optional_value(id));
    ebb_row_put(row, EBB_COLUMN_SOURCE, offset, ebb_optional_value(source));
    return row;
}

/* `count` is that of the statement's columns. */
EBB_INLINE struct ebb_row *ebb_capture_bare(struct ebb_statement *statement,
                                            const struct ebb_event *event, unsigned fits,
                                            size_t count)
{
    size_t offset;
    struct ebb_row *row = ebb_capture_head(statement, event, fits, count, 0, &offset);
    for (size_t i = EBB_COLUMN_KEYS; i < count; i++)
        ebb_row_put(row, i, &offset, EBB_MISSING);
    return row;
}

#endif
