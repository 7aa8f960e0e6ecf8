/* Calls, parameters and returns whose ABI is not direct: values are cut into the parts that the
 * convention names, and joined from them. Small values never leave the registers on the way. */
#include "passes/legalize/legalize.h"

#include "ir/tail_call.h"

enum {
    LARGEST_GATHERED_PART = 8,
    LARGEST_GATHERED_LEAF = 16,
    PREFERRED_ALIGNMENT = 16
};

/* The parts of one parameter or result, and the IR value of each. */
typedef struct passed {
    ir_member declared; /* its type and attributes */
    const ir_part *parts;
    ir_ref *values;
    uint32_t count;
} passed;

/* Where `size` bytes from `offset` stand, when the whole image is read as one integer. */
static uint64_t bit_position(const legalizer *pass, const shape *whole, uint64_t offset,
                             uint64_t size) {
    uint64_t total = type_of(pass, whole->type)->size;
    return 8 * (pass->target->layout.is_big_endian ? total - offset - size : offset);
}

static bool is_whole_leaf(const legalizer *pass, const ir_part *part, ir_member leaf) {
    return part->offset == leaf.offset && part->size == type_of(pass, leaf.type)->size &&
           part->type == legal_piece_type(pass, leaf.type);
}

/* The index of the leaf that `part` is, or the number of leaves. */
static uint32_t leaf_of_part(const legalizer *pass, const shape *whole, const ir_part *part) {
    uint32_t index = 0;
    while (index < whole->count && !is_whole_leaf(pass, part, whole->leaves[index])) {
        index++;
    }
    return index;
}

static bool stays_in_registers(const legalizer *pass, const shape *whole, const passed *value) {
    if (whole->in_memory || value->count > MAX_PIECES || value->declared.offset & CGEN_BY_ADDRESS) {
        return false;
    }
    for (uint32_t i = 0; i < whole->count; i++) {
        if (type_of(pass, whole->leaves[i].type)->size > LARGEST_GATHERED_LEAF) {
            return false;
        }
    }
    for (const ir_part *part = value->parts; part < value->parts + value->count; part++) {
        if (part->kind != IR_PART_VALUE || (part->size > LARGEST_GATHERED_PART &&
                                            leaf_of_part(pass, whole, part) == whole->count)) {
            return false;
        }
    }
    return true;
}

static bool is_converted_float(const ir_part *part) {
    return part->type == IR_F80 && part->size <= 8;
}

static ir_type_id original_float(const ir_part *part) {
    return part->size == 4 ? IR_F32 : IR_F64;
}

/* A piece whose low bits are the bytes of `part`. */
static ir_ref part_contents(legalizer *pass, const ir_part *part, ir_ref value) {
    return is_converted_float(part)
               ? ir_emit(pass->builder, IR_FLOAT_CONVERT, original_float(part), value, 0, 0)
               : value;
}

/* The value of `part` from an integer of its bytes. */
static ir_ref part_from_bits(legalizer *pass, const ir_part *part, ir_ref bits) {
    if (is_converted_float(part)) {
        ir_ref value = legal_from_bits(pass, original_float(part), bits);
        return ir_emit(pass->builder, IR_FLOAT_CONVERT, part->type, value, 0, 0);
    }
    ir_type_id type = unsigned_type(pass, type_of(pass, part->type)->bits);
    bits = ir_resize(pass->builder, type, bits, part->extension == IR_EXTEND_SIGN);
    if (part->extension == IR_EXTEND_ONES) {
        uint64_t ones = low_mask((uint32_t)type_of(pass, type)->bits) & ~low_mask(8 * part->size);
        bits = ir_binary(pass->builder, IR_OR, bits, ir_const(pass->builder, type, ones));
    }
    return legal_from_bits(pass, part->type, bits);
}

static void cut_pieces(legalizer *pass, const passed *to, const held *value) {
    const shape *whole = legal_shape(pass, to->declared.type);
    bit_field fields[MAX_PIECES];
    for (uint32_t i = 0; i < whole->count; i++) {
        ir_member leaf = whole->leaves[i];
        uint32_t size = (uint32_t)type_of(pass, leaf.type)->size;
        fields[i] = (bit_field){bit_position(pass, whole, leaf.offset, size), 8 * size,
                                legal_sign_flag(pass, leaf.type) != 0, value->pieces[i]};
    }
    for (uint32_t i = 0; i < to->count; i++) {
        const ir_part *part = &to->parts[i];
        uint32_t leaf = leaf_of_part(pass, whole, part);
        if (leaf < whole->count) {
            to->values[i] = value->pieces[leaf];
            continue;
        }
        uint64_t position = bit_position(pass, whole, part->offset, part->size);
        ir_ref bits = legal_gather(pass, fields, whole->count, position, 8 * part->size);
        to->values[i] = part_from_bits(pass, part, bits);
    }
}

static held join_pieces(legalizer *pass, const passed *from) {
    held value = legal_in_pieces(pass, from->declared.type);
    const shape *whole = value.shape;
    bit_field fields[MAX_PIECES];
    for (uint32_t i = 0; i < from->count; i++) {
        const ir_part *part = &from->parts[i];
        fields[i] = (bit_field){bit_position(pass, whole, part->offset, part->size), 8 * part->size,
                                false, part_contents(pass, part, from->values[i])};
        uint32_t leaf = leaf_of_part(pass, whole, part);
        if (leaf < whole->count) {
            value.pieces[leaf] = from->values[i];
        }
    }
    for (uint32_t i = 0; i < whole->count; i++) {
        if (value.pieces[i] == 0) {
            ir_member leaf = whole->leaves[i];
            const ir_type *type = type_of(pass, leaf.type);
            uint64_t position = bit_position(pass, whole, leaf.offset, type->size);
            ir_ref bits = legal_gather(pass, fields, from->count, position, (uint32_t)type->bits);
            value.pieces[i] = legal_from_bits(pass, legal_piece_type(pass, leaf.type), bits);
        }
    }
    return value;
}

static bool fills_its_type(const legalizer *pass, const ir_part *part) {
    return part->size == type_of(pass, part->type)->size;
}

static place part_place(legalizer *pass, place whole, const ir_part *part) {
    place at = legal_member_place(pass, whole, (ir_member){part->offset, IR_U8});
    bool is_exact = !fills_its_type(pass, part) && !is_power_of_two(part->size);
    return (place){at.address, at.flags | (is_exact ? IR_EXACT_BYTES : 0)};
}

static ir_ref load_part(legalizer *pass, place whole, const ir_part *part) {
    place at = part_place(pass, whole, part);
    if (fills_its_type(pass, part)) {
        return ir_load(pass->builder, part->type, at.address, at.flags);
    }
    ir_type_id bytes = unsigned_type(pass, 8 * part->size);
    return part_from_bits(pass, part, ir_load(pass->builder, bytes, at.address, at.flags));
}

static void store_part(legalizer *pass, place whole, const ir_part *part, ir_ref value) {
    place at = part_place(pass, whole, part);
    if (!fills_its_type(pass, part)) {
        ir_type_id bytes = unsigned_type(pass, 8 * part->size);
        value = legal_to_bits(pass, part_contents(pass, part, value));
        value = ir_resize(pass->builder, bytes, value, false);
    }
    ir_store(pass->builder, at.address, value, at.flags);
}

static void store_declared(legalizer *pass, place to, ir_type_id declared, const held *value) {
    to.flags |= legal_sign_flag(pass, declared);
    legal_store(pass, to, value);
}

/* The alignment of the object of a parameter. */
static uint32_t declared_alignment(const legalizer *pass, ir_member declared) {
    uint32_t stated = ir_stated_alignment(declared.offset);
    return stated ? stated : type_of(pass, declared.type)->alignment;
}

static void cut_image(legalizer *pass, const passed *to, const held *argument) {
    ir_member declared = to->declared;
    held value = *argument;
    if (declared.offset & CGEN_BY_ADDRESS) {
        place object = {argument->pieces[0], ir_aligned(declared_alignment(pass, declared))};
        value = legal_in_memory(pass, declared.type, object, HELD_SHARED);
        if (ir_is_integer_kind(type_of(pass, declared.type))) {
            value = legal_settle(pass, &value); /* its spare bits are not to be passed on */
        }
    }
    /* The callee may change what it gets by reference. */
    if ((to->parts[0].kind == IR_PART_REFERENCE && value.how != HELD_OWNED) ||
        legal_sign_flag(pass, declared.type)) {
        held copy = legal_new_slot(pass, declared.type, declared_alignment(pass, declared));
        store_declared(pass, copy.image, declared.type, &value);
        value = copy;
    }
    place image = legal_image(pass, &value);
    for (uint32_t i = 0; i < to->count; i++) {
        const ir_part *part = &to->parts[i];
        to->values[i] = part->kind == IR_PART_VALUE
                            ? load_part(pass, image, part)
                            : ir_offset(pass->builder, image.address, part->offset);
    }
}

static void cut(legalizer *pass, const passed *to, const held *value) {
    if (stays_in_registers(pass, legal_shape(pass, to->declared.type), to)) {
        cut_pieces(pass, to, value);
    } else if (to->count > 0) {
        cut_image(pass, to, value);
    }
}

/* The bytes that the IR_PART_COPY or IR_PART_REFERENCE `index` of a parameter points at. */
static place incoming_place(const legalizer *pass, const passed *from, uint32_t index) {
    const ir_part *part = &from->parts[index];
    uint32_t alignment = part->kind == IR_PART_REFERENCE
                             ? type_of(pass, from->declared.type)->alignment
                             : part->stack_offset | max_u32(pass->abi->stack_alignment, 1);
    return (place){from->values[index], ir_aligned(alignment)};
}

static held join_image(legalizer *pass, const passed *from) {
    ir_type_id type = from->declared.type;
    uint32_t alignment = declared_alignment(pass, from->declared);
    if (from->count == 1 && from->parts[0].kind != IR_PART_VALUE) {
        held incoming = legal_in_memory(pass, type, incoming_place(pass, from, 0), HELD_SHARED);
        if (ir_access_alignment(incoming.image.flags) >= alignment) {
            return incoming;
        }
    }
    held value = legal_new_slot(pass, type, alignment);
    for (uint32_t i = 0; i < from->count; i++) {
        const ir_part *part = &from->parts[i];
        if (part->kind == IR_PART_VALUE) {
            store_part(pass, value.image, part, from->values[i]);
        } else {
            uint64_t size = part->kind == IR_PART_COPY ? part->size : type_of(pass, type)->size;
            place to = part_place(pass, value.image, part);
            legal_copy_bytes(pass, IR_MEMCPY, to, incoming_place(pass, from, i), size);
        }
    }
    return value;
}

static held join(legalizer *pass, const passed *from) {
    if (stays_in_registers(pass, legal_shape(pass, from->declared.type), from)) {
        return join_pieces(pass, from);
    }
    held value = join_image(pass, from);
    bool is_address = (from->declared.offset & CGEN_BY_ADDRESS) != 0;
    return is_address ? legal_scalar_value(pass, IR_POINTER, value.image.address) : value;
}

/* The parts of `param`, which start at `first` if it has any. */
static passed param_parts(const ir_type *signature, const ir_abi *abi, ir_ref *values,
                          uint32_t param, uint32_t first) {
    uint32_t end = first;
    while (end < abi->param_count && abi->params[end].param == param) {
        end++;
    }
    const ir_part *parts = end > first ? &abi->params[first] : NULL;
    return (passed){signature->members[param], parts, &values[first], end - first};
}

/* Whether the one part of `value` is its one piece, so that nothing need be cut or joined. */
static bool is_own_part(const legalizer *pass, const passed *value) {
    return value->count == 1 && value->parts->kind == IR_PART_VALUE &&
           value->parts->type == type_of(pass, value->declared.type)->value_type &&
           !(value->declared.offset & CGEN_BY_ADDRESS);
}

/* NULL `values` when memory is out. */
static passed result_parts(legalizer *pass, ir_type_id signature, const ir_abi *abi) {
    ir_ref *values = ARENA_ZEROED(&pass->context->scratch, ir_ref, abi->result_count);
    return (passed){
        {0, type_of(pass, signature)->element}, abi->results, values, abi->result_count};
}

void legal_call_begin(legalizer *pass, legal_call *call, ir_type_id signature) {
    const ir_abi *abi = ir_signature_abi(pass->context, signature);
    ir_ref *parts = abi ? ARENA_ZEROED(&pass->context->scratch, ir_ref, abi->param_count) : NULL;
    *call = (legal_call){.signature = signature, .abi = parts ? abi : NULL, .parts = parts};
    ir_type_id result = type_of(pass, signature)->element;
    if (parts && ir_has_hidden_result(abi)) {
        /* LLVM takes such a result to have its preferred alignment, which is at most this. */
        bool is_lowered = (type_of(pass, signature)->flags & CGEN_LOWERED) != 0;
        call->result = legal_new_slot(pass, result, is_lowered ? PREFERRED_ALIGNMENT : 0);
        parts[call->part++] = call->result.image.address;
    } else {
        call->result = legal_in_pieces(pass, IR_VOID);
    }
}

static passed next_argument(const legalizer *pass, legal_call *call) {
    passed to = param_parts(type_of(pass, call->signature), call->abi, call->parts, call->param++,
                            call->part);
    call->part += to.count;
    return to;
}

void legal_call_argument(legalizer *pass, legal_call *call, const held *argument) {
    if (call->abi) {
        passed to = next_argument(pass, call);
        cut(pass, &to, argument);
    }
}

held legal_call_end(legalizer *pass, legal_call *call, ir_ref callee, uint32_t call_flags) {
    const ir_abi *abi = call->abi;
    if (!abi) {
        return call->result;
    }
    call_flags |= abi->is_direct ? 0 : IR_CALL_PARTS;
    ir_ref made =
        ir_call(pass->builder, call->signature, callee, call->parts, abi->param_count, call_flags);
    passed from = result_parts(pass, call->signature, abi);
    if (!from.values || from.declared.type == IR_VOID || ir_has_hidden_result(abi)) {
        return call->result;
    }
    if (abi->is_direct) {
        return legal_scalar_value(pass, from.declared.type, made);
    }
    for (uint32_t i = 0; i < from.count; i++) {
        from.values[i] = ir_emit(pass->builder, IR_RESULT, from.parts[i].type, made, i, 0);
    }
    return join(pass, &from);
}

ir_ref legal_call_scalars(legalizer *pass, ir_ref callee, ir_type_id result,
                          const ir_type_id *types, const ir_ref *pieces, uint32_t count) {
    ir_type_id signature = ir_signature_type(pass->context, result, types, count);
    const ir_abi *abi = ir_signature_abi(pass->context, signature);
    /* Lower-int has the words at hand, where cutting them out here would take shifts. */
    if (abi && ir_work_for_abi(abi) == IR_NEEDS_LOWER_INT) {
        return ir_call(pass->builder, signature, callee, pieces, count, 0);
    }
    legal_call call;
    legal_call_begin(pass, &call, signature);
    for (uint32_t i = 0; i < count; i++) {
        held argument = legal_scalar_value(pass, types[i], pieces[i]);
        legal_call_argument(pass, &call, &argument);
    }
    held value = legal_call_end(pass, &call, callee, 0);
    return legal_settle(pass, &value).pieces[0];
}

static ir_ref own_part(legalizer *pass, uint32_t index) {
    if (pass->param_parts[index] == 0) {
        ir_type_id type = pass->abi->params[index].type;
        pass->param_parts[index] = ir_emit(pass->builder, IR_PARAM, type, index, 0, 0);
    }
    return pass->param_parts[index];
}

/* Whether what a call passes by reference in part `index` fits where the function's own came. */
static bool has_room_for_reference(const legalizer *pass, const legal_call *call, uint32_t index) {
    const ir_abi *own = pass->abi;
    if (!own || index >= own->param_count || own->params[index].kind != IR_PART_REFERENCE) {
        return false;
    }
    const ir_member *taken = type_of(pass, pass->builder->signature)->members;
    const ir_member *given = type_of(pass, call->signature)->members;
    ir_member room = taken[own->params[index].param],
              wanted = given[call->abi->params[index].param];
    return type_of(pass, room.type)->size >= type_of(pass, wanted.type)->size &&
           declared_alignment(pass, room) >= declared_alignment(pass, wanted);
}

static const char *tail_call_fault(const legalizer *pass, const legal_call *call, ir_ref old) {
    const ir_abi *own = ir_signature_abi(pass->context, pass->builder->signature);
    if (!ir_is_in_tail_position(pass->context, pass->sweep.source, old) ||
        type_of(pass, pass->builder->signature)->element !=
            type_of(pass, call->signature)->element) {
        return "the function does not return its result at once";
    }
    for (uint32_t i = 0; i < call->abi->param_count; i++) {
        /* A sibling call may get the address of such a parameter as well. */
        if (call->abi->params[i].kind == IR_PART_REFERENCE &&
            (!(ir_call_flags(rewriter_old(&pass->sweep, old)) & IR_CALL_TAIL) ||
             !has_room_for_reference(pass, call, i))) {
            return "an argument is passed by reference, and the caller was not given one like it "
                   "in the same place";
        }
    }
    return ir_tail_call_fault(own, call->abi);
}

/* Moves the copies that a tail call passes by reference from the frame to where the function's own
 * parameters are. What is still to be copied to the stack may lie there, and is taken out first. */
static void move_references(legalizer *pass, const legal_call *call) {
    const ir_abi *abi = call->abi;
    const uint32_t flags = ir_aligned(1);
    uint32_t first = 0;
    while (first < abi->param_count && abi->params[first].kind != IR_PART_REFERENCE) {
        first++;
    }
    for (uint32_t i = 0; first < abi->param_count && i < abi->param_count; i++) {
        if (abi->params[i].kind == IR_PART_COPY) {
            ir_ref slot = ir_slot(pass->builder, abi->params[i].size, 1);
            legal_copy_bytes(pass, IR_MEMCPY, (place){slot, flags}, (place){call->parts[i], flags},
                             abi->params[i].size);
            call->parts[i] = slot;
        }
    }
    for (uint32_t i = first; i < abi->param_count; i++) {
        if (abi->params[i].kind == IR_PART_REFERENCE) {
            ir_type_id type = type_of(pass, call->signature)->members[abi->params[i].param].type;
            legal_copy_bytes(pass, IR_MEMCPY, (place){own_part(pass, i), flags},
                             (place){call->parts[i], flags}, type_of(pass, type)->size);
            call->parts[i] = own_part(pass, i);
        }
    }
}

/* The callee's result parts are the function's own, so they are returned as they come. */
static void end_tail_call(legalizer *pass, const legal_call *call, ir_ref old) {
    const ir_instruction *instruction = rewriter_old(&pass->sweep, old);
    const ir_abi *abi = call->abi;
    passed from = result_parts(pass, call->signature, abi);
    if (ir_has_hidden_result(abi)) {
        call->parts[0] = own_part(pass, 0);
    }
    move_references(pass, call);
    ir_ref made = ir_call(
        pass->builder, call->signature, rewriter_value(&pass->sweep, instruction->a), call->parts,
        abi->param_count, ir_call_flags(instruction) | (abi->is_direct ? 0 : IR_CALL_PARTS));
    uint32_t count = !from.values ? 0
                     : pass->abi  ? pass->abi->result_count
                                  : from.declared.type != IR_VOID;
    for (uint32_t i = 0; i < count; i++) {
        from.values[i] = abi->is_direct
                             ? made
                             : ir_emit(pass->builder, IR_RESULT, from.parts[i].type, made, i, 0);
    }
    rewriter_terminate(&pass->sweep, IR_RETURN, 0, ir_emit_list(pass->builder, from.values, count),
                       0);
    pass->ended_return = old + 1;
}

void legal_visit_call(legalizer *pass, ir_ref old) {
    const ir_instruction *instruction = rewriter_old(&pass->sweep, old);
    ir_span arguments = ir_list(pass->sweep.source, instruction);
    uint32_t flags = ir_call_flags(instruction);
    legal_call call;
    legal_call_begin(pass, &call, ir_call_signature(instruction));
    for (uint32_t i = 0; call.abi && i < arguments.count; i++) {
        passed to = next_argument(pass, &call);
        if (is_own_part(pass, &to)) {
            to.values[0] = rewriter_value(&pass->sweep, arguments.items[i]);
        } else {
            held argument = legal_hold(pass, arguments.items[i]);
            cut(pass, &to, &argument);
        }
    }
    if ((flags & IR_CALL_TAIL_FLAGS) && call.abi) {
        const char *fault = tail_call_fault(pass, &call, old);
        if (!fault) {
            end_tail_call(pass, &call, old);
            return;
        }
        if (flags & IR_CALL_TAIL) {
            ir_refuse_tail_call(pass->builder->module, pass->sweep.source, old, fault);
        }
    }
    ir_ref callee = rewriter_value(&pass->sweep, instruction->a);
    held result = legal_call_end(pass, &call, callee, flags & ~(uint32_t)IR_CALL_TAIL_FLAGS);
    if (pass->sweep.source->use_counts[old] != 0) {
        legal_define(pass, old, &result);
    }
}

void legal_visit_param(legalizer *pass, ir_ref old) {
    uint32_t param = rewriter_old(&pass->sweep, old)->a;
    uint32_t first = ir_first_part(pass->abi, param);
    passed from = param_parts(type_of(pass, pass->builder->signature), pass->abi, pass->param_parts,
                              param, first);
    for (uint32_t i = 0; i < from.count; i++) {
        own_part(pass, first + i);
    }
    if (is_own_part(pass, &from)) {
        rewriter_set(&pass->sweep, old, from.values[0]);
        return;
    }
    held value = join(pass, &from);
    legal_define(pass, old, &value);
}

void legal_visit_return(legalizer *pass, ir_ref old) {
    ir_span returned = ir_list(pass->sweep.source, rewriter_old(&pass->sweep, old));
    passed to = result_parts(pass, pass->builder->signature, pass->abi);
    if (!to.values) {
        return;
    }
    held value = legal_hold(pass, returned.count ? returned.items[0] : 0);
    if (ir_has_hidden_result(pass->abi)) {
        place result = {own_part(pass, 0), ir_aligned(declared_alignment(pass, to.declared))};
        store_declared(pass, result, to.declared.type, &value);
    }
    if (to.count > 0 && to.parts[0].kind == IR_PART_RESULT) {
        to.values[0] = own_part(pass, 0);
    } else {
        cut(pass, &to, &value);
    }
    uint32_t list = ir_emit_list(pass->builder, to.values, to.count);
    rewriter_terminate(&pass->sweep, IR_RETURN, 0, list, 0);
}

void legal_visit_va_arg(legalizer *pass, ir_ref old) {
    const ir_instruction *instruction = rewriter_old(&pass->sweep, old);
    ir_ref list = rewriter_value(&pass->sweep, instruction->a);
    ir_ref address = pass->target->convention->next_argument(pass->builder, instruction->c, list);
    /* Conventions align arguments to a word at least, but not all of them further. */
    uint32_t alignment =
        min_u32(type_of(pass, instruction->c)->alignment, pass->target->layout.pointer_size);
    place argument = {address, ir_aligned(alignment)};
    held value = legal_in_memory(pass, instruction->type, argument, HELD_BORROWED);
    legal_define(pass, old, &value);
}
