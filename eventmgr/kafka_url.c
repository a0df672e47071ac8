#include "eventmgr/kafka_url.h"

#include <strings.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum { USUAL_PORT = 9092, LONGEST_TOPIC = 249 };

bool ebb_is_kafka_url(struct ebb_text text)
{
    return ebb_text_starts_with(text, "kafka://");
}

/* Returns what follows the broker, or NULL. */
static const char *add_broker(const char *at, struct ebb_arena *arena, struct ebb_kafka_url *url)
{
    bool in_brackets = *at == '[';
    struct ebb_text host = {at + in_brackets};
    int64_t port = USUAL_PORT;
    host.length = strspn(host.bytes, in_brackets ? "0123456789abcdefABCDEF:." : NAME_CHARACTERS);
    at = host.bytes + host.length;
    if (host.length == 0 || url->count == EBB_MAX_KAFKA_BROKERS || (in_brackets && *at++ != ']'))
        return NULL;
    if (*at == ':') {
        struct ebb_text digits = {at + 1, strspn(at + 1, "0123456789")};
        if (!ebb_text_to_integer(digits, &port) || port < 1 || port > UINT16_MAX)
            return NULL;
        at = digits.bytes + digits.length;
    }
    url->brokers[url->count].host = ebb_arena_text(arena, host).bytes;
    url->brokers[url->count++].port = (int)port;
    return at;
}

enum ebb_status ebb_kafka_url_parse(struct ebb_text text, struct ebb_arena *arena,
                                    struct ebb_kafka_url *url, struct ebb_error *error)
{
    const char *at = NULL;
    *url = (struct ebb_kafka_url){0};
    if (ebb_is_kafka_url(text))
        at = add_broker(ebb_arena_text(arena, text).bytes + strlen("kafka://"), arena, url);
    while (at != NULL && *at == ',')
        at = add_broker(at + 1, arena, url);
    if (at == NULL || strchr("/?", *at) == NULL)
        return ebb_fail(error, EBB_INVALID,
                        "Kafka's brokers are kafka://HOST[:PORT][,HOST[:PORT]]..., %d at most; "
                        "credentials go in a kafka section of the configuration",
                        EBB_MAX_KAFKA_BROKERS);
    at += *at == '/';
    url->topic = ebb_arena_text(arena, (struct ebb_text){at, strcspn(at, "?")});
    at += url->topic.length;
    url->properties = ebb_text_of(at + (*at == '?'));
    return EBB_OK;
}

static enum ebb_status check_target(const struct ebb_kafka_url *url, struct ebb_error *error)
{
    struct ebb_text topic = url->topic;
    if (url->properties.length > 0)
        return ebb_fail(error, EBB_INVALID,
                        "a producer's properties go in a kafka section of the configuration");
    if (topic.length == 0 || topic.length > LONGEST_TOPIC || ebb_text_is(topic, ".") ||
        ebb_text_is(topic, "..") || strspn(topic.bytes, NAME_CHARACTERS) < topic.length)
        return ebb_fail(error, EBB_INVALID,
                        "end the URL with /TOPIC: up to %d letters, digits, '.', '_' and '-'",
                        LONGEST_TOPIC);
    return EBB_OK;
}

enum ebb_status ebb_kafka_url_check_target(struct ebb_text text, struct ebb_error *error)
{
    struct ebb_arena arena = {0};
    struct ebb_kafka_url url;
    enum ebb_status status = ebb_kafka_url_parse(text, &arena, &url, error);
    if (status == EBB_OK)
        status = check_target(&url, error);
    ebb_arena_free(&arena);
    return status;
}

bool ebb_kafka_url_is_within(const struct ebb_kafka_url *url, const struct ebb_kafka_url *cluster)
{
    for (size_t i = 0; i < url->count; i++) {
        bool is_listed = false;
        for (size_t k = 0; k < cluster->count; k++)
            is_listed |= url->brokers[i].port == cluster->brokers[k].port &&
                         strcasecmp(url->brokers[i].host, cluster->brokers[k].host) == 0;
        if (!is_listed)
            return false;
    }
    return true;
}
