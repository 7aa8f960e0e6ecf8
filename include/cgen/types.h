/** @file
 * Types, their layout on the target, and function signatures.
 *
 * Types are interned and live as long as their context. Layout is the target's C layout.
 *
 * An integer *value* has a width but no sign, so `u8` and `i8` values mix freely, as do vectors of
 * them. The sign of a *type* matters where a value leaves the registers: it is then extended, by
 * that sign, to the type's whole size.
 */
#ifndef CGEN_TYPES_H
#define CGEN_TYPES_H

#include <cgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The widest integer, in bits. */
#define CGEN_MAX_INTEGER_BITS 65535

/** What a type is. */
typedef enum cgen_kind {
    CGEN_KIND_INVALID = 0,        /**< The handle is not a type. */
    CGEN_KIND_VOID = 1,           /**< No value. */
    CGEN_KIND_UINT = 2,           /**< `uN`. */
    CGEN_KIND_INT = 3,            /**< `iN`. */
    CGEN_KIND_FLOAT = 4,          /**< `f16`, `f32`, `f64`, `f80` or `f128`. */
    CGEN_KIND_POINTER = 5,        /**< An untyped address. */
    CGEN_KIND_ARRAY = 6,          /**< Elements, each a full size apart. */
    CGEN_KIND_VECTOR = 7,         /**< Lanes that arithmetic works on together. */
    CGEN_KIND_STRUCT = 8,         /**< Fields at byte offsets. */
    CGEN_KIND_UNION = 9,          /**< Fields that share their bytes. */
    CGEN_KIND_PACKED_STRUCT = 10, /**< Fields at bit offsets of one integer, the first lowest. */
    CGEN_KIND_PACKED_UNION = 11,  /**< Equally wide fields that share their bits. */
    CGEN_KIND_SIGNATURE = 12      /**< How a function is called. */
} cgen_kind;

/** The type of no value. */
CGEN_API cgen_type cgen_void(cgen_context *context);
/** `u1`, the type of conditions. */
CGEN_API cgen_type cgen_bool(cgen_context *context);
/** The unsigned integer of 1 to #CGEN_MAX_INTEGER_BITS bits. */
CGEN_API cgen_type cgen_uint(cgen_context *context, uint32_t bits);
/** The signed integer of 1 to #CGEN_MAX_INTEGER_BITS bits. */
CGEN_API cgen_type cgen_int(cgen_context *context, uint32_t bits);
/** The float of 16, 32, 64, 80 or 128 bits. */
CGEN_API cgen_type cgen_float(cgen_context *context, uint32_t bits);
/** The pointer type. */
CGEN_API cgen_type cgen_ptr(cgen_context *context);
/** The unsigned integer that is as wide as a pointer. */
CGEN_API cgen_type cgen_usize(cgen_context *context);
/** `count` elements; zero is allowed. */
CGEN_API cgen_type cgen_array(cgen_context *context, cgen_type element, uint64_t count);
/** 1 to 65535 lanes of integers, floats or pointers. In memory each lane takes its type's size,
 * and the whole is padded to a power of two. */
CGEN_API cgen_type cgen_vector(cgen_context *context, cgen_type lane, uint32_t count);
/** A struct laid out as C does. */
CGEN_API cgen_type cgen_struct(cgen_context *context, const cgen_type *fields, size_t count);
/** A struct with the given byte offsets, size and alignment. Fields ascend and do not overlap,
 * but may be misaligned. `size` is a multiple of `alignment`, a power of two. */
CGEN_API cgen_type cgen_struct_at(cgen_context *context, const cgen_type *fields,
                                  const uint64_t *offsets, size_t count, uint64_t size,
                                  uint64_t alignment);
/** A union laid out as C does. */
CGEN_API cgen_type cgen_union(cgen_context *context, const cgen_type *fields, size_t count);
/** Fields without gaps, stored as the unsigned integer of their total width. A field is void, an
 * integer, a float or another packed type. */
CGEN_API cgen_type cgen_packed_struct(cgen_context *context, const cgen_type *fields, size_t count);
/** A packed type whose fields all have the same width, and share it. */
CGEN_API cgen_type cgen_packed_union(cgen_context *context, const cgen_type *fields, size_t count);
/** The target's `va_list`, for the size and alignment of its storage. */
CGEN_API cgen_type cgen_va_list(cgen_context *context);

/** Signature flag: calls may pass further arguments. */
#define CGEN_VARIADIC (1ULL << 29)
/** Signature flag: the front end has applied the C ABI already, as clang does for LLVM. Each
 * scalar or vector inside an aggregate gets a register of its own. */
#define CGEN_LOWERED (1ULL << 30)
/** The signature flag bits that hold the calling convention. */
#define CGEN_CONVENTION_MASK 0xFFULL
/** The target's C calling convention. */
#define CGEN_CONVENTION_C 0ULL

/** Parameter attribute: the object is passed by value, but the IR value on both sides is its
 * address. The callee gets a copy. With #CGEN_LOWERED this is LLVM's `byval`. */
#define CGEN_BY_ADDRESS (1ULL << 15)
/** Parameter attribute: this pointer, the first parameter of a function without a result, is the
 * ABI's hidden result address. This is LLVM's `sret`. */
#define CGEN_RESULT_ADDRESS (1ULL << 31)

/** A signature. Aggregates are passed as the target's C compiler passes them.
 * Flags: #CGEN_VARIADIC, #CGEN_LOWERED and a convention. */
CGEN_API cgen_type cgen_signature(cgen_context *context, cgen_type result, const cgen_type *params,
                                  size_t count, uint64_t flags);
/** Like cgen_signature(), with one word of attributes for each parameter: #CGEN_RESULT_ADDRESS,
 * or #CGEN_BY_ADDRESS with an optional cgen_align(). With #CGEN_LOWERED, cgen_align() alone on an
 * array or a struct is LLVM's `alignstack`. `attributes` may be NULL. */
CGEN_API cgen_type cgen_signature_with(cgen_context *context, cgen_type result,
                                       const cgen_type *params, const uint64_t *attributes,
                                       size_t count, uint64_t flags);
/** The signature of one call to a variadic function: its own parameters, then `extras`.
 * C's default promotions are the front end's job. `attributes` may be NULL. */
CGEN_API cgen_type cgen_signature_extend(cgen_context *context, cgen_type variadic,
                                         const cgen_type *extras, const uint64_t *attributes,
                                         size_t count);

/** What `type` is. */
CGEN_API cgen_kind cgen_type_kind(cgen_context *context, cgen_type type);
/** The size in bytes, which is also the distance between array elements. */
CGEN_API uint64_t cgen_type_size(cgen_context *context, cgen_type type);
/** The alignment in bytes. */
CGEN_API uint64_t cgen_type_alignment(cgen_context *context, cgen_type type);
/** The number of logical bits, as cgen_bitcast() counts them; a pointer's width; else zero. */
CGEN_API uint64_t cgen_type_bits(cgen_context *context, cgen_type type);
/** The number of elements, lanes, fields or parameters; zero for a scalar. */
CGEN_API uint64_t cgen_type_count(cgen_context *context, cgen_type type);
/** The type of element, lane, field or parameter `index`. */
CGEN_API cgen_type cgen_type_member(cgen_context *context, cgen_type type, uint64_t index);
/** The offset of element, lane or field `index`: in bits for a packed type, else in bytes. */
CGEN_API uint64_t cgen_type_offset(cgen_context *context, cgen_type type, uint64_t index);
/** The result type of a signature. */
CGEN_API cgen_type cgen_type_result(cgen_context *context, cgen_type signature);
/** The attributes of parameter `index` of a signature, as for cgen_signature_with(). */
CGEN_API uint64_t cgen_type_attributes(cgen_context *context, cgen_type signature, uint64_t index);
/** How many parameters of a signature are not the extra ones of a call; zero for any other type. */
CGEN_API uint64_t cgen_type_fixed_count(cgen_context *context, cgen_type type);
/** The flags that a signature was made with; zero for any other type. */
CGEN_API uint64_t cgen_type_flags(cgen_context *context, cgen_type type);

#ifdef __cplusplus
}
#endif

#endif
