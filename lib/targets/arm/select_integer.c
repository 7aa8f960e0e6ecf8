/* Arm selection of integer arithmetic: the steps that codegen/select_word.h builds on, and the
 * patterns that one instruction does better than those. */
#include "targets/arm/select.h"

void arm_constant(selector *select, ir_type_id type, vreg result, uint64_t bits) {
    if (type > IR_POINTER) {
        arm_float_constant(select, type, result, bits);
    } else {
        arm_emit(select, ARM_CONSTANT, type, result, (uint32_t)bits, 0, 0);
    }
}

static void unary(selector *select, uint32_t opcode, vreg result, vreg value) {
    arm_emit(select, ARM_UNARY, IR_U32, result, opcode, value, 0);
}

static record *compute(selector *select, uint32_t opcode, vreg result, vreg left, vreg right) {
    return arm_emit(select, ARM_COMPUTE, IR_U32, result, opcode, left, right);
}

void arm_extend(selector *select, ir_type_id type, vreg result, vreg value, bool is_signed) {
    static const uint32_t opcodes[2][2] = {{THUMB_UXTB, THUMB_SXTB}, {THUMB_UXTH, THUMB_SXTH}};
    unary(select, opcodes[type == IR_U16][is_signed], result, value);
}

void arm_operate(selector *select, uint32_t operation, vreg result, vreg left, vreg right,
                 uint32_t shift) {
    record *item = arm_emit(select, ARM_OPERATE, IR_U32, result, 0, left, right);
    item->detail = (uint16_t)operation;
    item->mode = (uint8_t)shift;
    if (!shift && operation <= THUMB_EOR && operation != THUMB_ORN) {
        item->flags = operation == THUMB_BIC ? RECORD_TIED : RECORD_TIED | RECORD_COMMUTES;
    }
}

static void operate_alone(selector *select, uint32_t operation, vreg result, vreg value,
                          uint32_t shift) {
    record *item = arm_emit(select, ARM_OPERATE_ALONE, IR_U32, result, 0, value, 0);
    item->detail = (uint16_t)operation;
    item->mode = (uint8_t)shift;
}

static void shift_by(selector *select, shift_kind kind, vreg result, vreg value, uint32_t count) {
    operate_alone(select, THUMB_ORR, result, value, thumb_shift(kind, count));
}

static void operate_immediate(selector *select, uint32_t operation, vreg result, vreg value,
                              uint32_t immediate) {
    arm_emit(select, ARM_OPERATE_IMMEDIATE, IR_U32, result, immediate, value, 0)->detail =
        (uint16_t)operation;
}

/* By opcode: a thumb_operation, a shift_kind, or the condition that keeps the left operand. */
static const uint8_t details[IR_UMAX + 1] = {
    [IR_ADD] = THUMB_ADD,
    [IR_SUB] = THUMB_SUB,
    [IR_AND] = THUMB_AND,
    [IR_OR] = THUMB_ORR,
    [IR_XOR] = THUMB_EOR,
    [IR_SHL] = SHIFT_LEFT,
    [IR_LSHR] = SHIFT_RIGHT,
    [IR_ASHR] = SHIFT_RIGHT_SIGNED,
    [IR_ROTL] = SHIFT_ROTATE_RIGHT,
    [IR_ROTR] = SHIFT_ROTATE_RIGHT,
    [IR_MIN] = NZCV_LT,
    [IR_MAX] = NZCV_GT,
    [IR_UMIN] = NZCV_LO,
    [IR_UMAX] = NZCV_HI,
};

static vreg negated(selector *select, vreg result, vreg value) {
    result = select_result_or_temporary(select, result, IR_U32);
    operate_immediate(select, THUMB_RSB, result, value, 0);
    return result;
}

/* Calling the helper from here spares the whole function a rewrite. */
static void divide(selector *select, ir_opcode opcode, vreg result, vreg left, vreg right) {
    static const char helpers[][10] = {"__divsi3", "__udivsi3", "__modsi3", "__umodsi3"};
    if (!(select->features & ARM_DIVIDE)) {
        arm_call_helper(select, helpers[opcode - IR_SDIV],
                        select_result_or_temporary(select, result, IR_U32), left, right);
        return;
    }
    vreg quotient = opcode <= IR_UDIV ? result : select_temporary(select, IR_U32);
    compute(select, opcode == IR_SDIV || opcode == IR_SREM ? THUMB_SDIV : THUMB_UDIV, quotient,
            left, right);
    if (opcode > IR_UDIV) {
        compute(select, THUMB_MLS, result, quotient, right)->uses[2] = left;
    }
}

void arm_binary(selector *select, ir_opcode opcode, ir_type_id type, vreg result, vreg left,
                vreg right) {
    (void)type;
    if (opcode == IR_NEG) {
        negated(select, result, left);
    } else if (opcode == IR_MUL) {
        compute(select, THUMB_MUL, result, left, right)->flags = RECORD_TIED | RECORD_COMMUTES;
    } else if (opcode >= IR_SDIV && opcode <= IR_UREM) {
        divide(select, opcode, result, left, right);
    } else if (opcode >= IR_MIN) {
        arm_choose(select, result, details[opcode], left, right);
    } else if (opcode >= IR_SHL) {
        right = opcode == IR_ROTL ? negated(select, 0, right) : right;
        compute(select, THUMB_SHIFT | (uint32_t)details[opcode] << 21, result, left, right)->flags =
            RECORD_TIED;
    } else {
        arm_operate(select, details[opcode], result, left, right, 0);
    }
}

static void extract(selector *select, vreg result, vreg value, field_match field) {
    if (field.position + field.width == 32) {
        shift_by(select, field.is_signed ? SHIFT_RIGHT_SIGNED : SHIFT_RIGHT, result, value,
                 field.position);
    } else if (field.position == 0 && (field.width == 8 || field.width == 16)) {
        arm_extend(select, field.width == 8 ? IR_U8 : IR_U16, result, value, field.is_signed);
    } else {
        uint32_t opcode = field.is_signed ? THUMB_SBFX : THUMB_UBFX;
        compute(select, opcode | thumb_extracted(field.position, field.width), result, value, 0);
    }
}

static void insert(selector *select, uint32_t opcode, vreg result, vreg base, vreg value) {
    arm_emit(select, ARM_INSERT, IR_U32, result, opcode, base, value)->flags = RECORD_TIED;
}

static bool mask_with(selector *select, vreg result, vreg value, uint32_t mask) {
    bool is_low_run = mask && is_power_of_two((uint64_t)mask + 1) && mask != UINT32_MAX;
    if (is_low_run && (mask == 0xFF || !thumb_is_immediate(mask))) {
        extract(select, result, value, (field_match){.width = (uint8_t)(highest_bit(mask) + 1)});
    } else if (thumb_is_immediate(mask)) {
        operate_immediate(select, THUMB_AND, result, value, mask);
    } else if (thumb_is_immediate(~mask)) {
        operate_immediate(select, THUMB_BIC, result, value, ~mask);
    } else if (is_power_of_two((uint64_t)(~mask >> lowest_bit(~mask)) + 1)) {
        uint32_t position = lowest_bit(~mask);
        insert(select, THUMB_BFC | thumb_inserted(position, highest_bit(~mask) + 1 - position),
               result, value, 0);
    } else {
        return false;
    }
    return true;
}

/* A factor that is one away from a power of two is one instruction, and a shift for its zeros. */
static bool multiply_by(selector *select, vreg result, vreg value, uint32_t factor) {
    uint32_t zeros = factor ? lowest_bit(factor) : 0;
    uint32_t odd = factor >> zeros;
    bool adds = is_power_of_two(odd - 1);
    if (odd < 3 || (!adds && !is_power_of_two(odd + 1))) {
        return false;
    }
    vreg product = zeros ? select_temporary(select, IR_U32) : result;
    arm_operate(select, adds ? THUMB_ADD : THUMB_RSB, product, value, value,
                thumb_shift(SHIFT_LEFT, lowest_bit(adds ? odd - 1 : odd + 1)));
    if (zeros) {
        shift_by(select, SHIFT_LEFT, result, product, zeros);
    }
    return true;
}

static bool add_constant(selector *select, vreg result, vreg value, int64_t constant) {
    uint32_t size = (uint32_t)(constant < 0 ? -constant : constant);
    if (size > 4095 && !thumb_is_immediate(size)) {
        return false;
    }
    arm_emit(select, ARM_ADD_CONSTANT, IR_U32, result, (uint32_t)constant, value, 0)->flags =
        size == 0 || (size >= 8 && size <= 0xFF) ? RECORD_TIED : 0;
    return true;
}

bool arm_binary_constant(selector *select, ir_opcode opcode, ir_type_id type, vreg result,
                         vreg left, int64_t constant) {
    (void)type;
    uint32_t bits = (uint32_t)constant;
    if (opcode == IR_ADD) {
        return add_constant(select, result, left, constant);
    }
    if (opcode == IR_AND || opcode == IR_MUL) {
        return (opcode == IR_AND ? mask_with : multiply_by)(select, result, left, bits);
    }
    if (opcode >= IR_SHL && opcode <= IR_ROTR) {
        shift_by(select, details[opcode], result, left, opcode == IR_ROTL ? 32 - bits : bits);
    } else if (opcode == IR_XOR && bits == UINT32_MAX) {
        operate_alone(select, THUMB_ORN, result, left, 0);
    } else if ((opcode == IR_OR || opcode == IR_XOR) && thumb_is_immediate(bits)) {
        operate_immediate(select, details[opcode], result, left, bits);
    } else if (opcode == IR_OR && thumb_is_immediate(~bits)) {
        operate_immediate(select, THUMB_ORN, result, left, ~bits);
    } else {
        return false;
    }
    return true;
}

/* result = left `operation` right, if `right` is a shift that the instruction can do itself. */
static ALWAYS_INLINE bool with_shifted(selector *select, uint32_t operation, vreg result,
                                       ir_ref left, ir_ref right) {
    shifted_value shift;
    shift_kind last = select_at(select, right)->type == IR_U32 ? SHIFT_ROTATE_RIGHT : SHIFT_LEFT;
    if (!match_shifted(select, right, last, &shift)) {
        return false;
    }
    vreg first = select_use(select, left);
    vreg second = select_use(select, shift.value);
    arm_operate(select, operation, result, first, second, thumb_shift(shift.kind, shift.count));
    return true;
}

static bool either_shifted(selector *select, const ir_instruction *instruction, vreg result) {
    uint32_t operation = details[instruction->opcode];
    return with_shifted(select, operation, result, instruction->a, instruction->b) ||
           with_shifted(select, operation == THUMB_SUB ? THUMB_RSB : operation, result,
                        instruction->b, instruction->a);
}

static bool is_constant(const selector *select, ir_ref value) {
    return select_at(select, value)->opcode == IR_CONST;
}

void arm_select_sum(selector *select, const ir_instruction *instruction, vreg result) {
    const ir_instruction *left = select_at(select, instruction->a);
    product_match product;
    if (is_constant(select, instruction->b)) {
        select_word_binary(select, instruction, result);
        return;
    }
    if (instruction->opcode == IR_SUB && left->opcode == IR_CONST && thumb_is_immediate(left->a)) {
        operate_immediate(select, THUMB_RSB, result, select_use(select, instruction->b), left->a);
    } else if (match_multiply_add(select, instruction, &product)) {
        vreg first = select_use(select, product.left);
        vreg second = select_use(select, product.right);
        vreg addend = select_use(select, product.addend);
        compute(select, instruction->opcode == IR_ADD ? THUMB_MLA : THUMB_MLS, result, first,
                second)
            ->uses[2] = addend;
    } else if (!either_shifted(select, instruction, result)) {
        select_word_binary(select, instruction, result);
    }
}

/* bic or orn. The complement of a u1 has only one bit, so it is no whole complement. */
static ALWAYS_INLINE bool with_complement(selector *select, const ir_instruction *instruction,
                                          vreg result, ir_ref left, ir_ref right) {
    const ir_instruction *complement = match_operation(select, right, IR_NOT);
    if (!complement || instruction->opcode == IR_XOR ||
        (instruction->opcode == IR_OR && instruction->type == IR_U1)) {
        return false;
    }
    uint32_t operation = instruction->opcode == IR_AND ? THUMB_BIC : THUMB_ORN;
    if (!with_shifted(select, operation, result, left, complement->a)) {
        vreg first = select_use(select, left);
        vreg second = select_use(select, complement->a);
        arm_operate(select, operation, result, first, second, 0);
    }
    return true;
}

void arm_select_logic(selector *select, const ir_instruction *instruction, vreg result) {
    field_match field;
    ir_ref base;
    if (is_constant(select, instruction->b)) {
        if (match_extraction(select, instruction, &field) && field.position != 0) {
            extract(select, result, select_use(select, field.value), field);
        } else {
            select_word_binary(select, instruction, result);
        }
    } else if (instruction->opcode == IR_OR &&
               match_insertion(select, instruction, &base, &field)) {
        vreg first = select_use(select, base);
        vreg second = select_use(select, field.value);
        insert(select, THUMB_BFI | thumb_inserted(field.position, field.width), result, first,
               second);
    } else if (!with_complement(select, instruction, result, instruction->a, instruction->b) &&
               !with_complement(select, instruction, result, instruction->b, instruction->a) &&
               !either_shifted(select, instruction, result)) {
        select_word_binary(select, instruction, result);
    }
}

void arm_select_right_shift(selector *select, const ir_instruction *instruction, vreg result) {
    field_match field;
    if (match_extraction(select, instruction, &field)) {
        extract(select, result, select_use(select, field.value), field);
    } else {
        select_word_binary(select, instruction, result);
    }
}

/* The low half comes with the high one, so a MUL just before gets it for nothing. */
void arm_select_high_multiply(selector *select, const ir_instruction *instruction, vreg result) {
    uint32_t opcode = instruction->opcode == IR_SMULH ? THUMB_SMULL : THUMB_UMULL;
    vreg low = match_low_product(select, instruction);
    vreg left = select_use(select, instruction->a);
    vreg right = select_use(select, instruction->b);
    if (!low) {
        compute(select, opcode | ARM_IP << 12, result, left, right);
        return;
    }
    select_operand(select, left, OPERAND_USE, PLACE_REGISTER);
    select_operand(select, right, OPERAND_USE, PLACE_REGISTER);
    select_operand(select, low, OPERAND_RESULT, PLACE_REGISTER);
    select_operand(select, result, OPERAND_RESULT, PLACE_REGISTER);
    select_listed(select, ARM_LONG_MULTIPLY, IR_U32, 0)->immediate = (int32_t)opcode;
}

void arm_select_absolute(selector *select, const ir_instruction *instruction, vreg result) {
    vreg value = select_promoted(select, instruction->a, true);
    arm_choose(select, result, NZCV_GT, value, negated(select, 0, value));
}

/* The counts and reversals. Of the narrow ones, only a swap of two bytes comes here. */
void arm_select_bits(selector *select, const ir_instruction *instruction, vreg result) {
    vreg value = select_use(select, instruction->a);
    if (instruction->opcode == IR_CTZ) {
        vreg reversed = select_temporary(select, IR_U32);
        unary(select, THUMB_RBIT, reversed, value);
        unary(select, THUMB_CLZ, result, reversed);
    } else if (instruction->opcode == IR_BYTE_SWAP) {
        unary(select, instruction->type == IR_U16 ? THUMB_REV16 : THUMB_REV, result, value);
    } else {
        unary(select, instruction->opcode == IR_CLZ ? THUMB_CLZ : THUMB_RBIT, result, value);
    }
}

void arm_select_carry_chain(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    ir_span words = ir_list(select->function, instruction);
    uint32_t count = words.count / 2;
    uint32_t constants = 0;
    uint32_t bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        select_operand(select, select_use(select, words.items[i]), OPERAND_USE, PLACE_ANYWHERE);
        select_operand(select,
                       select_result_or_temporary(select, select_many_result(select, i), IR_U32),
                       OPERAND_TIED_RESULT, PLACE_REGISTER);
        int64_t constant;
        if (select_constant(select, words.items[count + i], &constant) &&
            fits_signed(constant, 8)) {
            constants |= 1U << i;
            bytes |= (uint32_t)(constant & 0xFF) << 8 * i;
        } else {
            select_operand(select, select_use(select, words.items[count + i]), OPERAND_USE,
                           PLACE_ANYWHERE);
        }
    }
    record *item = select_listed(select, ARM_CARRY_CHAIN, IR_U32, 0);
    item->detail = instruction->opcode == IR_ADD_WORDS ? THUMB_ADD : THUMB_SUB;
    item->mode = (uint8_t)constants;
    item->offset = (int32_t)bytes;
}
