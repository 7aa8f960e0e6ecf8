/* What all shapes share. */
#include "limits/shapes.h"

#include <stdlib.h>

const shape *shape_at(size_t index) {
    const shape *const tables[] = {value_shapes, flow_shapes, module_shapes};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        for (const shape *kind = tables[i]; kind->name; kind++) {
            if (index-- == 0) {
                return kind;
            }
        }
    }
    return NULL;
}

cgen_symbol shape_build(const shape *kind, cgen_module *module, uint32_t size) {
    site s = {.context = cgen_module_context(module), .module = module, .size = size};
    s.u64 = cgen_uint(s.context, 64);
    s.signature = cgen_signature(s.context, s.u64, &s.u64, 1, 0);
    cgen_symbol entry = cgen_declare_function(module, "entry", s.signature, CGEN_EXPORT);
    s = site_begin(&s, entry);
    site_end(&s, kind->build(&s));
    return entry;
}

void *site_handles(size_t count) {
    void *handles = calloc(count + 1, sizeof(cgen_value));
    if (!handles) {
        abort();
    }
    return handles;
}

cgen_value site_number(const site *s, uint64_t number) {
    return cgen_const_uint(s->b, s->u64, number);
}

cgen_value site_mix(const site *s, cgen_value value, cgen_value other) {
    return cgen_add(s->b, cgen_binary(s->b, CGEN_OP_ROTL, value, site_number(s, 7), 0), other, 0);
}

cgen_value site_stir(const site *s, cgen_value value, uint64_t number) {
    return site_mix(s, value, site_number(s, number + 1));
}

cgen_value site_bit(const site *s, cgen_value value, uint64_t number) {
    cgen_value mask = site_number(s, UINT64_C(1) << number % 64);
    return cgen_compare(s->b, CGEN_NE, cgen_binary(s->b, CGEN_OP_AND, value, mask, 0),
                        site_number(s, 0));
}

cgen_variable site_variable(const site *s, cgen_value first) {
    cgen_variable variable = cgen_variable_new(s->b, s->u64);
    cgen_set(s->b, variable, first);
    return variable;
}

void site_update(const site *s, cgen_variable variable, uint64_t number) {
    cgen_set(s->b, variable, site_stir(s, cgen_get(s->b, variable), number));
}

void site_require(const site *s, cgen_value condition, cgen_block otherwise) {
    cgen_block next = cgen_block_new(s->b);
    cgen_branch(s->b, condition, next, otherwise, 0);
    cgen_set_block(s->b, next);
}

void site_enter(const site *s, cgen_block block) {
    cgen_jump(s->b, block);
    cgen_set_block(s->b, block);
}

site site_begin(const site *s, cgen_symbol function) {
    site inner = *s;
    inner.b = cgen_function_begin(s->module, function);
    inner.seed = cgen_param(inner.b, 0);
    return inner;
}

void site_end(const site *s, cgen_value result) {
    cgen_ret(s->b, result);
    cgen_function_end(s->b);
}
