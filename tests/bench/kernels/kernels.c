/* Kernels of wide integers, bit casts and atomics. `kernels NAME ROUNDS` prints a checksum. */
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned _BitInt(13) u13;
typedef unsigned _BitInt(128) u128;
typedef unsigned _BitInt(256) u256;
typedef unsigned _BitInt(512) u512;
typedef unsigned _BitInt(1024) u1024;
typedef unsigned _BitInt(4096) u4096;
typedef uint8_t bytes16 __attribute__((vector_size(16)));
typedef _Bool flags8 __attribute__((ext_vector_type(8)));

enum {
    COUNT = 64
};

/* Each kernel is one round over these, which it reads and changes. */
static union {
    uint64_t words[COUNT * 8];
    u13 odd[COUNT];
    u128 of128[COUNT * 4];
    u256 of256[COUNT * 2];
    u512 of512[COUNT];
    u1024 of1024[COUNT / 2];
    u4096 of4096[COUNT / 8];
    bytes16 bytes[COUNT];
    flags8 flags[COUNT];
} data;

static _Atomic uint64_t counter;
static _Atomic uint8_t bits;

#define EACH_NEIGHBOUR(i) _Pragma("nounroll") for (int i = 1; i < COUNT; i++)

static void odd13(void) {
    EACH_NEIGHBOUR(i) {
        u13 previous = data.odd[i - 1];
        data.odd[i] = (data.odd[i] + previous) * (u13)37 + (previous >> 3) + (u13)i;
    }
}

/* A kernel that does `statement` with `this`, the element before it and the `word` it starts with,
 * on one in `share` of the elements. */
#define WIDE_KERNEL(name, bits, share, statement)                                                  \
    static void name##bits(void) {                                                                 \
        _Pragma("nounroll") for (int i = 1; i < 2 + (COUNT * 512 / bits - 2) / share; i++) {       \
            u##bits *this = &data.of##bits[i];                                                     \
            __attribute__((unused)) uint64_t *word = &data.words[i * (bits / 64)];                 \
            statement;                                                                             \
        }                                                                                          \
    }

#define WIDE_KERNELS(bits)                                                                         \
    WIDE_KERNEL(add, bits, 2, *this += this[-1])                                                   \
    WIDE_KERNEL(mix, bits, 2, *this ^= this[-1] >> 77)                                             \
    WIDE_KERNEL(shift, bits, 2, *this -= this[-1] << *word % bits)                                 \
    WIDE_KERNEL(less, bits, 2, *word += *this < this[-1])                                          \
    WIDE_KERNEL(mul, bits, 8, *this *= this[-1] | 1)

WIDE_KERNELS(128)
WIDE_KERNELS(256)
WIDE_KERNELS(512)
WIDE_KERNELS(1024)
WIDE_KERNELS(4096)
WIDE_KERNEL(div, 128, 8, *this += *this / (this[-1] >> 50 | 1))
WIDE_KERNEL(div, 256, 64, *this += *this / (this[-1] >> 100 | 1))

static void lanes(void) {
    EACH_NEIGHBOUR(i) {
        u128 whole = __builtin_bit_cast(u128, data.bytes[i] + data.bytes[i - 1]);
        data.bytes[i] = __builtin_bit_cast(bytes16, whole * 3);
    }
}

static void flags(void) {
    EACH_NEIGHBOUR(i) {
        flags8 mixed =
            __builtin_shufflevector(data.flags[i], data.flags[i - 1], 1, 8, 3, 10, 5, 12, 7, 14);
        data.flags[i] =
            __builtin_bit_cast(flags8, (uint8_t)(__builtin_bit_cast(uint8_t, mixed) + i));
    }
}

static void reals(void) {
    EACH_NEIGHBOUR(i) {
        uint64_t fraction = (data.words[i - 1] + data.words[i]) >> 12;
        double between = __builtin_bit_cast(double, fraction | UINT64_C(0x3FF) << 52);
        data.words[i] += __builtin_bit_cast(uint64_t, between * 1.5);
    }
}

static void rmw(void) {
    for (int i = 0; i < COUNT / 4; i++) {
        data.words[i] += atomic_fetch_add(&counter, data.words[i] >> 60);
        atomic_fetch_xor(&bits, (uint8_t)i);
        data.words[i] ^= atomic_fetch_or(&bits, 1);
    }
}

static void cmpxchg(void) {
    for (int i = 0; i < COUNT / 2; i++) {
        uint64_t old = atomic_load_explicit(&counter, memory_order_relaxed);
        while (!atomic_compare_exchange_weak(&counter, &old, old * 3 + 1)) {
        }
        data.words[i] += old;
    }
}

#define KERNEL(name) {#name, name}
#define EACH_WIDTH(name)                                                                           \
    KERNEL(name##128), KERNEL(name##256), KERNEL(name##512), KERNEL(name##1024), KERNEL(name##4096)

static const struct {
    const char *name;
    void (*volatile round)(void);
} kernels[] = {EACH_WIDTH(add), EACH_WIDTH(mix), EACH_WIDTH(shift), EACH_WIDTH(less),
               EACH_WIDTH(mul), KERNEL(div128),  KERNEL(div256),    KERNEL(odd13),
               KERNEL(lanes),   KERNEL(flags),   KERNEL(reals),     KERNEL(rmw),
               KERNEL(cmpxchg)};

static uint64_t run(void (*round)(void), long rounds) {
    uint64_t state = 1;
    for (int i = 0; i < COUNT * 8; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        data.words[i] = state ^ state >> 29;
    }
    while (rounds-- > 0) {
        round();
    }
    for (int i = 0; i < COUNT * 8; i++) {
        state = state * 31 + data.words[i];
    }
    return state;
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 3 && i < sizeof kernels / sizeof *kernels; i++) {
        if (strcmp(argv[1], kernels[i].name) == 0) {
            printf("%016llx\n",
                   (unsigned long long)run(kernels[i].round, strtol(argv[2], NULL, 10)));
            return 0;
        }
    }
    fputs("usage: kernels NAME ROUNDS\n", stderr);
    return 2;
}
