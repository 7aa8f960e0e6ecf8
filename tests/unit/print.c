/* The printer: what people read, names that stay text, and callbacks that stop it. */
#include "support/test.h"

#include <cgen/cgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Checks the whole of what is printed for `function`, or for the module if that is invalid. */
static void assert_printed(cgen_module *m, cgen_symbol function, const char *expected) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    assert_no_error(cgen_module_context(m));
    assert_true(function.id ? cgen_print_function(m, function, cgen_write_to_file, file)
                            : cgen_print_module(m, cgen_write_to_file, file));
    fclose(file);
    assert_string_equal(text, expected);
    free(text);
}

static void symbols_are_printed(void **state) {
    (void)state;
    cgen_context *c = cgen_context_new("x86_64-linux", NULL);
    cgen_module *m = cgen_module_new(c, "a\"module");
    cgen_type signature = cgen_signature(c, cgen_void(c), NULL, 0, 0);
    cgen_symbol start = cgen_declare_function(m, "two\nlines", signature, CGEN_WEAK);
    cgen_symbol text = cgen_string(m, "hi\\\n", 4);
    cgen_symbol table = cgen_declare_data(m, "table", CGEN_EXPORT);
    cgen_define_data(m, table, NULL, 12);
    cgen_data_difference(m, table, 8, 4, text, table, -1);
    cgen_set_section(m, table, ".tables");
    cgen_define_alias(m, cgen_declare_data(m, "#2", 0), table, 4);
    cgen_add_constructor(m, start, 101);
    assert_printed(m, (cgen_symbol){0},
                   "module \"a\\\"module\" for x86_64-linux\n"
                   "constructor @\"two\\x0Alines\": priority 101\n"
                   "function @\"two\\x0Alines\": fn() -> void, weak, import\n"
                   "data @#2: read_only, align 1, size 5 = \"hi\\\\\\x0A\\x00\"\n"
                   "data @table: export, align 16, section \".tables\", size 12 = zeros\n"
                   "    at 8, size 4: @#2-1 - @table\n"
                   "data @\"#2\": alias of @table+4\n");
    cgen_context_free(c);
}

static void control_flow_is_printed(void **state) {
    (void)state;
    cgen_context *c = cgen_context_new("x86_64-linux", NULL);
    cgen_module *m = cgen_module_new(c, "m");
    cgen_type i32 = cgen_int(c, 32);
    cgen_symbol f = cgen_declare_function(m, "f", cgen_signature(c, i32, &i32, 1, 0), CGEN_EXPORT);
    cgen_builder *b = cgen_function_begin(m, f);
    cgen_block entry = cgen_current_block(b);
    cgen_block loop = cgen_block_new(b);
    cgen_block done = cgen_block_new(b);
    cgen_jump(b, loop);
    cgen_set_block(b, loop);
    cgen_value value = cgen_phi(b, i32);
    cgen_value next = cgen_call(b, f, &value, 1, 0);
    cgen_value last = cgen_const_int(b, i32, -1);
    cgen_phi_input(b, value, entry, cgen_param(b, 0));
    cgen_phi_input(b, value, loop, next);
    cgen_switch(b, next, loop, &last, &done, 1, 0);
    cgen_set_block(b, done);
    cgen_set_location(b, cgen_source_file(m, "f.c"), 7, 3);
    cgen_ret(b, value);
    cgen_function_end(b);
    assert_printed(m, f,
                   "function @f: fn(i32) -> i32, export {\n"
                   "    %1: u32 = param 0\n"
                   "block0:\n"
                   "    jump block1\n"
                   "block1:  ; from block0, block1; a loop to block1\n"
                   "    %5: u32 = phi %1 from block0, %6 from block1\n"
                   "    %6: u32 = call @f, %5, fn(i32) -> i32\n"
                   "    switch %6, u32 -1 to block2, else block1\n"
                   "block2:  ; from block1\n"
                   "    return %5  ; f.c:7:3\n"
                   "}\n");
    cgen_context_free(c);
}

static void constants_and_flags_are_printed(void **state) {
    (void)state;
    cgen_context *c = cgen_context_new("x86_64-linux", NULL);
    cgen_module *m = cgen_module_new(c, "m");
    cgen_type i8 = cgen_int(c, 8);
    cgen_type u70 = cgen_uint(c, 70);
    cgen_type f64 = cgen_float(c, 64);
    cgen_symbol f = cgen_declare_function(m, "f", cgen_signature(c, cgen_bool(c), NULL, 0, 0), 0);
    cgen_builder *b = cgen_function_begin(m, f);
    cgen_value slot = cgen_slot(b, u70, 0);
    cgen_store(b, u70, slot, cgen_const_int(b, u70, -2), CGEN_VOLATILE | cgen_align(2));
    cgen_atomicrmw(b, CGEN_RMW_NAND, i8, slot, cgen_const_int(b, i8, 5), CGEN_ACQ_REL, 0);
    cgen_value real = cgen_load(b, f64, slot, 0);
    cgen_ret(b, cgen_compare(b, CGEN_FNOT_LT, real, cgen_const_float(b, f64, -1.5)));
    cgen_function_end(b);
    assert_printed(m, f,
                   "function @f: fn() -> u1 {\n"
                   "    %1: ptr = slot size 16, align 8\n"
                   "    %2: u70 = wide_const 0x3F_FFFFFFFFFFFFFFFE\n"
                   "block0:\n"
                   "    store %1, %2, volatile, align 2\n"
                   "    %6: u8 = atomic_rmw %1, u8 5, nand, acq_rel, signed, align 1\n"
                   "    %7: f64 = load %1, align 8\n"
                   "    %8: u1 = fcompare %7, f64 -1.5, fnot_lt\n"
                   "    return %8\n"
                   "}\n");
    cgen_context_free(c);
}

static bool take_two_pieces(void *user, const void *bytes, size_t size) {
    assert_null(memchr(bytes, '\0', size));
    return ++*(int *)user < 2;
}

static void printing_can_fail(void **state) {
    (void)state;
    cgen_context *c = cgen_context_new("x86_64-linux", NULL);
    cgen_module *m = cgen_module_new(c, "m");
    cgen_symbol data = {0};
    for (int i = 0; i < 1000; i++) {
        data = cgen_string(m, "text", 4);
    }
    int pieces = 0;
    assert_false(cgen_print_module(m, take_two_pieces, &pieces));
    assert_int_equal(pieces, 2);
    assert_false(cgen_print_module(m, cgen_write_to_file, NULL));
    assert_false(cgen_print_module(NULL, take_two_pieces, &pieces));
    assert_no_error(c);
    assert_false(cgen_print_module(m, NULL, NULL));
    assert_error(c, CGEN_ERROR_ARGUMENT, "callback");
    assert_false(cgen_print_function(m, data, take_two_pieces, &pieces));
    assert_error(c, CGEN_ERROR_STRUCTURE, "not a finished function");
    cgen_context_free(c);
}

static bool free_module(void *user, const void *bytes, size_t size) {
    (void)bytes;
    (void)size;
    cgen_module_free(user);
    return true;
}

static void a_callback_cannot_free_the_module(void **state) {
    (void)state;
    cgen_context *c = cgen_context_new("x86_64-linux", NULL);
    cgen_module *m = cgen_module_new(c, "m");
    for (int i = 0; i < 1000; i++) {
        cgen_string(m, "text", 4);
    }
    assert_false(cgen_print_module(m, free_module, m));
    assert_error(c, CGEN_ERROR_STRUCTURE, "printed");
    cgen_module_free(m);
    assert_no_error(c);
    cgen_context_free(c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_are_printed), cmocka_unit_test(control_flow_is_printed),
        cmocka_unit_test(constants_and_flags_are_printed), cmocka_unit_test(printing_can_fail),
        cmocka_unit_test(a_callback_cannot_free_the_module)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
