/* The ELF writer's one internal call. The rest is in <cgen/code.h>. */
#ifndef CODE_ELF_OBJECT_H
#define CODE_ELF_OBJECT_H

#include "code/code.h"

/* Writes the object, of cgen_code_object_size() bytes, with each section's address in its header.
 * That is how a debugger learns where loaded code is. */
bool code_copy_placed_object(const cgen_code *code, const cgen_placement *placements, void *memory,
                             cgen_error *error);

#endif
