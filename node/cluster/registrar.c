#include "node/cluster/registrar.h"

#include "core/clock.h"
#include "core/memory.h"
#include "fusion/spread.h"
#include "node/cluster/errand.h"

enum { LISTEN_MS = 200, TALLY_SPACING_MS = 1000 };

struct registrar {
    struct ebb_shift shift;
    struct ebb_feeder_id self;
    bool has_opened, is_unused;
    struct ebb_errand errand;
    struct ebb_errand_answer answer;
    struct ebb_batch results; /* Of the errand, in the order of their numbers, */
    int64_t first_number;
    struct ebb_milestone milestone; /* and its milestone. */
    int64_t stored;                 /* How many of those were new. */

    struct ebb_buffer tallies[EBB_MAX_PARTITIONS];
    uint64_t tallied; /* A bit for each partition that has sent one. */
    int64_t next_tally;
};

static enum ebb_status claim(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    struct registrar *registrar = (struct registrar *)job;
    struct ebb_book_page *page = &registrar->answer.page;
    EBB_TRY(ebb_book_read(db, page, error));
    /* Parcels from before this start may hold events that a restore has taken back. */
    struct ebb_foothold *own = ebb_milestone_find(&page->milestone, registrar->self.name);
    if (own != NULL)
        own->feeder = registrar->self;
    page->tenure++;
    return ebb_book_write(db, page, error);
}

static void show_tallies(struct registrar *registrar, struct ebb_pipeline *pipeline)
{
    unsigned count = registrar->answer.partitions;
    if (registrar->errand.tally.length == 0 || ebb_monotonic_time() < registrar->next_tally ||
        (unsigned)__builtin_popcountll(registrar->tallied) < count)
        return;
    registrar->next_tally = ebb_monotonic_time() + TALLY_SPACING_MS;
    ebb_pipeline_show_tallies(pipeline, registrar->tallies, count);
}

/* Results that the page does not lead up to were sent to this node before it was restored. */
static bool is_heard(const struct registrar *registrar, const struct ebb_book_page *page)
{
    int64_t had =
        registrar->results.count > 0 ? registrar->first_number - 1 : registrar->milestone.results;
    return registrar->errand.tenure == page->tenure && had <= page->results;
}

static enum ebb_status take_report(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    struct registrar *registrar = (struct registrar *)job;
    struct ebb_pipeline *pipeline = ebb_writer_pipeline(registrar->shift.setup.writer);
    struct ebb_book_page *page = &registrar->answer.page;
    EBB_TRY(ebb_book_read(db, page, error));
    if (!is_heard(registrar, page))
        return ebb_fail(error, EBB_CONFLICT, "partition %u has been claimed since",
                        page->partition);
    size_t known = (size_t)(page->results - registrar->first_number + 1);
    for (size_t i = known; i < registrar->results.count; i++, page->results++, registrar->stored++)
        ebb_pipeline_take_result(pipeline, &registrar->results.events[i]);
    struct ebb_book_page written = *page;
    if (registrar->errand.milestone.length > 0 && registrar->errand.step > page->step) {
        written.step = registrar->errand.step;
        written.milestone = registrar->milestone;
        written.heard = job->submitted;
    }
    EBB_TRY(ebb_book_write(db, &written, error));
    ebb_pipeline_hear_workers(pipeline);
    show_tallies(registrar, pipeline);
    return EBB_OK;
}

static bool read_report(struct registrar *registrar)
{
    const struct ebb_errand *errand = &registrar->errand;
    struct ebb_batch *batch = &registrar->results;
    struct ebb_reader in = {errand->results}, milestone = {errand->milestone};
    struct ebb_event event;
    for (int64_t number; ebb_get_carried_event(&in, &batch->arena, &number, &event);) {
        registrar->first_number = batch->count == 0 ? number : registrar->first_number;
        ebb_require(&in, number == registrar->first_number + (int64_t)batch->count);
        batch->events = ebb_grow(batch->events, &batch->capacity, batch->count + 1, sizeof event);
        batch->events[batch->count++] = ebb_event_copy(&batch->arena, &event);
    }
    registrar->milestone.results = 0;
    if (errand->milestone.length > 0)
        ebb_get_milestone(&milestone, &registrar->milestone);
    if (errand->tally.length > 0) {
        ebb_buffer_truncate(&registrar->tallies[errand->partition], 0);
        ebb_buffer_add_text(&registrar->tallies[errand->partition], errand->tally);
        registrar->tallied |= UINT64_C(1) << errand->partition;
    }
    return !in.failed && !milestone.failed;
}

static enum ebb_status run_errand(struct registrar *registrar, struct ebb_text bytes,
                                  struct ebb_error *error)
{
    struct ebb_errand *errand = &registrar->errand;
    if (!ebb_get_errand(bytes, errand))
        return ebb_fail(error, EBB_INVALID, "the request is damaged");
    if (errand->kind == EBB_ERRAND_GREET)
        return EBB_OK;
    if (errand->partition >= registrar->answer.partitions)
        return ebb_fail(error, EBB_CONFLICT, "there is no partition %u", errand->partition);
    registrar->answer.page.partition = errand->partition;
    if (errand->kind == EBB_ERRAND_CLAIM)
        return ebb_shift_write(&registrar->shift, claim, EBB_WRITE_TABLES, error);
    if (!read_report(registrar))
        return ebb_fail(error, EBB_INVALID, "the report is damaged");
    enum ebb_write kind = registrar->results.count > 0 ? EBB_WRITE_EVENTS
                          : errand->must_sync          ? EBB_WRITE_TABLES
                                                       : EBB_WRITE_PROGRESS;
    registrar->stored = 0;
    EBB_TRY(ebb_shift_write(&registrar->shift, take_report, kind, error));
    int64_t repeated = (int64_t)registrar->results.count - registrar->stored;
    ebb_cluster_view_count(registrar->shift.setup.view, EBB_CLUSTER_RESULTS, registrar->stored);
    ebb_cluster_view_count(registrar->shift.setup.view, EBB_CLUSTER_REPEATED_RESULTS, repeated);
    registrar->answer.page.milestone.count = 0; /* The worker has no use for it. */
    return EBB_OK;
}

static enum ebb_status turn(struct ebb_shift *shift, struct ebb_error *error)
{
    struct registrar *registrar = (struct registrar *)shift;
    struct ebb_buffer answer = {0};
    struct ebb_error failure;
    struct ebb_text bytes;
    const char *subject;
    enum ebb_status status = ebb_bus_hear(shift->bus, LISTEN_MS, &subject, &bytes, error);
    if (status != EBB_OK)
        return status == EBB_NOT_FOUND ? EBB_OK : status;
    status = run_errand(registrar, bytes, &failure);
    if (status == EBB_CONFLICT)
        ebb_cluster_view_count(shift->setup.view, EBB_CLUSTER_REFUSED_REPORTS, 1);
    ebb_put_errand_answer(&answer, status == EBB_OK ? NULL : &failure, &registrar->answer);
    status = ebb_bus_answer(shift->bus, ebb_buffer_text(&answer), error);
    ebb_buffer_free(&answer);
    ebb_batch_free(&registrar->results);
    ebb_milestone_free(&registrar->answer.page.milestone);
    return status;
}

static enum ebb_status look_at_book(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    return ebb_book_is_unused(db, &((struct registrar *)job)->is_unused, error);
}

/* What an earlier cluster of this name has left would make partitions wait for its feeders. */
static enum ebb_status open_doors(struct registrar *registrar, struct ebb_error *error)
{
    struct ebb_shift *shift = &registrar->shift;
    if (!registrar->has_opened) {
        EBB_TRY(ebb_shift_write(shift, look_at_book, EBB_WRITE_PROGRESS, error));
        if (registrar->is_unused)
            EBB_TRY(ebb_bus_trim(shift->bus, EBB_STREAM_FEED, ">", 0, error));
    }
    registrar->has_opened = true;
    return ebb_bus_listen(shift->bus, EBB_CENTRE_SUBJECT, error);
}

/* Two centres would each store a part of the results. */
static enum ebb_status begin(struct ebb_shift *shift, struct ebb_error *error)
{
    struct ebb_errand_answer other = {0};
    enum ebb_status status =
        ebb_errand_run(shift->bus, &(struct ebb_errand){EBB_ERRAND_GREET}, &other, error);
    ebb_milestone_free(&other.page.milestone);
    if (status == EBB_OK)
        return ebb_fail(error, EBB_CONFLICT,
                        "the cluster already has a central node, %s; give this one another "
                        "--cluster-name",
                        other.centre);
    /* A server that hangs keeps this node's last subscription, which never answers. */
    bool is_alone = status == EBB_NOT_FOUND || status == EBB_BUSY;
    return is_alone ? open_doors((struct registrar *)shift, error) : status;
}

static void end(struct ebb_shift *shift)
{
    struct registrar *registrar = (struct registrar *)shift;
    for (size_t i = 0; i < EBB_MAX_PARTITIONS; i++)
        ebb_buffer_free(&registrar->tallies[i]);
    ebb_milestone_free(&registrar->milestone);
}

struct ebb_shift *ebb_registrar_new(const struct ebb_shift_setup *setup,
                                    const struct ebb_enrolment *self)
{
    struct registrar *made = ebb_alloc(sizeof *made);
    made->shift = (struct ebb_shift){
        .setup = *setup, .duty = EBB_DUTY_REGISTER, .begin = begin, .turn = turn, .end = end};
    made->self = self->feeder;
    made->answer.partitions = self->partitions;
    memcpy(made->answer.centre, self->feeder.name, sizeof made->answer.centre);
    return &made->shift;
}
