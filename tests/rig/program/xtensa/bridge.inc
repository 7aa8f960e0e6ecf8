/* Lets windowed code call the C library, which exists only for call0 and has `call0_` before each
 * function's name. The two ABIs differ in nothing that a callee sees. Callbacks cannot work. */
	.set .Lstack_arguments, 256
	.set .Lframe_size, .Lstack_arguments + 32

	.text
	.literal_position
	/* Calls a8 with a9 bytes of stack arguments. Touching a15 spills every window that is in the
	 * way, so the callee can move the stack pointer freely. */
.Lforward:
	s32i a0, a1, .Lstack_arguments
	movi a15, .Lframe_size
	beqz a9, 2f
1:	addi a9, a9, -4
	add a10, a1, a9
	add a11, a10, a15
	l32i a11, a11, 0
	s32i a11, a10, 0
	bnez a9, 1b
2:	callx0 a8
	l32i a0, a1, .Lstack_arguments
	retw

	.macro bridge name, is_variadic
	.weak \name
	.align 4
\name:	entry a1, .Lframe_size
	movi a8, call0_\name
	movi a9, .Lstack_arguments * \is_variadic
	j .Lforward
	.endm
