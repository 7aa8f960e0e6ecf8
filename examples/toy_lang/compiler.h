/* What every stage of the toy compiler shares: its state, its memory and its errors.
 *
 *   text --lexer--> tokens --parser--> tree --check_*--> typed tree --generate_*--> cgen IR
 *
 * program.c takes each declaration through the last two stages when it is first needed. Memory is
 * freed all at once, so the first error can end the compilation by jumping out. */
#ifndef TOY_COMPILER_H
#define TOY_COMPILER_H

#include <cgen/cgen.h>
#include <setjmp.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define NEW(compiler, Struct) ((Struct *)allocate(compiler, 1, sizeof(Struct)))
#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

typedef struct Declaration Declaration;
typedef struct Expression Expression;
typedef struct Statement Statement;
typedef struct Type Type;

/* A file, which is also a namespace. */
typedef struct Source {
    const char *path;
    const char *text; /* `size` bytes, then a NUL */
    size_t size;
    cgen_file file;
    Declaration *declarations; /* in the order of the text */
    Declaration **by_name;     /* the same, sorted */
    size_t declaration_count;
} Source;

/* Lines and columns count from 1, and a column is a character. Line 0 is the whole file. */
typedef struct Position {
    Source *source;
    uint32_t line, column;
} Position;

typedef struct Compiler {
    cgen_context *context;
    cgen_module *module;
    Source program, prelude;
    Type *types;            /* all but the structs, so that equal types are one object */
    uint64_t comptime_fuel; /* for each expression */
    unsigned depth;
    struct Allocation *allocations;
    jmp_buf *on_error;
    Position error_position;
    char error[600]; /* empty while all is well */
} Compiler;

/* Starts a compiler for a cgen target. An unknown one is an error in `compiler->context`. */
void compiler_start(Compiler *compiler, const char *target);
void compiler_free(Compiler *compiler);

/* Builds `compiler->module` from `size` bytes of `text`, which a NUL follows. */
bool compile_program(Compiler *compiler, const char *path, const char *text, size_t size);

/* Runs `main` in cgen's evaluator, and sets `*status` to its result. */
bool evaluate_program(Compiler *compiler, int *status);

/* After either has returned false: prints the error with its line and a caret. */
void print_error(const Compiler *compiler, FILE *stream);

/* Zeroed memory and text that last as long as the compiler. */
void *allocate(Compiler *compiler, size_t count, size_t size);
char *format_text(Compiler *compiler, const char *format, ...) PRINTF_LIKE(2);

/* Runs `step`, and returns false if it fails. */
bool attempt(Compiler *compiler, void (*step)(Compiler *, void *), void *argument);

/* Records the error, unless there is one already, and leaves the innermost attempt(). */
_Noreturn void fail(Compiler *compiler, Position position, const char *format, ...) PRINTF_LIKE(3);

/* Fails if cgen has refused any call so far. Its errors stick, so few places need to ask. */
void fail_if_refused(Compiler *compiler, Position position);

/* Every cycle of recursive calls passes through this pair, so no input can overflow the stack. */
void enter(Compiler *compiler, Position position);
void leave(Compiler *compiler);

/* Whether `byte` begins a character in UTF-8. */
static inline bool starts_character(char byte) {
    return (byte & 0xC0) != 0x80;
}

#endif
