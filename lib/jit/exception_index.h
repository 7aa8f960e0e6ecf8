/* Shows the frames of units to an unwinder that has no call for registering them, and reads only
 * the sorted index of each loaded library. The caller holds the JIT's lock. */
#ifndef JIT_EXCEPTION_INDEX_H
#define JIT_EXCEPTION_INDEX_H

#include "code/link.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Whether this host's unwinder is of that kind. Other C libraries may never unload a library. */
#if defined(__ARM_EABI__) && defined(__GLIBC__)
#define JIT_HAS_EXCEPTION_INDEX true
#else
#define JIT_HAS_EXCEPTION_INDEX false
#endif

enum {
    JIT_EXCEPTION_INDEX_REACH = 1 << 30
};

typedef struct jit_exception_index {
    const uint8_t *code;
    struct jit_exception_entry *entries; /* zeros at first; above the code, and within reach */
    size_t filled;                       /* how many are no longer zeros */
} jit_exception_index;

/* How large the index is for `code_size` bytes of code. */
size_t jit_exception_index_size(size_t code_size);
/* The least number of bytes of code that has the entries which `code` needs. */
uint64_t jit_exception_index_room(const cgen_code *code);

/* Enters linked `code`, which has at least that room: `size` bytes from `start`. */
void jit_exception_index_add(jit_exception_index *index, const cgen_code *code,
                             const cgen_placement *placements, const uint8_t *start, size_t size);
/* Forgets the frames of `size` bytes at `offset` in the chunk's code. */
void jit_exception_index_remove(jit_exception_index *index, size_t offset, size_t size);

#endif
