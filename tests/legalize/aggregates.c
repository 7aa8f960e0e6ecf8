/* Random programs on random aggregates. They loop, and send values through phis, variables, memory
 * and calls, so that any two values which wrongly share their storage show it. */
#include "legalize/trial.h"

enum {
    TYPE_COUNT = 150,
    LARGEST_TYPE = 700,
    MAX_FIELDS = 5,
    PHI_COUNT = 3,
    STEPS = 14,
    PROGRAMS = 200
};

typedef struct type_pool {
    cgen_type types[TYPE_COUNT];
    uint32_t count, scalar_count;
} type_pool;

static cgen_type pick_type(suite *s, const type_pool *pool) {
    return pool->types[suite_pick(s, suite_pick(s, 2) ? pool->scalar_count : pool->count)];
}

static cgen_type random_packed(suite *s) {
    cgen_context *context = s->context;
    cgen_type half = cgen_float(context, 16);
    cgen_type views[] = {
        half,
        cgen_packed_struct(context, (cgen_type[]){cgen_int(context, 9), cgen_uint(context, 7)}, 2)};
    cgen_type others[] = {cgen_void(context), half, cgen_float(context, 32),
                          cgen_packed_union(context, views, 2)};
    cgen_type fields[MAX_FIELDS];
    uint32_t count = 1 + suite_pick(s, MAX_FIELDS);
    for (uint32_t i = 0; i < count; i++) {
        fields[i] = suite_pick(s, 3) ? cgen_int(context, 1 + suite_pick(s, 50))
                                     : others[suite_pick(s, COUNT_OF(others))];
    }
    return cgen_packed_struct(context, fields, count);
}

/* Its first member covers all of its bytes, and no member has padding. */
static cgen_type random_union(suite *s) {
    cgen_context *context = s->context;
    cgen_type fields[] = {cgen_array(context, cgen_uint(context, 8), 8 + 8 * suite_pick(s, 3)),
                          cgen_int(context, 1 + suite_pick(s, 64)), cgen_float(context, 64),
                          cgen_array(context, cgen_uint(context, 16), 3)};
    return cgen_union(context, fields, COUNT_OF(fields));
}

static cgen_type random_struct(suite *s, const type_pool *pool, bool is_misaligned) {
    cgen_type fields[MAX_FIELDS];
    uint64_t offsets[MAX_FIELDS];
    uint64_t size = 0;
    uint32_t count = suite_pick(s, MAX_FIELDS + 1);
    for (uint32_t i = 0; i < count; i++) {
        fields[i] = pick_type(s, pool);
        offsets[i] = size + suite_pick(s, 2);
        size = offsets[i] + cgen_type_size(s->context, fields[i]);
    }
    return is_misaligned ? cgen_struct_at(s->context, fields, offsets, count, size, 1)
                         : cgen_struct(s->context, fields, count);
}

static cgen_type random_aggregate(suite *s, const type_pool *pool) {
    uint32_t count = suite_pick(s, suite_pick(s, 3) ? 5 : 50);
    switch (suite_pick(s, 8)) {
    case 0:
        return random_packed(s);
    case 1:
        return random_union(s);
    case 2:
        return cgen_vector(s->context, pool->types[suite_pick(s, pool->scalar_count)], count + 1);
    case 3:
    case 4:
        return cgen_array(s->context, pick_type(s, pool), count);
    default:
        return random_struct(s, pool, suite_pick(s, 4) == 0);
    }
}

static void fill_pool(suite *s, type_pool *pool) {
    cgen_context *context = s->context;
    *pool = (type_pool){
        .types = {cgen_bool(context), cgen_int(context, 5), cgen_uint(context, 8),
                  cgen_int(context, 8), cgen_int(context, 16), cgen_int(context, 24),
                  cgen_uint(context, 32), cgen_uint(context, 64), cgen_int(context, 100),
                  cgen_float(context, 16), cgen_float(context, 32), cgen_float(context, 64),
                  cgen_float(context, 80), cgen_float(context, 128), cgen_ptr(context)}};
    while (pool->types[pool->count].id != 0) {
        pool->scalar_count = ++pool->count;
    }
    while (pool->count < TYPE_COUNT) {
        cgen_type type = random_aggregate(s, pool);
        assert_no_error(context);
        if (cgen_type_size(context, type) <= LARGEST_TYPE) {
            pool->types[pool->count++] = type;
        }
    }
}

typedef struct program {
    suite *s;
    cgen_builder *b;
    cgen_type type;
    cgen_value values[1 + PHI_COUNT + STEPS];
    uint32_t count;
    cgen_variable variable;
    cgen_value slot;
    cgen_symbol chooser;
} program;

/* Often the latest value, so that many have a single use. */
static cgen_value any_value(program *p) {
    return p->values[suite_pick(p->s, 2) ? p->count - 1 : suite_pick(p->s, p->count)];
}

static bool is_void(const program *p, cgen_type type) {
    return cgen_type_kind(p->s->context, type) == CGEN_KIND_VOID;
}

static cgen_value any_member(program *p, uint64_t index) {
    cgen_type type = cgen_type_member(p->s->context, p->type, index);
    bool is_fresh = !is_void(p, type) && suite_pick(p->s, 2);
    return is_fresh ? trial_input(p->s, type) : cgen_extract(p->b, any_value(p), index);
}

static cgen_value change_members(program *p) {
    cgen_context *context = p->s->context;
    uint64_t count = cgen_type_count(context, p->type);
    cgen_kind kind = cgen_type_kind(context, p->type);
    if (count == 0) {
        return any_value(p);
    }
    if (kind != CGEN_KIND_UNION && suite_pick(p->s, 4) == 0) {
        cgen_value members[64];
        for (uint64_t i = 0; i < count; i++) {
            members[i] = any_member(p, i);
        }
        return cgen_aggregate(p->b, p->type, members, count);
    }
    uint64_t index = suite_pick(p->s, (uint32_t)count);
    cgen_value member = any_member(p, index);
    return cgen_insert(p->b, any_value(p), index, member);
}

/* Reads a member straight from memory or from the variable. */
static void output_member(program *p) {
    uint64_t count = cgen_type_count(p->s->context, p->type);
    uint64_t index = count ? suite_pick(p->s, (uint32_t)count) : 0;
    if (count == 0 || is_void(p, cgen_type_member(p->s->context, p->type, index))) {
        return;
    }
    cgen_value whole =
        suite_pick(p->s, 2) ? cgen_load(p->b, p->type, p->slot, 0) : cgen_get(p->b, p->variable);
    cgen_value member = cgen_extract(p->b, whole, index);
    cgen_store(p->b, p->type, p->slot, any_value(p), 0);
    trial_output(p->s, cgen_type_member(p->s->context, p->type, index), member);
}

static cgen_value step(program *p) {
    cgen_builder *b = p->b;
    cgen_value first = any_value(p);
    cgen_value second = any_value(p);
    switch (suite_pick(p->s, 12)) {
    case 0:
        return cgen_select(b, trial_input(p->s, cgen_bool(p->s->context)), first, second);
    case 1: {
        cgen_value old = cgen_get(b, p->variable);
        cgen_set(b, p->variable, first);
        return old;
    }
    case 2: {
        cgen_value old = cgen_load(b, p->type, p->slot, suite_pick(p->s, 2) ? CGEN_VOLATILE : 0);
        cgen_store(b, p->type, p->slot, first, 0);
        return old;
    }
    case 3:
        cgen_set(b, p->variable, cgen_load(b, p->type, p->slot, 0));
        return cgen_get(b, p->variable);
    case 4:
    case 5: {
        cgen_value arguments[] = {first, trial_input(p->s, cgen_bool(p->s->context)), second,
                                  p->slot};
        return cgen_call(b, p->chooser, arguments, COUNT_OF(arguments), 0);
    }
    case 6:
        return suite_pick(p->s, 2) ? cgen_const_zero(b, p->type) : trial_constant(p->s, p->type);
    case 7:
        output_member(p);
        return first;
    default:
        return change_members(p);
    }
}

/* Gives its first argument or its last, after overwriting its own copy of that with the third. */
static cgen_symbol define_chooser(suite *s, cgen_type type) {
    cgen_context *context = s->context;
    cgen_type params[] = {type, cgen_bool(context), type, type};
    const uint64_t attributes[] = {0, 0, 0, CGEN_BY_ADDRESS};
    cgen_type signature = cgen_signature_with(context, type, params, attributes, 4, 0);
    cgen_symbol chooser = cgen_declare_function(s->rig.module, NULL, signature, 0);
    cgen_builder *b = cgen_function_begin(s->rig.module, chooser);
    cgen_value last = cgen_load(b, type, cgen_param(b, 3), 0);
    cgen_store(b, type, cgen_param(b, 3), cgen_param(b, 2), 0);
    cgen_ret(b, cgen_select(b, cgen_param(b, 1), cgen_param(b, 0), last));
    cgen_function_end(b);
    return chooser;
}

static void add_program(suite *s, cgen_type type, uint32_t number) {
    char name[90];
    program p = {.s = s, .type = type, .chooser = define_chooser(s, type)};
    cgen_builder *b = p.b = trial_begin(s, 3, "program %u on %s", number,
                                        cgen_type_name(s->context, type, name, sizeof name));
    cgen_type u32 = cgen_uint(s->context, 32);
    p.variable = cgen_variable_new(b, type);
    p.slot = cgen_slot(b, type, 0);
    cgen_store(b, type, p.slot, trial_input(s, type), 0);
    p.values[p.count++] = trial_input(s, type);
    cgen_value starts[PHI_COUNT] = {trial_input(s, type), trial_constant(s, type),
                                    trial_input(s, type)};
    cgen_variable rounds = cgen_variable_new(b, u32);
    cgen_block entry = cgen_current_block(b);
    cgen_block loop = cgen_block_new(b);
    cgen_block done = cgen_block_new(b);
    cgen_jump(b, loop);

    cgen_set_block(b, loop);
    for (uint32_t i = 0; i < PHI_COUNT; i++) {
        p.values[p.count] = cgen_phi(b, type);
        cgen_phi_input(b, p.values[p.count++], entry, starts[i]);
    }
    for (uint32_t i = 0; i < STEPS; i++) {
        cgen_value value = step(&p);
        p.values[p.count++] = value;
    }
    for (uint32_t i = 1; i <= PHI_COUNT; i++) {
        cgen_value other_phi = p.values[1 + suite_pick(s, PHI_COUNT)];
        cgen_phi_input(b, p.values[i], loop, suite_pick(s, 2) ? other_phi : any_value(&p));
    }
    cgen_value round = cgen_add(b, cgen_get(b, rounds), cgen_const_int(b, u32, 1), 0);
    cgen_set(b, rounds, round);
    cgen_branch(b, cgen_compare(b, CGEN_ULT, round, cgen_const_int(b, u32, 3)), loop, done, 0);

    cgen_set_block(b, done);
    for (uint32_t i = 0; i < 4; i++) {
        trial_output(s, type, any_value(&p));
    }
    trial_output(s, type, cgen_get(b, p.variable));
    trial_output(s, type, cgen_load(b, type, p.slot, 0));
    trial_end(s);
}

static void populate(suite *s) {
    type_pool pool;
    fill_pool(s, &pool);
    for (uint32_t i = 0; i < PROGRAMS && !suite_is_full(s); i++) {
        if (!suite_skips(s)) {
            add_program(s, pool.types[suite_pick(s, pool.count)], i);
        }
    }
}

void test_aggregate_programs(void **state) {
    suite_check(*state, populate);
}
