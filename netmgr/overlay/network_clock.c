/* Each exchange proves that the offset from the monotonic clock to the parent's lies in an
 * interval as wide as the round trip. The intersection of the recent ones, widened as it ages,
 * keeps the least delay seen in each direction; its middle is the estimate. */
#include "netmgr/overlay/network_clock.h"

#include <math.h>
#include <stdlib.h>

#include "core/bounds.h"
#include "core/memory.h"

#define SECOND INT64_C(1000000)
#define PLAUSIBLE_SINCE (INT64_C(1577836800) * SECOND) /* 2020. */
#define LEAST_STEP SECOND                              /* Less is slewed. */
#define MOST_RECALLED (60 * SECOND)
#define SLOW_ROUND_TRIP (2 * SECOND)
#define ANCHOR_SPACING (16 * SECOND)
#define LEAST_SURPRISE (SECOND / 500)

#define MOST_DRIFT 500e-6
#define MOST_WANDER 200e-6 /* How wrong the drift may be, before it has been measured, */
#define LEAST_WANDER 15e-6 /* and how much it may change after. */

enum { ANCHORS = 32, SLOW_SAMPLES_TO_SET = 8, SAMPLES_PER_GENERATION = 64 };

struct estimate {
    int64_t at;
    int64_t least, most; /* Of the offset. */
};

struct ebb_network_clock {
    struct ebb_clock_setup setup;
    enum ebb_clock_state state;
    int64_t started;
    int64_t read_at, reading;

    struct estimate estimate;
    struct estimate successor;               /* Of the later of its samples. */
    int64_t quickest, quickest_of_successor; /* Round trips among the samples of each. */
    int64_t samples;
    int64_t parent_bound;
    double drift, wander;
    struct estimate anchors[ANCHORS]; /* Earlier offsets to the root, to measure the drift from. */
    int64_t anchor_count;

    bool system_stepped;
    int64_t stepped_at;
};

static int64_t middle(struct estimate estimate)
{
    return estimate.least + (estimate.most - estimate.least) / 2;
}

static int64_t width(struct estimate estimate)
{
    return estimate.most - estimate.least;
}

static struct estimate widened(struct estimate estimate, int64_t margin)
{
    return (struct estimate){estimate.at, estimate.least - margin, estimate.most + margin};
}

static struct estimate aged(const struct ebb_network_clock *clock, struct estimate old, int64_t now)
{
    double age = (double)(now - old.at);
    int64_t moved = llround(age * clock->drift);
    return widened((struct estimate){now, old.least + moved, old.most + moved},
                   llround(ceil(fabs(age) * clock->wander)));
}

static void take_offset(struct ebb_network_clock *clock, int64_t now, int64_t offset)
{
    clock->estimate = (struct estimate){now, offset, offset};
}

struct ebb_network_clock *ebb_network_clock_new(const struct ebb_clock_setup *setup, int64_t now,
                                                int64_t system_time)
{
    struct ebb_network_clock *clock = ebb_alloc(sizeof *clock);
    bool plausible = system_time >= PLAUSIBLE_SINCE;
    clock->setup = *setup;
    clock->state = !plausible          ? EBB_CLOCK_UNSET
                   : setup->has_parent ? EBB_CLOCK_PROVISIONAL
                                       : EBB_CLOCK_SET;
    clock->read_at = now;
    clock->started = clock->reading =
        system_time - (clock->state == EBB_CLOCK_PROVISIONAL ? setup->skew : 0);
    clock->wander = setup->has_parent ? MOST_WANDER : 0;
    take_offset(clock, now, clock->reading - now);
    return clock;
}

void ebb_network_clock_free(struct ebb_network_clock **clock)
{
    free(*clock);
    *clock = NULL;
}

void ebb_network_clock_recall(struct ebb_network_clock *clock, int64_t now, int64_t latest)
{
    int64_t behind = latest - ebb_network_clock_read(clock, now);
    if (behind >= 0 && (behind <= MOST_RECALLED || clock->state == EBB_CLOCK_UNSET))
        clock->started = clock->reading = latest + SECOND / 1000;
}

int64_t ebb_network_clock_read(struct ebb_network_clock *clock, int64_t now)
{
    int64_t passed = now - clock->read_at;
    if (passed <= 0)
        return clock->reading;
    clock->read_at = now;
    clock->reading += passed;
    if (clock->state != EBB_CLOCK_SET)
        return clock->reading;
    int64_t error = now + middle(aged(clock, clock->estimate, now)) - clock->reading,
            most = passed / 2;
    clock->reading += error > LEAST_STEP ? error : ebb_clamp(error, -most, most);
    return clock->reading;
}

/* From the latest anchor that tells it well, since it changes with the temperature. */
static void measure_drift(struct ebb_network_clock *clock)
{
    struct estimate new = widened(clock->estimate, clock->parent_bound);
    int64_t count = clock->anchor_count;
    if (count > 0 && new.at - clock->anchors[(count - 1) % ANCHORS].at < ANCHOR_SPACING)
        return;
    double least_doubt = MOST_WANDER - LEAST_WANDER;
    for (int64_t back = 1; back <= count && back <= ANCHORS && least_doubt > LEAST_WANDER; back++) {
        struct estimate old = clock->anchors[(count - back) % ANCHORS];
        double span = (double)(new.at - old.at);
        double doubt = ((double)width(new) + (double)width(old)) / 2 / span;
        if (doubt >= least_doubt)
            continue;
        double drift = (double)(middle(new) - middle(old)) / span;
        least_doubt = doubt;
        clock->drift = fmax(-MOST_DRIFT, fmin(drift, MOST_DRIFT));
        clock->wander = doubt + LEAST_WANDER;
    }
    clock->anchors[clock->anchor_count++ % ANCHORS] = new;
}

/* A sample that contradicts the estimate wins, but only by as much as it must: one slow exchange
 * should not throw away what many quick ones have shown. */
static struct estimate reconcile(struct ebb_network_clock *clock, struct estimate known,
                                 struct estimate heard)
{
    int64_t above = heard.least - known.most, below = known.least - heard.most;
    int64_t surprise = ebb_max(above, below), known_width = width(known);
    if (surprise > 0) {
        known.most += above > 0 ? 3 * surprise + known_width : 0;
        known.least -= below > 0 ? 3 * surprise + known_width : 0;
    }
    if (surprise > LEAST_SURPRISE + known_width) {
        clock->anchor_count = 0;
        clock->wander = MOST_WANDER;
    }
    return (struct estimate){heard.at, ebb_max(known.least, heard.least),
                             ebb_min(known.most, heard.most)};
}

/* A shift of the parent's clock by less than the round trip contradicts nothing, so only
 * forgetting corrects for it. But while a link is congested, the old samples are the good ones. */
static void forget_old_samples(struct ebb_network_clock *clock, struct estimate heard)
{
    clock->quickest = ebb_min(clock->quickest, width(heard));
    clock->quickest_of_successor = ebb_min(clock->quickest_of_successor, width(heard));
    bool is_congested = width(clock->successor) > clock->quickest + clock->quickest / 8 &&
                        width(clock->successor) > width(clock->estimate);
    if (clock->samples % SAMPLES_PER_GENERATION != 0 || is_congested)
        return;
    clock->estimate = clock->successor;
    clock->quickest = clock->quickest_of_successor;
    clock->successor = heard;
    clock->quickest_of_successor = width(heard);
}

void ebb_network_clock_sample(struct ebb_network_clock *clock,
                              const struct ebb_clock_sample *sample)
{
    struct estimate heard = {sample->answered, sample->replied - sample->answered,
                             sample->received - sample->asked};
    if (sample->answered < sample->asked || heard.most < heard.least)
        return; /* The parent's clock stepped as it replied. */
    ebb_network_clock_read(clock, sample->answered);
    if (clock->samples++ == 0) {
        clock->estimate = clock->successor = heard;
        clock->quickest = clock->quickest_of_successor = width(heard);
    }
    /* A parent corrects its own clock by as much as it tightens its bound. */
    int64_t correction = ebb_max(clock->parent_bound - sample->bound, 0);
    struct estimate known = widened(aged(clock, clock->estimate, heard.at), correction);
    struct estimate recent = widened(aged(clock, clock->successor, heard.at), correction);
    clock->estimate = reconcile(clock, known, heard);
    clock->successor = reconcile(clock, recent, heard);
    forget_old_samples(clock, heard);
    clock->parent_bound = sample->bound;
    measure_drift(clock);
}

static void follow_system(struct ebb_network_clock *clock, int64_t now, int64_t system_time)
{
    bool stepped = llabs(system_time - now - middle(clock->estimate)) > 2 * LEAST_STEP;
    if (stepped && !clock->system_stepped)
        clock->stepped_at = now;
    clock->system_stepped = stepped && (now - clock->stepped_at < clock->setup.patience ||
                                        system_time < PLAUSIBLE_SINCE);
    if (!clock->system_stepped)
        take_offset(clock, now, system_time - now);
}

bool ebb_network_clock_tend(struct ebb_network_clock *clock, int64_t now, int64_t system_time,
                            struct ebb_clock_step *step)
{
    int64_t reading = ebb_network_clock_read(clock, now);
    if (clock->state == EBB_CLOCK_SET) {
        if (!clock->setup.has_parent)
            follow_system(clock, now, system_time);
        return false;
    }
    if (!clock->setup.has_parent && system_time >= PLAUSIBLE_SINCE)
        take_offset(clock, now, system_time - now);
    else if (clock->samples == 0 ||
             (width(clock->estimate) > SLOW_ROUND_TRIP && clock->samples < SLOW_SAMPLES_TO_SET))
        return false;
    int64_t error = now + middle(aged(clock, clock->estimate, now)) - reading;
    *step = (struct ebb_clock_step){clock->started, llabs(error) > LEAST_STEP ? error : 0};
    clock->reading += step->size;
    clock->state = EBB_CLOCK_SET;
    return true;
}

struct ebb_clock_status ebb_network_clock_status(struct ebb_network_clock *clock, int64_t now,
                                                 int64_t system_time)
{
    int64_t reading = ebb_network_clock_read(clock, now);
    struct estimate known = aged(clock, clock->estimate, now);
    int64_t bound = (width(known) + 1) / 2 + clock->parent_bound;
    /* The root's clock is the standard, wherever it is going. */
    bound += clock->setup.has_parent ? llabs(now + middle(known) - reading) : 0;
    return (struct ebb_clock_status){clock->state, system_time - reading, bound, clock->drift};
}
