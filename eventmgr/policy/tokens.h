/* The table of tokens. A secret is 256 random bits, so a plain hash of it is safe to keep, and
 * nothing else is kept. The caller owns the transaction. */
#ifndef EBB_EVENTMGR_POLICY_TOKENS_H
#define EBB_EVENTMGR_POLICY_TOKENS_H

#include "core/db.h"
#include "eventmgr/policy/caller.h"

#define EBB_SECRET_PREFIX "ebb_"

enum {
    EBB_MAX_TOKENS = 10000,
    EBB_SECRET_DIGITS = 64,
    EBB_SECRET_SIZE = sizeof EBB_SECRET_PREFIX + EBB_SECRET_DIGITS,
    EBB_TOKEN_HASH_BYTES = 32,
};

extern const struct ebb_schema ebb_policy_schema;

struct ebb_token {
    struct ebb_text name;
    struct ebb_text hash;
    int64_t created;
    struct ebb_caller caller;
};

void ebb_token_hash(struct ebb_text secret, char hash[EBB_TOKEN_HASH_BYTES]);

/* The token is valid during the call. */
typedef void ebb_token_fn(void *context, const struct ebb_token *token);

enum ebb_status ebb_tokens_each(struct ebb_db *db, ebb_token_fn *visit, void *context,
                                struct ebb_error *error); /* In order of name. */

/* Appends a JSON array, with no hashes. */
enum ebb_status ebb_tokens_write_list(struct ebb_db *db, struct ebb_buffer *out,
                                      struct ebb_error *error);

enum ebb_token_action {
    EBB_TOKEN_CREATE,
    EBB_TOKEN_RENEW,  /* A new secret in place of the old. Rights and subscriptions stay. */
    EBB_TOKEN_REVOKE, /* Its subscriptions end with it. */
};

struct ebb_token_change {
    enum ebb_token_action action;
    struct ebb_text name;
    struct ebb_rights rights; /* To create. */
    int64_t now;
};

/* Appends a JSON object to `reply`, with the new secret as "token" if there is one, and what the
 * audit should say to `detail`. Roll back after a failure. */
enum ebb_status ebb_tokens_change(struct ebb_db *db, const struct ebb_token_change *change,
                                  struct ebb_buffer *reply, struct ebb_buffer *detail,
                                  struct ebb_error *error);

const char *ebb_token_action_name(enum ebb_token_action action); /* For the audit. */

enum ebb_status ebb_tokens_count_admins(struct ebb_db *db, int64_t *count, struct ebb_error *error);

/* EBB_DENIED if the caller came with a token that is gone by now. */
enum ebb_status ebb_tokens_require_current(struct ebb_db *db, const struct ebb_caller *caller,
                                           struct ebb_error *error);

#endif
