/* Block order, dominators and loops: random graphs against naive computations on bit sets, huge
 * graphs on a small stack, and every allocation failing in turn. */
#include "ir/handle.h"
#include "ir/verify.h"
#include "support/allocator.h"
#include "support/fixture.h"
#include "support/random.h"
#include "support/test.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    MAX_BLOCKS = 40,
    MAX_TARGETS = 4
};

#define BIT(block) (UINT64_C(1) << (block))

typedef struct graph {
    uint32_t count;
    uint32_t target_count[MAX_BLOCKS], targets[MAX_BLOCKS][MAX_TARGETS];
    uint64_t reachable, dominators[MAX_BLOCKS], predecessors[MAX_BLOCKS];
} graph;

static bool goes_to(const graph *g, uint32_t from, uint32_t to) {
    return (g->predecessors[to] & BIT(from)) != 0;
}

/* The blocks that the entry reaches without passing through `avoided`. */
static uint64_t reached_avoiding(const graph *g, uint64_t avoided) {
    uint64_t reached = 1 & ~avoided;
    for (uint32_t round = 0; round < g->count; round++) {
        for (uint32_t block = 0; block < g->count; block++) {
            reached |= g->predecessors[block] & reached ? BIT(block) & ~avoided : 0;
        }
    }
    return reached;
}

static graph random_graph(test_random *random) {
    graph g = {.count = 2 + (uint32_t)random_below(random, MAX_BLOCKS - 1)};
    uint64_t wild_percent = random_below(random, 4) * 12;
    for (uint32_t block = 0; block < g.count; block++) {
        static const uint32_t counts[] = {0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 4};
        g.target_count[block] = counts[random_below(random, COUNT_OF(counts))];
        for (uint32_t i = 0; i < g.target_count[block]; i++) {
            bool is_wild = random_below(random, 100) < wild_percent;
            uint64_t step =
                is_wild ? random_below(random, g.count) : block + random_below(random, 3);
            g.targets[block][i] = 1 + (uint32_t)(step % (g.count - 1));
            g.predecessors[g.targets[block][i]] |= BIT(block);
        }
    }
    g.reachable = reached_avoiding(&g, 0);
    for (uint32_t above = 0; above < g.count; above++) {
        uint64_t dominated = g.reachable & ~reached_avoiding(&g, BIT(above));
        for (uint32_t block = 0; block < g.count; block++) {
            g.dominators[block] |= dominated & BIT(block) ? BIT(above) : 0;
        }
    }
    return g;
}

/* The natural loop of `header`, or 0. */
static uint64_t naive_loop(const graph *g, uint32_t header) {
    uint64_t body = 0;
    for (uint32_t block = 0; block < g->count; block++) {
        if (goes_to(g, block, header) && (g->dominators[block] & BIT(header))) {
            body |= BIT(block) | BIT(header);
        }
    }
    for (uint32_t round = 0; round < g->count; round++) {
        for (uint32_t block = 0; block < g->count; block++) {
            body |=
                block != header && (body & BIT(block)) ? g->predecessors[block] & g->reachable : 0;
        }
    }
    return body;
}

typedef struct site {
    cgen_builder *b;
    cgen_type u32;
    cgen_value number, pointer, flag;
    cgen_block *blocks;
} site;

/* Opens `void f(u32 number, ptr pointer, u1 flag)`, with `count` blocks. */
static site open_site(cgen_module *module, uint32_t count) {
    cgen_context *context = cgen_module_context(module);
    site s = {.u32 = cgen_uint(context, 32), .blocks = malloc(count * sizeof(cgen_block))};
    const cgen_type params[] = {s.u32, cgen_ptr(context), cgen_bool(context)};
    cgen_type signature = cgen_signature(context, cgen_void(context), params, 3, 0);
    s.b = cgen_function_begin(module, cgen_declare_function(module, "f", signature, 0));
    s.number = cgen_param(s.b, 0);
    s.pointer = cgen_param(s.b, 1);
    s.flag = cgen_param(s.b, 2);
    for (uint32_t i = 0; i < count; i++) {
        s.blocks[i] = i ? cgen_block_new(s.b) : cgen_current_block(s.b);
    }
    return s;
}

/* The function, or NULL if it failed. */
static const ir_function *close_site(cgen_module *module, site *s) {
    free(s->blocks);
    return cgen_function_end(s->b) ? module->symbols.items[ir_find_symbol(module, "f")].function
                                   : NULL;
}

static void end_block(const site *s, uint32_t block, const uint32_t *targets, uint32_t count) {
    cgen_set_block(s->b, s->blocks[block]);
    if (count == 0) {
        cgen_ret_void(s->b);
    } else if (count == 1) {
        cgen_jump(s->b, s->blocks[targets[0]]);
    } else if (count == 2) {
        cgen_branch(s->b, s->flag, s->blocks[targets[0]], s->blocks[targets[1]], 0);
    } else {
        cgen_value *cases = malloc(count * sizeof *cases);
        cgen_block *blocks = malloc(count * sizeof *blocks);
        for (uint32_t i = 0; i < count; i++) {
            cases[i] = cgen_const_uint(s->b, s->u32, i << 12);
            blocks[i] = s->blocks[targets[i]];
        }
        cgen_switch(s->b, s->number, blocks[0], cases + 1, blocks + 1, count - 1, 0);
        free(cases);
        free(blocks);
    }
}

/* Each block stores its number first, and has a phi of its predecessor's. Every block is visited
 * three times, in a scattered order. Block `user` uses a value of block `definer`. */
static const ir_function *build_graph(cgen_module *module, const graph *g, uint32_t definer,
                                      uint32_t user) {
    site s = open_site(module, g->count);
    cgen_value loaded[MAX_BLOCKS];
    for (uint32_t block = g->count; block-- > 0;) {
        cgen_set_block(s.b, s.blocks[block]);
        cgen_store(s.b, s.u32, s.pointer, cgen_const_uint(s.b, s.u32, block), 0);
        loaded[block] = cgen_load(s.b, s.u32, s.pointer, 0);
    }
    for (uint32_t block = 1; block < g->count; block++) {
        cgen_set_block(s.b, s.blocks[block]);
        cgen_value phi = cgen_phi(s.b, s.u32);
        for (uint32_t from = 0; from < g->count; from++) {
            if (goes_to(g, from, block)) {
                cgen_phi_input(s.b, phi, s.blocks[from], cgen_const_uint(s.b, s.u32, from));
            }
        }
    }
    cgen_set_block(s.b, s.blocks[user]);
    cgen_add(s.b, s.number, loaded[definer], 0);
    for (uint32_t block = 0; block < g->count; block++) {
        end_block(&s, block, g->targets[block], g->target_count[block]);
    }
    return close_site(module, &s);
}

static uint32_t original_of(const ir_function *function, uint32_t block) {
    const ir_instruction *store =
        &function->instructions[function->blocks[block].first + (block != 0)];
    assert_int_equal(store->opcode, IR_STORE);
    return function->instructions[store->b].a;
}

static void check_edges(const graph *g, const ir_function *function, uint32_t block) {
    uint32_t original = original_of(function, block);
    ir_span successors = ir_successors(function, block),
            predecessors = ir_predecessors(function, block);
    assert_int_equal(successors.count, g->target_count[original]);
    for (uint32_t i = 0; i < successors.count; i++) {
        assert_int_equal(original_of(function, successors.items[i]), g->targets[original][i]);
    }
    assert_int_equal(predecessors.count,
                     __builtin_popcountll(g->predecessors[original] & g->reachable));
    for (uint32_t i = 0; i < predecessors.count; i++) {
        ir_span inputs = ir_list(function, &function->instructions[function->blocks[block].first]);
        assert_int_equal(function->instructions[inputs.items[i]].a,
                         original_of(function, predecessors.items[i]));
    }
}

static void check_graph(const graph *g, const ir_function *function) {
    assert_int_equal(function->block_count, __builtin_popcountll(g->reachable));
    uint32_t depths[MAX_BLOCKS] = {0};
    for (uint32_t block = 0; block < function->block_count; block++) {
        const ir_block *record = &function->blocks[block];
        uint32_t original = original_of(function, block);
        check_edges(g, function, block);
        assert_int_equal(g->dominators[original],
                         g->dominators[original_of(function, record->dominator)] | BIT(original));
        assert_true(block == 0 || record->dominator < block);
        uint64_t body = 0;
        for (uint32_t inner = block; inner < record->loop_end; inner++) {
            body |= BIT(original_of(function, inner));
            depths[inner]++;
        }
        assert_int_equal(body, naive_loop(g, original));
        assert_int_equal(record->loop_depth, depths[block]);
    }
}

static void random_graphs_match_naive_analysis(void **state) {
    (void)state;
    test_random random = {1};
    cgen_context *context = cgen_context_new("x86_64-linux", NULL);
    for (uint32_t round = 0; round < 6000; round++) {
        graph g = random_graph(&random);
        uint32_t user = (uint32_t)random_below(&random, g.count);
        uint32_t definer = round % 2 ? 0 : (uint32_t)random_below(&random, g.count);
        cgen_module *module = cgen_module_new(context, "m");
        const ir_function *function = build_graph(module, &g, definer, user);
        if ((g.reachable & BIT(user)) && !(g.dominators[user] & BIT(definer))) {
            assert_error(context, CGEN_ERROR_STRUCTURE, "does not dominate");
        } else {
            assert_no_error(context);
            check_graph(&g, function);
            ir_verify(module, function);
            assert_no_error(context);
        }
        cgen_module_free(module);
    }
    cgen_context_free(context);
}

static void true_successor_and_cases_come_first(void **state) {
    (void)state;
    const graph g = {.count = 7,
                     .target_count = {2, 4},
                     .targets = {{2, 1}, {3, 6, 4, 5}},
                     .predecessors = {0, 1, 1, 2, 2, 2, 2}};
    fixture f = fixture_new("x86_64-linux");
    const ir_function *function = build_graph(f.module, &g, 0, 0);
    static const uint32_t order[] = {0, 2, 1, 6, 4, 5, 3};
    for (uint32_t i = 0; i < COUNT_OF(order); i++) {
        assert_int_equal(original_of(function, i), order[i]);
    }
    fixture_free(&f);
}

typedef enum shape {
    EARLY_EXITS,  /* a chain, each link of which may leave for the last block */
    NESTED_LOOPS, /* headers, then their latches in the opposite order */
    HUGE_SWITCH,
    LADDER,      /* a chain whose end switches to each rung of a second one: long climbs */
    IRREDUCIBLE, /* a chain that runs both ways, entered at both ends */
    SHAPE_COUNT
} shape;

enum {
    HUGE_COUNT = 100002,
    LAST = HUGE_COUNT - 1,
    HALF = LAST / 2
};

static uint32_t fan_out(uint32_t *targets, uint32_t first) {
    for (uint32_t i = first; i <= LAST; i++) {
        targets[i - first] = i;
    }
    return HUGE_COUNT - first;
}

/* Gives the number of targets. `block` is not the last. */
static uint32_t shape_targets(shape kind, uint32_t block, uint32_t *targets) {
    targets[0] = block + 1;
    switch (kind) {
    case EARLY_EXITS:
        targets[1] = LAST;
        return 2;
    case NESTED_LOOPS:
        targets[1] = LAST - block;
        return block > HALF ? 2 : 1;
    case HUGE_SWITCH:
        targets[0] = LAST;
        return block == 0 ? fan_out(targets, 1) : 1;
    case LADDER:
        targets[1] = HALF + 1;
        return block == HALF ? fan_out(targets, HALF + 1) : 1 + (block == 0);
    default:
        targets[1] = block == 0 ? LAST - 1 : block - 1;
        return block == 1 ? 1 : 2;
    }
}

typedef struct huge_job {
    shape kind;
    cgen_module *module;
    const ir_function *function;
} huge_job;

static void *build_huge(void *argument) {
    huge_job *job = argument;
    site s = open_site(job->module, HUGE_COUNT);
    uint32_t *targets = malloc(HUGE_COUNT * sizeof *targets);
    for (uint32_t block = 0; block <= LAST; block++) {
        end_block(&s, block, targets, block < LAST ? shape_targets(job->kind, block, targets) : 0);
    }
    free(targets);
    job->function = close_site(job->module, &s);
    return NULL;
}

static void huge_graphs_finish_on_a_small_stack(void **state) {
    (void)state;
    static const struct {
        uint32_t dominated_by_entry, depth;
    } expected[SHAPE_COUNT] = {{2, 0}, {1, HALF}, {LAST, 0}, {LAST - HALF + 1, 0}, {LAST - 1, 0}};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, 256 << 10), 0);
    for (shape kind = 0; kind < SHAPE_COUNT; kind++) {
        fixture f = fixture_new("x86_64-linux");
        huge_job job = {kind, f.module, NULL};
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, &attributes, build_huge, &job), 0);
        pthread_join(thread, NULL);
        assert_no_error(f.context);
        assert_int_equal(job.function->block_count, HUGE_COUNT);
        uint32_t dominated_by_entry = 0, depth = 0;
        for (uint32_t block = 1; block <= LAST; block++) {
            dominated_by_entry += job.function->blocks[block].dominator == 0;
            depth = max_u32(depth, job.function->blocks[block].loop_depth);
        }
        assert_int_equal(dominated_by_entry, expected[kind].dominated_by_entry);
        assert_int_equal(depth, expected[kind].depth);
        fixture_free(&f);
    }
    pthread_attr_destroy(&attributes);
}

/* Makes the calls that allocate, other than those for the flow graph. */
static void build_assortment(cgen_module *module) {
    cgen_context *context = cgen_module_context(module);
    cgen_type wide = cgen_int(context, 300),
              lanes = cgen_vector(context, cgen_uint(context, 32), 4);
    cgen_type signature = cgen_signature(context, wide, &wide, 1, CGEN_VARIADIC);
    cgen_symbol function = cgen_declare_function(module, "g", signature, 0);
    cgen_builder *b = cgen_function_begin(module, function);
    cgen_value sum = cgen_param(b, 0), slot = cgen_slot(b, wide, 0);
    for (uint32_t i = 0; i < 20; i++) {
        cgen_set_location(b, cgen_source_file(module, "a.c"), i + 1, 0);
        sum = cgen_binary(b, CGEN_OP_SDIV, sum, cgen_const_int(b, wide, -(int64_t)i),
                          CGEN_TRAP_INVALID);
        cgen_value vector = cgen_mul(b, cgen_load(b, lanes, slot, 0), cgen_const_int(b, lanes, i),
                                     CGEN_TRAP_SIGNED);
        vector = cgen_shuffle(b, vector, vector, (const uint32_t[]){0, 7}, 2);
        cgen_store_bits(b, wide, slot, i, cgen_reduce(b, CGEN_OP_ADD, vector, 0), 0);
        sum = cgen_call_variadic(b, function, (cgen_value[]){sum, sum}, 2, &wide, 0);
        cgen_block next = cgen_block_new(b);
        cgen_symbol label = cgen_declare_label(module, function);
        cgen_bind_label(b, label, next);
        cgen_goto(b, cgen_address(b, label), &next, 1);
        cgen_set_block(b, next);
    }
    cgen_ret(b, sum);
    cgen_function_end(b);
}

static void every_allocation_may_fail(void **state) {
    (void)state;
    test_random random = {7};
    graph g = random_graph(&random);
    while (__builtin_popcountll(g.reachable) < 30) {
        g = random_graph(&random);
    }
    for (size_t round = 2, failures = 1; failures; round++) {
        test_allocator counter = {.fail_at = round / 2, .stay_empty = round % 2};
        cgen_context *context = test_allocator_context(&counter, "x86_64-linux");
        cgen_module *module = cgen_module_new(context, "m");
        build_assortment(module);
        build_graph(module, &g, 0, 1);
        failures = counter.failures;
        assert_int_equal(cgen_context_error(context)->code, failures ? CGEN_ERROR_MEMORY : CGEN_OK);
        cgen_context_free(context);
        assert_int_equal(counter.live_blocks, 0);
    }
}

static void finished_code_takes_at_most_40_bytes_an_instruction(void **state) {
    (void)state;
    enum {
        BLOCKS = 2000,
        INSTRUCTIONS = 5 * BLOCKS
    };
    test_allocator counter = {0};
    cgen_context *context = test_allocator_context(&counter, "x86_64-linux");
    cgen_module *module = cgen_module_new(context, "m");
    site s = open_site(module, BLOCKS + 1);
    for (uint32_t block = 0; block < BLOCKS; block++) {
        cgen_set_block(s.b, s.blocks[block]);
        cgen_value address = cgen_ptr_offset(s.b, s.pointer, 8);
        cgen_value sum = cgen_add(s.b, cgen_load(s.b, s.u32, address, 0),
                                  cgen_const_int(s.b, s.u32, block + 1), 0);
        cgen_store(s.b, s.u32, address, sum, 0);
        end_block(&s, block, (const uint32_t[]){block + 1, BLOCKS}, 2);
    }
    end_block(&s, BLOCKS, NULL, 0);
    assert_non_null(close_site(module, &s));
    size_t with_module = counter.live_bytes;
    cgen_module_free(module);
    assert_in_range(with_module - counter.live_bytes, 16 * INSTRUCTIONS, 40 * INSTRUCTIONS);
    cgen_context_free(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_graphs_match_naive_analysis),
        cmocka_unit_test(true_successor_and_cases_come_first),
        cmocka_unit_test(huge_graphs_finish_on_a_small_stack),
        cmocka_unit_test(finished_code_takes_at_most_40_bytes_an_instruction),
        cmocka_unit_test(every_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
