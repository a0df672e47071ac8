/* The brokers that a node is configured with, from --mqtt and from the sections of its file. */
#ifndef EBB_NODE_MQTT_BROKER_H
#define EBB_NODE_MQTT_BROKER_H

#include <confuse.h>

#include "core/limits.h"
#include "eventmgr/broker_url.h"
#include "fusion/input/mqtt_payload.h"

enum { EBB_MAX_BROKERS = 32, EBB_BROKER_KEYS = 16 };

struct ebb_broker {
    char name[EBB_NODE_NAME_SIZE]; /* For people, and for the rules that wait for it. */
    struct ebb_broker_url url;     /* With the credentials. */
    struct ebb_text filters;       /* A list. Empty if the broker is only delivered to. */
    struct ebb_mqtt_mapping mapping;
    const char *client_id; /* These may be NULL. */
    const char *ca_file, *cert_file, *key_file;
};

struct ebb_brokers {
    struct ebb_broker *all[EBB_MAX_BROKERS];
    size_t count;
};

/* Each keeps what it adds in `arena`. URLs of one broker and user share a connection. */
enum ebb_status ebb_brokers_add_url(struct ebb_brokers *brokers, struct ebb_text url,
                                    struct ebb_arena *arena, struct ebb_error *error);

/* Paths start at `folder`, which ends with its slash. */
enum ebb_status ebb_brokers_add_section(struct ebb_brokers *brokers, cfg_t *keys,
                                        struct ebb_text folder, struct ebb_arena *arena,
                                        struct ebb_error *error);

void ebb_broker_keys(cfg_opt_t keys[EBB_BROKER_KEYS]); /* Of a section. */

#endif
