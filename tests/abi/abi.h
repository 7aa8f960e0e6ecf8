/* Random signatures, called in both directions between cgen's code and another compiler's.
 *
 * Each case has a caller and a callee on each side. A caller takes its arguments from the buffer
 * `given`, and puts the result in the buffer `seen`; a callee does the opposite. The program in
 * program/driver.c then checks that every bit which is not padding has arrived. */
#ifndef TESTS_ABI_ABI_H
#define TESTS_ABI_ABI_H

#include "rig/rig.h"
#include "support/random.h"

#include <stdio.h>

enum {
    MAX_TYPES = 600,
    MAX_TYPE_SIZE = 128,
    MAX_MEMBERS = 4,
    MAX_PARAMS = 14
};

/* What the other side is written in. */
typedef enum dialect {
    DIALECT_C,
    DIALECT_BIT_INT, /* C whose integers are _BitInt(N) */
    DIALECT_LLVM     /* LLVM IR, against CGEN_LOWERED */
} dialect;

typedef struct abi_type {
    cgen_type type;
    uint32_t size;
    uint8_t mask[MAX_TYPE_SIZE]; /* the bits of its image that are not padding */
    bool is_argument;            /* C has no array parameters */
    bool is_promoted;            /* C would widen it as an extra argument */
} abi_type;

/* Type i is `Ti` in C, and `%Ti` in LLVM IR. */
typedef struct abi_world {
    const rig_peers *peers;
    dialect language;
    rig rig;
    test_random random;
    FILE *source;
    abi_type types[MAX_TYPES];
    uint32_t type_count, scalar_count;
} abi_world;

typedef struct abi_value {
    uint32_t type;
    uint32_t offset; /* in the buffers */
    bool by_address; /* cgen's side says CGEN_BY_ADDRESS */
} abi_value;

typedef struct abi_case {
    uint32_t number;
    abi_value params[MAX_PARAMS], result;
    uint32_t count, fixed_count; /* of parameters; they differ in a variadic case */
    uint32_t size;               /* of the buffers' used part */
    bool has_result;
} abi_case;

static inline uint32_t pick(abi_world *world, uint32_t bound) {
    return (uint32_t)random_below(&world->random, bound);
}

/* Makes the types, and declares them in the source. */
void make_types(abi_world *world);
/* The other compiler's side. */
void write_preamble(abi_world *world);
void write_case(abi_world *world, const abi_case *test);

#endif
