/* Sorts the members of one input object into an event's envelope and its parts. */
#ifndef EBB_CORE_EVENT_FIELDS_H
#define EBB_CORE_EVENT_FIELDS_H

#include "core/event.h"

/* A zeroed one is ready. */
struct ebb_fields {
    enum ebb_zoneless zoneless;
    bool unlimited; /* For what the log holds already. */
    bool has_no_envelope;
    bool has_parts_object; /* The object has the output shape, with a larger envelope. */

    struct ebb_arena arena;
    struct ebb_part *members;
    unsigned char *roles; /* For each member, the envelope field that it names, if any. */
    size_t count;
    size_t capacity;
    size_t bytes;
};

void ebb_fields_begin(struct ebb_fields *fields);

/* Copies `member`. Only one at the `top` of the object can belong to the envelope. */
enum ebb_status ebb_fields_add(struct ebb_fields *fields, const struct ebb_part *member, bool top,
                               struct ebb_error *error);

/* As add, for a member that is within the limits and already lives in the arena. */
void ebb_fields_adopt(struct ebb_fields *fields, const struct ebb_part *member, bool top);

/* Sets what the members say in `event`, which is then valid until the next begin. */
enum ebb_status ebb_fields_finish(struct ebb_fields *fields, struct ebb_event *event,
                                  struct ebb_error *error);

enum ebb_status ebb_fields_too_large(struct ebb_error *error);
void ebb_fields_free(struct ebb_fields *fields);

#endif
