/* Float classes, comparisons and the intrinsics that become calls of libm, in every format. */
#include "show.h"

#include <stddef.h>

static volatile double samples[] = {0.0,
                                    -0.0,
                                    1.5,
                                    -2.5,
                                    1e-6,
                                    -1e-40,
                                    1e-310,
                                    6.0e4,
                                    0.75,
                                    __builtin_inf(),
                                    -1e300,
                                    -__builtin_inf(),
                                    __builtin_nan("")};

#define CLASS(x, mask) show(__builtin_isfpclass(x, mask))
#define CLASSES(x)                                                                                 \
    (CLASS(x, 1), CLASS(x, 2), CLASS(x, 3), CLASS(x, 4), CLASS(x, 8), CLASS(x, 16), CLASS(x, 32),  \
     CLASS(x, 64), CLASS(x, 128), CLASS(x, 256), CLASS(x, 512), CLASS(x, 504), CLASS(x, 615))

static void classify(double x) {
    CLASSES((_Float16)x);
    CLASSES((float)x);
    CLASSES(x);
    CLASSES((long double)x * 1e-4800L);
    CLASSES((__float128)x);
}

static void compare(double x, double y) {
    const int tests[] = {x == y,
                         x != y,
                         x<y, x <= y, x>
                             y,
                         x >= y,
                         !(x < y),
                         !(x <= y),
                         !(x > y),
                         !(x >= y),
                         __builtin_islessgreater(x, y),
                         !__builtin_islessgreater(x, y),
                         __builtin_isunordered(x, y),
                         !__builtin_isunordered(x, y)};
    show_bytes(tests, sizeof tests);
    show_float(x < y ? x : y);
    show_float(x < y ? y : x);
    show_float(!(x > y) ? x : y);
    show_float((float)x > (float)y ? (float)x : (float)y);
}

static void compute(double x) {
    show_float(__builtin_sinf((float)x));
    show_float(__builtin_pow(x, 1.25));
    show_float((double)__builtin_expl(x));
    show_float((double)__builtin_logf128(x));
    show_float(__builtin_cosf16((_Float16)x));
    show_float(__builtin_powi(x, (int)samples[2] + 2));
    show_float(__builtin_ldexp(x, (int)samples[3]));
    show_float(__builtin_rint(x));
    show_float(__builtin_fma(x, x, 0.1));
    show_float(x * x + 0.5);
    double whole = 0;
    show_float(__builtin_modf(x, &whole));
    show_float(whole);
    if (__builtin_fabs(x) < 1e9) {
        int exponent = 0;
        show_float(__builtin_frexp(x, &exponent));
        show(exponent);
        show(__builtin_lround(x));
        show(__builtin_llrintf((float)x));
    }
}

int main(void) {
    static volatile float signaling = __builtin_nansf("");
    CLASSES(signaling);
    show(__builtin_flt_rounds());
    const size_t count = sizeof samples / sizeof *samples;
    for (size_t i = 0; i < count; i++) {
        classify(samples[i]);
        compute(samples[i]);
        for (size_t j = 0; j < count; j++) {
            compare(samples[i], samples[j]);
        }
    }
    return 0;
}
