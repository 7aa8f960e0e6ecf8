/* The calls of cgen/module.h that declare and define symbols. A call that fails leaves every
 * symbol as it was. */
#include "ir/handle.h"
#include "ir/typing.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_NAME_LENGTH = 1 << 24,
    MAX_PRIORITY = 65535,
    MAX_DEFAULT_ALIGNMENT = 16,
    SMALLEST_REFERENCE = 4,
    LARGEST_REFERENCE = 8,
    LINKAGE_FLAGS = CGEN_EXPORT | CGEN_HIDDEN | CGEN_WEAK,
    FUNCTION_FLAGS = CGEN_RETURNS_TWICE | CGEN_ALWAYS_INLINE | CGEN_NEVER_INLINE |
                     CGEN_PREFER_INLINE | CGEN_COLD | CGEN_NO_RETURN | CGEN_PURE | CGEN_NO_MEMORY |
                     CGEN_FRESH_RESULT,
    NO_ALIAS_PARAMS = 16
};

/* Sets of ir_symbol_kind. */
enum {
    FUNCTIONS = 1 << IR_SYMBOL_FUNCTION,
    DATA = 1 << IR_SYMBOL_DATA,
    LABELS = 1 << IR_SYMBOL_LABEL
};

static uint32_t index_of(const cgen_module *module, const ir_symbol *symbol) {
    return (uint32_t)(symbol - module->symbols.items);
}

static bool refuse(const cgen_module *module, const char *call, cgen_error_code code,
                   const ir_symbol *symbol, const char *fault) {
    return error_set(&module->context->error, code, "%s: \"%s\" %s", call,
                     ir_symbol_describe(module, index_of(module, symbol)).text, fault);
}

/* The symbol of `handle`, if the call may go ahead and the symbol is of one of `kinds`. */
static ir_symbol *symbol_of(cgen_module *module, const char *call, cgen_symbol handle,
                            uint32_t kinds) {
    uint32_t index = ir_module_may_change(module, call) ? ir_check_symbol(module, call, handle) : 0;
    if (!index) {
        return NULL;
    }
    ir_symbol *symbol = &module->symbols.items[index];
    if (!(kinds >> symbol->kind & 1)) {
        const char *fault = kinds == DATA ? "is not data" : "is not a function";
        refuse(module, call, CGEN_ERROR_TYPE, symbol,
               kinds == (FUNCTIONS | DATA) ? "is not a function or data" : fault);
        return NULL;
    }
    return symbol;
}

static ir_symbol *undefined_symbol_of(cgen_module *module, const char *call, cgen_symbol handle,
                                      uint32_t kinds) {
    ir_symbol *symbol = symbol_of(module, call, handle, kinds);
    if (symbol && symbol->state != IR_DECLARED) {
        refuse(module, call, CGEN_ERROR_SYMBOL, symbol, "is already defined");
        return NULL;
    }
    return symbol;
}

static bool check_name(const cgen_module *module, const char *call, const char *name) {
    cgen_error *error = &module->context->error;
    if (!name || !name[0]) {
        return error_set(error, CGEN_ERROR_ARGUMENT, "%s: the name is %s", call,
                         name ? "empty" : "NULL");
    }
    return strlen(name) <= MAX_NAME_LENGTH ||
           error_set(error, CGEN_ERROR_LIMIT, "%s: a name may have at most %d bytes", call,
                     MAX_NAME_LENGTH);
}

static bool check_new_name(const cgen_module *module, const char *call, const char *name,
                           uint64_t flags) {
    if (!name) {
        return !(flags & LINKAGE_FLAGS) ||
               error_set(&module->context->error, CGEN_ERROR_ARGUMENT,
                         "%s: an anonymous symbol cannot be exported, hidden or weak", call);
    }
    if (!check_name(module, call, name)) {
        return false;
    }
    uint32_t taken = ir_find_symbol(module, name);
    return !taken || refuse(module, call, CGEN_ERROR_SYMBOL, &module->symbols.items[taken],
                            "is already declared");
}

static uint32_t declare(cgen_module *module, const char *call, const char *name,
                        ir_symbol_kind kind, uint64_t flags) {
    uint64_t own_flags = kind == IR_SYMBOL_DATA ? CGEN_THREAD_LOCAL | CGEN_READ_ONLY
                                                : FUNCTION_FLAGS | CGEN_EVAL_ONLY;
    if (!ir_check_flags(module->context, call, flags, own_flags | LINKAGE_FLAGS | IR_ALIGN_MASK) ||
        !check_new_name(module, call, name, flags)) {
        return 0;
    }
    uint32_t index = ir_add_symbol(module, name, kind);
    if (index) {
        module->symbols.items[index].flags = (uint32_t)flags & ~(uint32_t)IR_ALIGN_MASK;
        module->symbols.items[index].alignment = ir_stated_alignment(flags);
    }
    return index;
}

cgen_symbol cgen_declare_function(cgen_module *module, const char *name, cgen_type signature,
                                  uint64_t flags) {
    ir_type_id id;
    if (!ir_module_may_change(module, __func__) ||
        !ir_check_type(module->context, __func__, signature, &id)) {
        return (cgen_symbol){0};
    }
    const ir_type *type = ir_type_of(module->context, id);
    if (type->kind != CGEN_KIND_SIGNATURE || type->fixed_count != type->count) {
        error_set(&module->context->error, CGEN_ERROR_TYPE, "%s: %s is %s", __func__,
                  ir_type_describe(module->context, id).text,
                  type->kind == CGEN_KIND_SIGNATURE ? "the signature of one variadic call"
                                                    : "not a signature");
        return (cgen_symbol){0};
    }
    uint32_t index = declare(module, __func__, name, IR_SYMBOL_FUNCTION, flags);
    if (index) {
        module->symbols.items[index].signature = id;
    }
    return ir_symbol_handle(module, index);
}

cgen_symbol cgen_declare_data(cgen_module *module, const char *name, uint64_t flags) {
    if (!ir_module_may_change(module, __func__)) {
        return (cgen_symbol){0};
    }
    return ir_symbol_handle(module, declare(module, __func__, name, IR_SYMBOL_DATA, flags));
}

cgen_symbol cgen_declare_label(cgen_module *module, cgen_symbol function) {
    const ir_symbol *owner = symbol_of(module, __func__, function, FUNCTIONS);
    if (!owner) {
        return (cgen_symbol){0};
    }
    if (owner->state != IR_DECLARED && owner->state != IR_BUILDING) {
        refuse(module, __func__, CGEN_ERROR_STRUCTURE, owner, "has ended, so takes no more labels");
        return (cgen_symbol){0};
    }
    uint32_t target = index_of(module, owner);
    uint32_t label = ir_add_symbol(module, NULL, IR_SYMBOL_LABEL);
    if (label) {
        module->symbols.items[label].target = target;
    }
    return ir_symbol_handle(module, label);
}

/* The record of `handle`, or one of zeros if the call may not go ahead. */
static const ir_symbol *query(const cgen_module *module, const char *call, cgen_symbol handle) {
    static const ir_symbol invalid = {.state = IR_DECLARED};
    uint32_t index = ir_module_is_ready(module) ? ir_check_symbol(module, call, handle) : 0;
    return index ? &module->symbols.items[index] : &invalid;
}

const char *cgen_symbol_name(cgen_module *module, cgen_symbol symbol) {
    return query(module, __func__, symbol)->name;
}

cgen_type cgen_symbol_signature(cgen_module *module, cgen_symbol symbol) {
    ir_type_id signature = query(module, __func__, symbol)->signature;
    return signature ? ir_type_handle(module->context, signature) : (cgen_type){0};
}

bool cgen_symbol_is_defined(cgen_module *module, cgen_symbol symbol) {
    uint8_t state = query(module, __func__, symbol)->state;
    return state != IR_DECLARED && state != IR_FAILED;
}

/* Whether `size` bytes, and `extra` more, fit in one object. */
static bool check_size(const cgen_module *module, const char *call, uint64_t size, uint64_t extra) {
    uint64_t most = ir_max_object_size(module->context);
    return size <= most - extra ||
           error_set(&module->context->error, CGEN_ERROR_LIMIT,
                     "%s: %" PRIu64 " bytes are too many; an object takes at most %" PRIu64, call,
                     size, most);
}

/* A copy of `bytes`, with a NUL after it. */
static const uint8_t *copy_bytes(cgen_module *module, const void *bytes, uint64_t size) {
    uint8_t *copy = arena_allocate(&module->storage, size + 1);
    if (copy) {
        memcpy(copy, bytes, (size_t)size);
        copy[size] = 0;
    }
    return copy;
}

void cgen_define_data(cgen_module *module, cgen_symbol data, const void *bytes, uint64_t size) {
    ir_symbol *symbol = undefined_symbol_of(module, __func__, data, DATA);
    if (!symbol || !check_size(module, __func__, size, 0)) {
        return;
    }
    symbol->bytes = bytes ? copy_bytes(module, bytes, size) : NULL;
    if (bytes && !symbol->bytes) {
        return;
    }
    symbol->state = IR_DEFINED;
    symbol->size = size;
    if (!symbol->alignment) {
        symbol->alignment = size < MAX_DEFAULT_ALIGNMENT ? (uint32_t)next_power_of_two(size)
                                                         : MAX_DEFAULT_ALIGNMENT;
    }
}

cgen_symbol cgen_string(cgen_module *module, const char *text, size_t size) {
    if (!ir_module_may_change(module, __func__) || !check_size(module, __func__, size, 1)) {
        return (cgen_symbol){0};
    }
    if (!text && size > 0) {
        error_set(&module->context->error, CGEN_ERROR_ARGUMENT, "%s: the text is NULL", __func__);
        return (cgen_symbol){0};
    }
    const uint8_t *bytes = copy_bytes(module, text ? text : "", size);
    uint32_t index = bytes ? ir_add_symbol(module, NULL, IR_SYMBOL_DATA) : 0;
    if (index) {
        module->symbols.items[index] = (ir_symbol){.flags = CGEN_READ_ONLY,
                                                   .alignment = 1,
                                                   .kind = IR_SYMBOL_DATA,
                                                   .state = IR_DEFINED,
                                                   .size = (uint64_t)size + 1,
                                                   .bytes = bytes};
    }
    return ir_symbol_handle(module, index);
}

void cgen_define_alias(cgen_module *module, cgen_symbol alias, cgen_symbol target,
                       uint64_t offset) {
    ir_symbol *symbol = undefined_symbol_of(module, __func__, alias, FUNCTIONS | DATA);
    const ir_symbol *meant = symbol_of(module, __func__, target, FUNCTIONS | DATA);
    if (!symbol || !meant || !check_size(module, __func__, offset, 0)) {
        return;
    }
    if (symbol == meant) {
        refuse(module, __func__, CGEN_ERROR_SYMBOL, symbol, "cannot be an alias of itself");
    } else if ((symbol->flags ^ meant->flags) & CGEN_THREAD_LOCAL) {
        refuse(module, __func__, CGEN_ERROR_SYMBOL, symbol,
               "and its target must both be thread-local, or neither");
    } else {
        symbol->state = IR_ALIAS;
        symbol->target = index_of(module, meant);
        symbol->size = offset;
    }
}

/* The place in the tree of the reference that starts in `cell`; it holds NULL if none does.
 * A cell is SMALLEST_REFERENCE bytes, so at most one starts there. The tree branches on the bits
 * of the cell's number, which bounds its depth in whatever order references come. */
static ir_data_reference **reference_place(ir_symbol *data, uint64_t cell) {
    ir_data_reference **place = &data->references;
    for (uint64_t path = cell; *place && (*place)->offset / SMALLEST_REFERENCE != cell; path /= 2) {
        place = &(*place)->children[path % 2];
    }
    return place;
}

const ir_data_reference *ir_reference_within(ir_symbol *data, uint64_t start, uint64_t end) {
    uint64_t earliest = start < LARGEST_REFERENCE ? 0 : start - LARGEST_REFERENCE + 1;
    for (uint64_t cell = earliest / SMALLEST_REFERENCE; cell * SMALLEST_REFERENCE < end; cell++) {
        const ir_data_reference *other = *reference_place(data, cell);
        if (other && other->offset < end && start < other->offset + other->size) {
            return other;
        }
    }
    return NULL;
}

/* A symbol whose address data can hold, or 0. */
static uint32_t referable(cgen_module *module, const char *call, cgen_symbol handle) {
    const ir_symbol *symbol = symbol_of(module, call, handle, FUNCTIONS | DATA | LABELS);
    if (symbol && (symbol->flags & CGEN_THREAD_LOCAL)) {
        refuse(module, call, CGEN_ERROR_SYMBOL, symbol, "is thread-local, so has no one address");
        return 0;
    }
    return symbol ? index_of(module, symbol) : 0;
}

static void add_reference(cgen_module *module, const char *call, cgen_symbol handle,
                          ir_data_reference reference) {
    ir_symbol *data = symbol_of(module, call, handle, DATA);
    if (!data) {
        return;
    }
    if (data->state != IR_DEFINED) {
        refuse(module, call, CGEN_ERROR_STRUCTURE, data, "needs cgen_define_data() first");
        return;
    }
    bool is_inside =
        reference.size <= data->size && reference.offset <= data->size - reference.size;
    if (!is_inside ||
        ir_reference_within(data, reference.offset, reference.offset + reference.size)) {
        error_set(&module->context->error, CGEN_ERROR_ARGUMENT,
                  "%s: %" PRIu32 " bytes at offset %" PRIu64 " %s \"%s\"", call, reference.size,
                  reference.offset, is_inside ? "overlap another reference in" : "pass the end of",
                  ir_symbol_describe(module, index_of(module, data)).text);
        return;
    }
    ir_data_reference *root = data->references;
    ir_data_reference *copy = arena_copy(&module->storage, &reference, sizeof reference);
    if (!copy) {
        return;
    }
    *reference_place(data, copy->offset / SMALLEST_REFERENCE) = copy;
    if (root) {
        copy->next = root->next;
        root->next = copy;
    }
}

void cgen_data_pointer(cgen_module *module, cgen_symbol data, uint64_t offset, cgen_symbol target,
                       int64_t addend) {
    ir_data_reference reference = {
        .offset = offset, .addend = addend, .target = referable(module, __func__, target)};
    if (reference.target) {
        reference.size = module->context->target.layout.pointer_size;
        add_reference(module, __func__, data, reference);
    }
}

void cgen_data_difference(cgen_module *module, cgen_symbol data, uint64_t offset, uint32_t size,
                          cgen_symbol target, cgen_symbol base, int64_t addend) {
    ir_data_reference reference = {.offset = offset, .addend = addend, .size = size};
    reference.target = referable(module, __func__, target);
    reference.base = referable(module, __func__, base);
    if (!reference.base) {
        return;
    }
    if (size != SMALLEST_REFERENCE && size != module->context->target.layout.pointer_size) {
        error_set(&module->context->error, CGEN_ERROR_ARGUMENT,
                  "%s: a difference takes 4 bytes or a pointer's size, not %" PRIu32, __func__,
                  size);
        return;
    }
    add_reference(module, __func__, data, reference);
}

/* The entry of `name` in `table`, made with the value `index` if it is new. NULL on failure. */
static const string_entry *intern_name(cgen_module *module, const char *call, string_table *table,
                                       const char *name, uint32_t index) {
    if (!check_name(module, call, name)) {
        return NULL;
    }
    string_key key = string_key_of_text(name);
    string_entry *entry = string_table_find(table, key);
    if (entry) {
        return entry;
    }
    key.bytes = arena_copy_string(&module->storage, name);
    entry = key.bytes ? string_table_add(&module->context->memory, table, key) : NULL;
    if (entry) {
        entry->value.index = index;
    }
    return entry;
}

cgen_file cgen_source_file(cgen_module *module, const char *path) {
    if (!ir_module_may_change(module, __func__) ||
        !VECTOR_RESERVE(&module->context->memory, &module->files, 1)) {
        return (cgen_file){0};
    }
    const string_entry *entry =
        intern_name(module, __func__, &module->file_table, path, module->files.count);
    if (!entry) {
        return (cgen_file){0};
    }
    if (entry->value.index == module->files.count) {
        module->files.items[module->files.count++] = entry->key.bytes;
    }
    return ir_file_handle(module, entry->value.index);
}

static void set_group(cgen_module *module, const char *call, const char **field, const char *name) {
    const string_entry *entry = intern_name(module, call, &module->group_names, name, 0);
    if (entry) {
        *field = entry->key.bytes;
    }
}

void cgen_set_no_alias(cgen_module *module, cgen_symbol function, size_t index) {
    ir_symbol *symbol = symbol_of(module, __func__, function, FUNCTIONS);
    if (!symbol) {
        return;
    }
    const ir_type *signature = ir_type_of(module->context, symbol->signature);
    if (index >= signature->count ||
        ir_param_type(module->context, signature, (uint32_t)index) != IR_POINTER) {
        refuse(module, __func__, CGEN_ERROR_ARGUMENT, symbol,
               "has no pointer parameter of that index");
    } else if (index < NO_ALIAS_PARAMS) {
        symbol->no_alias |= (uint16_t)(1U << index);
    }
}

void cgen_set_section(cgen_module *module, cgen_symbol symbol, const char *section) {
    ir_symbol *placed = symbol_of(module, __func__, symbol, FUNCTIONS | DATA);
    if (placed) {
        set_group(module, __func__, &placed->section, section);
    }
}

void cgen_set_comdat(cgen_module *module, cgen_symbol symbol, const char *group) {
    ir_symbol *placed = symbol_of(module, __func__, symbol, FUNCTIONS | DATA);
    if (placed) {
        set_group(module, __func__, &placed->comdat, group);
    }
}

/* Whether a loader can call the function without knowing its `signature`. */
static bool takes_only_scalars(const cgen_context *context, const ir_type *signature) {
    for (uint64_t i = 0; i <= signature->count; i++) {
        ir_member part =
            i < signature->count ? signature->members[i] : (ir_member){.type = signature->element};
        const ir_type *type = ir_type_of(context, part.type);
        if (part.offset || type->size > sizeof(uint64_t) ||
            (type->size && !ir_is_bits_kind(type))) {
            return false;
        }
    }
    return true;
}

static void add_initializer(cgen_module *module, const char *call, cgen_symbol function,
                            uint32_t priority, bool is_destructor) {
    const ir_symbol *symbol = symbol_of(module, call, function, FUNCTIONS);
    if (!symbol) {
        return;
    }
    if (priority > MAX_PRIORITY) {
        error_set(&module->context->error, CGEN_ERROR_ARGUMENT,
                  "%s: a priority is at most %d, not %" PRIu32, call, MAX_PRIORITY, priority);
        return;
    }
    if (!takes_only_scalars(module->context, ir_type_of(module->context, symbol->signature))) {
        error_set(&module->context->error, CGEN_ERROR_TYPE, "%s: a loader cannot call a %s", call,
                  ir_type_describe(module->context, symbol->signature).text);
        return;
    }
    ir_initializer initializer = {index_of(module, symbol), priority, is_destructor};
    (void)VECTOR_PUSH(&module->context->memory, &module->initializers, initializer);
}

void cgen_add_constructor(cgen_module *module, cgen_symbol function, uint32_t priority) {
    add_initializer(module, __func__, function, priority, false);
}

void cgen_add_destructor(cgen_module *module, cgen_symbol function, uint32_t priority) {
    add_initializer(module, __func__, function, priority, true);
}
