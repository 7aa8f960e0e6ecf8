/* Drawing operands, and moving numbers between GMP, target memory and the builder. */
#include "widths/widths.h"

#include "support/wide.h"

#include <string.h>

static void draw_words(mpz_t value, uint32_t bits, bool are_edgy, test_random *random) {
    uint64_t words[WIDE_MAX_WORDS];
    static const uint64_t halves[] = {0,         1, INT32_MAX, UINT64_C(1) << 31, UINT32_MAX - 1,
                                      UINT32_MAX};
    for (uint32_t i = 0; i < wide_word_count(bits); i++) {
        /* Edges in each half too, where long division and the carries of 32-bit words break. */
        uint64_t paired = halves[random_below(random, COUNT_OF(halves))] << 32;
        paired |= halves[random_below(random, COUNT_OF(halves))];
        words[i] = !are_edgy                 ? random_next(random)
                   : random_below(random, 2) ? random_edgy(random)
                                             : paired;
    }
    mpz_import(value, wide_word_count(bits), -1, sizeof *words, 0, 0, words);
    mpz_fdiv_r_2exp(value, value, bits);
}

/* Adds -1, 0 or 1. */
static void nudge(mpz_t value, test_random *random) {
    mpz_add_ui(value, value, random_below(random, 3));
    mpz_sub_ui(value, value, 1);
}

void draw_value(mpz_t value, uint32_t bits, test_random *random) {
    uint32_t shorter = 1 + (uint32_t)random_below(random, bits);
    uint64_t kind = random_below(random, 8);
    if (kind < 3) {
        mpz_set_ui(value, 0);
        mpz_setbit(value, kind == 0 ? bits : kind == 1 ? bits - 1 : shorter - 1);
        nudge(value, random);
    } else {
        draw_words(value, kind < 5 ? shorter : bits, kind % 2 != 0, random);
    }
    if (random_below(random, 4) == 0) {
        mpz_neg(value, value);
    }
    mpz_fdiv_r_2exp(value, value, bits);
}

void draw_right(mpz_t value, const check *c, const mpz_t left, test_random *random) {
    uint32_t bits = c->operand_bits;
    uint64_t kind = random_below(random, 8);
    if (has_trait(c, TAKES_COUNT) && kind < 6) {
        uint64_t count = random_below(random, kind == 0 ? 2 * bits : bits);
        mpz_set_ui(value, kind == 1 ? bits : kind < 4 ? count / 32 * 32 : count);
        nudge(value, random);
    } else if (kind == 0) {
        mpz_set(value, left);
        nudge(value, random);
    } else if (kind == 1) {
        mpz_set(value, left);
        mpz_combit(value, random_below(random, bits));
    } else if (kind == 2 && mpz_sgn(left) != 0) {
        /* The product just fits, or just does not. */
        mpz_set_ui(value, 0);
        mpz_setbit(value, bits - random_below(random, 2));
        mpz_tdiv_q(value, value, left);
        nudge(value, random);
    } else if (kind == 3) {
        /* The leading words tie, which takes long division to its rare steps. */
        mpz_tdiv_q_2exp(value, left, random_below(random, bits) / 32 * 32);
        nudge(value, random);
    } else {
        draw_value(value, bits, random);
    }
    mpz_fdiv_r_2exp(value, value, bits);
}

uint32_t draw_width(uint32_t near, test_random *random) {
    static const uint32_t usual[] = {1, 8, 16, 32, 64, 128, 256, 512, 576};
    uint64_t kind = random_below(random, 3);
    uint64_t width = kind == 0   ? usual[random_below(random, COUNT_OF(usual))]
                     : kind == 1 ? 1 + random_below(random, near)
                                 : near + 1 + random_below(random, near + 64);
    return min_u32((uint32_t)width, CGEN_MAX_INTEGER_BITS);
}

void interpret(mpz_t result, const mpz_t value, uint32_t bits, bool is_signed) {
    if (is_signed && mpz_tstbit(value, bits - 1)) {
        mpz_cdiv_r_2exp(result, value, bits);
    } else {
        mpz_fdiv_r_2exp(result, value, bits);
    }
}

bool fits(const mpz_t value, uint32_t bits, bool is_signed) {
    mpz_t wrapped;
    mpz_init(wrapped);
    interpret(wrapped, value, bits, is_signed);
    bool is_same = mpz_cmp(wrapped, value) == 0;
    mpz_clear(wrapped);
    return is_same;
}

void clamp(mpz_t value, uint32_t bits, bool is_signed) {
    if (fits(value, bits, is_signed)) {
        return;
    }
    bool is_low = mpz_sgn(value) < 0;
    mpz_set_ui(value, 0);
    if (!is_low || is_signed) {
        mpz_setbit(value, bits - is_signed);
        if (is_low) {
            mpz_neg(value, value);
        } else {
            mpz_sub_ui(value, value, 1);
        }
    }
}

static void reverse_if_big_endian(const rig *r, uint8_t *bytes, size_t size) {
    for (size_t i = 0; r->is_big_endian && i < size / 2; i++) {
        uint8_t first = bytes[i];
        bytes[i] = bytes[size - 1 - i];
        bytes[size - 1 - i] = first;
    }
}

void write_number(const rig *r, uint8_t *bytes, size_t size, const mpz_t value) {
    mpz_t wrapped;
    mpz_init(wrapped);
    mpz_fdiv_r_2exp(wrapped, value, 8 * size);
    memset(bytes, 0, size);
    size_t unit = size % 8 == 0 ? 8 : 1;
    mpz_export(bytes, NULL, -1, unit, -1, 0, wrapped);
    reverse_if_big_endian(r, bytes, size);
    mpz_clear(wrapped);
}

void read_number(const rig *r, mpz_t value, const uint8_t *bytes, size_t size) {
    mpz_import(value, size, r->is_big_endian ? 1 : -1, 1, 0, 0, bytes);
}

cgen_value build_constant(cgen_builder *builder, uint32_t bits, const mpz_t value) {
    uint64_t words[WIDE_MAX_WORDS];
    size_t count = 0;
    mpz_export(words, &count, -1, sizeof *words, 0, 0, value);
    return cgen_const_bits(builder, cgen_uint(cgen_builder_context(builder), bits), words, count);
}
