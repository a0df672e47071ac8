/* One overlay on wires that lead nowhere: its limits, and how it judges a link. */
#include "netmgr/overlay/overlay.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "tests/unit/unit.h"

#define ADDRESS "tcp://127.0.0.1:1"

enum { TIMEOUT_MS = 5000, MIB = 1024 * 1024, MOST_CALLS = 4096 };

struct rig {
    struct ebb_key_pair keys;
    struct ebb_card card;
    struct ebb_overlay *overlay;
    int64_t now;
    uint64_t dials;
};

static int64_t monotonic(void *rig)
{
    return ((struct rig *)rig)->now;
}

static int64_t network_time(void *rig, struct ebb_clock_status *status)
{
    *status = (struct ebb_clock_status){EBB_CLOCK_SET};
    return monotonic(rig);
}

static void on_sample(void *rig, const struct ebb_clock_sample *sample)
{
    (void)rig, (void)sample;
}

static void on_link(void *rig, const struct ebb_key *key, const char *name, bool up)
{
    (void)rig, (void)key, (void)name, (void)up;
}

static int64_t backlog(void *rig)
{
    (void)rig;
    return 0;
}

static uint64_t dial(void *rig, const char *address, const struct ebb_key *link_key,
                     const struct ebb_key_pair *as)
{
    (void)address, (void)link_key, (void)as;
    return ++((struct rig *)rig)->dials;
}

static void hang_up(void *rig, uint64_t channel)
{
    (void)rig, (void)channel;
}

static bool send_nowhere(void *rig, uint64_t channel, struct ebb_text message)
{
    (void)rig, (void)channel, (void)message;
    return true;
}

static void on_reply(void *context, struct ebb_text reply, const struct ebb_error *failure)
{
    (void)context, (void)reply, (void)failure;
}

static struct ebb_key_pair keys_of(size_t node)
{
    struct ebb_key_pair keys;
    ebb_key_pair_from_seed(&keys, &(struct ebb_key){{(uint8_t)node, (uint8_t)(node >> 8)}});
    return keys;
}

static int set_up(void **state)
{
    struct rig *rig = *state = ebb_alloc(sizeof *rig);
    *rig = (struct rig){keys_of(0), {"self", "central"}};
    rig->overlay = ebb_overlay_new(&(struct ebb_overlay_setup){
        &rig->keys,
        {dial, hang_up, send_nowhere, rig},
        {monotonic, network_time, on_sample, on_link, .backlog = backlog, .context = rig},
        TIMEOUT_MS});
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    ebb_overlay_fail_calls(rig->overlay);
    ebb_overlay_free(&rig->overlay);
    ebb_card_free(&rig->card);
    free(rig);
    return 0;
}

/* Nodes are numbered by their ties, from 1. */
static void add_ties(struct rig *rig, size_t count, enum ebb_standing standing)
{
    char addresses[EBB_PARENT_RANKS][EBB_ADDRESS_SIZE] = {ADDRESS};
    for (; count > 0; count--) {
        struct ebb_tie tie = {keys_of(rig->card.tie_count + 1).key, .standing = standing};
        snprintf(tie.name, sizeof tie.name, "n%zu", rig->card.tie_count + 1);
        ebb_card_add(&rig->card, &tie);
    }
    ebb_overlay_set_card(rig->overlay, &rig->card, addresses);
}

static enum ebb_page_fate give_page(struct rig *rig, size_t node, unsigned number,
                                    struct ebb_text body, int64_t version)
{
    struct ebb_key_pair keys = keys_of(node);
    struct ebb_atlas *own = ebb_atlas_new(&keys);
    const struct ebb_page *page = ebb_atlas_publish(own, number, body, version);
    enum ebb_page_fate fate =
        ebb_atlas_take(ebb_overlay_atlas(rig->overlay), ebb_buffer_text(&page->sealed));
    ebb_atlas_free(&own);
    return fate;
}

static enum ebb_status call(struct rig *rig, size_t node, struct ebb_text request)
{
    struct ebb_overlay_call *made;
    struct ebb_error error;
    return ebb_overlay_call(rig->overlay, ebb_key_text(&rig->card.ties[node - 1].key), request,
                            TIMEOUT_MS, on_reply, NULL, &made, &error);
}

static void hear_pong(struct rig *rig)
{
    struct ebb_buffer frame = {0};
    ebb_frame_start(&frame, EBB_FRAME_PONG);
    ebb_buffer_add(&frame, (char[6]){0}, 6);
    ebb_overlay_receive(rig->overlay, rig->dials, NULL, ebb_buffer_text(&frame));
    ebb_buffer_free(&frame);
}

static bool is_linked_after(struct rig *rig, int64_t ms)
{
    rig->now += ms * 1000;
    ebb_overlay_tick(rig->overlay);
    return ebb_overlay_link(rig->overlay, &rig->card.ties[0].key, NULL);
}

static void test_a_nodes_own_stall_is_not_its_parents_silence(void **state)
{
    struct rig *rig = *state;
    add_ties(rig, 1, EBB_PARENT);
    hear_pong(rig);
    assert_true(is_linked_after(rig, 2 * TIMEOUT_MS));
    hear_pong(rig); /* It had been waiting to be read. */
    int64_t silence = EBB_OVERLAY_TICK_MS;
    while (is_linked_after(rig, EBB_OVERLAY_TICK_MS) && silence < 2 * TIMEOUT_MS)
        silence += EBB_OVERLAY_TICK_MS;
    assert_in_range(silence, TIMEOUT_MS, TIMEOUT_MS + 2 * EBB_OVERLAY_TICK_MS);
}

static void test_the_revoked_leave_room_for_newcomers_without_a_restart(void **state)
{
    struct rig *rig = *state;
    const size_t generation = 372; /* Eleven of them come to 4,092 ties. */
    while (rig->card.tie_count + generation <= EBB_MAX_TIES) {
        for (size_t i = 0; i < rig->card.tie_count; i++)
            rig->card.ties[i].standing = EBB_REVOKED;
        add_ties(rig, generation, EBB_CHILD);
        assert_int_equal(ebb_atlas_count(ebb_overlay_atlas(rig->overlay)), generation + 1);
    }
}

static void test_direct_links_are_limited(void **state)
{
    struct rig *rig = *state;
    struct ebb_buffer body = {0};
    ebb_put_card(&body, &(struct ebb_card){"other", "gateway", .address = ADDRESS});
    add_ties(rig, 200, EBB_CHILD);
    for (size_t node = 1; node <= rig->card.tie_count; node++) {
        assert_int_equal(give_page(rig, node, EBB_PAGE_CARD, ebb_buffer_text(&body), 1),
                         EBB_PAGE_TAKEN);
        assert_int_equal(call(rig, node, EBB_TEXT("x")), EBB_OK);
        assert_int_equal(rig->dials, node < 64 ? node : 64);
    }
    ebb_buffer_free(&body);
}

static void test_calls_are_limited_in_size_and_number(void **state)
{
    struct rig *rig = *state;
    char *zeros = ebb_alloc(17 * MIB + 1);
    add_ties(rig, 1, EBB_CHILD);
    assert_int_equal(call(rig, 1, (struct ebb_text){zeros, 17 * MIB + 1}), EBB_TOO_LARGE);
    assert_int_equal(call(rig, 1, (struct ebb_text){zeros, 17 * MIB}), EBB_OK);
    for (int made = 1; made < 10 * MOST_CALLS; made++)
        assert_int_equal(call(rig, 1, EBB_TEXT("x")), made < MOST_CALLS ? EBB_OK : EBB_BUSY);
    free(zeros);
}

static void test_a_full_directory_takes_only_cards_and_what_needs_no_room(void **state)
{
    struct rig *rig = *state;
    struct ebb_text large = {ebb_alloc(16 * MIB), 16 * MIB - 200};
    struct ebb_text small = {large.bytes, 4096};
    add_ties(rig, 1, EBB_CHILD);
    for (unsigned page = 0; page < 16; page++)
        assert_int_equal(give_page(rig, 1, EBB_PAGE_DIRECTORY + page, large, 1), EBB_PAGE_TAKEN);
    assert_int_equal(give_page(rig, 1, EBB_PAGES - 1, small, 1), EBB_PAGE_NO_ROOM);
    assert_int_equal(give_page(rig, 1, EBB_PAGES - 1, large, 1), EBB_PAGE_NO_ROOM);
    assert_int_equal(give_page(rig, 1, EBB_PAGE_CARD, small, 1), EBB_PAGE_TAKEN);
    assert_int_equal(give_page(rig, 1, EBB_PAGE_DIRECTORY, small, 2), EBB_PAGE_TAKEN);
    assert_int_equal(give_page(rig, 1, EBB_PAGES - 1, small, 1), EBB_PAGE_TAKEN);
    free((void *)large.bytes);
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(test_a_nodes_own_stall_is_not_its_parents_silence),
        RIGGED(test_the_revoked_leave_room_for_newcomers_without_a_restart),
        RIGGED(test_direct_links_are_limited),
        RIGGED(test_calls_are_limited_in_size_and_number),
        RIGGED(test_a_full_directory_takes_only_cards_and_what_needs_no_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
