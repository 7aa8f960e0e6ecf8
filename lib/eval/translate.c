/* Turns a function into steps (routine.h), when it is first called.
 *
 * Until the end, a branch target is a label: a block, or a stub that moves the inputs of a block's
 * phis. When memory runs out the context has the error, and the work goes on harmlessly. */
#include "eval/routine.h"

#include <float.h>
#include <stdlib.h>

/* Whether the host's double arithmetic is IEEE's, in the default float environment. */
#if defined(__STDC_IEC_559__) && FLT_EVAL_METHOD == 0 && !defined(__FAST_MATH__)
#define HOST_HAS_IEEE_FLOATS true
#else
#define HOST_HAS_IEEE_FLOATS false
#endif

enum {
    GENERAL_STEP_COST = 4
};

/* A stub of the current block. */
typedef struct edge_stub {
    uint32_t target, label;
} edge_stub;

typedef struct translation {
    eval_plan plan;
    cgen_context *context;
    const ir_instruction *instructions;
    VECTOR(eval_step) steps;
    VECTOR(eval_case) cases;
    VECTOR(eval_site) sites;
    VECTOR(uint32_t) labels; /* the step of each; the blocks come first */
    VECTOR(edge_stub) stubs;
    uint32_t *last_stubs; /* for each block, the label of the latest stub that goes to it */
    uint32_t *first_labels, *next_labels; /* each block's list of ir_labels, counting from 1 */
    uint32_t block;
    uint32_t first_stub; /* the label that the current block's stubs start at */
    uint64_t cost;       /* of the current block so far */
    ir_ref source;
} translation;

static const ir_type *type_at(const translation *work, ir_ref value) {
    return ir_type_of(work->context, work->instructions[value].type);
}

static uint32_t words_at(const translation *work, ir_ref value) {
    return (uint32_t)meaning_word_count(type_at(work, value));
}

/* The width of a value that is a scalar of one word, else 0. */
static uint8_t narrow_bits(const translation *work, ir_ref value) {
    const ir_type *type = type_at(work, value);
    return !meaning_is_image(type) && type->bits <= 64 ? (uint8_t)type->bits : 0;
}

static bool is_host_float(const translation *work, ir_ref value) {
    ir_type_id type = work->instructions[value].type;
    return HOST_HAS_IEEE_FLOATS && (type == IR_F32 || type == IR_F64);
}

static void emit(translation *work, eval_step step) {
    step.source = work->source;
    (void)VECTOR_PUSH(&work->plan.evaluator->memory, &work->steps, step);
}

/* Emits a step that leaves the block, and so pays for it. */
static void emit_exit(translation *work, eval_step step) {
    step.cost = work->cost < UINT32_MAX ? (uint32_t)work->cost : UINT32_MAX;
    work->cost = 0;
    emit(work, step);
}

static void emit_move(translation *work, uint32_t to, uint32_t from, uint32_t words) {
    if (to != from) {
        work->cost += words / 2;
        emit(work, (eval_step){.kind = words == 1 ? STEP_MOVE : STEP_MOVE_WORDS,
                               .result = to,
                               .a = from,
                               .c = words});
    }
}

/* Whether `value` is an `opcode` whose only user comes straight after it. */
static bool feeds_next(const translation *work, ir_ref value, ir_opcode opcode) {
    const ir_instruction *next = &work->instructions[value + 1];
    return work->instructions[value].opcode == opcode &&
           work->plan.function->use_counts[value] == 1 &&
           ir_operations[next->opcode].a == IR_FIELD_VALUE && next->a == value;
}

/* Whether the step of the next instruction does the work of `value` too. */
static bool is_fused(const translation *work, ir_ref value) {
    const ir_instruction *instruction = &work->instructions[value];
    ir_opcode next = instruction[1].opcode;
    if (next == IR_BRANCH) {
        return feeds_next(work, value, IR_COMPARE) && narrow_bits(work, instruction->a) != 0;
    }
    return (next == IR_LOAD || next == IR_STORE) && feeds_next(work, value, IR_PTR_OFFSET);
}

/* A comparison as one of three tests, counted from `first_kind`. */
static eval_step test_step(const translation *work, const ir_instruction *compare,
                           eval_kind first_kind) {
    cgen_predicate plain = (cgen_predicate)(compare->c & ~1U);
    bool is_swapped = plain == CGEN_SGT || plain == CGEN_UGT;
    uint32_t test = plain == CGEN_EQ ? 0 : plain == CGEN_SLT || plain == CGEN_SGT ? 1 : 2;
    return (eval_step){.kind = (uint8_t)(first_kind + test),
                       .bits = narrow_bits(work, compare->a),
                       .detail = compare->c & 1,
                       .a = work->plan.registers[is_swapped ? compare->b : compare->a],
                       .b = work->plan.registers[is_swapped ? compare->a : compare->b]};
}

/* The kind of step for a pure operation whose first operand and result are narrow scalars. */
static uint32_t narrow_kind(const translation *work, ir_ref value) {
    const ir_instruction *instruction = &work->instructions[value];
    ir_opcode opcode = instruction->opcode;
    if (ir_operations[opcode].c == IR_FIELD_FLAGS && (instruction->c & IR_PROMISES)) {
        return STEP_SCALAR;
    }
    if (eval_may_show_address(work->plan.evaluator, instruction)) {
        return STEP_PERFORM;
    }
    switch (opcode) {
    case IR_ZEXT:
    case IR_PTR_TO_INT:
    case IR_INT_TO_PTR:
    case IR_BITCAST:
        return STEP_MOVE;
    case IR_ADD:
    case IR_SUB:
    case IR_MUL:
    case IR_SDIV:
    case IR_UDIV:
    case IR_SREM:
    case IR_UREM:
    case IR_AND:
    case IR_OR:
    case IR_XOR:
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
    case IR_SADD_OVERFLOWS:
    case IR_UADD_OVERFLOWS:
    case IR_SSUB_OVERFLOWS:
    case IR_USUB_OVERFLOWS:
    case IR_SMUL_OVERFLOWS:
    case IR_UMUL_OVERFLOWS:
    case IR_TRUNC:
    case IR_SEXT:
    case IR_SELECT:
    case IR_PTR_OFFSET:
    case IR_PTR_INDEX:
        return opcode;
    case IR_FADD:
    case IR_FSUB:
    case IR_FMUL:
    case IR_FDIV:
    case IR_SQRT:
    case IR_FCOMPARE:
    case IR_FLOAT_TO_INT:
        return is_host_float(work, instruction->a) ? opcode : STEP_PERFORM;
    case IR_FLOAT_TO_INT_UNCHECKED:
        return is_host_float(work, instruction->a) ? IR_FLOAT_TO_INT : STEP_PERFORM;
    case IR_FLOAT_CONVERT:
        return is_host_float(work, instruction->a) && is_host_float(work, value) ? opcode
                                                                                 : STEP_PERFORM;
    case IR_INT_TO_FLOAT:
        return is_host_float(work, value) ? opcode : STEP_PERFORM;
    default:
        return ir_operations[opcode].rule != IR_RULE_SPECIAL ? STEP_SCALAR : STEP_PERFORM;
    }
}

static void translate_pure(translation *work, ir_ref value) {
    const ir_instruction *instruction = &work->instructions[value];
    const ir_operation *operation = &ir_operations[instruction->opcode];
    const uint32_t *registers = work->plan.registers;
    eval_step step = {.kind = STEP_PERFORM};
    bool is_narrow = operation->a == IR_FIELD_VALUE && narrow_bits(work, instruction->a) != 0 &&
                     narrow_bits(work, value) != 0;
    if (!is_narrow) {
        ir_ref first = operation->a == IR_FIELD_VALUE ? instruction->a : 0;
        bool reads_all =
            instruction->opcode != IR_EXTRACT && instruction->opcode != IR_EXTRACT_LANE;
        work->cost +=
            GENERAL_STEP_COST +
            meaning_cost(work->context, instruction->opcode, type_at(work, value)) +
            (reads_all ? meaning_cost(work->context, instruction->opcode, type_at(work, first))
                       : 0);
    } else if (instruction->opcode == IR_COMPARE) {
        step = test_step(work, instruction, STEP_EQ);
    } else {
        step = (eval_step){.kind = (uint8_t)narrow_kind(work, value),
                           .bits = narrow_bits(work, instruction->a),
                           .detail = instruction->opcode == IR_FCOMPARE ? (uint16_t)instruction->c
                                                                        : narrow_bits(work, value),
                           .a = registers[instruction->a],
                           .b = operation->b == IR_FIELD_VALUE ? registers[instruction->b]
                                                               : registers[instruction->a],
                           .c = operation->c == IR_FIELD_VALUE         ? registers[instruction->c]
                                : instruction->opcode == IR_PTR_OFFSET ? instruction->b
                                                                       : instruction->c};
    }
    step.result = registers[value];
    emit(work, step);
}

static uint32_t access_kind(const translation *work, const ir_instruction *access, ir_ref held) {
    const ir_type *type = type_at(work, held);
    bool is_host_order =
        work->context->target.layout.is_big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    if (!is_host_order || narrow_bits(work, held) == 0 || access->c & IR_EXACT_BYTES ||
        ir_access_alignment(access->c) > UINT16_MAX) {
        return STEP_PERFORM;
    }
    if (access->opcode == IR_LOAD || access->opcode == IR_ATOMIC_LOAD) {
        return STEP_LOAD_8 + lowest_bit(type->size);
    }
    if (type->kind == CGEN_KIND_POINTER) {
        return type->size == 8 ? STEP_STORE_POINTER_64 : STEP_STORE_POINTER_32;
    }
    bool needs_sign = access->c & IR_SIGNED && type->bits != type->size * 8;
    return needs_sign ? STEP_PERFORM : STEP_STORE_8 + lowest_bit(type->size);
}

/* Any access to one value. Its step always holds the address, which may be a fused sum. */
static void translate_access(translation *work, ir_ref value) {
    const ir_instruction *access = &work->instructions[value];
    const uint32_t *registers = work->plan.registers;
    ir_ref held = ir_operations[access->opcode].b == IR_FIELD_VALUE ? access->b : value;
    bool is_plain = access->opcode != IR_ATOMIC_RMW && access->opcode != IR_CMPXCHG;
    bool has_offset = is_fused(work, value - 1);
    work->cost += words_at(work, held) / 2;
    emit(work,
         (eval_step){.kind = (uint8_t)(is_plain ? access_kind(work, access, held) : STEP_PERFORM),
                     .bits = narrow_bits(work, held),
                     .detail = (uint16_t)(ir_access_alignment(access->c) - 1),
                     .result = registers[value],
                     .a = registers[has_offset ? access[-1].a : access->a],
                     .b = registers[held],
                     .c = has_offset ? access[-1].b : 0});
}

static void translate_call(translation *work, ir_ref value) {
    const ir_instruction *call = &work->instructions[value];
    ir_span values = ir_list(work->plan.function, call);
    eval_range *arguments = ARENA_ARRAY(&work->plan.evaluator->storage, eval_range, values.count);
    for (uint32_t i = 0; arguments && i < values.count; i++) {
        ir_ref argument = values.items[i];
        arguments[i] = (eval_range){work->plan.registers[argument], words_at(work, argument)};
        work->cost += arguments[i].count / 2;
    }
    emit(work, (eval_step){.kind = ir_call_flags(call) & IR_CALL_TAIL ? STEP_TAIL_CALL : IR_CALL,
                           .result = work->plan.registers[value],
                           .a = work->plan.registers[call->a],
                           .b = call->type == IR_VOID ? 0 : words_at(work, value),
                           .c = work->sites.count});
    (void)VECTOR_PUSH(&work->plan.evaluator->memory, &work->sites,
                      (eval_site){.arguments = arguments, .argument_count = values.count});
}

static void translate_instruction(translation *work, ir_ref value) {
    const ir_instruction *instruction = &work->instructions[value];
    const uint32_t *registers = work->plan.registers;
    ir_opcode opcode = instruction->opcode;
    ir_ref variable = eval_variable_of(&work->plan, instruction);
    if (variable && (opcode == IR_GET || opcode == IR_LOAD)) {
        emit_move(work, registers[value], registers[variable], words_at(work, value));
    } else if (variable) {
        emit_move(work, registers[variable], registers[instruction->b],
                  words_at(work, instruction->b));
    } else if (meaning_is_pure(opcode)) {
        translate_pure(work, value);
    } else if (eval_is_access(opcode)) {
        translate_access(work, value);
    } else if (opcode == IR_CALL) {
        translate_call(work, value);
    } else if (opcode == IR_TRAP_IF) {
        emit(work, (eval_step){.kind = IR_TRAP_IF, .a = registers[instruction->a]});
    } else if (opcode != IR_PHI && opcode != IR_FENCE) {
        work->cost += GENERAL_STEP_COST + words_at(work, value) / 2;
        emit(work, (eval_step){.kind = STEP_PERFORM, .result = registers[value]});
    }
}

/* Moves the inputs of the phis of `target`, and jumps there. An input that is an earlier one of
 * those phis would be overwritten by then, so it goes by the spare registers of its user. */
static void emit_edge(translation *work, uint32_t target) {
    const ir_function *function = work->plan.function;
    const uint32_t *registers = work->plan.registers;
    ir_ref first = function->blocks[target].first;
    uint32_t index = ir_predecessor_index(function, target, work->block);
    for (int round = 0; round < 2; round++) {
        for (ir_ref phi = first; work->instructions[phi].opcode == IR_PHI; phi++) {
            ir_ref input = ir_list(function, &work->instructions[phi]).items[index];
            uint32_t words = words_at(work, phi);
            uint32_t from =
                input >= first && input < phi ? registers[phi] + words : registers[input];
            emit_move(work, round ? registers[phi] : from, round ? from : registers[input], words);
        }
    }
    emit_exit(work, (eval_step){.kind = IR_JUMP, .result = target});
}

static uint32_t new_label(translation *work) {
    (void)VECTOR_PUSH(&work->plan.evaluator->memory, &work->labels, 0);
    return work->labels.count - 1;
}

static void bind_label(translation *work, uint32_t label) {
    work->labels.items[label] = work->steps.count;
}

/* The label by which the current block goes to `target`. */
static uint32_t edge_label(translation *work, uint32_t target) {
    if (work->instructions[work->plan.function->blocks[target].first].opcode != IR_PHI) {
        return target;
    }
    if (work->last_stubs[target] < work->first_stub) {
        work->last_stubs[target] = new_label(work);
        (void)VECTOR_PUSH(&work->plan.evaluator->memory, &work->stubs,
                          (edge_stub){target, work->last_stubs[target]});
    }
    return work->last_stubs[target];
}

static void translate_branch(translation *work, ir_ref value, ir_span targets) {
    const ir_instruction *branch = &work->instructions[value];
    eval_step step = {.kind = IR_BRANCH, .a = work->plan.registers[branch->a]};
    if (is_fused(work, value - 1)) {
        step = test_step(work, branch - 1, STEP_BRANCH_EQ);
    }
    step.result = edge_label(work, targets.items[step.detail]);
    step.c = edge_label(work, targets.items[!step.detail]);
    emit_exit(work, step);
}

static int compare_cases(const void *left, const void *right) {
    uint64_t first = ((const eval_case *)left)->value;
    uint64_t second = ((const eval_case *)right)->value;
    return (first > second) - (first < second);
}

static void add_case(translation *work, uint64_t value, uint32_t target) {
    eval_case added = {value, edge_label(work, target)};
    (void)VECTOR_PUSH(&work->plan.evaluator->memory, &work->cases, added);
}

/* Emits a switch on the cases from `first`. */
static void emit_switch(translation *work, ir_ref selector, uint32_t first, uint32_t otherwise) {
    uint32_t count = work->cases.count - first;
    if (count != 0) {
        qsort(work->cases.items + first, count, sizeof(eval_case), compare_cases);
    }
    emit_exit(work, (eval_step){.kind = count ? IR_SWITCH : IR_JUMP,
                                .result = otherwise,
                                .a = work->plan.registers[selector],
                                .b = first,
                                .c = count});
}

static void translate_switch(translation *work, const ir_instruction *instruction,
                             ir_span targets) {
    ir_span constants = ir_list(work->plan.function, instruction);
    uint32_t first = work->cases.count;
    for (uint32_t i = 0; i < constants.count; i++) {
        ir_ref constant = constants.items[i];
        if (narrow_bits(work, constant) != 0) {
            add_case(work, ir_constant_bits(&work->instructions[constant]), targets.items[i + 1]);
            continue;
        }
        uint32_t next = new_label(work);
        work->cost += words_at(work, constant);
        emit_exit(work, (eval_step){.kind = STEP_BRANCH_WIDE_EQ,
                                    .detail = (uint16_t)type_at(work, constant)->bits,
                                    .result = edge_label(work, targets.items[i + 1]),
                                    .a = work->plan.registers[instruction->a],
                                    .b = work->plan.registers[constant],
                                    .c = next});
        bind_label(work, next);
    }
    emit_switch(work, instruction->a, first, edge_label(work, targets.items[0]));
}

/* A switch on the addresses of the targets' labels. Performing the GOTO itself traps. */
static bool translate_goto(translation *work, const ir_instruction *instruction, ir_span targets) {
    uint32_t first = work->cases.count;
    for (uint32_t i = 0; i < targets.count; i++) {
        uint32_t target = targets.items[i];
        for (uint32_t next = work->first_labels[target]; next; next = work->next_labels[next]) {
            uint64_t address = eval_symbol_address(work->plan.evaluator,
                                                   work->plan.function->labels[next - 1].symbol);
            if (!address) {
                return false;
            }
            add_case(work, address, target);
        }
    }
    uint32_t otherwise = new_label(work);
    emit_switch(work, instruction->a, first, otherwise);
    bind_label(work, otherwise);
    emit(work, (eval_step){.kind = STEP_PERFORM});
    return true;
}

static bool translate_terminator(translation *work, ir_ref value) {
    const ir_instruction *instruction = &work->instructions[value];
    ir_span targets = ir_successors(work->plan.function, work->block);
    switch (instruction->opcode) {
    case IR_JUMP:
        emit_edge(work, targets.items[0]);
        break;
    case IR_BRANCH:
        translate_branch(work, value, targets);
        break;
    case IR_SWITCH:
        translate_switch(work, instruction, targets);
        break;
    case IR_GOTO:
        return translate_goto(work, instruction, targets);
    case IR_RETURN: {
        ir_span values = ir_list(work->plan.function, instruction);
        ir_ref result = values.count ? values.items[0] : 0;
        uint32_t words = type_at(work, result)->kind == CGEN_KIND_VOID ? 0 : words_at(work, result);
        work->cost += words / 2;
        emit_exit(work,
                  (eval_step){.kind = IR_RETURN, .a = work->plan.registers[result], .b = words});
        break;
    }
    default:
        emit(work, (eval_step){.kind = STEP_PERFORM});
    }
    return true;
}

static bool translate_block(translation *work) {
    const ir_function *function = work->plan.function;
    ir_ref last = ir_terminator(function, work->block);
    bind_label(work, work->block);
    work->first_stub = work->labels.count;
    work->stubs.count = 0;
    /* The entry pays for setting up the frame. */
    work->cost = work->block == 0 ? work->plan.register_count / EVAL_BYTES_PER_FUEL : 0;
    for (work->source = function->blocks[work->block].first; work->source < last; work->source++) {
        work->cost++;
        if (!is_fused(work, work->source)) {
            translate_instruction(work, work->source);
        }
    }
    work->cost++;
    if (!translate_terminator(work, last)) {
        return false;
    }
    for (uint32_t i = 0; i < work->stubs.count; i++) {
        bind_label(work, work->stubs.items[i].label);
        emit_edge(work, work->stubs.items[i].target);
    }
    return !ir_failed(work->context);
}

static bool prepare(translation *work) {
    const ir_function *function = work->plan.function;
    arena *scratch = &work->context->scratch;
    work->last_stubs = ARENA_ZEROED(scratch, uint32_t, function->block_count);
    work->first_labels = ARENA_ZEROED(scratch, uint32_t, function->block_count);
    work->next_labels = ARENA_ARRAY(scratch, uint32_t, function->label_count + 1);
    for (uint32_t i = 0; i < function->block_count; i++) {
        new_label(work);
    }
    if (ir_failed(work->context)) {
        return false;
    }
    for (uint32_t i = 0; i < function->label_count; i++) {
        work->next_labels[i + 1] = work->first_labels[function->labels[i].block];
        work->first_labels[function->labels[i].block] = i + 1;
    }
    return eval_assign_registers(&work->plan);
}

/* Turns labels into steps, and gives the routine its own copy of everything. */
static bool complete(translation *work) {
    const uint32_t *labels = work->labels.items;
    for (eval_step *step = work->steps.items; step < work->steps.items + work->steps.count;
         step++) {
        bool has_two_ways = step->kind == IR_BRANCH || step->kind >= STEP_BRANCH_EQ;
        if (has_two_ways) {
            step->c = labels[step->c];
        }
        if (has_two_ways || step->kind == IR_JUMP || step->kind == IR_SWITCH) {
            step->result = labels[step->result];
        }
    }
    for (uint32_t i = 0; i < work->cases.count; i++) {
        work->cases.items[i].target = labels[work->cases.items[i].target];
    }
    arena *storage = &work->plan.evaluator->storage;
    eval_routine *routine = work->plan.routine;
    routine->steps = arena_copy(storage, work->steps.items, work->steps.count * sizeof(eval_step));
    routine->cases = arena_copy(storage, work->cases.items, work->cases.count * sizeof(eval_case));
    routine->sites = arena_copy(storage, work->sites.items, work->sites.count * sizeof(eval_site));
    return !ir_failed(work->context);
}

static eval_routine *translate(cgen_evaluator *evaluator, const ir_function *function) {
    cgen_context *context = evaluator->context;
    eval_routine *routine = ARENA_ZEROED(&evaluator->storage, eval_routine, 1);
    if (!routine) {
        return NULL;
    }
    routine->function = function;
    translation work = {.plan = {.evaluator = evaluator, .function = function, .routine = routine},
                        .context = context,
                        .instructions = function->instructions};
    bool ok = prepare(&work);
    for (; ok && work.block < function->block_count; work.block++) {
        ok = translate_block(&work);
    }
    ok = ok && complete(&work);
    heap_free(&evaluator->memory, work.steps.items);
    heap_free(&evaluator->memory, work.cases.items);
    heap_free(&evaluator->memory, work.sites.items);
    heap_free(&evaluator->memory, work.labels.items);
    heap_free(&evaluator->memory, work.stubs.items);
    return ok ? routine : NULL;
}

const eval_routine *eval_routine_of(cgen_evaluator *evaluator, uint32_t symbol) {
    eval_routine *routine = evaluator->symbols.items[symbol].routine;
    if (routine) {
        return routine;
    }
    arena_mark scratch = arena_save(&evaluator->context->scratch);
    arena_mark storage = arena_save(&evaluator->storage);
    routine = translate(evaluator, evaluator->module->symbols.items[symbol].function);
    arena_restore(&evaluator->context->scratch, scratch);
    if (!routine) {
        arena_restore(&evaluator->storage, storage);
    }
    evaluator->symbols.items[symbol].routine = routine;
    return routine;
}
