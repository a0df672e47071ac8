/* Pings keep a link alive, time it, compare clocks and tell whether the pages differ. */
#include "netmgr/overlay/overlay_state.h"

#include "core/timestamp.h"

#define PING_SPACING EBB_MS(500)

static int64_t get_microseconds(struct ebb_reader *in)
{
    int64_t time = ebb_get_time(in);
    return ebb_require(in, time >= -EBB_MS(EBB_MAX_TIME) && time <= EBB_MS(EBB_MAX_TIME)) ? time
                                                                                          : 0;
}

void ebb_link_ping(struct ebb_overlay *overlay, struct ebb_link *link)
{
    const struct ebb_overlay_host *host = &overlay->setup.host;
    struct ebb_buffer frame = {0};
    ebb_frame_start(&frame, EBB_FRAME_PING);
    ebb_put_count(&frame, ebb_atlas_fingerprint(ebb_overlay_atlas(overlay)));
    ebb_put_count(&frame, (uint64_t)host->backlog(host->context));
    ebb_put_time(&frame, host->monotonic(host->context));
    if (ebb_link_send(overlay, link, ebb_buffer_text(&frame)))
        link->next_ping = overlay->now + PING_SPACING - EBB_MS(EBB_OVERLAY_TICK_MS) / 2;
    ebb_buffer_free(&frame);
}

void ebb_link_take_ping(struct ebb_overlay *overlay, struct ebb_link *link, struct ebb_reader *in)
{
    const struct ebb_overlay_host *host = &overlay->setup.host;
    struct ebb_clock_status clock;
    struct ebb_buffer frame = {0};
    int64_t received = host->network_time(host->context, &clock);
    uint64_t fingerprint = ebb_get_count(in, UINT64_MAX);
    int64_t backlog = ebb_get_number(in), asked = get_microseconds(in);
    if (in->failed)
        return;
    link->status.backlog = backlog;
    ebb_frame_start(&frame, EBB_FRAME_PONG);
    ebb_put_time(&frame, asked);
    ebb_put_time(&frame, received);
    ebb_put_time(&frame, host->network_time(host->context, &clock));
    ebb_put_count(&frame, clock.state);
    ebb_put_time(&frame, clock.bound);
    ebb_put_time(&frame, clock.skew);
    ebb_link_send(overlay, link, ebb_buffer_text(&frame));
    ebb_buffer_free(&frame);
    if (link->up)
        ebb_gossip_compare(overlay, link, fingerprint);
}

/* The fallback gives the time only while the parent cannot. */
static bool gives_time(struct ebb_overlay *overlay, const struct ebb_link *link)
{
    const struct ebb_card *card = &ebb_atlas_member(ebb_overlay_atlas(overlay), 0)->card;
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++) {
        const struct ebb_tie *parent = ebb_card_parent(card, (enum ebb_standing)rank);
        if (parent != NULL && ebb_link_to(overlay, &parent->key) != NULL)
            return ebb_key_equal(&parent->key, &link->key);
    }
    return false;
}

void ebb_link_take_pong(struct ebb_overlay *overlay, struct ebb_link *link, struct ebb_reader *in)
{
    const struct ebb_overlay_host *host = &overlay->setup.host;
    struct ebb_clock_sample sample = {.asked = get_microseconds(in), .answered = overlay->now};
    struct ebb_clock_status clock = {0};
    sample.received = get_microseconds(in);
    sample.replied = get_microseconds(in);
    clock.state = (enum ebb_clock_state)ebb_get_count(in, EBB_CLOCK_SET);
    sample.bound = clock.bound = get_microseconds(in);
    clock.skew = get_microseconds(in);
    if (!ebb_require(in, sample.asked <= sample.answered && sample.bound >= 0))
        return;
    link->status.clock = clock;
    link->status.round_trip = sample.answered - sample.asked;
    if (!link->up) {
        link->up = overlay->links_changed = true;
        link->up_since = overlay->now;
        ebb_gossip_greet(overlay, link);
    }
    if (gives_time(overlay, link))
        host->on_sample(host->context, clock.state == EBB_CLOCK_SET ? &sample : NULL);
}
