#include "netmgr/overlay/detour.h"

#include "core/topic.h"

enum { LONGEST_WAY = 64 }; /* Which also ends a walk among cards that form a ring. */

struct way {
    const struct ebb_peer *nodes[LONGEST_WAY];
    size_t length;
};

static const struct ebb_peer *next_up(const struct ebb_atlas *atlas, const struct ebb_peer *node,
                                      enum ebb_standing rank)
{
    const struct ebb_tie *tie = ebb_card_parent(&node->card, rank);
    return tie != NULL ? ebb_atlas_find(atlas, &tie->key) : NULL;
}

static void trace(const struct ebb_atlas *atlas, enum ebb_standing rank, struct way *way)
{
    const struct ebb_peer *node = next_up(atlas, ebb_atlas_member(atlas, 0), rank);
    for (; node != NULL && way->length < LONGEST_WAY; node = next_up(atlas, node, EBB_PARENT))
        way->nodes[way->length++] = node;
}

static bool forwards_all_of(const struct ebb_peer *node, const struct ebb_peer *other)
{
    return ebb_filters_cover(ebb_buffer_text(&node->card.forward),
                             ebb_buffer_text(&other->card.forward));
}

const struct ebb_peer *ebb_detour_bottleneck(const struct ebb_atlas *atlas)
{
    struct way usual = {0}, detour = {0};
    trace(atlas, EBB_PARENT, &usual);
    trace(atlas, EBB_FALLBACK, &detour);
    while (usual.length > 0 && detour.length > 0 &&
           usual.nodes[usual.length - 1] == detour.nodes[detour.length - 1])
        usual.length--, detour.length--;
    for (size_t i = 0; i < detour.length; i++) {
        const struct ebb_peer *node = detour.nodes[i];
        bool is_wide = ebb_card_parent(&node->card, EBB_PARENT) == NULL ||
                       forwards_all_of(node, ebb_atlas_member(atlas, 0));
        for (size_t j = 0; j < usual.length && !is_wide; j++)
            is_wide = forwards_all_of(node, usual.nodes[j]);
        if (!is_wide)
            return node;
    }
    return NULL;
}
