/* Compiling on several threads gives the bytes and the errors that one thread gives. */
#include "ir/builder.h"
#include "support/random.h"
#include "support/test.h"

#include <cgen/cgen.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FUNCTIONS = 120
};

/* Each kind of step needs something that a compilation adds: types, helpers or constant data. */
static cgen_value add_step(cgen_context *c, cgen_builder *b, test_random *random,
                           const cgen_symbol *functions, cgen_value value) {
    cgen_type u32 = cgen_uint(c, 32);
    switch (random_below(random, 8)) {
    case 0: {
        cgen_type wide = cgen_uint(c, 65 + (uint32_t)random_below(random, 900));
        cgen_value big = cgen_zext(b, wide, value);
        big = cgen_mul(b, cgen_add(b, big, cgen_const_int(b, wide, -3), 0), big, 0);
        big = cgen_binary(b, CGEN_OP_UDIV, big, cgen_zext(b, wide, cgen_param(b, 0)), 0);
        return cgen_trunc(b, u32, big);
    }
    case 1: {
        cgen_type real = cgen_float(c, 32U << random_below(random, 2));
        cgen_value number = cgen_convert(b, CGEN_OP_UINT_TO_FLOAT, real, value, 0);
        number = cgen_binary(b, CGEN_OP_FREM, number, cgen_const_float(b, real, 2.5), 0);
        return cgen_convert(b, CGEN_OP_FLOAT_TO_INT, u32, number, 0);
    }
    case 2:
    case 3:
        return cgen_mul(b, value, cgen_const_uint(b, u32, random_below(random, 1U << 31)), 0);
    default:
        return cgen_call(b, functions[random_below(random, FUNCTIONS)], &value, 1, 0);
    }
}

/* Functions that call each other at random, so that there are cycles, and some have one caller. */
static cgen_module *build_module(cgen_context *c) {
    test_random random = {7};
    cgen_module *module = cgen_module_new(c, "threads");
    cgen_type u32 = cgen_uint(c, 32);
    cgen_symbol functions[FUNCTIONS];
    for (int i = 0; i < FUNCTIONS; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%d", i);
        functions[i] = cgen_declare_function(module, name, cgen_signature(c, u32, &u32, 1, 0),
                                             i % 3 ? 0 : CGEN_EXPORT);
    }
    for (int i = 0; i < FUNCTIONS; i++) {
        cgen_builder *b = cgen_function_begin(module, functions[i]);
        cgen_value value = cgen_param(b, 0);
        for (uint64_t steps = random_below(&random, 6); steps > 0; steps--) {
            value = add_step(c, b, &random, functions, value);
        }
        cgen_ret(b, value);
        cgen_function_end(b);
    }
    assert_no_error(c);
    return module;
}

/* Frees `code`. */
static char *bytes_of(cgen_code *code, size_t *size) {
    char *bytes = NULL;
    FILE *stream = open_memstream(&bytes, size);
    assert_true(cgen_code_write_object(code, cgen_write_to_file, stream, 0, NULL));
    assert_int_equal(fclose(stream), 0);
    cgen_code_free(code);
    return bytes;
}

/* In a context of its own, which has none of the types that compiling adds. */
static char *object_of(const char *target, uint64_t threads, size_t *size) {
    cgen_context *c = cgen_context_new(target, NULL);
    cgen_compile_options options = {.size = sizeof options, .level = 2, .threads = threads};
    cgen_code *code = cgen_compile(build_module(c), &options);
    assert_no_error(c);
    char *bytes = bytes_of(code, size);
    cgen_context_free(c);
    return bytes;
}

static void every_target_gives_the_same_bytes(void **state) {
    (void)state;
    for (size_t i = 0; cgen_target_name(i); i++) {
        size_t expected_size;
        char *expected = object_of(cgen_target_name(i), 1, &expected_size);
        for (uint64_t threads = 2; threads < 1000; threads *= 8) {
            size_t size;
            char *bytes = object_of(cgen_target_name(i), threads, &size);
            assert_int_equal(size, expected_size);
            assert_memory_equal(bytes, expected, size);
            free(bytes);
        }
        free(expected);
    }
}

static void the_first_error_is_reported(void **state) {
    (void)state;
    cgen_context *c = cgen_context_new("native", NULL);
    cgen_module *module = build_module(c);
    cgen_type pointer = cgen_ptr(c);
    for (int i = 0; i < 8; i++) {
        const char name[] = {'h', 'u', 'g', 'e', (char)('0' + i), '\0'};
        cgen_builder *b = cgen_function_begin(
            module, cgen_declare_function(module, name, cgen_signature(c, pointer, NULL, 0, 0),
                                          CGEN_EXPORT));
        cgen_ret(b, cgen_slot(b, cgen_array(c, pointer, 1 << 27), 0));
        cgen_function_end(b);
    }
    assert_no_error(c);
    cgen_compile_options options = {.size = sizeof options, .level = 2, .threads = 4};
    assert_null(cgen_compile(module, &options));
    assert_error(c, CGEN_ERROR_LIMIT, "huge0");
    cgen_context_free(c);
}

/* A pass copies a product that cannot be folded, after `steps` other instructions. */
static cgen_module *build_late_product(cgen_context *c, int steps) {
    cgen_module *module = cgen_module_new(c, "late");
    cgen_type u32 = cgen_uint(c, 32);
    cgen_builder *b = cgen_function_begin(
        module,
        cgen_declare_function(module, "late", cgen_signature(c, u32, &u32, 1, 0), CGEN_EXPORT));
    cgen_value sum = cgen_zext(b, u32, cgen_trunc(b, cgen_uint(c, 13), cgen_param(b, 0)));
    for (int i = 0; i < steps; i++) {
        sum = cgen_mul(b, sum, cgen_param(b, 0), 0);
    }
    cgen_value product = cgen_mul(b, cgen_const_int(b, u32, -1), cgen_const_int(b, u32, -2),
                                  CGEN_NO_UNSIGNED_OVERFLOW);
    cgen_ret(b, cgen_add(b, sum, product, 0));
    cgen_function_end(b);
    return module;
}

/* Each thread has builders of its own, whose arrays have grown by what it did before. */
static void a_builder_that_grows_gives_the_same_bytes(void **state) {
    (void)state;
    cgen_context *c = cgen_context_new("native", NULL);
    for (int steps = 0; steps < 140; steps++) {
        cgen_module *module = build_late_product(c, steps);
        ir_builder_free_pool(c);
        size_t size, warm_size;
        char *cold = bytes_of(cgen_compile(module, NULL), &size);
        char *warm = bytes_of(cgen_compile(module, NULL), &warm_size);
        assert_int_equal(size, warm_size);
        assert_memory_equal(cold, warm, size);
        free(cold);
        free(warm);
        cgen_module_free(module);
    }
    cgen_context_free(c);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_target_gives_the_same_bytes),
                                       cmocka_unit_test(a_builder_that_grows_gives_the_same_bytes),
                                       cmocka_unit_test(the_first_error_is_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
