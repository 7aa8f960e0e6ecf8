/* The C types that stand for aggregates, vectors and rare scalars in prototypes, so that the C
 * compiler passes them as it would its own. Members have lower ids than the types that hold them.
 */
#include "targets/c/c.h"

enum {
    LARGEST_VECTOR = 64
};

static void write_words(c_writer *out, ir_type_id id, const ir_type *type) {
    c_print(out, "typedef struct { _Alignas(%a) u8 m[%U]; } t%u;\n", type->alignment,
            type->size ? type->size : 1, id);
}

/* The compiler's own scalar if it has one; else only the bytes. */
static void write_optional(c_writer *out, ir_type_id id, const ir_type *type) {
    if (id == IR_F16) {
        c_print(out, "#ifdef __FLT16_MAX__\n__extension__ typedef _Float16 t%u;\n", id);
    } else if (id == IR_F128) {
        c_print(out,
                "#if __LDBL_MANT_DIG__ == 113\ntypedef long double t%u;\n"
                "#elif defined __SIZEOF_FLOAT128__\n__extension__ typedef __float128 t%u;\n",
                id, id);
    } else {
        c_print(out, "#ifdef __SIZEOF_INT128__\n__extension__ typedef __int128 t%u;\n", id);
    }
    c_print(out, "#else\n");
    write_words(out, id, type);
    c_print(out, "#endif\n");
}

/* A field that C would put elsewhere is packed, behind bytes of padding. */
static void write_fields(c_writer *out, ir_type_id id, const ir_type *type) {
    c_print(out, "typedef %s {", type->kind == CGEN_KIND_UNION ? "union" : "struct");
    uint64_t end = 0;
    for (uint32_t i = 0; i < type->count; i++) {
        ir_member field = type->members[i];
        const ir_type *layout = ir_type_of(out->context, field.type);
        if (!layout->size) {
            continue;
        }
        bool is_packed = field.offset % layout->alignment || layout->alignment > type->alignment;
        if (field.offset > align_up(end, is_packed ? 1 : layout->alignment)) {
            c_print(out, " u8 p%u[%U];", i, field.offset - end);
        }
        if (is_packed) {
            c_print(out, " __attribute__((packed))");
        } else {
            c_print(out, " _Alignas(%a)", layout->alignment);
        }
        c_print(out, " %T m%u;", field.type, i);
        end = field.offset + layout->size > end ? field.offset + layout->size : end;
    }
    if (align_up(end, type->alignment) < type->size) {
        c_print(out, " u8 p[%U];", type->size - end);
    }
    c_print(out, " }");
    uint32_t natural = 1;
    for (uint32_t i = 0; i < type->count; i++) {
        const ir_type *layout = ir_type_of(out->context, type->members[i].type);
        natural = max_u32(natural, layout->size ? layout->alignment : 1);
    }
    if (type->has_explicit_layout || natural != type->alignment) {
        c_print(out, " __attribute__((aligned(%a)))", type->alignment);
    }
    c_print(out, " t%u;\n", id);
}

/* A machine that cgen does not know may align vectors in another way. */
static void write_vector(c_writer *out, ir_type_id id, const ir_type *type) {
    const ir_type *lane = ir_type_of(out->context, type->element);
    bool has_lane = type->element == IR_F32 || type->element == IR_F64 ||
                    (ir_is_integer_kind(lane) && lane->size <= sizeof(uint64_t));
    bool has_halves = type->element == IR_F16;
    static const char format[] =
        "%stypedef %T t%u __attribute__((vector_size(%U), aligned(%a)));\n%s";
    c_print(out, format, has_halves ? "#ifdef __FLT16_MAX__\n" : "",
            has_lane || has_halves ? type->element : IR_U8, id, type->size, type->alignment, "");
    if (has_halves) {
        c_print(out, format, "#else\n", IR_U16, id, type->size, type->alignment, "#endif\n");
    }
}

static void write_type(c_writer *out, ir_type_id id) {
    const ir_type *type = ir_type_of(out->context, id);
    if (type->size && (type->kind == CGEN_KIND_STRUCT || type->kind == CGEN_KIND_UNION)) {
        write_fields(out, id, type);
    } else if (type->size && type->kind == CGEN_KIND_ARRAY) {
        c_print(out, "typedef struct { _Alignas(%a) %T m[%U]; } t%u;\n", type->alignment,
                type->element, type->count, id);
    } else if (type->kind == CGEN_KIND_VECTOR && type->size <= LARGEST_VECTOR) {
        write_vector(out, id, type);
    } else if (id == IR_F16 || id == IR_F128 ||
               (ir_is_integer_kind(type) && type->size == 16 && type->alignment == 16)) {
        write_optional(out, id, type);
    } else {
        write_words(out, id, type);
    }
    if (type->size) {
        c_print(out, "_Static_assert(sizeof(t%u) == %U, \"generated for another layout\");\n", id,
                type->size);
    }
}

void c_write_types(c_writer *out) {
    /* Writing a type marks its members, so a first sweep downwards is written and taken back. */
    uint32_t start = out->text->count;
    for (ir_type_id id = out->used_types.count; id-- > 0;) {
        if (out->used_types.items[id]) {
            write_type(out, id);
            out->text->count = start;
        }
    }
    for (ir_type_id id = 0; id < out->used_types.count; id++) {
        if (out->used_types.items[id]) {
            write_type(out, id);
        }
    }
}
