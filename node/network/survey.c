/* Asks the nodes that are not neighbours how they are doing. Questions and answers are passed along
 * the routes, and nothing is sent while nobody looks. */
#include "node/network/network_state.h"

#include "core/bounds.h"

enum {
    LEAST_PAUSE = 1000,
    PAUSE_PER_NODE = 20, /* So that a slow link carries a few kilobytes a second at most. */
};

struct envelope {
    unsigned hops;
    struct ebb_key to, from;
    bool is_answer;
};

static void send_on(struct ebb_network *network, const struct envelope *envelope,
                    struct ebb_text content)
{
    const struct ebb_peer *to = ebb_atlas_find(ebb_overlay_atlas(network->overlay), &envelope->to);
    if (to == NULL || to->next_hop == NULL || envelope->hops >= EBB_MAX_HOPS)
        return;
    struct ebb_key next_hop = to->next_hop->key;
    struct ebb_buffer frame = {0};
    ebb_frame_start(&frame, EBB_FRAME_SURVEY);
    ebb_put_count(&frame, envelope->hops + 1);
    ebb_put_key(&frame, &envelope->to);
    ebb_put_key(&frame, &envelope->from);
    ebb_put_count(&frame, envelope->is_answer);
    ebb_buffer_add_text(&frame, content);
    ebb_overlay_send(network->overlay, &next_hop, ebb_buffer_text(&frame));
    ebb_buffer_free(&frame);
}

void ebb_survey_ask(struct ebb_network *network)
{
    const struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    int64_t now = ebb_network_now(network);
    if (now < network->survey.next)
        return;
    network->survey.next =
        now + ebb_max(LEAST_PAUSE, PAUSE_PER_NODE * (int64_t)ebb_atlas_count(atlas));
    for (size_t i = 1; i < ebb_atlas_count(atlas); i++)
        send_on(network,
                &(struct envelope){0, ebb_atlas_member(atlas, i)->key, network->setup.keys->key},
                EBB_TEXT(""));
}

struct ebb_vitals ebb_survey_self(struct ebb_network *network)
{
    struct ebb_vitals vitals = {.heard = ebb_network_now(network),
                                .backlog = ebb_network_totals(network).backlog};
    ebb_timekeeper_read(network->setup.timekeeper, &vitals.clock);
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++) {
        struct ebb_link_status link;
        if (network->parents[rank].exists &&
            ebb_overlay_link(network->overlay, &network->parents[rank].key, &link))
            vitals.round_trips[rank] = link.round_trip;
    }
    return vitals;
}

static void answer(struct ebb_network *network, const struct envelope *question)
{
    struct ebb_vitals vitals = ebb_survey_self(network);
    struct ebb_buffer content = {0};
    ebb_put_count(&content, (uint64_t)vitals.backlog);
    ebb_put_count(&content, vitals.clock.state);
    ebb_put_time(&content, vitals.clock.bound);
    ebb_put_time(&content, vitals.clock.skew);
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++)
        ebb_put_time(&content, vitals.round_trips[rank]);
    send_on(network, &(struct envelope){0, question->from, question->to, true},
            ebb_buffer_text(&content));
    ebb_buffer_free(&content);
}

static void keep_answer(struct ebb_network *network, const struct ebb_key *from,
                        struct ebb_reader *in)
{
    struct ebb_survey *survey = &network->survey;
    struct ebb_vitals vitals = {.heard = ebb_network_now(network), .backlog = ebb_get_number(in)};
    vitals.clock.state = (enum ebb_clock_state)ebb_get_count(in, EBB_CLOCK_SET);
    vitals.clock.bound = ebb_get_time(in);
    vitals.clock.skew = ebb_get_time(in);
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++)
        vitals.round_trips[rank] = ebb_get_time(in);
    if (in->failed || ebb_atlas_find(ebb_overlay_atlas(network->overlay), from) == NULL)
        return;
    struct ebb_map_entry *entry = ebb_map_put(&survey->answers, ebb_key_text(from));
    if (entry->pointer == NULL)
        entry->pointer = ebb_arena_alloc(&survey->arena, sizeof vitals);
    *(struct ebb_vitals *)entry->pointer = vitals;
}

void ebb_survey_take(struct ebb_network *network, struct ebb_reader *in)
{
    struct envelope envelope = {.hops = (unsigned)ebb_get_count(in, EBB_MAX_HOPS)};
    envelope.to = ebb_get_key(in);
    envelope.from = ebb_get_key(in);
    envelope.is_answer = ebb_get_flag(in);
    if (in->failed)
        return;
    if (!ebb_key_equal(&envelope.to, &network->setup.keys->key))
        send_on(network, &envelope, in->rest);
    else if (envelope.is_answer)
        keep_answer(network, &envelope.from, in);
    else
        answer(network, &envelope);
}

const struct ebb_vitals *ebb_survey_find(const struct ebb_survey *survey, const struct ebb_key *key)
{
    const struct ebb_map_entry *entry = ebb_map_find(&survey->answers, ebb_key_text(key));
    return entry != NULL ? entry->pointer : NULL;
}

void ebb_survey_free(struct ebb_survey *survey)
{
    ebb_map_free(&survey->answers);
    ebb_arena_free(&survey->arena);
}
