/* Address space that the dynamic loader takes for a library's, so that the C library finds the
 * exception index in it. The caller holds the JIT's lock, unless a function says otherwise. */
#ifndef JIT_RESERVATION_H
#define JIT_RESERVATION_H

#include <cgen/jit.h>

#include <stdatomic.h>

typedef struct jit_reservation jit_reservation;

typedef struct jit_reservations {
    jit_reservation *_Atomic retired; /* for jit_unlock() to close */
    atomic_uint calls;                /* how many threads are in the loader */
    bool is_stuck; /* a fork caught one there, so this process must leave the loader alone */
} jit_reservations;

/* Reserves `size` bytes that end in an index of `index_size`, and gives their start in `address`.
 * NULL if the loader cannot. This gives up the JIT's lock meanwhile. */
jit_reservation *jit_reserve(cgen_jit *jit, size_t size, size_t index_size, uint8_t **address);
/* Whatever is mapped there goes once the lock is given up. */
void jit_reservation_retire(jit_reservation *reservation);
/* Closes a list that was taken from `all->retired`. The caller does not hold the lock. */
void jit_reservations_close(jit_reservations *all, jit_reservation *retired);

#endif
