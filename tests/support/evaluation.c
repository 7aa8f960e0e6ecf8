/* The fixture for tests of the evaluator. */
#include "support/evaluation.h"

#include "ir/context.h"

#include <stdlib.h>

int evaluation_run_tests(struct CMUnitTest *tests, size_t count) {
    int failures = 0;
    for (int i = 0; i < 4; i++) {
        evaluation layout = {.pointer_size = i & 1 ? 4 : 8, .is_big_endian = i >= 2};
        for (size_t j = 0; j < count; j++) {
            tests[j].initial_state = &layout;
        }
        print_message("%u-byte pointers, %s-endian\n", layout.pointer_size,
                      i >= 2 ? "big" : "little");
        failures += _cmocka_run_group_tests("evaluation", tests, count, NULL, NULL);
    }
    return failures;
}

int evaluation_set_up(void **state) {
    evaluation *e = malloc(sizeof *e);
    assert_non_null(e);
    *e = *(const evaluation *)*state;
    cgen_context *context = e->context = cgen_context_new("native", NULL);
    context->target.layout.pointer_size = (uint8_t)e->pointer_size;
    context->target.layout.is_big_endian = e->is_big_endian;
    assert_true(ir_types_start(context)); /* lays out the built-in types again */
    e->module = cgen_module_new(context, "test");
    e->options = (cgen_eval_options){.size = sizeof e->options, .user = e};
    e->none = cgen_void(context);
    e->u8 = cgen_uint(context, 8);
    e->u32 = cgen_uint(context, 32);
    e->u64 = cgen_uint(context, 64);
    e->ptr = cgen_ptr(context);
    e->word = cgen_usize(context);
    assert_int_equal(cgen_type_size(context, e->ptr), e->pointer_size);
    *state = e;
    return 0;
}

int evaluation_tear_down(void **state) {
    evaluation *e = *state;
    cgen_context_free(e->context);
    cgen_evaluator_free(e->evaluator);
    free(e);
    return 0;
}

cgen_symbol evaluation_declare(evaluation *e, const char *name, cgen_type result,
                               const cgen_type *parameters, size_t count) {
    cgen_type signature = cgen_signature(e->context, result, parameters, count, 0);
    e->function = cgen_declare_function(e->module, name, signature, 0);
    return e->function;
}

cgen_builder *evaluation_begin(evaluation *e, cgen_type result, const cgen_type *parameters,
                               size_t count) {
    return cgen_function_begin(e->module, evaluation_declare(e, NULL, result, parameters, count));
}

void evaluation_end(cgen_builder *builder, cgen_value value) {
    cgen_ret(builder, value);
    cgen_function_end(builder);
}

cgen_symbol evaluation_data(evaluation *e, const void *bytes, uint64_t size, uint64_t flags) {
    cgen_symbol data = cgen_declare_data(e->module, NULL, flags);
    cgen_define_data(e->module, data, bytes, size);
    return data;
}

cgen_evaluator *evaluation_evaluator(evaluation *e) {
    assert_no_error(e->context);
    e->evaluator = e->evaluator ? e->evaluator : cgen_evaluator_new(e->module, &e->options);
    return e->evaluator;
}

uint64_t evaluation_run(evaluation *e, const uint64_t *arguments, size_t count) {
    uint64_t result;
    if (cgen_eval(evaluation_evaluator(e), e->function, arguments, count, &result) !=
        CGEN_EVAL_OK) {
        fail_msg("%s", cgen_eval_last_trap(e->evaluator)->message);
    }
    return result;
}

void evaluation_expect_trap(evaluation *e, const uint64_t *arguments, size_t count,
                            cgen_eval_status status, const char *part) {
    cgen_eval_status actual =
        cgen_eval(evaluation_evaluator(e), e->function, arguments, count, NULL);
    assert_contains(cgen_eval_last_trap(e->evaluator)->message, part);
    assert_int_equal(actual, status);
    assert_no_error(e->context);
}
