/* The parent's side of joining: invitations, admitting a node, and dismissing one. */
#include "node/network/network_state.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/report.h"
#include "core/suggest.h"
#include "node/policy/audit.h"

enum { MOST_ADMISSIONS = 64 }; /* At a time. A node that is not answered asks again. */

enum ebb_status ebb_network_invite(const struct ebb_network *network, struct ebb_db *db,
                                   int64_t expires, struct ebb_buffer *out, struct ebb_error *error)
{
    const struct ebb_network_setup *setup = &network->setup;
    struct ebb_invitation invitation = {.parent = setup->keys->key};
    struct ebb_key_pair guest;
    snprintf(invitation.address, sizeof invitation.address, "%s", setup->address);
    randombytes_buf(invitation.seed.bytes, sizeof invitation.seed.bytes);
    ebb_key_pair_from_seed(&guest, &invitation.seed);
    EBB_TRY(ebb_ties_invite(db, &guest.link_key, ebb_timekeeper_now(setup->timekeeper), expires,
                            error));
    ebb_invitation_format(out, &invitation);
    return EBB_OK;
}

/* If the table cannot be read, the caller is turned away and tries again. */
static bool is_invited(const struct ebb_network *network, const struct ebb_key *link_key)
{
    struct ebb_error error;
    bool invited = false;
    ebb_ties_is_invited(network->setup.db, link_key, ebb_timekeeper_now(network->setup.timekeeper),
                        &invited, &error);
    return invited;
}

bool ebb_network_admits(struct ebb_network *network, const struct ebb_key *link_key)
{
    return ebb_atlas_find_linked(ebb_overlay_atlas(network->overlay), link_key) != NULL ||
           is_invited(network, link_key);
}

static void answer(const struct ebb_network *network, uint64_t channel,
                   enum ebb_admission admission, const char *reason)
{
    const struct ebb_wires *wires = &network->setup.wires;
    struct ebb_verdict verdict = {.admission = admission, .reason = ebb_text_of(reason)};
    struct ebb_buffer frame = {0};
    memcpy(verdict.parent, network->card.name, sizeof verdict.parent);
    ebb_put_verdict(&frame, &verdict);
    wires->send(wires->context, channel, ebb_buffer_text(&frame)); /* Or it asks again. */
    ebb_buffer_free(&frame);
}

static void audit(const struct ebb_network *network, const char *action, const char *name,
                  const struct ebb_key *key)
{
    char brief[EBB_KEY_BRIEF_SIZE], detail[sizeof "key " + sizeof brief];
    snprintf(detail, sizeof detail, "key %s", ebb_key_brief(key, brief));
    ebb_audit(ebb_network_pipeline(network),
              &(struct ebb_audit_entry){action, "overlay", .subject = ebb_text_of(name),
                                        .detail = ebb_text_of(detail)});
}

struct admission {
    struct ebb_network_job head;
    uint64_t channel;
    struct ebb_key guest_key;
    struct ebb_join_request request;
    bool is_new;
    char forward[];
};

static enum ebb_status admit(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    struct admission *admission = (struct admission *)job;
    const struct ebb_network *network = admission->head.network;
    const struct ebb_join_request *request = &admission->request;
    EBB_TRY(
        ebb_ties_check_invitation(db, &admission->guest_key, &request->key, job->submitted, error));
    EBB_TRY(ebb_ties_admit(db, &admission->guest_key, request, &admission->is_new, error));
    if (admission->is_new)
        audit(network, "peer.join", request->name, &request->key);
    if (!admission->is_new || request->as_fallback)
        return EBB_OK;
    struct ebb_horizons horizons = {
        1, {{.horizon = job->submitted - network->setup.settings->engine.lateness}}};
    struct ebb_child_report old;
    /* What a wiped namesake had yet to send is lost, so for the rules it has been deaf since. */
    if (ebb_engine_last_heard(ebb_pipeline_engine(ebb_network_pipeline(network)), request->name,
                              &old)) {
        int64_t since = ebb_horizons_least(&old.horizons);
        horizons.promises[0] =
            (struct ebb_promise){.horizon = since, .deaf_from = since, .deaf_to = job->submitted};
    }
    memcpy(horizons.promises[0].node, request->name, sizeof request->name);
    ebb_pipeline_hear(ebb_network_pipeline(network), request->name, request->forward, &horizons);
    return EBB_OK;
}

static void admitted(struct ebb_job *job)
{
    struct admission *admission = (struct admission *)job;
    struct ebb_network *network = admission->head.network;
    network->admissions--;
    if (job->status == EBB_OK) {
        if (admission->is_new)
            ebb_report(EBB_INFO, "admitted the node %s", admission->request.name);
        ebb_network_reread_ties(network);
        struct ebb_peer *child =
            ebb_atlas_find_any(ebb_overlay_atlas(network->overlay), &admission->request.key);
        if (child != NULL && child->pages[EBB_PAGE_CARD] != NULL)
            child->admitted_over = child->pages[EBB_PAGE_CARD]->version;
        answer(network, admission->channel, EBB_ADMITTED, "");
    } else if (job->status == EBB_INVALID || job->status == EBB_TOO_LARGE) {
        answer(network, admission->channel, EBB_REFUSED, job->error.message);
    }
    free(admission);
}

/* EBB_BUSY for what may soon be different. */
static enum ebb_status check_newcomer(struct ebb_network *network,
                                      const struct ebb_join_request *request,
                                      struct ebb_error *error)
{
    struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    struct ebb_peer *self = ebb_atlas_member(atlas, 0);
    const struct ebb_peer *known = ebb_atlas_find_any(atlas, &request->key);
    const struct ebb_peer *namesake = ebb_atlas_find_named(atlas, ebb_text_of(request->name));
    const struct ebb_tie *tie = ebb_card_find(&network->card, &request->key);
    if (known != NULL && known->is_revoked_elsewhere)
        return ebb_fail(error, EBB_INVALID,
                        "another node has revoked its key; remove node.key from its data folder");
    if (known == self || (tie != NULL ? tie->standing <= EBB_FALLBACK
                                      : known != NULL && ebb_atlas_is_above(atlas, known, self)))
        return ebb_fail(error, EBB_INVALID, "it is above the inviter, so events would go round");
    if (namesake == self)
        return ebb_fail(error, EBB_INVALID, "both are named %s; choose another with --name",
                        request->name);
    /* Those whose admissions are being committed may take the last places, or may not. */
    size_t room = EBB_MAX_NODES - ebb_atlas_count(atlas);
    if (room <= network->admissions && (known == NULL || !known->is_member) && namesake == NULL)
        return ebb_fail(error, room == 0 ? EBB_INVALID : EBB_BUSY,
                        "the network is at its limit of %d nodes", EBB_MAX_NODES);
    if (namesake == NULL || namesake == known)
        return EBB_OK;
    tie = ebb_card_find(&network->card, &namesake->key);
    if (tie != NULL && tie->standing == EBB_CHILD && namesake->next_hop == NULL)
        return EBB_OK; /* A gateway that was wiped takes its old place. */
    return ebb_fail(error, EBB_BUSY,
                    "the name %s is taken; choose another with --name, or revoke its holder",
                    request->name);
}

void ebb_admission_take_join(struct ebb_network *network, uint64_t channel,
                             const struct ebb_key *guest_key, struct ebb_reader *in)
{
    struct ebb_join_request request;
    struct ebb_error error;
    if (network->admissions >= MOST_ADMISSIONS ||
        !ebb_require(in, is_invited(network, guest_key) && ebb_get_join(in, guest_key, &request)))
        return;
    enum ebb_status status =
        ebb_ties_check_invitation(network->setup.db, guest_key, &request.key,
                                  ebb_timekeeper_now(network->setup.timekeeper), &error);
    if (status == EBB_OK)
        status = check_newcomer(network, &request, &error);
    if (status != EBB_OK) {
        answer(network, channel, status == EBB_INVALID ? EBB_REFUSED : EBB_ASK_AGAIN,
               error.message);
        return;
    }
    struct admission *admission =
        ebb_network_job_new(network, sizeof *admission + request.forward.length, admit, admitted);
    admission->channel = channel;
    admission->guest_key = *guest_key;
    admission->request = request;
    admission->request.forward.bytes =
        memcpy(admission->forward, request.forward.bytes, request.forward.length);
    network->admissions++;
    ebb_network_submit(admission, EBB_WRITE_TABLES);
}

enum ebb_status ebb_network_find_revocable(struct ebb_network *network, struct ebb_text name,
                                           struct ebb_tie *tie, struct ebb_error *error)
{
    struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    struct ebb_peer *peer = ebb_atlas_find_named(atlas, name);
    if (peer == NULL) {
        struct ebb_suggestion suggestion = {.typed = name};
        for (size_t i = 1; i < ebb_atlas_count(atlas); i++)
            ebb_suggestion_offer(&suggestion, ebb_text_of(ebb_atlas_member(atlas, i)->name));
        return ebb_fail(error, EBB_NOT_FOUND, "no node in the network is named \"%.*s\"%s",
                        EBB_QUOTE(name), ebb_suggestion_phrase(&suggestion));
    }
    if (!ebb_atlas_is_above(atlas, ebb_atlas_member(atlas, 0), peer))
        return ebb_fail(
            error, EBB_CONFLICT,
            "%s is not below this node; revoke it on its parent or on a node above that",
            peer->name);
    *tie = (struct ebb_tie){.key = peer->key, .standing = EBB_REVOKED};
    memcpy(tie->name, peer->name, sizeof tie->name);
    return EBB_OK;
}

enum ebb_status ebb_network_dismiss(const struct ebb_network *network, struct ebb_db *db,
                                    const struct ebb_tie *tie, struct ebb_error *error)
{
    bool was_child;
    EBB_TRY(ebb_ties_set_standing(db, tie, &was_child, error));
    if (was_child)
        ebb_pipeline_hear(ebb_network_pipeline(network), tie->name, EBB_TEXT(""),
                          &(struct ebb_horizons){0});
    return EBB_OK;
}

struct dismissal {
    struct ebb_network_job head;
    struct ebb_tie tie;
};

static enum ebb_status dismiss(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    const struct dismissal *dismissal = (struct dismissal *)job;
    const struct ebb_tie *tie = &dismissal->tie;
    EBB_TRY(ebb_network_dismiss(dismissal->head.network, db, tie, error));
    audit(dismissal->head.network, tie->standing == EBB_REVOKED ? "peer.revoke" : "peer.leave",
          tie->name, &tie->key);
    return EBB_OK;
}

static void dismissed(struct ebb_job *job)
{
    struct dismissal *dismissal = (struct dismissal *)job;
    struct ebb_network *network = dismissal->head.network;
    network->admissions--;
    network->checked_membership = 0;
    if (job->status == EBB_OK) {
        ebb_report(EBB_INFO, "the child %s has %s", dismissal->tie.name,
                   dismissal->tie.standing == EBB_REVOKED ? "been revoked"
                                                          : "joined another parent");
        ebb_network_reread_ties(network);
    }
    free(dismissal);
}

/* A child that has come back is admitted before it can change its card. */
static enum ebb_standing present_standing(const struct ebb_network *network,
                                          const struct ebb_peer *child)
{
    const struct ebb_tie *back = ebb_card_find(&child->card, &network->setup.keys->key);
    bool has_left = back != NULL && back->standing == EBB_FORMER_PARENT &&
                    child->pages[EBB_PAGE_CARD]->version > child->admitted_over;
    return child->is_revoked ? EBB_REVOKED : has_left ? EBB_FORMER_CHILD : EBB_CHILD;
}

/* The rules must not wait for a child that has left, or that a node above has revoked. */
void ebb_admission_tick(struct ebb_network *network)
{
    struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    if (network->admissions > 0 || network->checked_membership == ebb_atlas_settle(atlas))
        return;
    network->checked_membership = ebb_atlas_settle(atlas);
    for (size_t i = 0; i < network->card.tie_count; i++) {
        struct ebb_tie tie = network->card.ties[i];
        const struct ebb_peer *child = ebb_atlas_find_any(atlas, &tie.key);
        if (tie.standing != EBB_CHILD || child == NULL)
            continue;
        tie.standing = present_standing(network, child);
        if (tie.standing == EBB_CHILD)
            continue;
        struct dismissal *dismissal =
            ebb_network_job_new(network, sizeof *dismissal, dismiss, dismissed);
        dismissal->tie = tie;
        network->admissions++;
        ebb_network_submit(dismissal, EBB_WRITE_TABLES);
        return;
    }
}
