#include "node/sinks/postgres/postgres.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/report.h"
#include "core/timer.h"
#include "node/sinks/postgres/copy.h"
#include "node/sinks/postgres/schema.h"
#include "node/store/readers.h"

enum { LARGEST_BATCH = 4096, LOOK_MS = 2000, LONGEST_TIMEOUT_MS = 24 * 3600 * 1000 };

/* One transaction on the copier's thread, and then on the writer's if (2) calls for it. */
struct turn {
    struct ebb_job job;
    struct ebb_postgres *postgres;
    struct ebb_pg *pg;
    struct ebb_pg_origins origins;
    int64_t through;
    int64_t events;
};

struct ebb_postgres {
    struct ebb_transport transport;
    struct ebb_postgres_setup setup;
    struct ebb_pg_setup connecting;
    int64_t subscription;
    struct ebb_readers *copier;
    struct ebb_pg_readers *readers;
    struct event *timer;
    struct turn turn;
    bool turn_is_away;
    bool owes_answer; /* To the feed, whose batch ends at `wanted`. */
    int64_t wanted;
    struct ebb_error problem;
    struct ebb_postgres_status status;
};

static struct ebb_feed *feed_of(const struct ebb_postgres *postgres)
{
    return ebb_delivery_feed(*postgres->setup.delivery, postgres->subscription);
}

static enum ebb_status copy(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    struct turn *turn = (struct turn *)job;
    do { /* A stretch that retention has emptied must not look like a cursor that went back. */
        if (ebb_pg_prepare(turn->pg, turn->postgres->connecting.timeout, error) != EBB_OK ||
            ebb_pg_copy_log(turn->pg, db, turn->through, &turn->origins, &turn->events, error) !=
                EBB_OK)
            return ebb_wrap(error, "PostgreSQL");
    } while (turn->events == 0 && turn->origins.copied < turn->through);
    return EBB_OK;
}

static enum ebb_status write_rewind(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    const struct turn *turn = (struct turn *)job;
    return ebb_db_run(db, error, "UPDATE subscriptions SET position = ? WHERE id = ?", "ii",
                      turn->origins.copied, turn->postgres->subscription);
}

static void answer(struct ebb_postgres *postgres, enum ebb_outcome outcome)
{
    postgres->turn_is_away = false;
    ebb_timer_start(postgres->timer, LOOK_MS);
    if (!postgres->owes_answer)
        return;
    postgres->owes_answer = false;
    ebb_feed_settle(feed_of(postgres), outcome, postgres->turn.job.error.message);
}

static void rewound(struct ebb_job *job)
{
    struct ebb_postgres *postgres = ((struct turn *)job)->postgres;
    if (job->status == EBB_OK) {
        ebb_report(EBB_WARNING, "PostgreSQL lacks events that it had; copying them again");
        ebb_feed_rewind(feed_of(postgres), postgres->turn.origins.copied);
    }
    answer(postgres, EBB_UNREACHED);
}

static void note_success(struct ebb_postgres *postgres)
{
    const struct turn *turn = &postgres->turn;
    struct ebb_postgres_status *status = &postgres->status;
    if (turn->origins.missing > status->missing_events)
        ebb_report(EBB_WARNING,
                   "PostgreSQL lacks %" PRId64 " events, which retention has removed here too",
                   turn->origins.missing);
    *status = (struct ebb_postgres_status){
        NULL, turn->origins.copied, status->copied_events + turn->events, turn->origins.missing};
}

static void copied(struct ebb_job *job)
{
    struct turn *turn = (struct turn *)job;
    struct ebb_postgres *postgres = turn->postgres;
    if (postgres->copier == NULL) /* It has stopped. */
        return;
    if (job->status != EBB_OK) {
        if (postgres->problem.status == EBB_OK && !postgres->owes_answer) /* Else the feed does. */
            ebb_report(EBB_WARNING, "%s; it is tried again", job->error.message);
        postgres->problem = job->error;
        postgres->status.problem = postgres->problem.message;
        answer(postgres, EBB_UNREACHED);
        return;
    }
    postgres->problem.status = EBB_OK;
    note_success(postgres);
    if (turn->origins.copied < ebb_feed_health(feed_of(postgres)).position) {
        *job = (struct ebb_job){.run = write_rewind, .done = rewound};
        ebb_writer_submit(*postgres->setup.writer, job, EBB_WRITE_PROGRESS);
        return;
    }
    answer(postgres,
           turn->origins.copied >= postgres->wanted ? EBB_ACKNOWLEDGED : EBB_ENCODE_AGAIN);
}

static void start_turn(struct ebb_postgres *postgres, int64_t through)
{
    if (postgres->turn_is_away || postgres->copier == NULL)
        return;
    postgres->turn_is_away = true;
    postgres->turn.job = (struct ebb_job){.run = copy, .done = copied};
    postgres->turn.through = through;
    ebb_readers_submit(postgres->copier, &postgres->turn.job);
}

static void look(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct ebb_postgres *postgres = context;
    const struct ebb_feed *feed = feed_of(postgres);
    ebb_timer_start(postgres->timer, LOOK_MS);
    if (feed != NULL && ebb_feed_health(feed).idle)
        start_turn(postgres, ebb_feed_health(feed).position);
}

/* The copier reads the events itself, as only PostgreSQL knows where they must start. */
static enum ebb_status note_record(struct ebb_transport *transport, const struct ebb_record *record,
                                   struct ebb_buffer *body, struct ebb_error *error)
{
    (void)body, (void)error;
    ((struct ebb_postgres *)transport)->wanted = record->position;
    return EBB_OK;
}

static void send_batch(struct ebb_transport *transport, struct ebb_feed *feed, struct ebb_text body)
{
    (void)feed, (void)body;
    struct ebb_postgres *postgres = (struct ebb_postgres *)transport;
    postgres->owes_answer = true;
    start_turn(postgres, postgres->wanted);
}

static void cancel(struct ebb_transport *transport)
{
    ((struct ebb_postgres *)transport)->owes_answer = false;
}

static enum ebb_status refuse(struct ebb_transport *transport, const struct ebb_record *record,
                              struct ebb_buffer *body, struct ebb_error *error)
{
    (void)transport, (void)record, (void)body;
    return ebb_fail(error, EBB_INVALID,
                    "the node was started without its setting postgres; give it"
                    " again, or remove this subscription");
}

static void free_transport(struct ebb_transport *transport)
{
    free(transport);
}

struct ebb_transport *ebb_postgres_transport(struct ebb_postgres *postgres)
{
    if (postgres != NULL)
        return &postgres->transport;
    struct ebb_transport *orphan = ebb_alloc(sizeof *orphan);
    *orphan = (struct ebb_transport){1, refuse, send_batch, .destroy = free_transport};
    return orphan;
}

/* Of a database that is new to the node, nothing is known until it answers. */
static enum ebb_status subscribe(struct ebb_postgres *postgres, struct ebb_db *db,
                                 struct ebb_error *error)
{
    struct ebb_subscription subscription = EBB_NEW_SUBSCRIPTION;
    bool created;
    subscription.kind = EBB_TO_POSTGRES;
    subscription.topic = EBB_TEXT("#");
    subscription.target = ebb_text_of(postgres->setup.settings->postgres.name);
    subscription.created = ebb_wall_time();
    subscription.position = 0;
    EBB_TRY(ebb_db_begin(db, true, error));
    EBB_TRY(ebb_db_run(db, error, "DELETE FROM subscriptions WHERE kind = ? AND target != ?", "it",
                       (int64_t)subscription.kind, subscription.target));
    EBB_TRY(ebb_subscriptions_add(db, &subscription, &created, error));
    postgres->subscription = subscription.id;
    return ebb_db_commit(db, error);
}

enum ebb_status ebb_postgres_start(const struct ebb_postgres_setup *setup, struct ebb_db *db,
                                   struct ebb_postgres **postgres, struct ebb_error *error)
{
    const struct ebb_settings *settings = setup->settings;
    int64_t timeout = settings->delivery_timeout;
    *postgres = NULL;
    if (settings->postgres.url == NULL)
        return EBB_OK;
    struct ebb_postgres *made = *postgres = ebb_alloc(sizeof *made);
    *made = (struct ebb_postgres){
        .transport = {LARGEST_BATCH, note_record, send_batch, cancel},
        .setup = *setup,
        .connecting = {settings->postgres.url, settings->postgres.password,
                       timeout < LONGEST_TIMEOUT_MS ? timeout : LONGEST_TIMEOUT_MS,
                       eventfd(0, EFD_CLOEXEC)},
        .timer = ebb_must(evtimer_new(setup->base, look, made)),
        .status.problem = "connecting"};
    made->turn = (struct turn){.postgres = made, .pg = ebb_pg_new(&made->connecting)};
    if (made->connecting.stop < 0)
        return ebb_fail(error, EBB_IO, "cannot make an eventfd: %s", strerror(errno));
    ebb_timer_start(made->timer, 0);
    EBB_TRY(subscribe(made, db, error));
    EBB_TRY(ebb_readers_start(setup->database, setup->finished, &made->copier, error));
    return ebb_pg_readers_start(&made->connecting, setup->database, setup->finished, &made->readers,
                                error);
}

void ebb_postgres_stop(struct ebb_postgres *postgres)
{
    if (postgres == NULL)
        return;
    eventfd_write(postgres->connecting.stop, 1); /* It fails only if the count is already huge. */
    ebb_readers_stop(&postgres->copier);
    ebb_pg_readers_stop(&postgres->readers);
}

void ebb_postgres_free(struct ebb_postgres **postgres)
{
    struct ebb_postgres *ending = *postgres;
    if (ending == NULL)
        return;
    ebb_pg_free(&ending->turn.pg);
    ebb_pg_origins_free(&ending->turn.origins);
    event_free(ending->timer);
    if (ending->connecting.stop >= 0)
        close(ending->connecting.stop);
    free(ending);
    *postgres = NULL;
}

int64_t ebb_postgres_subscription(const struct ebb_postgres *postgres)
{
    return postgres->subscription;
}

struct ebb_postgres_status ebb_postgres_status(const struct ebb_postgres *postgres)
{
    struct ebb_postgres_status status = postgres->status;
    const struct ebb_feed *feed = feed_of(postgres);
    if (feed != NULL && status.problem != NULL)
        status.position = ebb_feed_health(feed).position;
    return status;
}

struct ebb_pg_readers *ebb_postgres_readers(const struct ebb_postgres *postgres)
{
    return postgres->readers;
}
