/* Threading, if-conversion, the loop passes and placement. */
#include "optimizer/trial.h"

/* The variant is how much lies between the two tests. */
static cgen_value tests_flag(trial *t) {
    cgen_variable flag = variable(t, number(t, 0));
    choice first = begin_if(t, test(t, CGEN_UGT, t->x, 5), 0);
    observe(t, t->x);
    cgen_set(t->b, flag, number(t, 1));
    end_if(t, &first);
    cgen_value kept = t->y;
    for (uint64_t i = 0; i < t->variant; i++) {
        kept = apply(t, CGEN_OP_MUL, kept, t->x);
    }
    choice second = begin_if(t, test(t, CGEN_NE, cgen_get(t->b, flag), 0), 0);
    observe(t, kept);
    end_if(t, &second);
    return kept;
}

typedef enum arm_kind {
    ARM_ADDS,
    ARM_IS_UNLIKELY,
    ARM_DIVIDES,
    ARM_LOADS,
    ARM_LOADS_VOLATILE,
    ARM_LOADS_ATOMIC
} arm_kind;

static cgen_value chooses(trial *t) {
    cgen_variable result = variable(t, t->y);
    choice some =
        begin_if(t, test(t, CGEN_NE, t->x, 0), t->variant == ARM_IS_UNLIKELY ? CGEN_UNLIKELY : 0);
    cgen_set(t->b, result,
             t->variant >= ARM_LOADS
                 ? load(t, t->p, 0, (access)(t->variant - ARM_LOADS))
                 : apply(t, t->variant == ARM_DIVIDES ? CGEN_OP_UDIV : CGEN_OP_ADD, t->y, t->x));
    end_if(t, &some);
    return cgen_get(t->b, result);
}

static cgen_value tests_range(trial *t) {
    choice above = begin_if(t, test(t, CGEN_SGE, t->x, 3), 0);
    choice below = begin_if(t, test(t, (cgen_predicate)t->variant, t->x, 8), 0);
    observe(t, t->y);
    end_if(t, &below);
    end_if(t, &above);
    return t->y;
}

/* The variant is the first case's constant; with 0, the default is no constant. */
static cgen_value looks_up(trial *t) {
    static const int64_t keys[] = {2, 3, 5, 6, 9};
    cgen_variable result = variable(t, t->variant ? number(t, 6) : t->y);
    cgen_block after = cgen_block_new(t->b), targets[5];
    cgen_value cases[5];
    for (size_t i = 0; i < 5; i++) {
        targets[i] = cgen_block_new(t->b);
        cases[i] = number(t, keys[i]);
    }
    cgen_switch(t->b, t->x, after, cases, targets, 5, 0);
    for (size_t i = 0; i < 5; i++) {
        cgen_set_block(t->b, targets[i]);
        cgen_set(t->b, result, number(t, i ? keys[i] * 5 % 7 : (int64_t)t->variant));
        cgen_jump(t->b, after);
    }
    cgen_set_block(t->b, after);
    return cgen_get(t->b, result);
}

static loop begin_few(const trial *t) {
    return begin_loop(t, apply_to(t, CGEN_OP_AND, t->y, 7));
}

/* The variant is the number of calls before the test. */
static cgen_value loops(trial *t) {
    cgen_variable left = variable(t, apply_to(t, CGEN_OP_AND, t->y, 7));
    cgen_block top = cgen_block_new(t->b);
    cgen_jump(t->b, top);
    cgen_set_block(t->b, top);
    for (uint64_t i = 0; i < t->variant; i++) {
        observe(t, t->x);
    }
    choice more = begin_if(t, test(t, CGEN_NE, cgen_get(t->b, left), 0), 0);
    observe(t, cgen_get(t->b, left));
    cgen_set(t->b, left, apply_to(t, CGEN_OP_SUB, cgen_get(t->b, left), 1));
    cgen_jump(t->b, top);
    end_if(t, &more);
    return t->x;
}

/* The variant is the number of turns. */
static cgen_value counts(trial *t) {
    cgen_variable sum = variable(t, t->x);
    loop each = begin_loop(t, number(t, (int64_t)t->variant));
    mix(t, sum, load(t, word_at(t, t->p, each.i), 0, VOLATILE));
    cgen_atomicrmw(t->b, CGEN_RMW_ADD, t->u32, t->q, each.i, CGEN_RELAXED, 0);
    end_loop(t, &each);
    return cgen_get(t->b, sum);
}

typedef enum invariant_kind {
    LOAD_PLAIN,
    LOAD_VOLATILE,
    LOAD_ATOMIC,
    LOAD_AFTER_ACQUIRE,
    LOAD_AFTER_STORE,
    LOAD_AFTER_CHECK,
    PRODUCT,
    GUARDED_DIVISION
} invariant_kind;

static cgen_value has_invariant(trial *t) {
    cgen_variable sum = variable(t, t->x);
    cgen_value wide = cgen_zext(t->b, t->u64, t->x);
    loop each = begin_few(t);
    choice guard =
        begin_if(t, test(t, CGEN_NE, t->variant == GUARDED_DIVISION ? t->x : number(t, 1), 0), 0);
    if (t->variant == LOAD_AFTER_ACQUIRE) {
        load(t, t->p, 9, ATOMIC);
    } else if (t->variant == LOAD_AFTER_STORE) {
        store(t, t->q, 0, each.i, PLAIN);
    } else if (t->variant == LOAD_AFTER_CHECK) {
        cgen_trap_if(t->b, test(t, CGEN_EQ, t->x, 123456789));
    }
    cgen_value value =
        t->variant >= PRODUCT ? apply(t, t->variant == PRODUCT ? CGEN_OP_MUL : CGEN_OP_UDIV,
                                      cgen_const_int(t->b, t->u64, 1000003), wide)
        : t->variant == LOAD_ATOMIC
            ? cgen_zext(t->b, t->u64, load(t, t->p, 0, ATOMIC))
            : cgen_load(t->b, t->u64, t->p,
                        cgen_align(4) | (t->variant == LOAD_VOLATILE ? CGEN_VOLATILE : 0));
    mix(t, sum, cgen_trunc(t->b, t->u32, apply_to(t, CGEN_OP_LSHR, value, 3)));
    end_if(t, &guard);
    end_loop(t, &each);
    return cgen_get(t->b, sum);
}

/* The variant is the offset of a word that is read only if its address is aligned. */
static cgen_value loads_if_aligned(trial *t) {
    cgen_symbol data = cgen_declare_data(t->f.module, "data", cgen_align(4));
    cgen_define_data(t->f.module, data, (uint32_t[]){11, 22}, 8);
    cgen_value pointer = cgen_ptr_offset(t->b, cgen_address(t->b, data), (int64_t)t->variant);
    cgen_value address = cgen_convert(t->b, CGEN_OP_PTR_TO_INT, t->u64, pointer, 0);
    cgen_variable sum = variable(t, t->x);
    loop each = begin_few(t);
    choice guard = begin_if(t, test(t, CGEN_EQ, apply_to(t, CGEN_OP_AND, address, 3), 0), 0);
    mix(t, sum, load(t, pointer, 0, PLAIN));
    end_if(t, &guard);
    end_loop(t, &each);
    return cgen_get(t->b, sum);
}

static cgen_value accumulates(trial *t) {
    loop each = begin_few(t);
    store(t, t->p, 0, apply(t, CGEN_OP_MUL, load(t, t->p, 0, (access)t->variant), t->x),
          (access)t->variant);
    end_loop(t, &each);
    return t->x;
}

/* The variant is the flags of the index's arithmetic. */
static cgen_value walks_column(trial *t) {
    cgen_variable sum = variable(t, t->x);
    cgen_value stride = apply_to(t, CGEN_OP_ASHR, t->x, 30);
    loop each = begin_few(t);
    mix(t, sum, load(t, word_at(t, t->p, cgen_mul(t->b, each.i, stride, t->variant)), 20, PLAIN));
    end_loop(t, &each);
    return cgen_get(t->b, sum);
}

typedef enum walk {
    WALK_PLAIN,
    WALK_WITH_TWIN, /* a second counter ends the loop */
    WALK_WITH_CALL, /* which might be how it really ends */
    WALK_ODD_WIDTH  /* it carries a u13 in a u16 */
} walk;

/* Goes over up to eight elements of three words, until a count is equal to its end. */
static cgen_value walks_elements(trial *t) {
    cgen_builder *b = t->b;
    cgen_value end = apply_to(t, CGEN_OP_AND, cgen_zext(b, t->u64, t->y), 7);
    end = apply_to(t, CGEN_OP_ADD, end, 1);
    cgen_variable sum = variable(t, t->x);
    cgen_type u16 = cgen_uint(t->f.context, 16);
    cgen_variable narrow = cgen_variable_new(b, u16);
    cgen_variable counters[] = {cgen_variable_new(b, t->u64), cgen_variable_new(b, t->u64)};
    cgen_block top = cgen_block_new(b), after = cgen_block_new(b);
    cgen_jump(b, top);
    cgen_set_block(b, top);
    cgen_value word = load(t, cgen_ptr_index(b, t->p, cgen_get(b, counters[0]), 12), 1, PLAIN);
    if (t->variant == WALK_ODD_WIDTH) {
        cgen_type u13 = cgen_uint(t->f.context, 13);
        cgen_value odd = apply_to(t, CGEN_OP_MUL, cgen_trunc(b, u13, cgen_get(b, narrow)), 37);
        odd = apply(t, CGEN_OP_ADD, odd, cgen_trunc(b, u13, word));
        cgen_set(b, narrow, cgen_zext(b, u16, odd));
        cgen_set(b, sum, cgen_zext(b, t->u32, odd));
    } else {
        mix(t, sum, t->variant == WALK_WITH_CALL ? observe(t, word) : word);
    }
    for (size_t i = 0; i < 2; i++) {
        cgen_set(b, counters[i], apply_to(t, CGEN_OP_ADD, cgen_get(b, counters[i]), 1));
    }
    cgen_value count = cgen_get(b, counters[t->variant == WALK_WITH_TWIN]);
    cgen_branch(b, cgen_compare(b, CGEN_NE, count, end), top, after, 0);
    cgen_set_block(b, after);
    return cgen_get(b, sum);
}

/* The variant is an access, or one more for a plain load that a store follows. */
static cgen_value loads_early(trial *t) {
    cgen_value value = load(t, t->p, 0, t->variant > ATOMIC ? PLAIN : (access)t->variant);
    if (t->variant > ATOMIC) {
        store(t, t->q, 0, t->y, PLAIN);
    }
    choice some = begin_if(t, test(t, CGEN_UGT, t->x, 5), 0);
    observe(t, value);
    end_if(t, &some);
    return t->y;
}

typedef enum filling {
    FILLS_ONES,
    FILLS_VOLATILE,
    FILLS_ATOMIC,
    FILLS_NUMBER,
    FILLS_EVERY_OTHER,
    FILLS_AS_MEMSET,
    COPIES_APART,
    COPIES_MAYBE_OVERLAPPING
} filling;

static cgen_value fills(trial *t) {
    if (t->variant == FILLS_AS_MEMSET) {
        cgen_define_data(t->f.module, cgen_declare_data(t->f.module, "memset", 0), NULL, 1);
    } else if (t->variant == COPIES_APART) {
        cgen_set_no_alias(t->f.module, t->self, 3);
        t->keeps_apart = true;
    }
    loop each = begin_few(t);
    cgen_value index = cgen_mul(t->b, each.i, number(t, 1 + (t->variant == FILLS_EVERY_OTHER)),
                                CGEN_NO_SIGNED_OVERFLOW);
    cgen_value value = t->variant >= COPIES_APART
                           ? load(t, word_at(t, t->p, index), 0, PLAIN)
                           : number(t, t->variant == FILLS_NUMBER ? 255 : -1);
    store(t, word_at(t, t->q, index), 1, value,
          t->variant <= FILLS_ATOMIC ? (access)t->variant : PLAIN);
    end_loop(t, &each);
    return cgen_get(t->b, each.counter);
}

/* do *at++ = 0; while (the test), where the variant is its predicate: on the pointer if that is
 * CGEN_ULT, else on a count that goes down. */
static cgen_value clears(trial *t) {
    cgen_variable at = cgen_variable_new(t->b, t->ptr);
    cgen_variable left = variable(t, apply_to(t, CGEN_OP_ADD, apply_to(t, CGEN_OP_AND, t->y, 7),
                                              t->variant == CGEN_NE ? 1 : -2));
    cgen_value end = cgen_ptr_index(
        t->b, t->p, cgen_sext(t->b, cgen_usize(t->f.context), cgen_get(t->b, left)), 3);
    cgen_block top = cgen_block_new(t->b), after = cgen_block_new(t->b);
    cgen_set(t->b, at, t->p);
    cgen_jump(t->b, top);
    cgen_set_block(t->b, top);
    store(t, cgen_get(t->b, at), 0, number(t, 0), PLAIN);
    cgen_set(t->b, at, cgen_ptr_offset(t->b, cgen_get(t->b, at), 4));
    cgen_set(t->b, left, apply_to(t, CGEN_OP_SUB, cgen_get(t->b, left), 1));
    cgen_branch(t->b,
                t->variant == CGEN_ULT
                    ? cgen_compare(t->b, CGEN_ULT, cgen_get(t->b, at), end)
                    : test(t, (cgen_predicate)t->variant, cgen_get(t->b, left), 0),
                top, after, 0);
    cgen_set_block(t->b, after);
    return apply(t, CGEN_OP_ADD, load(t, cgen_get(t->b, at), 0, PLAIN), cgen_get(t->b, left));
}

static cgen_value reuses_comparison(trial *t) {
    cgen_value condition = cgen_compare(t->b, CGEN_ULT, t->x, t->y);
    cgen_value first = cgen_select(t->b, condition, number(t, 10), t->y);
    return cgen_select(t->b, condition, observe(t, first), number(t, 77));
}

/* A cycle with two ways in, which becomes a loop when its empty block goes. */
static cgen_value cycles(trial *t) {
    cgen_block body = cgen_block_new(t->b), empty = cgen_block_new(t->b);
    cgen_block after = cgen_block_new(t->b);
    cgen_branch(t->b, test(t, CGEN_NE, t->x, 0), body, empty, 0);
    cgen_set_block(t->b, empty);
    cgen_jump(t->b, body);
    cgen_set_block(t->b, body);
    cgen_value word = load(t, t->p, 0, VOLATILE);
    store(t, t->p, 0, number(t, 0), VOLATILE);
    cgen_branch(t->b, test(t, CGEN_NE, word, 0), empty, after, 0);
    cgen_set_block(t->b, after);
    return t->y;
}

void flow_is_optimized(void **state) {
    (void)state;
    static const trial_case cases[] = {
        {tests_flag, 2, "thread", "branch", 1},
        {tests_flag, 20, NULL, "branch", 2},
        {chooses, ARM_ADDS, "if-convert", "select", 1},
        {chooses, ARM_IS_UNLIKELY, NULL, "rarely", 1},
        {chooses, ARM_DIVIDES, NULL, "select", 0},
        {chooses, ARM_LOADS, NULL, "select", 0},
        {chooses, ARM_LOADS_VOLATILE, NULL, "select", 0},
        {chooses, ARM_LOADS_ATOMIC, NULL, "select", 0},
        {tests_range, CGEN_SLT, "if-convert", "branch", 1},
        {tests_range, CGEN_NE, NULL, "branch", 2},
        {looks_up, 13, "if-convert", "switch", 0},
        {looks_up, 1000, NULL, "switch", 1},
        {looks_up, 0, NULL, "switch", 1},
        {cycles, 0, NULL, "loop:load", 1},
        {loops, 1, "rotate", "branch", 2},
        {loops, 5, NULL, "branch", 1},
        {counts, 5, "unroll", "volatile", 5},
        {counts, 5, "unroll", "atomic_rmw", 5},
        {counts, 50, NULL, "volatile", 1},
        {has_invariant, LOAD_PLAIN, "hoist", "loop:load", 0},
        {has_invariant, LOAD_VOLATILE, NULL, "loop:load", 1},
        {has_invariant, LOAD_ATOMIC, NULL, "loop:load", 1},
        {has_invariant, LOAD_AFTER_ACQUIRE, NULL, "loop:= load", 1},
        {has_invariant, LOAD_AFTER_STORE, NULL, "loop:load", 1},
        {has_invariant, LOAD_AFTER_CHECK, NULL, "loop:load", 1},
        {has_invariant, PRODUCT, "hoist", "loop:mul", 0},
        {has_invariant, GUARDED_DIVISION, NULL, "loop:udiv", 1},
        {loads_if_aligned, 4, "hoist", "loop:load", 0},
        {loads_if_aligned, 1, NULL, "loop:load", 1},
        {accumulates, PLAIN, "hoist", "loop:load", 0},
        {accumulates, VOLATILE, NULL, "loop:load", 1},
        {accumulates, ATOMIC, NULL, "loop:load", 1},
        {walks_column, CGEN_NO_SIGNED_OVERFLOW, "induction", "loop:mul", 0},
        {walks_column, CGEN_NO_SIGNED_OVERFLOW, "induction", "loop:ext", 0},
        {walks_column, 0, NULL, "loop:sext", 1},
        {walks_elements, WALK_PLAIN, "induction", "u64 = phi", 0},
        {walks_elements, WALK_WITH_TWIN, "induction", "u64 = phi", 0},
        {walks_elements, WALK_WITH_CALL, NULL, "u64 = phi", 1},
        {walks_elements, WALK_ODD_WIDTH, NULL, "u16 = phi", 0},
        {fills, FILLS_ONES, "idioms", "memset", 1},
        {fills, FILLS_VOLATILE, NULL, "memset", 0},
        {fills, FILLS_ATOMIC, NULL, "memset", 0},
        {fills, FILLS_NUMBER, NULL, "memset", 0},
        {fills, FILLS_EVERY_OTHER, NULL, "memset", 0},
        {fills, FILLS_AS_MEMSET, NULL, "memset", 0},
        {fills, COPIES_APART, "idioms", "memcpy", 1},
        {fills, COPIES_MAYBE_OVERLAPPING, NULL, "memcpy", 0},
        {clears, CGEN_ULT, "idioms", "memset", 1},
        {clears, CGEN_NE, "idioms", "memset", 1},
        {clears, CGEN_SGT, "idioms", "memset", 1},
        {loads_early, PLAIN, "place", "late:load", 1},
        {loads_early, VOLATILE, NULL, "late:load", 0},
        {loads_early, ATOMIC, NULL, "late:load", 0},
        {loads_early, ATOMIC + 1, NULL, "late:load", 0},
        {reuses_comparison, 0, "place", "compare", 2},
    };
    TRIAL_CHECK(cases);
}
