/* What the demo plays on: a scratch folder, child processes in it, and an event loop.
 * While a stage is open, Ctrl-C and its kin only make the next pause fail, so all is tidied. */
#ifndef EBB_NODE_DEMO_STAGE_H
#define EBB_NODE_DEMO_STAGE_H

#include <event2/event.h>
#include <stdbool.h>
#include <sys/types.h>

#include "core/error.h"

struct ebb_stage;

/* Close the stage whatever the result. */
enum ebb_status ebb_stage_open(struct ebb_stage **stage, struct ebb_error *error);

/* Removes the folder. Whatever uses the stage has ended before. */
void ebb_stage_close(struct ebb_stage **stage);

struct event_base *ebb_stage_base(const struct ebb_stage *stage);

/* Runs the event loop for this many milliseconds. It fails if the demo has been told to end. */
enum ebb_status ebb_stage_pause(struct ebb_stage *stage, int64_t duration, struct ebb_error *error);
bool ebb_stage_is_interrupted(const struct ebb_stage *stage);

/* A short pause in waiting for `what`, which fails once that has taken too long. */
enum ebb_status ebb_stage_await(struct ebb_stage *stage, int64_t waiting_since, const char *what,
                                struct ebb_error *error);

enum ebb_status ebb_stage_write_file(const struct ebb_stage *stage, const char *name,
                                     const char *text, struct ebb_error *error);

/* Copies a file to stderr, if it is there. */
void ebb_stage_show_file(const struct ebb_stage *stage, const char *name);

/* Runs this program again, in the folder, with `url` as the node that commands talk to. `words`
 * ends with NULL. A child with a `log` has that file as its stderr, and is out of Ctrl-C's reach.
 * No child outlives the demo. */
enum ebb_status ebb_stage_spawn(const struct ebb_stage *stage, const char *const *words,
                                const char *url, const char *log, pid_t *child,
                                struct ebb_error *error);

#endif
