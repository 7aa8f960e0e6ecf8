/* AArch64's encoders for addresses, loads, stores and moves. Any offset works: the frame's are
 * known only here. Two records in a row that access adjacent places become one ldp or stp. */
#include "support/little_endian.h"
#include "targets/aarch64/assemble.h"

enum {
    PAGE_MASK = 0xFFF,
    SCALED_OFFSET_MASK = 0xFFF << 10,
    UNSCALED_OFFSET_MASK = 0x1FF << 12,
    REGISTER_MASK = 31
};

uint8_t *a64_put_sum(uint8_t *code, uint32_t rd, uint32_t rn, int32_t offset) {
    uint32_t word = a64_add_immediate(offset);
    if (LIKELY(word)) {
        return a64_put(code, word | A64_WIDE, rd, rn, 0);
    }
    int32_t low = offset % (PAGE_MASK + 1);
    word = a64_add_immediate(offset - low);
    if (word && rd != A64_SP) {
        code = a64_put(code, word | A64_WIDE, rd, rn, 0);
        return a64_put(code, a64_add_immediate(low) | A64_WIDE, rd, rd, 0);
    }
    uint32_t spare = rd == rn || rd == A64_SP ? A64_IP1 : rd;
    code = a64_put_constant(code, spare, (uint32_t)offset);
    return a64_put(code, A64_ADD | A64_WIDE | A64_EXTENDED | a64_extending(IR_U32, true), rd, rn,
                   spare);
}

static inline bool is_scaled(int32_t offset, uint32_t size_log) {
    return !((uint32_t)offset & ~((uint32_t)PAGE_MASK << size_log));
}

uint8_t *a64_put_access(uint8_t *code, uint32_t word, ir_type_id type, uint32_t base,
                        int32_t offset) {
    uint32_t size_log = a64_size_log(type);
    if (UNLIKELY(!is_scaled(offset, size_log))) {
        if (fits_signed(offset, 9)) {
            return put_32(code,
                          word | ((uint32_t)offset << 12 & UNSCALED_OFFSET_MASK) | a64_rn(base));
        }
        int32_t low = is_scaled(offset & PAGE_MASK, size_log) ? offset & PAGE_MASK : 0;
        code = a64_put_sum(code, A64_IP0, base, offset - low);
        base = A64_IP0;
        offset = low;
    }
    return put_32(code, word | A64_SCALED | (uint32_t)offset >> size_log << 10 | a64_rn(base));
}

uint32_t a64_pair(uint32_t word, ir_type_id type, uint32_t first, uint32_t second, uint32_t base,
                  int32_t offset) {
    uint32_t size_log = a64_size_log(type);
    word |= type > IR_POINTER ? A64_FLOATS | (size_log - 2) << 30 : a64_sized(0, type);
    return word | ((uint32_t)offset >> size_log & 0x7F) << 15 | a64_ra(second) |
           a64_fields(first, base, 0);
}

/* Whether `item` always ends in an access that may join the next one. No label can lie between two
 * records that follow each other, since it would be a record too. */
static inline bool offers_pair(const record *item) {
    return item->form == A64_ACCESS
               ? item->mode < BASE_SYMBOL
               : item->form == FORM_MOVE && is_slot(item->result | item->uses[0]);
}

/* Rewrites the access just before `code` to do this one too, if they make a pair. */
static bool join_previous(uint8_t *code, uint32_t word, ir_type_id type, uint32_t base,
                          int32_t offset) {
    uint32_t previous = (uint32_t)load_little_endian(code - A64_INSTRUCTION_SIZE, 4);
    uint32_t offset_bits =
        previous & A64_SCALED ? A64_SCALED | SCALED_OFFSET_MASK : UNSCALED_OFFSET_MASK;
    uint32_t size_log = a64_size_log(type);
    if (((previous & ~offset_bits) ^ (word | a64_rn(base))) > REGISTER_MASK || size_log < 2) {
        return false;
    }
    int32_t other_offset = previous & A64_SCALED
                               ? (int32_t)((previous & SCALED_OFFSET_MASK) >> 10 << size_log)
                               : (int32_t)sign_extend(previous >> 12, 9);
    int32_t size = 1 << size_log;
    int32_t low = offset < other_offset ? offset : other_offset;
    uint32_t own = word & REGISTER_MASK;
    uint32_t other = previous & REGISTER_MASK;
    bool is_signed = type <= IR_POINTER && (word & A64_LOADS_SIGNED);
    bool loads = is_signed || (word & A64_LOADS);
    if ((offset != other_offset + size && offset != other_offset - size) || low % size ||
        !fits_signed(low / size, 7) ||
        (loads && (own == other || (other == base && type <= IR_POINTER)))) {
        return false;
    }
    uint32_t pair = A64_STP | (loads ? A64_LOADS : 0) | (is_signed ? 1 << 30 : 0);
    put_32(code - A64_INSTRUCTION_SIZE, low == offset
                                            ? a64_pair(pair, type, own, other, base, low)
                                            : a64_pair(pair, type, other, own, base, low));
    return true;
}

static inline uint8_t *put_or_join(uint8_t *code, bool may_join, uint32_t word, ir_type_id type,
                                   uint32_t base, int32_t offset) {
    return may_join && join_previous(code, word, type, base, offset)
               ? code
               : a64_put_access(code, word, type, base, offset);
}

/* An integer moves as a whole register, and a float as at least eight bytes. */
static inline uint8_t *put_move(const emitter *emit, uint8_t *code, ir_type_id type, location to,
                                location from, const record *previous) {
    type = type <= IR_POINTER ? IR_U64 : type == IR_F128 ? type : IR_F64;
    if (is_slot(to | from)) {
        uint32_t word = is_slot(to) ? from & REGISTER_MASK : A64_LOADS | (to & REGISTER_MASK);
        int32_t offset = emit->areas[AREA_SPILLS].offset + slot_offset(is_slot(to) ? to : from);
        return put_or_join(code, previous && offers_pair(previous),
                           a64_accessing(A64_STUR | word, type), type,
                           emit->areas[AREA_SPILLS].base, offset);
    }
    if (to == from) {
        return code;
    }
    if (type == IR_U64) {
        return a64_put(code, A64_ORR | A64_WIDE, to, A64_ZR, from);
    }
    return type == IR_F64 ? a64_put(code, a64_float(A64_FMOV, type), to, from, 0)
                          : a64_put(code, A64_ORR_16B, to, from, from);
}

uint8_t *a64_put_move(const emitter *emit, uint8_t *code, ir_type_id type, location to,
                      location from) {
    return put_move(emit, code, type, to, from, NULL);
}

uint8_t *a64_encode_move(emitter *emit, uint8_t *code, const record *item) {
    return put_move(emit, code, item->type, item->result, item->uses[0], item - 1);
}

/* The base register of an address that is not a symbol's. */
static inline uint32_t base_of(const emitter *emit, const record *item, int32_t *offset) {
    uint32_t kind = item->mode & A64_BASE_MASK;
    *offset = kind == BASE_REGISTER ? item->offset : item->offset + emit->areas[kind].offset;
    return kind == BASE_REGISTER ? item->uses[0] : emit->areas[kind].base;
}

/* An adrp into `page`, and the instruction that adds the rest. */
static uint8_t *put_by_page(emitter *emit, uint8_t *code, const record *item, uint32_t page,
                            a64_relocation kind, uint32_t word) {
    emit_relocation(emit, code,
                    kind == A64_RELOCATION_GOT_LOAD ? A64_RELOCATION_GOT_PAGE : A64_RELOCATION_PAGE,
                    item->target, item->offset);
    code = put_32(code, A64_ADRP | page);
    emit_relocation(emit, code, kind, item->target, item->offset);
    return put_32(code, word | a64_rn(page));
}

uint8_t *a64_encode_address(emitter *emit, uint8_t *code, const record *item) {
    if (item->mode == BASE_SYMBOL) {
        return put_by_page(emit, code, item, item->result, A64_RELOCATION_ADD,
                           A64_ADD_IMMEDIATE | A64_WIDE | item->result);
    }
    int32_t offset;
    uint32_t base = base_of(emit, item, &offset);
    return a64_put_sum(code, item->result, base, offset);
}

uint8_t *a64_encode_address_by_table(emitter *emit, uint8_t *code, const record *item) {
    return put_by_page(emit, code, item, item->result, A64_RELOCATION_GOT_LOAD,
                       a64_accessing(A64_STUR | A64_LOADS | A64_SCALED, IR_U64) | item->result);
}

uint8_t *a64_encode_access(emitter *emit, uint8_t *code, const record *item) {
    uint32_t word = (uint32_t)item->immediate | ((item->result | item->uses[1]) & REGISTER_MASK);
    if ((item->mode & A64_BASE_MASK) == BASE_SYMBOL) {
        return put_by_page(emit, code, item, A64_IP0,
                           A64_RELOCATION_ACCESS + a64_size_log(item->type), word | A64_SCALED);
    }
    int32_t offset;
    uint32_t base = base_of(emit, item, &offset);
    return put_or_join(code, offers_pair(item - 1) && !(item->mode & A64_ALONE), word, item->type,
                       base, offset);
}
