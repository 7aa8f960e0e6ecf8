/* The Arm encoders that test the flags or refer to a label. */
#include "codegen/literals.h"
#include "targets/arm/forms.h"

enum {
    FAR_ADDRESS_SIZE = 10,
    MEBIBYTE = 1 << 20,
    ANY = INT32_MAX
};

/* A branch reads pc as 4 bytes past itself, and some kinds have it behind other instructions. */
const branch_kind arm_branch_kinds[ARM_BRANCH_KIND_COUNT] = {
    [ARM_JUMP_FAR] = {-ANY, ANY, 10, ARM_JUMP_WIDE},
    [ARM_JUMP_WIDE] = {4 - 16 * MEBIBYTE, 2 + 16 * MEBIBYTE, 4, ARM_JUMP_SHORT},
    [ARM_JUMP_SHORT] = {4 - 2048, 2 + 2048, 2, ARM_JUMP_SHORT},
    [ARM_IF_FAR] = {-ANY, ANY, 12, ARM_IF_LONG},
    [ARM_IF_LONG] = {6 - 16 * MEBIBYTE, 4 + 16 * MEBIBYTE, 6, ARM_IF_WIDE},
    [ARM_IF_WIDE] = {4 - MEBIBYTE, 2 + MEBIBYTE, 4, ARM_IF_SHORT},
    [ARM_IF_SHORT] = {4 - 256, 2 + 256, 2, ARM_IF_SHORT},
    [ARM_ZERO_LONG] = {8 - 16 * MEBIBYTE, 6 + 16 * MEBIBYTE, 8, ARM_ZERO_WIDE},
    [ARM_ZERO_WIDE] = {6 - MEBIBYTE, 4 + MEBIBYTE, 6, ARM_ZERO_SHORT},
    [ARM_ZERO_SHORT] = {6 - 256, 4 + 256, 4, ARM_ZERO_FUSED},
    [ARM_ZERO_FUSED] = {4, 2 + 128, 2, ARM_ZERO_FUSED},
    [ARM_ADR_FAR] = {0, ANY, FAR_ADDRESS_SIZE, ARM_ADR_WIDE},
    [ARM_ADR_WIDE] = {0, 4096, 4, ARM_ADR_SHORT},
    [ARM_ADR_SHORT] = {0, 1024, 2, ARM_ADR_SHORT},
    [ARM_HIGH_ADR_FAR] = {0, ANY, FAR_ADDRESS_SIZE, ARM_HIGH_ADR_WIDE},
    [ARM_HIGH_ADR_WIDE] = {0, 4096, 4, ARM_HIGH_ADR_WIDE},
    [ARM_VLDR_FAR] = {0, ANY, FAR_ADDRESS_SIZE + 4, ARM_VLDR_LONG},
    [ARM_VLDR_LONG] = {0, 4096, 8, ARM_VLDR_NEAR},
    [ARM_VLDR_NEAR] = {0, 1024, 4, ARM_VLDR_NEAR},
};

/* Adds the distance from the end of the sequence, as pc has it, in `sum`. */
static uint8_t *put_far(uint8_t *code, uint32_t number, uint32_t sum, int32_t distance) {
    uint32_t rest = (uint32_t)(distance - FAR_ADDRESS_SIZE - 2);
    code = thumb_move_half(code, THUMB_MOVW, number, rest);
    code = thumb_move_half(code, THUMB_MOVT, number, rest >> 16);
    return thumb_high(code, THUMB_ADD_HIGH, sum, sum == ARM_PC ? number : ARM_PC);
}

/* Literals count from pc rounded down to a word. The label is aligned, so the distance says how. */
static uint32_t literal_offset(int32_t distance) {
    return (uint32_t)(distance - 1) & ~3U;
}

static uint8_t *put_wide_adr(uint8_t *code, uint32_t number, int32_t distance) {
    return thumb_move_half(code, THUMB_ADDW | ARM_PC << 16, number, literal_offset(distance));
}

static void put_conditional(uint8_t *code, uint32_t kind, uint32_t condition, int32_t distance) {
    uint32_t bits = (uint32_t)(distance - 4);
    if (kind == ARM_IF_SHORT) {
        thumb_short_branch(code, condition, distance);
    } else if (kind == ARM_IF_WIDE) {
        thumb_wide(code, 0xF0008000 | (bits >> 31) << 26 | condition << 22 |
                             (bits >> 12 & 0x3F) << 16 | (bits >> 18 & 1) << 13 |
                             (bits >> 19 & 1) << 11 | (bits >> 1 & 0x7FF));
    } else if (kind == ARM_IF_LONG) {
        thumb_jump(thumb_short_branch(code, condition ^ 1, 6), THUMB_B, distance - 2);
    } else {
        put_far(thumb_short_branch(code, condition ^ 1, 12), ARM_IP, ARM_PC, distance - 2);
    }
}

static void put_literal_reference(uint8_t *code, uint32_t kind, uint32_t number, int32_t distance) {
    bool loads = kind >= ARM_VLDR_FAR;
    uint32_t base = loads ? ARM_IP : number;
    if (kind == ARM_VLDR_NEAR) {
        thumb_memory(code, THUMB_DOUBLE | THUMB_LOADS, number, ARM_PC,
                     (int32_t)literal_offset(distance));
    } else if (kind == ARM_ADR_SHORT) {
        put_16(code, 0xA000 | number << 8 | literal_offset(distance) / 4);
    } else {
        code = arm_branch_kinds[kind].highest == ANY ? put_far(code, base, base, distance)
                                                     : put_wide_adr(code, base, distance);
        if (loads) {
            thumb_memory(code, THUMB_DOUBLE | THUMB_LOADS, number, base, 0);
        }
    }
}

void arm_write_branch(uint8_t *code, uint32_t kind, uint32_t data, int32_t distance) {
    uint32_t condition = data & 15;
    uint32_t number = data >> 4;
    uint32_t bits = (uint32_t)(distance - 4);
    if (kind == ARM_JUMP_SHORT) {
        put_16(code, 0xE000 | (bits >> 1 & 0x7FF));
    } else if (kind == ARM_JUMP_WIDE) {
        thumb_jump(code, THUMB_B, distance);
    } else if (kind == ARM_JUMP_FAR) {
        put_far(code, ARM_IP, ARM_PC, distance);
    } else if (kind <= ARM_IF_SHORT) {
        put_conditional(code, kind, condition, distance);
    } else if (kind == ARM_ZERO_FUSED) {
        put_16(code, 0xB100 | condition << 11 | (bits >> 6) << 9 | (bits >> 1 & 31) << 3 | number);
    } else if (kind < ARM_ZERO_FUSED) {
        code = thumb_operate_immediate(code, THUMB_CMP, ARM_PC, number, 0);
        put_conditional(code, kind - ARM_ZERO_LONG + ARM_IF_LONG, condition, distance - 2);
    } else {
        put_literal_reference(code, kind, number, distance);
    }
}

uint8_t *arm_encode_jump(emitter *emit, uint8_t *code, const record *item) {
    emit_branch(emit, code, emit->is_far ? ARM_JUMP_FAR : ARM_JUMP_WIDE, 0, item->target);
    return code;
}

static void put_label_address(emitter *emit, const uint8_t *code, uint32_t to, uint32_t label) {
    emit_branch(emit, code, thumb_are_low(to) ? ARM_ADR_FAR : ARM_HIGH_ADR_FAR,
                arm_branch_data(0, to), label);
}

uint8_t *arm_encode_literal_address(emitter *emit, uint8_t *code, const record *item) {
    put_label_address(emit, code, item->result,
                      emit_symbol_literal(emit, item->variant, item->target, 0));
    return code;
}

uint8_t *arm_encode_double_literal(emitter *emit, uint8_t *code, const record *item) {
    uint64_t bits = (uint64_t)(uint32_t)item->offset << 32 | (uint32_t)item->immediate;
    emit_branch(emit, code, ARM_VLDR_FAR, arm_branch_data(0, item->result),
                emit_literal(emit, bits, 8));
    return code;
}

uint8_t *arm_encode_jump_table(emitter *emit, uint8_t *code, const record *item) {
    put_label_address(emit, code, item->result, emit_table_label(emit, item));
    code = thumb_indexed(code, THUMB_WORD | THUMB_LOADS, ARM_IP, item->result, item->uses[0], 2);
    return thumb_move(thumb_high(code, THUMB_ADD_HIGH, ARM_IP, item->result), ARM_PC, ARM_IP);
}

static uint8_t *put_test(uint8_t *code, const record *item) {
    uint32_t kind = item->detail & ARM_TEST_MASK;
    uint32_t operation = item->detail & 0xFF;
    if (kind == ARM_TEST_IMMEDIATE) {
        return thumb_operate_immediate(code, operation, ARM_PC, item->uses[0],
                                       (uint32_t)item->immediate);
    }
    if (kind == ARM_TEST_REGISTERS) {
        return thumb_operate(code, operation, ARM_PC, item->uses[0], item->uses[1], item->mode);
    }
    code = thumb_float(code, (uint32_t)item->immediate, item->uses[0], 0, item->uses[1]);
    code = thumb_wide(code, VFP_READ_FLAGS);
    return kind == ARM_TEST_FLOATS
               ? code
               : thumb_operate(thumb_if(code, NZCV_VS), THUMB_CMP, ARM_PC, ARM_R0, ARM_R0, 0);
}

uint8_t *arm_encode_branch(emitter *emit, uint8_t *code, const record *item) {
    if (item->detail == (ARM_TEST_IMMEDIATE | THUMB_CMP) && item->immediate == 0 &&
        item->variant <= NZCV_NE && thumb_are_low(item->uses[0]) && !emit->is_far) {
        emit_branch(emit, code, ARM_ZERO_LONG, arm_branch_data(item->variant, item->uses[0]),
                    item->target);
        return code;
    }
    code = put_test(code, item);
    emit_branch(emit, code, emit->is_far ? ARM_IF_FAR : ARM_IF_LONG, item->variant, item->target);
    return code;
}

uint8_t *arm_encode_trap_if(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return put_16(thumb_short_branch(put_test(code, item), item->variant ^ 1U, 4), THUMB_UDF);
}

static uint32_t choice_of(const record *item, uint32_t side) {
    return (uint32_t)item->offset >> 16 * side & 0xFFFF;
}

static bool is_in_result(const record *item, uint32_t side) {
    return !choice_of(item, side) && item->uses[2 + side] == item->result;
}

/* One instruction, as an IT block needs. */
static uint8_t *put_choice(const emitter *emit, uint8_t *code, const record *item, uint32_t side) {
    return choice_of(item, side)
               ? thumb_constant(code, item->result, choice_of(item, side) & 0xFF)
               : arm_put_move(emit, code, item->type, item->result, item->uses[2 + side]);
}

uint8_t *arm_encode_choose(emitter *emit, uint8_t *code, const record *item) {
    if (is_in_result(item, 0) && is_in_result(item, 1)) {
        return code;
    }
    code = put_test(code, item);
    if (is_in_result(item, 0) || is_in_result(item, 1)) {
        uint32_t side = is_in_result(item, 0);
        return put_choice(emit, thumb_if(code, item->variant ^ side), item, side);
    }
    code = put_choice(emit, thumb_if_else(code, item->variant), item, 0);
    return put_choice(emit, code, item, 1);
}
