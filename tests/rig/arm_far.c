/* Code that is longer than Arm's branches and calls reach: one function, which takes the far forms
 * of its branches, its literals and its table; and a module, which takes far calls. */
#include "rig/rig.h"

#include "codegen/machine.h"
#include "targets/registry.h"

enum {
    FILLER_LOADS = 1500000, /* of twelve bytes each, for their offset */
    FILLER_OFFSET = 0x123454,
    CASES = 5
};

static void build_filler(cgen_builder *b, cgen_type type, cgen_value base) {
    cgen_value distant = cgen_ptr_offset(b, base, FILLER_OFFSET);
    for (uint32_t i = 0; i < FILLER_LOADS; i++) {
        cgen_load(b, type, distant, CGEN_VOLATILE);
    }
}

/* Each turn of the loop takes another case before the filler, and counts itself after it. */
static void test_a_function_beyond_every_reach(void **state) {
    rig r = rig_new(*state);
    cgen_type u32 = cgen_uint(r.context, 32), f64 = cgen_float(r.context, 64);
    cgen_builder *b = rig_begin(&r);
    cgen_value turns = cgen_address(b, r.output), sum = cgen_ptr_offset(b, turns, 4);
    cgen_block top = cgen_block_new(b), filler = cgen_block_new(b), bottom = cgen_block_new(b);
    cgen_block done = cgen_block_new(b), targets[CASES];
    cgen_value cases[CASES];
    cgen_jump(b, top);
    for (uint32_t i = 0; i < CASES; i++) {
        cases[i] = cgen_const_uint(b, u32, i);
        cgen_set_block(b, targets[i] = cgen_block_new(b));
        cgen_value old = cgen_load(b, u32, sum, CGEN_VOLATILE);
        cgen_value scaled =
            cgen_binary(b, CGEN_OP_FMUL, cgen_convert(b, CGEN_OP_UINT_TO_FLOAT, f64, old, 0),
                        cgen_const_float(b, f64, 100.001 + i), 0);
        cgen_value divisor =
            cgen_add(b, cgen_load(b, u32, turns, CGEN_VOLATILE), cgen_const_uint(b, u32, 1), 0);
        cgen_value next = cgen_binary(
            b, CGEN_OP_UDIV, cgen_convert(b, CGEN_OP_FLOAT_TO_UINT, u32, scaled, 0), divisor, 0);
        cgen_store(b, u32, sum, cgen_add(b, next, cgen_const_uint(b, u32, 1), 0), CGEN_VOLATILE);
        cgen_branch(b, cgen_compare(b, CGEN_EQ, divisor, cases[0]), filler, bottom, 0);
    }
    cgen_set_block(b, top);
    cgen_switch(b, cgen_load(b, u32, turns, CGEN_VOLATILE), done, cases, targets, CASES, 0);
    cgen_set_block(b, filler);
    build_filler(b, u32, cgen_load(b, cgen_ptr(r.context), sum, CGEN_VOLATILE));
    cgen_jump(b, bottom);
    cgen_set_block(b, bottom);
    cgen_value turn = cgen_load(b, u32, turns, CGEN_VOLATILE);
    cgen_store(b, u32, turns, cgen_add(b, turn, cases[1], 0), CGEN_VOLATILE);
    cgen_jump(b, top);
    cgen_set_block(b, done);
    rig_end(b);

    uint32_t expected = 0;
    for (uint32_t i = 0; i < CASES; i++) {
        expected = (uint32_t)(expected * (100.001 + i)) / (i + 1) + 1;
    }
    const uint8_t *output = rig_run(&r, 8);
    assert_int_equal(rig_read(&r, output, 4), CASES);
    assert_int_equal(rig_read(&r, output + 4, 4), expected);
    rig_free(&r);
}

/* Few instructions, which their functions' alignment puts beyond the reach of a call. */
static void test_a_call_beyond_its_reach(void **state) {
    enum {
        FUNCTIONS = 6
    };
    rig r = rig_new(*state);
    uint64_t gap = r.context->registry_entry->machine->call_reach;
    cgen_type u32 = cgen_uint(r.context, 32),
              signature = cgen_signature(r.context, u32, NULL, 0, 0);
    uint64_t flags = CGEN_HIDDEN | cgen_align(next_power_of_two(gap) / 4);
    cgen_symbol callee = {0};
    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        callee =
            cgen_declare_function(r.module, (const char[]){(char)('a' + i), 0}, signature, flags);
        cgen_builder *b = cgen_function_begin(r.module, callee);
        cgen_ret(b, cgen_const_uint(b, u32, i + 1));
        cgen_function_end(b);
    }
    cgen_builder *b = rig_begin(&r);
    cgen_store(b, u32, cgen_address(b, r.output), cgen_call(b, callee, NULL, 0, 0), 0);
    cgen_store(b, u32, cgen_ptr_offset(b, cgen_address(b, r.output), 4),
               cgen_call(b, cgen_module_find(r.module, "a"), NULL, 0, 0), 0);
    rig_end(b);
    const uint8_t *output = rig_run(&r, 8);
    assert_int_equal(rig_read(&r, output, 4), FUNCTIONS);
    assert_int_equal(rig_read(&r, output + 4, 4), 1);
    rig_free(&r);
}

int main(void) {
    const struct CMUnitTest function = cmocka_unit_test(test_a_function_beyond_every_reach);
    const struct CMUnitTest call = cmocka_unit_test(test_a_call_beyond_its_reach);
    return rig_run_tests(&function, 1, "arm-linux") != 0 ||
           rig_run_tests(&call, 1, "@(arm|aarch64)-linux") != 0;
}
