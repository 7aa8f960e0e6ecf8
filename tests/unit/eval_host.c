/* The evaluator as a front end uses it: calls of every kind, callbacks, and exported results. */
#include "ir/handle.h"
#include "support/allocator.h"
#include "support/evaluation.h"

#include <string.h>

static cgen_value call_one(cgen_builder *b, cgen_symbol function, cgen_value argument) {
    return cgen_call(b, function, &argument, 1, 0);
}

/* u64 (u32, ...): takes a u32 and a `record` from a copy of the list, and the u32 again from the
 * original. */
static cgen_symbol build_sum(evaluation *e, cgen_type record) {
    cgen_symbol sum = cgen_declare_function(
        e->module, NULL, cgen_signature(e->context, e->u64, &e->u32, 1, CGEN_VARIADIC), 0);
    cgen_builder *b = cgen_function_begin(e->module, sum);
    cgen_value first = cgen_slot(b, cgen_va_list(e->context), 0);
    cgen_value list = cgen_slot(b, cgen_va_list(e->context), 0);
    cgen_va_start(b, first);
    cgen_va_copy(b, list, first);
    cgen_value small = cgen_zext(b, e->u64, cgen_va_arg(b, e->u32, list));
    cgen_value total = cgen_add(b, small, cgen_extract(b, cgen_va_arg(b, record, list), 1), 0);
    evaluation_end(b, cgen_add(b, total, cgen_zext(b, e->u64, cgen_va_arg(b, e->u32, first)), 0));
    return sum;
}

static void variadic_functions(void **state) {
    evaluation *e = *state;
    cgen_type record = cgen_struct(e->context, (cgen_type[]){e->u8, e->u64}, 2);
    cgen_symbol sum = build_sum(e, record);
    for (size_t round = 0; round < 3; round++) {
        cgen_builder *b = evaluation_begin(e, e->u64, &e->u64, 1);
        cgen_value filled = cgen_insert(b, cgen_const_zero(b, record), 1, cgen_param(b, 0));
        cgen_value small = cgen_const_uint(b, e->u32, 20);
        cgen_value arguments[] = {small, small, round == 1 ? small : filled};
        cgen_type extras[] = {e->u32, round == 1 ? e->u32 : record};
        evaluation_end(b, cgen_call_variadic(b, sum, arguments, round ? 3 : 2, extras, 0));
        if (round < 2) {
            evaluation_expect_trap(e, &(uint64_t){2}, 1, CGEN_EVAL_BAD_CALL,
                                   round ? "takes an argument of 4" : "used up");
        }
    }
    assert_int_equal(evaluation_run(e, &(uint64_t){2}, 1), 42);
}

static void a_parameter_by_address_is_a_copy(void **state) {
    evaluation *e = *state;
    cgen_type record = cgen_array(e->context, e->u64, 4);
    cgen_type signature =
        cgen_signature_with(e->context, e->u8, &record, &(uint64_t){CGEN_BY_ADDRESS}, 1, 0);
    cgen_symbol spoil = cgen_declare_function(e->module, NULL, signature, 0);
    cgen_builder *b = cgen_function_begin(e->module, spoil);
    cgen_value old = cgen_load(b, e->u8, cgen_param(b, 0), 0);
    cgen_store(b, e->u8, cgen_param(b, 0), cgen_const_zero(b, e->u8), 0);
    evaluation_end(b, old);
    b = evaluation_begin(e, e->u8, NULL, 0);
    evaluation_end(
        b, call_one(b, spoil, cgen_address(b, evaluation_data(e, (uint8_t[32]){7}, 32, 0))));
    assert_int_equal(evaluation_run(e, NULL, 0), 7);
    assert_int_equal(evaluation_run(e, NULL, 0), 7);
}

static void aliases_thread_locals_and_cycles(void **state) {
    evaluation *e = *state;
    cgen_symbol ring = evaluation_data(e, (uint8_t[16]){[12] = 5}, 16, 0);
    cgen_symbol inside = cgen_declare_data(e->module, "inside", 0);
    cgen_define_alias(e->module, inside, ring, 10);
    cgen_data_pointer(e->module, ring, 0, inside, 2);
    cgen_symbol local = evaluation_data(e, "\3", 1, CGEN_THREAD_LOCAL);
    cgen_builder *b = evaluation_begin(e, e->u8, NULL, 0);
    cgen_value five = cgen_load(b, e->u8, cgen_load(b, e->ptr, cgen_address(b, ring), 0), 0);
    cgen_trap_if(b, cgen_compare(b, CGEN_EQ, cgen_frame_address(b), cgen_return_address(b)));
    evaluation_end(b, cgen_mul(b, five, cgen_load(b, e->u8, cgen_address(b, local), 0), 0));
    cgen_symbol real = e->function;
    cgen_define_alias(e->module, evaluation_declare(e, "other", e->u8, NULL, 0), real, 0);
    assert_int_equal(evaluation_run(e, NULL, 0), 15);
}

/* A small C library. */
static bool call_library(void *user, cgen_evaluator *evaluator, const cgen_eval_call *call) {
    (void)user;
    if (strcmp(call->name, "malloc") == 0) {
        call->result[0] = cgen_eval_allocate(evaluator, call->arguments[0], 0);
        return call->result[0] != 0;
    }
    if (strcmp(call->name, "strlen") == 0) {
        const char *text = cgen_eval_string(evaluator, call->arguments[0]);
        call->result[0] = text ? strlen(text) : 0;
        return text != NULL;
    }
    if (strcmp(call->name, "halve") == 0) {
        call->result[0] = (uint64_t)((int64_t)call->arguments[0] / 2);
        return true;
    }
    if (strcmp(call->name, "apply") == 0) {
        cgen_symbol function = cgen_eval_symbol_at(evaluator, call->arguments[0]);
        return cgen_eval(evaluator, function, call->arguments, 1, call->result) == CGEN_EVAL_OK;
    }
    return strcmp(call->name, "exit") == 0 && cgen_eval_stop(evaluator, "exit was called");
}

static void external_functions(void **state) {
    evaluation *e = *state;
    e->options.call = call_library;
    cgen_type i5 = cgen_int(e->context, 5);
    cgen_symbol halve = evaluation_declare(e, "halve", i5, &i5, 1);
    cgen_builder *b = evaluation_begin(e, e->u32, &i5, 1);
    evaluation_end(b, cgen_zext(b, e->u32, call_one(b, halve, cgen_param(b, 0))));
    assert_int_equal(evaluation_run(e, &(uint64_t){32 - 6}, 1), 32 - 3);

    uint64_t text = cgen_eval_allocate(e->evaluator, 4, 0);
    evaluation_declare(e, "strlen", e->word, &e->ptr, 1);
    assert_true(cgen_eval_write(e->evaluator, text, "abc", 3));
    assert_int_equal(evaluation_run(e, &text, 1), 3);
    assert_true(cgen_eval_copy(e->evaluator, text + 1, text, 3));
    evaluation_expect_trap(e, &text, 1, CGEN_EVAL_OUT_OF_BOUNDS, "no NUL");
    char copy[4];
    assert_true(cgen_eval_read(e->evaluator, text, copy, 4));
    assert_memory_equal(copy, "aabc", 4);
    assert_false(cgen_eval_read(e->evaluator, text + 1, copy, 4));

    evaluation_declare(e, "exit", e->none, NULL, 0);
    evaluation_expect_trap(e, NULL, 0, CGEN_EVAL_STOPPED, "exit was called");
    evaluation_declare(e, "fork", e->none, NULL, 0);
    evaluation_expect_trap(e, NULL, 0, CGEN_EVAL_UNDEFINED, "fork");
}

static bool free_everything(void *user, cgen_evaluator *evaluator, const cgen_eval_call *call) {
    (void)evaluator, (void)call;
    const evaluation *e = user;
    cgen_module_free(e->module);
    assert_error(e->context, CGEN_ERROR_STRUCTURE, "cgen_module_free: a module is still being");
    cgen_context_free(e->context);
    assert_error(e->context, CGEN_ERROR_STRUCTURE, "cgen_context_free: a module is still being");
    return true;
}

static void callbacks_cannot_free_the_module(void **state) {
    evaluation *e = *state;
    e->options.call = free_everything;
    cgen_symbol external = evaluation_declare(e, "external", e->u8, &e->u8, 1);
    cgen_builder *b = evaluation_begin(e, e->u8, &e->u8, 1);
    evaluation_end(b, cgen_add(b, call_one(b, external, cgen_param(b, 0)), cgen_param(b, 0), 0));
    assert_int_equal(evaluation_run(e, &(uint64_t){7}, 1), 7);
}

static void nesting_is_bounded(void **state) {
    evaluation *e = *state;
    e->options.call = call_library;
    cgen_symbol apply = evaluation_declare(e, "apply", e->u8, &e->ptr, 1);
    cgen_builder *b = evaluation_begin(e, e->u8, &e->ptr, 1);
    evaluation_end(b, cgen_const_uint(b, e->u8, 9));
    uint64_t nine = cgen_eval_address(evaluation_evaluator(e), e->function);
    b = evaluation_begin(e, e->u8, &e->ptr, 1);
    evaluation_end(b, call_one(b, apply, cgen_param(b, 0)));
    uint64_t itself = cgen_eval_address(e->evaluator, e->function);
    evaluation_expect_trap(e, &itself, 1, CGEN_EVAL_MEMORY_LIMIT, "nest");
    assert_int_equal(evaluation_run(e, &nine, 1), 9);
}

/* Builds "twice" when it is called, and computes "table" with it when that is read. */
static bool define_lazily(void *user, cgen_evaluator *evaluator, cgen_symbol symbol,
                          const char *name) {
    evaluation *e = user;
    if (strcmp(name, "twice") == 0) {
        cgen_builder *b = cgen_function_begin(e->module, symbol);
        evaluation_end(b, cgen_add(b, cgen_param(b, 0), cgen_param(b, 0), 0));
        return true;
    }
    return strcmp(name, "table") == 0 &&
           cgen_eval(evaluator, cgen_module_find(e->module, "twice"), &(uint64_t){21}, 1, NULL) ==
               CGEN_EVAL_OK &&
           cgen_eval_define_data(evaluator, symbol);
}

static void definitions_on_demand_while_a_builder_is_open(void **state) {
    evaluation *e = *state;
    e->options.define = define_lazily;
    cgen_symbol outer = evaluation_declare(e, "outer", e->u32, NULL, 0);
    cgen_builder *open = cgen_function_begin(e->module, outer);
    evaluation_expect_trap(e, NULL, 0, CGEN_EVAL_UNDEFINED, "still being built");
    cgen_symbol twice = evaluation_declare(e, "twice", e->u32, &e->u32, 1);
    cgen_builder *b = evaluation_begin(e, e->u32, NULL, 0);
    cgen_value table = cgen_address(b, cgen_declare_data(e->module, "table", 0));
    evaluation_end(b, call_one(b, twice, cgen_load(b, e->u32, table, 0)));
    assert_int_equal(evaluation_run(e, NULL, 0), 84);
    evaluation_end(open, cgen_eval_constant(e->evaluator, open));
    e->function = outer;
    assert_int_equal(evaluation_run(e, NULL, 0), 84);
}

static void a_read_by_the_host_defines_data_on_fresh_fuel(void **state) {
    evaluation *e = *state;
    e->options.define = define_lazily;
    e->options.fuel = 3;
    evaluation_declare(e, "twice", e->u8, &e->u8, 1);
    assert_int_equal(evaluation_run(e, &(uint64_t){1}, 1), 2);
    uint64_t table = cgen_eval_address(e->evaluator, cgen_declare_data(e->module, "table", 0));
    uint8_t byte;
    assert_true(cgen_eval_read(e->evaluator, table, &byte, 1));
    assert_int_equal(byte, 42);
}

/* Gives {u32 7, ptr}. The pointer is to the second half of an allocation, which points at its own
 * start, which points one byte into "text". */
static cgen_type build_graph(evaluation *e) {
    cgen_type root = cgen_struct(e->context, (cgen_type[]){e->u32, e->ptr}, 2);
    cgen_symbol allocate = evaluation_declare(e, "malloc", e->ptr, &e->word, 1);
    cgen_builder *b = evaluation_begin(e, root, NULL, 0);
    cgen_value block = call_one(b, allocate, cgen_const_uint(b, e->word, 16));
    cgen_value half = cgen_ptr_offset(b, block, 8);
    cgen_value slot = cgen_slot(b, e->ptr, 0);
    cgen_store(b, e->ptr, slot,
               cgen_ptr_offset(b, cgen_address(b, cgen_string(e->module, "text", 4)), 1), 0);
    cgen_memcpy(b, block, slot, cgen_const_uint(b, e->word, e->pointer_size), 0);
    cgen_store(b, e->ptr, half, block, 0);
    evaluation_end(b,
                   cgen_aggregate(b, root, (cgen_value[]){cgen_const_uint(b, e->u32, 7), half}, 2));
    return root;
}

/* Follows the graph to its letter, in an evaluator that has only the module to go by. */
static void check_graph(evaluation *e, cgen_builder *b, cgen_value root) {
    cgen_value pointer = cgen_load(b, e->ptr, cgen_load(b, e->ptr, cgen_extract(b, root, 1), 0), 0);
    evaluation_end(b, cgen_add(b, cgen_load(b, e->u8, pointer, 0),
                               cgen_trunc(b, e->u8, cgen_extract(b, root, 0)), 0));
    assert_no_error(e->context);
    cgen_evaluator *fresh = cgen_evaluator_new(e->module, NULL);
    uint64_t letter;
    assert_int_equal(cgen_eval(fresh, e->function, NULL, 0, &letter), CGEN_EVAL_OK);
    assert_int_equal(letter, 'e' + 7);
    cgen_evaluator_free(fresh);
}

static void results_with_pointers(void **state) {
    evaluation *e = *state;
    e->options.call = call_library;
    cgen_type root = build_graph(e);
    evaluation_run(e, NULL, 0);
    cgen_builder *b = evaluation_begin(e, e->u8, NULL, 0);
    check_graph(e, b, cgen_eval_constant(e->evaluator, b));

    cgen_symbol data = cgen_declare_data(e->module, "root", CGEN_READ_ONLY);
    uint32_t symbol_count = e->module->symbols.count;
    assert_true(cgen_eval_define_data(e->evaluator, data));
    assert_int_equal(e->module->symbols.count, symbol_count); /* the allocation is shared */
    b = evaluation_begin(e, e->u8, NULL, 0);
    check_graph(e, b, cgen_load(b, root, cgen_address(b, data), 0));
}

static void only_pointers_are_relocated(void **state) {
    evaluation *e = *state;
    cgen_evaluator *evaluator = evaluation_evaluator(e);
    uint64_t block = cgen_eval_allocate(evaluator, 32, 0);
    cgen_builder *b = evaluation_begin(e, e->ptr, &e->ptr, 1);
    cgen_value start = cgen_param(b, 0);
    cgen_store(b, e->ptr, start, start, 0);
    cgen_store(b, e->word, start, cgen_convert(b, CGEN_OP_PTR_TO_INT, e->word, start, 0), 0);
    evaluation_end(b, cgen_ptr_offset(b, start, 32));
    evaluation_run(e, &block, 1);
    assert_true(cgen_eval_write_pointer(evaluator, block + 8, 0x3FF44000));
    assert_true(
        cgen_eval_write_pointer(evaluator, block + 17, cgen_eval_address(evaluator, e->function)));
    cgen_symbol data = cgen_declare_data(e->module, NULL, 0);
    assert_true(cgen_eval_define_from_memory(evaluator, data, block, 32));
    const ir_data_reference *only =
        e->module->symbols.items[ir_check_symbol(e->module, "test", data)].references;
    assert_int_equal(only->offset, 17);
    assert_int_equal(ir_symbol_handle(e->module, only->target).id, e->function.id);
    assert_null(only->next);

    /* The result points just past its allocation. */
    b = evaluation_begin(e, e->ptr, NULL, 0);
    evaluation_end(
        b, cgen_load(b, e->ptr, cgen_ptr_offset(b, cgen_eval_constant(evaluator, b), -24), 0));
    assert_int_equal(evaluation_run(e, NULL, 0), 0x3FF44000);
}

static void an_exchanged_pointer_is_relocated(void **state) {
    evaluation *e = *state;
    e->options.flags = CGEN_EVAL_HIDE_ADDRESSES;
    cgen_evaluator *evaluator = evaluation_evaluator(e);
    uint64_t block = cgen_eval_allocate(evaluator, e->pointer_size, 0);
    cgen_builder *b = evaluation_begin(e, e->ptr, &e->ptr, 1);
    cgen_value cell = cgen_param(b, 0);
    cgen_store(b, e->ptr, cell, cell, 0);
    evaluation_end(b, cgen_cmpxchg(b, e->ptr, cell, cell, cgen_address(b, e->function),
                                   CGEN_SEQ_CST, CGEN_SEQ_CST, NULL, 0));
    assert_int_equal(evaluation_run(e, &block, 1), block);
    cgen_symbol data = cgen_declare_data(e->module, NULL, 0);
    assert_true(cgen_eval_define_from_memory(evaluator, data, block, e->pointer_size));
    const ir_data_reference *only =
        e->module->symbols.items[ir_check_symbol(e->module, "test", data)].references;
    assert_non_null(only);
    assert_int_equal(ir_symbol_handle(e->module, only->target).id, e->function.id);
}

static void addresses_can_be_hidden(void **state) {
    evaluation *e = *state;
    e->options.flags = CGEN_EVAL_HIDE_ADDRESSES;
    uint64_t inside = cgen_eval_allocate(evaluation_evaluator(e), 8, 0) + 3;
    cgen_type pointers = cgen_vector(e->context, e->ptr, 2);
    for (int is_vector = 0; is_vector < 2; is_vector++) {
        cgen_builder *b = evaluation_begin(e, e->word, &e->ptr, 1);
        cgen_value value = cgen_param(b, 0);
        value = is_vector ? cgen_insert(b, cgen_const_zero(b, pointers), 1, value) : value;
        value = cgen_convert(b, CGEN_OP_PTR_TO_INT,
                             is_vector ? cgen_vector(e->context, e->word, 2) : e->word, value, 0);
        evaluation_end(b, is_vector ? cgen_extract(b, value, 1) : value);
        evaluation_expect_trap(e, &inside, 1, CGEN_EVAL_HIDDEN_ADDRESS, "until run time");
        assert_int_equal(evaluation_run(e, &(uint64_t){0x3FF44000}, 1), 0x3FF44000);
    }
    e->options.flags = CGEN_EVAL_HIDE_ADDRESSES << 1;
    assert_null(cgen_evaluator_new(e->module, &e->options));
    assert_error(e->context, CGEN_ERROR_ARGUMENT, "flag");
}

static void a_dangling_result_is_a_trap(void **state) {
    evaluation *e = *state;
    cgen_builder *b = evaluation_begin(e, e->ptr, NULL, 0);
    evaluation_end(b, cgen_slot(b, e->u8, 0));
    evaluation_run(e, NULL, 0);
    assert_false(cgen_eval_define_data(e->evaluator, cgen_declare_data(e->module, "kept", 0)));
    assert_int_equal(cgen_eval_last_trap(e->evaluator)->status, CGEN_EVAL_DANGLING);
    assert_no_error(e->context);
}

static void every_allocation_may_fail(void **state) {
    evaluation *e = *state;
    e->options.call = call_library;
    build_graph(e);
    cgen_allocator original = e->context->memory.allocator;
    test_allocator counter = {.failures = 1};
    for (size_t fail_at = 1; counter.failures != 0; fail_at++) {
        cgen_symbol data = cgen_declare_data(e->module, NULL, 0);
        counter = (test_allocator){.fail_at = fail_at};
        /* The evaluator keeps the allocator that it was made with. */
        e->context->memory.allocator = test_allocator_of(&counter);
        cgen_evaluator *evaluator = cgen_evaluator_new(e->module, &e->options);
        e->context->memory.allocator = original;
        bool ok = cgen_eval(evaluator, e->function, NULL, 0, NULL) == CGEN_EVAL_OK &&
                  cgen_eval_define_data(evaluator, data);
        assert_int_equal(ok, counter.failures == 0);
        if (!ok) {
            assert_error(e->context, CGEN_ERROR_MEMORY, "memory");
            assert_true(!evaluator ||
                        cgen_eval(evaluator, e->function, NULL, 0, NULL) == CGEN_EVAL_OK);
        }
        cgen_evaluator_free(evaluator);
        assert_int_equal(counter.live_blocks, 0);
    }
    assert_in_range(counter.requests, 10, 100);
}

int main(void) {
    struct CMUnitTest tests[] = {
        EVALUATION_TEST(variadic_functions),
        EVALUATION_TEST(a_parameter_by_address_is_a_copy),
        EVALUATION_TEST(aliases_thread_locals_and_cycles),
        EVALUATION_TEST(external_functions),
        EVALUATION_TEST(callbacks_cannot_free_the_module),
        EVALUATION_TEST(nesting_is_bounded),
        EVALUATION_TEST(definitions_on_demand_while_a_builder_is_open),
        EVALUATION_TEST(a_read_by_the_host_defines_data_on_fresh_fuel),
        EVALUATION_TEST(results_with_pointers),
        EVALUATION_TEST(only_pointers_are_relocated),
        EVALUATION_TEST(an_exchanged_pointer_is_relocated),
        EVALUATION_TEST(addresses_can_be_hidden),
        EVALUATION_TEST(a_dangling_result_is_a_trap),
        EVALUATION_TEST(every_allocation_may_fail),
    };
    return evaluation_run_tests(tests, COUNT_OF(tests));
}
