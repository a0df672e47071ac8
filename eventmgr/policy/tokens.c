#include "eventmgr/policy/tokens.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>

#include "core/horizon.h"
#include "core/json.h"
#include "core/limits.h"
#include "core/memory.h"
#include "eventmgr/history.h"
#include "eventmgr/policy/secret.h"

#define CALLER_PREFIX "token:"

/* In the order of enum ebb_right. Each holds a scope. */
#define RIGHT_COLUMNS "admin, publish, subscribe, history, register, tunnel, monitor"
#define TOKEN_COLUMNS "id, name, hash, created, position, " RIGHT_COLUMNS

enum { ID, NAME, HASH, CREATED, POSITION, FIRST_RIGHT };

static const char *const steps[] = {
    "CREATE TABLE tokens (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,"
    " hash BLOB NOT NULL, created INTEGER NOT NULL, position INTEGER NOT NULL,"
    " admin TEXT, publish TEXT, subscribe TEXT, history TEXT, register TEXT, tunnel TEXT,"
    " monitor TEXT);"

    /* What was done to a stopped node, until its next start moves it into the log. */
    "CREATE TABLE audit_waiting (id INTEGER PRIMARY KEY, action TEXT NOT NULL,"
    " subject TEXT NOT NULL, detail TEXT NOT NULL);",
};

const struct ebb_schema ebb_policy_schema = {"policy", steps, EBB_COUNT(steps)};

void ebb_token_hash(struct ebb_text secret, char hash[EBB_TOKEN_HASH_BYTES])
{
    crypto_generichash((unsigned char *)hash, EBB_TOKEN_HASH_BYTES,
                       (const unsigned char *)secret.bytes, secret.length, NULL, 0);
}

static enum ebb_status visit_rows(struct ebb_rows rows, ebb_token_fn *visit, void *context,
                                  struct ebb_error *error)
{
    while (ebb_rows_next(&rows)) {
        char name[sizeof CALLER_PREFIX + EBB_NODE_NAME_SIZE];
        struct ebb_token token = {ebb_rows_text(&rows, NAME),
                                  ebb_rows_blob(&rows, HASH),
                                  ebb_rows_integer(&rows, CREATED),
                                  {EBB_CALLER_TOKEN, name, .token = ebb_rows_integer(&rows, ID),
                                   .since = ebb_rows_integer(&rows, POSITION)}};
        snprintf(name, sizeof name, CALLER_PREFIX "%s", token.name.bytes);
        for (int right = 0; right < EBB_GIVEN_RIGHTS; right++)
            token.caller.rights.scopes[right] = ebb_rows_text(&rows, FIRST_RIGHT + right);
        visit(context, &token);
    }
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_tokens_each(struct ebb_db *db, ebb_token_fn *visit, void *context,
                                struct ebb_error *error)
{
    return visit_rows(ebb_db_query(db, "SELECT " TOKEN_COLUMNS " FROM tokens ORDER BY name", ""),
                      visit, context, error);
}

static void open_token(void *out, const struct ebb_token *token)
{
    struct ebb_buffer summary = {0};
    ebb_rights_describe(&summary, &token->caller.rights);
    ebb_json_open(out, NULL, '{');
    ebb_json_text(out, "name", token->name);
    ebb_json_time(out, "created", token->created);
    ebb_json_text(out, "summary", ebb_buffer_text(&summary));
    ebb_rights_write_json(out, &token->caller.rights);
    ebb_buffer_free(&summary);
}

static void write_token(void *out, const struct ebb_token *token)
{
    open_token(out, token);
    ebb_json_close(out, '}');
}

enum ebb_status ebb_tokens_write_list(struct ebb_db *db, struct ebb_buffer *out,
                                      struct ebb_error *error)
{
    ebb_json_open(out, NULL, '[');
    EBB_TRY(ebb_tokens_each(db, write_token, out, error));
    ebb_buffer_add_string(out, "]\n");
    return EBB_OK;
}

static enum ebb_status insert(struct ebb_db *db, const struct ebb_token_change *change,
                              struct ebb_text hash, struct ebb_error *error)
{
    const struct ebb_text *scopes = change->rights.scopes;
    int64_t count = 0, head;
    EBB_TRY(ebb_db_integer(db, &count, error, "SELECT count(*) FROM tokens", ""));
    if (count >= EBB_MAX_TOKENS)
        return ebb_fail(error, EBB_TOO_LARGE, "the node is at its limit of %d tokens",
                        EBB_MAX_TOKENS);
    EBB_TRY(ebb_history_head(db, &head, error));
    return ebb_db_run(db, error,
                      "INSERT INTO tokens (" TOKEN_COLUMNS ")"
                      " VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      "tbiinnnnnnn", change->name, hash, change->now, head, scopes[0], scopes[1],
                      scopes[2], scopes[3], scopes[4], scopes[5], scopes[6]);
}

/* The row is replaced, so that the new secret has an id of its own. */
static enum ebb_status replace(struct ebb_db *db, const struct ebb_token_change *change,
                               struct ebb_text hash, struct ebb_error *error)
{
    return ebb_db_run(db, error,
                      "REPLACE INTO tokens (" TOKEN_COLUMNS ")"
                      " SELECT NULL, name, ?, ?, position, " RIGHT_COLUMNS
                      " FROM tokens WHERE name = ?",
                      "bit", hash, change->now, change->name);
}

static enum ebb_status issue(struct ebb_db *db, const struct ebb_token_change *change,
                             struct ebb_buffer *reply, struct ebb_error *error)
{
    char secret[EBB_SECRET_SIZE] = EBB_SECRET_PREFIX, hash[EBB_TOKEN_HASH_BYTES];
    ebb_draw_hex(secret + strlen(EBB_SECRET_PREFIX), EBB_SECRET_DIGITS + 1);
    ebb_token_hash(ebb_text_of(secret), hash);
    EBB_TRY((change->action == EBB_TOKEN_CREATE ? insert : replace)(
        db, change, (struct ebb_text){hash, sizeof hash}, error));
    EBB_TRY(visit_rows(
        ebb_db_query(db, "SELECT " TOKEN_COLUMNS " FROM tokens WHERE name = ?", "t", change->name),
        open_token, reply, error));
    ebb_json_string(reply, "token", secret);
    ebb_buffer_add_string(reply, "}\n");
    return EBB_OK;
}

static enum ebb_status withdraw(struct ebb_db *db, struct ebb_text name, struct ebb_buffer *reply,
                                struct ebb_buffer *detail, struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(db, error, "DELETE FROM tokens WHERE name = ?", "t", name));
    EBB_TRY(ebb_db_run(
        db, error, "DELETE FROM subscriptions WHERE owner = '" CALLER_PREFIX "' || ?", "t", name));
    ebb_buffer_printf(detail, "subscriptions ended: %" PRId64, ebb_db_changes(db));
    ebb_json_open(reply, NULL, '{');
    ebb_json_text(reply, "name", name);
    ebb_json_integer(reply, "subscriptions_ended", ebb_db_changes(db));
    ebb_buffer_add_string(reply, "}\n");
    return EBB_OK;
}

static enum ebb_status check_name(struct ebb_db *db, const struct ebb_token_change *change,
                                  struct ebb_error *error)
{
    struct ebb_text name = change->name;
    int64_t exists = 0;
    if (!ebb_is_node_name(name)) /* Nor is it quoted: it may be a secret, which is too long. */
        return ebb_fail(error, EBB_INVALID,
                        "give the token's name: up to %d letters, digits, '-', '_' and '.'",
                        EBB_NODE_NAME_SIZE - 1);
    EBB_TRY(ebb_db_integer(db, &exists, error, "SELECT 1 FROM tokens WHERE name = ?", "t", name));
    if (exists && change->action == EBB_TOKEN_CREATE)
        return ebb_fail(error, EBB_CONFLICT,
                        "a token is named %.*s already; \"token renew\" gives it a new secret",
                        EBB_QUOTE(name));
    if (!exists && change->action != EBB_TOKEN_CREATE)
        return ebb_fail(error, EBB_NOT_FOUND, "no token is named %.*s; see \"token list\"",
                        EBB_QUOTE(name));
    return EBB_OK;
}

enum ebb_status ebb_tokens_change(struct ebb_db *db, const struct ebb_token_change *change,
                                  struct ebb_buffer *reply, struct ebb_buffer *detail,
                                  struct ebb_error *error)
{
    EBB_TRY(check_name(db, change, error));
    if (change->action == EBB_TOKEN_REVOKE)
        return withdraw(db, change->name, reply, detail, error);
    size_t before = detail->length;
    ebb_rights_describe(detail, &change->rights);
    if (change->action == EBB_TOKEN_CREATE && detail->length == before)
        return ebb_fail(error, EBB_INVALID,
                        "give the token a right: publish, subscribe or history with a topic "
                        "filter, register, tunnel, monitor or admin");
    return issue(db, change, reply, error);
}

const char *ebb_token_action_name(enum ebb_token_action action)
{
    static const char *const names[] = {"token.create", "token.renew", "token.revoke"};
    return names[action];
}

enum ebb_status ebb_tokens_count_admins(struct ebb_db *db, int64_t *count, struct ebb_error *error)
{
    return ebb_db_integer(db, count, error, "SELECT count(admin) FROM tokens", "");
}

enum ebb_status ebb_tokens_require_current(struct ebb_db *db, const struct ebb_caller *caller,
                                           struct ebb_error *error)
{
    int64_t exists = 0;
    if (caller->kind != EBB_CALLER_TOKEN)
        return EBB_OK;
    EBB_TRY(ebb_db_integer(db, &exists, error, "SELECT 1 FROM tokens WHERE id = ?", "i",
                           caller->token));
    return exists ? EBB_OK : ebb_fail(error, EBB_DENIED, "%s has been revoked", caller->name);
}
