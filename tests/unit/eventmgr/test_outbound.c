/* The decision alone: nothing here opens a connection. */
#include "tests/unit/unit.h"

#include "core/memory.h"
#include "eventmgr/outbound.h"

UNIT_TEST(test_http_urls_are_allowed)
{
    static const char *const urls[] = {"http://127.0.0.1:1/a?b", "HTTPS://example.org",
                                       "http://[::1]/", "http://192.0.2.1/"};
    struct ebb_error error;
    for (size_t i = 0; i < EBB_COUNT(urls); i++)
        assert_ok(ebb_outbound_check_url(NULL, ebb_text_of(urls[i]), &error), error);
}

UNIT_TEST(test_other_schemes_and_link_local_addresses_are_not)
{
    static const char *const pairs[][2] = {
        {"", "http://"},
        {"file:///x", "http://"},
        {"http://", "URL"},
        {"http://a b/", "URL"},
        {"http://169.254.7.7/", "link-local"},
        {"http://0xa9fe0707/", "link-local"},
        {"http://[fe80::7]/", "link-local"},
        {"http://[::ffff:169.254.7.7]/", "link-local"},
    };
    struct ebb_error error;
    for (size_t i = 0; i < EBB_COUNT(pairs); i++) {
        assert_int_equal(ebb_outbound_check_url(NULL, ebb_text_of(pairs[i][0]), &error),
                         i < 4 ? EBB_INVALID : EBB_DENIED);
        assert_contains(error.message, pairs[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_http_urls_are_allowed),
        cmocka_unit_test(test_other_schemes_and_link_local_addresses_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
