/* The fuzz targets. Each gives its input to our parsers in this process, and aborts if a promise is
 * broken. It returns whether it all made sense, which every seed must. None opens a socket. */
#ifndef EBB_TESTS_FUZZ_TARGETS_H
#define EBB_TESTS_FUZZ_TARGETS_H

#include "core/text.h"

typedef bool fuzz_fn(struct ebb_text input);

fuzz_fn fuzz_ale, fuzz_checkpoint, fuzz_cloudevents, fuzz_epc, fuzz_epc_file, fuzz_events,
    fuzz_overlay, fuzz_payload, fuzz_query, fuzz_rules, fuzz_soap, fuzz_table, fuzz_times,
    fuzz_tunnel, fuzz_turtle;

/* NULL if there is none. */
fuzz_fn *target_named(const char *name);

#endif
