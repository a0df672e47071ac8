/* The part of directory.h that shares HIDs between nodes. */
#include "netmgr/directory.h"

#include <stdlib.h>

#include "core/memory.h"
#include "netmgr/attributes.h"
#include "netmgr/page.h"

/* Pages arrive one by one, so old and new ones together may exceed what a node can hold. */
enum { MOST_HIDS_OF_A_NODE = 2 * EBB_MAX_HIDS };

_Static_assert(EBB_DIRECTORY_PAGES == 64, "the schema and the export spell the number out");

enum ebb_status ebb_directory_page_stamps(struct ebb_db *db, int64_t stamps[EBB_DIRECTORY_PAGES],
                                          struct ebb_error *error)
{
    memset(stamps, 0, EBB_DIRECTORY_PAGES * sizeof *stamps);
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT page, stamp FROM hid_pages WHERE page BETWEEN 0 AND 63", "");
    while (ebb_rows_next(&rows))
        stamps[ebb_rows_integer(&rows, 0)] = ebb_rows_integer(&rows, 1);
    return ebb_rows_close(&rows, error);
}

static enum ebb_status check_number(unsigned page, struct ebb_error *error)
{
    if (page >= EBB_DIRECTORY_PAGES)
        return ebb_fail(error, EBB_INVALID, "the directory has no page %u", page);
    return EBB_OK;
}

enum ebb_status ebb_directory_export_page(struct ebb_db *db, unsigned page, struct ebb_buffer *out,
                                          size_t *omitted, struct ebb_error *error)
{
    size_t start = out->length;
    *omitted = 0;
    EBB_TRY(check_number(page, error));
    ebb_page_begin(out);
    struct ebb_rows rows =
        ebb_db_query(db,
                     "SELECT hids.id, hids.created, hid, description, endpoint, attributes"
                     " FROM hids LEFT JOIN hid_certificates ON reference = certificate"
                     " WHERE hids.id % 64 = ? ORDER BY hids.id",
                     "i", (int64_t)page);
    while (ebb_rows_next(&rows)) {
        struct ebb_page_entry entry = {.serial = ebb_rows_integer(&rows, 0),
                                       .created = ebb_rows_integer(&rows, 1),
                                       .hid = ebb_rows_text(&rows, 2),
                                       .description = ebb_rows_text(&rows, 3),
                                       .endpoint = ebb_rows_text(&rows, 4),
                                       .attributes = ebb_rows_blob(&rows, 5)};
        *omitted += ebb_page_add(out, start, &entry) ? 0 : 1;
    }
    ebb_page_end(out);
    enum ebb_status status = ebb_rows_close(&rows, error);
    if (status != EBB_OK)
        ebb_buffer_truncate(out, start);
    return status;
}

/* Tells of a HID whose row has been deleted, unless it lives on in another row. */
static enum ebb_status announce(const struct ebb_directory *directory, struct ebb_text hid,
                                const struct ebb_page_entry *successor, struct ebb_error *error)
{
    int64_t held = 0;
    EBB_TRY(ebb_db_integer(directory->db, &held, error,
                           "SELECT 1 FROM hids WHERE hid = ?1 UNION ALL"
                           " SELECT 1 FROM remote_hids WHERE hid = ?1",
                           "t", hid));
    if (held != 0)
        return EBB_OK;
    if (successor != NULL)
        return directory->on_renewed != NULL
                   ? directory->on_renewed(directory->db, hid, successor->hid, error)
                   : EBB_OK;
    return directory->on_removed != NULL ? directory->on_removed(directory->db, hid, error)
                                         : EBB_OK;
}

static enum ebb_status forget_node(const struct ebb_directory *directory, int64_t node,
                                   struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(
        directory->db, "DELETE FROM remote_hids WHERE node = ? RETURNING hid", "i", node);
    enum ebb_status status = EBB_OK;
    while (status == EBB_OK && ebb_rows_next(&rows))
        status = announce(directory, ebb_rows_text(&rows, 0), NULL, error);
    EBB_TRY(ebb_rows_finish(&rows, status, error));
    return ebb_db_run(directory->db, error, "DELETE FROM hid_nodes WHERE id = ?", "i", node);
}

static enum ebb_status store_node(struct ebb_db *db, const struct ebb_directory_node *node,
                                  struct ebb_error *error)
{
    if (node->key.length != EBB_NODE_KEY_BYTES)
        return ebb_fail(error, EBB_INVALID, "a node's key has %d bytes, not %zu",
                        EBB_NODE_KEY_BYTES, node->key.length);
    /* Both go out in XML and JSON, and one node's bad name must not hold up the whole list. */
    char *name = ebb_strdup(node->name != NULL ? node->name : "");
    char *address = ebb_strdup(node->address != NULL ? node->address : "");
    ebb_text_scrub(name);
    ebb_text_scrub(address);
    enum ebb_status status =
        ebb_db_run(db, error,
                   "INSERT INTO hid_nodes (key, name, address, reachable) VALUES (?1, ?2, ?3, ?4)"
                   " ON CONFLICT (key) DO UPDATE SET name = ?2, address = ?3, reachable = ?4"
                   " WHERE (name, address, reachable) != (?2, ?3, ?4)",
                   "bssi", node->key, name, address, (int64_t)node->reachable);
    free(name);
    free(address);
    return status;
}

static enum ebb_status forget_unlisted(const struct ebb_directory *directory,
                                       const struct ebb_map *listed, struct ebb_error *error)
{
    /* SQLite lets a scan delete the row that it is at. */
    struct ebb_rows rows = ebb_db_query(directory->db, "SELECT id, key FROM hid_nodes", "");
    enum ebb_status status = EBB_OK;
    while (status == EBB_OK && ebb_rows_next(&rows)) {
        if (ebb_map_find(listed, ebb_rows_blob(&rows, 1)) == NULL)
            status = forget_node(directory, ebb_rows_integer(&rows, 0), error);
    }
    return ebb_rows_finish(&rows, status, error);
}

enum ebb_status ebb_directory_set_nodes(const struct ebb_directory *directory,
                                        const struct ebb_directory_node *nodes, size_t count,
                                        struct ebb_error *error)
{
    struct ebb_map listed = {0};
    enum ebb_status status = EBB_OK;
    for (size_t i = 0; status == EBB_OK && i < count; i++) {
        status = store_node(directory->db, &nodes[i], error);
        ebb_map_put(&listed, nodes[i].key);
    }
    if (status == EBB_OK)
        status = forget_unlisted(directory, &listed, error);
    ebb_map_free(&listed);
    return status;
}

struct import {
    const struct ebb_directory *directory;
    int64_t node;
    int64_t number;
    struct ebb_hid_page page;
};

static enum ebb_status check_room(const struct import *import, struct ebb_error *error)
{
    int64_t others = 0;
    EBB_TRY(ebb_db_integer(import->directory->db, &others, error,
                           "SELECT count(*) FROM remote_hids WHERE node = ? AND page != ?", "ii",
                           import->node, import->number));
    if (others + (int64_t)import->page.count > MOST_HIDS_OF_A_NODE)
        return ebb_fail(error, EBB_INVALID, "the node lists more than its limit of %d HIDs",
                        EBB_MAX_HIDS);
    return EBB_OK;
}

static enum ebb_status drop_hid(const struct import *import, const struct ebb_page_entry *old,
                                struct ebb_error *error)
{
    /* `old` borrows from the row that is about to go. */
    char spelling[EBB_HID_SIZE];
    struct ebb_text hid = ebb_hid_canonical(old->hid, spelling);
    const struct ebb_page_entry *successor = ebb_page_successor(&import->page, old);
    EBB_TRY(ebb_db_run(import->directory->db, error,
                       "DELETE FROM remote_hids WHERE node = ? AND page = ? AND hid = ?", "iit",
                       import->node, import->number, hid));
    return announce(import->directory, hid, successor, error);
}

static enum ebb_status drop_missing(const struct import *import, struct ebb_error *error)
{
    struct ebb_rows rows =
        ebb_db_query(import->directory->db,
                     "SELECT serial, created, hid FROM remote_hids WHERE node = ? AND page = ?",
                     "ii", import->node, import->number);
    enum ebb_status status = EBB_OK;
    while (status == EBB_OK && ebb_rows_next(&rows)) {
        struct ebb_page_entry old = {.serial = ebb_rows_integer(&rows, 0),
                                     .created = ebb_rows_integer(&rows, 1),
                                     .hid = ebb_rows_text(&rows, 2)};
        if (ebb_map_find(&import->page.hids, old.hid) == NULL)
            status = drop_hid(import, &old, error);
    }
    return ebb_rows_finish(&rows, status, error);
}

/* A row that stays keeps its id, and with that its claim to the HID. */
static enum ebb_status store_hid(const struct import *import, const struct ebb_page_entry *entry,
                                 struct ebb_error *error)
{
    struct ebb_attributes attributes;
    ebb_attributes_unpack(entry->attributes, &attributes);
    return ebb_db_run(
        import->directory->db, error,
        "INSERT INTO remote_hids (node, page, hid, serial, created, description, endpoint,"
        " attributes, des) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)"
        " ON CONFLICT (node, page, hid) DO UPDATE"
        " SET (serial, created, description, endpoint, attributes, des) = (?4, ?5, ?6, ?7, ?8, ?9)"
        " WHERE (serial, created, description, endpoint, attributes) != (?4, ?5, ?6, ?7, ?8)",
        "iitiittbn", import->node, import->number, entry->hid, entry->serial, entry->created,
        entry->description, entry->endpoint, entry->attributes,
        ebb_attribute_value(attributes.items, attributes.count, EBB_TEXT("Des")));
}

static enum ebb_status replace_page(const struct import *import, struct ebb_error *error)
{
    EBB_TRY(check_room(import, error));
    EBB_TRY(drop_missing(import, error));
    for (size_t i = 0; i < import->page.count; i++)
        EBB_TRY(store_hid(import, &import->page.entries[i], error));
    return EBB_OK;
}

enum ebb_status ebb_directory_import_page(const struct ebb_directory *directory,
                                          struct ebb_text key, unsigned page, struct ebb_text bytes,
                                          struct ebb_error *error)
{
    struct import import = {.directory = directory, .number = page};
    EBB_TRY(check_number(page, error));
    EBB_TRY(ebb_db_integer(directory->db, &import.node, error,
                           "SELECT id FROM hid_nodes WHERE key = ?", "b", key));
    if (import.node == 0)
        return ebb_fail(error, EBB_INVALID, "directory page %u is of a node that is not listed",
                        page);
    enum ebb_status status = ebb_page_read(bytes, page, &import.page, error);
    if (status == EBB_OK)
        status = replace_page(&import, error);
    ebb_page_free(&import.page);
    return status;
}
