/* The commands on tokens, for a running node or for the folder of a stopped one. */
#include <stdio.h>

#include "core/clock.h"
#include "core/json.h"
#include "node/client/request.h"
#include "node/commands/commands.h"
#include "node/policy/offline.h"

#define TOKENS "/api/v1/tokens"

static const struct ebb_option folder_options[] = {
    {"data", "DIR", "The folder of a stopped node, for which no token is needed"},
    {NULL},
};

static const struct ebb_option right_options[] = {
    {"publish", "FILTER", "It may publish these topics; may repeat"},
    {"subscribe", "FILTER", "It may subscribe to these; may repeat"},
    {"history", "FILTER", "It may read their history, and with # use SQL; may repeat"},
    {"register", NULL, "It may register, change and remove HIDs"},
    {"tunnel", NULL, "It may call HIDs"},
    {"monitor", NULL, "It may see status, metrics, peers, rules and subscriptions"},
    {"admin", NULL, "It may do anything"},
    {NULL},
};

/* `change` is NULL to list. */
static int run(const struct ebb_args *args, const struct ebb_request *request,
               const struct ebb_token_change *change)
{
    const char *folder = ebb_args_value(args, "data");
    struct ebb_buffer reply = {0};
    struct ebb_error error;
    if (folder == NULL)
        return ebb_request_run(args, request);
    if (ebb_args_value(args, "url") != NULL)
        return ebb_cli_misuse(args, "give --url for a running node, or --data for a stopped one");
    int status = ebb_offline_tokens(folder, change, &reply, &error) == EBB_OK
                     ? ebb_request_show(args, request, ebb_buffer_text(&reply))
                     : ebb_cli_failure(&error);
    ebb_buffer_free(&reply);
    return status;
}

static struct ebb_token_change change_of(const struct ebb_args *args, enum ebb_token_action action)
{
    return (struct ebb_token_change){action, ebb_text_of(ebb_args_operand(args, 0)),
                                     .now = ebb_wall_time()};
}

static void show_secret(yajl_val token)
{
    const char *secret = ebb_member_text(token, "token");
    puts(secret != NULL ? secret : "");
    fputs("Keep it now: it is not stored. Commands take it as --token or $EBBTIDE_TOKEN.\n",
          stderr);
}

static enum ebb_status read_rights(const struct ebb_args *args, struct ebb_rights *rights,
                                   struct ebb_arena *arena, struct ebb_error *error)
{
    for (const struct ebb_option *option = right_options; option->name != NULL; option++) {
        const char *value;
        for (size_t next = 0; (value = ebb_args_next(args, option->name, &next)) != NULL;) {
            ebb_warn_of_star(value);
            EBB_TRY(ebb_rights_give(rights, ebb_text_of(option->name),
                                    ebb_text_of(option->value != NULL ? value : NULL), arena,
                                    error));
        }
    }
    return EBB_OK;
}

static int create(const struct ebb_args *args)
{
    struct ebb_token_change change = change_of(args, EBB_TOKEN_CREATE);
    struct ebb_arena arena = {0};
    struct ebb_buffer body = {0};
    struct ebb_error error;
    bool is_read = read_rights(args, &change.rights, &arena, &error) == EBB_OK;
    ebb_json_open(&body, NULL, '{');
    ebb_json_text(&body, "name", change.name);
    ebb_rights_write_json(&body, &change.rights);
    ebb_json_close(&body, '}');
    struct ebb_request request = {"POST", TOKENS, .show = show_secret,
                                  .body = ebb_buffer_text(&body)};
    int status = is_read ? run(args, &request, &change) : ebb_cli_misuse(args, "%s", error.message);
    ebb_buffer_free(&body);
    ebb_arena_free(&arena);
    return status;
}

static int list(const struct ebb_args *args)
{
    static const struct ebb_column columns[] = {
        {"NAME", {"name"}}, {"CREATED", {"created"}}, {"RIGHTS", {"summary"}}, {NULL}};
    struct ebb_request request = {
        .path = TOKENS,
        .columns = columns,
        .none = "There are no tokens. Make the first with: ebbtide token create admin --admin"};
    return run(args, &request, NULL);
}

static int renew(const struct ebb_args *args)
{
    struct ebb_token_change change = change_of(args, EBB_TOKEN_RENEW);
    struct ebb_request request = {"POST", TOKENS, change.name.bytes, "renew", .show = show_secret};
    return run(args, &request, &change);
}

static void show_revoked(yajl_val token)
{
    if (ebb_member_integer(token, "subscriptions_ended") > 0)
        fprintf(stderr, "Subscriptions that ended with it: %s\n",
                ebb_member_text(token, "subscriptions_ended"));
}

static int revoke_token(const struct ebb_args *args)
{
    struct ebb_token_change change = change_of(args, EBB_TOKEN_REVOKE);
    struct ebb_request request = {"DELETE", TOKENS, change.name.bytes, .show = show_revoked};
    return run(args, &request, &change);
}

#define TOKEN_COMMAND(name, operands, count, run, summary, ...)                                    \
    (&(const struct ebb_command){                                                                  \
        name, operands, summary, count, count, {__VA_ARGS__, ebb_client_options}, run})

static const struct ebb_command *const subcommands[] = {
    TOKEN_COMMAND("create", "NAME", 1, create, "Make a token, and print its secret", right_options,
                  folder_options),
    TOKEN_COMMAND("list", NULL, 0, list, "List them, with their rights", folder_options),
    TOKEN_COMMAND("renew", "NAME", 1, renew,
                  "Replace its secret, and keep its rights and subscriptions", folder_options),
    TOKEN_COMMAND("revoke", "NAME", 1, revoke_token,
                  "End a token, with its streams and subscriptions", folder_options),
    NULL,
};

const struct ebb_command ebb_command_token = {
    .name = "token",
    .operands = "COMMAND",
    .summary = "Create, list and revoke the tokens that admit callers",
    .subcommands = subcommands,
};
