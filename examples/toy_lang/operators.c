/* The operators. One table tells each stage what it needs to know about them. */
#include "syntax.h"

static const Operator operators[] = {
    {"or", 2, 1, OPERATOR_LOGICAL, {NONE, CGEN_OP_OR, NONE}},
    {"and", 2, 2, OPERATOR_LOGICAL, {NONE, CGEN_OP_AND, NONE}},
    {"==", 2, 3, OPERATOR_EQUALITY, {CGEN_EQ, CGEN_EQ, CGEN_FEQ}},
    {"!=", 2, 3, OPERATOR_EQUALITY, {CGEN_NE, CGEN_NE, CGEN_FNE}},
    {"<", 2, 3, OPERATOR_ORDER, {CGEN_SLT, CGEN_ULT, CGEN_FLT}},
    {"<=", 2, 3, OPERATOR_ORDER, {CGEN_SLE, CGEN_ULE, CGEN_FLE}},
    {">", 2, 3, OPERATOR_ORDER, {CGEN_SGT, CGEN_UGT, CGEN_FGT}},
    {">=", 2, 3, OPERATOR_ORDER, {CGEN_SGE, CGEN_UGE, CGEN_FGE}},
    {"&", 2, 4, OPERATOR_BITWISE, {CGEN_OP_AND, CGEN_OP_AND, NONE}},
    {"|", 2, 4, OPERATOR_BITWISE, {CGEN_OP_OR, CGEN_OP_OR, NONE}},
    {"^", 2, 4, OPERATOR_BITWISE, {CGEN_OP_XOR, CGEN_OP_XOR, NONE}},
    {"<<", 2, 5, OPERATOR_SHIFT, {CGEN_OP_SHL, CGEN_OP_SHL, NONE}},
    {">>", 2, 5, OPERATOR_SHIFT, {CGEN_OP_ASHR, CGEN_OP_LSHR, NONE}},
    {"+", 2, 6, OPERATOR_CHECKED, {CGEN_OP_ADD, CGEN_OP_ADD, CGEN_OP_FADD}},
    {"-", 2, 6, OPERATOR_CHECKED, {CGEN_OP_SUB, CGEN_OP_SUB, CGEN_OP_FSUB}},
    {"+%", 2, 6, OPERATOR_TOTAL, {CGEN_OP_ADD, CGEN_OP_ADD, NONE}},
    {"-%", 2, 6, OPERATOR_TOTAL, {CGEN_OP_SUB, CGEN_OP_SUB, NONE}},
    {"+|", 2, 6, OPERATOR_TOTAL, {CGEN_OP_SADD_SAT, CGEN_OP_UADD_SAT, NONE}},
    {"-|", 2, 6, OPERATOR_TOTAL, {CGEN_OP_SSUB_SAT, CGEN_OP_USUB_SAT, NONE}},
    {"*", 2, 7, OPERATOR_CHECKED, {CGEN_OP_MUL, CGEN_OP_MUL, CGEN_OP_FMUL}},
    {"*%", 2, 7, OPERATOR_TOTAL, {CGEN_OP_MUL, CGEN_OP_MUL, NONE}},
    {"*|", 2, 7, OPERATOR_TOTAL, {CGEN_OP_SMUL_SAT, CGEN_OP_UMUL_SAT, NONE}},
    {"/", 2, 7, OPERATOR_DIVISION, {CGEN_OP_SDIV, CGEN_OP_UDIV, CGEN_OP_FDIV}},
    {"%", 2, 7, OPERATOR_DIVISION, {CGEN_OP_SREM, CGEN_OP_UREM, NONE}},

    /* These come before their operand. */
    {"!", 1, 0, OPERATOR_LOGICAL, {NONE, CGEN_OP_NOT, NONE}},
    {"~", 1, 0, OPERATOR_TOTAL, {CGEN_OP_NOT, CGEN_OP_NOT, NONE}},
    {"-", 1, 0, OPERATOR_CHECKED, {CGEN_OP_NEG, NONE, CGEN_OP_FNEG}},

    /* These are written as calls. */
    {"@min", 2, 0, OPERATOR_TOTAL, {CGEN_OP_MIN, CGEN_OP_UMIN, CGEN_OP_FMIN}},
    {"@max", 2, 0, OPERATOR_TOTAL, {CGEN_OP_MAX, CGEN_OP_UMAX, CGEN_OP_FMAX}},
    {"@rotl", 2, 0, OPERATOR_TOTAL, {NONE, CGEN_OP_ROTL, NONE}},
    {"@rotr", 2, 0, OPERATOR_TOTAL, {NONE, CGEN_OP_ROTR, NONE}},
    {"@divTrunc", 2, 0, OPERATOR_DIVISION, {CGEN_OP_SDIV, CGEN_OP_UDIV, NONE}},
    {"@rem", 2, 0, OPERATOR_DIVISION, {CGEN_OP_SREM, CGEN_OP_UREM, NONE}},
    {"@abs", 1, 0, OPERATOR_TOTAL, {CGEN_OP_ABS, NONE, CGEN_OP_FABS}},
    {"@sqrt", 1, 0, OPERATOR_TOTAL, {NONE, NONE, CGEN_OP_SQRT}},
    {"@floor", 1, 0, OPERATOR_TOTAL, {NONE, NONE, CGEN_OP_FLOOR}},
    {"@ceil", 1, 0, OPERATOR_TOTAL, {NONE, NONE, CGEN_OP_CEIL}},
    {"@trunc", 1, 0, OPERATOR_TOTAL, {NONE, NONE, CGEN_OP_FTRUNC}},
    {"@round", 1, 0, OPERATOR_TOTAL, {NONE, NONE, CGEN_OP_ROUND}},
    {"@clz", 1, 0, OPERATOR_COUNT, {CGEN_OP_CLZ, CGEN_OP_CLZ, NONE}},
    {"@ctz", 1, 0, OPERATOR_COUNT, {CGEN_OP_CTZ, CGEN_OP_CTZ, NONE}},
    {"@popCount", 1, 0, OPERATOR_COUNT, {CGEN_OP_POPCOUNT, CGEN_OP_POPCOUNT, NONE}},
    {"@byteSwap", 1, 0, OPERATOR_TOTAL, {CGEN_OP_BYTE_SWAP, CGEN_OP_BYTE_SWAP, NONE}},
    {"@bitReverse", 1, 0, OPERATOR_TOTAL, {CGEN_OP_BIT_REVERSE, CGEN_OP_BIT_REVERSE, NONE}},
};

const Operator *find_operator(const char *text, size_t length, size_t operand_count) {
    for (const Operator *op = operators; op < operators + COUNT_OF(operators); op++) {
        if (starts_with(text, op->text) && strlen(op->text) == length &&
            op->operand_count == operand_count) {
            return op;
        }
    }
    return NULL;
}

bool is_comparison(const Operator *op) {
    return op->kind == OPERATOR_EQUALITY || op->kind == OPERATOR_ORDER;
}

int choose(Choice choice, Type *type) {
    if (lane_of(type)->kind == TYPE_FLOAT) {
        return choice.if_float;
    }
    return is_signed(lane_of(type)) ? choice.if_signed : choice.if_unsigned;
}
