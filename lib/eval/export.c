/* Turns results into constants and data. Marked pointers become references to symbols, and the
 * allocations that they reach become anonymous data. Everything is checked before the module is
 * touched, so a trap leaves it as it was. */
#include "eval/evaluator.h"

#include <cgen/builder.h>
#include <cgen/memory.h>
#include <string.h>

/* Bytes to export, with their marks. */
typedef struct image {
    eval_view view;
    uint64_t size;
} image;

typedef struct export_job {
    cgen_evaluator *evaluator;
    image root;
    bool has_pointers;
    VECTOR(eval_object *) allocations; /* those that are reached and have no symbol yet */
} export_job;

/* A pointer in an image. `object` is NULL when it dangles. */
typedef struct reference {
    uint64_t offset, address;
    eval_object *object;
} reference;

static image image_of(const eval_object *object) {
    return (image){{object->bytes, object->bytes + object->size}, object->size};
}

/* Finds the next pointer from `found->offset` on. One that the evaluator never gave out, such as
 * null or a device's address, is only a number. */
static bool next_reference(cgen_evaluator *evaluator, image source, reference *found) {
    for (; found->offset + evaluator->pointer_size <= source.size; found->offset++) {
        const uint8_t *marks = source.view.marks + found->offset;
        if (*marks != EVAL_MARK_FIRST ||
            memcmp(marks, eval_pointer_marks, evaluator->pointer_size) != 0) {
            continue;
        }
        found->address = eval_load_pointer(evaluator, source.view.bytes + found->offset);
        eval_area *area = eval_area_of(evaluator, found->address);
        if (area) {
            bool is_stack = area == &evaluator->areas[EVAL_STACK];
            found->object = is_stack ? NULL : eval_find(area, found->address);
            return true;
        }
    }
    return false;
}

static bool check_reference(cgen_evaluator *evaluator, const reference *found, bool is_in_data) {
    if (!found->object) {
        return eval_trap(evaluator, CGEN_EVAL_DANGLING,
                         "the result has a pointer to the stack, to released memory or outside its "
                         "object");
    }
    uint32_t symbol = found->object->symbol;
    if (is_in_data && symbol &&
        evaluator->module->symbols.items[symbol].flags & CGEN_THREAD_LOCAL) {
        return eval_trap(
            evaluator, CGEN_EVAL_BAD_ADDRESS,
            "the result has a pointer to the thread-local \"%s\", which data cannot hold",
            ir_symbol_describe(evaluator->module, symbol).text);
    }
    return true;
}

static bool collect_from(export_job *work, image source, bool is_in_data) {
    cgen_evaluator *evaluator = work->evaluator;
    for (reference found = {0}; next_reference(evaluator, source, &found); found.offset++) {
        if (!check_reference(evaluator, &found, is_in_data)) {
            return false;
        }
        work->has_pointers = true;
        if (!found.object->symbol && !found.object->is_being_exported) {
            if (!VECTOR_PUSH(&evaluator->memory, &work->allocations, found.object)) {
                return false;
            }
            found.object->is_being_exported = true;
        }
    }
    return true;
}

static void define_image(cgen_evaluator *evaluator, cgen_symbol data, image source) {
    cgen_module *module = evaluator->module;
    uint8_t *bytes = heap_allocate(&evaluator->memory, (size_t)source.size);
    if (!bytes) {
        return;
    }
    /* Addresses in the evaluator must not show in the output. */
    memcpy(bytes, source.view.bytes, (size_t)source.size);
    for (reference found = {0}; next_reference(evaluator, source, &found); found.offset++) {
        memset(bytes + found.offset, 0, evaluator->pointer_size);
    }
    bool is_zero = source.size == 0 ||
                   (bytes[0] == 0 && memcmp(bytes, bytes + 1, (size_t)source.size - 1) == 0);
    cgen_define_data(module, data, is_zero ? NULL : bytes, source.size);
    heap_free(&evaluator->memory, bytes);
    for (reference found = {0}; next_reference(evaluator, source, &found); found.offset++) {
        cgen_data_pointer(module, data, found.offset,
                          ir_symbol_handle(module, found.object->symbol),
                          (int64_t)(found.address - found.object->address));
    }
}

static void define_allocations(const export_job *work) {
    cgen_module *module = work->evaluator->module;
    eval_object *const *objects = work->allocations.items;
    for (uint32_t i = 0; i < work->allocations.count; i++) {
        cgen_symbol data = cgen_declare_data(module, NULL, cgen_align(objects[i]->alignment));
        objects[i]->symbol = data.id ? ir_check_symbol(module, __func__, data) : 0;
    }
    for (uint32_t i = 0; i < work->allocations.count; i++) {
        define_image(work->evaluator, ir_symbol_handle(module, objects[i]->symbol),
                     image_of(objects[i]));
    }
}

/* Gives every allocation that the root reaches its symbol. */
static bool export_allocations(export_job *work, bool root_is_data) {
    bool ok = collect_from(work, work->root, root_is_data);
    for (uint32_t i = 0; ok && i < work->allocations.count; i++) {
        ok = collect_from(work, image_of(work->allocations.items[i]), true);
    }
    if (ok) {
        define_allocations(work);
        ok = !ir_failed(work->evaluator->context);
    }
    for (uint32_t i = 0; i < work->allocations.count; i++) {
        work->allocations.items[i]->is_being_exported = false;
        work->allocations.items[i]->symbol = ok ? work->allocations.items[i]->symbol : 0;
    }
    heap_free(&work->evaluator->memory, (void *)work->allocations.items);
    return ok;
}

/* Makes the root the memory image of the last result, on the evaluator's stack. */
static bool store_result(export_job *work, const char *call) {
    cgen_evaluator *evaluator = work->evaluator;
    if (evaluator->result.count == 0 || evaluator->result_type == IR_VOID) {
        return error_set(&evaluator->context->error, CGEN_ERROR_ARGUMENT,
                         "%s: the last evaluation gave no result", call);
    }
    const ir_type *type = ir_type_of(evaluator->context, evaluator->result_type);
    uint8_t *bytes = arena_allocate(&evaluator->stack, 2 * type->size);
    if (!bytes) {
        return false;
    }
    work->root = (image){{bytes, bytes + type->size}, type->size};
    /* The spare bits of a signed result are copies of its sign already. */
    return eval_store(evaluator, work->root.view, evaluator->result_type,
                      meaning_is_signed(evaluator->context, type), evaluator->result.items,
                      type->size);
}

static cgen_value make_constant(const export_job *work, cgen_builder *builder) {
    cgen_evaluator *evaluator = work->evaluator;
    cgen_type type = ir_type_handle(evaluator->context, evaluator->result_type);
    if (!work->has_pointers) {
        return cgen_const_bytes(builder, type, work->root.view.bytes, (size_t)work->root.size);
    }
    reference found = {0};
    if (evaluator->result_type == IR_POINTER && next_reference(evaluator, work->root, &found)) {
        cgen_symbol symbol = ir_symbol_handle(evaluator->module, found.object->symbol);
        return cgen_ptr_offset(builder, cgen_address(builder, symbol),
                               (int64_t)(found.address - found.object->address));
    }
    uint64_t alignment = cgen_align(cgen_type_alignment(evaluator->context, type));
    cgen_symbol data = cgen_declare_data(evaluator->module, NULL, CGEN_READ_ONLY | alignment);
    define_image(evaluator, data, work->root);
    return cgen_load(builder, type, cgen_address(builder, data), 0);
}

cgen_value cgen_eval_constant(cgen_evaluator *evaluator, cgen_builder *builder) {
    cgen_value value = {0};
    if (!eval_is_ready(evaluator) || !builder) {
        return value;
    }
    export_job work = {.evaluator = evaluator};
    arena_mark mark = arena_save(&evaluator->stack);
    if (store_result(&work, __func__) &&
        export_allocations(&work, evaluator->result_type != IR_POINTER)) {
        value = make_constant(&work, builder);
    }
    arena_restore(&evaluator->stack, mark);
    return value;
}

static bool define_root(export_job *work, cgen_symbol data) {
    if (!export_allocations(work, true)) {
        return false;
    }
    define_image(work->evaluator, data, work->root);
    return !ir_failed(work->evaluator->context);
}

bool cgen_eval_define_data(cgen_evaluator *evaluator, cgen_symbol data) {
    uint32_t index =
        eval_is_ready(evaluator) ? ir_check_symbol(evaluator->module, __func__, data) : 0;
    if (!index) {
        return false;
    }
    bool states_alignment = evaluator->module->symbols.items[index].alignment != 0;
    export_job work = {.evaluator = evaluator};
    arena_mark mark = arena_save(&evaluator->stack);
    bool ok = store_result(&work, __func__) && define_root(&work, data);
    arena_restore(&evaluator->stack, mark);
    if (ok && !states_alignment) {
        uint32_t *alignment = &evaluator->module->symbols.items[index].alignment;
        *alignment =
            max_u32(*alignment, ir_type_of(evaluator->context, evaluator->result_type)->alignment);
    }
    return ok;
}

bool cgen_eval_define_from_memory(cgen_evaluator *evaluator, cgen_symbol data, uint64_t address,
                                  uint64_t size) {
    if (!eval_is_ready(evaluator) || !ir_check_symbol(evaluator->module, __func__, data)) {
        return false;
    }
    export_job work = {.evaluator = evaluator,
                       .root = {eval_access(evaluator, address, size, 1, false), size}};
    return work.root.view.bytes && define_root(&work, data);
}
