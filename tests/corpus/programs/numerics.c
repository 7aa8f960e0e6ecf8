/* `numerics ROUNDS`: dense and sparse linear algebra, a Fourier transform, a relaxation, and
 * integer arithmetic, each written the way that a textbook has it. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    N = 96,
    POINTS = 4096,
    ROWS = 2000,
    PER_ROW = 9,
    LIMIT = 100000
};

typedef struct {
    double real, imaginary;
} complex;

static uint32_t noise = 1;

static double uniform(void) {
    noise = noise * 1664525 + 1013904223;
    return (noise >> 8) / 16777216.0 - 0.5;
}

static void multiply(int n, const double *a, const double *b, double *product) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++) {
                sum += a[i * n + k] * b[k * n + j];
            }
            product[i * n + j] = sum;
        }
    }
}

/* Gives the logarithm of the determinant's magnitude. */
static double factor(int n, double a[][N]) {
    double logarithm = 0;
    for (int j = 0; j < n; j++) {
        int pivot = j;
        for (int i = j + 1; i < n; i++) {
            pivot = fabs(a[i][j]) > fabs(a[pivot][j]) ? i : pivot;
        }
        for (int k = 0; k < n; k++) {
            double held = a[j][k];
            a[j][k] = a[pivot][k];
            a[pivot][k] = held;
        }
        for (int i = j + 1; i < n; i++) {
            a[i][j] /= a[j][j];
            for (int k = j + 1; k < n; k++) {
                a[i][k] -= a[i][j] * a[j][k];
            }
        }
        logarithm += log(fabs(a[j][j]));
    }
    return logarithm;
}

static double dense(int n) {
    static double a[N * N], b[N * N], product[N][N];
    for (int i = 0; i < n * n; i++) {
        a[i] = uniform();
        b[i] = uniform();
    }
    multiply(n, a, b, product[0]);
    return factor(n, product);
}

static complex times(complex a, complex b) {
    return (complex){a.real * b.real - a.imaginary * b.imaginary,
                     a.real * b.imaginary + a.imaginary * b.real};
}

static void transform(complex *x, int n, double direction) {
    for (int i = 1, j = 0; i < n; i++) {
        int bit = n >> 1;
        for (; j & bit; bit >>= 1) {
            j ^= bit;
        }
        j ^= bit;
        if (i < j) {
            complex held = x[i];
            x[i] = x[j];
            x[j] = held;
        }
    }
    for (int half = 1; half < n; half *= 2) {
        complex turn = {cos(M_PI / half), direction * sin(M_PI / half)};
        for (int i = 0; i < n; i += 2 * half) {
            complex w = {1, 0};
            for (int j = i; j < i + half; j++, w = times(w, turn)) {
                complex u = x[j], v = times(x[j + half], w);
                x[j] = (complex){u.real + v.real, u.imaginary + v.imaginary};
                x[j + half] = (complex){u.real - v.real, u.imaginary - v.imaginary};
            }
        }
    }
}

static double fourier(void) {
    static complex x[POINTS];
    for (int i = 0; i < POINTS; i++) {
        x[i].real = uniform();
        x[i].imaginary = uniform();
    }
    for (int pass = 0; pass < 7; pass++) {
        transform(x, POINTS, pass % 2 ? 1 : -1);
    }
    return x[17].real / POINTS / POINTS / POINTS;
}

static double sparse(void) {
    static int starts[ROWS + 1], columns[ROWS * PER_ROW];
    static float values[ROWS * PER_ROW], x[2][ROWS];
    for (int row = 0; row < ROWS; row++) {
        starts[row + 1] = starts[row] + 1 + row % PER_ROW;
        for (int i = starts[row]; i < starts[row + 1]; i++) {
            values[i] = (float)uniform();
            columns[i] = (int)(noise % ROWS);
        }
    }
    for (int step = 0; step < 40; step++) {
        for (int row = 0; row < ROWS; row++) {
            float sum = 1;
            for (int i = starts[row]; i < starts[row + 1]; i++) {
                sum += values[i] * x[step % 2][columns[i]];
            }
            x[(step + 1) % 2][row] = sum;
        }
    }
    return x[0][ROWS / 2];
}

static double relax(int n) {
    static double grid[2][N][N];
    grid[0][n / 2][0] = grid[1][n / 2][0] = uniform();
    for (int step = 0; step < 40; step++) {
        double (*old)[N] = grid[step & 1], (*new)[N] = grid[~step & 1];
        for (int i = 1; i < n - 1; i++) {
            for (int j = 1; j < n - 1; j++) {
                new[i][j] = 0.25 * (old[i - 1][j] + old[i + 1][j] + old[i][j - 1] + old[i][j + 1]);
            }
        }
    }
    return grid[0][n / 2][2];
}

static uint32_t power(uint64_t base, uint32_t exponent) {
    uint64_t result = 1;
    for (; exponent; exponent /= 2, base = base * base % 1000000007) {
        result = exponent % 2 ? result * base % 1000000007 : result;
    }
    return (uint32_t)result;
}

static double primes(void) {
    static char is_composite[LIMIT];
    uint32_t sum = noise;
    for (int i = 2; i < LIMIT; i++) {
        if (!is_composite[i]) {
            for (int multiple = 2 * i; multiple < LIMIT; multiple += i) {
                is_composite[multiple] = 1;
            }
            for (int digits = i; digits; digits /= 10) {
                sum += (uint32_t)(digits % 10);
            }
            sum = i % 10 == 1 ? power(sum, (uint32_t)i) : sum;
        }
    }
    return sum % 1000;
}

int main(int argc, char **argv) {
    double sums[5] = {0};
    int n = argc > 2 ? atoi(argv[2]) : N;
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
        sums[0] += dense(n);
        sums[1] += fourier();
        sums[2] += sparse();
        sums[3] += relax(n);
        sums[4] += primes();
    }
    printf("%.9g %.9g %.5g %.9g %.9g\n", sums[0], sums[1], sums[2], sums[3], sums[4]);
    return 0;
}
