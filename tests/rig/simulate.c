/* A 32-bit machine that exists only as a description: the passes lower the module for it, and the
 * evaluator runs what they leave. That checks layouts and byte orders which no back end has, and
 * each access of the lowered code for its bounds and alignment.
 *
 * The evaluator knows nothing of parts, so each function and call in parts form becomes a plain one
 * of those parts, which gives a two-word result as one u64. */
#include "rig/rig.h"

#include "passes/emit.h"
#include "passes/rewriter.h"

#include <string.h>

enum {
    MAX_PARTS = 64,
    MAX_PARTS_OF_VALUE = 3
};

/* Cuts the first `size` bytes of a value into words. Gives how many parts that makes. */
static uint32_t add_words(const ir_type *type, uint32_t size, ir_part *parts) {
    bool is_whole = type->type_class <= IR_U32 || type->type_class == IR_POINTER;
    uint32_t count = (size + 3) / 4;
    for (uint32_t i = 0; i < count; i++) {
        parts[i] = (ir_part){.type = is_whole ? type->value_type : IR_U32,
                             .offset = 4 * i,
                             .size = min_u32(size - 4 * i, 4)};
    }
    return count;
}

/* Of the values above two words, some go by reference, as on RISC-V, and the others are copied to
 * the stack, whole or behind two words in registers, as on Arm. */
static uint32_t add_param(const ir_type *type, ir_part *parts) {
    uint32_t size = (uint32_t)type->size;
    if (size <= 8) {
        return add_words(type, size, parts);
    }
    if (size % 16 == 0) {
        parts[0] = (ir_part){.kind = IR_PART_REFERENCE, .type = IR_POINTER, .size = 4};
        return 1;
    }
    uint32_t count = add_words(type, size < 32 ? 8 : 0, parts);
    parts[count] = (ir_part){
        .kind = IR_PART_COPY, .type = IR_POINTER, .offset = 4 * count, .size = size - 4 * count};
    return count + 1;
}

static bool classify(cgen_context *context, const ir_type *signature, arena *storage, ir_abi *abi) {
    ir_part *params = ARENA_ARRAY(storage, ir_part, MAX_PARTS_OF_VALUE * signature->count + 1);
    ir_part *results = ARENA_ARRAY(storage, ir_part, 2);
    if (!params || !results) {
        return false;
    }
    const ir_type *result = ir_type_of(context, signature->element);
    if (result->size > 8) {
        params[abi->param_count++] = (ir_part){.kind = IR_PART_RESULT, .type = IR_POINTER};
    } else {
        abi->result_count = add_words(result, (uint32_t)result->size, results);
    }
    for (uint32_t i = 0; i < signature->count; i++) {
        ir_part *first = params + abi->param_count;
        abi->param_count += add_param(ir_type_of(context, signature->members[i].type), first);
        for (; first < params + abi->param_count; first++) {
            first->param = i;
        }
    }
    abi->params = params;
    abi->results = results;
    abi->stack_alignment = 4;
    return true;
}

void rig_remove_libraries(ir_target *target) {
    target->helper_floats = target->libm_floats = 0;
}

void rig_keep_word_atomics(ir_target *target) {
    ir_class_set words = IR_CLASS_BIT(IR_U32) | IR_CLASS_BIT(IR_U64);
    for (ir_opcode opcode = IR_ATOMIC_LOAD; opcode <= IR_CMPXCHG; opcode++) {
        target->native[opcode] &= words;
    }
    for (cgen_rmw operation = 0; operation <= CGEN_RMW_FMINIMUM_NUMBER; operation++) {
        bool is_kept = operation == CGEN_RMW_AND || operation == CGEN_RMW_XOR;
        target->native_rmw[operation] &= is_kept ? words : 0;
    }
}

void rig_describe_simulated(ir_target *target) {
    static const ir_convention convention = {.classify = classify};
    target->layout.pointer_size = 4;
    target->simd = NULL;
    target->layout.u128_alignment = 8;
    static const ir_opcode lacking[] = {IR_UMULH, IR_SMULH,     IR_CTZ, IR_ROTL,
                                        IR_ROTR,  IR_BYTE_SWAP, IR_ABS};
    target->register_classes &= ~(IR_CLASS_BIT(IR_U64) | IR_CLASS_BIT(IR_F64) |
                                  IR_CLASS_BIT(IR_F80) | IR_CLASS_BIT(IR_F128));
    rig_remove_libraries(target);
    rig_keep_word_atomics(target);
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

/* The signature whose parameters are the parts of `signature`. */
static ir_type_id plain_signature(cgen_context *context, ir_type_id signature) {
    const ir_abi *abi = ir_signature_abi(context, signature);
    ir_type_id types[MAX_PARTS];
    assert_in_range(abi->param_count, 0, MAX_PARTS);
    for (uint32_t i = 0; i < abi->param_count; i++) {
        types[i] = abi->params[i].type;
    }
    ir_type_id result = abi->result_count == 0   ? IR_VOID
                        : abi->result_count == 1 ? abi->results[0].type
                                                 : IR_U64;
    return ir_signature_type(context, result, types, abi->param_count);
}

static void join_call(rewriter *sweep, ir_ref old, const ir_instruction *call) {
    ir_type_id signature = plain_signature(sweep->context, ir_call_signature(call));
    ir_span parts = ir_list(sweep->source, call);
    const ir_abi *abi = ir_signature_abi(sweep->context, ir_call_signature(call));
    ir_ref arguments[MAX_PARTS];
    for (uint32_t i = 0; i < parts.count; i++) {
        arguments[i] = rewriter_value(sweep, parts.items[i]);
        if (abi->params[i].kind == IR_PART_COPY) {
            ir_ref copy = ir_slot(sweep->builder, abi->params[i].size, abi->stack_alignment);
            ir_ref size = pass_word(sweep->builder, abi->params[i].size);
            ir_block_memory(sweep->builder, IR_MEMCPY, copy, arguments[i], size, 0);
            arguments[i] = copy;
        }
    }
    ir_ref callee = rewriter_value(sweep, call->a);
    rewriter_set(sweep, old, ir_call(sweep->builder, signature, callee, arguments, parts.count, 0));
}

/* Where part `index` of a two-word result stands in its u64. */
static int64_t word_shift(const rewriter *sweep, uint32_t index) {
    return (index == 0) == sweep->context->target.layout.is_big_endian ? 32 : 0;
}

static void join_return(rewriter *sweep, ir_span parts) {
    ir_builder *builder = sweep->builder;
    ir_ref whole = ir_const(builder, IR_U64, 0);
    for (uint32_t i = 0; i < parts.count; i++) {
        ir_ref word = ir_resize(builder, IR_U64, rewriter_value(sweep, parts.items[i]), false);
        word = pass_binary_with(builder, IR_SHL, word, word_shift(sweep, i));
        whole = ir_binary(builder, IR_OR, whole, word);
    }
    rewriter_terminate(sweep, IR_RETURN, 0, ir_emit_list(builder, &whole, 1), 0);
}

static void visit(rewriter *sweep, ir_ref old) {
    const ir_instruction *instruction = rewriter_old(sweep, old);
    if (instruction->opcode == IR_CALL && ir_call_flags(instruction) & IR_CALL_PARTS) {
        join_call(sweep, old, instruction);
    } else if (instruction->opcode == IR_RESULT) {
        ir_ref value = rewriter_value(sweep, instruction->a);
        if (ir_value_type(sweep->builder, value) == IR_U64) {
            value =
                pass_binary_with(sweep->builder, IR_LSHR, value, word_shift(sweep, instruction->b));
            value = ir_resize(sweep->builder, IR_U32, value, false);
        }
        rewriter_set(sweep, old, value);
    } else if (instruction->opcode == IR_RETURN && ir_list(sweep->source, instruction).count == 2) {
        join_return(sweep, ir_list(sweep->source, instruction));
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
        if (legal->flags & IR_FUNCTION_PARTS) {
            sweep.builder->flags &= ~(uint32_t)IR_FUNCTION_PARTS;
            sweep.builder->signature = plain_signature(r->context, legal->signature);
        }
        ir_function *runnable = rewriter_finish(&sweep, &hooks);
        assert_no_error(r->context);
        r->module->symbols.items[i].function = runnable;
        r->module->symbols.items[i].signature = runnable->signature;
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
