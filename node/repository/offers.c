#include "node/repository/offers.h"

#include "core/map.h"

static enum ebb_status take_one(struct ebb_change *change, const struct ebb_offer *offer,
                                size_t place, struct ebb_error *error)
{
    const struct ebb_offered *offered = &offer->documents[place];
    bool is_file = strcmp(offer->holder, EBB_HELD_BY_FILES) == 0;
    struct ebb_rule_source source = {is_file ? offered->giver : offered->name, offered->text};
    struct ebb_document current;
    char hash[EBB_HASH_SIZE];
    int64_t is_known = 0;
    EBB_TRY(ebb_edit_store_text(change, &source, hash, error));
    EBB_TRY(ebb_db_integer(
        change->db, &is_known, error,
        "SELECT hash = ? AND touch = ? FROM rule_offers WHERE name = ? AND holder = ?", "siss",
        hash, offered->touch, offered->name, offer->holder));
    EBB_TRY(ebb_db_run(change->db, error,
                       "REPLACE INTO rule_offers VALUES (?, ?, ?, ?, ?, ?, ?, ?)", "ssssisii",
                       offer->holder, offered->name, hash, offered->giver, (int64_t)place,
                       offered->to, offered->version, offered->touch));
    if (is_known)
        return ebb_db_run(
            change->db, error,
            "UPDATE rule_documents SET giver = ? WHERE target = '' AND name = ? AND holder = ?",
            "sss", offered->giver, offered->name, offer->holder);
    EBB_TRY(ebb_change_get(change, offered->name, &current, error));
    /* A file that has caught up with a push leaves the document to outlive it. */
    if (is_file && !current.is_removed && strcmp(current.hash, hash) == 0)
        return EBB_OK;
    return ebb_edit_put(change, &current, hash, (struct ebb_holding){offer->holder, offered->giver},
                        error);
}

static enum ebb_status withdraw(struct ebb_change *change, const struct ebb_offer *offer,
                                const char *name, struct ebb_error *error)
{
    struct ebb_document current;
    const char *holder = offer->holder, *heir[3] = {NULL};
    EBB_TRY(ebb_db_run(change->db, error, "DELETE FROM rule_offers WHERE name = ? AND holder = ?",
                       "ss", name, holder));
    EBB_TRY(ebb_change_get(change, name, &current, error));
    if (strcmp(current.holder, holder) != 0)
        return EBB_OK;
    struct ebb_rows rows =
        ebb_db_query(change->db,
                     "SELECT hash, holder, giver FROM rule_offers WHERE name = ?1"
                     " AND (holder = ?2 OR ?3 IS NULL OR instr(?3, holder)) ORDER BY holder = ?2",
                     "sss", name, EBB_HELD_BY_FILES, offer->ancestors);
    bool has_heir = ebb_rows_next(&rows);
    for (int i = 0; has_heir && i < 3; i++)
        heir[i] = ebb_arena_text(&change->arena, ebb_rows_text(&rows, i)).bytes;
    EBB_TRY(ebb_rows_close(&rows, error));
    if (has_heir)
        return ebb_edit_put(change, &current, heir[0], (struct ebb_holding){heir[1], heir[2]},
                            error);
    return ebb_edit_choose(change, &current, 0, (struct ebb_holding){holder, current.giver}, error);
}

enum ebb_status ebb_offer_take(struct ebb_change *change, const void *context,
                               struct ebb_error *error)
{
    const struct ebb_offer *offer = context;
    struct ebb_map names = {0}; /* Those that are offered, and then those that no longer are. */
    for (size_t i = 0; i < offer->count; i++)
        ebb_map_put(&names, ebb_text_of(offer->documents[i].name));
    struct ebb_rows rows = ebb_db_query(change->db, "SELECT name FROM rule_offers WHERE holder = ?",
                                        "s", offer->holder);
    while (ebb_rows_next(&rows))
        ebb_map_put(&names, ebb_rows_text(&rows, 0));
    enum ebb_status status = ebb_rows_close(&rows, error);
    for (size_t i = 0; status == EBB_OK && i < names.count; i++)
        status = i < offer->count ? take_one(change, offer, i, error)
                                  : withdraw(change, offer, names.entries[i].key.bytes, error);
    ebb_map_free(&names);
    return status;
}
