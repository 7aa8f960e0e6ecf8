/* The evaluator's state, and its checked memory.
 *
 * An address is a number of the target's width. Objects lie in three areas, in ascending order and
 * with gaps, and an address is not given out again while a stale copy of it is likely to be about.
 * Each byte has a mark that says whether it was stored as part of a pointer, so that results can
 * be turned into relocatable data.
 *
 * A function that fails has recorded a trap, or an error in the context. Anything that touches
 * memory may run a callback, which may move the module's symbols and every vector here. */
#ifndef EVAL_EVALUATOR_H
#define EVAL_EVALUATOR_H

#include "ir/handle.h"
#include "ir/meaning.h"

#include <cgen/eval.h>
#include <fenv.h>

typedef struct eval_object {
    uint64_t address, size;
    uint8_t *bytes;  /* `size` bytes, then their marks; NULL for a symbol that is not loaded */
    uint32_t symbol; /* its own; for an allocation, the data that it was exported as, or 0 */
    uint32_t alignment;
    bool owns_bytes; /* they are a heap block, and count against the memory limit */
    bool is_read_only, is_released, is_being_exported;
} eval_object;

typedef struct eval_area {
    uint64_t start, end;
    uint64_t gap;     /* the least distance between objects */
    uint64_t next;    /* where the search for room starts */
    uint64_t reached; /* the highest that `next` has been */
    VECTOR(eval_object) objects;
} eval_area;

enum eval_area_index {
    EVAL_SYMBOLS,
    EVAL_HEAP,
    EVAL_STACK,
    EVAL_AREA_COUNT
};

/* A cached copy of a loaded object, found by the page of an address. All zeros is empty. */
typedef struct eval_window {
    uint64_t address, size;
    uint64_t writable_size; /* `size`, or 0 */
    uint8_t *bytes;
} eval_window;

enum {
    EVAL_WINDOW_COUNT = 1024,
    EVAL_MARK_FIRST = 1, /* of a pointer's bytes */
    EVAL_MARK_REST = 2,
    EVAL_BYTES_PER_FUEL = 16,
    EVAL_MAX_NESTING = 200 /* of callbacks, each of which takes host stack */
};

/* The marks of a pointer, of which a narrow one takes the first four. */
extern const uint8_t eval_pointer_marks[8];

typedef struct eval_symbol {
    uint64_t address;             /* 0 until asked for */
    struct eval_routine *routine; /* NULL until called */
} eval_symbol;

struct cgen_evaluator {
    int64_t fuel;
    uint64_t memory_left;
    struct eval_frame *frame; /* the innermost, or NULL */
    uint32_t page_shift;
    uint32_t pointer_size;
    arena stack; /* frames, and temporaries that must outlast a callback */

    cgen_context *context;
    cgen_module *module;
    heap memory;
    arena storage;
    cgen_eval_options options;
    uint32_t running;    /* calls of cgen_eval() */
    uint32_t nesting;    /* of callbacks */
    fenv_t *host_floats; /* the host's own float environment while ours is in force, else NULL */
    cgen_eval_trap trap;

    eval_area areas[EVAL_AREA_COUNT];
    uint32_t released_count; /* of the heap's objects */
    VECTOR(eval_symbol) symbols;
    VECTOR(const uint8_t *) type_marks;

    VECTOR(uint64_t) result; /* empty unless the last evaluation returned */
    ir_type_id result_type;

    eval_window windows[EVAL_WINDOW_COUNT];
};

/* Checked bytes. Both are NULL after a failure. */
typedef struct eval_view {
    uint8_t *bytes, *marks;
} eval_view;

/* Whether an API call may go ahead. */
static inline bool eval_is_ready(const cgen_evaluator *evaluator) {
    return evaluator && !ir_failed(evaluator->context);
}

/* trap.c */

/* Records a trap at the running instruction. Always gives false. */
__attribute__((cold, format(printf, 3, 4))) bool
eval_trap(cgen_evaluator *evaluator, cgen_eval_status status, const char *format, ...);
void eval_clear_trap(cgen_evaluator *evaluator);
__attribute__((cold)) bool eval_out_of_fuel(cgen_evaluator *evaluator);
__attribute__((cold)) bool eval_over_memory_limit(cgen_evaluator *evaluator);

static inline bool eval_spend(cgen_evaluator *evaluator, uint64_t fuel) {
    evaluator->fuel -= (int64_t)fuel;
    return LIKELY(evaluator->fuel >= 0) || eval_out_of_fuel(evaluator);
}

/* Counts `size` bytes against the limit, until they are added to `memory_left` again. */
static inline bool eval_charge(cgen_evaluator *evaluator, uint64_t size) {
    if (UNLIKELY(size > evaluator->memory_left)) {
        return eval_over_memory_limit(evaluator);
    }
    evaluator->memory_left -= size;
    return true;
}

/* memory.c */

void eval_start_memory(cgen_evaluator *evaluator);
void eval_free_memory(cgen_evaluator *evaluator);

static inline eval_window *eval_window_at(cgen_evaluator *evaluator, uint64_t address) {
    return &evaluator->windows[(address >> evaluator->page_shift) % EVAL_WINDOW_COUNT];
}

/* Adds an object without bytes. The pointer is valid until the next is added. */
eval_object *eval_place(cgen_evaluator *evaluator, eval_area *area, uint64_t size,
                        uint32_t alignment);
/* Gives `object` zeroed bytes of its own. */
bool eval_give_bytes(cgen_evaluator *evaluator, eval_object *object);
/* Adds a zeroed object to the heap or the stack, and gives its address, or 0. `bytes` are zeroed
 * room for its bytes and marks, or NULL to allocate them. */
uint64_t eval_allocate(cgen_evaluator *evaluator, enum eval_area_index area, uint64_t size,
                       uint32_t alignment, uint8_t *bytes);
bool eval_release(cgen_evaluator *evaluator, uint64_t address);
/* Ends the life of all stack objects but the first `count`. */
void eval_pop_objects(cgen_evaluator *evaluator, uint32_t count);

/* The area that has given out `address`, or NULL. */
eval_area *eval_area_of(cgen_evaluator *evaluator, uint64_t address);
/* The live object of `area`, which may be NULL, that `address` is in or just past; or NULL. */
eval_object *eval_find(eval_area *area, uint64_t address);
/* Checks an access, loading a symbol's data if need be. */
eval_view eval_access(cgen_evaluator *evaluator, uint64_t address, uint64_t size,
                      uint32_t alignment, bool is_write);
/* Copies bytes with their marks, as memmove does. */
bool eval_copy(cgen_evaluator *evaluator, uint64_t destination, uint64_t source, uint64_t size,
               uint32_t alignment);

/* marks.c */

/* Writes `value` as meaning_store() does, with the marks of the pointers in its type. */
bool eval_store(cgen_evaluator *evaluator, eval_view view, ir_type_id type, bool is_signed,
                const uint64_t *value, uint64_t size);
void eval_store_pointer(const cgen_evaluator *evaluator, eval_view view, uint64_t pointer);
bool eval_write_pointer(cgen_evaluator *evaluator, uint64_t address, uint64_t pointer);
uint64_t eval_load_pointer(const cgen_evaluator *evaluator, const uint8_t *bytes);

/* symbols.c */

/* The address of `symbol`, or 0. */
uint64_t eval_symbol_address(cgen_evaluator *evaluator, uint32_t symbol);
/* The symbol at exactly `address`, or 0, which is no failure. */
uint32_t eval_symbol_at(cgen_evaluator *evaluator, uint64_t address);
/* Lets the `define` callback supply `symbol` if it is missing. It may still be missing after. */
bool eval_request(cgen_evaluator *evaluator, uint32_t symbol);
/* Traps, as `symbol` is missing. */
bool eval_undefined(cgen_evaluator *evaluator, uint32_t symbol);
/* Gives the symbol whose object is at `address` its bytes. */
bool eval_load_data(cgen_evaluator *evaluator, uint64_t address);

/* Traps when callbacks are nested too deep for another. */
bool eval_may_call_back(cgen_evaluator *evaluator);
/* A callback runs between these two, in the host's float environment. The second takes what the
 * first gave and whether the callback agreed, and says whether the evaluation may go on. */
fenv_t *eval_before_callback(cgen_evaluator *evaluator);
bool eval_after_callback(cgen_evaluator *evaluator, fenv_t *host_floats, bool agreed);

#endif
