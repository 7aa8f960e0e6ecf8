/* Both allocators on random records, judged by the checker; and the checker on planted faults.
 * The flow is arbitrary, so loops overlap without nesting and have several entries. */
#include "codegen/allocate.h"
#include "codegen/check.h"
#include "support/random.h"
#include "support/test.h"

enum {
    PROGRAMS = 1500,
    MAX_BLOCKS = 12,
    MAX_VALUES = 24,
    MAX_RECORDS = 600
};

static const register_file registers = {
    .integers = 0x3FF,
    .floats = 0x3F0000,
    .preserved = 0x200380,
    .scratch = 0xF001F,
    .temporaries = 0x30003,
    .slot_sizes = {[IR_U64] = 8, [IR_F64] = 8},
    .stack_alignment = 16,
};

typedef struct program {
    test_random random;
    cgen_error error;
    heap memory;
    arena scratch;
    machine_function function, before;
    record records[MAX_RECORDS];
    spill_slots slots;
    record_list allocated;
    uint32_t shared_count; /* the values that the entry defines */
    uint32_t first_local;  /* those from here on were defined since the last label */
} program;

static uint32_t below(program *p, uint32_t bound) {
    return (uint32_t)random_below(&p->random, bound);
}

static record *append(program *p, uint32_t form, uint32_t flags) {
    assert_true(p->function.record_count < MAX_RECORDS);
    record *item = &p->records[p->function.record_count++];
    *item = (record){.form = (uint8_t)form,
                     .flags = (uint16_t)flags,
                     .offset = (int32_t)p->function.record_count};
    return item;
}

static vreg new_value(program *p, uint32_t traits) {
    assert_true(VECTOR_PUSH(&p->memory, &p->function.traits, (uint8_t)traits));
    return p->function.traits.count - 1;
}

static vreg pick(program *p, ir_type_id type, bool may_be_local) {
    uint32_t locals = p->function.traits.count - p->first_local;
    for (;;) {
        vreg value = may_be_local && locals && below(p, 2) ? p->first_local + below(p, locals)
                                                           : 1 + below(p, p->shared_count);
        if ((p->function.traits.items[value] & VREG_TYPE_MASK) == type) {
            return value;
        }
    }
}

static vreg any_result(program *p, ir_type_id type) {
    return below(p, 3) ? new_value(p, type) : pick(p, type, false);
}

static void add_plain(program *p) {
    static const uint16_t kinds[] = {0, RECORD_TIED, RECORD_EARLY, RECORD_USE_IN_SLOT,
                                     RECORD_TIED | RECORD_COMMUTES | RECORD_USE_IN_SLOT};
    ir_type_id type = below(p, 4) ? IR_U64 : IR_F64;
    bool is_move = below(p, 4) == 0;
    record *item = is_move ? append(p, FORM_MOVE, RECORD_TIED)
                           : append(p, FIRST_TARGET_FORM, kinds[below(p, COUNT_OF(kinds))]);
    item->type = (uint8_t)type;
    for (uint32_t i = 0, count = is_move ? 1 : 2 + below(p, 2); i < count; i++) {
        item->uses[i] = pick(p, type, true);
    }
    item->result = any_result(p, type);
}

static void add_operand(program *p, vreg value, operand_role role, operand_place place,
                        uint32_t fixed) {
    operand item = {value, 0, (uint8_t)role, (uint8_t)place, (uint8_t)fixed};
    assert_true(VECTOR_PUSH(&p->memory, &p->function.operands, item));
    p->records[p->function.record_count - 1].list.count++;
}

static void add_listed(program *p) {
    bool is_call = below(p, 2);
    record *item = append(p, FIRST_TARGET_FORM, RECORD_LISTED | (is_call ? RECORD_CALL : 0));
    item->list.first = p->function.operands.count;
    if (is_call) {
        for (uint32_t i = below(p, 5); i-- > 0;) {
            add_operand(p, pick(p, IR_U64, true), OPERAND_USE, PLACE_FIXED, i);
        }
        add_operand(p, any_result(p, IR_U64), OPERAND_RESULT, PLACE_FIXED, 0);
        return;
    }
    item->list.clobbers[0] = below(p, 2);
    add_operand(p, pick(p, IR_U64, true), OPERAND_USE, PLACE_FIXED, 1 + below(p, 2));
    add_operand(p, pick(p, IR_U64, true), OPERAND_USE, PLACE_ANYWHERE, NO_REGISTER);
    add_operand(p, new_value(p, IR_U64), below(p, 2) ? OPERAND_TIED_RESULT : OPERAND_EARLY_RESULT,
                PLACE_REGISTER, NO_REGISTER);
}

static void add_block(program *p, uint32_t label, uint32_t block_count) {
    append(p, FORM_LABEL, 0)->target = label;
    p->first_local = p->function.traits.count;
    for (uint32_t count = below(p, 16); count > 0; count--) {
        uint32_t kind = below(p, 8);
        if (kind == 0) {
            record *item = append(p, FIRST_TARGET_FORM, RECORD_BRANCH);
            item->uses[0] = pick(p, IR_U64, true);
            item->target = 1 + below(p, block_count);
            p->function.label_uses.items[item->target]++;
        } else if (kind == 1) {
            add_listed(p);
        } else {
            add_plain(p);
        }
    }
}

static void generate(program *p, uint64_t seed) {
    *p = (program){.random = {seed}};
    p->memory = heap_make(NULL, &p->error);
    p->scratch.memory = p->slots.memory = &p->memory;
    p->slots.file = &registers;
    p->function.records = p->records;
    assert_true(VECTOR_RESERVE(&p->memory, &p->function.operands, 1));
    new_value(p, IR_VOID);
    append(p, FORM_ENTRY, RECORD_LISTED);
    p->shared_count = 2 + below(p, MAX_VALUES);
    for (uint32_t i = 0; i < p->shared_count; i++) {
        append(p, FIRST_TARGET_FORM, below(p, 2) ? RECORD_RESULT_IN_SLOT : 0)->result =
            new_value(p, (i % 4 == 1 ? IR_F64 : IR_U64) | VREG_REASSIGNED);
    }
    uint32_t block_count = 1 + below(p, MAX_BLOCKS);
    for (uint32_t label = 0; label <= block_count; label++) {
        assert_true(VECTOR_PUSH(&p->memory, &p->function.label_uses, 0));
    }
    for (uint32_t label = 1; label <= block_count; label++) {
        add_block(p, label, block_count);
    }
    append(p, FORM_RETURN, RECORD_LISTED | RECORD_ENDS)->list.first = p->function.operands.count;
    add_operand(p, pick(p, IR_U64, true), OPERAND_USE, PLACE_FIXED, 0);
}

static void allocate(program *p, bool is_global) {
    assert_true(check_remember(&p->before, &p->function, &p->scratch));
    flow graph;
    assert_true(
        flow_build(&graph, &p->function, p->records, p->function.record_count, &p->scratch));
    assert_true(is_global
                    ? allocate_global(&p->function, &graph, &p->slots, &p->scratch, &p->allocated)
                    : allocate_fast(&p->function, &p->slots, &p->scratch, &p->allocated));
}

static const char *fault_of(program *p) {
    return check_allocation(&p->before, &p->function, &p->allocated, &registers, &p->scratch)
        .reason;
}

static void release(program *p) {
    heap_free(&p->memory, p->function.traits.items);
    heap_free(&p->memory, p->function.operands.items);
    heap_free(&p->memory, p->function.label_uses.items);
    heap_free(&p->memory, p->allocated.items);
    spill_slots_free(&p->slots);
    arena_free(&p->scratch);
}

static void random_programs_are_allocated_rightly(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 2 * PROGRAMS; seed++) {
        program p;
        generate(&p, seed / 2);
        allocate(&p, seed % 2);
        const char *fault = fault_of(&p);
        if (fault) {
            fail_msg("seed %u, %s tier: %s", seed / 2, seed % 2 ? "optimizing" : "fast", fault);
        }
        release(&p);
    }
}

static void expect_fault(program *p, record *item, record changed, const char *reason) {
    record original = *item;
    *item = changed;
    assert_non_null(fault_of(p));
    assert_contains(fault_of(p), reason);
    *item = original;
}

static void plant_faults_in(program *p, record *item) {
    record changed = *item;
    if (item->flags & RECORD_BRANCH) {
        changed.target = 0;
        expect_fault(p, item, changed, "label");
    } else if (item->flags & RECORD_EARLY) {
        changed.result = item->uses[1];
        expect_fault(p, item, changed, "too early");
    } else if (item->flags & RECORD_USE_IN_SLOT) {
        changed.uses[1] = slot_location(-64);
        expect_fault(p, item, changed, "does not hold its value");
    } else if (item->flags & RECORD_TIED) {
        changed.result = item->type == IR_F64 ? 0 : 16;
        expect_fault(p, item, changed, "wrong kind");
    } else {
        changed.offset++;
        expect_fault(p, item, changed, "lost, added or changed");
    }
}

static void planted_faults_are_found(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 8; seed++) {
        program p;
        generate(&p, seed);
        allocate(&p, seed % 2);
        for (uint32_t i = 0; i < p.allocated.count; i++) {
            if (p.allocated.items[i].form == FIRST_TARGET_FORM) {
                plant_faults_in(&p, &p.allocated.items[i]);
            }
        }
        if (p.function.frame.saved) {
            p.function.frame.saved = 0;
            assert_contains(fault_of(&p), "not saved");
        }
        release(&p);
    }
}

/* Not every one: a register may hold the value still, or the value may go unused. */
static void a_lost_move_is_found(void **state) {
    (void)state;
    uint32_t moves = 0;
    uint32_t found = 0;
    for (uint32_t seed = 0; seed < 16; seed++) {
        program p;
        generate(&p, seed);
        allocate(&p, seed % 2);
        for (record *item = p.allocated.items; item < p.allocated.items + p.allocated.count;
             item++) {
            if (item->form == FORM_MOVE && is_slot(item->uses[0])) {
                record reload = *item;
                item->uses[0] = item->result;
                moves++;
                found += fault_of(&p) != NULL;
                *item = reload;
            }
        }
        release(&p);
    }
    assert_true(moves > 100);
    assert_true(found > moves * 3 / 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_programs_are_allocated_rightly),
        cmocka_unit_test(planted_faults_are_found),
        cmocka_unit_test(a_lost_move_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
