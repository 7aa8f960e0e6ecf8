/* The optimizer's working copy of a function, which its passes change in place.
 *
 * - Instructions live in an ir_builder, so that passes emit and fold as all others do, and
 *   graph_adopt() links what they made into a block. The builder's own blocks are not used.
 * - There are no lists of users. A value that is replaced forwards to its replacement, and readers
 *   resolve operands as they meet them. After graph_prune() none is left to resolve.
 * - The inputs of a phi belong to edges, so two edges may join the same blocks with different
 *   inputs. The edges of a GOTO are never redirected.
 * - When memory runs out, or the work stops being linear in the function's size, control jumps to
 *   `escape`. Everything is owned by the graph or the scratch arena, so passes need no checks. */
#ifndef PASSES_OPTIMIZE_GRAPH_H
#define PASSES_OPTIMIZE_GRAPH_H

#include "ir/builder_append.h"

#include <setjmp.h>

enum graph_node_flag {
    NODE_LEAVES_BLOCK = 1 << 0, /* used outside its block and that block's edges */
    /* A slot or no-alias parameter from which no pointer is ever stored, passed on or converted. */
    NODE_IS_PRIVATE = 1 << 1,
    NODE_IS_NO_ALIAS = 1 << 2, /* such a parameter, private or not */
    NODE_WAS_DIRECT = 1 << 3,  /* a call whose callee was known when inlining had its chance */
    NODE_IS_LEAF = 1 << 4
};

/* What the graph adds to each instruction. */
typedef struct graph_node {
    ir_ref next, previous; /* in its block; phis have a list of their own, by `next` alone */
    ir_ref replacement;
    uint16_t flags;
    uint16_t tests; /* the terminators that test it, as simplify last counted them, modulo 2^16 */
    uint32_t mark;  /* free for each pass */
    uint32_t uses;  /* exact after graph_prune(), and an estimate otherwise */
    uint64_t zeros; /* the bits that are known to be zero */
} graph_node;

/* An input of a phi, whose field a is its first. Input 0 is none. */
typedef struct graph_input {
    ir_ref phi;
    ir_ref value; /* 0 once it is dropped */
    uint32_t edge;
    uint32_t next_of_phi, next_of_edge;
} graph_input;

/* Edge 0 is none. */
typedef struct graph_edge {
    uint32_t from, to; /* `to` is 0 once it is cut */
    uint32_t inputs;
    uint32_t next, previous; /* among those that come into `to` */
} graph_edge;

/* A BRANCH has two edges. A SWITCH has one for each distinct way, and its field c is a list that
 * holds the index, among those, of the default and then of each case. */
typedef struct graph_block {
    ir_ref first, last; /* `last` is the terminator; 0 in a block that is gone */
    ir_ref phis;
    uint32_t first_edge, edge_count;
    uint32_t incoming, incoming_count;
    uint32_t mark;   /* free for each pass */
    bool is_pinned;  /* has a label or a GOTO to it, so it is neither merged nor copied */
    bool is_settled; /* it has gained no instruction since it was simplified */
    bool was_copied; /* and the analysis does not know of that yet */

    /* From graph_analyse(). */
    uint16_t loop_depth;
    uint32_t position; /* in `order`: a reverse postorder in which loops are contiguous */
    uint32_t dominator, number, span;
    uint32_t loop_end; /* for a loop's header, the position past its last block; else 0 */
    uint32_t loop;     /* the header of the innermost loop that holds it, or 0 */
} graph_block;

/* What has happened that calls for a pass to run. */
enum graph_need {
    NEEDS_INLINING = 1 << 0,
    NEEDS_PROMOTION = 1 << 1,
    NEEDS_SIMPLIFYING = 1 << 2,
    NEEDS_TOUCHING_UP = 1 << 3, /* simplifying, but only of the blocks that are not settled */
    NEEDS_PRUNING = 1 << 4,
    NEEDS_TIDYING = 1 << 5,
    NEEDS_ANALYSIS = 1 << 6,
    NEEDS_ORDER = 1 << 7 /* blocks were added, so the old analysis will not do even roughly */
};

typedef struct graph {
    cgen_context *context;
    struct program *program;
    graph_node *nodes;
    uint32_t node_count;    /* the instructions past these await adoption */
    uint32_t node_capacity; /* of both the builder and `nodes` */
    uint32_t node_room;     /* of `nodes` alone */
    uint32_t leaf_count;
    VECTOR(graph_block) blocks;
    VECTOR(graph_edge) edges;
    VECTOR(graph_input) inputs;
    VECTOR(uint32_t) order;
    VECTOR(ir_ref) slots;      /* slots, variables and no-alias parameters; some may be unused */
    VECTOR(ir_ref) calls;      /* direct ones that inlining has yet to consider */
    VECTOR(ir_ref) leaf_table; /* open addressing; `count` is how many are in use */
    uint32_t leaf_mask, leaf_shift;
    uint32_t needs; /* graph_need */
    bool has_loops, is_irreducible;
    bool keeps_preheaders;
    uint32_t size, frame; /* with all that was inlined; see program_function */
    int64_t fuel;
    ir_builder builder; /* the contents of `lender`, which are here to save a load on each access */
    ir_builder *lender;
    jmp_buf escape;
} graph;

/* Borrows a builder from the module's context until graph_close(). False when memory is out. */
bool graph_open(graph *self, cgen_module *module, uint32_t symbol, ir_type_id signature);
void graph_close(graph *self);
/* These fill a graph that was just opened: with nothing but an entry block, or with a copy. */
void graph_start(graph *self, uint32_t expected_leaves);
void graph_duplicate(graph *self, const graph *original);
void graph_free(graph *self);
__attribute__((cold)) _Noreturn void graph_give_up(graph *self);

static inline void graph_require(graph *self, bool has_succeeded) {
    if (UNLIKELY(!has_succeeded)) {
        graph_give_up(self);
    }
}

/* Appends to one of the graph's own vectors. */
#define GRAPH_KEEP(self, vector, ...)                                                              \
    graph_require(self, VECTOR_PUSH(&(self)->context->memory, &(self)->vector, __VA_ARGS__))

/* Accounts for steps of a search that could take more than linear time in all. */
static inline void graph_spend(graph *self, uint32_t steps) {
    self->fuel -= steps;
    if (UNLIKELY(self->fuel < 0)) {
        graph_give_up(self);
    }
}

/* Zeroed scratch memory, which lasts until the pass ends. */
void *graph_allocate(graph *self, uint64_t count, size_t size);
#define GRAPH_ARRAY(self, type, count) ((type *)graph_allocate(self, count, sizeof(type)))

/* Appends to a vector whose items are in scratch memory, and gives the item's index. */
#define GRAPH_PUSH(self, vector, ...)                                                              \
    (UNLIKELY((vector)->count == (vector)->capacity)                                               \
         ? graph_grow_vector(self, (void *)&(vector)->items, &(vector)->capacity,                  \
                             sizeof *(vector)->items)                                              \
         : (void)0,                                                                                \
     (vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++)
void graph_grow_vector(graph *self, void *items, uint32_t *capacity, size_t item_size);

/* Values. Pointers are valid until the next instruction is made. */

static ALWAYS_INLINE ir_instruction *graph_at(const graph *self, ir_ref value) {
    return &self->builder.instructions.items[value];
}

static ALWAYS_INLINE ir_opcode graph_opcode(const graph *self, ir_ref value) {
    return graph_at(self, value)->opcode;
}

static ALWAYS_INLINE ir_type_id graph_type(const graph *self, ir_ref value) {
    return graph_at(self, value)->type;
}

/* A leaf is in block 0. */
static ALWAYS_INLINE uint32_t graph_block_of(const graph *self, ir_ref value) {
    return self->builder.origins[value].block;
}

static ALWAYS_INLINE bool graph_is_leaf(const graph *self, ir_ref value) {
    return graph_opcode(self, value) <= IR_VARIABLE;
}

/* The values of the instruction's list. */
static inline ir_span graph_list(const graph *self, const ir_instruction *instruction) {
    const uint32_t *list = &self->builder.lists.items[instruction->b];
    return (ir_span){list + 1, list[0]};
}

/* Whether `value` is a scalar constant of up to 64 bits. */
static ALWAYS_INLINE bool graph_constant(const graph *self, ir_ref value, uint64_t *bits) {
    *bits = ir_constant_bits(graph_at(self, value));
    return graph_opcode(self, value) == IR_CONST;
}

/* The integers of a class of their own: those that the optimizer has rules for. */
static inline bool graph_is_integer(ir_type_id type) {
    return type >= IR_U1 && type <= IR_U64;
}

/* The bits of such an integer, set. */
static ALWAYS_INLINE uint64_t graph_mask(ir_type_id type) {
    static const uint64_t masks[] = {0, 1, UINT8_MAX, UINT16_MAX, UINT32_MAX, UINT64_MAX};
    return masks[type];
}

static ALWAYS_INLINE uint64_t graph_sign_bit(ir_type_id type) {
    return graph_mask(type) / 2 + 1;
}

/* The bits of such an integer that may be set. */
static ALWAYS_INLINE uint64_t graph_ones(const graph *self, ir_ref value) {
    return ~self->nodes[value].zeros & graph_mask(graph_type(self, value));
}

static inline bool graph_is_never_negative(const graph *self, ir_ref value) {
    return (self->nodes[value].zeros & graph_sign_bit(graph_type(self, value))) != 0;
}

/* Whether the instruction only computes, and so may run anywhere that its operands reach. */
static ALWAYS_INLINE bool graph_is_harmless(const ir_instruction *it) {
    return (ir_operations[it->opcode].effects & ~(uint32_t)IR_COMMUTES) == 0;
}

/* Whether selection usually makes nothing of it. */
static ALWAYS_INLINE bool graph_is_free(ir_opcode opcode) {
    return opcode == IR_PTR_OFFSET || opcode == IR_TRUNC || opcode == IR_PTR_TO_INT ||
           opcode == IR_INT_TO_PTR;
}

static inline uint32_t graph_bits(const graph *self, ir_type_id type) {
    return (uint32_t)ir_type_of(self->context, type)->bits;
}

static inline bool graph_is_native(const graph *self, ir_opcode opcode, ir_type_id type) {
    const ir_target *target = &self->context->target;
    return type < IR_CLASS_OTHER_INTEGER &&
           ((target->native[opcode] & target->register_classes) >> type & 1);
}

ir_ref graph_resolve_slow(graph *self, ir_ref value);

static ALWAYS_INLINE ir_ref graph_resolve(graph *self, ir_ref value) {
    return UNLIKELY(self->nodes[value].replacement) ? graph_resolve_slow(self, value) : value;
}

/* Sends the users of `old` to `value`. The caller unlinks `old`, or leaves that to pruning. */
static inline void graph_replace(graph *self, ir_ref old, ir_ref value) {
    self->nodes[old].replacement = value;
    self->nodes[value].uses += self->nodes[old].uses;
}

/* Sets each operand of `user`, which is not a phi, to what `visit` gives for it. */
static ALWAYS_INLINE void graph_map_operands(graph *self, ir_ref user, void *state,
                                             ir_ref (*visit)(void *state, ir_ref operand)) {
    const ir_operation operation = ir_operations[graph_opcode(self, user)];
    if (operation.a == IR_FIELD_VALUE) {
        ir_ref value = visit(state, graph_at(self, user)->a);
        graph_at(self, user)->a = value;
    }
    if (operation.b == IR_FIELD_VALUE) {
        ir_ref value = visit(state, graph_at(self, user)->b);
        graph_at(self, user)->b = value;
        if (UNLIKELY(operation.c == IR_FIELD_VALUE)) {
            value = visit(state, graph_at(self, user)->c);
            graph_at(self, user)->c = value;
        }
    } else if (operation.b == IR_FIELD_LIST) {
        uint32_t list = graph_at(self, user)->b;
        for (uint32_t at = list + 1, end = at + self->builder.lists.items[list]; at < end; at++) {
            ir_ref value = visit(state, self->builder.lists.items[at]);
            self->builder.lists.items[at] = value;
        }
    }
}

/* Which fields of an instruction are operands. Sweeps mask the fields rather than branch on the
 * opcode, which no processor predicts. */
typedef struct graph_shape {
    int8_t a, b;   /* -1 for an operand, else 0 */
    bool has_more; /* in a list, or in field c */
    bool must_run; /* whatever its flags and its callee */
} graph_shape;

extern const graph_shape graph_shapes[IR_OPCODE_COUNT];

/* Resolves `*field` and gives it, or gives 0 if `mask` says that it is no operand. */
static ALWAYS_INLINE ir_ref graph_operand(graph *self, uint32_t *field, int32_t mask) {
    ir_ref value = *field & (uint32_t)mask;
    return UNLIKELY(self->nodes[value].replacement) ? *field = graph_resolve_slow(self, value)
                                                    : value;
}

/* Resolves the operands of `user`, which is not a phi, and shows each to `see`. That must make no
 * instruction, and is shown value 0 for those that `user` lacks. */
static ALWAYS_INLINE void graph_see_operands(graph *self, ir_ref user, void *state,
                                             void (*see)(void *state, ir_ref operand)) {
    ir_instruction *it = graph_at(self, user);
    const graph_shape *shape = &graph_shapes[it->opcode];
    see(state, graph_operand(self, &it->a, shape->a));
    see(state, graph_operand(self, &it->b, shape->b));
    if (shape->has_more) {
        uint32_t *more = &it->c, count = 1;
        if (LIKELY(!shape->b)) {
            more = &self->builder.lists.items[it->b];
            count = *more++;
        }
        for (const uint32_t *end = more + count; more != end; more++) {
            see(state, graph_operand(self, more, -1));
        }
    }
}

static ALWAYS_INLINE void graph_ignore(void *state, ir_ref operand) {
    (void)state;
    (void)operand;
}

static ALWAYS_INLINE void graph_resolve_operands(graph *self, ir_ref user) {
    graph_see_operands(self, user, NULL, graph_ignore);
}

typedef struct graph_marks {
    const graph *self;
    uint32_t joined;
} graph_marks;

static ALWAYS_INLINE void graph_join_mark(void *state, ir_ref operand) {
    graph_marks *marks = state;
    marks->joined |= marks->self->nodes[operand].mark;
}

/* Resolves the operands of `user`, and gives whether any has a mark. Value 0 must have none. */
static ALWAYS_INLINE bool graph_uses_marked(graph *self, ir_ref user) {
    graph_marks marks = {self, 0};
    graph_see_operands(self, user, &marks, graph_join_mark);
    return marks.joined != 0;
}

/* The instruction, with its operands resolved. */
ir_instruction graph_resolved(graph *self, ir_ref value);

/* Makes room for `count` more instructions. */
void graph_reserve_nodes(graph *self, uint32_t count);

/* Makes an instruction of `block`, but does not link it. Nothing may await adoption. */
static ALWAYS_INLINE ir_ref graph_make(graph *self, ir_instruction instruction, ir_origin origin) {
    if (UNLIKELY(self->node_count == self->node_capacity)) {
        graph_reserve_nodes(self, 1);
    }
    ir_builder *builder = &self->builder;
    ir_ref made = self->node_count;
    self->node_count = builder->instructions.count = made + 1;
    builder->instructions.items[made] = instruction;
    builder->origins[made] = origin;
    self->nodes[made] = (graph_node){0};
    return made;
}

/* A leaf that equals no other. */
ir_ref graph_make_leaf(graph *self, ir_instruction leaf);

/* Links `value`, which was made for `block`, at its end. */
static ALWAYS_INLINE void graph_append(graph *self, uint32_t block, ir_ref value) {
    graph_block *home = &self->blocks.items[block];
    self->nodes[value].previous = home->last;
    *(home->last ? &self->nodes[home->last].next : &home->first) = value;
    home->last = value;
}

/* Links `value` before `position`, in that one's block. */
void graph_insert(graph *self, ir_ref value, ir_ref position);

/* Makes an instruction before `position`, with that one's location, and folds nothing. */
ir_ref graph_emit(graph *self, ir_ref position, ir_instruction instruction);
/* An unlinked copy of `original` for `block`. Operands that have a mark are replaced by it. */
ir_ref graph_clone(graph *self, ir_ref original, uint32_t block);

static ALWAYS_INLINE ir_ref graph_marked_or_itself(void *self, ir_ref value) {
    value = graph_resolve(self, value);
    ir_ref mark = ((const graph *)self)->nodes[value].mark;
    return mark ? mark : value;
}

/* Takes any instruction but a phi or a terminator out of its block. Its `next` stays readable. */
static ALWAYS_INLINE void graph_unlink(graph *self, ir_ref value) {
    const graph_node *node = &self->nodes[value];
    self->nodes[node->next].previous = node->previous;
    *(node->previous ? &self->nodes[node->previous].next
                     : &self->blocks.items[graph_block_of(self, value)].first) = node->next;
}

/* Links what the builder has emitted before `position`, with that one's location. `position` may
 * be 0 if there are only leaves. Gives `value`, resolved. */
ir_ref graph_adopt(graph *self, ir_ref position, ir_ref value);
/* The one leaf that is equal to a CONST, ZERO or SYMBOL. */
ir_ref graph_leaf(graph *self, ir_instruction leaf);
/* An integer or pointer constant, cut to its type. */
ir_ref graph_const(graph *self, ir_type_id type, uint64_t bits);
ir_ref graph_zero(graph *self, ir_type_id type);
void graph_note_slot(graph *self, ir_ref slot);
void graph_note_call(graph *self, ir_ref call);
/* Room for a list of `count` values, for the caller to fill in. */
uint32_t graph_new_list(graph *self, uint32_t count);
void graph_clear_marks(graph *self);

/* Blocks and edges. Changing edges leaves the analysis as it was, and notes that it is stale. */

static ALWAYS_INLINE graph_block *graph_block_at(const graph *self, uint32_t block) {
    return &self->blocks.items[block];
}

static ALWAYS_INLINE graph_edge *graph_edge_at(const graph *self, uint32_t edge) {
    return &self->edges.items[edge];
}

/* Where way `index` out of `block` goes. */
static inline uint32_t graph_successor(const graph *self, uint32_t block, uint32_t index) {
    return graph_edge_at(self, graph_block_at(self, block)->first_edge + index)->to;
}

static inline ir_instruction *graph_terminator(const graph *self, uint32_t block) {
    return graph_at(self, graph_block_at(self, block)->last);
}

uint32_t graph_new_block(graph *self);
/* Adds the next way out of `from`. A block's edges are made one after the other. */
uint32_t graph_new_edge(graph *self, uint32_t from, uint32_t to);
/* Ends `block` with a JUMP, and gives its edge. */
uint32_t graph_jump(graph *self, uint32_t block, uint32_t target, uint32_t location);
/* Drops the edge's inputs, and sends it to `target`, or cuts it if that is 0. */
void graph_redirect(graph *self, uint32_t edge, uint32_t target);
/* Gives `edge`, which has none, the inputs of `old`, which goes to the same block. */
void graph_move_inputs(graph *self, uint32_t edge, uint32_t old);
/* Puts a new block on the edge, which keeps its inputs for the way out of that block. */
uint32_t graph_split_edge(graph *self, uint32_t edge);
/* Makes the terminator of the edge's block a JUMP along it. */
void graph_keep_only_edge(graph *self, uint32_t edge);
/* Makes `terminator`, which goes nowhere, that of `block`. */
void graph_end_block(graph *self, uint32_t block, ir_instruction terminator);
/* Appends the target of the block's jump to it, if nothing else goes there and it has no phis. */
bool graph_absorb_successor(graph *self, uint32_t block);
/* Gives the instructions from `first` to the end of block `from`, and its edges, to `to`. */
void graph_move_tail(graph *self, uint32_t from, ir_ref first, uint32_t to);
/* Cuts the edges of a block that cannot be reached. */
void graph_remove_block(graph *self, uint32_t block);

ir_ref graph_new_phi(graph *self, uint32_t block, ir_type_id type);
void graph_add_input(graph *self, ir_ref phi, uint32_t edge, ir_ref value);

/* Whether an input counts: it was not dropped, and its phi was not replaced or pruned. */
static inline bool graph_input_is_live(const graph *self, const graph_input *input) {
    return input->value && !self->nodes[input->phi].replacement;
}

/* Gives `edge` the inputs of `model`, which goes to the same block, replaced by their marks. */
void graph_clone_inputs(graph *self, uint32_t edge, uint32_t model);
/* Whether two edges go to the same block with the same inputs. */
bool graph_edges_agree(graph *self, uint32_t one, uint32_t other);
/* What `phi` is when control comes along `edge`. */
ir_ref graph_input_on(graph *self, ir_ref phi, uint32_t edge);
/* Replaces each phi of `block` that has but one value besides itself. Gives whether any was. */
bool graph_remove_plain_phis(graph *self, uint32_t block);

/* Unless they are current, finds the order, dominators and loops, and removes the blocks that
 * cannot be reached. */
void graph_analyse(graph *self);
/* Does that only if blocks were added. Otherwise edges were at most cut or shortened, so the order
 * still holds and dominators still dominate. But they may not be the nearest, a loop may have
 * ended, and graph_dominates() may miss what merging blocks brought about. */
static inline void graph_analyse_roughly(graph *self) {
    if (self->needs & NEEDS_ORDER || self->is_irreducible) {
        graph_analyse(self);
    }
}
/* After changes that only merged or bypassed blocks: takes those that are gone out of the analysis,
 * which is then as good as it was before, when the graph had the needs `before`. */
void graph_close_gaps(graph *self, uint32_t before);

static ALWAYS_INLINE bool graph_dominates(const graph *self, uint32_t above, uint32_t below) {
    const graph_block *top = graph_block_at(self, above);
    return graph_block_at(self, below)->number - top->number < top->span;
}

static inline bool graph_loop_holds(const graph *self, uint32_t header, uint32_t block) {
    const graph_block *loop = graph_block_at(self, header);
    uint32_t position = graph_block_at(self, block)->position;
    return position >= loop->position && position < loop->loop_end;
}

/* Whether `edge` goes back to the header of a loop. Both its ends were there for the analysis. */
static inline bool graph_is_back_edge(const graph *self, uint32_t edge) {
    return graph_dominates(self, graph_edge_at(self, edge)->to, graph_edge_at(self, edge)->from);
}

/* If edges have changed: removes needless blocks, and phis of one value. */
void graph_tidy(graph *self);
/* If anything has changed: removes dead instructions and needless blocks, resolves every operand,
 * and counts uses. */
void graph_prune(graph *self);

/* Fills the graph, just opened, with a function. */
void graph_import(graph *self, const ir_function *function);
/* Puts a copy of `callee`, whose signature is the call's, in the place of `call`. If
 * `notes_calls`, those in the copy are noted for inlining. */
void graph_inline(graph *self, ir_ref call, const ir_function *callee, bool notes_calls);
/* The finished function, to be freed with heap_free(), or NULL with an error. After this the graph
 * is of no more use. */
ir_function *graph_export(graph *self);
/* The same, but it leaves the graph as it is. */
ir_function *graph_show(const graph *self);

#endif
