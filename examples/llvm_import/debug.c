/* Lines, scopes and variables. A variable that LLVM keeps in memory gets that place; one that it
 * tracks by value is only named. The blocks of an inlined function count as that function. */
#include "debug.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum operand_index {
    SCOPE_FILE = 0,
    SCOPE_PARENT = 1,
    UNIT_PRODUCER = 1,
    FUNCTION_NAME = 2,
    FUNCTION_TYPE = 4,
    VARIABLE_NAME = 1,
    VARIABLE_TYPE = 3
};

enum {
    DW_LANG_RUST = 0x1C,
    DW_LANG_C_PLUS_PLUS_14 = 0x21
};

/* Reading nodes */

static LLVMValueRef as_value(const importer *in, LLVMMetadataRef node) {
    return LLVMMetadataAsValue(LLVMGetModuleContext(in->source), node);
}

static char *scratch_text(importer *in, const char *text, size_t length) {
    char *copy = allocate(in, &in->scratch, length + 1);
    copy[length] = '\0';
    return length ? memcpy(copy, text, length) : copy;
}

pending_node *push_node(importer *in, LLVMMetadataRef node, pending_node *rest) {
    pending_node *pushed = allocate(in, &in->scratch, sizeof *pushed);
    *pushed = (pending_node){node, rest};
    return pushed;
}

node_list node_operands(importer *in, LLVMMetadataRef node) {
    LLVMValueRef value = node ? as_value(in, node) : NULL;
    size_t count = value && LLVMIsAMDNode(value) ? LLVMGetMDNodeNumOperands(value) : 0;
    LLVMValueRef *values = (LLVMValueRef *)allocate(in, &in->scratch, count * sizeof *values);
    node_list list = {(LLVMMetadataRef *)allocate(in, &in->scratch, count * sizeof *list.items),
                      count};
    if (count) {
        LLVMGetMDNodeOperands(value, values);
    }
    for (size_t i = 0; i < count; i++) {
        list.items[i] = values[i] ? LLVMValueAsMetadata(values[i]) : NULL;
    }
    return list;
}

LLVMMetadataRef node_operand(importer *in, LLVMMetadataRef node, unsigned index) {
    node_list list = node_operands(in, node);
    return index < list.count ? list.items[index] : NULL;
}

const char *node_text(importer *in, LLVMMetadataRef node, unsigned index) {
    LLVMMetadataRef string = node_operand(in, node, index);
    unsigned length = 0;
    const char *text = string ? LLVMGetMDString(as_value(in, string), &length) : NULL;
    return length && *text ? scratch_text(in, text, length) : NULL;
}

/* LLVM escapes the quotes within a string, so each quote opens or closes one. */
const char *node_field(importer *in, LLVMMetadataRef node, const char *label) {
    char *printed = LLVMPrintValueToString(as_value(in, node));
    char field[64] = "";
    bool is_quoted = false;
    for (const char *at = printed; *at && !*field; at++) {
        is_quoted ^= *at == '"';
        if (!is_quoted && (*at == ' ' || *at == '(') &&
            strncmp(at + 1, label, strlen(label)) == 0) {
            snprintf(field, sizeof field, "%s", at + 1 + strlen(label));
        }
    }
    LLVMDisposeMessage(printed);
    return scratch_text(in, field, strcspn(field, ",)"));
}

const map_entry *find_node(const importer *in, const void *key) {
    const map_entry *entry = map_probe(&in->debug->nodes, key);
    return map_holds(&in->debug->nodes, entry) ? entry : NULL;
}

void keep_node(importer *in, const void *key, uint64_t id) {
    pointer_map *nodes = &in->debug->nodes;
    (find_node(in, key) ? map_probe(nodes, key) : map_add(in, nodes, key))->id = id;
}

/* Files and scopes */

static const char *directory_of(importer *in, LLVMMetadataRef file) {
    unsigned length = 0;
    const char *directory = file ? LLVMDIFileGetDirectory(file, &length) : NULL;
    return scratch_text(in, directory, length);
}

static cgen_file import_file(importer *in, LLVMMetadataRef file) {
    const void *key = file ? (void *)file : in->debug;
    const map_entry *entry = find_node(in, key);
    if (entry) {
        return (cgen_file){entry->id};
    }
    unsigned length = 0;
    const char *name = file ? LLVMDIFileGetFilename(file, &length) : NULL;
    name = length ? scratch_text(in, name, length) : "<unknown>";
    const char *directory = directory_of(in, file);
    if (*name != '/' && *directory && strcmp(directory, in->debug->directory) != 0) {
        size_t size = strlen(directory) + strlen(name) + 2;
        char *path = allocate(in, &in->scratch, size);
        snprintf(path, size, "%s/%s", directory, name);
        name = path;
    }
    cgen_file made = cgen_source_file(in->module, name);
    keep_node(in, key, made.id);
    return made;
}

static cgen_scope describe_subprogram(importer *in, LLVMMetadataRef function, cgen_symbol symbol) {
    const char *name = node_text(in, function, FUNCTION_NAME);
    cgen_debug_declaration info = {
        .size = sizeof info,
        .name = name ? name : "<unnamed>",
        .type = import_result_type(in, node_operand(in, function, FUNCTION_TYPE)),
        .file = import_file(in, LLVMDIScopeGetFile(function)),
        .line = LLVMDISubprogramGetLine(function)};
    return cgen_debug_function(in->module, symbol, &info);
}

static bool is_block(LLVMMetadataRef scope) {
    LLVMMetadataKind kind = scope ? LLVMGetMetadataKind(scope) : LLVMMDStringMetadataKind;
    return kind == LLVMDILexicalBlockMetadataKind || kind == LLVMDILexicalBlockFileMetadataKind;
}

/* A scope of a function's own body. Zero if that function has not been described. */
static cgen_scope import_own_scope(importer *in, LLVMMetadataRef scope) {
    pending_node *blocks = NULL;
    for (; is_block(scope) && !find_node(in, scope);
         scope = node_operand(in, scope, SCOPE_PARENT)) {
        blocks = push_node(in, scope, blocks);
    }
    bool is_local =
        is_block(scope) || (scope && LLVMGetMetadataKind(scope) == LLVMDISubprogramMetadataKind);
    const map_entry *entry = is_local ? find_node(in, scope) : NULL;
    cgen_scope made = {entry ? entry->id : 0};
    for (; blocks && made.id; blocks = blocks->next) {
        made = cgen_debug_block(in->module, made);
        keep_node(in, blocks->node, made.id);
    }
    return made;
}

/* The function around `scope`, as the callee of inlined calls. Its key is one past its node's. */
static cgen_scope import_callee(importer *in, LLVMMetadataRef scope) {
    while (is_block(scope)) {
        scope = node_operand(in, scope, SCOPE_PARENT);
    }
    const char *key = (const char *)scope + 1;
    if (!find_node(in, key)) {
        keep_node(in, key, describe_subprogram(in, scope, (cgen_symbol){0}).id);
    }
    return (cgen_scope){find_node(in, key)->id};
}

static cgen_file file_of(importer *in, LLVMMetadataRef location) {
    return import_file(in, LLVMDIScopeGetFile(LLVMDILocationGetScope(location)));
}

/* An inlined call's scope is kept under the location of that call. */
static cgen_scope scope_of(importer *in, LLVMMetadataRef location) {
    pending_node *inlined = NULL;
    LLVMMetadataRef call;
    for (; (call = LLVMDILocationGetInlinedAt(location)) && !find_node(in, call); location = call) {
        inlined = push_node(in, location, inlined);
    }
    cgen_scope scope = call ? (cgen_scope){find_node(in, call)->id}
                            : import_own_scope(in, LLVMDILocationGetScope(location));
    for (; inlined; inlined = inlined->next) {
        call = LLVMDILocationGetInlinedAt(inlined->node);
        scope = cgen_debug_inlined(
            in->module, import_callee(in, LLVMDILocationGetScope(inlined->node)), scope,
            file_of(in, call), LLVMDILocationGetLine(call), LLVMDILocationGetColumn(call));
        keep_node(in, call, scope.id);
    }
    return scope;
}

/* What the builder was told last. Most instructions share the scope of the one before. */
typedef struct source_place {
    LLVMMetadataRef location, scope, call;
    cgen_file file;
} source_place;

static void move_to(importer *in, source_place *last, LLVMMetadataRef location) {
    if (!location) {
        *last = (source_place){0};
        cgen_set_location(in->builder, (cgen_file){0}, 0, 0);
        return;
    }
    if (location == last->location) {
        return;
    }
    LLVMMetadataRef scope = LLVMDILocationGetScope(location);
    LLVMMetadataRef call = LLVMDILocationGetInlinedAt(location);
    if (!last->location || scope != last->scope || call != last->call) {
        cgen_set_scope(in->builder, scope_of(in, location));
        last->file = file_of(in, location);
    }
    *last = (source_place){location, scope, call, last->file};
    cgen_set_location(in->builder, last->file, LLVMDILocationGetLine(location),
                      LLVMDILocationGetColumn(location));
}

void import_location(importer *in, LLVMValueRef instruction) {
    move_to(in, &(source_place){0}, LLVMInstructionGetDebugLoc(instruction));
}

/* Variables */

/* False if it has no name or no type. */
static bool declare_variable(importer *in, LLVMMetadataRef variable, cgen_debug_declaration *info) {
    *info = (cgen_debug_declaration){
        .size = sizeof *info,
        .name = node_text(in, variable, VARIABLE_NAME),
        .type = import_debug_type(in, node_operand(in, variable, VARIABLE_TYPE)),
        .file = import_file(in, LLVMDIVariableGetFile(variable)),
        .line = LLVMDIVariableGetLine(variable)};
    return info->name && info->type.id;
}

static bool is_plain(importer *in, LLVMMetadataRef expression) {
    return expression == in->debug->empty_expression || !*node_field(in, expression, "DW_OP_");
}

/* Printing a node is slow. But equal nodes are one, so making the two likely ones mostly tells. */
static bool is_parameter(importer *in, LLVMMetadataRef variable,
                         const cgen_debug_declaration *info) {
    LLVMMetadataRef scope = LLVMDIVariableGetScope(variable),
                    file = LLVMDIVariableGetFile(variable);
    if (!scope || LLVMGetMetadataKind(scope) != LLVMDISubprogramMetadataKind) {
        return false;
    }
    debug_import *debug = in->debug;
    LLVMMetadataRef type = node_operand(in, variable, VARIABLE_TYPE);
    size_t length = strlen(info->name);
    if (variable == LLVMDIBuilderCreateParameterVariable(debug->builder, scope, info->name, length,
                                                         debug->parameter_count % UINT16_MAX + 1,
                                                         file, (unsigned)info->line, type, false,
                                                         LLVMDIFlagZero)) {
        return true;
    }
    return variable != LLVMDIBuilderCreateAutoVariable(debug->builder, scope, info->name, length,
                                                       file, (unsigned)info->line, type, false,
                                                       LLVMDIFlagZero, 0) &&
           *node_field(in, variable, "arg: ");
}

/* Invalid unless the record gives the variable's address, and that is sure to be there by now. */
static cgen_value address_of(importer *in, LLVMDbgRecordRef record, LLVMValueRef next) {
    if (LLVMDbgRecordGetKind(record) != LLVMDbgRecordDeclare ||
        !is_plain(in, LLVMDbgVariableRecordGetExpression(record))) {
        return (cgen_value){0};
    }
    LLVMValueRef address = LLVMDbgVariableRecordGetValue(record, 0);
    const map_entry *entry = address ? map_probe(&in->values, address) : NULL;
    if (!entry || !map_holds(&in->values, entry) || LLVMTypeOf(address) != in->source_pointer) {
        return (cgen_value){0};
    }
    LLVMBasicBlockRef home = LLVMIsAInstruction(address) ? LLVMGetInstructionParent(address) : NULL;
    bool is_there = !home || home == LLVMGetInstructionParent(next) ||
                    home == LLVMGetFirstBasicBlock(in->current);
    return (cgen_value){is_there ? entry->id : 0};
}

/* A variable has many records once LLVM has optimized. Only an inlined one needs more than its
 * first, so that is kept under the scope in which it was last described. */
static void import_record(importer *in, LLVMDbgRecordRef record, LLVMValueRef next) {
    LLVMMetadataRef variable = LLVMDbgVariableRecordGetVariable(record);
    LLVMMetadataRef location = LLVMDbgRecordGetDebugLoc(record);
    bool is_inlined = LLVMDILocationGetInlinedAt(location);
    cgen_scope scope = is_inlined ? scope_of(in, location)
                                  : import_own_scope(in, LLVMDIVariableGetScope(variable));
    const map_entry *entry = find_node(in, variable);
    if (entry && entry->id == scope.id) {
        return;
    }
    cgen_value address = address_of(in, record, next);
    cgen_debug_declaration info;
    if ((is_inlined && !address.id) || !declare_variable(in, variable, &info)) {
        return;
    }
    keep_node(in, variable, scope.id);
    info.scope = scope;
    if (is_parameter(in, variable, &info)) {
        in->debug->parameter_count += !is_inlined;
        info.flags = CGEN_DEBUG_PARAMETER;
    }
    cgen_debug_variable(in->builder, address.id ? address : cgen_slot_bytes(in->builder, 1, 0),
                        &info);
}

void import_described(importer *in, LLVMValueRef first, LLVMValueRef terminator) {
    source_place last = {0};
    for (LLVMValueRef each = first; each && each != in->made_return;) {
        for (LLVMDbgRecordRef record = LLVMGetFirstDbgRecord(each); record;
             record = LLVMGetNextDbgRecord(record)) {
            if (LLVMDbgRecordGetKind(record) != LLVMDbgRecordLabel) {
                import_record(in, record, each);
            }
        }
        move_to(in, &last, LLVMInstructionGetDebugLoc(each));
        LLVMValueRef next = LLVMGetNextInstruction(each);
        if (each != terminator) {
            import_instructions(in, each, next);
        }
        each = next;
    }
}

bool describe_function(importer *in, LLVMValueRef function, cgen_symbol symbol) {
    LLVMMetadataRef description = in->debug ? LLVMGetSubprogram(function) : NULL;
    if (description) {
        in->debug->parameter_count = 0;
        keep_node(in, description, describe_subprogram(in, description, symbol).id);
    }
    return description;
}

void describe_global(importer *in, LLVMValueRef global) {
    size_t count = 0;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(global, &count);
    LLVMMetadataRef found = NULL;
    for (unsigned i = 0; i < count && !found; i++) {
        LLVMMetadataRef node = LLVMValueMetadataEntriesGetMetadata(entries, i);
        found =
            LLVMGetMetadataKind(node) == LLVMDIGlobalVariableExpressionMetadataKind ? node : NULL;
    }
    LLVMDisposeValueMetadataEntries(entries);
    LLVMMetadataRef variable = found ? LLVMDIGlobalVariableExpressionGetVariable(found) : NULL;
    cgen_debug_declaration info;
    if (variable && is_plain(in, LLVMDIGlobalVariableExpressionGetExpression(found)) &&
        declare_variable(in, variable, &info)) {
        info.scope = import_own_scope(in, LLVMDIVariableGetScope(variable));
        cgen_debug_data(in->module, global_of(in, global)->symbol, &info);
    }
}

/* The units of a linked module become one, which the first names. */
void start_debug_import(importer *in) {
    size_t count = LLVMGetNamedMetadataNumOperands(in->source, "llvm.dbg.cu");
    if (count == 0) {
        return;
    }
    LLVMValueRef *units = (LLVMValueRef *)allocate(in, &in->scratch, count * sizeof *units);
    LLVMGetNamedMetadataOperands(in->source, "llvm.dbg.cu", units);
    LLVMMetadataRef unit = LLVMValueAsMetadata(*units), file = node_operand(in, unit, SCOPE_FILE);
    if (strcmp(node_field(in, unit, "emissionKind: "), "NoDebug") == 0) {
        return;
    }
    in->debug = allocate_zeroed(in, &in->lasting, sizeof *in->debug);
    if (!map_reset(&in->debug->nodes, 256)) {
        out_of_memory(in);
    }
    in->debug->builder = LLVMCreateDIBuilder(in->source);
    in->debug->empty_expression = LLVMDIBuilderCreateExpression(in->debug->builder, NULL, 0);
    const char *directory = directory_of(in, file);
    size_t size = strlen(directory) + 1;
    in->debug->directory = memcpy(allocate(in, &in->lasting, size), directory, size);
    const char *language = node_field(in, unit, "language: DW_LANG_");
    cgen_debug_unit_info info = {.size = sizeof info,
                                 .file = import_file(in, file),
                                 .directory = directory,
                                 .producer = node_text(in, unit, UNIT_PRODUCER),
                                 .language = strstr(language, "plus_plus") ? DW_LANG_C_PLUS_PLUS_14
                                             : strstr(language, "Rust")    ? DW_LANG_RUST
                                                                           : 0};
    cgen_debug_unit(in->module, &info);
}

void end_debug_import(importer *in) {
    if (in->debug) {
        map_free(&in->debug->nodes);
        LLVMDisposeDIBuilder(in->debug->builder);
    }
}
