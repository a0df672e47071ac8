#include "node/cluster/errand.h"

#include "fusion/spread.h"

/* These values are sent. */
enum outcome { DONE, REFUSED, NOT_NOW };

static void put_errand(struct ebb_buffer *out, const struct ebb_errand *errand)
{
    ebb_put_count(out, errand->kind);
    ebb_put_count(out, errand->partition);
    ebb_put_time(out, errand->tenure);
    ebb_put_time(out, errand->step);
    ebb_put_count(out, errand->must_sync);
    ebb_put_text(out, errand->milestone);
    ebb_put_text(out, errand->tally);
    ebb_put_text(out, errand->results);
}

bool ebb_get_errand(struct ebb_text bytes, struct ebb_errand *errand)
{
    struct ebb_reader in = {bytes};
    errand->kind = (enum ebb_errand_kind)ebb_get_count(&in, EBB_ERRAND_REPORT);
    errand->partition = (unsigned)ebb_get_count(&in, EBB_MAX_PARTITIONS - 1);
    errand->tenure = ebb_get_time(&in);
    errand->step = ebb_get_time(&in);
    errand->must_sync = ebb_get_flag(&in);
    errand->milestone = ebb_get_bytes(&in);
    errand->tally = ebb_get_bytes(&in);
    errand->results = ebb_get_bytes(&in);
    return !in.failed;
}

void ebb_put_errand_answer(struct ebb_buffer *out, const struct ebb_error *failure,
                           const struct ebb_errand_answer *answer)
{
    ebb_put_count(out, failure == NULL                   ? DONE
                       : failure->status == EBB_CONFLICT ? REFUSED
                                                         : NOT_NOW);
    if (failure != NULL) {
        ebb_put_text(out, ebb_text_of(failure->message));
        return;
    }
    ebb_put_text(out, ebb_text_of(answer->centre));
    ebb_put_count(out, answer->partitions);
    ebb_put_time(out, answer->page.tenure);
    ebb_put_time(out, answer->page.step);
    ebb_put_milestone(out, &answer->page.milestone);
}

static enum ebb_status read_answer(struct ebb_reader in, struct ebb_errand_answer *answer,
                                   struct ebb_error *error)
{
    enum outcome outcome = (enum outcome)ebb_get_count(&in, NOT_NOW);
    if (outcome != DONE) {
        struct ebb_text why = ebb_get_text(&in);
        return ebb_fail(error, outcome == REFUSED ? EBB_CONFLICT : EBB_BUSY, "%.*s",
                        (int)why.length, why.bytes);
    }
    if (answer != NULL) {
        ebb_get_node_name(&in, answer->centre);
        answer->partitions = (unsigned)ebb_get_count(&in, EBB_MAX_PARTITIONS);
        answer->page.tenure = ebb_get_time(&in);
        answer->page.step = ebb_get_time(&in);
        ebb_get_milestone(&in, &answer->page.milestone);
        ebb_require(&in, answer->partitions > 0);
    }
    return in.failed ? ebb_fail(error, EBB_INVALID, "its answer is damaged") : EBB_OK;
}

enum ebb_status ebb_errand_run(struct ebb_bus *bus, const struct ebb_errand *errand,
                               struct ebb_errand_answer *answer, struct ebb_error *error)
{
    struct ebb_buffer question = {0};
    struct ebb_reader in = {0};
    put_errand(&question, errand);
    enum ebb_status status =
        ebb_bus_ask(bus, EBB_CENTRE_SUBJECT, ebb_buffer_text(&question), &in.rest, error);
    ebb_buffer_free(&question);
    status = status == EBB_OK ? read_answer(in, answer, error) : status;
    return status == EBB_OK || status == EBB_IO ? status : ebb_wrap(error, "the central node");
}
