/* The pass manager: runs the pipeline's table on one function at a time.
 *
 * The driver starts one for each cgen_compile(), gives it every function (those that passes add to
 * the module too), generates code from what comes back, and ends it. */
#ifndef PASSES_MANAGER_H
#define PASSES_MANAGER_H

#include "ir/module.h"

#include <cgen/compile.h>

/* The rows of the pipeline. Those before PASS_LEGALIZE are optional, and those before
 * PASS_INLINE_TINY are the optimizer's. */
typedef enum pass_row_index {
    PASS_INLINE,
    PASS_PROMOTE,
    PASS_SIMPLIFY,
    PASS_THREAD,
    PASS_IF_CONVERT,
    PASS_ROTATE,
    PASS_UNROLL,
    PASS_HOIST,
    PASS_INDUCTION,
    PASS_IDIOMS,
    PASS_DEAD_STORES,
    PASS_SIBLING_CALLS,
    PASS_PLACE,
    PASS_REMOVE_UNUSED,
    PASS_INLINE_TINY,
    PASS_LEGALIZE,
    PASS_LOWER_INT,
    PASS_CODEGEN,
    PASS_ROW_COUNT
} pass_row_index;

typedef struct pass_manager {
    cgen_module *module;
    const cgen_compile_options *options;
    uint32_t first_added_symbol; /* this one and those after it belong to the compilation */
    uint32_t enabled;            /* bit i: row i of the pipeline is on */
    uint32_t wake_flags;         /* the function flags that call for one of those rows */
    bool sees_everything;        /* checking is on */
    /* What the back end's addresses and registers favour: see codegen/machine.h. */
    uint8_t index_scales;
    bool sign_extends_u32, has_long_constants;
    /* By symbol, below `first_added_symbol`: what the optimizer made, or NULL for a function that
     * nothing needs. NULL itself if the optimizer did not run. */
    const ir_function **bodies;
    bool *wants_inlining; /* by symbol, for inline-tiny; NULL if that has nothing to do */
    ir_function *latest;  /* what the last pass made, or NULL */
} pass_manager;

/* A pass gives a new function from ir_finish(), or NULL with an error. */
typedef ir_function *pass_function(pass_manager *manager, const ir_function *function);

pass_function pass_legalize;
pass_function pass_lower_int;

/* `options` is complete and checked, and outlives the manager. False with an error on failure;
 * pass_manager_end() is due either way. */
bool pass_manager_start(pass_manager *manager, cgen_module *module,
                        const cgen_compile_options *options);
void pass_manager_end(pass_manager *manager);

/* Runs the optional passes that are on, on the whole module. False with an error on failure. */
bool pass_manager_optimize(pass_manager *manager);

/* What to compile for `symbol`; NULL if it is no function, or is to be left out. */
static inline const ir_function *pass_manager_body(const pass_manager *manager, uint32_t symbol) {
    const ir_symbol *entry = &manager->module->symbols.items[symbol];
    if (manager->bodies && symbol < manager->first_added_symbol) {
        return manager->bodies[symbol];
    }
    return ir_is_import(entry) ? NULL : entry->function;
}

/* A large module has left the caches by the time that it is compiled. This fetches `next` (see
 * ir/function_memory.h) and the start of the one after. Either may be NULL. */
static ALWAYS_INLINE void pass_prefetch(const ir_function *next, const ir_function *after) {
    const size_t line = 64, most = 2048;
    const char *start = (const char *)next;
    size_t size = next ? (size_t)((const char *)next->use_counts - start) : 0;
    for (size_t offset = line; offset <= size && offset < most; offset += line) {
        __builtin_prefetch(start + offset);
    }
    __builtin_prefetch(after);
}

/* Frees what the optimizer made for `symbol`, which is then left out. */
void pass_manager_release(pass_manager *manager, uint32_t symbol);

const ir_function *pass_manager_run_slow(pass_manager *manager, const ir_function *function);

/* `function` as legal IR, valid until the next call, or NULL with an error. Passes may add symbols
 * and functions to the module. */
static inline const ir_function *pass_manager_run(pass_manager *manager,
                                                  const ir_function *function) {
    if (LIKELY(!(function->flags & manager->wake_flags) && !manager->sees_everything &&
               !manager->wants_inlining)) {
        return function;
    }
    return pass_manager_run_slow(manager, function);
}

/* The driver brackets each function's code generation with these two, which time the pipeline's
 * last row and call the callback for it. The first serves every row. */
uint64_t pass_begin(const pass_manager *manager);
void pass_codegen_end(pass_manager *manager, const ir_function *function, uint64_t began);

/* For the optimizer, which fills in `bodies` and runs its rows itself. */

bool pass_optimize_module(pass_manager *manager);

static inline bool pass_is_on(const pass_manager *manager, pass_row_index row) {
    return (manager->enabled >> row & 1) != 0;
}

/* Whether pass_show() has anything to do. */
static inline bool pass_is_watched(const pass_manager *manager) {
    return manager->sees_everything || manager->options->after_pass;
}

void pass_count_time(const pass_manager *manager, pass_row_index row, uint64_t began);
/* Gives what a row made to the callback and the verifier. False with an error on failure. */
bool pass_show(pass_manager *manager, pass_row_index row, const ir_function *function);

#endif
