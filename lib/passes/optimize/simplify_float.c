/* The rules for floats. Each keeps every result exact, but for which NaN it is. */
#include "passes/optimize/simplify.h"

enum {
    MAX_SIGN_STEPS = 24
};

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

/* Whether the f32 or f64 `value` is sure to be a zero of either sign, above zero, or a NaN. */
static bool is_never_below_zero(graph *self, ir_ref value) {
    ir_ref pending[MAX_SIGN_STEPS + 1] = {value};
    uint32_t count = 1;
    for (uint32_t steps = 0; count && steps < MAX_SIGN_STEPS; steps++) {
        const ir_instruction it = *graph_at(self, graph_resolve(self, pending[--count]));
        if (it.opcode == IR_FADD || (it.opcode == IR_FMUL && it.a != it.b)) {
            pending[count++] = it.a;
            pending[count++] = it.b;
        } else if (it.opcode == IR_SELECT) {
            pending[count++] = it.b;
            pending[count++] = it.c;
        } else if (it.opcode == IR_CONST) {
            if (ir_constant_bits(&it) >> (graph_bits(self, it.type) - 1)) {
                return false;
            }
        } else if (it.opcode == IR_BITCAST) {
            if (!graph_is_integer(graph_type(self, it.a)) || !graph_is_never_negative(self, it.a)) {
                return false;
            }
        } else if (it.opcode != IR_FMUL && it.opcode != IR_FABS && it.opcode != IR_SQRT &&
                   it.opcode != IR_UINT_TO_FLOAT) {
            return false;
        }
    }
    return count == 0;
}

/* This test guards each square root in C, for the sake of errno. */
ir_ref simplify_float_compare(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    ir_type_id type = graph_type(self, it.a);
    uint64_t bound;
    return (it.c & ~1U) == CGEN_FLT && (type == IR_F32 || type == IR_F64) &&
                   graph_constant(self, it.b, &bound) && bound == 0 &&
                   is_never_below_zero(self, it.a)
               ? graph_const(self, IR_U1, it.c != CGEN_FLT)
               : 0;
}
