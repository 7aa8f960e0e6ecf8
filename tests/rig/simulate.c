/* A 32-bit machine that exists only as a description: the passes lower the module for it, and the
 * evaluator runs what they leave. That checks layouts and byte orders which no back end has, and
 * each access of the lowered code for its bounds and alignment.
 *
 * The evaluator knows nothing of calls in parts, so each becomes a plain call of its words that
 * gives both words of its result as one u64. */
#include "rig/rig.h"

#include "passes/emit.h"
#include "passes/rewriter.h"

#include <string.h>

enum {
    MAX_PARTS = 16
};

/* Cuts a value into words, or gives it whole. Gives how many parts that makes. */
static uint32_t add_parts(const cgen_context *context, ir_type_id type, uint32_t param,
                          ir_part *parts) {
    const ir_type *layout = ir_type_of(context, type);
    assert_in_range(layout->size, 0, 8);
    uint32_t count = (uint32_t)(layout->size + 3) / 4;
    for (uint32_t i = 0; i < count; i++) {
        parts[i] = (ir_part){.type = count == 1 ? layout->value_type : IR_U32,
                             .param = param,
                             .offset = 4 * i,
                             .size = min_u32((uint32_t)layout->size, 4)};
    }
    return count;
}

static bool classify(cgen_context *context, const ir_type *signature, arena *storage, ir_abi *abi) {
    ir_part *params = ARENA_ARRAY(storage, ir_part, 2 * signature->count);
    ir_part *results = ARENA_ARRAY(storage, ir_part, 2);
    for (uint32_t i = 0; i < signature->count; i++) {
        abi->param_count +=
            add_parts(context, signature->members[i].type, i, params + abi->param_count);
    }
    abi->result_count = add_parts(context, signature->element, 0, results);
    abi->params = params;
    abi->results = results;
    return true;
}

void rig_describe_simulated(ir_target *target) {
    static const ir_convention convention = {.classify = classify};
    target->layout.pointer_size = 4;
    target->layout.u128_alignment = 8;
    target->register_classes &= ~IR_CLASS_BIT(IR_U64);
    static const ir_opcode lacking[] = {IR_UMULH, IR_SMULH,     IR_CTZ, IR_ROTL,
                                        IR_ROTR,  IR_BYTE_SWAP, IR_ABS};
    for (size_t i = 0; i < COUNT_OF(lacking); i++) {
        target->native[lacking[i]] = 0;
    }
    for (ir_opcode opcode = 0; opcode < IR_OPCODE_COUNT; opcode++) {
        target->native[opcode] &= target->register_classes;
    }
    target->native[IR_POPCOUNT] = IR_CLASS_BIT(IR_U32);
    target->chain_words = 0;
    target->max_atomic_size = 4;
    target->has_unaligned_access = false;
    target->convention = &convention;
}

static void join_call(rewriter *sweep, ir_ref old, const ir_instruction *call) {
    ir_span parts = ir_list(sweep->source, call);
    ir_type_id types[MAX_PARTS];
    ir_ref arguments[MAX_PARTS];
    assert_in_range(parts.count, 0, MAX_PARTS);
    for (uint32_t i = 0; i < parts.count; i++) {
        types[i] = rewriter_old(sweep, parts.items[i])->type;
        arguments[i] = rewriter_value(sweep, parts.items[i]);
    }
    ir_type_id signature = ir_signature_type(sweep->context, IR_U64, types, parts.count);
    ir_ref callee = rewriter_value(sweep, call->a);
    rewriter_set(sweep, old, ir_call(sweep->builder, signature, callee, arguments, parts.count, 0));
}

static void visit(rewriter *sweep, ir_ref old) {
    const ir_instruction *instruction = rewriter_old(sweep, old);
    if (instruction->opcode == IR_CALL && ir_call_flags(instruction) & IR_CALL_PARTS) {
        join_call(sweep, old, instruction);
    } else if (instruction->opcode == IR_RESULT) {
        bool is_high = (instruction->b == 0) == sweep->context->target.layout.is_big_endian;
        ir_ref word = pass_binary_with(sweep->builder, IR_LSHR,
                                       rewriter_value(sweep, instruction->a), is_high ? 32 : 0);
        rewriter_set(sweep, old, ir_resize(sweep->builder, IR_U32, word, false));
    } else {
        rewriter_copy(sweep, old);
    }
}

static bool call_division(void *user, cgen_evaluator *evaluator, const cgen_eval_call *call) {
    (void)evaluator;
    const rig *r = user;
    if (call->argument_words != 4) {
        return false;
    }
    uint64_t operands[2];
    for (size_t i = 0; i < 2; i++) {
        const uint64_t *words = call->arguments + 2 * i;
        operands[i] = words[!r->is_big_endian] << 32 | words[r->is_big_endian];
    }
    int64_t left = (int64_t)operands[0];
    int64_t right = (int64_t)operands[1];
    if (strcmp(call->name, "__udivdi3") == 0) {
        *call->result = operands[0] / operands[1];
    } else if (strcmp(call->name, "__umoddi3") == 0) {
        *call->result = operands[0] % operands[1];
    } else if (strcmp(call->name, "__divdi3") == 0) {
        *call->result = (uint64_t)(left / right);
    } else if (strcmp(call->name, "__moddi3") == 0) {
        *call->result = (uint64_t)(left % right);
    } else {
        return false;
    }
    return true;
}

/* Replaces each function, those that the passes add included, by what they make of it. */
static void lower_module(rig *r) {
    static const rewriter_hooks hooks = {.visit = visit};
    cgen_compile_options options = {
        .size = sizeof options, .flags = CGEN_COMPILE_CHECK, .level = r->row->level};
    pass_manager manager;
    assert_true(pass_manager_start(&manager, r->module, &options));
    for (uint32_t i = 1; i < r->module->symbols.count; i++) {
        ir_function *original = r->module->symbols.items[i].function;
        if (!original) {
            continue;
        }
        const ir_function *legal = pass_manager_run(&manager, original);
        assert_no_error(r->context);
        rewriter sweep;
        assert_true(rewriter_start(&sweep, &manager, legal));
        ir_function *runnable = rewriter_finish(&sweep, &hooks);
        assert_no_error(r->context);
        r->module->symbols.items[i].function = runnable;
        heap_free(&r->context->memory, original);
    }
    pass_manager_end(&manager);
}

bool rig_run_simulated(rig *r, size_t size) {
    lower_module(r);
    cgen_eval_options options = {
        .size = sizeof options, .fuel = UINT64_MAX, .call = call_division, .user = r};
    return rig_evaluate(r, size, &options);
}
