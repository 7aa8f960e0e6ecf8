/* Floats that are in no register class. Each is the number of its bits, and each operation is a
 * change of sign or one call. Legalize does the same and more; a function that needs no more is
 * spared that pass. ir/legality.c decides what comes here. */
#include "passes/float_helpers.h"
#include "passes/lower_int/values.h"

#include <string.h>

enum {
    MOST_OPERANDS = 3,
    MOST_WORDS = 2
};

static number change_sign(lowering *pass, ir_opcode opcode, number value) {
    ir_ref *top = &value.words[value.count - 1];
    uint64_t sign = UINT64_C(1) << (word_width(pass, *top) - 1);
    *top = opcode == IR_FNEG ? word_immediate(pass, IR_XOR, *top, sign)
                             : word_immediate(pass, IR_AND, *top, sign - 1);
    return value;
}

/* The integer in which a helper takes or gives `old`. */
static ir_type_id passed_type(const lowering *pass, ir_ref old) {
    return value_bits(pass, old) <= 32 ? IR_U32 : IR_U64;
}

/* The type by which a helper for `old` is named. */
static ir_type_id named_type(const lowering *pass, ir_ref old) {
    ir_type_id type = rewriter_old(&pass->sweep, old)->type;
    return type == IR_F32 || type == IR_F64 ? type : passed_type(pass, old);
}

static ir_ref helper_for(lowering *pass, ir_ref old, const ir_instruction *instruction) {
    ir_type_id result = named_type(pass, old);
    ir_type_id operand = named_type(pass, instruction->a);
    return instruction->opcode >= IR_FREM && instruction->opcode <= IR_FMA
               ? pass_generated_float_helper(&pass->sweep, instruction->opcode, result, operand)
               : pass_standard_float_helper(pass->builder, instruction->opcode, result, operand,
                                            instruction->c);
}

static number call_helper(lowering *pass, ir_ref old, const ir_instruction *instruction) {
    const ir_ref operands[] = {instruction->a, instruction->b, instruction->c};
    uint32_t count = instruction->opcode == IR_FMA ? 3 : instruction->b ? 2 : 1;
    bool is_signed = instruction->opcode == IR_INT_TO_FLOAT;
    ir_type_id type = passed_type(pass, instruction->a);
    ir_ref words[MOST_OPERANDS * MOST_WORDS];
    for (uint32_t i = 0, filled = 0; i < count; i++) {
        number value = value_get(pass, operands[i], extension_for(is_signed));
        value = number_resize(pass, value, type == IR_U32 ? 32 : 64, is_signed);
        memcpy(words + filled, value.words, MOST_WORDS * sizeof *words);
        filled += value.count;
    }
    ir_type_id given = passed_type(pass, old);
    ir_type_id signature = ir_signature_type(pass->sweep.context, given,
                                             (const ir_type_id[]){type, type, type}, count);
    number result = number_blank(pass, given == IR_U32 ? 32 : 64);
    pass_call_words(pass->builder, signature, helper_for(pass, old, instruction), words,
                    result.words, 0);
    return result;
}

void floats_lower(lowering *pass, ir_ref old) {
    const ir_instruction *instruction = rewriter_old(&pass->sweep, old);
    ir_opcode opcode = instruction->opcode;
    if (opcode == IR_BITCAST || opcode == IR_FNEG || opcode == IR_FABS) {
        number value = value_get(pass, instruction->a, EXTENDED_NONE);
        value_define(pass, old, opcode == IR_BITCAST ? value : change_sign(pass, opcode, value));
        return;
    }
    number result = call_helper(pass, old, instruction);
    if (opcode == IR_FCOMPARE) {
        rewriter_set(&pass->sweep, old,
                     pass_float_test(pass->builder, instruction->c, result.words[0]));
    } else {
        value_define(pass, old, number_resize(pass, result, value_bits(pass, old), false));
    }
}
