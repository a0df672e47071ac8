/* The reading half of directory.h. */
#include "netmgr/directory.h"

#include <stdio.h>

#include "netmgr/attributes.h"
#include "netmgr/query.h"

enum column { HID, DESCRIPTION, ENDPOINT, ATTRIBUTES, CREATED, OWN, REACHABLE, KEY, NAME, ADDRESS };

#define ENTRIES                                                                                    \
    "SELECT hid, description, endpoint, attributes, hids.created, role IS NOT NULL, 1"             \
    " FROM hids LEFT JOIN hid_certificates ON reference = certificate "
#define DESCRIBED_AS_PARAMETER                                                                     \
    "SELECT id FROM hids WHERE description = ?1 UNION ALL"                                         \
    " SELECT hids.id FROM hid_certificates JOIN hids ON certificate = reference WHERE des = ?1"
#define NEWEST_FIRST " ORDER BY hids.id DESC"

/* Of several claims to one HID, this node's counts, or else the first that came. */
#define REMOTE_ENTRIES                                                                             \
    "SELECT hid, description, endpoint, attributes, created, 0, reachable, key, name, address"     \
    " FROM remote_hids AS r CROSS JOIN hid_nodes ON hid_nodes.id = node"                           \
    " WHERE NOT EXISTS (SELECT 1 FROM hids WHERE hid = r.hid)"                                     \
    " AND NOT EXISTS (SELECT 1 FROM remote_hids WHERE hid = r.hid AND id < r.id)"
#define REMOTE_DESCRIBED REMOTE_ENTRIES " AND (description = ?1 OR des = ?1)"
#define BY_AGE " created DESC, key, serial DESC"
#define BEST_FIRST " ORDER BY reachable DESC," BY_AGE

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

struct visit {
    struct filter filter;
    ebb_hid_fn *take;
    void *context;
};

/* Returns whether to go on. */
static bool visit_row(const struct visit *visit, struct ebb_rows *rows, bool remote)
{
    struct ebb_attributes attributes;
    ebb_attributes_unpack(ebb_rows_blob(rows, ATTRIBUTES), &attributes);
    struct ebb_hid_entry entry = {.hid = ebb_rows_text(rows, HID),
                                  .description = ebb_rows_text(rows, DESCRIPTION),
                                  .endpoint = ebb_rows_text(rows, ENDPOINT),
                                  .attributes = attributes.items,
                                  .attribute_count = attributes.count,
                                  .created = ebb_rows_integer(rows, CREATED),
                                  .own = ebb_rows_integer(rows, OWN) != 0,
                                  .remote = remote,
                                  .node.reachable = ebb_rows_integer(rows, REACHABLE) != 0};
    if (remote) {
        entry.node.key = ebb_rows_blob(rows, KEY);
        entry.node.name = ebb_rows_text(rows, NAME).bytes;
        entry.node.address = ebb_rows_text(rows, ADDRESS).bytes;
    }
    return !passes(&visit->filter, &entry) || visit->take(visit->context, &entry);
}

static bool is_exact(enum ebb_hid_search search, struct ebb_text text)
{
    if (search != EBB_FIND_DESCRIPTION)
        return search == EBB_FIND_SUBSCRIBER;
    return text.length == 0 || memchr(text.bytes, '*', text.length) == NULL;
}

static struct ebb_text longest_piece(struct ebb_text pattern)
{
    struct ebb_text longest = {0};
    for (struct ebb_text piece; pattern.length > 0;) {
        ebb_text_take_until(&pattern, '*', &piece);
        longest = piece.length > longest.length ? piece : longest;
    }
    return longest;
}

static struct ebb_rows local_candidates(struct ebb_db *db, enum ebb_hid_search search,
                                        struct ebb_text text)
{
    if (search == EBB_FIND_HID)
        return ebb_db_query(db, ENTRIES "WHERE hid = ?", "t", text);
    if (is_exact(search, text))
        return ebb_db_query(
            db, ENTRIES "WHERE hids.id IN (" DESCRIBED_AS_PARAMETER ")" NEWEST_FIRST, "t", text);
    return ebb_db_query(db, ENTRIES NEWEST_FIRST, "");
}

static struct ebb_rows remote_candidates(struct ebb_db *db, enum ebb_hid_search search,
                                         struct ebb_text text)
{
    if (search == EBB_FIND_HID)
        return ebb_db_query(db, REMOTE_ENTRIES " AND hid = ?", "t", text);
    if (search == EBB_FIND_SUBSCRIBER)
        return ebb_db_query(db, REMOTE_DESCRIBED " ORDER BY" BY_AGE, "t", text);
    if (search == EBB_FIND_ATTRIBUTES)
        return ebb_db_query(db, REMOTE_ENTRIES " AND attributes != x''" BEST_FIRST, "");
    if (is_exact(search, text))
        return ebb_db_query(db, REMOTE_DESCRIBED BEST_FIRST, "t", text);
    if (search == EBB_FIND_DESCRIPTION) /* What plainly cannot match need not be sorted. */
        return ebb_db_query(
            db, REMOTE_ENTRIES " AND (instr(description, ?1) OR instr(des, ?1))" BEST_FIRST, "t",
            longest_piece(text));
    return ebb_db_query(db, REMOTE_ENTRIES BEST_FIRST, "");
}

static bool goes_before(enum ebb_hid_search search, struct ebb_rows *remote, struct ebb_rows *local)
{
    return (search == EBB_FIND_SUBSCRIBER || ebb_rows_integer(remote, REACHABLE) != 0) &&
           ebb_rows_integer(remote, CREATED) > ebb_rows_integer(local, CREATED);
}

/* Merging, unlike one sort by time, keeps this node's HIDs in order if its clock was set back. */
static enum ebb_status visit_rows(struct ebb_db *db, enum ebb_hid_search search,
                                  struct ebb_text text, bool everywhere, const struct visit *visit,
                                  struct ebb_error *error)
{
    struct ebb_rows local = local_candidates(db, search, text), remote = {.db = db};
    bool more_local = ebb_rows_next(&local), more_remote = false;
    if (everywhere && !(search == EBB_FIND_HID && more_local)) {
        remote = remote_candidates(db, search, text);
        more_remote = ebb_rows_next(&remote);
    }
    while (more_local || more_remote) {
        bool is_remote = more_remote && (!more_local || goes_before(search, &remote, &local));
        if (!visit_row(visit, is_remote ? &remote : &local, is_remote))
            break;
        if (is_remote)
            more_remote = ebb_rows_next(&remote);
        else
            more_local = ebb_rows_next(&local);
    }
    return ebb_rows_finish(&local, ebb_rows_close(&remote, error), error);
}

static enum ebb_status find(struct ebb_db *db, enum ebb_hid_search search, struct ebb_text text,
                            bool everywhere, struct visit visit, struct ebb_error *error)
{
    if (search != EBB_FIND_ALL && text.length > EBB_MAX_QUERY_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the search has %zu bytes; the limit is %d",
                        text.length, EBB_MAX_QUERY_BYTES);
    char hid[EBB_HID_SIZE];
    if (search == EBB_FIND_HID)
        text = ebb_hid_canonical(text, hid);
    struct ebb_arena arena = {0};
    visit.filter.pattern = search == EBB_FIND_DESCRIPTION ? &text : NULL;
    enum ebb_status status =
        search == EBB_FIND_ATTRIBUTES
            ? ebb_attribute_query_parse(text, &arena, &visit.filter.query, error)
            : EBB_OK;
    if (status == EBB_OK)
        status = visit_rows(db, search, text, everywhere, &visit, error);
    ebb_arena_free(&arena);
    return status;
}

enum ebb_status ebb_directory_find(const struct ebb_directory *directory,
                                   enum ebb_hid_search search, struct ebb_text text,
                                   ebb_hid_fn *visit, void *context, struct ebb_error *error)
{
    return find(directory->db, search, text, true,
                (struct visit){.take = visit, .context = context}, error);
}

enum ebb_status ebb_directory_find_here(const struct ebb_directory *directory,
                                        enum ebb_hid_search search, struct ebb_text text,
                                        ebb_hid_fn *visit, void *context, struct ebb_error *error)
{
    return find(directory->db, search, text, false,
                (struct visit){.take = visit, .context = context}, error);
}

static bool take_place(void *context, const struct ebb_hid_entry *entry)
{
    struct ebb_hid_place *place = context;
    snprintf(place->hid, sizeof place->hid, "%s", entry->hid.bytes);
    place->remote = entry->remote;
    place->own = entry->own;
    if (!entry->remote) {
        snprintf(place->endpoint, sizeof place->endpoint, "%s", entry->endpoint.bytes);
    } else if (entry->node.key.length == sizeof place->node_key) {
        memcpy(place->node_key, entry->node.key.bytes, sizeof place->node_key);
        snprintf(place->node_name, sizeof place->node_name, "%s", entry->node.name);
    }
    return false;
}

enum ebb_status ebb_directory_locate(struct ebb_db *db, enum ebb_hid_search search,
                                     struct ebb_text text, struct ebb_hid_place *place,
                                     struct ebb_error *error)
{
    *place = (struct ebb_hid_place){0};
    EBB_TRY(
        find(db, search, text, true, (struct visit){.take = take_place, .context = place}, error));
    if (place->hid[0] == '\0')
        return ebb_fail(error, EBB_NOT_FOUND, "the %s \"%.*s\" is not registered",
                        search == EBB_FIND_HID ? "HID" : "description", EBB_QUOTE(text));
    return EBB_OK;
}
