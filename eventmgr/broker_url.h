/* mqtt://[USER[:PASSWORD]@]HOST[:PORT][/PATH], or mqtts:// for TLS. The path is a topic filter or a
 * topic, so '#' and '?' are part of it. */
#ifndef EBB_EVENTMGR_BROKER_URL_H
#define EBB_EVENTMGR_BROKER_URL_H

#include "core/arena.h"

struct ebb_broker_url {
    bool tls;
    const char *user, *password; /* NULL if absent. */
    const char *host;            /* Without brackets. */
    int port;
    struct ebb_text path; /* Without its first slash. */
};

bool ebb_is_broker_url(struct ebb_text text);

/* The text lives in `arena`, with its %XX decoded. A message never quotes the password. */
enum ebb_status ebb_broker_url_parse(struct ebb_text text, struct ebb_arena *arena,
                                     struct ebb_broker_url *url, struct ebb_error *error);

/* Accepts one that a subscription may deliver to. */
enum ebb_status ebb_broker_url_check_target(struct ebb_text text, struct ebb_error *error);

bool ebb_is_same_broker(const struct ebb_broker_url *a, const struct ebb_broker_url *b);

#endif
