/* AAPCS32: where each parameter and result goes, and how a variadic function finds its arguments.
 *
 * A value is a run of words in r0 to r3 and then on the stack, from an even register if it is
 * aligned to 8. With a float unit, and unless the function is variadic, floats and homogeneous
 * aggregates take the first free run of s0 to s15 instead. In a CGEN_LOWERED signature each scalar
 * inside any other value is placed by itself, as LLVM does. */
#include "ir/assignment.h"
#include "ir/homogeneous.h"
#include "ir/variadic.h"
#include "targets/arm/arm.h"

enum {
    WORD = 4,
    DOUBLEWORD = 8,
    QUADWORD = 16,
    ARGUMENT_SINGLES = 16,
    MAX_HOMOGENEOUS_MEMBERS = 4
};

/* One direction of a call. */
typedef struct assignment {
    ir_assignment all;
    uint32_t words;   /* the core registers that are taken or passed over */
    uint32_t singles; /* a bit for each single register that is */
    bool uses_floats, has_doubles, is_result;
} assignment;

static bool is_composite(const ir_type *type) {
    return type->kind == CGEN_KIND_ARRAY || type->kind == CGEN_KIND_STRUCT ||
           type->kind == CGEN_KIND_UNION;
}

/* The members decide: an alignment that only the composite itself asks for does not count. */
static uint32_t argument_alignment(const cgen_context *context, const ir_type *type) {
    bool is_doubleword = type->alignment >= DOUBLEWORD;
    if (is_doubleword && type->has_explicit_layout) {
        is_doubleword = false;
        for (uint64_t i = 0; i < type->count; i++) {
            is_doubleword |= ir_type_of(context, type->members[i].type)->alignment >= DOUBLEWORD;
        }
    }
    return is_doubleword ? DOUBLEWORD : WORD;
}

/* What is left to place of a parameter, or of one of its members. */
typedef struct piece {
    const ir_type *type;
    uint64_t offset, size;
    uint32_t alignment;
    bool is_by_address;
} piece;

static ir_part take_word(piece *rest) {
    uint64_t size = rest->size < WORD ? rest->size : WORD;
    ir_part part = ir_integer_part(rest->type, rest->offset, size);
    rest->offset += size;
    rest->size -= size;
    return part;
}

static void put_on_stack(assignment *state, piece rest) {
    ir_part whole = {.offset = (uint32_t)rest.offset, .size = (uint32_t)rest.size};
    /* A copy would leave a narrow integer unextended. */
    if ((rest.is_by_address && rest.size >= WORD) || rest.size > QUADWORD) {
        whole.kind = IR_PART_COPY;
        whole.type = IR_POINTER;
    } else if (rest.type->kind == CGEN_KIND_FLOAT &&
               (state->all.context->target.register_classes >> rest.type->type_class & 1)) {
        whole.type = rest.type->type_class;
    }
    if (whole.type) {
        ir_assign_stack(&state->all, whole, rest.size, rest.alignment);
        return;
    }
    for (; rest.size; rest.alignment = WORD) {
        ir_assign_stack(&state->all, take_word(&rest), WORD, rest.alignment);
    }
}

static bool fits_core_registers(const assignment *state, uint64_t size) {
    return size <= (uint64_t)WORD * (ARM_ARGUMENT_REGISTERS - state->words);
}

/* False if it is a result that does not fit. */
static bool assign_words(assignment *state, piece rest, bool may_split) {
    state->words = (uint32_t)align_up(state->words, state->is_result ? 1 : rest.alignment / WORD);
    if (!fits_core_registers(state, rest.size)) {
        if (state->is_result) {
            return false;
        }
        state->words = may_split ? state->words : ARM_ARGUMENT_REGISTERS;
    }
    /* Even an empty composite aligns the stack, in GCC. */
    if (!rest.size && state->words == ARM_ARGUMENT_REGISTERS) {
        state->all.stack_size = align_up(state->all.stack_size, rest.alignment);
    }
    while (rest.size && state->words < ARM_ARGUMENT_REGISTERS) {
        ir_assign_register(&state->all, take_word(&rest), ARM_R0 + state->words++);
    }
    if (rest.size) {
        put_on_stack(state, rest);
    }
    return true;
}

/* The first free run goes to `whole`, so a single can fill the gap below an earlier double. */
static bool assign_floats(assignment *state, piece whole, uint32_t member_size) {
    uint32_t step = max_u32(member_size / WORD, 1);
    uint32_t count = (uint32_t)whole.size / member_size * step;
    uint32_t first = 0;
    while (first + count <= ARGUMENT_SINGLES && (state->singles >> first & low_mask(count))) {
        first += step;
    }
    if (first + count > ARGUMENT_SINGLES) {
        state->singles = UINT32_MAX;
        if (!state->is_result) {
            put_on_stack(state, whole);
        }
        return !state->is_result;
    }
    state->singles |= (uint32_t)low_mask(count) << first;
    bool is_double = state->has_doubles && step > 1;
    ir_part part = {.type = is_double ? IR_F64 : IR_F32,
                    .offset = (uint32_t)whole.offset,
                    .size = min_u32(member_size, is_double ? DOUBLEWORD : WORD)};
    for (uint32_t i = 0; i < count; i += is_double ? 2 : 1, part.offset += part.size) {
        ir_assign_register(&state->all, part, ARM_S0 + first + i);
    }
    return true;
}

/* The size of each member, if `type` travels in float registers; else 0. C has no f128 here. */
static uint32_t float_member_size(const assignment *state, const ir_type *type) {
    ir_homogeneous found = ir_homogeneous_of(type, MAX_HOMOGENEOUS_MEMBERS);
    return state->uses_floats && found.count && type->homogeneous != IR_F128 ? found.size : 0;
}

static piece piece_of(const assignment *state, ir_type_id id) {
    const ir_type *type = ir_type_of(state->all.context, id);
    return (piece){type, 0, type->size, argument_alignment(state->all.context, type), false};
}

static bool assign_c_value(assignment *state, ir_member param) {
    piece whole = piece_of(state, param.type);
    whole.is_by_address = (param.offset & CGEN_BY_ADDRESS) != 0;
    uint32_t member_size = float_member_size(state, whole.type);
    if (member_size) {
        return assign_floats(state, whole, member_size);
    }
    uint32_t largest_result = is_composite(whole.type)               ? WORD
                              : whole.type->kind == CGEN_KIND_VECTOR ? QUADWORD
                                                                     : DOUBLEWORD;
    return (!state->is_result || whole.size <= largest_result) &&
           assign_words(state, whole, state->all.stack_size == 0);
}

/* LLVM cuts a long vector into quadwords. */
static bool assign_lowered_leaf(void *convention, ir_member leaf, bool is_result) {
    (void)is_result;
    assignment *state = convention;
    piece part = piece_of(state, leaf.type);
    part.offset = leaf.offset;
    if (!state->uses_floats || part.type->kind != CGEN_KIND_VECTOR || part.size <= QUADWORD) {
        uint32_t member_size = float_member_size(state, part.type);
        return member_size ? assign_floats(state, part, member_size)
                           : assign_words(state, part, true);
    }
    bool fits = true;
    for (part.size = QUADWORD; fits && part.offset < leaf.offset + part.type->size;
         part.offset += QUADWORD) {
        fits = assign_floats(state, part, QUADWORD);
    }
    return fits;
}

/* What LLVM gives to an empty `byval`. */
static void skip_word(assignment *state) {
    if (state->words < ARM_ARGUMENT_REGISTERS) {
        state->words++;
    } else {
        state->all.stack_size += WORD;
    }
}

static bool assign_lowered_value(assignment *state, ir_member param) {
    cgen_context *context = state->all.context;
    piece whole = piece_of(state, param.type);
    uint32_t stated = ir_stated_alignment(param.offset);
    whole.alignment = !stated ? whole.alignment : stated >= DOUBLEWORD ? DOUBLEWORD : WORD;
    if (param.offset & CGEN_BY_ADDRESS) {
        whole.is_by_address = true;
        assign_words(state, whole, state->all.stack_size == 0);
        if (whole.size == 0) {
            skip_word(state);
        }
        return true;
    }
    uint32_t member_size = float_member_size(state, whole.type);
    if (member_size >= WORD) {
        return assign_floats(state, whole, member_size);
    }
    /* An array of integers stands for a C composite, which is split only onto an empty stack. */
    if (state->uses_floats && whole.type->kind == CGEN_KIND_ARRAY && state->all.stack_size) {
        const ir_type *element = ir_type_of(context, whole.type->element);
        if (ir_is_integer_kind(element) &&
            !fits_core_registers(state, whole.type->count * align_up(element->size, WORD))) {
            state->words = ARM_ARGUMENT_REGISTERS;
        }
    }
    return ir_assign_leaves(context, param.type, state->is_result, assign_lowered_leaf, state);
}

static bool is_single_register(const ir_part *part) {
    return part->location >= ARM_S0 && part->location <= ARM_S31;
}

/* A carried part keeps its real register in `stack_offset`. */
static void choose_carriers(assignment *state) {
    ir_part *parts = state->all.parts.items;
    uint32_t vacant = (uint32_t)low_mask(ARGUMENT_SINGLES / 2);
    for (uint32_t i = 0; i < state->all.parts.count; i++) {
        vacant &= is_single_register(&parts[i]) ? ~(1U << (parts[i].location - ARM_S0) / 2) : ~0U;
    }
    for (uint32_t i = 0; vacant && i < state->all.parts.count; i++) {
        if (is_single_register(&parts[i]) && parts[i].location % 2) {
            parts[i].stack_offset = parts[i].location;
            parts[i].location = (uint8_t)(ARM_S0 + 2 * lowest_bit(vacant));
            vacant &= vacant - 1;
        }
    }
}

uint32_t arm_carriers(const ir_part *parts, uint32_t count) {
    uint32_t carriers = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (is_single_register(&parts[i]) && parts[i].stack_offset) {
            carriers |= ((parts[i].location - ARM_S0) / 2U + 1)
                        << (parts[i].stack_offset - ARM_S0) / 2 * 4;
        }
    }
    return carriers;
}

static bool classify(cgen_context *context, const ir_type *signature, arena *storage, ir_abi *abi) {
    bool (*assign)(assignment *, ir_member) =
        signature->flags & CGEN_LOWERED ? assign_lowered_value : assign_c_value;
    assignment params = {.all = {.context = context},
                         .uses_floats = (context->features & ARM_SINGLES) &&
                                        !(signature->flags & CGEN_VARIADIC),
                         .has_doubles = (context->features & ARM_DOUBLES) != 0};
    assignment results = params;
    results.is_result = true;
    if (!assign(&results, (ir_member){.type = signature->element})) {
        ir_part address = {.kind = IR_PART_RESULT, .type = IR_POINTER, .size = WORD};
        results.all.parts.count = 0;
        ir_assign_register(&params.all, address, ARM_R0 + params.words++);
    }
    for (; params.all.param < signature->count && !ir_failed(context); params.all.param++) {
        assign(&params, signature->members[params.all.param]);
    }
    if (params.has_doubles) {
        choose_carriers(&params);
        choose_carriers(&results);
    }
    abi->integer_registers = (uint8_t)params.words;
    abi->float_registers = params.singles ? (uint8_t)(highest_bit(params.singles) + 1) : 0;
    return ir_assignment_finish(&params.all, &results.all, storage, abi);
}

static ir_type_id va_list_type(cgen_context *context) {
    return ir_struct_type(context, (const ir_type_id[]){IR_POINTER}, 1);
}

/* The prologue has pushed the argument registers just below the arguments on the stack. */
static ir_ref next_argument(ir_builder *builder, ir_type_id id, ir_ref list) {
    const ir_type *type = ir_type_of(builder->context, id);
    return ir_next_on_stack(builder, list, type->size, argument_alignment(builder->context, type));
}

const ir_convention arm_convention = {
    .classify = classify, .va_list_type = va_list_type, .next_argument = next_argument};
