/* The AArch64 frame, and calls.
 *
 * From high addresses to low: stack arguments, locals, spills, the saved registers, the frame
 * record of x29 and x30, what alloca took, and outgoing arguments. With the record at the bottom,
 * every offset from x29 is positive, and those reach farthest. A leaf has no record, unless frame
 * pointers are asked for, and counts from sp. */
#include "targets/aarch64/assemble.h"

enum {
    SAVED_SIZE = 8,
    LARGEST_PUSH = 496 /* that an stp can take and an ldp give back */
};

static bool has_record(const frame *shape) {
    return shape->has_calls || shape->has_alloca || shape->is_exposed || shape->outgoing_size ||
           ((shape->reserved & register_bit(A64_FP)) &&
            (shape->saved || shape->locals_size || shape->spills_size));
}

static uint32_t stack_alignment(const frame *shape) {
    return max_u32(shape->outgoing_alignment, FRAME_ALIGNMENT);
}

static uint32_t outgoing_size(const frame *shape) {
    return (uint32_t)align_up(shape->outgoing_size, stack_alignment(shape));
}

static bool leaves_record(const frame *shape) {
    return shape->outgoing_size || shape->has_alloca;
}

static uint8_t *put_alignment(uint8_t *code, uint32_t number, uint32_t alignment) {
    return a64_put(code, a64_logical_immediate(A64_AND, IR_U64, 0 - (uint64_t)alignment), number,
                   number, 0);
}

/* Moves sp down to IP0, after touching each page on the way so that no guard page is missed. */
static uint8_t *put_probes(uint8_t *code) {
    uint32_t probe = a64_accessing(A64_STUR | A64_LOADS | A64_SCALED, IR_U64);
    code = a64_put_sum(code, A64_IP1, A64_SP, 0);
    const uint8_t *again = code;
    code = a64_put(code, probe, A64_ZR, A64_IP1, 0);
    code = a64_put_sum(code, A64_IP1, A64_IP1, -PROBE_INTERVAL);
    code = a64_put(code, A64_CMP | A64_WIDE, 0, A64_IP1, A64_IP0);
    code = a64_put_local_branch(code, A64_B_CONDITION | NZCV_HI, again);
    code = a64_put(code, probe, A64_ZR, A64_IP0, 0);
    return a64_put_sum(code, A64_SP, A64_IP0, 0);
}

/* Only its last instruction moves sp. */
static uint8_t *put_allocation(uint8_t *code, uint32_t size, uint32_t alignment) {
    if (size < PROBE_INTERVAL && alignment == FRAME_ALIGNMENT) {
        return size ? a64_put_sum(code, A64_SP, A64_SP, -(int32_t)size) : code;
    }
    code = a64_put_sum(code, A64_IP0, A64_SP, -(int32_t)size);
    return put_probes(alignment > FRAME_ALIGNMENT ? put_alignment(code, A64_IP0, alignment) : code);
}

/* Stores the saved registers from sp up, two at a time, or with A64_LOADS takes them back. */
static uint8_t *put_saved(const emitter *emit, uint8_t *code, uint32_t direction) {
    int32_t offset = has_record(emit->frame) ? 2 * SAVED_SIZE : 0;
    for (register_set left = emit->frame->saved; left;) {
        uint32_t first = lowest_bit(left);
        ir_type_id type = first < A64_V0 ? IR_U64 : IR_F64;
        left &= left - 1;
        uint32_t second =
            left && lowest_bit(left) / A64_V0 == first / A64_V0 ? lowest_bit(left) : 0;
        left &= ~register_bit(second);
        code =
            second
                ? put_32(code, a64_pair(A64_STP | direction, type, first, second, A64_SP, offset))
                : a64_put_access(code, a64_accessing(A64_STUR | direction | (first & 31), type),
                                 type, A64_SP, offset);
        offset += second ? 2 * SAVED_SIZE : SAVED_SIZE;
    }
    return code;
}

static uint8_t *put_record(uint8_t *code, uint32_t word, int32_t offset) {
    return put_32(code, a64_pair(word, IR_U64, A64_FP, A64_LR, A64_SP, offset));
}

/* Fills the area of va_start with the registers that the named parameters leave. */
static uint8_t *put_saved_arguments(uint8_t *code, uint32_t first, ir_type_id type, int32_t start) {
    int32_t size = 1 << a64_size_log(type);
    for (uint32_t i = first; i < A64_ARGUMENT_REGISTERS; i++) {
        int32_t offset = start + (int32_t)i * size;
        if ((A64_ARGUMENT_REGISTERS - i) % 2) {
            code = a64_put_access(code, a64_accessing(A64_STUR | i, type), type, A64_IP1, offset);
        } else {
            code = put_32(code, a64_pair(A64_STP, type, i, i + 1, A64_IP1, offset));
            i++;
        }
    }
    return code;
}

static uint8_t *put_variadic_registers(const emitter *emit, uint8_t *code) {
    code = a64_put_sum(code, A64_IP1, emit->areas[AREA_LOCALS].base,
                       emit->areas[AREA_LOCALS].offset + emit->frame->saved_arguments);
    code = put_saved_arguments(code, emit->abi->integer_registers, IR_U64, 0);
    return put_saved_arguments(code, emit->abi->float_registers, IR_F128,
                               A64_ARGUMENT_REGISTERS * A64_SAVED_INTEGER_SIZE);
}

static void lay_out_frame(emitter *emit) {
    const frame *shape = emit->frame;
    uint32_t saved = SAVED_SIZE * (register_count(shape->saved) + (has_record(shape) ? 2 : 0));
    uint32_t spills = (uint32_t)align_up(saved, shape->spills_alignment);
    uint32_t locals = (uint32_t)align_up(spills + shape->spills_size, shape->locals_alignment);
    emit->frame_size = (uint32_t)align_up(locals + shape->locals_size, FRAME_ALIGNMENT);
    uint32_t base = leaves_record(shape) ? A64_FP : A64_SP;
    emit_place_area(emit, AREA_OUTGOING, A64_SP, 0);
    emit_place_area(emit, AREA_SPILLS, base, (int32_t)spills);
    emit_place_area(emit, AREA_LOCALS, base, (int32_t)locals);
    emit_place_area(emit, AREA_INCOMING, base, (int32_t)emit->frame_size);
}

uint8_t *a64_encode_entry(emitter *emit, uint8_t *code, const record *item) {
    (void)item;
    const frame *shape = emit->frame;
    lay_out_frame(emit);
    int32_t size = (int32_t)emit->frame_size;
    if (size == 0) {
        return code;
    }
    bool pushes = has_record(shape) && size <= LARGEST_PUSH;
    code = pushes ? put_record(code, A64_STP_BEFORE, -size)
                  : put_allocation(code, emit->frame_size, FRAME_ALIGNMENT);
    emit_frame_base(emit, code, A64_SP, size);
    int32_t offset = -size;
    if (has_record(shape)) {
        code = pushes ? code : put_record(code, A64_STP, 0);
        emit_frame_saved(emit, code, A64_FP, offset);
        emit_frame_saved(emit, code, A64_LR, offset + SAVED_SIZE);
        offset += 2 * SAVED_SIZE;
        code = a64_put_sum(code, A64_FP, A64_SP, 0);
    }
    code = put_saved(emit, code, 0);
    for (register_set left = shape->saved; left; left &= left - 1, offset += SAVED_SIZE) {
        emit_frame_saved(emit, code, lowest_bit(left), offset);
    }
    if (leaves_record(shape)) {
        emit_frame_base(emit, code, A64_FP, size);
        code = put_allocation(code, outgoing_size(shape), stack_alignment(shape));
    }
    return shape->saves_arguments ? put_variadic_registers(emit, code) : code;
}

static uint8_t *put_epilogue(emitter *emit, uint8_t *code) {
    const frame *shape = emit->frame;
    int32_t size = (int32_t)emit->frame_size;
    if (size == 0) {
        return code;
    }
    emit_frame_remember(emit, code);
    if (leaves_record(shape)) {
        code = a64_put_sum(code, A64_SP, A64_FP, 0);
        emit_frame_base(emit, code, A64_SP, size);
    }
    code = put_saved(emit, code, A64_LOADS);
    register_set restored = shape->saved;
    if (has_record(shape)) {
        restored |= register_bit(A64_FP) | register_bit(A64_LR);
    }
    if (has_record(shape) && size <= LARGEST_PUSH) {
        code = put_record(code, A64_STP_AFTER | A64_LOADS, size);
    } else {
        code = has_record(shape) ? put_record(code, A64_STP | A64_LOADS, 0) : code;
        code = a64_put_sum(code, A64_SP, A64_SP, size);
    }
    emit_frame_base(emit, code, A64_SP, 0);
    for (; restored; restored &= restored - 1) {
        emit_frame_restored(emit, code, lowest_bit(restored));
    }
    return code;
}

static uint8_t *end_epilogue(emitter *emit, uint8_t *code) {
    if (emit->frame_size) {
        emit_frame_recall(emit, code);
    }
    return code;
}

uint8_t *a64_encode_return(emitter *emit, uint8_t *code, const record *item) {
    (void)item;
    return end_epilogue(emit, put_32(put_epilogue(emit, code), A64_RET));
}

static uint8_t *put_transfer(emitter *emit, uint8_t *code, const record *item, bool links) {
    if (!item->target) {
        return a64_put(code, links ? A64_BLR : A64_BR, 0, A64_X9, 0);
    }
    emit_relocation(emit, code, links ? A64_RELOCATION_CALL : A64_RELOCATION_JUMP, item->target, 0);
    return put_32(code, links ? A64_BL : A64_B);
}

uint8_t *a64_encode_call(emitter *emit, uint8_t *code, const record *item) {
    return put_transfer(emit, code, item, true);
}

uint8_t *a64_encode_tail_call(emitter *emit, uint8_t *code, const record *item) {
    return end_epilogue(emit, put_transfer(emit, put_epilogue(emit, code), item, false));
}

/* The descriptor sequence, which is the only dynamic one that every linker takes. format.c turns it
 * into a call of __tls_get_addr when it relocates in memory. */
uint8_t *a64_encode_thread_local(emitter *emit, uint8_t *code, const record *item) {
    const uint32_t words[] = {
        A64_ADRP, a64_accessing(A64_STUR | A64_LOADS | A64_SCALED, IR_U64) | 1,
        A64_ADD_IMMEDIATE | A64_WIDE, A64_BLR | a64_rn(1), A64_MRS_THREAD_POINTER | 1};
    for (uint32_t i = 0; i < COUNT_OF(words); i++) {
        uint32_t kind = A64_RELOCATION_TLS_PAGE + i;
        emit_relocation(
            emit, code, kind,
            kind == A64_RELOCATION_TLS_HELPER ? (uint32_t)item->immediate : item->target, 0);
        code = put_32(code, words[i]);
    }
    return a64_put(code, A64_ADD | A64_WIDE, A64_X0, 1, A64_X0);
}

/* The new memory starts above the outgoing arguments, which move down with sp. */
uint8_t *a64_encode_alloca(emitter *emit, uint8_t *code, const record *item) {
    int32_t outgoing = (int32_t)outgoing_size(emit->frame);
    code = a64_put_sum(code, A64_IP0, A64_SP, outgoing);
    code = a64_put(code, A64_SUB | A64_WIDE, item->result, A64_IP0, item->uses[0]);
    code = put_alignment(code, item->result,
                         max_u32((uint32_t)item->immediate, stack_alignment(emit->frame)));
    return put_probes(a64_put_sum(code, A64_IP0, item->result, -outgoing));
}
