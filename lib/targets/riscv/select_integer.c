/* RISC-V selection of constants and integer arithmetic. */
#include "codegen/match.h"
#include "targets/riscv/select.h"

static void small_constant(selector *select, vreg result, int64_t constant) {
    record *item = select_emit(select, RISCV_CONSTANT, select->word, result);
    item->immediate = (int32_t)constant;
    item->flags = constant ? 0 : RECORD_RESULT_IN_SLOT;
}

/* False, having made nothing, unless it is 32 bits with at most one shift. */
static bool shifted_constant(selector *select, vreg result, uint64_t bits) {
    if (fits_signed((int64_t)bits, 32)) {
        small_constant(select, result, (int64_t)bits);
        return true;
    }
    uint32_t pattern = RISCV_SRLI;
    uint32_t shift = 63 - highest_bit(bits);
    int64_t start = (int64_t)~(~bits << shift);
    if (!fits_signed(start, 12)) {
        pattern = RISCV_SLLI;
        shift = lowest_bit(bits);
        start = (int64_t)bits >> shift;
    }
    if (!fits_signed(start, 32)) {
        return false;
    }
    vreg unshifted = riscv_temporary(select);
    small_constant(select, unshifted, start);
    riscv_immediate(select, pattern, result, unshifted, shift);
    return true;
}

static void float_constant(selector *select, ir_type_id type, vreg result, uint64_t bits) {
    bool is_double = type == IR_F64;
    if (is_double && select->word == IR_U32) {
        if (bits) {
            riscv_load_literal(select, type, result, bits);
        } else {
            riscv_registers(select, riscv_float_pattern(RISCV_FFROM_INTEGER, RISCV_EXACT, true),
                            result, 0, 0);
        }
        return;
    }
    vreg integer = bits ? riscv_temporary(select) : 0;
    if (!bits || shifted_constant(select, integer, is_double ? bits : (uint64_t)(int32_t)bits)) {
        riscv_registers(select, riscv_float_pattern(RISCV_FFROM_BITS, 0, is_double), result,
                        integer, 0);
    } else {
        riscv_load_literal(select, type, result, bits);
    }
}

void riscv_constant(selector *select, ir_type_id type, vreg result, uint64_t bits) {
    if (type > IR_POINTER) {
        float_constant(select, type, result, bits);
    } else if (type <= IR_U32 || select->word == IR_U32) {
        small_constant(select, result, (int32_t)bits);
    } else if (!shifted_constant(select, result, bits)) {
        riscv_load_literal(select, IR_U64, result, bits);
    }
}

static uint32_t word_bits(const selector *select) {
    return 8 * riscv_word_size(select->features);
}

/* `first` and then `second`, both by `count`. */
static void shift_twice(selector *select, uint32_t first, uint32_t second, vreg result, vreg value,
                        uint32_t count) {
    riscv_immediate(select, second, result,
                    riscv_immediate(select, first, riscv_temporary(select), value, count), count);
}

void riscv_extend(selector *select, ir_type_id type, vreg result, vreg value, bool is_signed) {
    if (type == IR_U8 && !is_signed) {
        riscv_immediate(select, RISCV_ANDI, result, value, UINT8_MAX);
    } else if (type == IR_U32 && is_signed) {
        riscv_immediate(select, RISCV_ADDI | RISCV_W, result, value, 0);
    } else {
        shift_twice(select, RISCV_SLLI, is_signed ? RISCV_SRAI : RISCV_SRLI, result, value,
                    word_bits(select) - 8 * riscv_size_of(select, type));
    }
}

/* With RISCV_W where there is such a form. */
static const uint32_t patterns[IR_UMULH + 1] = {
    [IR_ADD] = RISCV_ADD | RISCV_W,
    [IR_SUB] = RISCV_SUB | RISCV_W,
    [IR_MUL] = RISCV_MUL | RISCV_W,
    [IR_SDIV] = RISCV_DIV | RISCV_W,
    [IR_UDIV] = RISCV_DIVU | RISCV_W,
    [IR_SREM] = RISCV_REM | RISCV_W,
    [IR_UREM] = RISCV_REMU | RISCV_W,
    [IR_AND] = RISCV_AND,
    [IR_OR] = RISCV_OR,
    [IR_XOR] = RISCV_XOR,
    [IR_SHL] = RISCV_SLL | RISCV_W,
    [IR_LSHR] = RISCV_SRL | RISCV_W,
    [IR_ASHR] = RISCV_SRA | RISCV_W,
    [IR_SMULH] = RISCV_MULH,
    [IR_UMULH] = RISCV_MULHU,
};

static inline uint32_t pattern_for(const selector *select, ir_opcode opcode, ir_type_id type) {
    return patterns[opcode] & ~(type == select->word ? (uint32_t)RISCV_W : 0);
}

void riscv_binary(selector *select, ir_opcode opcode, ir_type_id type, vreg result, vreg left,
                  vreg right) {
    static const uint8_t keeps_left[] = {
        [IR_MIN] = RISCV_LT, [IR_MAX] = RISCV_GE, [IR_UMIN] = RISCV_LTU, [IR_UMAX] = RISCV_GEU};
    if (opcode == IR_NEG) {
        riscv_registers(select, pattern_for(select, IR_SUB, type), result, 0, left);
    } else if (opcode >= IR_MIN && opcode <= IR_UMAX) {
        riscv_choose(select, type, result, keeps_left[opcode],
                     (const vreg[]){left, right, left, right});
    } else {
        riscv_registers(select, pattern_for(select, opcode, type), result, left, right);
    }
}

/* Without M, only the scale of an index comes here. */
static void multiply_by_shifts(selector *select, vreg result, vreg value, uint64_t factor) {
    vreg sum = 0;
    for (; factor; factor &= factor - 1) {
        vreg term =
            riscv_immediate(select, RISCV_SLLI, riscv_temporary(select), value, lowest_bit(factor));
        vreg next = is_power_of_two(factor) ? result : riscv_temporary(select);
        sum = riscv_registers(select, RISCV_ADD, next, sum, term);
    }
}

/* A mask of the low or the high bits is two shifts. */
static bool mask_by_shifts(selector *select, vreg result, vreg value, uint64_t mask) {
    if (is_power_of_two(mask + 1)) {
        shift_twice(select, RISCV_SLLI, RISCV_SRLI, result, value,
                    word_bits(select) - lowest_bit(~mask));
        return true;
    }
    if (is_power_of_two(0 - mask) && !fits_signed((int64_t)mask, 18)) {
        shift_twice(select, RISCV_SRLI, RISCV_SLLI, result, value, lowest_bit(mask));
        return true;
    }
    return false;
}

bool riscv_binary_constant(selector *select, ir_opcode opcode, ir_type_id type, vreg result,
                           vreg left, int64_t constant) {
    if ((opcode == IR_ADD || (opcode >= IR_AND && opcode <= IR_ASHR)) &&
        fits_signed(constant, 12)) {
        uint32_t pattern = pattern_for(select, opcode, type) & ~(uint32_t)RISCV_ON_REGISTERS;
        riscv_immediate(select, pattern, result, left, constant);
        return true;
    }
    if (opcode == IR_MUL && !(select->features & RISCV_M)) {
        multiply_by_shifts(select, result, left, (uint64_t)constant);
        return true;
    }
    if (opcode >= IR_MIN && opcode <= IR_UMAX && constant == 0) {
        riscv_binary(select, opcode, type, result, left, 0);
        return true;
    }
    return opcode == IR_AND && mask_by_shifts(select, result, left, (uint64_t)constant);
}

/* Two shifts take a field out, or widen a u32 and scale it. */
static void shift_up_and_down(selector *select, vreg result, ir_ref value, uint32_t up,
                              uint32_t pattern, uint32_t down) {
    vreg raised = select_low_bits(select, value);
    raised = up ? riscv_immediate(select, RISCV_SLLI, riscv_temporary(select), raised, up) : raised;
    riscv_immediate(select, pattern, result, raised, down);
}

/* Whether the plain way takes more than two instructions, or may. */
static bool is_worth_matching(const selector *select, const ir_instruction *instruction) {
    int64_t mask;
    if (instruction->opcode != IR_AND) {
        return instruction->type < IR_U32;
    }
    return select_constant(select, instruction->b, &mask) && !fits_signed(mask, 12);
}

void riscv_select_field(selector *select, const ir_instruction *instruction, vreg result) {
    field_match field;
    if (!is_worth_matching(select, instruction) || !match_extraction(select, instruction, &field) ||
        field.width >= select_bits(select, instruction->type)) {
        select_word_binary(select, instruction, result);
        return;
    }
    uint32_t down = word_bits(select) - field.width;
    shift_up_and_down(select, result, field.value, down - field.position,
                      field.is_signed ? RISCV_SRAI : RISCV_SRLI, down);
}

void riscv_select_subtract(selector *select, const ir_instruction *instruction, vreg result) {
    if (riscv_is_zero(select, instruction->a)) {
        riscv_binary(select, IR_NEG, select_computed_type(select, instruction->type), result,
                     select_low_bits(select, instruction->b), 0);
    } else {
        select_word_binary(select, instruction, result);
    }
}

void riscv_select_ptr_index(selector *select, const ir_instruction *instruction, vreg result) {
    const ir_instruction *widened = match_operation(select, instruction->b, IR_ZEXT);
    if (!widened || select_at(select, widened->a)->type != select->signed_type ||
        !is_power_of_two(instruction->c) || select_can_fuse_load(select, widened->a)) {
        select_word_ptr_index(select, instruction, result);
        return;
    }
    vreg scaled = riscv_temporary(select);
    shift_up_and_down(select, scaled, widened->a, 32, RISCV_SRLI, 32 - lowest_bit(instruction->c));
    riscv_registers(select, RISCV_ADD, result, select_use(select, instruction->a), scaled);
}

void riscv_select_absolute(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = select_computed_type(select, instruction->type);
    vreg value = select_promoted(select, instruction->a, true);
    vreg sign =
        riscv_immediate(select, RISCV_SRAI, riscv_temporary(select), value, word_bits(select) - 1);
    vreg flipped = riscv_registers(select, RISCV_XOR, riscv_temporary(select), value, sign);
    riscv_binary(select, IR_SUB, type, result, flipped, sign);
}

/* Shifts mask their counts, so the other way is by the negated count. */
void riscv_select_rotate(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = instruction->type;
    ir_opcode forward = instruction->opcode == IR_ROTL ? IR_SHL : IR_LSHR;
    ir_opcode backward = instruction->opcode == IR_ROTL ? IR_LSHR : IR_SHL;
    vreg value = select_use(select, instruction->a);
    vreg first = riscv_temporary(select);
    vreg second = riscv_temporary(select);
    int64_t constant;
    if (select_constant(select, instruction->b, &constant)) {
        int64_t mask = select_bits(select, type) - 1;
        riscv_binary_constant(select, forward, type, first, value, constant & mask);
        riscv_binary_constant(select, backward, type, second, value, -(constant & mask) & mask);
    } else {
        vreg count = select_use(select, instruction->b);
        vreg negated = riscv_registers(select, RISCV_SUB, riscv_temporary(select), 0, count);
        riscv_binary(select, forward, type, first, value, count);
        riscv_binary(select, backward, type, second, value, negated);
    }
    riscv_registers(select, RISCV_OR, result, first, second);
}
