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

static void trace(const struct ebb_atlas *atlas, const struct ebb_peer *start,
                  enum ebb_standing rank, struct way *way)
{
    way->length = 0;
    for (const struct ebb_peer *node = next_up(atlas, start, rank);
         node != NULL && way->length < LONGEST_WAY; node = next_up(atlas, node, EBB_PARENT))
        way->nodes[way->length++] = node;
}

/* Each ends below the node at which they meet. */
static void trace_both(const struct ebb_atlas *atlas, const struct ebb_peer *start,
                       struct way *usual, struct way *detour)
{
    trace(atlas, start, EBB_PARENT, usual);
    trace(atlas, start, EBB_FALLBACK, detour);
    while (usual->length > 0 && detour->length > 0 &&
           usual->nodes[usual->length - 1] == detour->nodes[detour->length - 1])
        usual->length--, detour->length--;
}

static bool passes(const struct way *way, const struct ebb_peer *node)
{
    for (size_t i = 0; i < way->length; i++) {
        if (way->nodes[i] == node)
            return true;
    }
    return false;
}

static bool forwards_all_of(const struct ebb_peer *node, const struct ebb_peer *other)
{
    return ebb_filters_cover(ebb_buffer_text(&node->card.forward),
                             ebb_buffer_text(&other->card.forward));
}

static bool is_wide_enough(const struct ebb_peer *node, const struct ebb_peer *self,
                           const struct way *usual)
{
    bool is_wide = ebb_card_parent(&node->card, EBB_PARENT) == NULL || forwards_all_of(node, self);
    for (size_t i = 0; i < usual->length && !is_wide; i++)
        is_wide = forwards_all_of(node, usual->nodes[i]);
    return is_wide;
}

/* A detour leaves out what the root has, and `node` may lack that part of a guest's events. */
static bool is_above_a_guest(const struct ebb_atlas *atlas, const struct ebb_peer *node,
                             const struct ebb_peer *self)
{
    struct way usual, detour;
    for (size_t i = 1; i < ebb_atlas_count(atlas); i++) {
        trace_both(atlas, ebb_atlas_member(atlas, i), &usual, &detour);
        if (passes(&detour, self) && passes(&usual, node))
            return true;
    }
    return false;
}

const struct ebb_peer *ebb_detour_obstacle(const struct ebb_atlas *atlas, const char **reason)
{
    const struct ebb_peer *self = ebb_atlas_member(atlas, 0);
    struct way usual, detour;
    trace_both(atlas, self, &usual, &detour);
    for (size_t i = 0; i < detour.length; i++) {
        const struct ebb_peer *node = detour.nodes[i];
        *reason = !is_wide_enough(node, self, &usual) ? "forwards fewer topics"
                  : is_above_a_guest(atlas, node, self)
                      ? "is above a node that falls back on this one"
                      : NULL;
        if (*reason != NULL)
            return node;
    }
    return NULL;
}
