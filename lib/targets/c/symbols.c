/* Declarations, data, aliases and constructors. Data `i` is a `struct di` of bytes and addresses.
 */
#include "targets/c/c.h"

#include <stdlib.h>

enum {
    LAST_RESERVED_PRIORITY = 100
};

static bool is_in_read_only_section(const ir_symbol *it) {
    return code_has_stem(it->section, ".rodata") || code_has_stem(it->section, ".text") ||
           code_has_stem(it->section, ".note");
}

/* Compilers refuse a section that has both constants and variables. */
static bool is_constant(c_writer *out, uint32_t symbol) {
    const ir_symbol *it = c_symbol_at(out, symbol);
    return it->flags & CGEN_READ_ONLY && !c_notes(out, symbol)->stays_writable &&
           (!it->section || is_in_read_only_section(it));
}

static void check_section(c_writer *out, uint32_t symbol) {
    const ir_symbol *it = c_symbol_at(out, symbol);
    if (it->kind != c_symbol_at(out, back_end_place_of(out->job, symbol).first_in_section)->kind) {
        back_end_refuse(out->job, symbol, "would mix code and data in a section, which C cannot");
    } else if (it->kind == IR_SYMBOL_DATA && is_in_read_only_section(it) &&
               !is_constant(out, symbol)) {
        back_end_refuse(out->job, symbol, "is writable in C, but its section is read-only");
    }
}

/* Ends the declaration of `symbol`. A comdat group is left to the linker as weak symbols. */
static void write_attributes(c_writer *out, uint32_t symbol) {
    const ir_symbol *it = c_symbol_at(out, symbol);
    c_symbol notes = *c_notes(out, symbol);
    bool is_visible = !c_is_static(out, symbol),
         is_defined = it->state == IR_DEFINED && !ir_is_import(it);
    back_end_check_use(out->job, symbol);
    if (is_visible && it->name) {
        c_write_label(out, symbol);
    }
    const struct {
        bool is_wanted;
        const char *text;
    } attributes[] = {
        {is_visible && (it->flags & CGEN_WEAK || (it->comdat && is_defined)), "weak"},
        {it->flags & CGEN_HIDDEN, "visibility(\"hidden\")"},
        {it->flags & CGEN_RETURNS_TWICE || notes.returns_twice, "returns_twice"},
        {!is_visible && (notes.is_named_in_assembly || it->section), "used"},
    };
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        c_print(out, attributes[i].is_wanted ? " __attribute__((%s))" : "", attributes[i].text);
    }
    c_print(out, is_visible || notes.is_referenced ? "" : " CG_UNUSED");
    if (it->section && is_defined) {
        check_section(out, symbol);
        c_print(out, " __attribute__((section(\"%s\")))", c_checked_text(out, symbol, it->section));
    }
    if (it->kind == IR_SYMBOL_FUNCTION && it->alignment && is_defined) {
        c_print(out, " __attribute__((aligned(%a)))", it->alignment);
    }
    c_print(out, ";\n");
}

static void declare_function(c_writer *out, uint32_t symbol) {
    const ir_symbol *it = c_symbol_at(out, symbol);
    ir_type_id signature = it->signature ? it->signature : c_notes(out, symbol)->signature;
    c_print(out, c_is_static(out, symbol) ? "static " : "");
    c_print(out, it->flags & CGEN_NO_RETURN && ir_is_import(it) ? "_Noreturn " : "");
    if (signature) {
        c_print_prototype(out, signature, symbol);
    } else {
        c_print(out, "void %n(void)", symbol);
    }
    write_attributes(out, symbol);
}

static void write_data_head(c_writer *out, uint32_t symbol, bool is_definition) {
    const ir_symbol *it = c_symbol_at(out, symbol);
    c_print(out, c_is_static(out, symbol) ? "static " : is_definition ? "" : "extern ");
    c_print(out, it->flags & CGEN_THREAD_LOCAL ? "_Thread_local " : "");
    if (it->state == IR_DEFINED) {
        uint32_t least = it->references ? out->context->target.layout.pointer_size : 1;
        c_print(out, "_Alignas(%a) %sstruct d%u %n", max_u32(it->alignment, least),
                is_constant(out, symbol) ? "const " : "", symbol, symbol);
    } else {
        c_print(out, "u8 %n[]", symbol);
    }
}

static bool is_label(const c_writer *out, uint32_t symbol) {
    return c_symbol_at(out, symbol)->kind == IR_SYMBOL_LABEL;
}

static void write_bytes(c_writer *out, const ir_symbol *data, uint64_t start, uint64_t end) {
    while (data->bytes && end > start && data->bytes[end - 1] == 0) {
        end--;
    }
    c_print(out, "\n    ");
    c_print_string(out, data->bytes ? data->bytes + start : NULL, data->bytes ? end - start : 0);
    c_print(out, ",");
}

/* C has no constant for the difference of two addresses. */
static void write_patch(c_writer *out, uint32_t symbol, const ir_data_reference *field) {
    if (c_symbol_at(out, symbol)->flags & CGEN_THREAD_LOCAL) {
        back_end_refuse(out->job, symbol, "is thread-local, so C cannot put a difference in it");
    }
    c_text *text = out->text;
    out->text = &out->patches;
    c_print(out, " %n.m%U = (u%u)(%p - %p + %Uu);\n", symbol, field->offset, 8 * field->size,
            field->target, field->base, (uint64_t)field->addend);
    out->text = text;
}

static bool is_number(const c_writer *out, const ir_data_reference *field) {
    return is_label(out, field->target) && (!field->base || is_label(out, field->base));
}

static void write_field(c_writer *out, uint32_t symbol, const ir_data_reference *field) {
    back_end_place place = back_end_address_of(out->job, field->target);
    uint64_t addend = (uint64_t)field->addend + place.offset;
    if (is_number(out, field)) {
        c_print(out, " %Uu,",
                (field->target - (uint64_t)field->base + addend) & low_mask(8 * field->size));
    } else if (field->base) {
        c_print(out, " 0,");
        write_patch(out, symbol, field);
    } else {
        bool is_negative = (int64_t)addend < 0;
        c_notes(out, place.base)->is_referenced |= place.base != symbol;
        c_print(out, addend ? "\n    (u8 *)&%n %s %Uu," : "\n    (u8 *)&%n,", place.base,
                is_negative ? "-" : "+", is_negative ? -addend : addend);
    }
}

/* The type goes among the declarations, and the first value among the definitions. */
static void write_data(c_writer *out, uint32_t symbol) {
    const ir_symbol *data = c_symbol_at(out, symbol);
    uint32_t count;
    const ir_data_reference *fields = back_end_references(out->job, symbol, &count);
    bool is_packed = false;
    for (uint32_t i = 0; i < count; i++) {
        is_packed |= fields[i].offset % fields[i].size != 0;
        /* A difference is patched, and GCC 12 crashes on folding a pointer into a string. */
        bool is_inner = fields[i].addend || back_end_place_of(out->job, fields[i].target).offset;
        c_notes(out, symbol)->stays_writable |=
            (fields[i].base || is_inner) && !is_number(out, &fields[i]);
    }
    bool has_value = data->bytes || count;
    c_print(out, "struct %sd%u {", is_packed ? "__attribute__((packed)) " : "", symbol);
    out->text = &out->definitions;
    write_data_head(out, symbol, true);
    c_print(out, has_value ? " = {" : " = {{0}");
    uint64_t at = 0;
    for (uint32_t i = 0; i <= count; i++) {
        uint64_t end = i < count ? fields[i].offset : data->size ? data->size : 1;
        if (end > at && has_value) {
            write_bytes(out, data, at, end < data->size ? end : data->size);
        }
        out->text = &out->declarations;
        bool lacks_zero = end > at && end <= data->size && data->bytes && data->bytes[end - 1];
        c_print(out, end > at ? " u8 m%U[%U]%s;" : "", at, end - at,
                lacks_zero ? " CG_UNTERMINATED" : "");
        if (i < count) {
            bool is_integer = fields[i].base || is_number(out, &fields[i]);
            c_print(out, is_integer ? " u%u" : " u8 *", 8 * fields[i].size);
            c_print(out, " m%U;", end);
            out->text = &out->definitions;
            write_field(out, symbol, &fields[i]);
            at = end + fields[i].size;
        }
    }
    c_print(out, " };\n");
    out->text = &out->definitions;
    c_print(out, "};\n");
    out->text = &out->declarations;
}

/* The attribute `alias` takes no offset, so the assembler defines it. */
static void write_alias(c_writer *out, uint32_t symbol) {
    const ir_symbol *it = c_symbol_at(out, symbol);
    back_end_place place = back_end_place_of(out->job, symbol);
    const char *name = c_checked_text(out, symbol, it->name);
    c_notes(out, place.base)->is_named_in_assembly = true;
    c_print(out, "__asm__(\".%s \" CG_PREFIX \"%s\\n", it->flags & CGEN_WEAK ? "weak" : "globl",
            name);
    c_print(out, it->flags & CGEN_HIDDEN ? ".hidden \" CG_PREFIX \"%s\\n" : "", name);
    c_print(out, ".set \" CG_PREFIX \"%s, \" CG_PREFIX \"", name);
    if (c_is_static(out, place.base)) {
        c_print(out, "%n", place.base);
    } else {
        c_print(out, "%s", c_checked_text(out, place.base, c_symbol_at(out, place.base)->name));
    }
    c_print(out, " + %U\");\n", place.offset);
}

static void write_main(c_writer *out, uint32_t symbol) {
    static const char *const arguments[] = {"", "a0", "a0, a1", "a0, a1, a2"};
    const ir_type *signature = ir_type_of(out->context, c_symbol_at(out, symbol)->signature);
    c_print(out, "int main(int a0, char **a1%s) { (void)a0; (void)a1; %s%f(%s); }\n",
            signature->count > 2 ? ", char **a2" : "", signature->element ? "return (int)" : "",
            symbol, arguments[signature->count]);
}

typedef struct initializer {
    uint64_t order;
    ir_initializer it;
} initializer;

static int compare_initializers(const void *left, const void *right) {
    const initializer *first = left, *second = right;
    return (first->order > second->order) - (first->order < second->order);
}

/* Compilers keep no order within a priority, so one function makes all its calls. The patches come
 * before any constructor. */
static void write_initializers(c_writer *out) {
    uint32_t count = out->module->initializers.count;
    initializer *all = ARENA_ARRAY(&out->job->storage, initializer, count);
    for (uint32_t i = 0; all && i < count; i++) {
        ir_initializer it = out->module->initializers.items[i];
        uint64_t group = 2 * (uint64_t)it.priority + it.is_destructor;
        all[i] = (initializer){group << 32 | (it.is_destructor ? ~i : i), it};
    }
    if (!all || (!count && !out->patches.count)) {
        return;
    }
    qsort(all, count, sizeof *all, compare_initializers);
    bool is_open = out->patches.count != 0;
    out->oddities |=
        is_open || all[0].it.priority <= LAST_RESERVED_PRIORITY ? C_EARLY_CONSTRUCTOR : 0;
    if (is_open && VECTOR_PUSH(&out->context->memory, &out->patches, '\0')) {
        c_print(out, "__attribute__((constructor(0))) static void cg_0_patch(void) {\n%s",
                out->patches.items);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (!is_open || all[i].order >> 32 != (i ? all[i - 1].order >> 32 : 0)) {
            c_print(out, "%s__attribute__((%sstructor(%u))) static void cg_0_run%u(void) {\n",
                    is_open ? "}\n" : "", all[i].it.is_destructor ? "de" : "con",
                    all[i].it.priority, i);
        }
        is_open = true;
        c_print(out, " { $w c0 = %p;", all[i].it.function);
        ir_type_id signature = c_symbol_at(out, all[i].it.function)->signature;
        const ir_type *type = ir_type_of(out->context, signature);
        c_print(out, " ((%T (*)(void))c0)(); }\n",
                ir_is_bits_kind(ir_type_of(out->context, type->element)) ? type->element : IR_VOID);
    }
    c_print(out, "}\n");
}

void c_write_symbols(c_writer *out) {
    uint32_t count = out->module->symbols.count;
    for (uint32_t i = 1; i < count; i++) {
        const ir_symbol *it = c_symbol_at(out, i);
        out->text = &out->declarations;
        if (it->kind == IR_SYMBOL_DATA && it->state == IR_DEFINED) {
            write_data(out, i);
        } else if (it->state == IR_ALIAS && !back_end_is_local(it)) {
            write_alias(out, i);
        } else if (c_is_main(out, i)) {
            out->text = &out->definitions;
            write_main(out, i);
        }
    }
    out->text = &out->definitions;
    write_initializers(out);
    out->text = &out->declarations;
    for (uint32_t i = 1; i < count; i++) {
        if (!c_notes(out, i)->is_used) {
            continue;
        }
        if (c_symbol_at(out, i)->kind == IR_SYMBOL_FUNCTION) {
            declare_function(out, i);
        } else {
            write_data_head(out, i, false);
            write_attributes(out, i);
        }
    }
}
