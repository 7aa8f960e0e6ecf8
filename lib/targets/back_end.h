/* Back ends that hand the module to another compiler. Each stands on a machine target, whose layout
 * it takes, and gets the same legal IR as the machine's own code generator would.
 *
 * One may live in a library of its own. That links a private copy of the internals which it calls,
 * which is sound because libcgen has no mutable globals and both come from one build. */
#ifndef TARGETS_BACK_END_H
#define TARGETS_BACK_END_H

#include "code/builder.h"
#include "ir/module.h"
#include "targets/registry.h"

#include <cgen/compile.h>

/* Tells builds apart whose structures differ. */
#define BACK_END_STAMP                                                                             \
    ((uint64_t)CGEN_VERSION_MAJOR << 56 | (uint64_t)CGEN_VERSION_MINOR << 48 |                     \
     (uint64_t)CGEN_VERSION_PATCH << 40 | (uint64_t)IR_OPCODE_COUNT << 32 |                        \
     sizeof(cgen_context) << 16 | (sizeof(cgen_module) + sizeof(cgen_code) + sizeof(ir_symbol)))

/* Where a symbol lies, once aliases are followed. */
typedef struct back_end_place {
    uint64_t offset;
    uint32_t base;
    uint32_t first_in_section;      /* of the symbols that share its named section, if it has one */
    cgen_section_kind section_kind; /* kept by that first one */
    bool is_generated; /* a function that the back end was given, or one of its labels */
} back_end_place;

/* One compilation. */
typedef struct back_end_job {
    cgen_module *module;
    const cgen_compile_options *options;
    code_builder code; /* for the machine, if there is one */
    arena storage;
    back_end_place *places;
    uint32_t place_count; /* later symbols are those that passes add */
    void *state;          /* the back end's own; zeros at first */
} back_end_job;

/* Failures are recorded in the context's error. */
struct cgen_back_end {
    uint64_t stamp;
    const char *name;
    const char *const *feature_names; /* ends with NULL */
    uint64_t layout_features;         /* those that describe a machine which cgen lacks */
    bool optimizes;                   /* so cgen's optimizer runs only on request */
    size_t state_size;
    /* Changes the machine's `description`, which is zeros if there is no machine. */
    bool (*describe)(target_choice choice, ir_target *description, cgen_error *error);
    void (*begin)(back_end_job *job);
    void (*add_function)(back_end_job *job, const ir_function *function);
    /* Adds the data, and sets `job->code.result.file`. */
    void (*finish)(back_end_job *job);
    /* Due after `begin`, whatever has failed. */
    void (*end)(back_end_job *job);
};

/* For the driver. The first refuses aliases that lead nowhere and sections that cannot be, and the
 * last unbound labels. */
bool back_end_place_symbols(back_end_job *job);
void back_end_note_function(const back_end_job *job, const ir_function *function);
bool back_end_check_labels(const back_end_job *job);

static inline back_end_place back_end_place_of(const back_end_job *job, uint32_t symbol) {
    return symbol < job->place_count ? job->places[symbol]
                                     : (back_end_place){.base = symbol, .is_generated = true};
}

/* How code reaches `symbol`. A weak alias may be replaced at the link, so it keeps its own name. */
static inline back_end_place back_end_address_of(const back_end_job *job, uint32_t symbol) {
    return job->module->symbols.items[symbol].flags & CGEN_WEAK ? (back_end_place){.base = symbol}
                                                                : back_end_place_of(job, symbol);
}

/* Of a compare-exchange that fails, and so writes nothing. */
static inline cgen_ordering back_end_failure_ordering(cgen_ordering success) {
    return success == CGEN_RELEASE   ? CGEN_RELAXED
           : success == CGEN_ACQ_REL ? CGEN_ACQUIRE
                                     : success;
}

static inline bool back_end_is_local(const ir_symbol *symbol) {
    return !ir_is_import(symbol) && !(symbol->flags & CODE_VISIBLE_FLAGS);
}

/* Refuses a use of `symbol` if it has neither a name nor a definition. */
void back_end_check_use(const back_end_job *job, uint32_t symbol);
/* Records that the target cannot do what `symbol` asks for. */
void back_end_refuse(const back_end_job *job, uint32_t symbol, const char *fault);

/* The references of `data` by rising offset, in the job's storage. None when memory is out. */
const ir_data_reference *back_end_references(back_end_job *job, uint32_t data, uint32_t *count);

enum {
    /* Other compilers do not keep memory that was never written the same from one read to the next.
     * So slots up to this size start as zeros, which costs nothing once they are values. Other
     * stack memory is the output of an empty piece of assembly. */
    BACK_END_CLEARED_SLOT_SIZE = 64
};

#endif
