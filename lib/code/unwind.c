/* Writes .eh_frame and .debug_frame: one CIE, then an FDE for each function.
 *
 * One table serves all sections of code. Linkers drop the FDEs of a group that they discard. */
#include "code/unwind.h"

#include "support/leb128.h"
#include "support/little_endian.h"

enum call_frame_instruction {
    DW_CFA_ADVANCE_LOC = 0x40,
    DW_CFA_OFFSET = 0x80,
    DW_CFA_RESTORE = 0xC0,
    DW_CFA_ADVANCE_LOC1 = 0x02,
    DW_CFA_ADVANCE_LOC2 = 0x03,
    DW_CFA_ADVANCE_LOC4 = 0x04,
    DW_CFA_RESTORE_EXTENDED = 0x06,
    DW_CFA_REMEMBER_STATE = 0x0A,
    DW_CFA_RESTORE_STATE = 0x0B,
    DW_CFA_DEF_CFA = 0x0C,
    DW_CFA_OFFSET_EXTENDED_SF = 0x11
};

enum {
    INLINE_OPERAND_LIMIT = 0x40,
    DW_EH_PE_PCREL_SDATA4 = 0x1B,
    DATA_ALIGNMENT = -4, /* every target saves registers at multiples of it */
    MAX_HEADER_SIZE = 48,
    MAX_NOTE_SIZE = 16
};

static uint8_t *put_advance(uint8_t *at, uint32_t distance) {
    if (LIKELY(distance < INLINE_OPERAND_LIMIT)) {
        *at = (uint8_t)(DW_CFA_ADVANCE_LOC | distance);
        return at + (distance != 0);
    }
    uint32_t size_log = (distance > UINT8_MAX) + (distance > UINT16_MAX);
    *at = (uint8_t)(DW_CFA_ADVANCE_LOC1 + size_log);
    store_little_endian(at + 1, distance, 4);
    return at + 1 + (1U << size_log);
}

static inline uint8_t *put_base(uint8_t *at, uint32_t number, int32_t offset) {
    *at = DW_CFA_DEF_CFA;
    return store_uleb128(store_uleb128(at + 1, number), (uint32_t)offset);
}

static inline uint8_t *put_saved(uint8_t *at, uint32_t number, int32_t offset) {
    if (LIKELY(number < INLINE_OPERAND_LIMIT && offset <= 0)) {
        *at = (uint8_t)(DW_CFA_OFFSET | number);
        return store_uleb128(at + 1, (uint32_t)-offset / -DATA_ALIGNMENT);
    }
    *at = DW_CFA_OFFSET_EXTENDED_SF;
    return store_sleb128(store_uleb128(at + 1, number), offset / DATA_ALIGNMENT);
}

static inline uint8_t *put_note(uint8_t *at, const frame_note *note, uint32_t number) {
    switch (note->change) {
    case FRAME_BASE:
        return put_base(at, number, note->offset);
    case FRAME_SAVED:
        return put_saved(at, number, note->offset);
    case FRAME_RESTORED:
        *at = (uint8_t)(number < INLINE_OPERAND_LIMIT ? DW_CFA_RESTORE | number
                                                      : DW_CFA_RESTORE_EXTENDED);
        return number < INLINE_OPERAND_LIMIT ? at + 1 : store_uleb128(at + 1, number);
    default:
        *at = note->change == FRAME_REMEMBER ? DW_CFA_REMEMBER_STATE : DW_CFA_RESTORE_STATE;
        return at + 1;
    }
}

/* Ends the entry that starts at `offset` of the table: pads it, and fills in its length. */
static void end_entry(const code_builder *code, uint64_t offset, uint8_t *end) {
    code_section *table = &code->result.sections.items[code->frames_section];
    store_little_endian(end, 0, 8);
    table->size = align_up((uint64_t)(end - table->bytes), table->alignment);
    store_little_endian(table->bytes + offset, table->size - offset - 4, 4);
}

static NEVER_INLINE bool start_table(code_builder *code) {
    const code_format *format = code->result.target.format;
    const code_frames *facts = format->frames;
    bool is_loaded = code->unwinding == CODE_UNWINDS_BY_DWARF;
    code->frames_section =
        code_add_section(code, is_loaded ? ".eh_frame" : ".debug_frame",
                         is_loaded ? CGEN_SECTION_UNWIND : CGEN_SECTION_DEBUG, CODE_NONE);
    uint64_t offset;
    uint8_t *at = code->frames_section == CODE_NONE
                      ? NULL
                      : code_append(code, code->frames_section, MAX_HEADER_SIZE,
                                    is_loaded ? 4 : format->pointer_size, &offset);
    if (!at) {
        return false;
    }
    at = store_little_endian(at + 4, is_loaded ? 0 : UINT32_MAX, 4);
    *at++ = 1; /* the version */
    if (is_loaded) {
        *at++ = 'z';
        *at++ = 'R';
    }
    *at++ = '\0';
    *at++ = 1; /* the code alignment */
    at = store_sleb128(at, DATA_ALIGNMENT);
    *at++ = facts->return_column;
    if (is_loaded) {
        *at++ = 1; /* the size of the augmentation */
        *at++ = DW_EH_PE_PCREL_SDATA4;
    }
    at = put_base(at, facts->stack_pointer, facts->pushed_by_call);
    if (facts->pushed_by_call) {
        at = put_saved(at, facts->return_column, -facts->pushed_by_call);
    }
    end_entry(code, offset, at);
    return true;
}

/* What comes between an FDE's length and its instructions. */
static uint8_t *put_header(code_builder *code, uint8_t *at, uint64_t offset,
                           const frame_description *function) {
    const code_format *format = code->result.target.format;
    uint32_t table = code->frames_section;
    if (LIKELY(code->unwinding == CODE_UNWINDS_BY_DWARF)) {
        code_add_section_relocation(code, table, offset + 8, format->relative_32_relocation,
                                    function->section, function->start);
        at = store_little_endian(at, offset + 4, 8);
        return store_little_endian(at, function->size, 5); /* and no augmentation */
    }
    code_add_section_relocation(code, table, offset + 4, code_offset_relocation(format), table, 0);
    code_add_section_relocation(code, table, offset + 8, format->pointer_relocation,
                                function->section, function->start);
    at = store_little_endian(store_little_endian(at, 0, 4), 0, format->pointer_size);
    return store_little_endian(at, function->size, format->pointer_size);
}

static bool add_entry(code_builder *code, const frame_description *function) {
    if (UNLIKELY(code->frames_section == CODE_NONE) && !start_table(code)) {
        return false;
    }
    uint64_t offset;
    uint64_t most = MAX_HEADER_SIZE + (uint64_t)function->note_count * MAX_NOTE_SIZE;
    uint8_t *at = code_append(code, code->frames_section, most, 1, &offset);
    if (!at) {
        return false;
    }
    at = put_header(code, at + 4, offset, function);
    const uint16_t *numbers = code->result.target.format->frames->dwarf_numbers;
    uint32_t position = 0;
    for (uint32_t i = 0; i < function->note_count; i++) {
        const frame_note *note = &function->notes[i];
        if (note->position >= function->size) {
            break;
        }
        at = put_note(put_advance(at, note->position - position), note, numbers[note->number]);
        position = note->position;
    }
    end_entry(code, offset, at);
    return true;
}

bool code_describe_frame(code_builder *code, const frame_description *function) {
    bool has_index = code->unwinding == CODE_UNWINDS_BY_INDEX;
    if (has_index && !code->result.target.format->frames->add_to_index(code, function)) {
        return false;
    }
    return (has_index && !code->is_debugged) || add_entry(code, function);
}
