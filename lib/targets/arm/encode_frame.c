/* The Arm frame, and calls.
 *
 * From high addresses to low: stack arguments, the argument registers of a variadic function, lr,
 * the saved core registers, the saved doubles, locals, spills, and outgoing arguments. In a
 * function with alloca, r7 keeps the stack pointer as the prologue left it. If r11 is reserved, it
 * points at its own saved value, which is just below lr: the convention's chain of frames. */
#include "targets/arm/forms.h"

enum {
    WORD = 4,
    DOUBLEWORD = 8,
    PRESERVED_CORE = 0xFF0,
    LARGEST_UNPROBED = PROBE_INTERVAL - 256 /* with room for the pushes on either side */
};

/* What the prologue pushes, and the size of all that is below it. */
typedef struct frame_plan {
    uint32_t arguments_size;
    uint32_t core, core_size;
    uint32_t doubles;
    uint32_t body_size;
} frame_plan;

static uint32_t spills_start(const frame *shape) {
    return (uint32_t)align_up(shape->outgoing_size, shape->spills_alignment);
}

static uint32_t locals_start(const frame *shape) {
    return (uint32_t)align_up(spills_start(shape) + shape->spills_size, shape->locals_alignment);
}

/* A microcontroller has no guard page, and an interrupt must not find sp too low. */
static bool has_guard_page(const emitter *emit) {
    return !(emit->features & ARM_MICROCONTROLLER);
}

static bool is_probed(const emitter *emit, uint32_t size) {
    return size > LARGEST_UNPROBED && has_guard_page(emit);
}

static frame_plan plan_frame(const emitter *emit) {
    const frame *shape = emit->frame;
    frame_plan plan = {.core = (uint32_t)shape->saved & PRESERVED_CORE,
                       .body_size = locals_start(shape) + shape->locals_size};
    if (shape->saves_arguments) {
        plan.arguments_size = WORD * (ARM_ARGUMENT_REGISTERS - emit->abi->integer_registers);
    }
    if (shape->saved >> ARM_S16) {
        plan.doubles = (highest_bit(shape->saved) - ARM_S16) / 2 + 1;
    }
    if (plan.core || shape->has_calls || shape->has_alloca ||
        is_probed(emit, plan.body_size + DOUBLEWORD)) {
        plan.core |= 1U << ARM_LR | (uint32_t)shape->reserved;
    }
    plan.core_size = WORD * register_count(plan.core);
    if (!plan.body_size && !shape->has_calls && !shape->has_alloca) {
        return plan;
    }
    uint32_t pushed = plan.arguments_size + plan.core_size;
    uint32_t unsaved = PRESERVED_CORE & ~plan.core;
    /* Pushing one more register aligns the stack without an instruction. */
    if (!plan.body_size && pushed % DOUBLEWORD && unsaved) {
        plan.core |= 1U << lowest_bit(unsaved);
        plan.core_size += WORD;
    } else {
        plan.body_size = (uint32_t)align_up(pushed + plan.body_size, DOUBLEWORD) - pushed;
    }
    return plan;
}

static uint32_t pushed_size(const frame_plan *plan) {
    return plan->arguments_size + plan->core_size + DOUBLEWORD * plan->doubles;
}

/* Moves sp down to `bottom`, touching each page on the way so that no guard page is missed. */
static uint8_t *put_probes(uint8_t *code, uint32_t bottom, uint32_t spare) {
    const uint8_t *again = code;
    code = thumb_memory(code, THUMB_WORD | THUMB_LOADS, spare, ARM_SP, 0);
    code = thumb_add(code, ARM_SP, ARM_SP, -PROBE_INTERVAL);
    code = thumb_operate(code, THUMB_CMP, ARM_PC, ARM_SP, bottom, 0);
    code = thumb_short_branch(code, NZCV_HI, again - code);
    code = thumb_move(code, ARM_SP, bottom);
    return thumb_memory(code, THUMB_WORD | THUMB_LOADS, spare, ARM_SP, 0);
}

static uint8_t *put_pushes(emitter *emit, uint8_t *code, const frame_plan *plan) {
    int32_t depth = (int32_t)plan->arguments_size;
    if (depth) {
        code = thumb_push(code, 0xFU << emit->abi->integer_registers & 0xF);
        emit_frame_base(emit, code, ARM_SP, depth);
    }
    if (plan->core) {
        code = thumb_push(code, plan->core);
        emit_frame_base(emit, code, ARM_SP, depth + (int32_t)plan->core_size);
    }
    for (uint32_t left = plan->core; left; left &= ~(1U << highest_bit(left))) {
        depth += WORD;
        emit_frame_saved(emit, code, highest_bit(left), -depth);
    }
    if (plan->core & emit->frame->reserved & register_bit(ARM_R11)) {
        code = thumb_add(code, ARM_R11, ARM_SP, (int32_t)plan->core_size - DOUBLEWORD);
    }
    if (plan->doubles) {
        code = thumb_float_stack(code, false, plan->doubles);
        emit_frame_base(emit, code, ARM_SP, (int32_t)pushed_size(plan));
    }
    for (uint32_t i = plan->doubles; i-- > 0;) {
        depth += DOUBLEWORD;
        emit_frame_saved(emit, code, ARM_S16 + 2 * i, -depth);
    }
    return code;
}

static uint8_t *put_allocation(emitter *emit, uint8_t *code, uint32_t size) {
    if (is_probed(emit, size)) {
        code = thumb_add(code, ARM_IP, ARM_SP, -(int32_t)size);
        emit_frame_base(emit, code, ARM_IP, (int32_t)emit->frame_size);
        code = put_probes(code, ARM_IP, ARM_LR);
    } else {
        code = thumb_add(code, ARM_SP, ARM_SP, -(int32_t)size);
    }
    emit_frame_base(emit, code, ARM_SP, (int32_t)emit->frame_size);
    return code;
}

/* Moves the floats that belong in odd registers (see arm_carriers()), for the operands of `item`
 * in one direction: into those registers if `role` is OPERAND_USE, or else out of them. */
static uint8_t *put_odd_singles(const emitter *emit, uint8_t *code, const record *item,
                                uint32_t carriers, operand_role role) {
    bool sends = role == OPERAND_USE;
    for (uint32_t odd = ARM_S0 + 1; carriers; carriers >>= 4, odd += 2) {
        uint32_t carrier = ARM_S0 + 2 * (carriers & 15) - 2;
        if (carriers & 15) {
            code = arm_put_move(emit, code, IR_F32, sends ? odd : carrier, sends ? carrier : odd);
        }
    }
    const operand *part = emit_operands(emit, item);
    for (const operand *end = part + item->list.count; part < end; part++) {
        if (part->place == PLACE_SLOT && part->role == role) {
            code = arm_put_slot(emit, code, THUMB_SINGLE | sends, part->fixed, part->where);
        }
    }
    return code;
}

uint8_t *arm_encode_entry(emitter *emit, uint8_t *code, const record *item) {
    const frame *shape = emit->frame;
    frame_plan plan = plan_frame(emit);
    uint32_t base = shape->has_alloca ? ARM_R7 : ARM_SP;
    emit->frame_size = pushed_size(&plan) + plan.body_size;
    emit_place_area(emit, AREA_OUTGOING, ARM_SP, 0);
    emit_place_area(emit, AREA_SPILLS, base, (int32_t)spills_start(shape));
    emit_place_area(emit, AREA_LOCALS, base, (int32_t)locals_start(shape));
    emit_place_area(emit, AREA_INCOMING, base, (int32_t)emit->frame_size);
    code = put_pushes(emit, code, &plan);
    code = plan.body_size ? put_allocation(emit, code, plan.body_size) : code;
    if (shape->has_alloca) {
        code = thumb_move(code, ARM_R7, ARM_SP);
        emit_frame_base(emit, code, ARM_R7, (int32_t)emit->frame_size);
    }
    const ir_abi *abi = emit->abi;
    return abi->float_registers && item->form == FORM_ENTRY
               ? put_odd_singles(emit, code, item, arm_carriers(abi->params, abi->param_count),
                                 OPERAND_RESULT)
               : code;
}

/* Only DWARF describes an epilogue. `restored` is a register_set. */
static void note_release(emitter *emit, const uint8_t *code, uint32_t depth,
                         register_set restored) {
    if (UNLIKELY(emit->code->is_debugged)) {
        emit_frame_base(emit, code, ARM_SP, (int32_t)depth);
        for (; restored; restored &= restored - 1) {
            emit_frame_restored(emit, code, lowest_bit(restored));
        }
    }
}

/* The first half of an epilogue: all but the core registers. */
static uint8_t *put_release(emitter *emit, uint8_t *code, const frame_plan *plan) {
    emit_frame_remember(emit, code);
    code = emit->frame->has_alloca ? thumb_move(code, ARM_SP, ARM_R7) : code;
    code = thumb_add(code, ARM_SP, ARM_SP, (int32_t)plan->body_size);
    note_release(emit, code, pushed_size(plan), 0);
    if (plan->doubles) {
        code = thumb_float_stack(code, true, plan->doubles);
        note_release(emit, code, plan->arguments_size + plan->core_size,
                     (low_mask(2 * plan->doubles) & ARM_EVEN_SINGLES) << ARM_S16);
    }
    return code;
}

/* The second half, which leaves the return address in lr. */
static uint8_t *put_pops(emitter *emit, uint8_t *code, const frame_plan *plan) {
    if (plan->core) {
        code = thumb_pop(code, plan->core);
        note_release(emit, code, plan->arguments_size, plan->core);
    }
    code = thumb_add(code, ARM_SP, ARM_SP, (int32_t)plan->arguments_size);
    note_release(emit, code, 0, 0);
    return code;
}

uint8_t *arm_encode_return(emitter *emit, uint8_t *code, const record *item) {
    frame_plan plan = plan_frame(emit);
    const ir_abi *abi = emit->abi;
    if (abi->result_count > 1) {
        code = put_odd_singles(emit, code, item, arm_carriers(abi->results, abi->result_count),
                               OPERAND_USE);
    }
    code = put_release(emit, code, &plan);
    if (plan.core && !plan.arguments_size) {
        code = thumb_pop(code, plan.core ^ (1U << ARM_LR | 1U << ARM_PC));
    } else {
        code = put_16(put_pops(emit, code, &plan), THUMB_BX | ARM_LR << 3);
    }
    emit_frame_recall(emit, code);
    return code;
}

/* `opcode` is THUMB_B or THUMB_BL. */
static uint8_t *put_direct(emitter *emit, uint8_t *code, uint32_t opcode, uint32_t symbol) {
    emit_relocation(emit, code, opcode == THUMB_BL ? ARM_RELOCATION_CALL : ARM_RELOCATION_JUMP,
                    symbol, -4);
    return thumb_wide(code, opcode);
}

static uint8_t *put_arguments(const emitter *emit, uint8_t *code, const record *item) {
    return item->variant ? put_odd_singles(emit, code, item, (uint32_t)item->offset, OPERAND_USE)
                         : code;
}

uint8_t *arm_encode_tail_call(emitter *emit, uint8_t *code, const record *item) {
    frame_plan plan = plan_frame(emit);
    uint32_t callee = item->mode == ARM_LR ? ARM_IP : item->mode;
    code = put_release(emit, put_arguments(emit, code, item), &plan);
    code = item->target ? code : arm_put_move(emit, code, IR_POINTER, callee, item->mode);
    code = put_pops(emit, code, &plan);
    code = item->target ? put_direct(emit, code, THUMB_B, item->target)
                        : put_16(code, THUMB_BX | callee << 3);
    emit_frame_recall(emit, code);
    return code;
}

uint8_t *arm_encode_call(emitter *emit, uint8_t *code, const record *item) {
    code = put_arguments(emit, code, item);
    code = item->target ? put_direct(emit, code, THUMB_BL, item->target)
                        : put_16(code, THUMB_BLX | (uint32_t)item->mode << 3);
    return item->variant
               ? put_odd_singles(emit, code, item, (uint32_t)item->immediate, OPERAND_RESULT)
               : code;
}

/* The new memory starts above the outgoing arguments, which move down with sp. */
uint8_t *arm_encode_alloca(emitter *emit, uint8_t *code, const record *item) {
    uint32_t result = item->result;
    int32_t outgoing = (int32_t)align_up(emit->frame->outgoing_size, DOUBLEWORD);
    uint32_t alignment_log = lowest_bit(max_u32((uint32_t)item->immediate, DOUBLEWORD));
    code = arm_put_move(emit, code, IR_POINTER, result, item->uses[0]);
    code = thumb_operate(code, THUMB_SUB, result, ARM_SP, result, 0);
    /* The first outgoing area ends where the spills begin, which need not be a multiple of 8. */
    code = thumb_add(code, result, result, (int32_t)emit->frame->outgoing_size);
    code = thumb_compute(code, THUMB_BFC | thumb_inserted(0, alignment_log), result, 0, 0, 0);
    code = thumb_add(code, result, result, -outgoing);
    code =
        has_guard_page(emit) ? put_probes(code, result, ARM_IP) : thumb_move(code, ARM_SP, result);
    return thumb_add(code, result, result, outgoing);
}

uint8_t *arm_encode_stack_restore(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return thumb_move(code, ARM_SP, item->uses[0]);
}
