#include "node/client/request.h"
#include "node/commands/commands.h"

#define SUBSCRIPTIONS "/api/v1/subscriptions"

static int list(const struct ebb_args *args)
{
    static const struct ebb_column columns[] = {
        {"ID", {"id"}},
        {"KIND", {"kind"}},
        {"TOPIC", {"topic"}},
        {"CLASS", {"class"}},
        {"SUBSCRIBER", {"url", "hid", "description", "name"}},
        {"STATE", {"state"}},
        {"BACKLOG", {"backlog"}},
        {"DELIVERED", {"delivered"}},
        {"SKIPPED", {"skipped"}},
        {"EXPIRED", {"expired"}},
        {"BLOCKED ON", {"blocked_on"}},
        {"LAST ERROR", {"last_error"}},
        {NULL},
    };
    struct ebb_request request = {
        .path = SUBSCRIPTIONS, .columns = columns, .none = "There are no subscriptions."};
    return ebb_request_run(args, &request);
}

static int add(const struct ebb_args *args)
{
    struct ebb_request request = {
        .method = "POST",
        .path = SUBSCRIPTIONS,
        .parameters = {{"topic", ebb_args_operand(args, 0)},
                       {"class", ebb_args_value(args, "class")},
                       {"url", ebb_args_operand(args, 1)},
                       {"from", ebb_args_value(args, "from")},
                       {"max_age", ebb_args_value(args, "max-age")},
                       {"format", ebb_args_value(args, "format")}},
        .member = "id",
    };
    ebb_warn_of_star(ebb_args_operand(args, 0));
    return ebb_request_run(args, &request);
}

static int remove_one(const struct ebb_args *args)
{
    struct ebb_request request = {"DELETE", SUBSCRIPTIONS, ebb_args_operand(args, 0)};
    return ebb_request_run(args, &request);
}

static int retry(const struct ebb_args *args)
{
    struct ebb_request request = {"POST", SUBSCRIPTIONS, ebb_args_operand(args, 0), "retry"};
    return ebb_request_run(args, &request);
}

static int skip(const struct ebb_args *args)
{
    struct ebb_request request = {"POST",
                                  SUBSCRIPTIONS,
                                  ebb_args_operand(args, 0),
                                  "skip",
                                  .parameters = {{"event", ebb_args_operand(args, 1)}},
                                  .member = "skipped"};
    return ebb_request_run(args, &request);
}

static int set_max_age(const struct ebb_args *args)
{
    struct ebb_request request = {"PATCH", SUBSCRIPTIONS, ebb_args_operand(args, 0),
                                  .parameters = {{"max_age", ebb_args_operand(args, 1)}}};
    return ebb_request_run(args, &request);
}

static const struct ebb_option add_options[] = {
    {"class", "CLASS", "Only events of this class, or one below it"},
    {"from", "start|now|TIME", "Where to begin (now)"},
    {"max-age", "D", "Let events expire that have waited this long (forever)"},
    {"format", "FORMAT", "cloudevents, or for a webhook cloudevents-batch (plain JSON)"},
    {NULL},
};

static const struct ebb_command add_command = {
    .name = "add",
    .operands = "FILTER URL",
    .summary = "Add a webhook, an mqtt:// broker or a kafka:// topic, and print its id",
    .least_operands = 2,
    .most_operands = 2,
    .options = {add_options, ebb_client_options},
    .run = add,
};

static const struct ebb_command *const subcommands[] = {
    EBB_REMOTE_COMMAND("list", NULL, 0, 0, list,
                       "List them, with backlogs and errors (the default)"),
    &add_command,
    EBB_REMOTE_COMMAND("remove", "ID", 1, 1, remove_one, "End one, and give up its backlog"),
    EBB_REMOTE_COMMAND("retry", "ID", 1, 1, retry, "Try it now, without waiting out its back-off"),
    EBB_REMOTE_COMMAND("skip", "ID [EVENT_ID]", 1, 2, skip,
                       "Pass over its next event, and print that event's id"),
    EBB_REMOTE_COMMAND("max-age", "ID D", 2, 2, set_max_age,
                       "Let its events expire after D, or forever"),
    NULL,
};

const struct ebb_command ebb_command_subscriptions = {
    .name = "subscriptions",
    .operands = "[COMMAND]",
    .summary = "List and steer subscriptions",
    .options = {ebb_client_options},
    .run = list,
    .subcommands = subcommands,
};
