/* What the two files that carry debug information over share.
 *
 * LLVM's C API has no getter for many fields of its descriptions. Those that are nodes or strings
 * are read as operands, by LLVM 22's numbering, and the rest from the printed node. */
#ifndef DEBUG_H
#define DEBUG_H

#include "importer.h"

#include <llvm-c/DebugInfo.h>

typedef struct debug_import {
    pointer_map nodes; /* to the ids of cgen's files, scopes and types */
    const char *directory;
    struct pending_node *unfilled; /* types whose members are still to come */
    LLVMDIBuilderRef builder;      /* only to look nodes up */
    LLVMMetadataRef empty_expression;
    unsigned parameter_count; /* of the current function, so far */
} debug_import;

/* The nodes that a walk has to come back to. */
typedef struct pending_node {
    LLVMMetadataRef node;
    struct pending_node *next;
} pending_node;

pending_node *push_node(importer *in, LLVMMetadataRef node, pending_node *rest);

typedef struct node_list {
    LLVMMetadataRef *items; /* any may be NULL */
    size_t count;
} node_list;

/* `node` may be NULL. */
node_list node_operands(importer *in, LLVMMetadataRef node);
/* NULL if it is absent. */
LLVMMetadataRef node_operand(importer *in, LLVMMetadataRef node, unsigned index);
/* Likewise for a string. It lasts as scratch memory does. */
const char *node_text(importer *in, LLVMMetadataRef node, unsigned index);
/* What is printed after `label`, such as "value: ", up to the field's end; or "". */
const char *node_field(importer *in, LLVMMetadataRef node, const char *label);

/* NULL if `key` has not been met. */
const map_entry *find_node(const importer *in, const void *key);
void keep_node(importer *in, const void *key, uint64_t id);

/* Zero for void. */
cgen_debug_type import_debug_type(importer *in, LLVMMetadataRef type);
/* The result of the DISubroutineType `type`, which may be NULL. */
cgen_debug_type import_result_type(importer *in, LLVMMetadataRef type);

#endif
