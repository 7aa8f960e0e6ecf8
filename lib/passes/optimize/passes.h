/* The optimizer's passes. Each prunes and analyses the graph first if it relies on that, and notes
 * in `needs` what it leaves for others. None is ever needed for correctness. */
#ifndef PASSES_OPTIMIZE_PASSES_H
#define PASSES_OPTIMIZE_PASSES_H

#include "passes/optimize/program.h"

typedef void graph_pass(graph *self);

graph_pass optimize_inline, optimize_promote, optimize_simplify, optimize_thread,
    optimize_if_convert, optimize_rotate, optimize_unroll, optimize_hoist, optimize_induction,
    optimize_idioms, optimize_dead_stores, optimize_sibling_calls, optimize_place;

/* Part of if-conversion. Gives whether the SWITCH that ends `block` became a BRANCH. */
bool switch_to_table(graph *self, uint32_t block);

/* What the limits on growth are divided by. Machines with 32-bit addresses are short of room, and
 * sizes here count constants as free. */
static inline uint32_t optimize_thrift(const graph *self) {
    return self->context->target.layout.pointer_size == 4 ? 4
           : self->program->manager->has_long_constants   ? 2
                                                          : 1;
}

/* Runs those that are on. Gives NULL on failure, which is no error if the function only took too
 * much work. */
ir_function *optimize_function(program *whole, graph *self, const ir_function *source);

/* Whether `callee`, which nothing refers to but one call in `caller`, had better go into that as it
 * stands, without being optimized first. `host` is the function that `caller` goes into, or itself.
 */
bool inline_absorbs(const program *whole, uint32_t host, uint32_t caller, uint32_t callee);

#endif
