/* The encoders of Arm's moves, arithmetic and memory accesses, and the table of them all. */
#include "targets/arm/forms.h"

/* An integer fills its slot. */
static uint32_t slot_access(ir_type_id type) {
    return type > IR_POINTER ? thumb_access_of(type) : THUMB_WORD;
}

uint8_t *arm_put_move(const emitter *emit, uint8_t *code, ir_type_id type, location to,
                      location from) {
    if (is_slot(from)) {
        return arm_put_slot(emit, code, slot_access(type) | THUMB_LOADS, to, from);
    }
    if (is_slot(to)) {
        return arm_put_slot(emit, code, slot_access(type), from, to);
    }
    if (to == from) {
        return code;
    }
    return type <= IR_POINTER
               ? thumb_move(code, to, from)
               : thumb_float(code, VFP_MOV | (type == IR_F64 ? VFP_DOUBLE : 0), to, 0, from);
}

/* A load or a store, with its final offset. */
typedef struct transfer {
    uint32_t access, value, base;
    int32_t offset;
} transfer;

static inline transfer transfer_of(const emitter *emit, const record *item) {
    uint32_t area = item->mode & ~(uint32_t)ARM_MAY_PAIR;
    transfer one = {item->detail, item->detail & THUMB_LOADS ? item->result : item->uses[0],
                    item->uses[1], item->offset};
    if (area != BASE_REGISTER) {
        one.base = emit->areas[area].base;
        one.offset += emit->areas[area].offset;
    }
    return one;
}

/* Two loads cannot be one if the first changes the base. That is ruled out for the lower word in
 * either order, because a Cortex-M3 restarts such an ldrd wrongly after an interrupt. */
static ALWAYS_INLINE bool can_pair(transfer first, transfer second) {
    if (first.offset != second.offset + 4 && first.offset != second.offset - 4) {
        return false;
    }
    transfer low = first.offset < second.offset ? first : second;
    bool conflicts =
        (first.access & THUMB_LOADS) &&
        (first.value == second.value || first.value == first.base || low.value == first.base);
    return first.access == second.access && first.base == second.base && !conflicts &&
           low.offset % 4 == 0 && low.offset >= -1020 && low.offset <= 1020;
}

static uint8_t *put_pair(emitter *emit, uint8_t *code, const record *item, transfer first,
                         transfer second) {
    bool ascends = first.offset < second.offset;
    emit->joined = item + 1;
    return thumb_pair(code, first.access & THUMB_LOADS, ascends ? first.value : second.value,
                      ascends ? second.value : first.value, first.base,
                      ascends ? first.offset : second.offset);
}

static uint8_t *encode_access(emitter *emit, uint8_t *code, const record *item) {
    if (item == emit->joined) {
        return code;
    }
    transfer first = transfer_of(emit, item);
    if (item[1].form == ARM_ACCESS && (item->mode & item[1].mode & ARM_MAY_PAIR) &&
        can_pair(first, transfer_of(emit, item + 1))) {
        return put_pair(emit, code, item, first, transfer_of(emit, item + 1));
    }
    return thumb_memory(code, first.access, first.value, first.base, first.offset);
}

static inline bool is_word_spill(const record *item) {
    return item->form == FORM_MOVE && item->type <= IR_POINTER &&
           is_slot(item->result | item->uses[0]);
}

static transfer spill_of(const emitter *emit, const record *move) {
    bool loads = is_slot(move->uses[0]);
    return (transfer){
        THUMB_WORD | loads, loads ? move->result : move->uses[0], emit->areas[AREA_SPILLS].base,
        emit->areas[AREA_SPILLS].offset + slot_offset(loads ? move->uses[0] : move->result)};
}

static uint8_t *encode_move(emitter *emit, uint8_t *code, const record *item) {
    if (item == emit->joined) {
        return code;
    }
    if (!is_word_spill(item)) {
        return arm_put_move(emit, code, item->type, item->result, item->uses[0]);
    }
    transfer first = spill_of(emit, item);
    if (is_word_spill(item + 1) && can_pair(first, spill_of(emit, item + 1))) {
        return put_pair(emit, code, item, first, spill_of(emit, item + 1));
    }
    return thumb_memory(code, first.access, first.value, first.base, first.offset);
}

static uint8_t *encode_access_indexed(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return thumb_indexed(code, item->detail,
                         item->detail & THUMB_LOADS ? item->result : item->uses[0], item->uses[1],
                         item->uses[2], item->variant);
}

static uint8_t *encode_frame_address(emitter *emit, uint8_t *code, const record *item) {
    return thumb_add(code, item->result, emit->areas[item->mode].base,
                     emit->areas[item->mode].offset + item->offset);
}

/* The register of uses[0]. A tied one that is in a slot is loaded into the result. */
static inline uint32_t first_use(const emitter *emit, uint8_t **code, const record *item) {
    if (LIKELY(!is_slot(item->uses[0]))) {
        return item->uses[0];
    }
    *code = arm_put_slot(emit, *code, THUMB_WORD | THUMB_LOADS, item->result, item->uses[0]);
    return item->result;
}

static uint8_t *encode_operate(emitter *emit, uint8_t *code, const record *item) {
    uint32_t left = first_use(emit, &code, item);
    return thumb_operate(code, item->detail, item->result, left, item->uses[1], item->mode);
}

static uint8_t *encode_operate_alone(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return thumb_operate(code, item->detail, item->result, ARM_PC, item->uses[0], item->mode);
}

static uint8_t *encode_operate_immediate(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return thumb_operate_immediate(code, item->detail, item->result, item->uses[0],
                                   (uint32_t)item->immediate);
}

static uint8_t *encode_add_constant(emitter *emit, uint8_t *code, const record *item) {
    uint32_t left = first_use(emit, &code, item);
    return thumb_add(code, item->result, left, item->immediate);
}

static uint8_t *put_transfer(uint8_t *code, uint32_t opcode, uint32_t core, uint32_t single) {
    return thumb_float(code, opcode | core << 12, 0, single, 0);
}

static uint8_t *encode_constant(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    if (item->type != IR_F32) {
        return thumb_constant(code, item->result, (uint32_t)item->immediate);
    }
    code = thumb_constant(code, ARM_IP, (uint32_t)item->immediate);
    return put_transfer(code, VFP_FROM_CORE, ARM_IP, item->result);
}

static uint8_t *encode_transfer(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return item->type == IR_F32 ? put_transfer(code, VFP_FROM_CORE, item->uses[0], item->result)
                                : put_transfer(code, VFP_TO_CORE, item->result, item->uses[0]);
}

static uint8_t *encode_unary(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return thumb_unary(code, (uint32_t)item->immediate, item->result, item->uses[0]);
}

static uint8_t *encode_compute(emitter *emit, uint8_t *code, const record *item) {
    uint32_t left = first_use(emit, &code, item);
    return thumb_compute(code, (uint32_t)item->immediate, item->result, left, item->uses[1],
                         item->uses[2]);
}

static uint8_t *encode_insert(emitter *emit, uint8_t *code, const record *item) {
    code = arm_put_move(emit, code, IR_U32, item->result, item->uses[0]);
    return thumb_compute(code, (uint32_t)item->immediate, item->result, item->uses[1], 0, 0);
}

static uint8_t *encode_long_multiply(emitter *emit, uint8_t *code, const record *item) {
    const operand *parts = emit_operands(emit, item);
    return thumb_compute(code, (uint32_t)item->immediate, parts[3].where, parts[0].where,
                         parts[1].where, parts[2].where);
}

static uint8_t *encode_float(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return thumb_float(code, (uint32_t)item->immediate, item->result, item->uses[0], item->uses[1]);
}

static uint8_t *encode_float_fused(emitter *emit, uint8_t *code, const record *item) {
    code = arm_put_move(emit, code, item->type, item->result, item->uses[0]);
    return thumb_float(code, (uint32_t)item->immediate, item->result, item->uses[1], item->uses[2]);
}

/* With an immediate, adding a negative number sets the carry as taking its magnitude does, and
 * carrying into one as borrowing from its complement does. */
static uint8_t *encode_carry_chain(emitter *emit, uint8_t *code, const record *item) {
    static const uint8_t operations[2][2] = {{THUMB_ADD, THUMB_ADC}, {THUMB_SUB, THUMB_SBC}};
    const operand *part = emit_operands(emit, item);
    const operand *end = part + item->list.count;
    for (uint32_t word = 0; part < end; word++) {
        uint32_t result = part[1].where;
        bool has_immediate = item->mode >> word & 1;
        int32_t immediate =
            has_immediate ? (int32_t)sign_extend((uint32_t)item->offset >> 8 * word, 8) : 0;
        uint32_t operation = operations[(item->detail == THUMB_SUB) != (immediate < 0)][word != 0] |
                             THUMB_SETS_FLAGS;
        if (has_immediate) {
            immediate = immediate >= 0 ? immediate : word ? ~immediate : -immediate;
            code = thumb_operate_immediate(code, operation, result, result, (uint32_t)immediate);
        } else if (is_slot(part[2].where)) {
            code = arm_put_move(emit, code, IR_U32, ARM_IP, part[2].where);
            code = thumb_operate(code, operation, result, result, ARM_IP, 0);
        } else {
            code = thumb_operate(code, operation, result, result, part[2].where, 0);
        }
        part += has_immediate ? 2 : 3;
    }
    return code;
}

/* Position-independent code adds pc, which reads as 12 bytes past the movw. */
static uint8_t *encode_symbol(emitter *emit, uint8_t *code, const record *item) {
    bool is_relative = !(emit->features & ARM_MICROCONTROLLER);
    for (int32_t half = 0; half < 2; half++) {
        uint32_t first = is_relative ? ARM_RELOCATION_MOVW_RELATIVE : ARM_RELOCATION_MOVW;
        emit_relocation(emit, code, first + (uint32_t)half, item->target,
                        item->offset + (is_relative ? 4 * half - 12 : 0));
        code = thumb_move_half(code, half ? THUMB_MOVT : THUMB_MOVW, item->result, 0);
    }
    return is_relative ? thumb_high(code, THUMB_ADD_HIGH, item->result, ARM_PC) : code;
}

/* Unlike bx, this ignores bit 0, so the address of a label needs no mark. */
static uint8_t *encode_goto(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return thumb_move(code, ARM_PC, item->uses[0]);
}

static uint8_t *encode_trap(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    (void)item;
    return put_16(code, THUMB_UDF);
}

const encode_function arm_encoders[ARM_FORM_COUNT] = {
    [FORM_ENTRY] = arm_encode_entry,
    [FORM_RETURN] = arm_encode_return,
    [FORM_TAIL_CALL] = arm_encode_tail_call,
    [FORM_MOVE] = encode_move,
    [FORM_JUMP] = arm_encode_jump,
    [FORM_GOTO] = encode_goto,
    [FORM_TRAP] = encode_trap,
    [ARM_OPERATE] = encode_operate,
    [ARM_OPERATE_ALONE] = encode_operate_alone,
    [ARM_OPERATE_IMMEDIATE] = encode_operate_immediate,
    [ARM_ADD_CONSTANT] = encode_add_constant,
    [ARM_CONSTANT] = encode_constant,
    [ARM_UNARY] = encode_unary,
    [ARM_COMPUTE] = encode_compute,
    [ARM_INSERT] = encode_insert,
    [ARM_LONG_MULTIPLY] = encode_long_multiply,
    [ARM_FLOAT] = encode_float,
    [ARM_FLOAT_FUSED] = encode_float_fused,
    [ARM_TRANSFER] = encode_transfer,
    [ARM_ACCESS] = encode_access,
    [ARM_ACCESS_INDEXED] = encode_access_indexed,
    [ARM_FRAME_ADDRESS] = encode_frame_address,
    [ARM_SYMBOL] = encode_symbol,
    [ARM_LITERAL_ADDRESS] = arm_encode_literal_address,
    [ARM_DOUBLE_LITERAL] = arm_encode_double_literal,
    [ARM_BRANCH] = arm_encode_branch,
    [ARM_TRAP_IF] = arm_encode_trap_if,
    [ARM_CHOOSE] = arm_encode_choose,
    [ARM_JUMP_TABLE] = arm_encode_jump_table,
    [ARM_CARRY_CHAIN] = encode_carry_chain,
    [ARM_CALL] = arm_encode_call,
    [ARM_ALLOCA] = arm_encode_alloca,
    [ARM_STACK_RESTORE] = arm_encode_stack_restore,
    [ARM_BARRIER] = arm_encode_barrier,
    [ARM_SYSTEM] = arm_encode_system,
    [ARM_ATOMIC_UPDATE] = arm_encode_atomic_update,
    [ARM_COMPARE_EXCHANGE] = arm_encode_compare_exchange,
    [ARM_LOAD_EXCLUSIVE] = arm_encode_load_exclusive,
};
