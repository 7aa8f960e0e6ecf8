/* ELF for Xtensa. Relocations touch only whole words, so a linker needs to know no instruction, and
 * without .xt.prop tables it moves none. */
#include "code/format.h"
#include "targets/xtensa/xtensa.h"

#include <elf.h>

/* <elf.h> lacks their numbers. */
static const code_relocation_type relocations[XTENSA_RELOCATION_COUNT] = {
    [XTENSA_RELOCATION_32] = {"R_XTENSA_32", 1, .apply = code_apply_absolute_wrapping},
    [XTENSA_RELOCATION_32_PCREL] = {"R_XTENSA_32_PCREL", 14, .is_relative = true,
                                    .apply = code_apply_relative_wrapping},
    [XTENSA_RELOCATION_TLS_TPOFF] = {"R_XTENSA_TLS_TPOFF", 53, .needs_symbol = true,
                                     .apply = code_apply_absolute_wrapping},
};

static const uint16_t dwarf_numbers[] = {8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7};

static const code_frames frames = {
    .dwarf_numbers = dwarf_numbers, .stack_pointer = 1, .return_column = 0};

/* Zeros decode as ILL. A literal reaches any address, so there are no stubs. */
const code_format xtensa_elf_format = {
    .elf_machine = EM_XTENSA,
    .pointer_size = 4,
    .has_addends = true,
    .needs_cache_flush = true,
    .relocations = relocations,
    .pointer_relocation = XTENSA_RELOCATION_32,
    .relative_32_relocation = XTENSA_RELOCATION_32_PCREL,
    .relative_pointer_relocation = XTENSA_RELOCATION_32_PCREL,
    .frames = &frames,
};
