/* What cgen_compile() refuses, and the calls that list and write its result. */
#include "support/allocator.h"
#include "support/linkage.h"
#include "support/test.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

static const char target[] = "x86_64-linux";

/* Frees the fixture too. */
static void assert_refused(fixture *f, cgen_error_code code, const char *part) {
    assert_no_error(f->context);
    assert_null(cgen_compile(f->module, &f->options));
    assert_error(f->context, code, part);
    fixture_free(f);
}

static void refuses_bad_options(void **state) {
    (void)state;
    assert_null(cgen_compile(NULL, NULL));
    fixture f = fixture_new(target);
    f.options.level = 1;
    assert_refused(&f, CGEN_ERROR_ARGUMENT, "level is 1");
    f = fixture_new(target);
    f.options.flags = 1 << 20;
    assert_refused(&f, CGEN_ERROR_ARGUMENT, "unknown flags 0x100000");
    f = fixture_new(target);
    f.options.size = 0;
    assert_refused(&f, CGEN_ERROR_ARGUMENT, "size");
}

static void refuses_unfinished_functions(void **state) {
    (void)state;
    fixture f = fixture_new(target);
    cgen_function_begin(f.module, linkage_declare(&f, "open", 0));
    assert_refused(&f, CGEN_ERROR_STRUCTURE, "\"open\" still has an open builder");

    f = fixture_new(target);
    assert_false(cgen_function_end(cgen_function_begin(f.module, linkage_declare(&f, "bad", 0))));
    cgen_context_clear_error(f.context);
    assert_refused(&f, CGEN_ERROR_STRUCTURE, "\"bad\" failed");
}

static void refuses_undefined_anonymous_symbols(void **state) {
    (void)state;
    fixture f = fixture_new(target);
    linkage_address(&f, "get", cgen_declare_data(f.module, NULL, 0));
    assert_refused(&f, CGEN_ERROR_STRUCTURE, "is used but never defined");

    f = fixture_new(target);
    cgen_symbol label = cgen_declare_label(f.module, linkage_declare(&f, "import", 0));
    cgen_data_pointer(f.module, linkage_word(&f, "table", 0, 0), 0, label, 0);
    assert_refused(&f, CGEN_ERROR_STRUCTURE, "is used but never bound");

    f = fixture_new(target);
    cgen_symbol function = linkage_declare(&f, "jumper", 0);
    cgen_declare_label(f.module, function);
    cgen_builder *b = cgen_function_begin(f.module, function);
    cgen_trap(b);
    cgen_function_end(b);
    assert_refused(&f, CGEN_ERROR_STRUCTURE, "\"jumper\" has a label that was never bound");
}

static cgen_symbol alias_of(const fixture *f, const char *name, cgen_symbol symbol,
                            uint64_t offset) {
    cgen_symbol alias = cgen_declare_data(f->module, name, 0);
    cgen_define_alias(f->module, alias, symbol, offset);
    return alias;
}

static void refuses_bad_aliases(void **state) {
    (void)state;
    fixture f = fixture_new(target);
    alias_of(&f, "a", cgen_declare_data(f.module, "import", 0), 0);
    assert_refused(&f, CGEN_ERROR_STRUCTURE, "\"a\" stands for a symbol that this module does not");

    f = fixture_new(target);
    cgen_symbol first = cgen_declare_data(f.module, "a", 0);
    cgen_define_alias(f.module, first, alias_of(&f, "c", alias_of(&f, "b", first, 0), 0), 0);
    assert_refused(&f, CGEN_ERROR_STRUCTURE, "\"a\" leads into a cycle");

    f = fixture_new(target);
    alias_of(&f, "b", alias_of(&f, "a", linkage_word(&f, "word", 0, 1), 8), 1);
    assert_refused(&f, CGEN_ERROR_STRUCTURE, "\"b\" lies past the end");
}

static void refuses_bad_differences(void **state) {
    (void)state;
    fixture f = fixture_new(target);
    cgen_symbol table = linkage_word(&f, "table", 0, 0), code = linkage_constant(&f, "code", 0, 1);
    cgen_data_difference(f.module, table, 0, 4, table, code, 0);
    assert_refused(&f, CGEN_ERROR_STRUCTURE, "\"table\" holds a difference whose base");

    f = fixture_new(target);
    table = linkage_word(&f, "table", 0, 0);
    cgen_data_difference(f.module, table, 0, 4, table, table, INT64_C(1) << 31);
    assert_refused(&f, CGEN_ERROR_LIMIT, "does not fit");
}

static void refuses_bad_sections(void **state) {
    (void)state;
    static const struct {
        const char *section, *fault;
        uint64_t flags;
    } cases[] = {{"both", "code cannot share", 0},
                 {"both", "thread-local data needs", CGEN_THREAD_LOCAL},
                 {".bss.x", "only zeros", 0},
                 {".init_array", "only pointers", 0}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        fixture f = fixture_new(target);
        cgen_set_section(f.module, linkage_constant(&f, "code", 0, 1), cases[i].section);
        cgen_set_section(f.module, linkage_word(&f, "data", cases[i].flags, 1), cases[i].section);
        assert_refused(&f, CGEN_ERROR_STRUCTURE, cases[i].fault);
    }
    fixture f = fixture_new(target);
    cgen_symbol huge = cgen_declare_data(f.module, "huge", CGEN_READ_ONLY);
    cgen_define_data(f.module, huge, NULL, UINT64_C(1) << 31);
    assert_refused(&f, CGEN_ERROR_LIMIT, "\".rodata\" would pass its limit");
}

static void long_alias_chains_take_linear_time(void **state) {
    (void)state;
    const uint64_t length = 200000;
    fixture f = fixture_new(target);
    cgen_symbol alias = cgen_declare_data(f.module, "first", 0);
    for (uint64_t i = 0; i < length; i++) {
        cgen_symbol next = cgen_declare_data(f.module, NULL, 0);
        cgen_define_alias(f.module, alias, next, 1);
        alias = next;
    }
    cgen_define_data(f.module, alias, NULL, length + 5);
    cgen_code *code = linkage_compile(&f);
    assert_int_equal(linkage_find(code, "first").offset, length);
    assert_int_equal(linkage_find(code, "first").length, 5);
    assert_int_equal(cgen_code_symbol_count(code), 1);
    cgen_code_free(code);
}

static void lists_sections_symbols_and_relocations(void **state) {
    (void)state;
    fixture f = fixture_new(target);
    cgen_symbol table = linkage_word(&f, "table", CGEN_HIDDEN | CGEN_READ_ONLY, 0);
    cgen_data_pointer(f.module, table, 0, linkage_declare(&f, "import", CGEN_WEAK), 3);
    cgen_set_comdat(f.module, table, "group");
    cgen_code *code = linkage_compile(&f);

    cgen_symbol_info symbol = linkage_find(code, "table");
    assert_true(symbol.is_defined);
    assert_int_equal(symbol.flags, CGEN_HIDDEN);
    assert_int_equal(symbol.kind, CGEN_SYMBOL_DATA);
    cgen_section_info section = {.size = sizeof section};
    assert_int_equal(cgen_code_section_count(code), 1);
    assert_true(cgen_code_section(code, symbol.section, &section));
    assert_string_equal(section.name, ".data.rel.ro");
    assert_string_equal(section.comdat, "group");
    assert_int_equal(section.kind, CGEN_SECTION_RELOCATED);
    assert_int_equal(section.length, 8);
    assert_int_equal(section.alignment, 8);
    assert_int_equal(section.relocation_count, 1);
    cgen_relocation_info relocation = {.size = sizeof relocation};
    assert_true(cgen_code_relocation(code, 0, 0, &relocation));
    assert_string_equal(relocation.name, "R_X86_64_64");
    assert_int_equal(relocation.elf_type, R_X86_64_64);
    assert_int_equal(relocation.addend, 3);
    assert_true(cgen_code_symbol(code, relocation.symbol, &symbol));
    assert_string_equal(symbol.name, "import");
    assert_false(symbol.is_defined);

    /* A program may have been built against an earlier header, or a later one. */
    cgen_section_info older = {.size = offsetof(cgen_section_info, alignment), .alignment = 77};
    assert_true(cgen_code_section(code, 0, &older));
    assert_int_equal(older.length, 8);
    assert_int_equal(older.alignment, 77);
    struct {
        cgen_section_info known;
        uint64_t added;
    } newer = {{.size = sizeof newer}, 77};
    assert_true(cgen_code_section(code, 0, &newer.known));
    assert_int_equal(newer.known.size, sizeof newer);
    assert_int_equal(newer.added, 0);

    assert_false(cgen_code_section(code, 1, &section));
    assert_false(cgen_code_section(NULL, 0, &section));
    assert_false(cgen_code_section(code, 0, &(cgen_section_info){0}));
    assert_false(cgen_code_symbol(code, 2, &symbol));
    assert_false(cgen_code_symbol(code, 0, NULL));
    assert_false(cgen_code_relocation(code, 0, 1, &relocation));
    assert_false(cgen_code_relocation(code, 1, 0, &relocation));
    cgen_code_free(code);
}

static void free_module(void *user, const cgen_pass_run *run) {
    (void)run;
    cgen_module_free(((fixture *)user)->module);
}

static void free_context(void *user, const cgen_pass_run *run) {
    (void)run;
    cgen_context_free(((fixture *)user)->context);
}

static void reset_context(void *user, const cgen_pass_run *run) {
    (void)run;
    cgen_context_reset(((fixture *)user)->context);
}

static void callbacks_cannot_free_what_is_being_compiled(void **state) {
    (void)state;
    static const cgen_pass_callback callbacks[] = {free_module, free_context, reset_context};
    for (size_t i = 0; i < sizeof callbacks / sizeof *callbacks; i++) {
        fixture f = fixture_new(target);
        linkage_constant(&f, "first", CGEN_EXPORT, 1);
        linkage_constant(&f, "second", CGEN_EXPORT, 2);
        f.options.after_pass = callbacks[i];
        f.options.user = &f;
        assert_refused(&f, CGEN_ERROR_STRUCTURE, "still being compiled");
    }
}

static bool refuse_bytes(void *user, const void *bytes, size_t size) {
    (void)user, (void)bytes, (void)size;
    return false;
}

static void object_calls_report_misuse(void **state) {
    (void)state;
    fixture f = fixture_new(target);
    cgen_code *code = linkage_compile(&f);
    cgen_error error;
    char room[64];
    assert_int_equal(cgen_code_object_size(NULL, 0, &error), 0);
    assert_contains(error.message, "the code is NULL");
    assert_int_equal(cgen_code_object_size(code, 1, &error), 0);
    assert_contains(error.message, "unknown flags");
    assert_false(cgen_code_copy_object(code, room, sizeof room, 0, &error));
    assert_contains(error.message, "there is room for 64");
    assert_false(cgen_code_write_object(code, NULL, NULL, 0, &error));
    assert_contains(error.message, "callback is NULL");
    assert_false(cgen_code_write_object(code, refuse_bytes, NULL, 0, &error));
    assert_contains(error.message, "callback failed");
    assert_true(cgen_code_object_size(code, 0, &error) > 0);
    assert_int_equal(error.code, CGEN_OK);
    cgen_code_free(code);
}

/* Frees the code too. */
static void *object_of(cgen_code *code, size_t *size) {
    *size = cgen_code_object_size(code, 0, NULL);
    void *object = malloc(*size);
    assert_true(cgen_code_copy_object(code, object, *size, 0, NULL));
    cgen_code_free(code);
    return object;
}

/* After each failure, the same module must still give the same bytes. */
static void compile_survives_each_allocation_failing(void **state) {
    (void)state;
    test_allocator counter = {0};
    fixture f = {.context = test_allocator_context(&counter, target)};
    f.module = cgen_module_new(f.context, "test");
    linkage_add_sample(&f);
    size_t expected_size, size, failures = 0;
    void *expected = object_of(cgen_compile(f.module, NULL), &expected_size);
    cgen_code *code = NULL;
    for (size_t nth = 1; !code; nth++) {
        counter.fail_at = counter.requests + nth;
        code = cgen_compile(f.module, NULL);
        if (!code) {
            assert_error(f.context, CGEN_ERROR_MEMORY, "memory");
            failures++;
        }
    }
    assert_int_equal(counter.failures, failures);
    assert_true(failures > 20);
    cgen_error error;
    counter.fail_at = counter.requests + 1;
    assert_false(cgen_code_write_object(code, refuse_bytes, NULL, 0, &error));
    assert_int_equal(error.code, CGEN_ERROR_MEMORY);
    fixture_free(&f);
    void *object = object_of(code, &size);
    assert_int_equal(size, expected_size);
    assert_memory_equal(object, expected, size);
    assert_int_equal(counter.live_blocks, 0);
    free(object);
    free(expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_bad_options),
        cmocka_unit_test(refuses_unfinished_functions),
        cmocka_unit_test(refuses_undefined_anonymous_symbols),
        cmocka_unit_test(refuses_bad_aliases),
        cmocka_unit_test(callbacks_cannot_free_what_is_being_compiled),
        cmocka_unit_test(refuses_bad_differences),
        cmocka_unit_test(refuses_bad_sections),
        cmocka_unit_test(long_alias_chains_take_linear_time),
        cmocka_unit_test(lists_sections_symbols_and_relocations),
        cmocka_unit_test(object_calls_report_misuse),
        cmocka_unit_test(compile_survives_each_allocation_failing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
