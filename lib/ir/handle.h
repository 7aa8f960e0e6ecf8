/* Turning the API's handles into indices, and back.
 *
 * An id is its owner's base plus an index. A base is a stamp: its low 32 bits are zero, and its
 * high ones differ between owners and after a reset. So one subtraction and one comparison refuse
 * the zero handle, a stale one and a foreign one. `call` is the API function's name. */
#ifndef IR_HANDLE_H
#define IR_HANDLE_H

#include "ir/module.h"

/* Starts the stamps where another context's, or an earlier one's at this address, hardly are. */
void ir_seed_stamps(cgen_context *context);

/* A base for a new owner. Never zero. */
static inline uint64_t ir_new_stamp(cgen_context *context) {
    const uint64_t step = UINT64_C(1) << 32;
    uint64_t stamp = context->last_stamp + step;
    context->last_stamp = stamp ? stamp : step;
    return context->last_stamp;
}

/* Records a CGEN_ERROR_HANDLE for a `noun`, such as "type", that is not of this `owner`. */
__attribute__((cold)) void ir_bad_handle(cgen_context *context, const char *call, const char *noun,
                                         const char *owner, uint64_t id);

/* Records why ir_flags_are_valid() refused. */
__attribute__((cold)) void ir_bad_flags(cgen_context *context, const char *call, uint64_t flags,
                                        uint64_t allowed);

static inline cgen_type ir_type_handle(const cgen_context *context, ir_type_id type) {
    return (cgen_type){context->type_base + type};
}

static inline cgen_symbol ir_symbol_handle(const cgen_module *module, uint32_t symbol) {
    return (cgen_symbol){symbol ? module->symbol_base + symbol : 0};
}

static inline cgen_file ir_file_handle(const cgen_module *module, uint32_t file) {
    return (cgen_file){module->file_base + file};
}

/* Sets `*type`, or gives false with an error. */
static inline bool ir_check_type(cgen_context *context, const char *call, cgen_type handle,
                                 ir_type_id *type) {
    uint64_t index = handle.id - context->type_base;
    if (UNLIKELY(index >= context->types.count)) {
        ir_bad_handle(context, call, "type", "context", handle.id);
        return false;
    }
    *type = (ir_type_id)index;
    return true;
}

/* The symbol, or 0 with an error. */
static inline uint32_t ir_check_symbol(const cgen_module *module, const char *call,
                                       cgen_symbol handle) {
    uint64_t index = handle.id - module->symbol_base;
    if (UNLIKELY(index - 1 >= module->symbols.count - 1)) {
        ir_bad_handle(module->context, call, "symbol", "module", handle.id);
        return 0;
    }
    return (uint32_t)index;
}

/* Sets `*file`, or gives false with an error. */
static inline bool ir_check_file(const cgen_module *module, const char *call, cgen_file handle,
                                 uint32_t *file) {
    uint64_t index = handle.id - module->file_base;
    if (UNLIKELY(index >= module->files.count)) {
        ir_bad_handle(module->context, call, "file", "module", handle.id);
        return false;
    }
    *file = (uint32_t)index;
    return true;
}

/* ir_flags_are_valid(), with an error. */
static inline bool ir_check_flags(cgen_context *context, const char *call, uint64_t flags,
                                  uint64_t allowed) {
    if (UNLIKELY(!ir_flags_are_valid(flags, allowed))) {
        ir_bad_flags(context, call, flags, allowed);
        return false;
    }
    return true;
}

#endif
