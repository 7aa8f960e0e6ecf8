/* The table of binary operators. */
#include "operators.h"

#include <string.h>

static const Operator operators[] = {
    {"or", 1, OPERATOR_LOGICAL, {NO_CHOICE, CGEN_OP_OR, NO_CHOICE}},
    {"and", 2, OPERATOR_LOGICAL, {NO_CHOICE, CGEN_OP_AND, NO_CHOICE}},
    {"==", 3, OPERATOR_EQUALITY, {CGEN_EQ, CGEN_EQ, CGEN_FEQ}},
    {"!=", 3, OPERATOR_EQUALITY, {CGEN_NE, CGEN_NE, CGEN_FNE}},
    {"<", 3, OPERATOR_ORDER, {CGEN_SLT, CGEN_ULT, CGEN_FLT}},
    {"<=", 3, OPERATOR_ORDER, {CGEN_SLE, CGEN_ULE, CGEN_FLE}},
    {">", 3, OPERATOR_ORDER, {CGEN_SGT, CGEN_UGT, CGEN_FGT}},
    {">=", 3, OPERATOR_ORDER, {CGEN_SGE, CGEN_UGE, CGEN_FGE}},
    {"&", 4, OPERATOR_BITWISE, {CGEN_OP_AND, CGEN_OP_AND, NO_CHOICE}},
    {"|", 4, OPERATOR_BITWISE, {CGEN_OP_OR, CGEN_OP_OR, NO_CHOICE}},
    {"^", 4, OPERATOR_BITWISE, {CGEN_OP_XOR, CGEN_OP_XOR, NO_CHOICE}},
    {"<<", 5, OPERATOR_SHIFT, {CGEN_OP_SHL, CGEN_OP_SHL, NO_CHOICE}},
    {">>", 5, OPERATOR_SHIFT, {CGEN_OP_ASHR, CGEN_OP_LSHR, NO_CHOICE}},
    {"+", 6, OPERATOR_CHECKED, {CGEN_OP_ADD, CGEN_OP_ADD, CGEN_OP_FADD}},
    {"-", 6, OPERATOR_CHECKED, {CGEN_OP_SUB, CGEN_OP_SUB, CGEN_OP_FSUB}},
    {"+%", 6, OPERATOR_ARITHMETIC, {CGEN_OP_ADD, CGEN_OP_ADD, NO_CHOICE}},
    {"-%", 6, OPERATOR_ARITHMETIC, {CGEN_OP_SUB, CGEN_OP_SUB, NO_CHOICE}},
    {"+|", 6, OPERATOR_ARITHMETIC, {CGEN_OP_SADD_SAT, CGEN_OP_UADD_SAT, NO_CHOICE}},
    {"-|", 6, OPERATOR_ARITHMETIC, {CGEN_OP_SSUB_SAT, CGEN_OP_USUB_SAT, NO_CHOICE}},
    {"*", 7, OPERATOR_CHECKED, {CGEN_OP_MUL, CGEN_OP_MUL, CGEN_OP_FMUL}},
    {"*%", 7, OPERATOR_ARITHMETIC, {CGEN_OP_MUL, CGEN_OP_MUL, NO_CHOICE}},
    {"*|", 7, OPERATOR_ARITHMETIC, {CGEN_OP_SMUL_SAT, CGEN_OP_UMUL_SAT, NO_CHOICE}},
    {"/", 7, OPERATOR_DIVISION, {CGEN_OP_SDIV, CGEN_OP_UDIV, CGEN_OP_FDIV}},
    {"%", 7, OPERATOR_DIVISION, {CGEN_OP_SREM, CGEN_OP_UREM, NO_CHOICE}},
};

const Operator *find_operator(const char *text, size_t length) {
    for (const Operator *op = operators; op < operators + COUNT_OF(operators); op++) {
        if (op->text[0] == text[0] && strlen(op->text) == length &&
            strncmp(op->text, text, length) == 0) {
            return op;
        }
    }
    return NULL;
}

bool is_comparison(const Operator *op) {
    return op->kind == OPERATOR_EQUALITY || op->kind == OPERATOR_ORDER;
}

int choose(Choice choice, const Type *type) {
    const Type *lane = lane_of(type);
    if (lane->kind == TYPE_FLOAT) {
        return choice.if_float;
    }
    return lane->is_signed ? choice.if_signed : choice.if_unsigned;
}
