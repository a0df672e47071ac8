/* The Network Manager's operations that write. */
#include "netmgr/attributes.h"
#include "netmgr/operations.h"

/* Hydra's answer to a level that does not exist. */
#define NO_HID "0.0.0.0"

static bool is_level(int64_t level)
{
    return level >= 1 && level <= EBB_HID_LEVELS;
}

static enum ebb_status answer(struct ebb_nm_job *job, const char *hid)
{
    ebb_buffer_add_string(&job->result.text, hid);
    return EBB_OK;
}

/* Turns the failure `expected` into the null or false that Hydra's clients test for. Nothing is
 * rolled back then, so it must come before any write. */
static enum ebb_status decline_on(struct ebb_nm_job *job, enum ebb_status expected,
                                  enum ebb_status status)
{
    job->result.declined |= status == expected;
    return status == expected ? EBB_OK : status;
}

/* Another node's HID gets a Fault instead, which tells the caller where to turn. */
static enum ebb_status decline_unless_changeable(struct ebb_nm_job *job, struct ebb_text hid,
                                                 enum ebb_status status)
{
    if (status == EBB_CONFLICT)
        EBB_TRY(ebb_directory_refuse_remote(job->directory->db, hid, job->error));
    return decline_on(job, EBB_CONFLICT, decline_on(job, EBB_NOT_FOUND, status));
}

/* `level` is NULL for the overload that has none. */
static enum ebb_status create(struct ebb_nm_job *job, int64_t context, const int64_t *level,
                              struct ebb_text description, struct ebb_text endpoint)
{
    if (level != NULL && !is_level(*level))
        return answer(job, NO_HID);
    char hid[EBB_HID_SIZE];
    EBB_TRY(ebb_directory_create_in_context(job->directory, context, level ? (int)*level : 0,
                                            description, endpoint, hid, job->error));
    return answer(job, hid);
}

enum ebb_status ebb_nm_create(struct ebb_nm_job *job)
{
    int64_t context = 0, level = 0;
    bool in_context = ebb_soap_argument_count(job->call) > 0;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, in_context ? "II" : "", &context, &level));
    return create(job, context, in_context ? &level : NULL, EBB_TEXT(" "), EBB_TEXT(" "));
}

enum ebb_status ebb_nm_create_described(struct ebb_nm_job *job)
{
    struct ebb_text description, endpoint;
    if (ebb_soap_argument_count(job->call) <= 2) {
        EBB_TRY(ebb_soap_arguments(job->call, job->error, "ss", &description, &endpoint));
        return create(job, 0, NULL, description, endpoint);
    }
    int64_t context, level;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "IIss", &context, &level, &description,
                               &endpoint));
    return create(job, context, &level, description, endpoint);
}

static enum ebb_status create_certified(struct ebb_nm_job *job, struct ebb_text reference,
                                        struct ebb_text endpoint)
{
    char hid[EBB_HID_SIZE];
    EBB_TRY(ebb_directory_create_certified(job->directory, reference, endpoint, hid, job->error));
    return answer(job, hid);
}

typedef enum ebb_status attributes_fn(struct ebb_nm_job *job, struct ebb_text subject,
                                      const struct ebb_attributes *attributes);

static enum ebb_status with_attributes(struct ebb_nm_job *job, struct ebb_text xml,
                                       attributes_fn *use, struct ebb_text subject)
{
    struct ebb_arena arena = {0};
    struct ebb_attributes attributes;
    enum ebb_status status = ebb_attributes_read_xml(xml, &arena, &attributes, job->error);
    status =
        status == EBB_OK ? use(job, subject, &attributes) : decline_on(job, EBB_INVALID, status);
    ebb_arena_free(&arena);
    return status;
}

static enum ebb_status certify(struct ebb_nm_job *job, struct ebb_text endpoint,
                               const struct ebb_attributes *attributes)
{
    EBB_TRY(ebb_certificate_create(job->directory->db, attributes->items, attributes->count,
                                   job->directory->now, job->result.reference, job->error));
    return create_certified(job, ebb_text_of(job->result.reference), endpoint);
}

enum ebb_status ebb_nm_create_crypto(struct ebb_nm_job *job)
{
    struct ebb_text xml, endpoint;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "ss", &xml, &endpoint));
    return with_attributes(job, xml, certify, endpoint);
}

enum ebb_status ebb_nm_create_from_reference(struct ebb_nm_job *job)
{
    struct ebb_text reference, endpoint;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "ss", &reference, &endpoint));
    return decline_on(job, EBB_NOT_FOUND, create_certified(job, reference, endpoint));
}

enum ebb_status ebb_nm_renew(struct ebb_nm_job *job)
{
    int64_t context, level;
    struct ebb_text hid;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "IIS", &context, &level, &hid));
    if (!is_level(level))
        return answer(job, NO_HID);
    char renewed[EBB_HID_SIZE];
    enum ebb_status status =
        ebb_directory_renew(job->directory, hid, context, (int)level, renewed, job->error);
    return status == EBB_OK ? answer(job, renewed) : decline_on(job, EBB_NOT_FOUND, status);
}

enum ebb_status ebb_nm_add_context(struct ebb_nm_job *job)
{
    int64_t context;
    struct ebb_text hid;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "IS", &context, &hid));
    char added[EBB_HID_SIZE];
    enum ebb_status status =
        ebb_directory_add_context(job->directory, hid, context, added, job->error);
    return status == EBB_OK ? answer(job, added) : decline_on(job, EBB_NOT_FOUND, status);
}

enum ebb_status ebb_nm_renew_info(struct ebb_nm_job *job)
{
    struct ebb_text description, endpoint, hid;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "ssS", &description, &endpoint, &hid));
    char canonical[EBB_HID_SIZE];
    ebb_buffer_add_text(&job->result.text, ebb_hid_canonical(hid, canonical));
    return decline_unless_changeable(
        job, hid, ebb_directory_update(job->directory, hid, description, endpoint, job->error));
}

static enum ebb_status replace_attributes(struct ebb_nm_job *job, struct ebb_text hid,
                                          const struct ebb_attributes *attributes)
{
    return decline_unless_changeable(job, hid,
                                     ebb_directory_set_attributes(job->directory, hid,
                                                                  attributes->items,
                                                                  attributes->count, job->error));
}

enum ebb_status ebb_nm_renew_attributes(struct ebb_nm_job *job)
{
    struct ebb_text hid, xml;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "-Ss", &hid, &xml));
    return with_attributes(job, xml, replace_attributes, hid);
}

enum ebb_status ebb_nm_renew_endpoint(struct ebb_nm_job *job)
{
    struct ebb_text hid, endpoint, unchanged = {0};
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "-SS", &hid, &endpoint));
    return decline_unless_changeable(
        job, hid, ebb_directory_update(job->directory, hid, unchanged, endpoint, job->error));
}

enum ebb_status ebb_nm_remove(struct ebb_nm_job *job)
{
    struct ebb_text hid;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "S", &hid));
    return ebb_directory_remove(job->directory, hid, job->error);
}

enum ebb_status ebb_nm_remove_all(struct ebb_nm_job *job)
{
    EBB_TRY(ebb_soap_arguments(job->call, job->error, ""));
    return ebb_directory_remove_all(job->directory, job->error);
}
