/* Calls, and the inside of variadic functions. */
#include "ir/api_call.h"

#include <cgen/calls.h>

static bool returns_twice(const ir_builder *builder, const ir_instruction *callee) {
    return callee->opcode == IR_SYMBOL &&
           (builder->module->symbols.items[callee->a].flags & CGEN_RETURNS_TWICE);
}

static void check_arguments(const api_call *call, const ir_type *signature, uint32_t list) {
    const ir_builder *builder = call->builder;
    const uint32_t *arguments = &builder->lists.items[list];
    if (arguments[0] != signature->count) {
        bool has_extras = (signature->flags & CGEN_VARIADIC) && arguments[0] > signature->count;
        api_fail(call, CGEN_ERROR_TYPE, "the callee takes %u arguments, not %u%s",
                 (unsigned)signature->count, (unsigned)arguments[0],
                 has_extras ? "; extra ones need their types stated" : "");
    }
    for (uint32_t i = 0; i < arguments[0] && api_is_ok(call); i++) {
        ir_type_id wanted = ir_param_type(builder->context, signature, i);
        ir_type_id actual = ir_value_type(builder, arguments[i + 1]);
        if (actual != wanted) {
            api_fail(call, CGEN_ERROR_TYPE, "argument %u must be %s, but is %s", (unsigned)i,
                     api_describe(call, wanted).text, api_describe(call, actual).text);
        }
    }
}

static void check_tail_call(const api_call *call, const ir_type *signature, bool is_repeated) {
    ir_type_id own = api_layout(call, call->builder->signature)->element;
    if (signature->element != own) {
        api_fail(call, CGEN_ERROR_TYPE, "a tail call must return %s, as its function does, not %s",
                 api_describe(call, own).text, api_describe(call, signature->element).text);
    }
    if (is_repeated) {
        api_fail(call, CGEN_ERROR_ARGUMENT, "a call that returns twice cannot be a tail call");
    }
}

static cgen_value make_call(const api_call *call, ir_type_id signature, ir_ref callee,
                            const cgen_value *arguments, size_t count, uint64_t flags) {
    ir_builder *builder = call->builder;
    const ir_type *layout = api_layout(call, signature);
    if (layout->kind != CGEN_KIND_SIGNATURE) {
        api_fail(call, CGEN_ERROR_TYPE, "%s is not a signature",
                 api_describe(call, signature).text);
    }
    if (!api_check_flags(call, flags, CGEN_RETURNS_TWICE | CGEN_TAIL_CALL)) {
        return api_result(call, 0);
    }
    uint32_t list = api_list(call, arguments, count, "arguments");
    check_arguments(call, layout, list);
    bool is_repeated =
        (flags & CGEN_RETURNS_TWICE) || returns_twice(builder, ir_at(builder, callee));
    uint32_t call_flags = is_repeated ? IR_CALL_RETURNS_TWICE : 0;
    if (flags & CGEN_TAIL_CALL) {
        check_tail_call(call, layout, is_repeated);
        call_flags = IR_CALL_TAIL;
    }
    ir_type_id type = api_layout(call, layout->element)->value_type;
    ir_ref made =
        ir_emit(builder, IR_CALL, type, callee, list, ir_call_word(signature, call_flags));
    if (call_flags == IR_CALL_TAIL) {
        ir_terminate(builder, IR_RETURN, 0, ir_emit_list(builder, &made, type != IR_VOID), 0, NULL,
                     0);
    }
    return api_result(call, made);
}

/* Gives the address of the function `handle`, and sets `*signature`. */
static ir_ref function_address(const api_call *call, cgen_symbol handle, ir_type_id *signature) {
    const cgen_module *module = call->builder->module;
    uint32_t symbol = api_symbol(call, handle);
    if (module->symbols.items[symbol].kind != IR_SYMBOL_FUNCTION) {
        api_fail(call, CGEN_ERROR_SYMBOL, "'%s' is not a function",
                 ir_symbol_describe(module, symbol).text);
    }
    *signature = module->symbols.items[symbol].signature;
    return ir_emit(call->builder, IR_SYMBOL, IR_POINTER, symbol, 0, 0);
}

/* Stores the arguments of a call that needs no pass, and gives their list; else gives 0. */
static ALWAYS_INLINE uint32_t store_plain_arguments(ir_builder *builder, const ir_type *signature,
                                                    const cgen_value *arguments, size_t count) {
    const ir_abi *abi = signature->abi;
    if (UNLIKELY(!abi || !abi->is_direct || count != signature->count || (count && !arguments)) ||
        !IR_HAS_SPACE(builder, lists, count + 1)) {
        return 0;
    }
    uint32_t list = builder->lists.count;
    uint32_t *place = &builder->lists.items[list];
    const ir_part *parts = abi->params;
    for (size_t i = 0; i < count; i++) {
        ir_ref argument;
        if (!api_find_typed(builder, arguments[i], parts[i].type, &argument)) {
            return 0;
        }
        place[i + 1] = argument;
    }
    *place = (uint32_t)count;
    builder->lists.count = list + (uint32_t)count + 1;
    return list;
}

static ALWAYS_INLINE cgen_value append_call(ir_builder *builder, ir_type_id signature,
                                            ir_ref callee, uint32_t list) {
    const cgen_context *context = builder->context;
    ir_type_id result = ir_type_of(context, ir_type_of(context, signature)->element)->value_type;
    return api_handle(
        builder, ir_append(builder, IR_CALL, result, callee, list, ir_call_word(signature, 0)));
}

static NEVER_INLINE cgen_value checked_call(cgen_builder *shell, cgen_symbol function,
                                            const cgen_value *arguments, size_t count,
                                            uint64_t flags) {
    api_call call;
    if (!api_start_in_block(&call, shell, "cgen_call")) {
        return (cgen_value){0};
    }
    ir_type_id signature;
    ir_ref callee = function_address(&call, function, &signature);
    return make_call(&call, signature, callee, arguments, count, flags);
}

cgen_value cgen_call(cgen_builder *builder, cgen_symbol function, const cgen_value *arguments,
                     size_t count, uint64_t flags) {
    uint32_t index;
    /* The address may be a new leaf, so there must be room for two. */
    if (api_is_open(builder) &&
        LIKELY(builder->open->instructions.count + 1 < builder->open->limit && flags == 0) &&
        api_find_symbol(builder->open, function, &index)) {
        ir_builder *open = builder->open;
        const ir_symbol *symbol = &open->module->symbols.items[index];
        if (LIKELY(symbol->kind == IR_SYMBOL_FUNCTION && !(symbol->flags & CGEN_RETURNS_TWICE))) {
            ir_type_id signature = symbol->signature;
            uint32_t list =
                store_plain_arguments(open, ir_type_of(open->context, signature), arguments, count);
            if (list) {
                return append_call(open, signature,
                                   ir_share_leaf(open, IR_SYMBOL, IR_POINTER, index, 0), list);
            }
        }
    }
    return checked_call(builder, function, arguments, count, flags);
}

/* The signature of one call to a variadic function, with `count` arguments in all. */
static ir_type_id extend(const api_call *call, ir_type_id signature, const cgen_type *extra_types,
                         size_t count) {
    cgen_context *context = call->builder->context;
    const ir_type *layout = api_layout(call, signature);
    if (!(layout->flags & CGEN_VARIADIC)) {
        api_fail(call, CGEN_ERROR_TYPE, "the callee is not variadic: its signature is %s",
                 api_describe(call, signature).text);
    }
    size_t extra_count = count > layout->count ? count - (size_t)layout->count : 0;
    if (!api_check_array(call, extra_types, extra_count, "extra types")) {
        return signature;
    }
    for (size_t i = 0; i < extra_count; i++) {
        ir_type_id extra = api_type(call, extra_types[i]);
        if (!ir_is_value_kind(api_layout(call, extra))) {
            api_fail(call, CGEN_ERROR_TYPE, "an argument cannot be of type %s",
                     api_describe(call, extra).text);
        }
    }
    cgen_type extended = cgen_signature_extend(context, ir_type_handle(context, signature),
                                               extra_types, NULL, extra_count);
    return api_type(call, extended);
}

cgen_value cgen_call_variadic(cgen_builder *builder, cgen_symbol function,
                              const cgen_value *arguments, size_t count,
                              const cgen_type *extra_types, uint64_t flags) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__)) {
        return (cgen_value){0};
    }
    ir_type_id signature;
    ir_ref callee = function_address(&call, function, &signature);
    return make_call(&call, extend(&call, signature, extra_types, count), callee, arguments, count,
                     flags);
}

static NEVER_INLINE cgen_value checked_indirect(cgen_builder *shell, cgen_type signature,
                                                cgen_value callee, const cgen_value *arguments,
                                                size_t count, uint64_t flags) {
    api_call call;
    if (!api_start_in_block(&call, shell, "cgen_call_indirect")) {
        return (cgen_value){0};
    }
    ir_type_id type = api_type(&call, signature);
    return make_call(&call, type, api_typed_value(&call, callee, IR_POINTER, "the callee"),
                     arguments, count, flags);
}

cgen_value cgen_call_indirect(cgen_builder *builder, cgen_type signature, cgen_value callee,
                              const cgen_value *arguments, size_t count, uint64_t flags) {
    ir_type_id type;
    ir_ref address;
    if (api_can_append(builder) && LIKELY(flags == 0) &&
        api_find_type(builder->open, signature, &type) &&
        api_find_typed(builder->open, callee, IR_POINTER, &address) &&
        LIKELY(!returns_twice(builder->open, ir_at(builder->open, address)))) {
        ir_builder *open = builder->open;
        uint32_t list =
            store_plain_arguments(open, ir_type_of(open->context, type), arguments, count);
        if (list) {
            return append_call(open, type, address, list);
        }
    }
    return checked_indirect(builder, signature, callee, arguments, count, flags);
}

void cgen_va_start(cgen_builder *builder, cgen_value list) {
    api_call call;
    if (api_start_in_block(&call, builder, __func__)) {
        api_emit(&call, (ir_instruction){.opcode = IR_VA_START, .a = api_value(&call, list)});
    }
}

cgen_value cgen_va_arg(cgen_builder *builder, cgen_type type, cgen_value list) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__)) {
        return (cgen_value){0};
    }
    ir_type_id declared = api_type(&call, type);
    const ir_instruction made = {IR_VA_ARG, api_layout(&call, declared)->value_type,
                                 api_value(&call, list), 0, declared};
    return api_result(&call, api_emit(&call, made));
}

void cgen_va_copy(cgen_builder *builder, cgen_value destination, cgen_value source) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__)) {
        return;
    }
    cgen_context *context = call.builder->context;
    ir_ref to = api_pointer(&call, destination), from = api_pointer(&call, source);
    ir_type_id list = context->target.convention->va_list_type(context);
    ir_ref size = ir_const(call.builder, ir_word_type(context), api_layout(&call, list)->size);
    ir_block_memory(call.builder, IR_MEMCPY, to, from, size, api_access_flags(&call, list, 0));
}

cgen_value cgen_frame_address(cgen_builder *builder) {
    return api_special_pointer(builder, __func__, IR_FRAME_ADDRESS);
}

cgen_value cgen_return_address(cgen_builder *builder) {
    return api_special_pointer(builder, __func__, IR_RETURN_ADDRESS);
}
