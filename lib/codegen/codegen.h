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
codegen *codegen_new(cgen_module *module, const struct machine *machine,
                     const cgen_compile_options *options, code_builder *code, dwarf_writer *dwarf);
void codegen_free(codegen *generator);

/* Appends `function` to `section`, and defines its symbol and its labels. It may add helper
 * symbols to the module. False with an error on failure. */
bool codegen_function(codegen *generator, const ir_function *function, uint32_t section);

#endif
