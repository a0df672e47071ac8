/* The command line: a tree of commands, their options, help and exit statuses. */
#ifndef EBB_NODE_CLI_H
#define EBB_NODE_CLI_H

#include "core/buffer.h"

enum { EBB_EXIT_OK, EBB_EXIT_FAILURE, EBB_EXIT_MISUSE };
enum { EBB_ANY_NUMBER = 1 << 30, EBB_MAX_OPTION_GROUPS = 4, EBB_MAX_OPTIONS = 128 };

struct ebb_option {
    const char *name;  /* Without its dashes. NULL ends a list. */
    const char *value; /* What help calls its value, or NULL for a switch. */
    const char *help;
};

struct ebb_args;

struct ebb_command {
    const char *name;
    const char *operands; /* As help shows them. */
    const char *summary;
    size_t least_operands;
    size_t most_operands;
    const struct ebb_option *options[EBB_MAX_OPTION_GROUPS];
    int (*run)(const struct ebb_args *args);      /* Returns the exit status. */
    const struct ebb_command *const *subcommands; /* Ends with NULL. With `run` too, optional. */
};

/* Fills `list` with the options of all its groups, and returns how many there are. */
size_t ebb_command_options(const struct ebb_command *command,
                           const struct ebb_option *list[EBB_MAX_OPTIONS]);

/* NULL if it has none of that name. */
const struct ebb_command *ebb_command_find(const struct ebb_command *parent, const char *name);

/* Besides the commands, takes `help [COMMAND]...`. */
int ebb_cli_main(const struct ebb_command *root, int argc, char **argv);

size_t ebb_args_count(const struct ebb_args *args);
const char *ebb_args_operand(const struct ebb_args *args, size_t index); /* NULL past the last. */

/* The last value given, "" for a switch, or NULL if the option is absent. */
const char *ebb_args_value(const struct ebb_args *args, const char *name);

/* The values of a repeatable option: start `*next` at 0 and call until NULL. */
const char *ebb_args_next(const struct ebb_args *args, const char *name, size_t *next);

/* These leave `*value` as it is if the option is absent, and name the option in a failure. */
enum ebb_status ebb_args_number(const struct ebb_args *args, const char *name, int64_t *value,
                                struct ebb_error *error);
enum ebb_status ebb_args_duration(const struct ebb_args *args, const char *name, int64_t *value,
                                  struct ebb_error *error);
enum ebb_status ebb_args_time(const struct ebb_args *args, const char *name, int64_t *value,
                              struct ebb_error *error);

/* Each prints the message to stderr and returns the exit status. */
int ebb_cli_failure(const struct ebb_error *error);
int ebb_cli_misuse(const struct ebb_args *args, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* EBB_EXIT_OK for EBB_OK, else as ebb_cli_failure. */
int ebb_cli_exit(enum ebb_status status, const struct ebb_error *error);

/* Writes to stdout and empties the buffer. ebb_cli_main reports a failed write. */
void ebb_cli_print(struct ebb_buffer *text);

#endif
