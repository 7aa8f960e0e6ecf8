/** @file
 * Compiled code: listing it, relocating it into your own memory, and writing it as an object.
 *
 * Threads may share code, so these calls report into the caller's own `error`, which may be NULL.
 * They clear it first. An info struct begins with its own size, which the caller sets; that
 * many bytes are filled. Strings and bytes that it points at belong to the code.
 */
#ifndef CGEN_CODE_H
#define CGEN_CODE_H

#include <cgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Frees the code. Units that were loaded from it stay valid. */
CGEN_API void cgen_code_free(cgen_code *code);

/** What a section holds, and so which access it needs. */
typedef enum cgen_section_kind {
    CGEN_SECTION_CODE = 0,         /**< Instructions: readable and executable. */
    CGEN_SECTION_READ_ONLY = 1,    /**< Constants that hold no pointer. */
    CGEN_SECTION_RELOCATED = 2,    /**< Constants that are read-only once relocated. */
    CGEN_SECTION_DATA = 3,         /**< Writable data. */
    CGEN_SECTION_ZERO = 4,         /**< Writable data that starts as zeros. */
    CGEN_SECTION_THREAD_DATA = 5,  /**< The first value of thread-local data. */
    CGEN_SECTION_THREAD_ZERO = 6,  /**< Thread-local data that starts as zeros. */
    CGEN_SECTION_CONSTRUCTORS = 7, /**< Pointers to call, first to last, by rising priority. */
    CGEN_SECTION_DESTRUCTORS = 8,  /**< Pointers to call, last to first, by falling priority. */
    /** Read-only room for the addresses that code loads: the GOT. Objects leave it out. */
    CGEN_SECTION_ADDRESSES = 9,
    /** Executable room for jumps to functions beyond a call's reach. Objects leave it out. */
    CGEN_SECTION_STUBS = 10,
    CGEN_SECTION_UNWIND = 11, /**< Unwind tables: read-only, and within 2 GiB of the code. */
    CGEN_SECTION_DEBUG = 12   /**< DWARF, which the program does not need in memory. */
} cgen_section_kind;

/** A section, from cgen_code_section(). */
typedef struct cgen_section_info {
    size_t size;             /**< `sizeof(cgen_section_info)`. */
    const char *name;        /**< As in an object, such as ".text". Not always unique. */
    const char *comdat;      /**< Its group, or NULL. */
    const void *bytes;       /**< Its contents before relocation; NULL means zeros. */
    uint64_t length;         /**< In bytes. */
    uint64_t alignment;      /**< A power of two. */
    size_t relocation_count; /**< For cgen_code_relocation(). */
    cgen_section_kind kind;  /**< What it holds. */
    uint32_t priority;       /**< Of constructors and destructors. */
} cgen_section_info;

/** What a symbol names. An alias has the kind that it was declared with. */
typedef enum cgen_symbol_kind {
    CGEN_SYMBOL_FUNCTION = 0, /**< A function. */
    CGEN_SYMBOL_DATA = 1,     /**< Data. */
    CGEN_SYMBOL_LABEL = 2     /**< A block of a function. */
} cgen_symbol_kind;

/** A symbol, from cgen_code_symbol(). */
typedef struct cgen_symbol_info {
    size_t size;           /**< `sizeof(cgen_symbol_info)`. */
    const char *name;      /**< NULL when anonymous. */
    size_t section;        /**< The index of its section, if it is defined. */
    uint64_t offset;       /**< Where it starts in its section; plus 1 for a Thumb function. */
    uint64_t length;       /**< In bytes. */
    uint64_t flags;        /**< #CGEN_EXPORT, #CGEN_HIDDEN, #CGEN_WEAK and #CGEN_THREAD_LOCAL. */
    cgen_symbol_kind kind; /**< What it names. */
    bool is_defined;       /**< False for an import. */
} cgen_symbol_info;

/** A field that depends on an address, from cgen_code_relocation(). */
typedef struct cgen_relocation_info {
    size_t size;       /**< `sizeof(cgen_relocation_info)`. */
    const char *name;  /**< The name of its type in the target's ELF psABI. */
    uint64_t offset;   /**< Where the field starts in its section. */
    int64_t addend;    /**< Added to the symbol's address. */
    size_t symbol;     /**< An index for cgen_code_symbol(). */
    uint32_t elf_type; /**< The number of its type in the psABI. */
} cgen_relocation_info;

/** How many sections the code has. */
CGEN_API size_t cgen_code_section_count(const cgen_code *code);
/** Describes section `index`. False past the last, or if `info->size` is not set. */
CGEN_API bool cgen_code_section(const cgen_code *code, size_t index, cgen_section_info *info);
/** How many symbols the code has. Imports and anonymous symbols count only if a relocation
 * refers to them. */
CGEN_API size_t cgen_code_symbol_count(const cgen_code *code);
/** Describes symbol `index`. False past the last, or if `info->size` is not set. */
CGEN_API bool cgen_code_symbol(const cgen_code *code, size_t index, cgen_symbol_info *info);
/** Describes relocation `index` of `section`. False past the last, or if `info->size` is not
 * set. References that need no address, such as a call of a local function in the same section,
 * are already filled in and are not listed. */
CGEN_API bool cgen_code_relocation(const cgen_code *code, size_t section, size_t index,
                                   cgen_relocation_info *info);

/** Sets `*address` to that of the import `name` and returns true, or returns false. */
typedef bool (*cgen_resolve_callback)(void *user, const char *name, uint64_t *address);

/** Where one section goes. */
typedef struct cgen_placement {
    /** Receives the section's `length` bytes. May be NULL for an empty section, or for one of
     * kind #CGEN_SECTION_ZERO or #CGEN_SECTION_THREAD_ZERO that the caller clears. One of
     * kind #CGEN_SECTION_DEBUG belongs at address 0, and is left out if this is NULL. */
    void *memory;
    /** Where the program will see it, aligned as the section asks. For a thread-local section,
     * its offset in each thread's block. */
    uint64_t address;
} cgen_placement;

/** Options for cgen_code_relocate(). */
typedef struct cgen_relocate_options {
    size_t size;                   /**< `sizeof(cgen_relocate_options)`. */
    uint64_t flags;                /**< None are defined. */
    cgen_resolve_callback resolve; /**< Asked once for each import. May be NULL. */
    void *user;                    /**< Passed to `resolve`. */
    /** Code finds thread-local data by calling the import `__tls_get_addr` with a pointer to two
     * words: this one, and the data's offset. `resolve` gives that offset for an import. */
    uint64_t thread_module;
} cgen_relocate_options;

/** Copies section `i` to `placements[i]`, for all `count` sections, and fills in every address.
 * A symbol then lies at its section's address plus its offset. Imports may be any distance away,
 * and a weak one that is not found is null. The caller sets page protections, flushes the
 * instruction cache and runs constructors.
 *
 * Fails if an import is unresolved, or if the sections are too far apart for the target's
 * instructions. The memory's contents are then unspecified. */
CGEN_API bool cgen_code_relocate(const cgen_code *code, const cgen_placement *placements,
                                 size_t count, const cgen_relocate_options *options,
                                 cgen_error *error);

/** The size of the code as an ELF relocatable object, or 0 on failure. No flags are defined.
 * For the target `c`, the object of this and the next three calls is the source file. */
CGEN_API size_t cgen_code_object_size(const cgen_code *code, uint64_t flags, cgen_error *error);
/** Writes the object to `memory`, which has room for `capacity` bytes and needs no alignment.
 * Fails if that is less than cgen_code_object_size(). Allocates nothing. No flags are defined. */
CGEN_API bool cgen_code_copy_object(const cgen_code *code, void *memory, size_t capacity,
                                    uint64_t flags, cgen_error *error);
/** Passes the object to `write`. Fails if that returns false. No flags are defined. */
CGEN_API bool cgen_code_write_object(const cgen_code *code, cgen_write_callback write, void *user,
                                     uint64_t flags, cgen_error *error);
/** Writes the object to the file `path`, as cgen_save_file() does. No flags are defined. */
CGEN_API bool cgen_code_save_object(const cgen_code *code, const char *path, uint64_t flags,
                                    cgen_error *error);
/** Makes `size` bytes the contents of the file `path`. A failure leaves the old file, or none.
 * A file that is replaced keeps its permissions. Only a device, a pipe or a symbolic link is
 * written in place. */
CGEN_API bool cgen_save_file(const char *path, const void *bytes, size_t size, cgen_error *error);

#ifdef __cplusplus
}
#endif

#endif
