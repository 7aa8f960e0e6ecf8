/* What the allocation checker knows at one point: which locations hold which virtual registers.
 * When memory runs out facts are lost, and the heap's error says so. */
#ifndef CODEGEN_CHECK_FACTS_H
#define CODEGEN_CHECK_FACTS_H

#include "codegen/record.h"

/* Holds a value whose content does not matter. */
#define EVERYWHERE UINT32_C(0x7FFFFFFF)

typedef struct fact {
    vreg value;
    location where;
} fact;

/* Ascending by value, then by location. */
typedef VECTOR(fact) fact_set;

bool facts_hold(const fact_set *facts, vreg value, location where);
void facts_add(const heap *memory, fact_set *facts, vreg value, location where);
void facts_forget_value(fact_set *facts, vreg value);
/* `value` is now wherever `source` is, and nowhere else. */
void facts_alias(const heap *memory, fact_set *facts, vreg value, vreg source);
void facts_copy(const heap *memory, fact_set *to, const fact_set *from);
/* Keeps in `facts` what `other` says too. Gives whether that changed it. */
bool facts_meet(const heap *memory, fact_set *facts, const fact_set *other);

#endif
