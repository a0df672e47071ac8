/* The log's short cuts against the plain way: rows inserted together, summaries made from memory,
 * scans that go by summaries, and rows read from memory. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "core/memory.h"
#include "eventmgr/blocks.h"
#include "eventmgr/log.h"
#include "eventmgr/recent.h"
#include "eventmgr/schema.h"

enum { DEVICES = 100 };

struct rig {
    struct ebb_db *db;
    struct ebb_log *log;
    struct ebb_recent *recent;
    struct ebb_buffer id;
    struct ebb_error error;
    unsigned seed;
    struct ebb_buffer lines; /* Each event as it was appended, in JSON. */
    char devices[DEVICES];   /* The ontology's IRIs are the beginnings of this. */
};

static void commit(struct rig *rig)
{
    struct ebb_notice notice;
    assert_ok(ebb_db_commit(rig->db, &rig->error), rig->error);
    ebb_log_committed(rig->log, &notice);
    if (notice.rows != NULL)
        ebb_recent_add(rig->recent, notice.rows);
    ebb_notice_free(&notice);
}

static void begin(struct rig *rig)
{
    assert_ok(ebb_db_begin(rig->db, true, &rig->error), rig->error);
}

static void roll_back(struct rig *rig)
{
    ebb_db_rollback(rig->db);
    ebb_log_rolled_back(rig->log);
}

static const char known_class[] = "one";

static struct ebb_text find_class(const void *ontology, struct ebb_text name)
{
    (void)ontology;
    return ebb_text_of(ebb_text_is(name, "one") || ebb_text_is(name, "alias") ? known_class : "");
}

static struct ebb_text find_device(const void *devices, struct ebb_text name)
{
    return (struct ebb_text){devices, name.bytes[0] == 'd' ? name.length : 0};
}

static int set_up(void **state)
{
    struct rig *rig = *state = ebb_alloc(sizeof *rig);
    rig->recent = ebb_recent_new();
    assert_ok(ebb_db_open(":memory:", EBB_DB_WRITE, &rig->db, &rig->error), rig->error);
    assert_ok(ebb_db_migrate(rig->db, &ebb_events_schema, &rig->error), rig->error);
    begin(rig);
    assert_ok(ebb_log_open(rig->db, "n", 0, &rig->log, &rig->error), rig->error);
    memset(rig->devices, 'd', DEVICES);
    ebb_log_use_vocabulary(rig->log,
                           (struct ebb_vocabulary){rig->devices, find_class, find_device});
    commit(rig);
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    ebb_log_close(&rig->log);
    ebb_db_close(&rig->db);
    ebb_recent_free(&rig->recent);
    ebb_buffer_free(&rig->id);
    ebb_buffer_free(&rig->lines);
    free(rig);
    return 0;
}

static int chance(struct rig *rig, int choices)
{
    return rand_r(&rig->seed) % choices;
}

static struct ebb_text one_of(struct rig *rig, const char *const *texts, int count)
{
    return ebb_text_of(texts[chance(rig, count)]);
}

static enum ebb_status append(struct rig *rig, struct ebb_text value)
{
    static const char *const usual[] = {"a/b", "a", "x/a/b", "7"}, *const rare[] = {"r/1", "r/2"};
    static const char *const names[] = {"", "one", "\"two\""};
    const struct ebb_part part = {EBB_TEXT("v"), value, EBB_STRING};
    const struct ebb_text cause = EBB_TEXT("n.1");
    struct ebb_event event = {.parts = &part, .part_count = 1, .causes = &cause};
    event.topic = chance(rig, 2000) == 0 ? one_of(rig, rare, 2) : one_of(rig, usual, 4);
    event.source = one_of(rig, names, 3);
    event.device = chance(rig, 2)
                       ? one_of(rig, names, 3)
                       : (struct ebb_text){rig->devices, (size_t)chance(rig, DEVICES) + 1};
    event.class_name = one_of(rig, (const char *[]){"", known_class, (char[]){"one"}, "alias"}, 4);
    event.rule = one_of(rig, names, 3);
    event.time = ebb_log_head(rig->log) + chance(rig, 100);
    event.end = event.time + chance(rig, 100);
    event.stored = chance(rig, 100000);
    event.flags = (unsigned)chance(rig, 16);
    event.cause_count = (size_t)chance(rig, 2);
    event.causes_omitted = (uint64_t)chance(rig, 2) << chance(rig, 63);
    EBB_TRY(
        ebb_log_append(rig->log, &event, (struct ebb_fingerprint){{0}, 0}, &rig->id, &rig->error));
    ebb_encode_event(&rig->lines, &event);
    return EBB_OK;
}

static int64_t integer(struct rig *rig, const char *sql)
{
    int64_t value = 0;
    assert_ok(ebb_db_integer(rig->db, &value, &rig->error, sql, ""), rig->error);
    return value;
}

/* Transactions of any length, some undone, with statements amid the appends. */
static void fill(struct rig *rig)
{
    while (ebb_log_head(rig->log) < INT64_C(5) * EBB_BLOCK_ROWS) {
        size_t committed = rig->lines.length;
        begin(rig);
        for (int left = chance(rig, 2 << chance(rig, 13)); left > 0; left--) {
            assert_ok(append(rig, EBB_TEXT("some text")), rig->error);
            if (chance(rig, 500) == 0)
                assert_int_equal(integer(rig, "SELECT max(position) FROM log"),
                                 ebb_log_head(rig->log));
        }
        if (chance(rig, 12) > 0) {
            commit(rig);
            continue;
        }
        roll_back(rig);
        ebb_buffer_truncate(&rig->lines, committed);
    }
}

static bool add_line(void *lines, const struct ebb_record *record)
{
    ebb_encode_record(lines, record);
    return true;
}

static void assert_holds_what_was_appended(struct rig *rig)
{
    struct ebb_buffer lines = {0};
    for (struct ebb_span span = {0, ebb_log_head(rig->log)}; !ebb_span_is_empty(span);)
        assert_ok(ebb_history_scan(rig->db, &EBB_QUERY_ALL, &span, add_line, &lines, &rig->error),
                  rig->error);
    assert_true(ebb_text_equal(ebb_buffer_text(&lines), ebb_buffer_text(&rig->lines)));
    ebb_buffer_free(&lines);
}

static void test_the_database_and_the_recent_rows_hold_what_was_committed(void **state)
{
    struct rig *rig = *state;
    struct ebb_buffer lines = {0};
    fill(rig);
    assert_holds_what_was_appended(rig);
    struct ebb_span span = {0, ebb_log_head(rig->log)};
    while (!ebb_span_is_empty(span))
        assert_true(ebb_recent_scan(rig->recent, &EBB_QUERY_ALL, &span, add_line, &lines));
    assert_true(ebb_text_equal(ebb_buffer_text(&lines), ebb_buffer_text(&rig->lines)));

    ebb_recent_drop_through(rig->recent, span.through - 1);
    assert_false(
        ebb_recent_scan(rig->recent, &EBB_QUERY_ALL, &(struct ebb_span){0, 1}, add_line, &lines));
    assert_true(ebb_recent_age(rig->recent));
    assert_false(ebb_recent_age(rig->recent));
    span.after--;
    assert_false(ebb_recent_scan(rig->recent, &EBB_QUERY_ALL, &span, add_line, &lines));
    ebb_buffer_free(&lines);
}

static void test_summaries_from_memory_equal_those_read_back(void **state)
{
    struct rig *rig = *state;
    fill(rig);
    assert_int_equal(integer(rig, "SELECT count(*) FROM blocks"),
                     ebb_log_head(rig->log) / EBB_BLOCK_ROWS);
    integer(rig, "CREATE TABLE made AS SELECT * FROM blocks");
    assert_ok(ebb_blocks_refresh_after(rig->db, 0, &rig->error), rig->error);
    assert_int_equal(
        integer(rig, "SELECT count(*) FROM (SELECT * FROM made EXCEPT SELECT * FROM blocks)"), 0);
}

struct tally {
    const struct ebb_query *query; /* To apply here, or NULL. */
    int64_t count, sum;
};

static bool add_up(void *context, const struct ebb_record *record)
{
    struct tally *tally = context;
    const struct ebb_query *query = tally->query;
    if (query == NULL ||
        (ebb_selector_matches(query->topics, record->head.topic) &&
         (query->source.length == 0 || ebb_text_equal(query->source, record->head.source)))) {
        tally->count++;
        tally->sum += record->position;
    }
    return true;
}

static void test_every_way_of_selecting_finds_the_same_rows(void **state)
{
    static const char *const filters[] = {"r/1", "r/#", "+/2", "a/#", "a", "7", "#", "none"};
    struct rig *rig = *state;
    fill(rig);
    for (size_t round = 0; round < 3 * EBB_COUNT(filters); round++) {
        struct ebb_query query = EBB_QUERY_ALL;
        struct tally plain = {&query}, forward = {0}, back = {0}, recent = {0};
        const struct ebb_span whole = {chance(rig, 2 * EBB_BLOCK_ROWS),
                                       ebb_log_head(rig->log) - chance(rig, 2 * EBB_BLOCK_ROWS)};
        query.source = round % 3 == 0 ? EBB_TEXT("one") : EBB_TEXT("");
        assert_ok(ebb_selector_new(EBB_SYNTAX_FILTER, ebb_text_of(filters[round / 3]),
                                   &query.topics, &rig->error),
                  rig->error);
        for (struct ebb_span span = whole; !ebb_span_is_empty(span);)
            assert_true(ebb_recent_scan(rig->recent, &EBB_QUERY_ALL, &span, add_up, &plain));
        for (struct ebb_span span = whole; !ebb_span_is_empty(span);)
            assert_true(ebb_recent_scan(rig->recent, &query, &span, add_up, &recent));
        for (struct ebb_span span = whole; !ebb_span_is_empty(span);)
            assert_ok(ebb_history_scan(rig->db, &query, &span, add_up, &forward, &rig->error),
                      rig->error);
        for (struct ebb_span span = whole; !ebb_span_is_empty(span);)
            assert_ok(ebb_history_scan_back(rig->db, &query, &span, add_up, &back, &rig->error),
                      rig->error);
        int64_t counted;
        assert_ok(ebb_history_count_within(rig->db, query.topics, whole, &counted, &rig->error),
                  rig->error);
        assert_true(query.source.length > 0 || counted == plain.count);
        assert_int_equal(recent.sum, plain.sum);
        assert_int_equal(forward.sum, plain.sum);
        assert_int_equal(back.sum, plain.sum);
        ebb_selector_free(&query.topics);
    }
}

static void test_large_commits_are_stored_whole_and_not_kept_in_memory(void **state)
{
    enum { BYTES = 512 * 1024 };
    struct rig *rig = *state;
    struct tally tally = {0};
    char *value = memset(ebb_alloc(BYTES), 'x', BYTES);
    begin(rig);
    for (int i = 0; i < 10; i++)
        assert_ok(append(rig, (struct ebb_text){value, BYTES}), rig->error);
    commit(rig);
    assert_holds_what_was_appended(rig);
    assert_false(
        ebb_recent_scan(rig->recent, &EBB_QUERY_ALL, &(struct ebb_span){0, 1}, add_up, &tally));
    free(value);
}

static void test_a_row_that_cannot_be_written_fails_the_commit(void **state)
{
    struct rig *rig = *state;
    integer(rig, "CREATE TRIGGER refuse BEFORE INSERT ON log WHEN new.parts LIKE '%bad%'"
                 " BEGIN SELECT raise(FAIL, 'no'); END");
    begin(rig);
    assert_ok(append(rig, EBB_TEXT("good")), rig->error);
    assert_ok(append(rig, EBB_TEXT("bad")), rig->error);
    assert_int_equal(ebb_db_run(rig->db, &rig->error, "SELECT 1", ""), EBB_IO);
    assert_int_equal(ebb_db_commit(rig->db, &rig->error), EBB_IO);
    roll_back(rig);
    ebb_buffer_truncate(&rig->lines, 0);
    begin(rig);
    assert_ok(append(rig, EBB_TEXT("good")), rig->error);
    commit(rig);
    assert_holds_what_was_appended(rig);
}

static void test_only_an_ontologys_iris_are_numbered_and_a_rollback_takes_numbers_back(void **state)
{
    struct rig *rig = *state;
    begin(rig);
    for (int i = 0; i < DEVICES; i++)
        assert_ok(append(rig, EBB_TEXT("undone")), rig->error);
    roll_back(rig);
    ebb_buffer_truncate(&rig->lines, 0);
    fill(rig);
    assert_holds_what_was_appended(rig);
    assert_int_equal(integer(rig, "SELECT count(*) FROM iris"), DEVICES + 1);
    assert_int_equal(
        integer(rig, "SELECT count(*) FROM log WHERE class = 'one' OR device LIKE 'd%'"), 0);
    assert_int_equal(
        integer(rig, "SELECT count(*) FROM (SELECT DISTINCT class, device FROM events)"),
        3 * (DEVICES + 3));
}

static void test_a_class_whose_number_is_too_high_stays_text(void **state)
{
    struct rig *rig = *state;
    integer(rig, "INSERT INTO iris VALUES (0xFFFFF, 'the last')");
    fill(rig);
    assert_holds_what_was_appended(rig);
    assert_true(integer(rig, "SELECT count(*) FROM log WHERE class = 'one' AND iris") > 0);
}

static void test_an_iri_that_cannot_be_read_fails_the_scan(void **state)
{
    struct rig *rig = *state;
    struct tally tally = {0};
    fill(rig);
    int64_t first = integer(rig, "SELECT min(position) FROM log WHERE iris");
    integer(rig, "DROP TABLE iris");
    assert_int_equal(ebb_history_scan(rig->db, &EBB_QUERY_ALL, &(struct ebb_span){0, first}, add_up,
                                      &tally, &rig->error),
                     EBB_IO);
    assert_int_equal(tally.count, first - 1);
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(test_the_database_and_the_recent_rows_hold_what_was_committed),
        RIGGED(test_summaries_from_memory_equal_those_read_back),
        RIGGED(test_every_way_of_selecting_finds_the_same_rows),
        RIGGED(test_large_commits_are_stored_whole_and_not_kept_in_memory),
        RIGGED(test_a_row_that_cannot_be_written_fails_the_commit),
        RIGGED(test_only_an_ontologys_iris_are_numbered_and_a_rollback_takes_numbers_back),
        RIGGED(test_a_class_whose_number_is_too_high_stays_text),
        RIGGED(test_an_iri_that_cannot_be_read_fails_the_scan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
