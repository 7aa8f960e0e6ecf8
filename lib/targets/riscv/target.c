/* The description of RISC-V: its features, what it does natively, its registers and selectors. */
#include "code/format.h"
#include "support/error.h"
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
    return (strncmp(triple, "riscv64-", 8) == 0 || strncmp(triple, "riscv64gc-", 10) == 0) &&
           strstr(triple, "-linux");
}

static bool is_bare(const char *triple, const char *machine_name) {
    return strncmp(triple, machine_name, strlen(machine_name)) == 0 && !strstr(triple, "-linux");
}

static bool matches_esp32c3(const char *triple) {
    return is_bare(triple, "riscv32imc-") || is_bare(triple, "riscv32-esp-");
}

static bool matches_bare(const char *triple) {
    return (is_bare(triple, "riscv32-") && !matches_esp32c3(triple)) ||
           is_bare(triple, "riscv32imac-");
}

/* The sets of types that depend on the features. */
typedef enum type_set {
    NO_TYPES,
    REGISTERS,
    INTEGERS,
    COMPARABLE,
    SIZED,
    WORDS,
    POINTERS,
    PRODUCTS,
    HIGH_PRODUCTS,
    FLOATS,
    PLAIN_ATOMICS,
    EXCHANGES, /* what CMPXCHG takes */
    TYPE_SET_COUNT
} type_set;

static const uint8_t native_sets[IR_OPCODE_COUNT] = {
    [IR_SELECT] = REGISTERS,
    [IR_ADD] = SIZED,
    [IR_SUB] = SIZED,
    [IR_MUL] = PRODUCTS,
    [IR_SDIV] = PRODUCTS,
    [IR_UDIV] = PRODUCTS,
    [IR_SREM] = PRODUCTS,
    [IR_UREM] = PRODUCTS,
    [IR_AND] = INTEGERS,
    [IR_OR] = INTEGERS,
    [IR_XOR] = INTEGERS,
    [IR_SHL] = SIZED,
    [IR_LSHR] = SIZED,
    [IR_ASHR] = SIZED,
    [IR_ROTL] = WORDS,
    [IR_ROTR] = WORDS,
    [IR_MIN] = SIZED,
    [IR_MAX] = SIZED,
    [IR_UMIN] = SIZED,
    [IR_UMAX] = SIZED,
    [IR_SMULH] = HIGH_PRODUCTS,
    [IR_UMULH] = HIGH_PRODUCTS,
    [IR_NEG] = SIZED,
    [IR_NOT] = INTEGERS,
    [IR_ABS] = SIZED,
    [IR_FADD] = FLOATS,
    [IR_FSUB] = FLOATS,
    [IR_FMUL] = FLOATS,
    [IR_FDIV] = FLOATS,
    [IR_FMIN] = FLOATS,
    [IR_FMAX] = FLOATS,
    [IR_COPYSIGN] = FLOATS,
    [IR_FNEG] = FLOATS,
    [IR_FABS] = FLOATS,
    [IR_SQRT] = FLOATS,
    [IR_FMA] = FLOATS,
    [IR_COMPARE] = COMPARABLE,
    [IR_FCOMPARE] = FLOATS,
    [IR_TRUNC] = INTEGERS,
    [IR_ZEXT] = INTEGERS,
    [IR_SEXT] = INTEGERS,
    [IR_FLOAT_CONVERT] = FLOATS,
    [IR_INT_TO_FLOAT] = FLOATS,
    [IR_UINT_TO_FLOAT] = FLOATS,
    [IR_FLOAT_TO_INT_UNCHECKED] = FLOATS,
    [IR_FLOAT_TO_UINT_UNCHECKED] = FLOATS,
    [IR_PTR_TO_INT] = INTEGERS,
    [IR_INT_TO_PTR] = POINTERS,
    [IR_BITCAST] = FLOATS,
    [IR_ATOMIC_LOAD] = PLAIN_ATOMICS,
    [IR_ATOMIC_STORE] = PLAIN_ATOMICS,
    [IR_ATOMIC_RMW] = EXCHANGES,
    [IR_CMPXCHG] = EXCHANGES,
    [IR_SWITCH] = INTEGERS,
};

/* A Linux process cannot mask interrupts. */
static bool calls_atomics(uint64_t features) {
    return (features & RISCV_ATOMIC_CALLS) || (features & (RISCV_64 | RISCV_A)) == RISCV_64;
}

static void find_type_sets(uint64_t features, ir_class_set sets[TYPE_SET_COUNT]) {
    ir_class_set word = IR_CLASS_BIT(features & RISCV_64 ? IR_U64 : IR_U32);
    sets[NO_TYPES] = 0;
    sets[POINTERS] = IR_CLASS_BIT(IR_POINTER);
    sets[WORDS] = IR_CLASS_BIT(IR_U32) | word;
    sets[SIZED] = IR_CLASS_BIT(IR_U8) | IR_CLASS_BIT(IR_U16) | sets[WORDS];
    sets[INTEGERS] = IR_CLASS_BIT(IR_U1) | sets[SIZED];
    sets[COMPARABLE] = sets[INTEGERS] | sets[POINTERS];
    sets[PRODUCTS] = features & RISCV_M ? sets[SIZED] : 0;
    sets[HIGH_PRODUCTS] = sets[PRODUCTS] & word;
    sets[FLOATS] = (riscv_float_size(features) ? IR_CLASS_BIT(IR_F32) : 0) |
                   (riscv_float_size(features) == 8 ? IR_CLASS_BIT(IR_F64) : 0);
    sets[REGISTERS] = sets[COMPARABLE] | sets[FLOATS];
    sets[PLAIN_ATOMICS] = sets[SIZED] | sets[POINTERS];
    sets[EXCHANGES] =
        calls_atomics(features) ? 0 : sets[features & RISCV_A ? WORDS : SIZED] | sets[POINTERS];
}

static bool check_features(uint64_t features, cgen_error *error) {
    uint64_t abis = features & (RISCV_ILP32 | RISCV_ILP32F | RISCV_ILP32D);
    return !abis || is_power_of_two(abis) ||
           error_set(error, CGEN_ERROR_TARGET,
                     "only one of +ilp32, +ilp32f and +ilp32d can be chosen");
}

static bool describe(uint64_t features, ir_target *description, cgen_error *error) {
    ir_class_set sets[TYPE_SET_COUNT];
    find_type_sets(features, sets);
    uint8_t word = (uint8_t)riscv_word_size(features);
    description->layout = (ir_layout){.pointer_size = word,
                                      .u64_alignment = 8,
                                      .u128_alignment = 2 * word,
                                      .wide_integer_alignment = 2 * word,
                                      .f80_alignment = 16,
                                      .f128_alignment = 16,
                                      .max_vector_alignment = 1 << 28};
    description->register_classes = sets[REGISTERS];
    for (uint32_t opcode = 0; opcode < IR_OPCODE_COUNT; opcode++) {
        description->native[opcode] = sets[native_sets[opcode]];
    }
    for (uint32_t rmw = 0; rmw <= (features & RISCV_A ? CGEN_RMW_UMIN : CGEN_RMW_XOR); rmw++) {
        description->native_rmw[rmw] = sets[EXCHANGES];
    }
    description->helper_floats =
        IR_CLASS_BIT(IR_F32) | IR_CLASS_BIT(IR_F64) | IR_CLASS_BIT(IR_F128);
    description->libm_floats = features & RISCV_64 ? description->helper_floats : 0;
    description->calls_atomics = calls_atomics(features);
    description->system = features & RISCV_64 ? NULL : &riscv_system;
    description->max_atomic_size = features & RISCV_ATOMIC_CALLS ? 2 * word : word;
    description->convention = &riscv_convention;
    return check_features(features, error);
}

/* Calls preserve fs0 to fs11 only as far as the convention uses float registers. */
static void describe_registers(uint64_t features, register_file *file) {
    uint8_t word = (uint8_t)riscv_word_size(features);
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
        .slot_sizes = {[IR_U1] = word,
                       [IR_U8] = word,
                       [IR_U16] = word,
                       [IR_U32] = word,
                       [IR_U64] = word,
                       [IR_POINTER] = word,
                       [IR_F32] = word,
                       [IR_F64] = 8},
        .stack_alignment = RISCV_STACK_ALIGNMENT,
    };
}

static const select_function selectors[IR_OPCODE_COUNT] = {
    SHARED_SELECTORS,
    [IR_ADD] = select_word_binary,
    [IR_MUL] = select_word_binary,
    [IR_SDIV] = select_word_binary,
    [IR_UDIV] = select_word_binary,
    [IR_SREM] = select_word_binary,
    [IR_UREM] = select_word_binary,
    [IR_OR] = select_word_binary,
    [IR_XOR] = select_word_binary,
    [IR_SHL] = select_word_binary,
    [IR_SUB] = riscv_select_subtract,
    [IR_AND] = riscv_select_field,
    [IR_LSHR] = riscv_select_field,
    [IR_ASHR] = riscv_select_field,
    [IR_NEG] = select_word_negate,
    [IR_NOT] = select_word_negate,
    [IR_ZEXT] = select_word_extension,
    [IR_SEXT] = select_word_extension,
    [IR_PTR_INDEX] = riscv_select_ptr_index,
    [IR_SYMBOL] = riscv_select_symbol,
    [IR_SELECT] = riscv_select_select,
    [IR_ROTL] = riscv_select_rotate,
    [IR_ROTR] = riscv_select_rotate,
    [IR_MIN] = select_word_binary,
    [IR_MAX] = select_word_binary,
    [IR_UMIN] = select_word_binary,
    [IR_UMAX] = select_word_binary,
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

const target_entry riscv64_linux = {
    .name = "riscv64-linux",
    .feature_names = features_64,
    .default_features = RISCV_64 | RISCV_M | RISCV_A | RISCV_F | RISCV_D | RISCV_C,
    .matches_triple = matches_linux,
    .detect_host = DETECT_HOST,
    .describe = describe,
    .machine = &riscv_machine,
    .format = &riscv_elf64_format,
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
};

const target_entry riscv_esp32c3 = {
    .name = "esp32c3",
    .feature_names = features_32,
    .default_features = RISCV_M | RISCV_C,
    .matches_triple = matches_esp32c3,
    .describe = describe,
    .machine = &riscv_machine,
    .format = &riscv_elf32_format,
};
