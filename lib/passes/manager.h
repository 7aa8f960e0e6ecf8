/* The pass manager: runs the pipeline's table on one function at a time.
 *
 * The driver starts one for each cgen_compile(), gives it every function (those that passes add to
 * the module too), generates code from what comes back, and ends it. */
#ifndef PASSES_MANAGER_H
#define PASSES_MANAGER_H

#include "ir/module.h"

#include <cgen/compile.h>

typedef struct pass_manager {
    cgen_module *module;
    const cgen_compile_options *options;
    uint32_t first_added_symbol; /* this one and those after it belong to the compilation */
    uint32_t enabled;            /* bit i: row i of the pipeline is on */
    uint32_t wake_flags;         /* the function flags that call for one of those rows */
    bool sees_everything;        /* an optional pass is on, or checking is */
    ir_function *latest;         /* what the last pass made, or NULL */
} pass_manager;

/* A pass gives a new function from ir_finish(), or NULL with an error. */
typedef ir_function *pass_function(pass_manager *manager, const ir_function *function);

pass_function pass_simplify;
pass_function pass_legalize;
pass_function pass_lower_int;

/* `options` is complete and checked, and outlives the manager. False with an error on failure;
 * pass_manager_end() is due either way. */
bool pass_manager_start(pass_manager *manager, cgen_module *module,
                        const cgen_compile_options *options);
void pass_manager_end(pass_manager *manager);

const ir_function *pass_manager_run_slow(pass_manager *manager, const ir_function *function);

/* `function` as legal IR, valid until the next call, or NULL with an error. Passes may add symbols
 * and functions to the module. */
static inline const ir_function *pass_manager_run(pass_manager *manager,
                                                  const ir_function *function) {
    if (LIKELY(!(function->flags & manager->wake_flags) && !manager->sees_everything)) {
        return function;
    }
    return pass_manager_run_slow(manager, function);
}

/* The driver brackets each function's code generation with these two, which time the pipeline's
 * last row and call the callback for it. */
uint64_t pass_codegen_begin(const pass_manager *manager);
void pass_codegen_end(pass_manager *manager, const ir_function *function, uint64_t began);

#endif
