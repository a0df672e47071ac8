/* Looks a data folder over before its database is opened, and sets aside what is damaged.
 *
 *   (1) It reads the whole database only if there is a sign of damage, so a start stays quick.
 *   (2) A damaged database is replaced by a copy of what can be read, and is itself kept. A crash
 *       at any point leaves the next start to finish that, or to begin again. */
#ifndef EBB_NODE_STORE_DAMAGE_H
#define EBB_NODE_STORE_DAMAGE_H

#include "core/db.h"

/* `folder` is locked, and `database` is the path of the file in it. On success `*db` is a writer.
 * Once its schemas are up to date, it must be given to ebb_aftermath_settle. */
enum ebb_status ebb_damage_open(int folder, const char *database, struct ebb_db **db,
                                struct ebb_error *error);

#endif
