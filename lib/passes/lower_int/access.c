/* Loads and stores of numbers (number.h), in accesses that the target allows, and their bits as
 * floats and pointers.
 *
 * Positions here count bytes from the least significant, whatever the byte order. */
#include "passes/lower_int/number.h"
#include "passes/lower_int/routines.h"

/* One access of a register class. */
typedef struct chunk {
    ir_ref address;
    ir_type_id type;
    uint32_t size, flags;
} chunk;

static bool is_big_endian(const lowering *pass) {
    return pass->target->layout.is_big_endian;
}

static uint32_t alignment_at(memory_access access, uint32_t offset) {
    return UINT32_C(1) << lowest_bit(ir_access_alignment(access.flags) | offset);
}

static uint32_t offset_of(const lowering *pass, memory_access access, uint32_t position,
                          uint32_t size) {
    return is_big_endian(pass) ? access.size - position - size : position;
}

/* The largest access to the bytes from `position` that stays below `end`. */
static ALWAYS_INLINE chunk next_chunk(lowering *pass, memory_access access, uint32_t position,
                                      uint32_t end) {
    static const ir_type_id types[] = {IR_U8, IR_U16, IR_U32, IR_U64};
    uint32_t size = UINT32_C(1) << highest_bit(end - position);
    while (!pass->target->has_unaligned_access &&
           alignment_at(access, offset_of(pass, access, position, size)) < size) {
        size /= 2;
    }
    uint32_t offset = offset_of(pass, access, position, size);
    return (chunk){
        .address = offset ? ir_offset(pass->builder, access.address, offset) : access.address,
        .type = types[lowest_bit(size)],
        .size = size,
        .flags = (access.flags & IR_VOLATILE) | ir_aligned(alignment_at(access, offset)),
    };
}

/* The bytes from `start` up to `end`, zero-extended to `type`. */
static ir_ref load_word(lowering *pass, memory_access access, ir_type_id type, uint32_t start,
                        uint32_t end) {
    ir_ref word = 0;
    for (uint32_t position = start; position < end;) {
        chunk next = next_chunk(pass, access, position, end);
        ir_ref part = ir_load(pass->builder, next.type, next.address, next.flags);
        part = ir_resize(pass->builder, type, part, false);
        word = position == start
                   ? part
                   : word_binary(pass, IR_OR, word,
                                 word_immediate(pass, IR_SHL, part, 8 * (position - start)));
        position += next.size;
    }
    return word;
}

static void store_word(lowering *pass, memory_access access, ir_ref word, uint32_t start,
                       uint32_t end) {
    for (uint32_t position = start; position < end;) {
        chunk next = next_chunk(pass, access, position, end);
        ir_ref part = word_immediate(pass, IR_LSHR, word, 8 * (position - start));
        ir_store(pass->builder, next.address, ir_resize(pass->builder, next.type, part, false),
                 next.flags);
        position += next.size;
    }
}

bool access_matches_slot(const lowering *pass, memory_access access, const number *value) {
    return !is_big_endian(pass) && !(access.flags & IR_VOLATILE) &&
           ir_access_alignment(access.flags) >= pass->word_size &&
           access.size >= value->count * pass->word_size;
}

/* Copies between the user's memory and a slot of `count` words that are in the same byte order.
 * The bytes of either that the other lacks are the most significant. */
static void copy_bytes(lowering *pass, memory_access access, ir_ref slot, uint32_t count,
                       bool is_load) {
    uint32_t slot_size = count * pass->word_size;
    uint32_t size = min_u32(access.size, slot_size);
    uint32_t offset = offset_of(pass, access, 0, size);
    uint32_t slot_offset = is_big_endian(pass) ? slot_size - size : 0;
    ir_ref user = ir_offset(pass->builder, access.address, offset);
    ir_ref own = ir_offset(pass->builder, slot, slot_offset);
    uint32_t alignment = alignment_at(access, offset | slot_offset | pass->word_size);
    ir_block_memory(pass->builder, IR_MEMCPY, is_load ? own : user, is_load ? user : own,
                    pass_word(pass->builder, size),
                    (access.flags & IR_VOLATILE) | ir_aligned(alignment));
}

/* Between the order of words in a slot and that of the target's memory. */
static number reorder_words(lowering *pass, number value) {
    return is_big_endian(pass) ? number_call_binary(pass, IR_SHUFFLE, &value, &value) : value;
}

number number_load(lowering *pass, memory_access access, uint32_t bits) {
    number result = number_blank(pass, bits);
    if (!number_is_split(&result)) {
        result.address = slot_temporary(pass, result.count);
        copy_bytes(pass, access, result.address, result.count, true);
        return reorder_words(pass, result);
    }
    ir_type_id type = number_word_type(pass, &result);
    for (uint32_t i = 0; i < result.count; i++) {
        uint32_t start = i * pass->word_size;
        result.words[i] =
            load_word(pass, access, type, start, min_u32(start + pass->word_size, access.size));
    }
    result.extended = access.size * 8 == bits ? EXTENDED_ZERO : EXTENDED_NONE;
    return result;
}

void number_store(lowering *pass, memory_access access, number value) {
    bool is_signed = (access.flags & IR_SIGNED) != 0;
    uint32_t count = number_blank(pass, access.size * 8).count;
    if (!number_is_unrolled(pass, &value) && count == value.count) {
        extension how = access.size * 8 > value.bits ? extension_for(is_signed) : EXTENDED_NONE;
        value = number_from_slot(pass, number_address(pass, &value, how), value.bits);
    } else {
        value = number_resize(pass, value, access.size * 8, is_signed);
    }
    if (!number_is_split(&value) &&
        (!number_is_unrolled(pass, &value) ||
         (!pass->target->has_unaligned_access && alignment_at(access, 0) < pass->word_size))) {
        value = number_from_slot(pass, number_address(pass, &value, EXTENDED_NONE), value.bits);
        copy_bytes(pass, access, reorder_words(pass, value).address, count, false);
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t start = i * pass->word_size;
        store_word(pass, access, number_word(pass, &value, i), start,
                   min_u32(start + pass->word_size, access.size));
    }
}

/* The conversion between `type` and the integer of its width, or NONE if the target has none. */
static ir_opcode direct_cast(const lowering *pass, ir_type_id type, ir_opcode for_pointers) {
    if (type == IR_POINTER) {
        return for_pointers;
    }
    bool fits = ir_type_of(pass->sweep.context, type)->bits <= pass->word_bits;
    return fits && lowering_has(pass, IR_BITCAST, type) ? IR_BITCAST : IR_NONE;
}

static memory_access transfer_memory(lowering *pass, ir_type_id type, uint32_t bits) {
    const ir_type *layout = ir_type_of(pass->sweep.context, type);
    ir_ref *slot = &pass->transfer_slots[type];
    if (!*slot) {
        *slot = ir_slot(pass->builder, (uint32_t)layout->size, layout->alignment);
    }
    return (memory_access){*slot, bits / 8, ir_aligned(layout->alignment)};
}

ir_ref number_to_bits_of(lowering *pass, ir_type_id type, number value) {
    ir_opcode cast = direct_cast(pass, type, IR_INT_TO_PTR);
    if (cast == IR_NONE) {
        memory_access access = transfer_memory(pass, type, value.bits);
        number_store(pass, access, value);
        return ir_load(pass->builder, type, access.address, access.flags);
    }
    ir_type_id integer = ir_integer_type(pass->sweep.context, value.bits, false);
    ir_ref bits = ir_resize(pass->builder, integer, value.words[0], false);
    return ir_emit(pass->builder, cast, type, bits, 0, 0);
}

number number_from_bits_of(lowering *pass, ir_ref value, uint32_t bits) {
    ir_type_id type = ir_value_type(pass->builder, value);
    ir_opcode cast = direct_cast(pass, type, IR_PTR_TO_INT);
    if (cast == IR_NONE) {
        memory_access access = transfer_memory(pass, type, bits);
        ir_store(pass->builder, access.address, value, access.flags);
        return number_load(pass, access, bits);
    }
    ir_type_id integer = ir_integer_type(pass->sweep.context, bits, false);
    ir_ref same_bits = ir_emit(pass->builder, cast, integer, value, 0, 0);
    return number_from_register(pass, same_bits, bits, EXTENDED_NONE);
}
