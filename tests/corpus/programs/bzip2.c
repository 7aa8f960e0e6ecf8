/* libbzip2 as one module: `bzip2 ROUNDS` compresses and expands made-up text. */
#define BZ_NO_STDIO

#include "blocksort.c"
#include "bzlib.c"
#include "compress.c"
#include "crctable.c"
#include "decompress.c"
#include "huffman.c"
#include "randtable.c"

#include <stdio.h>

enum {
    SIZE = 200000,
    WORDS = 2000
};

static char text[SIZE], packed[2 * SIZE], unpacked[SIZE], words[WORDS][12];
static unsigned long long noise = 1;

void bz_internal_error(int code) {
    exit(code % 100 + 1);
}

static unsigned below(unsigned limit) {
    noise = noise * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(noise >> 33) % limit;
}

/* Early words are the likeliest, and whole phrases come again. */
static void write_text(void) {
    for (unsigned at = 0; at < SIZE;) {
        if (at > 500 && below(40) == 0) {
            for (unsigned from = below(at - 200), left = below(200); left-- && at < SIZE;) {
                text[at++] = text[from++];
            }
        }
        for (const char *letter = words[below(below(WORDS) + 1)]; *letter && at < SIZE;) {
            text[at++] = *letter++;
        }
    }
}

int main(int argc, char **argv) {
    for (unsigned word = 0; word < WORDS; word++) {
        unsigned length = below(9) + 1;
        for (unsigned i = 0; i < length; i++) {
            words[word][i] = (char)('a' + below(below(26) + 1));
        }
        words[word][length] = below(12) ? ' ' : '\n';
    }
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
        unsigned packed_size = sizeof packed, size = SIZE, sum = 0;
        write_text();
        if (BZ2_bzBuffToBuffCompress(packed, &packed_size, text, SIZE, 1 + round % 3, 0, 0) ||
            BZ2_bzBuffToBuffDecompress(unpacked, &size, packed, packed_size, round % 4 == 0, 0) ||
            size != SIZE || __builtin_memcmp(text, unpacked, SIZE)) {
            return 1;
        }
        for (unsigned i = 0; i < packed_size; i++) {
            sum = sum * 31 + (unsigned char)packed[i];
        }
        printf("%u bytes, sum %08x\n", packed_size, sum);
    }
    return 0;
}
