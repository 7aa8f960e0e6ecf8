/* The allocation checker. It shares no logic with the allocators: it runs a function's records
 * before and after allocation side by side, on symbols, and proves that on every path each operand
 * finds its value, in a location that the record allows. */
#ifndef CODEGEN_CHECK_H
#define CODEGEN_CHECK_H

#include "codegen/machine.h"

/* Copies what an allocator may change, into `scratch`. False when memory is out. */
bool check_remember(machine_function *copy, const machine_function *function, arena *scratch);

typedef struct allocation_fault {
    const char *reason; /* NULL if there is none */
    uint32_t position;  /* among the allocated records */
} allocation_fault;

/* `before` is from check_remember(), and `after` is what the allocator left. The answer means
 * nothing if memory ran out. */
allocation_fault check_allocation(const machine_function *before, const machine_function *after,
                                  const record_list *allocated, const register_file *file,
                                  arena *scratch);

#endif
