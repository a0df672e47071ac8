#include "node/settings.h"

#include <unistd.h>

#include "core/limits.h"
#include "core/memory.h"
#include "core/suggest.h"
#include "core/topic.h"
#include "netmgr/overlay/frames.h"

enum { MOST_NAME_BYTES = EBB_NODE_NAME_SIZE - 1, LEAST_QUOTA = 256 * 1024, MOST_BODY = 1 << 30 };

#define DAY INT64_C(86400000)

static enum ebb_status read_name(const struct ebb_given *given, struct ebb_error *error)
{
    if (!ebb_is_node_name(ebb_text_of(given->text)))
        return ebb_fail(error, EBB_INVALID, "a name is up to %d letters, digits, '-', '_' and '.'",
                        MOST_NAME_BYTES);
    return ebb_read_text(given, error);
}

static enum ebb_status read_role(const struct ebb_given *given, struct ebb_error *error)
{
    static const char *const roles[] = {"gateway", "fusion", "central", "worker"};
    struct ebb_suggestion suggestion = {.typed = ebb_text_of(given->text)};
    for (size_t i = 0; i < EBB_COUNT(roles); i++) {
        if (strcmp(given->text, roles[i]) == 0)
            return ebb_read_text(given, error);
        ebb_suggestion_offer(&suggestion, ebb_text_of(roles[i]));
    }
    return ebb_fail(error, EBB_INVALID, "\"%.80s\" is not gateway, fusion, central or worker%s",
                    given->text, ebb_suggestion_phrase(&suggestion));
}

static enum ebb_status read_overlay(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_address address;
    EBB_TRY(ebb_address_parse(ebb_text_of(given->text), &address, error));
    return ebb_read_text(given, error);
}

static enum ebb_status read_advertised(const struct ebb_given *given, struct ebb_error *error)
{
    EBB_TRY(ebb_address_check_dialable(ebb_text_of(given->text), error));
    return ebb_read_text(given, error);
}

static enum ebb_status read_invitation(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_invitation *invitation = ebb_arena_alloc(given->arena, sizeof *invitation);
    const struct ebb_invitation **field = given->field;
    if (*field != NULL)
        return ebb_fail(error, EBB_INVALID, "give one invitation to join, and one as the fallback");
    *field = invitation;
    return ebb_invitation_parse(ebb_text_of(given->text), invitation, error);
}

static enum ebb_status add_forward(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_text *forward = given->field, filter = ebb_text_of(given->text);
    struct ebb_buffer list = {0};
    EBB_TRY(ebb_filter_check(filter, error));
    if (strchr(given->text, '\n') != NULL ||
        forward->length + filter.length >= EBB_MAX_FORWARD_BYTES)
        return ebb_fail(error, EBB_INVALID,
                        "each filter is one line, and all come to at most 8 KiB");
    ebb_buffer_add_text(&list, *forward);
    ebb_buffer_printf(&list, "%s%s", list.length > 0 ? "\n" : "", given->text);
    *forward = ebb_arena_text(given->arena, ebb_buffer_text(&list));
    ebb_buffer_free(&list);
    return EBB_OK;
}

static enum ebb_status add_ale_reader(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_logical_readers *readers = given->field;
    struct ebb_text whole = ebb_text_of(given->text);
    struct ebb_text name = {whole.bytes, strcspn(whole.bytes, "=")};
    if (name.length == 0 || name.length == whole.length)
        return ebb_fail(error, EBB_INVALID,
                        "give a name and a topic filter, such as dock=rfid/dock/#");
    EBB_TRY(ebb_text_check(name, error));
    EBB_TRY(ebb_filter_check(ebb_text_after(whole, name.length + 1), error));
    readers->all = ebb_list_grown(given->arena, readers->all, readers->count, sizeof *readers->all);
    readers->all[readers->count++] =
        (struct ebb_logical_reader){name, ebb_text_after(whole, name.length + 1)};
    return EBB_OK;
}

static enum ebb_status add_lateness(const struct ebb_given *given, struct ebb_error *error)
{
    struct ebb_engine_settings *engine = given->field;
    struct ebb_given span = {.field = &engine->lateness, .text = given->text};
    const char *equals = strrchr(given->text, '=');
    if (equals != NULL) {
        struct ebb_text filter = {given->text, (size_t)(equals - given->text)};
        EBB_TRY(ebb_filter_check(filter, error));
        struct ebb_topic_lateness *list = ebb_list_grown(
            given->arena, engine->topic_lateness, engine->topic_lateness_count, sizeof *list);
        struct ebb_topic_lateness *added = &list[engine->topic_lateness_count++];
        engine->topic_lateness = list;
        added->filter = ebb_arena_text(given->arena, filter);
        span = (struct ebb_given){.field = &added->lateness, .text = equals + 1};
    }
    return ebb_read_span(&span, error);
}

static enum ebb_status read_quota(const struct ebb_given *given, struct ebb_error *error)
{
    EBB_TRY(ebb_read_size(given, error));
    if (*(int64_t *)given->field < LEAST_QUOTA)
        return ebb_fail(error, EBB_INVALID, "it must be at least 256KiB");
    return EBB_OK;
}

static enum ebb_status read_max_body(const struct ebb_given *given, struct ebb_error *error)
{
    const int64_t *size = given->field;
    EBB_TRY(ebb_read_size(given, error));
    if (*size < 1024 || *size > MOST_BODY)
        return ebb_fail(error, EBB_INVALID, "it must be between 1KiB and 1GiB");
    return EBB_OK;
}

static enum ebb_status read_link_timeout(const struct ebb_given *given, struct ebb_error *error)
{
    EBB_TRY(ebb_read_span(given, error));
    if (*(int64_t *)given->field < 1000)
        return ebb_fail(error, EBB_INVALID, "it must be at least 1s");
    return EBB_OK;
}

/* X(name, value, reader, field, how, help), in the order of help. A NULL value makes a switch. */
#define SETTINGS(X)                                                                                \
    X("data", "DIR", ebb_read_path, data, ONCE, "Where the node keeps everything (ebbtide-data)")  \
    X("listen", "HOST:PORT", ebb_read_text, listen, ONCE,                                          \
      "Beyond loopback only with a policy (127.0.0.1:8082)")                                       \
    X("public-name", "HOST", ebb_add_public_name, policy.public_names, MANY,                       \
      "A name by which clients call the node; may repeat")                                         \
    X("tls-cert", "FILE", ebb_read_file, policy.tls_cert, ONCE,                                    \
      "Serves HTTPS, with this chain of certificates")                                             \
    X("tls-key", "FILE", ebb_read_file, policy.tls_key, ONCE, "The key for it")                    \
    X("admit", "RANGE,RIGHTS", ebb_add_admission, policy.admit, MANY,                              \
      "Admits a range, or members, with no token; may repeat")                                     \
    X("allow-outbound", "RANGE[:PORT]", ebb_add_destination, policy.outbound, MANY,                \
      "What the node may call; may repeat (all but link-local)")                                   \
    X("name", "NAME", read_name, name, ONCE, "Starts each event's id (the host's name)")           \
    X("role", "ROLE", read_role, role, ONCE,                                                       \
      "gateway, fusion, central or worker (by its parent, or none)")                               \
    X("overlay", "tcp://HOST:PORT", read_overlay, overlay, ONCE,                                   \
      "Where to listen for other nodes")                                                           \
    X("advertise", "tcp://HOST:PORT", read_advertised, advertise, ONCE,                            \
      "What they should dial (that)")                                                              \
    X("join", "INVITATION", read_invitation, invitations[EBB_PARENT], ONCE, "Joins a parent")      \
    X("fallback", "INVITATION", read_invitation, invitations[EBB_FALLBACK], ONCE,                  \
      "Joins a second one")                                                                        \
    X("forward", "FILTER", add_forward, forward, MANY,                                             \
      "Topics to send to the parent; may repeat (#)")                                              \
    X("rules", "PATH", ebb_add_path, rule_paths, MANY,                                             \
      "A rule file or a folder of them; may repeat")                                               \
    X("ontology", "FILE", ebb_add_path, ontology_paths, MANY,                                      \
      "A Turtle file or a folder of them; may repeat")                                             \
    X("mqtt", "mqtt://HOST/FILTER", ebb_add_broker, brokers, SECTIONS(ebb_broker_keys),            \
      "Reads from a broker; may repeat")                                                           \
    X("service", "NAME=URL", ebb_add_service, services, SECTIONS(ebb_service_keys),                \
      "A service that rules may call; may repeat")                                                 \
    X("kafka", "kafka://HOST?NAME=VALUE", ebb_add_kafka_cluster, kafka, SECTIONS(ebb_kafka_keys),  \
      "Properties for its producers; may repeat")                                                  \
    X("postgres", "URL", ebb_read_postgres, postgres, ONCE, "Keeps history in PostgreSQL too")     \
    X("postgres-password-file", "FILE", ebb_read_secret, postgres.password, ONCE,                  \
      "Its first line is the password")                                                            \
    X("cluster", "nats://HOST:PORT,...", ebb_add_cluster_servers, cluster.servers, MANY,           \
      "Spreads rules over workers, through JetStream")                                             \
    X("cluster-name", "NAME", ebb_read_cluster_name, cluster.name, ONCE,                           \
      "For several clusters on the same servers (main)")                                           \
    X("cluster-partitions", "N", ebb_read_partitions, cluster.partitions, ONCE,                    \
      "Set once, at the central node (16)")                                                        \
    X("cluster-ca-file", "FILE", ebb_read_file, cluster.ca_file, ONCE,                             \
      "Uses TLS to NATS, trusting these certificates")                                             \
    X("ale-reader", "NAME=FILTER", add_ale_reader, ale_readers, MANY,                              \
      "A logical reader; may repeat")                                                              \
    X("lateness", "[FILTER=]D", add_lateness, engine, MANY, "How long rules wait for events (1s)") \
    X("grace", "D", ebb_read_span, engine.grace, ONCE, "Their further wait after an outage (30s)") \
    X("track-memory", "D", ebb_read_span, engine.track_memory, ONCE,                               \
      "How long a track remembers (1d)")                                                           \
    X("max-rule-state", "SIZE", ebb_read_size, engine.max_state_bytes, ONCE,                       \
      "Of one rule (256MiB)")                                                                      \
    X("quota", "SIZE", read_quota, quota, ONCE,                                                    \
      "The database size at which publishing stops (8GiB)")                                        \
    X("retention-size", "SIZE", ebb_read_size, retention_bytes, ONCE,                              \
      "History to keep (70% of the quota)")                                                        \
    X("retention-age", "D", ebb_read_duration, retention_age, ONCE,                                \
      "How long to keep it (forever)")                                                             \
    X("id-window", "D", ebb_read_duration, id_window, ONCE,                                        \
      "How long a retry is recognised (24h)")                                                      \
    X("max-body", "SIZE", read_max_body, max_body, ONCE, "The largest request (16MiB)")            \
    X("max-ahead", "D", ebb_read_span, max_ahead, ONCE,                                            \
      "Events further ahead are flagged future (5m)")                                              \
    X("delivery-timeout", "D", ebb_read_wait, delivery_timeout, ONCE,                              \
      "For a subscriber's answer (10s)")                                                           \
    X("max-backoff", "D", ebb_read_wait, max_backoff, ONCE,                                        \
      "The longest wait between attempts (10s)")                                                   \
    X("link-timeout", "D", read_link_timeout, link_timeout, ONCE,                                  \
      "The silence that ends a link (5s)")                                                         \
    X("failover", "D", ebb_read_span, failover, ONCE,                                              \
      "Without the parent, until the fallback is used (10s)")                                      \
    X("clock-patience", "D", ebb_read_span, clock_patience, ONCE,                                  \
      "Until a clock step is believed (5m)")

#define ONCE false, NULL
#define MANY true, NULL
#define SECTIONS(keys) true, keys

#define AS_OPTION(name, value, reader, field, how, help) {name, value, help},
#define AS_KEY(name, value, reader, field, how, help) {name, how},
#define AS_STORAGE(name, value, reader, field, how, help)                                          \
    {reader, offsetof(struct ebb_settings, field)},

const struct ebb_option ebb_setting_options[] = {
    {"config", "FILE", "Reads these settings from FILE, as lines of: name = value"},
    SETTINGS(AS_OPTION){NULL},
};

static const struct ebb_config_key keys[] = {SETTINGS(AS_KEY){NULL}};

static const struct {
    ebb_setting_reader *read;
    size_t offset;
} storage[] = {SETTINGS(AS_STORAGE)};

static enum ebb_status blame(const struct ebb_settings *settings,
                             const struct ebb_config_entry *entry, int line,
                             struct ebb_error *error)
{
    if (line == 0)
        return ebb_wrap(error, "--%s", entry->key->name);
    if (entry->key->keys != NULL)
        return ebb_wrap(error, "%s:%d: %s %s", settings->file, line, entry->key->name, entry->text);
    return ebb_wrap(error, "%s:%d: %s", settings->file, line, entry->key->name);
}

static const struct ebb_config_entry *next_named(const struct ebb_config_entry *entry,
                                                 const char *name)
{
    while (entry != NULL && strcmp(entry->key->name, name) != 0)
        entry = entry->next;
    return entry;
}

enum ebb_status ebb_settings_blame(const struct ebb_settings *settings, const char *name,
                                   struct ebb_error *error)
{
    const struct ebb_config_entry *entry = next_named(settings->given, name);
    return entry != NULL ? blame(settings, entry, entry->line, error) : error->status;
}

static bool is_same_entry(const struct ebb_config_entry *a, const struct ebb_config_entry *b)
{
    if (a->key != b->key || strcmp(a->text, b->text) != 0)
        return false;
    for (a = a->entries, b = b->entries; a != NULL && b != NULL && is_same_entry(a, b); a = a->next)
        b = b->next;
    return a == NULL && b == NULL;
}

const char *ebb_settings_next_change(const struct ebb_settings *a, const struct ebb_settings *b,
                                     size_t *next)
{
    while (keys[*next].name != NULL) {
        const char *name = keys[(*next)++].name;
        const struct ebb_config_entry *one = next_named(a->given, name),
                                      *other = next_named(b->given, name);
        for (; one != NULL && other != NULL && is_same_entry(one, other);
             one = next_named(one->next, name))
            other = next_named(other->next, name);
        if (one != NULL || other != NULL)
            return name;
    }
    return NULL;
}

static enum ebb_status apply(struct ebb_settings *settings, const struct ebb_config_entry *entry,
                             struct ebb_error *error)
{
    int line = entry->line;
    const char *slash = line > 0 ? strrchr(settings->file, '/') : NULL;
    struct ebb_given given = {
        .field = (char *)settings + storage[entry->key - keys].offset,
        .text = entry->text,
        .section = line > 0 && entry->key->keys != NULL ? entry : NULL,
        .arena = &settings->arena,
        .folder = {settings->file, slash != NULL ? (size_t)(slash - settings->file) + 1 : 0},
        .line = &line};
    if (storage[entry->key - keys].read(&given, error) != EBB_OK)
        return blame(settings, entry, line, error);
    return EBB_OK;
}

/* Lists the file's entries that no option overrides, then the options as entries of line 0. */
static enum ebb_status gather(struct ebb_settings *settings, const struct ebb_args *args,
                              struct ebb_error *error)
{
    struct ebb_config_entry **end = &settings->given;
    if (settings->file != NULL)
        EBB_TRY(ebb_config_read(settings->file, keys, &settings->arena, end, error));
    while (*end != NULL) {
        if (ebb_args_value(args, (*end)->key->name) != NULL)
            *end = (*end)->next;
        else
            end = &(*end)->next;
    }
    for (const struct ebb_config_key *key = keys; key->name != NULL; key++) {
        const char *text;
        for (size_t next = 0; (text = ebb_args_next(args, key->name, &next)) != NULL;
             end = &(*end)->next)
            *end = ebb_arena_copy(&settings->arena, &(struct ebb_config_entry){key, text},
                                  sizeof **end);
    }
    return EBB_OK;
}

static const char *host_name(struct ebb_arena *arena)
{
    char name[256] = "";
    size_t length = 0;
    if (gethostname(name, sizeof name - 1) == 0) {
        while (name[length] != '.' && ebb_is_node_name((struct ebb_text){name, length + 1}))
            length++;
    }
    return length > 0 ? ebb_arena_text(arena, (struct ebb_text){name, length}).bytes : "node";
}

static enum ebb_status refuse(const struct ebb_settings *settings, const char *name,
                              const char *why, struct ebb_error *error)
{
    ebb_error_set(error, EBB_INVALID, "%s", why);
    return ebb_settings_blame(settings, name, error);
}

static enum ebb_status check_together(struct ebb_settings *settings, struct ebb_error *error)
{
    if (settings->advertise != NULL && settings->overlay == NULL)
        return refuse(settings, "advertise", "it needs overlay, the address to listen on", error);
    if (settings->postgres.password != NULL && settings->postgres.url == NULL)
        return refuse(settings, "postgres-password-file", "it needs postgres, the database's URL",
                      error);
    if (settings->role != NULL && strcmp(settings->role, "worker") == 0 &&
        settings->cluster.servers.count == 0)
        return refuse(settings, "role", "a worker needs cluster, the NATS servers", error);
    const struct ebb_invitation *const *invitations = settings->invitations;
    if (invitations[EBB_PARENT] != NULL && invitations[EBB_FALLBACK] != NULL &&
        ebb_key_equal(&invitations[EBB_PARENT]->parent, &invitations[EBB_FALLBACK]->parent))
        return refuse(settings, "fallback", "join and fallback are invitations from the same node",
                      error);
    settings->engine.services =
        settings->services.count > 0 ? settings->services.names : EBB_TEXT("");
    if (settings->forward.length == 0)
        settings->forward = EBB_TEXT("#");
    if (settings->retention_bytes < 0)
        settings->retention_bytes = settings->quota / 10 * 7;
    return EBB_OK;
}

enum ebb_status ebb_settings_read(struct ebb_settings *settings, const struct ebb_args *args,
                                  struct ebb_error *error)
{
    *settings = (struct ebb_settings){
        .file = ebb_args_value(args, "config"),
        .args = args,
        .data = "ebbtide-data",
        .listen = "127.0.0.1:8082",
        .cluster.name = "main",
        .quota = INT64_C(8) << 30,
        .retention_bytes = -1,
        .retention_age = EBB_FOREVER,
        .id_window = DAY,
        .max_body = EBB_MAX_REQUEST_BYTES,
        .max_ahead = EBB_MAX_AHEAD_MS,
        .delivery_timeout = 10000,
        .max_backoff = 10000,
        .link_timeout = 5000,
        .failover = 10000,
        .clock_patience = 5 * 60 * 1000,
        .engine = EBB_ENGINE_DEFAULTS,
    };
    settings->host_name = host_name(&settings->arena);
    EBB_TRY(gather(settings, args, error));
    for (const struct ebb_config_entry *entry = settings->given; entry != NULL; entry = entry->next)
        EBB_TRY(apply(settings, entry, error));
    return check_together(settings, error);
}

void ebb_settings_free(struct ebb_settings *settings)
{
    ebb_arena_free(&settings->arena);
}
