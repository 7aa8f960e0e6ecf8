/* x86-64 selection of integer arithmetic. Narrow types are computed in 32 bits wherever their
 * spare bits cannot reach the result. */
#include "codegen/match.h"
#include "targets/x86_64/select.h"

enum {
    NEAR_LOAD_DISTANCE = 8,
    MAX_INPUTS_SEEN = 4
};

static inline void constant_in_place(selector *select, ir_type_id type, vreg result,
                                     uint64_t bits) {
    record *item = select_emit(select, X86_CONSTANT, type, result);
    item->offset = (int32_t)(uint32_t)bits;
    item->immediate = (int32_t)(uint32_t)(bits >> 32);
    item->flags = type <= IR_POINTER && bits != 0 && fits_signed((int64_t)bits, 32)
                      ? RECORD_RESULT_IN_SLOT
                      : 0;
}

/* The fast tier saves itself the pool. */
static bool is_literal(const selector *select, ir_type_id type, uint64_t bits) {
    return select->optimizes && (type == IR_F32 || type == IR_F64) && bits != 0;
}

static address literal_of(uint64_t bits) {
    return (address){.base_kind = X86_LITERAL,
                     .base = (uint32_t)(bits >> 32),
                     .offset = (int32_t)(uint32_t)bits};
}

void x86_constant(selector *select, ir_type_id type, vreg result, uint64_t bits) {
    if (LIKELY(type <= IR_POINTER) || bits == 0) {
        constant_in_place(select, type, result, bits);
    } else if (is_literal(select, type, bits)) {
        address source = literal_of(bits);
        x86_emit(select, X86_UNARY, type, result, x86_load_opcode(type), &source);
    } else {
        address pattern = x86_direct(select_temporary(select, IR_U64));
        constant_in_place(select, IR_U64, pattern.base, bits);
        x86_emit(select, X86_UNARY, type, result, X86_MOVD | (bits >> 32 ? X86_WIDE : 0), &pattern);
    }
}

record *x86_binary(selector *select, ir_type_id type, vreg result, uint32_t opcode, vreg value,
                   const address *rm) {
    record *item = x86_emit(select, X86_BINARY, type, result, opcode, rm);
    item->flags |= RECORD_TIED;
    item->uses[0] = value;
    return item;
}

void x86_in_place(selector *select, ir_type_id type, vreg result, uint32_t opcode, uint32_t digit,
                  vreg value, int32_t immediate) {
    record *item = select_emit(select, X86_IMMEDIATE, type, result);
    item->flags = RECORD_TIED;
    item->detail = (uint16_t)opcode;
    item->variant = (uint8_t)digit;
    item->uses[0] = value;
    item->immediate = immediate;
}

void x86_alu_immediate(selector *select, ir_type_id type, vreg result, uint32_t operation,
                       vreg value, int32_t immediate) {
    x86_in_place(select, type, result, x86_alu_immediate_opcode(x86_promoted(type), immediate),
                 operation, value, immediate);
}

uint32_t x86_alu_of(ir_opcode opcode) {
    switch (opcode) {
    case IR_ADD:
        return X86_ADD;
    case IR_SUB:
        return X86_SUB;
    case IR_AND:
        return X86_AND;
    case IR_OR:
        return X86_OR;
    case IR_XOR:
        return X86_XOR;
    default:
        return X86_CMP;
    }
}

void x86_operate(selector *select, ir_opcode opcode, vreg result, vreg value, int64_t constant) {
    if (opcode == IR_NEG) {
        x86_in_place(select, IR_U64, result, X86_GROUP_3 | X86_WIDE, X86_NEG, value, 0);
    } else if (fits_signed(constant, 32)) {
        x86_alu_immediate(select, opcode == IR_AND && constant >= 0 ? IR_U32 : IR_U64, result,
                          x86_alu_of(opcode), value, (int32_t)constant);
    } else {
        address other = x86_direct(select_temporary(select, IR_U64));
        x86_constant(select, IR_U64, other.base, (uint64_t)constant);
        x86_binary(select, IR_U64, result, (X86_ALU_FROM_RM + 8 * x86_alu_of(opcode)) | X86_WIDE,
                   value, &other)
            ->flags |= RECORD_COMMUTES;
    }
}

/* A load that is far from its one user, as the words of a long number are, moves down to it. */
static vreg use_late(selector *select, ir_ref value) {
    if (select->current - value <= NEAR_LOAD_DISTANCE || !select_can_fuse_load(select, value)) {
        return select_use(select, value);
    }
    vreg loaded = select_temporary(select, select_at(select, value)->type);
    select_load(select, select_at(select, value), loaded);
    return loaded;
}

void x86_two_operands(selector *select, const ir_instruction *instruction, vreg result,
                      uint32_t opcode) {
    bool commutes = ir_has_effect(instruction->opcode, IR_COMMUTES);
    bool swaps = commutes && select_can_fuse_load(select, instruction->a);
    ir_ref first = swaps ? instruction->b : instruction->a;
    vreg left = select->optimizes ? use_late(select, first) : select_use(select, first);
    address right;
    const ir_instruction *second = select_at(select, swaps ? instruction->a : instruction->b);
    if (second->opcode == IR_CONST && is_literal(select, second->type, ir_constant_bits(second))) {
        right = literal_of(ir_constant_bits(second));
    } else {
        x86_operand(select, swaps ? instruction->a : instruction->b,
                    x86_promoted(instruction->type), &right);
    }
    record *item = x86_binary(select, instruction->type, result,
                              x86_whole(opcode, instruction->type), left, &right);
    item->flags |= commutes && right.base_kind == X86_DIRECT ? RECORD_COMMUTES : 0;
}

/* An AND with the mask of a narrower type is an extension, which also copies. */
static bool select_mask(selector *select, const ir_instruction *instruction, vreg result) {
    const ir_instruction *mask = select_at(select, instruction->b);
    uint64_t bits = ir_constant_bits(mask);
    ir_type_id kept = bits == UINT8_MAX ? IR_U8 : bits == UINT16_MAX ? IR_U16 : IR_U32;
    if (mask->opcode != IR_CONST || (kept == IR_U32 && bits != UINT32_MAX)) {
        return false;
    }
    address source;
    x86_operand(select, instruction->a, kept, &source);
    x86_emit(select, X86_UNARY, IR_U64, result, x86_load_opcode(kept), &source);
    return true;
}

/* Whether `value` is a shift that an address can do, and if so makes it the index of `sum`. */
static bool take_index(selector *select, ir_ref value, address *sum) {
    shifted_value shift;
    if (!match_shifted(select, value, SHIFT_LEFT, &shift) || shift.count > 3) {
        return false;
    }
    sum->index = select_use(select, shift.value);
    sum->shift = shift.count;
    return true;
}

/* Takes a constant term off `value` into the offset of `sum`, which has none yet. */
static ir_ref take_displacement(const selector *select, ir_ref value, address *sum) {
    const ir_instruction *inner = match_operation(select, value, IR_ADD);
    return !sum->offset && inner && x86_immediate(select, inner->b, &sum->offset) ? inner->a
                                                                                  : value;
}

/* Makes one lea of a sum that would otherwise take two instructions or more. */
static bool select_sum(selector *select, const ir_instruction *instruction, vreg result) {
    address sum = {.base_kind = BASE_REGISTER};
    if (x86_immediate(select, instruction->b, &sum.offset)) {
        instruction = match_operation(select, instruction->a, IR_ADD);
    }
    if (!instruction || select_at(select, instruction->b)->opcode == IR_CONST ||
        select_can_fuse_load(select, instruction->a) ||
        select_can_fuse_load(select, instruction->b)) {
        return false;
    }
    ir_ref left = take_displacement(select, instruction->a, &sum);
    ir_ref right = take_displacement(select, instruction->b, &sum);
    if (take_index(select, left, &sum)) {
        left = right;
    } else if (!take_index(select, right, &sum)) {
        if (!sum.offset) {
            return false;
        }
        sum.index = select_use(select, right);
    }
    sum.base = select_use(select, left);
    x86_emit(select, X86_UNARY, instruction->type, result, x86_whole(X86_LEA, instruction->type),
             &sum);
    return true;
}

void x86_select_alu(selector *select, const ir_instruction *instruction, vreg result) {
    uint32_t operation = x86_alu_of(instruction->opcode);
    int32_t immediate;
    if ((operation == X86_AND && select_mask(select, instruction, result)) ||
        (select->optimizes &&
         (operation == X86_AND
              ? x86_select_locked_bit(select, instruction, result)
              : ((operation == X86_ADD || operation == X86_SUB) &&
                 x86_select_carry_term(select, instruction, result)) ||
                    (operation == X86_ADD && select_sum(select, instruction, result))))) {
        return;
    }
    if (!x86_immediate(select, instruction->b, &immediate)) {
        x86_two_operands(select, instruction, result, X86_ALU_FROM_RM + 8 * operation);
        return;
    }
    if (operation == X86_SUB && immediate != INT32_MIN) {
        operation = X86_ADD; /* which can become a lea */
        immediate = -immediate;
    }
    ir_type_id type = operation == X86_AND && immediate >= 0 ? IR_U32 : instruction->type;
    x86_alu_immediate(select, type, result, operation, select_use(select, instruction->a),
                      immediate);
}

static bool is_lea_factor(int64_t factor) {
    return factor == 2 || factor == 3 || factor == 5 || factor == 9;
}

/* result = base + index * (factor - 1) */
static void add_scaled(selector *select, ir_type_id type, vreg result, vreg base, vreg index,
                       int64_t factor) {
    address sum = {BASE_REGISTER, (uint8_t)lowest_bit((uint64_t)factor - 1), base, index, 0};
    x86_emit(select, X86_UNARY, type, result, x86_whole(X86_LEA, type), &sum);
}

bool x86_multiply_by_lea(selector *select, ir_type_id type, vreg result, ir_ref value,
                         int64_t factor) {
    if (!is_lea_factor(factor)) {
        return false;
    }
    vreg source = select_use(select, value);
    add_scaled(select, type, result, source, source, factor);
    return true;
}

/* Two of them take a cycle less than imul. */
static bool multiply_by_two_leas(selector *select, const ir_instruction *product, vreg result,
                                 int32_t factor) {
    for (int32_t first = 3; first <= 9 && factor > 0; first = 2 * first - 1) {
        bool multiplies = factor % first == 0 && is_lea_factor(factor / first);
        if (multiplies || (factor % first == 1 && is_lea_factor(factor / first + 1))) {
            vreg source = select_use(select, product->a);
            vreg part = select_temporary(select, product->type);
            add_scaled(select, product->type, part, source, source, first);
            add_scaled(select, product->type, result, multiplies ? part : source, part,
                       factor / first + !multiplies);
            return true;
        }
    }
    return false;
}

void x86_select_multiply(selector *select, const ir_instruction *instruction, vreg result) {
    int32_t immediate;
    if (!x86_immediate(select, instruction->b, &immediate)) {
        x86_two_operands(select, instruction, result, X86_IMUL);
        return;
    }
    if (x86_multiply_by_lea(select, instruction->type, result, instruction->a, immediate) ||
        (select->optimizes && multiply_by_two_leas(select, instruction, result, immediate))) {
        return;
    }
    address source;
    x86_operand(select, instruction->a, x86_promoted(instruction->type), &source);
    uint32_t opcode = x86_whole(
        fits_signed(immediate, 8) ? X86_IMUL_IMMEDIATE_8 : X86_IMUL_IMMEDIATE, instruction->type);
    x86_emit(select, X86_UNARY_IMMEDIATE, instruction->type, result, opcode, &source)->immediate =
        immediate;
}

record *x86_on_accumulator(selector *select, ir_type_id type, uint32_t digit, vreg left, vreg right,
                           vreg low, vreg high, uint32_t mode) {
    select_fixed(select, left, OPERAND_USE, X86_RAX);
    if (low) {
        select_fixed(select, low, OPERAND_RESULT, X86_RAX);
    }
    if (high) {
        select_fixed(select, high, OPERAND_RESULT, X86_RDX);
    }
    select_operand(select, right, OPERAND_USE,
                   mode == X86_THROUGH_OPERAND ? PLACE_REGISTER : PLACE_ANYWHERE);
    record *item =
        select_listed(select, X86_ON_OPERAND, type, register_bit(X86_RAX) | register_bit(X86_RDX));
    item->detail = (uint16_t)x86_whole(X86_GROUP_3, type);
    item->variant = (uint8_t)digit;
    item->mode = (uint8_t)mode;
    return item;
}

void x86_select_unsigned_product_overflows(selector *select, const ir_instruction *instruction,
                                           vreg result) {
    vreg left = select_use(select, instruction->a);
    vreg right = select_use(select, instruction->b);
    x86_on_accumulator(select, select_at(select, instruction->a)->type, X86_MUL, left, right,
                       result, 0, X86_SET_ON_OVERFLOW);
}

/* `value`, with the right bits up to its promoted type. */
static vreg promoted_use(selector *select, ir_ref value, bool is_signed) {
    return select_at(select, value)->type < IR_U32 ? select_extended(select, value, is_signed)
                                                   : select_use(select, value);
}

/* Pointer differences make this frequent, and the optimizer does not run in the fast tier. */
static bool divide_by_shift(selector *select, const ir_instruction *instruction, vreg result) {
    int32_t divisor;
    if (!x86_immediate(select, instruction->b, &divisor) || divisor < 2 ||
        !is_power_of_two((uint32_t)divisor)) {
        return false;
    }
    ir_type_id type = x86_promoted(instruction->type);
    vreg value = promoted_use(select, instruction->a, true);
    vreg biased = select_temporary(select, type);
    vreg toward_zero = select_temporary(select, type);
    x86_alu_immediate(select, type, biased, X86_ADD, value, divisor - 1);
    x86_choose_by_sign(select, type, toward_zero, value, biased, value);
    if (instruction->opcode == IR_SDIV) {
        x86_in_place(select, type, result, x86_whole(X86_SHIFT_IMMEDIATE, type), X86_SAR,
                     toward_zero, (int32_t)lowest_bit((uint32_t)divisor));
        return true;
    }
    address multiple = x86_direct(select_temporary(select, type));
    x86_alu_immediate(select, type, multiple.base, X86_AND, toward_zero, -divisor);
    x86_binary(select, type, result, x86_whole(X86_ALU_FROM_RM + 8 * X86_SUB, type), value,
               &multiple);
    return true;
}

void x86_select_divide(selector *select, const ir_instruction *instruction, vreg result) {
    bool is_signed = instruction->opcode == IR_SDIV || instruction->opcode == IR_SREM;
    bool is_quotient = instruction->opcode == IR_SDIV || instruction->opcode == IR_UDIV;
    if (is_signed && divide_by_shift(select, instruction, result)) {
        return;
    }
    vreg left = promoted_use(select, instruction->a, is_signed);
    vreg right = promoted_use(select, instruction->b, is_signed);
    x86_on_accumulator(select, instruction->type, is_signed ? X86_IDIV : X86_DIV, left, right,
                       is_quotient ? result : 0, is_quotient ? 0 : result,
                       is_signed ? X86_SIGN_TO_RDX : X86_CLEAR_RDX);
}

static uint32_t shift_digit(ir_opcode opcode) {
    static const uint8_t digits[] = {[IR_SHL] = X86_SHL,
                                     [IR_LSHR] = X86_SHR,
                                     [IR_ASHR] = X86_SAR,
                                     [IR_ROTL] = X86_ROL,
                                     [IR_ROTR] = X86_ROR};
    return digits[opcode];
}

/* The hardware masks a count to five or six bits, which is the rule for 32 and 64 bits, and right
 * for any rotation. */
static vreg shift_count(selector *select, const ir_instruction *instruction, uint32_t digit) {
    vreg count = select_use(select, instruction->b);
    if (instruction->type >= IR_U32 || digit <= X86_ROR || (instruction->c & IR_UNCHECKED)) {
        return count;
    }
    vreg masked = select_temporary(select, IR_U32);
    x86_alu_immediate(select, IR_U32, masked, X86_AND, count,
                      (int32_t)select_bits(select, instruction->type) - 1);
    return masked;
}

void x86_select_shift(selector *select, const ir_instruction *instruction, vreg result) {
    uint32_t digit = shift_digit(instruction->opcode);
    ir_type_id type = digit == X86_SHL ? x86_promoted(instruction->type) : instruction->type;
    vreg value = select_use(select, instruction->a);
    int64_t constant;
    if (select_constant(select, instruction->b, &constant)) {
        int32_t count = (int32_t)(constant & (select_bits(select, instruction->type) - 1));
        bool is_once = count == 1 && type >= IR_U32;
        x86_in_place(select, type, result,
                     x86_sized(is_once ? X86_SHIFT_ONCE : X86_SHIFT_IMMEDIATE, type), digit, value,
                     count);
        return;
    }
    vreg count = shift_count(select, instruction, digit);
    if ((select->features & X86_BMI2) && digit >= X86_SHL && type >= IR_U32) {
        record *item = select_emit(select, X86_VEX, type, result);
        item->detail = (uint16_t)x86_whole(X86_SHIFTX | (digit == X86_SHL   ? X86_66
                                                         : digit == X86_SHR ? X86_F2
                                                                            : X86_F3),
                                           type);
        item->uses[0] = count;
        item->uses[1] = value;
        return;
    }
    select_fixed(select, count, OPERAND_USE, X86_RCX);
    select_operand(select, value, OPERAND_USE, PLACE_ANYWHERE);
    select_operand(select, result, OPERAND_TIED_RESULT, PLACE_REGISTER);
    record *item = select_listed(select, X86_ON_OPERAND, type, 0);
    item->detail = (uint16_t)x86_sized(X86_SHIFT_CL, type);
    item->variant = (uint8_t)digit;
}

void x86_select_negate(selector *select, const ir_instruction *instruction, vreg result) {
    vreg value = select_use(select, instruction->a);
    if (instruction->type == IR_U1) {
        x86_alu_immediate(select, IR_U1, result, X86_XOR, value, 1);
    } else {
        x86_in_place(select, instruction->type, result, x86_whole(X86_GROUP_3, instruction->type),
                     instruction->opcode == IR_NOT ? X86_NOT : X86_NEG, value, 0);
    }
}

void x86_select_extreme(selector *select, const ir_instruction *instruction, vreg result) {
    static const uint8_t keeps_left[] = {
        [IR_MIN] = X86_L, [IR_MAX] = X86_G, [IR_UMIN] = X86_B, [IR_UMAX] = X86_A};
    vreg left = select_use(select, instruction->a);
    vreg right = select_use(select, instruction->b);
    x86_choose(select, instruction->type, result, keeps_left[instruction->opcode], left, right,
               left, right);
}

void x86_select_absolute(selector *select, const ir_instruction *instruction, vreg result) {
    vreg value = select_use(select, instruction->a);
    vreg negated = select_temporary(select, instruction->type);
    x86_in_place(select, instruction->type, negated, x86_whole(X86_GROUP_3, instruction->type),
                 X86_NEG, value, 0);
    x86_choose(select, instruction->type, result, X86_G, value, negated, value, negated);
}

void x86_select_bit_count(selector *select, const ir_instruction *instruction, vreg result) {
    ir_type_id type = instruction->type;
    int32_t bits = (int32_t)select_bits(select, type);
    address source = x86_direct(promoted_use(select, instruction->a, false));
    bool is_leading = instruction->opcode == IR_CLZ;
    uint32_t scan = x86_whole(is_leading ? X86_BSR : X86_BSF, type);
    if (instruction->opcode == IR_POPCOUNT) {
        x86_emit(select, X86_UNARY, type, result, x86_whole(X86_POPCNT_OPCODE, type), &source);
    } else if (type >= IR_U32 && (select->features & (is_leading ? X86_LZCNT : X86_BMI))) {
        x86_emit(select, X86_UNARY, type, result, scan | X86_F3, &source);
    } else if (is_leading) {
        vreg highest = select_temporary(select, type);
        x86_emit(select, X86_BIT_SCAN, type, highest, scan, &source)->immediate = 2 * bits - 1;
        x86_alu_immediate(select, IR_U32, result, X86_XOR, highest, bits - 1);
    } else {
        x86_emit(select, X86_BIT_SCAN, type, result, scan, &source)->immediate = bits;
    }
}

void x86_select_byte_swap(selector *select, const ir_instruction *instruction, vreg result) {
    vreg value = select_use(select, instruction->a);
    if (instruction->type < IR_U32) {
        x86_in_place(select, instruction->type, result,
                     x86_sized(X86_SHIFT_IMMEDIATE, instruction->type), X86_ROL, value, 8);
        return;
    }
    record *item = select_emit(select, X86_BYTE_SWAP, instruction->type, result);
    item->flags = RECORD_TIED;
    item->uses[0] = value;
}

static uint32_t extension_opcode(ir_type_id type, bool is_signed) {
    static const uint16_t signed_opcodes[] = {[IR_U8] = X86_MOVSX_8 | X86_WIDE,
                                              [IR_U16] = X86_MOVSX_16 | X86_WIDE,
                                              [IR_U32] = X86_MOVSXD};
    return is_signed ? signed_opcodes[type] : x86_load_opcode(type);
}

void x86_extend(selector *select, ir_type_id type, vreg result, vreg value, bool is_signed) {
    address source = x86_direct(value);
    x86_emit(select, X86_UNARY, IR_U64, result, extension_opcode(type, is_signed), &source);
}

/* Whether each input of `phi` comes in a register that is zero above its type. */
static bool has_clean_inputs(const selector *select, const ir_instruction *phi) {
    ir_span inputs = ir_list(select->function, phi);
    for (uint32_t i = 0; i < inputs.count; i++) {
        const ir_instruction *input = select_at(select, inputs.items[i]);
        const ir_instruction *whole =
            input->opcode == IR_TRUNC ? select_at(select, input->a) : input;
        int64_t mask;
        if (i == MAX_INPUTS_SEEN ||
            (input->opcode != IR_LOAD && input->opcode != IR_CONST &&
             (whole->opcode != IR_AND || !select_constant(select, whole->b, &mask) ||
              (uint64_t)mask > low_mask(select_bits(select, phi->type))))) {
            return false;
        }
    }
    return true;
}

void x86_select_extension(selector *select, const ir_instruction *instruction, vreg result) {
    const ir_instruction *source = select_at(select, instruction->a);
    if (source->opcode == IR_PHI && select->optimizes && instruction->opcode == IR_ZEXT &&
        has_clean_inputs(select, source)) {
        select_move(select, result, select_use(select, instruction->a));
        return;
    }
    if (!select_can_fuse_load(select, instruction->a)) {
        select_extension(select, instruction, result);
        return;
    }
    address place;
    select_address(select, source->a, &place);
    x86_emit(select, X86_UNARY, IR_U64, result,
             extension_opcode(source->type, instruction->opcode == IR_SEXT), &place);
}
