/* The fast tier's register allocator. */
#ifndef CODEGEN_ALLOCATE_FAST_H
#define CODEGEN_ALLOCATE_FAST_H

#include "codegen/spill_slots.h"

/* Fills `allocated` with the function's records, with locations for their operands and moves in
 * between, and completes its frame. False when memory is out. */
bool allocate_fast(machine_function *function, spill_slots *slots, arena *scratch,
                   record_list *allocated);

#endif
