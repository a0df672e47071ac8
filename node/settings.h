/* What a node runs with. Each setting is both an option of `run` and a key of its configuration
 * file; the option wins. */
#ifndef EBB_NODE_SETTINGS_H
#define EBB_NODE_SETTINGS_H

#include "fusion/engine.h"
#include "netmgr/overlay/card.h"
#include "node/actions/service.h"
#include "node/cli.h"
#include "node/cluster/settings.h"
#include "node/mqtt/broker.h"
#include "node/policy/settings.h"
#include "node/setting.h"
#include "node/sinks/settings.h"

/* A name may repeat, for a reader with several filters. */
struct ebb_logical_reader {
    struct ebb_text name;
    struct ebb_text filter;
};

struct ebb_logical_readers {
    struct ebb_logical_reader *all;
    size_t count;
};

struct ebb_settings {
    const char *data;
    const char *listen;
    const char *name; /* These two are NULL unless given. A node picks them as it starts. */
    const char *role;
    const char *host_name; /* Fit for a name. */
    struct ebb_strings rule_paths;
    struct ebb_strings ontology_paths;
    struct ebb_brokers brokers;
    struct ebb_services services;
    struct ebb_kafka_clusters kafka;
    struct ebb_postgres_settings postgres;
    struct ebb_cluster_settings cluster;
    struct ebb_logical_readers ale_readers;
    struct ebb_policy_settings policy;

    const char *overlay; /* These may be NULL. */
    const char *advertise;
    const struct ebb_invitation *invitations[EBB_PARENT_RANKS];
    struct ebb_text forward; /* A list of filters. */
    int64_t link_timeout;
    int64_t clock_patience;

    /* A reload changes these while other threads read them. */
    _Atomic int64_t quota;
    _Atomic int64_t retention_bytes;
    _Atomic int64_t retention_age;
    _Atomic int64_t id_window;
    _Atomic int64_t max_ahead;
    _Atomic int64_t delivery_timeout;
    _Atomic int64_t max_backoff;
    _Atomic int64_t failover;

    int64_t max_body;
    struct ebb_engine_settings engine;

    const char *file; /* Or NULL. */
    const struct ebb_args *args;
    struct ebb_config_entry *given; /* What was read, from both. */
    struct ebb_arena arena;         /* Holds all the text and lists. */
};

extern const struct ebb_option ebb_setting_options[];

/* Borrows `args`. Free `settings` whatever the result. */
enum ebb_status ebb_settings_read(struct ebb_settings *settings, const struct ebb_args *args,
                                  struct ebb_error *error);
void ebb_settings_free(struct ebb_settings *settings);

/* Puts the place where the setting was given, if it was, before the recorded failure. */
enum ebb_status ebb_settings_blame(const struct ebb_settings *settings, const char *name,
                                   struct ebb_error *error);

/* The names of the settings that were given differently: start `*next` at 0 and call until NULL. */
const char *ebb_settings_next_change(const struct ebb_settings *a, const struct ebb_settings *b,
                                     size_t *next);

#endif
