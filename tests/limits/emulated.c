/* Each shape at a tenth of its size, run on the rows of the rig that the argument names. They must
 * have the memory and the stack of a Linux process. */
#include "limits/shapes.h"
#include "rig/rig.h"

static void shapes_run(void **state) {
    for (size_t i = 0; shape_at(i); i++) {
        rig r = rig_new(*state);
        cgen_symbol entry = shape_build(shape_at(i), r.module, shape_at(i)->full_size / 10);
        cgen_type u64 = cgen_uint(r.context, 64);
        cgen_builder *b = rig_begin(&r);
        cgen_value seed = cgen_const_uint(b, u64, SHAPE_SEED);
        cgen_store(b, u64, cgen_address(b, r.output), cgen_call(b, entry, &seed, 1, 0), 0);
        rig_end(b);

        cgen_evaluator *evaluator = cgen_evaluator_new(r.module, NULL);
        uint64_t expected;
        assert_int_equal(cgen_eval(evaluator, entry, &(uint64_t){SHAPE_SEED}, 1, &expected),
                         CGEN_EVAL_OK);
        cgen_evaluator_free(evaluator);
        if (rig_read(&r, rig_run(&r, 8), 8) != expected) {
            fail_msg("%s: the evaluator disagrees", shape_at(i)->name);
        }
        rig_free(&r);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(shapes_run)};
    return argc == 2 ? rig_run_tests(tests, 1, argv[1]) : 2;
}
