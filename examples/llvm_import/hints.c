/* What LLVM's attributes, flags and metadata can tell cgen's optimizer. */
#include "importer.h"

#include <string.h>

enum {
    MAX_NODE_OPERANDS = 1024,
    MAX_TYPE_DEPTH = 32,
    MAX_BYTES_COMPARED = 32,
    LOPSIDED_WEIGHT = 100,
    INLINING_HINTS = 3 /* the first rows below */
};

static const struct {
    attribute_role role;
    uint64_t flag;
} plain_hints[] = {{ATTRIBUTE_ALWAYS_INLINE, CGEN_ALWAYS_INLINE},
                   {ATTRIBUTE_INLINE_HINT, CGEN_PREFER_INLINE},
                   {ATTRIBUTE_NO_INLINE, CGEN_NEVER_INLINE},
                   {ATTRIBUTE_COLD, CGEN_COLD},
                   {ATTRIBUTE_NO_RETURN, CGEN_NO_RETURN}};

static LLVMAttributeRef attribute_of(const importer *in, LLVMValueRef function, unsigned index,
                                     attribute_role role) {
    return LLVMGetEnumAttributeAtIndex(function, index, in->attribute_kinds[role]);
}

/* `memory` has two bits for each kind of memory: the lower for reading, the higher for writing. */
static uint64_t purity_of(const importer *in, LLVMValueRef function) {
    const unsigned own = LLVMAttributeFunctionIndex;
    LLVMAttributeRef memory = attribute_of(in, function, own, ATTRIBUTE_MEMORY);
    if (!memory || !attribute_of(in, function, own, ATTRIBUTE_WILL_RETURN)) {
        return 0;
    }
    uint64_t effects = LLVMGetEnumAttributeValue(memory);
    return effects == 0 ? CGEN_NO_MEMORY : effects & UINT64_C(0xAAAAAAAA) ? 0 : CGEN_PURE;
}

/* The fast tier wants only the hints on inlining, and none for what is exported. */
uint64_t function_hints(const importer *in, LLVMValueRef function, uint64_t visibility) {
    size_t count = in->hints.are_wanted       ? COUNT_OF(plain_hints)
                   : visibility & CGEN_EXPORT ? 0
                                              : INLINING_HINTS;
    uint64_t flags = 0;
    for (size_t i = 0; i < count; i++) {
        if (attribute_of(in, function, LLVMAttributeFunctionIndex, plain_hints[i].role)) {
            flags |= plain_hints[i].flag;
        }
    }
    if (in->hints.are_wanted &&
        attribute_of(in, function, LLVMAttributeReturnIndex, ATTRIBUTE_NO_ALIAS)) {
        flags |= CGEN_FRESH_RESULT;
    }
    return in->hints.are_wanted ? flags | purity_of(in, function) : flags;
}

void import_parameter_hints(const importer *in, LLVMValueRef function, cgen_symbol symbol) {
    for (unsigned i = 0, count = LLVMCountParams(function); i < count; i++) {
        if (attribute_of(in, function, i + 1, ATTRIBUTE_NO_ALIAS) &&
            LLVMTypeOf(LLVMGetParam(function, i)) == in->source_pointer) {
            cgen_set_no_alias(in->module, symbol, i);
        }
    }
}

/* Only for a negative number does the library's square root do more than the operation: it sets
 * errno. */
cgen_symbol make_stand_in(importer *in, LLVMValueRef function, cgen_symbol symbol) {
    size_t length = 0;
    const char *name = LLVMGetValueName2(function, &length);
    uint32_t bits = strcmp(name, "sqrt") == 0 ? 64 : strcmp(name, "sqrtf") == 0 ? 32 : 0;
    if (!bits || !LLVMIsDeclaration(function)) {
        return (cgen_symbol){0};
    }
    cgen_type real = cgen_float(in->context, bits);
    cgen_type signature = cgen_signature(in->context, real, &real, 1, CGEN_LOWERED);
    if (cgen_symbol_signature(in->module, symbol).id != signature.id) {
        return (cgen_symbol){0};
    }
    cgen_symbol made = cgen_declare_function(in->module, NULL, signature, CGEN_ALWAYS_INLINE);
    cgen_builder *b = cgen_function_begin(in->module, made);
    cgen_value value = cgen_param(b, 0);
    cgen_block negative = cgen_block_new(b), usual = cgen_block_new(b);
    cgen_branch(b, cgen_compare(b, CGEN_FLT, value, cgen_const_zero(b, real)), negative, usual,
                CGEN_UNLIKELY);
    cgen_set_block(b, negative);
    cgen_ret(b, cgen_call(b, symbol, &value, 1, 0));
    cgen_set_block(b, usual);
    cgen_ret(b, cgen_unary(b, CGEN_OP_SQRT, value, 0));
    cgen_function_end(b);
    return made;
}

/* LLVM writes `bcmp` for a `memcmp` that is only tested for zero. Other machines would load the
 * operands byte by byte. */
bool is_byte_comparison(const importer *in, LLVMValueRef function) {
    size_t length = 0;
    return LLVMCountParams(function) == 3 && LLVMIsDeclaration(function) &&
           strcmp(LLVMGetValueName2(function, &length), "bcmp") == 0 &&
           (target_is(in, "x86_64") || target_is(in, "aarch64"));
}

cgen_value compare_bytes_inline(importer *in, LLVMValueRef call, const cgen_value *arguments) {
    LLVMValueRef size = LLVMGetOperand(call, 2);
    bool is_known = LLVMIsAConstantInt(size) && LLVMTypeOf(size) == in->source_usize;
    uint64_t bytes = is_known ? LLVMConstIntGetZExtValue(size) : 0;
    if (bytes == 0 || bytes > MAX_BYTES_COMPARED ||
        LLVMTypeOf(call) != LLVMInt32TypeInContext(LLVMGetTypeContext(LLVMTypeOf(call))) ||
        LLVMTypeOf(LLVMGetOperand(call, 0)) != in->source_pointer ||
        LLVMTypeOf(LLVMGetOperand(call, 1)) != in->source_pointer) {
        return (cgen_value){0};
    }
    cgen_builder *b = in->builder;
    cgen_type type = cgen_uint(in->context, 8 * (uint32_t)bytes);
    cgen_value left = cgen_load(b, type, arguments[0], CGEN_EXACT_BYTES | cgen_align(1));
    cgen_value right = cgen_load(b, type, arguments[1], CGEN_EXACT_BYTES | cgen_align(1));
    return cgen_zext(b, cgen_uint(in->context, 32), cgen_compare(b, CGEN_NE, left, right));
}

bool is_constant_sum(LLVMValueRef operation) {
    return LLVMIsAInstruction(operation) && LLVMGetIsDisjoint(operation) &&
           LLVMIsAConstantInt(LLVMGetOperand(operation, 1));
}

uint64_t arithmetic_hints(LLVMValueRef operation, LLVMOpcode opcode) {
    switch (opcode) {
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMShl:
        return !LLVMIsAInstruction(operation)
                   ? 0
                   : (LLVMGetNSW(operation) ? CGEN_NO_SIGNED_OVERFLOW : 0) |
                         (LLVMGetNUW(operation) ? CGEN_NO_UNSIGNED_OVERFLOW : 0);
    case LLVMUDiv:
    case LLVMSDiv:
        return LLVMGetExact(operation) ? CGEN_NO_REMAINDER : 0;
    default:
        return 0;
    }
}

typedef struct node_view {
    LLVMValueRef *operands;
    unsigned count; /* 0 for what is no node, or a huge one */
} node_view;

static node_view view_of(importer *in, LLVMValueRef node) {
    node_view view = {NULL, node && LLVMIsAMDNode(node) ? LLVMGetMDNodeNumOperands(node) : 0};
    if (view.count == 0 || view.count > MAX_NODE_OPERANDS) {
        return (node_view){0};
    }
    view.operands = (LLVMValueRef *)allocate(in, &in->scratch, view.count * sizeof(LLVMValueRef));
    LLVMGetMDNodeOperands(node, view.operands);
    return view;
}

static bool is_named(node_view node, const char *name) {
    unsigned length = 0;
    const char *text =
        node.count && node.operands[0] ? LLVMGetMDString(node.operands[0], &length) : NULL;
    return text && length == strlen(name) && memcmp(text, name, length) == 0;
}

static uint64_t number_in(LLVMValueRef value) {
    return value && LLVMIsAConstantInt(value) ? LLVMConstIntGetZExtValue(value) : 0;
}

/* What clang makes of __builtin_expect: a test against zero of a call of llvm.expect. */
static uint64_t expected_by_call(importer *in, LLVMValueRef condition) {
    LLVMValueRef call = condition;
    if (LLVMIsAICmpInst(condition) && LLVMGetICmpPredicate(condition) == LLVMIntNE &&
        LLVMIsNull(LLVMGetOperand(condition, 1))) {
        call = LLVMGetOperand(condition, 0);
    }
    LLVMValueRef callee = LLVMIsACallInst(call) ? LLVMGetCalledValue(call) : NULL;
    if (!callee || LLVMGetIntrinsicID(callee) != in->hints.expect ||
        !LLVMIsAConstantInt(LLVMGetOperand(call, 1))) {
        return 0;
    }
    return LLVMIsNull(LLVMGetOperand(call, 1)) ? CGEN_UNLIKELY : CGEN_LIKELY;
}

uint64_t branch_hints(importer *in, LLVMValueRef branch) {
    node_view weights = view_of(in, LLVMGetMetadata(branch, in->hints.weights));
    if (weights.count < 3 || !is_named(weights, "branch_weights")) {
        return expected_by_call(in, LLVMGetCondition(branch));
    }
    uint64_t if_true = number_in(weights.operands[weights.count - 2]);
    uint64_t if_false = number_in(weights.operands[weights.count - 1]);
    return if_true / LOPSIDED_WEIGHT > if_false   ? CGEN_LIKELY
           : if_false / LOPSIDED_WEIGHT > if_true ? CGEN_UNLIKELY
                                                  : 0;
}

/* The first of `count` numbers that belong to `node`, which are taken from `*taken` on first use.
 */
static uint64_t numbers_of(importer *in, LLVMValueRef node, uint64_t *taken, unsigned count) {
    const map_entry *entry = map_probe(&in->globals, node);
    if (map_holds(&in->globals, entry)) {
        return entry->id;
    }
    *taken += count;
    return map_add(in, &in->globals, node)->id = *taken - count + 1;
}

/* A scalar's node is {name, parent, 0}. Those just below clang's `char` never alias one another. */
static uint64_t type_tag(importer *in, LLVMValueRef scalar) {
    node_view view = view_of(in, scalar);
    for (unsigned depth = 0; depth < MAX_TYPE_DEPTH && view.count == 3; depth++) {
        LLVMValueRef parent = view.operands[1];
        view = view_of(in, parent);
        if (is_named(view, "omnipotent char")) {
            return numbers_of(in, scalar, &in->hints.type_count, 1);
        }
        scalar = parent;
    }
    return 0;
}

/* A struct's node is {name, type, offset, type, offset...}. The innermost struct names the member.
 */
static uint64_t member_tag(importer *in, LLVMValueRef whole, LLVMValueRef scalar, uint64_t offset) {
    for (unsigned depth = 0; depth < MAX_TYPE_DEPTH && whole != scalar; depth++) {
        node_view view = view_of(in, whole);
        if (view.count < 3) {
            break;
        }
        unsigned at = 1;
        while (at + 3 < view.count && number_in(view.operands[at + 3]) <= offset) {
            at += 2;
        }
        if (view.operands[at] == scalar) {
            return numbers_of(in, whole, &in->hints.member_count, view.count / 2) + at / 2;
        }
        offset -= number_in(view.operands[at + 1]);
        whole = view.operands[at];
    }
    return 0;
}

/* Only types with one root are comparable, so those of any but the first root are left out. */
static bool has_usual_root(importer *in, LLVMValueRef node) {
    node_view view = view_of(in, node);
    for (unsigned depth = 0; depth < MAX_TYPE_DEPTH && view.count > 1; depth++) {
        node = view.operands[1];
        view = view_of(in, node);
    }
    in->hints.root = in->hints.root ? in->hints.root : node;
    return view.count == 1 && node == in->hints.root;
}

/* A tag is {the whole's type, the scalar's type, offset}. */
uint64_t access_hints(importer *in, LLVMValueRef access) {
    LLVMValueRef tag = LLVMGetMetadata(access, in->hints.aliasing);
    const map_entry *entry = tag ? map_probe(&in->hints.tags, tag) : NULL;
    if (!entry || map_holds(&in->hints.tags, entry)) {
        return entry ? entry->id : 0;
    }
    node_view view = view_of(in, tag);
    uint64_t flags = 0;
    if (view.count == 3 && has_usual_root(in, view.operands[1])) {
        uint64_t type = type_tag(in, view.operands[1]);
        flags = cgen_alias_tags(
            type, member_tag(in, view.operands[0], view.operands[1], number_in(view.operands[2])));
    }
    return map_add(in, &in->hints.tags, tag)->id = flags;
}

void start_hints(importer *in) {
    LLVMContextRef context = LLVMGetModuleContext(in->source);
    in->hints.aliasing = LLVMGetMDKindIDInContext(context, "tbaa", strlen("tbaa"));
    in->hints.weights = LLVMGetMDKindIDInContext(context, "prof", strlen("prof"));
    in->hints.expect = LLVMLookupIntrinsicID("llvm.expect", strlen("llvm.expect"));
    if (!map_reset(&in->hints.tags, 256)) {
        out_of_memory(in);
    }
}
