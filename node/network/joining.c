/* The child's side of joining: it dials with the invitation's key and asks until it is answered.
 * The node works meanwhile, and a parent that it already has stays until then. */
#include "node/network/network_state.h"

#include <stdlib.h>

#include "core/report.h"
#include "eventmgr/forwarding.h"

enum {
    REQUEST_SPACING_MS = 500,
    SILENCE_TO_REPORT_MS = 10000,
    PUT_OFF_MARGIN_MS = 3000, /* Beyond the time in which a namesake's link would have ended. */
};

static void hang_up(const struct ebb_network *network, struct ebb_application *application)
{
    const struct ebb_wires *wires = &network->setup.wires;
    if (application->channel != 0)
        wires->hang_up(wires->context, application->channel);
    application->channel = 0;
}

static void settle(const struct ebb_network *network, struct ebb_application *application)
{
    hang_up(network, application);
    application->invitation = NULL;
}

void ebb_joining_start(struct ebb_network *network)
{
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++) {
        struct ebb_application *application = &network->applications[rank];
        const struct ebb_invitation *invitation = network->setup.settings->invitations[rank];
        if (invitation == NULL)
            continue;
        ebb_key_pair_from_seed(&application->guest, &invitation->seed);
        if (!ebb_key_equal(&application->guest.link_key, &network->parents[rank].invitation))
            application->invitation = invitation;
        application->started = ebb_network_now(network);
    }
}

void ebb_joining_free(struct ebb_network *network)
{
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++)
        settle(network, &network->applications[rank]);
}

static void refuse(struct ebb_network *network, int rank, const struct ebb_error *why)
{
    settle(network, &network->applications[rank]);
    if (network->parents[rank].exists)
        ebb_report(EBB_WARNING, "%s; staying with %s", why->message, network->parents[rank].name);
    else
        network->setup.on_refused(network->setup.context, why);
}

static enum ebb_status check_parent(struct ebb_network *network, const struct ebb_key *parent,
                                    struct ebb_error *error)
{
    struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    struct ebb_peer *self = ebb_atlas_member(atlas, 0), *known = ebb_atlas_find(atlas, parent);
    const struct ebb_tie *tie = ebb_card_find(&network->card, parent);
    if (known == self)
        return ebb_fail(error, EBB_INVALID,
                        "the invitation is this node's own; use it on the node that is to join");
    if (tie != NULL ? tie->standing == EBB_CHILD
                    : known != NULL && ebb_atlas_is_above(atlas, self, known))
        return ebb_fail(error, EBB_INVALID,
                        "the invitation is from a node below this one, so events would go round");
    return EBB_OK;
}

static void ask(struct ebb_network *network, int rank, int64_t now)
{
    const struct ebb_network_setup *setup = &network->setup;
    struct ebb_application *application = &network->applications[rank];
    struct ebb_join_request request = {.key = setup->keys->key,
                                       .as_fallback = rank == EBB_FALLBACK,
                                       .forward = setup->settings->forward};
    struct ebb_buffer frame = {0};
    struct ebb_key link_key;
    if (application->channel == 0 || now - application->dialled > setup->settings->link_timeout) {
        hang_up(network, application);
        ebb_link_key_of(&application->invitation->parent, &link_key); /* Parsing has checked it. */
        application->channel = setup->wires.dial(
            setup->wires.context, application->invitation->address, &link_key, &application->guest);
        application->dialled = now;
    }
    memcpy(request.name, network->card.name, sizeof request.name);
    ebb_put_join(&frame, &request, &application->guest.link_key, setup->keys);
    if (setup->wires.send(setup->wires.context, application->channel, ebb_buffer_text(&frame)))
        application->next_request = now + REQUEST_SPACING_MS;
    ebb_buffer_free(&frame);
}

void ebb_joining_tick(struct ebb_network *network)
{
    int64_t now = ebb_network_now(network);
    struct ebb_error error;
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++) {
        struct ebb_application *application = &network->applications[rank];
        /* The parent first: it may be replacing a namesake that the fallback also knows. */
        if (application->invitation == NULL || application->saving ||
            now < application->next_request ||
            (rank == EBB_FALLBACK && !network->parents[EBB_PARENT].exists))
            continue;
        if (check_parent(network, &application->invitation->parent, &error) != EBB_OK) {
            refuse(network, rank, &error);
            continue;
        }
        ask(network, rank, now);
        if (application->warned || now - application->started < SILENCE_TO_REPORT_MS)
            continue;
        application->warned = true;
        ebb_report(EBB_WARNING,
                   "%s has not admitted this node: it is down or out of reach, or the invitation "
                   "expired over a day ago; still trying",
                   application->invitation->address);
    }
}

struct adoption {
    struct ebb_network_job head;
    enum ebb_standing rank;
    struct ebb_parent parent;
    bool is_another;
};

static enum ebb_status save_parent(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    const struct adoption *adoption = (struct adoption *)job;
    if (adoption->rank == EBB_PARENT && adoption->is_another)
        EBB_TRY(ebb_forwarding_hold(db, adoption->head.network->setup.settings->forward, 0, error));
    return ebb_ties_set_parent(db, adoption->rank, &adoption->parent, error);
}

/* After a failure the node simply asks again. */
static void parent_saved(struct ebb_job *job)
{
    struct adoption *adoption = (struct adoption *)job;
    struct ebb_network *network = adoption->head.network;
    network->applications[adoption->rank].saving = false;
    if (job->status == EBB_OK) {
        ebb_report(EBB_INFO, "joined %s at %s%s", adoption->parent.name, adoption->parent.address,
                   adoption->rank == EBB_FALLBACK ? " as the fallback" : "");
        settle(network, &network->applications[adoption->rank]);
        ebb_network_reread_ties(network);
    }
    free(adoption);
}

static void adopt(struct ebb_network *network, int rank, const struct ebb_verdict *verdict)
{
    struct ebb_application *application = &network->applications[rank];
    struct adoption *adoption =
        ebb_network_job_new(network, sizeof *adoption, save_parent, parent_saved);
    struct ebb_parent *parent = &adoption->parent;
    adoption->rank = (enum ebb_standing)rank;
    parent->key = application->invitation->parent;
    parent->invitation = application->guest.link_key;
    memcpy(parent->name, verdict->parent, sizeof parent->name);
    memcpy(parent->address, application->invitation->address, sizeof parent->address);
    adoption->is_another = !ebb_key_equal(&parent->key, &network->parents[rank].key);
    application->saving = true;
    ebb_network_submit(adoption, EBB_WRITE_TABLES);
}

void ebb_joining_take_verdict(struct ebb_network *network, uint64_t channel, struct ebb_reader *in)
{
    int rank = network->applications[EBB_FALLBACK].channel == channel ? EBB_FALLBACK : EBB_PARENT;
    struct ebb_application *application = &network->applications[rank];
    struct ebb_verdict verdict;
    struct ebb_error why;
    if (application->channel != channel || application->saving || !ebb_get_verdict(in, &verdict))
        return;
    int64_t now = application->dialled = application->started = ebb_network_now(network);
    if (verdict.admission == EBB_ADMITTED) {
        adopt(network, rank, &verdict);
        return;
    }
    if (application->put_off_since == 0)
        application->put_off_since = now;
    if (verdict.admission == EBB_ASK_AGAIN &&
        now - application->put_off_since <
            network->setup.settings->link_timeout + PUT_OFF_MARGIN_MS)
        return;
    ebb_error_set(&why, EBB_CONFLICT, "%s did not admit this node: %.*s", verdict.parent,
                  (int)verdict.reason.length, verdict.reason.bytes);
    refuse(network, rank, &why);
}
