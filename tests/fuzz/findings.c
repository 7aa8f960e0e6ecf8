/* Small programs that random ones have shown to go wrong. usage: fuzz_findings [ROWS] */
#include "rig/rig.h"

#include "ir/context.h"
#include "support/bits.h"

/* The only forward edge into one block of an irreducible loop is never taken, so that block's phi
 * is used before its one real assignment. */
static void enter_loop_by_constant(const rig_row *row, bool switches) {
    for (int side = 0; side < 2; side++) {
        rig r = rig_new(row);
        cgen_type u32 = cgen_uint(r.context, 32);
        cgen_builder *b = rig_begin(&r);
        cgen_value output = cgen_address(b, r.output), one = cgen_const_int(b, u32, 1);
        cgen_block entry = cgen_current_block(b), end = cgen_block_new(b);
        const cgen_block blocks[] = {cgen_block_new(b), cgen_block_new(b)};
        if (switches) {
            cgen_switch(b, cgen_const_int(b, u32, side), blocks[0], &one, &blocks[1], 1, 0);
        } else {
            cgen_branch(b, cgen_const_int(b, cgen_bool(r.context), side), blocks[1], blocks[0], 0);
        }
        cgen_value phis[2], sums[2];
        for (int i = 0; i < 2; i++) {
            cgen_set_block(b, blocks[i]);
            phis[i] = cgen_phi(b, u32);
            cgen_value total = cgen_add(b, cgen_load(b, u32, output, CGEN_VOLATILE), phis[i], 0);
            cgen_store(b, u32, output, total, CGEN_VOLATILE);
            sums[i] = cgen_add(b, total, one, 0);
            cgen_value goes_on = cgen_compare(b, CGEN_ULT, total, cgen_const_int(b, u32, 100));
            cgen_branch(b, goes_on, blocks[!i], end, 0);
        }
        for (int i = 0; i < 2; i++) {
            cgen_phi_input(b, phis[i], entry, one);
            cgen_phi_input(b, phis[i], blocks[!i], sums[!i]);
        }
        cgen_set_block(b, end);
        rig_end(b);
        assert_int_equal(rig_read(&r, rig_run(&r, 4), 4), 127);
        rig_free(&r);
    }
}

static void a_constant_branch_enters_an_irreducible_loop(void **state) {
    enter_loop_by_constant(*state, false);
}

static void a_constant_switch_enters_an_irreducible_loop(void **state) {
    enter_loop_by_constant(*state, true);
}

/* Inlining leaves an offset from a symbol, which selection folds into the operand of a branch. */
static void a_branch_tests_memory_at_an_offset_from_a_symbol(void **state) {
    rig r = rig_new(*state);
    cgen_pass_enable(r.context, "simplify", false);
    cgen_type u32 = cgen_uint(r.context, 32), pointer = cgen_ptr(r.context);
    cgen_type signature = cgen_signature(r.context, cgen_void(r.context), &pointer, 1, 0);
    cgen_symbol helper = cgen_declare_function(r.module, NULL, signature, CGEN_ALWAYS_INLINE);
    cgen_builder *b = cgen_function_begin(r.module, helper);
    cgen_value wanted = cgen_const_int(b, u32, 0x07070707);
    for (int is_atomic = 0; is_atomic < 2; is_atomic++) {
        cgen_value place = cgen_ptr_offset(b, cgen_param(b, 0), 4);
        cgen_value found =
            is_atomic ? cgen_atomicrmw(b, CGEN_RMW_SUB, u32, place, wanted, CGEN_RELAXED, 0)
                      : cgen_load(b, u32, place, 0);
        cgen_block good = cgen_block_new(b), bad = cgen_block_new(b);
        cgen_branch(b, cgen_compare(b, CGEN_EQ, found, wanted), good, bad, 0);
        cgen_set_block(b, bad);
        cgen_trap(b);
        cgen_set_block(b, good);
    }
    rig_end(b);
    b = rig_begin(&r);
    cgen_value data = cgen_address(b, rig_data(&r, (const uint8_t[]){0, 0, 0, 0, 7, 7, 7, 7}, 8));
    cgen_call(b, helper, &data, 1, 0);
    rig_end(b);
    assert_non_null(rig_try(&r, 1));
    rig_free(&r);
}

/* Big-endian, the first three bytes of a container are not its low ones. */
static void exact_bytes_are_not_the_stored_container(void **state) {
    rig r = rig_new(*state);
    cgen_type u24 = cgen_uint(r.context, 24);
    cgen_builder *b = rig_begin(&r);
    cgen_value output = cgen_address(b, r.output);
    cgen_store(b, u24, output, cgen_const_int(b, u24, 0x112233), 0);
    cgen_store(b, u24, cgen_ptr_offset(b, output, 4), cgen_load(b, u24, output, CGEN_EXACT_BYTES),
               0);
    rig_end(b);
    const uint8_t *bytes = rig_run(&r, 8);
    assert_int_equal(rig_read(&r, bytes + 4, 4), bytes[0] ? 0x112233 : 0x1122);
    rig_free(&r);
}

/* A Cortex-M4 returns this in all sixteen of its argument singles, and four core registers. */
static void a_result_takes_every_register(void **state) {
    enum {
        LANES = 16,
        WORDS = LANES + 4
    };
    rig r = rig_new(*state);
    cgen_type u32 = cgen_uint(r.context, 32);
    const cgen_type members[] = {cgen_vector(r.context, u32, LANES), u32, u32, u32, u32};
    cgen_type result = cgen_struct(r.context, members, COUNT_OF(members));
    cgen_type signature = cgen_signature(r.context, result, NULL, 0, CGEN_LOWERED);
    cgen_symbol callee = cgen_declare_function(r.module, NULL, signature, CGEN_NEVER_INLINE);
    uint8_t bytes[8 * LANES];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (uint8_t)(i + 1);
    }
    cgen_symbol data = rig_data(&r, bytes, sizeof bytes);
    cgen_builder *b = cgen_function_begin(r.module, callee);
    cgen_ret(b, cgen_load(b, result, cgen_address(b, data), cgen_align(1)));
    cgen_function_end(b);
    b = rig_begin(&r);
    cgen_store(b, result, cgen_address(b, r.output), cgen_call(b, callee, NULL, 0, 0),
               cgen_align(1));
    rig_end(b);
    assert_memory_equal(rig_run(&r, sizeof bytes), bytes, sizeof(uint32_t) * WORDS);
    rig_free(&r);
}

/* A constant that no compiler can see. */
static cgen_value hidden_word(rig *r, cgen_builder *b, uint8_t value) {
    cgen_value data = cgen_address(b, rig_data(r, &value, 1));
    cgen_value byte = cgen_load(b, cgen_uint(r->context, 8), data, CGEN_VOLATILE);
    return cgen_zext(b, cgen_usize(r->context), byte);
}

/* LLVM takes the type of an `sret` for the size of its object. */
static void a_result_address_has_no_known_size(void **state) {
    rig r = rig_new(*state);
    cgen_type u32 = cgen_uint(r.context, 32), pointer = cgen_ptr(r.context);
    cgen_type signature = cgen_signature_with(r.context, cgen_void(r.context), &pointer,
                                              (const uint64_t[]){CGEN_RESULT_ADDRESS}, 1, 0);
    cgen_symbol callee =
        cgen_declare_function(r.module, "fill", signature, CGEN_NEVER_INLINE | CGEN_HIDDEN);
    cgen_set_no_alias(r.module, callee, 0);
    cgen_builder *b = cgen_function_begin(r.module, callee);
    cgen_value result = cgen_param(b, 0), second = cgen_ptr_offset(b, result, 4);
    cgen_value same = cgen_ptr_index(b, result, hidden_word(&r, b, 1), 4);
    cgen_store(b, u32, second, cgen_const_int(b, u32, 11), 0);
    cgen_store(b, u32, result, cgen_load(b, u32, same, 0), 0);
    cgen_store(b, u32, second, cgen_const_int(b, u32, 22), 0);
    cgen_ret_void(b);
    cgen_function_end(b);
    b = rig_begin(&r);
    cgen_call(b, callee, (const cgen_value[]){cgen_address(b, r.output)}, 1, 0);
    rig_end(b);
    const uint8_t *bytes = rig_run(&r, 8);
    assert_int_equal(rig_read(&r, bytes, 4), 11);
    assert_int_equal(rig_read(&r, bytes + 4, 4), 22);
    rig_free(&r);
}

/* The rig of a row that has variadic functions. */
static rig variadic_rig(const rig_row *row) {
    rig r = rig_new(row);
    if (!r.context->target.convention->next_argument) {
        rig_free(&r);
        skip();
    }
    return r;
}

/* A function of `count` parameters, which gives its first variadic argument, a `type`. */
static cgen_symbol make_variadic(rig *r, const cgen_type *fixed, size_t count, cgen_type type) {
    cgen_type signature = cgen_signature(r->context, type, fixed, count, CGEN_VARIADIC);
    cgen_symbol callee = cgen_declare_function(r->module, NULL, signature, CGEN_NEVER_INLINE);
    cgen_builder *b = cgen_function_begin(r->module, callee);
    cgen_value list = cgen_slot(b, cgen_va_list(r->context), 0);
    cgen_va_start(b, list);
    cgen_ret(b, cgen_va_arg(b, type, list));
    cgen_function_end(b);
    return callee;
}

/* C needs a parameter for va_start, and LLVM does not align a call's stack after an alloca. */
static void pass_variadic(const rig_row *row, bool starts_empty, uint8_t alloca_size) {
    rig r = variadic_rig(row);
    uint8_t bytes[64];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (uint8_t)(i + 1);
    }
    cgen_type u32 = cgen_uint(r.context, 32), type = cgen_vector(r.context, u32, sizeof bytes / 4);
    cgen_type fixed = starts_empty ? cgen_struct(r.context, NULL, 0) : u32;
    cgen_symbol callee = make_variadic(&r, &fixed, 1, type);
    cgen_builder *b = rig_begin(&r);
    cgen_value memory = cgen_alloca(b, hidden_word(&r, b, alloca_size), 0);
    cgen_store(b, u32, memory, cgen_const_zero(b, u32), CGEN_VOLATILE);
    cgen_value source = cgen_address(b, rig_data(&r, bytes, sizeof bytes));
    const cgen_value arguments[] = {cgen_const_zero(b, fixed),
                                    cgen_load(b, type, source, cgen_align(1))};
    cgen_store(b, type, cgen_address(b, r.output),
               cgen_call_variadic(b, callee, arguments, 2, &type, 0), cgen_align(1));
    rig_end(b);
    assert_memory_equal(rig_run(&r, sizeof bytes), bytes, sizeof bytes);
    rig_free(&r);
}

static void variadic_arguments_follow_an_empty_parameter(void **state) {
    pass_variadic(*state, true, 64);
}

static void an_aligned_argument_follows_an_alloca(void **state) {
    pass_variadic(*state, false, 16);
    pass_variadic(*state, false, 32);
}

/* On x86-64 the u128 goes to the stack, and leaves the last register to the next argument. */
static void a_variadic_argument_takes_a_register_that_was_passed_over(void **state) {
    rig r = variadic_rig(*state);
    cgen_type u32 = cgen_uint(r.context, 32), u128 = cgen_uint(r.context, 128);
    const cgen_type fixed[] = {u32, u32, u32, u32, u32, u128};
    cgen_symbol callee = make_variadic(&r, fixed, COUNT_OF(fixed), u32);
    cgen_builder *b = rig_begin(&r);
    cgen_value arguments[COUNT_OF(fixed) + 1];
    for (size_t i = 0; i < COUNT_OF(arguments); i++) {
        arguments[i] = cgen_const_uint(b, i < COUNT_OF(fixed) ? fixed[i] : u32, i + 1);
    }
    cgen_store(b, u32, cgen_address(b, r.output),
               cgen_call_variadic(b, callee, arguments, COUNT_OF(arguments), &u32, 0), 0);
    rig_end(b);
    assert_int_equal(rig_read(&r, rig_run(&r, 4), 4), COUNT_OF(arguments));
    rig_free(&r);
}

/* The bytes of the load are wider than its value. */
static void exact_bytes_are_cut_to_their_width(void **state) {
    rig r = rig_new(*state);
    cgen_type u45 = cgen_uint(r.context, 45), u64 = cgen_uint(r.context, 64);
    cgen_symbol data = cgen_declare_data(r.module, "ones", CGEN_HIDDEN);
    cgen_define_data(r.module, data, "\1\1\1\1\1\1\1\1", 8);
    cgen_builder *b = rig_begin(&r);
    cgen_value value = cgen_load(b, u45, cgen_address(b, data), CGEN_EXACT_BYTES);
    value = cgen_add(b, value, cgen_const_uint(b, u45, 1), 0);
    cgen_store(b, u64, cgen_address(b, r.output), cgen_zext(b, u64, value), 0);
    rig_end(b);
    assert_int_equal(rig_read(&r, rig_run(&r, 8), 8), UINT64_C(0x010101010102));
    rig_free(&r);
}

/* C compilers warn of a result that is never written. */
static void a_result_is_all_padding(void **state) {
    rig r = rig_new(*state);
    cgen_type empty = cgen_struct(r.context, NULL, 0), u8 = cgen_uint(r.context, 8);
    cgen_type padding = cgen_struct_at(r.context, &empty, (const uint64_t[]){1}, 1, 2, 1);
    cgen_type signature = cgen_signature(r.context, padding, NULL, 0, 0);
    cgen_symbol callee = cgen_declare_function(r.module, NULL, signature, CGEN_NEVER_INLINE);
    cgen_builder *b = cgen_function_begin(r.module, callee);
    cgen_store(b, u8, cgen_address(b, r.output), cgen_const_uint(b, u8, 7), 0);
    cgen_ret(b, cgen_const_zero(b, padding));
    cgen_function_end(b);
    b = rig_begin(&r);
    cgen_call(b, callee, NULL, 0, 0);
    rig_end(b);
    assert_int_equal(*rig_run(&r, 1), 7);
    rig_free(&r);
}

/* f(a, b, n) is a if n is 0, and else f(b, 2, n - 1). */
static void a_parameter_moves_forward_in_recursion(void **state) {
    rig r = rig_new(*state);
    cgen_type word = cgen_usize(r.context);
    cgen_type signature = cgen_signature(r.context, word, (cgen_type[]){word, word, word}, 3, 0);
    cgen_symbol function = cgen_declare_function(r.module, NULL, signature, CGEN_NEVER_INLINE);
    cgen_builder *b = cgen_function_begin(r.module, function);
    cgen_block done = cgen_block_new(b), deeper = cgen_block_new(b);
    cgen_value zero = cgen_const_zero(b, word);
    cgen_branch(b, cgen_compare(b, CGEN_EQ, cgen_param(b, 2), zero), done, deeper, 0);
    cgen_set_block(b, done);
    cgen_ret(b, cgen_param(b, 0));
    cgen_set_block(b, deeper);
    cgen_value less = cgen_sub(b, cgen_param(b, 2), cgen_const_uint(b, word, 1), 0);
    const cgen_value next[] = {cgen_param(b, 1), cgen_const_uint(b, word, 2), less};
    cgen_ret(b, cgen_call(b, function, next, 3, 0));
    cgen_function_end(b);
    b = rig_begin(&r);
    zero = cgen_const_zero(b, word);
    cgen_value result =
        cgen_call(b, function, (cgen_value[]){zero, zero, hidden_word(&r, b, 3)}, 3, 0);
    cgen_type u8 = cgen_uint(r.context, 8);
    cgen_store(b, u8, cgen_address(b, r.output), cgen_trunc(b, u8, result), 0);
    rig_end(b);
    assert_int_equal(*rig_run(&r, 1), 2);
    rig_free(&r);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_constant_branch_enters_an_irreducible_loop),
        cmocka_unit_test(a_constant_switch_enters_an_irreducible_loop),
        cmocka_unit_test(a_branch_tests_memory_at_an_offset_from_a_symbol),
        cmocka_unit_test(a_result_takes_every_register),
        cmocka_unit_test(exact_bytes_are_not_the_stored_container),
        cmocka_unit_test(a_result_address_has_no_known_size),
        cmocka_unit_test(variadic_arguments_follow_an_empty_parameter),
        cmocka_unit_test(an_aligned_argument_follows_an_alloca),
        cmocka_unit_test(a_variadic_argument_takes_a_register_that_was_passed_over),
        cmocka_unit_test(exact_bytes_are_cut_to_their_width),
        cmocka_unit_test(a_result_is_all_padding),
        cmocka_unit_test(a_parameter_moves_forward_in_recursion),
    };
    return rig_run_tests(tests, COUNT_OF(tests), argc > 1 ? argv[1] : "*") != 0;
}
