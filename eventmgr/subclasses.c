#include "eventmgr/subclasses.h"

enum ebb_status ebb_subclasses_clear(struct ebb_db *db, struct ebb_error *error)
{
    return ebb_db_run(db, error, "DELETE FROM subclasses", "");
}

enum ebb_status ebb_subclasses_add(struct ebb_db *db, struct ebb_text class_name,
                                   struct ebb_text member, struct ebb_error *error)
{
    return ebb_db_run(db, error, "INSERT INTO subclasses VALUES (?, ?)", "tt", class_name, member);
}

enum ebb_status ebb_subclasses_read(struct ebb_db *db, struct ebb_text class_name,
                                    struct ebb_map *members, struct ebb_error *error)
{
    ebb_map_put(members, class_name);
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT member FROM subclasses WHERE class = ?", "t", class_name);
    while (ebb_rows_next(&rows))
        ebb_map_put(members, ebb_rows_text(&rows, 0));
    return ebb_rows_close(&rows, error);
}
