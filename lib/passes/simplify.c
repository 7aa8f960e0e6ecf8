/* The simplify pass: one plain sweep, which drops dead instructions and folds the rest again. */
#include "passes/rewriter.h"

ir_function *pass_simplify(pass_manager *manager, const ir_function *function) {
    static const rewriter_hooks hooks = {.visit = rewriter_copy};
    rewriter sweep;
    return rewriter_start(&sweep, manager, function) ? rewriter_finish(&sweep, &hooks) : NULL;
}
