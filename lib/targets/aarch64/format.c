/* ELF for AArch64: the relocations for position-independent code in the small model. */
#include "code/format.h"
#include "support/little_endian.h"
#include "targets/aarch64/instructions.h"

#include <elf.h>

enum {
    STUB_SIZE = 16,
    PAGE_BITS = 12
};

/* Replaces `width` bits from `position` on in the instruction at `field`. */
static void set_bits(uint8_t *field, uint32_t position, uint32_t width, uint64_t value) {
    uint64_t mask = low_mask(width) << position;
    store_little_endian(field, (load_little_endian(field, 4) & ~mask) | (value << position & mask),
                        4);
}

static bool apply_branch(uint8_t *field, uint64_t target, uint64_t place) {
    if (!fits_signed((int64_t)(target - place), 28) || (target - place) % 4) {
        return false;
    }
    set_bits(field, 0, 26, (target - place) >> 2);
    return true;
}

static bool apply_page(uint8_t *field, uint64_t target, uint64_t place) {
    int64_t pages = sign_extend((target >> PAGE_BITS) - (place >> PAGE_BITS), 64 - PAGE_BITS);
    if (!fits_signed(pages, 21)) {
        return false;
    }
    set_bits(field, 29, 2, (uint64_t)pages);
    set_bits(field, 5, 19, (uint64_t)pages >> 2);
    return true;
}

static bool apply_add(uint8_t *field, uint64_t target, uint64_t place) {
    (void)place;
    set_bits(field, 10, PAGE_BITS, target);
    return true;
}

/* The instruction itself says by what size its offset is scaled. */
static bool apply_access(uint8_t *field, uint64_t target, uint64_t place) {
    uint32_t word = (uint32_t)load_little_endian(field, 4);
    uint32_t size_log = (word & A64_FLOATS) && (word & A64_LOADS_SIGNED) ? 4 : word >> 30;
    return target % (1U << size_log) == 0 &&
           apply_add(field, (target & low_mask(PAGE_BITS)) >> size_log, place);
}

/* In memory there is no dynamic loader to make descriptors. So the sequence keeps only the address
 * of the two words, and calls __tls_get_addr in the place of adding the thread pointer. */
static bool apply_nop(uint8_t *field, uint64_t target, uint64_t place) {
    (void)target;
    (void)place;
    store_little_endian(field, A64_NOP, 4);
    return true;
}

static bool apply_helper_call(uint8_t *field, uint64_t target, uint64_t place) {
    uint8_t call[8];
    store_little_endian(call, (uint64_t)A64_NOP << 32 | A64_BL, sizeof call);
    if (!apply_branch(call, target, place)) {
        return false;
    }
    memcpy(field, call, sizeof call);
    return true;
}

/* ldr x16, the address; br x16; then the address. */
static void write_stub(uint8_t *stub, uint64_t target) {
    enum {
        LOAD_TWO_WORDS_ON = 0x58000000 | 2 << 5
    };
    stub = store_little_endian(stub, LOAD_TWO_WORDS_ON | A64_IP0, 4);
    stub = store_little_endian(stub, A64_BR | a64_rn(A64_IP0), 4);
    store_little_endian(stub, target, 8);
}

static const code_relocation_type relocations[A64_RELOCATION_COUNT] = {
    [A64_RELOCATION_64] = {CODE_RELOCATION(R_AARCH64_ABS64), .apply = code_apply_absolute_64},
    [A64_RELOCATION_32] = {CODE_RELOCATION(R_AARCH64_ABS32), .apply = code_apply_absolute_32},
    [A64_RELOCATION_RELATIVE_64] = {CODE_RELOCATION(R_AARCH64_PREL64),
                                    .apply = code_apply_relative_64, .is_relative = true},
    [A64_RELOCATION_RELATIVE_32] = {CODE_RELOCATION(R_AARCH64_PREL32),
                                    .apply = code_apply_relative_32, .is_relative = true},
    [A64_RELOCATION_CALL] = {CODE_RELOCATION(R_AARCH64_CALL26), .apply = apply_branch,
                             .reference = CODE_TO_CALLEE, .is_relative = true},
    [A64_RELOCATION_JUMP] = {CODE_RELOCATION(R_AARCH64_JUMP26), .apply = apply_branch,
                             .reference = CODE_TO_CALLEE, .is_relative = true},
    [A64_RELOCATION_PAGE] = {CODE_RELOCATION(R_AARCH64_ADR_PREL_PG_HI21), .apply = apply_page},
    [A64_RELOCATION_ADD] = {CODE_RELOCATION(R_AARCH64_ADD_ABS_LO12_NC), .apply = apply_add},
    [A64_RELOCATION_ACCESS] = {CODE_RELOCATION(R_AARCH64_LDST8_ABS_LO12_NC), .apply = apply_access},
    [A64_RELOCATION_ACCESS + 1] = {CODE_RELOCATION(R_AARCH64_LDST16_ABS_LO12_NC),
                                   .apply = apply_access},
    [A64_RELOCATION_ACCESS + 2] = {CODE_RELOCATION(R_AARCH64_LDST32_ABS_LO12_NC),
                                   .apply = apply_access},
    [A64_RELOCATION_ACCESS + 3] = {CODE_RELOCATION(R_AARCH64_LDST64_ABS_LO12_NC),
                                   .apply = apply_access},
    [A64_RELOCATION_ACCESS + 4] = {CODE_RELOCATION(R_AARCH64_LDST128_ABS_LO12_NC),
                                   .apply = apply_access},
    [A64_RELOCATION_GOT_PAGE] = {CODE_RELOCATION(R_AARCH64_ADR_GOT_PAGE), .apply = apply_page,
                                 .reference = CODE_TO_GOT_ENTRY},
    [A64_RELOCATION_GOT_LOAD] = {CODE_RELOCATION(R_AARCH64_LD64_GOT_LO12_NC), .apply = apply_access,
                                 .reference = CODE_TO_GOT_ENTRY},
    [A64_RELOCATION_TLS_PAGE] = {CODE_RELOCATION(R_AARCH64_TLSDESC_ADR_PAGE21), .apply = apply_page,
                                 .reference = CODE_TO_TLS_PAIR},
    [A64_RELOCATION_TLS_LOAD] = {CODE_RELOCATION(R_AARCH64_TLSDESC_LD64_LO12), .apply = apply_nop,
                                 .reference = CODE_TO_TLS_PAIR},
    [A64_RELOCATION_TLS_ADD] = {CODE_RELOCATION(R_AARCH64_TLSDESC_ADD_LO12), .apply = apply_add,
                                .reference = CODE_TO_TLS_PAIR},
    [A64_RELOCATION_TLS_CALL] = {CODE_RELOCATION(R_AARCH64_TLSDESC_CALL), .apply = apply_nop,
                                 .reference = CODE_TO_TLS_PAIR},
    /* To a linker this is no relocation at all. */
    [A64_RELOCATION_TLS_HELPER] = {CODE_RELOCATION(R_AARCH64_NONE), .apply = apply_helper_call,
                                   .reference = CODE_TO_CALLEE},
};

/* The float registers start at 64, and only the preserved ones are ever named. */
static const uint16_t dwarf_numbers[] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
    24, 25, 26, 27, 28, 29, 30, 31, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79};

static const code_frames frames = {
    .dwarf_numbers = dwarf_numbers, .stack_pointer = A64_SP, .return_column = A64_LR};

const code_format a64_elf_format = {
    .elf_machine = EM_AARCH64,
    .pointer_size = 8,
    .has_addends = true,
    .mapping_letter = 'x',
    .filler = {0}, /* udf */
    .needs_cache_flush = true,
    .relocations = relocations,
    .pointer_relocation = A64_RELOCATION_64,
    .relative_32_relocation = A64_RELOCATION_RELATIVE_32,
    .relative_pointer_relocation = A64_RELOCATION_RELATIVE_64,
    .absolute_32_relocation = A64_RELOCATION_32,
    .frames = &frames,
    .stub_size = STUB_SIZE,
    .write_stub = write_stub,
};
