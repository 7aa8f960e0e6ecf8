/* Shared selection of parameters, calls and returns. The ABI has cut everything into parts, so
 * this only puts each part in its place. */
#include "codegen/select_internal.h"

#include "ir/legality.h"
#include "ir/tail_call.h"

#include <string.h>

/* A part in a register that is never allocated goes through a slot, and the encoder moves it. */
static bool is_allocatable(const selector *select, const ir_part *part) {
    return (select->registers->integers | select->registers->floats) &
           ~select->output.frame.reserved & register_bit(part->location);
}

static void add_part(selector *select, const ir_part *part, vreg value, operand_role role) {
    select_add_operand(select, value, role, is_allocatable(select, part) ? PLACE_FIXED : PLACE_SLOT,
                       part->location);
}

static vreg outgoing_value(selector *select, const ir_part *part, ir_ref value) {
    if (part->extension == IR_EXTEND_NONE) {
        return select_use(select, value);
    }
    return select_extended(select, value, part->extension == IR_EXTEND_SIGN);
}

/* The register that a part arrives in. A u1 has yet to lose its spare bits, and so has the
 * `signed_type` where the convention leaves them open. */
static vreg arrival(selector *select, const ir_part *part, vreg value) {
    bool has_spare_bits = part->type == IR_U1 ||
                          (part->type == select->signed_type && part->extension != IR_EXTEND_SIGN);
    return has_spare_bits ? select_temporary(select, IR_U8) : value;
}

static void finish_arrival(selector *select, const ir_part *part, vreg value, vreg arrived) {
    if (arrived != value) {
        select_narrow(select, part->type, value, arrived);
    }
}

static bool hands_back_address(const ir_abi *abi) {
    return abi->is_direct && abi->result_count == 1 && abi->results[0].kind == IR_PART_RESULT;
}

static void receive_from_stack(selector *select, const ir_part *part, vreg value, vreg arrived) {
    address place = {.base_kind = AREA_INCOMING, .offset = (int32_t)part->stack_offset};
    select->output.frame.is_exposed = true;
    if (part->kind == IR_PART_COPY) {
        select->machine->load_address(select, value, &place);
    } else {
        select->machine->load(select, part->type == IR_U1 ? IR_U8 : part->type, arrived, &place);
    }
}

void select_parameters(selector *select) {
    const ir_abi *abi = select->abi;
    vreg *values = ARENA_ZEROED(&select->context->scratch, vreg, 2 * (uint64_t)abi->param_count);
    if (!values) {
        return;
    }
    vreg *arrived = values + abi->param_count;
    if (select->result_address) {
        values[0] = select->result_address;
    }
    ir_ref end = 1; /* past the last leaf that repeats a parameter */
    for (ir_ref leaf = 1, count = ir_leaf_count(select->function); leaf < count; leaf++) {
        const ir_instruction *param = select_at(select, leaf);
        if (param->opcode == IR_PARAM && select->output.traits.items[leaf]) {
            end = values[param->a] ? leaf + 1 : end;
            values[param->a] = values[param->a] ? values[param->a] : leaf;
        }
    }
    for (uint32_t i = 0; i < abi->param_count; i++) {
        arrived[i] = values[i] ? arrival(select, &abi->params[i], values[i]) : 0;
        if (values[i] && abi->params[i].location != IR_ON_STACK) {
            add_part(select, &abi->params[i], arrived[i], OPERAND_RESULT);
        }
    }
    select_listed(select, FORM_ENTRY, IR_VOID, 0);
    for (uint32_t i = 0; i < abi->param_count; i++) {
        if (values[i] && abi->params[i].location == IR_ON_STACK) {
            receive_from_stack(select, &abi->params[i], values[i], arrived[i]);
        }
        finish_arrival(select, &abi->params[i], values[i], arrived[i]);
    }
    for (ir_ref leaf = 1; leaf < end; leaf++) {
        const ir_instruction *param = select_at(select, leaf);
        if (select->output.traits.items[leaf] && param->opcode == IR_PARAM &&
            values[param->a] != leaf) {
            select_move(select, leaf, values[param->a]);
        }
    }
}

static void return_values(selector *select, const ir_instruction *instruction) {
    const ir_abi *abi = select->abi;
    ir_span values = ir_list(select->function, instruction);
    if (hands_back_address(abi)) {
        select->result_address =
            select_result_or_temporary(select, select->result_address, IR_POINTER);
        add_part(select, &abi->results[0], select->result_address, OPERAND_USE);
    }
    for (uint32_t i = 0; i < values.count; i++) {
        add_part(select, &abi->results[i],
                 outgoing_value(select, &abi->results[i], values.items[i]), OPERAND_USE);
    }
    select_listed(select, FORM_RETURN, IR_VOID, 0)->flags |= RECORD_ENDS;
}

static void pass_on_stack(selector *select, const ir_part *part, ir_ref argument, frame_area area) {
    address place = {.base_kind = area, .offset = (int32_t)part->stack_offset};
    if (part->kind == IR_PART_COPY) {
        address source;
        select_address(select, argument, &source);
        select_copy(select, &place, &source, part->size, 1);
        return;
    }
    ir_type_id type =
        part->extension != IR_EXTEND_NONE || part->type == IR_U1 ? select->word : part->type;
    select->machine->store(select, type, outgoing_value(select, part, argument), &place);
}

static record *finish_call(selector *select, const call_site *site) {
    frame *shape = &select->output.frame;
    shape->has_calls = true;
    shape->outgoing_size = max_u32(shape->outgoing_size, site->abi->stack_size);
    shape->outgoing_alignment = max_u32(shape->outgoing_alignment, site->abi->stack_alignment);
    record *call = select->machine->call(select, site);
    call->flags |= RECORD_CALL;
    return call;
}

/* Parameters were read at entry, except those that stay in memory. So only the arguments that are
 * copied can come from the incoming area, and they go through the outgoing one. */
static void pass_in_own_place(selector *select, const ir_abi *abi, ir_span arguments) {
    frame *shape = &select->output.frame;
    shape->is_exposed = true;
    for (uint32_t i = 0; i < arguments.count; i++) {
        if (abi->params[i].kind == IR_PART_COPY) {
            shape->outgoing_size = max_u32(shape->outgoing_size, abi->stack_size);
            pass_on_stack(select, &abi->params[i], arguments.items[i], AREA_OUTGOING);
        }
    }
    for (uint32_t i = 0; i < arguments.count; i++) {
        const ir_part *part = &abi->params[i];
        if (part->kind == IR_PART_COPY) {
            address to = {.base_kind = AREA_INCOMING, .offset = (int32_t)part->stack_offset};
            address from = {.base_kind = AREA_OUTGOING, .offset = to.offset};
            select_copy(select, &to, &from, part->size, 1);
        } else if (part->location == IR_ON_STACK) {
            pass_on_stack(select, part, arguments.items[i], AREA_INCOMING);
        }
    }
}

static void pass_stack_arguments(selector *select, const call_site *site, ir_span arguments) {
    if (site->is_tail) {
        pass_in_own_place(select, site->abi, arguments);
        return;
    }
    for (uint32_t i = 0; i < arguments.count; i++) {
        if (site->abi->params[i].location == IR_ON_STACK) {
            pass_on_stack(select, &site->abi->params[i], arguments.items[i], AREA_OUTGOING);
        }
    }
}

/* Stack arguments go first: copying a large one is a call of its own. */
static ALWAYS_INLINE void pass_arguments(selector *select, call_site *site,
                                         const ir_instruction *call) {
    const ir_abi *abi = site->abi;
    ir_span arguments = ir_list(select->function, call);
    if (abi->stack_size) {
        pass_stack_arguments(select, site, arguments);
    }
    for (uint32_t i = 0; i < arguments.count; i++) {
        const ir_part *part = &abi->params[i];
        if (part->location != IR_ON_STACK) {
            select_fixed(select, outgoing_value(select, part, arguments.items[i]), OPERAND_USE,
                         part->location);
        }
    }
    if (!site->symbol) {
        site->callee = select_use(select, call->a);
    }
}

/* Its `abi` is NULL after an error. */
static ALWAYS_INLINE call_site site_of(const selector *select, const ir_instruction *call) {
    ir_type_id signature = ir_call_signature(call);
    const ir_type *type = ir_type_of(select->context, signature);
    call_site site = {.abi = type->abi ? type->abi : ir_signature_abi(select->context, signature),
                      .is_variadic = type->flags & CGEN_VARIADIC};
    uint32_t symbol = ir_callee(select->function->instructions, call);
    site.symbol = select->module->symbols.items[symbol].kind == IR_SYMBOL_FUNCTION ? symbol : 0;
    return site;
}

static const char *tail_call_fault(const selector *select, ir_ref call, const call_site *site) {
    const ir_abi *own = select->abi;
    const char *fault = ir_tail_call_fault(own, site->abi);
    if (fault) {
        return fault;
    }
    if (own->result_count && own->results[0].kind == IR_PART_RESULT) {
        const ir_instruction *first =
            select_at(select, ir_list(select->function, select_at(select, call)).items[0]);
        if (first->opcode != IR_PARAM || first->a != 0) {
            return "the callee is not given the caller's own result address";
        }
    }
    if (!ir_is_in_tail_position(select->context, select->function, call)) {
        return "the function does not return its result at once";
    }
    /* A parameter by address is in the frame, yet is no slot. */
    if (!(ir_call_flags(select_at(select, call)) & IR_CALL_TAIL) &&
        (select->output.frame.keeps_slots ||
         ir_takes_by_address(select->context, select->function->signature))) {
        return "the frame is still needed";
    }
    return select->machine->tail_call_fault ? select->machine->tail_call_fault(select, site)
                                            : "the target has no tail calls";
}

const char *select_allow_tail_call(const selector *select, const call_site *site) {
    (void)select;
    (void)site;
    return NULL;
}

/* Selects `call` together with the return that follows it. False if it stays an ordinary call. */
static NEVER_INLINE bool select_tail_call(selector *select, ir_ref call) {
    const ir_instruction *instruction = select_at(select, call);
    call_site site = site_of(select, instruction);
    site.is_tail = true;
    const char *fault = site.abi ? tail_call_fault(select, call, &site) : "memory is out";
    if (fault) {
        if (ir_call_flags(instruction) & IR_CALL_TAIL) {
            ir_refuse_tail_call(select->module, select->function, call, fault);
        }
        return false;
    }
    select->output.traits.items[call] = VREG_ALREADY_DEFINED;
    pass_arguments(select, &site, instruction);
    select->machine->call(select, &site)->flags |= RECORD_ENDS;
    return true;
}

void select_return(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    ir_ref last = select->current - 1;
    while (select_at(select, last)->opcode == IR_RESULT) {
        last--;
    }
    const ir_instruction *call = select_at(select, last);
    if (call->opcode != IR_CALL || !(ir_call_flags(call) & IR_CALL_TAIL_FLAGS) ||
        !select_tail_call(select, last)) {
        return_values(select, instruction);
    }
}

static vreg call_result(const selector *select, const ir_instruction *call, vreg result,
                        uint32_t index) {
    return ir_call_flags(call) & IR_CALL_PARTS ? select_many_result(select, index) : result;
}

void select_call(selector *select, const ir_instruction *instruction, vreg result) {
    call_site site = site_of(select, instruction);
    if (!site.abi) {
        return;
    }
    if (UNLIKELY(ir_call_flags(instruction) & IR_CALL_TAIL)) {
        ir_refuse_tail_call(select->module, select->function, select->current,
                            "the function does not return its result at once");
    }
    pass_arguments(select, &site, instruction);
    /* Each part of a result has a register of its own. */
    vreg values[MAX_REGISTERS];
    vreg arrived[MAX_REGISTERS];
    uint32_t count = site.abi->result_count;
    for (uint32_t i = 0; i < count; i++) {
        const ir_part *part = &site.abi->results[i];
        values[i] = call_result(select, instruction, result, i);
        if (!values[i] && !is_allocatable(select, part)) {
            values[i] = select_temporary(select, part->type); /* the encoder still has to take it */
        }
        arrived[i] = values[i] ? arrival(select, part, values[i]) : 0;
        if (values[i]) {
            add_part(select, part, arrived[i], OPERAND_RESULT);
        }
    }
    record *call = finish_call(select, &site);
    call->flags |= ir_call_flags(instruction) & IR_CALL_COLD ? RECORD_COLD : 0;
    if (instruction[1].opcode == IR_UNREACHABLE) {
        call->flags |= RECORD_ENDS;
    }
    for (uint32_t i = 0; i < count; i++) {
        finish_arrival(select, &site.abi->results[i], values[i], arrived[i]);
    }
}

void select_libm(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = instruction->type;
    const ir_ref operands[] = {instruction->a, instruction->b};
    uint32_t count = instruction->b ? 2 : 1;
    const char *stem = ir_libm_name(instruction->opcode);
    char name[8] = "";
    memcpy(name, stem, strlen(stem) + 1);
    name[strlen(stem)] = type == IR_F32 ? 'f' : '\0';
    ir_type_id signature =
        ir_signature_type(select->context, type, (ir_type_id[]){type, type}, count);
    call_site site = {.abi = ir_signature_abi(select->context, signature),
                      .symbol = ir_helper_symbol(select->module, name)};
    if (!site.abi) {
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        add_part(select, &site.abi->params[i], select_use(select, operands[i]), OPERAND_USE);
    }
    add_part(select, site.abi->results, result, OPERAND_RESULT);
    finish_call(select, &site);
}

void select_memory_call(selector *select, ir_opcode opcode, vreg destination, vreg source,
                        vreg size) {
    uint32_t index = opcode == IR_MEMCPY ? 0 : opcode == IR_MEMMOVE ? 1 : 2;
    if (!select->memory_helpers[index]) {
        select->memory_helpers[index] = ir_helper_symbol(select->module, ir_opcode_name(opcode));
    }
    if (!select->memory_abi) {
        const ir_type_id params[] = {IR_POINTER, IR_POINTER, IR_POINTER};
        ir_type_id signature =
            ir_signature_type(select->context, IR_VOID, params, COUNT_OF(params));
        select->memory_abi =
            ir_failed(select->context) ? NULL : ir_signature_abi(select->context, signature);
    }
    call_site site = {.abi = select->memory_abi, .symbol = select->memory_helpers[index]};
    if (site.abi) {
        select_fixed(select, destination, OPERAND_USE, site.abi->params[0].location);
        select_fixed(select, source, OPERAND_USE, site.abi->params[1].location);
        select_fixed(select, size, OPERAND_USE, site.abi->params[2].location);
        finish_call(select, &site);
    }
}
