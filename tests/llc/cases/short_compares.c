/* Tests of a few bytes for equality, which LLVM writes as `bcmp`, at each alignment and with the
 * difference in each place, just past the end included. */
#include "show.h"

#include <string.h>

static unsigned char one[64], other[64];

#define DIFFERS(size) (unsigned)(memcmp(left, right, size) != 0)

__attribute__((noinline)) static unsigned differences(const void *left, const void *right) {
    return DIFFERS(3) | DIFFERS(5) << 1 | DIFFERS(8) << 2 | DIFFERS(13) << 3 | DIFFERS(16) << 4 |
           DIFFERS(23) << 5 | DIFFERS(32) << 6 | DIFFERS(33) << 7;
}

int main(void) {
    for (unsigned start = 0; start < 8; start++) {
        for (unsigned place = 0; place < 35; place++) {
            other[start + place] = 0x80;
            show(differences(one + 1, other + start));
            other[start + place] = 0;
        }
    }
    return 0;
}
