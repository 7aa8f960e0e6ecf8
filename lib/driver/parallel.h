/* Machine code for a module's functions on several threads. */
#ifndef DRIVER_PARALLEL_H
#define DRIVER_PARALLEL_H

#include "codegen/codegen.h"
#include "codegen/module_layout.h"
#include "passes/manager.h"

/* Optimizes and compiles all functions, with those that the passes add. False with an error. */
bool compile_in_parallel(pass_manager *passes, codegen *generator, module_layout *layout);

#endif
