/* Loads, stores and atomics. The object starts as random bytes, so its spare bits are dirty, and
 * the sweep compares it and its neighbours byte by byte afterwards. */
#include "widths/widths.h"

#include "ir/context.h"

static cgen_type memory_type(const check *c) {
    return has_trait(c, IS_SIGNED) ? cgen_int(c->rig->context, c->width) : check_type(c);
}

static size_t access_size(const check *c) {
    bool is_exact = (c->operation->flags & CGEN_EXACT_BYTES) != 0;
    return is_exact ? (c->width + 7) / 8 : cgen_type_size(c->rig->context, check_type(c));
}

/* The parameter is the object's offset from an aligned address: 0, 1, 2 or 4. */
static bool prepare_offset(check *c, test_random *random) {
    c->parameter = 1U << random_below(random, 4) >> 1;
    return true;
}

static uint64_t access_flags(const check *c) {
    return c->operation->flags | cgen_align(c->parameter);
}

static cgen_value object_address(const check *c, site at) {
    return cgen_ptr_offset(at.builder, at.memory, c->parameter);
}

static void read_object(const check *c, sample s) {
    read_number(c->rig, s.result, s.memory + c->parameter, access_size(c));
    mpz_fdiv_r_2exp(s.result, s.result, c->width);
}

static void write_object(const check *c, sample s, const mpz_t value) {
    mpz_t extended;
    mpz_init(extended);
    interpret(extended, value, c->width, has_trait(c, IS_SIGNED));
    write_number(c->rig, s.memory + c->parameter, access_size(c), extended);
    mpz_clear(extended);
}

static cgen_value build_load(const check *c, site at) {
    return cgen_load(at.builder, memory_type(c), object_address(c, at), access_flags(c));
}

static outcome expect_load(const check *c, sample s) {
    read_object(c, s);
    return DEFINED;
}

static void store(const check *c, site at, cgen_value value) {
    cgen_store(at.builder, memory_type(c), object_address(c, at), value, access_flags(c));
}

/* What was loaded must not change when its memory does. */
static cgen_value build_exchange(const check *c, site at) {
    cgen_value old = build_load(c, at);
    store(c, at, at.left);
    return old;
}

static outcome expect_exchange(const check *c, sample s) {
    read_object(c, s);
    write_object(c, s, s.left);
    return DEFINED;
}

static bool prepare_float(check *c, test_random *random) {
    bool is_float_width = c->width == 32 || c->width == 64 || c->width == 128;
    return is_float_width && !c->rig->row->lacks_floats && prepare_offset(c, random);
}

static cgen_value build_float_exchange(const check *c, site at) {
    cgen_builder *b = at.builder;
    cgen_type type = cgen_float(c->rig->context, c->width);
    cgen_value old = cgen_load(b, type, object_address(c, at), access_flags(c));
    cgen_value value = cgen_bitcast(b, type, at.left);
    cgen_store(b, type, object_address(c, at), value, access_flags(c));
    return cgen_bitcast(b, check_type(c), old);
}

static bool prepare_pointer(check *c, test_random *random) {
    cgen_context *context = c->rig->context;
    return c->width == cgen_type_bits(context, cgen_ptr(context)) && prepare_offset(c, random);
}

static cgen_value build_pointer_exchange(const check *c, site at) {
    cgen_builder *b = at.builder;
    cgen_type type = cgen_ptr(c->rig->context);
    cgen_value old = cgen_load(b, type, object_address(c, at), access_flags(c));
    cgen_value value = cgen_convert(b, CGEN_OP_INT_TO_PTR, type, at.left, 0);
    cgen_store(b, type, object_address(c, at), value, access_flags(c));
    return cgen_convert(b, CGEN_OP_PTR_TO_INT, check_type(c), old, 0);
}

static bool prepare_atomic(check *c, test_random *random) {
    (void)random;
    return access_size(c) <= c->rig->context->target.max_atomic_size;
}

static uint64_t atomic_flags(const check *c) {
    return cgen_align(access_size(c));
}

static cgen_value build_atomic_exchange(const check *c, site at) {
    cgen_type type = memory_type(c);
    cgen_value old = cgen_atomic_load(at.builder, type, at.memory, CGEN_ACQUIRE, atomic_flags(c));
    cgen_atomic_store(at.builder, type, at.memory, at.left, CGEN_SEQ_CST, atomic_flags(c));
    return old;
}

static cgen_value update(const check *c, site at) {
    return cgen_atomicrmw(at.builder, (cgen_rmw)c->operation->code, memory_type(c), at.memory,
                          at.right, CGEN_SEQ_CST, atomic_flags(c));
}

static cgen_value build_update(const check *c, site at) {
    store(c, at, at.left);
    return update(c, at);
}

/* Targets have other instructions for an update whose result is not used. */
static cgen_value build_unused_update(const check *c, site at) {
    build_update(c, at);
    return at.left;
}

/* An update may leave dirty spare bits as it found them, so the object is written afresh. */
static cgen_value build_dirty_update(const check *c, site at) {
    cgen_value old = update(c, at);
    store(c, at, build_load(c, at));
    return old;
}

static void choose(mpz_t result, bool condition, const mpz_t if_true, const mpz_t if_false) {
    mpz_set(result, condition ? if_true : if_false);
}

/* What an update leaves of `old`. */
static void compute_update(const check *c, mpz_t next, const mpz_t old, const mpz_t operand) {
    int order = mpz_cmp(old, operand);
    bool signs_differ = mpz_tstbit(old, c->width - 1) != mpz_tstbit(operand, c->width - 1);
    int code = c->operation->code;
    mpz_set_ui(next, 0);
    switch (code) {
    case CGEN_RMW_XCHG:
        mpz_set(next, operand);
        break;
    case CGEN_RMW_ADD:
        mpz_add(next, old, operand);
        break;
    case CGEN_RMW_AND:
        mpz_and(next, old, operand);
        break;
    case CGEN_RMW_OR:
        mpz_ior(next, old, operand);
        break;
    case CGEN_RMW_XOR:
        mpz_xor(next, old, operand);
        break;
    case CGEN_RMW_NAND:
        mpz_and(next, old, operand);
        mpz_com(next, next);
        break;
    case CGEN_RMW_MAX:
    case CGEN_RMW_MIN:
        choose(next, ((order > 0) != signs_differ) == (code == CGEN_RMW_MAX), old, operand);
        break;
    case CGEN_RMW_UMAX:
    case CGEN_RMW_UMIN:
        choose(next, (order > 0) == (code == CGEN_RMW_UMAX), old, operand);
        break;
    case CGEN_RMW_UINC_WRAP:
        if (order < 0) {
            mpz_add_ui(next, old, 1);
        }
        break;
    case CGEN_RMW_UDEC_WRAP:
        mpz_sub_ui(next, old, 1);
        choose(next, mpz_sgn(old) == 0 || order > 0, operand, next);
        break;
    default:
        if (code == CGEN_RMW_SUB || order >= 0) {
            mpz_sub(next, old, operand);
        } else if (code == CGEN_RMW_USUB_COND) {
            mpz_set(next, old);
        }
        break;
    }
}

static outcome expect_dirty_update(const check *c, sample s) {
    mpz_t next;
    mpz_init(next);
    read_object(c, s);
    compute_update(c, next, s.result, s.right);
    write_object(c, s, next);
    mpz_clear(next);
    return DEFINED;
}

static outcome expect_update(const check *c, sample s) {
    write_object(c, s, s.left);
    return expect_dirty_update(c, s);
}

/* Expects the object's own value when the left operand is even. Gives the old value, inverted if
 * the exchange failed. */
static cgen_value build_compare_exchange(const check *c, site at) {
    cgen_builder *b = at.builder;
    cgen_value is_odd = cgen_trunc(b, cgen_bool(c->rig->context), at.left);
    cgen_value expected = cgen_select(b, is_odd, at.left, build_load(c, at));
    cgen_value succeeded;
    cgen_value old = cgen_cmpxchg(b, memory_type(c), at.memory, expected, at.right, CGEN_ACQ_REL,
                                  CGEN_RELAXED, &succeeded, atomic_flags(c));
    return cgen_select(b, succeeded, old, cgen_unary(b, CGEN_OP_NOT, old, 0));
}

static outcome expect_compare_exchange(const check *c, sample s) {
    read_object(c, s);
    if (mpz_even_p(s.left) || mpz_cmp(s.left, s.result) == 0) {
        write_object(c, s, s.right);
    } else {
        mpz_com(s.result, s.result);
    }
    return DEFINED;
}

/* clang-format off */
#define BOTH_SIGNS(name, prepare, build, expect, traits, code, flags) \
    {"unsigned " name, prepare, build, expect, (traits) | HAS_MEMORY, code, flags}, \
    {"signed " name, prepare, build, expect, (traits) | HAS_MEMORY | IS_SIGNED, code, flags}
#define ACCESSES(suffix, flags) \
    BOTH_SIGNS("load" suffix, prepare_offset, build_load, expect_load, IS_UNARY, 0, flags), \
    BOTH_SIGNS("store" suffix, prepare_offset, build_exchange, expect_exchange, IS_UNARY, 0, flags)
#define UPDATE(rmw) \
    BOTH_SIGNS("atomic " #rmw, prepare_atomic, build_update, expect_update, 0, CGEN_RMW_##rmw, 0), \
    BOTH_SIGNS("unused atomic " #rmw, prepare_atomic, build_unused_update, expect_update, 0, \
               CGEN_RMW_##rmw, 0), \
    BOTH_SIGNS("dirty atomic " #rmw, prepare_atomic, build_dirty_update, expect_dirty_update, 0, \
               CGEN_RMW_##rmw, 0)

const operation memory_operations[] = {
    ACCESSES("", 0), ACCESSES(" exact", CGEN_EXACT_BYTES), ACCESSES(" volatile", CGEN_VOLATILE),
    {"float store", prepare_float, build_float_exchange, expect_exchange, IS_UNARY | HAS_MEMORY, 0, 0},
    {"pointer store", prepare_pointer, build_pointer_exchange, expect_exchange,
     IS_UNARY | HAS_MEMORY, 0, 0},
    BOTH_SIGNS("atomic store", prepare_atomic, build_atomic_exchange, expect_exchange, IS_UNARY, 0, 0),
    BOTH_SIGNS("cmpxchg", prepare_atomic, build_compare_exchange, expect_compare_exchange, 0, 0, 0),
    UPDATE(XCHG), UPDATE(ADD), UPDATE(SUB), UPDATE(AND), UPDATE(OR), UPDATE(XOR), UPDATE(NAND),
    UPDATE(MAX), UPDATE(MIN), UPDATE(UMAX), UPDATE(UMIN),
    UPDATE(UINC_WRAP), UPDATE(UDEC_WRAP), UPDATE(USUB_COND), UPDATE(USUB_SAT),
    {0},
};
/* clang-format on */
