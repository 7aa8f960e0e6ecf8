/* AArch64's retry loops. Each is one record, so nothing can touch memory between the exclusive load
 * and its store. Results share no register with an operand, and the status is in a real register.
 */
#include "targets/aarch64/assemble.h"

static uint32_t ordered_if(uint32_t word, const record *item, uint32_t ordering) {
    return item->mode & ordering ? word | A64_ORDERED : word;
}

static uint8_t *put_exclusive_load(uint8_t *code, const record *item) {
    return a64_put(code, a64_accessing(ordered_if(A64_LDXR, item, A64_ACQUIRES), item->type),
                   item->result, item->uses[0], 0);
}

static uint8_t *put_retry(uint8_t *code, uint32_t status, const uint8_t *again) {
    return a64_put_local_branch(code, A64_CBZ | A64_IF_NONZERO | status, again);
}

static uint8_t *put_exclusive_store(uint8_t *code, const record *item, uint32_t value,
                                    const uint8_t *again) {
    code = a64_put(code, a64_accessing(ordered_if(A64_STXR, item, A64_RELEASES), item->type), value,
                   item->uses[0], A64_IP1);
    return put_retry(code, A64_IP1, again);
}

/* `left` is extended already. */
static uint8_t *put_comparison(uint8_t *code, ir_type_id type, bool is_signed, uint32_t left,
                               uint32_t right) {
    uint32_t extension = type < IR_U32 ? A64_EXTENDED | a64_extending(type, is_signed) : 0;
    return a64_put(code, a64_sized(A64_CMP, type) | extension, 0, left, right);
}

/* Leaves the new value in IP0. */
static uint8_t *put_update(uint8_t *code, const record *item) {
    static const uint32_t words[] = {
        [CGEN_RMW_ADD] = A64_ADD,
        [CGEN_RMW_SUB] = A64_SUB,
        [CGEN_RMW_AND] = A64_AND,
        [CGEN_RMW_OR] = A64_ORR,
        [CGEN_RMW_XOR] = A64_EOR,
        [CGEN_RMW_NAND] = A64_AND,
        [CGEN_RMW_MAX] = A64_CSEL | NZCV_LT << 12,
        [CGEN_RMW_MIN] = A64_CSEL | NZCV_GT << 12,
        [CGEN_RMW_UMAX] = A64_CSEL | NZCV_LO << 12,
        [CGEN_RMW_UMIN] = A64_CSEL | NZCV_HI << 12,
    };
    if (item->variant >= CGEN_RMW_MAX) {
        code = put_comparison(code, item->type, item->variant <= CGEN_RMW_MIN, item->uses[1],
                              item->result);
    }
    code = a64_put(code, a64_sized(words[item->variant], item->type), A64_IP0, item->result,
                   item->uses[1]);
    return item->variant == CGEN_RMW_NAND
               ? a64_put(code, a64_sized(A64_ORR | A64_INVERTED, item->type), A64_IP0, A64_ZR,
                         A64_IP0)
               : code;
}

uint8_t *a64_encode_update_loop(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    const uint8_t *again = code;
    code = put_exclusive_load(code, item);
    return item->variant == CGEN_RMW_XCHG
               ? put_exclusive_store(code, item, item->uses[1], again)
               : put_exclusive_store(put_update(code, item), item, A64_IP0, again);
}

uint8_t *a64_encode_exchange_loop(emitter *emit, uint8_t *code, const record *item) {
    (void)emit;
    uint8_t *skip = put_comparison(put_exclusive_load(code, item), item->type, false, item->result,
                                   item->uses[1]);
    uint8_t *end = put_exclusive_store(skip + A64_INSTRUCTION_SIZE, item, item->uses[2], code);
    a64_put_local_branch(skip, A64_B_CONDITION | NZCV_NE, end);
    return end;
}

/* The load of a pair is atomic only once its store succeeds, so a failing exchange writes the old
 * value back. The loop has the status as one more operand. */
uint8_t *a64_encode_exchange_pair(emitter *emit, uint8_t *code, const record *item) {
    const operand *pointer = emit_operands(emit, item);
    const operand *expected = pointer + 1;
    const operand *desired = expected + 2;
    const operand *old = desired + 2;
    if (emit->features & A64_LSE) {
        return a64_put(code, a64_ordered_swap(A64_CASP_64, item->mode), desired->where,
                       pointer->where, expected->where);
    }
    uint32_t status = old[2].where;
    uint32_t if_equal = A64_WIDE | a64_condition(NZCV_EQ);
    const uint8_t *again = code;
    code = a64_put(code, ordered_if(A64_LDXP | A64_WIDE, item, A64_ACQUIRES) | a64_ra(old[1].where),
                   old[0].where, pointer->where, 0);
    code = a64_put(code, A64_CMP | A64_WIDE, 0, old[0].where, expected[0].where);
    code = a64_put(code, A64_CCMP | if_equal, 0, old[1].where, expected[1].where);
    code = a64_put(code, A64_CSEL | if_equal, A64_IP0, desired[0].where, old[0].where);
    code = a64_put(code, A64_CSEL | if_equal, A64_IP1, desired[1].where, old[1].where);
    code = a64_put(code, ordered_if(A64_STXP | A64_WIDE, item, A64_RELEASES) | a64_ra(A64_IP1),
                   A64_IP0, pointer->where, status);
    return put_retry(code, status, again);
}
