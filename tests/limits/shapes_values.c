/* Shapes with many values, variables or bytes in one function. */
#include "limits/shapes.h"

#include <stdlib.h>

static cgen_value instructions(site *s) {
    cgen_value x = s->seed, y = s->seed;
    for (uint32_t i = 0; i < s->size / 4; i++) {
        y = cgen_binary(s->b, CGEN_OP_XOR, y, x, 0);
        x = cgen_sub(s->b, site_stir(s, x, i), y, 0);
    }
    return x;
}

/* Values that are all live at once. They are volatile loads, which no pass moves to their uses. */
static cgen_value *load_many(const site *s) {
    cgen_value cell = cgen_slot(s->b, s->u64, 0), *values = site_handles(s->size);
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_store(s->b, s->u64, cell, site_stir(s, s->seed, i), CGEN_VOLATILE);
        values[i] = cgen_load(s->b, s->u64, cell, CGEN_VOLATILE);
    }
    return values;
}

/* Frees `values`. */
static cgen_value mix_all(const site *s, cgen_value x, cgen_value *values) {
    for (uint32_t i = s->size; i-- > 0;) {
        x = site_mix(s, x, values[i]);
    }
    free(values);
    return x;
}

static cgen_value live_values(site *s) {
    return mix_all(s, s->seed, load_many(s));
}

static cgen_symbol stirring_function(const site *s, uint64_t flags) {
    cgen_symbol function = cgen_declare_function(s->module, NULL, s->signature, flags);
    site inner = site_begin(s, function);
    cgen_block odd = cgen_block_new(inner.b);
    site_require(&inner, site_bit(&inner, inner.seed, 9), odd);
    cgen_ret(inner.b, site_stir(&inner, inner.seed, 1));
    cgen_set_block(inner.b, odd);
    site_end(&inner, site_mix(&inner, inner.seed, inner.seed));
    return function;
}

/* They are live across as many blocks and calls. */
static cgen_value live_across_calls(site *s) {
    cgen_symbol callee = stirring_function(s, CGEN_NEVER_INLINE);
    cgen_value *values = load_many(s);
    cgen_variable x = site_variable(s, s->seed);
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_block join = cgen_block_new(s->b);
        cgen_value before = cgen_get(s->b, x);
        site_require(s, site_bit(s, before, i), join);
        cgen_set(s->b, x, cgen_call(s->b, callee, &before, 1, 0));
        site_enter(s, join);
    }
    return mix_all(s, cgen_get(s->b, x), values);
}

static cgen_value inlined_calls(site *s) {
    cgen_symbol callee = stirring_function(s, CGEN_ALWAYS_INLINE);
    cgen_value x = s->seed;
    for (uint32_t i = 0; i < s->size; i++) {
        x = cgen_call(s->b, callee, &x, 1, 0);
    }
    return x;
}

/* A loop that runs twice, in which each value takes the place of the next. */
static cgen_value phis(site *s) {
    cgen_value *first = load_many(s), *values = site_handles(s->size);
    cgen_block entry = cgen_current_block(s->b), loop = cgen_block_new(s->b);
    cgen_variable round = site_variable(s, site_number(s, 0));
    site_enter(s, loop);
    for (uint32_t i = 0; i < s->size; i++) {
        values[i] = cgen_phi(s->b, s->u64);
        cgen_phi_input(s->b, values[i], entry, first[i]);
    }
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_phi_input(s->b, values[i], loop, values[(i + 1) % s->size]);
    }
    cgen_value earlier = cgen_get(s->b, round);
    cgen_set(s->b, round, s->seed);
    site_require(s, cgen_compare(s->b, CGEN_EQ, earlier, s->seed), loop);
    free(first);
    return mix_all(s, s->seed, values);
}

/* Each is set at the start, perhaps changed in a block of its own, and read at the end. */
static cgen_value variables(site *s) {
    cgen_variable *all = site_handles(s->size);
    cgen_value *values = site_handles(s->size);
    for (uint32_t i = 0; i < s->size; i++) {
        all[i] = site_variable(s, site_number(s, i));
    }
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_block join = cgen_block_new(s->b);
        site_require(s, site_bit(s, s->seed, i), join);
        cgen_set(s->b, all[i], site_mix(s, s->seed, cgen_get(s->b, all[i / 2])));
        site_enter(s, join);
    }
    for (uint32_t i = 0; i < s->size; i++) {
        values[i] = cgen_get(s->b, all[i]);
    }
    free(all);
    return mix_all(s, s->seed, values);
}

/* Short-lived locals in slots, as a C front end makes them. Every fourth escapes. */
static cgen_value slots(site *s) {
    cgen_value x = s->seed, escaped = cgen_slot(s->b, cgen_ptr(s->context), 0);
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_value slot = cgen_slot(s->b, s->u64, 0);
        cgen_block join = cgen_block_new(s->b);
        cgen_store(s->b, s->u64, slot, x, 0);
        if (i % 4 == 0) {
            cgen_store(s->b, cgen_ptr(s->context), escaped, slot, CGEN_VOLATILE);
        }
        site_require(s, site_bit(s, x, i), join);
        cgen_store(s->b, s->u64, slot, site_stir(s, x, i), 0);
        site_enter(s, join);
        x = cgen_load(s->b, s->u64, slot, 0);
    }
    return x;
}

/* Stores to each element of an array, then loads each. */
static cgen_value fill_and_read(const site *s, cgen_value array) {
    cgen_value *values = site_handles(s->size);
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_store(s->b, s->u64, cgen_ptr_offset(s->b, array, 8 * (int64_t)i),
                   site_stir(s, s->seed, i), 0);
    }
    for (uint32_t i = 0; i < s->size; i++) {
        values[i] = cgen_load(s->b, s->u64, cgen_ptr_offset(s->b, array, 8 * (int64_t)i), 0);
    }
    return mix_all(s, s->seed, values);
}

static cgen_value local_array(site *s) {
    return fill_and_read(s, cgen_slot_bytes(s->b, 8 * (uint64_t)s->size, 0));
}

static cgen_value zeros(const site *s, uint64_t size) {
    cgen_symbol data = cgen_declare_data(s->module, "zeros", CGEN_EXPORT);
    cgen_define_data(s->module, data, NULL, size);
    return cgen_address(s->b, data);
}

static cgen_value global_array(site *s) {
    return fill_and_read(s, zeros(s, 8 * (uint64_t)s->size));
}

/* Writes the first and the last word, and reads them back. */
static cgen_value touch_ends(const site *s, cgen_value bytes) {
    cgen_value last = cgen_ptr_offset(s->b, bytes, (int64_t)(s->size / 8 - 1) * 8);
    cgen_store(s->b, s->u64, last, site_stir(s, s->seed, 0), CGEN_VOLATILE);
    cgen_store(s->b, s->u64, bytes, s->seed, CGEN_VOLATILE);
    cgen_value first = cgen_load(s->b, s->u64, bytes, CGEN_VOLATILE);
    return site_mix(s, first, cgen_load(s->b, s->u64, last, CGEN_VOLATILE));
}

static cgen_value zeroed_global(site *s) {
    return touch_ends(s, zeros(s, s->size));
}

static cgen_value frame(site *s) {
    return touch_ends(s, cgen_slot_bytes(s->b, s->size, 0));
}

/* Distinct floats, each of which needs a literal. */
static cgen_value literals(site *s) {
    cgen_type f64 = cgen_float(s->context, 64);
    cgen_value x = cgen_convert(s->b, CGEN_OP_UINT_TO_FLOAT, f64, s->seed, 0);
    for (uint32_t i = 0; i < s->size; i++) {
        x = cgen_binary(s->b, CGEN_OP_FMUL, x, cgen_const_float(s->b, f64, 1 + 1e-12 * i), 0);
    }
    return cgen_bitcast(s->b, s->u64, x);
}

/* A large value that is built, and taken apart, a member at a time. */
static cgen_value members(site *s) {
    cgen_value whole = cgen_const_zero(s->b, cgen_array(s->context, s->u64, s->size));
    cgen_value *values = site_handles(s->size);
    for (uint32_t i = 0; i < s->size; i++) {
        whole = cgen_insert(s->b, whole, i, site_stir(s, s->seed, i));
    }
    for (uint32_t i = 0; i < s->size; i++) {
        values[i] = cgen_extract(s->b, whole, i);
    }
    return mix_all(s, s->seed, values);
}

/* Each step makes two large values. Were each to keep its memory, the frame would overflow. */
static cgen_value aggregates(site *s) {
    enum {
        LENGTH = 128
    };
    cgen_type type = cgen_array(s->context, s->u64, LENGTH);
    cgen_variable variable = cgen_variable_new(s->b, type);
    cgen_value x = s->seed;
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_value before = cgen_get(s->b, variable);
        cgen_value after = cgen_insert(s->b, before, i % LENGTH, x);
        cgen_value either = cgen_select(s->b, site_bit(s, x, i), before, after);
        cgen_set(s->b, variable, after);
        x = site_mix(s, x, cgen_extract(s->b, either, i % LENGTH));
    }
    return x;
}

/* Each address is derived from the one before, and each access might alias any other. */
static cgen_value pointer_chain(site *s) {
    cgen_value pointer = zeros(s, 8 * ((uint64_t)s->size + 1)), x = s->seed;
    cgen_value one = cgen_binary(s->b, CGEN_OP_AND, s->seed, site_number(s, 1), 0);
    one = cgen_trunc(s->b, cgen_usize(s->context), one);
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_store(s->b, s->u64, pointer, x, 0);
        pointer = cgen_ptr_index(s->b, pointer, one, 8);
        x = site_mix(s, x, cgen_load(s->b, s->u64, pointer, 0));
    }
    return x;
}

/* A struct that is copied from each slot to the next, and changed there. */
static cgen_value copies(site *s) {
    cgen_value size = cgen_const_uint(s->b, cgen_usize(s->context), 32);
    cgen_value from = cgen_slot_bytes(s->b, 32, 0), x = s->seed;
    cgen_memset(s->b, from, cgen_const_uint(s->b, cgen_uint(s->context, 8), 1), size, 0);
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_value to = cgen_slot_bytes(s->b, 32, 0);
        cgen_memcpy(s->b, to, from, size, 0);
        cgen_value field = cgen_ptr_offset(s->b, to, 8 * (int64_t)(i % 4));
        x = site_mix(s, x, cgen_load(s->b, s->u64, field, 0));
        cgen_store(s->b, s->u64, field, x, 0);
        from = to;
    }
    return x;
}

/* Each is an integer of another width, and most of them are kept in memory. */
static cgen_value wide_integers(site *s) {
    cgen_value x = s->seed;
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_value wide = cgen_sext(s->b, cgen_uint(s->context, 65 + i % 500), x);
        wide = cgen_add(s->b, wide, cgen_unary(s->b, CGEN_OP_POPCOUNT, wide, 0), 0);
        x = site_stir(s, cgen_trunc(s->b, s->u64, wide), i);
    }
    return x;
}

static cgen_value lanes(site *s) {
    cgen_value vector = cgen_splat(s->b, cgen_vector(s->context, s->u64, s->size), s->seed);
    uint32_t *indices = site_handles(s->size);
    for (uint32_t i = 0; i < s->size; i++) {
        indices[i] = 2 * (s->size - i) - 1;
    }
    cgen_value other = cgen_insert(s->b, cgen_mul(s->b, vector, vector, 0), 0, site_number(s, 5));
    vector = cgen_shuffle(s->b, vector, other, indices, s->size);
    free(indices);
    return cgen_reduce(s->b, CGEN_OP_ADD, vector, 0);
}

static cgen_value parameters(site *s) {
    cgen_type *types = site_handles(s->size);
    cgen_value *values = site_handles(s->size);
    for (uint32_t i = 0; i < s->size; i++) {
        types[i] = s->u64;
    }
    cgen_type signature = cgen_signature(s->context, s->u64, types, s->size, 0);
    cgen_symbol callee = cgen_declare_function(s->module, NULL, signature, CGEN_NEVER_INLINE);
    site inner = site_begin(s, callee);
    for (uint32_t i = 0; i < s->size; i++) {
        values[i] = cgen_param(inner.b, i);
    }
    site_end(&inner, mix_all(&inner, inner.seed, values));
    values = load_many(s);
    cgen_value result = cgen_call(s->b, callee, values, s->size, 0);
    free(types);
    free(values);
    return result;
}

const shape value_shapes[] = {
    {"instructions", 1000000, true, instructions},
    {"live_values", 10000, true, live_values},
    {"live_across_calls", 10000, false, live_across_calls},
    {"inlined_calls", 30000, false, inlined_calls},
    {"phis", 10000, false, phis},
    {"variables", 10000, false, variables},
    {"slots", 30000, false, slots},
    {"local_array", 30000, false, local_array},
    {"global_array", 30000, false, global_array},
    {"zeroed_global", 1 << 30, true, zeroed_global},
    {"frame", 16 << 20, true, frame},
    {"literals", 100000, false, literals},
    {"members", 10000, false, members},
    {"aggregates", 10000, false, aggregates},
    {"pointer_chain", 100000, false, pointer_chain},
    {"copies", 30000, false, copies},
    {"wide_integers", 10000, false, wide_integers},
    {"lanes", 65535, false, lanes},
    {"parameters", 1000, true, parameters},
    {"most_parameters", 65535, false, parameters},
    {0},
};
