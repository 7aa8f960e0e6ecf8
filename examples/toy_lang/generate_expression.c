/* Generating expressions. Operands are evaluated from left to right. C does not promise that order
 * for the arguments of a call, so each operand is generated in a statement of its own. */
#include "generate.h"

static void locate(Generator *g, Position position) {
    g->position = position;
    cgen_set_location(g->b, position.source->file, position.line, position.column);
}

Position begin_node(Generator *g, Position position) {
    Position outer = g->position;
    fail_if_refused(outer);
    enter(position);
    locate(g, position);
    return outer;
}

void end_node(Generator *g, Position outer) {
    leave(g->position);
    locate(g, outer);
}

cgen_value generate_uint(Generator *g, Type *type, uint64_t value) {
    return cgen_const_uint(g->b, ir_type(type), value);
}

/* Conversions */

static cgen_type backing_integer(Type *packed) {
    cgen_context *context = packed->compiler->context;
    return cgen_uint(context, cgen_type_bits(context, ir_type(packed)));
}

static cgen_op conversion_between(Type *from, Type *to) {
    if (is_address(from) || is_address(to)) {
        return is_address(from) ? CGEN_OP_PTR_TO_INT : CGEN_OP_INT_TO_PTR;
    }
    if (from->kind == TYPE_FLOAT) {
        Choice choice = {CGEN_OP_FLOAT_TO_INT, CGEN_OP_FLOAT_TO_UINT, CGEN_OP_FLOAT_CONVERT};
        return choose(choice, to);
    }
    if (to->kind == TYPE_FLOAT) {
        return is_signed(from) ? CGEN_OP_INT_TO_FLOAT : CGEN_OP_UINT_TO_FLOAT;
    }
    return to->bits < from->bits ? CGEN_OP_TRUNC : is_signed(from) ? CGEN_OP_SEXT : CGEN_OP_ZEXT;
}

cgen_value generate_conversion(Generator *g, cgen_value value, Type *from, Type *to) {
    if (from == to || (is_address(from) && is_address(to))) {
        return value;
    }
    if (from->kind == TYPE_ARRAY || to->kind == TYPE_ARRAY) { /* to or from a vector */
        return cgen_bitcast(g->b, ir_type(to), value);
    }
    if (to->kind == TYPE_VECTOR && from->kind != TYPE_VECTOR) {
        return cgen_splat(g->b, ir_type(to), generate_conversion(g, value, from, to->element));
    }
    cgen_op op = conversion_between(lane_of(from), lane_of(to));
    return cgen_convert(g->b, op, ir_type(to), value, 0);
}

/* The integer `e` as a usize. It traps unless it is at least zero and below `limit`. */
static cgen_value generate_below(Generator *g, const Expression *e, uint64_t limit) {
    Type *usize = g->compiler->usize, *wide = e->type->bits > usize->bits ? e->type : usize;
    cgen_value value = generate_conversion(g, generate_expression(g, e), e->type, wide);
    cgen_trap_if(g->b, cgen_compare(g->b, CGEN_UGE, value, generate_uint(g, wide, limit)));
    return generate_conversion(g, value, wide, usize);
}

/* Places */

cgen_value load(Generator *g, Place place) {
    cgen_type type = ir_type(place.type);
    if (place.variable.id) {
        return cgen_get(g->b, place.variable);
    }
    if (place.host.id) {
        return cgen_load_bits(g->b, type, place.host, place.address, place.bit_offset, place.flags);
    }
    return cgen_load(g->b, type, place.address, place.flags);
}

void store(Generator *g, Place place, cgen_value value) {
    if (place.variable.id) {
        cgen_set(g->b, place.variable, value);
    } else if (place.host.id) {
        cgen_store_bits(g->b, place.host, place.address, place.bit_offset, value, place.flags);
    } else {
        cgen_store(g->b, ir_type(place.type), place.address, value, place.flags);
    }
}

Place spill(Generator *g, Type *type, cgen_value value) {
    Place place = {.type = type, .address = cgen_slot(g->b, ir_type(type), 0)};
    store(g, place, value);
    return place;
}

Place element_place(Generator *g, cgen_value first, Type *element, cgen_value index) {
    uint64_t size = cgen_type_size(g->compiler->context, ir_type(element));
    return (Place){.type = element, .address = cgen_ptr_index(g->b, first, index, size)};
}

static Place index_place(Generator *g, const Expression *e) {
    if (e->left->type->qualifiers & IS_MANY) {
        cgen_value first = generate_expression(g, e->left);
        cgen_value index = generate_expression(g, e->right);
        index = generate_conversion(g, index, e->right->type, g->compiler->usize);
        return element_place(g, first, e->type, index);
    }
    Place array = generate_place(g, e->left);
    note_hazard(g, "the index is out of range");
    return element_place(g, array.address, e->type, generate_below(g, e->right, array.type->count));
}

static Place field_place(Generator *g, const Expression *e) {
    cgen_context *context = g->compiler->context;
    Place place = generate_place(g, e->left);
    cgen_type container = ir_type(place.type);
    if (place.type->qualifiers & IS_PACKED) {
        if (!place.host.id) {
            place.host = backing_integer(place.type);
        }
        place.bit_offset += cgen_type_offset(context, container, e->index);
    } else {
        place.address = cgen_ptr_member(g->b, container, place.address, e->index);
    }
    place.type = e->type;
    return place;
}

/* A value that is stored nowhere gets a temporary, so that its members can be picked. */
Place generate_place(Generator *g, const Expression *e) {
    Position outer = begin_node(g, e->position);
    Place place = {.type = e->type};
    if (e->kind == EXPRESSION_NAME) {
        const Declaration *d = e->declaration;
        g->names_globals |= !d->function;
        place.variable = d->variable;
        place.address = d->symbol.id ? cgen_address(g->b, d->symbol) : d->slot;
    } else if (e->kind == EXPRESSION_DEREFERENCE) {
        place.address = generate_expression(g, e->left);
    } else if (e->kind == EXPRESSION_INDEX) {
        place = index_place(g, e);
    } else if (e->kind == EXPRESSION_FIELD) {
        place = field_place(g, e);
    } else {
        place = spill(g, e->type, generate_expression(g, e));
    }
    place.flags = e->qualifiers & IS_VOLATILE ? CGEN_VOLATILE : 0;
    end_node(g, outer);
    return place;
}

/* Operators */

static uint64_t trap_flags(Generator *g, const Operator *op, Type *type) {
    bool is_integer = lane_of(type)->kind == TYPE_INTEGER;
    if (is_integer && op->kind == OPERATOR_CHECKED) {
        note_hazard(g, "the result does not fit its type");
        return is_signed(lane_of(type)) ? CGEN_TRAP_SIGNED : CGEN_TRAP_UNSIGNED;
    }
    if (is_integer && op->kind == OPERATOR_DIVISION) {
        note_hazard(g, "the divisor is zero, or the quotient does not fit its type");
        return CGEN_TRAP_INVALID;
    }
    return 0;
}

cgen_value generate_operator(Generator *g, const Operator *op, Type *type, cgen_value left,
                             const Expression *right) {
    int chosen = choose(op->choice, type);
    if (op->kind == OPERATOR_SHIFT) {
        note_hazard(g, "the shift count is out of range");
        cgen_value count = generate_below(g, right, lane_of(type)->bits);
        count = generate_conversion(g, count, g->compiler->usize, type);
        return cgen_binary(g->b, chosen, left, count, CGEN_UNCHECKED);
    }
    cgen_value value = generate_expression(g, right);
    if (type->qualifiers & IS_PACKED) {
        left = cgen_bitcast(g->b, backing_integer(type), left);
        value = cgen_bitcast(g->b, backing_integer(type), value);
    }
    return is_comparison(op) ? cgen_compare(g->b, chosen, left, value)
                             : cgen_binary(g->b, chosen, left, value, trap_flags(g, op, type));
}

/* `if_true` or `if_false`, of which only one runs. NULL stands for the condition itself. */
static cgen_value generate_choice(Generator *g, Type *type, const Expression *condition,
                                  const Expression *if_true, const Expression *if_false) {
    const Expression *arms[] = {if_true, if_false};
    cgen_block then = cgen_block_new(g->b), otherwise = cgen_block_new(g->b);
    cgen_block join = cgen_block_new(g->b);
    cgen_variable result = cgen_variable_new(g->b, ir_type(type));
    cgen_value test = generate_expression(g, condition);
    cgen_branch(g->b, test, then, otherwise, 0);
    for (size_t i = 0; i < 2; i++) {
        cgen_set_block(g->b, i == 0 ? then : otherwise);
        cgen_set(g->b, result, arms[i] ? generate_expression(g, arms[i]) : test);
        cgen_jump(g->b, join);
    }
    cgen_set_block(g->b, join);
    return cgen_get(g->b, result);
}

static cgen_value generate_unary(Generator *g, const Expression *e) {
    Type *type = e->left->type;
    cgen_value value = generate_expression(g, e->left);
    value = cgen_unary(g->b, choose(e->op->choice, type), value, trap_flags(g, e->op, type));
    return generate_conversion(g, value, type, e->type);
}

static cgen_value generate_binary(Generator *g, const Expression *e) {
    if (e->op->kind == OPERATOR_LOGICAL) {
        return equals(e->op->text, "and") ? generate_choice(g, e->type, e->left, e->right, NULL)
                                          : generate_choice(g, e->type, e->left, NULL, e->right);
    }
    return generate_operator(g, e->op, e->left->type, generate_expression(g, e->left), e->right);
}

/* Calls and aggregates */

/* cgen makes the call a direct one when the callee is the address of a symbol. */
static cgen_value generate_call(Generator *g, const Expression *e) {
    cgen_value callee = generate_expression(g, e->left);
    cgen_value *arguments = allocate(g->compiler, e->count, sizeof *arguments);
    cgen_type *types = allocate(g->compiler, e->count, sizeof *types);
    size_t count = 0, fixed = e->left->type->count;
    for (const Expression *each = e->items; each; each = each->next) {
        types[count] = ir_type(each->type);
        arguments[count++] = generate_expression(g, each);
    }
    cgen_type signature = ir_signature(e->left->type);
    if (count > fixed) {
        signature = cgen_signature_extend(g->compiler->context, signature, types + fixed, NULL,
                                          count - fixed);
    }
    return cgen_call_indirect(g->b, signature, callee, arguments, count, 0);
}

static cgen_value generate_aggregate(Generator *g, const Expression *e) {
    cgen_value result = cgen_const_zero(g->b, ir_type(e->type));
    if (e->type->kind == TYPE_STRUCT || e->count == 0) {
        for (const Expression *item = e->items; item; item = item->next) {
            result = cgen_insert(g->b, result, item->index, generate_expression(g, item->left));
        }
        return result;
    }
    cgen_value *elements = allocate(g->compiler, e->count, sizeof *elements), *next = elements;
    for (const Expression *item = e->items; item; item = item->next) {
        *next++ = generate_expression(g, item);
    }
    return cgen_aggregate(g->b, ir_type(e->type), elements, e->count);
}

static cgen_value generate_by_kind(Generator *g, const Expression *e) {
    cgen_type type = ir_type(e->type);
    const Literal *literal = &e->literal;
    switch (e->kind) {
    case EXPRESSION_INTEGER: {
        cgen_value magnitude = cgen_const_bits(g->b, type, literal->words, literal->length);
        return literal->is_negative ? cgen_unary(g->b, CGEN_OP_NEG, magnitude, 0) : magnitude;
    }
    case EXPRESSION_FLOAT:
        return cgen_const_float(g->b, type, literal->is_negative ? -literal->real : literal->real);
    case EXPRESSION_STRING:
        return cgen_address(g->b,
                            cgen_string(g->compiler->module, literal->bytes, literal->length));
    case EXPRESSION_BOOL:
        return cgen_const_uint(g->b, type, e->index);
    case EXPRESSION_NULL:
        return cgen_const_zero(g->b, type);
    case EXPRESSION_NAME:
        return e->is_place ? load(g, generate_place(g, e)) : generate_place(g, e).address;
    case EXPRESSION_UNARY:
        return generate_unary(g, e);
    case EXPRESSION_BINARY:
        return generate_binary(g, e);
    case EXPRESSION_ADDRESS:
        return generate_place(g, e->left).address;
    case EXPRESSION_COMPTIME:
        return evaluate_constant(g, e->left);
    case EXPRESSION_IF:
        return generate_choice(g, e->type, e->items, e->left, e->right);
    case EXPRESSION_CALL:
        return generate_call(g, e);
    case EXPRESSION_BUILTIN:
        return generate_builtin(g, e);
    case EXPRESSION_AGGREGATE:
        return generate_aggregate(g, e);
    case EXPRESSION_CONVERT:
        return generate_conversion(g, generate_expression(g, e->left), e->left->type, e->type);
    default: /* an index, a field or a dereference */
        return load(g, generate_place(g, e));
    }
}

cgen_value generate_expression(Generator *g, const Expression *e) {
    Position outer = begin_node(g, e->position);
    cgen_value value = generate_by_kind(g, e);
    end_node(g, outer);
    return value;
}
