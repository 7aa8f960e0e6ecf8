/* Every row of the operation table must occur in random programs, as they are built or as the
 * passes leave them for some target. So a new operation fails here until the generator makes it. */
#include "fuzz/batch.h"

#include "ir/module.h"
#include "passes/manager.h"

enum {
    PROGRAMS = 100
};

static void note_operations(const ir_function *function, bool *is_seen) {
    for (ir_ref at = 0; at < function->instruction_count; at++) {
        is_seen[function->instructions[at].opcode] = true;
    }
}

static void note_row(const rig_row *row, uint64_t seed, bool *is_seen) {
    static const part_list nothing;
    static trial notes;
    rig r = batch_build(&(batch){row, seed, PROGRAMS, .omitted = &nothing}, &notes);
    pass_manager manager;
    assert_true(pass_manager_start(&manager, r.module,
                                   &(cgen_compile_options){.size = sizeof(cgen_compile_options)}));
    for (uint32_t i = 1, count = r.module->symbols.count; i < count; i++) {
        const ir_function *built = r.module->symbols.items[i].function;
        if (built) {
            note_operations(built, is_seen);
            const ir_function *legal = pass_manager_run(&manager, built);
            assert_no_error(r.context);
            note_operations(legal, is_seen);
        }
    }
    pass_manager_end(&manager);
    rig_free(&r);
}

static ir_opcode first_unseen(const bool *is_seen) {
    ir_opcode opcode = 0;
    while (opcode < IR_OPCODE_COUNT && is_seen[opcode]) {
        opcode++;
    }
    return opcode;
}

static void makes_every_operation(void **state) {
    (void)state;
    bool is_seen[IR_OPCODE_COUNT] = {0};
    for (size_t i = 0; rig_row_at(i) && first_unseen(is_seen) < IR_OPCODE_COUNT; i++) {
        note_row(rig_row_at(i), i * PROGRAMS, is_seen);
    }
    if (first_unseen(is_seen) < IR_OPCODE_COUNT) {
        fail_msg("no program has a %s", ir_opcode_name(first_unseen(is_seen)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(makes_every_operation)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
