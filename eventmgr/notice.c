#include "eventmgr/notice.h"

#include <stdlib.h>

#include "core/memory.h"

void ebb_notice_add(struct ebb_notice *notice, struct ebb_text topic)
{
    const struct ebb_map_entry *entry = ebb_map_put(&notice->topics, topic);
    notice->topic_of =
        ebb_grow(notice->topic_of, &notice->capacity, notice->count + 1, sizeof *notice->topic_of);
    notice->topic_of[notice->count++] = (uint32_t)(entry - notice->topics.entries);
}

void ebb_notice_free(struct ebb_notice *notice)
{
    ebb_map_free(&notice->topics);
    free(notice->topic_of);
    ebb_packed_release(&notice->rows);
    *notice = (struct ebb_notice){0};
}
