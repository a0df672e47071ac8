/* The settings `postgres` and `kafka`. Either may hold secrets, so no message quotes a value. */
#ifndef EBB_NODE_SINKS_SETTINGS_H
#define EBB_NODE_SINKS_SETTINGS_H

#include "eventmgr/kafka_url.h"
#include "node/setting.h"

struct ebb_postgres_settings {
    const char *url;      /* NULL if there is no database. */
    const char *name;     /* The URL, fit to be shown. */
    const char *password; /* May be NULL. */
};

struct ebb_kafka_property {
    const char *name, *value;
};

struct ebb_kafka_cluster {
    struct ebb_kafka_url url;
    struct ebb_kafka_property *properties;
    size_t property_count;
};

struct ebb_kafka_clusters {
    struct ebb_kafka_cluster *all;
    size_t count;
};

extern const struct ebb_config_key ebb_kafka_keys[];

ebb_setting_reader ebb_read_postgres;     /* struct ebb_postgres_settings */
ebb_setting_reader ebb_add_kafka_cluster; /* struct ebb_kafka_clusters */

/* The first that has every broker of `url`, or NULL. With less, a subscriber could name a host of
 * its own beside ours, and be sent the credentials. */
const struct ebb_kafka_cluster *ebb_kafka_cluster_of(const struct ebb_kafka_clusters *clusters,
                                                     const struct ebb_kafka_url *url);

#endif
