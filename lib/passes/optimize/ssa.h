/* Turns variables into values and phis: for promotion, and for values that copies of a block have
 * given several definitions. The graph's analysis must be current.
 *
 * The accesses of one variable in one block are reported together, in their order. */
#ifndef PASSES_OPTIMIZE_SSA_H
#define PASSES_OPTIMIZE_SSA_H

#include "passes/optimize/graph.h"

typedef struct ssa_variable {
    ir_type_id type;
    uint32_t writes, reads; /* lists of accesses: each block's last write and first read */
    uint32_t block;         /* of the latest access */
    ir_ref value;           /* after that access */
} ssa_variable;

typedef struct ssa_access {
    uint32_t block;
    ir_ref value;
    uint32_t next;
} ssa_access;

typedef struct ssa_solver {
    graph *self;
    VECTOR(ssa_variable) variables; /* variable 0 is none */
    VECTOR(ssa_access) accesses;    /* likewise */
} ssa_solver;

ssa_solver ssa_start(graph *self);
/* It is zero until written. */
uint32_t ssa_new_variable(ssa_solver *solver, ir_type_id type);
void ssa_write(ssa_solver *solver, uint32_t variable, uint32_t block, ir_ref value);
/* The variable's value at this point of `block`. That may be a stand-in which ssa_solve() will
 * replace: the unlinked instruction `stand_in`, or a new one if that is 0. */
ir_ref ssa_read(ssa_solver *solver, uint32_t variable, uint32_t block, ir_ref stand_in);
/* Replaces every stand-in, and makes only the phis that they need. */
void ssa_solve(ssa_solver *solver);

#endif
