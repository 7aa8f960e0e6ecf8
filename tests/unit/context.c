/* Contexts: target strings, options, the sticky error, stale handles and running out of memory. */
#include "ir/context.h"
#include "support/allocator.h"
#include "support/test.h"

#include <cgen/cgen.h>
#include <stdio.h>
#include <string.h>

static void assert_target(const char *given, const char *expected) {
    cgen_context *c = cgen_context_new(given, NULL);
    assert_no_error(c);
    assert_string_equal(cgen_context_target(c), expected);
    cgen_context_free(c);
}

/* Checks that the error stays, and frees the context. */
static void assert_unusable(cgen_context *c, cgen_error_code code, const char *part) {
    cgen_context_reset(c);
    assert_error(c, code, part);
    assert_int_equal(cgen_context_error(c)->code, code);
    assert_null(cgen_context_target(c));
    assert_null(cgen_module_new(c, "m"));
    assert_int_equal(cgen_usize(c).id, 0);
    cgen_context_free(c);
}

static void targets_are_spelled_in_full(void **state) {
    (void)state;
    assert_target("x86_64-linux", "x86_64-linux");
    assert_target("x86_64-pc-linux-gnu,+popcnt", "x86_64-linux,+popcnt");
    assert_target("x86_64-linux,+popcnt,+cx16,-popcnt", "x86_64-linux,+cx16");
    cgen_context *native = cgen_context_new("native", NULL);
    assert_no_error(native);
    assert_target(cgen_context_target(native), cgen_context_target(native));
    cgen_context_free(native);
}

static void every_listed_target_and_feature_is_known(void **state) {
    (void)state;
    assert_non_null(cgen_target_name(0));
    assert_non_null(cgen_target_feature("x86_64-linux", 0));
    for (size_t i = 0; cgen_target_name(i); i++) {
        const char *name = cgen_target_name(i);
        if (strcmp(name, "c") == 0) {
            continue; /* its full name has a machine's in it; see tests/back_ends */
        }
        assert_target(name, name);
        for (size_t k = 0; cgen_target_feature(name, k); k++) {
            char text[128];
            snprintf(text, sizeof text, "%s,+%s", name, cgen_target_feature(name, k));
            cgen_context *c = cgen_context_new(text, NULL);
            assert_no_error(c);
            assert_true(c->features >> k & 1);
            cgen_context_free(c);
        }
    }
    assert_null(cgen_target_name(SIZE_MAX));
    assert_null(cgen_target_feature("vax", 0));
    assert_null(cgen_target_feature(NULL, 0));
}

static void unknown_targets_fail_for_good(void **state) {
    (void)state;
    char long_name[1000] = {0};
    memset(long_name, 'x', sizeof long_name - 1);
    const char *const rows[][2] = {{"vax", "unknown target \"vax\""},
                                   {"two\nlines", "\"two\\x0Alines\""},
                                   {"x86_64-pc-windows-msvc", "x86_64-linux"},
                                   {long_name, "x86_64-linux"},
                                   {"", "native"},
                                   {NULL, "native"},
                                   {"x86_64-linux,+pop", "unknown feature \"+pop\""},
                                   {"x86_64-linux,popcnt", "cx16"},
                                   {"x86_64-linux,", "unknown feature \"\""}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_unusable(cgen_context_new(rows[i][0], NULL), CGEN_ERROR_TARGET, rows[i][1]);
    }
}

static void options_are_read_by_their_size(void **state) {
    (void)state;
    test_allocator counter = {0};
    struct {
        cgen_context_options known;
        uint64_t newer;
    } options = {{sizeof options, test_allocator_of(&counter), NULL}, 0};
    cgen_context *c = cgen_context_new("native", &options.known);
    assert_no_error(c);
    assert_in_range(counter.requests, 1, 4);
    cgen_context_free(c);

    options.newer = 1;
    assert_unusable(cgen_context_new("native", &options.known), CGEN_ERROR_ARGUMENT, "lacks");
    options.known.size = 0;
    assert_unusable(cgen_context_new("native", &options.known), CGEN_ERROR_ARGUMENT, "size is 0");

    options.known.size = sizeof(size_t);
    counter.requests = 0;
    c = cgen_context_new("native", &options.known);
    assert_no_error(c);
    assert_int_equal(counter.requests, 0);
    cgen_context_free(c);
}

static void the_first_error_sticks(void **state) {
    (void)state;
    cgen_context *c = cgen_context_new("native", NULL);
    cgen_type u8 = cgen_uint(c, 8);
    cgen_float(c, 7);
    assert_int_equal(cgen_uint(c, 0).id, 0);
    assert_int_equal(cgen_uint(c, 8).id, 0);
    assert_int_equal(cgen_type_size(c, u8), 0);
    assert_null(cgen_module_new(c, "m"));
    assert_error(c, CGEN_ERROR_ARGUMENT, "cgen_float");
    assert_string_equal(cgen_context_error(c)->message, "");
    assert_int_equal(cgen_type_size(c, u8), 1);
    cgen_context_free(c);
}

static void stale_and_foreign_types_are_refused(void **state) {
    (void)state;
    cgen_context *c = cgen_context_new("native", NULL);
    cgen_context *other = cgen_context_new("native", NULL);
    cgen_type foreign = cgen_bool(other);
    assert_int_equal(cgen_type_kind(c, foreign), CGEN_KIND_INVALID);
    assert_error(c, CGEN_ERROR_HANDLE, "cgen_type_kind: the type is stale, or of another context");

    cgen_context_free(other);
    other = cgen_context_new("native", NULL); /* likely at the same address */
    cgen_type_size(other, foreign);
    assert_error(other, CGEN_ERROR_HANDLE, "stale");

    cgen_type stale = cgen_uint(c, 13);
    cgen_context_reset(c);
    assert_int_equal(cgen_type_size(c, cgen_uint(c, 13)), 2);
    cgen_type_size(c, stale);
    assert_error(c, CGEN_ERROR_HANDLE, "stale");
    cgen_context_free(c);
    cgen_context_free(other);
}

static void null_is_accepted(void **state) {
    (void)state;
    char name[8] = "x";
    cgen_context_free(NULL);
    cgen_context_reset(NULL);
    cgen_context_clear_error(NULL);
    cgen_module_free(NULL);
    cgen_define_data(NULL, (cgen_symbol){1}, NULL, 0);
    cgen_data_pointer(NULL, (cgen_symbol){1}, 0, (cgen_symbol){1}, 0);
    assert_int_equal(cgen_context_error(NULL)->code, CGEN_ERROR_MEMORY);
    assert_null(cgen_context_target(NULL));
    assert_null(cgen_module_context(cgen_module_new(NULL, "m")));
    assert_int_equal(cgen_usize(NULL).id | cgen_struct(NULL, NULL, 0).id | cgen_va_list(NULL).id,
                     0);
    assert_int_equal(cgen_module_find(NULL, "f").id | cgen_string(NULL, "", 0).id, 0);
    assert_string_equal(cgen_type_name(NULL, (cgen_type){1}, name, sizeof name), "");
}

static bool is_direct(cgen_context *c, cgen_type result, cgen_type param, uint64_t attributes) {
    cgen_type signature = cgen_signature_with(c, result, &param, &attributes, 1, 0);
    assert_no_error(c);
    return ir_signature_abi(c, (ir_type_id)(signature.id - c->type_base))->is_direct;
}

static void only_plain_signatures_are_direct(void **state) {
    (void)state;
    cgen_context *c = cgen_context_new("x86_64-linux", NULL);
    cgen_type none = cgen_void(c);
    cgen_type u64 = cgen_uint(c, 64);
    cgen_type wrapped = cgen_struct(c, &u64, 1);
    cgen_type large = cgen_array(c, u64, 4);
    assert_true(is_direct(c, cgen_int(c, 8), cgen_float(c, 32), 0));
    assert_true(is_direct(c, none, cgen_ptr(c), CGEN_RESULT_ADDRESS));
    assert_true(is_direct(c, cgen_bool(c), large, CGEN_BY_ADDRESS));
    assert_false(is_direct(c, none, large, 0));
    assert_false(is_direct(c, none, u64, CGEN_BY_ADDRESS));
    assert_false(is_direct(c, none, wrapped, 0));
    assert_false(is_direct(c, wrapped, u64, 0));
    assert_false(is_direct(c, none, cgen_uint(c, 13), 0));
    assert_false(is_direct(c, large, cgen_struct(c, NULL, 0), 0));
    cgen_context_free(c);
}

/* Uses every call that allocates, often enough that each table grows. */
static void fill(cgen_context *c) {
    cgen_module *m = cgen_module_new(c, "m");
    for (uint32_t i = 0; i < 60; i++) {
        char name[16];
        snprintf(name, sizeof name, "name%u", (unsigned)i);
        cgen_type fields[] = {cgen_vector(c, cgen_int(c, 100 + i), 3), cgen_va_list(c)};
        fields[1] = cgen_array(c, cgen_struct(c, fields, 2), i);
        cgen_type signature = cgen_signature(c, fields[0], fields, 2, 0);
        cgen_symbol function = cgen_declare_function(m, name, signature, 0);
        cgen_symbol data = cgen_declare_data(m, NULL, 0);
        cgen_define_data(m, data, name, sizeof name);
        cgen_data_pointer(m, data, 0, cgen_declare_label(m, function), 0);
        cgen_data_pointer(m, data, 8, cgen_string(m, name, 4), 0);
        cgen_set_section(m, data, name);
        cgen_source_file(m, name);
        cgen_type plain = cgen_signature(c, cgen_void(c), NULL, 0, 0);
        cgen_add_constructor(m, cgen_declare_function(m, NULL, plain, 0), i);
    }
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    test_allocator counter = {.failures = 1};
    for (size_t request = 1; counter.failures > 0; request++) {
        counter = (test_allocator){.fail_at = request};
        cgen_context *c = test_allocator_context(&counter, "native");
        fill(c);
        assert_int_equal(cgen_context_error(c)->code,
                         counter.failures ? CGEN_ERROR_MEMORY : CGEN_OK);
        if (c) {
            counter.fail_at = 0;
            cgen_context_clear_error(c);
            fill(c);
            assert_no_error(c);
        }
        cgen_context_free(c);
        assert_int_equal(counter.live_blocks, 0);
    }
    assert_true(counter.requests > 40);
}

static void a_reset_context_does_not_grow(void **state) {
    (void)state;
    test_allocator counter = {0};
    cgen_context *c = test_allocator_context(&counter, "native");
    size_t settled = 0;
    for (int round = 0; round < 20; round++) {
        fill(c);
        assert_no_error(c);
        cgen_context_reset(c);
        settled = round == 0 ? counter.live_bytes : settled;
        assert_int_equal(counter.live_bytes, settled);
    }
    cgen_context_free(c);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(targets_are_spelled_in_full),
                                       cmocka_unit_test(every_listed_target_and_feature_is_known),
                                       cmocka_unit_test(unknown_targets_fail_for_good),
                                       cmocka_unit_test(options_are_read_by_their_size),
                                       cmocka_unit_test(the_first_error_sticks),
                                       cmocka_unit_test(stale_and_foreign_types_are_refused),
                                       cmocka_unit_test(null_is_accepted),
                                       cmocka_unit_test(only_plain_signatures_are_direct),
                                       cmocka_unit_test(any_allocation_may_fail),
                                       cmocka_unit_test(a_reset_context_does_not_grow)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
