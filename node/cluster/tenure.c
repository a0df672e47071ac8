#include "node/cluster/tenure.h"

#include <stdlib.h>

#include "core/bounds.h"
#include "core/clock.h"
#include "core/memory.h"
#include "core/report.h"
#include "node/cluster/errand.h"
#include "node/cluster/plans.h"
#include "node/cluster/subjects.h"

enum {
    LEAST_TURN_MS = 30,
    MOST_TURN_MS = 500,
    POLL_MS = 500, /* A bell may be lost. */
    REPORT_SPACING_MS = 300,
    TALLY_SPACING_MS = 1000,
    ASK_SPACING_MS = 2000,
    FEEDER_PATIENCE_MS = 60000,
    REPORT_BYTES = 512 * 1024,

    /* As on a single node, a large state waits for more, which keeps its cost level. */
    EVENTS_PER_CHECKPOINT = 50000,
    STATE_BYTES_PER_EVENT = 64,
    CHECKPOINT_SPACING_MS = 10000,
    STATE_BYTES_PER_MS = 100,
};

struct ebb_tenure {
    struct ebb_shift *shift;
    unsigned index;
    struct ebb_partition *partition;
    int64_t tenure, step;

    struct ebb_stream_reader feed;
    uint64_t put_off; /* The first parcel whose time had not come, or 0. */
    bool is_at_end;
    int64_t polled_at, asked_at, progressed_at;

    struct ebb_buffer results; /* Not yet stored. */
    bool has_lost_results;
    bool has_news; /* Since the last report. */
    int64_t reported_at, tallied_at;
    int64_t turn; /* How long it reads between reports: longer, the longer those take. */

    int64_t saved_plan, saved_at, saved_bytes;
    int64_t unsaved_events;
};

static enum ebb_status send_report(struct ebb_tenure *tenure, struct ebb_errand errand,
                                   struct ebb_error *error)
{
    errand.kind = EBB_ERRAND_REPORT;
    errand.partition = tenure->index;
    errand.tenure = tenure->tenure;
    errand.step = ++tenure->step;
    errand.results = ebb_buffer_text(&tenure->results);
    EBB_TRY(ebb_errand_run(tenure->shift->bus, &errand, NULL, error));
    ebb_buffer_truncate(&tenure->results, 0);
    return EBB_OK;
}

/* One parcel can lead to any number of results, so they go ahead of their milestone. If they
 * cannot, the partition starts again and derives them anew. */
static void take_result(void *context, int64_t number, const struct ebb_event *event)
{
    struct ebb_tenure *tenure = context;
    struct ebb_error error;
    if (tenure->has_lost_results)
        return;
    ebb_put_carried_event(&tenure->results, number, event);
    if (tenure->results.length >= 2 * REPORT_BYTES)
        tenure->has_lost_results = send_report(tenure, (struct ebb_errand){0}, &error) != EBB_OK;
}

static enum ebb_status report(struct ebb_tenure *tenure, bool must_sync, struct ebb_error *error)
{
    struct ebb_buffer milestone = {0}, tally = {0};
    int64_t now = ebb_monotonic_time();
    ebb_put_milestone(&milestone, ebb_partition_milestone(tenure->partition));
    if (now - tenure->tallied_at >= TALLY_SPACING_MS) {
        ebb_engine_save_tally(ebb_partition_engine(tenure->partition), &tally);
        tenure->tallied_at = now;
    }
    enum ebb_status status =
        send_report(tenure,
                    (struct ebb_errand){.must_sync = must_sync,
                                        .milestone = ebb_buffer_text(&milestone),
                                        .tally = ebb_buffer_text(&tally)},
                    error);
    ebb_buffer_free(&milestone);
    ebb_buffer_free(&tally);
    tenure->turn = ebb_min(LEAST_TURN_MS + 3 * (ebb_monotonic_time() - now), MOST_TURN_MS);
    tenure->reported_at = now;
    tenure->has_news &= status != EBB_OK;
    return status;
}

static enum ebb_status read_checkpoint(struct ebb_bus *bus, unsigned partition,
                                       struct ebb_buffer *checkpoint, struct ebb_error *error)
{
    struct ebb_subject subject = ebb_subject_of("checkpoint", partition);
    struct ebb_stream_reader reader = {0};
    enum ebb_status status;
    while ((status = ebb_bus_next(bus, EBB_STREAM_STATE, subject.text, &reader, error)) == EBB_OK) {
        ebb_buffer_truncate(checkpoint, 0);
        ebb_buffer_add_text(checkpoint, reader.message);
    }
    ebb_joiner_free(&reader.joiner);
    return status == EBB_NOT_FOUND ? EBB_OK : status;
}

static struct ebb_tenure *take_over(struct ebb_shift *shift, unsigned partition,
                                    const struct ebb_errand_answer *answer,
                                    struct ebb_text checkpoint)
{
    struct ebb_tenure *made = ebb_alloc(sizeof *made);
    int64_t now = ebb_monotonic_time();
    *made = (struct ebb_tenure){shift,
                                partition,
                                .tenure = answer->page.tenure,
                                .step = answer->page.step,
                                .progressed_at = now,
                                .turn = LEAST_TURN_MS,
                                .saved_at = now};
    struct ebb_partition_setup setup = {{EBB_SHARE_PARTITION, answer->partitions, partition},
                                        &answer->page.milestone,
                                        answer->page.step == 0,
                                        checkpoint,
                                        take_result,
                                        made};
    made->partition = ebb_partition_new(&setup);
    if (ebb_partition_phase(made->partition) != EBB_PARTITION_LOADING)
        made->saved_plan = ebb_partition_milestone(made->partition)->plan;
    else if (!setup.is_new)
        ebb_report(EBB_WARNING, "a partition's checkpoint is lost; rebuilding it from history");
    ebb_cluster_view_count(shift->setup.view, EBB_CLUSTER_CLAIMS, 1);
    return made;
}

enum ebb_status ebb_tenure_claim(struct ebb_shift *shift, unsigned partition,
                                 struct ebb_tenure **tenure, struct ebb_error *error)
{
    struct ebb_errand_answer answer = {0};
    struct ebb_buffer checkpoint = {0};
    enum ebb_status status = ebb_errand_run(
        shift->bus, &(struct ebb_errand){EBB_ERRAND_CLAIM, partition}, &answer, error);
    if (status == EBB_OK)
        status = read_checkpoint(shift->bus, partition, &checkpoint, error);
    if (status == EBB_OK)
        *tenure = take_over(shift, partition, &answer, ebb_buffer_text(&checkpoint));
    ebb_milestone_free(&answer.page.milestone);
    ebb_buffer_free(&checkpoint);
    return status;
}

void ebb_tenure_free(struct ebb_tenure **tenure)
{
    if (*tenure == NULL)
        return;
    ebb_partition_free(&(*tenure)->partition);
    ebb_joiner_free(&(*tenure)->feed.joiner);
    ebb_buffer_free(&(*tenure)->results);
    free(*tenure);
    *tenure = NULL;
}

static void read_from(struct ebb_tenure *tenure, uint64_t sequence)
{
    ebb_joiner_free(&tenure->feed.joiner);
    tenure->feed.read = sequence - 1;
    tenure->put_off = 0;
    tenure->is_at_end = false;
}

uint64_t ebb_tenure_read(const struct ebb_tenure *tenure)
{
    return tenure->feed.read;
}

void ebb_tenure_reread(struct ebb_tenure *tenure)
{
    read_from(tenure, 1);
    tenure->saved_plan = 0; /* The checkpoint may be gone as well, or lead nowhere. */
}

/* What the subject ends with is read before the centre confirms the tenure, so a worker that is
 * paused in between cannot replace its successor's checkpoint. */
static enum ebb_status save_checkpoint(struct ebb_tenure *tenure, struct ebb_buffer *checkpoint,
                                       struct ebb_error *error)
{
    struct ebb_bus *bus = tenure->shift->bus;
    struct ebb_subject subject = ebb_subject_of("checkpoint", tenure->index);
    uint64_t sequence;
    EBB_TRY(ebb_bus_last(bus, EBB_STREAM_STATE, subject.text, &sequence, NULL, error));
    int64_t plan = ebb_partition_milestone(tenure->partition)->plan;
    bool is_first = plan != tenure->saved_plan; /* Its milestone must not be stored without it. */
    EBB_TRY(is_first && !tenure->has_news
                ? send_report(tenure, (struct ebb_errand){.must_sync = true}, error)
                : report(tenure, true, error));
    ebb_partition_save(tenure->partition, checkpoint);
    EBB_TRY(ebb_bus_append(bus, EBB_STREAM_STATE, subject.text, ebb_buffer_text(checkpoint),
                           &sequence, error));
    ebb_partition_saved(tenure->partition);
    tenure->saved_plan = plan;
    tenure->saved_at = ebb_monotonic_time();
    tenure->saved_bytes = (int64_t)checkpoint->length;
    tenure->unsaved_events = 0;
    EBB_TRY(ebb_bus_trim(bus, EBB_STREAM_STATE, subject.text, sequence, error));
    return ebb_bus_trim(bus, EBB_STREAM_FEED, ebb_subject_of("partition", tenure->index).text,
                        tenure->feed.read + 1, error);
}

static enum ebb_status save_if_due(struct ebb_tenure *tenure, struct ebb_error *error)
{
    struct ebb_buffer checkpoint = {0};
    if (tenure->saved_plan == ebb_partition_milestone(tenure->partition)->plan &&
        tenure->unsaved_events <
            EVENTS_PER_CHECKPOINT + tenure->saved_bytes / STATE_BYTES_PER_EVENT &&
        ebb_monotonic_time() - tenure->saved_at <
            CHECKPOINT_SPACING_MS + tenure->saved_bytes / STATE_BYTES_PER_MS)
        return EBB_OK;
    enum ebb_status status = save_checkpoint(tenure, &checkpoint, error);
    ebb_buffer_free(&checkpoint);
    return status;
}

static enum ebb_status load_plan(struct ebb_tenure *tenure, struct ebb_error *error)
{
    struct ebb_buffer plan = {0};
    if (tenure->has_news)
        EBB_TRY(report(tenure, true, error));
    enum ebb_status status = ebb_plan_fetch(
        tenure->shift->bus, ebb_partition_wanted_plan(tenure->partition), &plan, error);
    if (status == EBB_OK &&
        ebb_partition_load(tenure->partition, ebb_buffer_text(&plan), error) != EBB_OK)
        status = ebb_wrap(error, "the central node's rules");
    ebb_buffer_free(&plan);
    tenure->progressed_at = ebb_monotonic_time();
    tenure->asked_at = 0;
    return status;
}

static void put_off(struct ebb_tenure *tenure)
{
    if (tenure->put_off == 0 || tenure->feed.sequence < tenure->put_off)
        tenure->put_off = tenure->feed.sequence;
}

static void take_bundle(struct ebb_tenure *tenure)
{
    struct ebb_cluster_view *view = tenure->shift->setup.view;
    enum ebb_partition_phase phase = ebb_partition_phase(tenure->partition);
    struct ebb_reader in = {tenure->feed.message};
    struct ebb_parcel parcel;
    int64_t events = 0;
    while (in.rest.length > 0 && ebb_partition_phase(tenure->partition) == phase &&
           ebb_require(&in, ebb_get_parcel(ebb_get_bytes(&in), &parcel))) {
        if (!ebb_partition_take(tenure->partition, &parcel, &events))
            put_off(tenure);
    }
    if (in.rest.length > 0 && !in.failed)
        put_off(tenure);
    ebb_cluster_view_count(view, EBB_CLUSTER_UNREADABLE, in.failed);
    tenure->has_news |= phase == EBB_PARTITION_RUNNING;
    tenure->unsaved_events += events;
    tenure->progressed_at = events > 0 ? ebb_monotonic_time() : tenure->progressed_at;
    ebb_cluster_view_count(view, EBB_CLUSTER_TAKEN, events);
}

/* Until the phase changes, at most. */
static enum ebb_status read_feed(struct ebb_tenure *tenure, struct ebb_error *error)
{
    struct ebb_subject subject = ebb_subject_of("partition", tenure->index);
    enum ebb_partition_phase phase = ebb_partition_phase(tenure->partition);
    tenure->polled_at = ebb_monotonic_time();
    while (!tenure->is_at_end && ebb_partition_phase(tenure->partition) == phase &&
           tenure->results.length < REPORT_BYTES && !tenure->has_lost_results &&
           ebb_monotonic_time() - tenure->polled_at < tenure->turn) {
        enum ebb_status status =
            ebb_bus_next(tenure->shift->bus, EBB_STREAM_FEED, subject.text, &tenure->feed, error);
        tenure->is_at_end = status == EBB_NOT_FOUND;
        if (status == EBB_OK)
            take_bundle(tenure);
        else if (!tenure->is_at_end)
            return status;
    }
    return tenure->has_lost_results
               ? ebb_fail(error, EBB_CONFLICT, "the central node did not take some results")
               : EBB_OK;
}

static enum ebb_status run(struct ebb_tenure *tenure, struct ebb_error *error)
{
    if (tenure->put_off != 0)
        read_from(tenure, tenure->put_off);
    EBB_TRY(save_if_due(tenure, error));
    EBB_TRY(read_feed(tenure, error));
    bool is_due =
        tenure->has_news && ebb_monotonic_time() - tenure->reported_at >= REPORT_SPACING_MS;
    return tenure->results.length > 0 || is_due ? report(tenure, false, error) : EBB_OK;
}

static enum ebb_status catch_up(struct ebb_tenure *tenure, struct ebb_error *error)
{
    EBB_TRY(read_feed(tenure, error));
    if (tenure->is_at_end && ebb_monotonic_time() - tenure->progressed_at > FEEDER_PATIENCE_MS &&
        ebb_partition_give_up(tenure->partition))
        ebb_report(EBB_WARNING, "a feeder has not sent the past events that a partition lacks; "
                                "going on, with results flagged incomplete");
    return EBB_OK;
}

enum ebb_status ebb_tenure_turn(struct ebb_tenure *tenure, bool is_rung, bool *has_more,
                                struct ebb_error *error)
{
    enum ebb_partition_phase phase = ebb_partition_phase(tenure->partition);
    tenure->is_at_end &= !is_rung && ebb_monotonic_time() - tenure->polled_at < POLL_MS;
    if (phase == EBB_PARTITION_LOADING) {
        enum ebb_status status = load_plan(tenure, error);
        *has_more |= status == EBB_OK;
        return status == EBB_NOT_FOUND ? EBB_OK : status;
    }
    if (tenure->is_at_end && tenure->results.length == 0 &&
        (phase != EBB_PARTITION_RUNNING || tenure->put_off == 0))
        return EBB_OK;
    EBB_TRY(phase == EBB_PARTITION_RUNNING ? run(tenure, error) : catch_up(tenure, error));
    *has_more |= !tenure->is_at_end || ebb_partition_phase(tenure->partition) != phase;
    return EBB_OK;
}

/* Until the end of the feed is reached, what it lacks may still be ahead. */
bool ebb_tenure_would_ask(const struct ebb_tenure *tenure)
{
    return tenure->is_at_end && ebb_partition_lacks(tenure->partition) &&
           ebb_monotonic_time() - tenure->asked_at >= ASK_SPACING_MS &&
           (tenure->asked_at == 0 || ebb_monotonic_time() - tenure->progressed_at >= POLL_MS ||
            ebb_partition_phase(tenure->partition) == EBB_PARTITION_RUNNING);
}

void ebb_tenure_speak(struct ebb_tenure *tenure, struct ebb_buffer *word)
{
    bool asks = ebb_tenure_would_ask(tenure);
    ebb_partition_milestone(tenure->partition);
    ebb_partition_speak(tenure->partition, asks, word);
    tenure->asked_at = asks ? ebb_monotonic_time() : tenure->asked_at;
}
