#include "node/actions/dispatcher.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "core/report.h"
#include "core/timer.h"
#include "core/topic.h"
#include "node/actions/attempt.h"

enum {
    FIRST_BACKOFF_MS = 200,
    USUAL_RETRIES = 5,
    RECHECK_MS = 1000, /* After the store has failed, and in case the clock is set meanwhile. */
};

struct ebb_dispatcher {
    struct ebb_dispatcher_setup setup;
    struct ebb_services services;
    struct ebb_arena service_texts;
    struct ebb_ways_out ways;
    struct ebb_map lanes;
    int64_t failed_attempts;
    bool stopping;
};

struct lane {
    struct ebb_job expiry; /* Of the calls that are not in hand. */
    int64_t expiry_after, expiry_now;
    bool is_expiring;

    struct ebb_dispatcher *dispatcher;
    struct ebb_text service;
    struct event *timer;
    LIST_HEAD(, errand) errands;
    bool is_failing;
};

/* A call in hand. It has an attempt under way, or its job with the writer, or a timer set. */
struct errand {
    struct ebb_job job;
    struct lane *lane;
    int64_t position;
    struct ebb_attempt *attempt;
    struct event *timer;
    bool is_saving;
    bool has_ended;    /* With `outcome`, which is not on disk yet. */
    bool is_cut_short; /* The attempt's timeout is what was left until the deadline. */
    int64_t backoff;
    LIST_ENTRY(errand) link;

    struct ebb_arena arena;
    struct ebb_pending_call call;
    struct ebb_call_outcome outcome;
};

static void tend(struct lane *lane);

static int64_t now_of(const struct lane *lane)
{
    return ebb_timekeeper_now(lane->dispatcher->setup.timekeeper);
}

static struct ebb_ledger *ledger_of(const struct lane *lane)
{
    return ebb_pipeline_ledger(ebb_writer_pipeline(lane->dispatcher->setup.writer));
}

static void free_errand(struct errand *errand)
{
    LIST_REMOVE(errand, link);
    ebb_attempt_cancel(&errand->attempt);
    event_free(errand->timer);
    ebb_arena_free(&errand->arena);
    free(errand);
}

static enum ebb_status write_errand(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    struct errand *errand = (struct errand *)job;
    if (!errand->has_ended)
        return ebb_calls_note_attempts(db, &errand->call, error);
    ebb_ledger_end_call(ledger_of(errand->lane), errand->position, &errand->outcome);
    return EBB_OK;
}

static void errand_written(struct ebb_job *job)
{
    struct errand *errand = (struct errand *)job;
    struct lane *lane = errand->lane;
    errand->is_saving = false;
    if (errand->has_ended && job->status == EBB_OK)
        free_errand(errand);
    else if (errand->has_ended)
        ebb_timer_start(errand->timer, RECHECK_MS);
    else
        ebb_timer_start(errand->timer,
                        MIN(errand->call.deadline, now_of(lane) + errand->backoff) - now_of(lane));
    tend(lane);
}

/* An outcome is stored even while publishers are refused: it may be what frees the space. */
static void save(struct errand *errand)
{
    errand->is_saving = true;
    errand->job = (struct ebb_job){.run = write_errand, .done = errand_written};
    ebb_writer_submit(errand->lane->dispatcher->setup.writer, &errand->job,
                      errand->has_ended ? EBB_WRITE_RULES : EBB_WRITE_PROGRESS);
}

static void end_with(struct errand *errand, struct ebb_call_outcome outcome)
{
    errand->has_ended = true;
    errand->outcome = outcome;
    save(errand);
}

/* `call` does not count this attempt yet. */
static bool deserves_another(const struct ebb_pending_call *call,
                             const struct ebb_call_outcome *outcome)
{
    if (outcome->ending == EBB_CALL_INVALID || outcome->ending == EBB_CALL_EXPIRED)
        return false;
    if (call->intent.terms.retry != EBB_UNSTATED)
        return call->attempts < call->intent.terms.retry;
    if (outcome->ending == EBB_CALL_UNREACHABLE)
        return true;
    bool may_pass = outcome->ending == EBB_CALL_TIMED_OUT || outcome->status >= 500 ||
                    outcome->status == 408 || outcome->status == 429;
    return may_pass && !call->is_step && call->reached < USUAL_RETRIES;
}

static void note_health(struct lane *lane, const struct ebb_call_outcome *outcome)
{
    bool failed = outcome->ending != EBB_CALL_SUCCEEDED;
    if (failed && !lane->is_failing)
        ebb_report(EBB_WARNING, "calls to the service %s fail: %s", lane->service.bytes,
                   outcome->error.bytes);
    if (!failed && lane->is_failing)
        ebb_report(EBB_INFO, "calls to the service %s succeed again", lane->service.bytes);
    lane->is_failing = failed;
    lane->dispatcher->failed_attempts += failed ? 1 : 0;
}

static void attempt_ended(void *context, struct ebb_call_outcome outcome)
{
    struct errand *errand = context;
    errand->attempt = NULL;
    outcome.attempts = 1;
    if (outcome.ending == EBB_CALL_TIMED_OUT && errand->is_cut_short) {
        outcome.ending = EBB_CALL_EXPIRED;
        outcome.error = EBB_TEXT("it expired before an answer came, and may have been carried out");
    }
    note_health(errand->lane, &outcome);
    if (outcome.ending == EBB_CALL_SUCCEEDED || !deserves_another(&errand->call, &outcome)) {
        end_with(errand, outcome);
        return;
    }
    errand->call.attempts++;
    errand->call.reached += outcome.ending != EBB_CALL_UNREACHABLE ? 1 : 0;
    errand->call.is_in_doubt |= outcome.is_in_doubt;
    errand->call.last_error = outcome.error;
    errand->backoff = MIN(MAX(errand->backoff * 2, FIRST_BACKOFF_MS),
                          errand->lane->dispatcher->setup.settings->max_backoff);
    save(errand);
}

static void make_attempt(struct errand *errand, int64_t time_left)
{
    struct ebb_dispatcher *dispatcher = errand->lane->dispatcher;
    const struct ebb_service *service =
        ebb_service_named(&dispatcher->services, errand->lane->service);
    struct ebb_call_outcome failure = {
        EBB_CALL_UNREACHABLE, .error = EBB_TEXT("this node's settings no longer name the service")};
    if (service != NULL) {
        int64_t stated = errand->call.intent.terms.timeout;
        int64_t timeout = stated != EBB_UNSTATED ? stated : service->timeout;
        struct ebb_attempt_setup setup = {&dispatcher->ways, service,       MIN(timeout, time_left),
                                          &errand->arena,    attempt_ended, errand};
        errand->is_cut_short = time_left < timeout;
        errand->attempt = ebb_attempt_start(&setup, &errand->call, &failure);
    }
    if (errand->attempt == NULL)
        attempt_ended(errand, failure);
}

/* Why the call must not be made any more, or NULL. */
static const char *staleness(const struct errand *errand, int64_t *time_left)
{
    const struct ebb_dispatcher_setup *setup = &errand->lane->dispatcher->setup;
    struct ebb_clock_status clock;
    int64_t now = ebb_timekeeper_read(setup->timekeeper, &clock) / 1000;
    *time_left = errand->call.deadline - MAX(now, 0);
    if (errand->call.deadline != EBB_FOREVER && clock.state == EBB_CLOCK_UNSET &&
        errand->position <= setup->head)
        return "it may have expired: the node has restarted, and its clock is not set";
    return *time_left <= 0 ? "it expired before it could be carried out" : NULL;
}

/* The row is read each time, since a correction of the clock moves its deadline. */
static void pursue(struct errand *errand)
{
    struct ebb_error error;
    int64_t time_left;
    ebb_arena_reset(&errand->arena);
    if (ebb_calls_get(errand->lane->dispatcher->setup.db, errand->position, &errand->arena,
                      &errand->call, &error) != EBB_OK) {
        ebb_timer_start(errand->timer, RECHECK_MS); /* If it has ended, its notice drops it. */
        return;
    }
    const char *why = staleness(errand, &time_left);
    if (why != NULL)
        end_with(errand, (struct ebb_call_outcome){EBB_CALL_EXPIRED, .error = ebb_text_of(why)});
    else
        make_attempt(errand, time_left);
}

static void on_errand_timer(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct errand *errand = context;
    if (errand->has_ended)
        save(errand);
    else if (!errand->lane->dispatcher->stopping)
        pursue(errand);
}

static void take_in_hand(struct lane *lane, int64_t position)
{
    struct errand *errand = ebb_alloc(sizeof *errand);
    errand->lane = lane;
    errand->position = position;
    errand->timer = ebb_must(evtimer_new(lane->dispatcher->setup.base, on_errand_timer, errand));
    LIST_INSERT_HEAD(&lane->errands, errand, link);
    pursue(errand);
}

static enum ebb_status write_expiry(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    (void)db, (void)error;
    struct lane *lane = (struct lane *)job;
    ebb_ledger_expire(ledger_of(lane), lane->service, lane->expiry_after, lane->expiry_now);
    return EBB_OK;
}

static void expiry_written(struct ebb_job *job)
{
    struct lane *lane = (struct lane *)job;
    lane->is_expiring = false;
    ebb_timer_start(lane->timer, job->status == EBB_OK ? 0 : RECHECK_MS);
}

/* So that a call is reported when it expires, and not when its turn comes. */
static enum ebb_status watch_deadlines(struct lane *lane, int64_t after, struct ebb_error *error)
{
    const struct ebb_dispatcher_setup *setup = &lane->dispatcher->setup;
    int64_t deadline = EBB_FOREVER, now = now_of(lane);
    EBB_TRY(ebb_db_integer(setup->db, &deadline, error,
                           "SELECT deadline FROM calls INDEXED BY calls_by_deadline"
                           " WHERE service = ? AND position > ? ORDER BY deadline LIMIT 1",
                           "ti", lane->service, after));
    if (deadline == EBB_FOREVER || lane->is_expiring)
        return EBB_OK;
    if (deadline > now) {
        ebb_timer_start(lane->timer, MIN(deadline - now, RECHECK_MS));
        return EBB_OK;
    }
    lane->is_expiring = true;
    lane->expiry_after = after;
    lane->expiry_now = now;
    lane->expiry = (struct ebb_job){.run = write_expiry, .done = expiry_written};
    ebb_writer_submit(setup->writer, &lane->expiry, EBB_WRITE_RULES);
    return EBB_OK;
}

/* The oldest calls of a lane. Each position is zeroed once it is found to be in hand. */
struct front {
    int64_t positions[EBB_MAX_CONCURRENCY];
    size_t count;
};

/* Drops the errands whose calls were cancelled, and returns how many others there are. */
static int64_t review_errands(struct lane *lane, struct front *front)
{
    int64_t in_hand = 0;
    for (struct errand *errand = LIST_FIRST(&lane->errands), *next; errand != NULL; errand = next) {
        size_t at = 0;
        next = LIST_NEXT(errand, link);
        while (at < front->count && front->positions[at] != errand->position)
            at++;
        if (at < front->count)
            front->positions[at] = 0;
        if (at < front->count || errand->is_saving)
            in_hand++;
        else
            free_errand(errand);
    }
    return in_hand;
}

static enum ebb_status fill(struct lane *lane, struct ebb_error *error)
{
    const struct ebb_service *service =
        ebb_service_named(&lane->dispatcher->services, lane->service);
    int64_t concurrency = service != NULL ? service->concurrency : 1, last = 0;
    struct front front = {0};
    struct ebb_rows rows =
        ebb_db_query(lane->dispatcher->setup.db,
                     "SELECT position FROM calls WHERE service = ? ORDER BY position LIMIT ?", "ti",
                     lane->service, concurrency);
    while (ebb_rows_next(&rows))
        last = front.positions[front.count++] = ebb_rows_integer(&rows, 0);
    EBB_TRY(ebb_rows_close(&rows, error));
    int64_t room = concurrency - review_errands(lane, &front);
    for (size_t i = 0; i < front.count; i++) {
        if (front.positions[i] != 0 && room-- > 0)
            take_in_hand(lane, front.positions[i]);
    }
    return (int64_t)front.count == concurrency ? watch_deadlines(lane, last, error) : EBB_OK;
}

static void tend(struct lane *lane)
{
    struct ebb_error error;
    if (lane->dispatcher->stopping || fill(lane, &error) == EBB_OK)
        return;
    ebb_report(EBB_WARNING, "cannot read the calls to %s: %s", lane->service.bytes, error.message);
    ebb_timer_start(lane->timer, RECHECK_MS);
}

static void on_lane_timer(evutil_socket_t unused, short what, void *lane)
{
    (void)unused, (void)what;
    tend(lane);
}

static struct lane *lane_for(struct ebb_dispatcher *dispatcher, struct ebb_text service)
{
    struct ebb_map_entry *entry = ebb_map_put(&dispatcher->lanes, service);
    if (entry->pointer == NULL) {
        struct lane *lane = entry->pointer = ebb_alloc(sizeof *lane);
        lane->dispatcher = dispatcher;
        lane->service = entry->key;
        lane->timer = ebb_must(evtimer_new(dispatcher->setup.base, on_lane_timer, lane));
    }
    return entry->pointer;
}

/* A child's events may name any service. */
static bool needs_lane(const struct ebb_dispatcher *dispatcher, struct ebb_text service)
{
    struct ebb_error error;
    int64_t waiting;
    return ebb_map_find(&dispatcher->lanes, service) != NULL ||
           ebb_calls_count(dispatcher->setup.db, service, &waiting, &error) != EBB_OK ||
           (waiting > 0 && service.length > 0);
}

void ebb_dispatcher_announce(struct ebb_dispatcher *dispatcher, const struct ebb_notice *notice)
{
    for (size_t i = 0; i < notice->topics.count; i++) {
        struct ebb_text topic = notice->topics.entries[i].key, service;
        if (!ebb_topic_is_reserved(topic) || !ebb_text_starts_with(topic, EBB_CALL_TOPICS))
            continue;
        topic = ebb_text_after(topic, strlen(EBB_CALL_TOPICS));
        ebb_topic_take_level(&topic, &service);
        if (needs_lane(dispatcher, service))
            tend(lane_for(dispatcher, service));
    }
}

enum ebb_status ebb_dispatcher_start(const struct ebb_dispatcher_setup *setup,
                                     struct ebb_dispatcher **dispatcher, struct ebb_error *error)
{
    struct ebb_dispatcher *made = *dispatcher = ebb_alloc(sizeof *made);
    made->setup = *setup;
    ebb_dispatcher_set_services(made, &setup->settings->services);
    made->ways =
        (struct ebb_ways_out){ebb_poster_new(setup->base, EBB_USUAL_CALL_TIMEOUT, setup->outbound),
                              setup->tunnel, setup->db, setup->parser};
    struct ebb_rows rows = ebb_db_query(setup->db, "SELECT service FROM call_queues", "");
    while (ebb_rows_next(&rows))
        ebb_timer_start(lane_for(made, ebb_rows_text(&rows, 0))->timer, 0);
    return ebb_rows_close(&rows, error);
}

void ebb_dispatcher_set_services(struct ebb_dispatcher *dispatcher,
                                 const struct ebb_services *services)
{
    struct ebb_arena *arena = &dispatcher->service_texts;
    ebb_arena_free(arena);
    dispatcher->services.all = ebb_arena_alloc(arena, services->count * sizeof *services->all);
    dispatcher->services.count = services->count;
    for (size_t i = 0; i < services->count; i++)
        dispatcher->services.all[i] = ebb_service_copy(&services->all[i], arena);
}

void ebb_dispatcher_stop(struct ebb_dispatcher *dispatcher)
{
    if (dispatcher != NULL)
        dispatcher->stopping = true;
}

void ebb_dispatcher_free(struct ebb_dispatcher **dispatcher)
{
    if (*dispatcher == NULL)
        return;
    for (size_t i = 0; i < (*dispatcher)->lanes.count; i++) {
        struct lane *lane = (*dispatcher)->lanes.entries[i].pointer;
        for (struct errand *errand = LIST_FIRST(&lane->errands), *next; errand; errand = next) {
            next = LIST_NEXT(errand, link);
            free_errand(errand);
        }
        event_free(lane->timer);
        free(lane);
    }
    ebb_map_free(&(*dispatcher)->lanes);
    ebb_arena_free(&(*dispatcher)->service_texts);
    ebb_poster_free(&(*dispatcher)->ways.poster);
    free(*dispatcher);
    *dispatcher = NULL;
}

struct ebb_dispatcher_totals ebb_dispatcher_totals(const struct ebb_dispatcher *dispatcher)
{
    struct ebb_dispatcher_totals totals = {.failed_attempts = dispatcher->failed_attempts};
    for (size_t i = 0; i < dispatcher->lanes.count; i++) {
        const struct lane *lane = dispatcher->lanes.entries[i].pointer;
        for (struct errand *errand = LIST_FIRST(&lane->errands); errand != NULL;
             errand = LIST_NEXT(errand, link))
            totals.in_flight += errand->attempt != NULL || errand->is_saving ? 1 : 0;
    }
    return totals;
}

struct ebb_unfinished ebb_dispatcher_unfinished(const struct ebb_dispatcher *dispatcher)
{
    struct ebb_unfinished unfinished = {0};
    struct ebb_error error;
    if (ebb_calls_count(dispatcher->setup.db, EBB_TEXT(""), &unfinished.calls, &error) == EBB_OK)
        ebb_db_integer(dispatcher->setup.db, &unfinished.flows, &error,
                       "SELECT count(*) FROM flows WHERE finished IS NULL", "");
    return unfinished;
}
