/* Loops and helper calls for the passes. */
#include "passes/emit.h"

#include "analysis/finish.h"

#include <stdio.h>

pass_loop pass_loop_begin_steps(ir_builder *builder, ir_ref first, ir_ref end, uint32_t step) {
    uint32_t before = builder->block;
    pass_loop loop = {.header = ir_new_block(builder), .step = step};
    uint32_t body = ir_new_block(builder);
    loop.exit = ir_new_block(builder);
    ir_jump(builder, loop.header);
    ir_set_block(builder, loop.header);
    loop.index = ir_phi(builder, ir_value_type(builder, first));
    ir_phi_input(builder, loop.index, before, first);
    ir_ref last = pass_binary_with(builder, IR_ADD, loop.index, step - 1);
    ir_branch(builder, ir_compare(builder, CGEN_ULT, last, end), body, loop.exit);
    ir_set_block(builder, body);
    return loop;
}

void pass_loop_end(ir_builder *builder, pass_loop loop) {
    ir_ref next = pass_binary_with(builder, IR_ADD, loop.index, loop.step);
    ir_phi_input(builder, loop.index, builder->block, next);
    ir_jump(builder, loop.header);
    ir_set_block(builder, loop.exit);
}

ir_ref pass_standard_helper(ir_builder *builder, const char *name) {
    return pass_symbol_address(builder, ir_helper_symbol(builder->module, name));
}

ir_ref pass_constant_data(ir_builder *builder, const void *bytes, uint64_t size,
                          uint32_t alignment) {
    cgen_module *module = builder->module;
    const uint8_t *copy = arena_copy(&module->storage, bytes, (size_t)size);
    uint32_t symbol = copy ? ir_add_symbol(module, NULL, IR_SYMBOL_DATA) : 0;
    if (symbol) {
        ir_symbol *data = &module->symbols.items[symbol];
        data->state = IR_DEFINED;
        data->flags = CGEN_READ_ONLY;
        data->alignment = alignment;
        data->size = size;
        data->bytes = copy;
    }
    return pass_symbol_address(builder, symbol);
}

ir_builder *pass_helper_begin(pass_manager *manager, const char *name, ir_type_id signature,
                              uint32_t *symbol) {
    cgen_module *module = manager->module;
    /* The module's own symbols may have any name, so count up until one is not theirs. */
    char full_name[96];
    uint32_t attempt = 0;
    do {
        snprintf(full_name, sizeof full_name, "cgen.%s.%u", name, (unsigned)attempt++);
        *symbol = ir_find_symbol(module, full_name);
    } while (*symbol != 0 && *symbol < manager->first_added_symbol);
    if (*symbol != 0 || ir_failed(module->context)) {
        return NULL;
    }
    *symbol = ir_add_symbol(module, full_name, IR_SYMBOL_FUNCTION);
    if (*symbol == 0) {
        return NULL;
    }
    module->symbols.items[*symbol].signature = signature;
    return ir_builder_acquire(module, *symbol, signature);
}

void pass_helper_end(ir_builder *helper) {
    ir_function *function = ir_finish(helper);
    ir_symbol *symbol = &helper->module->symbols.items[helper->symbol];
    symbol->function = function;
    symbol->state = function ? IR_DEFINED : IR_FAILED;
    ir_builder_release(helper);
}

uint32_t pass_word_of_part(const cgen_context *context, ir_type_id type, const ir_part *part) {
    uint64_t size = ir_type_of(context, type)->size;
    const ir_layout *layout = &context->target.layout;
    uint64_t below = layout->is_big_endian ? size - part->offset - part->size : part->offset;
    return below >= layout->pointer_size;
}

static uint32_t word_count(const cgen_context *context, ir_type_id type) {
    const ir_type *layout = ir_type_of(context, type);
    return context->target.register_classes & IR_CLASS_BIT(layout->type_class) ||
                   layout->size <= context->target.layout.pointer_size
               ? 1
               : 2;
}

ir_ref pass_word_to_part(ir_builder *builder, const ir_part *part, ir_ref word) {
    return part->type == IR_F32 && ir_value_type(builder, word) == IR_U32
               ? ir_emit(builder, IR_BITCAST, IR_F32, word, 0, 0)
               : word;
}

ir_ref pass_part_to_word(ir_builder *builder, ir_type_id type, ir_ref value) {
    return type != IR_F32 && ir_value_type(builder, value) == IR_F32
               ? ir_emit(builder, IR_BITCAST, IR_U32, value, 0, 0)
               : value;
}

void pass_call_words(ir_builder *builder, ir_type_id signature, ir_ref callee, const ir_ref *words,
                     ir_ref *results, uint32_t call_flags) {
    cgen_context *context = builder->context;
    const ir_abi *abi = ir_signature_abi(context, signature);
    const ir_type *type = ir_type_of(context, signature);
    ir_ref *parts = abi ? ARENA_ARRAY(&context->scratch, ir_ref, abi->param_count) : NULL;
    results[0] = 0;
    if (!parts) {
        return;
    }
    if (abi->is_direct) {
        results[0] = ir_call(builder, signature, callee, words, abi->param_count, call_flags);
        return;
    }
    for (uint32_t i = 0, param = 0; i < abi->param_count; i++) {
        const ir_part *part = &abi->params[i];
        for (; param < part->param; param++) {
            words += word_count(context, type->members[param].type);
        }
        parts[i] = pass_word_to_part(
            builder, part, words[pass_word_of_part(context, type->members[param].type, part)]);
    }
    ir_ref call =
        ir_call(builder, signature, callee, parts, abi->param_count, call_flags | IR_CALL_PARTS);
    for (uint32_t i = 0; i < abi->result_count; i++) {
        const ir_part *part = &abi->results[i];
        results[pass_word_of_part(context, type->element, part)] =
            ir_emit(builder, IR_RESULT, part->type, call, i, 0);
    }
    /* Nothing may come between a call and its results. */
    for (uint32_t i = 0; i < abi->result_count; i++) {
        results[i] = pass_part_to_word(builder, type->element, results[i]);
    }
}
