/* Xtensa selection of addresses, memory, atomics, the stack and calls. Addresses are absolute. */
#include "targets/xtensa/select.h"

static record *emit_place(selector *select, xtensa_form form, xtensa_opcode opcode, vreg result,
                          const address *place) {
    record *item = xtensa_emit(select, form, opcode, result, 0, 0);
    item->mode = place->base_kind;
    *(place->base_kind == BASE_SYMBOL ? &item->target : &item->uses[1]) = place->base;
    item->offset = place->offset;
    return item;
}

/* The optimizer loads a loop's addresses before it. The bound keeps the sum with a folded offset
 * within 32 bits. */
bool xtensa_addresses_symbol(const selector *select, uint32_t symbol, int32_t offset) {
    (void)symbol;
    return fits_signed(offset, 28) &&
           !(select->optimizes && select->function->blocks[select->block].loop_depth);
}

void xtensa_load_address(selector *select, vreg result, const address *place) {
    emit_place(select, XTENSA_ADDRESS, 0, result, place);
}

void xtensa_load(selector *select, ir_type_id type, vreg result, const address *place) {
    emit_place(select, XTENSA_LOAD, xtensa_load_opcode(type), result, place);
}

void xtensa_load_signed(selector *select, ir_type_id type, vreg result, const address *place) {
    if (type == IR_U16) {
        emit_place(select, XTENSA_LOAD, XT_L16SI, result, place);
        return;
    }
    vreg loaded = select_temporary(select, type);
    xtensa_load(select, type, loaded, place);
    xtensa_extend(select, type, result, loaded, true);
}

void xtensa_store(selector *select, ir_type_id type, vreg value, const address *place) {
    emit_place(select, XTENSA_STORE, xtensa_store_opcode(type), 0, place)->uses[0] = value;
}

void xtensa_select_symbol(selector *select, const ir_instruction *instruction, vreg result) {
    xtensa_load_address(select, result,
                        &(address){.base_kind = BASE_SYMBOL,
                                   .base = instruction->a,
                                   .offset = (int32_t)instruction->b});
}

void xtensa_select_thread_local(selector *select, const ir_instruction *instruction, vreg result) {
    select_emit(select, XTENSA_THREAD_LOCAL, IR_POINTER, result)->target = instruction->a;
}

static void barrier_if(selector *select, bool is_needed) {
    if (is_needed) {
        xtensa_emit(select, XTENSA_REGISTERS, XT_MEMW, 0, 0, 0);
    }
}

/* The core may reorder and merge accesses even to devices, so as in GCC a volatile one waits. */
void xtensa_select_access(selector *select, const ir_instruction *instruction, vreg result) {
    barrier_if(select, instruction->c & IR_VOLATILE);
    (instruction->type == IR_VOID ? select_store : select_load)(select, instruction, result);
}

static void compare_exchange(selector *select, const ir_instruction *instruction, vreg result) {
    const ir_ref *values = ir_list(select->function, instruction).items;
    vreg pointer = select_use(select, instruction->a);
    vreg expected = select_promoted(select, values[0], false);
    vreg desired = select_use(select, values[1]);
    record *item = select_emit(select, XTENSA_COMPARE_EXCHANGE, instruction->type, result);
    item->flags = select->features & XTENSA_S32C1I ? RECORD_TIED : RECORD_EARLY;
    item->uses[0] = desired;
    item->uses[1] = pointer;
    item->uses[2] = expected;
}

static void read_modify_write(selector *select, const ir_instruction *instruction, vreg result) {
    static const uint8_t opcodes[] = {[CGEN_RMW_XCHG] = XT_MOV_N, [CGEN_RMW_ADD] = XT_ADD_N,
                                      [CGEN_RMW_SUB] = XT_SUB,    [CGEN_RMW_AND] = XT_AND,
                                      [CGEN_RMW_OR] = XT_OR,      [CGEN_RMW_XOR] = XT_XOR,
                                      [CGEN_RMW_MAX] = XT_MAX,    [CGEN_RMW_MIN] = XT_MIN,
                                      [CGEN_RMW_UMAX] = XT_MAXU,  [CGEN_RMW_UMIN] = XT_MINU};
    select_operand(select, select_use(select, instruction->a), OPERAND_USE, PLACE_REGISTER);
    select_operand(select, select_use(select, instruction->b), OPERAND_USE, PLACE_REGISTER);
    select_operand(select, result, OPERAND_EARLY_RESULT, PLACE_REGISTER);
    if (!(select->features & XTENSA_S32C1I)) {
        select_operand(select, select_temporary(select, IR_U32), OPERAND_EARLY_RESULT,
                       PLACE_REGISTER);
    }
    select_listed(select, XTENSA_ATOMIC_UPDATE, instruction->type, 0)->detail =
        opcodes[ir_access_rmw(instruction->c)];
}

/* MEMW goes before what releases and after what acquires. */
void xtensa_select_atomic(selector *select, const ir_instruction *instruction, vreg result) {
    ir_opcode opcode = instruction->opcode;
    if (opcode == IR_FENCE) {
        barrier_if(select, select_ordering(instruction) > CGEN_RELAXED);
        return;
    }
    barrier_if(select, select_releases(instruction) || (instruction->c & IR_VOLATILE));
    if (opcode == IR_ATOMIC_LOAD || opcode == IR_ATOMIC_STORE) {
        (opcode == IR_ATOMIC_LOAD ? select_load : select_store)(select, instruction, result);
    } else {
        (opcode == IR_CMPXCHG ? compare_exchange : read_modify_write)(
            select, instruction, select_result_or_temporary(select, result, instruction->type));
    }
    barrier_if(select, select_acquires(instruction));
}

static vreg add_and_mask(selector *select, vreg result, vreg value, int64_t addend, int64_t mask) {
    vreg sum = select_with_constant(select, IR_ADD, IR_U32, 0, value, addend);
    return select_with_constant(select, IR_AND, IR_U32, result, sum, mask);
}

void xtensa_select_alloca(selector *select, const ir_instruction *instruction, vreg result) {
    int64_t alignment = max_u32(instruction->b, FRAME_ALIGNMENT);
    int64_t slack = alignment - FRAME_ALIGNMENT;
    vreg size = add_and_mask(select, 0, select_use(select, instruction->a), alignment - 1,
                             -FRAME_ALIGNMENT);
    vreg block = select_result_or_temporary(select, slack ? 0 : result, IR_POINTER);
    xtensa_emit(select, XTENSA_ALLOCA, 0, block, size, 0);
    if (slack) {
        add_and_mask(select, result, block, slack, -alignment);
    }
    select->output.frame.has_alloca = true;
    select->output.frame.reserved = register_bit(xtensa_frame_pointer(select->features));
}

/* STACK_SAVE, STACK_RESTORE and FRAME_ADDRESS. */
void xtensa_select_stack(selector *select, const ir_instruction *instruction, vreg result) {
    if (instruction->opcode == IR_STACK_RESTORE) {
        xtensa_emit(select, XTENSA_STACK_RESTORE, 0, 0, select_use(select, instruction->a), 0);
    } else if (result) {
        frame_area area = instruction->opcode == IR_STACK_SAVE ? AREA_OUTGOING : AREA_SPILLS;
        xtensa_load_address(select, result, &(address){.base_kind = (uint8_t)area});
    }
}

/* A windowed call keeps its window's size in the top two bits, and returns within the gigabyte
 * that it is in. */
void xtensa_select_return_address(selector *select, const ir_instruction *instruction,
                                  vreg result) {
    (void)instruction;
    if (select->features & XTENSA_CALL0) {
        select_emit(select, XTENSA_RETURN_REGISTER, IR_POINTER, result);
        return;
    }
    vreg low = select_temporary(select, IR_POINTER);
    vreg here = select_temporary(select, IR_POINTER);
    select_emit(select, XTENSA_RETURN_REGISTER, IR_POINTER, low);
    xtensa_load_address(select, here,
                        &(address){.base_kind = BASE_SYMBOL, .base = select->function->symbol});
    vreg top = xtensa_immediate(select, XT_EXTUI, 0, here, xtensa_field(30, 2));
    xtensa_funnel(select, result, top, xtensa_immediate(select, XT_SLLI, 0, low, 2), 2);
}

static void store_field(selector *select, address list, int32_t field, vreg value) {
    list.offset += field;
    xtensa_store(select, IR_U32, value, &list);
}

void xtensa_select_va_start(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    int32_t saved = select_saved_arguments(select, 4 * XTENSA_ARGUMENT_WORDS);
    const ir_abi *abi = select->abi;
    uint32_t index = abi->integer_registers < XTENSA_ARGUMENT_WORDS
                         ? 4U * abi->integer_registers
                         : XTENSA_STACK_INDEX + abi->stack_size;
    address list;
    select_address(select, instruction->a, &list);
    store_field(select, list, XTENSA_LIST_STACK,
                select_frame_address(select, AREA_INCOMING, -XTENSA_STACK_INDEX));
    store_field(select, list, XTENSA_LIST_REGISTERS,
                select_frame_address(select, AREA_LOCALS, saved));
    store_field(select, list, XTENSA_LIST_INDEX, select_word_constant(select, IR_U32, index));
}

record *xtensa_call(selector *select, const call_site *site) {
    if (!(select->features & XTENSA_CALL0)) {
        /* The ABI names the callee's a2 to a7, which are a10 to a15 on this side of the window. */
        for (uint32_t i = select->first_operand; i < select->output.operands.count; i++) {
            select->output.operands.items[i].fixed ^= XTENSA_WINDOW;
        }
    }
    if (!site->symbol) {
        select_fixed(select, site->callee, OPERAND_USE, XTENSA_CALLEE);
    }
    record *item = select_listed(select, site->is_tail ? FORM_TAIL_CALL : XTENSA_CALL, IR_VOID, 0);
    item->target = site->symbol;
    return item;
}

const char *xtensa_tail_call_fault(const selector *select, const call_site *site) {
    (void)site;
    return select->features & XTENSA_CALL0
               ? NULL
               : "in the windowed ABI every callee opens a new window; +call0 has tail calls";
}
