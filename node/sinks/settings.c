#include "node/sinks/settings.h"

#include <event2/http.h>
#include <stdlib.h>

#include "core/memory.h"
#include "node/sinks/kafka/producer.h"
#include "node/sinks/postgres/connection.h"

const struct ebb_config_key ebb_kafka_keys[] = {
    {"url"}, {"properties", .repeats = true}, {"password-file"}, {NULL}};

enum ebb_status ebb_read_postgres(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_postgres_settings *postgres = given->field;
    struct ebb_buffer name = {0};
    enum ebb_status status = ebb_pg_describe(given->text, &name, error);
    postgres->url = given->text;
    postgres->name = ebb_arena_text(given->arena, ebb_buffer_text(&name)).bytes;
    ebb_buffer_free(&name);
    return status;
}

static void keep_property(struct ebb_kafka_cluster *cluster, struct ebb_kafka_property property,
                          struct ebb_arena *arena)
{
    cluster->properties =
        ebb_list_grown(arena, cluster->properties, cluster->property_count, sizeof property);
    cluster->properties[cluster->property_count++] = property;
}

static enum ebb_status add_property(const struct ebb_given *given, struct ebb_error *error)
{
    const char *equals = strchr(given->text, '=');
    if (equals == NULL)
        return ebb_fail(error, EBB_INVALID, "a property is NAME=VALUE");
    struct ebb_text name = {given->text, (size_t)(equals - given->text)};
    struct ebb_kafka_property property = {
        ebb_arena_text(given->arena, ebb_text_trim(name)).bytes,
        ebb_arena_text(given->arena, ebb_text_trim(ebb_text_of(equals + 1))).bytes};
    keep_property(given->field, property, given->arena);
    return ebb_kafka_property_check(property, error);
}

static enum ebb_status read_url(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_kafka_url *url = &((struct ebb_kafka_cluster *)given->field)->url;
    EBB_TRY(ebb_kafka_url_parse(ebb_text_of(given->text), given->arena, url, error));
    if (url->topic.length > 0)
        return ebb_fail(error, EBB_INVALID,
                        "give only the brokers; a subscription names the topic");
    enum ebb_status status = EBB_OK;
    char *list = ebb_strdup(url->properties.bytes), *rest = NULL;
    for (const char *each = strtok_r(list, "&", &rest); each != NULL && status == EBB_OK;
         each = strtok_r(NULL, "&", &rest)) {
        char *decoded = ebb_must(evhttp_uridecode(each, 0, NULL));
        status =
            add_property(&(struct ebb_given){given->field, decoded, .arena = given->arena}, error);
        free(decoded);
    }
    free(list);
    return status;
}

static enum ebb_status read_section(const struct ebb_given *section,
                                    struct ebb_kafka_cluster *cluster, struct ebb_error *error)
{
    const char *password = NULL;
    EBB_TRY(ebb_read_key(section, "url", read_url, cluster, error));
    if (cluster->url.count == 0)
        return ebb_fail(error, EBB_INVALID, "it needs a url, such as \"kafka://HOST:PORT\"");
    EBB_TRY(ebb_read_key(section, "properties", add_property, cluster, error));
    EBB_TRY(ebb_read_key(section, "password-file", ebb_read_secret, &password, error));
    if (password != NULL)
        keep_property(cluster, (struct ebb_kafka_property){"sasl.password", password},
                      section->arena);
    return EBB_OK;
}

enum ebb_status ebb_add_kafka_cluster(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_kafka_clusters *clusters = given->field;
    clusters->all =
        ebb_list_grown(given->arena, clusters->all, clusters->count, sizeof *clusters->all);
    struct ebb_kafka_cluster *cluster = &clusters->all[clusters->count++];
    if (given->section != NULL)
        return read_section(given, cluster, error);
    return read_url(&(struct ebb_given){cluster, given->text, .arena = given->arena}, error);
}

const struct ebb_kafka_cluster *ebb_kafka_cluster_of(const struct ebb_kafka_clusters *clusters,
                                                     const struct ebb_kafka_url *url)
{
    for (size_t i = 0; i < clusters->count; i++) {
        if (ebb_kafka_url_is_within(url, &clusters->all[i].url))
            return &clusters->all[i];
    }
    return NULL;
}
