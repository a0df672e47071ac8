/* What the devices publish. rules.c says what is made of it. */
#include "tests/sim/plan.h"

#include <stdlib.h>

#include "core/memory.h"

enum { PULSE_MS = 500, BUSY_SITES = 16 /* With more, each does less. */ };

static int add_subject(struct plan *plan, int site, int destination)
{
    plan->subjects = ebb_grow(plan->subjects, &plan->subject_capacity, plan->subject_count + 1,
                              sizeof *plan->subjects);
    plan->subjects[plan->subject_count] = (struct subject){site, destination};
    return (int)plan->subject_count++;
}

static void add(struct plan *plan, struct reading reading)
{
    if (reading.time >= plan->work_until)
        return;
    plan->readings = ebb_grow(plan->readings, &plan->reading_capacity, plan->reading_count + 1,
                              sizeof *plan->readings);
    plan->readings[plan->reading_count++] = reading;
}

static void add_pulses(struct plan *plan, int site)
{
    int sensor = add_subject(plan, site, site);
    for (int64_t time = plan->work_from + site; time < plan->work_until; time += PULSE_MS)
        add(plan, (struct reading){time, site, "dev/pulse", sensor});
}

static void add_beats(struct plan *plan, struct chance *chance, int site)
{
    int sensor = add_subject(plan, site, site);
    for (int64_t time = plan->work_from; time < plan->work_until;) {
        time += chance_between(chance, 100, chance_percent(chance, 85) ? 2000 : 3 * SILENCE_MS);
        add(plan, (struct reading){time, site, "dev/beat", sensor});
    }
}

static void add_trip(struct plan *plan, struct chance *chance, int site, int64_t time)
{
    int destination = chance_below(chance, plan->site_count);
    if (plan->sites[destination].stamps || chance_percent(chance, 60))
        destination = site;
    int box = add_subject(plan, site, destination);
    int64_t arrival = time + chance_between(chance, 1, TRIP_MS * 3 / 2);
    int64_t answer = time + TRIP_MS + chance_between(chance, 1, ANSWER_MS * 3 / 2);
    add(plan, (struct reading){time, site, "dev/trip/out", box});
    add(plan, (struct reading){arrival, destination, "dev/trip/in", box});
    add(plan, (struct reading){answer, site, "dev/answer", box});
}

/* The long ones go in pieces, and fill the credit window when they have waited. */
static void add_raw(struct plan *plan, struct chance *chance, int site, int64_t time)
{
    size_t padding = (size_t)chance_below(chance, chance_percent(chance, 15) ? 40000 : 100);
    add(plan, (struct reading){time, site, "raw/sample", add_subject(plan, site, site), padding});
}

static int by_time(const void *first, const void *second)
{
    const struct reading *a = first, *b = second;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : a->subject - b->subject;
}

void plan_readings(struct plan *plan, struct chance *chance)
{
    int64_t pause = plan->site_count > BUSY_SITES ? 16000 : 3000;
    for (int site = 0; site < plan->site_count; site++) {
        bool stamps = plan->sites[site].stamps;
        if (stamps)
            add_pulses(plan, site);
        else
            add_beats(plan, chance, site);
        for (int64_t time = plan->work_from; time < plan->work_until;) {
            time += chance_between(chance, 1, pause);
            if (!stamps && chance_percent(chance, 65))
                add_trip(plan, chance, site, time);
            else
                add_raw(plan, chance, site, time);
        }
    }
    qsort(plan->readings, plan->reading_count, sizeof *plan->readings, by_time);
}
