/* The address space: placing objects, finding them, and checking accesses. */
#include "eval/evaluator.h"

#include <inttypes.h>
#include <string.h>

enum {
    NULL_RANGE = 65536,
    /* What an object counts against the limit beyond its bytes. */
    OBJECT_OVERHEAD = 64,
    /* Stack addresses come round again after this fraction of their area. */
    STACK_CYCLE_SHIFT = 5
};

/* The areas avoid round numbers and the usual device addresses, which programs use as pointers.
 * Symbols span less than 2 GiB, so that their differences fit 32 bits. Each gap ends in half a
 * page, so that small objects are an odd number of pages apart and spread over the windows. */
void eval_start_memory(cgen_evaluator *evaluator) {
    static const uint64_t layouts[2][EVAL_AREA_COUNT][3] = {
        {{0x71300000, 0x91000000, 0x80},
         {0x91300000, 0xC1000000, 0x80},
         {0xC1300000, 0xDF000000, 0x80}},
        {{0x1A3C00000000, 0x1A3C7F000000, 0x800},
         {0x1B5D00000000, 0x600000000000, 0x10800},
         {0x617E00000000, 0x7F0000000000, 0x10800}}};
    evaluator->pointer_size = evaluator->context->target.layout.pointer_size;
    bool is_wide = evaluator->pointer_size == 8;
    evaluator->page_shift = is_wide ? 12 : 8;
    for (uint32_t i = 0; i < EVAL_AREA_COUNT; i++) {
        const uint64_t *row = layouts[is_wide][i];
        evaluator->areas[i] = (eval_area){
            .start = row[0], .end = row[1], .gap = row[2], .next = row[0], .reached = row[0]};
    }
}

static void free_bytes(cgen_evaluator *evaluator, eval_object *object) {
    if (object->owns_bytes) {
        heap_free(&evaluator->memory, object->bytes);
        evaluator->memory_left += object->size + OBJECT_OVERHEAD;
        object->owns_bytes = false;
    }
}

void eval_free_memory(cgen_evaluator *evaluator) {
    for (eval_area *area = evaluator->areas; area < evaluator->areas + EVAL_AREA_COUNT; area++) {
        for (uint32_t i = 0; i < area->objects.count; i++) {
            free_bytes(evaluator, &area->objects.items[i]);
        }
        heap_free(&evaluator->memory, area->objects.items);
    }
}

eval_object *eval_place(cgen_evaluator *evaluator, eval_area *area, uint64_t size,
                        uint32_t alignment) {
    /* An object is aligned no better than it asked, so that a wrong assumption traps. */
    uint32_t page = UINT32_C(1) << evaluator->page_shift;
    uint64_t address = align_up(area->next, max_u32(page, alignment));
    address += alignment < page / 2 ? alignment : 0;
    if (address > area->end || size > area->end - address) {
        eval_trap(evaluator, CGEN_EVAL_MEMORY_LIMIT,
                  "the address space has no room for an object of %" PRIu64 " bytes", size);
        return NULL;
    }
    if (!VECTOR_PUSH(&evaluator->memory, &area->objects,
                     (eval_object){.address = address, .size = size, .alignment = alignment})) {
        return NULL;
    }
    area->next = address + size + area->gap;
    area->reached = area->next > area->reached ? area->next : area->reached;
    return &area->objects.items[area->objects.count - 1];
}

bool eval_give_bytes(cgen_evaluator *evaluator, eval_object *object) {
    if (!eval_charge(evaluator, object->size + OBJECT_OVERHEAD)) {
        return false;
    }
    object->bytes = heap_allocate_zeroed(&evaluator->memory, 2 * (size_t)object->size);
    object->owns_bytes = object->bytes != NULL;
    if (!object->bytes) {
        evaluator->memory_left += object->size + OBJECT_OVERHEAD;
    }
    return object->owns_bytes;
}

static eval_window *open_window(cgen_evaluator *evaluator, uint64_t address,
                                const eval_object *object) {
    eval_window *window = eval_window_at(evaluator, address);
    *window = (eval_window){object->address, object->size, object->is_read_only ? 0 : object->size,
                            object->bytes};
    return window;
}

/* Goes back to just above the live objects once many dead addresses lie between, and always when
 * half of the area is behind them, so that the other half is there for live objects. */
static void recycle_stack_addresses(eval_area *stack) {
    uint64_t span = stack->end - stack->start;
    uint64_t top = stack->start;
    if (stack->objects.count != 0) {
        const eval_object *last = &stack->objects.items[stack->objects.count - 1];
        top = last->address + last->size + stack->gap;
    }
    if (stack->next - top > span >> STACK_CYCLE_SHIFT || top - stack->start > span / 2) {
        stack->next = top;
    }
}

uint64_t eval_allocate(cgen_evaluator *evaluator, enum eval_area_index area, uint64_t size,
                       uint32_t alignment, uint8_t *bytes) {
    if (!bytes && size > evaluator->memory_left) {
        return eval_over_memory_limit(evaluator);
    }
    if (area == EVAL_STACK) {
        recycle_stack_addresses(&evaluator->areas[area]);
    }
    eval_object *object = eval_place(evaluator, &evaluator->areas[area], size, alignment);
    if (!object) {
        return 0;
    }
    object->bytes = bytes;
    if (!bytes && !eval_give_bytes(evaluator, object)) {
        evaluator->areas[area].objects.count--;
        return 0;
    }
    open_window(evaluator, object->address, object);
    return object->address;
}

static void end_life(cgen_evaluator *evaluator, eval_object *object) {
    uint64_t first = object->address >> evaluator->page_shift;
    uint64_t last = (object->address + object->size) >> evaluator->page_shift;
    for (uint64_t page = first; page <= last && page < first + EVAL_WINDOW_COUNT; page++) {
        eval_window *window = &evaluator->windows[page % EVAL_WINDOW_COUNT];
        if (window->address == object->address) {
            *window = (eval_window){0};
        }
    }
    free_bytes(evaluator, object);
    object->is_released = true;
}

void eval_pop_objects(cgen_evaluator *evaluator, uint32_t count) {
    eval_area *stack = &evaluator->areas[EVAL_STACK];
    while (stack->objects.count > count) {
        end_life(evaluator, &stack->objects.items[--stack->objects.count]);
    }
}

static void drop_released(eval_area *area) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < area->objects.count; i++) {
        if (!area->objects.items[i].is_released) {
            area->objects.items[kept++] = area->objects.items[i];
        }
    }
    area->objects.count = kept;
}

bool eval_release(cgen_evaluator *evaluator, uint64_t address) {
    eval_area *area = &evaluator->areas[EVAL_HEAP];
    eval_object *object = eval_find(area, address);
    if (!object || object->address != address) {
        return eval_trap(evaluator, CGEN_EVAL_BAD_ADDRESS,
                         "release of 0x%" PRIx64 ", which is not a live allocation", address);
    }
    end_life(evaluator, object);
    if (++evaluator->released_count > area->objects.count / 2) {
        drop_released(area);
        evaluator->released_count = 0;
    }
    return true;
}

eval_area *eval_area_of(cgen_evaluator *evaluator, uint64_t address) {
    for (eval_area *area = evaluator->areas; area < evaluator->areas + EVAL_AREA_COUNT; area++) {
        if (address >= area->start && address < area->reached) {
            return area;
        }
    }
    return NULL;
}

/* The live object that is within `reach` bytes of `address`. */
static eval_object *find_near(eval_area *area, uint64_t address, uint64_t reach) {
    if (!area || area->objects.count == 0) {
        return NULL;
    }
    eval_object *object = area->objects.items;
    for (uint32_t left = area->objects.count; left > 1; left -= left / 2) {
        object += object[left / 2].address <= address + reach ? left / 2 : 0;
    }
    bool is_near = address + reach - object->address <= object->size + 2 * reach;
    return is_near && !object->is_released ? object : NULL;
}

eval_object *eval_find(eval_area *area, uint64_t address) {
    return find_near(area, address, 0);
}

/* Says why an access is not within any live object. */
static bool refuse(cgen_evaluator *evaluator, uint64_t address, uint64_t size, const char *verb) {
    eval_area *area = eval_area_of(evaluator, address);
    const eval_object *object = area ? find_near(area, address, area->gap / 2 - 1) : NULL;
    if (object) {
        return eval_trap(evaluator, CGEN_EVAL_OUT_OF_BOUNDS,
                         "%s of %" PRIu64 " bytes at offset %" PRId64 " of an object of %" PRIu64
                         " bytes",
                         verb, size, (int64_t)(address - object->address), object->size);
    }
    if (address < NULL_RANGE) {
        return eval_trap(evaluator, CGEN_EVAL_NULL, "%s through a null pointer", verb);
    }
    if (area && area != &evaluator->areas[EVAL_SYMBOLS]) {
        return eval_trap(evaluator, CGEN_EVAL_DANGLING, "%s of %s", verb,
                         area == &evaluator->areas[EVAL_HEAP]
                             ? "released memory"
                             : "stack memory whose life has ended");
    }
    return eval_trap(evaluator, CGEN_EVAL_OUT_OF_BOUNDS,
                     "%s at 0x%" PRIx64 ", which is in no object", verb, address);
}

static bool covers(uint64_t start, uint64_t length, uint64_t address, uint64_t size) {
    return address - start <= length && size <= length - (address - start);
}

static const eval_window *find_window(cgen_evaluator *evaluator, uint64_t address, uint64_t size,
                                      const char *verb) {
    eval_area *area = eval_area_of(evaluator, address);
    const eval_object *object = eval_find(area, address);
    if (object && !object->bytes && object->size != 0) {
        if (!eval_load_data(evaluator, object->address)) {
            return NULL;
        }
        object = eval_find(area, address);
    }
    if (!object || !object->bytes || !covers(object->address, object->size, address, size)) {
        refuse(evaluator, address, size, verb);
        return NULL;
    }
    return open_window(evaluator, address, object);
}

eval_view eval_access(cgen_evaluator *evaluator, uint64_t address, uint64_t size,
                      uint32_t alignment, bool is_write) {
    const char *verb = is_write ? "write" : "read";
    if (size == 0) {
        /* Any address will do, and nothing is touched. */
        return (eval_view){(uint8_t *)evaluator, (uint8_t *)evaluator};
    }
    const eval_window *window = eval_window_at(evaluator, address);
    if (!covers(window->address, window->size, address, size)) {
        window = find_window(evaluator, address, size, verb);
    }
    if (!window) {
        return (eval_view){0};
    }
    if (is_write && window->writable_size == 0) {
        eval_trap(
            evaluator, CGEN_EVAL_READ_ONLY, "write to the read-only data \"%s\"",
            ir_symbol_describe(evaluator->module, eval_symbol_at(evaluator, window->address)).text);
        return (eval_view){0};
    }
    if (address & (alignment - 1)) {
        eval_trap(evaluator, CGEN_EVAL_MISALIGNED,
                  "%s that needs an alignment of %" PRIu32 ", at offset %" PRIu64
                  " of an object aligned to %" PRIu64,
                  verb, alignment, address - window->address,
                  UINT64_C(1) << lowest_bit(window->address));
        return (eval_view){0};
    }
    uint8_t *bytes = window->bytes + (address - window->address);
    return (eval_view){bytes, bytes + window->size};
}

bool eval_copy(cgen_evaluator *evaluator, uint64_t destination, uint64_t source, uint64_t size,
               uint32_t alignment) {
    /* Loading the destination may run a callback that releases the source, so look at that last.
     * The first check loads the source, so that the last runs no callback. */
    if (!eval_access(evaluator, source, size, alignment, false).bytes) {
        return false;
    }
    eval_view to = eval_access(evaluator, destination, size, alignment, true);
    eval_view from = to.bytes ? eval_access(evaluator, source, size, alignment, false) : to;
    if (!from.bytes) {
        return false;
    }
    memmove(to.bytes, from.bytes, (size_t)size);
    memmove(to.marks, from.marks, (size_t)size);
    return true;
}
