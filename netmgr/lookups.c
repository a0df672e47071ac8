/* The Network Manager's operations that read. */
#include "core/url.h"
#include "netmgr/attributes.h"
#include "netmgr/operations.h"
#include "wsdl/values.h"

struct listing {
    struct ebb_nm_result *result;
    int64_t most;  /* Below 1 for no limit. */
    int64_t level; /* If not 0, a HID must have `context` there. */
    int64_t context;
    bool only_here;
};

static bool list_hid(void *context, const struct ebb_hid_entry *entry)
{
    struct listing *listing = context;
    struct ebb_hid hid;
    if (listing->level != 0 &&
        !(ebb_hid_parse(entry->hid, &hid) && hid.fields[listing->level] == listing->context))
        return true;
    ebb_buffer_add_text(&listing->result->text, entry->hid);
    ebb_buffer_add_char(&listing->result->text, ' ');
    return (int64_t)++listing->result->count != listing->most;
}

static enum ebb_status list(struct ebb_nm_job *job, enum ebb_hid_search search,
                            struct ebb_text text, struct listing listing)
{
    listing.result = &job->result;
    if (listing.only_here)
        return ebb_directory_find_here(job->directory, search, text, list_hid, &listing,
                                       job->error);
    return ebb_directory_find(job->directory, search, text, list_hid, &listing, job->error);
}

static enum ebb_status find_all(struct ebb_nm_job *job, bool only_here)
{
    EBB_TRY(ebb_soap_arguments(job->call, job->error, ""));
    return list(job, EBB_FIND_ALL, EBB_TEXT(""), (struct listing){.only_here = only_here});
}

enum ebb_status ebb_nm_find_all(struct ebb_nm_job *job)
{
    return find_all(job, false);
}

enum ebb_status ebb_nm_find_all_here(struct ebb_nm_job *job)
{
    return find_all(job, true);
}

static enum ebb_status find_described(struct ebb_nm_job *job, bool only_here)
{
    struct ebb_text pattern;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "s", &pattern));
    if (pattern.bytes == NULL)
        return EBB_OK;
    return list(job, EBB_FIND_DESCRIPTION, pattern, (struct listing){.only_here = only_here});
}

enum ebb_status ebb_nm_find_described(struct ebb_nm_job *job)
{
    return find_described(job, false);
}

enum ebb_status ebb_nm_find_described_here(struct ebb_nm_job *job)
{
    return find_described(job, true);
}

enum ebb_status ebb_nm_find_in_context(struct ebb_nm_job *job)
{
    struct ebb_text context, level;
    struct listing listing = {0};
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "ss", &context, &level));
    if (!ebb_xml_text_to_integer(context, &listing.context) ||
        !ebb_xml_text_to_integer(level, &listing.level) || listing.level < 1 ||
        listing.level > EBB_HID_LEVELS)
        return EBB_OK;
    return list(job, EBB_FIND_ALL, EBB_TEXT(""), listing);
}

enum ebb_status ebb_nm_find_by_attributes(struct ebb_nm_job *job)
{
    struct ebb_text query, millis;
    struct listing listing = {0};
    int64_t patience;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "--Ssi", &query, &millis, &listing.most));
    EBB_TRY(list(job, EBB_FIND_ATTRIBUTES, query, listing));
    if (job->result.count == 0 && ebb_xml_text_to_integer(millis, &patience))
        job->result.patience = patience;
    return EBB_OK;
}

/* Answers null unless `take` says otherwise. */
static enum ebb_status look_up(struct ebb_nm_job *job, const char *types, ebb_hid_fn *take)
{
    struct ebb_text hid;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, types, &hid));
    job->result.declined = true;
    return ebb_directory_find(job->directory, EBB_FIND_HID, hid, take, job, job->error);
}

static bool answer(struct ebb_nm_job *job, struct ebb_text text)
{
    ebb_buffer_add_text(&job->result.text, text);
    job->result.declined = false;
    return false;
}

static bool take_description(void *job, const struct ebb_hid_entry *entry)
{
    return answer(job, entry->description);
}

static bool take_endpoint(void *job, const struct ebb_hid_entry *entry)
{
    struct ebb_buffer shown = {0};
    ebb_url_redact(&shown, entry->endpoint);
    bool more = answer(job, ebb_buffer_text(&shown));
    ebb_buffer_free(&shown);
    return more;
}

static bool take_address(void *context, const struct ebb_hid_entry *entry)
{
    struct ebb_nm_job *job = context;
    return answer(job, entry->remote ? ebb_text_of(entry->node.address) : job->directory->address);
}

static bool take_attributes(void *context, const struct ebb_hid_entry *entry)
{
    struct ebb_nm_job *job = context;
    ebb_attributes_write_xml(&job->result.text, entry->attributes, entry->attribute_count);
    job->result.declined = entry->attribute_count == 0;
    return false;
}

enum ebb_status ebb_nm_get_description(struct ebb_nm_job *job)
{
    return look_up(job, "s", take_description);
}

enum ebb_status ebb_nm_get_endpoint(struct ebb_nm_job *job)
{
    return look_up(job, "s", take_endpoint);
}

enum ebb_status ebb_nm_get_address(struct ebb_nm_job *job)
{
    return look_up(job, "s", take_address);
}

enum ebb_status ebb_nm_get_attributes(struct ebb_nm_job *job)
{
    return look_up(job, "-s", take_attributes);
}
