/* Compiling a whole program: its globals, and as much of the prelude as they use. */
#include "program.h"

#include "check.h"
#include "evaluate.h"
#include "generate.h"

#include <stdlib.h>
#include <string.h>

static const char prelude_text[] = {
#include "prelude.inc"
    '\0'};

/* No name in a program has a dot, so the prelude's symbols cannot clash with any. */
static const char prelude_prefix[] = "toy.";

static int compare_names(const void *a, const void *b) {
    return strcmp((*(Declaration *const *)a)->name, (*(Declaration *const *)b)->name);
}

Declaration *find_global(const Source *source, const char *name) {
    const Declaration *key = &(Declaration){.name = name};
    Declaration **found =
        bsearch(&key, source->by_name, source->declaration_count, sizeof key, compare_names);
    return found ? *found : NULL;
}

Declaration *find_global_by_symbol(Compiler *compiler, const char *name) {
    size_t length = strlen(prelude_prefix);
    return strncmp(name, prelude_prefix, length) == 0
               ? find_global(&compiler->prelude, name + length)
               : find_global(&compiler->program, name);
}

bool is_main(const Compiler *compiler, const Declaration *function) {
    return function->position.source == &compiler->program && strcmp(function->name, "main") == 0;
}

/* To C, `main` is `int main(void)`, even when it has no result in toy. */
static cgen_symbol declare_main(Compiler *compiler, const Declaration *d) {
    const Type *type = d->type;
    Type *status = integer_type(compiler, true, 32);
    if (d->kind != DECLARATION_FUNCTION || d->is_extern || type->count > 0 ||
        (type->element != status && type->element->kind != TYPE_VOID)) {
        fail(compiler, d->position, "'main' must be 'fn main() void' or 'fn main() i32'");
    }
    cgen_type signature = cgen_signature(compiler->context, ir_type(compiler, status), NULL, 0, 0);
    return cgen_declare_function(compiler->module, "main", signature, CGEN_EXPORT);
}

/* A program may declare or define what the prelude imports. */
static cgen_symbol share_symbol(Compiler *compiler, const Declaration *import, Declaration *own) {
    resolve_global(compiler, own);
    if (own->kind != DECLARATION_FUNCTION || own->type != import->type) {
        fail(compiler, own->position, "@print needs '%s' to be a %s", own->name,
             import->type->name);
    }
    return own->symbol;
}

static cgen_symbol declare_symbol(Compiler *compiler, const Declaration *d) {
    const char *name = d->name;
    if (d->position.source == &compiler->prelude) {
        Declaration *own = find_global(&compiler->program, name);
        if (!d->is_extern) {
            name = format_text(compiler, "%s%s", prelude_prefix, name);
        } else if (own) {
            return share_symbol(compiler, d, own);
        }
    }
    if (is_main(compiler, d)) {
        return declare_main(compiler, d);
    }
    if (d->kind == DECLARATION_FUNCTION) {
        cgen_type signature = ir_signature(compiler, d->type);
        return cgen_declare_function(compiler->module, name, signature, d->symbol_flags);
    }
    uint64_t alignment = cgen_type_alignment(compiler->context, ir_type(compiler, d->type));
    uint64_t flags = d->symbol_flags | cgen_align(alignment);
    flags |= d->kind == DECLARATION_CONST ? CGEN_READ_ONLY : 0;
    return cgen_declare_data(compiler->module, name, flags);
}

/* Returns false if the step is done already. */
static bool begin_step(Compiler *compiler, const Declaration *global, Progress *step) {
    if (*step == UNDER_WAY) {
        fail(compiler, global->position, "'%s' depends on itself", global->name);
    }
    if (*step == DONE) {
        return false;
    }
    *step = UNDER_WAY;
    enter(compiler, global->position);
    return true;
}

static void end_step(Compiler *compiler, const Declaration *global, Progress *step) {
    fail_if_refused(compiler, global->position);
    leave(compiler);
    *step = DONE;
}

void resolve_global(Compiler *compiler, Declaration *global) {
    if (!begin_step(compiler, global, &global->resolving)) {
        return;
    }
    Checker checker = {.compiler = compiler};
    check_declared_type(&checker, global);
    if (global->kind != DECLARATION_TYPE && global->kind != DECLARATION_NUMBER) {
        global->symbol = declare_symbol(compiler, global);
    }
    end_step(compiler, global, &global->resolving);
}

void define_global(Compiler *compiler, Declaration *global) {
    resolve_global(compiler, global);
    if (global->is_extern || !begin_step(compiler, global, &global->defining)) {
        return;
    }
    Checker checker = {.compiler = compiler};
    if (global->kind == DECLARATION_FUNCTION) {
        check_function(&checker, global);
        generate_function(compiler, global);
    } else if (global->kind == DECLARATION_TYPE) {
        ir_type(compiler, global->type); /* for the errors of a type that nothing uses */
    } else if (global->kind != DECLARATION_NUMBER) {
        check_initial_value(&checker, global);
        evaluate_data(compiler, global);
    }
    end_step(compiler, global, &global->defining);
}

static void read_source(Compiler *compiler, Source *source) {
    source->file = cgen_source_file(compiler->module, source->path);
    parse_source(compiler, source);
    size_t count = 0;
    source->by_name = allocate(compiler, source->declaration_count, sizeof(Declaration *));
    for (Declaration *each = source->declarations; each; each = each->next) {
        source->by_name[count++] = each;
    }
    qsort(source->by_name, count, sizeof(Declaration *), compare_names);
    for (size_t i = 1; i < count; i++) {
        const Declaration *a = source->by_name[i - 1], *b = source->by_name[i];
        if (strcmp(a->name, b->name) == 0) {
            fail_redeclared(compiler, a->position.line > b->position.line ? a : b);
        }
    }
}

/* Whatever has been resolved is in use, and defining it may bring more into use. */
static void define_used_prelude(Compiler *compiler) {
    Declaration *each = compiler->prelude.declarations;
    while (each) {
        if (each->resolving == DONE && each->defining == NOT_BEGUN && !each->is_extern) {
            define_global(compiler, each);
            each = compiler->prelude.declarations;
        } else {
            each = each->next;
        }
    }
}

static void compile_sources(Compiler *compiler, void *unused) {
    (void)unused;
    read_source(compiler, &compiler->program);
    read_source(compiler, &compiler->prelude);
    for (Declaration *each = compiler->program.declarations; each; each = each->next) {
        define_global(compiler, each);
    }
    define_used_prelude(compiler);
}

bool compile_program(Compiler *compiler, const char *path, const char *text, size_t size) {
    compiler->module = cgen_module_new(compiler->context, path);
    compiler->program = (Source){.path = path, .text = text, .size = size};
    compiler->prelude =
        (Source){.path = "<prelude>", .text = prelude_text, .size = sizeof prelude_text - 1};
    return attempt(compiler, compile_sources, NULL);
}
