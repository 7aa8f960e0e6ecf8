/* Instruction selection: what the shared part offers to a target's selectors.
 *
 * A function is selected backward, and an instruction only if something uses it or it has an
 * effect. So a selector fuses an operand's instruction into its own record simply by not asking for
 * the operand's register. One selector writes its records in program order.
 *
 * Above its type's width a register holds anything, except that a u1 is 0 or 1 in all of it,
 * and that the `signed_type` is sign-extended.
 * When memory runs out, every call here still works, on throw-away storage. */
#ifndef CODEGEN_SELECT_H
#define CODEGEN_SELECT_H

#include "codegen/machine.h"
#include "ir/module.h"

struct selector {
    /* Records fill their buffer from its end down. */
    record *cursor, *floor, *ceiling;
    const ir_instruction *instructions; /* the function's, or a copy in which slots are promoted */
    ir_ref current;                     /* the instruction being selected */
    ir_ref block_first;
    uint32_t block;
    uint32_t first_operand; /* operands from here on await select_listed() */
    machine_function output;

    const ir_function *function;
    const ir_abi *abi;
    const machine *machine;
    const register_file *registers;
    cgen_context *context;
    cgen_module *module;
    uint64_t features;
    register_set always_reserved;
    ir_type_id word;
    ir_type_id signed_type; /* IR_U32 where `sign_extends_u32` applies, else IR_VOID */

    int32_t *slot_offsets;  /* by leaf */
    uint32_t *destinations; /* by block: the label that stands for it */
    uint32_t next_label;    /* the one that follows the current block */
    bool has_many_gotos;
    bool optimizes;
    bool uses_locals;                     /* the current block has addressed a slot */
    uint32_t slots_size;                  /* of the locals, without those that a target added */
    struct hoist_block *hoist_blocks;     /* by block, when optimizing; else NULL */
    struct hoisted_leaf **newest_hoisted; /* by leaf */
    vreg *shadows;                        /* by phi, where a computed goto needs them; or NULL */
    vreg result_address;                  /* the CGEN_RESULT_ADDRESS that returns hand back */
    uint32_t memory_helpers[3];           /* memcpy, memmove and memset, once they are needed */
    const ir_abi *memory_abi;
    bool makes_far_calls; /* see the machine's `call_reach` */
    record overflow;      /* written instead of the buffer when memory is out */
};

/* Fills `select->output` from `function`. False with an error. */
bool select_records(selector *select, const ir_function *function);
void selector_free(selector *select);

/* Records and operands. A pointer to a record lasts until the next one is made. C leaves the order
 * of arguments open, so take each operand's register in a statement of its own. */

record *select_grow(selector *select);

static inline record *select_emit(selector *select, uint32_t form, ir_type_id type, vreg result) {
    record *item = LIKELY(select->cursor != select->floor) ? --select->cursor : select_grow(select);
    *item = (record){.form = (uint8_t)form, .type = (uint8_t)type, .result = result};
    return item;
}

static inline vreg select_temporary(selector *select, ir_type_id type) {
    machine_function *output = &select->output;
    return VECTOR_PUSH(&select->context->memory, &output->traits, (uint8_t)type)
               ? output->traits.count - 1
               : 0;
}

/* `result`, or a temporary if nothing uses it. */
static inline vreg select_result_or_temporary(selector *select, vreg result, ir_type_id type) {
    return result ? result : select_temporary(select, type);
}

void select_move(selector *select, vreg result, vreg value);

static inline void select_add_operand(selector *select, vreg value, operand_role role,
                                      operand_place place, uint32_t fixed) {
    operand item = {value, 0, (uint8_t)role, (uint8_t)place, (uint8_t)fixed};
    (void)VECTOR_PUSH(&select->context->memory, &select->output.operands, item);
}

static inline void select_operand(selector *select, vreg value, operand_role role,
                                  operand_place place) {
    select_add_operand(select, value, role, place, NO_REGISTER);
}

static inline void select_fixed(selector *select, vreg value, operand_role role, uint32_t fixed) {
    select_add_operand(select, value, role, PLACE_FIXED, fixed);
}

/* Makes a record of the operands that were added since the last one. */
record *select_listed(selector *select, uint32_t form, ir_type_id type, register_set clobbers);

uint32_t select_new_label(selector *select);
void select_place_label(selector *select, uint32_t label);

/* Lets `item` go to `label`. */
static inline void select_target(selector *select, record *item, uint32_t label) {
    item->flags |= RECORD_BRANCH;
    item->target = label;
    select->output.label_uses.items[label]++;
}

/* Values. */

static inline const ir_instruction *select_at(const selector *select, ir_ref value) {
    return &select->instructions[value];
}

/* By opcode: whether a value may be made anew at each use, or be found in another's register. */
extern const bool select_looks_through[IR_OPCODE_COUNT];
vreg select_use_through(selector *select, ir_ref value);

static inline vreg select_own_register(selector *select, ir_ref value) {
    select->output.traits.items[value] |= (uint8_t)select_at(select, value)->type;
    return value;
}

/* A register that holds `value` at the current instruction. This may make records. */
static inline vreg select_use(selector *select, ir_ref value) {
    if (select_looks_through[select_at(select, value)->opcode]) {
        return select_use_through(select, value);
    }
    return select_own_register(select, value);
}

/* Likewise for a user that ignores the spare bits of the `signed_type` too. */
static inline vreg select_low_bits(selector *select, ir_ref value) {
    const ir_instruction *instruction = select_at(select, value);
    bool is_cut = instruction->opcode == IR_TRUNC && instruction->type != IR_U1;
    return select_use(select, is_cut ? instruction->a : value);
}

/* Likewise for an integer, extended to the whole register. */
vreg select_extended(selector *select, ir_ref value, bool is_signed);
/* A register that holds a constant of the target's own, which it must not change. */
vreg select_constant_register(selector *select, ir_type_id type, uint64_t bits);
/* Puts `value` in `result`, which may be a phi or a variable. */
void select_assign(selector *select, vreg result, ir_ref value);
/* The register for result `index` of the current instruction, or 0 if nothing uses it. */
vreg select_many_result(const selector *select, uint32_t index);

/* The width of a type that lives in registers. */
static inline uint32_t select_bits(const selector *select, ir_type_id type) {
    return (uint32_t)ir_type_of(select->context, type)->bits;
}

/* Whether `value` is a constant of up to 64 bits, and if so its bits, sign-extended. */
static inline bool select_constant(const selector *select, ir_ref value, int64_t *constant) {
    const ir_instruction *instruction = select_at(select, value);
    if (instruction->opcode != IR_CONST) {
        return false;
    }
    *constant = sign_extend(ir_constant_bits(instruction), select_bits(select, instruction->type));
    return true;
}

/* Whether the pure `value` can be computed as part of its one user without being computed twice. */
static inline bool select_can_fuse(const selector *select, ir_ref value) {
    return value >= select->block_first && select->function->use_counts[value] == 1;
}

bool select_load_can_move(const selector *select, ir_ref load);

/* Whether `value` is a load that can happen as part of the current instruction. */
static inline bool select_can_fuse_load(const selector *select, ir_ref value) {
    return select_at(select, value)->opcode == IR_LOAD && select_load_can_move(select, value);
}

/* The best address for `pointer`. This may make records. */
void select_address(selector *select, ir_ref pointer, address *place);
/* Completes `place`, which has only an offset, from a PTR_INDEX. Its scale is among the machine's
 * `index_scales`, unless the machine has `scale_index`. */
void select_indexed(selector *select, const ir_instruction *indexed, address *place);
/* Takes room among the frame's locals. `alignment` is at most the stack's. */
int32_t select_local(selector *select, uint32_t size, uint32_t alignment);
/* Takes `size` bytes of them, once, for the prologue to save argument registers in. */
int32_t select_saved_arguments(selector *select, uint32_t size);
/* A new register that points into an area of the frame. */
vreg select_frame_address(selector *select, frame_area area, int32_t offset);
/* Makes a listed `form` that finds the thread-local `target` by calling symbol `immediate`, which
 * is __tls_get_addr. The address comes in register `fixed`. */
void select_thread_call(selector *select, uint32_t form, uint32_t symbol, vreg result,
                        uint32_t fixed);
/* Whether no link can put another definition, or a distant one, in the place of `symbol`. */
bool select_binds_locally(const selector *select, uint32_t symbol);

/* The selectors that every target shares. A target may wrap one to catch its own cases first. */

void select_nothing(selector *select, const ir_instruction *instruction, vreg result);
void select_const(selector *select, const ir_instruction *instruction, vreg result);
void select_slot(selector *select, const ir_instruction *instruction, vreg result);
void select_ptr_offset(selector *select, const ir_instruction *instruction, vreg result);
void select_get(selector *select, const ir_instruction *instruction, vreg result);
void select_set(selector *select, const ir_instruction *instruction, vreg result);
void select_result(selector *select, const ir_instruction *instruction, vreg result);
void select_trunc(selector *select, const ir_instruction *instruction, vreg result);
void select_extension(selector *select, const ir_instruction *instruction, vreg result);
void select_load(selector *select, const ir_instruction *instruction, vreg result);
void select_store(selector *select, const ir_instruction *instruction, vreg result);
void select_block_memory(selector *select, const ir_instruction *instruction, vreg result);
void select_call(selector *select, const ir_instruction *instruction, vreg result);
/* Calls libm for a FREM or a rounding of f32 or f64, which a target with such registers can then
 * call native: that spares the whole function a rewrite. */
void select_libm(selector *select, const ir_instruction *instruction, vreg result);
void select_return(selector *select, const ir_instruction *instruction, vreg result);
void select_phi(selector *select, const ir_instruction *instruction, vreg result);
void select_jump(selector *select, const ir_instruction *instruction, vreg result);
void select_branch(selector *select, const ir_instruction *instruction, vreg result);
void select_switch(selector *select, const ir_instruction *instruction, vreg result);
void select_goto(selector *select, const ir_instruction *instruction, vreg result);
void select_trap(selector *select, const ir_instruction *instruction, vreg result);

/* The `tail_call_fault` of a machine that can make every tail call that the convention allows. */
const char *select_allow_tail_call(const selector *select, const call_site *site);

/* The rows that open a table of selectors. The target adds LOAD, STORE, ZEXT and SEXT, which it
 * may take from above, and everything else that it calls native. */
#define SHARED_SELECTORS                                                                           \
    [IR_NONE] = select_nothing, [IR_CONST] = select_const, [IR_SLOT] = select_slot,                \
    [IR_PTR_OFFSET] = select_ptr_offset, [IR_GET] = select_get, [IR_SET] = select_set,             \
    [IR_RESULT] = select_result, [IR_TRUNC] = select_trunc, [IR_MEMCPY] = select_block_memory,     \
    [IR_MEMMOVE] = select_block_memory, [IR_MEMSET] = select_block_memory,                         \
    [IR_CALL] = select_call, [IR_RETURN] = select_return, [IR_PHI] = select_phi,                   \
    [IR_JUMP] = select_jump, [IR_BRANCH] = select_branch, [IR_SWITCH] = select_switch,             \
    [IR_GOTO] = select_goto, [IR_TRAP] = select_trap, [IR_UNREACHABLE] = select_trap

#endif
