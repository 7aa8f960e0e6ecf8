/* rig_race() for any target that has threads. */
#include "race.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct race {
    unsigned (*step)(unsigned side);
    atomic_int is_over;
} race;

static void *run_second_side(void *argument) {
    race *shared = argument;
    while (!atomic_load_explicit(&shared->is_over, memory_order_relaxed)) {
        shared->step(1);
    }
    return NULL;
}

void rig_race(unsigned (*step)(unsigned side)) {
    race shared = {.step = step};
    pthread_t other;
    if (pthread_create(&other, NULL, run_second_side, &shared) != 0) {
        abort();
    }
    while (step(0)) {
    }
    atomic_store(&shared.is_over, 1);
    pthread_join(other, NULL);
}
