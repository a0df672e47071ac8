/* What a node's tables need after a salvage (see core/db_salvage.h) has left rows out. */
#ifndef EBB_NODE_STORE_AFTERMATH_H
#define EBB_NODE_STORE_AFTERMATH_H

#include "core/db.h"

#define EBB_DAMAGED "ebbtide.db.damaged" /* What was salvaged from. */

/* Zeroes can fall within a row, where SQLite does not notice them. */
bool ebb_aftermath_has_blank_events(struct ebb_db *db);

/* Refuses a copy that has lost what a node must not run without. */
enum ebb_status ebb_aftermath_judge(struct ebb_db *db, struct ebb_error *error);

/* If the database is a fresh salvage, makes the other tables agree with the events that are left,
 * in one transaction, and reports the loss. */
enum ebb_status ebb_aftermath_settle(struct ebb_db *db, struct ebb_error *error);

#endif
