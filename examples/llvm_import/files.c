/* Reading the module and writing the object. */
#include "llc.h"

#include <errno.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/IRReader.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with(LLVMMemoryBufferRef buffer, const char *prefix) {
    return LLVMGetBufferSize(buffer) >= strlen(prefix) &&
           memcmp(LLVMGetBufferStart(buffer), prefix, strlen(prefix)) == 0;
}

static LLVMMemoryBufferRef read_file(const char *path) {
    LLVMMemoryBufferRef buffer = NULL;
    char *message = NULL;
    if (strcmp(path, "-") == 0
            ? LLVMCreateMemoryBufferWithSTDIN(&buffer, &message)
            : LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message)) {
        die("cannot read '%s': %s", path, message);
    }
    if (LLVMGetBufferSize(buffer) == 0) {
        die("'%s' is empty", path);
    }
    if (starts_with(buffer, "\xFF\xFE") || starts_with(buffer, "\xFE\xFF")) {
        die("'%s' is UTF-16; save it as UTF-8", path);
    }
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (starts_with(buffer, byte_order_mark)) {
        size_t skipped = strlen(byte_order_mark);
        LLVMMemoryBufferRef rest = LLVMCreateMemoryBufferWithMemoryRangeCopy(
            LLVMGetBufferStart(buffer) + skipped, LLVMGetBufferSize(buffer) - skipped, path);
        LLVMDisposeMemoryBuffer(buffer);
        return rest;
    }
    return buffer;
}

static _Noreturn void reject(const char *path, const char *cause) {
    size_t length = strlen(cause);
    while (length && cause[length - 1] == '\n') {
        length--;
    }
    die("'%s' is not a valid LLVM module: %.*s", path, (int)length, cause);
}

static void die_of_llvm(const char *reason) {
    die("LLVM cannot go on with this input: %s", reason);
}

LLVMModuleRef read_module(const char *path, bool verify_bitcode) {
    LLVMInstallFatalErrorHandler(die_of_llvm);
    LLVMMemoryBufferRef buffer = read_file(path);
    bool is_bitcode = starts_with(buffer, "BC\xC0\xDE");
    LLVMContextRef context = LLVMContextCreate();
    /* The names of locals are not used, but text cannot be read without them. */
    LLVMContextSetDiscardValueNames(context, is_bitcode);
    LLVMModuleRef module = NULL;
    char *message = NULL;
    if (LLVMParseIRInContext2(context, buffer, &module, &message)) {
        reject(path, message);
    }
    LLVMDisposeMemoryBuffer(buffer);
    if ((!is_bitcode || verify_bitcode) &&
        LLVMVerifyModule(module, LLVMReturnStatusAction, &message)) {
        reject(path, message);
    }
    LLVMDisposeMessage(message);
    return module;
}

void write_file(const char *path, const void *bytes, size_t size) {
    cgen_error error;
    if (strcmp(path, "-") == 0) {
        if (fwrite(bytes, 1, size, stdout) != size || fflush(stdout) != 0) {
            die("cannot write '-': %s", strerror(errno));
        }
    } else if (!cgen_save_file(path, bytes, size, &error)) {
        die("%s", error.message);
    }
}
