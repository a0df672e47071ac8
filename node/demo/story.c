/* `ebbtide demo`: a cold store is cut off on a bad day. Whatever the story says, it checks. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "core/clock.h"
#include "core/memory.h"
#include "node/commands/commands.h"
#include "node/demo/cold_chain.h"

enum {
    ROUND_MS = 1000,
    USUAL_PORT = 8082,
    ROUNDS_PER_LIVE_ALARM = 70, /* Longer than the rule's cooldown. */
};

static const char *const pages_due[] = {"fridge-2 is at 9.5\n", "fridge-3 was left open\n"};

/* One line of the table that the story prints. */
struct tally {
    int64_t backlog, store_alarms, office_readings, office_alarms;
};

struct story {
    struct ebb_cold_chain chain;
    bool fridge_is_warm;
    struct tally tally;
    bool is_over;
    int64_t page_count;
    struct ebb_buffer pages; /* A line each. */
    struct ebb_buffer last_alarm_id;
};

static void on_page(void *context, const struct ebb_page *page)
{
    struct story *story = context;
    printf("   PAGER: %s\n", page->text);
    if (story->is_over)
        return;
    story->page_count++;
    ebb_buffer_printf(&story->pages, "%s\n", page->text);
    ebb_buffer_truncate(&story->last_alarm_id, 0);
    ebb_buffer_add_string(&story->last_alarm_id, page->id);
}

static enum ebb_status expect(const char *what, int64_t found, int64_t due, struct ebb_error *error)
{
    if (found == due)
        return EBB_OK;
    return ebb_fail(error, EBB_IO, "the demo came out wrong: %s: %" PRId64 ", not %" PRId64, what,
                    found, due);
}

static int64_t readings_sent(const struct story *story)
{
    return (int64_t)story->chain.rounds * EBB_FRIDGES;
}

static void print_heading(void)
{
    printf("%16s%16s%16s%18s%16s\n", "readings sent", "store backlog", "store alarms",
           "office readings", "office alarms");
}

static enum ebb_status take_tally(struct story *story, struct ebb_error *error)
{
    struct ebb_cold_chain *chain = &story->chain;
    struct tally *tally = &story->tally;
    EBB_TRY(ebb_site_backlog(chain->store, &tally->backlog, error));
    EBB_TRY(ebb_site_select(chain->store, "count(*)", "alarm/%", &tally->store_alarms, error));
    EBB_TRY(ebb_site_select(chain->office, "count(*)", "fridge/%/temp", &tally->office_readings,
                            error));
    return ebb_site_select(chain->office, "count(*)", "alarm/%", &tally->office_alarms, error);
}

static enum ebb_status play_rounds(struct story *story, int rounds, struct ebb_error *error)
{
    const struct tally *tally = &story->tally;
    for (int round = 0; round < rounds; round++) {
        EBB_TRY(ebb_cold_chain_report(&story->chain, story->fridge_is_warm, error));
        EBB_TRY(ebb_stage_pause(story->chain.stage, ROUND_MS, error));
        EBB_TRY(take_tally(story, error));
        printf("%16" PRId64 "%16" PRId64 "%16" PRId64 "%18" PRId64 "%16" PRId64 "\n",
               readings_sent(story), tally->backlog, tally->store_alarms, tally->office_readings,
               tally->office_alarms);
    }
    return EBB_OK;
}

static enum ebb_status await_at_office(struct story *story, const char *what, const char *topics,
                                       int64_t due, const char *name, struct ebb_error *error)
{
    for (int64_t since = ebb_monotonic_time(), found;;) {
        EBB_TRY(ebb_site_select(story->chain.office, what, topics, &found, error));
        if (found >= due)
            return expect(name, found, due, error);
        EBB_TRY(ebb_stage_await(story->chain.stage, since, name, error));
    }
}

static enum ebb_status cut_the_link(struct story *story, struct ebb_error *error)
{
    struct ebb_cold_chain *chain = &story->chain;
    puts("\n1. Each fridge reports once a second, and the readings climb to the office.");
    print_heading();
    EBB_TRY(play_rounds(story, 2, error));
    puts(
        "2. Fridges 1 and 3 are opened. The office hears of it, and then the store's link is CUT.\n"
        "   Fridge 1 is closed in time, but that news is stuck at the store.");
    EBB_TRY(ebb_cold_chain_move_door(chain, 1, "open", error));
    EBB_TRY(ebb_cold_chain_move_door(chain, 3, "open", error));
    EBB_TRY(await_at_office(story, "count(*)", "fridge/%/door", 2, "opened doors at the office",
                            error));
    ebb_cable_cut(chain->cable);
    return ebb_cold_chain_move_door(chain, 1, "closed", error);
}

static enum ebb_status crash_the_gateway(struct story *story, struct ebb_error *error)
{
    struct ebb_cold_chain *chain = &story->chain;
    puts("5. The gateway is killed with SIGKILL and restarts. To be safe, the fridges send their\n"
         "   last readings again.");
    EBB_TRY(ebb_site_crash(chain->store, error));
    return ebb_site_publish(chain->store, ebb_buffer_text(&chain->readings), error);
}

static enum ebb_status live_with_the_cut(struct story *story, struct ebb_error *error)
{
    const struct tally *tally = &story->tally;
    EBB_TRY(play_rounds(story, 2, error));
    puts("3. Fridge 2 warms up. The gateway raises the alarm by itself, and keeps it.");
    story->fridge_is_warm = true;
    EBB_TRY(play_rounds(story, 3, error));
    puts("4. The doors' 4 seconds are over, and the office has seen neither close. It raises no\n"
         "   alarm, because it knows that it has not heard the store out.");
    EBB_TRY(play_rounds(story, 2, error));
    EBB_TRY(crash_the_gateway(story, error));
    EBB_TRY(play_rounds(story, 1, error));
    story->fridge_is_warm = false;
    EBB_TRY(expect("alarms at the store", tally->store_alarms, 1, error));
    EBB_TRY(expect("alarms at the office during the cut", tally->office_alarms, 0, error));
    EBB_TRY(expect("readings at the office during the cut", tally->office_readings, 2 * EBB_FRIDGES,
                   error));
    EBB_TRY(ebb_site_command(story->chain.office, (const char *[]){"peers", NULL}, error));
    return ebb_site_command(story->chain.office,
                            (const char *[]){"rules", "explain", "door_left_open", NULL}, error);
}

static enum ebb_status mend_the_link(struct story *story, struct ebb_error *error)
{
    puts("\n6. The link is MENDED, and the backlog drains.");
    print_heading();
    ebb_cable_mend(story->chain.cable);
    /* A round's readings may still be on their way on a slow machine. */
    for (int64_t since = ebb_monotonic_time(); story->tally.backlog > EBB_FRIDGES;) {
        EBB_TRY(play_rounds(story, 1, error));
        EBB_TRY(ebb_stage_await(story->chain.stage, since, "the backlog to drain", error));
    }
    return EBB_OK;
}

static enum ebb_status check_readings(struct story *story, struct ebb_error *error)
{
    struct ebb_site *const sites[] = {story->chain.store, story->chain.depot, story->chain.office};
    EBB_TRY(await_at_office(story, "sum(parts ->> 'readings')", "summary/temp",
                            readings_sent(story), "readings in the depot's summaries", error));
    for (size_t i = 0; i < EBB_COUNT(sites); i++) {
        int64_t rows, ids;
        EBB_TRY(ebb_site_select(sites[i], "count(*)", "fridge/%/temp", &rows, error));
        EBB_TRY(ebb_site_select(sites[i], "count(DISTINCT id)", "fridge/%/temp", &ids, error));
        EBB_TRY(expect("readings at a node", rows, readings_sent(story), error));
        EBB_TRY(expect("different readings at a node", ids, readings_sent(story), error));
    }
    return EBB_OK;
}

static enum ebb_status check_alarms(struct story *story, struct ebb_error *error)
{
    const int64_t due = EBB_COUNT(pages_due);
    for (int64_t since = ebb_monotonic_time(); story->page_count < due;)
        EBB_TRY(ebb_stage_await(story->chain.stage, since, "the pager's alarms", error));
    EBB_TRY(take_tally(story, error));
    EBB_TRY(expect("alarms at the office", story->tally.office_alarms, due, error));
    EBB_TRY(expect("pages", story->page_count, due, error));
    for (int64_t i = 0; i < due; i++) {
        if (strstr(story->pages.bytes, pages_due[i]) == NULL)
            return ebb_fail(error, EBB_IO, "the demo came out wrong: the pager got other alarms");
    }
    return EBB_OK;
}

static enum ebb_status reckon_up(struct story *story, struct ebb_error *error)
{
    struct ebb_site *office = story->chain.office;
    /* In this order: the last summary shows that time has passed the doors' deadline. */
    EBB_TRY(check_readings(story, error));
    EBB_TRY(check_alarms(story, error));
    story->is_over = true;
    EBB_TRY(ebb_site_command(office, (const char *[]){"history", "alarm/#", NULL}, error));
    EBB_TRY(
        ebb_site_command(office, (const char *[]){"why", story->last_alarm_id.bytes, NULL}, error));
    printf("\nThe pager got the alarms for fridges 2 and 3, once each, and none for fridge 1:\n"
           "none lost, none invented. Each node holds each of the %" PRId64 " readings once, and\n"
           "the depot's summaries count them all.\n",
           readings_sent(story));
    return EBB_OK;
}

static enum ebb_status stay_open(struct ebb_cold_chain *chain, const char *program,
                                 struct ebb_error *error)
{
    const char *office = ebb_site_url(chain->office);
    printf("\nThe fridges go on reporting until Ctrl-C. Open the office's console in a browser:\n"
           "  %s/\n"
           "In another terminal, try:\n"
           "  export EBBTIDE_URL=%s\n"
           "  %s pub fridge/9/temp source=fridge-9 T=12.5\n"
           "  %s peers\n"
           "  %s sub 'summary/#' --url %s\n"
           "  %s rules explain door_left_open --url %s\n\n",
           office, ebb_site_url(chain->store), program, program, program, office, program, office);
    enum ebb_status status = EBB_OK;
    while (status == EBB_OK) {
        status = ebb_cold_chain_report(chain, chain->rounds % ROUNDS_PER_LIVE_ALARM == 0, error);
        status = status == EBB_OK ? ebb_stage_pause(chain->stage, ROUND_MS, error) : status;
    }
    return ebb_stage_is_interrupted(chain->stage) ? EBB_OK : status;
}

static enum ebb_status play(struct story *story, bool exit_at_end, struct ebb_error *error)
{
    EBB_TRY(
        ebb_cold_chain_open(&story->chain, exit_at_end ? 0 : USUAL_PORT, on_page, story, error));
    EBB_TRY(cut_the_link(story, error));
    EBB_TRY(live_with_the_cut(story, error));
    EBB_TRY(mend_the_link(story, error));
    EBB_TRY(reckon_up(story, error));
    return exit_at_end ? EBB_OK : stay_open(&story->chain, program_invocation_name, error);
}

static int run(const struct ebb_args *args)
{
    struct story story = {0};
    struct ebb_error error;
    signal(SIGPIPE, SIG_IGN);
    enum ebb_status status = play(&story, ebb_args_value(args, "exit") != NULL, &error);
    ebb_cold_chain_close(&story.chain);
    ebb_buffer_free(&story.pages);
    ebb_buffer_free(&story.last_alarm_id);
    return ebb_cli_exit(status, &error);
}

static const struct ebb_option options[] = {
    {"exit", NULL, "End with the story; the status is 0 only if it came out right"},
    {NULL},
};

const struct ebb_command ebb_command_demo = {
    .name = "demo",
    .summary = "Play a cold-chain story on three real nodes, on loopback",
    .options = {options},
    .run = run,
};
