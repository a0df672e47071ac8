/* The times kept for each key by a cooldown or a dedupe. */
#include "fusion/engine/runtime.h"

/* This many stay however far behind the horizon they are, so that late events are spaced too. */
enum { KEPT_BEHIND = 16 };

struct kept {
    struct ebb_cell cell;
    struct ebb_timeline times;
};

bool ebb_is_spaced(struct ebb_table *kept, const struct ebb_row *row, int64_t end, int64_t distance,
                   bool keep)
{
    struct ebb_statement *statement = kept->owner;
    struct ebb_text key = ebb_keys_of(statement, row, 0, statement->model->key_count);
    struct kept *group = ebb_table_find(kept, key);
    if (group != NULL) {
        size_t near = ebb_timeline_find(&group->times, end - distance + 1);
        if (near < group->times.count && ebb_timeline_at(&group->times, near)->at < end + distance)
            return false;
    }
    if (!keep)
        return true;
    int64_t horizon = ebb_horizon(statement) - statement->delay;
    int64_t until = ebb_max(end, horizon) + distance + statement->delay;
    if (group == NULL)
        group = ebb_table_add(kept, key);
    else
        until = ebb_max(until, group->cell.at);
    struct ebb_timeline *times = &group->times;
    while (times->count > KEPT_BEHIND && ebb_timeline_at(times, 0)->at + distance < horizon)
        ebb_timeline_remove(times, kept->account, 0);
    ebb_timeline_insert(times, kept->account, ebb_timeline_find(times, end),
                        (struct ebb_moment){end});
    ebb_arm(&group->cell, until, EBB_PHASE_CHORE);
    return true;
}

static void empty_kept(struct ebb_cell *cell)
{
    ebb_timeline_free(&((struct kept *)cell)->times, cell->table->account);
}

static void save_kept(struct ebb_buffer *out, const struct ebb_cell *cell)
{
    const struct ebb_timeline *times = &((const struct kept *)cell)->times;
    ebb_put_count(out, times->count);
    for (size_t i = 0; i < times->count; i++)
        ebb_put_time(out, ebb_timeline_at(times, i)->at);
}

static void restore_kept(struct ebb_reader *in, struct ebb_cell *cell)
{
    struct ebb_timeline *times = &((struct kept *)cell)->times;
    for (size_t left = ebb_get_length(in); left > 0; left--)
        ebb_timeline_insert(times, cell->table->account, times->count,
                            (struct ebb_moment){ebb_get_time(in)});
}

const struct ebb_cell_type ebb_kept_type = {sizeof(struct kept), ebb_cell_remove, empty_kept,
                                            save_kept, restore_kept};
