/* Each seed uses only some kinds of fault, as a kind that excuses a difference would otherwise hide
 * what the others do. */
#include "tests/sim/plan.h"

#include "core/memory.h"

enum { MS_PER_FAULT = 5000, JOINING_FAULTS = 4, JOINING_FAULTS_MS = 8000 };

static struct fault *add(struct plan *plan, enum fault_kind kind, int site, int64_t from,
                         int64_t until)
{
    plan->faults =
        ebb_grow(plan->faults, &plan->fault_capacity, plan->fault_count + 1, sizeof *plan->faults);
    plan->faults[plan->fault_count] = (struct fault){kind, from, until, site};
    return &plan->faults[plan->fault_count++];
}

enum shape { ALONE, FROM_ITS_PARENT, WITH_ITS_BRANCH, AT_RANDOM, SHAPES };

static void choose_sides(const struct plan *plan, struct chance *chance, struct fault *fault,
                         enum shape shape)
{
    bool swapped = chance_percent(chance, 50);
    for (int site = 0; site < plan->site_count; site++) {
        bool inside = site == fault->site ||
                      (shape == WITH_ITS_BRANCH && plan_climbs(plan, site, fault->site, false)) ||
                      (shape == AT_RANDOM && chance_percent(chance, 30));
        if (inside || shape != FROM_ITS_PARENT || site == plan->sites[fault->site].parents[0])
            fault->sides[site] = inside != swapped ? 1 : 2;
    }
}

/* The root's clock is the truth, so it never starts with a wrong one. */
static bool can_befall(enum fault_kind kind, const struct site *site)
{
    return kind == WIPE ? site->tier == GATEWAY : kind <= STEP_CLOCK || site->tier != CENTRAL;
}

static void add_fault(struct plan *plan, struct chance *chance, enum fault_kind kind, int64_t first,
                      int64_t last)
{
    static const int64_t clock_errors[] = {-DAY, -20000, -3000, 3000, 20000, DAY};
    int site;
    do
        site = chance_below(chance, plan->site_count);
    while (!can_befall(kind, &plan->sites[site]));
    int64_t from = chance_between(chance, first, last - 100);
    int64_t until = from + chance_between(chance, 50, chance_percent(chance, 35) ? 2000 : 20000);
    struct fault *fault = add(plan, kind, site, from, until < last ? until : last);
    if (kind < CRASH) {
        fault->amount = chance_between(chance, 20, 900);
        choose_sides(plan, chance, fault, (enum shape)chance_below(chance, SHAPES));
        return;
    }
    fault->amount = clock_errors[chance_below(chance, EBB_COUNT(clock_errors))];
    if (kind > STEP_CLOCK && chance_percent(chance, 70)) { /* It comes back without a link. */
        until += chance_between(chance, 0, 15000);
        choose_sides(plan, chance, add(plan, SEVER, site, from, until < last ? until : last),
                     ALONE);
    }
}

void plan_faults(struct plan *plan, struct chance *chance, bool while_joining)
{
    enum fault_kind kinds[FAULT_KINDS];
    int kind_count = 0;
    bool is_large = plan->site_count >= 100; /* Such runs are few, so each tries everything. */
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        if (is_large || kind == SEVER || chance_percent(chance, kind <= CRASH ? 50 : 25))
            kinds[kind_count++] = kind;
    }
    for (int i = 0; while_joining && i < JOINING_FAULTS; i++)
        add_fault(plan, chance, (enum fault_kind)chance_below(chance, CRASH + 1), 0,
                  JOINING_FAULTS_MS);
    int64_t count = 1 + plan->duration / MS_PER_FAULT + plan->site_count / 12;
    for (int64_t i = 0; i < count; i++)
        add_fault(plan, chance, kinds[is_large ? i % kind_count : chance_below(chance, kind_count)],
                  plan->work_from, plan->healed);
}
