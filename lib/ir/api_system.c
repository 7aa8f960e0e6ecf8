/* The calls of cgen/firmware.h that go into a module. */
#include "ir/api_call.h"
#include "ir/system.h"
#include "support/text.h"

#include <cgen/firmware.h>
#include <stdio.h>
#include <string.h>

static const char needs_bare_target[] = "only a target without an operating system has this";

const ir_system *ir_require_system(cgen_context *context, const char *call) {
    if (!ir_context_is_ready(context)) {
        return NULL;
    }
    if (!context->target.system) {
        error_set(&context->error, CGEN_ERROR_UNSUPPORTED, "%s: %s, and %s has one", call,
                  needs_bare_target, context->target_name);
    }
    return context->target.system;
}

uint32_t cgen_register_number(cgen_context *context, const char *name) {
    const ir_system *system = ir_require_system(context, __func__);
    if (!system) {
        return 0;
    }
    name = name ? name : "";
    char known[320];
    text_writer writer = text_into(known, sizeof known);
    for (const ir_special_register *row = system->registers; row->name[0]; row++) {
        if (strcmp(row->name, name) == 0) {
            return row->number;
        }
        text_format(&writer, " %s", row->name);
    }
    text_terminate(&writer);
    error_set(&context->error, CGEN_ERROR_ARGUMENT, "%s: unknown register \"%s\"; known are:%s",
              __func__, text_excerpt_of(name, strlen(name)).text, known);
    return 0;
}

const char *ir_system_fault(const cgen_context *context, const ir_instruction *instruction) {
    const ir_system *system = context->target.system;
    if (!system || instruction->opcode == IR_WAIT) {
        return system ? NULL : needs_bare_target;
    }
    uint32_t number = instruction->b;
    if (number < system->readable_count) {
        bool is_allowed =
            instruction->opcode == IR_READ_REGISTER || number < system->writable_count;
        return is_allowed ? NULL : "the register is read-only";
    }
    for (const ir_special_register *row = system->registers; row->name[0]; row++) {
        if (row->number == number) {
            return NULL;
        }
    }
    return "the target has no register of that number";
}

static cgen_value operate(cgen_builder *shell, const char *name, ir_opcode opcode, uint32_t number,
                          cgen_value value) {
    api_call call;
    if (!api_start_in_block(&call, shell, name)) {
        return (cgen_value){0};
    }
    ir_type_id word = ir_word_type(call.builder->context);
    ir_instruction made = {opcode, opcode == IR_READ_REGISTER ? word : IR_VOID, 0, number, 0};
    const char *fault = ir_system_fault(call.builder->context, &made);
    if (fault) {
        api_fail(&call, CGEN_ERROR_UNSUPPORTED, "%s", fault);
    } else if (opcode == IR_WRITE_REGISTER) {
        made.a = api_typed_value(&call, value, word, "the value");
    }
    return api_result(&call, api_emit(&call, made));
}

cgen_value cgen_read_register(cgen_builder *builder, uint32_t number) {
    return operate(builder, __func__, IR_READ_REGISTER, number, (cgen_value){0});
}

void cgen_write_register(cgen_builder *builder, uint32_t number, cgen_value value) {
    operate(builder, __func__, IR_WRITE_REGISTER, number, value);
}

void cgen_wait_for_interrupt(cgen_builder *builder) {
    operate(builder, __func__, IR_WAIT, 0, (cgen_value){0});
}

ir_handler_name ir_name_handler(uint32_t interrupt) {
    ir_handler_name name = {"__cgen_fault_handler"};
    if (interrupt != CGEN_FAULT) {
        (void)snprintf(name.text, sizeof name.text, "__cgen_interrupt_%u", (unsigned)interrupt);
    }
    return name;
}

void cgen_set_interrupt_handler(cgen_module *module, cgen_symbol function, uint32_t interrupt) {
    uint32_t index =
        ir_module_may_change(module, __func__) ? ir_check_symbol(module, __func__, function) : 0;
    const ir_system *system = index ? ir_require_system(module->context, __func__) : NULL;
    if (!system) {
        return;
    }
    cgen_context *context = module->context;
    cgen_type plain = cgen_signature(context, cgen_void(context), NULL, 0, 0);
    const ir_symbol *symbol = &module->symbols.items[index];
    ir_handler_name name = ir_name_handler(interrupt);
    if (symbol->kind != IR_SYMBOL_FUNCTION || symbol->signature != plain.id - context->type_base) {
        error_set(&context->error, CGEN_ERROR_TYPE,
                  "%s: \"%s\" is not a function with no parameter and no result", __func__,
                  ir_symbol_describe(module, index).text);
    } else if (interrupt != CGEN_FAULT &&
               (interrupt < system->first_interrupt || interrupt >= system->interrupt_limit)) {
        error_set(&context->error, CGEN_ERROR_UNSUPPORTED,
                  "%s: the target's interrupts go from %d to %d", __func__, system->first_interrupt,
                  system->interrupt_limit - 1);
    } else if (ir_find_symbol(module, name.text)) {
        error_set(&context->error, CGEN_ERROR_SYMBOL, "%s: that interrupt already has a handler",
                  __func__);
    }
    cgen_define_alias(module, cgen_declare_function(module, name.text, plain, CGEN_EXPORT),
                      function, 0);
}
