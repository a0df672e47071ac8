/* All the tables of a node. */
#ifndef EBB_NODE_STORE_SCHEMAS_H
#define EBB_NODE_STORE_SCHEMAS_H

#include "core/db.h"

/* Makes them, or brings them up to date. */
enum ebb_status ebb_schemas_migrate(struct ebb_db *db, struct ebb_error *error);

#endif
