/* The generator: turns checked syntax into calls of cgen's builder. */
#ifndef TOY_GENERATE_H
#define TOY_GENERATE_H

#include "check.h"

/* Where `break` and `continue` go. */
typedef struct Loop {
    cgen_block exit, step;
} Loop;

/* The state for one cgen function. */
typedef struct Generator {
    Compiler *compiler;
    cgen_builder *b;
    Position position; /* of the instructions being built */
    Loop loop;
    cgen_scope scope; /* invalid without -g */
    bool is_main, is_in_body, names_globals;
} Generator;

/* Storage: a variable, memory, or some bits of an integer in memory. */
typedef struct Place {
    Type *type;
    cgen_variable variable;
    cgen_value address;
    uint64_t flags;
    cgen_type host; /* that integer */
    uint32_t bit_offset;
} Place;

/* generate_expression.c */

cgen_value generate_expression(Generator *g, const Expression *e);
/* Applies `op` to `left` and the value of `right`, which for a shift has a type of its own. */
cgen_value generate_operator(Generator *g, const Operator *op, Type *type, cgen_value left,
                             const Expression *right);
/* Converts between numbers, bools and pointers, or from a lane to a vector. */
cgen_value generate_conversion(Generator *g, cgen_value value, Type *from, Type *to);
cgen_value generate_uint(Generator *g, Type *type, uint64_t value);

Place generate_place(Generator *g, const Expression *e);
/* Copies `value` to new stack memory. */
Place spill(Generator *g, Type *type, cgen_value value);
Place element_place(Generator *g, cgen_value first, Type *element, cgen_value index);
cgen_value load(Generator *g, Place place);
void store(Generator *g, Place place, cgen_value value);

/* What is built between these two comes from `position`; that is where its errors and traps are
 * reported. The first returns the enclosing position, for the second. */
Position begin_node(Generator *g, Position position);
void end_node(Generator *g, Position outer);

/* generate_statement.c */

void generate_function(Compiler *compiler, const Declaration *function);
/* `e` may be NULL, or a call that has no result. */
void generate_return(Generator *g, const Expression *e);

/* A loop over a range of integers. What is built between the two calls is its body. */
typedef struct CountedLoop {
    Loop loop;
    cgen_block test;
    cgen_value counter;
} CountedLoop;

CountedLoop begin_counted_loop(Generator *g, Type *type, cgen_value first, cgen_value end);
void end_counted_loop(Generator *g, CountedLoop counted);

/* builtins.c and print.c */

cgen_value generate_builtin(Generator *g, const Expression *e);
/* `values` are those of all the arguments. */
void generate_print(Generator *g, const Expression *e, const cgen_value *values);

/* debug.c, for -g */

void describe_program(Compiler *compiler);
cgen_scope describe_definition(const Declaration *function);
void describe_local(Generator *g, const Declaration *local, uint64_t flags);
void describe_global(const Declaration *global);
/* Once all of those are done. */
void describe_structs(Compiler *compiler);

/* evaluate.c. Each expression runs at compile time, and sees the globals' initial values. */

/* The bits of a number, the lowest word first. */
uint64_t *evaluate_words(const Expression *e);
cgen_value evaluate_constant(Generator *g, const Expression *e);
/* Defines the symbol of `global` as its initial value. */
void evaluate_data(const Declaration *global);
/* Says what a trap in the node being built means, for the evaluator's report. */
void note_hazard(Generator *g, const char *meaning);

#endif
