/* Reads bitcode, and counts its instructions. */
#include "bench/common/llvm_input.h"

#include <err.h>
#include <llvm-c/BitReader.h>
#include <stddef.h>

static double count_instructions(LLVMValueRef function) {
    double count = 0;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block)) {
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at;
             at = LLVMGetNextInstruction(at)) {
            count++;
        }
    }
    return count;
}

llvm_input llvm_input_read(const char *path) {
    llvm_input input = {.context = LLVMContextCreate()};
    LLVMMemoryBufferRef bytes;
    char *message = NULL;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &bytes, &message) ||
        LLVMParseBitcodeInContext2(input.context, bytes, &input.module)) {
        errx(1, "cannot read %s: %s", path, message ? message : "not bitcode");
    }
    LLVMDisposeMemoryBuffer(bytes);
    for (LLVMValueRef function = LLVMGetFirstFunction(input.module); function;
         function = LLVMGetNextFunction(function)) {
        double count = count_instructions(function);
        input.instructions += count;
        if (count > input.largest_function) {
            input.largest_function = count;
        }
    }
    return input;
}

void llvm_input_free(llvm_input *input) {
    LLVMContextDispose(input->context);
}
