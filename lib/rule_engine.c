/* The engine with what a node does around it: ids, stamps, ingress and the flag `late`.
 *
 * A checkpoint is "EBBL", then in the encoding of core/wire.h its version and the numbers of events
 * fed and derived, then a hash of those, and then the engine's own checkpoint. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/wire.h"
#include "lib/rule_settings.h"

#define MAGIC "EBBL"
enum { FORMAT = 1, ID_BYTES = 24 };

struct ebb_rule_engine {
    struct ebb_engine *inner;
    ebb_derived_fn *derived;
    void *context;
    uint64_t fed_count, derived_count;
    char derived_id[ID_BYTES];
    struct ebb_arena changes; /* To the event being fed. */
    struct ebb_arena lent;    /* The event that the host is looking at. */
    locale_t host_locale;
    bool in_callback, finished;
};

static struct ebb_text write_id(char id[ID_BYTES], char prefix, uint64_t number)
{
    return (struct ebb_text){id, (size_t)snprintf(id, ID_BYTES, "%c%" PRIu64, prefix, number)};
}

static void on_emit(void *context, struct ebb_event *event)
{
    ebb_rule_engine *engine = context;
    event->id = write_id(engine->derived_id, 'r', ++engine->derived_count);
    ebb_arena_reset(&engine->lent);
    struct ebb_event terminated = ebb_event_copy(&engine->lent, event);
    engine->in_callback = true;
    uselocale(engine->host_locale);
    engine->derived(engine->context, &terminated);
    engine->host_locale = ebb_enter_c_locale();
    engine->in_callback = false;
}

ebb_rule_engine *ebb_rule_engine_new(ebb_derived_fn *derived, void *context)
{
    ebb_rule_engine *engine = ebb_alloc(sizeof *engine);
    *engine = (ebb_rule_engine){ebb_engine_new(on_emit, engine), derived, context};
    return engine;
}

void ebb_rule_engine_free(ebb_rule_engine *engine)
{
    if (engine == NULL)
        return;
    ebb_engine_free(&engine->inner);
    ebb_arena_free(&engine->changes);
    ebb_arena_free(&engine->lent);
    free(engine);
}

static ebb_result check_outside_callback(const ebb_rule_engine *engine, ebb_failure *failure)
{
    if (!engine->in_callback)
        return EBB_SUCCESS;
    return ebb_result_with(EBB_ERROR_MISUSE,
                           "an engine cannot be called from its own callback; keep a clone of the "
                           "event, and call when the callback has returned",
                           failure);
}

static ebb_result check_running(const ebb_rule_engine *engine, ebb_failure *failure)
{
    if (engine->in_callback || !engine->finished)
        return check_outside_callback(engine, failure);
    return ebb_result_with(EBB_ERROR_MISUSE,
                           "the engine has finished; restore a checkpoint, or make a new one",
                           failure);
}

ebb_result ebb_rule_engine_load(ebb_rule_engine *engine, const ebb_setting *settings,
                                ebb_failure *failure)
{
    if (check_running(engine, failure) != EBB_SUCCESS)
        return EBB_ERROR_MISUSE;
    struct ebb_error error;
    locale_t host = ebb_enter_c_locale();
    enum ebb_status status = ebb_rule_settings_apply(settings, engine->inner, &error);
    uselocale(host);
    return ebb_result_of(status, &error, failure);
}

static enum ebb_status feed(ebb_rule_engine *engine, const ebb_event *given,
                            struct ebb_error *error)
{
    struct ebb_event event;
    int64_t clock = ebb_engine_clock(engine->inner);
    EBB_TRY(ebb_event_admit(given, &event, error));
    if (event.end == EBB_NO_TIME && clock == EBB_NO_TIME)
        return ebb_fail(error, EBB_INVALID,
                        "the event has no time and the engine no clock; set one, or advance first");
    if (event.end == EBB_NO_TIME)
        event.time = event.end = clock;
    char id[ID_BYTES];
    engine->fed_count++;
    if (event.id.length == 0)
        event.id = write_id(id, 'e', engine->fed_count);
    event.flags &= ~(unsigned)EBB_LATE;
    ebb_arena_reset(&engine->changes);
    if (ebb_engine_ingress(engine->inner, &event, &engine->changes) == EBB_INGRESS_DROP)
        return EBB_OK;
    if (event.end < ebb_engine_horizon(engine->inner, event.topic))
        event.flags |= EBB_LATE;
    event.stored = clock != EBB_NO_TIME ? clock : event.end;
    ebb_engine_feed(engine->inner, &event);
    return EBB_OK;
}

ebb_result ebb_rule_engine_feed(ebb_rule_engine *engine, const ebb_event *event,
                                ebb_failure *failure)
{
    if (check_running(engine, failure) != EBB_SUCCESS)
        return EBB_ERROR_MISUSE;
    struct ebb_error error;
    engine->host_locale = ebb_enter_c_locale();
    enum ebb_status status = feed(engine, event, &error);
    uselocale(engine->host_locale);
    return ebb_result_of(status, &error, failure);
}

static ebb_result move_clock(ebb_rule_engine *engine, void (*move)(struct ebb_engine *, int64_t),
                             int64_t time, ebb_failure *failure)
{
    if (check_running(engine, failure) != EBB_SUCCESS)
        return EBB_ERROR_MISUSE;
    if (time < EBB_MIN_TIME || time > EBB_MAX_TIME)
        return ebb_result_with(EBB_ERROR_INVALID,
                               "the time is outside the years 0000 to 9999; give milliseconds",
                               failure);
    engine->host_locale = ebb_enter_c_locale();
    move(engine->inner, time);
    uselocale(engine->host_locale);
    return EBB_SUCCESS;
}

ebb_result ebb_rule_engine_advance(ebb_rule_engine *engine, int64_t now, ebb_failure *failure)
{
    return move_clock(engine, ebb_engine_advance, now, failure);
}

ebb_result ebb_rule_engine_resume(ebb_rule_engine *engine, int64_t now, ebb_failure *failure)
{
    return move_clock(engine, ebb_engine_resume, now, failure);
}

int64_t ebb_rule_engine_next_due(const ebb_rule_engine *engine)
{
    return engine->finished ? EBB_FOREVER : ebb_engine_next_due(engine->inner);
}

ebb_result ebb_rule_engine_finish(ebb_rule_engine *engine, int64_t until, ebb_failure *failure)
{
    int64_t clock = ebb_engine_clock(engine->inner);
    until = until > clock ? until : clock;
    ebb_result result =
        move_clock(engine, ebb_engine_finish, until != EBB_NO_TIME ? until : EBB_MIN_TIME, failure);
    engine->finished = engine->finished || result == EBB_SUCCESS;
    return result;
}

ebb_result ebb_rule_engine_explain(const ebb_rule_engine *engine, const char *rule, char **json,
                                   ebb_failure *failure)
{
    *json = NULL;
    if (check_outside_callback(engine, failure) != EBB_SUCCESS)
        return EBB_ERROR_MISUSE;
    struct ebb_error error;
    struct ebb_buffer out = {0};
    locale_t host = ebb_enter_c_locale();
    enum ebb_status status = ebb_engine_explain(engine->inner, ebb_text_of(rule), &out, &error);
    uselocale(host);
    if (status != EBB_OK)
        ebb_buffer_free(&out);
    *json = out.bytes;
    return ebb_result_of(status, &error, failure);
}

ebb_result ebb_rule_engine_save(const ebb_rule_engine *engine, void **checkpoint, size_t *size,
                                ebb_failure *failure)
{
    *checkpoint = NULL;
    *size = 0;
    if (check_running(engine, failure) != EBB_SUCCESS)
        return EBB_ERROR_MISUSE;
    struct ebb_buffer out = {0};
    ebb_buffer_add_string(&out, MAGIC);
    ebb_put_count(&out, FORMAT);
    ebb_put_count(&out, engine->fed_count);
    ebb_put_count(&out, engine->derived_count);
    ebb_put_count(&out, ebb_text_hash(ebb_buffer_text(&out)));
    locale_t host = ebb_enter_c_locale();
    ebb_engine_save(engine->inner, &out);
    uselocale(host);
    *checkpoint = out.bytes;
    *size = out.length;
    return EBB_SUCCESS;
}

static enum ebb_status restore(ebb_rule_engine *engine, struct ebb_text checkpoint,
                               struct ebb_error *error)
{
    if (!ebb_text_starts_with(checkpoint, MAGIC))
        return ebb_fail(error, EBB_INVALID, "this is no checkpoint of ebb_rule_engine_save");
    struct ebb_reader in = {ebb_text_after(checkpoint, strlen(MAGIC))};
    if (ebb_get_count(&in, UINT32_MAX) > FORMAT)
        return ebb_fail(error, EBB_INVALID, "the checkpoint is damaged, or of a later release");
    uint64_t fed_count = ebb_get_count(&in, INT64_MAX);
    uint64_t derived_count = ebb_get_count(&in, INT64_MAX);
    struct ebb_text head = {checkpoint.bytes, checkpoint.length - in.rest.length};
    if (!ebb_require(&in, ebb_get_count(&in, UINT64_MAX) == ebb_text_hash(head)))
        return ebb_fail(error, EBB_INVALID, "the checkpoint is damaged: its start is wrong");

    struct ebb_engine *restored = ebb_engine_new(on_emit, engine);
    if (ebb_engine_restore(restored, in.rest, error) != EBB_OK) {
        ebb_engine_free(&restored);
        return error->status;
    }
    ebb_engine_free(&engine->inner);
    engine->inner = restored;
    engine->fed_count = fed_count;
    engine->derived_count = derived_count;
    engine->finished = false;
    return EBB_OK;
}

ebb_result ebb_rule_engine_restore(ebb_rule_engine *engine, const void *checkpoint, size_t size,
                                   ebb_failure *failure)
{
    if (check_outside_callback(engine, failure) != EBB_SUCCESS)
        return EBB_ERROR_MISUSE;
    struct ebb_error error;
    locale_t host = ebb_enter_c_locale();
    enum ebb_status status = restore(engine, (struct ebb_text){checkpoint, size}, &error);
    uselocale(host);
    return ebb_result_of(status, &error, failure);
}
