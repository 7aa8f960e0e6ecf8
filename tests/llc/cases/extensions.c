/* The GNU extensions and C11 features that reach LLVM as attributes, intrinsics and assembly. */
#include "show.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>

typedef struct large {
    _Alignas(32) long words[5];
} large;

static _Thread_local long own = 5;
static _Atomic long shared;
static jmp_buf landing;
static volatile int three = 3;

__attribute__((used, section("numbers"))) static const long placed = 42;
extern const long first_placed __asm__("__start_numbers");

__attribute__((constructor(200))) static void second(void) {
    show(2);
}

__attribute__((constructor(101))) static void first(void) {
    show(1);
}

__attribute__((destructor)) static void last(void) {
    show(3);
}

static void *count(void *unused) {
    for (int i = 0; i < 10000; i++) {
        own++;
        long seen = atomic_fetch_add(&shared, 1);
        while (!atomic_compare_exchange_weak(&shared, &seen, seen + 2)) {
        }
    }
    return unused;
}

__attribute__((noinline)) static large changed(signed char step, large value, int extras, ...) {
    va_list list;
    va_start(list, extras);
    value.words[4] += step + va_arg(list, large).words[1] + (long)va_arg(list, double);
    va_end(list);
    return value;
}

__attribute__((noinline)) static void leave(void **buffer) {
    __builtin_longjmp(buffer, 1);
}

static void jump(void) {
    volatile int visits = 0;
    if (setjmp(landing) < 2) {
        longjmp(landing, ++visits);
    }
    void *buffer[5];
    if (!__builtin_setjmp(buffer)) {
        visits += 10;
        leave(buffer);
    }
    show(visits);
}

static void hide(void) {
    long a = 7;
    long b = 0;
    int in_memory = 9;
    __asm__ volatile("" : "+m"(in_memory), "+r"(a), "=r"(b) : "2"(three + 1L) : "memory");
    show(a * 100 + b * 10 + in_memory);
}

static void use_stack(void) {
    for (int i = 1; i < 10000; i++) {
        char bytes[three * 1000];
        memset(bytes, i, sizeof bytes);
        if (i % 4000 == 0) {
            show_bytes(bytes + 2990, 10);
        }
    }
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, count, NULL);
    count(NULL);
    pthread_join(thread, NULL);
    show(own);
    show(shared);
    show(first_placed);

    large value = {{1, 2, 3, 4, 5}};
    large (*volatile indirect)(signed char, large, int, ...) = changed;
    show(changed(-3, value, 2, value, 8.0).words[4]);
    show(indirect(-100, value, 2, value, 1.0).words[4]);
    show(value.words[4]);
    jump();
    hide();
    use_stack();
    return 0;
}
