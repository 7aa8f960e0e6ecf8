/* The RISC-V frame, and calls.
 *
 * From high addresses to low: stack arguments, the argument registers that va_arg reads, ra, the
 * saved registers, locals, spills, what alloca took, and outgoing arguments. s0 is a frame pointer
 * only where the function needs one, and then points just above ra, as GCC's does. */
#include "codegen/literals.h"
#include "targets/riscv/assemble.h"

enum {
    /* A frame up to this many words is taken in one step, and compressed stores still reach. */
    MAX_SINGLE_STEP_WORDS = 60,
    PROBE_STEP = 2048,
    /* How far before the function a jal may go. Any more is left to the function's own size. */
    NEAR_CALL_REACH = RISCV_JUMP_REACH - RISCV_SURE_REACH
};

typedef struct frame_plan {
    register_set saved; /* but for ra */
    bool saves_link, has_pointer;
    int32_t word;
    int32_t variadic_size; /* from the top of the frame to the top of ra */
    int32_t locals_offset; /* from the spills */
    int32_t own_size;      /* down to the spills */
    int32_t first_step;    /* taken before the registers are saved */
    int32_t size;
} frame_plan;

static int32_t aligned(int32_t size, uint32_t alignment) {
    return (int32_t)align_up((uint32_t)size, alignment);
}

static int32_t outgoing_size(const frame *shape) {
    return aligned((int32_t)shape->outgoing_size, RISCV_STACK_ALIGNMENT);
}

/* Steps `depth`, which counts down from the top of the frame, past the place of a register. */
static inline int32_t next_depth(const emitter *emit, int32_t depth, uint32_t number) {
    uint32_t size = number >= RISCV_FA5 ? riscv_abi_float_size(emit->features)
                                        : riscv_word_size(emit->features);
    return aligned(depth + (int32_t)size, size);
}

static frame_plan plan_frame(const emitter *emit) {
    const frame *shape = emit->frame;
    frame_plan plan = {.saved = shape->saved | shape->reserved,
                       .saves_link = shape->has_calls || shape->reserved,
                       .has_pointer = shape->reserved != 0,
                       .word = (int32_t)riscv_word_size(emit->features)};
    if (shape->saves_arguments) {
        plan.variadic_size = (RISCV_ARGUMENT_REGISTERS - emit->abi->integer_registers) * plan.word;
    }
    int32_t depth = plan.variadic_size + (plan.saves_link ? plan.word : 0);
    for (register_set left = plan.saved; left; left &= left - 1) {
        depth = next_depth(emit, depth, lowest_bit(left));
    }
    plan.locals_offset = aligned((int32_t)shape->spills_size, shape->locals_alignment);
    plan.own_size =
        aligned(depth + plan.locals_offset + (int32_t)shape->locals_size, RISCV_STACK_ALIGNMENT);
    plan.size = plan.own_size + outgoing_size(shape);
    plan.first_step = plan.size <= MAX_SINGLE_STEP_WORDS * plan.word
                          ? plan.size
                          : aligned(depth, RISCV_STACK_ALIGNMENT);
    return plan;
}

static uint8_t *put_sum(const emitter *emit, uint8_t *code, uint32_t result, uint32_t value,
                        int32_t constant) {
    if (fits_signed(constant, 12)) {
        return constant || result != value
                   ? riscv_put_immediate(emit, code, RISCV_ADDI, result, value, constant)
                   : code;
    }
    /* In one step, so that sp is never above what is in use. */
    code = riscv_put_constant(emit, code, RISCV_T6, constant);
    return riscv_put_registers(emit, code, RISCV_ADD, result, value, RISCV_T6);
}

/* Moves sp down to `bottom`, first touching each page on the way so that no guard is missed. */
static uint8_t *put_probes(const emitter *emit, uint8_t *code, uint32_t bottom) {
    uint8_t *again = put_sum(emit, code, RISCV_T6, RISCV_SP, 0);
    code = riscv_put_immediate(emit, again, RISCV_LOAD, RISCV_ZERO, RISCV_T6, -1);
    code = put_sum(emit, code, RISCV_T6, RISCV_T6, -PROBE_STEP);
    code = riscv_put_local_branch(emit, code, RISCV_LTU, bottom, RISCV_T6, again);
    code = riscv_put_immediate(emit, code, RISCV_LOAD, RISCV_ZERO, bottom, 0);
    return put_sum(emit, code, RISCV_SP, bottom, 0);
}

/* `pattern` is RISCV_STORE or RISCV_LOAD. */
static uint8_t *put_saved(emitter *emit, uint8_t *code, const frame_plan *plan, uint32_t pattern) {
    ir_type_id float_type = riscv_abi_float_size(emit->features) == 8 ? IR_F64 : IR_F32;
    int32_t depth = plan->variadic_size;
    bool is_link = plan->saves_link;
    for (register_set left = plan->saved; left || is_link; is_link = false) {
        uint32_t number = is_link ? RISCV_RA : lowest_bit(left);
        left &= ~register_bit(number);
        depth = next_depth(emit, depth, number);
        code = riscv_put_access(emit, code, riscv_whole_access(emit, pattern, number, float_type),
                                number, RISCV_SP, plan->first_step - depth);
        if (pattern == RISCV_STORE) {
            emit_frame_saved(emit, code, number, -depth);
        } else {
            emit_frame_restored(emit, code, number);
        }
    }
    return code;
}

static void place_area(emitter *emit, const frame_plan *plan, frame_area area, int32_t depth) {
    bool moves = emit->frame->has_alloca; /* compressed accesses reach only from sp */
    emit_place_area(emit, area, moves ? RISCV_S0 : RISCV_SP,
                    (moves ? plan->variadic_size : plan->size) - depth);
}

static uint8_t *put_second_step(emitter *emit, uint8_t *code, const frame_plan *plan) {
    int32_t rest = plan->size - plan->first_step;
    if (rest < PROBE_STEP) {
        code = put_sum(emit, code, RISCV_SP, RISCV_SP, -rest);
    } else {
        code = put_probes(emit, put_sum(emit, code, RISCV_T1, RISCV_SP, -rest), RISCV_T1);
    }
    if (rest && !plan->has_pointer) {
        emit_frame_base(emit, code, RISCV_SP, plan->size);
    }
    return code;
}

uint8_t *riscv_encode_entry(emitter *emit, uint8_t *code, const record *item) {
    (void)item;
    frame_plan plan = plan_frame(emit);
    emit->frame_size = (uint32_t)plan.size;
    place_area(emit, &plan, AREA_INCOMING, 0);
    place_area(emit, &plan, AREA_LOCALS, plan.own_size - plan.locals_offset);
    place_area(emit, &plan, AREA_SPILLS, plan.own_size);
    emit_place_area(emit, AREA_OUTGOING, RISCV_SP, 0);
    if (plan.first_step) {
        code = put_sum(emit, code, RISCV_SP, RISCV_SP, -plan.first_step);
        emit_frame_base(emit, code, RISCV_SP, plan.first_step);
        code = put_saved(emit, code, &plan, RISCV_STORE);
    }
    for (int32_t depth = plan.variadic_size; depth > 0; depth -= plan.word) {
        uint32_t index = RISCV_ARGUMENT_REGISTERS - (uint32_t)(depth / plan.word);
        code = riscv_put_access(emit, code, riscv_sized(RISCV_STORE, (uint32_t)plan.word),
                                riscv_argument(RISCV_A0, index), RISCV_SP, plan.first_step - depth);
    }
    if (plan.has_pointer) {
        code = put_sum(emit, code, RISCV_S0, RISCV_SP, plan.first_step - plan.variadic_size);
        emit_frame_base(emit, code, RISCV_S0, plan.variadic_size);
    }
    return put_second_step(emit, code, &plan);
}

static uint8_t *put_epilogue(emitter *emit, uint8_t *code) {
    frame_plan plan = plan_frame(emit);
    if (plan.has_pointer || plan.size != plan.first_step) {
        code = plan.has_pointer
                   ? put_sum(emit, code, RISCV_SP, RISCV_S0, plan.variadic_size - plan.first_step)
                   : put_sum(emit, code, RISCV_SP, RISCV_SP, plan.size - plan.first_step);
        emit_frame_base(emit, code, RISCV_SP, plan.first_step);
    }
    code = put_sum(emit, put_saved(emit, code, &plan, RISCV_LOAD), RISCV_SP, RISCV_SP,
                   plan.first_step);
    emit_frame_base(emit, code, RISCV_SP, 0);
    return code;
}

/* On Linux another module may replace what is exported. */
static bool is_near_candidate(const emitter *emit, uint32_t symbol) {
    uint32_t replaceable = emit->features & RISCV_64 ? CGEN_EXPORT : 0;
    const ir_symbol *callee = &emit->module->symbols.items[symbol];
    return !emit->is_far && !ir_is_import(callee) && !(callee->flags & replaceable);
}

/* Goes to `symbol`, or if that is 0 to register `callee`. `link` is ra or zero. */
static uint8_t *put_transfer(emitter *emit, uint8_t *code, uint32_t link, uint32_t symbol,
                             uint32_t callee) {
    if (!symbol) {
        return riscv_put_immediate(emit, code, RISCV_JALR, link, callee, 0);
    }
    uint32_t label =
        is_near_candidate(emit, symbol) ? emit_earlier_function(emit, symbol, NEAR_CALL_REACH) : 0;
    if (label) {
        emit_branch(emit, code, RISCV_NEAR_CALL, RISCV_JAL | riscv_rd(link), label);
        return code;
    }
    pending_relocation relocation = {
        .kind = emit->features & RISCV_64 ? RISCV_RELOCATION_CALL : RISCV_RELOCATION_WRAPPING_CALL,
        .symbol = symbol};
    return riscv_put_relative(emit, code, RISCV_JALR, link, link ? link : RISCV_T1, relocation);
}

static uint8_t *put_exit(emitter *emit, uint8_t *code, uint32_t symbol, uint32_t callee) {
    if (!emit->frame_size) {
        return put_transfer(emit, code, RISCV_ZERO, symbol, callee);
    }
    emit_frame_remember(emit, code);
    code = put_transfer(emit, put_epilogue(emit, code), RISCV_ZERO, symbol, callee);
    emit_frame_recall(emit, code);
    return code;
}

uint8_t *riscv_encode_return(emitter *emit, uint8_t *code, const record *item) {
    (void)item;
    return put_exit(emit, code, 0, RISCV_RA);
}

uint8_t *riscv_encode_tail_call(emitter *emit, uint8_t *code, const record *item) {
    return put_exit(emit, code, item->target, item->mode);
}

uint8_t *riscv_encode_call(emitter *emit, uint8_t *code, const record *item) {
    return put_transfer(emit, code, RISCV_RA, item->target, item->mode);
}

uint8_t *riscv_encode_thread_call(emitter *emit, uint8_t *code, const record *item) {
    pending_relocation relocation = {.kind = RISCV_RELOCATION_TLS_PAIR, .symbol = item->target};
    code = riscv_put_relative(emit, code, RISCV_ADDI, RISCV_A0, RISCV_A0, relocation);
    return put_transfer(emit, code, RISCV_RA, (uint32_t)item->immediate, 0);
}

/* The new memory starts above the outgoing arguments, which move down with sp. */
uint8_t *riscv_encode_alloca(emitter *emit, uint8_t *code, const record *item) {
    uint32_t result = item->result;
    int32_t outgoing = outgoing_size(emit->frame);
    int32_t mask = -(int32_t)max_u32((uint32_t)item->immediate, RISCV_STACK_ALIGNMENT);
    code = riscv_put_registers(emit, code, RISCV_SUB, result, RISCV_SP, item->uses[0]);
    code = put_sum(emit, code, result, result, outgoing);
    code = riscv_put_constant(emit, code, RISCV_T6, mask);
    code = riscv_put_registers(emit, code, RISCV_AND, result, result, RISCV_T6);
    code = put_probes(emit, put_sum(emit, code, result, result, -outgoing), result);
    return put_sum(emit, code, result, result, outgoing);
}
