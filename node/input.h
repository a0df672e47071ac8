/* Reads users' event files, in flat memory, for `pub --file`, `replay` and `rules test`. */
#ifndef EBB_NODE_INPUT_H
#define EBB_NODE_INPUT_H

#include "core/event_decode.h"
#include "node/cli.h"

extern const struct ebb_option ebb_input_options[];

/* A zeroed one gives no defaults. */
struct ebb_input {
    struct ebb_text topic; /* For events that name none. */
    struct ebb_text source;

    /* If set, called with the reader's context before it waits for more of a pipe. */
    enum ebb_status (*on_pause)(void *context, struct ebb_error *error);
};

struct ebb_input ebb_input_from_args(const struct ebb_args *args);

/* Passes each event of `path` ("-" is standard input) to `take`, completed and checked (see
 * ebb_event_complete). A failure, also one of `take`, is given its file and line. */
enum ebb_status ebb_input_read(const struct ebb_input *input, const char *path, ebb_event_fn *take,
                               void *context, struct ebb_error *error);

#endif
