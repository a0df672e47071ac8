/* Takes rules from the nodes above.
 *
 *   (1) A call is sealed from end to end, and only an ancestor's is heard.
 *   (2) An order must carry the ticket of the caller's last question, which it uses up. So a relay
 *       that repeats or delays one cannot bring back old rules. */
#include "node/network/network_state.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/report.h"
#include "node/network/rule_calls.h"
#include "node/policy/audit.h"
#include "node/repository/offers.h"

enum {
    DENIAL_PAUSE_MS = 10000,
    WHO_SIZE = sizeof "node:" + EBB_NODE_NAME_SIZE,
    HOLDER_SIZE = 2 * EBB_KEY_BYTES + 1,
};

/* An order, or the record of one that was denied. */
struct order {
    struct ebb_network_job head;
    struct ebb_overlay_caller caller;
    char who[WHO_SIZE];
    char holder[HOLDER_SIZE];
    struct ebb_offer offer;
    size_t capacity;
    struct ebb_arena arena;
    int64_t unaudited;
};

static void name_holder(const struct ebb_key *key, char holder[HOLDER_SIZE])
{
    sodium_bin2hex(holder, HOLDER_SIZE, key->bytes, sizeof key->bytes);
}

static enum ebb_status read_holdings(struct ebb_db *db, const struct ebb_key *above,
                                     struct ebb_buffer *assignments, struct ebb_buffer *states,
                                     struct ebb_error *error)
{
    char holder[HOLDER_SIZE];
    name_holder(above, holder);
    struct ebb_rows rows = ebb_db_query(
        db,
        "SELECT o.name, o.target, o.version, o.touch, o.hash, removed OR v.hash != o.hash,"
        " problem != '' FROM rule_offers o JOIN rule_documents d ON d.target = ''"
        " AND d.name = o.name JOIN rule_versions v ON v.target = '' AND v.name = d.name"
        " AND v.version = d.version WHERE o.holder = ? ORDER BY o.name",
        "s", holder);
    while (ebb_rows_next(&rows)) {
        ebb_put_assignment(assignments, &(struct ebb_assignment){
                                            ebb_rows_text(&rows, 0), ebb_rows_text(&rows, 1),
                                            ebb_rows_integer(&rows, 2), ebb_rows_integer(&rows, 3),
                                            ebb_rows_text(&rows, 4)});
        ebb_put_count(states, ebb_rows_integer(&rows, 5) != 0   ? EBB_HELD_CHANGED
                              : ebb_rows_integer(&rows, 6) != 0 ? EBB_HELD_SET_ASIDE
                                                                : EBB_HELD_RUNNING);
    }
    return ebb_rows_close(&rows, error);
}

static void answer(struct ebb_network *network, const struct ebb_overlay_caller *caller,
                   enum ebb_rules_verdict verdict, const char *reason, int64_t ticket)
{
    struct ebb_buffer assignments = {0}, states = {0}, out = {0};
    struct ebb_rules_reply reply = {verdict, ebb_text_of(reason), ticket};
    struct ebb_error error;
    if (verdict != EBB_RULES_ASK_AGAIN &&
        read_holdings(network->setup.db, &caller->key, &assignments, &states, &error) != EBB_OK)
        reply = (struct ebb_rules_reply){EBB_RULES_ASK_AGAIN, ebb_text_of(error.message)};
    reply.holdings = (struct ebb_holdings){ebb_buffer_text(&assignments), ebb_buffer_text(&states)};
    ebb_put_rules_reply(&out, &reply);
    ebb_overlay_answer(network->overlay, caller, ebb_buffer_text(&out));
    ebb_buffer_free(&out);
    ebb_buffer_free(&states);
    ebb_buffer_free(&assignments);
}

static void free_order(struct ebb_job *job)
{
    struct order *order = (struct order *)job;
    free(order->offer.documents);
    ebb_arena_free(&order->arena);
    free(order);
}

static bool is_refusal(enum ebb_status status)
{
    return status != EBB_OK && status != EBB_BUSY && status != EBB_FULL && status != EBB_IO;
}

static enum ebb_status obey(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    (void)db;
    const struct order *order = (struct order *)job;
    const struct ebb_network *network = order->head.network;
    struct ebb_change change = {"rules.push", order->who, .to = ""};
    enum ebb_status status =
        ebb_change_make(&change, network->setup.writer, ebb_offer_take, &order->offer, error);
    ebb_change_free(&change);
    if (is_refusal(status)) {
        error->message[strcspn(error->message, "\n")] = '\0';
        ebb_audit(ebb_network_pipeline(network),
                  &(struct ebb_audit_entry){"rules.refuse", order->who,
                                            .detail = ebb_text_of(error->message)});
    }
    return status;
}

static void obeyed(struct ebb_job *job)
{
    const struct order *order = (struct order *)job;
    struct ebb_network *network = order->head.network;
    const char *name = order->who + strlen("node:");
    if (job->status == EBB_OK)
        ebb_report(EBB_INFO, "took rules from %s", name);
    else if (is_refusal(job->status))
        ebb_report(EBB_WARNING, "refused rules from %s, and keeps those it had: %s", name,
                   job->error.message);
    if (!network->stopping)
        answer(network, &order->caller,
               job->status == EBB_OK     ? EBB_RULES_DONE
               : is_refusal(job->status) ? EBB_RULES_REFUSED
                                         : EBB_RULES_ASK_AGAIN,
               job->status == EBB_OK ? "" : job->error.message, 0);
    free_order(job);
}

static bool read_order(struct order *order, const char *giver, struct ebb_reader *in)
{
    struct ebb_offer *offer = &order->offer;
    struct ebb_arena *arena = &order->arena;
    struct ebb_assignment given;
    const char *last = "";
    giver = ebb_arena_text(arena, ebb_text_of(giver)).bytes;
    while (ebb_get_assignment(in, &given)) {
        const char *name = ebb_arena_text(arena, given.name).bytes;
        ebb_require(in, strcmp(last, name) < 0);
        offer->documents = ebb_grow(offer->documents, &order->capacity, offer->count + 1,
                                    sizeof *offer->documents);
        offer->documents[offer->count++] =
            (struct ebb_offered){name,
                                 giver,
                                 ebb_arena_text(arena, given.content),
                                 ebb_arena_text(arena, given.to).bytes,
                                 given.version,
                                 given.touch};
        last = name;
    }
    return !in->failed;
}

static const char *list_ancestors(const struct ebb_atlas *atlas, struct ebb_arena *arena)
{
    struct ebb_buffer list = {0};
    for (size_t i = 1; i < ebb_atlas_count(atlas); i++) {
        const struct ebb_peer *member = ebb_atlas_member(atlas, i);
        char holder[HOLDER_SIZE];
        if (!ebb_atlas_is_ancestor(atlas, member, ebb_atlas_member(atlas, 0)))
            continue;
        name_holder(&member->key, holder);
        ebb_buffer_printf(&list, "%s ", holder);
    }
    return ebb_arena_take(arena, &list).bytes;
}

static void take_order(struct ebb_network *network, const struct ebb_overlay_caller *caller,
                       const struct ebb_peer *above, struct ebb_reader *in)
{
    struct order *order = ebb_network_job_new(network, sizeof *order, obey, obeyed);
    order->caller = *caller;
    snprintf(order->who, sizeof order->who, "node:%s", above->name);
    name_holder(&caller->key, order->holder);
    order->offer.holder = order->holder;
    order->offer.ancestors = list_ancestors(ebb_overlay_atlas(network->overlay), &order->arena);
    if (read_order(order, above->name, in)) {
        order->head.job.bytes = order->arena.held;
        ebb_network_submit(order, EBB_WRITE_RULES);
    } else {
        answer(network, caller, EBB_RULES_REFUSED, "the order is malformed", 0);
        free_order(&order->head.job);
    }
}

#define NOT_AN_ANCESTOR "only a node above this one may set its rules"

static enum ebb_status audit_denial(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    (void)db, (void)error;
    const struct order *order = (struct order *)job;
    ebb_audit(ebb_network_pipeline(order->head.network),
              &(struct ebb_audit_entry){"denied", order->who, NULL, EBB_TEXT("rules"),
                                        EBB_TEXT(NOT_AN_ANCESTOR), order->unaudited});
    return EBB_OK;
}

/* The caller is told to ask again, since a card that makes it an ancestor may be on its way. */
static void deny(struct ebb_network *network, const struct ebb_overlay_caller *caller,
                 const struct ebb_peer *peer)
{
    struct ebb_orders *orders = &network->orders;
    answer(network, caller, EBB_RULES_ASK_AGAIN, NOT_AN_ANCESTOR, 0);
    if (ebb_network_now(network) < orders->next_denial) {
        orders->unaudited++;
        return;
    }
    struct order *order = ebb_network_job_new(network, sizeof *order, audit_denial, free_order);
    snprintf(order->who, sizeof order->who, "node:%s", peer->name);
    order->unaudited = orders->unaudited;
    orders->unaudited = 0;
    orders->next_denial = ebb_network_now(network) + DENIAL_PAUSE_MS;
    ebb_network_submit(order, EBB_WRITE_RULES);
}

void ebb_orders_serve(void *context, const struct ebb_overlay_caller *caller,
                      struct ebb_text request)
{
    struct ebb_network *network = context;
    const struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    const struct ebb_peer *peer = ebb_atlas_find(atlas, &caller->key);
    if (!ebb_atlas_is_ancestor(atlas, peer, ebb_atlas_member(atlas, 0))) {
        deny(network, caller, peer);
        return;
    }
    int64_t *ticket = &ebb_map_put(&network->orders.tickets, ebb_key_text(&caller->key))->number;
    struct ebb_reader in = {ebb_text_after(request, 1)};
    uint64_t operation = ebb_get_count(&in, EBB_RULES_SET);
    if (in.failed) {
        answer(network, caller, EBB_RULES_REFUSED, "it does not know this call; upgrade it", 0);
    } else if (operation == EBB_RULES_ASK) {
        uint64_t drawn;
        randombytes_buf(&drawn, sizeof drawn);
        *ticket = (int64_t)(drawn >> 3) + 1;
        answer(network, caller, EBB_RULES_DONE, "", *ticket);
    } else if (*ticket == 0 || ebb_get_number(&in) != *ticket) {
        answer(network, caller, EBB_RULES_ASK_AGAIN, "the order's ticket is not the latest", 0);
    } else {
        *ticket = 0;
        take_order(network, caller, peer, &in);
    }
}
