/* What each site's rules conclude when nothing is lost, late or down: a bare engine is fed the
 * site's events in order of time. No part of the network is involved. */
#include <stdio.h>
#include <stdlib.h>

#include "core/topic.h"
#include "tests/sim/world.h"

struct oracle {
    const struct plan *plan;
    struct results *results;
    int site;
    struct reading *overdue; /* The results that feed a rule above, each at its end. */
    size_t overdue_count, overdue_capacity;
};

static int64_t number_in(const struct ebb_event *event, const char *key)
{
    const struct ebb_part *part = ebb_event_part(event, ebb_text_of(key));
    int64_t number = 0;
    if (part != NULL)
        ebb_text_to_integer(part->value, &number);
    return number;
}

static void take_result(void *context, struct ebb_event *event)
{
    struct oracle *oracle = context;
    struct result result = {
        oracle->site,        rules_find(event->rule), (int)number_in(event, "subject"),
        event->time - EPOCH, event->end - EPOCH,      number_in(event, "number")};
    event->id = EBB_TEXT("result");
    results_add(oracle->results, &result);
    if (!ebb_text_is(event->topic, FEEDING_TOPIC))
        return;
    oracle->overdue = ebb_grow(oracle->overdue, &oracle->overdue_capacity,
                               oracle->overdue_count + 1, sizeof *oracle->overdue);
    oracle->overdue[oracle->overdue_count++] =
        (struct reading){result.end, oracle->site, FEEDING_TOPIC, result.subject};
}

static bool reaches(const struct plan *plan, const struct reading *reading, int site)
{
    int at = reading->site;
    while (at > site &&
           ebb_filters_match(ebb_text_of(plan->sites[at].forward), ebb_text_of(reading->topic)))
        at = plan->sites[at].parents[0];
    return at == site;
}

static void feed(struct ebb_engine *engine, const struct reading *reading, int64_t duration)
{
    char subject[24];
    snprintf(subject, sizeof subject, "%d", reading->subject);
    struct ebb_part part = {EBB_TEXT("subject"), ebb_text_of(subject), EBB_NUMBER};
    ebb_engine_feed(engine, &(struct ebb_event){.id = ebb_text_of(subject),
                                                .topic = ebb_text_of(reading->topic),
                                                .time = EPOCH + reading->time - duration,
                                                .end = EPOCH + reading->time,
                                                .stored = EPOCH + reading->time,
                                                .parts = &part,
                                                .part_count = 1});
}

/* The clock stands at the start until the engine has every event. */
static void run_site(struct oracle *oracle)
{
    const struct plan *plan = oracle->plan;
    struct ebb_engine *engine = ebb_engine_new(take_result, oracle);
    struct ebb_buffer text = {0};
    struct ebb_error error;
    rules_write(&text, plan->sites[oracle->site].tier);
    must(ebb_engine_load(engine, &(struct ebb_rule_source){"rules.ebb", ebb_buffer_text(&text)}, 1,
                         &EBB_ENGINE_DEFAULTS, &error),
         &error);
    ebb_engine_advance(engine, EPOCH);
    for (size_t i = 0; i < plan->reading_count; i++) {
        if (!plan->sites[plan->readings[i].site].stamps &&
            reaches(plan, &plan->readings[i], oracle->site))
            feed(engine, &plan->readings[i], 0);
    }
    for (size_t i = 0; i < oracle->overdue_count; i++) {
        if (reaches(plan, &oracle->overdue[i], oracle->site))
            feed(engine, &oracle->overdue[i], TRIP_MS);
    }
    ebb_engine_advance(engine, EPOCH + plan->work_until + DAY);
    ebb_engine_free(&engine);
    ebb_buffer_free(&text);
}

struct results *oracle_foretell(const struct plan *plan)
{
    struct oracle oracle = {plan, results_new(plan)};
    for (oracle.site = plan->site_count - 1; oracle.site >= ROOT; oracle.site--)
        run_site(&oracle);
    free(oracle.overdue);
    return oracle.results;
}
