/* Five of LibRHash's digests as one module: `rhash ROUNDS` runs each over blocks of many sizes.
 * Each digest goes into the data, so one wrong bit shows in the output. */
#include "librhash/byte_order.c"
#include "librhash/md5.c"
#include "librhash/sha1.c"
#include "librhash/sha256.c"
#include "librhash/sha3.c"
#include "librhash/sha512.c"

#include <stdio.h>

static _Alignas(8) unsigned char data[1 << 16];

#define DIGEST(type, start, name, size)                                                            \
    do {                                                                                           \
        type state;                                                                                \
        rhash_##start##_init(&state);                                                              \
        rhash_##name##_update(&state, data, size);                                                 \
        rhash_##name##_update(&state, data + 1, size / 3);                                         \
        rhash_##name##_final(&state, data);                                                        \
    } while (0)

int main(int argc, char **argv) {
    for (size_t i = 0; i < sizeof data; i++) {
        data[i] = (unsigned char)(i * i >> 5);
    }
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
        for (size_t size = 64; size < sizeof data; size += size / 2 + 1) {
            DIGEST(md5_ctx, md5, md5, size);
            DIGEST(sha1_ctx, sha1, sha1, size);
            DIGEST(sha256_ctx, sha256, sha256, size);
            DIGEST(sha512_ctx, sha512, sha512, size);
            DIGEST(sha3_ctx, sha3_256, sha3, size);
        }
    }
    for (int i = 0; i < 32; i++) {
        printf("%02x", data[i]);
    }
    puts("");
    return 0;
}
