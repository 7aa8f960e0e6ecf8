/* The fast tier's inlining: a callee of a few instructions and no loop, such as an accessor or a
 * wrapper, costs less than its call.
 *
 * A caller pays for a whole rewrite, so it gets one only if it is dense in calls that the front end
 * wants inlined. It then takes in every tiny callee. The callees stay in the module. */
#include "passes/inline_tiny.h"

#include "ir/legality.h"
#include "passes/rewriter.h"

enum {
    MAX_BLOCKS = 4,
    MAX_STEPS = 8, /* see is_step() */
    MAX_VALUES = 40,
    MAX_SLOT_SIZE = 32,
    MAX_NESTED_CALLS = 4, /* inlined within one inlined call */
    /* How many of its caller's instructions one wanted call makes it worth rewriting. */
    CALL_WORTH = 16,
    LOOP_CALL_WORTH = 64
};

static bool can_move(const ir_instruction *it) {
    switch (it->opcode) {
    case IR_SLOT:
        return it->a <= MAX_SLOT_SIZE && it->b <= MAX_SLOT_SIZE / 2;
    case IR_SWITCH:
    case IR_GOTO:
    case IR_UNREACHABLE:
    case IR_TRAP:
        return false;
    case IR_CALL:
        return !(ir_call_flags(it) & (IR_CALL_TAIL_FLAGS | IR_CALL_RETURNS_TWICE));
    default:
        return !ir_is_pinned_to_frame(it->opcode);
    }
}

/* Slots and variables will be registers, so their accesses are free. */
static bool is_step(const ir_function *body, const ir_instruction *it) {
    bool is_access = it->opcode == IR_LOAD || it->opcode == IR_STORE;
    return !ir_has_effect(it->opcode, IR_LEAF | IR_TERMINATOR) && it->opcode != IR_GET &&
           it->opcode != IR_SET && !(is_access && body->instructions[it->a].opcode == IR_SLOT);
}

/* Whether every edge leads forward, and only the last block returns. */
static bool runs_downward(const ir_function *body) {
    for (uint32_t block = 0; block < body->block_count; block++) {
        ir_span targets = ir_successors(body, block);
        if (targets.count ? min_u32(targets.items[0], targets.items[targets.count - 1]) <= block
                          : block + 1 < body->block_count) {
            return false;
        }
    }
    return true;
}

/* A link may put another function in the place of an exported one. */
static bool is_tiny(const cgen_context *context, const ir_symbol *symbol) {
    const ir_function *body = symbol->function;
    if (!body || body->block_count > MAX_BLOCKS || body->instruction_count > MAX_VALUES ||
        !runs_downward(body) || body->label_count ||
        symbol->flags & (CGEN_EXPORT | CGEN_WEAK | CGEN_NEVER_INLINE | CGEN_RETURNS_TWICE) ||
        symbol->section || ir_is_import(symbol) || ir_takes_by_address(context, body->signature)) {
        return false;
    }
    uint32_t steps = 0;
    for (ir_ref value = 1; value < body->instruction_count; value++) {
        steps += is_step(body, &body->instructions[value]);
        if (steps > MAX_STEPS || !can_move(&body->instructions[value])) {
            return false;
        }
    }
    return true;
}

bool inline_tiny_survey(pass_manager *manager) {
    const cgen_module *module = manager->module;
    for (uint32_t i = 1; i < manager->first_added_symbol; i++) {
        const ir_symbol *symbol = &module->symbols.items[i];
        if (!(symbol->flags & (CGEN_ALWAYS_INLINE | CGEN_PREFER_INLINE)) ||
            !is_tiny(module->context, symbol)) {
            continue;
        }
        if (!manager->wants_inlining) {
            manager->wants_inlining = heap_allocate_zeroed(
                &module->context->memory, manager->first_added_symbol * sizeof(bool));
        }
        if (!manager->wants_inlining) {
            return false;
        }
        manager->wants_inlining[i] = true;
    }
    return true;
}

/* The function to inline for instruction `value`, or NULL. */
static const ir_function *tiny_callee(const pass_manager *manager, const ir_function *caller,
                                      ir_ref value) {
    const ir_instruction *call = &caller->instructions[value];
    if (call->opcode != IR_CALL || ir_call_flags(call) & (IR_CALL_TAIL | IR_CALL_RETURNS_TWICE)) {
        return NULL;
    }
    uint32_t symbol = ir_callee(caller->instructions, call);
    const ir_symbol *callee = &manager->module->symbols.items[symbol];
    bool is_taken = callee->signature == ir_call_signature(call) &&
                    (manager->wants_inlining[symbol] || is_tiny(manager->module->context, callee));
    return is_taken ? callee->function : NULL;
}

static uint64_t count_calls_in_loops(const pass_manager *manager, const ir_function *function) {
    uint64_t count = 0;
    for (uint32_t block = 1; block < function->block_count; block++) {
        uint32_t end = function->blocks[block].loop_end;
        if (end) {
            for (ir_ref value = function->blocks[block].first; value < function->blocks[end].first;
                 value++) {
                const ir_instruction *it = &function->instructions[value];
                count += it->opcode == IR_CALL &&
                         manager->wants_inlining[ir_callee(function->instructions, it)];
            }
            block = end - 1;
        }
    }
    return count;
}

bool inline_tiny_is_due(const pass_manager *manager, const ir_function *function) {
    if (!manager->wants_inlining || function->symbol >= manager->first_added_symbol ||
        function->flags & IR_HAS_RETURNS_TWICE) {
        return false;
    }
    uint64_t uses = 0;
    for (ir_ref leaf = 1; leaf < ir_leaf_count(function); leaf++) {
        const ir_instruction *it = &function->instructions[leaf];
        if (UNLIKELY(manager->wants_inlining[it->a & -(uint32_t)(it->opcode == IR_SYMBOL)])) {
            uses += function->use_counts[leaf];
        }
    }
    uint32_t size = function->instruction_count;
    return uses * CALL_WORTH >= size ||
           (uses * LOOP_CALL_WORTH >= size &&
            count_calls_in_loops(manager, function) * LOOP_CALL_WORTH >= size);
}

/* A callee that is being copied. */
typedef struct expansion {
    rewriter sweep;
    ir_ref next;
    uint32_t blocks[MAX_BLOCKS]; /* where each starts, and once it is copied where it ends */
    ir_ref values[MAX_VALUES];
    uint8_t states[MAX_VALUES];
} expansion;

/* Copies the leaves of `callee`. Its variables start as zero at each call. */
static void begin_expansion(expansion *inner, const rewriter *outer, ir_ref call,
                            const ir_function *callee) {
    ir_span arguments = ir_list(outer->source, rewriter_old(outer, call));
    *inner = (expansion){.next = ir_leaf_count(callee)};
    inner->sweep = rewriter_nested(outer, callee, inner->values, inner->states);
    for (uint32_t block = 1; block < callee->block_count; block++) {
        inner->blocks[block] = ir_new_block(outer->builder);
    }
    for (ir_ref leaf = 1; leaf < inner->next; leaf++) {
        const ir_instruction *it = &callee->instructions[leaf];
        if (it->opcode == IR_PARAM) {
            inner->values[leaf] = rewriter_value(outer, arguments.items[it->a]);
        } else if (callee->use_counts[leaf]) {
            rewriter_copy(&inner->sweep, leaf);
        }
        if (it->opcode == IR_VARIABLE && callee->use_counts[leaf]) {
            ir_ref zero = ir_zero(outer->builder, it->type);
            ir_emit(outer->builder, IR_SET, IR_VOID, inner->values[leaf], zero, 0);
        }
    }
}

static void copy_phi(expansion *inner, ir_ref phi) {
    const rewriter *sweep = &inner->sweep;
    ir_span sources = ir_predecessors(sweep->source, sweep->block);
    ir_span inputs = ir_list(sweep->source, rewriter_old(sweep, phi));
    inner->values[phi] = ir_phi(sweep->builder, rewriter_old(sweep, phi)->type);
    for (uint32_t i = 0; i < inputs.count; i++) {
        ir_phi_input(sweep->builder, inner->values[phi], inner->blocks[sources.items[i]],
                     inner->values[inputs.items[i]]);
    }
}

static void copy_edges(expansion *inner, const ir_instruction *it) {
    rewriter *sweep = &inner->sweep;
    ir_span old = ir_successors(sweep->source, sweep->block);
    const uint32_t targets[] = {inner->blocks[old.items[0]],
                                inner->blocks[old.items[old.count - 1]]};
    inner->blocks[sweep->block++] = sweep->builder->block;
    ir_terminate(sweep->builder, it->opcode, inner->values[it->a], 0, it->c, targets, old.count);
    ir_set_block(sweep->builder, inner->blocks[sweep->block]);
}

/* As a load and a store, the copy of one integer lets a slot become a register. */
static bool copy_as_integer(const expansion *inner, const ir_instruction *it) {
    ir_builder *builder = inner->sweep.builder;
    const ir_ref *operands = ir_list(inner->sweep.source, it).items;
    const ir_instruction *size = ir_at(builder, inner->values[operands[1]]);
    ir_type_id type = size->opcode == IR_CONST
                          ? ir_integer_for_block(builder->context, ir_constant_bits(size), it->c)
                          : IR_VOID;
    if (type != IR_VOID) {
        ir_store(builder, inner->values[it->a],
                 ir_load(builder, type, inner->values[operands[0]], it->c), it->c);
    }
    return type != IR_VOID;
}

static void copy_next(expansion *inner) {
    ir_ref old = inner->next++;
    const ir_instruction *it = rewriter_old(&inner->sweep, old);
    if (it->opcode == IR_PHI) {
        copy_phi(inner, old);
    } else if (ir_has_effect(it->opcode, IR_TERMINATOR)) {
        copy_edges(inner, it);
    } else if (it->opcode != IR_MEMCPY || !copy_as_integer(inner, it)) {
        rewriter_copy(&inner->sweep, old);
    }
}

/* Gives the result of `call`. The copies have the call's source location. */
static ir_ref expand(const rewriter *host, ir_ref call, const ir_function *callee) {
    expansion stack[MAX_NESTED_CALLS + 1], *top = stack;
    begin_expansion(top, host, call, callee);
    for (uint32_t nested = 0; !ir_failed(host->context);) {
        const ir_instruction *it = rewriter_old(&top->sweep, top->next);
        callee = tiny_callee(host->manager, top->sweep.source, top->next);
        if (it->opcode == IR_RETURN) {
            ir_span results = ir_list(top->sweep.source, it);
            ir_ref result = results.count ? top->values[results.items[0]] : 0;
            if (top == stack) {
                return result;
            }
            top--;
            top->values[top->next++] = result;
        } else if (callee && nested++ < MAX_NESTED_CALLS) {
            begin_expansion(top + 1, &top->sweep, top->next, callee);
            top++;
        } else {
            copy_next(top);
        }
    }
    return 0;
}

static void visit(rewriter *sweep, ir_ref old) {
    const ir_function *callee = tiny_callee(sweep->manager, sweep->source, old);
    if (callee) {
        rewriter_set(sweep, old, expand(sweep, old, callee));
    } else {
        rewriter_copy(sweep, old);
    }
}

ir_function *pass_inline_tiny(pass_manager *manager, const ir_function *function) {
    static const rewriter_hooks hooks = {.visit = visit};
    rewriter sweep;
    return rewriter_start(&sweep, manager, function) ? rewriter_finish(&sweep, &hooks) : NULL;
}
