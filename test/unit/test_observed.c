/*
 * G1a, G1b and OTV, which no healthy server can be made to show.
 */
#include "common/plain.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include "common/observed.h"

#define FIND(history, code) observed_find(history, lengthof(history), code)

static void
a_version_that_rolled_back_is_an_aborted_read(void **state)
{
    const Observation history[] = {{1, 7}, {2, 8, .rolled_back = true}};

    assert_int_equal(FIND(history, CODE_G1A), 1);
    assert_int_equal(FIND(history, CODE_G1B), -1);
    assert_int_equal(FIND(history, CODE_OTV), -1);
}

static void
a_version_that_its_writer_replaced_is_an_intermediate_read(void **state)
{
    const Observation history[] = {{1, 7, .intermediate = true}, {2, 7}};

    assert_int_equal(FIND(history, CODE_G1B), 0);
    assert_int_equal(FIND(history, CODE_G1A), -1);
}

static void
missing_a_writer_after_seeing_it_is_a_vanishing(void **state)
{
    const Observation history[] = {{1, 7}, {2, 8, .missed = true}, {3, 7, .missed = true}};

    assert_int_equal(FIND(history, CODE_OTV), 2);
}

static void
missing_a_writer_before_seeing_it_is_only_a_read_skew(void **state)
{
    const Observation history[] = {{1, 7, .missed = true}, {2, 7, .missed = true}, {3, 7}};

    assert_int_equal(FIND(history, CODE_OTV), -1);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_version_that_rolled_back_is_an_aborted_read),
        cmocka_unit_test(a_version_that_its_writer_replaced_is_an_intermediate_read),
        cmocka_unit_test(missing_a_writer_after_seeing_it_is_a_vanishing),
        cmocka_unit_test(missing_a_writer_before_seeing_it_is_only_a_read_skew),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
