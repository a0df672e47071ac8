#include "node/network/network_state.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/report.h"

void *ebb_network_job_new(struct ebb_network *network, size_t size,
                          enum ebb_status (*run)(struct ebb_job *, struct ebb_db *,
                                                 struct ebb_error *),
                          void (*done)(struct ebb_job *))
{
    struct ebb_network_job *made = ebb_alloc(size);
    *made = (struct ebb_network_job){{.run = run, .done = done}, network};
    return made;
}

void ebb_network_submit(void *job, enum ebb_write kind)
{
    struct ebb_network_job *submitted = job;
    if (!submitted->network->stopping) {
        ebb_writer_submit(submitted->network->setup.writer, &submitted->job, kind);
        return;
    }
    submitted->job.status = ebb_fail(&submitted->job.error, EBB_BUSY, "the node is stopping");
    submitted->job.done(&submitted->job);
}

static enum ebb_status read_ties(struct ebb_network *network, struct ebb_error *error)
{
    const struct ebb_network_setup *setup = &network->setup;
    struct ebb_card card = {0};
    struct ebb_parent parents[EBB_PARENT_RANKS];
    char addresses[EBB_PARENT_RANKS][EBB_ADDRESS_SIZE];
    snprintf(card.name, sizeof card.name, "%s", setup->settings->name);
    snprintf(card.role, sizeof card.role, "%s", setup->settings->role);
    snprintf(card.http_address, sizeof card.http_address, "%s", setup->http_address);
    snprintf(card.address, sizeof card.address, "%s", setup->address);
    ebb_buffer_add_text(&card.forward, setup->settings->forward);
    if (ebb_ties_read(setup->db, &card, parents, error) != EBB_OK) {
        ebb_card_free(&card);
        return error->status;
    }
    ebb_card_free(&network->card);
    network->card = card;
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++) {
        bool is_another = !ebb_key_equal(&parents[rank].key, &network->parents[rank].key);
        network->parents[rank] = parents[rank];
        memcpy(addresses[rank], parents[rank].address, sizeof addresses[rank]);
        if (is_another)
            ebb_outflow_change_parent(network, (enum ebb_standing)rank);
    }
    ebb_overlay_set_card(network->overlay, &network->card, addresses);
    return EBB_OK;
}

void ebb_network_reread_ties(struct ebb_network *network)
{
    struct ebb_error error;
    bool was_unread = network->ties_unread;
    network->ties_unread = read_ties(network, &error) != EBB_OK;
    if (network->ties_unread && !was_unread)
        ebb_report(EBB_WARNING, "cannot read the node's parents and children: %s", error.message);
}

struct link_news {
    struct ebb_network_job head;
    char name[EBB_NODE_NAME_SIZE];
    const char *relation;
    bool up;
};

static enum ebb_status store_link_news(struct ebb_job *job, struct ebb_db *db,
                                       struct ebb_error *error)
{
    (void)db, (void)error;
    const struct link_news *news = (struct link_news *)job;
    const struct ebb_part parts[] = {{EBB_TEXT("node"), ebb_text_of(news->name), EBB_STRING},
                                     {EBB_TEXT("link"), ebb_text_of(news->relation), EBB_STRING}};
    ebb_pipeline_announce(ebb_network_pipeline(news->head.network),
                          news->up ? "$node/up" : "$node/down", parts, EBB_COUNT(parts));
    return EBB_OK;
}

static void free_job(struct ebb_job *job)
{
    free(job); /* The writer reports a failed commit, and the operator's log has the news too. */
}

/* Direct links come and go with calls, and are no news. */
static void on_link(void *context, const struct ebb_key *key, const char *name, bool up)
{
    struct ebb_network *network = context;
    const struct ebb_tie *tie = ebb_card_find(&network->card, key);
    if (tie == NULL || (up && tie->standing > EBB_FALLBACK && tie->standing != EBB_CHILD))
        return;
    struct link_news *news = ebb_network_job_new(network, sizeof *news, store_link_news, free_job);
    snprintf(news->name, sizeof news->name, "%s", name);
    news->relation = tie->standing == EBB_FALLBACK        ? "fallback"
                     : tie->standing <= EBB_FORMER_PARENT ? "parent"
                                                          : "child";
    news->up = up;
    ebb_report(up ? EBB_INFO : EBB_WARNING, "the link to the %s %s is %s", news->relation, name,
               up ? "up" : "down");
    ebb_network_submit(news, EBB_WRITE_RULES);
    if (up && tie->standing <= EBB_FALLBACK)
        ebb_outflow_link_up(network, tie->standing);
}

static void on_frame(void *context, const struct ebb_key *sender, unsigned type,
                     struct ebb_reader *in)
{
    struct ebb_network *network = context;
    if (type == EBB_FRAME_BATCH)
        ebb_inflow_take_batch(network, sender, in);
    if (type == EBB_FRAME_SURVEY)
        ebb_survey_take(network, in);
    for (int rank = 0; rank < EBB_PARENT_RANKS && type == EBB_FRAME_RECEIPT; rank++) {
        if (network->parents[rank].exists && ebb_key_equal(sender, &network->parents[rank].key))
            ebb_outflow_take_receipt(network, (enum ebb_standing)rank, in);
    }
}

static void on_guest_frame(void *network, uint64_t channel, const struct ebb_key *caller,
                           unsigned type, struct ebb_reader *in)
{
    if (caller != NULL && type == EBB_FRAME_JOIN)
        ebb_admission_take_join(network, channel, caller, in);
    else if (caller == NULL && type == EBB_FRAME_VERDICT)
        ebb_joining_take_verdict(network, channel, in);
    else
        ebb_require(in, false);
}

static int64_t monotonic(void *network)
{
    return ebb_timekeeper_monotonic(((struct ebb_network *)network)->setup.timekeeper);
}

static int64_t network_time(void *network, struct ebb_clock_status *status)
{
    return ebb_timekeeper_read(((struct ebb_network *)network)->setup.timekeeper, status);
}

static void on_sample(void *network, const struct ebb_clock_sample *sample)
{
    ebb_outflow_take_sample(network, sample);
}

static int64_t backlog(void *context)
{
    const struct ebb_network *network = context;
    int64_t ahead = network->outflow.outlook.head - ebb_outflow_position(network);
    return ahead > 0 ? ahead : 0;
}

enum ebb_status ebb_network_start(const struct ebb_network_setup *setup,
                                  struct ebb_network **network, struct ebb_error *error)
{
    struct ebb_network *made = *network = ebb_alloc(sizeof *made);
    made->setup = *setup;
    made->overlay = ebb_overlay_new(&(struct ebb_overlay_setup){
        setup->keys,
        setup->wires,
        {monotonic, network_time, on_sample, on_link, on_frame, on_guest_frame, backlog, made},
        setup->settings->link_timeout});
    ebb_overlay_serve_rules(made->overlay, ebb_orders_serve, made);
    EBB_TRY(ebb_outflow_start(made, error));
    EBB_TRY(ebb_replicas_restore(made, error));
    EBB_TRY(read_ties(made, error));
    ebb_joining_start(made);
    ebb_network_tick(made);
    return EBB_OK;
}

void ebb_network_stop(struct ebb_network *network)
{
    network->stopping = true;
    ebb_overlay_fail_calls(network->overlay);
}

void ebb_network_free(struct ebb_network **network)
{
    struct ebb_network *ending = *network;
    if (ending == NULL)
        return;
    ebb_joining_free(ending);
    ebb_overlay_free(&ending->overlay);
    ebb_outflow_free(&ending->outflow);
    ebb_inflow_free(ending);
    ebb_survey_free(&ending->survey);
    ebb_rollout_free(&ending->rollout);
    ebb_map_free(&ending->orders.tickets);
    ebb_card_free(&ending->card);
    free(ending);
    *network = NULL;
}

void ebb_network_tick(struct ebb_network *network)
{
    if (network->ties_unread)
        ebb_network_reread_ties(network);
    ebb_joining_tick(network);
    ebb_admission_tick(network);
    ebb_replicas_tick(network);
    ebb_rollout_tick(network);
    ebb_overlay_tick(network->overlay);
    ebb_outflow_tick(network);
}

struct ebb_overlay *ebb_network_overlay(struct ebb_network *network)
{
    return network->overlay;
}

struct ebb_network_totals ebb_network_totals(struct ebb_network *network)
{
    const struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    struct ebb_network_totals totals = {.nodes = (int64_t)ebb_atlas_count(atlas),
                                        .backlog = backlog(network),
                                        .sent = network->outflow.sent,
                                        .declined = network->declined,
                                        .frames = ebb_overlay_counts(network->overlay)};
    for (size_t i = 0; i < ebb_atlas_count(atlas); i++)
        totals.unreachable_nodes += ebb_atlas_member(atlas, i)->next_hop == NULL ? 1 : 0;
    return totals;
}
