/* production_tail_calls [ROWS]: chains of guaranteed tail calls, in constant stack.
 *
 * Two functions call each other until a count runs out. Each rotates the other arguments by one
 * place, so every call overwrites what it still has to read. */
#include "rig/rig.h"

#include "support/bits.h"

#include <string.h>

enum {
    DEEP = 10000000,
    SHALLOW = 1001,
    MAX_CARRIED = 20
};

typedef struct chain {
    cgen_type carried; /* the type of the arguments after the count, and of the result */
    size_t count;
    uint32_t depth;
    bool is_indirect;
    bool has_frame; /* a large slot, an alloca, and a call that the arguments outlive */
} chain;

static bool lacks_tail_calls(const rig_row *row) {
    return strncmp(row->target, "esp32", 5) == 0 && !strstr(row->target, "c3") &&
           !strstr(row->target, "+call0");
}

/* A `type` whose every member is `number`. */
static cgen_value numbered(cgen_builder *b, cgen_type type, int number) {
    cgen_context *context = cgen_builder_context(b);
    if (cgen_type_kind(context, type) == CGEN_KIND_FLOAT) {
        return cgen_const_float(b, type, number);
    }
    size_t count = cgen_type_count(context, type);
    cgen_value members[MAX_CARRIED];
    for (size_t i = 0; i < count; i++) {
        members[i] = cgen_const_int(b, cgen_type_member(context, type, i), number);
    }
    return count ? cgen_aggregate(b, type, members, count) : cgen_const_int(b, type, number);
}

/* The eight bytes `index` of the output get an address in the current frame. */
static void note_frame(const rig *r, cgen_builder *b, int64_t index) {
    cgen_store(b, cgen_ptr(r->context), cgen_ptr_offset(b, cgen_address(b, r->output), 8 * index),
               cgen_slot_bytes(b, 4, 0), CGEN_VOLATILE);
}

static cgen_symbol build_noter(const rig *r, int64_t index) {
    cgen_type signature = cgen_signature(r->context, cgen_void(r->context), NULL, 0, 0);
    cgen_symbol noter = cgen_declare_function(r->module, NULL, signature, 0);
    cgen_builder *b = cgen_function_begin(r->module, noter);
    note_frame(r, b, index);
    rig_end(b);
    return noter;
}

static void use_frame(const rig *r, cgen_builder *b, cgen_value left) {
    cgen_type u32 = cgen_uint(r->context, 32), usize = cgen_usize(r->context);
    cgen_value size = cgen_binary(b, CGEN_OP_AND, left, cgen_const_int(b, u32, 60), 0);
    size = cgen_type_bits(r->context, usize) == 32 ? size : cgen_zext(b, usize, size);
    size = cgen_add(b, size, cgen_const_int(b, usize, 4), 0);
    cgen_store(b, u32, cgen_alloca(b, size, 0), left, CGEN_VOLATILE);
    cgen_store(b, u32, cgen_slot_bytes(b, 5000, cgen_align(64)), left, CGEN_VOLATILE);
    cgen_call(b, build_noter(r, 2), NULL, 0, 0);
}

static void build_link(const rig *r, const chain *shape, cgen_type signature, cgen_symbol self,
                       cgen_symbol other) {
    cgen_type u32 = cgen_uint(r->context, 32), pointer = cgen_ptr(r->context);
    cgen_builder *b = cgen_function_begin(r->module, self);
    cgen_block done = cgen_block_new(b), again = cgen_block_new(b);
    cgen_value left = cgen_param(b, 0);
    cgen_branch(b, cgen_compare(b, CGEN_EQ, left, cgen_const_zero(b, u32)), done, again, 0);
    cgen_set_block(b, done);
    note_frame(r, b, 1);
    cgen_ret(b, cgen_param(b, 1));

    cgen_set_block(b, again);
    if (shape->has_frame) {
        use_frame(r, b, left);
    }
    cgen_value arguments[1 + MAX_CARRIED] = {cgen_sub(b, left, cgen_const_int(b, u32, 1), 0)};
    for (size_t i = 0; i < shape->count; i++) {
        arguments[1 + i] = cgen_param(b, 1 + (i + 1) % shape->count);
    }
    cgen_value callee = cgen_address(b, other);
    if (shape->is_indirect) {
        cgen_symbol cell = cgen_declare_data(r->module, NULL, 0);
        cgen_define_data(r->module, cell, (uint8_t[8]){0}, 8);
        cgen_data_pointer(r->module, cell, 0, other, 0);
        callee = cgen_load(b, pointer, cgen_address(b, cell), CGEN_VOLATILE);
    }
    cgen_call_indirect(b, signature, callee, arguments, 1 + shape->count, CGEN_TAIL_CALL);
    cgen_function_end(b);
}

/* The output: an address in rig_main's frame, one in the last link's, and from 32 on the result
 * and what it should be. */
static void build_chain(rig *r, const chain *shape) {
    cgen_type parameters[1 + MAX_CARRIED] = {cgen_uint(r->context, 32)};
    for (size_t i = 0; i < shape->count; i++) {
        parameters[1 + i] = shape->carried;
    }
    cgen_type signature =
        cgen_signature(r->context, shape->carried, parameters, 1 + shape->count, 0);
    cgen_symbol even = cgen_declare_function(r->module, "even", signature, 0);
    cgen_symbol odd = cgen_declare_function(r->module, "odd", signature, CGEN_EXPORT);
    build_link(r, shape, signature, even, odd);
    build_link(r, shape, signature, odd, even);

    cgen_builder *b = rig_begin(r);
    note_frame(r, b, 0);
    cgen_value arguments[1 + MAX_CARRIED] = {cgen_const_int(b, parameters[0], shape->depth)};
    for (size_t i = 0; i < shape->count; i++) {
        arguments[1 + i] = numbered(b, shape->carried, 100 + (int)i);
    }
    cgen_value output = cgen_address(b, r->output);
    cgen_store(b, shape->carried, cgen_ptr_offset(b, output, 32),
               cgen_call(b, even, arguments, 1 + shape->count, 0), 0);
    cgen_store(b, shape->carried, cgen_ptr_offset(b, output, 96),
               arguments[1 + shape->depth % shape->count], 0);
    rig_end(b);
}

static void assert_refused(rig *r, const char *reason) {
    cgen_define_data(r->module, r->output, NULL, 160);
    cgen_compile_options options = {.size = sizeof options, .level = r->row->level};
    assert_null(cgen_compile(r->module, &options));
    assert_contains(cgen_context_error(r->context)->message, "cannot make its tail call of ");
    assert_error(r->context, CGEN_ERROR_UNSUPPORTED, reason);
}

static void check_chain(rig *r, chain shape) {
    build_chain(r, &shape);
    if (lacks_tail_calls(r->row)) {
        assert_refused(r, "window");
    } else {
        const uint8_t *output = rig_run(r, 160);
        size_t word = cgen_type_size(r->context, cgen_ptr(r->context));
        assert_in_range(rig_read(r, output, word) - rig_read(r, output + 8, word), 1, 8000);
        assert_memory_equal(output + 32, output + 96, 64);
        assert_memory_not_equal(output + 32, (uint8_t[64]){0}, 64);
    }
    rig_free(r);
}

static void ten_million_direct_calls(void **state) {
    rig r = rig_new(*state);
    check_chain(&r, (chain){cgen_uint(r.context, 32), 3, .depth = DEEP});
}

static void ten_million_indirect_calls(void **state) {
    rig r = rig_new(*state);
    check_chain(&r, (chain){cgen_uint(r.context, 32), 3, .depth = DEEP, .is_indirect = true});
}

static void arguments_on_the_stack_change_places(void **state) {
    rig r = rig_new(*state);
    check_chain(&r, (chain){cgen_uint(r.context, 64), 13, SHALLOW + 2, true, true});
}

static void floats_change_places(void **state) {
    rig r = rig_new(*state);
    check_chain(&r, (chain){cgen_float(r.context, 64), MAX_CARRIED, SHALLOW, false, true});
}

static void large_structs_are_passed_and_returned(void **state) {
    rig r = rig_new(*state);
    cgen_type u64 = cgen_uint(r.context, 64);
    cgen_type large = cgen_struct(r.context, (cgen_type[]){u64, u64, u64, u64, u64}, 5);
    check_chain(&r, (chain){large, 3, .depth = SHALLOW, .is_indirect = true});
}

static void a_callee_that_needs_more_stack_is_refused(void **state) {
    rig r = rig_new(*state);
    cgen_type parameters[MAX_CARRIED];
    cgen_value arguments[MAX_CARRIED];
    cgen_builder *b = rig_begin(&r);
    for (size_t i = 0; i < MAX_CARRIED; i++) {
        parameters[i] = cgen_uint(r.context, 32);
        arguments[i] = cgen_const_int(b, parameters[i], 1);
    }
    cgen_type signature =
        cgen_signature(r.context, cgen_void(r.context), parameters, MAX_CARRIED, 0);
    cgen_call(b, cgen_declare_function(r.module, "wide", signature, 0), arguments, MAX_CARRIED,
              CGEN_TAIL_CALL);
    cgen_function_end(b);
    assert_refused(&r, "more arguments on the stack");
    rig_free(&r);
}

static bool is_machine(const rig_row *row) {
    return !row->is_handed_over && (row->link || (row->run == rig_run_jit && !row->adjust));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_million_direct_calls),
        cmocka_unit_test(ten_million_indirect_calls),
        cmocka_unit_test(arguments_on_the_stack_change_places),
        cmocka_unit_test(floats_change_places),
        cmocka_unit_test(large_structs_are_passed_and_returned),
        cmocka_unit_test(a_callee_that_needs_more_stack_is_refused),
    };
    return rig_run_tests_where(tests, COUNT_OF(tests), argc > 1 ? argv[1] : "*", is_machine) != 0;
}
