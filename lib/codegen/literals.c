/* Collects, shares and writes literals. Equal ones are found through a cache without probing: a
 * collision costs one more literal, and never time. */
#include "codegen/literals.h"

#include "support/little_endian.h"

enum {
    MIN_CACHE_SIZE = 64,
    MAX_CACHE_SIZE = 1 << 14,
    CACHE_ENTRIES_PER_SYMBOL = 4,
    LITERAL_ALIGNMENT = 4
};

static const uint32_t UNPLACED = UINT32_MAX;
static const uint32_t FUNCTION_START = UINT32_MAX - 1;

static uint32_t section_size(const emitter *emit) {
    return (uint32_t)emit->code->result.sections.items[emit->section].size;
}

static bool is_same(const literal *left, const literal *right) {
    return left->bits == right->bits && left->symbol == right->symbol &&
           left->kind == right->kind && left->size == right->size;
}

static known_literal *cache_entry(const literal_pool *pool, const literal *item) {
    uint64_t hash = (item->bits ^ (uint64_t)item->symbol << 32) * UINT64_C(0x9E3779B97F4A7C15);
    return &pool->cache[hash >> pool->cache_shift];
}

static NEVER_INLINE bool make_cache(emitter *emit) {
    uint64_t wanted = (uint64_t)emit->module->symbols.count * CACHE_ENTRIES_PER_SYMBOL;
    uint64_t count =
        wanted < MAX_CACHE_SIZE ? next_power_of_two(wanted + MIN_CACHE_SIZE) : MAX_CACHE_SIZE;
    literal_pool *pool = &emit->pool;
    pool->cache = heap_allocate(emit->memory, (size_t)count * sizeof *pool->cache);
    if (pool->cache) {
        memset(pool->cache, 0, (size_t)count * sizeof *pool->cache);
        pool->cache_shift = 64 - lowest_bit(count);
    }
    return pool->cache != NULL;
}

static uint32_t add_label(emitter *emit, literal item) {
    literal_pool *pool = &emit->pool;
    pool->size += item.offset == UNPLACED ? item.size : 0;
    return VECTOR_PUSH(emit->memory, &pool->literals, item)
               ? emit->function->label_uses.count + pool->literals.count - 1
               : 0;
}

static uint32_t find_or_add(emitter *emit, literal item) {
    literal_pool *pool = &emit->pool;
    if (!pool->cache && !make_cache(emit)) {
        return 0;
    }
    known_literal *known = cache_entry(pool, &item);
    if (known->index < pool->literals.count &&
        is_same(&pool->literals.items[known->index], &item)) {
        return emit->function->label_uses.count + known->index;
    }
    bool is_near = is_same(&known->placed, &item) && known->section == emit->section &&
                   section_size(emit) - known->placed.offset <= emit->machine->literal_sharing;
    item.offset = is_near ? known->placed.offset : UNPLACED;
    known->index = pool->literals.count;
    return add_label(emit, item);
}

uint32_t emit_literal(emitter *emit, uint64_t bits, uint32_t size) {
    return find_or_add(emit, (literal){.bits = bits, .size = (uint8_t)size});
}

uint32_t emit_symbol_literal(emitter *emit, uint32_t kind, uint32_t symbol, int32_t addend) {
    return find_or_add(
        emit,
        (literal){.bits = (uint32_t)addend, .symbol = symbol, .kind = (uint8_t)kind, .size = 4});
}

uint32_t emit_earlier_function(emitter *emit, uint32_t symbol, uint32_t reach) {
    if (emit->module->symbols.items[symbol].flags & CGEN_WEAK) {
        return 0;
    }
    if (symbol == emit->symbol) {
        return add_label(emit, (literal){.offset = FUNCTION_START});
    }
    const code_draft_symbol *draft =
        symbol < emit->code->symbols.count ? &emit->code->symbols.items[symbol] : NULL;
    bool is_near = draft && draft->is_defined && draft->section == emit->section &&
                   section_size(emit) - draft->offset <= reach;
    return is_near ? add_label(emit, (literal){.offset = (uint32_t)draft->offset}) : 0;
}

/* No branch comes before the function, so a mark there is a negative position and nothing more. */
bool literals_place(emitter *emit, uint32_t alignment, code_mark end) {
    const literal_pool *pool = &emit->pool;
    uint32_t label_count = emit->function->label_uses.count;
    code_mark *labels = ARENA_ARRAY(&emit->module->context->scratch, code_mark,
                                    (uint64_t)label_count + pool->literals.count);
    if (!labels) {
        return false;
    }
    emit->labels = memcpy(labels, emit->labels, label_count * sizeof *labels);
    uint32_t first = (uint32_t)align_up(section_size(emit), LITERAL_ALIGNMENT);
    bool precedes = emit->machine->literal_sharing != 0;
    uint32_t start =
        (uint32_t)align_up(precedes ? (uint64_t)first + pool->size : section_size(emit), alignment);
    code_mark next = precedes ? (code_mark){first - start, 0} : end;
    for (uint32_t i = 0; i < pool->literals.count; i++) {
        const literal *item = &pool->literals.items[i];
        if (item->offset == UNPLACED) {
            labels[label_count + i] = next;
            next.position += item->size;
        } else {
            labels[label_count + i] =
                (code_mark){item->offset == FUNCTION_START ? 0 : item->offset - start, 0};
        }
    }
    return true;
}

static void write_pool(emitter *emit, uint8_t *out, uint32_t offset, bool is_shared) {
    const literal_pool *pool = &emit->pool;
    for (uint32_t i = 0; i < pool->literals.count; i++) {
        const literal *item = &pool->literals.items[i];
        if (item->offset != UNPLACED) {
            continue;
        }
        out = store_little_endian(out, item->symbol ? 0 : item->bits, item->size);
        if (item->symbol) {
            emit_publish_relocation(emit, offset, item->kind, item->symbol, (int32_t)item->bits);
        }
        if (is_shared && item->symbol != EMIT_OWN_LABEL) {
            known_literal *known = cache_entry(pool, item);
            *known = (known_literal){.placed = *item, .section = emit->section};
            known->placed.offset = offset;
        }
        offset += item->size;
    }
}

bool literals_write_before(emitter *emit) {
    uint64_t offset;
    uint8_t *out =
        code_append(emit->code, emit->section, emit->pool.size, LITERAL_ALIGNMENT, &offset);
    if (out) {
        write_pool(emit, out, (uint32_t)offset, true);
    }
    return out != NULL;
}

void literals_write_after(emitter *emit, uint8_t *out, uint32_t offset) {
    write_pool(emit, out, offset, false);
}
