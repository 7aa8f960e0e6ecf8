/* The body of a function: one variable for each value, and one line for each instruction.
 * Value i is `vi`. A phi also has `pi`, which its predecessors set, and a slot has the bytes `si`.
 */
#include "targets/c/c.h"

/* A shift is masked even where the count is promised to be small: it may have been hoisted. */
static const char *const expressions[IR_OPCODE_COUNT] = {
    [IR_GET] = "$a",
    [IR_SELECT] = "$a ? $b : $c",
    [IR_ADD] = "$x + $y",
    [IR_SUB] = "$x - $y",
    [IR_MUL] = "$x * $y",
    [IR_SDIV] = "$A / $B",
    [IR_UDIV] = "$x / $y",
    [IR_SREM] = "$A %s $B",
    [IR_UREM] = "$x %s $y",
    [IR_AND] = "$a & $b",
    [IR_OR] = "$a | $b",
    [IR_XOR] = "$x ^ $y",
    [IR_SHL] = "$x << ($b & $m)",
    [IR_LSHR] = "$x >> ($b & $m)",
    [IR_ASHR] = "$A >> ($b & $m)",
    [IR_ROTL] = "$x << ($b & $m) | $x >> (-$y & $m)",
    [IR_ROTR] = "$x >> ($b & $m) | $x << (-$y & $m)",
    [IR_MIN] = "$A < $B ? $a : $b",
    [IR_MAX] = "$A > $B ? $a : $b",
    [IR_UMIN] = "$a < $b ? $a : $b",
    [IR_UMAX] = "$a > $b ? $a : $b",
    [IR_NEG] = "-$x",
    [IR_NOT] = "~$x",
    [IR_ABS] = "$A < 0 ? -$x : $x",
    [IR_FADD] = "$a + $b",
    [IR_FSUB] = "$a - $b",
    [IR_FMUL] = "$a * $b",
    [IR_FDIV] = "$a / $b",
    [IR_TRUNC] = "$a",
    [IR_ZEXT] = "$a",
    [IR_SEXT] = "$A",
    [IR_FLOAT_CONVERT] = "$a",
    [IR_INT_TO_FLOAT] = "$A",
    [IR_UINT_TO_FLOAT] = "$a",
    [IR_FLOAT_TO_INT_UNCHECKED] = "(i64)$a",
    [IR_FLOAT_TO_UINT_UNCHECKED] = "$a",
    [IR_PTR_TO_INT] = "$a",
    [IR_INT_TO_PTR] = "$a",
    [IR_STACK_SAVE] = "cg_top",
    [IR_FRAME_ADDRESS] = "__builtin_frame_address(0)",
    [IR_RETURN_ADDRESS] = "__builtin_return_address(0)",
};

/* By half a predicate; the odd ones are their opposites. */
static const char *const comparisons[] = {"$a == $b",
                                          "$A < $B",
                                          "$A > $B",
                                          "$a < $b",
                                          "$a > $b",
                                          "$a == $b",
                                          "$a < $b",
                                          "$a <= $b",
                                          "$a > $b",
                                          "$a >= $b",
                                          "$a < $b || $a > $b",
                                          "$a == $a && $b == $b"};

static const ir_instruction *instruction_at(const c_writer *out, ir_ref ref) {
    return &out->function->instructions[ref];
}

static void write_assignment(c_writer *out, const char *prefix, const char *expression) {
    c_print(out, " $r = ($t)%s(", prefix);
    c_print(out, expression, "%");
    c_print(out, out->instruction->type == IR_U1 && !*prefix ? ") & 1;" : ");");
}

/* Compilers warn of a division by a constant that is sure to fail, even if it never runs. */
static void write_division(c_writer *out) {
    const ir_instruction *it = out->instruction, *divisor = instruction_at(out, it->b);
    uint64_t bits = divisor->opcode == IR_CONST ? ir_constant_bits(divisor) : 1;
    bool negates = (it->opcode == IR_SDIV || it->opcode == IR_SREM) &&
                   bits == low_mask((uint32_t)ir_type_of(out->context, it->type)->bits);
    c_print(out, bits ? "" : " CG_TRAP();");
    write_assignment(out, "",
                     bits && !negates        ? expressions[it->opcode]
                     : it->opcode == IR_SDIV ? "-$x"
                                             : "$x * 0");
}

static void write_bitcast(c_writer *out) {
    ir_type_id type = out->instruction->type, from = instruction_at(out, out->instruction->a)->type;
    c_print(out, type >= IR_F16 ? " $r = (cg_%t){$a}.f;" : " $r = (cg_%t){.f = $a}.i;",
            max_u32(type, from));
}

/* Around setjmp, C keeps only volatile objects up to date. */
static bool is_volatile(const c_writer *out) {
    uint32_t flags = out->instruction->c;
    return flags & IR_VOLATILE ||
           (out->function->flags & IR_HAS_RETURNS_TWICE && !ir_access_ordering(flags));
}

/* Opens a block in which `q0` points at the `type` at operand a. */
static void open_typed_access(c_writer *out, ir_type_id type) {
    uint32_t flags = out->instruction->c;
    c_print(out, " { typedef %t __attribute__((may_alias, aligned(%u))) q1; %sq1 *q0 = (void *)$a;",
            type,
            min_u32(ir_access_alignment(flags), (uint32_t)ir_type_of(out->context, type)->size),
            is_volatile(out) ? "volatile " : "");
}

/* An f80 has six bytes of padding. */
static void write_access(c_writer *out) {
    const ir_instruction *access = out->instruction;
    bool is_load = access->opcode == IR_LOAD;
    ir_type_id type = is_load ? access->type : instruction_at(out, access->b)->type;
    uint64_t size = type == IR_F80 ? 10 : ir_type_of(out->context, type)->size;
    const char *sign = type == IR_U1 && access->c & IR_SIGNED ? "(u8)-" : "";
    if (is_volatile(out) || out->defines_block_helper) {
        open_typed_access(out, type);
        c_print(out, is_load ? " $r = *q0; }" : " *q0 = %s$b; }", sign);
    } else if (is_load) {
        c_print(out, " CG_LIBC(memcpy)(&$r, (void *)$a, sizeof $r);");
    } else {
        c_print(out, " { %t x0 = %s$b; CG_LIBC(memcpy)((void *)$a, &x0, %U); }", type, sign, size);
    }
    c_print(out, is_load && type == IR_U1 ? " $r &= 1;" : "");
}

/* C forbids null pointers even for no bytes, and a memcpy onto itself. */
static void write_block_operation(c_writer *out) {
    const ir_instruction *it = out->instruction;
    const ir_ref *operands = ir_list(out->function, it).items;
    bool is_fill = it->opcode == IR_MEMSET;
    c_print(out, it->opcode == IR_MEMCPY ? " if (%v != 0 && $a != %v) " : " if (%v != 0) ",
            operands[1], operands[0]);
    c_print(out, it->c & IR_VOLATILE ? "(void *(*volatile)(void *, %s, size_t)){" : "CG_LIBC(",
            is_fill ? "int" : "const void *");
    c_print(out, "%s%s((void *)$a, %s%v, %v);", ir_opcode_name(it->opcode),
            it->c & IR_VOLATILE ? "}" : ")", is_fill ? "" : "(void *)", operands[0], operands[1]);
}

static const char *ordering_name(cgen_ordering ordering) {
    static const char names[][8] = {"RELAXED", "RELAXED", "RELAXED", "ACQUIRE",
                                    "RELEASE", "ACQ_REL", "SEQ_CST"};
    return names[ordering];
}

static void write_exchange_orderings(c_writer *out) {
    cgen_ordering success = ir_access_ordering(out->instruction->c);
    cgen_ordering failure = back_end_failure_ordering(success);
    c_print(out, ", 0, __ATOMIC_%s, __ATOMIC_%s);", ordering_name(success), ordering_name(failure));
}

static void write_atomic(c_writer *out) {
    static const char updates[][11] = {"exchange_n", "fetch_add", "fetch_sub", "fetch_and",
                                       "fetch_or",   "fetch_xor", "fetch_nand"};
    const ir_instruction *it = out->instruction;
    const char *ordering = ordering_name(ir_access_ordering(it->c));
    open_typed_access(out, it->type ? it->type : instruction_at(out, it->b)->type);
    if (it->opcode == IR_ATOMIC_LOAD) {
        c_print(out, " $r = __atomic_load_n(q0, __ATOMIC_%s);", ordering);
    } else if (it->opcode == IR_ATOMIC_STORE) {
        c_print(out, " __atomic_store_n(q0, $b, __ATOMIC_%s);", ordering);
    } else if (it->opcode == IR_ATOMIC_RMW) {
        c_print(out, " $r = __atomic_%s(q0, $b, __ATOMIC_%s);", updates[ir_access_rmw(it->c)],
                ordering);
    } else {
        const ir_ref *values = ir_list(out->function, it).items;
        c_print(out, " $r = %v; __atomic_compare_exchange_n(q0, &$r, %v", values[0], values[1]);
        write_exchange_orderings(out);
    }
    c_print(out, " }");
}

/* The words are in order of weight, and `x1` is what was expected and then what was found. */
static void write_double_exchange(c_writer *out) {
    const ir_instruction *it = out->instruction;
    const ir_ref *words = ir_list(out->function, it).items;
    uint32_t bits = 8U * out->context->target.layout.pointer_size;
    c_print(out, " { __extension__ typedef %s __attribute__((may_alias)) q1;",
            bits == 64 ? "unsigned __int128" : "u64");
    c_print(out, " q1 x1 = (q1)%v << %u | %v;", words[1], bits, words[0]);
    c_print(out, " __atomic_compare_exchange_n((volatile q1 *)$a, &x1, (q1)%v << %u | %v", words[3],
            bits, words[2]);
    write_exchange_orderings(out);
    for (const ir_instruction *result = it + 1; result->opcode == IR_RESULT; result++) {
        c_print(out, " %v = ($w)(x1 >> %u);", (ir_ref)(result - out->function->instructions),
                result->b * bits);
    }
    c_print(out, " }");
}

/* C cannot give stack back. So allocas are cut from a chunk, which a restore frees for reuse; a
 * mark in an older chunk frees all of it. Chunks double only in a function that restores. */
static void write_alloca(c_writer *out) {
    out->oddities |= C_ALLOCA;
    c_print(out,
            " { $w x0 = $a + %u; if (cg_end - cg_top < x0) { x0 += cg_growth * (cg_end - cg_base);"
            " cg_top = cg_base = ($w)CG_ALLOCA(x0); cg_end = cg_base + x0;"
            " CG_SETTLE(*(u8 (*)[x0])cg_base); }"
            " $r = (cg_top + %u) & -($w)%u; cg_top = $r + $a; }",
            out->instruction->b, out->instruction->b - 1, out->instruction->b);
}

static void write_va_start(c_writer *out) {
    const ir_type *signature = ir_type_of(out->context, out->function->signature);
    const ir_abi *abi = signature->abi;
    if (signature->count == 0) {
        back_end_refuse(out->job, out->function->symbol,
                        "reads variadic arguments, for which C11 needs a parameter before them");
        return;
    }
    bool are_all_empty = abi->param_count == ir_has_hidden_result(abi);
    c_print(out, " va_start(*(va_list *)$a, a%u);",
            are_all_empty ? 0 : abi->params[abi->param_count - 1].param);
}

static void write_branch(c_writer *out, ir_span successors) {
    c_print(out, " if ($a) goto b%u; else goto b%u;", successors.items[0], successors.items[1]);
}

static void write_switch(c_writer *out, ir_span successors) {
    ir_span cases = ir_list(out->function, out->instruction);
    c_print(out, " switch ($a) {");
    for (uint32_t i = 0; i < cases.count; i++) {
        c_print(out, " case %v: goto b%u;", cases.items[i], successors.items[i + 1]);
    }
    c_print(out, " default: goto b%u; }", successors.items[0]);
}

/* Every computed goto leads to one switch, which follows the last block. */
static void write_dispatch(c_writer *out) {
    c_print(out, "g0: switch (g1) {\n");
    for (uint32_t i = 0; i < out->function->label_count; i++) {
        ir_label label = out->function->labels[i];
        if (out->function->blocks[label.block].flags & IR_BLOCK_GOTO_TARGET) {
            c_print(out, " case %u: goto b%u;\n", label.symbol, label.block);
        }
    }
    c_print(out, " default: CG_UNREACHABLE(); }\n");
}

static void write_statement(c_writer *out, uint32_t block) {
    const ir_instruction *it = out->instruction;
    ir_span successors = ir_successors(out->function, block);
    switch (it->opcode) {
    case IR_PHI:
        c_print(out, " $r = p%u;", (ir_ref)(it - out->function->instructions));
        break;
    case IR_SET:
        c_print(out, " $a = $b;");
        break;
    case IR_COMPARE:
    case IR_FCOMPARE:
        write_assignment(out, it->c & 1 ? "!" : " ", comparisons[it->c / 2]);
        break;
    case IR_SDIV:
    case IR_UDIV:
    case IR_SREM:
    case IR_UREM:
        write_division(out);
        break;
    case IR_BITCAST:
        write_bitcast(out);
        break;
    case IR_PTR_OFFSET:
        c_print(out, " $r = $a %s %uu;", (int32_t)it->b < 0 ? "-" : "+",
                (int32_t)it->b < 0 ? -it->b : it->b);
        break;
    case IR_PTR_INDEX:
        c_print(out, " $r = $a + $b * %u;", it->c);
        break;
    case IR_THREAD_LOCAL:
        c_print(out, " $r = %p;", it->a);
        break;
    case IR_ALLOCA:
        write_alloca(out);
        break;
    case IR_STACK_RESTORE:
        c_print(out, " cg_top = $a - cg_base <= cg_end - cg_base ? $a : cg_base;");
        break;
    case IR_LOAD:
    case IR_STORE:
        write_access(out);
        break;
    case IR_MEMCPY:
    case IR_MEMMOVE:
    case IR_MEMSET:
        write_block_operation(out);
        break;
    case IR_ATOMIC_LOAD:
    case IR_ATOMIC_STORE:
    case IR_ATOMIC_RMW:
    case IR_CMPXCHG:
        write_atomic(out);
        break;
    case IR_CMPXCHG_WORDS:
        write_double_exchange(out);
        break;
    case IR_FENCE:
        c_print(out, " __atomic_%s_fence(__ATOMIC_%s);",
                it->c & IR_SINGLE_THREAD ? "signal" : "thread",
                ordering_name(ir_access_ordering(it->c)));
        break;
    case IR_CALL:
        c_write_call(out);
        break;
    case IR_VA_START:
        write_va_start(out);
        break;
    case IR_TRAP_IF:
        c_print(out, " if ($a) CG_TRAP();");
        break;
    case IR_JUMP:
        c_print(out, " goto b%u;", successors.items[0]);
        break;
    case IR_BRANCH:
        write_branch(out, successors);
        break;
    case IR_SWITCH:
        write_switch(out, successors);
        break;
    case IR_GOTO:
        c_print(out, " g1 = $a; goto g0;");
        break;
    case IR_RETURN:
        c_write_return(out);
        break;
    case IR_UNREACHABLE:
        c_print(out, " CG_UNREACHABLE();");
        break;
    case IR_TRAP:
        c_print(out, " CG_TRAP();");
        break;
    default:
        if (expressions[it->opcode]) {
            write_assignment(out, "", expressions[it->opcode]);
        } else if (it->opcode != IR_RESULT) {
            back_end_refuse(out->job, out->function->symbol, "has an operation that C lacks");
        }
    }
}

/* `last_source` has, for each block, one more than the latest block that set its phis. */
static void write_phi_inputs(c_writer *out, uint32_t block, uint32_t *last_source) {
    const ir_function *function = out->function;
    ir_span successors = ir_successors(function, block);
    for (uint32_t i = 0; i < successors.count; i++) {
        uint32_t next = successors.items[i];
        if (last_source[next] == block + 1) {
            continue;
        }
        last_source[next] = block + 1;
        uint32_t input = ir_predecessor_index(function, next, block);
        for (ir_ref phi = function->blocks[next].first; instruction_at(out, phi)->opcode == IR_PHI;
             phi++) {
            c_print(out, " p%u = %v;", phi,
                    ir_list(function, instruction_at(out, phi)).items[input]);
        }
    }
}

static void write_location(c_writer *out, ir_ref ref) {
    uint32_t index = out->function->locations ? out->function->locations[ref] : 0;
    const ir_location *location = index ? &out->module->locations.items[index] : NULL;
    if (!location || location->line - 1 >= INT32_MAX) {
        return;
    }
    c_print(out, "#line %u ", location->line);
    if (out->file != location->file + 1) {
        const char *path = out->module->files.items[location->file];
        c_print_string(out, path, strlen(path));
        out->file = location->file + 1;
    }
    c_print(out, "\n");
}

/* Clearing a slot may call memset. */
static void write_slot(c_writer *out, ir_ref ref) {
    const ir_instruction *slot = out->instruction;
    c_print(out, " _Alignas(%a) u8 s%u[%u]", slot->b, ref, max_u32(slot->a, 1));
    c_print(out, c_clears(out, slot->a) ? " = {0};" : "; CG_SETTLE(s%u);", ref);
    c_print(out, " $w $r = ($w)s%u;", ref);
}

/* Through the switch of computed gotos, a compiler sees paths on which values are not set. */
static void write_variable(c_writer *out, ir_ref ref, bool has_goto) {
    const ir_instruction *it = out->instruction;
    const char *start = has_goto ? " = 0" : "";
    if (it->opcode == IR_SLOT) {
        write_slot(out, ref);
    } else if (it->opcode == IR_VARIABLE) {
        c_print(out, " %s$t $r = 0;",
                out->function->flags & IR_HAS_RETURNS_TWICE ? "volatile " : "");
    } else {
        c_print(out, it->opcode == IR_PHI ? " $t $r%s, p%u%s;" : " $t $r%s;", start, ref, start);
    }
    /* To set a variable, or to name a further result of a call, counts as a use but is no read. */
    bool may_be_unread =
        !out->function->use_counts[ref] || it->opcode == IR_VARIABLE || it[1].opcode == IR_RESULT;
    c_print(out, may_be_unread ? " (void)sizeof $r;\n" : "\n");
}

static void write_variables(c_writer *out, bool has_goto) {
    const ir_function *function = out->function;
    bool allocates = false, restores = false;
    for (ir_ref ref = 1; ref < function->instruction_count; ref++) {
        const ir_instruction *it = out->instruction = instruction_at(out, ref);
        allocates |= it->opcode >= IR_ALLOCA && it->opcode <= IR_STACK_RESTORE;
        restores |= it->opcode == IR_STACK_RESTORE;
        if (it->type != IR_VOID && it->opcode != IR_SYMBOL &&
            !ir_has_effect(it->opcode, IR_CONSTANT)) {
            write_variable(out, ref, has_goto);
        }
    }
    if (allocates) {
        c_print(out,
                " $w cg_base = 0, cg_top = 0, cg_end = 0, cg_growth = %u;\n"
                " (void)(cg_base + cg_top + cg_end + cg_growth);\n",
                2U * restores);
    }
    c_print(out, has_goto ? " $w g1;\n" : "");
}

static bool has_terminator(const c_writer *out, ir_opcode opcode) {
    for (uint32_t block = 0; block < out->function->block_count; block++) {
        if (instruction_at(out, ir_terminator(out->function, block))->opcode == opcode) {
            return true;
        }
    }
    return false;
}

void c_write_function(c_writer *out, const ir_function *function) {
    arena_mark mark = arena_save(&out->context->scratch);
    uint32_t *last_source = ARENA_ZEROED(&out->context->scratch, uint32_t, function->block_count);
    if (!last_source || !ir_signature_abi(out->context, function->signature)) {
        arena_restore(&out->context->scratch, mark);
        return;
    }
    out->function = function;
    out->oddities |= function->flags & IR_HAS_RETURNS_TWICE ? C_RETURNS_TWICE : 0;
    bool has_goto = has_terminator(out, IR_GOTO);
    c_print(out, "\nCG_FUNCTION %s", c_is_static(out, function->symbol) ? "static " : "");
    c_print_prototype(out, function->signature, function->symbol);
    c_print(out, " {\n");
    c_write_entry(out);
    write_variables(out, has_goto);
    for (ir_ref ref = 1; ref < ir_leaf_count(function); ref++) {
        out->instruction = instruction_at(out, ref);
        if (out->instruction->opcode == IR_PARAM) {
            c_write_param(out);
            c_print(out, "\n");
        }
    }
    for (uint32_t block = 0; block < function->block_count; block++) {
        c_print(out, block ? "b%u:\n" : "", block);
        for (ir_ref ref = function->blocks[block].first; ref <= ir_terminator(function, block);
             ref++) {
            out->instruction = instruction_at(out, ref);
            write_location(out, ref);
            if (ref == ir_terminator(function, block)) {
                write_phi_inputs(out, block, last_source);
            }
            write_statement(out, block);
            c_print(out, "\n");
        }
    }
    if (has_goto) {
        write_dispatch(out);
    }
    /* GCC warns of a function that has a result and no return statement. */
    c_print(out, has_terminator(out, IR_RETURN) ? "}\n" : " CG_UNREACHABLE();\n}\n");
    out->instruction = NULL;
    arena_restore(&out->context->scratch, mark);
}
