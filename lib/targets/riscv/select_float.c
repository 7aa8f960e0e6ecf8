/* RISC-V selection of f32 and f64, for the F and D extensions. */
#include "targets/riscv/select.h"

static const struct {
    uint8_t operation, funct3;
} arithmetic[IR_SQRT + 1] = {
    [IR_FADD] = {RISCV_FADD, RISCV_DYNAMIC},        [IR_FSUB] = {RISCV_FSUB, RISCV_DYNAMIC},
    [IR_FMUL] = {RISCV_FMUL, RISCV_DYNAMIC},        [IR_FDIV] = {RISCV_FDIV, RISCV_DYNAMIC},
    [IR_FMIN] = {RISCV_FEXTREME, RISCV_FMIN},       [IR_FMAX] = {RISCV_FEXTREME, RISCV_FMAX},
    [IR_COPYSIGN] = {RISCV_FSIGN, RISCV_SIGN_COPY}, [IR_FNEG] = {RISCV_FSIGN, RISCV_SIGN_NEGATE},
    [IR_FABS] = {RISCV_FSIGN, RISCV_SIGN_XOR},      [IR_SQRT] = {RISCV_FSQRT, RISCV_DYNAMIC},
};

void riscv_select_float(selector *select, const ir_instruction *instruction, vreg result) {
    ir_opcode opcode = instruction->opcode;
    bool is_double = instruction->type == IR_F64;
    vreg left = select_use(select, instruction->a);
    vreg right = instruction->b ? select_use(select, instruction->b) : opcode == IR_SQRT ? 0 : left;
    if (opcode == IR_FMA) {
        vreg addend = select_use(select, instruction->c);
        riscv_emit(select, RISCV_REGISTERS, RISCV_PATTERN(RISCV_FMADD, RISCV_DYNAMIC, is_double),
                   result, left, right)
            ->uses[2] = addend;
        return;
    }
    riscv_registers(
        select,
        riscv_float_pattern(arithmetic[opcode].operation, arithmetic[opcode].funct3, is_double),
        result, left, right);
}

void riscv_compare_floats(selector *select, const ir_instruction *compare, vreg result) {
    uint32_t predicate = compare->c & ~1U;
    bool swaps = predicate == CGEN_FGT || predicate == CGEN_FGE;
    bool is_ordered = predicate == CGEN_FORDERED;
    uint32_t test = predicate == CGEN_FEQ || is_ordered              ? RISCV_FEQ
                    : predicate == CGEN_FLE || predicate == CGEN_FGE ? RISCV_FLE
                                                                     : RISCV_FLT;
    uint32_t pattern =
        riscv_float_pattern(RISCV_FCOMPARE, test, select_at(select, compare->a)->type == IR_F64);
    vreg left = select_use(select, swaps ? compare->b : compare->a);
    vreg right = select_use(select, swaps ? compare->a : compare->b);
    if (!is_ordered && predicate != CGEN_FLT_OR_GT) {
        riscv_registers(select, pattern, result, left, right);
        return;
    }
    vreg first =
        riscv_registers(select, pattern, riscv_temporary(select), left, is_ordered ? left : right);
    vreg second =
        riscv_registers(select, pattern, riscv_temporary(select), right, is_ordered ? right : left);
    riscv_registers(select, is_ordered ? RISCV_AND : RISCV_OR, result, first, second);
}

void riscv_select_fcompare(selector *select, const ir_instruction *instruction, vreg result) {
    vreg plain = instruction->c & 1 ? riscv_temporary(select) : result;
    riscv_compare_floats(select, instruction, plain);
    if (instruction->c & 1) {
        riscv_immediate(select, RISCV_XORI, result, plain, 1);
    }
}

/* A conversion names its other type in the place of rs2. */
static uint32_t other_type(uint32_t code) {
    return code << 20;
}

static uint32_t integer_type(ir_type_id type, bool is_signed) {
    return other_type(2 * (type == IR_U64) + !is_signed);
}

void riscv_select_float_convert(selector *select, const ir_instruction *instruction, vreg result) {
    bool widens = instruction->type == IR_F64;
    uint32_t pattern =
        riscv_float_pattern(RISCV_FCONVERT, widens ? RISCV_EXACT : RISCV_DYNAMIC, widens);
    riscv_registers(select, pattern | other_type(!widens), result,
                    select_use(select, instruction->a), 0);
}

void riscv_select_int_to_float(selector *select, const ir_instruction *instruction, vreg result) {
    bool is_signed = instruction->opcode == IR_INT_TO_FLOAT;
    bool is_double = instruction->type == IR_F64;
    ir_type_id from = select_at(select, instruction->a)->type;
    uint32_t rounding = is_double && from != IR_U64 ? RISCV_EXACT : RISCV_DYNAMIC;
    riscv_registers(select,
                    riscv_float_pattern(RISCV_FFROM_INTEGER, rounding, is_double) |
                        integer_type(from, is_signed),
                    result, select_promoted(select, instruction->a, is_signed), 0);
}

void riscv_select_float_to_int(selector *select, const ir_instruction *instruction, vreg result) {
    bool is_double = select_at(select, instruction->a)->type == IR_F64;
    uint32_t pattern =
        riscv_float_pattern(RISCV_FTO_INTEGER, RISCV_TOWARD_ZERO, is_double) |
        integer_type(instruction->type, instruction->opcode == IR_FLOAT_TO_INT_UNCHECKED);
    vreg whole = instruction->type == IR_U1 ? riscv_temporary(select) : result;
    riscv_registers(select, pattern, whole, select_use(select, instruction->a), 0);
    if (whole != result) {
        riscv_immediate(select, RISCV_ANDI, result, whole, 1);
    }
}

void riscv_select_bitcast(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = instruction->type;
    uint32_t pattern = riscv_float_pattern(type > IR_POINTER ? RISCV_FFROM_BITS : RISCV_FTO_BITS, 0,
                                           type == IR_F64 || type == IR_U64);
    riscv_registers(select, pattern, result, select_use(select, instruction->a), 0);
}
