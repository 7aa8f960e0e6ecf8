/* Steps from which a calling convention builds its `next_argument`. */
#ifndef IR_VARIADIC_H
#define IR_VARIADIC_H

#include "ir/builder.h"

/* Moves the pointer in `field` past an argument of `size` bytes, in whole words, and gives that
 * argument's address. */
ir_ref ir_next_on_stack(ir_builder *builder, ir_ref field, uint64_t size, uint32_t alignment);

/* Goes on in a new block if `condition` holds, and else to the block `otherwise`. */
void ir_leave_unless(ir_builder *builder, ir_ref condition, uint32_t otherwise);

/* Joins the current block, which has found the argument at `saved`, with the empty block `stack`,
 * in which it does ir_next_on_stack(). Gives the argument's address. */
ir_ref ir_saved_or_on_stack(ir_builder *builder, ir_ref saved, uint32_t stack, ir_ref field,
                            uint64_t size, uint32_t alignment);

#endif
