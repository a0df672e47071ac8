#include "tests/unit/unit.h"

#include "eventmgr/log.h"

UNIT_TEST(test_a_migration_applies_whole_or_not_at_all)
{
    static const char *const steps[] = {"CREATE TABLE t (a); INSERT INTO t VALUES (1)",
                                        "UPDATE t SET a = a + 10", "UPDATE nothing SET a = 0"};
    struct ebb_db *db = NULL;
    struct ebb_error error;
    int64_t value = 0;
    assert_ok(ebb_db_open(":memory:", EBB_DB_WRITE, &db, &error), error);
    assert_ok(ebb_db_migrate(db, &(struct ebb_schema){"c", steps, 1}, &error), error);
    assert_int_equal(ebb_db_migrate(db, &(struct ebb_schema){"c", steps, 3}, &error), EBB_IO);
    assert_ok(ebb_db_migrate(db, &(struct ebb_schema){"c", steps, 2}, &error), error);
    assert_ok(ebb_db_migrate(db, &(struct ebb_schema){"c", steps, 2}, &error), error);
    assert_int_equal(ebb_db_migrate(db, &(struct ebb_schema){"c", steps, 1}, &error), EBB_INVALID);
    assert_ok(ebb_db_integer(db, &value, &error, "SELECT a FROM t", ""), error);
    assert_int_equal(value, 11);
    ebb_db_close(&db);
}

/* Databases hold these values, so a change to either function needs a migration. */
UNIT_TEST(test_stored_hashes_keep_their_values)
{
    struct ebb_part part = {EBB_TEXT("T"), EBB_TEXT("8.4"), EBB_NUMBER};
    struct ebb_event event = EBB_EMPTY_EVENT;
    event.id = EBB_TEXT("r1");
    event.topic = EBB_TEXT("fridge/7/temp");
    event.parts = &part;
    event.part_count = 1;
    assert_int_equal(ebb_fingerprint_of(&event).digest, UINT64_C(0xfa042b23a847faf2));
    assert_int_equal(ebb_text_hash(EBB_TEXT("a")), UINT64_C(0xaf63dc4c296230c0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_migration_applies_whole_or_not_at_all),
        cmocka_unit_test(test_stored_hashes_keep_their_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
