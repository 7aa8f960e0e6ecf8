/* Ends a thread from under frames_enter(). That unwinds as an exception does, and needs no C++
 * library: the clean-up runs with values from the registers that those frames save. */
#include <pthread.h>

extern void frames_enter(void);
void innermost(void);
int peer_check(void);

static volatile long integer = 3;
static volatile double real = 0.5;
static int is_right;

typedef struct held {
    long a, b, c, d, e;
    double x, y;
} held;

void innermost(void) {
    pthread_exit(NULL);
}

static inline void check(const held *all) {
    is_right = all->a == 3 && all->b == 6 && all->c == 9 && all->d == 12 && all->e == 15 &&
               all->x + all->y == 2;
}

static void *run(void *user) {
    __attribute__((cleanup(check)))
    const held all = {integer, integer * 2, integer * 3, integer * 4, integer * 5, real, real * 3};
    frames_enter();
    return user;
}

int peer_check(void) {
    pthread_t thread;
    return pthread_create(&thread, NULL, run, NULL) == 0 && pthread_join(thread, NULL) == 0 &&
           is_right;
}
