/* cgen-llc: compiles an LLVM module with cgen, to an object or into this process. */
#include "llc.h"

#include <cgen-llvm.h>
#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    HEAP_STEP = 256 << 20,
    HUGE_PAGE = 2 << 20
};

typedef struct memory_use {
    size_t current, peak;
} memory_use;

/* What lasts until the process ends. Like other compilers, this one does not spend time on taking
 * its input apart. */
static struct {
    LLVMModuleRef source;
    cgen_context *context;
    cgen_code *code;
    cgen_jit *jit;
    bool has_debug_information;
    memory_use memory;
    void *skipped_heap;
} job;

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("cgen-llc: error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    fflush(stdout);
    _exit(EXIT_FAILURE);
}

static void check(const command_line *options, const cgen_error *error) {
    if (error->code != CGEN_OK) {
        die("%s: %s", options->input, error->message);
    }
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void *count_memory(void *user, void *block, size_t size) {
    memory_use *use = user;
    size_t before = malloc_usable_size(block);
    void *result = size ? realloc(block, size) : NULL;
    if (size == 0) {
        free(block);
    } else if (!result) {
        return NULL;
    }
    use->current += malloc_usable_size(result) - before;
    use->peak = use->current > use->peak ? use->current : use->peak;
    return result;
}

static size_t count_instructions(LLVMModuleRef source) {
    size_t count = 0;
    for (LLVMValueRef function = LLVMGetFirstFunction(source); function;
         function = LLVMGetNextFunction(function)) {
        for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
             block = LLVMGetNextBasicBlock(block)) {
            for (LLVMValueRef each = LLVMGetFirstInstruction(block); each;
                 each = LLVMGetNextInstruction(each)) {
                count++;
            }
        }
    }
    return count;
}

static cgen_module *import(const command_line *options) {
    cgen_context_options context_options = {.size = sizeof context_options};
    if (options->memory) {
        context_options.allocator = (cgen_allocator){count_memory, &job.memory};
    }
    context_options.back_end = cgen_llvm_back_end();
    job.context = llvm_import_context(job.source, options->target, &context_options);
    size_t length = 0;
    cgen_module *module = cgen_module_new(job.context, LLVMGetSourceFileName(job.source, &length));
    check(options, cgen_context_error(job.context));
    cgen_error error;
    job.has_debug_information = LLVMGetNamedMetadataNumOperands(job.source, "llvm.dbg.cu") != 0;
    llvm_import(job.source, module, options->level, &error);
    check(options, &error);
    return module;
}

static void compile(const command_line *options, cgen_module *module) {
    cgen_compile_options compile_options = {.size = sizeof compile_options,
                                            .threads = options->memory ? 1 : options->threads,
                                            .flags = options->check ? CGEN_COMPILE_CHECK : 0,
                                            .level = options->level};
    job.code = cgen_compile(module, &compile_options);
    check(options, cgen_context_error(job.context));
}

static void *make_object(const command_line *options, size_t *size) {
    cgen_error error;
    *size = cgen_code_object_size(job.code, 0, &error);
    check(options, &error);
    void *object = malloc(*size);
    if (!object) {
        die("out of memory");
    }
    cgen_code_copy_object(job.code, object, *size, 0, &error);
    check(options, &error);
    return object;
}

static void run_destructors(void) {
    cgen_jit_free(job.jit);
}

/* What a program gets from the static parts of glibc and the compiler's start-up files, where no
 * look-up finds it. C++ passes the address of __dso_handle when it registers a destructor. */
static void define_static_library(const command_line *options) {
    static const struct {
        const char *name;
        cgen_function function;
    } functions[] = {{"atexit", (cgen_function)atexit},
                     {"at_quick_exit", (cgen_function)at_quick_exit},
                     {"pthread_atfork", (cgen_function)pthread_atfork}};
    cgen_error error;
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        cgen_jit_define_function(job.jit, functions[i].name, functions[i].function, &error);
        check(options, &error);
    }
    static void *const handle = NULL;
    cgen_jit_define_data(job.jit, "__dso_handle", (const void *)&handle, &error);
    check(options, &error);
}

static int run(const command_line *options) {
    cgen_error error;
    cgen_jit_options jit_options = {.size = sizeof jit_options,
                                    .flags = job.has_debug_information ? CGEN_JIT_GDB : 0};
    job.jit = cgen_jit_new(&jit_options, &error);
    check(options, &error);
    define_static_library(options);
    /* Registered first, so that it runs after the program's own handlers. */
    atexit(run_destructors);
    cgen_unit *unit = cgen_jit_load(job.jit, job.code, NULL, &error);
    check(options, &error);
    int (*entry)(int, char **, char **) =
        (int (*)(int, char **, char **))cgen_unit_function(unit, "main");
    if (!entry) {
        die("%s: there is no function 'main' to run", options->input);
    }
    optind = 0; /* starts getopt afresh for the program */
    return entry(options->program_argument_count, options->program_arguments, environ);
}

/* Reading a large module otherwise spends a fifth of its time in page faults. */
static void use_huge_pages(void) {
    mallopt(M_TOP_PAD, HEAP_STEP);
    mallopt(M_ARENA_MAX, 1); /* other threads use this heap too */
    mallopt(M_MMAP_THRESHOLD, HEAP_STEP / 8);
    char *first = malloc(HUGE_PAGE / 2); /* makes the heap take its first step */
    if (first) {
        /* The block grows over the page whose small part malloc has touched, and stays unused. */
        uintptr_t start = (uintptr_t)first;
        uintptr_t huge = ((start + HUGE_PAGE / 2 + 64) | (HUGE_PAGE - 1)) + 1;
        madvise((void *)huge, (uintptr_t)sbrk(0) - huge, MADV_HUGEPAGE);
        job.skipped_heap = realloc(first, huge - start);
    }
}

int main(int argc, char **argv) {
    command_line options = parse_options(argc, argv);
    use_huge_pages();

    double start = milliseconds();
    job.source = read_module(options.input, options.check);
    double read_time = milliseconds() - start;

    start = milliseconds();
    cgen_module *module = import(&options);
    double import_time = milliseconds() - start;
    size_t imported_bytes = job.memory.current;
    job.memory.peak = imported_bytes;
    if (options.dump_ir &&
        (!cgen_print_module(module, cgen_write_to_file, stdout) || fflush(stdout) != 0)) {
        die("cannot print the IR");
    }
    if (!options.output && !options.run) {
        return EXIT_SUCCESS;
    }

    start = milliseconds();
    compile(&options, module);
    size_t size = 0;
    void *object = options.output ? make_object(&options, &size) : NULL;
    double compile_time = milliseconds() - start;

    if (object) {
        write_file(options.output, object, size);
        free(object);
    }
    if (options.time) {
        fprintf(stderr, "insts=%zu read_ms=%.3f import_ms=%.3f compile_ms=%.3f\n",
                count_instructions(job.source), read_time, import_time, compile_time);
    }
    if (options.memory) {
        fprintf(stderr, "ir_bytes=%zu peak_bytes=%zu\n", imported_bytes, job.memory.peak);
    }
    return options.run ? run(&options) : EXIT_SUCCESS;
}
