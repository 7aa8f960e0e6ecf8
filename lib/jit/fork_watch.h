/* Tells a process whether it has forked, with no atfork handler, which would need global state. */
#ifndef JIT_FORK_WATCH_H
#define JIT_FORK_WATCH_H

#include <stdbool.h>

/* All zeros is not watching. */
typedef struct jit_fork_watch {
    void *mapping;
    int file;
} jit_fork_watch;

/* Starts to watch anew. Returns false only if it is certain that no child made since the last call
 * still has this process's memory; so the first call returns true. */
bool jit_fork_watch_renew(jit_fork_watch *watch);
void jit_fork_watch_end(jit_fork_watch *watch);

#endif
