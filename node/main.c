#include <sodium.h>
#include <sqlite3.h>
#include <stdio.h>

#include "node/cli_export.h"
#include "node/commands/commands.h"
#include "node/offline/commands.h"

static const struct ebb_command *const commands[] = {
    &ebb_command_run,     &ebb_command_demo,
    &ebb_command_pub,     &ebb_command_sub,
    &ebb_command_history, &ebb_command_why,
    &ebb_command_replay,  &ebb_command_rules,
    &ebb_command_flows,   &ebb_command_calls,
    &ebb_command_hid,     &ebb_command_subscriptions,
    &ebb_command_status,  &ebb_command_reload,
    &ebb_command_backup,  &ebb_command_peers,
    &ebb_command_invite,  &ebb_command_token,
    &ebb_command_epc,     &ebb_command_ontology,
    &ebb_command_cluster, NULL,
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
    if (argc == 2 && strcmp(argv[1], "--manual") == 0)
        return ebb_cli_print_manual(&program);
    if (argc >= 2 && strcmp(argv[1], "--complete") == 0)
        return ebb_cli_print_completions(&program, argv + 2, (size_t)argc - 2);
    /* SQLite's memory statistics take a global lock for each allocation. */
    if (sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0) != SQLITE_OK || sodium_init() < 0) {
        fputs("ebbtide: cannot start SQLite or libsodium\n", stderr);
        return EBB_EXIT_FAILURE;
    }
    return ebb_cli_main(&program, argc, argv);
}
