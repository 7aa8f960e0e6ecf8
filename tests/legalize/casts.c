/* Logical bit casts: between random types of equal width, and on examples with known answers. */
#include "legalize/trial.h"

enum {
    CASTS = 500,
    MAX_ELEMENTS = 8
};

static uint32_t random_divisor(suite *s, uint32_t number) {
    uint32_t divisor = 1 + suite_pick(s, suite_pick(s, 4) ? min_u32(number, 130) : number);
    while (number % divisor != 0) {
        divisor++;
    }
    return divisor;
}

static cgen_type random_scalar(suite *s, uint32_t bits) {
    bool is_format = bits == 16 || bits == 32 || bits == 64 || bits == 80 || bits == 128;
    if (is_format && suite_pick(s, 2)) {
        return cgen_float(s->context, bits);
    }
    return (suite_pick(s, 2) ? cgen_int : cgen_uint)(s->context, bits);
}

static cgen_type random_castable(suite *s, uint32_t bits) {
    cgen_context *context = s->context;
    uint32_t whole = 8U << suite_pick(s, 5);
    uint32_t width = bits % whole == 0 && suite_pick(s, 2) ? whole : random_divisor(s, bits);
    uint32_t count = bits / width;
    cgen_type type = random_scalar(s, width);
    if (suite_pick(s, 2)) {
        uint32_t lanes = suite_pick(s, 2) ? count : random_divisor(s, count);
        type =
            suite_pick(s, 3) ? cgen_vector(context, type, lanes) : cgen_array(context, type, lanes);
        count /= lanes;
    } else if (width > 1 && suite_pick(s, 3) == 0) {
        uint32_t low = 1 + suite_pick(s, width - 1);
        cgen_type fields[2];
        fields[0] = random_scalar(s, low);
        fields[1] = random_scalar(s, width - low);
        type = cgen_packed_struct(context, fields, 2);
    }
    return count == 1 && suite_pick(s, 4) ? type : cgen_array(context, type, count);
}

static void populate(suite *s) {
    static const uint32_t widths[] = {1,   8,   12,  16,  24,  32,  48,  60,   64,   80,
                                      120, 128, 160, 240, 256, 384, 512, 1155, 2048, 3840};
    /* The lanes fill no power of two, although their number is one. */
    cgen_type padded =
        cgen_array(s->context, cgen_vector(s->context, cgen_uint(s->context, 192), 2), 2);
    cgen_type bytes = cgen_array(s->context, cgen_uint(s->context, 8), 96);
    cgen_builder *first = trial_begin(s, 1, "vectors of wide lanes");
    trial_output(s, bytes, cgen_bitcast(first, bytes, trial_input(s, padded)));
    trial_end(s);
    for (uint32_t i = 0; i < CASTS && !suite_is_full(s); i++) {
        if (suite_skips(s)) {
            continue;
        }
        uint32_t bits = widths[suite_pick(s, COUNT_OF(widths))];
        cgen_type from = random_castable(s, bits);
        cgen_type to = random_castable(s, bits);
        char name[100];
        cgen_builder *b = trial_begin(s, 3, "cast %u to %s", i,
                                      cgen_type_name(s->context, to, name, sizeof name));
        cgen_value value = suite_pick(s, 10) ? trial_input(s, from) : cgen_const_zero(b, from);
        cgen_value cast = cgen_bitcast(b, to, value);
        trial_output(s, to, cast);
        /* With a second use, the cast cannot read the source where it was loaded from. */
        if (suite_pick(s, 2)) {
            trial_output(s, from, value);
            trial_output(s, from, cgen_bitcast(b, from, cast));
        }
        trial_end(s);
    }
}

void test_random_casts(void **state) {
    suite_check(*state, populate);
}

/* A value, as the low and high words of each scalar in it. */
typedef struct example {
    cgen_type type;
    uint64_t low[MAX_ELEMENTS], high;
} example;

/* Scalar `index` of `value`. At run time it passes through a slot full of rubbish. */
static cgen_value make_scalar(rig *r, cgen_builder *b, cgen_type type, const example *value,
                              uint64_t index, bool is_constant) {
    const uint64_t words[] = {value->low[index], value->high};
    cgen_value constant = cgen_const_bits(b, type, words, 2);
    if (is_constant) {
        return constant;
    }
    cgen_value slot = cgen_slot_bytes(b, 16, 0);
    cgen_memset(b, slot, cgen_const_int(b, cgen_uint(r->context, 8), 0xAA),
                cgen_const_int(b, cgen_usize(r->context), 16), 0);
    cgen_store(b, type, slot, constant, CGEN_VOLATILE);
    return cgen_load(b, type, slot, CGEN_VOLATILE);
}

static cgen_value make_group(rig *r, cgen_builder *b, cgen_type type, const example *value,
                             uint64_t first, bool is_constant) {
    uint64_t count = cgen_type_count(r->context, type);
    cgen_value members[MAX_ELEMENTS];
    for (uint64_t i = 0; i < count; i++) {
        members[i] =
            make_scalar(r, b, cgen_type_member(r->context, type, i), value, first + i, is_constant);
    }
    return count ? cgen_aggregate(b, type, members, count)
                 : make_scalar(r, b, type, value, first, is_constant);
}

/* Scalars lie at most two levels down. */
static cgen_value make_value(rig *r, cgen_builder *b, const example *value, bool is_constant) {
    cgen_context *context = r->context;
    if (cgen_type_kind(context, value->type) != CGEN_KIND_ARRAY) {
        return make_group(r, b, value->type, value, 0, is_constant);
    }
    cgen_type element = cgen_type_member(context, value->type, 0);
    uint64_t each = max_u32((uint32_t)cgen_type_count(context, element), 1);
    uint64_t count = cgen_type_count(context, value->type);
    cgen_value elements[MAX_ELEMENTS];
    for (uint64_t i = 0; i < count; i++) {
        elements[i] = make_group(r, b, element, value, i * each, is_constant);
    }
    return cgen_aggregate(b, value->type, elements, count);
}

static cgen_type array_of(cgen_context *context, uint32_t count, uint32_t bits) {
    return cgen_array(context, cgen_uint(context, bits), count);
}

/* Casts each example both ways, folded and at run time, and stores the right answer beside it. */
void test_worked_casts(void **state) {
    rig r = rig_new(*state);
    cgen_context *c = r.context;
    cgen_type flag = cgen_bool(c);
    cgen_type mixed[] = {cgen_uint(c, 4), cgen_int(c, 13), flag, cgen_uint(c, 22)};
    const example pairs[][2] = {
        {{array_of(c, 2, 8), {0x34, 0x12}, 0}, {cgen_uint(c, 16), {0x1234}, 0}},
        {{array_of(c, 3, 8), {0x11, 0x22, 0x33}, 0}, {cgen_uint(c, 24), {0x332211}, 0}},
        {{array_of(c, 2, 5), {3, 17}, 0}, {cgen_uint(c, 10), {0x223}, 0}},
        {{cgen_array(c, cgen_int(c, 5), 2), {-1ULL, 2}, 0}, {cgen_uint(c, 10), {0x05F}, 0}},
        {{array_of(c, 2, 3), {5, 6}, 0}, {cgen_vector(c, cgen_uint(c, 2), 3), {1, 1, 3}, 0}},
        {{cgen_uint(c, 12), {0x8F7}, 0}, {cgen_array(c, cgen_int(c, 4), 3), {7, -1ULL, -8ULL}, 0}},
        {{cgen_uint(c, 12), {0x8F7}, 0}, {cgen_vector(c, cgen_int(c, 4), 3), {7, -1ULL, -8ULL}, 0}},
        {{cgen_vector(c, cgen_uint(c, 5), 4), {1, 2, 3, 31}, 0},
         {array_of(c, 5, 4), {1, 4, 12, 8, 15}, 0}},
        {{array_of(c, 8, 1), {1, 0, 1, 1}, 0}, {cgen_uint(c, 8), {0x0D}, 0}},
        {{cgen_array(c, array_of(c, 2, 3), 2), {1, 2, 3, 4}, 0}, {cgen_uint(c, 12), {0x8D1}, 0}},
        {{cgen_array(c, array_of(c, 2, 3), 2), {0}, 0}, {cgen_uint(c, 12), {0}, 0}},
        {{array_of(c, 2, 24), {0xABCDEF, 0x123456}, 0}, {cgen_uint(c, 48), {0x123456ABCDEF}, 0}},
        {{array_of(c, 2, 40), {0x0102030405, 0xF1F2F3F4F5}, 0},
         {cgen_uint(c, 80), {0xF3F4F50102030405}, 0xF1F2}},
        {{cgen_packed_struct(c, mixed, 4), {9, -2ULL, 1, 0x12345}, 0},
         {cgen_uint(c, 40), {0x048D17FFE9}, 0}},
        {{cgen_packed_struct(c, (cgen_type[]){flag, cgen_float(c, 16)}, 2), {1, 0xC000}, 0},
         {cgen_uint(c, 17), {0x18001}, 0}},
        {{cgen_packed_struct(c, (cgen_type[]){flag, flag, flag}, 3), {1, 0, 1}, 0},
         {cgen_uint(c, 3), {5}, 0}},
        {{cgen_packed_struct(c, (cgen_type[]){cgen_uint(c, 3), cgen_uint(c, 2)}, 2), {5, 2}, 0},
         {cgen_uint(c, 5), {21}, 0}},
        {{cgen_array(c, cgen_float(c, 32), 2), {0x3FC00000, 0x80000000}, 0},
         {cgen_uint(c, 64), {0x800000003FC00000}, 0}},
        {{cgen_float(c, 80), {1ULL << 63}, 0x3FFF}, {cgen_uint(c, 80), {1ULL << 63}, 0x3FFF}},
        {{cgen_float(c, 128), {0}, 0x3FFFULL << 48}, {cgen_uint(c, 128), {0}, 0x3FFFULL << 48}},
        {{cgen_float(c, 32), {0x7FA00001}, 0}, {cgen_uint(c, 32), {0x7FA00001}, 0}},
        {{cgen_float(c, 16), {0x7D01}, 0}, {cgen_uint(c, 16), {0x7D01}, 0}}};
    const size_t room = 16;
    const size_t checks = 4 * COUNT_OF(pairs);
    cgen_builder *b = rig_begin(&r);
    for (size_t i = 0; i < checks; i++) {
        const example *from = &pairs[i / 4][i % 2];
        const example *to = &pairs[i / 4][1 - i % 2];
        cgen_value cast = cgen_bitcast(b, to->type, make_value(&r, b, from, i % 4 < 2));
        cgen_value place = cgen_ptr_offset(b, cgen_address(b, r.output), (int64_t)(2 * i * room));
        cgen_store(b, to->type, place, cast, 0);
        cgen_store(b, to->type, cgen_ptr_offset(b, place, room), make_value(&r, b, to, true), 0);
    }
    rig_end(b);
    const uint8_t *output = rig_run(&r, 2 * checks * room);
    for (size_t i = 0; i < checks; i++) {
        assert_memory_equal(output + 2 * i * room, output + (2 * i + 1) * room, room);
    }
    rig_free(&r);
}
