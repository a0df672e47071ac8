#include "node/ale/service.h"

#include <stdlib.h>

#include "core/report.h"
#include "core/timer.h"
#include "node/ale/intake.h"
#include "node/ale/readers.h"

enum {
    WATCH_MS = 250,  /* While cycles run, so that an outage is noticed. */
    STALL_MS = 1250, /* So long a gap means that the process or its host was held. */
    SYNC_MS = 1000,  /* An operator may remove a subscription, with no word to us. */
};

struct runs {
    struct ebb_ale_run **items;
    size_t count;
    size_t capacity;
};

struct ebb_ale {
    struct ebb_ale_setup setup;
    struct ebb_ale_site site;
    struct runs runs;
    struct event *timer;
    bool busy; /* Some run is requested. */
    bool stopped;
    int64_t last_turn;
    int64_t next_sync;
    int64_t refused_requests;
};

/* What the tables hold now. */
struct listing {
    struct ebb_ale *ale;
    struct ebb_ale_time now;
    bool is_restart;
    int64_t recall_after;
    struct ebb_map runs; /* By id; an entry is cleared once its spec is found. */
};

static void add_run(struct runs *runs, struct ebb_ale_run *run)
{
    runs->items = ebb_grow(runs->items, &runs->capacity, runs->count + 1, sizeof(void *));
    runs->items[runs->count++] = run;
}

static struct ebb_ale_time read_clocks(const struct ebb_ale *ale)
{
    return (struct ebb_ale_time){ebb_timekeeper_elapsed(ale->setup.timekeeper),
                                 ebb_timekeeper_now(ale->setup.timekeeper)};
}

static void interrupt_all(struct ebb_ale *ale, struct ebb_ale_time now)
{
    for (size_t i = 0; i < ale->runs.count; i++)
        ebb_ale_run_interrupt(ale->runs.items[i], now);
}

/* Advances every run, ends the Immediates that are over, and sets the timer. */
static void advance_all(struct ebb_ale *ale, struct ebb_ale_time now)
{
    int64_t due = now.elapsed + WATCH_MS;
    size_t kept = 0;
    ale->busy = false;
    ale->last_turn = now.elapsed;
    for (size_t i = 0; i < ale->runs.count; i++) {
        struct ebb_ale_run *run = ale->runs.items[i];
        int64_t next = ebb_ale_run_advance(run, now);
        due = next < due ? next : due;
        ale->busy |= ebb_ale_run_is_requested(run);
        if (ebb_ale_run_id(run) == 0 && !ebb_ale_run_is_requested(run))
            ebb_ale_run_free(&run);
        else
            ale->runs.items[kept++] = run;
    }
    ale->runs.count = kept;
    if (ale->busy)
        ebb_timer_start(ale->timer, due - ebb_timekeeper_elapsed(ale->setup.timekeeper));
}

/* Brings the runs up to the present, which it returns. */
static struct ebb_ale_time catch_up(struct ebb_ale *ale)
{
    struct ebb_ale_time now = read_clocks(ale);
    struct ebb_writer_state writer = ebb_writer_state(ale->setup.writer);
    if (ale->busy && (now.elapsed - ale->last_turn > STALL_MS || writer.refusal.status != EBB_OK ||
                      writer.refused_requests != ale->refused_requests))
        interrupt_all(ale, now);
    ale->refused_requests = writer.refused_requests;
    advance_all(ale, now);
    return now;
}

static enum ebb_status list_filters(const struct ebb_ale *ale, const struct ebb_ale_spec *spec,
                                    struct ebb_buffer *filters, struct ebb_error *error)
{
    enum ebb_status status = EBB_OK;
    for (size_t i = 0; i < spec->reader_count; i++) {
        if (ebb_ale_reader_filters(ale->setup.settings, spec->readers[i], filters, error) != EBB_OK)
            status = error->status;
    }
    return status;
}

/* The spec passes to the run. One that has lost a reader since it was defined keeps the others. */
static struct ebb_ale_run *start_run(struct ebb_ale *ale, const struct ebb_ale_row *row,
                                     struct ebb_ale_spec *spec)
{
    struct ebb_buffer filters = {0};
    struct ebb_error error;
    if (list_filters(ale, spec, &filters, &error) != EBB_OK)
        ebb_report(EBB_WARNING, "%s: %s", row->topic.bytes, error.message);
    struct ebb_ale_run *run = ebb_ale_run_new(&ale->site, row, spec, ebb_buffer_text(&filters));
    ebb_buffer_free(&filters);
    add_run(&ale->runs, run);
    return run;
}

static enum ebb_status load_run(struct listing *listing, int64_t id, bool is_subscribed,
                                struct ebb_arena *arena, struct ebb_error *error)
{
    struct ebb_ale_row row;
    struct ebb_ale_spec *spec;
    EBB_TRY(ebb_ale_load(listing->ale->setup.db, id, arena, &row, error));
    if (ebb_ale_spec_parse(row.document, listing->now.wall, &spec, error) != EBB_OK)
        return ebb_wrap(error, "the stored ECSpec \"%.*s\"", EBB_QUOTE(row.name));
    struct ebb_ale_run *run = start_run(listing->ale, &row, spec);
    if (!listing->is_restart || !is_subscribed) {
        ebb_ale_run_set_subscribed(run, is_subscribed, listing->now);
        return EBB_OK;
    }
    ebb_ale_run_resume(run, &row.progress, listing->now);
    if (row.progress.after != EBB_ALE_NO_CYCLE && row.progress.after < listing->recall_after)
        listing->recall_after = row.progress.after;
    return EBB_OK;
}

static struct ebb_text key_of(const int64_t *id)
{
    return (struct ebb_text){(const char *)id, sizeof *id};
}

static enum ebb_status sync_spec(void *context, int64_t id, bool is_subscribed,
                                 struct ebb_error *error)
{
    struct listing *listing = context;
    struct ebb_map_entry *entry = ebb_map_find(&listing->runs, key_of(&id));
    if (entry != NULL) {
        ebb_ale_run_set_subscribed(entry->pointer, is_subscribed, listing->now);
        entry->pointer = NULL;
        return EBB_OK;
    }
    struct ebb_arena arena = {0};
    enum ebb_status status = load_run(listing, id, is_subscribed, &arena, error);
    ebb_arena_free(&arena);
    return status;
}

static void end_unlisted(const struct listing *listing, struct runs *runs)
{
    size_t kept = 0;
    for (size_t i = 0; i < runs->count; i++) {
        struct ebb_ale_run *run = runs->items[i];
        int64_t id = ebb_ale_run_id(run);
        const struct ebb_map_entry *entry = ebb_map_find(&listing->runs, key_of(&id));
        if (entry == NULL || entry->pointer == NULL) {
            runs->items[kept++] = run;
            continue;
        }
        ebb_ale_run_undefine(run);
        ebb_ale_run_free(&run);
    }
    runs->count = kept;
}

static enum ebb_status read_tables(struct listing *listing, struct ebb_error *error)
{
    struct ebb_ale *ale = listing->ale;
    for (size_t i = 0; i < ale->runs.count; i++) {
        int64_t id = ebb_ale_run_id(ale->runs.items[i]);
        if (id != 0)
            ebb_map_put(&listing->runs, key_of(&id))->pointer = ale->runs.items[i];
    }
    enum ebb_status status = ebb_ale_each_id(ale->setup.db, sync_spec, listing, error);
    if (status == EBB_OK)
        end_unlisted(listing, &ale->runs);
    ebb_map_free(&listing->runs);
    ale->next_sync = listing->now.elapsed + SYNC_MS;
    return status;
}

static void sync_at(struct ebb_ale *ale, struct ebb_ale_time now)
{
    struct ebb_error error;
    enum ebb_status status = read_tables(&(struct listing){ale, now}, &error);
    advance_all(ale, now);
    if (status == EBB_OK)
        return;
    ebb_report(EBB_WARNING, "cannot read the ECSpecs: %s", error.message);
    if (!ale->busy)
        ebb_timer_start(ale->timer, 2 * SYNC_MS);
}

void ebb_ale_sync(struct ebb_ale *ale)
{
    if (!ale->stopped)
        sync_at(ale, catch_up(ale));
}

static void on_timer(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct ebb_ale *ale = context;
    struct ebb_ale_time now = catch_up(ale);
    if (now.elapsed >= ale->next_sync)
        sync_at(ale, now);
}

static struct ebb_ale_intake intake_of(struct ebb_ale *ale, struct ebb_ale_time now)
{
    return (struct ebb_ale_intake){ale->setup.db, &ale->site, ale->runs.items, ale->runs.count,
                                   now};
}

void ebb_ale_announce(struct ebb_ale *ale, const struct ebb_notice *notice)
{
    if (!ale->busy) {
        ale->site.position = notice->after + (int64_t)notice->count;
        return;
    }
    struct ebb_ale_time now = catch_up(ale);
    struct ebb_ale_intake intake = intake_of(ale, now);
    struct ebb_error error;
    if (ebb_ale_take_in(&intake, notice, &error) != EBB_OK) {
        ebb_report(EBB_WARNING, "event cycles have missed reads: %s", error.message);
        interrupt_all(ale, now);
    }
    advance_all(ale, now);
}

enum ebb_status ebb_ale_start(const struct ebb_ale_setup *setup, struct ebb_ale **ale,
                              struct ebb_error *error)
{
    struct ebb_ale *made = *ale = ebb_alloc(sizeof *made);
    *made = (struct ebb_ale){
        .setup = *setup,
        .site = {.outbox = ebb_ale_outbox_new(setup->base, setup->writer, setup->stopping),
                 .ale_id = ebb_text_of(setup->settings->name),
                 .feeders = setup->feeders,
                 .tag_room = EBB_ALE_MAX_NODE_TAGS},
        .timer = ebb_must(evtimer_new(setup->base, on_timer, made))};
    struct listing listing = {made, read_clocks(made), true, setup->head};
    EBB_TRY(read_tables(&listing, error));
    made->site.position = listing.recall_after;
    struct ebb_ale_intake intake = intake_of(made, listing.now);
    EBB_TRY(ebb_ale_recall(&intake, setup->head, error));
    struct ebb_ale_time now = read_clocks(made);
    interrupt_all(made, now); /* The outage lasted until here. */
    advance_all(made, now);
    return EBB_OK;
}

void ebb_ale_stop(struct ebb_ale *ale)
{
    ale->stopped = true;
    ale->busy = false;
    evtimer_del(ale->timer);
    while (ale->runs.count > 0)
        ebb_ale_run_free(&ale->runs.items[--ale->runs.count]);
}

void ebb_ale_free(struct ebb_ale **ale)
{
    if (*ale == NULL)
        return;
    ebb_ale_stop(*ale);
    ebb_ale_outbox_free(&(*ale)->site.outbox);
    event_free((*ale)->timer);
    free((*ale)->runs.items);
    free(*ale);
    *ale = NULL;
}

enum ebb_status ebb_ale_accept_spec(const struct ebb_ale *ale, const struct ebb_xml *element,
                                    struct ebb_ale_spec **spec, struct ebb_error *error)
{
    EBB_TRY(ebb_ale_spec_read(element, read_clocks(ale).wall, spec, error));
    struct ebb_buffer filters = {0};
    enum ebb_status status = list_filters(ale, *spec, &filters, error);
    ebb_buffer_free(&filters);
    if (status != EBB_OK)
        ebb_ale_spec_free(spec);
    return status;
}

static enum ebb_status check_running(const struct ebb_ale *ale, struct ebb_error *error)
{
    return ale->stopped ? ebb_fail(error, EBB_BUSY, "the node is stopping") : EBB_OK;
}

static enum ebb_status find_run(const struct ebb_ale *ale, struct ebb_text name,
                                struct ebb_ale_run **run, struct ebb_error *error)
{
    EBB_TRY(check_running(ale, error));
    for (size_t i = 0; i < ale->runs.count; i++) {
        *run = ale->runs.items[i];
        if (ebb_ale_run_id(*run) != 0 && ebb_text_equal(ebb_ale_run_name(*run), name))
            return EBB_OK;
    }
    return ebb_fail(error, EBB_NOT_FOUND, "no ECSpec is named \"%.*s\"", EBB_QUOTE(name));
}

enum ebb_status ebb_ale_find_spec(const struct ebb_ale *ale, struct ebb_text name,
                                  const struct ebb_ale_spec **spec, struct ebb_error *error)
{
    struct ebb_ale_run *run;
    EBB_TRY(find_run(ale, name, &run, error));
    *spec = ebb_ale_run_spec(run);
    return EBB_OK;
}

static enum ebb_status check_room(const struct ebb_ale *ale, struct ebb_error *error)
{
    if (ale->site.totals.waiting_calls >= EBB_ALE_MAX_WAITING_CALLS)
        return ebb_fail(error, EBB_BUSY,
                        "the node is at its limit of %d calls that wait for a cycle",
                        EBB_ALE_MAX_WAITING_CALLS);
    return check_running(ale, error);
}

/* The timer starts the cycle, as of `now`, unless a read comes first and does. */
static void add_waiter(struct ebb_ale *ale, struct ebb_ale_run *run, struct ebb_ale_waiter *waiter,
                       struct ebb_ale_time now)
{
    ebb_ale_run_add_waiter(run, waiter, now);
    ale->busy = true;
    ebb_timer_start(ale->timer, 0);
}

enum ebb_status ebb_ale_poll(struct ebb_ale *ale, struct ebb_text name,
                             struct ebb_ale_waiter *waiter, struct ebb_error *error)
{
    struct ebb_ale_run *run;
    EBB_TRY(find_run(ale, name, &run, error));
    EBB_TRY(check_room(ale, error));
    add_waiter(ale, run, waiter, catch_up(ale));
    return EBB_OK;
}

enum ebb_status ebb_ale_immediate(struct ebb_ale *ale, struct ebb_ale_spec **spec,
                                  struct ebb_ale_waiter *waiter, struct ebb_error *error)
{
    EBB_TRY(check_room(ale, error));
    struct ebb_ale_time now = catch_up(ale);
    struct ebb_ale_row row = {.name = EBB_TEXT(""), .topic = EBB_TEXT(EBB_ALE_TOPIC)};
    add_waiter(ale, start_run(ale, &row, *spec), waiter, now);
    *spec = NULL;
    return EBB_OK;
}

void ebb_ale_withdraw(struct ebb_ale *ale, struct ebb_ale_waiter *waiter)
{
    ebb_ale_run_withdraw(waiter);
    catch_up(ale);
}

struct ebb_ale_totals ebb_ale_totals(const struct ebb_ale *ale)
{
    struct ebb_ale_totals totals = ale->site.totals;
    totals.tags = EBB_ALE_MAX_NODE_TAGS - (int64_t)ale->site.tag_room;
    for (size_t i = 0; i < ale->runs.count; i++)
        totals.specs += ebb_ale_run_id(ale->runs.items[i]) != 0 ? 1 : 0;
    return totals;
}
