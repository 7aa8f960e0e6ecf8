/* Every trap of the evaluator, beside the nearest case that does not trap. */
#include "support/bits.h"
#include "support/evaluation.h"

static void traps_have_a_place_and_leave_no_harm(void **state) {
    evaluation *e = *state;
    cgen_symbol divide = evaluation_declare(e, "divide", e->u32, (cgen_type[]){e->u32, e->u32}, 2);
    cgen_builder *b = cgen_function_begin(e->module, divide);
    cgen_set_location(b, cgen_source_file(e->module, "a.toy"), 12, 5);
    cgen_value quotient = cgen_binary(b, CGEN_OP_SDIV, cgen_param(b, 0), cgen_param(b, 1), 0);
    cgen_set_location(b, cgen_source_file(e->module, "a.toy"), 13, 1);
    evaluation_end(b, quotient);
    b = evaluation_begin(e, e->u32, (cgen_type[]){e->u32, e->u32}, 2);
    evaluation_end(b,
                   cgen_call(b, divide, (cgen_value[]){cgen_param(b, 0), cgen_param(b, 1)}, 2, 0));

    evaluation_expect_trap(e, (uint64_t[]){1, 0}, 2, CGEN_EVAL_DIVISION_BY_ZERO, "by zero");
    const cgen_eval_trap *trap = cgen_eval_last_trap(e->evaluator);
    assert_int_equal(trap->function.id, divide.id);
    assert_string_equal(trap->function_name, "divide");
    assert_string_equal(trap->file, "a.toy");
    assert_int_equal(trap->line, 12);
    assert_int_equal(trap->column, 5);
    assert_null(cgen_eval_result(e->evaluator, NULL));
    evaluation_expect_trap(e, (uint64_t[]){0x80000000, UINT64_MAX}, 2, CGEN_EVAL_DIVISION_OVERFLOW,
                           "by -1");
    assert_int_equal(evaluation_run(e, (uint64_t[]){7, UINT64_MAX}, 2), 0xFFFFFFF9);
    assert_int_equal(trap->status, CGEN_EVAL_OK);
}

static void preconditions_and_trapping_forms(void **state) {
    evaluation *e = *state;
    cgen_builder *b = evaluation_begin(e, e->u8, &e->u8, 1);
    evaluation_end(b, cgen_binary(b, CGEN_OP_SHL, cgen_const_uint(b, e->u8, 1), cgen_param(b, 0),
                                  CGEN_UNCHECKED));
    assert_int_equal(evaluation_run(e, &(uint64_t){7}, 1), 128);
    evaluation_expect_trap(e, &(uint64_t){8}, 1, CGEN_EVAL_SHIFT_RANGE, "shift");

    cgen_type f32 = cgen_float(e->context, 32);
    b = evaluation_begin(e, e->u8, &f32, 1);
    evaluation_end(b,
                   cgen_convert(b, CGEN_OP_FLOAT_TO_INT, e->u8, cgen_param(b, 0), CGEN_UNCHECKED));
    assert_int_equal(evaluation_run(e, &(uint64_t){0xC3008000 /* -128.5 */}, 1), 128);
    evaluation_expect_trap(e, &(uint64_t){0x43000000 /* 128 */}, 1, CGEN_EVAL_CONVERSION_RANGE,
                           "does not fit");

    b = evaluation_begin(e, e->u8, &e->u8, 1);
    evaluation_end(b, cgen_add(b, cgen_param(b, 0), cgen_param(b, 0), CGEN_TRAP_SIGNED));
    assert_int_equal(evaluation_run(e, &(uint64_t){63}, 1), 126);
    evaluation_expect_trap(e, &(uint64_t){64}, 1, CGEN_EVAL_TRAP, "trapped");

    /* The folder leaves a broken precondition for run time. */
    b = evaluation_begin(e, e->u8, NULL, 0);
    evaluation_end(b, cgen_binary(b, CGEN_OP_UREM, cgen_const_uint(b, e->u8, 1),
                                  cgen_const_zero(b, e->u8), 0));
    evaluation_expect_trap(e, NULL, 0, CGEN_EVAL_DIVISION_BY_ZERO, "by zero");

    for (int is_trap = 0; is_trap < 2; is_trap++) {
        b = evaluation_begin(e, e->none, NULL, 0);
        (is_trap ? cgen_trap : cgen_unreachable)(b);
        cgen_function_end(b);
        evaluation_expect_trap(e, NULL, 0, is_trap ? CGEN_EVAL_TRAP : CGEN_EVAL_UNREACHABLE,
                               is_trap ? "trapped" : "unreachable");
    }
}

/* u32 (ptr): adds one to the u32 there. */
static cgen_symbol build_increment(evaluation *e) {
    cgen_builder *b = evaluation_begin(e, e->u32, &e->ptr, 1);
    cgen_value sum =
        cgen_add(b, cgen_load(b, e->u32, cgen_param(b, 0), 0), cgen_const_uint(b, e->u32, 1), 0);
    cgen_store(b, e->u32, cgen_param(b, 0), sum, 0);
    evaluation_end(b, sum);
    return e->function;
}

static void bad_accesses(void **state) {
    evaluation *e = *state;
    cgen_evaluator *evaluator = evaluation_evaluator(e);
    uint64_t data = cgen_eval_address(evaluator, evaluation_data(e, NULL, 10, cgen_align(4)));
    uint64_t constant = cgen_eval_address(evaluator, evaluation_data(e, NULL, 4, CGEN_READ_ONLY));
    uint64_t bytes = cgen_eval_address(evaluator, evaluation_data(e, NULL, 4, cgen_align(1)));
    uint64_t code = cgen_eval_address(evaluator, build_increment(e));
    assert_int_equal(evaluation_run(e, &(uint64_t){data + 4}, 1), 1);
    assert_int_equal(evaluation_run(e, &(uint64_t){data + 4}, 1), 2);
    evaluation_expect_trap(e, &(uint64_t){data + 8}, 1, CGEN_EVAL_OUT_OF_BOUNDS,
                           "read of 4 bytes at offset 8 of an object of 10");
    evaluation_expect_trap(e, &(uint64_t){data - 4}, 1, CGEN_EVAL_OUT_OF_BOUNDS, "offset -4");
    evaluation_expect_trap(e, &(uint64_t){data + 2}, 1, CGEN_EVAL_MISALIGNED, "alignment of 4");
    evaluation_expect_trap(e, &bytes, 1, CGEN_EVAL_MISALIGNED, "aligned to 1");
    evaluation_expect_trap(e, &constant, 1, CGEN_EVAL_READ_ONLY, "read-only");
    evaluation_expect_trap(e, &code, 1, CGEN_EVAL_OUT_OF_BOUNDS, "of 0 bytes");
    evaluation_expect_trap(e, &(uint64_t){8}, 1, CGEN_EVAL_NULL, "null");
    evaluation_expect_trap(e, &(uint64_t){UINT64_MAX - 3}, 1, CGEN_EVAL_OUT_OF_BOUNDS, "no object");
}

static void use_after_return(void **state) {
    evaluation *e = *state;
    cgen_symbol increment = build_increment(e);
    cgen_builder *b = evaluation_begin(e, e->ptr, NULL, 0);
    evaluation_end(b, cgen_slot(b, e->u32, 0));
    cgen_symbol leak = e->function;
    /* A later frame has a slot of its own where a machine would have put the dead one. */
    b = evaluation_begin(e, e->u32, &e->ptr, 1);
    cgen_value slot = cgen_slot(b, e->u32, 0);
    cgen_call(b, increment, &slot, 1, 0);
    evaluation_end(b, cgen_load(b, e->u32, cgen_param(b, 0), 0));
    cgen_symbol read = e->function;
    b = evaluation_begin(e, e->u32, NULL, 0);
    cgen_value stale = cgen_call(b, leak, NULL, 0, 0);
    evaluation_end(b, cgen_call(b, read, &stale, 1, 0));
    evaluation_expect_trap(e, NULL, 0, CGEN_EVAL_DANGLING, "stack memory");
}

static void use_after_release(void **state) {
    evaluation *e = *state;
    cgen_evaluator *evaluator = evaluation_evaluator(e);
    uint64_t blocks[50];
    build_increment(e);
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = cgen_eval_allocate(evaluator, 20000, 0) + 19996;
        assert_int_equal(evaluation_run(e, &blocks[i], 1), 1);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        assert_int_equal(evaluation_run(e, &blocks[i], 1), 2);
        assert_false(cgen_eval_release(evaluator, blocks[i]));
        assert_true(cgen_eval_release(evaluator, blocks[i] - 19996));
        evaluation_expect_trap(e, &blocks[i], 1, CGEN_EVAL_DANGLING, "released");
        assert_false(cgen_eval_release(evaluator, blocks[i] - 19996));
        assert_int_equal(cgen_eval_last_trap(evaluator)->status, CGEN_EVAL_BAD_ADDRESS);
    }
}

static void block_copies(void **state) {
    evaluation *e = *state;
    for (int may_overlap = 0; may_overlap < 2; may_overlap++) {
        cgen_builder *b = evaluation_begin(e, e->u8, &e->word, 1);
        cgen_value text = cgen_address(b, evaluation_data(e, "abcdefgh", 8, 0));
        (may_overlap ? cgen_memmove : cgen_memcpy)(b, cgen_ptr_offset(b, text, 3), text,
                                                   cgen_param(b, 0), 0);
        evaluation_end(b, cgen_load(b, e->u8, cgen_ptr_offset(b, text, 6), 0));
        assert_int_equal(evaluation_run(e, &(uint64_t){3}, 1), 'g');
        evaluation_expect_trap(e, &(uint64_t){UINT64_MAX}, 1, CGEN_EVAL_OUT_OF_BOUNDS, "write of");
        if (may_overlap) {
            assert_int_equal(evaluation_run(e, &(uint64_t){4}, 1), 'a');
        } else {
            evaluation_expect_trap(e, &(uint64_t){4}, 1, CGEN_EVAL_OVERLAP, "3 bytes apart");
        }
    }
}

static void dynamic_stack(void **state) {
    evaluation *e = *state;
    cgen_builder *b = evaluation_begin(e, e->u8, (cgen_type[]){e->word, e->word, e->word}, 3);
    cgen_value kept = cgen_alloca(b, cgen_param(b, 0), 0);
    cgen_value mark = cgen_stack_save(b);
    cgen_value freed = cgen_alloca(b, cgen_param(b, 0), 0);
    cgen_store(b, e->u8, kept, cgen_const_uint(b, e->u8, 9), 0);
    cgen_stack_restore(b, cgen_ptr_index(b, mark, cgen_param(b, 1), 1));
    cgen_value wants_freed = cgen_trunc(b, cgen_bool(e->context), cgen_param(b, 2));
    evaluation_end(b, cgen_load(b, e->u8, cgen_select(b, wants_freed, freed, kept), 0));
    for (int i = 0; i < 300; i++) {
        assert_int_equal(evaluation_run(e, (uint64_t[]){i ? 1 : 1 << 20, 0, 0}, 3), 9);
    }
    evaluation_expect_trap(e, (uint64_t[]){1, 0, 1}, 3, CGEN_EVAL_DANGLING, "stack memory");
    evaluation_expect_trap(e, (uint64_t[]){1, 99, 0}, 3, CGEN_EVAL_BAD_ADDRESS, "stack restore");
    evaluation_expect_trap(e, (uint64_t[]){UINT64_MAX, 0, 0}, 3, CGEN_EVAL_MEMORY_LIMIT,
                           "bytes of memory");
}

static void indirect_calls(void **state) {
    evaluation *e = *state;
    cgen_evaluator *evaluator = evaluation_evaluator(e);
    uint64_t targets[3];
    for (uint64_t i = 0; i < 3; i++) {
        cgen_builder *b = evaluation_begin(e, e->u32, &e->u64, i / 2);
        evaluation_end(b, cgen_const_uint(b, e->u32, i));
        targets[i] = cgen_eval_address(evaluator, e->function);
    }
    uint64_t missing =
        cgen_eval_address(evaluator, evaluation_declare(e, "missing", e->u32, NULL, 0));
    cgen_builder *b = evaluation_begin(e, e->u32, &e->ptr, 1);
    cgen_type signature = cgen_signature(e->context, e->u32, NULL, 0, 0);
    evaluation_end(b, cgen_call_indirect(b, signature, cgen_param(b, 0), NULL, 0, 0));
    evaluation_expect_trap(e, &(uint64_t){0}, 1, CGEN_EVAL_NULL, "null");
    for (uint64_t i = 0; i < 6; i++) {
        assert_int_equal(evaluation_run(e, &targets[i / 3], 1), i / 3);
    }
    evaluation_expect_trap(e, &targets[2], 1, CGEN_EVAL_BAD_CALL, "call as");
    evaluation_expect_trap(e, &(uint64_t){targets[0] + 1}, 1, CGEN_EVAL_BAD_CALL, "not a function");
    evaluation_expect_trap(e, &missing, 1, CGEN_EVAL_UNDEFINED, "\"missing\" is not defined");
}

/* A table of differences between labels, as position-independent interpreters have. */
static void computed_goto(void **state) {
    evaluation *e = *state;
    cgen_builder *b = evaluation_begin(e, e->u32, &e->word, 1);
    cgen_symbol table = evaluation_data(e, NULL, 12, CGEN_READ_ONLY);
    cgen_block targets[] = {cgen_block_new(b), cgen_block_new(b)};
    cgen_value base = cgen_address(b, table);
    cgen_value offset = cgen_load(b, e->u32, cgen_ptr_index(b, base, cgen_param(b, 0), 4), 0);
    cgen_goto(b, cgen_ptr_index(b, base, cgen_sext(b, e->word, offset), 1), targets, 2);
    for (uint32_t i = 0; i < 2; i++) {
        cgen_symbol label = cgen_declare_label(e->module, e->function);
        cgen_data_difference(e->module, table, 4 * i, 4, label, table, 0);
        cgen_bind_label(b, label, targets[i]);
        cgen_set_block(b, targets[i]);
        cgen_ret(b, cgen_const_uint(b, e->u32, 10 + i));
    }
    cgen_function_end(b);
    assert_int_equal(evaluation_run(e, &(uint64_t){0}, 1), 10);
    assert_int_equal(evaluation_run(e, &(uint64_t){1}, 1), 11);
    evaluation_expect_trap(e, &(uint64_t){2}, 1, CGEN_EVAL_BAD_ADDRESS, "goto");
}

/* u32 (u32 n): n, by recursing that deep with a slot of `slot_size` bytes in each frame. */
static void build_descent(evaluation *e, uint64_t slot_size) {
    cgen_builder *b = evaluation_begin(e, e->u32, &e->u32, 1);
    cgen_block deeper = cgen_block_new(b);
    cgen_block done = cgen_block_new(b);
    cgen_value one = cgen_const_uint(b, e->u32, 1);
    cgen_value cell = cgen_ptr_offset(b, cgen_slot_bytes(b, slot_size, 0), 4);
    cgen_store(b, e->u32, cell, one, 0);
    cgen_branch(b, cgen_compare(b, CGEN_ULT, cgen_param(b, 0), one), done, deeper, 0);
    cgen_set_block(b, done);
    cgen_ret(b, cgen_param(b, 0));
    cgen_set_block(b, deeper);
    cgen_value rest =
        cgen_call(b, e->function, (cgen_value[]){cgen_sub(b, cgen_param(b, 0), one, 0)}, 1, 0);
    evaluation_end(b, cgen_add(b, rest, cgen_load(b, e->u32, cell, 0), 0));
}

static void deep_recursion_takes_no_host_stack(void **state) {
    evaluation *e = *state;
    build_descent(e, 8);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(evaluation_run(e, &(uint64_t){200000}, 1), 200000);
    }
}

static void memory_limit(void **state) {
    evaluation *e = *state;
    e->options.memory_limit = 1 << 20;
    build_descent(e, 1000);
    for (int i = 0; i < 3; i++) {
        evaluation_expect_trap(e, &(uint64_t){2000}, 1, CGEN_EVAL_MEMORY_LIMIT, "1048576 bytes");
        assert_int_equal(evaluation_run(e, &(uint64_t){400}, 1), 400);
    }
    build_descent(e, 1 << 28);
    evaluation_expect_trap(e, &(uint64_t){0}, 1, CGEN_EVAL_MEMORY_LIMIT, "1048576 bytes");
    uint64_t huge = cgen_eval_address(e->evaluator, evaluation_data(e, NULL, 1 << 28, 0));
    build_increment(e);
    evaluation_expect_trap(e, &huge, 1, CGEN_EVAL_MEMORY_LIMIT, "1048576 bytes");
    assert_int_equal(cgen_eval_allocate(e->evaluator, 1 << 20, 0), 0);
    assert_int_not_equal(cgen_eval_allocate(e->evaluator, 1 << 19, 0), 0);
}

static void fuel(void **state) {
    evaluation *e = *state;
    e->options.fuel = 10000;
    cgen_builder *b = evaluation_begin(e, e->none, NULL, 0);
    cgen_block loop = cgen_block_new(b);
    cgen_jump(b, loop);
    cgen_set_block(b, loop);
    cgen_jump(b, loop);
    cgen_function_end(b);
    evaluation_expect_trap(e, NULL, 0, CGEN_EVAL_OUT_OF_FUEL, "10000 units");
    assert_int_equal(cgen_eval_fuel_used(e->evaluator), 10000);

    build_descent(e, 8);
    assert_int_equal(evaluation_run(e, &(uint64_t){100}, 1), 100);
    assert_in_range(cgen_eval_fuel_used(e->evaluator), 800, 1500);

    /* Large operations cost more than one unit. */
    cgen_type wide = cgen_uint(e->context, 65535);
    b = evaluation_begin(e, wide, &e->u8, 1);
    cgen_value value = cgen_sext(b, wide, cgen_param(b, 0));
    evaluation_end(b, cgen_mul(b, value, value, 0));
    evaluation_expect_trap(e, &(uint64_t){255}, 1, CGEN_EVAL_OUT_OF_FUEL, "fuel");
}

static void misuse_is_an_error(void **state) {
    evaluation *e = *state;
    cgen_evaluator *evaluator = evaluation_evaluator(e);
    cgen_symbol function = build_increment(e);
    uint64_t result = 1;
    assert_int_equal(cgen_eval(evaluator, function, NULL, 0, &result), CGEN_EVAL_ERROR);
    assert_int_equal(result, 0);
    assert_contains(cgen_eval_last_trap(evaluator)->message, "takes 1 words");
    assert_error(e->context, CGEN_ERROR_ARGUMENT, "takes 1 words");
    cgen_eval(evaluator, function, NULL, 1, NULL);
    assert_error(e->context, CGEN_ERROR_ARGUMENT, "NULL");
    cgen_eval(evaluator, (cgen_symbol){0}, NULL, 0, NULL);
    assert_error(e->context, CGEN_ERROR_HANDLE, "cgen_eval");
    cgen_symbol data = evaluation_data(e, NULL, 1, 0);
    cgen_eval(evaluator, data, NULL, 0, NULL);
    assert_error(e->context, CGEN_ERROR_ARGUMENT, "not a function");
    assert_false(cgen_eval_define_data(evaluator, data));
    assert_error(e->context, CGEN_ERROR_ARGUMENT, "no result");
    assert_int_equal(cgen_eval_allocate(evaluator, 1, CGEN_VOLATILE), 0);
    assert_error(e->context, CGEN_ERROR_ARGUMENT, "cgen_eval_allocate");
    assert_null(cgen_evaluator_new(NULL, NULL));
    assert_int_equal(cgen_eval(NULL, function, NULL, 0, NULL), CGEN_EVAL_ERROR);
    assert_null(cgen_eval_string(NULL, 0));
}

int main(void) {
    struct CMUnitTest tests[] = {
        EVALUATION_TEST(traps_have_a_place_and_leave_no_harm),
        EVALUATION_TEST(preconditions_and_trapping_forms),
        EVALUATION_TEST(bad_accesses),
        EVALUATION_TEST(use_after_return),
        EVALUATION_TEST(use_after_release),
        EVALUATION_TEST(block_copies),
        EVALUATION_TEST(dynamic_stack),
        EVALUATION_TEST(indirect_calls),
        EVALUATION_TEST(computed_goto),
        EVALUATION_TEST(deep_recursion_takes_no_host_stack),
        EVALUATION_TEST(memory_limit),
        EVALUATION_TEST(fuel),
        EVALUATION_TEST(misuse_is_an_error),
    };
    return evaluation_run_tests(tests, COUNT_OF(tests));
}
