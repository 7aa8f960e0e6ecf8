/* How one signature is passed: each parameter and the result, cut into parts that are each one
 * register or one piece of the stack. A target's calling convention fills this in, once per
 * signature. The passes cut and join values by it, and instruction selection only moves parts. */
#ifndef IR_ABI_H
#define IR_ABI_H

#include "ir/operations.h"
#include "ir/type.h"
#include "support/heap.h"

typedef enum ir_part_kind {
    IR_PART_VALUE,     /* `size` bytes of the value's memory image, from `offset` */
    IR_PART_COPY,      /* the same, copied to the stack; the part's IR value is their address */
    IR_PART_REFERENCE, /* the address of a copy of the whole value, which the caller makes */
    IR_PART_RESULT     /* the address of the caller's memory for the result */
} ir_part_kind;

typedef enum ir_extension {
    IR_EXTEND_NONE,
    IR_EXTEND_ZERO,
    IR_EXTEND_SIGN,
    IR_EXTEND_ONES /* of a float part, for a narrower float in its low bits */
} ir_extension;

enum {
    IR_ON_STACK = 0xFF
};

typedef struct ir_part {
    uint8_t kind;      /* ir_part_kind */
    uint8_t type;      /* of its IR value: one that the target keeps in registers. It may be wider
                        * than `size`, and then holds the bytes in its low bits; but an f80 holds
                        * the value of an f32 or f64, which the passes convert. */
    uint8_t extension; /* how the sender fills the rest of the word. Receivers never trust it. */
    uint8_t location;  /* a machine register, or IR_ON_STACK */
    uint32_t param;    /* which parameter; parts are in parameter order, after any hidden one */
    uint32_t offset, size;
    uint32_t stack_offset; /* from the stack pointer at the call */
} ir_part;

typedef struct ir_abi {
    /* An IR_PART_RESULT among the parameters is the hidden result address. Among the results it
     * says that the callee hands that address back. A CGEN_RESULT_ADDRESS parameter is an ordinary
     * IR_PART_VALUE in the right register, with the same IR_PART_RESULT among the results. */
    const ir_part *params, *results;
    uint32_t param_count, result_count;
    uint32_t stack_size;      /* bytes of arguments on the stack */
    uint32_t stack_alignment; /* the most that any of them needs */
    /* The registers that the parameters take, for va_start and variadic calls. */
    uint8_t integer_registers, float_registers;
    /* Part i is the IR value of parameter i as it stands, and the result is at most one part that
     * is its IR value, or the handed-back CGEN_RESULT_ADDRESS: no pass has to rewrite it. */
    bool is_direct;
    /* Not direct, but only because of integers of two words or ir_soft_floats(), each word of which
     * is a part. Lower-int passes those, so that they cost a function one sweep. */
    bool is_in_words, has_soft_floats;
} ir_abi;

static inline bool ir_has_hidden_result(const ir_abi *abi) {
    return abi->param_count > 0 && abi->params[0].kind == IR_PART_RESULT;
}

/* The index of the first part of `param`, or of the next parameter that has any. */
uint32_t ir_first_part(const ir_abi *abi, uint32_t param);

struct ir_builder;

/* A calling convention. */
typedef struct ir_convention {
    /* Fills in all of `abi` but its flags, with parts allocated from `storage`. */
    bool (*classify)(cgen_context *context, const ir_type *signature, arena *storage, ir_abi *abi);
    ir_type_id (*va_list_type)(cgen_context *context);
    /* Emits IR that steps the list at `list` past a `type`, and gives the argument's address. */
    ir_ref (*next_argument)(struct ir_builder *builder, ir_type_id type, ir_ref list);
} ir_convention;

/* The cached ABI of `signature`, or NULL with an error. */
const ir_abi *ir_signature_abi(cgen_context *context, ir_type_id signature);

#endif
