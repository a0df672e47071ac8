#include "fusion/ale/tags.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/timestamp.h"

enum { IS_WAY = 0x8000 };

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

uint32_t ebb_ale_tags_put_way(struct ebb_ale_tags *tags, struct ebb_text way)
{
    if (way.length == 0 || way.length >= IS_WAY)
        return 0;
    const struct ebb_map_entry *entry = tags->ways.count < EBB_ALE_MAX_WAYS
                                            ? ebb_map_put(&tags->ways, way)
                                            : ebb_map_find(&tags->ways, way);
    return entry != NULL ? (uint32_t)(entry - tags->ways.entries) + 1 : 0;
}

struct ebb_text ebb_ale_tags_way(const struct ebb_ale_tags *tags, uint32_t way)
{
    return way > 0 ? tags->ways.entries[way - 1].key : EBB_TEXT("");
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
        if (kept == NULL)
            continue;
        *kept = old.items[i];
        kept->way = ebb_ale_tags_put_way(tags, ebb_ale_tags_way(&old, kept->way));
    }
    tags->room = old.room;
    ebb_ale_tags_free(&old);
    *tags->room -= tags->count;
}

static size_t bytes_of(unsigned bits)
{
    return (bits + 7) / 8;
}

static void add_item(struct ebb_buffer *out, size_t heading, const void *bytes, size_t length)
{
    ebb_buffer_add(out, (uint8_t[]){(uint8_t)(heading >> 8), (uint8_t)heading}, 2);
    ebb_buffer_add(out, bytes, length);
}

void ebb_ale_tags_save(const struct ebb_ale_tags *tags, bool of_next, struct ebb_buffer *out)
{
    uint32_t way = 0;
    for (size_t i = 0; i < tags->count; i++) {
        const struct ebb_ale_tag *tag = &tags->items[i];
        if (of_next ? tag->is_gone : !tag->was_known)
            continue;
        if (tag->way != way) {
            struct ebb_text name = ebb_ale_tags_way(tags, way = tag->way);
            add_item(out, IS_WAY | name.length, name.bytes, name.length);
        }
        add_item(out, tag->epc.bits, tag->epc.bytes, bytes_of(tag->epc.bits));
    }
}

int64_t ebb_ale_tags_restore(struct ebb_ale_tags *tags, struct ebb_text saved)
{
    int64_t dropped = 0;
    uint32_t way = 0;
    while (saved.length >= 2) {
        unsigned heading = (unsigned)(uint8_t)saved.bytes[0] << 8 | (uint8_t)saved.bytes[1];
        bool is_way = heading >= IS_WAY;
        struct ebb_text item = {saved.bytes + 2, is_way ? heading - IS_WAY : bytes_of(heading)};
        if ((!is_way && heading > EBB_EPC_MAX_BITS) || saved.length - 2 < item.length)
            break;
        saved = ebb_text_after(saved, 2 + item.length);
        if (is_way) {
            way = ebb_ale_tags_put_way(tags, item);
            continue;
        }
        struct ebb_epc epc = {(uint16_t)heading};
        memcpy(epc.bytes, item.bytes, item.length);
        struct ebb_ale_tag *tag = ebb_ale_tags_put(tags, &epc);
        if (tag == NULL) {
            dropped++;
            continue;
        }
        tag->was_known = true;
        tag->way = way;
    }
    return dropped;
}

void ebb_ale_tags_free(struct ebb_ale_tags *tags)
{
    *tags->room += tags->count;
    free(tags->items);
    ebb_map_free(&tags->index);
    ebb_map_free(&tags->ways);
    *tags = (struct ebb_ale_tags){tags->room};
}
