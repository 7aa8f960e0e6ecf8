/* Reads LLVM's object back into sections, symbols and relocations, for the JIT. It reads ELF64
 * with addends, and trusts the object's structure. Symbols keep their numbers. */
#include "support/little_endian.h"
#include "targets/llvm/llvm.h"

#include <elf.h>

/* Where a section of the object went. */
typedef struct placed {
    uint32_t section; /* or CODE_NONE */
    uint64_t offset;
} placed;

typedef struct reader {
    back_end_job *job;
    code_builder *code;
    const target_llvm_relocations *foreign;
    const char *file;
    const Elf64_Shdr *headers;
    placed *sections;
    /* All thread-local data shares one section, whose start is symbol 0. Local-dynamic code finds
     * that start and adds an offset, which is so known here. */
    uint32_t thread_section;
} reader;

static cgen_section_kind kind_of(const Elf64_Shdr *header, const char *name) {
    if (header->sh_flags & SHF_TLS) {
        return CGEN_SECTION_THREAD_DATA;
    }
    if (header->sh_type == SHT_INIT_ARRAY || header->sh_type == SHT_FINI_ARRAY) {
        return header->sh_type == SHT_INIT_ARRAY ? CGEN_SECTION_CONSTRUCTORS
                                                 : CGEN_SECTION_DESTRUCTORS;
    }
    return header->sh_type == SHT_NOBITS         ? CGEN_SECTION_ZERO
           : strcmp(name, ".eh_frame") == 0      ? CGEN_SECTION_UNWIND
           : header->sh_flags & SHF_EXECINSTR    ? CGEN_SECTION_CODE
           : code_has_stem(name, ".data.rel.ro") ? CGEN_SECTION_RELOCATED
           : header->sh_flags & SHF_WRITE        ? CGEN_SECTION_DATA
                                                 : CGEN_SECTION_READ_ONLY;
}

static bool read_section(reader *in, const Elf64_Shdr *header, const char *name, placed *place) {
    cgen_section_kind kind = kind_of(header, name);
    bool is_thread_local = kind == CGEN_SECTION_THREAD_DATA;
    place->section = is_thread_local && in->thread_section != CODE_NONE
                         ? in->thread_section
                         : code_add_section(in->code, name, kind, CODE_NONE);
    if (place->section == CODE_NONE) {
        return false;
    }
    in->thread_section = is_thread_local ? place->section : in->thread_section;
    if (code_is_initializers(kind)) {
        in->code->result.sections.items[place->section].priority = code_priority_by_name(name);
    }
    uint32_t alignment = max_u32((uint32_t)header->sh_addralign, 1);
    if (kind == CGEN_SECTION_ZERO) {
        return code_append_zeros(in->code, place->section, header->sh_size, alignment,
                                 &place->offset);
    }
    uint8_t *bytes =
        code_append(in->code, place->section, header->sh_size, alignment, &place->offset);
    if (bytes && header->sh_type == SHT_NOBITS) {
        memset(bytes, 0, header->sh_size);
    } else if (bytes) {
        memcpy(bytes, in->file + header->sh_offset, header->sh_size);
    }
    return bytes != NULL;
}

static void name_symbol(const reader *in, code_draft_symbol *draft, const char *name) {
    size_t length = strlen(name), suffix = strlen(LLVM_LOCAL_SUFFIX);
    if (!(draft->flags & CODE_VISIBLE_FLAGS) && length > suffix &&
        strcmp(name + length - suffix, LLVM_LOCAL_SUFFIX) == 0) {
        char *own = arena_copy_string(&in->job->storage, name);
        length -= suffix;
        if (own) {
            own[length] = '\0';
        }
        name = own;
    }
    draft->name = length ? name : NULL;
    draft->name_length = (uint32_t)length;
}

static void read_symbols(const reader *in, const Elf64_Shdr *table) {
    const Elf64_Sym *symbols = (const void *)(in->file + table->sh_offset);
    uint32_t count = (uint32_t)(table->sh_size / sizeof *symbols);
    if (!code_reserve_symbols(in->code, count)) {
        return;
    }
    if (in->thread_section != CODE_NONE) {
        code_define_symbol(in->code, 0, in->thread_section, 0, 0);
        in->code->symbols.items[0].flags = CGEN_THREAD_LOCAL;
        in->code->symbols.items[0].kind = CGEN_SYMBOL_DATA;
    }
    for (uint32_t i = 1; i < count; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        code_draft_symbol *draft = &in->code->symbols.items[i];
        uint32_t binding = ELF64_ST_BIND(symbol->st_info), type = ELF64_ST_TYPE(symbol->st_info);
        draft->flags = (uint16_t)((type == STT_TLS ? CGEN_THREAD_LOCAL : 0) |
                                  (binding == STB_WEAK ? CGEN_WEAK : 0));
        if (binding != STB_LOCAL) {
            draft->flags |= symbol->st_other == STV_HIDDEN ? CGEN_HIDDEN : CGEN_EXPORT;
        }
        name_symbol(in, draft, in->file + in->headers[table->sh_link].sh_offset + symbol->st_name);
        uint32_t own = draft->name ? ir_find_symbol(in->job->module, draft->name) : 0;
        bool is_function = own ? in->job->module->symbols.items[own].kind == IR_SYMBOL_FUNCTION
                               : type == STT_FUNC || symbol->st_shndx == SHN_UNDEF;
        draft->kind = is_function ? CGEN_SYMBOL_FUNCTION : CGEN_SYMBOL_DATA;
        if (symbol->st_shndx < SHN_LORESERVE &&
            in->sections[symbol->st_shndx].section != CODE_NONE) {
            placed place = in->sections[symbol->st_shndx];
            code_define_symbol(in->code, i, place.section, place.offset + symbol->st_value,
                               symbol->st_size);
        }
    }
}

/* The row of the machine's table that does the same. */
static uint32_t relocation_row(const reader *in, uint32_t type) {
    for (size_t i = 0; i < COUNT_OF(in->foreign->same); i++) {
        type = type == in->foreign->same[i][0] ? in->foreign->same[i][1] : type;
    }
    const code_format *format = in->code->result.target.format;
    for (uint32_t row = 0; row < in->foreign->row_count; row++) {
        if (format->relocations[row].elf_type == type) {
            return row;
        }
    }
    error_set(in->code->memory->error, CGEN_ERROR_INTERNAL,
              "cgen_compile: LLVM used the unknown relocation %u", type);
    return 0;
}

static void read_relocations(const reader *in, const Elf64_Shdr *table) {
    const Elf64_Rela *all = (const void *)(in->file + table->sh_offset);
    placed place = in->sections[table->sh_info];
    for (size_t i = 0; place.section != CODE_NONE && i < table->sh_size / sizeof *all; i++) {
        const code_section *section = &in->code->result.sections.items[place.section];
        uint32_t type = ELF64_R_TYPE(all[i].r_info);
        uint32_t symbol = type == in->foreign->block_start ? 0 : ELF64_R_SYM(all[i].r_info);
        const code_draft_symbol *target = &in->code->symbols.items[symbol];
        uint64_t offset = place.offset + all[i].r_offset;
        uint64_t within = target->offset + (uint64_t)all[i].r_addend;
        if (type == in->foreign->block_offset) {
            store_little_endian(section->bytes + offset, within, 4);
        } else if (section->kind == CGEN_SECTION_UNWIND) {
            code_add_section_relocation(in->code, place.section, offset, relocation_row(in, type),
                                        target->section, within);
        } else {
            code_add_relocation(in->code, place.section, offset, relocation_row(in, type), symbol,
                                all[i].r_addend);
        }
    }
}

void llvm_read_object(back_end_job *job) {
    const cgen_context *context = job->module->context;
    const target_entry *entry = context->registry_entry;
    reader in = {.job = job,
                 .code = &job->code,
                 .foreign = entry->llvm->relocations,
                 .file = job->code.result.file.items,
                 .thread_section = CODE_NONE};
    const Elf64_Ehdr *head = (const void *)in.file;
    if (!entry->detect_host || !in.foreign || head->e_shnum == 0) {
        return;
    }
    job->code.result.target =
        (code_target){entry->name, entry->format, context->features, entry->detect_host};
    job->code.result.has_calls = true;
    in.headers = (const void *)(in.file + head->e_shoff);
    in.sections = ARENA_ARRAY(&job->storage, placed, head->e_shnum);
    for (uint32_t i = 0; i < head->e_shnum && !ir_failed(context); i++) {
        const char *name = in.file + in.headers[head->e_shstrndx].sh_offset + in.headers[i].sh_name;
        in.sections[i].section = CODE_NONE;
        if (in.headers[i].sh_flags & SHF_ALLOC) {
            read_section(&in, &in.headers[i], name, &in.sections[i]);
        }
    }
    for (uint32_t i = 0; i < head->e_shnum && !ir_failed(context); i++) {
        if (in.headers[i].sh_type == SHT_SYMTAB) {
            read_symbols(&in, &in.headers[i]);
        }
    }
    for (uint32_t i = 0; i < head->e_shnum && !ir_failed(context); i++) {
        if (in.headers[i].sh_type == SHT_RELA) {
            read_relocations(&in, &in.headers[i]);
        }
    }
}
