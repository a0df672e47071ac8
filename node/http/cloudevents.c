#include "node/http/cloudevents.h"

#include <ctype.h>
#include <event2/keyvalq_struct.h>
#include <stdlib.h>
#include <strings.h>

#include "core/memory.h"

#define PREFIX "ce-"

static bool ends_with(struct ebb_text type, const char *end)
{
    size_t length = strlen(end);
    return type.length >= length &&
           strncasecmp(type.bytes + type.length - length, end, length) == 0;
}

static bool is_structured(const struct ebb_exchange *exchange)
{
    struct ebb_text type = ebb_exchange_media_type(exchange);
    return ends_with(type, EBB_CLOUDEVENT_TYPE) || ends_with(type, EBB_CLOUDEVENT_BATCH_TYPE);
}

/* A web page cannot send these headers without asking first, so any type of body is safe. */
bool ebb_exchange_has_cloudevents(const struct ebb_exchange *exchange)
{
    return is_structured(exchange) || ebb_exchange_header(exchange, PREFIX "specversion") != NULL ||
           ebb_exchange_header(exchange, PREFIX "type") != NULL;
}

/* A value is percent-encoded, and older senders put it in quotes. */
static enum ebb_status read_attribute(const struct evkeyval *header, struct ebb_arena *arena,
                                      struct ebb_part *attribute, struct ebb_error *error)
{
    size_t length = strlen(header->key);
    char *key = ebb_arena_alloc(arena, length + 1);
    for (size_t i = strlen(PREFIX); i < length; i++)
        key[i - strlen(PREFIX)] = (char)tolower((unsigned char)header->key[i]);

    const char *from = header->value;
    char *bare = ebb_arena_alloc(arena, strlen(from) + 1), *to = bare;
    bool is_quoted = from[0] == '"' && ends_with(ebb_text_of(from + 1), "\"");
    const char *end = from + strlen(from) - is_quoted;
    for (from += is_quoted; from < end; from++) {
        from += is_quoted && *from == '\\' && from + 1 < end;
        *to++ = *from;
    }
    char *decoded = ebb_must(evhttp_uridecode(bare, 0, &length));
    *attribute = (struct ebb_part){ebb_text_of(key),
                                   ebb_arena_text(arena, (struct ebb_text){decoded, length})};
    free(decoded);
    if (ebb_text_check(attribute->key, error) != EBB_OK ||
        ebb_text_check(attribute->value, error) != EBB_OK)
        return ebb_wrap(error, "the header %.80s", header->key);
    return EBB_OK;
}

enum ebb_status ebb_exchange_read_cloudevents(struct ebb_exchange *exchange, ebb_event_fn *take,
                                              void *context, struct ebb_error *error)
{
    if (is_structured(exchange) && ebb_text_trim(exchange->body).length == 0)
        return ebb_fail(error, EBB_INVALID, "the body is empty");
    if (is_structured(exchange))
        return ebb_cloudevents_decode(exchange->body, take, context, error);
    struct ebb_part *attributes = NULL;
    size_t count = 0, capacity = 0;
    enum ebb_status status = EBB_OK;
    for (const struct evkeyval *header =
             evhttp_request_get_input_headers(exchange->request)->tqh_first;
         header != NULL && status == EBB_OK; header = header->next.tqe_next) {
        if (strncasecmp(header->key, PREFIX, strlen(PREFIX)) != 0)
            continue;
        attributes = ebb_grow(attributes, &capacity, count + 1, sizeof *attributes);
        status = read_attribute(header, &exchange->arena, &attributes[count++], error);
    }
    struct ebb_text type = ebb_exchange_media_type(exchange);
    if (status == EBB_OK)
        status = ebb_cloudevent_assemble(attributes, count, exchange->body,
                                         ends_with(type, "/json") || ends_with(type, "+json"), take,
                                         context, error);
    free(attributes);
    return status;
}
