/* From the finisher's marks and the selector's slots to what DWARF says of one function. */
#include "codegen/describe.h"

#include "codegen/select_internal.h"

#include <string.h>

/* Gives the rows their final positions, and drops those that cover no code or change nothing. */
static uint32_t settle_rows(emitter *emit, uint32_t size) {
    const ir_location *locations = emit->module->locations.items;
    dwarf_row *rows = emit->rows.items;
    uint32_t count = 0;
    for (uint32_t i = 0; i < emit->rows.count; i++) {
        dwarf_row row = rows[i];
        row.position += emit->branches.items[row.branches].shift;
        if (row.position >= size) {
            break;
        }
        count -= count && rows[count - 1].position == row.position;
        if (!count || memcmp(&locations[rows[count - 1].location], &locations[row.location],
                             sizeof *locations) != 0) {
            rows[count++] = row;
        }
    }
    return count;
}

uint32_t describe_slots(const selector *select, dwarf_slot *slots) {
    uint32_t count = 0;
    for (ir_ref leaf = 1; leaf < ir_leaf_count(select->function); leaf++) {
        const ir_instruction *slot = select_at(select, leaf);
        if (slot->opcode == IR_SLOT && slot->c && select->function->use_counts[leaf]) {
            uint32_t alignment = select_slot_is_direct(select, slot) ? 1 : slot->b;
            uint32_t slack = alignment > 1 ? alignment - select->registers->stack_alignment : 0;
            slots[count++] =
                (dwarf_slot){slot->c, select->slot_offsets[leaf] + (int32_t)slack, alignment};
        }
    }
    return count;
}

void describe_function(dwarf_writer *out, emitter *emit, const dwarf_slot *slots,
                       uint32_t slot_count) {
    const code_draft_symbol *placed = &emit->code->symbols.items[emit->symbol];
    dwarf_function function = {.symbol = emit->symbol,
                               .section = placed->section,
                               .start = (uint32_t)placed->offset,
                               .size = (uint32_t)placed->size,
                               .rows = emit->rows.items,
                               .slots = slots,
                               .slot_count = slot_count,
                               .locals_base = emit->areas[AREA_LOCALS].base,
                               .locals_offset = emit->areas[AREA_LOCALS].offset};
    function.row_count = settle_rows(emit, function.size);

    dwarf_add_function(out, &function);
}
