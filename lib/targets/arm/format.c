/* ELF for 32-bit Arm: Thumb-2 relocations with their addends in place, and build attributes. */
#include "code/format.h"
#include "support/little_endian.h"
#include "targets/arm/thumb.h"

#include <elf.h>

enum {
    STUB_SIZE = 8,
    CALL_BITS = 25
};

/* The instruction at `field`, without the bits of `mask`. */
static uint32_t instruction_without(const uint8_t *field, uint32_t mask) {
    return (uint32_t)(load_little_endian(field, 2) << 16 | load_little_endian(field + 2, 2)) &
           ~mask;
}

static bool store_jump(uint8_t *field, int64_t offset) {
    if (!fits_signed(offset, CALL_BITS)) {
        return false;
    }
    thumb_jump(field, instruction_without(field, 0x07FF2FFF), (int32_t)offset + 4);
    return true;
}

/* A callee that is not Thumb code goes through a stub, which changes the state. */
static bool apply_jump(uint8_t *field, uint64_t target, uint64_t place) {
    return (target & 1) && store_jump(field, sign_extend(target - 1 - place, 32));
}

static bool apply_low(uint8_t *field, uint64_t target, uint64_t place) {
    (void)place;
    thumb_move_half(field, instruction_without(field, 0x040F70FF), 0, (uint32_t)target);
    return true;
}

static bool apply_high(uint8_t *field, uint64_t target, uint64_t place) {
    return apply_low(field, target >> 16, place);
}

static bool apply_relative_low(uint8_t *field, uint64_t target, uint64_t place) {
    return apply_low(field, target - place, 0);
}

static bool apply_relative_high(uint8_t *field, uint64_t target, uint64_t place) {
    return apply_high(field, target - place, 0);
}

/* Both halves hold the whole addend. */
static bool store_half(uint8_t *field, int64_t addend) {
    return fits_signed(addend, 16) && apply_low(field, (uint64_t)addend, 0);
}

static bool apply_relative_31(uint8_t *field, uint64_t target, uint64_t place) {
    return fits_signed(sign_extend(target - place, 32), 31) &&
           code_apply_absolute_32(field, (target - place) & low_mask(31), 0);
}

/* ldr pc, [pc], then the address. */
static void write_stub(uint8_t *stub, uint64_t target) {
    put_32(thumb_memory(stub, THUMB_WORD | THUMB_LOADS, ARM_PC, ARM_PC, 0), (uint32_t)target);
}

#define JUMP                                                                                       \
    .reference = CODE_TO_CALLEE, .is_relative = true, .needs_symbol = true, .apply = apply_jump,   \
    .store_addend = store_jump
#define HALF .needs_symbol = true, .store_addend = store_half

static const code_relocation_type relocations[ARM_RELOCATION_COUNT] = {
    [ARM_RELOCATION_ABS32] = {CODE_RELOCATION(R_ARM_ABS32), .apply = code_apply_absolute_wrapping},
    [ARM_RELOCATION_REL32] = {CODE_RELOCATION(R_ARM_REL32), .is_relative = true,
                              .apply = code_apply_relative_wrapping},
    [ARM_RELOCATION_CALL] = {.name = "R_ARM_THM_CALL", .elf_type = R_ARM_THM_PC22, JUMP},
    [ARM_RELOCATION_JUMP] = {CODE_RELOCATION(R_ARM_THM_JUMP24), JUMP},
    [ARM_RELOCATION_MOVW] = {CODE_RELOCATION(R_ARM_THM_MOVW_ABS_NC), HALF, .apply = apply_low},
    [ARM_RELOCATION_MOVT] = {CODE_RELOCATION(R_ARM_THM_MOVT_ABS), HALF, .apply = apply_high},
    [ARM_RELOCATION_MOVW_RELATIVE] = {CODE_RELOCATION(R_ARM_THM_MOVW_PREL_NC), HALF,
                                      .is_relative = true, .apply = apply_relative_low},
    [ARM_RELOCATION_MOVT_RELATIVE] = {CODE_RELOCATION(R_ARM_THM_MOVT_PREL), HALF,
                                      .is_relative = true, .apply = apply_relative_high},
    [ARM_RELOCATION_GOT] = {CODE_RELOCATION(R_ARM_GOT_PREL), .reference = CODE_TO_GOT_ENTRY,
                            .apply = code_apply_relative_wrapping},
    [ARM_RELOCATION_TLS_PAIR] = {CODE_RELOCATION(R_ARM_TLS_GD32), .reference = CODE_TO_TLS_PAIR,
                                 .apply = code_apply_relative_wrapping},
    [ARM_RELOCATION_TLS_FIXED] = {CODE_RELOCATION(R_ARM_TLS_LE32), .needs_symbol = true,
                                  .apply = code_apply_absolute_wrapping},
    [ARM_RELOCATION_TLS_OFFSET] = {CODE_RELOCATION(R_ARM_TLS_LDO32), .needs_symbol = true,
                                   .apply = code_apply_absolute_wrapping},
    [ARM_RELOCATION_PREL31] = {CODE_RELOCATION(R_ARM_PREL31), .apply = apply_relative_31},
};

enum attribute_tag {
    TAG_CPU_ARCH = 6,
    TAG_CPU_ARCH_PROFILE = 7,
    TAG_ARM_ISA_USE = 8,
    TAG_THUMB_ISA_USE = 9,
    TAG_FP_ARCH = 10,
    TAG_ABI_FP_DENORMAL = 20,
    TAG_ABI_FP_NUMBER_MODEL = 23,
    TAG_ABI_ALIGN_NEEDED = 24,
    TAG_ABI_ALIGN_PRESERVED = 25,
    TAG_ABI_HARD_FP_USE = 27,
    TAG_ABI_VFP_ARGS = 28,
    TAG_CPU_UNALIGNED_ACCESS = 34,
    TAG_DIV_USE = 44
};

enum attribute_value {
    ARCH_V7 = 10,
    ARCH_V7E_M = 13,
    THUMB_2 = 2,
    VFP_V3_D16 = 4,
    VFP_V4_D16 = 6,
    IEEE_754 = 3,
    DIVISION_ADDED = 2
};

/* Linkers choose veneers by these, and refuse to mix the two ways of passing floats. */
static uint32_t write_attributes(uint64_t features, uint8_t start[CODE_MAX_ATTRIBUTES_SIZE]) {
    bool is_small = features & ARM_MICROCONTROLLER;
    bool has_floats = features & ARM_SINGLES;
    const uint8_t pairs[][2] = {
        {TAG_CPU_ARCH, is_small && has_floats ? ARCH_V7E_M : ARCH_V7},
        {TAG_CPU_ARCH_PROFILE, is_small ? 'M' : 'A'},
        {TAG_ARM_ISA_USE, !is_small},
        {TAG_THUMB_ISA_USE, THUMB_2},
        {TAG_FP_ARCH, features & ARM_FUSED ? VFP_V4_D16 : has_floats * VFP_V3_D16},
        {TAG_ABI_FP_DENORMAL, true},
        {TAG_ABI_FP_NUMBER_MODEL, IEEE_754},
        {TAG_ABI_ALIGN_NEEDED, true},
        {TAG_ABI_ALIGN_PRESERVED, true},
        {TAG_ABI_HARD_FP_USE, is_small && has_floats},
        {TAG_ABI_VFP_ARGS, has_floats},
        {TAG_CPU_UNALIGNED_ACCESS, true},
        {TAG_DIV_USE, !is_small && (features & ARM_DIVIDE) ? DIVISION_ADDED : 0},
    };
    return code_wrap_attributes(start, "aeabi", pairs, sizeof pairs);
}

static uint32_t elf_flags(uint64_t features) {
    return EF_ARM_EABI_VER5 |
           (features & ARM_SINGLES ? EF_ARM_ABI_FLOAT_HARD : EF_ARM_ABI_FLOAT_SOFT);
}

/* Floats are only ever saved as doubles. */
static const uint16_t dwarf_numbers[ARM_S31] = {
    0, 1,   2, 3,   4, 5,   6, 7,   8, 9,   10, 11,  12, 13, 14, 15, [ARM_S16] = 264,
    0, 265, 0, 266, 0, 267, 0, 268, 0, 269, 0,  270, 0,  271};

static const code_frames frames = {.dwarf_numbers = dwarf_numbers,
                                   .stack_pointer = ARM_SP,
                                   .return_column = ARM_LR,
                                   .add_to_index = arm_add_to_index};

const code_format arm_elf_format = {
    .elf_machine = EM_ARM,
    .pointer_size = 4,
    .elf_flags = elf_flags,
    .attributes_name = ".ARM.attributes",
    .write_attributes = write_attributes,
    .mapping_letter = 't',
    .function_bit = 1,
    .filler = {THUMB_UDF & 0xFF, THUMB_UDF >> 8, THUMB_UDF & 0xFF, THUMB_UDF >> 8},
    .needs_cache_flush = true,
    .relocations = relocations,
    .pointer_relocation = ARM_RELOCATION_ABS32,
    .relative_32_relocation = ARM_RELOCATION_REL32,
    .relative_pointer_relocation = ARM_RELOCATION_REL32,
    .thread_offset_relocation = ARM_RELOCATION_TLS_OFFSET,
    .frames = &frames,
    .stub_size = STUB_SIZE,
    .write_stub = write_stub,
};
