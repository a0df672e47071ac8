/* Brings each node below to the documents that were pushed to it or to its role: ask what it has,
 * order the rest, record its answer. Nothing is queued, so a node that was away, or is new, is
 * served like any other. It is asked again when it restarts, or either end's rules change. */
#include "node/network/rollout.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/bounds.h"
#include "core/memory.h"
#include "core/report.h"

enum {
    MOST_AT_ONCE = 8,
    ASK_PATIENCE_MS = 10000,
    ORDER_PATIENCE_MS = 60000, /* New rules warm up before the answer. */
    SLOWEST_BYTES_PER_MS = 2,
    FIRST_PAUSE_MS = 250,
    LONGEST_PAUSE_MS = 10000,
};

/* If none of this has changed, neither has what a node should run or does run. */
struct circumstances {
    int64_t run, rules_stamp, card_version;
};

struct follower {
    struct ebb_network *network;
    struct ebb_key key;
    bool busy, is_settled;
    struct circumstances then; /* When it was last asked. */
    int64_t touch;             /* When `wanted` was last found to be right. */
    struct ebb_buffer wanted;
    int64_t next_try, pause;
    char trouble[256];
};

struct report {
    struct ebb_network_job head;
    struct follower *follower;
    struct ebb_buffer holdings, refused, reason;
};

static struct ebb_assignment assignment_of(const struct ebb_document *document)
{
    return (struct ebb_assignment){ebb_text_of(document->name), ebb_text_of(document->to),
                                   document->version, document->touch, ebb_text_of(document->hash)};
}

const char *ebb_rollout_role(const struct ebb_peer *node)
{
    return node->pages[EBB_PAGE_CARD] != NULL ? node->card.role : "gateway";
}

enum ebb_status ebb_wanted_read(struct ebb_db *db, const struct ebb_peer *node,
                                struct ebb_wanted *wanted, struct ebb_error *error)
{
    EBB_TRY(
        ebb_documents_assigned(db, node->name, ebb_rollout_role(node), &wanted->documents, error));
    for (size_t i = 0; i < wanted->documents.count; i++) {
        struct ebb_assignment assignment = assignment_of(&wanted->documents.all[i]);
        ebb_put_assignment(&wanted->assignments, &assignment);
    }
    return EBB_OK;
}

void ebb_wanted_free(struct ebb_wanted *wanted)
{
    ebb_document_list_free(&wanted->documents);
    ebb_buffer_free(&wanted->assignments);
}

/* Ends its turn. `trouble` is NULL if there is nothing more to do. */
static void release(struct follower *follower, const char *trouble)
{
    struct ebb_network *network = follower->network;
    follower->busy = false;
    follower->is_settled = trouble == NULL;
    follower->pause =
        trouble == NULL ? 0 : ebb_clamp(2 * follower->pause, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    follower->next_try = ebb_network_now(network) + follower->pause;
    snprintf(follower->trouble, sizeof follower->trouble, "%.255s", trouble != NULL ? trouble : "");
    ebb_text_scrub(follower->trouble);
    network->rollout.busy--;
    network->rollout.next_round = 0;
}

static enum ebb_status save_report(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    const struct report *report = (struct report *)job;
    return ebb_db_run(db, error, "REPLACE INTO rule_reports VALUES (?, ?, ?, ?, ?)", "bbbti",
                      ebb_key_text(&report->follower->key), ebb_buffer_text(&report->holdings),
                      ebb_buffer_text(&report->refused), ebb_buffer_text(&report->reason),
                      job->submitted);
}

static void report_saved(struct ebb_job *job)
{
    struct report *report = (struct report *)job;
    release(report->follower, job->status == EBB_OK ? NULL : job->error.message);
    ebb_buffer_free(&report->holdings);
    ebb_buffer_free(&report->refused);
    ebb_buffer_free(&report->reason);
    free(report);
}

static void record(struct follower *follower, const struct ebb_rules_reply *reply)
{
    struct ebb_network *network = follower->network;
    const struct ebb_peer *node =
        ebb_atlas_find(ebb_overlay_atlas(network->overlay), &follower->key);
    struct report *report = ebb_network_job_new(network, sizeof *report, save_report, report_saved);
    report->follower = follower;
    ebb_put_holdings(&report->holdings, &reply->holdings);
    if (reply->verdict == EBB_RULES_REFUSED) {
        ebb_buffer_add_text(&report->refused, ebb_buffer_text(&follower->wanted));
        ebb_buffer_add_text(&report->reason, reply->reason);
        ebb_report(EBB_WARNING, "%s refused its rules: %s", node != NULL ? node->name : "a node",
                   ebb_buffer_text(&report->reason).bytes);
    }
    ebb_network_submit(report, EBB_WRITE_PROGRESS); /* After a power cut the node is asked anew. */
}

/* False if the follower's turn has ended for want of an answer. */
static bool read_reply(struct follower *follower, struct ebb_text bytes,
                       const struct ebb_error *failure, struct ebb_rules_reply *reply)
{
    char reason[sizeof follower->trouble];
    *reply = ebb_read_rules_reply(bytes);
    if (failure == NULL && reply->verdict != EBB_RULES_ASK_AGAIN)
        return true;
    snprintf(reason, sizeof reason, "%.*s", (int)reply->reason.length, reply->reason.bytes);
    release(follower, failure != NULL ? failure->message : reason);
    return false;
}

static void on_order_answered(void *follower, struct ebb_text bytes,
                              const struct ebb_error *failure)
{
    struct ebb_rules_reply reply;
    if (read_reply(follower, bytes, failure, &reply))
        record(follower, &reply);
}

static enum ebb_status call(struct follower *follower, struct ebb_text request, int64_t patience,
                            ebb_reply_fn *done, struct ebb_error *error)
{
    struct ebb_overlay_call *under_way;
    return ebb_overlay_call(follower->network->overlay, ebb_key_text(&follower->key), request,
                            patience + (int64_t)request.length / SLOWEST_BYTES_PER_MS, done,
                            follower, &under_way, error);
}

static enum ebb_status order(struct follower *follower, struct ebb_document_list *documents,
                             int64_t ticket, struct ebb_error *error)
{
    struct ebb_buffer request = {0};
    enum ebb_status status = EBB_OK;
    ebb_put_count(&request, EBB_RULES_CALL);
    ebb_put_count(&request, EBB_RULES_SET);
    ebb_put_count(&request, (uint64_t)ticket);
    for (size_t i = 0; status == EBB_OK && i < documents->count; i++) {
        struct ebb_assignment assignment = assignment_of(&documents->all[i]);
        status = ebb_document_text(follower->network->setup.db, documents->all[i].hash,
                                   &documents->arena, &assignment.content, error);
        ebb_put_assignment(&request, &assignment);
    }
    if (status == EBB_OK)
        status =
            call(follower, ebb_buffer_text(&request), ORDER_PATIENCE_MS, on_order_answered, error);
    ebb_buffer_free(&request);
    return status;
}

/* Returns whether they differ from those that it had. */
static bool note_wanted(struct follower *follower, const struct ebb_wanted *wanted)
{
    struct ebb_text assignments = ebb_buffer_text(&wanted->assignments);
    bool differ = !ebb_text_equal(assignments, ebb_buffer_text(&follower->wanted));
    ebb_buffer_truncate(&follower->wanted, 0);
    ebb_buffer_add_text(&follower->wanted, assignments);
    follower->touch = follower->network->rollout.touch;
    return differ;
}

static enum ebb_status compare(struct follower *follower, const struct ebb_rules_reply *reply,
                               struct ebb_wanted *wanted, struct ebb_error *error)
{
    struct ebb_network *network = follower->network;
    const struct ebb_peer *node =
        ebb_atlas_find(ebb_overlay_atlas(network->overlay), &follower->key);
    if (node == NULL)
        return ebb_fail(error, EBB_NOT_FOUND, "it is no longer in the network");
    EBB_TRY(ebb_wanted_read(network->setup.db, node, wanted, error));
    note_wanted(follower, wanted);
    if (reply->verdict == EBB_RULES_DONE &&
        !ebb_text_equal(reply->holdings.assignments, ebb_buffer_text(&follower->wanted)))
        return order(follower, &wanted->documents, reply->ticket, error);
    record(follower, reply);
    return EBB_OK;
}

static void on_question_answered(void *follower, struct ebb_text bytes,
                                 const struct ebb_error *failure)
{
    struct ebb_rules_reply reply;
    struct ebb_wanted wanted = {0};
    struct ebb_error error;
    if (read_reply(follower, bytes, failure, &reply) &&
        compare(follower, &reply, &wanted, &error) != EBB_OK)
        release(follower, error.message);
    ebb_wanted_free(&wanted);
}

/* A node that nothing was ever pushed to, by its name or by any role that it had, is left alone. */
static enum ebb_status is_concerned(struct ebb_db *db, const struct ebb_peer *node, bool *concerned,
                                    struct ebb_error *error)
{
    int64_t found = 0;
    EBB_TRY(ebb_db_integer(db, &found, error,
                           "SELECT 1 FROM rule_documents WHERE target IN (?, ?) UNION ALL"
                           " SELECT 1 FROM rule_reports WHERE node = ? LIMIT 1",
                           "ssb", node->name, node->card.role, ebb_key_text(&node->key)));
    *concerned = found != 0;
    return EBB_OK;
}

static struct circumstances circumstances_of(const struct ebb_peer *node)
{
    return (struct circumstances){node->run, node->rules_stamp,
                                  node->pages[EBB_PAGE_CARD]->version};
}

static bool is_as_it_was(const struct follower *follower, const struct ebb_peer *node)
{
    struct circumstances now = circumstances_of(node);
    return follower->is_settled && memcmp(&now, &follower->then, sizeof now) == 0;
}

static void take_turn(struct follower *follower, const struct ebb_peer *node)
{
    static const char question[] = {EBB_RULES_CALL, EBB_RULES_ASK};
    struct ebb_network *network = follower->network;
    struct ebb_wanted wanted = {0};
    struct ebb_error error;
    bool must_ask = false;
    follower->busy = true;
    network->rollout.busy++;
    enum ebb_status status = ebb_wanted_read(network->setup.db, node, &wanted, &error);
    if (status == EBB_OK && (note_wanted(follower, &wanted) || !is_as_it_was(follower, node)))
        status = is_concerned(network->setup.db, node, &must_ask, &error);
    follower->then = circumstances_of(node);
    if (must_ask)
        status = call(follower, (struct ebb_text){question, sizeof question}, ASK_PATIENCE_MS,
                      on_question_answered, &error);
    if (status != EBB_OK || !must_ask)
        release(follower, status != EBB_OK ? error.message : NULL);
    ebb_wanted_free(&wanted);
}

static struct follower *follower_of(struct ebb_network *network, const struct ebb_key *key)
{
    struct ebb_map_entry *entry = ebb_map_put(&network->rollout.followers, ebb_key_text(key));
    if (entry->pointer == NULL) {
        struct follower *made = entry->pointer = ebb_alloc(sizeof *made);
        *made = (struct follower){network, *key};
    }
    return entry->pointer;
}

static void make_round(struct ebb_network *network, const struct ebb_atlas *atlas)
{
    struct ebb_rollout *rollout = &network->rollout;
    rollout->next_round = EBB_FOREVER;
    for (size_t i = 1; i < ebb_atlas_count(atlas) && rollout->busy < MOST_AT_ONCE; i++) {
        const struct ebb_peer *node = ebb_atlas_member(atlas, i);
        if (node->next_hop == NULL ||
            !ebb_atlas_is_ancestor(atlas, ebb_atlas_member(atlas, 0), node))
            continue;
        struct follower *follower = follower_of(network, &node->key);
        if (follower->busy || (is_as_it_was(follower, node) && follower->touch == rollout->touch))
            continue;
        if (ebb_network_now(network) >= follower->next_try)
            take_turn(follower, node);
        else
            rollout->next_round = ebb_min(rollout->next_round, follower->next_try);
    }
}

/* A failed read is tried again at the next tick; replicas.c reports that the store is unwell. */
static void notice_changes(struct ebb_network *network)
{
    struct ebb_rollout *rollout = &network->rollout;
    struct ebb_db *db = network->setup.db;
    struct ebb_error error;
    int64_t touch;
    if (ebb_documents_last_touch(db, &touch, &error) != EBB_OK || touch == rollout->touch ||
        ebb_documents_any_for(db, NULL, &rollout->has_documents, &error) != EBB_OK)
        return;
    rollout->touch = touch;
    rollout->next_round = 0;
    ebb_overlay_set_rules_stamp(network->overlay, touch);
}

void ebb_rollout_tick(struct ebb_network *network)
{
    struct ebb_rollout *rollout = &network->rollout;
    notice_changes(network);
    if (!rollout->has_documents || network->stopping)
        return;
    struct ebb_atlas *atlas = ebb_overlay_atlas(network->overlay);
    if (rollout->routing == ebb_atlas_route(atlas) &&
        ebb_network_now(network) < rollout->next_round)
        return;
    rollout->routing = ebb_atlas_route(atlas);
    make_round(network, atlas);
}

const char *ebb_rollout_trouble(const struct ebb_rollout *rollout, const struct ebb_key *key)
{
    const struct ebb_map_entry *entry = ebb_map_find(&rollout->followers, ebb_key_text(key));
    return entry != NULL ? ((const struct follower *)entry->pointer)->trouble : "";
}

void ebb_rollout_free(struct ebb_rollout *rollout)
{
    for (size_t i = 0; i < rollout->followers.count; i++) {
        struct follower *follower = rollout->followers.entries[i].pointer;
        ebb_buffer_free(&follower->wanted);
        free(follower);
    }
    ebb_map_free(&rollout->followers);
}
