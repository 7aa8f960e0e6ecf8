/* AArch64's vector instructions, as a table of templates, and their selection. In the table, the
 * fields of Rd and Rn say how an instruction takes its operands and its immediate. */
#include "targets/aarch64/select.h"

#define SIZE(log) ((uint32_t)(log) << 22)
#define UP_TO_4(word) {word, (word) | SIZE(1), (word) | SIZE(2)}
#define SIZED(word) {word, (word) | SIZE(1), (word) | SIZE(2), (word) | SIZE(3)}
#define EVERY_SIZE(word) {word, word, word, word}
#define FLOATS(word) {0, 0, word, (word) | SIZE(1)}

enum {
    LEFT_SHIFT = 1,
    RIGHT_SHIFT,
    LANE,
    BYTE_OFFSET,
    IMMEDIATE_MASK = 7,
    REVERSED = 1 << 3, /* it takes the operands last to first */
    TIED = 1 << 4,     /* the first that it takes is also its result */
    NOTES_MASK = 0x3FF
};

/* clang-format off */
const uint32_t a64_vector_instructions[SIMD_OPERATION_COUNT][SIMD_SIZE_COUNT] = {
    [IR_ADD] = SIZED(0x4E208400),
    [IR_SUB] = SIZED(0x6E208400),
    [IR_MUL] = UP_TO_4(0x4E209C00),
    [IR_AND] = EVERY_SIZE(0x4E201C00),
    [IR_OR] = EVERY_SIZE(0x4EA01C00),
    [IR_XOR] = EVERY_SIZE(0x6E201C00),
    [IR_MIN] = UP_TO_4(0x4E206C00),
    [IR_MAX] = UP_TO_4(0x4E206400),
    [IR_UMIN] = UP_TO_4(0x6E206C00),
    [IR_UMAX] = UP_TO_4(0x6E206400),
    [IR_SADD_SAT] = SIZED(0x4E200C00),
    [IR_UADD_SAT] = SIZED(0x6E200C00),
    [IR_SSUB_SAT] = SIZED(0x4E202C00),
    [IR_USUB_SAT] = SIZED(0x6E202C00),
    [IR_NEG] = SIZED(0x6E20B800),
    [IR_NOT] = EVERY_SIZE(0x6E205800),
    [IR_ABS] = SIZED(0x4E20B800),
    [IR_CLZ] = UP_TO_4(0x6E204800),
    [IR_POPCOUNT] = {0x4E205800},
    [IR_BIT_REVERSE] = {0x6E605800},
    [IR_FADD] = FLOATS(0x4E20D400),
    [IR_FSUB] = FLOATS(0x4EA0D400),
    [IR_FMUL] = FLOATS(0x6E20DC00),
    [IR_FDIV] = FLOATS(0x6E20FC00),
    [IR_FMINIMUM] = FLOATS(0x4EA0F400),
    [IR_FMAXIMUM] = FLOATS(0x4E20F400),
    [IR_FNEG] = FLOATS(0x6EA0F800),
    [IR_FABS] = FLOATS(0x4EA0F800),
    [IR_SQRT] = FLOATS(0x6EA1F800),
    [IR_FLOOR] = FLOATS(0x4E219800),
    [IR_CEIL] = FLOATS(0x4EA18800),
    [IR_FTRUNC] = FLOATS(0x4EA19800),
    [IR_ROUND] = FLOATS(0x6E218800),
    [IR_ROUND_EVEN] = FLOATS(0x4E218800),
    [IR_FMA] = FLOATS(0x4E20CC00 | REVERSED | TIED),
    [IR_INT_TO_FLOAT] = FLOATS(0x4E21D800),
    [IR_UINT_TO_FLOAT] = FLOATS(0x6E21D800),
    [IR_FLOAT_TO_INT] = FLOATS(0x4EA1B800),
    [IR_FLOAT_TO_UINT] = FLOATS(0x6EA1B800),
    [IR_FLOAT_TO_INT_UNCHECKED] = FLOATS(0x4EA1B800),
    [IR_FLOAT_TO_UINT_UNCHECKED] = FLOATS(0x6EA1B800),
    [SIMD_BLEND] = {0x6E601C00 | TIED},
    [SIMD_AND_NOT] = EVERY_SIZE(0x4E601C00 | REVERSED),
    [SIMD_EQUAL] = SIZED(0x6E208C00),
    [SIMD_GREATER] = SIZED(0x4E203400),
    [SIMD_ABOVE] = SIZED(0x6E203400),
    [SIMD_FEQUAL] = FLOATS(0x4E20E400),
    [SIMD_FLESS] = FLOATS(0x6EA0E400 | REVERSED),
    [SIMD_FLESS_EQUAL] = FLOATS(0x6E20E400 | REVERSED),
    [SIMD_FMIN_QUIET] = FLOATS(0x4EA0C400),
    [SIMD_FMAX_QUIET] = FLOATS(0x4E20C400),
    [SIMD_UMUL_LOW] = UP_TO_4(0x2E20C000),
    [SIMD_UMUL_HIGH] = UP_TO_4(0x6E20C000),
    [SIMD_SMUL_LOW] = UP_TO_4(0x0E20C000),
    [SIMD_SMUL_HIGH] = UP_TO_4(0x4E20C000),
    [SIMD_SHIFT_EACH] = SIZED(0x6E204400),
    [SIMD_SHIFT_EACH_SIGNED] = SIZED(0x4E204400),
    [SIMD_PACK] = UP_TO_4(0x4E001800),
    [SIMD_INTERLEAVE_LOW] = SIZED(0x4E003800),
    [SIMD_INTERLEAVE_HIGH] = SIZED(0x4E007800),
    [SIMD_EVENS] = UP_TO_4(0x4E001800),
    [SIMD_ODDS] = UP_TO_4(0x4E005800),
    [SIMD_TRANSPOSE_EVENS] = UP_TO_4(0x4E002800),
    [SIMD_TRANSPOSE_ODDS] = UP_TO_4(0x4E006800),
    [SIMD_REPLACE_FIRST] = EVERY_SIZE(0x6E000400 | LANE | TIED),
    [SIMD_LOOK_UP] = {0x4E000000},
    [SIMD_SLIDE] = {0x6E000000 | BYTE_OFFSET},
    [SIMD_INSERT] = EVERY_SIZE(0x4E001C00 | LANE | TIED),
    [SIMD_FROM_INTEGER] = {0, 0, 0x1E270000, 0x9E670000},
    [SIMD_FROM_FLOAT] = FLOATS(0x1E204000),
    [SIMD_TO_INTEGER] = {0, 0, 0x1E260000, 0x9E660000},
    [SIMD_TO_FLOAT] = FLOATS(0x1E204000),
    [SIMD_REVERSE_IN_2] = {0x4E201800},
    [SIMD_REVERSE_IN_4] = {0x6E200800, 0x6E200800 | SIZE(1)},
    [SIMD_REVERSE_IN_8] = UP_TO_4(0x4E200800),
    [SIMD_ADD_PAIRS] = UP_TO_4(0x6E202800),
    [SIMD_ZEXT_LOW] = {0x2F08A400, 0x2F10A400, 0x2F20A400},
    [SIMD_ZEXT_HIGH] = {0x6F08A400, 0x6F10A400, 0x6F20A400},
    [SIMD_SEXT_LOW] = {0x0F08A400, 0x0F10A400, 0x0F20A400},
    [SIMD_SEXT_HIGH] = {0x4F08A400, 0x4F10A400, 0x4F20A400},
    [SIMD_FLOAT_TO_DOUBLE] = {0, 0, 0x0E617800},
    [SIMD_DOUBLE_TO_FLOAT] = {0, 0, 0x0E616800},
    [SIMD_SHL_BY] = EVERY_SIZE(0x4F005400 | LEFT_SHIFT),
    [SIMD_LSHR_BY] = EVERY_SIZE(0x6F000400 | RIGHT_SHIFT),
    [SIMD_ASHR_BY] = EVERY_SIZE(0x4F000400 | RIGHT_SHIFT),
    [SIMD_EXTRACT] = {0x0E003C00 | LANE, 0x0E003C00 | LANE, 0x0E003C00 | LANE, 0x4E003C00 | LANE},
    [SIMD_DUPLICATE] = EVERY_SIZE(0x4E000400 | LANE),
};
/* clang-format on */

uint32_t a64_vector_template(uint32_t operation, uint32_t size_log, uint32_t immediate) {
    uint32_t entry = a64_vector_instructions[operation][size_log];
    const uint32_t fields[] = {[LEFT_SHIFT] = ((8U << size_log) + immediate) << 16,
                               [RIGHT_SHIFT] = ((16U << size_log) - immediate) << 16,
                               [LANE] = (2 * immediate + 1) << size_log << 16,
                               [BYTE_OFFSET] = immediate << 11};
    return (entry & ~(uint32_t)NOTES_MASK) | fields[entry & IMMEDIATE_MASK];
}

void a64_select_simd(selector *select, const ir_instruction *instruction, vreg result) {
    uint32_t operation = ir_simd_operation_of(instruction);
    uint32_t size_log = ir_simd_size_log(instruction);
    uint32_t entry = a64_vector_instructions[operation][size_log];
    ir_span values = ir_list(select->function, instruction);
    if (operation == SIMD_FROM_FLOAT && select_can_fuse_load(select, values.items[0])) {
        a64_select_load(select, select_at(select, values.items[0]), result);
        return;
    }
    vreg uses[3] = {0};
    for (uint32_t i = 0; i < values.count; i++) {
        uses[entry & REVERSED ? values.count - 1 - i : i] = select_use(select, values.items[i]);
    }
    uint32_t word = a64_vector_template(operation, size_log, instruction->c);
    if (entry & TIED) {
        a64_emit_tied(select, IR_F128, result, word, uses[0], uses[1], uses[2]);
    } else {
        a64_emit(select, result, word, uses[0], uses[1]);
    }
}
