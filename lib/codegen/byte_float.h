/* Floats that an instruction holds in one byte: a sign, an exponent from -3 to 4, and four bits of
 * fraction. */
#ifndef CODEGEN_BYTE_FLOAT_H
#define CODEGEN_BYTE_FLOAT_H

#include "ir/type.h"
#include "support/bits.h"

/* The byte for the f32 or f64 of `bits`, or -1 if there is none. */
static inline int32_t byte_float_of(ir_type_id type, uint64_t bits) {
    uint32_t zeros = type == IR_F64 ? 48 : 19;
    uint32_t repeats = type == IR_F64 ? 8 : 5;
    uint32_t head = (uint32_t)(bits >> zeros);
    uint64_t exponent_top = head >> 6 & low_mask(repeats + 1);
    if ((bits & low_mask(zeros)) ||
        (exponent_top != low_mask(repeats) && exponent_top != UINT64_C(1) << repeats)) {
        return -1;
    }
    return (int32_t)(head >> (repeats + 7) << 7 | (head & 0x7F));
}

#endif
