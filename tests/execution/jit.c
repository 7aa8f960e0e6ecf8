/* Loading, linking and freeing units. */
#include "support/allocator.h"
#include "support/bits.h"
#include "support/loading.h"
#include "support/test.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const bool is_64_bit = sizeof(void *) == 8;

static uint64_t notes; /* the digits that constructors and destructors noted */
static uint64_t host_data[] = {12, 13};
static _Thread_local uint64_t host_thread = 14;

static uint64_t host_function(void) {
    return 11;
}

static void host_note(uint64_t note) {
    notes = notes * 10 + note;
}

static uint64_t take_notes(void) {
    uint64_t taken = notes;
    notes = 0;
    return taken;
}

static bool define_host(cgen_jit *jit, cgen_error *error) {
    return cgen_jit_define_function(jit, "host_function", (cgen_function)host_function, error) &&
           cgen_jit_define_function(jit, "host_note", (cgen_function)host_note, error) &&
           cgen_jit_define_data(jit, "host_data", host_data, error) &&
           cgen_jit_define_data(jit, "host_thread", &host_thread, error);
}

static int setup(void **state) {
    notes = 0;
    host_thread = 14;
    return jit_setup(state) == 0 && define_host(*state, NULL) ? 0 : -1;
}

static cgen_unit *load_sample(cgen_jit *jit) {
    fixture f = fixture_new("native");
    linkage_add_sample(&f);
    return load_fixture(jit, &f, 0);
}

/* Frees the fixture too. */
static void assert_load_fails(cgen_jit *jit, fixture *f, cgen_error_code code, const char *part) {
    cgen_code *compiled = linkage_compile(f);
    cgen_jit_load_options options = {.size = sizeof options, .flags = CGEN_JIT_LOAD_PUBLISH};
    cgen_error error;
    assert_null(cgen_jit_load(jit, compiled, &options, &error));
    assert_contains(error.message, part);
    assert_int_equal(error.code, code);
    assert_null(cgen_jit_load(jit, compiled, &options, NULL));
    cgen_code_free(compiled);
}

static void *check_in_thread(void *unit) {
    return (void *)(uintptr_t)unit_call(unit, "sample_check");
}

static void sample_runs_far_from_its_imports(void **state) {
    cgen_unit *unit = load_sample(*state);
    uintptr_t entry = (uintptr_t)cgen_unit_function(unit, "sample_check");
    assert_false(fits_signed((intptr_t)(entry - (uintptr_t)host_function), is_64_bit ? 32 : 26));
    assert_int_equal(take_notes(), 1234);
    assert_int_equal(unit_call(unit, "sample_check"), 0);
    assert_int_equal(host_thread, 62);
    assert_int_equal(*(uint64_t *)cgen_unit_data(unit, "thread_data"), 63);
    pthread_t thread;
    void *failed_line;
    assert_int_equal(pthread_create(&thread, NULL, check_in_thread, unit), 0);
    assert_int_equal(pthread_join(thread, &failed_line), 0);
    assert_int_equal((uintptr_t)failed_line, 0);

    assert_int_equal(unit_call(unit, "local_function"), 101);
    assert_true(!cgen_unit_function(unit, "local_data") && !cgen_unit_function(unit, "host_note"));
    assert_null(cgen_unit_data(unit, "local_function"));
    memset(cgen_unit_data(unit, "many_zeros"), 1, 1 << 16);
    cgen_unit_free(unit);
    assert_int_equal(take_notes(), 5678);

    /* The next unit takes over the data and the thread-local slot, and must start afresh. */
    host_thread = 14;
    assert_int_equal(unit_call(load_sample(*state), "sample_check"), 0);
}

static void assert_permissions(uintptr_t address, const char *expected) {
    mappings found = read_mappings(address);
#ifdef TEST_EMULATED
    /* QEMU lists read-only data as part of the code that it follows. */
    found.permissions[2] = strcmp(expected, "r--") == 0 ? '-' : found.permissions[2];
#endif
    assert_memory_equal(found.permissions, expected, 3);
    assert_int_equal(found.writable_code_count, 0);
}

static bool check_mappings_during_load(void *calls, const char *name, uint64_t *address) {
    (void)name;
    *address = 0;
    ++*(int *)calls;
    assert_int_equal(read_mappings(0).writable_code_count, 0);
    return false;
}

static void nothing_is_writable_and_executable(void **state) {
    fixture f = fixture_new("native");
    linkage_add_sample(&f);
    cgen_data_pointer(f.module, linkage_word(&f, "pointer", CGEN_READ_ONLY, 0), 0,
                      cgen_module_find(f.module, "host_data"), 0);
    cgen_code *code = linkage_compile(&f);
    int calls = 0;
    cgen_jit_load_options options = {sizeof options, 0, check_mappings_during_load, &calls};
    cgen_unit *unit = cgen_jit_load(*state, code, &options, NULL);
    cgen_code_free(code);
    assert_int_equal(calls, 6);
    assert_permissions((uintptr_t)cgen_unit_function(unit, "sample_check"), "r-x");
    assert_permissions((uintptr_t)cgen_unit_data(unit, "constant"), "r--");
    assert_permissions((uintptr_t)cgen_unit_data(unit, "pointer"), "r--");
    assert_permissions((uintptr_t)cgen_unit_data(unit, "local_data"), "rw-");
}

static cgen_unit *load_caller(cgen_jit *jit, const char *name, const char *callee, uint64_t flags) {
    fixture f = fixture_new("native");
    linkage_caller(&f, name, linkage_declare(&f, callee, 0), 1);
    return load_fixture(jit, &f, flags);
}

static void importers_keep_providers_alive(void **state) {
    fixture f = fixture_new("native");
    linkage_constant(&f, "base", CGEN_HIDDEN, 5);
    linkage_constant(&f, "local", 0, 5);
    cgen_add_destructor(f.module, linkage_noter(&f, 9), 65535);
    cgen_unit *base = load_fixture(*state, &f, CGEN_JIT_LOAD_PUBLISH);
    cgen_unit *middle = load_caller(*state, "middle", "base", CGEN_JIT_LOAD_PUBLISH);
    cgen_unit *top = load_caller(*state, "top", "middle", 0);
    assert_true(cgen_jit_function(*state, "base") == cgen_unit_function(base, "base"));
    assert_true(!cgen_jit_function(*state, "top") && !cgen_jit_function(*state, "local"));
    cgen_unit_free(base);
    cgen_unit_free(middle);
    assert_true(!cgen_jit_function(*state, "base"));
    assert_int_equal(unit_call(top, "top"), 7);
    assert_int_equal(notes, 0);
    cgen_unit_free(top);
    assert_int_equal(notes, 9);
}

static void freeing_the_jit_destroys_the_newest_first(void **state) {
    for (uint64_t i = 1; i <= 3; i++) {
        fixture f = fixture_new("native");
        cgen_add_destructor(f.module, linkage_noter(&f, i), 65535);
        load_fixture(*state, &f, 0);
    }
    cgen_jit_free(*state);
    *state = NULL;
    assert_int_equal(notes, 321);
}

static cgen_unit *load_choice(cgen_jit *jit, uint64_t flags, const char *comdat, uint64_t value) {
    fixture f = fixture_new("native");
    cgen_symbol choice = linkage_constant(&f, "choice", flags, value);
    if (comdat) {
        cgen_set_comdat(f.module, choice, comdat);
    }
    char caller[32];
    snprintf(caller, sizeof caller, "call_%d", (int)value);
    linkage_caller(&f, caller, choice, 0);
    return load_fixture(jit, &f, CGEN_JIT_LOAD_PUBLISH);
}

static void weak_definitions_yield(void **state) {
    cgen_unit *first = load_choice(*state, CGEN_WEAK, NULL, 1);
    assert_int_equal(unit_call(load_choice(*state, CGEN_WEAK, NULL, 2), "call_2"), 1);
    assert_int_equal(unit_call(load_choice(*state, CGEN_EXPORT, "choice", 3), "call_3"), 1);
    cgen_unit *strong = load_choice(*state, CGEN_EXPORT, NULL, 4);
    assert_int_equal(((linkage_function *)cgen_jit_function(*state, "choice"))(), 4);
    assert_int_equal(unit_call(first, "call_1"), 1);
    cgen_unit_free(strong);
    assert_int_equal(((linkage_function *)cgen_jit_function(*state, "choice"))(), 1);
}

/* As for an inline variable of C++: the copy that yields must not initialise the other again. */
static void a_comdat_constructor_runs_once(void **state) {
    for (int copy = 0; copy < 2; copy++) {
        fixture f = fixture_new("native");
        cgen_symbol constructor = linkage_noter(&f, 1);
        cgen_set_comdat(f.module, constructor, "variable");
        cgen_set_comdat(f.module, linkage_word(&f, "variable", CGEN_WEAK, 0), "variable");
        cgen_add_constructor(f.module, constructor, 65535);
        load_fixture(*state, &f, CGEN_JIT_LOAD_PUBLISH);
    }
    assert_int_equal(notes, 1);
}

static void units_share_thread_local_data(void **state) {
    fixture f = fixture_new("native");
    linkage_word(&f, "counter", CGEN_EXPORT | CGEN_THREAD_LOCAL, 3);
    load_fixture(*state, &f, CGEN_JIT_LOAD_PUBLISH);
    f = fixture_new("native");
    linkage_address(&f, "get", cgen_declare_data(f.module, "counter", CGEN_THREAD_LOCAL));
    uint64_t *counter = (uint64_t *)(uintptr_t)unit_call(load_fixture(*state, &f, 0), "get");
    assert_ptr_equal(counter, cgen_jit_data(*state, "counter"));
    assert_int_equal(*counter, 3);

    f = fixture_new("native");
    linkage_address(&f, "get", cgen_declare_data(f.module, "counter", 0));
    assert_load_fails(*state, &f, CGEN_ERROR_SYMBOL, "\"counter\" is not thread-local here");
    f = fixture_new("native");
    linkage_address(&f, "get", cgen_declare_data(f.module, "host_data", CGEN_THREAD_LOCAL));
    assert_load_fails(*state, &f, CGEN_ERROR_SYMBOL, "\"host_data\" is thread-local here");
}

static void failed_loads_change_nothing(void **state) {
    fixture f = fixture_new("native");
    linkage_caller(&f, "fresh", linkage_declare(&f, "missing_one", 0), 0);
    linkage_address(&f, "get", cgen_declare_data(f.module, "missing\ntwo", 0));
    cgen_add_constructor(f.module, linkage_noter(&f, 1), 0);
    assert_load_fails(*state, &f, CGEN_ERROR_SYMBOL, "symbol \"missing_one\", \"missing\\");

    f = fixture_new("native");
    linkage_constant(&f, "fresh", CGEN_EXPORT, 0);
    linkage_constant(&f, "host_function", CGEN_EXPORT, 0);
    cgen_add_destructor(f.module, linkage_noter(&f, 2), 0);
    assert_load_fails(*state, &f, CGEN_ERROR_SYMBOL, "\"host_function\" is already defined");
    assert_true(!cgen_jit_function(*state, "fresh"));
    assert_true(cgen_jit_function(*state, "host_function") == (cgen_function)host_function);
    assert_int_equal(notes, 0);

    f = fixture_new("native");
    for (int i = 0; i < 100; i++) {
        char name[32];
        snprintf(name, sizeof name, "missing_%d", i);
        cgen_symbol table = linkage_word(&f, NULL, 0, 0);
        cgen_data_pointer(f.module, table, 0, linkage_declare(&f, name, 0), 0);
    }
    assert_load_fails(*state, &f, CGEN_ERROR_SYMBOL, "\", ...");

    f = fixture_new("native");
    cgen_define_data(f.module, cgen_declare_data(f.module, "huge", 0), NULL,
                     UINT64_C(1) << (is_64_bit ? 48 : 30));
    assert_load_fails(*state, &f, CGEN_ERROR_MEMORY, is_64_bit ? "mmap" : "large");
}

/* Loads the provider of any import on demand. */
static bool load_on_demand(void *jit, const char *name, uint64_t *address) {
    fixture f = fixture_new("native");
    linkage_constant(&f, name, 0, 40);
    *address = (uintptr_t)cgen_unit_function(load_fixture(jit, &f, 0), name);
    return true;
}

static void resolver_comes_first_and_may_load(void **state) {
    fixture f = fixture_new("native");
    linkage_caller(&f, "call", linkage_declare(&f, "host_function", 0), 2);
    cgen_code *code = linkage_compile(&f);
    cgen_jit_load_options options = {sizeof options, 0, load_on_demand, *state};
    assert_int_equal(unit_call(cgen_jit_load(*state, code, &options, NULL), "call"), 42);
    assert_int_equal(unit_call(cgen_jit_load(*state, code, NULL, NULL), "call"), 13);
    cgen_code_free(code);
}

#ifdef __SIZEOF_INT128__
__extension__ typedef unsigned __int128 two_words;
#else
typedef uint64_t two_words;
#endif

static void process_symbols_can_be_switched_off(void **state) {
    assert_int_equal((pid_t)unit_call(load_caller(*state, "call", "getpid", 0), "call"),
                     getpid() + 1);
    cgen_jit_options options = {.size = sizeof options, .flags = CGEN_JIT_NO_PROCESS_SYMBOLS};
    cgen_jit *jit = cgen_jit_new(&options, NULL);
    fixture f = fixture_new("native");
    linkage_caller(&f, "call", linkage_declare(&f, "getpid", 0), 0);
    assert_load_fails(jit, &f, CGEN_ERROR_SYMBOL, "unresolved symbol \"getpid\"");

    f = fixture_new("native");
    linkage_address(&f, "floor_address", linkage_declare(&f, "floor", 0));
    linkage_address(&f, "divide_address",
                    linkage_declare(&f, is_64_bit ? "__udivti3" : "__udivdi3", 0));
    cgen_unit *unit = load_fixture(jit, &f, 0);
    two_words (*divide)(two_words, two_words) =
        (two_words (*)(two_words, two_words))(uintptr_t)unit_call(unit, "divide_address");
    assert_true(divide((two_words)UINTPTR_MAX * 21, (two_words)UINTPTR_MAX * 3) == 7);
    assert_true(((double (*)(double))(uintptr_t)unit_call(unit, "floor_address"))(2.5) == 2);
    cgen_jit_free(jit);
}

static void keep(cgen_builder *b, cgen_value value) {
    cgen_store(b, cgen_value_type(b, value), cgen_param(b, 0), value, CGEN_VOLATILE);
}

static cgen_value any(cgen_builder *b, cgen_type type) {
    return cgen_load(b, type, cgen_param(b, 0), CGEN_VOLATILE);
}

static void use_float_operations(cgen_builder *b, cgen_type type) {
    cgen_value x = any(b, type), y = any(b, type);
    for (cgen_op op = CGEN_OP_FADD; op <= CGEN_OP_FMAXIMUM; op++) {
        keep(b, cgen_binary(b, op, x, y, 0));
    }
    for (cgen_op op = CGEN_OP_FNEG; op <= CGEN_OP_ROUND_EVEN; op++) {
        keep(b, cgen_unary(b, op, x, 0));
    }
    for (cgen_predicate predicate = CGEN_FEQ; predicate <= CGEN_FUNORDERED; predicate++) {
        keep(b, cgen_compare(b, predicate, x, y));
    }
    keep(b, cgen_fma(b, x, y, x, 0));
    for (uint32_t bits = 16; bits <= 256; bits *= 2) {
        cgen_type integer = cgen_uint(cgen_builder_context(b), bits);
        keep(b, cgen_convert(b, CGEN_OP_INT_TO_FLOAT, type, any(b, integer), 0));
        keep(b, cgen_convert(b, CGEN_OP_UINT_TO_FLOAT, type, any(b, integer), 0));
        keep(b, cgen_convert(b, CGEN_OP_FLOAT_TO_INT, integer, x, 0));
        keep(b, cgen_convert(b, CGEN_OP_FLOAT_TO_UINT, integer, x, 0));
        keep(b, cgen_convert(b, CGEN_OP_FLOAT_TO_INT, integer, x, CGEN_UNCHECKED));
        keep(b, cgen_convert(b, CGEN_OP_FLOAT_TO_UINT, integer, x, CGEN_UNCHECKED));
    }
}

/* The baseline target leaves the most to helpers. */
static void supplies_every_helper_that_passes_call(void **state) {
    (void)state;
    static const uint32_t widths[] = {16, 32, 64, 80, 128};
    fixture f = fixture_new("native");
    char baseline[64];
    const char *native = cgen_context_target(f.context);
    snprintf(baseline, sizeof baseline, "%.*s", (int)strcspn(native, ","), native);
    fixture_free(&f);
    f = fixture_new(baseline);
    cgen_type pointer = cgen_ptr(f.context);
    cgen_builder *b = fixture_begin(&f, "all", cgen_void(f.context), &pointer, 1);
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        cgen_type type = cgen_float(f.context, widths[i]);
        use_float_operations(b, type);
        for (size_t j = 0; j < i; j++) {
            cgen_type narrower = cgen_float(f.context, widths[j]);
            keep(b, cgen_convert(b, CGEN_OP_FLOAT_CONVERT, narrower, any(b, type), 0));
            keep(b, cgen_convert(b, CGEN_OP_FLOAT_CONVERT, type, any(b, narrower), 0));
        }
    }
    for (cgen_op op = CGEN_OP_MUL; op <= CGEN_OP_UREM; op++) {
        for (uint32_t bits = 32; bits <= 128; bits *= 2) {
            cgen_type integer = cgen_uint(f.context, bits);
            keep(b, cgen_binary(b, op, any(b, integer), any(b, integer), 0));
        }
    }
    cgen_value size = any(b, cgen_usize(f.context));
    cgen_memcpy(b, any(b, pointer), any(b, pointer), size, 0);
    cgen_memmove(b, any(b, pointer), any(b, pointer), size, 0);
    cgen_memset(b, any(b, pointer), any(b, cgen_uint(f.context, 8)), size, 0);
    cgen_ret_void(b);
    cgen_function_end(b);
    cgen_jit_options options = {.size = sizeof options, .flags = CGEN_JIT_NO_PROCESS_SYMBOLS};
    cgen_jit *jit = cgen_jit_new(&options, NULL);
    load_fixture(jit, &f, 0);
    cgen_jit_free(jit);
}

static void comdat_data_yields_to_a_far_definition(void **state) {
    fixture f = fixture_new("native");
    cgen_symbol data = linkage_word(&f, "host_data", CGEN_HIDDEN, 0);
    cgen_set_comdat(f.module, data, "host_data");
    linkage_address(&f, "get", data);
    assert_int_equal(unit_call(load_fixture(*state, &f, 0), "get"), (uintptr_t)host_data);
}

static void large_units_leave_no_mapping(void **state) {
    fixture f = fixture_new("native");
    cgen_symbol zeros = cgen_declare_data(f.module, NULL, cgen_align(1 << 21));
    const size_t size = (size_t)3 << (is_64_bit ? 30 : 26);
    cgen_define_data(f.module, zeros, NULL, size);
    linkage_address(&f, "get", zeros);
    cgen_unit *unit = load_fixture(*state, &f, 0);
    uint8_t *bytes = (uint8_t *)(uintptr_t)unit_call(unit, "get");
    assert_int_equal((uintptr_t)bytes % (1 << 21), 0);
    assert_int_equal(bytes[size - 1]++, 0);
    cgen_unit_free(unit);
    assert_string_equal(read_mappings((uintptr_t)bytes).permissions, "");
}

static void reports_misuse(void **state) {
    cgen_error error;
    cgen_jit_options options = {.size = sizeof options, .flags = 8};
    assert_null(cgen_jit_new(&options, &error));
    assert_contains(error.message, "unknown flags");
    assert_null(cgen_jit_load(*state, NULL, NULL, &error));
    assert_contains(error.message, "the code is NULL");
    assert_false(cgen_jit_define_data(NULL, "x", host_data, &error));
    assert_contains(error.message, "the JIT is NULL");
    assert_false(cgen_jit_define_data(*state, "host_data", &notes, &error));
    assert_contains(error.message, "already defined");
    assert_ptr_equal(cgen_jit_data(*state, "host_data"), host_data);
    assert_null(cgen_jit_data(*state, NULL));
    assert_null(cgen_unit_data(NULL, "x"));
    cgen_unit_free(NULL);
}

static void survives_each_allocation_failing(void **state) {
    (void)state;
    fixture f = fixture_new("native");
    linkage_add_sample(&f);
    cgen_code *code = linkage_compile(&f);
    cgen_jit_load_options publish = {.size = sizeof publish, .flags = CGEN_JIT_LOAD_PUBLISH};
    for (size_t nth = 1, failures = 1; failures; nth++) {
        test_allocator counter = {.fail_at = nth};
        cgen_jit_options options = {sizeof options, 0, test_allocator_of(&counter)};
        cgen_error error;
        cgen_jit *jit = cgen_jit_new(&options, &error);
        bool is_ready = jit && define_host(jit, &error);
        cgen_unit *unit = is_ready ? cgen_jit_load(jit, code, &publish, &error) : NULL;
        assert_int_equal(error.code, counter.failures ? CGEN_ERROR_MEMORY : CGEN_OK);
        assert_int_equal(take_notes(), unit ? 1234 : 0);
        if (is_ready) {
            unit = unit ? unit : cgen_jit_load(jit, code, &publish, &error);
            size_t earlier = counter.failures;
            bool has_data = cgen_unit_data(unit, "thread_data");
            assert_int_equal(has_data, counter.failures == earlier);
            host_thread = 14;
            assert_int_equal(unit_call(unit, "sample_check"), 0);
        }
        cgen_jit_free(jit);
        take_notes();
        assert_int_equal(counter.live_blocks, 0);
        failures = counter.failures;
    }
    cgen_code_free(code);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        JIT_TEST(sample_runs_far_from_its_imports, setup),
        JIT_TEST(nothing_is_writable_and_executable, setup),
        JIT_TEST(importers_keep_providers_alive, setup),
        JIT_TEST(freeing_the_jit_destroys_the_newest_first, setup),
        JIT_TEST(weak_definitions_yield, setup),
        JIT_TEST(a_comdat_constructor_runs_once, setup),
        JIT_TEST(units_share_thread_local_data, setup),
        JIT_TEST(failed_loads_change_nothing, setup),
        JIT_TEST(resolver_comes_first_and_may_load, setup),
        JIT_TEST(process_symbols_can_be_switched_off, setup),
        JIT_TEST(supplies_every_helper_that_passes_call, setup),
        JIT_TEST(comdat_data_yields_to_a_far_definition, setup),
        JIT_TEST(large_units_leave_no_mapping, setup),
        JIT_TEST(reports_misuse, setup),
        JIT_TEST(survives_each_allocation_failing, setup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
