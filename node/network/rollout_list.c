/* Which nodes can be pushed to, and which version each runs by its last report. */
#include "node/network/rollout.h"

#include <stdio.h>

#include "core/json.h"
#include "core/suggest.h"

/* A child is admitted before it can send the card that names its parent. */
static bool is_newcomer(const struct ebb_peer *self, const struct ebb_peer *node)
{
    const struct ebb_tie *down = ebb_card_find(&self->card, &node->key);
    const struct ebb_tie *up = ebb_card_find(&node->card, &self->key);
    return down != NULL && down->standing == EBB_CHILD &&
           (up == NULL || up->standing == EBB_FORMER_PARENT);
}

/* Documents are kept for a newcomer, and sent once its card has come. */
static bool is_below(const struct ebb_atlas *atlas, const struct ebb_peer *node)
{
    const struct ebb_peer *self = ebb_atlas_member(atlas, 0);
    return ebb_atlas_is_ancestor(atlas, self, node) || is_newcomer(self, node);
}

enum ebb_status ebb_network_check_target(struct ebb_network *network, const char *to,
                                         char role[EBB_NODE_NAME_SIZE], struct ebb_error *error)
{
    const struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    const struct ebb_peer *named = ebb_atlas_find_named(atlas, ebb_text_of(to));
    struct ebb_suggestion suggestion = {.typed = ebb_text_of(to)};
    bool is_known;
    role[0] = '\0';
    EBB_TRY(ebb_documents_any_for(network->setup.db, to, &is_known, error));
    if (network->setup.address[0] != '\0' &&
        (strcmp(to, "gateway") == 0 || strcmp(to, "fusion") == 0))
        return EBB_OK;
    for (size_t i = 1; i < ebb_atlas_count(atlas); i++) {
        const struct ebb_peer *node = ebb_atlas_member(atlas, i);
        if (!is_below(atlas, node))
            continue;
        if (node == named)
            snprintf(role, EBB_NODE_NAME_SIZE, "%s", ebb_rollout_role(node));
        is_known |= node == named || strcmp(ebb_rollout_role(node), to) == 0;
        ebb_suggestion_offer(&suggestion, ebb_text_of(node->name));
        ebb_suggestion_offer(&suggestion, ebb_text_of(ebb_rollout_role(node)));
    }
    if (is_known)
        return EBB_OK;
    if (named != NULL)
        return ebb_fail(error, EBB_CONFLICT,
                        "%s is not below this node; only a node above it may set its rules", to);
    return ebb_fail(
        error, EBB_NOT_FOUND,
        "no node below this one has the name or role \"%.80s\"%s; see \"ebbtide peers\"", to,
        ebb_suggestion_phrase(&suggestion));
}

struct standing {
    const struct ebb_peer *node;
    struct ebb_wanted wanted;
    struct ebb_holdings holdings;
    bool has_refused; /* What is wanted now. */
    struct ebb_text reason;
    int64_t reported;
    struct ebb_map held; /* By name, to a struct held. */
    struct ebb_arena arena;
};

struct held {
    struct ebb_assignment assignment;
    enum ebb_held_state state;
    bool is_listed;
};

static enum ebb_status read_report(struct ebb_network *network, struct standing *standing,
                                   struct ebb_error *error)
{
    struct ebb_arena *arena = &standing->arena;
    const struct ebb_key *key = &standing->node->key;
    struct ebb_rows rows =
        ebb_db_query(network->setup.db,
                     "SELECT holdings, refused, reason, reported FROM rule_reports WHERE node = ?",
                     "b", ebb_key_text(key));
    standing->reason = ebb_text_of(ebb_rollout_trouble(&network->rollout, key));
    standing->reported = EBB_NO_TIME;
    if (ebb_rows_next(&rows)) {
        struct ebb_reader in = {ebb_arena_text(arena, ebb_rows_blob(&rows, 0))};
        if (!ebb_get_holdings(&in, &standing->holdings))
            standing->holdings = (struct ebb_holdings){0};
        standing->has_refused =
            ebb_rows_text(&rows, 2).length > 0 &&
            ebb_text_equal(ebb_rows_blob(&rows, 1), ebb_buffer_text(&standing->wanted.assignments));
        if (standing->has_refused)
            standing->reason = ebb_arena_text(arena, ebb_rows_text(&rows, 2));
        standing->reported = ebb_rows_integer(&rows, 3);
    }
    struct ebb_reader list = {standing->holdings.assignments};
    struct held held = {0};
    for (size_t i = 0;
         i < standing->holdings.states.length && ebb_get_assignment(&list, &held.assignment); i++) {
        held.state = (enum ebb_held_state)standing->holdings.states.bytes[i];
        ebb_map_put(&standing->held, held.assignment.name)->pointer =
            ebb_arena_copy(arena, &held, sizeof held);
    }
    return ebb_rows_close(&rows, error);
}

/* Either of `wanted` and `held` may be NULL. */
static void write_row(struct ebb_buffer *out, const struct standing *standing,
                      const struct ebb_document *wanted, const struct held *held)
{
    bool has_it = wanted != NULL && held != NULL &&
                  ebb_text_is(held->assignment.content, wanted->hash) &&
                  ebb_text_is(held->assignment.to, wanted->to) &&
                  held->assignment.version == wanted->version &&
                  (held->state == EBB_HELD_RUNNING || held->assignment.touch == wanted->touch);
    ebb_json_open(out, NULL, '{');
    ebb_json_text(out, "name", wanted != NULL ? ebb_text_of(wanted->name) : held->assignment.name);
    ebb_json_string(out, "kind", "node");
    ebb_json_string(out, "node", standing->node->name);
    ebb_json_string(out, "role", ebb_rollout_role(standing->node));
    ebb_json_bool(out, "reachable", standing->node->next_hop != NULL);
    ebb_json_text(out, "to", wanted != NULL ? ebb_text_of(wanted->to) : held->assignment.to);
    if (wanted != NULL)
        ebb_json_integer(out, "version", wanted->version);
    else
        ebb_json_string(out, "version", NULL);
    if (held != NULL && held->state == EBB_HELD_RUNNING)
        ebb_json_integer(out, "running", held->assignment.version);
    else
        ebb_json_string(out, "running", NULL);
    if (!has_it) {
        ebb_json_string(out, "state", standing->has_refused ? "refused" : "pending");
        ebb_json_optional(out, "reason",
                          standing->has_refused || standing->node->next_hop != NULL
                              ? standing->reason
                              : EBB_TEXT("it is out of reach"));
    } else if (held->state == EBB_HELD_RUNNING) {
        ebb_json_string(out, "state", "running");
    } else if (held->state == EBB_HELD_SET_ASIDE) {
        ebb_json_string(out, "state", "set aside");
        ebb_json_string(out, "reason", "it did not load at that node's start; see its rules list");
    } else {
        ebb_json_string(out, "state", "changed");
        ebb_json_string(out, "reason",
                        "it was replaced or removed there; push again to restore it");
    }
    if (standing->reported != EBB_NO_TIME)
        ebb_json_time(out, "reported", standing->reported);
    ebb_json_close(out, '}');
}

static enum ebb_status write_node(struct ebb_network *network, struct standing *standing,
                                  struct ebb_buffer *out, struct ebb_error *error)
{
    EBB_TRY(ebb_wanted_read(network->setup.db, standing->node, &standing->wanted, error));
    EBB_TRY(read_report(network, standing, error));
    for (size_t i = 0; i < standing->wanted.documents.count; i++) {
        const struct ebb_document *wanted = &standing->wanted.documents.all[i];
        const struct ebb_map_entry *entry =
            ebb_map_find(&standing->held, ebb_text_of(wanted->name));
        struct held *held = entry != NULL ? entry->pointer : NULL;
        write_row(out, standing, wanted, held);
        if (held != NULL)
            held->is_listed = true;
    }
    for (size_t i = 0; i < standing->held.count; i++) {
        const struct held *held = standing->held.entries[i].pointer;
        if (!held->is_listed)
            write_row(out, standing, NULL, held);
    }
    return EBB_OK;
}

enum ebb_status ebb_network_write_rollout(struct ebb_network *network, const char *to,
                                          struct ebb_buffer *out, struct ebb_error *error)
{
    const struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    enum ebb_status status = EBB_OK;
    for (size_t i = 1; status == EBB_OK && i < ebb_atlas_count(atlas); i++) {
        struct standing standing = {ebb_atlas_member(atlas, i)};
        if (is_below(atlas, standing.node) &&
            (to[0] == '\0' || strcmp(to, standing.node->name) == 0 ||
             strcmp(to, ebb_rollout_role(standing.node)) == 0))
            status = write_node(network, &standing, out, error);
        ebb_wanted_free(&standing.wanted);
        ebb_map_free(&standing.held);
        ebb_arena_free(&standing.arena);
    }
    return status;
}
