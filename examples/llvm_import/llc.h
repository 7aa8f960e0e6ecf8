/* The parts of the cgen-llc program. Each reports a failure by calling die(). */
#ifndef LLC_H
#define LLC_H

#include "llvm_import.h"

typedef struct command_line {
    const char *input, *output, *target;
    unsigned level, threads;
    bool time, memory, dump_ir, check, run;
    char **program_arguments; /* for --run: the input's name, what follows "--", and NULL */
    int program_argument_count;
} command_line;

/* Prints "cgen-llc: error: " and the message, and exits with status 1. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Exits after --help and --version. Rearranges `argv`. */
command_line parse_options(int argc, char **argv);

/* Reads all of the bitcode or text at `path`, or on standard input for "-".
 * Text is always verified; bitcode, which tools make, only on request. */
LLVMModuleRef read_module(const char *path, bool verify_bitcode);

/* Replaces the file at `path` whole or not at all. "-" is standard output. */
void write_file(const char *path, const void *bytes, size_t size);

#endif
