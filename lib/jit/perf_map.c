/* Appends a unit's functions to the file in which perf looks up code that has no file of its own.
 * The file is opened for each unit, so the child of a fork gets its own. */
#include "jit/jit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct perf_lines {
    const heap *memory;
    VECTOR(char) text;
} perf_lines;

static bool append(void *user, const void *bytes, size_t size) {
    perf_lines *lines = user;
    if (!VECTOR_RESERVE(lines->memory, &lines->text, size + 1)) {
        return false;
    }
    memcpy(lines->text.items + lines->text.count, bytes, size);
    lines->text.count += (uint32_t)size;
    return true;
}

static bool list_functions(perf_lines *lines, const cgen_code *code,
                           const cgen_placement *placements) {
    char buffer[256];
    text_writer writer = {buffer, sizeof buffer, .write = append, .user = lines};
    for (const code_symbol *symbol = code->symbols; symbol < code->symbols + code->listed_count;
         symbol++) {
        if (symbol->kind == CGEN_SYMBOL_FUNCTION && symbol->name && symbol->section != CODE_NONE) {
            uint64_t address = placements[symbol->section].address + symbol->offset;
            text_format(&writer, "%llx %llx ",
                        (unsigned long long)(address - code->target.format->function_bit),
                        (unsigned long long)symbol->size);
            text_escape(&writer, code_name(code, symbol->name), symbol->name_length);
            text_write(&writer, "\n");
        }
    }
    return text_flush(&writer);
}

/* Anyone can make a file of that name, so only a plain one of this user's is written to. One write
 * keeps the lines of threads apart. */
static bool append_to_map(const char *text, size_t size, cgen_error *error) {
    char path[32];
    (void)snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    int file =
        open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    struct stat status;
    const char *fault = NULL;
    if (file < 0 || fstat(file, &status) != 0) {
        fault = strerror(errno);
    } else if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_nlink != 1) {
        fault = "it is not a plain file of this user's";
    } else {
        errno = ENOSPC;
        fault = write(file, text, size) == (ssize_t)size ? NULL : strerror(errno);
    }
    if (file >= 0) {
        close(file);
    }
    return !fault ||
           error_set(error, CGEN_ERROR_SYSTEM, "cgen_jit_load: cannot write %s: %s", path, fault);
}

bool jit_write_perf_map(const heap *memory, const cgen_code *code,
                        const cgen_placement *placements) {
    perf_lines lines = {.memory = memory};
    bool succeeded =
        list_functions(&lines, code, placements) &&
        (!lines.text.count || append_to_map(lines.text.items, lines.text.count, memory->error));
    heap_free(memory, lines.text.items);
    return succeeded;
}
