/* Integer arithmetic, comparisons and addresses for load/store machines. */
#include "codegen/select_word.h"

vreg select_word_constant(selector *select, ir_type_id type, int64_t constant) {
    vreg value = select_temporary(select, type);
    select->machine->constant(select, type, value,
                              (uint64_t)constant & low_mask(select_bits(select, type)));
    return value;
}

vreg select_with_constant(selector *select, ir_opcode opcode, ir_type_id type, vreg result,
                          vreg left, int64_t constant) {
    const machine *target = select->machine;
    result = select_result_or_temporary(select, result, type);
    if (!target->binary_constant(select, opcode, type, result, left, constant)) {
        target->binary(select, opcode, type, result, left,
                       select_word_constant(select, type, constant));
    }
    return result;
}

void select_word_operate(selector *select, ir_opcode opcode, vreg result, vreg value,
                         int64_t constant) {
    if (opcode == IR_NEG) {
        select->machine->binary(select, IR_NEG, select->word, result, value, 0);
    } else {
        select_with_constant(select, opcode, select->word, result, value, constant);
    }
}

/* Whether `value` is a constant, and if so what it is once extended to its computed type. */
static inline bool promoted_constant(const selector *select, ir_ref value, bool is_signed,
                                     int64_t *constant) {
    const ir_instruction *instruction = select_at(select, value);
    if (!select_constant(select, value, constant)) {
        return false;
    }
    if (instruction->type < IR_U32 && !is_signed) {
        *constant = (int64_t)ir_constant_bits(instruction);
    }
    return true;
}

void select_comparison(selector *select, const ir_instruction *compare, comparison *test) {
    bool is_signed = compare->c >= CGEN_SLT && compare->c <= CGEN_SLE;
    *test = (comparison){.predicate = (cgen_predicate)compare->c,
                         .type = select_computed_type(select, select_at(select, compare->a)->type),
                         .left = select_promoted(select, compare->a, is_signed)};
    if (!promoted_constant(select, compare->b, is_signed, &test->constant)) {
        test->right = select_promoted(select, compare->b, is_signed);
    }
}

void select_condition(selector *select, ir_ref condition, comparison *test) {
    const ir_instruction *source = select_at(select, condition);
    if (source->opcode == IR_COMPARE && select_can_fuse(select, condition)) {
        select_comparison(select, source, test);
    } else {
        *test = (comparison){CGEN_NE, IR_U32, select_use(select, condition), 0, 0};
    }
}

void select_reduce_comparison(selector *select, comparison *test) {
    bool is_signed = test->predicate == CGEN_SGT || test->predicate == CGEN_SLE;
    if (!is_signed && test->predicate != CGEN_UGT && test->predicate != CGEN_ULE) {
        return;
    }
    _Static_assert(CGEN_SGT - 2 == CGEN_SLT && CGEN_UGT - 2 == CGEN_ULT, "two back is the mirror");
    test->predicate -= 2;
    uint32_t bits = select_bits(select, test->type);
    if (!test->right && test->constant != (is_signed ? (int64_t)low_mask(bits - 1) : -1)) {
        test->predicate ^= 1; /* x > c is x >= c + 1 */
        test->constant = sign_extend((uint64_t)test->constant + 1, bits);
        return;
    }
    vreg right =
        test->right ? test->right : select_word_constant(select, test->type, test->constant);
    test->right = test->left;
    test->left = right;
}

void select_reach(selector *select, address *place, int32_t lowest, int32_t highest, int32_t unit) {
    int32_t offset = place->offset;
    if (place->base_kind != BASE_REGISTER ||
        (offset >= lowest && offset <= highest && offset % unit == 0)) {
        return;
    }
    /* What goes to the base is a multiple of a power of two, which is the cheapest to make. */
    uint32_t span = UINT32_C(1) << highest_bit((uint32_t)(highest - lowest + unit));
    place->offset = offset % unit ? 0 : lowest + (int32_t)((uint32_t)(offset - lowest) % span);
    vreg base = select_temporary(select, IR_POINTER);
    select->machine->operate(select, IR_ADD, base, place->base, (int64_t)offset - place->offset);
    place->base = base;
}

/* How the operands of each operation must be extended. */
static const uint8_t operand_extensions[IR_UMAX + 1] = {
    [IR_SDIV] = IR_EXTEND_SIGN, [IR_SREM] = IR_EXTEND_SIGN, [IR_ASHR] = IR_EXTEND_SIGN,
    [IR_MIN] = IR_EXTEND_SIGN,  [IR_MAX] = IR_EXTEND_SIGN,  [IR_UDIV] = IR_EXTEND_ZERO,
    [IR_UREM] = IR_EXTEND_ZERO, [IR_LSHR] = IR_EXTEND_ZERO, [IR_UMIN] = IR_EXTEND_ZERO,
    [IR_UMAX] = IR_EXTEND_ZERO,
};

static inline vreg extended_as(selector *select, ir_ref value, ir_extension how) {
    return how == IR_EXTEND_NONE ? select_use(select, value)
                                 : select_promoted(select, value, how == IR_EXTEND_SIGN);
}

static void shift(selector *select, const ir_instruction *instruction, vreg result, vreg value) {
    ir_opcode opcode = instruction->opcode;
    ir_type_id type = select_computed_type(select, instruction->type);
    int64_t mask = select_bits(select, instruction->type) - 1;
    int64_t constant;
    if (select_constant(select, instruction->b, &constant)) {
        if (constant & mask) {
            select_with_constant(select, opcode, type, result, value, constant & mask);
        } else if (type != select->word && select->machine->zero_extends_u32) {
            select->machine->extend(select, type, result, value, false);
        } else {
            select_move(select, result, value);
        }
        return;
    }
    vreg count = select_use(select, instruction->b);
    if (opcode <= IR_ASHR && !(instruction->c & IR_UNCHECKED) &&
        (instruction->type < IR_U32 || select->machine->needs_shift_mask)) {
        count = select_with_constant(select, IR_AND, IR_U32, 0, count, mask);
    }
    select->machine->binary(select, opcode, type, result, value, count);
}

void select_word_binary(selector *select, const ir_instruction *instruction, vreg result) {
    ir_opcode opcode = instruction->opcode;
    ir_type_id type = select_computed_type(select, instruction->type);
    ir_extension how = opcode <= IR_UMAX ? operand_extensions[opcode] : IR_EXTEND_NONE;
    vreg left = extended_as(select, instruction->a, how);
    if (opcode >= IR_SHL && opcode <= IR_ROTR) {
        shift(select, instruction, result, left);
        return;
    }
    int64_t constant;
    if (!promoted_constant(select, instruction->b,
                           how != IR_EXTEND_ZERO && instruction->type != IR_U1, &constant)) {
        vreg right = extended_as(select, instruction->b, how);
        select->machine->binary(select, opcode, type, result, left, right);
    } else if (opcode == IR_SUB) {
        select_with_constant(select, IR_ADD, type, result, left,
                             sign_extend(0 - (uint64_t)constant, select_bits(select, type)));
    } else {
        select_with_constant(select, opcode, type, result, left, constant);
    }
}

void select_word_negate(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = select_computed_type(select, instruction->type);
    vreg value = select_use(select, instruction->a);
    if (instruction->opcode == IR_NEG) {
        select->machine->binary(select, IR_NEG, type, result, value, 0);
    } else {
        select_with_constant(select, IR_XOR, type, result, value,
                             instruction->type == IR_U1 ? 1 : -1);
    }
}

void select_word_extension(selector *select, const ir_instruction *instruction, vreg result) {
    if (!select_can_fuse_load(select, instruction->a)) {
        select_extension(select, instruction, result);
        return;
    }
    const ir_instruction *load = select_at(select, instruction->a);
    address place;
    select_address(select, load->a, &place);
    const machine *target = select->machine;
    (instruction->opcode == IR_SEXT ? target->load_signed : target->load)(select, load->type,
                                                                          result, &place);
}

void select_word_ptr_index(selector *select, const ir_instruction *instruction, vreg result) {
    uint32_t scale = instruction->c;
    if (is_power_of_two(scale) && (select->machine->index_scales & scale)) {
        address place;
        select_address(select, select->current, &place);
        select->machine->load_address(select, result, &place);
        return;
    }
    vreg index = select_use(select, instruction->b);
    if (!is_power_of_two(scale)) {
        index = select_with_constant(select, IR_MUL, select->word, 0, index, scale);
    } else if (scale > 1) {
        index = select_with_constant(select, IR_SHL, select->word, 0, index, lowest_bit(scale));
    }
    vreg base = select_use(select, instruction->a);
    select->machine->binary(select, IR_ADD, select->word, result, base, index);
}

void select_word_va_start(selector *select, ir_ref list, uint32_t registers) {
    const ir_abi *abi = select->abi;
    uint32_t saved =
        (registers - abi->integer_registers) * select->context->target.layout.pointer_size;
    select->output.frame.saves_arguments = true;
    vreg first = select_frame_address(select, AREA_INCOMING, (int32_t)(abi->stack_size - saved));
    address place;
    select_address(select, list, &place);
    select->machine->store(select, IR_POINTER, first, &place);
}
