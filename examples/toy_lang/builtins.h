/* The builtins: calls that begin with `@`. */
#ifndef TOY_BUILTINS_H
#define TOY_BUILTINS_H

#include "generate.h"

Type *check_builtin(Checker *c, Expression *e, Type *hint);
cgen_value generate_builtin(Generator *g, const Expression *e);

/* @print, in print.c. */
Type *check_print(Checker *c, Expression *e, Type *hint);
cgen_value generate_print(Generator *g, const Expression *e);

#endif
