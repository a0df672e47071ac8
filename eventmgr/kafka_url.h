/* kafka://HOST[:PORT][,HOST[:PORT]]...[/TOPIC][?PROPERTIES] */
#ifndef EBB_EVENTMGR_KAFKA_URL_H
#define EBB_EVENTMGR_KAFKA_URL_H

#include "core/arena.h"

enum { EBB_MAX_KAFKA_BROKERS = 16 };

struct ebb_kafka_url {
    struct {
        const char *host; /* Without brackets. */
        int port;
    } brokers[EBB_MAX_KAFKA_BROKERS];
    size_t count;
    struct ebb_text topic; /* These two may be empty. */
    struct ebb_text properties;
};

bool ebb_is_kafka_url(struct ebb_text text);

/* The text lives in `arena`. No message quotes the URL. */
enum ebb_status ebb_kafka_url_parse(struct ebb_text text, struct ebb_arena *arena,
                                    struct ebb_kafka_url *url, struct ebb_error *error);

/* Accepts one that a subscription may deliver to, which has a topic and no properties. */
enum ebb_status ebb_kafka_url_check_target(struct ebb_text text, struct ebb_error *error);

/* Whether every broker of `url` is one of those of `cluster`. */
bool ebb_kafka_url_is_within(const struct ebb_kafka_url *url, const struct ebb_kafka_url *cluster);

#endif
