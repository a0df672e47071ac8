#include "node/actions/ledger_state.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/limits.h"
#include "core/memory.h"
#include "eventmgr/effects.h"
#include "eventmgr/history.h"

enum {
    EXPIRIES_AT_ONCE = 1000,

    /* A load rules out cycles, but a slash in a flow's value can make a topic that it did not
     * foresee. So the flows that follow from those of a transaction are limited. */
    FOLLOWERS_OF_EACH = 16,
    SPARE_FOLLOWERS = 1000,
};

struct ebb_ledger *ebb_ledger_new(const struct ebb_ledger_setup *setup)
{
    struct ebb_ledger *ledger = ebb_alloc(sizeof *ledger);
    ledger->setup = *setup;
    return ledger;
}

void ebb_ledger_free(struct ebb_ledger **ledger)
{
    if (*ledger == NULL)
        return;
    free((*ledger)->intents);
    ebb_arena_free(&(*ledger)->arena);
    free(*ledger);
    *ledger = NULL;
}

int64_t ebb_ledger_store(struct ebb_ledger *ledger, struct ebb_event *event, struct ebb_text cause)
{
    event->causes = ebb_arena_copy(&ledger->arena, &cause, sizeof cause);
    event->cause_count = cause.length > 0 ? 1 : 0;
    int64_t position = ledger->setup.store(ledger->setup.context, event);
    event->id = ebb_arena_text(&ledger->arena, event->id);
    if (ebb_ledger_is_healthy(ledger))
        ebb_effects_record(ledger->setup.db, position, ledger->setup.failure);
    return position;
}

/* An event in the making, which takes parts for as long as it has room. */
struct report {
    struct ebb_event event;
    struct ebb_part *parts;
    size_t bytes;
};

static void add_part(struct report *report, struct ebb_part part)
{
    size_t bytes = report->bytes + part.key.length + part.value.length;
    if (report->event.part_count == EBB_MAX_PARTS || bytes > EBB_MAX_EVENT_BYTES - EBB_MAX_ID_BYTES)
        return;
    report->bytes = bytes;
    report->parts[report->event.part_count++] = part;
}

static struct ebb_part number_part(const char *key, int64_t number, struct ebb_arena *arena)
{
    struct ebb_buffer digits = {0};
    ebb_buffer_add_integer(&digits, number);
    return (struct ebb_part){ebb_text_of(key), ebb_arena_take(arena, &digits), EBB_NUMBER};
}

static void describe_failure(struct report *report, const struct ebb_pending_call *call,
                             const struct ebb_call_outcome *outcome, struct ebb_arena *arena)
{
    static const char *const reasons[] = {"",        "rejected", "timeout",   "unreachable",
                                          "invalid", "expired",  "cancelled", "overflow"};
    add_part(report, (struct ebb_part){EBB_TEXT("service"), call->intent.name});
    add_part(report, (struct ebb_part){EBB_TEXT("operation"), call->intent.operation});
    add_part(report, (struct ebb_part){EBB_TEXT("reason"), ebb_text_of(reasons[outcome->ending])});
    add_part(report, (struct ebb_part){EBB_TEXT("error"), outcome->error});
    if (outcome->status != 0)
        add_part(report, number_part("status", outcome->status, arena));
    add_part(report, number_part("attempts", call->attempts + outcome->attempts, arena));
    if (call->last_error.length > 0 && outcome->ending >= EBB_CALL_EXPIRED)
        add_part(report, (struct ebb_part){EBB_TEXT("last_error"), call->last_error});
}

static void announce(struct ebb_ledger *ledger, const struct ebb_pending_call *call,
                     const struct ebb_call_outcome *outcome)
{
    enum { OWN_PARTS = 7 };
    struct ebb_arena *arena = &ledger->arena;
    struct ebb_buffer topic = {0};
    bool succeeded = outcome->ending == EBB_CALL_SUCCEEDED;
    size_t most = OWN_PARTS + outcome->results.part_count + call->arguments.part_count;
    ebb_intent_topic(&topic, &call->intent, succeeded ? EBB_STAGE_SUCCEEDED : EBB_STAGE_FAILED);
    struct report report = {{.topic = ebb_buffer_text(&topic), .source = call->source},
                            ebb_arena_alloc(arena, most * sizeof *report.parts),
                            topic.length + call->source.length};
    report.event.parts = report.parts;
    if (!succeeded)
        describe_failure(&report, call, outcome, arena);
    for (size_t i = 0; i < outcome->results.part_count; i++) {
        if (!ebb_text_starts_with(outcome->results.parts[i].key, EBB_ARGUMENT_PREFIX))
            add_part(&report, outcome->results.parts[i]);
    }
    for (size_t i = 0; i < call->arguments.part_count; i++)
        add_part(&report,
                 ebb_part_prefixed(EBB_TEXT(EBB_ARGUMENT_PREFIX), call->arguments.parts[i], arena));
    ebb_ledger_store(ledger, &report.event, call->id);
    ebb_buffer_free(&topic);

    struct ebb_action_counts *counts = ledger->setup.counts;
    ++*(succeeded ? &counts->succeeded_calls : &counts->failed_calls);
    counts->expired_calls += outcome->ending == EBB_CALL_EXPIRED ? 1 : 0;
    counts->overflowed_calls += outcome->ending == EBB_CALL_OVERFLOWED ? 1 : 0;
}

/* An undo is let in regardless: its flow has just left a queue. */
static enum ebb_ending judge(struct ebb_ledger *ledger, const struct ebb_pending_call *call,
                             struct ebb_buffer *why)
{
    const struct ebb_service *service =
        ebb_service_named(ledger->setup.services, call->intent.name);
    int64_t waiting = 0, most = service != NULL ? service->max_queue : EBB_USUAL_CALL_QUEUE;
    if (call->deadline <= call->requested) {
        ebb_buffer_add_string(why, "it had expired ");
        ebb_duration_format(why, call->requested - call->deadline);
        ebb_buffer_add_string(why,
                              " before it was requested; expires counts from its cause's time");
        return EBB_CALL_EXPIRED;
    }
    if (ebb_ledger_is_healthy(ledger) && (call->flow == 0 || call->is_step))
        ebb_calls_count(ledger->setup.db, call->intent.name, &waiting, ledger->setup.failure);
    if (waiting < most)
        return EBB_CALL_SUCCEEDED;
    ebb_buffer_printf(why, "%" PRId64 " calls wait for this service, which is its max-queue",
                      waiting);
    return EBB_CALL_OVERFLOWED;
}

bool ebb_ledger_admit(struct ebb_ledger *ledger, const struct ebb_event *intent,
                      struct ebb_pending_call call, int64_t since, struct ebb_text *why)
{
    struct ebb_buffer refusal = {0};
    call.id = intent->id;
    call.source = intent->source;
    call.rule = intent->rule;
    call.intent = ebb_intent_of(intent);
    call.arguments = ebb_intent_arguments(intent, &ledger->arena);
    call.requested = intent->stored;
    int64_t expires = call.intent.terms.expires;
    call.deadline = expires != EBB_UNSTATED ? since + expires : EBB_FOREVER;
    enum ebb_ending ending = judge(ledger, &call, &refusal);
    *why = ebb_arena_take(&ledger->arena, &refusal);
    if (ending != EBB_CALL_SUCCEEDED)
        announce(ledger, &call, &(struct ebb_call_outcome){ending, .error = *why});
    else if (ebb_ledger_is_healthy(ledger))
        ebb_calls_insert(ledger->setup.db, &call, ledger->setup.failure);
    return ending == EBB_CALL_SUCCEEDED;
}

void ebb_ledger_note(struct ebb_ledger *ledger, struct ebb_text topic, int64_t position)
{
    if (ebb_stage_of(topic) == EBB_STAGES)
        return;
    ledger->intents = ebb_grow(ledger->intents, &ledger->intent_capacity, ledger->intent_count + 1,
                               sizeof position);
    ledger->intents[ledger->intent_count++] = position;
}

struct fetch {
    struct ebb_ledger *ledger;
    struct ebb_event event;
    bool found;
};

static bool keep_record(void *context, const struct ebb_record *record)
{
    struct fetch *fetch = context;
    fetch->found = ebb_event_of_record(record, &fetch->ledger->arena, &fetch->event,
                                       fetch->ledger->setup.failure) == EBB_OK;
    return false;
}

static void settle_intent(struct ebb_ledger *ledger, int64_t position, bool may_start_flows)
{
    struct ebb_db *db = ledger->setup.db;
    struct ebb_error *failure = ledger->setup.failure;
    struct fetch fetch = {ledger};
    struct ebb_span span = {position - 1, position};
    if (ebb_history_scan(db, &EBB_QUERY_ALL, &span, keep_record, &fetch, failure) != EBB_OK ||
        !fetch.found || ebb_effects_record(db, position, failure) != EBB_OK)
        return;
    const struct ebb_event *intent = &fetch.event;
    struct ebb_text why;
    if (ebb_stage_of(intent->topic) == EBB_STAGE_WITHHELD)
        ledger->setup.counts->withheld++;
    else if (ebb_text_starts_with(intent->topic, EBB_FLOW_TOPICS))
        ebb_ledger_begin_run(ledger, intent, position,
                             may_start_flows ? NULL
                                             : "flows start one another without end; a slash in a "
                                               "value has made a topic that leads back");
    else
        ebb_ledger_admit(ledger, intent, (struct ebb_pending_call){position, .key = intent->id},
                         ebb_ledger_cause_time(intent), &why);
}

void ebb_ledger_settle(struct ebb_ledger *ledger)
{
    size_t most = ledger->intent_count * (1 + FOLLOWERS_OF_EACH) + SPARE_FOLLOWERS;
    for (size_t i = 0; i < ledger->intent_count && ebb_ledger_is_healthy(ledger); i++) {
        ebb_arena_reset(&ledger->arena);
        settle_intent(ledger, ledger->intents[i], i < most);
    }
    ledger->intent_count = 0;
}

void ebb_ledger_rolled_back(struct ebb_ledger *ledger)
{
    ledger->intent_count = 0;
}

bool ebb_ledger_close_call(struct ebb_ledger *ledger, int64_t position,
                           const struct ebb_call_outcome *outcome, struct ebb_pending_call *call)
{
    struct ebb_error error;
    if (!ebb_ledger_is_healthy(ledger))
        return false;
    enum ebb_status status =
        ebb_calls_get(ledger->setup.db, position, &ledger->arena, call, &error);
    if (status != EBB_OK && status != EBB_NOT_FOUND)
        *ledger->setup.failure = error;
    if (status != EBB_OK ||
        ebb_calls_remove(ledger->setup.db, position, ledger->setup.failure) != EBB_OK)
        return false;
    announce(ledger, call, outcome);
    return true;
}

void ebb_ledger_end_call(struct ebb_ledger *ledger, int64_t position,
                         const struct ebb_call_outcome *outcome)
{
    struct ebb_pending_call call;
    ebb_arena_reset(&ledger->arena);
    if (ebb_ledger_close_call(ledger, position, outcome, &call) && call.flow != 0)
        ebb_ledger_resume_run(ledger, &call, outcome);
}

void ebb_ledger_expire(struct ebb_ledger *ledger, struct ebb_text service, int64_t after,
                       int64_t now)
{
    struct ebb_call_outcome expiry = {EBB_CALL_EXPIRED,
                                      .error = EBB_TEXT("it expired behind earlier calls")};
    for (int i = 0; i < EXPIRIES_AT_ONCE && ebb_ledger_is_healthy(ledger); i++) {
        int64_t position = 0;
        if (ebb_db_integer(ledger->setup.db, &position, ledger->setup.failure,
                           "SELECT position FROM calls INDEXED BY calls_by_deadline"
                           " WHERE service = ? AND deadline <= ? AND position > ? LIMIT 1",
                           "tii", service, now, after) != EBB_OK ||
            position == 0)
            return;
        ebb_ledger_end_call(ledger, position, &expiry);
    }
}

/* A deadline that came from a device's own time was right all along. So it only ever moves to an
 * earlier time: that may lose a call, but never lets a stale one through. */
void ebb_ledger_correct(struct ebb_ledger *ledger, int64_t after, int64_t step)
{
    struct ebb_db *db = ledger->setup.db;
    struct ebb_error *failure = ledger->setup.failure;
    if (ebb_ledger_is_healthy(ledger) &&
        ebb_db_run(db, failure,
                   "UPDATE calls SET requested = requested + ?1,"
                   " deadline = iif(deadline = ?2, ?2, deadline + min(?1, 0)) WHERE position > ?3",
                   "iii", step, EBB_FOREVER, after) == EBB_OK)
        ebb_db_run(db, failure,
                   "UPDATE flows SET started = started + ?1, ended = ended + ?1,"
                   " since = since + min(?1, 0) WHERE position > ?2",
                   "ii", step, after);
}

enum ebb_status ebb_ledger_cancel_call(struct ebb_ledger *ledger, struct ebb_text id,
                                       struct ebb_error *error)
{
    int64_t position;
    EBB_TRY(ebb_calls_locate(ledger->setup.db, id, &position, error));
    ebb_ledger_end_call(ledger, position,
                        &(struct ebb_call_outcome){EBB_CALL_CANCELLED,
                                                   .error = EBB_TEXT("the call was cancelled")});
    return EBB_OK;
}
