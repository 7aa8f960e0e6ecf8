/* What the files of ir_finish() share. Each step gives false with an error. */
#ifndef ANALYSIS_FINISHER_H
#define ANALYSIS_FINISHER_H

#include "analysis/flow.h"
#include "ir/function_memory.h"

typedef struct finisher {
    const ir_builder *builder;
    flow_graph graph;
    ir_ref *renamed;    /* set for the leaves, and for each instruction once it is placed */
    ir_ref *list_users; /* room for the instructions that have a list */
    ir_ref false_leaf;  /* exists if the builder bypassed any instruction */
    ir_function *function;
    ir_function_arrays out;
    uint32_t list_count, list_capacity;
} finisher;

/* Records a fault, at the location of `near`. Messages use the builder's block numbers. */
__attribute__((cold, format(printf, 3, 4))) bool finish_fail(const ir_builder *builder, ir_ref near,
                                                             const char *format, ...);
/* Records that `value` does not reach `block`, where `user` needs it. */
__attribute__((cold)) bool finish_fail_dominance(const ir_builder *builder, ir_ref user,
                                                 ir_ref value, uint32_t block);
bool finish_check_terminated(const ir_builder *builder, uint32_t block);

/* Places every instruction, and writes all but the phis. */
bool finish_copy_instructions(const finisher *self);
/* Writes the phis. Their inputs may come later in the order, so this follows the copy. */
bool finish_write_phis(finisher *self);
/* Counts uses again with saturation, for a function that has enough operands to wrap a count. */
void finish_recount_uses(const finisher *self);
/* Turns each bypassed instruction that has no user into `not false`. It then no longer counts as a
 * user of its operands, which would keep a comparison from fusing with its branch. */
void finish_release_bypassed(const finisher *self);

/* What renumbering an operand needs, apart so that it stays in registers. */
typedef struct renamer {
    const ir_origin *origins;
    flow_node *const *node_of;
    ir_ref *renamed;
    uint16_t *use_counts;
} renamer;

static ALWAYS_INLINE renamer renamer_of(const finisher *self) {
    return (renamer){self->builder->origins, self->graph.node_of, self->renamed,
                     self->out.use_counts};
}

/* Renumbers and counts `*operand`, or leaves it and gives false if it does not reach the node with
 * tree number `number`. Within a block, values are made before their users. */
static ALWAYS_INLINE bool finish_use(renamer with, uint32_t number, ir_ref *operand) {
    const flow_node *home = with.node_of[with.origins[*operand].block];
    if (UNLIKELY(number - home->number >= home->span)) {
        return false;
    }
    *operand = with.renamed[*operand];
    with.use_counts[*operand]++; /* may wrap: see finish_recount_uses() */
    return true;
}

#endif
