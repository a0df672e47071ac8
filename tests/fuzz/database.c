#include "tests/fuzz/database.h"

#include "core/memory.h"
#include "node/store/schemas.h"
#include "tests/fuzz/checks.h"

struct ebb_db *database_new(void)
{
    /* Making the tables for each input would take most of a run's time. */
    static unsigned char *image;
    static sqlite3_int64 size;
    struct ebb_db *db;
    struct ebb_error error;
    if (image == NULL) {
        REQUIRE_OK(ebb_db_open(":memory:", EBB_DB_WRITE, &db, &error), &error);
        REQUIRE_OK(ebb_schemas_migrate(db, &error), &error);
        image = ebb_must(sqlite3_serialize(ebb_db_handle(db), "main", &size, 0));
        ebb_db_close(&db);
    }
    REQUIRE_OK(ebb_db_open(":memory:", EBB_DB_WRITE, &db, &error), &error);
    void *copy = memcpy(ebb_must(sqlite3_malloc64((sqlite3_uint64)size)), image, (size_t)size);
    REQUIRE(sqlite3_deserialize(ebb_db_handle(db), "main", copy, size, size,
                                SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE) ==
            SQLITE_OK);
    return db;
}
