/* A node, wired as node/node.c wires it, with steps in place of its threads and its timer. */
#include <sodium.h>

#include "node/store/schemas.h"
#include "tests/sim/world.h"

enum { SLOWEST_DISK = 4000, RESTART_MS = 1000, CLOCK_PATIENCE_MS = 300000 };

void host_install(struct host *host)
{
    struct ebb_error error;
    must(ebb_db_open(":memory:", EBB_DB_WRITE, &host->db, &error), &error);
    must(ebb_schemas_migrate(host->db, &error), &error);
    randombytes_buf(&host->key_seed, sizeof host->key_seed);
    memset(host->invitations, 0, sizeof host->invitations);
    host->life++;
    host->read_up_to = host->revision = 0;
}

void host_uninstall(struct host *host)
{
    ebb_db_close(&host->db);
    ebb_map_free(&host->last_numbers);
}

static bool finish_jobs(struct host *host)
{
    struct ebb_job *jobs = ebb_queue_take(host->finished, SIZE_MAX, 0);
    for (struct ebb_job *job = jobs, *next; job != NULL; job = next) {
        next = job->next;
        job->done(job);
    }
    return jobs != NULL;
}

static void end_turn(struct host *host, void *unused)
{
    (void)unused;
    host->has_turn = false;
    if (finish_jobs(host))
        host_wake_writer(host);
}

static void take_turn(struct host *host, void *unused)
{
    (void)unused;
    struct world *world = host->world;
    if (!host->clock_was_set) /* Setting it may start the counts anew. */
        results_count_late(host);
    bool worked = ebb_writer_turn(host->writer);
    clocks_check(host);
    schedule(host, world->now + (worked ? chance_between(&world->chance, 50, SLOWEST_DISK) : 0),
             true, end_turn, NULL);
    if (worked && world->has_pushes)
        pushes_check(host);
    if (worked && ledger_read_commit(host))
        faults_note_commit(host);
}

/* What is submitted during a turn that finishes no job waits for the next tick. */
void host_wake_writer(struct host *host)
{
    if (host->is_up && !host->has_turn)
        schedule(host, host->world->now, true, take_turn, NULL);
    host->has_turn = true;
}

void host_submit(void *job, enum ebb_write kind)
{
    struct host_job *submitted = job;
    ebb_writer_submit(submitted->host->writer, &submitted->job, kind);
    host_wake_writer(submitted->host);
}

static void tick(struct host *host, void *unused)
{
    (void)unused;
    schedule(host, host->world->now + MS(EBB_OVERLAY_TICK_MS), true, tick, NULL);
    ebb_network_tick(host->network);
    excuses_observe(host);
    host_wake_writer(host);
}

struct ebb_directory host_directory(void *context, struct ebb_db *db)
{
    const struct host *host = context;
    return (struct ebb_directory){db, ebb_timekeeper_now(host->timekeeper),
                                  EBB_TEXT("127.0.0.1:8082")};
}

static void ignore_commit(void *host, const struct ebb_notice *notice)
{
    (void)host, (void)notice;
}

static void take_outlook(void *context, const struct ebb_outlook *outlook)
{
    const struct host *host = context;
    ebb_network_take_outlook(host->network, outlook);
}

static void restart(struct host *host, void *unused)
{
    (void)unused;
    host_crash(host);
    schedule(host, host->world->now + MS(RESTART_MS), false, host_boot, NULL);
}

/* A real node exits, and its supervisor starts it again. */
static void on_refused(void *context, const struct ebb_error *why)
{
    struct host *host = context;
    trace("is refused: %s", why->message);
    schedule(host, host->world->now, true, restart, NULL);
}

static enum ebb_status get_keys(const char *folder, struct ebb_key_pair *keys,
                                struct ebb_error *error)
{
    (void)error;
    ebb_key_pair_from_seed(keys, (const struct ebb_key *)folder);
    return EBB_OK;
}

static void choose_settings(struct host *host)
{
    static const char *const roles[] = {"central", "fusion", "gateway"};
    const struct plan *plan = host->world->plan;
    struct ebb_settings *settings = &host->settings;
    *settings = (struct ebb_settings){
        .data = (const char *)&host->key_seed, /* All that get_keys is given. */
        .name = host->site->name,
        .role = roles[host->site->tier],
        .overlay = host->site->listens ? host->address : NULL,
        .forward = ebb_text_of(host->site->forward),
        .link_timeout = plan->link_timeout,
        .failover = plan->failover,
        .clock_patience = CLOCK_PATIENCE_MS,
        .quota = INT64_C(8) << 30,
        .retention_bytes = INT64_C(4) << 30,
        .retention_age = EBB_FOREVER,
        .id_window = DAY,
        .max_ahead = EBB_MAX_AHEAD_MS,
        .engine = EBB_ENGINE_DEFAULTS,
    };
    settings->engine.grace = plan->grace;
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++)
        settings->invitations[rank] =
            host->site->parents[rank] != NOBODY ? &host->invitations[rank] : NULL;
}

static enum ebb_status start_writer(struct host *host, struct ebb_error *error)
{
    struct ebb_buffer text = {0};
    rules_write(&text, host->site->tier);
    struct ebb_rule_source source = {"rules.ebb", ebb_buffer_text(&text)};
    struct ebb_writer_setup setup = {.db = host->db,
                                     .settings = &host->settings,
                                     .rules = &(struct ebb_rule_files){&source, 1},
                                     .timekeeper = host->timekeeper,
                                     .finished = host->finished,
                                     .has_no_thread = true,
                                     .on_commit = ignore_commit,
                                     .on_outlook = host->identity.has_parent ? take_outlook : NULL,
                                     .context = host};
    enum ebb_status status = ebb_writer_start(&setup, &host->writer, error);
    ebb_buffer_free(&text);
    return status;
}

static enum ebb_status start(struct host *host, struct ebb_error *error)
{
    choose_settings(host);
    EBB_TRY(ebb_identity_open(&host->identity, &host->settings, host->db, get_keys, error));
    struct ebb_clock_setup clock = {host->identity.has_parent, MS(host->settings.clock_patience),
                                    host->identity.skew};
    host->timekeeper = ebb_timekeeper_new(clocks_of(host), &clock);
    host->finished = ebb_queue_new();

    struct ebb_directory directory = host_directory(host, host->db);
    EBB_TRY(ebb_db_begin(host->db, true, error));
    EBB_TRY(ebb_directory_register_node(&directory, ebb_text_of(host->site->name),
                                        EBB_TEXT("http://127.0.0.1:8082"), error));
    EBB_TRY(ebb_db_commit(host->db, error));
    EBB_TRY(start_writer(host, error));

    struct ebb_network_setup setup = {.settings = &host->settings,
                                      .keys = &host->identity.keys,
                                      .timekeeper = host->timekeeper,
                                      .db = host->db,
                                      .writer = host->writer,
                                      .wires = wires_of(host),
                                      .http_address = directory.address.bytes,
                                      .address = host->site->listens ? host->address : "",
                                      .directory = host_directory,
                                      .on_directory_changed = hids_check,
                                      .on_refused = on_refused,
                                      .context = host};
    return ebb_network_start(&setup, &host->network, error);
}

void host_boot(struct host *host, void *unused)
{
    (void)unused;
    struct world *world = host->world;
    struct ebb_error error;
    if (host->is_up || host->outages > 0 || !inviting_is_done(host))
        return;
    trace("starts");
    host->is_up = true;
    host->starts++;
    host->is_dark = host->has_turn = host->is_publishing = host->clock_was_set = false;
    host->monotonic_offset = chance_between(&world->chance, MS(5000), MS(DAY)) - world->now;
    must(start(host, &error), &error);
    ebb_overlay_serve(ebb_network_overlay(host->network), calls_serve, host);
    clocks_check(host);
    ledger_read_commit(host);
    ledger_check_log(host);
    devices_publish(host, NULL);
    host_wake_writer(host);
    schedule(host, world->now + MS(EBB_OVERLAY_TICK_MS), true, tick, NULL);
}

/* Without a thread, the writer's stop saves nothing. So this only frees what the process held. */
void host_crash(struct host *host)
{
    if (!host->is_up)
        return;
    trace("stops");
    results_count_late(host);
    host->is_up = host->is_doomed = false;
    host->was_deaf = true;
    wires_unplug(host);
    ebb_network_stop(host->network);
    ebb_writer_stop(&host->writer);
    finish_jobs(host);
    ebb_network_free(&host->network);
    ebb_queue_free(&host->finished);
    ebb_timekeeper_free(&host->timekeeper);
}
