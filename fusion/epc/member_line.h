/* A shortcut for the usual JSON line, which has no escapes and one EPC. It copies nothing, and so
 * is several times faster than members.h, to which it leaves any other line, mistakes included. */
#ifndef EBB_FUSION_EPC_MEMBER_LINE_H
#define EBB_FUSION_EPC_MEMBER_LINE_H

#include "core/text.h"

/* True if `line` is an object and a line feed, and has just one string called `name`, as members.h
 * names them. `*value` borrows from the line. Bare words are not checked, so NaN may be one. */
bool ebb_epc_member_find(struct ebb_text line, struct ebb_text name, struct ebb_text *value);

#endif
