/* The walk over a module, and its symbols. Every definition is declared first, then data is
 * defined, then functions are built. */
#include "importer.h"
#include "intrinsics.h"

#include <llvm-c/Comdat.h>
#include <string.h>

static bool is_reserved_name(const char *name) {
    return strncmp(name, "llvm.", 5) == 0;
}

static const char *name_of(LLVMValueRef global) {
    size_t length = 0;
    return LLVMGetValueName2(global, &length);
}

/* The name in the object file, or NULL for a symbol that needs none. */
static const char *symbol_name(importer *in, LLVMValueRef global, LLVMLinkage linkage) {
    if (linkage == LLVMPrivateLinkage) {
        return NULL;
    }
    size_t length = 0;
    const char *name = LLVMGetValueName2(global, &length);
    if (strlen(name) != length) {
        refuse(in, "a name that holds a NUL");
    }
    /* A first byte of 1 only says that the name must not be mangled. */
    return length ? name + (name[0] == '\1') : NULL;
}

static bool has_attribute(const importer *in, LLVMValueRef function, attribute_role role) {
    return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                       in->attribute_kinds[role]);
}

/* An available_externally body is only there to be inlined. But if it must be, no library need have
 * it, so it becomes a local copy. That will not do if its address is seen, or for a wrapper that
 * calls the real function by its own name. */
static bool needs_local_copy(const importer *in, LLVMValueRef global) {
    if (!LLVMIsAFunction(global) || !has_attribute(in, global, ATTRIBUTE_ALWAYS_INLINE)) {
        return false;
    }
    for (LLVMUseRef use = LLVMGetFirstUse(global); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        /* The callee is a call's last operand. */
        if (!(LLVMIsACallInst(user) || LLVMIsAInvokeInst(user)) ||
            LLVMGetOperandUse(user, (unsigned)LLVMGetNumOperands(user) - 1) != use ||
            LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)) == global) {
            return false;
        }
    }
    return LLVMGetFirstUse(global);
}

static bool is_defined_here(const importer *in, LLVMValueRef global) {
    return !LLVMIsDeclaration(global) &&
           (LLVMGetLinkage(global) != LLVMAvailableExternallyLinkage ||
            needs_local_copy(in, global));
}

static uint64_t linkage_flags(LLVMValueRef global, LLVMLinkage linkage) {
    if (linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage) {
        return 0;
    }
    bool is_strong = linkage == LLVMExternalLinkage || linkage == LLVMAvailableExternallyLinkage;
    bool is_hidden = LLVMGetVisibility(global) == LLVMHiddenVisibility;
    return (is_hidden ? CGEN_HIDDEN : CGEN_EXPORT) | (is_strong ? 0 : CGEN_WEAK);
}

static void declare_function(importer *in, global_info *info, LLVMValueRef function,
                             const char *name, uint64_t flags) {
    LLVMTypeRef type = LLVMGlobalGetValueType(function);
    info->plain_call_type = LLVMIsFunctionVarArg(type) ? NULL : type;
    flags |= info->call_flags | alignment_flags(in, LLVMGetAlignment(function));
    flags |= function_hints(in, function, flags);
    info->symbol = cgen_declare_function(in->module, name, function_signature(in, function), flags);
    if (in->hints.are_wanted) {
        import_parameter_hints(in, function, info->symbol);
        info->stand_in = make_stand_in(in, function, info->symbol);
        info->compares_bytes = is_byte_comparison(in, function);
    }
}

static void declare_variable(importer *in, global_info *info, LLVMValueRef variable,
                             const char *name, uint64_t flags) {
    unsigned alignment = LLVMGetAlignment(variable);
    if (!alignment && !LLVMIsDeclaration(variable)) {
        alignment = LLVMPreferredAlignmentOfGlobal(in->layout, variable);
    }
    flags |= alignment_flags(in, alignment) | (LLVMIsGlobalConstant(variable) ? CGEN_READ_ONLY : 0);
    info->symbol = cgen_declare_data(in->module, name, flags);
}

/* Calls through an alias state their own signatures, so its own does not matter. */
static void declare_alias(importer *in, global_info *info, LLVMValueRef alias, const char *name,
                          uint64_t flags) {
    if (LLVMGetTypeKind(LLVMGlobalGetValueType(alias)) == LLVMFunctionTypeKind) {
        cgen_type signature = cgen_signature(in->context, cgen_void(in->context), NULL, 0, 0);
        info->symbol = cgen_declare_function(in->module, name, signature, flags);
    } else {
        info->symbol = cgen_declare_data(in->module, name, flags);
    }
}

static void declare_symbol(importer *in, global_info *info, bool is_defined, uint64_t flags) {
    LLVMValueRef global = info->source;
    LLVMValueKind kind = LLVMGetValueKind(global);
    if (kind == LLVMFunctionValueKind) {
        info->call_flags =
            has_attribute(in, global, ATTRIBUTE_RETURNS_TWICE) ? CGEN_RETURNS_TWICE : 0;
    } else if (LLVMIsThreadLocal(global)) {
        info->is_thread_local = true;
        flags |= CGEN_THREAD_LOCAL;
    }
    LLVMLinkage linkage = LLVMGetLinkage(global);

    if (is_defined && linkage == LLVMAvailableExternallyLinkage) {
        linkage = LLVMPrivateLinkage; /* the name stays free for the library's function */
    }
    const char *name = symbol_name(in, global, linkage);
    if (name && !is_defined) {
        /* An assembler name, or a call that an intrinsic became, may have declared it. */
        info->symbol = cgen_module_find(in->module, name);
        if (info->symbol.id) {
            return;
        }
    }
    uint64_t visibility = name ? linkage_flags(global, linkage) : 0;
    flags = visibility ? flags | visibility : flags & ~CGEN_WEAK;
    if (kind == LLVMFunctionValueKind) {
        declare_function(in, info, global, name, flags);
    } else if (kind == LLVMGlobalVariableValueKind) {
        declare_variable(in, info, global, name, flags);
    } else {
        declare_alias(in, info, global, name, flags);
    }
}

static global_info *add_global(importer *in, LLVMValueRef global) {
    global_info *info = allocate(in, &in->lasting, sizeof *info);
    *info = (global_info){.source = global};
    map_add(in, &in->globals, global)->pointer = info;
    return info;
}

global_info *declare_global(importer *in, LLVMValueRef global) {
    global_info *info = add_global(in, global);
    if (LLVMIsAFunction(global) && is_reserved_name(name_of(global))) {
        info->intrinsic = find_intrinsic(in, global);
    } else {
        declare_symbol(in, info, is_defined_here(in, global), 0);
    }
    return info;
}

/* The C API does not give a group's name, so it is looked for among the members, one of which
 * nearly always bears it. Exported members are weak, so a group without one still links. */
static void name_comdat(importer *in, LLVMValueRef member, LLVMComdatRef comdat) {
    if (LLVMGetOrInsertComdat(in->source, name_of(member)) == comdat) {
        map_add(in, &in->globals, comdat)->pointer = member;
    }
}

static LLVMComdatRef merged_comdat(LLVMValueRef global) {
    LLVMComdatRef comdat = LLVMGetComdat(global);
    return comdat && LLVMGetComdatSelectionKind(comdat) != LLVMNoDeduplicateComdatSelectionKind
               ? comdat
               : NULL;
}

/* Declares a function or variable that this module defines. */
static void declare_definition(importer *in, global_info *info) {
    LLVMComdatRef comdat = merged_comdat(info->source);
    declare_symbol(in, info, true, comdat ? CGEN_WEAK : 0);
    if (comdat) {
        name_comdat(in, info->source, comdat);
    }
}

static void place_definition(importer *in, const global_info *info) {
    LLVMValueRef global = info->source;
    const char *section = LLVMGetSection(global);
    if (section && *section) {
        cgen_set_section(in->module, info->symbol, section);
    }
    LLVMComdatRef comdat = merged_comdat(global);
    const map_entry *entry = comdat ? map_probe(&in->globals, comdat) : NULL;
    if (entry && map_holds(&in->globals, entry)) {
        const char *group = name_of(entry->pointer);
        cgen_set_comdat(in->module, info->symbol, group);
    }
}

cgen_value library_function(importer *in, const char *name, cgen_type signature) {
    cgen_symbol symbol = cgen_module_find(in->module, name);
    if (!symbol.id) {
        symbol = cgen_declare_function(in->module, name, signature, 0);
    }
    return cgen_address(in->builder, symbol);
}

cgen_symbol label_of(importer *in, LLVMBasicBlockRef block) {
    const map_entry *entry = map_probe(&in->globals, block);
    if (map_holds(&in->globals, entry)) {
        return ((const label_info *)entry->pointer)->symbol;
    }
    global_info *function = global_of(in, LLVMGetBasicBlockParent(block));
    if (function->is_built) {
        /* Every target of an indirectbr has a label by now, so nothing can go to this address. */
        return function->symbol;
    }
    label_info *label = allocate(in, &in->lasting, sizeof *label);
    *label =
        (label_info){block, cgen_declare_label(in->module, function->symbol), function->labels};
    function->labels = label;
    map_add(in, &in->globals, block)->pointer = label;
    return label->symbol;
}

/* Rust's `core` is built with landing pads, so they are also in programs that cannot unwind. */
void require_no_unwinding(importer *in) {
    if (in->cannot_unwind) {
        return;
    }
    for (LLVMValueRef function = LLVMGetFirstFunction(in->source); function;
         function = LLVMGetNextFunction(function)) {
        if (!is_defined_here(in, function) && LLVMGetFirstUse(function) &&
            !has_attribute(in, function, ATTRIBUTE_NO_UNWIND)) {
            refuse(in, "`invoke`, in a module whose import @%s may unwind,", name_of(function));
        }
    }
    in->cannot_unwind = true;
}

/* The entries of llvm.global_ctors and llvm.global_dtors are {priority, function, key}. */
static void add_structors(importer *in, LLVMValueRef list,
                          void (*add)(cgen_module *, cgen_symbol, uint32_t)) {
    LLVMValueRef entries = LLVMGetInitializer(list);
    for (unsigned i = 0; i < type_of(in, entries)->count; i++) {
        LLVMValueRef entry = LLVMGetAggregateElement(entries, i);
        LLVMValueRef function = LLVMGetAggregateElement(entry, 1);
        if (LLVMIsNull(function)) {
            return;
        }
        LLVMValueRef priority = LLVMGetAggregateElement(entry, 0);
        if (!LLVMIsAGlobalValue(function) || !LLVMIsAConstantInt(priority)) {
            refuse_value(in, "the entry", entry);
        }
        add(in->module, global_of(in, function)->symbol,
            (uint32_t)LLVMConstIntGetZExtValue(priority));
    }
}

/* The optimizer keeps all data, and so a local function that some data points to. */
static void keep_used_functions(importer *in, LLVMValueRef list) {
    LLVMValueRef entries = LLVMGetInitializer(list);
    for (unsigned i = 0; i < type_of(in, entries)->count; i++) {
        LLVMValueRef entry = LLVMGetAggregateElement(entries, i);
        if (LLVMIsAFunction(entry) && (LLVMGetLinkage(entry) == LLVMInternalLinkage ||
                                       LLVMGetLinkage(entry) == LLVMPrivateLinkage)) {
            cgen_symbol anchor = cgen_declare_data(in->module, NULL, CGEN_READ_ONLY);
            cgen_define_data(in->module, anchor, NULL,
                             cgen_type_size(in->context, cgen_ptr(in->context)));
            cgen_data_pointer(in->module, anchor, 0, global_of(in, entry)->symbol, 0);
        }
    }
}

/* Whether `variable` speaks to the compiler, and is no data: llvm.used and its like. */
static bool is_directive(LLVMValueRef variable) {
    const char *section = LLVMGetSection(variable);
    return LLVMGetLinkage(variable) == LLVMAppendingLinkage ||
           (section && strcmp(section, "llvm.metadata") == 0);
}

static void import_directive(importer *in, LLVMValueRef variable) {
    const char *name = name_of(variable);
    if (strcmp(name, "llvm.global_ctors") == 0) {
        add_structors(in, variable, cgen_add_constructor);
    } else if (strcmp(name, "llvm.global_dtors") == 0) {
        add_structors(in, variable, cgen_add_destructor);
    } else if (strcmp(name, "llvm.used") == 0 || strcmp(name, "llvm.compiler.used") == 0) {
        keep_used_functions(in, variable);
    } else if (LLVMGetLinkage(variable) == LLVMAppendingLinkage && !is_reserved_name(name)) {
        refuse(in, "appending linkage");
    }
}

static void declare_variable_definition(importer *in, global_info *info) {
    if (!is_directive(info->source)) {
        declare_definition(in, info);
    }
}

static void import_variable(importer *in, global_info *info) {
    if (!info->symbol.id) {
        import_directive(in, info->source);
    } else {
        place_definition(in, info);
        define_data(in, info->source);
    }
}

static void declare_alias_definition(importer *in, global_info *info) {
    declare_symbol(in, info, true, 0);
}

static void import_alias(importer *in, global_info *info) {
    define_alias(in, info->source);
}

static void import_body(importer *in, global_info *info) {
    if (has_attribute(in, info->source, ATTRIBUTE_NAKED)) {
        refuse(in, "the attribute `naked`");
    }
    if (LLVMHasPrologueData(info->source) || LLVMHasPrefixData(info->source)) {
        refuse(in, "prologue or prefix data");
    }
    place_definition(in, info);
    import_function(in, info);
}

static void describe_variable(importer *in, global_info *info) {
    if (info->symbol.id) {
        describe_global(in, info->source);
    }
}

typedef void definition_step(importer *in, global_info *info);

static void take_step(importer *in, global_info *info, definition_step *step) {
    in->current = info->source;
    step(in, info);
    finish_item(in);
}

/* Gives the list of the definitions among the globals from `first` on. */
static global_info *declare_each(importer *in, LLVMValueRef first,
                                 LLVMValueRef (*next)(LLVMValueRef), definition_step *declare) {
    global_info *list = NULL, **end = &list;
    for (LLVMValueRef global = first; global; global = next(global)) {
        if (is_defined_here(in, global)) {
            *end = add_global(in, global);
            take_step(in, *end, declare);
            end = &(*end)->next;
        }
    }
    return list;
}

static void each_definition(importer *in, global_info *list, definition_step *step) {
    for (global_info *info = list; info; info = info->next) {
        take_step(in, info, step);
    }
}

static void refuse_module_features(importer *in) {
    size_t length = 0;
    const char *assembly = LLVMGetModuleInlineAsm(in->source, &length);
    if (!is_blank_assembly(assembly, length)) {
        refuse(in, "the module-level assembly `%.*s`", (int)strcspn(assembly, "\n"), assembly);
    }
    in->current = LLVMGetFirstGlobalIFunc(in->source);
    if (in->current) {
        refuse(in, "an ifunc");
    }
}

void import_globals(importer *in) {
    refuse_module_features(in);
    global_info *variables = declare_each(in, LLVMGetFirstGlobal(in->source), LLVMGetNextGlobal,
                                          declare_variable_definition);
    global_info *functions =
        declare_each(in, LLVMGetFirstFunction(in->source), LLVMGetNextFunction, declare_definition);
    global_info *aliases = declare_each(in, LLVMGetFirstGlobalAlias(in->source),
                                        LLVMGetNextGlobalAlias, declare_alias_definition);
    each_definition(in, variables, import_variable);
    each_definition(in, aliases, import_alias);
    each_definition(in, functions, import_body);
    if (in->debug) {
        each_definition(in, variables, describe_variable);
    }
}
