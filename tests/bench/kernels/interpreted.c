/* Programs of the kind that run at compile time. They need no library, which LLVM's interpreter
 * could not call. `interpreted PROGRAM ROUNDS`, both numbers, prints what run() gives. */
#include <stdint.h>
#include <stdio.h>

enum {
    SIZE = 1024,
    SIDE = 12
};

static uint32_t fibonacci(uint32_t n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static uint32_t calls(uint32_t seed) {
    return fibonacci(14 + seed % 2);
}

static uint32_t sieve(uint32_t seed) {
    static uint8_t is_composite[SIZE];
    for (uint32_t i = 0; i < SIZE; i++) {
        is_composite[i] = 0;
    }
    for (uint32_t i = 2; i < SIZE; i++) {
        for (uint32_t multiple = 2 * i; !is_composite[i] && multiple < SIZE; multiple += i) {
            is_composite[multiple] = 1;
        }
        seed += is_composite[i] ? 0 : i;
    }
    return seed;
}

static uint32_t crc(uint32_t seed) {
    for (uint32_t i = 0; i < SIZE / 4; i++) {
        seed ^= i;
        for (int bit = 0; bit < 8; bit++) {
            seed = seed >> 1 ^ (seed & 1) * 0xEDB88320;
        }
    }
    return seed;
}

static uint32_t sort(uint32_t seed) {
    uint32_t items[SIZE / 16];
    for (uint32_t i = 0; i < SIZE / 16; i++) {
        seed = seed * 1664525 + 1013904223;
        uint32_t hole = i;
        for (; hole > 0 && items[hole - 1] > seed; hole--) {
            items[hole] = items[hole - 1];
        }
        items[hole] = seed;
    }
    return seed ^ items[SIDE];
}

static uint32_t matrix(uint32_t seed) {
    static double cells[SIDE][SIDE];
    for (int i = 0; i < SIDE * SIDE; i++) {
        cells[i / SIDE][i % SIDE] = (int)(seed % 7 + i) / 8.0;
    }
    double total = 0;
    for (int row = 0; row < SIDE; row++) {
        for (int column = 0; column < SIDE; column++) {
            for (int i = 0; i < SIDE; i++) {
                total += cells[row][i] * cells[i][column];
            }
        }
    }
    return seed + (uint32_t)(int)total;
}

uint32_t run(uint32_t program, uint32_t rounds);

uint32_t run(uint32_t program, uint32_t rounds) {
    static uint32_t (*const programs[])(uint32_t) = {calls, sieve, crc, sort, matrix};
    uint32_t state = 1;
    while (rounds-- > 0) {
        state = state * 31 + programs[program](state);
    }
    return state;
}

static uint32_t number(const char *digits) {
    uint32_t value = 0;
    for (; *digits; digits++) {
        value = 10 * value + (uint32_t)(*digits - '0');
    }
    return value;
}

int main(int argc, char **argv) {
    return argc != 3 || printf("result=%u\n", run(number(argv[1]), number(argv[2]))) < 0;
}
