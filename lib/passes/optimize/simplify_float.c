/* The rules for floats. Each keeps every result exact, but for which NaN it is. */
#include "passes/optimize/simplify.h"

/* The opposite of `value`, if that costs less than `value` does; else 0. */
static ir_ref cheaper_opposite(simplifier *work, ir_ref value) {
    graph *self = work->self;
    const ir_instruction it = *graph_at(self, value);
    if (it.opcode != IR_FMUL || !simplify_has_one_use(self, value)) {
        return it.opcode == IR_FNEG ? it.a : 0;
    }
    if (graph_opcode(self, it.a) == IR_FNEG) {
        return simplify_binary(work, IR_FMUL, graph_at(self, it.a)->a, it.b);
    }
    return graph_opcode(self, it.b) == IR_FNEG
               ? simplify_binary(work, IR_FMUL, it.a, graph_at(self, it.b)->a)
               : 0;
}

/* FADD and FSUB. */
ir_ref simplify_float_sum(simplifier *work, ir_instruction it) {
    ir_ref opposite = cheaper_opposite(work, it.b);
    if (opposite) {
        return simplify_binary(work, it.opcode == IR_FADD ? IR_FSUB : IR_FADD, it.a, opposite);
    }
    opposite = it.opcode == IR_FADD ? cheaper_opposite(work, it.a) : 0;
    return opposite ? simplify_binary(work, IR_FSUB, it.b, opposite) : 0;
}

/* The reciprocal of a power of two is exact, if both are normal. */
ir_ref simplify_float_divide(simplifier *work, ir_instruction it) {
    uint64_t bits;
    if ((it.type != IR_F32 && it.type != IR_F64) || !graph_constant(work->self, it.b, &bits)) {
        return 0;
    }
    uint32_t fraction = it.type == IR_F32 ? 23 : 52;
    uint64_t all = it.type == IR_F32 ? 0xFF : 0x7FF, exponent = bits >> fraction & all;
    if (bits & low_mask(fraction) || exponent == 0 || exponent >= all - 1) {
        return 0;
    }
    return simplify_with_constant(work, IR_FMUL, it.a,
                                  bits ^ (exponent ^ (all - 1 - exponent)) << fraction);
}
