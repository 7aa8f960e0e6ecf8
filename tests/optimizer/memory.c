/* Promotion, load forwarding, alias analysis and dead stores. */
#include "optimizer/trial.h"

static cgen_value size_of(const trial *t, int64_t bytes) {
    return cgen_const_int(t->b, cgen_usize(t->f.context), bytes);
}

static cgen_value uses_slot(trial *t) {
    cgen_value slot = cgen_slot(t->b, t->u32, 0);
    store(t, slot, 0, t->x, (access)t->variant);
    choice some = begin_if(t, test(t, CGEN_UGT, t->x, 5), 0);
    store(t, slot, 0, observe(t, t->y), (access)t->variant);
    end_if(t, &some);
    return load(t, slot, 0, (access)t->variant);
}

static cgen_value copies_struct(trial *t) {
    cgen_value one = cgen_slot_bytes(t->b, 16, 0), other = cgen_slot_bytes(t->b, 16, 0);
    cgen_memset(t->b, one, cgen_const_int(t->b, t->u8, 0x5A), size_of(t, 16), 0);
    store(t, one, 1, t->x, PLAIN);
    cgen_store(t->b, t->u8, cgen_ptr_offset(t->b, one, 6), cgen_trunc(t->b, t->u8, t->y), 0);
    cgen_memcpy(t->b, other, one, size_of(t, 16), t->variant);
    return apply(t, CGEN_OP_ADD, load(t, other, 1, PLAIN), load(t, other, 3, PLAIN));
}

static cgen_value loads_twice(trial *t) {
    cgen_value first = load(t, t->p, 0, (access)t->variant);
    return apply(t, CGEN_OP_MUL, first, load(t, t->p, 0, (access)t->variant));
}

static cgen_value loads_in_vain(trial *t) {
    load(t, t->p, 0, (access)t->variant);
    return t->x;
}

static cgen_value stores_back(trial *t) {
    store(t, t->p, 0, load(t, t->p, 0, PLAIN), (access)t->variant);
    return t->x;
}

static cgen_value reuses_for_another_type(trial *t) {
    cgen_store(t->b, t->u32, t->p, number(t, 1), cgen_alias_tags(1, 0));
    cgen_store(t->b, t->u32, t->q, t->y, cgen_alias_tags(2, 0));
    cgen_store(t->b, t->u32, t->p, number(t, 1), cgen_alias_tags(1, 0));
    return t->x;
}

static cgen_value stores_then_loads(trial *t) {
    store(t, t->p, 0, t->x, (access)t->variant);
    return load(t, t->p, 0, PLAIN);
}

typedef enum interruption {
    OTHER_OFFSET,
    OTHER_POINTER,
    OVERLAPPING_BYTE,
    LATER_INDEX,
    ANY_INDEX,
    GLOBAL,
    CALL,
    ACQUIRE,
    FENCE,
    LOOP_ELSEWHERE,
    LOOP_THERE,
    RESTRICTED,
    OTHER_TYPE,
    OTHER_MEMBER,
    UNTAGGED
} interruption;

static cgen_value global(const trial *t, const char *name, uint64_t flags) {
    cgen_symbol data = cgen_declare_data(t->f.module, name, flags);
    cgen_define_data(t->f.module, data, (uint32_t[]){11, 22}, 8);
    return cgen_address(t->b, data);
}

static void interrupt(trial *t, interruption kind) {
    cgen_value few = apply_to(t, CGEN_OP_AND, t->y, 7);
    t->keeps_apart = kind >= RESTRICTED;
    if (kind == OTHER_OFFSET || kind == OTHER_POINTER || kind == RESTRICTED) {
        store(t, kind == OTHER_OFFSET ? t->p : t->q, 0, t->y, PLAIN);
    } else if (kind == OVERLAPPING_BYTE) {
        cgen_store(t->b, t->u8, cgen_ptr_offset(t->b, t->p, 7), cgen_trunc(t->b, t->u8, t->y), 0);
    } else if (kind == LATER_INDEX || kind == ANY_INDEX) {
        store(t, word_at(t, t->p, few), kind == LATER_INDEX ? 2 : 1, t->y, PLAIN);
    } else if (kind == GLOBAL) {
        store(t, global(t, "data", 0), 0, t->y, PLAIN);
    } else if (kind == CALL) {
        observe(t, t->y);
    } else if (kind == ACQUIRE) {
        load(t, t->p, 5, ATOMIC);
    } else if (kind == FENCE) {
        cgen_fence(t->b, CGEN_SEQ_CST, 0);
    } else if (kind == LOOP_ELSEWHERE || kind == LOOP_THERE) {
        loop each = begin_loop(t, few);
        store(t, t->p, kind == LOOP_THERE, each.i, PLAIN);
        end_loop(t, &each);
    } else {
        cgen_store(t->b, t->u32, t->q, t->y,
                   kind == OTHER_TYPE ? cgen_alias_tags(2, 0)
                                      : cgen_alias_tags(1, kind == OTHER_MEMBER ? 2 : 0));
    }
}

static cgen_value loads_after(trial *t) {
    if (t->variant == RESTRICTED) {
        cgen_set_no_alias(t->f.module, t->self, 2);
    }
    store(t, t->p, 1, t->x, PLAIN);
    interrupt(t, (interruption)t->variant);
    return cgen_load(t->b, t->u32, cgen_ptr_offset(t->b, t->p, 4), cgen_alias_tags(1, 1));
}

static cgen_value clearing_body(trial *t) {
    store(t, t->p, 1, number(t, 0), PLAIN);
    return t->x;
}

static cgen_value keeps_array(trial *t) {
    cgen_symbol helper = trial_helper(t, "g", CGEN_NEVER_INLINE, clearing_body);
    cgen_value array = cgen_slot_bytes(t->b, 64, 0);
    store(t, word_at(t, array, apply_to(t, CGEN_OP_AND, t->y, 7)), 0, t->y, PLAIN);
    store(t, array, 1, t->x, PLAIN);
    t->p = t->variant ? array : t->p;
    call(t, helper, t->x, t->y);
    return load(t, array, 1, PLAIN);
}

static cgen_value reads_global(trial *t) {
    return load(t, global(t, "data", t->variant), 1, PLAIN);
}

static cgen_value stores_twice(trial *t) {
    store(t, t->p, 0, t->x, (access)t->variant);
    store(t, t->p, 0, t->y, (access)t->variant);
    return t->x;
}

/* The variant is the number of lanes. Three leave the last word as padding. */
static cgen_value stores_vector_over(trial *t) {
    cgen_type vector = cgen_vector(t->f.context, t->u32, t->variant);
    store(t, t->p, 3, t->x, PLAIN);
    cgen_store(t->b, vector, t->p, cgen_splat(t->b, vector, t->y), cgen_align(4));
    return t->x;
}

/* The variant is how the first store is published. */
static cgen_value stores_around(trial *t) {
    store(t, t->p, 0, t->x, PLAIN);
    cgen_value seen = t->variant == PLAIN ? load(t, t->q, 0, PLAIN) : t->x;
    store(t, t->p, 4, t->x, (access)t->variant);
    store(t, t->p, 0, t->y, PLAIN);
    return seen;
}

static cgen_value copies_word(trial *t) {
    cgen_memmove(t->b, t->p, t->q, size_of(t, 4), t->variant | cgen_align(4));
    return t->x;
}

typedef enum byte_order {
    LOW_FIRST,
    HIGH_FIRST,
    SHUFFLED,
    WITH_STORE_BETWEEN,
    WITH_VOLATILE
} byte_order;

static cgen_value joins_bytes(trial *t) {
    cgen_value whole = number(t, 0);
    for (int64_t i = 0; i < 4; i++) {
        cgen_value pointer = cgen_ptr_offset(t->b, t->p, t->variant == SHUFFLED ? i ^ 1 : i);
        cgen_value byte = cgen_zext(
            t->b, t->u32,
            cgen_load(t->b, t->u8, pointer, t->variant == WITH_VOLATILE ? CGEN_VOLATILE : 0));
        whole = apply(t, CGEN_OP_OR, whole,
                      apply_to(t, CGEN_OP_SHL, byte, 8 * (t->variant == HIGH_FIRST ? 3 - i : i)));
        if (t->variant == WITH_STORE_BETWEEN) {
            store(t, t->q, 0, whole, VOLATILE);
        }
    }
    return whole;
}

void memory_is_optimized(void **state) {
    (void)state;
    static const trial_case cases[] = {
        {uses_slot, PLAIN, "promote", "slot", 0},
        {uses_slot, VOLATILE, NULL, "volatile", 3},
        {uses_slot, ATOMIC, NULL, "atomic", 3},
        {copies_struct, 0, "promote", "slot", 0},
        {copies_struct, CGEN_VOLATILE, NULL, "memcpy", 1},
        {loads_twice, PLAIN, "simplify", "load", 1},
        {loads_twice, VOLATILE, NULL, "load", 2},
        {loads_twice, ATOMIC, NULL, "load", 2},
        {loads_in_vain, PLAIN, NULL, "load", 0},
        {loads_in_vain, VOLATILE, NULL, "load", 1},
        {loads_in_vain, ATOMIC, NULL, "load", 1},
        {stores_back, PLAIN, "simplify", "store", 0},
        {stores_back, VOLATILE, NULL, "store", 1},
        {stores_back, ATOMIC, NULL, "store", 1},
        {reuses_for_another_type, 0, NULL, "store", 2},
        {stores_then_loads, PLAIN, "simplify", "load", 0},
        {stores_then_loads, VOLATILE, NULL, "load", 1},
        {stores_then_loads, ATOMIC, NULL, "load", 1},
        {loads_after, OTHER_OFFSET, "simplify", "= load", 0},
        {loads_after, OTHER_POINTER, NULL, "= load", 1},
        {loads_after, OVERLAPPING_BYTE, NULL, "= load", 1},
        {loads_after, LATER_INDEX, "simplify", "= load", 0},
        {loads_after, ANY_INDEX, NULL, "= load", 1},
        {loads_after, GLOBAL, NULL, "= load", 1},
        {loads_after, CALL, NULL, "= load", 1},
        {loads_after, ACQUIRE, NULL, "= load", 1},
        {loads_after, FENCE, NULL, "= load", 1},
        {loads_after, LOOP_ELSEWHERE, "simplify", "= load", 0},
        {loads_after, LOOP_THERE, NULL, "= load", 1},
        {loads_after, RESTRICTED, "simplify", "= load", 0},
        {loads_after, OTHER_TYPE, "simplify", "= load", 0},
        {loads_after, OTHER_MEMBER, "simplify", "= load", 0},
        {loads_after, UNTAGGED, NULL, "= load", 1},
        {keeps_array, 0, "simplify", "load", 0},
        {keeps_array, 1, NULL, "load", 1},
        {reads_global, CGEN_READ_ONLY, "simplify", "return u32 22", 1},
        {reads_global, CGEN_READ_ONLY | CGEN_WEAK, NULL, "load", 1},
        {reads_global, 0, NULL, "load", 1},
        {stores_twice, PLAIN, "dead-stores", "store", 1},
        {stores_twice, VOLATILE, NULL, "store", 2},
        {stores_twice, ATOMIC, NULL, "store", 2},
        {stores_vector_over, 4, "dead-stores", "store", 1},
        {stores_vector_over, 3, NULL, "ptr_offset %1, 12", 1},
        {stores_around, PLAIN, NULL, "store", 3},
        {stores_around, VOLATILE, NULL, "store", 3},
        {stores_around, ATOMIC, NULL, "store", 3},
        {joins_bytes, LOW_FIRST, "simplify", "load", 1},
        {joins_bytes, HIGH_FIRST, "simplify", "byte_swap", 1},
        {joins_bytes, SHUFFLED, NULL, "load", 3},
        {joins_bytes, WITH_STORE_BETWEEN, NULL, "load", 4},
        {joins_bytes, WITH_VOLATILE, NULL, "load", 4},
        {copies_word, 0, "simplify", "memmove", 0},
        {copies_word, CGEN_VOLATILE, NULL, "memmove", 1},
    };
    TRIAL_CHECK(cases);
}
