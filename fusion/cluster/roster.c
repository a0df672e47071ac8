#include "fusion/cluster/roster.h"

void ebb_get_roster(struct ebb_text bytes, struct ebb_roster *roster)
{
    struct ebb_reader in = {bytes};
    roster->count = ebb_get_count(&in, EBB_MAX_WORKERS);
    for (size_t i = 0; i < roster->count; i++) {
        roster->entries[i].worker = ebb_get_count(&in, UINT64_MAX);
        roster->entries[i].turns = ebb_get_count(&in, UINT64_MAX);
        roster->entries[i].partitions = ebb_get_count(&in, UINT64_MAX);
    }
    roster->count = in.failed ? 0 : roster->count;
}

void ebb_put_roster(struct ebb_buffer *out, const struct ebb_roster *roster)
{
    ebb_put_count(out, roster->count);
    for (size_t i = 0; i < roster->count; i++) {
        ebb_put_count(out, roster->entries[i].worker);
        ebb_put_count(out, roster->entries[i].turns);
        ebb_put_count(out, roster->entries[i].partitions);
    }
}

/* The count if it is not there. */
static size_t place_of(const struct ebb_roster *roster, uint64_t worker)
{
    size_t place = 0;
    while (place < roster->count && roster->entries[place].worker != worker)
        place++;
    return place;
}

static unsigned turns_missed(const struct ebb_roster_view *view,
                             const struct ebb_roster_entry *entry)
{
    size_t place = place_of(&view->seen, entry->worker);
    return place < view->seen.count && view->seen.entries[place].turns == entry->turns
               ? view->missed[place] + 1
               : 0;
}

void ebb_roster_watch(struct ebb_roster_view *view, const struct ebb_roster *roster)
{
    unsigned missed[EBB_MAX_WORKERS] = {0};
    for (size_t i = 0; i < roster->count; i++)
        missed[i] = turns_missed(view, &roster->entries[i]);
    view->seen = *roster;
    memcpy(view->missed, missed, sizeof missed);
}

void ebb_roster_leave(struct ebb_roster *roster, uint64_t worker)
{
    size_t place = place_of(roster, worker);
    if (place < roster->count)
        memmove(&roster->entries[place], &roster->entries[place + 1],
                (--roster->count - place) * sizeof roster->entries[0]);
}

uint64_t ebb_roster_take_turn(struct ebb_roster *roster, const struct ebb_roster_view *view,
                              unsigned partition_count)
{
    for (size_t i = roster->count; i-- > 0;) {
        const struct ebb_roster_entry *entry = &roster->entries[i];
        if (entry->worker != view->self && turns_missed(view, entry) > EBB_TURNS_TO_MISS)
            ebb_roster_leave(roster, entry->worker);
    }
    size_t place = place_of(roster, view->self);
    if (place == EBB_MAX_WORKERS)
        return 0;
    struct ebb_roster_entry *own = &roster->entries[place];
    if (place >= roster->count)
        roster->entries[roster->count++] = (struct ebb_roster_entry){view->self};
    own->turns++;

    uint64_t all = UINT64_MAX >> (EBB_MAX_PARTITIONS - partition_count), vacant = all;
    for (size_t i = 0; i < roster->count; i++)
        vacant &= ~roster->entries[i].partitions;
    int share = (int)(partition_count / roster->count + (place < partition_count % roster->count));
    own->partitions &= all;
    while (__builtin_popcountll(own->partitions) > share)
        own->partitions &= own->partitions - 1;
    for (; vacant != 0 && __builtin_popcountll(own->partitions) < share; vacant &= vacant - 1)
        own->partitions |= vacant & (0 - vacant);
    return own->partitions;
}
