/* What the builder's API calls share.
 *
 * A common call first tries a fast path, which tests for the plain case and appends at once. It
 * reports nothing: at the first doubt it hands over to the checked path, which does the whole job.
 *
 * The checked path runs straight through. After a failed check the helpers give value 0 or void,
 * which are harmless, and the first error is the one that stands. */
#ifndef IR_API_CALL_H
#define IR_API_CALL_H

#include "ir/builder_append.h"
#include "ir/handle.h"
#include "ir/legality.h"
#include "ir/typing.h"

/* It lives in its module's storage, so that a call after the function's end finds it. */
struct cgen_builder {
    ir_builder *open; /* NULL once the function has ended */
    cgen_module *module;
    cgen_builder *previous, *next; /* among the module's open builders */
    uint32_t symbol;
    uint32_t scope; /* see api_current_scope() */
    bool ended_in_failure;
};

/* Ends the builder, and leaves its function in `state`. */
void api_close(cgen_builder *shell, ir_symbol_state state);

/* The scope of what the builder makes next, in a module with debug information. */
uint32_t api_current_scope(cgen_builder *shell);

enum {
    API_INTEGER_CLASSES = IR_CLASS_BIT(IR_U1) | IR_CLASS_BIT(IR_U8) | IR_CLASS_BIT(IR_U16) |
                          IR_CLASS_BIT(IR_U32) | IR_CLASS_BIT(IR_U64),
    API_FLOAT_CLASSES = IR_CLASS_BIT(IR_F16) | IR_CLASS_BIT(IR_F32) | IR_CLASS_BIT(IR_F64) |
                        IR_CLASS_BIT(IR_F80) | IR_CLASS_BIT(IR_F128),
    API_SCALAR_CLASSES = API_INTEGER_CLASSES | API_FLOAT_CLASSES | IR_CLASS_BIT(IR_POINTER)
};

/* The fast path. Each test gives true in the plain case. */

static ALWAYS_INLINE bool api_is_open(const cgen_builder *shell) {
    return LIKELY(shell && shell->open && !ir_failed(shell->open->context));
}

static ALWAYS_INLINE bool api_can_append(const cgen_builder *shell) {
    return api_is_open(shell) && ir_has_room(shell->open);
}

static ALWAYS_INLINE bool api_find_value(const ir_builder *builder, cgen_value handle,
                                         ir_ref *value) {
    uint64_t index = handle.id - builder->value_base;
    *value = (ir_ref)index;
    /* Variables are numbered among the values, so a handle that is off by a little may name one. */
    return LIKELY(index < builder->instructions.count &&
                  ir_at(builder, *value)->opcode != IR_VARIABLE);
}

static ALWAYS_INLINE bool api_find_typed(const ir_builder *builder, cgen_value handle,
                                         ir_type_id type, ir_ref *value) {
    return api_find_value(builder, handle, value) && LIKELY(ir_value_type(builder, *value) == type);
}

static ALWAYS_INLINE bool api_find_block(const ir_builder *builder, cgen_block handle,
                                         uint32_t *block) {
    uint64_t index = handle.id - builder->block_base;
    *block = (uint32_t)index;
    return LIKELY(index < builder->blocks.count);
}

static ALWAYS_INLINE bool api_find_type(const ir_builder *builder, cgen_type handle,
                                        ir_type_id *type) {
    uint64_t index = handle.id - builder->context->type_base;
    *type = (ir_type_id)index;
    return LIKELY(index < builder->context->types.count);
}

static ALWAYS_INLINE bool api_find_symbol(const ir_builder *builder, cgen_symbol handle,
                                          uint32_t *symbol) {
    uint64_t index = handle.id - builder->module->symbol_base;
    *symbol = (uint32_t)index;
    return LIKELY(index != 0 && index < builder->module->symbols.count);
}

/* Whether the value type `type` is of one of `classes`, and lives in a register. */
static ALWAYS_INLINE bool api_is_in_register(const ir_builder *builder, ir_type_id type,
                                             ir_class_set classes) {
    return LIKELY(ir_type_is_in(type, builder->context->target.register_classes & classes));
}

/* The same, and the target has `opcode` for it. */
static ALWAYS_INLINE bool api_is_native(const ir_builder *builder, ir_opcode opcode,
                                        ir_type_id type, ir_class_set classes) {
    return api_is_in_register(builder, type, builder->context->target.native[opcode] & classes);
}

static ALWAYS_INLINE cgen_value api_handle(const ir_builder *builder, ir_ref value) {
    return (cgen_value){builder->value_base + value};
}

/* Makes an instruction that has passed its checks, but may fold. */
cgen_value api_emit_folding(ir_builder *builder, ir_opcode opcode, ir_type_id type, uint32_t a,
                            uint32_t b, uint32_t c);

/* The checked path. */

typedef struct api_call {
    ir_builder *builder;
    const char *name;
} api_call;

/* Whether the call may go ahead. The second is for one that adds to the current block. */
bool api_start(api_call *call, cgen_builder *shell, const char *name);
bool api_start_in_block(api_call *call, cgen_builder *shell, const char *name);
bool api_check_block_is_open(const api_call *call);

static inline bool api_is_ok(const api_call *call) {
    return !ir_failed(call->builder->context);
}

/* Records an error that names the call and the function. Gives false. */
__attribute__((cold, format(printf, 3, 4))) bool
api_fail(const api_call *call, cgen_error_code code, const char *format, ...);
/* Records that the handle of a `noun` is not of this `owner`. */
__attribute__((cold)) void api_bad_handle(const api_call *call, const char *noun, const char *owner,
                                          uint64_t id);

ir_ref api_value(const api_call *call, cgen_value handle);
/* A value that must have `type`, which may be signed. `role` names it in the message. */
ir_ref api_typed_value(const api_call *call, cgen_value handle, ir_type_id type, const char *role);

static inline ir_ref api_pointer(const api_call *call, cgen_value handle) {
    return api_typed_value(call, handle, IR_POINTER, "the address");
}

uint32_t api_block(const api_call *call, cgen_block handle);
ir_type_id api_type(const api_call *call, cgen_type handle);
uint32_t api_symbol(const api_call *call, cgen_symbol handle);
bool api_check_flags(const api_call *call, uint64_t flags, uint64_t allowed);
/* Checks that `items` is not NULL unless `count` is 0, and that a list can be so long. */
bool api_check_array(const api_call *call, const void *items, size_t count, const char *noun);
/* Checks that `type` has a member `index`. */
bool api_check_member(const api_call *call, ir_type_id type, uint64_t index);
/* Stores values for a LIST field. */
uint32_t api_list(const api_call *call, const cgen_value *values, size_t count, const char *noun);

static inline const ir_type *api_layout(const api_call *call, ir_type_id type) {
    return ir_type_of(call->builder->context, type);
}

static inline ir_type_text api_describe(const api_call *call, ir_type_id type) {
    return ir_type_describe(call->builder->context, type);
}

/* ir_typing_fault() of an instruction about to be made. */
const char *api_typing_fault(const api_call *call, const ir_instruction *instruction);
/* Whether nothing has failed, and `instruction` is well typed. */
bool api_check(const api_call *call, ir_instruction instruction);
/* Makes `instruction` if api_check() passes. */
ir_ref api_emit(const api_call *call, ir_instruction instruction);
/* Ends the call: gives the handle of `value`, or an invalid one if anything failed. */
cgen_value api_result(const api_call *call, ir_ref value);

/* The whole of a call whose operation has no operands and gives a pointer. */
cgen_value api_special_pointer(cgen_builder *shell, const char *name, ir_opcode opcode);
/* The flags of an access to a `type`, from checked public ones. */
uint32_t api_access_flags(const api_call *call, ir_type_id type, uint64_t flags);
/* The IR's opcode for the public `op`, or IR_NONE. */
ir_opcode api_opcode(cgen_op op);

#endif
