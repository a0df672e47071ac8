#include "node/cluster/worker.h"

#include <sodium.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/report.h"
#include "fusion/cluster/roster.h"
#include "node/cluster/errand.h"
#include "node/cluster/subjects.h"
#include "node/cluster/tenure.h"

#define ROSTER "workers"

enum { ROSTER_SPACING_MS = 1000, WORD_SPACING_MS = 500, IDLE_MS = 100, ROSTER_TRIES = 8 };

struct worker {
    struct ebb_shift shift;
    unsigned partitions;
    struct ebb_roster_view roster;
    uint64_t held; /* By the roster. */
    struct ebb_tenure *tenures[EBB_MAX_PARTITIONS];
    struct ebb_stream_extent feed;
    int64_t next_roster, next_word;
    uint64_t rung;
    unsigned next; /* Whose turn it is. One that fails does not keep the rest from theirs. */
};

static enum ebb_status change_roster(struct worker *worker, bool is_first_try, bool leaves,
                                     uint64_t *held, struct ebb_error *error)
{
    struct ebb_bus *bus = worker->shift.bus;
    struct ebb_buffer bytes = {0};
    struct ebb_roster roster;
    uint64_t last;
    EBB_TRY(ebb_bus_last(bus, EBB_STREAM_ROSTER, ROSTER, &last, &bytes, error));
    ebb_get_roster(ebb_buffer_text(&bytes), &roster);
    struct ebb_roster read = roster;
    if (leaves)
        ebb_roster_leave(&roster, worker->roster.self);
    else
        *held = ebb_roster_take_turn(&roster, &worker->roster, worker->partitions);
    if (is_first_try)
        ebb_roster_watch(&worker->roster, &read);
    ebb_buffer_truncate(&bytes, 0);
    ebb_put_roster(&bytes, &roster);
    enum ebb_status status =
        ebb_bus_append(bus, EBB_STREAM_ROSTER, ROSTER, ebb_buffer_text(&bytes), &last, error);
    ebb_buffer_free(&bytes);
    return status;
}

static enum ebb_status sign_roster(struct worker *worker, bool leaves, struct ebb_error *error)
{
    enum ebb_status status = EBB_CONFLICT;
    uint64_t held = 0;
    for (int tries = 0; tries < ROSTER_TRIES && status == EBB_CONFLICT; tries++)
        status = change_roster(worker, tries == 0, leaves, &held, error);
    if (status == EBB_OK && held != worker->held && !leaves)
        ebb_report(EBB_INFO, "holding %d of %u partitions", __builtin_popcountll(held),
                   worker->partitions);
    worker->held = status == EBB_OK ? held : worker->held;
    for (size_t i = 0; i < EBB_MAX_PARTITIONS; i++) {
        if ((worker->held >> i & 1) == 0)
            ebb_tenure_free(&worker->tenures[i]);
    }
    return status == EBB_CONFLICT ? EBB_OK : status;
}

/* A loss that this misses still shows as a gap between parcels. */
static enum ebb_status watch_feed(struct worker *worker, struct ebb_error *error)
{
    struct ebb_stream_extent feed;
    EBB_TRY(ebb_bus_extent(worker->shift.bus, EBB_STREAM_FEED, &feed, error));
    bool has_lost = false;
    for (size_t i = 0; i < EBB_MAX_PARTITIONS; i++)
        has_lost |= worker->tenures[i] != NULL && ebb_tenure_read(worker->tenures[i]) > feed.last;
    if (has_lost)
        ebb_report(EBB_WARNING, "JetStream has lost data; the feeders' logs will make up for it");
    for (size_t i = 0; i < EBB_MAX_PARTITIONS; i++) {
        if (worker->tenures[i] != NULL && (has_lost || feed.created != worker->feed.created))
            ebb_tenure_reread(worker->tenures[i]);
    }
    worker->feed = feed;
    return EBB_OK;
}

static enum ebb_status speak(struct worker *worker, bool is_leaving, struct ebb_error *error)
{
    struct ebb_word_head head = {worker->roster.self, .is_leaving = is_leaving};
    struct ebb_buffer word = {0};
    strncpy(head.name, worker->shift.setup.settings->name, sizeof head.name - 1);
    ebb_put_word_head(&word, &head);
    for (size_t i = 0; i < EBB_MAX_PARTITIONS; i++) {
        if (worker->tenures[i] != NULL)
            ebb_tenure_speak(worker->tenures[i], &word);
    }
    ebb_cluster_view_hear(worker->shift.setup.view, ebb_buffer_text(&word));
    enum ebb_status status =
        ebb_bus_tell(worker->shift.bus, EBB_WORD_SUBJECT, ebb_buffer_text(&word), error);
    ebb_buffer_free(&word);
    worker->next_word = ebb_monotonic_time() + WORD_SPACING_MS;
    return status;
}

static enum ebb_status keep_in_touch(struct worker *worker, struct ebb_error *error)
{
    if (ebb_monotonic_time() >= worker->next_roster) {
        EBB_TRY(watch_feed(worker, error));
        EBB_TRY(sign_roster(worker, false, error));
        worker->next_roster = ebb_monotonic_time() + ROSTER_SPACING_MS;
    }
    return ebb_monotonic_time() >= worker->next_word ? speak(worker, false, error) : EBB_OK;
}

static enum ebb_status give_turn(struct worker *worker, unsigned partition, bool *has_more,
                                 struct ebb_error *error)
{
    struct ebb_tenure **tenure = &worker->tenures[partition];
    bool is_rung = (worker->rung >> partition & 1) != 0;
    worker->rung &= ~(UINT64_C(1) << partition);
    if ((worker->held >> partition & 1) == 0)
        return EBB_OK;
    enum ebb_status status =
        *tenure == NULL ? ebb_tenure_claim(&worker->shift, partition, tenure, error) : EBB_OK;
    if (status == EBB_OK)
        status = ebb_tenure_turn(*tenure, is_rung, has_more, error);
    if (status != EBB_CONFLICT)
        return status;
    ebb_tenure_free(tenure); /* It is claimed again only if the roster still says so. */
    worker->next_roster = 0;
    return ebb_errand_run(worker->shift.bus, &(struct ebb_errand){EBB_ERRAND_GREET}, NULL, error);
}

static enum ebb_status wait_for_bell(struct worker *worker, int64_t wait, struct ebb_error *error)
{
    for (;; wait = 0) {
        const char *subject;
        struct ebb_reader bell = {0};
        enum ebb_status status = ebb_bus_hear(worker->shift.bus, wait, &subject, &bell.rest, error);
        if (status != EBB_OK)
            return status == EBB_NOT_FOUND ? EBB_OK : status;
        worker->rung |= ebb_get_count(&bell, UINT64_MAX);
    }
}

static enum ebb_status turn(struct ebb_shift *shift, struct ebb_error *error)
{
    struct worker *worker = (struct worker *)shift;
    bool has_more = false, asks = false;
    for (unsigned left = worker->partitions; left > 0; left--) {
        if (ebb_shift_is_stopping(shift)) /* The node would not wait for a whole round. */
            return EBB_OK;
        EBB_TRY(keep_in_touch(worker, error));
        EBB_TRY(give_turn(worker, worker->next++ % worker->partitions, &has_more, error));
    }
    for (size_t i = 0; i < worker->partitions; i++)
        asks |= worker->tenures[i] != NULL && ebb_tenure_would_ask(worker->tenures[i]);
    if (asks)
        EBB_TRY(speak(worker, false, error));
    return wait_for_bell(worker, has_more ? 0 : IDLE_MS, error);
}

static enum ebb_status begin(struct ebb_shift *shift, struct ebb_error *error)
{
    struct worker *worker = (struct worker *)shift;
    struct ebb_errand_answer answer = {0};
    EBB_TRY(ebb_errand_run(shift->bus, &(struct ebb_errand){EBB_ERRAND_GREET}, &answer, error));
    worker->partitions = answer.partitions;
    worker->next_roster = 0;
    ebb_cluster_view_set_partitions(shift->setup.view, answer.partitions, 0);
    return ebb_bus_listen(shift->bus, EBB_BELL_SUBJECT, error);
}

/* Leaving the roster only saves the others from waiting. */
static void end(struct ebb_shift *shift)
{
    struct worker *worker = (struct worker *)shift;
    struct ebb_error error;
    for (size_t i = 0; i < EBB_MAX_PARTITIONS; i++)
        ebb_tenure_free(&worker->tenures[i]);
    if (shift->bus != NULL && worker->partitions > 0 && speak(worker, true, &error) == EBB_OK)
        sign_roster(worker, true, &error);
}

struct ebb_shift *ebb_cluster_worker_new(const struct ebb_shift_setup *setup)
{
    struct worker *made = ebb_alloc(sizeof *made);
    made->shift = (struct ebb_shift){
        .setup = *setup, .duty = EBB_DUTY_WORK, .begin = begin, .turn = turn, .end = end};
    randombytes_buf(&made->roster.self, sizeof made->roster.self);
    return &made->shift;
}
