/* Races atomics against themselves, on each row that has threads, two cores or interrupts.
 *
 * Both sides run one step again and again. A step applies each contest to a cell of its own, and
 * the cells lie side by side, so that narrow ones share words. A plain counter is the control: a
 * race goes on until that has lost an update. The values of atomics are tested in tests/widths. */
#include "rig/rig.h"

#include <string.h>

#include "ir/context.h"
#include "support/bits.h"

#include <inttypes.h>

enum {
    LEAST_STEPS = 3000,      /* of side 0 */
    LEAST_OTHER_STEPS = 100, /* of side 1, which may be an interrupt handler */
    MOST_STEPS = 8000000,    /* an f32 counts exactly up to twice this */
    MAX_CONTESTS = 16,
    ROUNDS = 2048
};

/* The 32-bit words of a race's output. Some have one entry for each side. */
enum word {
    CONTROL,
    STEPS,
    FAULTS = STEPS + 2,
    TALLIES = FAULTS + 2 * MAX_CONTESTS,
    FINALS = TALLIES + 2 * MAX_CONTESTS,
    WORD_COUNT = FINALS + MAX_CONTESTS
};

/* A function that is being built. */
typedef struct stage {
    rig *rig;
    cgen_builder *b;
    cgen_type type, u32;
    cgen_value side, cell;
    uint32_t first_word, contest;
} stage;

typedef struct outcome {
    uint32_t steps, tally, final; /* the first two are sums over both sides */
    uint32_t mask;                /* the bits that both the type and a word have */
} outcome;

typedef struct contest {
    const char *name;
    void (*build)(const stage *s);
    bool (*holds)(outcome found);
} contest;

static cgen_value word(const stage *s, uint32_t value) {
    return cgen_const_uint(s->b, s->u32, value);
}

static cgen_value word_at(const stage *s, uint32_t index) {
    cgen_value output = cgen_address(s->b, s->rig->output);
    return cgen_ptr_offset(s->b, output, 4 * (int64_t)(s->first_word + index));
}

static cgen_value indexed(const stage *s, cgen_value words, cgen_value index) {
    return cgen_ptr_index(s->b, words, cgen_zext(s->b, cgen_usize(s->rig->context), index), 4);
}

static cgen_value shared_load(const stage *s, cgen_value address) {
    return cgen_load(s->b, s->u32, address, CGEN_VOLATILE);
}

static void shared_store(const stage *s, cgen_value address, cgen_value value) {
    cgen_store(s->b, s->u32, address, value, CGEN_VOLATILE);
}

static cgen_value own_word(const stage *s, enum word first) {
    return indexed(s, word_at(s, first + 2 * s->contest), s->side);
}

static bool is_float(const stage *s) {
    return cgen_type_kind(s->rig->context, s->type) == CGEN_KIND_FLOAT;
}

/* `value`, an unsigned integer or a float of the stage's type, as the integer `type`. */
static cgen_value resized(const stage *s, cgen_type type, cgen_value value) {
    cgen_context *context = s->rig->context;
    if (is_float(s)) {
        return cgen_convert(s->b, CGEN_OP_FLOAT_TO_UINT, type, value, 0);
    }
    bool narrows =
        cgen_type_bits(context, type) < cgen_type_bits(context, cgen_value_type(s->b, value));
    return (narrows ? cgen_trunc : cgen_zext)(s->b, type, value);
}

static void add_to_own(const stage *s, enum word first, cgen_value amount) {
    cgen_value address = own_word(s, first);
    shared_store(s, address,
                 cgen_add(s->b, shared_load(s, address), resized(s, s->u32, amount), 0));
}

static cgen_value constant(const stage *s, int64_t value) {
    return cgen_const_int(s->b, s->type, value);
}

static cgen_value update(const stage *s, cgen_rmw operation, cgen_value operand) {
    return cgen_atomicrmw(s->b, operation, s->type, s->cell, operand, CGEN_RELAXED, 0);
}

static void add_unused(const stage *s) {
    update(s, CGEN_RMW_ADD, constant(s, 1));
}

static void add_used(const stage *s) {
    add_to_own(s, TALLIES, update(s, CGEN_RMW_ADD, constant(s, 1)));
}

static void subtract_unused(const stage *s) {
    update(s, CGEN_RMW_SUB, constant(s, -1));
}

static void subtract_used(const stage *s) {
    add_to_own(s, TALLIES, update(s, CGEN_RMW_SUB, constant(s, -1)));
}

static void increment_wrapping(const stage *s) {
    update(s, CGEN_RMW_UINC_WRAP, constant(s, -1));
}

static void add_float(const stage *s) {
    update(s, CGEN_RMW_FADD, cgen_const_float(s->b, s->type, 1.0));
}

static void subtract_float(const stage *s) {
    update(s, CGEN_RMW_FSUB, cgen_const_float(s->b, s->type, -1.0));
}

static void count_by_exchanges(const stage *s, uint64_t flags) {
    cgen_block retry = cgen_block_new(s->b);
    cgen_block done = cgen_block_new(s->b);
    cgen_jump(s->b, retry);
    cgen_set_block(s->b, retry);
    cgen_value old = cgen_atomic_load(s->b, s->type, s->cell, CGEN_RELAXED, 0);
    cgen_value succeeded;
    cgen_cmpxchg(s->b, s->type, s->cell, old, cgen_add(s->b, old, constant(s, 1), 0), CGEN_RELAXED,
                 CGEN_RELAXED, &succeeded, flags);
    cgen_branch(s->b, succeeded, done, retry, 0);
    cgen_set_block(s->b, done);
}

static void count_strongly(const stage *s) {
    count_by_exchanges(s, 0);
}

static void count_weakly(const stage *s) {
    count_by_exchanges(s, CGEN_MAY_FAIL);
}

/* The cell starts with 0, and the sides hold 1 and 2. Each keeps, as its tally, what it has gained.
 */
static void swap(const stage *s) {
    cgen_value first = cgen_add(s->b, s->side, word(s, 1), 0);
    cgen_value held = cgen_add(s->b, shared_load(s, own_word(s, TALLIES)), first, 0);
    held = resized(s, s->u32, update(s, CGEN_RMW_XCHG, resized(s, s->type, held)));
    shared_store(s, own_word(s, TALLIES), cgen_sub(s->b, held, first, 0));
}

/* Each side sets and clears a bit that only it changes, so it knows what it must find there. */
static void toggle_own_bit(const stage *s, cgen_rmw set, cgen_rmw clear) {
    cgen_value bit = resized(s, s->type, cgen_add(s->b, s->side, word(s, 1), 0));
    cgen_value others = cgen_unary(s->b, CGEN_OP_NOT, bit, 0);
    update(s, set, bit);
    cgen_value old = update(s, clear, clear == CGEN_RMW_AND ? others : bit);
    add_to_own(s, FAULTS,
               cgen_binary(s->b, CGEN_OP_AND, cgen_unary(s->b, CGEN_OP_NOT, old, 0), bit, 0));
    add_to_own(s, FAULTS, cgen_binary(s->b, CGEN_OP_AND, update(s, set, bit), bit, 0));
    update(s, clear, clear == CGEN_RMW_AND ? others : bit);
}

static void or_then_and(const stage *s) {
    toggle_own_bit(s, CGEN_RMW_OR, CGEN_RMW_AND);
}

static void xor_twice(const stage *s) {
    toggle_own_bit(s, CGEN_RMW_XOR, CGEN_RMW_XOR);
}

/* The cell alternates between zeros and ones, so every other step finds ones. */
static void invert(const stage *s) {
    cgen_value old = update(s, CGEN_RMW_NAND, constant(s, -1));
    add_to_own(s, TALLIES, cgen_compare(s->b, CGEN_NE, old, constant(s, 0)));
}

/* These change nothing, unless they write back a value that has gone stale. */
static void add_among_extremes(const stage *s) {
    cgen_value largest = cgen_binary(s->b, CGEN_OP_LSHR, constant(s, -1), constant(s, 1), 0);
    update(s, CGEN_RMW_UMAX, constant(s, 0));
    update(s, CGEN_RMW_UMIN, constant(s, -1));
    update(s, CGEN_RMW_ADD, constant(s, 1));
    update(s, CGEN_RMW_MAX, cgen_unary(s->b, CGEN_OP_NOT, largest, 0));
    update(s, CGEN_RMW_MIN, largest);
}

/* A torn access would mix the zeros of one side with the ones of the other. */
static void store_then_load(const stage *s) {
    cgen_value own = cgen_unary(s->b, CGEN_OP_NEG, resized(s, s->type, s->side), 0);
    cgen_atomic_store(s->b, s->type, s->cell, own, CGEN_RELAXED, 0);
    cgen_value found = cgen_atomic_load(s->b, s->type, s->cell, CGEN_RELAXED, 0);
    cgen_value next = cgen_add(s->b, found, constant(s, 1), 0);
    add_to_own(s, FAULTS, cgen_compare(s->b, CGEN_UGT, next, constant(s, 1)));
}

static bool counted_each_step(outcome found) {
    return found.final == (found.steps & found.mask);
}

static bool saw_each_count_once(outcome found) {
    uint32_t sum = 0;
    for (uint32_t count = 0; count < found.steps; count++) {
        sum += count & found.mask;
    }
    return counted_each_step(found) && found.tally == sum;
}

static bool lost_no_value(outcome found) {
    return found.tally + found.final == 0;
}

static bool ends_clear(outcome found) {
    return found.final == 0;
}

static bool alternated(outcome found) {
    return found.tally == found.steps / 2;
}

static bool ends_whole(outcome found) {
    return found.final == 0 || found.final == found.mask;
}

static const contest integer_contests[MAX_CONTESTS] = {
    {"unused add", add_unused, counted_each_step},
    {"add", add_used, saw_each_count_once},
    {"unused sub", subtract_unused, counted_each_step},
    {"sub", subtract_used, saw_each_count_once},
    {"uinc_wrap", increment_wrapping, counted_each_step},
    {"strong cmpxchg", count_strongly, counted_each_step},
    {"weak cmpxchg", count_weakly, counted_each_step},
    {"xchg", swap, lost_no_value},
    {"or, and", or_then_and, ends_clear},
    {"xor", xor_twice, ends_clear},
    {"nand", invert, alternated},
    {"max, min", add_among_extremes, counted_each_step},
    {"store, load", store_then_load, ends_whole},
};

static const contest float_contests[MAX_CONTESTS] = {
    {"fadd", add_float, counted_each_step},
    {"fsub", subtract_float, counted_each_step},
};

static const contest *contests_of(const stage *s) {
    return is_float(s) ? float_contests : integer_contests;
}

static cgen_value both(const stage *s, cgen_value first, cgen_value second) {
    return cgen_binary(s->b, CGEN_OP_AND, first, second, 0);
}

/* Whether to go on. Side 1 counts a step after its control, so a shortfall is a lost update. */
static cgen_value is_undecided(const stage *s) {
    cgen_value own = shared_load(s, word_at(s, STEPS));
    cgen_value other = cgen_atomic_load(s->b, s->u32, word_at(s, STEPS + 1), CGEN_ACQUIRE, 0);
    cgen_value control = shared_load(s, word_at(s, CONTROL));
    cgen_value is_done = cgen_compare(s->b, CGEN_ULT, control, cgen_add(s->b, own, other, 0));
    is_done = both(s, is_done, cgen_compare(s->b, CGEN_UGE, own, word(s, LEAST_STEPS)));
    is_done = both(s, is_done, cgen_compare(s->b, CGEN_UGE, other, word(s, LEAST_OTHER_STEPS)));
    return both(s, cgen_unary(s->b, CGEN_OP_NOT, is_done, 0),
                cgen_compare(s->b, CGEN_ULT, own, word(s, MOST_STEPS)));
}

static cgen_symbol begin_step(stage *s) {
    cgen_type signature = cgen_signature(s->rig->context, s->u32, &s->u32, 1, 0);
    cgen_symbol step = cgen_declare_function(s->rig->module, NULL, signature, 0);
    s->b = cgen_function_begin(s->rig->module, step);
    s->side = cgen_param(s->b, 0);
    return step;
}

static void end_step(const stage *s, cgen_value goes_on) {
    cgen_ret(s->b, cgen_zext(s->b, s->u32, goes_on));
    cgen_function_end(s->b);
}

static cgen_value cell_of(const stage *s, cgen_symbol cells, uint32_t index) {
    uint64_t size = cgen_type_size(s->rig->context, s->type);
    return cgen_ptr_offset(s->b, cgen_address(s->b, cells), (int64_t)(index * size));
}

static cgen_symbol build_step(stage s, cgen_symbol cells) {
    cgen_symbol step = begin_step(&s);
    cgen_value control = shared_load(&s, word_at(&s, CONTROL));
    for (s.contest = 0; contests_of(&s)[s.contest].name; s.contest++) {
        s.cell = cell_of(&s, cells, s.contest);
        contests_of(&s)[s.contest].build(&s);
    }
    shared_store(&s, word_at(&s, CONTROL), cgen_add(s.b, control, word(&s, 1), 0));
    cgen_value steps = indexed(&s, word_at(&s, STEPS), s.side);
    cgen_value next = cgen_add(s.b, shared_load(&s, steps), word(&s, 1), 0);
    cgen_atomic_store(s.b, s.u32, steps, next, CGEN_RELEASE, 0);
    end_step(&s, is_undecided(&s));
    return step;
}

static void call_race(const stage *s, cgen_symbol step) {
    cgen_context *context = s->rig->context;
    cgen_symbol race = cgen_module_find(s->rig->module, "rig_race");
    if (!race.id) {
        cgen_type signature =
            cgen_signature(context, cgen_void(context), (cgen_type[]){cgen_ptr(context)}, 1, 0);
        race = cgen_declare_function(s->rig->module, "rig_race", signature, 0);
    }
    cgen_call(s->b, race, (cgen_value[]){cgen_address(s->b, step)}, 1, 0);
}

static void build_race(const stage *s) {
    cgen_symbol cells = rig_data(s->rig, NULL, 16 * (size_t)MAX_CONTESTS);
    call_race(s, build_step(*s, cells));
    for (uint32_t i = 0; contests_of(s)[i].name; i++) {
        cgen_value final = cgen_load(s->b, s->type, cell_of(s, cells, i), 0);
        shared_store(s, word_at(s, FINALS + i), resized(s, s->u32, final));
    }
}

static uint32_t read_word(const stage *s, uint32_t index) {
    return (uint32_t)rig_read(s->rig, s->rig->results + 4 * (size_t)(s->first_word + index), 4);
}

static uint32_t read_both_sides(const stage *s, uint32_t index) {
    return read_word(s, index) + read_word(s, index + 1);
}

static void check_race(const stage *s) {
    char name[16];
    cgen_type_name(s->rig->context, s->type, name, sizeof name);
    uint32_t bits = (uint32_t)cgen_type_bits(s->rig->context, s->type);
    outcome found = {.steps = read_both_sides(s, STEPS),
                     .mask = (uint32_t)low_mask(min_u32(bits, 32))};
    if (read_word(s, CONTROL) >= found.steps) {
        fail_msg("on %s the control lost nothing in %" PRIu32 " steps", name, found.steps);
    }
    for (uint32_t i = 0; contests_of(s)[i].name; i++) {
        found.tally = read_both_sides(s, TALLIES + 2 * i);
        found.final = read_word(s, FINALS + i);
        uint32_t faults = read_both_sides(s, FAULTS + 2 * i);
        /* An f32 stops counting at 2^24, which a starved side 0 can let side 1 reach. */
        found.steps = bits == 32 && is_float(s) ? min_u32(found.steps, 1 << 24) : found.steps;
        if (faults != 0 || !contests_of(s)[i].holds(found)) {
            fail_msg("%s on %s: %" PRIu32 " steps left %" PRIu32 ", with %" PRIu32 " faults",
                     contests_of(s)[i].name, name, found.steps, found.final, faults);
        }
    }
}

static void test_no_update_is_lost(void **state) {
    rig r = rig_new(*state);
    cgen_context *c = r.context;
    const cgen_type types[] = {cgen_uint(c, 4),  cgen_uint(c, 8),   cgen_int(c, 13),
                               cgen_uint(c, 16), cgen_uint(c, 32),  cgen_uint(c, 40),
                               cgen_uint(c, 64), cgen_uint(c, 128), cgen_float(c, 32),
                               cgen_float(c, 64)};
    stage stages[COUNT_OF(types)];
    uint32_t count = 0;
    cgen_builder *entry = rig_begin(&r);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        stages[count] = (stage){.rig = &r,
                                .b = entry,
                                .type = types[i],
                                .u32 = cgen_uint(c, 32),
                                .first_word = count * WORD_COUNT};
        if (cgen_type_size(c, types[i]) <= c->target.max_atomic_size &&
            !(r.row->lacks_floats && is_float(&stages[count]))) {
            build_race(&stages[count++]);
        }
    }
    rig_end(entry);
    rig_run(&r, 4 * (size_t)count * WORD_COUNT);
    for (uint32_t i = 0; i < count; i++) {
        check_race(&stages[i]);
    }
    rig_free(&r);
}

/* The output of the next test: each side's round, a shared word, then what each side saw. */
enum {
    SHARED_WORD = 2,
    SEEN = 16
};

typedef void barrier(const stage *s);

static void update_by_zero(const stage *s) {
    cgen_atomicrmw(s->b, CGEN_RMW_ADD, s->u32, word_at(s, SHARED_WORD), word(s, 0), CGEN_ACQ_REL,
                   0);
}

static void full_fence(const stage *s) {
    cgen_fence(s->b, CGEN_SEQ_CST, 0);
}

/* Publishes the side's next round, then notes the other's. A side waits for the other to start. */
static cgen_symbol build_round(stage s, barrier *separate) {
    cgen_symbol step = begin_step(&s);
    cgen_ordering ordering = separate ? CGEN_RELAXED : CGEN_SEQ_CST;
    cgen_value own = indexed(&s, word_at(&s, 0), s.side);
    cgen_value other = indexed(&s, word_at(&s, 0), cgen_sub(s.b, word(&s, 1), s.side, 0));
    cgen_value round = shared_load(&s, own);
    cgen_value limit =
        cgen_select(s.b, cgen_compare(s.b, CGEN_EQ, shared_load(&s, other), word(&s, 0)),
                    word(&s, 1), word(&s, ROUNDS));
    cgen_block play = cgen_block_new(s.b);
    cgen_block done = cgen_block_new(s.b);
    cgen_branch(s.b, cgen_compare(s.b, CGEN_ULT, round, limit), play, done, 0);
    cgen_set_block(s.b, play);
    cgen_value entry = cgen_add(s.b, cgen_add(s.b, round, round, 0), s.side, 0);
    cgen_atomic_store(s.b, s.u32, own, cgen_add(s.b, round, word(&s, 1), 0), ordering, 0);
    if (separate) {
        separate(&s);
    }
    cgen_value seen = cgen_atomic_load(s.b, s.u32, other, ordering, 0);
    shared_store(&s, indexed(&s, word_at(&s, SEEN), entry), seen);
    cgen_jump(s.b, done);
    cgen_set_block(s.b, done);
    end_step(&s, cgen_compare(s.b, CGEN_ULT, round, word(&s, ROUNDS)));
    return step;
}

/* Of any round of one side and any of the other, at least one sees that the other has begun. */
static void test_stores_do_not_pass_loads(void **state) {
    static barrier *const barriers[] = {NULL, update_by_zero, full_fence};
    const uint32_t size = SEEN + 2 * ROUNDS;
    rig r = rig_new(*state);
    stage s = {.rig = &r, .b = rig_begin(&r), .u32 = cgen_uint(r.context, 32)};
    for (uint32_t i = 0; i < COUNT_OF(barriers); i++) {
        s.first_word = i * size;
        call_race(&s, build_round(s, barriers[i]));
    }
    rig_end(s.b);
    rig_run(&r, 4 * COUNT_OF(barriers) * size);
    /* QEMU lets an ldar pass an stlr, in GCC's code too. There the listings check that pair. */
    uint32_t first = strstr(r.row->target, "aarch64") ? size : 0;
    for (s.first_word = first; s.first_word < COUNT_OF(barriers) * size; s.first_word += size) {
        assert_int_equal(read_word(&s, 0), ROUNDS);
        for (uint32_t round = 0; round < ROUNDS; round++) {
            uint32_t missed = read_word(&s, SEEN + 2 * round);
            assert_true(missed >= read_word(&s, 1) || read_word(&s, SEEN + 2 * missed + 1) > round);
        }
    }
    rig_free(&r);
}

static bool can_race(const rig_row *row) {
    return row->can_race;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_no_update_is_lost),
                                       cmocka_unit_test(test_stores_do_not_pass_loads)};
    return rig_run_tests_where(tests, COUNT_OF(tests), argc > 1 ? argv[1] : "*", can_race) != 0;
}
