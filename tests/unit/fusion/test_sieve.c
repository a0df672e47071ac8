/* The shared index of conditions, and the quick reading of names and numbers that it relies on. */
#include "tests/unit/fusion/rig.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/map.h"
#include "core/memory.h"
#include "fusion/engine/short_number.h"
#include "fusion/language/name.h"
#include "fusion/language/value.h"

UNIT_TEST(test_a_part_is_found_wherever_it_is_and_the_first_of_a_key_counts)
{
    struct rig *rig = rig_new("rule r when e: \"t\" (Location == \"here\", v > 1) "
                              "then emit \"out\" end");
    rig_send(rig, "t", 1, "\"Location\":\"here\",\"v\":2");
    rig_send(rig, "t", 2, "\"v\":2,\"DeviceID\":\"x\",\"w\":0,\"\":0,\"Location\":\"here\"");
    rig_send(rig, "t", 3, "\"Location\":\"here\",\"Location\":\"there\",\"v\":2,\"v\":0");
    rig_expect(rig, "out 1..1; out 2..2; out 3..3; ");
    rig_send(rig, "t", 4, "\"Location\":\"there\",\"Location\":\"here\",\"v\":2");
    rig_send(rig, "t", 5, "\"Location\":\"here\",\"v\":null,\"v\":2");
    rig_send(rig, "t", 6, "\"Locations\":\"here\",\"v\":2");
    rig_send(rig, "t", 7, "\"Location\":\"here\"");
    rig_send(rig, "t", 8, "");
    rig_expect(rig, "");
    rig_free(rig);
}

UNIT_TEST(test_a_part_can_be_asked_for_twice_and_among_any_number)
{
    for (int count = 60; count < 140; count++) {
        struct ebb_buffer rules = {0}, parts = {0}, wanted = {0};
        for (int i = 0; i < count; i++) {
            ebb_buffer_printf(&rules,
                              "rule r%d when e: \"t\" (k%d >= %d, k%d <= %d, k0 == 0) "
                              "then emit \"out\" end ",
                              i, i, i, i, i);
            ebb_buffer_printf(&parts, "\"k%d\":%d,", count - 1 - i, count - 1 - i);
            ebb_buffer_add_string(&wanted, "out 0..0; ");
        }
        ebb_buffer_add_string(&parts, "\"k0\":1");
        struct rig *rig = rig_new(rules.bytes);
        rig_send(rig, "t", 0, parts.bytes);
        rig_expect(rig, wanted.bytes);
        rig_free(rig);
        ebb_buffer_free(&rules);
        ebb_buffer_free(&parts);
        ebb_buffer_free(&wanted);
    }
}

/* The first two have one mark, the third has the mark that a search starts with. */
static const char *const keys[] = {"ab", "ac", "}ab", "other", "a key of more than two words"};
enum { KEYS = EBB_COUNT(keys), MOST_PARTS = 4 };

/* The digits of `code` pick the keys. Only the first part with a key has the value that fits. */
static unsigned write_parts(struct ebb_buffer *parts, unsigned code)
{
    unsigned present = 0;
    ebb_buffer_truncate(parts, 0);
    ebb_buffer_add_string(parts, "\"\":0");
    for (int i = 0; i < MOST_PARTS; i++, code /= KEYS) {
        ebb_buffer_printf(parts, ",\"%s\":\"%s\"", keys[code % KEYS],
                          (present >> code % KEYS & 1) == 0 ? "first" : "");
        present |= 1U << code % KEYS;
    }
    return present;
}

UNIT_TEST(test_parts_are_found_in_every_order_of_asking_and_of_coming)
{
    struct ebb_buffer parts = {0};
    char rules[512];
    for (unsigned asked = 0; asked < KEYS * KEYS * KEYS; asked++) {
        unsigned a = asked % KEYS, b = asked / KEYS % KEYS, c = asked / KEYS / KEYS;
        snprintf(rules, sizeof rules,
                 "rule r when e: \"t\" (`%s` == \"first\", `%s` == \"first\", `%s` == \"first\") "
                 "then emit \"out\" end rule s when e: \"t\" (`%s` == \"-\") then emit \"no\" end",
                 keys[a], keys[b], keys[c], keys[a]);
        struct rig *rig = rig_new(rules);
        for (unsigned code = 0; code < KEYS * KEYS * KEYS * KEYS; code++) {
            unsigned missing = (1U << a | 1U << b | 1U << c) & ~write_parts(&parts, code);
            rig_send(rig, "t", 0, parts.bytes);
            rig_expect(rig, missing == 0 ? "out 0..0; " : "");
        }
        rig_free(rig);
    }
    ebb_buffer_free(&parts);
}

UNIT_TEST(test_an_empty_value_is_no_label_of_a_choice)
{
    struct rig *rig = rig_new("rule a when e: \"t\" (v == \"a\") then emit \"a\" end "
                              "rule b when e: \"t\" (v == \"b\") then emit \"b\" end "
                              "rule c when e: \"t\" then emit \"c\" end");
    rig_send(rig, "t", 0, "\"v\":\"\"");
    rig_expect(rig, "c 0..0; ");
    rig_free(rig);
}

/* Each text is as long as `length`, and differs from the rule's at one byte or at none. */
static void try_each_byte(int length, const char *format, bool among_others)
{
    char wanted[48] = "", other[48] = "", rules[512], parts[256];
    memset(wanted, 'a', (size_t)length);
    snprintf(rules, sizeof rules,
             "rule r when e: \"t\" (%s == \"%s\") then emit \"out\" end "
             "rule s when e: \"%s\" (%s == \"-\") then emit \"wrong\" end",
             wanted, wanted, among_others ? "t" : "u", wanted);
    struct rig *rig = rig_new(rules);
    for (int at = 0; at <= length; at++) {
        memcpy(other, wanted, sizeof other);
        other[at] = at < length ? 'b' : '\0';
        snprintf(parts, sizeof parts, format, other, wanted);
        rig_send(rig, "t", 0, parts);
        rig_expect(rig, at < length ? "" : "out 0..0; ");
    }
    rig_free(rig);
}

UNIT_TEST(test_every_byte_of_a_key_and_of_a_value_counts)
{
    for (int length = 1; length <= 42; length++) {
        try_each_byte(length, "\"%1$s\":\"%2$s\"", false);
        try_each_byte(length, "\"%2$s\":\"%1$s\"", false);
        try_each_byte(length, "\"%2$s\":\"%1$s\"", true);
    }
}

UNIT_TEST(test_texts_with_one_hash_are_told_apart)
{
    struct ebb_map by_hash = {0};
    char names[2][32], text[256];
    for (uint64_t number = 1;; number++) {
        const char *format = "%016llx";
        const unsigned long long scatter = 0xD1342543DE82EF95;
        snprintf(names[0], sizeof names[0], format, number * scatter);
        uint32_t hash = ebb_name_hash(ebb_text_of(names[0]));
        struct ebb_map_entry *entry =
            ebb_map_put(&by_hash, (struct ebb_text){(const char *)&hash, sizeof hash});
        if (entry->number != 0) {
            snprintf(names[1], sizeof names[1], format, (uint64_t)entry->number * scatter);
            break;
        }
        entry->number = (int64_t)number;
    }
    ebb_map_free(&by_hash);
    snprintf(text, sizeof text,
             "rule a when e: \"%s\" then emit \"a\" end rule b when e: \"%s\" then emit \"b\" end",
             names[0], names[1]);
    struct rig *rig = rig_new(text);
    rig_send(rig, names[0], 1, "");
    rig_send(rig, names[1], 2, "");
    rig_expect(rig, "a 1..1; b 2..2; ");
    rig_free(rig);
}

UNIT_TEST(test_hits_come_in_the_order_of_the_rules_whatever_steps_they_share)
{
    struct rig *rig = rig_new("rule a when e: \"+\" (v == 1.0) then emit \"o/a\" end "
                              "rule b when e: \"t\" (v == \"1\", source == \"s\") "
                              "  then emit \"o/b\" end "
                              "rule c when e: \"t\" (v == 2) then emit \"o/c\" end "
                              "rule d when e: \"t\" (v == 1, v < 2) then emit \"o/d\" end "
                              "rule e when e: \"t\" (`source` == \"\") then emit \"o/e\" end "
                              "rule f when e: \"t\" then emit \"o/f\" end "
                              "rule g when e: \"t\" (v == 0) then emit \"o/g\" end");
    rig_send(rig, "t", 0, "\"source\":\"s\",\"v\":1");
    rig_expect(rig, "o/a 0..0; o/b 0..0; o/d 0..0; o/f 0..0; ");
    rig_send(rig, "t", 0, "\"v\":\"-0.0\",\"parts\":{\"source\":\"\"}");
    rig_expect(rig, "o/e 0..0; o/f 0..0; o/g 0..0; ");
    rig_free(rig);
}

UNIT_TEST(test_each_of_many_rules_is_told_what_turned_its_events_away)
{
    struct ebb_buffer rules = {0};
    char parts[64];
    for (int i = 0; i < 500; i++)
        ebb_buffer_printf(&rules,
                          "rule r%d when e: \"t\" (v >= 5, kind == \"x\", site == %d) "
                          "then emit \"out\" end ",
                          i, i);
    struct rig *rig = rig_new(rules.bytes);
    for (int i = 0; i < 500; i++) {
        snprintf(parts, sizeof parts, "\"kind\":\"x\",\"site\":%d,\"v\":5", i);
        rig_send(rig, "t", 0, parts);
        rig_expect(rig, "out 0..0; ");
    }
    rig_send(rig, "other", 0, "\"kind\":\"x\",\"site\":7,\"v\":5");
    rig_send(rig, "t", 0, "\"kind\":\"y\",\"site\":7,\"v\":5");
    rig_send(rig, "t", 0, "\"kind\":\"x\",\"site\":\"n/a\",\"v\":5");
    rig_send(rig, "t", 0, "\"kind\":\"x\",\"site\":7,\"v\":4.99");
    rig_send(rig, "t", 0, "\"kind\":\"x\",\"site\":7,\"v\":\"n/a\"");
    const char *explained = rig_explain(rig, "r7");
    assert_contains(explained, "\"not_numeric\":2");
    assert_contains(explained, "\"reached\":504,\"fitted\":1,\"conditions\":["
                               "{\"text\":\"v >= 5\",\"turned_away\":2},"
                               "{\"text\":\"kind == \\\"x\\\"\",\"turned_away\":1},"
                               "{\"text\":\"site == 7\",\"turned_away\":500}]");
    ebb_buffer_free(&rules);
    rig_free(rig);
}

UNIT_TEST(test_a_short_number_compares_as_its_value_does)
{
    static const char alphabet[] = "0123456789./:-+e ,\x1e\x7f\x80\xae\xb9\xff";
    const size_t letters = sizeof alphabet - 1;
    size_t taken = 0, texts = 1;
    for (size_t length = 1; length <= 4; length++) {
        char *text = ebb_alloc(length); /* Of the exact size, for the sanitizer. */
        texts *= letters;
        for (size_t code = 0; code < texts; code++) {
            for (size_t at = 0, rest = code; at < length; at++, rest /= letters)
                text[at] = alphabet[rest % letters];
            ebb_short_number number;
            double value;
            if (!ebb_short_number_read((struct ebb_text){text, length}, &number))
                continue;
            assert_true(ebb_number_read((struct ebb_text){text, length}, &value));
            assert_true(number == ebb_short_number_from(value));
            assert_true(number == ebb_short_number_from(nextafter(value, -INFINITY)));
            assert_true(number < ebb_short_number_from(nextafter(value, INFINITY)));
            assert_true(number >= ebb_short_number_from(value - 0.5));
            assert_true(number >= ebb_short_number_from(-INFINITY));
            assert_true(number < ebb_short_number_from(value + 1e4));
            taken++;
        }
        free(text);
    }
    assert_int_equal(taken, (100 + 2 * 10) + (1000 + 3 * 100) + (10000 + 4 * 1000));
}

UNIT_TEST(test_a_range_takes_numbers_of_any_form)
{
    struct rig *rig =
        rig_new("rule r when e: \"t\" (v between -1 and 10) then emit \"out\" (v = e.v) end");
    const char *values[] = {"7", "-1", "10.0", "10.1", "9.999", "10.001", "1e1", " 3", "1..2", ""};
    char parts[32];
    for (size_t i = 0; i < EBB_COUNT(values); i++) {
        snprintf(parts, sizeof parts, "\"v\":\"%s\"", values[i]);
        rig_send(rig, "t", 0, parts);
    }
    rig_expect(rig, "out 0..0 v=7; out 0..0 v=-1; out 0..0 v=10.0; out 0..0 v=9.999; "
                    "out 0..0 v=1e1; out 0..0 v= 3; ");
    assert_contains(rig_explain(rig, "r"), "\"not_numeric\":2");
    rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_part_is_found_wherever_it_is_and_the_first_of_a_key_counts),
        cmocka_unit_test(test_a_part_can_be_asked_for_twice_and_among_any_number),
        cmocka_unit_test(test_parts_are_found_in_every_order_of_asking_and_of_coming),
        cmocka_unit_test(test_an_empty_value_is_no_label_of_a_choice),
        cmocka_unit_test(test_every_byte_of_a_key_and_of_a_value_counts),
        cmocka_unit_test(test_texts_with_one_hash_are_told_apart),
        cmocka_unit_test(test_hits_come_in_the_order_of_the_rules_whatever_steps_they_share),
        cmocka_unit_test(test_each_of_many_rules_is_told_what_turned_its_events_away),
        cmocka_unit_test(test_a_short_number_compares_as_its_value_does),
        cmocka_unit_test(test_a_range_takes_numbers_of_any_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
