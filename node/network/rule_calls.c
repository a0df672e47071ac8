#include "node/network/rule_calls.h"

#include "netmgr/overlay/overlay.h"
#include "node/repository/documents.h"

enum { MOST_REASON_BYTES = 2048, MOST_HOLDINGS_BYTES = 8 * 1024 * 1024 };

void ebb_put_assignment(struct ebb_buffer *out, const struct ebb_assignment *assignment)
{
    ebb_put_text(out, assignment->name);
    ebb_put_text(out, assignment->to);
    ebb_put_count(out, (uint64_t)assignment->version);
    ebb_put_count(out, (uint64_t)assignment->touch);
    ebb_put_text(out, assignment->content);
}

bool ebb_get_assignment(struct ebb_reader *in, struct ebb_assignment *assignment)
{
    struct ebb_error error;
    if (in->rest.length == 0)
        return false;
    assignment->name = ebb_get_text(in);
    assignment->to = ebb_get_text(in);
    assignment->version = ebb_get_number(in);
    assignment->touch = ebb_get_number(in);
    assignment->content = ebb_get_bytes(in);
    return ebb_require(in, ebb_document_name_check(assignment->name, &error) == EBB_OK &&
                               ebb_is_node_name(assignment->to));
}

void ebb_put_holdings(struct ebb_buffer *out, const struct ebb_holdings *holdings)
{
    ebb_put_text(out, holdings->assignments);
    ebb_put_text(out, holdings->states);
}

bool ebb_get_holdings(struct ebb_reader *in, struct ebb_holdings *holdings)
{
    holdings->assignments = ebb_get_bytes(in);
    holdings->states = ebb_get_bytes(in);
    struct ebb_reader list = {holdings->assignments};
    struct ebb_assignment assignment;
    size_t count = 0;
    while (ebb_get_assignment(&list, &assignment))
        count++;
    return ebb_require(in, !list.failed && count == holdings->states.length &&
                               holdings->assignments.length <= MOST_HOLDINGS_BYTES);
}

void ebb_put_rules_reply(struct ebb_buffer *out, const struct ebb_rules_reply *reply)
{
    ebb_put_count(out, EBB_RULES_CALL);
    ebb_put_count(out, reply->verdict);
    ebb_put_text(out, reply->reason);
    ebb_put_count(out, (uint64_t)reply->ticket);
    ebb_put_holdings(out, &reply->holdings);
}

struct ebb_rules_reply ebb_read_rules_reply(struct ebb_text bytes)
{
    struct ebb_reader in = {bytes};
    struct ebb_rules_reply reply;
    ebb_require(&in, ebb_get_count(&in, UINT64_MAX) == EBB_RULES_CALL);
    reply.verdict = (enum ebb_rules_verdict)ebb_get_count(&in, EBB_RULES_ASK_AGAIN);
    reply.reason = ebb_get_text(&in);
    reply.ticket = ebb_get_number(&in);
    if (ebb_get_holdings(&in, &reply.holdings) && reply.reason.length <= MOST_REASON_BYTES)
        return reply;
    return (struct ebb_rules_reply){
        EBB_RULES_REFUSED, EBB_TEXT("its version of Ebbtide cannot take rules from this node; "
                                    "upgrade the older of the two")};
}
