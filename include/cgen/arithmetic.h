/** @file
 * Arithmetic, comparisons and conversions. On vectors, each works lane by lane.
 *
 * There is no poison and no undefined value. Integer arithmetic wraps. A shift count is masked to
 * the width's next power of two, and one that is still too large shifts everything out. Floats
 * round to nearest, ties to even; the sign and payload of a computed NaN are not specified.
 * Division by zero, and of the least signed integer by -1, breaks a precondition.
 */
#ifndef CGEN_ARITHMETIC_H
#define CGEN_ARITHMETIC_H

#include <cgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** An operation for cgen_binary(), cgen_unary(), cgen_convert() or cgen_reduce(). */
typedef enum cgen_op {
    CGEN_OP_ADD = 1,       /**< Integers: wrapping sum. */
    CGEN_OP_SUB = 2,       /**< Wrapping difference. */
    CGEN_OP_MUL = 3,       /**< Wrapping product. */
    CGEN_OP_SDIV = 4,      /**< Signed quotient, rounded toward zero. */
    CGEN_OP_UDIV = 5,      /**< Unsigned quotient. */
    CGEN_OP_SREM = 6,      /**< Signed remainder, with the dividend's sign. */
    CGEN_OP_UREM = 7,      /**< Unsigned remainder. */
    CGEN_OP_AND = 8,       /**< Bitwise and. */
    CGEN_OP_OR = 9,        /**< Bitwise or. */
    CGEN_OP_XOR = 10,      /**< Bitwise exclusive or. */
    CGEN_OP_SHL = 11,      /**< Shift left. */
    CGEN_OP_LSHR = 12,     /**< Shift right, bringing in zeros. */
    CGEN_OP_ASHR = 13,     /**< Shift right, copying the sign. */
    CGEN_OP_ROTL = 14,     /**< Rotate left, by the count modulo the width. */
    CGEN_OP_ROTR = 15,     /**< Rotate right, by the count modulo the width. */
    CGEN_OP_MIN = 16,      /**< Signed minimum. */
    CGEN_OP_MAX = 17,      /**< Signed maximum. */
    CGEN_OP_UMIN = 18,     /**< Unsigned minimum. */
    CGEN_OP_UMAX = 19,     /**< Unsigned maximum. */
    CGEN_OP_SMULH = 20,    /**< High half of the signed product. */
    CGEN_OP_UMULH = 21,    /**< High half of the unsigned product. */
    CGEN_OP_SADD_SAT = 22, /**< Signed sum, clamped to the range. */
    CGEN_OP_UADD_SAT = 23, /**< Unsigned sum, clamped to the range. */
    CGEN_OP_SSUB_SAT = 24, /**< Signed difference, clamped to the range. */
    CGEN_OP_USUB_SAT = 25, /**< Unsigned difference, clamped to the range. */
    CGEN_OP_SMUL_SAT = 26, /**< Signed product, clamped to the range. */
    CGEN_OP_UMUL_SAT = 27, /**< Unsigned product, clamped to the range. */
    CGEN_OP_SSHL_SAT = 28, /**< Signed `x * 2^y`, clamped to the range. */
    CGEN_OP_USHL_SAT = 29, /**< Unsigned `x * 2^y`, clamped to the range. */

    CGEN_OP_SADD_OVERFLOWS = 40, /**< `u1`: the signed sum does not fit. */
    CGEN_OP_UADD_OVERFLOWS = 41, /**< `u1`: the unsigned sum does not fit. */
    CGEN_OP_SSUB_OVERFLOWS = 42, /**< `u1`: the signed difference does not fit. */
    CGEN_OP_USUB_OVERFLOWS = 43, /**< `u1`: the unsigned difference does not fit. */
    CGEN_OP_SMUL_OVERFLOWS = 44, /**< `u1`: the signed product does not fit. */
    CGEN_OP_UMUL_OVERFLOWS = 45, /**< `u1`: the unsigned product does not fit. */
    CGEN_OP_SSHL_OVERFLOWS = 46, /**< `u1`: the signed `x * 2^y` does not fit. */
    CGEN_OP_USHL_OVERFLOWS = 47, /**< `u1`: the unsigned `x * 2^y` does not fit. */

    CGEN_OP_FADD = 60,     /**< Floats: sum. */
    CGEN_OP_FSUB = 61,     /**< Difference. */
    CGEN_OP_FMUL = 62,     /**< Product. */
    CGEN_OP_FDIV = 63,     /**< Quotient. */
    CGEN_OP_FREM = 64,     /**< Remainder, as C's `fmod`. */
    CGEN_OP_FMIN = 65,     /**< Minimum; a number beats a NaN, and -0 is below +0. */
    CGEN_OP_FMAX = 66,     /**< Maximum; a number beats a NaN, and -0 is below +0. */
    CGEN_OP_FMINIMUM = 67, /**< Minimum; a NaN wins, and -0 is below +0. */
    CGEN_OP_FMAXIMUM = 68, /**< Maximum; a NaN wins, and -0 is below +0. */
    CGEN_OP_COPYSIGN = 69, /**< `x` with the sign of `y`. */

    CGEN_OP_NEG = 80,         /**< One integer: wrapping negation. */
    CGEN_OP_NOT = 81,         /**< Bitwise complement. */
    CGEN_OP_ABS = 82,         /**< Wrapping absolute value. */
    CGEN_OP_CLZ = 83,         /**< Leading zeros; the width for zero. */
    CGEN_OP_CTZ = 84,         /**< Trailing zeros; the width for zero. */
    CGEN_OP_POPCOUNT = 85,    /**< The number of ones. */
    CGEN_OP_BYTE_SWAP = 86,   /**< Reversed bytes; the width is a multiple of 8. */
    CGEN_OP_BIT_REVERSE = 87, /**< Reversed bits. */

    CGEN_OP_FNEG = 100,       /**< One float: flips the sign bit. */
    CGEN_OP_FABS = 101,       /**< Clears the sign bit. */
    CGEN_OP_SQRT = 102,       /**< Square root. */
    CGEN_OP_FLOOR = 103,      /**< Rounds down to a whole number. */
    CGEN_OP_CEIL = 104,       /**< Rounds up. */
    CGEN_OP_FTRUNC = 105,     /**< Rounds toward zero. */
    CGEN_OP_ROUND = 106,      /**< Rounds to nearest, ties away from zero. */
    CGEN_OP_ROUND_EVEN = 107, /**< Rounds to nearest, ties to even. */

    CGEN_OP_TRUNC = 120,         /**< Conversions: to an integer that is no wider. */
    CGEN_OP_ZEXT = 121,          /**< To an integer that is no narrower, adding zeros. */
    CGEN_OP_SEXT = 122,          /**< To an integer that is no narrower, copying the sign. */
    CGEN_OP_FLOAT_CONVERT = 123, /**< From a float to any float. */
    CGEN_OP_INT_TO_FLOAT = 124,  /**< From a signed integer. */
    CGEN_OP_UINT_TO_FLOAT = 125, /**< From an unsigned integer. */
    CGEN_OP_FLOAT_TO_INT = 126,  /**< To a signed integer, toward zero. Saturates; NaN is 0. */
    CGEN_OP_FLOAT_TO_UINT = 127, /**< To an unsigned integer, likewise. */
    CGEN_OP_PTR_TO_INT = 128,    /**< To an integer, zero-extended or cut. */
    CGEN_OP_INT_TO_PTR = 129     /**< From an integer, zero-extended or cut. */
} cgen_op;

/** A test for cgen_compare(). */
typedef enum cgen_predicate {
    CGEN_EQ = 0,             /**< Integers and pointers: equal. */
    CGEN_NE = 1,             /**< Not equal. */
    CGEN_SLT = 2,            /**< Signed less. */
    CGEN_SGE = 3,            /**< Signed greater or equal. */
    CGEN_SGT = 4,            /**< Signed greater. */
    CGEN_SLE = 5,            /**< Signed less or equal. */
    CGEN_ULT = 6,            /**< Unsigned less. */
    CGEN_UGE = 7,            /**< Unsigned greater or equal. */
    CGEN_UGT = 8,            /**< Unsigned greater. */
    CGEN_ULE = 9,            /**< Unsigned less or equal. */
    CGEN_FEQ = 10,           /**< Floats: equal. False for a NaN, as are the other plain tests. */
    CGEN_FNE = 11,           /**< Not equal, or either is a NaN: C's `!=`. */
    CGEN_FLT = 12,           /**< Less. */
    CGEN_FNOT_LT = 13,       /**< Not less, or either is a NaN. */
    CGEN_FLE = 14,           /**< Less or equal. */
    CGEN_FNOT_LE = 15,       /**< Greater, or either is a NaN. */
    CGEN_FGT = 16,           /**< Greater. */
    CGEN_FNOT_GT = 17,       /**< Not greater, or either is a NaN. */
    CGEN_FGE = 18,           /**< Greater or equal. */
    CGEN_FNOT_GE = 19,       /**< Less, or either is a NaN. */
    CGEN_FLT_OR_GT = 20,     /**< Less or greater. */
    CGEN_FNOT_LT_OR_GT = 21, /**< Equal, or either is a NaN. */
    CGEN_FORDERED = 22,      /**< Neither is a NaN. */
    CGEN_FUNORDERED = 23     /**< Either is a NaN. */
} cgen_predicate;

/** For shifts and float-to-integer conversions: the count is below the width, or the value is in
 * range. This becomes a precondition, and the code that would handle the rest is left out. */
#define CGEN_UNCHECKED (1ULL << 32)
/** For add, sub, mul, shl, neg and trunc: trap when the signed result does not fit. */
#define CGEN_TRAP_SIGNED (1ULL << 33)
/** For add, sub, mul, shl, neg and trunc: trap when the unsigned result does not fit. */
#define CGEN_TRAP_UNSIGNED (1ULL << 34)
/** For divisions and remainders: trap on a zero divisor, and on the least integer over -1.
 * For float-to-integer conversions: trap on a NaN or a value out of range. */
#define CGEN_TRAP_INVALID (1ULL << 35)

/** Applies `op` to two operands of one type. Flags: #CGEN_UNCHECKED, the traps, and those of
 * hints.h. */
CGEN_API cgen_value cgen_binary(cgen_builder *builder, cgen_op op, cgen_value left,
                                cgen_value right, uint64_t flags);
/** Applies `op` to one operand. The result has the operand's type. Flags: the traps. */
CGEN_API cgen_value cgen_unary(cgen_builder *builder, cgen_op op, cgen_value value, uint64_t flags);
/** Converts `value` to `type`. Flags: #CGEN_UNCHECKED and the traps. */
CGEN_API cgen_value cgen_convert(cgen_builder *builder, cgen_op op, cgen_type type,
                                 cgen_value value, uint64_t flags);
/** Compares two operands of one type, giving a `u1` or a vector of them. */
CGEN_API cgen_value cgen_compare(cgen_builder *builder, cgen_predicate predicate, cgen_value left,
                                 cgen_value right);
/** Chooses between two values of any one type by a `u1`, or between lanes by a vector of them. */
CGEN_API cgen_value cgen_select(cgen_builder *builder, cgen_value condition, cgen_value if_true,
                                cgen_value if_false);
/** `left * right + addend` on floats, rounded once. No flags are defined. */
CGEN_API cgen_value cgen_fma(cgen_builder *builder, cgen_value left, cgen_value right,
                             cgen_value addend, uint64_t flags);

/** Reads the logical bits of `value` as `type`: bit k stays bit k, whatever the padding or byte
 * order. Both types are integers, floats, packed types, or arrays or vectors of such, with equal
 * cgen_type_bits(). Pointers and unpacked structs and unions are refused. */
CGEN_API cgen_value cgen_bitcast(cgen_builder *builder, cgen_type type, cgen_value value);

/** cgen_binary() with #CGEN_OP_ADD. */
CGEN_API cgen_value cgen_add(cgen_builder *builder, cgen_value left, cgen_value right,
                             uint64_t flags);
/** cgen_binary() with #CGEN_OP_SUB. */
CGEN_API cgen_value cgen_sub(cgen_builder *builder, cgen_value left, cgen_value right,
                             uint64_t flags);
/** cgen_binary() with #CGEN_OP_MUL. */
CGEN_API cgen_value cgen_mul(cgen_builder *builder, cgen_value left, cgen_value right,
                             uint64_t flags);
/** cgen_convert() with #CGEN_OP_TRUNC and no flags. */
CGEN_API cgen_value cgen_trunc(cgen_builder *builder, cgen_type type, cgen_value value);
/** cgen_convert() with #CGEN_OP_ZEXT and no flags. */
CGEN_API cgen_value cgen_zext(cgen_builder *builder, cgen_type type, cgen_value value);
/** cgen_convert() with #CGEN_OP_SEXT and no flags. */
CGEN_API cgen_value cgen_sext(cgen_builder *builder, cgen_type type, cgen_value value);

#ifdef __cplusplus
}
#endif

#endif
