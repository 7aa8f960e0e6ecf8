/* Runs gdb on a script, and checks what it printed. */
#ifndef TESTS_SUPPORT_DEBUGGER_H
#define TESTS_SUPPORT_DEBUGGER_H

/* Runs `script` in gdb, whose command line ends with `arguments`. Free the output. */
char *debugger_run(const char *arguments, const char *script);

/* Fails the test unless `output` has lines that match the shell wildcards of `expected`, one for
 * each of its lines and in their order. Frees `output`. */
void debugger_expect(char *output, const char *expected);

/* Fails the test unless llvm-dwarfdump finds no fault in the file, and it is DWARF 5. */
void debugger_verify(const char *path);

#endif
