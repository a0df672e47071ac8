/* The brokers that a node is configured with, from --mqtt and from the sections of its file. */
#ifndef EBB_NODE_MQTT_BROKER_H
#define EBB_NODE_MQTT_BROKER_H

#include "core/limits.h"
#include "eventmgr/broker_url.h"
#include "fusion/input/mqtt_payload.h"
#include "node/setting.h"

enum { EBB_MAX_BROKERS = 32 };

struct ebb_broker {
    char name[EBB_NODE_NAME_SIZE]; /* For people, and for the rules that wait for it. */
    struct ebb_broker_url url;     /* With the credentials. */
    struct ebb_text filters;       /* A list. Empty if the broker is only delivered to. */
    struct ebb_mqtt_mapping mapping;
    const char *client_id; /* These may be NULL. */
    const char *ca_file, *cert_file, *key_file;
    const struct ebb_outbound *outbound; /* For one that only a subscription names. */
};

struct ebb_brokers {
    struct ebb_broker *all[EBB_MAX_BROKERS];
    size_t count;
};

/* Adds a URL or a section to an ebb_brokers. URLs of one broker and user share a connection. */
ebb_setting_reader ebb_add_broker;

extern const struct ebb_config_key ebb_broker_keys[];

#endif
