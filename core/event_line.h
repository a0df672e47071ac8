/* A shortcut for the commonest input: a flat JSON object on one line, in ASCII and without escapes.
 * It reads that several times faster than the general parser, to which it leaves anything else,
 * mistakes included. */
#ifndef EBB_CORE_EVENT_LINE_H
#define EBB_CORE_EVENT_LINE_H

#include "core/event_fields.h"

/* `line` ends with its line feed. If the result is true, `fields` has its members. */
bool ebb_fields_read_line(struct ebb_fields *fields, struct ebb_text line);

#endif
