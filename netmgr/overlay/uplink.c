#include "netmgr/overlay/uplink.h"

#include <sodium.h>
#include <stdlib.h>

#include "core/memory.h"

enum {
    MOST_FLIGHTS = 32,
    LEAST_WINDOW = 32 * 1024,
    BATCHES_IN_WINDOW = 4,
    QUICK_MS = 1000, /* A receipt within this widens the window; twice as long narrows it. */
    PROBE_MS = 1000,
    DECLINED_MS = 500,
};

struct flight {
    int64_t number;
    int64_t sent_at;
    size_t bytes;
};

struct ebb_uplink {
    int64_t stream;
    int64_t next_number;
    bool skips;
    int64_t acknowledged, sent;

    struct flight flights[MOST_FLIGHTS];
    size_t first_flight, flight_count;
    size_t flying_bytes;
    size_t window;
    int64_t next_probe;
    int64_t resting_until;
};

struct ebb_uplink *ebb_uplink_new(int64_t position)
{
    struct ebb_uplink *uplink = ebb_alloc(sizeof *uplink);
    ebb_uplink_restart(uplink, position, false);
    return uplink;
}

void ebb_uplink_free(struct ebb_uplink **uplink)
{
    free(*uplink);
    *uplink = NULL;
}

void ebb_uplink_restart(struct ebb_uplink *uplink, int64_t position, bool skips)
{
    uint64_t chance;
    randombytes_buf(&chance, sizeof chance);
    *uplink = (struct ebb_uplink){.stream = (int64_t)(chance >> 8) + 1,
                                  .skips = skips,
                                  .acknowledged = position,
                                  .sent = position,
                                  .window = LEAST_WINDOW,
                                  .resting_until = INT64_MIN};
}

int64_t ebb_uplink_acknowledged(const struct ebb_uplink *uplink)
{
    return uplink->acknowledged;
}

int64_t ebb_uplink_sent(const struct ebb_uplink *uplink)
{
    return uplink->sent;
}

bool ebb_uplink_is_new(const struct ebb_uplink *uplink)
{
    return uplink->next_number == 0;
}

size_t ebb_uplink_room(const struct ebb_uplink *uplink, int64_t now)
{
    size_t batch = uplink->window / BATCHES_IN_WINDOW;
    bool is_full = uplink->flight_count == MOST_FLIGHTS ||
                   (uplink->flight_count > 0 && uplink->flying_bytes + batch / 2 > uplink->window);
    return is_full || now < uplink->resting_until ? 0 : batch;
}

static void number(struct ebb_uplink *uplink, struct ebb_batch_head *head)
{
    if (uplink->next_number == 0)
        head->flags |= EBB_BATCH_FIRST | (uplink->skips ? EBB_BATCH_SKIPS : 0);
    head->stream = uplink->stream;
    head->number = uplink->next_number++;
    head->after = uplink->sent;
}

void ebb_uplink_send(struct ebb_uplink *uplink, struct ebb_batch_head *head, size_t bytes,
                     int64_t now)
{
    number(uplink, head);
    if (uplink->flight_count == 0)
        uplink->next_probe = now + PROBE_MS;
    uplink->flights[(uplink->first_flight + uplink->flight_count++) % MOST_FLIGHTS] =
        (struct flight){head->number, now, bytes};
    uplink->flying_bytes += bytes;
    uplink->sent = head->through;
}

bool ebb_uplink_probe(struct ebb_uplink *uplink, struct ebb_batch_head *head, int64_t now)
{
    if (uplink->flight_count == 0 || now < uplink->next_probe)
        return false;
    uplink->next_probe = now + PROBE_MS;
    *head = (struct ebb_batch_head){.through = uplink->sent};
    number(uplink, head);
    return true;
}

static void land(struct ebb_uplink *uplink, size_t credit, int64_t now)
{
    const struct flight *flight = &uplink->flights[uplink->first_flight];
    int64_t took = now - flight->sent_at;
    if (took < QUICK_MS)
        uplink->window += flight->bytes;
    else if (took > 2 * QUICK_MS)
        uplink->window -= uplink->window / (2 * BATCHES_IN_WINDOW);
    uplink->window = uplink->window < credit ? uplink->window : credit;
    uplink->window = uplink->window > LEAST_WINDOW ? uplink->window : LEAST_WINDOW;
    uplink->flying_bytes -= flight->bytes;
    uplink->first_flight = (uplink->first_flight + 1) % MOST_FLIGHTS;
    uplink->flight_count--;
}

bool ebb_uplink_take(struct ebb_uplink *uplink, const struct ebb_batch_receipt *receipt,
                     int64_t now)
{
    if (receipt->stream != uplink->stream)
        return false;
    if (receipt->fate != EBB_BATCH_STORED) {
        /* A parent that was restored from a backup has less than it once acknowledged. */
        bool has_less = receipt->fate == EBB_BATCH_OUT_OF_TURN && !uplink->skips &&
                        receipt->position < uplink->acknowledged;
        ebb_uplink_restart(uplink, has_less ? receipt->position : uplink->acknowledged,
                           uplink->skips);
        uplink->resting_until = now + (receipt->fate == EBB_BATCH_DECLINED ? DECLINED_MS : 0);
        return true;
    }
    while (uplink->flight_count > 0 &&
           uplink->flights[uplink->first_flight].number <= receipt->number)
        land(uplink, receipt->credit, now);
    if (receipt->position > uplink->acknowledged && receipt->position <= uplink->sent)
        uplink->acknowledged = receipt->position;
    uplink->next_probe = now + PROBE_MS;
    return true;
}
