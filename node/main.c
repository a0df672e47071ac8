#include <stdio.h>

#include "node/offline/commands.h"

static const struct ebb_command *const rules_commands[] = {
    &ebb_command_rules_check,
    &ebb_command_rules_test,
    NULL,
};

static const struct ebb_command rules = {
    .name = "rules",
    .operands = "COMMAND",
    .summary = "Work with rules",
    .subcommands = rules_commands,
};

static const struct ebb_command *const commands[] = {
    &ebb_command_replay,
    &rules,
    NULL,
};

static const struct ebb_command program = {
    .name = "ebbtide",
    .operands = "COMMAND",
    .summary = "Event middleware for places where links fail and alarms matter",
    .subcommands = commands,
};

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("ebbtide " PACKAGE_VERSION) < 0 ? EBB_EXIT_FAILURE : EBB_EXIT_OK;
    return ebb_cli_main(&program, argc, argv);
}
