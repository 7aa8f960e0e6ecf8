/* Random choices that stay as they are when other parts of the program are left out. */
#include "fuzz/generator.h"

static bool is_listed(const part_list *list, uint64_t key) {
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->keys[i] == key) {
            return true;
        }
    }
    return false;
}

part part_begin(generator *g) {
    uint64_t key = random_next(&g->random);
    part begun = {g->random, !is_listed(g->world->omitted, key)};
    part_list *made = g->world->made;
    if (begun.is_kept && made->count < MAX_PARTS) {
        made->keys[made->count++] = key;
    }
    g->random.state = key;
    return begun;
}

void part_end(generator *g, part begun) {
    g->random = begun.outer;
}

uint32_t pick(generator *g, size_t bound) {
    return (uint32_t)random_below(&g->random, bound);
}

bool one_in(generator *g, uint32_t odds) {
    return pick(g, odds) == 0;
}

/* Rules of algebra often need the same constant twice, or two that are near. */
uint64_t pick_number(generator *g) {
    switch (pick(g, 8)) {
    case 0:
    case 1:
        return g->numbers[pick(g, FAVOURITES)];
    case 2:
        return g->numbers[0] + pick(g, 5) - 2;
    case 3:
        return (uint64_t)pick(g, 4) - 1;
    case 4:
        return pick(g, 34);
    case 5:
        return low_mask(8U << pick(g, 4)) >> (g->numbers[0] & 1);
    default:
        return random_edgy(&g->random);
    }
}

void add_item(generator *g, item added) {
    added.key = random_next(&g->random);
    if (g->item_count < MAX_ITEMS) {
        g->items[g->item_count++] = added;
    }
}

static bool suits(const item *it, const item *like) {
    return it->kind == like->kind && (!like->type.id || it->type.id == like->type.id) &&
           it->size >= like->size && it->alignment >= like->alignment &&
           it->is_writable >= like->is_writable && it->is_lasting >= like->is_lasting;
}

/* The latest, or the one whose key scores highest: neither depends on the losers. */
const item *find_item(generator *g, item like) {
    uint64_t draw = random_next(&g->random), best_score = 0;
    const item *best = NULL;
    for (const item *it = g->items; it < g->items + g->item_count; it++) {
        if (suits(it, &like)) {
            uint64_t score = draw % 3 ? random_next(&(test_random){draw ^ it->key}) : 0;
            best = score >= best_score ? it : best;
            best_score = score >= best_score ? score : best_score;
        }
    }
    return best;
}

void publish(generator *g, cgen_type type, cgen_value value) {
    add_item(g, type.id ? (item){.kind = ITEM_VALUE, .type = without_sign(g, type), .value = value}
                        : (item){.kind = ITEM_PLACE,
                                 .value = value,
                                 .size = WINDOW_SIZE,
                                 .alignment = WINDOW_ALIGNMENT,
                                 .is_writable = g->own->reach == REACH_WRITES,
                                 .is_lasting = true});
}
