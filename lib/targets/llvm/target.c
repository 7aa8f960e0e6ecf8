/* What the target `llvm` takes, and the life of its LLVM module. */
#include "support/text.h"
#include "targets/llvm/llvm.h"

#include <cgen-llvm.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>

enum {
    /* LLVM's code for an integer grows with its width, and for a product with the square. */
    WIDEST_KEPT_INTEGER = 256
};

static const char *const feature_names[] = {"text", NULL};

/* LLVM aborts on a rotation of an odd width for which it has no remainder, and it makes rotations
 * out of shifts. */
static bool keeps_integers(const cgen_context *context, const ir_function *function) {
    for (ir_ref ref = 1; ref < function->instruction_count; ref++) {
        const ir_instruction *it = &function->instructions[ref];
        uint64_t bits = ir_type_of(context, it->type)->bits;
        bool moves_by_variable = it->opcode >= IR_SHL && it->opcode <= IR_ROTR &&
                                 !ir_has_effect(function->instructions[it->b].opcode, IR_CONSTANT);
        if (bits > WIDEST_KEPT_INTEGER || (moves_by_variable && !is_power_of_two(bits) &&
                                           bits > 16U * context->target.layout.pointer_size)) {
            return false;
        }
    }
    return true;
}

/* Floats and atomics stay as the machine has them, so that helpers are called in the same way. */
static bool describe(target_choice choice, ir_target *target, cgen_error *error) {
    if (!choice.entry->llvm) {
        return error_set(error, CGEN_ERROR_TARGET,
                         "llvm needs a machine that both cgen and LLVM 22 generate sound code for, "
                         "as in llvm,+native");
    }
    const ir_class_set scalars = IR_CLASS_BIT(IR_CLASS_OTHER_INTEGER) - 1;
    const ir_class_set exchanged = IR_CLASS_BIT(IR_F16) - 1;
    target->register_classes &= scalars;
    ir_class_set sized =
        target->register_classes & (IR_CLASS_BIT(IR_POINTER) - IR_CLASS_BIT(IR_U8));
    for (ir_opcode opcode = 0; opcode < IR_OPCODE_COUNT; opcode++) {
        bool is_atomic = opcode >= IR_ATOMIC_LOAD && opcode <= IR_CMPXCHG;
        bool is_added = (opcode >= IR_ADD && opcode <= IR_USUB_SAT) ||
                        (opcode >= IR_SADD_OVERFLOWS && opcode <= IR_BIT_REVERSE);
        target->native[opcode] &= is_atomic ? exchanged : scalars;
        target->native[opcode] |= is_added ? sized : 0;
    }
    for (cgen_rmw operation = 0; operation < (cgen_rmw)IR_RMW_COUNT; operation++) {
        target->native_rmw[operation] &= operation <= CGEN_RMW_UMIN ? exchanged : 0;
    }
    ir_class_set floats = target->native[IR_FADD] & (IR_CLASS_BIT(IR_F32) | IR_CLASS_BIT(IR_F64));
    target->native[IR_SELECT] = target->register_classes;
    target->native[IR_COPYSIGN] |= floats;
    target->chain_words = 0;
    target->has_unaligned_access = true;
    target->system = NULL;
    target->simd = NULL;
    target->keeps_integers = keeps_integers;
    return true;
}

static void report(const llvm_writer *out, cgen_error_code code, const char *message) {
    error_set(&out->context->error, code, "cgen_compile: LLVM: %.300s", message);
}

/* Without a handler, LLVM prints its warnings and exits on an error. */
static void diagnose(LLVMDiagnosticInfoRef diagnostic, void *user) {
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError) {
        char *message = LLVMGetDiagInfoDescription(diagnostic);
        report(user, CGEN_ERROR_TARGET, message);
        LLVMDisposeMessage(message);
    }
}

static void start_llvm(void) {
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargets();
    LLVMInitializeAllTargetMCs();
    LLVMInitializeAllAsmPrinters();
}

/* Makes `machine`, and gives the module its triple and layout. */
static void choose_machine(llvm_writer *out) {
    const target_llvm *names = out->context->registry_entry->llvm;
    LLVMTargetRef target;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(names->triple, &target, &message)) {
        report(out, CGEN_ERROR_TARGET, message);
        LLVMDisposeMessage(message);
        return;
    }
    char features[256];
    text_writer writer = text_into(features, sizeof features);
    LLVMTargetMachineOptionsRef options = LLVMCreateTargetMachineOptions();
    LLVMTargetMachineOptionsSetABI(options, names->write_features(&writer, out->context->features));
    text_terminate(&writer);
    LLVMTargetMachineOptionsSetCPU(options, names->processor);
    LLVMTargetMachineOptionsSetFeatures(options, features + (features[0] == ','));
    LLVMTargetMachineOptionsSetCodeGenOptLevel(
        options, out->job->options->level ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone);
    LLVMTargetMachineOptionsSetRelocMode(options, names->is_bare ? LLVMRelocStatic : LLVMRelocPIC);
    out->machine = LLVMCreateTargetMachineWithOptions(target, names->triple, options);
    LLVMDisposeTargetMachineOptions(options);
    LLVMSetTargetMachineGlobalISel(out->machine, false);

    LLVMSetTarget(out->module, names->triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(out->machine);
    LLVMSetModuleDataLayout(out->module, layout);
    LLVMDisposeTargetData(layout);
}

static void begin(back_end_job *job) {
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_llvm);
    llvm_writer *out = job->state;
    out->job = job;
    out->source = job->module;
    out->context = job->module->context;
    out->llvm = LLVMContextCreate();
    LLVMContextSetDiscardValueNames(out->llvm, true);
    LLVMContextSetDiagnosticHandler(out->llvm, diagnose, out);
    out->module = LLVMModuleCreateWithNameInContext("cgen", out->llvm);
    out->builder = LLVMCreateBuilderInContext(out->llvm);
    out->entry_builder = LLVMCreateBuilderInContext(out->llvm);
    out->unknown_object = LLVMStructCreateNamed(out->llvm, "object");
    choose_machine(out);
    llvm_find_banks(out);
}

static void add_function(back_end_job *job, const ir_function *function) {
    llvm_write_function(job->state, function);
}

static void optimize(const llvm_writer *out) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMPassBuilderOptionsSetLoopVectorization(options, true);
    LLVMPassBuilderOptionsSetSLPVectorization(options, true);
    LLVMErrorRef failure = LLVMRunPasses(out->module, "default<O2>", out->machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (failure) {
        char *message = LLVMGetErrorMessage(failure);
        report(out, CGEN_ERROR_INTERNAL, message);
        LLVMDisposeErrorMessage(message);
    }
}

static void keep_file(const llvm_writer *out, const char *bytes, size_t size) {
    cgen_code *code = &out->job->code.result;
    if (VECTOR_RESERVE(&out->context->memory, &code->file, size)) {
        memcpy(code->file.items, bytes, size);
        code->file.count = (uint32_t)size;
    }
}

static void make_object(const llvm_writer *out) {
    char *message = NULL;
    LLVMMemoryBufferRef object = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(out->machine, out->module, LLVMObjectFile, &message,
                                            &object)) {
        report(out, CGEN_ERROR_TARGET, message);
        LLVMDisposeMessage(message);
    } else {
        keep_file(out, LLVMGetBufferStart(object), LLVMGetBufferSize(object));
    }
    LLVMDisposeMemoryBuffer(object);
    if (!ir_failed(out->context)) {
        llvm_read_object(out->job);
    }
}

/* The module is always verified, since LLVM may crash on one that is not valid. */
static void finish(back_end_job *job) {
    llvm_writer *out = job->state;
    llvm_define_symbols(out);
    llvm_align_allocas(out);
    char *message = NULL;
    if (!ir_failed(out->context) &&
        LLVMVerifyModule(out->module, LLVMReturnStatusAction, &message)) {
        report(out, CGEN_ERROR_INTERNAL, message);
    }
    LLVMDisposeMessage(message);
    if (ir_failed(out->context)) {
        return;
    }
    if (strstr(out->context->target_name, ",+text")) {
        char *text = LLVMPrintModuleToString(out->module);
        keep_file(out, text, strlen(text));
        LLVMDisposeMessage(text);
        return;
    }
    if (job->options->level) {
        optimize(out);
    }
    if (!ir_failed(out->context)) {
        make_object(out);
    }
}

static void end(back_end_job *job) {
    const llvm_writer *out = job->state;
    const heap *memory = &out->context->memory;
    for (uint32_t i = 0; i < out->prototypes.count; i++) {
        if (out->prototypes.items[i]) {
            heap_free(memory, out->prototypes.items[i]->slots.items);
            heap_free(memory, out->prototypes.items[i]->results.items);
        }
    }
    heap_free(memory, (void *)out->prototypes.items);
    heap_free(memory, (void *)out->symbols.items);
    heap_free(memory, (void *)out->allocas.items);
    LLVMDisposeBuilder(out->builder);
    LLVMDisposeBuilder(out->entry_builder);
    LLVMDisposeModule(out->module);
    LLVMDisposeTargetMachine(out->machine);
    LLVMContextDispose(out->llvm);
}

const cgen_back_end *cgen_llvm_back_end(void) {
    static const cgen_back_end back_end = {.stamp = BACK_END_STAMP,
                                           .name = "llvm",
                                           .feature_names = feature_names,
                                           .optimizes = true,
                                           .state_size = sizeof(llvm_writer),
                                           .describe = describe,
                                           .begin = begin,
                                           .add_function = add_function,
                                           .finish = finish,
                                           .end = end};
    return &back_end;
}
