/* Sets of facts, as sorted arrays. */
#include "codegen/check_facts.h"

#include <string.h>

/* The index of the first fact that is not below this one. */
static uint32_t find(const fact_set *facts, vreg value, location where) {
    uint32_t low = 0;
    for (uint32_t high = facts->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        const fact *item = &facts->items[middle];
        if (item->value < value || (item->value == value && item->where < where)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool has(const fact_set *facts, vreg value, location where) {
    uint32_t index = find(facts, value, where);
    return index < facts->count && facts->items[index].value == value &&
           facts->items[index].where == where;
}

bool facts_hold(const fact_set *facts, vreg value, location where) {
    return has(facts, value, where) || has(facts, value, EVERYWHERE);
}

void facts_add(const heap *memory, fact_set *facts, vreg value, location where) {
    if (!has(facts, value, where) && VECTOR_RESERVE(memory, facts, 1)) {
        uint32_t index = find(facts, value, where);
        memmove(&facts->items[index + 1], &facts->items[index],
                (facts->count++ - index) * sizeof(fact));
        facts->items[index] = (fact){value, where};
    }
}

void facts_forget_value(fact_set *facts, vreg value) {
    uint32_t first = find(facts, value, 0);
    uint32_t end = find(facts, value + 1, 0);
    if (first != end) {
        memmove(&facts->items[first], &facts->items[end], (facts->count - end) * sizeof(fact));
        facts->count -= end - first;
    }
}

void facts_alias(const heap *memory, fact_set *facts, vreg value, vreg source) {
    if (value == source) {
        return;
    }
    facts_forget_value(facts, value);
    uint32_t count = find(facts, source + 1, 0) - find(facts, source, 0);
    for (uint32_t i = 0; i < count; i++) {
        facts_add(memory, facts, value, facts->items[find(facts, source, 0) + i].where);
    }
}

void facts_copy(const heap *memory, fact_set *to, const fact_set *from) {
    to->count = 0;
    if (from->count && VECTOR_RESERVE(memory, to, from->count)) {
        memcpy(to->items, from->items, from->count * sizeof(fact));
        to->count = from->count;
    }
}

bool facts_meet(const heap *memory, fact_set *facts, const fact_set *other) {
    uint32_t before = facts->count;
    for (uint32_t i = 0; i < other->count; i++) {
        fact item = other->items[i];
        if (has(facts, item.value, EVERYWHERE) && !has(other, item.value, EVERYWHERE)) {
            facts_add(memory, facts, item.value, item.where);
        }
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < facts->count; i++) {
        facts->items[kept] = facts->items[i];
        kept += facts_hold(other, facts->items[i].value, facts->items[i].where);
    }
    bool has_changed = kept != before || kept != facts->count;
    facts->count = kept;
    return has_changed;
}
