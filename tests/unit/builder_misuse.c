/* Each way of misusing the builder gives an error that names the call, the function and the cause,
 * and leaves the context usable. */
#include "support/fixture.h"
#include "support/test.h"

/* An open function `u32 f(u32 narrow, u64 wide, f64 real, ptr pointer, u1 flag)`. */
typedef struct scene {
    fixture f;
    cgen_context *context;
    cgen_builder *b;
    cgen_type u1, u8, u32, u64, f64, ptr;
    cgen_value narrow, wide, real, pointer, flag;
} scene;

static cgen_builder *begin(scene *s, const char *name) {
    const cgen_type params[] = {s->u32, s->u64, s->f64, s->ptr, s->u1};
    return fixture_begin(&s->f, name, s->u32, params, 5);
}

static void open_builder(scene *s, cgen_builder *builder) {
    s->b = builder;
    cgen_value *values[] = {&s->narrow, &s->wide, &s->real, &s->pointer, &s->flag};
    for (size_t i = 0; i < 5; i++) {
        *values[i] = cgen_param(builder, i);
    }
    assert_no_error(s->context);
}

static cgen_symbol function_f(const scene *s) {
    return cgen_module_find(s->f.module, "f");
}

static int set_up(void **state) {
    scene *s = test_malloc(sizeof *s);
    s->f = fixture_new("x86_64-linux");
    s->context = s->f.context;
    s->u1 = cgen_bool(s->context);
    s->u8 = cgen_uint(s->context, 8);
    s->u32 = cgen_uint(s->context, 32);
    s->u64 = cgen_uint(s->context, 64);
    s->f64 = cgen_float(s->context, 64);
    s->ptr = cgen_ptr(s->context);
    open_builder(s, begin(s, "f"));
    *state = s;
    return 0;
}

static int tear_down(void **state) {
    fixture_free(&((scene *)*state)->f);
    test_free(*state);
    return 0;
}

/* Checks the error, then starts `f` afresh. */
static void expect(scene *s, cgen_error_code code, const char *call, const char *cause) {
    assert_contains(cgen_context_error(s->context)->message, call);
    assert_contains(cgen_context_error(s->context)->message, "'f'");
    assert_error(s->context, code, cause);
    cgen_function_abandon(s->b);
    open_builder(s, cgen_function_begin(s->f.module, function_f(s)));
}

static void expect_end(scene *s, const char *cause) {
    assert_no_error(s->context);
    assert_false(cgen_function_end(s->b));
    expect(s, CGEN_ERROR_STRUCTURE, "cgen_function_end", cause);
}

static void wrong_arithmetic_types(void **state) {
    scene *s = *state;
    assert_int_equal(cgen_add(s->b, s->narrow, s->wide, 0).id, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_add", "u32, u64");
    cgen_mul(s->b, s->real, s->real, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_mul", "for integers");
    cgen_sub(s->b, s->pointer, s->pointer, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_sub", "for integers");
    cgen_binary(s->b, CGEN_OP_FADD, s->wide, s->wide, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_binary", "for floats");
    cgen_unary(s->b, CGEN_OP_BYTE_SWAP, s->flag, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_unary", "multiple of 8");
    cgen_compare(s->b, CGEN_FLT, s->wide, s->wide);
    expect(s, CGEN_ERROR_TYPE, "cgen_compare", "for floats");
    cgen_compare(s->b, CGEN_SLT, s->real, s->real);
    expect(s, CGEN_ERROR_TYPE, "cgen_compare", "f64, f64");
    cgen_select(s->b, s->narrow, s->wide, s->wide);
    expect(s, CGEN_ERROR_TYPE, "cgen_select", "condition");
    cgen_select(s->b, s->flag, s->wide, s->real);
    expect(s, CGEN_ERROR_TYPE, "cgen_select", "u64, f64");
    cgen_fma(s->b, s->real, s->real, s->wide, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_fma", "one type");
}

static void wrong_conversions(void **state) {
    scene *s = *state;
    cgen_trunc(s->b, s->u64, s->narrow);
    expect(s, CGEN_ERROR_TYPE, "cgen_trunc", "narrower");
    cgen_zext(s->b, s->u32, s->wide);
    expect(s, CGEN_ERROR_TYPE, "cgen_zext", "wider");
    cgen_sext(s->b, s->f64, s->real);
    expect(s, CGEN_ERROR_TYPE, "cgen_sext", "f64");
    cgen_zext(s->b, cgen_vector(s->context, s->u64, 1), s->narrow);
    expect(s, CGEN_ERROR_TYPE, "cgen_zext", "lanes");
    cgen_convert(s->b, CGEN_OP_PTR_TO_INT, s->u8, s->wide, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_convert", "takes a pointer");
    cgen_bitcast(s->b, cgen_array(s->context, cgen_uint(s->context, 5), 2), s->narrow);
    expect(s, CGEN_ERROR_TYPE, "cgen_bitcast", "u32 (32 bits) to [2]u5 (10 bits)");
    cgen_bitcast(s->b, s->u64, s->pointer);
    expect(s, CGEN_ERROR_TYPE, "cgen_bitcast", "pointers");
    cgen_bitcast(s->b, cgen_struct(s->context, &s->u32, 1), s->narrow);
    expect(s, CGEN_ERROR_TYPE, "cgen_bitcast", "unpacked");
}

static void wrong_operations_and_flags(void **state) {
    scene *s = *state;
    cgen_binary(s->b, CGEN_OP_NEG, s->wide, s->wide, 0);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_binary", "neg");
    cgen_binary(s->b, (cgen_op)9999, s->wide, s->wide, 0);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_binary", "unknown");
    cgen_compare(s->b, (cgen_predicate)24, s->real, s->real);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_compare", "unknown");
    for (uint32_t bit = 0; bit < 64; bit++) {
        uint64_t flag = UINT64_C(1) << bit;
        cgen_binary(s->b, CGEN_OP_AND, s->wide, s->wide, flag);
        expect(s, CGEN_ERROR_ARGUMENT, "cgen_binary", "flag");
        if (bit >= 8 && !(flag & (CGEN_VOLATILE | CGEN_EXACT_BYTES | cgen_alias_tags(7, 255)))) {
            cgen_load(s->b, s->u32, s->pointer, flag);
            expect(s, CGEN_ERROR_ARGUMENT, "cgen_load", "flag");
        }
    }
    cgen_store(s->b, s->u32, s->pointer, s->narrow, cgen_align(3));
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_store", "alignment");
    for (uint64_t bytes = 1; bytes <= 128; bytes *= 2) {
        cgen_load(s->b, s->u32, s->pointer, bytes);
        expect(s, CGEN_ERROR_ARGUMENT, "cgen_load", "with cgen_align()");
    }
    cgen_param(s->b, 5);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_param", "no parameter 5");
}

static void wrong_constants_and_memory(void **state) {
    scene *s = *state;
    cgen_const_int(s->b, s->f64, 1);
    expect(s, CGEN_ERROR_TYPE, "cgen_const_int", "f64");
    cgen_const_float(s->b, s->u32, 1);
    expect(s, CGEN_ERROR_TYPE, "cgen_const_float", "u32");
    cgen_const_bytes(s->b, s->u32, "abc", 3);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_const_bytes", "4 bytes, not 3");
    cgen_const_bits(s->b, s->u32, NULL, 1);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_const_bits", "NULL");
    cgen_load(s->b, s->u32, s->wide, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_load", "u64");
    cgen_load(s->b, cgen_void(s->context), s->pointer, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_load", "void");
    cgen_store(s->b, s->u32, s->pointer, s->wide, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_store", "must be u32, but is u64");
    cgen_ptr_index(s->b, s->pointer, s->narrow, 4);
    expect(s, CGEN_ERROR_TYPE, "cgen_ptr_index", "must be u64");
    cgen_ptr_member(s->b, cgen_struct(s->context, &s->u32, 1), s->pointer, 1);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_ptr_member", "no member 1");
    cgen_memset(s->b, s->pointer, s->narrow, s->wide, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_memset", "8 bits");
    cgen_load_bits(s->b, s->u8, s->u32, s->pointer, UINT32_MAX, 0);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_load_bits", "does not fit");
    cgen_slot_bytes(s->b, UINT64_C(1) << 31, 0);
    expect(s, CGEN_ERROR_LIMIT, "cgen_slot_bytes", "limit");
    cgen_set(s->b, cgen_variable_new(s->b, s->u32), s->wide);
    expect(s, CGEN_ERROR_TYPE, "cgen_set", "must be u32");
}

static void wrong_aggregates(void **state) {
    scene *s = *state;
    cgen_type pair = cgen_array(s->context, s->u32, 2), lanes = cgen_vector(s->context, s->u32, 2);
    cgen_aggregate(s->b, pair, &s->narrow, 1);
    expect(s, CGEN_ERROR_TYPE, "cgen_aggregate", "one value for each");
    cgen_aggregate(s->b, pair, (cgen_value[]){s->narrow, s->wide}, 2);
    expect(s, CGEN_ERROR_TYPE, "cgen_aggregate", "u32, u64");
    cgen_extract(s->b, s->wide, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_extract", "no members");
    cgen_insert(s->b, cgen_const_zero(s->b, pair), 0, s->real);
    expect(s, CGEN_ERROR_TYPE, "cgen_insert", "f64");
    cgen_value zero = cgen_const_zero(s->b, lanes);
    cgen_shuffle(s->b, zero, zero, (uint32_t[]){4}, 1);
    expect(s, CGEN_ERROR_TYPE, "cgen_shuffle", "index");
    cgen_reduce(s->b, CGEN_OP_SUB, cgen_const_zero(s->b, lanes), 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_reduce", "combine");
    cgen_splat(s->b, lanes, s->wide);
    expect(s, CGEN_ERROR_TYPE, "cgen_splat", "u64");
}

static void wrong_atomics(void **state) {
    scene *s = *state;
    cgen_atomic_load(s->b, s->u32, s->pointer, CGEN_RELEASE, 0);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_atomic_load", "release");
    cgen_atomic_store(s->b, s->u32, s->pointer, s->narrow, CGEN_ACQUIRE, 0);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_atomic_store", "acquire");
    cgen_atomicrmw(s->b, CGEN_RMW_ADD, s->u32, s->pointer, s->narrow, CGEN_UNORDERED, 0);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_atomicrmw", "unordered");
    cgen_atomicrmw(s->b, CGEN_RMW_FADD, s->u32, s->pointer, s->narrow, CGEN_RELAXED, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_atomicrmw", "for floats");
    cgen_cmpxchg(s->b, s->u32, s->pointer, s->narrow, s->narrow, CGEN_SEQ_CST, CGEN_ACQ_REL, NULL,
                 0);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_cmpxchg", "failure ordering");
    cgen_fence(s->b, CGEN_RELAXED, 0);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_fence", "relaxed");
    cgen_atomic_load(s->b, s->u32, s->pointer, CGEN_RELAXED, cgen_align(2));
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_atomic_load", "alignment 2");
    cgen_atomic_load(s->b, cgen_uint(s->context, 128), s->pointer, CGEN_RELAXED, 0);
    expect(s, CGEN_ERROR_UNSUPPORTED, "cgen_atomic_load", "u128");
    cgen_atomic_load(s->b, cgen_float(s->context, 80), s->pointer, CGEN_RELAXED, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_atomic_load", "f80");
}

static void wrong_calls(void **state) {
    scene *s = *state;
    cgen_type signature = cgen_signature(s->context, cgen_void(s->context), &s->u32, 1, 0);
    cgen_symbol callee = cgen_declare_function(s->f.module, "g", signature, 0);
    /* The first call takes the checked path; later ones try the fast one. */
    cgen_value nothing = cgen_call(s->b, callee, &s->narrow, 1, 0);
    cgen_call(s->b, callee, &nothing, 1, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_call", "argument 0 must be u32, but is void");
    cgen_call(s->b, callee, NULL, 0, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_call", "takes 1 arguments, not 0");
    cgen_call(s->b, callee, NULL, 1, 0);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_call", "NULL");
    cgen_call(s->b, cgen_declare_data(s->f.module, "d", 0), NULL, 0, 0);
    expect(s, CGEN_ERROR_SYMBOL, "cgen_call", "'d' is not a function");
    cgen_call_variadic(s->b, callee, &s->narrow, 1, NULL, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_call_variadic", "not variadic");
    cgen_call_indirect(s->b, s->u32, s->pointer, NULL, 0, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_call_indirect", "not a signature");
    cgen_call_indirect(s->b, signature, s->wide, &s->narrow, 1, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_call_indirect", "callee");
    cgen_va_start(s->b, s->pointer);
    expect(s, CGEN_ERROR_TYPE, "cgen_va_start", "variadic");
    cgen_ret(s->b, s->wide);
    expect(s, CGEN_ERROR_TYPE, "cgen_ret", "must be u32, but is u64");
    cgen_ret_void(s->b);
    expect(s, CGEN_ERROR_TYPE, "cgen_ret_void", "u32");
}

static void foreign_handles(void **state) {
    scene *s = *state;
    cgen_builder *other = begin(s, "other");
    cgen_value value = cgen_param(other, 0);
    cgen_block block = cgen_block_new(other);
    cgen_variable variable = cgen_variable_new(other, s->u32);
    fixture stranger = fixture_new("x86_64-linux");
    cgen_add(s->b, s->narrow, value, 0);
    expect(s, CGEN_ERROR_HANDLE, "cgen_add", "another function");
    cgen_block_new(s->b);
    cgen_jump(s->b, block);
    expect(s, CGEN_ERROR_HANDLE, "cgen_jump", "another function");
    cgen_variable_new(s->b, s->u32);
    cgen_get(s->b, variable);
    expect(s, CGEN_ERROR_HANDLE, "cgen_get", "another function");
    cgen_const_int(s->b, cgen_uint(stranger.context, 32), 1);
    expect(s, CGEN_ERROR_HANDLE, "cgen_const_int", "another context");
    cgen_address(s->b, cgen_declare_data(stranger.module, "d", 0));
    expect(s, CGEN_ERROR_HANDLE, "cgen_address", "another module");
    cgen_ret(s->b, (cgen_value){0});
    expect(s, CGEN_ERROR_HANDLE, "cgen_ret", "invalid");
    cgen_ret(s->b, (cgen_value){cgen_variable_new(s->b, s->u32).id});
    expect(s, CGEN_ERROR_HANDLE, "cgen_ret", "value");
    fixture_free(&stranger);

    /* No call on `other` was skipped, so it is unharmed. */
    cgen_ret(other, value);
    assert_true(cgen_function_end(other));
}

static void stale_handles(void **state) {
    scene *s = *state;
    cgen_ret(s->b, s->narrow);
    assert_true(cgen_function_end(s->b));
    cgen_builder *next = begin(s, "next"); /* reuses the memory of the first */
    cgen_add(s->b, s->narrow, s->narrow, 0);
    assert_error(s->context, CGEN_ERROR_HANDLE, "function 'f' has ended");
    assert_false(cgen_function_end(s->b));
    assert_error(s->context, CGEN_ERROR_HANDLE, "function 'f' has ended");
    assert_null(cgen_function_begin(s->f.module, function_f(s)));
    assert_error(s->context, CGEN_ERROR_SYMBOL, "defined already");
    cgen_ret(next, s->narrow);
    assert_error(s->context, CGEN_ERROR_HANDLE, "stale");
    assert_int_equal(cgen_add(NULL, s->narrow, s->narrow, 0).id, 0);
    assert_false(cgen_function_end(NULL));
}

static void failure_outlives_the_error(void **state) {
    scene *s = *state;
    cgen_uint(s->context, 0);
    cgen_store(s->b, s->u32, s->pointer, s->narrow, 0);
    cgen_context_clear_error(s->context);
    cgen_ret(s->b, s->narrow);
    assert_false(cgen_function_end(s->b));
    assert_error(s->context, CGEN_ERROR_STRUCTURE, "skipped");
    assert_null(cgen_compile(s->f.module, NULL));
    cgen_context_clear_error(s->context);

    open_builder(s, cgen_function_begin(s->f.module, function_f(s)));
    cgen_ret(s->b, s->narrow);
    assert_true(cgen_function_end(s->b));
}

static void wrong_terminators(void **state) {
    scene *s = *state;
    expect_end(s, "block 0 has no terminator");
    cgen_jump(s->b, cgen_block_new(s->b));
    expect_end(s, "block 1 has no terminator");
    cgen_ret(s->b, s->narrow);
    cgen_block_new(s->b);
    cgen_set_block(s->b, cgen_block_new(s->b));
    expect_end(s, "block 2 has no terminator");
    cgen_ret(s->b, s->narrow);
    cgen_add(s->b, s->narrow, s->narrow, 0);
    expect(s, CGEN_ERROR_STRUCTURE, "cgen_add", "block 0 has its terminator");
    cgen_jump(s->b, cgen_current_block(s->b));
    expect(s, CGEN_ERROR_STRUCTURE, "cgen_jump", "entry");
    cgen_block next = cgen_block_new(s->b);
    cgen_branch(s->b, s->narrow, next, next, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_branch", "u1");
    cgen_bind_label(s->b, function_f(s), cgen_block_new(s->b));
    expect(s, CGEN_ERROR_SYMBOL, "cgen_bind_label", "not a label");
}

static void wrong_switches(void **state) {
    scene *s = *state;
    static const uint32_t widths[] = {8, 64, 200};
    for (size_t i = 0; i < 3; i++) {
        cgen_type type = cgen_uint(s->context, widths[i]);
        cgen_block next = cgen_block_new(s->b);
        const cgen_value cases[] = {cgen_const_int(s->b, type, -1), cgen_const_int(s->b, type, 2),
                                    cgen_const_int(s->b, type, -1)};
        cgen_switch(s->b, cgen_zext(s->b, type, s->flag), next, cases,
                    (cgen_block[]){next, next, next}, 3, 0);
        expect(s, CGEN_ERROR_ARGUMENT, "cgen_switch", "case 2 is a duplicate of case 0");
    }
    cgen_block next = cgen_block_new(s->b);
    cgen_switch(s->b, s->narrow, next, &s->narrow, &next, 1, 0);
    expect(s, CGEN_ERROR_TYPE, "cgen_switch", "constant");
}

/* Blocks 1 and 2 are the arms, and block 3, the join, is current. Gives a value of block 1. */
static cgen_value build_diamond(scene *s, cgen_block arms[2]) {
    arms[0] = cgen_block_new(s->b);
    arms[1] = cgen_block_new(s->b);
    cgen_block join = cgen_block_new(s->b);
    cgen_branch(s->b, s->flag, arms[0], arms[1], 0);
    cgen_set_block(s->b, arms[0]);
    cgen_value loaded = cgen_load(s->b, s->u32, s->pointer, 0);
    cgen_jump(s->b, join);
    cgen_set_block(s->b, arms[1]);
    cgen_jump(s->b, join);
    cgen_set_block(s->b, join);
    return loaded;
}

static void undominated_uses(void **state) {
    scene *s = *state;
    cgen_block arms[2];
    cgen_ret(s->b, build_diamond(s, arms));
    expect_end(s, "the return in block 3 uses the u32 load of block 1, which does not dominate");
    cgen_value loaded = build_diamond(s, arms);
    cgen_set_location(s->b, cgen_source_file(s->f.module, "a.c"), 42, 1);
    cgen_ret(s->b, cgen_select(s->b, s->flag, s->narrow, loaded));
    expect_end(s, "line 42: the select in block 3");

    cgen_block entry = cgen_current_block(s->b);
    cgen_set_block(s->b, cgen_block_new(s->b));
    loaded = cgen_load(s->b, s->u32, s->pointer, 0);
    cgen_unreachable(s->b);
    cgen_set_block(s->b, entry);
    cgen_ret(s->b, loaded);
    expect_end(s, "load of block 1, which does not dominate block 0");
}

/* A diamond whose join returns a phi, which has its input from block 1. */
static cgen_value build_phi(scene *s, cgen_block arms[2], cgen_value *loaded) {
    *loaded = build_diamond(s, arms);
    cgen_value phi = cgen_phi(s->b, s->u32);
    cgen_phi_input(s->b, phi, arms[0], *loaded);
    cgen_ret(s->b, phi);
    return phi;
}

static void wrong_phis(void **state) {
    scene *s = *state;
    cgen_block arms[2];
    cgen_value loaded;
    build_phi(s, arms, &loaded);
    expect_end(s, "no input from its predecessor, block 2");
    cgen_value phi = build_phi(s, arms, &loaded);
    cgen_phi_input(s->b, phi, arms[1], loaded);
    expect_end(s, "does not dominate block 2");
    phi = build_phi(s, arms, &loaded);
    cgen_phi_input(s->b, phi, arms[0], s->narrow);
    expect_end(s, "two different inputs from block 1");
    phi = build_phi(s, arms, &loaded);
    cgen_phi_input(s->b, phi, cgen_current_block(s->b), s->narrow);
    expect_end(s, "block 3, which is not a predecessor");
    phi = build_phi(s, arms, &loaded);
    cgen_phi_input(s->b, phi, arms[1], s->wide);
    expect(s, CGEN_ERROR_TYPE, "cgen_phi_input", "must be u32, but is u64");
    cgen_phi_input(s->b, s->narrow, cgen_current_block(s->b), s->narrow);
    expect(s, CGEN_ERROR_ARGUMENT, "cgen_phi_input", "not a phi");
    cgen_ret(s->b, cgen_phi(s->b, s->u32));
    expect_end(s, "no predecessors");

    phi = build_phi(s, arms, &loaded);
    cgen_phi_input(s->b, phi, arms[0], loaded);
    cgen_phi_input(s->b, phi, arms[1], s->narrow);
    assert_true(cgen_function_end(s->b));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {TEST(wrong_arithmetic_types),
                                       TEST(wrong_conversions),
                                       TEST(wrong_operations_and_flags),
                                       TEST(wrong_constants_and_memory),
                                       TEST(wrong_aggregates),
                                       TEST(wrong_atomics),
                                       TEST(wrong_calls),
                                       TEST(foreign_handles),
                                       TEST(stale_handles),
                                       TEST(failure_outlives_the_error),
                                       TEST(wrong_terminators),
                                       TEST(wrong_switches),
                                       TEST(undominated_uses),
                                       TEST(wrong_phis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
