/* The instructions of the ESP32 that the test programs need and Debian's lx106 assembler lacks. */
	.irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	.set .Lnumber_a\number, \number
	.endr
	.set .Lnumber_sp, 1

	.macro fields bits, s=a0, t=a0
	.set .Lword, \bits | .Lnumber_\s << 8 | .Lnumber_\t << 4
	.byte .Lword & 255, .Lword >> 8 & 255, .Lword >> 16
	.endm

	.macro entry s, size
	fields (0x36|(\size)/8<<12), \s
	.endm
	.macro retw
	fields 0x90
	.endm
	.macro retw.n
	retw
	.endm
	.macro callx8 s
	fields 0xE0, \s
	.endm
	/* The linker refuses a relocation on CALL8. */
	.macro call8 callee
	movi a8, \callee
	callx8 a8
	.endm
	.macro movsp t, s
	fields 0x1000, \s, \t
	.endm
	.macro l32e t, s, offset
	fields (0x090000|((\offset)/4&15)<<12), \s, \t
	.endm
	.macro s32e t, s, offset
	fields (0x490000|((\offset)/4&15)<<12), \s, \t
	.endm
	.macro rfwo
	fields 0x3400
	.endm
	.macro rfwu
	fields 0x3500
	.endm
	.macro wur.threadptr t
	fields 0xF3E700, a0, \t
	.endm
	/* Float registers are given by the integer register of the same number. */
	.macro lsi t, s, offset
	fields (0x0003|(\offset)/4<<16), \s, \t
	.endm
	.macro ssi t, s, offset
	fields (0x4003|(\offset)/4<<16), \s, \t
	.endm

	.macro special name, number
	.macro rsr.\name t
	fields (0x030000|\number<<8), a0, \t
	.endm
	.macro wsr.\name t
	fields (0x130000|\number<<8), a0, \t
	.endm
	.endm
	special br, 4
	special scompare1, 12
	special windowstart, 73
	special atomctl, 99
	special cpenable, 224
