/* Odd modules, of the kinds that the fuzzers have found faults with. Each must compile for every
 * target at both levels, or be refused. */
#include "limits/shapes.h"
#include "support/test.h"
#include "survival/consume.h"

static void expect_on(const char *target, cgen_value (*build)(site *s), cgen_error_code code) {
    for (uint64_t level = 0; level <= 2; level += 2) {
        cgen_context *context = cgen_context_new(target, NULL);
        cgen_module *module = cgen_module_new(context, "odd");
        shape_build(&(shape){.build = build}, module, 1);
        cgen_compile_options options = {
            .size = sizeof options, .flags = CGEN_COMPILE_CHECK, .level = level};
        consume(module, &options, 0, (cgen_allocator){0}, &(outcome){0});
        if (cgen_context_error(context)->code != code) {
            fail_msg("%s at level %d: \"%s\"", target, (int)level,
                     cgen_context_error(context)->message);
        }
        cgen_context_free(context);
    }
}

static void expect_everywhere(cgen_value (*build)(site *s), cgen_error_code code) {
    for (size_t i = 0; cgen_target_name(i); i++) {
        expect_on(cgen_target_name(i), build, code);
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

static cgen_value hide_a_helper(site *s) {
    cgen_declare_data(s->module, "memmove", CGEN_THREAD_LOCAL);
    cgen_value size = cgen_trunc(s->b, cgen_usize(s->context), s->seed);
    cgen_value bytes = cgen_convert(s->b, CGEN_OP_INT_TO_PTR, cgen_ptr(s->context), size, 0);
    cgen_memmove(s->b, bytes, cgen_ptr_offset(s->b, bytes, 1), size, 0);
    return s->seed;
}

static void data_cannot_stand_for_a_helper(void **state) {
    (void)state;
    expect_on("native", hide_a_helper, CGEN_ERROR_SYMBOL);
}

/* The variable's life ends past the last record. Only a sanitizer sees a read there. */
static cgen_value end_in_a_loop(site *s) {
    cgen_variable x = site_variable(s, site_stir(s, s->seed, 0));
    cgen_block loop = cgen_block_new(s->b);
    site_require(s, site_bit(s, s->seed, 0), loop);
    site_update(s, x, 1);
    site_enter(s, loop);
    cgen_store(s->b, s->u64, cgen_slot(s->b, s->u64, 0), cgen_get(s->b, x), CGEN_VOLATILE);
    cgen_jump(s->b, loop);
    cgen_set_block(s->b, cgen_block_new(s->b));
    return s->seed;
}

static void a_function_may_end_in_a_loop(void **state) {
    (void)state;
    expect_everywhere(end_in_a_loop, CGEN_OK);
}

static cgen_value cut_a_slot_with_void(site *s) {
    cgen_type type = cgen_struct(s->context, (cgen_type[]){s->u64, cgen_void(s->context)}, 2);
    cgen_value slot = cgen_slot(s->b, type, 0);
    cgen_store(s->b, s->u64, slot, s->seed, 0);
    cgen_value whole = cgen_load(s->b, type, slot, 0);
    cgen_store(s->b, type, slot, whole, 0);
    return cgen_extract(s->b, whole, 0);
}

static void a_promoted_struct_may_have_a_void_member(void **state) {
    (void)state;
    expect_everywhere(cut_a_slot_with_void, CGEN_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_entry_may_have_a_label),
                                       cmocka_unit_test(a_variable_is_no_value),
                                       cmocka_unit_test(data_cannot_stand_for_a_helper),
                                       cmocka_unit_test(a_function_may_end_in_a_loop),
                                       cmocka_unit_test(a_promoted_struct_may_have_a_void_member)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
