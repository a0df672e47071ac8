/* The calls by which a node sets the rules of one below it; see docs/protocol-calls.md. What is
 * read borrows from the input. */
#ifndef EBB_NODE_NETWORK_RULE_CALLS_H
#define EBB_NODE_NETWORK_RULE_CALLS_H

#include "core/wire.h"

/* These values are sent, and the states are stored too. */
enum ebb_rules_operation { EBB_RULES_ASK, EBB_RULES_SET };
enum ebb_rules_verdict { EBB_RULES_DONE, EBB_RULES_REFUSED, EBB_RULES_ASK_AGAIN };
enum ebb_held_state { EBB_HELD_RUNNING, EBB_HELD_CHANGED, EBB_HELD_SET_ASIDE };

/* One version of a document, as the node above knows it. */
struct ebb_assignment {
    struct ebb_text name, to;
    int64_t version, touch;
    struct ebb_text content; /* Its text in an order. Its hash anywhere else. */
};

void ebb_put_assignment(struct ebb_buffer *out, const struct ebb_assignment *assignment);
bool ebb_get_assignment(struct ebb_reader *in, struct ebb_assignment *assignment); /* If any. */

/* What a node has taken from the caller. */
struct ebb_holdings {
    struct ebb_text assignments; /* In order of name. */
    struct ebb_text states;      /* A byte for each. */
};

void ebb_put_holdings(struct ebb_buffer *out, const struct ebb_holdings *holdings);
bool ebb_get_holdings(struct ebb_reader *in, struct ebb_holdings *holdings);

struct ebb_rules_reply {
    enum ebb_rules_verdict verdict;
    struct ebb_text reason;
    int64_t ticket;
    struct ebb_holdings holdings;
};

void ebb_put_rules_reply(struct ebb_buffer *out, const struct ebb_rules_reply *reply);

/* A reply that cannot be read, such as an older node's, is a refusal. */
struct ebb_rules_reply ebb_read_rules_reply(struct ebb_text bytes);

#endif
