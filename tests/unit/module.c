/* Modules: symbols, data, what a compilation adds and takes away, and misuse. */
#include "ir/handle.h"
#include "support/allocator.h"
#include "support/random.h"
#include "support/test.h"

#include <cgen/cgen.h>
#include <stdio.h>
#include <string.h>

static int make_module(void **state) {
    *state = cgen_module_new(cgen_context_new("x86_64-linux", NULL), "m");
    return *state == NULL;
}

static int free_module(void **state) {
    cgen_context *c = cgen_module_context(*state);
    int code = cgen_context_error(c)->code;
    cgen_context_free(c);
    return code;
}

static const ir_symbol *record(const cgen_module *m, cgen_symbol symbol) {
    return &m->symbols.items[ir_check_symbol(m, "test", symbol)];
}

static cgen_symbol function(cgen_module *m, const char *name, uint64_t flags) {
    cgen_type signature = cgen_signature(m->context, cgen_void(m->context), NULL, 0, 0);
    return cgen_declare_function(m, name, signature, flags);
}

static cgen_symbol zeros(cgen_module *m, const char *name, uint64_t size, uint64_t flags) {
    cgen_symbol data = cgen_declare_data(m, name, flags);
    cgen_define_data(m, data, NULL, size);
    return data;
}

static void many_symbols_are_found_by_name(void **state) {
    enum {
        COUNT = 100000
    };
    cgen_module *m = *state;
    char name[32];
    for (int i = 0; i < COUNT; i++) {
        snprintf(name, sizeof name, "symbol_%d", i);
        cgen_declare_data(m, name, 0);
    }
    for (int i = 0; i < COUNT; i++) {
        snprintf(name, sizeof name, "symbol_%d", i);
        assert_string_equal(record(m, cgen_module_find(m, name))->name, name);
    }
    assert_int_equal(cgen_module_find(m, "symbol_").id | cgen_module_find(m, NULL).id, 0);
}

static void data_is_copied_and_aligned(void **state) {
    cgen_module *m = *state;
    char bytes[] = "abcde";
    cgen_symbol data = cgen_declare_data(m, "data", CGEN_READ_ONLY);
    cgen_define_data(m, data, bytes, 5);
    cgen_symbol text = cgen_string(m, bytes, 2);
    bytes[0] = 'x';
    assert_memory_equal(record(m, data)->bytes, "abcde", 5);
    assert_int_equal(record(m, data)->alignment, 8);
    assert_int_equal(record(m, text)->size, 3);
    assert_memory_equal(record(m, text)->bytes, "ab", 3);
    assert_int_equal(record(m, zeros(m, NULL, 0, 0))->alignment, 1);
    assert_int_equal(record(m, zeros(m, NULL, 100, 0))->alignment, 16);
    assert_int_equal(record(m, zeros(m, NULL, 100, cgen_align(1)))->alignment, 1);
    assert_int_equal(record(m, zeros(m, NULL, 1, cgen_align(1 << 29)))->alignment, 1 << 29);
}

static void zeros_take_no_memory(void **state) {
    (void)state;
    test_allocator counter = {0};
    cgen_context *c = test_allocator_context(&counter, "x86_64-linux");
    cgen_module *m = cgen_module_new(c, NULL);
    cgen_symbol data = zeros(m, "gigabyte", 1 << 30, 0);
    cgen_data_pointer(m, data, (1 << 30) - 8, data, 0);
    cgen_data_pointer(m, data, 0, data, 0);
    assert_no_error(c);
    assert_in_range(counter.peak_bytes, 1, 32768);
    cgen_context_free(c);
}

static void equal_names_are_shared(void **state) {
    cgen_module *m = *state;
    cgen_symbol first = function(m, "first", 0);
    cgen_symbol second = zeros(m, "second", 1, 0);
    char group[] = "group";
    cgen_set_comdat(m, first, group);
    cgen_set_comdat(m, second, "group");
    cgen_set_section(m, second, ".other");
    assert_ptr_equal(record(m, first)->comdat, record(m, second)->comdat);
    assert_string_equal(record(m, second)->section, ".other");
    cgen_file file = cgen_source_file(m, "a.c");
    assert_int_not_equal(cgen_source_file(m, "b.c").id, file.id);
    assert_int_equal(cgen_source_file(m, "a.c").id, file.id);
    assert_int_equal(m->files.count, 2);
}

static void references_never_overlap(void **state) {
    enum {
        SIZE = 2000
    };
    cgen_module *m = *state;
    test_random random = {1};
    cgen_symbol data = zeros(m, "table", SIZE, 0);
    bool is_taken[SIZE] = {0};
    for (int i = 0; i < 3000; i++) {
        uint32_t size = random_below(&random, 2) ? 4 : 8;
        uint64_t offset = random_below(&random, SIZE - size + 1);
        cgen_data_difference(m, data, offset, size, data, data, 0);
        if (memchr(&is_taken[offset], true, size)) {
            assert_error(m->context, CGEN_ERROR_ARGUMENT, "overlap another reference in \"table\"");
        } else {
            assert_no_error(m->context);
            memset(&is_taken[offset], true, size);
        }
    }
}

static void helpers_pass_over_local_symbols(void **state) {
    cgen_module *m = *state;
    function(m, "memcpy", 0);
    function(m, "memmove", CGEN_HIDDEN);
    zeros(m, "memset", 1, 0);
    for (int round = 0; round < 2; round++) {
        ir_module_mark mark = ir_module_save(m);
        assert_int_equal(ir_helper_symbol(m, "memcpy"), 1);
        assert_int_equal(ir_helper_symbol(m, "memmove"), 2);
        assert_int_equal(ir_helper_symbol(m, "memset"), 4);
        assert_int_equal(ir_helper_symbol(m, "fmod"), 5);
        assert_int_equal(ir_helper_symbol(m, "memset"), 4);
        assert_int_equal(ir_find_symbol(m, "memset"), 3);
        assert_string_equal(m->symbols.items[4].name, "memset");
        cgen_declare_data(m, "late", 0);
        assert_error(m->context, CGEN_ERROR_STRUCTURE, "while it is being compiled");
        ir_module_truncate(m, mark);
        assert_int_equal(m->symbols.count, 4);
        assert_int_equal(ir_find_symbol(m, "fmod"), 0);
        assert_int_equal(ir_find_symbol(m, "memset"), 3);
    }
}

static void removing_names_keeps_the_others(void **state) {
    const heap *memory = &((cgen_module *)*state)->context->memory;
    test_random random = {2};
    uint32_t keys[96];
    bool is_present[COUNT_OF(keys)] = {0};
    string_table table = {0};
    random_bytes(&random, keys, sizeof keys);
    for (int step = 0; step < 20000; step++) {
        uint32_t index = (uint32_t)random_below(&random, COUNT_OF(keys));
        string_key key = string_key_of(&keys[index], sizeof keys[index]);
        string_entry *entry = string_table_find(&table, key);
        assert_int_equal(entry != NULL, is_present[index]);
        if (!entry) {
            string_table_add(memory, &table, key)->value.index = index;
            is_present[index] = true;
        } else if (random_below(&random, 8) == 0) {
            assert_int_equal(entry->value.index, index);
            string_table_remove(&table, entry);
            is_present[index] = false;
        }
    }
    string_table_free(memory, &table);
}

static void modules_are_freed_in_any_order(void **state) {
    (void)state;
    test_allocator counter = {0};
    cgen_context *c = test_allocator_context(&counter, "native");
    size_t before = counter.live_blocks;
    cgen_module *modules[4];
    cgen_symbol last = {0};
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        modules[i] = cgen_module_new(c, "m");
        last = cgen_declare_data(modules[i], "x", 0);
    }
    cgen_define_data(modules[0], last, NULL, 1);
    assert_error(c, CGEN_ERROR_HANDLE,
                 "cgen_define_data: the symbol is stale, or of another module");
    cgen_module_free(modules[1]);
    cgen_module_free(modules[3]);
    cgen_module_free(modules[0]);
    cgen_module_free(modules[2]);
    assert_int_equal(counter.live_blocks, before);
    cgen_context_free(c);
}

static void bad_declarations_are_refused(void **state) {
    cgen_module *m = *state;
    cgen_context *c = m->context;
    cgen_type ptr = cgen_ptr(c);
    cgen_type variadic = cgen_signature(c, ptr, NULL, 0, CGEN_VARIADIC);
    function(m, "a\"b\n", 0);
    cgen_declare_data(m, "a\"b\n", 0);
    assert_error(c, CGEN_ERROR_SYMBOL, "cgen_declare_data: \"a\\\"b\\x0A\" is already declared");
    function(m, "", 0);
    assert_error(c, CGEN_ERROR_ARGUMENT, "empty");
    function(m, NULL, CGEN_EXPORT);
    assert_error(c, CGEN_ERROR_ARGUMENT, "anonymous");
    function(m, "f", CGEN_THREAD_LOCAL);
    assert_error(c, CGEN_ERROR_ARGUMENT, "0x800");
    function(m, "f", cgen_align(24));
    assert_error(c, CGEN_ERROR_ARGUMENT, "power of two");
    function(m, "f", cgen_align(1 << 30));
    assert_error(c, CGEN_ERROR_ARGUMENT, "power of two");
    cgen_declare_function(m, "f", ptr, 0);
    assert_error(c, CGEN_ERROR_TYPE, "ptr is not a signature");
    cgen_declare_function(m, "f", cgen_signature_extend(c, variadic, &ptr, NULL, 1), 0);
    assert_error(c, CGEN_ERROR_TYPE, "one variadic call");
    cgen_source_file(m, NULL);
    assert_error(c, CGEN_ERROR_ARGUMENT, "NULL");
    cgen_string(m, NULL, 1);
    assert_error(c, CGEN_ERROR_ARGUMENT, "NULL");
    assert_int_equal(m->symbols.count, 2);
}

static void bad_definitions_are_refused(void **state) {
    cgen_module *m = *state;
    cgen_context *c = m->context;
    cgen_symbol f = function(m, "f", 0);
    cgen_symbol data = zeros(m, "data", 12, 0);
    cgen_symbol import = cgen_declare_data(m, "import", 0);
    cgen_symbol local = zeros(m, "local", 8, CGEN_THREAD_LOCAL);
    cgen_define_data(m, data, NULL, 1);
    assert_error(c, CGEN_ERROR_SYMBOL, "\"data\" is already defined");
    cgen_define_data(m, f, NULL, 1);
    assert_error(c, CGEN_ERROR_TYPE, "\"f\" is not data");
    cgen_define_data(m, import, NULL, UINT64_MAX);
    assert_error(c, CGEN_ERROR_LIMIT, "too many");
    cgen_define_alias(m, import, import, 0);
    assert_error(c, CGEN_ERROR_SYMBOL, "itself");
    cgen_define_alias(m, import, local, 0);
    assert_error(c, CGEN_ERROR_SYMBOL, "thread-local");
    cgen_data_pointer(m, import, 0, f, 0);
    assert_error(c, CGEN_ERROR_STRUCTURE, "cgen_define_data() first");
    cgen_data_pointer(m, data, 5, f, 0);
    assert_error(c, CGEN_ERROR_ARGUMENT, "pass the end");
    cgen_data_pointer(m, data, UINT64_MAX - 3, f, 0);
    assert_error(c, CGEN_ERROR_ARGUMENT, "pass the end");
    cgen_data_pointer(m, data, 0, local, 0);
    assert_error(c, CGEN_ERROR_SYMBOL, "no one address");
    cgen_data_difference(m, data, 0, 2, f, data, 0);
    assert_error(c, CGEN_ERROR_ARGUMENT, "not 2");
    cgen_declare_label(m, data);
    assert_error(c, CGEN_ERROR_TYPE, "is not a function");
    cgen_set_section(m, cgen_declare_label(m, f), ".text");
    assert_error(c, CGEN_ERROR_TYPE, "is not a function or data");
    cgen_add_destructor(m, f, 65536);
    assert_error(c, CGEN_ERROR_ARGUMENT, "priority");
    cgen_type large = cgen_array(c, cgen_ptr(c), 4);
    cgen_add_constructor(m, cgen_declare_function(m, NULL, cgen_signature(c, large, NULL, 0, 0), 0),
                         0);
    assert_error(c, CGEN_ERROR_TYPE, "a loader cannot call");
    cgen_add_constructor(m, (cgen_symbol){0}, 0);
    assert_error(c, CGEN_ERROR_HANDLE, "cgen_add_constructor");
    assert_int_equal(record(m, import)->state, IR_DECLARED);
}

static void signatures_describe_their_parameters(void **state) {
    cgen_context *c = ((cgen_module *)*state)->context;
    cgen_type array = cgen_array(c, cgen_ptr(c), 4);
    const uint64_t attributes = CGEN_BY_ADDRESS | cgen_align(16);
    cgen_type variadic = cgen_signature_with(c, array, &array, &attributes, 1, CGEN_VARIADIC);
    cgen_type call = cgen_signature_extend(c, variadic, &array, NULL, 1);
    assert_int_equal(cgen_type_count(c, call), 2);
    assert_int_equal(cgen_type_fixed_count(c, call), 1);
    assert_int_equal(cgen_type_fixed_count(c, array), 0);
    assert_int_equal(cgen_type_attributes(c, call, 0), attributes);
    assert_int_equal(cgen_type_attributes(c, call, 1), 0);
    assert_no_error(c);
    cgen_type_attributes(c, array, 0);
    assert_error(c, CGEN_ERROR_TYPE, "is not a signature");
}

/* Were two the same, CGEN_WEAK on a compare-exchange would silently mean something else. */
static void flags_of_different_calls_differ(void **state) {
    (void)state;
    const uint64_t flags[] = {CGEN_CONVENTION_MASK,
                              CGEN_EXPORT,
                              CGEN_HIDDEN,
                              CGEN_WEAK,
                              CGEN_THREAD_LOCAL,
                              CGEN_READ_ONLY,
                              CGEN_RETURNS_TWICE,
                              CGEN_EVAL_ONLY,
                              CGEN_ALWAYS_INLINE,
                              CGEN_NEVER_INLINE,
                              CGEN_PREFER_INLINE,
                              CGEN_COLD,
                              CGEN_NO_RETURN,
                              CGEN_PURE,
                              CGEN_NO_MEMORY,
                              CGEN_FRESH_RESULT,
                              CGEN_TAIL_CALL,
                              CGEN_VOLATILE,
                              CGEN_EXACT_BYTES,
                              CGEN_SINGLE_THREAD,
                              CGEN_MAY_FAIL,
                              CGEN_VARIADIC,
                              CGEN_LOWERED,
                              CGEN_BY_ADDRESS,
                              CGEN_RESULT_ADDRESS,
                              CGEN_UNCHECKED,
                              CGEN_TRAP_SIGNED,
                              CGEN_TRAP_UNSIGNED,
                              CGEN_TRAP_INVALID,
                              CGEN_NO_SIGNED_OVERFLOW,
                              CGEN_NO_UNSIGNED_OVERFLOW,
                              CGEN_NO_REMAINDER,
                              CGEN_LIKELY,
                              CGEN_UNLIKELY,
                              cgen_alias_tags(7, 255)};
    uint64_t seen = 0;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        assert_int_equal(seen & flags[i], 0);
        seen |= flags[i];
    }
}

static void symbols_describe_themselves(void **state) {
    cgen_module *m = *state;
    cgen_context *c = m->context;
    cgen_type signature = cgen_signature(c, cgen_void(c), NULL, 0, CGEN_VARIADIC);
    cgen_symbol f = cgen_declare_function(m, "f", signature, 0), data = zeros(m, NULL, 1, 0);
    assert_string_equal(cgen_symbol_name(m, f), "f");
    assert_null(cgen_symbol_name(m, data));
    assert_int_equal(cgen_symbol_signature(m, f).id, signature.id);
    assert_int_equal(cgen_symbol_signature(m, data).id, 0);
    assert_int_equal(cgen_type_flags(c, signature), CGEN_VARIADIC);
    assert_int_equal(cgen_type_flags(c, cgen_ptr(c)), 0);
    assert_true(cgen_symbol_is_defined(m, data));
    assert_false(cgen_symbol_is_defined(m, f));

    cgen_builder *b = cgen_function_begin(m, f);
    assert_ptr_equal(cgen_builder_module(b), m);
    assert_int_equal(cgen_builder_function(b).id, f.id);
    assert_true(cgen_symbol_is_defined(m, f));
    assert_false(cgen_function_end(b));
    assert_error(c, CGEN_ERROR_STRUCTURE, "terminator");
    assert_false(cgen_symbol_is_defined(m, f));

    assert_null(cgen_symbol_name(m, (cgen_symbol){0}));
    assert_error(c, CGEN_ERROR_HANDLE, "cgen_symbol_name");
    assert_int_equal(cgen_symbol_signature(NULL, f).id, 0);
    assert_null(cgen_builder_module(NULL));
    assert_int_equal(cgen_builder_function(NULL).id, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_module, free_module)

int main(void) {
    const struct CMUnitTest tests[] = {TEST(many_symbols_are_found_by_name),
                                       TEST(symbols_describe_themselves),
                                       TEST(signatures_describe_their_parameters),
                                       TEST(flags_of_different_calls_differ),
                                       TEST(data_is_copied_and_aligned),
                                       TEST(zeros_take_no_memory),
                                       TEST(equal_names_are_shared),
                                       TEST(references_never_overlap),
                                       TEST(helpers_pass_over_local_symbols),
                                       TEST(removing_names_keeps_the_others),
                                       TEST(modules_are_freed_in_any_order),
                                       TEST(bad_declarations_are_refused),
                                       TEST(bad_definitions_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
