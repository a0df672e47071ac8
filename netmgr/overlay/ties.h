/* The overlay's tables: who the node is, its parents and children, its open invitations, and the
 * pages of other nodes. The caller owns the transaction. */
#ifndef EBB_NETMGR_OVERLAY_TIES_H
#define EBB_NETMGR_OVERLAY_TIES_H

#include "core/db.h"
#include "netmgr/overlay/card.h"
#include "netmgr/overlay/frames.h"

extern const struct ebb_schema ebb_overlay_schema;

/* Zeroed for a node that has never been in an overlay. */
struct ebb_self {
    struct ebb_key key;
    char name[EBB_NODE_NAME_SIZE];
    int64_t skew;      /* See network_clock.h. */
    int64_t confirmed; /* The root has stored this node's log up to here. */
    bool has_parent, has_children;
};

enum ebb_status ebb_self_read(struct ebb_db *db, struct ebb_self *self, struct ebb_error *error);

/* With another key the node is a new one, which has no parents and knows no others. */
enum ebb_status ebb_self_claim(struct ebb_db *db, const struct ebb_key *key, const char *name,
                               struct ebb_error *error);

struct ebb_parent {
    bool exists;
    struct ebb_key key;
    char name[EBB_NODE_NAME_SIZE];
    char address[EBB_ADDRESS_SIZE];
    struct ebb_key invitation; /* The link key of the one by which it was joined. */
    int64_t position;          /* It has acknowledged this node's log up to here. */
};

/* Adds every tie to `card`. */
enum ebb_status ebb_ties_read(struct ebb_db *db, struct ebb_card *card,
                              struct ebb_parent parents[EBB_PARENT_RANKS], struct ebb_error *error);

/* Whoever had the rank becomes a former parent. */
enum ebb_status ebb_ties_set_parent(struct ebb_db *db, enum ebb_standing rank,
                                    const struct ebb_parent *parent, struct ebb_error *error);

enum ebb_status ebb_ties_save_progress(struct ebb_db *db, const struct ebb_key *parent,
                                       int64_t position, int64_t confirmed, int64_t skew,
                                       struct ebb_error *error);

/* `guest_key` is the link key that follows from the invitation's seed. */
enum ebb_status ebb_ties_invite(struct ebb_db *db, const struct ebb_key *guest_key, int64_t now,
                                int64_t expires, struct ebb_error *error);

/* An invitation is known until a day after it expires, so that its holder can be told why not. */
enum ebb_status ebb_ties_is_invited(struct ebb_db *db, const struct ebb_key *guest_key, int64_t now,
                                    bool *invited, struct ebb_error *error);

/* EBB_INVALID, with the reason, unless the invitation can admit `key`. */
enum ebb_status ebb_ties_check_invitation(struct ebb_db *db, const struct ebb_key *guest_key,
                                          const struct ebb_key *key, int64_t now,
                                          struct ebb_error *error);

/* Uses the invitation up, and revokes any other child of that name. `*is_new` unless the node was
 * a child already. */
enum ebb_status ebb_ties_admit(struct ebb_db *db, const struct ebb_key *guest_key,
                               const struct ebb_join_request *request, bool *is_new,
                               struct ebb_error *error);

/* For a node below this one. */
enum ebb_status ebb_ties_set_standing(struct ebb_db *db, const struct ebb_tie *tie, bool *was_child,
                                      struct ebb_error *error);

/* How far a child's log has come. */
struct ebb_inflow_position {
    bool is_child;
    int64_t stream;
    int64_t position;
};

enum ebb_status ebb_ties_read_inflow(struct ebb_db *db, const struct ebb_key *child,
                                     struct ebb_inflow_position *at, struct ebb_error *error);
enum ebb_status ebb_ties_save_inflow(struct ebb_db *db, const struct ebb_key *child,
                                     const struct ebb_inflow_position *at, struct ebb_error *error);

#endif
