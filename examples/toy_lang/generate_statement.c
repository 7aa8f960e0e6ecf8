/* Generating functions and statements. Locals are cgen variables, so nothing here deals in phis but
 * the counted loop; and cgen drops unreachable blocks, so nothing tracks which those are. */
#include "generate.h"

static void generate_statement(Generator *g, const Statement *s);

static void jump_unless_ended(Generator *g, cgen_block target) {
    if (!cgen_is_terminated(g->b)) {
        cgen_jump(g->b, target);
    }
}

/* Fills `block` with `s`, which may be NULL, and goes on to `next`. */
static void generate_arm(Generator *g, cgen_block block, const Statement *s, cgen_block next) {
    cgen_set_block(g->b, block);
    if (s) {
        generate_statement(g, s);
    }
    jump_unless_ended(g, next);
}

/* A local needs memory only if it is pointed at, has members to pick, or is for a debugger. */
static void define_local(Generator *g, Declaration *d, cgen_value value) {
    if (d->is_address_taken || is_aggregate(d->type) || g->scope.id) {
        d->slot = spill(g, d->type, value).address;
    } else {
        d->variable = cgen_variable_new(g->b, ir_type(d->type));
        cgen_set(g->b, d->variable, value);
    }
    if (g->scope.id) {
        describe_local(g, d, g->is_in_body ? 0 : CGEN_DEBUG_PARAMETER);
    }
}

static void set_scope(Generator *g, cgen_scope scope) {
    g->scope = scope;
    cgen_set_scope(g->b, scope);
}

static void generate_declaration(Generator *g, Declaration *d) {
    if (d->kind == DECLARATION_VAR || d->kind == DECLARATION_CONST) {
        define_local(g, d,
                     d->value ? generate_expression(g, d->value)
                              : cgen_const_zero(g->b, ir_type(d->type)));
    }
}

static void generate_assignment(Generator *g, const Statement *s) {
    Place place = generate_place(g, s->target);
    store(g, place,
          s->op ? generate_operator(g, s->op, place.type, load(g, place), s->value)
                : generate_expression(g, s->value));
}

static void generate_if(Generator *g, const Statement *s) {
    cgen_block then = cgen_block_new(g->b), join = cgen_block_new(g->b);
    cgen_block otherwise = s->other ? cgen_block_new(g->b) : join;
    cgen_branch(g->b, generate_expression(g, s->value), then, otherwise, 0);
    generate_arm(g, then, s->body, join);
    if (s->other) {
        generate_arm(g, otherwise, s->other, join);
    }
    cgen_set_block(g->b, join);
}

static Loop new_loop(Generator *g) {
    cgen_block step = cgen_block_new(g->b);
    return (Loop){.step = step, .exit = cgen_block_new(g->b)};
}

static void generate_loop_body(Generator *g, Loop loop, const Statement *body) {
    Loop outer = g->loop;
    g->loop = loop;
    generate_statement(g, body);
    g->loop = outer;
}

static void generate_while(Generator *g, const Statement *s) {
    cgen_block test = cgen_block_new(g->b), body = cgen_block_new(g->b);
    Loop loop = new_loop(g);
    cgen_jump(g->b, test);

    cgen_set_block(g->b, test);
    cgen_branch(g->b, generate_expression(g, s->value), body, loop.exit, 0);

    cgen_set_block(g->b, body);
    generate_loop_body(g, loop, s->body);
    jump_unless_ended(g, loop.step);

    generate_arm(g, loop.step, s->other, test);
    cgen_set_block(g->b, loop.exit);
}

CountedLoop begin_counted_loop(Generator *g, Type *type, cgen_value first, cgen_value end) {
    cgen_block before = cgen_current_block(g->b);
    cgen_block test = cgen_block_new(g->b), body = cgen_block_new(g->b);
    Loop loop = new_loop(g);
    cgen_jump(g->b, test);

    cgen_set_block(g->b, test);
    cgen_value counter = cgen_phi(g->b, ir_type(type));
    cgen_phi_input(g->b, counter, before, first);
    cgen_value goes_on = cgen_compare(g->b, is_signed(type) ? CGEN_SLT : CGEN_ULT, counter, end);
    cgen_branch(g->b, goes_on, body, loop.exit, 0);

    cgen_set_block(g->b, body);
    return (CountedLoop){loop, test, counter};
}

void end_counted_loop(Generator *g, CountedLoop counted) {
    jump_unless_ended(g, counted.loop.step);
    cgen_set_block(g->b, counted.loop.step);
    cgen_value one = cgen_const_uint(g->b, cgen_value_type(g->b, counted.counter), 1);
    cgen_value next = cgen_add(g->b, counted.counter, one, 0);
    cgen_phi_input(g->b, counted.counter, counted.loop.step, next);
    cgen_jump(g->b, counted.test);
    cgen_set_block(g->b, counted.loop.exit);
}

static void generate_for(Generator *g, const Statement *s) {
    cgen_value first = generate_expression(g, s->declaration->value);
    cgen_value end = generate_expression(g, s->value);
    CountedLoop counted = begin_counted_loop(g, s->declaration->type, first, end);
    define_local(g, s->declaration, counted.counter);
    generate_loop_body(g, counted.loop, s->body);
    end_counted_loop(g, counted);
}

static void generate_for_each(Generator *g, const Statement *s) {
    const Type *pointer = s->value->type, *sequence = pointer->element;
    Type *usize = g->compiler->usize;
    cgen_value first = generate_expression(g, s->value), zero = generate_uint(g, usize, 0);
    CountedLoop counted =
        begin_counted_loop(g, usize, zero, generate_uint(g, usize, sequence->count));
    Place element = element_place(g, first, sequence->element, counted.counter);
    element.flags = pointer->qualifiers & IS_VOLATILE ? CGEN_VOLATILE : 0;
    define_local(g, s->declaration, s->captures_pointer ? element.address : load(g, element));
    if (s->declaration->next) {
        define_local(g, s->declaration->next, counted.counter);
    }
    generate_loop_body(g, counted.loop, s->body);
    end_counted_loop(g, counted);
}

/* Fills `block` with a test that goes to `target`. Returns the block where it goes otherwise. */
static cgen_block generate_range_test(Generator *g, cgen_block block, cgen_value value,
                                      const Expression *range, cgen_block target) {
    cgen_block next = cgen_block_new(g->b);
    cgen_predicate at_most = is_signed(range->left->type) ? CGEN_SLE : CGEN_ULE;
    cgen_set_block(g->b, block);
    cgen_value above = cgen_compare(g->b, at_most, evaluate_constant(g, range->left), value);
    cgen_value below = cgen_compare(g->b, at_most, value, evaluate_constant(g, range->right));
    cgen_branch(g->b, cgen_binary(g->b, CGEN_OP_AND, above, below, 0), target, next, 0);
    return next;
}

/* The arms come first: blocks can be filled in any order, and this way one walk finds the cases. */
static void generate_switch(Generator *g, const Statement *s) {
    cgen_value value = generate_expression(g, s->value);
    cgen_block start = cgen_current_block(g->b);
    cgen_block ranges = cgen_block_new(g->b), otherwise = ranges, join = cgen_block_new(g->b);
    cgen_value *cases = allocate(g->compiler, s->case_count, sizeof *cases);
    cgen_block *targets = allocate(g->compiler, s->case_count, sizeof *targets);
    size_t count = 0;
    for (const Statement *arm = s->body; arm; arm = arm->next) {
        cgen_block target = cgen_block_new(g->b);
        for (const Expression *each = arm->value; each; each = each->next) {
            if (each->kind == EXPRESSION_RANGE) {
                otherwise = generate_range_test(g, otherwise, value, each, target);
            } else {
                cgen_set_block(g->b, start);
                cases[count] = evaluate_constant(g, each);
                targets[count++] = target;
            }
        }
        generate_arm(g, target, arm->body, join);
    }
    cgen_set_block(g->b, otherwise);
    if (!s->other) {
        note_hazard(g, "no case matches");
        cgen_trap(g->b);
    }
    generate_arm(g, otherwise, s->other, join);

    cgen_set_block(g->b, start);
    cgen_switch(g->b, value, ranges, cases, targets, count, 0);
    cgen_set_block(g->b, join);
}

void generate_return(Generator *g, const Expression *e) {
    cgen_value value = e ? generate_expression(g, e) : (cgen_value){0};
    if (e && e->type->kind != TYPE_VOID) {
        cgen_ret(g->b, value);
    } else if (g->is_main) {
        cgen_ret(g->b, generate_uint(g, g->compiler->i32, 0));
    } else {
        cgen_ret_void(g->b);
    }
}

static void generate_statement(Generator *g, const Statement *s) {
    cgen_scope outer_scope = g->scope;
    bool has_scope = g->scope.id && (s->kind == STATEMENT_BLOCK || s->kind == STATEMENT_FOR ||
                                     s->kind == STATEMENT_FOR_EACH);
    if (has_scope) {
        set_scope(g, cgen_debug_block(g->compiler->module, outer_scope));
    }
    Position outer = begin_node(g, s->position);
    switch (s->kind) {
    case STATEMENT_BLOCK:
        for (const Statement *each = s->body; each; each = each->next) {
            if (cgen_is_terminated(g->b)) { /* dead code is built too, for its errors */
                cgen_set_block(g->b, cgen_block_new(g->b));
            }
            generate_statement(g, each);
        }
        break;
    case STATEMENT_DECLARATION:
        generate_declaration(g, s->declaration);
        break;
    case STATEMENT_EXPRESSION:
        generate_expression(g, s->value);
        break;
    case STATEMENT_ASSIGN:
        generate_assignment(g, s);
        break;
    case STATEMENT_IF:
        generate_if(g, s);
        break;
    case STATEMENT_WHILE:
        generate_while(g, s);
        break;
    case STATEMENT_FOR:
        generate_for(g, s);
        break;
    case STATEMENT_FOR_EACH:
        generate_for_each(g, s);
        break;
    case STATEMENT_SWITCH:
        generate_switch(g, s);
        break;
    case STATEMENT_RETURN:
        generate_return(g, s->value);
        break;
    case STATEMENT_BREAK:
        cgen_jump(g->b, g->loop.exit);
        break;
    case STATEMENT_CONTINUE:
        cgen_jump(g->b, g->loop.step);
        break;
    default:
        note_hazard(g, "this is meant to be unreachable");
        cgen_trap(g->b);
    }
    if (has_scope) {
        set_scope(g, outer_scope);
    }
    end_node(g, outer);
}

void generate_function(Compiler *compiler, const Declaration *function) {
    Generator g = {.compiler = compiler,
                   .b = cgen_function_begin(compiler->module, function->symbol),
                   .position = function->position,
                   .is_main = is_main(function)};
    if (compiler->is_debugged) {
        g.scope = describe_definition(function);
    }
    /* Parameters come before the first location, which is where a breakpoint stops. */
    size_t index = 0;
    for (Declaration *each = function->annotation->members; each; each = each->next) {
        define_local(&g, each, cgen_param(g.b, index++));
    }
    g.is_in_body = true;
    Position outer = begin_node(&g, function->position);
    generate_statement(&g, function->body);
    if (!cgen_is_terminated(g.b) && function->type->element->kind == TYPE_VOID) {
        generate_return(&g, NULL);
    } else if (!cgen_is_terminated(g.b)) {
        cgen_unreachable(g.b); /* the checker has shown that every path returns */
    }
    end_node(&g, outer);
    cgen_function_end(g.b);
}
