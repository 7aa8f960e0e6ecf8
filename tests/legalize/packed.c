/* packed_vectors [ROWS [ROUNDS]]
 *
 * Every operation on each vector type that suits vector registers, with the operands for which
 * there are shorter ways: constants, splats, masks and regular shuffles. */
#include "legalize/trial.h"

#include <stdlib.h>

enum {
    MAX_LANES = 80,
    SAMPLES = 3, /* on every row, since a sample costs little beside its compilation */
    SHUFFLE_KINDS = 14
};

typedef struct packing {
    suite *s;
    cgen_builder *b;
    cgen_type type, lane, mask;
    uint32_t bits, count;
    bool is_float;
} packing;

static void begin(packing *p, const char *what, uint32_t number) {
    char name[64];
    p->b = trial_begin(
        p->s, SAMPLES * (trial_effort == 1 ? max_u32(p->s->rig.row->thinning, 1) : 1), "%s: %s %u",
        cgen_type_name(p->s->context, p->type, name, sizeof name), what, number);
}

static cgen_type with_lanes(const packing *p, cgen_type lane) {
    return cgen_vector(p->s->context, lane, p->count);
}

static cgen_type integers(const packing *p, uint32_t bits) {
    return with_lanes(p, cgen_uint(p->s->context, bits));
}

/* A vector that is loaded, constant, a splat of either kind, or put together from lanes. */
static cgen_value any_vector(const packing *p, cgen_type type, cgen_type lane) {
    cgen_value lanes[MAX_LANES];
    switch (suite_pick(p->s, 8)) {
    case 0:
        return trial_constant(p->s, type);
    case 1:
        return cgen_splat(p->b, type, trial_constant(p->s, lane));
    case 2:
        return cgen_splat(p->b, type, trial_input(p->s, lane));
    case 3:
        for (uint32_t i = 0; i < p->count; i++) {
            lanes[i] = i < 4 ? trial_input(p->s, lane) : lanes[suite_pick(p->s, 4)];
        }
        return cgen_aggregate(p->b, type, lanes, p->count);
    default:
        return trial_input(p->s, type);
    }
}

static cgen_value operand(const packing *p) {
    return any_vector(p, p->type, p->lane);
}

/* Some lanes are equal to those of `like`, and some differ only in one half. */
static cgen_value similar(const packing *p, cgen_value like) {
    cgen_type bits = integers(p, p->bits);
    uint64_t half = low_mask(p->bits / 2) << p->bits / 2 * suite_pick(p->s, 2);
    cgen_value change = cgen_binary(p->b, CGEN_OP_AND, trial_input(p->s, bits),
                                    cgen_const_uint(p->b, bits, half), 0);
    change = cgen_binary(p->b, CGEN_OP_XOR, cgen_bitcast(p->b, bits, like), change, 0);
    return cgen_select(p->b, trial_input(p->s, p->mask), like, cgen_bitcast(p->b, p->type, change));
}

/* A mask from lanes of any size, or from none. */
static cgen_value any_mask(const packing *p) {
    uint32_t choice = suite_pick(p->s, 6);
    if (choice >= 4) {
        return any_vector(p, p->mask, cgen_bool(p->s->context));
    }
    cgen_value left = trial_input(p->s, integers(p, 8U << choice));
    cgen_value right = trial_input(p->s, integers(p, 8U << choice));
    return cgen_compare(p->b, CGEN_SLT + suite_pick(p->s, 8), left, right);
}

/* Never 0, nor -1 where that could overflow. */
static uint64_t divisor(const packing *p, uint32_t form, cgen_op op) {
    uint64_t all = low_mask(p->bits);
    uint64_t value = form == 0   ? UINT64_C(1) << suite_pick(p->s, p->bits)
                     : form == 1 ? suite_pick(p->s, 30)
                                 : random_edgy(&p->s->random);
    value = (suite_pick(p->s, 4) ? value : -value) & all;
    return value == 0 || (value == all && (op == CGEN_OP_SDIV || op == CGEN_OP_SREM)) ? 7 : value;
}

static void add_binary(packing *p, cgen_op op) {
    begin(p, "binary", op);
    for (uint32_t form = 0; form < 4; form++) {
        cgen_value left = trial_input(p->s, p->type);
        cgen_value right = form == 0   ? trial_input(p->s, p->type)
                           : form == 1 ? cgen_splat(p->b, p->type, trial_constant(p->s, p->lane))
                                       : operand(p);
        if (op >= CGEN_OP_SDIV && op <= CGEN_OP_UREM) {
            right = cgen_const_uint(p->b, p->type, divisor(p, form, op));
        }
        cgen_value result = cgen_binary(p->b, op, left, right, 0);
        (op == CGEN_OP_COPYSIGN ? trial_output : trial_computed)(p->s, p->type, result);
    }
    trial_end(p->s);
}

static void add_arithmetic(packing *p) {
    for (cgen_op op = p->is_float ? CGEN_OP_FADD : CGEN_OP_ADD;
         op <= (p->is_float ? CGEN_OP_COPYSIGN : CGEN_OP_USUB_SAT); op++) {
        add_binary(p, op);
    }
    begin(p, "unary", 0);
    for (uint32_t i = 0; i < 8; i++) {
        cgen_op op = (p->is_float ? CGEN_OP_FNEG : CGEN_OP_NEG) + i;
        cgen_value result = cgen_unary(p->b, op, trial_input(p->s, p->type), 0);
        (i < 2 ? trial_output : trial_computed)(p->s, p->type, result);
    }
    cgen_value left = trial_input(p->s, p->type);
    cgen_value right = trial_input(p->s, p->type);
    if (p->is_float) {
        trial_computed(p->s, p->type, cgen_fma(p->b, left, right, operand(p), 0));
    } else {
        static const cgen_op combiners[] = {CGEN_OP_ADD, CGEN_OP_MUL,  CGEN_OP_AND,
                                            CGEN_OP_OR,  CGEN_OP_XOR,  CGEN_OP_MIN,
                                            CGEN_OP_MAX, CGEN_OP_UMIN, CGEN_OP_UMAX};
        for (size_t i = 0; i < COUNT_OF(combiners); i++) {
            trial_output(p->s, p->lane, cgen_reduce(p->b, combiners[i], left, 0));
        }
        /* Products of halves, and of a bit more. */
        for (uint32_t i = 0; i < 3; i++) {
            cgen_value kept = cgen_const_uint(p->b, p->type, low_mask(p->bits / 2 + (i == 1)));
            cgen_value count = cgen_const_uint(p->b, p->type, p->bits / 2 - (i == 2));
            cgen_value low = cgen_binary(p->b, CGEN_OP_AND, left, kept, 0);
            cgen_value high = cgen_binary(p->b, CGEN_OP_LSHR, right, count, 0);
            trial_output(p->s, p->type, cgen_binary(p->b, CGEN_OP_MUL, low, high, 0));
        }
    }
    trial_end(p->s);
}

static void add_comparisons(packing *p) {
    for (cgen_predicate predicate = p->is_float ? CGEN_FEQ : CGEN_EQ;
         predicate <= (p->is_float ? CGEN_FUNORDERED : CGEN_ULE); predicate++) {
        begin(p, "compare", predicate);
        cgen_value left = trial_input(p->s, p->type);
        trial_output(p->s, p->mask, cgen_compare(p->b, predicate, left, similar(p, left)));
        cgen_value right = operand(p);
        cgen_value mask = cgen_compare(p->b, predicate, left, right);
        trial_output(p->s, p->type, cgen_select(p->b, mask, left, right));
        trial_end(p->s);
    }
}

static void add_masks(packing *p) {
    cgen_type flag = cgen_bool(p->s->context);
    cgen_type bits = cgen_uint(p->s->context, p->count);
    cgen_type same_size = integers(p, p->bits);
    begin(p, "masks", 0);
    cgen_value one = any_mask(p);
    cgen_value other = any_mask(p);
    cgen_value joined = cgen_binary(p->b, CGEN_OP_AND + suite_pick(p->s, 3), one, other, 0);
    trial_output(p->s, p->mask, cgen_select(p->b, any_mask(p), one, other));
    trial_output(p->s, with_lanes(p, cgen_int(p->s->context, 1)), joined);
    trial_output(p->s, p->mask, cgen_add(p->b, one, other, 0));
    trial_output(p->s, flag, cgen_reduce(p->b, CGEN_OP_AND, joined, 0));
    trial_output(p->s, flag, cgen_reduce(p->b, CGEN_OP_OR, joined, 0));
    trial_output(p->s, flag, cgen_extract(p->b, one, suite_pick(p->s, p->count)));
    trial_output(p->s, p->mask, cgen_insert(p->b, other, p->count - 1, trial_input(p->s, flag)));
    trial_output(p->s, bits, cgen_bitcast(p->b, bits, any_mask(p)));
    cgen_value spread = cgen_bitcast(p->b, p->mask, trial_input(p->s, bits));
    trial_output(p->s, p->mask, spread);
    trial_output(p->s, flag, cgen_extract(p->b, spread, p->count - 1));
    trial_output(p->s, same_size, cgen_sext(p->b, same_size, one));
    trial_output(p->s, same_size, cgen_convert(p->b, CGEN_OP_ZEXT, same_size, other, 0));
    cgen_value value = operand(p);
    cgen_value extreme = cgen_bitcast(p->b, p->type, cgen_const_int(p->b, same_size, -1));
    trial_output(p->s, p->type, cgen_select(p->b, one, extreme, value));
    trial_output(p->s, p->type, cgen_select(p->b, other, value, cgen_const_zero(p->b, p->type)));
    trial_output(p->s, p->type, cgen_select(p->b, joined, cgen_const_zero(p->b, p->type), value));
    cgen_value condition = trial_input(p->s, flag);
    trial_output(p->s, p->type, cgen_select(p->b, condition, value, operand(p)));
    trial_output(p->s, p->mask, cgen_select(p->b, condition, one, other));
    trial_end(p->s);
}

static void add_float_to_integer(const packing *p, cgen_value value, uint32_t bits, cgen_op op) {
    cgen_type to = integers(p, bits);
    cgen_value clamped = cgen_convert(p->b, op, to, value, 0);
    trial_output(p->s, to, clamped);
    /* Without the low bits of the greatest value, rounding cannot leave the range. */
    cgen_value kept = cgen_const_uint(p->b, to, ~low_mask(bits > 16 ? bits - 20 : 0));
    cgen_op back = op == CGEN_OP_FLOAT_TO_INT ? CGEN_OP_INT_TO_FLOAT : CGEN_OP_UINT_TO_FLOAT;
    value = cgen_binary(p->b, CGEN_OP_AND, trial_input(p->s, to), kept, 0);
    value = cgen_convert(p->b, back, p->type, value, 0);
    trial_output(p->s, to, cgen_convert(p->b, op, to, value, CGEN_UNCHECKED));
}

static void add_conversions(packing *p) {
    begin(p, "conversions", 0);
    cgen_value value = trial_input(p->s, p->type);
    for (uint32_t bits = 4; bits <= 64; bits *= 2) {
        cgen_type to = integers(p, bits == 4 ? 1 : bits);
        cgen_type floats = with_lanes(p, cgen_float(p->s->context, max_u32(bits, 32)));
        for (uint32_t i = 0; i < 2 && bits >= 32; i++) {
            cgen_op op = p->is_float ? CGEN_OP_FLOAT_CONVERT : CGEN_OP_INT_TO_FLOAT + i;
            trial_computed(p->s, floats, cgen_convert(p->b, op, floats, value, 0));
        }
        for (uint32_t i = 0; i < 2; i++) {
            cgen_op op = bits < p->bits ? CGEN_OP_TRUNC : CGEN_OP_ZEXT + i;
            if (!p->is_float) {
                trial_output(p->s, to, cgen_convert(p->b, op, to, value, 0));
            } else if (bits > 4) {
                add_float_to_integer(p, value, bits, CGEN_OP_FLOAT_TO_INT + i);
            }
        }
    }
    uint32_t total = p->bits * p->count;
    const cgen_type casts[] = {cgen_uint(p->s->context, total),
                               cgen_vector(p->s->context, cgen_uint(p->s->context, 8), total / 8),
                               cgen_array(p->s->context, p->lane, p->count)};
    for (size_t i = 0; i < COUNT_OF(casts); i++) {
        trial_output(p->s, casts[i], cgen_bitcast(p->b, casts[i], operand(p)));
        cgen_value other = i ? trial_input(p->s, casts[i])
                             : cgen_unary(p->b, CGEN_OP_NOT, trial_input(p->s, casts[i]), 0);
        trial_output(p->s, p->type, cgen_bitcast(p->b, p->type, other));
    }
    trial_end(p->s);
}

static uint32_t shuffled_lane(const packing *p, uint32_t kind, uint32_t choice, uint32_t i) {
    uint32_t count = p->count;
    const uint32_t lanes[SHUFFLE_KINDS] = {
        choice,
        count - 1 - i % count,
        i + choice,
        (i + choice) % count,
        i ^ choice % count,
        2 * i + choice % 2,
        i / 2 + i % 2 * count + choice % 2 * count / 2,
        i / 2 * 2 + i % 2 * count + choice % 2,
        i / 2 + choice % 2 * count / 2,
        i + (i == choice % 2) * count,
        i + suite_pick(p->s, 2) * count,
        i / 4 * 4 + suite_pick(p->s, 4),
        suite_pick(p->s, count),
        suite_pick(p->s, 2 * count),
    };
    return lanes[kind] % (2 * count);
}

static void add_shuffles(packing *p) {
    for (uint32_t kind = 0; kind < SHUFFLE_KINDS; kind++) {
        begin(p, "shuffle", kind);
        for (uint32_t form = 0; form < 3; form++) {
            uint32_t indices[MAX_LANES];
            uint32_t count =
                form == 0 ? p->count : (2U << suite_pick(p->s, 5)) - (suite_pick(p->s, 4) == 0);
            uint32_t choice = suite_pick(p->s, 2 * p->count);
            for (uint32_t i = 0; i < count; i++) {
                indices[i] = shuffled_lane(p, kind, choice, i);
            }
            cgen_value first = form == 2 ? any_mask(p) : trial_input(p->s, p->type);
            cgen_value second = form == 2 ? any_mask(p) : operand(p);
            cgen_type lane = form == 2 ? cgen_bool(p->s->context) : p->lane;
            trial_output(p->s, cgen_vector(p->s->context, lane, count),
                         cgen_shuffle(p->b, first, second, indices, count));
        }
        trial_end(p->s);
    }
    begin(p, "lanes", 0);
    cgen_value value = trial_input(p->s, p->type);
    for (uint32_t i = 0; i < p->count; i += 1 + i / 16 * 6) {
        trial_output(p->s, p->lane, cgen_extract(p->b, value, i));
        trial_output(p->s, p->type, cgen_insert(p->b, value, i, trial_input(p->s, p->lane)));
    }
    trial_end(p->s);
}

/* Two vectors change places in phis, a mask is kept in a variable, and all live across a call. */
static void add_loop(packing *p) {
    cgen_context *context = p->s->context;
    cgen_type signature = cgen_signature(context, p->type, &p->type, 1, 0);
    cgen_symbol same = cgen_declare_function(p->s->rig.module, NULL, signature, CGEN_NEVER_INLINE);
    cgen_builder *b = cgen_function_begin(p->s->rig.module, same);
    cgen_ret(b, cgen_param(b, 0));
    cgen_function_end(b);

    begin(p, "loop", 0);
    b = p->b;
    cgen_block before = cgen_block_new(b);
    cgen_block loop = cgen_block_new(b);
    cgen_block done = cgen_block_new(b);
    cgen_variable mask = cgen_variable_new(b, p->mask);
    cgen_variable turns = cgen_variable_new(b, cgen_usize(context));
    cgen_value starts[2];
    starts[0] = operand(p);
    starts[1] = operand(p);
    cgen_jump(b, before);
    cgen_set_block(b, before);
    cgen_jump(b, loop);
    cgen_set_block(b, loop);
    cgen_value one = cgen_phi(b, p->type);
    cgen_value other = cgen_phi(b, p->type);
    cgen_value passed = cgen_call(b, same, &other, 1, 0);
    cgen_value mixed = cgen_select(b, cgen_get(b, mask), one, passed);
    cgen_set(b, mask, any_mask(p));
    cgen_phi_input(b, one, before, starts[0]);
    cgen_phi_input(b, other, before, starts[1]);
    cgen_phi_input(b, one, loop, mixed);
    cgen_phi_input(b, other, loop, one);
    cgen_value turn = cgen_get(b, turns);
    cgen_set(b, turns, cgen_add(b, turn, cgen_const_int(b, cgen_usize(context), 1), 0));
    cgen_branch(b, cgen_compare(b, CGEN_ULE, turn, p->s->sample), loop, done, 0);
    cgen_set_block(b, done);
    trial_output(p->s, p->type, mixed);
    trial_output(p->s, p->type, other);
    trial_end(p->s);
}

/* A quick run takes each type that fills one register, and a few of the rest. */
static void populate(suite *s) {
    static void (*const groups[])(packing *) = {add_arithmetic,  add_comparisons, add_masks,
                                                add_conversions, add_shuffles,    add_loop};
    static const uint32_t counts[] = {2, 3, 4, 7, 8, 12, 16, 21, 32, 41, 64, 67, MAX_LANES};
    static const uint32_t widths[] = {8, 16, 32, 64, 32, 64};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        packing p = {.s = s, .bits = widths[i], .is_float = i >= 4};
        p.lane = p.is_float ? cgen_float(s->context, p.bits) : cgen_uint(s->context, p.bits);
        for (size_t c = 0; c < COUNT_OF(counts) && counts[c] * p.bits <= 2560; c++) {
            p.count = counts[c];
            p.type = with_lanes(&p, p.lane);
            p.mask = with_lanes(&p, cgen_bool(s->context));
            for (size_t group = 0; group < COUNT_OF(groups) && !suite_is_full(s); group++) {
                bool is_taken = trial_effort > 1 || p.count * p.bits == 128 ||
                                suite_pick(s, max_u32(p.count / 2, 4)) == 0;
                if (is_taken) {
                    groups[group](&p);
                }
            }
        }
    }
}

static void test_packed_vectors(void **state) {
    suite_check(*state, populate);
}

int main(int argc, char **argv) {
    trial_effort = argc > 2 ? (uint32_t)strtoul(argv[2], NULL, 10) : 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_packed_vectors)};
    return rig_run_tests(tests, COUNT_OF(tests), argc > 1 ? argv[1] : "*") != 0;
}
