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
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define NEW(compiler, Struct) ((Struct *)allocate(compiler, 1, sizeof(Struct)))
#define REQUIRE(condition, position, ...) ((condition) ? (void)0 : fail(position, __VA_ARGS__))
#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

typedef struct Compiler Compiler;
typedef struct Declaration Declaration;
typedef struct Expression Expression;
typedef struct Statement Statement;
typedef struct Type Type;

/* A file, which is also a namespace. */
typedef struct Source {
    Compiler *compiler;
    const char *path, *text; /* the text is `size` bytes, then a NUL */
    size_t size;
    cgen_file file;
    Declaration *globals;     /* in the order of the text */
    Declaration *scope[2048]; /* a hash table of the names in scope, the innermost first */
} Source;

/* Lines and columns count from 1, and a column is a character. Line 0 is the whole file. */
typedef struct Position {
    Source *source;
    uint32_t line, column;
} Position;

struct Compiler {
    cgen_context *context;
    cgen_module *module;
    Source program, prelude;
    Type *types; /* a list, so that equal types are one object */
    Type *void_type, *bool_type, *u8, *i32, *usize, *f64;
    cgen_evaluator *calculator; /* shared by the expressions that name no global */
    bool is_debugged;           /* -g */
    Type *structs_to_describe;
    struct Hazard *hazards;
    unsigned depth;
    struct Allocation *allocations;
    jmp_buf *on_error;
    Position error_position;
    char error[600]; /* empty while all is well */
};

/* For the driver */

/* Builds `compiler->module` in `context`, from `size` bytes of `text` that a NUL follows. */
bool compile_program(Compiler *compiler, cgen_context *context, const char *path, const char *text,
                     size_t size, bool is_debugged);
/* Runs `main` in cgen's evaluator, and sets `*status` to its result. */
bool evaluate_program(Compiler *compiler, int *status);
/* After either has returned false: prints the error with its line and a caret. */
void print_diagnostic(const Compiler *compiler, FILE *stream);
/* Frees all but the module, which belongs to the context. */
void free_compiler(Compiler *compiler);

/* For the stages */

/* Zeroed memory, and text, that last as long as the compiler. */
void *allocate(Compiler *compiler, size_t count, size_t size);
char *format_text(Compiler *compiler, const char *format, ...) PRINTF_LIKE(2);

/* Runs `step`, and returns false if it fails. */
bool attempt(Compiler *compiler, void (*step)(Compiler *, void *), void *argument);
/* Records the error, unless there is one already, and leaves the innermost attempt(). */
_Noreturn void fail(Position position, const char *format, ...) PRINTF_LIKE(2);
/* Fails if cgen has refused any call so far. Its errors stick, so few places need to ask. */
void fail_if_refused(Position position);

/* Every cycle of recursive calls passes through this pair, so no input can overflow the stack.
 * Leaving also does fail_if_refused(). */
void enter(Position position);
void leave(Position position);

static inline bool equals(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix) {
    return *text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Whether `byte` begins a character in UTF-8. */
static inline bool starts_character(char byte) {
    return (byte & 0xC0) != 0x80;
}

#endif
