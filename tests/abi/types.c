/* The pool of random types, each made for cgen and declared for the other compiler. */
#include "abi.h"

#include "support/test.h"

static bool is_llvm(const abi_world *world) {
    return world->language == DIALECT_LLVM;
}

static abi_type *add_type(abi_world *world, cgen_type type) {
    cgen_context *context = world->rig.context;
    abi_type *added = &world->types[world->type_count];
    *added = (abi_type){
        .type = type, .size = (uint32_t)cgen_type_size(context, type), .is_argument = true};
    if (is_llvm(world)) {
        fprintf(world->source, "%%T%u = type ", world->type_count);
    } else {
        fputs("typedef ", world->source);
    }
    return added;
}

/* Ends the declaration that add_type() began. In C, `suffix` follows the name. */
static void end_type(abi_world *world, const char *suffix) {
    uint32_t index = world->type_count++;
    if (is_llvm(world)) {
        fputc('\n', world->source);
        return;
    }
    const abi_type *type = &world->types[index];
    fprintf(world->source, " T%u%s; LAYOUT(T%u, %u, %u);\n", index, suffix, index, type->size,
            (unsigned)cgen_type_alignment(world->rig.context, type->type));
}

/* Without a name in the world's language, it adds nothing. */
static void add_scalar(abi_world *world, cgen_type type, const char *c_name,
                       const char *llvm_name) {
    cgen_context *context = world->rig.context;
    const char *name = is_llvm(world) ? llvm_name : c_name;
    if (!name || !c_name) {
        return;
    }
    abi_type *added = add_type(world, type);
    uint64_t bits = cgen_type_bits(context, type);
    for (uint32_t bit = 0; bit < bits; bit++) {
        added->mask[bit / 8] |= 1U << bit % 8;
    }
    bool is_float = cgen_type_kind(context, type) == CGEN_KIND_FLOAT;
    added->is_promoted = is_float ? bits == 32 : bits < 32;
    fputs(name, world->source);
    end_type(world, "");
}

static void add_bit_ints(abi_world *world) {
    cgen_context *context = world->rig.context;
    static const uint32_t widths[] = {2,  7,  8,  9,   13,  16,  17,  24,  31,  32,  33, 40,
                                      63, 64, 65, 100, 127, 129, 192, 200, 256, 257, 700};
    for (size_t i = 0; i < 2 * sizeof widths / sizeof *widths; i++) {
        uint32_t bits = widths[i / 2];
        if (bits > world->peers->widest_bit_int) {
            break;
        }
        char name[32];
        snprintf(name, sizeof name, "%s _BitInt(%u)", i % 2 ? "signed" : "unsigned", bits);
        add_scalar(world, i % 2 ? cgen_int(context, bits) : cgen_uint(context, bits), name, NULL);
        world->types[world->type_count - 1].is_promoted = false;
    }
}

static void add_scalars(abi_world *world) {
    cgen_context *context = world->rig.context;
    const rig_peers *peers = world->peers;
    add_scalar(world, cgen_float(context, 32), "float", "float");
    add_scalar(world, cgen_float(context, 64), "double", "double");
    if (world->language == DIALECT_BIT_INT) {
        add_bit_ints(world);
        return;
    }
    add_scalar(world, cgen_int(context, 8), "signed char", "i8");
    add_scalar(world, cgen_uint(context, 16), "unsigned short", "i16");
    add_scalar(world, cgen_int(context, 32), "int", "i32");
    add_scalar(world, cgen_uint(context, 64), "unsigned long long", "i64");
    add_scalar(world, cgen_float(context, 16), peers->f16, "half");
    add_scalar(world, cgen_uint(context, 8), "unsigned char", NULL);
    add_scalar(world, cgen_int(context, 16), "short", NULL);
    add_scalar(world, cgen_uint(context, 32), "unsigned", NULL);
    add_scalar(world, cgen_int(context, 128), peers->int128, "i128");
    add_scalar(world, cgen_float(context, 80), peers->f80, "x86_fp80");
    add_scalar(world, cgen_float(context, 128), peers->f128, "fp128");
    add_scalar(world, cgen_bool(context), "_Bool", "i1");
    add_scalar(world, cgen_ptr(context), "void *", "ptr");
}

static void add_mask(abi_type *whole, const abi_type *member, uint64_t offset) {
    for (uint32_t i = 0; i < member->size; i++) {
        whole->mask[offset + i] |= member->mask[i];
    }
}

static abi_type *add_repeated(abi_world *world, cgen_type type, uint32_t element, uint32_t count) {
    abi_type *added = add_type(world, type);
    for (uint32_t i = 0; i < count; i++) {
        add_mask(added, &world->types[element], i * world->types[element].size);
    }
    return added;
}

static void add_vector(abi_world *world, uint32_t lane, uint32_t count) {
    cgen_type type = cgen_vector(world->rig.context, world->types[lane].type, count);
    uint32_t size = count * world->types[lane].size;
    /* LLVM aligns a wide vector to its size, even where C does not. */
    bool differs =
        is_llvm(world) && size > 16 && cgen_type_alignment(world->rig.context, type) < size;
    if (differs || size < world->peers->narrowest_vector) {
        return;
    }
    const abi_type *added = add_repeated(world, type, lane, count);
    char suffix[48];
    snprintf(suffix, sizeof suffix, " __attribute__((vector_size(%u)))", added->size);
    if (is_llvm(world)) {
        fprintf(world->source, "<%u x %%T%u>", count, lane);
    } else {
        fprintf(world->source, "T%u", lane);
    }
    end_type(world, suffix);
}

/* Of the first scalars, which every target has, and f16. */
static void add_vectors(abi_world *world) {
    bool has_none = world->language == DIALECT_BIT_INT ||
                    (is_llvm(world) && world->peers->widest_lowered_member);
    uint32_t lanes = has_none ? 0 : world->peers->f16 ? 7 : 6;
    for (uint32_t lane = 0; lane < lanes; lane++) {
        for (uint32_t count = 1; count * world->types[lane].size <= world->peers->widest_vector;
             count *= 2) {
            add_vector(world, lane, count);
        }
    }
}

/* Mostly a scalar, so that many aggregates are small enough for registers. */
static uint32_t pick_member(abi_world *world) {
    uint32_t member = pick(world, pick(world, 3) ? world->scalar_count : world->type_count);
    if (member < 2 && world->language == DIALECT_BIT_INT &&
        world->peers->misplaces_float_after_bit_int) {
        return member + 2; /* the floats come first */
    }
    uint32_t widest = is_llvm(world) ? world->peers->widest_lowered_member : 0;
    return widest && member < world->scalar_count && world->types[member].size > widest ? 0
                                                                                        : member;
}

static void try_array(abi_world *world) {
    uint32_t element = pick_member(world);
    uint32_t count = 1 + pick(world, pick(world, 8) ? 4 : 40);
    uint32_t size = count * world->types[element].size;
    uint32_t step = world->types[element].size;
    bool may_misalign = world->peers->classifies_by_first_element && count > 1 && size <= 16 &&
                        (step & (step - 1)) &&
                        cgen_type_alignment(world->rig.context, world->types[element].type) == 1;
    if (size > MAX_TYPE_SIZE || may_misalign || (size == 0 && world->peers->counts_empty_members)) {
        return;
    }
    cgen_type type = cgen_array(world->rig.context, world->types[element].type, count);
    add_repeated(world, type, element, count)->is_argument = is_llvm(world);
    char suffix[16];
    snprintf(suffix, sizeof suffix, "[%u]", count);
    if (is_llvm(world)) {
        fprintf(world->source, "[%u x %%T%u]", count, element);
    } else {
        fprintf(world->source, "T%u", element);
    }
    end_type(world, suffix);
}

typedef enum record_form {
    FORM_UNION,
    FORM_UNION_AGAIN,
    FORM_PACKED,
    FORM_ALIGNED,
    FORM_PLAIN,
    FORM_COUNT = 12
} record_form;

static cgen_type make_record(abi_world *world, record_form form, const uint32_t *members,
                             uint32_t count, uint32_t alignment) {
    cgen_context *context = world->rig.context;
    cgen_type fields[MAX_MEMBERS] = {{0}};
    uint64_t offsets[MAX_MEMBERS] = {0};
    uint64_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        fields[i] = world->types[members[i]].type;
        offsets[i] = size;
        size += world->types[members[i]].size;
    }
    if (form < FORM_PACKED) {
        return cgen_union(context, fields, count);
    }
    if (form == FORM_PACKED) {
        return cgen_struct_at(context, fields, offsets, count, size, 1);
    }
    cgen_type plain = cgen_struct(context, fields, count);
    if (form != FORM_ALIGNED || cgen_type_alignment(context, plain) >= alignment) {
        return plain;
    }
    for (uint32_t i = 0; i < count; i++) {
        offsets[i] = cgen_type_offset(context, plain, i);
    }
    size = (cgen_type_size(context, plain) + alignment - 1) / alignment * alignment;
    return cgen_struct_at(context, fields, offsets, count, size, alignment);
}

static void try_record(abi_world *world) {
    cgen_context *context = world->rig.context;
    record_form form = is_llvm(world) ? FORM_PLAIN : pick(world, FORM_COUNT);
    uint32_t alignment = 4U << pick(world, 4);
    uint32_t count = pick(world, 60) ? 1 + pick(world, 1 + pick(world, MAX_MEMBERS)) : 0;
    /* GCC aligns the arguments that follow an empty one, and clang does not. */
    form = count == 0 && world->language == DIALECT_BIT_INT ? FORM_PLAIN : form;
    uint32_t members[MAX_MEMBERS] = {0};
    for (uint32_t i = 0; i < count; i++) {
        members[i] = pick_member(world);
    }
    cgen_type type = make_record(world, form, members, count, alignment);
    uint64_t size = cgen_type_size(context, type);
    if (size > MAX_TYPE_SIZE ||
        (size == 0 && form < FORM_PACKED && world->peers->counts_empty_members)) {
        return;
    }
    abi_type *added = add_type(world, type);
    fputs(is_llvm(world) ? "{" : form < FORM_PACKED ? "union {" : "struct {", world->source);
    for (uint32_t i = 0; i < count; i++) {
        add_mask(added, &world->types[members[i]], cgen_type_offset(context, type, i));
        if (is_llvm(world)) {
            fprintf(world->source, "%s%%T%u", i ? ", " : "", members[i]);
        } else {
            fprintf(world->source, " T%u f%u;", members[i], i);
        }
    }
    fputs(form == FORM_PACKED ? " } __attribute__((packed))" : " }", world->source);
    if (form == FORM_ALIGNED) {
        fprintf(world->source, " __attribute__((aligned(%u)))", alignment);
    }
    end_type(world, "");
}

void make_types(abi_world *world) {
    add_scalars(world);
    world->scalar_count = world->type_count;
    add_vectors(world);
    while (world->type_count < MAX_TYPES) {
        if (pick(world, 5) == 0) {
            try_array(world);
        } else {
            try_record(world);
        }
    }
    assert_no_error(world->rig.context);
}
