/* Encodes a function and lays it out.
 *
 * Branches start in their longest form and only shrink, so distances only shrink too. Every round
 * therefore leaves a correct layout, and a fixed number of rounds keeps the time linear. */
#include "codegen/emit.h"

#include "codegen/literals.h"

#include <string.h>

enum {
    MAX_SHRINK_ROUNDS = 2,
    TABLE_ENTRY_SIZE = 4,
    MAX_FUNCTION_SIZE = 1 << 30
};

static bool refuse(const emitter *emit, const ir_function *source, const char *reason) {
    return error_set(&emit->module->context->error, CGEN_ERROR_LIMIT,
                     "cgen_compile: function %s: %s",
                     ir_symbol_describe(emit->module, source->symbol).text, reason);
}

/* For the forms that targets do not encode. */
static inline uint8_t *mark_place(emitter *emit, uint8_t *code, const record *item) {
    if (item->form == FORM_LABEL) {
        if (UNLIKELY(item->variant) && emit->machine->padding_kind) {
            emit_branch(emit, code, emit->machine->padding_kind, 0, item->target);
            emit->has_padding = true;
        }
        emit->labels[item->target] = emit_mark(emit, code);
    } else if (item->form == FORM_LOCATION) {
        code_mark mark = emit_mark(emit, code);
        dwarf_row row = {mark.position, mark.branches, item->target};
        (void)VECTOR_PUSH(emit->memory, &emit->rows, row);
    } else if (item->form == FORM_PROLOGUE && emit->function->defers_prologue) {
        emit->frame = &emit->function->frame;
        return emit->machine->encoders[FORM_ENTRY](emit, code, item);
    }
    return code;
}

static bool encode_records(emitter *emit, const record_list *allocated) {
    const encode_function *encoders = emit->machine->encoders;
    const record *item = allocated->items;
    const record *end = item + allocated->count;
    emit->buffer.count = emit->branches.count = emit->relocations.count = emit->branch_bytes = 0;
    emit->notes.count = emit->rows.count = 0;
    static const frame no_frame = {
        .locals_alignment = 1, .spills_alignment = 1, .outgoing_alignment = 1};
    emit->frame = emit->function->defers_prologue ? &no_frame : &emit->function->frame;
    emit->has_padding = false;
    emit->joined = NULL;
    emit->pool.literals.count = emit->pool.size = 0;
    while (item < end && emit->buffer.count < MAX_FUNCTION_SIZE) {
        if (!VECTOR_RESERVE(emit->memory, &emit->buffer, 2 * MAX_RECORD_SIZE)) {
            return false;
        }
        uint8_t *code = emit->buffer.items + emit->buffer.count;
        const uint8_t *limit = emit->buffer.items + emit->buffer.capacity - MAX_RECORD_SIZE;
        for (; item < end && code < limit; item++) {
            if (item->form < FORM_ENTRY) {
                code = mark_place(emit, code, item);
            } else {
                code = encoders[item->form](emit, code, item);
            }
        }
        emit->buffer.count = emit_mark(emit, code).position;
    }
    /* A sentinel holds the shift of what follows the last branch. */
    branch sentinel = {.position = emit->buffer.count, .shift = emit->branch_bytes};
    if (!VECTOR_PUSH(emit->memory, &emit->branches, sentinel)) {
        return false;
    }
    emit->branches.count--;
    return true;
}

static inline uint32_t final_offset(const emitter *emit, code_mark mark) {
    return mark.position + emit->branches.items[mark.branches].shift;
}

static uint32_t code_size(const emitter *emit) {
    return final_offset(emit, (code_mark){emit->buffer.count, emit->branches.count});
}

/* Marks the tables after the code, `padding` bytes on, and gives their size. */
static uint32_t place_tables(emitter *emit, uint32_t padding) {
    uint32_t size = 0;
    for (uint32_t i = 0; i < emit->function->tables.count; i++) {
        const jump_table *table = &emit->function->tables.items[i];
        if (table->label) {
            emit->labels[table->label] =
                (code_mark){emit->buffer.count + padding + size, emit->branches.count};
            size += table->count * TABLE_ENTRY_SIZE;
        }
    }
    return size;
}

static inline bool reaches(const branch_kind *kind, int32_t distance) {
    return distance >= kind->lowest && distance <= kind->highest;
}

/* Gives whether another round might shrink more. */
static bool shrink_branches(emitter *emit) {
    const branch_kind *kinds = emit->machine->branch_kinds;
    branch *branches = emit->branches.items;
    uint32_t saved = 0;
    bool any_long = false;
    for (uint32_t i = 0; i < emit->branches.count; i++) {
        branch *item = &branches[i];
        code_mark target = emit->labels[item->label];
        bool is_forward = target.branches > i;
        /* Shifts up to this branch are from this round, and later ones from the last. */
        item->shift -= saved;
        int32_t distance = (int32_t)(final_offset(emit, target) - (is_forward ? saved : 0) -
                                     item->position - item->shift);
        for (const branch_kind *kind = &kinds[item->kind]; kind->shorter != item->kind;
             kind = &kinds[item->kind]) {
            uint32_t gain = (uint32_t)kind->size - kinds[kind->shorter].size;
            distance -= is_forward ? (int32_t)gain : 0;
            if (!reaches(&kinds[kind->shorter], distance)) {
                any_long = true;
                break;
            }
            item->kind = kind->shorter;
            saved += gain;
        }
    }
    branches[emit->branches.count].shift -= saved;
    return any_long && saved != 0;
}

/* Cuts each padding down from its most to what it needs. That too only shrinks distances. */
static void trim_padding(emitter *emit) {
    uint32_t most = emit->machine->branch_kinds[emit->machine->padding_kind].size;
    uint32_t saved = 0;
    for (branch *item = emit->branches.items; item <= emit->branches.items + emit->branches.count;
         item++) {
        item->shift -= saved;
        if (item->kind == emit->machine->padding_kind) {
            saved += most - (-(item->position + item->shift) & most);
        }
    }
}

static inline int32_t branch_distance(const emitter *emit, const branch *item) {
    return (int32_t)(final_offset(emit, emit->labels[item->label]) - item->position - item->shift);
}

static bool branches_reach(const emitter *emit) {
    for (const branch *item = emit->branches.items;
         item < emit->branches.items + emit->branches.count; item++) {
        if (!reaches(&emit->machine->branch_kinds[item->kind], branch_distance(emit, item))) {
            return false;
        }
    }
    return true;
}

static void copy_code(const emitter *emit, uint8_t *out) {
    uint32_t done = 0;
    for (const branch *item = emit->branches.items;; item++) {
        memcpy(out + done + item->shift, emit->buffer.items + done, item->position - done);
        done = item->position;
        if (item == emit->branches.items + emit->branches.count) {
            return;
        }
        emit->machine->write_branch(out + done + item->shift, item->kind, item->data,
                                    branch_distance(emit, item));
    }
}

static void write_tables(const emitter *emit, uint8_t *out) {
    const machine_function *function = emit->function;
    for (uint32_t i = 0; i < function->tables.count; i++) {
        const jump_table *table = &function->tables.items[i];
        for (uint32_t entry = 0; table->label && entry < table->count; entry++) {
            uint32_t base = final_offset(emit, emit->labels[table->label]);
            code_mark target = emit->labels[function->table_labels.items[table->first + entry]];
            put_32(out + base + (size_t)entry * TABLE_ENTRY_SIZE,
                   final_offset(emit, target) - base);
        }
    }
}

/* The function's own symbol may be replaced in a link, so its labels go by a local one. */
void emit_publish_relocation(emitter *emit, uint64_t offset, uint32_t kind, uint32_t symbol,
                             int32_t addend) {
    if (UNLIKELY(symbol == EMIT_OWN_LABEL)) {
        emit->anchor =
            emit->anchor ? emit->anchor : ir_add_symbol(emit->module, NULL, IR_SYMBOL_LABEL);
        symbol = emit->anchor;
        addend = (int32_t)final_offset(emit, emit->labels[addend]);
    }
    code_add_relocation(emit->code, emit->section, offset, kind, symbol, addend);
}

static void publish(emitter *emit, const ir_function *source, code_builder *code, uint32_t section,
                    uint64_t start) {
    for (uint32_t i = 0; i < emit->relocations.count; i++) {
        const pending_relocation *item = &emit->relocations.items[i];
        emit_publish_relocation(emit, start + final_offset(emit, item->mark), item->kind,
                                item->symbol, item->addend);
    }
    if (emit->anchor) {
        code_define_symbol(code, emit->anchor, section, start, 0);
    }
    for (const ir_label *label = source->labels; label < source->labels + source->label_count;
         label++) {
        uint32_t offset =
            label->block
                ? final_offset(emit, emit->labels[emit->function->addressed_labels[label->block]])
                : 0;
        code_define_symbol(code, label->symbol, section, start + offset, 0);
    }
    code_define_symbol(code, source->symbol, section, start, code_size(emit));
}

static bool describe_frame(const emitter *emit, code_builder *code, uint32_t section,
                           uint64_t start) {
    for (uint32_t i = 0; i < emit->notes.count; i++) {
        frame_note *note = &emit->notes.items[i];
        note->position = final_offset(emit, (code_mark){note->position, note->branches});
    }
    return code_describe_frame(code, &(frame_description){section, (uint32_t)start, code_size(emit),
                                                          emit->notes.items, emit->notes.count});
}

static uint32_t following_pool_size(const emitter *emit) {
    return emit->machine->literal_sharing ? 0 : emit->pool.size;
}

/* Of the tables and the pool that follow the code. */
static uint32_t tail_alignment(const emitter *emit) {
    if (following_pool_size(emit)) {
        return max_u32(emit->machine->pool_alignment, TABLE_ENTRY_SIZE);
    }
    return emit->function->tables.count ? TABLE_ENTRY_SIZE : 1;
}

/* Marks a pool, which starts `distance` bytes after the code if it follows. */
static bool place_pool(emitter *emit, uint32_t alignment, uint32_t distance) {
    return emit->pool.literals.count == 0 ||
           literals_place(emit, max_u32(alignment, tail_alignment(emit)),
                          (code_mark){emit->buffer.count + distance, emit->branches.count});
}

/* Encodes and sizes the function. Gives its size with what follows it, or 0 if memory is out. */
static uint32_t lay_out(emitter *emit, const record_list *allocated, uint32_t alignment) {
    if (!encode_records(emit, allocated) || ir_failed(emit->module->context)) {
        return 0;
    }
    uint32_t most_padding = tail_alignment(emit) - 1;
    uint32_t tables = place_tables(emit, most_padding);
    uint32_t pool = following_pool_size(emit);
    if (!place_pool(emit, alignment, most_padding + tables)) {
        return 0;
    }
    for (uint32_t round = 0; round < MAX_SHRINK_ROUNDS && shrink_branches(emit); round++) {
    }
    if (emit->has_padding) {
        trim_padding(emit);
    }
    uint32_t size = code_size(emit);
    uint32_t padding = tables || pool ? -(size + tables) & most_padding : 0;
    place_tables(emit, padding);
    return !pool || place_pool(emit, alignment, padding + tables) ? size + padding + tables + pool
                                                                  : 0;
}

bool emit_function(emitter *emit, const ir_function *source, const record_list *allocated,
                   code_builder *code, uint32_t section, uint32_t alignment) {
    const frame *shape = &emit->function->frame;
    if ((uint64_t)shape->locals_size + shape->spills_size + shape->outgoing_size >=
        MAX_FRAME_SIZE) {
        return refuse(emit, source, "its frame is over the limit of 512 MiB");
    }
    if (code->unwinding == CODE_UNWINDS_BY_DWARF) {
        alignment = max_u32(alignment, CODE_UNWOUND_ALIGNMENT);
    }
    code->result.has_calls |= shape->has_calls;
    emit->labels =
        ARENA_ARRAY(&emit->module->context->scratch, code_mark, emit->function->label_uses.count);
    emit->is_far = false;
    emit->code = code;
    emit->section = section;
    emit->symbol = source->symbol;
    emit->anchor = 0;
    uint32_t size = emit->labels ? lay_out(emit, allocated, alignment) : 0;
    /* Alignment lies between the function and a pool that precedes it. */
    if (size && (uint64_t)size + alignment > emit->machine->sure_reach && !branches_reach(emit)) {
        emit->is_far = true;
        size = lay_out(emit, allocated, alignment);
    }
    if (size >= MAX_FUNCTION_SIZE || (size && emit->is_far && !branches_reach(emit))) {
        return refuse(
            emit, source,
            "its code is larger than the target's branches reach, or over the limit of 1 GiB");
    }
    uint64_t start;
    uint32_t pool = following_pool_size(emit);
    if (size && emit->pool.size > pool && !literals_write_before(emit)) {
        return false;
    }
    uint8_t *out =
        size ? code_append(code, section, size, max_u32(alignment, tail_alignment(emit)), &start)
             : NULL;
    if (!out) {
        return false;
    }
    copy_code(emit, out);
    if (size > code_size(emit)) {
        memset(out + code_size(emit), 0, tail_alignment(emit));
        write_tables(emit, out);
        code_mark_data(code, section, start + code_size(emit), start + size);
    }
    if (pool) {
        literals_write_after(emit, out + size - pool, (uint32_t)start + size - pool);
    }
    publish(emit, source, code, section, start);
    return (code->unwinding == CODE_UNWINDS_NOT && !code->is_debugged) ||
           describe_frame(emit, code, section, start);
}

void emitter_free(emitter *emit) {
    heap_free(emit->memory, emit->buffer.items);
    heap_free(emit->memory, emit->branches.items);
    heap_free(emit->memory, emit->relocations.items);
    heap_free(emit->memory, emit->notes.items);
    heap_free(emit->memory, emit->rows.items);
    heap_free(emit->memory, emit->pool.literals.items);
    heap_free(emit->memory, emit->pool.cache);
}
