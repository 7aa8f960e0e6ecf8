/* The compiler's memory and errors. */
#include "compiler.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEPTH = 1000,
    COMPTIME_FUEL = 100000000,
    EXCERPT_REACH = 100 /* the characters that an error shows on each side of its caret */
};

typedef struct Allocation {
    struct Allocation *next;
    max_align_t memory[];
} Allocation;

void compiler_start(Compiler *compiler, const char *target) {
    *compiler = (Compiler){.comptime_fuel = COMPTIME_FUEL};
    compiler->context = cgen_context_new(target, NULL);
}

void compiler_free(Compiler *compiler) {
    cgen_context_free(compiler->context);
    while (compiler->allocations) {
        Allocation *first = compiler->allocations;
        compiler->allocations = first->next;
        free(first);
    }
}

void *allocate(Compiler *compiler, size_t count, size_t size) {
    Allocation *allocation = calloc(1, sizeof *allocation + count * size);
    if (!allocation) {
        fail(compiler, (Position){.source = &compiler->program}, "out of memory");
    }
    allocation->next = compiler->allocations;
    compiler->allocations = allocation;
    return allocation->memory;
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
    jmp_buf *outer = compiler->on_error;
    jmp_buf here;
    compiler->on_error = &here;
    if (setjmp(here) == 0) {
        step(compiler, argument);
    }
    compiler->on_error = outer;
    return compiler->error[0] == '\0';
}

void fail(Compiler *compiler, Position position, const char *format, ...) {
    if (compiler->error[0] == '\0') {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(compiler->error, sizeof compiler->error, format, arguments);
        va_end(arguments);
        compiler->error_position = position;
    }
    longjmp(*compiler->on_error, 1);
}

void fail_if_refused(Compiler *compiler, Position position) {
    const cgen_error *error = cgen_context_error(compiler->context);
    if (error->code != CGEN_OK) {
        fail(compiler, position, "%s", error->message);
    }
}

void enter(Compiler *compiler, Position position) {
    if (++compiler->depth > MAX_DEPTH) {
        fail(compiler, position, "this is nested or chained more than %d deep; split it up",
             MAX_DEPTH);
    }
}

void leave(Compiler *compiler) {
    compiler->depth--;
}

static const char *find_line(const Source *source, uint32_t line) {
    const char *text = source->text;
    for (; line > 1; line--) {
        text += strcspn(text, "\n") + 1;
    }
    return text;
}

/* Stops at the end of the line. */
static const char *skip_characters(const char *text, uint32_t count) {
    for (; count > 0 && !strchr("\r\n", *text); count--) {
        do {
            text++;
        } while (!starts_character(*text));
    }
    return text;
}

static void print_excerpt(Position position, FILE *stream) {
    uint32_t before = position.column - 1;
    uint32_t hidden = before > EXCERPT_REACH ? before - EXCERPT_REACH : 0;
    const char *start = skip_characters(find_line(position.source, position.line), hidden);
    const char *caret = skip_characters(start, before - hidden);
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

void print_error(const Compiler *compiler, FILE *stream) {
    Position position = compiler->error_position;
    if (position.line == 0) {
        fprintf(stream, "%s: error: %s\n", position.source->path, compiler->error);
        return;
    }
    fprintf(stream, "%s:%" PRIu32 ":%" PRIu32 ": error: %s\n", position.source->path, position.line,
            position.column, compiler->error);
    print_excerpt(position, stream);
}
