/* The start and end of an import, its memory and its failures. */
#include "importer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_SIZE = 64 * 1024
};

typedef struct pool_chunk {
    struct pool_chunk *next;
    size_t size;
    uint64_t words[];
} pool_chunk;

static _Noreturn void fail(importer *in, cgen_error_code code, const char *cause,
                           const char *suffix) {
    size_t length = 0;
    const char *name = in->current ? LLVMGetValueName2(in->current, &length) : "";
    in->error->code = code;
    snprintf(in->error->message, sizeof in->error->message, "%s%.120s%s%.360s%s",
             length ? "in @" : "", name, length ? ": " : "", cause, suffix);
    longjmp(in->on_failure, 1);
}

void refuse(importer *in, const char *format, ...) {
    char cause[360];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fail(in, CGEN_ERROR_UNSUPPORTED, cause, " is not supported");
}

void refuse_value(importer *in, const char *what, LLVMValueRef value) {
    char quoted[200];
    char *text = LLVMPrintValueToString(value);
    const char *start = text + strspn(text, " ");
    snprintf(quoted, sizeof quoted, "%.*s", (int)strcspn(start, "\n"), start);
    LLVMDisposeMessage(text);
    refuse(in, "%s `%s`", what, quoted);
}

void out_of_memory(importer *in) {
    fail(in, CGEN_ERROR_MEMORY, "out of memory", "");
}

void pool_extend(importer *in, memory_pool *pool, size_t size) {
    size = size < CHUNK_SIZE ? CHUNK_SIZE : size;
    pool_chunk *chunk = size <= PTRDIFF_MAX ? malloc(sizeof *chunk + size) : NULL;
    if (!chunk) {
        out_of_memory(in);
    }
    chunk->next = pool->chunks;
    chunk->size = size;
    *pool = (memory_pool){chunk, (char *)chunk->words, size};
}

void *allocate_zeroed(importer *in, memory_pool *pool, size_t size) {
    return memset(allocate(in, pool, size), 0, size);
}

/* Keeps the oldest chunk for further use. */
static void pool_empty(memory_pool *pool) {
    pool_chunk *chunk = pool->chunks;
    if (!chunk) {
        return;
    }
    while (chunk->next) {
        pool_chunk *next = chunk->next;
        free(chunk);
        chunk = next;
    }
    *pool = (memory_pool){chunk, (char *)chunk->words, chunk->size};
}

static void pool_free(memory_pool *pool) {
    pool_empty(pool);
    free(pool->chunks);
}

void finish_item(importer *in) {
    const cgen_error *error = cgen_context_error(in->context);
    if (error->code != CGEN_OK) {
        *in->error = *error;
        longjmp(in->on_failure, 1);
    }
    pool_empty(&in->scratch);
}

bool target_is(const importer *in, const char *prefix) {
    return strncmp(llvm_import_machine(in->context), prefix, strlen(prefix)) == 0;
}

static uint64_t alignment_bits(importer *in, cgen_type type) {
    return cgen_type_alignment(in->context, type) * 8;
}

/* A module without a data layout gets the target's, as it would from llc. */
static void choose_layout(importer *in) {
    char text[96];
    const char *layout = LLVMGetDataLayoutStr(in->source);
    if (!*layout) {
        snprintf(text, sizeof text, "e-p:%u:%u-i64:%" PRIu64 "-i128:%" PRIu64 "-f80:%" PRIu64,
                 in->pointer_bits, in->pointer_bits, alignment_bits(in, cgen_uint(in->context, 64)),
                 alignment_bits(in, cgen_uint(in->context, 128)),
                 alignment_bits(in, cgen_float(in->context, 80)));
        finish_item(in);
        layout = text;
    }
    in->layout = LLVMCreateTargetData(layout);
    if (LLVMByteOrder(in->layout) != LLVMLittleEndian) {
        refuse(in, "a big-endian data layout");
    }
    if (LLVMPointerSize(in->layout) * 8 != in->pointer_bits) {
        refuse(in, "a module with %u-bit pointers on %s", LLVMPointerSize(in->layout) * 8,
               cgen_context_target(in->context));
    }
}

static void start(importer *in) {
    in->context = cgen_module_context(in->module);
    in->pointer = cgen_ptr(in->context);
    in->usize = cgen_usize(in->context);
    in->byte = cgen_uint(in->context, 8);
    in->boolean = cgen_bool(in->context);
    in->pointer_bits = (uint32_t)cgen_type_bits(in->context, in->pointer);
    finish_item(in);
    choose_layout(in);
    check_target(in);

    LLVMContextRef context = LLVMGetModuleContext(in->source);
    in->folder = LLVMCreateBuilderInContext(context);
    in->source_pointer = LLVMPointerTypeInContext(context, 0);
    in->source_usize = LLVMIntTypeInContext(context, in->pointer_bits);
    for (size_t i = 0; i < COUNT_OF(in->alignment_flags); i++) {
        in->alignment_flags[i] = cgen_align(UINT64_C(1) << i);
    }
    if (!map_reset(&in->types, 256) || !map_reset(&in->globals, 256)) {
        out_of_memory(in);
    }
    pool_extend(in, &in->scratch, CHUNK_SIZE);
    learn_attributes(in);
    start_hints(in);
    if (in->hints.are_wanted && forbids_library_calls(in->source)) {
        cgen_pass_enable(in->context, "idioms", false);
    }
    start_debug_import(in);
}

static bool try_import(importer *in) {
    if (setjmp(in->on_failure)) {
        return false;
    }
    start(in);
    import_globals(in);
    return true;
}

bool llvm_import(LLVMModuleRef source, cgen_module *module, uint64_t level, cgen_error *error) {
    importer in = {
        .source = source, .module = module, .hints.are_wanted = level != 0, .error = error};
    *error = (cgen_error){CGEN_OK, ""};
    bool is_imported = try_import(&in);
    map_free(&in.values);
    map_free(&in.types);
    map_free(&in.globals);
    map_free(&in.blocks);
    map_free(&in.hints.tags);
    end_debug_import(&in);
    pool_free(&in.lasting);
    pool_free(&in.scratch);
    if (in.folder) {
        LLVMDisposeBuilder(in.folder);
    }
    if (in.layout) {
        LLVMDisposeTargetData(in.layout);
    }
    return is_imported;
}
