/* Encodes what refers to a label: branches, jumps, literal loads and direct calls.
 *
 * A function in which one of them is out of reach is encoded again in far mode. That leaves nothing
 * to the finisher: each literal sits in the code just before its load, and each jump goes through
 * such a literal. */
#include "targets/xtensa/encode.h"

/* A LONG kind is the opposite branch over a jump. */
enum {
    KIND_SHORT,
    KIND_LONG,
    KIND_SIGN,
    KIND_SIGN_LONG,
    KIND_ZERO_NARROW,
    KIND_ZERO,
    KIND_ZERO_LONG,
    KIND_JUMP,
    KIND_LITERAL,
    KIND_CALL,
    JUMP_REACH = (128 << 10) - 8,
    JUMP_SIZE = 3
};

const branch_kind xtensa_branch_kinds[] = {
    [KIND_SHORT] = {-124, 131, 3, KIND_SHORT},
    [KIND_LONG] = {-JUMP_REACH, JUMP_REACH, 6, KIND_SHORT},
    [KIND_SIGN] = {-2044, 2051, 3, KIND_SIGN},
    [KIND_SIGN_LONG] = {-JUMP_REACH, JUMP_REACH, 6, KIND_SIGN},
    [KIND_ZERO_NARROW] = {4, 67, 2, KIND_ZERO_NARROW},
    [KIND_ZERO] = {-2044, 2051, 3, KIND_ZERO_NARROW},
    [KIND_ZERO_LONG] = {-JUMP_REACH, JUMP_REACH, 5, KIND_ZERO},
    [KIND_JUMP] = {-JUMP_REACH, JUMP_REACH, 3, KIND_JUMP},
    [KIND_LITERAL] = {4 - (256 << 10), -4, 3, KIND_LITERAL},
    [KIND_CALL] = {4 - (512 << 10), 0, 3, KIND_CALL},
};

/* An instruction without its distance. */
typedef struct pending {
    xtensa_opcode opcode;
    uint32_t x;
    int32_t y;
} pending;

static void leave_to_finisher(emitter *emit, const uint8_t *code, uint32_t kind, pending what,
                              uint32_t label) {
    emit_branch(emit, code, kind, what.opcode | what.x << 8 | (uint32_t)what.y << 12, label);
}

/* The shortest form of a branch that goes a few bytes forward. */
static xtensa_opcode narrowed(xtensa_opcode opcode) {
    return opcode == XT_BEQZ ? XT_BEQZ_N : opcode == XT_BNEZ ? XT_BNEZ_N : opcode;
}

/* Leaves room for a branch that skips what follows unless `what` would be taken. */
static uint8_t *begin_skip(uint8_t *code, pending what) {
    return code + xtensa_size_of(narrowed(what.opcode));
}

/* Writes that branch at `start`, now that the skipped code is known to reach `end`. */
static uint8_t *end_skip(uint8_t *start, pending what, uint8_t *end) {
    xtensa_opcode opcode = narrowed(what.opcode ^ 1);
    uint8_t *skipped = start + xtensa_size_of(opcode);
    uint8_t first = *skipped;
    xtensa_put(start, opcode, what.x, (uint32_t)what.y, (int32_t)(end - start));
    *skipped = first;
    return end;
}

void xtensa_write_branch(uint8_t *code, uint32_t kind, uint32_t data, int32_t distance) {
    pending what = {data & 0xFF, data >> 8 & 15, (int32_t)sign_extend(data >> 12, 20)};
    if (kind == KIND_LONG || kind == KIND_SIGN_LONG || kind == KIND_ZERO_LONG) {
        uint8_t *jump = begin_skip(code, what);
        end_skip(code, what, xtensa_put(jump, XT_J, 0, 0, distance - (int32_t)(jump - code)));
    } else {
        xtensa_put(code, kind == KIND_ZERO_NARROW ? narrowed(what.opcode) : what.opcode, what.x,
                   (uint32_t)what.y, distance);
    }
}

static NEVER_INLINE uint8_t *literal_in_code(emitter *emit, uint8_t *code, uint32_t reg,
                                             xtensa_relocation kind, uint32_t symbol,
                                             int32_t value) {
    uint8_t *word = code + JUMP_SIZE + (-(emit_mark(emit, code).position + JUMP_SIZE) & 3);
    put_32(code + JUMP_SIZE, 0);
    uint8_t *load = put_32(word, symbol ? 0 : (uint32_t)value);
    if (symbol) {
        emit_relocation(emit, word, kind, symbol, value);
    }
    xtensa_put(code, XT_J, 0, 0, (int32_t)(load - code));
    return xtensa_put(load, XT_L32R, reg, 0, (int32_t)(word - load));
}

uint8_t *xtensa_literal(emitter *emit, uint8_t *code, uint32_t reg, xtensa_relocation kind,
                        uint32_t symbol, int32_t value) {
    if (UNLIKELY(emit->is_far)) {
        return literal_in_code(emit, code, reg, kind, symbol, value);
    }
    leave_to_finisher(emit, code, KIND_LITERAL, (pending){XT_L32R, reg, 0},
                      emit_symbol_literal(emit, kind, symbol, value));
    return code;
}

/* Where the callee will be is known only if it is there already. Any other may end up in another
 * memory, beyond a direct call's 512 KiB. */
uint8_t *xtensa_call_symbol(emitter *emit, uint8_t *code, uint32_t symbol) {
    uint32_t label = emit->is_far ? 0 : emit_earlier_function(emit, symbol, XTENSA_CALL_SHARING);
    if (label) {
        leave_to_finisher(emit, code, KIND_CALL,
                          (pending){is_windowed(emit) ? XT_CALL8 : XT_CALL0, 0, 0}, label);
        return code;
    }
    code = xtensa_literal(emit, code, SCRATCH, XTENSA_RELOCATION_32, symbol, 0);
    return xtensa_put(code, is_windowed(emit) ? XT_CALLX8 : XT_CALLX0, SCRATCH, 0, 0);
}

static uint8_t *label_address(emitter *emit, uint8_t *code, uint32_t label) {
    return xtensa_literal(emit, code, SCRATCH, XTENSA_RELOCATION_32, EMIT_OWN_LABEL,
                          (int32_t)label);
}

uint8_t *xtensa_encode_jump(emitter *emit, uint8_t *code, const record *item) {
    if (UNLIKELY(emit->is_far)) {
        return xtensa_put(label_address(emit, code, item->target), XT_JX, SCRATCH, 0, 0);
    }
    leave_to_finisher(emit, code, KIND_JUMP, (pending){XT_J, 0, 0}, item->target);
    return code;
}

/* Writes any float comparison of the record's test, and gives its branch. */
static inline pending begin_test(uint8_t **code, const record *item) {
    uint32_t left = hardware(item->uses[2]);
    int32_t right = (int32_t)hardware(item->uses[3]);
    if (item->mode) {
        *code = xtensa_put(*code, item->mode, 0, left, right);
        return (pending){item->variant, 0, 0};
    }
    return (pending){item->variant, left, item->variant < XT_BEQI ? right : item->immediate};
}

uint8_t *xtensa_encode_branch(emitter *emit, uint8_t *code, const record *item) {
    pending what = begin_test(&code, item);
    if (UNLIKELY(emit->is_far)) {
        return end_skip(code, what, xtensa_encode_jump(emit, begin_skip(code, what), item));
    }
    uint32_t kind = what.opcode < XT_BEQZ   ? KIND_LONG
                    : what.opcode < XT_BLTZ ? KIND_ZERO_LONG
                                            : KIND_SIGN_LONG;
    leave_to_finisher(emit, code, kind, what, item->target);
    return code;
}

uint8_t *xtensa_encode_conditional(emitter *emit, uint8_t *code, const record *item) {
    uint32_t result = hardware(item->result);
    if (item->flags & RECORD_TIED) {
        code = xtensa_move(emit, code, item->result, item->uses[0]);
    } else if (item->detail != XT_ILL) {
        code = xtensa_small_constant(code, result, (int32_t)item->target);
    }
    pending what = begin_test(&code, item);
    uint8_t *skipped = begin_skip(code, what);
    uint32_t source = item->uses[1] ? hardware(item->uses[1]) : result;
    return end_skip(code, what,
                    item->detail == XT_MOVI
                        ? xtensa_small_constant(skipped, result, item->offset)
                        : xtensa_put(skipped, item->detail, result, source, item->offset));
}

/* The entries are read as aligned words, which instruction memory allows. */
uint8_t *xtensa_encode_table(emitter *emit, uint8_t *code, const record *item) {
    uint32_t entry = hardware(item->result);
    code = label_address(emit, code, emit_table_label(emit, item));
    code = xtensa_put(code, XT_ADDX4, entry, hardware(item->uses[0]), SCRATCH);
    code = xtensa_put(code, XT_L32I_N, entry, entry, 0);
    code = xtensa_put(code, XT_ADD_N, entry, entry, SCRATCH);
    return xtensa_put(code, XT_JX, entry, 0, 0);
}
