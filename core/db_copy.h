/* Copies a database as it was at one moment, in short steps, while another connection goes on
 * writing to it. Until the copy ends, the source's write-ahead log cannot be reused. */
#ifndef EBB_CORE_DB_COPY_H
#define EBB_CORE_DB_COPY_H

#include "core/db.h"

struct ebb_db_copy;

/* Fixes the moment, and gives the size of the copy. Free it whatever the result. */
enum ebb_status ebb_db_copy_open(const char *source, struct ebb_db_copy **copy, int64_t *bytes,
                                 struct ebb_error *error);
void ebb_db_copy_free(struct ebb_db_copy **copy);

/* Names the empty file to fill, which is open as `descriptor`. It may be unlinked afterwards. */
enum ebb_status ebb_db_copy_aim(struct ebb_db_copy *copy, const char *target, int descriptor,
                                struct ebb_error *error);

/* Once `*is_done`, all is written, but not synced. */
enum ebb_status ebb_db_copy_step(struct ebb_db_copy *copy, bool *is_done, struct ebb_error *error);

#endif
