/* What the design allows a result after faults. Nothing excuses one that starts in the calm. */
#include "node/network/network_state.h"
#include "tests/sim/world.h"

/* From the time of an event until the last rule that it feeds has settled. */
enum { REACH_MS = TRIP_MS + ANSWER_MS + 2000 };

enum { VERDICT_MS = 200 }; /* From an admission until the child is seen to know of it. */

void excuses_observe(struct host *host)
{
    host->failed_over |= host->network->outflow.uses_fallback;
    if (host->lost_until == INT64_MAX && host->network->parents[EBB_PARENT].exists)
        host->lost_until = world_ms(host->world);
}

static bool is_troubled(const struct world *world, int site, int rule)
{
    for (int i = site; i < world->plan->site_count; i++) {
        const struct host *host = &world->hosts[i];
        bool is_missed = !rules[rule].waits_long && i != site &&
                         (host->was_cut || world->hosts[host->site->parents[0]].was_deaf);
        bool is_visiting =
            host->failed_over && plan_climbs(world->plan, host->site->parents[1], site, true);
        if ((host->was_deaf || is_missed || is_visiting) && plan_climbs(world->plan, i, site, true))
            return true;
    }
    return false;
}

bool may_be_flagged(const struct world *world, const struct result *result)
{
    return result->time < world->plan->calm && is_troubled(world, result->site, result->rule);
}

/* Devices that had to wait for their node are late everywhere. The rest are late only for a rule
 * that has stopped waiting. */
bool may_be_lost(const struct world *world, const struct result *result)
{
    const struct subject *subject = &world->plan->subjects[result->subject];
    return may_be_flagged(world, result) &&
           (!rules[result->rule].waits_long || world->hosts[subject->site].was_deaf ||
            world->hosts[subject->destination].was_deaf);
}

bool may_count_late(const struct world *world, int site, int rule)
{
    return is_troubled(world, site, rule);
}

static bool has_failed_over_to(const struct world *world, int from, int site)
{
    const struct plan *plan = world->plan;
    if (from <= site)
        return from == site;
    return has_failed_over_to(world, plan->sites[from].parents[0], site) ||
           (world->hosts[from].failed_over &&
            has_failed_over_to(world, plan->sites[from].parents[1], site));
}

static bool is_guest(const struct world *world, int from, int site)
{
    return !plan_climbs(world->plan, from, site, false) && has_failed_over_to(world, from, site);
}

/* A fallback sees some events that it would not see without faults. */
bool is_about_a_guest(const struct world *world, const struct result *result)
{
    const struct subject *subject = &world->plan->subjects[result->subject];
    return result->time < world->plan->calm &&
           (is_guest(world, subject->site, result->site) ||
            is_guest(world, subject->destination, result->site));
}

/* Only the fallback itself is told that a guest has left. Those above it merely hear no more. */
bool is_about_a_distant_guest(const struct world *world, const struct result *result)
{
    const struct plan *plan = world->plan;
    int from = plan->subjects[result->subject].site;
    for (int i = from; i > result->site && is_about_a_guest(world, result); i--) {
        int fallback = plan->sites[i].parents[1];
        if (world->hosts[i].failed_over && fallback != result->site &&
            plan_climbs(plan, from, i, true) && plan_climbs(plan, fallback, result->site, true))
            return true;
    }
    return false;
}

static bool has_lost(const struct host *host, const struct result *result)
{
    return host->lost_until != 0 && result->time <= host->lost_until &&
           result->end >= host->lost_from - REACH_MS;
}

/* A wipe destroys the events that had not been forwarded, and what the rules had begun. */
bool was_wiped_out(const struct world *world, const struct result *result)
{
    const struct subject *subject = &world->plan->subjects[result->subject];
    return has_lost(&world->hosts[subject->site], result) ||
           has_lost(&world->hosts[subject->destination], result);
}

/* Only a deadline before the wiped node was admitted again lies in its deaf time. */
bool lost_its_answer(const struct world *world, const struct result *result)
{
    const struct subject *subject = &world->plan->subjects[result->subject];
    const struct host *ends[] = {&world->hosts[subject->site], &world->hosts[subject->destination]};
    for (size_t i = 0; i < EBB_COUNT(ends); i++) {
        if (has_lost(ends[i], result) && result->end >= ends[i]->lost_until - VERDICT_MS)
            return true;
    }
    return false;
}

/* Rules that are rebuilt for a corrected clock do not fire for the past. */
bool was_rebuilt(const struct world *world, const struct result *result)
{
    return result->end < world->hosts[result->site].rebuilt_at;
}
