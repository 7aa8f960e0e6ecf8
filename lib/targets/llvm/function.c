/* The blocks of a function. One more comes before them, for the frame's memory. */
#include "code/unwind.h"
#include "targets/llvm/llvm.h"

/* A block becomes several if it may trap. */
typedef struct block_ends {
    LLVMBasicBlockRef first, last;
} block_ends;

enum {
    LIKELY_WEIGHT = 2000 /* as clang weighs __builtin_expect */
};

static LLVMBasicBlockRef new_block(const llvm_writer *out) {
    return LLVMAppendBasicBlockInContext(out->llvm, out->made, "");
}

static void describe_definition(const llvm_writer *out) {
    enum {
        ASYNCHRONOUS_TABLES = 2
    };
    const target_entry *entry = out->context->registry_entry;
    uint64_t flags = out->job->options->flags;
    bool unwinds = entry->unwinding && !(flags & CGEN_COMPILE_NO_UNWIND_TABLES);
    LLVMAddAttributeAtIndex(out->made, LLVMAttributeFunctionIndex,
                            unwinds ? llvm_attribute(out, "uwtable", ASYNCHRONOUS_TABLES)
                                    : llvm_attribute(out, "nounwind", 0));
    if (entry->detect_host) {
        LLVMSetAlignment(out->made, max_u32(LLVMGetAlignment(out->made), CODE_UNWOUND_ALIGNMENT));
    }
    if (flags & CGEN_COMPILE_FRAME_POINTERS) {
        llvm_add_option(out, out->made, "frame-pointer", "non-leaf");
    }
    if (llvm_is_64_bit(out)) {
        llvm_add_option(out, out->made, "probe-stack", "inline-asm");
    }
    llvm_add_option(out, out->made, "tune-cpu", "generic");
}

static void take_parameters(const llvm_writer *out, const llvm_prototype *prototype) {
    const ir_symbol *symbol = &out->source->symbols.items[out->function->symbol];
    for (uint32_t i = 0; i < prototype->slots.count; i++) {
        const ir_part *part = prototype->slots.items[i].part;
        if (!part) {
            continue;
        }
        LLVMValueRef *value = &out->parts[part - prototype->signature->abi->params];
        *value = LLVMGetParam(out->made, i);
        if (prototype->slots.items[i].is_boxed) {
            *value = LLVMBuildLoad2(out->builder, llvm_type(out, part->type), *value, "");
            LLVMSetAlignment(*value, out->context->target.layout.pointer_size);
        } else if (part->kind == IR_PART_VALUE && part->type == IR_POINTER && part->param < 16 &&
                   symbol->no_alias >> part->param & 1) {
            LLVMAddAttributeAtIndex(out->made, i + 1, llvm_attribute(out, "noalias", 0));
        }
    }
}

/* This form never calls memset, which may be the very function. */
static void clear(const llvm_writer *out, LLVMValueRef slot, uint32_t size) {
    LLVMValueRef arguments[] = {slot, llvm_number(out, 8, 0), llvm_number(out, 32, size),
                                llvm_number(out, 1, false)};
    llvm_intrinsic(out, "llvm.memset.inline", LLVMTypeOf(slot), llvm_integer(out, 32), arguments,
                   COUNT_OF(arguments));
}

static void write_leaf(llvm_writer *out, ir_ref ref) {
    const ir_instruction *it = &out->function->instructions[ref];
    const ir_type *type = llvm_layout(out, it->type);
    if (it->opcode == IR_PARAM) {
        out->values[ref] = out->parts[it->a];
    } else if (it->opcode == IR_VARIABLE) {
        out->values[ref] = llvm_new_slot(out, type->size, type->alignment);
        LLVMTypeRef whole =
            ir_is_integer_kind(type) ? llvm_integer(out, 8 * type->size) : llvm_type(out, it->type);
        LLVMSetAlignment(LLVMBuildStore(out->builder, LLVMConstNull(whole), out->values[ref]),
                         type->alignment);
    } else if (it->opcode == IR_SLOT) {
        out->values[ref] = llvm_new_slot(out, it->a, it->b);
        if (out->job->options->level && it->a <= BACK_END_CLEARED_SLOT_SIZE) {
            clear(out, out->values[ref], it->a);
        } else {
            llvm_settle(out, out->values[ref]);
        }
    }
}

static void trap(const llvm_writer *out) {
    llvm_intrinsic(out, "llvm.trap", NULL, NULL, NULL, 0);
    LLVMBuildUnreachable(out->builder);
}

static void trap_if(const llvm_writer *out, LLVMValueRef condition) {
    LLVMBasicBlockRef failed = new_block(out), rest = new_block(out);
    LLVMMoveBasicBlockAfter(rest, LLVMGetInsertBlock(out->builder));
    LLVMBuildCondBr(out->builder, condition, failed, rest);
    LLVMPositionBuilderAtEnd(out->builder, failed);
    trap(out);
    LLVMPositionBuilderAtEnd(out->builder, rest);
}

static void weigh(const llvm_writer *out, LLVMValueRef branch, ir_odds odds) {
    static const char name[] = "branch_weights";
    if (odds == IR_ODDS_RARELY || odds == IR_ODDS_USUALLY) {
        LLVMMetadataRef fields[] = {
            LLVMMDStringInContext2(out->llvm, name, sizeof name - 1),
            LLVMValueAsMetadata(llvm_number(out, 32, odds == IR_ODDS_USUALLY ? LIKELY_WEIGHT : 1)),
            LLVMValueAsMetadata(llvm_number(out, 32, odds == IR_ODDS_USUALLY ? 1 : LIKELY_WEIGHT))};
        LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(out->llvm, "prof", 4),
                        LLVMMetadataAsValue(
                            out->llvm, LLVMMDNodeInContext2(out->llvm, fields, COUNT_OF(fields))));
    }
}

static void write_terminator(llvm_writer *out, const ir_instruction *it, ir_span next,
                             const block_ends *blocks) {
    LLVMBuilderRef b = out->builder;
    LLVMValueRef a = it->a ? llvm_value(out, it->a) : NULL;
    LLVMBasicBlockRef first = next.count ? blocks[next.items[0]].first : NULL;
    if (it->opcode == IR_JUMP) {
        LLVMBuildBr(b, first);
    } else if (it->opcode == IR_BRANCH) {
        weigh(out, LLVMBuildCondBr(b, a, first, blocks[next.items[1]].first), it->c);
    } else if (it->opcode == IR_SWITCH) {
        LLVMValueRef made = LLVMBuildSwitch(b, a, first, next.count - 1);
        for (uint32_t i = 1; i < next.count; i++) {
            LLVMAddCase(made, llvm_value(out, ir_list(out->function, it).items[i - 1]),
                        blocks[next.items[i]].first);
        }
    } else if (it->opcode == IR_GOTO) {
        LLVMValueRef made = LLVMBuildIndirectBr(b, a, next.count);
        for (uint32_t i = 0; i < next.count; i++) {
            LLVMAddDestination(made, blocks[next.items[i]].first);
        }
    } else if (it->opcode == IR_RETURN) {
        llvm_write_return(out, it);
    } else if (it->opcode == IR_TRAP) {
        trap(out);
    } else {
        LLVMBuildUnreachable(b);
    }
}

static void write_instruction(llvm_writer *out, ir_ref ref) {
    const ir_instruction *it = &out->function->instructions[ref];
    if (it->opcode == IR_PHI) {
        out->values[ref] = LLVMBuildPhi(out->builder, llvm_type(out, it->type), "");
    } else if (it->opcode == IR_CALL) {
        llvm_write_call(out, ref);
    } else if (it->opcode == IR_TRAP_IF) {
        trap_if(out, llvm_value(out, it->a));
    } else if (it->opcode != IR_RESULT) {
        out->values[ref] = llvm_compute(out, it);
        if (!out->values[ref] && !llvm_access(out, ref)) {
            back_end_refuse(out->job, out->function->symbol, "has an operation that LLVM lacks");
        }
    }
}

/* LLVM wants an input for each edge, even if several come from one block. */
static void add_phi_inputs(llvm_writer *out, uint32_t block, LLVMBasicBlockRef last) {
    const ir_function *function = out->function;
    ir_span successors = ir_successors(function, block);
    for (uint32_t i = 0; i < successors.count; i++) {
        uint32_t input = ir_predecessor_index(function, successors.items[i], block);
        for (ir_ref phi = function->blocks[successors.items[i]].first;
             function->instructions[phi].opcode == IR_PHI; phi++) {
            LLVMValueRef value =
                llvm_value(out, ir_list(function, &function->instructions[phi]).items[input]);
            LLVMAddIncoming(out->values[phi], &value, &last, 1);
        }
    }
}

static void write_blocks(llvm_writer *out, block_ends *blocks) {
    const ir_function *function = out->function;
    for (uint32_t block = 0; block < function->block_count; block++) {
        LLVMPositionBuilderAtEnd(out->builder, blocks[block].first);
        ir_ref end = ir_terminator(function, block);
        for (ir_ref ref = function->blocks[block].first; ref < end; ref++) {
            write_instruction(out, ref);
            if (ir_failed(out->context)) {
                return;
            }
        }
        write_terminator(out, &function->instructions[end], ir_successors(function, block), blocks);
        blocks[block].last = LLVMGetInsertBlock(out->builder);
    }
    for (uint32_t block = 0; block < function->block_count; block++) {
        add_phi_inputs(out, block, blocks[block].last);
    }
}

static void write_body(llvm_writer *out, const llvm_prototype *prototype, block_ends *blocks) {
    const ir_function *function = out->function;
    LLVMBasicBlockRef frame = new_block(out);
    for (uint32_t block = 0; block < function->block_count; block++) {
        blocks[block].first = new_block(out);
    }
    for (uint32_t i = 0; i < function->label_count; i++) {
        llvm_bind_label(out, function->labels[i].symbol,
                        LLVMBlockAddress(out->made, blocks[function->labels[i].block].first));
    }
    llvm_mark_parameters(out, prototype, out->made);
    describe_definition(out);
    LLVMPositionBuilderAtEnd(out->entry_builder, frame);
    LLVMPositionBuilderAtEnd(out->builder, blocks[0].first);
    take_parameters(out, prototype);
    for (ir_ref ref = 1; ref < ir_leaf_count(function); ref++) {
        write_leaf(out, ref);
    }
    write_blocks(out, blocks);
    LLVMBuildBr(out->entry_builder, blocks[0].first);
}

void llvm_write_function(llvm_writer *out, const ir_function *function) {
    const llvm_prototype *prototype = llvm_prototype_of(out, function->signature);
    if (!prototype) {
        return;
    }
    arena *scratch = &out->context->scratch;
    arena_mark mark = arena_save(scratch);
    out->function = function;
    out->made = llvm_global(out, function->symbol, NULL);
    out->values = ARENA_ZEROED(scratch, LLVMValueRef, function->instruction_count);
    out->parts = ARENA_ZEROED(scratch, LLVMValueRef, prototype->signature->abi->param_count);
    block_ends *blocks = ARENA_ARRAY(scratch, block_ends, function->block_count);
    if (!ir_failed(out->context)) {
        write_body(out, prototype, blocks);
    }
    arena_restore(scratch, mark);
}
