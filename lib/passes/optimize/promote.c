/* Promotion: variables, and the slots whose address goes nowhere, become values.
 *
 * A slot that is not accessed as one type is cut into pieces where no access spans the cut, and
 * each piece is promoted or left in memory on its own. Accesses that overlap within a word share an
 * integer. Small copies, fills and accesses of whole structs are first expanded along those cuts.
 *
 * It also finds which of the slots that stay in memory are private.
 *
 * The mark of a pointer that is derived from a slot is the number of that slot's record. */
#include "passes/optimize/memory.h"
#include "passes/optimize/passes.h"
#include "passes/optimize/ssa.h"

enum {
    MAX_CUT_SIZE = 256,
    MAX_VALUE_SIZE = 64,
    MAX_EXPANDED_SIZE = 128,
    MAX_BLIND_COPY_SIZE = 32,
    MAX_PARTS = 16
};

/* The accesses that start at one offset of a slot. After cut_slot(), the piece that holds it. */
typedef struct cell {
    ir_type_id type;     /* void if the bytes must stay in memory */
    uint16_t start, end; /* `end` is 0 if there is no access */
    uint32_t variable;
} cell;

typedef struct slot_record {
    ir_ref slot;
    ir_type_id type; /* of every access, unless it `is_mixed` */
    bool escapes;    /* it stays in memory */
    bool is_captured, is_mixed, has_scalars;
    uint32_t variable;
    cell *cells; /* for a mixed one */
} slot_record;

typedef struct promoter {
    graph *self;
    slot_record *slots;  /* from 1 */
    uint32_t uncaptured; /* of those; once none is left, there is nothing more to find */
    VECTOR(ir_ref) accesses;
    ssa_solver solver;
} promoter;

/* The bytes of a slot that an access touches. */
typedef struct span {
    slot_record *slot; /* NULL if it is none that may be promoted */
    int64_t offset;
} span;

static ALWAYS_INLINE span span_of(const promoter *work, ir_ref pointer) {
    graph *self = work->self;
    slot_record *slot = &work->slots[self->nodes[pointer].mark];
    span found = {slot->escapes ? NULL : slot, 0};
    for (; found.slot && pointer != slot->slot; pointer = graph_at(self, pointer)->a) {
        graph_spend(self, 1);
        found.offset += (int32_t)graph_at(self, pointer)->b;
    }
    return found;
}

static ALWAYS_INLINE void note_escape(void *state, ir_ref operand) {
    promoter *work = state;
    slot_record *slot = &work->slots[work->self->nodes[operand].mark];
    work->uncaptured -= !slot->is_captured;
    slot->escapes = slot->is_captured = true;
}

static ALWAYS_INLINE void note_access(promoter *work, ir_ref access, ir_type_id type) {
    graph *self = work->self;
    const ir_instruction *it = graph_at(self, access);
    slot_record *slot = &work->slots[self->nodes[it->a].mark];
    if (slot->escapes) {
        return;
    }
    slot->escapes = (it->c & IR_VOLATILE) != 0;
    slot->is_mixed |= it->a != slot->slot || (slot->type && slot->type != type);
    slot->has_scalars = true;
    slot->type = type;
    GRAPH_PUSH(self, &work->accesses, access);
}

static void note_block_access(promoter *work, ir_ref access) {
    graph *self = work->self;
    const ir_instruction *it = graph_at(self, access);
    ir_span operands = graph_list(self, it);
    bool is_plain = graph_opcode(self, operands.items[1]) == IR_CONST && !(it->c & IR_VOLATILE);
    slot_record *sides[] = {&work->slots[self->nodes[it->a].mark],
                            &work->slots[self->nodes[operands.items[0]].mark]};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        sides[i]->is_mixed = true;
        sides[i]->escapes |= !is_plain;
    }
    GRAPH_PUSH(self, &work->accesses, access);
}

static ALWAYS_INLINE void scan_instruction(promoter *work, ir_ref at) {
    graph *self = work->self;
    const ir_instruction *it = graph_at(self, at);
    if (it->opcode == IR_LOAD || it->opcode == IR_GET) {
        note_access(work, at, it->type);
    } else if (it->opcode == IR_STORE || it->opcode == IR_SET) {
        note_escape(work, it->b);
        note_access(work, at, graph_type(self, it->b));
    } else if (it->opcode == IR_PTR_OFFSET) {
        self->nodes[at].mark = self->nodes[it->a].mark;
    } else if (it->opcode == IR_PTR_INDEX) {
        self->nodes[at].mark = self->nodes[it->a].mark;
        work->slots[self->nodes[at].mark].escapes = true;
    } else if (it->opcode >= IR_MEMCPY && it->opcode <= IR_MEMSET) {
        note_block_access(work, at);
    } else {
        graph_see_operands(self, at, work, note_escape);
    }
}

static void scan(promoter *work) {
    graph *self = work->self;
    graph_clear_marks(self);
    work->accesses.count = 0;
    work->slots[0].escapes = work->slots[0].is_captured = true;
    work->uncaptured = self->slots.count;
    for (uint32_t i = 1; i <= self->slots.count; i++) {
        ir_ref slot = self->slots.items[i - 1];
        work->slots[i] =
            (slot_record){.slot = slot, .escapes = graph_opcode(self, slot) == IR_PARAM};
        self->nodes[work->slots[i].slot].mark = i;
    }
    for (uint32_t position = 0; position < self->order.count && work->uncaptured; position++) {
        const graph_block *block = graph_block_at(self, self->order.items[position]);
        for (ir_ref at = block->first; at; at = self->nodes[at].next) {
            if (graph_uses_marked(self, at)) {
                scan_instruction(work, at);
            }
        }
    }
    for (uint32_t at = 1; at < self->inputs.count && work->uncaptured; at++) {
        if (graph_input_is_live(self, &self->inputs.items[at])) {
            note_escape(work, graph_resolve(self, self->inputs.items[at].value));
        }
    }
}

/* Gives cells to the mixed slots, and whether there is one. */
static bool screen_slots(const promoter *work) {
    graph *self = work->self;
    bool has_mixed = false;
    for (slot_record *slot = work->slots + 1; slot <= work->slots + self->slots.count; slot++) {
        const ir_instruction *leaf = graph_at(self, slot->slot);
        const ir_type *type = ir_type_of(self->context, slot->type);
        if (leaf->opcode == IR_VARIABLE || slot->escapes) {
            continue;
        }
        slot->is_mixed |= slot->type >= IR_CLASS_OTHER_INTEGER && type->size > MAX_VALUE_SIZE;
        slot->escapes = slot->is_mixed && leaf->a > MAX_CUT_SIZE;
        if (slot->is_mixed && !slot->escapes) {
            slot->cells = GRAPH_ARRAY(self, cell, leaf->a + 1);
            has_mixed = true;
        }
    }
    return has_mixed;
}

static ir_type_id accessed_type(const graph *self, const ir_instruction *access) {
    return access->opcode == IR_LOAD ? access->type : graph_type(self, access->b);
}

static bool is_block_access(const ir_instruction *access) {
    return access->opcode >= IR_MEMCPY && access->opcode <= IR_MEMSET;
}

/* The type in which two accesses of the same piece, of `size` bytes, can both be done, or void. */
static ir_type_id common_type(const graph *self, ir_type_id one, ir_type_id other, uint32_t size) {
    bool can_share = memory_is_plain(one) && memory_is_plain(other) && size <= 8 &&
                     !self->context->target.layout.is_big_endian;
    if (!can_share) {
        return IR_VOID;
    }
    /* Floats and pointers are more often computed with than integers that only copy them. */
    bool is_whole = ir_type_of(self->context, one)->size == size &&
                    ir_type_of(self->context, other)->size == size;
    ir_type_id preferred = max_u32(one, other);
    return is_whole && preferred <= IR_F64 ? preferred
                                           : IR_U8 + highest_bit(next_power_of_two(size));
}

static void cover(const promoter *work, ir_ref pointer, ir_type_id type, uint64_t size) {
    span place = span_of(work, pointer);
    if (!place.slot || !place.slot->cells || size == 0) {
        return;
    }
    uint32_t limit = graph_at(work->self, place.slot->slot)->a;
    if (place.offset < 0 || size > limit || (uint64_t)place.offset > limit - size) {
        place.slot->escapes = true;
        return;
    }
    cell *it = &place.slot->cells[place.offset];
    uint16_t end = (uint16_t)max_u32(it->end, (uint32_t)((uint64_t)place.offset + size));
    it->type = !it->end || it->type == type
                   ? type
                   : common_type(work->self, it->type, type, end - (uint32_t)place.offset);
    it->end = end;
}

/* Whether `type` is a struct or array of a few scalars, which is better accessed by member. */
static bool has_few_scalars(const graph *self, ir_type_id type) {
    const ir_type *layout = ir_type_of(self->context, type);
    return (layout->kind == CGEN_KIND_STRUCT || layout->kind == CGEN_KIND_ARRAY) &&
           layout->depth == 1 && layout->count <= MAX_PARTS / 2;
}

/* Enters the accesses in the cells: without `all`, only those that cannot be expanded. */
static void cover_accesses(const promoter *work, bool all) {
    graph *self = work->self;
    for (uint32_t i = 0; i < work->accesses.count; i++) {
        const ir_instruction *it = graph_at(self, work->accesses.items[i]);
        if (it->opcode == IR_LOAD || it->opcode == IR_STORE) {
            ir_type_id type = accessed_type(self, it);
            const ir_type *layout = ir_type_of(self->context, type);
            if (all || !has_few_scalars(self, type)) {
                cover(work, it->a, layout->size > MAX_VALUE_SIZE ? IR_VOID : type,
                      it->c & IR_EXACT_BYTES ? (layout->bits + 7) / 8 : layout->size);
            }
        } else if (all && is_block_access(it)) {
            ir_span operands = graph_list(self, it);
            uint64_t size = ir_constant_bits(graph_at(self, operands.items[1]));
            cover(work, it->a, IR_VOID, size);
            cover(work, operands.items[0], IR_VOID, size);
        }
    }
}

static uint32_t flags_at(uint32_t flags, uint64_t offset) {
    return ir_aligned(ir_access_alignment(flags) | offset);
}

static bool expand_members(const promoter *work, ir_ref access) {
    graph *self = work->self;
    ir_builder *builder = &self->builder;
    const ir_instruction it = *graph_at(self, access);
    ir_type_id type = accessed_type(self, &it);
    span place = span_of(work, it.a);
    if (!place.slot || !place.slot->cells || !has_few_scalars(self, type)) {
        return false;
    }
    ir_ref members[MAX_PARTS];
    uint32_t count = (uint32_t)ir_type_of(self->context, type)->count;
    for (uint32_t i = 0; i < count; i++) {
        ir_member member = ir_type_member(self->context, type, i);
        ir_type_id value_type = ir_type_of(self->context, member.type)->value_type;
        members[i] = 0;
        if (value_type == IR_VOID) {
            continue;
        }
        ir_ref pointer = ir_offset(builder, it.a, (int64_t)member.offset);
        uint32_t flags = flags_at(it.c, member.offset);
        if (it.opcode == IR_LOAD) {
            members[i] = ir_load(builder, member.type, pointer, flags);
        } else {
            ir_store(builder, pointer, ir_emit(builder, IR_EXTRACT, value_type, it.b, i, 0),
                     flags | (value_type != member.type ? IR_SIGNED : 0));
        }
    }
    ir_ref whole = it.opcode == IR_LOAD ? ir_emit(builder, IR_AGGREGATE, type, 0,
                                                  ir_emit_list(builder, members, count), 0)
                                        : 0;
    whole = graph_adopt(self, access, whole);
    graph_replace(self, access, whole);
    return true;
}

/* The type of the part of a block access that starts `done` bytes in, with `left` to go. */
static ir_type_id next_part(const graph *self, const span sides[2], uint32_t done, uint32_t left) {
    uint32_t room = min_u32(left, self->context->target.layout.pointer_size);
    for (int side = 0; side < 2; side++) {
        if (!sides[side].slot) {
            continue;
        }
        uint32_t offset = (uint32_t)sides[side].offset + done;
        const cell *cells = &sides[side].slot->cells[offset];
        if (cells->end && cells->end - offset <= left && memory_is_plain(cells->type) &&
            ir_type_of(self->context, cells->type)->size == cells->end - offset) {
            return cells->type;
        }
        room = min_u32(room, offset ? UINT32_C(1) << lowest_bit(offset) : room);
        for (uint32_t i = 1; i < room; i++) {
            room = cells[i].end ? i : room;
        }
    }
    return IR_U8 + highest_bit(room);
}

/* Finds the slots of a block access, and gives whether one of them gains if it is expanded. */
static bool find_sides(const promoter *work, const ir_ref pointers[2], uint64_t size,
                       span sides[2]) {
    bool gains = false;
    for (int side = 0; side < 2; side++) {
        span *it = &sides[side];
        *it = span_of(work, pointers[side]);
        if (it->slot && (it->offset < 0 ||
                         (uint64_t)it->offset + size > graph_at(work->self, it->slot->slot)->a)) {
            return false;
        }
        gains |= it->slot && (it->slot->has_scalars || size <= MAX_BLIND_COPY_SIZE);
    }
    return gains;
}

static bool expand_block_access(const promoter *work, ir_ref access) {
    graph *self = work->self;
    ir_builder *builder = &self->builder;
    const ir_instruction it = *graph_at(self, access);
    const ir_ref pointers[] = {it.a, graph_list(self, &it).items[0]};
    uint64_t size, byte = 0;
    span sides[2];
    if (!graph_constant(self, graph_list(self, &it).items[1], &size) || size > MAX_EXPANDED_SIZE ||
        (it.opcode == IR_MEMSET && !graph_constant(self, pointers[1], &byte)) ||
        !find_sides(work, pointers, size, sides)) {
        return false;
    }
    ir_type_id types[MAX_PARTS];
    uint32_t offsets[MAX_PARTS + 1] = {0}, count = 0;
    for (; offsets[count] < size; count++) {
        if (count == MAX_PARTS) {
            return false;
        }
        types[count] = next_part(self, sides, offsets[count], (uint32_t)size - offsets[count]);
        offsets[count + 1] =
            offsets[count] + (uint32_t)ir_type_of(self->context, types[count])->size;
    }
    /* Ranges that may overlap are read in full before any part is written. */
    ir_ref values[MAX_PARTS];
    for (uint32_t read = 0, written = 0; read < count; read++) {
        values[read] =
            it.opcode == IR_MEMSET
                ? ir_const(builder, types[read], byte * UINT64_C(0x0101010101010101))
                : ir_load(builder, types[read], ir_offset(builder, pointers[1], offsets[read]),
                          flags_at(it.c, offsets[read]));
        for (; written <= read && (it.opcode != IR_MEMMOVE || read + 1 == count); written++) {
            ir_store(builder, ir_offset(builder, it.a, offsets[written]), values[written],
                     flags_at(it.c, offsets[written]));
        }
    }
    graph_adopt(self, access, 0);
    return true;
}

static bool expand_accesses(const promoter *work) {
    bool has_expanded = false;
    for (uint32_t i = 0; i < work->accesses.count; i++) {
        ir_ref access = work->accesses.items[i];
        const ir_instruction *it = graph_at(work->self, access);
        bool is_scalar = it->opcode == IR_LOAD || it->opcode == IR_STORE;
        if (is_scalar ? expand_members(work, access)
                      : is_block_access(it) && expand_block_access(work, access)) {
            graph_unlink(work->self, access);
            has_expanded = true;
        }
    }
    return has_expanded;
}

static void cut_slot(promoter *work, const slot_record *slot) {
    const ir_instruction *leaf = graph_at(work->self, slot->slot);
    cell *cells = slot->cells;
    for (uint32_t start = 0; start < leaf->a;) {
        cell piece = {cells[start].type, (uint16_t)start, cells[start].end, 0};
        for (uint32_t at = start + 1; at < piece.end; at++) {
            if (cells[at].end) {
                piece.end = (uint16_t)max_u32(piece.end, cells[at].end);
                piece.type = common_type(work->self, piece.type, cells[at].type, piece.end - start);
            }
        }
        piece.variable = piece.type ? ssa_new_variable(&work->solver, piece.type) : 0;
        do {
            cells[start++] = piece;
        } while (start < piece.end);
    }
}

static void make_variables(promoter *work) {
    graph *self = work->self;
    uint32_t count = self->slots.count;
    self->slots.count = 0;
    for (slot_record *slot = work->slots + 1; slot <= work->slots + count; slot++) {
        if (slot->escapes || slot->cells) {
            self->slots.items[self->slots.count++] = slot->slot;
        }
        if (!slot->escapes && slot->cells) {
            cut_slot(work, slot);
        } else if (!slot->escapes && slot->type) {
            slot->variable = ssa_new_variable(&work->solver, slot->type);
        }
        self->nodes[slot->slot].flags |= slot->is_captured ? 0 : NODE_IS_PRIVATE;
    }
}

/* Does an access of some of the bytes of a piece, or of all of them as another type. */
static void rewrite_partial(promoter *work, ir_ref access, const cell *piece, uint32_t offset) {
    graph *self = work->self;
    const ir_instruction it = *graph_at(self, access);
    uint32_t block = graph_block_of(self, access);
    bool is_whole = ir_type_of(self->context, accessed_type(self, &it))->size ==
                    ir_type_of(self->context, piece->type)->size;
    ir_ref old =
        it.opcode == IR_STORE && is_whole ? 0 : ssa_read(&work->solver, piece->variable, block, 0);
    if (it.opcode == IR_LOAD) {
        graph_replace(self, access,
                      graph_adopt(self, access, memory_extract(self, old, offset, it.type)));
        return;
    }
    ir_ref value = is_whole ? memory_extract(self, it.b, 0, piece->type)
                            : memory_deposit(self, old, offset, it.b);
    ssa_write(&work->solver, piece->variable, block, graph_adopt(self, access, value));
}

static ALWAYS_INLINE void rewrite_access(promoter *work, ir_ref access) {
    graph *self = work->self;
    const ir_instruction *it = graph_at(self, access);
    span place = span_of(work, it->a);
    if (!place.slot || is_block_access(it)) {
        return;
    }
    uint32_t variable = place.slot->variable;
    if (!variable) {
        const cell *piece = &place.slot->cells[place.offset];
        variable = ir_type_of(self->context, accessed_type(self, it))->size ? piece->variable : 0;
        if (!variable) {
            return;
        }
        if (piece->type != accessed_type(self, it)) {
            rewrite_partial(work, access, piece, (uint32_t)place.offset - piece->start);
            graph_unlink(self, access);
            return;
        }
    }
    uint32_t block = graph_block_of(self, access);
    graph_unlink(self, access);
    if (it->opcode == IR_STORE || it->opcode == IR_SET) {
        /* The slot whose address this was may now go nowhere else. */
        self->needs |= self->nodes[it->b].mark ? NEEDS_PROMOTION : 0;
        self->nodes[it->b].uses--;
        ssa_write(&work->solver, variable, block, it->b);
        return;
    }
    ir_ref value = ssa_read(&work->solver, variable, block, access);
    if (value != access) {
        graph_replace(self, access, value);
    }
}

void optimize_promote(graph *self) {
    graph_analyse(self);
    promoter work = {.self = self,
                     .slots = GRAPH_ARRAY(self, slot_record, self->slots.count + UINT64_C(1)),
                     .solver = ssa_start(self)};
    scan(&work);
    if (screen_slots(&work)) {
        cover_accesses(&work, false);
        if (expand_accesses(&work)) {
            scan(&work);
            screen_slots(&work);
        }
        cover_accesses(&work, true);
    }
    make_variables(&work);
    self->needs &= ~(uint32_t)NEEDS_PROMOTION;
    for (uint32_t i = 0; i < work.accesses.count; i++) {
        rewrite_access(&work, work.accesses.items[i]);
    }
    ssa_solve(&work.solver);
    self->needs |= work.solver.variables.count > 1 ? NEEDS_SIMPLIFYING | NEEDS_PRUNING : 0;
}
