/* Arm selection of floats. Conversions happen within the float unit, so an integer passes through
 * a single register on its way in or out. */
#include "codegen/byte_float.h"
#include "targets/arm/select.h"

static uint32_t sized(uint32_t opcode, ir_type_id type) {
    return opcode | (type == IR_F64 ? VFP_DOUBLE : 0);
}

void arm_float_constant(selector *select, ir_type_id type, vreg result, uint64_t bits) {
    int32_t immediate = byte_float_of(type, bits);
    if (immediate >= 0) {
        uint32_t fields = (uint32_t)(immediate >> 4 << 16 | (immediate & 15));
        arm_emit(select, ARM_FLOAT, type, result, sized(VFP_CONSTANT | fields, type), 0, 0);
    } else if (type == IR_F32) {
        arm_emit(select, ARM_CONSTANT, type, result, (uint32_t)bits, 0, 0);
    } else {
        arm_emit(select, ARM_DOUBLE_LITERAL, type, result, (uint32_t)bits, 0, 0)->offset =
            (int32_t)(bits >> 32);
    }
}

/* Arithmetic, and the conversion between the two floats. */
void arm_select_float(selector *select, const ir_instruction *instruction, vreg result) {
    static const uint32_t opcodes[] = {
        [IR_FADD] = VFP_ADD,  [IR_FSUB] = VFP_SUB,
        [IR_FMUL] = VFP_MUL,  [IR_FDIV] = VFP_DIV,
        [IR_FNEG] = VFP_NEG,  [IR_FABS] = VFP_ABS,
        [IR_SQRT] = VFP_SQRT, [IR_FLOAT_CONVERT] = VFP_TO_OTHER_FLOAT};
    uint32_t opcode = opcodes[instruction->opcode];
    vreg left = instruction->b ? select_use(select, instruction->a) : 0;
    vreg right = select_use(select, instruction->b ? instruction->b : instruction->a);
    arm_emit(select, ARM_FLOAT, instruction->type, result,
             sized(opcode, select_at(select, instruction->a)->type), left, right);
}

void arm_select_fma(selector *select, const ir_instruction *instruction, vreg result) {
    vreg left = select_use(select, instruction->a);
    vreg right = select_use(select, instruction->b);
    vreg addend = select_use(select, instruction->c);
    record *item = arm_emit(select, ARM_FLOAT_FUSED, instruction->type, result,
                            sized(VFP_FMA, instruction->type), addend, left);
    item->flags = RECORD_TIED;
    item->uses[2] = right;
}

void arm_select_bitcast(selector *select, const ir_instruction *instruction, vreg result) {
    vreg value = select_use(select, instruction->a);
    arm_emit(select, ARM_TRANSFER, instruction->type, result, 0, value, 0);
}

void arm_select_int_to_float(selector *select, const ir_instruction *instruction, vreg result) {
    bool is_signed = instruction->opcode == IR_INT_TO_FLOAT;
    vreg value = select_extended(select, instruction->a, is_signed);
    vreg single = select_temporary(select, IR_F32);
    arm_emit(select, ARM_TRANSFER, IR_F32, single, 0, value, 0);
    arm_emit(select, ARM_FLOAT, instruction->type, result,
             sized(is_signed ? VFP_FROM_SIGNED : VFP_FROM_UNSIGNED, instruction->type), 0, single);
}

/* The instruction saturates at 32 bits, and gives 0 for a NaN. A narrower result is converted as
 * signed and saturated again. */
void arm_select_float_to_int(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = instruction->type;
    bool is_signed =
        instruction->opcode == IR_FLOAT_TO_INT || instruction->opcode == IR_FLOAT_TO_INT_UNCHECKED;
    bool saturates = type < IR_U32 && !ir_has_effect(instruction->opcode, IR_PRECONDITION);
    uint32_t opcode = is_signed || type < IR_U32 ? VFP_TO_SIGNED : VFP_TO_UNSIGNED;
    vreg value = select_use(select, instruction->a);
    vreg single = select_temporary(select, IR_F32);
    arm_emit(select, ARM_FLOAT, IR_F32, single,
             sized(opcode, select_at(select, instruction->a)->type), 0, value);
    vreg last = type == IR_U1 ? select_temporary(select, IR_U32) : result;
    vreg whole = saturates ? select_temporary(select, IR_U32) : last;
    arm_emit(select, ARM_TRANSFER, IR_U32, whole, 0, single, 0);
    if (saturates) {
        uint32_t bits = select_bits(select, type);
        arm_emit(select, ARM_COMPUTE, IR_U32, last,
                 is_signed ? THUMB_SSAT | (bits - 1) : THUMB_USAT | bits, whole, 0);
    }
    if (type == IR_U1) {
        select_word_operate(select, IR_AND, result, last, 1);
    }
}
