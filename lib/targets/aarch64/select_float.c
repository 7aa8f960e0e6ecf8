/* AArch64 selection of floats. An f16 is only moved and converted, and an f128 only moved. */
#include "targets/aarch64/select.h"

static vreg float_constant(selector *select, ir_type_id type, uint64_t bits) {
    vreg value = select_temporary(select, type);
    a64_constant(select, type, value, bits);
    return value;
}

void a64_select_wide_const(selector *select, const ir_instruction *instruction, vreg result) {
    const uint64_t *words = &select->function->words[instruction->a];
    uint32_t byte = (uint8_t)words[0];
    if (words[0] == words[1] && words[0] == byte * UINT64_C(0x0101010101010101)) {
        a64_emit(select, result, A64_MOVI_BYTES | byte >> 5 << 16 | (byte & 31) << 5, 0, 0);
        return;
    }
    vreg high = select_word_constant(select, IR_U64, (int64_t)words[1]);
    if (words[0] == words[1]) {
        a64_emit(select, result, A64_DUP_HALVES, high, 0);
    } else {
        vreg low = float_constant(select, IR_F128, words[0]);
        a64_emit_tied(select, IR_F128, result, A64_INS_HIGH_HALF, low, high, 0);
    }
}

void a64_select_float(selector *select, const ir_instruction *instruction, vreg result) {
    static const uint32_t words[] = {
        [IR_FADD] = A64_FADD,        [IR_FSUB] = A64_FSUB,     [IR_FMUL] = A64_FMUL,
        [IR_FDIV] = A64_FDIV,        [IR_FMIN] = A64_FMINNM,   [IR_FMAX] = A64_FMAXNM,
        [IR_FMINIMUM] = A64_FMIN,    [IR_FMAXIMUM] = A64_FMAX, [IR_FNEG] = A64_FNEG,
        [IR_FABS] = A64_FABS,        [IR_SQRT] = A64_FSQRT,    [IR_FLOOR] = A64_FRINTM,
        [IR_CEIL] = A64_FRINTP,      [IR_FTRUNC] = A64_FRINTZ, [IR_ROUND] = A64_FRINTA,
        [IR_ROUND_EVEN] = A64_FRINTN};
    ir_type_id type = instruction->type;
    uint32_t word = a64_float(words[instruction->opcode], type);
    vreg left = select_use(select, instruction->a);
    vreg right = instruction->b ? select_use(select, instruction->b) : 0;
    if (instruction->opcode == IR_FMIN || instruction->opcode == IR_FMAX) {
        /* A number beats only a quiet NaN here, so each operand is made quiet first. */
        left = a64_compute(select, type, word, left, left);
        right = a64_compute(select, type, word, right, right);
    }
    a64_emit(select, result, word, left, right);
}

void a64_select_copysign(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = instruction->type;
    vreg magnitude = select_use(select, instruction->a);
    vreg sign = select_use(select, instruction->b);
    vreg mask = float_constant(select, type, UINT64_C(1) << (select_bits(select, type) - 1));
    a64_emit_tied(select, type, result, A64_BSL_8B, mask, sign, magnitude);
}

/* A register for `value`, or for its negative if that is what it is made from. */
static vreg use_unnegated(selector *select, ir_ref value, bool *is_negated) {
    const ir_instruction *negation = match_operation(select, value, IR_FNEG);
    *is_negated ^= negation != NULL;
    return select_use(select, negation ? negation->a : value);
}

void a64_select_fma(selector *select, const ir_instruction *instruction, vreg result) {
    bool negates_product = false;
    bool negates_addend = false;
    vreg left = use_unnegated(select, instruction->a, &negates_product);
    vreg right = use_unnegated(select, instruction->b, &negates_product);
    vreg addend = use_unnegated(select, instruction->c, &negates_addend);
    uint32_t word = (negates_addend ? A64_FNMADD : A64_FMADD) |
                    (negates_product != negates_addend ? A64_NEGATED : 0);
    a64_emit(select, result, a64_float(word, instruction->type), left, right)->uses[2] = addend;
}

void a64_select_float_convert(selector *select, const ir_instruction *instruction, vreg result) {
    uint32_t word = a64_float(A64_FCVT, select_at(select, instruction->a)->type);
    a64_emit(select, result, word | a64_precision(instruction->type) << 15,
             select_use(select, instruction->a), 0);
}

void a64_select_int_to_float(selector *select, const ir_instruction *instruction, vreg result) {
    bool is_signed = instruction->opcode == IR_INT_TO_FLOAT;
    uint32_t word = a64_float(is_signed ? A64_SCVTF : A64_UCVTF, instruction->type);
    a64_emit(select, result, a64_sized(word, select_at(select, instruction->a)->type),
             select_promoted(select, instruction->a, is_signed), 0);
}

/* The instruction saturates to a word, so only a narrower result has to be clamped. */
void a64_select_float_to_int(selector *select, const ir_instruction *instruction, vreg result) {
    ir_opcode opcode = instruction->opcode;
    ir_type_id type = instruction->type;
    bool is_signed = opcode == IR_FLOAT_TO_INT || opcode == IR_FLOAT_TO_INT_UNCHECKED;
    bool clamps = type < IR_U32 && !ir_has_effect(opcode, IR_PRECONDITION);
    uint32_t word =
        a64_float(is_signed ? A64_FCVTZS : A64_FCVTZU, select_at(select, instruction->a)->type);
    vreg value = select_use(select, instruction->a);
    if (!clamps && type != IR_U1) {
        a64_emit(select, result, a64_sized(word, type), value, 0);
        return;
    }
    value = a64_compute(select, IR_U32, word, value, 0);
    uint32_t bits = select_bits(select, type);
    int64_t most = (INT64_C(1) << (bits - is_signed)) - 1;
    if (clamps) {
        value = select_with_constant(select, is_signed ? IR_MIN : IR_UMIN, IR_U32, 0, value, most);
        value = is_signed ? select_with_constant(select, IR_MAX, IR_U32, 0, value, ~most) : value;
    }
    select_with_constant(select, IR_AND, IR_U32, result, value, (int64_t)low_mask(bits));
}

void a64_select_bitcast(selector *select, const ir_instruction *instruction, vreg result) {
    uint32_t word =
        instruction->type > IR_POINTER
            ? a64_transfer(A64_FMOV_FROM_INTEGER, instruction->type)
            : a64_transfer(A64_FMOV_TO_INTEGER, select_at(select, instruction->a)->type);
    a64_emit(select, result, word, select_use(select, instruction->a), 0);
}
