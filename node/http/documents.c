/* The rule repository's routes. Each starts on the loop, which knows the nodes below. */
#include <event2/keyvalq_struct.h>
#include <strings.h>

#include "core/json.h"
#include "node/http/routes.h"
#include "node/http/rules_call.h"
#include "node/repository/names.h"

static void release(struct ebb_exchange *exchange)
{
    ebb_change_free(&((struct ebb_rules_call *)exchange->state)->change);
}

struct ebb_rules_call *ebb_rules_call_of(struct ebb_exchange *exchange)
{
    return exchange->state != NULL
               ? exchange->state
               : ebb_exchange_state(exchange, sizeof(struct ebb_rules_call), release);
}

/* Whatever rights members have here, rules come only from an operator or from a node above. */
static enum ebb_status require_direct(const struct ebb_exchange *exchange, struct ebb_error *error)
{
    for (const struct evkeyval *header =
             evhttp_request_get_input_headers(exchange->request)->tqh_first;
         header != NULL; header = header->next.tqe_next) {
        if (strcasecmp(header->key, "Via") == 0 && strstr(header->value, EBB_TUNNEL_VIA) != NULL)
            return ebb_fail(error, EBB_DENIED,
                            "rules cannot be changed through the tunnel; use \"rules push --to\" "
                            "on a node above this one");
    }
    return EBB_OK;
}

/* A node that is named after a role still means those below by it, as there are many of them. */
static bool means_this_node(const struct ebb_settings *settings, const char *to)
{
    if (strcmp(to, "gateway") == 0 || strcmp(to, "fusion") == 0)
        return false;
    return to[0] == '\0' || strcmp(to, settings->name) == 0 || strcmp(to, settings->role) == 0;
}

static enum ebb_status read_target(struct ebb_exchange *exchange, struct ebb_error *error)
{
    struct ebb_rules_call *call = ebb_rules_call_of(exchange);
    struct ebb_network *network = ebb_attachment_network(exchange->node->attachment);
    const char *to = ebb_parameter(&exchange->parameters, "to").bytes;
    if (to != NULL && to[0] == '\0')
        return ebb_fail(error, EBB_INVALID, "\"to\" is empty; leave it out to mean this node");
    call->change.to = to == NULL || means_this_node(exchange->node->settings, to) ? "" : to;
    if (call->change.to[0] == '\0')
        return EBB_OK;
    if (network == NULL)
        return ebb_fail(error, EBB_NOT_FOUND,
                        "this node is in no network, so \"%.80s\" is none of its nodes or roles",
                        to);
    EBB_TRY(ebb_network_check_target(network, to, call->role, error));
    call->change.role = call->role[0] != '\0' ? call->role : NULL;
    return EBB_OK;
}

static enum ebb_status go_to(struct ebb_exchange *exchange, enum ebb_place place, ebb_step_fn *step,
                             struct ebb_error *error)
{
    EBB_TRY(read_target(exchange, error));
    ebb_exchange_hand_to(exchange, place, step, ebb_rules_call_of(exchange)->then);
    return EBB_OK;
}

static const char *target_of(struct ebb_exchange *exchange)
{
    return ebb_rules_call_of(exchange)->change.to;
}

/* Takes over `documents`. */
static enum ebb_status write_list(struct ebb_buffer *out, struct ebb_document_list *documents,
                                  enum ebb_status status)
{
    ebb_json_open(out, NULL, '[');
    for (size_t i = 0; i < documents->count; i++) {
        ebb_json_open(out, NULL, '{');
        ebb_document_describe(out, &documents->all[i]);
        ebb_json_close(out, '}');
    }
    ebb_buffer_add_string(out, "]\n");
    ebb_document_list_free(documents);
    return status;
}

static enum ebb_status list(struct ebb_exchange *exchange, struct ebb_db *db,
                            struct ebb_error *error)
{
    struct ebb_document_list documents = {0};
    return write_list(&exchange->reply, &documents,
                      ebb_documents_list(db, target_of(exchange), &documents, error));
}

enum ebb_status ebb_route_documents(struct ebb_exchange *exchange, struct ebb_db *db,
                                    struct ebb_error *error)
{
    (void)db;
    return go_to(exchange, EBB_ON_READER, list, error);
}

/* A node runs what was pushed to its role too. */
static enum ebb_status resolve(struct ebb_exchange *exchange, struct ebb_db *db,
                               struct ebb_named *named, struct ebb_error *error)
{
    const struct ebb_change *change = &ebb_rules_call_of(exchange)->change;
    const char *name = exchange->operand.bytes;
    struct ebb_named of_role;
    enum ebb_status status =
        ebb_name_resolve(db, change->to, name, EBB_PREFER_DOCUMENT, &exchange->arena, named, error);
    if (change->role != NULL && status == EBB_NOT_FOUND &&
        ebb_name_resolve(db, change->role, name, EBB_PREFER_DOCUMENT, &exchange->arena, &of_role,
                         &(struct ebb_error){EBB_OK}) == EBB_OK) {
        *named = of_role;
        return EBB_OK;
    }
    return status;
}

static enum ebb_status list_versions(struct ebb_exchange *exchange, struct ebb_db *db,
                                     struct ebb_error *error)
{
    struct ebb_document_list versions = {0};
    struct ebb_named named;
    EBB_TRY(resolve(exchange, db, &named, error));
    return write_list(
        &exchange->reply, &versions,
        ebb_documents_versions(db, named.document.to, named.document.name, &versions, error));
}

enum ebb_status ebb_route_versions(struct ebb_exchange *exchange, struct ebb_db *db,
                                   struct ebb_error *error)
{
    (void)db;
    return go_to(exchange, EBB_ON_READER, list_versions, error);
}

static enum ebb_status read_version(struct ebb_exchange *exchange, int64_t *version,
                                    struct ebb_error *error)
{
    *version = 0;
    EBB_TRY(ebb_parameter_count(&exchange->parameters, "version", version, error));
    if (*version == 0 && ebb_parameter(&exchange->parameters, "version").bytes != NULL)
        return ebb_fail(error, EBB_INVALID, "versions count from 1");
    return EBB_OK;
}

static enum ebb_status show(struct ebb_exchange *exchange, struct ebb_db *db,
                            struct ebb_error *error)
{
    struct ebb_named named;
    struct ebb_document *document = &named.document;
    struct ebb_text text;
    int64_t version;
    EBB_TRY(read_version(exchange, &version, error));
    EBB_TRY(resolve(exchange, db, &named, error));
    if (version == 0 && document->is_removed)
        return ebb_fail(error, EBB_NOT_FOUND,
                        "%s has been removed; \"rules versions\" lists the versions that are kept",
                        document->name);
    EBB_TRY(ebb_document_get(db, document->to, document->name, version, &exchange->arena, document,
                             error));
    EBB_TRY(ebb_document_text(db, document->hash, &exchange->arena, &text, error));
    size_t start = 0, stop = text.length;
    if (named.is_statement)
        EBB_TRY(ebb_statement_locate(db, document, exchange->operand.bytes, &start, &stop, error));
    ebb_json_open(&exchange->reply, NULL, '{');
    ebb_document_describe(&exchange->reply, document);
    if (named.is_statement)
        ebb_json_text(&exchange->reply, "rule", exchange->operand);
    ebb_json_text(&exchange->reply, "text", (struct ebb_text){text.bytes + start, stop - start});
    ebb_buffer_add_string(&exchange->reply, "}\n");
    return EBB_OK;
}

enum ebb_status ebb_route_document(struct ebb_exchange *exchange, struct ebb_db *db,
                                   struct ebb_error *error)
{
    (void)db;
    return go_to(exchange, EBB_ON_READER, show, error);
}

static enum ebb_status list_rollout(struct ebb_exchange *exchange, struct ebb_db *db,
                                    struct ebb_error *error)
{
    (void)db;
    struct ebb_network *network = ebb_attachment_network(exchange->node->attachment);
    ebb_json_open(&exchange->reply, NULL, '[');
    if (network != NULL)
        EBB_TRY(ebb_network_write_rollout(network, target_of(exchange), &exchange->reply, error));
    ebb_buffer_add_string(&exchange->reply, "]\n");
    ebb_exchange_hand_to(exchange, EBB_ON_LOOP, ebb_rules_call_of(exchange)->then, NULL);
    return EBB_OK;
}

enum ebb_status ebb_route_rollout(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    EBB_TRY(read_target(exchange, error));
    return list_rollout(exchange, db, error);
}

static enum ebb_status read_switch(struct ebb_exchange *exchange, const char *name, bool *is_on,
                                   struct ebb_error *error)
{
    struct ebb_text text = ebb_parameter(&exchange->parameters, name);
    *is_on = text.bytes != NULL && !ebb_text_is(text, "false") && !ebb_text_is(text, "0");
    if (*is_on && text.length > 0 && !ebb_text_is(text, "true") && !ebb_text_is(text, "1"))
        return ebb_fail(error, EBB_INVALID, "\"%s\" must be true or false", name);
    return EBB_OK;
}

/* A new edition under another file name clashes with the old one, and the message names that. */
static void hint_at_renaming(const struct ebb_change *change, struct ebb_error *error)
{
    struct ebb_error cause = *error;
    if (change->outcome_count == 1 && change->outcomes[0].effect == EBB_ADDED &&
        strstr(cause.message, "is already used in") != NULL)
        ebb_error_set(
            error, cause.status,
            "%s\nIf %s replaces another document, push it under that one's name, or remove "
            "that one in the same push (--name, --remove).",
            cause.message, change->outcomes[0].name);
}

/* The fault is then in a text that the operator did not send. */
static void explain_removal(const struct ebb_change *change, struct ebb_error *error)
{
    struct ebb_error cause = *error;
    if (change->outcome_count > 0 && cause.status == EBB_INVALID)
        ebb_error_set(error, cause.status, "%s\nNothing was removed, as the rest needs it.",
                      cause.message);
}

static enum ebb_status make_change(struct ebb_exchange *exchange, struct ebb_db *db,
                                   struct ebb_error *error)
{
    (void)db;
    struct ebb_rules_call *call = ebb_rules_call_of(exchange);
    enum ebb_status status =
        ebb_change_make(&call->change, exchange->node->writer, call->edits, &call->request, error);
    if (status == EBB_OK)
        ebb_change_describe(&exchange->reply, &call->change);
    else if (strcmp(call->change.action, "rules.remove") == 0)
        explain_removal(&call->change, error);
    else if (call->edits == ebb_rules_push)
        hint_at_renaming(&call->change, error);
    return status;
}

static enum ebb_status start_change(struct ebb_exchange *exchange, const char *action,
                                    ebb_edits_fn *edits, struct ebb_error *error)
{
    struct ebb_rules_call *call = ebb_rules_call_of(exchange);
    call->edits = edits;
    call->change.action = action;
    call->change.author = exchange->caller.name;
    call->change.address = exchange->caller.address;
    EBB_TRY(require_direct(exchange, error));
    EBB_TRY(read_switch(exchange, "dry_run", &call->change.dry_run, error));
    EBB_TRY(read_switch(exchange, "force", &call->change.force, error));
    return go_to(exchange, EBB_ON_WRITER_RULES, make_change, error);
}

enum ebb_status ebb_rules_call_push(struct ebb_exchange *exchange, struct ebb_db *db,
                                    struct ebb_error *error)
{
    (void)db;
    const struct ebb_rules_request *request = &ebb_rules_call_of(exchange)->request;
    bool only_removes = true;
    for (size_t i = 0; i < request->edit_count; i++)
        only_removes &= request->edits[i].text.bytes == NULL;
    return start_change(exchange, only_removes ? "rules.remove" : "rules.push", ebb_rules_push,
                        error);
}

enum ebb_status ebb_route_push(struct ebb_exchange *exchange, struct ebb_db *db,
                               struct ebb_error *error)
{
    EBB_TRY(ebb_documents_body_read(exchange, "to dry_run force",
                                    &ebb_rules_call_of(exchange)->request, error));
    return ebb_rules_call_push(exchange, db, error);
}

static enum ebb_status edit_operand(struct ebb_exchange *exchange, struct ebb_error *error)
{
    struct ebb_rules_request *request = &ebb_rules_call_of(exchange)->request;
    EBB_TRY(ebb_edits_reserve(exchange, request, 1, error));
    request->edits[0] = (struct ebb_edit){exchange->operand.bytes, .base = EBB_ANY_BASE};
    return ebb_parameter_count(&exchange->parameters, "base", &request->edits[0].base, error);
}

enum ebb_status ebb_route_remove_document(struct ebb_exchange *exchange, struct ebb_db *db,
                                          struct ebb_error *error)
{
    EBB_TRY(edit_operand(exchange, error));
    return ebb_rules_call_push(exchange, db, error);
}

enum ebb_status ebb_route_rollback(struct ebb_exchange *exchange, struct ebb_db *db,
                                   struct ebb_error *error)
{
    (void)db;
    if (exchange->operand.length > 0)
        EBB_TRY(edit_operand(exchange, error));
    else if (ebb_parameter(&exchange->parameters, "base").bytes != NULL)
        return ebb_fail(error, EBB_INVALID, "a base needs the name of its document");
    EBB_TRY(read_version(exchange, &ebb_rules_call_of(exchange)->request.version, error));
    return start_change(exchange, "rules.rollback", ebb_rules_roll_back, error);
}
