/* Modules for the tests of objects, relocation and the JIT. */
#include "support/linkage.h"

#include "support/test.h"

#include <string.h>

static cgen_type u64(const fixture *f) {
    return cgen_uint(f->context, 64);
}

cgen_symbol linkage_declare(const fixture *f, const char *name, uint64_t flags) {
    return cgen_declare_function(f->module, name, cgen_signature(f->context, u64(f), NULL, 0, 0),
                                 flags);
}

static void finish(cgen_builder *b, cgen_value result) {
    cgen_ret(b, result);
    cgen_function_end(b);
}

cgen_symbol linkage_constant(const fixture *f, const char *name, uint64_t flags, uint64_t value) {
    cgen_symbol function = linkage_declare(f, name, flags);
    cgen_builder *b = cgen_function_begin(f->module, function);
    finish(b, cgen_const_uint(b, u64(f), value));
    return function;
}

cgen_symbol linkage_caller(const fixture *f, const char *name, cgen_symbol callee,
                           uint64_t addend) {
    cgen_symbol function = linkage_declare(f, name, CGEN_EXPORT);
    cgen_builder *b = cgen_function_begin(f->module, function);
    finish(b, cgen_add(b, cgen_call(b, callee, NULL, 0, 0), cgen_const_uint(b, u64(f), addend), 0));
    return function;
}

cgen_symbol linkage_address(const fixture *f, const char *name, cgen_symbol symbol) {
    cgen_symbol function = linkage_declare(f, name, CGEN_EXPORT);
    cgen_builder *b = cgen_function_begin(f->module, function);
    finish(b, cgen_convert(b, CGEN_OP_PTR_TO_INT, u64(f), cgen_address(b, symbol), 0));
    return function;
}

cgen_symbol linkage_noter(const fixture *f, uint64_t note) {
    cgen_type word = u64(f);
    cgen_symbol host = cgen_module_find(f->module, "host_note");
    if (!host.id) {
        cgen_type signature = cgen_signature(f->context, cgen_void(f->context), &word, 1, 0);
        host = cgen_declare_function(f->module, "host_note", signature, 0);
    }
    cgen_symbol function = linkage_declare(f, NULL, 0);
    cgen_builder *b = cgen_function_begin(f->module, function);
    cgen_value argument = cgen_const_uint(b, word, note);
    cgen_call(b, host, &argument, 1, 0);
    finish(b, argument);
    return function;
}

cgen_symbol linkage_word(const fixture *f, const char *name, uint64_t flags, uint64_t value) {
    cgen_symbol data = cgen_declare_data(f->module, name, flags);
    cgen_define_data(f->module, data, &value, sizeof value);
    return data;
}

cgen_code *linkage_compile(fixture *f) {
    cgen_code *code = fixture_compile(f);
    fixture_free(f);
    return code;
}

cgen_symbol_info linkage_find(const cgen_code *code, const char *name) {
    cgen_symbol_info symbol = {.size = sizeof symbol};
    for (size_t i = 0; !symbol.name || strcmp(symbol.name, name) != 0; i++) {
        assert_true(cgen_code_symbol(code, i, &symbol));
    }
    return symbol;
}

/* The function `sample_check` while it is built. Addresses are handled as u64. */
typedef struct sample {
    const fixture *f;
    cgen_module *module;
    cgen_builder *b;
} sample;

static uint32_t pointer_size(const fixture *f) {
    return (uint32_t)cgen_type_size(f->context, cgen_ptr(f->context));
}

static cgen_value number(const sample *s, uint64_t value) {
    return cgen_const_uint(s->b, u64(s->f), value);
}

static cgen_value at(const sample *s, cgen_symbol symbol, int64_t offset) {
    return cgen_convert(s->b, CGEN_OP_PTR_TO_INT, u64(s->f),
                        cgen_ptr_offset(s->b, cgen_address(s->b, symbol), offset), 0);
}

static cgen_value pointer(const sample *s, cgen_value address) {
    return cgen_convert(s->b, CGEN_OP_INT_TO_PTR, cgen_ptr(s->f->context), address, 0);
}

static cgen_value load(const sample *s, cgen_symbol symbol, int64_t offset) {
    return cgen_load(s->b, u64(s->f), pointer(s, at(s, symbol, offset)), CGEN_VOLATILE);
}

static cgen_value load_32(const sample *s, cgen_symbol symbol, int64_t offset) {
    cgen_type i32 = cgen_int(s->f->context, 32);
    return cgen_sext(s->b, u64(s->f), cgen_load(s->b, i32, pointer(s, at(s, symbol, offset)), 0));
}

static cgen_value call(const sample *s, cgen_symbol function) {
    return cgen_call(s->b, function, NULL, 0, 0);
}

static cgen_value call_at(const sample *s, cgen_value address) {
    cgen_type signature = cgen_signature(s->f->context, u64(s->f), NULL, 0, 0);
    return cgen_call_indirect(s->b, signature, pointer(s, address), NULL, 0, 0);
}

static void expect_equal(const sample *s, cgen_value actual, cgen_value expected, int line) {
    cgen_block passed = cgen_block_new(s->b), failed = cgen_block_new(s->b);
    cgen_branch(s->b, cgen_compare(s->b, CGEN_EQ, actual, expected), passed, failed, 0);
    cgen_set_block(s->b, failed);
    cgen_ret(s->b, number(s, (uint64_t)line));
    cgen_set_block(s->b, passed);
}

#define EXPECT(s, actual, expected) expect_equal(s, actual, number(s, expected), __LINE__)
#define EXPECT_SAME(s, actual, expected) expect_equal(s, actual, expected, __LINE__)

static cgen_symbol zeros(const sample *s, const char *name, uint64_t flags, uint64_t size) {
    cgen_symbol data = cgen_declare_data(s->module, name, flags);
    cgen_define_data(s->module, data, NULL, size);
    return data;
}

/* The lowest bit of a function's address may name its instruction set. */
static cgen_value misalignment(const sample *s, cgen_symbol symbol, uint64_t alignment) {
    return cgen_binary(s->b, CGEN_OP_AND, at(s, symbol, 0), number(s, alignment - 2), 0);
}

static void check_linkages(const sample *s) {
    static const struct {
        const char *function, *data;
        uint64_t flags;
    } kinds[] = {{NULL, NULL, 0},
                 {"local_function", "local_data", 0},
                 {"exported_function", "exported_data", CGEN_EXPORT},
                 {"hidden_function", "hidden_data", CGEN_HIDDEN},
                 {"weak_function", "weak_data", CGEN_WEAK},
                 {"odd \"function\"\n\xff", "odd, data;", CGEN_EXPORT}};
    /* C refuses to export the last. */
    bool is_c = strncmp(cgen_context_target(s->f->context), "c,", 2) == 0;
    for (uint64_t i = 0; i < sizeof kinds / sizeof kinds[0] - is_c; i++) {
        cgen_symbol function = linkage_constant(s->f, kinds[i].function, kinds[i].flags, 100 + i);
        EXPECT(s, call(s, function), 100 + i);
        EXPECT(s, call_at(s, at(s, function, 0)), 100 + i);
        EXPECT(s, load(s, linkage_word(s->f, kinds[i].data, kinds[i].flags, 200 + i), 0), 200 + i);
    }
    linkage_declare(s->f, "unused_import", 0);
    EXPECT(s, at(s, linkage_declare(s->f, "absent_function", CGEN_WEAK), 0), 0);
    EXPECT(s, at(s, cgen_declare_data(s->module, "absent_data", CGEN_WEAK), 0), 0);
}

static void check_data(const sample *s) {
    EXPECT(s, load(s, linkage_word(s->f, "constant", CGEN_READ_ONLY, 21), 0), 21);
    EXPECT(s, load_32(s, cgen_string(s->module, "abc", 3), 0), 0x636261);
    EXPECT(s, load(s, zeros(s, "many_zeros", 0, 1 << 16), (1 << 16) - 8), 0);
    EXPECT(s, load(s, zeros(s, "constant_zeros", CGEN_READ_ONLY, 8), 0), 0);
    zeros(s, "empty", CGEN_EXPORT, 0);
    EXPECT(s, misalignment(s, linkage_word(s->f, NULL, cgen_align(4096), 1), 4096), 0);
    EXPECT(s, misalignment(s, linkage_constant(s->f, NULL, cgen_align(256), 1), 256), 0);
}

static void check_pointers(const sample *s, uint64_t flags, cgen_symbol host_function,
                           cgen_symbol host_data) {
    cgen_symbol table = zeros(s, NULL, flags, 40), text = cgen_string(s->module, "text", 4);
    cgen_data_pointer(s->module, table, 0, table, 16);
    cgen_data_pointer(s->module, table, 8, host_function, 0);
    cgen_data_pointer(s->module, table, 16, host_data, 8);
    cgen_data_pointer(s->module, table, 32, text, -1);
    EXPECT_SAME(s, load(s, table, 0), at(s, table, 16));
    EXPECT(s, call_at(s, load(s, table, 8)), 11);
    EXPECT_SAME(s, load(s, table, 16), at(s, host_data, 8));
    EXPECT(s, load(s, table, 24), 0);
    EXPECT_SAME(s, load(s, table, 32), at(s, text, -1));
}

static void check_differences(const sample *s) {
    cgen_symbol table = zeros(s, "differences", CGEN_READ_ONLY, 24);
    cgen_symbol first = linkage_constant(s->f, NULL, 0, 31);
    cgen_symbol second = linkage_constant(s->f, "difference_target", CGEN_EXPORT, 32);
    cgen_data_difference(s->module, table, 0, 4, first, table, 0);
    cgen_data_difference(s->module, table, 4, 4, second, table, 0);
    cgen_data_difference(s->module, table, 8, pointer_size(s->f), first, table, -5);
    cgen_data_difference(s->module, table, 16, 4, first, second, 0);
    EXPECT(s, call_at(s, cgen_add(s->b, load_32(s, table, 0), at(s, table, 0), 0)), 31);
    EXPECT(s, call_at(s, cgen_add(s->b, load_32(s, table, 4), at(s, table, 0), 0)), 32);
    EXPECT(s, call_at(s, cgen_add(s->b, load(s, table, 8), at(s, table, 5), 0)), 31);
    EXPECT(s, call_at(s, cgen_add(s->b, load_32(s, table, 16), at(s, second, 0), 0)), 31);
}

static void check_labels(const sample *s, cgen_symbol function) {
    cgen_symbol labels[2], table = zeros(s, NULL, CGEN_READ_ONLY, 16);
    cgen_block blocks[2];
    for (int i = 0; i < 2; i++) {
        labels[i] = cgen_declare_label(s->module, function);
        blocks[i] = cgen_block_new(s->b);
        cgen_bind_label(s->b, labels[i], blocks[i]);
    }
    cgen_data_pointer(s->module, table, 0, labels[0], 0);
    cgen_data_difference(s->module, table, 8, 4, labels[1], labels[0], 0);
    cgen_goto(s->b, pointer(s, cgen_add(s->b, load(s, table, 0), load_32(s, table, 8), 0)), blocks,
              2);
    cgen_set_block(s->b, blocks[0]);
    cgen_ret(s->b, number(s, __LINE__));
    cgen_set_block(s->b, blocks[1]);
}

static void check_aliases(const sample *s) {
    cgen_symbol outer = cgen_declare_data(s->module, "outer_alias", CGEN_EXPORT);
    cgen_symbol inner = cgen_declare_data(s->module, NULL, 0);
    cgen_symbol words = cgen_declare_data(s->module, NULL, 0);
    cgen_define_data(s->module, words, (uint64_t[]){41, 42, 43}, 24);
    cgen_define_alias(s->module, outer, inner, 8);
    cgen_define_alias(s->module, inner, words, 8);
    EXPECT(s, load(s, inner, 0), 42);
    EXPECT(s, load(s, outer, 0), 43);
    cgen_symbol function = linkage_declare(s->f, "function_alias", CGEN_WEAK);
    cgen_define_alias(s->module, function, linkage_constant(s->f, NULL, 0, 44), 0);
    EXPECT(s, call(s, function), 44);
}

static void check_sections(const sample *s) {
    cgen_symbol placed[] = {
        linkage_constant(s->f, NULL, 0, 51),
        linkage_word(s->f, NULL, CGEN_READ_ONLY, 52),
        linkage_word(s->f, NULL, 0, 53),
        zeros(s, NULL, 0, 8),
        linkage_constant(s->f, "grouped", CGEN_WEAK, 54),
        linkage_word(s->f, "grouped_data", CGEN_WEAK, 55),
        linkage_word(s->f, "also_grouped", CGEN_HIDDEN, 56),
    };
    cgen_set_section(s->module, placed[0], ".text.cold");
    cgen_set_section(s->module, placed[1], "mixed");
    cgen_set_section(s->module, placed[2], "mixed");
    cgen_set_section(s->module, placed[3], ".bss.named");
    cgen_set_comdat(s->module, placed[4], "grouped");
    cgen_set_comdat(s->module, placed[5], "grouped");
    cgen_set_comdat(s->module, placed[6], "group_without_symbol");
    cgen_store(s->b, u64(s->f), cgen_address(s->b, placed[2]), load(s, placed[2], 0), 0);
    EXPECT(s, call(s, placed[0]), 51);
    EXPECT(s, load(s, placed[1], 0), 52);
    EXPECT(s, load(s, placed[2], 0), 53);
    EXPECT(s, load(s, placed[3], 0), 0);
    EXPECT(s, call(s, placed[4]), 54);
    EXPECT(s, load(s, placed[5], 0), 55);
    EXPECT(s, load(s, placed[6], 0), 56);
}

/* Leaves every variable changed, so that a thread which shared them would fail. */
static void check_thread_locals(const sample *s) {
    cgen_symbol variables[] = {
        zeros(s, "thread_zeros", CGEN_THREAD_LOCAL | cgen_align(128), 8),
        linkage_word(s->f, NULL, CGEN_THREAD_LOCAL, 7),
        cgen_declare_data(s->module, "host_thread", CGEN_THREAD_LOCAL),
        linkage_word(s->f, "thread_data", CGEN_THREAD_LOCAL | CGEN_EXPORT, 21),
    };
    EXPECT(s, misalignment(s, variables[0], 128), 0);
    for (uint64_t i = 0; i < 4; i++) {
        EXPECT(s, load(s, variables[i], 0), 7 * i);
        cgen_store(s->b, u64(s->f), cgen_address(s->b, variables[i]), number(s, 60 + i), 0);
    }
    for (uint64_t i = 0; i < 4; i++) {
        EXPECT(s, load(s, variables[i], 0), 60 + i);
    }
}

static void add_initializers(const fixture *f) {
    cgen_add_constructor(f->module, linkage_noter(f, 3), 65535);
    cgen_add_constructor(f->module, linkage_noter(f, 2), 1000);
    cgen_add_constructor(f->module, linkage_noter(f, 4), 65535);
    cgen_add_constructor(f->module, linkage_noter(f, 1), 200);
    cgen_add_destructor(f->module, linkage_noter(f, 6), 65535);
    cgen_add_destructor(f->module, linkage_noter(f, 8), 200);
    cgen_add_destructor(f->module, linkage_noter(f, 5), 65535);
    /* As C's section attribute would make it. */
    cgen_symbol entry = cgen_declare_data(f->module, NULL, CGEN_READ_ONLY);
    cgen_define_data(f->module, entry, NULL, pointer_size(f));
    cgen_data_pointer(f->module, entry, 0, linkage_noter(f, 7), 0);
    cgen_set_section(f->module, entry, ".fini_array.01000");
}

void linkage_add_sample(const fixture *f) {
    cgen_symbol function = linkage_declare(f, "sample_check", CGEN_EXPORT);
    cgen_symbol host_function = linkage_declare(f, "host_function", 0);
    cgen_symbol host_data = cgen_declare_data(f->module, "host_data", 0);
    const sample s = {f, f->module, cgen_function_begin(f->module, function)};
    EXPECT(&s, call(&s, host_function), 11);
    EXPECT(&s, load(&s, host_data, 8), 13);
    check_linkages(&s);
    check_data(&s);
    check_pointers(&s, 0, host_function, host_data);
    check_pointers(&s, CGEN_READ_ONLY, host_function, host_data);
    check_differences(&s);
    check_labels(&s, function);
    check_aliases(&s);
    check_sections(&s);
    check_thread_locals(&s);
    finish(s.b, number(&s, 0));
    add_initializers(f);
}
