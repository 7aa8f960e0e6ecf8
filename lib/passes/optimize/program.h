/* What the optimizer knows of the whole module.
 *
 * Functions are optimized in turns, callees first. Each reads nothing of the others but their
 * sources and the results of earlier turns, and writes only its own result. So turns can run on
 * several threads. */
#ifndef PASSES_OPTIMIZE_PROGRAM_H
#define PASSES_OPTIMIZE_PROGRAM_H

#include "passes/manager.h"
#include "passes/optimize/graph.h"

#include <stdatomic.h>

/* What a function is known to do, as it was declared or as its body shows. */
enum function_trait {
    TRAIT_NO_WRITES = 1 << 0, /* to memory that its caller can see */
    TRAIT_NO_READS = 1 << 1,
    TRAIT_REMOVABLE = 1 << 2, /* it writes nothing, and returns */
    TRAIT_NO_RETURN = 1 << 3,
    TRAIT_COLD = 1 << 4,
    TRAIT_FRESH_RESULT = 1 << 5
};

typedef struct program_function {
    const ir_function *body; /* its source, until it `is_optimized`; NULL if there is none */
    uint32_t size;           /* roughly, in machine instructions */
    uint32_t frame;          /* the bytes of those slots that are likely to stay in memory */
    uint32_t references;     /* in the sources of functions */
    ir_type_id signature;
    uint32_t call_word; /* field c of one direct call of it, in some function's source; or 0 */
    uint32_t hosted_size, hosted_frame; /* of the functions that it absorbs */
    uint32_t shown_from;                /* the first turn that reads its result; 0 if none does */
    uint8_t traits;
    bool can_be_inlined;
    bool is_pinned_to_frame; /* its source uses the frame other than through slots */
    bool is_root, is_absorbed, is_optimized, is_reached;
} program_function;

typedef struct program_result {
    program_function function;
    atomic_bool is_made;
} program_result;

/* What an operation adds to a function's measure. A switch would seldom be predicted. */
typedef struct program_nature {
    uint8_t size, kept_traits;
    int8_t access; /* -1 for a LOAD or STORE, else 0 */
    bool is_special;
} program_nature;

/* Each thread has a copy. */
typedef struct program {
    pass_manager *manager;
    cgen_module *module;
    program_function *functions; /* by symbol: what the sources say */
    program_result *results;     /* likewise */
    program_nature *natures;     /* by opcode */
    uint32_t turn;
    bool is_too_early; /* a result was not made yet, so this turn has to be taken again */
} program;

/* Fills in `natures` and `functions`. */
void program_survey(program *whole);
/* Fills in what `it->body` shows, which is the source of `symbol` or what became of it. */
void program_measure(program *whole, uint32_t symbol, program_function *it);

/* The function as the current turn sees it. */
static inline const program_function *program_function_of(program *whole, uint32_t symbol) {
    if (whole->functions[symbol].shown_from - 1 < whole->turn) {
        if (LIKELY(atomic_load_explicit(&whole->results[symbol].is_made, memory_order_acquire))) {
            return &whole->results[symbol].function;
        }
        whole->is_too_early = true;
    }
    return &whole->functions[symbol];
}

/* A guaranteed tail call has none, so that it stays as it is. */
static inline uint32_t program_traits(program *whole, const ir_instruction *instructions,
                                      const ir_instruction *call) {
    return ir_call_flags(call) & IR_CALL_TAIL
               ? 0
               : program_function_of(whole, ir_callee(instructions, call))->traits;
}

static inline uint32_t program_call_traits(const graph *self, const ir_instruction *call) {
    return program_traits(self->program, self->builder.instructions.items, call);
}

/* Whether the call only computes from its operands. */
static inline bool program_call_is_arithmetic(const graph *self, const ir_instruction *call) {
    const uint32_t wanted = TRAIT_REMOVABLE | TRAIT_NO_READS;
    return (program_call_traits(self, call) & wanted) == wanted &&
           !ir_takes_by_address(self->context, ir_call_signature(call));
}

#endif
