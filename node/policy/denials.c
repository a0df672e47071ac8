#include "node/policy/denials.h"

#include <stdlib.h>

#include "core/timer.h"
#include "core/url.h"

enum { BURST = 100, REFILL_MS = 10000, MOST_SUBJECT_BYTES = 200 };

struct ebb_denials {
    struct ebb_writer *writer;
    const atomic_bool *stopping;
    struct event *refill;
    int allowance;
    int64_t untold; /* Dropped, and in no entry yet. */
    struct ebb_denial_totals totals;
};

struct record {
    struct ebb_job job;
    struct ebb_denials *denials;
    struct ebb_audit_entry entry;
    struct ebb_arena arena;
};

static enum ebb_status store(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    (void)db, (void)error;
    const struct record *record = (struct record *)job;
    ebb_audit(ebb_writer_pipeline(record->denials->writer), &record->entry);
    return EBB_OK;
}

static void drop(struct ebb_denials *denials)
{
    denials->untold++;
    denials->totals.dropped++;
}

static void come_back(struct ebb_job *job)
{
    struct record *record = (struct record *)job;
    if (job->status != EBB_OK) {
        record->denials->untold += record->entry.dropped;
        if (record->entry.who != NULL)
            drop(record->denials);
    }
    ebb_arena_free(&record->arena);
    free(record);
}

static bool has_room(const struct ebb_denials *denials)
{
    return denials->allowance > 0 && !atomic_load(denials->stopping) &&
           ebb_writer_state(denials->writer).refusal.status == EBB_OK;
}

static const char *keep(struct ebb_arena *arena, const char *text)
{
    return text != NULL ? ebb_arena_text(arena, ebb_text_of(text)).bytes : NULL;
}

static void submit(struct ebb_denials *denials, struct ebb_audit_entry entry)
{
    struct record *record = ebb_alloc(sizeof *record);
    struct ebb_arena *arena = &record->arena;
    if (entry.subject.length > MOST_SUBJECT_BYTES)
        entry.subject.length = MOST_SUBJECT_BYTES;
    record->job = (struct ebb_job){.run = store, .done = come_back};
    record->denials = denials;
    record->entry = (struct ebb_audit_entry){"denied",
                                             keep(arena, entry.who),
                                             keep(arena, entry.address),
                                             ebb_arena_text(arena, entry.subject),
                                             ebb_arena_text(arena, entry.detail),
                                             denials->untold};
    denials->untold = 0;
    denials->allowance--;
    ebb_writer_submit(denials->writer, &record->job, EBB_WRITE_EVENTS);
}

static void refill(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct ebb_denials *denials = context;
    denials->allowance += denials->allowance < BURST ? 1 : 0;
    if (denials->untold > 0 && has_room(denials))
        submit(denials, (struct ebb_audit_entry){0});
    if (denials->allowance < BURST || denials->untold > 0)
        ebb_timer_start(denials->refill, REFILL_MS);
}

void ebb_denials_note(struct ebb_denials *denials, const struct ebb_audit_entry *entry)
{
    denials->totals.denied++;
    if (has_room(denials))
        submit(denials, *entry);
    else
        drop(denials);
    if (!evtimer_pending(denials->refill, NULL))
        ebb_timer_start(denials->refill, REFILL_MS);
}

void ebb_denials_note_outbound(void *denials, const char *url, const char *why)
{
    struct ebb_buffer shown = {0};
    ebb_url_redact_to_site(&shown, ebb_text_of(url));
    ebb_denials_note(denials, &(struct ebb_audit_entry){.who = "outbound",
                                                        .subject = ebb_buffer_text(&shown),
                                                        .detail = ebb_text_of(why)});
    ebb_buffer_free(&shown);
}

struct ebb_denials *ebb_denials_new(struct event_base *base, struct ebb_writer *writer,
                                    const atomic_bool *stopping)
{
    struct ebb_denials *denials = ebb_alloc(sizeof *denials);
    *denials =
        (struct ebb_denials){writer, stopping, ebb_must(evtimer_new(base, refill, denials)), BURST};
    return denials;
}

void ebb_denials_free(struct ebb_denials **denials)
{
    if (*denials != NULL)
        event_free((*denials)->refill);
    free(*denials);
    *denials = NULL;
}

struct ebb_denial_totals ebb_denials_totals(const struct ebb_denials *denials)
{
    return denials->totals;
}
