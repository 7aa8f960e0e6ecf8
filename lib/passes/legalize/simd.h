/* Vectors in the target's vector registers (see ir/simd.h).
 *
 * A vector is packed if it has 2 to 64 lanes that fill their 1 to 8 bytes or are u1, and at most
 * 256 bytes. Its lanes, padded to a power of two, lie in order in chunks of one register each. The
 * padding, and the rest of a short vector's chunk, hold anything. A vector of u1 is a mask, of
 * whatever lane size made it.
 *
 * All code here is pure, so an attempt can be given up at any point. A function that gives a
 * register gives 0 if the target has no way to compute it, or if an operand is 0. Two calls that
 * emit are never arguments of one call, whose order C leaves open. */
#ifndef PASSES_LEGALIZE_SIMD_H
#define PASSES_LEGALIZE_SIMD_H

#include "ir/simd.h"
#include "passes/legalize/legalize.h"

enum {
    MAX_CHUNKS = 16,
    MAX_PACKED_LANES = 64,
    ANY_LANE = 0xFF
};

struct packed {
    uint8_t size;    /* of a lane */
    uint8_t lanes;   /* with the padding */
    bool has_pieces; /* the old value is held lane by lane too */
    ir_ref splat;    /* the piece that is in every lane, if that is known */
    ir_ref chunks[MAX_CHUNKS];
};

static inline uint32_t packed_bytes(const packed *vector) {
    return (uint32_t)vector->size * vector->lanes;
}

static inline uint32_t chunk_count(const packed *vector) {
    return (packed_bytes(vector) + SIMD_BYTES - 1) / SIMD_BYTES;
}

/* simd_arithmetic.c: operations on registers. `size` is that of a lane. */

bool simd_has(const legalizer *pass, uint32_t operation, uint32_t size);
/* One instruction of the target. Operands that it does not take are ignored. */
ir_ref simd_emit(legalizer *pass, uint32_t operation, uint32_t size, const ir_ref operands[3],
                 uint32_t immediate);
/* An operation on one register, two, or one and the immediate `right`; derived if need be. */
ir_ref simd_apply(legalizer *pass, uint32_t operation, uint32_t size, ir_ref left, uint32_t right);
ir_ref simd_constant(legalizer *pass, const uint8_t bytes[SIMD_BYTES]);
ir_ref simd_repeated(legalizer *pass, uint32_t size, uint64_t bits);
/* Whether `chunk` is a constant, and if so its bytes. */
bool simd_read_constant(const legalizer *pass, ir_ref chunk, uint8_t bytes[SIMD_BYTES]);
/* The IR_SIMD that `chunk` is if it does `operation`, else NULL. */
const ir_instruction *simd_match(const legalizer *pass, ir_ref chunk, uint32_t operation);
ir_ref simd_operand(const legalizer *pass, const ir_instruction *instruction, uint32_t index);
ir_ref simd_blend(legalizer *pass, ir_ref mask, ir_ref if_set, ir_ref if_clear);
ir_ref simd_multiply(legalizer *pass, uint32_t size, ir_ref left, ir_ref right);
/* A shift or a rotation by a `count` below the width. */
ir_ref simd_shift(legalizer *pass, ir_opcode opcode, uint32_t size, ir_ref chunk, uint32_t count);
/* A division or a remainder by a `divisor` that is not 0. */
ir_ref simd_divide(legalizer *pass, ir_opcode opcode, uint32_t size, ir_ref chunk,
                   uint64_t divisor);

/* simd_shuffle.c: moving lanes. */

/* Byte i is byte `from[i]` of the two registers in a row, or anything for ANY_LANE. */
ir_ref simd_permute(legalizer *pass, ir_ref first, ir_ref second, const uint8_t from[SIMD_BYTES]);
/* Byte i is byte `start + i` of `chunk`, for `count` bytes. */
ir_ref simd_bring_forward(legalizer *pass, ir_ref chunk, uint32_t start, uint32_t count);
/* Fills `result` with the `count` lanes that `indices` name, of two vectors with `each` lanes. */
void simd_shuffle(legalizer *pass, packed *result, const packed sources[2], uint32_t each,
                  const uint64_t *indices, uint32_t count);
/* Makes the lanes twice as large. `high` does the upper half of a register, and may be 0. */
void simd_widen(legalizer *pass, packed *vector, uint32_t low, uint32_t high);
/* Makes the lanes half as large, by an operation that joins two registers or fills half of one. */
void simd_narrow(legalizer *pass, packed *vector, uint32_t operation);
/* Changes the lane size by IR_ZEXT, IR_SEXT or, for a mask, IR_NONE. It never fails. */
void simd_resize(legalizer *pass, packed *vector, uint32_t size, ir_opcode extension);

/* simd_values.c: between packed vectors, pieces and memory. None of these fails. */

/* A vector of `type` with no chunks yet. A mask gets the lane size that it has in phis. */
packed simd_empty(const legalizer *pass, ir_type_id type);
/* `lane` is the vector's lane type. */
ir_ref simd_extract(legalizer *pass, const packed *vector, ir_type_id lane, uint32_t index);
/* A register whose first lane, of `size` bytes, is `piece`. */
ir_ref simd_from_piece(legalizer *pass, uint32_t size, ir_ref piece);
/* Fills the chunks of `vector`. */
void simd_build(legalizer *pass, packed *vector, const ir_ref *pieces, uint32_t count);
void simd_splat(legalizer *pass, packed *vector, ir_ref piece);
packed simd_load(legalizer *pass, ir_type_id type, place from);
void simd_store(legalizer *pass, ir_type_id type, place to, const packed *vector);
/* What the old vector became, or NULL if it is held in another way alone. */
static inline const packed *simd_find(const legalizer *pass, ir_ref old) {
    return pass->packed ? pass->packed[old] : NULL;
}
/* The old vector, packed. If it is a mask and `size` is not 0, its lanes have that size. */
packed simd_hold(legalizer *pass, ir_ref old, uint32_t size);
void simd_define(legalizer *pass, ir_ref old, const packed *vector);

/* simd_operations.c */

/* Rewrites `old` on packed vectors, or gives false. */
bool simd_rewrite(legalizer *pass, ir_ref old);
/* The inputs for the pieces of a phi that simd_rewrite() takes. */
ir_span simd_phi_input(legalizer *pass, ir_ref input);

#endif
