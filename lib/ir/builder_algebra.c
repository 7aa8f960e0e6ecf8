/* Cheap algebra on an instruction about to be made. Each rule looks one instruction deep and keeps
 * the exact meaning. None brings in a type that its operands did not hold, so a pass that emits
 * legal types gets legal types. A rule that emits again does so with a simpler operation, so the
 * recursion is a few calls deep. */
#include "ir/builder_algebra.h"

#include "ir/builder_append.h"
#include "ir/fold.h"

static bool is_constant(const ir_builder *builder, ir_ref value) {
    return ir_is_constant(ir_at(builder, value));
}

static uint32_t width_of(const ir_builder *builder, ir_type_id type) {
    return (uint32_t)ir_type_of(builder->context, type)->bits;
}

/* Gives the first operand of `value`, which may now have no user. */
static ir_ref look_through(ir_builder *builder, ir_ref value) {
    if (IR_RESERVE(builder, bypassed, 1)) {
        builder->bypassed.items[builder->bypassed.count++] = value;
    }
    return ir_at(builder, value)->a;
}

static bool can_fold(const ir_builder *builder, const ir_instruction *it) {
    const ir_operation *operation = &ir_operations[it->opcode];
    if (operation->effects & ~(uint32_t)(IR_COMMUTES | IR_PRECONDITION)) {
        return false;
    }
    if (it->opcode == IR_AGGREGATE) {
        const uint32_t *list = &builder->lists.items[it->b];
        for (uint32_t i = 1; i <= list[0]; i++) {
            if (!is_constant(builder, list[i])) {
                return false;
            }
        }
        return true;
    }
    return operation->a == IR_FIELD_VALUE && is_constant(builder, it->a) &&
           (operation->b != IR_FIELD_VALUE || is_constant(builder, it->b)) &&
           (operation->c != IR_FIELD_VALUE || is_constant(builder, it->c));
}

uint32_t ir_mirrored(uint32_t predicate) {
    static const uint8_t mirrors[] = {
        CGEN_EQ,  CGEN_NE,      CGEN_SGT,       CGEN_SLE,           CGEN_SLT,      CGEN_SGE,
        CGEN_UGT, CGEN_ULE,     CGEN_ULT,       CGEN_UGE,           CGEN_FEQ,      CGEN_FNE,
        CGEN_FGT, CGEN_FNOT_GT, CGEN_FGE,       CGEN_FNOT_GE,       CGEN_FLT,      CGEN_FNOT_LT,
        CGEN_FLE, CGEN_FNOT_LE, CGEN_FLT_OR_GT, CGEN_FNOT_LT_OR_GT, CGEN_FORDERED, CGEN_FUNORDERED};
    return mirrors[predicate];
}

static void move_constant_right(const ir_builder *builder, ir_instruction *it) {
    bool compares = it->opcode == IR_COMPARE || it->opcode == IR_FCOMPARE;
    if ((compares || ir_has_effect(it->opcode, IR_COMMUTES)) && is_constant(builder, it->a)) {
        ir_ref constant = it->a;
        it->a = it->b;
        it->b = constant;
        it->c = compares ? ir_mirrored(it->c) : it->c;
    }
}

typedef struct constant_traits {
    bool is_zero, is_all_ones, is_power_of_two;
    uint32_t logarithm;
} constant_traits;

/* All false for a value that is not a scalar constant or a vector of zeros. */
static constant_traits traits_of(const ir_builder *builder, ir_ref value) {
    const ir_instruction *constant = ir_at(builder, value);
    if (constant->opcode != IR_CONST && constant->opcode != IR_WIDE_CONST) {
        return (constant_traits){.is_zero = constant->opcode == IR_ZERO};
    }
    uint32_t bits = width_of(builder, constant->type);
    uint64_t narrow = ir_constant_bits(constant);
    const uint64_t *words = bits <= 64 ? &narrow : &builder->words.items[constant->a];
    constant_traits traits = {.is_zero = true, .is_all_ones = true};
    for (uint32_t done = 0; done < bits; done += 64) {
        uint64_t word = words[done / 64];
        traits.is_all_ones = traits.is_all_ones && word == low_mask(min_u32(bits - done, 64));
        if (word) {
            traits.is_power_of_two = traits.is_zero && is_power_of_two(word);
            traits.logarithm = done + lowest_bit(word);
            traits.is_zero = false;
        }
    }
    return traits;
}

static ir_ref simplify_bitwise(ir_builder *builder, const ir_instruction *it) {
    constant_traits right = traits_of(builder, it->b);
    if (right.is_zero) {
        return it->opcode == IR_AND ? it->b : it->a;
    }
    if (!right.is_all_ones) {
        return 0;
    }
    if (it->opcode == IR_XOR) {
        return ir_unary(builder, IR_NOT, it->a);
    }
    return it->opcode == IR_AND ? it->a : it->b;
}

/* MUL, UDIV and UREM by a power of two are a shift or a mask. */
static ir_ref simplify_scaling(ir_builder *builder, const ir_instruction *it) {
    constant_traits right = traits_of(builder, it->b);
    if (right.is_zero && it->opcode == IR_MUL) {
        return it->b;
    }
    if (!right.is_power_of_two) {
        return 0;
    }
    if (it->opcode == IR_UREM) {
        ir_ref mask = ir_binary(builder, IR_SUB, it->b, ir_const(builder, it->type, 1));
        return ir_binary(builder, IR_AND, it->a, mask);
    }
    bool keeps_promises = it->opcode == IR_MUL && right.logarithm + 1 < width_of(builder, it->type);
    return ir_emit(builder, it->opcode == IR_MUL ? IR_SHL : IR_LSHR, it->type, it->a,
                   ir_const(builder, it->type, right.logarithm),
                   IR_UNCHECKED | (keeps_promises ? it->c : 0));
}

/* So is the difference of two pointers, divided by the size of most elements. */
static ir_ref simplify_exact_division(ir_builder *builder, const ir_instruction *it) {
    constant_traits right = traits_of(builder, it->b);
    if (!(it->c & IR_NO_REMAINDER) || !right.is_power_of_two ||
        right.logarithm + 1 >= width_of(builder, it->type)) {
        return 0;
    }
    return ir_emit(builder, IR_ASHR, it->type, it->a, ir_const(builder, it->type, right.logarithm),
                   IR_UNCHECKED);
}

static ir_ref simplify_not(ir_builder *builder, ir_instruction *it) {
    const ir_instruction *source = ir_at(builder, it->a);
    if (source->opcode == IR_NOT) {
        return look_through(builder, it->a);
    }
    if (source->opcode == IR_COMPARE || source->opcode == IR_FCOMPARE) {
        *it = (ir_instruction){source->opcode, source->type, look_through(builder, it->a),
                               source->b, source->c ^ 1};
    }
    return 0;
}

/* A u1, extended or not, is its own test against zero. */
static ir_ref simplify_compare(ir_builder *builder, const ir_instruction *it) {
    const ir_instruction *left = ir_at(builder, it->a);
    ir_ref flag = left->opcode == IR_ZEXT ? left->a : it->a;
    if (ir_value_type(builder, flag) != IR_U1 || it->c > CGEN_NE ||
        !traits_of(builder, it->b).is_zero) {
        return 0;
    }
    if (flag != it->a) {
        look_through(builder, it->a);
    }
    return it->c == CGEN_NE ? flag : ir_unary(builder, IR_NOT, flag);
}

static ir_ref simplify_resize(ir_builder *builder, ir_instruction *it) {
    const ir_instruction *source = ir_at(builder, it->a);
    bool is_extension = source->opcode == IR_ZEXT || source->opcode == IR_SEXT;
    if (!is_extension || (it->opcode == IR_ZEXT && source->opcode == IR_SEXT)) {
        return 0;
    }
    it->a = look_through(builder, it->a);
    ir_type_id original = ir_value_type(builder, it->a);
    if (original == it->type) {
        return it->a;
    }
    bool narrows = width_of(builder, it->type) < width_of(builder, original);
    it->opcode = narrows ? IR_TRUNC : source->opcode;
    return 0;
}

static ir_ref simplify_offset(ir_builder *builder, ir_instruction *it) {
    const ir_instruction *base = ir_at(builder, it->a);
    int64_t sum = (int64_t)(int32_t)base->b + (int32_t)it->b;
    if (it->b == 0) {
        return it->a;
    }
    if ((base->opcode != IR_SYMBOL && base->opcode != IR_PTR_OFFSET) || !fits_signed(sum, 32)) {
        return 0;
    }
    if (base->opcode == IR_SYMBOL) {
        return ir_emit(builder, IR_SYMBOL, IR_POINTER, base->a, (uint32_t)sum, 0);
    }
    it->a = look_through(builder, it->a);
    it->b = (uint32_t)sum;
    return sum == 0 ? it->a : 0;
}

static ir_ref simplify_index(ir_builder *builder, const ir_instruction *it) {
    const ir_instruction *index = ir_at(builder, it->b);
    if (index->opcode != IR_CONST) {
        return 0;
    }
    int64_t bytes = sign_extend(ir_constant_bits(index) * it->c, width_of(builder, IR_POINTER));
    return fits_signed(bytes, 32) ? ir_offset(builder, it->a, bytes) : 0;
}

static ir_ref simplify_extract(ir_builder *builder, const ir_instruction *it) {
    const ir_instruction *whole = ir_at(builder, it->a);
    if (whole->opcode == IR_AGGREGATE) {
        return builder->lists.items[whole->b + 1 + it->b];
    }
    return whole->opcode == IR_ZERO ? ir_zero(builder, it->type) : 0;
}

static ir_ref apply_identities(ir_builder *builder, ir_instruction *it) {
    switch (it->opcode) {
    case IR_ADD:
    case IR_SUB:
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
    case IR_ROTL:
    case IR_ROTR:
        return traits_of(builder, it->b).is_zero ? it->a : 0;
    case IR_AND:
    case IR_OR:
    case IR_XOR:
        return simplify_bitwise(builder, it);
    case IR_MUL:
    case IR_UDIV:
    case IR_UREM:
        return simplify_scaling(builder, it);
    case IR_SDIV:
        return simplify_exact_division(builder, it);
    case IR_NOT:
        return simplify_not(builder, it);
    case IR_COMPARE:
        return simplify_compare(builder, it);
    case IR_SELECT:
        if (ir_at(builder, it->a)->opcode != IR_CONST) {
            return 0;
        }
        return ir_at(builder, it->a)->a ? it->b : it->c;
    case IR_TRUNC:
    case IR_ZEXT:
    case IR_SEXT:
        return simplify_resize(builder, it);
    case IR_PTR_TO_INT:
        return ir_at(builder, it->a)->opcode == IR_INT_TO_PTR ? look_through(builder, it->a) : 0;
    case IR_BITCAST:
        return ir_value_type(builder, it->a) == it->type ? it->a : 0;
    case IR_PTR_OFFSET:
        return simplify_offset(builder, it);
    case IR_PTR_INDEX:
        return simplify_index(builder, it);
    case IR_EXTRACT:
        return simplify_extract(builder, it);
    default:
        return 0;
    }
}

ir_ref ir_simplify(ir_builder *builder, ir_instruction *instruction) {
    if (can_fold(builder, instruction)) {
        ir_ref folded = ir_fold(builder, instruction->opcode, instruction->type, instruction->a,
                                instruction->b, instruction->c);
        if (folded) {
            return folded;
        }
    }
    move_constant_right(builder, instruction);
    return apply_identities(builder, instruction);
}
