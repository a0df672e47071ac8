/* Lists the strings and numbers in one JSON record, under dotted names. Unlike core/event_decode.h
 * it asks nothing of an envelope, goes on after a bad record, and looks inside arrays, whose
 * elements share the array's name. The members of an event's "parts" go by their own names. */
#ifndef EBB_FUSION_EPC_MEMBERS_H
#define EBB_FUSION_EPC_MEMBERS_H

#include "core/event.h"

struct ebb_epc_members;

struct ebb_epc_members *ebb_epc_members_new(void);
void ebb_epc_members_free(struct ebb_epc_members **members);

/* The list is valid until the next call. */
enum ebb_status ebb_epc_members_read(struct ebb_epc_members *members, struct ebb_text record,
                                     const struct ebb_part **list, size_t *count,
                                     struct ebb_error *error);

#endif
