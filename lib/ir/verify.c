/* Verifies a function's instructions. Nothing is followed before it is known to be in range, and
 * the rules for types are those of ir/typing.h. */
#include "ir/verify.h"
#include "ir/legality.h"
#include "ir/tail_call.h"
#include "ir/typing.h"
#include "ir/verifier.h"

#include <inttypes.h>

/* What the sweep over the instructions gathers. */
typedef struct census {
    uint32_t *block_of; /* for each instruction; 0 for a leaf, as the entry dominates all */
    uint32_t *uses;
    uint16_t *block_flags; /* those that each block must have */
} census;

static const ir_instruction *current(const verifier *self) {
    return &self->function->instructions[self->ref];
}

void verifier_report(const verifier *self, const char *fault) {
    cgen_error *error = &self->context->error;
    ir_symbol_text name = ir_symbol_describe(self->module, self->function->symbol);
    if (self->ref == 0) {
        error_set(error, CGEN_ERROR_INTERNAL, "invalid IR in \"%s\", block%" PRIu32 ": %s",
                  name.text, self->block, fault);
        return;
    }
    error_set(error, CGEN_ERROR_INTERNAL,
              "invalid IR in \"%s\", block%" PRIu32 ", %%%" PRIu32 ": %s = %s: %s", name.text,
              self->block, self->ref, ir_type_describe(self->context, current(self)->type).text,
              ir_opcode_name(current(self)->opcode), fault);
}

/* Whether `value` can be read in `block`: before the current instruction, or at the very end. */
static bool check_use(const verifier *self, const census *seen, ir_ref value, uint32_t block,
                      bool is_variable) {
    const ir_function *function = self->function;
    bool is_phi = current(self)->opcode == IR_PHI;
    if (!verifier_require(self, value < (is_phi ? function->instruction_count : self->ref),
                          "an operand is not defined before it")) {
        return false;
    }
    seen->uses[value]++;
    return verifier_require(self, verifier_dominates(self, seen->block_of[value], block),
                            "an operand's definition does not dominate it") &&
           verifier_require(self,
                            (function->instructions[value].opcode == IR_VARIABLE) == is_variable,
                            "get and set take a variable, and nothing else does");
}

static bool check_list(const verifier *self, const census *seen) {
    const ir_function *function = self->function;
    uint32_t start = current(self)->b;
    if (!verifier_require(self,
                          start < function->list_count &&
                              function->lists[start] < function->list_count - start,
                          "its list is out of bounds")) {
        return false;
    }
    ir_span values = ir_list(function, current(self));
    ir_span predecessors = ir_predecessors(function, self->block);
    bool is_phi = current(self)->opcode == IR_PHI;
    if (!verifier_require(self, !is_phi || values.count == predecessors.count,
                          "a phi needs one input for each predecessor")) {
        return false;
    }
    for (uint32_t i = 0; i < values.count; i++) {
        uint32_t block = is_phi ? predecessors.items[i] : self->block;
        if (!check_use(self, seen, values.items[i], block, false)) {
            return false;
        }
    }
    return true;
}

/* The bits that the FLAGS field of `opcode` may hold. */
static uint32_t allowed_flags(ir_opcode opcode) {
    const uint32_t access = IR_VOLATILE | 31U << IR_ALIGNMENT_SHIFT;
    const uint32_t ordered = IR_SINGLE_THREAD | 7U << IR_ORDERING_SHIFT;
    switch (opcode) {
    case IR_ADD:
    case IR_SUB:
    case IR_MUL:
        return IR_NO_SIGNED_OVERFLOW | IR_NO_UNSIGNED_OVERFLOW;
    case IR_SDIV:
    case IR_UDIV:
        return IR_NO_REMAINDER;
    case IR_BRANCH:
        return IR_ODDS_OFTEN | IR_ODDS_USUALLY;
    case IR_SHL:
        return IR_UNCHECKED | IR_NO_SIGNED_OVERFLOW | IR_NO_UNSIGNED_OVERFLOW;
    case IR_LSHR:
    case IR_ASHR:
        return IR_UNCHECKED;
    case IR_LOAD:
    case IR_STORE:
        return access | IR_SIGNED | IR_EXACT_BYTES | IR_ALIAS_TAGS;
    case IR_MEMCPY:
    case IR_MEMMOVE:
    case IR_MEMSET:
        return access;
    case IR_ATOMIC_LOAD:
    case IR_ATOMIC_STORE:
        return access | IR_SIGNED | ordered;
    case IR_CMPXCHG:
    case IR_CMPXCHG_WORDS:
        return access | IR_SIGNED | ordered | IR_ONLY_READS;
    case IR_ATOMIC_RMW:
        return access | IR_SIGNED | ordered | 31U << IR_RMW_SHIFT;
    case IR_FENCE:
        return ordered;
    default:
        return 0;
    }
}

static bool check_field(const verifier *self, const census *seen, ir_field field, uint32_t content,
                        bool is_variable) {
    switch (field) {
    case IR_FIELD_NONE:
        return verifier_require(self, content == 0, "an unused field is not zero");
    case IR_FIELD_VALUE:
        return check_use(self, seen, content, self->block, is_variable);
    case IR_FIELD_LIST:
        return check_list(self, seen);
    case IR_FIELD_FLAGS:
        return verifier_require(self, (content & ~allowed_flags(current(self)->opcode)) == 0,
                                "it has a flag that its operation does not take");
    default:
        return true;
    }
}

static bool check_words(const verifier *self, uint32_t start, uint64_t count) {
    uint32_t total = self->function->word_count;
    return verifier_require(self, start <= total && count <= total - start,
                            "its words are out of bounds");
}

static bool check_symbol(const verifier *self, uint32_t symbol, bool is_thread_local) {
    const cgen_module *module = self->module;
    return verifier_require(self, symbol > 0 && symbol < module->symbols.count,
                            "its symbol does not exist") &&
           verifier_require(self,
                            ((module->symbols.items[symbol].flags & CGEN_THREAD_LOCAL) != 0) ==
                                is_thread_local,
                            "thread_local takes thread-local data, and nothing else does");
}

static bool check_noted(const verifier *self, uint32_t flags) {
    return verifier_require(self, self->function->flags & flags,
                            "the function's flags do not note it");
}

/* A signature whose ABI is direct has no parts form. */
static bool check_has_parts(const verifier *self, ir_type_id signature) {
    const ir_abi *abi = ir_signature_abi(self->context, signature);
    return abi && verifier_require(self, !abi->is_direct, "it is in parts, but its ABI is direct");
}

/* The numbers that the typing rules would follow, or do not look at. */
static bool check_references(const verifier *self) {
    const ir_instruction *instruction = current(self);
    const ir_type *type = ir_type_of(self->context, instruction->type);
    switch (instruction->opcode) {
    case IR_WIDE_CONST:
        return check_words(self, instruction->a, (type->bits + 63) / 64);
    case IR_IMAGE:
        return check_words(self, instruction->a, (type->size + 7) / 8);
    case IR_SHUFFLE:
        return check_words(self, instruction->c, type->count);
    case IR_SYMBOL:
    case IR_THREAD_LOCAL:
        return check_symbol(self, instruction->a, instruction->opcode == IR_THREAD_LOCAL);
    default:
        return true;
    }
}

static bool check_call(const verifier *self) {
    uint32_t flags = ir_call_flags(current(self));
    return verifier_require(self,
                            (flags & ~(uint32_t)(IR_CALL_PARTS | IR_CALL_COLD |
                                                 IR_CALL_RETURNS_TWICE | IR_CALL_TAIL_FLAGS)) == 0,
                            "it has an unknown call flag") &&
           verifier_require(self,
                            !(flags & IR_CALL_TAIL) ||
                                ir_is_in_tail_position(self->context, self->function, self->ref),
                            "a tail call is followed by the return of its result") &&
           (!(flags & IR_CALL_RETURNS_TWICE) || check_noted(self, IR_HAS_RETURNS_TWICE)) &&
           (!(flags & IR_CALL_PARTS) || check_has_parts(self, ir_call_signature(current(self))));
}

static bool check_result(const verifier *self) {
    const ir_instruction *result = current(self);
    const ir_instruction *previous = result - 1;
    bool follows =
        result->a == self->ref - 1 ||
        (previous->opcode == IR_RESULT && previous->a == result->a && previous->b < result->b);
    return verifier_require(self, follows, "results must follow their source directly, in order");
}

static string_key constant_key(const verifier *self, ir_ref value) {
    const ir_instruction *constant = &self->function->instructions[value];
    if (constant->opcode == IR_CONST) {
        return string_key_of(constant, sizeof *constant);
    }
    size_t words = (size_t)(ir_type_of(self->context, constant->type)->bits + 63) / 64;
    return string_key_of(&self->function->words[constant->a], words * sizeof(uint64_t));
}

static bool check_cases(const verifier *self) {
    const heap *memory = &self->context->memory;
    ir_span cases = ir_list(self->function, current(self));
    string_table earlier = {0};
    bool is_valid = string_table_reserve(memory, &earlier, cases.count);
    for (uint32_t i = 0; is_valid && i < cases.count; i++) {
        string_key key = constant_key(self, cases.items[i]);
        is_valid = verifier_require(self, !string_table_find(&earlier, key), "a case repeats") &&
                   string_table_add(memory, &earlier, key);
    }
    string_table_free(memory, &earlier);
    return is_valid;
}

static bool check_successors(const verifier *self, const census *seen) {
    const ir_instruction *terminator = current(self);
    ir_span successors = ir_successors(self->function, self->block);
    uint32_t expected = 0;
    switch (terminator->opcode) {
    case IR_JUMP:
        expected = 1;
        break;
    case IR_BRANCH:
        expected = 2;
        break;
    case IR_SWITCH:
        expected = ir_list(self->function, terminator).count + 1;
        break;
    case IR_GOTO:
        for (; expected < successors.count; expected++) {
            seen->block_flags[successors.items[expected]] |= IR_BLOCK_GOTO_TARGET;
        }
        break;
    default:
        break;
    }
    return verifier_require(self, successors.count == expected,
                            "its block has the wrong number of successors");
}

/* The rules of single operations that are not about types. */
static bool check_operation(const verifier *self) {
    switch (current(self)->opcode) {
    case IR_NONE:
        return verifier_require(self, self->ref == 0, "only instruction 0 may be none");
    case IR_SLOT:
        return check_noted(self, IR_HAS_SLOTS);
    case IR_VARIABLE:
        return check_noted(self, IR_HAS_VARIABLES);
    case IR_RESULT:
        return check_result(self);
    case IR_CALL:
        return check_call(self);
    case IR_SWITCH:
        return check_cases(self);
    default:
        return true;
    }
}

static bool check_place(const verifier *self) {
    const ir_function *function = self->function;
    ir_opcode opcode = current(self)->opcode;
    bool is_leaf = self->ref < ir_leaf_count(function);
    bool is_first = self->ref == function->blocks[self->block].first;
    return verifier_require(self, ir_has_effect(opcode, IR_LEAF) == is_leaf,
                            "leaves come before the blocks, and nothing else does") &&
           verifier_require(self,
                            ir_has_effect(opcode, IR_TERMINATOR) ==
                                (self->ref == ir_terminator(function, self->block)),
                            "a block ends in a terminator, and has no other") &&
           verifier_require(self,
                            opcode != IR_PHI || is_first || current(self)[-1].opcode == IR_PHI,
                            "phis come first in their block") &&
           verifier_require(self,
                            !function->locations ||
                                function->locations[self->ref] < self->module->locations.count,
                            "its source location does not exist");
}

static bool check_types(const verifier *self) {
    const ir_function *function = self->function;
    ir_typing_scope scope = {self->context,   function->instructions, function->lists,
                             function->words, function->signature,    function->flags};
    const char *fault = ir_typing_fault(&scope, current(self));
    return verifier_require(self, !fault, fault);
}

/* Legalize builds the function anew, and so notes afresh what it leaves to lower-int. */
static bool check_work(const verifier *self, bool must_be_legal) {
    uint32_t work = ir_work_for(self->context, self->function->instructions, current(self));
    if (work == 0) {
        return true;
    }
    return verifier_require(self, !must_be_legal,
                            work & IR_NEEDS_LEGALIZE
                                ? "the target does not take it; legalize left it"
                                : "the target does not take it; lower-int left it") &&
           check_noted(self, work | IR_NEEDS_LEGALIZE);
}

static bool check_instruction(const verifier *self, const census *seen, bool must_be_legal) {
    const ir_instruction *instruction = current(self);
    if (!verifier_require(self, instruction->opcode < IR_OPCODE_COUNT, "the opcode is unknown") ||
        !verifier_require(self, instruction->type < self->context->types.count,
                          "the type is unknown")) {
        return false;
    }
    const ir_operation *operation = &ir_operations[instruction->opcode];
    bool takes_variable = instruction->opcode == IR_GET || instruction->opcode == IR_SET;
    return check_place(self) &&
           check_field(self, seen, operation->a, instruction->a, takes_variable) &&
           check_field(self, seen, operation->b, instruction->b, false) &&
           check_field(self, seen, operation->c, instruction->c, false) && check_references(self) &&
           check_types(self) && check_operation(self) && check_work(self, must_be_legal) &&
           (!(operation->effects & IR_TERMINATOR) || check_successors(self, seen));
}

static bool check_use_counts(verifier *self, const census *seen) {
    const ir_function *function = self->function;
    for (self->ref = 1; self->ref < function->instruction_count; self->ref++) {
        self->block = seen->block_of[self->ref];
        if (!verifier_require(self,
                              function->use_counts[self->ref] ==
                                  min_u32(seen->uses[self->ref], IR_MANY_USES),
                              "its use count is wrong")) {
            return false;
        }
    }
    return true;
}

static bool check_labels(verifier *self, const census *seen) {
    const ir_function *function = self->function;
    self->ref = self->block = 0;
    for (uint32_t i = 0; i < function->label_count; i++) {
        ir_label label = function->labels[i];
        bool is_valid = label.symbol < self->module->symbols.count &&
                        self->module->symbols.items[label.symbol].kind == IR_SYMBOL_LABEL &&
                        self->module->symbols.items[label.symbol].target == function->symbol &&
                        label.block < function->block_count;
        if (!verifier_require(self, is_valid, "a label is not this function's, or has no block")) {
            return false;
        }
        seen->block_flags[label.block] |= label.block ? IR_BLOCK_HAS_LABEL : 0;
    }
    for (; self->block < function->block_count; self->block++) {
        if (!verifier_require(self,
                              function->blocks[self->block].flags == seen->block_flags[self->block],
                              "its flags do not match the labels and gotos")) {
            return false;
        }
    }
    return true;
}

static bool check_instructions(verifier *self, bool must_be_legal) {
    const ir_function *function = self->function;
    arena *scratch = &self->context->scratch;
    census seen;
    seen.block_of = ARENA_ZEROED(scratch, uint32_t, function->instruction_count);
    seen.uses = ARENA_ZEROED(scratch, uint32_t, function->instruction_count);
    seen.block_flags = ARENA_ZEROED(scratch, uint16_t, function->block_count);
    if (!seen.block_of || !seen.uses || !seen.block_flags) {
        return false;
    }
    for (uint32_t block = 0; block < function->block_count; block++) {
        for (ir_ref ref = function->blocks[block].first; ref <= ir_terminator(function, block);
             ref++) {
            seen.block_of[ref] = block;
        }
    }
    for (self->ref = 0; self->ref < function->instruction_count; self->ref++) {
        self->block = seen.block_of[self->ref];
        if (!check_instruction(self, &seen, must_be_legal)) {
            return false;
        }
    }
    return check_use_counts(self, &seen) && check_labels(self, &seen);
}

static bool check_signature(const verifier *self, bool must_be_legal) {
    const ir_function *function = self->function;
    cgen_context *context = self->context;
    if (!verifier_require(self,
                          function->signature < context->types.count &&
                              ir_type_of(context, function->signature)->kind == CGEN_KIND_SIGNATURE,
                          "the function has no signature")) {
        return false;
    }
    if (function->flags & IR_FUNCTION_PARTS) {
        return check_has_parts(self, function->signature);
    }
    const ir_abi *abi = ir_signature_abi(context, function->signature);
    return abi && verifier_require(self,
                                   abi->is_direct ||
                                       (!must_be_legal && (function->flags & ir_work_for_abi(abi))),
                                   "the function's ABI is not direct, but it is not in parts");
}

static bool check_outline(const verifier *self) {
    const ir_function *function = self->function;
    return verifier_require(
               self,
               function->symbol > 0 && function->symbol < self->module->symbols.count &&
                   self->module->symbols.items[function->symbol].kind == IR_SYMBOL_FUNCTION,
               "the function's symbol is not a function") &&
           verifier_require(self,
                            function->instruction_count > 0 &&
                                function->instructions[0].opcode == IR_NONE &&
                                function->instructions[0].type == IR_VOID,
                            "instruction 0 is not none") &&
           verifier_require(self, function->list_count > 0 && function->lists[0] == 0,
                            "list 0 is not empty");
}

static bool verify(cgen_module *module, const ir_function *function, bool must_be_legal) {
    verifier self = {.context = module->context, .module = module, .function = function};
    arena_mark mark = arena_save(&self.context->scratch);
    bool is_valid = check_outline(&self) && check_signature(&self, must_be_legal) &&
                    verifier_check_flow(&self) && check_instructions(&self, must_be_legal);
    arena_restore(&self.context->scratch, mark);
    return is_valid;
}

bool ir_verify(cgen_module *module, const ir_function *function) {
    return verify(module, function, false);
}

bool ir_verify_legal(cgen_module *module, const ir_function *function) {
    return verify(module, function, true);
}
