/* Turns a step's bytes into arguments. */
#include "survival/session.h"

#include "support/bits.h"

uint8_t draw(session *s) {
    size_t round = s->used / (STEP_SIZE - 1);
    uint8_t byte = s->step[1 + s->used++ % (STEP_SIZE - 1)];
    return round ? (uint8_t)((byte * (2 * round + 1) + round) % HOSTILE) : byte;
}

uint64_t draw_number(session *s) {
    uint8_t byte = draw(s);
    if (byte < 176) {
        return byte < 112 ? byte % 8 : byte - 104U;
    }
    uint64_t near_power = (UINT64_C(1) << draw(s) % (byte < 224 ? 18 : 64)) + byte % 3 - 1;
    return byte % 8 ? near_power : -near_power;
}

uint64_t draw_flags(session *s) {
    uint64_t flags = 0;
    for (uint8_t byte, i = 0; i < 3 && (byte = draw(s)) >= 196; i++) {
        flags |= byte >= HOSTILE ? UINT64_C(1) << draw(s) % 64
                 : byte >= 244   ? cgen_align(draw_number(s))
                 : byte >= 240   ? cgen_alias_tags(byte % 3, draw(s) % 3)
                 : byte >= 226   ? cgen_align(UINT64_C(1) << (byte - 226))
                 : byte >= 224   ? CGEN_LIKELY << byte % 2
                                 : UINT64_C(1) << (8 + draw(s) % 32);
    }
    return flags;
}

const char *draw_name(session *s) {
    static const char *const names[] = {
        NULL,         NULL,        NULL,          "a",           "b",
        "c",          "d",         "main",        "memcpy",      "memset",
        "fmod",       "__udivdi3", "_start",      "putchar",     "",
        "%s%n\n\"\\", "\xFF\x01",  ".text",       ".data",       ".bss",
        ".rodata",    ".tbss",     ".tdata",      ".got",        ".eh_frame",
        ".symtab",    ".L1",       ".debug_info", ".init_array", ".note.x",
        "ccount",     "mstatus",   "primask",     "inline",      "__tls_get_addr"};
    return names[draw(s) % COUNT_OF(names)];
}

size_t draw_count(session *s) {
    uint8_t byte = draw(s);
    return byte % (byte < 192 ? 4 : MAX_LIST + 1);
}

size_t draw_slip(session *s) {
    return draw(s) == UINT8_MAX;
}

static uint64_t newest_but(const pool *from, size_t skipped) {
    return from->count ? from->ids[from->count - 1 - skipped % from->count] : 0;
}

static uint64_t hostile_id(session *s, pool_name name, uint8_t byte) {
    uint64_t good = newest_but(&s->pools[name], 0);
    switch (byte - HOSTILE) {
    case 0:
        return 0;
    case 1:
        return s->stale;
    case 2:
        return good + draw_number(s);
    case 3:
        return good ^ UINT64_C(1) << draw(s) % 64;
    default:
        name = (pool_name)(draw(s) % POOL_COUNT);
        return newest_but(&s->pools[name], draw(s));
    }
}

uint64_t draw_id(session *s, pool_name name) {
    uint8_t byte = draw(s);
    return byte >= HOSTILE ? hostile_id(s, name, byte)
                           : newest_but(&s->pools[name], byte < 64 ? byte % 4 : byte);
}

cgen_type draw_type(session *s) {
    return (cgen_type){draw_id(s, TYPES)};
}

cgen_symbol draw_symbol(session *s) {
    static const pool_name kinds[] = {DATA, FUNCTIONS, DATA, FUNCTIONS, LABELS};
    return (cgen_symbol){draw_id(s, kinds[draw(s) % COUNT_OF(kinds)])};
}

cgen_value draw_value(session *s) {
    return (cgen_value){draw_id(s, VALUES)};
}

/* A value of `type`, or if that is invalid, of `kind`. Failing that, an invalid handle. */
static cgen_value find_value(session *s, uint8_t byte, cgen_type type, cgen_kind kind) {
    if (byte >= HOSTILE) {
        return (cgen_value){hostile_id(s, VALUES, byte)};
    }
    for (size_t i = 0; i < s->pools[VALUES].count && !has_failed(s); i++) {
        cgen_value value = {newest_but(&s->pools[VALUES], i + byte / 8)};
        cgen_type own = cgen_value_type(s->b, value);
        if (type.id ? own.id == type.id : cgen_type_kind(s->context, own) == kind) {
            return value;
        }
    }
    return (cgen_value){0};
}

cgen_value draw_typed(session *s, cgen_type type) {
    uint8_t byte = draw(s);
    cgen_kind kind = cgen_type_kind(s->context, type);
    if (kind == CGEN_KIND_INT || kind == CGEN_KIND_UINT) {
        type = cgen_uint(s->context, (uint32_t)cgen_type_bits(s->context, type));
        if (byte % 8 == 1) {
            return cgen_const_uint(s->b, type, draw_number(s));
        }
    }
    cgen_value found = find_value(s, byte, type, kind);
    if (found.id || byte >= HOSTILE) {
        return found;
    }
    return byte % 2 ? cgen_const_zero(s->b, type)
                    : cgen_load(s->b, type, cgen_address(s->b, s->sink), 0);
}

cgen_value draw_of_kind(session *s, cgen_kind kind) {
    cgen_value found = find_value(s, draw(s), (cgen_type){0}, kind);
    for (size_t i = 0, first = draw(s); !found.id && i < s->pools[TYPES].count; i++) {
        cgen_type type = {newest_but(&s->pools[TYPES], first + i)};
        if (cgen_type_kind(s->context, type) == kind) {
            return cgen_load(s->b, type, cgen_address(s->b, s->sink), 0);
        }
    }
    return found;
}

bool has_failed(const session *s) {
    return cgen_context_error(s->context)->code != CGEN_OK;
}

void keep(session *s, pool_name name, uint64_t id) {
    pool *into = &s->pools[name];
    if (id && !has_failed(s) && into->count < POOL_SIZE) {
        into->ids[into->count++] = id;
    }
}

void keep_value(session *s, cgen_value value) {
    keep(s, VALUES, value.id);
    keep(s, ALL_VALUES, value.id);
}
