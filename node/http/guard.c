#include "node/http/guard.h"

#include <event2/bufferevent.h>
#include <sodium.h>
#include <strings.h>

#include "node/policy/denials.h"
#include "node/policy/policy.h"

/* Empty unless `header` is of this scheme. */
static struct ebb_text credentials_of(const char *header, const char *scheme)
{
    size_t length = strlen(scheme);
    return strncasecmp(header, scheme, length) == 0 ? ebb_text_trim(ebb_text_of(header + length))
                                                    : EBB_TEXT("");
}

/* Under Basic the token is the password, with any user, or else the user. */
static struct ebb_text secret_in(const char *header, struct ebb_arena *arena)
{
    struct ebb_text encoded = credentials_of(header, "Basic ");
    if (encoded.length == 0)
        return credentials_of(header, "Bearer ");
    char *pair = ebb_arena_alloc(arena, encoded.length + 1);
    if (sodium_base642bin((unsigned char *)pair, encoded.length, encoded.bytes, encoded.length, " ",
                          NULL, NULL, sodium_base64_VARIANT_ORIGINAL) != 0)
        return EBB_TEXT("");
    struct ebb_text user = {pair, strcspn(pair, ":")};
    struct ebb_text password = ebb_text_of(pair + user.length + (pair[user.length] == ':'));
    return password.length > 0 ? password : user;
}

/* The node's call to one of its own HIDs has the rights of whoever it was made for. */
static bool take_pass(struct ebb_exchange *exchange)
{
    const struct ebb_node *node = exchange->node;
    const char *pass = ebb_exchange_header(exchange, EBB_PASS_HEADER);
    const struct ebb_caller *caller;
    if (pass == NULL || !ebb_tunnel_vouches(node->tunnel, pass, &caller))
        return false;
    exchange->caller = ebb_caller_copy(caller != NULL ? caller : ebb_policy_members(node->policy),
                                       &exchange->arena);
    exchange->is_tunnelled = true;
    return true;
}

static struct ebb_ip peer_of(const struct ebb_exchange *exchange)
{
    struct ebb_ip ip = {0};
    char *address = NULL;
    ev_uint16_t port;
    evhttp_connection_get_peer(evhttp_request_get_connection(exchange->request), &address, &port);
    ebb_ip_parse((struct ebb_text){address, strcspn(address, "%")}, &ip);
    return ip;
}

/* A node calls on behalf of others, so its address vouches for nothing. Returns false for a token
 * that is not valid. */
static bool identify(struct ebb_exchange *exchange)
{
    const struct ebb_policy *policy = exchange->node->policy;
    const char *sender = ebb_exchange_header(exchange, EBB_SENDER_HEADER);
    const char *authorization = ebb_exchange_header(exchange, "Authorization");
    struct ebb_ip ip = peer_of(exchange);
    const struct ebb_caller *caller;
    if (!ebb_policy_is_in_force(policy))
        caller = sender != NULL ? ebb_policy_members(policy) : &ebb_local_caller;
    else if (authorization != NULL)
        caller = ebb_policy_token_holder(policy, secret_in(authorization, &exchange->arena));
    else
        caller = sender != NULL ? &ebb_anonymous_caller : ebb_policy_caller_at(policy, &ip);
    if (caller != NULL)
        exchange->caller = ebb_caller_copy(caller, &exchange->arena);
    exchange->caller.address =
        ebb_ip_format(&ip, ebb_arena_alloc(&exchange->arena, INET6_ADDRSTRLEN));
    exchange->is_echo = sender != NULL && strcmp(sender, exchange->node->outbound.mark) == 0;
    return caller != NULL;
}

static enum ebb_status admit(struct ebb_exchange *exchange, enum ebb_right right,
                             struct ebb_error *error)
{
    EBB_TRY(ebb_policy_refresh(exchange->node->policy, error));
    if (take_pass(exchange))
        return ebb_caller_require(&exchange->caller, right, error);
    bool is_valid = identify(exchange);
    if (ebb_guard_against_pages(exchange, right, error) != EBB_OK) {
        exchange->code = exchange->code != 0 ? exchange->code : 403; /* No token would help. */
        return error->status;
    }
    if (!is_valid && right != EBB_RIGHT_NONE)
        return ebb_fail(error, EBB_DENIED, EBB_BAD_TOKEN);
    return ebb_caller_require(&exchange->caller, right, error);
}

enum ebb_status ebb_guard_admit(struct ebb_exchange *exchange, enum ebb_right right,
                                struct ebb_error *error)
{
    enum ebb_status status = admit(exchange, right, error);
    exchange->faults_as_soap = status != EBB_OK && ebb_is_soap_post(exchange);
    return status;
}

enum ebb_status ebb_exchange_require_publishing(struct ebb_exchange *exchange,
                                                const struct ebb_batch *batch)
{
    struct ebb_error *error = &exchange->job.error;
    size_t count = ebb_caller_has(&exchange->caller, EBB_RIGHT_ADMIN) ? 0 : batch->count;
    if (exchange->is_echo) {
        exchange->code = 403;
        return ebb_fail(error, EBB_DENIED, EBB_ECHO_REFUSAL);
    }
    for (size_t i = 0; i < count; i++) {
        if (ebb_caller_require_topic(&exchange->caller, EBB_RIGHT_PUBLISH, batch->events[i].topic,
                                     error) != EBB_OK)
            return ebb_wrap(error, "nothing was stored");
    }
    return EBB_OK;
}

void ebb_exchange_audit(const struct ebb_exchange *exchange, const char *action,
                        struct ebb_text subject, struct ebb_text detail)
{
    ebb_audit(ebb_writer_pipeline(exchange->node->writer),
              &(struct ebb_audit_entry){action, exchange->caller.name, exchange->caller.address,
                                        subject, detail});
}

void ebb_exchange_note_denial(const struct ebb_exchange *exchange, const struct ebb_error *denial)
{
    struct ebb_buffer request = {0};
    ebb_buffer_printf(&request, "%s %s", ebb_exchange_method(exchange), exchange->path.bytes);
    ebb_denials_note(exchange->node->denials,
                     &(struct ebb_audit_entry){.who = exchange->caller.name,
                                               .address = exchange->caller.address,
                                               .subject = ebb_buffer_text(&request),
                                               .detail = ebb_text_of(denial->message)});
    ebb_buffer_free(&request);
}

/* Hydra's clients send a password only once they are asked, also from a range that is admitted. A
 * browser would open a dialog for Basic, so the JSON routes do not offer it. */
void ebb_exchange_deny(struct ebb_exchange *exchange, const struct ebb_error *denial)
{
    enum ebb_caller_kind kind = exchange->caller.kind;
    bool is_api = ebb_is_api_path(exchange->path);
    bool wants_token = !exchange->is_tunnelled &&
                       (kind == EBB_CALLER_ANONYMOUS || (kind == EBB_CALLER_NETWORK && !is_api));
    ebb_exchange_note_denial(exchange, denial);
    if (exchange->code < 400)
        exchange->code = wants_token ? 401 : 403;
    if (exchange->code != 401)
        return;
    if (!is_api)
        ebb_exchange_add_header(exchange, "WWW-Authenticate", "Basic realm=\"Ebbtide\"");
    ebb_exchange_add_header(exchange, "WWW-Authenticate", "Bearer realm=\"Ebbtide\"");
}

/* The exchange may be with another thread. It ends as it does when its client goes. */
void ebb_exchanges_cut_unadmitted(struct ebb_node *node)
{
    for (struct ebb_exchange *each = LIST_FIRST(&node->streaming); each != NULL;
         each = LIST_NEXT(each, link)) {
        if (each->request == NULL || ebb_policy_still_admits(node->policy, &each->caller))
            continue;
        struct evhttp_connection *connection = evhttp_request_get_connection(each->request);
        shutdown(bufferevent_getfd(evhttp_connection_get_bufferevent(connection)), SHUT_RDWR);
    }
}
