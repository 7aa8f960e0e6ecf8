/* Arm selection of addresses, loads, stores, the stack and calls. */
#include "targets/arm/select.h"

enum {
    /* A movw or movt holds its addend in 16 signed bits, less what makes up for pc. */
    MAX_SYMBOL_OFFSET = 32000
};

void arm_load_address(selector *select, vreg result, const address *place) {
    vreg start = place->index ? select_temporary(select, IR_POINTER) : result;
    if (place->base_kind != BASE_REGISTER) {
        record *item = select_emit(select, ARM_FRAME_ADDRESS, IR_POINTER, start);
        item->mode = place->base_kind;
        item->offset = place->offset;
    } else if (place->offset || !place->index) {
        select_word_operate(select, IR_ADD, start, place->base, place->offset);
    } else {
        start = place->base;
    }
    if (place->index) {
        arm_operate(select, THUMB_ADD, result, start, place->index,
                    thumb_shift(SHIFT_LEFT, place->shift));
    }
}

/* An instruction has an index or an offset, and one for a float only the latter. */
static address without_both(selector *select, const address *place, bool is_float) {
    address rest = {.base_kind = BASE_REGISTER, .base = select_temporary(select, IR_POINTER)};
    address first = *place;
    if (place->base_kind == BASE_REGISTER) {
        rest.offset = place->offset;
        first.offset = 0;
    } else if (!is_float) {
        rest.index = place->index;
        rest.shift = place->shift;
        first.index = 0;
    }
    arm_load_address(select, rest.base, &first);
    return rest;
}

/* `pairing` is 0 or ARM_MAY_PAIR. */
static inline void transfer(selector *select, ir_type_id type, uint32_t access, vreg value,
                            address place, uint32_t pairing) {
    if (place.index && (place.offset || place.base_kind != BASE_REGISTER || type > IR_POINTER)) {
        place = without_both(select, &place, type > IR_POINTER);
    }
    bool loads = access & THUMB_LOADS;
    record *item =
        select_emit(select, place.index ? ARM_ACCESS_INDEXED : ARM_ACCESS, type, loads ? value : 0);
    item->detail = (uint16_t)(access | thumb_access_of(type));
    item->mode = (uint8_t)(place.base_kind | (type == IR_U32 || type == IR_POINTER ? pairing : 0));
    item->variant = place.shift;
    item->uses[0] = loads ? 0 : value;
    item->uses[1] = place.base_kind == BASE_REGISTER ? place.base : 0;
    item->uses[2] = place.index;
    item->offset = place.offset;
}

/* A pair must be aligned. Shared code does not say whether it is, but in the frame the encoder
 * sees. */
static uint32_t pairing_of(const address *place) {
    return place->base_kind == BASE_REGISTER ? 0 : ARM_MAY_PAIR;
}

void arm_load(selector *select, ir_type_id type, vreg result, const address *place) {
    transfer(select, type, THUMB_LOADS, result, *place, pairing_of(place));
}

void arm_load_signed(selector *select, ir_type_id type, vreg result, const address *place) {
    transfer(select, type, THUMB_LOADS | THUMB_SIGNED, result, *place, 0);
}

void arm_store(selector *select, ir_type_id type, vreg value, const address *place) {
    transfer(select, type, 0, value, *place, pairing_of(place));
}

/* Only ldr and str take any address, so a misaligned float goes through an aligned slot. */
static void transfer_misaligned(selector *select, ir_type_id type, uint32_t access, vreg value,
                                const address *place) {
    int32_t size = type == IR_F64 ? 8 : 4;
    address slot = {.base_kind = AREA_LOCALS, .offset = select_local(select, (uint32_t)size, 4)};
    if (access != THUMB_LOADS) {
        arm_store(select, type, value, &slot);
    }
    for (int32_t done = 0; done < size; done += 4) {
        address from = access == THUMB_LOADS ? *place : slot;
        address to = access == THUMB_LOADS ? slot : *place;
        vreg word = select_temporary(select, IR_U32);
        from.offset += done;
        to.offset += done;
        arm_load(select, IR_U32, word, &from);
        arm_store(select, IR_U32, word, &to);
    }
    if (access == THUMB_LOADS) {
        arm_load(select, type, value, &slot);
    }
}

static inline void transfer_at(selector *select, const ir_instruction *instruction, ir_type_id type,
                               uint32_t access, vreg value) {
    bool is_aligned = ir_access_alignment(instruction->c) >= 4;
    address place;
    select_address(select, instruction->a, &place);
    if (UNLIKELY(type > IR_POINTER && !is_aligned)) {
        transfer_misaligned(select, type, access, value, &place);
    } else {
        transfer(select, type, access, value, place,
                 is_aligned && !(instruction->c & IR_VOLATILE) ? ARM_MAY_PAIR : 0);
    }
}

void arm_select_load(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = instruction->type;
    if (type == IR_U1) {
        select_load(select, instruction, result);
    } else {
        transfer_at(select, instruction, type, THUMB_LOADS,
                    select_result_or_temporary(select, result, type));
    }
}

void arm_select_store(selector *select, const ir_instruction *instruction, vreg result) {
    const ir_instruction *value = select_at(select, instruction->b);
    if (value->type == IR_U1) {
        select_store(select, instruction, result);
    } else if (value->type == IR_F32 && value->opcode == IR_CONST) {
        transfer_at(select, instruction, IR_U32, 0, select_word_constant(select, IR_U32, value->a));
    } else {
        transfer_at(select, instruction, value->type, 0, select_use(select, instruction->b));
    }
}

/* A scale is an odd factor and a shift, which the addition does itself. */
void arm_select_ptr_index(selector *select, const ir_instruction *instruction, vreg result) {
    uint32_t scale = instruction->c;
    if (is_power_of_two(scale) && (select->machine->index_scales & scale)) {
        select_word_ptr_index(select, instruction, result);
        return;
    }
    uint32_t zeros = lowest_bit(scale);
    uint32_t odd = scale >> zeros;
    vreg index = select_use(select, instruction->b);
    vreg base = select_use(select, instruction->a);
    if (odd > 1 && !is_power_of_two(odd - 1) && !is_power_of_two(odd + 1)) {
        vreg factor = select_word_constant(select, IR_U32, scale);
        arm_emit(select, ARM_COMPUTE, IR_U32, result, THUMB_MLA, index, factor)->uses[2] = base;
        return;
    }
    index = odd > 1 ? select_with_constant(select, IR_MUL, IR_U32, 0, index, odd) : index;
    arm_operate(select, THUMB_ADD, result, base, index, thumb_shift(SHIFT_LEFT, zeros));
}

/* Loads a literal into `index`, and leaves its address in `base`. A literal for the GOT holds the
 * distance from itself to an entry, so all the uses in a function can share it. */
static address load_literal(selector *select, uint32_t symbol, arm_relocation kind) {
    address place = {.base_kind = BASE_REGISTER, .base = select_temporary(select, IR_POINTER)};
    record *item = select_emit(select, ARM_LITERAL_ADDRESS, IR_POINTER, place.base);
    item->target = symbol;
    item->variant = (uint8_t)kind;
    vreg content = select_temporary(select, IR_U32);
    arm_load(select, IR_U32, content, &place);
    place.index = content;
    return place;
}

/* A function's address has bit 0 set, which a linker would not keep apart from an offset. */
void arm_select_symbol(selector *select, const ir_instruction *instruction, vreg result) {
    int32_t offset = (int32_t)instruction->b;
    bool is_direct =
        (select->features & ARM_MICROCONTROLLER) || select_binds_locally(select, instruction->a);
    bool folds =
        offset == 0 || (is_direct && offset > -MAX_SYMBOL_OFFSET && offset < MAX_SYMBOL_OFFSET &&
                        select->module->symbols.items[instruction->a].kind == IR_SYMBOL_DATA);
    vreg start = folds ? result : select_temporary(select, IR_POINTER);
    if (is_direct) {
        record *item = select_emit(select, ARM_SYMBOL, IR_POINTER, start);
        item->target = instruction->a;
        item->offset = folds ? offset : 0;
    } else {
        address entry = load_literal(select, instruction->a, ARM_RELOCATION_GOT);
        arm_load(select, IR_POINTER, start, &entry);
    }
    if (!folds) {
        select_word_operate(select, IR_ADD, result, start, offset);
    }
}

void arm_call_helper(selector *select, const char *name, vreg result, vreg first, vreg second) {
    if (first) {
        select_fixed(select, first, OPERAND_USE, ARM_R0);
    }
    if (second) {
        select_fixed(select, second, OPERAND_USE, ARM_R0 + 1);
    }
    select_fixed(select, result, OPERAND_RESULT, ARM_R0);
    call_site site = {.abi = &(ir_abi){0}, .symbol = ir_helper_symbol(select->module, name)};
    arm_call(select, &site)->flags |= RECORD_CALL;
    select->output.frame.has_calls = true;
}

/* The general-dynamic model is right in every kind of link. A microcontroller has only one kind,
 * and its C library keeps the thread pointer. */
void arm_select_thread_local(selector *select, const ir_instruction *instruction, vreg result) {
    vreg pointer = select_temporary(select, IR_POINTER);
    if (select->features & ARM_MICROCONTROLLER) {
        arm_call_helper(select, "__aeabi_read_tp", pointer, 0, 0);
        vreg offset = load_literal(select, instruction->a, ARM_RELOCATION_TLS_FIXED).index;
        arm_operate(select, THUMB_ADD, result, pointer, offset, 0);
    } else {
        address entry = load_literal(select, instruction->a, ARM_RELOCATION_TLS_PAIR);
        arm_load_address(select, pointer, &entry);
        arm_call_helper(select, "__tls_get_addr", result, pointer, 0);
    }
}

/* Keeps what follows from running before a deferred prologue. */
static void require_frame(selector *select) {
    select_emit(select, FORM_NOTHING, IR_VOID, 0);
}

void arm_select_alloca(selector *select, const ir_instruction *instruction, vreg result) {
    require_frame(select);
    vreg size = select_use(select, instruction->a);
    result = select_result_or_temporary(select, result, IR_POINTER);
    arm_emit(select, ARM_ALLOCA, IR_POINTER, result, instruction->b, size, 0)->flags = RECORD_TIED;
    select->output.frame.has_alloca = true;
    select->output.frame.reserved |= register_bit(ARM_R7);
}

/* The argument registers that a variadic function pushes, just below the incoming arguments. */
static int32_t pushed_arguments_size(const selector *select) {
    return 4 * (ARM_ARGUMENT_REGISTERS - select->abi->integer_registers);
}

void arm_select_stack(selector *select, const ir_instruction *instruction, vreg result) {
    require_frame(select);
    if (instruction->opcode == IR_STACK_RESTORE) {
        vreg mark = select_use(select, instruction->a);
        select_emit(select, ARM_STACK_RESTORE, IR_POINTER, 0)->uses[0] = mark;
    } else if (instruction->opcode == IR_STACK_SAVE) {
        if (result) {
            arm_load_address(select, result, &(address){.base_kind = AREA_OUTGOING});
        }
    } else {
        /* As if it called, the function saves lr, at the top of its frame. */
        frame *shape = &select->output.frame;
        shape->has_calls = true;
        shape->saves_arguments =
            ir_type_of(select->context, select->function->signature)->flags & CGEN_VARIADIC;
        address saved = {.base_kind = AREA_INCOMING,
                         .offset =
                             -4 - (shape->saves_arguments ? pushed_arguments_size(select) : 0)};
        if (instruction->opcode == IR_RETURN_ADDRESS) {
            arm_load(select, IR_POINTER, result, &saved);
        } else {
            saved.offset -= 4; /* where a frame pointer points */
            arm_load_address(select, result, &saved);
        }
    }
}

void arm_select_va_start(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    select_word_va_start(select, instruction->a, ARM_ARGUMENT_REGISTERS);
}

/* A move into an odd single would overwrite half of a double that another argument may be in. */
static void pass_odd_singles_in_slots(selector *select) {
    for (uint32_t i = select->first_operand; i < select->output.operands.count; i++) {
        operand *part = &select->output.operands.items[i];
        part->place = part->fixed >= ARM_S0 && part->fixed % 2 ? PLACE_SLOT : part->place;
    }
}

/* ip cannot hold the callee, because the moves before a call may need it. */
record *arm_call(selector *select, const call_site *site) {
    const ir_abi *abi = site->abi;
    uint32_t where = abi->integer_registers < ARM_ARGUMENT_REGISTERS ? ARM_R3 : ARM_LR;
    vreg callee = site->callee;
    if (site->symbol && ((select->features & ARM_LONG_CALLS) || select->makes_far_calls)) {
        callee = select_temporary(select, IR_POINTER);
        arm_select_symbol(select, &(ir_instruction){.a = site->symbol}, callee);
    }
    if (callee) {
        select_fixed(select, callee, OPERAND_USE, where);
    }
    if (callee && site->is_tail && where == ARM_LR) {
        require_frame(select);
        select->output.frame.has_calls = true;
    }
    bool may_have_odd_singles =
        (select->features & ARM_DOUBLES) && (abi->float_registers > 1 || abi->result_count > 1);
    if (may_have_odd_singles) {
        pass_odd_singles_in_slots(select);
    }
    record *item = select_listed(select, site->is_tail ? FORM_TAIL_CALL : ARM_CALL, IR_VOID, 0);
    item->target = callee ? 0 : site->symbol;
    item->mode = (uint8_t)where;
    if (may_have_odd_singles) {
        item->variant = true;
        item->offset = (int32_t)arm_carriers(abi->params, abi->param_count);
        item->immediate = (int32_t)arm_carriers(abi->results, abi->result_count);
    }
    return item;
}
