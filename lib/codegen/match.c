/* Finds shifted operands, bit fields and multiply-adds. Constants are on the right of whatever
 * commutes, as the builder puts them there. */
#include "codegen/match.h"

bool match_shift(const selector *select, const ir_instruction *instruction, shifted_value *shift) {
    static const uint8_t kinds[] = {[0] = SHIFT_LEFT,
                                    [IR_LSHR - IR_SHL] = SHIFT_RIGHT,
                                    [IR_ASHR - IR_SHL] = SHIFT_RIGHT_SIGNED,
                                    [IR_ROTL - IR_SHL] = SHIFT_ROTATE_RIGHT,
                                    [IR_ROTR - IR_SHL] = SHIFT_ROTATE_RIGHT};
    if (instruction->opcode < IR_SHL || instruction->opcode > IR_ROTR ||
        select_at(select, instruction->b)->opcode != IR_CONST) {
        return false;
    }
    uint32_t count = select_at(select, instruction->b)->a;
    count = instruction->opcode == IR_ROTL ? 0 - count : count;
    *shift = (shifted_value){instruction->a, kinds[instruction->opcode - IR_SHL],
                             (uint8_t)(count & (select_bits(select, instruction->type) - 1))};
    return shift->count != 0;
}

/* The constant of an AND, or 0 for anything else. */
static uint64_t mask_of(const selector *select, const ir_instruction *instruction) {
    return instruction && instruction->opcode == IR_AND &&
                   select_at(select, instruction->b)->opcode == IR_CONST
               ? ir_constant_bits(select_at(select, instruction->b))
               : 0;
}

/* How many bits `mask` has if they are the lowest ones, else 0. */
static uint32_t low_run(uint64_t mask) {
    return mask && !(mask & (mask + 1)) ? highest_bit(mask) + 1 : 0;
}

static bool match_masked_shift(const selector *select, const ir_instruction *instruction,
                               field_match *field) {
    uint32_t width = low_run(mask_of(select, instruction));
    uint32_t bits = select_bits(select, instruction->type);
    *field = (field_match){instruction->a, 0, (uint8_t)width, false};
    shifted_value shift;
    if (width && match_shifted(select, instruction->a, SHIFT_RIGHT_SIGNED, &shift) &&
        (shift.kind == SHIFT_RIGHT || (shift.kind != SHIFT_LEFT && shift.count + width <= bits))) {
        *field = (field_match){shift.value, shift.count,
                               (uint8_t)min_u32(width, bits - shift.count), false};
    }
    return width != 0;
}

bool match_extraction(const selector *select, const ir_instruction *instruction,
                      field_match *field) {
    shifted_value shift;
    if (!match_shift(select, instruction, &shift)) {
        return match_masked_shift(select, instruction, field);
    }
    if (shift.kind != SHIFT_RIGHT && shift.kind != SHIFT_RIGHT_SIGNED) {
        return false;
    }
    *field = (field_match){shift.value, shift.count,
                           (uint8_t)(select_bits(select, instruction->type) - shift.count),
                           shift.kind == SHIFT_RIGHT_SIGNED};
    const ir_instruction *masked = match_operation(select, shift.value, IR_AND);
    uint32_t width = low_run(mask_of(select, masked) >> shift.count);
    shifted_value left;
    if (width && !field->is_signed) {
        field->value = masked->a;
        field->width = (uint8_t)width;
    } else if (match_shifted(select, shift.value, SHIFT_LEFT, &left) && left.count <= shift.count) {
        field->value = left.value;
        field->position -= left.count;
    }
    return true;
}

bool match_deposit(const selector *select, const ir_instruction *instruction, field_match *field) {
    shifted_value shift = {instruction->a, SHIFT_LEFT, 0};
    uint64_t mask = mask_of(select, instruction);
    if (mask) {
        if ((mask & 1) == 0 && !match_shifted(select, instruction->a, SHIFT_LEFT, &shift)) {
            return false;
        }
        mask >>= shift.count;
    } else if (instruction->opcode == IR_SHL && match_shift(select, instruction, &shift)) {
        const ir_instruction *masked = match_operation(select, shift.value, IR_AND);
        mask = low_mask(select_bits(select, instruction->type) - shift.count);
        if (low_run(mask & mask_of(select, masked))) {
            mask &= mask_of(select, masked);
            shift.value = masked->a;
        }
    }
    *field = (field_match){shift.value, shift.count, (uint8_t)low_run(mask), false};
    return field->width != 0;
}

static bool inserts(const selector *select, ir_ref cleared, ir_ref deposited, ir_ref *base,
                    field_match *field) {
    const ir_instruction *masked = match_operation(select, cleared, IR_AND);
    uint64_t kept = mask_of(select, masked);
    if (!kept || !select_can_fuse(select, deposited) ||
        !match_deposit(select, select_at(select, deposited), field)) {
        return false;
    }
    *base = masked->a;
    return (kept ^ low_mask(field->width) << field->position) ==
           low_mask(select_bits(select, masked->type));
}

bool match_insertion(const selector *select, const ir_instruction *instruction, ir_ref *base,
                     field_match *field) {
    return inserts(select, instruction->a, instruction->b, base, field) ||
           inserts(select, instruction->b, instruction->a, base, field);
}

bool match_multiply_add(const selector *select, const ir_instruction *instruction,
                        product_match *product) {
    const ir_instruction *multiply = match_operation(select, instruction->b, IR_MUL);
    ir_ref addend = instruction->a;
    if (!multiply && instruction->opcode == IR_ADD) {
        multiply = match_operation(select, instruction->a, IR_MUL);
        addend = instruction->b;
    }
    if (multiply) {
        *product = (product_match){multiply->a, multiply->b, addend};
    }
    return multiply != NULL;
}

vreg match_low_product(selector *select, const ir_instruction *high) {
    ir_ref value = select->current - 1;
    const ir_instruction *low = select_at(select, value);
    uint8_t *traits = &select->output.traits.items[value];
    if (value < select->block_first || low->opcode != IR_MUL || low->a != high->a ||
        low->b != high->b || *traits != low->type) {
        return 0;
    }
    *traits |= VREG_ALREADY_DEFINED;
    return value;
}
