/* The self-check of finished functions. A fault is a CGEN_ERROR_INTERNAL that names its place. */
#ifndef IR_VERIFY_H
#define IR_VERIFY_H

#include "ir/module.h"

/* Checks every invariant of ir/function.h, and the types of every instruction. */
bool ir_verify(cgen_module *module, const ir_function *function);
/* The same, and that instruction selection takes every instruction as it stands. */
bool ir_verify_legal(cgen_module *module, const ir_function *function);

#endif
