/* Publishes the lines of a file to a server on loopback, and counts them at its subscribers. Prints
 * that count, the seconds until the last is both acknowledged and received, and the median, 99th
 * percentile and longest of their delays in milliseconds. If none is expected at a subscriber,
 * those are the delays of Ebbtide's acknowledgements. */
#include "tests/bench/load/load.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <time.h>

#include "core/memory.h"

enum { PATIENCE_SECONDS = 60, PIECE_BYTES = 64 * 1024 };

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void load_fail(const char *what, struct ebb_text bytes)
{
    fprintf(stderr, "load: %s: %.*s\n", what, (int)(bytes.length < 300 ? bytes.length : 300),
            bytes.bytes);
    exit(EXIT_FAILURE);
}

/* What follows `key` in `line`, or NULL. */
static const char *value_of(struct ebb_text line, struct ebb_text key)
{
    const char *found = memmem(line.bytes, line.length, key.bytes, key.length);
    return found != NULL ? found + key.length : NULL;
}

void load_note_arrival(struct message *message)
{
    message->delay = seconds_now() - message->sent;
}

void load_receive(struct load *load, struct ebb_text event)
{
    load->received++;
    const char *digits = load->count > 0 ? value_of(event, EBB_TEXT("\"seq\":")) : NULL;
    if (digits == NULL)
        return;
    size_t number = strtoul(digits, NULL, 10);
    if (number >= load->published || load->messages[number].delay != 0)
        load_fail("an event was repeated or made up", event);
    load_note_arrival(&load->messages[number]);
}

static void read_messages(struct load *load, struct ebb_buffer *file)
{
    char piece[PIECE_BYTES];
    size_t capacity = 0;
    for (size_t length; (length = fread(piece, 1, sizeof piece, stdin)) > 0;)
        ebb_buffer_add(file, piece, length);
    for (const char *at = ebb_buffer_text(file).bytes, *end; (end = strchr(at, '\n')) != NULL;
         at = end + 1) {
        struct ebb_text line = {at, (size_t)(end - at) + 1};
        const char *topic = value_of(line, EBB_TEXT("\"topic\":\""));
        if (topic == NULL)
            load_fail("no topic", line);
        load->messages =
            ebb_grow(load->messages, &capacity, load->count + 1, sizeof *load->messages);
        load->messages[load->count++] = (struct message){{topic, strcspn(topic, "\"")}, line};
    }
}

static void publish_what_is_due(struct load *load, const struct protocol *protocol, double started)
{
    size_t due = load->acknowledged + (size_t)load->window;
    size_t paced = (size_t)((seconds_now() - started) * (double)load->rate);
    due = load->rate > 0 && paced < due ? paced : due;
    due = due < load->count ? due : load->count;
    for (size_t sent = 1; sent > 0 && load->published < due;) {
        double now = seconds_now();
        sent = protocol->publish(load, due - load->published);
        for (size_t i = 0; i < sent; i++)
            load->messages[load->published++].sent = now;
    }
}

static double run(struct load *load, const struct protocol *protocol)
{
    protocol->open(load);
    for (double opened = seconds_now(); !load->is_ready; load_poll(load, 1)) {
        if (seconds_now() - opened > PATIENCE_SECONDS)
            load_fail("the server is silent", ebb_text_of(protocol->name));
    }
    double started = seconds_now(), moved = started;
    while (load->acknowledged < load->count || load->received < load->expected) {
        int64_t progress = (int64_t)load->acknowledged + load->received;
        publish_what_is_due(load, protocol, started);
        load_poll(load, load->rate > 0 ? (int)(1000 / load->rate) : 1000);
        if ((int64_t)load->acknowledged + load->received > progress)
            moved = seconds_now();
        if (seconds_now() - moved > PATIENCE_SECONDS)
            load_fail("events are missing", ebb_text_of(protocol->name));
    }
    return seconds_now() - started;
}

static int compare_delays(const void *one, const void *other)
{
    const struct message *a = one, *b = other;
    return (a->delay > b->delay) - (a->delay < b->delay);
}

static void report(struct load *load, double seconds)
{
    printf("%jd %f", (intmax_t)load->received, seconds);
    if (load->count > 0) {
        size_t ranks[] = {load->count / 2, load->count * 99 / 100, load->count - 1};
        qsort(load->messages, load->count, sizeof *load->messages, compare_delays);
        for (size_t i = 0; i < EBB_COUNT(ranks); i++)
            printf(" %f", load->messages[ranks[i]].delay * 1000);
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    const struct protocol *protocols[] = {&load_webhook, &load_reader, &load_mqtt, &load_nats,
                                          &load_nats_each};
    const struct protocol *protocol = NULL;
    struct load load = {.poller = epoll_create1(0)};
    int64_t *numbers[] = {&load.port, &load.window,   &load.batch,
                          &load.rate, &load.expected, &load.home};
    bool is_usable = argc == EBB_COUNT(numbers) + 2;
    for (size_t i = 0; is_usable && i < EBB_COUNT(numbers); i++)
        is_usable = ebb_text_to_integer(ebb_text_of(argv[i + 2]), numbers[i]) && *numbers[i] >= 0;
    for (size_t i = 0; is_usable && i < EBB_COUNT(protocols); i++)
        protocol = strcmp(argv[1], protocols[i]->name) == 0 ? protocols[i] : protocol;
    if (protocol == NULL || load.batch < 1 || load.window < load.batch) {
        fputs("usage: load webhook|reader|mqtt|nats|nats-each"
              " PORT WINDOW BATCH RATE EXPECTED HOME <EVENTS\n",
              stderr);
        return 2;
    }
    struct ebb_buffer file = {0};
    read_messages(&load, &file);
    report(&load, run(&load, protocol));
    load_close_links(&load);
    ebb_buffer_free(&load.owed_ack);
    ebb_buffer_free(&file);
    free(load.idle);
    free(load.messages);
    return 0;
}
