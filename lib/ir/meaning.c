/* The meaning of pure operations on values of any type: memory images, members, lanes and logical
 * bit casts. Scalars are meaning_scalar.c's. Padding in a computed image is zero. */
#include "ir/meaning.h"

#include <string.h>

static const ir_type *lane_of(const cgen_context *context, const ir_type *type) {
    return type->kind == CGEN_KIND_VECTOR ? ir_type_of(context, type->element) : type;
}

static size_t held_size(const ir_type *type) {
    return (size_t)meaning_word_count(type) * sizeof(uint64_t);
}

static void load_scalar(const cgen_context *context, const ir_type *type, uint64_t *result,
                        const uint8_t *bytes, uint64_t size) {
    result[0] = 0;
    if (type->bits != 0) {
        wide_from_bytes(result, (uint32_t)type->bits, bytes, (uint32_t)size,
                        context->target.layout.is_big_endian);
    }
}

static void store_scalar(const cgen_context *context, const ir_type *type, bool is_signed,
                         const uint64_t *value, uint8_t *bytes, uint64_t size) {
    wide_to_bytes(bytes, (uint32_t)size, context->target.layout.is_big_endian, value,
                  (uint32_t)type->bits, is_signed);
}

static void load_lane(const cgen_context *context, const ir_type *lane, uint64_t *result,
                      const uint64_t *vector, uint64_t index) {
    load_scalar(context, lane, result, (const uint8_t *)vector + index * lane->size, lane->size);
}

static void store_lane(const cgen_context *context, const ir_type *lane, const uint64_t *value,
                       uint64_t *vector, uint64_t index) {
    store_scalar(context, lane, false, value, (uint8_t *)vector + index * lane->size, lane->size);
}

bool meaning_is_signed(const cgen_context *context, const ir_type *type) {
    return lane_of(context, type)->kind == CGEN_KIND_INT;
}

void meaning_load(const cgen_context *context, const ir_type *type, uint64_t *result,
                  const uint8_t *bytes, uint64_t size) {
    if (meaning_is_image(type)) {
        result[meaning_word_count(type) - 1] = 0;
        memcpy(result, bytes, (size_t)size);
    } else {
        load_scalar(context, type, result, bytes, size);
    }
}

static NEVER_INLINE void extend_lanes(const cgen_context *context, const ir_type *vector,
                                      bool is_signed, uint8_t *bytes) {
    const ir_type *lane = lane_of(context, vector);
    uint64_t value[WIDE_MAX_WORDS];
    for (uint64_t i = 0; i < vector->count; i++, bytes += lane->size) {
        load_scalar(context, lane, value, bytes, lane->size);
        store_scalar(context, lane, is_signed, value, bytes, lane->size);
    }
}

void meaning_store(const cgen_context *context, const ir_type *type, bool is_signed,
                   const uint64_t *value, uint8_t *bytes, uint64_t size) {
    if (!meaning_is_image(type)) {
        store_scalar(context, type, is_signed, value, bytes, size);
        return;
    }
    memmove(bytes, value, (size_t)size);
    const ir_type *lane = lane_of(context, type);
    if (lane != type && lane->bits != lane->size * 8) {
        extend_lanes(context, type, is_signed, bytes);
    }
}

static void get_member(const cgen_context *context, meaning_value whole, uint64_t index,
                       uint64_t *result) {
    ir_member member = ir_type_member(context, whole.type->value_type, index);
    const ir_type *type = ir_type_of(context, member.type);
    if (meaning_is_image(whole.type)) {
        meaning_load(context, type, result, (const uint8_t *)whole.words + member.offset,
                     type->size);
    } else if (type->bits != 0) {
        wide_extract(result, whole.words, (uint32_t)member.offset, (uint32_t)type->bits);
    } else {
        *result = 0;
    }
}

static void set_member(const cgen_context *context, const ir_type *whole, uint64_t *words,
                       uint64_t index, const uint64_t *value) {
    ir_member member = ir_type_member(context, whole->value_type, index);
    const ir_type *type = ir_type_of(context, member.type);
    if (meaning_is_image(whole)) {
        meaning_store(context, type, meaning_is_signed(context, type), value,
                      (uint8_t *)words + member.offset, type->size);
    } else {
        wide_deposit(words, value, (uint32_t)member.offset, (uint32_t)type->bits);
    }
}

/* Walks the scalars of a castable type. Arrays have no gaps between elements, so the scalars come
 * in evenly spaced runs: one for each vector, whose padding follows it. */
typedef struct scalar_walk {
    const ir_type *scalar;
    uint64_t run_length, run_size;
    uint64_t index;
} scalar_walk;

static scalar_walk start_walk(const cgen_context *context, const ir_type *type) {
    while (type->kind == CGEN_KIND_ARRAY) {
        type = ir_type_of(context, type->element);
    }
    return (scalar_walk){lane_of(context, type), type->kind == CGEN_KIND_VECTOR ? type->count : 1,
                         type->size, 0};
}

static uint64_t next_offset(scalar_walk *walk) {
    uint64_t index = walk->index++;
    return index / walk->run_length * walk->run_size +
           index % walk->run_length * walk->scalar->size;
}

/* Pours the bits of the source's scalars into those of the result, a word at most at a time. */
static NEVER_INLINE void regroup_bits(const cgen_context *context, const ir_type *type,
                                      uint64_t *result, meaning_value source) {
    scalar_walk from = start_walk(context, source.type);
    scalar_walk to = start_walk(context, type);
    uint64_t taken[WIDE_MAX_WORDS];
    uint64_t gathered[WIDE_MAX_WORDS];
    const uint64_t *input = meaning_is_image(source.type) ? taken : source.words;
    uint64_t *output = meaning_is_image(type) ? gathered : result;
    uint32_t from_bits = (uint32_t)from.scalar->bits;
    uint32_t to_bits = (uint32_t)to.scalar->bits;
    memset(output, 0, held_size(to.scalar));
    for (uint64_t done = 0; done < type->bits;) {
        uint32_t read = (uint32_t)(done % from_bits);
        uint32_t written = (uint32_t)(done % to_bits);
        if (read == 0 && input == taken) {
            load_scalar(context, from.scalar, taken,
                        (const uint8_t *)source.words + next_offset(&from), from.scalar->size);
        }
        uint32_t count = min_u32(min_u32(from_bits - read, to_bits - written), 64);
        uint64_t piece;
        wide_extract(&piece, input, read, count);
        wide_deposit(output, &piece, written, count);
        if (written + count == to_bits && output == gathered) {
            store_scalar(context, to.scalar, to.scalar->kind == CGEN_KIND_INT, gathered,
                         (uint8_t *)result + next_offset(&to), to.scalar->size);
        }
        done += count;
    }
}

static void bitcast(const cgen_context *context, const ir_type *type, uint64_t *result,
                    meaning_value source) {
    if (!meaning_is_image(type) && !meaning_is_image(source.type)) {
        memmove(result, source.words, held_size(type));
        return;
    }
    memset(result, 0, held_size(type));
    if (type->bits != 0) {
        regroup_bits(context, type, result, source);
    }
}

static NEVER_INLINE meaning_fault apply_to_lanes(const cgen_context *context,
                                                 const ir_instruction *instruction,
                                                 const meaning_value *operands, uint64_t *result) {
    const ir_type *type = ir_type_of(context, instruction->type);
    const ir_type *result_lane = lane_of(context, type);
    uint32_t count = meaning_operand_count(instruction->opcode);
    uint32_t bits = (uint32_t)lane_of(context, operands[0].type)->bits;
    uint64_t lanes[3][WIDE_MAX_WORDS];
    uint64_t value[WIDE_MAX_WORDS];
    const uint64_t *const inputs[3] = {lanes[0], lanes[count > 1], lanes[2]};
    memset(result, 0, held_size(type));
    for (uint64_t lane = 0; lane < type->count; lane++) {
        for (uint32_t i = 0; i < count; i++) {
            load_lane(context, lane_of(context, operands[i].type), lanes[i], operands[i].words,
                      lane);
        }
        if (instruction->opcode == IR_SELECT) {
            store_lane(context, result_lane, lanes[lanes[0][0] ? 1 : 2], result, lane);
            continue;
        }
        meaning_fault fault = meaning_scalar(instruction->opcode, instruction->c, value,
                                             (uint32_t)result_lane->bits, inputs, bits);
        if (fault != MEANING_OK) {
            return fault;
        }
        store_lane(context, result_lane, value, result, lane);
    }
    return MEANING_OK;
}

static NEVER_INLINE void reduce(const cgen_context *context, ir_opcode opcode, meaning_value vector,
                                uint64_t *result) {
    const ir_type *lane = lane_of(context, vector.type);
    uint64_t next[WIDE_MAX_WORDS];
    load_lane(context, lane, result, vector.words, 0);
    for (uint64_t i = 1; i < vector.type->count; i++) {
        load_lane(context, lane, next, vector.words, i);
        meaning_scalar(opcode, 0, result, (uint32_t)lane->bits, (const uint64_t *[3]){result, next},
                       (uint32_t)lane->bits);
    }
}

static void shuffle(const cgen_context *context, const ir_type *type, const uint64_t *indices,
                    const meaning_value *operands, uint64_t *result) {
    size_t size = (size_t)lane_of(context, type)->size;
    uint64_t count = operands[0].type->count;
    memset(result, 0, held_size(type));
    for (size_t i = 0; i < type->count; i++) {
        const uint8_t *source = (const uint8_t *)operands[indices[i] / count].words;
        memcpy((uint8_t *)result + i * size, source + indices[i] % count * size, size);
    }
}

/* The lane that operand 1 names, or the lane count if there is none. */
static uint32_t lane_index(const meaning_value *operands) {
    return wide_clamp(operands[1].words, (uint32_t)operands[1].type->bits,
                      (uint32_t)operands[0].type->count);
}

static void assemble(const cgen_context *context, const ir_type *type, bool is_splat,
                     const meaning_value *operands, uint64_t *result) {
    memset(result, 0, held_size(type));
    for (uint64_t i = 0; i < type->count; i++) {
        set_member(context, type, result, i, operands[is_splat ? 0 : i].words);
    }
}

static void apply_special(const cgen_context *context, const ir_instruction *instruction,
                          const uint64_t *words, const meaning_value *operands, uint64_t *result) {
    const ir_type *type = ir_type_of(context, instruction->type);
    switch (instruction->opcode) {
    case IR_AGGREGATE:
    case IR_SPLAT:
        assemble(context, type, instruction->opcode == IR_SPLAT, operands, result);
        break;
    case IR_EXTRACT:
        get_member(context, operands[0], instruction->b, result);
        break;
    case IR_INSERT:
        memcpy(result, operands[0].words, held_size(type));
        set_member(context, type, result, instruction->c, operands[1].words);
        break;
    case IR_EXTRACT_LANE:
        if (lane_index(operands) < operands[0].type->count) {
            get_member(context, operands[0], lane_index(operands), result);
        } else {
            memset(result, 0, held_size(type));
        }
        break;
    case IR_INSERT_LANE:
        memcpy(result, operands[0].words, held_size(type));
        if (lane_index(operands) < type->count) {
            set_member(context, type, result, lane_index(operands), operands[2].words);
        }
        break;
    case IR_SHUFFLE:
        shuffle(context, type, words + instruction->c, operands, result);
        break;
    case IR_REDUCE:
        reduce(context, (ir_opcode)instruction->c, operands[0], result);
        break;
    case IR_PTR_OFFSET:
        *result = meaning_address(*operands[0].words, 1, instruction->b, (uint32_t)type->bits);
        break;
    default:
        *result = meaning_address(*operands[0].words, *operands[1].words, instruction->c,
                                  (uint32_t)type->bits);
    }
}

bool meaning_is_pure(ir_opcode opcode) {
    switch (opcode) {
    case IR_AGGREGATE:
    case IR_SPLAT:
    case IR_EXTRACT:
    case IR_INSERT:
    case IR_EXTRACT_LANE:
    case IR_INSERT_LANE:
    case IR_SHUFFLE:
    case IR_REDUCE:
    case IR_PTR_OFFSET:
    case IR_PTR_INDEX:
        return true;
    default:
        return ir_operations[opcode].rule != IR_RULE_SPECIAL;
    }
}

uint64_t meaning_cost(const cgen_context *context, ir_opcode opcode, const ir_type *type) {
    if (type->kind != CGEN_KIND_VECTOR && meaning_is_image(type)) {
        return opcode == IR_BITCAST ? type->size : meaning_word_count(type);
    }
    uint64_t lanes = type->kind == CGEN_KIND_VECTOR ? type->count : 1;
    return lanes * meaning_scalar_cost(opcode, (uint32_t)lane_of(context, type)->bits);
}

meaning_fault meaning_apply(const cgen_context *context, const ir_instruction *instruction,
                            const uint64_t *words, const meaning_value *operands,
                            uint64_t *result) {
    ir_opcode opcode = instruction->opcode;
    const ir_type *type = ir_type_of(context, instruction->type);
    if (ir_operations[opcode].rule == IR_RULE_SPECIAL) {
        apply_special(context, instruction, words, operands, result);
    } else if (opcode == IR_BITCAST) {
        bitcast(context, type, result, operands[0]);
    } else if (operands[0].type->kind == CGEN_KIND_VECTOR) {
        return apply_to_lanes(context, instruction, operands, result);
    } else if (opcode == IR_SELECT) {
        memmove(result, operands[*operands[0].words ? 1 : 2].words, held_size(type));
    } else {
        uint32_t count = meaning_operand_count(opcode);
        const uint64_t *const inputs[3] = {operands[0].words, operands[count > 1].words,
                                           operands[count - 1].words};
        return meaning_scalar(opcode, instruction->c, result, (uint32_t)type->bits, inputs,
                              (uint32_t)operands[0].type->bits);
    }
    return MEANING_OK;
}
