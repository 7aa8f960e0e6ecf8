/* The Thumb-2 assembler. Each call writes at `code` and gives the end of what it wrote.
 *
 * It takes a 16-bit form wherever there is one. Most of those set the flags outside an IT block, so
 * only moves between registers, memory accesses and what writes a high register leave them alone.
 */
#ifndef TARGETS_ARM_THUMB_H
#define TARGETS_ARM_THUMB_H

#include "codegen/emit.h"
#include "codegen/nzcv.h"
#include "targets/arm/arm.h"

/* Bits 20 to 24 of a data-processing instruction. With pc as its first operand, ORR is a move and
 * ORN a complement. With pc as their destination, ANDS, ADDS and SUBS are tst, cmn and cmp. */
typedef enum thumb_operation {
    THUMB_AND = 0,
    THUMB_BIC = 2,
    THUMB_ORR = 4,
    THUMB_ORN = 6,
    THUMB_EOR = 8,
    THUMB_ADD = 16,
    THUMB_ADC = 20,
    THUMB_SBC = 22,
    THUMB_SUB = 26,
    THUMB_RSB = 28,
    THUMB_SETS_FLAGS = 1,
    THUMB_TST = THUMB_AND | THUMB_SETS_FLAGS,
    THUMB_CMN = THUMB_ADD | THUMB_SETS_FLAGS,
    THUMB_CMP = THUMB_SUB | THUMB_SETS_FLAGS
} thumb_operation;

/* A shifted operand: `kind` is a shift_kind, and `count` is below 32. 0 is no shift. */
static inline uint32_t thumb_shift(uint32_t kind, uint32_t count) {
    return kind << 5 | count;
}

/* The same bits of a load or a store. Alone, a size is a store. */
typedef enum thumb_access {
    THUMB_BYTE = 0,
    THUMB_HALF = 2,
    THUMB_WORD = 4,
    THUMB_SINGLE = 6,
    THUMB_DOUBLE = 14,
    THUMB_LOADS = 1,
    THUMB_SIGNED = 16
} thumb_access;

static inline uint32_t thumb_access_of(ir_type_id type) {
    static const uint8_t sizes[IR_F64 + 1] = {[IR_U16] = THUMB_HALF,
                                              [IR_U32] = THUMB_WORD,
                                              [IR_POINTER] = THUMB_WORD,
                                              [IR_F32] = THUMB_SINGLE,
                                              [IR_F64] = THUMB_DOUBLE};
    return sizes[type];
}

/* Instructions with all their operands zero. C has no enumerators this large. */
#define THUMB_ADDW 0xF2000000U
#define THUMB_SUBW 0xF2A00000U
#define THUMB_MOVW 0xF2400000U
#define THUMB_MOVT 0xF2C00000U
#define THUMB_SSAT 0xF3000000U
#define THUMB_SBFX 0xF3400000U
#define THUMB_BFI 0xF3600000U
#define THUMB_BFC 0xF36F0000U
#define THUMB_USAT 0xF3800000U
#define THUMB_UBFX 0xF3C00000U
#define THUMB_SHIFT 0xFA00F000U /* the shift_kind is at bit 21 */
#define THUMB_SXTH 0xFA0FF080U
#define THUMB_UXTH 0xFA1FF080U
#define THUMB_SXTB 0xFA4FF080U
#define THUMB_UXTB 0xFA5FF080U
#define THUMB_REV 0xFA90F080U
#define THUMB_REV16 0xFA90F090U
#define THUMB_RBIT 0xFA90F0A0U
#define THUMB_CLZ 0xFAB0F080U
#define THUMB_MLA 0xFB000000U
#define THUMB_MLS 0xFB000010U
#define THUMB_MUL 0xFB00F000U
#define THUMB_SMULL 0xFB800000U
#define THUMB_UMULL 0xFBA00000U
#define THUMB_SDIV 0xFB90F0F0U
#define THUMB_UDIV 0xFBB0F0F0U
#define THUMB_B 0xF0009000U
#define THUMB_BL 0xF000D000U
#define THUMB_CLREX 0xF3BF8F2FU
#define THUMB_DMB_ISH 0xF3BF8F5BU
#define THUMB_DMB_SY 0xF3BF8F5FU

/* On singles. VFP_DOUBLE makes the float operand of any of them a double. */
#define VFP_DOUBLE 0x100U
#define VFP_TO_CORE 0xEE100A10U
#define VFP_FROM_CORE 0xEE000A10U
#define VFP_MUL 0xEE200A00U
#define VFP_ADD 0xEE300A00U
#define VFP_SUB 0xEE300A40U
#define VFP_DIV 0xEE800A00U
#define VFP_FMA 0xEEA00A00U
#define VFP_CONSTANT 0xEEB00A00U
#define VFP_MOV 0xEEB00A40U
#define VFP_ABS 0xEEB00AC0U
#define VFP_NEG 0xEEB10A40U
#define VFP_SQRT 0xEEB10AC0U
#define VFP_CMP 0xEEB40A40U
#define VFP_CMP_ZERO 0xEEB50A40U
#define VFP_TO_OTHER_FLOAT 0xEEB70AC0U
#define VFP_FROM_UNSIGNED 0xEEB80A40U
#define VFP_FROM_SIGNED 0xEEB80AC0U
#define VFP_TO_UNSIGNED 0xEEBC0AC0U
#define VFP_TO_SIGNED 0xEEBD0AC0U
#define VFP_READ_FLAGS 0xEEF1FA10U

enum {
    THUMB_ADD_HIGH = 0x4400,
    THUMB_BX = 0x4700,
    THUMB_BLX = 0x4780,
    THUMB_UDF = 0xDEFF
};

static inline bool thumb_are_low(uint32_t numbers) {
    return numbers <= ARM_R7;
}

static inline uint8_t *thumb_wide(uint8_t *code, uint32_t instruction) {
    return put_32(code, instruction << 16 | instruction >> 16);
}

/* A 16-bit instruction on any two registers. */
static inline uint8_t *thumb_high(uint8_t *code, uint32_t opcode, uint32_t first, uint32_t second) {
    return put_16(code, opcode | (first & 8) << 4 | second << 3 | (first & 7));
}

static inline uint8_t *thumb_move(uint8_t *code, uint32_t to, uint32_t from) {
    return thumb_high(code, 0x4600, to, from);
}

/* Makes the next instruction conditional. */
static inline uint8_t *thumb_if(uint8_t *code, uint32_t condition) {
    return put_16(code, 0xBF08 | condition << 4);
}

/* Likewise, and the one after it runs otherwise. */
static inline uint8_t *thumb_if_else(uint8_t *code, uint32_t condition) {
    return put_16(code, 0xBF04 | condition << 4 | (~condition & 1) << 3);
}

/* A branch that reaches 256 bytes. Every distance counts from the start of its instruction. */
static inline uint8_t *thumb_short_branch(uint8_t *code, uint32_t condition, ptrdiff_t distance) {
    return put_16(code, 0xD000 | condition << 8 | ((uint32_t)(distance - 4) >> 1 & 0xFF));
}

/* The fields of ubfx and sbfx, and those of bfi and bfc. */
static inline uint32_t thumb_extracted(uint32_t position, uint32_t width) {
    return (position >> 2) << 12 | (position & 3) << 6 | (width - 1);
}

static inline uint32_t thumb_inserted(uint32_t position, uint32_t width) {
    return thumb_extracted(position, width) + position;
}

/* An instruction of the float unit. An operand that it lacks is 0. */
static inline uint8_t *thumb_float(uint8_t *code, uint32_t opcode, uint32_t to, uint32_t left,
                                   uint32_t right) {
    return thumb_wide(code, opcode | (to & 30) << 11 | (to & 1) << 22 | (left & 30) << 15 |
                                (left & 1) << 7 | (right & 30) >> 1 | (right & 1) << 5);
}

/* The twelve bits that stand for `value` in a data-processing instruction, or -1. */
int32_t thumb_immediate(uint32_t value);

static inline bool thumb_is_immediate(uint32_t value) {
    return value <= 0xFF || thumb_immediate(value) >= 0;
}

uint8_t *thumb_operate(uint8_t *code, uint32_t operation, uint32_t to, uint32_t left,
                       uint32_t right, uint32_t shift);
/* thumb_is_immediate() holds for `value`. */
uint8_t *thumb_operate_immediate(uint8_t *code, uint32_t operation, uint32_t to, uint32_t left,
                                 uint32_t value);
/* THUMB_MOVW or THUMB_MOVT, of the low half of `value`. */
uint8_t *thumb_move_half(uint8_t *code, uint32_t opcode, uint32_t to, uint32_t value);
uint8_t *thumb_constant(uint8_t *code, uint32_t to, uint32_t value);
/* One of the extensions, reversals, or THUMB_CLZ. */
uint8_t *thumb_unary(uint8_t *code, uint32_t opcode, uint32_t to, uint32_t from);
/* Any other 32-bit instruction on core registers. An operand that it lacks is 0. */
uint8_t *thumb_compute(uint8_t *code, uint32_t opcode, uint32_t to, uint32_t left, uint32_t right,
                       uint32_t third);
/* THUMB_B or THUMB_BL, which reach 16 MiB. */
uint8_t *thumb_jump(uint8_t *code, uint32_t opcode, int32_t distance);

/* These two take any number, and change ip if no instruction holds it. */
uint8_t *thumb_add(uint8_t *code, uint32_t to, uint32_t from, int32_t value);
uint8_t *thumb_memory(uint8_t *code, uint32_t access, uint32_t value, uint32_t base,
                      int32_t offset);
/* Not for floats. `shift` is at most 3. */
uint8_t *thumb_indexed(uint8_t *code, uint32_t access, uint32_t value, uint32_t base,
                       uint32_t index, uint32_t shift);
/* ldrd or strd. `offset` is a multiple of 4 within 1020 of zero. */
uint8_t *thumb_pair(uint8_t *code, bool loads, uint32_t low, uint32_t high, uint32_t base,
                    int32_t offset);

/* A bit for each core register. A set with a high register has lr or pc too. */
uint8_t *thumb_push(uint8_t *code, uint32_t registers);
uint8_t *thumb_pop(uint8_t *code, uint32_t registers);
/* vpush or vpop of `count` doubles from d8 on. */
uint8_t *thumb_float_stack(uint8_t *code, bool pops, uint32_t count);

/* ldrex and strex of a THUMB_BYTE, THUMB_HALF or THUMB_WORD, or of two registers for THUMB_DOUBLE.
 * The store leaves 0 in ip if it succeeds. */
uint8_t *thumb_exclusive(uint8_t *code, uint32_t access, uint32_t low, uint32_t high,
                         uint32_t base);

#endif
