/* Prototypes, calls and returns. The machine's convention has placed each part, and LLVM gives each
 * scalar the next free place of its kind. So the parts are listed in the order of their places,
 * with padding for the places between them. */
#include "targets/llvm/llvm.h"

LLVMAttributeRef llvm_attribute(const llvm_writer *out, const char *name, uint64_t value) {
    return LLVMCreateEnumAttribute(out->llvm, LLVMGetEnumAttributeKindForName(name, strlen(name)),
                                   value);
}

void llvm_add_option(const llvm_writer *out, LLVMValueRef function, const char *name,
                     const char *value) {
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateStringAttribute(out->llvm, name, (unsigned)strlen(name),
                                                      value, (unsigned)strlen(value)));
}

static bool is_float(ir_type_id type) {
    return type >= IR_F16;
}

/* A register that cgen's allocator cannot name is in `stack_offset`, and `location` carries it. */
static uint8_t register_of(const ir_part *part) {
    return part->location != IR_ON_STACK && part->stack_offset ? (uint8_t)part->stack_offset
                                                               : part->location;
}

/* The registers in which the convention passes many parameters of `type`. */
static llvm_bank bank_for(const llvm_writer *out, ir_type_id type) {
    ir_type_id params[LLVM_MOST_BANK_REGISTERS];
    for (size_t i = 0; i < COUNT_OF(params); i++) {
        params[i] = type;
    }
    const ir_abi *abi = ir_signature_abi(
        out->context, ir_signature_type(out->context, IR_VOID, params, COUNT_OF(params)));
    llvm_bank bank = {0};
    for (uint32_t i = 0; abi && i < abi->param_count; i++) {
        const ir_part *part = &abi->params[i];
        if (part->location != IR_ON_STACK && is_float(part->type) == is_float(type)) {
            bank.locations[bank.count++] = register_of(part);
        }
    }
    return bank;
}

void llvm_find_banks(llvm_writer *out) {
    out->integers = bank_for(out, IR_POINTER);
    out->floats = bank_for(out, IR_F32);
    out->pairs_floats = out->floats.count == LLVM_MOST_BANK_REGISTERS;
}

/* A prototype while it is listed, and how far LLVM will have got. */
typedef struct placer {
    llvm_writer *out;
    llvm_prototype *made;
    llvm_slots *slots;
    uint32_t integers, floats, word;
    uint64_t stack;
    bool has_overshot;
    bool spares_integers; /* variadic arguments will take the integer registers that are left */
} placer;

static void add_slot(const placer *state, LLVMTypeRef type, const ir_part *part) {
    (void)VECTOR_PUSH(&state->out->context->memory, state->slots, (llvm_slot){type, part, false});
}

/* For padding, `part` is NULL. */
static void add_boxed(const placer *state, const ir_part *part) {
    (void)VECTOR_PUSH(&state->out->context->memory, state->slots,
                      (llvm_slot){llvm_type(state->out, IR_POINTER), part, true});
}

static void add_part(const placer *state, const ir_part *part) {
    add_slot(state, llvm_type(state->out, part->type), part);
}

static void pad_integers(placer *state, uint32_t count) {
    for (; state->integers < count; state->integers++) {
        add_slot(state, llvm_integer(state->out, 8 * (uint64_t)state->word), NULL);
    }
}

static void pad_floats(placer *state, uint32_t count) {
    for (; state->floats < count; state->floats++) {
        add_slot(state, llvm_type(state->out, IR_F32), NULL);
    }
}

/* The bank's size if `part` is not in it. */
static uint32_t rank_in(const llvm_bank *bank, const ir_part *part) {
    const uint8_t *found = memchr(bank->locations, register_of(part), bank->count);
    return found ? (uint32_t)(found - bank->locations) : bank->count;
}

/* A convention may fill a gap among the floats later, so this takes the lowest that is left. */
static void add_next_float(placer *state, const ir_part *first, const ir_part *end) {
    const llvm_bank *bank = &state->out->floats;
    const ir_part *next = NULL;
    for (const ir_part *part = first; part < end; part++) {
        uint32_t rank = rank_in(bank, part);
        if (rank >= state->floats && rank < (next ? rank_in(bank, next) : bank->count)) {
            next = part;
        }
    }
    if (!next) {
        state->has_overshot = true;
        return;
    }
    pad_floats(state, rank_in(bank, next));
    add_part(state, next);
    state->floats += next->type == IR_F64 && state->out->pairs_floats ? 2 : 1;
}

/* A result's address may have a register of its own, which LLVM knows by `sret`. */
static void add_in_integer_register(placer *state, const ir_part *part) {
    uint32_t rank = rank_in(&state->out->integers, part);
    if (rank < state->out->integers.count) {
        state->has_overshot |= rank < state->integers;
        pad_integers(state, rank);
        state->integers++;
    }
    add_part(state, part);
}

/* What legalize takes an incoming copy to be aligned to. */
static uint32_t copy_alignment(const ir_abi *abi, const ir_part *part) {
    return UINT32_C(1) << lowest_bit(part->stack_offset | abi->stack_alignment);
}

static void pad_stack(placer *state) {
    if (state->spares_integers) {
        add_boxed(state, NULL);
    } else {
        pad_integers(state, state->out->integers.count);
        add_slot(state, llvm_integer(state->out, 8 * (uint64_t)state->word), NULL);
    }
    state->stack += state->word;
}

/* LLVM uses the stack once a bank is full. A `byval` needs that only on 32-bit machines, an f80
 * never, and where floats are paired a variadic function takes them as integers. */
static void add_on_stack(placer *state, const ir_part *part) {
    const llvm_writer *out = state->out;
    const ir_type *signature = state->made->signature;
    bool is_copy = part->kind == IR_PART_COPY;
    bool uses_floats =
        out->floats.count && !(out->pairs_floats && signature->flags & CGEN_VARIADIC);
    uint64_t size = is_copy ? max_u32(part->size, 1) : llvm_layout(out, part->type)->size;
    size = align_up(size, state->word);
    /* LLVM aligns a scalar to its size, which one from a packed struct may not be. */
    bool is_boxed = !is_copy && (part->stack_offset % size != 0 ||
                                 (state->spares_integers && !is_float(part->type)));
    if (is_float(part->type) && uses_floats) {
        pad_floats(state, part->type == IR_F80 ? 0 : out->floats.count);
    }
    if (is_copy || is_boxed ? state->word == 4 : !is_float(part->type) || !uses_floats) {
        pad_integers(state, out->integers.count);
    }
    uint64_t alignment = is_copy    ? copy_alignment(signature->abi, part)
                         : is_boxed ? state->word
                                    : size;
    while (align_up(state->stack, alignment) < part->stack_offset) {
        pad_stack(state);
    }
    state->has_overshot |= align_up(state->stack, alignment) > part->stack_offset;
    state->stack = part->stack_offset + size;
    (is_boxed ? add_boxed : add_part)(state, part);
}

static void add_parts(placer *state, uint32_t first, uint32_t end) {
    const ir_part *parts = state->made->signature->abi->params;
    for (uint32_t i = first; i < end; i++) {
        if (parts[i].location == IR_ON_STACK) {
            continue;
        }
        if (is_float(parts[i].type)) {
            add_next_float(state, &parts[first], &parts[end]);
        } else {
            add_in_integer_register(state, &parts[i]);
        }
    }
    for (uint32_t i = first; i < end; i++) {
        if (parts[i].location == IR_ON_STACK) {
            add_on_stack(state, &parts[i]);
        }
    }
}

/* LLVM hands a result's address back by itself. */
static uint32_t returned_count(const ir_abi *abi) {
    return abi->result_count && abi->results[0].kind == IR_PART_RESULT ? 0 : abi->result_count;
}

/* Paired floats leave gaps among results. Elsewhere LLVM may have only two registers for scalar
 * floats, so a later one goes as the low part of a vector. */
static void list_results(llvm_writer *out, llvm_prototype *made) {
    const ir_abi *abi = made->signature->abi;
    placer state = {.out = out, .made = made, .slots = &made->results};
    for (uint32_t i = 0; i < returned_count(abi); i++) {
        const ir_part *part = &abi->results[i];
        uint32_t rank = is_float(part->type) ? rank_in(&out->floats, part) : out->floats.count;
        if (rank < out->floats.count && out->pairs_floats) {
            add_next_float(&state, abi->results, &abi->results[abi->result_count]);
        } else if (rank < out->floats.count && rank >= 2) {
            add_slot(&state, LLVMVectorType(llvm_integer(out, 64), 2), part);
        } else {
            add_part(&state, part);
        }
    }
}

static LLVMTypeRef function_type(const llvm_writer *out, const llvm_prototype *made,
                                 uint32_t fixed_count) {
    uint32_t count = made->results.count;
    LLVMTypeRef *types = ARENA_ARRAY(&out->job->storage, LLVMTypeRef, count + fixed_count);
    if (!types || ir_failed(out->context)) {
        return NULL;
    }
    for (uint32_t i = 0; i < count + fixed_count; i++) {
        types[i] = i < count ? made->results.items[i].type : made->slots.items[i - count].type;
    }
    LLVMTypeRef result = count == 0   ? llvm_type(out, IR_VOID)
                         : count == 1 ? types[0]
                                      : LLVMStructTypeInContext(out->llvm, types, count, false);
    return LLVMFunctionType(result, types + count, fixed_count,
                            (made->signature->flags & CGEN_VARIADIC) != 0);
}

/* Whether an integer register is used after the named parameters, by an argument or by va_start. */
static bool uses_integers_later(const llvm_writer *out, const ir_type *signature,
                                uint32_t first_extra) {
    const ir_abi *abi = signature->abi;
    bool is_used = abi->integer_registers < out->integers.count;
    for (uint32_t i = first_extra; i < abi->param_count; i++) {
        is_used |= abi->params[i].location != IR_ON_STACK && !is_float(abi->params[i].type);
    }
    return is_used && signature->flags & CGEN_VARIADIC;
}

static void list_slots(llvm_writer *out, llvm_prototype *made, ir_type_id id) {
    const ir_type *signature = made->signature;
    const ir_abi *abi = signature->abi;
    placer state = {.out = out,
                    .made = made,
                    .slots = &made->slots,
                    .word = out->context->target.layout.pointer_size};
    uint32_t first_extra = ir_first_part(abi, signature->fixed_count);
    state.spares_integers = llvm_is_64_bit(out) && uses_integers_later(out, signature, first_extra);
    add_parts(&state, 0, first_extra);
    state.spares_integers = false;
    if (signature->flags & CGEN_VARIADIC && first_extra == abi->param_count) {
        /* For va_start, which goes on from the registers that are taken. */
        pad_integers(&state, min_u32(abi->integer_registers, out->integers.count));
        pad_floats(&state, min_u32(abi->float_registers, out->floats.count));
        state.has_overshot |= state.integers > abi->integer_registers;
    }
    uint32_t fixed_count = made->slots.count;
    add_parts(&state, first_extra, abi->param_count);
    if (state.has_overshot) {
        error_set(&out->context->error, CGEN_ERROR_TARGET,
                  "cgen_compile: LLVM cannot place the arguments of %s as the ABI does",
                  ir_type_describe(out->context, id).text);
    }
    list_results(out, made);
    made->type = function_type(out, made, fixed_count);
}

const llvm_prototype *llvm_prototype_of(llvm_writer *out, ir_type_id signature) {
    while (out->prototypes.count <= signature) {
        if (!VECTOR_PUSH(&out->context->memory, &out->prototypes, NULL)) {
            return NULL;
        }
    }
    llvm_prototype **known = &out->prototypes.items[signature];
    if (!*known && ir_signature_abi(out->context, signature)) {
        *known = ARENA_ZEROED(&out->job->storage, llvm_prototype, 1);
        if (*known) {
            (*known)->signature = llvm_layout(out, signature);
            list_slots(out, *known, signature);
        }
    }
    return *known && (*known)->type ? *known : NULL;
}

/* LLVM aligns the stack for a call's arguments only in the prologue, so each alloca has to keep it
 * that way. Inlining may bring any call after any alloca. */
void llvm_align_allocas(const llvm_writer *out) {
    uint32_t alignment = 1;
    for (uint32_t i = 0; i < out->prototypes.count; i++) {
        const llvm_prototype *prototype = out->prototypes.items[i];
        alignment = max_u32(alignment, prototype ? prototype->signature->abi->stack_alignment : 1);
    }
    for (uint32_t i = 0; i < out->allocas.count; i++) {
        LLVMValueRef memory = out->allocas.items[i];
        LLVMSetAlignment(memory, max_u32(LLVMGetAlignment(memory), alignment));
    }
}

static void mark(LLVMValueRef owner, LLVMAttributeIndex index, LLVMAttributeRef attribute) {
    (LLVMIsAFunction(owner) ? LLVMAddAttributeAtIndex : LLVMAddCallSiteAttribute)(owner, index,
                                                                                  attribute);
}

static void mark_type(const llvm_writer *out, LLVMValueRef owner, LLVMAttributeIndex index,
                      const char *name, LLVMTypeRef type) {
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    mark(owner, index, LLVMCreateTypeAttribute(out->llvm, kind, type));
}

void llvm_mark_bytes(const llvm_writer *out, LLVMValueRef owner, LLVMAttributeIndex index,
                     const char *name, uint64_t size) {
    mark_type(out, owner, index, name, LLVMArrayType2(llvm_integer(out, 8), size));
}

static void mark_extension(const llvm_writer *out, LLVMValueRef owner, LLVMAttributeIndex index,
                           const ir_part *part) {
    if (part->type < IR_POINTER && part->extension != IR_EXTEND_NONE) {
        mark(owner, index,
             llvm_attribute(out, part->extension == IR_EXTEND_SIGN ? "signext" : "zeroext", 0));
    }
}

static uint32_t box_alignment(const llvm_writer *out) {
    return out->context->target.layout.pointer_size;
}

static uint64_t box_size(const llvm_writer *out, llvm_slot slot) {
    return align_up(slot.part ? llvm_layout(out, slot.part->type)->size : 1, box_alignment(out));
}

/* Only the sender is told of an extension, since a receiver does not trust it. */
void llvm_mark_parameters(const llvm_writer *out, const llvm_prototype *prototype,
                          LLVMValueRef owner) {
    const ir_type *signature = prototype->signature;
    const ir_abi *abi = signature->abi;
    bool is_function = LLVMIsAFunction(owner) != NULL;
    for (uint32_t i = 0; i < prototype->slots.count; i++) {
        const ir_part *part = prototype->slots.items[i].part;
        if (prototype->slots.items[i].is_boxed) {
            llvm_mark_bytes(out, owner, i + 1, "byval", box_size(out, prototype->slots.items[i]));
            mark(owner, i + 1, llvm_attribute(out, "align", box_alignment(out)));
            continue;
        }
        if (!part || (is_function && i >= LLVMCountParams(owner))) {
            continue;
        }
        if (part->kind == IR_PART_RESULT ||
            signature->members[part->param].offset & CGEN_RESULT_ADDRESS) {
            mark_type(out, owner, i + 1, "sret", out->unknown_object);
        } else if (part->kind == IR_PART_COPY) {
            llvm_mark_bytes(out, owner, i + 1, "byval", max_u32(part->size, 1));
            mark(owner, i + 1, llvm_attribute(out, "align", copy_alignment(abi, part)));
        } else if (!is_function) {
            mark_extension(out, owner, i + 1, part);
        }
    }
    if (is_function && !LLVMIsDeclaration(owner) && returned_count(abi) == 1) {
        mark_extension(out, owner, LLVMAttributeReturnIndex, abi->results);
    }
}

/* The source of a `byval` has to be as aligned as its copy. LLVM drops this copy if it is. */
static LLVMValueRef argument_for(llvm_writer *out, const ir_abi *abi, llvm_slot slot,
                                 ir_span values) {
    if (!slot.part) {
        return slot.is_boxed ? llvm_new_slot(out, box_size(out, slot), box_alignment(out))
                             : LLVMConstNull(slot.type);
    }
    LLVMValueRef value = llvm_value(out, values.items[slot.part - abi->params]);
    if (slot.is_boxed) {
        LLVMValueRef box = llvm_new_slot(out, box_size(out, slot), box_alignment(out));
        LLVMSetAlignment(LLVMBuildStore(out->builder, value, box), box_alignment(out));
        return box;
    }
    if (slot.part->kind != IR_PART_COPY) {
        return value;
    }
    uint32_t alignment = copy_alignment(abi, slot.part);
    LLVMValueRef copy = llvm_new_slot(out, slot.part->size, alignment);
    LLVMBuildMemCpy(out->builder, copy, alignment, value, 1, llvm_number(out, 32, slot.part->size));
    return copy;
}

/* LLVM aborts on a `musttail` that it cannot make, so only the surest are asked for. */
static void make_tail_call(llvm_writer *out, const ir_instruction *call, LLVMValueRef made) {
    const ir_type *signature = llvm_layout(out, ir_call_signature(call));
    const ir_abi *abi = signature->abi;
    bool has_address = ir_has_hidden_result(abi) ||
                       (signature->count && signature->members[0].offset & CGEN_RESULT_ADDRESS);
    if (ir_call_signature(call) != out->function->signature || signature->flags & CGEN_VARIADIC ||
        abi->stack_size || has_address || abi->result_count > 1 || !llvm_is_64_bit(out)) {
        back_end_refuse(out->job, out->function->symbol,
                        "cannot make its tail call: LLVM needs a 64-bit machine, and equal "
                        "signatures that use only registers");
    }
    LLVMSetTailCallKind(made, LLVMTailCallKindMustTail);
    if (abi->result_count == 1) {
        mark_extension(out, made, LLVMAttributeReturnIndex, abi->results);
    }
}

/* Between a result's part and its slot, whose low bits are the same. */
static LLVMValueRef recast(const llvm_writer *out, LLVMValueRef value, LLVMTypeRef type) {
    if (LLVMTypeOf(value) == type) {
        return value;
    }
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(out->module);
    LLVMTypeRef from = llvm_integer(out, LLVMSizeOfTypeInBits(layout, LLVMTypeOf(value)));
    LLVMTypeRef to = llvm_integer(out, LLVMSizeOfTypeInBits(layout, type));
    value = LLVMBuildIntCast2(out->builder, LLVMBuildBitCast(out->builder, value, from, ""), to,
                              false, "");
    return LLVMBuildBitCast(out->builder, value, type, "");
}

/* Result `index` of the ABI, from all that a call gave. */
static LLVMValueRef result_of(const llvm_writer *out, const llvm_prototype *prototype,
                              LLVMValueRef call, uint32_t index) {
    const ir_part *part = &prototype->signature->abi->results[index];
    uint32_t at = 0;
    while (prototype->results.items[at].part != part) {
        at++;
    }
    return prototype->results.count == 1
               ? call
               : recast(out, LLVMBuildExtractValue(out->builder, call, at, ""),
                        llvm_type(out, part->type));
}

/* If a function passes one of its parameters to itself as an earlier one, LLVM 22 may go on taking
 * the earlier one for a constant. It does not when an instruction lies between. */
static void freeze_for_recursion(const llvm_writer *out, const ir_instruction *call,
                                 LLVMValueRef *arguments, uint32_t count) {
    uint32_t callee = ir_callee(out->function->instructions, call);
    bool may_recurse = callee ? callee == out->function->symbol
                              : ir_call_signature(call) == out->function->signature;
    for (uint32_t i = 0; may_recurse && i + 1 < count; i++) {
        arguments[i] = LLVMIsAInstruction(arguments[i]) || LLVMIsAArgument(arguments[i])
                           ? LLVMBuildFreeze(out->builder, arguments[i], "")
                           : arguments[i];
    }
}

void llvm_write_call(llvm_writer *out, ir_ref ref) {
    const ir_instruction *call = &out->function->instructions[ref];
    const llvm_prototype *prototype = llvm_prototype_of(out, ir_call_signature(call));
    LLVMValueRef *arguments =
        prototype ? ARENA_ARRAY(&out->context->scratch, LLVMValueRef, prototype->slots.count)
                  : NULL;
    if (!arguments) {
        return;
    }
    const ir_abi *abi = prototype->signature->abi;
    ir_span values = ir_list(out->function, call);
    for (uint32_t i = 0; i < prototype->slots.count; i++) {
        arguments[i] = argument_for(out, abi, prototype->slots.items[i], values);
    }
    freeze_for_recursion(out, call, arguments, prototype->slots.count);
    const ir_instruction *callee = &out->function->instructions[call->a];
    if (callee->opcode == IR_SYMBOL && out->source->symbols.items[callee->a].state == IR_DECLARED) {
        llvm_global(out, callee->a, prototype->type);
    }
    LLVMValueRef made = LLVMBuildCall2(out->builder, prototype->type, llvm_value(out, call->a),
                                       arguments, prototype->slots.count, "");
    llvm_mark_parameters(out, prototype, made);
    if (ir_call_flags(call) & IR_CALL_RETURNS_TWICE) {
        mark(made, LLVMAttributeFunctionIndex, llvm_attribute(out, "returns_twice", 0));
    }
    if (ir_call_flags(call) & IR_CALL_TAIL) {
        make_tail_call(out, call, made);
    }
    out->values[ref] = made;
    for (ref++; out->function->instructions[ref].opcode == IR_RESULT; ref++) {
        uint32_t index = out->function->instructions[ref].b;
        out->values[ref] =
            returned_count(abi) ? result_of(out, prototype, made, index) : arguments[0];
    }
}

void llvm_write_return(llvm_writer *out, const ir_instruction *instruction) {
    const llvm_prototype *prototype = llvm_prototype_of(out, out->function->signature);
    const ir_ref *values = ir_list(out->function, instruction).items;
    if (prototype->results.count == 0) {
        LLVMBuildRetVoid(out->builder);
        return;
    }
    if (prototype->results.count == 1) {
        LLVMBuildRet(out->builder, llvm_value(out, values[0]));
        return;
    }
    LLVMValueRef all = LLVMConstNull(LLVMGetReturnType(prototype->type));
    for (uint32_t i = 0; i < prototype->results.count; i++) {
        const ir_part *part = prototype->results.items[i].part;
        if (part) {
            LLVMValueRef value = llvm_value(out, values[part - prototype->signature->abi->results]);
            value = recast(out, value, prototype->results.items[i].type);
            all = LLVMBuildInsertValue(out->builder, all, value, i, "");
        }
    }
    LLVMBuildRet(out->builder, all);
}
