/* Copies what can still be read of a damaged database into a new one. */
#ifndef EBB_CORE_DB_SALVAGE_H
#define EBB_CORE_DB_SALVAGE_H

#include "core/error.h"

/* `target` must not exist, and is not synced. It gets the schema and the readable rows, and a table
 * `salvage (damaged_table)` that names the tables which may have lost some. `source` is not
 * changed. Fails if the schema cannot be read. */
enum ebb_status ebb_db_salvage(const char *source, const char *target, struct ebb_error *error);

#endif
