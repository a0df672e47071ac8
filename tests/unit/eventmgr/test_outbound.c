/* The decision alone: nothing here opens a connection or looks up a name. */
#include "tests/unit/unit.h"

#include "core/memory.h"
#include "core/url.h"
#include "eventmgr/outbound.h"

static const char *const link_local[] = {
    "169.254.7.7",
    "169.254.0.0",
    "169.254.255.255",
    "fe80::7",
    "febf::1",
    "::ffff:169.254.7.7",
    "::ffff:0:a9fe:707",
    "::169.254.7.7",
    "64:ff9b::a9fe:707",
    "64:ff9b:1::a9fe:707",
    "64:ff9b:1:a9fe:7::",
    "2002:a9fe:707::1",
    "2001:0:1:2:3:4:5601:f8f8",
};

/* `entries` has spaces between. */
static enum ebb_status judge(const char *entries, const char *address, int port)
{
    struct ebb_destination all[4];
    struct ebb_outbound outbound = {{all, 0}};
    struct ebb_error error;
    for (const char *at = entries; *at != '\0'; at += strspn(at, " ")) {
        struct ebb_text entry = {at, strcspn(at, " ")};
        assert_ok(ebb_destination_parse(entry, &all[outbound.allowed.count++], &error), error);
        at += entry.length;
    }
    return ebb_outbound_check_host(&outbound, address, port, &error);
}

UNIT_TEST(test_by_default_only_link_local_is_denied)
{
    static const char *const others[] = {
        "127.0.0.1", "10.0.0.1",         "169.253.255.255", "169.255.0.0", "::1",
        "fec0::1",   "2001:db8::a9fe:1", "::ffff:1.2.3.4",  "2002:a00:1::"};
    for (size_t i = 0; i < EBB_COUNT(others); i++)
        assert_int_equal(judge("", others[i], 80), EBB_OK);
    for (size_t i = 0; i < EBB_COUNT(link_local); i++)
        assert_int_equal(judge("", link_local[i], 80), EBB_DENIED);
}

UNIT_TEST(test_link_local_is_allowed_only_by_name)
{
    for (size_t i = 0; i < EBB_COUNT(link_local); i++) {
        assert_int_equal(judge("0.0.0.0/0 ::/0 169.0.0.0/8", link_local[i], 80), EBB_DENIED);
        assert_int_equal(judge(link_local[i], link_local[i], 80), EBB_OK);
    }
    assert_int_equal(judge("169.254.7.0/24", "169.254.7.7", 80), EBB_OK);
    assert_int_equal(judge("169.254.7.0/24", "169.254.8.7", 80), EBB_DENIED);
}

UNIT_TEST(test_a_list_allows_exactly_its_ranges_and_ports)
{
    static const struct {
        const char *entries, *address;
        int port;
        bool is_allowed;
    } cases[] = {
        {"10.0.0.0/9", "10.127.255.255", 1, true},
        {"10.0.0.0/9", "10.128.0.0", 1, false},
        {"10.0.0.0/9", "::ffff:10.0.0.1", 1, true},
        {"::ffff:10.0.0.0/104", "10.0.0.1", 1, true},
        {"10.0.0.0/9", "127.0.0.1", 1, false},
        {"10.0.0.1:443 10.0.0.2", "10.0.0.1", 443, true},
        {"10.0.0.1:443 10.0.0.2", "10.0.0.1", 80, false},
        {"10.0.0.1:443 10.0.0.2", "10.0.0.2", 80, true},
        {"fd00::/8:443", "fdff::1", 443, true},
        {"fd00::/8:443", "fdff::1", 80, false},
        {"[fd00::1]:443", "fd00::1", 443, true},
        {"fd00::1:443", "fd00::1", 443, false},
        {"fd00::1:443", "fd00::1:443", 80, true},
        {"::/0", "10.0.0.1", 1, false},
        {"0.0.0.0/0", "fd00::1", 1, false},
        {"0.0.0.0/8", "0.0.0.0", 1, false}, /* That would reach loopback. */
        {"127.0.0.1", "0.0.0.0", 1, true},
    };
    for (size_t i = 0; i < EBB_COUNT(cases); i++) {
        if ((judge(cases[i].entries, cases[i].address, cases[i].port) == EBB_OK) !=
            cases[i].is_allowed)
            fail_msg("%s, port %d, under %s", cases[i].address, cases[i].port, cases[i].entries);
    }
}

UNIT_TEST(test_an_entry_that_could_mean_more_than_it_says_is_refused)
{
    static const char *const entries[] = {
        "",       ":80",         "10.0.0.1/8", "10.0.0.0/33",   "10.0.0.0/",
        "10.0.0", "010.0.0.1",   "10.0.0.1:",  "[::1",          "[10.0.0.1]",
        "[",      "example.org", "::/-1",      "10.0.0.1:65536"};
    struct ebb_destination destination;
    struct ebb_error error;
    for (size_t i = 0; i < EBB_COUNT(entries); i++) {
        if (ebb_destination_parse(ebb_text_of(entries[i]), &destination, &error) != EBB_INVALID)
            fail_msg("\"%s\" was taken", entries[i]);
    }
}

UNIT_TEST(test_a_url_is_judged_by_its_form_and_by_a_literal_host)
{
    static const struct {
        const char *url;
        enum ebb_status status;
    } cases[] = {
        {"http://127.0.0.1:1/a?b", EBB_OK},
        {"HTTPS://example.org", EBB_OK},
        {"http://[::1]/", EBB_OK},
        {"", EBB_INVALID},
        {"file:///x", EBB_INVALID},
        {"http://", EBB_INVALID},
        {"http://a b/", EBB_INVALID},
        {"http://169.254.7.7/", EBB_DENIED},
        {"http://example.org@169.254.7.7/", EBB_DENIED},
        {"http://0xa9fe0707/", EBB_DENIED},
        {"http://2851997447/", EBB_DENIED},
        {"http://[fe80::7%25lo]/", EBB_DENIED},
        {"http://[::ffff:169.254.7.7]/", EBB_DENIED},
    };
    struct ebb_error error;
    for (size_t i = 0; i < EBB_COUNT(cases); i++) {
        if (ebb_outbound_check_url(NULL, ebb_text_of(cases[i].url), &error) != cases[i].status)
            fail_msg("%s", cases[i].url);
    }
}

UNIT_TEST(test_a_url_is_shown_without_its_password)
{
    static const char *const pairs[][2] = {
        {"http://u:p@h/", "http://u:***@h/"},
        {"http://key@h", "http://***@h"},
        {"mqtt://u:p:@q@h:1/a@b", "mqtt://u:***@h:1/a@b"},
        {"http://u:p/q#r@h/", "http://u:***@h/"},
        {"http://h:80/a@b", "http://h:80/a@b"},
        {"http://[::1]/?a=b@c", "http://[::1]/?a=b@c"},
        {"night@shift", "night@shift"},
        {"http://", "http://"},
        {"", ""},
    };
    for (size_t i = 0; i < EBB_COUNT(pairs); i++) {
        struct ebb_buffer shown = {0};
        ebb_url_redact(&shown, ebb_text_of(pairs[i][0]));
        assert_text(ebb_buffer_text(&shown), pairs[i][1]);
        ebb_buffer_free(&shown);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_by_default_only_link_local_is_denied),
        cmocka_unit_test(test_link_local_is_allowed_only_by_name),
        cmocka_unit_test(test_a_list_allows_exactly_its_ranges_and_ports),
        cmocka_unit_test(test_an_entry_that_could_mean_more_than_it_says_is_refused),
        cmocka_unit_test(test_a_url_is_judged_by_its_form_and_by_a_literal_host),
        cmocka_unit_test(test_a_url_is_shown_without_its_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
