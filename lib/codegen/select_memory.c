/* Shared selection of addresses, slots, loads, stores and block copies. */
#include "codegen/select_internal.h"

enum {
    SMALL_SLOT_SIZE = 32,
    COPY_BATCH = 2, /* loads in a row, then their stores, which some machines make pairs */
    MAX_MOVE_STEPS = 4,
    MAX_BLOCK_STEPS = 16,
    MAX_FOLDED_OFFSET = 1 << 28
};

int32_t select_local(selector *select, uint32_t size, uint32_t alignment) {
    frame *shape = &select->output.frame;
    shape->locals_alignment = max_u32(shape->locals_alignment, alignment);
    return area_take(&shape->locals_size, size, alignment, select->registers->areas_grow_down);
}

static void place_slots_of_size(selector *select, bool are_small) {
    uint32_t stack_alignment = select->registers->stack_alignment;
    for (ir_ref leaf = 1; leaf < ir_leaf_count(select->function); leaf++) {
        const ir_instruction *slot = select_at(select, leaf);
        if (slot->opcode == IR_SLOT && (slot->a <= SMALL_SLOT_SIZE) == are_small &&
            select->function->use_counts[leaf]) {
            uint32_t alignment = min_u32(slot->b, stack_alignment);
            uint32_t size = min_u32(max_u32(slot->a, 1), MAX_FRAME_SIZE) + (slot->b - alignment);
            select->slot_offsets[leaf] = select_local(select, size, alignment);
        }
    }
}

/* Small slots go first, where short offsets reach them. */
bool select_place_slots(selector *select) {
    select->slot_offsets =
        ARENA_ARRAY(&select->context->scratch, int32_t, ir_leaf_count(select->function));
    if (!select->slot_offsets) {
        return false;
    }
    place_slots_of_size(select, true);
    place_slots_of_size(select, false);
    select->slots_size = select->output.frame.locals_size;
    return true;
}

void select_aligned_slots(selector *select) {
    for (ir_ref leaf = 1; leaf < ir_leaf_count(select->function); leaf++) {
        const ir_instruction *slot = select_at(select, leaf);
        if (slot->opcode == IR_SLOT && select->output.traits.items[leaf]) {
            select->output.frame.is_exposed = true;
            uint32_t slack = slot->b - select->registers->stack_alignment;
            address top = {.base_kind = AREA_LOCALS,
                           .offset = select->slot_offsets[leaf] + (int32_t)slack};
            vreg unaligned = select_temporary(select, IR_POINTER);
            select->machine->load_address(select, unaligned, &top);
            select->machine->operate(select, IR_AND, leaf, unaligned, -(int64_t)slot->b);
        }
    }
}

/* The bound leaves room to add any frame offset without overflow. */
static inline bool take_offset(address *place, int32_t offset) {
    int64_t sum = (int64_t)place->offset + offset;
    if (sum <= -MAX_FOLDED_OFFSET || sum >= MAX_FOLDED_OFFSET) {
        return false;
    }
    place->offset = (int32_t)sum;
    return true;
}

static inline ir_ref take_offsets(const selector *select, ir_ref pointer, address *place) {
    const ir_instruction *instruction = select_at(select, pointer);
    return instruction->opcode == IR_PTR_OFFSET && take_offset(place, (int32_t)instruction->b)
               ? instruction->a
               : pointer;
}

static ALWAYS_INLINE void take_base(selector *select, ir_ref pointer, address *place) {
    const machine *target = select->machine;
    const ir_instruction *base = select_at(select, pointer);
    if (base->opcode == IR_SLOT && select_slot_is_direct(select, base)) {
        place->base_kind = AREA_LOCALS;
        place->offset += select->slot_offsets[pointer];
        select->uses_locals = true;
    } else if (base->opcode == IR_SYMBOL && !place->index && target->addresses_symbol &&
               target->addresses_symbol(select, base->a, (int32_t)base->b) &&
               take_offset(place, (int32_t)base->b)) {
        place->base_kind = BASE_SYMBOL;
        place->base = base->a;
    } else {
        place->base = select_use(select, pointer);
    }
}

void select_indexed(selector *select, const ir_instruction *indexed, address *place) {
    uint32_t shift = min_u32(lowest_bit(indexed->c), highest_bit(select->machine->index_scales));
    uint32_t factor = indexed->c >> shift;
    place->shift = (uint8_t)shift;
    place->index = factor == 1 ? select_use(select, indexed->b)
                               : select->machine->scale_index(select, indexed->b, factor);
    take_base(select, take_offsets(select, indexed->a, place), place);
}

/* An index from another block would keep two registers alive in the place of one. */
static bool can_index(const selector *select, ir_ref pointer) {
    uint32_t scale = select_at(select, pointer)->c;
    return is_power_of_two(scale) && (select->machine->index_scales & scale)
               ? pointer >= select->block_first
               : select->machine->scale_index && select_can_fuse(select, pointer);
}

void select_address(selector *select, ir_ref pointer, address *place) {
    *place = (address){.base_kind = BASE_REGISTER};
    pointer = take_offsets(select, pointer, place);
    if (select_at(select, pointer)->opcode == IR_PTR_INDEX && can_index(select, pointer)) {
        select_indexed(select, select_at(select, pointer), place);
    } else {
        take_base(select, pointer, place);
    }
}

void select_slot(selector *select, const ir_instruction *instruction, vreg result) {
    address place = {.base_kind = AREA_LOCALS,
                     .offset = select->slot_offsets[instruction - select->instructions]};
    select->uses_locals = true;
    select->machine->load_address(select, result, &place);
}

void select_ptr_offset(selector *select, const ir_instruction *instruction, vreg result) {
    address place = {0};
    if (!take_offset(&place, (int32_t)instruction->b)) {
        select->machine->operate(select, IR_ADD, result, select_use(select, instruction->a),
                                 (int32_t)instruction->b);
        return;
    }
    select_address(select, select->current, &place);
    select->machine->load_address(select, result, &place);
}

void select_load(selector *select, const ir_instruction *instruction, vreg result) {
    address place;
    select_address(select, instruction->a, &place);
    if (LIKELY(instruction->type != IR_U1 && result)) {
        select->machine->load(select, instruction->type, result, &place);
        return;
    }
    ir_type_id type = instruction->type == IR_U1 ? IR_U8 : instruction->type;
    vreg loaded = select_temporary(select, type);
    select->machine->load(select, type, loaded, &place);
    if (result) {
        select->machine->operate(select, IR_AND, result, loaded, 1);
    }
}

void select_store(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    ir_type_id type = select_at(select, instruction->b)->type;
    vreg value = type == IR_U1 ? select_extended(select, instruction->b, instruction->c & IR_SIGNED)
                               : select_low_bits(select, instruction->b);
    address place;
    select_address(select, instruction->a, &place);
    select->machine->store(select, type == IR_U1 ? IR_U8 : type, value, &place);
}

/* The accesses that cover a block of memory. */
typedef struct block_plan {
    uint32_t count;
    struct {
        uint8_t type;
        int32_t offset;
    } steps[MAX_BLOCK_STEPS];
} block_plan;

static ir_type_id integer_of_size(uint64_t size) {
    return IR_U8 + lowest_bit(size);
}

/* False if it takes more than `most` accesses of at most the type `widest`. */
static bool plan_block(const selector *select, uint64_t size, uint32_t alignment, ir_type_id widest,
                       uint32_t most, block_plan *plan) {
    bool is_free = select->context->target.has_unaligned_access;
    uint32_t word_size = select_bits(select, select->word) / 8;
    uint32_t step = select_bits(select, widest) / 8;
    step = is_free ? step : min_u32(step, alignment);
    plan->count = 0;
    for (uint64_t done = 0; done < size; done += step) {
        uint64_t left = size - done;
        /* Where any address will do, one access that overlaps the last replaces several short ones.
         */
        while (step > left && (!is_free || step > size || step / 2 >= left)) {
            step /= 2;
        }
        if (plan->count == min_u32(most, MAX_BLOCK_STEPS)) {
            return false;
        }
        plan->steps[plan->count].type =
            (uint8_t)(step > word_size ? widest : integer_of_size(step));
        plan->steps[plan->count++].offset = (int32_t)(step > left ? size - step : done);
    }
    return true;
}

static ir_type_id widest_type(const selector *select) {
    return select->machine->block_type ? select->machine->block_type : select->word;
}

static address displaced(const address *place, int32_t offset) {
    address moved = *place;
    moved.offset += offset;
    return moved;
}

/* Loading all before storing any makes overlapping ranges safe. */
static void copy_by_plan(selector *select, const block_plan *plan, const address *destination,
                         const address *source, uint32_t batch) {
    vreg values[MAX_BLOCK_STEPS];
    for (uint32_t first = 0; first < plan->count; first += batch) {
        uint32_t end = min_u32(first + batch, plan->count);
        for (uint32_t i = first; i < end; i++) {
            address from = displaced(source, plan->steps[i].offset);
            values[i] = select_temporary(select, plan->steps[i].type);
            select->machine->load(select, plan->steps[i].type, values[i], &from);
        }
        for (uint32_t i = first; i < end; i++) {
            address to = displaced(destination, plan->steps[i].offset);
            select->machine->store(select, plan->steps[i].type, values[i], &to);
        }
    }
}

void select_copy(selector *select, const address *destination, const address *source, uint32_t size,
                 uint32_t alignment) {
    block_plan plan;
    if (plan_block(select, size, alignment, widest_type(select), select->machine->max_block_steps,
                   &plan)) {
        copy_by_plan(select, &plan, destination, source, COPY_BATCH);
        return;
    }
    vreg to = select_temporary(select, IR_POINTER);
    vreg from = select_temporary(select, IR_POINTER);
    vreg count = select_temporary(select, select->word);
    select->machine->load_address(select, to, destination);
    select->machine->load_address(select, from, source);
    select->machine->constant(select, select->word, count, size);
    select_memory_call(select, IR_MEMCPY, to, from, count);
}

static bool fill_inline(selector *select, const ir_instruction *instruction, ir_ref byte,
                        uint64_t size) {
    const ir_instruction *constant = select_at(select, byte);
    block_plan plan;
    if (constant->opcode != IR_CONST ||
        !plan_block(select, size, ir_access_alignment(instruction->c),
                    constant->a ? select->word : widest_type(select),
                    select->machine->max_block_steps, &plan)) {
        return false;
    }
    address place;
    select_address(select, instruction->a, &place);
    uint64_t pattern = constant->a * UINT64_C(0x0101010101010101);
    vreg value = 0;
    for (uint32_t i = 0; i < plan.count; i++) {
        ir_type_id type = plan.steps[i].type;
        /* Steps only shrink, so one integer serves all the integer steps. */
        if (i == 0 || (plan.steps[i - 1].type > IR_POINTER && type < IR_POINTER)) {
            value = select_temporary(select, type);
            select->machine->constant(select, type, value,
                                      pattern & low_mask(min_u32(select_bits(select, type), 64)));
        }
        address to = displaced(&place, plan.steps[i].offset);
        select->machine->store(select, type, value, &to);
    }
    return true;
}

static bool copy_inline(selector *select, const ir_instruction *instruction, ir_ref source,
                        uint64_t size) {
    bool may_overlap = instruction->opcode == IR_MEMMOVE;
    block_plan plan;
    if (!plan_block(select, size, ir_access_alignment(instruction->c), widest_type(select),
                    may_overlap ? MAX_MOVE_STEPS : select->machine->max_block_steps, &plan)) {
        return false;
    }
    address to;
    address from;
    select_address(select, instruction->a, &to);
    select_address(select, source, &from);
    copy_by_plan(select, &plan, &to, &from, may_overlap ? MAX_MOVE_STEPS : COPY_BATCH);
    return true;
}

void select_block_memory(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    ir_span list = ir_list(select->function, instruction);
    const ir_instruction *size = select_at(select, list.items[1]);
    bool is_fill = instruction->opcode == IR_MEMSET;
    if (size->opcode == IR_CONST &&
        (is_fill ? fill_inline : copy_inline)(select, instruction, list.items[0],
                                              ir_constant_bits(size))) {
        return;
    }
    vreg destination = select_use(select, instruction->a);
    vreg source = select_extended(select, list.items[0], false);
    vreg count = select_use(select, list.items[1]);
    select_memory_call(select, instruction->opcode, destination, source, count);
}

int32_t select_saved_arguments(selector *select, uint32_t size) {
    frame *shape = &select->output.frame;
    if (!shape->saves_arguments) {
        shape->saves_arguments = true;
        shape->saved_arguments = select_local(select, size, FRAME_ALIGNMENT);
    }
    return shape->saved_arguments;
}

vreg select_frame_address(selector *select, frame_area area, int32_t offset) {
    vreg pointer = select_temporary(select, IR_POINTER);
    select->machine->load_address(select, pointer,
                                  &(address){.base_kind = (uint8_t)area, .offset = offset});
    return pointer;
}

void select_thread_call(selector *select, uint32_t form, uint32_t symbol, vreg result,
                        uint32_t fixed) {
    select_fixed(select, result, OPERAND_RESULT, fixed);
    record *item = select_listed(select, form, IR_POINTER, 0);
    item->flags |= RECORD_CALL;
    item->target = symbol;
    item->immediate = (int32_t)ir_helper_symbol(select->module, "__tls_get_addr");
    select->output.frame.has_calls = true;
}
