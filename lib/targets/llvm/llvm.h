/* The target `llvm`: legalized IR as an LLVM module, which LLVM compiles to an object.
 *
 * - Integers keep their widths as values, but are loaded and stored as their containers.
 * - Only a broken precondition or promise makes poison.
 * - No name means a function of the C library, but in the calls that LLVM makes for an operation.
 * - Calls pass the parts that the machine's convention names, each as one scalar. */
#ifndef TARGETS_LLVM_LLVM_H
#define TARGETS_LLVM_LLVM_H

#include "targets/back_end.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>

/* It keeps a local symbol apart from the helpers that LLVM calls by name. */
#define LLVM_LOCAL_SUFFIX ".local"

enum {
    LLVM_MOST_BANK_REGISTERS = 16,
    LLVM_TYPE_TAGS = 8,
    LLVM_MEMBER_TAGS = 256
};

/* The argument registers of one kind, in order. */
typedef struct llvm_bank {
    uint8_t locations[LLVM_MOST_BANK_REGISTERS];
    uint32_t count;
} llvm_bank;

/* A parameter or a result of LLVM's. One without a part takes up a register or a word of stack. */
typedef struct llvm_slot {
    LLVMTypeRef type;
    const ir_part *part;
    bool is_boxed; /* a scalar that goes as a `byval`, aligned to a word and taking no register */
} llvm_slot;

typedef VECTOR(llvm_slot) llvm_slots;

typedef struct llvm_prototype {
    LLVMTypeRef type;
    const ir_type *signature;
    llvm_slots slots, results;
} llvm_prototype;

typedef struct llvm_writer {
    back_end_job *job;
    cgen_context *context;
    const cgen_module *source;
    LLVMContextRef llvm;
    LLVMModuleRef module;
    LLVMTargetMachineRef machine;
    LLVMBuilderRef builder, entry_builder;
    VECTOR(LLVMValueRef) symbols;
    VECTOR(llvm_prototype *) prototypes; /* by signature */
    VECTOR(LLVMValueRef) allocas;        /* those of a run-time size */
    /* The type of each `sret`. LLVM would take a size for that of the whole object. */
    LLVMTypeRef unknown_object;
    llvm_bank integers, floats;
    bool pairs_floats; /* an f64 takes two of `floats` */
    LLVMValueRef tags[LLVM_TYPE_TAGS][LLVM_MEMBER_TAGS];

    const ir_function *function;
    LLVMValueRef made;    /* the function */
    LLVMValueRef *values; /* by instruction */
    LLVMValueRef *parts;  /* of the function's own parameters */
} llvm_writer;

static inline const ir_type *llvm_layout(const llvm_writer *out, ir_type_id type) {
    return ir_type_of(out->context, type);
}

/* Only for these does LLVM probe the stack, and make every simple tail call. */
static inline bool llvm_is_64_bit(const llvm_writer *out) {
    return out->context->target.layout.pointer_size == 8;
}

static inline LLVMTypeRef llvm_integer(const llvm_writer *out, uint64_t bits) {
    return LLVMIntTypeInContext(out->llvm, (unsigned)bits);
}

static inline LLVMValueRef llvm_number(const llvm_writer *out, uint64_t bits, uint64_t number) {
    return LLVMConstInt(llvm_integer(out, bits), number & low_mask(min_u32(bits, 64)), false);
}

/* object.c: lists the sections of the job's file, if the JIT can load them. */
void llvm_read_object(back_end_job *job);

/* symbols.c */

/* `type` serves for a function that has no signature, and may be NULL. */
LLVMValueRef llvm_global(llvm_writer *out, uint32_t symbol, LLVMTypeRef type);
LLVMValueRef llvm_address(llvm_writer *out, uint32_t symbol, int64_t addend);
void llvm_bind_label(llvm_writer *out, uint32_t label, LLVMValueRef address);
void llvm_define_symbols(llvm_writer *out);

/* calls.c */

LLVMAttributeRef llvm_attribute(const llvm_writer *out, const char *name, uint64_t value);
/* Gives `function` an attribute that is named by a string. */
void llvm_add_option(const llvm_writer *out, LLVMValueRef function, const char *name,
                     const char *value);
/* For the end of the module. */
void llvm_align_allocas(const llvm_writer *out);
/* Gives a parameter of a function or a call an attribute whose type is `size` bytes. */
void llvm_mark_bytes(const llvm_writer *out, LLVMValueRef owner, LLVMAttributeIndex index,
                     const char *name, uint64_t size);
void llvm_find_banks(llvm_writer *out);
/* NULL with an error. */
const llvm_prototype *llvm_prototype_of(llvm_writer *out, ir_type_id signature);
/* Gives a function, or a call of it, the attributes that place its parameters. */
void llvm_mark_parameters(const llvm_writer *out, const llvm_prototype *prototype,
                          LLVMValueRef owner);
void llvm_write_call(llvm_writer *out, ir_ref ref);
void llvm_write_return(llvm_writer *out, const ir_instruction *instruction);

/* arithmetic.c */

LLVMTypeRef llvm_type(const llvm_writer *out, ir_type_id type);
LLVMValueRef llvm_value(llvm_writer *out, ir_ref ref);
/* Calls the intrinsic `name`. `first` and `second`, which may be NULL, choose among its forms. */
LLVMValueRef llvm_intrinsic(const llvm_writer *out, const char *name, LLVMTypeRef first,
                            LLVMTypeRef second, LLVMValueRef *arguments, unsigned count);
/* NULL if `it` is not a computation. */
LLVMValueRef llvm_compute(llvm_writer *out, const ir_instruction *it);

/* memory.c */

/* Memory in the frame. */
LLVMValueRef llvm_new_slot(const llvm_writer *out, uint64_t size, uint32_t alignment);
/* Makes the bytes of new stack memory unknown rather than undefined. */
void llvm_settle(const llvm_writer *out, LLVMValueRef memory);
/* Does the memory operation `ref`. False if it is none. */
bool llvm_access(llvm_writer *out, ir_ref ref);

/* function.c */

void llvm_write_function(llvm_writer *out, const ir_function *function);

#endif
