/* Call frame information: how to get from any instruction of a function to its caller's frame.
 *
 * The CFA, or canonical frame address, is the stack pointer as it was before the call. */
#ifndef CODE_UNWIND_H
#define CODE_UNWIND_H

#include "code/builder.h"

enum {
    /* The least alignment of a function in .eh_frame. The JIT finds its frame by that granule. */
    CODE_UNWOUND_ALIGNMENT = 16
};

typedef enum frame_change {
    FRAME_BASE,     /* the CFA is `number` + `offset` */
    FRAME_SAVED,    /* the caller's `number` is at CFA + `offset` */
    FRAME_RESTORED, /* the caller's `number` is where it was at entry */
    FRAME_REMEMBER, /* pushes the whole description */
    FRAME_RECALL    /* pops it */
} frame_change;

/* What holds from one address of a function on. */
typedef struct frame_note {
    uint32_t position; /* from the function's start */
    uint32_t branches; /* the finisher's own */
    uint16_t change, number;
    int32_t offset;
} frame_note;

/* A function that has been placed, with its notes by ascending position. */
typedef struct frame_description {
    uint32_t section;
    uint32_t start, size;
    const frame_note *notes;
    uint32_t note_count;
} frame_description;

/* Adds a function to the tables by which the target unwinds, and to .debug_frame if those are not
 * DWARF and the code is debugged. False on failure. */
bool code_describe_frame(code_builder *code, const frame_description *function);

#endif
