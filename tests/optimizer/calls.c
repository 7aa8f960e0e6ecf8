/* Inlining, what is known of callees, sibling calls, and the removal of unused functions. */
#include "optimizer/trial.h"

#include "support/evaluation.h"

static cgen_value small_body(trial *t) {
    choice negative = begin_if(t, test(t, CGEN_SLT, t->x, 0), 0);
    cgen_ret(t->b, observe(t, t->y));
    end_if(t, &negative);
    return apply(t, CGEN_OP_MUL, t->x, t->y);
}

static cgen_value steps(trial *t, int count) {
    cgen_variable sum = variable(t, t->x);
    for (int i = 0; i < count; i++) {
        mix(t, sum, t->y);
    }
    return cgen_get(t->b, sum);
}

static cgen_value medium_body(trial *t) {
    return steps(t, 15);
}

static cgen_value large_body(trial *t) {
    return steps(t, 200);
}

static cgen_value call_twice(trial *t, cgen_symbol helper) {
    return apply_to(t, CGEN_OP_ADD, call(t, helper, call(t, helper, t->x, t->y), t->x), 1);
}

/* In these the variant is the helper's flags. */
static cgen_value calls_small(trial *t) {
    return call_twice(t, trial_helper(t, "g", t->variant, small_body));
}

static cgen_value calls_medium(trial *t) {
    return call_twice(t, trial_helper(t, "g", t->variant, medium_body));
}

static cgen_value calls_large(trial *t) {
    return call_twice(t, trial_helper(t, "g", t->variant, large_body));
}

static cgen_value calls_large_once(trial *t) {
    return call(t, trial_helper(t, "g", t->variant, large_body), t->x, t->y);
}

static cgen_value calls_through_slot(trial *t) {
    cgen_value slot = cgen_slot(t->b, t->ptr, 0);
    cgen_store(t->b, t->ptr, slot, cgen_address(t->b, trial_helper(t, "g", 0, medium_body)), 0);
    return cgen_call_indirect(
        t->b, t->signature, cgen_load(t->b, t->ptr, slot, 0),
        (cgen_value[]){number(t, 3), number(t, 4), cgen_const_zero(t->b, t->ptr), slot}, 4, 0);
}

static cgen_value recursive_body(trial *t) {
    choice done = begin_if(t, test(t, CGEN_UGT, apply_to(t, CGEN_OP_SUB, t->x, 1), 9), 0);
    cgen_ret(t->b, t->y);
    end_if(t, &done);
    return observe(t, call(t, t->self, apply_to(t, CGEN_OP_SUB, t->x, 1), t->x));
}

static cgen_value calls_recursive(trial *t) {
    return call(t, trial_helper(t, "g", CGEN_ALWAYS_INLINE, recursive_body), t->x, t->y);
}

static cgen_value unset_variable_body(trial *t) {
    cgen_variable unset = cgen_variable_new(t->b, t->u32);
    mix(t, unset, t->x);
    return observe(t, cgen_get(t->b, unset));
}

static cgen_value alloca_body(trial *t) {
    cgen_value room = cgen_alloca(t->b, cgen_const_int(t->b, cgen_usize(t->f.context), 64), 0);
    store(t, room, 0, t->x, VOLATILE);
    return observe(t, load(t, room, 0, VOLATILE));
}

static cgen_value calls_in_loop(trial *t) {
    cgen_symbol helper = trial_helper(t, "g", 0, t->variant ? alloca_body : unset_variable_body);
    loop each = begin_loop(t, apply_to(t, CGEN_OP_AND, t->y, 7));
    call(t, helper, t->x, each.i);
    end_loop(t, &each);
    return t->x;
}

/* The callee changes its copy, which the caller must not see. */
static cgen_value passes_by_address(trial *t) {
    cgen_type whole = cgen_array(t->f.context, t->u32, 8);
    cgen_symbol helper = cgen_declare_function(
        t->f.module, "g",
        cgen_signature_with(t->f.context, t->u32, &whole, (uint64_t[]){CGEN_BY_ADDRESS}, 1, 0), 0);
    trial inner = *t;
    inner.b = cgen_function_begin(t->f.module, helper);
    store(&inner, cgen_param(inner.b, 0), 1, number(&inner, 9), PLAIN);
    cgen_ret(inner.b, load(&inner, cgen_param(inner.b, 0), 2, PLAIN));
    cgen_function_end(inner.b);
    return cgen_call(t->b, helper, &t->p, 1, 0);
}

/* Each level calls the one below four times, so inlining all would make 4^variant copies. */
static cgen_value multiplies(trial *t) {
    if (t->variant == 0) {
        return apply(t, CGEN_OP_MUL, t->x, t->y);
    }
    t->variant--;
    cgen_symbol below = trial_helper(t, NULL, CGEN_ALWAYS_INLINE, multiplies);
    choice never = begin_if(t, test(t, CGEN_EQ, observe(t, t->x), -1), 0);
    cgen_ret(t->b, call(t, below, call(t, below, t->x, t->y), call_twice(t, below)));
    end_if(t, &never);
    return t->y;
}

static cgen_value reading_body(trial *t) {
    return load(t, t->p, 0, (access)t->variant);
}

static cgen_value ignores_result(trial *t) {
    call(t, trial_helper(t, "g", CGEN_NEVER_INLINE, reading_body), t->x, t->y);
    return t->x;
}

/* Nothing can be told from a weak function's body. */
static cgen_value loads_around_call(trial *t) {
    cgen_value before = load(t, t->p, 1, PLAIN);
    cgen_value result =
        call(t, trial_helper(t, "g", t->variant | CGEN_WEAK, medium_body), before, t->y);
    return apply(t, CGEN_OP_ADD, result, load(t, t->p, 1, PLAIN));
}

static cgen_value repeats_call(trial *t) {
    cgen_symbol helper = trial_helper(t, "g", t->variant | CGEN_WEAK, medium_body);
    loop each = begin_loop(t, apply_to(t, CGEN_OP_AND, t->y, 7));
    observe(t, call(t, helper, t->x, t->y));
    end_loop(t, &each);
    return t->x;
}

static cgen_value asks_twice(trial *t) {
    cgen_symbol helper = cgen_declare_function(
        t->f.module, "g", cgen_signature(t->f.context, t->u32, NULL, 0, 0), t->variant | CGEN_WEAK);
    cgen_builder *b = cgen_function_begin(t->f.module, helper);
    cgen_ret(b, cgen_const_int(b, t->u32, 5));
    cgen_function_end(b);
    cgen_value first = observe(t, cgen_call(t->b, helper, NULL, 0, 0));
    return apply(t, CGEN_OP_MUL, first, cgen_call(t->b, helper, NULL, 0, 0));
}

static cgen_value trapping_body(trial *t) {
    cgen_trap(t->b);
    return t->x;
}

static cgen_value goes_on_after_failing(trial *t) {
    choice never = begin_if(t, test(t, CGEN_EQ, t->x, 123456789), 0);
    observe(t, call(t, trial_helper(t, "g", t->variant | CGEN_WEAK, trapping_body), t->x, t->y));
    end_if(t, &never);
    return t->x;
}

static cgen_value ends_in_calls(trial *t) {
    cgen_variable result = variable(t, t->x);
    choice odd = begin_if(t, test(t, CGEN_UGT, t->x, 4), 0);
    cgen_set(t->b, result, observe(t, t->y));
    end_if(t, &odd);
    return cgen_get(t->b, result);
}

static cgen_value passes_slot(trial *t) {
    cgen_symbol helper = trial_helper(t, "g", CGEN_NEVER_INLINE, reading_body);
    t->p = cgen_slot(t->b, t->u32, 0);
    store(t, t->p, 0, t->x, PLAIN);
    return call(t, helper, t->x, t->y);
}

static cgen_value leaves_helper(trial *t) {
    cgen_symbol helper = trial_helper(t, "g", t->variant & CGEN_EXPORT, small_body);
    cgen_symbol table = cgen_declare_data(t->f.module, "table", 0);
    cgen_define_data(t->f.module, table, NULL, 8);
    if (t->variant == 1) {
        cgen_data_pointer(t->f.module, table, 0, helper, 0);
    }
    return t->x;
}

void calls_are_optimized(void **state) {
    (void)state;
    static const trial_case cases[] = {
        {calls_small, 0, "inline", "call @g", 0},
        {calls_small, CGEN_EXPORT, "inline", "call @g", 0},
        {calls_small, CGEN_NEVER_INLINE, NULL, "call @g", 2},
        {calls_small, CGEN_WEAK, NULL, "call @g", 2},
        {calls_medium, 0, NULL, "call @g", 2},
        {calls_medium, CGEN_PREFER_INLINE, "inline", "call @g", 0},
        {calls_medium, CGEN_PREFER_INLINE | CGEN_COLD, NULL, "call @g", 2},
        {calls_large, CGEN_PREFER_INLINE, NULL, "call @g", 2},
        {calls_large, CGEN_ALWAYS_INLINE, "inline", "call @g", 0},
        {calls_large_once, 0, "inline", "@g", 0},
        {calls_large_once, CGEN_EXPORT, NULL, "call @g", 1},
        {calls_large_once, CGEN_COLD, "place", "cold\n", 1},
        {calls_through_slot, 0, "inline", "call", 0},
        {calls_recursive, 0, "inline", "call @observe", 4},
        {calls_in_loop, 0, "inline", "call @g", 0},
        {calls_in_loop, 1, NULL, "call @g", 1},
        {passes_by_address, 0, "inline", "@g", 0},
        {multiplies, 9, NULL, "function @f", 1},
        {ignores_result, PLAIN, NULL, "call @g", 0},
        {ignores_result, VOLATILE, NULL, "call @g", 1},
        {ignores_result, ATOMIC, NULL, "call @g", 1},
        {loads_around_call, 0, NULL, "load", 2},
        {loads_around_call, CGEN_PURE, "simplify", "load", 1},
        {loads_around_call, CGEN_NO_MEMORY, "simplify", "load", 1},
        {repeats_call, CGEN_NO_MEMORY, "hoist", "loop:call @g", 0},
        {repeats_call, CGEN_PURE, NULL, "loop:call @g", 1},
        {asks_twice, CGEN_NO_MEMORY, "simplify", "call @g", 1},
        {asks_twice, CGEN_PURE, NULL, "call @g", 2},
        {goes_on_after_failing, 0, NULL, "call @observe", 1},
        {goes_on_after_failing, CGEN_NO_RETURN, "simplify", "call @observe", 0},
        {ends_in_calls, 0, "sibling-calls", "sibling", 1},
        {passes_slot, PLAIN, NULL, "sibling", 0},
        {leaves_helper, 0, "remove-unused", "function @g", 0},
        {leaves_helper, 1, NULL, "function @g", 1},
        {leaves_helper, CGEN_EXPORT, NULL, "function @g", 1},
    };
    TRIAL_CHECK(cases);
}

static void check_promise(evaluation *e, cgen_op op, uint64_t flag, const uint64_t kept[2],
                          const uint64_t broken[2]) {
    cgen_builder *b = evaluation_begin(e, e->u32, (cgen_type[]){e->u32, e->u32}, 2);
    evaluation_end(b, cgen_binary(b, op, cgen_param(b, 0), cgen_param(b, 1), flag));
    evaluation_run(e, kept, 2);
    evaluation_expect_trap(e, broken, 2, CGEN_EVAL_BROKEN_PROMISE, "promised");
}

void hints_are_checked(void **state) {
    typedef const uint64_t pair[2];
    evaluation *e = *state;
    check_promise(e, CGEN_OP_ADD, CGEN_NO_SIGNED_OVERFLOW, (pair){UINT32_MAX, 1},
                  (pair){INT32_MAX, 1});
    check_promise(e, CGEN_OP_ADD, CGEN_NO_UNSIGNED_OVERFLOW, (pair){INT32_MAX, 1},
                  (pair){UINT32_MAX, 1});
    check_promise(e, CGEN_OP_SUB, CGEN_NO_UNSIGNED_OVERFLOW, (pair){1, 1}, (pair){0, 1});
    check_promise(e, CGEN_OP_MUL, CGEN_NO_SIGNED_OVERFLOW, (pair){65536, 32767},
                  (pair){65536, 32768});
    check_promise(e, CGEN_OP_SHL, CGEN_NO_SIGNED_OVERFLOW, (pair){1, 30}, (pair){1, 31});
    check_promise(e, CGEN_OP_SDIV, CGEN_NO_REMAINDER, (pair){UINT32_MAX - 5, 3},
                  (pair){UINT32_MAX, 3});

    cgen_set_no_alias(e->module, e->function, 0);
    assert_error(e->context, CGEN_ERROR_ARGUMENT, "no pointer parameter");
    cgen_set_no_alias(e->module, e->function, 2);
    assert_error(e->context, CGEN_ERROR_ARGUMENT, "no pointer parameter");
    cgen_builder *b = evaluation_begin(e, e->u32, NULL, 0);
    cgen_block next = cgen_block_new(b);
    cgen_branch(b, cgen_const_int(b, cgen_bool(e->context), 1), next, next,
                CGEN_LIKELY | CGEN_UNLIKELY);
    assert_error(e->context, CGEN_ERROR_ARGUMENT, "flag");
}
