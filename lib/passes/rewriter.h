/* How a pass sweeps a finished function into a new one.
 *
 * - The sweep visits the leaves, with the entry block current, then each block's instructions in
 *   order. Unused instructions are skipped, and so is what only they use.
 * - It may copy without a visit what is legal and has only operands that were copied as they were,
 *   but not a PARAM or anything with a list.
 * - An old value becomes any number of new ones, its pieces. Most have exactly one.
 * - Old block i starts as new block i. An expansion may add blocks, and leaves current the one
 *   where control goes on. Labels and source locations are carried over.
 * - After a failure the builder gives 0 for everything, and the sweep stops at the end of that
 *   visit. Passes check only their own allocations. */
#ifndef PASSES_REWRITER_H
#define PASSES_REWRITER_H

#include "ir/builder.h"
#include "passes/manager.h"

typedef struct rewriter rewriter;

/* None is called for a phi of a register class, which is copied. */
typedef struct rewriter_hooks {
    /* Rewrites `old` and sets its pieces, or calls rewriter_copy(). A phi must become nothing but
     * phis and leaves; their inputs come later. */
    void (*visit)(rewriter *sweep, ir_ref old);
    /* May be NULL. Called once the pieces of all phis of the block exist, for each of those phis,
     * so that it can emit code. It may set other pieces for the phi's users. */
    void (*after_phi)(rewriter *sweep, ir_ref phi);
    /* May be NULL, which means the pieces of `input`. Called before the terminator of each
     * predecessor, where it may emit code that is harmless on the other edges. Gives one value for
     * each piece that visit() gives `phi`, which may not have been visited yet. */
    ir_span (*phi_input)(rewriter *sweep, ir_ref phi, ir_ref input);
} rewriter_hooks;

#define REWRITER_OUTLIVES_BLOCK UINT32_MAX

typedef struct rewriter_lifetime {
    ir_ref last_use; /* REWRITER_OUTLIVES_BLOCK if a phi or another block uses it */
    bool feeds_phi;
} rewriter_lifetime;

/* A pass keeps its own state in a struct that begins with this one. */
struct rewriter {
    pass_manager *manager;
    cgen_context *context;
    ir_builder *builder;
    const ir_function *source;
    uint32_t block;               /* the old block being swept */
    rewriter_lifetime *lifetimes; /* for each old value; NULL until rewriter_find_lifetimes() */

    /* The rest is private. */
    ir_ref *values;  /* for each old value, its one piece, or REWRITER_GROUP and a group's index */
    uint8_t *states; /* a rewriter_state for each old value */
    struct rewriter_block *blocks;
    uint32_t *detours; /* for each entry of `source->predecessors`, rewriter_edge()'s block or 0 */
    VECTOR(ir_span) groups;
    VECTOR(struct rewriter_phi) phis;
    VECTOR(struct rewriter_input) inputs;
    arena_mark scratch;
};

typedef enum rewriter_state {
    REWRITER_LIVE,
    REWRITER_DEAD,
    REWRITER_COPIED /* it is the same operation as before, and of a register class or void */
} rewriter_state;

#define REWRITER_GROUP (UINT32_C(1) << 31)

/* Sets up `sweep`, whose builder inherits IR_FUNCTION_PARTS. The pass may then emit into the entry
 * block, and allocate from the context's scratch arena until rewriter_finish(). False with an
 * error on failure, and then there is nothing to finish. */
bool rewriter_start(rewriter *sweep, pass_manager *manager, const ir_function *source);
/* Runs the sweep and releases everything. Gives the new function, or NULL with an error. */
ir_function *rewriter_finish(rewriter *sweep, const rewriter_hooks *hooks);

/* A sweep that copies from `source` into the builder of `outer`, through rewriter_copy() alone. The
 * two arrays have an entry for each value of `source`. It needs no finishing. */
static inline rewriter rewriter_nested(const rewriter *outer, const ir_function *source,
                                       ir_ref *values, uint8_t *states) {
    return (rewriter){.manager = outer->manager,
                      .context = outer->context,
                      .builder = outer->builder,
                      .source = source,
                      .values = values,
                      .states = states};
}

static inline const ir_instruction *rewriter_old(const rewriter *sweep, ir_ref old) {
    return &sweep->source->instructions[old];
}

/* Whether the sweep keeps `old`. */
static inline bool rewriter_is_live(const rewriter *sweep, ir_ref old) {
    return sweep->states[old] != REWRITER_DEAD;
}

/* Sets `lifetimes`, unless that is done. False when memory is out. */
bool rewriter_find_lifetimes(rewriter *sweep);

/* The only piece of `old`. */
static inline ir_ref rewriter_value(const rewriter *sweep, ir_ref old) {
    return sweep->values[old];
}

static inline void rewriter_set(rewriter *sweep, ir_ref old, ir_ref value) {
    sweep->values[old] = value;
}

/* The items stay where they are until the sweep ends. */
static inline ir_span rewriter_pieces(const rewriter *sweep, ir_ref old) {
    const ir_ref *value = &sweep->values[old];
    return *value & REWRITER_GROUP ? sweep->groups.items[*value & ~REWRITER_GROUP]
                                   : (ir_span){value, 1};
}

/* Copies `pieces`. */
void rewriter_set_pieces(rewriter *sweep, ir_ref old, const ir_ref *pieces, uint32_t count);

/* Copies any instruction, leaf, phi or terminator whose operands have one piece each. */
void rewriter_copy(rewriter *sweep, ir_ref old);
/* Makes a PHI or a VARIABLE into one for each of `types`. */
void rewriter_split(rewriter *sweep, ir_ref old, const ir_type_id *types, uint32_t count);
/* Copies a GET, a SET, or a SELECT on a scalar condition, once for each piece. */
void rewriter_copy_pieces(rewriter *sweep, ir_ref old);
/* Ends the current block with a terminator that has the successors of the old block. */
void rewriter_terminate(rewriter *sweep, ir_opcode opcode, uint32_t a, uint32_t b, uint32_t c);
/* For a terminator that becomes several: the block to go to in place of the old `successor`. */
uint32_t rewriter_edge(rewriter *sweep, uint32_t successor);

#endif
