#include "fusion/cluster/word.h"

#include "fusion/spread.h"

void ebb_put_word_head(struct ebb_buffer *out, const struct ebb_word_head *head)
{
    ebb_put_count(out, head->worker);
    ebb_put_text(out, ebb_text_of(head->name));
    ebb_put_count(out, head->is_leaving);
}

bool ebb_get_word_head(struct ebb_reader *in, struct ebb_word_head *head)
{
    head->worker = ebb_get_count(in, UINT64_MAX);
    ebb_get_node_name(in, head->name);
    head->is_leaving = ebb_get_flag(in);
    return !in->failed;
}

void ebb_put_word_line(struct ebb_buffer *out, const struct ebb_word_line *line)
{
    ebb_put_count(out, line->partition);
    ebb_put_count(out, line->phase);
    ebb_put_time(out, line->plan);
    ebb_put_time(out, line->horizon);
    ebb_put_text(out, ebb_text_of(line->feeder));
    ebb_put_time(out, line->position);
    ebb_put_time(out, line->clock);
    ebb_put_time(out, line->kept);
    ebb_put_count(out, line->want);
    ebb_put_time(out, line->since);
    ebb_put_time(out, line->warmed);
}

bool ebb_get_word_line(struct ebb_reader *in, struct ebb_word_line *line)
{
    if (in->rest.length == 0)
        return false;
    line->partition = (unsigned)ebb_get_count(in, EBB_MAX_PARTITIONS - 1);
    line->phase = (enum ebb_partition_phase)ebb_get_count(in, EBB_PARTITION_RUNNING);
    line->plan = ebb_get_time(in);
    line->horizon = ebb_get_instant(in);
    ebb_get_node_name(in, line->feeder);
    line->position = ebb_get_time(in);
    line->clock = ebb_get_instant(in);
    line->kept = ebb_get_time(in);
    line->want = (enum ebb_want)ebb_get_count(in, EBB_WANT_HISTORY);
    line->since = ebb_get_instant(in);
    line->warmed = ebb_get_time(in);
    return !in->failed;
}
