/* The table `subclasses`, which has a row for each class and each class whose events are of it,
 * itself included. It changes in the transaction that changes the ontology, so every reader of the
 * log selects by the taxonomy that goes with what it reads. */
#ifndef EBB_EVENTMGR_SUBCLASSES_H
#define EBB_EVENTMGR_SUBCLASSES_H

#include "core/db.h"
#include "core/map.h"

enum ebb_status ebb_subclasses_clear(struct ebb_db *db, struct ebb_error *error);
enum ebb_status ebb_subclasses_add(struct ebb_db *db, struct ebb_text class_name,
                                   struct ebb_text member, struct ebb_error *error);

/* Adds to the keys of `members`. A class that the table lacks is its own only member. */
enum ebb_status ebb_subclasses_read(struct ebb_db *db, struct ebb_text class_name,
                                    struct ebb_map *members, struct ebb_error *error);

#endif
