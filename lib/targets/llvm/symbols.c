/* Functions, data, aliases, labels and constructors as LLVM's globals. Each is made on first use.
 * After a failure a null pointer stands in for it. */
#include "targets/llvm/llvm.h"

#include <llvm-c/Comdat.h>
#include <stdio.h>

static const ir_symbol *symbol_at(const llvm_writer *out, uint32_t symbol) {
    return &out->source->symbols.items[symbol];
}

/* A leading \1 is dropped from the object, and keeps a name from being an intrinsic's. Names that
 * start with a dot are the assembler's. */
static void set_name(const llvm_writer *out, uint32_t symbol, LLVMValueRef global) {
    const ir_symbol *it = symbol_at(out, symbol);
    bool is_local = back_end_is_local(it), is_plain = it->name && it->name[0] && it->name[0] != '.';
    if (!is_plain && is_local) {
        LLVMSetLinkage(global, LLVMPrivateLinkage);
        return;
    }
    size_t size = it->name_length + sizeof "\1" LLVM_LOCAL_SUFFIX, length = 0;
    char *name = arena_allocate(&out->job->storage, size);
    if (name && is_plain) {
        bool is_special = it->name[0] == '\1' || strncmp(it->name, "llvm.", 5) == 0;
        snprintf(name, size, "%s%s%s", is_special ? "\1" : "", it->name,
                 is_local ? LLVM_LOCAL_SUFFIX : "");
        LLVMSetValueName2(global, name, strlen(name));
    }
    if (!is_local &&
        (!name || !is_plain || strcmp(LLVMGetValueName2(global, &length), name) != 0)) {
        back_end_refuse(out->job, symbol, "has a name that LLVM keeps for itself");
    }
}

static void set_linkage(const llvm_writer *out, uint32_t symbol, LLVMValueRef global) {
    const ir_symbol *it = symbol_at(out, symbol);
    back_end_check_use(out->job, symbol);
    LLVMLinkage weak = ir_is_import(it) ? LLVMExternalWeakLinkage : LLVMWeakAnyLinkage;
    LLVMSetLinkage(global, back_end_is_local(it)   ? LLVMInternalLinkage
                           : it->flags & CGEN_WEAK ? weak
                                                   : LLVMExternalLinkage);
    set_name(out, symbol, global);
    if (it->flags & CGEN_HIDDEN) {
        LLVMSetVisibility(global, LLVMHiddenVisibility);
    }
    if (it->flags & CGEN_THREAD_LOCAL) {
        LLVMSetThreadLocal(global, true);
    }
    if (it->state != IR_DEFINED || ir_is_import(it)) {
        return;
    }
    LLVMSetAlignment(global, it->alignment);
    if (it->section && strncmp(it->section, "llvm.", 5) == 0) {
        back_end_refuse(out->job, symbol, "is in a section that LLVM keeps for itself");
    } else if (it->section) {
        LLVMSetSection(global, it->section);
    }
    if (it->comdat) {
        LLVMSetComdat(global, LLVMGetOrInsertComdat(out->module, it->comdat));
    }
}

static void add_hints(const llvm_writer *out, uint32_t flags, LLVMValueRef function) {
    enum {
        READS_ALL_MEMORY =
            0x555 /* two bits for each kind of place, of which the lower is reading */
    };
    flags &= flags & CGEN_NEVER_INLINE ? ~(uint32_t)CGEN_ALWAYS_INLINE : UINT32_MAX;
    static const struct {
        uint32_t flags;
        const char *name;
    } hints[] = {{CGEN_RETURNS_TWICE, "returns_twice"},
                 {CGEN_ALWAYS_INLINE, "alwaysinline"},
                 {CGEN_NEVER_INLINE, "noinline"},
                 {CGEN_PREFER_INLINE, "inlinehint"},
                 {CGEN_COLD, "cold"},
                 {CGEN_NO_RETURN, "noreturn"},
                 {CGEN_PURE | CGEN_NO_MEMORY, "willreturn"},
                 {CGEN_PURE | CGEN_NO_MEMORY, "nounwind"}};
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        if (flags & hints[i].flags) {
            LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                    llvm_attribute(out, hints[i].name, 0));
        }
    }
    if (flags & (CGEN_PURE | CGEN_NO_MEMORY)) {
        LLVMAddAttributeAtIndex(
            function, LLVMAttributeFunctionIndex,
            llvm_attribute(out, "memory", flags & CGEN_NO_MEMORY ? 0 : READS_ALL_MEMORY));
    }
}

/* "nobuiltin" says that this is not the C library's function of that name, and "no-builtins" that
 * none of its code may become a call of one. A function that takes or gives values in memory is not
 * pure to LLVM. */
static LLVMValueRef new_function(llvm_writer *out, const ir_symbol *it, LLVMTypeRef type) {
    const llvm_prototype *prototype = it->signature ? llvm_prototype_of(out, it->signature) : NULL;
    type = prototype ? prototype->type
           : type    ? type
                     : LLVMFunctionType(llvm_type(out, IR_VOID), NULL, 0, false);
    LLVMValueRef function = LLVMAddFunction(out->module, "", type);
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            llvm_attribute(out, "nobuiltin", 0));
    llvm_add_option(out, function, "no-builtins", "");
    if (prototype) {
        const ir_abi *abi = prototype->signature->abi;
        bool uses_memory = !abi->is_direct || abi->stack_size || !prototype->signature->element;
        add_hints(out, it->flags & ~(uses_memory ? CGEN_PURE | CGEN_NO_MEMORY : 0), function);
        llvm_mark_parameters(out, prototype, function);
    }
    return function;
}

static LLVMValueRef bytes_between(const llvm_writer *out, const ir_symbol *data, uint64_t start,
                                  uint64_t end) {
    return data->bytes ? LLVMConstStringInContext2(out->llvm, (const char *)data->bytes + start,
                                                   end - start, true)
                       : LLVMConstNull(LLVMArrayType2(llvm_integer(out, 8), end - start));
}

/* Runs of bytes, with the references between them. */
static LLVMTypeRef data_type(const llvm_writer *out, uint32_t symbol) {
    uint32_t count;
    const ir_data_reference *fields = back_end_references(out->job, symbol, &count);
    LLVMTypeRef *types = ARENA_ARRAY(&out->job->storage, LLVMTypeRef, 2 * (uint64_t)count + 1);
    if (!types) {
        return llvm_integer(out, 8);
    }
    uint64_t at = 0;
    uint32_t used = 0;
    for (uint32_t i = 0; i <= count; i++) {
        uint64_t end = i < count ? fields[i].offset : symbol_at(out, symbol)->size;
        if (end > at) {
            types[used++] = LLVMArrayType2(llvm_integer(out, 8), end - at);
        }
        if (i < count) {
            types[used++] = fields[i].base ? llvm_integer(out, 8 * (uint64_t)fields[i].size)
                                           : llvm_type(out, IR_POINTER);
            at = end + fields[i].size;
        }
    }
    return LLVMStructTypeInContext(out->llvm, types, used, true);
}

static LLVMValueRef constant_offset(const llvm_writer *out, LLVMValueRef address, uint64_t bytes) {
    LLVMValueRef index = llvm_number(out, llvm_layout(out, IR_POINTER)->bits, bytes);
    return bytes ? LLVMConstGEP2(llvm_integer(out, 8), address, &index, 1) : address;
}

static bool has_room_for(llvm_writer *out, uint32_t symbol) {
    while (out->symbols.count <= symbol &&
           VECTOR_PUSH(&out->context->memory, &out->symbols, NULL)) {
    }
    return symbol < out->symbols.count;
}

/* Of a symbol that is no alias. A label is a variable until it is bound. */
static LLVMValueRef base_global(llvm_writer *out, uint32_t symbol, LLVMTypeRef type) {
    if (!has_room_for(out, symbol)) {
        return LLVMConstNull(llvm_type(out, IR_POINTER));
    }
    const ir_symbol *it = symbol_at(out, symbol);
    LLVMValueRef *global = &out->symbols.items[symbol];
    if (*global) {
        return *global;
    }
    if (it->kind == IR_SYMBOL_FUNCTION) {
        *global = new_function(out, it, type);
    } else {
        bool is_data = it->kind == IR_SYMBOL_DATA && it->state == IR_DEFINED;
        *global = LLVMAddGlobal(
            out->module, is_data ? data_type(out, symbol) : LLVMArrayType2(llvm_integer(out, 8), 0),
            "");
        LLVMSetGlobalConstant(*global, (it->flags & CGEN_READ_ONLY) != 0);
    }
    if (it->kind != IR_SYMBOL_LABEL) {
        set_linkage(out, symbol, *global);
    }
    return *global;
}

static LLVMValueRef new_alias(llvm_writer *out, back_end_place place) {
    LLVMValueRef base = base_global(out, place.base, NULL);
    return ir_failed(out->context)
               ? NULL
               : LLVMAddAlias2(out->module,
                               LLVMIsAFunction(base) ? LLVMGlobalGetValueType(base)
                                                     : llvm_integer(out, 8),
                               0, constant_offset(out, base, place.offset), "");
}

LLVMValueRef llvm_global(llvm_writer *out, uint32_t symbol, LLVMTypeRef type) {
    if (symbol_at(out, symbol)->state != IR_ALIAS || !has_room_for(out, symbol)) {
        return base_global(out, symbol, type);
    }
    if (!out->symbols.items[symbol]) {
        LLVMValueRef alias = new_alias(out, back_end_place_of(out->job, symbol));
        if (!alias) {
            return LLVMConstNull(llvm_type(out, IR_POINTER));
        }
        set_linkage(out, symbol, out->symbols.items[symbol] = alias);
    }
    return out->symbols.items[symbol];
}

LLVMValueRef llvm_address(llvm_writer *out, uint32_t symbol, int64_t addend) {
    back_end_place place = back_end_address_of(out->job, symbol);
    return constant_offset(out, llvm_global(out, place.base, NULL),
                           place.offset + (uint64_t)addend);
}

void llvm_bind_label(llvm_writer *out, uint32_t label, LLVMValueRef address) {
    if (!has_room_for(out, label)) {
        return;
    }
    if (out->symbols.items[label]) {
        LLVMReplaceAllUsesWith(out->symbols.items[label], address);
        LLVMDeleteGlobal(out->symbols.items[label]);
    }
    out->symbols.items[label] = address;
}

/* A difference has no dynamic relocation, so it names an exported symbol by a private alias. */
static LLVMValueRef difference_end(llvm_writer *out, uint32_t symbol) {
    const ir_symbol *it = symbol_at(out, symbol);
    LLVMValueRef address = NULL;
    if ((it->flags & CODE_VISIBLE_FLAGS) == CGEN_EXPORT && !ir_is_import(it) && !it->comdat) {
        address = new_alias(out, back_end_place_of(out->job, symbol));
    }
    if (address) {
        LLVMSetLinkage(address, LLVMPrivateLinkage);
    }
    return LLVMConstPtrToInt(address ? address : llvm_address(out, symbol, 0),
                             llvm_type(out, ir_word_type(out->context)));
}

static LLVMValueRef field_value(llvm_writer *out, const ir_data_reference *field) {
    uint32_t function_bit = symbol_at(out, field->target)->kind == IR_SYMBOL_FUNCTION
                                ? out->context->registry_entry->format->function_bit
                                : 0;
    if (field->addend & function_bit) {
        back_end_refuse(out->job, field->target,
                        "is Thumb code, so LLVM cannot add an odd number to it");
    }
    if (!field->base) {
        return llvm_address(out, field->target, field->addend);
    }
    LLVMValueRef value =
        LLVMConstSub(difference_end(out, field->target), difference_end(out, field->base));
    /* LLVM sets the Thumb bit even in the difference of two functions. */
    uint64_t excess = symbol_at(out, field->base)->kind == IR_SYMBOL_FUNCTION ? function_bit : 0;
    value = LLVMConstAdd(value, llvm_number(out, llvm_layout(out, IR_POINTER)->bits,
                                            (uint64_t)field->addend - excess));
    return LLVMConstTruncOrBitCast(value, llvm_integer(out, 8 * (uint64_t)field->size));
}

static void define_data(llvm_writer *out, uint32_t symbol) {
    const ir_symbol *data = symbol_at(out, symbol);
    LLVMValueRef global = llvm_global(out, symbol, NULL);
    uint32_t count, used = 0;
    const ir_data_reference *fields = back_end_references(out->job, symbol, &count);
    LLVMValueRef *values = ARENA_ARRAY(&out->job->storage, LLVMValueRef, 2 * (uint64_t)count + 1);
    uint64_t at = 0;
    for (uint32_t i = 0; values && i <= count; i++) {
        uint64_t end = i < count ? fields[i].offset : data->size;
        if (end > at) {
            values[used++] = bytes_between(out, data, at, end);
        }
        if (i < count) {
            values[used++] = field_value(out, &fields[i]);
            at = end + fields[i].size;
        }
    }
    if (!ir_failed(out->context)) {
        LLVMSetInitializer(global, LLVMConstStructInContext(out->llvm, values, used, true));
    }
}

/* LLVM's own list would go to the older .ctors. In its function's group, an entry is dropped along
 * with a duplicate of the function. */
static LLVMValueRef add_initializer(llvm_writer *out, ir_initializer it) {
    char section[32];
    snprintf(section, sizeof section, it.priority == CODE_DEFAULT_PRIORITY ? "%s" : "%s.%05u",
             it.is_destructor ? ".fini_array" : ".init_array", (unsigned)it.priority);
    LLVMValueRef function = llvm_address(out, it.function, 0);
    LLVMValueRef entry = LLVMAddGlobal(out->module, LLVMTypeOf(function), "");
    LLVMSetLinkage(entry, LLVMPrivateLinkage);
    LLVMSetInitializer(entry, function);
    LLVMSetSection(entry, section);
    LLVMSetAlignment(entry, out->context->target.layout.pointer_size);
    const char *comdat = symbol_at(out, it.function)->comdat;
    if (comdat) {
        LLVMSetComdat(entry, LLVMGetOrInsertComdat(out->module, comdat));
    }
    return entry;
}

/* Keeps `globals` from the optimizer. The list takes only those with names. */
static void keep(const llvm_writer *out, LLVMValueRef *globals, uint32_t count) {
    static const char name[] = ".kept";
    for (uint32_t i = 0; i < count; i++) {
        if (LLVMGetLinkage(globals[i]) == LLVMPrivateLinkage) {
            LLVMSetValueName2(globals[i], name, sizeof name - 1);
        }
    }
    LLVMValueRef array = LLVMConstArray2(llvm_type(out, IR_POINTER), globals, count);
    LLVMValueRef list = LLVMAddGlobal(out->module, LLVMTypeOf(array), "llvm.compiler.used");
    LLVMSetLinkage(list, LLVMAppendingLinkage);
    LLVMSetSection(list, "llvm.metadata");
    LLVMSetInitializer(list, array);
}

/* What lies in a named section may be found through that section alone. */
void llvm_define_symbols(llvm_writer *out) {
    const cgen_module *source = out->source;
    uint32_t count = 0;
    LLVMValueRef *kept = ARENA_ARRAY(&out->job->storage, LLVMValueRef,
                                     (uint64_t)source->symbols.count + source->initializers.count);
    for (uint32_t i = 1; i < source->symbols.count && !ir_failed(out->context); i++) {
        const ir_symbol *it = symbol_at(out, i);
        if (it->kind == IR_SYMBOL_DATA && it->state == IR_DEFINED) {
            define_data(out, i);
            if (it->section) {
                kept[count++] = llvm_global(out, i, NULL);
            }
        } else if (it->state == IR_ALIAS && !back_end_is_local(it)) {
            llvm_global(out, i, NULL);
        }
    }
    for (uint32_t i = 0; i < source->initializers.count && !ir_failed(out->context); i++) {
        kept[count++] = add_initializer(out, source->initializers.items[i]);
    }
    if (count && !ir_failed(out->context)) {
        keep(out, kept, count);
    }
}
