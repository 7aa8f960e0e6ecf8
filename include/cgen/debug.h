/** @file
 * Describing the source program, for debuggers. The library writes DWARF 5.
 *
 * cgen_debug_unit() switches this on for a module, and must come before the other calls here. With
 * cgen_set_location() it is enough for breakpoints, stepping and backtraces. All that is described
 * belongs to the module. Each struct begins with its own size, and a zero field means "none".
 */
#ifndef CGEN_DEBUG_H
#define CGEN_DEBUG_H

#include <cgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A type of the source language, in one module. Where a struct has zero for one, it is void. */
typedef struct cgen_debug_type {
    uint64_t id; /**< Zero is invalid. */
} cgen_debug_type;

/** A function, a block within one, or an inlined call, in one module. */
typedef struct cgen_scope {
    uint64_t id; /**< Zero is invalid. */
} cgen_scope;

/** A module as a compilation unit, for cgen_debug_unit(). */
typedef struct cgen_debug_unit_info {
    size_t size;           /**< `sizeof(cgen_debug_unit_info)`. */
    uint64_t flags;        /**< None are defined. */
    cgen_file file;        /**< The main source file. Required. */
    const char *directory; /**< What relative paths start from. */
    const char *producer;  /**< The name of the compiler. */
    uint64_t language;     /**< A `DW_LANG_` number. Zero means C11. */
} cgen_debug_unit_info;

/** Makes every later compile of `module` write DWARF. It can be called once, and should precede
 * the first cgen_set_location(). */
CGEN_API void cgen_debug_unit(cgen_module *module, const cgen_debug_unit_info *info);

/** What a source type is. */
typedef enum cgen_debug_kind {
    CGEN_DEBUG_BOOLEAN = 0,            /**< From here to the complex kind: a `name` and `bytes`. */
    CGEN_DEBUG_SIGNED = 1,             /**< An integer; it may have fewer `bits`. */
    CGEN_DEBUG_UNSIGNED = 2,           /**< Likewise. */
    CGEN_DEBUG_SIGNED_CHARACTER = 3,   /**< C's `signed char`. */
    CGEN_DEBUG_UNSIGNED_CHARACTER = 4, /**< C's `unsigned char`. */
    CGEN_DEBUG_UNICODE = 5,            /**< A code unit or code point. */
    CGEN_DEBUG_FLOAT = 6,              /**< A binary float. */
    CGEN_DEBUG_COMPLEX = 7,            /**< Two of those. */
    CGEN_DEBUG_POINTER = 8,            /**< To `base`. */
    CGEN_DEBUG_REFERENCE = 9,          /**< A pointer to `base` that is followed implicitly. */
    CGEN_DEBUG_ALIAS = 10,             /**< Another `name` for `base`. */
    CGEN_DEBUG_CONST = 11,             /**< `base`, qualified. */
    CGEN_DEBUG_VOLATILE = 12,          /**< Likewise. */
    CGEN_DEBUG_ARRAY = 13,             /**< `count` of `base`. */
    CGEN_DEBUG_VECTOR = 14,            /**< Likewise. */
    CGEN_DEBUG_STRUCT = 15,            /**< `bytes`; its members are the fields. */
    CGEN_DEBUG_UNION = 16,             /**< Likewise. */
    CGEN_DEBUG_ENUM = 17,    /**< `bytes`, stored as `base`; its members are the values. */
    CGEN_DEBUG_FUNCTION = 18 /**< It returns `base`; its members are the parameters. */
} cgen_debug_kind;

/** Type flag: a struct, union or enum that is only declared, or an array of unknown length. */
#define CGEN_DEBUG_INCOMPLETE (1ULL << 0)

/** A type, for cgen_debug_type_new(). */
typedef struct cgen_debug_type_info {
    size_t size;          /**< `sizeof(cgen_debug_type_info)`. */
    uint64_t flags;       /**< #CGEN_DEBUG_INCOMPLETE, or #CGEN_VARIADIC for a function. */
    uint64_t kind;        /**< A cgen_debug_kind, which says which of the rest count. */
    const char *name;     /**< As the source spells it. */
    cgen_debug_type base; /**< What it is made from. */
    uint64_t bytes;       /**< Its size in memory. */
    uint64_t bits;        /**< An integer's width, if it does not fill its bytes. */
    uint64_t count;       /**< Of elements. */
} cgen_debug_type_info;

/** Describes a type. Members come afterwards, so a struct can point to itself. */
CGEN_API cgen_debug_type cgen_debug_type_new(cgen_module *module, const cgen_debug_type_info *info);

/** A field, an enum's value or a function type's parameter, for cgen_debug_member(). */
typedef struct cgen_debug_member_info {
    size_t size;          /**< `sizeof(cgen_debug_member_info)`. */
    uint64_t flags;       /**< None are defined. */
    const char *name;     /**< Required for a value. */
    cgen_debug_type type; /**< Required for a field or a parameter. */
    uint64_t bit_offset;  /**< Of a field; a multiple of 8 unless it has `bits`. */
    uint64_t bits;        /**< The width of a bit-field. */
    int64_t value;        /**< Of an enum's value. */
} cgen_debug_member_info;

/** Adds the next member to the struct, union, enum or function type `owner`. */
CGEN_API void cgen_debug_member(cgen_module *module, cgen_debug_type owner,
                                const cgen_debug_member_info *info);

/** Variable flag: it is the next parameter of its function. */
#define CGEN_DEBUG_PARAMETER (1ULL << 0)

/** The declaration of a function or a variable. */
typedef struct cgen_debug_declaration {
    size_t size;          /**< `sizeof(cgen_debug_declaration)`. */
    uint64_t flags;       /**< #CGEN_DEBUG_PARAMETER, for cgen_debug_variable() only. */
    const char *name;     /**< As the source spells it. Required. */
    cgen_debug_type type; /**< A function's result. Required for a variable. */
    cgen_file file;       /**< Required if there is a `line`. */
    uint64_t line;        /**< Where it is declared. */
    cgen_scope scope;     /**< Of a variable. By default the builder's, or for data the module. */
} cgen_debug_declaration;

/** Describes `function`, which otherwise goes by its symbol's name, and gives its outermost scope.
 * A zero `function` describes one that the front end has only inlined. */
CGEN_API cgen_scope cgen_debug_function(cgen_module *module, cgen_symbol function,
                                        const cgen_debug_declaration *info);
/** Makes a lexical block within `parent`. */
CGEN_API cgen_scope cgen_debug_block(cgen_module *module, cgen_scope parent);
/** Makes the scope of one call that the front end has inlined. `callee` is from
 * cgen_debug_function(), and the call was at the given place in `caller`. */
CGEN_API cgen_scope cgen_debug_inlined(cgen_module *module, cgen_scope callee, cgen_scope caller,
                                       cgen_file file, uint32_t line, uint32_t column);
/** Puts the instructions that follow in `scope`, which lies within the builder's function. A
 * builder starts in the function's outermost scope. */
CGEN_API void cgen_set_scope(cgen_builder *builder, cgen_scope scope);

/** Describes the variable at `address`. That is best a slot, which level 0 then keeps in memory
 * and level 2 may still remove. Any other pointer is noted by an instruction of the current block,
 * and holds from there on. Store parameters before the first cgen_set_location(): that is where a
 * breakpoint on the function stops. */
CGEN_API void cgen_debug_variable(cgen_builder *builder, cgen_value address,
                                  const cgen_debug_declaration *info);
/** Describes the variable that is `data`: a global, or with a scope a static local. */
CGEN_API void cgen_debug_data(cgen_module *module, cgen_symbol data,
                              const cgen_debug_declaration *info);

#ifdef __cplusplus
}
#endif

#endif
