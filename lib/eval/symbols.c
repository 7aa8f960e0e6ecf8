/* The module's symbols in the evaluator's memory. A symbol gets its address when that is first
 * needed, and data gets its bytes when first accessed, so cycles and missing definitions cost
 * nothing until then. Functions and labels are objects of no size. */
#include "eval/evaluator.h"

#include <string.h>

enum {
    /* Data of unknown size reserves this fraction of the addresses that are left. */
    RESERVE_SHIFT = 9,
    RESERVE_ALIGNMENT = 4096,
    CODE_ALIGNMENT = 16
};

static const ir_symbol *symbol_of(const cgen_evaluator *evaluator, uint32_t symbol) {
    return &evaluator->module->symbols.items[symbol];
}

static bool place_symbol(cgen_evaluator *evaluator, uint32_t index) {
    const ir_symbol *symbol = symbol_of(evaluator, index);
    eval_area *area = &evaluator->areas[EVAL_SYMBOLS];
    uint64_t size = symbol->size;
    uint32_t alignment = symbol->alignment;
    if (symbol->kind != IR_SYMBOL_DATA) {
        size = 0;
        alignment = max_u32(alignment, CODE_ALIGNMENT);
    } else if (symbol->state != IR_DEFINED) {
        size = area->next < area->end ? (area->end - area->next) >> RESERVE_SHIFT : 0;
        alignment = max_u32(alignment, RESERVE_ALIGNMENT);
    }
    eval_object *object = eval_place(evaluator, area, size, alignment);
    if (object) {
        object->symbol = index;
        evaluator->symbols.items[index].address = object->address;
    }
    return object != NULL;
}

uint64_t eval_symbol_address(cgen_evaluator *evaluator, uint32_t symbol) {
    while (evaluator->symbols.count < evaluator->module->symbols.count) {
        if (!VECTOR_PUSH(&evaluator->memory, &evaluator->symbols, (eval_symbol){0})) {
            return 0;
        }
    }
    eval_symbol *known = evaluator->symbols.items;
    uint64_t offset = 0;
    uint32_t last = symbol;
    for (uint32_t hops = 0; !known[last].address && symbol_of(evaluator, last)->state == IR_ALIAS;
         hops++) {
        if (hops == evaluator->symbols.count) {
            return eval_undefined(evaluator, symbol);
        }
        offset += symbol_of(evaluator, last)->size;
        last = symbol_of(evaluator, last)->target;
    }
    if (!known[last].address && !place_symbol(evaluator, last)) {
        return 0;
    }
    known[symbol].address = (known[last].address + offset) & low_mask(evaluator->pointer_size * 8);
    return known[symbol].address ? known[symbol].address : eval_undefined(evaluator, symbol);
}

uint32_t eval_symbol_at(cgen_evaluator *evaluator, uint64_t address) {
    const eval_object *object = eval_find(&evaluator->areas[EVAL_SYMBOLS], address);
    return object && object->address == address ? object->symbol : 0;
}

fenv_t *eval_before_callback(cgen_evaluator *evaluator) {
    fenv_t *host_floats = evaluator->host_floats;
    if (host_floats) {
        fesetenv(host_floats);
    }
    evaluator->host_floats = NULL;
    evaluator->nesting++;
    evaluator->module->open_callbacks++;
    eval_clear_trap(evaluator);
    return host_floats;
}

bool eval_after_callback(cgen_evaluator *evaluator, fenv_t *host_floats, bool agreed) {
    if (host_floats) {
        fegetenv(host_floats);
        fesetenv(FE_DFL_ENV);
    }
    evaluator->host_floats = host_floats;
    evaluator->nesting--;
    evaluator->module->open_callbacks--;
    if (agreed) {
        eval_clear_trap(evaluator);
    }
    return evaluator->trap.status == CGEN_EVAL_OK && !ir_failed(evaluator->context);
}

bool eval_may_call_back(cgen_evaluator *evaluator) {
    return evaluator->nesting < EVAL_MAX_NESTING ||
           eval_trap(evaluator, CGEN_EVAL_MEMORY_LIMIT, "callbacks nest more than %d deep",
                     EVAL_MAX_NESTING);
}

bool eval_request(cgen_evaluator *evaluator, uint32_t symbol) {
    const ir_symbol *wanted = symbol_of(evaluator, symbol);
    if (wanted->state == IR_DEFINED || wanted->state == IR_ALIAS || !evaluator->options.define) {
        return true;
    }
    if (!eval_may_call_back(evaluator)) {
        return false;
    }
    fenv_t *host_floats = eval_before_callback(evaluator);
    bool agreed = evaluator->options.define(evaluator->options.user, evaluator,
                                            ir_symbol_handle(evaluator->module, symbol),
                                            wanted->name ? wanted->name : "");
    return eval_after_callback(evaluator, host_floats, agreed);
}

bool eval_undefined(cgen_evaluator *evaluator, uint32_t symbol) {
    static const char *const reasons[] = {
        [IR_DECLARED] = "is not defined",
        [IR_BUILDING] = "is still being built",
        [IR_FAILED] = "failed to build",
        [IR_DEFINED] = "was defined larger than the room that it got when its address was taken",
        [IR_ALIAS] = "is an alias that leads nowhere, or became one after its address was taken"};
    return eval_trap(evaluator, CGEN_EVAL_UNDEFINED, "\"%s\" %s",
                     ir_symbol_describe(evaluator->module, symbol).text,
                     reasons[symbol_of(evaluator, symbol)->state]);
}

static bool place_references(cgen_evaluator *evaluator, const ir_symbol *symbol) {
    for (const ir_data_reference *next = symbol->references; next; next = next->next) {
        if (!eval_symbol_address(evaluator, next->target) ||
            (next->base && !eval_symbol_address(evaluator, next->base))) {
            return false;
        }
    }
    return true;
}

static void fill_data(const cgen_evaluator *evaluator, const ir_symbol *symbol, uint8_t *bytes) {
    if (symbol->bytes) {
        memcpy(bytes, symbol->bytes, (size_t)symbol->size);
    }
    const eval_symbol *known = evaluator->symbols.items;
    for (const ir_data_reference *next = symbol->references; next; next = next->next) {
        uint64_t value = known[next->target].address + (uint64_t)next->addend;
        uint8_t *place = bytes + next->offset;
        if (next->base) {
            value -= known[next->base].address;
            wide_to_bytes(place, next->size, evaluator->context->target.layout.is_big_endian,
                          &value, 64, false);
        } else {
            eval_store_pointer(evaluator, (eval_view){place, place + symbol->size}, value);
        }
    }
}

bool eval_load_data(cgen_evaluator *evaluator, uint64_t address) {
    uint32_t index = eval_symbol_at(evaluator, address);
    if (!eval_request(evaluator, index)) {
        return false;
    }
    const ir_symbol *symbol = symbol_of(evaluator, index);
    if (!place_references(evaluator, symbol)) {
        return false;
    }
    eval_object *object = eval_find(&evaluator->areas[EVAL_SYMBOLS], address);
    if (object->bytes) {
        return true; /* by the callback */
    }
    if (symbol->state != IR_DEFINED || symbol->size > object->size) {
        return eval_undefined(evaluator, index);
    }
    object->size = symbol->size;
    object->is_read_only = (symbol->flags & CGEN_READ_ONLY) != 0;
    if (!eval_give_bytes(evaluator, object)) {
        return false;
    }
    fill_data(evaluator, symbol, object->bytes);
    return true;
}
