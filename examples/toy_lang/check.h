/* The checker: binds names, gives each expression a type, and makes conversions explicit.
 *
 * It leaves to cgen the rules that cgen checks anyway, such as equal widths in a bit cast. The
 * generator reports a refusal at the expression that caused it. */
#ifndef TOY_CHECK_H
#define TOY_CHECK_H

#include "syntax.h"

/* The state for one function, or for one expression that runs at compile time. */
typedef struct Checker {
    Compiler *compiler;
    Declaration *locals; /* the innermost in scope */
    Type *result;
    bool *loop_has_break; /* NULL outside loops */
} Checker;

/* For an expression inside `c` that runs at compile time: it sees the locals, but owns none. */
#define COMPTIME_CHECKER(c) (&(Checker){.compiler = (c)->compiler, .locals = (c)->locals})

/* check_type.c */

/* The local or global that the name `e` refers to, or NULL. */
Declaration *look_up(Checker *c, const Expression *e);
bool denotes_type(Checker *c, const Expression *e);
Type *check_type(Checker *c, Expression *e);
/* Like check_type(), but refuses void. */
Type *check_value_type(Checker *c, Expression *e);

/* The cgen type that holds a `type`. For a struct, this also fills in `type->members`. */
cgen_type ir_type(Compiler *compiler, Type *type);
cgen_type ir_signature(Compiler *compiler, const Type *function);

/* check_expression.c */

/* Gives `e` its type. Literals adopt the type `hint` if they can; it may be NULL. */
Type *check_expression(Checker *c, Expression *e, Type *hint);
/* Checks `e`, and converts it to `type`. */
void check_as(Checker *c, Expression *e, Type *type);
/* Checks two expressions, and converts one to the type of the other. */
Type *check_pair(Checker *c, Expression *left, Expression *right, Type *hint);
/* Checks an operand of any integer type. */
void check_integer(Checker *c, Expression *e);
/* Fails unless `op` applies to a `type`. */
void check_operator(Checker *c, const Operator *op, const Type *type, Position position);
/* Turns `e` into the literal `value`, whose type is usize unless `hint` has a better one. */
Type *replace_with_size(Checker *c, Expression *e, uint64_t value, Type *hint);

/* check_statement.c */

/* Finds the type of `d`: from its annotation, or else by checking its value. */
void check_declared_type(Checker *c, Declaration *d);
/* Checks the value of `d`, if check_declared_type() has not. */
void check_initial_value(Checker *c, Declaration *d);
void check_function(Checker *c, Declaration *function);
_Noreturn void fail_redeclared(Compiler *compiler, const Declaration *d);

#endif
