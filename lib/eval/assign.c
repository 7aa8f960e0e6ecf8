/* Gives each value of a function its registers. Reads and writes of variables mostly cost no step:
 * a value that is read from one, or written to one, shares its registers where that is safe. */
#include "eval/routine.h"

#include <string.h>

enum {
    ESCAPED = 0xFFFFFFF /* not a type */
};

/* The value operands of an instruction. */
typedef struct operand_list {
    ir_ref fields[3]; /* 0 where a field is no value */
    ir_span list;
} operand_list;

static operand_list operands_of(const ir_function *function, const ir_instruction *instruction) {
    const ir_operation *operation = &ir_operations[instruction->opcode];
    return (operand_list){{operation->a == IR_FIELD_VALUE ? instruction->a : 0,
                           operation->b == IR_FIELD_VALUE ? instruction->b : 0,
                           operation->c == IR_FIELD_VALUE ? instruction->c : 0},
                          operation->b == IR_FIELD_LIST ? ir_list(function, instruction)
                                                        : (ir_span){0}};
}

static ir_ref operand_at(const operand_list *operands, uint32_t index) {
    return index < 3 ? operands->fields[index] : operands->list.items[index - 3];
}

static const ir_type *type_at(const eval_plan *plan, ir_ref value) {
    return ir_type_of(plan->evaluator->context, plan->function->instructions[value].type);
}

ir_type_id eval_parameter_type(const ir_type *signature, uint64_t index) {
    const ir_member *parameter = &signature->members[index];
    return parameter->offset & CGEN_BY_ADDRESS ? IR_POINTER : parameter->type;
}

uint64_t eval_parameter_words(const cgen_context *context, const ir_type *signature,
                              uint64_t count) {
    uint64_t words = 0;
    for (uint64_t i = 0; i < count && words <= EVAL_MAX_REGISTERS; i++) {
        words += meaning_word_count(ir_type_of(context, eval_parameter_type(signature, i)));
    }
    return words;
}

/* The type that `access` loads from or stores to a slot, if it could as well use a variable. */
static uint32_t plain_access_type(const eval_plan *plan, const ir_instruction *access) {
    const ir_instruction *all = plan->function->instructions;
    if (access->opcode != IR_LOAD && access->opcode != IR_STORE) {
        return ESCAPED;
    }
    const ir_instruction *slot = &all[access->a];
    ir_type_id id = access->opcode == IR_LOAD ? access->type : all[access->b].type;
    const ir_type *type = ir_type_of(plan->evaluator->context, id);
    bool fits = type->size <= slot->a && ir_access_alignment(access->c) <= slot->b;
    return slot->opcode == IR_SLOT && fits && !meaning_is_image(type) && type->size <= 8 ? id
                                                                                         : ESCAPED;
}

/* `types` has a zero for each instruction. */
static void find_variables(eval_plan *plan, uint32_t *types) {
    const ir_function *function = plan->function;
    for (ir_ref value = ir_leaf_count(function); value < function->instruction_count; value++) {
        const ir_instruction *instruction = &function->instructions[value];
        operand_list operands = operands_of(function, instruction);
        for (uint32_t i = 0; i < 3 + operands.list.count; i++) {
            uint32_t *known = &types[operand_at(&operands, i)];
            uint32_t type = i == 0 ? plain_access_type(plan, instruction) : ESCAPED;
            *known = *known == IR_VOID || *known == type ? type : ESCAPED;
        }
    }
    for (ir_ref leaf = 0; leaf < ir_leaf_count(function); leaf++) {
        ir_opcode opcode = function->instructions[leaf].opcode;
        plan->is_variable[leaf] =
            opcode == IR_VARIABLE || (opcode == IR_SLOT && types[leaf] != ESCAPED);
    }
}

ir_ref eval_variable_of(const eval_plan *plan, const ir_instruction *instruction) {
    ir_opcode opcode = instruction->opcode;
    bool is_access =
        opcode == IR_GET || opcode == IR_SET || opcode == IR_LOAD || opcode == IR_STORE;
    return is_access && plan->is_variable[instruction->a] ? instruction->a : 0;
}

static bool is_write(const ir_instruction *access) {
    return access->opcode == IR_SET || access->opcode == IR_STORE;
}

/* For each read of a variable, counts the uses in its block that come before the next write.
 * A variable's own item holds its last write. `counts` starts as zeros. */
static void count_fresh_uses(const eval_plan *plan, uint32_t block, uint32_t *counts) {
    const ir_function *function = plan->function;
    ir_ref first = function->blocks[block].first;
    for (ir_ref value = first; value <= ir_terminator(function, block); value++) {
        const ir_instruction *instruction = &function->instructions[value];
        operand_list operands = operands_of(function, instruction);
        for (uint32_t i = 0; instruction->opcode != IR_PHI && i < 3 + operands.list.count; i++) {
            ir_ref used = operand_at(&operands, i);
            ir_ref variable = eval_variable_of(plan, &function->instructions[used]);
            if (variable && used >= first && counts[variable] < used) {
                counts[used]++;
            }
        }
        if (eval_variable_of(plan, instruction) && is_write(instruction)) {
            counts[instruction->a] = value;
        }
    }
}

/* Whether `value` is computed only to be written to a variable at once, by an operation that
 * reads all its operands before it writes its one word. */
static bool goes_to_variable(const eval_plan *plan, ir_ref value) {
    const ir_instruction *instruction = &plan->function->instructions[value];
    ir_opcode opcode = instruction->opcode;
    bool reads_first = ir_operations[opcode].rule != IR_RULE_SPECIAL || opcode == IR_LOAD ||
                       opcode == IR_CALL || opcode == IR_PTR_INDEX || opcode == IR_PTR_OFFSET;
    return reads_first && plan->function->use_counts[value] == 1 &&
           eval_variable_of(plan, instruction + 1) && is_write(instruction + 1) &&
           instruction[1].b == value && !meaning_is_image(type_at(plan, value)) &&
           type_at(plan, value)->bits <= 64;
}

/* The count stops growing past the limit, which is checked afterwards. */
static uint32_t take_registers(eval_plan *plan, uint64_t count) {
    uint32_t first = (uint32_t)plan->register_count;
    plan->register_count += plan->register_count <= EVAL_MAX_REGISTERS ? count : 0;
    return first;
}

static bool assign_leaves(eval_plan *plan) {
    const ir_function *function = plan->function;
    cgen_context *context = plan->evaluator->context;
    const ir_type *signature = ir_type_of(context, function->signature);
    uint32_t *parameters = ARENA_ARRAY(&context->scratch, uint32_t, signature->count);
    if (!parameters) {
        return false;
    }
    plan->routine->has_memory_arguments = (signature->flags & CGEN_VARIADIC) != 0;
    for (uint64_t i = 0; i < signature->count; i++) {
        const ir_type *type = ir_type_of(context, eval_parameter_type(signature, i));
        parameters[i] = take_registers(plan, meaning_word_count(type));
        plan->routine->has_memory_arguments |=
            (signature->members[i].offset & CGEN_BY_ADDRESS) != 0;
    }
    plan->routine->parameter_words = (uint32_t)plan->register_count;
    for (ir_ref leaf = 0; leaf < ir_leaf_count(function); leaf++) {
        const ir_instruction *instruction = &function->instructions[leaf];
        bool is_unused = function->use_counts[leaf] == 0;
        plan->registers[leaf] =
            instruction->opcode == IR_PARAM
                ? parameters[instruction->a]
                : take_registers(plan, is_unused ? 0 : meaning_word_count(type_at(plan, leaf)));
        plan->routine->slot_count += instruction->opcode == IR_SLOT && !plan->is_variable[leaf];
    }
    plan->routine->initial_words = (uint32_t)plan->register_count - plan->routine->parameter_words;
    return true;
}

static void assign_values(eval_plan *plan, const uint32_t *fresh_uses) {
    const ir_function *function = plan->function;
    for (ir_ref value = ir_leaf_count(function); value < function->instruction_count; value++) {
        const ir_instruction *instruction = &function->instructions[value];
        uint32_t uses = function->use_counts[value];
        if (eval_variable_of(plan, instruction) && uses < IR_MANY_USES &&
            fresh_uses[value] == uses) {
            plan->registers[value] = plan->registers[instruction->a];
        } else if (goes_to_variable(plan, value)) {
            plan->registers[value] = plan->registers[instruction[1].a];
        } else if (instruction->type != IR_VOID || uses != 0) {
            uint64_t words = meaning_word_count(type_at(plan, value));
            plan->registers[value] = take_registers(plan, words << (instruction->opcode == IR_PHI));
        }
    }
}

static bool assign_slots(eval_plan *plan) {
    eval_slot *slot = ARENA_ARRAY(&plan->evaluator->storage, eval_slot, plan->routine->slot_count);
    plan->routine->slots = slot;
    for (ir_ref leaf = 0; slot && leaf < ir_leaf_count(plan->function); leaf++) {
        const ir_instruction *instruction = &plan->function->instructions[leaf];
        if (instruction->opcode == IR_SLOT && !plan->is_variable[leaf]) {
            uint32_t room = take_registers(plan, (2 * (uint64_t)instruction->a + 7) / 8);
            *slot++ = (eval_slot){plan->registers[leaf], room, instruction->a, instruction->b};
        }
    }
    return slot != NULL;
}

static bool fill_leaf(const eval_plan *plan, ir_ref leaf, uint64_t *words) {
    const ir_instruction *instruction = &plan->function->instructions[leaf];
    const ir_type *type = type_at(plan, leaf);
    if (instruction->opcode == IR_CONST) {
        *words = ir_constant_bits(instruction);
    } else if (instruction->opcode == IR_WIDE_CONST || instruction->opcode == IR_IMAGE) {
        size_t count = type->size ? (size_t)meaning_word_count(type) : 0;
        memcpy(words, plan->function->words + instruction->a, count * sizeof *words);
    } else if (instruction->opcode == IR_SYMBOL) {
        uint64_t address = eval_symbol_address(plan->evaluator, instruction->a);
        *words = meaning_address(address, 1, instruction->b, (uint32_t)type->bits);
        return address != 0;
    }
    return true;
}

static bool fill_initial(const eval_plan *plan) {
    eval_routine *routine = plan->routine;
    uint64_t *initial = ARENA_ZEROED(&plan->evaluator->storage, uint64_t, routine->initial_words);
    routine->initial = initial;
    for (ir_ref leaf = 0; initial && leaf < ir_leaf_count(plan->function); leaf++) {
        if (plan->function->use_counts[leaf] != 0 &&
            plan->function->instructions[leaf].opcode != IR_PARAM &&
            !fill_leaf(plan, leaf, initial + (plan->registers[leaf] - routine->parameter_words))) {
            return false;
        }
    }
    return initial != NULL;
}

bool eval_assign_registers(eval_plan *plan) {
    cgen_evaluator *evaluator = plan->evaluator;
    arena *scratch = &evaluator->context->scratch;
    uint32_t count = plan->function->instruction_count;
    uint32_t *slot_types = ARENA_ZEROED(scratch, uint32_t, count);
    uint32_t *fresh_uses = ARENA_ZEROED(scratch, uint32_t, count);
    plan->is_variable = ARENA_ZEROED(scratch, bool, count);
    plan->registers = ARENA_ZEROED(&evaluator->storage, uint32_t, count);
    if (ir_failed(evaluator->context)) {
        return false;
    }
    find_variables(plan, slot_types);
    for (uint32_t block = 0; block < plan->function->block_count; block++) {
        count_fresh_uses(plan, block, fresh_uses);
    }
    if (!assign_leaves(plan) || !assign_slots(plan)) {
        return false;
    }
    assign_values(plan, fresh_uses);
    plan->routine->registers = plan->registers;
    /* The header counts alike on every host. */
    plan->routine->frame_size = EVAL_FRAME_HEADER + plan->register_count * sizeof(uint64_t);
    if (plan->register_count > EVAL_MAX_REGISTERS ||
        plan->routine->frame_size > evaluator->memory_left) {
        return eval_over_memory_limit(evaluator);
    }
    return fill_initial(plan) && eval_charge(evaluator, plan->routine->initial_words * UINT64_C(8));
}
