#include "node/mqtt/broker.h"

#include <stdio.h>

#include "core/horizon.h"
#include "core/topic.h"

enum { MOST_FILTER_BYTES = 64 * 1024 };

const struct ebb_config_key ebb_broker_keys[] = {{"url"},
                                                 {"topics", .repeats = true},
                                                 {"username"},
                                                 {"password"},
                                                 {"password-file"},
                                                 {"client-id"},
                                                 {"ca-file"},
                                                 {"cert-file"},
                                                 {"key-file"},
                                                 {"time"},
                                                 {"zone"},
                                                 {"source"},
                                                 {"id"},
                                                 {NULL}};

static enum ebb_status add_filter(struct ebb_broker *broker, struct ebb_text filter,
                                  struct ebb_arena *arena, struct ebb_error *error)
{
    struct ebb_buffer list = {0};
    if (ebb_text_starts_with(filter, "$") && !ebb_text_starts_with(filter, "$share/"))
        return ebb_fail(error, EBB_INVALID, "topics that start with $ are the node's own");
    EBB_TRY(ebb_filter_check(filter, error));
    if (memchr(filter.bytes, '\n', filter.length) != NULL ||
        broker->filters.length + filter.length > MOST_FILTER_BYTES)
        return ebb_fail(error, EBB_INVALID,
                        "each filter is one line, and all come to 64 KiB at most");
    ebb_buffer_add_text(&list, broker->filters);
    ebb_buffer_add_string(&list, list.length > 0 ? "\n" : "");
    ebb_buffer_add_text(&list, filter);
    broker->filters = ebb_arena_text(arena, ebb_buffer_text(&list));
    ebb_buffer_free(&list);
    return EBB_OK;
}

static enum ebb_status add_broker(struct ebb_brokers *brokers, const struct ebb_broker *broker,
                                  struct ebb_arena *arena, struct ebb_error *error)
{
    for (size_t i = 0; i < brokers->count; i++) {
        if (strcmp(brokers->all[i]->name, broker->name) == 0)
            return ebb_fail(error, EBB_INVALID,
                            "two brokers are named %s; give each a section of the configuration",
                            broker->name);
    }
    if (brokers->count == EBB_MAX_BROKERS)
        return ebb_fail(error, EBB_TOO_LARGE, "the limit is %d brokers", EBB_MAX_BROKERS);
    brokers->all[brokers->count++] = ebb_arena_copy(arena, broker, sizeof *broker);
    return EBB_OK;
}

static enum ebb_status add_url(struct ebb_brokers *brokers, struct ebb_text url,
                               struct ebb_arena *arena, struct ebb_error *error)
{
    struct ebb_broker broker = {0};
    EBB_TRY(ebb_broker_url_parse(url, arena, &broker.url, error));
    if (broker.url.path.length == 0)
        return ebb_fail(error, EBB_INVALID, "end the URL with a topic filter, such as /sensors/#");
    snprintf(broker.name, sizeof broker.name, "mqtt-%.52s-%d", broker.url.host, broker.url.port);
    for (char *at = broker.name; *at != '\0'; at++) {
        if (!ebb_is_node_name((struct ebb_text){at, 1}))
            *at = '_';
    }
    for (size_t i = 0; i < brokers->count; i++) {
        struct ebb_broker *known = brokers->all[i];
        if (strcmp(known->name, broker.name) == 0 && ebb_is_same_broker(&known->url, &broker.url) &&
            ebb_text_is(ebb_text_of(known->url.user), broker.url.user))
            return add_filter(known, broker.url.path, arena, error);
    }
    EBB_TRY(add_filter(&broker, broker.url.path, arena, error));
    return add_broker(brokers, &broker, arena, error);
}

static enum ebb_status read_url(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_broker *broker = given->field;
    EBB_TRY(ebb_broker_url_parse(ebb_text_of(given->text), given->arena, &broker->url, error));
    return broker->url.path.length > 0 ? add_filter(broker, broker->url.path, given->arena, error)
                                       : EBB_OK;
}

static enum ebb_status add_topic(const struct ebb_given *given, struct ebb_error *error)
{
    return add_filter(given->field, ebb_text_of(given->text), given->arena, error);
}

static enum ebb_status read_place(const struct ebb_given *given, struct ebb_error *error)
{
    return ebb_mqtt_place_parse(ebb_text_of(given->text), given->field, error);
}

static enum ebb_status read_zone(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_mqtt_mapping *mapping = given->field;
    mapping->has_zone = true;
    return ebb_zone_load(ebb_text_of(given->text), given->arena, &mapping->zone, error);
}

static enum ebb_status read_access(const struct ebb_given *section, struct ebb_broker *broker,
                                   struct ebb_error *error)
{
    EBB_TRY(ebb_read_key(section, "username", ebb_read_string, &broker->url.user, error));
    EBB_TRY(ebb_read_key(section, "client-id", ebb_read_string, &broker->client_id, error));
    EBB_TRY(ebb_read_key(section, "password", ebb_read_string, &broker->url.password, error));
    EBB_TRY(ebb_read_key(section, "password-file", ebb_read_secret, &broker->url.password, error));
    EBB_TRY(ebb_read_key(section, "ca-file", ebb_read_file, &broker->ca_file, error));
    EBB_TRY(ebb_read_key(section, "cert-file", ebb_read_file, &broker->cert_file, error));
    EBB_TRY(ebb_read_key(section, "key-file", ebb_read_file, &broker->key_file, error));
    if ((broker->cert_file == NULL) != (broker->key_file == NULL))
        return ebb_fail(error, EBB_INVALID, "cert-file and key-file go together");
    if ((broker->ca_file != NULL || broker->cert_file != NULL) && !broker->url.tls)
        return ebb_fail(error, EBB_INVALID, "certificates need a url that starts with mqtts://");
    if (broker->url.password != NULL && broker->url.user == NULL)
        return ebb_fail(error, EBB_INVALID, "a password needs a username");
    return EBB_OK;
}

static enum ebb_status add_section(const struct ebb_given *section, struct ebb_error *error)
{
    struct ebb_broker broker = {0};
    int length = snprintf(broker.name, sizeof broker.name, "mqtt-%s", section->text);
    if (length >= (int)sizeof broker.name || !ebb_is_node_name(ebb_text_of(broker.name)))
        return ebb_fail(error, EBB_INVALID,
                        "its title is up to 59 letters, digits, '-', '_' and '.'");
    EBB_TRY(ebb_read_key(section, "url", read_url, &broker, error));
    if (broker.url.host == NULL)
        return ebb_fail(error, EBB_INVALID, "it needs a url, such as \"mqtt://HOST:PORT\"");
    EBB_TRY(ebb_read_key(section, "topics", add_topic, &broker, error));
    EBB_TRY(read_access(section, &broker, error));
    EBB_TRY(ebb_read_key(section, "time", read_place, &broker.mapping.time, error));
    EBB_TRY(ebb_read_key(section, "source", read_place, &broker.mapping.source, error));
    EBB_TRY(ebb_read_key(section, "id", read_place, &broker.mapping.id, error));
    EBB_TRY(ebb_read_key(section, "zone", read_zone, &broker.mapping, error));
    return add_broker(section->field, &broker, section->arena, error);
}

enum ebb_status ebb_add_broker(const struct ebb_given *given, struct ebb_error *error)
{
    return given->section != NULL
               ? add_section(given, error)
               : add_url(given->field, ebb_text_of(given->text), given->arena, error);
}
