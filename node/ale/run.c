#include "node/ale/run.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/limits.h"
#include "core/memory.h"
#include "core/report.h"
#include "core/topic.h"

enum {
    /* The rest of an event is for the spec, the attributes and the member that overshoots. */
    PIECE_BYTES = EBB_MAX_EVENT_BYTES - EBB_ALE_MAX_SPEC_BYTES - 96 * 1024,
    MOST_CYCLE_BYTES = 32 * 1024 * 1024,
    MOST_ANSWER_BYTES = 256 * 1024 * 1024, /* Each waiter gets a copy. */
    MOST_IDLE_POSITIONS = 10000, /* That a restart reads again for a spec that had no reads. */
    WARNING_PAUSE_MS = 60 * 1000,
};

struct ebb_ale_run {
    struct ebb_ale_site *site;
    struct ebb_arena arena;
    int64_t id;
    struct ebb_text name;
    struct ebb_text topic;
    struct ebb_text filters;
    struct ebb_ale_spec *spec;

    bool subscribed;
    struct ebb_ale_waiter *waiters;
    struct ebb_ale_cycles *cycles; /* NULL while nobody asks. */
    bool recalling;

    int64_t after; /* As in ebb_ale_progress. */
    int64_t saved_after;
    bool has_read; /* Since `saved_after`. */
    bool known_is_saved;
    bool must_save; /* At the end of the next advance. */
    int64_t next_warning;
};

struct filing {
    const struct ebb_ale_run *run;
    const struct ebb_ale_cycle *cycle;
    struct ebb_ale_parcel *parcel;
};

struct ebb_ale_run *ebb_ale_run_new(struct ebb_ale_site *site, const struct ebb_ale_row *row,
                                    struct ebb_ale_spec *spec, struct ebb_text filters)
{
    struct ebb_ale_run *run = ebb_alloc(sizeof *run);
    *run = (struct ebb_ale_run){.site = site,
                                .id = row->id,
                                .spec = spec,
                                .after = EBB_ALE_NO_CYCLE,
                                .saved_after = EBB_ALE_NO_CYCLE};
    run->name = ebb_arena_text(&run->arena, row->name);
    run->topic = ebb_arena_text(&run->arena, row->topic);
    run->filters = ebb_arena_text(&run->arena, filters);
    return run;
}

static struct ebb_ale_waiter *take_waiter(struct ebb_ale_run *run)
{
    struct ebb_ale_waiter *waiter = run->waiters;
    if (waiter != NULL)
        ebb_ale_run_withdraw(waiter);
    return waiter;
}

void ebb_ale_run_free(struct ebb_ale_run **run)
{
    if (*run == NULL)
        return;
    for (struct ebb_ale_waiter *waiter; (waiter = take_waiter(*run)) != NULL;)
        waiter->release(waiter);
    ebb_ale_cycles_free(&(*run)->cycles);
    ebb_ale_spec_free(&(*run)->spec);
    ebb_arena_free(&(*run)->arena);
    free(*run);
    *run = NULL;
}

int64_t ebb_ale_run_id(const struct ebb_ale_run *run)
{
    return run->id;
}

struct ebb_text ebb_ale_run_name(const struct ebb_ale_run *run)
{
    return run->name;
}

struct ebb_text ebb_ale_run_filters(const struct ebb_ale_run *run)
{
    return run->filters;
}

const struct ebb_ale_spec *ebb_ale_run_spec(const struct ebb_ale_run *run)
{
    return run->spec;
}

bool ebb_ale_run_is_requested(const struct ebb_ale_run *run)
{
    return run->cycles != NULL;
}

static struct ebb_part flag_part(const char *key, bool value)
{
    return (struct ebb_part){ebb_text_of(key), ebb_text_of(value ? "true" : "false"), EBB_JSON};
}

static void file_document(void *context, const struct ebb_ale_document *document)
{
    const struct filing *filing = context;
    if (document->reports == 0)
        return;
    struct ebb_buffer xml = {0};
    ebb_ale_document_write(&xml, document);
    const struct ebb_part parts[] = {
        {EBB_TEXT("spec"), filing->run->name},
        {EBB_TEXT("termination"),
         ebb_text_of(ebb_ale_condition_name(filing->cycle->termination.condition))},
        flag_part("incomplete", document->is_incomplete),
        flag_part("continued", document->is_continued),
        {EBB_TEXT("document"), ebb_buffer_text(&xml)}};
    ebb_ale_parcel_add_event(filing->parcel, filing->run->topic, parts, EBB_COUNT(parts));
    ebb_buffer_free(&xml);
}

static void answer_waiters(void *context, const struct ebb_ale_document *document)
{
    const struct filing *filing = context;
    for (struct ebb_ale_waiter *waiter = filing->run->waiters; waiter; waiter = waiter->next)
        waiter->take(waiter, document);
}

/* `of_next` is as for ebb_ale_tags_save. */
static void add_progress(struct ebb_ale_run *run, struct ebb_ale_parcel *parcel, bool of_next)
{
    bool with_known = !run->known_is_saved && ebb_ale_spec_looks_back(run->spec);
    bool is_as_good = run->after == run->saved_after ||
                      (run->after != EBB_ALE_NO_CYCLE && run->saved_after != EBB_ALE_NO_CYCLE &&
                       !run->has_read && run->after - run->saved_after < MOST_IDLE_POSITIONS);
    if (!run->subscribed || (is_as_good && !with_known))
        return;
    struct ebb_buffer known = {0};
    struct ebb_ale_progress progress = {run->after};
    if (with_known) {
        ebb_ale_tags_save(ebb_ale_cycles_tags(run->cycles), of_next, &known);
        progress.known = ebb_buffer_text(&known);
    }
    ebb_ale_parcel_set_progress(parcel, run->id, &progress);
    ebb_buffer_free(&known);
    run->saved_after = run->after;
    run->has_read &= run->after != run->site->position && run->after != EBB_ALE_NO_CYCLE;
    run->known_is_saved = true;
}

static bool send_parcel(struct ebb_ale_run *run, struct ebb_ale_parcel *parcel)
{
    if (ebb_ale_outbox_put(run->site->outbox, parcel))
        return true;
    run->known_is_saved = false;
    run->has_read = true; /* So that the next position is saved. */
    return false;
}

/* Notes where a cycle has started, and moves that place up while the cycle has had no read. */
static void keep_progress(struct ebb_ale_run *run)
{
    int64_t position = run->site->position;
    if (ebb_ale_cycles_is_active(run->cycles) &&
        (run->after == EBB_ALE_NO_CYCLE ||
         (!run->has_read && position - run->after >= MOST_IDLE_POSITIONS))) {
        run->after = position;
        run->must_save = true;
    }
    if (!run->must_save)
        return;
    run->must_save = false;
    struct ebb_ale_parcel *parcel = ebb_ale_parcel_new();
    add_progress(run, parcel, false);
    send_parcel(run, parcel);
}

static void count_losses(struct ebb_ale_run *run, const struct ebb_ale_cycle *cycle,
                         int64_t members, bool is_sent)
{
    struct ebb_ale_totals *totals = &run->site->totals;
    totals->cycles++;
    totals->dropped_reads += cycle->dropped;
    totals->dropped_members += members;
    totals->dropped_cycles += is_sent ? 0 : 1;
    if ((cycle->dropped == 0 && members == 0 && is_sent) || cycle->date < run->next_warning)
        return;
    run->next_warning = cycle->date + WARNING_PAUSE_MS;
    if (!is_sent)
        ebb_report(EBB_WARNING, "%s: reports are being dropped, as the log has not taken the last",
                   run->topic.bytes);
    else
        ebb_report(EBB_WARNING,
                   "%s: a cycle is past the limits, and lacks %" PRId64 " reads and %" PRId64
                   " members; shorten it or divide its readers",
                   run->topic.bytes, cycle->dropped, members);
}

/* Returns how many members the answer leaves out. */
static int64_t answer(struct ebb_ale_run *run, struct ebb_ale_writing writing,
                      const struct filing *filing)
{
    size_t count = 0;
    for (const struct ebb_ale_waiter *waiter = run->waiters; waiter; waiter = waiter->next)
        count++;
    if (count == 0)
        return 0;
    writing.piece_bytes = SIZE_MAX;
    if (writing.most_bytes > MOST_ANSWER_BYTES / count)
        writing.most_bytes = MOST_ANSWER_BYTES / count;
    writing.take = answer_waiters;
    int64_t left_out = ebb_ale_reports_write(&writing, filing->cycle);
    for (struct ebb_ale_waiter *waiter; (waiter = take_waiter(run)) != NULL;)
        ebb_ale_parcel_notify(filing->parcel, waiter->release, waiter);
    return left_out;
}

static void report(struct ebb_ale_run *run, const struct ebb_ale_cycle *cycle, bool goes_on)
{
    struct filing filing = {run, cycle, ebb_ale_parcel_new()};
    struct ebb_ale_writing writing = {run->spec,   run->name,        run->site->ale_id,
                                      PIECE_BYTES, MOST_CYCLE_BYTES, file_document,
                                      &filing};
    int64_t left_out = ebb_ale_reports_write(&writing, cycle);
    int64_t unanswered = answer(run, writing, &filing);
    left_out = unanswered > left_out ? unanswered : left_out;
    run->after = goes_on ? run->site->position : EBB_ALE_NO_CYCLE;
    run->known_is_saved &= !cycle->changed;
    add_progress(run, filing.parcel, true);
    count_losses(run, cycle, left_out, send_parcel(run, filing.parcel));
}

static void end_cycles(struct ebb_ale_run *run, enum ebb_ale_condition why)
{
    run->subscribed = false;
    if (run->cycles != NULL && (ebb_ale_cycles_is_active(run->cycles) || run->waiters != NULL))
        report(run, ebb_ale_cycles_cut(run->cycles, why), false);
    ebb_ale_cycles_free(&run->cycles);
    run->after = EBB_ALE_NO_CYCLE;
}

int64_t ebb_ale_run_advance(struct ebb_ale_run *run, struct ebb_ale_time now)
{
    run->recalling = false;
    while (run->cycles != NULL) {
        if (!run->subscribed && run->waiters == NULL) {
            end_cycles(run, EBB_ALE_UNREQUEST);
            break;
        }
        const struct ebb_ale_cycle *cycle = ebb_ale_cycles_advance(run->cycles, now);
        if (cycle != NULL) {
            report(run, cycle, ebb_ale_cycles_due(run->cycles) <= now.elapsed);
            continue;
        }
        keep_progress(run);
        return ebb_ale_cycles_due(run->cycles);
    }
    return EBB_FOREVER;
}

static void request(struct ebb_ale_run *run, struct ebb_ale_time now)
{
    if (run->cycles == NULL)
        run->cycles = ebb_ale_cycles_new(run->spec, &run->site->tag_room,
                                         ebb_ale_feeders_ways(&run->site->feeders), now);
}

void ebb_ale_run_set_subscribed(struct ebb_ale_run *run, bool subscribed, struct ebb_ale_time now)
{
    bool is_first = subscribed && !run->subscribed;
    run->subscribed = subscribed;
    if (is_first) {
        request(run, now);
        run->saved_after = EBB_ALE_NO_CYCLE;
        run->known_is_saved = false;
        run->must_save = true;
    }
}

void ebb_ale_run_add_waiter(struct ebb_ale_run *run, struct ebb_ale_waiter *waiter,
                            struct ebb_ale_time now)
{
    request(run, now);
    waiter->run = run;
    waiter->next = run->waiters;
    run->waiters = waiter;
    run->site->totals.waiting_calls++;
}

void ebb_ale_run_withdraw(struct ebb_ale_waiter *waiter)
{
    struct ebb_ale_waiter **link = &waiter->run->waiters;
    while (*link != waiter)
        link = &(*link)->next;
    *link = waiter->next;
    waiter->run->site->totals.waiting_calls--;
    waiter->run = NULL;
}

void ebb_ale_run_undefine(struct ebb_ale_run *run)
{
    end_cycles(run, EBB_ALE_UNDEFINE);
}

void ebb_ale_run_interrupt(struct ebb_ale_run *run, struct ebb_ale_time now)
{
    if (run->cycles != NULL)
        ebb_ale_cycles_interrupt(run->cycles, now);
}

void ebb_ale_run_resume(struct ebb_ale_run *run, const struct ebb_ale_progress *progress,
                        struct ebb_ale_time now)
{
    request(run, now);
    ebb_ale_cycles_restore(run->cycles, progress->known);
    run->subscribed = run->recalling = run->known_is_saved = true;
    run->after = run->saved_after = progress->after;
}

bool ebb_ale_run_reads_from(const struct ebb_ale_run *run, struct ebb_text topic)
{
    return run->cycles != NULL && ebb_filters_match(run->filters, topic);
}

static bool any_hears(const struct ebb_ale_triggers *triggers, struct ebb_text topic)
{
    for (size_t i = 0; i < triggers->count; i++) {
        if (ebb_ale_trigger_hears(&triggers->items[i], topic))
            return true;
    }
    return false;
}

/* A spec that its own reports could start would never rest. */
bool ebb_ale_run_has_trigger_on(const struct ebb_ale_run *run, struct ebb_text topic)
{
    const struct ebb_ale_boundary *boundary = &run->spec->boundary;
    return run->cycles != NULL && !run->recalling && !ebb_text_equal(topic, run->topic) &&
           (any_hears(&boundary->start, topic) || any_hears(&boundary->stop, topic));
}

void ebb_ale_run_read(struct ebb_ale_run *run, const struct ebb_ale_read *read)
{
    if (run->cycles == NULL || run->after == EBB_ALE_NO_CYCLE || run->site->position <= run->after)
        return;
    run->has_read = true;
    (run->recalling ? ebb_ale_cycles_recall : ebb_ale_cycles_read)(run->cycles, read);
}

void ebb_ale_run_signal(struct ebb_ale_run *run, struct ebb_text topic, struct ebb_ale_time now)
{
    if (run->cycles == NULL)
        return;
    ebb_ale_cycles_signal(run->cycles, topic);
    ebb_ale_run_advance(run, now);
}
