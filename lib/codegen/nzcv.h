/* Conditions on the four flags N, Z, C and V, for machines whose subtraction leaves C set when it
 * does not borrow. `condition ^ 1` is the opposite, as a branch record needs. */
#ifndef CODEGEN_NZCV_H
#define CODEGEN_NZCV_H

#include <cgen/arithmetic.h>

/* In the order of the hardware's condition field. */
typedef enum nzcv_condition {
    NZCV_EQ,
    NZCV_NE,
    NZCV_HS, /* also: a sum carried */
    NZCV_LO, /* also: a difference borrowed */
    NZCV_MI,
    NZCV_PL,
    NZCV_VS,
    NZCV_VC,
    NZCV_HI,
    NZCV_LS,
    NZCV_GE,
    NZCV_LT,
    NZCV_GT,
    NZCV_LE,
    /* No one field tests these. They hold when MI or GT does, and when EQ or VS does. */
    NZCV_MI_OR_GT,
    NZCV_EQ_OR_VS
} nzcv_condition;

/* The condition under which `predicate` holds, after an integer or a float comparison. The latter
 * sets N for less, Z and C for equal, C for greater, and C and V for unordered. */
static inline nzcv_condition nzcv_of(cgen_predicate predicate) {
    static const uint8_t conditions[] = {
        [CGEN_EQ / 2] = NZCV_EQ,       [CGEN_SLT / 2] = NZCV_LT,
        [CGEN_SGT / 2] = NZCV_GT,      [CGEN_ULT / 2] = NZCV_LO,
        [CGEN_UGT / 2] = NZCV_HI,      [CGEN_FEQ / 2] = NZCV_EQ,
        [CGEN_FLT / 2] = NZCV_MI,      [CGEN_FLE / 2] = NZCV_LS,
        [CGEN_FGT / 2] = NZCV_GT,      [CGEN_FGE / 2] = NZCV_GE,
        [CGEN_FORDERED / 2] = NZCV_VC, [CGEN_FLT_OR_GT / 2] = NZCV_MI_OR_GT};
    return (nzcv_condition)(conditions[predicate / 2] ^ (predicate & 1));
}

/* The integer condition that means the same with the operands exchanged. */
static inline nzcv_condition nzcv_mirrored(nzcv_condition condition) {
    static const uint8_t mirrors[] = {[NZCV_EQ] = NZCV_EQ, [NZCV_NE] = NZCV_NE, [NZCV_HS] = NZCV_LS,
                                      [NZCV_LO] = NZCV_HI, [NZCV_HI] = NZCV_LO, [NZCV_LS] = NZCV_HS,
                                      [NZCV_GE] = NZCV_LE, [NZCV_LT] = NZCV_GT, [NZCV_GT] = NZCV_LT,
                                      [NZCV_LE] = NZCV_GE};
    return (nzcv_condition)mirrors[condition];
}

#endif
