/* Measures a module's functions, and finds what they do and which of them must be kept. */
#include "passes/optimize/passes.h"

enum {
    MAX_SCALAR_SLOT = 16,
    MANY_REFERENCES = 1 << 30
};

static uint32_t declared_traits(uint32_t flags) {
    return (flags & (CGEN_PURE | CGEN_NO_MEMORY) ? TRAIT_NO_WRITES | TRAIT_REMOVABLE : 0) |
           (flags & CGEN_NO_MEMORY ? TRAIT_NO_READS : 0) |
           (flags & CGEN_NO_RETURN ? TRAIT_NO_RETURN : 0) | (flags & CGEN_COLD ? TRAIT_COLD : 0) |
           (flags & CGEN_FRESH_RESULT ? TRAIT_FRESH_RESULT : 0);
}

typedef struct survey {
    uint32_t size, traits;
    bool is_pinned_to_frame;
    bool jumps_away; /* by a guaranteed tail call or a computed goto */
} survey;

static program_nature nature_of(ir_opcode opcode) {
    bool is_flow = opcode >= IR_JUMP && opcode != IR_TRAP, is_value = opcode <= IR_SET;
    bool is_free = is_flow ? opcode != IR_BRANCH && opcode != IR_SWITCH
                           : is_value || opcode == IR_CALL || graph_is_free(opcode);
    bool has_effect =
        ir_has_effect(opcode, IR_EFFECT) && !is_flow && !is_value && opcode != IR_CALL;
    return (program_nature){.size = !is_free,
                            .kept_traits = has_effect            ? TRAIT_NO_RETURN
                                           : opcode == IR_LOAD   ? UINT8_MAX ^ TRAIT_NO_READS
                                           : opcode == IR_RETURN ? UINT8_MAX ^ TRAIT_NO_RETURN
                                                                 : UINT8_MAX,
                            .access = opcode == IR_LOAD || opcode == IR_STORE ? -1 : 0,
                            .is_special = opcode == IR_CALL || opcode == IR_SWITCH ||
                                          opcode == IR_GOTO || ir_is_pinned_to_frame(opcode)};
}

static ALWAYS_INLINE void survey_call(program *whole, const ir_function *body,
                                      const ir_instruction *it, bool is_source, survey *found) {
    /* A call that ends the program's usual course is never in the way of the rest. */
    found->size += it[1].opcode == IR_UNREACHABLE ? 2 : 2 + ir_list(body, it).count;
    found->traits &= program_traits(whole, body->instructions, it) | TRAIT_NO_RETURN;
    found->jumps_away |= (ir_call_flags(it) & IR_CALL_TAIL) != 0;
    if (is_source) {
        whole->functions[ir_callee(body->instructions, it)].call_word = it->c;
    }
}

/* False for an access that is likely to be promoted. */
static bool survey_access(const cgen_context *context, const ir_function *body,
                          const ir_instruction *it, survey *found) {
    if (it->c & IR_VOLATILE) {
        found->traits &= TRAIT_NO_RETURN;
    } else if (body->instructions[it->a].opcode == IR_SLOT) {
        return false;
    }
    if (!context->target.has_unaligned_access) {
        /* Each further piece takes an access, a shift and a merge. */
        ir_type_id type = it->opcode == IR_LOAD ? it->type : body->instructions[it->b].type;
        uint32_t pieces = ir_type_of(context, type)->alignment / ir_access_alignment(it->c);
        found->size += pieces > 1 ? 3 * min_u32(pieces - 1, MAX_SCALAR_SLOT) : 0;
    }
    return true;
}

static ALWAYS_INLINE survey survey_body(program *whole, const ir_function *body, bool is_source) {
    const cgen_context *context = whole->module->context;
    const ir_instruction *all = body->instructions, *end = all + body->instruction_count;
    uint32_t always = context->target.has_unaligned_access ? 0 : UINT32_MAX;
    survey found = {.traits = TRAIT_NO_WRITES | TRAIT_NO_READS | TRAIT_REMOVABLE | TRAIT_NO_RETURN};
    for (const ir_instruction *it = all + ir_leaf_count(body); it != end; it++) {
        const program_nature *own = &whole->natures[it->opcode];
        uint32_t access = (uint32_t)own->access;
        if (own->is_special) {
            if (it->opcode == IR_CALL) {
                survey_call(whole, body, it, is_source, &found);
                continue;
            }
            found.size += it->opcode == IR_SWITCH ? ir_list(body, it).count : 0;
            found.jumps_away |= it->opcode == IR_GOTO;
            found.is_pinned_to_frame |= ir_is_pinned_to_frame(it->opcode);
        } else if (UNLIKELY((((it->c & IR_VOLATILE) | always) & access) ||
                            all[it->a & access].opcode == IR_SLOT) &&
                   !survey_access(context, body, it, &found)) {
            continue;
        }
        found.size += own->size;
        found.traits &= own->kept_traits;
    }
    return found;
}

static uint32_t frame_of(const ir_function *body) {
    uint64_t bytes = 0;
    for (ir_ref leaf = 1; body->flags & IR_HAS_SLOTS && leaf < ir_leaf_count(body); leaf++) {
        const ir_instruction *it = &body->instructions[leaf];
        bytes += it->opcode == IR_SLOT && it->a > MAX_SCALAR_SLOT ? it->a : 0;
    }
    return bytes < INT32_MAX ? (uint32_t)bytes : INT32_MAX;
}

static bool has_cycles(const ir_function *body) {
    for (uint32_t block = 1; block < body->block_count; block++) {
        ir_span sources = ir_predecessors(body, block);
        if (sources.items[sources.count - 1] >= block) {
            return true;
        }
    }
    return false;
}

void program_measure(program *whole, uint32_t symbol, program_function *it) {
    const ir_function *body = it->body;
    uint32_t flags = whole->module->symbols.items[symbol].flags;
    survey found = survey_body(whole, body, !it->is_optimized);
    it->signature = body->signature;
    it->size = found.size;
    it->frame = frame_of(body);
    it->is_pinned_to_frame = found.is_pinned_to_frame;
    it->can_be_inlined = !found.is_pinned_to_frame && !found.jumps_away && !body->label_count &&
                         !(body->flags & IR_HAS_RETURNS_TWICE) &&
                         !(flags & (CGEN_NEVER_INLINE | CGEN_RETURNS_TWICE | CGEN_WEAK));
    if (!it->is_optimized || (flags & CGEN_WEAK)) {
        return;
    }
    if (found.traits & TRAIT_REMOVABLE && (found.traits & TRAIT_NO_RETURN || has_cycles(body))) {
        found.traits &= ~(uint32_t)TRAIT_REMOVABLE;
    }
    it->traits |= (uint8_t)found.traits;
}

static void make_root(program *whole, uint32_t symbol) {
    whole->functions[symbol].is_root = true;
}

static void count_references(program *whole, const ir_function *body) {
    for (ir_ref leaf = 1; leaf < ir_leaf_count(body); leaf++) {
        if (body->instructions[leaf].opcode == IR_SYMBOL) {
            uint32_t *count = &whole->functions[body->instructions[leaf].a].references;
            *count = min_u32(*count + body->use_counts[leaf], MANY_REFERENCES);
        }
    }
}

/* All data is kept, and with it the functions that it refers to. */
static void survey_symbol(program *whole, uint32_t index) {
    const ir_symbol *symbol = &whole->module->symbols.items[index];
    for (const ir_data_reference *it = symbol->references; it; it = it->next) {
        make_root(whole, it->target);
        make_root(whole, it->base);
    }
    if (symbol->kind == IR_SYMBOL_LABEL || symbol->state == IR_ALIAS) {
        make_root(whole, symbol->target);
    }
    whole->functions[index].traits = (uint8_t)declared_traits(symbol->flags);
    if (symbol->kind != IR_SYMBOL_FUNCTION || symbol->state != IR_DEFINED || ir_is_import(symbol)) {
        return;
    }
    if (symbol->flags & (CGEN_EXPORT | CGEN_HIDDEN | CGEN_WEAK) || symbol->section ||
        symbol->comdat || !pass_is_on(whole->manager, PASS_REMOVE_UNUSED)) {
        make_root(whole, index);
    }
    whole->functions[index].body = symbol->function;
    count_references(whole, symbol->function);
    program_measure(whole, index, &whole->functions[index]);
}

void program_survey(program *whole) {
    const cgen_module *module = whole->module;
    for (ir_opcode opcode = 0; opcode < IR_OPCODE_COUNT; opcode++) {
        whole->natures[opcode] = nature_of(opcode);
    }
    const ir_symbol *symbols = module->symbols.items;
    for (uint32_t i = 1; i < module->symbols.count; i++) {
        if (i + 2 < module->symbols.count) {
            pass_prefetch(symbols[i + 1].function, symbols[i + 2].function);
        }
        survey_symbol(whole, i);
    }
    for (uint32_t i = 0; i < module->initializers.count; i++) {
        make_root(whole, module->initializers.items[i].function);
    }
}
