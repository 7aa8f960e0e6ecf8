/* When a call can take its caller's place. Every convention here has the caller pop the stack
 * arguments, so the callee's have to fit where the caller's own came in. */
#include "ir/tail_call.h"

enum {
    SURE_STACK_ALIGNMENT = 8
};

static bool returns_address(const cgen_context *context, const ir_function *function) {
    const ir_abi *abi = ir_type_of(context, function->signature)->abi;
    return (function->flags & IR_FUNCTION_PARTS) && abi->result_count &&
           abi->results[0].kind == IR_PART_RESULT;
}

bool ir_is_in_tail_position(const cgen_context *context, const ir_function *function, ir_ref call) {
    const ir_instruction *instructions = function->instructions;
    ir_ref next = call + 1;
    while (instructions[next].opcode == IR_RESULT) {
        next++;
    }
    if (instructions[next].opcode != IR_RETURN) {
        return false;
    }
    ir_span values = ir_list(function, &instructions[next]);
    for (uint32_t i = 0; i < values.count; i++) {
        const ir_instruction *value = &instructions[values.items[i]];
        bool is_part = value->opcode == IR_RESULT && value->a == call && value->b == i;
        if (!is_part && (values.items[i] != call || i != 0)) {
            return returns_address(context, function);
        }
    }
    return true;
}

static bool is_same_part(const ir_part *own, const ir_part *other) {
    return own->kind == other->kind && own->type == other->type &&
           own->location == other->location && own->offset == other->offset &&
           own->size == other->size &&
           (own->extension == IR_EXTEND_NONE || own->extension == other->extension);
}

static bool has_same_results(const ir_abi *caller, const ir_abi *callee) {
    if (ir_has_hidden_result(caller) != ir_has_hidden_result(callee)) {
        return false;
    }
    /* A result that nobody wants may stay in its register, but not on a stack of floats. */
    for (uint32_t i = 0; i < callee->result_count; i++) {
        if (i < caller->result_count ? !is_same_part(&caller->results[i], &callee->results[i])
                                     : callee->results[i].type == IR_F80) {
            return false;
        }
    }
    return caller->result_count <= callee->result_count;
}

const char *ir_tail_call_fault(const ir_abi *caller, const ir_abi *callee) {
    if (!has_same_results(caller, callee)) {
        return "the callee returns its result in another way";
    }
    if (callee->stack_size > caller->stack_size) {
        return "the callee takes more arguments on the stack than the caller was given";
    }
    if (callee->stack_size &&
        callee->stack_alignment > max_u32(caller->stack_alignment, SURE_STACK_ALIGNMENT)) {
        return "the callee's stack arguments are more aligned than the caller's";
    }
    return NULL;
}

void ir_refuse_tail_call(const cgen_module *module, const ir_function *function, ir_ref call,
                         const char *fault) {
    const ir_instruction *callee = &function->instructions[function->instructions[call].a];
    error_set(&module->context->error, CGEN_ERROR_UNSUPPORTED,
              "cgen_compile: function %s cannot make its tail call of %s: %s",
              ir_symbol_describe(module, function->symbol).text,
              callee->opcode == IR_SYMBOL ? ir_symbol_describe(module, callee->a).text
                                          : "a pointer",
              fault);
}
