/* Machine code for legal IR, one function at a time. */
#ifndef CODEGEN_CODEGEN_H
#define CODEGEN_CODEGEN_H

#include "code/builder.h"
#include "codegen/dwarf/dwarf.h"
#include "ir/module.h"

#include <cgen/compile.h>

struct machine;

/* The scratch memory of one compilation. */
typedef struct codegen codegen;

/* NULL when memory is out. `dwarf` is NULL for a module without debug information. */
codegen *codegen_new(cgen_module *module, const struct machine *target,
                     const cgen_compile_options *options, code_builder *code, dwarf_writer *dwarf);
void codegen_free(codegen *generator);
/* See the machine's `call_reach`. */
void codegen_make_far_calls(codegen *generator);
/* One that can select and prepare for `original`, on a view of its module. */
codegen *codegen_new_like(const codegen *original, cgen_module *module);

/* Appends `function` to `section`, and defines its symbol and its labels. It may add helper
 * symbols to the module. False with an error on failure. */
bool codegen_function(codegen *generator, const ir_function *function, uint32_t section);

/* The same in steps, which leave memory in the context's scratch for the caller to release. */

/* A function that only has to be encoded. It refers to its IR. */
typedef struct prepared_function prepared_function;

/* The only step that may add helper symbols. */
bool codegen_select(codegen *generator, const ir_function *function);
/* For what has been selected. Valid until the next is; NULL with an error. */
const prepared_function *codegen_prepare(codegen *generator);
/* A copy that needs nothing of its generator. NULL when memory is out. */
prepared_function *codegen_keep(const prepared_function *prepared, arena *storage);
bool codegen_emit(codegen *generator, const prepared_function *prepared, uint32_t section);

#endif
