#include "netmgr/directory.h"

#include <sodium.h>
#include <stdio.h>

#include "core/memory.h"
#include "netmgr/certificates.h"

/* `role` names the service of one of the node's own HIDs. `des` repeats the attribute Des, which
 * counts as a description, so that it can be indexed. A HID's page follows from its row, so a
 * renewal stays within one page. */
static const char *const schema_steps[] = {
    "CREATE TABLE hid_certificates (id INTEGER PRIMARY KEY, reference TEXT NOT NULL UNIQUE,"
    " public_key BLOB NOT NULL, secret_key BLOB NOT NULL, attributes BLOB, des TEXT,"
    " created INTEGER NOT NULL);"
    "CREATE INDEX hid_certificates_by_des ON hid_certificates (des) WHERE des IS NOT NULL;"
    "CREATE TABLE hids (id INTEGER PRIMARY KEY, hid TEXT NOT NULL UNIQUE,"
    " description TEXT NOT NULL, endpoint TEXT NOT NULL, certificate TEXT, role TEXT,"
    " created INTEGER NOT NULL);"
    "CREATE INDEX hids_by_description ON hids (description);"
    "CREATE INDEX hids_by_certificate ON hids (certificate) WHERE certificate IS NOT NULL",

    "CREATE TABLE hid_nodes (id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, name TEXT NOT NULL,"
    " address TEXT NOT NULL, reachable INTEGER NOT NULL);"
    "CREATE TABLE remote_hids (id INTEGER PRIMARY KEY, node INTEGER NOT NULL,"
    " page INTEGER NOT NULL, hid TEXT NOT NULL, serial INTEGER NOT NULL, created INTEGER NOT NULL,"
    " description TEXT NOT NULL, endpoint TEXT NOT NULL, attributes BLOB NOT NULL, des TEXT,"
    " UNIQUE (node, page, hid));"
    "CREATE INDEX remote_hids_by_hid ON remote_hids (hid);"
    "CREATE INDEX remote_hids_by_description ON remote_hids (description);"
    "CREATE INDEX remote_hids_by_des ON remote_hids (des) WHERE des IS NOT NULL;"
    "CREATE INDEX hids_by_page ON hids (id % 64);"
    "CREATE TABLE hid_pages (page INTEGER PRIMARY KEY, stamp INTEGER NOT NULL);"
    "INSERT INTO hid_pages SELECT DISTINCT id % 64, 1 FROM hids;"
    "CREATE TRIGGER hid_added AFTER INSERT ON hids BEGIN"
    " INSERT INTO hid_pages VALUES (new.id % 64, 1)"
    " ON CONFLICT (page) DO UPDATE SET stamp = stamp + 1; END;"
    "CREATE TRIGGER hid_removed AFTER DELETE ON hids BEGIN"
    " UPDATE hid_pages SET stamp = stamp + 1 WHERE page = old.id % 64; END;"
    "CREATE TRIGGER hid_changed AFTER UPDATE ON hids"
    " WHEN (old.hid, old.description, old.endpoint, old.certificate)"
    " IS NOT (new.hid, new.description, new.endpoint, new.certificate) BEGIN"
    " UPDATE hid_pages SET stamp = stamp + 1 WHERE page = new.id % 64; END;"
    "CREATE TRIGGER hid_attributes_changed AFTER UPDATE ON hid_certificates"
    " WHEN old.attributes IS NOT new.attributes BEGIN UPDATE hid_pages SET stamp = stamp + 1"
    " WHERE page IN (SELECT id % 64 FROM hids WHERE certificate = new.reference); END",
};

const struct ebb_schema ebb_directory_schema = {"directory", schema_steps, EBB_COUNT(schema_steps)};

/* An entry that is about to change. */
struct found {
    int64_t id;
    struct ebb_hid hid;
    char text[EBB_HID_SIZE];
    char reference[EBB_REFERENCE_SIZE]; /* Empty for a plain HID. */
};

static enum ebb_status check_field(const char *name, struct ebb_text text, size_t limit,
                                   struct ebb_error *error)
{
    if (text.length > limit)
        return ebb_fail(error, EBB_TOO_LARGE, "the %s has %zu bytes; the limit is %zu", name,
                        text.length, limit);
    return ebb_text_check(text, error) == EBB_OK ? EBB_OK : ebb_wrap(error, "the %s", name);
}

static enum ebb_status check_fields(struct ebb_text description, struct ebb_text endpoint,
                                    struct ebb_error *error)
{
    EBB_TRY(check_field("description", description, EBB_MAX_DESCRIPTION_BYTES, error));
    return check_field("endpoint", endpoint, EBB_MAX_ENDPOINT_BYTES, error);
}

static enum ebb_status check_room(struct ebb_db *db, struct ebb_error *error)
{
    int64_t count = 0;
    EBB_TRY(ebb_db_integer(db, &count, error, "SELECT count(*) FROM hids", ""));
    if (count >= EBB_MAX_HIDS)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "the directory is at its limit of %d HIDs; remove those no longer in use",
                        EBB_MAX_HIDS);
    return EBB_OK;
}

static void draw_hid(int64_t context, int level, char out[EBB_HID_SIZE])
{
    struct ebb_hid hid = {0};
    for (int i = 0; i == 0 || i < level; i++) {
        while (hid.fields[i] <= 0)
            randombytes_buf(&hid.fields[i], sizeof hid.fields[i]);
    }
    if (level > 0)
        hid.fields[level] = context;
    ebb_hid_format(&hid, out);
}

enum ebb_status ebb_directory_create_in_context(const struct ebb_directory *directory,
                                                int64_t context, int level,
                                                struct ebb_text description,
                                                struct ebb_text endpoint, char hid[EBB_HID_SIZE],
                                                struct ebb_error *error)
{
    EBB_TRY(check_fields(description, endpoint, error));
    EBB_TRY(check_room(directory->db, error));
    draw_hid(context, level, hid);
    return ebb_db_run(directory->db, error,
                      "INSERT INTO hids (hid, description, endpoint, created) VALUES (?, ?, ?, ?)",
                      "stti", hid, description, endpoint, directory->now);
}

enum ebb_status ebb_directory_create(const struct ebb_directory *directory,
                                     struct ebb_text description, struct ebb_text endpoint,
                                     char hid[EBB_HID_SIZE], struct ebb_error *error)
{
    return ebb_directory_create_in_context(directory, 0, 0, description, endpoint, hid, error);
}

enum ebb_status ebb_directory_create_certified(const struct ebb_directory *directory,
                                               struct ebb_text reference, struct ebb_text endpoint,
                                               char hid[EBB_HID_SIZE], struct ebb_error *error)
{
    int64_t known = 0;
    EBB_TRY(ebb_db_integer(directory->db, &known, error,
                           "SELECT 1 FROM hid_certificates WHERE reference = ?", "t", reference));
    if (known == 0)
        return ebb_fail(error, EBB_NOT_FOUND, "no certificate has that reference");
    EBB_TRY(ebb_directory_create(directory, EBB_TEXT(""), endpoint, hid, error));
    return ebb_db_run(directory->db, error, "UPDATE hids SET certificate = ? WHERE hid = ?", "ts",
                      reference, hid);
}

static bool refuse_if_remote(void *error, const struct ebb_hid_entry *entry)
{
    if (entry->remote)
        ebb_error_set(error, EBB_CONFLICT,
                      "the HID %.*s is registered at the node \"%s\"; change or remove it there",
                      EBB_QUOTE(entry->hid), entry->node.name);
    return false;
}

enum ebb_status ebb_directory_refuse_remote(struct ebb_db *db, struct ebb_text hid,
                                            struct ebb_error *error)
{
    struct ebb_error refusal = {0};
    EBB_TRY(ebb_directory_find(&(struct ebb_directory){.db = db}, EBB_FIND_HID, hid,
                               refuse_if_remote, &refusal, error));
    if (refusal.status != EBB_OK)
        *error = refusal;
    return refusal.status;
}

static enum ebb_status find_changeable(struct ebb_db *db, struct ebb_text hid, struct found *found,
                                       struct ebb_error *error)
{
    *found = (struct found){0};
    if (!ebb_hid_parse(hid, &found->hid))
        return ebb_fail(error, EBB_NOT_FOUND, "\"%.*s\" is not a HID, which is such as 0.0.0.4711",
                        EBB_QUOTE(hid));
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT id, ifnull(certificate, ''), role FROM hids WHERE hid = ?", "t",
                     ebb_hid_format(&found->hid, found->text));
    bool exists = ebb_rows_next(&rows), own = false;
    if (exists) {
        found->id = ebb_rows_integer(&rows, 0);
        snprintf(found->reference, sizeof found->reference, "%s", ebb_rows_text(&rows, 1).bytes);
        own = ebb_rows_text(&rows, 2).bytes != NULL;
    }
    EBB_TRY(ebb_rows_close(&rows, error));
    if (!exists) {
        EBB_TRY(ebb_directory_refuse_remote(db, ebb_text_of(found->text), error));
        return ebb_fail(error, EBB_NOT_FOUND, "the HID %s is not registered", found->text);
    }
    if (own)
        return ebb_fail(error, EBB_CONFLICT, "the HID %s is the node's own", found->text);
    return EBB_OK;
}

enum ebb_status ebb_directory_update(const struct ebb_directory *directory, struct ebb_text hid,
                                     struct ebb_text description, struct ebb_text endpoint,
                                     struct ebb_error *error)
{
    struct found found;
    EBB_TRY(check_fields(description, endpoint, error));
    EBB_TRY(find_changeable(directory->db, hid, &found, error));
    return ebb_db_run(directory->db, error,
                      "UPDATE hids SET description = iif(?, ?, description),"
                      " endpoint = iif(?, ?, endpoint) WHERE id = ?",
                      "ititi", (int64_t)(description.bytes != NULL), description,
                      (int64_t)(endpoint.bytes != NULL), endpoint, found.id);
}

enum ebb_status ebb_directory_set_attributes(const struct ebb_directory *directory,
                                             struct ebb_text hid, const struct ebb_part *attributes,
                                             size_t count, struct ebb_error *error)
{
    struct found found;
    EBB_TRY(find_changeable(directory->db, hid, &found, error));
    if (found.reference[0] == '\0')
        return ebb_fail(error, EBB_CONFLICT, "%s is not a crypto HID", found.text);
    return ebb_certificate_set_attributes(directory->db, ebb_text_of(found.reference), attributes,
                                          count, error);
}

/* Spells the found HID with `context` at `level`, and gives the id of its entry or 0. */
static enum ebb_status in_context(struct ebb_db *db, const struct found *found, int64_t context,
                                  int level, char out[EBB_HID_SIZE], int64_t *holder,
                                  struct ebb_error *error)
{
    struct ebb_hid hid = found->hid;
    hid.fields[level] = context;
    *holder = 0;
    return ebb_db_integer(db, holder, error, "SELECT id FROM hids WHERE hid = ?", "t",
                          ebb_hid_format(&hid, out));
}

enum ebb_status ebb_directory_renew(const struct ebb_directory *directory, struct ebb_text hid,
                                    int64_t context, int level, char renewed[EBB_HID_SIZE],
                                    struct ebb_error *error)
{
    struct ebb_db *db = directory->db;
    struct found found;
    int64_t holder;
    EBB_TRY(find_changeable(db, hid, &found, error));
    EBB_TRY(in_context(db, &found, context, level, renewed, &holder, error));
    if (holder == found.id)
        return EBB_OK;
    if (holder != 0)
        return ebb_fail(error, EBB_CONFLICT, "the HID %s is registered already", renewed);
    EBB_TRY(ebb_db_run(db, error, "UPDATE hids SET hid = ? WHERE id = ?", "si", renewed, found.id));
    if (directory->on_renewed == NULL)
        return EBB_OK;
    return directory->on_renewed(db, ebb_text_of(found.text), ebb_text_of(renewed), error);
}

enum ebb_status ebb_directory_add_context(const struct ebb_directory *directory,
                                          struct ebb_text hid, int64_t context,
                                          char added[EBB_HID_SIZE], struct ebb_error *error)
{
    struct ebb_db *db = directory->db;
    struct found found;
    EBB_TRY(find_changeable(db, hid, &found, error));
    int level = EBB_HID_LEVELS;
    while (level > 0 && found.hid.fields[level] == 0)
        level--;
    if (level == EBB_HID_LEVELS)
        return ebb_fail(error, EBB_INVALID, "the HID %s is at level %d, the highest", found.text,
                        level);
    int64_t holder;
    EBB_TRY(in_context(db, &found, context, level + 1, added, &holder, error));
    if (holder != 0) /* With the same random device number, it is an earlier copy. */
        return EBB_OK;
    EBB_TRY(check_room(db, error));
    return ebb_db_run(db, error,
                      "INSERT INTO hids (hid, description, endpoint, certificate, created)"
                      " SELECT ?, description, endpoint, certificate, ? FROM hids WHERE id = ?",
                      "sii", added, directory->now, found.id);
}

static enum ebb_status announce_removal(const struct ebb_directory *directory, struct ebb_text hid,
                                        struct ebb_error *error)
{
    return directory->on_removed != NULL ? directory->on_removed(directory->db, hid, error)
                                         : EBB_OK;
}

enum ebb_status ebb_directory_remove(const struct ebb_directory *directory, struct ebb_text hid,
                                     struct ebb_error *error)
{
    struct found found;
    EBB_TRY(find_changeable(directory->db, hid, &found, error));
    EBB_TRY(ebb_db_run(directory->db, error, "DELETE FROM hids WHERE id = ?", "i", found.id));
    return announce_removal(directory, ebb_text_of(found.text), error);
}

enum ebb_status ebb_directory_remove_all(const struct ebb_directory *directory,
                                         struct ebb_error *error)
{
    struct ebb_rows rows =
        ebb_db_query(directory->db, "DELETE FROM hids WHERE role IS NULL RETURNING hid", "");
    enum ebb_status status = EBB_OK;
    while (status == EBB_OK && ebb_rows_next(&rows))
        status = announce_removal(directory, ebb_rows_text(&rows, 0), error);
    return ebb_rows_finish(&rows, status, error);
}

struct own_service {
    const char *role;
    const char *port;
    struct ebb_text description_key;
};

static enum ebb_status store_own(const struct ebb_directory *directory,
                                 const struct own_service *service, struct ebb_text description,
                                 struct ebb_text endpoint, struct ebb_error *error)
{
    struct ebb_db *db = directory->db;
    const struct ebb_part attributes[] = {{EBB_TEXT("PID"), description},
                                          {EBB_TEXT("SID"), ebb_text_of(service->port)},
                                          {service->description_key, description}};
    char reference[EBB_REFERENCE_SIZE] = "", hid[EBB_HID_SIZE];
    EBB_TRY(check_fields(description, endpoint, error));
    struct ebb_rows rows = ebb_db_query(
        db, "UPDATE hids SET description = ?, endpoint = ? WHERE role = ? RETURNING certificate",
        "tts", description, endpoint, service->role);
    while (ebb_rows_next(&rows))
        snprintf(reference, sizeof reference, "%s", ebb_rows_text(&rows, 0).bytes);
    EBB_TRY(ebb_rows_close(&rows, error));
    if (reference[0] != '\0')
        return ebb_certificate_set_attributes(db, ebb_text_of(reference), attributes,
                                              EBB_COUNT(attributes), error);
    EBB_TRY(ebb_certificate_create(db, attributes, EBB_COUNT(attributes), directory->now, reference,
                                   error));
    EBB_TRY(ebb_directory_create(directory, description, endpoint, hid, error));
    return ebb_db_run(db, error, "UPDATE hids SET certificate = ?, role = ? WHERE hid = ?", "sss",
                      reference, service->role, hid);
}

static enum ebb_status register_own(const struct ebb_directory *directory,
                                    const struct own_service *service, struct ebb_text node_name,
                                    struct ebb_text base_url, struct ebb_error *error)
{
    struct ebb_buffer description = {0}, endpoint = {0};
    ebb_buffer_printf(&description, "%s:", service->role);
    ebb_buffer_add_text(&description, node_name);
    ebb_buffer_add_text(&endpoint, base_url);
    ebb_buffer_printf(&endpoint, "/axis/services/%s", service->port);
    enum ebb_status status = store_own(directory, service, ebb_buffer_text(&description),
                                       ebb_buffer_text(&endpoint), error);
    ebb_buffer_free(&description);
    ebb_buffer_free(&endpoint);
    return status;
}

enum ebb_status ebb_directory_register_node(const struct ebb_directory *directory,
                                            struct ebb_text node_name, struct ebb_text base_url,
                                            struct ebb_error *error)
{
    const struct own_service network = {"NetworkManager", "NetworkManagerApplication",
                                        EBB_TEXT("Desc")};
    const struct own_service events = {"EventManager", "EventManagerPort", EBB_TEXT("Des")};
    EBB_TRY(ebb_db_run(directory->db, error, "UPDATE hid_nodes SET reachable = 0", ""));
    EBB_TRY(register_own(directory, &network, node_name, base_url, error));
    return register_own(directory, &events, node_name, base_url, error);
}
