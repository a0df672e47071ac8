/* Changes to the tokens of a stopped node. Their audit entries wait for its next start. */
#ifndef EBB_NODE_POLICY_OFFLINE_H
#define EBB_NODE_POLICY_OFFLINE_H

#include "eventmgr/policy/tokens.h"
#include "node/store/writer.h"

/* As ebb_tokens_change, or with NULL as ebb_tokens_write_list. Only creating makes the folder. */
enum ebb_status ebb_offline_tokens(const char *folder, const struct ebb_token_change *change,
                                   struct ebb_buffer *reply, struct ebb_error *error);

/* Has the writer move the entries that `db` shows waiting into the log. */
enum ebb_status ebb_offline_audit(struct ebb_db *db, struct ebb_writer *writer,
                                  struct ebb_error *error);

#endif
