/* The network as JSON: one object for each node, as this one sees it. */
#include "node/network/network_state.h"

#include <stdio.h>

#include "core/json.h"
#include "eventmgr/history.h"

static void add_milliseconds(struct ebb_buffer *out, const char *key, int64_t microseconds)
{
    char text[32];
    snprintf(text, sizeof text, "%.3f", (double)microseconds / 1000);
    ebb_json_raw(out, key, ebb_text_of(text));
}

static void add_clock(struct ebb_buffer *out, const struct ebb_clock_status *clock)
{
    static const char *const states[] = {"unset", "provisional", "set"};
    ebb_json_string(out, "clock", states[clock->state]);
    if (clock->state != EBB_CLOCK_SET)
        return;
    add_milliseconds(out, "clock_offset_ms", clock->skew);
    add_milliseconds(out, "clock_error_ms", clock->bound);
}

static void open_node(struct ebb_buffer *out, const char *name, const struct ebb_key *key,
                      const char *relation, const char *state)
{
    char brief[EBB_KEY_BRIEF_SIZE];
    ebb_json_open(out, NULL, '{');
    ebb_json_string(out, "name", name);
    ebb_json_string(out, "key", ebb_key_brief(key, brief));
    ebb_json_string(out, "relation", relation);
    ebb_json_string(out, "state", state);
}

static void add_card(struct ebb_buffer *out, const struct ebb_card *card)
{
    static const char *const ranks[] = {"parent", "fallback"};
    ebb_json_optional(out, "role", ebb_text_of(card->role));
    ebb_json_optional(out, "address", ebb_text_of(card->address));
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++) {
        const struct ebb_tie *parent = ebb_card_parent(card, (enum ebb_standing)rank);
        if (parent != NULL)
            ebb_json_string(out, ranks[rank], parent->name);
    }
}

static const char *link_state(const struct ebb_peer *child, const struct ebb_peer *parent)
{
    if (parent == NULL || (child->next_hop == NULL && parent->next_hop == NULL))
        return "unknown";
    return ebb_peer_claims_link(child, parent) && ebb_peer_claims_link(parent, child) ? "up"
                                                                                      : "cut";
}

/* `vitals` may be NULL. */
static void add_uplinks(const struct ebb_atlas *atlas, const struct ebb_peer *member,
                        const struct ebb_vitals *vitals, struct ebb_buffer *out)
{
    static const char *const states[] = {"parent_link", "fallback_link"};
    static const char *const round_trips[] = {"parent_round_trip_ms", "fallback_round_trip_ms"};
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++) {
        const struct ebb_tie *parent = ebb_card_parent(&member->card, (enum ebb_standing)rank);
        if (parent == NULL)
            continue;
        const char *state = link_state(member, ebb_atlas_find(atlas, &parent->key));
        ebb_json_string(out, states[rank], state);
        if (strcmp(state, "up") == 0 && vitals != NULL && vitals->round_trips[rank] > 0)
            add_milliseconds(out, round_trips[rank], vitals->round_trips[rank]);
    }
}

static void add_survey(struct ebb_network *network, const struct ebb_peer *member, bool is_linked,
                       struct ebb_buffer *out)
{
    const struct ebb_vitals *vitals = ebb_survey_find(&network->survey, &member->key);
    add_uplinks(ebb_overlay_atlas(network->overlay), member, vitals, out);
    if (is_linked || vitals == NULL)
        return;
    add_clock(out, &vitals->clock);
    ebb_json_integer(out, "backlog", vitals->backlog);
    ebb_json_integer(out, "heard_seconds_ago", (ebb_network_now(network) - vitals->heard) / 1000);
}

static enum ebb_status add_self(struct ebb_network *network, bool survey, struct ebb_buffer *out,
                                struct ebb_error *error)
{
    struct ebb_clock_status clock;
    int64_t backlog = 0;
    bool is_joining = network->applications[EBB_PARENT].invitation != NULL;
    if (is_joining || network->parents[EBB_PARENT].exists)
        EBB_TRY(ebb_history_count(network->setup.db, network->outflow.topics,
                                  ebb_outflow_position(network), &backlog, error));
    ebb_timekeeper_read(network->setup.timekeeper, &clock);
    open_node(out, network->card.name, &network->setup.keys->key, "self",
              is_joining ? "joining" : "up");
    add_card(out, &network->card);
    add_clock(out, &clock);
    add_milliseconds(out, "clock_drift_ppm", (int64_t)(clock.drift * 1e9));
    ebb_json_integer(out, "backlog", backlog);
    if (network->parents[EBB_PARENT].exists)
        ebb_json_string(
            out, "forwards_to",
            network->parents[network->outflow.uses_fallback ? EBB_FALLBACK : EBB_PARENT].name);
    if (survey) {
        const struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
        struct ebb_vitals vitals = ebb_survey_self(network);
        add_uplinks(atlas, ebb_atlas_member(atlas, 0), &vitals, out);
    }
    ebb_json_close(out, '}');
    return EBB_OK;
}

static void add_member(struct ebb_network *network, const struct ebb_peer *member, bool survey,
                       struct ebb_buffer *out)
{
    static const char *const relations[] = {"parent", "fallback", "other",
                                            "child",  "other",    "other"};
    const struct ebb_tie *tie = ebb_card_find(&network->card, &member->key);
    struct ebb_link_status link;
    bool is_linked = ebb_overlay_link(network->overlay, &member->key, &link);
    open_node(out, member->name, &member->key, tie != NULL ? relations[tie->standing] : "other",
              member->next_hop != NULL ? "up" : "down");
    add_card(out, &member->card);
    if (is_linked) {
        ebb_json_string(out, "link", link.dialled ? "dialled" : "accepted");
        ebb_json_integer(out, "up_seconds", link.up_for / 1000000);
        add_milliseconds(out, "round_trip_ms", link.round_trip);
        add_clock(out, &link.clock);
        ebb_json_integer(out, "backlog", link.backlog);
    } else if (member->next_hop != NULL && member->next_hop != member) {
        ebb_json_string(out, "link", "relayed");
        ebb_json_string(out, "via", member->next_hop->name);
    }
    if (survey)
        add_survey(network, member, is_linked, out);
    ebb_json_close(out, '}');
}

enum ebb_status ebb_network_write_peers(struct ebb_network *network, bool survey,
                                        struct ebb_buffer *out, struct ebb_error *error)
{
    const struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    if (survey)
        ebb_survey_ask(network);
    ebb_json_open(out, NULL, '[');
    EBB_TRY(add_self(network, survey, out, error));
    for (size_t i = 1; i < ebb_atlas_count(atlas); i++)
        add_member(network, ebb_atlas_member(atlas, i), survey, out);
    for (size_t i = 0; i < network->card.tie_count; i++) {
        const struct ebb_tie *tie = &network->card.ties[i];
        if (tie->standing != EBB_REVOKED || ebb_atlas_find_named(atlas, ebb_text_of(tie->name)))
            continue;
        open_node(out, tie->name, &tie->key, "other", "revoked");
        ebb_json_close(out, '}');
    }
    ebb_buffer_add_string(out, "]\n");
    return EBB_OK;
}
