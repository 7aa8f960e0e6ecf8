/* Generating expressions. Operands are evaluated from left to right. C does not promise that order
 * for the arguments of a call, so each operand is generated in a statement of its own. */
#include "builtins.h"
#include "evaluate.h"
#include "generate.h"

static void locate(Generator *g, Position position) {
    g->position = position;
    cgen_set_location(g->b, position.source->file, position.line, position.column);
}

Position begin_node(Generator *g, Position position) {
    Position outer = g->position;
    fail_if_refused(g->compiler, outer);
    enter(g->compiler, position);
    locate(g, position);
    return outer;
}

void end_node(Generator *g, Position outer) {
    fail_if_refused(g->compiler, g->position);
    locate(g, outer);
    leave(g->compiler);
}

cgen_value generate_usize(Generator *g, uint64_t value) {
    return cgen_const_uint(g->b, cgen_usize(g->compiler->context), value);
}

/* Conversions */

static cgen_op conversion_between(const Type *from, const Type *to) {
    if (is_address(from) || is_address(to)) {
        return is_address(from) ? CGEN_OP_PTR_TO_INT : CGEN_OP_INT_TO_PTR;
    }
    if (from->kind == TYPE_FLOAT) {
        return choose((Choice){CGEN_OP_FLOAT_TO_INT, CGEN_OP_FLOAT_TO_UINT, CGEN_OP_FLOAT_CONVERT},
                      to);
    }
    if (to->kind == TYPE_FLOAT) {
        return from->is_signed ? CGEN_OP_INT_TO_FLOAT : CGEN_OP_UINT_TO_FLOAT;
    }
    if (to->bits < from->bits) {
        return CGEN_OP_TRUNC;
    }
    return from->is_signed ? CGEN_OP_SEXT : CGEN_OP_ZEXT;
}

cgen_value generate_conversion(Generator *g, cgen_value value, Type *from, Type *to) {
    if (from == to || (is_address(from) && is_address(to))) {
        return value;
    }
    cgen_type type = ir_type(g->compiler, to);
    if (to->kind == TYPE_VECTOR && from->kind != TYPE_VECTOR) {
        return cgen_splat(g->b, type, generate_conversion(g, value, from, to->element));
    }
    return cgen_convert(g->b, conversion_between(lane_of(from), lane_of(to)), type, value, 0);
}

/* The integer `e` as a usize. It traps unless it is at least zero and below `limit`. */
static cgen_value generate_bounded(Generator *g, const Expression *e, uint64_t limit) {
    Type *usize = usize_type(g->compiler);
    Type *wide = e->type->bits > usize->bits ? e->type : usize;
    cgen_value value = generate_conversion(g, generate_expression(g, e), e->type, wide);
    cgen_value bound = cgen_const_uint(g->b, ir_type(g->compiler, wide), limit);
    cgen_trap_if(g->b, cgen_compare(g->b, CGEN_UGE, value, bound));
    return generate_conversion(g, value, wide, usize);
}

/* Places */

cgen_value load(Generator *g, Place place) {
    cgen_type type = ir_type(g->compiler, place.type);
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
        cgen_store(g->b, ir_type(g->compiler, place.type), place.address, value, place.flags);
    }
}

Place spill(Generator *g, Type *type, cgen_value value) {
    Place place = {.type = type, .address = cgen_slot(g->b, ir_type(g->compiler, type), 0)};
    store(g, place, value);
    return place;
}

Place place_of_declaration(Generator *g, const Declaration *d) {
    cgen_value address = d->symbol.id ? cgen_address(g->b, d->symbol) : d->slot;
    return (Place){.type = d->type, .variable = d->variable, .address = address};
}

Place element_place(Generator *g, Place first, Type *element, cgen_value index) {
    uint64_t size = cgen_type_size(g->compiler->context, ir_type(g->compiler, element));
    return (Place){.type = element, .address = cgen_ptr_index(g->b, first.address, index, size)};
}

static Place index_place(Generator *g, const Expression *e) {
    if (is_many_pointer(e->left->type)) {
        Place first = {.address = generate_expression(g, e->left)};
        cgen_value index = generate_expression(g, e->right);
        index = generate_conversion(g, index, e->right->type, usize_type(g->compiler));
        return element_place(g, first, e->type, index);
    }
    Place array = generate_place(g, e->left);
    return element_place(g, array, e->type, generate_bounded(g, e->right, array.type->count));
}

static Place field_place(Generator *g, const Expression *e) {
    cgen_context *context = g->compiler->context;
    Place place = generate_place(g, e->left);
    cgen_type container = ir_type(g->compiler, place.type);
    if (place.type->qualifiers & QUALIFIER_PACKED) {
        if (!place.host.id) {
            place.host = cgen_uint(context, (uint32_t)cgen_type_bits(context, container));
        }
        place.bit_offset += (uint32_t)cgen_type_offset(context, container, e->index);
    } else {
        place.address = cgen_ptr_member(g->b, container, place.address, e->index);
    }
    place.type = e->type;
    return place;
}

/* A value that is stored nowhere gets a temporary, so that its members can be picked. */
Place generate_place(Generator *g, const Expression *e) {
    Position outer = begin_node(g, e->position);
    Place place;
    switch (e->kind) {
    case EXPRESSION_NAME:
        place = place_of_declaration(g, e->declaration);
        break;
    case EXPRESSION_DEREFERENCE:
        place = (Place){.type = e->type, .address = generate_expression(g, e->left)};
        break;
    case EXPRESSION_INDEX:
        place = index_place(g, e);
        break;
    case EXPRESSION_FIELD:
        place = field_place(g, e);
        break;
    default:
        place = spill(g, e->type, generate_expression(g, e));
    }
    place.flags = e->qualifiers & QUALIFIER_VOLATILE ? CGEN_VOLATILE : 0;
    end_node(g, outer);
    return place;
}

/* Operators */

static uint64_t trap_flags(const Operator *op, const Type *type) {
    const Type *lane = lane_of(type);
    if (lane->kind == TYPE_INTEGER && op->kind == OPERATOR_CHECKED) {
        return lane->is_signed ? CGEN_TRAP_SIGNED : CGEN_TRAP_UNSIGNED;
    }
    return lane->kind == TYPE_INTEGER && op->kind == OPERATOR_DIVISION ? CGEN_TRAP_INVALID : 0;
}

cgen_value generate_operator(Generator *g, const Operator *op, Type *type, cgen_value left,
                             const Expression *right) {
    int chosen = choose(op->choice, type);
    if (op->kind == OPERATOR_SHIFT) {
        cgen_value count = generate_bounded(g, right, lane_of(type)->bits);
        count = generate_conversion(g, count, usize_type(g->compiler), type);
        return cgen_binary(g->b, chosen, left, count, CGEN_UNCHECKED);
    }
    cgen_value value = generate_expression(g, right);
    return is_comparison(op) ? cgen_compare(g->b, chosen, left, value)
                             : cgen_binary(g->b, chosen, left, value, trap_flags(op, type));
}

/* `if_true` or `if_false`, of which only one runs. NULL stands for the condition itself. */
static cgen_value generate_choice(Generator *g, Type *type, const Expression *condition,
                                  const Expression *if_true, const Expression *if_false) {
    const Expression *arms[] = {if_true, if_false};
    cgen_block blocks[2], join = cgen_block_new(g->b);
    blocks[0] = cgen_block_new(g->b);
    blocks[1] = cgen_block_new(g->b);
    cgen_variable result = cgen_variable_new(g->b, ir_type(g->compiler, type));
    cgen_value test = generate_expression(g, condition);
    cgen_branch(g->b, test, blocks[0], blocks[1], 0);
    for (size_t i = 0; i < 2; i++) {
        cgen_set_block(g->b, blocks[i]);
        cgen_set(g->b, result, arms[i] ? generate_expression(g, arms[i]) : test);
        cgen_jump(g->b, join);
    }
    cgen_set_block(g->b, join);
    return cgen_get(g->b, result);
}

static cgen_value generate_binary(Generator *g, const Expression *e) {
    if (e->op->kind != OPERATOR_LOGICAL) {
        cgen_value left = generate_expression(g, e->left);
        return generate_operator(g, e->op, e->left->type, left, e->right);
    }
    return e->op->choice.if_unsigned == CGEN_OP_AND
               ? generate_choice(g, e->type, e->left, e->right, NULL)
               : generate_choice(g, e->type, e->left, NULL, e->right);
}

static cgen_value generate_negation(Generator *g, const Expression *e) {
    cgen_value value = generate_expression(g, e->left);
    return lane_of(e->type)->kind == TYPE_FLOAT
               ? cgen_unary(g->b, CGEN_OP_FNEG, value, 0)
               : cgen_unary(g->b, CGEN_OP_NEG, value, CGEN_TRAP_SIGNED);
}

/* Calls and aggregates */

/* cgen makes the call a direct one when the callee is the address of a symbol. */
static cgen_value generate_call(Generator *g, const Expression *e) {
    const Type *type = e->left->type;
    cgen_value callee = generate_expression(g, e->left);
    cgen_value *arguments = allocate(g->compiler, e->count, sizeof *arguments);
    cgen_type *types = allocate(g->compiler, e->count, sizeof *types);
    size_t count = 0;
    for (const Expression *each = e->items; each; each = each->next) {
        types[count] = ir_type(g->compiler, each->type);
        arguments[count++] = generate_expression(g, each);
    }
    cgen_type signature = ir_signature(g->compiler, type);
    if (count > type->count) {
        signature = cgen_signature_extend(g->compiler->context, signature, types + type->count,
                                          NULL, count - type->count);
    }
    return cgen_call_indirect(g->b, signature, callee, arguments, count, 0);
}

static cgen_value generate_aggregate(Generator *g, const Expression *e) {
    cgen_type type = ir_type(g->compiler, e->type);
    if (e->count == 0) {
        return cgen_const_zero(g->b, type);
    }
    cgen_value *members = allocate(g->compiler, e->type->count, sizeof *members);
    size_t count = 0;
    for (const Expression *item = e->items; item; item = item->next) {
        if (item->kind == EXPRESSION_NAMED_ITEM) {
            members[item->index] = generate_expression(g, item->left);
        } else {
            members[count++] = generate_expression(g, item);
        }
    }
    for (size_t i = 0; i < e->type->count; i++) {
        if (!members[i].id) {
            members[i] = cgen_const_zero(g->b, ir_type(g->compiler, e->type->members[i]));
        }
    }
    return cgen_aggregate(g->b, type, members, e->type->count);
}

static cgen_value generate_by_kind(Generator *g, const Expression *e) {
    cgen_type type = ir_type(g->compiler, e->type);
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
        return e->is_place ? load(g, generate_place(g, e))
                           : cgen_address(g->b, e->declaration->symbol);
    case EXPRESSION_NEGATE:
        return generate_negation(g, e);
    case EXPRESSION_NOT:
    case EXPRESSION_COMPLEMENT:
        return cgen_unary(g->b, CGEN_OP_NOT, generate_expression(g, e->left), 0);
    case EXPRESSION_ADDRESS:
        return generate_place(g, e->left).address;
    case EXPRESSION_COMPTIME:
        return generate_constant(g, e->left);
    case EXPRESSION_BINARY:
        return generate_binary(g, e);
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

cgen_value generate_constant(Generator *g, const Expression *e) {
    return e->kind == EXPRESSION_INTEGER ? generate_expression(g, e)
                                         : evaluate_constant(g->compiler, e, g->b);
}
