/* Tokens, and who the caller is. */
#include "eventmgr/policy/tokens.h"

#include "core/json.h"
#include "node/ale/service.h"
#include "node/http/guard.h"
#include "node/http/routes.h"
#include "node/policy/policy.h"

enum ebb_status ebb_route_whoami(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    (void)db;
    struct ebb_buffer *out = &exchange->reply;
    bool admitted = ebb_caller_has(&exchange->caller, EBB_RIGHT_ANY);
    if (!admitted && ebb_exchange_header(exchange, "Authorization") != NULL)
        return ebb_fail(error, EBB_DENIED, EBB_BAD_TOKEN);
    ebb_json_open(out, NULL, '{');
    ebb_json_bool(out, "policy", ebb_policy_is_in_force(exchange->node->policy));
    ebb_json_bool(out, "admitted", admitted);
    ebb_json_string(out, "name", exchange->caller.name);
    ebb_json_open(out, "rights", '{');
    ebb_rights_write_json(out, &exchange->caller.rights);
    ebb_buffer_add_string(out, "}}\n");
    return EBB_OK;
}

enum ebb_status ebb_route_tokens(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    return ebb_tokens_write_list(db, &exchange->reply, error);
}

/* Over HTTP, nobody can leave the node without an admin. */
static enum ebb_status keep_an_admin(const struct ebb_exchange *exchange, struct ebb_db *db,
                                     enum ebb_token_action action, struct ebb_error *error)
{
    const struct ebb_admissions *admit = &exchange->node->settings->policy.admit;
    int64_t admins = 0;
    EBB_TRY(ebb_tokens_count_admins(db, &admins, error));
    for (size_t i = 0; i < admit->count; i++)
        admins += ebb_caller_has(&admit->ranges[i].caller, EBB_RIGHT_ADMIN) ? 1 : 0;
    if (admins > 0)
        return EBB_OK;
    return ebb_fail(error, EBB_CONFLICT, "%s",
                    action == EBB_TOKEN_CREATE
                        ? "from its first token on, the node asks everyone for one, so that must "
                          "be an admin's: ebbtide token create admin --admin"
                        : "that is the last admin's token; first create another, or renew this "
                          "one, or stop the node and revoke it with --data");
}

static enum ebb_status apply(struct ebb_exchange *exchange, struct ebb_db *db,
                             struct ebb_error *error)
{
    struct ebb_token_change *change = exchange->state;
    struct ebb_buffer detail = {0};
    change->now = exchange->job.submitted;
    EBB_TRY(ebb_tokens_require_current(db, &exchange->caller, error));
    enum ebb_status status = ebb_tokens_change(db, change, &exchange->reply, &detail, error);
    if (status == EBB_OK)
        status = keep_an_admin(exchange, db, change->action, error);
    if (status == EBB_OK)
        ebb_exchange_audit(exchange, ebb_token_action_name(change->action), change->name,
                           ebb_buffer_text(&detail));
    ebb_buffer_free(&detail);
    return status;
}

static enum ebb_status enforce(struct ebb_exchange *exchange, struct ebb_db *db,
                               struct ebb_error *error)
{
    (void)db;
    struct ebb_node *node = exchange->node;
    const struct ebb_token_change *change = exchange->state;
    ebb_policy_forget_tokens(node->policy);
    ebb_policy_refresh(node->policy, error); /* The change stands. Each request tries again. */
    ebb_exchanges_cut_unadmitted(node);
    if (change->action == EBB_TOKEN_REVOKE)
        ebb_ale_sync(node->ale);
    exchange->code = change->action == EBB_TOKEN_CREATE ? 201 : 200;
    ebb_exchange_add_header(exchange, "Cache-Control", "no-store");
    return EBB_OK;
}

static struct ebb_token_change *begin(struct ebb_exchange *exchange, enum ebb_token_action action)
{
    struct ebb_token_change *change = ebb_exchange_state(exchange, sizeof *change, NULL);
    *change = (struct ebb_token_change){action, exchange->operand};
    ebb_exchange_hand_to(exchange, EBB_ON_WRITER_TABLES, apply, enforce);
    return change;
}

static enum ebb_status read_right(struct ebb_rights *rights, struct ebb_text name, yajl_val value,
                                  struct ebb_arena *arena, struct ebb_error *error)
{
    size_t count = YAJL_IS_ARRAY(value) ? value->u.array.len : YAJL_IS_FALSE(value) ? 0 : 1;
    for (size_t i = 0; i < count; i++) {
        yajl_val item = YAJL_IS_ARRAY(value) ? value->u.array.values[i] : value;
        if (!YAJL_IS_STRING(item) && !YAJL_IS_TRUE(item))
            return ebb_fail(error, EBB_INVALID, "\"%.*s\" must be true, false, or topic filters",
                            EBB_QUOTE(name));
        EBB_TRY(ebb_rights_give(rights, name, ebb_text_of(YAJL_GET_STRING(item)), arena, error));
    }
    return EBB_OK;
}

static enum ebb_status read_token(struct ebb_token_change *change, yajl_val body,
                                  struct ebb_arena *arena, struct ebb_error *error)
{
    if (!YAJL_IS_OBJECT(body))
        return ebb_fail(error, EBB_INVALID,
                        "send a JSON object such as {\"name\":\"press\",\"publish\":[\"line/#\"]}");
    for (size_t i = 0; i < body->u.object.len; i++) {
        struct ebb_text key = ebb_text_of(body->u.object.keys[i]);
        yajl_val value = body->u.object.values[i];
        if (ebb_text_is(key, "name"))
            change->name = ebb_arena_text(arena, ebb_text_of(YAJL_GET_STRING(value)));
        else
            EBB_TRY(read_right(&change->rights, key, value, arena, error));
    }
    return EBB_OK;
}

enum ebb_status ebb_route_create_token(struct ebb_exchange *exchange, struct ebb_db *db,
                                       struct ebb_error *error)
{
    (void)db;
    yajl_val body;
    EBB_TRY(ebb_exchange_require_json(exchange, error));
    EBB_TRY(ebb_parse_small_json(exchange->body, &body, error));
    enum ebb_status status =
        read_token(begin(exchange, EBB_TOKEN_CREATE), body, &exchange->arena, error);
    yajl_tree_free(body);
    return status;
}

enum ebb_status ebb_route_renew_token(struct ebb_exchange *exchange, struct ebb_db *db,
                                      struct ebb_error *error)
{
    (void)db, (void)error;
    begin(exchange, EBB_TOKEN_RENEW);
    return EBB_OK;
}

enum ebb_status ebb_route_revoke_token(struct ebb_exchange *exchange, struct ebb_db *db,
                                       struct ebb_error *error)
{
    (void)db, (void)error;
    begin(exchange, EBB_TOKEN_REVOKE);
    return EBB_OK;
}
