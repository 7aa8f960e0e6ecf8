/* Makes random programs through the builder API, which break no precondition and whose results
 * depend on nothing that the IR leaves open.
 *
 * - A program is a tree of parts: functions, statements, phis, expressions. Each part has a random
 *   stream of its own, so that leaving one out changes the others as little as it can.
 * - The bits of a computed NaN are open. So a float may hold any NaN, and is settled wherever its
 *   bits could be seen; what an aggregate or memory holds is always exact.
 * - A value of the pointer type is only a number. Addresses that can be accessed are places. */
#ifndef TESTS_FUZZ_GENERATOR_H
#define TESTS_FUZZ_GENERATOR_H

#include "support/bits.h"
#include "support/random.h"

#include <cgen/cgen.h>

enum {
    OBJECT_SIZE = 64, /* of the memory that the driver sets before each call, and reads after it */
    TABLE_SIZE = 192,
    WINDOW_SIZE = 32,
    WINDOW_ALIGNMENT = 8,
    ENTRY_NUMBERS = 3,
    MAX_ALLOCATIONS = 8, /* in one call of an entry */
    MAX_PARTS = 1 << 14,
    MAX_ITEMS = 192,
    MAX_HELPERS = 4,
    MAX_PARAMETERS = 16,
    PALETTE_SIZE = 5,
    FAVOURITES = 4
};

/* Stands for the type of a pointer to WINDOW_SIZE bytes, in parameters, phis and cells. */
#define WINDOW ((cgen_type){0})

typedef struct part_list {
    uint32_t count;
    uint64_t keys[MAX_PARTS];
} part_list;

/* What all the programs of a module share. */
typedef struct fuzz_world {
    cgen_module *module;
    cgen_symbol global, thread_local; /* OBJECT_SIZE bytes each */
    cgen_symbol trace;                /* a u32, into which functions mix what they observe */
    cgen_symbol stop;                 /* a function that never returns */
    cgen_symbol allocate;   /* ptr (usize): gives object N of MAX_ALLOCATIONS, as malloc would */
    cgen_file file;         /* invalid in a module without source locations */
    uint32_t widest_atomic; /* in bytes */
    const char *special_register; /* the name of one, on a bare target */
    bool has_tail_calls, has_variadics;
    const part_list *omitted;
    part_list *made; /* in preorder, as many as fit */
    uint64_t function_count;
} fuzz_world;

typedef struct fuzz_program {
    cgen_symbol entry; /* u32 (OBJECT_SIZE bytes aligned to 16, then ENTRY_NUMBERS of u64) */
    cgen_symbol table; /* TABLE_SIZE read-only bytes, for inputs */
} fuzz_program;

fuzz_program generate_program(fuzz_world *world, uint64_t seed);

/* The rest is for the generator's own files. */

/* Each program uses only some of these, so that plain ones are common. */
enum feature {
    HAS_FLOATS = 1 << 0,
    HAS_RARE_FLOATS = 1 << 1,
    HAS_ODD_INTEGERS = 1 << 2,
    HAS_WIDE_INTEGERS = 1 << 3,
    HAS_VECTORS = 1 << 4,
    HAS_AGGREGATES = 1 << 5,
    HAS_ATOMICS = 1 << 6,
    HAS_VOLATILES = 1 << 7,
    HAS_FRAME_TRICKS = 1 << 8,
    HAS_GOTOS = 1 << 9,
    HAS_ALL_OPERATIONS = 1 << 10,
    FEATURE_COUNT = 11
};

/* What a function may do to memory that is not its own. */
typedef enum reach {
    REACH_NOTHING,
    REACH_READS,
    REACH_WRITES
} reach;

typedef struct routine {
    uint64_t key, cost;
    cgen_symbol symbol;
    cgen_type signature, result;
    cgen_type params[MAX_PARAMETERS];
    uint32_t count, fixed_count; /* the others are read by cgen_va_arg() */
    reach reach;
    bool owns_first;  /* its first parameter is a window that nothing else may reach */
    bool is_in_words; /* so that any target with tail calls can make one */
    bool recurses;    /* its last parameter, a u32, says how many more times */
    bool is_called;
} routine;

typedef enum item_kind {
    ITEM_VALUE,
    ITEM_PLACE,   /* `size` bytes at `value`, all set */
    ITEM_CELL,    /* a variable, or a slot at `value` that only holds a `type` */
    ITEM_COUNTER, /* `value` is from `lowest` to `lowest + size` */
    ITEM_EXIT     /* a junction that control may leave for */
} item_kind;

/* Something that is in scope. */
typedef struct item {
    item_kind kind;
    uint64_t key;
    cgen_type type;
    cgen_value value;
    cgen_variable variable;
    uint64_t lowest;
    uint64_t flags; /* of a cell's accesses; the promises that hold over a counter's range */
    uint32_t size, alignment;
    uint32_t tag; /* places whose tags differ, and are not 0, are different objects */
    bool is_writable, is_lasting;
    struct junction *exit;
} item;

typedef struct generator {
    fuzz_world *world;
    cgen_context *context;
    test_random random;
    uint32_t features;
    cgen_type palette[PALETTE_SIZE];
    uint64_t numbers[FAVOURITES];
    uint32_t opcodes[FAVOURITES];
    uint32_t statement_kinds[FAVOURITES];
    cgen_symbol table;
    routine helpers[MAX_HELPERS];
    uint32_t helper_count;

    /* Of the function that is being built. */
    routine *own;
    cgen_builder *b;
    cgen_variable hash;
    uint64_t turns; /* how often the current block may run in one call */
    uint32_t allocations;
    uint32_t stack_marks; /* that are still to be restored */
    bool is_entry, stays_in_block;
    uint32_t item_count;
    item items[MAX_ITEMS];
} generator;

/* choices.c */

typedef struct part {
    test_random outer;
    bool is_kept;
} part;

part part_begin(generator *g);
void part_end(generator *g, part begun);
uint32_t pick(generator *g, size_t bound);
bool one_in(generator *g, uint32_t odds);
uint64_t pick_number(generator *g);
void add_item(generator *g, item added);
/* An item of the kind and any type that `like` gives, and at least as good a place; or NULL. */
const item *find_item(generator *g, item like);
/* Brings a value, or a window, into scope. */
void publish(generator *g, cgen_type type, cgen_value value);

/* types.c */

cgen_type new_integer_type(generator *g);
cgen_type new_float_type(generator *g);
cgen_type new_type(generator *g, uint32_t depth);
/* These are mostly of the palette. */
cgen_type pick_type(generator *g);
cgen_type pick_integer_type(generator *g);
cgen_type pick_type_or_window(generator *g);
cgen_type real_type(const generator *g, cgen_type type);
cgen_kind kind_of(const generator *g, cgen_type type);
uint32_t bits_of(const generator *g, cgen_type type);
uint32_t size_of(const generator *g, cgen_type type);
uint32_t count_of(const generator *g, cgen_type type);
cgen_type lane_of(const generator *g, cgen_type type);
/* `lane`, or a vector of them if `shape` is one. */
cgen_type shaped_like(const generator *g, cgen_type shape, cgen_type lane);
/* The type of its values. */
cgen_type without_sign(const generator *g, cgen_type type);
bool is_integer(const generator *g, cgen_type type);
bool has_members(const generator *g, cgen_type type);
/* Whether any bytes are a value of the type. */
bool takes_any_bytes(const generator *g, cgen_type type);
/* Whether a store of the type gives each of its bytes a known value. */
bool fills_its_bytes(const generator *g, cgen_type type);

/* values.c */

cgen_value constant(generator *g, cgen_type type);
cgen_value expression(generator *g, cgen_type type, uint32_t depth);
/* One in which a NaN has known bits. */
cgen_value exact_expression(generator *g, cgen_type type, uint32_t depth);
cgen_value settled(generator *g, cgen_value value);
cgen_value condition(generator *g);
cgen_value resized(generator *g, cgen_value value, cgen_type type, bool is_signed);
cgen_value with_number(generator *g, cgen_op op, cgen_value left, uint64_t right, uint64_t flags);
/* An integer of `type`, which has 8 bits or more, from 0 to `most`, which is below 128. */
cgen_value bounded(generator *g, cgen_type type, uint32_t most);
/* Mixes all of a value into the function's hash. */
void observe(generator *g, cgen_value value);

/* operations.c: each gives an invalid handle if it has nothing for the type. */

cgen_value table_operation(generator *g, cgen_type type, uint32_t depth);
cgen_value idiom(generator *g, cgen_type type, uint32_t depth);

/* memory.c */

void add_outer_places(generator *g);
item new_slot(generator *g, uint32_t size, uint32_t alignment);
cgen_value window(generator *g);
cgen_value random_load(generator *g, cgen_type type);
/* An integer put together from smaller loads, as C reads one in a given byte order. */
cgen_value load_in_pieces(generator *g, cgen_type type);
item new_cell(generator *g, cgen_type type, cgen_value first);
cgen_value cell_get(generator *g, const item *cell);
void cell_set(generator *g, const item *cell, cgen_value value);
/* Fills or copies the element of an array that `counter` names. */
void move_element(generator *g, const item *counter);
void observe_place(generator *g, const item *place);

/* Statements. `room` is about how many more they may hold. */

typedef void statement_maker(generator *g, uint32_t room);
void statements(generator *g, uint32_t room);
statement_maker make_store, make_update, make_block_access, make_atomic, make_slot, make_alloca,
    make_assignment, make_address_test;                                    /* memory.c */
statement_maker make_if, make_loop, make_region, make_exit, make_dead_end; /* flow.c */
statement_maker make_call, make_return;                                    /* functions.c */

#endif
