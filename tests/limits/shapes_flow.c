/* Shapes with much control flow in one function. */
#include "limits/shapes.h"

#include <stdlib.h>

/* if (x & bit) x = f(x); else x = g(x); ... with phis. */
static cgen_value blocks(site *s) {
    cgen_value x = s->seed;
    for (uint32_t i = 0; i < s->size / 3; i++) {
        cgen_block arms[] = {cgen_block_new(s->b), cgen_block_new(s->b)};
        cgen_block join = cgen_block_new(s->b);
        cgen_branch(s->b, site_bit(s, x, i), arms[0], arms[1], 0);
        cgen_set_block(s->b, join);
        cgen_value merged = cgen_phi(s->b, s->u64);
        for (uint32_t arm = 0; arm < 2; arm++) {
            cgen_set_block(s->b, arms[arm]);
            cgen_value other = arm ? x : site_number(s, i);
            cgen_phi_input(s->b, merged, arms[arm], site_mix(s, x, other));
            cgen_jump(s->b, join);
        }
        cgen_set_block(s->b, join);
        x = merged;
    }
    return x;
}

/* Blocks that only go on to the next. */
static cgen_value jumps(site *s) {
    cgen_variable x = site_variable(s, s->seed);
    for (uint32_t i = 0; i < s->size; i++) {
        site_enter(s, cgen_block_new(s->b));
        if (i % 2 && i < s->size / 2) {
            site_update(s, x, i);
        }
    }
    return cgen_get(s->b, x);
}

typedef struct counted_loop {
    cgen_variable counter;
    cgen_block header, after;
} counted_loop;

static counted_loop loop_begin(const site *s, cgen_value trips) {
    counted_loop loop = {site_variable(s, site_number(s, 0)), cgen_block_new(s->b),
                         cgen_block_new(s->b)};
    site_enter(s, loop.header);
    site_require(s, cgen_compare(s->b, CGEN_ULT, cgen_get(s->b, loop.counter), trips), loop.after);
    return loop;
}

static void loop_end(const site *s, counted_loop loop, cgen_variable x) {
    cgen_value counter = cgen_get(s->b, loop.counter);
    cgen_set(s->b, x, site_mix(s, cgen_get(s->b, x), counter));
    cgen_set(s->b, loop.counter, cgen_add(s->b, counter, site_number(s, 1), 0));
    cgen_jump(s->b, loop.header);
    cgen_set_block(s->b, loop.after);
}

/* 1 for an odd seed. */
static cgen_value once(const site *s) {
    return cgen_binary(s->b, CGEN_OP_AND, s->seed, site_number(s, 1), 0);
}

/* Each has a counter of its own, which is live in all the loops inside. */
static cgen_value nested_loops(site *s) {
    counted_loop *loops = site_handles(3 * (size_t)s->size);
    cgen_variable x = site_variable(s, s->seed);
    cgen_value trips = once(s);
    for (uint32_t i = 0; i < s->size; i++) {
        loops[i] = loop_begin(s, trips);
    }
    for (uint32_t i = s->size; i-- > 0;) {
        loop_end(s, loops[i], x);
    }
    free(loops);
    return cgen_get(s->b, x);
}

/* do { x = f(x); do { ... } while (x == 0); } while (x == 1); with phis, and little live. */
static cgen_value nested_phi_loops(site *s) {
    cgen_block *headers = site_handles(s->size);
    cgen_value *phis = site_handles(s->size);
    cgen_value x = s->seed;
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_block before = cgen_current_block(s->b);
        site_enter(s, headers[i] = cgen_block_new(s->b));
        phis[i] = cgen_phi(s->b, s->u64);
        cgen_phi_input(s->b, phis[i], before, x);
        x = site_mix(s, phis[i], site_stir(s, s->seed, i));
    }
    for (uint32_t i = s->size; i-- > 0;) {
        x = site_stir(s, x, i);
        cgen_phi_input(s->b, phis[i], cgen_current_block(s->b), x);
        site_require(s, cgen_compare(s->b, CGEN_NE, x, site_number(s, i)), headers[i]);
    }
    free(headers);
    free(phis);
    return x;
}

/* One after another. Every other one has a constant count, and can be unrolled. */
static cgen_value loops(site *s) {
    cgen_variable x = site_variable(s, s->seed);
    cgen_value trips = once(s);
    for (uint32_t i = 0; i < s->size; i++) {
        loop_end(s, loop_begin(s, i % 2 ? trips : site_number(s, 3)), x);
    }
    return cgen_get(s->b, x);
}

/* One loop, whose body has a long chain that is invariant and one that is linear in the counter. */
static cgen_value long_loop(site *s) {
    cgen_variable x = site_variable(s, s->seed);
    counted_loop loop = loop_begin(s, cgen_add(s->b, once(s), site_number(s, 1), 0));
    cgen_value invariant = s->seed, linear = cgen_get(s->b, loop.counter);
    for (uint32_t i = 0; i < s->size; i++) {
        invariant = site_stir(s, invariant, i);
        linear = cgen_add(s->b, cgen_mul(s->b, linear, site_number(s, 11), 0), invariant, 0);
        cgen_set(s->b, x, site_mix(s, cgen_get(s->b, x), linear));
    }
    loop_end(s, loop, x);
    return cgen_get(s->b, x);
}

static cgen_value nested_conditions(site *s) {
    cgen_block *joins = site_handles(s->size);
    cgen_variable x = site_variable(s, s->seed);
    for (uint32_t i = 0; i < s->size; i++) {
        joins[i] = cgen_block_new(s->b);
        site_require(s, cgen_compare(s->b, CGEN_NE, s->seed, site_number(s, i)), joins[i]);
        site_update(s, x, i);
    }
    for (uint32_t i = s->size; i-- > 0;) {
        site_enter(s, joins[i]);
        site_update(s, x, i);
    }
    free(joins);
    return cgen_get(s->b, x);
}

/* if (failed) goto out; ... so that one phi has an input from every block. */
static cgen_value exits(site *s) {
    cgen_block entry = cgen_current_block(s->b), out = cgen_block_new(s->b);
    cgen_set_block(s->b, out);
    cgen_value result = cgen_phi(s->b, s->u64), x = s->seed;
    cgen_set_block(s->b, entry);
    for (uint32_t i = 0; i < s->size; i++) {
        x = site_stir(s, x, i);
        cgen_phi_input(s->b, result, cgen_current_block(s->b), site_number(s, i));
        site_require(s, cgen_compare(s->b, CGEN_NE, x, site_number(s, i)), out);
    }
    cgen_phi_input(s->b, result, cgen_current_block(s->b), x);
    site_enter(s, out);
    return result;
}

/* if (seed == i) return ...; as a chain of `else if` is. */
static cgen_value returns(site *s) {
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_block found = cgen_block_new(s->b), next = cgen_block_new(s->b);
        cgen_branch(s->b, cgen_compare(s->b, CGEN_EQ, s->seed, site_number(s, i)), found, next, 0);
        cgen_set_block(s->b, found);
        cgen_ret(s->b, site_stir(s, s->seed, i));
        cgen_set_block(s->b, next);
    }
    return s->seed;
}

/* Switches on `value`, to a new block for each multiple of `stride`. The caller frees the list. */
static cgen_block *switch_on(const site *s, cgen_value value, uint64_t stride, cgen_block other) {
    cgen_block *targets = site_handles(s->size);
    cgen_value *cases = site_handles(s->size);
    for (uint32_t i = 0; i < s->size; i++) {
        targets[i] = cgen_block_new(s->b);
        cases[i] = site_number(s, i * stride);
    }
    cgen_switch(s->b, value, other, cases, targets, s->size, 0);
    free(cases);
    return targets;
}

static cgen_value below_size(const site *s, cgen_value value) {
    return cgen_binary(s->b, CGEN_OP_UREM, value, site_number(s, s->size), 0);
}

static cgen_value switch_by(const site *s, uint64_t stride, bool falls_through) {
    cgen_variable x = site_variable(s, s->seed);
    cgen_block out = cgen_block_new(s->b);
    cgen_value chosen = cgen_mul(s->b, below_size(s, s->seed), site_number(s, stride), 0);
    cgen_block *targets = switch_on(s, chosen, stride, out);
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_set_block(s->b, targets[i]);
        site_update(s, x, i);
        cgen_jump(s->b, falls_through && i + 1 < s->size ? targets[i + 1] : out);
    }
    free(targets);
    cgen_set_block(s->b, out);
    return cgen_get(s->b, x);
}

static cgen_value dense_switch(site *s) {
    return switch_by(s, 1, false);
}

static cgen_value sparse_switch(site *s) {
    return switch_by(s, 1000003, false);
}

static cgen_value falling_switch(site *s) {
    return switch_by(s, 1, true);
}

/* A switch in a loop, each case of which names the next. */
static cgen_value state_machine(site *s) {
    cgen_variable x = site_variable(s, s->seed), state = site_variable(s, once(s));
    cgen_block dispatch = cgen_block_new(s->b), out = cgen_block_new(s->b);
    site_enter(s, dispatch);
    cgen_block *targets = switch_on(s, cgen_get(s->b, state), 1, out);
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_set_block(s->b, targets[i]);
        site_update(s, x, i);
        cgen_set(s->b, state, site_number(s, i + 1));
        cgen_jump(s->b, dispatch);
    }
    free(targets);
    cgen_set_block(s->b, out);
    return cgen_get(s->b, x);
}

/* Each block may go to the next or to any other, as a generated lexer's do. */
static cgen_value irreducible(site *s) {
    cgen_variable x = site_variable(s, s->seed);
    cgen_block *states = site_handles(s->size);
    for (uint32_t i = 0; i <= s->size; i++) {
        states[i] = cgen_block_new(s->b);
    }
    site_enter(s, states[0]);
    for (uint32_t i = 0; i < s->size; i++) {
        site_update(s, x, i);
        cgen_branch(s->b, cgen_compare(s->b, CGEN_NE, cgen_get(s->b, x), site_number(s, i)),
                    states[i + 1], states[i * UINT64_C(2654435761) % s->size], 0);
        cgen_set_block(s->b, states[i + 1]);
    }
    free(states);
    return cgen_get(s->b, x);
}

/* An interpreter that goes through a table of labels. */
static cgen_value labels(site *s) {
    cgen_type pointer = cgen_ptr(s->context), word = cgen_usize(s->context);
    uint64_t step = cgen_type_size(s->context, pointer);
    cgen_symbol table = cgen_declare_data(s->module, NULL, CGEN_READ_ONLY);
    cgen_define_data(s->module, table, NULL, step * (s->size + 1));
    cgen_variable x = site_variable(s, s->seed), state = site_variable(s, once(s));
    cgen_block dispatch = cgen_block_new(s->b), *targets = site_handles(s->size);
    cgen_jump(s->b, dispatch);
    for (uint32_t i = 0; i <= s->size; i++) {
        cgen_symbol label = cgen_declare_label(s->module, cgen_module_find(s->module, "entry"));
        cgen_data_pointer(s->module, table, step * i, label, 0);
        cgen_bind_label(s->b, label, targets[i] = cgen_block_new(s->b));
        cgen_set_block(s->b, targets[i]);
        if (i < s->size) {
            site_update(s, x, i);
            cgen_set(s->b, state, site_number(s, i + 1));
            cgen_jump(s->b, dispatch);
        }
    }
    cgen_set_block(s->b, dispatch);
    cgen_value index = cgen_trunc(s->b, word, cgen_get(s->b, state));
    cgen_value entry = cgen_ptr_index(s->b, cgen_address(s->b, table), index, step);
    cgen_goto(s->b, cgen_load(s->b, pointer, entry, 0), targets, s->size + 1);
    cgen_set_block(s->b, targets[s->size]);
    free(targets);
    return cgen_get(s->b, x);
}

/* Arithmetic that traps, as a safe language's does. */
static cgen_value checks(site *s) {
    cgen_value x = once(s);
    for (uint32_t i = 0; i < s->size; i++) {
        x = cgen_add(s->b, x, site_number(s, i), CGEN_TRAP_SIGNED);
        cgen_trap_if(s->b, cgen_compare(s->b, CGEN_UGT, x, s->seed));
    }
    return x;
}

/* a && b && ..., computed without branches and then branched on. */
static cgen_value conjunction(site *s) {
    cgen_variable x = site_variable(s, s->seed);
    cgen_value all = site_bit(s, s->seed, 0);
    for (uint32_t i = 0; i < s->size; i++) {
        cgen_value differs = cgen_compare(s->b, CGEN_NE, s->seed, site_number(s, 3 * (uint64_t)i));
        all = cgen_binary(s->b, CGEN_OP_AND, all, differs, 0);
    }
    cgen_block out = cgen_block_new(s->b);
    site_require(s, all, out);
    site_update(s, x, 0);
    site_enter(s, out);
    return cgen_get(s->b, x);
}

const shape flow_shapes[] = {
    {"blocks", 100000, true, blocks},
    {"jumps", 100000, false, jumps},
    {"nested_loops", 10000, true, nested_loops},
    {"nested_phi_loops", 10000, false, nested_phi_loops},
    {"loops", 10000, false, loops},
    {"long_loop", 30000, false, long_loop},
    {"nested_conditions", 30000, false, nested_conditions},
    {"exits", 100000, false, exits},
    {"returns", 30000, false, returns},
    {"switch", 100000, true, dense_switch},
    {"sparse_switch", 100000, false, sparse_switch},
    {"falling_switch", 30000, false, falling_switch},
    {"state_machine", 30000, false, state_machine},
    {"irreducible", 30000, false, irreducible},
    {"labels", 30000, false, labels},
    {"checks", 100000, false, checks},
    {"conjunction", 100000, false, conjunction},
    {0},
};
