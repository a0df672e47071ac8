#include <stdio.h>

#include "node/cli.h"

static const struct ebb_command *const commands[] = {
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
