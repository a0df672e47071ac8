#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "core/clock.h"
#include "node/client/client.h"
#include "node/client/document.h"
#include "node/client/printer.h"
#include "node/commands/commands.h"

enum { RECONNECT_MS = 250 };

struct listener {
    struct ebb_client *stream;
    struct ebb_client *control;
    struct ebb_printer *printer;
    int64_t subscription; /* 0 without a name. */
    int64_t count;        /* 0 for no end. */
    int64_t deadline;

    int64_t printed;
    struct ebb_buffer last_id; /* Of the last event printed, or else where the stream began. */
    struct ebb_buffer next_id;
    bool owes_acknowledgement;
    bool connected;
};

/* As a call's timeout. */
static int64_t time_left(const struct listener *listener)
{
    int64_t left = listener->deadline - ebb_monotonic_time();
    if (listener->deadline == EBB_FOREVER)
        return 0;
    return (left > 0 ? left : 0) + 2; /* Each of two clocks rounds down. */
}

static enum ebb_status take_line(void *context, struct ebb_text line, struct ebb_error *error)
{
    struct listener *listener = context;
    if (listener->last_id.length == 0)
        ebb_buffer_add_text(&listener->last_id, ebb_text_of(ebb_client_reply_header(
                                                    listener->stream, "Ebbtide-Position")));
    listener->connected = true;
    if (ebb_text_starts_with(line, "id: ")) {
        ebb_buffer_truncate(&listener->next_id, 0);
        ebb_buffer_add_text(&listener->next_id, ebb_text_after(line, strlen("id: ")));
    }
    if (!ebb_text_starts_with(line, "data: "))
        return EBB_OK;
    EBB_TRY(ebb_printer_add(listener->printer, ebb_text_after(line, strlen("data: ")), error));
    ebb_buffer_truncate(&listener->last_id, 0);
    ebb_buffer_add_text(&listener->last_id, ebb_buffer_text(&listener->next_id));
    listener->owes_acknowledgement = listener->subscription != 0;
    if (++listener->printed == listener->count)
        ebb_client_hang_up(listener->stream);
    return EBB_OK;
}

/* Events are acknowledged only once they have left this process. */
static enum ebb_status acknowledge(void *context, struct ebb_error *error)
{
    struct listener *listener = context;
    EBB_TRY(ebb_printer_flush(listener->printer, error));
    if (!listener->owes_acknowledgement)
        return EBB_OK;
    struct ebb_buffer path = {0};
    ebb_buffer_printf(&path, "/api/v1/subscriptions/%" PRId64 "/ack", listener->subscription);
    ebb_path_add_parameter(&path, "event", listener->last_id.bytes);
    struct ebb_call call = {.method = "POST", .path = path.bytes, .heeds_silence = true};
    enum ebb_status status = ebb_client_call(listener->control, &call, error);
    listener->owes_acknowledgement = status != EBB_OK;
    ebb_buffer_free(&path);
    return status;
}

static enum ebb_status subscribe(struct listener *listener, const char *path,
                                 struct ebb_error *error)
{
    yajl_val reply;
    struct ebb_call call = {"POST", path, .timeout = time_left(listener), .heeds_silence = true};
    EBB_TRY(ebb_client_call(listener->control, &call, error));
    EBB_TRY(ebb_document_parse(ebb_client_reply(listener->control), &reply, error));
    listener->subscription = ebb_member_integer(reply, "id");
    yajl_tree_free(reply);
    return EBB_OK;
}

static enum ebb_status choose_stream(struct listener *listener, const struct ebb_args *args,
                                     struct ebb_buffer *path, struct ebb_error *error)
{
    const char *name = ebb_args_value(args, "name");
    ebb_warn_of_star(ebb_args_operand(args, 0));
    ebb_buffer_add_string(path, name != NULL ? "/api/v1/subscriptions" : "/api/v1/stream");
    ebb_path_add_parameter(path, "name", name);
    ebb_path_add_parameter(path, "topic", ebb_args_operand(args, 0));
    ebb_path_add_parameter(path, "class", ebb_args_value(args, "class"));
    ebb_path_add_parameter(path, "from", ebb_args_value(args, "from"));
    if (name == NULL)
        return EBB_OK;
    EBB_TRY(subscribe(listener, path->bytes, error));
    ebb_buffer_truncate(path, 0);
    ebb_buffer_printf(path, "/api/v1/stream?subscription=%" PRId64, listener->subscription);
    return EBB_OK;
}

static enum ebb_status listen_once(struct listener *listener, const char *path,
                                   struct ebb_error *error)
{
    struct ebb_buffer resume = {0};
    if (listener->last_id.length > 0)
        ebb_buffer_printf(&resume, "Last-Event-ID: %s", listener->last_id.bytes);
    struct ebb_call call = {.path = path,
                            .header = resume.bytes,
                            .timeout = time_left(listener),
                            .heeds_silence = true,
                            .on_line = take_line,
                            .after_lines = acknowledge,
                            .context = listener};
    listener->connected = false;
    enum ebb_status status = ebb_client_call(listener->stream, &call, error);
    ebb_buffer_free(&resume);
    return status;
}

/* Once it has had a stream, it outlasts restarts of the node. */
static enum ebb_status listen_until_done(struct listener *listener, const char *path,
                                         struct ebb_error *error)
{
    for (;;) {
        enum ebb_status status = listen_once(listener, path, error);
        bool outage = status == EBB_OK || status == EBB_IO || status == EBB_BUSY;
        if (!outage || listener->last_id.length == 0 ||
            (listener->count > 0 && listener->printed == listener->count))
            return status;
        if (ebb_monotonic_time() >= listener->deadline)
            break;
        if (listener->connected)
            fputs("ebbtide: lost the node; reconnecting\n", stderr);
        usleep(RECONNECT_MS * 1000);
    }
    if (listener->count == 0)
        return EBB_OK;
    return ebb_fail(error, EBB_BUSY, "timed out after %" PRId64 " of %" PRId64 " events",
                    listener->printed, listener->count);
}

static int run(const struct ebb_args *args)
{
    struct listener listener = {.deadline = EBB_FOREVER};
    struct ebb_error error;
    if (ebb_args_count(args) == 0 && ebb_args_value(args, "class") == NULL)
        return ebb_cli_misuse(args, "sub needs a FILTER, or --class");
    if (ebb_args_number(args, "count", &listener.count, &error) != EBB_OK ||
        ebb_args_duration(args, "timeout", &listener.deadline, &error) != EBB_OK)
        return ebb_cli_misuse(args, "%s", error.message);
    if (listener.deadline != EBB_FOREVER)
        listener.deadline += ebb_monotonic_time();
    listener.stream = ebb_client_from_args(args);
    listener.control = ebb_client_from_args(args);
    listener.printer = ebb_printer_new(
        ebb_args_value(args, "json") != NULL ? EBB_FORMAT_JSONL : EBB_FORMAT_TABLE, false);
    struct ebb_buffer path = {0};
    enum ebb_status status = choose_stream(&listener, args, &path, &error);
    if (status == EBB_OK)
        status = listen_until_done(&listener, path.bytes, &error);
    status = ebb_printer_finish(&listener.printer, status, &error);
    ebb_buffer_free(&path);
    ebb_buffer_free(&listener.last_id);
    ebb_buffer_free(&listener.next_id);
    ebb_client_free(&listener.stream);
    ebb_client_free(&listener.control);
    return ebb_cli_exit(status, &error);
}

static const struct ebb_option options[] = {
    {"class", "CLASS", "Only of this class, or one below it; FILTER may then be left out"},
    {"name", "NAME", "Keep a durable position under this name, and resume from it"},
    {"from", "start|now|TIME", "Where to begin, unless the name has a position already (now)"},
    {"count", "N", "End after N events"},
    {"timeout", "D", "End after this long; a failure if --count is not reached"},
    {NULL},
};

const struct ebb_command ebb_command_sub = {
    .name = "sub",
    .operands = "FILTER",
    .summary = "Print events as they come",
    .most_operands = 1,
    .options = {options, ebb_client_options},
    .run = run,
};
