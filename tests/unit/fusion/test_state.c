/* Checkpoints and memory, under rules of every form. The program is linked so that its calls to
 * the allocator pass through here. */
#include "tests/unit/fusion/rig.h"

#include <malloc.h>
#include <stdio.h>

#include "core/memory.h"
#include "core/wire.h"

static const char *const every_form =
    "negotiation (\"0\", \"1\"), (\"0\", \"2\") dedupe \"c\" by k, v within 7ms end "
    "track t from \"a\" by k at v gone after 40ms with collection end "
    "rule filter per k when x: \"a\" (v > 1) or x: \"+\" (v == 3) cooldown 30ms "
    "  then emit \"out/filter\" (...x) end "
    "rule join when x: \"a\" and y: \"b\" (k == x.k) and z: \"t/stay\" (v == y.v) within 90ms "
    "  then emit \"out/join/{x.k}\" end "
    "rule absent per k when x: \"a\" and l: latest \"c\" (after[-20ms, 20ms] x) "
    "  and not \"b\" (v == l.v, after[0ms, 50ms] x) then emit \"out/absent\" (v = l.v) end "
    "rule context when x: \"a\" and (l: latest \"b\" (k == x.k) or l: latest \"c\" (v == x.v)) "
    "  then emit \"out/context\" (v = l.v) end "
    "rule pair when x: \"a\" and y: \"b\" (async x) within 30ms then emit \"out/pair\" end "
    "rule succession channel side per k when x: \"+\" (v > 0) next y: (v > x.v) "
    "  then emit \"out/next\" end "
    "rule run channel side per k when x: \"+\" (v > 0) for 25ms "
    "  then emit \"out/run\" (n = count_distinct(x.v)) end "
    "rule silence channel side per k when not \"b\" for 35ms then emit \"out/silence\" (k = k) end "
    "rule hop per k when w: \"a\" over 90ms every 20ms then emit \"out/hop\" "
    "  (s = stddev(w.v / 3), n = count_distinct(w.v), all = collect(w.v)) end "
    "rule slide when w: \"b\" over 70ms then emit \"out/slide\" (s = sum(w.v / 7)) end "
    "rule recent per k when w: \"c\" over 5 events then emit \"out/recent\" (a = avg(w.v / 7)) end "
    "rule all when w: \"out/#\" every 100ms then emit \"final/all\" (t = last(w.topic)) end ";

static size_t allocations;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__real_reallocarray(void *memory, size_t count, size_t size);
void *__wrap_reallocarray(void *memory, size_t count, size_t size);

void *__wrap_calloc(size_t count, size_t size)
{
    allocations++;
    return __real_calloc(count, size);
}

void *__wrap_reallocarray(void *memory, size_t count, size_t size)
{
    allocations++;
    return __real_reallocarray(memory, count, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static int below(uint64_t *seed, unsigned limit)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((*seed >> 33) % limit);
}

/* One random input. With `faults`, also late events, gaps, pauses and reloads. */
static void step(struct rig *rig, uint64_t *seed, int64_t *clock, bool faults)
{
    struct ebb_error error;
    char parts[128], topic[] = {(char)('a' + below(seed, 3)), '\0'};
    int k = below(seed, 3), v = below(seed, 4), fault = faults ? below(seed, 150) : 99;
    snprintf(parts, sizeof parts,
             "\"k\":%d,\"v\":%d,\"Type\":1,\"Alias\":%d,\"Location\":%d,\"Stimulation\":%d", k, v,
             k, k, v);
    *clock += below(seed, 8);
    if (fault == 0)
        ebb_engine_resume(rig->engine, *clock += 60);
    else if (fault < 4)
        assert_ok(ebb_engine_pause(rig->engine, EBB_TEXT("side"), fault == 1, &error), error);
    else if (fault == 4)
        rig_load(rig, every_form);
    ebb_engine_advance(rig->engine, *clock);
    rig_feed(rig, topic, *clock - below(seed, fault < 20 ? 80 : 11), parts);
}

static struct rig *start(void)
{
    struct rig *rig = rig_new("");
    rig->settings.lateness = 10;
    rig->settings.grace = 40;
    rig->settings.track_memory = 200;
    rig_load(rig, every_form);
    return rig;
}

UNIT_TEST(test_restores_at_random_points_change_nothing)
{
    for (uint64_t seed = 1; seed <= 12; seed++) {
        struct rig *steady = start(), *restored = start();
        uint64_t first = seed, second = seed, points = ~seed;
        int64_t clocks[2] = {1000, 1000};
        for (int i = 0; i < 1000; i++) {
            step(steady, &first, &clocks[0], true);
            step(restored, &second, &clocks[1], true);
            if (below(&points, 10) == 0)
                rig_restart(restored);
        }
        assert_contains(steady->json.bytes, "out/pair");
        assert_contains(steady->json.bytes, "\"incomplete\"");
        ebb_engine_list(steady->engine, &steady->json);
        ebb_engine_list(restored->engine, &restored->json);
        size_t same = 0;
        while (same < steady->json.length && steady->json.bytes[same] == restored->json.bytes[same])
            same++;
        if (same < steady->json.length || same < restored->json.length)
            fail_msg("seed %d: %.300s\n%.300s", (int)seed, steady->json.bytes + same,
                     restored->json.bytes + same);
        rig_free(steady);
        rig_free(restored);
    }
}

static void mend_hash(struct ebb_buffer *checkpoint)
{
    size_t body = checkpoint->length - 8;
    uint64_t hash = ebb_text_hash((struct ebb_text){checkpoint->bytes, body});
    for (size_t i = 0; i < 8; i++)
        checkpoint->bytes[body + i] = (char)(hash >> 8 * i);
}

/* Half of the damage is given a right hash, to reach the checks behind it. */
UNIT_TEST(test_a_damaged_checkpoint_is_refused_or_harmless)
{
    struct ebb_error error;
    struct ebb_buffer saved = {0};
    struct rig *rig = start();
    uint64_t seed = 7;
    int64_t clock = 1000;
    for (int i = 0; i < 100; i++)
        step(rig, &seed, &clock, false);
    ebb_engine_save(rig->engine, &saved);
    rig_free(rig);
    for (int trial = 0; trial < 1500; trial++) {
        rig = rig_new("");
        ebb_buffer_add_text(&rig->json, ebb_buffer_text(&saved));
        size_t body = saved.length - 8;
        unsigned char *bytes = (unsigned char *)rig->json.bytes;
        bytes[below(&seed, (unsigned)body)] ^= (unsigned char)(1 + below(&seed, 255));
        if (trial % 2 == 1)
            mend_hash(&rig->json);
        enum ebb_status status =
            ebb_engine_restore(rig->engine, ebb_buffer_text(&rig->json), &error);
        assert_true(status != EBB_OK || trial % 2 == 1);
        if (status == EBB_OK)
            ebb_engine_advance(rig->engine, clock + 500);
        rig_free(rig);
    }
    ebb_buffer_free(&saved);
}

UNIT_TEST(test_a_checkpoint_whose_window_is_far_behind_its_panes_is_refused)
{
    struct ebb_error error;
    struct ebb_buffer saved = {0}, closing = {0}, long_before = {0};
    struct rig *rig = rig_new("rule r when w: \"a\" over 20s every 10s then emit \"o\" end");
    rig_send(rig, "a", 9000001, "");
    ebb_engine_advance(rig->engine, 9005000);
    ebb_engine_save(rig->engine, &saved);
    rig_free(rig);
    ebb_put_time(&closing, 9010000);
    ebb_put_time(&long_before, 2000000);
    assert_int_equal(long_before.length, closing.length);
    char *at = ebb_must(memmem(saved.bytes, saved.length, closing.bytes, closing.length));
    memcpy(at, long_before.bytes, long_before.length);
    mend_hash(&saved);
    rig = rig_new("");
    assert_int_equal(ebb_engine_restore(rig->engine, ebb_buffer_text(&saved), &error), EBB_INVALID);
    assert_contains(error.message, "does not fit its rules");
    rig_free(rig);
    ebb_buffer_free(&saved);
    ebb_buffer_free(&closing);
    ebb_buffer_free(&long_before);
}

UNIT_TEST(test_mangled_rules_are_refused_with_a_place_or_run)
{
    struct ebb_error error;
    size_t length = strlen(every_form), loaded = 0;
    uint64_t seed = 3;
    for (int trial = 0; trial < 1500; trial++) {
        struct rig *rig = rig_new("");
        struct ebb_buffer text = {0};
        size_t cut = (size_t)below(&seed, (unsigned)length - 20);
        const char *graft = every_form + below(&seed, (unsigned)length - 20);
        ebb_buffer_add(&text, every_form, cut);
        ebb_buffer_add(&text, graft, (size_t)below(&seed, 2) * (size_t)below(&seed, 20));
        ebb_buffer_add_string(&text, trial % 9 == 0 ? "" : every_form + cut + below(&seed, 6));
        struct ebb_rule_source source = {"test.ebb", ebb_buffer_text(&text)};
        bool loads = ebb_engine_load(rig->engine, &source, 1, &rig->settings, &error) == EBB_OK;
        if (!loads)
            assert_contains(error.message, "test.ebb:1:");
        for (int64_t clock = 1000; loads && clock < 1200;)
            step(rig, &seed, &clock, false);
        loaded += loads ? 1 : 0;
        ebb_buffer_free(&text);
        rig_free(rig);
    }
    assert_in_range(loaded, 100, 1400);
}

UNIT_TEST(test_the_steady_state_allocates_nothing)
{
    enum { ROUND = 8192 };
    struct rig *rig = start();
    size_t before = 0;
    for (int64_t round = 0; round < 12; round++) {
        uint64_t seed = 5;
        int64_t clock = round * ROUND * 225; /* In step with every window and every sweep. */
        before = round < 8 ? allocations : before;
        for (int i = 0; i < 1000; i++)
            step(rig, &seed, &clock, false);
        assert_contains(rig->json.bytes, "final/all");
        ebb_buffer_truncate(&rig->json, 0);
        ebb_buffer_truncate(&rig->brief, 0);
    }
    assert_true(before > 0);
    assert_int_equal(allocations, before);
    rig_free(rig);
}

static void load_many(struct rig *rig, struct ebb_buffer *rules, size_t fixed, int version)
{
    ebb_buffer_truncate(rules, fixed);
    ebb_buffer_printf(rules, "rule changing when e: \"x\" (v > %d) then emit \"y\" end", version);
    rig_load(rig, rules->bytes);
}

UNIT_TEST(test_replacing_one_rule_of_thousands_keeps_memory_flat_and_the_others_state)
{
    struct ebb_buffer rules = {0};
    struct rig *rig = rig_new("");
    for (int i = 0; i < 6000; i++)
        ebb_buffer_printf(&rules, "rule r%d when d: \"d%d\" for 1s then emit \"z\" end\n", i, i);
    size_t fixed = rules.length, before = 0;
#ifdef __SANITIZE_ADDRESS__
    const int versions = 30; /* The leak checker does the measuring. */
#else
    const int versions = 1000;
#endif
    for (int version = 0; version < versions; version++) {
        load_many(rig, &rules, fixed, version);
        if (version == 0)
            rig_send(rig, "d77", 0, "");
        before = version == 10 ? mallinfo2().uordblks + mallinfo2().hblkhd : before;
    }
    assert_true(mallinfo2().uordblks + mallinfo2().hblkhd <= before + 65536);
    ebb_engine_advance(rig->engine, 1001);
    rig_expect(rig, "z 0..1000; ");
    ebb_buffer_free(&rules);
    rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_restores_at_random_points_change_nothing),
        cmocka_unit_test(test_a_damaged_checkpoint_is_refused_or_harmless),
        cmocka_unit_test(test_a_checkpoint_whose_window_is_far_behind_its_panes_is_refused),
        cmocka_unit_test(test_mangled_rules_are_refused_with_a_place_or_run),
        cmocka_unit_test(test_the_steady_state_allocates_nothing),
        cmocka_unit_test(
            test_replacing_one_rule_of_thousands_keeps_memory_flat_and_the_others_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
