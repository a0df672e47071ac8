/* Reads users' event files, in flat memory, for `pub --file`, `replay` and `rules test`. */
#ifndef EBB_NODE_INPUT_H
#define EBB_NODE_INPUT_H

#include "fusion/input/import.h"
#include "node/cli.h"

extern const struct ebb_option ebb_input_options[];

/* A zeroed one gives no defaults, and prints nothing. */
struct ebb_input {
    struct ebb_text topic; /* For events that name none. */
    struct ebb_text source;
    const char *encoding;
    struct ebb_import_options options;
    struct ebb_arena arena; /* Holds what the options point to. */

    bool remarks;         /* Say on stderr what was understood and skipped. */
    const char *activity; /* If set, it labels a progress bar, where stderr is a terminal. */

    /* If set, called with the reader's context before it waits for more of a pipe. */
    enum ebb_status (*on_pause)(void *context, struct ebb_error *error);
};

/* A failure is a misuse, and names the option. `input` borrows from `args`. Free it either way. */
enum ebb_status ebb_input_from_args(const struct ebb_args *args, struct ebb_input *input,
                                    struct ebb_error *error);
void ebb_input_free(struct ebb_input *input);

/* Passes each event of `path` ("-" is standard input) to `take`, completed and checked (see
 * ebb_event_complete). A failure, also one of `take`, is given its file and line. */
enum ebb_status ebb_input_read(const struct ebb_input *input, const char *path, ebb_event_fn *take,
                               void *context, struct ebb_error *error);

#endif
