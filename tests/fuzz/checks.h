/* The promises that several targets check, and the cutting of an input into its parts. */
#ifndef EBB_TESTS_FUZZ_CHECKS_H
#define EBB_TESTS_FUZZ_CHECKS_H

#include "core/event_decode.h"

#define NOW INT64_C(1772359200000) /* 2026-03-01T10:00:00Z */

_Noreturn void violated(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : violated("%s:%d: %s", __FILE__, __LINE__, #condition))

/* For a call that cannot fail. */
#define REQUIRE_OK(call, error)                                                                    \
    ((call) == EBB_OK ? (void)0 : violated("%s:%d: %s", __FILE__, __LINE__, (error)->message))

/* For a call that may refuse its input, but must then say why in clean text. */
bool accepted(enum ebb_status status, const struct ebb_error *error);

void require_same(const char *what, struct ebb_text first, struct ebb_text second);
void require_clean(struct ebb_text text);
void require_json(struct ebb_text values); /* Any number of them. */
void require_xml(struct ebb_text document);

/* It can be stored, read back unchanged, and written as JSON, a CloudEvent and a `notify`. */
void require_sound_event(const struct ebb_event *event);

/* Completes an event as an ingress would, requires that it is sound, and appends it to the buffer
 * `context`. */
ebb_event_fn write_down_event;

/* Decodes a whole input, which is fed in pieces of that many bytes. */
enum ebb_status decode_events(struct ebb_text json, size_t piece_bytes, ebb_event_fn *take,
                              void *context, struct ebb_error *error);

/* Each moves the start of `*rest` to its result. Sections are parted by a line "---". */
struct ebb_text take_line(struct ebb_text *rest);
struct ebb_text take_section(struct ebb_text *rest);
struct ebb_text take_bytes(struct ebb_text *rest, size_t most);
uint64_t take_number(struct ebb_text *rest); /* 0 if there are no digits. */
char take_letter(struct ebb_text *rest);     /* NUL at the end. */

#endif
