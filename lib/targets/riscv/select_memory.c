/* RISC-V selection of addresses, memory, the stack and calls. Code for Linux is
 * position-independent; code for a bare machine has absolute addresses and no GOT. */
#include "targets/riscv/select.h"

/* A larger offset might carry the distance out of 32 bits. */
enum {
    MAX_SYMBOL_OFFSET = 1 << 24
};

bool riscv_addresses_symbol(const selector *select, uint32_t symbol, int32_t offset) {
    return !(select->features & RISCV_64) ||
           (offset > -MAX_SYMBOL_OFFSET && offset < MAX_SYMBOL_OFFSET &&
            select_binds_locally(select, symbol));
}

void riscv_access(selector *select, uint32_t pattern, vreg result, vreg value,
                  const address *place) {
    record *item = riscv_emit(select, RISCV_ACCESS, pattern, result, 0, value);
    item->mode = place->base_kind;
    item->immediate = place->offset;
    *(place->base_kind == BASE_SYMBOL ? &item->target : &item->uses[0]) = place->base;
}

void riscv_load_address(selector *select, vreg result, const address *place) {
    riscv_access(select, RISCV_ADDI, result, 0, place);
}

static inline uint32_t typed(const selector *select, uint32_t pattern, ir_type_id type) {
    return riscv_sized(type > IR_POINTER ? pattern | RISCV_FLOAT_ACCESS : pattern,
                       riscv_size_of(select, type));
}

void riscv_load_signed(selector *select, ir_type_id type, vreg result, const address *place) {
    riscv_access(select, typed(select, RISCV_LOAD, type), result, 0, place);
}

/* A u32 is zero-extended only on its way to a u64. */
void riscv_load(selector *select, ir_type_id type, vreg result, const address *place) {
    bool extends =
        type < IR_U32 ||
        (type == IR_U32 && (select->output.traits.items[result] & VREG_TYPE_MASK) == IR_U64);
    riscv_access(select, typed(select, RISCV_LOAD, type) | (extends ? RISCV_UNSIGNED_LOAD : 0),
                 result, 0, place);
}

void riscv_store(selector *select, ir_type_id type, vreg value, const address *place) {
    riscv_access(select, typed(select, RISCV_STORE, type), 0, value, place);
}

void riscv_load_literal(selector *select, ir_type_id type, vreg result, uint64_t bits) {
    record *item = riscv_emit(select, RISCV_LITERAL, typed(select, RISCV_LOAD, type), result, 0, 0);
    item->immediate = (int32_t)(uint32_t)bits;
    item->target = (uint32_t)(bits >> 32);
}

/* Zero is stored from x0, and so is a float's if it fits. */
void riscv_select_store(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = select_at(select, instruction->b)->type;
    if (!riscv_is_zero(select, instruction->b) || (type == IR_F64 && select->word == IR_U32)) {
        select_store(select, instruction, result);
        return;
    }
    address place;
    select_address(select, instruction->a, &place);
    riscv_access(select, riscv_sized(RISCV_STORE, riscv_size_of(select, max_u32(type, IR_U8))), 0,
                 0, &place);
}

void riscv_select_symbol(selector *select, const ir_instruction *instruction, vreg result) {
    address place = {.base_kind = BASE_SYMBOL, .base = instruction->a};
    int32_t offset = (int32_t)instruction->b;
    if (riscv_addresses_symbol(select, instruction->a, offset)) {
        place.offset = offset;
        riscv_load_address(select, result, &place);
        return;
    }
    vreg start = offset ? riscv_temporary(select) : result;
    if (select_binds_locally(select, instruction->a)) {
        riscv_load_address(select, start, &place);
    } else {
        select_emit(select, RISCV_FROM_GOT, IR_POINTER, start)->target = instruction->a;
    }
    if (offset) {
        select_word_operate(select, IR_ADD, result, start, offset);
    }
}

/* The general-dynamic model is right in every link for Linux. A bare machine has one module. */
void riscv_select_thread_local(selector *select, const ir_instruction *instruction, vreg result) {
    if (select->features & RISCV_64) {
        select_thread_call(select, RISCV_THREAD_CALL, instruction->a, result, RISCV_A0);
    } else {
        select_emit(select, RISCV_THREAD_OFFSET, IR_POINTER, result)->target = instruction->a;
    }
}

static void need_frame_pointer(selector *select) {
    select->output.frame.reserved = register_bit(RISCV_S0);
    select->output.frame.is_exposed = true;
}

void riscv_select_alloca(selector *select, const ir_instruction *instruction, vreg result) {
    vreg size = select_use(select, instruction->a);
    result = select_result_or_temporary(select, result, IR_POINTER);
    riscv_emit(select, RISCV_ALLOCA, 0, result, size, 0)->immediate = (int32_t)instruction->b;
    select->output.frame.has_alloca = true;
    need_frame_pointer(select);
}

void riscv_select_stack(selector *select, const ir_instruction *instruction, vreg result) {
    int32_t word = (int32_t)riscv_word_size(select->features);
    need_frame_pointer(select);
    if (instruction->opcode == IR_STACK_RESTORE) {
        riscv_immediate(select, RISCV_ADDI | riscv_rd(RISCV_SP), 0,
                        select_use(select, instruction->a), 0);
    } else if (instruction->opcode == IR_RETURN_ADDRESS) {
        riscv_immediate(select, typed(select, RISCV_LOAD, IR_POINTER) | riscv_rs1(RISCV_S0), result,
                        0, -word);
    } else if (result) {
        uint32_t source = instruction->opcode == IR_FRAME_ADDRESS ? RISCV_S0 : RISCV_SP;
        riscv_immediate(select, RISCV_ADDI | riscv_rs1(source), result, 0, 0);
    }
}

void riscv_select_va_start(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    select_word_va_start(select, instruction->a, RISCV_ARGUMENT_REGISTERS);
}

record *riscv_call(selector *select, const call_site *site) {
    /* Compressed loads can fetch the callee into a5. */
    uint32_t callee = site->abi->integer_registers <= 5 ? RISCV_A5 : RISCV_T1;
    if (!site->symbol) {
        select_fixed(select, site->callee, OPERAND_USE, callee);
    }
    record *item = select_listed(select, site->is_tail ? FORM_TAIL_CALL : RISCV_CALL, IR_VOID, 0);
    item->target = site->symbol;
    item->mode = (uint8_t)callee;
    return item;
}
