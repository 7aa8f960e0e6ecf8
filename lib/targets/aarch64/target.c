/* The description of AArch64: its features, what it does natively, its registers and selectors. */
#include "code/format.h"
#include "support/text.h"
#include "targets/aarch64/select.h"
#include "targets/description.h"

#include <string.h>

#if defined(__aarch64__) && defined(__linux__) && !defined(__AARCH64EB__)
#include <sys/auxv.h>

static uint64_t detect_host(void) {
    return getauxval(AT_HWCAP) & HWCAP_ATOMICS ? A64_LSE : 0;
}
#define DETECT_HOST detect_host
#else
#define DETECT_HOST NULL
#endif

static const char *const feature_names[] = {"lse", NULL};

static bool matches_triple(const char *triple) {
    bool is_aarch64 = text_starts_with(triple, "aarch64-") || text_starts_with(triple, "arm64-");
    return is_aarch64 && strstr(triple, "-linux") && !strstr(triple, "ilp32");
}

enum {
    FLOATS = IR_CLASS_BIT(IR_F32) | IR_CLASS_BIT(IR_F64),
    MOVED_FLOATS = IR_CLASS_BIT(IR_F16) | FLOATS
};

static void describe_floats(ir_target *description) {
    target_add_floats(description, FLOATS);
    for (ir_opcode opcode = IR_FDIV; opcode <= IR_FMA; opcode++) {
        description->native[opcode] = FLOATS;
    }
    TARGET_SET_NATIVE(description, FLOATS, IR_FLOAT_TO_INT, IR_FLOAT_TO_UINT);
    TARGET_SET_NATIVE(description, MOVED_FLOATS, IR_FLOAT_CONVERT, IR_BITCAST);
    description->native[IR_SELECT] |= MOVED_FLOATS;
    description->register_classes |= MOVED_FLOATS | IR_CLASS_BIT(IR_F128);
}

static bool describe(uint64_t features, ir_target *description, cgen_error *error) {
    (void)features;
    (void)error;
    *description = (ir_target){
        .layout = {.pointer_size = 8,
                   .u64_alignment = 8,
                   .u128_alignment = 16,
                   .wide_integer_alignment = 16,
                   .f80_alignment = 16,
                   .f128_alignment = 16,
                   .max_vector_alignment = 16},
        .simd = a64_vector_instructions,
        .helper_floats = FLOATS | IR_CLASS_BIT(IR_F128),
        .libm_floats = FLOATS | IR_CLASS_BIT(IR_F128),
        .chain_words = 5,
        .max_atomic_size = 16,
        .has_unaligned_access = true,
        .convention = &a64_convention,
    };
    target_add_integers(description);
    TARGET_SET_NATIVE(description, target_sized(description), IR_SADD_OVERFLOWS, IR_UADD_OVERFLOWS,
                      IR_SSUB_OVERFLOWS, IR_USUB_OVERFLOWS, IR_CLZ, IR_CTZ, IR_POPCOUNT,
                      IR_BYTE_SWAP, IR_BIT_REVERSE);
    TARGET_SET_NATIVE(description, target_words(description), IR_SMUL_OVERFLOWS, IR_UMUL_OVERFLOWS);
    target_add_atomics(description, target_sized(description), CGEN_RMW_UMIN);
    describe_floats(description);
    return true;
}

static void describe_registers(uint64_t features, register_file *file) {
    (void)features;
    const register_set kept_floats = register_range(A64_V0 + 8, A64_V0 + 15);
    const register_set spare_floats = register_range(A64_V0 + 16, A64_V0 + 17);
    *file = (register_file){
        .integers = register_range(A64_X0, A64_X28) & ~register_range(A64_IP0, A64_IP1),
        .floats = register_range(A64_V0, A64_V0 + 31),
        .preserved = register_range(A64_X19, A64_X28) | kept_floats,
        .half_preserved = kept_floats,
        .scratch =
            register_range(A64_X0, A64_X9) | register_range(A64_V0, A64_V0 + 7) | spare_floats,
        .temporaries = register_range(A64_X8, A64_X9) | spare_floats,
        .frame_pointer = register_bit(A64_FP),
        .stack_alignment = FRAME_ALIGNMENT,
    };
    memset(file->slot_sizes, 8, sizeof file->slot_sizes);
    file->slot_sizes[IR_F128] = 16;
}

static const select_function selectors[IR_OPCODE_COUNT] = {
    SHARED_SELECTORS,
    WORD_SELECTORS,
    [IR_SIMD] = a64_select_simd,
    [IR_WIDE_CONST] = a64_select_wide_const,
    [IR_SYMBOL] = a64_select_symbol,
    [IR_SELECT] = a64_select_select,
    [IR_ADD] = a64_select_sum,
    [IR_SUB] = a64_select_sum,
    [IR_MUL] = a64_select_multiply,
    [IR_AND] = a64_select_logic,
    [IR_OR] = a64_select_logic,
    [IR_XOR] = a64_select_logic,
    [IR_SHL] = a64_select_shift,
    [IR_LSHR] = a64_select_shift,
    [IR_ASHR] = a64_select_shift,
    [IR_ROTL] = select_word_binary,
    [IR_ROTR] = select_word_binary,
    [IR_SMULH] = select_word_binary,
    [IR_UMULH] = select_word_binary,
    [IR_SADD_OVERFLOWS] = a64_select_condition,
    [IR_UADD_OVERFLOWS] = a64_select_condition,
    [IR_SSUB_OVERFLOWS] = a64_select_condition,
    [IR_USUB_OVERFLOWS] = a64_select_condition,
    [IR_SMUL_OVERFLOWS] = a64_select_condition,
    [IR_UMUL_OVERFLOWS] = a64_select_condition,
    [IR_COMPARE] = a64_select_condition,
    [IR_FCOMPARE] = a64_select_condition,
    [IR_ABS] = a64_select_absolute,
    [IR_CLZ] = a64_select_bit_count,
    [IR_CTZ] = a64_select_bit_count,
    [IR_POPCOUNT] = a64_select_bit_count,
    [IR_BYTE_SWAP] = a64_select_reversal,
    [IR_BIT_REVERSE] = a64_select_reversal,
    [IR_ADD_WORDS] = a64_select_carry_chain,
    [IR_SUB_WORDS] = a64_select_carry_chain,
    [IR_FADD] = a64_select_float,
    [IR_FSUB] = a64_select_float,
    [IR_FMUL] = a64_select_float,
    [IR_FDIV] = a64_select_float,
    [IR_FMIN] = a64_select_float,
    [IR_FMAX] = a64_select_float,
    [IR_FMINIMUM] = a64_select_float,
    [IR_FMAXIMUM] = a64_select_float,
    [IR_FNEG] = a64_select_float,
    [IR_FABS] = a64_select_float,
    [IR_SQRT] = a64_select_float,
    [IR_FLOOR] = a64_select_float,
    [IR_CEIL] = a64_select_float,
    [IR_FTRUNC] = a64_select_float,
    [IR_ROUND] = a64_select_float,
    [IR_ROUND_EVEN] = a64_select_float,
    [IR_FREM] = select_libm,
    [IR_COPYSIGN] = a64_select_copysign,
    [IR_FMA] = a64_select_fma,
    [IR_ZEXT] = a64_select_extension,
    [IR_SEXT] = a64_select_extension,
    [IR_FLOAT_CONVERT] = a64_select_float_convert,
    [IR_INT_TO_FLOAT] = a64_select_int_to_float,
    [IR_UINT_TO_FLOAT] = a64_select_int_to_float,
    [IR_FLOAT_TO_INT] = a64_select_float_to_int,
    [IR_FLOAT_TO_UINT] = a64_select_float_to_int,
    [IR_FLOAT_TO_INT_UNCHECKED] = a64_select_float_to_int,
    [IR_FLOAT_TO_UINT_UNCHECKED] = a64_select_float_to_int,
    [IR_BITCAST] = a64_select_bitcast,
    [IR_PTR_INDEX] = a64_select_ptr_index,
    [IR_THREAD_LOCAL] = a64_select_thread_local,
    [IR_ALLOCA] = a64_select_alloca,
    [IR_STACK_SAVE] = a64_select_stack,
    [IR_STACK_RESTORE] = a64_select_stack,
    [IR_FRAME_ADDRESS] = a64_select_stack,
    [IR_RETURN_ADDRESS] = a64_select_stack,
    [IR_LOAD] = a64_select_load,
    [IR_STORE] = a64_select_store,
    [IR_ATOMIC_LOAD] = a64_select_atomic_load,
    [IR_ATOMIC_STORE] = a64_select_atomic_store,
    [IR_ATOMIC_RMW] = a64_select_atomic_rmw,
    [IR_CMPXCHG] = a64_select_cmpxchg,
    [IR_CMPXCHG_WORDS] = a64_select_cmpxchg_words,
    [IR_FENCE] = a64_select_fence,
    [IR_VA_START] = a64_select_va_start,
    [IR_TRAP_IF] = a64_select_trap_if,
};

static const machine a64_machine = {
    .describe_registers = describe_registers,
    .selectors = selectors,
    .matched_scales = 1 | 2 | 4 | 8,
    .block_type = IR_F128,
    .max_block_steps = 8,
    .has_long_constants = true,
    .zero_extends_u32 = true,
    .addresses_symbol = a64_addresses_symbol,
    .constant = a64_constant,
    .load_address = a64_load_address,
    .load = a64_load,
    .store = a64_store,
    .extend = a64_extend,
    .operate = select_word_operate,
    .branch = a64_branch,
    .branch_constant = a64_branch_constant,
    .branch_bit = a64_branch_bit,
    .jump_table = a64_jump_table,
    .call = a64_call,
    .tail_call_fault = select_allow_tail_call,
    .binary = a64_binary,
    .binary_constant = a64_binary_constant,
    .can_defer_prologue = true,
    .encoders = a64_encoders,
    .branch_kinds = a64_branch_kinds,
    .write_branch = a64_write_branch,
    .sure_reach = (1 << 15) - 4, /* of a tbz */
    .call_reach = 127 << 20,
    .function_alignment = {4, 4},
};

static const char *write_llvm_features(text_writer *writer, uint64_t features) {
    text_write(writer, features & A64_LSE ? ",+neon,+lse" : ",+neon");
    return "";
}

const target_entry aarch64_linux = {
    .name = "aarch64-linux",
    .feature_names = feature_names,
    .matches_triple = matches_triple,
    .detect_host = DETECT_HOST,
    .describe = describe,
    .machine = &a64_machine,
    .format = &a64_elf_format,
    .llvm = &(const target_llvm){.triple = "aarch64-unknown-linux-gnu",
                                 .processor = "generic",
                                 .write_features = write_llvm_features},
    .unwinding = CODE_UNWINDS_BY_DWARF,
};
