/* x86-64's vector instructions, as a table, and their selection. With AVX they are encoded with
 * VEX, which has a result of its own and takes any alignment. */
#include "targets/x86_64/select.h"
#include "targets/x86_64/vector.h"

#define PS(byte) (X86_0F | (byte))
#define PD(byte) (X86_66 | X86_0F | (byte))
/* These also stand for SSSE3, which every processor with SSE4.1 has. */
#define PD38(byte) (X86_66 | X86_0F38 | X86_NEEDS_SSE4_1 | (byte))
#define PD3A(byte) (X86_66 | X86_0F3A | X86_NEEDS_SSE4_1 | IMMEDIATE | (byte))
#define WITH(constant) (IMMEDIATE | (constant) << X86_CONSTANT_SHIFT)
#define EVERY_SIZE(entry) {entry, entry, entry, entry}
#define FLOATS(byte, rest) {0, 0, PS(byte) | (rest), PD(byte) | (rest)}
#define ROUNDING(direction)                                                                        \
    {0, 0, PD3A(0x08) | UNARY | WITH(direction), PD3A(0x09) | UNARY | WITH(direction)}

enum {
    COMMUTES = X86_VECTOR_COMMUTES << X86_LAYOUT_SHIFT,
    SWAPPED = X86_VECTOR_SWAPPED << X86_LAYOUT_SHIFT,
    UNARY = X86_VECTOR_UNARY << X86_LAYOUT_SHIFT,
    OF_REGISTER = X86_VECTOR_OF_REGISTER << X86_LAYOUT_SHIFT,
    TO_RM = X86_VECTOR_TO_RM << X86_LAYOUT_SHIFT,
    BY_DIGIT = X86_VECTOR_BY_DIGIT << X86_LAYOUT_SHIFT,
    FUSED = X86_VECTOR_FUSED << X86_LAYOUT_SHIFT | X86_66 | X86_0F38 | X86_NEEDS_FMA,
    IMMEDIATE = X86_TAKES_IMMEDIATE,
    SHIFT_LEFT = BY_DIGIT | WITH(6),
    SHIFT_RIGHT = BY_DIGIT | WITH(2),
    SHIFT_RIGHT_SIGNED = BY_DIGIT | WITH(4)
};

/* clang-format off */
const uint32_t x86_vector_instructions[SIMD_OPERATION_COUNT][SIMD_SIZE_COUNT] = {
    [IR_ADD] = {PD(0xFC) | COMMUTES, PD(0xFD) | COMMUTES, PD(0xFE) | COMMUTES, PD(0xD4) | COMMUTES},
    [IR_SUB] = {PD(0xF8), PD(0xF9), PD(0xFA), PD(0xFB)},
    [IR_MUL] = {0, PD(0xD5) | COMMUTES, PD38(0x40) | COMMUTES},
    [IR_AND] = EVERY_SIZE(PD(0xDB) | COMMUTES),
    [IR_OR] = EVERY_SIZE(PD(0xEB) | COMMUTES),
    [IR_XOR] = EVERY_SIZE(PD(0xEF) | COMMUTES),
    [IR_MIN] = {PD38(0x38) | COMMUTES, PD(0xEA) | COMMUTES, PD38(0x39) | COMMUTES},
    [IR_MAX] = {PD38(0x3C) | COMMUTES, PD(0xEE) | COMMUTES, PD38(0x3D) | COMMUTES},
    [IR_UMIN] = {PD(0xDA) | COMMUTES, PD38(0x3A) | COMMUTES, PD38(0x3B) | COMMUTES},
    [IR_UMAX] = {PD(0xDE) | COMMUTES, PD38(0x3E) | COMMUTES, PD38(0x3F) | COMMUTES},
    [IR_SMULH] = {0, PD(0xE5) | COMMUTES},
    [IR_UMULH] = {0, PD(0xE4) | COMMUTES},
    [IR_SADD_SAT] = {PD(0xEC) | COMMUTES, PD(0xED) | COMMUTES},
    [IR_UADD_SAT] = {PD(0xDC) | COMMUTES, PD(0xDD) | COMMUTES},
    [IR_SSUB_SAT] = {PD(0xE8), PD(0xE9)},
    [IR_USUB_SAT] = {PD(0xD8), PD(0xD9)},
    [IR_ABS] = {PD38(0x1C) | UNARY, PD38(0x1D) | UNARY, PD38(0x1E) | UNARY},
    [IR_FADD] = FLOATS(0x58, COMMUTES),
    [IR_FSUB] = FLOATS(0x5C, 0),
    [IR_FMUL] = FLOATS(0x59, COMMUTES),
    [IR_FDIV] = FLOATS(0x5E, 0),
    [IR_SQRT] = FLOATS(0x51, UNARY),
    [IR_FLOOR] = ROUNDING(9),
    [IR_CEIL] = ROUNDING(10),
    [IR_FTRUNC] = ROUNDING(11),
    [IR_ROUND_EVEN] = ROUNDING(8),
    [IR_FMA] = {0, 0, FUSED | 0xB8, FUSED | 0xB8 | X86_WIDE},
    [IR_INT_TO_FLOAT] = {0, 0, PS(0x5B) | UNARY},
    [IR_FLOAT_TO_INT_UNCHECKED] = {0, 0, X86_F3 | PS(0x5B) | UNARY},
    [SIMD_AND_NOT] = EVERY_SIZE(PD(0xDF)),
    [SIMD_EQUAL] = {PD(0x74) | COMMUTES, PD(0x75) | COMMUTES, PD(0x76) | COMMUTES, PD38(0x29) | COMMUTES},
    [SIMD_GREATER] = {PD(0x64), PD(0x65), PD(0x66), PD38(0x37) | X86_NEEDS_AVX},
    [SIMD_FEQUAL] = FLOATS(0xC2, WITH(0) | COMMUTES),
    [SIMD_FLESS] = FLOATS(0xC2, WITH(1)),
    [SIMD_FLESS_EQUAL] = FLOATS(0xC2, WITH(2)),
    [SIMD_FLESS_OR_GREATER] = FLOATS(0xC2, WITH(12) | COMMUTES | X86_NEEDS_AVX),
    [SIMD_FORDERED] = FLOATS(0xC2, WITH(7) | COMMUTES),
    [SIMD_MUL_HALVES] = {0, 0, 0, PD(0xF4) | COMMUTES},
    [SIMD_SHL_ALL] = {0, PD(0xF1), PD(0xF2), PD(0xF3)},
    [SIMD_LSHR_ALL] = {0, PD(0xD1), PD(0xD2), PD(0xD3)},
    [SIMD_ASHR_ALL] = {0, PD(0xE1), PD(0xE2)},
    [SIMD_PACK] = {PD(0x63), PD(0x6B), PS(0xC6) | WITH(0x88)},
    [SIMD_INTERLEAVE_LOW] = {PD(0x60), PD(0x61), PD(0x62), PD(0x6C)},
    [SIMD_INTERLEAVE_HIGH] = {PD(0x68), PD(0x69), PD(0x6A), PD(0x6D)},
    [SIMD_EVENS] = {0, 0, PS(0xC6) | WITH(0x88)},
    [SIMD_ODDS] = {0, 0, PS(0xC6) | WITH(0xDD)},
    [SIMD_REPLACE_FIRST] = {0, 0, X86_F3 | PS(0x10) | OF_REGISTER, X86_F2 | PS(0x10) | OF_REGISTER},
    [SIMD_LOOK_UP] = {PD38(0x00)},
    [SIMD_PICK_PAIRS] = {0, 0, PS(0xC6) | IMMEDIATE},
    [SIMD_SLIDE] = {PD3A(0x0F) | SWAPPED},
    [SIMD_INSERT] = {PD3A(0x20), PD(0xC4) | IMMEDIATE, PD3A(0x22), PD3A(0x22) | X86_WIDE},
    [SIMD_FROM_INTEGER] = {0, 0, X86_MOVD | UNARY, X86_MOVD | UNARY | X86_WIDE},
    [SIMD_FROM_FLOAT] = {0, 0, X86_MOVAPS | OF_REGISTER, X86_MOVAPS | OF_REGISTER},
    [SIMD_TO_INTEGER] = {0, 0, X86_MOVD_TO_RM | TO_RM, X86_MOVD_TO_RM | TO_RM | X86_WIDE},
    [SIMD_TO_FLOAT] = {0, 0, X86_MOVAPS | OF_REGISTER, X86_MOVAPS | OF_REGISTER},
    [SIMD_SIGN_BITS] = {PD(0xD7) | OF_REGISTER, 0, PS(0x50) | OF_REGISTER, PD(0x50) | OF_REGISTER},
    [SIMD_ZEXT_LOW] = {PD38(0x30) | UNARY, PD38(0x33) | UNARY, PD38(0x35) | UNARY},
    [SIMD_SEXT_LOW] = {PD38(0x20) | UNARY, PD38(0x23) | UNARY, PD38(0x25) | UNARY},
    [SIMD_FLOAT_TO_DOUBLE] = {0, 0, PS(0x5A) | UNARY},
    [SIMD_INT_TO_DOUBLE] = {0, 0, X86_F3 | PS(0xE6) | UNARY},
    [SIMD_DOUBLE_TO_FLOAT] = {0, 0, PD(0x5A) | UNARY},
    [SIMD_DOUBLE_TO_INT] = {0, 0, PD(0xE6) | UNARY},
    [SIMD_SHL_BY] = {0, PD(0x71) | SHIFT_LEFT, PD(0x72) | SHIFT_LEFT, PD(0x73) | SHIFT_LEFT},
    [SIMD_LSHR_BY] = {0, PD(0x71) | SHIFT_RIGHT, PD(0x72) | SHIFT_RIGHT, PD(0x73) | SHIFT_RIGHT},
    [SIMD_ASHR_BY] = {0, PD(0x71) | SHIFT_RIGHT_SIGNED, PD(0x72) | SHIFT_RIGHT_SIGNED},
    [SIMD_EXTRACT] = {PD3A(0x14) | TO_RM, PD(0xC5) | OF_REGISTER | IMMEDIATE, PD3A(0x16) | TO_RM,
                      PD3A(0x16) | TO_RM | X86_WIDE},
    [SIMD_PICK_LOW] = {0, X86_F2 | PS(0x70) | UNARY | IMMEDIATE, PD(0x70) | UNARY | IMMEDIATE},
    [SIMD_PICK_HIGH] = {0, X86_F3 | PS(0x70) | UNARY | IMMEDIATE},
    [SIMD_SLIDE_DOWN] = {PD(0x73) | BY_DIGIT | WITH(3)},
};
/* clang-format on */

static record *emit_vector(selector *select, uint32_t entry, ir_type_id type, vreg result,
                           vreg first, const address *rm) {
    x86_vector_layout layout = x86_layout_of(entry);
    record *item = x86_emit(select, X86_VECTOR, type, result, entry, rm);
    item->immediate = (int32_t)(entry & ~(uint32_t)UINT16_MAX);
    item->uses[0] = first;
    item->flags = layout <= X86_VECTOR_UNARY ? item->flags : 0;
    if (first && !(select->features & X86_AVX)) {
        item->flags |= RECORD_TIED;
        item->flags |=
            layout == X86_VECTOR_COMMUTES && rm->base_kind == X86_DIRECT ? RECORD_COMMUTES : 0;
    }
    return item;
}

/* Without VEX, 16 bytes in memory must be aligned, as those of a spill slot are. */
static bool can_be_in_memory(const selector *select, ir_ref value) {
    const ir_instruction *load = select_at(select, value);
    return select_can_fuse_load(select, value) &&
           (load->type != IR_F128 || (select->features & X86_AVX) ||
            ir_access_alignment(load->c) >= SIMD_BYTES);
}

static address rm_operand(selector *select, ir_ref value, bool takes_memory) {
    if (!takes_memory || !can_be_in_memory(select, value)) {
        return x86_direct(select_use(select, value));
    }
    address place;
    select_address(select, select_at(select, value)->a, &place);
    if (place.base_kind == BASE_SYMBOL && (select->features & X86_AVX)) {
        vreg pointer = select_temporary(select, IR_POINTER);
        x86_load_address(select, pointer, &place);
        place = (address){.base_kind = BASE_REGISTER, .base = pointer};
    }
    return place;
}

static void fused_multiply_add(selector *select, uint32_t entry, vreg result, ir_span values) {
    vreg addend = select_use(select, values.items[2]);
    address left = x86_direct(select_use(select, values.items[0]));
    left.index = select_use(select, values.items[1]);
    record *item = x86_emit(select, X86_FUSED_MULTIPLY_ADD, IR_F128, result, entry, &left);
    item->flags = RECORD_TIED;
    item->uses[0] = addend;
}

void x86_select_simd(selector *select, const ir_instruction *instruction, vreg result) {
    uint32_t operation = ir_simd_operation_of(instruction);
    uint32_t entry = x86_vector_instructions[operation][ir_simd_size_log(instruction)];
    x86_vector_layout layout = x86_layout_of(entry);
    ir_span values = ir_list(select->function, instruction);
    ir_ref left = values.items[0];
    ir_ref right = values.items[values.count > 1];
    if (layout == X86_VECTOR_FUSED) {
        fused_multiply_add(select, entry, result, values);
        return;
    }
    if (operation == SIMD_FROM_FLOAT && select_can_fuse_load(select, left)) {
        address place;
        select_address(select, select_at(select, left)->a, &place);
        x86_emit(select, X86_UNARY, IR_F128, result, x86_load_opcode(select_at(select, left)->type),
                 &place);
        return;
    }
    if (layout == X86_VECTOR_SWAPPED ||
        (layout == X86_VECTOR_COMMUTES && can_be_in_memory(select, left))) {
        left = right;
        right = values.items[0];
    }
    bool is_shift = layout == X86_VECTOR_BY_DIGIT;
    vreg first = values.count > 1 || is_shift ? select_use(select, left) : 0;
    address rm = is_shift ? x86_direct(0) : rm_operand(select, right, layout <= X86_VECTOR_UNARY);
    emit_vector(select, entry, instruction->type, result, first, &rm)->variant =
        (uint8_t)instruction->c;
}

void x86_select_vector_constant(selector *select, const ir_instruction *instruction, vreg result) {
    const uint64_t *words = &select->function->words[instruction->a];
    address half = x86_direct(0);
    if (words[1] == 0) {
        x86_constant(select, instruction->type, result, words[0]);
    } else if (words[0] != words[1]) {
        x86_select_wide_const(select, instruction, result);
    } else if (words[0] == UINT64_MAX) {
        emit_vector(select, x86_vector_instructions[SIMD_EQUAL][2], IR_F128, result, 0, &half)
            ->flags = 0;
    } else {
        half.base = select_temporary(select, IR_F128);
        x86_constant(select, IR_F128, half.base, words[0]);
        emit_vector(select, PD(0x70) | UNARY | WITH(0x44), IR_F128, result, 0, &half);
    }
}
