/* Finds one member of an object that json.h wrote, without decoding the others. */
#ifndef EBB_CORE_JSON_MEMBER_H
#define EBB_CORE_JSON_MEMBER_H

#include "core/text.h"

/* `key` is as ebb_json_key writes it. Gives the JSON of the first such member's value, or empty. */
struct ebb_text ebb_json_member(struct ebb_text object, struct ebb_text key);

#endif
