/* A set of rights. A zeroed one has none. */
#ifndef EBB_EVENTMGR_POLICY_RIGHTS_H
#define EBB_EVENTMGR_POLICY_RIGHTS_H

#include "core/arena.h"
#include "core/buffer.h"
#include "core/right.h"

enum { EBB_MAX_SCOPE_BYTES = 8192 };

/* A scope is a list of filters (see topic.h). This one also takes in the node's own topics. */
#define EBB_WHOLE_SCOPE "#"

struct ebb_rights {
    struct ebb_text
        scopes[EBB_GIVEN_RIGHTS]; /* Empty where not given; whole if it has no topics. */
};

/* For those that can be given. */
const char *ebb_right_name(enum ebb_right right);

/* Adds the right called `name`. `filter` has NULL bytes for a right that takes none. */
enum ebb_status ebb_rights_give(struct ebb_rights *rights, struct ebb_text name,
                                struct ebb_text filter, struct ebb_arena *arena,
                                struct ebb_error *error);

/* Adds those of a list such as "publish=a/#, register". */
enum ebb_status ebb_rights_give_list(struct ebb_rights *rights, struct ebb_text list,
                                     struct ebb_arena *arena, struct ebb_error *error);

/* Empty unless the right, one that can be given, is held. */
struct ebb_text ebb_rights_scope(const struct ebb_rights *rights, enum ebb_right right);

struct ebb_rights ebb_rights_copy(const struct ebb_rights *rights, struct ebb_arena *arena);

/* Appends a member for each right, to an object that is open. */
void ebb_rights_write_json(struct ebb_buffer *out, const struct ebb_rights *rights);

/* Appends them in the form of the list above. Admin stands alone. */
void ebb_rights_describe(struct ebb_buffer *out, const struct ebb_rights *rights);

#endif
