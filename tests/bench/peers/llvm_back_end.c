/* LLVM's back end alone, as a peer: `llvm-back-end -O0|-O2 IN.bc -o OUT.o`.
 * It times the way from IR in memory to an object in memory. LLVM's C API adds no IR verifier. */
#include "bench/common/clock.h"
#include "bench/common/llvm_input.h"

#include <err.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <stdio.h>
#include <string.h>

static LLVMTargetMachineRef make_machine(const char *triple, LLVMCodeGenOptLevel level) {
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargets();
    LLVMInitializeAllTargetMCs();
    LLVMInitializeAllAsmPrinters();
    LLVMTargetRef target;
    char *message;
    if (LLVMGetTargetFromTriple(triple, &target, &message)) {
        errx(1, "%s", message);
    }
    return LLVMCreateTargetMachine(target, triple, "", "", level, LLVMRelocPIC,
                                   LLVMCodeModelDefault);
}

static LLVMMemoryBufferRef emit(LLVMTargetMachineRef machine, LLVMModuleRef module) {
    LLVMMemoryBufferRef object;
    char *message;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &object)) {
        errx(1, "%s", message);
    }
    return object;
}

/* Compiles an empty function, so that LLVM's one-time set-up does not count against it. */
static void warm_up(LLVMTargetMachineRef machine, const llvm_input *input) {
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("warm-up", input->context);
    LLVMSetTarget(module, LLVMGetTarget(input->module));
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(input->context), NULL, 0, 0);
    LLVMValueRef function = LLVMAddFunction(module, "empty", type);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(input->context);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(input->context, function, ""));
    LLVMBuildRetVoid(builder);
    LLVMDisposeBuilder(builder);
    LLVMDisposeMemoryBuffer(emit(machine, module));
}

/* Callgrind counts inside this function, by its name. */
__attribute__((noinline)) static LLVMMemoryBufferRef timed_emit(LLVMTargetMachineRef machine,
                                                                LLVMModuleRef module) {
    double start = clock_elapsed();
    LLVMMemoryBufferRef object = emit(machine, module);
    fprintf(stderr, "compile_ms=%.3f\n", clock_elapsed() - start);
    return object;
}

int main(int argc, char **argv) {
    if (argc != 5 || (strcmp(argv[1], "-O0") != 0 && strcmp(argv[1], "-O2") != 0)) {
        errx(2, "usage: llvm-back-end -O0|-O2 IN.bc -o OUT.o");
    }
    llvm_input input = llvm_input_read(argv[2]);
    LLVMTargetMachineRef machine =
        make_machine(LLVMGetTarget(input.module),
                     argv[1][2] == '0' ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault);
    warm_up(machine, &input);
    LLVMMemoryBufferRef object = timed_emit(machine, input.module);

    FILE *file = fopen(argv[4], "wb");
    if (!file || fwrite(LLVMGetBufferStart(object), LLVMGetBufferSize(object), 1, file) != 1 ||
        fclose(file) != 0) {
        err(1, "cannot write %s", argv[4]);
    }
    LLVMDisposeMemoryBuffer(object);
    LLVMDisposeTargetMachine(machine);
    llvm_input_free(&input);
    return 0;
}
