/* What a machine target gives the shared code generator: its registers, its instruction selection
 * and its encoders. Both tiers use all of it. */
#ifndef CODEGEN_MACHINE_H
#define CODEGEN_MACHINE_H

#include "codegen/record.h"
#include "ir/function.h"

#include <cgen/arithmetic.h>

typedef struct selector selector; /* codegen/select.h */
typedef struct emitter emitter;   /* codegen/emit.h */

typedef struct register_file {
    register_set integers, floats; /* those that can be allocated */
    register_set preserved;        /* across calls */
    register_set half_preserved; /* those of them of which a call keeps only the low eight bytes */
    /* Never pinned by the fast tier, so that any record finds room: at least as many of each bank
     * as one record needs. Registers that records often fix or clobber belong here. */
    register_set scratch;
    register_set temporaries;        /* two or so of each bank's scratch, kept for short lives */
    register_set frame_pointer;      /* what a function reserves to keep one */
    uint8_t slot_sizes[IR_F128 + 1]; /* by type: 4, 8 or 16, and a whole word for any integer */
    uint8_t stack_alignment;
    bool saving_is_free;  /* using one more preserved register costs nothing */
    bool areas_grow_down; /* so that the first slots are the nearest to a frame pointer above */
    bool prefers_frame_pointer; /* the fast tier always keeps one */
} register_file;

static inline register_set register_bank(const register_file *file, uint32_t traits) {
    return (traits & VREG_TYPE_MASK) > IR_POINTER ? file->floats : file->integers;
}

typedef enum address_base {
    /* The first AREA_COUNT bases are the frame's areas. */
    BASE_REGISTER = AREA_COUNT,
    BASE_SYMBOL
} address_base;

/* base + index * 2^shift + offset. There is an index only where `index_scales` allows it. */
typedef struct address {
    uint8_t base_kind; /* a frame_area or an address_base */
    uint8_t shift;
    uint32_t base; /* a virtual register or a symbol */
    vreg index;
    int32_t offset;
} address;

typedef struct call_site {
    const ir_abi *abi;
    bool is_variadic;
    /* The record is to be a FORM_TAIL_CALL, with any callee in a register that the epilogue leaves
     * alone. It has no results, and stack arguments are already in the incoming area. */
    bool is_tail;
    uint32_t symbol; /* of a direct call, else 0 */
    vreg callee;
} call_site;

/* Appends the records that compute `instruction` into `result`, which is 0 if nothing uses it. */
typedef void instruction_selector(selector *select, const ir_instruction *instruction, vreg result);
typedef instruction_selector *select_function;

/* Writes at most MAX_RECORD_SIZE bytes at `code`, and gives their end. */
typedef uint8_t *record_encoder(emitter *emit, uint8_t *code, const record *item);
typedef record_encoder *encode_function;

/* One encoding of an instruction that refers to a label. */
typedef struct branch_kind {
    int32_t lowest, highest; /* the distances that it reaches, from its own first byte */
    uint8_t size;
    uint8_t shorter; /* a kind that can replace it, or itself */
} branch_kind;

typedef struct machine {
    void (*describe_registers)(uint64_t features, register_file *file);

    /* One for each operation that the target calls native; start with SHARED_SELECTORS. */
    const select_function *selectors;
    uint8_t index_scales;    /* the powers of two by which an address can scale an index, or-ed */
    uint8_t matched_scales;  /* likewise, where the target's own loads and stores find the index */
    uint8_t block_type;      /* the widest type for copying memory, or IR_VOID for a word */
    uint8_t max_block_steps; /* the most loads that a copy makes before it becomes a call */
    /* In a 64-bit register every u32 is sign-extended, as the instructions leave it. So `load`
     * zero-extends a u32 only into a result of type u64. */
    bool sign_extends_u32;
    bool has_long_constants; /* an address or a wide constant takes several instructions */
    bool zero_extends_u32;   /* all integer arithmetic on u32 clears the rest of the register */
    /* Multiplies an index by what is left of its scale after `index_scales`, which then has no
     * gaps. May be NULL. */
    vreg (*scale_index)(selector *select, ir_ref index, uint32_t factor);
    /* Whether an address can be based on the symbol. May be NULL. */
    bool (*addresses_symbol)(const selector *select, uint32_t symbol, int32_t offset);

    /* The steps from which shared selection builds. Those that give an operand its register
     * (constants, addresses, extend and operate) make no listed record.
     * A load of an integer zero-extends it to the whole register. */
    void (*constant)(selector *select, ir_type_id type, vreg result, uint64_t bits);
    void (*load_address)(selector *select, vreg result, const address *place);
    void (*load)(selector *select, ir_type_id type, vreg result, const address *place);
    void (*store)(selector *select, ir_type_id type, vreg value, const address *place);
    /* Fills a whole register from the low bits that `type`, u8 or wider, names. */
    void (*extend)(selector *select, ir_type_id type, vreg result, vreg value, bool is_signed);
    /* IR_ADD, IR_AND or IR_NEG (which takes no constant) on whole registers. */
    void (*operate)(selector *select, ir_opcode opcode, vreg result, vreg value, int64_t constant);
    /* Goes to `label` if the u1 `condition` equals `when`. */
    void (*branch)(selector *select, ir_ref condition, bool when, uint32_t label);
    /* Goes to `label` by CGEN_EQ, CGEN_UGT or CGEN_ULE on a whole register. */
    void (*branch_constant)(selector *select, cgen_predicate predicate, vreg value,
                            uint64_t constant, uint32_t label);
    /* Goes to `label` if bit `index`, which is within a word, is set in `mask`. May be NULL. */
    void (*branch_bit)(selector *select, vreg index, uint64_t mask, uint32_t label);
    /* Makes the record that goes to entry `index` of a table; the caller sets its target. */
    record *(*jump_table)(selector *select, vreg index);
    /* Adds its own operands to the pending ones, and makes the listed record. */
    record *(*call)(selector *select, const call_site *site);
    /* Why `call` cannot make this tail call, or NULL if it can. The site's `callee` is not set yet.
     * Without this hook the target makes none. */
    const char *(*tail_call_fault)(const selector *select, const call_site *site);

    /* Only for targets that use select_word.h. `type` is u32 or the word; IR_NEG has no `right`. */
    void (*binary)(selector *select, ir_opcode opcode, ir_type_id type, vreg result, vreg left,
                   vreg right);
    /* False, having made nothing, to get the constant in a register. It is sign-extended from
     * `type`, and a shift's is from 1 to below the width. SUB comes as an ADD. A PTR_INDEX asks
     * for a MUL even where that is not native. */
    bool (*binary_constant)(selector *select, ir_opcode opcode, ir_type_id type, vreg result,
                            vreg left, int64_t constant);
    /* As `load`, but it sign-extends to the whole register. */
    void (*load_signed)(selector *select, ir_type_id type, vreg result, const address *place);
    bool needs_shift_mask; /* shifts do not mask their count to the width of `type` themselves */

    /* For an empty frame FORM_ENTRY gives no code, and for a small one it changes no register that
     * can be allocated. So early returns can do without it; see codegen/early_exits.h. */
    bool can_defer_prologue;
    const encode_function *encoders; /* by form */
    const branch_kind *branch_kinds;
    /* Writes a branch of `kind`. `data` is what was given to emit_branch(). */
    void (*write_branch)(uint8_t *code, uint32_t kind, uint32_t data, int32_t distance);
    uint32_t sure_reach; /* in a function up to this size, no branch needs far mode */
    /* A linker puts stubs only between sections. So a module with more code than this is compiled
     * again, with the selector's `makes_far_calls`. 0 if every call reaches. */
    uint32_t call_reach;
    /* 0 if literal pools follow their function. Else they precede it, functions are aligned to at
     * least 4, and a literal up to this many bytes before a pool is used again. */
    uint32_t literal_sharing;
    uint8_t
        pool_alignment; /* of a pool that follows, if more than 4; its literals are that large */
    /* The branch kind that pads to the top of a loop, or 0. Its size is the most that it may take,
     * one less than the alignment; it is written with the padding as its distance. */
    uint8_t padding_kind;
    uint8_t function_alignment[2]; /* in the fast tier, and when optimizing */
} machine;

#endif
