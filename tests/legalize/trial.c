/* Random inputs for trials, and the comparison of their outputs. */
#include "legalize/trial.h"

#include "ir/handle.h"
#include "ir/meaning.h"
#include "ir/walk.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SCALAR_WORDS = 1024,
    SHOWN_BYTES = 64
};

/* One value for each sample of a trial. */
typedef struct trial_data {
    char label[120];
    ir_type_id type;
    uint32_t samples;
    uint8_t *input; /* NULL for an output */
    size_t offset;  /* of an output */
    bool any_nan_agrees;
} trial_data;

uint32_t trial_effort = 1;

uint32_t suite_pick(suite *s, uint32_t bound) {
    return (uint32_t)random_below(&s->random, bound);
}

bool suite_skips(suite *s) {
    return trial_effort == 1 && suite_pick(s, max_u32(s->rig.row->thinning, 1)) != 0;
}

bool suite_is_full(const suite *s) {
    return s->output_size > (s->rig.row->memory ? s->rig.row->memory : RIG_DEFAULT_MEMORY) / 4;
}

static ir_type_id id_of(const suite *s, cgen_type type) {
    ir_type_id id = 0;
    assert_true(ir_check_type(s->context, __func__, type, &id));
    return id;
}

static void set_bits(uint64_t *words, uint32_t position, uint32_t count, uint64_t value) {
    for (uint32_t i = position; i < position + count; i++) {
        uint64_t bit = value >> min_u32(i - position, 63) & 1;
        words[i / 64] = (words[i / 64] & ~(UINT64_C(1) << i % 64)) | bit << i % 64;
    }
}

static uint32_t random_exponent(suite *s, uint32_t top, uint32_t precision) {
    uint32_t bias = top / 2;
    switch (suite_pick(s, 10)) {
    case 0:
        return suite_pick(s, 2) ? 0 : top;
    case 1:
        return suite_pick(s, precision + 2);
    case 2:
        return top - suite_pick(s, 3);
    case 3:
        return suite_pick(s, top);
    case 4: /* near the limits of integers and of narrower floats */
        return min_u32(bias + (4U << suite_pick(s, 9)) - suite_pick(s, 3), top);
    case 5:
        return bias - min_u32((16U << 3 * suite_pick(s, 3)) - 4 + suite_pick(s, 60), bias);
    case 6:
        return bias + suite_pick(s, precision + 2);
    default:
        return bias - 2 + suite_pick(s, 6);
    }
}

/* Long runs of zeros or ones at the bottom make ties and carries. */
static void random_float(suite *s, uint32_t bits, uint64_t *words) {
    uint32_t exponent_bits = bits == 16 ? 5 : bits == 32 ? 8 : bits == 64 ? 11 : 15;
    uint32_t position = bits - 1 - exponent_bits;
    random_bytes(&s->random, words, 16);
    uint32_t form = suite_pick(s, 6);
    if (form < 4) {
        uint32_t run = form == 0 ? position : suite_pick(s, position + 1);
        set_bits(words, 0, run, suite_pick(s, 3) ? 0 : UINT64_MAX);
        words[0] ^= suite_pick(s, 6) == 0;
    }
    uint32_t exponent = random_exponent(s, (1U << exponent_bits) - 1, position);
    set_bits(words, position, exponent_bits, exponent);
    if (bits == 80) {
        set_bits(words, 63, 1, exponent != 0);
    }
}

static void random_integer(suite *s, uint32_t bits, uint64_t *words) {
    uint32_t count = (bits + 63) / 64;
    uint32_t used = 1 + suite_pick(s, count);
    uint64_t filler = suite_pick(s, 2) ? 0 : UINT64_MAX;
    for (uint32_t i = 0; i < count; i++) {
        words[i] = i < used ? random_edgy(&s->random) : filler;
    }
}

/* Padding is random, and so are the spare bits of a lone scalar or lane, which no load trusts. */
static void random_image(suite *s, ir_type_id id, uint8_t *bytes) {
    const ir_type *whole = ir_type_of(s->context, id);
    bool is_dirty = whole->kind == CGEN_KIND_VECTOR || ir_is_integer_kind(whole);
    random_bytes(&s->random, bytes, whole->size);
    ir_walk walk;
    ir_walk_start(&walk, s->context, id);
    bool enter;
    do {
        const ir_type *type = ir_type_of(s->context, walk.member.type);
        enter = meaning_is_image(type) && type->kind != CGEN_KIND_UNION;
        if (meaning_is_image(type) || type->size == 0) {
            continue;
        }
        uint64_t words[MAX_SCALAR_WORDS];
        uint32_t bits = (uint32_t)type->bits;
        (type->kind == CGEN_KIND_FLOAT ? random_float : random_integer)(s, bits, words);
        words[(bits - 1) / 64] &= low_mask((bits - 1) % 64 + 1);
        bool is_signed = is_dirty ? suite_pick(s, 2) : type->kind == CGEN_KIND_INT;
        meaning_store(s->context, type, is_signed, words, bytes + walk.member.offset, type->size);
    } while (ir_walk_next(&walk, enter));
}

static trial_data *add_data(suite *s, cgen_type type) {
    if (is_power_of_two(s->data_count + 1)) {
        trial_data *grown = realloc(s->data, 2 * (s->data_count + 1) * sizeof *grown);
        assert_non_null(grown);
        s->data = grown;
    }
    trial_data *data = &s->data[s->data_count++];
    *data = (trial_data){.type = id_of(s, type), .samples = s->samples};
    memcpy(data->label, s->label, sizeof data->label);
    return data;
}

cgen_value trial_input_address(suite *s, cgen_type type) {
    trial_data *data = add_data(s, type);
    size_t size = cgen_type_size(s->context, type);
    data->input = malloc(size * s->samples + 1);
    assert_non_null(data->input);
    for (uint32_t i = 0; i < s->samples; i++) {
        random_image(s, data->type, data->input + i * size);
    }
    cgen_symbol table = rig_data(&s->rig, data->input, size * s->samples);
    return cgen_ptr_index(s->builder, cgen_address(s->builder, table), s->sample, size);
}

/* The tables are aligned to 16 bytes, and some vectors to more. */
static uint64_t table_alignment(const suite *s, cgen_type type) {
    return cgen_align(min_u32((uint32_t)cgen_type_alignment(s->context, type), 16));
}

cgen_value trial_input(suite *s, cgen_type type) {
    return cgen_load(s->builder, type, trial_input_address(s, type), table_alignment(s, type));
}

cgen_value trial_constant(suite *s, cgen_type type) {
    size_t size = cgen_type_size(s->context, type);
    uint8_t *bytes = malloc(size + 1);
    assert_non_null(bytes);
    random_image(s, id_of(s, type), bytes);
    cgen_value constant = cgen_const_bytes(s->builder, type, bytes, size);
    free(bytes);
    return constant;
}

void trial_output(suite *s, cgen_type type, cgen_value value) {
    cgen_builder *b = s->builder;
    size_t size = cgen_type_size(s->context, type);
    size_t offset = align_up(s->output_size, 16);
    add_data(s, type)->offset = offset;
    s->output_size = offset + size * s->samples;
    cgen_value table = cgen_ptr_offset(b, cgen_address(b, s->rig.output), (int64_t)offset);
    cgen_store(b, type, cgen_ptr_index(b, table, s->sample, size), value, table_alignment(s, type));
}

void trial_computed(suite *s, cgen_type type, cgen_value value) {
    trial_output(s, type, value);
    s->data[s->data_count - 1].any_nan_agrees = true;
}

cgen_builder *trial_begin(suite *s, uint32_t samples, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(s->label, sizeof s->label, format, arguments);
    va_end(arguments);
    cgen_context *context = s->context;
    s->samples = max_u32(samples / (trial_effort == 1 ? max_u32(s->rig.row->thinning, 1) : 1), 1);
    cgen_type word = cgen_usize(context);
    cgen_type signature = cgen_signature(context, cgen_void(context), &word, 1, 0);
    cgen_symbol function = cgen_declare_function(s->rig.module, NULL, signature, 0);

    cgen_builder *b = s->main;
    cgen_block loop = cgen_block_new(b);
    cgen_block done = cgen_block_new(b);
    cgen_variable counter = cgen_variable_new(b, word);
    cgen_set(b, counter, cgen_const_int(b, word, 0));
    cgen_jump(b, loop);
    cgen_set_block(b, loop);
    cgen_value sample = cgen_get(b, counter);
    cgen_call(b, function, &sample, 1, 0);
    sample = cgen_add(b, sample, cgen_const_int(b, word, 1), 0);
    cgen_set(b, counter, sample);
    cgen_branch(b, cgen_compare(b, CGEN_ULT, sample, cgen_const_int(b, word, s->samples)), loop,
                done, 0);
    cgen_set_block(b, done);

    s->builder = cgen_function_begin(s->rig.module, function);
    s->sample = cgen_param(s->builder, 0);
    return s->builder;
}

void trial_end(suite *s) {
    rig_end(s->builder);
}

static bool scalars_agree(const suite *s, const ir_type *type, const uint8_t *left,
                          const uint8_t *right, bool any_nan_agrees) {
    if (type->kind != CGEN_KIND_FLOAT) {
        return memcmp(left, right, type->size) == 0;
    }
    uint64_t one[2] = {0};
    uint64_t other[2] = {0};
    meaning_load(s->context, type, one, left, type->size);
    meaning_load(s->context, type, other, right, type->size);
    return memcmp(one, other, sizeof one) == 0 ||
           (any_nan_agrees && soft_compare(one, one, type->bits) == SOFT_UNORDERED &&
            soft_compare(other, other, type->bits) == SOFT_UNORDERED);
}

/* The offset of the first scalar in which two images differ, or -1. */
static int64_t find_difference(const suite *s, const trial_data *data, const uint8_t *left,
                               const uint8_t *right) {
    ir_walk walk;
    ir_walk_start(&walk, s->context, data->type);
    bool enter;
    do {
        const ir_type *type = ir_type_of(s->context, walk.member.type);
        if (type->kind == CGEN_KIND_UNION) {
            type = ir_type_of(s->context, walk.member.type = type->members[0].type);
        }
        uint64_t at = walk.member.offset;
        enter = meaning_is_image(type);
        if (!enter && !scalars_agree(s, type, left + at, right + at, data->any_nan_agrees)) {
            return (int64_t)at;
        }
    } while (ir_walk_next(&walk, enter));
    return -1;
}

static void show(const suite *s, const char *what, const trial_data *data, const uint8_t *bytes) {
    print_error("%8s %s:", what, ir_type_describe(s->context, data->type).text);
    for (size_t i = 0; i < ir_type_of(s->context, data->type)->size && i < SHOWN_BYTES; i++) {
        print_error(" %02x", bytes[i]);
    }
    print_error("\n");
}

static void show_inputs(const suite *s, const trial_data *output, uint32_t sample) {
    for (const trial_data *data = s->data; data < output; data++) {
        if (data->input && strcmp(data->label, output->label) == 0 && sample < data->samples) {
            show(s, "input", data, data->input + sample * ir_type_of(s->context, data->type)->size);
        }
    }
}

static bool output_agrees(const suite *s, const trial_data *data, const uint8_t *expected,
                          const uint8_t *actual) {
    for (uint32_t sample = 0; sample < data->samples; sample++) {
        size_t at = data->offset + sample * ir_type_of(s->context, data->type)->size;
        int64_t difference = find_difference(s, data, expected + at, actual + at);
        if (difference >= 0) {
            print_error("%s: sample %u differs at byte %d\n", data->label, sample, (int)difference);
            show_inputs(s, data, sample);
            show(s, "expected", data, expected + at);
            show(s, "actual", data, actual + at);
            return false;
        }
    }
    return true;
}

static const uint8_t *suite_run(suite *s, const rig_row *row, void (*populate)(suite *s),
                                uint64_t seed) {
    *s = (suite){.rig = rig_new(row), .random = {seed}};
    s->context = s->rig.context;
    s->main = rig_begin(&s->rig);
    populate(s);
    rig_end(s->main);
    assert_true(s->output_size > 0);
    return rig_run(&s->rig, s->output_size);
}

static void suite_free(suite *s) {
    for (size_t i = 0; i < s->data_count; i++) {
        free(s->data[i].input);
    }
    free(s->data);
    rig_free(&s->rig);
}

void suite_check(const rig_row *row, void (*populate)(suite *s)) {
    rig_row evaluated = *row;
    evaluated.run = rig_run_evaluator;
    for (uint32_t round = 0; round < trial_effort; round++) {
        uint64_t seed = 1000 * strlen(row->name) + round;
        suite reference;
        suite tested;
        const uint8_t *expected = suite_run(&reference, &evaluated, populate, seed);
        const uint8_t *actual = suite_run(&tested, row, populate, seed);
        uint32_t failures = 0;
        for (size_t i = 0; i < reference.data_count && failures < 5; i++) {
            const trial_data *data = &reference.data[i];
            failures += !data->input && !output_agrees(&reference, data, expected, actual);
        }
        suite_free(&reference);
        suite_free(&tested);
        assert_int_equal(failures, 0);
    }
}
