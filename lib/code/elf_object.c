/* Writes code as an ELF relocatable object: ELF32 or ELF64, with REL or RELA.
 *
 * One walk over the sections lays the file out, so the size and the bytes cannot disagree: without
 * memory to write to, it only measures. Every byte is written once, and nothing is allocated.
 *
 * Sections: null, groups (ELF wants them before their members), the code's own, their
 * relocations, any build attributes, .note.GNU-stack, .symtab, .strtab, and .symtab_shndx if
 * indices pass 16 bits. Symbols: null, one for each section, one for each group that lacks a symbol
 * of its name, one at each relocation with a partner, mapping symbols, then the code's listed
 * symbols in their own order. One string table holds all names. */
#include "code/elf_object.h"

#include "support/little_endian.h"

#include <elf.h>

/* Appended to the code's names, before that of the build attributes. Linkers drop a symbol
 * ".L0 ", and disassemblers hide it. */
static const char fixed_names[] =
    ".group\0.note.GNU-stack\0.symtab\0.strtab\0.symtab_shndx\0.L0 \0$d\0$?";

enum fixed_name {
    NAME_GROUP = 0,
    NAME_STACK_NOTE = NAME_GROUP + sizeof ".group",
    NAME_SYMBOLS = NAME_STACK_NOTE + sizeof ".note.GNU-stack",
    NAME_STRINGS = NAME_SYMBOLS + sizeof ".symtab",
    NAME_EXTENDED = NAME_STRINGS + sizeof ".strtab",
    NAME_PAIR = NAME_EXTENDED + sizeof ".symtab_shndx",
    NAME_DATA = NAME_PAIR + sizeof ".L0 ",
    NAME_INSTRUCTIONS = NAME_DATA + sizeof "$d",
    NAME_ATTRIBUTES = sizeof fixed_names
};

enum {
    INDEX_TYPE = SHT_LOPROC + 1,
    ATTRIBUTES_TYPE = SHT_LOPROC + 3,
    MAX_ELF32_SYMBOLS = 1 << 24, /* a relocation has 24 bits for its symbol */
    MAX_FILE_ALIGNMENT = 16      /* linkers copy sections, so more would only waste room */
};

typedef struct writer {
    const cgen_code *code;
    const code_format *format;
    const cgen_placement *placements; /* NULL unless the code is loaded */
    const char *call;
    cgen_error *error;
    uint8_t *file;                                       /* NULL while measuring */
    uint64_t end;                                        /* of what is laid out so far */
    uint32_t word;                                       /* the size of an address */
    uint32_t first_section, symbol_table, section_count; /* indices of section headers */
    uint32_t first_pair, first_symbol, symbol_count;     /* indices in the symbol table */
    bool has_extended_indices;
} writer;

static uint32_t file_header_size(const writer *out) {
    return out->word == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
}

static uint32_t section_header_size(const writer *out) {
    return out->word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

static uint32_t symbol_size(const writer *out) {
    return out->word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static ALWAYS_INLINE uint8_t *put_word(uint8_t *at, uint64_t value, uint32_t word) {
    return word == 8 ? store_little_endian(at, value, 8) : store_little_endian(at, value, 4);
}

/* The section headers come straight after the file's, so that their place is known at once. */
static uint8_t *section_header_at(const writer *out, uint32_t index) {
    return out->file + file_header_size(out) + (size_t)index * section_header_size(out);
}

static void put_section_header(const writer *out, uint32_t index, const Elf64_Shdr *header) {
    uint8_t *at = section_header_at(out, index);
    at = store_little_endian(at, header->sh_name, 4);
    at = store_little_endian(at, header->sh_type, 4);
    at = put_word(at, header->sh_flags, out->word);
    at = put_word(at, header->sh_addr, out->word);
    at = put_word(at, header->sh_offset, out->word);
    at = put_word(at, header->sh_size, out->word);
    at = store_little_endian(at, header->sh_link, 4);
    at = store_little_endian(at, header->sh_info, 4);
    at = put_word(at, header->sh_addralign, out->word);
    put_word(at, header->sh_entsize, out->word);
}

/* Gives section `index` its room in the file. Returns that room, or NULL while measuring. */
static uint8_t *place_section(writer *out, uint32_t index, Elf64_Shdr header) {
    uint64_t gap = out->end;
    header.sh_offset = align_up(gap, min_u32((uint32_t)header.sh_addralign, MAX_FILE_ALIGNMENT));
    out->end = header.sh_offset + (header.sh_type == SHT_NOBITS ? 0 : header.sh_size);
    if (!out->file) {
        return NULL;
    }
    memset(out->file + gap, 0, (size_t)(header.sh_offset - gap));
    put_section_header(out, index, &header);
    return out->file + header.sh_offset;
}

static void put_file_header(const writer *out) {
    const code_format *format = out->format;
    const uint8_t identity[EI_NIDENT] = {
        ELFMAG0,     ELFMAG1,   ELFMAG2, ELFMAG3, out->word == 8 ? ELFCLASS64 : ELFCLASS32,
        ELFDATA2LSB, EV_CURRENT};
    uint32_t strings = out->symbol_table + 1;
    /* Numbers too large for the file header move to the null section's. */
    Elf64_Shdr null = {.sh_size = out->section_count >= SHN_LORESERVE ? out->section_count : 0,
                       .sh_link = strings >= SHN_LORESERVE ? strings : 0};
    put_section_header(out, 0, &null);

    memcpy(out->file, identity, sizeof identity);
    uint8_t *at = store_little_endian(out->file + sizeof identity, ET_REL, 2);
    at = store_little_endian(at, format->elf_machine, 2);
    at = store_little_endian(at, EV_CURRENT, 4);
    at = put_word(at, 0, out->word); /* no entry point */
    at = put_word(at, 0, out->word); /* no program headers */
    at = put_word(at, file_header_size(out), out->word);
    at = store_little_endian(
        at, format->elf_flags ? format->elf_flags(out->code->target.features) : 0, 4);
    at = store_little_endian(at, file_header_size(out), 2);
    at = store_little_endian(at, 0, 4); /* the size and number of program headers */
    at = store_little_endian(at, section_header_size(out), 2);
    at = store_little_endian(at, null.sh_size ? 0 : out->section_count, 2);
    store_little_endian(at, null.sh_link ? SHN_XINDEX : strings, 2);
}

static Elf64_Shdr header_of(const writer *out, const code_section *section) {
    static const struct {
        uint32_t type, flags;
    } kinds[] = {
        [CGEN_SECTION_CODE] = {SHT_PROGBITS, SHF_EXECINSTR},
        [CGEN_SECTION_READ_ONLY] = {SHT_PROGBITS, 0},
        [CGEN_SECTION_RELOCATED] = {SHT_PROGBITS, SHF_WRITE},
        [CGEN_SECTION_DATA] = {SHT_PROGBITS, SHF_WRITE},
        [CGEN_SECTION_ZERO] = {SHT_NOBITS, SHF_WRITE},
        [CGEN_SECTION_THREAD_DATA] = {SHT_PROGBITS, SHF_WRITE | SHF_TLS},
        [CGEN_SECTION_THREAD_ZERO] = {SHT_NOBITS, SHF_WRITE | SHF_TLS},
        [CGEN_SECTION_CONSTRUCTORS] = {SHT_INIT_ARRAY, SHF_WRITE},
        [CGEN_SECTION_DESTRUCTORS] = {SHT_FINI_ARRAY, SHF_WRITE},
        [CGEN_SECTION_UNWIND] = {SHT_PROGBITS, 0},
        [CGEN_SECTION_DEBUG] = {SHT_PROGBITS, 0},
    };
    uint32_t type = kinds[section->kind].type;
    if (section->kind == CGEN_SECTION_READ_ONLY &&
        strncmp(code_name(out->code, section->name), ".note", strlen(".note")) == 0) {
        type = SHT_NOTE;
    }
    return (Elf64_Shdr){
        .sh_name = section->name,
        .sh_type = type,
        .sh_flags = (section->kind == CGEN_SECTION_DEBUG ? 0 : SHF_ALLOC) |
                    kinds[section->kind].flags | (section->group == CODE_NONE ? 0 : SHF_GROUP),
        .sh_size = section->size,
        .sh_addralign = section->alignment,
        .sh_entsize = type == SHT_INIT_ARRAY || type == SHT_FINI_ARRAY ? out->word : 0,
    };
}

static bool store_addend(const writer *out, const code_relocation_type *type, uint8_t *field,
                         int64_t addend) {
    if (type->store_addend ? type->store_addend(field, addend)
                           : type->apply(field, (uint64_t)addend, 0)) {
        return true;
    }
    return error_set(out->error, CGEN_ERROR_LIMIT, "%s: the addend %lld does not fit in %s",
                     out->call, (long long)addend, type->name);
}

static ALWAYS_INLINE bool put_relocations(const writer *out, const code_section *section,
                                          uint8_t *contents, uint8_t *at, uint32_t word,
                                          bool has_addends) {
    const code_relocation_type *types = out->format->relocations;
    const code_symbol *symbols = out->code->symbols;
    uint32_t listed_count = out->code->listed_count, first_symbol = out->first_symbol;
    const code_relocation *next = section->relocations.items;
    for (const code_relocation *end = next + section->relocations.count; next != end; next++) {
        uint64_t symbol = first_symbol + next->symbol, addend = (uint64_t)next->addend;
        if (next->symbol >= listed_count) {
            symbol = 1 + symbols[next->symbol].section;
            addend += symbols[next->symbol].offset;
        }
        const code_relocation_type *type = &types[next->kind];
        at = put_word(at, next->offset, word);
        at = put_word(at, symbol << (word == 8 ? 32 : 8) | type->elf_type, word);
        if (has_addends) {
            at = put_word(at, addend, word);
        } else if (!store_addend(out, type, contents + next->offset, (int64_t)addend)) {
            return false;
        }
    }
    return true;
}

static void put_partners(const writer *out, const code_section *section, uint8_t *at) {
    uint64_t symbol = out->first_pair + section->first_pair;
    for (uint32_t i = 0; section->pair_count && i < section->relocations.count; i++) {
        const code_relocation *first = &section->relocations.items[i];
        const code_relocation_type *type = &out->format->relocations[first->kind];
        if (type->partner_type) {
            at = put_word(at, first->offset + type->partner_offset, out->word);
            at =
                put_word(at, symbol++ << (out->word == 8 ? 32 : 8) | type->partner_type, out->word);
            at = put_word(at, 0, out->word);
        }
    }
}

/* Places section `index` of the code, and its relocations as header `*next_relocations`. */
static bool place_code_section(writer *out, uint32_t index, uint32_t *next_relocations) {
    const code_section *section = &out->code->sections.items[index];
    Elf64_Shdr header = header_of(out, section);
    if (section->kind == CGEN_SECTION_UNWIND && section->linked != CODE_NONE) {
        header.sh_type = INDEX_TYPE;
        header.sh_flags |= SHF_LINK_ORDER;
        header.sh_link = out->first_section + section->linked;
    }
    header.sh_addr = out->placements ? out->placements[index].address : 0;
    uint8_t *contents = place_section(out, out->first_section + index, header);
    if (contents && section->bytes) {
        memcpy(contents, section->bytes, (size_t)section->size);
    }
    if (section->relocations.count == 0) {
        return true;
    }
    bool has_addends = out->format->has_addends;
    uint64_t entry_size = out->word * (has_addends ? 3 : 2);
    uint8_t *table = place_section(
        out, (*next_relocations)++,
        (Elf64_Shdr){
            .sh_name = section->name - (uint32_t)strlen(code_relocation_prefix(out->format)),
            .sh_type = has_addends ? SHT_RELA : SHT_REL,
            .sh_flags = SHF_INFO_LINK | (header.sh_flags & SHF_GROUP),
            .sh_size = entry_size * ((uint64_t)section->relocations.count + section->pair_count),
            .sh_link = out->symbol_table,
            .sh_info = out->first_section + index,
            .sh_addralign = out->word,
            .sh_entsize = entry_size,
        });
    if (!table) {
        return true;
    }
    put_partners(out, section, table + entry_size * section->relocations.count);
    return out->word == 8 && has_addends
               ? put_relocations(out, section, contents, table, 8, true)
               : put_relocations(out, section, contents, table, out->word, has_addends);
}

/* Places a group with its members, whose relocations are members too. */
static bool place_group(writer *out, uint32_t index, uint32_t *next_relocations,
                        uint32_t *next_signature) {
    const cgen_code *code = out->code;
    const code_group *group = &code->groups.items[index];
    const code_section *sections = code->sections.items;
    uint64_t words = 1;
    for (uint32_t i = group->first_section; i != CODE_NONE; i = sections[i].next_in_group) {
        words += sections[i].relocations.count ? 2 : 1;
    }
    uint8_t *at =
        place_section(out, 1 + index,
                      (Elf64_Shdr){
                          .sh_name = code->names.count + NAME_GROUP,
                          .sh_type = SHT_GROUP,
                          .sh_size = words * 4,
                          .sh_link = out->symbol_table,
                          .sh_info = group->symbol == CODE_NONE ? (*next_signature)++
                                                                : out->first_symbol + group->symbol,
                          .sh_addralign = 4,
                          .sh_entsize = 4,
                      });
    at = at ? store_little_endian(at, GRP_COMDAT, 4) : NULL;
    for (uint32_t i = group->first_section; i != CODE_NONE; i = sections[i].next_in_group) {
        at = at ? store_little_endian(at, out->first_section + i, 4) : NULL;
        if (at && sections[i].relocations.count) {
            at = store_little_endian(at, *next_relocations, 4);
        }
        if (!place_code_section(out, i, next_relocations)) {
            return false;
        }
    }
    return true;
}

/* Where the next symbol goes, in .symtab and in .symtab_shndx if there is one. */
typedef struct symbol_cursor {
    uint8_t *entry, *extended;
} symbol_cursor;

static ALWAYS_INLINE void put_symbol(symbol_cursor *cursor, uint32_t word, Elf64_Sym symbol,
                                     uint32_t section) {
    uint8_t *at = store_little_endian(cursor->entry, symbol.st_name, 4);
    if (word == 4) {
        at = store_little_endian(at, symbol.st_value, 4);
        at = store_little_endian(at, symbol.st_size, 4);
    }
    *at++ = symbol.st_info;
    *at++ = symbol.st_other;
    at = store_little_endian(at, section < SHN_LORESERVE ? section : SHN_XINDEX, 2);
    if (word == 8) {
        at = store_little_endian(at, symbol.st_value, 8);
        at = store_little_endian(at, symbol.st_size, 8);
    }
    cursor->entry = at;
    if (cursor->extended) {
        cursor->extended =
            store_little_endian(cursor->extended, section < SHN_LORESERVE ? 0 : section, 4);
    }
}

static uint8_t symbol_info(const code_symbol *symbol) {
    uint32_t binding = symbol->flags & CGEN_WEAK            ? STB_WEAK
                       : symbol->flags & CODE_VISIBLE_FLAGS ? STB_GLOBAL
                                                            : STB_LOCAL;
    uint32_t type = symbol->kind == CGEN_SYMBOL_FUNCTION ? STT_FUNC : STT_OBJECT;
    if (symbol->flags & CGEN_THREAD_LOCAL) {
        type = STT_TLS;
    } else if (symbol->section == CODE_NONE || symbol->kind == CGEN_SYMBOL_LABEL) {
        type = STT_NOTYPE;
    }
    return (uint8_t)ELF64_ST_INFO(binding, type);
}

static void put_pair_symbols(const writer *out, symbol_cursor *cursor, uint32_t index) {
    const code_section *section = &out->code->sections.items[index];
    Elf64_Sym symbol = {.st_name = out->code->names.count + NAME_PAIR};
    for (uint32_t i = 0; section->pair_count && i < section->relocations.count; i++) {
        const code_relocation *first = &section->relocations.items[i];
        if (out->format->relocations[first->kind].partner_type) {
            symbol.st_value = first->offset;
            put_symbol(cursor, out->word, symbol, out->first_section + index);
        }
    }
}

static uint32_t mapping_symbol_count(const writer *out, const code_section *section) {
    if (!out->format->mapping_letter || section->kind != CGEN_SECTION_CODE) {
        return 0;
    }
    uint32_t count = section->data_bounds.count;
    return count + (count == 0 || section->data_bounds.items[count - 1] < section->size);
}

static void put_mapping_symbols(const writer *out, symbol_cursor *cursor, uint32_t index) {
    const code_section *section = &out->code->sections.items[index];
    for (uint32_t i = 0, count = mapping_symbol_count(out, section); i < count; i++) {
        Elf64_Sym symbol = {.st_name =
                                out->code->names.count + (i % 2 ? NAME_DATA : NAME_INSTRUCTIONS),
                            .st_value = i ? section->data_bounds.items[i - 1] : 0};
        put_symbol(cursor, out->word, symbol, out->first_section + index);
    }
}

static void put_symbols(const writer *out, symbol_cursor cursor) {
    const cgen_code *code = out->code;
    uint32_t word = out->word;
    put_symbol(&cursor, word, (Elf64_Sym){0}, SHN_UNDEF);
    for (uint32_t i = 0; i < code->object_section_count; i++) {
        put_symbol(&cursor, word, (Elf64_Sym){.st_info = STT_SECTION}, out->first_section + i);
    }
    for (uint32_t i = 0; i < code->groups.count; i++) {
        if (code->groups.items[i].symbol == CODE_NONE) {
            put_symbol(&cursor, word, (Elf64_Sym){.st_name = code->groups.items[i].name}, 1 + i);
        }
    }
    for (uint32_t i = 0; i < code->object_section_count; i++) {
        put_pair_symbols(out, &cursor, i);
    }
    for (uint32_t i = 0; i < code->object_section_count; i++) {
        put_mapping_symbols(out, &cursor, i);
    }
    for (uint32_t i = 0; i < code->listed_count; i++) {
        const code_symbol *symbol = &code->symbols[i];
        put_symbol(&cursor, word,
                   (Elf64_Sym){
                       .st_name = symbol->name,
                       .st_info = symbol_info(symbol),
                       .st_other = symbol->flags & CGEN_HIDDEN ? STV_HIDDEN : STV_DEFAULT,
                       .st_value = symbol->offset,
                       .st_size = symbol->size,
                   },
                   symbol->section == CODE_NONE ? SHN_UNDEF : out->first_section + symbol->section);
    }
}

static void place_attributes(writer *out) {
    uint8_t bytes[CODE_MAX_ATTRIBUTES_SIZE];
    uint32_t size = out->format->write_attributes(out->code->target.features, bytes);
    uint8_t *at = place_section(out, out->symbol_table - 2,
                                (Elf64_Shdr){.sh_name = out->code->names.count + NAME_ATTRIBUTES,
                                             .sh_type = ATTRIBUTES_TYPE,
                                             .sh_size = size,
                                             .sh_addralign = 1});
    if (at) {
        memcpy(at, bytes, size);
    }
}

static void place_tables(writer *out) {
    const cgen_code *code = out->code;
    uint32_t names = code->names.count;
    const char *last_name = out->format->attributes_name ? out->format->attributes_name : "";
    if (*last_name) {
        place_attributes(out);
    }
    /* Without this note, linkers make the stack executable. */
    place_section(out, out->symbol_table - 1,
                  (Elf64_Shdr){.sh_name = names + NAME_STACK_NOTE,
                               .sh_type = SHT_PROGBITS,
                               .sh_addralign = 1});
    symbol_cursor symbols = {NULL, NULL};
    symbols.entry = place_section(out, out->symbol_table,
                                  (Elf64_Shdr){
                                      .sh_name = names + NAME_SYMBOLS,
                                      .sh_type = SHT_SYMTAB,
                                      .sh_size = (uint64_t)out->symbol_count * symbol_size(out),
                                      .sh_link = out->symbol_table + 1,
                                      .sh_info = out->first_symbol + code->local_count,
                                      .sh_addralign = out->word,
                                      .sh_entsize = symbol_size(out),
                                  });
    uint8_t *strings =
        place_section(out, out->symbol_table + 1,
                      (Elf64_Shdr){
                          .sh_name = names + NAME_STRINGS,
                          .sh_type = SHT_STRTAB,
                          .sh_size = names + sizeof fixed_names + strlen(last_name) + 1,
                          .sh_addralign = 1,
                      });
    if (out->has_extended_indices) {
        symbols.extended = place_section(out, out->symbol_table + 2,
                                         (Elf64_Shdr){
                                             .sh_name = names + NAME_EXTENDED,
                                             .sh_type = SHT_SYMTAB_SHNDX,
                                             .sh_size = (uint64_t)out->symbol_count * 4,
                                             .sh_link = out->symbol_table,
                                             .sh_addralign = 4,
                                             .sh_entsize = 4,
                                         });
    }
    if (out->file) {
        put_symbols(out, symbols);
        memcpy(strings, code->names.items, names);
        memcpy(strings + names, fixed_names, sizeof fixed_names);
        strings[names + NAME_INSTRUCTIONS + 1] = (uint8_t)out->format->mapping_letter;
        memcpy(strings + names + NAME_ATTRIBUTES, last_name, strlen(last_name) + 1);
        put_file_header(out);
    }
}

/* Lays the file out, and writes it unless `file` is NULL. */
static bool place_all(writer *out, void *file) {
    const cgen_code *code = out->code;
    if (code->file.items) {
        out->end = code->file.count;
        return !file || memcpy(file, code->file.items, code->file.count);
    }
    out->file = file;
    out->end = file_header_size(out) + (uint64_t)out->section_count * section_header_size(out);
    uint32_t next_relocations = out->first_section + code->object_section_count;
    uint32_t next_signature = 1 + code->object_section_count;
    for (uint32_t i = 0; i < code->object_section_count; i++) {
        if (code->sections.items[i].group == CODE_NONE &&
            !place_code_section(out, i, &next_relocations)) {
            return false;
        }
    }
    for (uint32_t i = 0; i < code->groups.count; i++) {
        if (!place_group(out, i, &next_relocations, &next_signature)) {
            return false;
        }
    }
    place_tables(out);
    return true;
}

static void assign_indices(writer *out) {
    const cgen_code *code = out->code;
    out->first_section = 1 + code->groups.count;
    uint32_t past_sections = out->first_section + code->object_section_count;
    out->has_extended_indices = past_sections > SHN_LORESERVE;
    out->symbol_table = past_sections + 1 + (out->format->attributes_name != NULL);
    for (uint32_t i = 0; i < code->object_section_count; i++) {
        out->symbol_table += code->sections.items[i].relocations.count != 0;
    }
    out->section_count = out->symbol_table + 2 + out->has_extended_indices;
    out->first_symbol = 1 + code->object_section_count;
    for (uint32_t i = 0; i < code->groups.count; i++) {
        out->first_symbol += code->groups.items[i].symbol == CODE_NONE;
    }
    out->first_pair = out->first_symbol;
    out->first_symbol += code->pair_count;
    for (uint32_t i = 0; i < code->object_section_count; i++) {
        out->first_symbol += mapping_symbol_count(out, &code->sections.items[i]);
    }
    out->symbol_count = out->first_symbol + code->listed_count;
}

/* Checks the arguments that all three calls have, and leaves the file's size in `out->end`. */
static bool measure(writer *out, const char *call, const cgen_code *code, uint64_t flags,
                    cgen_error *error) {
    error_clear(error);
    *out = (writer){.code = code, .call = call, .error = error};
    if (!code) {
        return error_set(error, CGEN_ERROR_ARGUMENT, "%s: the code is NULL", call);
    }
    if (!code_check_flags(flags, 0, call, error)) {
        return false;
    }
    if (code->file.items) {
        return place_all(out, NULL);
    }
    out->format = code->target.format;
    out->word = out->format->pointer_size;
    assign_indices(out);
    place_all(out, NULL);
    if (out->end > SIZE_MAX ||
        (out->word == 4 && (out->end > UINT32_MAX || out->symbol_count > MAX_ELF32_SYMBOLS))) {
        return error_set(error, CGEN_ERROR_LIMIT, "%s: the object is too large for 32 bits", call);
    }
    return true;
}

size_t cgen_code_object_size(const cgen_code *code, uint64_t flags, cgen_error *error) {
    writer out;
    return measure(&out, __func__, code, flags, error) ? (size_t)out.end : 0;
}

bool cgen_code_copy_object(const cgen_code *code, void *memory, size_t capacity, uint64_t flags,
                           cgen_error *error) {
    writer out;
    if (!measure(&out, __func__, code, flags, error)) {
        return false;
    }
    if (!memory || capacity < out.end) {
        return error_set(error, CGEN_ERROR_ARGUMENT,
                         "%s: the object takes %zu bytes, but there is room for %zu", __func__,
                         (size_t)out.end, memory ? capacity : 0);
    }
    return place_all(&out, memory);
}

bool code_copy_placed_object(const cgen_code *code, const cgen_placement *placements, void *memory,
                             cgen_error *error) {
    writer out;
    if (!measure(&out, "cgen_jit_load", code, 0, error)) {
        return false;
    }
    out.placements = placements;
    return place_all(&out, memory);
}

bool cgen_code_write_object(const cgen_code *code, cgen_write_callback write, void *user,
                            uint64_t flags, cgen_error *error) {
    writer out;
    if (!measure(&out, __func__, code, flags, error)) {
        return false;
    }
    if (!write) {
        return error_set(error, CGEN_ERROR_ARGUMENT, "%s: the callback is NULL", __func__);
    }
    const heap memory = {code->allocator, error};
    void *file = heap_allocate(&memory, (size_t)out.end);
    bool succeeded = file && place_all(&out, file) &&
                     (write(user, file, (size_t)out.end) ||
                      error_set(error, CGEN_ERROR_SYSTEM, "%s: the callback failed", __func__));
    heap_free(&memory, file);
    return succeeded;
}
