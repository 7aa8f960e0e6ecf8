/* The rules for addresses, casts and aggregates. An address ends up as a base, its indices, and
 * then one offset, which alias analysis and the address modes both want. */
#include "passes/optimize/simplify.h"

enum {
    MAX_INSERTS_PASSED = 16,
    MAX_INPUTS_SEEN = 4
};

static ir_ref offset_by(simplifier *work, ir_ref pointer, int64_t bytes) {
    return simplify_emit(work, IR_PTR_OFFSET, IR_POINTER, pointer, (uint32_t)bytes, 0);
}

static ir_ref index_by(simplifier *work, ir_ref pointer, ir_ref index, uint64_t scale) {
    return simplify_emit(work, IR_PTR_INDEX, IR_POINTER, pointer, index, (uint32_t)scale);
}

ir_ref simplify_offset(simplifier *work, ir_instruction it) {
    const ir_instruction base = *graph_at(work->self, it.a);
    int64_t sum = (int64_t)(int32_t)base.b + (int32_t)it.b;
    if (it.b == 0) {
        return it.a;
    }
    if ((base.opcode != IR_SYMBOL && base.opcode != IR_PTR_OFFSET) || !fits_signed(sum, 32)) {
        return 0;
    }
    return base.opcode == IR_SYMBOL
               ? graph_leaf(work->self,
                            (ir_instruction){IR_SYMBOL, IR_POINTER, base.a, (uint32_t)sum, 0})
               : offset_by(work, base.a, sum);
}

static bool may_be_input_of(graph *self, ir_ref phi, ir_ref value) {
    uint32_t at = graph_opcode(self, phi) == IR_PHI ? graph_at(self, phi)->a : 0;
    for (uint32_t seen = 0;
         at && seen < MAX_INPUTS_SEEN && graph_resolve(self, self->inputs.items[at].value) != value;
         seen++) {
        at = self->inputs.items[at].next_of_phi;
    }
    return at != 0;
}

/* Whether the index is some value, extended or not, plus a small constant. The next value of a
 * counter is left whole, or the counter would have to outlive it. */
static bool splits_index(graph *self, ir_ref index, ir_ref *rest, int64_t *steps) {
    const ir_instruction *extension = graph_at(self, index);
    bool is_extended = extension->opcode == IR_SEXT || extension->opcode == IR_ZEXT;
    ir_ref sum = is_extended ? extension->a : index;
    uint64_t constant;
    if (!graph_is_integer(graph_type(self, sum)) ||
        !simplify_match(self, sum, IR_ADD, rest, &constant) ||
        (!simplify_has_one_use(self, sum) && may_be_input_of(self, *rest, sum))) {
        return false;
    }
    *steps = sign_extend(constant, graph_bits(self, graph_type(self, sum)));
    uint32_t flags = graph_at(self, sum)->c;
    bool is_exact = extension->opcode == IR_SEXT
                        ? flags & IR_NO_SIGNED_OVERFLOW
                        : *steps >= 0 && (flags & IR_NO_UNSIGNED_OVERFLOW ||
                                          graph_is_never_negative(self, *rest));
    return (!is_extended || is_exact) && fits_signed(*steps, 24);
}

/* Moves a factor from the index to the scale, unless that makes an address mode harder and the
 * address is not there already. */
static ir_ref merge_scale(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    ir_ref rest;
    uint64_t factor, scales = self->program->manager->index_scales;
    if (simplify_match(self, it.b, IR_SHL, &rest, &factor) && factor < 24) {
        factor = UINT64_C(1) << factor;
    } else if (!simplify_match(self, it.b, IR_MUL, &rest, &factor) || factor == 0 ||
               factor > INT32_MAX) {
        return 0;
    }
    uint64_t scale = factor * it.c;
    bool was_mode = is_power_of_two(it.c) && (scales & it.c);
    bool gains = (is_power_of_two(scale) && (scales & scale)) ||
                 (!was_mode && simplify_has_one_use(self, it.b));
    if (scale > INT32_MAX) {
        return 0;
    }
    const ir_instruction merged = {IR_PTR_INDEX, IR_POINTER, it.a, rest, (uint32_t)scale};
    return gains ? index_by(work, it.a, rest, scale) : simplify_find(work, merged);
}

ir_ref simplify_index(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    const ir_instruction base = *graph_at(self, it.a), index = *graph_at(self, it.b);
    if (index.opcode == IR_CONST) {
        int64_t bytes = sign_extend(ir_constant_bits(&index) * it.c, graph_bits(self, IR_POINTER));
        self->needs |= graph_opcode(self, base.opcode == IR_PTR_OFFSET ? base.a : it.a) == IR_SLOT
                           ? NEEDS_PROMOTION
                           : 0;
        return fits_signed(bytes, 32) ? offset_by(work, it.a, bytes) : 0;
    }
    if (base.opcode == IR_PTR_OFFSET) {
        return offset_by(work, index_by(work, base.a, it.b, it.c), (int32_t)base.b);
    }
    ir_ref rest;
    int64_t steps;
    if (splits_index(self, it.b, &rest, &steps) && fits_signed(steps * it.c, 32)) {
        rest = simplify_resize(work, index.type, rest, index.opcode);
        return offset_by(work, index_by(work, it.a, rest, it.c), steps * it.c);
    }
    return merge_scale(work, it);
}

/* PTR_TO_INT, INT_TO_PTR and BITCAST. */
ir_ref simplify_convert(simplifier *work, ir_instruction it) {
    const ir_instruction *source = graph_at(work->self, it.a);
    ir_opcode inverse = it.opcode == IR_PTR_TO_INT   ? IR_INT_TO_PTR
                        : it.opcode == IR_INT_TO_PTR ? IR_PTR_TO_INT
                                                     : IR_BITCAST;
    return source->opcode == inverse && graph_type(work->self, source->a) == it.type ? source->a
                                                                                     : 0;
}

ir_ref simplify_extract(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    cgen_kind kind = ir_type_of(self->context, graph_type(self, it.a))->kind;
    ir_ref whole = it.a;
    if (kind == CGEN_KIND_UNION || kind == CGEN_KIND_PACKED_UNION) {
        return 0;
    }
    for (uint32_t step = 0; step < MAX_INSERTS_PASSED && graph_opcode(self, whole) == IR_INSERT;
         step++) {
        if (graph_at(self, whole)->c == it.b) {
            return graph_at(self, whole)->b;
        }
        whole = graph_at(self, whole)->a;
    }
    return whole != it.a ? simplify_emit(work, IR_EXTRACT, it.type, whole, it.b, 0) : 0;
}
