#include "tests/unit/fusion/rig.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"

static struct ebb_text next_id(struct rig *rig, struct ebb_buffer *id)
{
    ebb_buffer_truncate(id, 0);
    ebb_buffer_add_integer(id, ++rig->ids);
    return ebb_buffer_text(id);
}

static void write_down(void *context, struct ebb_event *event)
{
    struct rig *rig = context;
    assert_true(event->rule.length > 0);
    event->id = next_id(rig, &rig->derived_id);
    ebb_encode_event(&rig->json, event);
    ebb_buffer_printf(&rig->brief, "%.*s %" PRId64 "..%" PRId64, EBB_QUOTE(event->topic),
                      event->time, event->end);
    for (size_t i = 0; i < event->part_count && (i == 0 || event->topic.bytes[0] != '$'); i++)
        ebb_buffer_printf(&rig->brief, " %.*s=%.*s", EBB_QUOTE(event->parts[i].key),
                          EBB_QUOTE(event->parts[i].value));
    ebb_buffer_add_string(&rig->brief, (event->flags & EBB_INCOMPLETE) ? " incomplete; " : "; ");
}

/* `id` carries the time, as the decoder would read small numbers as seconds. */
static enum ebb_status pass_on(void *context, struct ebb_event *event, struct ebb_error *error)
{
    struct rig *rig = context;
    assert_true(ebb_text_to_integer(event->id, &event->time));
    EBB_TRY(ebb_event_complete(event, error));
    event->id = next_id(rig, &rig->id);
    event->flags = rig->flags;
    (rig->warms ? ebb_engine_warm : ebb_engine_feed)(rig->engine, event);
    return EBB_OK;
}

struct rig *rig_new(const char *rules)
{
    struct rig *rig = ebb_alloc(sizeof *rig);
    rig->engine = ebb_engine_new(write_down, rig);
    rig->decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, pass_on, rig);
    rig->settings = EBB_ENGINE_DEFAULTS;
    rig->settings.lateness = 0;
    rig_load(rig, rules);
    return rig;
}

void rig_free(struct rig *rig)
{
    ebb_engine_free(&rig->engine);
    ebb_decoder_free(&rig->decoder);
    ebb_buffer_free(&rig->json);
    ebb_buffer_free(&rig->brief);
    ebb_buffer_free(&rig->id);
    ebb_buffer_free(&rig->derived_id);
    ebb_buffer_free(&rig->scratch);
    free(rig);
}

void rig_load(struct rig *rig, const char *rules)
{
    struct ebb_error error;
    struct ebb_rule_source source = {"test.ebb", ebb_text_of(rules)};
    assert_ok(ebb_engine_load(rig->engine, &source, 1, &rig->settings, &error), error);
}

void rig_feed(struct rig *rig, const char *topic, int64_t time, const char *parts)
{
    struct ebb_error error;
    ebb_buffer_truncate(&rig->scratch, 0);
    ebb_buffer_printf(&rig->scratch, "{\"topic\":\"%s\",\"id\":\"%" PRId64 "\"%s%s}\n", topic, time,
                      parts[0] != '\0' ? "," : "", parts);
    assert_ok(ebb_decoder_feed(rig->decoder, ebb_buffer_text(&rig->scratch), &error), error);
}

void rig_send(struct rig *rig, const char *topic, int64_t time, const char *parts)
{
    ebb_engine_advance(rig->engine, time);
    rig_feed(rig, topic, time, parts);
}

void rig_restart(struct rig *rig)
{
    struct ebb_error error;
    ebb_buffer_truncate(&rig->scratch, 0);
    ebb_engine_save(rig->engine, &rig->scratch);
    ebb_engine_free(&rig->engine);
    rig->engine = ebb_engine_new(write_down, rig);
    assert_ok(ebb_engine_restore(rig->engine, ebb_buffer_text(&rig->scratch), &error), error);
}

void rig_expect(struct rig *rig, const char *brief)
{
    assert_string_equal(ebb_buffer_text(&rig->brief).bytes, brief);
    ebb_buffer_truncate(&rig->brief, 0);
    ebb_buffer_truncate(&rig->json, 0);
}

const char *rig_explain(struct rig *rig, const char *name)
{
    struct ebb_error error;
    ebb_buffer_truncate(&rig->scratch, 0);
    assert_ok(ebb_engine_explain(rig->engine, ebb_text_of(name), &rig->scratch, &error), error);
    return rig->scratch.bytes;
}
