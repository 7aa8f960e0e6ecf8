/* The description of x86-64: its features, what it does natively, its registers and selectors. */
#include "code/format.h"
#include "support/text.h"
#include "targets/description.h"
#include "targets/x86_64/select.h"
#include "targets/x86_64/vector.h"

#include <elf.h>
#include <string.h>

#if defined(__x86_64__) && defined(__linux__)
#include <sys/platform/x86.h>

/* The C library has run cpuid already, which is slow in a virtual machine. */
static uint64_t detect_host(void) {
    return (CPU_FEATURE_ACTIVE(CMPXCHG16B) ? X86_CX16 : 0) |
           (CPU_FEATURE_ACTIVE(POPCNT) ? X86_POPCNT : 0) |
           (CPU_FEATURE_ACTIVE(LZCNT) ? X86_LZCNT : 0) | (CPU_FEATURE_ACTIVE(BMI1) ? X86_BMI : 0) |
           (CPU_FEATURE_ACTIVE(BMI2) ? X86_BMI2 : 0) |
           (CPU_FEATURE_ACTIVE(SSE4_1) ? X86_SSE4_1 : 0) | (CPU_FEATURE_ACTIVE(FMA) ? X86_FMA : 0) |
           (CPU_FEATURE_ACTIVE(AVX) ? X86_AVX : 0);
}
#define DETECT_HOST detect_host
#else
#define DETECT_HOST NULL
#endif

static const char *const feature_names[] = {"cx16",   "popcnt", "lzcnt", "bmi", "bmi2",
                                            "sse4.1", "fma",    "avx",   NULL};

static bool matches_triple(const char *triple) {
    bool is_x86_64 = text_starts_with(triple, "x86_64-") || text_starts_with(triple, "amd64-");
    return is_x86_64 && strstr(triple, "-linux") && !strstr(triple, "x32");
}

enum {
    SSE = IR_CLASS_BIT(IR_F32) | IR_CLASS_BIT(IR_F64),
    FLOATS = SSE | IR_CLASS_BIT(IR_F80),
    MOVED_FLOATS = FLOATS | IR_CLASS_BIT(IR_F128)
};

static void describe_floats(uint64_t features, ir_target *description) {
    target_add_floats(description, FLOATS);
    description->native[IR_SELECT] = description->register_classes |= MOVED_FLOATS;
    TARGET_SET_NATIVE(description, FLOATS, IR_FDIV, IR_SQRT, IR_FLOAT_CONVERT);
    TARGET_SET_NATIVE(description, SSE, IR_FLOOR, IR_CEIL, IR_FTRUNC, IR_ROUND_EVEN, IR_ROUND,
                      IR_FREM, IR_UINT_TO_FLOAT, IR_FLOAT_TO_UINT_UNCHECKED, IR_BITCAST);
    description->native[IR_FMA] = features & X86_FMA ? SSE : 0;
}

static bool describe(uint64_t features, ir_target *description, cgen_error *error) {
    (void)error;
    *description = (ir_target){
        .layout = {.pointer_size = 8,
                   .u64_alignment = 8,
                   .u128_alignment = 16,
                   .wide_integer_alignment = 8,
                   .f80_alignment = 16,
                   .f128_alignment = 16,
                   .max_vector_alignment = 1 << 28},
        .simd = x86_vector_instructions,
        .helper_floats = MOVED_FLOATS,
        .libm_floats = MOVED_FLOATS,
        .chain_words = X86_CHAIN_WORDS,
        .max_atomic_size = features & X86_CX16 ? 16 : 8,
        .has_unaligned_access = true,
        .convention = &x86_system_v,
    };
    ir_class_set sized = target_sized(description);
    target_add_integers(description);
    TARGET_SET_NATIVE(description, sized, IR_ROTL, IR_ROTR, IR_SADD_OVERFLOWS, IR_UADD_OVERFLOWS,
                      IR_SSUB_OVERFLOWS, IR_USUB_OVERFLOWS, IR_CLZ, IR_CTZ, IR_BYTE_SWAP);
    TARGET_SET_NATIVE(description, target_words(description), IR_SMUL_OVERFLOWS, IR_UMUL_OVERFLOWS);
    description->native[IR_POPCOUNT] = features & X86_POPCNT ? sized : 0;
    target_add_atomics(description, sized, CGEN_RMW_UMIN);
    describe_floats(features, description);
    description->native[IR_COMPARE_WORDS] = IR_CLASS_BIT(IR_U64);
    description->simd_lacks = (features & (X86_SSE4_1 | X86_AVX) ? 0 : X86_NEEDS_SSE4_1) |
                              (features & X86_AVX ? 0 : X86_NEEDS_AVX) |
                              (features & X86_FMA ? 0 : X86_NEEDS_FMA);
    return true;
}

static void describe_registers(uint64_t features, register_file *file) {
    (void)features;
    *file = (register_file){
        .integers = register_range(X86_RAX, X86_R15) & ~register_bit(X86_RSP),
        .floats = register_range(X86_XMM0, X86_XMM15),
        .preserved =
            register_bit(X86_RBX) | register_bit(X86_RBP) | register_range(X86_R12, X86_R15),
        .scratch = register_range(X86_RAX, X86_RDX) | register_range(X86_RSI, X86_RDI) |
                   register_range(X86_XMM0, X86_XMM0 + 4),
        .temporaries = register_range(X86_RAX, X86_RCX) | register_range(X86_XMM0, X86_XMM0 + 1),
        .slot_sizes = {[IR_U1] = 8,
                       [IR_U8] = 8,
                       [IR_U16] = 8,
                       [IR_U32] = 8,
                       [IR_U64] = 8,
                       [IR_POINTER] = 8,
                       [IR_F32] = 8,
                       [IR_F64] = 8,
                       [IR_F80] = 16,
                       [IR_F128] = 16},
        .stack_alignment = FRAME_ALIGNMENT,
        .areas_grow_down = true,
        .frame_pointer = register_bit(X86_RBP),
        .prefers_frame_pointer = true,
    };
}

static const select_function selectors[IR_OPCODE_COUNT] = {
    SHARED_SELECTORS,
    [IR_WIDE_CONST] = x86_select_vector_constant,
    [IR_SIMD] = x86_select_simd,
    [IR_SYMBOL] = x86_select_symbol,
    [IR_SELECT] = x86_select_select,
    [IR_ADD] = x86_select_alu,
    [IR_SUB] = x86_select_alu,
    [IR_AND] = x86_select_alu,
    [IR_OR] = x86_select_or,
    [IR_XOR] = x86_select_alu,
    [IR_MUL] = x86_select_multiply,
    [IR_SDIV] = x86_select_divide,
    [IR_UDIV] = x86_select_divide,
    [IR_SREM] = x86_select_divide,
    [IR_UREM] = x86_select_divide,
    [IR_SHL] = x86_select_shift,
    [IR_LSHR] = x86_select_shift,
    [IR_ASHR] = x86_select_shift,
    [IR_ROTL] = x86_select_shift,
    [IR_ROTR] = x86_select_shift,
    [IR_MIN] = x86_select_extreme,
    [IR_MAX] = x86_select_extreme,
    [IR_UMIN] = x86_select_extreme,
    [IR_UMAX] = x86_select_extreme,
    [IR_SMULH] = x86_select_high_multiply,
    [IR_UMULH] = x86_select_high_multiply,
    [IR_SADD_OVERFLOWS] = x86_select_condition,
    [IR_UADD_OVERFLOWS] = x86_select_condition,
    [IR_SSUB_OVERFLOWS] = x86_select_condition,
    [IR_USUB_OVERFLOWS] = x86_select_condition,
    [IR_SMUL_OVERFLOWS] = x86_select_condition,
    [IR_COMPARE] = x86_select_condition,
    [IR_COMPARE_WORDS] = x86_select_condition,
    [IR_FCOMPARE] = x86_select_condition,
    [IR_UMUL_OVERFLOWS] = x86_select_unsigned_product_overflows,
    [IR_NEG] = x86_select_negate,
    [IR_NOT] = x86_select_negate,
    [IR_ABS] = x86_select_absolute,
    [IR_CLZ] = x86_select_bit_count,
    [IR_CTZ] = x86_select_bit_count,
    [IR_POPCOUNT] = x86_select_bit_count,
    [IR_BYTE_SWAP] = x86_select_byte_swap,
    [IR_ADD_WORDS] = x86_select_carry_chain,
    [IR_SUB_WORDS] = x86_select_carry_chain,
    [IR_FADD] = x86_select_float_binary,
    [IR_FSUB] = x86_select_float_binary,
    [IR_FMUL] = x86_select_float_binary,
    [IR_FDIV] = x86_select_float_binary,
    [IR_FNEG] = x86_select_float_sign,
    [IR_FABS] = x86_select_float_sign,
    [IR_SQRT] = x86_select_float_unary,
    [IR_FLOOR] = x86_select_float_unary,
    [IR_CEIL] = x86_select_float_unary,
    [IR_FTRUNC] = x86_select_float_unary,
    [IR_ROUND_EVEN] = x86_select_float_unary,
    [IR_FMA] = x86_select_fma,
    [IR_ROUND] = select_libm,
    [IR_FREM] = select_libm,
    [IR_ZEXT] = x86_select_extension,
    [IR_SEXT] = x86_select_extension,
    [IR_FLOAT_CONVERT] = x86_select_float_convert,
    [IR_INT_TO_FLOAT] = x86_select_int_to_float,
    [IR_FLOAT_TO_INT_UNCHECKED] = x86_select_float_to_int,
    [IR_UINT_TO_FLOAT] = x86_select_uint_to_float,
    [IR_FLOAT_TO_UINT_UNCHECKED] = x86_select_float_to_uint,
    [IR_BITCAST] = x86_select_bitcast,
    [IR_PTR_INDEX] = x86_select_ptr_index,
    [IR_THREAD_LOCAL] = x86_select_thread_local,
    [IR_ALLOCA] = x86_select_alloca,
    [IR_STACK_SAVE] = x86_select_stack,
    [IR_STACK_RESTORE] = x86_select_stack,
    [IR_FRAME_ADDRESS] = x86_select_stack,
    [IR_RETURN_ADDRESS] = x86_select_stack,
    [IR_LOAD] = select_load,
    [IR_ATOMIC_LOAD] = select_load,
    [IR_STORE] = x86_select_store,
    [IR_ATOMIC_STORE] = x86_select_atomic_store,
    [IR_ATOMIC_RMW] = x86_select_atomic_rmw,
    [IR_CMPXCHG] = x86_select_cmpxchg,
    [IR_CMPXCHG_WORDS] = x86_select_cmpxchg_words,
    [IR_FENCE] = x86_select_fence,
    [IR_VA_START] = x86_select_va_start,
    [IR_TRAP_IF] = x86_select_trap_if,
};

const machine x86_machine = {
    .describe_registers = describe_registers,
    .selectors = selectors,
    .index_scales = 1 | 2 | 4 | 8,
    .block_type = IR_F128,
    .max_block_steps = 8,
    .zero_extends_u32 = true,
    .addresses_symbol = x86_addresses_symbol,
    .scale_index = x86_scale_index,
    .constant = x86_constant,
    .load_address = x86_load_address,
    .load = x86_load,
    .store = x86_store,
    .extend = x86_extend,
    .operate = x86_operate,
    .branch = x86_branch,
    .branch_constant = x86_branch_constant,
    .branch_bit = x86_branch_bit,
    .jump_table = x86_jump_table,
    .call = x86_call,
    .tail_call_fault = select_allow_tail_call,
    .can_defer_prologue = true,
    .encoders = x86_encoders,
    .branch_kinds = x86_branch_kinds,
    .write_branch = x86_write_branch,
    .sure_reach = INT32_MAX,
    .padding_kind = X86_PADDING,
    .function_alignment = {16, 16},
};

static const char *write_llvm_features(text_writer *writer, uint64_t features) {
    for (; features; features &= features - 1) {
        text_format(writer, ",+%s", feature_names[lowest_bit(features)]);
    }
    return "";
}

static const target_llvm_relocations llvm_relocations = {
    .row_count = X86_RELOCATION_COUNT,
    .same = {{R_X86_64_GOTPCREL, R_X86_64_REX_GOTPCRELX},
             {R_X86_64_GOTPCRELX, R_X86_64_REX_GOTPCRELX},
             {R_X86_64_TLSLD, R_X86_64_TLSGD}},
    .block_start = R_X86_64_TLSLD,
    .block_offset = R_X86_64_DTPOFF32};

const target_entry x86_64_linux = {
    .name = "x86_64-linux",
    .feature_names = feature_names,
    .matches_triple = matches_triple,
    .detect_host = DETECT_HOST,
    .describe = describe,
    .machine = &x86_machine,
    .format = &x86_elf_format,
    .llvm = &(const target_llvm){.triple = "x86_64-unknown-linux-gnu",
                                 .processor = "x86-64",
                                 .write_features = write_llvm_features,
                                 .relocations = &llvm_relocations},
    .unwinding = CODE_UNWINDS_BY_DWARF,
};
