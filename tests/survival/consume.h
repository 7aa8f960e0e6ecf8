/* Takes a module through everything that follows building. None of its code is run. */
#ifndef TESTS_SURVIVAL_CONSUME_H
#define TESTS_SURVIVAL_CONSUME_H

#include <cgen/cgen.h>

typedef struct outcome {
    cgen_error error; /* the first */
    uint64_t digest;  /* of all that was written */
} outcome;

/* Ends the process, which is how a fuzzer hears of it, unless `condition` holds. */
void require(bool condition, const char *what);
/* Requires an error that is well formed, and no failed self-check. */
void require_sound(const cgen_error *error);

/* Keeps `error` if it is the first. Gives whether all is still well. */
bool outcome_note(outcome *result, const cgen_error *error);
/* A cgen_write_callback whose user is an outcome. */
bool outcome_write(void *result, const void *bytes, size_t size);

/* Compiles, writes the object and relocates. Code for the host is also loaded, in a JIT with
 * `jit_flags` and `allocator`, and a bare target's is linked into an image. Stops at the first
 * error. */
void consume(cgen_module *module, const cgen_compile_options *options, uint64_t jit_flags,
             cgen_allocator allocator, outcome *result);

#endif
