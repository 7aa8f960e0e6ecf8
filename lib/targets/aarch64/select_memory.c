/* AArch64 selection of addresses, memory, the stack and calls. Code is position-independent.
 *
 * An access takes an index or an offset but not both, and scales only by its own size. So shared
 * addresses never have an index, and loads and stores look for one here. */
#include "targets/aarch64/select.h"

/* A larger offset might carry a page out of reach. */
enum {
    MAX_SYMBOL_OFFSET = 1 << 24
};

bool a64_addresses_symbol(const selector *select, uint32_t symbol, int32_t offset) {
    return offset > -MAX_SYMBOL_OFFSET && offset < MAX_SYMBOL_OFFSET &&
           select_binds_locally(select, symbol);
}

static inline record *emit_at(selector *select, uint32_t form, ir_type_id type, vreg result,
                              uint32_t word, const address *place) {
    record *item = a64_record(select, form, type, result, word, 0, 0);
    *(place->base_kind == BASE_SYMBOL ? &item->target : &item->uses[0]) = place->base;
    item->mode = place->base_kind;
    item->offset = place->offset;
    return item;
}

void a64_load_address(selector *select, vreg result, const address *place) {
    emit_at(select, A64_ADDRESS, IR_POINTER, result, 0, place);
}

/* The low bits of a symbol's address are scaled by the size, and so must be a multiple of it. */
static bool is_aligned_symbol(const selector *select, const address *place, ir_type_id type) {
    const ir_symbol *symbol = &select->module->symbols.items[place->base];
    uint32_t alignment = symbol->kind == IR_SYMBOL_DATA ? max_u32(symbol->alignment, 1) : 1;
    return lowest_bit(alignment | (uint32_t)place->offset) >= a64_size_log(type);
}

/* `word` has the modifiers of A64_STUR. */
static inline record *emit_access(selector *select, ir_type_id type, vreg result, uint32_t word,
                                  const address *place) {
    address whole;
    if (place->base_kind == BASE_SYMBOL && !is_aligned_symbol(select, place, type)) {
        whole = (address){.base_kind = BASE_REGISTER, .base = select_temporary(select, IR_POINTER)};
        a64_load_address(select, whole.base, place);
        place = &whole;
    }
    return emit_at(select, A64_ACCESS, type, result, a64_accessing(A64_STUR | word, type), place);
}

void a64_load(selector *select, ir_type_id type, vreg result, const address *place) {
    emit_access(select, type, result, A64_LOADS, place);
}

void a64_store(selector *select, ir_type_id type, vreg value, const address *place) {
    emit_access(select, type, 0, 0, place)->uses[1] = value;
}

static void access_by_index(selector *select, const ir_instruction *pointer, ir_type_id type,
                            uint32_t word, vreg result, vreg value) {
    ir_ref short_index = a64_short_index(select, pointer->b);
    word |= A64_INDEXED | (pointer->c > 1 ? A64_INDEX_SCALED : 0) |
            (short_index ? a64_extending(IR_U32, select_at(select, pointer->b)->opcode == IR_SEXT)
                         : a64_extending(IR_U64, false));
    vreg base = select_use(select, pointer->a);
    vreg index = select_use(select, short_index ? short_index : pointer->b);
    a64_emit(select, result, a64_accessing(A64_STUR | word, type), base, index)->uses[3] = value;
}

/* Loads `result` or stores `value`, where the load or store `instruction` says. */
static void access(selector *select, const ir_instruction *instruction, ir_type_id type,
                   uint32_t word, vreg result, vreg value) {
    const ir_instruction *pointer = select_at(select, instruction->a);
    /* An index from another block would keep two registers alive in the place of one. */
    if (pointer->opcode == IR_PTR_INDEX && instruction->a >= select->block_first &&
        (pointer->c == 1 || pointer->c == 1U << a64_size_log(type))) {
        access_by_index(select, pointer, type, word, result, value);
        return;
    }
    address place;
    select_address(select, instruction->a, &place);
    record *item = emit_access(select, type, result, word, &place);
    item->uses[1] = value;
    item->mode |=
        (instruction->c & IR_VOLATILE) || ir_access_ordering(instruction->c) ? A64_ALONE : 0;
}

void a64_load_as(selector *select, const ir_instruction *instruction, uint32_t word, vreg result) {
    access(select, instruction, instruction->type, word, result, 0);
}

void a64_select_load(selector *select, const ir_instruction *instruction, vreg result) {
    if (UNLIKELY(instruction->type == IR_U1)) {
        select_load(select, instruction, result);
    } else {
        a64_load_as(select, instruction, A64_LOADS,
                    select_result_or_temporary(select, result, instruction->type));
    }
}

/* A constant float goes through an integer register, where it would be made anyway. */
void a64_select_store(selector *select, const ir_instruction *instruction, vreg result) {
    const ir_instruction *source = select_at(select, instruction->b);
    if (UNLIKELY(source->type == IR_U1)) {
        select_store(select, instruction, result);
    } else if (source->opcode != IR_CONST) {
        access(select, instruction, source->type, 0, 0, select_use(select, instruction->b));
    } else {
        ir_type_id type = IR_U8 + a64_size_log(source->type);
        uint64_t bits = ir_constant_bits(source);
        vreg value = bits ? select_word_constant(select, type, (int64_t)bits) : 0;
        access(select, instruction, type, bits ? 0 : A64_ZR, 0, value);
    }
}

void a64_select_symbol(selector *select, const ir_instruction *instruction, vreg result) {
    int32_t offset = (int32_t)instruction->b;
    address place = {.base_kind = BASE_SYMBOL,
                     .base = instruction->a,
                     .offset = a64_addresses_symbol(select, instruction->a, offset) ? offset : 0};
    vreg start = place.offset == offset ? result : select_temporary(select, IR_POINTER);
    emit_at(select,
            select_binds_locally(select, instruction->a) ? A64_ADDRESS : A64_ADDRESS_BY_TABLE,
            IR_POINTER, start, 0, &place);
    if (start != result) {
        select_word_operate(select, IR_ADD, result, start, offset);
    }
}

void a64_select_thread_local(selector *select, const ir_instruction *instruction, vreg result) {
    select_thread_call(select, A64_THREAD_LOCAL, instruction->a, result, A64_X0);
}

void a64_select_alloca(selector *select, const ir_instruction *instruction, vreg result) {
    vreg size = select_use(select, instruction->a);
    a64_record(select, A64_ALLOCA, IR_POINTER,
               select_result_or_temporary(select, result, IR_POINTER), instruction->b, size, 0);
    select->output.frame.has_alloca = true;
}

/* x29 points at the frame record, whose second word is the return address. */
void a64_select_stack(selector *select, const ir_instruction *instruction, vreg result) {
    const uint32_t copy = A64_ADD_IMMEDIATE | A64_WIDE;
    select->output.frame.is_exposed = true;
    if (instruction->opcode == IR_STACK_RESTORE) {
        a64_emit(select, 0, copy | A64_SP, select_use(select, instruction->a), 0);
    } else if (instruction->opcode == IR_RETURN_ADDRESS) {
        uint32_t second_word = a64_accessing(A64_STUR | A64_LOADS | A64_SCALED, IR_U64) | 1 << 10;
        a64_emit(select, result, second_word | a64_rn(A64_FP), 0, 0);
    } else if (result) {
        a64_emit(select, result,
                 copy | a64_rn(instruction->opcode == IR_STACK_SAVE ? A64_SP : A64_FP), 0, 0);
    }
}

void a64_select_va_start(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    enum {
        INTEGERS_SIZE = A64_ARGUMENT_REGISTERS * A64_SAVED_INTEGER_SIZE,
        FLOATS_SIZE = A64_ARGUMENT_REGISTERS * A64_SAVED_FLOAT_SIZE
    };
    const ir_abi *abi = select->abi;
    int32_t saved = select_saved_arguments(select, INTEGERS_SIZE + FLOATS_SIZE);
    vreg fields[4];
    fields[0] = select_frame_address(select, AREA_INCOMING, (int32_t)abi->stack_size);
    fields[1] = select_frame_address(select, AREA_LOCALS, saved + INTEGERS_SIZE);
    fields[2] = select_frame_address(select, AREA_LOCALS, saved + INTEGERS_SIZE + FLOATS_SIZE);
    uint32_t integer_offset =
        (uint32_t)(abi->integer_registers * A64_SAVED_INTEGER_SIZE - INTEGERS_SIZE);
    uint32_t float_offset = (uint32_t)(abi->float_registers * A64_SAVED_FLOAT_SIZE - FLOATS_SIZE);
    fields[3] = select_word_constant(select, IR_U64,
                                     (int64_t)((uint64_t)float_offset << 32 | integer_offset));
    address list;
    select_address(select, instruction->a, &list);
    for (uint32_t i = 0; i < COUNT_OF(fields); i++, list.offset += 8) {
        a64_store(select, IR_U64, fields[i], &list);
    }
}

record *a64_call(selector *select, const call_site *site) {
    vreg callee = site->callee;
    if (site->symbol && select->makes_far_calls) {
        callee = select_temporary(select, IR_POINTER);
        a64_select_symbol(select, &(ir_instruction){.a = site->symbol}, callee);
    }
    if (callee) {
        select_fixed(select, callee, OPERAND_USE, A64_X9);
    }
    record *item = select_listed(select, site->is_tail ? FORM_TAIL_CALL : A64_CALL, IR_VOID, 0);
    item->target = callee ? 0 : site->symbol;
    return item;
}
