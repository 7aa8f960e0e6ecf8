/* cgen-toy: has the compiler build a module, then evaluates it, runs it, or writes an object. */
#include "bare.h"

#include <dlfcn.h>
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const char usage[] =
    "Usage: cgen-toy run|eval|build [OPTION...] FILE.toy\n"
    "\n"
    "  run             compile the program into this process and call main\n"
    "  eval            run main in the evaluator, which says where a fault happens\n"
    "  build           write an object, to link with cc\n"
    "\n"
    "  -o FILE         where build writes; the default is the program's name with .o\n"
    "  -O0, -O2        compile fast (the default), or optimize\n"
    "  -g              describe the program to gdb, in run and build\n"
    "  --target=T      NAME[,+feature][,-feature]; the default is native\n"
    "  --dump-ir       print the IR as it was built, on standard output\n"
    "  --dump-ir=PASS  also print each function after PASS, or with 'all' after each pass\n"
    "  --time          print the time of each step and pass on standard error\n"
    "  --check         verify the IR after every pass\n"
    "  --list-targets  print the targets and their features\n"
    "  --help          print this text\n"
    "  --version       print the version of cgen\n"
    "\n"
    "For a target without an operating system:\n"
    "  --bare          build writes a bootable ELF image for QEMU; run boots it there\n"
    "  --bare=chip     build writes one for real hardware, which needs regions and a putchar\n"
    "  --flat          write a flat binary instead\n"
    "  --region=NAME,ADDRESS,LENGTH[,code][,constants][,data][,read-only]\n"
    "                  a range of memory, and what goes there\n"
    "  --place=SECTION=REGION      send a named section to a region\n"
    "  --stack=BYTES               of each core; the default is all free memory\n"
    "  --register=NAME=VALUE|none  write a special register at reset, or leave it alone\n";

typedef struct Job {
    const char *command, *input, *output, *target;
    bool dumps_ir, is_debugged;
    const char *dump_after; /* the name of a pass, "all", or NULL */
    cgen_compile_options options;
    Bare bare;
    double step_start;
    Compiler compiler;
    cgen_jit *jit; /* never freed: threads or atexit() may still need the program's code */
} Job;

/* Exits with an error that has no place in the source. */
static _Noreturn PRINTF_LIKE(1) void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("cgen-toy: error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

static void die_if_failed(const cgen_error *error) {
    if (error->code != CGEN_OK) {
        die("%s", error->message);
    }
}

static _Noreturn void die_of_source_error(const Job *job) {
    fflush(stdout);
    print_diagnostic(&job->compiler, stderr);
    exit(EXIT_FAILURE);
}

/* The command line */

/* A program that always has the target llvm links libcgen-llvm, and calls cgen_llvm_back_end().
 * This one looks for the library only when it needs it, since LLVM takes long to load. */
static const cgen_back_end *find_llvm(void) {
    void *library = dlopen(LLVM_LIBRARY, RTLD_LAZY);
    uintptr_t function = library ? (uintptr_t)dlsym(library, "cgen_llvm_back_end") : 0;
    return function ? ((const cgen_back_end *(*)(void))function)() : NULL;
}

static cgen_context *new_context(const char *target) {
    bool is_llvm = starts_with(target, "llvm");
    cgen_context_options options = {.size = sizeof options,
                                    .back_end = is_llvm ? find_llvm() : NULL};
    if (is_llvm && !options.back_end) {
        die("the target llvm is not installed: %s", dlerror());
    }
    return cgen_context_new(target, &options);
}

static void list_targets(void) {
    for (size_t i = 0; cgen_target_name(i); i++) {
        printf("%s", cgen_target_name(i));
        for (size_t j = 0; cgen_target_feature(cgen_target_name(i), j); j++) {
            printf(" +%s", cgen_target_feature(cgen_target_name(i), j));
        }
        putchar('\n');
    }
    if (find_llvm()) {
        puts("llvm +text");
    }
}

static void apply_option(Job *job, int letter) {
    if (letter >= OPTION_BARE) {
        const char *form = apply_bare_option(&job->bare, letter, optarg);
        if (form) {
            die("expected %s", form);
        }
        return;
    }
    switch (letter) {
    case 'o':
        job->output = optarg;
        break;
    case 'O':
        if (!equals(optarg, "0") && !equals(optarg, "2")) {
            die("unknown level -O%s; choose -O0 or -O2", optarg);
        }
        job->options.level = optarg[0] - '0';
        break;
    case 'g':
        job->is_debugged = true;
        break;
    case 'T':
        job->target = optarg;
        break;
    case 'd':
        job->dumps_ir = true;
        job->dump_after = optarg;
        break;
    case 't':
    case 'c':
        job->options.flags |= letter == 't' ? CGEN_COMPILE_TIME : CGEN_COMPILE_CHECK;
        break;
    case 'l':
        list_targets();
        exit(EXIT_SUCCESS);
    case 'h':
        fputs(usage, stdout);
        exit(EXIT_SUCCESS);
    case 'v':
        printf("cgen-toy %s\n", cgen_version());
        exit(EXIT_SUCCESS);
    default: /* getopt_long() has named the fault */
        die("see --help");
    }
}

static void read_command_line(Job *job, int argc, char **argv) {
    static const struct option options[] = {{"target", required_argument, NULL, 'T'},
                                            {"dump-ir", optional_argument, NULL, 'd'},
                                            {"time", no_argument, NULL, 't'},
                                            {"check", no_argument, NULL, 'c'},
                                            {"list-targets", no_argument, NULL, 'l'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'v'},
                                            {"bare", optional_argument, NULL, OPTION_BARE},
                                            {"flat", no_argument, NULL, OPTION_FLAT},
                                            {"region", required_argument, NULL, OPTION_REGION},
                                            {"place", required_argument, NULL, OPTION_PLACE},
                                            {"stack", required_argument, NULL, OPTION_STACK},
                                            {"register", required_argument, NULL, OPTION_REGISTER},
                                            {0}};
    for (int letter; (letter = getopt_long(argc, argv, "o:O:gh", options, NULL)) != -1;) {
        apply_option(job, letter);
    }
    const char *command = job->command = optind < argc ? argv[optind] : "";
    if (!equals(command, "run") && !equals(command, "eval") && !equals(command, "build")) {
        die("expected the command run, eval or build; see --help");
    }
    if (argc - optind != 2) {
        die("expected one input file; see --help");
    }
    if (job->output && !equals(command, "build")) {
        die("only build writes a file, so -o does not go with %s", command);
    }
    if (job->bare.has_options && (!job->bare.is_wanted || equals(command, "eval"))) {
        die("the options of an image go with build --bare or run --bare");
    }
    if (job->bare.is_wanted && equals(command, "run") &&
        job->bare.options.flags != CGEN_IMAGE_EMULATED) {
        die("run boots an ELF image in QEMU, so it takes neither --flat nor --bare=chip");
    }
    job->input = argv[optind + 1];
}

/* Compiling */

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void end_step(Job *job, const char *step) {
    if (job->options.flags & CGEN_COMPILE_TIME) {
        fprintf(stderr, "%8.3f ms  %s\n", milliseconds() - job->step_start, step);
        job->step_start = milliseconds();
    }
}

/* Returns the size. It stops after a NUL, which no source has. */
static size_t read_text(const char *path, char **text) {
    FILE *file = fopen(path, "rb");
    size_t capacity = 0;
    ssize_t size = file ? getdelim(text, &capacity, '\0', file) : -1;
    if (size < 0 && !(file && feof(file))) {
        die("cannot read '%s': %s", path, strerror(errno));
    }
    fclose(file);
    return size < 0 ? 0 : (size_t)size;
}

static void check_dumped_pass(const Job *job, const cgen_context *context) {
    char known[512] = "all";
    bool is_known = !job->dump_after || equals(job->dump_after, "all");
    for (size_t i = 0; !is_known && cgen_pass_name(context, i); i++) {
        is_known = equals(job->dump_after, cgen_pass_name(context, i));
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, ", %s", cgen_pass_name(context, i));
    }
    if (!is_known) {
        die("there is no pass '%s'; choose from %s", job->dump_after, known);
    }
}

static void dump_pass(void *user, const cgen_pass_run *run) {
    const Job *job = user;
    if (equals(job->dump_after, "all") || equals(job->dump_after, cgen_pass_run_name(run))) {
        printf("\n; after %s\n", cgen_pass_run_name(run));
        cgen_pass_run_print(run, cgen_write_to_file, stdout);
    }
}

static cgen_code *compile(Job *job) {
    const cgen_context *context = job->compiler.context;
    job->options.after_pass = job->dump_after ? dump_pass : NULL;
    job->options.user = job;
    cgen_code *code = cgen_compile(job->compiler.module, &job->options);
    die_if_failed(cgen_context_error(context));
    end_step(job, "compile");
    for (size_t i = 0; job->options.flags & CGEN_COMPILE_TIME && cgen_pass_name(context, i); i++) {
        double duration = (double)cgen_pass_nanoseconds(context, i) / 1e6;
        fprintf(stderr, "%8.3f ms    %s\n", duration, cgen_pass_name(context, i));
    }
    return code;
}

/* The commands */

/* Keeps what the program has printed. The signal is reset on entry, so it then ends the process. */
static void report_fault(int number) {
    bool is_access = number == SIGSEGV || number == SIGBUS;
    fflush(stdout);
    fprintf(stderr, "cgen-toy: error: the program %s; 'cgen-toy eval' shows where\n",
            is_access ? "used a bad address or ran out of stack" : "trapped");
    raise(number);
}

static void catch_faults(void) {
    static char stack[1 << 16]; /* the program may have used up its own */
    static const int faults[] = {SIGILL, SIGTRAP, SIGFPE, SIGSEGV, SIGBUS};
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = report_fault, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        sigaction(faults[i], &action, NULL);
    }
}

static int run(Job *job) {
    cgen_code *code = compile(job);
    cgen_error error;
    cgen_jit_options options = {.size = sizeof options,
                                .flags = job->is_debugged ? CGEN_JIT_GDB : 0};
    job->jit = cgen_jit_new(&options, &error);
    cgen_unit *unit = job->jit ? cgen_jit_load(job->jit, code, NULL, &error) : NULL;
    cgen_code_free(code);
    die_if_failed(&error);
    end_step(job, "load");

    catch_faults();
    int status = ((int (*)(void))cgen_unit_function(unit, "main"))();
    end_step(job, "run");
    return status;
}

static int evaluate(Job *job) {
    int status = 0;
    if (!evaluate_program(&job->compiler, &status)) {
        die_of_source_error(job);
    }
    end_step(job, "evaluate");
    return status;
}

/* By default dir/name.toy gives name.o, name.elf or name.bin. */
static const char *output_path(const Job *job, char buffer[FILENAME_MAX]) {
    const char *flat = job->bare.options.flags & CGEN_IMAGE_FLAT ? "bin" : "elf";
    const char *name = basename(job->input), *dot = strrchr(name, '.');
    snprintf(buffer, FILENAME_MAX, "%.*s.%s", dot ? (int)(dot - name) : FILENAME_MAX, name,
             job->bare.is_wanted ? flat : "o");
    const char *path = job->output ? job->output : buffer;
    struct stat a, b;
    if (!stat(path, &a) && !stat(job->input, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino) {
        die("the output would overwrite the source, '%s'", path);
    }
    return path;
}

static void save(Job *job, const char *path) {
    cgen_code *code = compile(job);
    cgen_error error;
    if (job->bare.is_wanted) {
        cgen_save_image(&(const cgen_code *){code}, 1, &job->bare.options, path, &error);
    } else {
        cgen_code_save_object(code, path, 0, &error);
    }
    cgen_code_free(code);
    die_if_failed(&error);
    end_step(job, "write");
}

static int build(Job *job) {
    char buffer[FILENAME_MAX];
    save(job, output_path(job, buffer));
    return EXIT_SUCCESS;
}

/* The image is a file in memory, which the emulator inherits, so nothing is left to clean up. */
static _Noreturn void boot(Job *job) {
    const char *command = cgen_emulator_command(job->compiler.context);
    int file = memfd_create("image", 0);
    if (file < 0) {
        die("cannot make a file for the image: %s", strerror(errno));
    }
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", file);
    save(job, path);
    become_emulator(command, path);
    die("cannot start %.*s: %s", (int)strcspn(command, " "), command, strerror(errno));
}

int main(int argc, char **argv) {
    static Job job = {.target = "native", .options.size = sizeof job.options};
    job.step_start = milliseconds();
    read_command_line(&job, argc, argv);
    cgen_context *context = new_context(job.target);
    die_if_failed(cgen_context_error(context));
    check_dumped_pass(&job, context);
    if (job.bare.is_wanted && !cgen_emulator_command(context)) {
        die("--bare needs a --target without an operating system, and %s has one",
            cgen_context_target(context));
    }

    char *text = NULL;
    size_t size = read_text(job.input, &text);
    if (!compile_program(&job.compiler, context, job.input, size ? text : "", size,
                         job.is_debugged)) {
        die_of_source_error(&job);
    }
    end_step(&job, "front end");
    if (job.dumps_ir) {
        cgen_print_module(job.compiler.module, cgen_write_to_file, stdout);
    }

    bool builds = equals(job.command, "build");
    if ((!builds || job.bare.is_wanted) && !cgen_module_find(job.compiler.module, "main").id) {
        die("'%s' has no function 'main'", job.input);
    }
    if (!builds && job.bare.is_wanted) {
        boot(&job);
    }
    int status = builds ? build(&job) : equals(job.command, "run") ? run(&job) : evaluate(&job);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        die("cannot write the output: %s", strerror(errno));
    }
    free_compiler(&job.compiler);
    cgen_context_free(context);
    free(text);
    return status;
}
