/* AArch64's encoders for constants, computation and control flow, and the table of them all. */
#include "codegen/byte_float.h"
#include "targets/aarch64/assemble.h"

/* A logical immediate is a run of ones, rotated within an element that is repeated. */
uint32_t a64_logical_immediate(uint32_t word, ir_type_id type, uint64_t bits) {
    bits = type > IR_U32 ? bits : (uint32_t)bits * UINT64_C(0x100000001);
    if (bits == 0 || bits == UINT64_MAX) {
        return 0;
    }
    uint32_t size = 64;
    while (size > 2 && !((bits ^ bits >> size / 2) & low_mask(size / 2))) {
        size /= 2;
    }
    uint32_t start = lowest_bit(bits & ~(bits << 1 | bits >> 63));
    uint64_t run = (bits >> start | bits << (-start & 63)) & low_mask(size);
    if (run & (run + 1)) {
        return 0;
    }
    enum {
        IMMEDIATE_FORM = 0x12000000 ^ A64_AND
    };
    return a64_sized(word ^ IMMEDIATE_FORM, type) | (size / 64) << 22 |
           (-start & (size - 1)) << 16 | ((-size * 2 | highest_bit(run)) & 63) << 10;
}

static uint32_t count_nonzero_halves(uint64_t bits) {
    uint32_t count = 0;
    for (; bits; bits >>= 16) {
        count += (uint16_t)bits != 0;
    }
    return count;
}

uint8_t *a64_put_constant(uint8_t *code, uint32_t rd, uint64_t bits) {
    if (LIKELY(bits <= UINT16_MAX)) {
        return put_32(code, A64_MOVZ | (uint32_t)bits << 5 | rd);
    }
    ir_type_id type = bits >> 32 ? IR_U64 : IR_U32;
    uint64_t inverse = ~bits & low_mask(a64_width(type));
    uint32_t from_zeros = count_nonzero_halves(bits);
    uint32_t from_ones = count_nonzero_halves(inverse);
    uint32_t logical =
        min_u32(from_zeros, from_ones) > 1 ? a64_logical_immediate(A64_ORR, type, bits) : 0;
    if (logical) {
        return a64_put(code, logical, rd, A64_ZR, 0);
    }
    uint32_t word = from_ones < from_zeros ? A64_MOVN : A64_MOVZ;
    uint64_t left = word == A64_MOVN ? inverse : bits;
    do {
        uint32_t half = left ? lowest_bit(left) / 16 : 0;
        uint32_t field = (uint16_t)((word == A64_MOVN ? inverse : bits) >> 16 * half);
        code = put_32(code, a64_sized(word, type) | half << 21 | field << 5 | rd);
        left &= ~((uint64_t)UINT16_MAX << 16 * half);
        word = A64_MOVK;
    } while (left);
    return code;
}

/* The fmov that holds `bits`, or 0. */
static uint32_t float_immediate(ir_type_id type, uint64_t bits) {
    int32_t byte = type == IR_F16 ? -1 : byte_float_of(type, bits);
    return byte < 0 ? 0 : a64_float(A64_FMOV_IMMEDIATE, type) | (uint32_t)byte << 13;
}

static uint8_t *encode_constant(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    uint64_t bits = (uint64_t)(uint32_t)item->immediate << 32 | (uint32_t)item->offset;
    if (item->type <= IR_POINTER) {
        return a64_put_constant(code, item->result, bits);
    }
    /* Writing the low half of a register clears the rest. */
    ir_type_id type = item->type == IR_F128 ? IR_F64 : item->type;
    uint32_t word = bits ? float_immediate(type, bits) : A64_MOVI_ZERO;
    if (word) {
        return a64_put(code, word, item->result, 0, 0);
    }
    code = a64_put_constant(code, A64_IP0, bits);
    return a64_put(code, a64_transfer(A64_FMOV_FROM_INTEGER, type), item->result, A64_IP0, 0);
}

static uint8_t *encode_plain(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return a64_put(code, (uint32_t)item->immediate | a64_ra(item->uses[2]),
                   item->result | item->uses[3], item->uses[0], item->uses[1]);
}

static uint8_t *encode_tied(emitter *emit, uint8_t *code, const record *item) {
    code = a64_put_move(emit, code, item->type, item->result, item->uses[0]);
    return a64_put(code, (uint32_t)item->immediate, item->mode ? item->uses[2] : item->result,
                   item->uses[1], item->mode ? item->result : item->uses[2]);
}

/* Sets the flags, and gives in `*condition` the field that tests them. */
static inline uint8_t *put_test(uint8_t *code, const record *item, uint32_t *condition) {
    code = a64_put(code, (uint32_t)item->offset, 0, item->uses[0], item->uses[1]);
    *condition = item->variant;
    if (LIKELY(item->variant < NZCV_MI_OR_GT)) {
        return code;
    }
    /* Comparing again only if they are ordered makes a NaN look equal. */
    enum {
        ONLY_Z = 4
    };
    *condition = item->variant == NZCV_MI_OR_GT ? NZCV_NE : NZCV_EQ;
    uint32_t again = ((uint32_t)item->offset ^ A64_FCMP ^ A64_FCCMP) | a64_condition(NZCV_VC);
    return a64_put(code, again, ONLY_Z, item->uses[0], item->uses[1]);
}

static uint8_t *encode_choose(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    uint32_t condition;
    code = put_test(code, item, &condition);
    return a64_put(code, (uint32_t)item->immediate | a64_condition(condition), item->result,
                   item->uses[2], item->uses[3]);
}

static inline uint8_t *put_tests(uint8_t *code, const record *item, uint32_t *condition) {
    code = put_test(code, item, condition);
    return item->immediate
               ? a64_put(code, (uint32_t)item->immediate, 0, item->uses[2], item->uses[3])
               : code;
}

static inline uint8_t *note_branch(emitter *emit, uint8_t *code, a64_branch_kind kind,
                                   uint32_t word, uint32_t label) {
    emit_branch(emit, code,
                emit->is_far ? kind + A64_KIND_FAR_CONDITION - A64_KIND_CONDITION : kind, word,
                label);
    return code;
}

static uint8_t *encode_branch(emitter *emit, uint8_t *code, const record *item) {
    uint32_t condition;
    code = put_tests(code, item, &condition);
    return note_branch(emit, code, A64_KIND_CONDITION, A64_B_CONDITION | condition, item->target);
}

static uint8_t *encode_branch_on_zero(emitter *emit, uint8_t *code, const record *item) {
    uint32_t word = (uint32_t)item->immediate | item->uses[0] | item->variant * A64_IF_NONZERO;
    return note_branch(emit, code, word & (A64_TBZ ^ A64_CBZ) ? A64_KIND_BIT : A64_KIND_CONDITION,
                       word, item->target);
}

static uint8_t *encode_trap(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    (void)item;
    return put_32(code, A64_UDF);
}

static uint8_t *encode_trap_if(emitter *emit, uint8_t *code, const record *item) {
    uint32_t condition;
    code = put_tests(code, item, &condition);
    const uint8_t *past = code + A64_INSTRUCTION_SIZE + A64_INSTRUCTION_SIZE;
    return encode_trap(emit, a64_put_local_branch(code, A64_B_CONDITION | (condition ^ 1), past),
                       item);
}

static uint8_t *encode_jump(emitter *emit, uint8_t *code, const record *item) {
    emit_branch(emit, code, A64_KIND_JUMP, A64_B, item->target);
    return code;
}

static uint8_t *encode_goto(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    return a64_put(code, A64_BR, 0, item->uses[0], 0);
}

static uint8_t *encode_jump_table(emitter *emit, uint8_t *code, const record *item) {
    note_branch(emit, code, A64_KIND_TABLE, A64_ADR | A64_IP0, emit_table_label(emit, item));
    uint32_t load = a64_accessing(A64_STUR | A64_LOADS_SIGNED, IR_U32) | A64_INDEXED |
                    A64_INDEX_SCALED | a64_extending(IR_U64, false);
    code = a64_put(code, load, A64_IP1, A64_IP0, item->uses[0]);
    code = a64_put(code, A64_ADD | A64_WIDE, A64_IP0, A64_IP0, A64_IP1);
    return a64_put(code, A64_BR, 0, A64_IP0, 0);
}

static uint8_t *encode_carry_chain(emitter *emit, uint8_t *code, const record *item) {
    const operand *parts = emit_operands(emit, item);
    for (uint32_t i = 0; i < item->list.count; i += 3) {
        /* Loading the second may destroy IP0, but not IP1. */
        uint32_t left = is_slot(parts[i].where) ? A64_IP1 : parts[i].where;
        uint32_t right = is_slot(parts[i + 1].where) ? A64_IP0 : parts[i + 1].where;
        code = a64_put_move(emit, code, IR_U64, left, parts[i].where);
        code = a64_put_move(emit, code, IR_U64, right, parts[i + 1].where);
        uint32_t word = (i == 0 ? A64_ADD : A64_ADC) | (uint32_t)item->immediate |
                        (i + 3 < item->list.count ? A64_SETS_FLAGS : 0);
        code = a64_put(code, word | A64_WIDE, parts[i + 2].where, left, right);
    }
    return code;
}

const encode_function a64_encoders[A64_FORM_COUNT] = {
    [FORM_ENTRY] = a64_encode_entry,
    [FORM_RETURN] = a64_encode_return,
    [FORM_TAIL_CALL] = a64_encode_tail_call,
    [FORM_MOVE] = a64_encode_move,
    [FORM_JUMP] = encode_jump,
    [FORM_GOTO] = encode_goto,
    [FORM_TRAP] = encode_trap,
    [A64_PLAIN] = encode_plain,
    [A64_TIED] = encode_tied,
    [A64_CONSTANT] = encode_constant,
    [A64_ADDRESS] = a64_encode_address,
    [A64_ACCESS] = a64_encode_access,
    [A64_ADDRESS_BY_TABLE] = a64_encode_address_by_table,
    [A64_CHOOSE] = encode_choose,
    [A64_BRANCH] = encode_branch,
    [A64_TRAP_IF] = encode_trap_if,
    [A64_BRANCH_ON_ZERO] = encode_branch_on_zero,
    [A64_JUMP_TABLE] = encode_jump_table,
    [A64_CARRY_CHAIN] = encode_carry_chain,
    [A64_UPDATE_LOOP] = a64_encode_update_loop,
    [A64_EXCHANGE_LOOP] = a64_encode_exchange_loop,
    [A64_EXCHANGE_PAIR] = a64_encode_exchange_pair,
    [A64_CALL] = a64_encode_call,
    [A64_THREAD_LOCAL] = a64_encode_thread_local,
    [A64_ALLOCA] = a64_encode_alloca,
};

const branch_kind a64_branch_kinds[A64_KIND_COUNT] = {
    [A64_KIND_JUMP] = {-(1 << 27), (1 << 27) - 4, 4, A64_KIND_JUMP},
    [A64_KIND_CONDITION] = {-(1 << 20), (1 << 20) - 4, 4, A64_KIND_CONDITION},
    [A64_KIND_BIT] = {-(1 << 15), (1 << 15) - 4, 4, A64_KIND_BIT},
    [A64_KIND_TABLE] = {0, (1 << 20) - 4, 4, A64_KIND_TABLE},
    [A64_KIND_FAR_CONDITION] = {-(1 << 27) + 4, 1 << 27, 8, A64_KIND_CONDITION},
    [A64_KIND_FAR_BIT] = {-(1 << 27) + 4, 1 << 27, 8, A64_KIND_BIT},
    [A64_KIND_FAR_TABLE] = {0, INT32_MAX, 12, A64_KIND_TABLE},
};

void a64_write_branch(uint8_t *code, uint32_t kind, uint32_t data, int32_t distance) {
    uint32_t words = (uint32_t)distance >> 2;
    switch (kind) {
    case A64_KIND_JUMP:
        put_32(code, data | (words & 0x3FFFFFF));
        break;
    case A64_KIND_CONDITION:
    case A64_KIND_TABLE:
        put_32(code, data | (words & 0x7FFFF) << 5);
        break;
    case A64_KIND_BIT:
        put_32(code, data | (words & 0x3FFF) << 5);
        break;
    case A64_KIND_FAR_TABLE:
        code = put_32(code, data | (words & 0x3FFF) << 5);
        code = put_32(code, A64_MOVZ | 1 << 21 | ((uint32_t)distance >> 16) << 5 | A64_IP1);
        a64_put(code, A64_ADD | A64_WIDE, A64_IP0, A64_IP0, A64_IP1);
        break;
    default: /* the opposite test skips a jump */
        data ^= data >> 24 == A64_B_CONDITION >> 24 ? 1 : A64_IF_NONZERO;
        put_32(put_32(code, data | 2 << 5), A64_B | ((words - 1) & 0x3FFFFFF));
    }
}
