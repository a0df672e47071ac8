#include "netmgr/overlay/ties.h"

#include <stdio.h>

#include "core/memory.h"
#include "core/timestamp.h"

enum { MOST_INVITATIONS = 10000, KNOWN_AFTER_EXPIRY = 24 * 3600 * 1000 };

/* For a parent, `position` is in this node's log; for a child, in the child's. */
static const char *const steps[] = {
    "CREATE TABLE overlay_self (one INTEGER PRIMARY KEY, key BLOB NOT NULL, name TEXT NOT NULL,"
    " skew INTEGER NOT NULL DEFAULT 0, confirmed INTEGER NOT NULL DEFAULT 0);"
    "CREATE TABLE overlay_ties (number INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE,"
    " name TEXT NOT NULL, standing INTEGER NOT NULL, address TEXT NOT NULL DEFAULT '',"
    " invitation BLOB, stream INTEGER NOT NULL DEFAULT 0, position INTEGER NOT NULL DEFAULT 0);"
    "CREATE TABLE overlay_invitations (guest_key BLOB PRIMARY KEY, expires INTEGER NOT NULL,"
    " used_by BLOB) WITHOUT ROWID;"
    "CREATE TABLE overlay_pages (author BLOB NOT NULL, number INTEGER NOT NULL,"
    " seen INTEGER NOT NULL, sealed BLOB NOT NULL, UNIQUE (author, number));",
};

const struct ebb_schema ebb_overlay_schema = {"overlay", steps, EBB_COUNT(steps)};

enum ebb_status ebb_self_read(struct ebb_db *db, struct ebb_self *self, struct ebb_error *error)
{
    struct ebb_rows rows =
        ebb_db_query(db,
                     "SELECT key, name, skew, confirmed,"
                     " EXISTS (SELECT 1 FROM overlay_ties WHERE standing = ?),"
                     " EXISTS (SELECT 1 FROM overlay_ties WHERE standing = ?) FROM overlay_self",
                     "ii", (int64_t)EBB_PARENT, (int64_t)EBB_CHILD);
    *self = (struct ebb_self){0};
    if (ebb_rows_next(&rows)) {
        self->key = ebb_key_from(ebb_rows_blob(&rows, 0));
        snprintf(self->name, sizeof self->name, "%s", ebb_rows_text(&rows, 1).bytes);
        self->skew = ebb_rows_integer(&rows, 2);
        self->confirmed = ebb_rows_integer(&rows, 3);
        self->has_parent = ebb_rows_integer(&rows, 4) != 0;
        self->has_children = ebb_rows_integer(&rows, 5) != 0;
    }
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_self_claim(struct ebb_db *db, const struct ebb_key *key, const char *name,
                               struct ebb_error *error)
{
    EBB_TRY(
        ebb_db_run(db, error, "DELETE FROM overlay_self WHERE key != ?", "b", ebb_key_text(key)));
    if (ebb_db_changes(db) > 0) {
        EBB_TRY(ebb_db_run(db, error, "DELETE FROM overlay_ties WHERE standing <= ?", "i",
                           (int64_t)EBB_FORMER_PARENT));
        EBB_TRY(ebb_db_run(db, error, "DELETE FROM overlay_invitations", ""));
        EBB_TRY(ebb_db_run(db, error, "DELETE FROM overlay_pages", ""));
    }
    return ebb_db_run(db, error,
                      "INSERT INTO overlay_self (one, key, name) VALUES (1, ?1, ?2)"
                      " ON CONFLICT DO UPDATE SET name = ?2",
                      "bs", ebb_key_text(key), name);
}

enum ebb_status ebb_ties_read(struct ebb_db *db, struct ebb_card *card,
                              struct ebb_parent parents[EBB_PARENT_RANKS], struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(
        db, "SELECT key, name, standing, address, invitation, position FROM overlay_ties", "");
    memset(parents, 0, EBB_PARENT_RANKS * sizeof *parents);
    while (ebb_rows_next(&rows)) {
        struct ebb_tie tie = {.key = ebb_key_from(ebb_rows_blob(&rows, 0)),
                              .standing = (enum ebb_standing)ebb_rows_integer(&rows, 2)};
        snprintf(tie.name, sizeof tie.name, "%s", ebb_rows_text(&rows, 1).bytes);
        ebb_card_add(card, &tie);
        if (tie.standing > EBB_FALLBACK)
            continue;
        struct ebb_parent *parent = &parents[tie.standing];
        *parent =
            (struct ebb_parent){true, tie.key, .invitation = ebb_key_from(ebb_rows_blob(&rows, 4)),
                                .position = ebb_rows_integer(&rows, 5)};
        memcpy(parent->name, tie.name, sizeof tie.name);
        snprintf(parent->address, sizeof parent->address, "%s", ebb_rows_text(&rows, 3).bytes);
    }
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_ties_set_parent(struct ebb_db *db, enum ebb_standing rank,
                                    const struct ebb_parent *parent, struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(db, error, "UPDATE overlay_ties SET standing = ? WHERE standing = ?", "ii",
                       (int64_t)EBB_FORMER_PARENT, (int64_t)rank));
    EBB_TRY(ebb_db_run(db, error,
                       "INSERT INTO overlay_ties (key, name, standing, address, invitation)"
                       " VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (key) DO UPDATE"
                       " SET name = ?2, standing = ?3, address = ?4, invitation = ?5",
                       "bsisb", ebb_key_text(&parent->key), parent->name, (int64_t)rank,
                       parent->address, ebb_key_text(&parent->invitation)));
    /* No node could read a card with more, and that includes this one. */
    return ebb_db_run(db, error,
                      "DELETE FROM overlay_ties WHERE (SELECT count(*) FROM overlay_ties) > ?"
                      " AND number = (SELECT min(number) FROM overlay_ties WHERE standing = ?)",
                      "ii", (int64_t)EBB_MAX_TIES, (int64_t)EBB_FORMER_PARENT);
}

enum ebb_status ebb_ties_save_progress(struct ebb_db *db, const struct ebb_key *parent,
                                       int64_t position, int64_t confirmed, int64_t skew,
                                       struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(db, error, "UPDATE overlay_ties SET position = ? WHERE key = ?", "ib",
                       position, ebb_key_text(parent)));
    return ebb_db_run(db, error, "UPDATE overlay_self SET confirmed = ?, skew = ?", "ii", confirmed,
                      skew);
}

enum ebb_status ebb_ties_invite(struct ebb_db *db, const struct ebb_key *guest_key, int64_t now,
                                int64_t expires, struct ebb_error *error)
{
    int64_t count = 0;
    EBB_TRY(ebb_db_run(db, error, "DELETE FROM overlay_invitations WHERE expires < ?", "i",
                       now - KNOWN_AFTER_EXPIRY));
    EBB_TRY(ebb_db_integer(db, &count, error, "SELECT count(*) FROM overlay_invitations", ""));
    if (count >= MOST_INVITATIONS)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "the node is at its limit of %d invitations; each counts until a day after "
                        "it expires",
                        MOST_INVITATIONS);
    return ebb_db_run(db, error, "INSERT INTO overlay_invitations VALUES (?, ?, NULL)", "bi",
                      ebb_key_text(guest_key), expires);
}

enum ebb_status ebb_ties_is_invited(struct ebb_db *db, const struct ebb_key *guest_key, int64_t now,
                                    bool *invited, struct ebb_error *error)
{
    int64_t found = 0;
    enum ebb_status status = ebb_db_integer(
        db, &found, error, "SELECT 1 FROM overlay_invitations WHERE guest_key = ? AND expires >= ?",
        "bi", ebb_key_text(guest_key), now - KNOWN_AFTER_EXPIRY);
    *invited = found != 0;
    return status;
}

enum ebb_status ebb_ties_check_invitation(struct ebb_db *db, const struct ebb_key *guest_key,
                                          const struct ebb_key *key, int64_t now,
                                          struct ebb_error *error)
{
    char time[EBB_TIME_SIZE];
    int64_t expires = EBB_MIN_TIME, standing = -1;
    bool is_used = false, used_by_it = false;
    EBB_TRY(ebb_db_integer(db, &standing, error, "SELECT standing FROM overlay_ties WHERE key = ?",
                           "b", ebb_key_text(key)));
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT expires, used_by FROM overlay_invitations WHERE guest_key = ?",
                     "b", ebb_key_text(guest_key));
    if (ebb_rows_next(&rows)) {
        expires = ebb_rows_integer(&rows, 0);
        is_used = ebb_rows_blob(&rows, 1).length > 0;
        used_by_it = ebb_text_equal(ebb_rows_blob(&rows, 1), ebb_key_text(key));
    }
    EBB_TRY(ebb_rows_close(&rows, error));
    if (used_by_it && standing == EBB_CHILD) /* It missed the answer. */
        return EBB_OK;
    if (is_used)
        return ebb_fail(
            error, EBB_INVALID,
            "the invitation has been used already; make another with \"ebbtide invite\"");
    if (now > expires)
        return ebb_fail(error, EBB_INVALID,
                        "the invitation expired at %s; make another with \"ebbtide invite\"",
                        ebb_time_format(expires, time).bytes);
    return EBB_OK;
}

enum ebb_status ebb_ties_set_standing(struct ebb_db *db, const struct ebb_tie *tie, bool *was_child,
                                      struct ebb_error *error)
{
    int64_t standing = -1, count = 0;
    EBB_TRY(ebb_db_integer(db, &standing, error, "SELECT standing FROM overlay_ties WHERE key = ?",
                           "b", ebb_key_text(&tie->key)));
    EBB_TRY(ebb_db_integer(db, &count, error, "SELECT count(*) FROM overlay_ties", ""));
    *was_child = standing == EBB_CHILD;
    if (standing < 0 && count >= EBB_MAX_TIES - EBB_PARENT_RANKS)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "the node is at its limit of %d nodes that it has admitted or revoked",
                        EBB_MAX_TIES - EBB_PARENT_RANKS);
    return ebb_db_run(db, error,
                      "INSERT INTO overlay_ties (key, name, standing) VALUES (?1, ?2, ?3)"
                      " ON CONFLICT (key) DO UPDATE SET name = ?2, standing = ?3,"
                      " position = iif(standing = ?3, position, 0),"
                      " stream = iif(standing = ?3, stream, 0)",
                      "bsi", ebb_key_text(&tie->key), tie->name, (int64_t)tie->standing);
}

enum ebb_status ebb_ties_admit(struct ebb_db *db, const struct ebb_key *guest_key,
                               const struct ebb_join_request *request, bool *is_new,
                               struct ebb_error *error)
{
    struct ebb_tie tie = {.key = request->key, .standing = EBB_CHILD};
    bool was_child;
    memcpy(tie.name, request->name, sizeof tie.name);
    EBB_TRY(ebb_ties_set_standing(db, &tie, &was_child, error));
    *is_new = !was_child;
    EBB_TRY(ebb_db_run(db, error,
                       "UPDATE overlay_ties SET standing = ? WHERE standing = ? AND name = ?"
                       " AND key != ?",
                       "iisb", (int64_t)EBB_REVOKED, (int64_t)EBB_CHILD, tie.name,
                       ebb_key_text(&tie.key)));
    return ebb_db_run(db, error, "UPDATE overlay_invitations SET used_by = ? WHERE guest_key = ?",
                      "bb", ebb_key_text(&tie.key), ebb_key_text(guest_key));
}

enum ebb_status ebb_ties_read_inflow(struct ebb_db *db, const struct ebb_key *child,
                                     struct ebb_inflow_position *at, struct ebb_error *error)
{
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT stream, position FROM overlay_ties WHERE key = ? AND standing = ?",
                     "bi", ebb_key_text(child), (int64_t)EBB_CHILD);
    *at = (struct ebb_inflow_position){0};
    if (ebb_rows_next(&rows))
        *at = (struct ebb_inflow_position){true, ebb_rows_integer(&rows, 0),
                                           ebb_rows_integer(&rows, 1)};
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_ties_save_inflow(struct ebb_db *db, const struct ebb_key *child,
                                     const struct ebb_inflow_position *at, struct ebb_error *error)
{
    return ebb_db_run(db, error,
                      "UPDATE overlay_ties SET stream = ?1, position = ?2"
                      " WHERE key = ?3 AND (stream != ?1 OR position != ?2)",
                      "iib", at->stream, at->position, ebb_key_text(child));
}
