/* Reading the command line. */
#include "options.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: cgen-toy run|eval|build [OPTION...] FILE.toy\n"
    "\n"
    "  run             compile the program into this process and call main\n"
    "  eval            run main in the evaluator, which says where a fault happens\n"
    "  build           write an ELF object, to link with cc\n"
    "\n"
    "  -o FILE         where build writes; the default is the program's name with .o\n"
    "  -O0, -O2        compile fast (the default), or optimize\n"
    "  --target=T      NAME[,+feature][,-feature]; the default is native\n"
    "  --dump-ir       print the IR as it was built, on standard output\n"
    "  --dump-ir=PASS  also print each function after PASS, or after all passes\n"
    "  --time          print the time of each step and pass on standard error\n"
    "  --check         verify the IR after every pass\n"
    "  --list-targets  print the targets and their features\n"
    "  --help          print this text\n"
    "  --version       print the version of cgen\n";

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("cgen-toy: error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

static void list_targets(void) {
    for (size_t i = 0; cgen_target_name(i); i++) {
        const char *target = cgen_target_name(i);
        printf("%s", target);
        for (size_t j = 0; cgen_target_feature(target, j); j++) {
            printf(" +%s", cgen_target_feature(target, j));
        }
        putchar('\n');
    }
}

static bool equals(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

/* What follows `prefix` in `text`, or NULL. */
static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Returns whether `word` asks for a text, which it then prints. */
static bool print_information(const char *word) {
    if (equals(word, "--help") || equals(word, "-h")) {
        fputs(usage, stdout);
    } else if (equals(word, "--version")) {
        printf("cgen-toy %s\n", cgen_version());
    } else if (equals(word, "--list-targets")) {
        list_targets();
    } else {
        return false;
    }
    return true;
}

/* Returns how many words it has used. */
static int parse_option(Options *options, const char *word, const char *next) {
    if (equals(word, "-o") || equals(word, "--target")) {
        if (!next) {
            die("'%s' needs a value", word);
        }
        *(equals(word, "-o") ? &options->output : &options->target) = next;
        return 2;
    }
    if (after(word, "--target=")) {
        options->target = after(word, "--target=");
    } else if (equals(word, "-O0") || equals(word, "-O2")) {
        options->level = word[2] - '0';
    } else if (equals(word, "--dump-ir") || after(word, "--dump-ir=")) {
        options->dump_ir = true;
        options->dump_after = after(word, "--dump-ir=");
    } else if (equals(word, "--time")) {
        options->time = true;
    } else if (equals(word, "--check")) {
        options->check = true;
    } else if (print_information(word)) {
        exit(EXIT_SUCCESS);
    } else {
        die("unknown option '%s'; see --help", word);
    }
    return 1;
}

static Command parse_command(const char *word) {
    static const char *const names[] = {
        [COMMAND_RUN] = "run", [COMMAND_EVAL] = "eval", [COMMAND_BUILD] = "build"};
    for (size_t i = 0; word && i < COUNT_OF(names); i++) {
        if (equals(word, names[i])) {
            return (Command)i;
        }
    }
    die("expected the command run, eval or build; see --help");
}

Options parse_options(int argc, char **argv) {
    Options options = {.target = "native"};
    const char *command = NULL;
    for (int i = 1; i < argc;) {
        if (argv[i][0] == '-') {
            i += parse_option(&options, argv[i], argv[i + 1]);
        } else if (!command) {
            command = argv[i++];
        } else if (!options.input) {
            options.input = argv[i++];
        } else {
            die("more than one input: '%s' and '%s'", options.input, argv[i]);
        }
    }
    options.command = parse_command(command);
    if (!options.input) {
        die("no input file; see --help");
    }
    if (options.output && options.command != COMMAND_BUILD) {
        die("only build writes a file, so -o does not go with %s", command);
    }
    return options;
}
