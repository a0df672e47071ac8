/* Pages of the directory, carried by hand from two nodes to a third. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "core/memory.h"
#include "netmgr/certificates.h"
#include "netmgr/directory.h"
#include "netmgr/page.h"

#define REPLICA_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define OK(call) assert_ok(call, rig->error)

enum { NORTH, SOUTH, HERE, NODE_COUNT };

struct rig {
    struct ebb_directory at[NODE_COUNT];
    struct ebb_directory_node listed[HERE];
    struct ebb_buffer bytes;
    struct ebb_buffer text;
    struct ebb_error error;
    char hid[EBB_HID_SIZE];
};

static enum ebb_status note_removal(struct ebb_db *db, struct ebb_text hid, struct ebb_error *error)
{
    return ebb_db_run(db, error, "INSERT INTO heard VALUES ('-' || ?)", "t", hid);
}

static enum ebb_status note_renewal(struct ebb_db *db, struct ebb_text old_hid,
                                    struct ebb_text new_hid, struct ebb_error *error)
{
    return ebb_db_run(db, error, "INSERT INTO heard VALUES (? || '>' || ?)", "tt", old_hid,
                      new_hid);
}

static int set_up(void **state)
{
    struct rig *rig = *state = ebb_alloc(sizeof *rig);
    for (int i = 0; i < NODE_COUNT; i++) {
        OK(ebb_db_open(":memory:", EBB_DB_WRITE, &rig->at[i].db, &rig->error));
        OK(ebb_db_migrate(rig->at[i].db, &ebb_directory_schema, &rig->error));
    }
    OK(ebb_db_run(rig->at[HERE].db, &rig->error, "CREATE TABLE heard (what TEXT)", ""));
    rig->at[HERE].on_removed = note_removal;
    rig->at[HERE].on_renewed = note_renewal;
    rig->listed[NORTH] = (struct ebb_directory_node){EBB_TEXT("nnnnnnnnnnnnnnn\0nnnnnnnnnnnnnnnn"),
                                                     "north", "n:1", true};
    rig->listed[SOUTH] = (struct ebb_directory_node){EBB_TEXT("sssssssssssssss\0ssssssssssssssss"),
                                                     "south", "s:1", true};
    OK(ebb_directory_set_nodes(&rig->at[HERE], rig->listed, 2, &rig->error));
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    for (int i = 0; i < NODE_COUNT; i++)
        ebb_db_close(&rig->at[i].db);
    ebb_buffer_free(&rig->bytes);
    ebb_buffer_free(&rig->text);
    free(rig);
    return 0;
}

/* With a known HID, which the directory itself would draw at random. */
static void add(struct rig *rig, int node, const char *hid, const char *description,
                int64_t created)
{
    OK(ebb_db_run(rig->at[node].db, &rig->error,
                  "INSERT INTO hids (hid, description, endpoint, created) VALUES (?, ?, 'e', ?)",
                  "ssi", hid, description, created));
}

static void add_certified(struct rig *rig, int node, char reference[EBB_REFERENCE_SIZE])
{
    const struct ebb_part attributes[] = {{EBB_TEXT("PID"), EBB_TEXT("")},
                                          {EBB_TEXT("Des"), EBB_TEXT("lamp")}};
    OK(ebb_certificate_create(rig->at[node].db, attributes, 2, 0, reference, &rig->error));
    OK(ebb_directory_create_certified(&rig->at[node], ebb_text_of(reference), EBB_TEXT("e"),
                                      rig->hid, &rig->error));
}

static size_t export(struct rig *rig, int node, unsigned page)
{
    size_t omitted;
    ebb_buffer_truncate(&rig->bytes, 0);
    OK(ebb_directory_export_page(rig->at[node].db, page, &rig->bytes, &omitted, &rig->error));
    return omitted;
}

static enum ebb_status import(struct rig *rig, int node, unsigned page)
{
    /* An exact copy, so that the sanitizer sees a read past the end. */
    char *copy = ebb_alloc(rig->bytes.length + (rig->bytes.length == 0));
    memcpy(copy, ebb_buffer_text(&rig->bytes).bytes, rig->bytes.length);
    enum ebb_status status =
        ebb_directory_import_page(&rig->at[HERE], rig->listed[node].key, page,
                                  (struct ebb_text){copy, rig->bytes.length}, &rig->error);
    free(copy);
    return status;
}

static void carry(struct rig *rig, int node)
{
    for (unsigned page = 0; page < EBB_DIRECTORY_PAGES; page++) {
        assert_int_equal(export(rig, node, page), 0);
        OK(import(rig, node, page));
    }
}

static bool describe(void *out, const struct ebb_hid_entry *entry)
{
    ebb_buffer_printf(out, "%s@%s%s ", entry->description.bytes,
                      entry->remote ? entry->node.name : "here", entry->node.reachable ? "" : "?");
    return true;
}

static const char *found(struct rig *rig, enum ebb_hid_search search, const char *text)
{
    ebb_buffer_truncate(&rig->text, 0);
    OK(ebb_directory_find(&rig->at[HERE], search, ebb_text_of(text), describe, &rig->text,
                          &rig->error));
    return ebb_buffer_text(&rig->text).bytes;
}

/* What the hooks were told since the last look. */
static const char *heard(struct rig *rig)
{
    ebb_buffer_truncate(&rig->text, 0);
    struct ebb_rows rows = ebb_db_query(rig->at[HERE].db, "DELETE FROM heard RETURNING what", "");
    while (ebb_rows_next(&rows))
        ebb_buffer_printf(&rig->text, "%s ", ebb_rows_text(&rows, 0).bytes);
    OK(ebb_rows_close(&rows, &rig->error));
    return ebb_buffer_text(&rig->text).bytes;
}

static int64_t stamp(struct rig *rig, struct ebb_db *db, unsigned page)
{
    int64_t stamps[EBB_DIRECTORY_PAGES];
    OK(ebb_directory_page_stamps(db, stamps, &rig->error));
    return stamps[page];
}

static int64_t writes(struct rig *rig)
{
    return sqlite3_total_changes(ebb_db_handle(rig->at[HERE].db));
}

static void a_stamp_changes_with_its_page_and_only_then(void **state)
{
    struct rig *rig = *state;
    const struct ebb_directory *north = &rig->at[NORTH];
    const struct ebb_part attribute = {EBB_TEXT("PID"), EBB_TEXT("new")};
    char reference[EBB_REFERENCE_SIZE], renewed[EBB_HID_SIZE];
    add_certified(rig, NORTH, reference);
    struct ebb_text hid = ebb_text_of(rig->hid);
    int64_t first = stamp(rig, north->db, 1);
    assert_int_not_equal(first, 0);
    for (int repeat = 0; repeat < 2; repeat++) {
        OK(ebb_directory_update(north, hid, EBB_TEXT("d"), EBB_TEXT("e"), &rig->error));
        OK(ebb_directory_set_attributes(north, hid, &attribute, 1, &rig->error));
        assert_int_equal(stamp(rig, north->db, 1), first + 2);
    }
    OK(ebb_directory_renew(north, hid, 5, 1, renewed, &rig->error));
    OK(ebb_directory_remove_all(north, &rig->error));
    assert_int_equal(stamp(rig, north->db, 1), first + 4);
    assert_int_equal(stamp(rig, north->db, 2), 0);
}

static void hids_from_before_the_pages_are_stamped(void **state)
{
    struct rig *rig = *state;
    struct ebb_schema first = ebb_directory_schema;
    first.version = 1;
    ebb_db_close(&rig->at[NORTH].db);
    OK(ebb_db_open(":memory:", EBB_DB_WRITE, &rig->at[NORTH].db, &rig->error));
    OK(ebb_db_migrate(rig->at[NORTH].db, &first, &rig->error));
    add(rig, NORTH, "0.0.0.1", "old", 0);
    OK(ebb_db_migrate(rig->at[NORTH].db, &ebb_directory_schema, &rig->error));
    assert_int_not_equal(stamp(rig, rig->at[NORTH].db, 1), 0);
    assert_int_equal(stamp(rig, rig->at[NORTH].db, 0), 0);
}

static void reachable_hids_come_first_and_then_the_newest(void **state)
{
    struct rig *rig = *state;
    add(rig, NORTH, "0.0.0.1", "a1", 1);
    add(rig, HERE, "0.0.0.2", "a2", 2);
    add(rig, SOUTH, "0.0.0.3", "a3", 3);
    add(rig, NORTH, "0.0.0.4", "a4", 4);
    carry(rig, NORTH);
    carry(rig, SOUTH);
    assert_string_equal(found(rig, EBB_FIND_ALL, ""), "a4@north a3@south a2@here a1@north ");
    rig->listed[NORTH].reachable = false;
    OK(ebb_directory_set_nodes(&rig->at[HERE], rig->listed, 2, &rig->error));
    assert_string_equal(found(rig, EBB_FIND_DESCRIPTION, "a*"),
                        "a3@south a2@here a4@north? a1@north? ");
    assert_string_equal(found(rig, EBB_FIND_HID, "0.0.0.03"), "a3@south ");
    assert_int_equal(ebb_directory_remove(&rig->at[HERE], EBB_TEXT("0.0.0.3"), &rig->error),
                     EBB_CONFLICT);
    assert_contains(rig->error.message, "at the node \"south\"");
}

static void a_description_stays_with_its_newest_hid_in_an_outage(void **state)
{
    struct rig *rig = *state;
    add(rig, HERE, "0.0.0.1", "pager", 1);
    add(rig, SOUTH, "0.0.0.2", "pager", 2);
    add(rig, NORTH, "0.0.0.3", "pager", 3);
    carry(rig, NORTH);
    carry(rig, SOUTH);
    rig->listed[NORTH].reachable = false;
    OK(ebb_directory_set_nodes(&rig->at[HERE], rig->listed, 2, &rig->error));
    assert_string_equal(found(rig, EBB_FIND_SUBSCRIBER, "pager"),
                        "pager@north? pager@south pager@here ");
}

static void attributes_travel_and_the_certificate_does_not(void **state)
{
    struct rig *rig = *state;
    char reference[EBB_REFERENCE_SIZE];
    add_certified(rig, NORTH, reference);
    carry(rig, NORTH);
    const char *const patterns[] = {"lamp", "*", "p*lam", "**a*"};
    for (size_t i = 0; i < EBB_COUNT(patterns); i++)
        assert_string_equal(found(rig, EBB_FIND_DESCRIPTION, patterns[i]), "@north ");
    assert_string_equal(found(rig, EBB_FIND_DESCRIPTION, "lam*x"), "");
    assert_string_equal(found(rig, EBB_FIND_ATTRIBUTES, "((Des==l*)&&(PID!=x))"), "@north ");
    export(rig, NORTH, 1);
    assert_null(memmem(rig->bytes.bytes, rig->bytes.length, reference, strlen(reference)));
}

static void what_has_not_changed_is_not_written(void **state)
{
    struct rig *rig = *state;
    add(rig, NORTH, "0.0.0.1", "a", 1);
    carry(rig, NORTH);
    int64_t before = writes(rig);
    carry(rig, NORTH);
    OK(ebb_directory_set_nodes(&rig->at[HERE], rig->listed, 2, &rig->error));
    assert_int_equal(writes(rig), before);
}

static void removals_and_renewals_are_told_apart(void **state)
{
    struct rig *rig = *state;
    const struct ebb_directory *north = &rig->at[NORTH];
    add(rig, NORTH, "0.0.0.1", "a", 1);
    add(rig, NORTH, "0.0.0.2", "b", 1);
    carry(rig, NORTH);
    OK(ebb_directory_renew(north, EBB_TEXT("0.0.0.1"), 5, 1, rig->hid, &rig->error));
    OK(ebb_directory_renew(north, EBB_TEXT("0.0.5.1"), 6, 2, rig->hid, &rig->error));
    OK(ebb_directory_remove(north, EBB_TEXT("0.0.0.2"), &rig->error));
    add(rig, NORTH, "0.0.0.3", "in the row of b", 1);
    carry(rig, NORTH);
    assert_string_equal(heard(rig), "0.0.0.1>0.6.5.1 -0.0.0.2 ");

    OK(ebb_directory_set_nodes(&rig->at[HERE], &rig->listed[SOUTH], 1, &rig->error));
    assert_string_equal(heard(rig), "-0.6.5.1 -0.0.0.3 ");
    assert_string_equal(found(rig, EBB_FIND_ALL, ""), "");
    assert_int_equal(import(rig, NORTH, 1), EBB_INVALID);
}

static void a_hid_stays_with_its_first_holder(void **state)
{
    struct rig *rig = *state;
    add(rig, HERE, "0.0.0.1", "mine", 1);
    add(rig, NORTH, "0.0.0.2", "first", 2);
    add(rig, SOUTH, "0.0.0.1", "claimed", 3);
    add(rig, SOUTH, "0.0.0.2", "second", 3);
    carry(rig, NORTH);
    carry(rig, SOUTH);
    assert_string_equal(found(rig, EBB_FIND_ALL, ""), "first@north mine@here ");
    OK(ebb_directory_remove(&rig->at[SOUTH], EBB_TEXT("0.0.0.1"), &rig->error));
    carry(rig, SOUTH);
    OK(ebb_directory_set_nodes(&rig->at[HERE], &rig->listed[SOUTH], 1, &rig->error));
    assert_string_equal(found(rig, EBB_FIND_ALL, ""), "second@south mine@here ");
    assert_string_equal(heard(rig), "");
}

static void damaged_bytes_change_nothing(void **state)
{
    struct rig *rig = *state;
    char reference[EBB_REFERENCE_SIZE];
    add_certified(rig, NORTH, reference);
    carry(rig, NORTH);
    export(rig, NORTH, 1);
    size_t length = rig->bytes.length;
    int64_t before = writes(rig);
    assert_int_equal(import(rig, NORTH, 2), EBB_INVALID);
    assert_int_equal(import(rig, NORTH, EBB_DIRECTORY_PAGES + 1), EBB_INVALID);
    ebb_buffer_add_char(&rig->bytes, 0);
    assert_int_equal(import(rig, NORTH, 1), EBB_INVALID);
    for (size_t kept = length - 1; kept > 0; kept--) {
        ebb_buffer_truncate(&rig->bytes, kept);
        assert_int_equal(import(rig, NORTH, 1), EBB_INVALID);
    }
    assert_int_equal(writes(rig), before);

    for (size_t bit = 0; bit < 8 * length; bit++) {
        export(rig, NORTH, 1);
        ((unsigned char *)rig->bytes.bytes)[bit / 8] ^= (unsigned char)(1U << bit % 8);
        before = writes(rig);
        enum ebb_status status = import(rig, NORTH, 1);
        assert_true(status == EBB_OK || (status == EBB_INVALID && writes(rig) == before));
        OK(ebb_text_check(ebb_text_of(found(rig, EBB_FIND_ALL, "")), &rig->error));
    }
}

static void a_page_may_not_repeat_itself(void **state)
{
    struct rig *rig = *state;
    const struct ebb_page_entry first = {.serial = 65, .hid = EBB_TEXT("0.0.0.1")};
    const struct ebb_page_entry seconds[] = {{.serial = 129, .hid = EBB_TEXT("0.0.0.1")},
                                             {.serial = 65, .hid = EBB_TEXT("0.0.0.2")}};
    for (size_t i = 0; i < EBB_COUNT(seconds); i++) {
        ebb_buffer_truncate(&rig->bytes, 0);
        ebb_page_begin(&rig->bytes);
        assert_true(ebb_page_add(&rig->bytes, 0, &first) &&
                    ebb_page_add(&rig->bytes, 0, &seconds[i]));
        ebb_page_end(&rig->bytes);
        assert_int_equal(import(rig, NORTH, 1), EBB_INVALID);
    }
}

static void what_does_not_fit_a_page_is_counted(void **state)
{
    struct rig *rig = *state;
    OK(ebb_db_run(rig->at[NORTH].db, &rig->error,
                  "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 6000)"
                  " INSERT INTO hids (id, hid, description, endpoint, created) SELECT 64 * i,"
                  " '0.0.0.' || i, hex(zeroblob(512)), hex(zeroblob(1024)), 0 FROM n",
                  ""));
    size_t omitted = export(rig, NORTH, 0);
    int64_t stored = 0;
    assert_in_range(omitted, 1, 1000);
    OK(import(rig, NORTH, 0));
    OK(ebb_db_integer(rig->at[HERE].db, &stored, &rig->error, "SELECT count(*) FROM remote_hids",
                      ""));
    assert_int_equal(stored, 6000 - omitted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REPLICA_TEST(a_stamp_changes_with_its_page_and_only_then),
        REPLICA_TEST(hids_from_before_the_pages_are_stamped),
        REPLICA_TEST(reachable_hids_come_first_and_then_the_newest),
        REPLICA_TEST(a_description_stays_with_its_newest_hid_in_an_outage),
        REPLICA_TEST(attributes_travel_and_the_certificate_does_not),
        REPLICA_TEST(what_has_not_changed_is_not_written),
        REPLICA_TEST(removals_and_renewals_are_told_apart),
        REPLICA_TEST(a_hid_stays_with_its_first_holder),
        REPLICA_TEST(damaged_bytes_change_nothing),
        REPLICA_TEST(a_page_may_not_repeat_itself),
        REPLICA_TEST(what_does_not_fit_a_page_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
