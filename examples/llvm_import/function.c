/* One function: its blocks, terminators and phis.
 *
 * A definition must be imported before its uses, so a block must follow its dominators. It does
 * whenever it follows one of its predecessors. Blocks are therefore taken in LLVM's order, but one
 * that nothing has gone to yet is passed over until something does. That needs no walk beforehand,
 * and leaves out unreachable blocks. In `blocks`, one that was passed over has the id zero.
 *
 * The entry block is terminated last, so that it can take the instructions of constant expressions
 * that phis use. */
#include "importer.h"

enum {
    VALUES_PER_BLOCK = 12 /* a guess that few functions exceed */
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

/* The block that an edge goes to. */
static cgen_block reach(importer *in, LLVMBasicBlockRef source) {
    map_entry *entry = map_probe(&in->blocks, source);
    bool is_known = map_holds(&in->blocks, entry);
    if (is_known && entry->id) {
        return (cgen_block){entry->id};
    }
    cgen_block block = cgen_block_new(in->builder);
    if (is_known) {
        pending_block *late = allocate(in, &in->scratch, sizeof *late);
        *late = (pending_block){source, block, in->late_blocks};
        in->late_blocks = late;
    } else {
        entry = map_add(in, &in->blocks, source);
    }
    entry->id = block.id;
    return block;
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

static void import_branch(importer *in, LLVMValueRef branch) {
    cgen_block first = reach(in, LLVMGetSuccessor(branch, 0));
    if (LLVMIsConditional(branch)) {
        cgen_block second = reach(in, LLVMGetSuccessor(branch, 1));
        cgen_branch(in->builder, value_of(in, LLVMGetCondition(branch)), first, second, 0);
    } else {
        cgen_jump(in->builder, first);
    }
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

static void import_terminator(importer *in, LLVMValueRef terminator, LLVMOpcode opcode) {
    switch (opcode) {
    case LLVMBr:
        import_branch(in, terminator);
        break;
    case LLVMInvoke:
        cgen_jump(in->builder, reach(in, LLVMGetNormalDest(terminator)));
        break;
    case LLVMSwitch:
        import_switch(in, terminator);
        break;
    case LLVMIndirectBr:
        import_indirect_branch(in, terminator);
        break;
    case LLVMRet:
        if (LLVMGetNumOperands(terminator)) {
            cgen_ret(in->builder, operand(in, terminator, 0));
        } else {
            cgen_ret_void(in->builder);
        }
        break;
    case LLVMUnreachable:
        cgen_unreachable(in->builder);
        break;
    default:
        refuse_value(in, "the instruction", terminator);
    }
}

/* The part of a terminator that is no edge, and whose result later blocks may use. */
static void import_terminating_call(importer *in, LLVMValueRef terminator, LLVMOpcode opcode) {
    if (opcode == LLVMCallBr) {
        refuse_value(in, "the inline assembly", terminator);
    }
    require_no_unwinding(in);
    define_value(in, terminator, import_call(in, terminator));
}

/* Imports all of `source` but its edges, and gives its terminator. */
static LLVMValueRef import_block_body(importer *in, LLVMBasicBlockRef source, LLVMOpcode *opcode) {
    LLVMValueRef terminator = LLVMGetLastInstruction(source);
    if (!terminator) {
        refuse(in, "an empty block");
    }
    import_instructions(in, LLVMGetFirstInstruction(source), terminator);
    *opcode = LLVMGetInstructionOpcode(terminator);
    if (*opcode == LLVMInvoke || *opcode == LLVMCallBr) {
        import_terminating_call(in, terminator, *opcode);
    }
    return terminator;
}

static void import_block(importer *in, LLVMBasicBlockRef source, cgen_block block) {
    cgen_set_block(in->builder, block);
    LLVMOpcode opcode = 0;
    LLVMValueRef terminator = import_block_body(in, source, &opcode);
    import_terminator(in, terminator, opcode);
}

static void import_blocks_from(importer *in, LLVMBasicBlockRef first) {
    for (LLVMBasicBlockRef source = first; source; source = LLVMGetNextBasicBlock(source)) {
        const map_entry *entry = map_probe(&in->blocks, source);
        if (!map_holds(&in->blocks, entry)) {
            map_add(in, &in->blocks, source)->id = 0;
            continue;
        }
        import_block(in, source, (cgen_block){entry->id});
        while (in->late_blocks) {
            const pending_block *late = in->late_blocks;
            in->late_blocks = late->next;
            import_block(in, late->source, late->block);
        }
    }
}

cgen_value import_phi(importer *in, LLVMValueRef phi) {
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
            cgen_block from = block_of(in, LLVMGetIncomingBlock(phi, i));
            if (from.id) {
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

void import_function(importer *in, LLVMValueRef function) {
    size_t block_count = LLVMCountBasicBlocks(function);
    if (!map_reset(&in->blocks, block_count) ||
        !map_reset(&in->values, (block_count + 4) * VALUES_PER_BLOCK)) {
        out_of_memory(in);
    }
    global_info *info = global_of(in, function);
    in->builder = cgen_function_begin(in->module, info->symbol);
    for (unsigned i = 0, count = LLVMCountParams(function); i < count; i++) {
        define_value(in, LLVMGetParam(function, i), cgen_param(in->builder, i));
    }

    LLVMBasicBlockRef entry_source = LLVMGetFirstBasicBlock(function);
    cgen_block entry = cgen_current_block(in->builder);
    map_add(in, &in->blocks, entry_source)->id = entry.id;
    in->is_in_entry_block = true;
    LLVMOpcode opcode = 0;
    LLVMValueRef entry_terminator = import_block_body(in, entry_source, &opcode);
    in->is_in_entry_block = false;
    unsigned edges = opcode == LLVMInvoke ? 1 : LLVMGetNumSuccessors(entry_terminator);
    reach_successors(in, entry_terminator, edges);
    import_blocks_from(in, LLVMGetNextBasicBlock(entry_source));

    cgen_set_block(in->builder, entry);
    add_phi_inputs(in);
    import_terminator(in, entry_terminator, opcode);
    bind_labels(in, info);
    cgen_function_end(in->builder);
    info->is_built = true;
}
