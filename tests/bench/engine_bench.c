/* The engine alone, on events that were parsed beforehand and are fed as a node feeds a batch.
 * Prints the median of five runs in CPU time, as JSON. usage: engine_bench RULES EVENTS */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "core/event_decode.h"
#include "core/map.h"
#include "core/memory.h"
#include "fusion/engine.h"

enum { RUNS = 5 };

struct input {
    struct ebb_event *events;
    size_t count, capacity;
    struct ebb_arena arena;
    struct ebb_map names; /* Keys and topics, shared as a JVM's field names are. */
    struct ebb_buffer id;
};

static bool read_file(const char *path, struct ebb_buffer *text)
{
    FILE *file = fopen(path, "rbe");
    char bytes[64 * 1024];
    for (size_t length; file != NULL && (length = fread(bytes, 1, sizeof bytes, file)) > 0;)
        ebb_buffer_add(text, bytes, length);
    return file != NULL && fclose(file) == 0;
}

static enum ebb_status keep(void *context, struct ebb_event *event, struct ebb_error *error)
{
    struct input *input = context;
    EBB_TRY(ebb_event_complete(event, error));
    struct ebb_part *parts =
        ebb_arena_copy(&input->arena, event->parts, event->part_count * sizeof *parts);
    for (size_t i = 0; i < event->part_count; i++) {
        parts[i].key = ebb_map_put(&input->names, parts[i].key)->key;
        parts[i].value = ebb_arena_text(&input->arena, parts[i].value);
    }
    ebb_buffer_truncate(&input->id, 0);
    ebb_buffer_add_integer(&input->id, (int64_t)input->count);
    event->id = ebb_arena_text(&input->arena, ebb_buffer_text(&input->id));
    event->topic = ebb_map_put(&input->names, event->topic)->key;
    event->source = ebb_arena_text(&input->arena, event->source);
    event->parts = parts;
    input->events = ebb_grow(input->events, &input->capacity, input->count + 1, sizeof *event);
    input->events[input->count++] = *event;
    return EBB_OK;
}

static void count_match(void *matches, struct ebb_event *event)
{
    event->id = EBB_TEXT("derived");
    ++*(uint64_t *)matches;
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int compare_seconds(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static enum ebb_status measure(const struct ebb_rule_source *rules, const struct input *input,
                               struct ebb_error *error)
{
    double loading[RUNS], running[RUNS];
    uint64_t matches = 0;
    enum ebb_status status = EBB_OK;
    for (size_t run = 0; run < RUNS && status == EBB_OK; run++) {
        matches = 0;
        struct ebb_engine *engine = ebb_engine_new(count_match, &matches);
        double start = cpu_seconds();
        status = ebb_engine_load(engine, rules, 1, &EBB_ENGINE_DEFAULTS, error);
        double loaded = cpu_seconds();
        for (size_t i = 0; i < input->count; i++) {
            ebb_engine_foresee(engine, &input->events[i], input->count - i);
            ebb_engine_advance(engine, input->events[i].end);
            ebb_engine_feed(engine, &input->events[i]);
        }
        running[run] = cpu_seconds() - loaded;
        loading[run] = loaded - start;
        ebb_engine_free(&engine);
    }
    EBB_TRY(status);
    qsort(loading, RUNS, sizeof *loading, compare_seconds);
    qsort(running, RUNS, sizeof *running, compare_seconds);
    printf("{\"events\":%zu,\"matches\":%" PRIu64 ",\"load_seconds\":%.4f,\"seconds\":%.4f,"
           "\"events_per_second\":%.0f}\n",
           input->count, matches, loading[RUNS / 2], running[RUNS / 2],
           (double)input->count / running[RUNS / 2]);
    return EBB_OK;
}

int main(int argc, char **argv)
{
    struct ebb_buffer rules = {0}, events = {0};
    struct input input = {0};
    struct ebb_error error = {.message = "usage: engine_bench RULES EVENTS"};
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONELESS_IS_UTC, keep, &input);
    bool done = argc == 3 && read_file(argv[1], &rules) && read_file(argv[2], &events) &&
                ebb_decoder_feed(decoder, ebb_buffer_text(&events), &error) == EBB_OK &&
                ebb_decoder_finish(decoder, &error) == EBB_OK &&
                measure(&(struct ebb_rule_source){argv[1], ebb_buffer_text(&rules)}, &input,
                        &error) == EBB_OK;
    if (!done)
        fprintf(stderr, "%s\n", error.message);
    ebb_decoder_free(&decoder);
    ebb_buffer_free(&rules);
    ebb_buffer_free(&events);
    ebb_buffer_free(&input.id);
    ebb_map_free(&input.names);
    ebb_arena_free(&input.arena);
    free(input.events);
    return done ? 0 : 1;
}
