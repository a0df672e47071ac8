/* The reading half of directory.h. */
#include "netmgr/directory.h"

#include "netmgr/attributes.h"
#include "netmgr/query.h"

#define ENTRIES                                                                                    \
    "SELECT hid, description, endpoint, attributes, hids.created, role IS NOT NULL"                \
    " FROM hids LEFT JOIN hid_certificates ON reference = certificate "
#define DESCRIBED_AS_PARAMETER                                                                     \
    "SELECT id FROM hids WHERE description = ?1 UNION ALL"                                         \
    " SELECT hids.id FROM hid_certificates JOIN hids ON certificate = reference WHERE des = ?1"
#define NEWEST_FIRST " ORDER BY hids.id DESC"

/* What SQL leaves to be checked. A zeroed filter passes everything. */
struct filter {
    const struct ebb_text *pattern;
    const struct ebb_attribute_query *query;
};

static bool passes(const struct filter *filter, const struct ebb_hid_entry *entry)
{
    if (filter->query != NULL)
        return ebb_attribute_query_matches(filter->query, entry->attributes,
                                           entry->attribute_count);
    if (filter->pattern == NULL || ebb_wildcard_matches(*filter->pattern, entry->description))
        return true;
    struct ebb_text des =
        ebb_attribute_value(entry->attributes, entry->attribute_count, EBB_TEXT("Des"));
    return des.bytes != NULL && ebb_wildcard_matches(*filter->pattern, des);
}

static enum ebb_status visit_rows(struct ebb_rows rows, const struct filter *filter,
                                  ebb_hid_fn *visit, void *context, struct ebb_error *error)
{
    struct ebb_attributes attributes;
    while (ebb_rows_next(&rows)) {
        ebb_attributes_unpack(ebb_rows_blob(&rows, 3), &attributes);
        struct ebb_hid_entry entry = {.hid = ebb_rows_text(&rows, 0),
                                      .description = ebb_rows_text(&rows, 1),
                                      .endpoint = ebb_rows_text(&rows, 2),
                                      .attributes = attributes.items,
                                      .attribute_count = attributes.count,
                                      .created = ebb_rows_integer(&rows, 4),
                                      .own = ebb_rows_integer(&rows, 5) != 0};
        if (passes(filter, &entry) && !visit(context, &entry))
            break;
    }
    return ebb_rows_close(&rows, error);
}

static struct ebb_rows candidates(struct ebb_db *db, enum ebb_hid_search search,
                                  struct ebb_text text)
{
    if (search == EBB_FIND_HID)
        return ebb_db_query(db, ENTRIES "WHERE hid = ?", "t", text);
    if (search == EBB_FIND_DESCRIPTION &&
        (text.length == 0 || !memchr(text.bytes, '*', text.length)))
        return ebb_db_query(
            db, ENTRIES "WHERE hids.id IN (" DESCRIBED_AS_PARAMETER ")" NEWEST_FIRST, "t", text);
    return ebb_db_query(db, ENTRIES NEWEST_FIRST, "");
}

enum ebb_status ebb_directory_find(const struct ebb_directory *directory,
                                   enum ebb_hid_search search, struct ebb_text text,
                                   ebb_hid_fn *visit, void *context, struct ebb_error *error)
{
    if (search != EBB_FIND_ALL && text.length > EBB_MAX_QUERY_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the search has %zu bytes; the limit is %d",
                        text.length, EBB_MAX_QUERY_BYTES);
    char hid[EBB_HID_SIZE];
    if (search == EBB_FIND_HID)
        text = ebb_hid_canonical(text, hid);
    struct ebb_arena arena = {0};
    struct filter filter = {.pattern = search == EBB_FIND_DESCRIPTION ? &text : NULL};
    enum ebb_status status = search == EBB_FIND_ATTRIBUTES
                                 ? ebb_attribute_query_parse(text, &arena, &filter.query, error)
                                 : EBB_OK;
    if (status == EBB_OK)
        status =
            visit_rows(candidates(directory->db, search, text), &filter, visit, context, error);
    ebb_arena_free(&arena);
    return status;
}

static enum ebb_status take_endpoint(struct ebb_rows rows, const char *what, struct ebb_text name,
                                     struct ebb_buffer *url, struct ebb_error *error)
{
    bool found = ebb_rows_next(&rows);
    if (found)
        ebb_buffer_add_text(url, ebb_rows_text(&rows, 0));
    EBB_TRY(ebb_rows_close(&rows, error));
    if (!found)
        return ebb_fail(error, EBB_NOT_FOUND, "the %s \"%.*s\" is not registered", what,
                        EBB_QUOTE(name));
    return EBB_OK;
}

enum ebb_status ebb_directory_endpoint_of_hid(struct ebb_db *db, struct ebb_text hid,
                                              struct ebb_buffer *url, struct ebb_error *error)
{
    char canonical[EBB_HID_SIZE];
    struct ebb_rows rows = ebb_db_query(db, "SELECT endpoint FROM hids WHERE hid = ?", "t",
                                        ebb_hid_canonical(hid, canonical));
    return take_endpoint(rows, "HID", hid, url, error);
}

enum ebb_status ebb_directory_endpoint_of_description(struct ebb_db *db,
                                                      struct ebb_text description,
                                                      struct ebb_buffer *url,
                                                      struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(
        db, "SELECT endpoint FROM hids WHERE id = (" DESCRIBED_AS_PARAMETER " ORDER BY 1 DESC)",
        "t", description);
    return take_endpoint(rows, "description", description, url, error);
}
