/* Turns checks into functions and tables, runs them a module at a time, and compares the output.
 *
 * A check's table has one row for each sample: the two operands, each in a cell with random bits
 * above it, then the object's first bytes if it has one. Its output has one row too: the result,
 * extended to fill a cell, then the object as the operation left it. */
#include "widths/widths.h"

#include "ir/module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXHAUSTIVE_BITS = 6,
    FOLDED_SAMPLES = 6,
    MAX_CHECKS = 4000 /* in one module */
};

/* Which operands are constants. */
typedef enum form {
    NEITHER = 0,
    RIGHT = 1,
    LEFT = 2,
    BOTH = 3
} form;

/* A check with its samples. */
typedef struct trial {
    check check;
    form form;
    bool extends_sign; /* of the result */
    size_t operand_size, result_size, memory_size;
    size_t count;
    uint8_t *table, *expected;
    size_t output_offset;
    cgen_symbol function;
} trial;

/* The trials of one module. */
typedef struct batch {
    rig rig;
    const sweep_plan *plan;
    test_random random;
    trial trials[MAX_CHECKS];
    size_t count, output_size, data_size;
    size_t samples_run, traps_met;
} batch;

const operation *operation_at(size_t index) {
    static const operation *all[512];
    static size_t count;
    static const operation *const tables[] = {arithmetic_operations, conversion_operations,
                                              memory_operations, flow_operations};
    for (size_t table = count == 0 ? 0 : COUNT_OF(tables); table < COUNT_OF(tables); table++) {
        for (const operation *entry = tables[table]; entry->name; entry++) {
            assert_true(count < COUNT_OF(all));
            all[count++] = entry;
        }
    }
    return index < count ? all[index] : NULL;
}

/* The width of the integer in a cell, which leaves room above `bits` where that is possible. */
static uint32_t cell_bits(uint32_t bits) {
    return min_u32((uint32_t)align_up(bits + 1, 64), CGEN_MAX_INTEGER_BITS);
}

static size_t cell_size(uint32_t bits) {
    return (cell_bits(bits) + 7) / 8;
}

static size_t table_stride(const trial *t) {
    return align_up(2 * t->operand_size, 16) + t->memory_size;
}

static size_t output_stride(const trial *t) {
    return align_up(t->result_size, 16) + t->memory_size;
}

static bool trial_start(trial *t, batch *b, const operation *op, uint32_t width, form constants) {
    *t = (trial){.check = {.operation = op, .rig = &b->rig, .width = width}, .form = constants};
    check *c = &t->check;
    c->operand_bits = c->result_bits = width;
    if ((constants == BOTH && !has_trait(c, FOLDS)) ||
        (constants == RIGHT && has_trait(c, IS_UNARY)) ||
        (constants == LEFT && has_trait(c, IS_UNARY) && has_trait(c, FOLDS)) ||
        (op->prepare && !op->prepare(c, &b->random))) {
        return false;
    }
    t->extends_sign = random_below(&b->random, 2) && c->result_bits < CGEN_MAX_INTEGER_BITS;
    t->operand_size = cell_size(c->operand_bits);
    t->result_size = cell_size(c->result_bits);
    if (has_trait(c, HAS_MEMORY)) {
        t->memory_size = align_up((width + 7) / 8, 16) + 2 * (size_t)MEMORY_MARGIN;
    }
    return true;
}

static void write_operand(const trial *t, uint8_t *cell, const mpz_t value, test_random *random) {
    mpz_t dirty;
    mpz_init_set_si(dirty, random_below(random, 2) ? -1 : (long)random_next(random));
    mpz_mul_2exp(dirty, dirty, t->check.operand_bits);
    mpz_ior(dirty, dirty, value);
    write_number(t->check.rig, cell, t->operand_size, dirty);
    mpz_clear(dirty);
}

static void read_operand(const trial *t, mpz_t value, size_t index, size_t side) {
    const uint8_t *cell = t->table + index * table_stride(t) + side * t->operand_size;
    read_number(t->check.rig, value, cell, t->operand_size);
    mpz_fdiv_r_2exp(value, value, t->check.operand_bits);
}

/* Adds the sample if its outcome is the one that is wanted. */
static void add_sample(trial *t, sample s, outcome wanted, test_random *random) {
    const check *c = &t->check;
    uint8_t *row = t->table + t->count * table_stride(t);
    uint8_t *expected = t->expected + t->count * output_stride(t);
    if (t->memory_size) {
        uint8_t *first = row + table_stride(t) - t->memory_size;
        uint8_t *last = expected + output_stride(t) - t->memory_size;
        random_bytes(random, first, t->memory_size);
        s.memory = (uint8_t *)memcpy(last, first, t->memory_size) + MEMORY_MARGIN;
    }
    if (c->operation->expect(c, s) != wanted) {
        return;
    }
    write_operand(t, row, s.left, random);
    write_operand(t, row + t->operand_size, s.right, random);
    interpret(s.result, s.result, c->result_bits, t->extends_sign);
    mpz_fdiv_r_2exp(s.result, s.result, cell_bits(c->result_bits));
    write_number(c->rig, expected, t->result_size, s.result);
    t->count++;
}

/* Draws the operands that are not fixed by the trial's first sample. */
static void draw_operands(const trial *t, mpz_t left, mpz_t right, test_random *random) {
    const check *c = &t->check;
    bool is_free = t->count == 0 || t->form == BOTH;
    if (has_trait(c, TAKES_FLOAT)) {
        draw_float(left, c, random);
    } else if (is_free || t->form != LEFT) {
        draw_value(left, c->operand_bits, random);
    }
    if (is_free || t->form != RIGHT) {
        draw_right(right, c, left, random);
    }
}

static bool is_exhaustive(const trial *t) {
    bool is_plain = !has_trait(&t->check, HAS_MEMORY) || t->check.width <= 3;
    return t->check.operand_bits <= EXHAUSTIVE_BITS && t->form == NEITHER && is_plain;
}

static void draw_samples(trial *t, size_t wanted_count, outcome wanted, test_random *random) {
    const check *c = &t->check;
    bool takes_all = wanted == DEFINED && is_exhaustive(t);
    if (takes_all) {
        wanted_count = (size_t)1 << (has_trait(c, IS_UNARY) ? 1 : 2) * c->operand_bits;
    }
    t->table = calloc(wanted_count, table_stride(t));
    t->expected = calloc(wanted_count, output_stride(t));
    mpz_t left;
    mpz_t right;
    mpz_t result;
    mpz_inits(left, right, result, NULL);
    size_t attempts = takes_all ? wanted_count : 3 * wanted_count + 20;
    for (size_t i = 0; i < attempts && t->count < wanted_count; i++) {
        if (takes_all) {
            mpz_set_ui(left, i & low_mask(c->operand_bits));
            mpz_set_ui(right, i >> c->operand_bits);
        } else {
            draw_operands(t, left, right, random);
        }
        add_sample(t, (sample){left, right, result, NULL}, wanted, random);
    }
    mpz_clears(left, right, result, NULL);
}

static const uint64_t CELL_FLAGS = CGEN_EXACT_BYTES;

static cgen_value build_operand(const trial *t, cgen_builder *builder, cgen_value row, size_t index,
                                size_t side) {
    cgen_context *context = t->check.rig->context;
    uint32_t bits = t->check.operand_bits;
    if (t->form & (side == 0 ? LEFT : RIGHT)) {
        mpz_t value;
        mpz_init(value);
        read_operand(t, value, index, side);
        cgen_value constant = build_constant(builder, bits, value);
        mpz_clear(value);
        return constant;
    }
    cgen_value cell = cgen_ptr_offset(builder, row, (int64_t)(side * t->operand_size));
    cgen_type dirty = cgen_uint(context, cell_bits(bits));
    return cgen_trunc(builder, cgen_uint(context, bits),
                      cgen_load(builder, dirty, cell, CELL_FLAGS | cgen_align(8)));
}

/* Computes the sample at `row`, whose constants are those of sample `index`. */
static void build_sample(const trial *t, cgen_builder *builder, cgen_value row, cgen_value output,
                         size_t index) {
    cgen_context *context = t->check.rig->context;
    site at = {.builder = builder};
    at.left = build_operand(t, builder, row, index, 0);
    at.right = build_operand(t, builder, row, index, 1);
    if (t->memory_size) {
        int64_t size = (int64_t)t->memory_size;
        cgen_value first = cgen_ptr_offset(builder, row, (int64_t)table_stride(t) - size);
        cgen_value last = cgen_ptr_offset(builder, output, (int64_t)output_stride(t) - size);
        cgen_memcpy(builder, last, first, cgen_const_int(builder, cgen_usize(context), size),
                    cgen_align(16));
        at.memory = cgen_ptr_offset(builder, last, MEMORY_MARGIN);
    }
    cgen_value result = t->check.operation->build(&t->check, at);
    cgen_type cell = cgen_uint(context, cell_bits(t->check.result_bits));
    result = (t->extends_sign ? cgen_sext : cgen_zext)(builder, cell, result);
    cgen_store(builder, cell, output, result, CELL_FLAGS | cgen_align(16));
}

static void build_loop(const trial *t, cgen_builder *builder, cgen_value table, cgen_value output) {
    cgen_type usize = cgen_usize(t->check.rig->context);
    cgen_variable counter = cgen_variable_new(builder, usize);
    cgen_block loop = cgen_block_new(builder);
    cgen_block done = cgen_block_new(builder);
    cgen_jump(builder, loop);
    cgen_set_block(builder, loop);
    cgen_value index = cgen_get(builder, counter);
    cgen_value row = cgen_ptr_index(builder, table, index, table_stride(t));
    build_sample(t, builder, row, cgen_ptr_index(builder, output, index, output_stride(t)), 0);
    cgen_value next = cgen_add(builder, index, cgen_const_uint(builder, usize, 1), 0);
    cgen_set(builder, counter, next);
    cgen_value end = cgen_const_uint(builder, usize, t->count);
    cgen_branch(builder, cgen_compare(builder, CGEN_ULT, next, end), loop, done, 0);
    cgen_set_block(builder, done);
}

static void assert_folded(const rig *r, const char *name) {
    const ir_function *function =
        r->module->symbols.items[ir_find_symbol(r->module, name)].function;
    for (ir_ref i = ir_leaf_count(function); i + 1 < function->instruction_count; i++) {
        if (function->instructions[i].opcode != IR_STORE) {
            fail_msg("%s is not folded: %s is left", name,
                     ir_opcode_name(function->instructions[i].opcode));
        }
    }
}

static void build_trial(batch *b, trial *t) {
    rig *r = &b->rig;
    char name[96];
    snprintf(name, sizeof name, "%s u%u #%zu", t->check.operation->name, t->check.width, b->count);
    cgen_type signature = cgen_signature(r->context, cgen_void(r->context), NULL, 0, 0);
    t->function = cgen_declare_function(r->module, name, signature, 0);
    t->output_offset = b->output_size;
    cgen_builder *builder = cgen_function_begin(r->module, t->function);
    cgen_value output =
        cgen_ptr_offset(builder, cgen_address(builder, r->output), (int64_t)t->output_offset);
    if (t->form == BOTH) {
        for (size_t i = 0; i < t->count; i++) {
            cgen_value place = cgen_ptr_offset(builder, output, (int64_t)(i * output_stride(t)));
            build_sample(t, builder, (cgen_value){0}, place, i);
        }
    } else {
        cgen_symbol table = rig_data(r, t->table, t->count * table_stride(t));
        build_loop(t, builder, cgen_address(builder, table), output);
    }
    rig_end(builder);
    b->output_size += t->count * output_stride(t);
    b->data_size += t->count * (output_stride(t) + table_stride(t));
    b->count++;
    if (t->form == BOTH) {
        assert_folded(r, name);
    }
}

static void print_bytes(const char *label, const uint8_t *bytes, size_t size) {
    print_error("%s", label);
    for (size_t i = 0; i < size && i < 160; i++) {
        print_error("%s%02x", i % 8 ? "" : " ", bytes[i]);
    }
    print_error("\n");
}

static void describe_sample(const trial *t, size_t index) {
    static const char *const forms[] = {"no", "the right", "the left", "either"};
    const check *c = &t->check;
    print_error("%s on u%u to u%u, parameter %u, %s operand constant\n", c->operation->name,
                c->width, c->result_bits, c->parameter, forms[t->form]);
    for (size_t i = 0; i < MAX_STEPS && c->steps[i].operation; i++) {
        const step *s = &c->steps[i];
        print_error("  v%zu = %s (%u) v%u, v%u\n", i + 2, s->operation->name, s->parameter, s->left,
                    s->right);
    }
    const uint8_t *row = t->table + index * table_stride(t);
    print_bytes("  left    ", row, t->operand_size);
    print_bytes("  right   ", row + t->operand_size, t->operand_size);
}

static bool trial_matches(const trial *t, const uint8_t *output) {
    size_t stride = output_stride(t);
    for (size_t i = 0; i < t->count; i++) {
        const uint8_t *found = output + t->output_offset + i * stride;
        if (memcmp(found, t->expected + i * stride, stride) != 0) {
            describe_sample(t, i);
            print_bytes("  expected", t->expected + i * stride, stride);
            print_bytes("  found   ", found, stride);
            return false;
        }
    }
    return true;
}

static const uint8_t *run_batch(batch *b) {
    cgen_builder *builder = rig_begin(&b->rig);
    for (size_t i = 0; i < b->count; i++) {
        cgen_call(builder, b->trials[i].function, NULL, 0, 0);
    }
    rig_end(builder);
    return rig_try(&b->rig, b->output_size);
}

static void trial_free(trial *t) {
    free(t->table);
    free(t->expected);
}

static void restart_batch(batch *b) {
    const rig_row *row = b->rig.row;
    for (size_t i = 0; i < b->count; i++) {
        b->samples_run += b->trials[i].count;
        trial_free(&b->trials[i]);
    }
    rig_free(&b->rig);
    b->rig = rig_new(row);
    b->count = b->output_size = b->data_size = 0;
}

static void verify_batch(batch *b) {
    if (b->count == 0) {
        return;
    }
    const uint8_t *output = run_batch(b);
    if (!output) {
        fail_msg("a check of u%u to u%u trapped", b->trials[0].check.width,
                 b->trials[b->count - 1].check.width);
    }
    size_t failures = 0;
    for (size_t i = 0; i < b->count && failures < 8; i++) {
        failures += !trial_matches(&b->trials[i], output);
    }
    assert_int_equal(failures, 0);
    restart_batch(b);
}

/* Fewer for wide integers, on which each costs more. */
static size_t sample_count(const batch *b, const trial *t) {
    size_t count = t->form == NEITHER ? b->plan->samples
                   : t->form == BOTH  ? FOLDED_SAMPLES
                                      : b->plan->samples / 3;
    size_t scaled = count * 512 / max_u32(t->check.width, 512);
    return scaled > 0 ? scaled : 1;
}

static void check_values(batch *b, const operation *op, uint32_t width) {
    size_t memory = b->rig.row->memory ? b->rig.row->memory : RIG_DEFAULT_MEMORY;
    for (form constants = NEITHER; constants <= BOTH; constants++) {
        trial *t = &b->trials[b->count];
        if (random_below(&b->random, b->plan->thinning) != 0 ||
            !trial_start(t, b, op, width, constants)) {
            continue;
        }
        draw_samples(t, sample_count(b, t), DEFINED, &b->random);
        if (t->count == 0) {
            trial_free(t);
            continue;
        }
        build_trial(b, t);
        if (b->count == MAX_CHECKS || b->data_size > memory) {
            verify_batch(b);
        }
    }
}

static void check_trap(batch *b, const operation *op, uint32_t width) {
    trial *t = &b->trials[0];
    uint64_t traps = CGEN_TRAP_SIGNED | CGEN_TRAP_UNSIGNED | CGEN_TRAP_INVALID;
    if (op->traits & HAS_MEMORY || !(op->flags & traps) ||
        b->traps_met++ % b->plan->thinning != 0 ||
        !trial_start(t, b, op, width, (form)random_below(&b->random, BOTH))) {
        return;
    }
    draw_samples(t, 1, TRAPS, &b->random);
    if (t->count == 0) {
        trial_free(t);
        return;
    }
    build_trial(b, t);
    if (run_batch(b)) {
        describe_sample(t, 0);
        fail_msg("it did not trap");
    }
    restart_batch(b);
}

static void sweep(const rig_row *row, const sweep_plan *plan,
                  void (*visit)(batch *b, const operation *op, uint32_t width)) {
    batch *b = calloc(1, sizeof *b);
    assert_non_null(b);
    b->rig = rig_new(row);
    b->plan = plan;
    b->random.state = plan->seed;
    for (size_t i = 0; i < plan->width_count; i++) {
        for (size_t index = 0; operation_at(index); index++) {
            visit(b, operation_at(index), plan->widths[i]);
        }
    }
    verify_batch(b);
    print_message("%zu samples\n", b->samples_run);
    assert_true(b->samples_run > 0);
    rig_free(&b->rig);
    free(b);
}

void sweep_values(const rig_row *row, const sweep_plan *plan) {
    sweep(row, plan, check_values);
}

void sweep_traps(const rig_row *row, const sweep_plan *plan) {
    sweep(row, plan, check_trap);
}
