/* Odd modules, of the kinds that the fuzzers have found faults with. Each must compile for every
 * target at both levels, or be refused. */
#include "limits/shapes.h"
#include "support/test.h"
#include "survival/consume.h"

static void expect_everywhere(cgen_value (*build)(site *s), cgen_error_code code) {
    for (size_t i = 0; cgen_target_name(i); i++) {
        for (uint64_t level = 0; level <= 2; level += 2) {
            cgen_context *context = cgen_context_new(cgen_target_name(i), NULL);
            cgen_module *module = cgen_module_new(context, "odd");
            shape_build(&(shape){.build = build}, module, 1);
            cgen_compile_options options = {
                .size = sizeof options, .flags = CGEN_COMPILE_CHECK, .level = level};
            outcome result = {0};
            consume(module, &options, (cgen_allocator){0}, &result);
            if (cgen_context_error(context)->code != code) {
                fail_msg("%s at level %d: \"%s\"", cgen_target_name(i), (int)level,
                         cgen_context_error(context)->message);
            }
            cgen_context_free(context);
        }
    }
}

static cgen_value label_the_entry(site *s) {
    cgen_symbol label = cgen_declare_label(s->module, cgen_builder_function(s->b));
    cgen_bind_label(s->b, label, cgen_current_block(s->b));
    return cgen_convert(s->b, CGEN_OP_PTR_TO_INT, s->u64, cgen_address(s->b, label), 0);
}

static void the_entry_may_have_a_label(void **state) {
    (void)state;
    expect_everywhere(label_the_entry, CGEN_OK);
}

static cgen_value return_a_variable(site *s) {
    cgen_value before = site_stir(s, s->seed, 0);
    cgen_variable_new(s->b, s->u64);
    return (cgen_value){before.id + 1};
}

static void a_variable_is_no_value(void **state) {
    (void)state;
    expect_everywhere(return_a_variable, CGEN_ERROR_HANDLE);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_entry_may_have_a_label),
                                       cmocka_unit_test(a_variable_is_no_value)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
