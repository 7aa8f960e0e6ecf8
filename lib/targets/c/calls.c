/* Prototypes, parameters, calls and returns. The C compiler applies the machine's convention, so
 * the one here only says how the IR reaches each C object: as a scalar, as two words, or by its
 * address. Parameter i is `ai`, and a result that is no scalar is `r0`. */
#include "ir/assignment.h"
#include "ir/builder.h"
#include "targets/c/c.h"

static void assign(ir_assignment *state, ir_member param) {
    const ir_target *target = &state->context->target;
    const ir_type *type = ir_type_of(state->context, param.type);
    uint32_t word = target->layout.pointer_size;
    bool is_integer = ir_is_integer_kind(type) || ir_is_packed_kind(type);
    bool is_value = !(param.offset & CGEN_BY_ADDRESS);
    if (is_value && ir_type_is_in(param.type, target->register_classes) && !is_integer) {
        ir_assign_register(state, (ir_part){.type = param.type, .size = (uint32_t)type->size}, 0);
    } else if (is_value && is_integer && type->size <= 2 * (uint64_t)word) {
        for (uint32_t at = 0; at < type->size; at += word) {
            ir_assign_register(state, ir_integer_part(type, at, min_u32(type->size, word)), 0);
        }
    } else if (type->size) {
        ir_assign_copy(state, type->size, type->alignment);
    }
}

static bool classify(cgen_context *context, const ir_type *signature, arena *storage, ir_abi *abi) {
    ir_assignment params = {.context = context}, results = {.context = context};
    const ir_part address = {
        .kind = IR_PART_RESULT, .type = IR_POINTER, .size = context->target.layout.pointer_size};
    assign(&results, (ir_member){.type = signature->element});
    if (results.stack_size) {
        results.parts.count = 0;
        ir_assign_register(&params, address, 0);
    }
    for (; params.param < signature->count; params.param++) {
        assign(&params, signature->members[params.param]);
    }
    return ir_assignment_finish(&params, &results, storage, abi);
}

static ir_type_id va_list_type(cgen_context *context) {
    enum {
        MOST_WORDS = 4 /* on any machine that GCC knows */
    };
    ir_target ground = {0};
    const target_entry *entry = context->registry_entry;
    return entry->describe && entry->describe(context->features, &ground, NULL)
               ? ground.convention->va_list_type(context)
               : ir_array_type(context, IR_POINTER, MOST_WORDS);
}

static ir_ref next_argument(ir_builder *builder, ir_type_id id, ir_ref list) {
    const ir_type *type = ir_type_of(builder->context, id);
    ir_ref slot = ir_slot(builder, (uint32_t)type->size, type->alignment);
    ir_member params[] = {{.type = IR_POINTER}, {.type = IR_U32}};
    ir_composite fetch = {.kind = CGEN_KIND_SIGNATURE,
                          .members = params,
                          .count = COUNT_OF(params),
                          .flags = C_CONVENTION_FETCH,
                          .fixed_count = COUNT_OF(params)};
    if (type->size) {
        ir_call(builder, ir_composite_type(builder->context, &fetch), list,
                (const ir_ref[]){slot, ir_const(builder, IR_U32, id)}, COUNT_OF(params), 0);
    }
    return slot;
}

const ir_convention c_convention = {
    .classify = classify, .va_list_type = va_list_type, .next_argument = next_argument};

static const ir_type *type_of(const c_writer *out, ir_type_id type) {
    return ir_type_of(out->context, type);
}

/* Whether C would promote a variadic argument of `type` to an int. */
static bool is_promoted(const ir_type *type) {
    return (ir_is_integer_kind(type) || ir_is_packed_kind(type)) && type->size < 4;
}

/* A struct keeps C from promoting a float, and carries a stated alignment. */
static ir_type_id wrapped_type(const c_writer *out, ir_member param, bool is_extra) {
    const ir_type *type = type_of(out, param.type);
    uint32_t alignment = max_u32(ir_stated_alignment(param.offset), type->alignment);
    if (alignment == type->alignment && !(is_extra && param.type == IR_F32)) {
        return param.type;
    }
    ir_composite wrapper = {.kind = CGEN_KIND_STRUCT,
                            .members = &(ir_member){.type = param.type},
                            .count = 1,
                            .size = align_up(type->size, alignment),
                            .alignment = alignment};
    return ir_composite_type(out->context, &wrapper);
}

static bool is_passed(const c_writer *out, ir_member param) {
    return type_of(out, param.type)->size != 0;
}

/* va_start names the last fixed parameter, which must be of a type that C does not promote. */
static bool is_unpromotable(const c_writer *out, const ir_type *signature, uint32_t index) {
    for (uint32_t next = index + 1; next < signature->fixed_count; next++) {
        if (is_passed(out, signature->members[next])) {
            return false;
        }
    }
    return (signature->flags & CGEN_VARIADIC) != 0;
}

/* Empty parameters are left out, unless they are all that va_start could name. */
static bool starts_with_empty(const c_writer *out, const ir_type *signature) {
    return signature->fixed_count && !is_passed(out, signature->members[0]) &&
           is_unpromotable(out, signature, 0);
}

static ir_type_id passed_type(const c_writer *out, const ir_type *signature, uint32_t index) {
    return wrapped_type(out, signature->members[index], is_unpromotable(out, signature, index));
}

static bool takes_result_address(const ir_type *signature) {
    return signature->count && signature->members[0].offset & CGEN_RESULT_ADDRESS;
}

/* A result address is handed back, as some machines' callers expect. */
static ir_type_id result_type(const c_writer *out, const ir_type *signature) {
    return takes_result_address(signature)          ? IR_POINTER
           : type_of(out, signature->element)->size ? signature->element
                                                    : IR_VOID;
}

/* Whether the part is all of a C scalar, so that a cast moves it. */
static bool is_scalar(const c_writer *out, const ir_part *part, ir_type_id passed) {
    const ir_type *type = type_of(out, passed);
    return part->kind == IR_PART_VALUE && part->size == type->size && ir_is_bits_kind(type);
}

void c_print_prototype(c_writer *out, ir_type_id id, uint32_t symbol) {
    const ir_type *signature = type_of(out, id);
    c_print(out, symbol ? "%T %n(" : "%T (*)(", result_type(out, signature), symbol);
    const char *separator = "";
    if (starts_with_empty(out, signature)) {
        c_print(out, "cg_empty a0");
        out->oddities |= C_EMPTY_PARAMETER;
        separator = ", ";
    }
    for (uint32_t i = 0; i < signature->fixed_count; i++) {
        if (is_passed(out, signature->members[i])) {
            ir_type_id passed = passed_type(out, signature, i);
            bool is_int = is_promoted(type_of(out, passed)) && is_unpromotable(out, signature, i);
            c_print(out, "%s", separator);
            c_print(out, is_int ? "int" : "%T", passed);
            c_print(out, " a%u", i);
            separator = ", ";
        }
    }
    bool is_variadic = (signature->flags & CGEN_VARIADIC) != 0;
    c_print(out, "%s)",
            *separator ? (is_variadic ? ", ..." : "") : (is_variadic ? "CG_ANY" : "void"));
    out->oddities |= is_variadic && !*separator ? C_NO_PROTOTYPE : 0;
}

static const ir_abi *own_abi(const c_writer *out) {
    return type_of(out, out->function->signature)->abi;
}

void c_write_entry(c_writer *out) {
    const ir_type *signature = type_of(out, out->function->signature);
    if (result_type(out, signature) != IR_VOID) {
        /* A result may be all padding, which nothing writes. */
        bool is_cleared = c_clears(out, type_of(out, signature->element)->size);
        c_print(out,
                !ir_has_hidden_result(signature->abi) ? " %T r0;"
                : is_cleared                          ? " %T r0 = {0};"
                                                      : " %T r0; CG_SETTLE(r0);",
                result_type(out, signature));
        c_print(out, " (void)sizeof r0;\n");
    }
    for (uint32_t i = 0; i < signature->fixed_count; i++) {
        c_print(out, is_passed(out, signature->members[i]) ? " (void)sizeof a%u;\n" : "", i);
    }
    c_print(out, starts_with_empty(out, signature) ? " (void)sizeof a0;\n" : "");
}

/* Sets `variable` from its part of the C object called `letter` and `number`. */
static void take_part(c_writer *out, ir_ref variable, const ir_part *part, ir_type_id passed,
                      const char *letter, uint32_t number) {
    if (part->kind != IR_PART_VALUE) {
        c_print(out, " %v = ($w)&%s%u;", variable, letter, number);
    } else if (is_scalar(out, part, passed)) {
        c_print(out, " %v = (%t)%s%u%s;", variable, part->type, letter, number,
                part->type == IR_U1 ? " & 1" : "");
    } else {
        c_print(out, " CG_LIBC(memcpy)(&%v, (u8 *)&%s%u + %u, %u);", variable, letter, number,
                part->offset, part->size);
    }
}

/* The other way. A narrow integer may have to be extended to its C type. */
static void give_part(c_writer *out, ir_ref value, const ir_part *part, ir_type_id passed,
                      const char *letter, uint32_t number) {
    if (part->kind != IR_PART_VALUE) {
        c_print(out, " CG_LIBC(memcpy)(&%s%u, (void *)%v, %u);", letter, number, value, part->size);
    } else if (is_scalar(out, part, passed)) {
        c_print(out, " %s%u = (%T)%v;", letter, number, passed, value);
    } else {
        c_print(out, " CG_LIBC(memcpy)((u8 *)&%s%u + %u, &(%t){%v}, %u);", letter, number,
                part->offset, part->type, value, part->size);
    }
}

static ir_ref current(const c_writer *out) {
    return (ir_ref)(out->instruction - out->function->instructions);
}

void c_write_param(c_writer *out) {
    const ir_part *part = &own_abi(out)->params[out->instruction->a];
    if (part->kind == IR_PART_RESULT) {
        take_part(out, current(out), part, IR_VOID, "r", 0);
        return;
    }
    ir_type_id passed = passed_type(out, type_of(out, out->function->signature), part->param);
    take_part(out, current(out), part, passed, "a", part->param);
}

void c_write_return(c_writer *out) {
    const ir_type *signature = type_of(out, out->function->signature);
    ir_span values = ir_list(out->function, out->instruction);
    for (uint32_t i = 0; i < values.count; i++) {
        give_part(out, values.items[i], &own_abi(out)->results[i], signature->element, "r", 0);
    }
    c_print(out, takes_result_address(signature)          ? " return a0;"
                 : result_type(out, signature) != IR_VOID ? " return r0;"
                                                          : " return;");
}

static void write_fetch(c_writer *out, ir_span arguments) {
    ir_type_id id = out->function->instructions[arguments.items[1]].a;
    const ir_type *type = type_of(out, id);
    ir_type_id passed = wrapped_type(out, (ir_member){.type = id}, true);
    c_print(out, " { %T x0 = ", passed);
    c_print(out,
            is_promoted(type_of(out, passed)) ? "(%T)va_arg(*(va_list *)$a, int);"
                                              : "va_arg(*(va_list *)$a, %T);",
            passed);
    c_print(out, " CG_LIBC(memcpy)((void *)%v, &x0, %U); }", arguments.items[0], type->size);
}

static bool has_same_prototype(const ir_type *declared, const ir_type *called) {
    bool is_same = declared->element == called->element && declared->flags == called->flags &&
                   declared->fixed_count == called->fixed_count;
    for (uint32_t i = 0; is_same && i < declared->fixed_count; i++) {
        is_same = declared->members[i].type == called->members[i].type &&
                  declared->members[i].offset == called->members[i].offset;
    }
    return is_same;
}

/* The function that the call can name, or 0. */
static uint32_t direct_callee(c_writer *out) {
    const ir_instruction *callee = &out->function->instructions[out->instruction->a];
    if (callee->opcode != IR_SYMBOL || callee->b ||
        c_symbol_at(out, callee->a)->kind != IR_SYMBOL_FUNCTION ||
        c_symbol_at(out, callee->a)->state == IR_ALIAS) {
        return 0;
    }
    ir_type_id called = ir_call_signature(out->instruction);
    ir_type_id declared = c_symbol_at(out, callee->a)->signature;
    c_symbol *notes = c_notes(out, callee->a);
    notes->returns_twice |= (ir_call_flags(out->instruction) & IR_CALL_RETURNS_TWICE) != 0;
    notes->signature = declared ? declared : notes->signature ? notes->signature : called;
    /* Some compilers take a definition with empty parentheses to have no parameters. */
    const ir_type *call = type_of(out, called);
    if (call->count && !call->fixed_count && !ir_is_import(c_symbol_at(out, callee->a))) {
        return 0;
    }
    return has_same_prototype(type_of(out, notes->signature), call) ? callee->a : 0;
}

/* A scalar argument is cast in the call. Any other is put together in `xi` before it. */
static void write_arguments(c_writer *out, const ir_type *signature, bool is_in_call) {
    ir_span values = ir_list(out->function, out->instruction);
    const ir_abi *abi = signature->abi;
    bool follows_empty = starts_with_empty(out, signature);
    c_print(out, follows_empty && is_in_call ? "__extension__ (cg_empty){}" : "");
    for (uint32_t i = ir_has_hidden_result(abi), first = i; i < values.count; i++) {
        const ir_part *part = &abi->params[i];
        ir_type_id passed = passed_type(out, signature, part->param);
        out->argument_alignment = max_u32(out->argument_alignment, type_of(out, passed)->alignment);
        bool starts = i == first || part[-1].param != part->param;
        const char *separator = i == first && !follows_empty ? "" : ", ";
        if (is_scalar(out, part, passed)) {
            c_print(out, is_in_call ? "%s(%T)%v" : "", separator, passed, values.items[i]);
        } else if (is_in_call) {
            c_print(out, starts ? "%sx%u" : "", separator, part->param);
        } else {
            c_print(out, starts ? " %T x%u;" : "", passed, part->param);
            give_part(out, values.items[i], part, passed, "x", part->param);
        }
    }
}

static void write_results(c_writer *out, const ir_type *signature) {
    const ir_instruction *call = out->instruction;
    if (ir_has_hidden_result(signature->abi)) {
        c_print(out, " CG_LIBC(memcpy)((void *)%v, &r1, sizeof r1);",
                ir_list(out->function, call).items[0]);
    } else if (call->type != IR_VOID) {
        take_part(out, current(out), signature->abi->results, signature->element, "r", 1);
    } else if (call[1].opcode != IR_RESULT && result_type(out, signature) != IR_VOID) {
        c_print(out, " (void)r1;");
    }
    for (uint32_t i = 1; call[i].opcode == IR_RESULT; i++) {
        take_part(out, current(out) + i, &signature->abi->results[call[i].b], signature->element,
                  "r", 1);
    }
}

/* Compilers guarantee a tail call only between equal prototypes. */
static void write_tail_marker(c_writer *out, const ir_type *signature) {
    if (ir_call_signature(out->instruction) != out->function->signature ||
        signature->flags & CGEN_VARIADIC || signature->abi->stack_size) {
        back_end_refuse(out->job, out->function->symbol,
                        "cannot make its tail call: C needs equal signatures, of scalars only");
    }
    c_print(out, "\n#if !__has_attribute(musttail)\n#error \"this compiler cannot guarantee a tail "
                 "call\"\n#endif\n __attribute__((musttail)) return");
}

void c_write_call(c_writer *out) {
    ir_type_id id = ir_call_signature(out->instruction);
    const ir_type *signature = type_of(out, id);
    if ((signature->flags & CGEN_CONVENTION_MASK) == C_CONVENTION_FETCH) {
        write_fetch(out, ir_list(out->function, out->instruction));
        return;
    }
    uint32_t callee = direct_callee(out);
    bool is_tail = (ir_call_flags(out->instruction) & IR_CALL_TAIL) != 0;
    /* The variable keeps a compiler from objecting to a cast of a function that it knows. */
    c_print(out, callee ? " {" : " { $w c0 = $a;");
    write_arguments(out, signature, false);
    if (is_tail) {
        write_tail_marker(out, signature);
    } else if (result_type(out, signature) != IR_VOID) {
        c_print(out, " %T r1 =", result_type(out, signature));
    }
    if (callee) {
        c_print(out, " %f(", callee);
    } else {
        c_print(out, " ((");
        c_print_prototype(out, id, 0);
        c_print(out, ")c0)(");
    }
    write_arguments(out, signature, true);
    c_print(out, ");");
    if (!is_tail) {
        write_results(out, signature);
    }
    c_print(out, " }");
}
