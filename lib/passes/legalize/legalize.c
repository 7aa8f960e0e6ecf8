/* The legalize pass: sends each instruction that has work to the file that knows it, and moves
 * values through phis, variables and selects. */
#include "passes/legalize/simd.h"

static void split_by_shape(legalizer *pass, ir_ref old, const shape *form) {
    ir_type_id types[MAX_PIECES];
    for (uint32_t i = 0; i < form->count; i++) {
        types[i] = legal_piece_type(pass, form->leaves[i].type);
    }
    rewriter_split(&pass->sweep, old, types, form->count);
}

/* A phi in memory has two slots. Predecessors fill the first, and its block copies that to the
 * second, so that no phi is overwritten while another one still has to read it. */
static held phi_entrance(legalizer *pass, ir_ref phi) {
    ir_type_id type = old_type(pass, phi);
    if (pass->phi_slots[phi] == 0) {
        pass->phi_slots[phi] = legal_new_slot(pass, type, 0).image.address;
    }
    place entrance = {pass->phi_slots[phi], ir_aligned(type_of(pass, type)->alignment)};
    return legal_in_memory(pass, type, entrance, HELD_SHARED);
}

static bool is_in_memory(legalizer *pass, ir_ref old) {
    ir_type_id type = old_type(pass, old);
    return !ir_is_bits_kind(type_of(pass, type)) && legal_shape(pass, type)->in_memory &&
           !legal_is_packed(pass, type);
}

static ir_span phi_input(rewriter *sweep, ir_ref phi, ir_ref input) {
    legalizer *pass = (legalizer *)sweep;
    if (legal_is_packed(pass, old_type(pass, phi))) {
        return simd_phi_input(pass, input);
    }
    if (!is_in_memory(pass, phi)) {
        return rewriter_pieces(sweep, input);
    }
    held value = legal_hold(pass, input);
    legal_store(pass, phi_entrance(pass, phi).image, &value);
    return (ir_span){0};
}

static void after_phi(rewriter *sweep, ir_ref phi) {
    legalizer *pass = (legalizer *)sweep;
    if (is_in_memory(pass, phi)) {
        held entrance = phi_entrance(pass, phi);
        held value = legal_own(pass, &entrance);
        legal_define(pass, phi, &value);
    }
}

/* A variable in memory is a slot, and a GET copies it. */
static void visit_variable_use(legalizer *pass, ir_ref old) {
    const ir_instruction *instruction = rewriter_old(&pass->sweep, old);
    if (!is_in_memory(pass, instruction->a)) {
        rewriter_copy_pieces(&pass->sweep, old);
        return;
    }
    held variable = legal_hold(pass, instruction->a);
    if (instruction->opcode == IR_SET) {
        held value = legal_hold(pass, instruction->b);
        legal_store(pass, variable.image, &value);
    } else if (!legal_is_borrowed(pass, old)) {
        held value = legal_own(pass, &variable);
        legal_define(pass, old, &value);
    }
}

static void visit_phi_or_variable(legalizer *pass, ir_ref old) {
    const ir_instruction *instruction = rewriter_old(&pass->sweep, old);
    const shape *form = legal_shape(pass, instruction->type);
    if (!form->in_memory) {
        split_by_shape(pass, old, form);
    } else if (instruction->opcode == IR_VARIABLE) {
        place slot = legal_new_slot(pass, instruction->type, 0).image;
        legal_clear_bytes(pass, slot, type_of(pass, instruction->type)->size);
        rewriter_set(&pass->sweep, old, slot.address);
    }
}

static held select_whole(legalizer *pass, const ir_instruction *select) {
    ir_ref condition = rewriter_value(&pass->sweep, select->a);
    held result = legal_hold(pass, select->b);
    held other = legal_hold(pass, select->c);
    if (result.how == HELD_IN_PIECES) {
        for (uint32_t i = 0; i < result.shape->count; i++) {
            result.pieces[i] = legal_select(pass, condition, result.pieces[i], other.pieces[i]);
        }
        return result;
    }
    place image = legal_image(pass, &result);
    ir_ref if_false = legal_image(pass, &other).address;
    image.address = ir_select(pass->builder, condition, image.address, if_false);
    return legal_in_memory(pass, select->type, image, HELD_SHARED);
}

static held compute(legalizer *pass, const ir_instruction *instruction) {
    const rewriter *sweep = &pass->sweep;
    ir_type_id operand_type = old_type(pass, instruction->a);
    if (type_of(pass, operand_type)->kind == CGEN_KIND_VECTOR) {
        return legal_lanewise(pass, instruction);
    }
    if (instruction->opcode == IR_SELECT) {
        return select_whole(pass, instruction);
    }
    uint32_t count = operand_count(instruction->opcode);
    scalar_operation operation = {instruction->opcode,
                                  instruction->type,
                                  operand_type,
                                  rewriter_value(sweep, instruction->a),
                                  count > 1 ? rewriter_value(sweep, instruction->b) : 0,
                                  count > 2 ? rewriter_value(sweep, instruction->c)
                                            : instruction->c};
    return legal_scalar_value(pass, instruction->type, legal_scalar(pass, operation));
}

static place accessed_place(const legalizer *pass, const ir_instruction *access) {
    return (place){rewriter_value(&pass->sweep, access->a), access->c};
}

static held value_of(legalizer *pass, const ir_instruction *instruction) {
    switch (instruction->opcode) {
    case IR_CONST:
    case IR_WIDE_CONST:
    case IR_ZERO:
    case IR_IMAGE:
        return legal_constant(pass, instruction);
    case IR_LOAD:
        return legal_in_memory(pass, instruction->type, accessed_place(pass, instruction),
                               HELD_BORROWED);
    case IR_AGGREGATE:
        return legal_aggregate(pass, instruction);
    case IR_EXTRACT: {
        held whole = legal_hold(pass, instruction->a);
        return legal_extract(pass, &whole, instruction->b);
    }
    case IR_INSERT: {
        held whole = legal_hold(pass, instruction->a);
        held member = legal_hold(pass, instruction->b);
        return legal_insert(pass, &whole, instruction->c, &member);
    }
    case IR_BITCAST: {
        held value = legal_hold(pass, instruction->a);
        return legal_bitcast(pass, instruction->type, &value);
    }
    case IR_EXTRACT_LANE:
    case IR_INSERT_LANE:
    case IR_SPLAT:
    case IR_SHUFFLE:
    case IR_REDUCE:
        return legal_vector_operation(pass, instruction);
    default:
        return compute(pass, instruction);
    }
}

static void rewrite(legalizer *pass, ir_ref old) {
    const ir_instruction *instruction = rewriter_old(&pass->sweep, old);
    switch (instruction->opcode) {
    case IR_PHI:
    case IR_VARIABLE:
        visit_phi_or_variable(pass, old);
        break;
    case IR_GET:
    case IR_SET:
        visit_variable_use(pass, old);
        break;
    case IR_STORE: {
        held value = legal_hold(pass, instruction->b);
        legal_store(pass, accessed_place(pass, instruction), &value);
        break;
    }
    case IR_ATOMIC_LOAD:
    case IR_ATOMIC_STORE:
    case IR_ATOMIC_RMW:
    case IR_CMPXCHG:
        rewriter_set(&pass->sweep, old, legal_atomic(pass, instruction));
        break;
    case IR_CALL:
        legal_visit_call(pass, old);
        break;
    case IR_VA_ARG:
        legal_visit_va_arg(pass, old);
        break;
    default:
        if (!legal_is_borrowed(pass, old)) {
            held value = value_of(pass, instruction);
            legal_define(pass, old, &value);
        }
    }
}

static void visit(rewriter *sweep, ir_ref old) {
    legalizer *pass = (legalizer *)sweep;
    const ir_instruction *instruction = rewriter_old(sweep, old);
    if (instruction->opcode == IR_RETURN && old == pass->ended_return) {
        return;
    }
    pass->current = old >= ir_leaf_count(sweep->source) && instruction->opcode != IR_PHI ? old : 0;
    if (pass->abi && instruction->opcode == IR_PARAM) {
        legal_visit_param(pass, old);
    } else if (pass->abi && instruction->opcode == IR_RETURN) {
        legal_visit_return(pass, old);
    } else if (ir_work_for(pass->context, sweep->source->instructions, instruction) &
               (IR_NEEDS_LEGALIZE | IR_HAS_SOFT_FLOATS)) {
        if (!pass->target->simd || !simd_rewrite(pass, old)) {
            rewrite(pass, old);
        }
    } else {
        rewriter_copy(sweep, old);
    }
    pass->current = 0;
}

ir_function *pass_legalize(pass_manager *manager, const ir_function *function) {
    static const rewriter_hooks hooks = {
        .visit = visit, .after_phi = after_phi, .phi_input = phi_input};
    cgen_context *context = manager->module->context;
    const ir_abi *abi = ir_signature_abi(context, function->signature);
    legalizer pass = {.context = context, .target = &context->target};
    if (!abi || !rewriter_start(&pass.sweep, manager, function)) {
        return NULL;
    }
    pass.builder = pass.sweep.builder;
    pass.builder->possible_work = IR_NEEDS_LOWER_INT;
    pass.owns_slot = ARENA_ZEROED(&context->scratch, uint8_t, function->instruction_count);
    pass.phi_slots = ARENA_ZEROED(&context->scratch, ir_ref, function->instruction_count);
    if (!abi->is_direct && !(function->flags & IR_FUNCTION_PARTS)) {
        pass.abi = abi;
        pass.param_parts = ARENA_ZEROED(&context->scratch, ir_ref, abi->param_count);
        pass.builder->flags |= IR_FUNCTION_PARTS;
    }
    /* If an allocation has failed, the sweep visits nothing. */
    return rewriter_finish(&pass.sweep, &hooks);
}
