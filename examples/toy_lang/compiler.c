/* The compiler's memory and errors. */
#include "compiler.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

enum {
    MAX_DEPTH = 1000,
    EXCERPT_REACH = 100 /* the characters that an error shows on each side of its caret */
};

typedef struct Allocation {
    struct Allocation *next;
    max_align_t memory[];
} Allocation;

void *allocate(Compiler *compiler, size_t count, size_t size) {
    Allocation *allocation = calloc(1, sizeof *allocation + count * size);
    REQUIRE(allocation, (Position){.source = &compiler->program}, "out of memory");
    allocation->next = compiler->allocations;
    compiler->allocations = allocation;
    return allocation->memory;
}

void free_compiler(Compiler *compiler) {
    cgen_evaluator_free(compiler->calculator);
    while (compiler->allocations) {
        Allocation *first = compiler->allocations;
        compiler->allocations = first->next;
        free(first);
    }
}

char *format_text(Compiler *compiler, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = allocate(compiler, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

bool attempt(Compiler *compiler, void (*step)(Compiler *, void *), void *argument) {
    jmp_buf here, *outer = compiler->on_error;
    compiler->on_error = &here;
    if (setjmp(here) == 0) {
        step(compiler, argument);
    }
    compiler->on_error = outer;
    return compiler->error[0] == '\0';
}

void fail(Position position, const char *format, ...) {
    Compiler *compiler = position.source->compiler;
    if (compiler->error[0] == '\0') {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(compiler->error, sizeof compiler->error, format, arguments);
        va_end(arguments);
        compiler->error_position = position;
    }
    longjmp(*compiler->on_error, 1);
}

void fail_if_refused(Position position) {
    const cgen_error *error = cgen_context_error(position.source->compiler->context);
    REQUIRE(error->code == CGEN_OK, position, "%s", error->message);
}

void enter(Position position) {
    REQUIRE(++position.source->compiler->depth <= MAX_DEPTH, position,
            "this is nested or chained more than %d deep; split it up", MAX_DEPTH);
}

void leave(Position position) {
    fail_if_refused(position);
    position.source->compiler->depth--;
}

/* Stops at the end of the line. */
static const char *skip_characters(const char *text, uint32_t count) {
    while (count > 0 && !strchr("\r\n", *text)) {
        count -= starts_character(*++text);
    }
    return text;
}

static void print_excerpt(Position position, FILE *stream) {
    const char *line = position.source->text;
    for (uint32_t number = 1; number < position.line; number++) {
        line = strchr(line, '\n') + 1;
    }
    uint32_t hidden = position.column > EXCERPT_REACH ? position.column - EXCERPT_REACH : 0;
    const char *start = skip_characters(line, hidden);
    const char *caret = skip_characters(line, position.column - 1);
    const char *end = skip_characters(caret, EXCERPT_REACH);
    for (const char *each = start; each < end; each++) {
        fputc(iscntrl((unsigned char)*each) && *each != '\t' ? '?' : *each, stream);
    }
    fputc('\n', stream);
    for (const char *each = start; each < caret; each = skip_characters(each, 1)) {
        fputc(*each == '\t' ? '\t' : ' ', stream);
    }
    fputs("^\n", stream);
}

void print_diagnostic(const Compiler *compiler, FILE *stream) {
    Position at = compiler->error_position;
    if (at.line == 0) {
        fprintf(stream, "%s: error: %s\n", at.source->path, compiler->error);
    } else {
        fprintf(stream, "%s:%u:%u: error: %s\n", at.source->path, at.line, at.column,
                compiler->error);
        print_excerpt(at, stream);
    }
}
