/* Whole programs: random ones, one full of ordered accesses, and very large ones. */
#include "optimizer/trial.h"

#include "support/allocator.h"
#include "support/random.h"

#include <stdlib.h>
#include <string.h>

enum {
    VARIABLES = 4,
    SLOT_WORDS = 6
};

typedef struct generator {
    trial *t;
    test_random random;
    cgen_variable variables[VARIABLES];
    cgen_value slot, array;
    cgen_symbol helper;
    const loop *innermost;
} generator;

static int64_t below(generator *g, uint64_t bound) {
    return (int64_t)random_below(&g->random, bound);
}

/* NOLINTBEGIN(misc-no-recursion): `depth` bounds it. */
static cgen_value expression(generator *g, int depth);

static cgen_value some_word(generator *g) {
    const trial *t = g->t;
    cgen_value bases[] = {g->slot, g->slot, g->array, t->p, t->p, t->q};
    int64_t kind = below(g, 6);
    cgen_value base = bases[kind];
    if (kind >= 3 && g->innermost && below(g, 2)) {
        base = word_at(
            t, base,
            cgen_mul(t->b, g->innermost->i, number(t, 1 + below(g, 3)), CGEN_NO_SIGNED_OVERFLOW));
    } else if (kind >= 2 && below(g, 3) == 0) {
        base = word_at(t, base, apply_to(t, CGEN_OP_AND, expression(g, 0), 3));
    }
    return cgen_ptr_offset(t->b, base, 4 * below(g, 3));
}

static cgen_value condition(generator *g, int depth) {
    cgen_predicate predicate = (cgen_predicate)below(g, CGEN_ULE + 1);
    cgen_value left = expression(g, depth);
    return below(g, 3) ? test(g->t, predicate, left, below(g, 9) - 1)
                       : cgen_compare(g->t->b, predicate, left, expression(g, 0));
}

static cgen_value resized(generator *g, cgen_value value, uint32_t from, uint32_t to) {
    cgen_op extension = below(g, 2) ? CGEN_OP_SEXT : CGEN_OP_ZEXT;
    return cgen_convert(g->t->b, to < from ? CGEN_OP_TRUNC : extension,
                        cgen_uint(g->t->f.context, to), value, 0);
}

/* A few operations at some width. */
static cgen_value arithmetic(generator *g, int depth) {
    static const cgen_op operations[] = {
        CGEN_OP_ADD, CGEN_OP_ADD, CGEN_OP_SUB,  CGEN_OP_MUL,  CGEN_OP_AND,  CGEN_OP_AND, CGEN_OP_OR,
        CGEN_OP_XOR, CGEN_OP_SHL, CGEN_OP_LSHR, CGEN_OP_ASHR, CGEN_OP_UMIN, CGEN_OP_MAX};
    static const uint32_t widths[] = {32, 32, 32, 32, 64, 64, 8, 16, 1, 24};
    uint32_t bits = widths[below(g, sizeof widths / sizeof *widths)];
    cgen_value value = resized(g, expression(g, depth), 32, bits);
    for (int64_t left = below(g, 3); left >= 0; left--) {
        cgen_op op = operations[below(g, sizeof operations / sizeof *operations)];
        int64_t kind = below(g, 5);
        if (kind < 3) {
            value = apply_to(g->t, op, value,
                             kind ? below(g, 5) * (kind == 1 ? 1 : 8)
                                  : (int64_t)random_edgy(&g->random));
        } else {
            cgen_value other = resized(g, expression(g, depth), 32, bits);
            value = kind == 3 ? apply(g->t, op, value, other) : apply(g->t, op, other, value);
        }
    }
    return resized(g, value, bits, 32);
}

static cgen_value expression(generator *g, int depth) {
    const trial *t = g->t;
    switch (below(g, depth ? 13 : 6)) {
    case 0:
        return number(t, below(g, 8));
    case 1:
        return g->innermost ? g->innermost->i : t->x;
    case 6:
        return load(t, some_word(g), 0, PLAIN);
    case 7:
        return resized(g, cgen_load(t->b, t->u8, cgen_ptr_offset(t->b, some_word(g), 1), 0), 8, 32);
    case 8: {
        cgen_value chosen = condition(g, depth - 1), if_true = expression(g, 0);
        return below(g, 3) ? cgen_select(t->b, chosen, if_true, expression(g, 0))
                           : resized(g, chosen, 1, 32);
    }
    case 9:
    case 10:
    case 11:
    case 12:
        return arithmetic(g, depth - 1);
    default:
        return cgen_get(t->b, g->variables[below(g, VARIABLES)]);
    }
}

static void statements(generator *g, int depth);

static void random_loop(generator *g, int depth) {
    const loop *outer = g->innermost;
    loop each = begin_loop(g->t, below(g, 2) ? number(g->t, below(g, 5))
                                             : apply_to(g->t, CGEN_OP_AND, expression(g, 0), 7));
    g->innermost = &each;
    statements(g, depth);
    end_loop(g->t, &each);
    g->innermost = outer;
}

static void random_choice(generator *g, int depth) {
    choice open = begin_if(g->t, condition(g, (int)below(g, 2)), 0);
    statements(g, depth);
    if (below(g, 8) == 0 && g->innermost) {
        cgen_jump(g->t->b, g->innermost->after);
    } else if (below(g, 16) == 0) {
        cgen_ret(g->t->b, expression(g, 1));
    } else if (below(g, 2)) {
        begin_else(g->t, &open);
        statements(g, depth);
    }
    end_if(g->t, &open);
}

/* Each case falls into the next. Some then go round again, which makes the flow irreducible. */
static void random_switch(generator *g, int depth) {
    const trial *t = g->t;
    cgen_block blocks[4];
    for (size_t i = 0; i < 4; i++) {
        blocks[i] = cgen_block_new(t->b);
    }
    cgen_variable again = variable(t, number(t, below(g, 3) == 0));
    size_t count = (size_t)below(g, 3) + 1;
    cgen_switch(t->b, expression(g, 0), blocks[below(g, 4)],
                (cgen_value[]){number(t, 1), number(t, 0), number(t, 3)}, blocks, count, 0);
    for (size_t i = 0; i < 3; i++) {
        cgen_set_block(t->b, blocks[i]);
        statements(g, depth);
        if (i == 2 && below(g, 2)) {
            cgen_value goes = test(t, CGEN_NE, cgen_get(t->b, again), 0);
            cgen_set(t->b, again, number(t, 0));
            cgen_branch(t->b, goes, blocks[0], blocks[3], 0);
        } else {
            cgen_jump(t->b, blocks[below(g, 2) ? i + 1 : 3]);
        }
    }
    cgen_set_block(t->b, blocks[3]);
}

static void statement(generator *g, int depth) {
    const trial *t = g->t;
    cgen_variable target = g->variables[below(g, VARIABLES)];
    int64_t kind = below(g, depth ? 20 : 11);
    if (kind < 6) {
        cgen_set(t->b, target, expression(g, (int)kind / 2));
    } else if (kind < 9) {
        cgen_value value = expression(g, 1);
        store(t, some_word(g), 0, value, PLAIN);
    } else if (kind == 9) {
        cgen_value argument = expression(g, 1);
        cgen_set(t->b, target,
                 g->helper.id ? call(t, g->helper, argument, expression(g, 0))
                              : observe(t, argument));
    } else if (kind == 10) {
        cgen_value to = some_word(g), from = some_word(g);
        cgen_memmove(t->b, to, from,
                     cgen_const_int(t->b, cgen_usize(t->f.context), 1 + below(g, 12)), 0);
    } else {
        (kind < 16 ? random_choice : kind < 19 ? random_loop : random_switch)(g, depth - 1);
    }
}

static void statements(generator *g, int depth) {
    for (int64_t left = below(g, 2 + (uint64_t)depth); left >= 0; left--) {
        statement(g, depth);
    }
}

/* NOLINTEND(misc-no-recursion) */

static cgen_value random_body(trial *t, cgen_symbol helper, int depth) {
    generator g = {.t = t, .random = {t->variant * 4 + (uint64_t)depth}, .helper = helper};
    g.slot = cgen_slot_bytes(t->b, UINT64_C(4) * SLOT_WORDS, 0);
    g.array = cgen_slot_bytes(t->b, UINT64_C(8) * SLOT_WORDS, 0);
    cgen_type size = cgen_usize(t->f.context);
    cgen_memset(t->b, g.slot, cgen_const_int(t->b, t->u8, 1),
                cgen_const_int(t->b, size, INT64_C(4) * SLOT_WORDS), 0);
    cgen_memcpy(t->b, g.array, t->q, cgen_const_int(t->b, size, INT64_C(8) * SLOT_WORDS), 0);
    for (size_t i = 0; i < VARIABLES; i++) {
        g.variables[i] = variable(t, i == 0 ? t->x : i == 1 ? t->y : number(t, below(&g, 3)));
    }
    for (int i = 0; i < depth; i++) {
        statements(&g, depth);
    }
    for (size_t i = 1; i < VARIABLES; i++) {
        mix(t, g.variables[0], cgen_get(t->b, g.variables[i]));
    }
    return cgen_get(t->b, g.variables[0]);
}

static cgen_value random_helper(trial *t) {
    return random_body(t, (cgen_symbol){0}, 1);
}

static cgen_value random_program(trial *t) {
    return random_body(t,
                       trial_helper(t, "g", t->variant % 3 ? CGEN_ALWAYS_INLINE : 0, random_helper),
                       2 + (int)(t->variant % 2));
}

/* Every third program runs without some passes, which the others must not depend on. */
void random_programs_keep_their_meaning(void **state) {
    for (uint64_t seed = 0; seed < 300 * *(unsigned long *)*state; seed++) {
        trial t;
        trial_build(&t, cgen_context_new("native", NULL), random_program, seed);
        test_random random = {seed};
        for (size_t i = 0; seed % 3 == 2 && cgen_pass_is_optional(t.f.context, i); i++) {
            cgen_pass_enable(t.f.context, cgen_pass_name(t.f.context, i),
                             random_below(&random, 4) != 0);
        }
        trial_compare(&t);
        trial_free(&t);
    }
}

/* Accesses that would all be fair game if they were plain. */
static cgen_value ordered_body(trial *t) {
    cgen_value slot = cgen_slot(t->b, t->u32, 0);
    store(t, slot, 0, t->x, VOLATILE);
    store(t, slot, 0, t->x, VOLATILE);
    load(t, slot, 0, VOLATILE);
    cgen_value early = load(t, t->p, 1, VOLATILE);
    store(t, t->p, 0, t->x, ATOMIC);
    store(t, t->p, 0, t->x, ATOMIC);
    load(t, t->p, 0, ATOMIC);
    cgen_fence(t->b, CGEN_ACQUIRE, 0);
    cgen_fence(t->b, CGEN_ACQUIRE, 0);
    loop each = begin_loop(t, apply_to(t, CGEN_OP_AND, t->y, 7));
    load(t, t->p, 1, VOLATILE);
    cgen_atomicrmw(t->b, CGEN_RMW_ADD, t->u32, t->q, number(t, 0), CGEN_RELAXED, 0);
    choice some = begin_if(t, test(t, CGEN_UGT, t->x, 5), 0);
    cgen_cmpxchg(t->b, t->u32, t->q, early, t->x, CGEN_SEQ_CST, CGEN_SEQ_CST, NULL, 0);
    end_if(t, &some);
    end_loop(t, &each);
    store(t, slot, 0, t->y, VOLATILE);
    return t->x;
}

static cgen_value calls_ordered(trial *t) {
    return call(t, trial_helper(t, "g", 0, ordered_body), t->x, t->y);
}

/* One letter for each ordered access in `text`, in order; and '(' for the loop, '?' for a branch
 * in it. */
static void list_ordered(const char *text, char *list) {
    static const char *const words[] = {"volatile",   "atomic_store", "atomic_load", "fence",
                                        "atomic_rmw", "cmpxchg",      "a loop",      "ugt"};
    for (; *text; text++) {
        for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
            if (strncmp(text, words[i], strlen(words[i])) == 0) {
                *list++ = "vslfrc(?"[i];
            }
        }
    }
    *list = '\0';
}

void each_pass_keeps_ordered_accesses(void **state) {
    (void)state;
    for (size_t pass = 0, is_last = 0; !is_last; pass++) {
        for (int is_prepared = 0; is_prepared < 2; is_prepared++) {
            trial t;
            trial_build(&t, cgen_context_new("native", NULL), calls_ordered, 0);
            is_last = !cgen_pass_is_optional(t.f.context, pass);
            if (!is_last) {
                trial_use_passes(
                    &t, (const char *[]){"remove-unused", cgen_pass_name(t.f.context, pass),
                                         is_prepared ? "promote" : NULL, "simplify", NULL});
            }
            trial_compare(&t);
            char list[64];
            list_ordered(t.text, list);
            assert_string_equal(list, "vvvvsslff(vr?cv");
            trial_free(&t);
        }
    }
}

static void *object_of(const trial *t, uint64_t flags, size_t *size) {
    cgen_code *code = cgen_compile(
        t->f.module,
        &(cgen_compile_options){.size = sizeof(cgen_compile_options), .flags = flags, .level = 2});
    *size = cgen_code_object_size(code, 0, NULL);
    void *object = code ? malloc(*size) : NULL;
    assert_true(!code || cgen_code_copy_object(code, object, *size, 0, NULL));
    cgen_code_free(code);
    return object;
}

/* Checking must not change the code either. */
void each_allocation_may_fail(void **state) {
    (void)state;
    for (size_t nth = 1, failures = 1; failures; nth++) {
        test_allocator counter = {0};
        trial t;
        size_t size, expected_size;
        trial_build(&t, test_allocator_context(&counter, "native"), random_program, 7);
        counter.fail_at = counter.requests + nth;
        cgen_code *code = cgen_compile(
            t.f.module, &(cgen_compile_options){.size = sizeof(cgen_compile_options), .level = 2});
        failures = counter.failures;
        counter.fail_at = 0;
        if (failures) {
            assert_null(code);
            assert_error(t.f.context, CGEN_ERROR_MEMORY, "memory");
        }
        void *object = object_of(&t, 0, &size),
             *expected = object_of(&t, CGEN_COMPILE_CHECK, &expected_size);
        assert_int_equal(size, expected_size);
        assert_memory_equal(object, expected, size);
        free(object);
        free(expected);
        cgen_code_free(code);
        trial_free(&t);
        assert_int_equal(counter.live_blocks, 0);
    }
}

/* Many variables that live through many nested loops would need a phi each in each loop. */
static cgen_value nests_deeply(trial *t) {
    size_t count = t->variant;
    loop *loops = calloc(count, sizeof *loops);
    cgen_variable *sums = calloc(count, sizeof *sums);
    assert_true(loops && sums);
    for (size_t i = 0; i < count; i++) {
        sums[i] = cgen_variable_new(t->b, t->u32);
        loops[i] = begin_loop(t, apply_to(t, CGEN_OP_AND, t->y, 1));
    }
    for (size_t i = 0; i < count; i++) {
        mix(t, sums[i], i ? cgen_get(t->b, sums[i - 1]) : t->x);
    }
    for (size_t i = count; i-- > 0;) {
        end_loop(t, &loops[i]);
    }
    cgen_value result = cgen_get(t->b, sums[count - 1]);
    free(loops);
    free(sums);
    return result;
}

/* Where the work would grow faster than the function, that is compiled as it stands. */
void work_stays_linear(void **state) {
    (void)state;
    static const trial_case cases[] = {{nests_deeply, 20, "promote", "variable", 0},
                                       {nests_deeply, 300, NULL, "variable", 600}};
    TRIAL_CHECK(cases);
}
