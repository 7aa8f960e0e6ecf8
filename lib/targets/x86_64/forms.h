/* The records of the x86-64 target: what selection writes and the encoders read.
 *
 * Most forms are one instruction with a ModRM byte. `detail` is its opcode word. Its r/m operand
 * is described by `mode`: uses[1] itself, or memory at uses[1] + uses[2] * scale + `offset`. */
#ifndef TARGETS_X86_64_FORMS_H
#define TARGETS_X86_64_FORMS_H

#include "codegen/machine.h"
#include "targets/x86_64/x86_64.h"

enum x86_form {
    X86_CONSTANT = FIRST_TARGET_FORM, /* result = `immediate` : `offset` */
    X86_UNARY,                        /* op result, r/m */
    X86_BINARY,                       /* result = uses[0]; op result, r/m */
    X86_IMMEDIATE,                    /* result = uses[0]; op /variant result, immediate */
    X86_UNARY_IMMEDIATE,              /* op result, r/m, immediate */
    X86_TO_MEMORY,                    /* op r/m, uses[0] */
    X86_IMMEDIATE_TO_MEMORY,          /* op /variant r/m, immediate */
    X86_FROM_FLOAT,                   /* op result as r/m, uses[0] */
    X86_FLOAT_FROM_INTEGER,           /* as X86_UNARY, after clearing the result */
    X86_BYTE_SWAP,                    /* tied */
    X86_VEX,                          /* op result, uses[0] as vvvv, uses[1] */
    X86_FUSED_MULTIPLY_ADD,           /* result = uses[0] + uses[2] * uses[1] */
    X86_VECTOR,                       /* see vector.h */
    X86_BIT_SCAN,                     /* bsf or bsr result, uses[1]; `immediate` if that is zero */
    X86_ADDRESS_BY_TABLE,             /* result = the address of symbol `target`, from the GOT */

    /* These set the flags as `mode` says, then act on the condition in `variant`. */
    X86_SET_FLAGS, /* leaves that to the records after it */
    X86_BRANCH,
    X86_SET,
    X86_CHOOSE, /* result = condition ? uses[2] : uses[3] */
    X86_TRAP_IF,

    X86_ALLOCA, /* tied; `immediate` is the alignment */
    X86_STACK_RESTORE,

    /* Listed. */
    X86_JUMP_TABLE,
    X86_CALL,         /* of symbol `target`, or of register `mode`; `variant` is al + 1, or 0 */
    X86_THREAD_LOCAL, /* of symbol `target` */
    X86_ON_OPERAND,   /* op /variant on the last operand, after the preparation in `mode` */
    X86_MULTIPLY_ADD, /* X86_ON_OPERAND, after the tied words of a sum; an early one starts as 0 */
    X86_DOUBLE_SHIFT, /* the count in cl, the neighbour, the word, its tied result */
    X86_ATOMIC,       /* op [first operand], second operand; or op /variant on the first */
    X86_ATOMIC_LOOP,  /* address, operand, old value in rax, temporary; `variant` is a cgen_rmw */
    X86_X87,          /* pushes its uses, runs `immediate`, pops into its result */
    X86_X87_ACCESS,   /* copies the ten bytes of an f80 between an address and a slot */
    X86_FORM_COUNT
};

/* An opcode word: the opcode's last byte, and these. */
enum x86_opcode_part {
    X86_0F = 1 << 8,
    X86_0F38 = 2 << 8,
    X86_0F3A = 3 << 8,
    X86_66 = 1 << 10,
    X86_F3 = 2 << 10,
    X86_F2 = 3 << 10,
    X86_WIDE = 1 << 12,
    X86_BYTE_REGISTER = 1 << 13, /* the reg field is a byte register */
    X86_BYTE_RM = 1 << 14,       /* so is the r/m field, if it is a register */
    X86_LOCK = 1 << 15,
    /* The flags are read afterwards, so an add must not become a lea. The word has no bit to spare,
     * and beside X86_WIDE this one changes no byte. */
    X86_WIDE_WITH_FLAGS = X86_WIDE | X86_BYTE_RM
};

/* Opcodes for 32-bit operands; x86_sized() makes the other sizes. */
enum x86_opcode {
    X86_ALU_TO_RM = 0x01,   /* + 8 * x86_alu */
    X86_ALU_FROM_RM = 0x03, /* likewise */
    X86_MOVSXD = 0x63 | X86_WIDE,
    X86_IMUL_IMMEDIATE = 0x69,
    X86_IMUL_IMMEDIATE_8 = 0x6B,
    X86_ALU_IMMEDIATE = 0x81,
    X86_ALU_IMMEDIATE_8 = 0x83,
    X86_TEST = 0x85,
    X86_XCHG = 0x87,
    X86_MOV_TO_RM = 0x89,
    X86_MOV_FROM_RM = 0x8B,
    X86_LEA = 0x8D,
    X86_SHIFT_IMMEDIATE = 0xC1,
    X86_MOV_IMMEDIATE = 0xC7,
    X86_SHIFT_ONCE = 0xD1,
    X86_SHIFT_CL = 0xD3,
    X86_GROUP_3 = 0xF7,
    X86_GROUP_5 = 0xFF,
    X86_MOVUPS = X86_0F | 0x10,
    X86_MOVUPS_TO_RM = X86_0F | 0x11,
    X86_MOVLHPS = X86_0F | 0x16,
    X86_MOVAPS = X86_0F | 0x28,
    X86_INTEGER_TO_FLOAT = X86_0F | 0x2A,
    X86_FLOAT_TO_INTEGER = X86_0F | 0x2C,
    X86_UCOMISS = X86_0F | 0x2E,
    X86_CMOV = X86_0F | 0x40,
    X86_SQRT = X86_0F | 0x51,
    X86_ANDPS = X86_0F | 0x54,
    X86_XORPS = X86_0F | 0x57,
    X86_FLOAT_ADD = X86_0F | 0x58,
    X86_FLOAT_MUL = X86_0F | 0x59,
    X86_FLOAT_CONVERT = X86_0F | 0x5A,
    X86_FLOAT_SUB = X86_0F | 0x5C,
    X86_FLOAT_MIN = X86_0F | 0x5D,
    X86_FLOAT_DIV = X86_0F | 0x5E,
    X86_FLOAT_MAX = X86_0F | 0x5F,
    X86_MOVD = X86_66 | X86_0F | 0x6E,
    X86_MOVD_TO_RM = X86_66 | X86_0F | 0x7E,
    X86_SETCC = X86_0F | 0x90 | X86_BYTE_RM,
    X86_BT = X86_0F | 0xA3,
    X86_BTS = X86_0F | 0xAB,
    X86_SHLD_CL = X86_0F | 0xA5,
    X86_SHRD_CL = X86_0F | 0xAD,
    X86_IMUL = X86_0F | 0xAF,
    X86_CMPXCHG = X86_0F | 0xB1,
    X86_BTR = X86_0F | 0xB3,
    X86_MOVZX_8 = X86_0F | 0xB6 | X86_BYTE_RM,
    X86_MOVZX_16 = X86_0F | 0xB7,
    X86_POPCNT_OPCODE = X86_F3 | X86_0F | 0xB8,
    X86_BIT_IMMEDIATE = X86_0F | 0xBA,
    X86_BTC = X86_0F | 0xBB,
    X86_BSF = X86_0F | 0xBC,
    X86_BSR = X86_0F | 0xBD,
    X86_MOVSX_8 = X86_0F | 0xBE | X86_BYTE_RM,
    X86_MOVSX_16 = X86_0F | 0xBF,
    X86_XADD = X86_0F | 0xC1,
    X86_CMPXCHG16B = X86_0F | 0xC7 | X86_WIDE,
    X86_ROUNDSS = X86_66 | X86_0F3A | 0x0A,
    X86_VFMADD231 = X86_66 | X86_0F38 | 0xB9,
    X86_SHIFTX = X86_0F38 | 0xF7
};

/* The digits that choose an operation within an opcode. */
enum x86_alu {
    X86_ADD,
    X86_OR,
    X86_ADC,
    X86_SBB,
    X86_AND,
    X86_SUB,
    X86_XOR,
    X86_CMP
};
enum x86_shift {
    X86_ROL,
    X86_ROR,
    X86_SHL = 4,
    X86_SHR,
    X86_SAR = 7
};
enum x86_group_3 {
    X86_TEST_IMMEDIATE,
    X86_NOT = 2,
    X86_NEG,
    X86_MUL,
    X86_IMUL_WIDE,
    X86_DIV,
    X86_IDIV
};

/* `condition ^ 1` is the opposite. */
typedef enum x86_condition {
    X86_O,
    X86_NO,
    X86_B,
    X86_AE,
    X86_E,
    X86_NE,
    X86_BE,
    X86_A,
    X86_S,
    X86_NS,
    X86_P,
    X86_NP,
    X86_L,
    X86_GE,
    X86_LE,
    X86_G,
    X86_E_AND_NP, /* floats that are equal */
    X86_NE_OR_P,
    X86_ALWAYS
} x86_condition;

/* The low bits of `mode` are an address_base, X86_LITERAL or X86_DIRECT. */
enum x86_mode {
    X86_BASE_MASK = 7,
    X86_LITERAL = BASE_SYMBOL + 1, /* the float `target` : `offset`, in the function's pool */
    X86_DIRECT = 7,                /* r/m is uses[1] */
    X86_INDEXED = 1 << 3,
    X86_SCALE_SHIFT = 4,
    /* How a conditional form sets the flags. The default is `op uses[0], r/m`. */
    X86_TEST_MASK = 3 << 6,
    X86_AGAINST_IMMEDIATE = 1 << 6, /* cmp, test or a locked operation on r/m, immediate */
    X86_AGAINST_ITSELF = 2 << 6,    /* whether r/m is zero */
    X86_BY_OPERATION = 3 << 6 /* as X86_BINARY; with opcode 0, the records before have set them */
};

/* `mode` of X86_ON_OPERAND. */
enum x86_preparation {
    X86_AS_IS,
    X86_CLEAR_RDX,
    X86_SIGN_TO_RDX,
    X86_SET_ON_OVERFLOW,
    X86_THROUGH_OPERAND /* the operand and `offset` are an address */
};

enum x86_branch_kind {
    X86_SHORT_JUMP,
    X86_NEAR_JUMP,
    X86_SHORT_BRANCH,
    X86_NEAR_BRANCH,
    X86_SHORT_IF_EQUAL, /* two floats: it first skips itself if they are unordered */
    X86_NEAR_IF_EQUAL,
    X86_LABEL_ADDRESS,
    X86_LITERAL_DISTANCE, /* only the last four bytes of an instruction */
    X86_PADDING
};

enum {
    X86_CHAIN_WORDS = 16,
    X86_INTEGER_ARGUMENTS = 6,
    X86_FLOAT_ARGUMENTS = 8,
    X86_SAVED_INTEGERS_SIZE = X86_INTEGER_ARGUMENTS * 8,
    X86_SAVED_ARGUMENTS_SIZE = X86_SAVED_INTEGERS_SIZE + X86_FLOAT_ARGUMENTS * 16
};

static inline bool x86_is_wide(ir_type_id type) {
    return type == IR_U64 || type == IR_POINTER;
}

/* `opcode` on a whole register that can hold `type`. */
static inline uint32_t x86_whole(uint32_t opcode, ir_type_id type) {
    return x86_is_wide(type) ? opcode | X86_WIDE : opcode;
}

/* `opcode` on exactly the bytes of the integer `type`. Its byte form is the one before it. */
static inline uint32_t x86_sized(uint32_t opcode, ir_type_id type) {
    if (type <= IR_U8) {
        return (opcode - 1) | X86_BYTE_REGISTER | X86_BYTE_RM;
    }
    return type == IR_U16 ? opcode | X86_66 : x86_whole(opcode, type);
}

/* `opcode` on one float of `type`; for the wider ones, a move of the whole register. */
static inline uint32_t x86_scalar(uint32_t opcode, ir_type_id type) {
    return opcode | (type == IR_F32 ? X86_F3 : type == IR_F64 ? X86_F2 : 0);
}

/* A load of `type` that leaves the rest of the register zero. */
static inline uint32_t x86_load_opcode(ir_type_id type) {
    if (type > IR_POINTER) {
        return x86_scalar(X86_MOVUPS, type);
    }
    return type <= IR_U8    ? X86_MOVZX_8
           : type == IR_U16 ? X86_MOVZX_16
                            : x86_whole(X86_MOV_FROM_RM, type);
}

static inline uint32_t x86_store_opcode(ir_type_id type) {
    return type > IR_POINTER ? x86_scalar(X86_MOVUPS_TO_RM, type) : x86_sized(X86_MOV_TO_RM, type);
}

extern const encode_function x86_encoders[X86_FORM_COUNT];
extern const branch_kind x86_branch_kinds[];
void x86_write_branch(uint8_t *code, uint32_t kind, uint32_t data, int32_t distance);

#endif
