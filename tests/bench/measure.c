/* Takes figures from commands: from what they print, or from callgrind. */
#include "bench/bench.h"
#include "bench/common/clock.h"

#include <err.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool any_failed;

text text_format(const char *format, ...) {
    text result;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(result.chars, sizeof result.chars, format, arguments);
    va_end(arguments);
    if (length >= TEXT_CAPACITY) {
        errx(1, "a command is longer than %d bytes", TEXT_CAPACITY);
    }
    return result;
}

double measure_failed(const char *what, const char *detail) {
    warnx("%s: %.2000s", what, detail);
    any_failed = true;
    return NAN;
}

bool measure_any_failed(void) {
    return any_failed;
}

char *measure_output(const char *command) {
    char *output;
    int status = command_run(&output, "%s", command);
    if (status != 0) {
        measure_failed(command, text_format("status %d\n%.2000s", status, output).chars);
        free(output);
        return NULL;
    }
    return output;
}

double measure_figure(const char *output, const char *key) {
    if (!output) {
        return NAN;
    }
    const char *found = strstr(output, key);
    return found ? strtod(found + strlen(key), NULL)
                 : measure_failed(text_format("no %s in the output", key).chars, output);
}

void measure_keep_best(double *best, unsigned run, double figure) {
    if (run == 0 || isnan(figure) || figure < *best) {
        *best = figure;
    }
}

text measure_counter(const char *counted) {
    char *folder = getcwd(NULL, 0);
    text prefix = text_format("valgrind -q --tool=callgrind --trace-children=yes "
                              "--callgrind-out-file='%s/callgrind.%%p'",
                              folder);
    free(folder);
    while (counted && *counted) {
        int length = (int)strcspn(counted, " ");
        prefix = text_format("%s --toggle-collect='%.*s'", prefix.chars, length, counted);
        counted += length + strspn(counted + length, " ");
    }
    return prefix;
}

double measure_count(void) {
    char *output = measure_output("awk '/^totals:/ { n += $2 } END { printf \"count=%.0f\", n }' "
                                  "callgrind.* && rm callgrind.*");
    double count = measure_figure(output, "count=");
    free(output);
    return count == 0 ? measure_failed("callgrind", "none of the counted functions ran") : count;
}

double measure_command_count(const char *command, const char *counted) {
    char *output =
        measure_output(text_format("%s %s", measure_counter(counted).chars, command).chars);
    double total = measure_count();
    bool succeeded = output != NULL;
    free(output);
    return succeeded ? total : NAN;
}

double measure_process(const bench *b, const char *command) {
    if (b->counts) {
        return measure_command_count(command, NULL) / 1e6;
    }
    double start = clock_children();
    char *output = measure_output(text_format("exec %s", command).chars);
    double milliseconds = output ? clock_children() - start : NAN;
    free(output);
    return milliseconds;
}

double measure_code_kibibytes(const char *object) {
    char *output = measure_output(text_format("size -A '%s' >sections && awk '/^\\.text/ "
                                              "{ n += $2 } END { print \"bytes=\" n }' sections",
                                              object)
                                      .chars);
    double bytes = measure_figure(output, "bytes=");
    free(output);
    return bytes / 1024;
}
