/* What the IR and the passes know of a target: its layout and what it does natively, as data. */
#ifndef IR_TARGET_H
#define IR_TARGET_H

#include "ir/abi.h"

/* A set of ir_class. */
typedef uint16_t ir_class_set;

#define IR_CLASS_BIT(type_class) ((ir_class_set)(1U << (type_class)))

enum {
    IR_RMW_COUNT = CGEN_RMW_FMINIMUM_NUMBER + 1
};

typedef struct ir_layout {
    uint8_t pointer_size; /* also the size of a machine word */
    bool is_big_endian;
    uint8_t u64_alignment;          /* also that of f64 */
    uint8_t u128_alignment;         /* of exactly 128 bits */
    uint8_t wide_integer_alignment; /* of other widths above 64; their size is a multiple of it */
    uint8_t f80_alignment, f128_alignment; /* both take 16 bytes */
    uint32_t max_vector_alignment;
} ir_layout;

struct ir_function;

typedef struct ir_target {
    ir_layout layout;

    /* The classes that live in registers. Each can be a constant, parameter, variable, phi, call
     * argument or result, and be loaded and stored. A u1 in a register is always 0 or 1. */
    ir_class_set register_classes;
    /* For each operation that computes, the classes on which instruction selection takes it; see
     * ir_deciding_type(). All its operands and its result must be in `register_classes` too.
     * Every target takes these: integer conversions, and AND, OR, XOR, NOT, COMPARE, SELECT on all
     * its integers; ADD, SUB, NEG, the three shifts and SWITCH on those from 8 bits up. */
    ir_class_set native[IR_OPCODE_COUNT];
    /* Likewise for ATOMIC_RMW. What is absent here becomes a loop on CMPXCHG. */
    ir_class_set native_rmw[IR_RMW_COUNT];

    /* The vector instructions, by ir_simd_operation and the logarithm of the lane size; or NULL to
     * work lane by lane. An entry is the target's own. It is absent if it is 0, or shares a bit
     * with `simd_lacks`. */
    const uint32_t (*simd)[4];
    uint32_t simd_lacks;

    /* The floats for which the compiler's support library has the standard helpers (__adddf3,
     * __fixdfsi, __extendsfdf2), and those for which libm has functions (fmod, fma, floor). For
     * whatever is neither native nor listed here, legalize generates a helper. */
    ir_class_set helper_floats, libm_floats;
    /* The standard helpers take and give floats as integers, whatever the convention says. */
    bool helpers_take_integers;

    uint8_t chain_words;     /* the longest ADD_WORDS or SUB_WORDS; 0 without a carry flag */
    uint8_t max_atomic_size; /* in bytes; two words means that it has CMPXCHG_WORDS */
    /* Atomics that are not native, those of two words included, are calls of __atomic_*_N. */
    bool calls_atomics;
    bool has_unaligned_access;

    /* For a back end that has integers of any width: whether it takes those of `function`, which is
     * legalized, so that lower-int need not run. NULL means never. */
    bool (*keeps_integers)(const cgen_context *context, const struct ir_function *function);

    const ir_convention *convention;
    const struct ir_system *system; /* ir/system.h; NULL under an operating system */
} ir_target;

/* The floats that lower-int may keep as integers. Standard helpers take these as integers too. */
static inline ir_class_set ir_soft_floats(const ir_target *target) {
    ir_class_set floats = target->keeps_integers ? 0 : IR_CLASS_BIT(IR_F32) | IR_CLASS_BIT(IR_F64);
    return floats & ~target->register_classes;
}

#endif
