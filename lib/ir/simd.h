/* The instructions on vector registers that a target can declare, and that IR_SIMD names.
 *
 * Such a register has 16 bytes and the type f128; the machine is little-endian with 64-bit words.
 * Each operation has a lane size. Besides those below there are the lane-wise operations of the IR
 * up to IR_FLOAT_TO_UINT_UNCHECKED, where all lanes are of that one size. A mask has lanes of all
 * ones or all zeros.
 *
 * Legalize derives what is absent from what is there, or else works lane by lane. A target must
 * have the moves in and out, the interleavings, AND, AND_NOT, OR, XOR, ADD and SUB, SIMD_PACK, a
 * way to bring any lane of 4 bytes to the front, and SIMD_EXTRACT and SIMD_INSERT of 2 bytes. */
#ifndef IR_SIMD_H
#define IR_SIMD_H

#include "ir/operations.h"

typedef enum ir_simd_operation {
    /* Of three registers. */
    SIMD_BLEND = IR_FLOAT_TO_UINT_UNCHECKED + 1, /* bit by bit, a ? b : c */

    /* Of two. */
    SIMD_AND_NOT, /* ~a & b */
    SIMD_EQUAL,   /* this and the next seven give masks */
    SIMD_GREATER,
    SIMD_ABOVE, /* unsigned */
    SIMD_FEQUAL,
    SIMD_FLESS,
    SIMD_FLESS_EQUAL,
    SIMD_FLESS_OR_GREATER,
    SIMD_FORDERED,
    SIMD_FMIN_QUIET, /* FMIN, except that a signalling NaN gives a quiet one */
    SIMD_FMAX_QUIET,
    SIMD_MUL_HALVES, /* the product of the unsigned low halves */
    SIMD_UMUL_LOW,   /* this and the next three give whole products of half of the lanes */
    SIMD_UMUL_HIGH,
    SIMD_SMUL_LOW,
    SIMD_SMUL_HIGH,
    SIMD_SHL_ALL, /* by the low 8 bytes of b, which are below the width */
    SIMD_LSHR_ALL,
    SIMD_ASHR_ALL,
    SIMD_SHIFT_EACH, /* left by b, or right by -b; the distance is below the width */
    SIMD_SHIFT_EACH_SIGNED,
    SIMD_PACK, /* SIMD_EVENS, where each pair of lanes is the sign extension of its first */
    SIMD_INTERLEAVE_LOW, /* a0 b0 a1 b1 ... */
    SIMD_INTERLEAVE_HIGH,
    SIMD_EVENS, /* a0 a2 ... b0 b2 ... */
    SIMD_ODDS,
    SIMD_TRANSPOSE_EVENS, /* a0 b0 a2 b2 ... */
    SIMD_TRANSPOSE_ODDS,
    SIMD_REPLACE_FIRST, /* b0 a1 a2 ... */
    SIMD_LOOK_UP,       /* the lanes of a that b names; zero for 0xFF */
    /* These three have an immediate too. */
    SIMD_PICK_PAIRS, /* two lanes of a, then two of b, each named by two bits */
    SIMD_SLIDE,      /* the lanes of a, then of b, from that one on */
    SIMD_INSERT,     /* a with the integer b in that lane */

    /* Of one. */
    SIMD_FROM_INTEGER, /* a u32 or a u64 in the first lane, and zeros in the others */
    SIMD_FROM_FLOAT,   /* an f32 or an f64 in the first lane, and anything in the others */
    SIMD_TO_INTEGER,   /* the first lane */
    SIMD_TO_FLOAT,
    SIMD_SIGN_BITS,    /* a u32 with the top bit of each lane */
    SIMD_REVERSE_IN_2, /* the lanes within each 2 bytes, backward */
    SIMD_REVERSE_IN_4,
    SIMD_REVERSE_IN_8,
    SIMD_ADD_PAIRS, /* unsigned, into lanes of twice the size */
    SIMD_ZEXT_LOW,  /* this and the next five make half of the lanes twice as large */
    SIMD_ZEXT_HIGH,
    SIMD_SEXT_LOW,
    SIMD_SEXT_HIGH,
    SIMD_FLOAT_TO_DOUBLE, /* the low half, as for the next */
    SIMD_INT_TO_DOUBLE,
    SIMD_DOUBLE_TO_FLOAT, /* this and the next fill the low half with lanes of the size named */
    SIMD_DOUBLE_TO_INT,   /* signed and unchecked */

    /* Of one, and an immediate. */
    SIMD_SHL_BY, /* from 1 to below the width */
    SIMD_LSHR_BY,
    SIMD_ASHR_BY,
    SIMD_EXTRACT, /* that lane, in the low bits of a u32 or a u64 */
    SIMD_DUPLICATE,
    SIMD_PICK_LOW,   /* each of the first four lanes is one of those, named by two bits */
    SIMD_PICK_HIGH,  /* likewise the next four */
    SIMD_SLIDE_DOWN, /* the lanes from that one on, then anything */
    SIMD_OPERATION_COUNT,

    SIMD_FIRST_UNARY = SIMD_FROM_INTEGER,
    SIMD_FIRST_BY_IMMEDIATE = SIMD_SHL_BY
} ir_simd_operation;

enum {
    SIMD_BYTES = 16,
    SIMD_SIZE_COUNT = 4 /* lanes have 1, 2, 4 or 8 bytes */
};

/* Field a of an IR_SIMD, from an operation and the logarithm of its lane size, and back. */
static inline uint32_t ir_simd_name(uint32_t operation, uint32_t size_log) {
    return operation * SIMD_SIZE_COUNT + size_log;
}

static inline uint32_t ir_simd_operation_of(const ir_instruction *instruction) {
    return instruction->a / SIMD_SIZE_COUNT;
}

static inline uint32_t ir_simd_size_log(const ir_instruction *instruction) {
    return instruction->a % SIMD_SIZE_COUNT;
}

#endif
