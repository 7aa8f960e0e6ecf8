/* What the pass manager needs of the pass inline-tiny. */
#ifndef PASSES_INLINE_TINY_H
#define PASSES_INLINE_TINY_H

#include "passes/manager.h"

/* Sets the manager's `wants_inlining`, if any tiny function does. False when memory is out. */
bool inline_tiny_survey(pass_manager *manager);
/* Whether the pass is worth its time on `function`. */
bool inline_tiny_is_due(const pass_manager *manager, const ir_function *function);
pass_function pass_inline_tiny;

#endif
