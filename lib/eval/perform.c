/* The general code for any instruction that stays in its block, with every check. */
#include "eval/routine.h"

#include <inttypes.h>
#include <string.h>

/* A stack mark is a count of stack objects, plus this. */
enum {
    FIRST_STACK_MARK = 0x10000
};

static const ir_type *type_at(const cgen_evaluator *evaluator, const eval_frame *frame,
                              ir_ref value) {
    return ir_type_of(evaluator->context, frame->routine->function->instructions[value].type);
}

static uint64_t *value_at(eval_frame *frame, ir_ref value) {
    return frame->registers + frame->routine->registers[value];
}

static uint64_t *list_item(eval_frame *frame, const ir_instruction *instruction, uint32_t index) {
    return value_at(frame, ir_list(frame->routine->function, instruction).items[index]);
}

static bool report_fault(cgen_evaluator *evaluator, meaning_fault fault) {
    static const struct {
        cgen_eval_status status;
        const char *message;
    } traps[] = {
        [MEANING_DIVISION_BY_ZERO] = {CGEN_EVAL_DIVISION_BY_ZERO, "division by zero"},
        [MEANING_DIVISION_OVERFLOW] = {CGEN_EVAL_DIVISION_OVERFLOW,
                                       "division of the least signed integer by -1"},
        [MEANING_INEXACT] = {CGEN_EVAL_BROKEN_PROMISE,
                             "an overflow or remainder where none was promised"},
        [MEANING_SHIFT_RANGE] = {CGEN_EVAL_SHIFT_RANGE, "unchecked shift by the width or more"},
        [MEANING_CONVERSION_RANGE] = {CGEN_EVAL_CONVERSION_RANGE,
                                      "unchecked conversion of a float that does not fit"}};
    return fault == MEANING_OK ||
           eval_trap(evaluator, traps[fault].status, "%s", traps[fault].message);
}

/* Traps if the pointer `value`, or a lane of it, is the address of an object. */
static bool hide_addresses(cgen_evaluator *evaluator, eval_frame *frame, ir_ref value) {
    const ir_type *type = type_at(evaluator, frame, value);
    const uint64_t *words = value_at(frame, value);
    bool is_vector = type->kind == CGEN_KIND_VECTOR;
    for (uint64_t i = 0; i < (is_vector ? type->count : 1); i++) {
        const uint8_t *lane = (const uint8_t *)words + i * evaluator->pointer_size;
        uint64_t address = is_vector ? eval_load_pointer(evaluator, lane) : *words;
        if (eval_find(eval_area_of(evaluator, address), address)) {
            return eval_trap(evaluator, CGEN_EVAL_HIDDEN_ADDRESS,
                             "an address has no integer value until run time");
        }
    }
    return true;
}

static bool perform_pure(cgen_evaluator *evaluator, eval_frame *frame,
                         const ir_instruction *instruction, uint64_t *result) {
    if (eval_may_show_address(evaluator, instruction) &&
        !hide_addresses(evaluator, frame, instruction->a)) {
        return false;
    }
    const ir_function *function = frame->routine->function;
    const ir_ref fields[] = {instruction->a, instruction->b, instruction->c};
    ir_span values = ir_operations[instruction->opcode].b == IR_FIELD_LIST
                         ? ir_list(function, instruction)
                         : (ir_span){fields, meaning_operand_count(instruction->opcode)};
    arena_mark mark = arena_save(&evaluator->stack);
    meaning_value *operands = ARENA_ARRAY(&evaluator->stack, meaning_value, values.count);
    if (!operands) {
        return false;
    }
    for (uint32_t i = 0; i < values.count; i++) {
        operands[i] = (meaning_value){type_at(evaluator, frame, values.items[i]),
                                      value_at(frame, values.items[i])};
    }
    meaning_fault fault =
        meaning_apply(evaluator->context, instruction, function->words, operands, result);
    arena_restore(&evaluator->stack, mark);
    return report_fault(evaluator, fault);
}

/* Loads, stores and atomics. There is one thread, so ordering plays no part. */
static bool perform_access(cgen_evaluator *evaluator, eval_frame *frame,
                           const ir_instruction *access, uint64_t *result) {
    ir_opcode opcode = access->opcode;
    bool is_store = opcode == IR_STORE || opcode == IR_ATOMIC_STORE;
    bool is_load = opcode == IR_LOAD || opcode == IR_ATOMIC_LOAD;
    bool is_signed = (access->c & IR_SIGNED) != 0;
    ir_type_id id =
        is_store ? frame->routine->function->instructions[access->b].type : access->type;
    const ir_type *type = ir_type_of(evaluator->context, id);
    uint64_t size = access->c & IR_EXACT_BYTES ? (type->bits + 7) / 8 : type->size;
    uint64_t address = meaning_address(frame->registers[frame->step->a], 1, frame->step->c,
                                       evaluator->pointer_size * 8);
    eval_view view =
        eval_access(evaluator, address, size, ir_access_alignment(access->c), !is_load);
    if (is_store || !view.bytes) {
        return eval_store(evaluator, view, id, is_signed, frame->registers + frame->step->b, size);
    }
    meaning_load(evaluator->context, type, result, view.bytes, size);
    uint32_t bits = (uint32_t)type->bits;
    if (opcode == IR_ATOMIC_RMW) {
        uint64_t updated[WIDE_MAX_WORDS];
        wide_copy(updated, result, bits);
        meaning_rmw(ir_access_rmw(access->c), updated, value_at(frame, access->b), bits);
        return eval_store(evaluator, view, id, is_signed, updated, size);
    }
    if (opcode == IR_CMPXCHG &&
        wide_compare(result, list_item(frame, access, 0), bits, false) == 0) {
        /* Pointers are exchanged as integers, but must stay pointers in memory. */
        const ir_function *function = frame->routine->function;
        ir_ref desired = ir_list(function, access).items[1];
        id = function->instructions[desired].opcode == IR_PTR_TO_INT ? IR_POINTER : id;
        return eval_store(evaluator, view, id, is_signed, value_at(frame, desired), size);
    }
    return true;
}

static bool perform_block_memory(cgen_evaluator *evaluator, eval_frame *frame,
                                 const ir_instruction *instruction) {
    uint64_t destination = *value_at(frame, instruction->a);
    uint64_t source = *list_item(frame, instruction, 0);
    uint64_t size = *list_item(frame, instruction, 1);
    uint32_t alignment = ir_access_alignment(instruction->c);
    eval_view view = eval_access(evaluator, destination, size, alignment, true);
    if (!view.bytes) {
        return false;
    }
    uint64_t distance = destination > source ? destination - source : source - destination;
    if (instruction->opcode == IR_MEMSET) {
        memset(view.bytes, (int)source, (size_t)size);
        memset(view.marks, 0, (size_t)size);
    } else if (instruction->opcode == IR_MEMCPY && distance != 0 && distance < size) {
        return eval_trap(evaluator, CGEN_EVAL_OVERLAP,
                         "memcpy of %" PRIu64 " bytes between ranges %" PRIu64 " bytes apart", size,
                         distance);
    } else if (!eval_copy(evaluator, destination, source, size, alignment)) {
        return false;
    }
    return eval_spend(evaluator, size / EVAL_BYTES_PER_FUEL);
}

static bool restore_stack(cgen_evaluator *evaluator, const eval_frame *frame, uint64_t mark) {
    uint64_t count = mark - FIRST_STACK_MARK;
    if (count < frame->first_alloca || count > evaluator->areas[EVAL_STACK].objects.count) {
        return eval_trap(evaluator, CGEN_EVAL_BAD_ADDRESS,
                         "stack restore to something that is not a live mark of this call");
    }
    eval_pop_objects(evaluator, (uint32_t)count);
    return true;
}

/* It descends with depth, as on a machine, and leads to no object. */
static uint64_t frame_address(const cgen_evaluator *evaluator, const eval_frame *frame) {
    return evaluator->areas[EVAL_SYMBOLS].start - (frame->depth + UINT64_C(1)) * EVAL_FRAME_HEADER;
}

/* A list is a pointer to the next of the frame's extras. */
static bool next_argument(cgen_evaluator *evaluator, uint64_t list, const ir_type *type,
                          uint64_t *result) {
    eval_view view = eval_access(evaluator, list, evaluator->pointer_size, 1, false);
    if (!view.bytes) {
        return false;
    }
    uint64_t next = eval_load_pointer(evaluator, view.bytes);
    uint64_t size;
    view = eval_access(evaluator, next, sizeof size, 1, false);
    if (!view.bytes) {
        return !ir_failed(evaluator->context) &&
               eval_trap(evaluator, CGEN_EVAL_BAD_CALL,
                         "va_arg on a list that is used up, stale or not started");
    }
    wide_from_bytes(&size, 64, view.bytes, sizeof size, false);
    if (size != type->size) {
        return eval_trap(evaluator, CGEN_EVAL_BAD_CALL,
                         "va_arg of %" PRIu64 " bytes takes an argument of %" PRIu64, type->size,
                         size);
    }
    view = eval_access(evaluator, next + sizeof size, size, 1, false);
    if (!view.bytes) {
        return false;
    }
    meaning_load(evaluator->context, type, result, view.bytes, size);
    return eval_write_pointer(evaluator, list, next + sizeof size + size);
}

static bool perform_other(cgen_evaluator *evaluator, eval_frame *frame,
                          const ir_instruction *instruction, uint64_t *result) {
    switch (instruction->opcode) {
    case IR_MEMCPY:
    case IR_MEMMOVE:
    case IR_MEMSET:
        return perform_block_memory(evaluator, frame, instruction);
    case IR_THREAD_LOCAL:
        *result = eval_symbol_address(evaluator, instruction->a);
        return *result != 0;
    case IR_ALLOCA: {
        uint64_t size = *value_at(frame, instruction->a);
        *result = eval_allocate(evaluator, EVAL_STACK, size, instruction->b, NULL);
        return *result != 0 && eval_spend(evaluator, size / EVAL_BYTES_PER_FUEL);
    }
    case IR_STACK_SAVE:
        *result = FIRST_STACK_MARK + (uint64_t)evaluator->areas[EVAL_STACK].objects.count;
        return true;
    case IR_STACK_RESTORE:
        return restore_stack(evaluator, frame, *value_at(frame, instruction->a));
    case IR_FRAME_ADDRESS:
        *result = frame_address(evaluator, frame);
        return true;
    case IR_RETURN_ADDRESS:
        *result = frame->caller
                      ? eval_symbol_address(evaluator, frame->caller->routine->function->symbol)
                      : 0;
        return true;
    case IR_VA_START:
        return eval_write_pointer(evaluator, *value_at(frame, instruction->a), frame->extras);
    case IR_VA_ARG:
        return next_argument(evaluator, *value_at(frame, instruction->a),
                             ir_type_of(evaluator->context, instruction->type), result);
    case IR_TRAP:
    case IR_TRAP_IF:
        return eval_trap(evaluator, CGEN_EVAL_TRAP, "the program trapped");
    case IR_READ_REGISTER:
    case IR_WRITE_REGISTER:
    case IR_WAIT:
        return eval_trap(evaluator, CGEN_EVAL_UNDEFINED, "%s needs the machine itself",
                         ir_opcode_name(instruction->opcode));
    case IR_UNREACHABLE:
        return eval_trap(evaluator, CGEN_EVAL_UNREACHABLE, "reached unreachable code");
    case IR_GOTO:
        return eval_trap(evaluator, CGEN_EVAL_BAD_ADDRESS,
                         "goto to an address that is not one of its targets");
    default:
        return error_set(&evaluator->context->error, CGEN_ERROR_INTERNAL,
                         "cgen_eval: only a pass makes '%s'", ir_opcode_name(instruction->opcode));
    }
}

bool eval_perform(cgen_evaluator *evaluator, eval_frame *frame) {
    const ir_instruction *instruction =
        &frame->routine->function->instructions[frame->step->source];
    uint64_t *result = frame->registers + frame->step->result;
    if (meaning_is_pure(instruction->opcode)) {
        return perform_pure(evaluator, frame, instruction, result);
    }
    if (eval_is_access(instruction->opcode)) {
        return perform_access(evaluator, frame, instruction, result);
    }
    return perform_other(evaluator, frame, instruction, result);
}
