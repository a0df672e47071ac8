/* A host of the shared library, in the user's locale, that does what each line of input says.
 * Fields are separated by tabs. A reply is "RESULT<tab>TEXT", after any lines of derived events. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/ebbtide.h"

enum { MOST_FIELDS = 16 };

struct host {
    ebb_rule_engine *engine;
    ebb_connection *connection;
    ebb_listener *listener;
    ebb_failure failure;
    char *text; /* Of a success. */
};

static void print_derived(void *context, const ebb_event *event)
{
    (void)context;
    char *json = ebb_event_json(event);
    printf("derived\t%.1f\t%s\n", 0.5, json); /* The number shows whose locale this runs in. */
    free(json);
}

static ebb_result restart(struct host *host)
{
    void *checkpoint;
    size_t size;
    ebb_result result = ebb_rule_engine_save(host->engine, &checkpoint, &size, &host->failure);
    ebb_rule_engine_free(host->engine);
    host->engine = ebb_rule_engine_new(print_derived, NULL);
    if (result == EBB_SUCCESS)
        result = ebb_rule_engine_restore(host->engine, checkpoint, size, &host->failure);
    free(checkpoint);
    return result;
}

static ebb_result replay(struct host *host, const char *json)
{
    ebb_event *event;
    ebb_result result = ebb_event_parse(json, &event, &host->failure);
    if (result == EBB_SUCCESS)
        result = ebb_rule_engine_advance(host->engine, ebb_event_end(event), &host->failure);
    if (result == EBB_SUCCESS)
        result = ebb_rule_engine_feed(host->engine, event, &host->failure);
    ebb_event_free(event);
    return result;
}

static ebb_result publish(struct host *host, char **jsons)
{
    ebb_event *events[MOST_FIELDS];
    size_t count = 0;
    ebb_result result = EBB_SUCCESS;
    for (; jsons[count] != NULL && result == EBB_SUCCESS; count++)
        result = ebb_event_parse(jsons[count], &events[count], &host->failure);
    ebb_published sent;
    if (result == EBB_SUCCESS)
        result = ebb_connection_publish_all(host->connection, events, count, &sent, &host->failure);
    if (result == EBB_SUCCESS &&
        asprintf(&host->text, "[%zu,%zu,%zu]", sent.accepted, sent.duplicates, sent.late) < 0)
        abort();
    while (count > 0)
        ebb_event_free(events[--count]);
    return result;
}

static ebb_result next(struct host *host, const char *timeout)
{
    const ebb_event *event;
    ebb_result result =
        ebb_listener_next(host->listener, strtoll(timeout, NULL, 10), &event, &host->failure);
    if (result == EBB_SUCCESS)
        host->text = ebb_event_json(event);
    return result;
}

/* The fields are the command, its operand, and then names and values of settings. */
static ebb_result obey(struct host *host, char **fields)
{
    const char *command = fields[0], *operand = fields[1] != NULL ? fields[1] : "";
    ebb_failure *failure = &host->failure;
    ebb_setting settings[MOST_FIELDS / 2];
    for (size_t i = 0; i < MOST_FIELDS / 2; i++)
        settings[i] = (ebb_setting){fields[2 + 2 * i], fields[3 + 2 * i]};
    if (strcmp(command, "load") == 0)
        return ebb_rule_engine_load(host->engine, settings, failure);
    if (strcmp(command, "replay") == 0)
        return replay(host, operand);
    if (strcmp(command, "restart") == 0)
        return restart(host);
    if (strcmp(command, "finish") == 0)
        return ebb_rule_engine_finish(host->engine, EBB_TIME_NONE, failure);
    if (strcmp(command, "connect") == 0) {
        ebb_connection_free(host->connection);
        return ebb_connection_new(operand, settings, &host->connection, failure);
    }
    if (strcmp(command, "publish") == 0)
        return publish(host, fields + 1);
    if (strcmp(command, "subscribe") == 0) {
        ebb_listener_free(host->listener);
        return ebb_connection_subscribe(host->connection, operand, settings, &host->listener,
                                        failure);
    }
    if (strcmp(command, "acknowledge") == 0)
        return ebb_listener_acknowledge(host->listener, failure);
    return next(host, operand);
}

int main(void)
{
    if (setlocale(LC_ALL, "") == NULL)
        return 2;
    struct host host = {ebb_rule_engine_new(print_derived, NULL)};
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
        char *fields[MOST_FIELDS + 2] = {NULL}, *rest = line;
        line[strcspn(line, "\n")] = '\0';
        for (size_t i = 0; i < MOST_FIELDS; i++)
            fields[i] = strsep(&rest, "\t");
        ebb_result result = obey(&host, fields);
        host.failure.message[strcspn(host.failure.message, "\n")] = '\0';
        const char *success = host.text != NULL ? host.text : "null";
        printf("%d\t%s\n", result, result == EBB_SUCCESS ? success : host.failure.message);
        fflush(stdout);
        free(host.text);
        host.text = NULL;
    }
    free(line);
    ebb_listener_free(host.listener);
    ebb_connection_free(host.connection);
    ebb_rule_engine_free(host.engine);
    return 0;
}
