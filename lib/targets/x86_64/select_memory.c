/* x86-64 selection of addresses, memory, the stack and calls. Code is position-independent. */
#include "targets/x86_64/select.h"

/* A larger offset might carry the displacement out of 32 bits. */
enum {
    MAX_SYMBOL_OFFSET = 1 << 24
};

bool x86_addresses_symbol(const selector *select, uint32_t symbol, int32_t offset) {
    return offset > -MAX_SYMBOL_OFFSET && offset < MAX_SYMBOL_OFFSET &&
           select_binds_locally(select, symbol);
}

void x86_load_address(selector *select, vreg result, const address *place) {
    if (place->base_kind == BASE_REGISTER && !place->index) {
        x86_alu_immediate(select, IR_POINTER, result, X86_ADD, place->base, place->offset);
    } else {
        x86_emit(select, X86_UNARY, IR_POINTER, result, X86_LEA | X86_WIDE, place);
    }
}

void x86_address_for_branch(selector *select, ir_ref pointer, address *place) {
    select_address(select, pointer, place);
    if (place->base_kind == BASE_SYMBOL) {
        vreg base = select_temporary(select, IR_POINTER);
        x86_load_address(select, base, place);
        *place = (address){.base_kind = BASE_REGISTER, .base = base};
    }
}

/* An f80 in memory is ten bytes; the rest of its size may hold something else. */
static void access_f80(selector *select, vreg value, operand_role role, const address *place) {
    vreg pointer = select_temporary(select, IR_POINTER);
    x86_load_address(select, pointer, place);
    select_operand(select, pointer, OPERAND_USE, PLACE_REGISTER);
    select_operand(select, value, role, PLACE_SLOT);
    select_listed(select, X86_X87_ACCESS, IR_F80, 0);
}

void x86_load(selector *select, ir_type_id type, vreg result, const address *place) {
    if (UNLIKELY(type == IR_F80)) {
        access_f80(select, result, OPERAND_RESULT, place);
    } else {
        x86_emit(select, X86_UNARY, type, result, x86_load_opcode(type), place);
    }
}

void x86_store(selector *select, ir_type_id type, vreg value, const address *place) {
    if (UNLIKELY(type == IR_F80)) {
        access_f80(select, value, OPERAND_USE, place);
    } else {
        x86_emit(select, X86_TO_MEMORY, type, 0, x86_store_opcode(type), place)->uses[0] = value;
    }
}

void x86_select_symbol(selector *select, const ir_instruction *instruction, vreg result) {
    address place = {.base_kind = BASE_SYMBOL, .base = instruction->a};
    int32_t offset = (int32_t)instruction->b;
    if (x86_addresses_symbol(select, instruction->a, offset)) {
        place.offset = offset;
        x86_load_address(select, result, &place);
        return;
    }
    vreg start = offset ? select_temporary(select, IR_POINTER) : result;
    if (select_binds_locally(select, instruction->a)) {
        x86_load_address(select, start, &place);
    } else {
        x86_emit(select, X86_ADDRESS_BY_TABLE, IR_POINTER, start, X86_MOV_FROM_RM | X86_WIDE,
                 &place);
    }
    if (offset) {
        x86_operate(select, IR_ADD, result, start, offset);
    }
}

/* The general-dynamic model is right in every kind of link, and linkers shorten it where they can.
 */
void x86_select_thread_local(selector *select, const ir_instruction *instruction, vreg result) {
    select_thread_call(select, X86_THREAD_LOCAL, instruction->a, result, X86_RAX);
}

/* An address scales by up to 8; this multiplies by the rest. */
vreg x86_scale_index(selector *select, ir_ref index, uint32_t factor) {
    vreg scaled = select_temporary(select, IR_U64);
    if (x86_multiply_by_lea(select, IR_U64, scaled, index, factor)) {
        return scaled;
    }
    address source = x86_direct(select_use(select, index));
    if (is_power_of_two(factor)) {
        x86_in_place(select, IR_U64, scaled, X86_SHIFT_IMMEDIATE | X86_WIDE, X86_SHL, source.base,
                     (int32_t)lowest_bit(factor));
    } else {
        uint32_t opcode = fits_signed(factor, 8) ? X86_IMUL_IMMEDIATE_8 : X86_IMUL_IMMEDIATE;
        x86_emit(select, X86_UNARY_IMMEDIATE, IR_U64, scaled, opcode | X86_WIDE, &source)
            ->immediate = (int32_t)factor;
    }
    return scaled;
}

void x86_select_ptr_index(selector *select, const ir_instruction *instruction, vreg result) {
    address place = {.base_kind = BASE_REGISTER};
    select_indexed(select, instruction, &place);
    x86_load_address(select, result, &place);
}

void x86_update_memory(selector *select, ir_ref pointer, uint32_t operation, ir_ref change,
                       uint32_t lock) {
    ir_type_id type = select_at(select, change)->type;
    int32_t immediate = 0;
    vreg value = x86_immediate(select, change, &immediate) ? 0 : select_use(select, change);
    address place;
    select_address(select, pointer, &place);
    uint32_t opcode = value ? x86_sized(X86_ALU_TO_RM + 8 * operation, type)
                            : x86_alu_immediate_opcode(type, immediate);
    record *item = x86_emit(select, value ? X86_TO_MEMORY : X86_IMMEDIATE_TO_MEMORY, type, 0,
                            opcode | lock, &place);
    item->uses[0] = value;
    item->variant = (uint8_t)operation;
    item->immediate = immediate;
}

static bool is_old_value(const selector *select, ir_ref value, ir_ref pointer) {
    return select_at(select, value)->a == pointer && select_can_fuse_load(select, value);
}

/* Matches a store of what was loaded from the same address, changed by one operation. */
static bool update_in_memory(selector *select, const ir_instruction *store) {
    const ir_instruction *change = select_at(select, store->b);
    uint32_t operation = x86_alu_of(change->opcode);
    if (operation == X86_CMP || (store->c & IR_VOLATILE) || !select_can_fuse(select, store->b)) {
        return false;
    }
    bool is_left = is_old_value(select, change->a, store->a);
    if (!is_left && (operation == X86_SUB || !is_old_value(select, change->b, store->a))) {
        return false;
    }
    x86_update_memory(select, store->a, operation, is_left ? change->b : change->a, 0);
    return true;
}

void x86_select_store(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = select_at(select, instruction->b)->type;
    int32_t immediate;
    if (x86_immediate(select, instruction->b, &immediate)) {
        address place;
        select_address(select, instruction->a, &place);
        type = type == IR_F32 ? IR_U32 : type == IR_F64 ? IR_U64 : type;
        immediate = type == IR_U1 && (instruction->c & IR_SIGNED) ? -immediate : immediate;
        x86_emit(select, X86_IMMEDIATE_TO_MEMORY, type, 0, x86_sized(X86_MOV_IMMEDIATE, type),
                 &place)
            ->immediate = immediate;
    } else if (instruction->opcode != IR_STORE || !update_in_memory(select, instruction)) {
        select_store(select, instruction, result);
    }
}

static void keep_frame_pointer(selector *select) {
    select->output.frame.reserved = register_bit(X86_RBP);
}

void x86_select_alloca(selector *select, const ir_instruction *instruction, vreg result) {
    vreg size = select_use(select, instruction->a);
    result = select_result_or_temporary(select, result, IR_POINTER);
    record *item = select_emit(select, X86_ALLOCA, IR_POINTER, result);
    item->flags = RECORD_TIED;
    item->uses[0] = size;
    item->immediate = (int32_t)instruction->b;
    select->output.frame.has_alloca = true;
    keep_frame_pointer(select);
}

/* The saved rbp and the return address are just below the incoming arguments. */
void x86_select_stack(selector *select, const ir_instruction *instruction, vreg result) {
    select->output.frame.is_exposed = true;
    if (instruction->opcode != IR_RETURN_ADDRESS) {
        keep_frame_pointer(select);
    }
    if (instruction->opcode == IR_STACK_RESTORE) {
        vreg mark = select_use(select, instruction->a);
        select_emit(select, X86_STACK_RESTORE, IR_POINTER, 0)->uses[0] = mark;
    } else if (instruction->opcode == IR_RETURN_ADDRESS) {
        x86_load(select, IR_POINTER, result, &(address){.base_kind = AREA_INCOMING, .offset = -8});
    } else if (instruction->opcode == IR_FRAME_ADDRESS) {
        x86_load_address(select, result, &(address){.base_kind = AREA_INCOMING, .offset = -16});
    } else if (result) {
        x86_load_address(select, result, &(address){.base_kind = AREA_OUTGOING});
    }
}

static void store_address(selector *select, address *field, frame_area area, int32_t offset) {
    vreg value = select_temporary(select, IR_POINTER);
    x86_load_address(select, value, &(address){.base_kind = (uint8_t)area, .offset = offset});
    field->offset += 8;
    x86_store(select, IR_POINTER, value, field);
}

/* The list is gp_offset and fp_offset, then overflow_arg_area and reg_save_area. */
void x86_select_va_start(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    int32_t saved = select_saved_arguments(select, X86_SAVED_ARGUMENTS_SIZE);
    const ir_abi *abi = select->abi;
    address field;
    select_address(select, instruction->a, &field);
    vreg offsets = select_temporary(select, IR_U64);
    x86_constant(select, IR_U64, offsets,
                 (X86_SAVED_INTEGERS_SIZE + UINT64_C(16) * abi->float_registers) << 32 |
                     UINT64_C(8) * abi->integer_registers);
    x86_store(select, IR_U64, offsets, &field);
    store_address(select, &field, AREA_INCOMING, (int32_t)align_up(abi->stack_size, 8));
    store_address(select, &field, AREA_LOCALS, saved);
}

record *x86_call(selector *select, const call_site *site) {
    uint32_t callee = site->is_variadic ? X86_R11 : X86_RAX;
    if (!site->symbol) {
        select_fixed(select, site->callee, OPERAND_USE, callee);
    }
    if (UNLIKELY(site->abi->stack_alignment > FRAME_ALIGNMENT)) {
        keep_frame_pointer(select);
    }
    bool returns_on_x87 = false;
    for (uint32_t i = 0; i < site->abi->result_count; i++) {
        returns_on_x87 |= site->abi->results[i].location == X86_ST0;
    }
    record *item = select_listed(select, site->is_tail ? FORM_TAIL_CALL : X86_CALL,
                                 returns_on_x87 ? IR_F80 : IR_VOID, 0);
    item->target = site->symbol;
    item->mode = (uint8_t)callee;
    item->variant = site->is_variadic ? site->abi->float_registers + 1 : 0;
    return item;
}
