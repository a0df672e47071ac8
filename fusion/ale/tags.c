#include "fusion/ale/tags.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/timestamp.h"

struct ebb_ale_tag *ebb_ale_tags_put(struct ebb_ale_tags *tags, const struct ebb_epc *epc)
{
    const struct ebb_map_entry *entry = ebb_map_find(&tags->index, ebb_epc_key(epc));
    if (entry != NULL)
        return &tags->items[entry->number];
    if (tags->count == EBB_ALE_MAX_TAGS || *tags->room == 0)
        return NULL;
    --*tags->room;
    ebb_map_put(&tags->index, ebb_epc_key(epc))->number = (int64_t)tags->count;
    tags->items = ebb_grow(tags->items, &tags->capacity, tags->count + 1, sizeof *tags->items);
    tags->items[tags->count] = (struct ebb_ale_tag){*epc, EBB_NO_TIME, EBB_NO_TIME, EBB_NO_TIME};
    return &tags->items[tags->count++];
}

void ebb_ale_tags_roll(struct ebb_ale_tags *tags)
{
    bool any_gone = false;
    for (size_t i = 0; i < tags->count; i++) {
        any_gone |= tags->items[i].is_gone;
        tags->items[i].is_current = false;
        tags->items[i].was_known = true;
    }
    if (!any_gone)
        return;
    /* A map cannot shrink, and a crowd that has left should not keep its memory. */
    struct ebb_ale_tags old = *tags;
    size_t room = old.count;
    *tags = (struct ebb_ale_tags){&room};
    for (size_t i = 0; i < old.count; i++) {
        struct ebb_ale_tag *kept =
            old.items[i].is_gone ? NULL : ebb_ale_tags_put(tags, &old.items[i].epc);
        if (kept != NULL)
            *kept = old.items[i];
    }
    tags->room = old.room;
    ebb_ale_tags_free(&old);
    *tags->room -= tags->count;
}

static size_t bytes_of(unsigned bits)
{
    return (bits + 7) / 8;
}

void ebb_ale_tags_save(const struct ebb_ale_tags *tags, bool of_next, struct ebb_buffer *out)
{
    for (size_t i = 0; i < tags->count; i++) {
        const struct ebb_ale_tag *tag = &tags->items[i];
        if (of_next ? tag->is_gone : !tag->was_known)
            continue;
        uint8_t length[] = {(uint8_t)(tag->epc.bits >> 8), (uint8_t)tag->epc.bits};
        ebb_buffer_add(out, length, sizeof length);
        ebb_buffer_add(out, tag->epc.bytes, bytes_of(tag->epc.bits));
    }
}

int64_t ebb_ale_tags_restore(struct ebb_ale_tags *tags, struct ebb_text saved)
{
    int64_t dropped = 0;
    while (saved.length >= 2) {
        const uint8_t *bytes = (const uint8_t *)saved.bytes;
        struct ebb_epc epc = {(uint16_t)(bytes[0] << 8 | bytes[1])};
        size_t length = bytes_of(epc.bits);
        if (epc.bits > EBB_EPC_MAX_BITS || saved.length - 2 < length)
            break;
        memcpy(epc.bytes, bytes + 2, length);
        saved = ebb_text_after(saved, 2 + length);
        struct ebb_ale_tag *tag = ebb_ale_tags_put(tags, &epc);
        if (tag != NULL)
            tag->was_known = true;
        else
            dropped++;
    }
    return dropped;
}

void ebb_ale_tags_free(struct ebb_ale_tags *tags)
{
    *tags->room += tags->count;
    free(tags->items);
    ebb_map_free(&tags->index);
    *tags = (struct ebb_ale_tags){tags->room};
}
