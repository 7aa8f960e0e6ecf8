/* Random calls on random operands, most of them wrong. Whatever the builder accepts must pass the
 * verifier, and a function that asks for no pass must be legal as it stands. */
#include "ir/api_call.h"
#include "ir/verify.h"
#include "support/fixture.h"
#include "support/random.h"
#include "support/test.h"

enum {
    TYPE_COUNT = 26,
    PLAIN_TYPE_COUNT = 9,
    MAX_VALUES = 48,
    CALL_KINDS = 33
};

/* The arguments of one call, of which each kind takes some. */
typedef struct draw {
    cgen_type type, other_type;
    cgen_value values[3], pointer;
    uint64_t flags, number;
    cgen_op op;
    uint32_t small;
    cgen_ordering ordering;
} draw;

static void make_types(cgen_context *context, cgen_type *types) {
    cgen_type u1 = cgen_bool(context), u8 = cgen_uint(context, 8), i13 = cgen_int(context, 13);
    cgen_type u64 = cgen_uint(context, 64), f32 = cgen_float(context, 32), ptr = cgen_ptr(context);
    cgen_type nothing = cgen_void(context), i32 = cgen_int(context, 32);
    const cgen_type all[TYPE_COUNT] = {u1,
                                       u8,
                                       i32,
                                       u64,
                                       ptr,
                                       f32,
                                       cgen_float(context, 64),
                                       cgen_int(context, 16),
                                       cgen_signature(context, i32, &u64, 1, 0),
                                       nothing,
                                       i13,
                                       cgen_uint(context, 128),
                                       cgen_float(context, 16),
                                       cgen_float(context, 80),
                                       cgen_vector(context, u1, 2),
                                       cgen_vector(context, i32, 2),
                                       cgen_vector(context, f32, 2),
                                       cgen_vector(context, ptr, 2),
                                       cgen_array(context, i32, 2),
                                       cgen_array(context, u8, 0),
                                       cgen_struct(context, (cgen_type[]){ptr, nothing}, 2),
                                       cgen_union(context, (cgen_type[]){u8, f32}, 2),
                                       cgen_packed_struct(context, (cgen_type[]){i13, nothing}, 2),
                                       cgen_packed_struct(context, &nothing, 1),
                                       cgen_packed_union(context, (cgen_type[]){i32, f32}, 2),
                                       cgen_signature(context, nothing, &i13, 1, CGEN_VARIADIC)};
    for (size_t i = 0; i < TYPE_COUNT; i++) {
        types[i] = all[i];
    }
}

static cgen_value call_with_effect(cgen_builder *b, uint64_t kind, const draw *d) {
    const cgen_value *v = d->values;
    switch (kind % 6) {
    case 0:
        cgen_store(b, d->type, d->pointer, v[0], d->flags);
        break;
    case 1:
        cgen_store_bits(b, d->type, d->pointer, d->small, v[0], d->flags);
        break;
    case 2:
        cgen_atomic_store(b, d->type, d->pointer, v[0], d->ordering, d->flags);
        break;
    case 3:
        (d->small % 2 ? cgen_memset : cgen_memcpy)(b, d->pointer, v[0], v[1], d->flags);
        break;
    case 4:
        cgen_trap_if(b, v[0]);
        break;
    default: {
        cgen_variable variable = cgen_variable_new(b, d->type);
        cgen_set(b, variable, v[0]);
        return cgen_get(b, variable);
    }
    }
    return v[0];
}

static cgen_value make_call(cgen_builder *b, uint64_t kind, const draw *d) {
    const cgen_value *v = d->values;
    switch (kind) {
    case 0:
        return cgen_binary(b, d->op, v[0], v[1], d->flags);
    case 1:
        return cgen_binary(b, d->op % 48, v[0], v[0], d->flags);
    case 2:
        return cgen_unary(b, CGEN_OP_NEG + d->op % 28, v[0], d->flags);
    case 3:
        return cgen_convert(b, CGEN_OP_TRUNC + d->op % 10, d->type, v[0], d->flags);
    case 4:
        return cgen_compare(b, (cgen_predicate)(d->op % 25), v[0], v[d->small % 2]);
    case 5:
        return cgen_select(b, v[0], v[1], v[1 + d->small % 2]);
    case 6:
        return cgen_bitcast(b, d->type, v[0]);
    case 7:
        return cgen_const_int(b, d->type, (int64_t)d->number);
    case 8:
        return cgen_const_float(b, d->type, (double)d->number);
    case 9:
        return cgen_const_bits(b, d->type, &d->number, 1);
    case 10:
        return cgen_const_zero(b, d->type);
    case 11:
        return cgen_load(b, d->type, d->pointer, d->flags);
    case 12:
        return cgen_load_bits(b, d->type, d->other_type, d->pointer, d->small, d->flags);
    case 13:
        return cgen_ptr_index(b, d->pointer, v[0], d->number);
    case 14:
        return cgen_ptr_member(b, d->type, v[0], d->small);
    case 15:
        return cgen_aggregate(b, d->type, v, d->small);
    case 16:
        return cgen_extract(b, v[0], d->small);
    case 17:
        return cgen_insert(b, v[0], d->small, v[1]);
    case 18:
        return cgen_extract_lane(b, v[0], v[1]);
    case 19:
        return cgen_insert_lane(b, v[0], v[1], v[2]);
    case 20:
        return cgen_splat(b, d->type, v[0]);
    case 21:
        return cgen_shuffle(b, v[0], v[0], (const uint32_t[]){d->small, 1, 4}, d->small);
    case 22:
        return cgen_reduce(b, d->op, v[0], 0);
    case 23:
        return cgen_atomicrmw(b, (cgen_rmw)(d->op % 24), d->type, d->pointer, v[0], d->ordering,
                              d->flags);
    case 24:
        return cgen_cmpxchg(b, d->type, d->pointer, v[0], v[0], d->ordering, CGEN_ACQUIRE,
                            &(cgen_value){0}, d->flags);
    case 25:
        return cgen_call_indirect(b, d->type, d->pointer, v, d->small, 0);
    case 26:
        return cgen_va_arg(b, d->type, v[0]);
    default:
        return call_with_effect(b, kind, d);
    }
}

static draw draw_arguments(test_random *random, const cgen_type *types, uint32_t type_count,
                           const cgen_value *values, uint32_t value_count) {
    draw d = {.pointer = values[0]};
    d.type = types[random_below(random, type_count)];
    d.other_type = types[random_below(random, type_count)];
    for (size_t i = 0; i < COUNT_OF(d.values); i++) {
        d.values[i] = values[random_below(random, value_count)];
    }
    d.flags = random_below(random, 3) ? 0 : UINT64_C(1) << random_below(random, 13);
    d.number = random_edgy(random);
    d.op = (cgen_op)random_below(random, 132);
    d.small = (uint32_t)random_below(random, 4);
    d.ordering = (cgen_ordering)random_below(random, 8);
    return d;
}

/* Gives a bit for each kind of call that was accepted. */
static uint64_t build_function(const fixture *f, const cgen_type *types, test_random *random) {
    cgen_type signature = cgen_signature(f->context, cgen_void(f->context), NULL, 0, 0);
    cgen_builder *b =
        cgen_function_begin(f->module, cgen_declare_function(f->module, NULL, signature, 0));
    cgen_value values[MAX_VALUES] = {cgen_slot_bytes(b, 64, 0)};
    uint32_t count = 1, type_count = random_below(random, 2) ? PLAIN_TYPE_COUNT : TYPE_COUNT;
    uint64_t accepted = 0;
    for (uint32_t attempt = 0; attempt < 200 && count < MAX_VALUES; attempt++) {
        uint64_t kind = count < 8 ? 7 + random_below(random, 5) : random_below(random, CALL_KINDS);
        const draw d = draw_arguments(random, types, type_count, values, count);
        cgen_value made = make_call(b, kind, &d);
        if (ir_failed(f->context)) {
            assert_true(b->open->has_failed);
            assert_contains(cgen_context_error(f->context)->message, " in function '");
            cgen_context_clear_error(f->context);
            b->open->has_failed = false; /* so that the accepted calls reach the verifier */
        } else {
            values[count++] = made;
            accepted |= UINT64_C(1) << kind;
        }
    }
    cgen_ret_void(b);
    assert_true(cgen_function_end(b));
    return accepted;
}

static void accepted_calls_verify(void **state) {
    (void)state;
    test_random random = {1};
    fixture f = fixture_new("x86_64-linux,+cx16");
    cgen_type types[TYPE_COUNT];
    make_types(f.context, types);
    uint64_t accepted = 0;
    for (uint32_t round = 0; round < 3000; round++) {
        accepted |= build_function(&f, types, &random);
        const ir_function *function = f.module->symbols.items[f.module->symbols.count - 1].function;
        bool is_legal = !(function->flags & (IR_NEEDS_LEGALIZE | IR_NEEDS_LOWER_INT));
        (is_legal ? ir_verify_legal : ir_verify)(f.module, function);
        assert_no_error(f.context);
    }
    assert_int_equal(accepted, low_mask(CALL_KINDS));
    fixture_free(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(accepted_calls_verify)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
