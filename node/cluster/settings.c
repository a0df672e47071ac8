#include "node/cluster/settings.h"

#include <event2/http.h>

#include "fusion/spread.h"

enum { MOST_SERVERS = 32, MOST_NAME_BYTES = 32 };

/* The message quotes nothing, as a URL may hold a password. */
static enum ebb_status add_server(const struct ebb_given *given, struct ebb_text written,
                                  struct ebb_error *error)
{
    struct ebb_strings *servers = given->field;
    struct ebb_buffer url = {0};
    ebb_buffer_printf(&url, "%s%.*s",
                      memmem(written.bytes, written.length, "://", 3) ? "" : "nats://",
                      (int)written.length, written.bytes);
    struct evhttp_uri *uri = evhttp_uri_parse(url.bytes);
    bool valid = uri != NULL && ebb_text_of(evhttp_uri_get_host(uri)).length > 0 &&
                 (ebb_text_starts_with(ebb_buffer_text(&url), "nats://") ||
                  ebb_text_starts_with(ebb_buffer_text(&url), "tls://")) &&
                 strlen(evhttp_uri_get_path(uri)) <= 1 && servers->count < MOST_SERVERS;
    if (valid) {
        ebb_buffer_truncate(&url, url.length - strlen(evhttp_uri_get_path(uri)));
        servers->all = ebb_list_grown(given->arena, servers->all, servers->count, sizeof(char *));
        servers->all[servers->count++] = ebb_arena_text(given->arena, ebb_buffer_text(&url)).bytes;
    }
    if (uri != NULL)
        evhttp_uri_free(uri);
    ebb_buffer_free(&url);
    return valid ? EBB_OK
                 : ebb_fail(error, EBB_INVALID,
                            "give up to %d servers, with commas, each as nats://HOST:PORT or "
                            "tls://HOST:PORT",
                            MOST_SERVERS);
}

enum ebb_status ebb_add_cluster_servers(const struct ebb_given *given, struct ebb_error *error)
{
    for (const char *rest = given->text;; rest++) {
        size_t length = strcspn(rest, ",");
        EBB_TRY(add_server(given, ebb_text_trim((struct ebb_text){rest, length}), error));
        if (*(rest += length) == '\0')
            return EBB_OK;
    }
}

enum ebb_status ebb_read_cluster_name(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_text name = ebb_text_of(given->text);
    if (!ebb_is_node_name(name) || ebb_text_holds_any(name, ".") || name.length > MOST_NAME_BYTES)
        return ebb_fail(error, EBB_INVALID,
                        "a cluster's name is up to %d letters, digits, '-' and '_'",
                        MOST_NAME_BYTES);
    return ebb_read_text(given, error);
}

enum ebb_status ebb_read_partitions(const struct ebb_given *given, struct ebb_error *error)
{
    int64_t *count = given->field;
    if (!ebb_text_to_integer(ebb_text_of(given->text), count) || *count < 1 ||
        *count > EBB_MAX_PARTITIONS)
        return ebb_fail(error, EBB_INVALID, "give a number from 1 to %d", EBB_MAX_PARTITIONS);
    return EBB_OK;
}

enum ebb_status ebb_cluster_take_role(struct ebb_cluster_settings *cluster, const char *role,
                                      bool has_parent, struct ebb_error *error)
{
    cluster->part = cluster->servers.count == 0    ? EBB_CLUSTER_NONE
                    : strcmp(role, "central") == 0 ? EBB_CLUSTER_CENTRE
                    : strcmp(role, "worker") == 0  ? EBB_CLUSTER_WORKER
                                                   : EBB_CLUSTER_FEEDER;
    cluster->has_parent = has_parent;
    if (cluster->part == EBB_CLUSTER_CENTRE && has_parent)
        return ebb_fail(error, EBB_INVALID,
                        "a cluster's central node cannot have a parent; to feed the cluster of "
                        "a node above, give --role fusion");
    return EBB_OK;
}
