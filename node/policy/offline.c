#include "node/policy/offline.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/memory.h"
#include "node/policy/audit.h"
#include "node/store/data_folder.h"

static enum ebb_status apply(struct ebb_db *db, const struct ebb_token_change *change,
                             struct ebb_buffer *reply, struct ebb_buffer *detail,
                             struct ebb_error *error)
{
    char time[EBB_TIME_SIZE];
    EBB_TRY(ebb_db_begin(db, true, error));
    EBB_TRY(ebb_tokens_change(db, change, reply, detail, error));
    ebb_buffer_printf(detail, "%sdone at %s", detail->length > 0 ? "; " : "",
                      ebb_time_format(change->now, time).bytes);
    EBB_TRY(ebb_db_run(db, error, "INSERT INTO audit_waiting VALUES (NULL, ?, ?, ?)", "stt",
                       ebb_token_action_name(change->action), change->name,
                       ebb_buffer_text(detail)));
    return ebb_db_commit(db, error);
}

enum ebb_status ebb_offline_tokens(const char *folder, const struct ebb_token_change *change,
                                   struct ebb_buffer *reply, struct ebb_error *error)
{
    struct ebb_data_folder *opened;
    struct ebb_buffer detail = {0};
    if (folder[0] == '\0' ||
        ((change == NULL || change->action != EBB_TOKEN_CREATE) && access(folder, F_OK) != 0))
        return ebb_fail(error, EBB_NOT_FOUND, "there is no data folder \"%s\"", folder);
    enum ebb_status status = ebb_data_folder_open(folder, &opened, error);
    if (status == EBB_CONFLICT)
        return ebb_wrap(error, "--data is for a stopped node; stop it, or use --url");
    EBB_TRY(status);
    struct ebb_db *db = ebb_data_folder_writer(opened);
    status = change != NULL ? apply(db, change, reply, &detail, error)
                            : ebb_tokens_write_list(db, reply, error);
    ebb_db_rollback(db);
    ebb_buffer_free(&detail);
    ebb_data_folder_close(&opened);
    return status;
}

struct handover {
    struct ebb_job job;
    struct ebb_writer *writer;
    struct ebb_audit_entry *entries;
    size_t count, capacity;
    struct ebb_arena arena;
};

static enum ebb_status hand_over(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    const struct handover *handover = (struct handover *)job;
    EBB_TRY(ebb_db_run(db, error, "DELETE FROM audit_waiting", ""));
    for (size_t i = 0; i < handover->count; i++)
        ebb_audit(ebb_writer_pipeline(handover->writer), &handover->entries[i]);
    return EBB_OK;
}

/* After a failure, which the writer reports, the entries wait for another start. */
static void free_handover(struct ebb_job *job)
{
    struct handover *handover = (struct handover *)job;
    free(handover->entries);
    ebb_arena_free(&handover->arena);
    free(handover);
}

enum ebb_status ebb_offline_audit(struct ebb_db *db, struct ebb_writer *writer,
                                  struct ebb_error *error)
{
    struct handover *handover = ebb_alloc(sizeof *handover);
    struct ebb_arena *arena = &handover->arena;
    *handover = (struct handover){{.run = hand_over, .done = free_handover}, writer};
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT action, subject, detail FROM audit_waiting ORDER BY id", "");
    while (ebb_rows_next(&rows)) {
        handover->entries = ebb_grow(handover->entries, &handover->capacity, handover->count + 1,
                                     sizeof *handover->entries);
        handover->entries[handover->count++] = (struct ebb_audit_entry){
            ebb_arena_text(arena, ebb_rows_text(&rows, 0)).bytes, "offline",
            .subject = ebb_arena_text(arena, ebb_rows_text(&rows, 1)),
            .detail = ebb_arena_text(arena, ebb_rows_text(&rows, 2))};
    }
    enum ebb_status status = ebb_rows_close(&rows, error);
    if (status == EBB_OK && handover->count > 0)
        ebb_writer_submit(writer, &handover->job, EBB_WRITE_TABLES);
    else
        free_handover(&handover->job);
    return status;
}
