/* The one heap block of a finished function: its header, then its arrays by falling alignment. The
 * use counts come last, so they mark its end. */
#ifndef IR_FUNCTION_MEMORY_H
#define IR_FUNCTION_MEMORY_H

#include "ir/function.h"

/* How many items each array has room for. */
typedef struct ir_function_room {
    uint64_t instructions, blocks, successors, predecessors, lists, words, labels;
    bool has_locations;
} ir_function_room;

/* A new function's arrays, while they can be written. */
typedef struct ir_function_arrays {
    uint64_t *words;
    ir_instruction *instructions;
    ir_block *blocks; /* with room for the sentinel */
    uint32_t *successors, *predecessors, *lists;
    ir_label *labels;
    uint32_t *locations; /* NULL unless asked for */
    uint16_t *use_counts;
} ir_function_arrays;

static ALWAYS_INLINE void *ir_take_array(char **next, uint64_t count, size_t item_size) {
    void *array = *next;
    *next += count * item_size;
    return array;
}

/* A copy of `header` that points to new arrays, or NULL with an error. Free it with heap_free(). */
static ALWAYS_INLINE ir_function *ir_function_allocate(const heap *memory, ir_function header,
                                                       ir_function_room room,
                                                       ir_function_arrays *arrays) {
    size_t header_size = (size_t)align_up(sizeof header, sizeof(uint64_t));
    uint64_t locations = room.has_locations ? room.instructions : 0;
    uint64_t size =
        header_size + room.words * sizeof(uint64_t) + (room.blocks + 1) * sizeof(ir_block) +
        room.labels * sizeof(ir_label) +
        (room.successors + room.predecessors + room.lists + locations) * sizeof(uint32_t) +
        room.instructions * (sizeof(ir_instruction) + sizeof(uint16_t));
    if (size > SIZE_MAX / 2 || room.lists > UINT32_MAX) {
        error_set(memory->error, CGEN_ERROR_MEMORY, "out of memory");
        return NULL;
    }
    ir_function *function = heap_allocate(memory, (size_t)size);
    if (!function) {
        return NULL;
    }
    char *next = (char *)function + header_size;
    header.words = arrays->words = ir_take_array(&next, room.words, sizeof(uint64_t));
    header.instructions = arrays->instructions =
        ir_take_array(&next, room.instructions, sizeof(ir_instruction));
    header.blocks = arrays->blocks = ir_take_array(&next, room.blocks + 1, sizeof(ir_block));
    header.successors = arrays->successors =
        ir_take_array(&next, room.successors, sizeof(uint32_t));
    header.predecessors = arrays->predecessors =
        ir_take_array(&next, room.predecessors, sizeof(uint32_t));
    header.lists = arrays->lists = ir_take_array(&next, room.lists, sizeof(uint32_t));
    header.labels = arrays->labels = ir_take_array(&next, room.labels, sizeof(ir_label));
    header.locations = arrays->locations =
        locations ? ir_take_array(&next, locations, sizeof(uint32_t)) : NULL;
    header.use_counts = arrays->use_counts = (void *)next;
    *function = header;
    return function;
}

#endif
