/* What each old integer has become: constants, variables, phis, and the slots of stored numbers.
 *
 * A stored value has a slot that only its definition writes, so it keeps its meaning as an SSA
 * value. A variable copies into a slot of its own, and so does a phi unless it is done with before
 * any of its inputs is computed again. A slot is reused only when all uses of its value are in the
 * block that defines it. */
#include "passes/lower_int/values.h"

#include "support/wide.h"

/* The top word of a split number under one extension, made in the old `block`. */
typedef struct extended_word {
    ir_ref word;
    uint32_t block;
} extended_word;

typedef struct lowered_value {
    number value;
    uint32_t block; /* the old one that defines it */
    bool owns_slot;
    extended_word extensions[2]; /* zero, then sign */
} lowered_value;

static bool may_change_stored(const lowering *pass, const ir_instruction *instruction) {
    if (instruction->opcode == IR_SET) {
        return value_bits(pass, instruction->a) > MAX_SPLIT_WORDS * pass->word_bits;
    }
    return ir_has_effect(instruction->opcode, IR_WRITES) || instruction->opcode == IR_STACK_RESTORE;
}

/* The first instruction after `old` that may change a stored number; else the end of the function.
 * The sweep asks in its own order, so the search only ever goes on. */
static ir_ref next_write(lowering *pass, ir_ref old) {
    const ir_function *source = pass->sweep.source;
    ir_ref at = max_u32(pass->next_write, old + 1);
    while (at < source->instruction_count &&
           !(rewriter_is_live(&pass->sweep, at) &&
             may_change_stored(pass, &source->instructions[at]))) {
        at++;
    }
    return pass->next_write = at;
}

bool value_can_borrow(lowering *pass, ir_ref old) {
    return rewriter_find_lifetimes(&pass->sweep) &&
           pass->sweep.lifetimes[old].last_use < next_write(pass, old);
}

static void release_if_done(lowering *pass, ir_field kind, uint32_t field, ir_ref user) {
    lowered_value *entry = kind == IR_FIELD_VALUE ? pass->values[field] : NULL;
    if (entry && entry->owns_slot && pass->sweep.lifetimes[field].last_use == user) {
        entry->owns_slot = false;
        slot_release(pass, entry->value.address);
    }
}

/* A phi may read its input's slot when the code before that input runs again, so that code must
 * never have used the slot. */
void values_begin_instruction(lowering *pass, ir_ref old) {
    pass->takes_new_slots = pass->sweep.lifetimes && pass->sweep.lifetimes[old].feeds_phi;
}

void values_end_instruction(lowering *pass, ir_ref old) {
    if (pass->temporaries.count) {
        slots_end_instruction(pass);
    }
    /* A second return would find a reused slot changed. */
    if (pass->sweep.lifetimes && !(pass->sweep.source->flags & IR_HAS_RETURNS_TWICE)) {
        const ir_instruction *instruction = rewriter_old(&pass->sweep, old);
        const ir_operation *operation = &ir_operations[instruction->opcode];
        release_if_done(pass, operation->a, instruction->a, old);
        release_if_done(pass, operation->b, instruction->b, old);
        release_if_done(pass, operation->c, instruction->c, old);
    }
}

number value_get(lowering *pass, ir_ref old, extension how) {
    lowered_value *entry = pass->values[old];
    if (!entry) {
        return number_from_register(pass, rewriter_value(&pass->sweep, old), value_bits(pass, old),
                                    how);
    }
    number value = entry->value;
    if (!number_is_split(&value) || number_is_extended(pass, &value, how)) {
        return value;
    }
    /* The defining block dominates every use. */
    extended_word *known = &entry->extensions[how == EXTENDED_SIGN];
    if (!known->word || (known->block != entry->block && known->block != pass->sweep.block)) {
        known->word = number_extend(pass, value, how).words[value.count - 1];
        known->block = pass->sweep.block;
    }
    value.words[value.count - 1] = known->word;
    value.extended = how;
    return value;
}

void value_bind(lowering *pass, ir_ref old, number value) {
    lowered_value *entry = ARENA_ARRAY(&pass->sweep.context->scratch, lowered_value, 1);
    if (entry) {
        *entry = (lowered_value){.value = value, .block = pass->sweep.block};
        pass->values[old] = entry;
    }
}

static NEVER_INLINE void define_stored(lowering *pass, ir_ref old, number value) {
    if (number_is_unrolled(pass, &value)) {
        number_words(pass, &value);
    }
    if (!value.address || !rewriter_find_lifetimes(&pass->sweep)) {
        value_bind(pass, old, value);
        return;
    }
    ir_ref slot = value.address;
    bool may_be_reused = pass->sweep.lifetimes[old].feeds_phi && !pass->takes_new_slots;
    pass->takes_new_slots |= may_be_reused;
    if (may_be_reused || !slot_keep(pass, slot)) {
        slot = slot_temporary(pass, value.count);
        slot_keep(pass, slot);
        number_write(pass, &value, slot);
    }
    value_bind(pass, old, number_from_slot(pass, slot, value.bits));
    if (pass->values[old]) {
        pass->values[old]->owns_slot = true;
    }
}

void value_define(lowering *pass, ir_ref old, number value) {
    if (value_is_in_register(pass, old)) {
        ir_type_id type = rewriter_old(&pass->sweep, old)->type;
        rewriter_set(&pass->sweep, old, ir_resize(pass->builder, type, value.words[0], false));
    } else if (value.address) {
        define_stored(pass, old, value);
    } else {
        value_bind(pass, old, value);
    }
}

static uint64_t constant_word(const lowering *pass, const uint64_t *bits, uint32_t index) {
    uint32_t offset = index * pass->word_bits;
    return bits[offset / 64] >> offset % 64 & low_mask(pass->word_bits);
}

uint64_t value_constant_word(const lowering *pass, ir_ref old, uint32_t index) {
    const ir_instruction *constant = rewriter_old(&pass->sweep, old);
    uint64_t narrow = ir_constant_bits(constant);
    return constant_word(
        pass, constant->opcode == IR_CONST ? &narrow : &pass->sweep.source->words[constant->a],
        index);
}

/* Whether every bit of the constant beyond a split number's words is a copy of its sign. */
static bool is_short(const lowering *pass, const uint64_t *bits, const number *value) {
    bool is_negative = wide_is_negative(bits, value->bits);
    for (uint32_t i = MAX_SPLIT_WORDS; i < value->count; i++) {
        uint32_t width = i + 1 == value->count ? number_top_bits(pass, value) : pass->word_bits;
        if (constant_word(pass, bits, i) != (is_negative ? low_mask(width) : 0)) {
            return false;
        }
    }
    return true;
}

static ir_ref constant_in_memory(lowering *pass, const uint64_t *bits, uint32_t count) {
    uint8_t bytes[WIDE_MAX_WORDS * sizeof(uint64_t)];
    for (uint32_t i = 0; i < count; i++) {
        uint64_t word = constant_word(pass, bits, i);
        wide_to_bytes(&bytes[i * pass->word_size], pass->word_size,
                      pass->target->layout.is_big_endian, &word, pass->word_bits, false);
    }
    return pass_constant_data(pass->builder, bytes, count * pass->word_size, pass->word_size);
}

void value_lower_constant(lowering *pass, ir_ref old) {
    const ir_instruction *constant = rewriter_old(&pass->sweep, old);
    uint64_t narrow = ir_constant_bits(constant);
    const uint64_t *bits =
        constant->opcode == IR_CONST ? &narrow : &pass->sweep.source->words[constant->a];
    number value = number_blank(pass, value_bits(pass, old));
    bool is_negative = wide_is_negative(bits, value.bits);
    value.extended = is_negative ? EXTENDED_ZERO : EXTENDED_BOTH;
    if (!is_short(pass, bits, &value)) {
        value.address = constant_in_memory(pass, bits, value.count);
        value.is_borrowed = true;
        value_bind(pass, old, value);
        return;
    }
    for (uint32_t i = 0; i < min_u32(value.count, MAX_SPLIT_WORDS); i++) {
        value.words[i] =
            ir_const(pass->builder, number_word_type(pass, &value), constant_word(pass, bits, i));
    }
    if (!number_is_split(&value)) {
        value.words[MAX_SPLIT_WORDS] = pass_word(pass->builder, is_negative ? UINT64_MAX : 0);
        value.extended = is_negative ? EXTENDED_SIGN : EXTENDED_BOTH;
    }
    value_bind(pass, old, value);
}

/* Makes the PHI or VARIABLE `old` into one for each word of the unrolled `value`. */
static void split_into_words(lowering *pass, ir_ref old, number *value) {
    ir_type_id types[MAX_UNROLLED_WORDS];
    for (uint32_t i = 0; i < value->count; i++) {
        types[i] = number_word_type(pass, value);
    }
    rewriter_split(&pass->sweep, old, types, value->count);
    ir_span pieces = rewriter_pieces(&pass->sweep, old);
    ir_ref *words = number_room(pass, value);
    for (uint32_t i = 0; i < value->count; i++) {
        words[i] = i < pieces.count ? pieces.items[i] : 0;
    }
}

void value_lower_variable(lowering *pass, ir_ref old) {
    number variable = number_blank(pass, value_bits(pass, old));
    if (number_is_split(&variable)) {
        split_into_words(pass, old, &variable);
    } else {
        variable.address = slot_permanent(pass, variable.count);
        slot_fill(pass, variable.address, 0, variable.count, pass_word(pass->builder, 0));
    }
    value_bind(pass, old, variable);
}

void value_lower_get(lowering *pass, ir_ref old) {
    number value = pass->values[rewriter_old(&pass->sweep, old)->a]->value;
    if (value.address && value_can_borrow(pass, old)) {
        value.is_borrowed = true;
        value_bind(pass, old, value);
        return;
    }
    for (uint32_t i = 0; !value.address && i < value.count; i++) {
        value.words[i] = pass_get(pass->builder, value.words[i]);
    }
    value_define(pass, old, value);
}

void value_lower_set(lowering *pass, ir_ref old) {
    const ir_instruction *set = rewriter_old(&pass->sweep, old);
    const number *variable = &pass->values[set->a]->value;
    const number *value = &pass->values[set->b]->value;
    if (variable->address) {
        number_write(pass, value, variable->address);
        return;
    }
    for (uint32_t i = 0; i < value->count; i++) {
        pass_set(pass->builder, variable->words[i], value->words[i]);
    }
}

/* Whether the stored `phi` can stay in the slot of its input. */
static bool phi_can_borrow(lowering *pass, ir_ref phi) {
    const ir_function *source = pass->sweep.source;
    ir_ref last_use = rewriter_find_lifetimes(&pass->sweep) ? pass->sweep.lifetimes[phi].last_use
                                                            : REWRITER_OUTLIVES_BLOCK;
    if (last_use >= ir_terminator(source, pass->sweep.block) ||
        (source->flags & IR_HAS_RETURNS_TWICE)) {
        return false;
    }
    ir_opcode last = source->instructions[last_use].opcode;
    bool works_in_place =
        last == IR_ADD || last == IR_SUB || last == IR_AND || last == IR_OR || last == IR_XOR;
    ir_span inputs = ir_list(source, &source->instructions[phi]);
    for (uint32_t i = 0; i < inputs.count; i++) {
        if (inputs.items[i] >= source->blocks[pass->sweep.block].first &&
            inputs.items[i] + works_in_place <= last_use) {
            return false;
        }
    }
    return true;
}

void value_lower_phi(lowering *pass, ir_ref old) {
    number value = number_blank(pass, value_bits(pass, old));
    if (!number_is_unrolled(pass, &value)) {
        rewriter_split(&pass->sweep, old, (ir_type_id[]){IR_POINTER}, 1);
        value.is_borrowed = phi_can_borrow(pass, old);
        value.address = value.is_borrowed ? rewriter_value(&pass->sweep, old)
                                          : slot_permanent(pass, value.count);
        value_bind(pass, old, value);
        return;
    }
    split_into_words(pass, old, &value);
    value.extended = EXTENDED_BOTH;
    ir_span inputs = ir_list(pass->sweep.source, rewriter_old(&pass->sweep, old));
    for (uint32_t i = 0; i < inputs.count; i++) {
        const lowered_value *input = pass->values[inputs.items[i]];
        value.extended &= input ? input->value.extended : EXTENDED_NONE;
    }
    value_bind(pass, old, value);
}

/* A stored phi chooses an address, and then copies from it unless it borrows. */
void value_after_phi(rewriter *sweep, ir_ref phi) {
    lowering *pass = (lowering *)sweep;
    const lowered_value *entry = pass->values[phi];
    if (entry && entry->value.address && !entry->value.is_borrowed) {
        slot_copy(pass, entry->value.address, rewriter_value(sweep, phi), entry->value.count);
    }
}

ir_span value_phi_input(rewriter *sweep, ir_ref phi, ir_ref input) {
    lowering *pass = (lowering *)sweep;
    const lowered_value *entry = pass->values[input];
    if (!entry) {
        return rewriter_pieces(sweep, input);
    }
    if (number_is_split(&entry->value)) {
        return (ir_span){entry->value.words, entry->value.count};
    }
    if (number_is_unrolled(pass, &entry->value)) {
        number value = entry->value;
        return (ir_span){number_words(pass, &value), value.count};
    }
    /* The phis of a block copy one after another, so none may read another's slot. */
    bool is_sibling = input != phi && rewriter_old(sweep, input)->opcode == IR_PHI &&
                      pass->values[phi] && pass->values[phi]->block == entry->block;
    pass->edge_address = entry->value.address;
    if (!pass->edge_address || is_sibling) {
        pass->edge_address = slot_permanent(pass, entry->value.count);
        number_write(pass, &entry->value, pass->edge_address);
    }
    return (ir_span){&pass->edge_address, 1};
}
