/* gdb's JIT interface: a list of objects in memory, and a function to call when it changes. */
#ifndef JIT_DEBUGGER_H
#define JIT_DEBUGGER_H

#include "code/link.h"

typedef struct jit_debugger jit_debugger;
typedef struct jit_debug_entry jit_debug_entry;

/* These two load and unload a library, so the caller does not hold the JIT's lock. */

/* `code` is any code for this machine. NULL with an error. */
jit_debugger *jit_debugger_new(const heap *memory, const cgen_code *code);
void jit_debugger_free(jit_debugger *debugger, const heap *memory);

/* One heap block with the object of placed `code`. NULL with an error. */
jit_debug_entry *jit_debug_entry_new(const heap *memory, const cgen_code *code,
                                     const cgen_placement *placements);

/* For these the caller holds the lock. */
void jit_debugger_add(const jit_debugger *debugger, jit_debug_entry *entry);
void jit_debugger_remove(const jit_debugger *debugger, jit_debug_entry *entry);
/* In a child: restores the backward links, which a fork may have caught half changed. */
void jit_debugger_mend(const jit_debugger *debugger);

#endif
