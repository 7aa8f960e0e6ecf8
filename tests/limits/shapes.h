/* Programs that grow along one axis, as generated code does. Each is a module with the exported
 * function `uint64_t entry(uint64_t)`. */
#ifndef TESTS_LIMITS_SHAPES_H
#define TESTS_LIMITS_SHAPES_H

#include <cgen/cgen.h>

/* The argument for `entry`. It is odd and large, as the shapes need. */
#define SHAPE_SEED UINT64_C(0x2545F4914F6CDD1D)

/* What a shape builds with. The builder is that of `entry`, and `seed` is its parameter. */
typedef struct site {
    cgen_context *context;
    cgen_module *module;
    cgen_builder *b;
    cgen_type u64, signature;
    cgen_value seed;
    uint32_t size;
} site;

typedef struct shape {
    const char *name;
    uint32_t full_size;
    bool is_basic;                /* every test run takes it at its full size */
    cgen_value (*build)(site *s); /* gives what `entry` returns */
} shape;

/* Each ends with a row of zeros. */
extern const shape flow_shapes[], value_shapes[], module_shapes[];

/* Shape `index` of all three tables, or NULL past the last. */
const shape *shape_at(size_t index);
/* Builds `entry`, with all that it needs. A failure is left in the module's context. */
cgen_symbol shape_build(const shape *kind, cgen_module *module, uint32_t size);

/* For the shapes themselves. */

/* Room for `count` handles of any kind, to be freed with free(). */
void *site_handles(size_t count);
cgen_value site_number(const site *s, uint64_t number);
/* A value that depends on both, and that no optimizer can see through. */
cgen_value site_mix(const site *s, cgen_value value, cgen_value other);
cgen_value site_stir(const site *s, cgen_value value, uint64_t number);
/* Whether bit `number` of `value`, modulo 64, is set. */
cgen_value site_bit(const site *s, cgen_value value, uint64_t number);
cgen_variable site_variable(const site *s, cgen_value first);
void site_update(const site *s, cgen_variable variable, uint64_t number);
/* Goes on in a new block if `condition` holds, and else to `otherwise`. */
void site_require(const site *s, cgen_value condition, cgen_block otherwise);
/* Jumps to `block`, and goes on there. */
void site_enter(const site *s, cgen_block block);
/* A site for another function, whose first parameter is its seed; and the end of that function. */
site site_begin(const site *s, cgen_symbol function);
void site_end(const site *s, cgen_value result);

#endif
