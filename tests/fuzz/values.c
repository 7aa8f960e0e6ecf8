/* Random values: constants, what is in scope, and expressions on aggregates and vectors. */
#include "fuzz/generator.h"

#include <math.h>

enum {
    MAX_WORDS = 64,
    MAX_IMAGE_SIZE = 256,
    MAX_MEMBERS = 8
};

cgen_value resized(generator *g, cgen_value value, cgen_type type, bool is_signed) {
    bool narrows = bits_of(g, cgen_value_type(g->b, value)) > bits_of(g, type);
    cgen_op op = narrows ? CGEN_OP_TRUNC : is_signed ? CGEN_OP_SEXT : CGEN_OP_ZEXT;
    return cgen_convert(g->b, op, type, value, 0);
}

cgen_value with_number(generator *g, cgen_op op, cgen_value left, uint64_t right, uint64_t flags) {
    cgen_value number = cgen_const_int(g->b, cgen_value_type(g->b, left), (int64_t)right);
    return cgen_binary(g->b, op, left, number, flags);
}

static double pick_real(generator *g) {
    static const double edges[] = {0.0, -0.0, 1, -1, 0.5, 2, 0.1, 2.5, INFINITY, -INFINITY, NAN};
    if (one_in(g, 2)) {
        return edges[pick(g, COUNT_OF(edges))];
    }
    double whole = (double)(int64_t)pick_number(g);
    return one_in(g, 2) ? whole : ldexp(whole, (int)pick(g, 40) - 30);
}

cgen_value constant(generator *g, cgen_type type) {
    cgen_type lane = lane_of(g, type);
    bool is_whole = has_members(g, type) && (!has_members(g, lane) ? one_in(g, 2) : true);
    if (is_whole || kind_of(g, lane) == CGEN_KIND_POINTER) {
        uint8_t image[MAX_IMAGE_SIZE];
        if (size_of(g, type) > sizeof image || !takes_any_bytes(g, type) || one_in(g, 4)) {
            return cgen_const_zero(g->b, type);
        }
        random_bytes(&g->random, image, size_of(g, type));
        return cgen_const_bytes(g->b, type, image, size_of(g, type));
    }
    bool is_float = kind_of(g, lane) == CGEN_KIND_FLOAT;
    if (!has_members(g, type) && takes_any_bytes(g, type) &&
        (is_float ? one_in(g, 6) : bits_of(g, type) > 64 && one_in(g, 2))) {
        uint64_t words[MAX_WORDS];
        uint32_t count = min_u32((bits_of(g, type) + 63) / 64, MAX_WORDS);
        for (uint32_t i = 0; i < count; i++) {
            words[i] = pick_number(g);
        }
        return cgen_const_bits(g->b, type, words, count);
    }
    return is_float ? cgen_const_float(g->b, type, pick_real(g))
                    : cgen_const_int(g->b, type, (int64_t)pick_number(g));
}

static cgen_value from_members(generator *g, cgen_type type, uint32_t depth) {
    cgen_kind kind = kind_of(g, type);
    uint32_t count = count_of(g, type);
    if (kind == CGEN_KIND_UNION || kind == CGEN_KIND_PACKED_UNION || count > MAX_MEMBERS) {
        return constant(g, type);
    }
    cgen_value members[MAX_MEMBERS];
    for (uint32_t i = 0; i < count; i++) {
        members[i] = exact_expression(g, cgen_type_member(g->context, type, i), depth);
    }
    return cgen_aggregate(g->b, type, members, count);
}

/* A scalar from some integer that is in scope. */
static cgen_value from_integer(generator *g, cgen_type type) {
    const item *found = find_item(g, (item){.kind = ITEM_VALUE});
    if (!found || !is_integer(g, found->type)) {
        return takes_any_bytes(g, type) ? random_load(g, type) : constant(g, type);
    }
    cgen_op op = kind_of(g, type) == CGEN_KIND_FLOAT ? CGEN_OP_INT_TO_FLOAT : CGEN_OP_INT_TO_PTR;
    return is_integer(g, type) ? resized(g, found->value, type, one_in(g, 2))
                               : cgen_convert(g->b, op, type, found->value, 0);
}

static cgen_value leaf(generator *g, cgen_type type) {
    uint32_t kind = pick(g, 12);
    const item *cell = find_item(g, (item){.kind = ITEM_CELL, .type = type});
    const item *found = find_item(g, (item){.kind = ITEM_VALUE, .type = type});
    if (kind == 0) {
        return constant(g, type);
    }
    if (kind < 4 && cell) {
        return cell_get(g, cell);
    }
    if (kind < 10 && found) {
        return found->value;
    }
    if (kind % 2 && takes_any_bytes(g, type)) {
        return random_load(g, type);
    }
    return has_members(g, type) ? from_members(g, type, 0) : from_integer(g, type);
}

static cgen_value lane_index(generator *g, cgen_type vector) {
    return one_in(g, 4) ? expression(g, pick_integer_type(g), 0)
                        : bounded(g, cgen_uint(g->context, 32), count_of(g, vector));
}

/* A member of some value of the palette that has one of this type. */
static cgen_value member_of_other(generator *g, cgen_type type, uint32_t depth) {
    cgen_type whole = pick_type(g);
    uint32_t count = count_of(g, whole), index = pick(g, count + !count);
    if (!count || without_sign(g, cgen_type_member(g->context, whole, index)).id != type.id) {
        return (cgen_value){0};
    }
    cgen_value source = expression(g, whole, depth);
    if (kind_of(g, whole) != CGEN_KIND_VECTOR || one_in(g, 3)) {
        return cgen_extract(g->b, source, index);
    }
    if (kind_of(g, type) == CGEN_KIND_POINTER || one_in(g, 2)) {
        return cgen_extract_lane(g->b, source, lane_index(g, whole));
    }
    static const cgen_op integers[] = {CGEN_OP_ADD, CGEN_OP_MUL,  CGEN_OP_AND,
                                       CGEN_OP_OR,  CGEN_OP_XOR,  CGEN_OP_MIN,
                                       CGEN_OP_MAX, CGEN_OP_UMIN, CGEN_OP_UMAX};
    static const cgen_op floats[] = {CGEN_OP_FADD, CGEN_OP_FMUL,     CGEN_OP_FMIN,
                                     CGEN_OP_FMAX, CGEN_OP_FMINIMUM, CGEN_OP_FMAXIMUM};
    cgen_op op = is_integer(g, type) ? integers[pick(g, COUNT_OF(integers))]
                                     : floats[pick(g, COUNT_OF(floats))];
    return cgen_reduce(g->b, op, source, 0);
}

static cgen_value rearranged(generator *g, cgen_type type, uint32_t depth) {
    cgen_type lane = lane_of(g, type);
    uint32_t kind = pick(g, 3), count = count_of(g, type);
    if (kind == 0 || count > MAX_MEMBERS) {
        return cgen_splat(g->b, type, expression(g, lane, depth));
    }
    cgen_type source = kind == 1 || one_in(g, 2) ? type : cgen_vector(g->context, lane, 3);
    cgen_value first = expression(g, source, depth);
    if (kind == 1) {
        cgen_value index = lane_index(g, type);
        return cgen_insert_lane(g->b, first, index, expression(g, lane, depth));
    }
    uint32_t indices[MAX_MEMBERS];
    for (uint32_t i = 0; i < count; i++) {
        indices[i] = pick(g, 2 * (size_t)count_of(g, source));
    }
    return cgen_shuffle(g->b, first, expression(g, source, depth), indices, count);
}

static cgen_value composed(generator *g, cgen_type type, uint32_t depth) {
    if (!count_of(g, type) || one_in(g, 4)) {
        return from_members(g, type, depth > 1);
    }
    if (kind_of(g, type) == CGEN_KIND_VECTOR && !one_in(g, 4)) {
        return rearranged(g, type, depth);
    }
    uint32_t index = pick(g, count_of(g, type));
    cgen_value whole = expression(g, type, depth);
    return cgen_insert(g->b, whole, index,
                       exact_expression(g, cgen_type_member(g->context, type, index), depth));
}

static cgen_value computed(generator *g, cgen_type type, uint32_t depth) {
    cgen_value made = {0};
    if (has_members(g, type) && one_in(g, kind_of(g, type) == CGEN_KIND_VECTOR ? 3 : 2)) {
        return composed(g, type, depth);
    }
    if (one_in(g, 3)) {
        made = member_of_other(g, type, depth);
    }
    if (!made.id && one_in(g, 6)) {
        made = idiom(g, type, depth);
    }
    return made.id ? made : table_operation(g, type, depth);
}

cgen_value expression(generator *g, cgen_type type, uint32_t depth) {
    if (!type.id) {
        return window(g);
    }
    type = without_sign(g, type);
    g->own->cost += g->turns;
    cgen_value made = {0};
    if (depth && !one_in(g, 6)) {
        part inner = part_begin(g);
        made = inner.is_kept ? computed(g, type, depth - 1) : made;
        if (made.id && one_in(g, 3)) {
            publish(g, type, made);
        }
        part_end(g, inner);
    }
    if (!made.id) {
        part simple = part_begin(g);
        made = simple.is_kept ? leaf(g, type) : cgen_const_zero(g->b, type);
        part_end(g, simple);
    }
    return made;
}

cgen_value settled(generator *g, cgen_value value) {
    cgen_type type = cgen_value_type(g->b, value);
    if (kind_of(g, lane_of(g, type)) != CGEN_KIND_FLOAT) {
        return value;
    }
    cgen_value is_nan = cgen_compare(g->b, CGEN_FUNORDERED, value, value);
    return cgen_select(g->b, is_nan, cgen_const_float(g->b, type, 1234), value);
}

cgen_value exact_expression(generator *g, cgen_type type, uint32_t depth) {
    if (kind_of(g, type) == CGEN_KIND_FLOAT && takes_any_bytes(g, type) && one_in(g, 3)) {
        cgen_value loaded = random_load(g, type);
        return one_in(g, 3) ? cgen_unary(g->b, CGEN_OP_FNEG + pick(g, 2), loaded, 0) : loaded;
    }
    return settled(g, expression(g, type, depth));
}

cgen_value condition(generator *g) {
    return expression(g, cgen_bool(g->context), 1 + pick(g, 2));
}

static uint64_t pick_promises(generator *g, uint64_t allowed) {
    return allowed & (one_in(g, 2) ? CGEN_NO_SIGNED_OVERFLOW : random_next(&g->random));
}

/* Sums and products of a value from 0 to `span`, as an array's index would be. */
static cgen_value stretched(generator *g, cgen_value value, uint32_t span, uint32_t most) {
    const uint64_t both = CGEN_NO_SIGNED_OVERFLOW | CGEN_NO_UNSIGNED_OVERFLOW;
    for (uint32_t steps = pick(g, 3); steps && span && span < most; steps--) {
        uint32_t kind = pick(g, 4), factor = 1 + pick(g, most / span),
                 more = pick(g, most - span + 1);
        uint64_t flags = pick_promises(g, both);
        if (kind == 0) {
            value = with_number(g, CGEN_OP_MUL, value, factor, flags);
            span *= factor;
        } else if (kind == 1) {
            cgen_value top = cgen_const_uint(g->b, cgen_value_type(g->b, value), span);
            value = cgen_sub(g->b, top, value, flags);
        } else {
            value = kind == 2 ? with_number(g, CGEN_OP_ADD, value, more, flags)
                              : cgen_add(g->b, bounded(g, cgen_value_type(g->b, value), more),
                                         value, flags);
            span += more;
        }
    }
    return value;
}

cgen_value bounded(generator *g, cgen_type type, uint32_t most) {
    const item *counter = find_item(g, (item){.kind = ITEM_COUNTER});
    uint32_t kind = pick(g, 8), span = most;
    cgen_value value;
    if (counter && counter->size <= most && kind < 6) {
        span = counter->size;
        value = with_number(g, CGEN_OP_SUB, counter->value, counter->lowest,
                            pick_promises(g, counter->flags));
    } else if (kind < 2 || most == 0) {
        return cgen_const_uint(g->b, type, pick(g, most + 1));
    } else {
        cgen_type source = pick_integer_type(g);
        value = expression(g, bits_of(g, source) < 8 ? type : source, 0);
        span = kind < 6 ? (uint32_t)low_mask(highest_bit(most + 1)) : most;
        value = kind == 7 ? with_number(g, CGEN_OP_UREM, value, most + 1, 0)
                          : with_number(g, kind == 6 ? CGEN_OP_UMIN : CGEN_OP_AND, value, span, 0);
    }
    value = stretched(g, value, span, most);
    if (!one_in(g, 5)) {
        return resized(g, value, type, one_in(g, 2));
    }
    /* It is negative while it is extended. */
    value = with_number(g, CGEN_OP_SUB, value, most, pick_promises(g, CGEN_NO_SIGNED_OVERFLOW));
    return with_number(g, CGEN_OP_ADD, resized(g, value, type, true), most, 0);
}

static void observe_integer(generator *g, cgen_value value, uint32_t bits) {
    for (uint32_t done = 0; done < bits; done += 32) {
        cgen_value word = resized(g, done ? with_number(g, CGEN_OP_LSHR, value, done, 0) : value,
                                  cgen_uint(g->context, 32), one_in(g, 2));
        cgen_value turned = with_number(g, CGEN_OP_ROTL, cgen_get(g->b, g->hash), 7, 0);
        cgen_set(g->b, g->hash, cgen_add(g->b, turned, word, 0));
    }
}

void observe(generator *g, cgen_value value) {
    cgen_type type = cgen_value_type(g->b, value);
    if (has_members(g, type)) {
        for (uint32_t i = 0; i < count_of(g, type); i++) {
            observe(g, cgen_extract(g->b, value, i));
        }
        return;
    }
    cgen_type integer = cgen_uint(g->context, bits_of(g, type));
    value = kind_of(g, type) == CGEN_KIND_POINTER
                ? cgen_convert(g->b, CGEN_OP_PTR_TO_INT, integer, value, 0)
                : cgen_bitcast(g->b, integer, settled(g, value));
    observe_integer(g, value, bits_of(g, type));
}
