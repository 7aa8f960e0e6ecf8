/* The two register allocators. Each fills `allocated` with the function's records, with locations
 * for their operands and moves in between, and completes its frame. Each may rename virtual
 * registers in the function's own records. False when memory is out. */
#ifndef CODEGEN_ALLOCATE_H
#define CODEGEN_ALLOCATE_H

#include "codegen/flow.h"
#include "codegen/spill_slots.h"

bool allocate_fast(machine_function *function, spill_slots *slots, arena *scratch,
                   record_list *allocated);

/* It hands a function with too much live at once to allocate_fast(). */
bool allocate_global(machine_function *function, const flow *graph, spill_slots *slots,
                     arena *scratch, record_list *allocated);

#endif
