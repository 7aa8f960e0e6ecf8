/* The vectors and the entry of a bare program on QEMU's de233_fpu core, for either ABI. */
#define CORE_STACK_SHIFT 24
#define SAVED_SIZE 128
#define HANDLER_STACK 0x10000
#define PS_USER_MODE 0x20
#define PS_WINDOW_OVERFLOW 0x40000

	.macro four access, base, offset, first, second, third, fourth
	\access \first, \base, (\offset)
	\access \second, \base, (\offset+4)
	\access \third, \base, (\offset+8)
	\access \fourth, \base, (\offset+12)
	.endm

/* Every windowed call here is a CALL8. */
	.section .vectors, "ax"
	.begin no-transform
vectors:
	.org 0x80
	four s32e, a9, -16, a0, a1, a2, a3
	l32e a0, a1, -12
	four s32e, a0, -32, a4, a5, a6, a7
	rfwo
	.org 0xC0
	four l32e, a9, -16, a0, a1, a2, a3
	l32e a7, a1, -12
	four l32e, a7, -32, a4, a5, a6, a7
	rfwu
	.org 0x340
	j on_exception
	.org 0x3C0
	j on_double_exception
	.end no-transform

	.literal_position
	.align 4
	.global _start
_start:
	movi a2, vectors
	wsr.vecbase a2
	movi a2, 1
	wsr.windowstart a2
	wsr.cpenable a2
	movi a2, 0x15
	wsr.atomctl a2
	movi a2, __thread_pointer
	wur.threadptr a2
	/* From the top down, each core has saved registers, the handler's stack and its own. */
	rsr.prid a10
	slli a2, a10, CORE_STACK_SHIFT
	movi a1, __stack_top - SAVED_SIZE
	sub a1, a1, a2
	wsr.excsave1 a1
	movi a2, HANDLER_STACK
	sub a2, a1, a2
	/* A spill of the outermost window looks for its caller's stack pointer. */
	addi a1, a2, -32
	addi a3, a1, -12
	s32i a2, a3, 0
	movi a2, PS_USER_MODE | PS_WINDOW_OVERFLOW * !CALL0
	wsr.ps a2
	rsync
#if CALL0
	mov a2, a10
	call0 start_core
#else
	call8 start_core
#endif

on_double_exception:
	movi a2, 1
	movi a3, 99
	simcall

/* Calls handle_exception(), a call0 function, with a0 to a15 in an array. */
on_exception:
	xsr.excsave1 a0
	.irp number, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	s32i a\number, a0, 4 * \number
	.endr
	mov a1, a0
	xsr.excsave1 a0
	s32i a0, a1, 0
	rsr.sar a12
	rsr.scompare1 a13
	rsr.br a14
	.irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	ssi a\number, a1, (64+4*\number)
	.endr
	mov a2, a1
	call0 handle_exception
	.irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	lsi a\number, a1, (64+4*\number)
	.endr
	wsr.sar a12
	wsr.scompare1 a13
	wsr.br a14
	.irp number, 0,2,3,4,5,6,7,8,9,10,11,12,13,14,15,1
	l32i a\number, a1, 4 * \number
	.endr
	rfe

#if !CALL0
/* Pushes out the window of its caller's caller, and all before it. */
	.align 4
spill_windows:
	entry a1, 32
	call8 touch_window
	retw
	.align 4
touch_window:
	entry a1, 16
	mov a15, a15
	retw

/* A buffer holds the return address, and the caller's a0, a1 and a7: cgen keeps nothing else across
 * such a call. Both functions reach them where they were spilled. */
	.macro find_spilled
	entry a1, 32
	call8 spill_windows
	addi a4, a1, -16
	.endm
	.macro find_spilled_a7 caller_stack
	addi a5, \caller_stack, -12
	l32i a5, a5, 0
	addi a5, a5, -20
	.endm

	.align 4
	.global setjmp, longjmp
setjmp:
	find_spilled
	l32i a6, a4, 0
	l32i a7, a4, 4
	find_spilled_a7 a7
	l32i a5, a5, 0
	four s32i, a2, 0, a0, a6, a7, a5
	movi a2, 0
	retw
	.align 4
longjmp:
	find_spilled
	four l32i, a2, 0, a0, a6, a7, a8
	s32i a6, a4, 0
	s32i a7, a4, 4
	find_spilled_a7 a7
	s32i a8, a5, 0
	movi a2, 1
	movnez a2, a3, a3
	retw
#endif

/* link.ld finds the thread pointer from this section, so it must never be empty. */
	.section .tdata, "awT", @progbits
	.byte 0
