/* ELF for x86-64: the psABI's relocations for position-independent code in the small model. */
#include "code/format.h"
#include "support/little_endian.h"
#include "targets/x86_64/x86_64.h"

#include <elf.h>

enum {
    INT3 = 0xCC,
    STUB_SIZE = 16
};

/* jmp *2(%rip), two traps, then the aligned address. */
static void write_stub(uint8_t *stub, uint64_t target) {
    static const uint8_t jump[] = {0xFF, 0x25, 2, 0, 0, 0, INT3, INT3};
    memcpy(stub, jump, sizeof jump);
    store_little_endian(stub + sizeof jump, target, 8);
}

static const code_relocation_type relocations[X86_RELOCATION_COUNT] = {
    [X86_RELOCATION_64] = {CODE_RELOCATION(R_X86_64_64), .apply = code_apply_absolute_64},
    [X86_RELOCATION_32] = {CODE_RELOCATION(R_X86_64_32), .apply = code_apply_absolute_32},
    [X86_RELOCATION_DTPOFF64] = {CODE_RELOCATION(R_X86_64_DTPOFF64),
                                 .apply = code_apply_absolute_64},
    [X86_RELOCATION_PC32] = {CODE_RELOCATION(R_X86_64_PC32), .is_relative = true,
                             .apply = code_apply_relative_32},
    [X86_RELOCATION_PC64] = {CODE_RELOCATION(R_X86_64_PC64), .is_relative = true,
                             .apply = code_apply_relative_64},
    [X86_RELOCATION_PLT32] = {CODE_RELOCATION(R_X86_64_PLT32), .reference = CODE_TO_CALLEE,
                              .is_relative = true, .apply = code_apply_relative_32},
    [X86_RELOCATION_REX_GOTPCRELX] = {CODE_RELOCATION(R_X86_64_REX_GOTPCRELX),
                                      .reference = CODE_TO_GOT_ENTRY,
                                      .apply = code_apply_relative_32},
    [X86_RELOCATION_TLSGD] = {CODE_RELOCATION(R_X86_64_TLSGD), .reference = CODE_TO_TLS_PAIR,
                              .apply = code_apply_relative_32},
};

static const uint16_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

static const code_frames frames = {
    .dwarf_numbers = dwarf_numbers, .stack_pointer = 7, .return_column = 16, .pushed_by_call = 8};

const code_format x86_elf_format = {
    .elf_machine = EM_X86_64,
    .pointer_size = 8,
    .has_addends = true,
    .filler = {INT3, INT3, INT3, INT3},
    .relocations = relocations,
    .pointer_relocation = X86_RELOCATION_64,
    .relative_32_relocation = X86_RELOCATION_PC32,
    .relative_pointer_relocation = X86_RELOCATION_PC64,
    .absolute_32_relocation = X86_RELOCATION_32,
    .thread_offset_relocation = X86_RELOCATION_DTPOFF64,
    .frames = &frames,
    .stub_size = STUB_SIZE,
    .write_stub = write_stub,
};
