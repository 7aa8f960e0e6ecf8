/* The rules for comparisons and selections. */
#include "passes/optimize/simplify.h"

#include "ir/meaning.h"
#include "passes/optimize/conditions.h"

static ir_ref compare(simplifier *work, uint32_t predicate, ir_ref left, ir_ref right) {
    return simplify_emit(work, IR_COMPARE, IR_U1, left, right, predicate);
}

static ir_ref compare_constant(simplifier *work, uint32_t predicate, ir_ref left, uint64_t right) {
    return compare(work, predicate, left,
                   graph_const(work->self, graph_type(work->self, left), right));
}

/* A value that is one of two constants, as the u1 `flag` says, compares as that does. */
static ir_ref compare_choice(simplifier *work, const condition *asked, ir_ref flag,
                             uint64_t if_true, uint64_t if_false) {
    uint32_t bits = graph_bits(work->self, graph_type(work->self, asked->left));
    bool when_true = meaning_narrow_test(asked->predicate, if_true, asked->constant, bits);
    bool when_false = meaning_narrow_test(asked->predicate, if_false, asked->constant, bits);
    return when_true == when_false ? graph_const(work->self, IR_U1, when_true)
           : when_true             ? flag
                                   : simplify_unary(work, IR_NOT, flag);
}

static ir_ref test_equality(simplifier *work, const condition *asked, ir_instruction left) {
    graph *self = work->self;
    uint64_t other;
    if (left.opcode < IR_ADD || left.opcode > IR_XOR) {
        return 0;
    }
    bool has_constant = graph_constant(self, left.b, &other);
    if (left.opcode == IR_AND && has_constant && other == asked->constant &&
        is_power_of_two(other)) {
        return compare_constant(work, asked->predicate ^ 1, asked->left, 0);
    }
    if (!simplify_has_one_use(self, asked->left)) {
        return 0;
    }
    if (has_constant && (left.opcode == IR_ADD || left.opcode == IR_XOR)) {
        return compare_constant(work, asked->predicate, left.a,
                                left.opcode == IR_ADD ? asked->constant - other
                                                      : asked->constant ^ other);
    }
    if (asked->constant == 0 && (left.opcode == IR_SUB || left.opcode == IR_XOR)) {
        return compare(work, asked->predicate, left.a, left.b);
    }
    /* A field is tested where it lies. */
    ir_ref whole;
    uint64_t count;
    if (left.opcode == IR_AND && has_constant && asked->constant == 0 &&
        simplify_match(self, left.a, IR_LSHR, &whole, &count) && count < 31 &&
        other <= (INT32_MAX & graph_mask(left.type)) >> count) {
        return compare_constant(work, asked->predicate,
                                simplify_with_constant(work, IR_AND, whole, other << count), 0);
    }
    return 0;
}

static ir_ref test_against_constant(simplifier *work, const condition *asked) {
    graph *self = work->self;
    const ir_instruction left = *graph_at(self, asked->left);
    uint64_t if_true, if_false;
    if (left.type == IR_U1) {
        return compare_choice(work, asked, asked->left, 1, 0);
    }
    if (left.opcode == IR_SELECT && graph_constant(self, left.b, &if_true) &&
        graph_constant(self, left.c, &if_false)) {
        return compare_choice(work, asked, left.a, if_true, if_false);
    }
    if (left.opcode == IR_ZEXT || left.opcode == IR_SEXT) {
        ir_type_id source = graph_type(self, left.a);
        if (source == IR_U1) {
            return compare_choice(work, asked, left.a,
                                  left.opcode == IR_ZEXT ? 1 : graph_mask(left.type), 0);
        }
        bool keeps_order =
            left.opcode == IR_SEXT || asked->predicate <= CGEN_NE || asked->predicate >= CGEN_ULT;
        return source == IR_U32 && keeps_order && asked->constant <= INT32_MAX
                   ? compare_constant(work, asked->predicate, left.a, asked->constant)
                   : 0;
    }
    if (asked->constant == 0 && asked->predicate >= CGEN_UGT) {
        return compare_constant(work, asked->predicate == CGEN_UGT ? CGEN_NE : CGEN_EQ, asked->left,
                                0);
    }
    if (left.opcode == IR_PTR_TO_INT && asked->constant == 0) {
        return compare_constant(work, asked->predicate, left.a, 0);
    }
    return asked->predicate <= CGEN_NE ? test_equality(work, asked, left) : 0;
}

/* `value` equals itself plus a bias, rounded down past that bias, when it is a multiple. That is
 * what a signed remainder of zero comes to. */
static ir_ref test_multiple(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    ir_ref sum;
    uint64_t kept;
    if (it.c > CGEN_NE || !simplify_match(self, it.b, IR_AND, &sum, &kept)) {
        return 0;
    }
    const ir_instruction *biased = graph_at(self, sum);
    uint64_t low = ~kept & graph_mask(biased->type);
    return biased->opcode == IR_ADD && biased->a == it.a && is_power_of_two(low + 1) &&
                   graph_ones(self, biased->b) <= low
               ? compare_constant(work, it.c, simplify_with_constant(work, IR_AND, it.a, low), 0)
               : 0;
}

ir_ref simplify_compare(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    condition asked = condition_comparing(self, it.a, it.b, it.c);
    verdict found = condition_by_itself(self, &asked);
    if (!found && self->nodes[it.a].tests) {
        found = condition_in_block(self, &asked, work->block);
    }
    if (found) {
        return graph_const(self, IR_U1, found == VERDICT_TRUE);
    }
    if (!asked.right) {
        return test_against_constant(work, &asked);
    }
    const ir_instruction left = *graph_at(self, it.a), right = *graph_at(self, it.b);
    if (left.opcode != right.opcode || left.opcode < IR_ZEXT || left.opcode > IR_INT_TO_PTR) {
        return test_multiple(work, it);
    }
    ir_type_id source = graph_type(self, left.a);
    bool keeps_order = left.opcode == IR_SEXT || left.opcode == IR_PTR_TO_INT ||
                       left.opcode == IR_INT_TO_PTR ||
                       (left.opcode == IR_ZEXT && (it.c <= CGEN_NE || it.c >= CGEN_ULT));
    return keeps_order && source == graph_type(self, right.a) && source >= IR_U32 &&
                   source <= IR_POINTER
               ? compare(work, it.c, left.a, right.a)
               : 0;
}

static ir_ref select_flag(simplifier *work, ir_instruction it) {
    uint64_t bit;
    if (graph_constant(work->self, it.c, &bit)) {
        return simplify_binary(work, bit ? IR_OR : IR_AND,
                               bit ? simplify_unary(work, IR_NOT, it.a) : it.a, it.b);
    }
    if (graph_constant(work->self, it.b, &bit)) {
        return simplify_binary(work, bit ? IR_OR : IR_AND,
                               bit ? it.a : simplify_unary(work, IR_NOT, it.a), it.c);
    }
    return 0;
}

/* Whether `larger` is `smaller` + 1. */
static bool is_next(const graph *self, ir_ref larger, ir_ref smaller) {
    ir_ref base;
    uint64_t one, other;
    if (graph_constant(self, larger, &one) && graph_constant(self, smaller, &other)) {
        return one - other == 1;
    }
    return simplify_match(self, larger, IR_ADD, &base, &one) && base == smaller && one == 1;
}

static ir_ref select_integer(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    bool rises = is_next(self, it.b, it.c);
    if (rises || is_next(self, it.c, it.b)) {
        ir_ref flag = rises ? it.a : simplify_unary(work, IR_NOT, it.a);
        return simplify_binary(work, IR_ADD, rises ? it.c : it.b,
                               simplify_resize(work, it.type, flag, IR_ZEXT));
    }
    const ir_instruction test = *graph_at(self, it.a);
    bool is_in_order = test.a == it.b && test.b == it.c;
    if (test.opcode != IR_COMPARE || (!is_in_order && (test.a != it.c || test.b != it.b))) {
        return 0;
    }
    if (test.c <= CGEN_NE) {
        return test.c == CGEN_EQ ? it.c : it.b;
    }
    bool is_less =
        test.c == CGEN_SLT || test.c == CGEN_SLE || test.c == CGEN_ULT || test.c == CGEN_ULE;
    ir_opcode opcode = (test.c >= CGEN_ULT ? IR_UMIN : IR_MIN) + (is_less != is_in_order);
    return graph_is_native(self, opcode, it.type) ? simplify_binary(work, opcode, test.a, test.b)
                                                  : 0;
}

/* Float constants are made in integer registers, where choosing between them needs no branch. */
static ir_ref select_float(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    ir_type_id integer = it.type == IR_F32 ? IR_U32 : IR_U64;
    uint64_t if_true, if_false;
    if (!graph_constant(self, it.b, &if_true) || !graph_constant(self, it.c, &if_false) ||
        !graph_is_native(self, IR_BITCAST, it.type) || !graph_is_native(self, IR_SELECT, integer)) {
        return 0;
    }
    ir_ref first = graph_const(self, integer, if_true);
    ir_ref bits =
        simplify_emit(work, IR_SELECT, integer, it.a, first, graph_const(self, integer, if_false));
    return simplify_emit(work, IR_BITCAST, it.type, bits, 0, 0);
}

ir_ref simplify_select(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    if (it.b == it.c || graph_type(self, it.a) != IR_U1) {
        return it.b == it.c ? it.b : 0;
    }
    if (graph_opcode(self, it.a) == IR_NOT) {
        return simplify_emit(work, IR_SELECT, it.type, graph_at(self, it.a)->a, it.c, it.b);
    }
    if (it.type == IR_F32 || it.type == IR_F64) {
        return select_float(work, it);
    }
    return it.type == IR_U1            ? select_flag(work, it)
           : graph_is_integer(it.type) ? select_integer(work, it)
                                       : 0;
}
