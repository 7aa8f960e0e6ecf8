/* Whatever an instruction's field may fail to reach: labels, literals, callees and the frame.
 *
 *     rig_reach [ROWS [RUNGS]]
 *
 * A *ladder* is a run of rungs that each count down and may branch to one place. Its function
 * leaves by every rung in turn, so the branches run at all distances up to the ladder's length.
 * RUNGS is the length of the longest, where the board has room for it. */
#include "rig/rig.h"

#include "support/bits.h"

#include <stdlib.h>

typedef enum rung_test {
    TEST_ZERO,
    TEST_SIGN,
    TEST_BIT,
    TEST_CONSTANT,
    TEST_REGISTER,
    TEST_FLOAT,
    TEST_COUNT
} rung_test;

typedef struct ladder {
    rung_test test;
    bool goes_back;
    uint32_t rungs, stride; /* it leaves by one rung in `stride` */
    uint32_t padding;       /* loads between the rungs and their target */
} ladder;

typedef struct stage {
    rig rig;
    cgen_builder *b;
    cgen_type u32;
    cgen_symbol one; /* a word that holds 1 */
} stage;

enum {
    TABLE_CASES = 8,
    RUNGS_PER_LITERAL = 4,
    MOST_RUNG_BYTES = 32
};

static uint32_t longest_ladder = 16000;

static stage stage_new(const rig_row *row) {
    stage s = {.rig = rig_new(row)};
    s.u32 = cgen_uint(s.rig.context, 32);
    s.one = rig_data(&s.rig, (uint8_t[]){1, 0, 0, 0}, 4);
    return s;
}

static cgen_value word(const stage *s, uint32_t value) {
    return cgen_const_uint(s->b, s->u32, value);
}

static cgen_value load_one(const stage *s) {
    return cgen_load(s->b, s->u32, cgen_address(s->b, s->one), CGEN_VOLATILE);
}

/* A function of `count` words that gives one. */
static cgen_symbol declare(const stage *s, size_t count, uint64_t flags) {
    cgen_type params[16];
    for (size_t i = 0; i < count; i++) {
        params[i] = s->u32;
    }
    cgen_type signature = cgen_signature(s->rig.context, s->u32, params, count, 0);
    return cgen_declare_function(s->rig.module, NULL, signature, flags);
}

static void end(const stage *s, cgen_value result) {
    cgen_ret(s->b, result);
    cgen_function_end(s->b);
}

/* Calls each function without arguments, and checks what it gives. */
static void check(stage *s, const cgen_symbol *functions, const uint32_t *expected, size_t count) {
    s->b = rig_begin(&s->rig);
    for (size_t i = 0; i < count; i++) {
        cgen_value place = cgen_ptr_offset(s->b, cgen_address(s->b, s->rig.output), 4 * (int64_t)i);
        cgen_store(s->b, s->u32, place, cgen_call(s->b, functions[i], NULL, 0, 0), 0);
    }
    rig_end(s->b);
    const uint8_t *output = rig_run(&s->rig, 4 * count);
    for (size_t i = 0; i < count; i++) {
        if (rig_read(&s->rig, output + 4 * i, 4) != expected[i]) {
            fail_msg("function %zu gives the wrong result", i);
        }
    }
    rig_free(&s->rig);
}

/* A constant that no instruction holds. */
static uint32_t scattered(uint32_t number) {
    return (number + 1) * UINT32_C(0x9E3779B1);
}

static uint32_t mixed(uint32_t mix, uint32_t number, uint32_t value) {
    return (mix ^ scattered(number)) + value;
}

static cgen_value build_mixed(const stage *s, cgen_value mix, uint32_t number, cgen_value value) {
    cgen_value flipped = cgen_binary(s->b, CGEN_OP_XOR, mix, word(s, scattered(number)), 0);
    return cgen_add(s->b, flipped, value, 0);
}

/* The count at which each test first holds. */
static const int32_t last_counts[TEST_COUNT] = {0, -1, -1, 5, 1, 0};

static cgen_value build_test(const stage *s, rung_test test, cgen_value count, cgen_value one) {
    if (test == TEST_FLOAT) {
        cgen_type f32 = cgen_float(s->rig.context, 32);
        return cgen_compare(s->b, CGEN_FLE, cgen_convert(s->b, CGEN_OP_INT_TO_FLOAT, f32, count, 0),
                            cgen_const_zero(s->b, f32));
    }
    if (test == TEST_BIT) {
        cgen_value bit = cgen_binary(s->b, CGEN_OP_AND, count, word(s, 1 << 29), 0);
        return cgen_compare(s->b, CGEN_NE, bit, word(s, 0));
    }
    return cgen_compare(s->b, test == TEST_SIGN ? CGEN_SLT : CGEN_EQ, count,
                        test == TEST_REGISTER ? one : word(s, test == TEST_CONSTANT ? 5 : 0));
}

/* Mixes in something that depends on `index`, through a jump table and a computed goto. */
static void build_dispatch(const stage *s, cgen_symbol function, cgen_variable mix,
                           cgen_value index) {
    cgen_block join = cgen_block_new(s->b);
    cgen_symbol label = cgen_declare_label(s->rig.module, function);
    cgen_bind_label(s->b, label, join);
    cgen_value cases[TABLE_CASES];
    cgen_block blocks[TABLE_CASES];
    for (uint32_t i = 0; i < TABLE_CASES; i++) {
        cases[i] = word(s, i);
        blocks[i] = cgen_block_new(s->b);
    }
    cgen_switch(s->b, cgen_binary(s->b, CGEN_OP_AND, index, word(s, TABLE_CASES - 1), 0), blocks[0],
                cases, blocks, TABLE_CASES, 0);
    for (uint32_t i = 0; i < TABLE_CASES; i++) {
        cgen_set_block(s->b, blocks[i]);
        cgen_set(s->b, mix, build_mixed(s, cgen_get(s->b, mix), i, load_one(s)));
        cgen_goto(s->b, cgen_address(s->b, label), &join, 1);
    }
    cgen_set_block(s->b, join);
}

static void build_rungs(const stage *s, ladder shape, cgen_variable mix, cgen_variable count,
                        cgen_block target) {
    cgen_value one = load_one(s);
    for (uint32_t rung = 0; rung < shape.rungs; rung++) {
        cgen_set(s->b, count, cgen_sub(s->b, cgen_get(s->b, count), one, 0));
        if (rung % RUNGS_PER_LITERAL == 0) {
            cgen_set(s->b, mix, build_mixed(s, cgen_get(s->b, mix), rung, cgen_get(s->b, count)));
        }
        cgen_block next = cgen_block_new(s->b);
        cgen_branch(s->b, build_test(s, shape.test, cgen_get(s->b, count), one), target, next, 0);
        cgen_set_block(s->b, next);
    }
}

static void build_padding(const stage *s, uint32_t loads) {
    for (uint32_t i = 0; i < loads; i++) {
        load_one(s);
    }
}

static cgen_symbol build_ladder(stage *s, ladder shape) {
    cgen_symbol function = declare(s, 0, 0);
    cgen_builder *b = s->b = cgen_function_begin(s->rig.module, function);
    cgen_variable mix = cgen_variable_new(b, s->u32);
    cgen_variable count = cgen_variable_new(b, s->u32);
    cgen_variable steps = cgen_variable_new(b, s->u32);
    cgen_block top = cgen_block_new(b);
    cgen_block climb = cgen_block_new(b);
    cgen_block done = cgen_block_new(b);
    cgen_block target = shape.goes_back ? top : cgen_block_new(b);
    cgen_set(b, mix, word(s, 0));
    cgen_set(b, count, word(s, 0));
    cgen_set(b, steps, word(s, 1 - shape.stride));
    cgen_jump(b, top);

    cgen_set_block(b, top);
    cgen_set(b, mix, cgen_add(b, cgen_get(b, mix), cgen_get(b, count), 0));
    cgen_set(b, steps, cgen_add(b, cgen_get(b, steps), word(s, shape.stride), 0));
    build_dispatch(s, function, mix, cgen_get(b, steps));
    cgen_set(b, count,
             cgen_add(b, cgen_get(b, steps), word(s, (uint32_t)last_counts[shape.test]), 0));
    cgen_branch(b, cgen_compare(b, CGEN_UGT, cgen_get(b, steps), word(s, shape.rungs)), done, climb,
                0);

    cgen_set_block(b, climb);
    build_padding(s, shape.padding);
    build_rungs(s, shape, mix, count, target);
    build_padding(s, shape.padding);
    cgen_set(b, mix, word(s, 0)); /* not reached, unless a branch has failed */
    cgen_jump(b, target);
    if (!shape.goes_back) {
        cgen_set_block(b, target);
        load_one(s);
        cgen_jump(b, top);
    }
    cgen_set_block(b, done);
    end(s, cgen_get(b, mix));
    return function;
}

static uint32_t ladder_result(ladder shape) {
    uint32_t last = (uint32_t)last_counts[shape.test];
    uint32_t mix = 0;
    for (uint32_t steps = 1;; steps += shape.stride) {
        mix = mixed(mix, steps % TABLE_CASES, 1);
        if (steps > shape.rungs) {
            return mix;
        }
        for (uint32_t rung = 0; rung < steps; rung += RUNGS_PER_LITERAL) {
            mix = mixed(mix, rung, last + steps - rung - 1);
        }
        mix += last;
    }
}

static void check_ladders(const rig_row *row, const ladder *shapes, size_t count) {
    stage s = stage_new(row);
    cgen_symbol functions[4 * TEST_COUNT];
    uint32_t expected[COUNT_OF(functions)];
    for (size_t i = 0; i < count; i++) {
        functions[i] = build_ladder(&s, shapes[i]);
        expected[i] = ladder_result(shapes[i]);
    }
    check(&s, functions, expected, count);
}

/* Long enough to pass 4 KiB, but for floats, which may be calls. */
static void test_branches_of_every_length(void **state) {
    ladder shapes[4 * TEST_COUNT];
    for (uint32_t i = 0; i < COUNT_OF(shapes); i++) {
        rung_test test = i / 4;
        shapes[i] = (ladder){test, i % 2, test == TEST_FLOAT ? 40 : 450, 1, i / 2 % 2};
    }
    check_ladders(*state, shapes, COUNT_OF(shapes));
}

static void test_huge_functions(void **state) {
    const rig_row *row = *state;
    uint32_t rungs = longest_ladder;
    if (row->flash && rungs > row->flash / MOST_RUNG_BYTES) {
        rungs = (uint32_t)(row->flash / MOST_RUNG_BYTES);
    }
    check_ladders(row, &(ladder){TEST_ZERO, false, rungs, rungs / 16 - 1, 0}, 1);
    check_ladders(row, &(ladder){TEST_BIT, true, rungs, rungs / 16 - 1, 0}, 1);
}

/* Alignment spreads small functions far apart. All use one constant and call the first and last. */
static void test_distant_functions(void **state) {
    stage s = stage_new(*state);
    static const uint32_t alignments[] = {4,       1 << 15, 1 << 15, 1 << 16, 4,       1 << 17, 4,
                                          1 << 15, 1 << 17, 4,       1 << 19, 1 << 19, 4};
    enum {
        LAST = COUNT_OF(alignments) - 1
    };
    cgen_symbol functions[LAST + 1];
    uint32_t expected[LAST + 1];
    for (uint32_t i = 0; i <= LAST; i++) {
        functions[i] = declare(&s, 0, cgen_align(alignments[i]));
    }
    for (uint32_t i = 0; i <= LAST; i++) {
        s.b = cgen_function_begin(s.rig.module, functions[i]);
        cgen_value mix = build_mixed(&s, load_one(&s), 0, word(&s, i));
        expected[i] = mixed(1, 0, i);
        for (uint32_t callee = 0; callee <= LAST && i % LAST != 0; callee += LAST) {
            mix = build_mixed(&s, mix, i, cgen_call(s.b, functions[callee], NULL, 0, 0));
            expected[i] = mixed(expected[i], i, mixed(1, 0, callee));
        }
        end(&s, mix);
    }
    check(&s, functions, expected, COUNT_OF(functions));
}

enum {
    FRAME_PARAMS = 10, /* the first is the depth, and some come on the stack */
    FRAME_DEPTH = 5
};

/* Accesses of each size, at a block's start, middle and end. Gives `mix` with what was loaded. */
static cgen_value visit(const stage *s, cgen_value block, uint32_t size, bool stores,
                        cgen_value mix) {
    for (uint32_t i = 0; i < FRAME_PARAMS - 1; i++) {
        cgen_type type = cgen_uint(s->rig.context, 8 << i % 3);
        uint32_t offset = (size - 16) / 32 * 16 * (i / 3) + 4 * (i % 3);
        cgen_value place = cgen_ptr_offset(s->b, block, offset);
        cgen_value value = cgen_param(s->b, i + 1);
        if (stores) {
            cgen_store(s->b, type, place, i % 3 == 2 ? value : cgen_trunc(s->b, type, value),
                       CGEN_VOLATILE);
        } else {
            value = cgen_load(s->b, type, place, CGEN_VOLATILE);
            mix = build_mixed(s, mix, i, i % 3 == 2 ? value : cgen_zext(s->b, s->u32, value));
        }
    }
    return mix;
}

/* It calls itself with every argument stepped, and then again after any alloca. On a machine with
 * register windows, the first call has pushed the caller's out by then. */
static cgen_symbol build_frame(stage *s, uint32_t size, bool has_alloca) {
    cgen_symbol function = declare(s, FRAME_PARAMS, 0);
    cgen_builder *b = s->b = cgen_function_begin(s->rig.module, function);
    cgen_block deeper = cgen_block_new(b);
    cgen_block bottom = cgen_block_new(b);
    cgen_value slot = cgen_slot_bytes(b, size, cgen_align(4));
    visit(s, slot, size, true, word(s, 0));
    cgen_branch(b, cgen_compare(b, CGEN_EQ, cgen_param(b, 0), word(s, FRAME_DEPTH)), bottom, deeper,
                0);
    cgen_set_block(b, bottom);
    cgen_ret(b, word(s, 0));

    cgen_set_block(b, deeper);
    cgen_value arguments[FRAME_PARAMS];
    for (uint32_t i = 0; i < FRAME_PARAMS; i++) {
        arguments[i] = cgen_add(b, cgen_param(b, i), word(s, 1), 0);
    }
    cgen_value mix = cgen_call(b, function, arguments, FRAME_PARAMS, 0);
    cgen_value block = slot;
    if (has_alloca) {
        cgen_value bytes = cgen_mul(b, load_one(s), word(s, size), 0);
        cgen_type usize = cgen_usize(s->rig.context);
        bool widens = cgen_type_bits(s->rig.context, usize) > 32;
        block = cgen_alloca(b, widens ? cgen_zext(b, usize, bytes) : bytes, cgen_align(64));
        visit(s, block, size, true, mix);
    }
    mix = cgen_add(b, mix, cgen_call(b, function, arguments, FRAME_PARAMS, 0), 0);
    end(s, visit(s, block, size, false, visit(s, slot, size, false, mix)));
    return function;
}

/* Parameter i is i plus the depth. */
static uint32_t frame_result(void) {
    uint32_t mix = 0;
    for (uint32_t depth = FRAME_DEPTH; depth-- > 0;) {
        mix *= 2;
        for (uint32_t i = 0; i < 2 * (FRAME_PARAMS - 1); i++) {
            mix = mixed(mix, i % (FRAME_PARAMS - 1), i % (FRAME_PARAMS - 1) + 1 + depth);
        }
    }
    return mix;
}

static void test_large_frames(void **state) {
    static const uint32_t sizes[] = {48,   100,   250,   500,   1000,  2000,
                                     4080, 16400, 32700, 32760, 40000, 70000};
    stage s = stage_new(*state);
    cgen_symbol functions[2 * COUNT_OF(sizes)];
    uint32_t expected[COUNT_OF(functions)];
    for (uint32_t i = 0; i < COUNT_OF(functions); i++) {
        cgen_symbol callee = build_frame(&s, sizes[i / 2], i % 2);
        functions[i] = declare(&s, 0, 0);
        expected[i] = frame_result();
        s.b = cgen_function_begin(s.rig.module, functions[i]);
        cgen_value arguments[FRAME_PARAMS];
        for (uint32_t param = 0; param < FRAME_PARAMS; param++) {
            arguments[param] = word(&s, param);
        }
        end(&s, cgen_call(s.b, callee, arguments, FRAME_PARAMS, 0));
    }
    check(&s, functions, expected, COUNT_OF(functions));
}

static bool links(const rig_row *row) {
    return row->link && !row->is_handed_over;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_branches_of_every_length), cmocka_unit_test(test_huge_functions),
        cmocka_unit_test(test_distant_functions), cmocka_unit_test(test_large_frames)};
    if (argc > 2) {
        longest_ladder = (uint32_t)strtoul(argv[2], NULL, 10);
    }
    return rig_run_tests_where(tests, COUNT_OF(tests), argc > 1 ? argv[1] : "*", links) != 0;
}
