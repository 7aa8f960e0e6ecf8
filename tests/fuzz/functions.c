/* Whole programs: a few helpers with random signatures and hints, each of which may call the
 * earlier ones, and an entry that calls them all. */
#include "fuzz/generator.h"

#include <string.h>

enum {
    MAX_CALL_COST = 4000,
    MAX_RECURSION = 3,
    LARGE_ROOM = 250
};

static bool can_call(const generator *g, const routine *callee) {
    return callee->reach <= g->own->reach && g->turns * callee->cost <= MAX_CALL_COST;
}

static routine *pick_callee(generator *g) {
    uint64_t draw = random_next(&g->random);
    routine *best = NULL;
    for (routine *it = g->helpers; it < g->helpers + g->helper_count; it++) {
        best = can_call(g, it) && (!best || (it->key ^ draw) > (best->key ^ draw)) ? it : best;
    }
    return best;
}

static cgen_value callee_address(generator *g, const routine *callee) {
    cgen_value address = cgen_address(g->b, callee->symbol);
    if (!one_in(g, 5)) {
        return address;
    }
    item cell = new_cell(g, cgen_ptr(g->context), address);
    for (const routine *it = g->helpers; it < g->helpers + g->helper_count; it++) {
        if (it != callee && it->signature.id == callee->signature.id && can_call(g, it) &&
            it->is_in_words && callee->is_in_words && it->recurses == callee->recurses &&
            it->reach == callee->reach &&
            memcmp(it->params, callee->params, sizeof it->params) == 0) {
            cgen_value test = condition(g);
            cell_set(g, &cell, cgen_select(g->b, test, address, cgen_address(g->b, it->symbol)));
        }
    }
    return cell_get(g, &cell);
}

/* `owned` receives the slot that only the callee may reach, if it needs one. */
static cgen_value call(generator *g, routine *callee, uint64_t flags, item *owned) {
    cgen_value arguments[MAX_PARAMETERS];
    for (uint32_t i = 0; i < callee->count; i++) {
        cgen_type type = callee->params[i];
        if (i == 0 && callee->owns_first) {
            *owned = new_slot(g, WINDOW_SIZE, WINDOW_ALIGNMENT);
            arguments[i] = owned->value;
        } else if (i + 1 == callee->count && callee->recurses) {
            arguments[i] = callee == g->own ? with_number(g, CGEN_OP_SUB, cgen_param(g->b, i), 1, 0)
                                            : bounded(g, type, MAX_RECURSION);
        } else if (!type.id && flags & CGEN_TAIL_CALL) {
            arguments[i] = cgen_address(g->b, g->world->global);
        } else {
            arguments[i] =
                one_in(g, 5) && type.id ? constant(g, type) : expression(g, type, pick(g, 2));
        }
    }
    cgen_type signature = callee->signature, extras[MAX_PARAMETERS];
    for (uint32_t i = callee->fixed_count; i < callee->count; i++) {
        extras[i - callee->fixed_count] = real_type(g, callee->params[i]);
    }
    if (callee->fixed_count < callee->count) {
        signature = cgen_signature_extend(g->context, signature, extras, NULL,
                                          callee->count - callee->fixed_count);
    }
    callee->is_called |= callee != g->own;
    g->own->cost += callee == g->own ? MAX_RECURSION * callee->cost : g->turns * callee->cost;
    return cgen_call_indirect(g->b, signature, callee_address(g, callee), arguments, callee->count,
                              flags);
}

static void call_and_observe(generator *g, routine *callee) {
    item owned = {0};
    cgen_value result = call(g, callee, 0, &owned);
    if (kind_of(g, callee->result) != CGEN_KIND_VOID) {
        publish(g, callee->result, result);
        if (!one_in(g, 6)) {
            observe(g, result);
        }
    }
    if (owned.value.id) {
        observe_place(g, &owned);
    }
}

void make_call(generator *g, uint32_t room) {
    routine *callee = pick_callee(g);
    if (callee) {
        call_and_observe(g, callee);
    } else {
        make_store(g, room);
    }
}

static void leave_trace(generator *g) {
    cgen_type type = cgen_uint(g->context, 32);
    cgen_value trace = cgen_address(g->b, g->world->trace);
    cgen_value turned = with_number(g, CGEN_OP_ROTL, cgen_load(g->b, type, trace, 0), 5, 0);
    cgen_store(g->b, type, trace, cgen_add(g->b, turned, cgen_get(g->b, g->hash), 0), 0);
}

static void finish_with(generator *g, cgen_value result) {
    if (kind_of(g, g->own->result) == CGEN_KIND_VOID) {
        cgen_ret_void(g->b);
    } else {
        cgen_ret(g->b, result);
    }
}

/* Two calls whose results meet before they are returned. */
static cgen_value call_either_way(generator *g, routine *callee) {
    cgen_block ways[] = {cgen_block_new(g->b), cgen_block_new(g->b)}, after = cgen_block_new(g->b);
    cgen_value test = condition(g), results[2];
    cgen_branch(g->b, test, ways[0], ways[1], 0);
    for (uint32_t i = 0, scope = g->item_count; i < COUNT_OF(ways); i++, g->item_count = scope) {
        cgen_set_block(g->b, ways[i]);
        results[i] = call(g, callee, 0, &(item){0});
        ways[i] = cgen_current_block(g->b);
        cgen_jump(g->b, after);
    }
    cgen_set_block(g->b, after);
    if (kind_of(g, callee->result) == CGEN_KIND_VOID) {
        return results[0];
    }
    cgen_value phi = cgen_phi(g->b, callee->result);
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        cgen_phi_input(g->b, phi, ways[i], results[i]);
    }
    return phi;
}

void make_return(generator *g, uint32_t room) {
    (void)room;
    const routine *own = g->own;
    routine *callee = pick_callee(g);
    bool passes_on = one_in(g, 2) && callee && callee->result.id == own->result.id;
    bool mixes_hash = is_integer(g, own->result) && !passes_on;
    if (own->reach == REACH_WRITES && (!mixes_hash || bits_of(g, own->result) < 32)) {
        leave_trace(g);
    }
    if (passes_on && one_in(g, 4)) {
        finish_with(g, call_either_way(g, callee));
    } else if (passes_on) {
        bool is_tail = one_in(g, 2) && g->world->has_tail_calls && own->is_in_words &&
                       callee->is_in_words && callee->signature.id == own->signature.id;
        cgen_value result = call(g, callee, is_tail ? CGEN_TAIL_CALL : 0, &(item){0});
        if (!is_tail) {
            finish_with(g, result);
        }
    } else if (kind_of(g, own->result) == CGEN_KIND_VOID) {
        cgen_ret_void(g->b);
    } else {
        cgen_value result = expression(g, own->result, pick(g, 3));
        if (mixes_hash) {
            cgen_value hash = resized(g, cgen_get(g->b, g->hash), own->result, false);
            result = cgen_binary(g->b, CGEN_OP_XOR, result, hash, 0);
        }
        cgen_ret(g->b, result);
    }
}

static void take_extra_arguments(generator *g) {
    cgen_value list = cgen_slot(g->b, cgen_va_list(g->context), 0);
    cgen_va_start(g->b, list);
    for (uint32_t i = g->own->fixed_count; i < g->own->count; i++) {
        if (one_in(g, 6)) {
            cgen_value copy = cgen_slot(g->b, cgen_va_list(g->context), 0);
            cgen_va_copy(g->b, copy, list);
            list = copy;
        }
        cgen_type type = g->own->params[i];
        publish(g, type, cgen_va_arg(g->b, real_type(g, type), list));
    }
}

static void begin_function(generator *g, routine *own) {
    g->world->function_count++;
    g->own = own;
    g->b = cgen_function_begin(g->world->module, own->symbol);
    g->hash = cgen_variable_new(g->b, cgen_uint(g->context, 32));
    g->turns = 1;
    g->item_count = 0;
    add_outer_places(g);
}

static void make_body(generator *g, uint32_t room) {
    const routine *own = g->own;
    uint32_t first = g->item_count;
    for (uint32_t i = 0; i < own->fixed_count; i++) {
        publish(g, own->params[i], cgen_param(g->b, i));
    }
    if (own->fixed_count < own->count) {
        take_extra_arguments(g);
    }
    if (one_in(g, 6)) {
        part early = part_begin(g);
        if (early.is_kept) {
            make_exit(g, 0);
        }
        part_end(g, early);
    }
    statements(g, room);
    for (uint32_t i = first; i < first + own->count; i++) {
        part seen = part_begin(g);
        if (seen.is_kept && g->items[i].kind == ITEM_VALUE && one_in(g, 3)) {
            observe(g, g->items[i].value);
        }
        part_end(g, seen);
    }
}

static bool is_a_word(const generator *g, cgen_type type) {
    return !type.id || (!has_members(g, type) && size_of(g, type) <= 8);
}

/* Gives the attributes of the first parameter. */
static uint64_t choose_parameters(generator *g, routine *own) {
    own->reach = one_in(g, 3) ? pick(g, 2) : REACH_WRITES;
    own->result = one_in(g, 6) ? cgen_void(g->context) : pick_type(g);
    own->fixed_count = own->count = pick(g, one_in(g, 4) ? MAX_PARAMETERS + 1 : 5);
    own->is_in_words = is_a_word(g, own->result);
    for (uint32_t i = 0; i < own->count; i++) {
        own->params[i] = own->reach == REACH_NOTHING ? pick_type(g) : pick_type_or_window(g);
        own->is_in_words &= is_a_word(g, own->params[i]);
    }
    own->recurses = one_in(g, 5) && own->count > 1;
    if (own->recurses) {
        own->params[own->count - 1] = cgen_uint(g->context, 32);
    }
    if (!own->count || own->reach != REACH_WRITES) {
        return 0;
    }
    if (one_in(g, 6) && g->world->has_variadics && own->count > 1 && !own->recurses) {
        own->fixed_count = 1 + pick(g, own->count - 1);
        own->is_in_words = false;
    }
    own->owns_first = one_in(g, 4);
    if (!own->owns_first) {
        return 0;
    }
    own->params[0] = WINDOW;
    own->is_in_words = false;
    return one_in(g, 3)                                ? CGEN_BY_ADDRESS
           : kind_of(g, own->result) == CGEN_KIND_VOID ? CGEN_RESULT_ADDRESS
                                                       : 0;
}

static void choose_signature(generator *g, routine *own) {
    uint64_t attributes[MAX_PARAMETERS] = {choose_parameters(g, own)};
    cgen_type params[MAX_PARAMETERS];
    for (uint32_t i = 0; i < own->fixed_count; i++) {
        params[i] = real_type(g, own->params[i]);
    }
    if (attributes[0] == CGEN_BY_ADDRESS) {
        params[0] = cgen_array(g->context, cgen_uint(g->context, 64), WINDOW_SIZE / 8);
    }
    uint64_t flags = one_in(g, 5) ? CGEN_LOWERED : 0;
    /* cgen_va_arg() reads an aggregate as C passes it, which a lowered call does not. */
    for (uint32_t i = own->fixed_count; i < own->count; i++) {
        flags = (is_a_word(g, own->params[i]) ? flags : 0) | CGEN_VARIADIC;
    }
    own->signature =
        cgen_signature_with(g->context, own->result, params, attributes, own->fixed_count, flags);
}

static void recurse(generator *g) {
    routine *own = g->own;
    cgen_block deeper = cgen_block_new(g->b), after = cgen_block_new(g->b);
    cgen_value left = cgen_param(g->b, own->count - 1);
    cgen_branch(
        g->b, cgen_compare(g->b, CGEN_EQ, left, cgen_const_zero(g->b, own->params[own->count - 1])),
        after, deeper, 0);
    cgen_set_block(g->b, deeper);
    uint32_t scope = g->item_count;
    if (one_in(g, 2)) {
        call_and_observe(g, own);
        cgen_jump(g->b, after);
    } else {
        finish_with(g, call(g, own, 0, &(item){0}));
    }
    g->item_count = scope;
    cgen_set_block(g->b, after);
}

/* A function that passes its arguments on to `own`, on either of two paths. */
static cgen_symbol make_forwarder(generator *g, const routine *own, uint64_t flags) {
    cgen_symbol symbol = cgen_declare_function(g->world->module, NULL, own->signature, flags);
    cgen_builder *b = g->b = cgen_function_begin(g->world->module, symbol);
    cgen_value arguments[MAX_PARAMETERS];
    for (uint32_t i = 0; i < own->count; i++) {
        arguments[i] = cgen_param(b, i);
    }
    cgen_block ways[] = {cgen_block_new(b), cgen_block_new(b)}, after = cgen_block_new(b);
    cgen_value trace = cgen_load(b, cgen_bool(g->context), cgen_address(b, g->world->trace), 0);
    cgen_branch(b, trace, ways[0], ways[1], 0);
    cgen_set_block(b, after);
    bool has_result = kind_of(g, own->result) != CGEN_KIND_VOID;
    cgen_value phi = has_result ? cgen_phi(b, own->result) : (cgen_value){0};
    finish_with(g, phi);
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        cgen_set_block(b, ways[i]);
        cgen_value result = cgen_call(b, own->symbol, arguments, own->count, 0);
        if (has_result) {
            cgen_phi_input(b, phi, ways[i], result);
        }
        cgen_jump(b, after);
    }
    cgen_function_end(b);
    return symbol;
}

static void make_helper(generator *g) {
    static const uint64_t advice[] = {0,
                                      0,
                                      0,
                                      CGEN_ALWAYS_INLINE,
                                      CGEN_PREFER_INLINE,
                                      CGEN_NEVER_INLINE,
                                      CGEN_NEVER_INLINE,
                                      CGEN_COLD};
    static const uint64_t promises[] = {CGEN_NO_MEMORY, CGEN_PURE, 0};
    static const uint32_t rooms[] = {0, 1, 1, 2, 2, 3, 5, 8};
    routine *own = &g->helpers[g->helper_count];
    if (one_in(g, 4) && g->helper_count) {
        *own = own[-1];
    } else {
        *own = (routine){0};
        choose_signature(g, own);
    }
    own->key = random_next(&g->random);
    own->cost = 1;
    own->is_called = false;
    uint64_t flags = advice[pick(g, COUNT_OF(advice))];
    flags |= one_in(g, 2) ? promises[own->reach] : 0;
    own->symbol = cgen_declare_function(g->world->module, NULL, own->signature, flags);
    if (own->owns_first &&
        cgen_type_member(g->context, own->signature, 0).id == cgen_ptr(g->context).id) {
        cgen_set_no_alias(g->world->module, own->symbol, 0);
    }
    begin_function(g, own);
    make_body(g, rooms[pick(g, COUNT_OF(rooms))]);
    part again = part_begin(g);
    if (own->recurses && again.is_kept) {
        recurse(g);
    }
    part_end(g, again);
    make_return(g, 0);
    cgen_function_end(g->b);
    /* These are small enough for the fast tier to inline. */
    if (own->key % 8 == 0 && own->fixed_count == own->count && own->reach != REACH_NOTHING) {
        own->symbol = make_forwarder(g, own, CGEN_ALWAYS_INLINE);
        own->symbol = make_forwarder(g, own, own->key & 8 ? CGEN_PREFER_INLINE : 0);
    }
    g->helper_count++;
}

static cgen_symbol make_entry(generator *g) {
    static const uint32_t rooms[] = {1, 2, 3, 4, 6, 8, 12, 24};
    routine own = {.result = cgen_uint(g->context, 32),
                   .count = 1 + ENTRY_NUMBERS,
                   .fixed_count = 1 + ENTRY_NUMBERS,
                   .reach = REACH_WRITES,
                   .is_in_words = true};
    cgen_type params[1 + ENTRY_NUMBERS] = {cgen_ptr(g->context)};
    for (uint32_t i = 1; i < own.count; i++) {
        params[i] = own.params[i] = cgen_uint(g->context, 64);
    }
    own.signature = cgen_signature(g->context, own.result, params, own.count, 0);
    own.symbol = cgen_declare_function(g->world->module, NULL, own.signature, 0);
    begin_function(g, &own);
    add_item(g, (item){.kind = ITEM_PLACE,
                       .value = cgen_param(g->b, 0),
                       .size = OBJECT_SIZE,
                       .alignment = 16,
                       .is_writable = true,
                       .is_lasting = true});
    g->is_entry = true;
    /* Passes have other ways for large functions, and branches have longer forms. */
    make_body(g, one_in(g, 100) ? LARGE_ROOM : rooms[pick(g, COUNT_OF(rooms))]);
    for (uint32_t i = g->helper_count; i-- > 0;) {
        test_random rest = g->random;
        g->random.state = g->helpers[i].key;
        part last = part_begin(g);
        if (last.is_kept && !g->helpers[i].is_called) {
            call_and_observe(g, &g->helpers[i]);
        }
        g->random = rest;
    }
    make_return(g, 0);
    cgen_function_end(g->b);
    g->own = NULL;
    return own.symbol;
}

static void choose_style(generator *g) {
    uint32_t odds = 2 + pick(g, 6);
    for (uint32_t i = 0; i < FEATURE_COUNT; i++) {
        g->features |= (uint32_t)one_in(g, odds) << i;
    }
    g->features |= g->features & HAS_RARE_FLOATS && one_in(g, 2) ? HAS_FLOATS : 0;
    for (uint32_t i = 0; i < FAVOURITES; i++) {
        g->numbers[i] = i % 2 ? pick(g, 64) : random_edgy(&g->random);
        g->opcodes[i] = pick(g, UINT32_MAX);
        g->statement_kinds[i] = pick(g, UINT32_MAX);
    }
    for (uint32_t i = 0; i < PALETTE_SIZE; i++) {
        cgen_type earlier = g->palette[pick(g, i + !i)];
        if (i && count_of(g, earlier) && one_in(g, 2)) {
            g->palette[i] = cgen_type_member(g->context, earlier, pick(g, count_of(g, earlier)));
        } else {
            g->palette[i] = i && one_in(g, 4) ? earlier : new_type(g, 2);
        }
    }
}

static void make_table(generator *g) {
    uint8_t bytes[TABLE_SIZE];
    for (uint32_t at = 0; at < TABLE_SIZE; at += 8) {
        uint64_t word = one_in(g, 3) ? random_next(&g->random) : pick_number(g);
        for (uint32_t i = 0; i < 8; i++) {
            bytes[at + i] = (uint8_t)(word >> 8 * i);
        }
    }
    g->table = cgen_declare_data(g->world->module, NULL, CGEN_READ_ONLY | cgen_align(16));
    cgen_define_data(g->world->module, g->table, bytes, sizeof bytes);
}

fuzz_program generate_program(fuzz_world *world, uint64_t seed) {
    generator state = {.world = world,
                       .context = cgen_module_context(world->module),
                       .random = {random_next(&(test_random){seed})}};
    generator *g = &state;
    choose_style(g);
    make_table(g);
    for (uint32_t left = pick(g, MAX_HELPERS + 1); left; left--) {
        part own = part_begin(g);
        if (own.is_kept) {
            make_helper(g);
        }
        part_end(g, own);
    }
    cgen_symbol entry = make_entry(g);
    return (fuzz_program){entry, g->table};
}
