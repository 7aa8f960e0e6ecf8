/* The dispatch loop, with the fast paths of its steps. A fast path that cannot finish changes
 * nothing, and leaves the step to the general code. Calls take no host stack.
 *
 * f32 and f64 steps use the host's double arithmetic, in the default float environment. A double
 * has more than twice the precision of a float, so rounding twice gives the same as once. */
#include "eval/routine.h"

#include <math.h>
#include <string.h>

static ALWAYS_INLINE void copy_words(uint64_t *to, const uint64_t *from, uint32_t count) {
    if (LIKELY(count == 1)) {
        *to = *from;
    } else if (count != 0) {
        memcpy(to, from, count * sizeof *to);
    }
}

static ALWAYS_INLINE eval_frame *push_frame(cgen_evaluator *evaluator,
                                            const eval_routine *routine) {
    arena_mark mark = arena_save(&evaluator->stack);
    if (!eval_charge(evaluator, routine->frame_size)) {
        return NULL;
    }
    eval_frame *frame = arena_allocate(&evaluator->stack, routine->frame_size);
    if (UNLIKELY(!frame)) {
        evaluator->memory_left += routine->frame_size;
        return NULL;
    }
    uint32_t objects = evaluator->areas[EVAL_STACK].objects.count;
    uint32_t depth = evaluator->frame ? evaluator->frame->depth + 1 : 0;
    *frame = (eval_frame){evaluator->frame, routine, routine->steps, mark, objects,
                          objects,          depth,   false,          0};
    copy_words(frame->registers + routine->parameter_words, routine->initial,
               routine->initial_words);
    evaluator->frame = frame;
    return frame;
}

static ALWAYS_INLINE void pop_frame(cgen_evaluator *evaluator) {
    const eval_frame *frame = evaluator->frame;
    if (evaluator->areas[EVAL_STACK].objects.count != frame->first_object) {
        eval_pop_objects(evaluator, frame->first_object);
    }
    evaluator->memory_left += frame->routine->frame_size;
    evaluator->frame = frame->caller;
    arena_restore(&evaluator->stack, frame->mark);
}

eval_frame *eval_push_frame(cgen_evaluator *evaluator, const eval_routine *routine) {
    return push_frame(evaluator, routine);
}

void eval_pop_frame(cgen_evaluator *evaluator) {
    pop_frame(evaluator);
}

static ALWAYS_INLINE bool call(cgen_evaluator *evaluator, eval_frame *caller,
                               const eval_step *step) {
    const eval_site *site = &caller->routine->sites[step->c];
    caller->step = step;
    if (UNLIKELY(site->address != caller->registers[step->a] || !site->routine)) {
        return eval_call(evaluator, caller);
    }
    eval_frame *frame = push_frame(evaluator, site->routine);
    if (UNLIKELY(!frame)) {
        return false;
    }
    uint64_t *parameter = frame->registers;
    for (uint32_t i = 0; i < site->argument_count; i++) {
        eval_range argument = site->arguments[i];
        copy_words(parameter, caller->registers + argument.first, argument.count);
        parameter += argument.count;
    }
    return site->routine->slot_count == 0 || eval_make_slots(evaluator, frame);
}

/* Finds the bytes and marks of an access whose object is in its window. */
static ALWAYS_INLINE bool reach(cgen_evaluator *evaluator, const eval_step *step,
                                const uint64_t *registers, uint32_t size, bool is_write,
                                eval_view *view) {
    uint64_t address = meaning_address(registers[step->a], 1, step->c, 64);
    const eval_window *window = eval_window_at(evaluator, address);
    uint64_t offset = address - window->address;
    uint64_t limit = is_write ? window->writable_size : window->size;
    if (UNLIKELY(offset >= limit || offset + size > limit || (address & step->detail) != 0)) {
        return false;
    }
    view->bytes = window->bytes + offset;
    view->marks = view->bytes + limit;
    return true;
}

/* Where the low `size` bytes of a host word are. */
static ALWAYS_INLINE uint8_t *low_bytes(uint64_t *word, uint32_t size) {
    return (uint8_t *)word + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof *word - size : 0);
}

static ALWAYS_INLINE bool load(cgen_evaluator *evaluator, const eval_step *step,
                               uint64_t *registers, uint32_t size) {
    eval_view view;
    if (!reach(evaluator, step, registers, size, false, &view)) {
        return false;
    }
    uint64_t value = 0;
    memcpy(low_bytes(&value, size), view.bytes, size);
    registers[step->result] = value & low_mask(step->bits);
    return true;
}

static ALWAYS_INLINE bool store(cgen_evaluator *evaluator, const eval_step *step,
                                uint64_t *registers, uint32_t size, bool is_pointer) {
    static const uint8_t no_marks[8];
    eval_view view;
    if (!reach(evaluator, step, registers, size, true, &view)) {
        return false;
    }
    memcpy(view.bytes, low_bytes(&registers[step->b], size), size);
    memcpy(view.marks, is_pointer ? eval_pointer_marks : no_marks, size);
    return true;
}

static ALWAYS_INLINE bool integer(ir_opcode opcode, const eval_step *step, uint64_t *registers) {
    return meaning_narrow(opcode, &registers[step->result], registers[step->a], registers[step->b],
                          step->bits);
}

static ALWAYS_INLINE bool test(cgen_predicate predicate, const eval_step *step,
                               const uint64_t *registers) {
    return meaning_narrow_test(predicate, registers[step->a], registers[step->b], step->bits);
}

static bool scalar(const eval_frame *frame, const eval_step *step, uint64_t *registers) {
    const ir_instruction *instruction = &frame->routine->function->instructions[step->source];
    uint32_t third = instruction->opcode == IR_FMA ? step->c : step->a;
    uint64_t value;
    if (meaning_scalar(
            instruction->opcode, instruction->c, &value, step->detail,
            (const uint64_t *[]){&registers[step->a], &registers[step->b], &registers[third]},
            step->bits) != MEANING_OK) {
        return false;
    }
    registers[step->result] = value;
    return true;
}

typedef union host_float {
    uint64_t wide_bits;
    uint32_t narrow_bits;
    double wide;
    float narrow;
} host_float;

static ALWAYS_INLINE double to_host(uint64_t value, uint32_t format) {
    return format == 64 ? (host_float){.wide_bits = value}.wide
                        : (host_float){.narrow_bits = (uint32_t)value}.narrow;
}

/* NaNs are left to the general code, which makes the same one on every host. */
static ALWAYS_INLINE bool put_float(const eval_step *step, uint64_t *registers, double value) {
    if (UNLIKELY(isnan(value))) {
        return false;
    }
    registers[step->result] = step->detail == 64 ? (host_float){.wide = value}.wide_bits
                                                 : (host_float){.narrow = (float)value}.narrow_bits;
    return true;
}

static ALWAYS_INLINE bool floating(ir_opcode opcode, const eval_step *step, uint64_t *registers) {
    double left = to_host(registers[step->a], step->bits);
    double right = to_host(registers[step->b], step->bits);
    switch (opcode) {
    case IR_FADD:
        return put_float(step, registers, left + right);
    case IR_FSUB:
        return put_float(step, registers, left - right);
    case IR_FMUL:
        return put_float(step, registers, left * right);
    case IR_FDIV:
        return put_float(step, registers, left / right);
    case IR_SQRT:
        return left >= 0 && put_float(step, registers, sqrt(left));
    case IR_FCOMPARE:
        registers[step->result] =
            meaning_float_test((cgen_predicate)step->detail, left < right    ? SOFT_LESS
                                                             : left > right  ? SOFT_GREATER
                                                             : left == right ? SOFT_EQUAL
                                                                             : SOFT_UNORDERED);
        return true;
    case IR_FLOAT_TO_INT:
        if (!(fabs(left) < 0x1p63) || !fits_signed((int64_t)left, step->detail)) {
            return false;
        }
        registers[step->result] = (uint64_t)(int64_t)left & low_mask(step->detail);
        return true;
    default:
        return put_float(step, registers, left);
    }
}

/* An integer of up to 53 bits is a double exactly. */
static ALWAYS_INLINE bool integer_to_float(const eval_step *step, uint64_t *registers) {
    int64_t value = sign_extend(registers[step->a], step->bits);
    return fits_signed(value, 53) && put_float(step, registers, (double)value);
}

/* Consecutive cases are found at once, others by halving. */
static uint32_t switch_target(const eval_step *step, const eval_case *cases, uint64_t value) {
    const eval_case *found = cases + step->b;
    uint64_t guess = value - found->value;
    if (guess < step->c && found[guess].value == value) {
        return found[guess].target;
    }
    for (uint32_t left = step->c; left > 1; left -= left / 2) {
        found += found[left / 2].value <= value ? left / 2 : 0;
    }
    return found->value == value ? found->target : step->result;
}

/* Where execution stands. It stays in host registers, as its address never escapes. */
typedef struct position {
    eval_frame *frame;
    const eval_step *step;
    const eval_step *steps; /* of the frame's routine */
} position;

/* What is left to do after the fast path of a step. */
typedef enum outcome {
    GENERAL, /* all of it */
    NEXT,
    MOVED,
    RETURNED,
    FAILED
} outcome;

static ALWAYS_INLINE outcome next_if(bool is_done) {
    return LIKELY(is_done) ? NEXT : GENERAL;
}

static ALWAYS_INLINE bool pay_for_block(cgen_evaluator *evaluator, const position *at) {
    evaluator->fuel -= at->step->cost;
    if (UNLIKELY(evaluator->fuel < 0)) {
        at->frame->step = at->step;
        eval_out_of_fuel(evaluator);
        return false;
    }
    return true;
}

static ALWAYS_INLINE outcome go(cgen_evaluator *evaluator, position *at, uint32_t target) {
    if (!pay_for_block(evaluator, at)) {
        return FAILED;
    }
    at->step = at->steps + target;
    return MOVED;
}

static ALWAYS_INLINE outcome branch(cgen_evaluator *evaluator, position *at, bool condition) {
    return go(evaluator, at, condition ? at->step->result : at->step->c);
}

static ALWAYS_INLINE outcome enter(cgen_evaluator *evaluator, position *at) {
    if (UNLIKELY(!call(evaluator, at->frame, at->step))) {
        return FAILED;
    }
    if (evaluator->frame == at->frame) {
        return NEXT;
    }
    *at = (position){evaluator->frame, evaluator->frame->step, evaluator->frame->step};
    return MOVED;
}

static ALWAYS_INLINE outcome replace(cgen_evaluator *evaluator, position *at) {
    at->frame->step = at->step;
    if (!eval_tail_call(evaluator, at->frame)) {
        return FAILED;
    }
    eval_frame *frame = evaluator->frame;
    *at = (position){frame, frame->step, frame->routine->steps};
    return MOVED;
}

static ALWAYS_INLINE outcome leave(cgen_evaluator *evaluator, position *at) {
    if (!pay_for_block(evaluator, at)) {
        return FAILED;
    }
    if (UNLIKELY(at->frame->returns_to_host)) {
        return RETURNED;
    }
    const uint64_t *value = &at->frame->registers[at->step->a];
    eval_frame *caller = at->frame->caller;
    *at = (position){caller, caller->step, caller->routine->steps};
    copy_words(&caller->registers[at->step->result], value, at->step->b);
    pop_frame(evaluator);
    return NEXT;
}

static ALWAYS_INLINE outcome run_step(cgen_evaluator *evaluator, position *at) {
    const eval_step *step = at->step;
    uint64_t *registers = at->frame->registers;
    switch (step->kind) {
    case STEP_MOVE:
        registers[step->result] = registers[step->a];
        return NEXT;
    case STEP_MOVE_WORDS:
        copy_words(&registers[step->result], &registers[step->a], step->c);
        return NEXT;
    case IR_SELECT:
        registers[step->result] = registers[registers[step->a] ? step->b : step->c];
        return NEXT;
    case IR_TRUNC:
        registers[step->result] = registers[step->a] & low_mask(step->detail);
        return NEXT;
    case IR_SEXT:
        registers[step->result] =
            (uint64_t)sign_extend(registers[step->a], step->bits) & low_mask(step->detail);
        return NEXT;
    case IR_PTR_OFFSET:
        registers[step->result] = meaning_address(registers[step->a], 1, step->c, step->bits);
        return NEXT;
    case IR_PTR_INDEX:
        registers[step->result] =
            meaning_address(registers[step->a], registers[step->b], step->c, step->bits);
        return NEXT;
    case STEP_EQ:
        registers[step->result] = test(CGEN_EQ, step, registers) ^ step->detail;
        return NEXT;
    case STEP_SLT:
        registers[step->result] = test(CGEN_SLT, step, registers) ^ step->detail;
        return NEXT;
    case STEP_ULT:
        registers[step->result] = test(CGEN_ULT, step, registers) ^ step->detail;
        return NEXT;
    case IR_TRAP_IF:
        return next_if(!registers[step->a]);
    case STEP_SCALAR:
        return next_if(scalar(at->frame, step, registers));
    case IR_ADD:
        return next_if(integer(IR_ADD, step, registers));
    case IR_SUB:
        return next_if(integer(IR_SUB, step, registers));
    case IR_MUL:
        return next_if(integer(IR_MUL, step, registers));
    case IR_SDIV:
        return next_if(integer(IR_SDIV, step, registers));
    case IR_UDIV:
        return next_if(integer(IR_UDIV, step, registers));
    case IR_SREM:
        return next_if(integer(IR_SREM, step, registers));
    case IR_UREM:
        return next_if(integer(IR_UREM, step, registers));
    case IR_AND:
        return next_if(integer(IR_AND, step, registers));
    case IR_OR:
        return next_if(integer(IR_OR, step, registers));
    case IR_XOR:
        return next_if(integer(IR_XOR, step, registers));
    case IR_SHL:
        return next_if(integer(IR_SHL, step, registers));
    case IR_LSHR:
        return next_if(integer(IR_LSHR, step, registers));
    case IR_ASHR:
        return next_if(integer(IR_ASHR, step, registers));
    case IR_SADD_OVERFLOWS:
        return next_if(integer(IR_SADD_OVERFLOWS, step, registers));
    case IR_UADD_OVERFLOWS:
        return next_if(integer(IR_UADD_OVERFLOWS, step, registers));
    case IR_SSUB_OVERFLOWS:
        return next_if(integer(IR_SSUB_OVERFLOWS, step, registers));
    case IR_USUB_OVERFLOWS:
        return next_if(integer(IR_USUB_OVERFLOWS, step, registers));
    case IR_SMUL_OVERFLOWS:
        return next_if(integer(IR_SMUL_OVERFLOWS, step, registers));
    case IR_UMUL_OVERFLOWS:
        return next_if(integer(IR_UMUL_OVERFLOWS, step, registers));
    case STEP_LOAD_8:
        return next_if(load(evaluator, step, registers, 1));
    case STEP_LOAD_16:
        return next_if(load(evaluator, step, registers, 2));
    case STEP_LOAD_32:
        return next_if(load(evaluator, step, registers, 4));
    case STEP_LOAD_64:
        return next_if(load(evaluator, step, registers, 8));
    case STEP_STORE_8:
        return next_if(store(evaluator, step, registers, 1, false));
    case STEP_STORE_16:
        return next_if(store(evaluator, step, registers, 2, false));
    case STEP_STORE_32:
        return next_if(store(evaluator, step, registers, 4, false));
    case STEP_STORE_64:
        return next_if(store(evaluator, step, registers, 8, false));
    case STEP_STORE_POINTER_32:
        return next_if(store(evaluator, step, registers, 4, true));
    case STEP_STORE_POINTER_64:
        return next_if(store(evaluator, step, registers, 8, true));
    case IR_FADD:
        return next_if(floating(IR_FADD, step, registers));
    case IR_FSUB:
        return next_if(floating(IR_FSUB, step, registers));
    case IR_FMUL:
        return next_if(floating(IR_FMUL, step, registers));
    case IR_FDIV:
        return next_if(floating(IR_FDIV, step, registers));
    case IR_SQRT:
        return next_if(floating(IR_SQRT, step, registers));
    case IR_FCOMPARE:
        return next_if(floating(IR_FCOMPARE, step, registers));
    case IR_FLOAT_TO_INT:
        return next_if(floating(IR_FLOAT_TO_INT, step, registers));
    case IR_FLOAT_CONVERT:
        return next_if(floating(IR_FLOAT_CONVERT, step, registers));
    case IR_INT_TO_FLOAT:
        return next_if(integer_to_float(step, registers));
    case IR_JUMP:
        return go(evaluator, at, step->result);
    case IR_BRANCH:
        return branch(evaluator, at, registers[step->a]);
    case STEP_BRANCH_EQ:
        return branch(evaluator, at, test(CGEN_EQ, step, registers));
    case STEP_BRANCH_SLT:
        return branch(evaluator, at, test(CGEN_SLT, step, registers));
    case STEP_BRANCH_ULT:
        return branch(evaluator, at, test(CGEN_ULT, step, registers));
    case STEP_BRANCH_WIDE_EQ:
        return branch(evaluator, at,
                      wide_compare(&registers[step->a], &registers[step->b], step->detail, false) ==
                          0);
    case IR_SWITCH:
        return go(evaluator, at,
                  switch_target(step, at->frame->routine->cases, registers[step->a]));
    case IR_CALL:
        return enter(evaluator, at);
    case STEP_TAIL_CALL:
        return replace(evaluator, at);
    case IR_RETURN:
        return leave(evaluator, at);
    case STEP_PERFORM:
        return GENERAL;
    default:
        __builtin_unreachable();
    }
}

bool eval_run(cgen_evaluator *evaluator, uint64_t *result) {
    position at = {evaluator->frame, evaluator->frame->step, evaluator->frame->step};
    at.frame->returns_to_host = true;
    for (;;) {
        outcome left = run_step(evaluator, &at);
        if (left == NEXT) {
            at.step++;
        } else if (left == GENERAL) {
            at.frame->step = at.step++;
            if (!eval_perform(evaluator, at.frame)) {
                return false;
            }
        } else if (left == RETURNED) {
            copy_words(result, &at.frame->registers[at.step->a], at.step->b);
            return true;
        } else if (left == FAILED) {
            return false;
        }
    }
}
