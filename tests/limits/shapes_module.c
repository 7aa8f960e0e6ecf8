/* Shapes with many symbols, types or scopes in one module. */
#include "limits/shapes.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct name {
    char text[16];
} name;

static name numbered(uint32_t number) {
    name result;
    snprintf(result.text, sizeof result.text, "s%u", number);
    return result;
}

static cgen_symbol *declare_functions(const site *s, uint64_t flags) {
    cgen_symbol *all = site_handles(s->size);
    for (uint32_t i = 0; i < s->size; i++) {
        all[i] = cgen_declare_function(s->module, numbered(i).text, s->signature, flags);
    }
    return all;
}

/* Frees `all`. */
static cgen_value call_first(const site *s, cgen_symbol *all) {
    cgen_value result = cgen_call(s->b, all[0], &s->seed, 1, 0);
    free(all);
    return result;
}

/* Function i calls the `fan` functions after i * fan. */
static cgen_value call_tree(const site *s, cgen_symbol *all, uint32_t fan) {
    for (uint32_t i = 0; i < s->size; i++) {
        site inner = site_begin(s, all[i]);
        cgen_value x = inner.seed;
        uint64_t last = (i + UINT64_C(1)) * fan;
        for (uint64_t next = last - fan + 1; next <= last && next < s->size; next++) {
            x = cgen_call(inner.b, all[next], &x, 1, 0);
        }
        site_end(&inner, site_stir(&inner, x, i));
    }
    return call_first(s, all);
}

static cgen_value functions(site *s) {
    return call_tree(s, declare_functions(s, CGEN_EXPORT), 2);
}

/* Each has one caller, into which it may be inlined. */
static cgen_value call_chain(site *s) {
    return call_tree(s, declare_functions(s, 0), 1);
}

static cgen_value comdats(site *s) {
    cgen_symbol *all = declare_functions(s, CGEN_WEAK);
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_set_comdat(s->module, all[i], numbered(i).text);
    }
    return call_tree(s, all, 2);
}

/* Each is in a section of its own. */
static cgen_value sections(site *s) {
    cgen_symbol *all = declare_functions(s, CGEN_EXPORT);
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_set_section(s->module, all[i], numbered(i).text);
    }
    return call_tree(s, all, 2);
}

/* One function calls all the others, each once. */
static cgen_value callees(site *s) {
    return call_tree(s, declare_functions(s, 0), s->size);
}

/* All are one cycle of the call graph. */
static cgen_value recursion(site *s) {
    cgen_symbol *all = declare_functions(s, 0);
    for (uint32_t i = 0; i < s->size; i++) {
        site inner = site_begin(s, all[i]);
        cgen_block done = cgen_block_new(inner.b);
        cgen_value zero = site_number(&inner, 0);
        site_require(&inner, cgen_compare(inner.b, CGEN_NE, inner.seed, zero), done);
        cgen_value half = cgen_binary(inner.b, CGEN_OP_LSHR, inner.seed, site_number(&inner, 1), 0);
        cgen_value rest = cgen_call(inner.b, all[(i + 1) % s->size], &half, 1, 0);
        cgen_ret(inner.b, site_stir(&inner, rest, i));
        cgen_set_block(inner.b, done);
        site_end(&inner, zero);
    }
    return call_first(s, all);
}

/* Each is another name for the next. */
static cgen_value aliases(site *s) {
    cgen_symbol *all = declare_functions(s, CGEN_EXPORT);
    for (uint32_t i = 0; i + 1 < s->size; i++) {
        cgen_define_alias(s->module, all[i], all[i + 1], 0);
    }
    site inner = site_begin(s, all[s->size - 1]);
    site_end(&inner, site_stir(&inner, inner.seed, 0));
    return call_first(s, all);
}

/* Each holds a number and the address of the one before, and is read once. */
static cgen_value globals(site *s) {
    cgen_symbol before = cgen_string(s->module, "", 0);
    cgen_value x = s->seed;
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_symbol data = cgen_declare_data(s->module, numbered(i).text, 0);
        cgen_define_data(s->module, data, (uint64_t[]){i, 0}, 16);
        cgen_data_pointer(s->module, data, 8, before, 0);
        x = site_mix(s, x, cgen_load(s->b, s->u64, cgen_address(s->b, data), 0));
        before = data;
    }
    return x;
}

/* A constant table of strings, filled from its end, each of which is read through it. */
static cgen_value pointer_table(site *s) {
    cgen_type pointer = cgen_ptr(s->context), u8 = cgen_uint(s->context, 8);
    uint64_t step = cgen_type_size(s->context, pointer);
    cgen_symbol table = cgen_declare_data(s->module, NULL, CGEN_READ_ONLY);
    cgen_define_data(s->module, table, NULL, step * s->size);
    cgen_value x = s->seed;
    for (uint32_t i = s->size; i-- > 0;) {
        cgen_data_pointer(s->module, table, step * i, cgen_string(s->module, numbered(i).text, 2),
                          1);
        cgen_value entry = cgen_ptr_offset(s->b, cgen_address(s->b, table), (int64_t)(step * i));
        cgen_value digit = cgen_load(s->b, u8, cgen_load(s->b, pointer, entry, 0), 0);
        x = site_mix(s, x, cgen_zext(s->b, s->u64, digit));
    }
    return x;
}

/* Distinct structs, each in the signature of a function. */
static cgen_value types(site *s) {
    cgen_value x = s->seed;
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_type fields[] = {s->u64, cgen_array(s->context, cgen_void(s->context), i)};
        cgen_type box = cgen_struct(s->context, fields, 2);
        cgen_symbol callee = cgen_declare_function(
            s->module, NULL, cgen_signature(s->context, s->u64, &box, 1, 0), CGEN_NEVER_INLINE);
        site inner = site_begin(s, callee);
        site_end(&inner, site_stir(&inner, cgen_extract(inner.b, inner.seed, 0), i));
        cgen_value boxed = cgen_insert(s->b, cgen_const_zero(s->b, box), 0, x);
        x = cgen_call(s->b, callee, &boxed, 1, 0);
    }
    return x;
}

/* Nested blocks of the source, each with a line and a variable of a type of its own. */
static cgen_value scopes(site *s) {
    cgen_file file = cgen_source_file(s->module, "scopes.c");
    cgen_debug_unit(s->module,
                    &(cgen_debug_unit_info){.size = sizeof(cgen_debug_unit_info), .file = file});
    cgen_debug_type_info type = {
        .size = sizeof type, .kind = CGEN_DEBUG_UNSIGNED, .name = "word", .bytes = 8};
    cgen_debug_declaration named = {.size = sizeof named, .name = "entry", .file = file, .line = 1};
    cgen_scope scope = cgen_debug_function(s->module, cgen_module_find(s->module, "entry"), &named);
    cgen_value x = s->seed;
    for (uint32_t i = 0; i < s->size; i++) {
        type.base = named.type = cgen_debug_type_new(s->module, &type);
        type.kind = CGEN_DEBUG_ALIAS;
        scope = cgen_debug_block(s->module, scope);
        cgen_set_scope(s->b, scope);
        cgen_set_location(s->b, file, i + 2, 1);
        cgen_value slot = cgen_slot(s->b, s->u64, 0);
        cgen_debug_variable(s->b, slot, &named);
        cgen_store(s->b, s->u64, slot, site_stir(s, x, i), 0);
        x = cgen_load(s->b, s->u64, slot, 0);
    }
    return x;
}

const shape module_shapes[] = {
    {"functions", 100000, true, functions},
    {"call_chain", 100000, false, call_chain},
    {"comdats", 30000, false, comdats},
    {"sections", 100000, false, sections},
    {"callees", 100000, false, callees},
    {"recursion", 30000, false, recursion},
    {"aliases", 100000, false, aliases},
    {"globals", 100000, false, globals},
    {"pointer_table", 100000, false, pointer_table},
    {"types", 30000, false, types},
    {"scopes", 30000, false, scopes},
    {0},
};
