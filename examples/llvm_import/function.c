/* One function: its blocks, terminators and phis.
 *
 * A definition must be imported before its uses, so a block must follow its dominators. It does
 * whenever it follows one of its predecessors. Blocks are therefore taken in LLVM's order, but one
 * that nothing has gone to yet is passed over until something does. That needs no walk beforehand,
 * and leaves out unreachable blocks. In `blocks`, one that was passed over has the id zero.
 *
 * A block that is only ever fallen into continues the cgen block before it. Unoptimized IR is full
 * of these, and telling so costs less than making a block and a jump.
 *
 * A branch on a constant becomes a jump, since C programs count on dead calls needing no symbol. In
 * `values`, such a branch has the successor that it no longer goes to.
 *
 * The entry block is terminated last, so that it can take the instructions of constant expressions
 * that phis use. */
#include "importer.h"

/* A guess at a function's values. The map grows if it is wrong. */
enum {
    VALUES_PER_FUNCTION = 48,
    VALUES_PER_BLOCK = 5
};

typedef struct pending_block {
    LLVMBasicBlockRef source;
    cgen_block block;
    struct pending_block *next;
} pending_block;

typedef struct pending_phi {
    LLVMValueRef source;
    cgen_value phi;
    struct pending_phi *next;
} pending_phi;

/* How a cgen block ends. */
typedef struct block_end {
    LLVMValueRef terminator;
    LLVMOpcode opcode;
    LLVMBasicBlockRef only_successor; /* if it is a plain jump */
    LLVMBasicBlockRef following;      /* in LLVM's order */
    cgen_value condition;             /* of a branch */
} block_end;

/* The block that an edge goes to. */
static inline cgen_block reach(importer *in, LLVMBasicBlockRef source) {
    map_entry *entry = map_probe(&in->blocks, source);
    if (!map_holds(&in->blocks, entry)) {
        map_claim(&in->blocks, entry, source);
        entry->id = cgen_block_new(in->builder).id;
    } else if (!entry->id) {
        pending_block *late = allocate(in, &in->scratch, sizeof *late);
        *late = (pending_block){source, cgen_block_new(in->builder), in->late_blocks};
        in->late_blocks = late;
        entry->id = late->block.id;
    }
    return (cgen_block){entry->id};
}

/* `blocks` has room for all of the function's, so it never grows. */
static void set_block_of(importer *in, LLVMBasicBlockRef source, cgen_block block) {
    map_entry *entry = map_probe(&in->blocks, source);
    map_claim(&in->blocks, entry, source);
    entry->id = block.id;
}

/* Invalid if nothing has gone to `source`. */
static cgen_block block_of(const importer *in, LLVMBasicBlockRef source) {
    const map_entry *entry = map_probe(&in->blocks, source);
    return (cgen_block){map_holds(&in->blocks, entry) ? entry->id : 0};
}

static cgen_block *reach_successors(importer *in, LLVMValueRef terminator, unsigned count) {
    cgen_block *targets = allocate(in, &in->scratch, count * sizeof *targets);
    for (unsigned i = 0; i < count; i++) {
        targets[i] = reach(in, LLVMGetSuccessor(terminator, i));
    }
    return targets;
}

static void import_branch(importer *in, LLVMValueRef branch, cgen_value condition) {
    cgen_block if_true = reach(in, LLVMGetSuccessor(branch, 0));
    cgen_block if_false = reach(in, LLVMGetSuccessor(branch, 1));
    uint64_t odds = in->hints.are_wanted ? branch_hints(in, branch) : 0;
    cgen_branch(in->builder, condition, if_true, if_false, odds);
}

/* Successor 0 is the default. */
static void import_switch(importer *in, LLVMValueRef instruction) {
    unsigned count = LLVMGetNumSuccessors(instruction) - 1;
    const cgen_block *targets = reach_successors(in, instruction, count + 1);
    cgen_value *cases = scratch_values(in, count);
    for (unsigned i = 0; i < count; i++) {
        cases[i] = value_of(in, LLVMGetSwitchCaseValue(instruction, i + 1));
    }
    cgen_switch(in->builder, operand(in, instruction, 0), targets[0], cases, targets + 1, count, 0);
}

static void import_indirect_branch(importer *in, LLVMValueRef branch) {
    unsigned count = LLVMGetNumSuccessors(branch);
    if (count == 0) {
        cgen_unreachable(in->builder);
        return;
    }
    for (unsigned i = 0; i < count; i++) {
        label_of(in, LLVMGetSuccessor(branch, i));
    }
    cgen_goto(in->builder, operand(in, branch, 0), reach_successors(in, branch, count), count);
}

static ALWAYS_INLINE void import_terminator(importer *in, const block_end *end) {
    if (end->only_successor) {
        cgen_jump(in->builder, reach(in, end->only_successor));
        return;
    }
    switch (end->opcode) {
    case LLVMBr:
        import_branch(in, end->terminator, end->condition);
        break;
    case LLVMSwitch:
        import_switch(in, end->terminator);
        break;
    case LLVMIndirectBr:
        import_indirect_branch(in, end->terminator);
        break;
    case LLVMRet:
        if (end->terminator == in->made_return) {
            break;
        }
        if (LLVMGetNumOperands(end->terminator)) {
            cgen_ret(in->builder, operand(in, end->terminator, 0));
        } else {
            cgen_ret_void(in->builder);
        }
        break;
    case LLVMUnreachable:
        cgen_unreachable(in->builder);
        break;
    default:
        refuse_value(in, "the instruction", end->terminator);
    }
}

/* Gives the only successor of `branch`, or NULL if that depends on `condition`. */
static inline LLVMBasicBlockRef decide_branch(importer *in, LLVMValueRef branch,
                                              cgen_value condition) {
    uint64_t is_true = 0;
    if (!cgen_value_is_constant(in->builder, condition, &is_true)) {
        return NULL;
    }
    LLVMBasicBlockRef taken = LLVMGetSuccessor(branch, !is_true);
    LLVMBasicBlockRef cut = LLVMGetSuccessor(branch, is_true != 0);
    if (cut != taken) {
        map_add(in, &in->values, branch)->pointer = cut;
        in->has_cut_edges = true;
    }
    return taken;
}

static bool is_cut(const importer *in, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
    const map_entry *entry = map_probe(&in->values, LLVMGetLastInstruction(from));
    return map_holds(&in->values, entry) && entry->pointer == to;
}

/* Imports all of `source` but its edges. */
static ALWAYS_INLINE block_end import_body(importer *in, LLVMBasicBlockRef source) {
    LLVMValueRef first = LLVMGetFirstInstruction(source);
    LLVMValueRef last = LLVMGetLastInstruction(source);
    if (in->is_described && last) {
        import_described(in, first, last);
    } else if (first != last) {
        import_instructions(in, first, last);
    } else if (!last) {
        refuse(in, "an empty block");
    }
    block_end end = {
        last, LLVMGetInstructionOpcode(last), NULL, LLVMGetNextBasicBlock(source), {0}};
    if (end.opcode == LLVMBr && LLVMIsConditional(last)) {
        end.condition = value_of(in, LLVMGetCondition(last));
        end.only_successor = decide_branch(in, last, end.condition);
    } else if (end.opcode == LLVMBr) {
        end.only_successor = LLVMGetSuccessor(last, 0);
    } else if (end.opcode == LLVMInvoke) {
        require_no_unwinding(in);
        define_value(in, last, import_call(in, last));
        end.only_successor = LLVMGetNormalDest(last);
    } else if (end.opcode == LLVMCallBr) {
        refuse_value(in, "the inline assembly", last);
    }
    return end;
}

static inline bool falls_through(const block_end *end) {
    return end->only_successor && end->only_successor == end->following &&
           !LLVMGetNextUse(LLVMGetFirstUse(LLVMBasicBlockAsValue(end->following)));
}

/* Imports `first`, and the blocks that it falls through, into the current `block`. */
static ALWAYS_INLINE block_end import_run(importer *in, LLVMBasicBlockRef first, cgen_block block) {
    in->has_one_predecessor = false;
    for (LLVMBasicBlockRef source = first;;) {
        block_end end = import_body(in, source);
        if (!falls_through(&end)) {
            if (source != first) {
                set_block_of(in, source, block); /* phis know the run by its last block */
            }
            return end;
        }
        source = end.following;
        in->has_one_predecessor = true;
    }
}

/* These come one by one: the blocks after them have been passed over too, and wait to be reached.
 */
static void import_late_blocks(importer *in) {
    in->has_one_predecessor = false;
    while (in->late_blocks) {
        const pending_block *late = in->late_blocks;
        in->late_blocks = late->next;
        cgen_set_block(in->builder, late->block);
        block_end end = import_body(in, late->source);
        import_terminator(in, &end);
    }
}

static void import_blocks_from(importer *in, LLVMBasicBlockRef source) {
    while (source) {
        cgen_block block = block_of(in, source);
        if (!block.id) {
            set_block_of(in, source, block);
            source = LLVMGetNextBasicBlock(source);
            continue;
        }
        cgen_set_block(in->builder, block);
        block_end end = import_run(in, source, block);
        import_terminator(in, &end);
        if (in->late_blocks) {
            import_late_blocks(in);
        }
        source = end.following;
    }
}

cgen_value import_phi(importer *in, LLVMValueRef phi) {
    if (in->has_one_predecessor) {
        return value_of(in, LLVMGetIncomingValue(phi, 0));
    }
    pending_phi *pending = allocate(in, &in->scratch, sizeof *pending);
    *pending =
        (pending_phi){phi, cgen_phi(in->builder, value_type(in, type_of(in, phi))), in->phis};
    in->phis = pending;
    return pending->phi;
}

/* The entry block is current. Whatever is made there can be kept, and must be: a predecessor that
 * is named twice needs the same value twice. */
static cgen_value phi_operand(importer *in, LLVMValueRef source) {
    const map_entry *entry = map_probe(&in->values, source);
    if (map_holds(&in->values, entry)) {
        return (cgen_value){entry->id};
    }
    cgen_value value = import_constant(in, source);
    if (!map_holds(&in->values, map_probe(&in->values, source))) {
        define_value(in, source, value);
    }
    return value;
}

static void add_phi_inputs(importer *in) {
    for (; in->phis; in->phis = in->phis->next) {
        LLVMValueRef phi = in->phis->source;
        for (unsigned i = 0, count = LLVMCountIncoming(phi); i < count; i++) {
            LLVMBasicBlockRef source = LLVMGetIncomingBlock(phi, i);
            cgen_block from = block_of(in, source);
            if (from.id &&
                !(in->has_cut_edges && is_cut(in, source, LLVMGetInstructionParent(phi)))) {
                cgen_phi_input(in->builder, in->phis->phi, from,
                               phi_operand(in, LLVMGetIncomingValue(phi, i)));
            }
        }
    }
}

static void bind_labels(importer *in, const global_info *function) {
    for (const label_info *label = function->labels; label; label = label->next) {
        cgen_block block = block_of(in, label->block);
        if (!block.id) {
            block = cgen_block_new(in->builder);
            cgen_set_block(in->builder, block);
            cgen_unreachable(in->builder);
        }
        cgen_bind_label(in->builder, label->symbol, block);
    }
}

static block_end open_entry_block(importer *in, LLVMBasicBlockRef source, cgen_block entry) {
    set_block_of(in, source, entry);
    in->is_in_entry_block = true;
    block_end end = import_run(in, source, entry);
    in->is_in_entry_block = false;
    if (end.only_successor) {
        reach(in, end.only_successor);
    } else {
        reach_successors(in, end.terminator, LLVMGetNumSuccessors(end.terminator));
    }
    return end;
}

void import_function(importer *in, global_info *info) {
    LLVMValueRef function = info->source;
    size_t block_count = LLVMCountBasicBlocks(function);
    if (!map_reset(&in->blocks, block_count) ||
        !map_reset(&in->values, VALUES_PER_FUNCTION + block_count * VALUES_PER_BLOCK)) {
        out_of_memory(in);
    }

    in->is_described = describe_function(in, function, info->symbol);
    in->has_cut_edges = false;
    in->builder = cgen_function_begin(in->module, info->symbol);
    for (unsigned i = 0, count = LLVMCountParams(function); i < count; i++) {
        define_value(in, LLVMGetParam(function, i), cgen_param(in->builder, i));
    }
    cgen_block entry = cgen_current_block(in->builder);
    block_end entry_end = open_entry_block(in, LLVMGetFirstBasicBlock(function), entry);
    import_blocks_from(in, entry_end.following);

    cgen_set_block(in->builder, entry);
    if (in->is_described && entry_end.terminator != in->made_return) {
        import_location(in, entry_end.terminator);
    }
    add_phi_inputs(in);
    import_terminator(in, &entry_end);
    bind_labels(in, info);
    cgen_function_end(in->builder);
    info->is_built = true;
}
