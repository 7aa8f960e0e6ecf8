/* The verifier: it passes what the builder makes, and catches each way to corrupt it. */
#include "ir/verify.h"
#include "ir/handle.h"
#include "support/allocator.h"
#include "support/random.h"
#include "support/test.h"

#include <cgen/cgen.h>
#include <string.h>

/* The blocks of the sample, but for the order of two pairs. */
enum {
    ENTRY,
    HEADER,
    FIRST_ARM,
    SECOND_ARM,
    LATCH,
    EXIT,
    BLOCK_COUNT
};

static ir_function *finish(cgen_builder *b, cgen_module *m, cgen_symbol symbol) {
    cgen_function_end(b);
    assert_no_error(m->context);
    return m->symbols.items[ir_check_symbol(m, "test", symbol)].function;
}

/* A loop around a switch, with an instance of most kinds of field. */
static ir_function *build_sample(cgen_module *m) {
    cgen_context *c = m->context;
    cgen_type u32 = cgen_uint(c, 32);
    cgen_type wide = cgen_uint(c, 200);
    cgen_symbol self = cgen_declare_function(m, "sample", cgen_signature(c, u32, &u32, 1, 0), 0);
    cgen_builder *b = cgen_function_begin(m, self);
    cgen_block blocks[BLOCK_COUNT] = {cgen_current_block(b)};
    for (int i = HEADER; i < BLOCK_COUNT; i++) {
        blocks[i] = cgen_block_new(b);
    }
    cgen_value limit = cgen_param(b, 0);
    cgen_value slot = cgen_slot(b, wide, 0);
    cgen_variable variable = cgen_variable_new(b, u32);
    cgen_store(b, wide, slot, cgen_const_int(b, wide, -1), 0);
    cgen_jump(b, blocks[HEADER]);

    cgen_set_block(b, blocks[HEADER]);
    cgen_value counter = cgen_phi(b, u32);
    const cgen_value cases[] = {cgen_const_int(b, u32, 7), cgen_const_int(b, u32, 9)};
    const cgen_block targets[] = {blocks[FIRST_ARM], blocks[FIRST_ARM]};
    cgen_switch(b, counter, blocks[SECOND_ARM], cases, targets, 2, 0);

    cgen_set_block(b, blocks[FIRST_ARM]);
    cgen_set(b, variable, cgen_mul(b, counter, limit, 0));
    cgen_jump(b, blocks[LATCH]);
    cgen_set_block(b, blocks[SECOND_ARM]);
    cgen_call(b, self, &counter, 1, 0);
    cgen_jump(b, blocks[LATCH]);

    cgen_set_block(b, blocks[LATCH]);
    cgen_value next = cgen_add(b, counter, cgen_get(b, variable), 0);
    cgen_phi_input(b, counter, blocks[ENTRY], limit);
    cgen_phi_input(b, counter, blocks[LATCH], next);
    cgen_branch(b, cgen_compare(b, CGEN_ULT, next, limit), blocks[HEADER], blocks[EXIT], 0);
    cgen_set_block(b, blocks[EXIT]);
    cgen_ret(b, next);
    return finish(b, m, self);
}

static ir_ref ref_of(const ir_function *f, ir_opcode opcode) {
    ir_ref ref = 0;
    while (f->instructions[ref].opcode != opcode) {
        assert_true(++ref < f->instruction_count);
    }
    return ref;
}

static ir_instruction *find(const ir_function *f, ir_opcode opcode) {
    return (ir_instruction *)&f->instructions[ref_of(f, opcode)];
}

static uint32_t *list_of(const ir_function *f, ir_opcode opcode) {
    return (uint32_t *)ir_list(f, find(f, opcode)).items;
}

/* One wrong number in the sample, and what the verifier has to say. */
typedef struct corruption {
    const uint32_t *place;
    uint32_t value;
    const char *complaint;
} corruption;

static void assert_caught(cgen_module *m, const ir_function *f, const char *complaint) {
    assert_false(ir_verify(m, f));
    assert_error(m->context, CGEN_ERROR_INTERNAL, complaint);
}

static void try_each(cgen_module *m, const ir_function *f, const corruption *rows, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t *place = (uint32_t *)rows[i].place;
        uint32_t saved = *place;
        *place = rows[i].value;
        assert_caught(m, f, rows[i].complaint);
        *place = saved;
        assert_true(ir_verify(m, f));
    }
}

static int make_module(void **state) {
    *state = cgen_module_new(cgen_context_new("x86_64-linux", NULL), "m");
    return *state == NULL;
}

static int free_module(void **state) {
    cgen_context_free(cgen_module_context(*state));
    return 0;
}

static void a_wrong_flow_graph_is_caught(void **state) {
    ir_function *f = build_sample(*state);
    ir_block *blocks = (ir_block *)f->blocks;
    const corruption rows[] = {
        {&f->block_count, 0, "no entry block"},
        {&f->instruction_count, f->instruction_count - 1, "do not end with"},
        {&blocks[LATCH].first, blocks[EXIT].first, "end before they begin"},
        {ir_successors(f, LATCH).items, ENTRY, "a successor is the entry"},
        {ir_successors(f, LATCH).items, BLOCK_COUNT, "is not a block"},
        {ir_successors(f, LATCH).items, EXIT, "block1: a predecessor does not go to it"},
        {ir_predecessors(f, LATCH).items, SECOND_ARM, "do not ascend"},
        {&blocks[LATCH].dominator, FIRST_ARM, "block4: its immediate dominator"},
        {&blocks[LATCH].dominator, ENTRY, "immediate dominator"},
        {&blocks[HEADER].loop_end, LATCH, "loop's end"},
        {&blocks[HEADER].loop_end, BLOCK_COUNT, "loop's end"},
        {&blocks[HEADER].loop_end, 0, "loop's end"},
        {&blocks[LATCH].loop_end, EXIT, "loop's end"}};
    try_each(*state, f, rows, COUNT_OF(rows));
    blocks[EXIT].flags = IR_BLOCK_GOTO_TARGET;
    assert_caught(*state, f, "flags do not match");
    blocks[EXIT].loop_depth = 1;
    assert_caught(*state, f, "loop depth");
}

static void a_wrong_field_is_caught(void **state) {
    ir_function *f = build_sample(*state);
    const corruption rows[] = {
        {&find(f, IR_ADD)->a, ref_of(f, IR_ADD), "not defined before"},
        {&find(f, IR_ADD)->a, ref_of(f, IR_MUL), "u32 = add: an operand's definition does not"},
        {&find(f, IR_ADD)->a, ref_of(f, IR_VARIABLE), "take a variable"},
        {&find(f, IR_ADD)->a, ref_of(f, IR_SLOT), "one type"},
        {&find(f, IR_ADD)->a, ref_of(f, IR_PARAM), "use count"},
        {&find(f, IR_ADD)->c, IR_VOLATILE, "a flag"},
        {&find(f, IR_GET)->a, ref_of(f, IR_PARAM), "take a variable"},
        {&find(f, IR_GET)->b, 1, "unused field"},
        {&find(f, IR_COMPARE)->c, CGEN_FEQ, "predicate"},
        {&find(f, IR_PARAM)->a, 1, "no such parameter"},
        {&find(f, IR_SYMBOL)->a, 99, "symbol does not exist"},
        {&find(f, IR_WIDE_CONST)->a, f->word_count - 1, "words are out of bounds"},
        {&find(f, IR_CALL)->b, f->list_count, "list is out of bounds"},
        {&find(f, IR_CALL)->b, 0, "must match the signature"},
        {&find(f, IR_CALL)->c, find(f, IR_CALL)->c | IR_CALL_PARTS, "parts"},
        {&find(f, IR_CALL)->c, find(f, IR_CALL)->c | IR_CALL_RETURNS_TWICE, "do not note it"},
        {&find(f, IR_RETURN)->b, 0, "result type"},
        {list_of(f, IR_CALL) - 1, UINT32_MAX, "list is out of bounds"},
        {list_of(f, IR_PHI) - 1, 1, "one input for each"},
        {list_of(f, IR_PHI), ref_of(f, IR_ADD), "does not dominate"},
        {list_of(f, IR_PHI), f->instruction_count, "not defined"},
        {list_of(f, IR_SWITCH), list_of(f, IR_SWITCH)[1], "a case repeats"},
        {list_of(f, IR_SWITCH) - 1, 1, "number of successors"},
        {f->lists, 1, "list 0"},
        {&f->symbol, 0, "not a function"},
        {&f->signature, IR_U32, "no signature"},
        {&f->flags, f->flags | IR_FUNCTION_PARTS, "its ABI is direct"},
        {&f->flags, f->flags & ~(uint32_t)IR_HAS_SLOTS, "slot: the function's flags"},
        {&f->flags, f->flags & ~(uint32_t)IR_HAS_VARIABLES, "variable: the function's flags"},
        {&f->flags, f->flags & ~(uint32_t)IR_NEEDS_LOWER_INT, "wide_const: the function's flags"}};
    try_each(*state, f, rows, COUNT_OF(rows));
}

static void a_wrong_operation_is_caught(void **state) {
    static const struct {
        uint32_t victim, opcode, type;
        const char *complaint;
    } rows[] = {{IR_MUL, IR_OPCODE_COUNT, IR_U32, "opcode is unknown"},
                {IR_MUL, IR_MUL, IR_MAX_TYPES - 1, "type is unknown"},
                {IR_MUL, IR_MUL, IR_U64, "the operands' type"},
                {IR_MUL, IR_FMUL, IR_U32, "for floats"},
                {IR_MUL, IR_CONST, IR_U32, "leaves come before"},
                {IR_MUL, IR_TRAP, IR_VOID, "terminator"},
                {IR_JUMP, IR_FENCE, IR_VOID, "terminator"},
                {IR_JUMP, IR_TRAP, IR_VOID, "number of successors"},
                {IR_ADD, IR_PHI, IR_U32, "phis come first"},
                {IR_PARAM, IR_NONE, IR_VOID, "only instruction 0"},
                {IR_NONE, IR_ZERO, IR_VOID, "instruction 0 is not none"}};
    ir_function *f = build_sample(*state);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        ir_instruction *victim = find(f, (ir_opcode)rows[i].victim);
        ir_instruction saved = *victim;
        victim->opcode = rows[i].opcode;
        victim->type = rows[i].type;
        assert_caught(*state, f, rows[i].complaint);
        *victim = saved;
    }
    assert_true(ir_verify(*state, f));
    assert_false(ir_verify_legal(*state, f));
    assert_error(cgen_module_context(*state), CGEN_ERROR_INTERNAL, "lower-int left it");
}

/* Whatever an instruction holds, the verifier gives a verdict, and an error exactly with a no. */
static void random_damage_is_survived(void **state) {
    cgen_module *m = *state;
    ir_function *f = build_sample(m);
    test_random random = {3};
    for (int i = 0; i < 30000; i++) {
        ir_instruction *victim =
            (ir_instruction *)&f->instructions[random_below(&random, f->instruction_count)];
        ir_instruction saved = *victim;
        uint32_t *fields[] = {&victim->a, &victim->b, &victim->c};
        victim->opcode = random_below(&random, IR_OPCODE_COUNT);
        victim->type = random_below(&random, m->context->types.count);
        for (size_t k = 0; k < COUNT_OF(fields); k++) {
            const uint64_t choices[] = {0, *fields[k], random_below(&random, f->instruction_count),
                                        random_edgy(&random)};
            *fields[k] = (uint32_t)choices[random_below(&random, COUNT_OF(choices))];
        }
        bool is_valid = ir_verify(m, f);
        assert_int_equal(m->context->error.code, is_valid ? CGEN_OK : CGEN_ERROR_INTERNAL);
        cgen_context_clear_error(m->context);
        *victim = saved;
    }
}

static ir_function *build_random_graph(cgen_module *m, test_random *random) {
    enum {
        MOST_BLOCKS = 24
    };
    cgen_context *c = m->context;
    cgen_type u1 = cgen_bool(c);
    cgen_symbol self = cgen_declare_function(m, NULL, cgen_signature(c, u1, &u1, 1, 0), 0);
    cgen_builder *b = cgen_function_begin(m, self);
    cgen_block blocks[MOST_BLOCKS];
    uint64_t count = 1 + random_below(random, MOST_BLOCKS);
    for (uint64_t i = 0; i < count; i++) {
        blocks[i] = cgen_block_new(b);
    }
    cgen_jump(b, blocks[0]);
    for (uint64_t i = 0; i < count; i++) {
        cgen_set_block(b, blocks[i]);
        cgen_block near = blocks[(i + 1 + random_below(random, 2)) % count];
        cgen_block far = random_below(random, 2) ? near : blocks[random_below(random, count)];
        if (random_below(random, 10) == 0) {
            cgen_ret(b, cgen_param(b, 0));
        } else {
            cgen_branch(b, cgen_param(b, 0), near, far, 0);
        }
    }
    return finish(b, m, self);
}

/* The analyses and the verifier share no code, so each checks the other. */
static void random_graphs_pass(void **state) {
    cgen_module *m = *state;
    test_random random = {4};
    for (int i = 0; i < 5000; i++) {
        bool is_valid = ir_verify_legal(m, build_random_graph(m, &random));
        assert_no_error(m->context);
        assert_true(is_valid);
    }
}

/* 0 goes to 1 and 2, and 2 back to 1: each block has an earlier predecessor, but 2 is late. */
static void a_wrong_order_is_caught(void **state) {
    ir_function f = *build_sample(*state);
    const ir_block blocks[] = {{.first = 1},
                               {.first = 2, .first_successor = 2},
                               {.first = 3, .first_successor = 2, .first_predecessor = 2},
                               {.first = 4, .first_successor = 3, .first_predecessor = 3}};
    f.blocks = blocks;
    f.block_count = 3;
    f.instruction_count = 4;
    f.successors = (const uint32_t[]){1, 2, 1};
    f.predecessors = (const uint32_t[]){0, 2, 0};
    assert_caught(*state, &f, "block1: it comes before a predecessor");
}

static void running_out_of_memory_is_no_verdict(void **state) {
    (void)state;
    test_allocator counter = {0};
    cgen_context *c = test_allocator_context(&counter, "x86_64-linux");
    cgen_module *m = cgen_module_new(c, "m");
    const ir_function *f = build_sample(m);
    size_t spared = 0;
    for (;; spared++) {
        arena_free(&c->scratch);
        counter.fail_at = counter.requests + spared + 1;
        if (ir_verify(m, f)) {
            break;
        }
        assert_error(c, CGEN_ERROR_MEMORY, "out of memory");
    }
    assert_true(spared > 0);
    cgen_context_free(c);
    assert_int_equal(counter.live_blocks, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_module, free_module)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_wrong_flow_graph_is_caught),       TEST(a_wrong_field_is_caught),
        TEST(a_wrong_operation_is_caught),        TEST(a_wrong_order_is_caught),
        TEST(random_damage_is_survived),          TEST(random_graphs_pass),
        TEST(running_out_of_memory_is_no_verdict)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
