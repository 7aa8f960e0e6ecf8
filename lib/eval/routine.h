/* A function in the form in which it runs: steps on a frame of 64-bit registers.
 *
 * A value takes as many registers as meaning.h gives it words. The parameters come first, in
 * order; then what starts with a known value: constants, addresses and variables; then the rest.
 * The usual scalar operations have steps of their own. Everything else, and every case that such a
 * step cannot finish, is performed from the IR instruction, so faults are found in one place. */
#ifndef EVAL_ROUTINE_H
#define EVAL_ROUTINE_H

#include "eval/evaluator.h"

/* The kind of a step: one of these, or an ir_opcode that translate.c found fit for run.c. */
typedef enum eval_kind {
    STEP_PERFORM = IR_OPCODE_COUNT,
    STEP_SCALAR,    /* meaning_scalar(), on operands and a result of one word */
    STEP_TAIL_CALL, /* as CALL; the next step is the RETURN */
    STEP_MOVE,
    STEP_MOVE_WORDS, /* c of them */
    /* The tests; `detail` is 1 for the opposite. */
    STEP_EQ,
    STEP_SLT,
    STEP_ULT,
    /* At a + the int32_t c; `detail` is the alignment less one. */
    STEP_LOAD_8,
    STEP_LOAD_16,
    STEP_LOAD_32,
    STEP_LOAD_64,
    STEP_STORE_8,
    STEP_STORE_16,
    STEP_STORE_32,
    STEP_STORE_64,
    STEP_STORE_POINTER_32,
    STEP_STORE_POINTER_64,
    /* To step `result` if the test holds, else to step c. */
    STEP_BRANCH_EQ,
    STEP_BRANCH_SLT,
    STEP_BRANCH_ULT,
    STEP_BRANCH_WIDE_EQ /* `detail` is the width */
} eval_kind;

/* `result`, a and b are registers, except that:
 * - JUMP goes to step `result`, and so does SWITCH when none of the c cases from b matches;
 * - CALL takes b words of result, and c is its site; RETURN gives b words. */
typedef struct eval_step {
    uint8_t kind;
    uint8_t bits;    /* of the operands */
    uint16_t detail; /* for a conversion, the result's bits; for FCOMPARE, the predicate */
    uint32_t result, a, b, c;
    uint32_t cost; /* the fuel for the whole block, in the step that leaves it */
    ir_ref source;
} eval_step;

typedef struct eval_case {
    uint64_t value;
    uint32_t target;
} eval_case;

typedef struct eval_range {
    uint32_t first, count;
} eval_range;

/* A call. It remembers its last callee, if that takes its arguments in registers alone. */
typedef struct eval_site {
    uint64_t address;
    const struct eval_routine *routine;
    const eval_range *arguments;
    uint32_t argument_count;
} eval_site;

typedef struct eval_slot {
    uint32_t address; /* its register */
    uint32_t room;    /* the first of the registers that hold its bytes and marks */
    uint32_t size, alignment;
} eval_slot;

typedef struct eval_routine {
    const ir_function *function;
    const eval_step *steps;
    const uint32_t *registers; /* the first of each value */
    const uint64_t *initial;   /* what follows the parameters */
    const eval_case *cases;    /* ascending within each switch */
    eval_site *sites;
    const eval_slot *slots;
    uint32_t parameter_words, initial_words, slot_count;
    uint64_t frame_size;
    bool has_memory_arguments; /* it is variadic, or takes something by address */
} eval_routine;

typedef struct eval_frame {
    struct eval_frame *caller;
    const eval_routine *routine;
    const eval_step *step; /* the running one; up to date only outside run.c's fast paths */
    arena_mark mark;       /* of the stack before the call */
    uint32_t first_object, first_alloca; /* of the stack's */
    uint32_t depth;
    bool returns_to_host;
    uint64_t extras; /* the address of the variadic arguments: each a size word, then an image */
    uint64_t registers[];
} eval_frame;

enum {
    EVAL_FRAME_HEADER = 80,
    EVAL_MAX_REGISTERS = 1 << 28
};

_Static_assert(sizeof(eval_frame) <= EVAL_FRAME_HEADER, "a frame starts with an eval_frame");

/* Whether `instruction` is a conversion that CGEN_EVAL_HIDE_ADDRESSES must check. Those that
 * cgen_cmpxchg() puts just before an exchange of pointers show the program nothing. */
static inline bool eval_may_show_address(const cgen_evaluator *evaluator,
                                         const ir_instruction *instruction) {
    if (instruction->opcode != IR_PTR_TO_INT ||
        !(evaluator->options.flags & CGEN_EVAL_HIDE_ADDRESSES)) {
        return false;
    }
    return instruction[instruction[1].opcode == IR_PTR_TO_INT ? 2 : 1].opcode != IR_CMPXCHG;
}

/* Whether `opcode` reads or writes one value at the address in its field a. */
static inline bool eval_is_access(ir_opcode opcode) {
    return opcode == IR_LOAD || opcode == IR_STORE || opcode == IR_ATOMIC_LOAD ||
           opcode == IR_ATOMIC_STORE || opcode == IR_ATOMIC_RMW || opcode == IR_CMPXCHG;
}

/* assign.c */

/* What the steps of one function are made from. The arrays have an item for each instruction. */
typedef struct eval_plan {
    cgen_evaluator *evaluator;
    const ir_function *function;
    eval_routine *routine;
    uint32_t *registers;
    bool *is_variable; /* a VARIABLE, or a slot that is only ever loaded and stored whole */
    uint64_t register_count;
} eval_plan;

/* Fills in the plan, and the routine's registers and slots. A phi has twice its words. */
bool eval_assign_registers(eval_plan *plan);
/* The variable that `instruction` reads or writes, or 0. */
ir_ref eval_variable_of(const eval_plan *plan, const ir_instruction *instruction);
/* The type that the IR holds parameter `index` of `signature` as. */
ir_type_id eval_parameter_type(const ir_type *signature, uint64_t index);
/* The words of the first `count` parameters. */
uint64_t eval_parameter_words(const cgen_context *context, const ir_type *signature,
                              uint64_t count);

/* translate.c */

/* The routine of the defined function `symbol`, which has an address; or NULL. */
const eval_routine *eval_routine_of(cgen_evaluator *evaluator, uint32_t symbol);

/* perform.c */

/* Carries out the instruction of the frame's step. */
bool eval_perform(cgen_evaluator *evaluator, eval_frame *frame);

/* call.c */

/* Gives a new frame the objects of its slots. */
bool eval_make_slots(cgen_evaluator *evaluator, eval_frame *frame);
/* Starts the call of the frame's step in the general way. It pushes a frame, or else the callee
 * was external and has returned. */
bool eval_call(cgen_evaluator *evaluator, eval_frame *frame);
/* Likewise for a tail call, but a frame that it pushes takes the place of `frame`.
 * Execution goes on at the step of whichever frame is then innermost. */
bool eval_tail_call(cgen_evaluator *evaluator, eval_frame *frame);
/* Runs a call from the API to its end. `arguments` are on the evaluator's stack, and `result` has
 * room for the result. The spare bits of the arguments are ignored. */
bool eval_call_from_host(cgen_evaluator *evaluator, uint64_t address, ir_type_id signature,
                         uint64_t *arguments, uint64_t *result);
/* Turns a value into the API's form, with signed integers extended to whole words, or back. */
void eval_extend_words(const ir_type *type, uint64_t *words);
void eval_trim_words(const ir_type *type, uint64_t *words);

/* run.c */

/* Pushes a frame, whose parameters are still to be filled in; or gives NULL. */
eval_frame *eval_push_frame(cgen_evaluator *evaluator, const eval_routine *routine);
void eval_pop_frame(cgen_evaluator *evaluator);
/* Runs the innermost frame until it returns, and leaves it pushed; after a failure, those above it
 * too. */
bool eval_run(cgen_evaluator *evaluator, uint64_t *result);

#endif
