/* Machine code before it is encoded: a list of small records, in the order that they will have in
 * memory. Selection writes records on virtual registers. An allocator writes a second list with
 * locations in their place and moves in between, and the finisher encodes that.
 *
 * Nothing but registers and slots carries a value from one record to the next: a comparison with
 * its user, a carry chain or a retry loop is one record, so moves can go between any two. An
 * allocator adds nothing else, so a target whose moves keep the flags may pass those on too. */
#ifndef CODEGEN_RECORD_H
#define CODEGEN_RECORD_H

#include "ir/operations.h"
#include "ir/type.h"
#include "support/heap.h"

/* A virtual register. An IR value uses its own index; 0 is none. */
typedef uint32_t vreg;

/* What is known of a virtual register, in one byte. It is 0 while nothing uses the register. */
enum vreg_trait {
    VREG_TYPE_MASK = 0x0F,        /* an ir_class up to IR_F128 */
    VREG_REASSIGNED = 1 << 4,     /* a phi or a variable: it has several definitions */
    VREG_IN_MEMORY = 1 << 5,      /* never pinned to a register */
    VREG_ALREADY_DEFINED = 1 << 6 /* selected together with a later instruction */
};

/* Machine registers are numbered from 0 in the order of preference, by the target. */
enum {
    MAX_REGISTERS = 64,
    NO_REGISTER = 0xFF
};
typedef uint64_t register_set;

static inline register_set register_bit(uint32_t number) {
    return (register_set)1 << number;
}

static inline register_set register_range(uint32_t first, uint32_t last) {
    return low_mask(last - first + 1) << first;
}

static inline uint32_t register_count(register_set registers) {
    uint32_t count = 0;
    for (; registers; registers &= registers - 1) {
        count++;
    }
    return count;
}

/* Where an operand was put: a machine register's number, or an offset in the spill area. */
typedef uint32_t location;

static inline location slot_location(int32_t offset) {
    return (uint32_t)offset | UINT32_C(0x80000000);
}

static inline bool is_slot(location where) {
    return where >> 31;
}

static inline int32_t slot_offset(location where) {
    return (int32_t)(where << 1) >> 1;
}

/* The forms that shared code makes. A target encodes those from FORM_ENTRY on, and adds its own. */
enum record_form {
    /* No code. With a result, it starts a value whose content does not matter. Before allocation,
     * one without marks a block that addresses the frame's locals. */
    FORM_NOTHING,
    FORM_LABEL,     /* places label `target`; `immediate` is the loop depth from here on */
    FORM_LOCATION,  /* no code: what follows is that of source location `target` */
    FORM_PROLOGUE,  /* where the frame is made instead, if the function `defers_prologue` */
    FORM_ENTRY,     /* the prologue; it defines the parameters that arrive in registers */
    FORM_RETURN,    /* the epilogue; it uses the results */
    FORM_TAIL_CALL, /* the epilogue, then a jump to the callee; it uses the arguments */
    FORM_MOVE,      /* result = uses[0]. Once allocated, at most one of them is a slot. */
    FORM_JUMP,
    FORM_GOTO, /* to the address in uses[0] */
    FORM_TRAP,
    FIRST_TARGET_FORM
};

enum record_flag {
    /* The encoder first copies uses[0], which may be a slot, to the result. So the result shares
     * a register with no other use, unless uses[0] is in it too. */
    RECORD_TIED = 1 << 0,
    RECORD_COMMUTES = 1 << 1,       /* with RECORD_TIED: uses[0] and uses[1] may be swapped */
    RECORD_EARLY = 1 << 2,          /* the result shares a register with no use */
    RECORD_USE_IN_SLOT = 1 << 3,    /* uses[1] may be a slot */
    RECORD_RESULT_IN_SLOT = 1 << 4, /* the result may be a slot; there are no uses */
    RECORD_LISTED = 1 << 5,         /* it has `list` instead of a result and uses */
    RECORD_CALL = 1 << 6,           /* listed; it destroys every register that is not preserved */
    /* It may go to label `target`. Unless it is FORM_JUMP, `variant ^ 1` is the opposite test. */
    RECORD_BRANCH = 1 << 7,
    RECORD_TABLE = 1 << 8,   /* it goes to a label of table `target` */
    RECORD_ENDS = 1 << 9,    /* control never reaches the next record */
    RECORD_COLD = 1 << 10,   /* a call that is seldom made */
    RECORD_SPLITS = 1 << 11, /* a move that is not to be coalesced */
    RECORD_ODDS_SHIFT = 12   /* three bits: the ir_odds that a branch is taken */
};

enum {
    RECORD_USES = 4
};

typedef struct record {
    uint8_t form;
    uint8_t type;          /* the ir_class that it works on */
    uint8_t variant, mode; /* the target's own, as are `detail`, `offset` and `immediate` */
    uint16_t flags;
    uint16_t detail;
    vreg result;
    union {
        vreg uses[RECORD_USES]; /* any of them may be 0, which stays 0 */
        struct {
            uint32_t first, count; /* in the function's `operands` */
            uint32_t clobbers[2];  /* a register_set; see record_clobbers() */
        } list;
    };
    int32_t offset, immediate;
    uint32_t target; /* a label, a table or a symbol */
} record;

static inline ir_odds record_odds(const record *item) {
    return (ir_odds)(item->flags >> RECORD_ODDS_SHIFT & 7);
}

static inline register_set record_clobbers(const record *listed) {
    return (register_set)listed->list.clobbers[1] << 32 | listed->list.clobbers[0];
}

typedef enum operand_role {
    OPERAND_USE,
    OPERAND_RESULT,       /* written after every use has been read */
    OPERAND_EARLY_RESULT, /* shares a register with no use. With no later use, it is a temporary. */
    OPERAND_TIED_RESULT   /* starts as a copy of the operand before it, in a register */
} operand_role;

typedef enum operand_place {
    PLACE_REGISTER, /* any that the record neither fixes nor clobbers */
    PLACE_FIXED,    /* machine register `fixed` */
    PLACE_ANYWHERE, /* a use, as PLACE_REGISTER or in a slot */
    PLACE_SLOT
} operand_place;

/* An operand of a listed record. The operands of a call, FORM_ENTRY or FORM_RETURN are fixed or
 * in slots. The allocator fills in `where`. */
typedef struct operand {
    vreg value;
    location where;
    uint8_t role, place, fixed;
} operand;

/* The labels that a RECORD_TABLE may go to. If `label` is not 0, the finisher writes them there,
 * after the function, as 32-bit distances from that label. */
typedef struct jump_table {
    uint32_t first, count; /* in the function's `table_labels` */
    uint32_t label;
} jump_table;

/* Offsets in an area do not depend on the frame's final size. */
typedef enum frame_area {
    AREA_LOCALS,
    AREA_SPILLS,
    AREA_INCOMING,
    AREA_OUTGOING,
    AREA_COUNT
} frame_area;

enum {
    FRAME_ALIGNMENT = 16,
    MAX_FRAME_SIZE = 1 << 29,
    PROBE_INTERVAL = 4096
};

typedef struct frame {
    /* Offsets in these two run from 0 up, or from 0 down if the machine's `areas_grow_down`.
     * Offset 0 must be aligned to the area's alignment, at most the machine's `stack_alignment`. */
    uint32_t locals_size, locals_alignment;
    uint32_t spills_size, spills_alignment;
    uint32_t outgoing_size, outgoing_alignment;
    register_set saved; /* the preserved registers that the function writes */
    /* Set by selection: what this function does not allocate, such as a frame pointer. A parameter
     * that arrives in one goes through a slot. */
    register_set reserved;
    bool has_calls;
    bool has_alloca;      /* the stack pointer moves */
    bool is_exposed;      /* it reads incoming stack arguments, or asks about its frame */
    bool saves_arguments; /* for va_start, at `saved_arguments` in the locals */
    bool keeps_slots;     /* a call returns twice, so no two values share a slot */
    int32_t saved_arguments;
} frame;

typedef struct machine_function {
    record *records; /* the first is FORM_ENTRY, and the last has RECORD_ENDS */
    uint32_t record_count;
    VECTOR(uint8_t) traits; /* of each virtual register */
    VECTOR(operand) operands;
    /* How often each label is gone to. The first labels are the IR's blocks. One that is never
     * gone to does not interrupt the flow. */
    VECTOR(uint32_t) label_uses;
    /* By block, the label that its address stands for; set if there are labels or gotos. */
    uint32_t *addressed_labels;
    VECTOR(jump_table) tables;
    VECTOR(uint32_t) table_labels;
    frame frame;
    /* For a debugger: variables stay in their slots, and a jump keeps its line. */
    bool follows_source;
    bool defers_prologue;
} machine_function;

typedef VECTOR(record) record_list;

/* Takes `size` bytes from an area of `*area_size` bytes, and gives their offset. */
static inline int32_t area_take(uint32_t *area_size, uint32_t size, uint32_t alignment,
                                bool grows_down) {
    uint64_t start = align_up(*area_size, alignment);
    uint64_t end = grows_down ? align_up((uint64_t)*area_size + size, alignment) : start + size;
    /* Sticks at the limit, which the finisher refuses. */
    *area_size = end < MAX_FRAME_SIZE ? (uint32_t)end : MAX_FRAME_SIZE;
    return grows_down ? -(int32_t)*area_size : (int32_t)start;
}

#endif
