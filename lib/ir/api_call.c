/* The checks of the builder's API, and their messages. */
#include "ir/api_call.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct call_text {
    char text[sizeof(ir_symbol_text) + 48];
} call_text;

/* Names the call for an error, which fails its function. */
static call_text blame(const api_call *call) {
    call_text named;
    (void)snprintf(named.text, sizeof named.text, "%s in function '%s'", call->name,
                   ir_symbol_describe(call->builder->module, call->builder->symbol).text);
    call->builder->has_failed = true;
    return named;
}

bool api_fail(const api_call *call, cgen_error_code code, const char *format, ...) {
    char cause[sizeof(cgen_error)];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return error_set(&call->builder->context->error, code, "%s: %s", blame(call).text, cause);
}

void api_bad_handle(const api_call *call, const char *noun, const char *owner, uint64_t id) {
    ir_bad_handle(call->builder->context, blame(call).text, noun, owner, id);
}

bool api_start(api_call *call, cgen_builder *shell, const char *name) {
    if (!shell) {
        return false;
    }
    if (!shell->open) {
        error_set(&shell->module->context->error, CGEN_ERROR_HANDLE,
                  "%s: the builder is stale, since function '%s' has ended", name,
                  ir_symbol_describe(shell->module, shell->symbol).text);
        return false;
    }
    *call = (api_call){shell->open, name};
    return ir_note_outcome(shell->open, api_is_ok(call));
}

bool api_check_block_is_open(const api_call *call) {
    return !ir_is_terminated(call->builder) ||
           api_fail(call, CGEN_ERROR_STRUCTURE, "block %u has its terminator already",
                    (unsigned)call->builder->block);
}

bool api_start_in_block(api_call *call, cgen_builder *shell, const char *name) {
    return api_start(call, shell, name) && api_check_block_is_open(call);
}

ir_ref api_value(const api_call *call, cgen_value handle) {
    ir_ref value;
    if (!api_find_value(call->builder, handle, &value)) {
        api_bad_handle(call, "value", "function", handle.id);
        return 0;
    }
    /* Member lists and returns expect one void value, whichever call gave it. */
    return ir_value_type(call->builder, value) == IR_VOID ? 0 : value;
}

ir_ref api_typed_value(const api_call *call, cgen_value handle, ir_type_id type, const char *role) {
    ir_ref value = api_value(call, handle);
    ir_type_id actual = ir_value_type(call->builder, value);
    if (actual != api_layout(call, type)->value_type) {
        api_fail(call, CGEN_ERROR_TYPE, "%s must be %s, but is %s", role,
                 api_describe(call, type).text, api_describe(call, actual).text);
        return 0;
    }
    return value;
}

uint32_t api_block(const api_call *call, cgen_block handle) {
    uint32_t block;
    if (!api_find_block(call->builder, handle, &block)) {
        api_bad_handle(call, "block", "function", handle.id);
        return 0;
    }
    return block;
}

ir_type_id api_type(const api_call *call, cgen_type handle) {
    ir_type_id type;
    if (!api_find_type(call->builder, handle, &type)) {
        api_bad_handle(call, "type", "context", handle.id);
        return IR_VOID;
    }
    return type;
}

uint32_t api_symbol(const api_call *call, cgen_symbol handle) {
    uint32_t symbol;
    if (!api_find_symbol(call->builder, handle, &symbol)) {
        api_bad_handle(call, "symbol", "module", handle.id);
        return 0;
    }
    return symbol;
}

bool api_check_flags(const api_call *call, uint64_t flags, uint64_t allowed) {
    if (!ir_flags_are_valid(flags, allowed)) {
        ir_bad_flags(call->builder->context, blame(call).text, flags, allowed);
    }
    return api_is_ok(call);
}

bool api_check_array(const api_call *call, const void *items, size_t count, const char *noun) {
    if (count > INT32_MAX) {
        return api_fail(call, CGEN_ERROR_LIMIT, "there are more than 2^31 - 1 %s", noun);
    }
    if (count && !items) {
        return api_fail(call, CGEN_ERROR_ARGUMENT, "the array of %s is NULL", noun);
    }
    return api_is_ok(call);
}

uint32_t api_list(const api_call *call, const cgen_value *values, size_t count, const char *noun) {
    ir_builder *builder = call->builder;
    if (!api_check_array(call, values, count, noun) || count == 0 ||
        !IR_RESERVE(builder, lists, count + 1)) {
        return 0;
    }
    uint32_t list = builder->lists.count;
    builder->lists.count += (uint32_t)count + 1;
    builder->lists.items[list] = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        builder->lists.items[list + 1 + i] = api_value(call, values[i]);
    }
    return list;
}

typedef struct type_list {
    char text[3 * sizeof(ir_type_text)];
    size_t length;
} type_list;

static void list_type(const api_call *call, type_list *list, ir_ref value) {
    if (list->length < sizeof list->text) {
        list->length += (size_t)snprintf(
            list->text + list->length, sizeof list->text - list->length, "%s%s",
            list->length ? ", " : "", api_describe(call, ir_value_type(call->builder, value)).text);
    }
}

__attribute__((cold)) static bool
fail_typing(const api_call *call, const ir_instruction *instruction, const char *fault) {
    const ir_operation *operation = &ir_operations[instruction->opcode];
    const uint8_t fields[] = {operation->a, operation->b, operation->c};
    const uint32_t contents[] = {instruction->a, instruction->b, instruction->c};
    type_list operands = {.length = 0};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (fields[i] == IR_FIELD_VALUE) {
            list_type(call, &operands, contents[i]);
        } else if (fields[i] == IR_FIELD_LIST) {
            const uint32_t *list = &call->builder->lists.items[contents[i]];
            for (uint32_t item = 1; item <= list[0]; item++) {
                list_type(call, &operands, list[item]);
            }
        }
    }
    return api_fail(call, CGEN_ERROR_TYPE, "%s, in %s(%s) -> %s", fault,
                    ir_opcode_name(instruction->opcode), operands.text,
                    api_describe(call, instruction->type).text);
}

const char *api_typing_fault(const api_call *call, const ir_instruction *instruction) {
    const ir_builder *builder = call->builder;
    const ir_typing_scope scope = {builder->context,     builder->instructions.items,
                                   builder->lists.items, builder->words.items,
                                   builder->signature,   builder->flags};
    return ir_typing_fault(&scope, instruction);
}

bool api_check(const api_call *call, ir_instruction instruction) {
    if (!ir_note_outcome(call->builder, api_is_ok(call))) {
        return false;
    }
    const char *fault = api_typing_fault(call, &instruction);
    return !fault || fail_typing(call, &instruction, fault);
}

ir_ref api_emit(const api_call *call, ir_instruction instruction) {
    if (!api_check(call, instruction)) {
        return 0;
    }
    return ir_emit(call->builder, instruction.opcode, instruction.type, instruction.a,
                   instruction.b, instruction.c);
}

cgen_value api_result(const api_call *call, ir_ref value) {
    if (!ir_note_outcome(call->builder, api_is_ok(call))) {
        return (cgen_value){0};
    }
    return api_handle(call->builder, value);
}

cgen_value api_emit_folding(ir_builder *builder, ir_opcode opcode, ir_type_id type, uint32_t a,
                            uint32_t b, uint32_t c) {
    return api_result(&(api_call){builder, NULL}, ir_emit(builder, opcode, type, a, b, c));
}

cgen_value api_special_pointer(cgen_builder *shell, const char *name, ir_opcode opcode) {
    api_call call;
    if (!api_start_in_block(&call, shell, name)) {
        return (cgen_value){0};
    }
    return api_result(&call, ir_emit(call.builder, opcode, IR_POINTER, 0, 0, 0));
}
