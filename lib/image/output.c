/* Writes a laid-out image: relocates each region's contents into the file, and for ELF adds one
 * segment for each region, then the symbols, the names and the section headers. */
#include "image/image.h"
#include "support/little_endian.h"

#include <elf.h>

enum {
    LARGEST_FLAT_GAP = 16 << 20,
    EXTRA_SECTIONS = 3 /* the null one, .symtab and .strtab */
};

typedef struct writer {
    image *link;
    uint8_t *file;                            /* NULL while measuring */
    uint64_t symbols, strings, headers, size; /* offsets in the file */
    uint64_t symbol_count, local_count, strings_size;
} writer;

static uint8_t *put_words(uint8_t *at, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        at = store_little_endian(at, words[i], IMAGE_WORD);
    }
    return at;
}

static uint64_t file_offset(const image *link, const image_piece *piece) {
    const image_region *region = &link->regions[piece->region];
    return region->file_offset + piece->address - region->bounds[IMAGE_ENTRY];
}

static void put_entry(image *link, uint8_t *file) {
    uint8_t *at = file + link->regions[link->code_region].file_offset;
    uint8_t code[BOOT_MAX_SIZE] = {0};
    memcpy(at, code, link->boot->write_entry(&link->plan, code));
    at += link->marks[MARK_REGIONS] - link->plan.origin;
    for (const image_region *region = link->regions; region < link->regions + link->region_count;
         region++) {
        uint64_t start = region->bounds[IMAGE_ENTRY], zeros = region->bounds[IMAGE_ZEROS];
        const uint64_t row[ROW_WORDS] = {region->stored_at,
                                         region->stored_at == start ? zeros : start, zeros,
                                         region->bounds[IMAGE_UNTOUCHED]};
        at = put_words(at, row, ROW_WORDS);
    }
}

/* One region at a time, as each has its own stubs. Where there are none, they are written to
 * `spare`, and said to be half the address space away: then a call that needs one is an error. */
static bool put_unit(const image *link, const image_unit *unit, uint32_t region, uint8_t *file,
                     uint8_t *spare) {
    const cgen_code *code = unit->code;
    for (uint32_t i = 0; i < code->sections.count; i++) {
        const image_piece *piece = i == code->stubs_section ? unit->stubs[region] : unit->pieces[i];
        bool is_here = piece && piece->phase < IMAGE_ZEROS &&
                       (piece->region == region || i == code->got_section);
        unit->placements[i].memory = is_here ? file + file_offset(link, piece) : NULL;
        if (i == code->stubs_section) {
            unit->placements[i].memory = piece ? unit->placements[i].memory : spare;
            unit->placements[i].address =
                piece ? piece->address : link->regions[region].given.address ^ UINT32_C(1) << 31;
        }
    }
    return code_link(code, unit->placements, unit->bindings, IMAGE_CALL, link->memory.error);
}

static bool put_contents(image *link, uint8_t *file, uint32_t region_count) {
    put_entry(link, file);
    for (const image_unit *unit = link->units; unit; unit = unit->next) {
        uint32_t stubs = unit->code->stubs_section;
        uint8_t *spare = arena_allocate(
            &link->storage, stubs == CODE_NONE ? 0 : unit->code->sections.items[stubs].size);
        for (uint32_t region = 0; region < region_count; region++) {
            if (!spare || !put_unit(link, unit, region, file, spare)) {
                return false;
            }
        }
    }
    return true;
}

static bool measure_flat(writer *out) {
    image *link = out->link;
    uint64_t lowest = UINT64_MAX, total = 0;
    for (uint32_t i = 0; i < link->region_count; i++) {
        const image_region *region = &link->regions[i];
        if (image_contents_size(region) && region->stored_at < lowest) {
            lowest = region->stored_at;
        }
    }
    for (uint32_t i = 0; i < link->region_count; i++) {
        image_region *region = &link->regions[i];
        uint64_t size = image_contents_size(region);
        region->file_offset = size ? region->stored_at - lowest : 0;
        out->size = region->file_offset + size > out->size ? region->file_offset + size : out->size;
        total += size;
    }
    return out->size - total <= LARGEST_FLAT_GAP ||
           error_set(link->memory.error, CGEN_ERROR_LIMIT,
                     IMAGE_CALL ": a flat binary would have %llu MiB of gaps between its regions; "
                                "make the region for code read-only, or write ELF",
                     (unsigned long long)((out->size - total) >> 20));
}

static uint64_t put_string(writer *out, const char *text) {
    uint64_t offset = out->strings_size;
    if (out->file) {
        memcpy(out->file + out->strings + offset, text, strlen(text) + 1);
    }
    out->strings_size += strlen(text) + 1;
    return offset;
}

static void put_symbol(writer *out, const char *name, uint64_t value, uint64_t size, uint32_t info,
                       uint32_t section) {
    const uint64_t words[] = {put_string(out, name), value, size, info | section << 16};
    if (out->file) {
        put_words(out->file + out->symbols + out->symbol_count * sizeof(Elf32_Sym), words,
                  COUNT_OF(words));
    }
    out->symbol_count++;
}

static void put_unit_symbols(writer *out, const image_unit *unit, uint32_t binding) {
    const cgen_code *code = unit->code;
    bool is_local = binding == STB_LOCAL;
    uint32_t end = is_local ? code->local_count : code->listed_count;
    for (uint32_t i = is_local ? 0 : code->local_count; i < end; i++) {
        const code_symbol *symbol = &code->symbols[i];
        const char *name = code_name(code, symbol->name);
        const image_piece *piece =
            symbol->section == CODE_NONE ? NULL : unit->pieces[symbol->section];
        if (name && piece && (is_local || image_find(out->link, name)->unit == unit)) {
            uint32_t type = symbol->kind == CGEN_SYMBOL_FUNCTION ? STT_FUNC : STT_OBJECT;
            put_symbol(out, name, piece->address + symbol->offset, symbol->size,
                       ELF32_ST_INFO(binding, type), piece->output);
        }
    }
}

static void put_symbols(writer *out) {
    const image *link = out->link;
    out->symbol_count = out->strings_size = 1;
    for (uint32_t binding = STB_LOCAL; binding <= STB_GLOBAL; binding++) {
        out->local_count = out->symbol_count;
        for (const image_unit *unit = link->units; unit; unit = unit->next) {
            put_unit_symbols(out, unit, binding);
        }
    }
    const image_piece *entry = link->pieces;
    while (entry->unit) {
        entry++;
    }
    for (uint32_t mark = 0; mark < MARK_COUNT; mark++) {
        const char *name = image_mark_name(link, mark);
        const image_definition *found = name ? image_find(link, name) : NULL;
        bool is_routine = mark < BOOT_ROUTINE_COUNT;
        if (name && (!found || found->mark)) {
            put_symbol(out, name, link->marks[mark], 0,
                       ELF32_ST_INFO(STB_GLOBAL, is_routine ? STT_FUNC : STT_NOTYPE),
                       is_routine ? entry->output : SHN_ABS);
        }
    }
}

/* A section header is ten words: name, type, flags, address, offset, size, link, info, alignment
 * and the size of an entry. */
static void put_header(const writer *out, uint64_t index, const uint64_t words[10]) {
    if (out->file) {
        put_words(out->file + out->headers + index * sizeof(Elf32_Shdr), words, 10);
    }
}

static void put_section_headers(writer *out) {
    const image *link = out->link;
    for (const image_piece *first = link->pieces, *end = first + link->piece_count; first < end;) {
        const image_piece *last = first;
        while (last + 1 < end && last[1].output == first->output) {
            last++;
        }
        uint32_t flags = first->phase <= IMAGE_CODE    ? SHF_ALLOC | SHF_EXECINSTR
                         : first->phase < IMAGE_DATA   ? SHF_ALLOC
                         : first->phase == IMAGE_DEBUG ? 0
                                                       : SHF_ALLOC | SHF_WRITE;
        bool has_bytes = first->phase < IMAGE_ZEROS;
        put_header(out, first->output,
                   (const uint64_t[10]){
                       put_string(out, first->name), has_bytes ? SHT_PROGBITS : SHT_NOBITS, flags,
                       flags ? first->address : 0, has_bytes ? file_offset(link, first) : 0,
                       last->address + last->size - first->address, [8] = first->alignment});
        first = last + 1;
    }
    uint64_t index = link->output_count + 1;
    put_header(out, index,
               (const uint64_t[10]){put_string(out, ".symtab"), SHT_SYMTAB, 0, 0, out->symbols,
                                    out->symbol_count * sizeof(Elf32_Sym), index + 1,
                                    out->local_count, IMAGE_WORD, sizeof(Elf32_Sym)});
    uint64_t name = put_string(out, ".strtab");
    put_header(
        out, index + 1,
        (const uint64_t[10]){name, SHT_STRTAB, 0, 0, out->strings, out->strings_size, [8] = 1});
}

static bool measure_elf(writer *out) {
    image *link = out->link;
    out->symbols = sizeof(Elf32_Ehdr) + link->region_count * sizeof(Elf32_Phdr);
    for (uint32_t i = 0; i <= link->region_count; i++) {
        link->regions[i].file_offset = out->symbols;
        out->symbols += image_contents_size(&link->regions[i]);
    }
    put_symbols(out);
    put_section_headers(out);
    out->strings = out->symbols + out->symbol_count * sizeof(Elf32_Sym);
    out->headers = align_up(out->strings + out->strings_size, IMAGE_WORD);
    out->size = out->headers + ((uint64_t)link->output_count + EXTRA_SECTIONS) * sizeof(Elf32_Shdr);
    return link->output_count + EXTRA_SECTIONS < SHN_LORESERVE ||
           error_set(link->memory.error, CGEN_ERROR_LIMIT,
                     IMAGE_CALL ": there are too many names of sections for ELF");
}

static void put_elf(writer *out) {
    const image *link = out->link;
    const code_format *format = link->format;
    uint8_t *at = out->file + sizeof(Elf32_Ehdr);
    uint32_t segment_count = 0, section_count = link->output_count + EXTRA_SECTIONS;
    for (const image_region *region = link->regions; region < link->regions + link->region_count;
         region++) {
        uint64_t size = image_contents_size(region), start = region->bounds[IMAGE_ENTRY];
        uint32_t flags = PF_R | (region->bounds[IMAGE_CONSTANTS] > start ? PF_X : 0) |
                         (region->given.flags & CGEN_REGION_READ_ONLY ? 0 : PF_W);
        const uint64_t segment[] = {
            PT_LOAD, region->file_offset, start, region->stored_at, size, size, flags, IMAGE_WORD};
        at = size ? put_words(at, segment, COUNT_OF(segment)) : at;
        segment_count += size != 0;
    }
    static const uint8_t identity[EI_NIDENT] = {ELFMAG0,    ELFMAG1,     ELFMAG2,   ELFMAG3,
                                                ELFCLASS32, ELFDATA2LSB, EV_CURRENT};
    const uint64_t header[] = {ET_EXEC | (uint32_t)format->elf_machine << 16,
                               EV_CURRENT,
                               link->marks[BOOT_RESET],
                               sizeof(Elf32_Ehdr),
                               out->headers,
                               format->elf_flags ? format->elf_flags(link->plan.features) : 0,
                               sizeof(Elf32_Ehdr) | sizeof(Elf32_Phdr) << 16,
                               segment_count | sizeof(Elf32_Shdr) << 16,
                               section_count | (section_count - 1) << 16};
    memcpy(out->file, identity, sizeof identity);
    put_words(out->file + sizeof identity, header, COUNT_OF(header));
    put_symbols(out);
    put_section_headers(out);
}

bool image_write(image *link, cgen_write_callback write, void *user) {
    writer out = {.link = link};
    bool is_flat = link->options.flags & CGEN_IMAGE_FLAT;
    if (!(is_flat ? measure_flat(&out) : measure_elf(&out))) {
        return false;
    }
    if (out.size > INT32_MAX) {
        return error_set(link->memory.error, CGEN_ERROR_LIMIT,
                         IMAGE_CALL ": the image passes 2 GiB");
    }
    out.file = arena_allocate_zeroed(&link->storage, out.size);
    if (!out.file || !put_contents(link, out.file, link->region_count + !is_flat)) {
        return false;
    }
    if (!is_flat) {
        put_elf(&out);
    }
    return write(user, out.file, (size_t)out.size) ||
           error_set(link->memory.error, CGEN_ERROR_SYSTEM, IMAGE_CALL ": the callback failed");
}
