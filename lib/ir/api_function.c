/* The life of a builder, and the calls about its function as a whole. */
#include "ir/api_call.h"
#include "ir/debug.h"

#include <cgen/builder.h>

static bool can_define(const cgen_module *module, uint32_t function, const char *call) {
    const ir_symbol *symbol = &module->symbols.items[function];
    const char *fault = NULL;
    if (symbol->kind != IR_SYMBOL_FUNCTION) {
        fault = "is not a function";
    } else if (symbol->state == IR_BUILDING) {
        fault = "is being built already";
    } else if (symbol->state != IR_DECLARED && symbol->state != IR_FAILED) {
        fault = "is defined already";
    }
    return !fault || error_set(&module->context->error, CGEN_ERROR_SYMBOL, "%s: '%s' %s", call,
                               ir_symbol_describe(module, function).text, fault);
}

/* Parameter i is value i + 1. */
static ir_builder *open_function(cgen_module *module, uint32_t function) {
    cgen_context *context = module->context;
    ir_builder *builder =
        ir_builder_acquire(module, function, module->symbols.items[function].signature);
    if (!builder) {
        return NULL;
    }
    const ir_type *signature = ir_type_of(context, builder->signature);
    for (uint32_t i = 0; i < signature->count; i++) {
        ir_type_id type = ir_param_type(context, signature, i);
        if (ir_has_leaf_room(builder) && api_is_in_register(builder, type, API_SCALAR_CLASSES)) {
            ir_append_leaf(builder, IR_PARAM, type, i, 0);
        } else {
            ir_emit(builder, IR_PARAM, type, i, 0, 0);
        }
    }
    if (ir_failed(context)) {
        ir_builder_release(builder);
        return NULL;
    }
    builder->value_base = ir_new_stamp(context);
    builder->block_base = ir_new_stamp(context);
    builder->variable_base = ir_new_stamp(context);
    return builder;
}

cgen_builder *cgen_function_begin(cgen_module *module, cgen_symbol function) {
    if (!ir_module_may_change(module, __func__)) {
        return NULL;
    }
    uint32_t symbol = ir_check_symbol(module, __func__, function);
    if (!symbol || !can_define(module, symbol, __func__)) {
        return NULL;
    }
    cgen_builder *shell = ARENA_ARRAY(&module->storage, cgen_builder, 1);
    ir_builder *builder = shell ? open_function(module, symbol) : NULL;
    if (!builder) {
        return NULL;
    }
    *shell = (cgen_builder){
        .open = builder, .module = module, .next = module->open_builders, .symbol = symbol};
    if (shell->next) {
        shell->next->previous = shell;
    }
    module->open_builders = shell;
    module->symbols.items[symbol].state = IR_BUILDING;
    return shell;
}

void api_close(cgen_builder *shell, ir_symbol_state state) {
    ir_symbol *symbols = shell->module->symbols.items;
    for (uint32_t i = 0; i < shell->open->labels.count; i++) {
        symbols[shell->open->labels.items[i].symbol].state =
            state == IR_DEFINED ? IR_DEFINED : IR_DECLARED;
    }
    symbols[shell->symbol].state = (uint8_t)state;
    *(shell->previous ? &shell->previous->next : &shell->module->open_builders) = shell->next;
    if (shell->next) {
        shell->next->previous = shell->previous;
    }
    ir_builder_release(shell->open);
    shell->open = NULL;
    shell->ended_in_failure = state == IR_FAILED;
}

void cgen_function_abandon(cgen_builder *builder) {
    if (builder && builder->open) {
        api_close(builder, IR_DECLARED);
    } else if (builder && builder->ended_in_failure) {
        ir_symbol *symbol = &builder->module->symbols.items[builder->symbol];
        symbol->state = symbol->state == IR_FAILED ? IR_DECLARED : symbol->state;
        builder->ended_in_failure = false;
    } else {
        api_start(&(api_call){0}, builder, __func__);
    }
}

void ir_abandon_builders(cgen_module *module) {
    while (module->open_builders) {
        api_close(module->open_builders, IR_DECLARED);
    }
}

cgen_context *cgen_builder_context(const cgen_builder *builder) {
    return builder ? builder->module->context : NULL;
}

cgen_module *cgen_builder_module(const cgen_builder *builder) {
    return builder ? builder->module : NULL;
}

cgen_symbol cgen_builder_function(const cgen_builder *builder) {
    return builder ? ir_symbol_handle(builder->module, builder->symbol) : (cgen_symbol){0};
}

static size_t param_count(const ir_builder *builder) {
    return (size_t)ir_type_of(builder->context, builder->signature)->count;
}

cgen_value cgen_param(cgen_builder *builder, size_t index) {
    if (api_is_open(builder) && LIKELY(index < param_count(builder->open))) {
        return api_handle(builder->open, (ir_ref)index + 1);
    }
    api_call call;
    if (api_start(&call, builder, __func__)) {
        api_fail(&call, CGEN_ERROR_ARGUMENT, "there is no parameter %zu, since it has %zu", index,
                 param_count(call.builder));
    }
    return (cgen_value){0};
}

static NEVER_INLINE void refuse_value(cgen_builder *builder, cgen_value value, const char *name) {
    api_call call;
    if (api_start(&call, builder, name)) {
        api_value(&call, value);
    }
}

/* NULL after an error. It is allowed in a block that has its terminator. */
static inline const ir_instruction *inspect(cgen_builder *builder, cgen_value value,
                                            const char *name) {
    ir_ref found;
    if (api_is_open(builder) && api_find_value(builder->open, value, &found)) {
        return ir_at(builder->open, found);
    }
    refuse_value(builder, value, name);
    return NULL;
}

cgen_type cgen_value_type(cgen_builder *builder, cgen_value value) {
    const ir_instruction *it = inspect(builder, value, __func__);
    return it ? ir_type_handle(builder->open->context, it->type) : (cgen_type){0};
}

bool cgen_value_is_constant(cgen_builder *builder, cgen_value value, uint64_t *bits) {
    const ir_instruction *it = inspect(builder, value, __func__);
    bool is_constant = it && it->opcode == IR_CONST;
    if (is_constant && bits) {
        *bits = ir_constant_bits(it);
    }
    return is_constant;
}

void cgen_set_location(cgen_builder *builder, cgen_file file, uint32_t line, uint32_t column) {
    api_call call;
    if (!api_start(&call, builder, __func__)) {
        return;
    }
    cgen_module *module = builder->module;
    uint64_t index = file.id - module->file_base;
    const ir_location *current = &module->locations.items[call.builder->location];
    if (line == 0) {
        call.builder->location = 0;
    } else if (index >= module->files.count) {
        api_bad_handle(&call, "file", "module", file.id);
    } else if (current->file != index || current->line != line || current->column != column) {
        uint32_t scope = module->debug ? api_current_scope(builder) : 0;
        call.builder->location =
            ir_add_location(module, (ir_location){(uint32_t)index, line, column, scope});
        api_result(&call, 0);
    }
}

void cgen_bind_label(cgen_builder *builder, cgen_symbol label, cgen_block block) {
    api_call call;
    if (!api_start(&call, builder, __func__)) {
        return;
    }
    uint32_t index = api_symbol(&call, label), target = api_block(&call, block);
    ir_symbol *symbol = &builder->module->symbols.items[index];
    if (symbol->kind != IR_SYMBOL_LABEL || symbol->target != builder->symbol) {
        api_fail(&call, CGEN_ERROR_SYMBOL, "'%s' is not a label of this function",
                 ir_symbol_describe(builder->module, index).text);
    } else if (symbol->state != IR_DECLARED) {
        api_fail(&call, CGEN_ERROR_SYMBOL, "the label is bound already");
    }
    if (api_is_ok(&call)) {
        ir_bind_label(call.builder, index, target);
    }
    if (api_is_ok(&call)) {
        symbol->state = IR_BUILDING;
    }
}
