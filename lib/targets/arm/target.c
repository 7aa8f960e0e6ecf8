/* The descriptions of the Arm targets: their features, what they do natively, their registers and
 * selectors. All of them run Thumb-2. */
#include "code/format.h"
#include "support/text.h"
#include "targets/arm/select.h"
#include "targets/description.h"

#include <string.h>

enum {
    LINUX_FEATURES = ARM_SINGLES | ARM_DOUBLES
};

#if defined(__arm__) && defined(__ARM_PCS_VFP) && defined(__linux__)
#include <sys/auxv.h>

static uint64_t detect_host(void) {
    unsigned long abilities = getauxval(AT_HWCAP);
    return LINUX_FEATURES | (abilities & HWCAP_ARM_IDIVT ? ARM_DIVIDE : 0) |
           (abilities & HWCAP_ARM_VFPv4 ? ARM_FUSED : 0);
}
#define DETECT_HOST detect_host
#else
#define DETECT_HOST NULL
#endif

static const char *const linux_features[] = {"long-calls", "hwdiv", "vfp4", NULL};
static const char *const microcontroller_features[] = {"long-calls", NULL};

/* What follows "arm" or "thumb" in `triple`, such as "v7m-none-eabi"; or else "?". */
static const char *version_of(const char *triple) {
    return text_starts_with(triple, "arm")     ? triple + strlen("arm")
           : text_starts_with(triple, "thumb") ? triple + strlen("thumb")
                                               : "?";
}

static bool matches_linux(const char *triple) {
    const char *version = version_of(triple);
    static const char *const profiles[] = {"-",     "v7-",     "v7a-", "v7l-", "v7hl-",
                                           "v7ve-", "v7neon-", "v8-",  "v8a-", "v8l-"};
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        is_known |= text_starts_with(version, profiles[i]);
    }
    return is_known && strstr(version, "-linux") && strstr(version, "eabihf");
}

/* An M4 that passes floats in core registers runs the M3's code. */
static bool matches_m3(const char *triple) {
    const char *version = version_of(triple);
    return (text_starts_with(version, "v7m-") || text_starts_with(version, "v7em-")) &&
           !strstr(version, "eabihf") && !strstr(version, "-linux");
}

static bool matches_m4(const char *triple) {
    return text_starts_with(version_of(triple), "v7em-") && strstr(triple, "eabihf") &&
           !strstr(triple, "-linux");
}

enum {
    SINGLE = IR_CLASS_BIT(IR_F32),
    DOUBLE = IR_CLASS_BIT(IR_F64)
};

static void describe_floats(uint64_t features, ir_target *description) {
    ir_class_set floats =
        (features & ARM_SINGLES ? SINGLE : 0) | (features & ARM_DOUBLES ? DOUBLE : 0);
    target_add_floats(description, floats);
    TARGET_SET_NATIVE(description, floats, IR_FDIV, IR_SQRT, IR_FLOAT_TO_INT, IR_FLOAT_TO_UINT);
    description->native[IR_FLOAT_CONVERT] = floats & DOUBLE ? floats : 0;
    description->native[IR_FMA] = features & ARM_FUSED ? floats : 0;
    description->native[IR_BITCAST] = floats & SINGLE;
}

static bool describe(uint64_t features, ir_target *description, cgen_error *error) {
    (void)error;
    bool is_bare = features & ARM_MICROCONTROLLER;
    *description = (ir_target){
        .layout = {.pointer_size = 4,
                   .u64_alignment = 8,
                   .u128_alignment = 8,
                   .wide_integer_alignment = 8,
                   .f80_alignment = 8,
                   .f128_alignment = 8,
                   .max_vector_alignment = 8},
        .helper_floats = SINGLE | DOUBLE,
        .libm_floats =
            is_bare ? 0 : SINGLE | DOUBLE, /* newlib's and picolibc's fma() round twice */
        .helpers_take_integers = true,
        .chain_words = 4,
        .max_atomic_size = is_bare ? 4 : 8,
        .has_unaligned_access = true,
        .convention = &arm_convention,
        .system = is_bare ? &arm_system : NULL,
    };
    ir_class_set sized = target_sized(description);
    target_add_integers(description);
    TARGET_SET_NATIVE(description, target_words(description), IR_SADD_OVERFLOWS, IR_UADD_OVERFLOWS,
                      IR_SSUB_OVERFLOWS, IR_USUB_OVERFLOWS, IR_CLZ, IR_CTZ, IR_BIT_REVERSE);
    description->native[IR_BYTE_SWAP] = sized & ~IR_CLASS_BIT(IR_U8);
    target_add_atomics(description, sized, CGEN_RMW_UMIN);
    describe_floats(features, description);
    return true;
}

static void describe_registers(uint64_t features, register_file *file) {
    uint32_t singles = features & ARM_DOUBLES   ? ARM_EVEN_SINGLES
                       : features & ARM_SINGLES ? UINT32_MAX
                                                : 0;
    register_set floats = (register_set)singles << ARM_S0;
    *file = (register_file){
        .integers = register_range(ARM_R0, ARM_R11),
        .floats = floats,
        .preserved = register_range(ARM_R4, ARM_R11) | (register_range(ARM_S16, ARM_S31) & floats),
        .scratch = register_range(ARM_R0, ARM_R3) | (register_range(ARM_S0, ARM_S0 + 7) & floats),
        .temporaries =
            register_range(ARM_R3 - 1, ARM_R3) | (register_range(ARM_S0 + 4, ARM_S0 + 7) & floats),
        .frame_pointer = register_bit(ARM_R11),
        .stack_alignment = 8,
    };
    memset(file->slot_sizes, 4, sizeof file->slot_sizes);
    file->slot_sizes[IR_F64] = 8;
}

static const select_function selectors[IR_OPCODE_COUNT] = {
    SHARED_SELECTORS,
    WORD_SELECTORS,
    [IR_SYMBOL] = arm_select_symbol,
    [IR_SELECT] = arm_select_select,
    [IR_ADD] = arm_select_sum,
    [IR_SUB] = arm_select_sum,
    [IR_AND] = arm_select_logic,
    [IR_OR] = arm_select_logic,
    [IR_XOR] = arm_select_logic,
    [IR_MUL] = select_word_binary,
    [IR_SHL] = select_word_binary,
    [IR_LSHR] = arm_select_right_shift,
    [IR_ASHR] = arm_select_right_shift,
    [IR_ROTL] = select_word_binary,
    [IR_ROTR] = select_word_binary,
    [IR_SMULH] = arm_select_high_multiply,
    [IR_UMULH] = arm_select_high_multiply,
    [IR_SADD_OVERFLOWS] = arm_select_condition,
    [IR_UADD_OVERFLOWS] = arm_select_condition,
    [IR_SSUB_OVERFLOWS] = arm_select_condition,
    [IR_USUB_OVERFLOWS] = arm_select_condition,
    [IR_COMPARE] = arm_select_condition,
    [IR_FCOMPARE] = arm_select_condition,
    [IR_ABS] = arm_select_absolute,
    [IR_CLZ] = arm_select_bits,
    [IR_CTZ] = arm_select_bits,
    [IR_BYTE_SWAP] = arm_select_bits,
    [IR_BIT_REVERSE] = arm_select_bits,
    [IR_ADD_WORDS] = arm_select_carry_chain,
    [IR_SUB_WORDS] = arm_select_carry_chain,
    [IR_FADD] = arm_select_float,
    [IR_FSUB] = arm_select_float,
    [IR_FMUL] = arm_select_float,
    [IR_FDIV] = arm_select_float,
    [IR_FNEG] = arm_select_float,
    [IR_FABS] = arm_select_float,
    [IR_SQRT] = arm_select_float,
    [IR_FLOAT_CONVERT] = arm_select_float,
    [IR_FMA] = arm_select_fma,
    [IR_ZEXT] = select_word_extension,
    [IR_SEXT] = select_word_extension,
    [IR_INT_TO_FLOAT] = arm_select_int_to_float,
    [IR_UINT_TO_FLOAT] = arm_select_int_to_float,
    [IR_FLOAT_TO_INT] = arm_select_float_to_int,
    [IR_FLOAT_TO_UINT] = arm_select_float_to_int,
    [IR_FLOAT_TO_INT_UNCHECKED] = arm_select_float_to_int,
    [IR_FLOAT_TO_UINT_UNCHECKED] = arm_select_float_to_int,
    [IR_BITCAST] = arm_select_bitcast,
    [IR_PTR_INDEX] = arm_select_ptr_index,
    [IR_THREAD_LOCAL] = arm_select_thread_local,
    [IR_ALLOCA] = arm_select_alloca,
    [IR_STACK_SAVE] = arm_select_stack,
    [IR_STACK_RESTORE] = arm_select_stack,
    [IR_FRAME_ADDRESS] = arm_select_stack,
    [IR_RETURN_ADDRESS] = arm_select_stack,
    [IR_LOAD] = arm_select_load,
    [IR_STORE] = arm_select_store,
    [IR_ATOMIC_LOAD] = arm_select_atomic_load,
    [IR_ATOMIC_STORE] = arm_select_atomic_store,
    [IR_ATOMIC_RMW] = arm_select_atomic_rmw,
    [IR_CMPXCHG] = arm_select_cmpxchg,
    [IR_CMPXCHG_WORDS] = arm_select_cmpxchg_words,
    [IR_FENCE] = arm_select_fence,
    [IR_READ_REGISTER] = arm_select_system,
    [IR_WRITE_REGISTER] = arm_select_system,
    [IR_WAIT] = arm_select_system,
    [IR_VA_START] = arm_select_va_start,
    [IR_TRAP_IF] = arm_select_trap_if,
};

static const machine arm_machine = {
    .describe_registers = describe_registers,
    .selectors = selectors,
    .index_scales = 1 | 2 | 4 | 8,
    .max_block_steps = 6,
    .constant = arm_constant,
    .load_address = arm_load_address,
    .load = arm_load,
    .store = arm_store,
    .extend = arm_extend,
    .operate = select_word_operate,
    .branch = arm_branch,
    .branch_constant = arm_branch_constant,
    .branch_bit = arm_branch_bit,
    .jump_table = arm_jump_table,
    .call = arm_call,
    .tail_call_fault = select_allow_tail_call,
    .binary = arm_binary,
    .binary_constant = arm_binary_constant,
    .load_signed = arm_load_signed,
    .needs_shift_mask = true,
    .can_defer_prologue = true,
    .encoders = arm_encoders,
    .branch_kinds = arm_branch_kinds,
    .write_branch = arm_write_branch,
    .sure_reach = (16 << 20) - 16,
    .call_reach = 15 << 20,
    .function_alignment = {2, 2},
};

/* The name of a microcontroller's core says what it has. */
static const char *write_llvm_features(text_writer *writer, uint64_t features) {
    text_write(writer, features & ARM_LONG_CALLS ? ",+long-calls" : "");
    if (!(features & ARM_MICROCONTROLLER)) {
        text_write(writer, ",+vfp3d16,-d32,-neon");
        text_write(writer, features & ARM_DIVIDE ? ",+hwdiv" : "");
        text_write(writer, features & ARM_FUSED ? ",+vfp4d16" : "");
    }
    return "";
}

const target_entry arm_linux = {
    .name = "arm-linux",
    .feature_names = linux_features,
    .default_features = LINUX_FEATURES,
    .matches_triple = matches_linux,
    .detect_host = DETECT_HOST,
    .describe = describe,
    .machine = &arm_machine,
    .format = &arm_elf_format,
    .llvm = &(const target_llvm){.triple = "thumbv7-unknown-linux-gnueabihf",
                                 .processor = "generic",
                                 .write_features = write_llvm_features},
    .unwinding = CODE_UNWINDS_BY_INDEX,
};

const target_entry arm_cortex_m3 = {
    .name = "cortex-m3",
    .feature_names = microcontroller_features,
    .default_features = ARM_MICROCONTROLLER | ARM_DIVIDE,
    .matches_triple = matches_m3,
    .describe = describe,
    .machine = &arm_machine,
    .format = &arm_elf_format,
    .llvm = &(const target_llvm){.triple = "thumbv7m-unknown-none-eabi",
                                 .processor = "cortex-m3",
                                 .write_features = write_llvm_features,
                                 .is_bare = true},
};

const target_entry arm_cortex_m4 = {
    .name = "cortex-m4",
    .feature_names = microcontroller_features,
    .default_features = ARM_MICROCONTROLLER | ARM_DIVIDE | ARM_SINGLES | ARM_FUSED,
    .matches_triple = matches_m4,
    .describe = describe,
    .machine = &arm_machine,
    .format = &arm_elf_format,
    .llvm = &(const target_llvm){.triple = "thumbv7em-unknown-none-eabihf",
                                 .processor = "cortex-m4",
                                 .write_features = write_llvm_features,
                                 .is_bare = true},
};
