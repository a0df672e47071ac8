#include "tests/unit/ale/rig.h"

#include <inttypes.h>

#include "fusion/ale/selection.h"

enum { ROOM = 1000000 };

static struct ebb_promise promise_of(void *rig, struct ebb_text way)
{
    assert_text(way, "gateway");
    return ((struct rig *)rig)->promise;
}

void rig_open(struct rig *rig, const char *spec, int64_t elapsed)
{
    struct ebb_error error;
    *rig = (struct rig){.room = ROOM, .now = {elapsed, MIDNIGHT + elapsed}};
    assert_ok(ebb_ale_spec_parse(ebb_text_of(spec), MIDNIGHT, &rig->spec, &error), error);
    rig->cycles =
        ebb_ale_cycles_new(rig->spec, &rig->room, (struct ebb_ale_ways){promise_of, rig}, rig->now);
}

void rig_close(struct rig *rig)
{
    size_t all = rig->room + ebb_ale_cycles_tags(rig->cycles)->count;
    ebb_ale_cycles_free(&rig->cycles);
    assert_int_equal(rig->room, all);
    ebb_ale_spec_free(&rig->spec);
    ebb_buffer_free(&rig->story);
}

static void tell_members(struct ebb_buffer *story, const struct ebb_ale_member *member)
{
    for (; member != NULL; member = member->next) {
        struct ebb_epc_fields fields;
        ebb_epc_decode(&member->tag->epc, &fields);
        ebb_buffer_printf(story, "%" PRIu64 "%s", fields.value[EBB_EPC_SERIAL],
                          member->next != NULL ? "," : "");
    }
}

void rig_tell(struct rig *rig, const struct ebb_ale_cycle *cycle)
{
    int64_t end = cycle->date - (rig->now.wall - rig->now.elapsed);
    ebb_buffer_printf(&rig->story, "%s %" PRId64 "-%" PRId64 " %s",
                      ebb_ale_condition_name(cycle->initiation.condition),
                      end - cycle->milliseconds, end,
                      ebb_ale_condition_name(cycle->termination.condition));
    for (size_t i = 0; i < rig->spec->report_count; i++) {
        const struct ebb_ale_group *group = NULL;
        struct ebb_arena arena = {0};
        if (ebb_ale_select(&rig->spec->reports[i], cycle, &arena, &group)) {
            ebb_buffer_printf(&rig->story, " %c=", rig->spec->reports[i].name.bytes[0]);
            for (; group != NULL; group = group->next)
                tell_members(&rig->story, group->members);
        }
        ebb_arena_free(&arena);
    }
    ebb_buffer_add_string(&rig->story, cycle->interrupted ? " !;" : ";");
}

void rig_jump_to(struct rig *rig, int64_t elapsed)
{
    rig->now = (struct ebb_ale_time){elapsed, rig->now.wall + elapsed - rig->now.elapsed};
    for (const struct ebb_ale_cycle *cycle;
         (cycle = ebb_ale_cycles_advance(rig->cycles, rig->now)) != NULL;)
        rig_tell(rig, cycle);
    assert_true(ebb_ale_cycles_due(rig->cycles) > elapsed);
}

void rig_run_to(struct rig *rig, int64_t elapsed)
{
    rig_jump_to(rig, rig->now.elapsed);
    while (ebb_ale_cycles_due(rig->cycles) < elapsed)
        rig_jump_to(rig, ebb_ale_cycles_due(rig->cycles));
    rig_jump_to(rig, elapsed);
}

struct ebb_epc rig_tag(uint64_t serial)
{
    struct ebb_epc epc;
    struct ebb_error error;
    struct ebb_epc_fields fields = {EBB_EPC_SGTIN, 5, {3, 614141, 812345, serial}};
    assert_ok(ebb_epc_encode(&fields, &epc, &error), error);
    return epc;
}

void rig_read(struct rig *rig, int64_t elapsed, uint64_t serial)
{
    struct ebb_epc epc = rig_tag(serial);
    rig_run_to(rig, elapsed);
    ebb_ale_cycles_read(rig->cycles, &(struct ebb_ale_read){&epc, rig->now.wall, rig->way});
}

void rig_signal(struct rig *rig, int64_t elapsed, const char *topic)
{
    rig_run_to(rig, elapsed);
    ebb_ale_cycles_signal(rig->cycles, ebb_text_of(topic));
}
