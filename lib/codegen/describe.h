/* Tells the DWARF writer what became of a function: where its lines and its variables went. */
#ifndef CODEGEN_DESCRIBE_H
#define CODEGEN_DESCRIBE_H

#include "codegen/emit.h"
#include "codegen/select.h"

/* For the function that has just been selected and emitted. */
void describe_function(dwarf_writer *out, const selector *select, emitter *emit);

#endif
