/* Compares what the rules conclude with what they would without faults. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/world.h"

struct results {
    const struct plan *plan;
    struct ebb_map all; /* By what describe() says of each. */
    struct ebb_arena arena;
    size_t flagged, lost, excused;
};

struct description {
    char text[160];
};

static struct description describe(const struct plan *plan, const struct result *result)
{
    struct description description;
    snprintf(description.text, sizeof description.text,
             "%s at %s about %d (of %s) from %" PRId64 " to %" PRId64, rules[result->rule].name,
             plan->sites[result->site].name, result->subject,
             plan->sites[plan->subjects[result->subject].site].name, result->time, result->end);
    return description;
}

static const struct result *find(const struct results *results, const struct result *like)
{
    const struct ebb_map_entry *entry =
        ebb_map_find(&results->all, ebb_text_of(describe(results->plan, like).text));
    return entry != NULL ? entry->pointer : NULL;
}

struct results *results_new(const struct plan *plan)
{
    struct results *results = ebb_alloc(sizeof *results);
    results->plan = plan;
    return results;
}

void results_add(struct results *results, const struct result *result)
{
    ebb_map_put(&results->all, ebb_text_of(describe(results->plan, result).text))->pointer =
        ebb_arena_copy(&results->arena, result, sizeof *result);
    results->flagged += result->is_flagged;
}

void results_free(struct results **results)
{
    ebb_map_free(&(*results)->all);
    ebb_arena_free(&(*results)->arena);
    free(*results);
    *results = NULL;
}

static bool is_true_silence(const struct plan *plan, const struct result *result)
{
    for (size_t i = 0; i < plan->reading_count && plan->readings[i].time <= result->end; i++) {
        if (plan->readings[i].subject == result->subject && plan->readings[i].time > result->time)
            return false;
    }
    return true;
}

/* The fault-free result that a guest's is held to is that of the guest itself. */
static bool is_true_of_guest(const struct world *world, struct result result)
{
    const struct subject *subject = &world->plan->subjects[result.subject];
    if (subject->site != subject->destination || rules[result.rule].form == CASCADE)
        return true; /* It depends on which of the events the fallback is shown. */
    result.site = subject->site;
    const struct result *expected = find(world->expected, &result);
    return expected != NULL && result.count <= expected->count;
}

/* Whether it follows from a gateway's result that is missing or wrong, and is judged there. */
static bool has_unsound_cause(const struct world *world, const struct result *result)
{
    struct result like = {world->plan->subjects[result->subject].site,
                          rules_find(EBB_TEXT("overdue")), result->subject, result->time,
                          result->time + TRIP_MS};
    const struct result *cause = find(world->results, &like);
    return rules[result->rule].form == CASCADE && (cause == NULL || cause->is_premature);
}

static bool is_invented(const struct world *world, const struct result *result)
{
    const struct result *expected = find(world->expected, result);
    if (expected != NULL)
        return result->count > expected->count;
    if (lost_its_answer(world, result) || is_about_a_distant_guest(world, result))
        return false;
    /* A late event is heard when it arrives, so a true silence may be dated later. */
    if (rules[result->rule].form == SILENCE &&
        (may_be_lost(world, result) || is_about_a_guest(world, result)) &&
        is_true_silence(world->plan, result))
        return false;
    return !is_about_a_guest(world, result) || !is_true_of_guest(world, *result);
}

static void judge(const struct world *world, const struct result *result, const struct result *twin)
{
    struct description description = describe(world->plan, result);
    if (result->is_flagged && !may_be_flagged(world, result))
        fail("flagged %s, with no fault to account for it", description.text);
    if (result->is_flagged || result->is_premature || has_unsound_cause(world, result))
        return;
    if (twin != NULL && !twin->is_flagged && !twin->is_premature)
        fail("concluded %s twice", description.text);
    if (is_invented(world, result))
        fail("invented %s", description.text);
}

void results_take(struct host *host, const struct row *row)
{
    struct world *world = host->world;
    struct result result = {.site = host->index,
                            .rule = rules_find(row->rule),
                            .subject = row->subject,
                            .time = row->time,
                            .end = row->end,
                            .count = row->number,
                            .is_flagged = (row->flags & EBB_INCOMPLETE) != 0,
                            .is_premature = clocks_is_ahead(host)};
    /* Pulses are stamped by their node, so times differ between runs. They stop only at the end. */
    if (rules[result.rule].form == PULSE && world_ms(world) > world->plan->work_until &&
        result.end > world->plan->work_until)
        return;
    struct description description = describe(world->plan, &result);
    trace("concludes %s: %" PRId64 "%s", description.text, result.count,
          result.is_flagged ? ", incomplete" : "");
    const struct result *twin = find(world->results, &result);
    judge(world, &result, twin);
    result.is_premature |= twin != NULL && twin->is_premature;
    results_add(world->results, &result);
}

void results_count_late(struct host *host)
{
    const struct ebb_engine *engine = ebb_pipeline_engine(ebb_writer_pipeline(host->writer));
    struct ebb_statement_summary summary;
    for (int rule = 0; rule < RULES && ebb_engine_statement(engine, (size_t)rule, &summary);
         rule++) {
        uint64_t before = host->late_as_read[rule];
        host->late_as_read[rule] = summary.late;
        if (summary.late == before || summary.late == 0)
            continue;
        host->late[rule] += summary.late - (summary.late > before ? before : 0);
        trace("has counted %" PRIu64 " late for %s", host->late[rule], rules[rule].name);
        if (!may_count_late(host->world, host->index, rule))
            fail("%s counts an event late for %s, with no fault to account for it",
                 host->site->name, rules[rule].name);
    }
}

/* How many events must have come late for the run to have `found` in place of `expected`. */
static int64_t shortfall(const struct result *expected, const struct result *found)
{
    if (found != NULL)
        return found->is_flagged || found->is_premature ? 0 : expected->count - found->count;
    return expected->count > 0 ? expected->count : 1;
}

enum ebb_status results_settled(struct world *world, struct ebb_error *error)
{
    static uint64_t lost[MOST_NODES][RULES];
    struct results *results = world->results;
    memset(lost, 0, sizeof lost);
    for (int site = 0; site < world->plan->site_count; site++)
        results_count_late(&world->hosts[site]);
    results->lost = results->excused = 0;
    for (size_t i = 0; i < world->expected->all.count; i++) {
        const struct result *expected = world->expected->all.entries[i].pointer;
        int64_t missing = shortfall(expected, find(world->results, expected));
        if (missing == 0)
            continue;
        if (was_wiped_out(world, expected) || was_rebuilt(world, expected) ||
            is_about_a_guest(world, expected) || has_unsound_cause(world, expected)) {
            results->excused++;
            continue;
        }
        results->lost++;
        if (rules[expected->rule].form != SILENCE) /* There a late event takes part, uncounted. */
            lost[expected->site][expected->rule] += (uint64_t)missing;
        if (!may_be_lost(world, expected) || lost[expected->site][expected->rule] >
                                                 world->hosts[expected->site].late[expected->rule])
            return ebb_fail(error, EBB_NOT_FOUND, "%s is missing or short, and not counted as late",
                            describe(world->plan, expected).text);
    }
    return EBB_OK;
}

void results_summarise(const struct world *world, struct ebb_buffer *out)
{
    const struct results *results = world->results;
    ebb_buffer_printf(out, "%zu results (%zu without faults): %zu flagged, %zu late, %zu excused",
                      results->all.count, world->expected->all.count, results->flagged,
                      results->lost, results->excused);
}
