/* Code whose compile time is measured: functions that each use one feature. They are never run.
 * Define BITS for integers of that width, LANES for vectors of that many 32-bit lanes, BITCASTS or
 * ATOMICS. With LARGE there are 64 functions, which differ in their constants. */
#include <stdatomic.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))

#if defined BITS
typedef unsigned _BitInt(BITS) item;

INLINE void body(item *p, unsigned count, unsigned k) {
    for (unsigned i = 1; i < count; i++) {
        item sum = p[i] + p[i - 1] + k, mixed = (sum >> k % BITS) ^ (p[i] << i % BITS);
        p[i] = sum < mixed ? sum * mixed : (mixed & ~sum) - p[0];
    }
}
#elif defined LANES
typedef int32_t item __attribute__((vector_size(4 * LANES)));
typedef int16_t halves __attribute__((vector_size(2 * LANES)));
typedef float reals __attribute__((vector_size(4 * LANES)));

INLINE void body(item *p, unsigned count, unsigned k) {
    item total = p[0];
    for (unsigned i = 1; i < count; i++) {
        item less = p[i] < p[i - 1], product = p[i] * p[i - 1] + (int32_t)k;
        reals scaled = __builtin_convertvector(product, reals) * 0.5F + (reals)p[i];
        halves narrow = __builtin_convertvector(product >> k % 31, halves);
        total += __builtin_elementwise_max(product & less, (item)scaled);
        p[i] = __builtin_convertvector(narrow + narrow * narrow, item) ^ total;
    }
    p[0][k % LANES] = __builtin_reduce_add(total);
}
#elif defined BITCASTS
typedef uint8_t item __attribute__((vector_size(16)));
typedef uint16_t halves __attribute__((vector_size(8)));
typedef _Bool flags __attribute__((ext_vector_type(8)));
typedef unsigned _BitInt(128) whole;

INLINE void body(item *p, unsigned count, unsigned k) {
    for (unsigned i = 1; i < count; i++) {
        whole sum = __builtin_bit_cast(whole, p[i] + p[i - 1]) + k;
        halves low = __builtin_bit_cast(halves, (uint64_t)sum) * 3;
        double real = __builtin_bit_cast(double, low) * 1.5;
        flags set = __builtin_bit_cast(flags, (uint8_t)(sum >> 64));
        flags turned = __builtin_shufflevector(set, set, 1, 0, 3, 2, 7, 6, 5, 4);
        whole high = __builtin_bit_cast(uint64_t, real) + __builtin_bit_cast(uint8_t, turned);
        p[i] -= __builtin_bit_cast(item, sum ^ high << 64);
    }
}
#else
typedef struct item {
    _Atomic uint64_t word;
    _Atomic uint32_t count;
    _Atomic uint16_t half;
    _Atomic uint8_t bits;
} item;

INLINE void body(item *p, unsigned count, unsigned k) {
    uint64_t old = atomic_load_explicit(&p->word, memory_order_acquire);
    while (!atomic_compare_exchange_weak(&p->word, &old, old * 3 + k)) {
    }
    count += atomic_fetch_add_explicit(&p->count, k, memory_order_relaxed);
    count += atomic_fetch_or(&p->bits, (uint8_t)count) + atomic_exchange(&p->half, (uint16_t)old);
    atomic_fetch_xor(&p[1].word, old);
    atomic_thread_fence(memory_order_seq_cst);
    atomic_store(&p[1].count, count);
}
#endif

#define ONE(k)                                                                                     \
    void function##k(item *p, unsigned count) {                                                    \
        body(p, count, k);                                                                         \
    }
#define EIGHT(k) ONE(k##1) ONE(k##2) ONE(k##3) ONE(k##4) ONE(k##5) ONE(k##6) ONE(k##7) ONE(k##8)

#ifdef LARGE
EIGHT(1) EIGHT(2) EIGHT(3) EIGHT(4) EIGHT(5) EIGHT(6) EIGHT(7) EIGHT(8)
#else
ONE(11)
#endif
