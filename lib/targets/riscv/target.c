/* The description of RISC-V: its features, what it does natively, its registers and selectors. */
#include "code/format.h"
#include "support/error.h"
#include "support/text.h"
#include "targets/description.h"
#include "targets/riscv/select.h"

#include <string.h>

#if defined(__riscv) && __riscv_xlen == 64 && defined(__linux__)
#include <sys/auxv.h>

/* The kernel gives a bit for each letter. */
static uint64_t detect_host(void) {
    static const char letters[] = "mafdc";
    unsigned long capabilities = getauxval(AT_HWCAP);
    uint64_t features = RISCV_64;
    for (uint32_t i = 0; letters[i]; i++) {
        features |= (capabilities >> (letters[i] - 'a') & 1) << i;
    }
    return features;
}
#define DETECT_HOST detect_host
#else
#define DETECT_HOST NULL
#endif

static const char *const features_64[] = {"m", "a", "f", "d", "c", "atomic-calls", NULL};
static const char *const features_32[] = {"m",     "a",      "f",      "d", "c", "atomic-calls",
                                          "ilp32", "ilp32f", "ilp32d", NULL};

static bool matches_linux(const char *triple) {
    return (text_starts_with(triple, "riscv64-") || text_starts_with(triple, "riscv64gc-")) &&
           strstr(triple, "-linux");
}

static bool is_bare(const char *triple, const char *machine_name) {
    return text_starts_with(triple, machine_name) && !strstr(triple, "-linux");
}

static bool matches_esp32c3(const char *triple) {
    return is_bare(triple, "riscv32imc-") || is_bare(triple, "riscv32-esp-");
}

static bool matches_bare(const char *triple) {
    return (is_bare(triple, "riscv32-") && !matches_esp32c3(triple)) ||
           is_bare(triple, "riscv32imac-") || strcmp(triple, "riscv32") == 0;
}

enum {
    SINGLE = IR_CLASS_BIT(IR_F32),
    DOUBLE = IR_CLASS_BIT(IR_F64),
    C_FLOATS = SINGLE | DOUBLE | IR_CLASS_BIT(IR_F128)
};

/* A Linux process cannot mask interrupts. */
static bool calls_atomics(uint64_t features) {
    return (features & RISCV_ATOMIC_CALLS) || (features & (RISCV_64 | RISCV_A)) == RISCV_64;
}

static void describe_operations(uint64_t features, ir_target *description) {
    ir_class_set sized = target_sized(description);
    ir_class_set products = features & RISCV_M ? sized : 0;
    ir_class_set word = IR_CLASS_BIT(features & RISCV_64 ? IR_U64 : IR_U32);
    target_add_integers(description);
    TARGET_SET_NATIVE(description, products, IR_MUL, IR_SDIV, IR_UDIV, IR_SREM, IR_UREM);
    TARGET_SET_NATIVE(description, products & word, IR_SMULH, IR_UMULH);
    uint32_t float_size = riscv_float_size(features);
    ir_class_set floats = (float_size ? SINGLE : 0) | (float_size == 8 ? DOUBLE : 0);
    target_add_floats(description, floats);
    TARGET_SET_NATIVE(description, floats, IR_FDIV, IR_FMIN, IR_FMAX, IR_COPYSIGN, IR_SQRT, IR_FMA,
                      IR_FLOAT_CONVERT, IR_BITCAST);
    if (!description->calls_atomics) {
        target_add_atomics(description, features & RISCV_A ? target_words(description) : sized,
                           features & RISCV_A ? CGEN_RMW_UMIN : CGEN_RMW_XOR);
    }
}

static bool check_features(uint64_t features, cgen_error *error) {
    uint64_t abis = features & (RISCV_ILP32 | RISCV_ILP32F | RISCV_ILP32D);
    return !abis || is_power_of_two(abis) ||
           error_set(error, CGEN_ERROR_TARGET,
                     "only one of +ilp32, +ilp32f and +ilp32d can be chosen");
}

static bool describe(uint64_t features, ir_target *description, cgen_error *error) {
    uint8_t word = (uint8_t)riscv_word_size(features);
    *description = (ir_target){
        .layout = {.pointer_size = word,
                   .u64_alignment = 8,
                   .u128_alignment = 2 * word,
                   .wide_integer_alignment = 2 * word,
                   .f80_alignment = 16,
                   .f128_alignment = 16,
                   .max_vector_alignment = 1 << 28},
        .helper_floats = C_FLOATS,
        .libm_floats = features & RISCV_64 ? C_FLOATS : 0,
        .max_atomic_size = features & RISCV_ATOMIC_CALLS ? 2 * word : word,
        .calls_atomics = calls_atomics(features),
        .convention = &riscv_convention,
        .system = features & RISCV_64 ? NULL : &riscv_system,
    };
    describe_operations(features, description);
    return check_features(features, error);
}

/* Calls preserve fs0 to fs11 only as far as the convention uses float registers. */
static void describe_registers(uint64_t features, register_file *file) {
    uint32_t float_size = riscv_float_size(features);
    uint32_t kept_size = riscv_abi_float_size(features);
    uint32_t last_float = kept_size && kept_size < float_size ? RISCV_FS0 - 1 : RISCV_FS11;
    *file = (register_file){
        .integers = register_range(RISCV_A5, RISCV_S11),
        .floats = float_size ? register_range(RISCV_FA5, last_float) : 0,
        .preserved = register_range(RISCV_S0, RISCV_S11) |
                     (kept_size ? register_range(RISCV_FS0, RISCV_FS11) : 0),
        .scratch = register_range(RISCV_A5, RISCV_A2) | register_range(RISCV_FA5, RISCV_FA5 + 3),
        .temporaries =
            register_range(RISCV_A5, RISCV_A4) | register_range(RISCV_FA5, RISCV_FA5 + 1),
        .frame_pointer = register_bit(RISCV_S0),
        .stack_alignment = RISCV_STACK_ALIGNMENT,
    };
    memset(file->slot_sizes, (int)riscv_word_size(features), sizeof file->slot_sizes);
    file->slot_sizes[IR_F64] = 8;
}

static const select_function selectors[IR_OPCODE_COUNT] = {
    SHARED_SELECTORS,
    WORD_SELECTORS,
    [IR_ADD] = select_word_binary,
    [IR_MUL] = select_word_binary,
    [IR_OR] = select_word_binary,
    [IR_XOR] = select_word_binary,
    [IR_SHL] = select_word_binary,
    [IR_SUB] = riscv_select_subtract,
    [IR_AND] = riscv_select_field,
    [IR_LSHR] = riscv_select_field,
    [IR_ASHR] = riscv_select_field,
    [IR_ZEXT] = select_word_extension,
    [IR_SEXT] = select_word_extension,
    [IR_PTR_INDEX] = riscv_select_ptr_index,
    [IR_SYMBOL] = riscv_select_symbol,
    [IR_SELECT] = riscv_select_select,
    [IR_ROTL] = riscv_select_rotate,
    [IR_ROTR] = riscv_select_rotate,
    [IR_SMULH] = select_word_binary,
    [IR_UMULH] = select_word_binary,
    [IR_ABS] = riscv_select_absolute,
    [IR_FADD] = riscv_select_float,
    [IR_FSUB] = riscv_select_float,
    [IR_FMUL] = riscv_select_float,
    [IR_FDIV] = riscv_select_float,
    [IR_FMIN] = riscv_select_float,
    [IR_FMAX] = riscv_select_float,
    [IR_COPYSIGN] = riscv_select_float,
    [IR_FNEG] = riscv_select_float,
    [IR_FABS] = riscv_select_float,
    [IR_SQRT] = riscv_select_float,
    [IR_FMA] = riscv_select_float,
    [IR_COMPARE] = riscv_select_compare,
    [IR_FCOMPARE] = riscv_select_fcompare,
    [IR_FLOAT_CONVERT] = riscv_select_float_convert,
    [IR_INT_TO_FLOAT] = riscv_select_int_to_float,
    [IR_UINT_TO_FLOAT] = riscv_select_int_to_float,
    [IR_FLOAT_TO_INT_UNCHECKED] = riscv_select_float_to_int,
    [IR_FLOAT_TO_UINT_UNCHECKED] = riscv_select_float_to_int,
    [IR_BITCAST] = riscv_select_bitcast,
    [IR_THREAD_LOCAL] = riscv_select_thread_local,
    [IR_ALLOCA] = riscv_select_alloca,
    [IR_STACK_SAVE] = riscv_select_stack,
    [IR_STACK_RESTORE] = riscv_select_stack,
    [IR_FRAME_ADDRESS] = riscv_select_stack,
    [IR_RETURN_ADDRESS] = riscv_select_stack,
    [IR_LOAD] = select_load,
    [IR_STORE] = riscv_select_store,
    [IR_ATOMIC_LOAD] = riscv_select_atomic_load,
    [IR_ATOMIC_STORE] = riscv_select_atomic_store,
    [IR_ATOMIC_RMW] = riscv_select_atomic_rmw,
    [IR_CMPXCHG] = riscv_select_cmpxchg,
    [IR_FENCE] = riscv_select_fence,
    [IR_READ_REGISTER] = riscv_select_system,
    [IR_WRITE_REGISTER] = riscv_select_system,
    [IR_WAIT] = riscv_select_system,
    [IR_VA_START] = riscv_select_va_start,
    [IR_TRAP_IF] = riscv_select_trap_if,
};

const machine riscv_machine = {
    .describe_registers = describe_registers,
    .selectors = selectors,
    .max_block_steps = 8,
    .sign_extends_u32 = true,
    .has_long_constants = true,
    .addresses_symbol = riscv_addresses_symbol,
    .constant = riscv_constant,
    .load_address = riscv_load_address,
    .load = riscv_load,
    .store = riscv_store,
    .extend = riscv_extend,
    .operate = select_word_operate,
    .branch = riscv_branch,
    .branch_constant = riscv_branch_constant,
    .branch_bit = riscv_branch_bit,
    .jump_table = riscv_jump_table,
    .call = riscv_call,
    .tail_call_fault = select_allow_tail_call,
    .can_defer_prologue = true,
    .binary = riscv_binary,
    .binary_constant = riscv_binary_constant,
    .load_signed = riscv_load_signed,
    .encoders = riscv_encoders,
    .branch_kinds = riscv_branch_kinds,
    .write_branch = riscv_write_branch,
    .sure_reach = RISCV_SURE_REACH,
    .pool_alignment = 8,
    .function_alignment = {4, 4},
};

static const char *write_llvm_features(text_writer *writer, uint64_t features) {
    static const char abis[2][3][7] = {{"ilp32", "ilp32f", "ilp32d"}, {"lp64", "lp64f", "lp64d"}};
    text_write(writer, features & RISCV_M ? ",+m" : "");
    text_write(writer, features & RISCV_A ? ",+a" : "");
    text_write(writer, riscv_float_size(features) >= 4 ? ",+f" : "");
    text_write(writer, riscv_float_size(features) == 8 ? ",+d" : "");
    text_write(writer, features & RISCV_C ? ",+c" : "");
    return abis[riscv_word_size(features) / 8][riscv_abi_float_size(features) / 4];
}

static const target_llvm llvm_32 = {.triple = "riscv32-unknown-none-elf",
                                    .processor = "generic-rv32",
                                    .write_features = write_llvm_features,
                                    .is_bare = true};

const target_entry riscv64_linux = {
    .name = "riscv64-linux",
    .feature_names = features_64,
    .default_features = RISCV_64 | RISCV_M | RISCV_A | RISCV_F | RISCV_D | RISCV_C,
    .matches_triple = matches_linux,
    .detect_host = DETECT_HOST,
    .describe = describe,
    .machine = &riscv_machine,
    .format = &riscv_elf64_format,
    .llvm = &(const target_llvm){.triple = "riscv64-unknown-linux-gnu",
                                 .processor = "generic-rv64",
                                 .write_features = write_llvm_features},
    .unwinding = CODE_UNWINDS_BY_DWARF,
};

const target_entry riscv32_none = {
    .name = "riscv32-none",
    .feature_names = features_32,
    .default_features = RISCV_M | RISCV_A | RISCV_C,
    .matches_triple = matches_bare,
    .describe = describe,
    .machine = &riscv_machine,
    .format = &riscv_elf32_format,
    .llvm = &llvm_32,
};

const target_entry riscv_esp32c3 = {
    .name = "esp32c3",
    .feature_names = features_32,
    .default_features = RISCV_M | RISCV_C,
    .matches_triple = matches_esp32c3,
    .describe = describe,
    .machine = &riscv_machine,
    .format = &riscv_elf32_format,
    .llvm = &llvm_32,
};
