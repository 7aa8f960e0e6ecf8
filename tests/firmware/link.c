/* cgen_link_image() on several codes: symbols, constructors, refusals and memory running out. */
#include "emulator.h"
#include "support/allocator.h"
#include "support/command.h"
#include "support/test.h"

#include <cgen/cgen.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ALL (CGEN_REGION_CODE | CGEN_REGION_CONSTANTS | CGEN_REGION_DATA)
#define FLASH (CGEN_REGION_CODE | CGEN_REGION_CONSTANTS | CGEN_REGION_READ_ONLY)

static const cgen_image_options emulated = {sizeof emulated, .flags = CGEN_IMAGE_EMULATED};

typedef struct source {
    cgen_context *context;
    cgen_module *module;
    cgen_builder *builder;
    cgen_type word;
} source;

static source open_source(cgen_context *context) {
    return (source){context, cgen_module_new(context, "test"), NULL, cgen_usize(context)};
}

static cgen_code *compile(const source *s, uint64_t level) {
    cgen_code *code =
        cgen_compile(s->module, &(cgen_compile_options){sizeof(cgen_compile_options),
                                                        CGEN_COMPILE_CHECK, .level = level});
    assert_no_error(s->context);
    cgen_context_free(s->context);
    return code;
}

/* Every function here takes a word and gives one. */
static cgen_symbol declare(const source *s, const char *name, uint64_t flags) {
    cgen_symbol known = name ? cgen_module_find(s->module, name) : (cgen_symbol){0};
    cgen_type signature = cgen_signature(s->context, s->word, &s->word, 1, 0);
    return known.id ? known : cgen_declare_function(s->module, name, signature, flags);
}

static cgen_value word(const source *s, int64_t value) {
    return cgen_const_int(s->builder, s->word, value);
}

static cgen_value call(const source *s, const char *name, cgen_value argument) {
    return cgen_call(s->builder, declare(s, name, 0), &argument, 1, 0);
}

static cgen_symbol begin(source *s, const char *name, uint64_t flags) {
    cgen_symbol symbol = declare(s, name, flags);
    s->builder = cgen_function_begin(s->module, symbol);
    return symbol;
}

static void end(const source *s, cgen_value result) {
    cgen_ret(s->builder, result);
    cgen_function_end(s->builder);
}

static cgen_symbol printer(source *s, const char *name, uint64_t flags, char letter) {
    cgen_symbol symbol = begin(s, name, flags);
    end(s, call(s, "putchar", word(s, letter)));
    return symbol;
}

static void add_initializer(source *s, char letter, uint32_t priority, bool is_destructor) {
    cgen_symbol function = cgen_declare_function(
        s->module, NULL, cgen_signature(s->context, cgen_void(s->context), NULL, 0, 0), 0);
    s->builder = cgen_function_begin(s->module, function);
    call(s, "putchar", word(s, letter));
    cgen_ret_void(s->builder);
    cgen_function_end(s->builder);
    (is_destructor ? cgen_add_destructor : cgen_add_constructor)(s->module, function, priority);
}

/* `deep(n)` is n + ... + 1, kept in memory that it takes after the deeper calls have spilled its
 * caller's registers. */
static void add_deep(source *s) {
    begin(s, "deep", CGEN_EXPORT);
    cgen_builder *b = s->builder;
    cgen_value n = cgen_param(b, 0);
    cgen_block last = cgen_block_new(b), more = cgen_block_new(b);
    cgen_branch(b, cgen_compare(b, CGEN_EQ, n, word(s, 0)), last, more, 0);
    cgen_set_block(b, last);
    cgen_ret(b, n);
    cgen_set_block(b, more);
    cgen_value below = call(s, "deep", cgen_sub(b, n, word(s, 1), 0));
    cgen_value room = cgen_alloca(b, cgen_mul(b, n, word(s, 40), 0), 0);
    cgen_store(b, s->word, room, below, CGEN_VOLATILE);
    end(s, cgen_add(b, cgen_load(b, s->word, room, CGEN_VOLATILE), n, 0));
}

static cgen_code *first_code(cgen_context *context, uint64_t level) {
    source s = open_source(context);
    printer(&s, "replaced", CGEN_WEAK, '?');
    cgen_set_comdat(s.module, printer(&s, "shared", CGEN_EXPORT | CGEN_NEVER_INLINE, 's'),
                    "shared");
    printer(&s, "local", 0, 'l');
    add_initializer(&s, 'c', 65535, false);
    add_initializer(&s, 'a', 100, false);
    add_initializer(&s, 'z', 100, true);
    cgen_symbol absent = declare(&s, "absent", CGEN_WEAK);
    begin(&s, "main", CGEN_EXPORT);
    static const char *const callees[] = {"replaced", "shared", "local", "other"};
    for (size_t i = 0; i < COUNT(callees); i++) {
        call(&s, callees[i], word(&s, 0));
    }
    cgen_builder *b = s.builder;
    cgen_value is_there =
        cgen_compare(b, CGEN_NE, cgen_address(b, absent), cgen_const_zero(b, cgen_ptr(context)));
    cgen_block there = cgen_block_new(b), missing = cgen_block_new(b);
    cgen_branch(b, is_there, there, missing, 0);
    cgen_set_block(b, there);
    cgen_ret(b, call(&s, "absent", word(&s, 0)));
    cgen_set_block(b, missing);
    end(&s, call(&s, "deep", word(&s, 20)));
    return compile(&s, level);
}

static cgen_code *second_code(const char *target, uint64_t level) {
    source s = open_source(cgen_context_new(target, NULL));
    printer(&s, "replaced", CGEN_EXPORT, 'r');
    cgen_set_comdat(s.module, printer(&s, "shared", CGEN_EXPORT | CGEN_NEVER_INLINE, '?'),
                    "shared");
    printer(&s, "local", 0, 'm');
    add_initializer(&s, 'd', 65535, false);
    add_initializer(&s, 'b', 200, false);
    add_initializer(&s, 'y', 65535, true);
    add_deep(&s);
    cgen_set_section(s.module, begin(&s, "other", CGEN_EXPORT), ".fast");
    call(&s, "shared", word(&s, 0));
    cgen_value block = cgen_slot_bytes(s.builder, 400, 0);
    cgen_memset(s.builder, block, cgen_const_int(s.builder, cgen_uint(s.context, 8), 0),
                word(&s, 400), CGEN_VOLATILE);
    end(&s, call(&s, "local", word(&s, 0)));
    return compile(&s, level);
}

static void codes_link_and_boot(void **state) {
    (void)state;
    static const char *const targets[] = {"esp32", "esp32,+call0", "esp32c3", "cortex-m4"};
    cgen_image_options options = emulated;
    options.rules = &(cgen_section_rule){".fast", "ram"};
    for (size_t i = 0; i < 2 * COUNT(targets); i++) {
        const char *target = targets[i / 2];
        cgen_code *codes[] = {first_code(cgen_context_new(target, NULL), i % 2 * 2),
                              second_code(target, i % 2 * 2)};
        cgen_error error;
        options.rule_count = i % 2;
        cgen_save_image((const cgen_code **)codes, 2, &options, "IMAGE", &error);
        assert_string_equal(error.message, "");
        command_quiet("readelf -a IMAGE >listing");
        assert_boots(target, "", 210, "abcdrslsmyz");
        cgen_code_free(codes[0]);
        cgen_code_free(codes[1]);
    }
}

static void assert_refused(cgen_code *const *codes, size_t count, cgen_image_options options,
                           cgen_error_code code, const char *part) {
    cgen_error error;
    options.size = sizeof options;
    assert_false(
        cgen_save_image((const cgen_code *const *)codes, count, &options, "refused", &error));
    assert_contains(error.message, part);
    assert_int_equal(error.code, code);
    command_quiet("test ! -e refused");
}

static cgen_code *data_code(const char *target, const char *name, size_t size, uint64_t flags) {
    static const char ones[8192] = {1};
    source s = open_source(cgen_context_new(target, NULL));
    cgen_define_data(s.module, cgen_declare_data(s.module, name, CGEN_EXPORT | flags), ones, size);
    return compile(&s, 0);
}

static void bad_regions_are_refused(void **state) {
    (void)state;
    static const struct {
        cgen_region regions[2];
        cgen_error_code code;
        const char *part;
    } rows[] = {
        {{{"a", 0, 8192, ALL}, {"b", 8191, 16, 0}},
         CGEN_ERROR_ARGUMENT,
         "\"b\" overlaps region \"a\""},
        {{{"a", 0, 8192, ALL}, {"a", 8192, 16, 0}}, CGEN_ERROR_ARGUMENT, "given twice"},
        {{{"a", 0, 8192, ALL}, {NULL, 8192, 16, 0}}, CGEN_ERROR_ARGUMENT, "no name"},
        {{{"a", 0, 8192, ALL}, {"b", 8192, UINT64_MAX, 0}}, CGEN_ERROR_ARGUMENT, "address space"},
        {{{"a", 0, 8192, FLASH}, {"b", 8192, 16, 0}}, CGEN_ERROR_ARGUMENT, "no region is for data"},
        {{{"a", 0, 100, FLASH}, {"b", 8192, 1 << 20, ALL}}, CGEN_ERROR_LIMIT, "\"a\" overflows by"},
        {{{"a", 0, 8192, FLASH}, {"b", 8192, 1 << 20, ALL}}, CGEN_ERROR_LIMIT, "writable regions"},
        {{{"a", 0, 1 << 20, FLASH}, {"b", 1 << 20, 8000, ALL}},
         CGEN_ERROR_LIMIT,
         "\"b\" overflows by 192 bytes, with section .data"},
        {{{"a", 0, 1 << 20, FLASH}, {"b", 1 << 20, 8192, ALL}}, CGEN_ERROR_LIMIT, "the stack"},
    };
    cgen_code *codes[] = {first_code(cgen_context_new("esp32", NULL), 0), second_code("esp32", 0),
                          data_code("esp32", "big", 8192, 0)};
    cgen_image_options options = emulated;
    options.region_count = 2;
    for (size_t i = 0; i < COUNT(rows); i++) {
        options.regions = rows[i].regions;
        assert_refused(codes, 3, options, rows[i].code, rows[i].part);
    }
    options.regions = (cgen_region[]){{"a", 0, 1 << 20, FLASH}, {"b", 1 << 30, 1 << 20, ALL}};
    options.rule_count = 1;
    options.rules = &(cgen_section_rule){".data", "a"};
    assert_refused(codes, 3, options, CGEN_ERROR_ARGUMENT, "its region is read-only");
    options.rules = &(cgen_section_rule){".fast", "b"};
    assert_refused(codes, 3, options, CGEN_ERROR_ARGUMENT, "too far from the other code");
    options.rules = &(cgen_section_rule){".fast", "c"};
    assert_refused(codes, 3, options, CGEN_ERROR_ARGUMENT, "unknown region \"c\"");
    options.rule_count = 0;
    options.flags |= CGEN_IMAGE_FLAT;
    options.regions =
        (cgen_region[]){{"a", 0, 1 << 20, CGEN_REGION_CODE}, {"b", 1 << 30, 1 << 20, ALL}};
    assert_refused(codes, 3, options, CGEN_ERROR_LIMIT, "MiB of gaps");
    for (size_t i = 0; i < COUNT(codes); i++) {
        cgen_code_free(codes[i]);
    }
}

static bool resolve_in_rom(void *user, const char *name, uint64_t *address) {
    *address = *(const uint64_t *)user;
    return strcmp(name, "other") == 0 || strcmp(name, "deep") == 0;
}

static void bad_symbols_are_refused(void **state) {
    (void)state;
    cgen_code *first = first_code(cgen_context_new("esp32", NULL), 0);
    assert_refused(&first, 1, emulated, CGEN_ERROR_SYMBOL, "unresolved symbol \"other\", \"deep\"");
    assert_refused((cgen_code *[]){first, first}, 2, emulated, CGEN_ERROR_SYMBOL,
                   "duplicate symbol \"main\"");
    assert_refused((cgen_code *[]){first, NULL}, 2, emulated, CGEN_ERROR_ARGUMENT, "NULL");
    assert_refused(NULL, 0, emulated, CGEN_ERROR_ARGUMENT, "no code");
    cgen_code *others[] = {data_code("esp32,+call0", "x", 4, 0), data_code("arm-linux", "x", 4, 0),
                           data_code("esp32", "other", 4, CGEN_THREAD_LOCAL)};
    assert_refused((cgen_code *[]){first, others[0]}, 2, emulated, CGEN_ERROR_TARGET,
                   "code 1 is not");
    assert_refused(&others[0], 1, emulated, CGEN_ERROR_SYMBOL, "unresolved symbol \"main\"");
    assert_refused(&others[1], 1, emulated, CGEN_ERROR_UNSUPPORTED, "operating system");
    assert_refused((cgen_code *[]){first, others[2]}, 2, emulated, CGEN_ERROR_SYMBOL,
                   "thread-local");

    uint64_t rom = 0x4000BEE0;
    cgen_image_options options = emulated;
    options.resolve = resolve_in_rom;
    options.user = &rom;
    assert_true(cgen_save_image(&(const cgen_code *){first}, 1, &options, "IMAGE", NULL));
    command_quiet("readelf -x .text IMAGE | grep -q e0be0040");
    rom <<= 4;
    assert_refused(&first, 1, options, CGEN_ERROR_SYMBOL, "past the end of the address space");
    cgen_code_free(first);
    for (size_t i = 0; i < COUNT(others); i++) {
        cgen_code_free(others[i]);
    }
}

static bool count_bytes(void *user, const void *bytes, size_t size) {
    (void)bytes;
    *(size_t *)user = size;
    return true;
}

static void every_allocation_may_fail(void **state) {
    (void)state;
    test_allocator counter = {0};
    cgen_code *codes[] = {first_code(test_allocator_context(&counter, "cortex-m3"), 0),
                          second_code("cortex-m3", 0)};
    size_t blocks = counter.live_blocks, size = 0, whole = 0;
    assert_true(
        cgen_link_image((const cgen_code **)codes, 2, &emulated, count_bytes, &whole, NULL));
    for (size_t nth = 1; nth == 1 || counter.failures; nth++) {
        cgen_error error;
        counter.failures = size = 0;
        counter.fail_at = counter.requests + nth;
        bool is_linked =
            cgen_link_image((const cgen_code **)codes, 2, &emulated, count_bytes, &size, &error);
        assert_int_equal(error.code, is_linked ? CGEN_OK : CGEN_ERROR_MEMORY);
        assert_int_equal(size, is_linked ? whole : 0);
        assert_int_equal(counter.live_blocks, blocks);
    }
    cgen_code_free(codes[0]);
    cgen_code_free(codes[1]);
}

/* An unused read, repeated reads, and a store and a load on either side of a write must stay. */
static void the_optimizer_keeps_register_accesses_in_order(void **state) {
    (void)state;
    static const char *const rows[][4] = {
        {"esp32", "ccount", "--mcpu=esp32", "rsr rsr rsr s32i wsr rsync s32i waiti l32i "},
        {"esp32c3", "mscratch", "", "csrr csrr csrr sw csrw sw wfi lw "},
        {"cortex-m3", "basepri", "", "mrs mrs mrs str msr isb str dsb wfi ldr "}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        source s = open_source(cgen_context_new(rows[i][0], NULL));
        uint32_t number = cgen_register_number(s.context, rows[i][1]);
        begin(&s, "f", CGEN_EXPORT);
        cgen_builder *b = s.builder;
        cgen_value place =
            cgen_convert(b, CGEN_OP_INT_TO_PTR, cgen_ptr(s.context), cgen_param(b, 0), 0);
        cgen_read_register(b, number);
        cgen_value first = cgen_read_register(b, number), second = cgen_read_register(b, number);
        cgen_store(b, s.word, place, first, 0);
        cgen_write_register(b, number, second);
        cgen_store(b, s.word, place, second, 0);
        cgen_wait_for_interrupt(b);
        end(&s, cgen_load(b, s.word, place, 0));
        cgen_code *code = compile(&s, 2);
        assert_true(cgen_code_save_object(code, "f.o", 0, NULL));
        cgen_code_free(code);
        char *listing = command_output(
            "llvm-objdump-22 -d %s f.o >listing && grep -c '%s' listing >count && grep -oP "
            "'\\t\\K([rw]sr|rsync|[sl]32i|waiti|csr[rw]|[sl]w|wfi|mrs|msr|[id]sb|str|ldr)\\b' "
            "listing"
            " | tr '\\n' ' '",
            rows[i][2], rows[i][1]);
        assert_string_equal(listing, rows[i][3]);
        free(listing);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(codes_link_and_boot),
        cmocka_unit_test(bad_regions_are_refused),
        cmocka_unit_test(bad_symbols_are_refused),
        cmocka_unit_test(every_allocation_may_fail),
        cmocka_unit_test(the_optimizer_keeps_register_accesses_in_order),
    };
    return cmocka_run_group_tests(tests, folder_enter, folder_leave);
}
