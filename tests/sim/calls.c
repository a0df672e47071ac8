/* Nodes call one another. Each call is made at most once and ends once, in time, with its own
 * answer or a failure. It fails only while there are faults. */
#include <stdlib.h>

#include "tests/sim/world.h"

enum { CALLS = 30, TIMEOUT_MS = 3000, SLOWEST_ANSWER_MS = 1000, LONGEST_BODY = 50000 };

struct call {
    struct host *caller, *callee;
    size_t number, length;
    int64_t started;
    bool is_made, is_over;
    struct ebb_overlay_caller origin;
};

struct calls {
    struct call all[CALLS];
};

/* It starts with the call's number. */
static struct ebb_buffer body_of(const struct call *call, bool is_answer)
{
    struct chance chance = {2 * call->number + is_answer};
    struct ebb_buffer body = {0};
    ebb_buffer_add_char(&body, (char)call->number);
    while (body.length < call->length)
        ebb_buffer_add_char(&body, (char)chance_next(&chance));
    return body;
}

static void check_body(const struct call *call, bool is_answer, struct ebb_text body)
{
    struct ebb_buffer expected = body_of(call, is_answer);
    if (!ebb_text_equal(body, ebb_buffer_text(&expected)))
        fail("got the wrong bytes in call %zu", call->number);
    ebb_buffer_free(&expected);
}

static void answer(struct host *host, void *argument)
{
    const struct call *call = argument;
    struct ebb_buffer body = body_of(call, true);
    ebb_overlay_answer(ebb_network_overlay(host->network), &call->origin, ebb_buffer_text(&body));
    ebb_buffer_free(&body);
}

void calls_serve(void *context, const struct ebb_overlay_caller *caller, struct ebb_text request)
{
    struct host *host = context;
    struct world *world = host->world;
    struct call *call = &world->calls->all[(unsigned char)request.bytes[0] % CALLS];
    check_body(call, false, request);
    if (call->callee != host || call->is_made)
        fail("serves call %zu, which is another's or has been made", call->number);
    call->is_made = true;
    call->origin = *caller;
    schedule(host, world->now + chance_between(&world->chance, 0, MS(SLOWEST_ANSWER_MS)), true,
             answer, call);
}

static void end(void *argument, struct ebb_text reply, const struct ebb_error *failure)
{
    struct call *call = argument;
    const struct world *world = call->caller->world;
    trace("ends call %zu: %s", call->number, failure != NULL ? failure->message : "answered");
    if (call->is_over || world->now - call->started > MS(TIMEOUT_MS + 2 * EBB_OVERLAY_TICK_MS))
        fail("ends call %zu twice, or after its time", call->number);
    call->is_over = true;
    if (failure == NULL)
        check_body(call, true, reply);
    else if (!world->has_faults || call->started >= MS(world->plan->calm))
        fail("fails call %zu, with no fault to account for it: %s", call->number, failure->message);
}

static void make_call(struct host *host, void *argument)
{
    struct call *call = argument;
    struct ebb_overlay_call *under_way;
    struct ebb_error error;
    call->is_over = !host->is_up;
    if (call->is_over)
        return;
    struct ebb_buffer body = body_of(call, false);
    trace("starts call %zu to %s", call->number, call->callee->site->name);
    if (ebb_overlay_call(ebb_network_overlay(host->network),
                         ebb_key_text(&call->callee->identity.keys.key), ebb_buffer_text(&body),
                         TIMEOUT_MS, end, call, &under_way, &error) != EBB_OK)
        end(call, EBB_TEXT(""), &error);
    ebb_buffer_free(&body);
}

void calls_start(struct world *world)
{
    const struct plan *plan = world->plan;
    struct chance *chance = &world->chance;
    world->calls = ebb_alloc(sizeof *world->calls);
    for (size_t i = 0; i < CALLS; i++) {
        struct call *call = &world->calls->all[i];
        int caller = chance_below(chance, plan->site_count);
        int callee = (caller + 1 + chance_below(chance, plan->site_count - 1)) % plan->site_count;
        *call = (struct call){&world->hosts[caller], &world->hosts[callee], i};
        call->length =
            (size_t)chance_below(chance, chance_percent(chance, 20) ? LONGEST_BODY : 100);
        call->started = chance_between(chance, MS(plan->work_from), MS(plan->work_until));
        schedule(call->caller, call->started, false, make_call, call);
    }
}

enum ebb_status calls_settled(struct world *world, struct ebb_error *error)
{
    for (size_t i = 0; i < CALLS; i++) {
        if (!world->calls->all[i].is_over)
            return ebb_fail(error, EBB_BUSY, "call %zu has not ended", i);
    }
    return EBB_OK;
}

void calls_free(struct world *world)
{
    free(world->calls);
}
