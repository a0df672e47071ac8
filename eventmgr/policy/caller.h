/* Who makes a request, and the checks on what they may do. Each check that fails gives EBB_DENIED
 * and names the right that is missing. */
#ifndef EBB_EVENTMGR_POLICY_CALLER_H
#define EBB_EVENTMGR_POLICY_CALLER_H

#include "eventmgr/policy/rights.h"
#include "eventmgr/selector.h"

#define EBB_MEMBERS "members" /* The one name of all other nodes. */

enum ebb_caller_kind {
    EBB_CALLER_ANONYMOUS, /* Not admitted. */
    EBB_CALLER_LOCAL,     /* Anyone on loopback, at a node with no policy. */
    EBB_CALLER_TOKEN,
    EBB_CALLER_NETWORK, /* Admitted by its address. */
    EBB_CALLER_MEMBER,  /* Another node, or whoever is behind it. */
};

/* Its text is borrowed. */
struct ebb_caller {
    enum ebb_caller_kind kind;
    const char *name;    /* "anonymous", "local", "token:NAME", "network:RANGE" or "members". */
    const char *address; /* NULL if unknown. */
    struct ebb_rights rights;
    int64_t token; /* For a token: its id, which no other secret has ever had, */
    int64_t since; /* and the log's position when it was made. */
};

extern const struct ebb_caller ebb_anonymous_caller, ebb_local_caller;

struct ebb_caller ebb_caller_copy(const struct ebb_caller *caller, struct ebb_arena *arena);

/* For a right with topics, any filter will do. */
bool ebb_caller_has(const struct ebb_caller *caller, enum ebb_right right);
enum ebb_status ebb_caller_require(const struct ebb_caller *caller, enum ebb_right right,
                                   struct ebb_error *error);

/* The rest take a right with topics. */
bool ebb_caller_may(const struct ebb_caller *caller, enum ebb_right right, struct ebb_text topic);
enum ebb_status ebb_caller_require_topic(const struct ebb_caller *caller, enum ebb_right right,
                                         struct ebb_text topic, struct ebb_error *error);

/* For every topic that any of a list of filters matches. */
enum ebb_status ebb_caller_require_all(const struct ebb_caller *caller, enum ebb_right right,
                                       struct ebb_text filters, struct ebb_error *error);

/* Refuses a pattern that plainly matches none of the caller's topics. One that passes must still be
 * narrowed to them. */
enum ebb_status ebb_caller_require_some(const struct ebb_caller *caller, enum ebb_right right,
                                        enum ebb_syntax syntax, struct ebb_text pattern,
                                        struct ebb_error *error);

/* As ebb_selector_new, with that check and that narrowing. */
enum ebb_status ebb_caller_select(const struct ebb_caller *caller, enum ebb_right right,
                                  enum ebb_syntax syntax, struct ebb_text pattern,
                                  struct ebb_selector **selector, struct ebb_error *error);

#endif
