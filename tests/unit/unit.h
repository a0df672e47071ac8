/* What every unit test includes. */
#ifndef EBB_TESTS_UNIT_H
#define EBB_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/text.h"

#define UNIT_TEST(name) static void name(void **state __attribute__((unused)))

#define assert_text(text, expected)                                                                \
    do {                                                                                           \
        struct ebb_text actual = (text);                                                           \
        if (!ebb_text_is(actual, (expected)))                                                      \
            fail_msg("\"%.*s\" is not \"%s\"", (int)actual.length, actual.bytes, (expected));      \
    } while (0)

#define assert_contains(string, expected)                                                          \
    do {                                                                                           \
        if (strstr((string), (expected)) == NULL)                                                  \
            fail_msg("\"%s\" lacks \"%s\"", (string), (expected));                                 \
    } while (0)

#define assert_ok(call, error)                                                                     \
    do {                                                                                           \
        if ((call) != EBB_OK)                                                                      \
            fail_msg("%s", (error).message);                                                       \
    } while (0)

#endif
