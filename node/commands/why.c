#include <inttypes.h>
#include <stdio.h>

#include "core/event_decode.h"
#include "core/json.h"
#include "core/map.h"
#include "eventmgr/forwarding.h"
#include "node/client/client.h"
#include "node/client/document.h"
#include "node/client/table.h"
#include "node/commands/commands.h"

struct inquiry {
    struct ebb_client *client;
    struct ebb_decoder *decoder;
    bool json;
    struct ebb_map explained; /* A cause that several events share is opened once. */
    struct ebb_map tunnels;   /* By node; see fetch_from_origin. */
    struct ebb_arena arena;
    struct ebb_event fetched;
    struct ebb_buffer indent;
    struct ebb_buffer out;
    size_t actions; /* That have been shown. */
};

struct place {
    struct ebb_text effect; /* The id of the event that this one caused; empty at the root. */
    int64_t depth;
    bool last;
};

static enum ebb_status keep_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    (void)error;
    struct inquiry *inquiry = context;
    inquiry->fetched = ebb_event_copy(&inquiry->arena, event);
    return EBB_OK;
}

static enum ebb_status fetch_through(struct inquiry *inquiry, const char *tunnel, const char *id,
                                     struct ebb_error *error)
{
    struct ebb_buffer path = {0};
    ebb_buffer_printf(&path, "%s/api/v1/events", tunnel);
    ebb_path_add_segment(&path, id);
    enum ebb_status status =
        ebb_client_call(inquiry->client, &(struct ebb_call){.path = path.bytes}, error);
    ebb_buffer_free(&path);
    EBB_TRY(status);
    return ebb_decoder_feed(inquiry->decoder, ebb_client_reply(inquiry->client), error);
}

/* The start of a path that leads to `node` through its own HID, or NULL. */
static const char *find_tunnel(struct inquiry *inquiry, struct ebb_text node)
{
    struct ebb_buffer description = {0}, path = {0};
    struct ebb_error error;
    const char *found = NULL;
    yajl_val hids = NULL;
    ebb_buffer_printf(&description, "NetworkManager:%.*s", (int)node.length, node.bytes);
    ebb_buffer_add_string(&path, "/api/v1/hids");
    ebb_path_add_parameter(&path, "description", description.bytes);
    if (ebb_client_call(inquiry->client, &(struct ebb_call){.path = path.bytes}, &error) ==
            EBB_OK &&
        ebb_document_parse(ebb_client_reply(inquiry->client), &hids, &error) == EBB_OK) {
        for (size_t i = 0; YAJL_IS_ARRAY(hids) && i < hids->u.array.len && found == NULL; i++) {
            yajl_val hid = hids->u.array.values[i];
            if (!ebb_text_equal(ebb_text_of(ebb_member_text(hid, "node")), node))
                continue;
            ebb_buffer_truncate(&path, 0);
            ebb_buffer_add_string(&path, "/SOAPTunneling/0");
            ebb_path_add_segment(&path, ebb_member_text(hid, "hid"));
            found = ebb_arena_text(&inquiry->arena, ebb_buffer_text(&path)).bytes;
        }
    }
    yajl_tree_free(hids);
    ebb_buffer_free(&description);
    ebb_buffer_free(&path);
    return found;
}

/* A cause may have stayed on the node that stored it, such as one that feeds a cluster. A node that
 * fails to answer is not asked again. */
static bool fetch_from_origin(struct inquiry *inquiry, const char *id)
{
    struct ebb_error error;
    struct ebb_map_entry *tunnel = ebb_map_put(&inquiry->tunnels, ebb_node_of_id(ebb_text_of(id)));
    if (tunnel->pointer == NULL) {
        const char *found = find_tunnel(inquiry, tunnel->key);
        tunnel->pointer = (void *)(found != NULL ? found : "");
    }
    if (*(const char *)tunnel->pointer == '\0')
        return false;
    enum ebb_status status = fetch_through(inquiry, tunnel->pointer, id, &error);
    if (status != EBB_OK && status != EBB_NOT_FOUND)
        tunnel->pointer = (void *)"";
    return status == EBB_OK;
}

/* Each of the two takes the `status` of the event's fetch. */
static void add_json(struct inquiry *inquiry, const char *id, enum ebb_status status,
                     struct place place)
{
    struct ebb_buffer *out = &inquiry->out;
    if (status == EBB_OK) {
        ebb_encode_event(out, &inquiry->fetched);
        ebb_buffer_truncate(out, out->length - strlen("}\n"));
    } else {
        ebb_json_open(out, NULL, '{');
        ebb_json_string(out, "id", id);
        ebb_json_bool(out, status == EBB_DENIED ? "hidden" : "removed", true);
    }
    ebb_json_integer(out, "depth", place.depth);
    ebb_json_optional(out, "cause_of", place.effect);
    ebb_buffer_add_string(out, "}\n");
}

static void describe(struct ebb_buffer *line, const struct ebb_event *event)
{
    char time[EBB_TIME_SIZE];
    ebb_buffer_printf(line, "%s  %s", event->topic.bytes, ebb_time_format(event->time, time).bytes);
    if (event->end != event->time)
        ebb_buffer_printf(line, " to %s", ebb_time_format(event->end, time).bytes);
    if (event->source.length > 0)
        ebb_buffer_printf(line, "  from %s", event->source.bytes);
    if (event->part_count > 0 || event->flags != 0)
        ebb_buffer_add_string(line, "  ");
    ebb_describe_parts(line, event);
    if (event->rule.length > 0)
        ebb_buffer_printf(line, "  by rule %s", event->rule.bytes);
}

static void add_line(struct inquiry *inquiry, const char *id, enum ebb_status status,
                     struct place place)
{
    struct ebb_buffer line = {0};
    const char *branch = place.last ? "`- " : "|- ";
    ebb_buffer_printf(&line, "%s%s%s  ", ebb_buffer_text(&inquiry->indent).bytes,
                      place.depth == 0 ? "" : branch, id);
    if (status == EBB_OK)
        describe(&line, &inquiry->fetched);
    else if (status == EBB_DENIED)
        ebb_buffer_add_string(&line, "(hidden: this token may not read its topic)");
    else
        ebb_buffer_add_string(&line, "(not here: removed by retention, or not forwarded)");
    ebb_add_printable(&inquiry->out, ebb_buffer_text(&line));
    ebb_buffer_add_char(&inquiry->out, '\n');
    ebb_buffer_free(&line);
}

static enum ebb_status explain(struct inquiry *inquiry, const char *id, struct place place,
                               struct ebb_error *error)
{
    enum ebb_status status = fetch_through(inquiry, "", id, error);
    if (status == EBB_NOT_FOUND && place.depth > 0 && fetch_from_origin(inquiry, id))
        status = EBB_OK;
    if (status != EBB_OK && ((status != EBB_NOT_FOUND && status != EBB_DENIED) || place.depth == 0))
        return status;
    struct ebb_event event = inquiry->fetched;
    if (inquiry->json)
        add_json(inquiry, id, status, place);
    else
        add_line(inquiry, id, status, place);
    ebb_cli_print(&inquiry->out);
    if (status != EBB_OK || ebb_map_put(&inquiry->explained, event.id)->number++ > 0)
        return EBB_OK;

    size_t indent = inquiry->indent.length;
    ebb_buffer_add_string(&inquiry->indent, place.depth == 0 ? "" : place.last ? "   " : "|  ");
    for (size_t i = 0; i < event.cause_count; i++) {
        bool last = i + 1 == event.cause_count && event.causes_omitted == 0;
        EBB_TRY(explain(inquiry, event.causes[i].bytes,
                        (struct place){event.id, place.depth + 1, last}, error));
    }
    if (event.causes_omitted > 0 && !inquiry->json)
        printf("%s`- and %" PRIu64 " more\n", ebb_buffer_text(&inquiry->indent).bytes,
               event.causes_omitted);
    if (place.depth == 0 && event.rule.length == 0 && event.cause_count == 0)
        fputs("No rule made this event: it was published as it is.\n", stderr);
    ebb_buffer_truncate(&inquiry->indent, indent);
    return EBB_OK;
}

static void describe_wait(struct ebb_buffer *line, yajl_val pending)
{
    const char *problem = ebb_member_text(pending, "last_error");
    ebb_buffer_add_string(line, "  (not finished");
    if (problem != NULL)
        ebb_buffer_printf(line, "; attempt %" PRId64 " failed: %s",
                          ebb_member_integer(pending, "attempts"), problem);
    ebb_buffer_add_char(line, ')');
}

/* The decoder takes only an event's own members, which come before the depth. */
static enum ebb_status decode_action(struct inquiry *inquiry, struct ebb_text json,
                                     struct ebb_error *error)
{
    static const char depth[] = ",\"depth\":";
    const char *end = json.bytes + json.length;
    for (const char *at = json.bytes; (at = strstr(at, depth)) != NULL; at++)
        end = at;
    EBB_TRY(ebb_decoder_feed(inquiry->decoder,
                             (struct ebb_text){json.bytes, (size_t)(end - json.bytes)}, error));
    return ebb_decoder_feed(inquiry->decoder, EBB_TEXT("}\n"), error);
}

static enum ebb_status show_action(void *context, struct ebb_text json, struct ebb_error *error)
{
    struct inquiry *inquiry = context;
    yajl_val action;
    if (inquiry->json)
        return puts(json.bytes) >= 0 ? EBB_OK : ebb_fail(error, EBB_IO, "cannot write");
    EBB_TRY(decode_action(inquiry, json, error));
    EBB_TRY(ebb_document_parse(json, &action, error));
    yajl_val pending = yajl_tree_get(action, (const char *[]){"pending", NULL}, yajl_t_object);
    struct ebb_buffer line = {0};
    for (int64_t depth = ebb_member_integer(action, "depth"); depth > 1; depth--)
        ebb_buffer_add_string(&line, "   ");
    ebb_buffer_printf(&line, "-> %s  ", inquiry->fetched.id.bytes);
    describe(&line, &inquiry->fetched);
    if (pending != NULL)
        describe_wait(&line, pending);
    ebb_buffer_add_string(&inquiry->out,
                          inquiry->actions++ == 0 ? "\nActions that followed:\n" : "");
    ebb_add_printable(&inquiry->out, ebb_buffer_text(&line));
    ebb_buffer_add_char(&inquiry->out, '\n');
    ebb_cli_print(&inquiry->out);
    ebb_buffer_free(&line);
    yajl_tree_free(action);
    return EBB_OK;
}

static enum ebb_status show_actions(struct inquiry *inquiry, const char *id,
                                    struct ebb_error *error)
{
    struct ebb_buffer path = {0};
    ebb_buffer_add_string(&path, "/api/v1/events");
    ebb_path_add_segment(&path, id);
    ebb_path_add_segment(&path, "actions");
    struct ebb_call call = {.path = path.bytes, .on_line = show_action, .context = inquiry};
    enum ebb_status status = ebb_client_call(inquiry->client, &call, error);
    ebb_buffer_free(&path);
    return status == EBB_NOT_FOUND ? EBB_OK : status; /* An older node lacks the route. */
}

static int run(const struct ebb_args *args)
{
    if (ebb_args_operand(args, 0)[0] == '\0')
        return ebb_cli_misuse(args, "the id is empty");
    struct ebb_error error;
    struct inquiry inquiry = {.client = ebb_client_from_args(args),
                              .json = ebb_args_value(args, "json") != NULL};
    inquiry.decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, keep_event, &inquiry);
    enum ebb_status status =
        explain(&inquiry, ebb_args_operand(args, 0), (struct place){{0}, 0, true}, &error);
    if (status == EBB_OK)
        status = show_actions(&inquiry, ebb_args_operand(args, 0), &error);
    ebb_decoder_free(&inquiry.decoder);
    ebb_client_free(&inquiry.client);
    ebb_map_free(&inquiry.explained);
    ebb_map_free(&inquiry.tunnels);
    ebb_arena_free(&inquiry.arena);
    ebb_buffer_free(&inquiry.indent);
    ebb_buffer_free(&inquiry.out);
    return ebb_cli_exit(status, &error);
}

const struct ebb_command ebb_command_why = {
    .name = "why",
    .operands = "EVENT_ID",
    .summary = "Show the rule and the events behind an event, and the actions that followed",
    .least_operands = 1,
    .most_operands = 1,
    .options = {ebb_client_options},
    .run = run,
};
