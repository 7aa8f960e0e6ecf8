/* Checks every integer operation at every width against GMP, on each row of the rig.
 *
 * An operation says how to build itself and what GMP expects of it. A check is one operation at
 * one width, with its parameters drawn at random; the sweep (sweep.c) makes it a function that
 * loops over a table of operands. */
#ifndef TESTS_WIDTHS_WIDTHS_H
#define TESTS_WIDTHS_WIDTHS_H

#include "rig/rig.h"
#include "support/random.h"

#include <gmp.h>

typedef enum outcome {
    DEFINED,
    UNDEFINED, /* the operands break a precondition */
    TRAPS
} outcome;

enum {
    MAX_STEPS = 6,
    MEMORY_MARGIN = 16 /* bytes on each side of the object that an operation accesses */
};

typedef struct check check;

/* Where an operation is being built. */
typedef struct site {
    cgen_builder *builder;
    cgen_value left, right;
    cgen_value memory; /* the address of the object, for an operation that has one */
} site;

/* One pair of operands, and what is expected of it. All numbers are unsigned. */
typedef struct sample {
    mpz_srcptr left, right;
    mpz_ptr result;  /* may be left out of range: the sweep wraps it */
    uint8_t *memory; /* the object, to be changed as the operation changes it */
} sample;

enum trait {
    IS_SIGNED = 1 << 0,
    IS_UNARY = 1 << 1,
    TAKES_COUNT = 1 << 2, /* the right operand is mostly small */
    IS_CLOSED = 1 << 3,   /* gives a value of the operands' width, so it can be a step of a chain */
    FOLDS = 1 << 4,
    HAS_MEMORY = 1 << 5,
    TAKES_FLOAT = 1 << 6 /* the operand is the bits of a float */
};

typedef struct operation {
    const char *name;
    /* May be NULL. Draws the check's parameters; false if the width has no such check. */
    bool (*prepare)(check *c, test_random *random);
    cgen_value (*build)(const check *c, site at);
    outcome (*expect)(const check *c, sample s);
    uint32_t traits;
    int code; /* a cgen_op, a predicate, or the like */
    uint64_t flags;
} operation;

/* A step of a chain. Value 0 is the left operand, 1 the right, and 2 + i the result of step i. */
typedef struct step {
    const operation *operation;
    uint32_t left, right;
    uint32_t parameter;
} step;

struct check {
    const operation *operation;
    const rig *rig;
    uint32_t width;
    uint32_t operand_bits, result_bits; /* the width, unless prepare() says otherwise */
    uint32_t parameter;
    step steps[MAX_STEPS];
};

/* Each table ends in an entry without a name. */
extern const operation arithmetic_operations[], conversion_operations[], memory_operations[],
    flow_operations[];

/* Operation `index` of all tables together, or NULL past the last. */
const operation *operation_at(size_t index);

static inline bool has_trait(const check *c, enum trait trait) {
    return (c->operation->traits & trait) != 0;
}

static inline cgen_type check_type(const check *c) {
    return cgen_uint(c->rig->context, c->width);
}

/* sweep.c */

typedef struct sweep_plan {
    const uint32_t *widths;
    size_t width_count;
    uint64_t seed;
    uint32_t samples;  /* for each check of a narrow integer */
    uint32_t thinning; /* take one check in this many */
} sweep_plan;

void sweep_values(const rig_row *row, const sweep_plan *plan);
/* Checks that each trapping form does trap. */
void sweep_traps(const rig_row *row, const sweep_plan *plan);

/* operands.c */

/* A value of `bits` bits, most often one at which arithmetic breaks. */
void draw_value(mpz_t value, uint32_t bits, test_random *random);
/* A right operand that is often related to `left`, or for a count, near a multiple of a word. */
void draw_right(mpz_t value, const check *c, const mpz_t left, test_random *random);
/* Another width, most often near this one or a word's. */
uint32_t draw_width(uint32_t near, test_random *random);

/* `value`, of `bits` bits, read as signed or not. `result` may be `value`. */
void interpret(mpz_t result, const mpz_t value, uint32_t bits, bool is_signed);
bool fits(const mpz_t value, uint32_t bits, bool is_signed);
void clamp(mpz_t value, uint32_t bits, bool is_signed);
/* Between a number, wrapped to `size` bytes, and its image in the target's memory. */
void write_number(const rig *r, uint8_t *bytes, size_t size, const mpz_t value);
void read_number(const rig *r, mpz_t value, const uint8_t *bytes, size_t size);
cgen_value build_constant(cgen_builder *builder, uint32_t bits, const mpz_t value);

/* conversions.c */

/* The bits of a float whose magnitude is often near the range of the check's integer. */
void draw_float(mpz_t bits, const check *c, test_random *random);

#endif
