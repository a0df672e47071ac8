/* ALE's specs, and the reports that they lead to. */
#include "fusion/ale/reads.h"
#include "fusion/ale/reports.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

enum { ROOM = 4, ROUNDS = 4, PIECE_BYTES = 400, MOST_BYTES = 2000, LONGEST_WAIT_MS = 86400000 };

static void require_document(void *unused, const struct ebb_ale_document *document)
{
    (void)unused;
    struct ebb_buffer out = {0};
    ebb_ale_document_write(&out, document);
    require_xml(ebb_buffer_text(&out));
    ebb_buffer_free(&out);
}

static void take_tag(void *cycles, const struct ebb_epc *epc)
{
    ebb_ale_cycles_read(cycles, &(struct ebb_ale_read){epc, NOW});
}

static enum ebb_status take_reads(void *cycles, struct ebb_event *event, struct ebb_error *error)
{
    (void)error;
    ebb_ale_find_reads(event, take_tag, cycles);
    ebb_ale_cycles_signal(cycles, event->topic);
    return EBB_OK;
}

static void run_cycles(const struct ebb_ale_spec *spec, struct ebb_text events)
{
    struct ebb_ale_writing writing = {spec,        EBB_TEXT("spec"), EBB_TEXT("node"),
                                      PIECE_BYTES, MOST_BYTES,       require_document};
    struct ebb_ale_time now = {0, NOW};
    struct ebb_error error;
    size_t room = ROOM;
    struct ebb_ale_cycles *cycles = ebb_ale_cycles_new(spec, &room, (struct ebb_ale_ways){0}, now);
    for (int round = 0; round < ROUNDS; round++) {
        for (const struct ebb_ale_cycle *cycle; (cycle = ebb_ale_cycles_advance(cycles, now));)
            ebb_ale_reports_write(&writing, cycle);
        int64_t wait = ebb_ale_cycles_due(cycles) - now.elapsed;
        REQUIRE(wait > 0);
        accepted(decode_events(take_line(&events), SIZE_MAX, take_reads, cycles, &error), &error);
        now.elapsed += wait < LONGEST_WAIT_MS ? wait : LONGEST_WAIT_MS;
        now.wall = NOW + now.elapsed;
    }
    ebb_ale_reports_write(&writing, ebb_ale_cycles_cut(cycles, EBB_ALE_UNDEFINE));
    ebb_ale_cycles_free(&cycles);
    REQUIRE(room == ROOM);
}

/* A spec, and a line of events for each round. The node stores a spec as it has spelt it. */
bool fuzz_ale(struct ebb_text input)
{
    struct ebb_ale_spec *spec, *stored;
    struct ebb_error error;
    if (!accepted(ebb_ale_spec_parse(take_section(&input), NOW, &spec, &error), &error))
        return false;
    REQUIRE_OK(ebb_ale_spec_parse(spec->document, NOW + 1, &stored, &error), &error);
    require_same("a stored spec changes", spec->document, stored->document);
    run_cycles(stored, input);
    ebb_ale_spec_free(&spec);
    ebb_ale_spec_free(&stored);
    return true;
}
