/* What AArch64's encoders share: short sequences that several records need. */
#ifndef TARGETS_AARCH64_ASSEMBLE_H
#define TARGETS_AARCH64_ASSEMBLE_H

#include "codegen/emit.h"
#include "targets/aarch64/forms.h"

enum {
    A64_INSTRUCTION_SIZE = 4
};

static inline uint8_t *a64_put(uint8_t *code, uint32_t word, uint32_t rd, uint32_t rn,
                               uint32_t rm) {
    return put_32(code, word | a64_fields(rd, rn, rm));
}

/* A b.cond or a cbz to another place in the same record. */
static inline uint8_t *a64_put_local_branch(uint8_t *code, uint32_t word, const uint8_t *target) {
    return put_32(code, word | ((uint32_t)(target - code) >> 2 & 0x7FFFF) << 5);
}

/* At most four instructions. */
uint8_t *a64_put_constant(uint8_t *code, uint32_t rd, uint64_t bits);
/* rd = rn + offset, where either may be the stack pointer. If they are the same or rd is the
 * stack pointer, it may destroy IP1. */
uint8_t *a64_put_sum(uint8_t *code, uint32_t rd, uint32_t rn, int32_t offset);
/* `word` is the unscaled form of an access to a `type`. It may destroy IP0. */
uint8_t *a64_put_access(uint8_t *code, uint32_t word, ir_type_id type, uint32_t base,
                        int32_t offset);
/* An stp or ldp of two `type`s, at an offset that is in its reach. */
uint32_t a64_pair(uint32_t word, ir_type_id type, uint32_t first, uint32_t second, uint32_t base,
                  int32_t offset);
/* At most one of the two is a slot. It may destroy IP0, and keeps the flags. */
uint8_t *a64_put_move(const emitter *emit, uint8_t *code, ir_type_id type, location to,
                      location from);

record_encoder a64_encode_move, a64_encode_address, a64_encode_access, a64_encode_address_by_table;
record_encoder a64_encode_update_loop, a64_encode_exchange_loop, a64_encode_exchange_pair;
record_encoder a64_encode_entry, a64_encode_return, a64_encode_call, a64_encode_tail_call,
    a64_encode_thread_local, a64_encode_alloca;

#endif
