/* A64 instructions as templates: words whose register fields are zero, to be or-ed in. Integer
 * templates are the 32-bit forms and float ones the single-precision forms, unless they say so. */
#ifndef TARGETS_AARCH64_INSTRUCTIONS_H
#define TARGETS_AARCH64_INSTRUCTIONS_H

#include "support/bits.h"
#include "targets/aarch64/aarch64.h"

enum a64_template {
    /* Modifiers. */
    A64_SETS_FLAGS = 1 << 29, /* of sums and differences */
    A64_SUBTRACTS = 1 << 30,  /* turns any form of ADD or ADC into its opposite */
    A64_EXTENDED = 1 << 21,   /* of ADD and SUB: Rm is extended rather than shifted */
    A64_INVERTED = 1 << 21,   /* of AND, ORR and EOR: Rm is complemented */
    A64_NEGATED = 1 << 15,    /* of multiply-adds: the product is subtracted */

    A64_ADD = 0x0B000000,
    A64_SUB = A64_ADD | A64_SUBTRACTS,
    A64_CMP = A64_SUB | A64_SETS_FLAGS | A64_ZR,
    A64_ADD_IMMEDIATE = 0x11000000,
    A64_ADC = 0x1A000000,
    A64_AND = 0x0A000000,
    A64_ORR = 0x2A000000,
    A64_EOR = 0x4A000000,
    A64_TST = 0x6A000000 | A64_ZR,
    A64_MOVN = 0x12800000,
    A64_MOVZ = 0x52800000,
    A64_MOVK = 0x72800000,
    A64_SBFM = 0x13000000,
    A64_BFM = 0x33000000,
    A64_UBFM = 0x53000000,
    A64_EXTR = 0x13800000,
    A64_MADD = 0x1B000000,
    A64_SMADDL = 0x1B200000, /* these four have only the 64-bit form */
    A64_UMADDL = 0x1BA00000,
    A64_SMULH = 0x1B407C00,
    A64_UMULH = 0x1BC07C00,
    A64_UDIV = 0x1AC00800,
    A64_SDIV = 0x1AC00C00,
    A64_LSLV = 0x1AC02000,
    A64_LSRV = 0x1AC02400,
    A64_ASRV = 0x1AC02800,
    A64_RORV = 0x1AC02C00,
    A64_RBIT = 0x5AC00000,
    A64_REV16 = 0x5AC00400,
    A64_REV32 = 0x5AC00800,
    A64_REV64 = 0x5AC00C00,
    A64_CLZ = 0x5AC01000,
    A64_CSEL = 0x1A800000,
    A64_CSINC = 0x1A800400,
    A64_CSINV = 0x5A800000,
    A64_CSNEG = 0x5A800400,
    A64_CCMP = 0x7A400000,
    A64_CCMN = 0x3A400000,
    A64_CCMP_IMMEDIATE = 1 << 11, /* Rm is a number */
    A64_ADR = 0x10000000,

    A64_FMUL = 0x1E200800,
    A64_FDIV = 0x1E201800,
    A64_FADD = 0x1E202800,
    A64_FSUB = 0x1E203800,
    A64_FMAX = 0x1E204800,
    A64_FMIN = 0x1E205800,
    A64_FMAXNM = 0x1E206800,
    A64_FMINNM = 0x1E207800,
    A64_FMOV = 0x1E204000,
    A64_FABS = 0x1E20C000,
    A64_FNEG = 0x1E214000,
    A64_FSQRT = 0x1E21C000,
    A64_FCVT = 0x1E224000,
    A64_FRINTN = 0x1E244000,
    A64_FRINTP = 0x1E24C000,
    A64_FRINTM = 0x1E254000,
    A64_FRINTZ = 0x1E25C000,
    A64_FRINTA = 0x1E264000,
    A64_FMADD = 0x1F000000,
    A64_FNMADD = 0x1F200000,
    A64_FCMP = 0x1E202000,
    A64_FCMP_ZERO = 0x1E202008,
    A64_FCCMP = 0x1E200400,
    A64_FCSEL = 0x1E200C00,
    A64_FMOV_IMMEDIATE = 0x1E201000,
    A64_SCVTF = 0x1E220000,
    A64_UCVTF = 0x1E230000,
    A64_FCVTZS = 0x1E380000,
    A64_FCVTZU = 0x1E390000,
    A64_FMOV_TO_INTEGER = 0x1E260000,
    A64_FMOV_FROM_INTEGER = 0x1E270000,
    A64_MOVI_ZERO = 0x2F00E400,
    A64_ORR_16B = 0x4EA01C00,
    A64_BSL_8B = 0x2E601C00,
    A64_MOVI_BYTES = 0x4F00E400,
    A64_DUP_HALVES = 0x4E080C00,
    A64_INS_HIGH_HALF = 0x4E181C00,
    A64_CNT_8B = 0x0E205800,
    A64_ADDV_8B = 0x0E31B800,

    /* A load or a store of a byte with a signed nine-bit offset, and its modifiers. */
    A64_STUR = 0x38000000,
    A64_LOADS = 1 << 22,
    A64_LOADS_SIGNED = 1 << 23, /* with A64_FLOATS, this bit says 16 bytes */
    A64_FLOATS = 1 << 26,
    A64_SCALED = 1 << 24, /* the offset is twelve bits, in units of the size */
    A64_INDEXED = 0x00200800,
    A64_INDEX_SCALED = 1 << 12,
    A64_STP = 0x29000000,
    A64_STP_BEFORE = 0x29800000, /* these two move the base */
    A64_STP_AFTER = 0x28800000,

    /* On a byte too. Rs, which is Rm's field, is the status, the operand or the expected value. */
    A64_LDXR = 0x085F7C00,
    A64_STXR = 0x08007C00,
    A64_LDXP = 0x487F0000,
    A64_STXP = 0x48200000,
    A64_ORDERED = 1 << 15, /* those four acquire or release, and the next two release */
    A64_CAS = 0x08A07C00,
    A64_CASP_64 = 0x48207C00,
    A64_CAS_ACQUIRES = 1 << 22,
    A64_LDAR = 0x08DFFC00,
    A64_STLR = 0x089FFC00,
    A64_LDADD = 0x38200000,
    A64_LDCLR = 0x38201000,
    A64_LDEOR = 0x38202000,
    A64_LDSET = 0x38203000,
    A64_LDSMAX = 0x38204000,
    A64_LDSMIN = 0x38205000,
    A64_LDUMAX = 0x38206000,
    A64_LDUMIN = 0x38207000,
    A64_SWP = 0x38208000,
    A64_UPDATE_RELEASES = 1 << 22,
    A64_UPDATE_ACQUIRES = 1 << 23,

    A64_B = 0x14000000,
    A64_B_CONDITION = 0x54000000,
    A64_CBZ = 0x34000000,
    A64_TBZ = 0x36000000,
    A64_IF_NONZERO = 1 << 24,
    A64_UDF = 0
};

/* An enum cannot hold the top bit. */
#define A64_WIDE UINT32_C(0x80000000) /* the 64-bit form */
#define A64_ADRP UINT32_C(0x90000000)
#define A64_BL UINT32_C(0x94000000)
#define A64_BR UINT32_C(0xD61F0000)
#define A64_BLR UINT32_C(0xD63F0000)
#define A64_RET UINT32_C(0xD65F03C0)
#define A64_NOP UINT32_C(0xD503201F)
#define A64_DMB_ISH UINT32_C(0xD5033BBF)
#define A64_DMB_ISHLD UINT32_C(0xD50339BF)
#define A64_MRS_THREAD_POINTER UINT32_C(0xD53BD040)

static inline uint32_t a64_rn(uint32_t number) {
    return (number & 31) << 5;
}

static inline uint32_t a64_rm(uint32_t number) {
    return (number & 31) << 16;
}

/* Also the second register of a pair. */
static inline uint32_t a64_ra(uint32_t number) {
    return (number & 31) << 10;
}

static inline uint32_t a64_fields(uint32_t rd, uint32_t rn, uint32_t rm) {
    return (rd & 31) | a64_rn(rn) | a64_rm(rm);
}

static inline uint32_t a64_condition(uint32_t condition) {
    return condition << 12;
}

/* The form of an integer instruction in which `type` is computed. */
static inline uint32_t a64_sized(uint32_t word, ir_type_id type) {
    return type > IR_U32 ? word | A64_WIDE : word;
}

static inline uint32_t a64_width(ir_type_id type) {
    return type > IR_U32 ? 64 : 32;
}

static inline uint32_t a64_precision(ir_type_id type) {
    return type == IR_F16 ? 3 : type == IR_F64;
}

static inline uint32_t a64_float(uint32_t word, ir_type_id type) {
    return word | a64_precision(type) << 22;
}

/* An fmov between the banks, for the float `type`. An f16 goes as 32 bits. */
static inline uint32_t a64_transfer(uint32_t word, ir_type_id type) {
    return type == IR_F64 ? a64_float(word, type) | A64_WIDE : word;
}

/* The logarithm of the bytes of a type that lives in registers. */
static inline uint32_t a64_size_log(ir_type_id type) {
    static const uint8_t logs[IR_F128 + 1] = {[IR_U16] = 1,     [IR_U32] = 2, [IR_U64] = 3,
                                              [IR_POINTER] = 3, [IR_F16] = 1, [IR_F32] = 2,
                                              [IR_F64] = 3,     [IR_F128] = 4};
    return logs[type];
}

/* The form of a load, a store or an atomic that accesses a `type`. */
static inline uint32_t a64_accessing(uint32_t word, ir_type_id type) {
    return word | (a64_size_log(type) & 3) << 30 | (type > IR_POINTER ? A64_FLOATS : 0) |
           (type == IR_F128 ? A64_LOADS_SIGNED : 0);
}

/* The fields that shift Rm; `kind` is a shift_kind. */
static inline uint32_t a64_shifted(uint32_t kind, uint32_t count) {
    return kind << 22 | count << 10;
}

/* The field that extends Rm from `type`, in a sum or an address. */
static inline uint32_t a64_extending(ir_type_id type, bool is_signed) {
    return (a64_size_log(type) | (is_signed ? 4 : 0)) << 13;
}

/* SBFM, BFM or UBFM, which rotate right and keep bits up to `top`; or EXTR, with no rotation. */
static inline uint32_t a64_bit_field(uint32_t word, ir_type_id type, uint32_t rotation,
                                     uint32_t top) {
    return word | (type > IR_U32 ? A64_WIDE | 1 << 22 : 0) |
           (rotation & (a64_width(type) - 1)) << 16 | top << 10;
}

/* The sum of Rn and `constant`, or 0 if no one instruction holds it. */
static inline uint32_t a64_add_immediate(int64_t constant) {
    uint64_t size = constant < 0 ? 0 - (uint64_t)constant : (uint64_t)constant;
    uint32_t word = A64_ADD_IMMEDIATE | (constant < 0 ? A64_SUBTRACTS : 0);
    if (size < 4096) {
        return word | (uint32_t)size << 10;
    }
    return size & ~UINT64_C(0xFFF000) ? 0 : word | 1 << 22 | (uint32_t)size >> 2;
}

/* The multiply-add of two words into a whole register. */
static inline uint32_t a64_long_multiply(bool is_signed) {
    return (is_signed ? A64_SMADDL : A64_UMADDL) | A64_WIDE;
}

static inline uint32_t a64_test_bit(uint32_t bit) {
    return A64_TBZ | (bit >> 5) << 31 | (bit & 31) << 19;
}

/* AND, ORR, EOR or TST with the constant `bits` of `type`, or 0 if no instruction holds it. */
uint32_t a64_logical_immediate(uint32_t word, ir_type_id type, uint64_t bits);

#endif
