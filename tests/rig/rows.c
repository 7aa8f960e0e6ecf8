/* The rows of the rig. A new target or level joins every test that uses it by one row here. */
#include "rig/rig.h"

#include "ir/target.h"

#include <signal.h>

/* Leaves only the integer operations that every target has, so that all expansions run. */
static void remove_all_extras(ir_target *target) {
    for (ir_opcode opcode = IR_MUL; opcode <= IR_BIT_REVERSE; opcode++) {
        bool is_required =
            (opcode >= IR_AND && opcode <= IR_ASHR) || opcode == IR_NEG || opcode == IR_NOT;
        target->native[opcode] &= is_required ? UINT16_MAX : 0;
    }
    target->chain_words = 0;
    target->has_unaligned_access = false;
}

/* The same for floats and atomics too. */
static void remove_everything(ir_target *target) {
    remove_all_extras(target);
    for (ir_opcode opcode = IR_FREM; opcode <= IR_FMA; opcode++) {
        target->native[opcode] = 0;
    }
    target->native[IR_BITCAST] = 0;
    target->simd = NULL;
    target->native[IR_SELECT] &= IR_CLASS_BIT(IR_F16) - 1;
    rig_remove_libraries(target);
    rig_keep_word_atomics(target);
}

/* Takes the expansions' middle ways: each builds on an operation that the target does have. */
static void remove_some_extras(ir_target *target) {
    const ir_target full = *target;
    remove_all_extras(target);
    static const ir_opcode kept[] = {IR_MUL, IR_SDIV, IR_UDIV, IR_ROTR, IR_CLZ, IR_UMULH};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        ir_class_set words = IR_CLASS_BIT(IR_U32) | IR_CLASS_BIT(IR_U64);
        target->native[kept[i]] = full.native[kept[i]] & words;
    }
    target->native[IR_SDIV] &= IR_CLASS_BIT(IR_U64);
    target->chain_words = min_u32(full.chain_words, 3);
}

/* It has other instructions too, so that other expansions run. */
static void simulate_big_endian(ir_target *target) {
    rig_describe_simulated(target);
    target->layout.is_big_endian = true;
    target->native[IR_BIT_REVERSE] = target->native[IR_UMULH] = IR_CLASS_BIT(IR_U32);
    target->native[IR_POPCOUNT] = 0;
    target->register_classes &= ~IR_CLASS_BIT(IR_F32);
}

#define LINUX_PROGRAM(compiler, emulator)                                                          \
    .run = rig_run_program, .prepare = compiler " -c $RIG/program/main.c $RIG/program/race.c",     \
    .link = compiler " main.o race.o module*.o -lm -o program", .launch = emulator "./program",    \
    .trap_status = 128 + SIGILL

#ifdef CGEN_TARGET_X86_64
static const rig_peers x86_64_peers = {.gcc = "gcc",
                                       .clang = "clang-22 --target=x86_64-linux-gnu",
                                       .int128 = "__int128",
                                       .f16 = "_Float16",
                                       .f80 = "long double",
                                       .f128 = "__float128",
                                       .widest_bit_int = 700,
                                       .widest_vector = 64,
                                       .classifies_by_first_element = true};

#define X86_64_PROGRAM LINUX_PROGRAM("cc", ""), .thinning = 12
#endif

#ifdef CGEN_TARGET_AARCH64
/* GlobalISel misplaces the arguments that follow an empty one. */
static const rig_peers aarch64_peers = {.gcc = "aarch64-linux-gnu-gcc",
                                        .clang =
                                            "clang-22 --target=aarch64-linux-gnu -fno-global-isel "
                                            "-Xclang -fexperimental-max-bitint-width=700",
                                        .int128 = "__int128",
                                        .f16 = "_Float16",
                                        .f128 = "long double",
                                        .widest_bit_int = 700,
                                        .narrowest_vector = 8,
                                        .widest_vector = 64};

#define AARCH64_ROW(cpu)                                                                           \
    LINUX_PROGRAM("aarch64-linux-gnu-gcc",                                                         \
                  "qemu-aarch64 -cpu " cpu " -L /usr/aarch64-linux-gnu "),                         \
        .can_race = true, .thinning = 32
#endif

#ifdef CGEN_TARGET_XTENSA
/* LLVM loses its stack arguments when a wider vector makes it align its frame. */
#define XTENSA_CLANG "clang-22 --target=xtensa -fno-integrated-as -B$RIG/program/xtensa"
static const rig_peers windowed_peers = {
    .gcc = "$RIG/program/xtensa/gcc windowed",
    .clang = XTENSA_CLANG " -Wa,--abi-windowed -Xclang -target-feature -Xclang +windowed",
    .widest_vector = 16,
    .variadic_alignment = 8,
    .loses_partial_words = true};
static const rig_peers call0_peers = {.gcc = "$RIG/program/xtensa/gcc call0",
                                      .clang = XTENSA_CLANG,
                                      .widest_vector = 16,
                                      .variadic_alignment = 8,
                                      .loses_partial_words = true};

#define XTENSA_PROGRAM(abi)                                                                        \
    .run = rig_run_program, .prepare = "$RIG/program/xtensa/gcc " #abi " -c $RIG/program/main.c",  \
    .link = "$RIG/program/xtensa/link " #abi " main.o module*.o -o program",                       \
    .launch = "$RIG/program/xtensa/run " #abi " program", .trap_status = 100
#endif
#ifdef CGEN_TARGET_RISCV
/* Clang aligns a wider _BitInt to 8, against the psABI. */
static const rig_peers riscv64_peers = {.gcc = "riscv64-linux-gnu-gcc",
                                        .clang = "clang-22 --target=riscv64-linux-gnu",
                                        .int128 = "__int128",
                                        .f128 = "long double",
                                        .widest_bit_int = 64,
                                        .widest_vector = 32,
                                        .counts_empty_members = true,
                                        .misplaces_float_after_bit_int = true,
                                        .widest_lowered_member = 16};

#define RISCV64_PROGRAM                                                                            \
    LINUX_PROGRAM("riscv64-linux-gnu-gcc", "qemu-riscv64 -L /usr/riscv64-linux-gnu ")

/* A row for QEMU's RV32 machine, with only the extensions in `letters`. */
#define RISCV32_ROW(letters, abi, library, lowered)                                                \
    .run = rig_run_program,                                                                        \
    .prepare =                                                                                     \
        "$RIG/program/riscv32-link " letters "_zicsr " abi " -O1 -c $RIG/program/riscv32.c",       \
    .link = "$RIG/program/riscv32-link " library " " abi " riscv32.o module*.o -lm -o program",    \
    .launch = "$RIG/program/riscv32-run " letters " program", .trap_status = 128 + SIGILL,         \
    .peers =                                                                                       \
        &(const rig_peers){.gcc = "$RIG/program/riscv32-link " letters " " abi,                    \
                           .clang = "clang-22 --target=riscv32 -march=rv32" letters " -mabi=" abi, \
                           .f128 = "long double",                                                  \
                           .widest_bit_int = 128,                                                  \
                           .widest_vector = 16,                                                    \
                           .counts_empty_members = true,                                           \
                           .misplaces_float_after_bit_int = true,                                  \
                           .widest_lowered_member = (lowered)},                                    \
    .can_race = true, .thinning = 48
#endif

#ifdef CGEN_TARGET_ARM
/* With NEON, gcc takes its own temporaries to be more aligned than they are. */
static const rig_peers arm_linux_peers = {
    .gcc = "arm-linux-gnueabihf-gcc",
    .clang = "clang-22 --target=thumbv7-linux-gnueabihf -mfpu=neon",
    .widest_bit_int = 128,
    .widest_vector = 32,
    .narrowest_vector = 8,
    .loses_partial_words = true};
static const rig_peers cortex_m3_peers = {.gcc = "arm-none-eabi-gcc -mcpu=cortex-m3",
                                          .clang = "clang-22 --target=thumbv7m-none-eabi",
                                          .widest_vector = 32,
                                          .loses_partial_words = true,
                                          .widest_lowered_member = 8,
                                          .widest_bit_int = 128};
static const rig_peers cortex_m4_peers = {
    .gcc = "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard",
    .clang = "clang-22 --target=thumbv7em-none-eabihf -mcpu=cortex-m4",
    .widest_vector = 32,
    .loses_partial_words = true,
    .widest_lowered_member = 8,
    .widest_bit_int = 128};

#define ARM_LINUX_ROW(cpu)                                                                         \
    LINUX_PROGRAM("arm-linux-gnueabihf-gcc -z noexecstack",                                        \
                  "qemu-arm -cpu " cpu " -L /usr/arm-linux-gnueabihf ")
#define CORTEX_M_ROW(prefix, back_end, core)                                                       \
    .name = prefix "cortex-" core, .target = back_end "cortex-" core, .run = rig_run_program,      \
    .prepare = "$RIG/program/cortex-m-link " core " -O1 -c $RIG/program/cortex_m.c",               \
    .link = "$RIG/program/cortex-m-link " core " cortex_m.o module*.o -lm -o program",             \
    .launch = "$RIG/program/cortex-m-run " core " program", .trap_status = 128 + SIGILL,           \
    .memory = 1 << 20, .flash = 4 << 20, .thinning = 96
#endif

#ifdef CGEN_TARGET_C
static const rig_peers c_peers = {.gcc = "gcc",
                                  .int128 = "__int128",
                                  .f16 = "_Float16",
                                  .f80 = "long double",
                                  .f128 = "__float128",
                                  .widest_vector = 16};

/* The "objects" are C, which must compile without a warning. Peers' objects are real ones. */
#define C_ROW(compiler)                                                                            \
    .run = rig_run_program, .is_handed_over = true, .trap_status = 128 + SIGILL,                   \
    .prepare = compiler " -c $RIG/program/main.c $RIG/program/race.c",                             \
    .link = "$RIG/program/c-link '" compiler "' main.o race.o module*.o"
#endif

static const rig_row rows[] = {
    {.name = "evaluator", .target = "native", .run = rig_run_evaluator},
    {.name = "jit", .target = "native", .run = rig_run_jit, .can_race = true},
    {.name = "jit-O2",
     .target = "native",
     .level = 2,
     .run = rig_run_jit,
     .can_race = true,
     .thinning = 2},
    {.name = "jit-poorest",
     .target = "native",
     .run = rig_run_jit,
     .adjust = remove_everything,
     .can_race = true},
    {.name = "jit-poor",
     .target = "native",
     .run = rig_run_jit,
     .adjust = remove_some_extras,
     .thinning = 2},
    {.name = "simulated-32",
     .target = "native",
     .run = rig_run_simulated,
     .adjust = rig_describe_simulated,
     .thinning = 4},
    {.name = "simulated-32-big-endian",
     .target = "native",
     .run = rig_run_simulated,
     .adjust = simulate_big_endian,
     .thinning = 4},
#ifdef CGEN_TARGET_X86_64
    {.name = "x86_64-linux",
     .target = "x86_64-linux",
     X86_64_PROGRAM,
     .peers = &x86_64_peers,
     .can_race = true},
    {.name = "x86_64-sse4.1",
     .target = "x86_64-linux,+sse4.1",
     X86_64_PROGRAM,
     .is_for_soak = true},
    {.name = "x86_64-avx", .target = "x86_64-linux,+avx,+fma", X86_64_PROGRAM, .is_for_soak = true},
#endif
#ifdef CGEN_TARGET_AARCH64
    /* This core has no LSE, and refuses its instructions. */
    {.name = "aarch64-linux",
     .target = "aarch64-linux",
     AARCH64_ROW("cortex-a53"),
     .peers = &aarch64_peers},
    {.name = "aarch64-lse",
     .target = "aarch64-linux,+lse",
     AARCH64_ROW("cortex-a76"),
     .is_for_soak = true},
#endif
#ifdef CGEN_TARGET_XTENSA
    {.name = "esp32",
     .target = "esp32",
     XTENSA_PROGRAM(windowed),
     .peers = &windowed_peers,
     .can_race = true,
     .thinning = 40},
    {.name = "esp32s2-call0",
     .target = "esp32s2,+call0",
     XTENSA_PROGRAM(call0),
     .peers = &call0_peers,
     .can_race = true,
     .thinning = 60},
    {.name = "esp32s3-call0",
     .target = "esp32s3,+call0,-mul32high",
     XTENSA_PROGRAM(call0),
     .can_race = true,
     .thinning = 60,
     .is_for_soak = true},
    {.name = "esp32-call0-atomic-calls",
     .target = "esp32,+call0,+atomic-calls",
     XTENSA_PROGRAM(call0),
     .can_race = true,
     .thinning = 60,
     .is_for_soak = true},
    {.name = "esp32s2",
     .target = "esp32s2",
     XTENSA_PROGRAM(windowed),
     .thinning = 60,
     .is_for_soak = true},
#endif
#ifdef CGEN_TARGET_ARM
    {.name = "arm-linux",
     .target = "arm-linux",
     ARM_LINUX_ROW("cortex-a9"),
     .peers = &arm_linux_peers,
     .can_race = true,
     .thinning = 48},
    {.name = "arm-linux-features",
     .target = "arm-linux,+hwdiv,+vfp4,+long-calls",
     ARM_LINUX_ROW("cortex-a15"),
     .peers = &arm_linux_peers,
     .is_for_soak = true,
     .thinning = 48},
    {CORTEX_M_ROW("", "", "m3"), .peers = &cortex_m3_peers, .can_race = true},
    {CORTEX_M_ROW("", "", "m4"), .peers = &cortex_m4_peers},
#endif
#ifdef CGEN_TARGET_RISCV
    {.name = "riscv64-linux",
     .target = "riscv64-linux",
     RISCV64_PROGRAM,
     .peers = &riscv64_peers,
     .can_race = true,
     .thinning = 48},
    {.name = "riscv32-none",
     .is_for_soak = true,
     .target = "riscv32-none",
     RISCV32_ROW("imac", "ilp32", "imac", 8)},
    {.name = "esp32c3", .target = "esp32c3", RISCV32_ROW("imc", "ilp32", "im", 8)},
    {.name = "riscv32-ilp32d",
     .target = "riscv32-none,+f,+d",
     RISCV32_ROW("imafdc", "ilp32d", "imafdc", 8)},
    {.name = "riscv32-ilp32f",
     .is_for_soak = true,
     .target = "riscv32-none,+f",
     RISCV32_ROW("imafc", "ilp32f", "imafc", 8)},
    {.name = "riscv32-ilp32f-with-d",
     .is_for_soak = true,
     .target = "riscv32-none,+f,+d,+ilp32f",
     RISCV32_ROW("imafdc", "ilp32f", "imafc", 4)},
    {.name = "riscv32-ilp32-with-d",
     .is_for_soak = true,
     .target = "riscv32-none,+f,+d,+ilp32",
     RISCV32_ROW("imafdc", "ilp32", "imac", 4)},
    {.name = "riscv32-base",
     .is_for_soak = true,
     .target = "riscv32-none,-m,-a,-c,+atomic-calls",
     RISCV32_ROW("i", "ilp32", "i", 8)},
#endif
#ifdef CGEN_TARGET_C
    {.name = "c-gcc",
     .target = "c",
     C_ROW("gcc -std=c11 -O0"),
     .peers = &c_peers,
     .launch = "./program",
     .can_race = true,
     .thinning = 96},
    /* The check of function types would put a tag where an aligned function should start. */
    {.name = "c-clang-ubsan",
     .target = "c",
     C_ROW("clang-22 -O0 -fsanitize=undefined -fno-sanitize=function -fno-sanitize-recover=all"),
     .launch = "./program",
     .thinning = 96,
     .is_for_soak = true},
    {.name = "c-gcc-optimized",
     .target = "c",
     C_ROW("gcc -O2 -march=native"),
     .launch = "./program",
     .can_race = true,
     .thinning = 96,
     .is_for_soak = true},
    {.name = "c-big-endian",
     .target = "c,+64-bit,+big-endian",
     C_ROW("s390x-linux-gnu-gcc -O0"),
     .launch = "qemu-s390x -L /usr/s390x-linux-gnu ./program",
     .thinning = 96,
     .is_for_soak = true},
    {.name = "c-32-bit",
     .target = "c,+32-bit",
     C_ROW("arm-linux-gnueabihf-gcc -O1"),
     .launch = "qemu-arm -L /usr/arm-linux-gnueabihf ./program",
     .thinning = 96,
     .is_for_soak = true},
#endif
#if defined LLVM_LIBRARY && defined CGEN_TARGET_X86_64
    {.name = "llvm-jit",
     .target = "llvm,+native",
     .level = 2,
     .run = rig_run_jit,
     .is_handed_over = true,
     .can_race = true,
     .thinning = 96},
    {.name = "llvm-x86_64",
     .target = "llvm,+x86_64-linux",
     X86_64_PROGRAM,
     .peers = &x86_64_peers,
     .can_race = true,
     .is_handed_over = true,
     .is_for_soak = true},
#endif
#if defined LLVM_LIBRARY && defined CGEN_TARGET_AARCH64
    {.name = "llvm-aarch64",
     .target = "llvm,+aarch64-linux",
     AARCH64_ROW("cortex-a53"),
     .peers = &aarch64_peers,
     .is_handed_over = true,
     .is_for_soak = true},
#endif
#if defined LLVM_LIBRARY && defined CGEN_TARGET_ARM
    {.name = "llvm-arm",
     .target = "llvm,+arm-linux",
     ARM_LINUX_ROW("cortex-a9"),
     .peers = &arm_linux_peers,
     .is_handed_over = true,
     .thinning = 96,
     .is_for_soak = true},
    {CORTEX_M_ROW("llvm-", "llvm,+", "m3"), .peers = &cortex_m3_peers, .can_race = true,
     .is_handed_over = true, .is_for_soak = true},
    {CORTEX_M_ROW("llvm-", "llvm,+", "m4"), .peers = &cortex_m4_peers, .is_handed_over = true,
     .is_for_soak = true},
#endif
#if defined LLVM_LIBRARY && defined CGEN_TARGET_RISCV
    {.name = "llvm-riscv64",
     .target = "llvm,+riscv64-linux",
     RISCV64_PROGRAM,
     .peers = &riscv64_peers,
     .can_race = true,
     .is_handed_over = true,
     .thinning = 96,
     .is_for_soak = true},
    {.name = "llvm-riscv32",
     .target = "llvm,+riscv32-none,+f,+d",
     RISCV32_ROW("imafdc", "ilp32d", "imafdc", 8),
     .is_handed_over = true,
     .is_for_soak = true},
#endif
};

const rig_row *rig_row_at(size_t index) {
    return index < COUNT_OF(rows) ? &rows[index] : NULL;
}
