/* The tree of commands for other programs, so that neither `man` nor a shell can go stale.
 * Each prints to stdout and returns the exit status. */
#ifndef EBB_NODE_CLI_EXPORT_H
#define EBB_NODE_CLI_EXPORT_H

#include "node/cli.h"

/* A subsection in roff for each command that runs. */
int ebb_cli_print_manual(const struct ebb_command *root);

/* `words` follow the program's name, and the last is being typed. Prints "WORD<tab>HELP" for each
 * way to complete it, or the one line ":files" or ":folders". */
int ebb_cli_print_completions(const struct ebb_command *root, char *const *words, size_t count);

#endif
