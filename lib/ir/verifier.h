/* What the verifier's files share. The flow graph is checked first (verify_flow.c), and the
 * checks of the instructions (verify.c) rely on it. */
#ifndef IR_VERIFIER_H
#define IR_VERIFIER_H

#include "ir/module.h"

/* A block's subtree, in a preorder of the dominator tree. */
typedef struct dominated_range {
    uint32_t first, count;
} dominated_range;

typedef struct verifier {
    cgen_context *context;
    const cgen_module *module;
    const ir_function *function;
    dominated_range *dominated; /* for each block, once the flow graph has passed */

    /* The place being checked. */
    uint32_t block;
    ir_ref ref; /* 0 while it is the block itself */
} verifier;

/* Records `fault` at the place being checked. */
__attribute__((cold)) void verifier_report(const verifier *self, const char *fault);

static inline bool verifier_require(const verifier *self, bool condition, const char *fault) {
    if (UNLIKELY(!condition)) {
        verifier_report(self, fault);
    }
    return condition;
}

static inline bool verifier_dominates(const verifier *self, uint32_t dominator, uint32_t block) {
    const dominated_range *range = &self->dominated[dominator];
    return self->dominated[block].first - range->first < range->count;
}

/* Checks the blocks, their edges, order, dominators and loops. Allocates from scratch. */
bool verifier_check_flow(verifier *self);

#endif
