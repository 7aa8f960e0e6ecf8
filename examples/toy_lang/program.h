/* The globals. They may come in any order, and types may depend on `comptime` calls, so each goes
 * through two steps when it is first needed. */
#ifndef TOY_PROGRAM_H
#define TOY_PROGRAM_H

#include "syntax.h"

/* The global of `source` that is called `name`, or NULL. */
Declaration *find_global(const Source *source, const char *name);

/* The global that has the cgen symbol called `name`, or NULL. */
Declaration *find_global_by_symbol(Compiler *compiler, const char *name);

/* Finds its type and declares its symbol: all that is needed to refer to it. */
void resolve_global(Compiler *compiler, Declaration *global);

/* Builds its code or computes its data. */
void define_global(Compiler *compiler, Declaration *global);

/* Whether this is the program's `main`. */
bool is_main(const Compiler *compiler, const Declaration *function);

#endif
