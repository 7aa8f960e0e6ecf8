/* Places, which are read and written as any type and may overlap; cells, which hold one type; and
 * the statements on them. */
#include "fuzz/generator.h"

enum {
    TAG_TABLE = 1,
    TAG_GLOBAL,
    TAG_THREAD_LOCAL,
    TAG_SLOT,
    SLOT_TAGS = 3,
    MAX_STEPS = 127,
    MEMBER_SIZE = 16
};

/* Where an access goes. */
typedef struct spot {
    cgen_value pointer;
    uint32_t alignment, tag;
    uint32_t member; /* an alias tag: which MEMBER_SIZE bytes of its object hold all of it, or 0 */
} spot;

static bool may_write(const generator *g) {
    return g->own->reach == REACH_WRITES;
}

static cgen_value word(const generator *g, uint32_t number) {
    return cgen_const_uint(g->b, cgen_usize(g->context), number);
}

static uint64_t maybe_volatile(generator *g) {
    return one_in(g, 4) && g->features & HAS_VOLATILES && may_write(g) ? CGEN_VOLATILE : 0;
}

static item data_place(generator *g, cgen_symbol data, uint32_t size, uint32_t tag) {
    return (item){.kind = ITEM_PLACE,
                  .value = cgen_address(g->b, data),
                  .size = size,
                  .alignment = 16,
                  .tag = tag,
                  .is_writable = tag != TAG_TABLE && may_write(g),
                  .is_lasting = true};
}

void add_outer_places(generator *g) {
    add_item(g, data_place(g, g->table, TABLE_SIZE, TAG_TABLE));
    if (g->own->reach != REACH_NOTHING) {
        add_item(g, data_place(g, g->world->global, OBJECT_SIZE, TAG_GLOBAL));
    }
}

/* Sets every byte of a new place. */
static void fill(generator *g, const item *place) {
    uint32_t kind = pick(g, 4);
    const item *source = find_item(g, (item){.kind = ITEM_PLACE, .size = place->size});
    if (kind < 2 && source) {
        cgen_memcpy(g->b, place->value, source->value, word(g, place->size),
                    cgen_align(min_u32(place->alignment, source->alignment)));
        return;
    }
    uint32_t size = min_u32(place->alignment, 8);
    if (kind == 2 && place->size % size == 0 && place->size / size <= 4) {
        cgen_type type = cgen_uint(g->context, 8 * size);
        for (uint32_t offset = 0; offset < place->size; offset += size) {
            cgen_value pointer = cgen_ptr_offset(g->b, place->value, offset);
            cgen_store(g->b, type, pointer, constant(g, type), cgen_align(size));
        }
        return;
    }
    cgen_memset(g->b, place->value, constant(g, cgen_uint(g->context, 8)), word(g, place->size), 0);
}

item new_slot(generator *g, uint32_t size, uint32_t alignment) {
    item place = {.kind = ITEM_PLACE,
                  .size = size,
                  .alignment = alignment,
                  .tag = TAG_SLOT + pick(g, SLOT_TAGS),
                  .is_writable = true,
                  .is_lasting = true};
    place.value = cgen_slot_bytes(g->b, size, cgen_align(alignment));
    fill(g, &place);
    return place;
}

static item find_place(generator *g, item like) {
    like.kind = ITEM_PLACE;
    const item *found = find_item(g, like);
    return found ? *found : new_slot(g, like.size, max_u32(like.alignment, 8));
}

/* `size` bytes of the place, at a multiple of `step`. */
static spot spot_in(generator *g, const item *place, uint32_t size, uint32_t step) {
    uint32_t steps = min_u32((place->size - size) / step, MAX_STEPS);
    /* Accesses meet more often near the start. */
    uint32_t first = pick(g, 1 + (one_in(g, 2) ? steps : min_u32(steps, 2))), offset = first * step;
    spot found = {.alignment = min_u32(place->alignment, step), .tag = place->tag};
    bool is_in_loop = g->turns > 1;
    if (!one_in(g, is_in_loop ? 2 : 5)) {
        bool is_one_member = offset / MEMBER_SIZE == (offset + size - 1) / MEMBER_SIZE;
        found.member = place->tag && is_one_member ? 1 + offset / MEMBER_SIZE : 0;
        found.pointer = cgen_ptr_offset(g->b, place->value, offset);
        return found;
    }
    uint32_t stride = one_in(g, 3) ? 1 + pick(g, 3) : 1, before = one_in(g, 2) ? offset : 0;
    cgen_value index = bounded(g, cgen_usize(g->context), (steps - first) / stride);
    cgen_value base = cgen_ptr_offset(g->b, place->value, before);
    found.pointer = cgen_ptr_offset(
        g->b, cgen_ptr_index(g->b, base, index, (uint64_t)step * stride), offset - before);
    return found;
}

static spot spot_for(generator *g, uint32_t size, uint32_t step, bool writes) {
    item place = find_place(g, (item){.size = size, .is_writable = writes});
    return spot_in(g, &place, size, step);
}

cgen_value window(generator *g) {
    part own = part_begin(g);
    cgen_value made = cgen_address(g->b, may_write(g) ? g->world->global : g->table);
    if (own.is_kept) {
        item place = find_place(g, (item){.size = WINDOW_SIZE,
                                          .alignment = WINDOW_ALIGNMENT,
                                          .is_writable = may_write(g),
                                          .is_lasting = true});
        made = spot_in(g, &place, WINDOW_SIZE, WINDOW_ALIGNMENT).pointer;
        uint32_t kind = pick(g, 12);
        if (kind == 0) {
            made = cgen_convert(g->b, CGEN_OP_PTR_TO_INT, cgen_usize(g->context), made, 0);
            made = cgen_convert(g->b, CGEN_OP_INT_TO_PTR, cgen_ptr(g->context), made, 0);
        } else if (kind < 3) {
            cgen_value test = condition(g);
            made = cgen_select(g->b, test, made, window(g));
        }
    }
    part_end(g, own);
    return made;
}

/* Chooses where to access a `type`, and gives the flags that are true there. */
static uint64_t plan_access(generator *g, cgen_type type, bool writes, cgen_value *pointer) {
    uint32_t size = size_of(g, type), step = (uint32_t)cgen_type_alignment(g->context, type);
    uint64_t flags = maybe_volatile(g);
    if (is_integer(g, type) && one_in(g, 6)) {
        flags |= CGEN_EXACT_BYTES;
        size = (bits_of(g, type) + 7) / 8;
    }
    spot found = spot_for(g, size, one_in(g, 8) ? 1U << pick(g, 3) : step, writes);
    *pointer = found.pointer;
    flags |= one_in(g, 2) ? cgen_alias_tags(found.tag, found.member) : 0;
    return flags | cgen_align(found.alignment);
}

cgen_value random_load(generator *g, cgen_type type) {
    cgen_value pointer;
    if (is_integer(g, type) && one_in(g, 8)) {
        cgen_type host = pick_integer_type(g);
        if (bits_of(g, host) >= bits_of(g, type)) {
            uint64_t flags = plan_access(g, host, false, &pointer);
            uint32_t offset = pick(g, bits_of(g, host) - bits_of(g, type) + 1);
            return cgen_load_bits(g->b, type, host, pointer, offset, flags);
        }
    }
    type = is_integer(g, type) && one_in(g, 2) ? cgen_int(g->context, bits_of(g, type)) : type;
    uint64_t flags = plan_access(g, type, false, &pointer);
    return cgen_load(g->b, type, pointer, flags);
}

cgen_value load_in_pieces(generator *g, cgen_type type) {
    uint32_t size = 1 + one_in(g, 4), count = 2U << pick(g, 3);
    count = max_u32(min_u32(count, bits_of(g, type) / 8 / size), 1);
    cgen_value base = spot_for(g, size * (count + 1), 1, false).pointer;
    cgen_value whole = cgen_const_zero(g->b, type);
    bool is_swapped = one_in(g, 2);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t offset = size * ((is_swapped ? count - 1 - i : i) + one_in(g, 16));
        cgen_value piece = cgen_load(g->b, cgen_uint(g->context, 8 * size),
                                     cgen_ptr_offset(g->b, base, offset), cgen_align(1));
        piece = with_number(g, CGEN_OP_SHL, resized(g, piece, type, one_in(g, 16)),
                            UINT64_C(8) * size * i, 0);
        whole = cgen_binary(g->b, CGEN_OP_OR, whole, piece, 0);
    }
    return whole;
}

void make_store(generator *g, uint32_t room) {
    (void)room;
    cgen_type type = pick_type(g);
    type = fills_its_bytes(g, type) && !one_in(g, 4) ? type : new_integer_type(g);
    cgen_value value = exact_expression(g, type, pick(g, 3)), pointer;
    cgen_type host = pick_integer_type(g);
    if (is_integer(g, type) && bits_of(g, host) > bits_of(g, type) && one_in(g, 3)) {
        uint64_t flags = plan_access(g, host, true, &pointer);
        cgen_store_bits(g->b, host, pointer, pick(g, bits_of(g, host) - bits_of(g, type) + 1),
                        value, flags);
        return;
    }
    uint64_t flags = plan_access(g, type, true, &pointer);
    cgen_store(g->b, type, pointer, value, flags);
}

/* Two accesses through one pointer, with other statements between them. */
void make_update(generator *g, uint32_t room) {
    static const cgen_op ops[] = {CGEN_OP_ADD, CGEN_OP_SUB, CGEN_OP_AND, CGEN_OP_OR, CGEN_OP_XOR};
    cgen_type type = pick_integer_type(g);
    cgen_value pointer;
    uint64_t flags = plan_access(g, type, true, &pointer);
    cgen_value first = one_in(g, 3) ? expression(g, type, 0) : (cgen_value){0};
    if (first.id) {
        cgen_store(g->b, type, pointer, first, flags);
    } else {
        first = cgen_load(g->b, type, pointer, flags);
    }
    statements(g, one_in(g, 2) ? room : 0);
    uint32_t kind = pick(g, COUNT_OF(ops) + 3);
    if (kind > COUNT_OF(ops)) {
        observe(g, cgen_load(g->b, type, pointer, flags));
        return;
    }
    cgen_value next = kind == COUNT_OF(ops)
                          ? first
                          : cgen_binary(g->b, ops[kind], first, expression(g, type, 1), 0);
    cgen_store(g->b, type, pointer, next, flags);
    publish(g, type, one_in(g, 2) ? first : next);
}

static cgen_value element_at(generator *g, const item *counter, uint32_t size, bool writes) {
    cgen_value base = spot_for(g, (counter->size + 1) * size, size, writes).pointer;
    cgen_value index = with_number(g, CGEN_OP_SUB, counter->value, counter->lowest, counter->flags);
    return cgen_ptr_index(g->b, base, resized(g, index, cgen_usize(g->context), one_in(g, 2)),
                          size);
}

void move_element(generator *g, const item *counter) {
    uint32_t size = 1U << pick(g, counter->size < 8 ? 4 : 1), kind = pick(g, 4);
    cgen_type type = cgen_uint(g->context, 8 * size);
    cgen_value value =
        kind < 2    ? cgen_load(g->b, type, element_at(g, counter, size, false), cgen_align(1))
        : kind == 2 ? cgen_const_int(g->b, type, -(int64_t)pick(g, 2))
                    : expression(g, type, 0);
    cgen_store(g->b, type, element_at(g, counter, size, true), value, cgen_align(1));
}

void make_block_access(generator *g, uint32_t room) {
    (void)room;
    uint32_t size = one_in(g, 2) ? 1U << pick(g, 6) : pick(g, OBJECT_SIZE + 1);
    uint32_t step = 1U << pick(g, 4);
    spot to = spot_for(g, size, step, true);
    cgen_value count = one_in(g, 4) ? bounded(g, cgen_usize(g->context), size) : word(g, size);
    uint64_t flags = maybe_volatile(g);
    if (one_in(g, 3)) {
        cgen_type byte = cgen_uint(g->context, 8);
        cgen_memset(g->b, to.pointer, one_in(g, 2) ? constant(g, byte) : expression(g, byte, 1),
                    count, flags | cgen_align(to.alignment));
        return;
    }
    spot from = spot_for(g, size, step, false);
    bool are_apart = from.tag == TAG_TABLE || (to.tag && from.tag && to.tag != from.tag);
    (are_apart ? cgen_memcpy
               : cgen_memmove)(g->b, to.pointer, from.pointer, count,
                               flags | cgen_align(min_u32(to.alignment, from.alignment)));
}

static cgen_ordering ordering_besides(generator *g, cgen_ordering one, cgen_ordering other) {
    cgen_ordering ordering = CGEN_RELAXED + pick(g, CGEN_SEQ_CST + 1 - CGEN_RELAXED);
    return ordering == one || ordering == other ? CGEN_SEQ_CST : ordering;
}

static cgen_rmw pick_rmw(generator *g, cgen_type type) {
    if (is_integer(g, type)) {
        return pick(g, one_in(g, 2) ? CGEN_RMW_XOR + 1 : CGEN_RMW_FADD);
    }
    return kind_of(g, type) == CGEN_KIND_FLOAT && !one_in(g, 6)
               ? CGEN_RMW_FADD + pick(g, CGEN_RMW_FMINIMUM_NUMBER + 1 - CGEN_RMW_FADD)
               : CGEN_RMW_XCHG;
}

/* Gives the old value, if there is one. */
static cgen_value access_atomically(generator *g, cgen_type type, cgen_value pointer) {
    uint64_t flags = maybe_volatile(g);
    flags |= one_in(g, 8) ? CGEN_SINGLE_THREAD : 0;
    uint32_t kind = pick(g, 6);
    if (kind == 0) {
        return cgen_atomic_load(g->b, type, pointer,
                                ordering_besides(g, CGEN_RELEASE, CGEN_ACQ_REL), flags);
    }
    cgen_value operand = one_in(g, 3) ? constant(g, type) : exact_expression(g, type, 1);
    cgen_ordering ordering = ordering_besides(g, 0, 0);
    if (kind == 1) {
        cgen_atomic_store(g->b, type, pointer, operand,
                          ordering_besides(g, CGEN_ACQUIRE, CGEN_ACQ_REL), flags);
        return (cgen_value){0};
    }
    if (kind > 2) {
        return cgen_atomicrmw(g->b, pick_rmw(g, type), type, pointer, operand, ordering, flags);
    }
    cgen_value expected =
        one_in(g, 2) ? cgen_load(g->b, type, pointer, 0) : exact_expression(g, type, 0);
    cgen_value succeeded;
    cgen_value old =
        cgen_cmpxchg(g->b, type, pointer, expected, operand, ordering,
                     ordering_besides(g, CGEN_RELEASE, CGEN_ACQ_REL), &succeeded, flags);
    publish(g, cgen_bool(g->context), succeeded);
    return old;
}

static void store_again(generator *g, cgen_type type, cgen_value pointer) {
    cgen_store(g->b, type, pointer, settled(g, cgen_load(g->b, type, pointer, 0)), 0);
}

void make_atomic(generator *g, uint32_t room) {
    if (!(g->features & HAS_ATOMICS) || !may_write(g)) {
        make_update(g, room);
        return;
    }
    if (one_in(g, 8)) {
        cgen_fence(g->b, ordering_besides(g, CGEN_RELAXED, 0), 0);
        return;
    }
    cgen_type type = pick_type(g);
    uint32_t size = size_of(g, type);
    if ((has_members(g, type) && kind_of(g, type) < CGEN_KIND_PACKED_STRUCT) ||
        !takes_any_bytes(g, type) || size > g->world->widest_atomic || !is_power_of_two(size)) {
        size = 1U << pick(g, highest_bit(g->world->widest_atomic) + 1);
        type = cgen_uint(g->context, 8 * size);
    }
    /* A target may access the whole word, which the simulated ones take to be out of bounds. */
    uint32_t whole = max_u32(size, 4);
    item place = find_place(g, (item){.size = whole, .alignment = whole, .is_writable = true});
    place.size -= place.size % whole;
    cgen_value pointer = spot_in(g, &place, size, size).pointer;
    /* Spare bits that were wrong may or may not be put right. */
    bool has_spare_bits = bits_of(g, type) != 8 * size, starts_clean = one_in(g, 2);
    if (has_spare_bits && starts_clean) {
        store_again(g, type, pointer);
    }
    cgen_value old = access_atomically(g, type, pointer);
    if ((has_spare_bits && !starts_clean) || kind_of(g, type) == CGEN_KIND_FLOAT) {
        store_again(g, type, pointer);
    }
    if (old.id) {
        publish(g, type, old);
    }
}

void observe_place(generator *g, const item *place) {
    uint32_t size = min_u32(1U << highest_bit(place->size), 4);
    for (uint32_t left = 1 + pick(g, 3); left; left--) {
        spot found = spot_in(g, place, size, size);
        observe(g, cgen_load(g->b, cgen_uint(g->context, 8 * size), found.pointer,
                             cgen_align(found.alignment)));
    }
}

void make_slot(generator *g, uint32_t room) {
    static const uint32_t sizes[] = {4, 8, 8, 12, 16, 16, 24, 32, 40, 64, 64, 300, 5000};
    if (one_in(g, 10) && g->own->reach != REACH_NOTHING) {
        add_item(g, data_place(g, g->world->thread_local, OBJECT_SIZE, TAG_THREAD_LOCAL));
        return;
    }
    if (one_in(g, 6) && g->is_entry && g->turns == 1 && g->allocations < MAX_ALLOCATIONS) {
        item place = data_place(g, g->world->global, OBJECT_SIZE, 0);
        place.value =
            cgen_call(g->b, g->world->allocate, (cgen_value[]){word(g, g->allocations++)}, 1, 0);
        fill(g, &place);
        add_item(g, place);
        return;
    }
    uint32_t size = sizes[pick(g, COUNT_OF(sizes) - (g->turns > 1))];
    item place = new_slot(g, size, one_in(g, 6) ? 1U << pick(g, 8) : 8);
    add_item(g, place);
    statements(g, room);
    observe_place(g, &place);
}

void make_alloca(generator *g, uint32_t room) {
    if (!(g->features & HAS_FRAME_TRICKS)) {
        make_slot(g, room);
        return;
    }
    uint32_t scope = g->item_count;
    cgen_value mark = one_in(g, 3) && g->turns == 1 ? (cgen_value){0} : cgen_stack_save(g->b);
    item place = {.kind = ITEM_PLACE,
                  .size = 1 + pick(g, OBJECT_SIZE),
                  .is_writable = true,
                  .is_lasting = !mark.id && !g->stack_marks};
    place.alignment = 1U << pick(g, 8);
    cgen_value size =
        with_number(g, CGEN_OP_ADD, bounded(g, cgen_usize(g->context), 100), place.size, 0);
    place.value = cgen_alloca(g->b, size, cgen_align(place.alignment));
    fill(g, &place);
    add_item(g, place);
    g->stack_marks += mark.id != 0;
    statements(g, room);
    g->stack_marks -= mark.id != 0;
    observe_place(g, &place);
    if (mark.id) {
        cgen_stack_restore(g->b, mark);
        g->item_count = scope;
    }
}

/* What can be known of addresses: whether they are equal, their alignment, and their distance. */
void make_address_test(generator *g, uint32_t room) {
    (void)room;
    cgen_type usize = cgen_usize(g->context);
    item place = find_place(g, (item){.size = 1});
    cgen_value inner = spot_in(g, &place, 1, 1).pointer;
    cgen_value start = cgen_convert(g->b, CGEN_OP_PTR_TO_INT, usize, place.value, 0);
    uint32_t kind = pick(g, g->features & HAS_FRAME_TRICKS ? 6 : 4);
    if (kind == 0) {
        cgen_value end = cgen_convert(g->b, CGEN_OP_PTR_TO_INT, usize, inner, 0);
        observe(g, cgen_sub(g->b, end, start, 0));
    } else if (kind == 1) {
        observe(g, with_number(g, CGEN_OP_AND, start, place.alignment - 1, 0));
    } else if (kind == 2) {
        observe(g, cgen_compare(g->b, CGEN_ULT + pick(g, 4), place.value, inner));
    } else if (kind == 3) {
        cgen_value other = one_in(g, 3) ? cgen_const_zero(g->b, cgen_ptr(g->context)) : window(g);
        observe(g, cgen_compare(g->b, CGEN_EQ, place.value, other));
    } else {
        cgen_value address = kind == 4 ? cgen_frame_address(g->b) : cgen_return_address(g->b);
        observe(g,
                cgen_compare(g->b, CGEN_EQ, address, cgen_const_zero(g->b, cgen_ptr(g->context))));
    }
}

item new_cell(generator *g, cgen_type type, cgen_value first) {
    item cell = {.kind = ITEM_CELL, .type = type.id ? without_sign(g, type) : type};
    if (one_in(g, 2)) {
        cell.variable = cgen_variable_new(g->b, real_type(g, type));
    } else {
        cell.value = cgen_slot(g->b, real_type(g, type), 0);
        cell.flags = maybe_volatile(g);
    }
    cell_set(g, &cell, first);
    return cell;
}

cgen_value cell_get(generator *g, const item *cell) {
    return cell->variable.id ? cgen_get(g->b, cell->variable)
                             : cgen_load(g->b, real_type(g, cell->type), cell->value, cell->flags);
}

void cell_set(generator *g, const item *cell, cgen_value value) {
    if (cell->variable.id) {
        cgen_set(g->b, cell->variable, value);
    } else {
        cgen_store(g->b, real_type(g, cell->type), cell->value, value, cell->flags);
    }
}

static void access_member(generator *g, const item *cell) {
    uint32_t index = pick(g, count_of(g, cell->type));
    cgen_type type = cgen_type_member(g->context, cell->type, index);
    cgen_value pointer = cgen_ptr_member(g->b, cell->type, cell->value, index);
    uint64_t known = cgen_type_alignment(g->context, cell->type) |
                     cgen_type_offset(g->context, cell->type, index);
    uint64_t flags = cgen_align(known & -known);
    if (one_in(g, 2)) {
        publish(g, type, cgen_load(g->b, type, pointer, flags));
    } else {
        cgen_store(g->b, type, pointer, exact_expression(g, type, 1), flags);
    }
}

void make_assignment(generator *g, uint32_t room) {
    const item *found = find_item(g, (item){.kind = ITEM_CELL});
    if (!found || one_in(g, 4)) {
        cgen_type type = pick_type_or_window(g);
        item cell = new_cell(g, type, expression(g, type, 1));
        add_item(g, cell);
        statements(g, room);
        publish(g, type, cell_get(g, &cell));
        return;
    }
    const item cell = *found;
    if (cell.type.id && cell.value.id && count_of(g, cell.type) &&
        kind_of(g, cell.type) < CGEN_KIND_PACKED_STRUCT && one_in(g, 2)) {
        access_member(g, &cell);
        return;
    }
    /* The old value outlives the assignment. */
    if (one_in(g, 2)) {
        publish(g, cell.type, cell_get(g, &cell));
    }
    cell_set(g, &cell, expression(g, cell.type, pick(g, 3)));
}
