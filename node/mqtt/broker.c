#include "node/mqtt/broker.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/horizon.h"
#include "core/memory.h"
#include "core/topic.h"

enum { MOST_FILTER_BYTES = 64 * 1024 };

static const char *const single_keys[] = {"url",       "username", "password",  "password-file",
                                          "client-id", "ca-file",  "cert-file", "key-file",
                                          "time",      "zone",     "source",    "id"};

void ebb_broker_keys(cfg_opt_t keys[EBB_BROKER_KEYS])
{
    size_t count = 0;
    for (; count < EBB_COUNT(single_keys); count++)
        keys[count] = (cfg_opt_t)CFG_STR(single_keys[count], NULL, CFGF_NONE);
    keys[count++] = (cfg_opt_t)CFG_STR_LIST("topics", NULL, CFGF_NONE);
    keys[count] = (cfg_opt_t)CFG_END();
}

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

enum ebb_status ebb_brokers_add_url(struct ebb_brokers *brokers, struct ebb_text url,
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

struct section {
    cfg_t *keys;
    struct ebb_text folder;
    struct ebb_arena *arena;
};

/* Leaves `*value` as it is if the key is absent. */
static void read_text(const struct section *section, const char *key, const char **value)
{
    const char *text = cfg_getstr(section->keys, key);
    if (text != NULL)
        *value = ebb_arena_text(section->arena, ebb_text_of(text)).bytes;
}

static enum ebb_status read_path(const struct section *section, const char *key, const char **path,
                                 struct ebb_error *error)
{
    struct ebb_buffer joined = {0};
    const char *text = cfg_getstr(section->keys, key);
    if (text == NULL)
        return EBB_OK;
    ebb_buffer_add_text(&joined, text[0] != '/' ? section->folder : EBB_TEXT(""));
    ebb_buffer_add_string(&joined, text);
    *path = ebb_arena_text(section->arena, ebb_buffer_text(&joined)).bytes;
    ebb_buffer_free(&joined);
    if (access(*path, R_OK) != 0)
        return ebb_fail(error, EBB_INVALID, "%s: %s: %s", key, *path, strerror(errno));
    return EBB_OK;
}

static enum ebb_status read_password(const struct section *section, const char **password,
                                     struct ebb_error *error)
{
    const char *path = NULL;
    char line[4096] = "";
    read_text(section, "password", password);
    EBB_TRY(read_path(section, "password-file", &path, error));
    if (path == NULL)
        return EBB_OK;
    FILE *file = fopen(path, "re");
    bool is_read = file != NULL && fgets(line, sizeof line, file) != NULL;
    if (file != NULL)
        fclose(file);
    if (!is_read)
        return ebb_fail(error, EBB_INVALID, "password-file: %s has no line to read", path);
    struct ebb_text text = ebb_text_without_bom((struct ebb_text){line, strcspn(line, "\r\n")});
    *password = ebb_arena_text(section->arena, text).bytes;
    return EBB_OK;
}

static enum ebb_status read_access(const struct section *section, struct ebb_broker *broker,
                                   struct ebb_error *error)
{
    read_text(section, "username", &broker->url.user);
    read_text(section, "client-id", &broker->client_id);
    EBB_TRY(read_password(section, &broker->url.password, error));
    EBB_TRY(read_path(section, "ca-file", &broker->ca_file, error));
    EBB_TRY(read_path(section, "cert-file", &broker->cert_file, error));
    EBB_TRY(read_path(section, "key-file", &broker->key_file, error));
    if ((broker->cert_file == NULL) != (broker->key_file == NULL))
        return ebb_fail(error, EBB_INVALID, "cert-file and key-file go together");
    if ((broker->ca_file != NULL || broker->cert_file != NULL) && !broker->url.tls)
        return ebb_fail(error, EBB_INVALID, "certificates need a url that starts with mqtts://");
    if (broker->url.password != NULL && broker->url.user == NULL)
        return ebb_fail(error, EBB_INVALID, "a password needs a username");
    return EBB_OK;
}

static enum ebb_status read_mapping(const struct section *section, struct ebb_mqtt_mapping *mapping,
                                    struct ebb_error *error)
{
    const struct {
        const char *key;
        struct ebb_mqtt_place *place;
    } places[] = {{"time", &mapping->time}, {"source", &mapping->source}, {"id", &mapping->id}};
    for (size_t i = 0; i < EBB_COUNT(places); i++) {
        const char *text = NULL;
        read_text(section, places[i].key, &text);
        if (text != NULL &&
            ebb_mqtt_place_parse(ebb_text_of(text), places[i].place, error) != EBB_OK)
            return ebb_wrap(error, "%s", places[i].key);
    }
    const char *zone = cfg_getstr(section->keys, "zone");
    if (zone != NULL &&
        ebb_zone_load(ebb_text_of(zone), section->arena, &mapping->zone, error) != EBB_OK)
        return ebb_wrap(error, "zone");
    mapping->has_zone = zone != NULL;
    return EBB_OK;
}

enum ebb_status ebb_brokers_add_section(struct ebb_brokers *brokers, cfg_t *keys,
                                        struct ebb_text folder, struct ebb_arena *arena,
                                        struct ebb_error *error)
{
    struct section section = {keys, folder, arena};
    struct ebb_broker broker = {0};
    int length = snprintf(broker.name, sizeof broker.name, "mqtt-%s", cfg_title(keys));
    if (length >= (int)sizeof broker.name || !ebb_is_node_name(ebb_text_of(broker.name)))
        return ebb_fail(error, EBB_INVALID,
                        "its title is up to 59 letters, digits, '-', '_' and '.'");
    if (ebb_broker_url_parse(ebb_text_of(cfg_getstr(keys, "url")), arena, &broker.url, error) !=
        EBB_OK)
        return ebb_wrap(error, "url");
    if (broker.url.path.length > 0)
        EBB_TRY(add_filter(&broker, broker.url.path, arena, error));
    for (unsigned i = 0; i < cfg_size(keys, "topics"); i++) {
        if (add_filter(&broker, ebb_text_of(cfg_getnstr(keys, "topics", i)), arena, error) !=
            EBB_OK)
            return ebb_wrap(error, "topics");
    }
    EBB_TRY(read_access(&section, &broker, error));
    EBB_TRY(read_mapping(&section, &broker.mapping, error));
    return add_broker(brokers, &broker, arena, error);
}
