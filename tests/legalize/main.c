/* legalize [ROWS [ROUNDS [TESTS]]]
 *
 * ROWS and TESTS are wildcards, for the rig's rows and the tests' names. More than one round also
 * takes every trial. */
#include "legalize/trial.h"

#include <stdlib.h>

int main(int argc, char **argv) {
    trial_effort = argc > 2 ? (uint32_t)strtoul(argv[2], NULL, 10) : 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_worked_casts),       cmocka_unit_test(test_random_casts),
        cmocka_unit_test(test_aggregate_programs), cmocka_unit_test(test_vectors),
        cmocka_unit_test(test_float_arithmetic),   cmocka_unit_test(test_float_conversions),
        cmocka_unit_test(test_float_atomics),
    };
    cmocka_set_test_filter(argc > 3 ? argv[3] : "*");
    return rig_run_tests(tests, COUNT_OF(tests), argc > 1 ? argv[1] : "*") != 0;
}
