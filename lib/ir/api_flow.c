/* Blocks, phis and terminators. */
#include "ir/api_call.h"
#include "support/string_table.h"

#include <cgen/builder.h>

static NEVER_INLINE cgen_block checked_block_new(cgen_builder *shell) {
    api_call call;
    uint32_t block = api_start(&call, shell, "cgen_block_new") ? ir_new_block(call.builder) : 0;
    return (cgen_block){block ? call.builder->block_base + block : 0};
}

cgen_block cgen_block_new(cgen_builder *builder) {
    if (api_is_open(builder) && IR_HAS_SPACE(builder->open, blocks, 1)) {
        return (cgen_block){builder->open->block_base + ir_append_block(builder->open)};
    }
    return checked_block_new(builder);
}

static NEVER_INLINE void refuse_block(cgen_builder *shell, cgen_block handle) {
    api_call call;
    if (api_start(&call, shell, "cgen_set_block")) {
        api_block(&call, handle);
    }
}

void cgen_set_block(cgen_builder *builder, cgen_block block) {
    uint32_t found;
    if (!api_is_open(builder) || !api_find_block(builder->open, block, &found)) {
        refuse_block(builder, block);
    } else if (LIKELY(ir_is_terminated(builder->open) &&
                      !builder->open->blocks.items[found].run.first)) {
        ir_enter_block(builder->open, found);
    } else {
        ir_set_block(builder->open, found);
    }
}

cgen_block cgen_current_block(cgen_builder *builder) {
    if (api_is_open(builder) || api_start(&(api_call){0}, builder, __func__)) {
        return (cgen_block){builder->open->block_base + builder->open->block};
    }
    return (cgen_block){0};
}

bool cgen_is_terminated(cgen_builder *builder) {
    return (api_is_open(builder) || api_start(&(api_call){0}, builder, __func__)) &&
           ir_is_terminated(builder->open);
}

static NEVER_INLINE cgen_value checked_phi(cgen_builder *shell, cgen_type handle) {
    api_call call;
    if (!api_start_in_block(&call, shell, "cgen_phi")) {
        return (cgen_value){0};
    }
    ir_type_id type = api_layout(&call, api_type(&call, handle))->value_type;
    bool is_sound = api_check(&call, (ir_instruction){.opcode = IR_PHI, .type = type});
    return api_result(&call, is_sound ? ir_phi(call.builder, type) : 0);
}

cgen_value cgen_phi(cgen_builder *builder, cgen_type type) {
    ir_type_id id;
    if (api_can_append(builder) && api_find_type(builder->open, type, &id)) {
        id = ir_type_of(builder->open->context, id)->value_type;
        if (api_is_in_register(builder->open, id, API_SCALAR_CLASSES)) {
            return api_handle(builder->open, ir_append_phi(builder->open, id));
        }
    }
    return checked_phi(builder, type);
}

static NEVER_INLINE void checked_phi_input(cgen_builder *shell, cgen_value phi,
                                           cgen_block predecessor, cgen_value value) {
    api_call call;
    if (!api_start(&call, shell, "cgen_phi_input")) {
        return;
    }
    ir_ref found = api_value(&call, phi);
    const ir_instruction *instruction = ir_at(call.builder, found);
    if (instruction->opcode != IR_PHI) {
        api_fail(&call, CGEN_ERROR_ARGUMENT, "the value is not a phi: its operation is %s",
                 ir_opcode_name(instruction->opcode));
    }
    uint32_t block = api_block(&call, predecessor);
    ir_ref input = api_typed_value(&call, value, instruction->type, "the input");
    if (api_is_ok(&call)) {
        ir_phi_input(call.builder, found, block, input);
    }
}

void cgen_phi_input(cgen_builder *builder, cgen_value phi, cgen_block predecessor,
                    cgen_value value) {
    ir_ref found, input;
    uint32_t block;
    if (api_is_open(builder) && IR_HAS_SPACE(builder->open, inputs, 1) &&
        api_find_value(builder->open, phi, &found) &&
        LIKELY(ir_at(builder->open, found)->opcode == IR_PHI) &&
        api_find_block(builder->open, predecessor, &block) &&
        api_find_typed(builder->open, value, ir_value_type(builder->open, found), &input)) {
        ir_append_input(builder->open, found, block, input);
    } else {
        checked_phi_input(builder, phi, predecessor, value);
    }
}

static ALWAYS_INLINE bool find_target(const ir_builder *builder, cgen_block handle,
                                      uint32_t *block) {
    return api_find_block(builder, handle, block) && LIKELY(*block != 0);
}

/* Ends the block with `terminator`, which goes to `first` if that is given, then to `rest`. */
static void terminate(const api_call *call, ir_instruction terminator, const cgen_block *first,
                      const cgen_block *rest, size_t count) {
    if (!api_check_array(call, rest, count, "targets") || !api_check(call, terminator)) {
        return;
    }
    arena *scratch = &call->builder->context->scratch;
    arena_mark mark = arena_save(scratch);
    uint32_t skipped = first ? 1 : 0, total = (uint32_t)count + skipped;
    uint32_t *targets = ARENA_ARRAY(scratch, uint32_t, total);
    for (uint32_t i = 0; i < total && api_is_ok(call); i++) {
        targets[i] = api_block(call, i < skipped ? *first : rest[i - skipped]);
        if (targets[i] == 0) {
            api_fail(call, CGEN_ERROR_STRUCTURE, "no terminator may go to the entry block");
        }
    }
    ir_terminate(call->builder, terminator.opcode, terminator.a, terminator.b, terminator.c,
                 targets, total);
    arena_restore(scratch, mark);
}

static NEVER_INLINE void checked_jump(cgen_builder *shell, cgen_block target) {
    api_call call;
    if (api_start_in_block(&call, shell, "cgen_jump")) {
        terminate(&call, (ir_instruction){.opcode = IR_JUMP}, &target, NULL, 0);
    }
}

void cgen_jump(cgen_builder *builder, cgen_block target) {
    uint32_t block;
    if (api_can_append(builder) && IR_HAS_SPACE(builder->open, successors, 1) &&
        find_target(builder->open, target, &block)) {
        *ir_append_terminator(builder->open, IR_JUMP, 0, 0, 0, 1) = block;
    } else {
        checked_jump(builder, target);
    }
}

static NEVER_INLINE void checked_branch(cgen_builder *shell, cgen_value condition,
                                        cgen_block if_true, cgen_block if_false, uint64_t flags) {
    api_call call;
    if (api_start_in_block(&call, shell, "cgen_branch") &&
        api_check_flags(&call, flags, flags & CGEN_LIKELY ? CGEN_LIKELY : CGEN_UNLIKELY)) {
        ir_odds stated = flags & CGEN_LIKELY ? IR_ODDS_USUALLY : IR_ODDS_RARELY;
        terminate(&call,
                  (ir_instruction){IR_BRANCH, IR_VOID, api_value(&call, condition), 0,
                                   flags ? stated : IR_ODDS_UNKNOWN},
                  &if_true, &if_false, 1);
    }
}

void cgen_branch(cgen_builder *builder, cgen_value condition, cgen_block if_true,
                 cgen_block if_false, uint64_t flags) {
    ir_ref test;
    uint32_t taken, other;
    if (api_can_append(builder) && LIKELY(flags == 0) &&
        IR_HAS_SPACE(builder->open, successors, 2) &&
        api_find_typed(builder->open, condition, IR_U1, &test) &&
        find_target(builder->open, if_true, &taken) &&
        find_target(builder->open, if_false, &other)) {
        uint32_t *targets = ir_append_terminator(builder->open, IR_BRANCH, test, 0, 0, 2);
        targets[0] = taken;
        targets[1] = other;
    } else {
        checked_branch(builder, condition, if_true, if_false, flags);
    }
}

static uint32_t hash_constant(const ir_builder *builder, ir_ref value) {
    const ir_instruction *constant = ir_at(builder, value);
    if (constant->opcode == IR_CONST) {
        uint64_t mixed = ir_constant_bits(constant) * UINT64_C(0x9E3779B97F4A7C15);
        return (uint32_t)((mixed ^ mixed >> 32) * UINT64_C(0x9E3779B97F4A7C15) >> 32);
    }
    uint64_t count = (ir_type_of(builder->context, constant->type)->bits + 63) / 64;
    return string_key_of(&builder->words.items[constant->a], (size_t)count * sizeof(uint64_t)).hash;
}

static void check_distinct(const api_call *call, uint32_t list) {
    const ir_builder *builder = call->builder;
    const uint32_t *cases = &builder->lists.items[list];
    arena *scratch = &builder->context->scratch;
    arena_mark mark = arena_save(scratch);
    uint64_t size = next_power_of_two(2 * (uint64_t)cases[0]);
    uint32_t *seen = ARENA_ZEROED(scratch, uint32_t, size);
    for (uint32_t i = 1; i <= cases[0] && api_is_ok(call); i++) {
        uint64_t at = hash_constant(builder, cases[i]) & (size - 1);
        while (seen[at] && !ir_same_value(builder, cases[seen[at]], cases[i])) {
            at = (at + 1) & (size - 1);
        }
        if (seen[at]) {
            api_fail(call, CGEN_ERROR_ARGUMENT, "case %u is a duplicate of case %u",
                     (unsigned)i - 1, (unsigned)seen[at] - 1);
        }
        seen[at] = i;
    }
    arena_restore(scratch, mark);
}

void cgen_switch(cgen_builder *builder, cgen_value value, cgen_block otherwise,
                 const cgen_value *cases, const cgen_block *targets, size_t count, uint64_t flags) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__) || !api_check_flags(&call, flags, 0)) {
        return;
    }
    ir_instruction terminator = {.opcode = IR_SWITCH, .a = api_value(&call, value)};
    terminator.b = api_list(&call, cases, count, "cases");
    terminate(&call, terminator, &otherwise, targets, count);
    if (api_is_ok(&call)) {
        check_distinct(&call, terminator.b);
    }
    api_result(&call, 0);
}

void cgen_goto(cgen_builder *builder, cgen_value address, const cgen_block *targets, size_t count) {
    api_call call;
    if (api_start_in_block(&call, builder, __func__)) {
        terminate(&call, (ir_instruction){.opcode = IR_GOTO, .a = api_value(&call, address)}, NULL,
                  targets, count);
    }
}

/* Ends the block with a terminator that has neither operands nor successors. */
static void stop(cgen_builder *shell, const char *name, ir_opcode opcode) {
    api_call call;
    if (api_can_append(shell) ||
        (api_start_in_block(&call, shell, name) && ir_make_room(call.builder))) {
        ir_append_terminator(shell->open, opcode, 0, 0, 0, 0);
    }
}

static ALWAYS_INLINE ir_type_id result_type(const ir_builder *builder) {
    return ir_type_of(builder->context, builder->signature)->element;
}

static NEVER_INLINE void checked_ret(cgen_builder *shell, cgen_value value) {
    api_call call;
    if (api_start_in_block(&call, shell, "cgen_ret")) {
        ir_ref result = api_typed_value(&call, value, result_type(call.builder), "the result");
        uint32_t list = ir_emit_list(call.builder, &result, result ? 1 : 0);
        ir_terminate(call.builder, IR_RETURN, 0, list, 0, NULL, 0);
    }
}

void cgen_ret(cgen_builder *builder, cgen_value value) {
    ir_ref result;
    if (api_can_append(builder) && IR_HAS_SPACE(builder->open, lists, 2)) {
        ir_builder *open = builder->open;
        ir_type_id type = ir_type_of(open->context, result_type(open))->value_type;
        if (type != IR_VOID && api_find_typed(open, value, type, &result)) {
            uint32_t list = open->lists.count;
            open->lists.count += 2;
            open->lists.items[list] = 1;
            open->lists.items[list + 1] = result;
            ir_append_terminator(open, IR_RETURN, 0, list, 0, 0);
            return;
        }
    }
    checked_ret(builder, value);
}

void cgen_ret_void(cgen_builder *builder) {
    if (api_is_open(builder) && UNLIKELY(result_type(builder->open) != IR_VOID)) {
        const api_call call = {builder->open, __func__};
        api_fail(&call, CGEN_ERROR_TYPE, "the function must return %s",
                 api_describe(&call, result_type(call.builder)).text);
    }
    stop(builder, __func__, IR_RETURN);
}

void cgen_unreachable(cgen_builder *builder) {
    stop(builder, __func__, IR_UNREACHABLE);
}

void cgen_trap(cgen_builder *builder) {
    stop(builder, __func__, IR_TRAP);
}

void cgen_trap_if(cgen_builder *builder, cgen_value condition) {
    api_call call;
    if (api_start_in_block(&call, builder, __func__)) {
        api_emit(&call, (ir_instruction){.opcode = IR_TRAP_IF, .a = api_value(&call, condition)});
    }
}
