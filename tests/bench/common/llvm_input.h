/* A bitcode file in memory, with its size in LLVM instructions. */
#ifndef BENCH_COMMON_LLVM_INPUT_H
#define BENCH_COMMON_LLVM_INPUT_H

#include <llvm-c/Core.h>

typedef struct llvm_input {
    LLVMContextRef context;
    LLVMModuleRef module;
    double instructions;
    double largest_function; /* in instructions */
} llvm_input;

/* Ends the program if the file cannot be read. */
llvm_input llvm_input_read(const char *path);
void llvm_input_free(llvm_input *input);

#endif
