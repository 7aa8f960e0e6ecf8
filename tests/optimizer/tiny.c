/* The fast tier's inlining of tiny functions. */
#include "optimizer/trial.h"

enum shape {
    ADDS,
    CHOOSES,
    COPIES,
    WRAPS,
    RECURSES,
    COUNTS,
    LOOPS,
    ALLOCATES,
    SHAPE_MASK = 7
};

static cgen_value adds(trial *t) {
    return apply(t, CGEN_OP_ADD, t->x, observe(t, t->y));
}

static cgen_value chooses(trial *t) {
    cgen_block first = cgen_current_block(t->b);
    choice less = begin_if(t, cgen_compare(t->b, CGEN_SLT, t->x, t->y), 0);
    cgen_value seen = observe(t, t->x);
    cgen_block second = cgen_current_block(t->b);
    end_if(t, &less);
    cgen_value phi = cgen_phi(t->b, t->u32);
    cgen_phi_input(t->b, phi, first, t->y);
    cgen_phi_input(t->b, phi, second, seen);
    return phi;
}

static cgen_value copies(trial *t) {
    cgen_value slot = cgen_slot(t->b, t->u32, 0);
    cgen_memcpy(t->b, slot, cgen_ptr_offset(t->b, t->p, 1), cgen_const_int(t->b, t->u64, 4), 0);
    return cgen_load(t->b, t->u32, slot, 0);
}

static cgen_value wraps(trial *t) {
    return call(t, trial_helper(t, "g_inner", 0, chooses), t->y, number(t, 5));
}

static cgen_value recurses(trial *t) {
    choice more = begin_if(t, test(t, CGEN_NE, t->x, 0), 0);
    call(t, t->self, apply_to(t, CGEN_OP_LSHR, t->x, 1), observe(t, t->x));
    end_if(t, &more);
    return t->y;
}

/* Its variable is zero at each call. */
static cgen_value counts(trial *t) {
    cgen_variable sum = cgen_variable_new(t->b, t->u32);
    cgen_set(t->b, sum, apply(t, CGEN_OP_ADD, cgen_get(t->b, sum), t->x));
    return cgen_get(t->b, sum);
}

static cgen_value loops(trial *t) {
    cgen_block top = cgen_block_new(t->b), after = cgen_block_new(t->b);
    cgen_jump(t->b, top);
    cgen_set_block(t->b, top);
    cgen_branch(t->b, test(t, CGEN_EQ, observe(t, t->x), 7), top, after, 0);
    cgen_set_block(t->b, after);
    return t->x;
}

static cgen_value allocates(trial *t) {
    cgen_alloca(t->b, cgen_const_int(t->b, t->u64, 16), 0);
    return t->x;
}

/* The variant is a shape, with the callee's flags. */
static cgen_value calls_in_a_loop(trial *t) {
    static trial_body *const bodies[] = {adds,     chooses, copies, wraps,
                                         recurses, counts,  loops,  allocates};
    cgen_symbol callee =
        trial_helper(t, "g", t->variant & ~(uint64_t)SHAPE_MASK, bodies[t->variant & SHAPE_MASK]);
    cgen_variable sum = variable(t, t->y);
    loop turns = begin_loop(t, number(t, 3));
    mix(t, sum, call(t, callee, t->x, turns.i));
    end_loop(t, &turns);
    return cgen_get(t->b, sum);
}

void tiny_functions_are_inlined(void **state) {
    (void)state;
    const uint64_t wanted = CGEN_PREFER_INLINE;
    /* The counts are over all functions, the callees too. */
    const struct {
        uint64_t variant;
        const char *pattern;
        unsigned count;
    } cases[] = {{ADDS | wanted, "call @g", 0},
                 {ADDS | CGEN_ALWAYS_INLINE, "call @g", 0},
                 {ADDS, "call @g", 1},
                 {ADDS | wanted | CGEN_EXPORT, "call @g", 1},
                 {ADDS | wanted | CGEN_HIDDEN | CGEN_WEAK, "call @g", 1},
                 {CHOOSES | wanted, "call @g", 0},
                 {COPIES | wanted, "memcpy", 1},
                 {WRAPS | wanted, "call @g", 1},
                 {RECURSES | wanted, "call @g", 2},
                 {COUNTS | wanted, "call @g", 0},
                 {LOOPS | wanted, "call @g", 1},
                 {ALLOCATES | wanted, "call @g", 1}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        trial t;
        trial_build(&t, cgen_context_new("native", NULL), calls_in_a_loop, cases[i].variant);
        trial_use_passes(&t, (const char *[]){"inline-tiny", NULL});
        trial_compare(&t);
        if (trial_count(&t, cases[i].pattern) != cases[i].count) {
            fail_msg("case %zu does not have %u of \"%s\":\n%s", i, cases[i].count,
                     cases[i].pattern, t.text);
        }
        trial_free(&t);
    }
}
