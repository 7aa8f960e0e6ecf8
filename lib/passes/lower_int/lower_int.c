/* The lower-int pass: rewrites integers that are not in a register class, integer operations that
 * the target lacks, and accesses that it cannot make, in one sweep. See lowering.h for its layers.
 *
 * This file reads each instruction's operands as numbers, asking for the extension that the
 * operation needs so that equal ones are shared. */
#include "passes/lower_int/values.h"

static extension operand_extension(ir_opcode opcode) {
    switch (opcode) {
    case IR_UDIV:
    case IR_UREM:
    case IR_LSHR:
    case IR_ROTL:
    case IR_ROTR:
    case IR_UMIN:
    case IR_UMAX:
    case IR_UMULH:
    case IR_USUB_OVERFLOWS:
    case IR_UMUL_OVERFLOWS:
    case IR_USHL_OVERFLOWS:
    case IR_CLZ:
    case IR_POPCOUNT:
    case IR_ZEXT:
        return EXTENDED_ZERO;
    case IR_SDIV:
    case IR_SREM:
    case IR_ASHR:
    case IR_MIN:
    case IR_MAX:
    case IR_SMULH:
    case IR_SMUL_OVERFLOWS:
    case IR_SEXT:
        return EXTENDED_SIGN;
    default:
        return EXTENDED_NONE;
    }
}

/* Whether the low words of the result depend only on those of the operands. */
static bool works_upward(ir_opcode opcode) {
    return opcode == IR_ADD || opcode == IR_SUB || opcode == IR_MUL || opcode == IR_NEG ||
           opcode == IR_AND || opcode == IR_OR || opcode == IR_XOR || opcode == IR_NOT;
}

static void keep_low_words(lowering *pass, ir_ref value, uint32_t count) {
    if (pass->sweep.source->use_counts[value] == 1 && count <= MAX_SPLIT_WORDS) {
        pass->kept_words[value] = (uint8_t)count;
    }
}

/* Finds the arithmetic that is only ever cut, whose high words then need not be computed. */
static void find_kept_words(lowering *pass) {
    const ir_function *source = pass->sweep.source;
    for (ir_ref old = source->instruction_count; old-- > ir_leaf_count(source);) {
        const ir_instruction *instruction = &source->instructions[old];
        if (instruction->opcode == IR_TRUNC) {
            keep_low_words(pass, instruction->a, number_blank(pass, value_bits(pass, old)).count);
        } else if (pass->kept_words[old] && works_upward(instruction->opcode)) {
            keep_low_words(pass, instruction->a, pass->kept_words[old]);
            keep_low_words(pass, instruction->b, pass->kept_words[old]);
        }
    }
}

/* How many low bits of the result of `old`, which works upward, are ever read; 0 for all. */
static uint32_t kept_bits(lowering *pass, ir_ref old) {
    if (!pass->kept_words) {
        pass->kept_words = ARENA_ZEROED(&pass->sweep.context->scratch, uint8_t,
                                        pass->sweep.source->instruction_count);
        if (!pass->kept_words) {
            return 0;
        }
        find_kept_words(pass);
    }
    return pass->kept_words[old] * pass->word_bits;
}

static number unary(lowering *pass, ir_opcode opcode, number value) {
    switch (opcode) {
    case IR_NEG:
        return number_negate(pass, value);
    case IR_NOT:
        return number_not(pass, value);
    case IR_ABS:
        return number_negate_if(pass, number_is_negative(pass, &value), value);
    case IR_BYTE_SWAP:
    case IR_BIT_REVERSE:
        return number_reverse(pass, opcode, value);
    default:
        return number_count_bits(pass, opcode, value);
    }
}

static number binary(lowering *pass, ir_opcode opcode, number left, number right) {
    switch (opcode) {
    case IR_ADD:
    case IR_SUB:
        return number_add(pass, opcode, left, right);
    case IR_MUL:
        return number_multiply(pass, left, right);
    case IR_SDIV:
    case IR_UDIV:
    case IR_SREM:
    case IR_UREM:
        return number_divide(pass, opcode, left, right);
    case IR_AND:
    case IR_OR:
    case IR_XOR:
        return number_bitwise(pass, opcode, left, right);
    default:
        return number_derived(pass, opcode, left, right);
    }
}

static void lower_arithmetic(lowering *pass, ir_ref old, const ir_instruction *instruction) {
    ir_opcode opcode = instruction->opcode;
    extension how = operand_extension(opcode);
    number left = value_get(pass, instruction->a, how);
    number right = instruction->b ? value_get(pass, instruction->b, how) : left;
    if (ir_operations[opcode].rule == IR_RULE_OVERFLOW) {
        rewriter_set(&pass->sweep, old, number_overflows(pass, opcode, left, right));
        return;
    }
    uint32_t bits = left.bits;
    uint32_t kept = works_upward(opcode) ? kept_bits(pass, old) : 0;
    if (kept != 0 && kept < bits) {
        left = number_resize(pass, left, kept, false);
        right = instruction->b ? number_resize(pass, right, kept, false) : left;
    }
    number result = instruction->b ? binary(pass, opcode, left, right) : unary(pass, opcode, left);
    value_define(pass, old, number_resize(pass, result, bits, false));
}

/* A right shift by a constant that is then cut only has to read the words that it keeps. */
static bool lower_extraction(lowering *pass, ir_ref old, ir_ref amount) {
    uint64_t offset;
    if (!value_feeds_next(pass, old, IR_TRUNC) || !word_is_constant(pass, amount, &offset)) {
        return false;
    }
    uint32_t bits = value_bits(pass, old + 1);
    offset &= next_power_of_two(value_bits(pass, old)) - 1;
    if (offset + bits > value_bits(pass, old)) {
        return false;
    }
    number value = value_get(pass, rewriter_old(&pass->sweep, old)->a, EXTENDED_NONE);
    value_define(pass, old + 1, number_extract(pass, value, (uint32_t)offset, bits));
    pass->lowered_early = old + 1;
    return true;
}

static void lower_shift(lowering *pass, ir_ref old, const ir_instruction *shift) {
    number count = value_get(pass, shift->b, EXTENDED_NONE);
    ir_ref amount = number_word(pass, &count, 0);
    if (shift->opcode != IR_SHL && lower_extraction(pass, old, amount)) {
        return;
    }
    bool is_masked = shift->c & IR_UNCHECKED &&
                     (count.count > 1 || number_is_extended(pass, &count, EXTENDED_ZERO));
    number value = value_get(pass, shift->a, operand_extension(shift->opcode));
    value_define(pass, old, number_shift(pass, shift->opcode, value, amount, is_masked));
}

static void lower_resize(lowering *pass, ir_ref old, const ir_instruction *conversion) {
    number value = value_get(pass, conversion->a, operand_extension(conversion->opcode));
    bool is_signed = conversion->opcode == IR_SEXT;
    value_define(pass, old, number_resize(pass, value, value_bits(pass, old), is_signed));
}

static void lower_compare(lowering *pass, ir_ref old, cgen_predicate predicate) {
    if (!control_is_fused_compare(pass, old)) {
        number left;
        number right;
        control_compare_operands(pass, old, &left, &right);
        rewriter_set(&pass->sweep, old, number_compare(pass, predicate, left, right));
    }
}

static void lower_select(lowering *pass, ir_ref old, const ir_instruction *select) {
    number if_true = value_get(pass, select->b, EXTENDED_NONE);
    number if_false = value_get(pass, select->c, EXTENDED_NONE);
    ir_ref condition = rewriter_value(&pass->sweep, select->a);
    value_define(pass, old, number_select(pass, condition, if_true, if_false));
}

/* The memory of a LOAD or STORE of `value`. A float's padding is not touched. */
static memory_access access_of(lowering *pass, const ir_instruction *instruction, ir_ref value) {
    const ir_type *type = ir_type_of(pass->sweep.context, rewriter_old(&pass->sweep, value)->type);
    bool is_exact = instruction->c & IR_EXACT_BYTES || type->kind == CGEN_KIND_FLOAT;
    return (memory_access){rewriter_value(&pass->sweep, instruction->a),
                           (uint32_t)(is_exact ? (type->bits + 7) / 8 : type->size),
                           instruction->c};
}

/* Whether `old` is an integer or a soft float. */
static bool is_number(const lowering *pass, ir_ref old) {
    return rewriter_old(&pass->sweep, old)->type < IR_POINTER || !value_is_in_register(pass, old);
}

static void lower_load(lowering *pass, ir_ref old, const ir_instruction *load) {
    memory_access access = access_of(pass, load, old);
    number value = number_blank(pass, value_bits(pass, old));
    if (!number_is_split(&value) && access_matches_slot(pass, access, &value)) {
        value.address = access.address;
        value.is_borrowed = true;
        (value_can_borrow(pass, old) ? value_bind : value_define)(pass, old, value);
        return;
    }
    value = number_load(pass, access, value.bits);
    if (is_number(pass, old)) {
        value_define(pass, old, value);
    } else {
        rewriter_set(&pass->sweep, old, number_to_bits_of(pass, load->type, value));
    }
}

static void lower_store(lowering *pass, const ir_instruction *store) {
    memory_access access = access_of(pass, store, store->b);
    uint32_t bits = value_bits(pass, store->b);
    extension how = access.size * 8 > bits ? extension_for(store->c & IR_SIGNED) : EXTENDED_NONE;
    number value = is_number(pass, store->b)
                       ? value_get(pass, store->b, how)
                       : number_from_bits_of(pass, rewriter_value(&pass->sweep, store->b), bits);
    number_store(pass, access, value);
}

static void lower_compare_exchange(lowering *pass, ir_ref old, const ir_instruction *exchange) {
    ir_span operands = ir_list(pass->sweep.source, exchange);
    number expected = value_get(pass, operands.items[0], EXTENDED_NONE);
    number desired = value_get(pass, operands.items[1], EXTENDED_NONE);
    ir_ref words[] = {expected.words[0], expected.words[1], desired.words[0], desired.words[1]};
    ir_ref made =
        ir_emit(pass->builder, IR_CMPXCHG_WORDS, IR_VOID, rewriter_value(&pass->sweep, exchange->a),
                ir_emit_list(pass->builder, words, COUNT_OF(words)), exchange->c);
    number found = number_blank(pass, expected.bits);
    for (uint32_t i = 0; i < 2; i++) {
        found.words[i] = ir_emit(pass->builder, IR_RESULT, pass->word_type, made, i, 0);
    }
    value_define(pass, old, found);
}

static void lower(lowering *pass, ir_ref old, const ir_instruction *instruction) {
    switch (instruction->opcode) {
    case IR_CONST:
    case IR_WIDE_CONST:
        value_lower_constant(pass, old);
        break;
    case IR_VARIABLE:
        value_lower_variable(pass, old);
        break;
    case IR_GET:
        value_lower_get(pass, old);
        break;
    case IR_SET:
        value_lower_set(pass, old);
        break;
    case IR_PHI:
        value_lower_phi(pass, old);
        break;
    case IR_SELECT:
        lower_select(pass, old, instruction);
        break;
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
        lower_shift(pass, old, instruction);
        break;
    case IR_COMPARE:
        lower_compare(pass, old, (cgen_predicate)instruction->c);
        break;
    case IR_TRUNC:
    case IR_ZEXT:
    case IR_SEXT:
        lower_resize(pass, old, instruction);
        break;
    case IR_LOAD:
        lower_load(pass, old, instruction);
        break;
    case IR_STORE:
        lower_store(pass, instruction);
        break;
    case IR_CMPXCHG:
        lower_compare_exchange(pass, old, instruction);
        break;
    case IR_CALL:
        calls_lower_call(pass, old);
        break;
    case IR_SWITCH:
        control_lower_switch(pass, old);
        break;
    default:
        if (instruction->opcode >= IR_FADD) {
            floats_lower(pass, old);
        } else {
            lower_arithmetic(pass, old, instruction);
        }
        break;
    }
}

static void visit(rewriter *sweep, ir_ref old) {
    lowering *pass = (lowering *)sweep;
    const ir_instruction *instruction = rewriter_old(sweep, old);
    if (old == pass->lowered_early) {
        return;
    }
    uint32_t work = ir_work_for(sweep->context, sweep->source->instructions, instruction);
    if (pass->own_abi && instruction->opcode == IR_PARAM) {
        calls_lower_param(pass, old);
    } else if (pass->own_abi && instruction->opcode == IR_RETURN) {
        calls_lower_return(pass, old);
    } else if (work & IR_NEEDS_LOWER_INT) {
        values_begin_instruction(pass, old);
        lower(pass, old, instruction);
        values_end_instruction(pass, old);
    } else if (work != 0) {
        error_set(&sweep->context->error, CGEN_ERROR_INTERNAL,
                  "lower-int: legalize left an illegal %s", ir_opcode_name(instruction->opcode));
    } else if (instruction->opcode == IR_BRANCH && control_is_fused_compare(pass, instruction->a)) {
        control_lower_branch(pass, instruction->a);
    } else {
        rewriter_copy(sweep, old);
    }
}

ir_function *pass_lower_int(pass_manager *manager, const ir_function *function) {
    static const rewriter_hooks hooks = {visit, value_after_phi, value_phi_input};
    cgen_context *context = manager->module->context;
    lowering pass = {
        .target = &context->target,
        .word_type = ir_word_type(context),
        .word_bits = 8U * context->target.layout.pointer_size,
        .word_size = context->target.layout.pointer_size,
    };
    const ir_abi *abi = ir_signature_abi(context, function->signature);
    if (!abi || !rewriter_start(&pass.sweep, manager, function)) {
        return NULL;
    }
    pass.builder = pass.sweep.builder;
    pass.builder->possible_work = 0;
    if (abi->is_in_words && !(function->flags & IR_FUNCTION_PARTS)) {
        pass.own_abi = abi;
        pass.builder->flags |= IR_FUNCTION_PARTS;
    }
    pass.values =
        ARENA_ZEROED(&context->scratch, struct lowered_value *, function->instruction_count);
    return rewriter_finish(&pass.sweep, &hooks);
}
