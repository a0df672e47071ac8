#include "tests/unit/unit.h"

#include "fusion/flow/run.h"

static const char definition[] = "flow f(n)"
                                 " step a = call s.a(n = n) undo s.ua(t = a.t)"
                                 " step emit \"b/{a.t}\" undo emit \"ub\""
                                 " step call s.c()"
                                 " step call s.d() undo s.ud()"
                                 " step call s.e() undo s.ue() end";

static const struct ebb_part number = {{"n", 1}, {"7", 1}, EBB_NUMBER};
static const struct ebb_part ticket = {{"t", 1}, {"T", 1}, EBB_STRING};

struct trial {
    unsigned failures; /* A bit for each call, in order. */
    int cancelled_at;  /* The call, or -1. */
    bool restarts;     /* Before each outcome. */
    bool gives_no_ticket;
};

static struct ebb_flow_run *new_run(void)
{
    struct ebb_flow_run *run;
    struct ebb_error error;
    struct ebb_event arguments = {.parts = &number, .part_count = 1};
    assert_ok(ebb_flow_run_new(ebb_text_of(definition), &arguments, &run, &error), error);
    return run;
}

static void restart(struct ebb_flow_run **run)
{
    struct ebb_buffer progress = {0};
    struct ebb_error error;
    ebb_flow_run_save(*run, &progress);
    ebb_flow_run_free(run);
    assert_ok(
        ebb_flow_run_restore(ebb_text_of(definition), ebb_buffer_text(&progress), run, &error),
        error);
    ebb_buffer_free(&progress);
}

/* Appends each event's topic and values. */
static void play(struct trial trial, struct ebb_buffer *story)
{
    struct ebb_flow_run *run = new_run();
    struct ebb_event event, results = {.parts = &ticket, .part_count = !trial.gives_no_ticket};
    enum ebb_flow_move move = EBB_FLOW_EMITS;
    for (int call = 0; move != EBB_FLOW_ENDS; call += move == EBB_FLOW_CALLS) {
        move = ebb_flow_run_next(run, &event);
        ebb_buffer_printf(story, "%.*s", EBB_QUOTE(event.topic));
        for (size_t i = 0; i < event.part_count; i++) {
            if (!ebb_text_is(event.parts[i].key, "service") &&
                !ebb_text_is(event.parts[i].key, "operation"))
                ebb_buffer_printf(story, ",%.*s", EBB_QUOTE(event.parts[i].value));
        }
        ebb_buffer_add_char(story, ' ');
        if (move != EBB_FLOW_CALLS)
            continue;
        if (trial.restarts)
            restart(&run);
        if (call == trial.cancelled_at && ebb_flow_run_state(run) == EBB_FLOW_RUNNING)
            ebb_flow_run_cancel(run);
        else if ((trial.failures >> call & 1) != 0)
            ebb_flow_run_fail(run, EBB_TEXT("no"));
        else
            ebb_flow_run_succeed(run, &results);
    }
    ebb_flow_run_free(&run);
}

static void expect_story(struct trial trial, const char *expected)
{
    struct ebb_buffer story = {0};
    play(trial, &story);
    assert_string_equal(story.bytes, expected);
    ebb_buffer_free(&story);
}

UNIT_TEST(only_finished_steps_are_undone_and_the_last_first)
{
    expect_story((struct trial){1, -1}, "$call/s/a/requested,7 $flow/f/failed,f,a,no,7 ");
    expect_story((struct trial){1 << 3 | 1 << 4, -1},
                 "$call/s/a/requested,7 b/T $call/s/c/requested $call/s/d/requested "
                 "$call/s/e/requested $call/s/ud/requested ub $call/s/ua/requested,T "
                 "$flow/f/failed,f,call s.e,no,call s.d,7 ");
    expect_story((struct trial){0, 1},
                 "$call/s/a/requested,7 b/T $call/s/c/requested ub $call/s/ua/requested,T "
                 "$flow/f/cancelled,f,call s.c,the flow was cancelled,7 ");
}

UNIT_TEST(an_emit_without_its_topic_fails_the_flow)
{
    expect_story((struct trial){0, -1, .gives_no_ticket = true},
                 "$call/s/a/requested,7 $call/s/ua/requested "
                 "$flow/f/failed,f,emit b/{a.t},a value in its topic is missing,7 ");
}

UNIT_TEST(restarts_change_nothing_whatever_fails_or_is_cancelled)
{
    for (unsigned failures = 0; failures < 1 << 6; failures++) {
        for (int cancelled_at = -1; cancelled_at < 4; cancelled_at++) {
            struct ebb_buffer unbroken = {0};
            play((struct trial){failures, cancelled_at}, &unbroken);
            expect_story((struct trial){failures, cancelled_at, true}, unbroken.bytes);
            ebb_buffer_free(&unbroken);
        }
    }
}

UNIT_TEST(progress_that_is_cut_short_is_refused)
{
    struct ebb_flow_run *run = new_run();
    struct ebb_buffer progress = {0};
    struct ebb_error error;
    ebb_flow_run_save(run, &progress);
    ebb_flow_run_free(&run);
    for (size_t length = 0; length < progress.length; length++) {
        struct ebb_text cut = {progress.bytes, length};
        assert_int_equal(ebb_flow_run_restore(ebb_text_of(definition), cut, &run, &error),
                         EBB_INVALID);
        assert_null(run);
    }
    ebb_buffer_free(&progress);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_finished_steps_are_undone_and_the_last_first),
        cmocka_unit_test(an_emit_without_its_topic_fails_the_flow),
        cmocka_unit_test(restarts_change_nothing_whatever_fails_or_is_cancelled),
        cmocka_unit_test(progress_that_is_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
