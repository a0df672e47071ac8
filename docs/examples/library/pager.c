/* Publishes a reading to a node, and takes one alarm from a subscription that outlives this
 * program.
 *
 *   cc pager.c $(pkg-config --cflags --libs ebbtide) -o pager && ./pager http://127.0.0.1:8082 */
#include <ebbtide.h>
#include <stdio.h>
#include <stdlib.h>

static ebb_failure failure;

static void must(ebb_result result)
{
    if (result != EBB_SUCCESS) {
        fprintf(stderr, "pager: %s\n", failure.message);
        exit(1);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("Usage: pager URL\n", stderr);
        return 2;
    }
    const ebb_setting access[] = {{"token", getenv("EBBTIDE_TOKEN")}, {NULL, NULL}};
    const ebb_setting durable[] = {{"name", "pager"}, {NULL, NULL}};
    ebb_connection *node;
    ebb_listener *alarms;
    must(ebb_connection_new(argv[1], access, &node, &failure));
    must(ebb_connection_subscribe(node, "alarm/#", durable, &alarms, &failure));

    ebb_event *reading = ebb_event_new("fridge/7/temp");
    ebb_event_set_source(reading, "logger-7");
    ebb_event_set_number(reading, "T", 9.5);
    must(ebb_connection_publish(node, reading, &failure));
    ebb_event_free(reading);

    const ebb_event *alarm;
    must(ebb_listener_next(alarms, 60000, &alarm, &failure));
    printf("%s from %s: %g degrees\n", ebb_event_topic(alarm), ebb_event_source(alarm),
           ebb_event_number(alarm, "T"));
    must(ebb_listener_acknowledge(alarms, &failure));

    ebb_listener_free(alarms);
    ebb_connection_free(node);
    return 0;
}
