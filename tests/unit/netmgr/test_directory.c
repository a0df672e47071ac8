/* What the system tests cannot reach through SOAP: delivery's lookups, the hooks and the limits. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "core/memory.h"
#include "netmgr/certificates.h"
#include "netmgr/directory.h"

#define DIRECTORY_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define NUMBERS_UP_TO_PARAMETER                                                                    \
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "

struct rig {
    struct ebb_directory directory;
    struct ebb_hid_place place;
    struct ebb_error error;
    char hid[EBB_HID_SIZE];
    char reference[EBB_REFERENCE_SIZE];
};

static int set_up(void **state)
{
    struct rig *rig = *state = ebb_alloc(sizeof *rig);
    assert_ok(ebb_db_open(":memory:", EBB_DB_WRITE, &rig->directory.db, &rig->error), rig->error);
    assert_ok(ebb_db_migrate(rig->directory.db, &ebb_directory_schema, &rig->error), rig->error);
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    ebb_db_close(&rig->directory.db);
    free(rig);
    return 0;
}

static enum ebb_status create(struct rig *rig, const char *description, const char *endpoint)
{
    return ebb_directory_create(&rig->directory, ebb_text_of(description), ebb_text_of(endpoint),
                                rig->hid, &rig->error);
}

static void certify(struct rig *rig, const char *des)
{
    struct ebb_part attribute = {EBB_TEXT("Des"), ebb_text_of(des)};
    assert_ok(
        ebb_certificate_create(rig->directory.db, &attribute, 1, 0, rig->reference, &rig->error),
        rig->error);
}

static enum ebb_status create_certified(struct rig *rig, const char *reference, const char *url)
{
    return ebb_directory_create_certified(&rig->directory, ebb_text_of(reference), ebb_text_of(url),
                                          rig->hid, &rig->error);
}

static const char *endpoint_of(struct rig *rig, const char *description)
{
    enum ebb_status status = ebb_directory_locate(
        rig->directory.db, EBB_FIND_SUBSCRIBER, ebb_text_of(description), &rig->place, &rig->error);
    return status == EBB_OK ? rig->place.endpoint : rig->error.message;
}

static void a_description_leads_to_its_newest_hid(void **state)
{
    struct rig *rig = *state;
    assert_ok(create(rig, "lamp", "first"), rig->error);
    certify(rig, "lamp");
    assert_ok(create_certified(rig, rig->reference, "second"), rig->error);
    assert_string_equal(endpoint_of(rig, "lamp"), "second");
    assert_ok(create(rig, "lamp", "third"), rig->error);
    assert_string_equal(endpoint_of(rig, "lamp"), "third");
    assert_ok(ebb_directory_remove(&rig->directory, ebb_text_of(rig->hid), &rig->error),
              rig->error);
    assert_string_equal(endpoint_of(rig, "lamp"), "second");
    assert_string_equal(endpoint_of(rig, "lamp*"), "the description \"lamp*\" is not registered");
}

static enum ebb_status refuse_removal(struct ebb_db *db, struct ebb_text hid,
                                      struct ebb_error *error)
{
    (void)db;
    return ebb_fail(error, EBB_FULL, "%.*s", EBB_QUOTE(hid));
}

static void a_failing_hook_fails_the_removal(void **state)
{
    struct rig *rig = *state;
    rig->directory.on_removed = refuse_removal;
    assert_ok(create(rig, "a", "b"), rig->error);
    assert_int_equal(ebb_directory_remove(&rig->directory, ebb_text_of(rig->hid), &rig->error),
                     EBB_FULL);
    assert_ok(create(rig, "a", "b"), rig->error);
    assert_int_equal(ebb_directory_remove_all(&rig->directory, &rig->error), EBB_FULL);
    assert_string_equal(rig->error.message, rig->hid);
}

static void text_that_xml_cannot_carry_is_refused(void **state)
{
    struct rig *rig = *state;
    assert_int_equal(create(rig, "a\x01", "b"), EBB_INVALID);
    assert_contains(rig->error.message, "the description: control character");
}

static void the_number_of_hids_is_limited(void **state)
{
    struct rig *rig = *state;
    assert_ok(ebb_db_run(rig->directory.db, &rig->error,
                         NUMBERS_UP_TO_PARAMETER "INSERT INTO hids (hid, description, endpoint,"
                                                 " created) SELECT '0.0.0.' || i, '', '', 0 FROM n",
                         "i", (int64_t)EBB_MAX_HIDS - 1),
              rig->error);
    assert_ok(create(rig, "last", "b"), rig->error);
    assert_int_equal(create(rig, "a", "b"), EBB_TOO_LARGE);
    assert_contains(rig->error.message, "limit of 100000 HIDs");
    assert_int_equal(
        ebb_directory_add_context(&rig->directory, EBB_TEXT("0.0.0.1"), 5, rig->hid, &rig->error),
        EBB_TOO_LARGE);
}

static void the_oldest_unused_certificate_makes_room(void **state)
{
    struct rig *rig = *state;
    assert_ok(ebb_db_run(rig->directory.db, &rig->error,
                         NUMBERS_UP_TO_PARAMETER
                         "INSERT INTO hid_certificates (reference, public_key, secret_key, created)"
                         " SELECT 'r' || i, x'', x'', 0 FROM n",
                         "i", (int64_t)EBB_MAX_HIDS),
              rig->error);
    assert_ok(create_certified(rig, "r1", "in use"), rig->error);
    certify(rig, "new");
    assert_int_equal(create_certified(rig, "r1", "a"), EBB_OK);
    assert_int_equal(create_certified(rig, "r2", "a"), EBB_NOT_FOUND);
    assert_int_equal(create_certified(rig, "r3", "a"), EBB_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DIRECTORY_TEST(a_description_leads_to_its_newest_hid),
        DIRECTORY_TEST(a_failing_hook_fails_the_removal),
        DIRECTORY_TEST(text_that_xml_cannot_carry_is_refused),
        DIRECTORY_TEST(the_number_of_hids_is_limited),
        DIRECTORY_TEST(the_oldest_unused_certificate_makes_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
