/* The state of one import, and what its files offer one another.
 *
 * - Everything allocated belongs to the importer, so refuse() can leave from any depth.
 * - cgen's errors stick, so they are checked once for each function or global, not for each call.
 * - Each call into LLVM costs about as much as a builder call. Whatever is learned about a type or
 *   a global is therefore kept. */
#ifndef IMPORTER_H
#define IMPORTER_H

#include "llvm_import.h"
#include "pointer_map.h"

#include <llvm-c/Target.h>
#include <setjmp.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Memory that is freed all at once. */
typedef struct memory_pool {
    struct pool_chunk *chunks;
    char *next;
    size_t left;
} memory_pool;

typedef struct type_info {
    LLVMTypeRef source;
    LLVMTypeKind kind;
    uint32_t bits;  /* of a scalar */
    cgen_type type; /* read it by value_type(): most aggregates are never values */
    /* cgen_load() and cgen_store() of `type`, with `access_flags`, do what LLVM's do.
     * Set with `type`. */
    bool has_same_image;
    uint64_t access_flags;
    uint64_t size;             /* the distance between array elements */
    uint64_t count;            /* elements, lanes or fields */
    struct type_info *element; /* arrays and vectors */
    struct field_info *fields; /* structs */
} type_info;

typedef struct field_info {
    type_info *type;
    uint64_t offset;
} field_info;

/* A block whose address is taken. */
typedef struct label_info {
    LLVMBasicBlockRef block;
    cgen_symbol symbol;
    struct label_info *next;
} label_info;

typedef struct global_info {
    LLVMValueRef source;
    struct global_info *next; /* among the definitions of its kind */
    cgen_symbol symbol;
    const struct intrinsic *intrinsic; /* if set, there is no symbol */
    LLVMTypeRef plain_call_type;       /* calls of this function type can use cgen_call() */
    cgen_symbol stand_in;              /* if set, direct calls go to this */
    uint64_t call_flags;
    label_info *labels;
    bool is_thread_local;
    bool is_built;
    bool compares_bytes;
} global_info;

/* The kinds of the attributes that matter; all others are hints. */
typedef enum attribute_role {
    ATTRIBUTE_HINT,
    ATTRIBUTE_SIGN_EXTEND,
    ATTRIBUTE_BY_VALUE,
    ATTRIBUTE_RESULT_ADDRESS,
    ATTRIBUTE_ALIGN,
    ATTRIBUTE_ALIGN_STACK,
    ATTRIBUTE_RETURNS_TWICE,
    ATTRIBUTE_NAKED,
    ATTRIBUTE_NO_UNWIND,
    ATTRIBUTE_ALWAYS_INLINE,
    ATTRIBUTE_INLINE_HINT,
    ATTRIBUTE_NO_INLINE,
    ATTRIBUTE_COLD,
    ATTRIBUTE_NO_RETURN,
    ATTRIBUTE_WILL_RETURN,
    ATTRIBUTE_MEMORY,
    ATTRIBUTE_NO_ALIAS,
    ATTRIBUTE_FIRST_REFUSED /* this role and those after it change the ABI in ways that cgen lacks
                             */
} attribute_role;

typedef struct hint_state {
    bool are_wanted;
    unsigned aliasing, weights; /* kinds of metadata */
    unsigned expect;            /* the intrinsic */
    pointer_map tags;           /* from a tbaa tag to its cgen_alias_tags() */
    LLVMValueRef root;          /* of the tbaa types */
    uint64_t type_count, member_count;
} hint_state;

typedef struct importer {
    cgen_builder *builder;
    pointer_map values; /* of this function: instructions, parameters and constants to cgen_value */
    pointer_map types;  /* to type_info */
    pointer_map globals; /* to global_info, and blocks to label_info */
    pointer_map blocks;  /* of this function, to cgen_block: see function.c */
    memory_pool lasting; /* until the import ends */
    memory_pool scratch; /* until the function or global is done */

    cgen_context *context;
    cgen_module *module;
    LLVMModuleRef source;
    LLVMTargetDataRef layout;
    LLVMBuilderRef folder; /* only folds constants */
    LLVMTypeRef source_pointer, source_usize;
    cgen_type pointer, usize, byte, boolean;
    uint32_t pointer_bits;
    uint64_t alignment_flags[33]; /* cgen_align() of each power of two */
    unsigned attribute_kinds[ATTRIBUTE_FIRST_REFUSED];
    uint8_t *attribute_roles; /* by kind */
    hint_state hints;
    struct debug_import *debug; /* NULL unless the module has debug information */
    bool is_described;          /* the current function has */

    LLVMValueRef current; /* the function or global being imported */
    bool is_in_entry_block;
    LLVMValueRef made_return; /* the `ret` after the latest `musttail` call */
    bool has_one_predecessor; /* the current block continues another */
    bool cannot_unwind;       /* known to be so */
    bool has_cut_edges;       /* the current function has: see function.c */
    struct pending_block *late_blocks;
    struct pending_phi *phis;

    cgen_error *error;
    jmp_buf on_failure;
} importer;

/* target.c */

/* Refuses a module whose ABI or features the context's target would silently go against. */
void check_target(importer *in);
/* Under -ffreestanding or -fno-builtin, a loop may run where memset and memcpy cannot. */
bool forbids_library_calls(LLVMModuleRef source);

/* importer.c */

/* Ends the import with a message that says what is not supported, and where. */
_Noreturn void refuse(importer *in, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Refuses `value`, quoting it after `what`. */
_Noreturn void refuse_value(importer *in, const char *what, LLVMValueRef value);
_Noreturn void out_of_memory(importer *in);
/* Ends the import if a call to cgen has failed, and frees the scratch memory. */
void finish_item(importer *in);
void pool_extend(importer *in, memory_pool *pool, size_t size);
void *allocate_zeroed(importer *in, memory_pool *pool, size_t size);
bool target_is(const importer *in, const char *prefix);

static inline void *allocate(importer *in, memory_pool *pool, size_t size) {
    size = (size + 7) & ~(size_t)7;
    if (size > pool->left) {
        pool_extend(in, pool, size);
    }
    void *block = pool->next;
    pool->next += size;
    pool->left -= size;
    return block;
}

static inline cgen_value *scratch_values(importer *in, size_t count) {
    return allocate(in, &in->scratch, count * sizeof(cgen_value));
}

/* Adds `key`, which the map does not hold. The caller fills in the entry at once. */
static inline map_entry *map_add(importer *in, pointer_map *map, const void *key) {
    if (map->room == 0 && !map_grow(map)) {
        out_of_memory(in);
    }
    map_entry *entry = map_probe(map, key);
    map_claim(map, entry, key);
    return entry;
}

static inline uint64_t alignment_flags(const importer *in, uint64_t bytes) {
    return bytes ? in->alignment_flags[__builtin_ctzll(bytes)] : 0;
}

/* types.c */

type_info *describe_type(importer *in, LLVMTypeRef type);
cgen_type make_value_type(importer *in, type_info *info);
/* Field, element or lane `index`. */
field_info member_of(const type_info *info, uint64_t index);
/* The type with the lanes of `shape`, if that is a vector, each a `lane`. */
cgen_type shaped_like(importer *in, const type_info *shape, cgen_type lane);

static inline type_info *info_of(importer *in, LLVMTypeRef type) {
    const map_entry *entry = map_probe(&in->types, type);
    return map_holds(&in->types, entry) ? entry->pointer : describe_type(in, type);
}

static inline type_info *type_of(importer *in, LLVMValueRef value) {
    return info_of(in, LLVMTypeOf(value));
}

static inline cgen_type value_type(importer *in, type_info *info) {
    return info->type.id ? info->type : make_value_type(in, info);
}

static inline bool is_vector(const type_info *info) {
    return info->kind == LLVMVectorTypeKind;
}

/* A vector's lane type, or a scalar itself. */
static inline type_info *lane_of(type_info *info) {
    return is_vector(info) ? info->element : info;
}

/* Whether LLVM keeps the lanes of `vector` closer than array elements: it leaves no spare bits. */
static inline bool has_packed_lanes(const type_info *vector) {
    return vector->element->bits != vector->element->size * 8;
}

/* signatures.c */

void learn_attributes(importer *in);
cgen_type function_signature(importer *in, LLVMValueRef function);
/* With a parameter for each of the `count` arguments, variadic ones too. */
cgen_type call_signature(importer *in, LLVMValueRef call, unsigned count);

/* variadic.c */

/* Whether a `byval` argument past the fixed ones goes as a pointer to a copy. */
bool passes_extra_by_pointer(const importer *in);
/* Makes those copies, and puts their addresses among the call's `count` arguments. */
void copy_extra_arguments(importer *in, LLVMValueRef call, cgen_value *arguments, unsigned count);
cgen_value import_va_arg(importer *in, LLVMValueRef instruction);

/* hints.c: flags for the builder, to be asked for only if `hints.are_wanted`. */

void start_hints(importer *in);
/* This one at any level. `visibility` has the function's other flags. */
uint64_t function_hints(const importer *in, LLVMValueRef function, uint64_t visibility);
void import_parameter_hints(const importer *in, LLVMValueRef function, cgen_symbol symbol);
/* A quicker function for calls of the C library's `function`, or an invalid handle. */
cgen_symbol make_stand_in(importer *in, LLVMValueRef function, cgen_symbol symbol);
/* Whether compare_bytes_inline() is for the calls of `function`. */
bool is_byte_comparison(const importer *in, LLVMValueRef function);
/* The result of a call of `bcmp` on a few bytes, without the call; or an invalid handle. */
cgen_value compare_bytes_inline(importer *in, LLVMValueRef call, const cgen_value *arguments);
/* Whether the `or` adds a constant. As a sum it can move into an address. */
bool is_constant_sum(LLVMValueRef operation);
uint64_t arithmetic_hints(LLVMValueRef operation, LLVMOpcode opcode);
uint64_t branch_hints(importer *in, LLVMValueRef branch);
uint64_t access_hints(importer *in, LLVMValueRef access);

/* constants.c */

/* The value of a constant that this function has not kept. */
cgen_value import_constant(importer *in, LLVMValueRef constant);
/* The bits of an integer or float constant, the lowest word first. */
const uint64_t *constant_words(importer *in, LLVMValueRef constant, const type_info *info);
/* Whether `value` is dso_local_equivalent or no_cfi, which stand for their operand. */
bool is_function_wrapper(LLVMValueRef value);

static inline void define_value(importer *in, LLVMValueRef source, cgen_value value) {
    map_add(in, &in->values, source)->id = value.id;
}

static inline cgen_value value_of(importer *in, LLVMValueRef value) {
    const map_entry *entry = map_probe(&in->values, value);
    return map_holds(&in->values, entry) ? (cgen_value){entry->id} : import_constant(in, value);
}

static inline cgen_value operand(importer *in, LLVMValueRef user, unsigned index) {
    return value_of(in, LLVMGetOperand(user, index));
}

/* data.c */

void define_data(importer *in, LLVMValueRef variable);
void define_alias(importer *in, LLVMValueRef alias);

/* globals.c */

void import_globals(importer *in);
global_info *declare_global(importer *in, LLVMValueRef global);
/* The address of the C library's function `name`. */
cgen_value library_function(importer *in, const char *name, cgen_type signature);
cgen_symbol label_of(importer *in, LLVMBasicBlockRef block);
/* Refuses `invoke` unless no exception can start in what the module calls. */
void require_no_unwinding(importer *in);

/* Imports are declared on first use, so that unused ones leave no trace. */
static inline global_info *global_of(importer *in, LLVMValueRef global) {
    const map_entry *entry = map_probe(&in->globals, global);
    return map_holds(&in->globals, entry) ? entry->pointer : declare_global(in, global);
}

/* function.c */

void import_function(importer *in, global_info *info);
cgen_value import_phi(importer *in, LLVMValueRef phi);

/* instructions.c */

/* Imports the instructions before `terminator`, from `first` on. */
void import_instructions(importer *in, LLVMValueRef first, LLVMValueRef terminator);
cgen_value import_expression(importer *in, LLVMValueRef expression);
/* The integer `value`, or each of its lanes, made as wide as a pointer by `extension`. */
cgen_value pointer_wide(importer *in, LLVMValueRef value, cgen_op extension);
/* The result of `instruction`, a struct of two. If only extractvalue uses it, this defines those
 * users and gives no value, so that the function holds no aggregate. */
cgen_value pair_result(importer *in, LLVMValueRef instruction, cgen_value first, cgen_value second);

/* memory.c */

cgen_value import_alloca(importer *in, LLVMValueRef alloca);
cgen_value import_address(importer *in, LLVMValueRef gep);
cgen_value import_load(importer *in, LLVMValueRef load);
void import_store(importer *in, LLVMValueRef store);
cgen_value import_atomicrmw(importer *in, LLVMValueRef rmw);
cgen_value import_cmpxchg(importer *in, LLVMValueRef cmpxchg);
void import_fence(importer *in, LLVMValueRef fence);
/* The bytes that the getelementptr `gep`, whose indices are all integer constants, adds. */
uint64_t constant_offset(importer *in, LLVMValueRef gep);

/* calls.c */

/* Also takes an invoke, but not its edges. */
cgen_value import_call(importer *in, LLVMValueRef call);
/* Calls the C library's `name`, whose parameters are `types`. */
cgen_value call_library(importer *in, const char *name, cgen_type result, const cgen_type *types,
                        const cgen_value *arguments, size_t count, uint64_t flags);

/* debug.c */

void start_debug_import(importer *in);
void end_debug_import(importer *in);
/* Gives whether `function` has debug information. */
bool describe_function(importer *in, LLVMValueRef function, cgen_symbol symbol);
/* After the functions, in which it may be a static variable. */
void describe_global(importer *in, LLVMValueRef global);
/* As import_instructions(), with lines and variables, the terminator's included. */
void import_described(importer *in, LLVMValueRef first, LLVMValueRef terminator);
void import_location(importer *in, LLVMValueRef instruction);

/* assembly.c */

cgen_value import_assembly(importer *in, LLVMValueRef call, LLVMValueRef assembly);
bool is_blank_assembly(const char *text, size_t length);

#endif
