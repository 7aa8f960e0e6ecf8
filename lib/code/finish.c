/* Turns a builder's drafts into finished code (see code/code.h), in two sweeps over the
 * relocations and two over the symbols. Section bytes are never copied. */
#include "code/builder.h"

#include <string.h>

/* What the relocations that remain ask of a symbol. */
enum use {
    USE_ANY = 1 << 0,
    USE_BY_NAME = 1 << 1, /* its section will not do in an object */
    USE_STUB = 1 << 2,
    USE_GOT = 1 << 3
};

/* The runs of the finished symbol list, in order. */
typedef enum listing {
    LISTED_LOCAL,
    LISTED_GLOBAL,
    UNLISTED,
    DROPPED,
    LISTING_COUNT
} listing;

static uint8_t use_of(const code_relocation_type *type) {
    static const uint8_t uses[] = {
        [CODE_TO_SYMBOL] = USE_ANY,
        [CODE_TO_CALLEE] = USE_ANY | USE_STUB,
        [CODE_TO_GOT_ENTRY] = USE_ANY | USE_BY_NAME | USE_GOT,
        [CODE_TO_TLS_PAIR] = USE_ANY | USE_BY_NAME | USE_GOT,
    };
    return (uint8_t)(uses[type->reference] | (type->needs_symbol ? USE_BY_NAME : 0));
}

/* Whether no linker or loader can put another definition in the symbol's place. */
static bool binds_locally(const code_draft_symbol *symbol, const code_section *section) {
    uint32_t visibility = symbol->flags & CODE_VISIBLE_FLAGS;
    return visibility == 0 ||
           ((visibility & (CGEN_HIDDEN | CGEN_WEAK)) == CGEN_HIDDEN && section->group == CODE_NONE);
}

/* Gives a symbol to each section that the tables in section `index` refer to. Those of all
 * sections are numbered from `first`, and the rest of them are dropped. */
static void name_sections(const code_builder *code, uint32_t index, uint32_t first) {
    const code_section *section = &code->result.sections.items[index];
    for (uint32_t i = 0; i < section->relocations.count; i++) {
        code_relocation *relocation = &section->relocations.items[i];
        code_draft_symbol *symbol = &code->symbols.items[first + relocation->symbol];
        symbol->section = relocation->symbol;
        symbol->kind = CGEN_SYMBOL_LABEL;
        symbol->is_defined = true;
        symbol->uses = USE_ANY;
        relocation->symbol += first;
    }
}

/* Applies and removes the relocations that need no address, and notes the uses of the others. */
static void resolve_section(code_builder *code, uint32_t index) {
    code_section *section = &code->result.sections.items[index];
    const code_relocation_type *types = code->result.target.format->relocations;
    code_draft_symbol *symbols = code->symbols.items;
    code_relocation *relocations = section->relocations.items;
    uint32_t kept = 0;
    for (uint32_t i = 0, count = section->relocations.count; i < count; i++) {
        const code_relocation *relocation = &relocations[i];
        const code_relocation_type *type = &types[relocation->kind];
        code_draft_symbol *symbol = &symbols[relocation->symbol];
        if (symbol->section == index && symbol->is_defined && type->is_relative &&
            type->reference <= CODE_TO_CALLEE && binds_locally(symbol, section) &&
            type->apply(section->bytes + relocation->offset,
                        symbol->offset + (uint64_t)relocation->addend, relocation->offset)) {
            continue;
        }
        symbol->uses |= use_of(type);
        section->pair_count += type->partner_type != 0;
        relocations[kept++] = *relocation;
    }
    section->first_pair = code->result.pair_count;
    code->result.pair_count += section->pair_count;
    section->relocations.count = kept;
}

static listing listing_of(const code_draft_symbol *symbol) {
    if (!symbol->is_defined) {
        return symbol->uses ? LISTED_GLOBAL : DROPPED;
    }
    if (symbol->name) {
        return symbol->flags & CODE_VISIBLE_FLAGS ? LISTED_GLOBAL : LISTED_LOCAL;
    }
    if (symbol->uses & USE_BY_NAME) {
        return LISTED_LOCAL;
    }
    return symbol->uses ? UNLISTED : DROPPED;
}

/* Sizes the finished symbols and their names, and sets `next` to where each run starts. */
static bool allocate_symbols(code_builder *code, uint32_t next[LISTING_COUNT]) {
    uint32_t counts[LISTING_COUNT] = {0};
    uint64_t name_size = 0;
    for (uint32_t i = 0; i < code->symbols.count; i++) {
        const code_draft_symbol *draft = &code->symbols.items[i];
        listing run = listing_of(draft);
        if (UNLIKELY(run == LISTED_GLOBAL && !draft->name)) {
            return error_set(code->memory->error, CGEN_ERROR_STRUCTURE,
                             "cgen_compile: %s %u is used but never %s",
                             draft->kind == CGEN_SYMBOL_LABEL ? "label" : "anonymous symbol", i,
                             draft->kind == CGEN_SYMBOL_LABEL ? "bound" : "defined");
        }
        counts[run]++;
        name_size += run != DROPPED && draft->name ? draft->name_length + 1 : 0;
    }
    cgen_code *result = &code->result;
    next[LISTED_LOCAL] = 0;
    next[LISTED_GLOBAL] = result->local_count = counts[LISTED_LOCAL];
    next[UNLISTED] = result->listed_count = result->local_count + counts[LISTED_GLOBAL];
    result->symbol_count = result->listed_count + counts[UNLISTED];
    _Static_assert(sizeof(code_symbol) <= sizeof(code_draft_symbol), "the size cannot overflow");
    result->symbols = heap_allocate(code->memory, result->symbol_count * sizeof(code_symbol));
    return result->symbols && code_reserve_names(code, name_size);
}

/* How much room the GOT entries and the stubs take so far. */
typedef struct table_sizes {
    uint64_t got, stubs;
} table_sizes;

static void copy_symbol(cgen_code *result, const code_draft_symbol *draft, table_sizes *sizes) {
    const code_format *format = result->target.format;
    code_symbol *symbol = &result->symbols[draft->index];
    *symbol = (code_symbol){
        .offset = draft->offset,
        .size = draft->size,
        .name_length = draft->name_length,
        .section = draft->is_defined ? draft->section : CODE_NONE,
        .got_entry = CODE_NONE,
        .stub = CODE_NONE,
        .flags = (uint16_t)(draft->flags | (draft->is_defined ? 0 : CGEN_EXPORT)),
        .kind = draft->kind,
    };
    if (draft->name) {
        symbol->name = result->names.count;
        memcpy(&result->names.items[symbol->name], draft->name, draft->name_length + 1);
        result->names.count += draft->name_length + 1;
    }
    if (draft->uses & USE_GOT) {
        symbol->got_entry = (uint32_t)sizes->got;
        sizes->got += format->pointer_size * (draft->flags & CGEN_THREAD_LOCAL ? 2U : 1U);
    }
    if (draft->uses & USE_STUB) {
        symbol->stub = (uint32_t)sizes->stubs;
        sizes->stubs += format->stub_size;
    }
}

static bool add_table(code_builder *code, const char *name, cgen_section_kind kind, uint64_t size,
                      uint32_t alignment, uint32_t *section) {
    if (size == 0) {
        return true;
    }
    if (size > CODE_MAX_CONTENTS) {
        return error_set(code->memory->error, CGEN_ERROR_LIMIT,
                         "cgen_compile: section %s would take 2 GiB or more", name);
    }
    uint64_t offset;
    *section = code_add_section(code, name, kind, CODE_NONE);
    return *section != CODE_NONE && code_append_zeros(code, *section, size, alignment, &offset);
}

static bool finish_symbols(code_builder *code) {
    uint32_t next[LISTING_COUNT];
    if (!allocate_symbols(code, next)) {
        return false;
    }
    cgen_code *result = &code->result;
    table_sizes sizes = {0, 0};
    for (uint32_t i = 0; i < code->symbols.count; i++) {
        code_draft_symbol *draft = &code->symbols.items[i];
        listing run = listing_of(draft);
        draft->index = run == DROPPED ? CODE_NONE : next[run]++;
        if (run != DROPPED) {
            copy_symbol(result, draft, &sizes);
        }
    }
    const code_format *format = result->target.format;
    return add_table(code, ".got", CGEN_SECTION_ADDRESSES, sizes.got, format->pointer_size,
                     &result->got_section) &&
           add_table(code, ".plt", CGEN_SECTION_STUBS, sizes.stubs, format->stub_size,
                     &result->stubs_section);
}

static void renumber(const code_builder *code) {
    const cgen_code *result = &code->result;
    const code_draft_symbol *drafts = code->symbols.items;
    for (uint32_t i = 0; i < result->object_section_count; i++) {
        code_relocation *relocations = result->sections.items[i].relocations.items;
        for (uint32_t j = 0, count = result->sections.items[i].relocations.count; j < count; j++) {
            relocations[j].symbol = drafts[relocations[j].symbol].index;
        }
    }
    for (uint32_t i = 0; i < result->groups.count; i++) {
        code_group *group = &result->groups.items[i];
        group->symbol = group->symbol == CODE_NONE ? CODE_NONE : drafts[group->symbol].index;
    }
}

cgen_code *code_finish(code_builder *code) {
    if (code->memory->error->code != CGEN_OK) {
        return NULL;
    }
    code->result.object_section_count = code->result.sections.count;
    uint32_t first = code->symbols.count;
    for (uint32_t i = 0; i < code->result.sections.count; i++) {
        if (code->result.sections.items[i].kind < CGEN_SECTION_UNWIND) {
            resolve_section(code, i);
        } else if (code_reserve_symbols(code, first + code->result.sections.count)) {
            name_sections(code, i, first);
        } else {
            return NULL;
        }
    }
    cgen_code *finished = !code->result.target.format || finish_symbols(code)
                              ? heap_allocate(code->memory, sizeof *finished)
                              : NULL;
    if (finished) {
        renumber(code);
        *finished = code->result;
        code->result = (cgen_code){0};
    }
    return finished;
}
