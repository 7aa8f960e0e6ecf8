/* Writes the pieces of C: names, values and strings. A user's text passes through here only as an
 * identifier that was checked, or as an escaped string. */
#include "targets/c/c.h"

#include <cgen/arithmetic.h>
#include <stdarg.h>

enum {
    LONGEST_NAME_HINT = 48,
    STRING_BYTES_PER_LINE = 64,
    LARGEST_ALIGNMENT = 1 << 28 /* of GCC */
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

static void put_name(c_writer *out, uint32_t symbol) {
    const char *name = c_symbol_at(out, symbol)->name;
    c_notes(out, symbol)->is_used = true;
    put_number(out, "cg_", symbol);
    if (name) {
        put(out, "_");
        put_bytes(out, name, min_u32((uint32_t)c_identifier_length(name), LONGEST_NAME_HINT));
    }
}

/* An import that returns twice has to be called directly. The helpers that passes add do mean what
 * their names say. */
static void put_reference(c_writer *out, uint32_t symbol, bool is_called) {
    const ir_symbol *it = c_symbol_at(out, symbol);
    c_symbol *notes = c_notes(out, symbol);
    notes->is_referenced |= !out->instruction || symbol != out->function->symbol;
    if (it->kind != IR_SYMBOL_FUNCTION || !ir_is_import(it) || !it->name ||
        it->flags & CGEN_RETURNS_TWICE || notes->returns_twice) {
        put(out, is_called ? "" : "&");
        put_name(out, symbol);
    } else if (is_called && symbol >= out->job->place_count && it->name[0] != '_') {
        notes->is_used = true;
        put(out, "CG_LIBC(");
        put(out, it->name);
        put(out, ")");
    } else {
        put(out, "CG_IMPORT(");
        put_name(out, symbol);
        put(out, ")");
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
        out->oddities |= C_AGGREGATES;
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
        put(out, ")");
        put_reference(out, place.base, false);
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

/* Whether a compiler that knew operand `value` might warn that a test always goes one way, or of a
 * size in code that never runs. */
static bool is_telling(const ir_instruction *user, const ir_instruction *value) {
    bool is_constant = ir_has_effect(value->opcode, IR_CONSTANT);
    if (user->opcode == IR_COMPARE && user->c <= CGEN_NE && is_constant) {
        return false;
    }
    bool tests = user->opcode == IR_COMPARE || (user->opcode >= IR_MIN && user->opcode <= IR_UMAX);
    return (user->opcode >= IR_MEMCPY && user->opcode <= IR_MEMSET) ||
           (tests && (is_constant || value->opcode == IR_SYMBOL || user->a == user->b));
}

/* A compound literal is no constant, and equals no other expression. */
static void put_value(c_writer *out, ir_ref ref) {
    const ir_instruction *value = &out->function->instructions[ref];
    bool is_wrapped = is_telling(out->instruction, value);
    if (is_wrapped) {
        put(out, "(");
        put_type(out, value->type);
        put(out, "){");
    }
    if (ir_has_effect(value->opcode, IR_CONSTANT)) {
        put_constant(out, value);
    } else if (value->opcode == IR_SYMBOL) {
        put_address(out, value->a, (uint64_t)(int32_t)value->b);
    } else {
        put_number(out, "v", ref);
    }
    put(out, is_wrapped ? "}" : "");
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
    case 'f':
        put_reference(out, number, true);
        break;
    case 'a':
        if (number > LARGEST_ALIGNMENT) {
            error_set(&out->context->error, CGEN_ERROR_TARGET,
                      "cgen_compile: C compilers cannot align to %u bytes; the most is 2^28",
                      number);
        }
        put_number(out, "", number);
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
