#include "node/cluster/plans.h"

#include "core/wire.h"
#include "node/cluster/subjects.h"

enum ebb_status ebb_plan_publish(struct ebb_bus *bus, int64_t version, struct ebb_text plan,
                                 bool is_newest, struct ebb_error *error)
{
    struct ebb_subject subject = ebb_subject_of("plan", version);
    EBB_TRY(ebb_bus_trim(bus, EBB_STREAM_STATE, is_newest ? "plan.*" : subject.text, 0, error));
    return ebb_bus_append(bus, EBB_STREAM_STATE, subject.text, plan, NULL, error);
}

enum ebb_status ebb_plan_fetch(struct ebb_bus *bus, int64_t version, struct ebb_buffer *plan,
                               struct ebb_error *error)
{
    struct ebb_stream_reader reader = {0};
    struct ebb_buffer wanted = {0};
    enum ebb_status status =
        ebb_bus_next(bus, EBB_STREAM_STATE, ebb_subject_of("plan", version).text, &reader, error);
    if (status == EBB_OK)
        ebb_buffer_add_text(plan, reader.message);
    ebb_joiner_free(&reader.joiner);
    if (status != EBB_NOT_FOUND)
        return status;
    ebb_put_time(&wanted, version);
    status = ebb_bus_tell(bus, EBB_PLAN_WANTED_SUBJECT, ebb_buffer_text(&wanted), error);
    ebb_buffer_free(&wanted);
    return status != EBB_OK
               ? status
               : ebb_fail(error, EBB_NOT_FOUND, "the central node has yet to send rules");
}
