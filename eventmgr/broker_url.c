#include "eventmgr/broker_url.h"

#include <curl/curl.h>
#include <event2/http.h>
#include <stdlib.h>
#include <strings.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "eventmgr/outbound.h"

enum { PLAIN_PORT = 1883, TLS_PORT = 8883 };

bool ebb_is_broker_url(struct ebb_text text)
{
    return ebb_text_starts_with(text, "mqtt://") || ebb_text_starts_with(text, "mqtts://");
}

static const char *part_of(CURLU *parts, CURLUPart which, struct ebb_arena *arena)
{
    char *text = NULL;
    if (curl_url_get(parts, which, &text, CURLU_URLDECODE) != CURLUE_OK)
        return NULL;
    struct ebb_text kept = ebb_text_of(text);
    if (which == CURLUPART_HOST && text[0] == '[')
        kept = (struct ebb_text){text + 1, kept.length - 2};
    kept = ebb_arena_text(arena, kept);
    curl_free(text);
    return kept.bytes;
}

static enum ebb_status parse_authority(struct ebb_text authority, struct ebb_arena *arena,
                                       struct ebb_broker_url *url, struct ebb_error *error)
{
    struct ebb_buffer text = {0};
    CURLU *parts = ebb_must(curl_url());
    int64_t port = url->tls ? TLS_PORT : PLAIN_PORT;
    ebb_buffer_printf(&text, "http://%.*s/", (int)authority.length, authority.bytes);
    bool valid = strpbrk(text.bytes, "#?") == NULL && authority.length > 0 &&
                 curl_url_set(parts, CURLUPART_URL, text.bytes, 0) == CURLUE_OK &&
                 (url->host = part_of(parts, CURLUPART_HOST, arena)) != NULL;
    url->user = part_of(parts, CURLUPART_USER, arena);
    url->password = part_of(parts, CURLUPART_PASSWORD, arena);
    ebb_text_to_integer(ebb_text_of(part_of(parts, CURLUPART_PORT, arena)), &port);
    url->port = (int)port;
    enum ebb_status status =
        valid && port > 0
            ? ebb_outbound_check_url(NULL, ebb_buffer_text(&text), error)
            : ebb_fail(error, EBB_INVALID,
                       "a broker is mqtt://[USER:PASSWORD@]HOST[:PORT]/..., with %%XX for any of "
                       "/ # ? @ in the password");
    curl_url_cleanup(parts);
    ebb_buffer_free(&text);
    if (status != EBB_OK && valid && port > 0)
        return ebb_fail(error, EBB_INVALID, "%s is link-local, and is never called", url->host);
    return status;
}

enum ebb_status ebb_broker_url_parse(struct ebb_text text, struct ebb_arena *arena,
                                     struct ebb_broker_url *url, struct ebb_error *error)
{
    if (!ebb_is_broker_url(text))
        return ebb_fail(error, EBB_INVALID, "a broker's URL starts with mqtt:// or mqtts://");
    *url = (struct ebb_broker_url){.tls = ebb_text_starts_with(text, "mqtts")};
    struct ebb_text rest =
        ebb_arena_text(arena, ebb_text_after(text, strlen(url->tls ? "mqtts://" : "mqtt://")));
    size_t length = strcspn(rest.bytes, "/");
    EBB_TRY(parse_authority((struct ebb_text){rest.bytes, length}, arena, url, error));
    char *path =
        ebb_must(evhttp_uridecode(rest.bytes + length + (length < rest.length), 0, &length));
    url->path = ebb_arena_text(arena, (struct ebb_text){path, length});
    free(path);
    return ebb_text_check(url->path, error);
}

enum ebb_status ebb_broker_url_check_target(struct ebb_text text, struct ebb_error *error)
{
    struct ebb_arena arena = {0};
    struct ebb_broker_url url;
    enum ebb_status status = ebb_broker_url_parse(text, &arena, &url, error);
    if (status == EBB_OK && url.path.length > 0 && strpbrk(url.path.bytes, "+#\t\r\n") != NULL)
        status = ebb_fail(error, EBB_INVALID,
                          "the path of a broker's URL goes before each topic, so it is one line "
                          "with no + or #");
    ebb_arena_free(&arena);
    return status;
}

bool ebb_is_same_broker(const struct ebb_broker_url *a, const struct ebb_broker_url *b)
{
    return a->tls == b->tls && a->port == b->port && strcasecmp(a->host, b->host) == 0;
}
