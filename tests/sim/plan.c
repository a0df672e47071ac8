#include "tests/sim/plan.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"

enum { JOINING_MS = 6000, ROUGH_JOINING_MS = 30000, RECOVERY_MS = 5000, CALM_MS = 5000 };

static const char all_but_raw[] = "dev/#\nfound/#";

static const char *choose_forward(struct chance *chance, enum tier tier, bool fusion_filters)
{
    static const char *const filters[] = {all_but_raw, all_but_raw, "dev/trip/#\nfound/#",
                                          "found/#"};
    if (tier != GATEWAY)
        return fusion_filters ? all_but_raw : "#";
    return chance_percent(chance, 65) ? "#" : filters[chance_below(chance, EBB_COUNT(filters))];
}

static int64_t choose_skew(struct chance *chance)
{
    int64_t most = chance_percent(chance, 80) ? 300 : chance_percent(chance, 50) ? 20000 : DAY;
    return chance_between(chance, -most, most);
}

static void plan_tree(struct plan *plan, struct chance *chance)
{
    int listeners =
        1 + (int)chance_between(chance, plan->site_count > 3, 2) + plan->site_count / 16;
    bool fusion_filters = chance_percent(chance, 25);
    int fallback_percent = chance_percent(chance, 60) ? 40 : 0;
    listeners = listeners < plan->site_count ? listeners : plan->site_count - 1;
    plan->sites[ROOT] = (struct site){"central", CENTRAL, {NOBODY, NOBODY}, true, "#"};
    for (int i = 1; i < plan->site_count; i++) {
        struct site *site = &plan->sites[i];
        int above = i < listeners ? i : listeners;
        site->tier = i < listeners ? FUSION : GATEWAY;
        snprintf(site->name, sizeof site->name, "%s%d", i < listeners ? "fusion" : "gate", i);
        site->parents[0] =
            site->tier == FUSION && chance_percent(chance, 60) ? ROOT : chance_below(chance, above);
        site->parents[1] = chance_below(chance, above);
        if (site->parents[1] == site->parents[0] || !chance_percent(chance, fallback_percent))
            site->parents[1] = NOBODY;
        site->listens = site->tier == FUSION || chance_percent(chance, 50);
        site->forward = choose_forward(chance, site->tier, fusion_filters);
        site->stamps = site->tier == GATEWAY && chance_percent(chance, 20);
        site->latency = chance_between(chance, 100, chance_percent(chance, 70) ? 1000 : 30000);
        site->drift = chance_between(chance, -100, 100);
        site->skew = choose_skew(chance);
    }
}

struct plan *plan_new(int64_t seed, int site_count, int64_t duration)
{
    struct chance chance = {(uint64_t)seed};
    struct plan *plan = ebb_alloc(sizeof *plan);
    bool rough_joining = chance_percent(&chance, 25);
    plan->seed = seed;
    plan->duration = duration;
    plan->site_count = site_count;
    plan->link_timeout = chance_percent(&chance, 50) ? 5000 : 2000;
    plan->failover = chance_percent(&chance, 25) ? 10000 : 2000;
    plan->grace = chance_percent(&chance, 20) ? 30000 : 4000;
    plan->work_from = rough_joining ? ROUGH_JOINING_MS : JOINING_MS;
    plan->healed = plan->work_from + duration;
    plan->calm = plan->healed + plan->link_timeout + plan->grace + RECOVERY_MS;
    plan->work_until = plan->calm + CALM_MS;
    plan_tree(plan, &chance);
    plan_readings(plan, &chance);
    plan_faults(plan, &chance, rough_joining);
    return plan;
}

void plan_free(struct plan **plan)
{
    free((*plan)->subjects);
    free((*plan)->readings);
    free((*plan)->faults);
    free(*plan);
    *plan = NULL;
}

bool plan_climbs(const struct plan *plan, int below, int above, bool with_fallbacks)
{
    if (below <= above)
        return below == above;
    const int *parents = plan->sites[below].parents;
    return plan_climbs(plan, parents[0], above, with_fallbacks) ||
           (with_fallbacks && plan_climbs(plan, parents[1], above, true));
}
