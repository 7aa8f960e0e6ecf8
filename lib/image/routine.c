/* See image/routine.h. */
#include "image/routine.h"

routine routine_for(cgen_module *module) {
    cgen_context *context = cgen_module_context(module);
    return (routine){context,           module, NULL, cgen_usize(context), cgen_ptr(context),
                     cgen_void(context)};
}

cgen_symbol routine_begin(routine *self, const char *name, uint64_t flags, cgen_type result,
                          const cgen_type types[5]) {
    size_t count = 0;
    while (count < 5 && types[count].id) {
        count++;
    }
    cgen_type signature = cgen_signature(self->context, result, types, count, 0);
    cgen_symbol symbol = cgen_declare_function(self->module, name, signature, CGEN_EXPORT | flags);
    self->builder = cgen_function_begin(self->module, symbol);
    return symbol;
}

void routine_end(const routine *self, cgen_value value) {
    if (value.id) {
        cgen_ret(self->builder, value);
    } else {
        cgen_ret_void(self->builder);
    }
    cgen_function_end(self->builder);
}

cgen_value routine_word(const routine *self, int64_t value) {
    return cgen_const_int(self->builder, self->word, value);
}

static cgen_value constant_like(const routine *self, cgen_value model, int64_t constant) {
    return cgen_const_int(self->builder, cgen_value_type(self->builder, model), constant);
}

cgen_value routine_with(const routine *self, cgen_op op, cgen_value value, int64_t constant) {
    return cgen_binary(self->builder, op, value, constant_like(self, value, constant), 0);
}

cgen_value routine_test(const routine *self, cgen_predicate test, cgen_value value,
                        int64_t constant) {
    return cgen_compare(self->builder, test, value, constant_like(self, value, constant));
}

cgen_block routine_if(const routine *self, cgen_value condition) {
    cgen_block then = cgen_block_new(self->builder);
    cgen_block otherwise = cgen_block_new(self->builder);
    cgen_branch(self->builder, condition, then, otherwise, 0);
    cgen_set_block(self->builder, then);
    return otherwise;
}

void routine_join(const routine *self, cgen_block block) {
    cgen_jump(self->builder, block);
    cgen_set_block(self->builder, block);
}

routine_loop routine_loop_begin(const routine *self, cgen_value first, cgen_value end,
                                int64_t step) {
    routine_loop loop = {.counter = cgen_variable_new(self->builder, self->word)};
    loop.head = cgen_block_new(self->builder);
    cgen_set(self->builder, loop.counter, first);
    routine_join(self, loop.head);
    loop.index = cgen_get(self->builder, loop.counter);
    loop.done = routine_if(self, cgen_compare(self->builder, CGEN_NE, loop.index, end));
    loop.next = routine_with(self, CGEN_OP_ADD, loop.index, step);
    return loop;
}

void routine_loop_end(const routine *self, routine_loop loop) {
    cgen_set(self->builder, loop.counter, loop.next);
    cgen_jump(self->builder, loop.head);
    cgen_set_block(self->builder, loop.done);
}

static cgen_value pointer_to(const routine *self, cgen_value address) {
    return cgen_convert(self->builder, CGEN_OP_INT_TO_PTR, self->pointer, address, 0);
}

cgen_value routine_load(const routine *self, cgen_type type, cgen_value address) {
    return cgen_load(self->builder, type, pointer_to(self, address), 0);
}

void routine_store(const routine *self, cgen_value address, cgen_value value) {
    cgen_type type = cgen_value_type(self->builder, value);
    cgen_store(self->builder, type, pointer_to(self, address), value, 0);
}
