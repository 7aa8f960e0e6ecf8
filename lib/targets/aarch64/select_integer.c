/* AArch64 selection of integer arithmetic. Each selector first looks for what one instruction can
 * do along the way, and leaves the rest to select_word.h. Whatever computes a u32 writes a W
 * register, and so clears the upper half. */
#include "targets/aarch64/select.h"

enum {
    LARGEST_EXTENDED_SHIFT = 4
};

vreg a64_compute(selector *select, ir_type_id type, uint32_t word, vreg rn, vreg rm) {
    vreg result = select_temporary(select, type);
    a64_emit(select, result, word, rn, rm);
    return result;
}

record *a64_emit_tied(selector *select, ir_type_id type, vreg result, uint32_t word, vreg start,
                      vreg rn, vreg rm) {
    record *item = a64_record(select, A64_TIED, type, result, word, start, rn);
    item->flags = RECORD_TIED;
    item->uses[2] = rm;
    return item;
}

void a64_constant(selector *select, ir_type_id type, vreg result, uint64_t bits) {
    a64_record(select, A64_CONSTANT, type, result, (uint32_t)(bits >> 32), 0, 0)->offset =
        (int32_t)(uint32_t)bits;
}

static uint32_t extraction(bool is_signed, ir_type_id type, uint32_t position, uint32_t width) {
    return a64_bit_field(is_signed ? A64_SBFM : A64_UBFM, type, position, position + width - 1);
}

static uint32_t deposit(uint32_t word, ir_type_id type, uint32_t position, uint32_t width) {
    return a64_bit_field(word, type, 0 - position, width - 1);
}

void a64_extend(selector *select, ir_type_id type, vreg result, vreg value, bool is_signed) {
    if (type == IR_U32 && !is_signed) {
        a64_emit(select, result, A64_ORR | a64_rn(A64_ZR), 0, value);
    } else {
        a64_emit(select, result,
                 extraction(is_signed, is_signed ? IR_U64 : IR_U32, 0, 8U << a64_size_log(type)),
                 value, 0);
    }
}

static const uint32_t binary_words[IR_UMULH + 1] = {
    [IR_ADD] = A64_ADD,   [IR_SUB] = A64_SUB,   [IR_MUL] = A64_MADD | A64_ZR << 10,
    [IR_SDIV] = A64_SDIV, [IR_UDIV] = A64_UDIV, [IR_AND] = A64_AND,
    [IR_OR] = A64_ORR,    [IR_XOR] = A64_EOR,   [IR_SHL] = A64_LSLV,
    [IR_LSHR] = A64_LSRV, [IR_ASHR] = A64_ASRV, [IR_ROTR] = A64_RORV,
};

static void high_product(selector *select, bool is_signed, ir_type_id type, vreg result, vreg left,
                         vreg right) {
    if (type > IR_U32) {
        a64_emit(select, result, (is_signed ? A64_SMULH : A64_UMULH) | A64_WIDE, left, right);
        return;
    }
    vreg whole =
        a64_compute(select, IR_U64, a64_long_multiply(is_signed) | a64_ra(A64_ZR), left, right);
    a64_emit(select, result, extraction(false, IR_U64, 32, 32), whole, 0);
}

void a64_binary(selector *select, ir_opcode opcode, ir_type_id type, vreg result, vreg left,
                vreg right) {
    static const uint8_t keeps_left[] = {
        [IR_MIN] = NZCV_LT, [IR_MAX] = NZCV_GT, [IR_UMIN] = NZCV_LO, [IR_UMAX] = NZCV_HI};
    uint32_t negation = a64_sized(A64_SUB, type) | a64_rn(A64_ZR);
    if (opcode == IR_NEG) {
        a64_emit(select, result, negation, 0, left);
    } else if (LIKELY(binary_words[opcode])) {
        a64_emit(select, result, a64_sized(binary_words[opcode], type), left, right);
    } else if (opcode == IR_SREM || opcode == IR_UREM) {
        vreg quotient = a64_compute(
            select, type, a64_sized(opcode == IR_SREM ? A64_SDIV : A64_UDIV, type), left, right);
        a64_emit(select, result, a64_sized(A64_MADD | A64_NEGATED, type), quotient, right)
            ->uses[2] = left;
    } else if (opcode == IR_ROTL) {
        a64_emit(select, result, a64_sized(A64_RORV, type), left,
                 a64_compute(select, type, negation, 0, right));
    } else if (opcode <= IR_UMAX) {
        a64_choose(select, type, result, A64_CSEL, keeps_left[opcode], left, right, right);
    } else {
        high_product(select, opcode == IR_SMULH, type, result, left, right);
    }
}

/* Up to 24 bits take two instructions, which is never more than making the constant. */
static bool add_constant(selector *select, ir_type_id type, vreg result, vreg left,
                         int64_t constant) {
    uint32_t word = a64_add_immediate(constant);
    if (!word) {
        int64_t low = constant % 4096;
        word = a64_add_immediate(constant - low);
        if (!word) {
            return false;
        }
        left = a64_compute(select, type, a64_sized(a64_add_immediate(low), type), left, 0);
    }
    a64_emit(select, result, a64_sized(word, type), left, 0);
    return true;
}

/* The instruction for x `opcode` constant, or 0. `*is_twice` says that x is both Rn and Rm. */
static uint32_t with_constant(ir_opcode opcode, ir_type_id type, int64_t constant, bool *is_twice) {
    uint32_t width = a64_width(type);
    uint64_t bits = (uint64_t)constant & low_mask(width);
    uint32_t count = (uint32_t)bits;
    switch (opcode) {
    case IR_MUL:
        if (is_power_of_two(bits)) {
            return deposit(A64_UBFM, type, lowest_bit(bits), width - lowest_bit(bits));
        }
        *is_twice = true;
        return is_power_of_two(bits - 1)
                   ? a64_sized(A64_ADD, type) | a64_shifted(SHIFT_LEFT, lowest_bit(bits - 1))
                   : 0;
    case IR_AND:
    case IR_OR:
    case IR_XOR:
        return a64_logical_immediate(binary_words[opcode], type, bits);
    case IR_SHL:
        return deposit(A64_UBFM, type, count, width - count);
    case IR_LSHR:
    case IR_ASHR:
        return extraction(opcode == IR_ASHR, type, count, width - count);
    case IR_ROTL:
    case IR_ROTR:
        *is_twice = true;
        return a64_bit_field(A64_EXTR, type, 0, opcode == IR_ROTL ? width - count : count);
    default:
        return 0;
    }
}

bool a64_binary_constant(selector *select, ir_opcode opcode, ir_type_id type, vreg result,
                         vreg left, int64_t constant) {
    if (opcode == IR_ADD) {
        return add_constant(select, type, result, left, constant);
    }
    if (opcode == IR_XOR && constant == -1) {
        a64_emit(select, result, a64_sized(A64_ORR | A64_INVERTED, type) | a64_rn(A64_ZR), 0, left);
        return true;
    }
    bool is_twice = false;
    uint32_t word = with_constant(opcode, type, constant, &is_twice);
    if (word) {
        a64_emit(select, result, word, left, is_twice ? left : 0);
    }
    return word != 0;
}

static inline bool is_extension(const ir_instruction *instruction) {
    return instruction->opcode == IR_ZEXT || instruction->opcode == IR_SEXT;
}

/* The instruction of `value` if it is an extension to fuse. That of a load is free already. */
static inline const ir_instruction *match_extension(const selector *select, ir_ref value) {
    const ir_instruction *extension = select_at(select, value);
    return is_extension(extension) && select_can_fuse(select, value) &&
                   select_at(select, extension->a)->type != IR_U1 &&
                   select_at(select, extension->a)->opcode != IR_LOAD
               ? extension
               : NULL;
}

ir_ref a64_short_index(const selector *select, ir_ref value) {
    const ir_instruction *extension = select_at(select, value);
    if (!is_extension(extension) || value < select->block_first) {
        return 0;
    }
    const ir_instruction *source = select_at(select, extension->a);
    return source->type == IR_U32 && source->opcode != IR_LOAD ? extension->a : 0;
}

/* In a narrow type, a right shift would bring spare bits down. */
static inline bool match_shifted_operand(const selector *select, ir_ref value, shift_kind last,
                                         shifted_value *shift) {
    return match_shifted(select, value, select_at(select, value)->type < IR_U32 ? SHIFT_LEFT : last,
                         shift);
}

a64_operand a64_match_addend(const selector *select, ir_ref value) {
    shifted_value shift;
    if (!match_shifted_operand(select, value, SHIFT_RIGHT_SIGNED, &shift)) {
        shift = (shifted_value){value, SHIFT_LEFT, 0};
    }
    const ir_instruction *extension = match_extension(select, shift.value);
    if (extension && shift.kind == SHIFT_LEFT && shift.count <= LARGEST_EXTENDED_SHIFT) {
        return (a64_operand){extension->a, A64_EXTENDED | a64_shifted(SHIFT_LEFT, shift.count) |
                                               a64_extending(select_at(select, extension->a)->type,
                                                             extension->opcode == IR_SEXT)};
    }
    return (a64_operand){shift.value, a64_shifted(shift.kind, shift.count)};
}

static void emit_with_operand(selector *select, vreg result, uint32_t word, ir_ref left,
                              a64_operand right) {
    vreg rn = select_use(select, left);
    vreg rm = select_use(select, right.value);
    a64_emit(select, result, word | right.fields, rn, rm);
}

/* The product of two words that are extended alike takes them as they are. */
static void multiply_add(selector *select, ir_type_id type, vreg result, uint32_t modifier,
                         product_match product) {
    uint32_t word = a64_sized(A64_MADD, type);
    ir_opcode how = select_at(select, product.left)->opcode;
    ir_ref left = a64_short_index(select, product.left);
    ir_ref right = left ? a64_short_index(select, product.right) : 0;
    if (right && select_at(select, product.right)->opcode == how) {
        word = a64_long_multiply(how == IR_SEXT);
        product.left = left;
        product.right = right;
    }
    vreg rn = select_use(select, product.left);
    vreg rm = select_use(select, product.right);
    vreg ra = product.addend ? select_use(select, product.addend) : 0;
    a64_emit(select, result, word | modifier | (ra ? 0 : a64_ra(A64_ZR)), rn, rm)->uses[2] = ra;
}

void a64_select_multiply(selector *select, const ir_instruction *instruction, vreg result) {
    if (select_at(select, instruction->b)->opcode == IR_CONST) {
        select_word_binary(select, instruction, result);
    } else {
        multiply_add(select, instruction->type, result, 0,
                     (product_match){instruction->a, instruction->b, 0});
    }
}

void a64_select_sum(selector *select, const ir_instruction *instruction, vreg result) {
    bool adds = instruction->opcode == IR_ADD;
    product_match product;
    if (select_at(select, instruction->b)->opcode == IR_CONST) {
        select_word_binary(select, instruction, result);
        return;
    }
    if (match_multiply_add(select, instruction, &product)) {
        multiply_add(select, instruction->type, result, adds ? 0 : A64_NEGATED, product);
        return;
    }
    a64_operand right = a64_match_addend(select, instruction->b);
    a64_operand left = adds && !right.fields ? a64_match_addend(select, instruction->a) : right;
    bool swaps = !right.fields && left.fields;
    emit_with_operand(select, result, a64_sized(adds ? A64_ADD : A64_SUB, instruction->type),
                      swaps ? instruction->b : instruction->a, swaps ? left : right);
}

static a64_operand match_logic_operand(const selector *select, ir_ref value) {
    a64_operand found = {value, 0};
    const ir_instruction *inverse = match_operation(select, value, IR_NOT);
    if (inverse && inverse->type != IR_U1) {
        found = (a64_operand){inverse->a, A64_INVERTED};
    }
    shifted_value shift;
    if (match_shifted_operand(select, found.value, SHIFT_ROTATE_RIGHT, &shift)) {
        found = (a64_operand){shift.value, found.fields | a64_shifted(shift.kind, shift.count)};
    }
    return found;
}

/* A left shift of an extended value is a field too. */
static bool deposit_extended(selector *select, const ir_instruction *instruction, vreg result) {
    const ir_instruction *extension = match_extension(select, instruction->a);
    shifted_value shift;
    if (!extension || !match_shift(select, instruction, &shift) || shift.kind != SHIFT_LEFT) {
        return false;
    }
    uint32_t width = min_u32(select_bits(select, select_at(select, extension->a)->type),
                             a64_width(instruction->type) - shift.count);
    uint32_t word = deposit(extension->opcode == IR_SEXT ? A64_SBFM : A64_UBFM, instruction->type,
                            shift.count, width);
    a64_emit(select, result, word, select_use(select, extension->a), 0);
    return true;
}

/* Also for an AND with a constant. */
void a64_select_shift(selector *select, const ir_instruction *instruction, vreg result) {
    field_match field;
    uint32_t word = 0;
    if (deposit_extended(select, instruction, result)) {
        return;
    }
    if (match_extraction(select, instruction, &field)) {
        word = extraction(field.is_signed, instruction->type, field.position, field.width);
    } else if (match_deposit(select, instruction, &field)) {
        word = deposit(A64_UBFM, instruction->type, field.position, field.width);
    }
    if (word) {
        a64_emit(select, result, word, select_use(select, field.value), 0);
    } else {
        select_word_binary(select, instruction, result);
    }
}

void a64_select_logic(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = instruction->type;
    if (select_at(select, instruction->b)->opcode == IR_CONST) {
        (instruction->opcode == IR_AND ? a64_select_shift : select_word_binary)(select, instruction,
                                                                                result);
        return;
    }
    ir_ref base;
    field_match field;
    if (instruction->opcode == IR_OR && match_insertion(select, instruction, &base, &field)) {
        vreg start = select_use(select, base);
        vreg value = select_use(select, field.value);
        a64_emit_tied(select, type, result, deposit(A64_BFM, type, field.position, field.width),
                      start, value, 0);
        return;
    }
    a64_operand right = match_logic_operand(select, instruction->b);
    a64_operand left = right.fields ? right : match_logic_operand(select, instruction->a);
    bool swaps = !right.fields && left.fields;
    emit_with_operand(select, result, a64_sized(binary_words[instruction->opcode], type),
                      swaps ? instruction->b : instruction->a, swaps ? left : right);
}

void a64_select_absolute(selector *select, const ir_instruction *instruction, vreg result) {
    vreg value = select_promoted(select, instruction->a, true);
    a64_choose(select, instruction->type, result, A64_CSNEG, NZCV_GE, value, 0, value);
}

static void count_ones(selector *select, ir_type_id type, vreg result, vreg value) {
    vreg bytes =
        a64_compute(select, IR_F64,
                    a64_transfer(A64_FMOV_FROM_INTEGER, type > IR_U32 ? IR_F64 : IR_F32), value, 0);
    bytes = a64_compute(select, IR_F64, A64_CNT_8B, bytes, 0);
    a64_emit(select, result, A64_FMOV_TO_INTEGER,
             a64_compute(select, IR_F64, A64_ADDV_8B, bytes, 0), 0);
}

void a64_select_bit_count(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = select_computed_type(select, instruction->type);
    uint32_t bits = select_bits(select, instruction->type);
    uint32_t count = a64_sized(A64_CLZ, type);
    if (instruction->opcode == IR_CTZ) {
        vreg value = select_use(select, instruction->a);
        value = bits < 32 ? select_with_constant(select, IR_OR, type, 0, value, 1 << bits) : value;
        a64_emit(select, result, count,
                 a64_compute(select, type, a64_sized(A64_RBIT, type), value, 0), 0);
        return;
    }
    vreg value = select_promoted(select, instruction->a, false);
    if (instruction->opcode == IR_POPCOUNT) {
        count_ones(select, type, result, value);
    } else if (bits < 32) {
        add_constant(select, type, result, a64_compute(select, type, count, value, 0),
                     (int64_t)bits - 32);
    } else {
        a64_emit(select, result, count, value, 0);
    }
}

void a64_select_reversal(selector *select, const ir_instruction *instruction, vreg result) {
    static const uint32_t swaps[] = {
        [IR_U16] = A64_REV16, [IR_U32] = A64_REV32, [IR_U64] = A64_REV64};
    ir_type_id type = instruction->type;
    uint32_t bits = select_bits(select, type);
    vreg value = select_use(select, instruction->a);
    if (instruction->opcode == IR_BYTE_SWAP && type == IR_U8) {
        select_move(select, result, value);
    } else if (instruction->opcode == IR_BYTE_SWAP) {
        a64_emit(select, result, a64_sized(swaps[type], type), value, 0);
    } else if (bits < 32) {
        a64_emit(select, result, extraction(false, type, 32 - bits, bits),
                 a64_compute(select, IR_U32, A64_RBIT, value, 0), 0);
    } else {
        a64_emit(select, result, a64_sized(A64_RBIT, type), value, 0);
    }
}

void a64_select_carry_chain(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    ir_span words = ir_list(select->function, instruction);
    uint32_t count = words.count / 2;
    for (uint32_t i = 0; i < count; i++) {
        select_operand(select, select_use(select, words.items[i]), OPERAND_USE, PLACE_ANYWHERE);
        select_operand(select, select_use(select, words.items[count + i]), OPERAND_USE,
                       PLACE_ANYWHERE);
        select_operand(select,
                       select_result_or_temporary(select, select_many_result(select, i), IR_U64),
                       OPERAND_EARLY_RESULT, PLACE_REGISTER);
    }
    select_listed(select, A64_CARRY_CHAIN, IR_U64, 0)->immediate =
        instruction->opcode == IR_SUB_WORDS ? A64_SUBTRACTS : 0;
}

void a64_select_extension(selector *select, const ir_instruction *instruction, vreg result) {
    bool is_signed = instruction->opcode == IR_SEXT;
    if (select_can_fuse_load(select, instruction->a)) {
        a64_load_as(select, select_at(select, instruction->a),
                    is_signed ? A64_LOADS_SIGNED : A64_LOADS, result);
    } else if (!a64_extend_condition(select, instruction, result)) {
        select_extension(select, instruction, result);
    }
}

void a64_select_ptr_index(selector *select, const ir_instruction *instruction, vreg result) {
    uint32_t scale = instruction->c;
    ir_ref short_index = a64_short_index(select, instruction->b);
    bool is_signed = select_at(select, instruction->b)->opcode == IR_SEXT;
    if (!is_power_of_two(scale)) {
        vreg index = select_use(select, short_index ? short_index : instruction->b);
        vreg factor = select_word_constant(select, IR_U64, scale);
        vreg base = select_use(select, instruction->a);
        a64_emit(select, result, short_index ? a64_long_multiply(is_signed) : A64_MADD | A64_WIDE,
                 index, factor)
            ->uses[2] = base;
        return;
    }
    a64_operand index = {instruction->b, a64_shifted(SHIFT_LEFT, lowest_bit(scale))};
    if (short_index && lowest_bit(scale) <= LARGEST_EXTENDED_SHIFT) {
        index = (a64_operand){short_index,
                              index.fields | A64_EXTENDED | a64_extending(IR_U32, is_signed)};
    } else if (scale == 1) {
        index = a64_match_addend(select, instruction->b);
    }
    emit_with_operand(select, result, A64_ADD | A64_WIDE, instruction->a, index);
}
