/* Copying code to where it will run, and filling in its addresses. */
#ifndef CODE_LINK_H
#define CODE_LINK_H

#include "code/code.h"

/* What a symbol stands for. The address of thread-local data is its offset in `thread_module`. */
typedef struct code_binding {
    uint64_t address, thread_module;
} code_binding;

/* The binding of defined `symbol` to its own place. */
static inline code_binding code_own_binding(const code_symbol *symbol,
                                            const cgen_placement *placements,
                                            uint64_t thread_module) {
    return (code_binding){placements[symbol->section].address + symbol->offset, thread_module};
}

/* Writes each section whose placement has memory. `bindings` has one entry for each symbol.
 * False, with an error that names `call`, if something is out of reach. */
bool code_link(const cgen_code *code, const cgen_placement *placements,
               const code_binding *bindings, const char *call, cgen_error *error);

/* Reports an unresolved import. Later ones join the same message while there is room. */
void code_report_unresolved(cgen_error *error, const char *call, const char *name);

#endif
