/* usage: optimizer [FACTOR], where FACTOR multiplies the number of random cases. */
#include "optimizer/trial.h"

#include "support/evaluation.h"

#include <stdlib.h>

int main(int argc, char **argv) {
    unsigned long factor = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_are_optimized),
        cmocka_unit_test(tiny_functions_are_inlined),
        cmocka_unit_test(values_are_simplified),
        cmocka_unit_test_prestate(divisions_by_constants_are_exact, &factor),
        cmocka_unit_test(memory_is_optimized),
        cmocka_unit_test(flow_is_optimized),
        cmocka_unit_test_prestate(random_programs_keep_their_meaning, &factor),
        cmocka_unit_test(each_pass_keeps_ordered_accesses),
        cmocka_unit_test(each_allocation_may_fail),
        cmocka_unit_test(work_stays_linear),
    };
    struct CMUnitTest evaluated[] = {EVALUATION_TEST(hints_are_checked)};
    return cmocka_run_group_tests(tests, NULL, NULL) + evaluation_run_tests(evaluated, 1) != 0;
}
