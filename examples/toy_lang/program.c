/* A whole program: its names, its globals, and as much of the prelude as they use. */
#include "generate.h"

static const char prelude_text[] = {
#include "prelude.inc"
    '\0'};

/* No name in a program has a dot, so the prelude's symbols cannot clash with any. */
static const char prelude_prefix[] = "toy.";

/* Names */

static Declaration **bucket_of(Source *source, const char *name) {
    size_t hash = 0;
    for (; *name; name++) {
        hash = hash * 31 + (unsigned char)*name;
    }
    return &source->scope[hash % COUNT_OF(source->scope)];
}

/* Checking one function can start the check of another, whose locals are then in the table too. */
Declaration *find_name(Source *source, const Declaration *function, const char *name) {
    Declaration *d = *bucket_of(source, name);
    while (d && !(equals(d->name, name) && (!d->function || d->function == function))) {
        d = d->next_in_scope;
    }
    return d;
}

Declaration *find_by_symbol_name(Compiler *compiler, const char *name) {
    return starts_with(name, prelude_prefix)
               ? find_name(&compiler->prelude, NULL, name + strlen(prelude_prefix))
               : find_name(&compiler->program, NULL, name);
}

void add_to_scope(Declaration *d) {
    const Declaration *earlier = find_name(d->position.source, d->function, d->name);
    REQUIRE(!earlier || earlier->function != d->function, d->position, "'%s' is already declared",
            d->name);
    REQUIRE(!find_primitive(d->name, d->position), d->position, "'%s' is a type", d->name);
    Declaration **bucket = bucket_of(d->position.source, d->name);
    d->next_in_scope = *bucket;
    *bucket = d;
}

void remove_from_scope(Declaration *d) {
    *bucket_of(d->position.source, d->name) = d->next_in_scope;
}

/* Symbols */

bool is_main(const Declaration *d) {
    return !d->function && equals(d->name, "main");
}

/* To C, `main` is `int main(void)`, even when it has no result in toy. */
static cgen_symbol declare_main(Compiler *compiler, const Declaration *d) {
    const Type *result = d->type->element;
    REQUIRE(d->body && d->type->count == 0 &&
                (result == compiler->i32 || result->kind == TYPE_VOID),
            d->position, "'main' must be 'fn main() void' or 'fn main() i32'");
    cgen_type signature = cgen_signature(compiler->context, ir_type(compiler->i32), NULL, 0, 0);
    return cgen_declare_function(compiler->module, "main", signature, CGEN_EXPORT);
}

/* A program may declare or define what the prelude imports. */
static cgen_symbol share_symbol(const Declaration *import, Declaration *own) {
    resolve_global(own);
    REQUIRE(own->kind == DECLARATION_FUNCTION && own->type == import->type, own->position,
            "@print needs '%s' to be a %s", own->name, import->type->name);
    return own->symbol;
}

static cgen_symbol declare_symbol(Compiler *compiler, const Declaration *d) {
    const char *name = d->name;
    if (d->position.source == &compiler->prelude) {
        Declaration *own = find_name(&compiler->program, NULL, name);
        if (d->is_extern && own) {
            return share_symbol(d, own);
        }
        name = format_text(compiler, "%s%s", d->is_extern ? "" : prelude_prefix, name);
    }
    if (is_main(d)) {
        return declare_main(compiler, d);
    }
    if (d->kind == DECLARATION_FUNCTION) {
        /* Inlined, it would run from its caller's section. */
        uint64_t hint = d->section ? CGEN_NEVER_INLINE : 0;
        return cgen_declare_function(compiler->module, name, ir_signature(d->type),
                                     d->symbol_flags | hint);
    }
    uint64_t flags = d->symbol_flags | (d->kind == DECLARATION_CONST ? CGEN_READ_ONLY : 0);
    flags |= cgen_align(cgen_type_alignment(compiler->context, ir_type(d->type)));
    return cgen_declare_data(compiler->module, name, flags);
}

static void apply_attributes(Compiler *compiler, const Declaration *d) {
    const Expression *section = d->section, *interrupt = d->interrupt;
    REQUIRE((!section && !interrupt) || (d->symbol.id && !d->is_extern), d->position,
            "'%s' must be a function or data that is defined here", d->name);
    if (section) {
        REQUIRE(section->kind == EXPRESSION_STRING, section->position, "expected a string literal");
        cgen_set_section(compiler->module, d->symbol, section->literal.bytes);
    }
    if (interrupt) {
        bool is_fault = interrupt->kind == EXPRESSION_TAG && equals(interrupt->name, "fault");
        cgen_set_interrupt_handler(compiler->module, d->symbol,
                                   is_fault ? CGEN_FAULT : small_literal(interrupt, ".fault"));
    }
}

/* The two steps */

/* Returns false if the step is done already. */
static bool begin_step(const Declaration *global, Progress *step) {
    if (*step == DONE) {
        return false;
    }
    REQUIRE(*step == NOT_BEGUN, global->position, "'%s' depends on itself", global->name);
    *step = UNDER_WAY;
    enter(global->position);
    return true;
}

void resolve_global(Declaration *global) {
    if (!begin_step(global, &global->resolving)) {
        return;
    }
    Checker checker = {.compiler = global->position.source->compiler};
    check_declared_type(&checker, global);
    if (global->kind != DECLARATION_TYPE && global->kind != DECLARATION_NUMBER) {
        global->symbol = declare_symbol(checker.compiler, global);
    }
    apply_attributes(checker.compiler, global);
    leave(global->position);
    global->resolving = DONE;
}

void define_global(Declaration *global) {
    resolve_global(global);
    if (global->is_extern || !begin_step(global, &global->defining)) {
        return;
    }
    Checker checker = {.compiler = global->position.source->compiler};
    if (global->kind == DECLARATION_FUNCTION) {
        check_function(&checker, global);
        generate_function(checker.compiler, global);
    } else if (global->kind == DECLARATION_TYPE) {
        ir_type(global->type); /* for the errors of a type that nothing uses */
    } else if (global->kind != DECLARATION_NUMBER) {
        check_initial_value(&checker, global);
        evaluate_data(global);
        if (checker.compiler->is_debugged) {
            describe_global(global);
        }
    }
    leave(global->position);
    global->defining = DONE;
}

/* The program */

static void read_source(Compiler *compiler, Source *source) {
    source->file = cgen_source_file(compiler->module, source->path);
    parse_source(source);
    for (Declaration *each = source->globals; each; each = each->next) {
        add_to_scope(each);
    }
}

/* Whatever has been resolved is in use, and defining it may bring more into use. */
static void define_used_prelude(Compiler *compiler) {
    for (Declaration *each = compiler->prelude.globals; each; each = each->next) {
        if (each->resolving == DONE && each->defining == NOT_BEGUN && !each->is_extern) {
            define_global(each);
            define_used_prelude(compiler);
        }
    }
}

static void compile_sources(Compiler *compiler, void *unused) {
    (void)unused;
    fail_if_refused((Position){.source = &compiler->program});
    start_types(compiler);
    read_source(compiler, &compiler->program);
    read_source(compiler, &compiler->prelude);
    if (compiler->is_debugged) {
        describe_program(compiler);
    }
    for (Declaration *each = compiler->program.globals; each; each = each->next) {
        define_global(each);
    }
    define_used_prelude(compiler);
    describe_structs(compiler);
}

bool compile_program(Compiler *compiler, cgen_context *context, const char *path, const char *text,
                     size_t size, bool is_debugged) {
    *compiler =
        (Compiler){.context = context,
                   .is_debugged = is_debugged,
                   .module = cgen_module_new(context, path),
                   .program = {compiler, path, text, .size = size},
                   .prelude = {compiler, "<prelude>", prelude_text, .size = strlen(prelude_text)}};
    return attempt(compiler, compile_sources, NULL);
}
