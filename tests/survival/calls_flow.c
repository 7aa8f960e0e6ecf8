/* Steps that begin and end functions and blocks. They keep track of the edges, and of which values
 * dominate the current block, so that most functions are well formed. */
#include "survival/session.h"

enum {
    USED_VALUES = 3
};

static cgen_type result_type(const session *s) {
    return cgen_type_result(s->context, cgen_symbol_signature(s->module, s->function));
}

void begin_function(session *s, cgen_symbol function) {
    cgen_builder *b = cgen_function_begin(s->module, function);
    if (!b) {
        return;
    }
    s->b = b;
    s->function = function;
    s->stale = s->pools[VALUES].ids[0];
    s->entry_values = 0;
    for (pool_name name = VALUES; name < POOL_COUNT; name++) {
        s->pools[name].count = 0;
    }
    keep_value(s, cgen_address(b, s->sink));
    uint64_t count = cgen_type_count(s->context, cgen_symbol_signature(s->module, function));
    for (size_t i = 0; i < count; i++) {
        keep_value(s, cgen_param(b, i));
    }
}

/* Stores the newest values, so that the optimizer leaves something. */
static void use_values(session *s) {
    const pool *values = &s->pools[VALUES];
    for (size_t i = values->count; i-- > 0 && i + USED_VALUES >= values->count;) {
        cgen_value value = {values->ids[i]};
        cgen_type type = cgen_value_type(s->b, value);
        if (cgen_type_kind(s->context, type) != CGEN_KIND_VOID) {
            cgen_value place = cgen_ptr_offset(s->b, cgen_address(s->b, s->sink), 64 * (int64_t)i);
            cgen_store(s->b, type, place, value, 0);
        }
    }
}

static void leave_function(session *s, bool has_choice) {
    cgen_type type = result_type(s);
    if (cgen_type_kind(s->context, type) == CGEN_KIND_VOID) {
        cgen_ret_void(s->b);
    } else {
        cgen_ret(s->b, has_choice ? draw_typed(s, type) : cgen_const_zero(s->b, type));
    }
}

/* Inputs are loaded in no block: they are values of the entry where one fits, and else zeros. */
static void complete_phi(session *s, cgen_value phi, uint64_t block) {
    cgen_type type = cgen_value_type(s->b, phi);
    for (size_t edge = 0; edge < s->pools[EDGE_TARGETS].count; edge++) {
        if (s->pools[EDGE_TARGETS].ids[edge] != block) {
            continue;
        }
        cgen_block source = {s->pools[EDGE_SOURCES].ids[edge]};
        cgen_value input = source.id % 4 ? cgen_const_zero(s->b, type) : phi;
        for (size_t i = source.id % 3; i < s->entry_values; i += 2) {
            cgen_value value = {s->pools[VALUES].ids[i]};
            input = cgen_value_type(s->b, value).id == type.id ? value : input;
        }
        cgen_phi_input(s->b, phi, source,
                       input.id == phi.id && source.id != block ? cgen_const_zero(s->b, type)
                                                                : input);
    }
}

void end_function(session *s) {
    if (!s->function.id) {
        return;
    }
    if (!cgen_is_terminated(s->b)) {
        use_values(s);
        leave_function(s, true);
    }
    for (size_t i = 0; i < s->pools[BLOCKS].count; i++) {
        cgen_set_block(s->b, (cgen_block){s->pools[BLOCKS].ids[i]});
        if (!cgen_is_terminated(s->b)) {
            leave_function(s, false);
        }
    }
    for (size_t i = 0; i < s->pools[PHIS].count; i++) {
        complete_phi(s, (cgen_value){s->pools[PHIS].ids[i]}, s->pools[PHI_BLOCKS].ids[i]);
    }
    if (!cgen_function_end(s->b)) {
        require_sound(cgen_context_error(s->context));
        cgen_context_clear_error(s->context);
        cgen_function_abandon(s->b);
        cgen_context_clear_error(s->context);
    }
    s->function.id = 0;
}

static void next_function(session *s) {
    uint8_t choice = draw(s);
    if (choice == UINT8_MAX) {
        cgen_function_abandon(s->b);
        s->function.id = 0;
    } else if (choice < HOSTILE) {
        end_function(s);
    }
    cgen_symbol function = {draw_id(s, FUNCTIONS)};
    if (choice % 2 && choice < HOSTILE) {
        char name[] = {'f', (char)('0' + s->pools[FUNCTIONS].count), 0};
        cgen_type signature = {draw_id(s, SIGNATURES)};
        uint64_t flags = draw_flags(s) | (choice % 8 > 1 ? CGEN_EXPORT : 0);
        function = cgen_declare_function(s->module, name, signature, flags);
        keep(s, FUNCTIONS, function.id);
    }
    begin_function(s, function);
    if (!s->function.id && choice != UINT8_MAX) {
        require_sound(cgen_context_error(s->context));
        cgen_context_clear_error(s->context);
        function = cgen_declare_function(s->module, NULL, (cgen_type){draw_id(s, SIGNATURES)}, 0);
        keep(s, FUNCTIONS, function.id);
        begin_function(s, function);
    }
}

static cgen_block new_block(session *s) {
    cgen_block block = cgen_block_new(s->b);
    keep(s, BLOCKS, block.id);
    return block;
}

static cgen_block draw_target(session *s) {
    cgen_block target =
        draw(s) % 3 && s->pools[BLOCKS].count ? (cgen_block){draw_id(s, BLOCKS)} : new_block(s);
    keep(s, EDGE_SOURCES, cgen_current_block(s->b).id);
    keep(s, EDGE_TARGETS, target.id);
    return target;
}

static void leave_entry(session *s) {
    s->entry_values = s->entry_values ? s->entry_values : s->pools[VALUES].count;
}

/* Goes on in the oldest block that has no terminator, or in a new one. */
static void resume(session *s) {
    if (has_failed(s)) {
        return;
    }
    leave_entry(s);
    s->pools[VALUES].count = s->entry_values;
    for (size_t i = 0; i < s->pools[BLOCKS].count && cgen_is_terminated(s->b); i++) {
        cgen_set_block(s->b, (cgen_block){s->pools[BLOCKS].ids[i]});
    }
    if (cgen_is_terminated(s->b)) {
        cgen_set_block(s->b, new_block(s));
    }
}

static void jump(session *s) {
    use_values(s);
    cgen_jump(s->b, draw_target(s));
    resume(s);
}

static cgen_value draw_condition(session *s) {
    return draw_typed(s, cgen_bool(s->context));
}

static void branch(session *s) {
    cgen_value condition = draw_condition(s);
    cgen_block if_true = draw_target(s), if_false = draw_target(s);
    cgen_branch(s->b, condition, if_true, if_false, draw_flags(s));
    resume(s);
}

/* Nothing else goes to the next block, so it can use all that this one can. */
static void branch_aside(session *s) {
    cgen_value condition = draw_condition(s);
    cgen_block next = cgen_block_new(s->b), aside = draw_target(s);
    cgen_branch(s->b, condition, next, aside, draw_flags(s));
    cgen_set_block(s->b, next);
    if (!has_failed(s)) {
        leave_entry(s);
    }
}

static void switch_on(session *s) {
    cgen_value value = draw_of_kind(s, CGEN_KIND_UINT), cases[MAX_LIST];
    cgen_block targets[MAX_LIST];
    size_t count = draw_count(s);
    uint64_t first = draw_number(s), stride = draw_number(s);
    for (size_t i = 0; i < count; i++) {
        cases[i] = cgen_const_uint(s->b, cgen_value_type(s->b, value), first + i * stride);
        targets[i] = draw_target(s);
    }
    cases[0] = draw_slip(s) || !count ? draw_value(s) : cases[0];
    cgen_switch(s->b, value, draw_target(s), cases, targets, count, 0);
    resume(s);
}

static void label(session *s) {
    cgen_symbol made = cgen_declare_label(s->module, s->function);
    cgen_bind_label(s->b, draw_slip(s) ? draw_symbol(s) : made, (cgen_block){draw_id(s, BLOCKS)});
    keep(s, LABELS, made.id);
    keep_value(s, cgen_address(s->b, made));
}

static void go_by_address(session *s) {
    cgen_block targets[MAX_LIST];
    size_t count = draw_count(s);
    for (size_t i = 0; i < count; i++) {
        targets[i] = draw_target(s);
    }
    cgen_goto(s->b, draw_of_kind(s, CGEN_KIND_POINTER), targets, count);
    resume(s);
}

static void stop(session *s) {
    uint8_t choice = draw(s) % 6;
    if (choice < 2) {
        cgen_trap_if(s->b, draw_condition(s));
        return;
    }
    use_values(s);
    if (choice < 4) {
        leave_function(s, true);
    } else {
        (choice == 4 ? cgen_trap : cgen_unreachable)(s->b);
    }
    resume(s);
}

static void phi(session *s) {
    cgen_block block = cgen_current_block(s->b);
    const pool *blocks = &s->pools[BLOCKS];
    for (size_t i = 0; i < blocks->count; i++) {
        if (blocks->ids[i] == block.id) {
            cgen_value made = cgen_phi(s->b, cgen_value_type(s->b, draw_value(s)));
            keep_value(s, made);
            keep(s, PHIS, made.id);
            keep(s, PHI_BLOCKS, block.id);
        }
    }
}

/* Calls that take no care of the function's structure. */
static void disturb(session *s) {
    cgen_value value = {draw_id(s, ALL_VALUES)};
    cgen_block block = {draw_id(s, BLOCKS)};
    switch (draw(s) % 32) {
    case 0:
        cgen_phi_input(s->b, (cgen_value){draw_id(s, PHIS)}, block, value);
        break;
    case 1:
        cgen_set_block(s->b, block);
        break;
    case 2:
        keep(s, VALUES, value.id);
        break;
    case 3:
        keep_value(s, cgen_phi(s->b, draw_type(s)));
        break;
    case 4:
        cgen_function_end(draw(s) < HOSTILE ? NULL : s->b);
        break;
    default:
        keep_value(s, cgen_param(s->b, draw_number(s)));
    }
}

session_call *const flow_calls[] = {next_function, jump,         jump,      branch, branch,
                                    branch_aside,  branch_aside, switch_on, label,  go_by_address,
                                    stop,          phi,          disturb,   NULL};
