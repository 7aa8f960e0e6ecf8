/* The operations that the table gives a typing rule, with operands that keep their preconditions,
 * and a few idioms that chance would seldom spell. */
#include "fuzz/generator.h"

#include "ir/operations.h"

#include <math.h>

enum {
    MAX_TRIES = 64,
    MAX_EXPONENT = 1000
};

#define SIGNED_FLAGS (CGEN_NO_SIGNED_OVERFLOW | CGEN_TRAP_SIGNED)
#define UNSIGNED_FLAGS (CGEN_NO_UNSIGNED_OVERFLOW | CGEN_TRAP_UNSIGNED)

typedef struct request {
    cgen_op op;
    cgen_type type;         /* of a conversion's result, else invalid */
    cgen_value left, right; /* `right` may be invalid */
    uint64_t flags;
} request;

/* The signed ones. */
static const cgen_op overflow_tests[IR_OPCODE_COUNT] = {[IR_ADD] = CGEN_OP_SADD_OVERFLOWS,
                                                        [IR_SUB] = CGEN_OP_SSUB_OVERFLOWS,
                                                        [IR_NEG] = CGEN_OP_SSUB_OVERFLOWS,
                                                        [IR_MUL] = CGEN_OP_SMUL_OVERFLOWS,
                                                        [IR_SHL] = CGEN_OP_SSHL_OVERFLOWS};

/* The table lists its operations in the API's order. */
static cgen_op public_op(ir_opcode opcode) {
    static const struct {
        ir_opcode first;
        cgen_op op;
    } runs[] = {{IR_PTR_TO_INT, CGEN_OP_PTR_TO_INT},
                {IR_FLOAT_TO_INT_UNCHECKED, CGEN_OP_FLOAT_TO_INT},
                {IR_TRUNC, CGEN_OP_TRUNC},
                {IR_FNEG, CGEN_OP_FNEG},
                {IR_FADD, CGEN_OP_FADD},
                {IR_NEG, CGEN_OP_NEG},
                {IR_SADD_OVERFLOWS, CGEN_OP_SADD_OVERFLOWS},
                {IR_ADD, CGEN_OP_ADD}};
    size_t run = 0;
    while (opcode < runs[run].first) {
        run++;
    }
    return runs[run].op + (opcode - runs[run].first);
}

static cgen_value perform(const generator *g, request it) {
    if (it.flags & CGEN_NO_REMAINDER) {
        cgen_op op = it.op == CGEN_OP_SDIV ? CGEN_OP_SREM : CGEN_OP_UREM;
        it.left = cgen_sub(g->b, it.left, cgen_binary(g->b, op, it.left, it.right, 0), 0);
    }
    return it.type.id    ? cgen_convert(g->b, it.op, it.type, it.left, it.flags)
           : it.right.id ? cgen_binary(g->b, it.op, it.left, it.right, it.flags)
                         : cgen_unary(g->b, it.op, it.left, it.flags);
}

static cgen_value number_like(const generator *g, cgen_value model, int64_t number) {
    return cgen_const_int(g->b, cgen_value_type(g->b, model), number);
}

static cgen_value either(const generator *g, cgen_value one, cgen_value other) {
    return one.id ? cgen_binary(g->b, CGEN_OP_OR, one, other, 0) : other;
}

typedef struct detour {
    cgen_block before, after;
} detour;

/* What follows, up to rejoin(), is skipped if it `is_bad`. */
static detour branch_around(const generator *g, cgen_value is_bad) {
    detour made = {cgen_current_block(g->b), cgen_block_new(g->b)};
    cgen_block good = cgen_block_new(g->b);
    cgen_branch(g->b, is_bad, made.after, good, 0);
    cgen_set_block(g->b, good);
    return made;
}

static cgen_value rejoin(const generator *g, detour way, cgen_value result, cgen_value otherwise) {
    cgen_block good = cgen_current_block(g->b);
    cgen_jump(g->b, way.after);
    cgen_set_block(g->b, way.after);
    cgen_value phi = cgen_phi(g->b, cgen_value_type(g->b, result));
    cgen_phi_input(g->b, phi, good, result);
    cgen_phi_input(g->b, phi, way.before, otherwise);
    return phi;
}

/* Performs `it` but where it `is_bad`. Behind a branch, that tempts the optimizer to run it early.
 */
static cgen_value guarded(generator *g, request it, cgen_value is_bad, int64_t safe_right) {
    if (!is_bad.id) {
        return perform(g, it);
    }
    cgen_type operand = cgen_value_type(g->b, it.left);
    if (g->stays_in_block || has_members(g, operand) || one_in(g, 3)) {
        it.left = cgen_select(g->b, is_bad, cgen_const_zero(g->b, operand), it.left);
        if (it.right.id) {
            it.right = cgen_select(g->b, is_bad, number_like(g, it.right, safe_right), it.right);
        }
        return perform(g, it);
    }
    cgen_value otherwise = it.type.id ? constant(g, it.type) : it.left;
    detour way = branch_around(g, is_bad);
    return rejoin(g, way, perform(g, it), otherwise);
}

static cgen_value divide(generator *g, request it, uint32_t bits) {
    cgen_value is_bad = cgen_compare(g->b, CGEN_EQ, it.right, number_like(g, it.right, 0));
    if (it.op == CGEN_OP_SDIV || it.op == CGEN_OP_SREM) {
        cgen_value least = with_number(g, CGEN_OP_SHL, number_like(g, it.left, 1), bits - 1, 0);
        cgen_value is_least = cgen_compare(g->b, CGEN_EQ, it.left, least);
        cgen_value negates = cgen_compare(g->b, CGEN_EQ, it.right, number_like(g, it.right, -1));
        is_bad = either(g, is_bad, cgen_binary(g->b, CGEN_OP_AND, is_least, negates, 0));
    }
    it.flags = one_in(g, 6) ? CGEN_TRAP_INVALID : 0;
    it.flags |= it.op <= CGEN_OP_UDIV && one_in(g, 5) ? CGEN_NO_REMAINDER : 0;
    return guarded(g, it, is_bad, 1);
}

/* Adds promises or traps, and gives when they would fail. `test` is the signed one. */
static cgen_value forbid_overflow(generator *g, request *it, cgen_op test, cgen_value is_bad) {
    static const uint64_t choices[] = {
        CGEN_NO_SIGNED_OVERFLOW,   CGEN_NO_SIGNED_OVERFLOW,
        CGEN_NO_UNSIGNED_OVERFLOW, CGEN_NO_SIGNED_OVERFLOW | CGEN_NO_UNSIGNED_OVERFLOW,
        CGEN_TRAP_SIGNED,          CGEN_TRAP_UNSIGNED};
    bool negates = it->op == CGEN_OP_NEG;
    it->flags |= negates ? CGEN_TRAP_SIGNED << pick(g, 2) : choices[pick(g, COUNT_OF(choices))];
    cgen_value left = negates ? number_like(g, it->left, 0) : it->left;
    cgen_value right = negates ? it->left : it->right;
    if (it->flags & SIGNED_FLAGS) {
        is_bad = either(g, is_bad, cgen_binary(g->b, test, left, right, 0));
    }
    if (it->flags & UNSIGNED_FLAGS) {
        is_bad = either(g, is_bad, cgen_binary(g->b, test + 1, left, right, 0));
    }
    return is_bad;
}

static cgen_value right_operand(generator *g, cgen_type type, uint32_t depth) {
    return one_in(g, 3) ? constant(g, type) : expression(g, type, depth);
}

static cgen_value shift_count(generator *g, cgen_type type, uint32_t depth) {
    uint32_t bits = bits_of(g, lane_of(g, type)), kind = pick(g, 6);
    if (kind < 3) {
        return cgen_const_uint(g->b, type, (kind ? pick_number(g) : g->numbers[1]) % (bits + 1));
    }
    cgen_value count = expression(g, type, depth);
    return kind == 3 ? count : with_number(g, CGEN_OP_AND, count, next_power_of_two(bits) - 1, 0);
}

static cgen_value integer_operation(generator *g, ir_opcode opcode, cgen_type type,
                                    uint32_t depth) {
    uint32_t bits = bits_of(g, lane_of(g, type));
    if (opcode == IR_BYTE_SWAP && bits % 8) {
        return (cgen_value){0};
    }
    request it = {public_op(opcode), .left = expression(g, type, depth)};
    bool shifts = (opcode >= IR_SHL && opcode <= IR_ROTR) || opcode == IR_SSHL_SAT ||
                  opcode == IR_USHL_SAT || opcode == IR_SSHL_OVERFLOWS ||
                  opcode == IR_USHL_OVERFLOWS;
    if (ir_operations[opcode].b == IR_FIELD_VALUE) {
        it.right = shifts ? shift_count(g, type, depth) : right_operand(g, type, depth);
        if (one_in(g, 8)) {
            it = (request){it.op, .left = it.right, .right = it.left};
        }
    }
    if (ir_has_effect(opcode, IR_PRECONDITION)) {
        return divide(g, it, bits);
    }
    cgen_value is_bad = {0};
    if (opcode >= IR_SHL && opcode <= IR_ASHR && one_in(g, 4)) {
        it.flags = CGEN_UNCHECKED;
        is_bad = cgen_compare(g->b, CGEN_UGE, it.right, number_like(g, it.right, bits));
    } else if (overflow_tests[opcode] && one_in(g, 5)) {
        is_bad = forbid_overflow(g, &it, overflow_tests[opcode], is_bad);
    }
    return guarded(g, it, is_bad, 0);
}

static cgen_value float_operation(generator *g, ir_opcode opcode, cgen_type type, uint32_t depth) {
    request it = {public_op(opcode), .left = expression(g, type, depth)};
    if (ir_operations[opcode].b == IR_FIELD_VALUE) {
        it.right = opcode == IR_COPYSIGN ? exact_expression(g, type, depth)
                                         : right_operand(g, type, depth);
    }
    return opcode == IR_FMA ? cgen_fma(g->b, it.left, it.right, expression(g, type, depth), 0)
                            : perform(g, it);
}

static cgen_value truncation(generator *g, request it) {
    cgen_value is_bad = {0};
    if (one_in(g, 10)) {
        bool is_signed = one_in(g, 2);
        cgen_value back = resized(g, perform(g, it), cgen_value_type(g->b, it.left), is_signed);
        is_bad = cgen_compare(g->b, CGEN_NE, back, it.left);
        it.flags = is_signed ? CGEN_TRAP_SIGNED : CGEN_TRAP_UNSIGNED;
    }
    return guarded(g, it, is_bad, 0);
}

static cgen_value float_to_integer(generator *g, ir_opcode opcode, request it) {
    if (!ir_has_effect(opcode, IR_PRECONDITION)) {
        return perform(g, it);
    }
    bool is_signed = it.op == CGEN_OP_FLOAT_TO_INT;
    cgen_type source = cgen_value_type(g->b, it.left);
    double top = ldexp(1, (int)min_u32(bits_of(g, lane_of(g, it.type)) - is_signed, MAX_EXPONENT));
    cgen_value is_high =
        cgen_compare(g->b, CGEN_FNOT_LT, it.left, cgen_const_float(g->b, source, top));
    cgen_value is_low = cgen_compare(g->b, CGEN_FLE, it.left,
                                     cgen_const_float(g->b, source, is_signed ? -top : -1));
    it.flags = one_in(g, 4) ? CGEN_TRAP_INVALID : CGEN_UNCHECKED;
    return guarded(g, it, either(g, is_high, is_low), 0);
}

static cgen_value conversion(generator *g, ir_opcode opcode, cgen_type type, cgen_type source_lane,
                             uint32_t depth) {
    request it = {public_op(opcode), type,
                  .left = expression(g, shaped_like(g, type, source_lane), depth)};
    ir_rule rule = ir_operations[opcode].rule;
    return rule == IR_RULE_NARROW             ? truncation(g, it)
           : rule == IR_RULE_FLOAT_TO_INTEGER ? float_to_integer(g, opcode, it)
                                              : perform(g, it);
}

static cgen_value comparison(generator *g, cgen_type operands, uint32_t depth) {
    cgen_predicate predicate = kind_of(g, lane_of(g, operands)) == CGEN_KIND_FLOAT
                                   ? CGEN_FEQ + pick(g, CGEN_FUNORDERED + 1 - CGEN_FEQ)
                                   : pick(g, CGEN_ULE + 1);
    cgen_value left = expression(g, operands, depth);
    return cgen_compare(g->b, predicate, left,
                        one_in(g, 3) ? constant(g, operands) : right_operand(g, operands, depth));
}

static cgen_value choice(generator *g, cgen_type type, uint32_t depth) {
    cgen_type flag = cgen_bool(g->context);
    cgen_value test =
        expression(g, one_in(g, 2) ? flag : shaped_like(g, type, flag), depth + !depth);
    cgen_value first = right_operand(g, type, depth);
    return cgen_select(g->b, test, first, right_operand(g, type, depth));
}

static bool can_be_cast(const generator *g, cgen_type type) {
    cgen_kind kind = kind_of(g, type);
    return kind == CGEN_KIND_ARRAY || kind == CGEN_KIND_VECTOR
               ? count_of(g, type) && can_be_cast(g, cgen_type_member(g->context, type, 0))
               : kind != CGEN_KIND_POINTER && bits_of(g, type) != 0;
}

static cgen_value bit_cast(generator *g, cgen_type type, uint32_t depth) {
    if (!can_be_cast(g, type) || !takes_any_bytes(g, type)) {
        return (cgen_value){0};
    }
    uint32_t bits = bits_of(g, type), count = 2 + pick(g, 7);
    cgen_type source = pick_type(g);
    if (!can_be_cast(g, source) || bits_of(g, source) != bits) {
        source = cgen_uint(g->context, bits);
        if (g->features & (HAS_VECTORS | HAS_AGGREGATES) && bits % count == 0) {
            cgen_type piece = cgen_int(g->context, bits / count);
            source = one_in(g, 2) ? cgen_vector(g->context, piece, count)
                                  : cgen_array(g->context, piece, count);
        }
    }
    return cgen_bitcast(g->b, type, exact_expression(g, source, depth));
}

/* For a result whose lanes are integers. */
static cgen_value giving_integer(generator *g, ir_opcode opcode, cgen_type type, uint32_t depth) {
    uint32_t bits = bits_of(g, lane_of(g, type));
    cgen_type other = one_in(g, 8) ? cgen_bool(g->context) : pick_integer_type(g);
    const cgen_value none = {0};
    bool has_floats = g->features & HAS_FLOATS;
    switch (ir_operations[opcode].rule) {
    case IR_RULE_INTEGER:
        return integer_operation(g, opcode, type, depth);
    case IR_RULE_OVERFLOW:
        return bits == 1 ? integer_operation(g, opcode, shaped_like(g, type, other), depth) : none;
    case IR_RULE_COMPARE:
        other = one_in(g, 16) ? cgen_ptr(g->context) : other;
        return bits == 1 ? comparison(g, shaped_like(g, type, other), depth) : none;
    case IR_RULE_FLOAT_COMPARE:
        return bits == 1 && has_floats
                   ? comparison(g, shaped_like(g, type, new_float_type(g)), depth)
                   : none;
    case IR_RULE_NARROW:
        return bits_of(g, other) > bits ? conversion(g, opcode, type, other, depth) : none;
    case IR_RULE_WIDEN:
        return bits_of(g, other) < bits ? conversion(g, opcode, type, other, depth) : none;
    case IR_RULE_FLOAT_TO_INTEGER:
        return has_floats ? conversion(g, opcode, type, new_float_type(g), depth) : none;
    case IR_RULE_POINTER_TO_INTEGER:
        return conversion(g, opcode, type, cgen_ptr(g->context), depth);
    default:
        return none;
    }
}

static cgen_value try_operation(generator *g, ir_opcode opcode, cgen_type type, uint32_t depth) {
    cgen_kind kind = kind_of(g, lane_of(g, type));
    const cgen_value none = {0};
    switch (ir_operations[opcode].rule) {
    case IR_RULE_SELECT:
        return choice(g, type, depth);
    case IR_RULE_BITCAST:
        return bit_cast(g, type, depth);
    case IR_RULE_FLOAT:
        return kind == CGEN_KIND_FLOAT ? float_operation(g, opcode, type, depth) : none;
    case IR_RULE_FLOAT_TO_FLOAT:
        return kind == CGEN_KIND_FLOAT ? conversion(g, opcode, type, new_float_type(g), depth)
                                       : none;
    case IR_RULE_INTEGER_TO_FLOAT:
        return kind == CGEN_KIND_FLOAT ? conversion(g, opcode, type, pick_integer_type(g), depth)
                                       : none;
    case IR_RULE_INTEGER_TO_POINTER:
        return kind == CGEN_KIND_POINTER ? conversion(g, opcode, type, pick_integer_type(g), depth)
                                         : none;
    default:
        return kind == CGEN_KIND_UINT ? giving_integer(g, opcode, type, depth) : none;
    }
}

static ir_opcode pick_opcode(generator *g, cgen_type lane) {
    static const ir_opcode integers[] = {IR_ADD,  IR_ADD,  IR_SUB,  IR_MUL,    IR_AND,  IR_AND,
                                         IR_OR,   IR_XOR,  IR_SHL,  IR_LSHR,   IR_ASHR, IR_TRUNC,
                                         IR_ZEXT, IR_SEXT, IR_SEXT, IR_SELECT, IR_NOT,  IR_NEG};
    static const ir_opcode flags[] = {IR_COMPARE,  IR_COMPARE, IR_COMPARE, IR_COMPARE, IR_FCOMPARE,
                                      IR_FCOMPARE, IR_AND,     IR_OR,      IR_NOT};
    uint32_t kind = pick(g, g->features & HAS_ALL_OPERATIONS ? 5 : 16);
    if (kind < 2 || kind_of(g, lane) != CGEN_KIND_UINT) {
        return pick(g, IR_OPCODE_COUNT);
    }
    if (bits_of(g, lane) == 1) {
        return flags[pick(g, COUNT_OF(flags))];
    }
    uint32_t index = kind % 2 ? g->opcodes[pick(g, FAVOURITES)] : pick(g, COUNT_OF(integers));
    return kind == 15 ? IR_SDIV + pick(g, 4) : integers[index % COUNT_OF(integers)];
}

cgen_value table_operation(generator *g, cgen_type type, uint32_t depth) {
    cgen_value made = {0};
    for (uint32_t tries = 0; !made.id && tries < MAX_TRIES; tries++) {
        ir_opcode opcode = pick_opcode(g, lane_of(g, type));
        if (ir_operations[opcode].rule != IR_RULE_SPECIAL) {
            made = try_operation(g, opcode, type, depth);
        }
    }
    return made;
}

static cgen_value rotation_by_shifts(generator *g, cgen_type type, cgen_value value) {
    uint32_t bits = bits_of(g, type);
    cgen_value counts[] = {shift_count(g, type, 0), {0}};
    counts[1] = cgen_sub(g->b, number_like(g, value, one_in(g, 2) ? bits : 0), counts[0], 0);
    counts[1] = one_in(g, 2) ? counts[1] : with_number(g, CGEN_OP_AND, counts[1], bits - 1, 0);
    uint32_t side = pick(g, 2);
    cgen_value up = cgen_binary(g->b, CGEN_OP_SHL, value, counts[side], 0);
    cgen_value down = cgen_binary(g->b, CGEN_OP_LSHR, value, counts[!side], 0);
    return cgen_binary(g->b, one_in(g, 3) ? CGEN_OP_ADD : CGEN_OP_OR + pick(g, 2), up, down, 0);
}

static cgen_value choice_of_compared(generator *g, cgen_type type, cgen_value value) {
    cgen_value sides[] = {value, right_operand(g, type, 0)};
    cgen_predicate predicate = is_integer(g, type)
                                   ? pick(g, CGEN_ULE + 1)
                                   : CGEN_FEQ + pick(g, CGEN_FUNORDERED + 1 - CGEN_FEQ);
    cgen_value test = cgen_compare(g->b, predicate, sides[0], sides[1]);
    if (is_integer(g, type) && one_in(g, 3)) {
        sides[1] = one_in(g, 2) ? with_number(g, CGEN_OP_ADD, value, 1, 0)
                                : cgen_unary(g->b, CGEN_OP_NEG, value, 0);
    }
    uint32_t side = pick(g, 2);
    return cgen_select(g->b, test, sides[side], sides[!side]);
}

/* Two operations in a row, with one right operand. */
static cgen_value there_and_back(generator *g, cgen_type type, cgen_value value) {
    static const cgen_op pairs[][2] = {{CGEN_OP_SHL, CGEN_OP_LSHR}, {CGEN_OP_SHL, CGEN_OP_ASHR},
                                       {CGEN_OP_ADD, CGEN_OP_SUB},  {CGEN_OP_AND, CGEN_OP_OR},
                                       {CGEN_OP_XOR, CGEN_OP_XOR},  {CGEN_OP_MUL, CGEN_OP_ADD}};
    const cgen_op *pair = pairs[pick(g, COUNT_OF(pairs))];
    cgen_value right = pair[0] == CGEN_OP_SHL ? shift_count(g, type, 0) : right_operand(g, type, 0);
    uint32_t side = pick(g, 2);
    return cgen_binary(g->b, pair[!side], cgen_binary(g->b, pair[side], value, right, 0), right, 0);
}

static cgen_value moved_pointer(generator *g, cgen_value pointer, uint32_t depth) {
    if (one_in(g, 2)) {
        return cgen_ptr_offset(g->b, pointer, (int64_t)pick_number(g));
    }
    cgen_value index = expression(g, cgen_usize(g->context), depth + 1);
    return cgen_ptr_index(g->b, pointer, index, one_in(g, 2) ? 1U << pick(g, 5) : pick_number(g));
}

static cgen_value test_of_bits(generator *g, uint32_t depth) {
    cgen_type type = pick_integer_type(g);
    cgen_value value = expression(g, type, depth);
    if (one_in(g, 2)) {
        value = cgen_binary(g->b, CGEN_OP_LSHR + one_in(g, 3), value, shift_count(g, type, 0), 0);
    }
    uint64_t mask = one_in(g, 2) ? UINT64_C(1) << pick(g, 64) % bits_of(g, type) : pick_number(g);
    value = with_number(g, CGEN_OP_AND, value, mask, 0);
    cgen_value wanted = number_like(g, value, one_in(g, 3) ? (int64_t)mask : 0);
    return cgen_compare(g->b, one_in(g, 2) ? CGEN_EQ : CGEN_NE, value, wanted);
}

/* A product with its factors or itself negated, and then a sum, which must not be fused. */
static cgen_value signed_product(generator *g, cgen_type type, cgen_value value) {
    const cgen_op steps[] = {CGEN_OP_FMUL, CGEN_OP_FADD + pick(g, 4)};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        cgen_value sides[] = {value, right_operand(g, type, 0)};
        for (size_t j = 0; j < COUNT_OF(sides); j++) {
            sides[j] = one_in(g, 3) ? cgen_unary(g->b, CGEN_OP_FNEG, sides[j], 0) : sides[j];
        }
        uint32_t side = pick(g, 2);
        value = cgen_binary(g->b, steps[i], sides[side], sides[!side], 0);
    }
    return value;
}

/* A few steps that each promise not to overflow, with constants that may overflow together. */
static cgen_value promising_steps(generator *g, cgen_type type, cgen_value value) {
    static const ir_opcode steps[] = {IR_ADD, IR_ADD, IR_SUB, IR_MUL, IR_SHL};
    request its[2];
    cgen_value is_bad = {0}, plain = value;
    for (size_t i = 0; i < COUNT_OF(its); i++) {
        ir_opcode opcode = steps[pick(g, COUNT_OF(steps))];
        its[i] = (request){public_op(opcode), .left = plain};
        its[i].right = opcode == IR_SHL ? number_like(g, value, pick(g, 8)) : constant(g, type);
        plain = perform(g, its[i]);
        is_bad = forbid_overflow(g, &its[i], overflow_tests[opcode], is_bad);
    }
    detour way = branch_around(g, is_bad);
    its[1].left = perform(g, its[0]);
    cgen_value result = perform(g, its[1]);
    if (one_in(g, 2)) {
        static const cgen_op users[] = {CGEN_OP_ASHR, CGEN_OP_LSHR, CGEN_OP_MAX, CGEN_OP_AND};
        result = cgen_binary(g->b, users[pick(g, COUNT_OF(users))], result, its[1].right, 0);
    } else {
        cgen_value test = cgen_compare(g->b, pick(g, CGEN_ULE + 1), result,
                                       one_in(g, 2) ? value : constant(g, type));
        result = resized(g, test, type, false);
    }
    return rejoin(g, way, result, value);
}

cgen_value idiom(generator *g, cgen_type type, uint32_t depth) {
    if (type.id == cgen_bool(g->context).id) {
        return test_of_bits(g, depth);
    }
    if (is_integer(g, type) && bits_of(g, type) >= 16 && one_in(g, 8)) {
        return load_in_pieces(g, type);
    }
    if (has_members(g, type) || bits_of(g, type) < 8) {
        return (cgen_value){0};
    }
    cgen_value value = expression(g, type, depth);
    if (kind_of(g, type) == CGEN_KIND_POINTER) {
        return moved_pointer(g, value, depth);
    }
    if (!is_integer(g, type)) {
        return (one_in(g, 2) ? choice_of_compared : signed_product)(g, type, value);
    }
    switch (pick(g, g->stays_in_block ? 5 : 7)) {
    case 5:
    case 6:
        return promising_steps(g, type, value);
    case 0:
        return choice_of_compared(g, type, value);
    case 1:
        return rotation_by_shifts(g, type, value);
    case 2:
        return cgen_add(g->b, value, bounded(g, type, pick(g, 128)), 0);
    default:
        return there_and_back(g, type, value);
    }
}
