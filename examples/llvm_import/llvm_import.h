/* Imports an LLVM module into cgen, through the public API of both. */
#ifndef LLVM_IMPORT_H
#define LLVM_IMPORT_H

#include <cgen/cgen.h>
#include <llvm-c/Core.h>

/* Makes a context for `target`, or when that is NULL for the triple of `source`, or else the host.
 * It also has the ABI of `source`, and the features that every function asks for. As with
 * cgen_context_new(), the caller checks the context's error. */
cgen_context *llvm_import_context(LLVMModuleRef source, const char *target,
                                  const cgen_context_options *options);

/* The context's target from its machine's name on: "x86_64-linux,+bmi" of "c,+x86_64-linux,+bmi".
 */
const char *llvm_import_machine(const cgen_context *context);

/* Builds all of `source`, which must be valid and fully read, in the empty `module`.
 * For a `level` above 0, it also passes on what only the optimizer can use.
 * On failure, fills in `error`; the module is then good only for freeing. */
bool llvm_import(LLVMModuleRef source, cgen_module *module, uint64_t level, cgen_error *error);

#endif
