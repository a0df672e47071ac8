/* Rows for stdout: aligned for people, or as CSV. Users' text stays text in either. */
#ifndef EBB_NODE_CLIENT_TABLE_H
#define EBB_NODE_CLIENT_TABLE_H

#include "core/event.h"

enum ebb_format { EBB_FORMAT_TABLE, EBB_FORMAT_CSV, EBB_FORMAT_JSONL, EBB_FORMAT_TURTLE };

struct ebb_table;

struct ebb_table *ebb_table_new(bool csv);
void ebb_table_finish(struct ebb_table **table); /* Prints what is left, and frees it. */

void ebb_table_cell(struct ebb_table *table, struct ebb_text text);

/* Rows are printed a few hundred at a time, with the widths seen so far. */
void ebb_table_end_row(struct ebb_table *table);
void ebb_table_flush(struct ebb_table *table);

/* An event's parts as key=value, then its flags in brackets. */
void ebb_describe_parts(struct ebb_buffer *out, const struct ebb_event *event);

/* A row of id, time, topic, source and parts. */
void ebb_table_event(struct ebb_table *table, const struct ebb_event *event);

/* Appends `text` with what would move or recolour a terminal written as escapes. */
void ebb_add_printable(struct ebb_buffer *out, struct ebb_text text);

#endif
