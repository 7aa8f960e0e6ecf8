/* Stack memory, addresses, loads and stores. Bit-fields become shifts and masks of their host. */
#include "ir/api_call.h"
#include "ir/builder_algebra.h"

enum {
    STACK_ALIGNMENT = 16
};

/* The public flags hold the tags in their high half, as the IR has them. */
#define TAG_FLAGS ((uint64_t)IR_ALIAS_TAGS << 32)
#define ACCESS_FLAGS (CGEN_VOLATILE | CGEN_EXACT_BYTES | TAG_FLAGS | IR_ALIGN_MASK)

/* Numbers that end up equal only promise less. */
uint64_t cgen_alias_tags(uint64_t type, uint64_t member) {
    uint64_t tags = type ? ((type - 1) % 7 + 1) << IR_TYPE_TAG_SHIFT : 0;
    return (tags | (member ? ((member - 1) % 255 + 1) << IR_MEMBER_TAG_SHIFT : 0)) << 32;
}

static uint32_t alignment_of(uint64_t flags, uint32_t natural) {
    return flags & IR_ALIGN_MASK ? ir_stated_alignment(flags) : natural;
}

static cgen_value make_slot(const api_call *call, uint64_t size, uint32_t natural, uint64_t flags) {
    if (size > INT32_MAX) {
        api_fail(call, CGEN_ERROR_LIMIT, "a slot of %llu bytes is above the limit of 2^31 - 1",
                 (unsigned long long)size);
    }
    if (!api_check_flags(call, flags, IR_ALIGN_MASK)) {
        return (cgen_value){0};
    }
    return api_result(call, ir_slot(call->builder, (uint32_t)size, alignment_of(flags, natural)));
}

cgen_value cgen_slot(cgen_builder *builder, cgen_type type, uint64_t flags) {
    api_call call;
    if (!api_start(&call, builder, __func__)) {
        return (cgen_value){0};
    }
    const ir_type *layout = api_layout(&call, api_type(&call, type));
    if (layout->kind == CGEN_KIND_SIGNATURE) {
        api_fail(&call, CGEN_ERROR_TYPE, "a signature has no size");
    }
    return make_slot(&call, layout->size, max_u32(layout->alignment, 1), flags);
}

cgen_value cgen_slot_bytes(cgen_builder *builder, uint64_t size, uint64_t flags) {
    api_call call;
    return api_start(&call, builder, __func__) ? make_slot(&call, size, STACK_ALIGNMENT, flags)
                                               : (cgen_value){0};
}

cgen_value cgen_alloca(cgen_builder *builder, cgen_value size, uint64_t flags) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__) ||
        !api_check_flags(&call, flags, IR_ALIGN_MASK)) {
        return (cgen_value){0};
    }
    const ir_instruction made = {IR_ALLOCA, IR_POINTER, api_value(&call, size),
                                 alignment_of(flags, STACK_ALIGNMENT), 0};
    return api_result(&call, api_emit(&call, made));
}

cgen_value cgen_stack_save(cgen_builder *builder) {
    return api_special_pointer(builder, __func__, IR_STACK_SAVE);
}

void cgen_stack_restore(cgen_builder *builder, cgen_value mark) {
    api_call call;
    if (api_start_in_block(&call, builder, __func__)) {
        api_emit(&call, (ir_instruction){.opcode = IR_STACK_RESTORE, .a = api_value(&call, mark)});
    }
}

static NEVER_INLINE cgen_value checked_offset(cgen_builder *shell, cgen_value pointer,
                                              int64_t bytes) {
    api_call call;
    if (!api_start_in_block(&call, shell, "cgen_ptr_offset")) {
        return (cgen_value){0};
    }
    return api_result(&call, ir_offset(call.builder, api_pointer(&call, pointer), bytes));
}

/* `base` is a pointer, and the block has room. */
static ALWAYS_INLINE cgen_value append_offset(ir_builder *builder, ir_ref base, uint32_t bytes) {
    if (bytes == 0) {
        return api_handle(builder, base);
    }
    if (ir_offset_may_simplify(ir_at(builder, base))) {
        return api_emit_folding(builder, IR_PTR_OFFSET, IR_POINTER, base, bytes, 0);
    }
    return api_handle(builder, ir_append(builder, IR_PTR_OFFSET, IR_POINTER, base, bytes, 0));
}

cgen_value cgen_ptr_offset(cgen_builder *builder, cgen_value pointer, int64_t bytes) {
    ir_ref base;
    if (api_can_append(builder) && api_find_typed(builder->open, pointer, IR_POINTER, &base) &&
        LIKELY(fits_signed(bytes, 32))) {
        return append_offset(builder->open, base, (uint32_t)bytes);
    }
    return checked_offset(builder, pointer, bytes);
}

static NEVER_INLINE cgen_value checked_index(cgen_builder *shell, cgen_value pointer,
                                             cgen_value index, uint64_t scale) {
    api_call call;
    if (!api_start_in_block(&call, shell, "cgen_ptr_index")) {
        return (cgen_value){0};
    }
    ir_builder *builder = call.builder;
    ir_type_id word = ir_word_type(builder->context);
    ir_ref base = api_pointer(&call, pointer),
           steps = api_typed_value(&call, index, word, "the index");
    if (scale == 0 || scale > INT32_MAX) {
        steps = ir_binary(builder, IR_MUL, steps, ir_const(builder, word, scale));
        scale = 1;
    }
    return api_result(&call,
                      ir_emit(builder, IR_PTR_INDEX, IR_POINTER, base, steps, (uint32_t)scale));
}

cgen_value cgen_ptr_index(cgen_builder *builder, cgen_value pointer, cgen_value index,
                          uint64_t scale) {
    ir_ref base, steps;
    if (api_can_append(builder) && api_find_typed(builder->open, pointer, IR_POINTER, &base) &&
        api_find_typed(builder->open, index, ir_word_type(builder->open->context), &steps) &&
        LIKELY(scale - 1 < INT32_MAX && !ir_is_constant(ir_at(builder->open, steps)))) {
        ir_builder *open = builder->open;
        return api_handle(open,
                          ir_append(open, IR_PTR_INDEX, IR_POINTER, base, steps, (uint32_t)scale));
    }
    return checked_index(builder, pointer, index, scale);
}

static NEVER_INLINE cgen_value checked_member(cgen_builder *shell, cgen_type type,
                                              cgen_value pointer, uint64_t index) {
    api_call call;
    if (!api_start_in_block(&call, shell, "cgen_ptr_member")) {
        return (cgen_value){0};
    }
    ir_type_id whole = api_type(&call, type);
    ir_ref base = api_pointer(&call, pointer);
    if (ir_is_packed_kind(api_layout(&call, whole))) {
        api_fail(&call, CGEN_ERROR_TYPE, "the fields of %s have no addresses",
                 api_describe(&call, whole).text);
    }
    if (!api_check_member(&call, whole, index)) {
        return (cgen_value){0};
    }
    uint64_t offset = ir_type_member(call.builder->context, whole, index).offset;
    return api_result(&call, ir_offset(call.builder, base, (int64_t)offset));
}

cgen_value cgen_ptr_member(cgen_builder *builder, cgen_type type, cgen_value pointer,
                           uint64_t index) {
    ir_type_id whole;
    ir_ref base;
    if (api_can_append(builder) && api_find_type(builder->open, type, &whole) &&
        api_find_typed(builder->open, pointer, IR_POINTER, &base)) {
        const ir_type *layout = ir_type_of(builder->open->context, whole);
        if (LIKELY(layout->kind == CGEN_KIND_STRUCT && index < layout->count &&
                   layout->size <= INT32_MAX)) {
            return append_offset(builder->open, base, (uint32_t)layout->members[index].offset);
        }
    }
    return checked_member(builder, type, pointer, index);
}

uint32_t api_access_flags(const api_call *call, ir_type_id type, uint64_t flags) {
    const ir_type *layout = api_layout(call, type);
    uint32_t access = ir_aligned(alignment_of(flags, max_u32(layout->alignment, 1)));
    access |= (uint32_t)(flags >> 32);
    access |= flags & CGEN_VOLATILE ? IR_VOLATILE : 0;
    access |= flags & CGEN_SINGLE_THREAD ? IR_SINGLE_THREAD : 0;
    access |= layout->value_type != type ? IR_SIGNED : 0;
    bool is_short = ir_is_integer_kind(layout) && (layout->bits + 7) / 8 != layout->size;
    if (!is_short || !(flags & CGEN_EXACT_BYTES)) {
        return access;
    }
    /* The optimizer takes a value to start where its container does, so it must leave these alone
     * on a big-endian machine. */
    return access | IR_EXACT_BYTES |
           (call->builder->context->target.layout.is_big_endian ? IR_VOLATILE : 0);
}

/* Whether an access needs no pass and has no flag that matters but its alignment. If so, makes
 * `*type` a value type and sets `*access`. */
static ALWAYS_INLINE bool find_plain_access(const ir_builder *builder, cgen_type handle,
                                            uint64_t flags, ir_type_id *type, uint32_t *access) {
    ir_type_id named;
    uint64_t stated = flags & ~(CGEN_EXACT_BYTES | TAG_FLAGS);
    uint64_t stated_log = stated - IR_ALIGN_BYTE;
    if (UNLIKELY(stated && stated_log > IR_MAX_ALIGNMENT_LOG) ||
        !api_find_type(builder, handle, &named)) {
        return false;
    }
    const ir_type *layout = ir_type_of(builder->context, named);
    *type = layout->value_type;
    if (!api_is_in_register(builder, *type, API_SCALAR_CLASSES)) {
        return false;
    }
    uint32_t natural = lowest_bit(layout->alignment);
    uint32_t alignment = stated ? (uint32_t)stated_log : natural;
    *access = alignment << IR_ALIGNMENT_SHIFT | (*type != named ? IR_SIGNED : 0) |
              (uint32_t)(flags >> 32);
    return LIKELY(alignment >= natural) || builder->context->target.has_unaligned_access;
}

static NEVER_INLINE cgen_value checked_load(cgen_builder *shell, cgen_type handle,
                                            cgen_value pointer, uint64_t flags) {
    api_call call;
    if (!api_start_in_block(&call, shell, "cgen_load") ||
        !api_check_flags(&call, flags, ACCESS_FLAGS)) {
        return (cgen_value){0};
    }
    ir_type_id type = api_type(&call, handle);
    const ir_instruction load = {IR_LOAD, api_layout(&call, type)->value_type,
                                 api_pointer(&call, pointer), 0,
                                 api_access_flags(&call, type, flags)};
    return api_result(&call, api_emit(&call, load));
}

cgen_value cgen_load(cgen_builder *builder, cgen_type type, cgen_value pointer, uint64_t flags) {
    ir_type_id loaded;
    ir_ref address;
    uint32_t access;
    if (api_can_append(builder) && api_find_typed(builder->open, pointer, IR_POINTER, &address) &&
        find_plain_access(builder->open, type, flags, &loaded, &access)) {
        return api_handle(builder->open,
                          ir_append(builder->open, IR_LOAD, loaded, address, 0, access));
    }
    return checked_load(builder, type, pointer, flags);
}

static NEVER_INLINE void checked_store(cgen_builder *shell, cgen_type handle, cgen_value pointer,
                                       cgen_value value, uint64_t flags) {
    api_call call;
    if (api_start_in_block(&call, shell, "cgen_store") &&
        api_check_flags(&call, flags, ACCESS_FLAGS)) {
        ir_type_id type = api_type(&call, handle);
        ir_ref address = api_pointer(&call, pointer);
        api_emit(&call, (ir_instruction){IR_STORE, IR_VOID, address,
                                         api_typed_value(&call, value, type, "the value"),
                                         api_access_flags(&call, type, flags)});
    }
}

void cgen_store(cgen_builder *builder, cgen_type type, cgen_value pointer, cgen_value value,
                uint64_t flags) {
    ir_type_id stored;
    ir_ref address, found;
    uint32_t access;
    if (api_can_append(builder) && api_find_typed(builder->open, pointer, IR_POINTER, &address) &&
        find_plain_access(builder->open, type, flags, &stored, &access) &&
        api_find_typed(builder->open, value, stored, &found)) {
        ir_append(builder->open, IR_STORE, IR_VOID, address, found, access);
    } else {
        checked_store(builder, type, pointer, value, flags);
    }
}

/* Checks that a `field` at `offset` lies in the integer `host`, and gives the unsigned integer of
 * its width. Gives void after a failure, and for a field without bits. */
static ir_type_id field_integer(const api_call *call, ir_type_id field, ir_type_id host,
                                uint32_t offset) {
    const ir_type *inner = api_layout(call, field), *outer = api_layout(call, host);
    if (!ir_is_integer_kind(outer)) {
        api_fail(call, CGEN_ERROR_TYPE, "the host must be an integer, but is %s",
                 api_describe(call, host).text);
    } else if (!ir_is_bits_kind(inner) || field == IR_POINTER) {
        api_fail(call, CGEN_ERROR_TYPE,
                 "the field must be an integer, a float or a packed type, but is %s",
                 api_describe(call, field).text);
    } else if (offset + inner->bits > outer->bits) {
        api_fail(call, CGEN_ERROR_ARGUMENT, "a field of type %s at bit %u does not fit in %s",
                 api_describe(call, field).text, (unsigned)offset, api_describe(call, host).text);
    }
    if (!api_is_ok(call) || inner->bits == 0) {
        return IR_VOID;
    }
    return ir_integer_type(call->builder->context, (uint32_t)inner->bits, false);
}

static ir_ref shift(ir_builder *builder, ir_opcode opcode, ir_ref value, uint32_t count) {
    ir_type_id type = ir_value_type(builder, value);
    return ir_emit(builder, opcode, type, value, ir_const(builder, type, count), IR_UNCHECKED);
}

cgen_value cgen_load_bits(cgen_builder *builder, cgen_type type, cgen_type host, cgen_value pointer,
                          uint32_t offset, uint64_t flags) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__) ||
        !api_check_flags(&call, flags, ACCESS_FLAGS)) {
        return (cgen_value){0};
    }
    ir_builder *open = call.builder;
    ir_type_id field = api_type(&call, type), whole = api_type(&call, host);
    ir_ref address = api_pointer(&call, pointer);
    ir_type_id integer = field_integer(&call, field, whole, offset);
    ir_ref bits = ir_load(open, whole, address, api_access_flags(&call, whole, flags));
    if (integer == IR_VOID) {
        return api_result(&call, ir_zero(open, field));
    }
    bits = ir_resize(open, integer, shift(open, IR_LSHR, bits, offset), false);
    return api_result(&call,
                      ir_emit(open, IR_BITCAST, api_layout(&call, field)->value_type, bits, 0, 0));
}

void cgen_store_bits(cgen_builder *builder, cgen_type host, cgen_value pointer, uint32_t offset,
                     cgen_value value, uint64_t flags) {
    api_call call;
    if (!api_start_in_block(&call, builder, __func__) ||
        !api_check_flags(&call, flags, ACCESS_FLAGS)) {
        return;
    }
    ir_builder *open = call.builder;
    ir_type_id whole = api_type(&call, host);
    ir_ref address = api_pointer(&call, pointer), field = api_value(&call, value);
    ir_type_id integer = field_integer(&call, ir_value_type(open, field), whole, offset);
    uint32_t access = api_access_flags(&call, whole, flags);
    ir_ref bits = ir_load(open, whole, address, access);
    if (integer != IR_VOID) {
        ir_ref mask = ir_resize(open, whole, ir_const_signed(open, integer, -1), false);
        bits = ir_binary(open, IR_AND, bits,
                         ir_unary(open, IR_NOT, shift(open, IR_SHL, mask, offset)));
        field = ir_resize(open, whole, ir_emit(open, IR_BITCAST, integer, field, 0, 0), false);
        bits = ir_binary(open, IR_OR, bits, shift(open, IR_SHL, field, offset));
    }
    ir_store(open, address, bits, access);
}

static void block_memory(cgen_builder *shell, const char *name, ir_opcode opcode,
                         const cgen_value operands[3], uint64_t flags) {
    api_call call;
    if (api_start_in_block(&call, shell, name) &&
        api_check_flags(&call, flags, CGEN_VOLATILE | IR_ALIGN_MASK)) {
        ir_ref destination = api_value(&call, operands[0]);
        api_emit(&call, (ir_instruction){opcode, IR_VOID, destination,
                                         api_list(&call, operands + 1, 2, "operands"),
                                         api_access_flags(&call, IR_U8, flags)});
    }
}

void cgen_memcpy(cgen_builder *builder, cgen_value destination, cgen_value source, cgen_value size,
                 uint64_t flags) {
    block_memory(builder, __func__, IR_MEMCPY, (const cgen_value[]){destination, source, size},
                 flags);
}

void cgen_memmove(cgen_builder *builder, cgen_value destination, cgen_value source, cgen_value size,
                  uint64_t flags) {
    block_memory(builder, __func__, IR_MEMMOVE, (const cgen_value[]){destination, source, size},
                 flags);
}

void cgen_memset(cgen_builder *builder, cgen_value destination, cgen_value byte, cgen_value size,
                 uint64_t flags) {
    block_memory(builder, __func__, IR_MEMSET, (const cgen_value[]){destination, byte, size},
                 flags);
}
