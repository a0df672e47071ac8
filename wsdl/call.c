#include "wsdl/call.h"

#include <stdarg.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/suggest.h"
#include "wsdl/multiref.h"
#include "wsdl/reply.h"
#include "wsdl/values.h"

#define SOAP_1_2_NAMESPACE "http://www.w3.org/2003/05/soap-envelope"

enum { MAX_ARGUMENTS = 10 }; /* in0 to in9. */

struct ebb_soap_call {
    struct ebb_arena arena;
    struct ebb_soap_request origin;
    struct ebb_xml *operation;
};

static enum ebb_status find_operation(const struct ebb_xml *envelope, struct ebb_xml **operation,
                                      struct ebb_error *error)
{
    if (strcmp(envelope->name, "Envelope") != 0)
        return ebb_fail(error, EBB_INVALID, "expected a SOAP Envelope, not <%s>", envelope->name);
    if (strcmp(envelope->namespace_uri, EBB_SOAP_NAMESPACE) != 0)
        return ebb_fail(error, EBB_INVALID,
                        "the Envelope is %s; use SOAP 1.1, whose namespace is " EBB_SOAP_NAMESPACE,
                        strcmp(envelope->namespace_uri, SOAP_1_2_NAMESPACE) == 0
                            ? "SOAP 1.2"
                            : "of an unknown version");
    struct ebb_xml *body = ebb_xml_child(envelope, "Body");
    if (body == NULL || body->children == NULL)
        return ebb_fail(error, EBB_INVALID, "the SOAP Body is missing or empty");
    *operation = body->children;
    return ebb_multiref_resolve(body, *operation, error);
}

static struct ebb_text unquoted(struct ebb_text text)
{
    text = ebb_text_trim(text);
    if (text.length >= 2 && text.bytes[0] == '"' && text.bytes[text.length - 1] == '"')
        return (struct ebb_text){text.bytes + 1, text.length - 2};
    return text;
}

enum ebb_status ebb_soap_parse(struct ebb_soap_parser *parser,
                               const struct ebb_soap_request *request, struct ebb_soap_call **call,
                               struct ebb_error *error)
{
    struct ebb_soap_call *made = ebb_alloc(sizeof *made);
    made->origin.action = ebb_arena_text(&made->arena, unquoted(request->action));
    made->origin.path = ebb_arena_text(&made->arena, request->path);
    made->origin.user_agent = ebb_arena_text(&made->arena, request->user_agent);
    struct ebb_xml *envelope;
    enum ebb_status status =
        ebb_xml_parse(parser, request->body, EBB_DOCTYPE_REFUSED, &made->arena, &envelope, error);
    if (status == EBB_OK)
        status = find_operation(envelope, &made->operation, error);
    if (status != EBB_OK)
        ebb_soap_call_free(&made);
    *call = made;
    return status;
}

void ebb_soap_call_free(struct ebb_soap_call **call)
{
    if (*call != NULL)
        ebb_arena_free(&(*call)->arena);
    free(*call);
    *call = NULL;
}

const struct ebb_soap_request *ebb_soap_origin(const struct ebb_soap_call *call)
{
    return &call->origin;
}

const struct ebb_xml *ebb_soap_operation(const struct ebb_soap_call *call)
{
    return call->operation;
}

static const char *const *entry_at(const void *table, size_t index, size_t size)
{
    return (const void *)((const char *)table + index * size);
}

const void *ebb_soap_dispatch(const struct ebb_soap_call *call, const char *service,
                              const void *table, size_t count, size_t size, struct ebb_error *error)
{
    const char *name = call->operation->name;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(*entry_at(table, i, size), name) == 0)
            return entry_at(table, i, size);
    }
    struct ebb_suggestion suggestion = {.typed = ebb_text_of(name)};
    for (size_t i = 0; i < count; i++)
        ebb_suggestion_offer(&suggestion, ebb_text_of(*entry_at(table, i, size)));
    ebb_error_set(error, EBB_INVALID, "the %s has no operation \"%s\"%s", service, name,
                  ebb_suggestion_phrase(&suggestion));
    return NULL;
}

static size_t position_of(const struct ebb_xml *argument, size_t following)
{
    const char *name = argument->name;
    bool numbered = name[0] == 'i' && name[1] == 'n' && ebb_is_digit(name[2]) && name[3] == '\0';
    return numbered ? (size_t)(name[2] - '0') : following;
}

size_t ebb_soap_argument_count(const struct ebb_soap_call *call)
{
    size_t count = 0, following = 0;
    for (const struct ebb_xml *child = call->operation->children; child; child = child->next) {
        following = position_of(child, following) + 1;
        count = following > count ? following : count;
    }
    return count;
}

static enum ebb_status place_arguments(const struct ebb_xml *operation, size_t count,
                                       const struct ebb_xml *arguments[MAX_ARGUMENTS],
                                       struct ebb_error *error)
{
    const struct ebb_xml *child;
    EBB_TRY(ebb_xml_items(operation, &child, error));
    for (size_t following = 0; child != NULL; child = child->next) {
        size_t position = position_of(child, following);
        if (position >= count || arguments[position] != NULL)
            return ebb_fail(error, EBB_INVALID, "%s takes %zu argument%s; <%s> is one too many",
                            operation->name, count, count == 1 ? "" : "s", child->name);
        arguments[position] = child;
        following = position + 1;
    }
    return EBB_OK;
}

enum ebb_status ebb_soap_arguments(const struct ebb_soap_call *call, struct ebb_error *error,
                                   const char *types, ...)
{
    const struct ebb_xml *arguments[MAX_ARGUMENTS] = {0};
    enum ebb_status status = place_arguments(call->operation, strlen(types), arguments, error);
    va_list targets;
    va_start(targets, types);
    for (size_t i = 0; status == EBB_OK && types[i] != '\0'; i++) {
        char type = types[i];
        if ((type == 'S' || type == 'I') && ebb_xml_is_null(arguments[i]))
            status = ebb_fail(error, EBB_INVALID, "argument %zu of %s (in%zu) is missing", i + 1,
                              call->operation->name, i);
        else if (type == 's' || type == 'S')
            status = ebb_xml_string(arguments[i], va_arg(targets, struct ebb_text *), error);
        else if (type == 'i' || type == 'I')
            status = ebb_xml_integer(arguments[i], va_arg(targets, int64_t *), error);
        else if (type == 'x')
            *va_arg(targets, const struct ebb_xml **) = arguments[i];
    }
    va_end(targets);
    return status;
}
