/* What the target `c` takes, and the outline of its file. */
#include "targets/c/c.h"

enum feature {
    NARROW = 1 << 0,
    WIDE = 1 << 1,
    BIG = 1 << 2
};

static const char *const feature_names[] = {"32-bit", "64-bit", "big-endian", NULL};

/* A machine that cgen does not know: every scalar is aligned to its size, up to two words. */
static ir_target plain_machine(uint64_t features) {
    uint8_t word = features & NARROW ? 4 : features & WIDE ? 8 : sizeof(void *);
    return (ir_target){.layout = {.pointer_size = word,
                                  .is_big_endian = features
                                                       ? (features & BIG) != 0
                                                       : __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
                                  .u64_alignment = 8,
                                  .u128_alignment = 2 * word,
                                  .wide_integer_alignment = 8,
                                  .f80_alignment = 2 * word,
                                  .f128_alignment = 2 * word,
                                  .max_vector_alignment = 16},
                       .libm_floats = IR_CLASS_BIT(IR_F32) | IR_CLASS_BIT(IR_F64),
                       .max_atomic_size = word};
}

static void allow(ir_target *target, ir_opcode first, ir_opcode last, ir_class_set classes) {
    for (ir_opcode opcode = first; opcode <= last; opcode++) {
        target->native[opcode] = classes;
    }
}

/* Only what C has an operator for. The passes build the rest from that. */
static bool describe(target_choice choice, ir_target *target, cgen_error *error) {
    uint64_t features = choice.back_end_features;
    if ((features && choice.entry->describe) || (features & NARROW && features & WIDE)) {
        return error_set(error, CGEN_ERROR_TARGET, "the features of c name more than one layout");
    }
    const ir_target ground = choice.entry->describe ? *target : plain_machine(features);
    ir_class_set sized = IR_CLASS_BIT(IR_U8) | IR_CLASS_BIT(IR_U16) | IR_CLASS_BIT(IR_U32) |
                         (ground.layout.pointer_size == 8 ? IR_CLASS_BIT(IR_U64) : 0);
    ir_class_set integers = sized | IR_CLASS_BIT(IR_U1), atomics = sized | IR_CLASS_BIT(IR_POINTER);
    ir_class_set usual_floats = IR_CLASS_BIT(IR_F32) | IR_CLASS_BIT(IR_F64);
    ir_class_set floats = usual_floats | (ground.register_classes & IR_CLASS_BIT(IR_F80));
    *target = (ir_target){.layout = ground.layout,
                          .register_classes = integers | atomics | floats,
                          .libm_floats = ground.libm_floats & floats,
                          .max_atomic_size = ground.max_atomic_size,
                          .calls_atomics = ground.calls_atomics,
                          .has_unaligned_access = true,
                          .convention = &c_convention};
    allow(target, IR_SELECT, IR_SELECT, target->register_classes);
    allow(target, IR_ADD, IR_UMAX, sized);
    allow(target, IR_AND, IR_XOR, integers);
    allow(target, IR_NEG, IR_ABS, sized);
    allow(target, IR_NOT, IR_NOT, integers);
    allow(target, IR_FADD, IR_FDIV, floats);
    allow(target, IR_COMPARE, IR_COMPARE, integers | atomics);
    allow(target, IR_FCOMPARE, IR_FCOMPARE, floats);
    allow(target, IR_TRUNC, IR_SEXT, integers);
    allow(target, IR_FLOAT_CONVERT, IR_UINT_TO_FLOAT, floats);
    allow(target, IR_FLOAT_TO_INT_UNCHECKED, IR_FLOAT_TO_UINT_UNCHECKED, floats);
    allow(target, IR_PTR_TO_INT, IR_INT_TO_PTR, integers | atomics);
    allow(target, IR_BITCAST, IR_BITCAST, usual_floats);
    allow(target, IR_SWITCH, IR_SWITCH, integers);
    allow(target, IR_ATOMIC_LOAD, IR_CMPXCHG, atomics);
    for (cgen_rmw operation = CGEN_RMW_XCHG; operation <= CGEN_RMW_NAND; operation++) {
        target->native_rmw[operation] = atomics;
    }
    return true;
}

static void begin(back_end_job *job) {
    c_writer *out = job->state;
    *out = (c_writer){.job = job, .context = job->module->context, .module = job->module};
    out->text = &out->definitions;
    (void)VECTOR_PUSH(&out->context->memory, &out->symbols, (c_symbol){0});
    for (ir_opcode opcode = IR_MEMCPY; opcode <= IR_MEMSET; opcode++) {
        uint32_t helper = ir_find_symbol(out->module, ir_opcode_name(opcode));
        out->defines_block_helper |=
            helper && !ir_is_import(c_symbol_at(out, helper)) && !c_is_static(out, helper);
    }
}

static void add_function(back_end_job *job, const ir_function *function) {
    c_write_function(job->state, function);
}

/* The warnings that every file turns off are about faults of the module's own program. The first
 * two let an older compiler pass over the names that it lacks. */
static void write_pragmas(c_writer *out) {
    enum {
        GCC = 1 << 8,
        CLANG = 1 << 9
    };
    static const struct {
        char name[30];
        uint16_t needs;
    } warnings[] = {{"pragmas", GCC},
                    {"unknown-warning-option", CLANG | C_NO_PROTOTYPE},
                    {"aggressive-loop-optimizations", GCC},
                    {"array-bounds", GCC},
                    {"dangling-pointer", GCC},
                    {"infinite-recursion", GCC | CLANG},
                    {"nonnull", GCC | CLANG},
                    {"restrict", GCC},
                    {"return-local-addr", GCC},
                    {"stringop-overflow", GCC},
                    {"stringop-overread", GCC},
                    {"builtin-declaration-mismatch", GCC | C_OWN_NAME},
                    {"clobbered", GCC | C_RETURNS_TWICE},
                    {"deprecated-non-prototype", GCC | CLANG | C_NO_PROTOTYPE},
                    {"packed-not-aligned", GCC | C_AGGREGATES},
                    {"prio-ctor-dtor", GCC | C_EARLY_CONSTRUCTOR},
                    {"psabi", GCC | CLANG | C_AGGREGATES}};
    for (uint32_t compiler = CLANG; compiler >= GCC; compiler /= 2) {
        c_print(out, compiler == CLANG ? "#ifdef __clang__\n" : "#elif defined __GNUC__\n");
        for (size_t i = 0; i < COUNT_OF(warnings); i++) {
            if (warnings[i].needs & compiler && !(warnings[i].needs & (GCC - 1) & ~out->oddities)) {
                c_print(out, "#pragma GCC diagnostic ignored \"-W%s\"\n", warnings[i].name);
            }
        }
    }
    c_print(out, "#endif\n");
}

/* These keep a compiler from giving names a meaning, and from turning a loop into a call of the C
 * library. Clang sees through a label, and so reaches imports through a volatile pointer; their
 * types need only agree with the definitions in the ABI. GCC 12's predictive commoning loses stores
 * that overlap in part. */
static const char dialects[] =
    "#ifdef __clang__\n"
    "#define CG_FUNCTION __attribute__((no_builtin, no_sanitize(\"function\")))\n"
    "#define CG_IMPORT(f) ((__typeof__(&f) volatile){f})\n"
    "#else\n"
    "#ifdef __GNUC__\n"
    "#pragma GCC optimize(\"no-tree-loop-distribute-patterns\", \"no-predictive-commoning\")\n"
    "#endif\n"
    "#define CG_FUNCTION\n"
    "#define CG_IMPORT(f) f\n"
    "#endif\n"
    "#ifdef __GNUC__\n"
    "#define CG_QUOTE(text) #text\n"
    "#define CG_TEXT(macro) CG_QUOTE(macro)\n"
    "#define CG_PREFIX CG_TEXT(__USER_LABEL_PREFIX__)\n"
    "#define CG_NAME(name) __asm__(CG_PREFIX name)\n"
    "#define CG_LIBC(name) __builtin_##name\n"
    "#define CG_UNUSED __attribute__((unused))\n"
    "#define CG_SETTLE(object) __asm__(\"\" : \"=m\"(object))\n"
    "#define CG_TRAP() __builtin_trap()\n"
    "#define CG_UNREACHABLE() __builtin_unreachable()\n"
    "#else\n"
    "_Noreturn void abort(void);\n"
    "#define CG_PREFIX\n"
    "#define CG_NAME(name)\n"
    "#define CG_LIBC(name) name\n"
    "#define CG_UNUSED\n"
    "#define CG_SETTLE(object)\n"
    "#define CG_TRAP() abort()\n"
    "#define CG_UNREACHABLE() abort()\n"
    "#endif\n"
    "#if __GNUC__ >= 15 || __clang_major__ >= 21\n"
    "#define CG_UNTERMINATED __attribute__((nonstring))\n"
    "#else\n"
    "#define CG_UNTERMINATED\n"
    "#endif\n";

/* Before C23, empty parentheses stand for any arguments. */
static const char any_arguments[] =
    "#if __STDC_VERSION__ > 201710L && (__GNUC__ >= 13 || __STDC_VERSION__ >= 202311L)\n"
    "#define CG_ANY ...\n"
    "#else\n"
    "#define CG_ANY\n"
    "#endif\n";

static const char prelude[] =
    "#if defined __FP_FAST_FMAF && !defined __clang__ && !defined __STRICT_ANSI__\n"
    "#pragma GCC optimize(\"fp-contract=off\")\n"
    "#endif\n"
    "#if defined __FAST_MATH__ || __FLT_EVAL_METHOD__ == 1 || __FLT_EVAL_METHOD__ == 2\n"
    "#error \"each float operation must round once, to its own type\"\n"
    "#endif\n"
    "#include <stdarg.h>\n"
    "#include <stddef.h>\n"
    "void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t);\n"
    "void *memset(void *, int, size_t);\n"
    "typedef unsigned char u8; typedef unsigned short u16;\n"
    "typedef unsigned u32; typedef unsigned long long u64;\n"
    "typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;\n"
    "typedef float f32; typedef double f64; typedef long double f80; typedef void *cg_pointer;\n"
    "typedef union { u32 i; f32 f; } cg_f32;\n"
    "typedef union { u64 i; f64 f; } cg_f64;\n"
    "typedef union { u64 i[2]; f80 f; } cg_f80;\n"
    "_Static_assert((u8)-1 == 255 && sizeof(u16) == 2 && sizeof(u32) == 4 && sizeof(u64) == 8 &&\n"
    "    sizeof(f32) == 4 && sizeof(f64) == 8 && (i8)(u8)254 >> 1 == -1, \"unusual scalars\");\n";

static void write_layout(c_writer *out) {
    const ir_target *target = &out->context->target;
    const ir_type *list = ir_type_of(out->context, c_convention.va_list_type(out->context));
    c_print(out,
            "_Static_assert(sizeof(void *) == %u && _Alignof(u64) == %u && sizeof(va_list) <= %U,\n"
            "    \"generated for another layout\");\n"
            "#ifdef __BYTE_ORDER__\n"
            "_Static_assert(__BYTE_ORDER__ == __ORDER_%s_ENDIAN__, \"generated for another byte "
            "order\");\n#endif\n",
            target->layout.pointer_size, target->layout.u64_alignment, list->size,
            target->layout.is_big_endian ? "BIG" : "LITTLE");
    if (ir_type_is_in(IR_F80, target->register_classes)) {
        c_print(out, "#ifdef __LDBL_MANT_DIG__\n_Static_assert(__LDBL_MANT_DIG__ == 64, "
                     "\"generated for another long double\");\n#endif\n");
    }
}

static void append(c_writer *out, const c_text *part) {
    if (part->count && VECTOR_RESERVE(&out->context->memory, out->text, part->count)) {
        memcpy(&out->text->items[out->text->count], part->items, part->count);
        out->text->count += part->count;
    }
}

static void write_odd_definitions(c_writer *out) {
    if (out->oddities & C_EMPTY_PARAMETER) {
        c_print(out, "__extension__ typedef struct {} cg_empty;\n");
    }
    /* Clang aligns the stack for a call's arguments only in the prologue. */
    if (out->oddities & C_ALLOCA) {
        c_print(out,
                "#ifdef __clang__\n#define CG_ALLOCA(size) __builtin_alloca_with_align(size, %U)\n"
                "#else\n#define CG_ALLOCA(size) __builtin_alloca(size)\n#endif\n",
                UINT64_C(8) * max_u32(out->argument_alignment, 1));
    }
}

/* What comes first is known last: which symbols and types the functions use. */
static void finish(back_end_job *job) {
    c_writer *out = job->state;
    c_write_symbols(out);
    c_text file = {0};
    out->text = &file;
    c_print(out, "/* Generated by cgen for the target %s. */\n", out->context->target_name);
    write_pragmas(out);
    c_print(out, "%s%s%s", dialects, out->oddities & C_NO_PROTOTYPE ? any_arguments : "", prelude);
    write_odd_definitions(out);
    write_layout(out);
    c_write_plain_names(out);
    c_write_types(out);
    append(out, &out->declarations);
    append(out, &out->definitions);
    out->text = NULL;
    job->code.result.file.items = file.items;
    job->code.result.file.count = file.count;
}

static void end(back_end_job *job) {
    const c_writer *out = job->state;
    const heap *memory = &out->context->memory;
    heap_free(memory, out->declarations.items);
    heap_free(memory, out->definitions.items);
    heap_free(memory, out->patches.items);
    heap_free(memory, out->symbols.items);
    heap_free(memory, out->used_types.items);
}

const cgen_back_end c_back_end = {.stamp = BACK_END_STAMP,
                                  .name = "c",
                                  .feature_names = feature_names,
                                  .layout_features = NARROW | WIDE | BIG,
                                  .state_size = sizeof(c_writer),
                                  .describe = describe,
                                  .begin = begin,
                                  .add_function = add_function,
                                  .finish = finish,
                                  .end = end};
