/* QEMU's sim board has 128 MiB, which start as zeros. */
ENTRY(_start)
SECTIONS {
    . = 0x100000;
    .vectors : { *(.vectors) }
    .text : ALIGN(4) { *(.literal .text .literal.* .text.*) }
    .rodata : { *(.rodata .rodata.*) }
    .init_array : ALIGN(4) {
        __init_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
        KEEP(*(.init_array))
        __init_array_end = .;
    }
    /* QEMU crawls when data shares a page with code. */
    .data : ALIGN(4096) { *(.data .data.*) }
    .tdata : ALIGN(256) { *(.tdata .tdata.*) }
    .tbss : { *(.tbss .tbss.*) }
    __thread_pointer = ADDR(.tdata) - MAX(8, MAX(ALIGNOF(.tdata), ALIGNOF(.tbss)));
    .bss ADDR(.tbss) + SIZEOF(.tbss) : { *(.bss .bss.* COMMON) }
    __heap_start = ALIGN(16);
    __heap_end = 0x6000000;
    __stack_top = 0x8000000;
}
