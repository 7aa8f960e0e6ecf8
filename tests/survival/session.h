/* A sequence of API calls, read from bytes. Each step takes STEP_SIZE bytes: the first chooses the
 * call, and the rest its arguments. Most bytes choose an argument that is likely to fit, so that
 * modules compile; the highest choose a null, stale, foreign or forged one.
 *
 * Pointers and counts always agree, since no library could check that. */
#ifndef TESTS_SURVIVAL_SESSION_H
#define TESTS_SURVIVAL_SESSION_H

#include "survival/consume.h"

enum {
    STEP_SIZE = 10,
    POOL_SIZE = 96,
    MAX_LIST = 12, /* of the arrays that are passed */
    HOSTILE = 250  /* the least such byte */
};

/* The ids of handles. When it is full, no more are added. */
typedef struct pool {
    uint64_t ids[POOL_SIZE];
    size_t count;
} pool;

typedef enum pool_name {
    TYPES,
    SIGNATURES,
    FUNCTIONS,
    DATA,
    LABELS,
    FILES,
    DEBUG_TYPES,
    SCOPES,
    /* Those of the open function. */
    VALUES, /* that the current block can use */
    ALL_VALUES,
    VARIABLES,
    BLOCKS, /* that any branch may go to */
    PHIS,
    PHI_BLOCKS,
    EDGE_SOURCES,
    EDGE_TARGETS,
    POOL_COUNT
} pool_name;

typedef struct session {
    cgen_context *context;
    cgen_module *module;
    cgen_builder *b;
    cgen_evaluator *evaluator;
    cgen_symbol function, sink;
    pool pools[POOL_COUNT];
    size_t entry_values; /* the first of VALUES, which every block can use; 0 within the entry */
    uint64_t stale;      /* a handle whose function has ended */
    uint64_t address;    /* the last that the evaluator gave */
    const uint8_t *step;
    size_t used; /* of the step's bytes */
} session;

typedef void session_call(session *s);

/* Each ends with NULL. */
extern session_call *const module_calls[], *const value_calls[], *const flow_calls[];

/* Arguments. Each takes the step's next bytes. */

uint8_t draw(session *s);
uint64_t draw_number(session *s);
uint64_t draw_flags(session *s);
const char *draw_name(session *s);
/* Small, and at most MAX_LIST. */
size_t draw_count(session *s);
uint64_t draw_id(session *s, pool_name name);
cgen_type draw_type(session *s);
cgen_symbol draw_symbol(session *s);
cgen_value draw_value(session *s);
/* Most likely one of `type`, or one of a type of `kind`. */
cgen_value draw_typed(session *s, cgen_type type);
cgen_value draw_of_kind(session *s, cgen_kind kind);
/* Zero, or now and then something wrong to add to a count or a size. */
size_t draw_slip(session *s);

/* Adds a handle to a pool, unless a call has failed. */
void keep(session *s, pool_name name, uint64_t id);
void keep_value(session *s, cgen_value value);
bool has_failed(const session *s);

/* Ends the open function, having given it the terminators and the inputs of phis that it lacks. */
void end_function(session *s);
void begin_function(session *s, cgen_symbol function);

#endif
