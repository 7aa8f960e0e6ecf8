// Throws through frames_enter(), with values in the registers that those frames save.
static volatile long integer = 3;
static volatile double real = 0.5;

extern "C" void frames_enter();

extern "C" void innermost() {
    throw 42;
}

static __attribute__((noinline)) int catch_number() {
    try {
        frames_enter();
    } catch (int number) {
        return number;
    }
    return 0;
}

extern "C" int peer_check() {
    long a = integer, b = integer * 2, c = integer * 3, d = integer * 4, e = integer * 5;
    double x = real, y = real * 3;
    return catch_number() == 42 && a == 3 && b == 6 && c == 9 && d == 12 && e == 15 && x + y == 2;
}
