/* Inserts packed rows into the log with one statement, which takes less than half the time of a
 * statement for each. SQLite reads them as a virtual table. A connection has one inserter at most,
 * which must be freed first. */
#ifndef EBB_EVENTMGR_INSERTER_H
#define EBB_EVENTMGR_INSERTER_H

#include "eventmgr/packed.h"

struct ebb_inserter;

struct ebb_inserter *ebb_inserter_new(struct ebb_db *db);
void ebb_inserter_free(struct ebb_inserter **inserter);

/* Inserts the rows above `after`, and the log must have none such. Returns SQLite's code; after a
 * failure the transaction must be rolled back. */
int ebb_inserter_run(struct ebb_inserter *inserter, const struct ebb_packed *rows, int64_t after);

#endif
