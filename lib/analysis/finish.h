/* Turns a builder's work into a finished function (ir/function.h). */
#ifndef ANALYSIS_FINISH_H
#define ANALYSIS_FINISH_H

#include "ir/builder.h"

/* Orders the blocks, finds dominators and loops, renumbers the instructions and counts their
 * uses, checking terminators, phis and dominance on the way. Gives one heap block, to be freed
 * with heap_free(), or NULL with an error. The builder still has to be released. */
ir_function *ir_finish(ir_builder *builder);
/* The same for a rewrite of `source`. If that has changed no edge, the flow is not analysed again.
 */
ir_function *ir_finish_rewrite(ir_builder *builder, const ir_function *source);

#endif
