/* The Network Manager's operations on sessions. As in Hydra, a session that is not open is no
 * Fault: the answer is -1, or nothing happens. */
#include "netmgr/operations.h"

static enum ebb_status answer(struct ebb_nm_job *job, struct ebb_text text)
{
    ebb_buffer_add_text(&job->result.text, text);
    job->result.declined = text.bytes == NULL;
    return EBB_OK;
}

enum presence { UNKNOWN, UNREACHABLE, REACHABLE };

static bool note_presence(void *presence, const struct ebb_hid_entry *entry)
{
    *(enum presence *)presence = entry->node.reachable ? REACHABLE : UNREACHABLE;
    return false;
}

enum ebb_status ebb_nm_open_session(struct ebb_nm_job *job)
{
    struct ebb_session_parties parties;
    struct ebb_session *session;
    enum presence presence = UNKNOWN;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "ss", &parties.sender, &parties.receiver));
    EBB_TRY(ebb_directory_find(job->directory, EBB_FIND_HID, parties.receiver, note_presence,
                               &presence, job->error));
    if (presence == UNKNOWN)
        job->result.patience = INT64_MAX;
    if (presence != REACHABLE)
        return answer(job, EBB_TEXT(EBB_BAD_SESSION));
    EBB_TRY(ebb_sessions_open(job->sessions, parties, true, job->now, &session, job->error));
    return answer(job, ebb_session_id(session));
}

enum ebb_status ebb_nm_close_session(struct ebb_nm_job *job)
{
    struct ebb_text id;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "s", &id));
    struct ebb_session *session = ebb_sessions_find(job->sessions, id, job->now);
    if (session != NULL)
        ebb_sessions_close(job->sessions, session);
    return EBB_OK;
}

enum ebb_status ebb_nm_get_session_parameter(struct ebb_nm_job *job)
{
    struct ebb_text id, key;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "sS", &id, &key));
    const struct ebb_session *session = ebb_sessions_find(job->sessions, id, job->now);
    return answer(job, session != NULL ? ebb_session_get(session, key) : EBB_TEXT(EBB_BAD_SESSION));
}

enum ebb_status ebb_nm_set_session_parameter(struct ebb_nm_job *job)
{
    struct ebb_text id, key, value;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "sSs", &id, &key, &value));
    struct ebb_session *session = ebb_sessions_find(job->sessions, id, job->now);
    return session != NULL ? ebb_session_set(job->sessions, session, key, value, job->error)
                           : EBB_OK;
}

enum ebb_status ebb_nm_adopt_session(struct ebb_nm_job *job)
{
    struct ebb_text id;
    struct ebb_session_parties parties;
    EBB_TRY(
        ebb_soap_arguments(job->call, job->error, "SsS", &id, &parties.sender, &parties.receiver));
    return ebb_sessions_adopt(job->sessions, id, parties, job->now, job->error);
}

static void list_session(void *context, struct ebb_text id)
{
    struct ebb_nm_result *result = context;
    ebb_buffer_add_text(&result->text, id);
    ebb_buffer_add_char(&result->text, ' ');
    result->count++;
}

enum ebb_status ebb_nm_list_sessions(struct ebb_nm_job *job)
{
    struct ebb_session_parties parties;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "ss", &parties.sender, &parties.receiver));
    ebb_sessions_each(job->sessions, parties, job->now, list_session, &job->result);
    return EBB_OK;
}
