/* The targets that this build knows. Each row is all that shared code learns of a target. */
#ifndef TARGETS_REGISTRY_H
#define TARGETS_REGISTRY_H

#include "ir/target.h"

struct text_writer;

/* How the JIT takes the relocations in LLVM's objects, as ELF types. */
typedef struct target_llvm_relocations {
    uint8_t row_count;    /* of the format's own */
    uint8_t same[3][2];   /* one that the format lacks, and one of its own that will do */
    uint8_t block_start;  /* of local-dynamic code: finds the module's thread-local block */
    uint8_t block_offset; /* and the four bytes that are added to that */
} target_llvm_relocations;

/* What LLVM calls a target. */
typedef struct target_llvm {
    const char *triple, *processor;
    /* Writes each of LLVM's features after a comma. Gives its ABI, or "" for the triple's. */
    const char *(*write_features)(struct text_writer *writer, uint64_t features);
    const target_llvm_relocations *relocations; /* NULL if the JIT cannot load its objects */
    bool is_bare;                               /* its code is not position-independent */
} target_llvm;

typedef struct target_entry {
    const char *name;
    const char *const *feature_names; /* ends with NULL; bit i of a feature set is name i */
    uint64_t default_features;
    /* Whether the usual `triple` means this target. May be NULL. */
    bool (*matches_triple)(const char *triple);
    /* The features of the host. NULL unless the library itself runs on this target. */
    uint64_t (*detect_host)(void);
    /* Fills in the zeroed `description`. False, with an error, if the features contradict. */
    bool (*describe)(uint64_t features, ir_target *description, cgen_error *error);
    const struct machine *machine;    /* codegen/machine.h */
    const struct code_format *format; /* code/format.h */
    const target_llvm *llvm;          /* NULL unless LLVM generates sound code for the target */
    uint8_t unwinding; /* a code_unwinding: what the target's system expects by default */
} target_entry;

/* Target `index`, or NULL past the last. */
const target_entry *target_at(size_t index);

typedef struct target_choice {
    const target_entry *entry; /* without `describe` if a back end stands on no machine */
    uint64_t features;
    const struct cgen_back_end *back_end; /* targets/back_end.h; NULL for the machine's own */
    uint64_t back_end_features;
} target_choice;

/* Reads `NAME[,+feature][,-feature]`, where a back end's machine counts as a feature. `added` is
 * one more back end, or NULL. False, with an error that lists what is known. */
bool target_parse(const char *text, const struct cgen_back_end *added, target_choice *choice,
                  cgen_error *error);
/* The string that target_parse() reads as `choice` on any host. NULL when memory is out. */
const char *target_spell(target_choice choice, arena *storage);

#endif
