/* Writes .ARM.exidx and .ARM.extab, the tables of Arm's exception handling ABI.
 *
 * They say how to undo a function's whole prologue, and so hold at its calls. An entry of the index
 * covers all the code up to the next one, and has room for three bytes of instructions. */
#include "code/unwind.h"
#include "support/leb128.h"
#include "support/little_endian.h"
#include "targets/arm/arm.h"

#include <stdio.h>

enum unwind_instruction {
    ADD_SHORT = 0x00, /* 4 more than four times its low six bits */
    POP_MASK = 0x80,
    SET_FROM_REGISTER = 0x90,
    POP_RUN_AND_LR = 0xA8,
    FINISH = 0xB0,
    ADD_LONG = 0xB2,
    POP_DOUBLES = 0xD0
};

enum {
    LARGEST_SHORT_ADD = 0x100,
    SHORT_MODEL = 0x80,
    LONG_MODEL = 0x81,
    SHORT_MODEL_ROOM = 3,
    ENTRY_SIZE = 8,
    MAX_PROGRAM_SIZE = 16,
    MAX_NAME_SIZE = 128
};

/* The frame at the end of the prologue. Offsets are from the CFA. */
typedef struct prologue {
    uint32_t base;
    int32_t base_offset, lowest_saved;
    uint32_t core, doubles, saved_size;
} prologue;

static prologue read_prologue(const frame_description *function) {
    prologue found = {.base = ARM_SP};
    const frame_note *end = function->notes + function->note_count;
    bool is_in_epilogue = false;
    for (const frame_note *note = function->notes; note < end; note++) {
        if (is_in_epilogue || note->change == FRAME_REMEMBER) {
            is_in_epilogue = note->change != FRAME_RECALL;
            continue;
        }
        if (note->change == FRAME_BASE) {
            found.base = note->number;
            found.base_offset = note->offset;
            continue;
        }
        bool is_core = note->number <= ARM_PC;
        found.lowest_saved = note->offset;
        found.core |= is_core ? 1U << note->number : 0;
        found.doubles += !is_core;
        found.saved_size += is_core ? 4 : 8;
    }
    return found;
}

static uint8_t *put_add(uint8_t *at, uint32_t size) {
    if (size > 2 * LARGEST_SHORT_ADD) {
        *at = ADD_LONG;
        return store_uleb128(at + 1, (size - 2 * LARGEST_SHORT_ADD) / 4 - 1);
    }
    for (; size; size -= min_u32(size, LARGEST_SHORT_ADD)) {
        *at++ = (uint8_t)(ADD_SHORT | (min_u32(size, LARGEST_SHORT_ADD) / 4 - 1));
    }
    return at;
}

/* Whatever saves a core register saves lr too. */
static uint8_t *put_core(uint8_t *at, uint32_t core) {
    uint32_t run = (core & ~(1U << ARM_LR)) >> ARM_R4;
    if (run && is_power_of_two(run + 1)) {
        *at++ = (uint8_t)(POP_RUN_AND_LR | highest_bit(run));
    } else if (core) {
        *at++ = (uint8_t)(POP_MASK | core >> ARM_IP);
        *at++ = (uint8_t)(core >> ARM_R4);
    }
    return at;
}

static uint8_t *put_program(uint8_t *at, prologue frame) {
    if (frame.base != ARM_SP) {
        *at++ = (uint8_t)(SET_FROM_REGISTER | frame.base);
    }
    at = put_add(at, (uint32_t)(frame.base_offset + frame.lowest_saved));
    if (frame.doubles) {
        *at++ = (uint8_t)(POP_DOUBLES | (frame.doubles - 1));
    }
    return put_add(put_core(at, frame.core), (uint32_t)-frame.lowest_saved - frame.saved_size);
}

/* Instructions fill a word from its top down. */
static uint32_t word_of(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* The index of the section of code `text`, or CODE_NONE on failure. */
static uint32_t index_of(code_builder *code, uint32_t text) {
    const code_section *section = &code->result.sections.items[text];
    if (LIKELY(section->linked != CODE_NONE)) {
        return section->linked;
    }
    const char *suffix = code_name(&code->result, section->name);
    char name[MAX_NAME_SIZE];
    (void)snprintf(name, sizeof name, ".ARM.exidx%s", strcmp(suffix, ".text") ? suffix : "");
    uint32_t index = code_add_section(code, name, CGEN_SECTION_UNWIND, section->group);
    if (index != CODE_NONE) {
        code->result.sections.items[text].linked = index;
        code->result.sections.items[index].linked = text;
    }
    return index;
}

/* Puts `count` words in the table, and makes the field at `offset` of `index` refer to them. */
static bool add_to_table(code_builder *code, uint32_t index, uint64_t offset, const uint8_t *bytes,
                         size_t count) {
    if (code->long_entries_section == CODE_NONE) {
        code->long_entries_section =
            code_add_section(code, ".ARM.extab", CGEN_SECTION_UNWIND, CODE_NONE);
    }
    uint32_t table = code->long_entries_section;
    uint64_t start;
    uint8_t *at = table == CODE_NONE ? NULL : code_append(code, table, 4 * count + 4, 4, &start);
    if (!at) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        at = store_little_endian(at, word_of(bytes + 4 * i), 4);
    }
    store_little_endian(at, 0, 4); /* no handlers */
    code_add_section_relocation(code, index, offset, ARM_RELOCATION_PREL31, table, start);
    return true;
}

bool arm_add_to_index(code_builder *code, const frame_description *function) {
    uint8_t bytes[MAX_PROGRAM_SIZE];
    memset(bytes, FINISH, sizeof bytes);
    size_t size = (size_t)(put_program(bytes + 2, read_prologue(function)) - bytes);
    bool is_short = size - 2 <= SHORT_MODEL_ROOM;
    size_t words = (size + 3) / 4;
    bytes[0] = LONG_MODEL;
    bytes[1] = is_short ? SHORT_MODEL : (uint8_t)(words - 1);
    uint32_t index = index_of(code, function->section);
    uint64_t offset;
    uint8_t *at = index == CODE_NONE ? NULL : code_append(code, index, ENTRY_SIZE, 4, &offset);
    if (!at) {
        return false;
    }
    store_little_endian(at, is_short ? (uint64_t)word_of(bytes + 1) << 32 : 0, ENTRY_SIZE);
    code_add_section_relocation(code, index, offset, ARM_RELOCATION_PREL31, function->section,
                                function->start);
    return is_short || add_to_table(code, index, offset + 4, bytes, words);
}
