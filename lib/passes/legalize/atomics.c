/* Atomics that the target does not take as they stand.
 *
 * A value lives in a container, the integer of its size, whose spare bits are written by its sign
 * and never trusted. What the target can do to the container directly, it does. The rest is a loop
 * of compare-exchanges on a cell: the container, or the aligned word around it. A loop compares
 * raw bits, so a NaN, a dirty spare bit or a changing neighbour cannot mislead it. */
#include "ir/meaning.h"
#include "passes/legalize/legalize.h"

#include <stdio.h>

typedef struct cell {
    legalizer *pass;
    ir_type_id bits, container, type; /* integers: the value, its container, the whole cell */
    uint32_t flags;                   /* for accesses to the cell, without an rmw operation */
    bool is_signed;
    ir_ref address;
    ir_ref shift, mask; /* where the container stands in the cell; 0 if it is the cell */
} cell;

enum {
    ORDERING_MASK = 7 << IR_ORDERING_SHIFT,
    ALIGNMENT_MASK = 31 << IR_ALIGNMENT_SHIFT
};

static uint32_t with_ordering(uint32_t flags, cgen_ordering ordering) {
    return (flags & ~(uint32_t)ORDERING_MASK) | (uint32_t)ordering << IR_ORDERING_SHIFT;
}

static cell container_cell(legalizer *pass, const ir_instruction *atomic, const ir_type *value) {
    ir_type_id container = unsigned_type(pass, 8 * value->size);
    uint32_t kept = IR_VOLATILE | IR_SINGLE_THREAD | ORDERING_MASK | ALIGNMENT_MASK;
    return (cell){.pass = pass,
                  .bits = unsigned_type(pass, value->bits),
                  .container = container,
                  .type = container,
                  .flags = atomic->c & kept,
                  .is_signed = (atomic->c & IR_SIGNED) != 0,
                  .address = rewriter_value(&pass->sweep, atomic->a)};
}

/* Moves to the word around the container, if `opcode` is native only there. */
static void widen_for(cell *at, ir_opcode opcode) {
    legalizer *pass = at->pass;
    ir_builder *builder = pass->builder;
    uint32_t size = (uint32_t)type_of(pass, at->type)->size;
    if (size >= 4 || is_native(pass, opcode, at->type) || !is_native(pass, opcode, IR_U32)) {
        return;
    }
    ir_ref within = pass_binary_with(builder, IR_AND, legal_to_bits(pass, at->address), 3);
    at->address = ir_emit(builder, IR_PTR_INDEX, IR_POINTER, at->address,
                          ir_unary(builder, IR_NEG, within), 1);
    within = ir_resize(builder, IR_U32, within, false);
    if (pass->target->layout.is_big_endian) {
        within = pass_binary_with(builder, IR_XOR, within, 4 - size);
    }
    at->shift = pass_binary_with(builder, IR_SHL, within, 3);
    at->mask = ir_emit(builder, IR_SHL, IR_U32, ir_const(builder, IR_U32, low_mask(8 * size)),
                       at->shift, IR_UNCHECKED);
    at->type = IR_U32;
    at->flags = (at->flags & ~(uint32_t)ALIGNMENT_MASK) | ir_aligned(4);
}

static ir_ref value_in(const cell *at, ir_ref raw) {
    ir_builder *builder = at->pass->builder;
    if (at->shift) {
        raw = ir_emit(builder, IR_LSHR, at->type, raw, at->shift, IR_UNCHECKED);
    }
    return ir_resize(builder, at->bits, raw, false);
}

/* A cell that holds `value`, and zeros around its container. */
static ir_ref positioned(const cell *at, ir_ref value) {
    ir_builder *builder = at->pass->builder;
    value = ir_resize(builder, at->container, value, at->is_signed);
    if (!at->shift) {
        return value;
    }
    value = ir_resize(builder, at->type, value, false);
    return ir_emit(builder, IR_SHL, at->type, value, at->shift, IR_UNCHECKED);
}

/* The cell `raw`, with `value` in place of the one that it holds. */
static ir_ref with_value(const cell *at, ir_ref raw, ir_ref value) {
    ir_builder *builder = at->pass->builder;
    value = positioned(at, value);
    if (!at->shift) {
        return value;
    }
    ir_ref neighbours = ir_binary(builder, IR_AND, raw, ir_unary(builder, IR_NOT, at->mask));
    return ir_binary(builder, IR_OR, neighbours, value);
}

/* Whether the library does `opcode` on the cell. */
static bool is_call(const cell *at, ir_opcode opcode) {
    return at->pass->target->calls_atomics && !is_native(at->pass, opcode, at->type);
}

static ir_ref library_function(const cell *at, const char *operation) {
    char name[32];
    snprintf(name, sizeof name, "__atomic_%s_%u", operation,
             (unsigned)type_of(at->pass, at->type)->size);
    return pass_standard_helper(at->pass->builder, name);
}

/* Calls __atomic_OPERATION_N on the cell, with `operand` unless that is 0. Calls are seq_cst. */
static ir_ref call_library(const cell *at, const char *operation, ir_type_id result,
                           ir_ref operand) {
    ir_ref order = ir_const(at->pass->builder, IR_U32, __ATOMIC_SEQ_CST);
    const ir_type_id types[] = {IR_POINTER, operand ? at->type : IR_U32, IR_U32};
    const ir_ref values[] = {at->address, operand ? operand : order, order};
    return legal_call_scalars(at->pass, library_function(at, operation), result, types, values,
                              operand ? 3 : 2);
}

static ir_ref exchange_by_library(const cell *at, ir_ref expected, ir_ref desired) {
    legalizer *pass = at->pass;
    place old = legal_new_slot(pass, at->type, 0).image;
    legal_store_leaf(pass, at->type, old, expected);
    ir_ref order = ir_const(pass->builder, IR_U32, __ATOMIC_SEQ_CST);
    legal_call_scalars(pass, library_function(at, "compare_exchange"), IR_VOID,
                       (const ir_type_id[]){IR_POINTER, IR_POINTER, at->type, IR_U32, IR_U32},
                       (const ir_ref[]){at->address, old.address, desired, order, order}, 5);
    return legal_load_leaf(pass, at->type, old);
}

static ir_ref exchange_cell(const cell *at, ir_ref expected, ir_ref desired) {
    legalizer *pass = at->pass;
    bool is_two_words = type_of(pass, at->type)->size > pass->target->layout.pointer_size;
    if (is_call(at, IR_CMPXCHG) || (!is_two_words && !is_native(pass, IR_CMPXCHG, at->type))) {
        return exchange_by_library(at, expected, desired);
    }
    uint32_t flags = at->flags;
    if (ir_access_ordering(flags) == CGEN_UNORDERED) {
        flags = with_ordering(flags, CGEN_RELAXED);
    }
    uint32_t list = ir_emit_list(pass->builder, (const ir_ref[]){expected, desired}, 2);
    return ir_emit(pass->builder, IR_CMPXCHG, at->type, at->address, list, flags);
}

/* A first guess at the cell. It may be stale or torn, as the exchange checks it. */
static ir_ref peek(const cell *at) {
    uint32_t flags = at->flags & ALIGNMENT_MASK;
    if (!is_native(at->pass, IR_ATOMIC_LOAD, at->type)) {
        return ir_load(at->pass->builder, at->type, at->address, flags);
    }
    return ir_emit(at->pass->builder, IR_ATOMIC_LOAD, at->type, at->address, 0,
                   with_ordering(flags, CGEN_RELAXED));
}

/* Opens a retry loop, and gives the phi of its guess. */
static ir_ref begin_retries(ir_builder *builder, ir_ref first_guess, uint32_t *header) {
    uint32_t before = builder->block;
    *header = ir_new_block(builder);
    ir_jump(builder, *header);
    ir_set_block(builder, *header);
    ir_ref guess = ir_phi(builder, ir_value_type(builder, first_guess));
    ir_phi_input(builder, guess, before, first_guess);
    return guess;
}

static void end_retries(ir_builder *builder, uint32_t header, ir_ref guess, ir_ref found,
                        ir_ref must_retry) {
    uint32_t done = ir_new_block(builder);
    ir_phi_input(builder, guess, builder->block, found);
    ir_branch(builder, must_retry, header, done);
    ir_set_block(builder, done);
}

static ir_ref compare_exchange(cell *at, ir_ref expected, ir_ref desired) {
    ir_builder *builder = at->pass->builder;
    widen_for(at, IR_CMPXCHG);
    if (at->bits == at->type) {
        return exchange_cell(at, expected, desired);
    }
    /* It is strong, so it tries again when only bits outside the value were guessed wrong. */
    uint32_t header;
    ir_ref first_guess = with_value(at, at->shift ? peek(at) : 0, expected);
    ir_ref guess = begin_retries(builder, first_guess, &header);
    ir_ref found = exchange_cell(at, guess, with_value(at, guess, desired));
    ir_ref old = value_in(at, found);
    ir_ref is_expected = ir_compare(builder, CGEN_EQ, old, expected);
    ir_ref has_failed = ir_compare(builder, CGEN_NE, found, guess);
    end_retries(builder, header, guess, found, ir_binary(builder, IR_AND, is_expected, has_failed));
    return old;
}

static ir_ref updated_integer(legalizer *pass, cgen_rmw operation, ir_ref old, ir_ref operand) {
    ir_builder *builder = pass->builder;
    switch (operation) {
    case CGEN_RMW_NAND:
        return ir_unary(builder, IR_NOT, ir_binary(builder, IR_AND, old, operand));
    case CGEN_RMW_UINC_WRAP: {
        ir_ref next = pass_binary_with(builder, IR_ADD, old, 1);
        ir_ref zero = ir_const(builder, ir_value_type(builder, old), 0);
        return ir_select(builder, ir_compare(builder, CGEN_UGE, old, operand), zero, next);
    }
    case CGEN_RMW_UDEC_WRAP:
        /* Below zero it wraps to the largest value, so the operand is taken then too. */
        return ir_binary(builder, IR_UMIN, pass_binary_with(builder, IR_SUB, old, 1), operand);
    case CGEN_RMW_USUB_COND:
        return ir_binary(builder, IR_UMIN, old, ir_binary(builder, IR_SUB, old, operand));
    default:
        return operand;
    }
}

/* The bits that `operation` leaves in memory. `operand` is a piece of the old `type`. */
static ir_ref updated(legalizer *pass, cgen_rmw operation, ir_type_id type, ir_ref old,
                      ir_ref operand) {
    ir_opcode opcode = meaning_rmw_opcode(operation);
    if (opcode == IR_NONE || operation == CGEN_RMW_NAND) {
        return updated_integer(pass, operation, old, legal_to_bits(pass, operand));
    }
    old = legal_from_bits(pass, legal_piece_type(pass, type), old);
    scalar_operation step = {opcode, type, type, old, operand, 0};
    return legal_to_bits(pass, legal_scalar(pass, step));
}

static ir_ref emit_rmw(const cell *at, cgen_rmw operation, ir_ref operand) {
    uint32_t flags = at->flags | (uint32_t)operation << IR_RMW_SHIFT;
    return value_in(
        at, ir_emit(at->pass->builder, IR_ATOMIC_RMW, at->type, at->address, operand, flags));
}

static bool has_rmw(const cell *at, cgen_rmw operation) {
    const ir_target *target = at->pass->target;
    return ir_type_is_in(at->type, target->native_rmw[operation] & target->register_classes);
}

static const char library_updates[][12] = {
    [CGEN_RMW_XCHG] = "exchange", [CGEN_RMW_ADD] = "fetch_add", [CGEN_RMW_SUB] = "fetch_sub",
    [CGEN_RMW_AND] = "fetch_and", [CGEN_RMW_OR] = "fetch_or",   [CGEN_RMW_XOR] = "fetch_xor",
};

static ir_ref read_modify_write(cell *at, cgen_rmw operation, ir_type_id type, ir_ref operand) {
    legalizer *pass = at->pass;
    ir_builder *builder = pass->builder;
    bool is_bitwise =
        operation == CGEN_RMW_AND || operation == CGEN_RMW_OR || operation == CGEN_RMW_XOR;
    /* These keep clean spare bits clean, and let no dirty one reach the value. */
    bool suits_container = is_bitwise || operation == CGEN_RMW_XCHG ||
                           (operation == CGEN_RMW_NAND && at->is_signed) ||
                           (at->bits == at->container && operation < CGEN_RMW_FADD);
    if (suits_container && has_rmw(at, operation)) {
        return emit_rmw(at, operation, positioned(at, legal_to_bits(pass, operand)));
    }
    widen_for(at, IR_CMPXCHG);
    if (suits_container && operation < COUNT_OF(library_updates) && is_call(at, IR_CMPXCHG)) {
        ir_ref raw = positioned(at, legal_to_bits(pass, operand));
        return value_in(at, call_library(at, library_updates[operation], at->type, raw));
    }
    if (is_bitwise && has_rmw(at, operation)) {
        ir_ref neutral = ir_const_signed(builder, at->type, operation == CGEN_RMW_AND ? -1 : 0);
        return emit_rmw(at, operation, with_value(at, neutral, operand));
    }
    uint32_t header;
    ir_ref guess = begin_retries(builder, peek(at), &header);
    ir_ref value = updated(pass, operation, type, value_in(at, guess), operand);
    ir_ref found = exchange_cell(at, guess, with_value(at, guess, value));
    end_retries(builder, header, guess, found, ir_compare(builder, CGEN_NE, found, guess));
    return value_in(at, found);
}

static ir_ref load(cell *at) {
    ir_builder *builder = at->pass->builder;
    widen_for(at, IR_ATOMIC_LOAD);
    if (is_native(at->pass, IR_ATOMIC_LOAD, at->type)) {
        return value_in(at, ir_emit(builder, IR_ATOMIC_LOAD, at->type, at->address, 0, at->flags));
    }
    if (is_call(at, IR_ATOMIC_LOAD)) {
        return value_in(at, call_library(at, "load", at->type, 0));
    }
    widen_for(at, IR_CMPXCHG);
    ir_ref zero = ir_const(builder, at->type, 0);
    at->flags |= IR_ONLY_READS;
    return value_in(at, exchange_cell(at, zero, zero));
}

static void store(cell *at, ir_type_id type, ir_ref piece) {
    legalizer *pass = at->pass;
    if (is_native(pass, IR_ATOMIC_STORE, at->type)) {
        ir_ref raw = positioned(at, legal_to_bits(pass, piece));
        ir_emit(pass->builder, IR_ATOMIC_STORE, IR_VOID, at->address, raw, at->flags);
        return;
    }
    if (is_call(at, IR_ATOMIC_STORE)) {
        call_library(at, "store", IR_VOID, positioned(at, legal_to_bits(pass, piece)));
        return;
    }
    if (ir_access_ordering(at->flags) == CGEN_UNORDERED) {
        at->flags = with_ordering(at->flags, CGEN_RELAXED);
    }
    read_modify_write(at, CGEN_RMW_XCHG, type, piece);
}

ir_ref legal_atomic(legalizer *pass, const ir_instruction *atomic) {
    const rewriter *sweep = &pass->sweep;
    ir_type_id type = ir_deciding_type(sweep->source->instructions, atomic);
    cell at = container_cell(pass, atomic, type_of(pass, type));
    ir_ref old;
    if (atomic->opcode == IR_ATOMIC_STORE) {
        store(&at, type, rewriter_value(sweep, atomic->b));
        return 0;
    }
    if (atomic->opcode == IR_ATOMIC_LOAD) {
        old = load(&at);
    } else if (atomic->opcode == IR_ATOMIC_RMW) {
        old = read_modify_write(&at, ir_access_rmw(atomic->c), type,
                                rewriter_value(sweep, atomic->b));
    } else {
        const ir_ref *values = ir_list(sweep->source, atomic).items;
        ir_ref expected = legal_to_bits(pass, rewriter_value(sweep, values[0]));
        old =
            compare_exchange(&at, expected, legal_to_bits(pass, rewriter_value(sweep, values[1])));
    }
    return legal_from_bits(pass, legal_piece_type(pass, type), old);
}
