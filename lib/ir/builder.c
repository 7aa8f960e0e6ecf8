/* The pool of builders, and the making of values. A pooled builder keeps its arrays, so that
 * building a function seldom allocates. */
#include "ir/builder_algebra.h"
#include "ir/builder_append.h"
#include "ir/typing.h"

#include <string.h>

/* Grows the instructions and the two arrays that share their capacity. */
static bool grow_instructions(ir_builder *builder) {
    const heap *memory = &builder->context->memory;
    uint32_t capacity = builder->instructions.capacity;
    uint64_t needed = capacity ? (uint64_t)capacity + 1 : 64;
    uint32_t origin_capacity = capacity, leaf_capacity = capacity;
    if (!vector_grow(memory, (void *)&builder->origins, &origin_capacity, needed,
                     sizeof(ir_origin)) ||
        !vector_grow(memory, (void *)&builder->leaves, &leaf_capacity, needed, sizeof(ir_ref)) ||
        !vector_grow(memory, (void *)&builder->instructions.items, &builder->instructions.capacity,
                     needed, sizeof(ir_instruction))) {
        return false;
    }
    builder->limit = ir_is_terminated(builder) ? 0 : builder->instructions.capacity;
    return true;
}

bool ir_make_room(ir_builder *builder) {
    return ir_note_outcome(builder, !ir_failed(builder->context) &&
                                        (ir_has_leaf_room(builder) || grow_instructions(builder)));
}

static void free_builder(ir_builder *builder) {
    void *blocks[] = {builder->instructions.items,
                      builder->lists.items,
                      builder->words.items,
                      builder->origins,
                      builder->leaves,
                      builder->blocks.items,
                      builder->runs.items,
                      builder->successors.items,
                      builder->inputs.items,
                      builder->labels.items,
                      builder->bypassed.items,
                      builder};
    const heap *memory = &builder->context->memory;
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        heap_free(memory, blocks[i]);
    }
}

static ir_builder *new_builder(cgen_context *context) {
    ir_builder *builder = heap_allocate_zeroed(&context->memory, sizeof *builder);
    if (!builder) {
        return NULL;
    }
    builder->context = context;
    if (!grow_instructions(builder) || !IR_RESERVE(builder, lists, 1) ||
        !IR_RESERVE(builder, blocks, 1) || !IR_RESERVE(builder, successors, 1)) {
        free_builder(builder);
        return NULL;
    }
    builder->lists.items[0] = 0;
    return builder;
}

ir_builder *ir_builder_acquire(cgen_module *module, uint32_t symbol, ir_type_id signature) {
    cgen_context *context = module->context;
    ir_builder *builder = context->idle_builders;
    if (builder) {
        context->idle_builders = builder->next_idle;
    } else {
        builder = new_builder(context);
        if (!builder) {
            return NULL;
        }
    }
    builder->module = module;
    builder->symbol = symbol;
    builder->signature = signature;
    builder->location = builder->flags = builder->leaf_count = builder->phi_count = 0;
    builder->instructions.count = builder->words.count = builder->blocks.count = 0;
    builder->successors.count = builder->inputs.count = builder->labels.count = 0;
    builder->bypassed.count = 0;
    builder->possible_work = IR_NEEDS_LEGALIZE | IR_NEEDS_LOWER_INT;
    builder->lists.count = builder->runs.count = 1;
    builder->has_failed = builder->has_goto = builder->has_odd_leaves = false;
    ir_append_leaf(builder, IR_NONE, IR_VOID, 0, 0);
    ir_enter_block(builder, ir_append_block(builder));
    return builder;
}

void ir_builder_release(ir_builder *builder) {
    if (builder) {
        builder->next_idle = builder->context->idle_builders;
        builder->context->idle_builders = builder;
    }
}

void ir_builder_free_pool(cgen_context *context) {
    while (context->idle_builders) {
        ir_builder *builder = context->idle_builders;
        context->idle_builders = builder->next_idle;
        free_builder(builder);
    }
}

/* A leaf calls for no pass until it is used, which ir_finish() sees. */
static ir_ref emit_leaf(ir_builder *builder, ir_opcode opcode, ir_type_id type, uint32_t a,
                        uint32_t b) {
    if (!ir_make_room(builder)) {
        return 0;
    }
    if (!ir_type_is_in(type, builder->context->target.register_classes)) {
        builder->has_odd_leaves = true;
    }
    if (opcode == IR_CONST || opcode == IR_ZERO || opcode == IR_SYMBOL) {
        return ir_share_leaf(builder, opcode, type, a, b);
    }
    builder->flags |= opcode == IR_SLOT ? IR_HAS_SLOTS : 0;
    builder->flags |= opcode == IR_VARIABLE ? IR_HAS_VARIABLES : 0;
    return ir_append_leaf(builder, opcode, type, a, b);
}

static bool never_traps(const ir_builder *builder, const ir_instruction *instruction) {
    return instruction->opcode == IR_TRAP_IF &&
           ir_at(builder, instruction->a)->opcode == IR_CONST &&
           ir_at(builder, instruction->a)->a == 0;
}

static NEVER_INLINE ir_ref emit_generally(ir_builder *builder, ir_opcode opcode, ir_type_id type,
                                          uint32_t a, uint32_t b, uint32_t c) {
    if (ir_has_effect(opcode, IR_LEAF)) {
        ir_ref leaf = emit_leaf(builder, opcode, type, a, b);
        if (UNLIKELY(c) && leaf) {
            builder->instructions.items[leaf].c = c;
        }
        return leaf;
    }
    ir_instruction made = {opcode, type, a, b, c};
    if (!ir_note_outcome(builder, !ir_failed(builder->context)) || never_traps(builder, &made)) {
        return 0;
    }
    ir_ref equal = ir_simplify(builder, &made);
    if (equal || !ir_make_room(builder)) {
        return equal;
    }
    if (opcode == IR_CALL && (ir_call_flags(&made) & IR_CALL_RETURNS_TWICE)) {
        builder->flags |= IR_HAS_RETURNS_TWICE;
    }
    return ir_note_work(builder,
                        ir_append(builder, made.opcode, made.type, made.a, made.b, made.c));
}

static ALWAYS_INLINE ir_ref emit(ir_builder *builder, ir_opcode opcode, ir_type_id type, uint32_t a,
                                 uint32_t b, uint32_t c) {
    if (ir_may_simplify(builder, opcode, a, b, c) || !ir_finds_room(builder) ||
        ir_failed(builder->context)) {
        return emit_generally(builder, opcode, type, a, b, c);
    }
    return ir_note_work(builder, ir_append(builder, opcode, type, a, b, c));
}

ir_ref ir_emit(ir_builder *builder, ir_opcode opcode, ir_type_id type, uint32_t a, uint32_t b,
               uint32_t c) {
    return emit(builder, opcode, type, a, b, c);
}

uint32_t ir_emit_list(ir_builder *builder, const ir_ref *values, uint32_t count) {
    if (count == 0 || !IR_RESERVE(builder, lists, (uint64_t)count + 1)) {
        return 0;
    }
    uint32_t list = builder->lists.count;
    builder->lists.items[list] = count;
    memcpy(&builder->lists.items[list + 1], values, count * sizeof *values);
    builder->lists.count += count + 1;
    return list;
}

/* Stores `count` words: `size` bytes, which may lie in `words` already, then bytes of `filler`. */
static uint32_t store_words(ir_builder *builder, uint64_t count, const void *bytes, uint64_t size,
                            int filler) {
    uintptr_t offset = (uintptr_t)bytes - (uintptr_t)builder->words.items;
    bool is_inside = offset < builder->words.count * sizeof(uint64_t);
    if (count == 0 || !IR_RESERVE(builder, words, count)) {
        return 0;
    }
    uint32_t start = builder->words.count;
    char *place = (char *)&builder->words.items[start];
    if (size) {
        memcpy(place, is_inside ? (char *)builder->words.items + offset : bytes, (size_t)size);
    }
    memset(place + size, filler, (size_t)(count * sizeof(uint64_t) - size));
    builder->words.count += (uint32_t)count;
    return start;
}

uint32_t ir_emit_words(ir_builder *builder, const void *bytes, uint64_t size) {
    return store_words(builder, (size + 7) / 8, bytes, size, 0);
}

/* The constant of `count` words, extended with bytes of `filler`. */
static ir_ref make_constant(ir_builder *builder, ir_type_id type, const uint64_t *words,
                            uint32_t count, int filler) {
    const ir_type *layout = ir_type_of(builder->context, type);
    if (layout->bits <= 64) {
        uint64_t bits = count && layout->bits ? words[0] & low_mask((uint32_t)layout->bits) : 0;
        return emit_leaf(builder, IR_CONST, layout->value_type, (uint32_t)bits,
                         (uint32_t)(bits >> 32));
    }
    uint32_t length = (uint32_t)((layout->bits + 63) / 64);
    uint32_t start =
        store_words(builder, length, words, min_u32(count, length) * sizeof *words, filler);
    if (ir_failed(builder->context)) {
        return 0;
    }
    builder->words.items[start + length - 1] &= low_mask((uint32_t)((layout->bits - 1) % 64) + 1);
    return emit_leaf(builder, IR_WIDE_CONST, layout->value_type, start, 0);
}

ir_ref ir_const(ir_builder *builder, ir_type_id type, uint64_t bits) {
    const cgen_context *context = builder->context;
    if ((type == IR_U32 || type == IR_U64) &&
        ir_type_is_in(type, context->target.register_classes) && ir_has_leaf_room(builder) &&
        !ir_failed(context)) {
        return ir_share_leaf(builder, IR_CONST, type, (uint32_t)bits,
                             type == IR_U32 ? 0 : (uint32_t)(bits >> 32));
    }
    return make_constant(builder, type, &bits, 1, 0);
}

ir_ref ir_const_words(ir_builder *builder, ir_type_id type, const uint64_t *words, uint32_t count) {
    return make_constant(builder, type, words, count, 0);
}

ir_ref ir_const_signed(ir_builder *builder, ir_type_id type, int64_t value) {
    uint64_t bits = (uint64_t)value;
    return make_constant(builder, type, &bits, 1, value < 0 ? 0xFF : 0);
}

ir_ref ir_zero(ir_builder *builder, ir_type_id type) {
    const ir_type *layout = ir_type_of(builder->context, type);
    if (ir_is_bits_kind(layout)) {
        return ir_const(builder, type, 0);
    }
    return type == IR_VOID ? 0 : emit_leaf(builder, IR_ZERO, layout->value_type, 0, 0);
}

bool ir_same_value(const ir_builder *builder, ir_ref left, ir_ref right) {
    const ir_instruction *one = ir_at(builder, left), *other = ir_at(builder, right);
    if (left == right || one->opcode != other->opcode || one->type != other->type) {
        return left == right;
    }
    if (one->opcode == IR_WIDE_CONST || one->opcode == IR_IMAGE) {
        const ir_type *type = ir_type_of(builder->context, one->type);
        size_t size = (size_t)(one->opcode == IR_IMAGE ? type->size : (type->bits + 63) / 64 * 8);
        const uint64_t *words = builder->words.items;
        return size == 0 || memcmp(&words[one->a], &words[other->a], size) == 0;
    }
    bool is_named_by_fields =
        ir_is_constant(one) || one->opcode == IR_SYMBOL || one->opcode == IR_PARAM;
    return is_named_by_fields && one->a == other->a && one->b == other->b;
}

ir_ref ir_unary(ir_builder *builder, ir_opcode opcode, ir_ref value) {
    return ir_emit(builder, opcode, ir_value_type(builder, value), value, 0, 0);
}

static ir_type_id condition_type(ir_builder *builder, ir_ref operand) {
    ir_type_id type = ir_value_type(builder, operand);
    return type <= IR_F128 ? IR_U1 : ir_type_shaped_like(builder->context, IR_U1, type);
}

ir_ref ir_binary(ir_builder *builder, ir_opcode opcode, ir_ref left, ir_ref right) {
    bool is_test = ir_operations[opcode].rule == IR_RULE_OVERFLOW;
    ir_type_id type = is_test ? condition_type(builder, left) : ir_value_type(builder, left);
    return ir_emit(builder, opcode, type, left, right, 0);
}

ir_ref ir_compare(ir_builder *builder, cgen_predicate predicate, ir_ref left, ir_ref right) {
    return ir_emit(builder, predicate < CGEN_FEQ ? IR_COMPARE : IR_FCOMPARE,
                   condition_type(builder, left), left, right, predicate);
}

ir_ref ir_select(ir_builder *builder, ir_ref condition, ir_ref if_true, ir_ref if_false) {
    return ir_emit(builder, IR_SELECT, ir_value_type(builder, if_true), condition, if_true,
                   if_false);
}

ir_ref ir_resize(ir_builder *builder, ir_type_id type, ir_ref value, bool is_signed) {
    if (type == ir_value_type(builder, value)) {
        return value;
    }
    const ir_type *to = ir_type_of(builder->context, type);
    const ir_type *from = ir_type_of(builder->context, ir_value_type(builder, value));
    if (to->bits == from->bits) {
        return value;
    }
    ir_opcode extension = is_signed ? IR_SEXT : IR_ZEXT;
    return ir_emit(builder, to->bits < from->bits ? IR_TRUNC : extension, to->value_type, value, 0,
                   0);
}

ir_ref ir_slot(ir_builder *builder, uint32_t size, uint32_t alignment) {
    return emit_leaf(builder, IR_SLOT, IR_POINTER, size, alignment);
}

ir_ref ir_offset(ir_builder *builder, ir_ref pointer, int64_t bytes) {
    if (fits_signed(bytes, 32) || ir_word_type(builder->context) == IR_U32) {
        return emit(builder, IR_PTR_OFFSET, IR_POINTER, pointer, (uint32_t)bytes, 0);
    }
    return ir_emit(builder, IR_PTR_INDEX, IR_POINTER, pointer,
                   ir_const_signed(builder, IR_U64, bytes), 1);
}

ir_ref ir_load(ir_builder *builder, ir_type_id type, ir_ref pointer, uint32_t flags) {
    ir_type_id value_type = ir_type_of(builder->context, type)->value_type;
    return emit(builder, IR_LOAD, value_type, pointer, 0,
                flags | (value_type != type ? IR_SIGNED : 0));
}

void ir_store(ir_builder *builder, ir_ref pointer, ir_ref value, uint32_t flags) {
    emit(builder, IR_STORE, IR_VOID, pointer, value, flags);
}

void ir_block_memory(ir_builder *builder, ir_opcode opcode, ir_ref destination, ir_ref source,
                     ir_ref size, uint32_t flags) {
    uint32_t list = ir_emit_list(builder, (const ir_ref[]){source, size}, 2);
    ir_emit(builder, opcode, IR_VOID, destination, list, flags);
}

ir_ref ir_call(ir_builder *builder, ir_type_id signature, ir_ref callee, const ir_ref *arguments,
               uint32_t count, uint32_t call_flags) {
    const cgen_context *context = builder->context;
    ir_type_id result = ir_type_of(context, ir_type_of(context, signature)->element)->value_type;
    return ir_emit(builder, IR_CALL, call_flags & IR_CALL_PARTS ? IR_VOID : result, callee,
                   ir_emit_list(builder, arguments, count), ir_call_word(signature, call_flags));
}
