#include "tests/unit/unit.h"

#include "node/demo/port.h"

static uint16_t reserve(uint16_t preferred, struct ebb_port *port)
{
    struct ebb_error error;
    assert_ok(ebb_port_reserve(preferred, port, &error), error);
    return ntohs(port->bound.sin_port);
}

UNIT_TEST(test_a_preferred_port_has_one_holder_even_before_anyone_listens)
{
    struct ebb_port spare, first, second, third;
    uint16_t usual = reserve(0, &spare); /* So that the kernel gives it to no other program. */
    assert_int_equal(reserve(usual, &first), usual);
    assert_int_not_equal(reserve(usual, &second), usual);
    ebb_port_release(&first);
    assert_int_equal(reserve(usual, &third), usual);
    ebb_port_release(&third);
    ebb_port_release(&second);
    ebb_port_release(&spare);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_preferred_port_has_one_holder_even_before_anyone_listens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
