/* Runs a self-contained module on each target, level and engine: the rows of rows.c.
 *
 *     static void test_answer(void **state) {
 *         rig r = rig_new(*state);
 *         cgen_builder *b = rig_begin(&r);
 *         cgen_store(b, u32, cgen_address(b, r.output), cgen_const_int(b, u32, 42), 0);
 *         rig_end(b);
 *         const uint8_t *output = rig_run(&r, 4);
 *         assert_int_equal(rig_read(&r, output, 4), 42);
 *         rig_free(&r);
 *     }
 *
 * The module imports nothing but standard helpers, and hands its results back in `output`. Any
 * error of the library or of a tool fails the test. With $RIG_KEEP set to a folder, each linked
 * program is copied there with the files that it was made from. */
#ifndef TESTS_RIG_RIG_H
#define TESTS_RIG_RIG_H

#include "support/test.h"

#include <cgen/cgen.h>

struct ir_target;
struct rig;

/* Runs the module's `rig_main`, and copies `size` bytes of its output to the rig's `results`.
 * False if it trapped. */
typedef bool rig_runner(struct rig *r, size_t size);

/* The compilers against which tests/abi checks a row's calling convention. */
typedef struct rig_peers {
    /* Commands that take `-c SOURCE -o OBJECT`. `clang` is NULL if it is no peer. */
    const char *gcc, *clang;
    const char *int128, *f16, *f80, *f128; /* C's names; NULL where it lacks the type */
    uint32_t widest_bit_int;               /* that clang passes as the ABI says; 0 for none */
    uint32_t widest_vector;                /* in bytes; 0 for none */
    uint32_t narrowest_vector;             /* on which the compilers agree */
    /* The most aligned type that gcc's variadic functions agree on with its own calls; 0 for any.
     */
    uint32_t variadic_alignment;
    /* LLVM does, at the end of a `byval` that is in registers; or it misaligns what follows. */
    bool loses_partial_words;
    bool misplaces_float_after_bit_int; /* clang does, when it takes a struct from two registers */
    /* gcc does, against the ABI, if they are unions or arrays. It also aligns an empty argument. */
    bool counts_empty_members;
    /* gcc does, against the ABI, where a packed array misaligns only its later elements. */
    bool classifies_by_first_element;
    /* If not 0, a CGEN_LOWERED signature is LLVM's only for members that are scalars up to this
     * many bytes, and for no vector. */
    uint32_t widest_lowered_member;
} rig_peers;

typedef struct rig_row {
    const char *name;
    const char *target;
    uint64_t level;
    rig_runner *run;
    /* May be NULL. Changes the target's description, before any type is made. */
    void (*adjust)(struct ir_target *target);

    /* For rig_run_program(), whose rows each run at both levels: shell commands, run in a temporary
     * folder with $RIG set to this one. `prepare`, which may be NULL, runs once and compiles
     * $RIG/program/main.c or the like. `link` makes `program` from that and `module*.o`. `launch`
     * runs it with the output on stdout. A trap must give `trap_status`. */
    const char *prepare, *link, *launch;
    int trap_status;
    const rig_peers *peers; /* may be NULL */
    bool can_race;          /* the module may import rig_race(); see program/race.h */

    size_t memory;     /* about how much data a module may have; 0 for RIG_DEFAULT_MEMORY */
    size_t flash;      /* the most code that the board takes; 0 for plenty */
    uint32_t thinning; /* a quick sweep need only take one case in this many; 0 for all */
    bool lacks_floats;
    /* Another compiler generates the code, so tests of cgen's own code generator pass it over. */
    bool is_handed_over;
    bool is_for_soak; /* it runs only with $RIG_SOAK set, as it is for every SOAK test */
} rig_row;

enum {
    RIG_DEFAULT_MEMORY = 8 << 20
};

typedef struct rig {
    const rig_row *row;
    cgen_context *context;
    cgen_module *module;
    cgen_symbol entry;      /* `void rig_main(void)` */
    cgen_symbol output;     /* zeros at the start, aligned to 16 */
    uint64_t compile_flags; /* beside CGEN_COMPILE_CHECK; the test may set them */
    bool is_big_endian;
    uint8_t *results;
} rig;

/* Row `index`, or NULL past the last. */
const rig_row *rig_row_at(size_t index);

/* Chooses among rows. */
typedef bool rig_filter(const rig_row *row);

/* Runs `tests` once for each row, which they receive as their state, in a temporary folder.
 * `pattern`, a shell wildcard, chooses rows by name. Gives how many tests failed, or 1 if no row
 * matches. */
int rig_run_tests(const struct CMUnitTest *tests, size_t count, const char *pattern);
/* The same, on the rows that `filter` takes. */
int rig_run_tests_where(const struct CMUnitTest *tests, size_t count, const char *pattern,
                        rig_filter *filter);

/* A context for `target`, which may be llvm. */
cgen_context *rig_context_new(const char *target);

rig rig_new(const rig_row *row);
void rig_free(rig *r);

/* Opens the function that rig_run() calls. */
cgen_builder *rig_begin(rig *r);
/* Returns from a function without a result, and ends it. */
void rig_end(cgen_builder *builder);
/* Anonymous writable data, aligned to 16. */
cgen_symbol rig_data(rig *r, const void *bytes, size_t size);

/* Compiles in checking mode, and writes the object. */
void rig_write_object(rig *r, const char *path);
/* Compiles in checking mode and runs, once. Gives the `size` bytes of output, which the rig owns,
 * or NULL if the module trapped. */
const uint8_t *rig_try(rig *r, size_t size);
/* The same, but a trap fails the test. */
const uint8_t *rig_run(rig *r, size_t size);
/* The unsigned integer in `size` bytes, up to 8, in the target's byte order. */
uint64_t rig_read(const rig *r, const uint8_t *bytes, size_t size);

/* For rows. */
rig_runner rig_run_evaluator, rig_run_jit, rig_run_program, rig_run_simulated;
/* Evaluates the module with `options`. */
bool rig_evaluate(rig *r, size_t size, const cgen_eval_options *options);
/* Takes away libm and the standard float helpers, so that generated ones run. */
void rig_remove_libraries(struct ir_target *target);
/* Leaves only atomics on words, and of the read-modify-writes only `and` and `xor`. */
void rig_keep_word_atomics(struct ir_target *target);
/* Describes a 32-bit machine with few instructions, for rig_run_simulated(). */
void rig_describe_simulated(struct ir_target *target);

#endif
