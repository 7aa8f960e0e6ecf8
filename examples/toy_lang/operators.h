/* The binary operators. One table tells each stage what it needs to know about them. */
#ifndef TOY_OPERATORS_H
#define TOY_OPERATORS_H

#include "types.h"

typedef enum OperatorKind {
    OPERATOR_LOGICAL,
    OPERATOR_EQUALITY,
    OPERATOR_ORDER,
    OPERATOR_BITWISE,
    OPERATOR_SHIFT,
    OPERATOR_ARITHMETIC, /* wraps or saturates */
    OPERATOR_CHECKED,    /* traps when an integer overflows */
    OPERATOR_DIVISION
} OperatorKind;

/* A cgen integer has no sign, so the front end picks each operation by its own type. The members
 * are all cgen_op, cgen_predicate or cgen_rmw values. */
typedef struct Choice {
    int if_signed, if_unsigned, if_float;
} Choice;

enum {
    NO_CHOICE = -1
};

typedef struct Operator {
    const char *text;
    int precedence; /* the higher, the tighter */
    OperatorKind kind;
    Choice choice;
} Operator;

/* The operator that is spelled as the `length` bytes at `text`, or NULL. */
const Operator *find_operator(const char *text, size_t length);

bool is_comparison(const Operator *op);

/* The member of `choice` for `type`, or for its lanes. Bools and pointers count as unsigned. */
int choose(Choice choice, const Type *type);

#endif
