/* What the files of the legalize pass share.
 *
 * The pass rewrites all that the target lacks, except integer work, which it leaves to lower-int.
 * It knows the target only by ir_target. Each old value is held in one of two ways:
 * - In pieces, one for each leaf. A leaf is a scalar, a packed type or a short array of narrow
 *   integers. Its piece is an integer of its bits, unless it is a pointer or a register float.
 * - In memory, if it is large or holds a union. Its one piece is the address of its image, which is
 *   aligned for its type and does not change while the value lives. Address 0 stands for zeros.
 * A vector that suits the target's vector registers is packed in them instead, or as well: see
 * simd.h. legal_hold() and legal_define() convert, so the other files need not know.
 *
 * Apart from that, each file calls only those whose declarations come before its own here. */
#ifndef PASSES_LEGALIZE_H
#define PASSES_LEGALIZE_H

#include "ir/legality.h"
#include "ir/typing.h"
#include "passes/emit.h"
#include "passes/float_helpers.h"

enum {
    MAX_PIECES = 32,
    SHAPE_CACHE_SIZE = 32,
    REUSED_SLOT_COUNT = 32,
    CONSTANT_CACHE_BITS = 5
};

typedef struct packed packed;

/* How values of one type are held. */
typedef struct shape {
    ir_type_id type;
    bool in_memory;
    uint32_t count;          /* of pieces */
    const ir_member *leaves; /* their declared types and byte offsets, unless in memory */
} shape;

/* An address with access flags: its alignment, IR_VOLATILE, IR_SIGNED and IR_EXACT_BYTES. */
typedef struct place {
    ir_ref address;
    uint32_t flags;
} place;

typedef enum holding {
    HELD_IN_PIECES,
    HELD_SHARED,  /* in memory that other values may use too */
    HELD_OWNED,   /* in memory that nothing else will read, so it may be changed in place */
    HELD_BORROWED /* in the program's memory, valid for this instruction only; of any shape */
} holding;

typedef struct held {
    const shape *shape;
    holding how;
    place image;          /* unless in pieces */
    const packed *packed; /* the same lanes as `pieces`, or NULL */
    ir_ref pieces[MAX_PIECES];
} held;

typedef struct reused_slot {
    ir_ref slot;
    ir_ref last_use; /* the old instruction that needs it last, so far */
} reused_slot;

typedef struct legalizer {
    rewriter sweep;
    cgen_context *context;
    ir_builder *builder;
    const ir_target *target;
    const ir_abi *abi;   /* the function's, if it is being put into parts form */
    ir_ref *param_parts; /* the PARAM of each of its parts, or 0 until needed */
    uint8_t *owns_slot;  /* for each old value, whether it was made in memory of its own */
    ir_ref *phi_slots;   /* for each old phi in memory, where its predecessors put it */
    const shape *shapes[SHAPE_CACHE_SIZE];
    const packed **packed;                      /* for each old value, once any is packed */
    ir_ref constants[1 << CONSTANT_CACHE_BITS]; /* recent ones of vector registers */
    ir_ref ended_return; /* the old RETURN that the latest tail call has already made */
    ir_ref current; /* the old instruction being rewritten, unless it is a leaf or a phi; else 0 */
    reused_slot slots[REUSED_SLOT_COUNT];
} legalizer;

static inline const ir_type *type_of(const legalizer *pass, ir_type_id type) {
    return ir_type_of(pass->context, type);
}

static inline ir_type_id old_type(const legalizer *pass, ir_ref old) {
    return rewriter_old(&pass->sweep, old)->type;
}

static inline ir_type_id unsigned_type(const legalizer *pass, uint64_t bits) {
    return ir_integer_type(pass->context, (uint32_t)bits, false);
}

static inline uint32_t width_of(const ir_builder *builder, ir_ref value) {
    return (uint32_t)ir_type_of(builder->context, ir_value_type(builder, value))->bits;
}

static inline bool is_float_type(ir_type_id type) {
    return type >= IR_F16 && type <= IR_F128;
}

static inline bool in_registers(const legalizer *pass, ir_type_id type) {
    return ir_type_is_in(type, pass->target->register_classes);
}

static inline bool is_native(const legalizer *pass, ir_opcode opcode, ir_type_id type) {
    return ir_type_is_in(type, pass->target->native[opcode] & pass->target->register_classes);
}

/* Whether the target's support library has the standard helpers for the float `type`. */
static inline bool has_helpers(const legalizer *pass, ir_type_id type) {
    return ir_type_is_in(type, pass->target->helper_floats);
}

/* The number of value operands of an operation that has no list. */
static inline uint32_t operand_count(ir_opcode opcode) {
    const ir_operation *operation = &ir_operations[opcode];
    return 1U + (operation->b == IR_FIELD_VALUE) + (operation->c == IR_FIELD_VALUE);
}

/* The least signed value of the integer `type`: only its top bit is set. */
static inline ir_ref top_bit(ir_builder *builder, ir_type_id type) {
    int64_t top = (int64_t)ir_type_of(builder->context, type)->bits - 1;
    return pass_binary_with(builder, IR_SHL, ir_const(builder, type, 1), top);
}

/* bits.c: pieces as integers. */

/* The type of the piece that holds a leaf. */
ir_type_id legal_piece_type(const legalizer *pass, ir_type_id leaf);
/* Any piece as an integer, and back. */
ir_ref legal_to_bits(legalizer *pass, ir_ref piece);
ir_ref legal_from_bits(legalizer *pass, ir_type_id piece_type, ir_ref bits);
ir_ref legal_select(legalizer *pass, ir_ref condition, ir_ref if_true, ir_ref if_false);

/* A piece whose low `width` bits stand at `position` in a longer string of bits. */
typedef struct bit_field {
    uint64_t position;
    uint32_t width;
    bool is_signed; /* how a piece narrower than `width` is extended */
    ir_ref piece;
} bit_field;

/* The integer of the `width` bits from `position` on; 0 where no field covers them. */
ir_ref legal_gather(legalizer *pass, bit_field *fields, uint32_t count, uint64_t position,
                    uint32_t width);
/* The integer `whole` with the bits from `position` on replaced by the integer `bits`. */
ir_ref legal_deposit(legalizer *pass, ir_ref whole, uint32_t position, ir_ref bits);

/* slots.c */

/* A slot that lasts to the end of the current instruction, or for good if there is none. */
ir_ref legal_slot(legalizer *pass, uint32_t size, uint32_t alignment);
/* Makes the slot that `address` lies in last as long as the value `old`. */
void legal_keep_slot(legalizer *pass, ir_ref address, ir_ref old);

/* values.c: shapes, and moving values between pieces and memory. */

const shape *legal_shape(legalizer *pass, ir_type_id type);
/* Whether values of `type` are a single leaf. */
bool legal_is_leaf(const legalizer *pass, const ir_type *type);
held legal_in_pieces(legalizer *pass, ir_type_id type);
held legal_scalar_value(legalizer *pass, ir_type_id type, ir_ref piece);
held legal_in_memory(legalizer *pass, ir_type_id type, place image, holding how);
/* A value in a new slot, for the caller to fill. */
held legal_new_slot(legalizer *pass, ir_type_id type, uint32_t least_alignment);
/* What the old value became. */
held legal_hold(legalizer *pass, ir_ref old);
/* Whether the LOAD or GET `old` is left for the next instruction, its only user, to carry out. */
bool legal_is_borrowed(legalizer *pass, ir_ref old);
/* Gives `old` its value, which is first brought to its type's shape. */
void legal_define(legalizer *pass, ir_ref old, const held *value);

/* IR_SIGNED if `type` is a signed integer or a vector of them, else 0. */
uint32_t legal_sign_flag(const legalizer *pass, ir_type_id type);
place legal_member_place(legalizer *pass, place whole, ir_member member);
/* The place of element `index`, a word, in a run of `element`s. */
place legal_element_place(legalizer *pass, place first, ir_type_id element, ir_ref index);
ir_ref legal_load_leaf(legalizer *pass, ir_type_id leaf, place from);
void legal_store_leaf(legalizer *pass, ir_type_id leaf, place to, ir_ref piece);
void legal_copy_bytes(legalizer *pass, ir_opcode opcode, place to, place from, uint64_t size);
void legal_clear_bytes(legalizer *pass, place to, uint64_t size);
void legal_store(legalizer *pass, place to, const held *value);
/* `value` in the way that its shape says, and not borrowed. */
held legal_settle(legalizer *pass, const held *value);
/* Where `value` can be read, which may be a new slot. */
place legal_image(legalizer *pass, const held *value);
/* `value` in memory that the caller may change. */
held legal_own(legalizer *pass, const held *value);

/* simd_values.c: what the other files need of packed vectors. */

bool legal_has_simd_lanes(const legalizer *pass, const ir_type *vector);
bool legal_is_packed(const legalizer *pass, ir_type_id type);
/* `vector` must outlast the result. */
held legal_unpack(legalizer *pass, ir_type_id type, const packed *vector);
void legal_define_vector(legalizer *pass, ir_ref old, const held *value);

/* calls.c: calls, parameters and returns in parts form. */

/* A call that is being put together. */
typedef struct legal_call {
    ir_type_id signature;
    const ir_abi *abi; /* NULL after a failure */
    ir_ref *parts;
    uint32_t param, part; /* the next of each */
    held result;          /* when it comes through memory */
} legal_call;

void legal_call_begin(legalizer *pass, legal_call *call, ir_type_id signature);
void legal_call_argument(legalizer *pass, legal_call *call, const held *argument);
held legal_call_end(legalizer *pass, legal_call *call, ir_ref callee, uint32_t call_flags);
/* Calls a C function on scalars: `types` and `pieces` are those of its `count` arguments. */
ir_ref legal_call_scalars(legalizer *pass, ir_ref callee, ir_type_id result,
                          const ir_type_id *types, const ir_ref *pieces, uint32_t count);
void legal_visit_call(legalizer *pass, ir_ref old);
void legal_visit_param(legalizer *pass, ir_ref old);
void legal_visit_return(legalizer *pass, ir_ref old);
void legal_visit_va_arg(legalizer *pass, ir_ref old);

/* soft_float.c: generated helpers for float operations. */

typedef struct float_format {
    uint32_t bits;
    uint32_t precision;     /* bits of significand, the leading one included */
    uint32_t exponent_bits; /* they lie just below the sign */
    char suffix[5];         /* in the names of libm */
} float_format;

const float_format *legal_float_format(ir_type_id type);

/* floats.c, conversions.c and scalars.c: operations on one scalar or lane. */

/* An operation whose rule is not SPECIAL or BITCAST, on pieces. The types are the old ones. */
typedef struct scalar_operation {
    ir_opcode opcode;
    ir_type_id type, operand_type; /* the latter is that of `a` */
    uint32_t a, b, c;
} scalar_operation;

/* Emits a float operation or conversion if the target takes it as it stands, else gives 0. */
ir_ref legal_try_native(legalizer *pass, scalar_operation operation);
/* Calls the standard helper, or the generated one. */
ir_ref legal_call_float_helper(legalizer *pass, bool is_standard, scalar_operation operation);
ir_ref legal_float_convert(legalizer *pass, ir_type_id to, ir_type_id from, ir_ref piece);
ir_ref legal_float_compare(legalizer *pass, cgen_predicate predicate, ir_type_id type, ir_ref left,
                           ir_ref right);
ir_ref legal_float_arithmetic(legalizer *pass, scalar_operation operation);
ir_ref legal_integer_to_float(legalizer *pass, scalar_operation operation);
ir_ref legal_float_to_integer(legalizer *pass, scalar_operation operation);
ir_ref legal_scalar(legalizer *pass, scalar_operation operation);

/* aggregates.c, bitcast.c, vectors.c and atomics.c: the rest of the instructions. */

held legal_extract(legalizer *pass, const held *whole, uint64_t index);
held legal_insert(legalizer *pass, const held *whole, uint64_t index, const held *member);
held legal_aggregate(legalizer *pass, const ir_instruction *aggregate);
held legal_constant(legalizer *pass, const ir_instruction *constant);
held legal_bitcast(legalizer *pass, ir_type_id type, const held *value);
held legal_lanewise(legalizer *pass, const ir_instruction *instruction);
/* EXTRACT_LANE, INSERT_LANE, SPLAT, SHUFFLE or REDUCE. */
held legal_vector_operation(legalizer *pass, const ir_instruction *instruction);
/* Gives the old value's piece, or 0 for a store. */
ir_ref legal_atomic(legalizer *pass, const ir_instruction *atomic);

#endif
