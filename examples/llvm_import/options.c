/* The command line of cgen-llc. */
#include "llc.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char usage[] =
    "Usage: cgen-llc [OPTION...] IN.bc|IN.ll -o OUT.o\n"
    "       cgen-llc [OPTION...] --run IN.bc|IN.ll [-- ARGUMENT...]\n"
    "Compiles an LLVM module with cgen. IN and OUT may be -, for standard input and output.\n"
    "\n"
    "  -o FILE       write an ELF object\n"
    "  --run         load the code into this process and call main\n"
    "  -O0, -O2      compile fast (the default), or optimize\n"
    "  --target=T    NAME[,+feature][,-feature]; the default is the module's triple\n"
    "  --threads=N   at -O2, compile on N threads; the object is the same\n"
    "  --check       verify the input, and cgen's IR after every pass\n"
    "  --dump-ir     print cgen's IR on standard output\n"
    "  --time        print the time of each step on standard error\n"
    "  --memory      print the memory that cgen used on standard error\n"
    "  --help        print this text\n"
    "  --version     print the versions of cgen and LLVM\n";

enum {
    OPERAND = 1, /* what getopt gives for an argument that is no option */
    OPTION_TARGET = 256,
    OPTION_THREADS,
    OPTION_RUN,
    OPTION_CHECK,
    OPTION_DUMP_IR,
    OPTION_TIME,
    OPTION_MEMORY,
    OPTION_VERSION
};

static const struct option long_options[] = {
    {"target", required_argument, NULL, OPTION_TARGET},
    {"threads", required_argument, NULL, OPTION_THREADS},
    {"run", no_argument, NULL, OPTION_RUN},
    {"check", no_argument, NULL, OPTION_CHECK},
    {"dump-ir", no_argument, NULL, OPTION_DUMP_IR},
    {"time", no_argument, NULL, OPTION_TIME},
    {"memory", no_argument, NULL, OPTION_MEMORY},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, OPTION_VERSION},
    {0},
};

static _Noreturn void print_help(void) {
    printf("%s\nTargets: native", usage);
    for (size_t i = 0; cgen_target_name(i); i++) {
        printf(", %s", cgen_target_name(i));
    }
    puts(", llvm");
    exit(EXIT_SUCCESS);
}

static _Noreturn void print_version(void) {
    unsigned major = 0;
    unsigned minor = 0;
    unsigned patch = 0;
    LLVMGetVersion(&major, &minor, &patch);
    printf("cgen-llc %s (LLVM %u.%u.%u)\n", cgen_version(), major, minor, patch);
    exit(EXIT_SUCCESS);
}

static unsigned parse_level(const char *level) {
    if (!level || (strcmp(level, "0") != 0 && strcmp(level, "2") != 0)) {
        die("unknown level -O%s; the levels are -O0 and -O2", level ? level : "");
    }
    return (unsigned)(*level - '0');
}

static unsigned parse_threads(const char *text) {
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > 1024) {
        die("--threads takes a number from 1 to 1024, not '%s'", text);
    }
    return (unsigned)count;
}

static void set_input(command_line *result, const char *path) {
    if (result->input) {
        die("more than one input: '%s' and '%s'", result->input, path);
    }
    result->input = path;
}

static void apply_option(command_line *result, int option, const char *written) {
    switch (option) {
    case OPERAND:
        set_input(result, optarg);
        break;
    case 'o':
        result->output = optarg;
        break;
    case 'O':
        result->level = parse_level(optarg);
        break;
    case OPTION_TARGET:
        result->target = optarg;
        break;
    case OPTION_THREADS:
        result->threads = parse_threads(optarg);
        break;
    case OPTION_RUN:
        result->run = true;
        break;
    case OPTION_CHECK:
        result->check = true;
        break;
    case OPTION_DUMP_IR:
        result->dump_ir = true;
        break;
    case OPTION_TIME:
        result->time = true;
        break;
    case OPTION_MEMORY:
        result->memory = true;
        break;
    case 'h':
        print_help();
    case OPTION_VERSION:
        print_version();
    case ':':
        die("'%s' needs a value", written);
    default:
        die("unknown option '%s'; see --help", written);
    }
}

static bool find_regular_file(const char *path, struct stat *status) {
    return path && strcmp(path, "-") != 0 && stat(path, status) == 0 && S_ISREG(status->st_mode);
}

static bool would_overwrite_input(const command_line *options) {
    struct stat input, output;
    return find_regular_file(options->input, &input) &&
           find_regular_file(options->output, &output) && input.st_dev == output.st_dev &&
           input.st_ino == output.st_ino;
}

command_line parse_options(int argc, char **argv) {
    command_line result = {0};
    for (;;) {
        const char *written = argv[optind];
        int option = getopt_long(argc, argv, "-:o:O::h", long_options, NULL);
        if (option == -1) {
            break;
        }
        apply_option(&result, option, written);
    }
    while (optind < argc && !(result.run && result.input)) {
        set_input(&result, argv[optind++]);
    }
    if (!result.input) {
        die("no input file; see --help");
    }
    if (!result.output && !result.run && !result.dump_ir) {
        die("nothing to do: give -o FILE, --run or --dump-ir");
    }
    if (would_overwrite_input(&result)) {
        die("the output would overwrite the input, '%s'", result.output);
    }
    argv[optind - 1] = (char *)result.input;
    result.program_arguments = &argv[optind - 1];
    result.program_argument_count = argc - optind + 1;
    return result;
}
