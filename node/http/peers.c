/* The network's nodes, invitations and revocations. */
#include "core/json.h"
#include "core/report.h"
#include "node/http/routes.h"

enum { USUAL_LIFETIME = 3600 * 1000 };

#define LONGEST_LIFETIME (INT64_C(366) * 24 * 3600 * 1000)

static struct ebb_network *network_of(const struct ebb_exchange *exchange)
{
    return ebb_attachment_network(exchange->node->attachment);
}

enum ebb_status ebb_route_peers(struct ebb_exchange *exchange, struct ebb_db *db,
                                struct ebb_error *error)
{
    (void)db;
    int64_t survey = 0;
    EBB_TRY(ebb_parameter_count(&exchange->parameters, "survey", &survey, error));
    if (network_of(exchange) != NULL)
        return ebb_network_write_peers(network_of(exchange), survey > 0, &exchange->reply, error);
    ebb_buffer_add_string(&exchange->reply, "[]\n");
    return EBB_OK;
}

enum ebb_status ebb_route_invite(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    struct ebb_text given = ebb_parameter(&exchange->parameters, "expires");
    struct ebb_buffer invitation = {0};
    int64_t lifetime = USUAL_LIFETIME;
    if (ebb_attachment_address(exchange->node->attachment)[0] == '\0')
        return ebb_fail(error, EBB_CONFLICT,
                        "this node does not listen for others; run it with --overlay "
                        "tcp://HOST:PORT");
    if (given.bytes != NULL && ebb_duration_parse(given, &lifetime, error) != EBB_OK)
        return ebb_wrap(error, "expires");
    if (lifetime == 0 || lifetime > LONGEST_LIFETIME)
        return ebb_fail(error, EBB_INVALID, "expires must be above 0 and at most 366d");
    int64_t expires = exchange->job.submitted + lifetime;
    EBB_TRY(ebb_network_invite(network_of(exchange), db, expires, &invitation, error));
    exchange->code = 201;
    ebb_json_open(&exchange->reply, NULL, '{');
    ebb_json_text(&exchange->reply, "invitation", ebb_buffer_text(&invitation));
    ebb_json_time(&exchange->reply, "expires", expires);
    ebb_buffer_add_string(&exchange->reply, "}\n");
    ebb_buffer_free(&invitation);
    char time[EBB_TIME_SIZE];
    struct ebb_buffer detail = {0};
    ebb_buffer_printf(&detail, "expires at %s", ebb_time_format(expires, time).bytes);
    ebb_exchange_audit(exchange, "peer.invite", EBB_TEXT(""), ebb_buffer_text(&detail));
    ebb_buffer_free(&detail);
    return EBB_OK;
}

static enum ebb_status record_revocation(struct ebb_exchange *exchange, struct ebb_db *db,
                                         struct ebb_error *error)
{
    const struct ebb_tie *tie = exchange->state;
    EBB_TRY(ebb_network_dismiss(network_of(exchange), db, tie, error));
    ebb_exchange_audit(exchange, "peer.revoke", ebb_text_of(tie->name), EBB_TEXT(""));
    return EBB_OK;
}

static enum ebb_status apply_revocation(struct ebb_exchange *exchange, struct ebb_db *db,
                                        struct ebb_error *error)
{
    (void)db, (void)error;
    ebb_report(EBB_ANSWER, "revoked the node %s", ((struct ebb_tie *)exchange->state)->name);
    ebb_network_reread_ties(network_of(exchange));
    exchange->code = 204;
    return EBB_OK;
}

enum ebb_status ebb_route_revoke(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    (void)db;
    struct ebb_tie *tie = ebb_exchange_state(exchange, sizeof *tie, NULL);
    if (network_of(exchange) == NULL)
        return ebb_fail(error, EBB_NOT_FOUND, "this node is in no network");
    EBB_TRY(ebb_network_find_revocable(network_of(exchange), exchange->operand, tie, error));
    ebb_exchange_hand_to(exchange, EBB_ON_WRITER_TABLES, record_revocation, apply_revocation);
    return EBB_OK;
}
