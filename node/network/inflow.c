/* Takes the children's batches into the log, and answers each after its commit.
 *
 *   (1) A batch is stored only if it continues the child's stream, and its position is saved with
 *       it. So what is acknowledged has no hole.
 *   (2) No event is stored under the name of a node that it cannot have come from. */
#include "node/network/network_state.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/report.h"
#include "eventmgr/forwarding.h"

enum {
    CREDIT_FOR_ALL = 8 * 1024 * 1024,
    MOST_CREDIT = 1024 * 1024,
    MOST_WAITING_BYTES = 4 * MOST_CREDIT, /* A batch ends with a whole event, however large. */
    MOST_WAITING_JOBS = 128,
    BUSY_MS = 1000, /* A child that has sent events within this shares the credit. */
    CARD_PATIENCE_MS = 3000,
    DOUBT_MS = 60000, /* After so long without a doubtful name, there is patience again. */
};

struct delivery {
    struct ebb_network_job head;
    struct ebb_inlet *inlet;
    char name[EBB_NODE_NAME_SIZE];
    size_t frame_bytes;
    struct ebb_batch_head batch_head;
    struct ebb_batch batch;
    struct ebb_batch_receipt receipt;
    int64_t log_head;
};

static struct ebb_inlet *inlet_of(struct ebb_network *network, const struct ebb_key *key)
{
    for (size_t i = 0; i < network->inlet_count; i++) {
        if (ebb_key_equal(&network->inlets[i]->key, key))
            return network->inlets[i];
    }
    struct ebb_inlet *inlet = ebb_alloc(sizeof *inlet);
    inlet->key = *key;
    inlet->last_events = ebb_network_now(network) - BUSY_MS;
    network->inlets = ebb_grow(network->inlets, &network->inlet_capacity, network->inlet_count + 1,
                               sizeof(void *));
    return network->inlets[network->inlet_count++] = inlet;
}

void ebb_inflow_free(struct ebb_network *network)
{
    for (size_t i = 0; i < network->inlet_count; i++)
        free(network->inlets[i]);
    free(network->inlets);
}

static bool continues(const struct ebb_batch_head *head, const struct ebb_inflow_position *at)
{
    if ((head->flags & EBB_BATCH_FIRST) != 0)
        return (head->flags & EBB_BATCH_SKIPS) != 0 || head->after <= at->position;
    return head->stream == at->stream && head->after == at->position;
}

static enum ebb_status store(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    struct delivery *delivery = (struct delivery *)job;
    struct ebb_pipeline *pipeline = ebb_network_pipeline(delivery->head.network);
    const struct ebb_batch_head *head = &delivery->batch_head;
    struct ebb_inflow_position at;
    EBB_TRY(ebb_ties_read_inflow(db, &delivery->inlet->key, &at, error));
    if (!at.is_child)
        return ebb_fail(error, EBB_INVALID, "%s is no longer a child there", delivery->name);
    delivery->receipt.position = at.position;
    delivery->receipt.fate = EBB_BATCH_OUT_OF_TURN;
    if (!continues(head, &at))
        return EBB_OK;
    /* First, so that nothing is left of the batch if this fails. */
    at = (struct ebb_inflow_position){true, head->stream, head->through};
    EBB_TRY(ebb_ties_save_inflow(db, &delivery->inlet->key, &at, error));
    ebb_pipeline_receive(pipeline, &delivery->batch);
    if ((head->flags & EBB_BATCH_RELEASE) != 0)
        ebb_pipeline_hear(pipeline, delivery->name, EBB_TEXT(""), &(struct ebb_horizons){0});
    else if (head->horizons.count > 0)
        ebb_pipeline_hear(pipeline, delivery->name, head->forward, &head->horizons);
    else if (delivery->batch.count > 0)
        ebb_pipeline_hear_of_progress(pipeline, delivery->name);
    delivery->receipt.position = head->through;
    delivery->receipt.fate = EBB_BATCH_STORED;
    delivery->log_head = ebb_pipeline_head(pipeline);
    return EBB_OK;
}

static int64_t confirm(const struct ebb_network *network, struct ebb_inlet *inlet,
                       const struct delivery *delivery)
{
    if (!network->parents[EBB_PARENT].exists)
        return delivery->receipt.position;
    if (inlet->stream != delivery->receipt.stream)
        inlet->confirmed = inlet->position = inlet->head = 0;
    inlet->stream = delivery->receipt.stream;
    for (int look = 0; look < 2 && network->outflow.confirmed >= inlet->head; look++) {
        inlet->confirmed = inlet->position;
        inlet->position = delivery->receipt.position;
        inlet->head = delivery->log_head;
    }
    return inlet->confirmed;
}

static size_t credit(const struct ebb_network *network)
{
    int64_t now = ebb_network_now(network);
    size_t busy = 0;
    for (size_t i = 0; i < network->inlet_count; i++)
        busy += now - network->inlets[i]->last_events < BUSY_MS ? 1 : 0;
    return busy > CREDIT_FOR_ALL / MOST_CREDIT ? CREDIT_FOR_ALL / busy : MOST_CREDIT;
}

static void send_receipt(struct ebb_network *network, const struct ebb_key *child,
                         struct ebb_batch_receipt *receipt, const struct ebb_error *failure)
{
    struct ebb_buffer frame = {0};
    if (failure != NULL) {
        network->declined++;
        *receipt = (struct ebb_batch_receipt){receipt->stream, receipt->number, EBB_BATCH_DECLINED,
                                              .reason = ebb_text_of(failure->message)};
    }
    receipt->credit = credit(network);
    ebb_put_batch_receipt(&frame, receipt);
    ebb_overlay_send(network->overlay, child, ebb_buffer_text(&frame)); /* Or the child asks. */
    ebb_buffer_free(&frame);
}

static void stored(struct ebb_job *job)
{
    struct delivery *delivery = (struct delivery *)job;
    struct ebb_network *network = delivery->head.network;
    struct ebb_inlet *inlet = delivery->inlet;
    inlet->waiting_jobs--;
    inlet->waiting_bytes -= delivery->frame_bytes;
    if (job->status == EBB_OK && delivery->receipt.fate == EBB_BATCH_STORED) {
        delivery->receipt.confirmed = confirm(network, inlet, delivery);
        if (delivery->batch_head.horizons.count > 0)
            inlet->horizons = delivery->batch_head.horizons;
    }
    send_receipt(network, &inlet->key, &delivery->receipt,
                 job->status != EBB_OK ? &job->error : NULL);
    ebb_batch_free(&delivery->batch);
    free(delivery);
}

/* Of the nodes below a child, only those on the way from `origin` matter. A name that is no
 * member's is a broker's, and the last of a full list may stand for any. */
static struct ebb_promise promise_through(struct ebb_atlas *atlas, const struct ebb_inlet *inlet,
                                          struct ebb_peer *origin)
{
    struct ebb_promise promise = inlet->horizons.promises[0];
    for (size_t i = 1; i < inlet->horizons.count; i++) {
        const struct ebb_promise *other = &inlet->horizons.promises[i];
        const struct ebb_peer *named = ebb_atlas_find_named(atlas, ebb_text_of(other->node));
        if (named == NULL || named == origin || i == EBB_MAX_PROMISES - 1 ||
            ebb_atlas_is_above(atlas, named, origin))
            ebb_promise_weaken(&promise, other);
    }
    return promise;
}

struct ebb_promise ebb_network_promise_of(struct ebb_network *network, struct ebb_text name)
{
    struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    struct ebb_peer *origin = ebb_atlas_find_named(atlas, name);
    if (origin == NULL || !ebb_atlas_is_above(atlas, ebb_atlas_member(atlas, 0), origin))
        return (struct ebb_promise){.horizon = EBB_FOREVER};
    struct ebb_promise best = {.horizon = EBB_NO_TIME};
    for (size_t i = 0; i < network->inlet_count; i++) {
        const struct ebb_inlet *inlet = network->inlets[i];
        const struct ebb_peer *child = ebb_atlas_find(atlas, &inlet->key);
        if (child == NULL || inlet->horizons.count == 0 ||
            (child != origin && !ebb_atlas_is_above(atlas, child, origin)))
            continue;
        struct ebb_promise promise = promise_through(atlas, inlet, origin);
        best = promise.horizon > best.horizon ? promise : best;
    }
    return best;
}

/* A name that no member has is a node's from before it was renamed or revoked. */
static bool may_speak_for(struct ebb_atlas *atlas, const struct ebb_peer *child,
                          struct ebb_text name)
{
    struct ebb_peer *named = ebb_atlas_find_named(atlas, name);
    return named == NULL || named == child || ebb_atlas_is_above(atlas, child, named);
}

/* Whether its card has come, and its parent's agrees. */
static bool is_placed(const struct ebb_atlas *atlas, const struct ebb_peer *peer)
{
    const struct ebb_tie *tie = ebb_card_parent(&peer->card, EBB_PARENT);
    if (tie == NULL)
        return peer->pages[EBB_PAGE_CARD] != NULL;
    const struct ebb_peer *parent = ebb_atlas_find(atlas, &tie->key);
    return parent != NULL && ebb_card_find(&parent->card, &peer->key) != NULL;
}

static bool speaks_for_unplaced(struct ebb_atlas *atlas, const struct ebb_peer *child,
                                const struct ebb_batch *batch)
{
    struct ebb_text checked = {0};
    for (size_t i = 0; i < batch->count; i++) {
        struct ebb_text name = ebb_node_of_id(batch->events[i].id);
        if (!ebb_text_equal(name, checked) && !may_speak_for(atlas, child, checked = name) &&
            !is_placed(atlas, ebb_atlas_find_named(atlas, name)))
            return true;
    }
    return false;
}

/* A new node's events can overtake the cards that say where it belongs. Renamed, they would be
 * stored again when they come by its fallback. So the child is put off for a while first. */
static bool awaits_cards(struct ebb_inlet *inlet, int64_t now)
{
    if (now > inlet->doubt_ends)
        inlet->cards_due = now + CARD_PATIENCE_MS;
    inlet->doubt_ends = now + DOUBT_MS;
    return now < inlet->cards_due;
}

/* An event that claims another's name may be honest, from the holder of that name before. So it is
 * kept, under an id that starts with its sender's name and "~". */
static void check_names(struct ebb_atlas *atlas, const struct ebb_peer *child,
                        struct delivery *delivery)
{
    struct ebb_buffer id = {0};
    struct ebb_text checked = {0};
    bool allowed = true;
    for (size_t i = 0; i < delivery->batch.count; i++) {
        struct ebb_event *event = &delivery->batch.events[i];
        struct ebb_text name = ebb_node_of_id(event->id);
        if (!ebb_text_equal(name, checked))
            allowed = may_speak_for(atlas, child, checked = name);
        if (allowed)
            continue;
        if (!delivery->inlet->warned)
            ebb_report(EBB_WARNING, "%s sends events named for %.*s, which is not below it",
                       child->name, EBB_QUOTE(name));
        delivery->inlet->warned = true;
        ebb_buffer_truncate(&id, 0);
        ebb_buffer_printf(&id, "%s~%s", child->name, event->id.bytes);
        event->id = ebb_arena_text(&delivery->batch.arena, ebb_buffer_text(&id));
    }
    ebb_buffer_free(&id);
    struct ebb_horizons *horizons = &delivery->batch_head.horizons;
    for (size_t i = 0; i < horizons->count; i++) {
        if (i == 0 || !may_speak_for(atlas, child, ebb_text_of(horizons->promises[i].node)))
            memcpy(horizons->promises[i].node, child->name, sizeof child->name);
    }
}

void ebb_inflow_take_batch(struct ebb_network *network, const struct ebb_key *sender,
                           struct ebb_reader *in)
{
    struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    const struct ebb_peer *child = ebb_atlas_find(atlas, sender);
    const struct ebb_tie *tie = ebb_card_find(&network->card, sender);
    struct ebb_batch_head head;
    struct ebb_error error;
    if (!ebb_get_batch_head(in, &head) || child == NULL)
        return;
    struct ebb_batch_receipt receipt = {head.stream, head.number};
    struct ebb_inlet *inlet =
        tie != NULL && tie->standing == EBB_CHILD ? inlet_of(network, sender) : NULL;
    if (inlet == NULL || inlet->waiting_jobs >= MOST_WAITING_JOBS ||
        inlet->waiting_bytes >= MOST_WAITING_BYTES) {
        ebb_error_set(&error, EBB_BUSY,
                      inlet == NULL ? "this node is not its child" : "its disk is behind");
        send_receipt(network, sender, &receipt, &error);
        return;
    }
    struct delivery *delivery = ebb_network_job_new(network, sizeof *delivery, store, stored);
    struct ebb_job *job = &delivery->head.job;
    delivery->inlet = inlet;
    delivery->frame_bytes = in->rest.length;
    delivery->batch_head = head;
    delivery->batch_head.forward = ebb_arena_text(&delivery->batch.arena, head.forward);
    delivery->receipt = receipt;
    memcpy(delivery->name, child->name, sizeof delivery->name);
    inlet->waiting_jobs++;
    inlet->waiting_bytes += delivery->frame_bytes;
    job->status = ebb_forwarding_unpack(in->rest, &delivery->batch, &job->error);
    if (!ebb_require(in, job->status == EBB_OK)) {
        stored(job);
        return;
    }
    if (speaks_for_unplaced(atlas, child, &delivery->batch) &&
        awaits_cards(inlet, ebb_network_now(network))) {
        job->status = ebb_fail(&job->error, EBB_BUSY, "it has yet to learn where they come from");
        stored(job);
        return;
    }
    check_names(atlas, child, delivery);
    job->bytes = ebb_batch_bytes(&delivery->batch);
    if (delivery->batch.count > 0)
        inlet->last_events = ebb_network_now(network);
    ebb_network_submit(delivery, delivery->batch.count > 0 ? EBB_WRITE_EVENTS : EBB_WRITE_PROGRESS);
}
