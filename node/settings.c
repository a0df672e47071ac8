#include "node/settings.h"

#include <confuse.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/limits.h"
#include "core/memory.h"
#include "core/size.h"
#include "core/topic.h"
#include "netmgr/overlay/frames.h"

enum {
    MOST_NAME_BYTES = EBB_NODE_NAME_SIZE - 1,
    LEAST_QUOTA = 256 * 1024,
    MOST_BODY = 1 << 30,
    MOST_CONFIG = 1 << 20
};

#define DAY INT64_C(86400000)

/* X(name, value, reader, field, help) */
#define SETTINGS(X)                                                                                \
    X("data", "DIR", read_path, data, "Where the node keeps everything (ebbtide-data)")            \
    X("listen", "HOST:PORT", read_text, listen, "A loopback address (127.0.0.1:8082)")             \
    X("name", "NAME", read_name, name, "Starts each event's id (the host's name)")                 \
    X("role", "ROLE", read_role, role, "gateway, fusion or central (gateway if it has a parent)")  \
    X("overlay", "tcp://HOST:PORT", read_overlay, overlay, "Where to listen for other nodes")      \
    X("advertise", "tcp://HOST:PORT", read_advertised, advertise, "What they should dial (that)")  \
    X("join", "INVITATION", read_invitation, invitations[EBB_PARENT], "Joins a parent")            \
    X("fallback", "INVITATION", read_invitation, invitations[EBB_FALLBACK], "Joins a second one")  \
    X("forward", "FILTER", add_forward, forward, "Topics to send to the parent; may repeat (#)")   \
    X("rules", "PATH", add_rules, rule_paths, "A rule file or a folder of them; may repeat")       \
    X("mqtt", "mqtt://HOST/FILTER", add_broker, brokers, "Reads from a broker; may repeat")        \
    X("ale-reader", "NAME=FILTER", add_ale_reader, ale_readers, "A logical reader; may repeat")    \
    X("lateness", "[FILTER=]D", add_lateness, engine, "How long rules wait for events (1s)")       \
    X("grace", "D", read_span, engine.grace, "Their further wait after an outage (30s)")           \
    X("track-memory", "D", read_span, engine.track_memory, "How long a track remembers (1d)")      \
    X("max-rule-state", "SIZE", read_size, engine.max_state_bytes, "Of one rule (256MiB)")         \
    X("quota", "SIZE", read_size, quota, "The database size at which publishing stops (8GiB)")     \
    X("retention-size", "SIZE", read_size, retention_bytes, "History to keep (70% of the quota)")  \
    X("retention-age", "D", read_duration, retention_age, "How long to keep it (forever)")         \
    X("id-window", "D", read_duration, id_window, "How long a retry is recognised (24h)")          \
    X("max-body", "SIZE", read_size, max_body, "The largest request (16MiB)")                      \
    X("max-ahead", "D", read_span, max_ahead, "Events further ahead are flagged future (5m)")      \
    X("delivery-timeout", "D", read_span, delivery_timeout, "For a subscriber's answer (10s)")     \
    X("max-backoff", "D", read_span, max_backoff, "The longest wait between attempts (10s)")       \
    X("link-timeout", "D", read_span, link_timeout, "The silence that ends a link (5s)")           \
    X("failover", "D", read_span, failover,                                                        \
      "Without the parent, until the fallback is used (10s)")                                      \
    X("clock-patience", "D", read_span, clock_patience, "Until a clock step is believed (5m)")

#define AS_OPTION(name, value, reader, field, help) {name, value, help},
#define AS_SETTING(name, value, reader, field, help)                                               \
    {name, reader, offsetof(struct ebb_settings, field)},

const struct ebb_option ebb_setting_options[] = {
    {"config", "FILE", "Reads these settings from FILE, as lines of: name = value"},
    SETTINGS(AS_OPTION){NULL},
};

struct given {
    struct ebb_settings *settings;
    void *field;
    const char *text;
    struct ebb_text folder; /* Of the configuration file, with its slash; paths start there. */
};

static enum ebb_status read_text(const struct given *given, struct ebb_error *error)
{
    if (given->text[0] == '\0')
        return ebb_fail(error, EBB_INVALID, "the value is empty");
    *(const char **)given->field =
        ebb_arena_text(&given->settings->arena, ebb_text_of(given->text)).bytes;
    return EBB_OK;
}

static enum ebb_status read_path(const struct given *given, struct ebb_error *error)
{
    struct ebb_buffer path = {0};
    if (given->text[0] != '/' && given->text[0] != '\0')
        ebb_buffer_add_text(&path, given->folder);
    ebb_buffer_add_string(&path, given->text);
    struct given joined = *given;
    joined.text = ebb_buffer_text(&path).bytes;
    enum ebb_status status = read_text(&joined, error);
    ebb_buffer_free(&path);
    return status;
}

static enum ebb_status read_name(const struct given *given, struct ebb_error *error)
{
    if (!ebb_is_node_name(ebb_text_of(given->text)))
        return ebb_fail(error, EBB_INVALID, "a name is up to %d letters, digits, '-', '_' and '.'",
                        MOST_NAME_BYTES);
    return read_text(given, error);
}

static enum ebb_status read_role(const struct given *given, struct ebb_error *error)
{
    const char *role = given->text;
    if (strcmp(role, "gateway") != 0 && strcmp(role, "fusion") != 0 && strcmp(role, "central") != 0)
        return ebb_fail(error, EBB_INVALID, "\"%.80s\" is not gateway, fusion or central", role);
    return read_text(given, error);
}

static enum ebb_status read_overlay(const struct given *given, struct ebb_error *error)
{
    struct ebb_address address;
    EBB_TRY(ebb_address_parse(ebb_text_of(given->text), &address, error));
    return read_text(given, error);
}

static enum ebb_status read_advertised(const struct given *given, struct ebb_error *error)
{
    EBB_TRY(ebb_address_check_dialable(ebb_text_of(given->text), error));
    return read_text(given, error);
}

static enum ebb_status read_invitation(const struct given *given, struct ebb_error *error)
{
    struct ebb_invitation *invitation =
        ebb_arena_alloc(&given->settings->arena, sizeof *invitation);
    const struct ebb_invitation **field = given->field;
    if (*field != NULL)
        return ebb_fail(error, EBB_INVALID, "give one invitation to join, and one as the fallback");
    *field = invitation;
    return ebb_invitation_parse(ebb_text_of(given->text), invitation, error);
}

static enum ebb_status add_forward(const struct given *given, struct ebb_error *error)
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
    *forward = ebb_arena_text(&given->settings->arena, ebb_buffer_text(&list));
    ebb_buffer_free(&list);
    return EBB_OK;
}

static enum ebb_status read_size(const struct given *given, struct ebb_error *error)
{
    return ebb_size_parse(given->text, given->field, error);
}

static enum ebb_status read_duration(const struct given *given, struct ebb_error *error)
{
    return ebb_duration_parse(ebb_text_of(given->text), given->field, error);
}

static enum ebb_status read_span(const struct given *given, struct ebb_error *error)
{
    EBB_TRY(read_duration(given, error));
    if (*(int64_t *)given->field == EBB_FOREVER)
        return ebb_fail(error, EBB_INVALID, "this cannot be forever");
    return EBB_OK;
}

/* The lists are short, so each addition simply copies. */
static void *with_room_for_one(struct ebb_arena *arena, const void *list, size_t count, size_t size)
{
    void *longer = ebb_arena_alloc(arena, (count + 1) * size);
    return count > 0 ? memcpy(longer, list, count * size) : longer;
}

static enum ebb_status add_rules(const struct given *given, struct ebb_error *error)
{
    struct ebb_settings *settings = given->settings;
    settings->rule_paths = with_room_for_one(&settings->arena, settings->rule_paths,
                                             settings->rule_path_count, sizeof(char *));
    struct given path = *given;
    path.field = &settings->rule_paths[settings->rule_path_count++];
    return read_path(&path, error);
}

static enum ebb_status add_broker(const struct given *given, struct ebb_error *error)
{
    return ebb_brokers_add_url(given->field, ebb_text_of(given->text), &given->settings->arena,
                               error);
}

static enum ebb_status add_ale_reader(const struct given *given, struct ebb_error *error)
{
    struct ebb_settings *settings = given->settings;
    struct ebb_text whole = ebb_arena_text(&settings->arena, ebb_text_of(given->text));
    struct ebb_text name = {whole.bytes, strcspn(whole.bytes, "=")};
    if (name.length == 0 || name.length == whole.length)
        return ebb_fail(error, EBB_INVALID,
                        "give a name and a topic filter, such as dock=rfid/dock/#");
    EBB_TRY(ebb_text_check(name, error));
    EBB_TRY(ebb_filter_check(ebb_text_after(whole, name.length + 1), error));
    settings->ale_readers =
        with_room_for_one(&settings->arena, settings->ale_readers, settings->ale_reader_count,
                          sizeof *settings->ale_readers);
    settings->ale_readers[settings->ale_reader_count++] =
        (struct ebb_logical_reader){name, ebb_text_after(whole, name.length + 1)};
    return EBB_OK;
}

static enum ebb_status add_lateness(const struct given *given, struct ebb_error *error)
{
    struct ebb_engine_settings *engine = given->field;
    struct given span = {.field = &engine->lateness, .text = given->text};
    const char *equals = strrchr(given->text, '=');
    if (equals != NULL) {
        struct ebb_text filter = {given->text, (size_t)(equals - given->text)};
        EBB_TRY(ebb_filter_check(filter, error));
        struct ebb_topic_lateness *list =
            with_room_for_one(&given->settings->arena, engine->topic_lateness,
                              engine->topic_lateness_count, sizeof *list);
        struct ebb_topic_lateness *added = &list[engine->topic_lateness_count++];
        engine->topic_lateness = list;
        added->filter = ebb_arena_text(&given->settings->arena, filter);
        span = (struct given){.field = &added->lateness, .text = equals + 1};
    }
    return read_span(&span, error);
}

static const struct setting {
    const char *name;
    enum ebb_status (*read)(const struct given *given, struct ebb_error *error);
    size_t offset;
} known[] = {SETTINGS(AS_SETTING)};

static enum ebb_status apply(struct ebb_settings *settings, const struct setting *setting,
                             const char *text, struct ebb_text folder, struct ebb_error *error)
{
    struct given given = {settings, (char *)settings + setting->offset, text, folder};
    return setting->read(&given, error);
}

/* libconfuse gives its error callback no context, so the message goes out from here. */
__attribute__((format(printf, 2, 0))) static void
print_syntax_error(cfg_t *file, const char *format, va_list arguments)
{
    fprintf(stderr, "%s:%d: ", file->filename, file->line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

static enum ebb_status parse_file(cfg_t *file, const char *path, struct ebb_error *error)
{
    FILE *stream = fopen(path, "re");
    if (stream == NULL)
        return ebb_fail(error, EBB_NOT_FOUND, "%s: %s", path, strerror(errno));
    char *bytes = ebb_alloc(MOST_CONFIG + 1);
    struct ebb_text text = {bytes, fread(bytes, 1, MOST_CONFIG + 1, stream)};
    enum ebb_status status = ferror(stream) ? ebb_fail(error, EBB_IO, "%s", strerror(errno))
                             : text.length > MOST_CONFIG
                                 ? ebb_fail(error, EBB_TOO_LARGE, "it is past the limit of 1 MiB")
                                 : ebb_text_check(text, error);
    fclose(stream);
    text = ebb_text_without_bom(text);
    if (status == EBB_OK && text.length > 0) {
        stream = ebb_must(fmemopen(bytes + (text.bytes - bytes), text.length, "r"));
        file->filename = ebb_strdup(path);
        cfg_set_error_function(file, print_syntax_error);
        if (cfg_parse_fp(file, stream) != CFG_SUCCESS)
            status = ebb_fail(error, EBB_INVALID, "cannot be used; \"run --help\" lists the keys");
        fclose(stream);
    }
    free(bytes);
    return status == EBB_OK ? EBB_OK : ebb_wrap(error, "%s", path);
}

static enum ebb_status read_file(struct ebb_settings *settings, const char *path,
                                 const struct ebb_args *args, struct ebb_error *error)
{
    cfg_opt_t keys[EBB_COUNT(known) + 1] = {[EBB_COUNT(known)] = CFG_END()};
    cfg_opt_t broker_keys[EBB_BROKER_KEYS];
    ebb_broker_keys(broker_keys);
    for (size_t i = 0; i < EBB_COUNT(known); i++)
        keys[i] = known[i].read == add_broker
                      ? (cfg_opt_t)CFG_SEC(known[i].name, broker_keys,
                                           CFGF_MULTI | CFGF_TITLE | CFGF_NO_TITLE_DUPES)
                      : (cfg_opt_t)CFG_STR_LIST(known[i].name, NULL, CFGF_NONE);
    cfg_t *file = ebb_must(cfg_init(keys, CFGF_NONE));
    const char *slash = strrchr(path, '/');
    struct ebb_text folder = {path, slash != NULL ? (size_t)(slash - path) + 1 : 0};
    enum ebb_status status = parse_file(file, path, error);
    for (size_t i = 0; i < EBB_COUNT(known) && status == EBB_OK; i++) {
        const char *name = known[i].name;
        unsigned count = ebb_args_value(args, name) == NULL ? cfg_size(file, name) : 0;
        for (unsigned n = 0; n < count && status == EBB_OK; n++) {
            cfg_t *section = known[i].read == add_broker ? cfg_getnsec(file, name, n) : NULL;
            if (section == NULL &&
                apply(settings, &known[i], cfg_getnstr(file, name, n), folder, error) != EBB_OK)
                status = ebb_wrap(error, "%s: %s", path, name);
            if (section != NULL && ebb_brokers_add_section(&settings->brokers, section, folder,
                                                           &settings->arena, error) != EBB_OK)
                status = ebb_wrap(error, "%s: %s %s", path, name, cfg_title(section));
        }
    }
    cfg_free(file);
    return status;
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

static enum ebb_status check_together(struct ebb_settings *settings, struct ebb_error *error)
{
    if (settings->quota < LEAST_QUOTA)
        return ebb_fail(error, EBB_INVALID, "the quota must be at least 256KiB");
    if (settings->max_body < 1024 || settings->max_body > MOST_BODY)
        return ebb_fail(error, EBB_INVALID, "max-body must be between 1KiB and 1GiB");
    if (settings->delivery_timeout == 0 || settings->max_backoff == 0)
        return ebb_fail(error, EBB_INVALID, "delivery-timeout and max-backoff must be above 0");
    if (settings->link_timeout < 1000)
        return ebb_fail(error, EBB_INVALID, "link-timeout must be at least 1s");
    if (settings->advertise != NULL && settings->overlay == NULL)
        return ebb_fail(error, EBB_INVALID, "advertise needs overlay, the address to listen on");
    const struct ebb_invitation *const *invitations = settings->invitations;
    if (invitations[EBB_PARENT] != NULL && invitations[EBB_FALLBACK] != NULL &&
        ebb_key_equal(&invitations[EBB_PARENT]->parent, &invitations[EBB_FALLBACK]->parent))
        return ebb_fail(error, EBB_INVALID, "join and fallback are invitations from the same node");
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
        .data = "ebbtide-data",
        .listen = "127.0.0.1:8082",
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
    const char *text = ebb_args_value(args, "config");
    if (text != NULL)
        EBB_TRY(read_file(settings, text, args, error));
    for (size_t i = 0; i < EBB_COUNT(known); i++) {
        for (size_t next = 0; (text = ebb_args_next(args, known[i].name, &next)) != NULL;) {
            if (apply(settings, &known[i], text, EBB_TEXT(""), error) != EBB_OK)
                return ebb_wrap(error, "--%s", known[i].name);
        }
    }
    return check_together(settings, error);
}

void ebb_settings_free(struct ebb_settings *settings)
{
    ebb_arena_free(&settings->arena);
}
