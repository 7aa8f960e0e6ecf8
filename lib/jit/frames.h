/* Shows the frames of units to the process's unwinder, libgcc's. See frames.c for how. */
#ifndef JIT_FRAMES_H
#define JIT_FRAMES_H

#include "code/link.h"

#include <cgen/jit.h>

#include <stdatomic.h>

enum {
    JIT_UNWINDER_RECORD_WORDS = 12 /* libgcc's `struct object` has up to seven */
};

typedef struct jit_unwinder_calls {
    void (*add)(const void *table, void *record);
    void *(*remove)(const void *table);
    const void *(*find)(void *address, void *bases);
} jit_unwinder_calls;

typedef enum jit_unwinder_state {
    JIT_UNWINDER_UNKNOWN,
    JIT_UNWINDER_NOT_LOADED,
    JIT_UNWINDER_MISSING,
    JIT_UNWINDER_FOUND
} jit_unwinder_state;

typedef struct jit_unwinder {
    jit_unwinder_calls calls;
    _Atomic jit_unwinder_state state;
    /* A child that inherits this as true has libgcc's lock stuck, and leaves libgcc alone. */
    atomic_bool is_in_call;
} jit_unwinder;

/* libgcc chains these, and hangs its own blocks on them. They stay in the heap, since a leak
 * checker follows no pointer in mapped memory. */
typedef struct jit_unwinder_record {
    void *words[JIT_UNWINDER_RECORD_WORDS];
} jit_unwinder_record;

/* What libgcc has been given for one chunk's code. */
typedef struct jit_frames {
    jit_unwinder *unwinder; /* NULL until it has been given something */
    const uint8_t *code;
    uint8_t *index; /* of a shared chunk: jit_frames_index_size() bytes, close to the constants */
    uint32_t strip_count;
    const void *table;            /* of a chunk with one unit: its .eh_frame */
    jit_unwinder_record *records; /* one for each strip, or one for the table */
} jit_frames;

/* Whether the unwinder can be told of `code`. The caller does not hold the JIT's lock. */
bool jit_unwinder_find(cgen_jit *jit, const cgen_code *code);

/* How many strips the index has for `code_size` bytes of code, a power of two. */
uint32_t jit_frames_strip_count(size_t code_size);
/* How much private memory they take. */
size_t jit_frames_index_size(uint32_t strip_count);
/* How much room among the constants jit_frames_add() needs for the .eh_frame `table`. */
uint64_t jit_frames_table_size(const code_section *table);

/* For the rest, the caller holds the JIT's lock. */

/* Makes the frames of linked `code` known, from its .eh_frame, which is section `table`. */
void jit_frames_add(jit_frames *frames, jit_unwinder *unwinder, const cgen_code *code,
                    const cgen_placement *placements, uint32_t table);
/* Forgets the frames of `size` bytes at `offset` in the chunk's code. */
void jit_frames_remove(const jit_frames *frames, size_t offset, size_t size);
/* False if libgcc still refers to the chunk, which must then stay. */
bool jit_frames_end(jit_frames *frames);

#endif
