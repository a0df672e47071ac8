/* Sends the log to the parent, or to the fallback while the parent is away.
 *
 *   (1) The parent is sent everything, in order, whatever the fallback has had meanwhile.
 *   (2) The fallback is sent what the root has not confirmed. So each origin's events reach every
 *       node without a hole, by whichever way is first.
 *   (3) A horizon goes with or after the last event that it speaks of.
 *   (4) Nothing leaves before its time stamp is corrected, if the parent has a time to give. */
#include "node/network/network_state.h"

#include <stdlib.h>

#include "core/bounds.h"
#include "core/report.h"
#include "eventmgr/forwarding.h"
#include "netmgr/overlay/detour.h"
#include "node/cluster/tables.h"
#include "node/store/marks.h"

enum {
    BATCHES_PER_TURN = 4,
    SAVE_SPACING_MS = 500,
    TIMELESS_PATIENCE_MS = 2000,
    SKEW_TO_SAVE = 100 * 1000,
    CLOCK_SPACING_MS = 1000, /* How closely a crash is dated while the parent gets no horizons. */
};

enum ebb_status ebb_outflow_start(struct ebb_network *network, struct ebb_error *error)
{
    struct ebb_outflow *outflow = &network->outflow;
    struct ebb_self self;
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++)
        outflow->outlets[rank].uplink = ebb_uplink_new(0);
    outflow->parent_seen = ebb_network_now(network);
    EBB_TRY(ebb_self_read(network->setup.db, &self, error));
    outflow->saved_confirmed = outflow->confirmed = self.confirmed;
    outflow->saved_skew = self.skew;
    return ebb_selector_new(EBB_SYNTAX_FILTERS, network->setup.settings->forward, &outflow->topics,
                            error);
}

void ebb_outflow_free(struct ebb_outflow *outflow)
{
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++)
        ebb_uplink_free(&outflow->outlets[rank].uplink);
    ebb_selector_free(&outflow->topics);
}

static bool is_linked(const struct ebb_network *network, enum ebb_standing rank)
{
    return network->parents[rank].exists &&
           ebb_overlay_link(network->overlay, &network->parents[rank].key, NULL);
}

static int64_t parent_position(const struct ebb_outflow *outflow)
{
    return ebb_uplink_acknowledged(outflow->outlets[EBB_PARENT].uplink);
}

int64_t ebb_outflow_position(const struct ebb_network *network)
{
    const struct ebb_outflow *outflow = &network->outflow;
    return outflow->uses_fallback ? ebb_uplink_acknowledged(outflow->outlets[EBB_FALLBACK].uplink)
                                  : parent_position(outflow);
}

static void send_batch(struct ebb_network *network, enum ebb_standing rank,
                       struct ebb_batch_head *head, struct ebb_text events)
{
    struct ebb_buffer frame = {0};
    head->forward = network->setup.settings->forward;
    ebb_put_batch_head(&frame, head);
    ebb_buffer_add_text(&frame, events);
    /* A batch that is lost, here or later, shows in the next receipt. */
    ebb_overlay_send(network->overlay, &network->parents[rank].key, ebb_buffer_text(&frame));
    ebb_buffer_free(&frame);
}

/* `*sent` is false if there was nothing to send. */
static enum ebb_status send_next(struct ebb_network *network, enum ebb_standing rank, size_t room,
                                 struct ebb_buffer *events, bool *sent, struct ebb_error *error)
{
    struct ebb_outflow *outflow = &network->outflow;
    struct ebb_outlet *outlet = &outflow->outlets[rank];
    struct ebb_span span = {ebb_uplink_sent(outlet->uplink), outflow->outlook.head};
    bool is_new = ebb_uplink_is_new(outlet->uplink);
    struct ebb_mark mark;
    int64_t count;
    EBB_TRY(ebb_marks_next(network->setup.db, is_new ? 0 : outlet->mark, span.after, &mark, error));
    bool has_mark = mark.number != 0 && mark.position <= span.through;
    span.through = has_mark ? mark.position : span.through;
    *sent = is_new || has_mark || outlet->has_outlook || !ebb_span_is_empty(span);
    if (!*sent)
        return EBB_OK;
    struct ebb_enrolment cluster = {.fed_after = EBB_FOREVER};
    if (ebb_cluster_is_fed(&network->setup.settings->cluster))
        EBB_TRY(ebb_enrolment_read(network->setup.db, &cluster, error));
    EBB_TRY(ebb_forwarding_pack(network->setup.db, outflow->topics, cluster.fed_after, &span, room,
                                events, &count, error));
    struct ebb_batch_head head = {.through = span.after};
    outlet->mark = is_new ? 0 : outlet->mark;
    if (ebb_span_is_empty(span) && has_mark) {
        head.horizons = mark.horizons;
        outlet->mark = mark.number;
    } else if (ebb_span_is_empty(span)) {
        head.horizons = outflow->outlook.horizons;
        outlet->has_outlook = false;
    }
    outflow->sent += count;
    ebb_uplink_send(outlet->uplink, &head, events->length, ebb_network_now(network));
    send_batch(network, rank, &head, ebb_buffer_text(events));
    return EBB_OK;
}

static bool may_send(const struct ebb_network *network, enum ebb_standing rank)
{
    const struct ebb_outflow *outflow = &network->outflow;
    bool has_waited = outflow->timeless_since != 0 &&
                      ebb_network_now(network) - outflow->timeless_since > TIMELESS_PATIENCE_MS;
    return !network->stopping && outflow->knows_head && is_linked(network, rank) &&
           (outflow->outlook.clock_is_set || has_waited) &&
           (rank == EBB_PARENT || outflow->uses_fallback);
}

static void pump(struct ebb_network *network, enum ebb_standing rank)
{
    struct ebb_outflow *outflow = &network->outflow;
    struct ebb_buffer events = {0};
    struct ebb_error error;
    bool sent = true;
    for (int turn = 0; turn < BATCHES_PER_TURN && sent && may_send(network, rank); turn++) {
        size_t room = ebb_uplink_room(outflow->outlets[rank].uplink, ebb_network_now(network));
        if (room == 0)
            break;
        ebb_buffer_truncate(&events, 0);
        bool failed = send_next(network, rank, room, &events, &sent, &error) != EBB_OK;
        if (failed && !outflow->unreadable)
            ebb_report(EBB_WARNING, "cannot read the events to forward: %s", error.message);
        outflow->unreadable = failed;
        sent = sent && !failed;
    }
    ebb_buffer_free(&events);
}

void ebb_network_take_outlook(struct ebb_network *network, const struct ebb_outlook *outlook)
{
    struct ebb_outflow *outflow = &network->outflow;
    outflow->outlook = *outlook;
    outflow->knows_head = true;
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++) {
        outflow->outlets[rank].has_outlook = outlook->horizons.count > 0;
        pump(network, (enum ebb_standing)rank);
    }
}

static void restart_fallback(struct ebb_outflow *outflow)
{
    ebb_uplink_restart(outflow->outlets[EBB_FALLBACK].uplink, outflow->confirmed, true);
    outflow->fallback_released = false;
}

void ebb_outflow_change_parent(struct ebb_network *network, enum ebb_standing rank)
{
    struct ebb_outflow *outflow = &network->outflow;
    if (rank == EBB_FALLBACK) {
        restart_fallback(outflow);
        return;
    }
    outflow->saved_position = network->parents[rank].position;
    outflow->parent_seen = ebb_network_now(network);
    ebb_uplink_restart(outflow->outlets[rank].uplink, outflow->saved_position, false);
}

void ebb_outflow_link_up(struct ebb_network *network, enum ebb_standing rank)
{
    struct ebb_outflow *outflow = &network->outflow;
    if (rank == EBB_FALLBACK)
        restart_fallback(outflow);
    else
        ebb_uplink_restart(outflow->outlets[rank].uplink, parent_position(outflow), false);
    pump(network, rank);
}

void ebb_outflow_take_receipt(struct ebb_network *network, enum ebb_standing rank,
                              struct ebb_reader *in)
{
    struct ebb_outflow *outflow = &network->outflow;
    struct ebb_outlet *outlet = &outflow->outlets[rank];
    struct ebb_batch_receipt receipt;
    if (!ebb_get_batch_receipt(in, &receipt) ||
        !ebb_uplink_take(outlet->uplink, &receipt, ebb_network_now(network)))
        return;
    if (receipt.fate == EBB_BATCH_DECLINED && !outlet->is_declined)
        ebb_report(EBB_WARNING, "%s takes no events, which are kept: %.*s",
                   network->parents[rank].name, (int)receipt.reason.length, receipt.reason.bytes);
    if (receipt.fate == EBB_BATCH_STORED) {
        int64_t position = ebb_uplink_acknowledged(outlet->uplink);
        outflow->confirmed = ebb_max(outflow->confirmed, ebb_min(receipt.confirmed, position));
        outflow->fallback_released |= rank == EBB_FALLBACK && !outflow->uses_fallback;
        outlet->is_declined = outlet->is_declined && position <= outlet->declined_after;
    } else if (receipt.fate == EBB_BATCH_DECLINED) {
        outlet->is_declined = true;
        outlet->declined_after = ebb_uplink_acknowledged(outlet->uplink);
    }
    pump(network, rank);
}

static bool is_detour_safe(struct ebb_network *network)
{
    const char *reason;
    const struct ebb_peer *obstacle =
        ebb_detour_obstacle(ebb_overlay_atlas(network->overlay), &reason);
    if (obstacle != NULL && !network->outflow.detour_is_barred)
        ebb_report(EBB_WARNING, "events wait for the parent: on the fallback's way, %s %s",
                   obstacle->name, reason);
    network->outflow.detour_is_barred = obstacle != NULL;
    return obstacle == NULL;
}

static void choose_parent(struct ebb_network *network, int64_t now)
{
    struct ebb_outflow *outflow = &network->outflow;
    if (is_linked(network, EBB_PARENT))
        outflow->parent_seen = now;
    bool uses_fallback = network->parents[EBB_FALLBACK].exists &&
                         now - outflow->parent_seen > network->setup.settings->failover &&
                         is_detour_safe(network);
    if (uses_fallback == outflow->uses_fallback)
        return;
    outflow->uses_fallback = uses_fallback;
    restart_fallback(outflow);
    ebb_report(EBB_INFO, "events go to %s",
               network->parents[uses_fallback ? EBB_FALLBACK : EBB_PARENT].name);
}

/* Also after a start, which forgets whether the fallback was in use. */
static void release_fallback(struct ebb_network *network, int64_t now)
{
    struct ebb_uplink *uplink = network->outflow.outlets[EBB_FALLBACK].uplink;
    struct ebb_batch_head head = {.flags = EBB_BATCH_RELEASE, .through = ebb_uplink_sent(uplink)};
    if (network->outflow.uses_fallback || network->outflow.fallback_released ||
        !is_linked(network, EBB_PARENT) || !is_linked(network, EBB_FALLBACK) ||
        !ebb_uplink_is_new(uplink) || ebb_uplink_room(uplink, now) == 0)
        return;
    ebb_uplink_send(uplink, &head, 0, now);
    send_batch(network, EBB_FALLBACK, &head, EBB_TEXT(""));
}

struct progress {
    struct ebb_network_job head;
    struct ebb_key parent;
    int64_t position, confirmed, kept, skew;
};

static enum ebb_status write_progress(struct ebb_job *job, struct ebb_db *db,
                                      struct ebb_error *error)
{
    const struct progress *progress = (struct progress *)job;
    struct ebb_text forward = progress->head.network->setup.settings->forward;
    EBB_TRY(ebb_ties_save_progress(db, &progress->parent, progress->position, progress->confirmed,
                                   progress->skew, error));
    EBB_TRY(ebb_forwarding_hold(db, forward, progress->kept, error));
    return ebb_marks_forget(db, ebb_min(progress->kept, progress->position), error);
}

static void progress_written(struct ebb_job *job)
{
    struct progress *progress = (struct progress *)job;
    struct ebb_outflow *outflow = &progress->head.network->outflow;
    outflow->saving = false;
    if (job->status == EBB_OK) {
        outflow->saved_position = progress->position;
        outflow->saved_confirmed = progress->confirmed;
        outflow->saved_skew = progress->skew;
    }
    free(progress);
}

/* With a fallback, events are kept until the root has them and no longer: a parent that never
 * comes back must not fill the disk. */
static void save_progress(struct ebb_network *network, int64_t now)
{
    struct ebb_outflow *outflow = &network->outflow;
    struct ebb_clock_status clock;
    if (outflow->saving || now < outflow->next_save || network->applications[EBB_PARENT].saving)
        return;
    ebb_timekeeper_read(network->setup.timekeeper, &clock);
    int64_t position = parent_position(outflow);
    int64_t skew = clock.state == EBB_CLOCK_SET ? clock.skew : outflow->saved_skew;
    outflow->next_save = now + SAVE_SPACING_MS;
    if (position == outflow->saved_position && outflow->confirmed == outflow->saved_confirmed &&
        llabs(skew - outflow->saved_skew) < SKEW_TO_SAVE)
        return;
    struct progress *progress =
        ebb_network_job_new(network, sizeof *progress, write_progress, progress_written);
    progress->parent = network->parents[EBB_PARENT].key;
    progress->position = position;
    progress->confirmed = outflow->confirmed;
    progress->kept = network->parents[EBB_FALLBACK].exists ? outflow->confirmed : position;
    progress->skew = skew;
    outflow->saving = true;
    ebb_network_submit(progress, EBB_WRITE_PROGRESS);
}

static enum ebb_status do_nothing(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    (void)job, (void)db, (void)error;
    return EBB_OK;
}

static void clock_moved(struct ebb_job *job)
{
    ((struct ebb_network_job *)job)->network->outflow.moving_clock = false;
    free(job);
}

/* Any job of this kind has the writer tend its clock and record the time. */
static void move_clock(struct ebb_network *network)
{
    if (network->outflow.moving_clock)
        return;
    network->outflow.moving_clock = true;
    network->outflow.clock_moved = ebb_network_now(network);
    ebb_network_submit(
        ebb_network_job_new(network, sizeof(struct ebb_network_job), do_nothing, clock_moved),
        EBB_WRITE_RULES);
}

void ebb_outflow_take_sample(struct ebb_network *network, const struct ebb_clock_sample *sample)
{
    struct ebb_outflow *outflow = &network->outflow;
    if (sample == NULL) {
        if (outflow->timeless_since == 0)
            outflow->timeless_since = ebb_network_now(network);
        return;
    }
    outflow->timeless_since = 0;
    ebb_timekeeper_sample(network->setup.timekeeper, sample);
    if (!outflow->outlook.clock_is_set)
        move_clock(network);
}

void ebb_outflow_tick(struct ebb_network *network)
{
    struct ebb_outflow *outflow = &network->outflow;
    int64_t now = ebb_network_now(network);
    if (!network->parents[EBB_PARENT].exists)
        return;
    choose_parent(network, now);
    release_fallback(network, now);
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++) {
        struct ebb_batch_head probe;
        if (is_linked(network, (enum ebb_standing)rank) &&
            ebb_uplink_probe(outflow->outlets[rank].uplink, &probe, now))
            send_batch(network, (enum ebb_standing)rank, &probe, EBB_TEXT(""));
        pump(network, (enum ebb_standing)rank);
    }
    save_progress(network, now);
    bool is_heard = is_linked(network, EBB_PARENT) && !outflow->outlets[EBB_PARENT].is_declined;
    if (!is_heard && now - outflow->clock_moved >= CLOCK_SPACING_MS)
        move_clock(network);
}
