/* The encoder of x86-64's vector instructions. Each is first made as a plain record, so that its
 * operand is encoded as any other; with AVX, a VEX prefix then replaces its prefixes. */
#include "targets/x86_64/assemble.h"
#include "targets/x86_64/vector.h"

#include <string.h>

enum {
    LONGEST_INSTRUCTION = 15,
    SPARE_BYTES = 4 /* encoders write whole words */
};

/* `source` is the register of the vvvv field, or 0. The operand of `plain` is not a symbol. */
static uint8_t *put_with_vex(emitter *emit, uint8_t *code, record plain, uint32_t source) {
    uint32_t opcode = plain.detail;
    uint8_t bytes[LONGEST_INSTRUCTION + SPARE_BYTES];
    plain.detail = (uint16_t)(X86_WIDE | (opcode & UINT8_MAX)); /* so that it starts with a REX */
    size_t size = (size_t)(x86_encoders[plain.form](emit, bytes, &plain) - bytes) - 1;
    uint32_t extensions = ~(uint32_t)bytes[0] << 5 & 0xE0;
    uint32_t last = (~source & 15) << 3 | (opcode >> 10 & 3);
    if ((bytes[0] & 3) == 0 && (opcode & (X86_0F3A | X86_WIDE)) == X86_0F) {
        code = put_16(code, 0xC5 | ((extensions & 0x80) | last) << 8);
    } else {
        code = put_16(code, 0xC4 | (extensions | (opcode >> 8 & 3)) << 8);
        *code++ = (uint8_t)((opcode & X86_WIDE ? 0x80 : 0) | last);
    }
    memcpy(code, bytes + 1, size);
    return code + size;
}

uint8_t *x86_encode_vector(emitter *emit, uint8_t *code, const record *item) {
    uint32_t entry = (uint32_t)item->immediate;
    uint32_t constant = entry >> X86_CONSTANT_SHIFT & UINT8_MAX;
    x86_vector_layout layout = x86_layout_of(entry);
    bool has_vex = (emit->features & X86_AVX) != 0;
    if (item->detail == X86_MOVAPS && item->result == item->uses[1]) {
        return code;
    }
    record plain = *item;
    uint32_t source = item->uses[0];
    plain.form = entry & X86_TAKES_IMMEDIATE ? X86_UNARY_IMMEDIATE : X86_UNARY;
    plain.immediate = (int32_t)(item->variant | (layout == X86_VECTOR_BY_DIGIT ? 0 : constant));
    if (layout == X86_VECTOR_BY_DIGIT) {
        plain.result = constant;
        plain.uses[1] = has_vex ? source : item->result;
        source = item->result;
    } else if (layout == X86_VECTOR_TO_RM) {
        plain.result = item->uses[1];
        plain.uses[1] = item->result;
    } else if (layout == X86_VECTOR_COMMUTES && !source) {
        plain.uses[1] = source = item->result; /* the operands do not matter */
    }
    if (has_vex) {
        return put_with_vex(emit, code, plain, source);
    }
    if (item->uses[0]) {
        code = x86_put_move(emit, code, IR_F128, item->result, item->uses[0]);
    }
    return x86_encoders[plain.form](emit, code, &plain);
}
