/* Running checked expressions at compile time. Each sees the globals at their initial values. */
#ifndef TOY_EVALUATE_H
#define TOY_EVALUATE_H

#include "syntax.h"

/* The value of the usize `e`. */
uint64_t evaluate_integer(Compiler *compiler, const Expression *e);

/* The value of `e`, as a constant of `builder`. */
cgen_value evaluate_constant(Compiler *compiler, const Expression *e, cgen_builder *builder);

/* Defines the symbol of `global` as its initial value. */
void evaluate_data(Compiler *compiler, const Declaration *global);

#endif
