/* Encodes prologues, epilogues, calls and moves of the stack pointer.
 *
 * From the stack pointer up, a frame holds outgoing arguments, spills, locals and saved registers.
 * Spills come early because offsets are short. A windowed function saves nothing itself, but leaves
 * room at the top for the window overflow handler. That handler also uses the 16 bytes below the
 * stack pointer, so after ENTRY only MOVSP may change it. */
#include "targets/xtensa/encode.h"

enum {
    WORD = 4,
    BASE_SAVE_AREA = 16,
    EXTRA_SAVE_AREA = 16, /* for a4 to a7, across a CALL8 */
    LARGEST_ENTRY = 32760
};

/* The registers that a call0 function saves, from the top of its frame down. */
static register_set saved_registers(const emitter *emit) {
    const frame *shape = emit->frame;
    return shape->saved | shape->reserved | (shape->has_calls ? register_bit(XTENSA_A0) : 0);
}

static uint32_t save_area_size(const emitter *emit) {
    if (is_windowed(emit)) {
        return BASE_SAVE_AREA + (emit->frame->has_calls ? EXTRA_SAVE_AREA : 0);
    }
    return WORD * register_count(saved_registers(emit));
}

static void lay_out_frame(emitter *emit) {
    const frame *shape = emit->frame;
    uint64_t spills = align_up(shape->outgoing_size, shape->has_alloca ? FRAME_ALIGNMENT : WORD);
    uint64_t locals = align_up(spills + shape->spills_size, shape->locals_alignment);
    emit->frame_size =
        (uint32_t)align_up(locals + shape->locals_size + save_area_size(emit), FRAME_ALIGNMENT);
    emit_place_area(emit, AREA_OUTGOING, XTENSA_SP, 0);
    emit_place_area(emit, AREA_SPILLS, XTENSA_SP, (int32_t)spills);
    emit_place_area(emit, AREA_LOCALS, XTENSA_SP, (int32_t)locals);
    emit_place_area(emit, AREA_INCOMING, XTENSA_SP, (int32_t)emit->frame_size);
}

static uint8_t *set_stack_pointer(const emitter *emit, uint8_t *code, uint32_t value) {
    return xtensa_put(code, is_windowed(emit) ? XT_MOVSP : XT_MOV_N, SP, value, 0);
}

static uint8_t *enter_window(emitter *emit, uint8_t *code) {
    uint32_t first = emit->frame_size <= LARGEST_ENTRY ? emit->frame_size : save_area_size(emit);
    code = xtensa_put(code, XT_ENTRY, SP, first, 0);
    if (first != emit->frame_size) {
        emit_frame_base(emit, code, XTENSA_SP, (int32_t)first);
        code = xtensa_add(emit, code, SCRATCH, SP, -(int32_t)(emit->frame_size - first));
        code = set_stack_pointer(emit, code, SCRATCH);
    }
    emit_frame_base(emit, code, XTENSA_SP, (int32_t)emit->frame_size);
    return code;
}

/* Stores or loads the saved registers; a0 is the highest. */
static uint8_t *transfer_saved(emitter *emit, uint8_t *code, xtensa_opcode opcode) {
    int32_t offset = -WORD;
    for (register_set left = saved_registers(emit); left; offset -= WORD) {
        uint32_t number = highest_bit(left);
        left ^= register_bit(number);
        code = xtensa_access(emit, code, opcode, hardware(number), SP,
                             (int32_t)emit->frame_size + offset);
        if (opcode == XT_S32I) {
            emit_frame_saved(emit, code, number, offset);
        } else {
            emit_frame_restored(emit, code, number);
        }
    }
    return code;
}

static uint8_t *enter_call0(emitter *emit, uint8_t *code) {
    code = xtensa_add(emit, code, SP, SP, -(int32_t)emit->frame_size);
    emit_frame_base(emit, code, XTENSA_SP, (int32_t)emit->frame_size);
    return transfer_saved(emit, code, XT_S32I);
}

static uint8_t *save_arguments(emitter *emit, uint8_t *code) {
    int32_t area = emit->areas[AREA_LOCALS].offset + emit->frame->saved_arguments;
    for (uint32_t i = emit->abi->integer_registers; i < XTENSA_ARGUMENT_WORDS; i++) {
        code = xtensa_access(emit, code, XT_S32I, A2 + i, SP, area + (int32_t)(WORD * i));
    }
    return code;
}

static uint8_t *set_frame_pointer(emitter *emit, uint8_t *code, const record *entry) {
    xtensa_register pointer = xtensa_frame_pointer(emit->features);
    const operand *operands = emit_operands(emit, entry);
    for (const operand *param = operands; param < operands + entry->list.count; param++) {
        if (param->place == PLACE_SLOT) {
            code = xtensa_move(emit, code, param->where, pointer);
        }
    }
    code = xtensa_move(emit, code, pointer, XTENSA_SP);
    emit_frame_base(emit, code, pointer, (int32_t)emit->frame_size);
    emit->areas[AREA_SPILLS].base = emit->areas[AREA_LOCALS].base = pointer;
    emit->areas[AREA_INCOMING].base = pointer;
    return code;
}

uint8_t *xtensa_encode_entry(emitter *emit, uint8_t *code, const record *item) {
    lay_out_frame(emit);
    code = is_windowed(emit) ? enter_window(emit, code) : enter_call0(emit, code);
    if (emit->frame->saves_arguments) {
        code = save_arguments(emit, code);
    }
    return emit->frame->has_alloca ? set_frame_pointer(emit, code, item) : code;
}

static uint8_t *leave_call0(emitter *emit, uint8_t *code) {
    emit_frame_remember(emit, code);
    if (emit->frame->has_alloca) {
        code = xtensa_move(emit, code, XTENSA_SP, xtensa_frame_pointer(emit->features));
        emit_frame_base(emit, code, XTENSA_SP, (int32_t)emit->frame_size);
    }
    code = xtensa_add(emit, transfer_saved(emit, code, XT_L32I), SP, SP, (int32_t)emit->frame_size);
    emit_frame_base(emit, code, XTENSA_SP, 0);
    return code;
}

uint8_t *xtensa_encode_return(emitter *emit, uint8_t *code, const record *item) {
    (void)item;
    if (is_windowed(emit)) {
        return xtensa_put(code, XT_RETW_N, 0, 0, 0);
    }
    code = xtensa_put(leave_call0(emit, code), XT_RET_N, 0, 0, 0);
    emit_frame_recall(emit, code);
    return code;
}

uint8_t *xtensa_encode_tail_call(emitter *emit, uint8_t *code, const record *item) {
    uint32_t callee = hardware(XTENSA_CALLEE);
    code = leave_call0(emit, code);
    if (item->target) {
        code = xtensa_literal(emit, code, callee, XTENSA_RELOCATION_32, item->target, 0);
    }
    code = xtensa_put(code, XT_JX, callee, 0, 0);
    emit_frame_recall(emit, code);
    return code;
}

uint8_t *xtensa_encode_call(emitter *emit, uint8_t *code, const record *item) {
    if (item->target) {
        return xtensa_call_symbol(emit, code, item->target);
    }
    return xtensa_put(code, is_windowed(emit) ? XT_CALLX8 : XT_CALLX0, hardware(XTENSA_CALLEE), 0,
                      0);
}

/* The size is a multiple of the stack's alignment. The new block lies above outgoing arguments. */
uint8_t *xtensa_encode_alloca(emitter *emit, uint8_t *code, const record *item) {
    code = xtensa_put(code, XT_SUB, SCRATCH, SP, (int32_t)hardware(item->uses[0]));
    return xtensa_add(emit, set_stack_pointer(emit, code, SCRATCH), hardware(item->result), SP,
                      emit->areas[AREA_SPILLS].offset);
}

uint8_t *xtensa_encode_stack_restore(emitter *emit, uint8_t *code, const record *item) {
    return set_stack_pointer(emit, code, hardware(item->uses[0]));
}

uint8_t *xtensa_encode_return_register(emitter *emit, uint8_t *code, const record *item) {
    if (is_windowed(emit) || !emit->frame->has_calls) {
        return xtensa_move(emit, code, item->result, XTENSA_A0);
    }
    return xtensa_access(emit, code, XT_L32I, hardware(item->result),
                         hardware(emit->areas[AREA_INCOMING].base),
                         emit->areas[AREA_INCOMING].offset - WORD);
}
