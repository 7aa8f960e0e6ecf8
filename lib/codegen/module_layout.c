/* Lays out a module's data, aliases and constructors, after its functions.
 *
 * The order matters: aliases need their targets placed, and a difference needs both of its ends. */
#include "codegen/module_layout.h"

#include "support/little_endian.h"

static bool refuse(const cgen_module *module, cgen_error_code code, const char *noun,
                   uint32_t symbol, const char *fault) {
    return error_set(&module->context->error, code, "cgen_compile: %s \"%s\" %s", noun,
                     ir_symbol_describe(module, symbol).text, fault);
}

bool module_layout_check(const cgen_module *module) {
    const ir_symbol *symbols = module->symbols.items;
    for (uint32_t i = 1; i < module->symbols.count; i++) {
        const ir_symbol *symbol = &symbols[i];
        if (UNLIKELY(symbol->state == IR_BUILDING)) {
            return refuse(module, CGEN_ERROR_STRUCTURE, "function", i, "still has an open builder");
        }
        if (UNLIKELY(symbol->state == IR_FAILED)) {
            return refuse(module, CGEN_ERROR_STRUCTURE, "function", i,
                          "failed, and was not built again");
        }
        if (symbol->state == IR_ALIAS && ir_is_import(&symbols[symbol->target])) {
            return refuse(module, CGEN_ERROR_STRUCTURE, "alias", i,
                          "stands for a symbol that this module does not define");
        }
    }
    return true;
}

static bool place_data(module_layout *layout, uint32_t index) {
    const ir_symbol *data = &layout->module->symbols.items[index];
    code_builder *code = layout->code;
    uint32_t section = module_layout_section(layout, index);
    if (section == CODE_NONE) {
        return false;
    }
    uint64_t offset;
    if (code_is_zeros(code->result.sections.items[section].kind)) {
        if (!code_append_zeros(code, section, data->size, data->alignment, &offset)) {
            return false;
        }
    } else {
        uint8_t *bytes = code_append(code, section, data->size, data->alignment, &offset);
        if (!bytes) {
            return false;
        }
        if (data->bytes) {
            memcpy(bytes, data->bytes, (size_t)data->size);
        } else {
            memset(bytes, 0, (size_t)data->size);
        }
    }
    code_define_symbol(code, index, section, offset, data->size);
    return true;
}

/* Names every symbol, and places the data. */
static bool place_symbols(module_layout *layout) {
    static const uint8_t kinds[] = {[IR_SYMBOL_FUNCTION] = CGEN_SYMBOL_FUNCTION,
                                    [IR_SYMBOL_DATA] = CGEN_SYMBOL_DATA,
                                    [IR_SYMBOL_LABEL] = CGEN_SYMBOL_LABEL};
    const cgen_module *module = layout->module;
    for (uint32_t i = 1; i < module->symbols.count; i++) {
        const ir_symbol *symbol = &module->symbols.items[i];
        code_draft_symbol *draft = &layout->code->symbols.items[i];
        draft->name = symbol->name;
        draft->name_length = symbol->name_length;
        draft->flags = (uint16_t)(symbol->flags & (CODE_VISIBLE_FLAGS | CGEN_THREAD_LOCAL));
        draft->kind = kinds[symbol->kind];
        if (symbol->kind == IR_SYMBOL_FUNCTION && draft->is_defined) {
            draft->offset |= layout->code->result.target.format->function_bit;
        }
        if (symbol->kind == IR_SYMBOL_DATA && symbol->state == IR_DEFINED &&
            !place_data(layout, i)) {
            return false;
        }
        if (symbol->kind == IR_SYMBOL_LABEL && !draft->is_defined &&
            !ir_is_import(&module->symbols.items[symbol->target])) {
            return refuse(module, CGEN_ERROR_STRUCTURE, "function", symbol->target,
                          "has a label that was never bound");
        }
    }
    return true;
}

/* Places `alias` and the aliases that it leads through, each once, so that chains take linear time.
 * On the way down, a draft's `index` records the alias before it. */
static bool place_alias(const module_layout *layout, uint32_t alias) {
    const cgen_module *module = layout->module;
    code_draft_symbol *drafts = layout->code->symbols.items;
    uint32_t previous = CODE_NONE;
    for (uint32_t at = alias; !drafts[at].is_defined; at = module->symbols.items[at].target) {
        if (drafts[at].index) {
            return refuse(module, CGEN_ERROR_STRUCTURE, "alias", alias, "leads into a cycle");
        }
        drafts[at].index = previous;
        previous = at;
    }
    for (uint32_t at = previous; at != CODE_NONE; at = drafts[at].index) {
        const ir_symbol *symbol = &module->symbols.items[at];
        const code_draft_symbol *target = &drafts[symbol->target];
        if (symbol->size > target->size) {
            return refuse(module, CGEN_ERROR_STRUCTURE, "alias", at,
                          "lies past the end of its target");
        }
        code_define_symbol(layout->code, at, target->section, target->offset + symbol->size,
                           target->size - symbol->size);
    }
    return true;
}

/* A difference has no dynamic relocation, so a shared library could not let another definition
 * take its target's place. This gives a local symbol for the same place, or 0 on failure. */
static uint32_t local_twin(code_builder *code, uint32_t symbol) {
    code_draft_symbol original = code->symbols.items[symbol];
    if (!original.is_defined || !(original.flags & CGEN_EXPORT) || original.flags & CGEN_WEAK ||
        code->result.sections.items[original.section].group != CODE_NONE) {
        return symbol;
    }
    uint32_t twin = code->symbols.count;
    code_define_symbol(code, twin, original.section, original.offset, original.size);
    if (twin == code->symbols.count) {
        return 0;
    }
    code->symbols.items[twin].kind = original.kind;
    return twin;
}

static bool add_difference(const module_layout *layout, uint32_t data,
                           const ir_data_reference *reference, uint32_t section, uint64_t offset) {
    code_builder *code = layout->code;
    const code_draft_symbol base = code->symbols.items[reference->base];
    const code_draft_symbol target = code->symbols.items[reference->target];
    uint64_t addend = (uint64_t)reference->addend - base.offset;
    bool is_constant = base.is_defined && target.is_defined && base.section == target.section;
    bool is_relative = base.is_defined && base.section == section;
    if (is_constant && !(is_relative && target.flags & CGEN_WEAK)) {
        uint64_t value = target.offset + addend;
        if (!fits_signed((int64_t)value, reference->size * 8)) {
            return refuse(layout->module, CGEN_ERROR_LIMIT, "data", data,
                          "holds a difference that does not fit its field");
        }
        store_little_endian(code->result.sections.items[section].bytes + offset, value,
                            reference->size);
        return true;
    }
    if (!is_relative) {
        return refuse(layout->module, CGEN_ERROR_STRUCTURE, "data", data,
                      "holds a difference whose base is in neither its section nor its target's");
    }
    const code_format *format = code->result.target.format;
    uint32_t symbol = local_twin(code, reference->target);
    code_add_relocation(code, section, offset,
                        reference->size == 4 ? format->relative_32_relocation
                                             : format->relative_pointer_relocation,
                        symbol, (int64_t)(addend + offset));
    return symbol != 0;
}

static bool add_references(const module_layout *layout, uint32_t data) {
    code_builder *code = layout->code;
    uint32_t section = code->symbols.items[data].section;
    uint64_t start = code->symbols.items[data].offset;
    uint8_t *bytes = code->result.sections.items[section].bytes;
    for (const ir_data_reference *next = layout->module->symbols.items[data].references; next;
         next = next->next) {
        uint64_t offset = start + next->offset;
        /* Some linkers add what they find in the field, even with RELA. */
        memset(bytes + offset, 0, next->size);
        if (!next->base) {
            code_add_relocation(code, section, offset,
                                code->result.target.format->pointer_relocation, next->target,
                                next->addend);
        } else if (!add_difference(layout, data, next, section, offset)) {
            return false;
        }
    }
    return true;
}

static bool add_initializer(module_layout *layout, const ir_initializer *initializer) {
    code_builder *code = layout->code;
    const code_format *format = code->result.target.format;
    /* In its function's group, the entry is dropped along with a duplicate of the function. */
    uint32_t section = module_layout_initializer_section(
        layout, initializer, layout->module->symbols.items[initializer->function].comdat);
    uint64_t offset;
    uint8_t *entry = section == CODE_NONE ? NULL
                                          : code_append(code, section, format->pointer_size,
                                                        format->pointer_size, &offset);
    if (!entry) {
        return false;
    }
    memset(entry, 0, format->pointer_size);
    code_add_relocation(code, section, offset, format->pointer_relocation, initializer->function,
                        0);
    return true;
}

bool module_layout_finish(module_layout *layout) {
    const cgen_module *module = layout->module;
    const ir_symbol *symbols = module->symbols.items;
    uint32_t count = module->symbols.count;
    if (!code_reserve_symbols(layout->code, count) || !place_symbols(layout)) {
        return false;
    }
    for (uint32_t i = 1; i < count; i++) {
        if (symbols[i].state == IR_ALIAS && !place_alias(layout, i)) {
            return false;
        }
    }
    for (uint32_t i = 1; i < count; i++) {
        if (symbols[i].references && !add_references(layout, i)) {
            return false;
        }
    }
    for (uint32_t i = 0; i < module->initializers.count; i++) {
        if (!add_initializer(layout, &module->initializers.items[i])) {
            return false;
        }
    }
    return !ir_failed(module->context);
}
