/* Known bits, and the rules for integer arithmetic. */
#include "passes/optimize/simplify.h"

enum {
    MAX_STRIPPED = 4
};

/* All the bits up to the highest of `ones`, and all those from its lowest. */
static inline uint64_t bits_up_to(uint64_t ones) {
    return ones ? low_mask(highest_bit(ones) + 1) : 0;
}

static inline uint64_t bits_from(uint64_t ones) {
    return ones | -ones;
}

static ALWAYS_INLINE uint64_t ones_of_sum(const ir_instruction *it, uint64_t left, uint64_t right) {
    bool multiplies = it->opcode == IR_MUL;
    uint64_t most, sign = graph_sign_bit(it->type);
    bool overflows = multiplies ? __builtin_mul_overflow(left, right, &most)
                                : __builtin_add_overflow(left, right, &most);
    uint64_t low =
        multiplies ? bits_from((left & -left) * (right & -right)) : bits_from(left | right);
    bool stays_positive = it->c & IR_NO_SIGNED_OVERFLOW && !((left | right) & sign);
    return low & (overflows ? UINT64_MAX : bits_up_to(most)) &
           (stays_positive ? ~sign : UINT64_MAX);
}

static ALWAYS_INLINE uint64_t ones_of_shift(const graph *self, const ir_instruction *it,
                                            uint64_t left) {
    uint64_t count, sign = graph_sign_bit(it->type);
    uint32_t bits = graph_bits(self, it->type);
    bool is_fixed = graph_constant(self, it->b, &count) && count < bits;
    if (it->opcode == IR_SHL) {
        bool stays_positive = it->c & IR_NO_SIGNED_OVERFLOW && !(left & sign);
        return (is_fixed ? left << count : bits_from(left)) & (stays_positive ? ~sign : UINT64_MAX);
    }
    if (it->opcode == IR_ASHR && (left & sign)) {
        return UINT64_MAX;
    }
    return is_fixed ? left >> count : bits_up_to(left);
}

static ALWAYS_INLINE uint64_t ones_of(const graph *self, const ir_instruction *it) {
    if (it->opcode == IR_SELECT) {
        return graph_ones(self, it->b) | graph_ones(self, it->c);
    }
    if (it->opcode > IR_SEXT || !graph_is_integer(graph_type(self, it->a))) {
        return UINT64_MAX;
    }
    uint64_t left = graph_ones(self, it->a);
    switch (it->opcode) {
    case IR_ADD:
    case IR_MUL:
        return ones_of_sum(it, left, graph_ones(self, it->b));
    case IR_SUB:
        return bits_from(left | graph_ones(self, it->b));
    case IR_UDIV:
        return bits_up_to(left);
    case IR_UREM:
    case IR_UMIN:
        return bits_up_to(left) & bits_up_to(graph_ones(self, it->b));
    case IR_AND:
        return left & graph_ones(self, it->b);
    case IR_OR:
    case IR_XOR:
    case IR_MIN:
    case IR_MAX:
    case IR_UMAX:
        return left | graph_ones(self, it->b);
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
        return ones_of_shift(self, it, left);
    case IR_CLZ:
    case IR_CTZ:
    case IR_POPCOUNT:
        return bits_up_to(graph_bits(self, it->type));
    case IR_TRUNC:
    case IR_ZEXT:
        return left;
    case IR_SEXT:
        return (uint64_t)sign_extend(left, graph_bits(self, graph_type(self, it->a)));
    default:
        return UINT64_MAX;
    }
}

uint64_t simplify_zeros(const graph *self, ir_instruction it) {
    return ~ones_of(self, &it) & graph_mask(it.type);
}

/* A simpler value that exists already, and agrees with `value` in the `wanted` bits. */
static ir_ref strip(const graph *self, ir_ref value, uint64_t wanted) {
    for (uint32_t step = 0; step < MAX_STRIPPED; step++) {
        const ir_instruction *it = graph_at(self, value);
        uint64_t constant, seen = it->opcode == IR_ADD ? bits_up_to(wanted) : wanted;
        bool joins = it->opcode == IR_OR || it->opcode == IR_XOR || it->opcode == IR_ADD;
        if (joins ? !(graph_ones(self, it->b) & seen)
                  : it->opcode == IR_AND && graph_constant(self, it->b, &constant) &&
                        !(wanted & ~constant)) {
            value = it->a;
        } else if (joins && !(graph_ones(self, it->a) & seen)) {
            value = it->b;
        } else {
            break;
        }
    }
    return value;
}

static ir_ref without_extension(const graph *self, ir_ref value) {
    const ir_instruction *it = graph_at(self, value);
    return it->opcode == IR_ZEXT && graph_type(self, it->a) >= IR_U8 ? it->a : value;
}

/* Whether `other` is the width less `count`, as far as a shift can tell. */
static bool is_opposite_count(const graph *self, ir_ref count, ir_ref other, uint32_t bits) {
    count = strip(self, without_extension(self, count), bits - 1);
    const ir_instruction *it =
        graph_at(self, strip(self, without_extension(self, other), bits - 1));
    uint64_t constant;
    return it->opcode == IR_NEG ? strip(self, it->a, bits - 1) == count
                                : it->opcode == IR_SUB && graph_constant(self, it->a, &constant) &&
                                      constant == bits && strip(self, it->b, bits - 1) == count;
}

static ALWAYS_INLINE ir_ref match_rotation(simplifier *work, const ir_instruction *it) {
    graph *self = work->self;
    bool is_in_order = graph_opcode(self, it->a) == IR_SHL;
    if (graph_opcode(self, it->b) != (is_in_order ? IR_LSHR : IR_SHL)) {
        return 0;
    }
    const ir_instruction up = *graph_at(self, is_in_order ? it->a : it->b);
    const ir_instruction down = *graph_at(self, is_in_order ? it->b : it->a);
    if (down.opcode != IR_LSHR || up.a != down.a || !graph_is_native(self, IR_ROTR, it->type)) {
        return 0;
    }
    uint32_t bits = graph_bits(self, it->type);
    uint64_t left, right;
    if (graph_constant(self, up.b, &left) && graph_constant(self, down.b, &right)) {
        return left && left < bits && left + right == bits
                   ? simplify_binary(work, IR_ROTR, up.a, down.b)
                   : 0;
    }
    if (it->opcode == IR_OR && is_opposite_count(self, down.b, up.b, bits)) {
        return simplify_binary(work, IR_ROTR, up.a, down.b);
    }
    return it->opcode == IR_OR && is_opposite_count(self, up.b, down.b, bits)
               ? simplify_binary(work, IR_ROTL, up.a, up.b)
               : 0;
}

static ir_ref add_constant(simplifier *work, ir_instruction it, uint64_t constant) {
    graph *self = work->self;
    ir_ref inner;
    uint64_t first, sign = graph_sign_bit(it.type);
    if (constant == 0) {
        return it.a;
    }
    if (!simplify_match(self, it.a, IR_ADD, &inner, &first)) {
        return 0;
    }
    uint64_t sum = first + constant;
    uint32_t kept = (first ^ sum) & (constant ^ sum) & sign ? 0 : IR_NO_SIGNED_OVERFLOW;
    kept &= it.c & graph_at(self, it.a)->c;
    return simplify_emit(work, IR_ADD, it.type, inner, graph_const(self, it.type, sum), kept);
}

ir_ref simplify_add(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    const ir_instruction left = *graph_at(self, it.a), right = *graph_at(self, it.b);
    if (right.opcode == IR_CONST) {
        return add_constant(work, it, ir_constant_bits(&right));
    }
    if (right.opcode == IR_NEG || left.opcode == IR_NEG) {
        return right.opcode == IR_NEG ? simplify_binary(work, IR_SUB, it.a, right.a)
                                      : simplify_binary(work, IR_SUB, it.b, left.a);
    }
    if (left.opcode == IR_SUB && left.b == it.b) {
        return left.a;
    }
    return right.opcode == IR_SUB && right.b == it.a ? right.a : match_rotation(work, &it);
}

/* The distance between a pointer and one that was derived from it. */
static ir_ref subtract_pointers(simplifier *work, ir_type_id type, ir_ref far, ir_ref near) {
    const ir_instruction step = *graph_at(work->self, far);
    if (step.a != near) {
        return 0;
    }
    if (step.opcode == IR_PTR_OFFSET) {
        return graph_const(work->self, type, (uint64_t)(int32_t)step.b);
    }
    return step.opcode == IR_PTR_INDEX ? simplify_with_constant(work, IR_MUL, step.b, step.c) : 0;
}

ir_ref simplify_subtract(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    const ir_instruction left = *graph_at(self, it.a), right = *graph_at(self, it.b);
    if (right.opcode == IR_CONST) {
        uint64_t constant = ir_constant_bits(&right);
        return simplify_emit(work, IR_ADD, it.type, it.a, graph_const(self, it.type, -constant),
                             constant == graph_sign_bit(it.type) ? 0
                                                                 : it.c & IR_NO_SIGNED_OVERFLOW);
    }
    if (it.a == it.b) {
        return graph_const(self, it.type, 0);
    }
    if (left.opcode == IR_CONST && ir_constant_bits(&left) == 0) {
        return simplify_unary(work, IR_NEG, it.b);
    }
    if (left.opcode == IR_ADD && (left.a == it.b || left.b == it.b)) {
        return left.a == it.b ? left.b : left.a;
    }
    if (right.opcode == IR_SUB && right.a == it.a) {
        return right.b;
    }
    if (right.opcode == IR_NEG) {
        return simplify_binary(work, IR_ADD, it.a, right.a);
    }
    return left.opcode == IR_PTR_TO_INT && right.opcode == IR_PTR_TO_INT
               ? subtract_pointers(work, it.type, left.a, right.a)
               : 0;
}

ir_ref simplify_multiply(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    uint64_t factor, first;
    ir_ref inner;
    if (!graph_constant(self, it.b, &factor) || factor == 0) {
        return 0;
    }
    if (is_power_of_two(factor)) {
        return simplify_emit(work, IR_SHL, it.type, it.a,
                             graph_const(self, it.type, lowest_bit(factor)),
                             IR_UNCHECKED | (factor == graph_sign_bit(it.type) ? 0 : it.c));
    }
    if (factor == graph_mask(it.type)) {
        return simplify_unary(work, IR_NEG, it.a);
    }
    return simplify_match(self, it.a, IR_MUL, &inner, &first) && simplify_has_one_use(self, it.a)
               ? simplify_with_constant(work, IR_MUL, inner, first * factor)
               : 0;
}

ir_ref simplify_and(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    uint64_t mask, first;
    ir_ref inner;
    if (!graph_constant(self, it.b, &mask)) {
        return it.a == it.b ? it.a : 0;
    }
    if (!(graph_ones(self, it.a) & ~mask)) {
        return it.a;
    }
    if (simplify_match(self, it.a, IR_AND, &inner, &first)) {
        return simplify_with_constant(work, IR_AND, inner, first & mask);
    }
    if (simplify_match(self, it.a, IR_OR, &inner, &first) && !(mask & ~first)) {
        return it.b;
    }
    const ir_instruction left = *graph_at(self, it.a);
    if (left.opcode == IR_SEXT && graph_is_integer(graph_type(self, left.a)) &&
        mask == graph_mask(graph_type(self, left.a))) {
        return simplify_resize(work, it.type, left.a, IR_ZEXT);
    }
    inner = strip(self, it.a, mask);
    return inner != it.a ? simplify_binary(work, IR_AND, inner, it.b) : 0;
}

/* OR and XOR. */
ir_ref simplify_or(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    uint64_t bits, first;
    ir_ref inner;
    if (it.a == it.b) {
        return it.opcode == IR_OR ? it.a : graph_const(self, it.type, 0);
    }
    if (!graph_constant(self, it.b, &bits)) {
        ir_ref rotation = it.type == IR_U1 ? 0 : match_rotation(work, &it);
        return rotation || it.opcode != IR_OR ? rotation : simplify_bytes(work, it);
    }
    if (bits == 0 || (it.opcode == IR_OR && !(graph_ones(self, it.a) & ~bits))) {
        return bits ? it.b : it.a;
    }
    if (bits == graph_mask(it.type)) {
        return simplify_unary(work, IR_NOT, it.a);
    }
    if (simplify_match(self, it.a, it.opcode, &inner, &first)) {
        return simplify_with_constant(work, it.opcode, inner,
                                      it.opcode == IR_OR ? first | bits : first ^ bits);
    }
    const ir_instruction left = *graph_at(self, it.a);
    if (it.opcode == IR_XOR && bits == 1 && left.opcode == IR_ZEXT &&
        graph_type(self, left.a) == IR_U1) {
        return simplify_resize(work, it.type, simplify_unary(work, IR_NOT, left.a), IR_ZEXT);
    }
    return 0;
}

static ir_ref shift_by_constant(simplifier *work, ir_instruction it, uint32_t count) {
    graph *self = work->self;
    uint32_t bits = graph_bits(self, it.type);
    uint64_t first, mask = graph_mask(it.type);
    ir_ref inner;
    if (simplify_match(self, it.a, it.opcode, &inner, &first) && first < bits) {
        return first + count < bits || it.opcode == IR_ASHR
                   ? simplify_with_constant(work, it.opcode, inner,
                                            min_u32((uint32_t)first + count, bits - 1))
                   : graph_const(self, it.type, 0);
    }
    if (it.opcode == IR_SHL) {
        bool undoes = (simplify_match(self, it.a, IR_LSHR, &inner, &first) ||
                       simplify_match(self, it.a, IR_ASHR, &inner, &first)) &&
                      first == count;
        if (undoes) {
            return simplify_with_constant(work, IR_AND, inner, mask << count);
        }
    } else if (simplify_match(self, it.a, IR_SHL, &inner, &first) && first == count) {
        if (it.opcode == IR_LSHR) {
            return simplify_with_constant(work, IR_AND, inner, mask >> count);
        }
        if (graph_at(self, it.a)->c & IR_NO_SIGNED_OVERFLOW) {
            return inner;
        }
    }
    inner = strip(self, it.a, it.opcode == IR_SHL ? mask >> count : mask << count & mask);
    return inner != it.a ? simplify_with_constant(work, it.opcode, inner, count) : 0;
}

ir_ref simplify_shift(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    uint32_t bits = graph_bits(self, it.type);
    uint64_t count;
    if (it.opcode == IR_ASHR && graph_is_never_negative(self, it.a)) {
        return simplify_emit(work, IR_LSHR, it.type, it.a, it.b, it.c);
    }
    if (graph_constant(self, it.b, &count)) {
        return count == 0 ? it.a : count < bits ? shift_by_constant(work, it, (uint32_t)count) : 0;
    }
    /* A checked shift masks its count anyway, which most machines do for nothing. */
    ir_ref plain = it.type >= IR_U32 ? strip(self, it.b, bits - 1) : it.b;
    return plain != it.b && graph_opcode(self, it.b) == IR_AND
               ? simplify_binary(work, it.opcode, it.a, plain)
               : 0;
}

ir_ref simplify_not(simplifier *work, ir_instruction it) {
    const ir_instruction source = *graph_at(work->self, it.a);
    if (source.opcode == IR_COMPARE || source.opcode == IR_FCOMPARE) {
        return simplify_emit(work, source.opcode, IR_U1, source.a, source.b, source.c ^ 1);
    }
    return source.opcode == IR_NOT ? source.a : 0;
}

ir_ref simplify_negate(simplifier *work, ir_instruction it) {
    const ir_instruction source = *graph_at(work->self, it.a);
    if (source.opcode == IR_SUB && simplify_has_one_use(work->self, it.a)) {
        return simplify_binary(work, IR_SUB, source.b, source.a);
    }
    return source.opcode == IR_NEG ? source.a : 0;
}

static bool is_extension(const graph *self, ir_ref value) {
    const ir_instruction *it = graph_at(self, value);
    return (it->opcode == IR_ZEXT || it->opcode == IR_SEXT) &&
           graph_is_integer(graph_type(self, it->a));
}

static bool narrows_freely(const graph *self, ir_ref value, ir_type_id type) {
    return graph_opcode(self, value) == IR_CONST ||
           (is_extension(self, value) && graph_type(self, graph_at(self, value)->a) == type);
}

/* Arithmetic that is only cut can be done at the narrow width, if that saves an extension. */
static ir_ref narrow_operation(simplifier *work, ir_ref value, ir_type_id type) {
    graph *self = work->self;
    const ir_instruction source = *graph_at(self, value);
    bool is_modular = (source.opcode >= IR_ADD && source.opcode <= IR_MUL) ||
                      (source.opcode >= IR_AND && source.opcode <= IR_XOR);
    if (!is_modular || !simplify_has_one_use(self, value) ||
        !graph_is_native(self, source.opcode, type) || !narrows_freely(self, source.a, type) ||
        !narrows_freely(self, source.b, type)) {
        return 0;
    }
    ir_ref left = simplify_resize(work, type, source.a, IR_ZEXT);
    return simplify_binary(work, source.opcode, left,
                           simplify_resize(work, type, source.b, IR_ZEXT));
}

ir_ref simplify_truncate(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    ir_ref value = strip(self, it.a, graph_mask(it.type));
    const ir_instruction source = *graph_at(self, value);
    if (is_extension(self, value) ||
        (source.opcode == IR_TRUNC && graph_is_integer(graph_type(self, source.a)))) {
        return simplify_resize(work, it.type, source.a, source.opcode);
    }
    return value != it.a ? simplify_resize(work, it.type, value, IR_ZEXT)
                         : narrow_operation(work, value, it.type);
}

ir_ref simplify_extend(simplifier *work, ir_instruction it) {
    graph *self = work->self;
    const ir_instruction source = *graph_at(self, it.a);
    if (is_extension(self, it.a) && (source.opcode == IR_ZEXT || it.opcode == IR_SEXT)) {
        return simplify_resize(work, it.type, source.a, source.opcode);
    }
    bool is_positive = graph_is_never_negative(self, it.a);
    if (source.opcode == IR_TRUNC && graph_is_integer(graph_type(self, source.a)) &&
        (it.opcode == IR_ZEXT || is_positive) &&
        graph_ones(self, source.a) <= graph_mask(source.type)) {
        return simplify_resize(work, it.type, source.a, IR_ZEXT);
    }
    /* Where the sign makes no difference, one of the two extensions is free. */
    ir_opcode better =
        source.type == IR_U32 && self->program->manager->sign_extends_u32 ? IR_SEXT : IR_ZEXT;
    return is_positive && it.opcode != better ? simplify_resize(work, it.type, it.a, better) : 0;
}
