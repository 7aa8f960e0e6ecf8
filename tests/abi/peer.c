/* Writes the other compiler's caller and callee of each case, in C or in LLVM IR. */
#include "abi.h"

void write_preamble(abi_world *world) {
    if (world->language == DIALECT_LLVM) {
        fputs("@given = external global i8\n@seen = external global i8\n", world->source);
        return;
    }
    /* KEEP_NARROW shows an argument that was not extended, to a compiler that trusts it to be. */
    fputs("#include <stdarg.h>\n"
          "extern char given[], seen[];\n"
          "#define LAYOUT(T, size, align) \\\n"
          "    _Static_assert(sizeof(T) == size && __alignof__(T) == align, #T)\n"
          "#define GIVEN(T, at) (*(T *)(given + at))\n"
          "#define KEEP(T, at, value) *(T *)(seen + at) = value\n"
          "#define KEEP_NARROW(T, at, value) { volatile int wide = value; \\\n"
          "    if (wide == GIVEN(T, at)) KEEP(T, at, value); }\n",
          world->source);
}

static void write_c_head(const abi_world *world, const abi_case *test, const char *side) {
    FILE *out = world->source;
    if (test->has_result) {
        fprintf(out, "T%u", test->result.type);
    } else {
        fputs("void", out);
    }
    fprintf(out, " %s_callee_%u(%s", side, test->number, test->count ? "" : "void");
    for (uint32_t i = 0; i < test->fixed_count; i++) {
        fprintf(out, "%sT%u a%u", i ? ", " : "", test->params[i].type, i);
    }
    fputs(test->fixed_count < test->count ? ", ...)" : ")", out);
}

static void write_c_callee(const abi_world *world, const abi_case *test) {
    FILE *out = world->source;
    write_c_head(world, test, "peer");
    fputs(" {", out);
    for (uint32_t i = 0; i < test->count; i++) {
        abi_value param = test->params[i];
        const abi_type *type = &world->types[param.type];
        cgen_kind kind = cgen_type_kind(world->rig.context, type->type);
        bool is_narrow = (kind == CGEN_KIND_INT || kind == CGEN_KIND_UINT) && type->size < 4;
        if (i == test->fixed_count) {
            fprintf(out, " va_list list; va_start(list, a%u);", i - 1);
        }
        if (i < test->fixed_count) {
            fprintf(out, " KEEP%s(T%u, %u, a%u);", is_narrow ? "_NARROW" : "", param.type,
                    param.offset, i);
        } else {
            fprintf(out, " KEEP(T%u, %u, va_arg(list, T%u));", param.type, param.offset,
                    param.type);
        }
    }
    if (test->has_result) {
        fprintf(out, " return GIVEN(T%u, %u);", test->result.type, test->result.offset);
    }
    fputs(" }\n", out);
}

static void write_c_caller(const abi_world *world, const abi_case *test) {
    FILE *out = world->source;
    write_c_head(world, test, "cgen");
    fprintf(out, "; void peer_caller_%u(void) { ", test->number);
    if (test->has_result) {
        fprintf(out, "KEEP(T%u, %u, ", test->result.type, test->result.offset);
    }
    fprintf(out, "cgen_callee_%u(", test->number);
    for (uint32_t i = 0; i < test->count; i++) {
        fprintf(out, "%sGIVEN(T%u, %u)", i ? ", " : "", test->params[i].type,
                test->params[i].offset);
    }
    fputs(test->has_result ? ")); }\n" : "); }\n", out);
}

/* Names the value `%NAMEi`. LLVM's name for an object passed by address is that address. */
static void write_llvm_read(FILE *out, abi_value value, char name, uint32_t i) {
    if (value.by_address) {
        fprintf(out, " %%%c%u = getelementptr i8, ptr @given, i32 %u", name, i, value.offset);
    } else {
        fprintf(out, " %%%c%u = load %%T%u, ptr getelementptr (i8, ptr @given, i32 %u)", name, i,
                value.type, value.offset);
    }
}

static void write_llvm_keep(FILE *out, abi_value value, char name, uint32_t i) {
    if (value.by_address) {
        fprintf(out, " %%v%u = load %%T%u, ptr %%%c%u, align 1", i, value.type, name, i);
        name = 'v';
    }
    fprintf(out, " store %%T%u %%%c%u, ptr getelementptr (i8, ptr @seen, i32 %u)", value.type, name,
            i, value.offset);
}

static void write_llvm_head(FILE *out, const abi_case *test, const char *start, const char *side) {
    fputs(start, out);
    if (test->has_result) {
        fprintf(out, "%%T%u", test->result.type);
    } else {
        fputs("void", out);
    }
    fprintf(out, " @%s_callee_%u(", side, test->number);
    for (uint32_t i = 0; i < test->count; i++) {
        bool by_address = test->params[i].by_address;
        fprintf(out, "%s%s%%T%u%s %%a%u", i ? ", " : "", by_address ? "ptr byval(" : "",
                test->params[i].type, by_address ? ")" : "", i);
    }
    fputc(')', out);
}

static void write_llvm_case(FILE *out, const abi_case *test) {
    write_llvm_head(out, test, "define ", "peer");
    fputs(" {", out);
    for (uint32_t i = 0; i < test->count; i++) {
        write_llvm_keep(out, test->params[i], 'a', i);
    }
    if (test->has_result) {
        write_llvm_read(out, test->result, 'r', 0);
        fprintf(out, " ret %%T%u %%r0 }\n", test->result.type);
    } else {
        fputs(" ret void }\n", out);
    }

    write_llvm_head(out, test, "declare ", "cgen");
    fprintf(out, " define void @peer_caller_%u() {", test->number);
    for (uint32_t i = 0; i < test->count; i++) {
        write_llvm_read(out, test->params[i], 'a', i);
    }
    write_llvm_head(out, test, test->has_result ? " %r0 = call " : " call ", "cgen");
    if (test->has_result) {
        write_llvm_keep(out, test->result, 'r', 0);
    }
    fputs(" ret void }\n", out);
}

void write_case(abi_world *world, const abi_case *test) {
    if (world->language == DIALECT_LLVM) {
        write_llvm_case(world->source, test);
    } else {
        write_c_callee(world, test);
        write_c_caller(world, test);
    }
}
