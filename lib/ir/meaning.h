/* What each pure operation computes. The folder and the evaluator both go by this.
 *
 * Values are held in 64-bit words, as constants are. A scalar or a packed type is its bits, as a
 * wide integer (support/wide.h). Any other type is its image in target memory, in which the spare
 * bits of a member are written by its sign and never trusted. Nothing here allocates. */
#ifndef IR_MEANING_H
#define IR_MEANING_H

#include "ir/context.h"
#include "support/soft_float.h"

#include <cgen/arithmetic.h>

/* The precondition that an operation broke. Its result is then unspecified. */
typedef enum meaning_fault {
    MEANING_OK,
    MEANING_DIVISION_BY_ZERO,
    MEANING_DIVISION_OVERFLOW,
    MEANING_SHIFT_RANGE,
    MEANING_INEXACT,
    MEANING_CONVERSION_RANGE
} meaning_fault;

typedef struct meaning_value {
    const ir_type *type;
    const uint64_t *words;
} meaning_value;

/* Whether values of `type` are held as a memory image. */
static inline bool meaning_is_image(const ir_type *type) {
    return type->kind == CGEN_KIND_ARRAY || type->kind == CGEN_KIND_VECTOR ||
           type->kind == CGEN_KIND_STRUCT || type->kind == CGEN_KIND_UNION;
}

/* The words that hold a value of `type`: at least one. */
static inline uint64_t meaning_word_count(const ir_type *type) {
    uint64_t count = meaning_is_image(type) ? (type->size + 7) / 8 : (type->bits + 63) / 64;
    return count ? count : 1;
}

/* Whether meaning_apply() takes `opcode`. */
bool meaning_is_pure(ir_opcode opcode);

/* The value operands of a pure operation without a list: its fields a, b and c, as far as this. */
static inline uint32_t meaning_operand_count(ir_opcode opcode) {
    const ir_operation *operation = &ir_operations[opcode];
    return 1U + (operation->b == IR_FIELD_VALUE) + (operation->c == IR_FIELD_VALUE);
}

/* A rough count of the words that `opcode` works through for an operand or result of `type`. */
uint64_t meaning_cost(const cgen_context *context, ir_opcode opcode, const ir_type *type);
uint64_t meaning_scalar_cost(ir_opcode opcode, uint32_t bits);

/* Computes `instruction`. `operands` are its value operands in order, or those of its list, and
 * `words` are its function's. `result` may be an operand only if the operation's rule is not
 * SPECIAL and both are scalars of one word. */
meaning_fault meaning_apply(const cgen_context *context, const ir_instruction *instruction,
                            const uint64_t *words, const meaning_value *operands, uint64_t *result);

/* meaning_apply() for one scalar or lane of an operation whose rule is not SPECIAL, SELECT or
 * BITCAST. `detail` is the instruction's field c. A unary operation has its operand twice. */
meaning_fault meaning_scalar(ir_opcode opcode, uint32_t detail, uint64_t *result,
                             uint32_t result_bits, const uint64_t *const operands[3],
                             uint32_t bits);

/* The operation that gives a read-modify-write's new value, or for NAND its complement. IR_NONE
 * for XCHG, UINC_WRAP, UDEC_WRAP and USUB_COND. */
ir_opcode meaning_rmw_opcode(cgen_rmw operation);
/* Replaces `value` with what an atomic read-modify-write leaves in memory. */
void meaning_rmw(cgen_rmw operation, uint64_t *value, const uint64_t *operand, uint32_t bits);

/* Reads a `type` from `size` bytes of target memory: its size, or an integer's exact bytes. */
void meaning_load(const cgen_context *context, const ir_type *type, uint64_t *result,
                  const uint8_t *bytes, uint64_t size);
/* Writes one. Integers and integer lanes are extended as `is_signed` says. */
void meaning_store(const cgen_context *context, const ir_type *type, bool is_signed,
                   const uint64_t *value, uint8_t *bytes, uint64_t size);
/* Whether `type` is a signed integer, or a vector of them. */
bool meaning_is_signed(const cgen_context *context, const ir_type *type);

/* The bits of a count that a shift of `bits` bits looks at. */
static inline uint32_t meaning_shift_mask(uint32_t bits) {
    return (uint32_t)next_power_of_two(bits) - 1;
}

/* `pointer + index * scale`, where `scale` is an int32_t. */
static inline uint64_t meaning_address(uint64_t pointer, uint64_t index, uint32_t scale,
                                       uint32_t bits) {
    return (pointer + index * (uint64_t)(int32_t)scale) & low_mask(bits);
}

static inline bool meaning_float_test(cgen_predicate predicate, soft_order order) {
    enum {
        LESS = 1 << SOFT_LESS,
        EQUAL = 1 << SOFT_EQUAL,
        GREATER = 1 << SOFT_GREATER
    };
    static const uint8_t accepted[] = {
        EQUAL,           LESS,           LESS | EQUAL,          GREATER,
        GREATER | EQUAL, LESS | GREATER, LESS | EQUAL | GREATER};
    return ((accepted[(predicate - CGEN_FEQ) / 2] >> order ^ predicate) & 1) != 0;
}

static ALWAYS_INLINE bool meaning_narrow_test(cgen_predicate predicate, uint64_t left,
                                              uint64_t right, uint32_t bits) {
    bool is_opposite = (predicate & 1) != 0;
    switch (predicate & ~1U) {
    case CGEN_EQ:
        return (left == right) != is_opposite;
    case CGEN_SLT:
        return ((int64_t)(left << (64 - bits)) < (int64_t)(right << (64 - bits))) != is_opposite;
    case CGEN_SGT:
        return ((int64_t)(left << (64 - bits)) > (int64_t)(right << (64 - bits))) != is_opposite;
    case CGEN_ULT:
        return (left < right) != is_opposite;
    default:
        return (left > right) != is_opposite;
    }
}

/* The fast path for integers of up to 64 bits. It takes the usual operations on their usual
 * operands, and leaves every edge case to meaning_scalar() by giving false. */
static ALWAYS_INLINE bool meaning_narrow(ir_opcode opcode, uint64_t *result, uint64_t left,
                                         uint64_t right, uint32_t bits) {
    bool is_shift = opcode == IR_SHL || opcode == IR_LSHR || opcode == IR_ASHR;
    bool is_signed_division = opcode == IR_SDIV || opcode == IR_SREM;
    bool is_division = is_signed_division || opcode == IR_UDIV || opcode == IR_UREM;
    uint64_t mask = low_mask(bits);
    if (UNLIKELY((is_shift && right >= bits) || (is_division && right == 0) ||
                 (is_signed_division && right == mask))) {
        return false;
    }
    switch (opcode) {
    case IR_ADD:
        *result = (left + right) & mask;
        return true;
    case IR_SUB:
        *result = (left - right) & mask;
        return true;
    case IR_MUL:
        *result = left * right & mask;
        return true;
    case IR_SDIV:
        *result = (uint64_t)(sign_extend(left, bits) / sign_extend(right, bits)) & mask;
        return true;
    case IR_UDIV:
        *result = left / right;
        return true;
    case IR_SREM:
        *result = (uint64_t)(sign_extend(left, bits) % sign_extend(right, bits)) & mask;
        return true;
    case IR_UREM:
        *result = left % right;
        return true;
    case IR_AND:
        *result = left & right;
        return true;
    case IR_OR:
        *result = left | right;
        return true;
    case IR_XOR:
        *result = left ^ right;
        return true;
    case IR_SHL:
        *result = left << right & mask;
        return true;
    case IR_LSHR:
        *result = left >> right;
        return true;
    case IR_ASHR:
        *result = (uint64_t)(sign_extend(left, bits) >> right) & mask;
        return true;
    case IR_SADD_OVERFLOWS:
        *result = ((left + right) ^ left) >> (bits - 1) & ~(left ^ right) >> (bits - 1) & 1;
        return true;
    case IR_UADD_OVERFLOWS:
        *result = left > mask - right;
        return true;
    case IR_SSUB_OVERFLOWS:
        *result = ((left - right) ^ left) >> (bits - 1) & (left ^ right) >> (bits - 1) & 1;
        return true;
    case IR_USUB_OVERFLOWS:
        *result = left < right;
        return true;
    case IR_SMUL_OVERFLOWS: {
        int64_t product;
        *result =
            __builtin_mul_overflow(sign_extend(left, bits), sign_extend(right, bits), &product) ||
            !fits_signed(product, bits);
        return true;
    }
    case IR_UMUL_OVERFLOWS: {
        uint64_t product;
        *result = __builtin_mul_overflow(left, right, &product) || product > mask;
        return true;
    }
    default:
        return false;
    }
}

#endif
