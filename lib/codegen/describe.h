/* Tells the DWARF writer what became of a function: where its lines and its variables went. */
#ifndef CODEGEN_DESCRIBE_H
#define CODEGEN_DESCRIBE_H

#include "codegen/emit.h"
#include "codegen/select.h"

/* Lists the described slots of the function that has just been selected, and gives their number.
 * `slots` has room for one for each leaf. */
uint32_t describe_slots(const selector *select, dwarf_slot *slots);
/* For the function that has just been emitted. */
void describe_function(dwarf_writer *out, emitter *emit, const dwarf_slot *slots,
                       uint32_t slot_count);

#endif
