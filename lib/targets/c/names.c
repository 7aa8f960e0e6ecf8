/* What symbols are called. C gives a meaning to many names, such as `abs`, and cgen to none. So in
 * C symbol i is `cg_i_NAME`, and an assembler label gives the linker its name. For a compiler that
 * lacks labels, a macro does so if the name is a free identifier. */
#include "targets/c/c.h"

#define DIGITS "0123456789"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define NAME_CHARACTERS SMALL_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

/* Keywords, macros of compilers and of the included headers, and what the file declares itself. */
static bool is_taken(const char *name, size_t length) {
    static const char words[] =
        " alignas alignof asm auto bool break case char const constexpr continue default do double"
        " else enum extern false float for goto if inline int linux long main memcpy memmove memset"
        " mips nullptr offsetof powerpc register restrict return short signed sizeof sparc static"
        " static_assert struct sun switch thread_local true typedef typeof typeof_unqual union unix"
        " unreachable unsigned void volatile while ";
    for (const char *at = strstr(words, name); at; at = strstr(at + 1, name)) {
        if (at[-1] == ' ' && at[length] == ' ') {
            return true;
        }
    }
    return false;
}

size_t c_identifier_length(const char *name) {
    return strspn(name, NAME_CHARACTERS);
}

bool c_is_main(const c_writer *out, uint32_t symbol) {
    const ir_symbol *it = c_symbol_at(out, symbol);
    if (!it->name || strcmp(it->name, "main") != 0 || !it->function || ir_is_import(it) ||
        (it->flags & CODE_VISIBLE_FLAGS) != CGEN_EXPORT) {
        return false;
    }
    const ir_type *signature = ir_type_of(out->context, it->signature);
    bool fits = signature->count <= 3 && !(signature->flags & CGEN_VARIADIC) &&
                ir_type_of(out->context, signature->element)->value_type <= IR_U32;
    for (uint64_t i = 0; fits && i < signature->count; i++) {
        fits = ir_type_of(out->context, signature->members[i].type)->value_type ==
               (i ? IR_POINTER : IR_U32);
    }
    return fits;
}

bool c_is_static(const c_writer *out, uint32_t symbol) {
    return back_end_is_local(c_symbol_at(out, symbol)) || c_is_main(out, symbol);
}

static bool has_free_name(const ir_symbol *it) {
    const char *name = it->name;
    size_t length = it->name_length;
    return name && !back_end_is_local(it) && c_identifier_length(name) == length &&
           strpbrk(name, SMALL_LETTERS) && !strchr("_" DIGITS, name[0]) &&
           (length == 1 ||
            (strspn(name + 1, DIGITS) < length - 1 && strcmp(name + length - 2, "_t") != 0)) &&
           strncmp(name, "cg_", 3) != 0 && strncmp(name, "va_", 3) != 0 && !is_taken(name, length);
}

/* The file's static symbols, and the parts that a compiler splits from them. */
static bool is_like_a_static(const char *text) {
    size_t digits = strncmp(text, "cg_", 3) == 0 ? strspn(text + 3, DIGITS) : 0;
    return digits && strchr("_.", text[3 + digits]);
}

/* A compiler makes local symbols such as `f.cold` for a definition `f`. */
static bool is_like_a_part(const c_writer *out, const char *text) {
    static const char suffixes[][14] = {".cold",  ".constprop.", ".isra.",       ".localalias",
                                        "$local", ".part.",      ".specialized."};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *suffix = strstr(text, suffixes[i]);
        char *stem = suffix ? arena_copy_string(&out->job->storage, text) : NULL;
        if (stem) {
            stem[suffix - text] = '\0';
            uint32_t whole = ir_find_symbol(out->module, stem);
            if (whole && c_symbol_at(out, whole)->state == IR_DEFINED && !c_is_static(out, whole)) {
                return true;
            }
        }
    }
    return false;
}

/* GCC hands these to the assembler as they are, so they cannot be escaped. Symbols that start with
 * a dot are the assembler's sections and labels. */
const char *c_checked_text(const c_writer *out, uint32_t symbol, const char *text) {
    bool is_section = text == c_symbol_at(out, symbol)->section;
    if (text[strspn(text, NAME_CHARACTERS ".$")] || strchr(DIGITS "$", text[0])) {
        back_end_refuse(
            out->job, symbol,
            "has a name or section that C cannot spell: use letters, digits, _, . and $");
    } else if ((text[0] == '.' && (!is_section || !text[1] || text[1] == 'L')) ||
               is_like_a_static(text) || is_like_a_part(out, text)) {
        back_end_refuse(out->job, symbol,
                        "has a name or section that the C file or its compiler keeps for itself");
    }
    return ir_failed(out->context) ? "" : text;
}

/* Where GCC emulates thread-local data it garbles a label, so there it too gets the macro. */
void c_write_label(c_writer *out, uint32_t symbol) {
    const ir_symbol *it = c_symbol_at(out, symbol);
    const char *name = c_checked_text(out, symbol, it->name);
    if (!has_free_name(it)) {
        c_print(out, " __asm__(CG_PREFIX \"%s\")", name);
    } else if (it->flags & CGEN_THREAD_LOCAL) {
        out->oddities |= C_OWN_NAME;
        c_print(out, "\n#ifdef __clang__\n CG_NAME(\"%s\")\n#endif\n", name);
    } else {
        c_print(out, " CG_NAME(\"%s\")", name);
    }
}

static void write_macros(c_writer *out, const char *unless, uint32_t storage) {
    c_print(out, "#ifndef %s\n", unless);
    for (uint32_t i = 1; i < out->symbols.count; i++) {
        const ir_symbol *it = c_symbol_at(out, i);
        if (c_notes(out, i)->is_used && (it->flags & CGEN_THREAD_LOCAL) == storage &&
            has_free_name(it)) {
            c_print(out, "#define %n %s\n", i, it->name);
        }
    }
    c_print(out, "#endif\n");
}

void c_write_plain_names(c_writer *out) {
    write_macros(out, "__GNUC__", 0);
    if (out->oddities & C_OWN_NAME) {
        write_macros(out, "__clang__", CGEN_THREAD_LOCAL);
    }
}
