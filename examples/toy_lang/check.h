/* The checker: binds names, gives each expression a type, and makes conversions explicit.
 *
 * It leaves to cgen the rules that cgen checks anyway, such as which orderings suit an atomic
 * load. A refusal is reported at the expression that caused it. */
#ifndef TOY_CHECK_H
#define TOY_CHECK_H

#include "syntax.h"

/* The state for one global, or for one expression in it that runs at compile time. */
typedef struct Checker {
    Compiler *compiler;
    Declaration *function; /* NULL outside functions */
    Declaration *locals;   /* the innermost in scope */
    bool *loop_has_break;  /* NULL outside loops */
    bool is_comptime;      /* so locals have no values yet */
} Checker;

#define AT_COMPTIME(c) (&(Checker){(c)->compiler, (c)->function, .is_comptime = true})

/* program.c. Globals come in any order, and types may depend on `comptime` calls, so each global
 * goes through two steps when it is first needed. */

/* Finds its type and declares its symbol: all that is needed to refer to it. */
void resolve_global(Declaration *global);
/* Builds its code or computes its data. */
void define_global(Declaration *global);
bool is_main(const Declaration *d);

/* What `name` means inside `function`, which may be NULL. NULL if it is not declared. */
Declaration *find_name(Source *source, const Declaration *function, const char *name);
Declaration *find_by_symbol_name(Compiler *compiler, const char *name);
/* Names leave their scope in the opposite order to entering it. */
void add_to_scope(Declaration *d);
void remove_from_scope(Declaration *d);

/* check_type.c */

/* The local or resolved global that the name `e` refers to, or NULL. */
Declaration *look_up(Checker *c, const Expression *e);
bool denotes_type(Checker *c, const Expression *e);
Type *check_type(Checker *c, Expression *e);
/* Like check_type(), but refuses void. */
Type *check_value_type(Checker *c, Expression *e);
/* The cgen type that holds a `type`. For a struct, this also fills in `type->members`. */
cgen_type ir_type(Type *type);
cgen_type ir_signature(const Type *function);

/* check_expression.c */

/* Puts a new node in the place of `e`, with the old one as its operand. Returns `type`. */
Type *wrap(Expression *e, ExpressionKind kind, Type *type);
/* Gives `e` its type. Literals adopt the type `hint` if they can; it may be NULL. */
Type *check_expression(Checker *c, Expression *e, Type *hint);
/* Checks `e`, and converts it to `type`. */
void check_as(Checker *c, Expression *e, Type *type);
/* Checks two expressions, and converts one to the type of the other. */
Type *check_pair(Checker *c, Expression *left, Expression *right, Type *hint);
/* Checks an operand of any integer type. */
Type *check_integer(Checker *c, Expression *e);
/* Fails unless `op` applies to a `type`. */
void check_operator(const Operator *op, Type *type, Position position);

/* literals.c */

/* Computes what `e` does with literals alone, and returns whether all of it is now a literal. */
bool fold_to_literal(Checker *c, Expression *e);
Type *check_integer_literal(Checker *c, Expression *e, Type *hint);
void replace_with_integer(Checker *c, Expression *e, uint64_t value);
/* The same, and checks it. Its type is usize unless `hint` has a better one. */
Type *replace_with_size(Checker *c, Expression *e, uint64_t value, Type *hint);

/* check_statement.c */

/* Finds the type of `d`: from its annotation, or else by checking its value. */
void check_declared_type(Checker *c, Declaration *d);
/* Checks the value of `d`, if check_declared_type() has not. */
void check_initial_value(Checker *c, Declaration *d);
void check_function(Checker *c, Declaration *function);

/* builtins.c */

/* The value of `e`, which must be a small integer literal. The error also offers `alternative`. */
uint32_t small_literal(const Expression *e, const char *alternative);
Type *check_builtin(Checker *c, Expression *e, Type *hint);

#endif
