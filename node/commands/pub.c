#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "core/batch.h"
#include "core/json.h"
#include "core/topic.h"
#include "fusion/input/file_ids.h"
#include "node/client/client.h"
#include "node/client/request.h"
#include "node/commands/commands.h"
#include "node/input.h"

enum { BATCH_EVENTS = 1000, BATCH_BYTES = 512 * 1024 };

struct publisher {
    struct ebb_client *client;
    struct ebb_buffer body;
    size_t events;
    struct ebb_file_ids ids;
    uint64_t file_digest; /* 0 for a pipe. */
    struct ebb_receipt total;
    struct ebb_error refusal; /* The node's, which has nothing to do with the line being read. */
};

static enum ebb_status send_batch(void *context, struct ebb_error *error)
{
    struct publisher *publisher = context;
    if (publisher->body.length == 0)
        return EBB_OK;
    struct ebb_call call = {.method = "POST",
                            .path = "/api/v1/events",
                            .body = ebb_buffer_text(&publisher->body),
                            .content_type = "application/x-ndjson"};
    if (ebb_client_call(publisher->client, &call, error) != EBB_OK ||
        ebb_document_add_receipt(ebb_client_reply(publisher->client), &publisher->total, error) !=
            EBB_OK) {
        publisher->refusal = *error;
        return error->status;
    }
    ebb_buffer_truncate(&publisher->body, 0);
    publisher->events = 0;
    return EBB_OK;
}

static enum ebb_status add_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    struct publisher *publisher = context;
    ebb_file_ids_add(&publisher->ids, event);
    /* From a pipe, an event without a time is news, however like an earlier one. */
    if (event->id.length == 0 && event->time != EBB_NO_TIME)
        event->id = ebb_file_ids_last(&publisher->ids, 0);
    else if (event->id.length == 0 && publisher->file_digest != 0)
        event->id = ebb_file_ids_last(&publisher->ids, publisher->file_digest);
    ebb_encode_event(&publisher->body, event);
    if (++publisher->events < BATCH_EVENTS && publisher->body.length < BATCH_BYTES)
        return EBB_OK;
    return send_batch(publisher, error);
}

static enum ebb_status only_check(void *ids, struct ebb_event *event, struct ebb_error *error)
{
    ebb_file_ids_add(ids, event);
    return ebb_topic_check_literal(event->topic, error);
}

/* A file is read twice, so that a bad line anywhere stores nothing. A pipe cannot be. */
static enum ebb_status publish_file(struct publisher *publisher, struct ebb_input input,
                                    const char *path, struct ebb_error *error)
{
    struct ebb_file_ids whole = {0};
    struct stat file;
    if (strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode)) {
        input.activity = "Checking";
        EBB_TRY(ebb_input_read(&input, path, only_check, &whole, error));
        input.remarks = false;
    }
    publisher->ids = (struct ebb_file_ids){0};
    publisher->file_digest = whole.chain;
    input.activity = "Publishing";
    input.on_pause = send_batch;
    enum ebb_status status = ebb_input_read(&input, path, add_event, publisher, error);
    if (publisher->refusal.status == EBB_OK) /* After a bad line, those before it still go. */
        send_batch(publisher, &(struct ebb_error){EBB_OK});
    if (publisher->refusal.status == EBB_OK)
        return status;
    *error = publisher->refusal;
    return error->status;
}

static enum ebb_status encode_operands(struct ebb_buffer *body, const struct ebb_args *args,
                                       struct ebb_error *error)
{
    ebb_json_open(body, NULL, '{');
    ebb_json_string(body, "topic", ebb_args_operand(args, 0));
    ebb_json_optional(body, "source", ebb_text_of(ebb_args_value(args, "source")));
    EBB_TRY(ebb_add_operand_pairs(body, args, 1, error));
    ebb_json_close(body, '}');
    return EBB_OK;
}

static void report(const struct ebb_receipt *total, bool json)
{
    if (json)
        printf("{\"accepted\":%" PRId64 ",\"duplicates\":%" PRId64 ",\"late\":%" PRId64 "}\n",
               total->accepted, total->duplicates, total->late);
    else
        fprintf(stderr, "%" PRId64 " accepted, %" PRId64 " duplicates, %" PRId64 " late\n",
                total->accepted, total->duplicates, total->late);
    if (total->dropped > 0)
        fprintf(stderr, "Ingress rules dropped %" PRId64 " of them.\n", total->dropped);
    if (total->late > 0)
        fputs(EBB_LATE_HINT "\n", stderr);
}

static int run(const struct ebb_args *args)
{
    const char *path = ebb_args_value(args, "file");
    if ((path != NULL) == (ebb_args_count(args) > 0))
        return ebb_cli_misuse(args, "pub needs either TOPIC [KEY=VALUE]... or --file FILE");
    for (const struct ebb_option *option = ebb_input_options; path == NULL && option->name != NULL;
         option++) {
        if (strcmp(option->name, "source") != 0 && ebb_args_value(args, option->name) != NULL)
            return ebb_cli_misuse(args, "--%s goes with --file", option->name);
    }
    struct publisher publisher = {0};
    struct ebb_error error;
    struct ebb_input input;
    if (ebb_input_from_args(args, &input, &error) != EBB_OK ||
        (path == NULL && encode_operands(&publisher.body, args, &error) != EBB_OK)) {
        ebb_input_free(&input);
        ebb_buffer_free(&publisher.body);
        return ebb_cli_misuse(args, "%s", error.message);
    }
    publisher.client = ebb_client_from_args(args);
    enum ebb_status status = path == NULL ? send_batch(&publisher, &error) : EBB_OK;
    for (size_t next = 0; status == EBB_OK && (path = ebb_args_next(args, "file", &next)) != NULL;)
        status = publish_file(&publisher, input, path, &error);
    if (status == EBB_OK || publisher.total.accepted + publisher.total.duplicates > 0)
        report(&publisher.total, ebb_args_value(args, "json") != NULL);
    ebb_buffer_free(&publisher.body);
    ebb_input_free(&input);
    ebb_client_free(&publisher.client);
    return ebb_cli_exit(status, &error);
}

static const struct ebb_option options[] = {
    {"file", "FILE", "JSON Lines, JSON, SenML or delimited text; - is standard input"},
    {NULL},
};

const struct ebb_command ebb_command_pub = {
    .name = "pub",
    .operands = "TOPIC [KEY=VALUE]...",
    .summary = "Publish an event, or a file of them",
    .most_operands = EBB_ANY_NUMBER,
    .options = {options, ebb_input_options, ebb_client_options},
    .run = run,
};
