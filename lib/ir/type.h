/* Interned types. An id is an index into the context's table; equal types have equal ids.
 * Constructors do not check their arguments, which is the API's job. On failure they record the
 * error and return IR_VOID. */
#ifndef IR_TYPE_H
#define IR_TYPE_H

#include <cgen/types.h>

typedef uint32_t ir_type_id;

/* Every type is of one class. The classes up to IR_F128 hold one value type each, whose id is the
 * class, so code that sees only legal IR can switch on ids. */
typedef enum ir_class {
    IR_VOID,
    IR_U1,
    IR_U8,
    IR_U16,
    IR_U32,
    IR_U64,
    IR_POINTER,
    IR_F16,
    IR_F32,
    IR_F64,
    IR_F80,
    IR_F128,
    IR_CLASS_OTHER_INTEGER,
    IR_CLASS_VECTOR,
    IR_CLASS_AGGREGATE, /* arrays, structs, unions and the packed types */
    IR_CLASS_COUNT
} ir_class;

enum {
    IR_MAX_TYPES = 1 << 24, /* an instruction has 24 bits for its type */
    IR_MAX_TYPE_DEPTH = 256 /* a signature may be one deeper */
};

/* A field or a parameter. */
typedef struct ir_member {
    uint64_t offset; /* bytes; bits in a packed type; for a parameter, its attributes */
    ir_type_id type;
} ir_member;

typedef struct ir_type {
    uint8_t kind;          /* cgen_kind */
    uint8_t type_class;    /* ir_class */
    bool is_castable;      /* has logical bits */
    bool is_dense;         /* castable, and its bits fill its bytes with no padding */
    ir_type_id value_type; /* itself, with a signed integer or integer lane made unsigned */
    ir_type_id element;    /* array, vector: the element; signature: the result */
    uint32_t alignment;
    uint16_t depth;           /* 0 without members, else one more than its deepest member's */
    bool has_explicit_layout; /* a struct that C would lay out otherwise */
    uint8_t homogeneous;      /* see ir/homogeneous.h */
    uint64_t size;
    uint64_t bits;            /* as cgen_type_bits() */
    uint64_t count;           /* elements, lanes, fields or parameters */
    const ir_member *members; /* structs, unions, packed types and signatures */

    /* Signatures only. */
    uint32_t flags;           /* the convention, CGEN_VARIADIC and CGEN_LOWERED */
    uint32_t fixed_count;     /* below `count` in the signature of a variadic call */
    const struct ir_abi *abi; /* made on demand by ir_signature_abi() */
} ir_type;

static inline bool ir_is_integer_kind(const ir_type *type) {
    return type->kind == CGEN_KIND_UINT || type->kind == CGEN_KIND_INT;
}

static inline bool ir_is_packed_kind(const ir_type *type) {
    return type->kind == CGEN_KIND_PACKED_STRUCT || type->kind == CGEN_KIND_PACKED_UNION;
}

/* Whether constants of `type` are CONST or WIDE_CONST, rather than ZERO or IMAGE. */
static inline bool ir_is_bits_kind(const ir_type *type) {
    return (type->kind >= CGEN_KIND_UINT && type->kind <= CGEN_KIND_POINTER) ||
           ir_is_packed_kind(type);
}

/* Whether a value can be of `type`. */
static inline bool ir_is_value_kind(const ir_type *type) {
    return type->kind != CGEN_KIND_VOID && type->kind != CGEN_KIND_SIGNATURE;
}

/* Enters the built-in types, once the target is known. False when memory is out. */
bool ir_types_start(cgen_context *context);
/* Forgets all but the built-in types. */
void ir_types_reset(cgen_context *context);

ir_type_id ir_integer_type(cgen_context *context, uint32_t bits, bool is_signed);
ir_type_id ir_array_type(cgen_context *context, ir_type_id element, uint64_t count);
ir_type_id ir_vector_type(cgen_context *context, ir_type_id lane, uint32_t count);
ir_type_id ir_struct_type(cgen_context *context, const ir_type_id *fields, uint32_t count);
/* A C signature without attributes. */
ir_type_id ir_signature_type(cgen_context *context, ir_type_id result, const ir_type_id *params,
                             uint32_t count);

/* A type with listed members, before it is interned. */
typedef struct ir_composite {
    cgen_kind kind;
    ir_member *members; /* the offsets of fields are filled in, unless `alignment` is given */
    uint32_t count;
    uint64_t size;      /* a struct's, if `alignment` is given */
    uint32_t alignment; /* 0 for C's layout */
    ir_type_id result;  /* the rest is for signatures */
    uint32_t flags, fixed_count;
} ir_composite;

ir_type_id ir_composite_type(cgen_context *context, const ir_composite *composite);

/* Member `index` of any type that has members, with the offset of an array element or lane. */
ir_member ir_type_member(const cgen_context *context, ir_type_id type, uint64_t index);

/* cgen_align() puts the logarithm, plus IR_ALIGN_BYTE, in the low bits of a flags word. The values
 * start that high so that a plain number of bytes is refused, and not read as another alignment. */
enum {
    IR_ALIGN_MASK = 0xFF,
    IR_ALIGN_BYTE = 0xE1,
    IR_MAX_ALIGNMENT_LOG = 29
};

/* Whether `flags` holds only bits of `allowed`, with a valid alignment if IR_ALIGN_MASK is. */
static inline bool ir_flags_are_valid(uint64_t flags, uint64_t allowed) {
    uint64_t stated = (allowed & IR_ALIGN_MASK) == IR_ALIGN_MASK ? flags & IR_ALIGN_MASK : 0;
    return (flags & ~allowed) == 0 &&
           (stated == 0 || stated - IR_ALIGN_BYTE <= IR_MAX_ALIGNMENT_LOG);
}

/* The alignment that valid flags, or a parameter's attributes, state; or 0. */
static inline uint32_t ir_stated_alignment(uint64_t flags) {
    return UINT32_C(1) << (flags & 31) >> 1; /* those bits of IR_ALIGN_BYTE are 1 */
}

/* A type's name for messages, cut to fit. */
typedef struct ir_type_text {
    char text[96];
} ir_type_text;

ir_type_text ir_type_describe(const cgen_context *context, ir_type_id type);

#endif
