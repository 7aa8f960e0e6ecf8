/* Stores, which also mark the bytes that are pointers. In a union, bytes are marked if any member
 * has a pointer there. The marks of each type are worked out once. */
#include "eval/evaluator.h"

#include <string.h>

const uint8_t eval_pointer_marks[8] = {EVAL_MARK_FIRST, EVAL_MARK_REST, EVAL_MARK_REST,
                                       EVAL_MARK_REST,  EVAL_MARK_REST, EVAL_MARK_REST,
                                       EVAL_MARK_REST,  EVAL_MARK_REST};

/* Stands for the marks of a type without pointers. */
static const uint8_t no_pointers[1];

typedef struct pending_type {
    ir_type_id type;
    uint64_t next_member;
} pending_type;

/* NULL when they are not yet known. */
static const uint8_t *known_marks(const cgen_evaluator *evaluator, ir_type_id id) {
    const ir_type *type = ir_type_of(evaluator->context, id);
    if (id == IR_POINTER) {
        return eval_pointer_marks;
    }
    if (!meaning_is_image(type) || type->is_castable || type->size == 0) {
        return no_pointers;
    }
    return id < evaluator->type_marks.count ? evaluator->type_marks.items[id] : NULL;
}

/* Combines the marks of the members, which are known. */
static const uint8_t *combine_marks(cgen_evaluator *evaluator, ir_type_id id) {
    const ir_type *type = ir_type_of(evaluator->context, id);
    uint8_t *marks = NULL;
    for (uint64_t i = 0; i < type->count; i++) {
        ir_member member = ir_type_member(evaluator->context, id, i);
        const uint8_t *inner = known_marks(evaluator, member.type);
        if (inner == no_pointers) {
            continue;
        }
        if (!marks && eval_charge(evaluator, type->size)) {
            marks = arena_allocate_zeroed(&evaluator->storage, type->size);
        }
        if (!marks) {
            return NULL;
        }
        for (uint64_t j = 0; j < ir_type_of(evaluator->context, member.type)->size; j++) {
            marks[member.offset + j] = inner[j] ? inner[j] : marks[member.offset + j];
        }
    }
    return marks ? marks : no_pointers;
}

/* Works out the marks of `id`, members first. */
static bool find_marks(cgen_evaluator *evaluator, ir_type_id id) {
    bool ok = true;
    while (ok && evaluator->type_marks.count < evaluator->context->types.count) {
        ok = VECTOR_PUSH(&evaluator->memory, &evaluator->type_marks, NULL);
    }
    VECTOR(pending_type) pending = {0};
    ok = ok && VECTOR_PUSH(&evaluator->memory, &pending, (pending_type){id, 0});
    while (ok && pending.count != 0) {
        pending_type *top = &pending.items[pending.count - 1];
        const ir_type *type = ir_type_of(evaluator->context, top->type);
        if (top->next_member < (type->kind == CGEN_KIND_ARRAY ? 1 : type->count)) {
            ir_type_id member =
                ir_type_member(evaluator->context, top->type, top->next_member++).type;
            ok = known_marks(evaluator, member) ||
                 VECTOR_PUSH(&evaluator->memory, &pending, (pending_type){member, 0});
        } else {
            evaluator->type_marks.items[top->type] = combine_marks(evaluator, top->type);
            ok = evaluator->type_marks.items[top->type] != NULL;
            pending.count--;
        }
    }
    heap_free(&evaluator->memory, pending.items);
    return ok;
}

bool eval_store(cgen_evaluator *evaluator, eval_view view, ir_type_id type, bool is_signed,
                const uint64_t *value, uint64_t size) {
    if (!view.bytes || (!known_marks(evaluator, type) && !find_marks(evaluator, type))) {
        return false;
    }
    const uint8_t *marks = known_marks(evaluator, type);
    if (marks == no_pointers) {
        memset(view.marks, 0, (size_t)size);
    } else {
        memcpy(view.marks, marks, (size_t)size);
    }
    meaning_store(evaluator->context, ir_type_of(evaluator->context, type), is_signed, value,
                  view.bytes, size);
    return true;
}

void eval_store_pointer(const cgen_evaluator *evaluator, eval_view view, uint64_t pointer) {
    memcpy(view.marks, eval_pointer_marks, evaluator->pointer_size);
    meaning_store(evaluator->context, ir_type_of(evaluator->context, IR_POINTER), false, &pointer,
                  view.bytes, evaluator->pointer_size);
}

uint64_t eval_load_pointer(const cgen_evaluator *evaluator, const uint8_t *bytes) {
    uint64_t pointer;
    meaning_load(evaluator->context, ir_type_of(evaluator->context, IR_POINTER), &pointer, bytes,
                 evaluator->pointer_size);
    return pointer;
}

bool eval_write_pointer(cgen_evaluator *evaluator, uint64_t address, uint64_t pointer) {
    eval_view view = eval_access(evaluator, address, evaluator->pointer_size, 1, true);
    if (view.bytes) {
        eval_store_pointer(evaluator, view, pointer);
    }
    return view.bytes != NULL;
}
