/* Random types, and what the generator needs to know of them. */
#include "fuzz/generator.h"

enum {
    MAX_FIELDS = 5
};

cgen_type real_type(const generator *g, cgen_type type) {
    return type.id ? type : cgen_ptr(g->context);
}

cgen_kind kind_of(const generator *g, cgen_type type) {
    return cgen_type_kind(g->context, type);
}

uint32_t bits_of(const generator *g, cgen_type type) {
    return (uint32_t)cgen_type_bits(g->context, type);
}

uint32_t size_of(const generator *g, cgen_type type) {
    return (uint32_t)cgen_type_size(g->context, type);
}

uint32_t count_of(const generator *g, cgen_type type) {
    return (uint32_t)cgen_type_count(g->context, type);
}

cgen_type lane_of(const generator *g, cgen_type type) {
    return kind_of(g, type) == CGEN_KIND_VECTOR ? cgen_type_member(g->context, type, 0) : type;
}

cgen_type shaped_like(const generator *g, cgen_type shape, cgen_type lane) {
    return kind_of(g, shape) == CGEN_KIND_VECTOR ? cgen_vector(g->context, lane, count_of(g, shape))
                                                 : lane;
}

cgen_type without_sign(const generator *g, cgen_type type) {
    cgen_type lane = lane_of(g, type);
    return kind_of(g, lane) == CGEN_KIND_INT
               ? shaped_like(g, type, cgen_uint(g->context, bits_of(g, lane)))
               : type;
}

bool is_integer(const generator *g, cgen_type type) {
    cgen_kind kind = kind_of(g, type);
    return kind == CGEN_KIND_UINT || kind == CGEN_KIND_INT;
}

bool has_members(const generator *g, cgen_type type) {
    return kind_of(g, type) >= CGEN_KIND_ARRAY;
}

/* An f80 whose leading bit disagrees with its exponent is no value. */
bool takes_any_bytes(const generator *g, cgen_type type) {
    for (uint32_t i = 0; i < count_of(g, type); i++) {
        if (!takes_any_bytes(g, cgen_type_member(g->context, type, i))) {
            return false;
        }
    }
    return kind_of(g, type) != CGEN_KIND_FLOAT || bits_of(g, type) != 80;
}

static bool is_dense(const generator *g, cgen_type type) {
    cgen_kind kind = kind_of(g, type);
    if (kind < CGEN_KIND_ARRAY || kind > CGEN_KIND_UNION) {
        return bits_of(g, type) == 8 * size_of(g, type);
    }
    uint32_t covered = 0;
    for (uint32_t i = 0; i < count_of(g, type); i++) {
        cgen_type member = cgen_type_member(g->context, type, i);
        if (!is_dense(g, member)) {
            return false;
        }
        covered = kind == CGEN_KIND_UNION ? max_u32(covered, size_of(g, member))
                                          : covered + size_of(g, member);
    }
    return covered == size_of(g, type);
}

bool fills_its_bytes(const generator *g, cgen_type type) {
    return is_integer(g, type) || kind_of(g, type) >= CGEN_KIND_PACKED_STRUCT || is_dense(g, type);
}

static uint32_t new_width(generator *g) {
    static const uint32_t usual[] = {8, 16, 32, 32, 32, 64, 64};
    static const uint32_t wide[] = {65, 96, 127, 128, 128, 128, 128, 129, 192, 256, 320, 600};
    if (g->features & HAS_WIDE_INTEGERS && one_in(g, 3)) {
        return one_in(g, 4) ? 65 + pick(g, 300) : wide[pick(g, COUNT_OF(wide))];
    }
    return g->features & HAS_ODD_INTEGERS && one_in(g, 2) ? 1 + pick(g, 64)
                                                          : usual[pick(g, COUNT_OF(usual))];
}

cgen_type new_integer_type(generator *g) {
    uint32_t bits = new_width(g);
    return one_in(g, 2) ? cgen_int(g->context, bits) : cgen_uint(g->context, bits);
}

cgen_type new_float_type(generator *g) {
    static const uint32_t widths[] = {32, 64, 16, 80, 128};
    return cgen_float(g->context, widths[pick(g, g->features & HAS_RARE_FLOATS ? 5 : 2)]);
}

static cgen_type new_scalar_type(generator *g) {
    if (g->features & HAS_FLOATS && one_in(g, 2)) {
        return new_float_type(g);
    }
    return one_in(g, 12) ? cgen_ptr(g->context) : new_integer_type(g);
}

static cgen_type new_packed_type(generator *g, uint32_t depth) {
    cgen_type fields[MAX_FIELDS];
    uint32_t count = 1 + pick(g, MAX_FIELDS);
    for (uint32_t i = 0; i < count; i++) {
        fields[i] = depth && one_in(g, 5) ? new_packed_type(g, depth - 1)
                    : one_in(g, 2)        ? cgen_uint(g->context, 1 + pick(g, 12))
                                          : new_scalar_type(g);
        if (kind_of(g, fields[i]) == CGEN_KIND_POINTER || !takes_any_bytes(g, fields[i])) {
            fields[i] = cgen_bool(g->context);
        }
    }
    cgen_type packed = cgen_packed_struct(g->context, fields, count);
    cgen_type views[] = {packed, cgen_int(g->context, bits_of(g, packed))};
    return one_in(g, 4) ? cgen_packed_union(g->context, views, COUNT_OF(views)) : packed;
}

/* Any member may be read, so none has padding, and one covers the whole. */
static cgen_type union_of(generator *g, cgen_type *fields, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        fields[i] = is_dense(g, fields[i]) ? fields[i] : cgen_uint(g->context, 16);
    }
    cgen_type made = cgen_union(g->context, fields, count);
    fields[count] = cgen_array(g->context, cgen_uint(g->context, 8), size_of(g, made));
    return is_dense(g, made) ? made : cgen_union(g->context, fields, count + 1);
}

static cgen_type misaligned_struct_of(generator *g, const cgen_type *fields, uint32_t count) {
    uint64_t offsets[MAX_FIELDS], size = 0, alignment = UINT64_C(1) << pick(g, 6);
    for (uint32_t i = 0; i < count; i++) {
        offsets[i] = size + one_in(g, 3);
        size = offsets[i] + size_of(g, fields[i]);
    }
    return cgen_struct_at(g->context, fields, offsets, count, (size + alignment - 1) & -alignment,
                          alignment);
}

static cgen_type new_aggregate_type(generator *g, uint32_t depth) {
    uint32_t kind = pick(g, 8), count = one_in(g, 24) ? 0 : 1 + pick(g, MAX_FIELDS - 1);
    if (kind < 2) {
        return kind ? cgen_array(g->context, new_type(g, depth), count) : new_packed_type(g, depth);
    }
    cgen_type fields[MAX_FIELDS];
    for (uint32_t i = 0; i < count; i++) {
        fields[i] = i && one_in(g, 3) ? fields[i - 1] : new_type(g, depth);
    }
    return kind == 2 && count ? union_of(g, fields, count)
           : kind == 3        ? misaligned_struct_of(g, fields, count)
                              : cgen_struct(g->context, fields, count);
}

cgen_type new_type(generator *g, uint32_t depth) {
    static const uint32_t lanes[] = {1, 2, 2, 2, 3, 4, 4, 5, 8};
    if (depth && g->features & HAS_AGGREGATES && one_in(g, depth > 1 ? 2 : 5)) {
        return new_aggregate_type(g, depth - 1);
    }
    cgen_type scalar = new_scalar_type(g);
    return g->features & HAS_VECTORS && one_in(g, 3)
               ? cgen_vector(g->context, scalar, lanes[pick(g, COUNT_OF(lanes))])
               : scalar;
}

cgen_type pick_type(generator *g) {
    return one_in(g, 12) ? cgen_bool(g->context) : g->palette[pick(g, PALETTE_SIZE)];
}

cgen_type pick_integer_type(generator *g) {
    cgen_type type = lane_of(g, g->palette[pick(g, PALETTE_SIZE)]);
    return is_integer(g, type) && !one_in(g, 6) ? type : new_integer_type(g);
}

cgen_type pick_type_or_window(generator *g) {
    return one_in(g, 6) ? WINDOW : pick_type(g);
}
