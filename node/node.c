#include "node/node.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/report.h"
#include "core/timer.h"
#include "node/ale/service.h"
#include "node/http/server.h"
#include "node/network/identity.h"
#include "node/network/key_file.h"
#include "node/policy/denials.h"
#include "node/policy/offline.h"
#include "node/policy/policy.h"
#include "node/reload.h"
#include "node/repository/files.h"
#include "node/sinks/requests.h"
#include "node/store/backup.h"
#include "node/supervisor.h"
#include "node/tunnel/notifier.h"

enum {
    STOP_PATIENCE_MS = 3000, /* For subscribers that have a batch in hand. */
    STOP_CHECK_MS = 20,
    TRIM_CHECK_MS = 500,
    CALM_CHECKS = 4,  /* In a row. By then delivery has let go of the recent rows. */
    JOB_BYTES = 1024, /* About what one costs besides its load. */
    CALM_BYTES = 32 * JOB_BYTES,
    LARGE_FREE_BYTES = 128 * 1024,
};

enum { ON_FINISHED, ON_TERM, ON_INT, ON_HUP, ON_STOP_CHECK, ON_TRIM, ON_WATCHDOG, EVENT_COUNT };

struct runtime {
    struct ebb_node node;
    struct ebb_settings settings; /* With a name and a role. */
    struct ebb_identity identity;
    struct ebb_error refusal; /* By the parent that it was to join. */
    struct ebb_queue *finished;
    int finished_fd;
    struct event *events[EVENT_COUNT];
    int64_t stop_deadline;
    bool quiet;  /* Nothing was under way at the last stop check. */
    size_t work; /* In bytes, since the last trim check. */
    int64_t calm_checks;
};

struct node_job {
    struct ebb_job job;
    struct ebb_node *node;
    int64_t subscription;
    struct ebb_progress progress;
};

static enum ebb_status end_subscriptions(struct ebb_db *db, struct ebb_text hid,
                                         struct ebb_error *error)
{
    return ebb_subscriptions_remove(db, EBB_TO_HID, hid, NULL, NULL, error);
}

struct ebb_directory ebb_node_directory(const struct ebb_node *node, struct ebb_db *db)
{
    return (struct ebb_directory){.db = db,
                                  .now = ebb_timekeeper_now(node->timekeeper),
                                  .address = ebb_buffer_text(&node->address),
                                  .on_removed = end_subscriptions,
                                  .on_renewed = ebb_subscriptions_move_hid};
}

static enum ebb_status write_progress(struct ebb_job *job, struct ebb_db *db,
                                      struct ebb_error *error)
{
    const struct node_job *save = (struct node_job *)job;
    return ebb_subscriptions_advance(db, save->subscription, &save->progress, error);
}

static void progress_written(struct ebb_job *job)
{
    struct node_job *save = (struct node_job *)job;
    ebb_delivery_saved(save->node->delivery, save->subscription, job->status == EBB_OK);
    free(save);
}

static void save_progress(void *context, int64_t subscription, const struct ebb_progress *progress)
{
    if (((struct ebb_node *)context)->writer ==
        NULL) /* It has stopped, and this follows its last. */
        return;
    struct node_job *save = ebb_alloc(sizeof *save);
    *save = (struct node_job){
        {.run = write_progress, .done = progress_written}, context, subscription, *progress};
    ebb_writer_submit(save->node->writer, &save->job, EBB_WRITE_PROGRESS);
}

static void announce(void *context, const struct ebb_notice *notice)
{
    struct ebb_node *node = context;
    if (node->dispatcher != NULL) /* First, as an actuator may be waiting. */
        ebb_dispatcher_announce(node->dispatcher, notice);
    if (node->delivery != NULL) /* Else the start has failed. */
        ebb_delivery_announce(node->delivery, notice);
    if (node->ale != NULL)
        ebb_ale_announce(node->ale, notice);
}

static int64_t time_for_ages(void *node)
{
    return ebb_timekeeper_for_ages(((struct ebb_node *)node)->timekeeper);
}

static struct ebb_transport *reach(void *context, const struct ebb_subscription *subscription)
{
    struct ebb_node *node = context;
    if (subscription->kind == EBB_TO_BROKER)
        return ebb_mqtt_transport(node->mqtt, subscription,
                                  ebb_sink_may_borrow(node, subscription));
    if (ebb_subscriber_is_kafka(subscription->kind))
        return ebb_kafka_transport(&node->kafka, subscription,
                                   ebb_sink_may_borrow(node, subscription));
    return subscription->kind == EBB_TO_POSTGRES ? ebb_postgres_transport(node->postgres) : NULL;
}

static void take_outlook(void *context, const struct ebb_outlook *outlook)
{
    struct ebb_node *node = context;
    struct ebb_network *network = ebb_attachment_network(node->attachment);
    ebb_cluster_take_outlook(node->cluster, outlook);
    if (network != NULL && ((struct runtime *)context)->identity.has_parent)
        ebb_network_take_outlook(network, outlook);
}

enum ebb_status ebb_node_read_rules(const struct ebb_settings *settings,
                                    struct ebb_rule_files *rules, struct ebb_error *error)
{
    for (size_t i = 0; i < settings->rule_paths.count; i++)
        EBB_TRY(ebb_rule_files_add(rules, settings->rule_paths.all[i], error));
    for (size_t i = 0; i < settings->ontology_paths.count; i++)
        EBB_TRY(ebb_rule_files_add_ontology(rules, settings->ontology_paths.all[i], error));
    return EBB_OK;
}

enum ebb_status ebb_node_reload_rules(struct ebb_node *node, const struct ebb_settings *settings,
                                      struct ebb_error *error)
{
    struct ebb_rule_files rules = {0};
    enum ebb_status status = ebb_node_read_rules(settings, &rules, error);
    if (status == EBB_OK)
        status = ebb_repository_reload(node->writer, &rules, error);
    ebb_rule_files_free(&rules);
    return status;
}

static void on_hangup(evutil_socket_t signal, short what, void *node)
{
    (void)signal, (void)what;
    struct ebb_error logged;
    ebb_reload(((struct ebb_node *)node)->reloader, &(struct ebb_reload_request){"signal"},
               &logged);
}

static void finish_jobs(evutil_socket_t descriptor, short what, void *context)
{
    (void)what;
    struct runtime *runtime = context;
    eventfd_t count;
    eventfd_read(descriptor, &count); /* Only to clear it; the queue says what there is. */
    for (struct ebb_job *job = ebb_queue_take(runtime->finished, SIZE_MAX, 0), *next; job != NULL;
         job = next) {
        next = job->next;
        runtime->work += job->bytes + JOB_BYTES;
        job->done(job);
    }
}

/* malloc_trim leaves the top of a thread's heap, which only a large free there gives back. */
static enum ebb_status trim_on_writer(struct ebb_job *job, struct ebb_db *db,
                                      struct ebb_error *error)
{
    (void)job, (void)error;
    sqlite3_db_release_memory(ebb_db_handle(db));
    mallopt(M_TRIM_THRESHOLD, 0);
    free(ebb_resize(NULL, 1, LARGE_FREE_BYTES));
    mallopt(M_TRIM_THRESHOLD, EBB_SPARE_HEAP_BYTES);
    return EBB_OK;
}

static void trim_the_rest(struct ebb_job *job)
{
    free(job);
    malloc_trim(0);
}

static void trim(struct ebb_node *node)
{
    struct ebb_job *job = ebb_alloc(sizeof *job);
    *job = (struct ebb_job){trim_on_writer, trim_the_rest};
    ebb_writer_submit(node->writer, job, EBB_WRITE_PROGRESS);
}

/* Gives a burst's memory back to the system once the burst is over, and once more in case some was
 * still in use. A node is never wholly idle if it has a parent, or a sensor. */
static void trim_when_calm(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct runtime *runtime = context;
    runtime->calm_checks = runtime->work < CALM_BYTES ? runtime->calm_checks + 1 : 0;
    runtime->work = 0;
    if (runtime->calm_checks == CALM_CHECKS || runtime->calm_checks == INT64_C(3) * CALM_CHECKS)
        trim(&runtime->node);
    ebb_report_tick();
    ebb_timer_start(runtime->events[ON_TRIM], TRIM_CHECK_MS);
}

/* Two quiet checks in a row leave time for the last replies to be written. */
static void check_stop(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct runtime *runtime = context;
    bool quiet = runtime->node.open_requests == 0 &&
                 ebb_tunnel_totals(runtime->node.tunnel).under_way == 0 &&
                 ebb_dispatcher_totals(runtime->node.dispatcher).in_flight == 0 &&
                 ebb_delivery_totals(runtime->node.delivery).in_flight == 0;
    if ((quiet && runtime->quiet) || ebb_monotonic_time() >= runtime->stop_deadline)
        event_base_loopbreak(runtime->node.base);
    runtime->quiet = quiet;
    ebb_timer_start(runtime->events[ON_STOP_CHECK], STOP_CHECK_MS);
}

static void on_stop_signal(evutil_socket_t signal, short what, void *context)
{
    struct runtime *runtime = context;
    bool again = atomic_exchange(&runtime->node.stopping, true);
    runtime->stop_deadline = ebb_monotonic_time() + (again ? 0 : STOP_PATIENCE_MS);
    ebb_supervisor_stopping();
    ebb_delivery_stop(runtime->node.delivery);
    ebb_ale_stop(runtime->node.ale);
    ebb_dispatcher_stop(runtime->node.dispatcher);
    check_stop(signal, what, runtime);
}

static enum ebb_status watch_events(struct runtime *runtime, struct ebb_error *error)
{
    struct event_base *base = runtime->node.base;
    struct event **events = runtime->events;
    runtime->finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    ebb_queue_signal_to(runtime->finished, runtime->finished_fd);
    events[ON_FINISHED] =
        event_new(base, runtime->finished_fd, EV_READ | EV_PERSIST, finish_jobs, runtime);
    events[ON_TERM] = evsignal_new(base, SIGTERM, on_stop_signal, runtime);
    events[ON_INT] = evsignal_new(base, SIGINT, on_stop_signal, runtime);
    events[ON_HUP] = evsignal_new(base, SIGHUP, on_hangup, &runtime->node);
    events[ON_STOP_CHECK] = ebb_must(evtimer_new(base, check_stop, runtime));
    events[ON_TRIM] = ebb_must(evtimer_new(base, trim_when_calm, runtime));
    events[ON_WATCHDOG] = ebb_watchdog_start(base);
    ebb_timer_start(events[ON_TRIM], TRIM_CHECK_MS);
    for (int i = ON_FINISHED; i <= ON_HUP; i++) {
        if (runtime->finished_fd < 0 || event_add(ebb_must(events[i]), NULL) != 0)
            return ebb_fail(error, EBB_IO, "cannot set up the event loop");
    }
    return EBB_OK;
}

static enum ebb_status register_node(struct ebb_node *node, struct ebb_db *db,
                                     struct ebb_error *error)
{
    struct ebb_directory directory = ebb_node_directory(node, db);
    EBB_TRY(ebb_db_begin(db, true, error));
    EBB_TRY(ebb_directory_register_node(&directory, ebb_text_of(node->settings->name),
                                        ebb_buffer_text(&node->url), error));
    EBB_TRY(ebb_policy_refresh(node->policy, error));
    EBB_TRY(ebb_policy_review_subscriptions(node->policy, db, error));
    return ebb_db_commit(db, error);
}

static enum ebb_status find_identity(struct runtime *runtime, struct ebb_error *error)
{
    const struct ebb_identity *identity = &runtime->identity;
    EBB_TRY(ebb_identity_open(&runtime->identity, &runtime->settings,
                              ebb_data_folder_writer(runtime->node.folder), ebb_key_file_open,
                              error));
    struct ebb_clock_setup clock = {identity->has_parent, runtime->settings.clock_patience * 1000,
                                    identity->skew};
    runtime->node.timekeeper = ebb_timekeeper_new(ebb_real_clocks, &clock);
    return ebb_cluster_take_role(&runtime->settings.cluster, runtime->settings.role,
                                 identity->has_parent, error);
}

static struct ebb_directory directory_of(void *node, struct ebb_db *db)
{
    return ebb_node_directory(node, db);
}

static void sync_subscriptions(void *node)
{
    ebb_delivery_sync(((struct ebb_node *)node)->delivery); /* Some may have lost their HID. */
}

static void stop_refused(void *node, const struct ebb_error *why)
{
    struct runtime *runtime = node; /* Its first member. */
    runtime->refusal = *why;
    event_active(runtime->events[ON_TERM], EV_SIGNAL, 1);
}

static enum ebb_status attach(struct runtime *runtime, struct ebb_error *error)
{
    struct ebb_node *node = &runtime->node;
    struct ebb_network_setup setup = {.settings = node->settings,
                                      .keys = &runtime->identity.keys,
                                      .timekeeper = node->timekeeper,
                                      .db = node->db,
                                      .writer = node->writer,
                                      .http_address = node->address.bytes,
                                      .directory = directory_of,
                                      .on_directory_changed = sync_subscriptions,
                                      .on_refused = stop_refused,
                                      .context = node};
    EBB_TRY(ebb_attachment_start(node->base, &setup, &node->attachment, error));
    node->overlay = ebb_network_overlay(ebb_attachment_network(node->attachment));
    return EBB_OK;
}

static enum ebb_status start(struct runtime *runtime, struct ebb_rule_files *rules,
                             struct ebb_error *error)
{
    struct ebb_node *node = &runtime->node;
    const struct ebb_settings *settings = node->settings;
    EBB_TRY(ebb_cluster_check(&settings->cluster, error)); /* Before the node records its part. */
    EBB_TRY(ebb_node_read_rules(settings, rules, error));
    node->reloader = ebb_reloader_new(node, &runtime->settings);
    EBB_TRY(watch_events(runtime, error));
    EBB_TRY(ebb_data_folder_open(settings->data, &node->folder, error));
    EBB_TRY(ebb_backup_adopt(settings->data, settings->name, ebb_data_folder_writer(node->folder),
                             error));
    EBB_TRY(find_identity(runtime, error));
    EBB_TRY(ebb_server_start(node, &node->server, error));

    const char *path = ebb_data_folder_database(node->folder);
    bool forwards = runtime->identity.has_parent || ebb_cluster_is_fed(&settings->cluster);
    struct ebb_writer_setup writing = {.db = ebb_data_folder_writer(node->folder),
                                       .settings = settings,
                                       .rules = rules,
                                       .timekeeper = node->timekeeper,
                                       .finished = runtime->finished,
                                       .on_commit = announce,
                                       .on_outlook = forwards ? take_outlook : NULL,
                                       .context = node};
    EBB_TRY(ebb_db_open(path, EBB_DB_READ, &node->db, error));
    node->policy = ebb_policy_new(&settings->policy, ebb_server_is_exposed(node->server), node->db);
    EBB_TRY(register_node(node, writing.db, error));
    EBB_TRY(ebb_readers_start(path, runtime->finished, &node->readers, error));
    EBB_TRY(ebb_readers_start(path, runtime->finished, &node->sql_readers, error));
    struct ebb_postgres_setup archiving = {node->base,        settings,      path,
                                           runtime->finished, &node->writer, &node->delivery};
    EBB_TRY(ebb_postgres_start(&archiving, writing.db, &node->postgres, error));
    node->kafka = (struct ebb_kafka){node->base, settings, &node->outbound};

    int64_t head; /* Before the writer adds to the log, as it announces all that it adds. */
    EBB_TRY(ebb_history_head(node->db, &head, error));
    EBB_TRY(ebb_writer_start(&writing, &node->writer, error));
    node->denials = ebb_denials_new(node->base, node->writer, &node->stopping);
    node->outbound =
        ebb_outbound_of(settings->policy.outbound, ebb_denials_note_outbound, node->denials);
    EBB_TRY(ebb_offline_audit(node->db, node->writer, error));
    if (runtime->identity.is_networked)
        EBB_TRY(attach(runtime, error));

    EBB_TRY(ebb_mqtt_start(&(struct ebb_mqtt_setup){settings, node->writer, node->timekeeper,
                                                    runtime->finished, &node->outbound},
                           &node->mqtt, error));
    EBB_TRY(ebb_cluster_start((struct ebb_shift_setup){settings, path, node->writer}, node->db,
                              &node->cluster, error));
    node->sessions = ebb_sessions_new();
    node->sightings = ebb_sightings_new();
    node->tunnel = ebb_tunnel_new(&(struct ebb_tunnel_setup){.base = node->base,
                                                             .db = node->db,
                                                             .overlay = node->overlay,
                                                             .outbound = &node->outbound,
                                                             .own_url = node->bound_url.bytes});
    if (node->overlay != NULL)
        node->tunnel_host = ebb_tunnel_host_new(node->tunnel, node->overlay, node->timekeeper,
                                                (size_t)settings->max_body);
    struct ebb_delivery_setup delivering = {.base = node->base,
                                            .db = node->db,
                                            .head = head,
                                            .now = time_for_ages,
                                            .timeout = settings->delivery_timeout,
                                            .longest_backoff = settings->max_backoff,
                                            .hids = ebb_tunnel_notifier(node->tunnel),
                                            .outbound = &node->outbound,
                                            .reach = reach,
                                            .save = save_progress,
                                            .context = node};
    node->delivery = ebb_delivery_new(&delivering);
    struct ebb_dispatcher_setup calling = {node->base,       node->db,     node->writer,
                                           node->timekeeper, node->tunnel, node->soap_parser,
                                           &node->outbound,  settings,     head};
    EBB_TRY(ebb_dispatcher_start(&calling, &node->dispatcher, error));
    struct ebb_ale_setup cycling = {node->base, node->db,        node->writer, node->timekeeper,
                                    settings,   &node->stopping, head};
    cycling.feeders =
        (struct ebb_ale_feeders){ebb_attachment_network(node->attachment), node->mqtt};
    return ebb_ale_start(&cycling, &node->ale, error);
}

static void stop(struct runtime *runtime)
{
    struct ebb_node *node = &runtime->node;
    atomic_store(&node->stopping, true);
    if (ebb_attachment_network(node->attachment) != NULL)
        ebb_network_stop(ebb_attachment_network(node->attachment));
    ebb_mqtt_stop(node->mqtt);
    ebb_cluster_stop(node->cluster);
    ebb_dispatcher_stop(node->dispatcher);
    if (node->ale != NULL)
        ebb_ale_stop(node->ale);
    ebb_postgres_stop(node->postgres);
    ebb_readers_stop(&node->sql_readers);
    ebb_readers_stop(&node->readers);
    ebb_writer_stop(&node->writer);
    finish_jobs(runtime->finished_fd, 0, runtime);
    ebb_ale_free(&node->ale);
    ebb_dispatcher_free(&node->dispatcher);
    ebb_tunnel_host_free(&node->tunnel_host);
    ebb_tunnel_free(&node->tunnel);
    ebb_sessions_free(&node->sessions);
    ebb_sightings_free(&node->sightings);
    ebb_server_stop(&node->server);
    ebb_delivery_free(&node->delivery);
    ebb_postgres_free(&node->postgres);
    ebb_attachment_free(&node->attachment);
    ebb_denials_free(&node->denials);
    ebb_policy_free(&node->policy);
    bool cluster_ended = ebb_cluster_free(&node->cluster); /* It has a connection to the log. */
    ebb_db_close(&node->db);
    ebb_data_folder_close(&node->folder);
    ebb_report_flush();
    if (!cluster_ended || !ebb_mqtt_free(&node->mqtt) ||
        !ebb_kafka_producers_finish(&node->kafka.producers)) {
        ebb_report(EBB_INFO, "stopped, while still trying to reach a broker");
        _exit(runtime->refusal.status != EBB_OK ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    ebb_reloader_free(&node->reloader);
    ebb_timekeeper_free(&node->timekeeper);

    for (size_t i = 0; i < EVENT_COUNT; i++) {
        if (runtime->events[i] != NULL)
            event_free(runtime->events[i]);
    }
    if (runtime->finished_fd >= 0)
        close(runtime->finished_fd);
    ebb_queue_free(&runtime->finished);
    ebb_soap_parser_free(&node->soap_parser);
    ebb_buffer_free(&node->address);
    ebb_buffer_free(&node->url);
    ebb_buffer_free(&node->bound_url);
    event_base_free(node->base);
}

enum ebb_status ebb_node_run(const struct ebb_settings *settings, struct ebb_error *error)
{
    struct runtime runtime = {.node = {.settings = &runtime.settings,
                                       .started = ebb_monotonic_time(),
                                       .base = ebb_must(event_base_new()),
                                       .soap_parser = ebb_soap_parser_new()},
                              .settings = *settings,
                              .finished = ebb_queue_new(),
                              .finished_fd = -1};
    struct ebb_rule_files rules = {0};
    enum ebb_status status = start(&runtime, &rules, error);
    ebb_rule_files_free(&rules);
    if (status == EBB_OK) {
        ebb_report(EBB_INFO,
                   "node %s is listening on %s with its data in %s; "
                   "open that address for the console",
                   runtime.settings.name, runtime.node.bound_url.bytes, settings->data);
        if (settings->overlay != NULL)
            ebb_report(EBB_INFO, "other nodes can dial it at %s",
                       ebb_attachment_address(runtime.node.attachment));
        ebb_supervisor_ready("running");
        if (event_base_dispatch(runtime.node.base) != 0)
            status = ebb_fail(error, EBB_IO, "the event loop failed");
    }
    stop(&runtime);
    if (status == EBB_OK && runtime.refusal.status != EBB_OK) {
        *error = runtime.refusal;
        return error->status;
    }
    if (status == EBB_OK)
        ebb_report(EBB_INFO, "stopped");
    return status;
}
