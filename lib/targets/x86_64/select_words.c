/* x86-64 selection of the steps of arithmetic on several words: carry chains, double products
 * and double shifts.
 *
 * Each link of a chain is a record of its own, so a chain needs no more registers than one sum.
 * That is safe here, since an allocator puts only moves between records, and those leave the flags
 * alone. Whatever makes a link's operands could change them, and so comes before the first link. */
#include "codegen/match.h"
#include "targets/x86_64/select.h"

enum {
    MAX_LOAD_DISTANCE = 128
};

/* A word that is ready for a link. */
typedef struct link_word {
    address rm;
    bool is_immediate; /* then its value is the offset */
} link_word;

/* What the words of one side of a chain can share. */
typedef struct chain_side {
    ir_ref calm;    /* loads from here on can be made by the links */
    ir_ref pointer; /* the latest base of such a load, which is at `place` */
    address place;
} chain_side;

/* The first instruction after which nothing has an effect, up to the current one. */
static ir_ref start_of_calm(const selector *select) {
    ir_ref first = select->current;
    while (first > select->block_first && select->current - first < MAX_LOAD_DISTANCE &&
           !ir_has_effect(select_at(select, first - 1)->opcode, IR_EFFECT)) {
        first--;
    }
    return first;
}

/* If `value` is a load from `calm` on with so many `uses`, the pointer that it is `*offset` past.
 * Else 0. */
static ir_ref match_load(const selector *select, ir_ref value, ir_ref calm, uint32_t uses,
                         int32_t *offset) {
    const ir_instruction *load = select_at(select, value);
    if (load->opcode != IR_LOAD || value < calm || (load->c & IR_VOLATILE) ||
        select->function->use_counts[value] != uses) {
        return 0;
    }
    const ir_instruction *sum = select_at(select, load->a);
    bool has_offset = sum->opcode == IR_PTR_OFFSET && fits_signed((int32_t)sum->b, 24);
    *offset = has_offset ? (int32_t)sum->b : 0;
    return has_offset ? sum->a : load->a;
}

static link_word prepare_word(selector *select, chain_side *side, ir_ref value, bool is_right) {
    link_word word = {0};
    word.is_immediate = is_right && x86_immediate(select, value, &word.rm.offset);
    if (word.is_immediate) {
        return word;
    }
    int32_t offset;
    ir_ref pointer = match_load(select, value, side->calm, 1, &offset);
    if (!pointer) {
        return (link_word){.rm = x86_direct(select_use(select, value))};
    }
    if (pointer != side->pointer) {
        side->pointer = pointer;
        select_address(select, pointer, &side->place);
    }
    word.rm = side->place;
    word.rm.offset += offset;
    return word;
}

static vreg word_in_register(selector *select, const address *word) {
    if (word->base_kind == X86_DIRECT) {
        return word->base;
    }
    vreg loaded = select_temporary(select, IR_U64);
    x86_load(select, IR_U64, loaded, word);
    return loaded;
}

/* `result` is 0 if only the flags are wanted. */
static void emit_link(selector *select, uint32_t operation, vreg result, const link_word *left,
                      const link_word *right) {
    vreg value = word_in_register(select, &left->rm);
    if (!result && operation == X86_SUB && !right->is_immediate) {
        /* A number's lowest word has often just been stored, and only a plain load gets it at once.
         */
        address other = x86_direct(word_in_register(select, &right->rm));
        x86_emit(select, X86_SET_FLAGS, IR_U64, 0,
                 (X86_ALU_FROM_RM + 8 * X86_CMP) | X86_WIDE_WITH_FLAGS, &other)
            ->uses[0] = value;
        return;
    }
    result = select_result_or_temporary(select, result, IR_U64);
    if (right->is_immediate) {
        x86_in_place(select, IR_U64, result,
                     x86_alu_immediate_opcode(IR_U64, right->rm.offset) | X86_WIDE_WITH_FLAGS,
                     operation, value, right->rm.offset);
        return;
    }
    bool commutes = operation <= X86_ADC && right->rm.base_kind == X86_DIRECT;
    x86_binary(select, IR_U64, result, (X86_ALU_FROM_RM + 8 * operation) | X86_WIDE_WITH_FLAGS,
               value, &right->rm)
        ->flags |= commutes ? RECORD_COMMUTES : 0;
}

static void emit_chain(selector *select, const ir_instruction *chain) {
    ir_span words = ir_list(select->function, chain);
    uint32_t count = words.count / 2;
    bool adds = chain->opcode == IR_ADD_WORDS;
    link_word ready[X86_CHAIN_WORDS][2];
    ir_ref calm = start_of_calm(select);
    chain_side sides[2] = {{.calm = calm}, {.calm = calm}};
    for (uint32_t i = 0; i < count; i++) {
        const ir_ref pair[] = {words.items[i], words.items[count + i]};
        int32_t unused;
        bool swaps = adds && select_at(select, pair[1])->opcode != IR_CONST &&
                     (select_at(select, pair[0])->opcode == IR_CONST ||
                      match_load(select, pair[0], calm, 1, &unused));
        /* A negation has the same zero on the left of each link. */
        bool repeats = !adds && i > 0 && pair[0] == words.items[i - 1];
        ready[i][0] =
            repeats ? ready[i - 1][0] : prepare_word(select, &sides[swaps], pair[swaps], false);
        ready[i][1] = prepare_word(select, &sides[!swaps], pair[!swaps], true);
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t operation = i == 0 ? (adds ? X86_ADD : X86_SUB) : adds ? X86_ADC : X86_SBB;
        emit_link(select, operation,
                  chain->opcode == IR_COMPARE_WORDS ? 0 : select_many_result(select, i),
                  &ready[i][0], &ready[i][1]);
    }
}

x86_condition x86_compare_words(selector *select, const ir_instruction *compare) {
    emit_chain(select, compare);
    return (compare->c >= CGEN_ULT ? X86_B : X86_L) ^ (compare->c & 1);
}

/* The product that `high` is the upper half of. `uses` counts the halves that this takes care of.
 */
static record *emit_product(selector *select, const ir_instruction *high, uint32_t uses,
                            vreg low_result, vreg high_result) {
    int32_t offset = 0;
    ir_ref pointer = select_at(select, high->b)->opcode == IR_LOAD
                         ? match_load(select, high->b, start_of_calm(select), uses, &offset)
                         : 0;
    vreg left = select_use(select, high->a);
    vreg right = select_use(select, pointer ? pointer : high->b);
    record *item = x86_on_accumulator(
        select, high->type, high->opcode == IR_SMULH ? X86_IMUL_WIDE : X86_MUL, left, right,
        low_result, high_result, pointer ? X86_THROUGH_OPERAND : X86_AS_IS);
    item->offset = offset;
    return item;
}

/* The low half comes with the high one, so a MUL just before gets it for nothing. */
void x86_select_high_multiply(selector *select, const ir_instruction *instruction, vreg result) {
    vreg low = match_low_product(select, instruction);
    emit_product(select, instruction, 1 + (low != 0), low, result);
}

/* As one record, the sum's words stay out of the two registers that each product destroys. */
static bool select_multiply_add(selector *select, const ir_ref *sum, const ir_ref *product,
                                uint32_t count) {
    const ir_instruction *low = match_operation(select, product[0], IR_MUL);
    const ir_instruction *high = match_operation(select, product[1], IR_UMULH);
    if (!low || !high || low->a != high->a || low->b != high->b ||
        (count == 3 && !match_constant(select, product[2], 0))) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        bool is_zero = match_constant(select, sum[i], 0);
        if (!is_zero) {
            select_operand(select, select_use(select, sum[i]), OPERAND_USE, PLACE_ANYWHERE);
        }
        select_operand(select,
                       select_result_or_temporary(select, select_many_result(select, i), IR_U64),
                       is_zero ? OPERAND_EARLY_RESULT : OPERAND_TIED_RESULT, PLACE_REGISTER);
    }
    emit_product(select, high, 2, 0, 0)->form = X86_MULTIPLY_ADD;
    return true;
}

void x86_select_carry_chain(selector *select, const ir_instruction *instruction, vreg result) {
    (void)result;
    ir_span words = ir_list(select->function, instruction);
    uint32_t count = words.count / 2;
    const ir_ref *left = words.items, *right = left + count;
    if (instruction->opcode != IR_ADD_WORDS || count < 2 || count > 3 ||
        !(select_multiply_add(select, left, right, count) ||
          select_multiply_add(select, right, left, count))) {
        emit_chain(select, instruction);
    }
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
    return first && match_constant(select, first->b, 1) ? first->a : 0;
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
