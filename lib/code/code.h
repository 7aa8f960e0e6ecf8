/* Finished code: sections of bytes, symbols and relocations. Nothing here changes once
 * code_finish() has returned, so threads may share it.
 *
 * - Symbols come in the order of an ELF symbol table: locals, then globals. After those come the
 *   anonymous ones that an object leaves out, and reaches through their section.
 * - The sections for GOT entries and for stubs exist only if needed, and come last.
 * - A name is an offset into `names`, which has the form of an ELF string table. 0 is no name. */
#ifndef CODE_CODE_H
#define CODE_CODE_H

#include "code/format.h"
#include "support/heap.h"
#include "support/text.h"

#include <cgen/code.h>
#include <cgen/module.h>
#include <string.h>

#define CODE_NONE UINT32_MAX
/* The most bytes that a section may hold, and the most zeros. */
#define CODE_MAX_CONTENTS ((uint64_t)INT32_MAX)
#define CODE_MAX_ZEROS (UINT64_C(1) << 62)

enum {
    CODE_DEFAULT_PRIORITY = 65535,
    CODE_VISIBLE_FLAGS = CGEN_EXPORT | CGEN_HIDDEN | CGEN_WEAK
};

typedef struct code_relocation {
    int64_t addend;
    uint32_t offset, symbol, kind;
} code_relocation;

typedef struct code_section {
    uint8_t *bytes; /* NULL for zeros */
    uint64_t size, capacity;
    VECTOR(code_relocation) relocations;
    VECTOR(uint32_t) data_bounds; /* for mapping symbols: where data starts and ends, in turn */
    uint32_t name;          /* preceded by ".rela" or ".rel", which names its relocation section */
    uint32_t group;         /* or CODE_NONE */
    uint32_t next_in_group; /* or CODE_NONE */
    uint32_t linked;        /* code and its unwind index name each other; else CODE_NONE */
    uint32_t alignment, priority;
    uint32_t first_pair, pair_count; /* its relocations with a partner, among all the code's */
    cgen_section_kind kind;
} code_section;

typedef struct code_group {
    uint32_t name;
    uint32_t symbol; /* the defined one of that name, or CODE_NONE */
    uint32_t first_section;
} code_group;

typedef struct code_symbol {
    uint64_t offset, size;
    uint32_t name, name_length;
    uint32_t section;   /* CODE_NONE for an import */
    uint32_t got_entry; /* its offset among the GOT entries, or CODE_NONE */
    uint32_t stub;      /* its offset among the stubs, or CODE_NONE */
    uint16_t flags;     /* CODE_VISIBLE_FLAGS and CGEN_THREAD_LOCAL. An import has CGEN_EXPORT. */
    uint8_t kind;       /* cgen_symbol_kind */
} code_symbol;

/* What the code was compiled for. */
typedef struct code_target {
    const char *name;          /* static */
    const code_format *format; /* NULL if the code is only a file */
    uint64_t features;
    uint64_t (*detect_host)(void); /* the host's features; NULL if the code is for another host */
} code_target;

struct cgen_code {
    cgen_allocator allocator;
    code_target target;
    VECTOR(code_section) sections;
    VECTOR(code_group) groups;
    VECTOR(char) names;
    VECTOR(char) file; /* what a back end made, which then stands for the object; or no items */
    code_symbol *symbols;
    uint32_t local_count;  /* the symbols that an object lists as local */
    uint32_t listed_count; /* those and the globals */
    uint32_t symbol_count;
    uint32_t pair_count;
    uint32_t object_section_count;       /* all but the next two */
    uint32_t got_section, stubs_section; /* or CODE_NONE */
    bool has_calls;                      /* some function is no leaf */
};

static inline const char *code_name(const cgen_code *code, uint32_t name) {
    return name ? &code->names.items[name] : NULL;
}

static inline bool code_is_zeros(cgen_section_kind kind) {
    return kind == CGEN_SECTION_ZERO || kind == CGEN_SECTION_THREAD_ZERO;
}

static inline bool code_is_thread_local(cgen_section_kind kind) {
    return kind == CGEN_SECTION_THREAD_DATA || kind == CGEN_SECTION_THREAD_ZERO;
}

static inline bool code_is_initializers(cgen_section_kind kind) {
    return kind == CGEN_SECTION_CONSTRUCTORS || kind == CGEN_SECTION_DESTRUCTORS;
}

/* What comes before a section's name in the name of its relocation section. */
static inline const char *code_relocation_prefix(const code_format *format) {
    return format->has_addends ? ".rela" : ".rel";
}

/* Whether `name` is `stem`, or `stem` then a dot and more. */
static inline bool code_has_stem(const char *name, const char *stem) {
    size_t length = strlen(stem);
    return strncmp(name, stem, length) == 0 && (name[length] == '\0' || name[length] == '.');
}

/* The priority that linkers read from a name such as ".init_array.00100". */
uint32_t code_priority_by_name(const char *name);

/* A name for messages: escaped, and cut to fit. */
text_excerpt code_describe(const char *name);

/* False, with an error that names `call`, if `flags` has a bit outside `allowed`. */
bool code_check_flags(uint64_t flags, uint64_t allowed, const char *call, cgen_error *error);

/* False, with an error that names `call`, if the code is only a file and has no sections. */
bool code_check_sections(const cgen_code *code, const char *call, cgen_error *error);

/* Frees what `code` points at, but not `code` itself. */
void code_free_parts(const cgen_code *code);

#endif
