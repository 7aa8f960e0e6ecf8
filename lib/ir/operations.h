/* IR instructions, and the properties of each operation in operations.def. */
#ifndef IR_OPERATIONS_H
#define IR_OPERATIONS_H

#include <cgen/atomics.h>

typedef enum ir_opcode {
#define OPERATION(opcode, name, a, b, c, effects, rule) IR_##opcode,
#include "ir/operations.def"
#undef OPERATION
    IR_OPCODE_COUNT
} ir_opcode;

/* The index of an instruction in its function, which also names its value. 0 is no value. */
typedef uint32_t ir_ref;

/* `type` is the result's value type (see ir_type.value_type), or void. Unused fields are 0. */
typedef struct ir_instruction {
    uint32_t opcode : 8;
    uint32_t type : 24;
    uint32_t a, b, c;
} ir_instruction;

/* What a field of an instruction holds. */
typedef enum ir_field {
    IR_FIELD_NONE,
    IR_FIELD_VALUE,  /* an ir_ref */
    IR_FIELD_LIST,   /* an index into `lists`: a count, then that many ir_refs. Only ever b. */
    IR_FIELD_NUMBER, /* anything that needs no remapping, as the table describes */
    IR_FIELD_FLAGS   /* the flags below. Only ever c. */
} ir_field;

/* Which fields of an operation hold values, as a set. Sweeps keep it in small tables of their own.
 */
enum ir_uses {
    IR_USES_A = 1 << 0,
    IR_USES_B = 1 << 1,
    IR_USES_C = 1 << 2,
    IR_USES_LIST = 1 << 3,
    IR_USES_END = 1 << 4 /* the first bit that is free */
};

/* That set, from the three fields of a row of operations.def. */
#define IR_USES_OF(a, b, c)                                                                        \
    ((IR_FIELD_##a == IR_FIELD_VALUE) * IR_USES_A | (IR_FIELD_##b == IR_FIELD_VALUE) * IR_USES_B | \
     (IR_FIELD_##c == IR_FIELD_VALUE) * IR_USES_C |                                                \
     (IR_FIELD_##b == IR_FIELD_LIST) * IR_USES_LIST)

enum ir_effect {
    IR_LEAF = 1 << 0,
    IR_CONSTANT = 1 << 1,
    IR_COMMUTES = 1 << 2,
    IR_PRECONDITION = 1 << 3, /* must not be moved to where it would not have run */
    IR_READS = 1 << 4,
    IR_WRITES = 1 << 5,
    IR_EFFECT = 1 << 6, /* runs even when its result is unused; so does a volatile load */
    IR_READS_VARIABLE = 1 << 7,
    IR_MANY_RESULTS = 1 << 8, /* a CALL with IR_CALL_PARTS has them too */
    IR_TERMINATOR = 1 << 9
};

/* How an operation's types relate. All but SPECIAL also hold lane by lane for vectors. */
typedef enum ir_rule {
    IR_RULE_SPECIAL,  /* a rule of its own */
    IR_RULE_INTEGER,  /* operands and result are one integer type */
    IR_RULE_FLOAT,    /* operands and result are one float type */
    IR_RULE_OVERFLOW, /* two integers of one type give a u1 */
    IR_RULE_COMPARE,
    IR_RULE_FLOAT_COMPARE,
    IR_RULE_SELECT,
    IR_RULE_NARROW,
    IR_RULE_WIDEN,
    IR_RULE_FLOAT_TO_FLOAT,
    IR_RULE_INTEGER_TO_FLOAT,
    IR_RULE_FLOAT_TO_INTEGER,
    IR_RULE_POINTER_TO_INTEGER,
    IR_RULE_INTEGER_TO_POINTER,
    IR_RULE_BITCAST
} ir_rule;

typedef struct ir_operation {
    uint8_t a, b, c; /* ir_field */
    uint8_t rule;
    uint32_t effects;
} ir_operation;

extern const ir_operation ir_operations[IR_OPCODE_COUNT];

const char *ir_opcode_name(ir_opcode opcode);

static inline bool ir_has_effect(ir_opcode opcode, uint32_t effects) {
    return (ir_operations[opcode].effects & effects) != 0;
}

/* Whether the operation uses its function's frame other than through a slot. */
static inline bool ir_is_pinned_to_frame(ir_opcode opcode) {
    return (opcode >= IR_ALLOCA && opcode <= IR_RETURN_ADDRESS) || opcode == IR_VA_START;
}

/* The FLAGS field. For a memory access it also holds the alignment, ordering and rmw operation. */
enum ir_flag {
    IR_UNCHECKED = 1 << 0,
    IR_VOLATILE = 1 << 1,
    IR_EXACT_BYTES = 1 << 2, /* set only where it differs from the type's size */
    IR_SIGNED = 1 << 3,      /* the access names a signed integer, or a vector of them */
    IR_SINGLE_THREAD = 1 << 4,
    IR_ONLY_READS = 1 << 5, /* a compare-exchange that stands for a load, and need not write */
    /* On arithmetic. If one is broken, the result and all that follows from it is unspecified, but
     * nothing else happens: so the operation may run where it would not have. */
    IR_NO_SIGNED_OVERFLOW = 1 << 5,
    IR_NO_UNSIGNED_OVERFLOW = 1 << 6,
    IR_NO_REMAINDER = 1 << 7,
    IR_PROMISES = IR_NO_SIGNED_OVERFLOW | IR_NO_UNSIGNED_OVERFLOW | IR_NO_REMAINDER,
    IR_MEMBER_TAG_SHIFT = 8, /* eight bits, of a LOAD or STORE: see cgen_alias_tags() */
    IR_TYPE_TAG_SHIFT = 29,  /* three bits, likewise */
    IR_ALIGNMENT_SHIFT = 16, /* five bits: log2 of the known alignment, always stated */
    IR_ORDERING_SHIFT = 21,  /* three bits: a cgen_ordering, or 0 */
    IR_RMW_SHIFT = 24        /* five bits: a cgen_rmw */
};

#define IR_MEMBER_TAG (UINT32_C(255) << IR_MEMBER_TAG_SHIFT)
#define IR_TYPE_TAG (UINT32_C(7) << IR_TYPE_TAG_SHIFT)
#define IR_ALIAS_TAGS (IR_MEMBER_TAG | IR_TYPE_TAG)

static inline uint32_t ir_aligned(uint64_t bytes) {
    return (uint32_t)__builtin_ctzll(bytes) << IR_ALIGNMENT_SHIFT;
}

static inline uint32_t ir_access_alignment(uint32_t flags) {
    return UINT32_C(1) << (flags >> IR_ALIGNMENT_SHIFT & 31);
}

static inline cgen_ordering ir_access_ordering(uint32_t flags) {
    return (cgen_ordering)(flags >> IR_ORDERING_SHIFT & 7);
}

static inline cgen_rmw ir_access_rmw(uint32_t flags) {
    return (cgen_rmw)(flags >> IR_RMW_SHIFT & 31);
}

/* The FLAGS of a BRANCH: how often its condition is true. */
typedef enum ir_odds {
    IR_ODDS_UNKNOWN,
    IR_ODDS_RARELY = 2, /* as a front end says */
    IR_ODDS_USUALLY,
    IR_ODDS_SELDOM, /* as a guess says */
    IR_ODDS_OFTEN
} ir_odds;

static inline ir_odds ir_opposite_odds(ir_odds odds) {
    return odds == IR_ODDS_UNKNOWN ? odds : (ir_odds)(odds ^ 1);
}

enum ir_call_flag {
    /* The arguments are the parts of the signature's ABI (see abi.h), one value each. The call
     * is void, and RESULT i is part i of the result. Never set when the ABI is direct. */
    IR_CALL_PARTS = 1 << 0,
    IR_CALL_RETURNS_TWICE = 1 << 1,
    IR_CALL_COLD = 1 << 2,
    /* See ir/tail_call.h. The first is a guarantee: the call stays just before its RETURN. The
     * second only says that the callee cannot reach the caller's slots or allocas, so that the
     * call may take the caller's place if it turns out to be in tail position. */
    IR_CALL_TAIL = 1 << 3,
    IR_CALL_SIBLING = 1 << 4,
    IR_CALL_TAIL_FLAGS = IR_CALL_TAIL | IR_CALL_SIBLING
};

static inline uint32_t ir_call_word(uint32_t signature, uint32_t flags) {
    return signature << 8 | flags;
}

static inline uint32_t ir_call_signature(const ir_instruction *call) {
    return call->c >> 8;
}

static inline uint32_t ir_call_flags(const ir_instruction *call) {
    return call->c & 0xFF;
}

/* The symbol that `call` names, or 0. */
static inline uint32_t ir_callee(const ir_instruction *instructions, const ir_instruction *call) {
    const ir_instruction *callee = &instructions[call->a];
    return callee->opcode == IR_SYMBOL && callee->b == 0 ? callee->a : 0;
}

static inline uint64_t ir_constant_bits(const ir_instruction *constant) {
    return (uint64_t)constant->b << 32 | constant->a;
}

#endif
