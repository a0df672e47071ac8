/* Users' own SQL over the history. It can read the view `events`, the tables under it and
 * `subclasses`, and nothing else, within limits of time and size. */
#ifndef EBB_EVENTMGR_SQL_H
#define EBB_EVENTMGR_SQL_H

#include <stdatomic.h>

#include "core/buffer.h"
#include "core/db.h"

/* Appends one JSON object for each row. `db` is read-only and serves nothing but such queries.
 * Setting `*cancelled`, from any thread, ends the query early. */
enum ebb_status ebb_sql_run(struct ebb_db *db, const char *query, const atomic_bool *cancelled,
                            struct ebb_buffer *out, struct ebb_error *error);

#endif
