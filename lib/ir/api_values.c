/* Constants, addresses of symbols, and variables. */
#include "ir/api_call.h"
#include "ir/meaning.h"

#include <cgen/builder.h>

#include <string.h>

/* The lane type of a constant of `type`, whose lanes must be of `kind`. */
static ir_type_id lane_type(const api_call *call, ir_type_id type, cgen_kind kind) {
    ir_type_id lane = ir_lane_of(call->builder->context, type)->value_type;
    if (api_layout(call, lane)->kind != kind) {
        api_fail(call, CGEN_ERROR_TYPE, "%s is not %s, or a vector of them",
                 api_describe(call, type).text, kind == CGEN_KIND_FLOAT ? "a float" : "an integer");
    }
    return lane;
}

/* `lane`, or a constant vector of it. The folder declines long vectors, so this does not use it. */
static ir_ref fill_lanes(const api_call *call, ir_type_id type, ir_ref lane) {
    ir_builder *builder = call->builder;
    const ir_type *vector = api_layout(call, type);
    if (vector->kind != CGEN_KIND_VECTOR || !api_is_ok(call)) {
        return lane;
    }
    if (ir_same_value(builder, lane, ir_zero(builder, vector->element))) {
        return ir_zero(builder, type);
    }
    uint64_t count = meaning_word_count(vector);
    if (!IR_RESERVE(builder, words, count)) {
        return 0;
    }
    const ir_instruction *constant = ir_at(builder, lane);
    uint64_t bits = ir_constant_bits(constant);
    const meaning_value operand = {
        api_layout(call, constant->type),
        constant->opcode == IR_CONST ? &bits : &builder->words.items[constant->a]};
    uint32_t start = builder->words.count;
    builder->words.count += (uint32_t)count;
    meaning_apply(builder->context,
                  &(ir_instruction){.opcode = IR_SPLAT, .type = vector->value_type}, NULL, &operand,
                  &builder->words.items[start]);
    return ir_emit(builder, IR_IMAGE, vector->value_type, start, 0, 0);
}

static NEVER_INLINE cgen_value checked_integer(cgen_builder *shell, cgen_type handle, uint64_t bits,
                                               bool is_signed) {
    api_call call;
    if (!api_start(&call, shell, is_signed ? "cgen_const_int" : "cgen_const_uint")) {
        return (cgen_value){0};
    }
    ir_type_id type = api_type(&call, handle), lane = lane_type(&call, type, CGEN_KIND_UINT);
    if (!api_is_ok(&call)) {
        return (cgen_value){0};
    }
    ir_ref value = is_signed ? ir_const_signed(call.builder, lane, (int64_t)bits)
                             : ir_const(call.builder, lane, bits);
    return api_result(&call, fill_lanes(&call, type, value));
}

static ALWAYS_INLINE cgen_value integer(cgen_builder *shell, cgen_type handle, uint64_t bits,
                                        bool is_signed) {
    static const uint64_t masks[] = {[IR_U1] = 1,
                                     [IR_U8] = UINT8_MAX,
                                     [IR_U16] = UINT16_MAX,
                                     [IR_U32] = UINT32_MAX,
                                     [IR_U64] = UINT64_MAX};
    ir_type_id type;
    if (api_is_open(shell) && ir_has_leaf_room(shell->open) &&
        api_find_type(shell->open, handle, &type)) {
        ir_builder *builder = shell->open;
        type = ir_type_of(builder->context, type)->value_type;
        if (api_is_in_register(builder, type, API_INTEGER_CLASSES)) {
            bits &= masks[type];
            return api_handle(builder, ir_share_leaf(builder, IR_CONST, type, (uint32_t)bits,
                                                     (uint32_t)(bits >> 32)));
        }
    }
    return checked_integer(shell, handle, bits, is_signed);
}

cgen_value cgen_const_int(cgen_builder *builder, cgen_type type, int64_t value) {
    return integer(builder, type, (uint64_t)value, true);
}

cgen_value cgen_const_uint(cgen_builder *builder, cgen_type type, uint64_t value) {
    return integer(builder, type, value, false);
}

cgen_value cgen_const_float(cgen_builder *builder, cgen_type type, double value) {
    api_call call;
    if (!api_start(&call, builder, __func__)) {
        return (cgen_value){0};
    }
    ir_type_id whole = api_type(&call, type), lane = lane_type(&call, whole, CGEN_KIND_FLOAT);
    if (!api_is_ok(&call)) {
        return (cgen_value){0};
    }
    uint64_t words[2] = {0};
    memcpy(words, &value, sizeof value);
    if (lane != IR_F64) {
        soft_convert(words, (uint32_t)api_layout(&call, lane)->bits, words, 64);
    }
    return api_result(&call,
                      fill_lanes(&call, whole, ir_const_words(call.builder, lane, words, 2)));
}

cgen_value cgen_const_bits(cgen_builder *builder, cgen_type type, const uint64_t *words,
                           size_t count) {
    api_call call;
    if (!api_start(&call, builder, __func__)) {
        return (cgen_value){0};
    }
    ir_type_id scalar = api_type(&call, type);
    if (!ir_is_bits_kind(api_layout(&call, scalar))) {
        api_fail(&call, CGEN_ERROR_TYPE,
                 "%s is not an integer, a float, a pointer or a packed type",
                 api_describe(&call, scalar).text);
    }
    if (!api_check_array(&call, words, count, "words")) {
        return (cgen_value){0};
    }
    return api_result(&call, ir_const_words(call.builder, scalar, words, (uint32_t)count));
}

static ir_ref read_scalar(const api_call *call, ir_type_id type, const void *bytes) {
    cgen_context *context = call->builder->context;
    const ir_type *layout = api_layout(call, type);
    arena_mark mark = arena_save(&context->scratch);
    uint32_t count = (uint32_t)meaning_word_count(layout);
    uint64_t *words = ARENA_ZEROED(&context->scratch, uint64_t, count);
    ir_ref value = 0;
    if (words) {
        meaning_load(context, layout, words, bytes, layout->size);
        value = ir_const_words(call->builder, type, words, count);
    }
    arena_restore(&context->scratch, mark);
    return value;
}

/* A type that values can have, or void. */
static ir_type_id constant_type(const api_call *call, cgen_type handle) {
    ir_type_id type = api_type(call, handle);
    if (api_layout(call, type)->kind == CGEN_KIND_SIGNATURE) {
        api_fail(call, CGEN_ERROR_TYPE, "no value is of the signature %s",
                 api_describe(call, type).text);
        return IR_VOID;
    }
    return type;
}

cgen_value cgen_const_bytes(cgen_builder *builder, cgen_type type, const void *bytes, size_t size) {
    api_call call;
    if (!api_start(&call, builder, __func__)) {
        return (cgen_value){0};
    }
    ir_type_id id = constant_type(&call, type);
    const ir_type *layout = api_layout(&call, id);
    if (size != layout->size) {
        api_fail(&call, CGEN_ERROR_ARGUMENT, "%s takes %llu bytes, not %zu",
                 api_describe(&call, id).text, (unsigned long long)layout->size, size);
    }
    if (!api_check_array(&call, bytes, size, "bytes")) {
        return (cgen_value){0};
    }
    if (size == 0) {
        return api_result(&call, ir_zero(call.builder, id));
    }
    if (ir_is_bits_kind(layout)) {
        return api_result(&call, read_scalar(&call, id, bytes));
    }
    uint32_t start = ir_emit_words(call.builder, bytes, size);
    return api_result(&call, ir_emit(call.builder, IR_IMAGE, layout->value_type, start, 0, 0));
}

static NEVER_INLINE cgen_value checked_zero(cgen_builder *shell, cgen_type type) {
    api_call call;
    if (!api_start(&call, shell, "cgen_const_zero")) {
        return (cgen_value){0};
    }
    return api_result(&call, ir_zero(call.builder, constant_type(&call, type)));
}

cgen_value cgen_const_zero(cgen_builder *builder, cgen_type type) {
    ir_type_id id;
    if (api_is_open(builder) && ir_has_leaf_room(builder->open) &&
        api_find_type(builder->open, type, &id) && id < IR_F80 &&
        api_is_in_register(builder->open, id, API_SCALAR_CLASSES)) {
        return api_handle(builder->open, ir_share_leaf(builder->open, IR_CONST, id, 0, 0));
    }
    return checked_zero(builder, type);
}

static bool is_thread_local(const ir_builder *builder, uint32_t symbol) {
    return (builder->module->symbols.items[symbol].flags & CGEN_THREAD_LOCAL) != 0;
}

static NEVER_INLINE cgen_value checked_address(cgen_builder *shell, cgen_symbol handle) {
    api_call call;
    if (!api_start(&call, shell, "cgen_address")) {
        return (cgen_value){0};
    }
    uint32_t symbol = api_symbol(&call, handle);
    bool is_computed = is_thread_local(call.builder, symbol) && api_check_block_is_open(&call);
    return api_result(&call, ir_emit(call.builder, is_computed ? IR_THREAD_LOCAL : IR_SYMBOL,
                                     IR_POINTER, symbol, 0, 0));
}

cgen_value cgen_address(cgen_builder *builder, cgen_symbol symbol) {
    uint32_t index;
    if (api_is_open(builder) && ir_has_leaf_room(builder->open) &&
        api_find_symbol(builder->open, symbol, &index) && !is_thread_local(builder->open, index)) {
        return api_handle(builder->open,
                          ir_share_leaf(builder->open, IR_SYMBOL, IR_POINTER, index, 0));
    }
    return checked_address(builder, symbol);
}

cgen_variable cgen_variable_new(cgen_builder *builder, cgen_type type) {
    api_call call;
    if (!api_start(&call, builder, __func__)) {
        return (cgen_variable){0};
    }
    ir_type_id id = api_layout(&call, api_type(&call, type))->value_type;
    ir_ref variable = api_emit(&call, (ir_instruction){.opcode = IR_VARIABLE, .type = id});
    return (cgen_variable){variable ? call.builder->variable_base + variable : 0};
}

static ALWAYS_INLINE bool find_variable(const ir_builder *builder, cgen_variable handle,
                                        ir_ref *variable) {
    uint64_t index = handle.id - builder->variable_base;
    *variable = (ir_ref)index;
    return LIKELY(index < builder->instructions.count &&
                  ir_at(builder, *variable)->opcode == IR_VARIABLE);
}

/* cgen_set() or cgen_get(). */
static NEVER_INLINE cgen_value checked_access(cgen_builder *shell, cgen_variable handle,
                                              bool is_set, cgen_value value) {
    api_call call;
    ir_ref variable;
    if (!api_start_in_block(&call, shell, is_set ? "cgen_set" : "cgen_get")) {
        return (cgen_value){0};
    }
    if (!find_variable(call.builder, handle, &variable)) {
        api_bad_handle(&call, "variable", "function", handle.id);
        return (cgen_value){0};
    }
    ir_type_id type = ir_value_type(call.builder, variable);
    if (!is_set) {
        return api_result(&call, ir_emit(call.builder, IR_GET, type, variable, 0, 0));
    }
    ir_ref assigned = api_typed_value(&call, value, type, "the value");
    return api_result(&call, ir_emit(call.builder, IR_SET, IR_VOID, variable, assigned, 0));
}

/* A variable of a type that the target lacks is noted as a leaf, so these two need not look. */
cgen_value cgen_get(cgen_builder *builder, cgen_variable variable) {
    ir_ref found;
    if (api_can_append(builder) && find_variable(builder->open, variable, &found)) {
        ir_builder *open = builder->open;
        return api_handle(open, ir_append(open, IR_GET, ir_value_type(open, found), found, 0, 0));
    }
    return checked_access(builder, variable, false, (cgen_value){0});
}

void cgen_set(cgen_builder *builder, cgen_variable variable, cgen_value value) {
    ir_ref found, assigned;
    if (api_can_append(builder) && find_variable(builder->open, variable, &found) &&
        api_find_typed(builder->open, value, ir_value_type(builder->open, found), &assigned)) {
        ir_append(builder->open, IR_SET, IR_VOID, found, assigned, 0);
    } else {
        checked_access(builder, variable, true, value);
    }
}
