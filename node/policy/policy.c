#include "node/policy/policy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/map.h"
#include "core/memory.h"
#include "core/report.h"
#include "eventmgr/policy/ownership.h"
#include "eventmgr/policy/tokens.h"
#include "node/store/data_folder.h"

struct ebb_policy {
    const struct ebb_admissions *admit;
    bool is_exposed;
    struct ebb_db *db;
    bool knows_tokens;
    struct ebb_map holders; /* By the hash of the secret. */
    struct ebb_arena arena;
};

/* With no policy, other nodes can use this one as its own clients do, but not administer it. */
static const struct ebb_caller usual_members = {
    EBB_CALLER_MEMBER, EBB_MEMBERS,
    .rights.scopes = {[EBB_RIGHT_PUBLISH] = {EBB_WHOLE_SCOPE, 1},
                      [EBB_RIGHT_SUBSCRIBE] = {EBB_WHOLE_SCOPE, 1},
                      [EBB_RIGHT_HISTORY] = {EBB_WHOLE_SCOPE, 1},
                      [EBB_RIGHT_REGISTER] = {EBB_WHOLE_SCOPE, 1},
                      [EBB_RIGHT_TUNNEL] = {EBB_WHOLE_SCOPE, 1},
                      [EBB_RIGHT_MONITOR] = {EBB_WHOLE_SCOPE, 1}}};
static const struct ebb_caller barred_members = {EBB_CALLER_ANONYMOUS, EBB_MEMBERS};

static enum ebb_status find_a_token(const char *folder, int64_t *found, struct ebb_error *error)
{
    struct ebb_buffer path = {0};
    struct ebb_db *db = NULL;
    ebb_data_file_path(&path, folder, EBB_DATABASE);
    enum ebb_status status =
        access(path.bytes, F_OK) == 0 ? ebb_db_open(path.bytes, EBB_DB_READ, &db, error) : EBB_OK;
    if (db != NULL)
        status = ebb_db_integer(db, found, error,
                                "SELECT 1 FROM sqlite_master WHERE name = 'tokens'", "");
    if (status == EBB_OK && *found)
        status = ebb_db_integer(db, found, error, "SELECT count(*) FROM tokens", "");
    ebb_db_close(&db);
    ebb_buffer_free(&path);
    return status;
}

enum ebb_status ebb_policy_require(const struct ebb_settings *settings, struct ebb_error *error)
{
    int64_t found = (int64_t)settings->policy.admit.count;
    if (found == 0)
        EBB_TRY(find_a_token(settings->data, &found, error));
    if (found == 0)
        return ebb_fail(error, EBB_INVALID,
                        "cannot listen on %s: a node with no policy listens on loopback only; "
                        "first run \"ebbtide token create admin --admin --data %s\", or give "
                        "--admit",
                        settings->listen, settings->data);
    return EBB_OK;
}

struct ebb_policy *ebb_policy_new(const struct ebb_policy_settings *settings, bool is_exposed,
                                  struct ebb_db *db)
{
    struct ebb_policy *policy = ebb_alloc(sizeof *policy);
    *policy = (struct ebb_policy){&settings->admit, is_exposed, db};
    return policy;
}

void ebb_policy_forget_tokens(struct ebb_policy *policy)
{
    policy->knows_tokens = false;
    ebb_map_free(&policy->holders);
    ebb_arena_free(&policy->arena);
}

void ebb_policy_free(struct ebb_policy **policy)
{
    if (*policy != NULL)
        ebb_policy_forget_tokens(*policy);
    free(*policy);
    *policy = NULL;
}

static void learn_token(void *context, const struct ebb_token *token)
{
    struct ebb_policy *policy = context;
    struct ebb_caller holder = ebb_caller_copy(&token->caller, &policy->arena);
    ebb_map_put(&policy->holders, token->hash)->pointer =
        ebb_arena_copy(&policy->arena, &holder, sizeof holder);
}

enum ebb_status ebb_policy_refresh(struct ebb_policy *policy, struct ebb_error *error)
{
    if (!policy->knows_tokens &&
        ebb_tokens_each(policy->db, learn_token, policy, error) != EBB_OK) {
        ebb_policy_forget_tokens(policy);
        return ebb_wrap(error, "cannot read the tokens");
    }
    policy->knows_tokens = true;
    return EBB_OK;
}

bool ebb_policy_is_in_force(const struct ebb_policy *policy)
{
    return !policy->knows_tokens || policy->holders.count > 0 || policy->admit->count > 0 ||
           policy->is_exposed;
}

/* The time that this takes can tell of the hash at most, which does not lead to the secret. */
const struct ebb_caller *ebb_policy_token_holder(const struct ebb_policy *policy,
                                                 struct ebb_text secret)
{
    char hash[EBB_TOKEN_HASH_BYTES];
    ebb_token_hash(secret, hash);
    const struct ebb_map_entry *entry =
        ebb_map_find(&policy->holders, (struct ebb_text){hash, sizeof hash});
    return entry != NULL ? entry->pointer : NULL;
}

const struct ebb_caller *ebb_policy_caller_at(const struct ebb_policy *policy,
                                              const struct ebb_ip *address)
{
    const struct ebb_admitted *narrowest = NULL;
    if (!ebb_policy_is_in_force(policy))
        return &ebb_local_caller;
    for (size_t i = 0; i < policy->admit->count; i++) {
        const struct ebb_admitted *each = &policy->admit->ranges[i];
        if (ebb_ip_range_holds(&each->range, address) &&
            (narrowest == NULL || each->range.bits > narrowest->range.bits))
            narrowest = each;
    }
    return narrowest != NULL ? &narrowest->caller : &ebb_anonymous_caller;
}

const struct ebb_caller *ebb_policy_members(const struct ebb_policy *policy)
{
    if (policy->admit->members != NULL)
        return policy->admit->members;
    return ebb_policy_is_in_force(policy) ? &barred_members : &usual_members;
}

bool ebb_policy_still_admits(const struct ebb_policy *policy, const struct ebb_caller *caller)
{
    switch (caller->kind) {
    case EBB_CALLER_LOCAL:
        return !ebb_policy_is_in_force(policy);
    case EBB_CALLER_MEMBER:
        return ebb_policy_members(policy)->kind == EBB_CALLER_MEMBER;
    case EBB_CALLER_TOKEN:
        for (size_t i = 0; i < policy->holders.count; i++) {
            const struct ebb_caller *holder = policy->holders.entries[i].pointer;
            if (holder->token == caller->token)
                return true;
        }
        return false;
    default:
        return true;
    }
}

/* The ranges, and then the members. */
static const struct ebb_caller *configured(const struct ebb_policy *policy, size_t index)
{
    return index < policy->admit->count ? &policy->admit->ranges[index].caller
                                        : ebb_policy_members(policy);
}

static bool may_subscribe(const struct ebb_policy *policy, struct ebb_text owner)
{
    for (size_t i = 0; i <= policy->admit->count; i++) {
        if (ebb_text_is(owner, configured(policy, i)->name))
            return ebb_caller_has(configured(policy, i), EBB_RIGHT_SUBSCRIBE);
    }
    return false;
}

/* A slip in the settings must not cost a subscriber its backlog, so none is ended here. */
enum ebb_status ebb_policy_review_subscriptions(const struct ebb_policy *policy, struct ebb_db *db,
                                                struct ebb_error *error)
{
    for (size_t i = 0; i <= policy->admit->count; i++) {
        if (ebb_caller_has(configured(policy, i), EBB_RIGHT_SUBSCRIBE))
            EBB_TRY(ebb_ownership_rescope(db, configured(policy, i), error));
    }
    struct ebb_rows rows = ebb_db_query(db,
                                        "SELECT owner, count(*) FROM subscriptions WHERE owner"
                                        " NOT GLOB 'token:*' AND owner != 'local' GROUP BY owner",
                                        "");
    while (ebb_rows_next(&rows)) {
        if (!may_subscribe(policy, ebb_rows_text(&rows, 0)))
            ebb_report(EBB_WARNING,
                       "%s may no longer subscribe, but its subscriptions (%" PRId64 ") go on; "
                       "end them with \"ebbtide subscriptions remove\"",
                       ebb_rows_text(&rows, 0).bytes, ebb_rows_integer(&rows, 1));
    }
    return ebb_rows_close(&rows, error);
}
