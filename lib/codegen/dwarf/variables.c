/* The entries of variables, and the expressions that say where they are. */
#include "codegen/dwarf/writer.h"

#include "support/leb128.h"

static void write_slot_location(dwarf_writer *out, const dwarf_slot *slot, bool is_indirect) {
    uint8_t expression[2 * MAX_LEB128_SIZE + 4] = {DW_OP_FBREG};
    uint8_t *end = store_sleb128(expression + 1, slot->offset);
    if (slot->alignment > 1) {
        *end = DW_OP_CONSTS;
        end = store_sleb128(end + 1, -(int64_t)slot->alignment);
        *end++ = DW_OP_AND;
    }
    if (is_indirect) {
        *end++ = DW_OP_DEREF;
    }
    dwarf_attribute(out, DW_AT_LOCATION, DW_FORM_EXPRLOC);
    dwarf_put_unsigned(out, DWARF_INFO, (size_t)(end - expression));
    dwarf_put_bytes(out, DWARF_INFO, expression, (size_t)(end - expression));
}

static bool is_thread_local(const dwarf_writer *out, uint32_t data) {
    return out->module->symbols.items[data].flags & CGEN_THREAD_LOCAL;
}

/* Data is placed last, and may be dropped, so its expression starts as one that says nothing. */
static void write_data_location(dwarf_writer *out, uint32_t data) {
    uint32_t size = 1 + out->address_size + is_thread_local(out, data);
    dwarf_flag(out, DW_AT_EXTERNAL, out->module->symbols.items[data].flags & CODE_VISIBLE_FLAGS);
    if (is_thread_local(out, data) && !out->code->result.target.format->thread_offset_relocation) {
        return;
    }
    dwarf_attribute(out, DW_AT_LOCATION, DW_FORM_EXPRLOC);
    dwarf_put_unsigned(out, DWARF_INFO, size);
    dwarf_patch later = {dwarf_offset(out, DWARF_INFO), data};
    (void)VECTOR_PUSH(out->memory, &out->address_patches, later);
    for (uint32_t i = 0; i < size; i++) {
        dwarf_put(out, DWARF_INFO, DW_OP_NOP, 1);
    }
}

void dwarf_place_data(dwarf_writer *out) {
    const code_format *format = out->code->result.target.format;
    for (uint32_t i = 0; i < out->address_patches.count; i++) {
        const dwarf_patch *patch = &out->address_patches.items[i];
        const code_draft_symbol *data = &out->code->symbols.items[patch->target];
        if (!data->is_defined) {
            continue;
        }
        uint32_t operation = DW_OP_ADDR, kind = format->pointer_relocation;
        uint64_t offset = data->offset;
        if (is_thread_local(out, patch->target)) {
            operation = out->address_size == 8 ? DW_OP_CONST8U : DW_OP_CONST4U;
            kind = format->thread_offset_relocation;
            offset += format->thread_offset_bias;
            dwarf_set(out, DWARF_INFO, patch->offset + 1 + out->address_size,
                      DW_OP_FORM_TLS_ADDRESS, 1);
        }
        dwarf_set(out, DWARF_INFO, patch->offset, operation, 1);
        dwarf_set(out, DWARF_INFO, patch->offset + 1, 0, out->address_size);
        code_add_section_relocation(out->code, out->sections[DWARF_INFO], patch->offset + 1, kind,
                                    data->section, offset);
    }
}

void dwarf_write_variables(dwarf_writer *out, uint32_t scope) {
    const ir_debug_variable *variables = out->debug->variables.items;
    for (uint32_t i = out->debug->scopes.items[scope].variables.first; i; i = variables[i].next) {
        const ir_debug_variable *variable = &variables[i];
        dwarf_begin(out, variable->is_parameter ? DW_TAG_FORMAL_PARAMETER : DW_TAG_VARIABLE, false);
        dwarf_declaration(out, &variable->declared);
        if (variable->data && out->module->symbols.items[variable->data].state == IR_DECLARED) {
            dwarf_flag(out, DW_AT_EXTERNAL, true);
            dwarf_flag(out, DW_AT_DECLARATION, true);
        } else if (variable->data) {
            write_data_location(out, variable->data);
        } else if (out->homes[i]) {
            write_slot_location(out, out->homes[i], variable->is_indirect);
        }
        dwarf_end(out);
    }
}
