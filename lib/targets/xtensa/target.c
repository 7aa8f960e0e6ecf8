/* The description of the ESP32 chips: their features, what they do natively, their registers and
 * selectors. All three have the density, MUL32, DIV32, NSA, MINMAX and SEXT options. */
#include "support/text.h"
#include "targets/description.h"
#include "targets/xtensa/select.h"

#include <string.h>

static const char *const feature_names[] = {"call0", "mul32high", "psram", "atomic-calls",
                                            "fp",    "s32c1i",    "salt",  NULL};

enum {
    WORD = IR_CLASS_BIT(IR_U32),
    SINGLE = IR_CLASS_BIT(IR_F32)
};

/* S32C1I takes only words; with interrupts masked, any size is as good. */
static void describe_atomics(uint64_t features, ir_target *description) {
    if (description->calls_atomics) {
        /* The library may take a lock, which a store of our own would slip past. */
        description->native[IR_ATOMIC_STORE] = 0;
        return;
    }
    target_add_atomics(description, features & XTENSA_S32C1I ? WORD : target_sized(description),
                       CGEN_RMW_XOR);
    for (cgen_rmw operation = CGEN_RMW_MAX; operation <= CGEN_RMW_UMIN; operation++) {
        description->native_rmw[operation] = WORD;
    }
}

static bool describe(uint64_t features, ir_target *description, cgen_error *error) {
    (void)error;
    *description = (ir_target){
        .layout = {.pointer_size = 4,
                   .u64_alignment = 8,
                   .u128_alignment = 8,
                   .wide_integer_alignment = 8,
                   .f80_alignment = 16,
                   .f128_alignment = 16,
                   .max_vector_alignment = 1 << 28},
        .helper_floats = SINGLE | IR_CLASS_BIT(IR_F64),
        .libm_floats = 0, /* newlib's fma() rounds twice */
        .max_atomic_size = features & XTENSA_ATOMIC_CALLS ? 8 : 4,
        .calls_atomics = features & (XTENSA_PSRAM | XTENSA_ATOMIC_CALLS),
        .convention = &xtensa_convention,
        .system = &xtensa_system,
    };
    target_add_integers(description);
    TARGET_SET_NATIVE(description, WORD, IR_ABS, IR_CLZ, IR_BYTE_SWAP);
    TARGET_SET_NATIVE(description, features & XTENSA_MUL32_HIGH ? WORD : 0, IR_SMULH, IR_UMULH);
    if (features & XTENSA_FP) {
        target_add_floats(description, SINGLE);
        TARGET_SET_NATIVE(description, SINGLE, IR_FMA, IR_BITCAST);
    }
    describe_atomics(features, description);
    return true;
}

static void describe_registers(uint64_t features, register_file *file) {
    bool is_windowed = !(features & XTENSA_CALL0);
    register_set high = register_range(XTENSA_A9, XTENSA_A15);
    register_set low = register_range(XTENSA_A2, XTENSA_A7);
    *file = (register_file){
        .integers = high | low,
        .floats = features & XTENSA_FP ? register_range(XTENSA_FIRST_FLOAT, XTENSA_LAST_FLOAT) : 0,
        .preserved = is_windowed ? low : register_range(XTENSA_A12, XTENSA_A15),
        .scratch = register_range(XTENSA_A9, XTENSA_A11) |
                   (is_windowed ? register_bit(XTENSA_A12) : register_range(XTENSA_A2, XTENSA_A3)) |
                   register_range(XTENSA_FIRST_FLOAT, XTENSA_FIRST_FLOAT + 3),
        .temporaries = register_range(XTENSA_A9, XTENSA_A10) |
                       register_range(XTENSA_FIRST_FLOAT, XTENSA_FIRST_FLOAT + 1),
        .stack_alignment = FRAME_ALIGNMENT,
        .saving_is_free = is_windowed,
    };
    memset(file->slot_sizes, 4, sizeof file->slot_sizes);
}

static const select_function selectors[IR_OPCODE_COUNT] = {
    SHARED_SELECTORS,
    WORD_SELECTORS,
    [IR_SYMBOL] = xtensa_select_symbol,
    [IR_SELECT] = xtensa_select_select,
    [IR_ADD] = xtensa_select_sum,
    [IR_SUB] = xtensa_select_sum,
    [IR_MUL] = select_word_binary,
    [IR_AND] = xtensa_select_field,
    [IR_OR] = xtensa_select_or,
    [IR_XOR] = select_word_binary,
    [IR_SHL] = select_word_binary,
    [IR_LSHR] = xtensa_select_field,
    [IR_ASHR] = xtensa_select_field,
    [IR_ROTL] = select_word_binary,
    [IR_ROTR] = select_word_binary,
    [IR_SMULH] = select_word_binary,
    [IR_UMULH] = select_word_binary,
    [IR_ABS] = xtensa_select_unary,
    [IR_CLZ] = xtensa_select_unary,
    [IR_BYTE_SWAP] = xtensa_select_unary,
    [IR_FADD] = xtensa_select_float,
    [IR_FSUB] = xtensa_select_float,
    [IR_FMUL] = xtensa_select_float,
    [IR_FMA] = xtensa_select_float,
    [IR_FNEG] = xtensa_select_unary,
    [IR_FABS] = xtensa_select_unary,
    [IR_COMPARE] = xtensa_select_compare,
    [IR_FCOMPARE] = xtensa_select_compare,
    [IR_ZEXT] = select_word_extension,
    [IR_SEXT] = select_word_extension,
    [IR_INT_TO_FLOAT] = xtensa_select_conversion,
    [IR_UINT_TO_FLOAT] = xtensa_select_conversion,
    [IR_FLOAT_TO_INT_UNCHECKED] = xtensa_select_conversion,
    [IR_FLOAT_TO_UINT_UNCHECKED] = xtensa_select_conversion,
    [IR_BITCAST] = xtensa_select_conversion,
    [IR_PTR_INDEX] = xtensa_select_ptr_index,
    [IR_THREAD_LOCAL] = xtensa_select_thread_local,
    [IR_ALLOCA] = xtensa_select_alloca,
    [IR_STACK_SAVE] = xtensa_select_stack,
    [IR_STACK_RESTORE] = xtensa_select_stack,
    [IR_FRAME_ADDRESS] = xtensa_select_stack,
    [IR_RETURN_ADDRESS] = xtensa_select_return_address,
    [IR_LOAD] = xtensa_select_access,
    [IR_STORE] = xtensa_select_access,
    [IR_ATOMIC_LOAD] = xtensa_select_atomic,
    [IR_ATOMIC_STORE] = xtensa_select_atomic,
    [IR_ATOMIC_RMW] = xtensa_select_atomic,
    [IR_CMPXCHG] = xtensa_select_atomic,
    [IR_FENCE] = xtensa_select_atomic,
    [IR_READ_REGISTER] = xtensa_select_system,
    [IR_WRITE_REGISTER] = xtensa_select_system,
    [IR_WAIT] = xtensa_select_system,
    [IR_VA_START] = xtensa_select_va_start,
    [IR_TRAP_IF] = xtensa_select_trap_if,
};

static const machine xtensa_machine = {
    .describe_registers = describe_registers,
    .selectors = selectors,
    .max_block_steps = 6,
    .addresses_symbol = xtensa_addresses_symbol,
    .constant = xtensa_constant,
    .load_address = xtensa_load_address,
    .load = xtensa_load,
    .store = xtensa_store,
    .extend = xtensa_extend,
    .operate = select_word_operate,
    .branch = xtensa_branch,
    .branch_constant = xtensa_branch_constant,
    .branch_bit = xtensa_branch_bit,
    .jump_table = xtensa_jump_table,
    .call = xtensa_call,
    .tail_call_fault = xtensa_tail_call_fault,
    .binary = xtensa_binary,
    .binary_constant = xtensa_binary_constant,
    .load_signed = xtensa_load_signed,
    .encoders = xtensa_encoders,
    .branch_kinds = xtensa_branch_kinds,
    .write_branch = xtensa_write_branch,
    .sure_reach = XTENSA_SURE_REACH,
    .literal_sharing = XTENSA_LITERAL_SHARING,
    .function_alignment = {4, 4},
};

/* Whether the first two fields of `triple` are xtensa and `chip`. */
static bool names_chip(const char *triple, const char *chip) {
    static const char prefix[] = "xtensa-";
    if (!text_starts_with(triple, prefix)) {
        return false;
    }
    const char *vendor = triple + strlen(prefix);
    return strcspn(vendor, "-") == strlen(chip) && text_starts_with(vendor, chip);
}

/* A triple that names no chip means the first. */
static bool is_esp32(const char *triple) {
    bool names_none = strcmp(triple, "xtensa") == 0 || names_chip(triple, "unknown") ||
                      names_chip(triple, "none") || names_chip(triple, "esp");
    return names_chip(triple, "esp32") || (names_none && !strstr(triple, "linux"));
}

static bool is_esp32s2(const char *triple) {
    return names_chip(triple, "esp32s2");
}

static bool is_esp32s3(const char *triple) {
    return names_chip(triple, "esp32s3");
}

#define CHIP(chip, features)                                                                       \
    const target_entry xtensa_##chip = {.name = #chip,                                             \
                                        .feature_names = feature_names,                            \
                                        .default_features = (features),                            \
                                        .matches_triple = is_##chip,                               \
                                        .describe = describe,                                      \
                                        .machine = &xtensa_machine,                                \
                                        .format = &xtensa_elf_format}

CHIP(esp32, XTENSA_MUL32_HIGH | XTENSA_FP | XTENSA_S32C1I);
CHIP(esp32s2, XTENSA_MUL32_HIGH | XTENSA_SALT);
CHIP(esp32s3, XTENSA_MUL32_HIGH | XTENSA_FP | XTENSA_S32C1I | XTENSA_SALT);
