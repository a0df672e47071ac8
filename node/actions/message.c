#include "node/actions/message.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "core/event_decode.h"
#include "core/json.h"
#include "core/limits.h"
#include "core/memory.h"
#include "wsdl/call.h"
#include "wsdl/reply.h"
#include "wsdl/values.h"

enum { LONGEST_ERROR = 300 };

/* Appends `text` with `replacement` for each `wanted`. */
static void add_replaced(struct ebb_buffer *out, struct ebb_text text, const char *wanted,
                         const char *replacement)
{
    size_t length = strlen(wanted);
    for (const char *at;
         text.length > 0 && (at = memmem(text.bytes, text.length, wanted, length));) {
        ebb_buffer_add(out, text.bytes, (size_t)(at - text.bytes));
        ebb_buffer_add_string(out, replacement);
        text = ebb_text_after(text, (size_t)(at - text.bytes) + length);
    }
    ebb_buffer_add_text(out, text);
}

static bool is_element_name(struct ebb_text name)
{
    for (size_t i = 0; i < name.length; i++) {
        unsigned char c = (unsigned char)name.bytes[i];
        bool is_letter = isalpha(c) || c == '_' || c >= 0x80;
        if (!is_letter && (i == 0 || !(isdigit(c) || c == '-' || c == '.')))
            return false;
    }
    return name.length > 0;
}

static enum ebb_status write_elements(const struct ebb_event *arguments, struct ebb_buffer *body,
                                      struct ebb_error *error)
{
    for (size_t i = 0; i < arguments->part_count; i++) {
        const struct ebb_part *part = &arguments->parts[i];
        if (!is_element_name(part->key))
            return ebb_fail(error, EBB_INVALID,
                            "the argument \"%.*s\" is no name for an XML element",
                            EBB_QUOTE(part->key));
        ebb_xml_write(body, part->key.bytes,
                      ebb_part_is_null(part) ? (struct ebb_text){0} : part->value);
    }
    return EBB_OK;
}

static void add_soap_action(const struct ebb_service *service, const char *operation,
                            struct ebb_buffer *headers)
{
    const char *space = service->soap_namespace;
    struct ebb_buffer action = {0};
    ebb_buffer_add_char(&action, '"');
    if (service->soap_action != NULL)
        add_replaced(&action, ebb_text_of(service->soap_action), "{operation}", operation);
    else
        ebb_buffer_printf(&action, "%s%s%s", space, space[strlen(space) - 1] == '/' ? "" : "/",
                          operation);
    ebb_buffer_add_char(&action, '"');
    ebb_headers_add(headers, EBB_TEXT("SOAPAction"), ebb_buffer_text(&action));
    ebb_buffer_free(&action);
}

static enum ebb_status write_envelope(const struct ebb_service *service,
                                      const struct ebb_pending_call *call, struct ebb_buffer *body,
                                      struct ebb_error *error)
{
    struct ebb_buffer attribute = {0};
    struct ebb_soap_wrapper wrapper = {ebb_text_of(service->soap_namespace),
                                       call->intent.operation.bytes, ""};
    if (service->qualified) {
        ebb_buffer_add_string(&attribute, " xmlns=\"");
        ebb_xml_escape_attribute(&attribute, wrapper.namespace_uri);
        ebb_buffer_add_char(&attribute, '"');
        wrapper.attributes = attribute.bytes;
    }
    ebb_soap_open(body, &wrapper);
    enum ebb_status status = write_elements(&call->arguments, body, error);
    ebb_soap_close(body, &wrapper);
    ebb_buffer_free(&attribute);
    return status;
}

static void add_unless_set(struct ebb_buffer *headers, const char *name, const char *value)
{
    if (ebb_headers_find(ebb_buffer_text(headers), name) == NULL)
        ebb_headers_add(headers, ebb_text_of(name), ebb_text_of(value));
}

enum ebb_status ebb_message_write(const struct ebb_service *service,
                                  const struct ebb_pending_call *call, struct ebb_buffer *headers,
                                  struct ebb_buffer *body, struct ebb_error *error)
{
    char deadline[EBB_TIME_SIZE];
    for (size_t i = 0; i < service->headers.count; i += 2)
        ebb_headers_add(headers, ebb_text_of(service->headers.all[i]),
                        ebb_text_of(service->headers.all[i + 1]));
    ebb_headers_add(headers, EBB_TEXT("Idempotency-Key"), call->key);
    if (call->deadline != EBB_FOREVER)
        ebb_headers_add(headers, EBB_TEXT(EBB_EXPIRES_HEADER),
                        ebb_time_format(call->deadline, deadline));
    if (service->is_soap) {
        add_unless_set(headers, "Content-Type", "text/xml; charset=utf-8");
        add_soap_action(service, call->intent.operation.bytes, headers);
        return write_envelope(service, call, body, error);
    }
    add_unless_set(headers, "Content-Type", "application/json");
    add_unless_set(headers, "Accept", "application/json");
    ebb_encode_parts(body, &call->arguments);
    return EBB_OK;
}

/* Services quote requests, above all when they refuse them. */
static struct ebb_text without(const struct ebb_strings *secrets, struct ebb_text text,
                               struct ebb_arena *arena)
{
    struct ebb_buffer hidden = {0};
    for (size_t i = 0; i < secrets->count; i++) {
        ebb_buffer_truncate(&hidden, 0);
        add_replaced(&hidden, text, secrets->all[i], "***");
        if (!ebb_text_equal(ebb_buffer_text(&hidden), text))
            text = ebb_arena_text(arena, ebb_buffer_text(&hidden));
    }
    ebb_buffer_free(&hidden);
    return text;
}

struct ebb_call_outcome ebb_message_failure(const struct ebb_service *service,
                                            enum ebb_ending ending, const char *why,
                                            struct ebb_arena *arena)
{
    struct ebb_text text = without(&service->secrets, ebb_text_of(why), arena);
    text = without(&service->suspects, text, arena);
    size_t length = text.length < LONGEST_ERROR ? text.length : LONGEST_ERROR;
    char *line = ebb_arena_alloc(arena, length + 1);
    memcpy(line, text.bytes, length);
    ebb_text_scrub_line(line);
    return (struct ebb_call_outcome){ending, .error = ebb_text_of(line)};
}

static struct ebb_call_outcome rejection(const struct ebb_service *service,
                                         const struct ebb_service_reply *reply, const char *what,
                                         struct ebb_text detail, struct ebb_arena *arena)
{
    struct ebb_buffer why = {0};
    detail = ebb_text_trim(detail);
    ebb_buffer_printf(&why, "the service answered HTTP %" PRId64 "%s%s", reply->status, what,
                      detail.length > 0 ? ": " : "");
    ebb_buffer_add_text(&why, detail);
    struct ebb_call_outcome outcome =
        ebb_message_failure(service, EBB_CALL_REJECTED, why.bytes, arena);
    outcome.status = reply->status;
    ebb_buffer_free(&why);
    return outcome;
}

struct results {
    const struct ebb_service *service;
    struct ebb_arena *arena;
    struct ebb_part *parts;
    size_t count, capacity;
};

static void add_result(struct results *results, struct ebb_part part)
{
    if (results->count == EBB_MAX_PARTS)
        return;
    if (part.kind != EBB_NUMBER)
        part.value = without(&results->service->secrets, part.value, results->arena);
    if (part.kind == EBB_JSON && !ebb_json_is_value(part.value)) /* A secret was among numbers. */
        part.kind = EBB_STRING;
    results->parts = ebb_grow(results->parts, &results->capacity, results->count + 1, sizeof part);
    results->parts[results->count++] =
        (struct ebb_part){ebb_arena_text(results->arena, part.key),
                          ebb_arena_text(results->arena, part.value), part.kind};
}

static enum ebb_status take_fields(void *results, struct ebb_event *event, struct ebb_error *error)
{
    (void)error;
    for (size_t i = 0; i < event->part_count; i++)
        add_result(results, event->parts[i]);
    return EBB_OK;
}

/* Whatever is no object becomes the result `reply`. */
static void read_json(struct results *results, struct ebb_text body)
{
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, take_fields, results);
    struct ebb_error error;
    bool is_object = body.bytes[0] == '{';
    ebb_decoder_take_all_as_parts(decoder);
    bool is_read =
        ebb_decoder_feed(decoder, ebb_text_of(is_object ? "" : "{\"reply\":"), &error) == EBB_OK &&
        ebb_decoder_feed(decoder, body, &error) == EBB_OK &&
        ebb_decoder_feed(decoder, ebb_text_of(is_object ? "" : "}"), &error) == EBB_OK &&
        ebb_decoder_finish(decoder, &error) == EBB_OK;
    ebb_decoder_free(&decoder);
    if (is_read)
        return;
    results->count = 0;
    body.length = ebb_text_clean_length(body);
    add_result(results, (struct ebb_part){EBB_TEXT("reply"), body});
}

/* Nested elements become dotted keys, as nested objects do. */
static void read_elements(struct results *results, const struct ebb_xml *element,
                          struct ebb_buffer *key)
{
    size_t length = key->length;
    for (; element != NULL && results->count < EBB_MAX_PARTS; element = element->next) {
        ebb_buffer_printf(key, "%s%s", length > 0 ? "." : "", element->name);
        if (element->children != NULL)
            read_elements(results, element->children, key);
        else if (!element->nil)
            add_result(results, (struct ebb_part){ebb_buffer_text(key), element->text});
        ebb_buffer_truncate(key, length);
    }
}

static bool is_success(const struct ebb_service_reply *reply)
{
    return reply->status >= 200 && reply->status < 300;
}

static struct ebb_call_outcome read_soap(struct results *results,
                                         const struct ebb_service_reply *reply,
                                         struct ebb_soap_parser *parser)
{
    const struct ebb_service *service = results->service;
    struct ebb_call_outcome outcome = {EBB_CALL_SUCCEEDED};
    struct ebb_soap_call *envelope;
    struct ebb_error error;
    if (ebb_soap_parse(parser, &(struct ebb_soap_request){reply->body}, &envelope, &error) !=
        EBB_OK)
        return rejection(service, reply, is_success(reply) ? ", but not in SOAP" : "", reply->body,
                         results->arena);
    const struct ebb_xml *answer = ebb_soap_operation(envelope);
    const struct ebb_xml *reason = ebb_xml_child(answer, "faultstring");
    struct ebb_buffer key = {0};
    if (strcmp(answer->name, "Fault") == 0)
        outcome = rejection(service, reply, " with a SOAP Fault",
                            reason != NULL ? reason->text : EBB_TEXT(""), results->arena);
    else if (!is_success(reply))
        outcome = rejection(service, reply, "", EBB_TEXT(""), results->arena);
    else
        read_elements(results, answer->children, &key);
    ebb_buffer_free(&key);
    ebb_soap_call_free(&envelope);
    return outcome;
}

struct ebb_call_outcome ebb_message_read(const struct ebb_service *service,
                                         const struct ebb_service_reply *reply,
                                         struct ebb_soap_parser *parser, struct ebb_arena *arena)
{
    struct results results = {service, arena};
    struct ebb_call_outcome outcome = {EBB_CALL_SUCCEEDED};
    struct ebb_text body = ebb_text_trim(ebb_text_without_bom(reply->body));
    if (service->is_soap && body.length > 0 && !reply->cut_short)
        outcome = read_soap(&results, reply, parser);
    else if (!is_success(reply))
        outcome = rejection(service, reply, "", body, arena);
    else if (reply->cut_short)
        add_result(&results, (struct ebb_part){EBB_TEXT("unread"),
                                               EBB_TEXT("the reply is past the limit of 512 KiB")});
    else if (body.length > 0)
        read_json(&results, body);
    outcome.results.parts =
        ebb_arena_copy(arena, results.parts, results.count * sizeof *results.parts);
    outcome.results.part_count = results.count;
    free(results.parts);
    return outcome;
}
