/* Statements, and control flow among them. Every cycle counts its turns, so programs end. */
#include "fuzz/generator.h"

enum {
    MAX_PHIS = 4,
    MAX_NODES = 5,
    MAX_CASES = 24,
    MAX_LIVE = 36,
    MAX_TURNS = 100 /* of any block, in one call */
};

/* A block with phis, which any number of others may go to. */
typedef struct junction {
    cgen_block block, last_source;
    cgen_symbol label;
    uint32_t scope; /* the items that are there on every way in */
    uint32_t count;
    cgen_type types[MAX_PHIS];
    cgen_value phis[MAX_PHIS];
} junction;

static junction new_junction(generator *g, uint32_t most_phis) {
    junction made = {cgen_block_new(g->b), .scope = g->item_count};
    cgen_block current = cgen_current_block(g->b);
    cgen_set_block(g->b, made.block);
    for (uint32_t left = pick(g, most_phis + 1); left; left--) {
        part own = part_begin(g);
        if (own.is_kept) {
            cgen_type type = made.count && one_in(g, 2) ? made.types[0] : pick_type_or_window(g);
            made.types[made.count] = type;
            made.phis[made.count++] = cgen_phi(g->b, real_type(g, type));
        }
        part_end(g, own);
    }
    cgen_set_block(g->b, current);
    return made;
}

/* Gives its phis their inputs from the current block, which is about to end. */
static cgen_block feed(generator *g, junction *target) {
    cgen_block source = cgen_current_block(g->b);
    part own = part_begin(g);
    g->stays_in_block = true;
    for (uint32_t i = 0; i < target->count && target->last_source.id != source.id; i++) {
        cgen_type type = target->types[i];
        bool is_constant = one_in(g, 4) && type.id;
        cgen_value input = is_constant ? constant(g, type) : expression(g, type, pick(g, 2));
        cgen_phi_input(g->b, target->phis[i], source, input);
    }
    g->stays_in_block = false;
    target->last_source = source;
    part_end(g, own);
    return target->block;
}

static void enter(generator *g, const junction *target) {
    cgen_set_block(g->b, target->block);
    g->item_count = target->scope;
    part own = part_begin(g);
    for (uint32_t i = 0; i < target->count; i++) {
        publish(g, target->types[i], target->phis[i]);
        if (one_in(g, 2) && target->types[i].id && own.is_kept) {
            observe(g, target->phis[i]);
        }
    }
    part_end(g, own);
}

static void jump(generator *g, junction *target) {
    cgen_jump(g->b, feed(g, target));
}

static void branch(generator *g, cgen_value test, junction *if_true, junction *if_false) {
    cgen_block first = feed(g, if_true), second = feed(g, if_false);
    cgen_branch(g->b, test, first, second, one_in(g, 6) ? CGEN_LIKELY << pick(g, 2) : 0);
}

/* Two tests of one value against near constants, as for `low <= x && x < high`. */
static void branch_twice(generator *g, junction *if_true, junction *if_false) {
    cgen_type type = pick_integer_type(g);
    cgen_value value = expression(g, type, pick(g, 2));
    uint64_t bound = pick_number(g);
    junction second = new_junction(g, 0);
    for (int i = 0; i < 2; i++, bound += (uint64_t)pick(g, 40) - 8) {
        cgen_value limit = cgen_const_int(g->b, type, (int64_t)bound);
        cgen_value test = cgen_compare(g->b, pick(g, CGEN_ULE + 1), value, limit);
        if (i == 0) {
            bool is_and = one_in(g, 2);
            branch(g, test, is_and ? &second : if_true, is_and ? if_false : &second);
            enter(g, &second);
        } else {
            branch(g, test, if_true, if_false);
        }
    }
}

static void decide(generator *g, junction *if_true, junction *if_false) {
    if (one_in(g, 6)) {
        branch_twice(g, if_true, if_false);
    } else {
        branch(g, condition(g), if_true, if_false);
    }
}

static void switch_among(generator *g, junction *targets, uint32_t count) {
    cgen_type type = pick_integer_type(g);
    uint32_t bits = bits_of(g, type), wanted = pick(g, one_in(g, 2) ? 5 : MAX_CASES + 1), made = 0;
    uint64_t mask = low_mask(min_u32(bits, 64)), first = one_in(g, 2) ? 0 : pick_number(g);
    cgen_value value = bits >= 8 && one_in(g, 2)
                           ? with_number(g, CGEN_OP_ADD, bounded(g, type, wanted + 1), first, 0)
                           : expression(g, type, pick(g, 2));
    uint64_t numbers[MAX_CASES];
    cgen_value cases[MAX_CASES];
    cgen_block blocks[MAX_CASES];
    bool is_dense = !one_in(g, 3);
    for (uint32_t i = 0; i < wanted; i++) {
        numbers[made] = is_dense && !one_in(g, 8) ? first + i : pick_number(g);
        uint32_t twin = 0;
        while ((numbers[twin] ^ numbers[made]) & mask) {
            twin++;
        }
        if (twin == made) {
            cases[made] = cgen_const_int(g->b, type, (int64_t)numbers[made]);
            blocks[made++] = feed(g, &targets[pick(g, count)]);
        }
    }
    cgen_switch(g->b, value, feed(g, &targets[pick(g, count)]), cases, blocks, made, 0);
}

static void goto_among(generator *g, junction *targets, uint32_t count) {
    cgen_module *module = g->world->module;
    cgen_type pointer = cgen_ptr(g->context);
    cgen_value index = bounded(g, cgen_usize(g->context), count - 1);
    cgen_symbol table = cgen_declare_data(module, NULL, CGEN_READ_ONLY);
    uint64_t size = size_of(g, pointer);
    cgen_define_data(module, table, NULL, count * size);
    cgen_block blocks[MAX_NODES + 1];
    for (uint32_t i = 0; i < count; i++) {
        if (!targets[i].label.id) {
            targets[i].label = cgen_declare_label(module, g->own->symbol);
            cgen_bind_label(g->b, targets[i].label, targets[i].block);
        }
        cgen_data_pointer(module, table, i * size, targets[i].label, 0);
        blocks[i] = feed(g, &targets[i]);
    }
    cgen_value address =
        cgen_load(g->b, pointer, cgen_ptr_index(g->b, cgen_address(g->b, table), index, size), 0);
    if (one_in(g, 3)) {
        cgen_value is_first =
            cgen_compare(g->b, CGEN_EQ, index, cgen_const_zero(g->b, cgen_usize(g->context)));
        address =
            cgen_select(g->b, is_first, cgen_address(g->b, targets[count - 1].label), address);
    }
    cgen_goto(g->b, address, blocks, count);
}

static void dispatch(generator *g, junction *targets, uint32_t count) {
    uint32_t kind = pick(g, 4);
    if (kind < 2) {
        junction *first = &targets[pick(g, count)];
        decide(g, first, &targets[pick(g, count)]);
    } else if (kind == 2 && g->features & HAS_GOTOS) {
        goto_among(g, targets, count);
    } else {
        switch_among(g, targets, count);
    }
}

void make_if(generator *g, uint32_t room) {
    junction join = new_junction(g, 3);
    junction arms[] = {new_junction(g, 0), new_junction(g, 0)};
    uint32_t count = 1 + pick(g, 2), side = pick(g, 2);
    junction *ways[] = {&arms[0], count == 2 ? &arms[1] : &join};
    decide(g, ways[side], ways[!side]);
    for (uint32_t i = 0; i < COUNT_OF(arms); i++) {
        enter(g, &arms[i]);
        if (i < count) {
            add_item(g, (item){.kind = ITEM_EXIT, .exit = &join});
            statements(g, one_in(g, 3) ? 0 : room / count + 1);
        }
        jump(g, &join);
    }
    enter(g, &join);
}

/* A switch that only picks a small constant. */
static void make_lookup(generator *g, uint32_t room) {
    (void)room;
    junction arms[MAX_NODES];
    for (size_t i = 0; i < COUNT_OF(arms); i++) {
        arms[i] = new_junction(g, 0);
    }
    junction join = new_junction(g, 0);
    switch_among(g, arms, COUNT_OF(arms));
    cgen_type type = pick_integer_type(g);
    enter(g, &join);
    cgen_value phi = cgen_phi(g->b, type);
    for (uint32_t i = 0, bound = 2U << pick(g, 5); i < COUNT_OF(arms); i++) {
        cgen_set_block(g->b, arms[i].block);
        cgen_phi_input(g->b, phi, arms[i].block, cgen_const_uint(g->b, type, pick(g, bound)));
        jump(g, &join);
    }
    enter(g, &join);
    observe(g, phi);
}

/* A few blocks that go to later ones, as a switch's cases do, or to any, which is irreducible. */
void make_region(generator *g, uint32_t room) {
    uint32_t count = 1 + pick(g, MAX_NODES), turns = 2 + pick(g, 6);
    bool has_cycles = one_in(g, 2) && g->turns * turns <= MAX_TURNS;
    cgen_type byte = cgen_uint(g->context, 8);
    item fuel = has_cycles ? new_cell(g, byte, cgen_const_uint(g->b, byte, turns)) : (item){0};
    junction nodes[MAX_NODES + 1];
    for (uint32_t i = 0; i <= count; i++) {
        nodes[i] = new_junction(g, i == count || has_cycles ? 3 : 1);
    }
    dispatch(g, nodes, count + 1);
    uint64_t outer_turns = g->turns;
    g->turns *= has_cycles ? turns : 1;
    for (uint32_t i = 0; i < count; i++) {
        enter(g, &nodes[i]);
        add_item(g, (item){.kind = ITEM_EXIT, .exit = &nodes[count]});
        statements(g, (room + pick(g, count + 1)) / count);
        if (has_cycles && !one_in(g, 4)) {
            cgen_value left = with_number(g, CGEN_OP_SUB, cell_get(g, &fuel), 1, 0);
            cell_set(g, &fuel, left);
            junction onward = new_junction(g, 0);
            branch(g, cgen_compare(g->b, CGEN_EQ, left, cgen_const_zero(g->b, byte)), &nodes[count],
                   &onward);
            enter(g, &onward);
            dispatch(g, nodes, count);
        } else if (one_in(g, 4)) {
            dispatch(g, nodes + i + 1, count - i);
        } else {
            jump(g, &nodes[one_in(g, 3) ? i + 1 : count]);
        }
    }
    g->turns = outer_turns;
    enter(g, &nodes[count]);
}

/* A counter goes from `start` by `step`, and the body sees at most `turns` of its values. */
typedef struct count_plan {
    cgen_type type;
    uint64_t start, lowest;
    int64_t step;
    uint32_t turns, span;
    uint64_t promises; /* which orders it keeps, up to the step past its last value */
    cgen_predicate goes_on;
} count_plan;

static count_plan plan_count(generator *g) {
    count_plan plan = {.type = one_in(g, 2) ? cgen_uint(g->context, 32) : pick_integer_type(g)};
    plan.type = bits_of(g, plan.type) < 8 || bits_of(g, plan.type) > 64 ? cgen_usize(g->context)
                                                                        : plan.type;
    plan.turns = min_u32(1 + pick(g, one_in(g, 8) ? 36 : 6), (uint32_t)(MAX_TURNS / g->turns));
    uint32_t stride = one_in(g, 3) ? 1 + pick(g, 3) : 1;
    bool falls = one_in(g, 4);
    uint64_t mask = low_mask(bits_of(g, plan.type)), sign = mask / 2 + 1;
    plan.span = (plan.turns - 1) * stride;
    const uint64_t starts[] = {
        0, 0, 0, 1, -UINT64_C(2), sign - 1 - plan.span - stride, sign - 2, pick_number(g)};
    plan.lowest = starts[pick(g, COUNT_OF(starts))];
    plan.start = falls ? plan.lowest + plan.span : plan.lowest;
    plan.step = falls ? -(int64_t)stride : stride;
    uint64_t low = (falls ? plan.lowest - stride : plan.lowest) & mask;
    uint64_t high = (low + plan.span + stride) & mask;
    plan.promises = (low < high ? CGEN_NO_UNSIGNED_OVERFLOW : 0) |
                    ((low ^ sign) < (high ^ sign) ? CGEN_NO_SIGNED_OVERFLOW : 0);
    uint32_t kind = pick(g, 4);
    plan.goes_on = kind < 2 && plan.promises & CGEN_NO_SIGNED_OVERFLOW ? falls ? CGEN_SGT : CGEN_SLT
                   : kind == 2 && low < high                           ? falls ? CGEN_UGT : CGEN_ULT
                                                                       : CGEN_NE;
    return plan;
}

static void test_count(generator *g, const count_plan *plan, cgen_value count, cgen_value end,
                       junction *onward, junction *exit) {
    bool is_inverted = one_in(g, 3);
    branch(g, cgen_compare(g->b, plan->goes_on ^ is_inverted, count, end),
           is_inverted ? exit : onward, is_inverted ? onward : exit);
}

static cgen_value next_count(generator *g, const count_plan *plan, cgen_value count) {
    uint64_t flags = one_in(g, 4) ? 0 : plan->promises;
    return plan->step < 0 ? with_number(g, CGEN_OP_SUB, count, (uint64_t)-plan->step, flags)
                          : with_number(g, CGEN_OP_ADD, count, (uint64_t)plan->step, flags);
}

/* The count after the last turn. */
static cgen_value end_of_count(generator *g, const count_plan *plan, uint32_t least_turns) {
    cgen_value turns = one_in(g, 2) ? cgen_const_uint(g->b, plan->type, plan->turns)
                                    : with_number(g, CGEN_OP_ADD,
                                                  bounded(g, plan->type, plan->turns - least_turns),
                                                  least_turns, 0);
    return with_number(g, CGEN_OP_ADD, with_number(g, CGEN_OP_MUL, turns, (uint64_t)plan->step, 0),
                       plan->start, 0);
}

/* A pointer that steps through a place, as a phi of the header, which is the current block. */
static cgen_value start_walk(generator *g, const item *place, cgen_block before, uint32_t span) {
    cgen_value phi = cgen_phi(g->b, cgen_ptr(g->context));
    cgen_phi_input(g->b, phi, before, place->value);
    item walked = *place;
    walked.value = phi;
    walked.size -= span;
    walked.alignment = min_u32(walked.alignment, 4);
    walked.tag = 0;
    add_item(g, walked);
    return phi;
}

void make_loop(generator *g, uint32_t room) {
    const count_plan plan = plan_count(g);
    bool tests_first = one_in(g, 2);
    cgen_value start = cgen_const_uint(g->b, plan.type, plan.start);
    cgen_value end = end_of_count(g, &plan, !tests_first);
    item cell = one_in(g, 3) ? new_cell(g, plan.type, start) : (item){0};
    const item *place = find_item(g, (item){.kind = ITEM_PLACE, .size = 4 * plan.turns + 4});
    junction header = new_junction(g, one_in(g, 3) ? 0 : MAX_PHIS);
    jump(g, &header);
    cgen_block before = cgen_current_block(g->b);
    uint64_t outer_turns = g->turns;
    g->turns *= plan.turns;
    enter(g, &header);
    cgen_value count = cell.type.id ? cell_get(g, &cell) : cgen_phi(g->b, plan.type);
    publish(g, plan.type, count);
    cgen_value walk =
        one_in(g, 3) && place ? start_walk(g, place, before, 4 * plan.turns) : (cgen_value){0};
    junction body = new_junction(g, 0), latch = new_junction(g, 1), exit = new_junction(g, 2);
    if (tests_first) {
        test_count(g, &plan, count, end, &body, &exit);
    } else {
        jump(g, &body);
    }
    enter(g, &body);
    const item counter = {.kind = ITEM_COUNTER,
                          .value = count,
                          .lowest = plan.lowest,
                          .size = plan.span,
                          .flags = plan.promises};
    add_item(g, counter);
    add_item(g, (item){.kind = ITEM_EXIT, .exit = &latch});
    add_item(g, (item){.kind = ITEM_EXIT, .exit = &exit});
    part sweep = part_begin(g);
    bool sweeps = one_in(g, 5);
    if (sweeps && sweep.is_kept) {
        move_element(g, &counter);
    }
    part_end(g, sweep);
    statements(g, room + !sweeps);
    jump(g, &latch);
    enter(g, &latch);
    cgen_value next = next_count(g, &plan, count);
    if (cell.type.id) {
        cell_set(g, &cell, next);
    } else {
        cgen_phi_input(g->b, count, before, start);
        cgen_phi_input(g->b, count, latch.block, next);
    }
    if (walk.id) {
        cgen_phi_input(g->b, walk, latch.block, cgen_ptr_offset(g->b, walk, 4));
    }
    if (tests_first) {
        jump(g, &header);
    } else {
        test_count(g, &plan, next, end, &header, &exit);
    }
    g->turns = outer_turns;
    enter(g, &exit);
}

/* A break, a continue or a return, which most runs pass by. */
void make_exit(generator *g, uint32_t room) {
    const item *found = find_item(g, (item){.kind = ITEM_EXIT});
    junction *exit = one_in(g, 4) || !found ? NULL : found->exit;
    cgen_value test = condition(g);
    if (!exit) {
        test = cgen_binary(g->b, CGEN_OP_AND, test, condition(g), 0);
    }
    junction onward = new_junction(g, 0), leaving = new_junction(g, 0);
    branch(g, test, exit ? exit : &leaving, &onward);
    enter(g, &leaving);
    if (exit) {
        cgen_unreachable(g->b);
    } else {
        make_return(g, room);
    }
    enter(g, &onward);
}

/* What must never run, behind a test that the optimizer cannot decide: no square is 2 modulo 4. */
void make_dead_end(generator *g, uint32_t room) {
    (void)room;
    cgen_type type = cgen_usize(g->context);
    cgen_value value = expression(g, type, 0);
    cgen_value never = cgen_compare(
        g->b, CGEN_EQ, with_number(g, CGEN_OP_AND, cgen_mul(g->b, value, value, 0), 3, 0),
        cgen_const_uint(g->b, type, 2));
    uint32_t kind = pick(g, 4);
    if (kind == 0) {
        cgen_trap_if(g->b, never);
        return;
    }
    junction onward = new_junction(g, 0), dead = new_junction(g, 0);
    branch(g, never, &dead, &onward);
    enter(g, &dead);
    /* The evaluator has none of these, so they can only be compiled. */
    if (g->world->special_register && one_in(g, 3)) {
        uint32_t number = cgen_register_number(g->context, g->world->special_register);
        cgen_write_register(g->b, number,
                            cgen_add(g->b, cgen_read_register(g->b, number), value, 0));
        cgen_wait_for_interrupt(g->b);
    }
    if (kind == 1) {
        cgen_call(g->b, g->world->stop, NULL, 0, 0);
    }
    (kind == 2 ? cgen_trap : cgen_unreachable)(g->b);
    enter(g, &onward);
}

static void make_value(generator *g, uint32_t room) {
    (void)room;
    cgen_type type = pick_type(g);
    cgen_value value = expression(g, type, 1 + pick(g, 3));
    publish(g, type, value);
    if (!one_in(g, 4)) {
        observe(g, value);
    }
}

/* Values that stay live across other statements, at times more than any machine has registers. */
static void make_pressure(generator *g, uint32_t room) {
    cgen_value live[MAX_LIVE] = {{0}};
    uint32_t count = 1 + pick(g, one_in(g, 3) ? MAX_LIVE : 6);
    for (uint32_t i = 0; i < count; i++) {
        part own = part_begin(g);
        cgen_type type = pick_type(g);
        if (own.is_kept) {
            type = size_of(g, type) > 16 ? cgen_usize(g->context) : type;
            live[i] = one_in(g, 2) && takes_any_bytes(g, type) ? random_load(g, type)
                                                               : expression(g, type, 1);
            publish(g, type, live[i]);
        }
        part_end(g, own);
    }
    statements(g, room + 1);
    while (count--) {
        if (live[count].id) {
            observe(g, live[count]);
        }
    }
}

void statements(generator *g, uint32_t room) {
    static statement_maker *const simple[] = {
        make_value,        make_value,        make_value,    make_value,      make_store,
        make_store,        make_store,        make_update,   make_assignment, make_assignment,
        make_call,         make_call,         make_exit,     make_atomic,     make_atomic,
        make_block_access, make_address_test, make_dead_end, make_lookup};
    static statement_maker *const nesting[] = {make_if,     make_if,     make_loop,      make_loop,
                                               make_loop,   make_region, make_pressure,  make_slot,
                                               make_alloca, make_update, make_assignment};
    part all = part_begin(g);
    while (room && all.is_kept) {
        uint32_t kind =
            one_in(g, 3) ? g->statement_kinds[pick(g, FAVOURITES)] : pick(g, UINT32_MAX);
        bool nests = room > 1 && one_in(g, 2);
        uint32_t inner = nests ? pick(g, room - 1) : 0;
        part own = part_begin(g);
        if (own.is_kept) {
            uint32_t line = 1 + pick(g, 100);
            if (g->world->file.id) {
                cgen_set_location(g->b, g->world->file, line, 1);
            }
            (nests ? nesting[kind % COUNT_OF(nesting)] : simple[kind % COUNT_OF(simple)])(g, inner);
        }
        part_end(g, own);
        room -= inner + 1;
    }
    part_end(g, all);
}
