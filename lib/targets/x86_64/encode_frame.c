/* The x86-64 frame, and calls.
 *
 * From high addresses to low: stack arguments, the return address, rbp if it is the frame pointer,
 * the saved registers, spills and locals, what alloca took, and outgoing arguments. The spills lie
 * nearer than the locals to the register that addresses both. A leaf that needs no memory has only
 * its saved registers. */
#include "targets/x86_64/assemble.h"

enum {
    PUSH = 0x50,
    POP = 0x58,
    RETURN = 0xC3,
    LEAVE = 0xC9,
    CALL = 0xE8,
    JUMP = 0xE9,
    RETURN_ADDRESS_SIZE = 8,
    INCOMING_OFFSET = 16
};

static bool needs_memory(const frame *shape) {
    return shape->has_calls || shape->locals_size || shape->spills_size || shape->outgoing_size;
}

static bool has_frame_pointer(const frame *shape) {
    return shape->reserved && (needs_memory(shape) || shape->has_alloca || shape->is_exposed);
}

static uint32_t saved_size(const frame *shape) {
    return 8 * register_count(shape->saved);
}

static uint32_t stack_alignment(const frame *shape) {
    return max_u32(shape->outgoing_alignment, FRAME_ALIGNMENT);
}

static uint32_t outgoing_size(const frame *shape) {
    return (uint32_t)align_up(shape->outgoing_size, stack_alignment(shape));
}

/* Moves rsp down to `bottom`, touching each page on the way so that no guard page is missed. */
static uint8_t *put_probes(uint8_t *code, uint32_t bottom) {
    const uint8_t *again = code;
    code = x86_put_memory(code, X86_TEST, X86_RAX, x86_at(X86_RSP, 0));
    code = x86_put_alu_immediate(code, X86_SUB, X86_RSP, PROBE_INTERVAL);
    code = x86_put_registers(code, (X86_ALU_FROM_RM + 8 * X86_CMP) | X86_WIDE, X86_RSP, bottom);
    code = x86_put_repeat(code, X86_A, again);
    code = x86_put_registers(code, X86_MOV_FROM_RM | X86_WIDE, X86_RSP, bottom);
    return x86_put_memory(code, X86_TEST, X86_RAX, x86_at(X86_RSP, 0));
}

/* `depth` is the distance from the CFA afterwards, or 0 if a frame pointer describes the frame. */
static uint8_t *put_allocation(emitter *emit, uint8_t *code, int32_t depth) {
    uint32_t size = emit->frame_size;
    uint32_t alignment = stack_alignment(emit->frame);
    bool is_probed = size + alignment > PROBE_INTERVAL;
    uint32_t bottom = is_probed ? X86_R11 : X86_RSP;
    if (is_probed) {
        code = x86_put_memory(code, X86_LEA | X86_WIDE, bottom, x86_at(X86_RSP, -(int32_t)size));
    } else if (size == 8) {
        code = x86_put_short(code, PUSH, X86_RAX);
    } else if (size) {
        code = x86_put_alu_immediate(code, X86_SUB, X86_RSP, (int32_t)size);
    }
    if (alignment > FRAME_ALIGNMENT) {
        code = x86_put_alu_immediate(code, X86_AND, bottom, -(int32_t)alignment);
    }
    if (is_probed && depth) {
        emit_frame_base(emit, code, bottom, depth);
    }
    code = is_probed ? put_probes(code, bottom) : code;
    if (size && depth) {
        emit_frame_base(emit, code, X86_RSP, depth);
    }
    return code;
}

/* Fills the register save area of va_start. The caller says in al whether it used SSE registers. */
static uint8_t *put_saved_arguments(const emitter *emit, uint8_t *code) {
    static const uint8_t integers[X86_INTEGER_ARGUMENTS] = {X86_RDI, X86_RSI, X86_RDX,
                                                            X86_RCX, X86_R8,  X86_R9};
    int32_t start = emit->frame->saved_arguments;
    for (int32_t i = emit->abi->integer_registers; i < X86_INTEGER_ARGUMENTS; i++) {
        code = x86_put_memory(code, X86_MOV_TO_RM | X86_WIDE, integers[i],
                              x86_in_area(emit, AREA_LOCALS, start + 8 * i));
    }
    uint8_t *skip =
        x86_put_skip(x86_put_registers(code, x86_sized(X86_TEST, IR_U8), X86_RAX, X86_RAX), X86_E);
    code = skip;
    for (int32_t i = emit->abi->float_registers; i < X86_FLOAT_ARGUMENTS; i++) {
        x86_memory place = x86_in_area(emit, AREA_LOCALS, start + X86_SAVED_INTEGERS_SIZE + 16 * i);
        code = x86_put_memory(code, X86_MOVUPS_TO_RM, (uint32_t)(X86_XMM0 + i), place);
    }
    return x86_land(skip, code);
}

static uint8_t *put_pushes(emitter *emit, uint8_t *code) {
    bool has_base = has_frame_pointer(emit->frame);
    int32_t depth = RETURN_ADDRESS_SIZE;
    if (has_base) {
        code = x86_put_short(code, PUSH, X86_RBP);
        depth += 8;
        emit_frame_base(emit, code, X86_RSP, depth);
        emit_frame_saved(emit, code, X86_RBP, -depth);
        code = x86_put_registers(code, X86_MOV_TO_RM | X86_WIDE, X86_RSP, X86_RBP);
        emit_frame_base(emit, code, X86_RBP, depth);
    }
    for (register_set left = emit->frame->saved; left; left &= left - 1) {
        code = x86_put_short(code, PUSH, lowest_bit(left));
        depth += 8;
        if (!has_base) {
            emit_frame_base(emit, code, X86_RSP, depth);
        }
        emit_frame_saved(emit, code, lowest_bit(left), -depth);
    }
    return code;
}

static void place_below_pointer(emitter *emit, uint32_t saved) {
    const frame *shape = emit->frame;
    uint32_t spills = (uint32_t)align_up(saved, shape->spills_alignment);
    uint32_t locals = (uint32_t)align_up(spills + shape->spills_size, shape->locals_alignment);
    emit_place_area(emit, AREA_SPILLS, X86_RBP, -(int32_t)spills);
    emit_place_area(emit, AREA_LOCALS, X86_RBP, -(int32_t)locals);
    emit_place_area(emit, AREA_INCOMING, X86_RBP, INCOMING_OFFSET);
    emit->frame_size = (uint32_t)align_up(locals + shape->locals_size, FRAME_ALIGNMENT) +
                       outgoing_size(shape) - saved;
}

/* Gives the distance from rsp to the CFA. */
static int32_t place_above_stack(emitter *emit, uint32_t saved) {
    const frame *shape = emit->frame;
    uint32_t pushed = RETURN_ADDRESS_SIZE + saved;
    uint32_t spills =
        (uint32_t)align_up(shape->outgoing_size + shape->spills_size, shape->spills_alignment);
    uint32_t locals = (uint32_t)align_up(spills + shape->locals_size, shape->locals_alignment);
    uint32_t depth =
        needs_memory(shape) ? (uint32_t)align_up(locals + pushed, FRAME_ALIGNMENT) : pushed;
    emit_place_area(emit, AREA_SPILLS, X86_RSP, (int32_t)spills);
    emit_place_area(emit, AREA_LOCALS, X86_RSP, (int32_t)locals);
    emit_place_area(emit, AREA_INCOMING, X86_RSP, (int32_t)depth);
    emit->frame_size = depth - pushed;
    return (int32_t)depth;
}

uint8_t *x86_encode_entry(emitter *emit, uint8_t *code, const record *item) {
    (void)item;
    const frame *shape = emit->frame;
    int32_t depth = 0;
    emit_place_area(emit, AREA_OUTGOING, X86_RSP, 0);
    if (has_frame_pointer(shape)) {
        place_below_pointer(emit, saved_size(shape));
    } else {
        depth = place_above_stack(emit, saved_size(shape));
    }
    code = put_allocation(emit, put_pushes(emit, code), depth);
    return shape->saves_arguments ? put_saved_arguments(emit, code) : code;
}

/* What has been popped stays readable for an unwinder, in the red zone. */
static uint8_t *put_epilogue(emitter *emit, uint8_t *code) {
    const frame *shape = emit->frame;
    bool has_base = has_frame_pointer(shape);
    int32_t depth = (int32_t)saved_size(shape);
    emit_frame_remember(emit, code);
    if (!has_base && emit->frame_size) {
        code = x86_put_alu_immediate(code, X86_ADD, X86_RSP, (int32_t)emit->frame_size);
        emit_frame_base(emit, code, X86_RSP, depth + RETURN_ADDRESS_SIZE);
    } else if (shape->saved && (emit->frame_size || shape->has_alloca)) {
        code = x86_put_memory(code, X86_LEA | X86_WIDE, X86_RSP, x86_at(X86_RBP, -depth));
    }
    for (register_set left = shape->saved; left; left &= ~register_bit(highest_bit(left))) {
        code = x86_put_short(code, POP, highest_bit(left));
        if (!has_base) {
            emit_frame_base(emit, code, X86_RSP, depth);
            depth -= 8;
        }
    }
    if (has_base) {
        *code++ = shape->saved ? POP + X86_RBP : LEAVE;
        emit_frame_base(emit, code, X86_RSP, RETURN_ADDRESS_SIZE);
    }
    return code;
}

uint8_t *x86_encode_return(emitter *emit, uint8_t *code, const record *item) {
    const operand *operands = emit_operands(emit, item);
    for (uint32_t i = item->list.count; i-- > 0;) {
        if (operands[i].place == PLACE_SLOT) {
            code = x86_put_x87_push(emit, code, IR_F80, operands[i].where);
        }
    }
    code = put_epilogue(emit, code);
    *code++ = RETURN;
    emit_frame_recall(emit, code);
    return code;
}

static uint8_t *put_direct(emitter *emit, uint8_t *code, uint8_t opcode, uint32_t symbol) {
    *code++ = opcode;
    emit_relocation(emit, code, X86_RELOCATION_PLT32, symbol, -4);
    return put_32(code, 0);
}

/* `opcode` is CALL or JUMP. */
static inline uint8_t *put_transfer(emitter *emit, uint8_t *code, uint8_t opcode,
                                    const record *item) {
    if (item->variant) {
        code = put_16(code, 0xB0 | (uint32_t)(item->variant - 1) << 8); /* mov al */
    }
    return item->target ? put_direct(emit, code, opcode, item->target)
                        : x86_put_registers(code, X86_GROUP_5, opcode == CALL ? 2 : 4, item->mode);
}

uint8_t *x86_encode_tail_call(emitter *emit, uint8_t *code, const record *item) {
    code = put_transfer(emit, put_epilogue(emit, code), JUMP, item);
    emit_frame_recall(emit, code);
    return code;
}

uint8_t *x86_encode_call(emitter *emit, uint8_t *code, const record *item) {
    code = put_transfer(emit, code, CALL, item);
    for (uint32_t i = 0; item->type == IR_F80 && i < item->list.count; i++) {
        const operand *part = &emit_operands(emit, item)[i];
        code = part->place == PLACE_SLOT ? x86_put_x87_pop(emit, code, IR_F80, part->where) : code;
    }
    return code;
}

/* Linkers recognize the general-dynamic sequence by these exact bytes, padding prefixes and all. */
uint8_t *x86_encode_thread_local(emitter *emit, uint8_t *code, const record *item) {
    code = put_32(code, 0x3D8D4866); /* data16 lea symbol@tlsgd(%rip), %rdi */
    emit_relocation(emit, code, X86_RELOCATION_TLSGD, item->target, -4);
    code = put_32(put_32(code, 0), 0x486666) - 1; /* data16 data16 rex.W */
    return put_direct(emit, code, CALL, (uint32_t)item->immediate);
}

/* The new memory starts above the outgoing arguments, which move down with rsp. */
uint8_t *x86_encode_alloca(emitter *emit, uint8_t *code, const record *item) {
    uint32_t result = item->result;
    int32_t outgoing = (int32_t)outgoing_size(emit->frame);
    code = x86_put_move(emit, code, IR_POINTER, result, item->uses[0]);
    code = x86_put_registers(code, X86_GROUP_3 | X86_WIDE, X86_NEG, result);
    code = x86_put_memory(code, X86_LEA | X86_WIDE, result,
                          (x86_memory){X86_RSP, (uint8_t)result, 0, outgoing});
    code = x86_put_alu_immediate(
        code, X86_AND, result,
        -(int32_t)max_u32((uint32_t)item->immediate, stack_alignment(emit->frame)));
    code = outgoing ? x86_put_alu_immediate(code, X86_SUB, result, outgoing) : code;
    code = put_probes(code, result);
    return outgoing ? x86_put_alu_immediate(code, X86_ADD, result, outgoing) : code;
}

uint8_t *x86_encode_stack_restore(emitter *emit, uint8_t *code, const record *item) {
    return x86_put_move(emit, code, IR_POINTER, X86_RSP, item->uses[0]);
}
