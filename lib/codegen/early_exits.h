/* Shrink-wrapping: paths that return before the first call run without a frame. Their records
 * come first, up to a FORM_PROLOGUE, and nothing after that goes back to them. */
#ifndef CODEGEN_EARLY_EXITS_H
#define CODEGEN_EARLY_EXITS_H

#include "codegen/flow.h"
#include "codegen/machine.h"

/* Before allocation: sets such paths apart, if that pays, and keeps `graph` current. The function
 * has no addressed labels. False when memory is out. */
bool separate_early_exits(machine_function *function, flow *graph, arena *scratch);

/* After allocation: puts the prologue back at the entry if those paths need a frame after all. */
void confirm_early_exits(machine_function *function, const record_list *allocated,
                         const register_file *file);

#endif
