/* The benchmark's side of tests/corpus: its files, and the objects that compilers make of them. */
#include "bench/bench.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

text corpus_ask(const char *format, ...) {
    text question;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(question.chars, sizeof question.chars, format, arguments);
    va_end(arguments);

    char *output = measure_output(text_format("'" CORPUS_DIR "/corpus' %s", question.chars).chars);
    if (!output) {
        exit(1);
    }
    text answer = text_format("%.*s", (int)strcspn(output, "\n"), output);
    free(output);
    return answer;
}

text corpus_input(const char *program, const char *form) {
    text path = text_format("%s-%s.bc", program, form);
    if (access(path.chars, F_OK) != 0 &&
        symlink(corpus_ask("make %s %s.bc", program, form).chars, path.chars) != 0) {
        measure_failed(path.chars, "cannot make the link");
    }
    return path;
}

/* A section may bring compilers of its own, so the command is part of the name. */
static text object_path(const bench *b, size_t index, const char *program, const char *form) {
    size_t hash = index;
    for (const char *letter = b->compilers[index].command; *letter; letter++) {
        hash = hash * 31 + (unsigned char)*letter;
    }
    return text_format("%s-%s-%zx.o", program, form, hash);
}

text corpus_compile_command(const bench *b, size_t index, const char *program, const char *form) {
    return text_format("%s '%s' -o %s", b->compilers[index].command,
                       corpus_input(program, form).chars,
                       object_path(b, index, program, form).chars);
}

text corpus_object(const bench *b, size_t index, const char *program, const char *form) {
    text path = object_path(b, index, program, form);
    if (access(path.chars, F_OK) != 0) {
        free(measure_output(corpus_compile_command(b, index, program, form).chars));
    }
    return path;
}
