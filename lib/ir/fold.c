/* Folds by reading constants in the form that meaning.h works on, which is how they are stored. */
#include "ir/fold.h"

#include "ir/meaning.h"

/* Each fold of an INSERT makes a new image, so a bound on images keeps building linear. */
enum {
    MAX_INSERT_WORDS = 64,
    MAX_FOLDED_WORDS = 8192
};

static bool read_constant(const ir_builder *builder, ir_ref value, meaning_value *operand) {
    const ir_instruction *constant = ir_at(builder, value);
    operand->type = ir_type_of(builder->context, constant->type);
    if (constant->opcode == IR_WIDE_CONST || constant->opcode == IR_IMAGE) {
        operand->words = builder->words.items + constant->a;
        return true;
    }
    uint64_t count = meaning_word_count(operand->type);
    if (count > MAX_FOLDED_WORDS) {
        return false;
    }
    uint64_t *words = ARENA_ZEROED(&builder->context->scratch, uint64_t, count);
    if (words && constant->opcode == IR_CONST) {
        words[0] = ir_constant_bits(constant);
    }
    operand->words = words;
    return words != NULL;
}

static ir_ref make_constant(ir_builder *builder, ir_type_id type, const uint64_t *words) {
    const ir_type *info = ir_type_of(builder->context, type);
    uint32_t count = (uint32_t)meaning_word_count(info);
    if (!meaning_is_image(info)) {
        return ir_const_words(builder, type, words, count);
    }
    if (wide_is_zero(words, count * 64)) {
        return ir_zero(builder, type);
    }
    return ir_emit(builder, IR_IMAGE, type, ir_emit_words(builder, words, info->size), 0, 0);
}

static ir_ref fold_in_scratch(ir_builder *builder, const ir_instruction *instruction,
                              uint64_t word_count) {
    const ir_operation *operation = &ir_operations[instruction->opcode];
    const ir_ref fields[] = {instruction->a, instruction->b, instruction->c};
    ir_span values = {fields, meaning_operand_count(instruction->opcode)};
    if (operation->b == IR_FIELD_LIST) {
        const uint32_t *list = builder->lists.items + instruction->b;
        values = (ir_span){list + 1, list[0]};
    }
    arena *scratch = &builder->context->scratch;
    meaning_value *operands = ARENA_ARRAY(scratch, meaning_value, values.count);
    uint64_t *result = ARENA_ARRAY(scratch, uint64_t, word_count);
    if (!operands || !result) {
        return 0;
    }
    for (uint32_t i = 0; i < values.count; i++) {
        if (!read_constant(builder, values.items[i], &operands[i])) {
            return 0;
        }
    }
    meaning_fault fault =
        meaning_apply(builder->context, instruction, builder->words.items, operands, result);
    return fault == MEANING_OK ? make_constant(builder, instruction->type, result) : 0;
}

ir_ref ir_fold(ir_builder *builder, ir_opcode opcode, ir_type_id type, uint32_t a, uint32_t b,
               uint32_t c) {
    cgen_context *context = builder->context;
    const ir_type *info = ir_type_of(context, type);
    uint64_t word_count = meaning_word_count(info);
    bool is_insert = (opcode == IR_INSERT || opcode == IR_INSERT_LANE) && meaning_is_image(info);
    if (!meaning_is_pure(opcode) || type == IR_VOID || ir_failed(context)) {
        return 0;
    }
    if (opcode == IR_EXTRACT && ir_at(builder, a)->opcode == IR_ZERO) {
        return ir_zero(builder, type);
    }
    if (word_count > (is_insert ? MAX_INSERT_WORDS : MAX_FOLDED_WORDS)) {
        return 0;
    }
    arena_mark mark = arena_save(&context->scratch);
    ir_ref folded = fold_in_scratch(builder, &(ir_instruction){opcode, type, a, b, c}, word_count);
    arena_restore(&context->scratch, mark);
    return folded;
}
