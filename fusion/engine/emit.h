/* From a match to the derived events that it makes. */
#ifndef EBB_FUSION_ENGINE_EMIT_H
#define EBB_FUSION_ENGINE_EMIT_H

#include "fusion/engine/statement.h"

/* What a form has found. The scope holds its rows. */
struct ebb_match {
    int64_t time, end;
    unsigned flags;
    size_t cause_count;
    uint64_t causes_omitted;
    struct ebb_text causes[EBB_MAX_CAUSES];
};

static inline void ebb_match_start(struct ebb_match *match)
{
    match->time = EBB_FOREVER;
    match->end = EBB_NEVER;
    match->flags = 0;
    match->cause_count = match->causes_omitted = 0;
}

static inline void ebb_match_add(struct ebb_match *match, const struct ebb_row *row)
{
    match->time = ebb_min(match->time, row->time);
    match->end = ebb_max(match->end, row->end);
    match->flags |= row->flags;
    match->causes[match->cause_count] = ebb_row_text(row, EBB_COLUMN_ID);
    match->cause_count += match->causes[match->cause_count].length > 0 ? 1 : 0;
}

/* Prepares the statement's emits in `room`, which has the size that its syntax needs. */
size_t ebb_emits_size(const struct ebb_syntax *syntax);
void ebb_emits_prepare(struct ebb_statement *statement, void *room);

/* Applies the cooldown and runs the emits. The caller has checked `having`. */
void ebb_conclude(struct ebb_statement *statement, const struct ebb_match *match);

/* As conclude. If it returns true, then the engine's draft, with new times and flags, serves each
 * next match that differs only in rows outside the statement's `emitted_slots`. That match must be
 * made by changing this one in place, with as many causes, and no other concluded in between. */
bool ebb_conclude_first(struct ebb_statement *statement, const struct ebb_match *match);

/* A derived event is drafted in the engine's `parts`, from 0 up to `count`. */
void ebb_draft_part(struct ebb_engine *engine, size_t *count, struct ebb_text key,
                    struct ebb_value value);
void ebb_emit_draft(struct ebb_statement *statement, const struct ebb_match *match,
                    struct ebb_text topic, size_t count);

#endif
