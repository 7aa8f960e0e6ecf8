/* x86-64 selection of floats: SSE2 for f32 and f64, and the x87 for f80. An f80 is moved as 16
 * bytes like an f128, and computed on from slot to slot, so the x87 stack is empty between records.
 */
#include "targets/x86_64/select.h"

record *x86_x87(selector *select, ir_type_id type, vreg result, ir_type_id source, const vreg *uses,
                uint32_t count, uint32_t operation) {
    for (uint32_t i = 0; i < count; i++) {
        select_operand(select, uses[i], OPERAND_USE, PLACE_SLOT);
    }
    select_operand(select, result, OPERAND_RESULT, type == IR_U1 ? PLACE_REGISTER : PLACE_SLOT);
    record *item = select_listed(select, X86_X87, type, 0);
    item->mode = (uint8_t)source;
    item->immediate = (int32_t)operation;
    return item;
}

static void select_x87(selector *select, const ir_instruction *instruction, vreg result) {
    /* Little-endian. The binary ones compute st1 op st0, and pop. */
    static const uint16_t operations[] = {
        [IR_FADD] = 0xC1DE, [IR_FSUB] = 0xE9DE, [IR_FMUL] = 0xC9DE, [IR_FDIV] = 0xF9DE,
        [IR_FNEG] = 0xE0D9, [IR_FABS] = 0xE1D9, [IR_SQRT] = 0xFAD9};
    vreg uses[2] = {select_use(select, instruction->a), 0};
    uses[1] = instruction->b ? select_use(select, instruction->b) : 0;
    x86_x87(select, IR_F80, result, IR_F80, uses, instruction->b ? 2 : 1,
            operations[instruction->opcode]);
}

/* For the packed instructions, which would read 16 aligned bytes from a slot. */
static void in_registers(selector *select, ir_type_id type, vreg result, uint32_t opcode, vreg left,
                         vreg right) {
    address other = x86_direct(right);
    x86_binary(select, type, result, opcode, left, &other)->flags =
        RECORD_TIED | (opcode == X86_MOVLHPS ? 0 : RECORD_COMMUTES);
}

void x86_select_wide_const(selector *select, const ir_instruction *instruction, vreg result) {
    const uint64_t *words = &select->function->words[instruction->a];
    vreg low = select_constant_register(select, instruction->type, words[0]);
    vreg high = select_constant_register(select, instruction->type, words[1]);
    in_registers(select, instruction->type, result, X86_MOVLHPS, low, high);
}

void x86_select_float_binary(selector *select, const ir_instruction *instruction, vreg result) {
    static const uint16_t opcodes[] = {[IR_FADD] = X86_FLOAT_ADD,
                                       [IR_FSUB] = X86_FLOAT_SUB,
                                       [IR_FMUL] = X86_FLOAT_MUL,
                                       [IR_FDIV] = X86_FLOAT_DIV};
    if (instruction->type == IR_F80) {
        select_x87(select, instruction, result);
    } else {
        x86_two_operands(select, instruction, result,
                         x86_scalar(opcodes[instruction->opcode], instruction->type));
    }
}

void x86_select_float_sign(selector *select, const ir_instruction *instruction, vreg result) {
    if (instruction->type == IR_F80) {
        select_x87(select, instruction, result);
        return;
    }
    uint64_t sign = UINT64_C(1) << (select_bits(select, instruction->type) - 1);
    bool negates = instruction->opcode == IR_FNEG;
    vreg value = select_use(select, instruction->a);
    vreg mask = select_constant_register(select, instruction->type, negates ? sign : sign - 1);
    in_registers(select, instruction->type, result, negates ? X86_XORPS : X86_ANDPS, value, mask);
}

/* These keep the rest of their result's register, and so would wait for whatever wrote it last. */
static void in_place(selector *select, ir_type_id type, vreg result, uint32_t opcode, vreg value) {
    address source = x86_direct(value);
    x86_binary(select, type, result, opcode, value, &source);
}

/* minsd and maxsd give their second operand unless the first is strictly less, or greater. */
bool x86_select_float_extreme(selector *select, const ir_instruction *choice, vreg result) {
    const ir_instruction *test = select_at(select, choice->a);
    uint32_t predicate = test->c & ~1U;
    if (test->opcode != IR_FCOMPARE || (predicate != CGEN_FLT && predicate != CGEN_FGT) ||
        (choice->type != IR_F32 && choice->type != IR_F64)) {
        return false;
    }
    ir_ref first = test->c & 1 ? choice->c : choice->b;
    ir_ref second = test->c & 1 ? choice->b : choice->c;
    bool is_mirrored = first == test->b && second == test->a;
    if (!is_mirrored && (first != test->a || second != test->b)) {
        return false;
    }
    vreg left = select_use(select, first);
    address right = x86_direct(select_use(select, second));
    uint32_t opcode = (predicate == CGEN_FLT) != is_mirrored ? X86_FLOAT_MIN : X86_FLOAT_MAX;
    x86_binary(select, choice->type, result, x86_scalar(opcode, choice->type), left, &right);
    return true;
}

void x86_select_float_unary(selector *select, const ir_instruction *instruction, vreg result) {
    /* The rounding direction, with the inexact exception off. */
    static const uint8_t directions[] = {
        [IR_ROUND_EVEN] = 8, [IR_FLOOR] = 9, [IR_CEIL] = 10, [IR_FTRUNC] = 11};
    ir_type_id type = instruction->type;
    if (type == IR_F80) {
        select_x87(select, instruction, result);
        return;
    }
    if (instruction->opcode != IR_SQRT && !(select->features & X86_SSE4_1)) {
        select_libm(select, instruction, result);
        return;
    }
    address source = x86_direct(select_use(select, instruction->a));
    if (instruction->opcode == IR_SQRT) {
        in_place(select, type, result, x86_scalar(X86_SQRT, type), source.base);
    } else {
        x86_emit(select, X86_UNARY_IMMEDIATE, type, result, X86_ROUNDSS + (type == IR_F64), &source)
            ->immediate = directions[instruction->opcode];
    }
}

void x86_select_fma(selector *select, const ir_instruction *instruction, vreg result) {
    vreg left = select_use(select, instruction->a);
    vreg right = select_use(select, instruction->b);
    vreg addend = select_use(select, instruction->c);
    record *item = select_emit(select, X86_FUSED_MULTIPLY_ADD, instruction->type, result);
    item->flags = RECORD_TIED;
    item->detail = X86_VFMADD231 | (instruction->type == IR_F64 ? X86_WIDE : 0);
    item->uses[0] = addend;
    item->uses[1] = left;
    item->uses[2] = right;
}

void x86_select_float_convert(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id from = select_at(select, instruction->a)->type;
    address source = x86_direct(select_use(select, instruction->a));
    if (from == IR_F80 || instruction->type == IR_F80) {
        x86_x87(select, instruction->type, result, from, &source.base, 1, 0);
    } else {
        in_place(select, instruction->type, result, x86_scalar(X86_FLOAT_CONVERT, from),
                 source.base);
    }
}

void x86_select_int_to_float(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = instruction->type;
    bool is_32_bits = select_at(select, instruction->a)->type == IR_U32 && type != IR_F80;
    address source = x86_direct(is_32_bits ? select_use(select, instruction->a)
                                           : select_extended(select, instruction->a, true));
    if (type == IR_F80) {
        x86_x87(select, type, result, IR_U64, &source.base, 1, 0);
    } else {
        x86_emit(select, X86_FLOAT_FROM_INTEGER, type, result,
                 x86_scalar(X86_INTEGER_TO_FLOAT, type) | (is_32_bits ? 0 : X86_WIDE), &source);
    }
}

static vreg from_signed(selector *select, ir_type_id type, vreg result, vreg value) {
    address source = x86_direct(value);
    x86_emit(select, X86_FLOAT_FROM_INTEGER, type, result,
             x86_scalar(X86_INTEGER_TO_FLOAT, type) | X86_WIDE, &source);
    return result;
}

/* `opcode` of `left` and `right`, in a new register. */
static vreg combined(selector *select, ir_type_id type, uint32_t opcode, vreg left, vreg right) {
    vreg result = select_temporary(select, type);
    address other = x86_direct(right);
    x86_binary(select, type, result, opcode, left, &other);
    return result;
}

static vreg shifted(selector *select, uint32_t digit, vreg value, int32_t count) {
    vreg result = select_temporary(select, IR_U64);
    x86_in_place(select, IR_U64, result, X86_SHIFT_IMMEDIATE | X86_WIDE, digit, value, count);
    return result;
}

enum {
    AND_WORDS = (X86_ALU_FROM_RM + 8 * X86_AND) | X86_WIDE,
    OR_WORDS = (X86_ALU_FROM_RM + 8 * X86_OR) | X86_WIDE
};

/* A value whose top bit is set is halved, keeping the lost bit as a sticky one, and then doubled.
 */
void x86_select_uint_to_float(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = instruction->type;
    vreg value = select_extended(select, instruction->a, false);
    if (select_at(select, instruction->a)->type != IR_U64) {
        from_signed(select, type, result, value);
        return;
    }
    vreg odd = select_temporary(select, IR_U64);
    x86_operate(select, IR_AND, odd, value, 1);
    vreg half = combined(select, IR_U64, OR_WORDS, shifted(select, X86_SHR, value, 1), odd);
    vreg large = from_signed(select, type, select_temporary(select, type), half);
    large = combined(select, type, x86_scalar(X86_FLOAT_ADD, type), large, large);
    vreg small = from_signed(select, type, select_temporary(select, type), value);
    x86_choose_by_sign(select, type, result, value, large, small);
}

static vreg to_signed(selector *select, ir_type_id from, vreg result, vreg value) {
    address source = x86_direct(value);
    x86_emit(select, X86_UNARY, IR_U64, result, x86_scalar(X86_FLOAT_TO_INTEGER, from) | X86_WIDE,
             &source);
    return result;
}

/* From 2^63 on, the signed conversion gives just the top bit, and the rest comes from a second. */
void x86_select_float_to_uint(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id from = select_at(select, instruction->a)->type;
    if (instruction->type < IR_U32) {
        x86_select_float_to_int(select, instruction, result);
        return;
    }
    vreg value = select_use(select, instruction->a);
    if (instruction->type == IR_U32) {
        to_signed(select, from, result, value);
        return;
    }
    vreg limit =
        select_constant_register(select, from, from == IR_F32 ? 0x5F000000 : UINT64_C(0x43E) << 52);
    vreg excess = combined(select, from, x86_scalar(X86_FLOAT_SUB, from), value, limit);
    vreg rest = to_signed(select, from, select_temporary(select, IR_U64), excess);
    vreg small = to_signed(select, from, select_temporary(select, IR_U64), value);
    rest = combined(select, IR_U64, AND_WORDS, shifted(select, X86_SAR, small, 63), rest);
    select_move(select, result, combined(select, IR_U64, OR_WORDS, small, rest));
}

void x86_select_float_to_int(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id from = select_at(select, instruction->a)->type;
    address source = x86_direct(select_use(select, instruction->a));
    vreg whole = instruction->type == IR_U1 ? select_temporary(select, IR_U64) : result;
    if (from == IR_F80) {
        x86_x87(select, IR_U64, whole, from, &source.base, 1, 0);
    } else {
        x86_emit(select, X86_UNARY, instruction->type, whole,
                 x86_whole(x86_scalar(X86_FLOAT_TO_INTEGER, from), instruction->type), &source);
    }
    if (whole != result) {
        x86_operate(select, IR_AND, result, whole, 1);
    }
}

void x86_select_bitcast(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = instruction->type;
    address source = x86_direct(select_use(select, instruction->a));
    if (type > IR_POINTER) {
        x86_emit(select, X86_UNARY, type, result, X86_MOVD | (type == IR_F64 ? X86_WIDE : 0),
                 &source);
        return;
    }
    record *item = select_emit(select, X86_FROM_FLOAT, type, result);
    item->detail = (uint16_t)x86_whole(X86_MOVD_TO_RM, type);
    item->uses[0] = source.base;
}
