/* What would take the system tests too long: the expiry and the limits of sessions. */
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "netmgr/sessions.h"

#define SESSION_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define PARTIES ((struct ebb_session_parties){EBB_TEXT("0"), EBB_TEXT("0.0.0.1")})

struct rig {
    struct ebb_sessions *sessions;
    struct ebb_session *session;
    struct ebb_error error;
    char filler[EBB_MAX_SESSION_BYTES];
};

static int set_up(void **state)
{
    struct rig *rig = *state = ebb_alloc(sizeof *rig);
    rig->sessions = ebb_sessions_new();
    memset(rig->filler, 'x', sizeof rig->filler);
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    ebb_sessions_free(&rig->sessions);
    free(rig);
    return 0;
}

static enum ebb_status open_at(struct rig *rig, bool asked_for, int64_t now)
{
    return ebb_sessions_open(rig->sessions, PARTIES, asked_for, now, &rig->session, &rig->error);
}

static enum ebb_status set(struct rig *rig, const char *key, size_t length)
{
    return ebb_session_set(rig->sessions, rig->session, ebb_text_of(key),
                           (struct ebb_text){rig->filler, length}, &rig->error);
}

static void a_session_lasts_while_it_is_used(void **state)
{
    struct rig *rig = *state;
    const int64_t idle = EBB_SESSION_IDLE_MS;
    assert_ok(ebb_sessions_adopt(rig->sessions, EBB_TEXT("used"), PARTIES, 0, &rig->error),
              rig->error);
    assert_ok(ebb_sessions_adopt(rig->sessions, EBB_TEXT("idle"), PARTIES, 0, &rig->error),
              rig->error);
    assert_non_null(ebb_sessions_find(rig->sessions, EBB_TEXT("used"), idle - 1));
    assert_null(ebb_sessions_find(rig->sessions, EBB_TEXT("idle"), idle));
    assert_non_null(ebb_sessions_find(rig->sessions, EBB_TEXT("used"), 2 * idle - 2));
    assert_int_equal(ebb_sessions_totals(rig->sessions, 3 * idle).expired, 2);
}

static void only_sessions_that_nobody_wanted_give_way(void **state)
{
    struct rig *rig = *state;
    struct ebb_buffer reused = {0};
    assert_ok(open_at(rig, false, 0), rig->error);
    ebb_buffer_add_text(&reused, ebb_session_id(rig->session));
    assert_non_null(ebb_sessions_find(rig->sessions, ebb_buffer_text(&reused), 0));
    for (int i = 0; i < EBB_MAX_SESSIONS; i++)
        assert_ok(open_at(rig, false, 1), rig->error);
    for (int i = 1; i < EBB_MAX_SESSIONS; i++)
        assert_ok(open_at(rig, true, 2), rig->error);
    assert_int_equal(open_at(rig, true, 3), EBB_BUSY);
    assert_contains(rig->error.message, "limit of 10000 sessions");
    assert_non_null(ebb_sessions_find(rig->sessions, ebb_buffer_text(&reused), 3));
    struct ebb_session_totals totals = ebb_sessions_totals(rig->sessions, 3);
    assert_int_equal(totals.displaced, EBB_MAX_SESSIONS);
    assert_int_equal(totals.refused, 1);
    assert_ok(open_at(rig, true, 2 + EBB_SESSION_IDLE_MS), rig->error);
    ebb_buffer_free(&reused);
}

static void a_parameter_past_a_limit_changes_nothing(void **state)
{
    struct rig *rig = *state;
    char key[16];
    assert_ok(open_at(rig, true, 0), rig->error);
    for (int i = 0; i < EBB_MAX_SESSION_PARAMETERS; i++) {
        snprintf(key, sizeof key, "%d", i);
        assert_ok(set(rig, key, 1), rig->error);
    }
    assert_int_equal(set(rig, "one more", 1), EBB_TOO_LARGE);
    assert_ok(set(rig, "0", 2), rig->error);
    assert_int_equal(set(rig, "0", EBB_MAX_SESSION_BYTES), EBB_TOO_LARGE);
    assert_int_equal(ebb_session_get(rig->session, EBB_TEXT("0")).length, 2);
}

static void all_sessions_share_one_budget(void **state)
{
    struct rig *rig = *state;
    const size_t most = EBB_MAX_SESSION_BYTES - sizeof "k" - 1;
    struct ebb_session *last = NULL;
    for (int i = 0; i < EBB_MAX_ALL_SESSIONS_BYTES / EBB_MAX_SESSION_BYTES; i++) {
        assert_ok(open_at(rig, true, 0), rig->error);
        assert_ok(set(rig, "k", most), rig->error);
        last = rig->session;
    }
    assert_ok(open_at(rig, true, 0), rig->error);
    assert_int_equal(set(rig, "k", 0), EBB_BUSY);
    ebb_sessions_close(rig->sessions, last);
    assert_ok(set(rig, "k", most), rig->error);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_session_lasts_while_it_is_used),
        SESSION_TEST(only_sessions_that_nobody_wanted_give_way),
        SESSION_TEST(a_parameter_past_a_limit_changes_nothing),
        SESSION_TEST(all_sessions_share_one_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
