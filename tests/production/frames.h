/* A chain of functions with every shape of frame, to unwind through. */
#ifndef TESTS_PRODUCTION_FRAMES_H
#define TESTS_PRODUCTION_FRAMES_H

#include "rig/rig.h"

enum {
    FRAME_COUNT = 6
};

/* Defines the exported `void frames_enter(void)`, from which FRAME_COUNT frames lead to a call of
 * `innermost`, a function of the same signature. Nothing of it can be inlined. Frame i, from the
 * innermost on, stores its return address as pointer i of the output. */
cgen_symbol frames_build(const rig *r, cgen_symbol innermost);

/* `void (void)`. */
cgen_type frames_signature(const rig *r);

/* Calls `function`, which has that signature, through a volatile pointer. */
void frames_call(const rig *r, cgen_builder *b, cgen_symbol function);

#endif
