/* Writes the pieces of C: names, values and strings. A user's text passes through here only as an
 * identifier that was checked, or as an escaped string. */
#include "targets/c/c.h"

#include <stdarg.h>

enum {
    LONGEST_NAME_HINT = 48,
    STRING_BYTES_PER_LINE = 64
};

static void put_bytes(c_writer *out, const char *bytes, size_t size) {
    if (VECTOR_RESERVE(&out->context->memory, out->text, size) && size) {
        memcpy(&out->text->items[out->text->count], bytes, size);
        out->text->count += (uint32_t)size;
    }
}

static void put(c_writer *out, const char *text) {
    put_bytes(out, text, strlen(text));
}

static void put_number(c_writer *out, const char *prefix, uint64_t number) {
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    put(out, prefix);
    put_bytes(out, &digits[first], sizeof digits - first);
}

/* A question mark is escaped because of trigraphs. */
void c_print_string(c_writer *out, const void *bytes, uint64_t size) {
    put(out, "\"");
    for (uint64_t i = 0; i < size && !ir_failed(out->context); i++) {
        uint8_t byte = ((const uint8_t *)bytes)[i];
        const char escape[] = {'\\', (char)('0' + (byte >> 6)), (char)('0' + (byte >> 3 & 7)),
                               (char)('0' + (byte & 7))};
        bool is_plain = byte >= ' ' && byte <= '~' && !strchr("\"\\?", byte);
        put_bytes(out, is_plain ? (const char *)&byte : escape, is_plain ? 1 : sizeof escape);
        if (!out->instruction && i % STRING_BYTES_PER_LINE == STRING_BYTES_PER_LINE - 1) {
            put(out, "\"\n    \"");
        }
    }
    put(out, "\"");
}

c_symbol *c_notes(c_writer *out, uint32_t symbol) {
    while (out->symbols.count <= symbol &&
           VECTOR_PUSH(&out->context->memory, &out->symbols, (c_symbol){0})) {
    }
    return &out->symbols.items[symbol < out->symbols.count ? symbol : 0];
}

#define DIGITS "0123456789"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define NAME_CHARACTERS SMALL_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

/* Keywords, GCC's macros in its own dialects, and what the file declares itself. */
static bool is_taken(const char *name, size_t length) {
    static const char words[] =
        " alignas alignof asm auto bool break case char const constexpr continue default do double"
        " else enum extern false float for goto if inline int linux long main memcpy memmove memset"
        " mips nullptr offsetof powerpc register restrict return short signed sizeof sparc static"
        " static_assert struct sun switch thread_local true typedef typeof typeof_unqual union unix"
        " unsigned void volatile while ";
    for (const char *at = strstr(words, name); at; at = strstr(at + 1, name)) {
        if (at[-1] == ' ' && at[length] == ' ') {
            return true;
        }
    }
    return false;
}

bool c_is_main(const c_writer *out, uint32_t symbol) {
    const ir_symbol *it = c_symbol_at(out, symbol);
    if (!it->name || strcmp(it->name, "main") != 0 || !it->function || ir_is_import(it) ||
        (it->flags & CODE_VISIBLE_FLAGS) != CGEN_EXPORT) {
        return false;
    }
    const ir_type *signature = ir_type_of(out->context, it->signature);
    bool fits = signature->count <= 3 && !(signature->flags & CGEN_VARIADIC) &&
                ir_type_of(out->context, signature->element)->value_type <= IR_U32;
    for (uint64_t i = 0; fits && i < signature->count; i++) {
        fits = ir_type_of(out->context, signature->members[i].type)->value_type ==
               (i ? IR_POINTER : IR_U32);
    }
    return fits;
}

bool c_keeps_name(const c_writer *out, uint32_t symbol) {
    const ir_symbol *it = c_symbol_at(out, symbol);
    const char *name = it->name;
    size_t length = it->name_length;
    return name && !back_end_is_local(it) && strspn(name, NAME_CHARACTERS) == length &&
           strpbrk(name, SMALL_LETTERS) && !strchr("_" DIGITS, name[0]) &&
           (length == 1 ||
            (strspn(name + 1, DIGITS) < length - 1 && strcmp(name + length - 2, "_t") != 0)) &&
           strncmp(name, "cg_", 3) != 0 && strncmp(name, "va_", 3) != 0 && !is_taken(name, length);
}

static void put_name(c_writer *out, uint32_t symbol) {
    const char *name = c_symbol_at(out, symbol)->name;
    c_notes(out, symbol)->is_used = true;
    if (c_keeps_name(out, symbol)) {
        put(out, name);
        return;
    }
    put_number(out, "cg_", symbol);
    if (name) {
        put(out, "_");
        put_bytes(out, name, min_u32((uint32_t)strspn(name, NAME_CHARACTERS), LONGEST_NAME_HINT));
    }
}

static void put_type(c_writer *out, ir_type_id type) {
    static const char names[][5] = {"void", "u8", "u8",  "u16", "u32", "u64",
                                    "",     "",   "f32", "f64", "f80"};
    put(out, names[type == IR_POINTER ? ir_word_type(out->context) : type]);
}

static void put_declared_type(c_writer *out, ir_type_id id) {
    const ir_type *type = ir_type_of(out->context, id);
    bool is_integer = ir_is_integer_kind(type) || ir_is_packed_kind(type);
    if (id == IR_POINTER) {
        put(out, "cg_pointer");
    } else if (is_integer && type->size && type->size <= sizeof(uint64_t)) {
        put_number(out, type->kind == CGEN_KIND_INT ? "i" : "u", 8 * type->size);
    } else if (id == IR_VOID || ir_type_is_in(id, out->context->target.register_classes)) {
        put_type(out, id);
    } else {
        while (out->used_types.count <= id &&
               VECTOR_PUSH(&out->context->memory, &out->used_types, false)) {
        }
        if (id < out->used_types.count) {
            out->used_types.items[id] = true;
        }
        put_number(out, "t", id);
    }
}

/* As an integer. */
static void put_address(c_writer *out, uint32_t symbol, uint64_t addend) {
    const ir_symbol *it = c_symbol_at(out, symbol);
    back_end_place place = back_end_address_of(out->job, symbol);
    addend = (addend + place.offset) & low_mask(8U * out->context->target.layout.pointer_size);
    put(out, "((");
    put_type(out, IR_POINTER);
    if (it->kind == IR_SYMBOL_LABEL) {
        put_number(out, ")", symbol);
    } else {
        put(out, ")&");
        put_name(out, place.base);
    }
    if (addend) {
        put_number(out, " + ", addend);
    }
    put(out, addend ? "u)" : ")");
}

/* A float is given by its bits, which keeps a NaN's payload. */
static void put_constant(c_writer *out, const ir_instruction *constant) {
    bool is_float = constant->type >= IR_F16;
    put(out, is_float ? "(cg_" : "(");
    put_type(out, constant->type);
    if (constant->opcode == IR_WIDE_CONST) {
        put_number(out, "){{", out->function->words[constant->a]);
        put_number(out, "u, ", out->function->words[constant->a + 1]);
        put(out, "u}}.f");
    } else {
        put_number(out, is_float ? "){" : ")", ir_constant_bits(constant));
        put(out, is_float ? "u}.f" : "u");
    }
}

static void put_value(c_writer *out, ir_ref ref) {
    const ir_instruction *value = &out->function->instructions[ref];
    if (ir_has_effect(value->opcode, IR_CONSTANT)) {
        put_constant(out, value);
    } else if (value->opcode == IR_SYMBOL) {
        put_address(out, value->a, (uint64_t)(int32_t)value->b);
    } else {
        put_number(out, "v", ref);
    }
}

static uint32_t width_of(const c_writer *out, ir_ref ref) {
    return (uint32_t)ir_type_of(out->context, out->function->instructions[ref].type)->bits;
}

static void put_operand(c_writer *out, char letter) {
    const ir_instruction *it = out->instruction;
    ir_ref ref = strchr("aAx", letter) ? it->a : letter == 'c' ? it->c : it->b;
    if (letter == 'A' || letter == 'B') {
        put_number(out, width_of(out, ref) == 1 ? "-(i" : "(i", max_u32(width_of(out, ref), 8));
        put(out, ")");
    } else if (letter >= 'x' && width_of(out, ref) < 32) {
        put(out, "(u32)");
    }
    put_value(out, ref);
}

static void put_of_instruction(c_writer *out, char letter) {
    const ir_instruction *it = out->instruction;
    switch (letter) {
    case 'w':
        put_type(out, IR_POINTER);
        break;
    case 'r':
        put_number(out, "v", (uint64_t)(it - out->function->instructions));
        break;
    case 't':
        put_type(out, it->type);
        break;
    case 'm':
        put_number(out, "", ir_type_of(out->context, it->type)->bits - 1);
        break;
    default:
        put_operand(out, letter);
    }
}

static void put_numbered(c_writer *out, char letter, uint32_t number) {
    switch (letter) {
    case 'v':
        put_value(out, number);
        break;
    case 'n':
        put_name(out, number);
        break;
    case 'p':
        put_address(out, number, 0);
        break;
    case 't':
        put_type(out, number);
        break;
    case 'T':
        put_declared_type(out, number);
        break;
    default:
        put_number(out, "", number);
    }
}

void c_print(c_writer *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    for (;; format += 2) {
        size_t length = strcspn(format, "%$");
        put_bytes(out, format, length);
        format += length;
        if (!format[0]) {
            break;
        }
        if (format[0] == '$') {
            put_of_instruction(out, format[1]);
        } else if (format[1] == 's') {
            put(out, va_arg(arguments, const char *));
        } else if (format[1] == 'U') {
            put_number(out, "", va_arg(arguments, uint64_t));
        } else {
            put_numbered(out, format[1], va_arg(arguments, uint32_t));
        }
    }
    va_end(arguments);
}
