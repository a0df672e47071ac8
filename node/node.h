/* A running node: the managers, wired together. Routes reach them through this structure.
 *
 *     event loop    HTTP and SOAP parsing, delivery, the overlay
 *     writer        every write, and the rules
 *     readers       history and look-ups; users' SQL has threads of its own
 *     brokers       one for each that is read from, and each that is delivered to
 *     cluster       one for each duty: feeding, working, taking the results */
#ifndef EBB_NODE_NODE_H
#define EBB_NODE_NODE_H

#include <stdatomic.h>
#include <sys/queue.h>

#include "eventmgr/delivery.h"
#include "eventmgr/sightings.h"
#include "netmgr/directory.h"
#include "netmgr/sessions.h"
#include "node/actions/dispatcher.h"
#include "node/cluster/cluster.h"
#include "node/mqtt/mqtt.h"
#include "node/network/attachment.h"
#include "node/sinks/kafka/kafka.h"
#include "node/sinks/postgres/postgres.h"
#include "node/store/data_folder.h"
#include "node/store/readers.h"
#include "node/store/writer.h"
#include "node/tunnel/host.h"

/* What a thread's heap keeps of the memory that it has freed, until the node is calm. */
enum { EBB_SPARE_HEAP_BYTES = 2 * 1024 * 1024 };

struct ebb_node {
    /* Fixed once the node runs, so any thread may read them. */
    const struct ebb_settings *settings;
    struct ebb_data_folder *folder;
    struct ebb_buffer address;   /* HOST:PORT, by which others can call it. */
    struct ebb_buffer url;       /* The same, after its scheme. */
    struct ebb_buffer bound_url; /* With the address that it listens on. */
    struct ebb_outbound outbound;
    struct ebb_writer *writer;
    struct ebb_timekeeper *timekeeper;
    struct ebb_sightings *sightings;
    struct ebb_attachment *attachment; /* NULL for a node that is in no network. */
    int64_t started;                   /* By the monotonic clock. */
    atomic_bool stopping;

    /* The loop's. */
    struct event_base *base;
    struct ebb_db *db; /* Read-only, for reads that are always short. */
    struct ebb_readers *readers;
    struct ebb_readers *sql_readers;
    struct ebb_delivery *delivery;
    struct ebb_soap_parser *soap_parser;
    struct ebb_overlay *overlay; /* NULL likewise. */
    struct ebb_mqtt *mqtt;
    struct ebb_kafka kafka;
    struct ebb_postgres *postgres; /* NULL without the setting. */
    struct ebb_cluster *cluster;   /* Likewise. */
    struct ebb_tunnel *tunnel;
    struct ebb_tunnel_host *tunnel_host; /* NULL likewise. */
    struct ebb_sessions *sessions;
    struct ebb_ale *ale;
    struct ebb_dispatcher *dispatcher;
    struct ebb_reloader *reloader;
    struct ebb_server *server;
    struct ebb_policy *policy;
    struct ebb_denials *denials;
    LIST_HEAD(, ebb_exchange) streaming;
    int64_t open_requests; /* Those that wait for another thread. */
    int64_t open_streams;
    int64_t refused_events;
    int64_t overdue_scrapes; /* Whose jobs the writer has yet to run. */
    bool is_backing_up;
};

/* Runs a node until SIGTERM or SIGINT. SIGHUP reloads it; see reload.h. */
enum ebb_status ebb_node_run(const struct ebb_settings *settings, struct ebb_error *error);

/* The directory, tied to the subscriptions of its HIDs. */
struct ebb_directory ebb_node_directory(const struct ebb_node *node, struct ebb_db *db);

/* The files that `settings` name. Free them whatever the result. */
enum ebb_status ebb_node_read_rules(const struct ebb_settings *settings,
                                    struct ebb_rule_files *rules, struct ebb_error *error);

/* Reads those files and loads them, whole or not at all. For an EBB_WRITE_RULES job. */
enum ebb_status ebb_node_reload_rules(struct ebb_node *node, const struct ebb_settings *settings,
                                      struct ebb_error *error);

#endif
