#include <stdio.h>

#include "node/client/request.h"
#include "node/commands/commands.h"

static void show_names(yajl_val outcome, const char *key, const char *heading)
{
    yajl_val names = yajl_tree_get(outcome, (const char *[]){key, NULL}, yajl_t_array);
    for (size_t i = 0; names != NULL && i < names->u.array.len; i++) {
        const char *name = ebb_value_text(names->u.array.values[i]);
        printf("%s: %s\n", heading, name != NULL ? name : "");
    }
}

static void show(yajl_val outcome)
{
    show_names(outcome, "applied", "applied");
    show_names(outcome, "needs_restart", "needs a restart");
}

static int run(const struct ebb_args *args)
{
    return ebb_request_run(args, &(struct ebb_request){"POST", "/api/v1/reload", .show = show});
}

const struct ebb_command ebb_command_reload = {
    .name = "reload",
    .summary = "Make a node read its configuration and rule files again",
    .options = {ebb_client_options},
    .run = run,
};
