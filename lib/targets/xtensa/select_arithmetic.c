/* Xtensa selection of integer and float arithmetic: the instructions behind select_word.h, and the
 * patterns that one instruction covers. */
#include "targets/xtensa/select.h"

enum {
    LARGEST_SCALING = 3, /* ADDX8 and SUBX8 */
    WIDEST_FIELD = 16
};

/* The operations that are one instruction on registers. */
static const uint8_t opcodes[IR_OPCODE_COUNT] = {
    [IR_ADD] = XT_ADD_N,
    [IR_SUB] = XT_SUB,
    [IR_MUL] = XT_MULL,
    [IR_SDIV] = XT_QUOS,
    [IR_UDIV] = XT_QUOU,
    [IR_SREM] = XT_REMS,
    [IR_UREM] = XT_REMU,
    [IR_AND] = XT_AND,
    [IR_OR] = XT_OR,
    [IR_XOR] = XT_XOR,
    [IR_SHL] = XT_SLL,
    [IR_LSHR] = XT_SRL,
    [IR_ASHR] = XT_SRA,
    [IR_ROTL] = XT_SRC,
    [IR_ROTR] = XT_SRC,
    [IR_MIN] = XT_MIN,
    [IR_MAX] = XT_MAX,
    [IR_UMIN] = XT_MINU,
    [IR_UMAX] = XT_MAXU,
    [IR_SMULH] = XT_MULSH,
    [IR_UMULH] = XT_MULUH,
    [IR_NEG] = XT_NEG,
    [IR_ABS] = XT_ABS,
    [IR_CLZ] = XT_NSAU,
    [IR_FADD] = XT_ADD_S,
    [IR_FSUB] = XT_SUB_S,
    [IR_FMUL] = XT_MUL_S,
    [IR_FNEG] = XT_NEG_S,
    [IR_FABS] = XT_ABS_S,
    [IR_INT_TO_FLOAT] = XT_FLOAT_S,
    [IR_UINT_TO_FLOAT] = XT_UFLOAT_S,
    [IR_FLOAT_TO_INT_UNCHECKED] = XT_TRUNC_S,
    [IR_FLOAT_TO_UINT_UNCHECKED] = XT_UTRUNC_S,
};

/* A narrow constant's spare bits are free, and small negative numbers need no literal. */
void xtensa_constant(selector *select, ir_type_id type, vreg result, uint64_t bits) {
    uint32_t width = type == IR_U8 ? 8 : type == IR_U16 ? 16 : 32;
    select_emit(select, XTENSA_CONSTANT, type, result)->immediate =
        (int32_t)sign_extend(bits, width);
}

void xtensa_extend(selector *select, ir_type_id type, vreg result, vreg value, bool is_signed) {
    uint32_t bits = select_bits(select, type);
    xtensa_immediate(select, is_signed ? XT_SEXT : XT_EXTUI, result, value,
                     is_signed ? (int32_t)bits - 1 : xtensa_field(0, bits));
}

void xtensa_binary(selector *select, ir_opcode opcode, ir_type_id type, vreg result, vreg left,
                   vreg right) {
    (void)type;
    if (opcode < IR_SHL || opcode > IR_ROTR) {
        xtensa_registers(select, opcodes[opcode], result, left, right);
        return;
    }
    record *item = xtensa_emit(select, XTENSA_SHIFT, opcodes[opcode], result, left,
                               opcode >= IR_ROTL ? left : 0);
    item->mode = opcode == IR_SHL || opcode == IR_ROTL ? XT_SSL : XT_SSR;
    item->uses[2] = right;
}

void xtensa_funnel(selector *select, vreg result, vreg high, vreg low, uint32_t count) {
    record *item = xtensa_emit(select, XTENSA_SHIFT, XT_SRC, result, high, low);
    item->mode = XT_SSAI;
    item->immediate = (int32_t)count;
}

/* The instruction that multiplies by `factor` when both its operands are the same, or 0. */
static xtensa_opcode scaling_by(int64_t factor) {
    static const uint8_t scalings[] = {
        [3] = XT_ADDX2, [5] = XT_ADDX4, [7] = XT_SUBX8, [9] = XT_ADDX8};
    return factor > 0 && factor < (int64_t)COUNT_OF(scalings) ? scalings[factor] : 0;
}

static void shift_by_constant(selector *select, ir_opcode opcode, vreg result, vreg value,
                              uint32_t count) {
    if (opcode >= IR_ROTL) {
        xtensa_funnel(select, result, value, value, opcode == IR_ROTR ? count : 32 - count);
    } else if (opcode == IR_SHL && count == 1) {
        xtensa_registers(select, XT_ADD_N, result, value, value);
    } else if (opcode == IR_LSHR && count >= 32 - WIDEST_FIELD) {
        xtensa_immediate(select, XT_EXTUI, result, value, xtensa_field(count, 32 - count));
    } else {
        xtensa_opcode shift = opcode == IR_SHL ? XT_SLLI : opcode == IR_LSHR ? XT_SRLI : XT_SRAI;
        xtensa_immediate(select, shift, result, value, (int32_t)count);
    }
}

bool xtensa_binary_constant(selector *select, ir_opcode opcode, ir_type_id type, vreg result,
                            vreg left, int64_t constant) {
    (void)type;
    if (opcode == IR_ADD) {
        xtensa_load_address(
            select, result,
            &(address){.base_kind = BASE_REGISTER, .base = left, .offset = (int32_t)constant});
    } else if (opcode >= IR_SHL && opcode <= IR_ROTR) {
        shift_by_constant(select, opcode, result, left, (uint32_t)constant);
    } else if (opcode == IR_AND && constant > 0 && constant < 1 << WIDEST_FIELD &&
               is_power_of_two((uint64_t)constant + 1)) {
        xtensa_immediate(select, XT_EXTUI, result, left,
                         xtensa_field(0, lowest_bit((uint64_t)constant + 1)));
    } else if (opcode == IR_MUL && scaling_by(constant)) {
        xtensa_registers(select, scaling_by(constant), result, left, left);
    } else {
        return false;
    }
    return true;
}

/* result = scaled << count, plus or minus `other`, if `scaled` is such a shift. */
static bool select_scaled(selector *select, xtensa_opcode plain, vreg result, ir_ref scaled,
                          ir_ref other) {
    shifted_value shift;
    if (!match_shifted(select, scaled, SHIFT_LEFT, &shift) || shift.count > LARGEST_SCALING) {
        return false;
    }
    vreg left = select_use(select, shift.value);
    xtensa_registers(select, plain + shift.count, result, left, select_use(select, other));
    return true;
}

/* A carry is a comparison that is added. Without SALT, a branch over the step is the shortest. */
static bool select_carry(selector *select, const ir_instruction *sum, vreg result) {
    const ir_instruction *carry = match_operation(select, sum->b, IR_ZEXT);
    if (!carry || (select->features & XTENSA_SALT) ||
        !match_operation(select, carry->a, IR_COMPARE)) {
        return false;
    }
    xtensa_step_if(select, result, select_use(select, sum->a), carry->a,
                   sum->opcode == IR_ADD ? 1 : -1);
    return true;
}

void xtensa_select_sum(selector *select, const ir_instruction *instruction, vreg result) {
    ir_ref left = instruction->a;
    ir_ref right = instruction->b;
    bool is_fused =
        select_at(select, right)->opcode != IR_CONST &&
        (select_scaled(select, opcodes[instruction->opcode], result, left, right) ||
         (instruction->opcode == IR_ADD && select_scaled(select, XT_ADD_N, result, right, left)) ||
         select_carry(select, instruction, result));
    if (!is_fused) {
        select_word_binary(select, instruction, result);
    }
}

/* AND and the right shifts. */
void xtensa_select_field(selector *select, const ir_instruction *instruction, vreg result) {
    field_match field;
    bool is_field = instruction->type != IR_U1 && match_extraction(select, instruction, &field);
    if (is_field && !field.is_signed && field.width <= WIDEST_FIELD) {
        xtensa_immediate(select, XT_EXTUI, result, select_use(select, field.value),
                         xtensa_field(field.position, field.width));
    } else if (is_field && field.is_signed && field.position == 0 && field.width >= 8 &&
               field.width <= 23) {
        xtensa_immediate(select, XT_SEXT, result, select_use(select, field.value), field.width - 1);
    } else {
        select_word_binary(select, instruction, result);
    }
}

/* Whether `inverse` is 31 minus `count`, as a shift of a word reads them. */
static bool is_inverse_count(const selector *select, ir_ref inverse, ir_ref count) {
    const ir_instruction *flip = select_at(select, inverse);
    int64_t mask;
    return (flip->opcode == IR_NOT ||
            (flip->opcode == IR_XOR && select_constant(select, flip->b, &mask) &&
             (mask & 31) == 31)) &&
           flip->a == count;
}

/* Selects `own | carried` if that shifts one word by a variable, and fills it from another, which
 * moves the other way by 1 and then by the inverse count. */
static bool select_variable_funnel(selector *select, vreg result, ir_ref own, ir_ref carried) {
    bool is_left = select_at(select, own)->opcode == IR_SHL;
    const ir_instruction *shift = match_operation(select, own, is_left ? IR_SHL : IR_LSHR);
    const ir_instruction *back = match_operation(select, carried, is_left ? IR_LSHR : IR_SHL);
    shifted_value first;
    if (!shift || !back || !is_inverse_count(select, back->b, shift->b) ||
        !match_shifted(select, back->a, SHIFT_RIGHT, &first) || first.count != 1 ||
        (first.kind == SHIFT_RIGHT) != is_left) {
        return false;
    }
    vreg high = select_use(select, is_left ? shift->a : first.value);
    vreg low = select_use(select, is_left ? first.value : shift->a);
    vreg count = select_use(select, shift->b);
    record *item = xtensa_emit(select, XTENSA_SHIFT, XT_SRC, result, high, low);
    item->mode = is_left ? XT_SSL : XT_SSR;
    item->uses[2] = count;
    return true;
}

/* Two shifts that meet, as in a shift of several words, are one SRC. */
void xtensa_select_or(selector *select, const ir_instruction *instruction, vreg result) {
    if (instruction->type == IR_U32 &&
        (select_variable_funnel(select, result, instruction->a, instruction->b) ||
         select_variable_funnel(select, result, instruction->b, instruction->a))) {
        return;
    }
    shifted_value shifts[2];
    if (instruction->type != IR_U32 ||
        !match_shifted(select, instruction->a, SHIFT_RIGHT, &shifts[0]) ||
        !match_shifted(select, instruction->b, SHIFT_RIGHT, &shifts[1]) ||
        shifts[0].kind == shifts[1].kind || shifts[0].count + shifts[1].count != 32) {
        select_word_binary(select, instruction, result);
        return;
    }
    uint32_t low = shifts[1].kind == SHIFT_RIGHT;
    vreg high = select_use(select, shifts[!low].value);
    xtensa_funnel(select, result, high, select_use(select, shifts[low].value), shifts[low].count);
}

/* ABS, CLZ and BYTE_SWAP of a word; FNEG and FABS. */
void xtensa_select_unary(selector *select, const ir_instruction *instruction, vreg result) {
    vreg value = select_use(select, instruction->a);
    xtensa_emit(select, instruction->opcode == IR_BYTE_SWAP ? XTENSA_BYTE_SWAP : XTENSA_REGISTERS,
                opcodes[instruction->opcode], result, value, 0);
}

void xtensa_select_ptr_index(selector *select, const ir_instruction *instruction, vreg result) {
    uint32_t shift = min_u32(lowest_bit(instruction->c), LARGEST_SCALING);
    uint32_t factor = instruction->c >> shift;
    if (factor > 1 && !scaling_by(factor)) {
        select_word_ptr_index(select, instruction, result);
        return;
    }
    vreg index = select_use(select, instruction->b);
    if (factor > 1) {
        index = xtensa_registers(select, scaling_by(factor), 0, index, index);
    }
    xtensa_registers(select, XT_ADD_N + shift, result, index, select_use(select, instruction->a));
}

void xtensa_select_float(selector *select, const ir_instruction *instruction, vreg result) {
    vreg left = select_use(select, instruction->a);
    vreg right = select_use(select, instruction->b);
    if (instruction->opcode == IR_FMA) {
        xtensa_tied(select, XT_MADD_S, result, select_use(select, instruction->c), left, right);
    } else {
        xtensa_registers(select, opcodes[instruction->opcode], result, left, right);
    }
}

/* Between an f32 and an integer. */
void xtensa_select_conversion(selector *select, const ir_instruction *instruction, vreg result) {
    ir_opcode opcode = instruction->opcode;
    vreg value = select_promoted(select, instruction->a, opcode == IR_INT_TO_FLOAT);
    if (opcode == IR_BITCAST) {
        xtensa_registers(select, instruction->type == IR_F32 ? XT_WFR : XT_RFR, result, value, 0);
    } else if (instruction->type == IR_U1) {
        value = xtensa_registers(select, opcodes[opcode], 0, value, 0);
        select_with_constant(select, IR_AND, IR_U32, result, value, 1);
    } else {
        xtensa_registers(select, opcodes[opcode], result, value, 0);
    }
}
