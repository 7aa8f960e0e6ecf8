/* The Thumb-2 assembler: the choice among an instruction's encodings. */
#include "targets/arm/thumb.h"

#define DATA_SHIFTED 0xEA000000U
#define DATA_IMMEDIATE 0xF0000000U
#define SINGLE_ACCESS 0xF8000000U
#define FLOAT_ACCESS 0xED000A00U
#define PAIR_ACCESS 0xE9400000U

enum {
    ADDS_OFFSET = 1 << 23,
    LARGEST_12 = 4095,
    LARGEST_SCALED_8 = 1020
};

int32_t thumb_immediate(uint32_t value) {
    if (value <= 0xFF) {
        return (int32_t)value;
    }
    uint32_t shift = highest_bit(value) - 7;
    if (lowest_bit(value) >= shift) {
        return (int32_t)((32 - shift) << 7 | (value >> shift & 0x7F));
    }
    uint32_t low = value & 0xFF;
    uint32_t second = value >> 8 & 0xFF;
    if (value == low * 0x00010001) {
        return (int32_t)(0x100 | low);
    }
    if (value == second * 0x01000100) {
        return (int32_t)(0x200 | second);
    }
    return value == low * 0x01010101 ? (int32_t)(0x300 | low) : -1;
}

static uint32_t field_12(uint32_t value) {
    return (value >> 11 & 1) << 26 | (value >> 8 & 7) << 12 | (value & 0xFF);
}

static uint8_t *put_low(uint8_t *code, uint32_t opcode, uint32_t first, uint32_t second) {
    return put_16(code, opcode | second << 3 | first);
}

/* The 16-bit form for an unshifted operation that writes a register, or NULL if there is none. */
static uint8_t *operate_short(uint8_t *code, uint32_t operation, uint32_t to, uint32_t left,
                              uint32_t right) {
    static const uint16_t in_place[THUMB_RSB / 2 + 1] = {
        [THUMB_AND / 2] = 0x4000, [THUMB_EOR / 2] = 0x4040, [THUMB_ADC / 2] = 0x4140,
        [THUMB_SBC / 2] = 0x4180, [THUMB_ORR / 2] = 0x4300, [THUMB_BIC / 2] = 0x4380};
    uint32_t plain = operation & ~(uint32_t)THUMB_SETS_FLAGS;
    bool are_low = thumb_are_low(to | left | right);
    if (are_low && (plain == THUMB_ADD || plain == THUMB_SUB)) {
        return put_low(code, (plain == THUMB_ADD ? 0x1800 : 0x1A00) | right << 6, to, left);
    }
    if (plain == THUMB_ORN && left == ARM_PC && thumb_are_low(to | right)) {
        return put_low(code, 0x43C0, to, right);
    }
    if (to != left && (to != right || plain == THUMB_SBC || plain == THUMB_BIC)) {
        return NULL;
    }
    uint32_t other = to == left ? right : left;
    if (operation == THUMB_ADD) {
        return thumb_high(code, THUMB_ADD_HIGH, to, other);
    }
    return are_low && in_place[plain / 2] ? put_low(code, in_place[plain / 2], to, other) : NULL;
}

static uint8_t *test_short(uint8_t *code, uint32_t operation, uint32_t left, uint32_t right) {
    if (!thumb_are_low(left | right)) {
        return operation == THUMB_CMP ? thumb_high(code, 0x4500, left, right) : NULL;
    }
    uint32_t opcode = operation == THUMB_CMP ? 0x4280 : operation == THUMB_CMN ? 0x42C0 : 0x4200;
    return put_low(code, opcode, left, right);
}

uint8_t *thumb_operate(uint8_t *code, uint32_t operation, uint32_t to, uint32_t left,
                       uint32_t right, uint32_t shift) {
    uint8_t *end = NULL;
    if (shift == 0) {
        end = to == ARM_PC ? test_short(code, operation, left, right)
                           : operate_short(code, operation, to, left, right);
    } else if (operation == THUMB_ORR && left == ARM_PC && thumb_are_low(to | right) &&
               shift >> 5 != 3) {
        end = put_low(code, shift << 6, to, right); /* lsls, lsrs or asrs */
    }
    uint32_t fields = (shift >> 2 & 7) << 12 | (shift & 3) << 6 | (shift >> 5) << 4;
    return end ? end
               : thumb_wide(code,
                            DATA_SHIFTED | operation << 20 | left << 16 | to << 8 | fields | right);
}

uint8_t *thumb_operate_immediate(uint8_t *code, uint32_t operation, uint32_t to, uint32_t left,
                                 uint32_t value) {
    uint32_t plain = operation & ~(uint32_t)THUMB_SETS_FLAGS;
    bool subtracts = plain == THUMB_SUB;
    if (value <= 0xFF && thumb_are_low(left)) {
        if (subtracts && to == ARM_PC) {
            return put_16(code, 0x2800 | left << 8 | value);
        }
        if ((subtracts || plain == THUMB_ADD) && to == left) {
            return put_16(code, (subtracts ? 0x3800 : 0x3000) | to << 8 | value);
        }
        if ((subtracts || plain == THUMB_ADD) && value < 8 && thumb_are_low(to)) {
            return put_low(code, (subtracts ? 0x1E00 : 0x1C00) | value << 6, to, left);
        }
        if (plain == THUMB_RSB && value == 0 && thumb_are_low(to)) {
            return put_low(code, 0x4240, to, left);
        }
    }
    return thumb_wide(code, DATA_IMMEDIATE | operation << 20 | left << 16 | to << 8 |
                                field_12((uint32_t)thumb_immediate(value)));
}

uint8_t *thumb_move_half(uint8_t *code, uint32_t opcode, uint32_t to, uint32_t value) {
    return thumb_wide(code, opcode | (value >> 12 & 15) << 16 | to << 8 | field_12(value));
}

uint8_t *thumb_constant(uint8_t *code, uint32_t to, uint32_t value) {
    if (value <= 0xFF && thumb_are_low(to)) {
        return put_16(code, 0x2000 | to << 8 | value);
    }
    if (thumb_is_immediate(value)) {
        return thumb_operate_immediate(code, THUMB_ORR, to, ARM_PC, value);
    }
    if (thumb_is_immediate(~value)) {
        return thumb_operate_immediate(code, THUMB_ORN, to, ARM_PC, ~value);
    }
    code = thumb_move_half(code, THUMB_MOVW, to, value);
    return value >> 16 ? thumb_move_half(code, THUMB_MOVT, to, value >> 16) : code;
}

static uint32_t short_unary(uint32_t opcode) {
    static const struct {
        uint32_t wide, narrow;
    } forms[] = {{THUMB_UXTB, 0xB2C0}, {THUMB_UXTH, 0xB280}, {THUMB_SXTB, 0xB240},
                 {THUMB_SXTH, 0xB200}, {THUMB_REV, 0xBA00},  {THUMB_REV16, 0xBA40}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (forms[i].wide == opcode) {
            return forms[i].narrow;
        }
    }
    return 0;
}

/* The reversals name their operand twice. The extensions have all ones in that field. */
uint8_t *thumb_unary(uint8_t *code, uint32_t opcode, uint32_t to, uint32_t from) {
    uint32_t narrow = thumb_are_low(to | from) ? short_unary(opcode) : 0;
    return narrow ? put_low(code, narrow, to, from)
                  : thumb_wide(code, opcode | from << 16 | to << 8 | from);
}

uint8_t *thumb_compute(uint8_t *code, uint32_t opcode, uint32_t to, uint32_t left, uint32_t right,
                       uint32_t third) {
    static const uint16_t shifts[] = {0x4080, 0x40C0, 0x4100, 0x41C0};
    if (thumb_are_low(to | left | right)) {
        if (opcode == THUMB_MUL && (to == left || to == right)) {
            return put_low(code, 0x4340, to, to == left ? right : left);
        }
        if ((opcode & ~(3U << 21)) == THUMB_SHIFT && to == left) {
            return put_low(code, shifts[opcode >> 21 & 3], to, right);
        }
    }
    return thumb_wide(code, opcode | left << 16 | third << 12 | to << 8 | right);
}

uint8_t *thumb_jump(uint8_t *code, uint32_t opcode, int32_t distance) {
    uint32_t bits = (uint32_t)(distance - 4);
    uint32_t sign = bits >> 31;
    return thumb_wide(code, opcode | sign << 26 | (bits >> 12 & 0x3FF) << 16 |
                                ((~bits >> 23 ^ sign) & 1) << 13 |
                                ((~bits >> 22 ^ sign) & 1) << 11 | (bits >> 1 & 0x7FF));
}

uint8_t *thumb_add(uint8_t *code, uint32_t to, uint32_t from, int32_t value) {
    bool subtracts = value < 0;
    uint32_t size = subtracts ? 0 - (uint32_t)value : (uint32_t)value;
    if (value == 0) {
        return to == from ? code : thumb_move(code, to, from);
    }
    if (from == ARM_SP && size % 4 == 0) {
        if (to == ARM_SP && size <= LARGEST_SCALED_8 / 2) {
            return put_16(code, (subtracts ? 0xB080 : 0xB000) | size / 4);
        }
        if (thumb_are_low(to) && !subtracts && size <= LARGEST_SCALED_8) {
            return put_16(code, 0xA800 | to << 8 | size / 4);
        }
    }
    uint32_t operation = subtracts ? THUMB_SUB : THUMB_ADD;
    if (thumb_is_immediate(size)) {
        return thumb_operate_immediate(code, operation, to, from, size);
    }
    if (size <= LARGEST_12) {
        return thumb_wide(code, (subtracts ? THUMB_SUBW : THUMB_ADDW) | from << 16 | to << 8 |
                                    field_12(size));
    }
    return thumb_operate(thumb_constant(code, ARM_IP, size), operation, to, from, ARM_IP, 0);
}

static uint32_t scaled_offset(int32_t offset) {
    return offset < 0 ? (uint32_t)-offset / 4 : ADDS_OFFSET | (uint32_t)offset / 4;
}

static uint8_t *float_memory(uint8_t *code, uint32_t access, uint32_t value, uint32_t base,
                             int32_t offset) {
    if (offset % 4 != 0 || offset < -LARGEST_SCALED_8 || offset > LARGEST_SCALED_8) {
        code = thumb_add(code, ARM_IP, base, offset);
        base = ARM_IP;
        offset = 0;
    }
    uint32_t opcode = FLOAT_ACCESS | (access & THUMB_LOADS) << 20 |
                      (access >= THUMB_DOUBLE ? VFP_DOUBLE : 0) | base << 16;
    return thumb_float(code, opcode | scaled_offset(offset), value, 0, 0);
}

uint8_t *thumb_memory(uint8_t *code, uint32_t access, uint32_t value, uint32_t base,
                      int32_t offset) {
    static const uint16_t short_stores[] = {0x7000, 0x8000, 0x6000};
    uint32_t size_log = access >> 1 & 3;
    uint32_t steps = (uint32_t)offset >> size_log;
    if (size_log == THUMB_SINGLE / 2) {
        return float_memory(code, access, value, base, offset);
    }
    if (thumb_are_low(value) && access < THUMB_SIGNED && steps << size_log == (uint32_t)offset) {
        uint32_t loads = (access & THUMB_LOADS) << 11;
        if (thumb_are_low(base) && steps < 32) {
            return put_low(code, short_stores[size_log] | loads | steps << 6, value, base);
        }
        if (base == ARM_SP && access >= THUMB_WORD && steps <= 0xFF) {
            return put_16(code, 0x9000 | loads | value << 8 | steps);
        }
    }
    if (offset < -0xFF || offset > LARGEST_12) {
        code = thumb_constant(code, ARM_IP, (uint32_t)offset);
        return thumb_indexed(code, access, value, base, ARM_IP, 0);
    }
    uint32_t field = offset < 0 ? 0xC00 | (uint32_t)-offset : ADDS_OFFSET | (uint32_t)offset;
    return thumb_wide(code, SINGLE_ACCESS | access << 20 | base << 16 | value << 12 | field);
}

uint8_t *thumb_indexed(uint8_t *code, uint32_t access, uint32_t value, uint32_t base,
                       uint32_t index, uint32_t shift) {
    static const uint16_t short_forms[] = {[THUMB_WORD] = 0x5000,
                                           [THUMB_HALF] = 0x5200,
                                           [THUMB_BYTE] = 0x5400,
                                           [THUMB_BYTE | THUMB_LOADS | THUMB_SIGNED] = 0x5600,
                                           [THUMB_WORD | THUMB_LOADS] = 0x5800,
                                           [THUMB_HALF | THUMB_LOADS] = 0x5A00,
                                           [THUMB_BYTE | THUMB_LOADS] = 0x5C00,
                                           [THUMB_HALF | THUMB_LOADS | THUMB_SIGNED] = 0x5E00};
    if (shift == 0 && thumb_are_low(value | base | index)) {
        return put_low(code, short_forms[access] | index << 6, value, base);
    }
    return thumb_wide(code,
                      SINGLE_ACCESS | access << 20 | base << 16 | value << 12 | shift << 4 | index);
}

uint8_t *thumb_pair(uint8_t *code, bool loads, uint32_t low, uint32_t high, uint32_t base,
                    int32_t offset) {
    return thumb_wide(code, PAIR_ACCESS | (uint32_t)loads << 20 | base << 16 | low << 12 |
                                high << 8 | scaled_offset(offset));
}

uint8_t *thumb_push(uint8_t *code, uint32_t registers) {
    if (registers & ~(0xFFU | 1U << ARM_LR)) {
        return thumb_wide(code, 0xE92D0000 | registers);
    }
    return put_16(code, 0xB400 | (registers >> ARM_LR) << 8 | (registers & 0xFF));
}

uint8_t *thumb_pop(uint8_t *code, uint32_t registers) {
    if (registers == 1U << ARM_LR) {
        return thumb_wide(code, 0xF85DEB04); /* ldr lr, [sp], #4: a long list needs two */
    }
    if (registers & ~(0xFFU | 1U << ARM_PC)) {
        return thumb_wide(code, 0xE8BD0000 | registers);
    }
    return put_16(code, 0xBC00 | (registers >> ARM_PC) << 8 | (registers & 0xFF));
}

uint8_t *thumb_float_stack(uint8_t *code, bool pops, uint32_t count) {
    return thumb_float(code, (pops ? 0xECBD0B00 : 0xED2D0B00) | 2 * count, ARM_S16, 0, 0);
}

uint8_t *thumb_exclusive(uint8_t *code, uint32_t access, uint32_t low, uint32_t high,
                         uint32_t base) {
    static const uint32_t opcodes[THUMB_DOUBLE + 2] = {
        [THUMB_BYTE] = 0xE8C00F40 | ARM_IP,      [THUMB_BYTE | THUMB_LOADS] = 0xE8D00F4F,
        [THUMB_HALF] = 0xE8C00F50 | ARM_IP,      [THUMB_HALF | THUMB_LOADS] = 0xE8D00F5F,
        [THUMB_WORD] = 0xE8400000 | ARM_IP << 8, [THUMB_WORD | THUMB_LOADS] = 0xE8500F00,
        [THUMB_DOUBLE] = 0xE8C00070 | ARM_IP,    [THUMB_DOUBLE | THUMB_LOADS] = 0xE8D0007F};
    return thumb_wide(code, opcodes[access] | base << 16 | low << 12 |
                                (access >= THUMB_DOUBLE ? high << 8 : 0));
}
