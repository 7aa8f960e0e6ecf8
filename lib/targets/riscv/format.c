/* ELF for RISC-V. No relocation is marked for relaxing: branches are resolved here, so a linker
 * must not move code. */
#include "code/format.h"
#include "support/little_endian.h"
#include "support/text.h"
#include "targets/riscv/instructions.h"

#include <elf.h>

enum {
    STUB_SIZE = 32,
    STUB_ADDRESS_OFFSET = 16,
    THREAD_OFFSET_BIAS = 0x800,
    TAG_STACK_ALIGNMENT = 4,
    TAG_ARCHITECTURE = 5
};

/* clang-format off */
const uint16_t riscv_hardware[RISCV_REGISTER_COUNT] = {
    0, 15, 14, 13, 12, 11, 10, 16, 17,              /* zero, a5 to a0, a6, a7 */
    5, 6, 7, 28, 29, 30,                            /* t0 to t5 */
    8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27,   /* s0 to s11 */
    31, 1, 2, 3, 4,                                 /* t6, ra, sp, gp, tp */
    47, 46, 45, 44, 43, 42, 48, 49,                 /* fa5 to fa0, fa6, fa7 */
    32, 33, 34, 35, 36, 37, 38, 39, 60, 61, 62, 63, /* ft0 to ft11 */
    40, 41, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, /* fs0 to fs11 */
};
/* clang-format on */

/* The encoders leave the fields zero. */
static bool add_field(uint8_t *instruction, uint32_t bits) {
    store_little_endian(instruction, load_little_endian(instruction, 4) | bits, 4);
    return true;
}

static bool apply_high(uint8_t *field, uint64_t target, uint64_t place) {
    (void)place;
    return add_field(field, riscv_high((uint32_t)target));
}

static bool apply_low(uint8_t *field, uint64_t target, uint64_t place) {
    (void)place;
    return add_field(field, (riscv_is_store(*field) ? riscv_low_s : riscv_low_i)((uint32_t)target));
}

static bool apply_wrapping_pair(uint8_t *field, uint64_t target, uint64_t place) {
    return apply_high(field, target - place, 0) && apply_low(field + 4, target - place, 0);
}

static bool apply_pair(uint8_t *field, uint64_t target, uint64_t place) {
    return fits_signed((int64_t)(target - place + 0x800), 32) &&
           apply_wrapping_pair(field, target, place);
}

static bool apply_thread_32(uint8_t *field, uint64_t target, uint64_t place) {
    return code_apply_absolute_wrapping(field, target - THREAD_OFFSET_BIAS, place);
}

static bool apply_thread_64(uint8_t *field, uint64_t target, uint64_t place) {
    return code_apply_absolute_64(field, target - THREAD_OFFSET_BIAS, place);
}

#define PAIR(low) .partner_type = (low), .partner_offset = 4, .apply = apply_pair

static const code_relocation_type relocations[RISCV_RELOCATION_COUNT] = {
    [RISCV_RELOCATION_32] = {CODE_RELOCATION(R_RISCV_32), .apply = code_apply_absolute_wrapping},
    [RISCV_RELOCATION_64] = {CODE_RELOCATION(R_RISCV_64), .apply = code_apply_absolute_64},
    [RISCV_RELOCATION_WRAPPING_32] = {CODE_RELOCATION(R_RISCV_32_PCREL), .is_relative = true,
                                      .apply = code_apply_relative_wrapping},
    [RISCV_RELOCATION_RELATIVE_32] = {CODE_RELOCATION(R_RISCV_32_PCREL), .is_relative = true,
                                      .apply = code_apply_relative_32},
    [RISCV_RELOCATION_RELATIVE_64] = {CODE_RELOCATION(R_RISCV_ADD64), .partner_type = R_RISCV_SUB64,
                                      .is_relative = true, .apply = code_apply_relative_64},
    [RISCV_RELOCATION_WRAPPING_CALL] = {CODE_RELOCATION(R_RISCV_CALL_PLT), .is_relative = true,
                                        .apply = apply_wrapping_pair},
    [RISCV_RELOCATION_CALL] = {CODE_RELOCATION(R_RISCV_CALL_PLT), .reference = CODE_TO_CALLEE,
                               .is_relative = true, .apply = apply_pair},
    [RISCV_RELOCATION_RELATIVE_I] = {CODE_RELOCATION(R_RISCV_PCREL_HI20),
                                     PAIR(R_RISCV_PCREL_LO12_I), .is_relative = true},
    [RISCV_RELOCATION_RELATIVE_S] = {CODE_RELOCATION(R_RISCV_PCREL_HI20),
                                     PAIR(R_RISCV_PCREL_LO12_S), .is_relative = true},
    [RISCV_RELOCATION_GOT] = {CODE_RELOCATION(R_RISCV_GOT_HI20), PAIR(R_RISCV_PCREL_LO12_I),
                              .reference = CODE_TO_GOT_ENTRY},
    [RISCV_RELOCATION_TLS_PAIR] = {CODE_RELOCATION(R_RISCV_TLS_GD_HI20), PAIR(R_RISCV_PCREL_LO12_I),
                                   .reference = CODE_TO_TLS_PAIR},
    [RISCV_RELOCATION_HIGH] = {CODE_RELOCATION(R_RISCV_HI20), .apply = apply_high},
    [RISCV_RELOCATION_LOW_I] = {CODE_RELOCATION(R_RISCV_LO12_I), .apply = apply_low},
    [RISCV_RELOCATION_LOW_S] = {CODE_RELOCATION(R_RISCV_LO12_S), .apply = apply_low},
    [RISCV_RELOCATION_THREAD_HIGH] = {CODE_RELOCATION(R_RISCV_TPREL_HI20), .needs_symbol = true,
                                      .apply = apply_high},
    [RISCV_RELOCATION_THREAD_LOW] = {CODE_RELOCATION(R_RISCV_TPREL_LO12_I), .needs_symbol = true,
                                     .apply = apply_low},
    [RISCV_RELOCATION_THREAD_32] = {CODE_RELOCATION(R_RISCV_TLS_DTPREL32),
                                    .apply = apply_thread_32},
    [RISCV_RELOCATION_THREAD_64] = {CODE_RELOCATION(R_RISCV_TLS_DTPREL64),
                                    .apply = apply_thread_64},
};

/* Loads the address that follows it into t1, and jumps there. */
static void write_stub(uint8_t *stub, uint64_t target) {
    uint32_t in_t1 = riscv_rd(RISCV_T1) | riscv_rs1(RISCV_T1);
    memset(stub, 0, STUB_SIZE);
    add_field(stub, RISCV_AUIPC | riscv_rd(RISCV_T1));
    add_field(stub + 4, riscv_sized(RISCV_LOAD, 8) | in_t1 | riscv_low_i(STUB_ADDRESS_OFFSET));
    add_field(stub + 8, RISCV_JALR | riscv_rs1(RISCV_T1));
    store_little_endian(stub + STUB_ADDRESS_OFFSET, target, 8);
}

static uint32_t elf_flags(uint64_t features) {
    uint32_t float_size = riscv_abi_float_size(features);
    return (features & RISCV_C ? EF_RISCV_RVC : 0) | (float_size == 8   ? EF_RISCV_FLOAT_ABI_DOUBLE
                                                      : float_size == 4 ? EF_RISCV_FLOAT_ABI_SINGLE
                                                                        : EF_RISCV_FLOAT_ABI_SOFT);
}

/* Disassemblers and linkers learn the extensions from these. */
static uint32_t write_attributes(uint64_t features, uint8_t bytes[CODE_MAX_ATTRIBUTES_SIZE]) {
    static const char extensions[][6] = {"_m2p0", "_a2p1", "_f2p2", "_d2p2", "_c2p0"};
    char tags[64] = {TAG_STACK_ALIGNMENT, RISCV_STACK_ALIGNMENT, TAG_ARCHITECTURE};
    char *name = tags + strlen(tags);
    text_writer writer = text_into(name, sizeof tags - strlen(tags));
    text_write(&writer, features & RISCV_64 ? "rv64i2p1" : "rv32i2p1");
    uint32_t float_size = riscv_float_size(features);
    features &= ~(uint64_t)(RISCV_F | RISCV_D);
    features |= (float_size ? RISCV_F : 0) | (float_size == 8 ? RISCV_D : 0);
    for (uint32_t i = 0; i < COUNT_OF(extensions); i++) {
        text_write(&writer, features >> i & 1 ? extensions[i] : "");
    }
    text_write(&writer, "_zicsr2p0");
    text_terminate(&writer);
    return code_wrap_attributes(bytes, "riscv", tags, (uint32_t)strlen(tags) + 1);
}

#define COMMON_FORMAT                                                                              \
    .elf_machine = EM_RISCV, .has_addends = true, .elf_flags = elf_flags,                          \
    .attributes_name = ".riscv.attributes", .write_attributes = write_attributes,                  \
    .mapping_letter = 'x', .needs_cache_flush = true, .relocations = relocations,                  \
    .thread_offset_bias = THREAD_OFFSET_BIAS, .frames = &frames

static const code_frames frames = {
    .dwarf_numbers = riscv_hardware, .stack_pointer = 2, .return_column = 1};

/* A call reaches all of memory, so there are no stubs. */
const code_format riscv_elf32_format = {
    COMMON_FORMAT,
    .pointer_size = 4,
    .thread_offset_relocation = RISCV_RELOCATION_THREAD_32,
    .pointer_relocation = RISCV_RELOCATION_32,
    .relative_32_relocation = RISCV_RELOCATION_WRAPPING_32,
    .relative_pointer_relocation = RISCV_RELOCATION_WRAPPING_32,
};

const code_format riscv_elf64_format = {
    COMMON_FORMAT,
    .pointer_size = 8,
    .thread_offset_relocation = RISCV_RELOCATION_THREAD_64,
    .pointer_relocation = RISCV_RELOCATION_64,
    .relative_32_relocation = RISCV_RELOCATION_RELATIVE_32,
    .relative_pointer_relocation = RISCV_RELOCATION_RELATIVE_64,
    .absolute_32_relocation = RISCV_RELOCATION_32,
    .stub_size = STUB_SIZE,
    .write_stub = write_stub,
};
