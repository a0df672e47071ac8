/* `ebbtide demo`: a cold store's bad day, played on a real node and checked at the end. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "core/clock.h"
#include "core/map.h"
#include "node/client/document.h"
#include "node/commands/commands.h"
#include "node/demo/pager.h"
#include "node/demo/stage.h"

enum {
    FRIDGES = 4,
    ROUNDS = 500,
    ROUNDS_PER_BATCH = 25,
    BATCHES_PER_CRASH = 6,
    PATIENCE_MS = 30000,
    USUAL_PORT = 8082,
};

static const char rules[] =
    "rule out_of_range\n"
    "  when r: \"fridge/+/temp\" (T < 2 or T > 8)\n"
    "  then emit \"alarm/temperature\" (text = concat(r.source, \" is at \", r.T))\n"
    "end\n"
    "\n"
    "rule door_left_open\n"
    "  per source\n"
    "  when d: \"fridge/+/door\" (state == \"open\")\n"
    "   and not \"fridge/+/door\" (state == \"closed\", after[0s, 2s] d)\n"
    "  then emit \"alarm/door\" (text = concat(d.source, \" was left open\"))\n"
    "end\n";

struct story {
    struct ebb_stage *stage;
    struct ebb_pager *pager;
    int round;
    bool live;
    size_t alarms_due;
    struct ebb_buffer due; /* The temperature alarms, a line each. */
    struct ebb_buffer paged;
    struct ebb_buffer door_pages;
    struct ebb_map ids;
    const char *door_alarm_id;
};

static void on_page(void *context, const struct ebb_page *page)
{
    struct story *story = context;
    if (story->live) {
        printf("  paged: %s\n", page->text);
        return;
    }
    struct ebb_map_entry *id = ebb_map_put(&story->ids, ebb_text_of(page->id));
    bool door = strcmp(page->topic, "alarm/door") == 0;
    if (id->number++ > 0) /* Delivery is at least once; the id tells a repeat. */
        return;
    ebb_buffer_printf(door ? &story->door_pages : &story->paged, "%s\n", page->text);
    if (door)
        story->door_alarm_id = id->key.bytes;
}

/* Fridge 2's compressor stops now and then, and fridge 4 is set too cold. */
static int tenths_of_a_degree(int fridge, int round)
{
    int ripple = (round * 7 + fridge * 13) % 11, phase = round % 125;
    if (fridge == 2 && phase > 90)
        return 45 + (phase - 90) * 2 + ripple;
    return (fridge == 4 ? 19 : 45) + ripple;
}

static void add_round(struct story *story, struct ebb_buffer *body)
{
    for (int fridge = 1; fridge <= FRIDGES; fridge++) {
        int tenths = tenths_of_a_degree(fridge, story->round);
        ebb_buffer_printf(body,
                          "{\"id\":%d,\"topic\":\"fridge/%d/temp\",\"source\":\"fridge-%d\","
                          "\"T\":%d.%d}\n",
                          story->round, fridge, fridge, tenths / 10, tenths % 10);
        if (!story->live && (tenths < 20 || tenths > 80)) {
            ebb_buffer_printf(&story->due, "fridge-%d is at %d.%d\n", fridge, tenths / 10,
                              tenths % 10);
            story->alarms_due++;
        }
    }
    story->round++;
}

static enum ebb_status publish(const struct story *story, struct ebb_text events,
                               struct ebb_error *error)
{
    return ebb_client_call(ebb_stage_client(story->stage),
                           &(struct ebb_call){"POST", "/api/v1/events", events}, error);
}

static enum ebb_status publish_rounds(struct story *story, int rounds, bool crash,
                                      struct ebb_error *error)
{
    struct ebb_buffer body = {0};
    for (int i = 0; i < rounds; i++)
        add_round(story, &body);
    enum ebb_status status = publish(story, ebb_buffer_text(&body), error);
    if (status == EBB_OK && crash)
        status = ebb_stage_crash(story->stage, error);
    if (status == EBB_OK && crash)
        status = publish(story, ebb_buffer_text(&body), error);
    if (status == EBB_OK && crash)
        printf("   SIGKILL after %d readings. The last batch is sent again: %s",
               story->round * FRIDGES, ebb_client_reply(ebb_stage_client(story->stage)).bytes);
    ebb_buffer_free(&body);
    return status;
}

static enum ebb_status bad_day(struct story *story, struct ebb_error *error)
{
    char hid[EBB_HID_SIZE];
    printf("1. A node runs at %s with these rules:\n\n%s\n", ebb_stage_url(story->stage), rules);
    EBB_TRY(
        ebb_pager_subscribe(story->pager, ebb_stage_client(story->stage), "alarm/.*", hid, error));
    printf("2. A pager registers by SOAP as HID %s, subscribes to alarm/.* and goes down.\n", hid);
    puts("3. Fridges 1 and 3 are opened, and only fridge 1 is closed again.");
    EBB_TRY(publish(
        story,
        EBB_TEXT("{\"topic\":\"fridge/1/door\",\"source\":\"fridge-1\",\"state\":\"open\"}"
                 "{\"topic\":\"fridge/3/door\",\"source\":\"fridge-3\",\"state\":\"open\"}"
                 "{\"topic\":\"fridge/1/door\",\"source\":\"fridge-1\",\"state\":\"closed\"}"),
        error));
    printf("4. The fridges send %d readings, while the node keeps being killed.\n",
           ROUNDS * FRIDGES);
    for (int batch = 1; story->round < ROUNDS; batch++)
        EBB_TRY(publish_rounds(story, ROUNDS_PER_BATCH, batch % BATCHES_PER_CRASH == 0, error));
    return ebb_stage_command(story->stage, (const char *[]){"subscriptions", NULL}, error);
}

static enum ebb_status count_readings(const struct story *story, int64_t *count,
                                      struct ebb_error *error)
{
    struct ebb_client *client = ebb_stage_client(story->stage);
    struct ebb_call call = {
        "POST", "/api/v1/sql",
        EBB_TEXT("{\"query\":\"SELECT count(*) AS n FROM events WHERE topic LIKE '%/temp'\"}")};
    yajl_val row;
    EBB_TRY(ebb_client_call(client, &call, error));
    EBB_TRY(ebb_document_parse(ebb_client_reply(client), &row, error));
    *count = ebb_member_integer(row, "n");
    yajl_tree_free(row);
    return EBB_OK;
}

static enum ebb_status reckoning(struct story *story, struct ebb_error *error)
{
    puts("\n5. The pager comes back.");
    fflush(stdout);
    EBB_TRY(ebb_pager_switch_on(story->pager, ebb_stage_client(story->stage), error));
    int64_t deadline = ebb_monotonic_time() + PATIENCE_MS, readings;
    while (story->ids.count <= story->alarms_due && ebb_monotonic_time() < deadline)
        ebb_pager_serve(story->pager, 200);
    EBB_TRY(count_readings(story, &readings, error));
    if (!ebb_text_equal(ebb_buffer_text(&story->paged), ebb_buffer_text(&story->due)) ||
        !ebb_text_is(ebb_buffer_text(&story->door_pages), "fridge-3 was left open\n") ||
        readings != ROUNDS * FRIDGES)
        return ebb_fail(error, EBB_IO,
                        "the demo came out wrong: %zu alarms for %zu due, %d of %d readings stored",
                        story->ids.count, story->alarms_due + 1, (int)readings, ROUNDS * FRIDGES);
    EBB_TRY(ebb_stage_command(story->stage,
                              (const char *[]){"history", "alarm/#", "--last", "3", NULL}, error));
    EBB_TRY(ebb_stage_command(story->stage, (const char *[]){"why", story->door_alarm_id, NULL},
                              error));
    printf("\nThe pager got %zu temperature alarms, in order, and the one for fridge 3's door:\n"
           "none lost, none invented. The history holds each of the %d readings once.\n",
           story->alarms_due, ROUNDS * FRIDGES);
    return EBB_OK;
}

static enum ebb_status stay_open(struct story *story, const char *program, struct ebb_error *error)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    printf("\nThe fridges go on reporting until Ctrl-C. In another terminal, try:\n"
           "  export EBBTIDE_URL=%s\n"
           "  %s sub 'fridge/#'\n"
           "  %s pub fridge/9/temp source=fridge-9 T=12.5\n"
           "  %s rules explain door_left_open\n\n",
           ebb_stage_url(story->stage), program, program, program);
    story->live = true;
    enum ebb_status status = EBB_OK;
    while (sigtimedwait(&ending, NULL, &(struct timespec){0}) < 0) {
        EBB_TRY(status); /* Ctrl-C reaches the node too, so a failure counts only without it. */
        status = publish_rounds(story, 1, false, error);
        fflush(stdout);
        ebb_pager_serve(story->pager, 1000);
    }
    return EBB_OK;
}

static enum ebb_status play(struct story *story, bool exit_at_end, struct ebb_error *error)
{
    EBB_TRY(ebb_stage_open(rules, exit_at_end ? 0 : USUAL_PORT, &story->stage, error));
    EBB_TRY(ebb_pager_new(on_page, story, &story->pager, error));
    EBB_TRY(bad_day(story, error));
    EBB_TRY(reckoning(story, error));
    return exit_at_end ? EBB_OK : stay_open(story, program_invocation_name, error);
}

static int run(const struct ebb_args *args)
{
    struct story story = {0};
    struct ebb_error error;
    signal(SIGPIPE, SIG_IGN);
    enum ebb_status status = play(&story, ebb_args_value(args, "exit") != NULL, &error);
    ebb_pager_free(&story.pager);
    ebb_stage_close(&story.stage);
    ebb_buffer_free(&story.due);
    ebb_buffer_free(&story.paged);
    ebb_buffer_free(&story.door_pages);
    ebb_map_free(&story.ids);
    return ebb_cli_exit(status, &error);
}

static const struct ebb_option options[] = {
    {"exit", NULL, "End with the story; the status is 0 only if it came out right"},
    {NULL},
};

const struct ebb_command ebb_command_demo = {
    .name = "demo",
    .summary = "Play a cold-chain story on a real node, on loopback",
    .options = {options},
    .run = run,
};
