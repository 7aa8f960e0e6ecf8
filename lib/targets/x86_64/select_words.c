/* x86-64 selection of the steps of arithmetic on several words: carry chains, double products
 * and double shifts. */
#include "codegen/match.h"
#include "targets/x86_64/select.h"

enum {
    MAX_LOAD_DISTANCE = 64
};

/* The words of one side of a chain that it can read from memory: word i is `8 * i` bytes past
 * `base` and `offset`. */
typedef struct words_in_memory {
    uint32_t words; /* a set */
    ir_ref base;
    int32_t offset;
} words_in_memory;

/* The first instruction after which nothing has an effect, up to the current one. */
static ir_ref start_of_calm(const selector *select) {
    ir_ref first = select->current;
    while (first > select->block_first && select->current - first < MAX_LOAD_DISTANCE &&
           !ir_has_effect(select_at(select, first - 1)->opcode, IR_EFFECT)) {
        first--;
    }
    return first;
}

static words_in_memory word_at(const selector *select, ir_ref pointer, uint32_t index) {
    const ir_instruction *sum = select_at(select, pointer);
    bool has_offset = sum->opcode == IR_PTR_OFFSET && fits_signed((int32_t)sum->b, 24);
    return (words_in_memory){1U << index, has_offset ? sum->a : pointer,
                             (has_offset ? (int32_t)sum->b : 0) - 8 * (int32_t)index};
}

static words_in_memory find_loads(const selector *select, const ir_ref *words, uint32_t count) {
    words_in_memory found = {0};
    ir_ref calm = 0;
    for (uint32_t i = 0; i < count; i++) {
        const ir_instruction *load = match_operation(select, words[i], IR_LOAD);
        calm = load && !calm ? start_of_calm(select) : calm;
        if (!load || words[i] < calm || (load->c & IR_VOLATILE)) {
            continue;
        }
        words_in_memory word = word_at(select, load->a, i);
        if (!found.words || (word.base == found.base && word.offset == found.offset)) {
            word.words |= found.words;
            found = word;
        }
    }
    /* One load is as cheap by itself. */
    return found.words & (found.words - 1) ? found : (words_in_memory){0};
}

static bool is_number(const selector *select, ir_ref value, uint64_t number) {
    const ir_instruction *constant = select_at(select, value);
    return constant->opcode == IR_CONST && ir_constant_bits(constant) == number;
}

/* How a chain takes the right-hand word `value`. Its record has room for one other immediate. */
static uint32_t chain_source(const selector *select, ir_ref value, int32_t *immediate) {
    int32_t constant;
    if (!x86_immediate(select, value, &constant)) {
        return X86_CHAIN_OPERAND;
    }
    if (constant == 0 || constant == -1) {
        return constant == 0 ? X86_CHAIN_ZEROS : X86_CHAIN_ONES;
    }
    *immediate = *immediate == 0 ? constant : *immediate;
    return *immediate == constant ? X86_CHAIN_IMMEDIATE : X86_CHAIN_OPERAND;
}

/* The longest chain has no register left for the base of its memory, unless a word lends one. */
static uint32_t find_lender(const selector *select, const ir_ref *left, const ir_ref *right,
                            uint32_t count, uint32_t in_memory) {
    if (count < select->context->target.chain_words) {
        return X86_CHAIN_OWN_BASE;
    }
    if (is_number(select, left[count - 1], 0) && is_number(select, right[count - 1], 0)) {
        return X86_CHAIN_BASE_IN_LAST;
    }
    return (in_memory & 1) || select_many_result(select, 0) ? 0 : X86_CHAIN_BASE_IN_FIRST;
}

void x86_select_carry_chain(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    ir_span words = ir_list(select->function, instruction);
    uint32_t count = words.count / 2;
    bool adds = instruction->opcode == IR_ADD_WORDS;
    const ir_ref *left = words.items, *right = left + count;
    words_in_memory memory = find_loads(select, right, count);
    if (adds && !memory.words && (memory = find_loads(select, left, count)).words) {
        left = right;
        right = words.items;
    }
    uint32_t lender = memory.words ? find_lender(select, left, right, count, memory.words) : 0;
    vreg base = lender ? select_use(select, memory.base) : 0;
    uint32_t sources = 0;
    int32_t immediate = 0;
    for (uint32_t i = 0; i < count; i++) {
        bool is_loaded = lender && (memory.words >> i & 1);
        bool swaps = adds && !is_loaded && select_at(select, left[i])->opcode == IR_CONST;
        ir_ref other = swaps ? left[i] : right[i];
        uint32_t source = is_loaded ? X86_CHAIN_MEMORY : chain_source(select, other, &immediate);
        sources |= source << X86_CHAIN_SOURCE_BITS * i;
        select_operand(select, select_use(select, swaps ? right[i] : left[i]), OPERAND_USE,
                       PLACE_ANYWHERE);
        select_operand(select,
                       select_result_or_temporary(select, select_many_result(select, i), IR_U64),
                       OPERAND_TIED_RESULT, PLACE_REGISTER);
        if (source == X86_CHAIN_OPERAND) {
            select_operand(select, select_use(select, other), OPERAND_USE, PLACE_ANYWHERE);
        }
    }
    if (lender) {
        select_operand(select, base, OPERAND_USE,
                       lender == X86_CHAIN_OWN_BASE ? PLACE_REGISTER : PLACE_ANYWHERE);
    }
    record *item = select_listed(select, X86_CARRY_CHAIN, IR_U64, 0);
    item->variant = adds ? X86_ADD : X86_SUB;
    item->mode = (uint8_t)lender;
    item->detail = (uint16_t)sources;
    item->offset = memory.offset;
    item->immediate = immediate;
}

/* No difference is kept, so each word passes through the result, and none needs a register. */
void x86_select_compare_chain(selector *select, const ir_instruction *instruction, vreg result) {
    ir_span words = ir_list(select->function, instruction);
    uint32_t count = words.count / 2;
    words_in_memory memory[2];
    memory[0] = find_loads(select, words.items, count);
    memory[1] = find_loads(select, words.items + count, count);
    uint32_t kinds = 0;
    for (uint32_t next = 0; next < words.count; next++) {
        uint32_t side = next % 2;
        uint32_t i = next / 2;
        ir_ref word = words.items[side * count + i];
        uint32_t kind = memory[side].words >> i & 1          ? X86_COMPARED_MEMORY
                        : side && is_number(select, word, 0) ? X86_COMPARED_ZERO
                                                             : X86_COMPARED_OPERAND;
        kinds |= kind << 2 * next;
        if (kind == X86_COMPARED_OPERAND) {
            select_operand(select, select_use(select, word), OPERAND_USE, PLACE_ANYWHERE);
        } else if (kind == X86_COMPARED_MEMORY && i == lowest_bit(memory[side].words)) {
            select_operand(select, select_use(select, memory[side].base), OPERAND_USE,
                           PLACE_REGISTER);
        }
    }
    select_operand(select, result, OPERAND_EARLY_RESULT, PLACE_REGISTER);
    record *item = select_listed(select, X86_COMPARE_CHAIN, IR_U1, 0);
    item->variant = (uint8_t)((instruction->c >= CGEN_ULT ? X86_B : X86_L) ^ (instruction->c & 1));
    item->target = kinds;
    item->offset = memory[0].offset;
    item->immediate = memory[1].offset;
}

/* The low half comes with the high one, so a MUL just before gets it for nothing. */
void x86_select_high_multiply(selector *select, const ir_instruction *instruction, vreg result) {
    ir_ref previous = select->current - 1;
    const ir_instruction *product = select_at(select, previous);
    bool has_low = previous >= select->block_first && product->opcode == IR_MUL &&
                   product->a == instruction->a && product->b == instruction->b &&
                   select->output.traits.items[previous];
    select->output.traits.items[previous] |= has_low ? VREG_ALREADY_DEFINED : 0;
    const ir_instruction *load = select_at(select, instruction->b);
    bool reads_memory = load->opcode == IR_LOAD && !(load->c & IR_VOLATILE) &&
                        select->function->use_counts[instruction->b] == 1 + has_low &&
                        instruction->b >= start_of_calm(select);
    words_in_memory memory = reads_memory ? word_at(select, load->a, 0) : (words_in_memory){0};
    vreg left = select_use(select, instruction->a);
    vreg right = select_use(select, reads_memory ? memory.base : instruction->b);
    record *item = x86_on_accumulator(
        select, instruction->type, instruction->opcode == IR_SMULH ? X86_IMUL_WIDE : X86_MUL, left,
        right, has_low ? previous : 0, result, reads_memory ? X86_THROUGH_OPERAND : X86_AS_IS);
    item->offset = memory.offset;
}

/* The word that `brought` is made of, if it is what the shift `kept` would push out of that word:
 * see pass_shifted_out(). Else 0. */
static ir_ref match_shifted_out(const selector *select, const ir_instruction *kept,
                                ir_ref brought) {
    ir_opcode away = kept->opcode == IR_SHL ? IR_LSHR : IR_SHL;
    const ir_instruction *second = match_operation(select, brought, away);
    if (!second || select_at(select, second->b)->opcode != IR_NOT ||
        select_at(select, second->b)->a != kept->b) {
        return 0;
    }
    const ir_instruction *first = match_operation(select, second->a, away);
    return first && is_number(select, first->b, 1) ? first->a : 0;
}

static bool select_double_shift(selector *select, ir_ref shifted, ir_ref brought, vreg result) {
    const ir_instruction *kept = select_at(select, shifted);
    bool is_shift = (kept->opcode == IR_SHL || kept->opcode == IR_LSHR) && kept->type >= IR_U32;
    ir_ref neighbour =
        is_shift && select_can_fuse(select, shifted) ? match_shifted_out(select, kept, brought) : 0;
    if (!neighbour) {
        return false;
    }
    select_fixed(select, select_use(select, kept->b), OPERAND_USE, X86_RCX);
    select_operand(select, select_use(select, neighbour), OPERAND_USE, PLACE_REGISTER);
    select_operand(select, select_use(select, kept->a), OPERAND_USE, PLACE_ANYWHERE);
    select_operand(select, result, OPERAND_TIED_RESULT, PLACE_REGISTER);
    select_listed(select, X86_DOUBLE_SHIFT, kept->type, 0)->detail =
        (uint16_t)x86_whole(kept->opcode == IR_SHL ? X86_SHLD_CL : X86_SHRD_CL, kept->type);
    return true;
}

void x86_select_or(selector *select, const ir_instruction *instruction, vreg result) {
    if (!select_double_shift(select, instruction->a, instruction->b, result) &&
        !select_double_shift(select, instruction->b, instruction->a, result)) {
        x86_select_alu(select, instruction, result);
    }
}
