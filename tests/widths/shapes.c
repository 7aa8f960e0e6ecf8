/* The shape of what lower-int makes: how many masks, chains, slots and bytes. */
#include "rig/rig.h"

#include "passes/manager.h"
#include "support/allocator.h"
#include "support/fixture.h"

/* `void f(void *memory)`, which works on an array of integers of one type. */
typedef struct kernel {
    rig rig;
    cgen_builder *b;
    cgen_type type;
    cgen_compile_options options;
    pass_manager manager;
    const ir_function *lowered;
} kernel;

static const rig_row x86_64 = {.name = "x86-64", .target = "x86_64-linux"};
static const rig_row small = {
    .name = "32-bit", .target = "x86_64-linux", .adjust = rig_describe_simulated};

static cgen_builder *begin_function(cgen_module *module) {
    cgen_context *context = cgen_module_context(module);
    cgen_type pointer = cgen_ptr(context);
    cgen_type signature = cgen_signature(context, cgen_void(context), &pointer, 1, 0);
    return cgen_function_begin(module, cgen_declare_function(module, "f", signature, CGEN_EXPORT));
}

static kernel begin(const rig_row *row, uint32_t bits) {
    kernel k = {.rig = rig_new(row)};
    k.type = cgen_uint(k.rig.context, bits);
    k.b = begin_function(k.rig.module);
    return k;
}

static cgen_value element(const kernel *k, uint64_t index) {
    uint64_t size = cgen_type_size(cgen_builder_context(k->b), k->type);
    return cgen_ptr_offset(k->b, cgen_param(k->b, 0), (int64_t)(index * size));
}

static cgen_value load(const kernel *k, uint64_t index) {
    return cgen_load(k->b, k->type, element(k, index), 0);
}

static void store(const kernel *k, uint64_t index, cgen_value value) {
    cgen_store(k->b, k->type, element(k, index), value, 0);
}

static void apply(const kernel *k, cgen_op op) {
    cgen_value left = load(k, 0);
    store(k, 2, cgen_binary(k->b, op, left, load(k, 1), 0));
}

static void lower(kernel *k) {
    rig_end(k->b);
    cgen_module *module = k->rig.module;
    k->options = (cgen_compile_options){.size = sizeof k->options, .flags = CGEN_COMPILE_CHECK};
    assert_true(pass_manager_start(&k->manager, module, &k->options));
    k->lowered =
        pass_manager_run(&k->manager, module->symbols.items[ir_find_symbol(module, "f")].function);
    assert_no_error(k->rig.context);
}

static void finish(kernel *k) {
    pass_manager_end(&k->manager);
    rig_free(&k->rig);
}

static uint32_t count_of(const kernel *k, ir_opcode opcode) {
    uint32_t count = 0;
    for (ir_ref i = 0; i < k->lowered->instruction_count; i++) {
        count += k->lowered->instructions[i].opcode == opcode;
    }
    return count;
}

/* The instructions that compute, as against those that move values or end the function. */
static uint32_t computation_count(const kernel *k) {
    return k->lowered->instruction_count - ir_leaf_count(k->lowered) - count_of(k, IR_LOAD) -
           count_of(k, IR_STORE) - count_of(k, IR_PTR_OFFSET) - count_of(k, IR_RESULT) -
           count_of(k, IR_RETURN);
}

static void test_chain_of_odd_sums_is_masked_once(void **state) {
    (void)state;
    kernel k = begin(&x86_64, 13);
    cgen_value sum = load(&k, 0);
    for (uint64_t i = 1; i < 8; i++) {
        sum = cgen_add(k.b, sum, load(&k, i), 0);
    }
    store(&k, 0, sum);
    store(&k, 1, sum);
    lower(&k);
    assert_int_equal(count_of(&k, IR_ADD), 7);
    assert_int_equal(count_of(&k, IR_AND), 1);
    finish(&k);
}

static void test_extended_values_are_not_masked_again(void **state) {
    (void)state;
    kernel k = begin(&x86_64, 13);
    cgen_value left = load(&k, 0);
    cgen_value right = load(&k, 1);
    cgen_value quotient = cgen_binary(k.b, CGEN_OP_UDIV, left, right, 0);
    cgen_value shifted = cgen_binary(k.b, CGEN_OP_LSHR, left, cgen_const_uint(k.b, k.type, 3), 0);
    cgen_value mixed = cgen_binary(k.b, CGEN_OP_XOR, quotient, shifted, 0);
    store(&k, 2, cgen_select(k.b, cgen_compare(k.b, CGEN_ULT, mixed, right), mixed, quotient));
    lower(&k);
    assert_int_equal(count_of(&k, IR_AND), 2);
    finish(&k);
}

static void test_u256_sum_is_one_carry_chain(void **state) {
    (void)state;
    kernel k = begin(&x86_64, 256);
    apply(&k, CGEN_OP_ADD);
    lower(&k);
    assert_int_equal(count_of(&k, IR_ADD_WORDS), 1);
    assert_int_equal(computation_count(&k), 1);
    finish(&k);
}

static void test_widening_product_is_two_neighbours(void **state) {
    (void)state;
    kernel k = begin(&x86_64, 64);
    cgen_type u128 = cgen_uint(k.rig.context, 128);
    cgen_value left = cgen_zext(k.b, u128, load(&k, 0));
    cgen_value product = cgen_mul(k.b, left, cgen_zext(k.b, u128, load(&k, 1)), 0);
    cgen_store(k.b, u128, element(&k, 2), product, 0);
    lower(&k);
    assert_int_equal(computation_count(&k), 2);
    assert_int_equal(count_of(&k, IR_MUL), 1);
    for (ir_ref i = 0; i < k.lowered->instruction_count; i++) {
        const ir_instruction *instruction = &k.lowered->instructions[i];
        assert_true(instruction->opcode != IR_MUL || instruction[1].opcode == IR_UMULH);
    }
    finish(&k);
}

static void test_joining_and_cutting_words_is_free(void **state) {
    (void)state;
    kernel k = begin(&x86_64, 64);
    cgen_type wide = cgen_uint(k.rig.context, 192);
    cgen_value whole = cgen_const_zero(k.b, wide);
    for (uint64_t i = 0; i < 3; i++) {
        cgen_value offset = cgen_const_uint(k.b, wide, 64 * i);
        cgen_value word = cgen_zext(k.b, wide, load(&k, i));
        whole =
            cgen_binary(k.b, CGEN_OP_OR, whole, cgen_binary(k.b, CGEN_OP_SHL, word, offset, 0), 0);
    }
    for (uint64_t i = 0; i < 3; i++) {
        cgen_value offset = cgen_const_uint(k.b, wide, 64 * i);
        store(&k, 5 - i, cgen_trunc(k.b, k.type, cgen_binary(k.b, CGEN_OP_LSHR, whole, offset, 0)));
    }
    lower(&k);
    assert_int_equal(computation_count(&k), 0);
    finish(&k);
}

static void test_two_words_without_flags_take_few_instructions(void **state) {
    (void)state;
    static const struct {
        cgen_op op;
        uint32_t most;
    } budgets[] = {{CGEN_OP_ADD, 5},   {CGEN_OP_SUB, 5},  {CGEN_OP_XOR, 2},  {CGEN_OP_SHL, 11},
                   {CGEN_OP_ASHR, 12}, {CGEN_OP_UMIN, 6}, {CGEN_OP_UDIV, 1}, {CGEN_OP_SREM, 1}};
    for (size_t i = 0; i < COUNT_OF(budgets); i++) {
        kernel k = begin(&small, 64);
        apply(&k, budgets[i].op);
        lower(&k);
        assert_in_range(computation_count(&k), 1, budgets[i].most);
        finish(&k);
    }
}

static void test_words_that_are_cut_off_are_not_computed(void **state) {
    (void)state;
    kernel k = begin(&small, 64);
    cgen_type u32 = cgen_uint(k.rig.context, 32);
    cgen_value left = load(&k, 0);
    cgen_value sum = cgen_add(k.b, cgen_mul(k.b, left, load(&k, 1), 0), left, 0);
    cgen_store(k.b, u32, element(&k, 2), cgen_trunc(k.b, u32, sum), 0);
    lower(&k);
    assert_int_equal(computation_count(&k), 2);
    finish(&k);
}

static void test_two_word_calls_take_one_sweep(void **state) {
    (void)state;
    kernel k = begin(&x86_64, 128);
    cgen_type signature = cgen_signature(k.rig.context, k.type, &k.type, 1, 0);
    cgen_symbol callee = cgen_declare_function(k.rig.module, "callee", signature, 0);
    store(&k, 1, cgen_call(k.b, callee, (cgen_value[]){load(&k, 0)}, 1, 0));
    lower(&k);
    const ir_function *built = k.rig.module->symbols.items[k.lowered->symbol].function;
    assert_int_equal(built->flags & (IR_NEEDS_LEGALIZE | IR_NEEDS_LOWER_INT), IR_NEEDS_LOWER_INT);
    assert_int_equal(computation_count(&k), 1);
    finish(&k);
}

static void test_nothing_is_compared_below_zero(void **state) {
    (void)state;
    kernel k = begin(&small, 64);
    cgen_value is_small = cgen_compare(k.b, CGEN_ULT, load(&k, 0), cgen_const_uint(k.b, k.type, 9));
    cgen_store(k.b, cgen_bool(k.rig.context), element(&k, 1), is_small, 0);
    lower(&k);
    assert_int_equal(computation_count(&k), 3);
    finish(&k);
}

/* Runs a switch on a grid of cases, which differ in two words, and counts its tests. */
static void test_wide_switch_is_a_tree(void **state) {
    (void)state;
    enum {
        SIDE = 12,
        CASES = SIDE * SIDE
    };
    kernel k = begin(&x86_64, 256);
    cgen_type u32 = cgen_uint(k.rig.context, 32);
    cgen_value cases[CASES];
    cgen_block targets[CASES + 1];
    for (uint64_t i = 0; i < CASES; i++) {
        cases[i] = cgen_const_bits(k.b, k.type, (uint64_t[]){(i % SIDE) << 31, 5, -(i / SIDE)}, 3);
        targets[i] = cgen_block_new(k.b);
    }
    targets[CASES] = cgen_block_new(k.b);
    cgen_switch(k.b, load(&k, 0), targets[CASES], cases, targets, CASES, 0);
    for (uint64_t i = 0; i < CASES; i++) {
        cgen_set_block(k.b, targets[i]);
        cgen_store(k.b, u32, element(&k, 1), cgen_const_uint(k.b, u32, i + 1), 0);
        cgen_ret_void(k.b);
    }
    cgen_set_block(k.b, targets[CASES]);
    lower(&k);
    assert_int_equal(count_of(&k, IR_SWITCH), 1 + SIDE);
    assert_int_equal(count_of(&k, IR_COMPARE), 1 + SIDE);
    pass_manager_end(&k.manager);

    cgen_define_data(k.rig.module, k.rig.output, NULL, 1);
    fixture f = {.context = k.rig.context, .module = k.rig.module, .options = k.options};
    for (uint64_t i = 0; i < 3 * (uint64_t)CASES; i++) {
        uint64_t memory[5] = {(i % SIDE) << 31, i / CASES == 1 ? 4 : 5, -(i % CASES / SIDE),
                              i / CASES == 2};
        ((void (*)(void *))fixture_function(&f, "f"))(memory);
        assert_int_equal(memory[4], i < CASES ? i + 1 : 0);
    }
    fixture_free(&f);
}

static void test_slots_are_reused(void **state) {
    (void)state;
    kernel k = begin(&x86_64, 4096);
    cgen_value value = load(&k, 0);
    for (uint64_t i = 1; i < 100; i++) {
        value = cgen_binary(k.b, i % 2 ? CGEN_OP_MUL : CGEN_OP_SUB, value, load(&k, i), 0);
    }
    store(&k, 0, value);
    lower(&k);
    assert_int_equal(count_of(&k, IR_SLOT), 2);
    finish(&k);
}

static uint64_t code_size(uint32_t bits, cgen_op op) {
    kernel k = begin(&x86_64, bits);
    apply(&k, op);
    rig_end(k.b);
    cgen_code *code = cgen_compile(k.rig.module, NULL);
    assert_no_error(k.rig.context);
    uint64_t size = 0;
    cgen_section_info section = {.size = sizeof section};
    for (size_t i = 0; cgen_code_section(code, i, &section); i++) {
        size += section.length;
    }
    cgen_code_free(code);
    rig_free(&k.rig);
    return size;
}

static void test_widest_operations_are_loops(void **state) {
    (void)state;
    assert_in_range(code_size(CGEN_MAX_INTEGER_BITS, CGEN_OP_MUL), 100, 800);
    for (cgen_op op = CGEN_OP_ADD; op <= CGEN_OP_UMULH; op++) {
        assert_in_range(code_size(CGEN_MAX_INTEGER_BITS, op), 50, 5000);
    }
}

static void test_wide_division_by_zero_ends(void **state) {
    (void)state;
    fixture f = fixture_new("native");
    kernel k = {.b = begin_function(f.module), .type = cgen_uint(f.context, 1024)};
    apply(&k, CGEN_OP_UDIV);
    rig_end(k.b);
    uint64_t memory[3][16] = {{7}, {0}, {9}};
    ((void (*)(void *))fixture_function(&f, "f"))(memory);
    assert_int_equal(memory[2][0], 0);
    fixture_free(&f);
}

/* Uses every form of number, with constants, a variable, a phi and a switch. */
static void build_mixture(kernel *k) {
    static const uint64_t words[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
    cgen_builder *b = k->b;
    cgen_value constant = cgen_const_bits(b, k->type, words, COUNT_OF(words));
    cgen_variable variable = cgen_variable_new(b, k->type);
    cgen_value value = load(k, 0);
    for (cgen_op op = CGEN_OP_ADD; op <= CGEN_OP_UMULH; op++) {
        cgen_set(b, variable, cgen_binary(b, op, value, op % 2 ? constant : load(k, 1), 0));
        value = cgen_get(b, variable);
    }
    cgen_block entry = cgen_current_block(b);
    cgen_block after = cgen_block_new(b);
    cgen_switch(b, value, after, &constant, &after, 1, 0);
    cgen_set_block(b, after);
    cgen_value phi = cgen_phi(b, k->type);
    cgen_phi_input(b, phi, entry, value);
    store(k, 2, cgen_unary(b, CGEN_OP_CLZ, phi, 0));
    rig_end(b);
}

static void test_any_allocation_may_fail(void **state) {
    (void)state;
    static const uint32_t widths[] = {13, 100, 200, 700};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        cgen_code *code = NULL;
        for (size_t skipped = 0; !code; skipped++) {
            test_allocator counter = {0};
            cgen_context *context = test_allocator_context(&counter, "x86_64-linux");
            cgen_module *module = cgen_module_new(context, "test");
            build_mixture(
                &(kernel){.b = begin_function(module), .type = cgen_uint(context, widths[i])});
            counter.fail_at = counter.requests + 1 + skipped;
            code = cgen_compile(module, NULL);
            assert_int_equal(cgen_context_error(context)->code, code ? CGEN_OK : CGEN_ERROR_MEMORY);
            assert_true(skipped > 0 || !code);
            cgen_code_free(code);
            cgen_context_free(context);
            assert_int_equal(counter.live_blocks, 0);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_chain_of_odd_sums_is_masked_once),
        cmocka_unit_test(test_extended_values_are_not_masked_again),
        cmocka_unit_test(test_u256_sum_is_one_carry_chain),
        cmocka_unit_test(test_widening_product_is_two_neighbours),
        cmocka_unit_test(test_joining_and_cutting_words_is_free),
        cmocka_unit_test(test_two_words_without_flags_take_few_instructions),
        cmocka_unit_test(test_words_that_are_cut_off_are_not_computed),
        cmocka_unit_test(test_two_word_calls_take_one_sweep),
        cmocka_unit_test(test_nothing_is_compared_below_zero),
        cmocka_unit_test(test_wide_switch_is_a_tree),
        cmocka_unit_test(test_slots_are_reused),
        cmocka_unit_test(test_widest_operations_are_loops),
        cmocka_unit_test(test_wide_division_by_zero_ends),
        cmocka_unit_test(test_any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
