/* Runs a rule inside this program, with no node, and carries its state across a restart.
 *
 *   cc embed.c $(pkg-config --cflags --libs ebbtide) -o embed && ./embed */
#include <ebbtide.h>
#include <stdio.h>
#include <stdlib.h>

#define TEN_O_CLOCK INT64_C(1772359200000)
#define MINUTE 60000

static ebb_failure failure;

static void must(ebb_result result)
{
    if (result != EBB_SUCCESS) {
        fprintf(stderr, "embed: %s\n", failure.message);
        exit(1);
    }
}

static void print(void *context, const ebb_event *event)
{
    (void)context;
    printf("%s from %s: up to %g degrees\n", ebb_event_topic(event), ebb_event_source(event),
           ebb_event_number(event, "peak"));
}

static void measure(ebb_rule_engine *engine, int minute, double degrees)
{
    int64_t time = TEN_O_CLOCK + minute * MINUTE;
    ebb_event *reading = ebb_event_new("fridge/7/temp");
    ebb_event_set_source(reading, "logger-7");
    ebb_event_set_time(reading, time, time);
    ebb_event_set_number(reading, "T", degrees);
    must(ebb_rule_engine_advance(engine, time, &failure));
    must(ebb_rule_engine_feed(engine, reading, &failure));
    ebb_event_free(reading);
}

int main(void)
{
    const ebb_setting settings[] = {{"rules-text", "rule too_warm per source"
                                                   "  when r: \"fridge/+/temp\" (T > 8) for 10m"
                                                   "  then emit \"alarm/warm\" (peak = max(r.T))"
                                                   "end"},
                                    {NULL, NULL}};
    ebb_rule_engine *engine = ebb_rule_engine_new(print, NULL);
    must(ebb_rule_engine_load(engine, settings, &failure));
    measure(engine, 0, 8.5);
    measure(engine, 4, 9.5);

    void *checkpoint;
    size_t size;
    must(ebb_rule_engine_save(engine, &checkpoint, &size, &failure));
    ebb_rule_engine_free(engine);

    engine = ebb_rule_engine_new(print, NULL);
    must(ebb_rule_engine_restore(engine, checkpoint, size, &failure));
    free(checkpoint);
    measure(engine, 8, 9);
    measure(engine, 12, 7);
    ebb_rule_engine_free(engine);
    return 0;
}
