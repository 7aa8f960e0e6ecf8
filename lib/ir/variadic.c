/* Emits the IR that finds a variadic argument on the stack, or among the saved registers. */
#include "ir/variadic.h"

ir_ref ir_next_on_stack(ir_builder *builder, ir_ref field, uint64_t size, uint32_t alignment) {
    uint32_t word = builder->context->target.layout.pointer_size;
    ir_ref address = ir_load(builder, IR_POINTER, field, ir_aligned(word));
    if (alignment > word) {
        ir_type_id integer = ir_word_type(builder->context);
        ir_ref bits = ir_emit(builder, IR_PTR_TO_INT, integer, address, 0, 0);
        /* An address that is aligned to a word lacks at most one to be aligned to two. */
        bits = alignment == 2 * word ? bits : ir_unary(builder, IR_NEG, bits);
        ir_ref padding =
            ir_binary(builder, IR_AND, bits, ir_const(builder, integer, alignment - word));
        address = ir_emit(builder, IR_PTR_INDEX, IR_POINTER, address, padding, 1);
    }
    ir_store(builder, field, ir_offset(builder, address, (int64_t)align_up(size, word)),
             ir_aligned(word));
    return address;
}

void ir_leave_unless(ir_builder *builder, ir_ref condition, uint32_t otherwise) {
    uint32_t next = ir_new_block(builder);
    ir_branch(builder, condition, next, otherwise);
    ir_set_block(builder, next);
}

ir_ref ir_saved_or_on_stack(ir_builder *builder, ir_ref saved, uint32_t stack, ir_ref field,
                            uint64_t size, uint32_t alignment) {
    uint32_t registers = builder->block;
    uint32_t done = ir_new_block(builder);
    ir_jump(builder, done);
    ir_set_block(builder, stack);
    ir_ref on_stack = ir_next_on_stack(builder, field, size, alignment);
    ir_jump(builder, done);
    ir_set_block(builder, done);
    ir_ref address = ir_phi(builder, IR_POINTER);
    ir_phi_input(builder, address, registers, saved);
    ir_phi_input(builder, address, stack, on_stack);
    return address;
}
